"""The provers of `agree`: what each accepts, and the checker's rule that verifies its proof.

A prover gets the query as the checker reads it. It gives the fields of its rule, or `Declined`.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from qcformal.certificates.certificate import NoCertificate
from qcformal.certificates.splitting import prove_cases
from qcformal.certificates.statements import ball_type
from qcformal.checker import problems, reading
from qcformal.checker.queries import is_small
from qcformal.checker.splits import Query
from qcformal.checker.systems import Unsupported
from qcformal.core.errors import InternalError, LimitExceeded, Undecided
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
from qcformal.models.combinations import Relabelled
from qcformal.points import Point
from qcformal.runtime.deadline import Deadline

_FEW_NODES = 500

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


def by_few_splits(
    problem: problems.Problem, deadline: Deadline, record: Recorder
) -> dict[str, Any]:
    """The same, where the provers that follow may do better than many splits."""
    from qcformal.certificates.refutation import Refutation

    try:
        return Refutation(Query(problem), deadline, _FEW_NODES).prove(record)
    except (LimitExceeded, reading.TooLarge):
        raise Declined from None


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


def _has(problem: Problem, *kinds: type) -> bool:
    """Whether either model, or a member of one, is of one of these types."""

    def has(model: Model) -> bool:
        return type(model) in kinds or any(map(has, model._members))

    return has(problem.hypothesis) or has(problem.target)


_LISTED = Need(lambda p: p.ball._lists)
_LINEAR = Need(lambda p: _is_linear(p.hypothesis) and _is_linear(p.target))
_CONVEX = Need(lambda p: ball_type(p.ball) not in (None, L0))
_BALL = Need(lambda p: ball_type(p.ball) is not None)
_FORESTS = Need(lambda p: _has(p, Forest))
_SUMS = Need(lambda p: _has(p, Ensemble, Network))
_CENTRE = Need(lambda p: ball_type(p.ball) is not None and p.ball.size == 0)
_CUBE = Need(lambda p: p.ball.on_cube)
_NONLINEAR = Need(lambda p: not (p.hypothesis._linear and p.target._linear))

PROVERS = Registry(
    Prover(f"{__name__}:by_enumeration", 1, needs=(_LISTED,), rule="enumeration"),
    Prover(f"{__name__}:by_multipliers", 2, needs=(_LINEAR, _CONVEX), rule="multipliers"),
    Prover(f"{__name__}:by_enumeration", 3, needs=(_CENTRE,), rule="enumeration"),
    Prover(f"{__name__}:by_splits", 4, needs=(_SUMS, _BALL), rule="splits"),
    Prover(f"{__name__}:by_few_splits", 5, needs=(_FORESTS, _BALL, _CUBE), rule="splits"),
    Prover(f"{__name__}:by_enumeration", 6, needs=(_FORESTS, _CUBE), rule="enumeration"),
    Prover(f"{__name__}:by_enumeration", 6, needs=(_NONLINEAR, _CUBE), rule="enumeration"),
    Prover(f"{__name__}:by_drup", 7, needs=(_CUBE,), rule="drup"),
    Prover(f"{__name__}:by_splits", 8, needs=(_BALL,), rule="splits"),
)


def prove_agreement(
    problem: Problem, centre: Point, stated: dict[str, Any], deadline: Deadline
) -> dict[str, Any]:
    """The proof of the cheapest prover that accepts the problem, which `stated` describes."""

    def record() -> Any:
        procedure = procedure_for(problem, "auto")
        if read.switching or (read.missing and not procedure.takes_missing):
            return None
        with suppress(Undecided):
            return procedure.record(centre, deadline)

    read = problems.Problem(stated)
    for prover in PROVERS.accepting(problem):
        assert isinstance(prover, Prover)
        try:
            return {"method": prover.rule, **prover.make(read, deadline, record)}
        except Declined:
            continue
    raise NoCertificate(
        f"'agree' has no certificate within {problem.ball} on real features; to ask a solver of "
        "your own, export the query as SMT-LIB"
    )
