"""The decision procedures: what each accepts, and its cost as a rank."""

import math
from functools import partial
from typing import Any

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Declined, Procedure
from qcformal.engine.registry import Entry, Need, Registry
from qcformal.geometry.balls import L1, L2, Hamming, Linf
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.regions import is_polyhedron
from qcformal.models import (
    LTF,
    Conjunction,
    Constant,
    Ensemble,
    Forest,
    Halfspace,
    LinearClassifier,
    Model,
    Network,
    Parity,
    Relabelled,
    TruthTable,
)
from qcformal.models.pipelines.network import EncodedNetwork
from qcformal.runtime.deadline import Deadline
from qcformal.terms.formula import Atom, Vote, integer_form, nodes

BACKENDS = ("auto", "enumerate", "sat", "smt", "qe")

_TABLE_DIMENSION = 14
_FEW_POINTS = 20_000
_FEW_FOR_TREES = 100_000  # Their formulas are large, so enumeration pays for longer.

_CUBE = (Hamming,)
_NORMS = (L1, L2, Linf)
_BALLS = (*_CUBE, *_NORMS, Box, L0)
_LINEAR = (LTF, Halfspace, LinearClassifier)
_SCORED = (*_LINEAR, Forest, Ensemble)


def _volume_within(problem: Problem, width: int, most: int) -> bool:
    return isinstance(ball := problem.ball, Hamming) and ball.volume(width, cap=most) <= most


def _few_for_trees(problem: Problem) -> bool:
    return _volume_within(problem, problem.n, _FEW_FOR_TREES)


def _few_points(problem: Problem) -> bool:
    h, c = problem.hypothesis, problem.target
    if TruthTable in (type(h), type(c)):  # Enumerating 2^n points is quicker than encoding them.
        return True
    width = problem.n if problem.limits else len({*h.support, *c.support})
    return _volume_within(problem, width, _FEW_POINTS)


def _short_sums(problem: Problem) -> bool:
    """Whether every sum is short, with small weights. Others make clauses much slower than SMT."""
    sums = (node for node in nodes(problem.disagreement()) if isinstance(node, Atom | Vote))
    return all(
        len(node.terms) <= 20 and sum(map(abs, integer_form(node)[0])) <= 256 for node in sums
    )


def _binary(problem: Problem) -> bool:
    labels = set(problem.target.labels)
    return len(labels) == 2 and set(problem.hypothesis.labels) == labels


def _has_step_units(*models: Model) -> bool:
    innermost = (inner for model in models for inner in model._innermost or (model,))
    return any(type(model) is Network and model.activation == "step" for model in innermost)


def _has_relu_units(problem: Problem) -> bool:
    models = (m._members[0] if type(m) is Relabelled else m for m in problem[:2])
    return any(type(m) is Network and m.activation == "relu" for m in models)


def _convex(problem: Problem) -> bool:
    models = problem[:2]
    if problem.ball.on_cube or any(model.opaque for model in models):
        return False
    return all(is_polyhedron(model.region(y)) for model in models for y in model.labels)


_NOT_CONVEX = "outside Hamming balls, a precision needs halfspaces or linear classifiers"
NO_DOMAIN = Need(lambda p: p.limits is None)
FORMULAS = Need(
    lambda p: not (p.hypothesis.opaque or p.target.opaque), "a black box has no formula"
)
LINEAR_ATOMS = Need(
    lambda p: p.hypothesis._linear and p.target._linear,
    "a model has a product of terms, or too many linear pieces",
)
_HAMMING = Need(lambda p: type(p.ball) is Hamming, "it works on the cube alone, in a Hamming ball")
_IN_SPACE = Need(lambda p: not p.ball.on_cube)
_OPAQUE = Need(lambda p: not FORMULAS.holds(p))
_ENCODED = Need(lambda p: EncodedNetwork in map(type, p[:2]) and not p.ball.on_cube)
_BINARY = Need(_binary)
_LISTS = Need(lambda p: p.ball._lists)
_CONSTRAINS = Need(lambda p: p.ball._constrains, "the perturbation set states no constraint")
_ON_A_GRID = Need(
    lambda p: p.ball._tests and (p.ball.on_cube or bool(p.limits and p.limits.integer)),
    "the perturbation set is not finite: it lists no points, and lies neither on the cube nor in a "
    "domain of whole numbers",
)
_STEP_UNITS = (Need(lambda p: _has_step_units(p.hypothesis, p.target)), FORMULAS, LINEAR_ATOMS)
_RELU_UNITS = (Need(_has_relu_units), Need(lambda p: not p.ball.on_cube or type(p.ball) is Hamming))
_SMALL_CUBE = Need(lambda p: not p.margin and p.n <= _TABLE_DIMENSION)


def _entry(maker: str, cost: float, **declared: object) -> Entry:
    return Entry(f"qcformal.engine.{maker}", cost, **declared)  # type: ignore[arg-type]


_ENUMERATION, _BY_HALFSPACES = "enumeration:Enumeration", "reductions:as_halfspaces"

