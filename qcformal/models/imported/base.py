"""What imported models share: scores, a rule from them to a label, and the library's predict."""

import math
import warnings
from collections.abc import Sequence, Set
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, exact_vector, integer, items, to_float
from qcformal.models.base import Label, Model, read_input
from qcformal.models.imported.rule import LabelRule
from qcformal.models.labels import checked_labels, checked_names
from qcformal.points import Floats, Point, PointLike, Vector, as_vector
from qcformal.terms.formula import FALSE, Formula, all_of, any_of


class Imported(Model):
    """The base of the models that have scores and a `LabelRule`."""

    boolean = False
    imported = True
    has_margin = True
    # Whether `predict` may round otherwise in a batch than on one row, as a matrix product does.
    _batches_differ = True
    _estimator: Any = None
    _estimator_labels: tuple[Label, ...] = ()

    def _describe(self, n: int, labels: object, feature_names: object) -> None:
        self._set(n=n, labels=checked_labels(labels), feature_names=checked_names(feature_names, n))

    def _features(self, chosen: object, name: str) -> frozenset[int]:
        """All features, none, or those that are listed by position."""
        if isinstance(chosen, bool | np.bool_):
            return frozenset(range(self.n) if chosen else ())
        listed = list(chosen) if isinstance(chosen, Set) else items(chosen, name)
        return frozenset(integer(i, f"an entry of {name}", most=self.n - 1) for i in listed)

    def _missing(self) -> dict[str, Any]:
        """`takes_missing` as a JSON field."""
        return {"takes_missing": len(self.takes_missing) == self.n or sorted(self.takes_missing)}

    @cached_property
    def rule(self) -> LabelRule:
        """How the scores give a label. A subclass may `_set` another rule."""
        return LabelRule(len(self.labels))

    def replayed_by(self, estimator: Any) -> Self:
        """An equal model that replays through `estimator.predict`. It must never be refitted."""
        twin = type(self).__new__(type(self))
        twin._set(**{**vars(self), "_estimator": estimator, "_cache": {}})
        return twin

    def renamed(self, labels: tuple[Label, ...]) -> Self:
        """The model with other, distinct labels in the same positions."""
        twin = self.replayed_by(self._estimator)
        vars(twin).pop("formula", None)
        twin._set(labels=labels, _estimator_labels=self._estimator_labels or self.labels)
        return twin

    @property
    def has_estimator(self) -> bool:
        """Whether the library's own model is at hand. It is not after loading from JSON."""
        return self._estimator is not None

    def __getstate__(self) -> dict[str, Any]:
        kept = ("n", "_estimator", "_estimator_labels")
        return super().__getstate__() | {name: getattr(self, name) for name in kept}

    def _summary(self) -> str:
        sizes = repr(self).strip("<>").partition(": ")[2]
        return f"{sizes} ({', '.join(map(str, self.labels))})"

    def scores(self, x: PointLike) -> tuple[Number, ...]:
        """The exact scores at x: raw decision values, or a forest's mean probabilities.

        Parameters
        ----------
        x : point
            Of n numbers.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.LinearClassifier([[1, 0], [0, 2]], [0, -1], ["a", "b"]).scores([3, 1])
        (3, 1)
        """
        return tuple(self.scores_at(read_input(self, x)))

    def scores_at(self, point: Vector) -> Sequence[Number]:
        """`scores` at one of the engine's points."""
        raise NotImplementedError

    def _estimates(self, point: Vector) -> tuple[list[float], float]:
        """The scores in floats, and a bound on the error of a difference between two."""
        raise NotImplementedError

    def row_estimates(self, rows: Floats) -> tuple[Floats, Floats | float]:
        """`_estimates` for each row of a matrix, with one error or a column of them."""
        raise NotImplementedError

    def lead(self, first: int | None, second: int | None, margin: Number, strict: bool) -> Formula:
        """Where the first score, less the second, is at least `margin`, or above it if strict.

        Only a rule with a cut or a cap asks for the score `None`, which is 0.
        """
        raise NotImplementedError

    def _position_exactly(self, point: Vector) -> int:
        return self.rule.position(self.scores_at(point))

    def position_at(self, point: Vector) -> int:
        """The position in `labels` of the label at a point."""
        position = self.rule.clear_position(*self._estimates(point))
        return self._position_exactly(point) if position is None else position

    def label_vector(self, point: Vector) -> Label:
        return self.labels[self.position_at(point)]

    def label_bits(self, point: int) -> Label:
        return self.label_vector(as_vector(point, self.n))

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.integer[Any]]:
        return self.label_floats(rows.astype(np.float64))

    def label_floats(self, rows: Floats) -> NDArray[np.intp]:
        """`position_at` for each row of a matrix."""
        positions, tied = self._leaders(rows, 2)
        for index in tied:
            positions[index] = self._position_exactly(Vector(rows[index]))
        return positions

    def _leaders(self, rows: Floats, errors: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each row's best label in floats, and the rows where it leads by few rounding errors."""
        with np.errstate(all="ignore"):  # An overflow leaves no label behind.
            scores, error = self.row_estimates(rows)
            allowed = self.rule.allowed(scores, errors * error)
        return allowed.argmax(axis=1), np.flatnonzero(allowed.sum(axis=1) != 1)

    def decisive_rows(self, rows: Floats, margin: Number) -> NDArray[np.bool_]:
        """The rows of a matrix at which floats suffice to show `decisive_at`."""
        with np.errstate(all="ignore"):
            scores, error = self.row_estimates(rows)
            allowed = self.rule.allowed(scores, 2 * error + to_float(margin) * 1.001)
        return np.asarray(allowed.sum(axis=1) == 1)

    def decisive_at(self, point: Point, margin: Number) -> bool:
        vector = as_vector(point, self.n)
        estimates, error = self._estimates(vector)
        if self.rule.clear_position(estimates, 2 * error + to_float(margin) * 1.001) is not None:
            return True
        scores = self.scores_at(vector)
        ways = self.rule.wins(self.rule.position(scores), margin)
        return any(all(lead.holds(scores) for lead in leads) for leads in ways)

    def winning(self, position: int, margin: Number) -> Formula:
        ways = self.rule.wins(position, margin)
        return any_of(all_of(self.lead(*lead) for lead in leads) for leads in ways)

    def region(self, label: Label) -> Formula:
        return self._region(self.labels.index(label)) if label in self.labels else FALSE

    def replay(self, point: Vector) -> Label | None:
        if self._estimator is None:
            return None
        position = self._predicted(point.floats[None])[0]
        return math.nan if position < 0 else self.labels[position]  # NaN equals no label.

    def replay_floats(self, rows: Floats) -> NDArray[np.intp]:
        """The position in `labels` of what `predict` gives each row alone, or −1 if it refuses."""
        positions = np.array(self._predicted(rows), dtype=np.intp)
        if self._batches_differ and len(rows) > 1:
            for index in self._leaders(rows, 1e4)[1]:
                positions[index] = self._predicted(rows[index, None])[0]
        return positions

    def _predicted(self, rows: Floats) -> list[int]:
        try:
            labels = predictions(self._estimator, rows)
        except ValueError:  # Trees refuse a batch that has a point beyond float32.
            half = len(rows) // 2
            return self._predicted(rows[:half]) + self._predicted(rows[half:]) if half else [-1]
        positions = {label: k for k, label in enumerate(self._estimator_labels or self.labels)}
        return [positions.get(label, -1) for label in labels]


def predictions(estimator: Any, rows: Floats) -> list[Label]:
    """The labels by `estimator.predict`, which gets a copy because a scaler may work in place."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An array has no feature names.
        return list(np.ravel(estimator.predict(rows.copy())).tolist())


def sized(values: object, length: int, name: str) -> tuple[Number, ...]:
    """So many exact numbers."""
    numbers = exact_vector(values, name)
    if len(numbers) != length:
        raise InvalidValue(f"{name} must have {length} entries, not {len(numbers)}")
    return numbers
