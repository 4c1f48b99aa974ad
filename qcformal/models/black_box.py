"""A user's function, which can only be evaluated."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number
from qcformal.models.base import Model, check_model, dimension
from qcformal.models.labels import Label, checked_labels, checked_names
from qcformal.models.point_table import PointTable
from qcformal.points import Vector, bit_bytes
from qcformal.points.names import listing


class BlackBox(Model):
    """Any callable as a model. Its perturbation set is enumerated, so that must be finite.

    It must give the same label each time, and it cannot be saved.

    Parameters
    ----------
    function : callable
        Gets a tuple of n exact numbers: zeros and ones on the cube, else integers and fractions.
    n : int
        The number of features.
    labels : list, optional
        All that the function may return. By default 0 and 1.
    feature_names : list of str, optional
        Names by which data is matched to the features.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.BlackBox(lambda x: sum(x) >= 2, 3)([1, 0, 1])
    1
    """

    _fields: ClassVar[tuple[str, ...]] = ("function", "n", "labels", "feature_names")
    opaque = True
    _any_point = True
    function: Callable[[tuple[Any, ...]], Any]

    def __init__(
        self,
        function: Callable[[tuple[Any, ...]], Any],
        n: int,
        *,
        labels: Sequence[Label] = (0, 1),
        feature_names: Sequence[str] | None = None,
    ) -> None:
        if not callable(function):
            raise InvalidType(f"function must be callable, not {shown(function)}")
        self._set(function=function, n=dimension(n), labels=checked_labels(labels))
        self._set(feature_names=checked_names(feature_names, self.n))

    @cached_property
    def support(self) -> tuple[int, ...]:
        return tuple(range(self.n))

    def _position(self, point: tuple[Number, ...]) -> int:
        return self._position_of(self.function(point), point)

    def _label(self, point: tuple[Number, ...]) -> Label:
        return self.labels[self._position(point)]

    def _position_of(self, label: Any, point: tuple[Number, ...]) -> int:
        if not isinstance(label, Hashable) or label not in self.labels:
            raise InvalidValue(
                f"the black box returned {shown(label)} at {shown(point)}; a label is one of "
                f"{listing(self.labels)}, unless qc.BlackBox gets other labels="
            )
        return self.labels.index(label)

    def label_bits(self, point: int) -> Label:
        return self._label(tuple(bit_bytes(point, self.n)))

    def label_vector(self, point: Vector) -> Label:
        return self._label(point.exact)

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.intp]:
        return np.array([self._position(tuple(row)) for row in rows.tolist()], dtype=np.intp)


class OpenBox(BlackBox):
    """One of two plain callables, whose labels nobody has listed: text, or 0, 1, 2, ….

    The two share `seen`, a label of each sort so far, since text and numbers cannot meet. Only
    0 and 1 have positions in `labels`.
    """

    _fields = (*BlackBox._fields, "seen")
    seen: dict[bool, Label]
    _open = True

    def __init__(self, function: Callable[[Any], Any], n: int, seen: dict[bool, Label]) -> None:
        super().__init__(function, n)
        self._set(seen=seen)

    def __hash__(self) -> int:
        return hash((self.function, self.n))

    def _label(self, point: tuple[Number, ...]) -> Label:
        label = self.function(point)
        if not (isinstance(label, str) or (isinstance(label, Integral) and int(label) >= 0)):
            label = self._position_of(label, point)
        label = str(label) if isinstance(label, str) else int(label)
        self.seen.setdefault(isinstance(label, str), label)
        if len(self.seen) > 1:
            raise InvalidValue(
                f"the functions gave both text and numbers, {listing([*self.seen.values()])}, "
                "which would differ by spelling alone; give them the same labels"
            )
        return label


def is_function(value: object) -> bool:
    """Whether a value that stands for a model is a plain callable."""
    return callable(value) and not (isinstance(value, Model | type) or hasattr(value, "predict"))


def as_models(
    hypothesis: Any, target: Any, n: Callable[[], int] | None = None, *, raw: bool = False
) -> tuple[Model, Model]:
    """Two checked models. A plain callable becomes a black box like the other, or of size `n()`.

    A pipeline stays one only if `raw`.
    """
    other = next((model for model in (target, hypothesis) if isinstance(model, Model)), None)
    seen: dict[bool, Label] = {}

    def model(value: Any, name: str) -> Model:
        if is_function(value) and isinstance(other, PointTable):
            return PointTable([value(x) for x in other.points], other._space)
        if is_function(value) and isinstance(other, OpenBox):
            return OpenBox(value, other.n, other.seen)
        if is_function(value) and other is not None:
            return BlackBox(value, other.n, labels=other.labels)
        if is_function(value) and n:
            return OpenBox(value, n(), seen)
        return check_model(value, name) if raw else check_model(value, name)._in_numbers

    checked = model(target, "the target")
    return model(hypothesis, "the hypothesis"), checked
