"""A query in the checker's terms. What the checker cannot state raises `InvalidType`.

Only the library's own exact types are stated by their parameters. A user's model is stated by its
terms, and a user's set by its points or its constraint at the one centre.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from qcformal.core.errors import InvalidType, LimitExceeded
from qcformal.core.numbers import Number, simplest, to_json
from qcformal.core.value import is_ours, library_class
from qcformal.engine.problem import Problem
from qcformal.geometry.balls import L1, L2, Hamming, Linf
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.domain import Limits
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import (
    LTF,
    Conjunction,
    Constant,
    DecisionList,
    Ensemble,
    Forest,
    Halfspace,
    LinearClassifier,
    Model,
    Network,
    Parity,
    TruthTable,
)
from qcformal.models.combinations import Combination, Relabelled
from qcformal.models.expression import Expression
from qcformal.models.labels import saved_labels
from qcformal.points import Point, coordinates
from qcformal.terms.writing import to_list

MAX_ENTRIES = 2_000_000
"""Of a set's listed points, in all."""

_MAX_LISTED_NODES = 5000
_SCORED = (LTF, Halfspace, LinearClassifier, Forest, Ensemble, Network)
_KNOWN = (*_SCORED, Conjunction, Parity, DecisionList, TruthTable, Expression, Constant)


def state_problem(problem: Problem, centre: Point) -> dict[str, Any]:
    """The whole query as JSON values."""
    if problem.has_precision:
        raise InvalidType("the checker knows no precision")
    x, packed = coordinates(centre, problem.n), not problem.ball.on_cube
    return {
        "hypothesis": _state_model(problem.hypothesis, packed),
        "target": _state_model(problem.target, packed, scored=bool(problem.margin)),
        "x": state_point(x),
        "ball": _state_set(problem.ball, x),
        "domain": None if problem.limits is None else _state_domain(problem.limits),
        "margin": to_json(problem.margin),
    }


def state_point(z: Sequence[Number]) -> list[Any]:
    """A point, with `None` for each missing value."""
    return [to_json(value) if value == value else None for value in z]


def ball_type(ball: Perturbation) -> type | None:
    """The built-in ball that a set is, also if a subclass of it changes nothing. Else `None`."""
    kind: type[Perturbation] = library_class(type(ball))
    users = (base for base in type(ball).mro() if not is_ours(base))
    metrics = {vars(base).get("metric", kind.metric) for base in users}
    same = metrics <= {kind.metric} and (kind is Box or ball.on_cube == kind.on_cube)
    return kind if same and kind in (Hamming, L1, L2, Linf, L0, Box) else None


def _state_set(ball: Any, x: Sequence[Number]) -> dict[str, Any]:
    kind: Any = ball_type(ball)
    if kind not in (None, Box):
        return dict(kind.to_dict(ball))
    stated: dict[str, Any]
    if kind is Box:
        sides = zip(("below", "above"), zip(*ball.reaches, strict=True), strict=True)
        ends = {side: [to_json(simplest(ball.size * r)) for r in radii] for side, radii in sides}
        stated = {"metric": "box", **ends}
    elif ball._lists:
        most = MAX_ENTRIES // len(x)
        if len(points := list(islice(ball._listed(x), most + 1))) > most:
            raise LimitExceeded(f"{ball} lists more than the limit of {most:,} points")
        stated = {"metric": "points", "points": [list(map(to_json, z)) for z in points]}
    elif ball._constrains:
        stated = {"metric": "constraint", "nodes": to_list(ball._formula(x, range(len(x))))[0]}
    else:
        raise InvalidType(f"{ball!r} can neither state itself as a constraint nor list its points")
    return {**stated, "on_cube": bool(ball.on_cube)}


def _state_domain(limits: Limits) -> dict[str, Any]:
    stated: dict[str, Any] = {
        side: [None if end is None else to_json(end) for end in ends]
        for side, ends in (("lower", limits.lower), ("upper", limits.upper))
        if any(end is not None for end in ends)
    }
    lists = {
        "integer": list(limits.integer),
        "frozen": list(limits.frozen),
        "missing": list(limits.missing),
        "one_hot": [list(group) for group in limits.one_hot],
    }
    return stated | {name: entries for name, entries in lists.items() if entries}


def refuse_black_box(model: Model) -> None:
    """A function in Python has no place in a file."""
    if model.opaque:
        raise InvalidType("a black box cannot be written in a file")


def is_known(model: Model) -> bool:
    """Whether the checker knows the model's class. A user's subclass may mean anything."""
    return type(model) in _KNOWN


def _state_model(model: Model, packed: bool, *, scored: bool = False) -> dict[str, Any]:
    """With `scored`, the checker's margin for the statement must be the model's own.

    With `packed`, a large forest is stated as the ensemble that it is, which is quick to read.
    """
    refuse_black_box(model)
    if packed and type(model) is Forest and len(model.nodes.feature) > _MAX_LISTED_NODES:
        return model.as_ensemble().to_dict()
    if is_known(model):
        return model.to_dict()
    if type(model) is Relabelled:
        inner = _state_model(model._members[0], packed, scored=scored)
        return {"kind": model.kind, "model": inner, "targets": saved_labels(model.targets)}
    if type(model) is Combination:
        members = [_state_model(member, packed) for member in model._members]
        return {"kind": model.kind, "operator": model.operator, "models": members}
    kind = type(model)
    if model._has_terms and kind.winning is not Model.winning:
        raise InvalidType(f"a {kind.__name__} has its own rule from scores to labels")
    general = kind.decisive is Model.decisive and kind.decisive_at is Model.decisive_at
    if scored and not (general and model._has_terms and model._scored):
        raise InvalidType(f"the checker knows no margin for a {kind.__name__}")
    return Model.to_dict(model)
