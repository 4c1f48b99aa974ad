"""What a comparison found at one row."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import compress
from typing import Any, Self

from qcformal.core.comparisons import no_single_value
from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import (
    Number,
    exact,
    exact_vector,
    flag,
    integer,
    items,
    one_of,
    sqrt_bounds,
    to_float,
    to_json,
)
from qcformal.core.results import Bounds, Verdict
from qcformal.geometry.documents import ball_from_dict, described
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Label
from qcformal.points.columns import changes_text, loaded_cell, written_cell

_PLAIN_FIELDS = ("row", "id", "verdict", "hypothesis_label", "target_label", "replays")
_FLAGS = ("replays", "predict_differs", "differs_at_row")
_BALL_FIELDS = ("agrees_within", "disagrees_within")
EXTRAS = ("radius", "optimal", "correct", "change", "changes", "cause")
"""The fields that a file holds only if the run asked for them."""


@no_single_value("compare .verdict")
@dataclass(frozen=True, slots=True, repr=False)
class RowResult:
    """The verdict around the point at position `row`, counted from 0.

    `agrees_within` is the largest of the balls asked on which the models agree, and
    `disagrees_within` the smallest on which they do not. The labels,
    `moved` and `replays` describe the counterexample. `predict_differs` says whether an
    estimator's `predict` differs from its exact model at the row itself. `optimal` says whether the
    counterexample is proved to be the one that `choose` asked for.

    For one model alone, `target_label` is its label at the row, whatever the verdict, and
    `hypothesis_label` its label at the counterexample. `correct` compares the first with the truth.

    For pipelines, the counterexample is a row of raw values, and `changes` tells what moved. A row
    that cannot be used is `unknown`, and has a `cause`.
    """

    row: int
    id: str | None = None
    verdict: Verdict = Verdict.UNKNOWN
    agrees_within: Perturbation | None = field(default=None, hash=False)
    disagrees_within: Perturbation | None = field(default=None, hash=False)
    _coordinates: tuple[Any, ...] | None = None  # Floats stand for their exact values.
    hypothesis_label: Label | None = None
    target_label: Label | None = None
    moved: tuple[str, ...] = ()
    replays: bool | None = None
    predict_differs: bool | None = None
    _at_row: bool | None = None  # For a set whose smallest ball need not be its centre.
    _radius: Bounds | None = None
    optimal: bool | None = None
    correct: bool | None = None
    _changes: tuple[tuple[Any, Any], ...] | None = None  # Only a raw counterexample has them.
    cause: str | None = None

    @property
    def changes(self) -> dict[str, tuple[Any, Any]]:
        """For a raw row, the old and the new value of each column that moved."""
        return dict(zip(self.moved, self._changes or (), strict=False))

    @property
    def change(self) -> str:
        """`changes` in words, such as "occupation: Sales → Tech"."""
        return changes_text(self.changes)

    @property
    def radius(self) -> Bounds:
        """Bounds on the distance to the nearest counterexample. For a `Box` it is a factor."""
        inner, outer, found = self.agrees_within, self.disagrees_within, self._radius
        if any(ball and ball.metric == "custom" for ball in (inner, outer)):
            raise InvalidValue("a row has a radius under the built-in balls and boxes only")
        lower = 0 if inner is None else _radii(inner)[0] + inner._counts
        upper = math.inf if outer is None else _radii(outer)[1]
        if found is None:
            return Bounds(lower, upper)
        return Bounds(max(lower, found.lower), min(upper, found.upper))

    @property
    def differs_at_row(self) -> bool | None:
        """Whether the models differ at the row itself. `None` if the row was not reached."""
        inner, outer = self.agrees_within, self.disagrees_within
        if self._at_row is not None or (inner is None and outer is None):
            return self._at_row
        return None if inner is None and outer and outer.size else inner is None

    @property
    def counterexample(self) -> tuple[Any, ...] | None:
        """A point of the ball where the models differ, in exact numbers or as a raw row."""
        if self._coordinates is None or self._changes is not None:
            return self._coordinates
        return exact_vector(self._coordinates, "counterexample")

    @property
    def _cells(self) -> tuple[Any, ...] | None:
        """The counterexample as cells of a frame, with `None` for a missing one."""
        return self._coordinates and tuple(
            to_float(v) if isinstance(v, Fraction) else v if v == v else None
            for v in self._coordinates
        )

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values. Numbers that are not whole become exact strings."""
        document = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        for name in _BALL_FIELDS:
            document[name] = None if (ball := getattr(self, name)) is None else described(ball)
        written = _exactly if self._changes is None else written_cell
        point = None if self._coordinates is None else list(map(written, self._coordinates))
        document["predict_differs"] = self.predict_differs
        if self._at_row is not None:
            document["differs_at_row"] = self._at_row
        document |= self._extras()
        return {**document, "moved": list(self.moved), "counterexample": point}

    def _extras(self) -> dict[str, Any]:
        """Those of `EXTRAS` that are set, as JSON values."""
        ends = None if self._radius is None else list(self._radius.to_dict().values())[:2]
        pairs = None if self._changes is None else [[*map(written_cell, p)] for p in self._changes]
        raw = self.change or None, pairs, self.cause
        found = zip(EXTRAS, (ends, self.optimal, self.correct, *raw), strict=True)
        return {name: value for name, value in found if value is not None}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The result that `to_dict` describes."""
        needed = [*_PLAIN_FIELDS, *_BALL_FIELDS, "moved", "counterexample"]
        found = fields(document, needed, [*_FLAGS[1:], *EXTRAS])
        verdict = Verdict(one_of(found["verdict"], "verdict", [str(v) for v in Verdict]))
        point = found["counterexample"]
        if (point is not None) != (verdict is Verdict.DISAGREE):
            raise InvalidValue("a row has a counterexample if and only if it is 'disagree'")
        for name in ("id", "cause"):
            if not isinstance(found.get(name), str | None):
                raise InvalidValue(f"{name} must be text, not {shown(found[name])}")
        if (changes := found.get("changes")) is not None:
            changes = tuple(_cells(pair, "a change") for pair in items(changes, "changes"))
            if [len(pair) for pair in changes] != [2] * len(items(found["moved"], "moved")):
                raise InvalidValue("changes must have an old and a new value for all that moved")
        read = exact_vector if changes is None else _cells
        inner, outer = (
            None if found[k] is None else _ball(json.dumps(found[k], default=str))
            for k in _BALL_FIELDS
        )

        def flagged(name: str) -> bool | None:
            return None if found.get(name) is None else flag(found[name], name)

        return cls(
            integer(found["row"], "row"),
            found["id"],
            verdict,
            inner,
            outer,
            None if point is None else read(point, "counterexample"),
            _label(found["hypothesis_label"]),
            _label(found["target_label"]),
            tuple(map(str, items(found["moved"], "moved"))),
            flagged("replays"),
            flagged("predict_differs"),
            flagged("differs_at_row"),
            None if found.get("radius") is None else _bounds(found["radius"]),
            flagged("optimal"),
            flagged("correct"),
            changes,
            found.get("cause"),
        )

    def __repr__(self) -> str:
        name = f"row {self.row}" + ("" if self.id is None else f" ({self.id!r})")
        labels = f", {self.hypothesis_label!r} for {self.target_label!r}"
        caveat = ", but predict differs at the row" if self.predict_differs else ""
        detail = f", {words}" if (words := self.change or self.cause) else ""
        return f"<{name}: {self.verdict}{labels if self._coordinates else ''}{detail}{caveat}>"


def extras_for(choose: str, *, exact_radius: bool, labels: bool, raw: bool) -> tuple[str, ...]:
    """Those of `EXTRAS` that these options fill."""
    asked = exact_radius or choose == "nearest", choose != "any", labels, raw, raw, raw
    return tuple(compress(EXTRAS, asked))


def _cells(values: object, name: str) -> tuple[Any, ...]:
    def cell(value: Any) -> Any:
        if isinstance(value, Mapping):
            return (written := fields(value, ["exact"])["exact"]) and exact(written, name)
        return math.nan if value is None else loaded_cell(value)

    return tuple(map(cell, items(values, name)))


def _radii(ball: Perturbation) -> tuple[Number, Number]:
    return sqrt_bounds(ball.size) if ball.metric == "l2" else (ball.size, ball.size)


def _bounds(written: object) -> Bounds:
    if len(ends := items(written, "radius")) != 2:
        raise InvalidValue(f"radius must be a pair of bounds, not {shown(written)}")
    return Bounds(*(math.inf if end == "inf" else exact(end, "radius") for end in ends))


@lru_cache(64)
def _ball(written: str) -> Perturbation:
    """Rows repeat a few balls, and a box is slow to read."""
    return ball_from_dict(json.loads(written))


def _exactly(value: Number | float) -> int | str:
    if not isinstance(value, float):
        return to_json(value)
    numerator, denominator = value.as_integer_ratio()
    return to_json(numerator) if denominator == 1 else f"{numerator}/{denominator}"


def _label(value: Any) -> Label:
    """A JSON decimal is read as a fraction, but a label was a float."""
    return float(value) if isinstance(value, Fraction) else value
