"""The provers of `agree`: what each accepts, and the checker's rule that verifies its proof.

A prover gets the query as the checker reads it. It gives the fields of its rule, or `Declined`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from qcformal.certificates.certificate import NoCertificate
from qcformal.certificates.splitting import prove_cases
from qcformal.certificates.statements import ball_type
from qcformal.checker import problems, reading
from qcformal.checker.queries import is_small
from qcformal.checker.splits import Query
from qcformal.checker.systems import Unsupported
from qcformal.core.errors import InternalError
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Declined
from qcformal.engine.procedures import procedure_for
from qcformal.engine.registry import Entry, Need, Registry
from qcformal.geometry.boxes import L0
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
)
from qcformal.models.combinations import Combination, Relabelled
from qcformal.points import Point
from qcformal.runtime.deadline import Deadline

Recorder: TypeAlias = Callable[[], Any]
"""Searches again, and gives `Procedure.record`."""


@dataclass(frozen=True)
class Prover(Entry):
    """`rule` is a key of `checker.queries.RULES`, and the `method` of the proof."""

    rule: str = ""


def by_multipliers(
    problem: problems.Problem, deadline: Deadline, record: Recorder
) -> dict[str, Any]:
    """A tree of splits for each pair of labels."""
    return {"cases": prove_cases(problem, deadline)}


def by_enumeration(
    problem: problems.Problem, deadline: Deadline, record: Recorder
) -> dict[str, Any]:
    """Nothing, since the checker tries every point itself."""
    if not is_small(problem):
        raise Declined
    return {}


def by_splits(problem: problems.Problem, deadline: Deadline, record: Recorder) -> dict[str, Any]:
    """Trees of splits on features and units, from the search's own where it records them."""
    from qcformal.certificates.refutation import Refutation

    try:
        return Refutation(Query(problem), deadline).prove(record)
    except Unsupported as error:
        raise NoCertificate(f"'agree' has no certificate here: {error}") from None


def by_drup(problem: problems.Problem, deadline: Deadline, record: Recorder) -> dict[str, Any]:
    """A refutation of the checker's own clauses."""
    from qcformal.solvers.drup import refutation

    lines = refutation(problem.encode().clauses, deadline, reading.MAX_BYTES)
    if lines is None:
        raise InternalError("the answer is 'agree', but the checker's clauses have a solution")
    return {"lines": lines}


def _is_linear(model: Model) -> bool:
    if type(model) is Relabelled:
        return _is_linear(model._members[0])
    return type(model) in (LTF, Halfspace, Conjunction, LinearClassifier, Constant)


def _is_large(model: Model) -> bool:
    """Whether the model has trees or layers, whose sums make many clauses."""
    if type(model) in (Relabelled, Combination):
        return any(map(_is_large, model._members))
    return type(model) in (Forest, Ensemble, Network)


_LISTED = Need(lambda p: p.ball._lists)
_LINEAR = Need(lambda p: _is_linear(p.hypothesis) and _is_linear(p.target))
_CONVEX = Need(lambda p: ball_type(p.ball) not in (None, L0))
_BALL = Need(lambda p: ball_type(p.ball) is not None)
_LARGE = Need(lambda p: _is_large(p.hypothesis) or _is_large(p.target))
_CENTRE = Need(lambda p: ball_type(p.ball) is not None and p.ball.size == 0)
_CUBE = Need(lambda p: p.ball.on_cube)
_NONLINEAR = Need(lambda p: not (p.hypothesis._linear and p.target._linear))
_LINEAR_TERMS = Need(lambda p: all(m._linear or _is_large(m) for m in p[:2]))

PROVERS = Registry(
    Prover(f"{__name__}:by_enumeration", 1, needs=(_LISTED,), rule="enumeration"),
    Prover(f"{__name__}:by_multipliers", 2, needs=(_LINEAR, _CONVEX), rule="multipliers"),
    Prover(f"{__name__}:by_splits", 2.5, needs=(_LARGE, _BALL, _LINEAR_TERMS), rule="splits"),
    Prover(f"{__name__}:by_enumeration", 3, needs=(_CUBE, _NONLINEAR), rule="enumeration"),
    Prover(f"{__name__}:by_drup", 4, needs=(_CUBE,), rule="drup"),
    Prover(f"{__name__}:by_enumeration", 5, needs=(_CENTRE,), rule="enumeration"),
    Prover(f"{__name__}:by_splits", 6, needs=(_BALL, _LINEAR_TERMS), rule="splits"),
)


def prove_agreement(
    problem: Problem, centre: Point, stated: dict[str, Any], deadline: Deadline
) -> dict[str, Any]:
    """The proof of the cheapest prover that accepts the problem, which `stated` describes."""

    def record() -> Any:
        return procedure_for(problem, "auto").record(centre, deadline)

    read = problems.Problem(stated)
    for prover in PROVERS.accepting(problem):
        assert isinstance(prover, Prover)
        try:
            return {"method": prover.rule, **prover.make(read, deadline, record)}
        except Declined:
            continue
    what = "for terms that are not linear" if _BALL.holds(problem) else f"within {problem.ball}"
    raise NoCertificate(
        f"'agree' has no certificate {what} on real features; to ask a solver of your own, export "
        "the query as SMT-LIB"
    )