PROCEDURES = Registry(
    _entry("conjunctions:Conjunctions", 1, models=[Conjunction], sets=_CUBE, needs=(NO_DOMAIN,)),
    _entry("parities:Parities", 1, models=[Parity], sets=_CUBE, needs=(NO_DOMAIN,)),
    _entry("halfspaces:Halfspaces", 2, models=[Halfspace], sets=_NORMS, needs=(NO_DOMAIN,)),
    _entry(
        "box_halfspaces:BoxHalfspaces",
        2,
        models=[Halfspace],
        sets=[Box],
        needs=(NO_DOMAIN, _IN_SPACE),
    ),
    _entry(
        "thresholds:Thresholds",
        2,
        models=[LTF, Halfspace, Conjunction],
        sets=_CUBE,
        needs=(NO_DOMAIN,),
    ),
    _entry(
        _BY_HALFSPACES,
        3,
        models=_LINEAR,
        sets=_CUBE,
        needs=(NO_DOMAIN, _BINARY, Need(lambda p: not _few_for_trees(p))),
    ),
    _entry("ensembles:Cells", 4, models=_SCORED, sets=(*_CUBE, *_NORMS)),
    _entry("ensembles:Cells", 4, models=_SCORED, sets=(Box, L0), needs=(_IN_SPACE,)),
    _entry(_BY_HALFSPACES, 5, models=_LINEAR, sets=(*_CUBE, *_NORMS), needs=(NO_DOMAIN, _BINARY)),
    _entry("networks.pair:Pair", 5.2, sets=_BALLS, needs=_RELU_UNITS),
    _entry("networks.mixed:Mixed", 5.7, sets=_BALLS, needs=(*_RELU_UNITS, Need(FORMULAS.holds))),
    _entry("networks.binarised:Binarised", 5.5, sets=_CUBE, needs=_STEP_UNITS),
    _entry(
        "networks.binarised:StepBounds",
        5.5,
        sets=(*_NORMS, Box, L0),
        needs=(_IN_SPACE, *_STEP_UNITS),
    ),
    _entry("encoded_networks:EncodedNetworks", 5.5, sets=(*_NORMS, Box, L0), needs=(_ENCODED,)),
    _entry(_ENUMERATION, 6, models=_SCORED, sets=_CUBE, needs=(Need(_few_for_trees),)),
    _entry(_ENUMERATION, 6, sets=_CUBE, needs=(_OPAQUE,)),
    _entry("small_cube:SmallCube", 7, sets=_CUBE, needs=(NO_DOMAIN, _SMALL_CUBE)),
    _entry(_ENUMERATION, 8, sets=_CUBE, needs=(Need(_few_points),)),
    _entry("listing:Listing", 8, needs=(_LISTS,), backend="enumerate"),
    _entry("sat:Sat", 9, sets=_CUBE, needs=(FORMULAS, LINEAR_ATOMS, Need(_short_sums))),
    _entry(
        "smt:NormSmt", 10, sets=_NORMS, needs=(FORMULAS, LINEAR_ATOMS), backend="smt", measures=True
    ),
    _entry(
        "smt:BoxSmt",
        10,
        sets=[Box],
        needs=(FORMULAS, _IN_SPACE, Need(LINEAR_ATOMS.holds)),
        backend="smt",
        measures=True,
    ),
    _entry("smt:Smt", 11, needs=(FORMULAS, _CONSTRAINS), backend="smt"),
    _entry("precision:PreciseEnumeration", 1, needs=(_HAMMING,), backend="enumerate", precise=True),
    _entry(
        "precision:PrecisePolyhedra",
        2,
        needs=(Need(_convex, _NOT_CONVEX),),
        backend="smt",
        precise=True,
    ),
    # What follows is taken only on request, or when nothing else will do.
    _entry(_ENUMERATION, 12, sets=_CUBE, backend="enumerate"),
    _entry("listing:Listing", 13, needs=(_ON_A_GRID,), backend="enumerate"),
    _entry("sat:Sat", 14, needs=(_HAMMING, FORMULAS, LINEAR_ATOMS), backend="sat"),
    _entry("eliminated:Eliminated", math.inf, backend="qe"),
)


def procedure_for(problem: Problem, backend: str = "auto", above: float = -math.inf) -> Procedure:
    """The cheapest procedure for a problem, or that of the back end asked for."""
    h, c = problem.hypothesis, problem.target
    if type(h) is Constant:
        problem = problem._replace(hypothesis=(h := h.like(c)))
    if type(c) is Constant:
        problem = problem._replace(target=c.like(h))
    for entry in PROCEDURES.accepting(problem, None if backend == "auto" else backend, above):
        try:
            procedure: Procedure = entry.make(problem)
        except Declined:
            continue
        if procedure.hands_over:
            procedure.successor = partial(procedure_for, problem, "auto", entry.cost)
        return procedure
    asked = ("smt", "enumerate") if backend == "auto" else (backend,)
    reasons = [reason for name in asked for reason in PROCEDURES.refusals(problem, name)]
    who = "no procedure can" if backend == "auto" else f"backend {backend!r} cannot"
    raise InvalidValue(
        f"{who} decide a {type(h).__name__} against a {type(c).__name__} under {problem.ball!r}: "
        + (", and ".join(reasons) or "it takes no precision")
    )


def least_size(
    procedure: Procedure, problem: Problem, centre: Any, known: Any, deadline: Deadline
) -> Number | None:
    """`procedure.least_size`, or else that of the cheapest procedure that always has one."""
    try:
        return procedure.least_size(centre, known, deadline)
    except NotImplementedError:
        if (entry := next((e for e in PROCEDURES.accepting(problem) if e.measures), None)) is None:
            raise
    other: Procedure = entry.make(problem)
    return other.least_size(centre, known, deadline)
