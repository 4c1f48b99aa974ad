"""Checked float arguments, chunks of rows, and immutable values that hold arrays."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import exact, integer, to_float
from qcformal.core.value import Value

Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Rng: TypeAlias = np.random.Generator

TOLERANCE = 1e-9
"""The relative slack with which a move's length and its support are checked."""

_CHUNK_FLOATS = 1 << 18


def real(value: object, name: str, *, positive: bool = False) -> float:
    """A finite float that is at least 0, or above 0 if `positive`."""
    number = to_float(exact(value, name))
    if not math.isfinite(number) or number < 0 or (positive and number == 0):
        span = "above 0" if positive else "of at least 0"
        raise InvalidValue(f"{name} must be a finite number {span}, not {shown(value)}")
    return number


def share(value: object, name: str) -> float:
    """A float strictly between 0 and 1."""
    number = to_float(exact(value, name))
    if not 0 < number < 1:
        raise InvalidValue(f"{name} must be a float strictly between 0 and 1, not {shown(value)}")
    return number


def floats(values: object, name: str, ndim: int) -> Floats:
    """A finite array with `ndim` axes."""
    try:
        if np.iscomplexobj(values):  # type: ignore[arg-type]
            raise TypeError
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InvalidType(f"{name} must be an array of real numbers, not {shown(values)}") from None
    if array.ndim != ndim:
        layout = "a list of numbers" if ndim == 1 else "a table with one point a row"
        raise InvalidValue(f"{name} must be {layout}, not an array of shape {array.shape}")
    if not np.isfinite(array).all():
        raise InvalidValue(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}")
    return array


def rows(values: object, name: str, d: int) -> Floats:
    """Points of R^d, one a row."""
    array = floats(values, name, 2)
    if array.shape[1] != d:
        raise InvalidValue(f"{name} must have {d} columns, not {array.shape[1]}")
    return array


def binary(values: object, name: str, count: int) -> Labels:
    """One label, 0 or 1, for each of `count` points."""
    array = np.asarray(values)
    if array.shape != (count,):
        raise InvalidValue(
            f"{name} must be one value for each of the {count} points, not of shape {array.shape}"
        )
    if array.dtype != np.bool_ and (bad := (array != 0) & (array != 1)).any():
        raise InvalidValue(f"{name} must be 0 or 1, not {shown(array[bad][0])}")
    return array.astype(np.int64, copy=False)


def instance(value: object, name: str, kind: type) -> None:
    """Refuse a value that is not of this class."""
    if not isinstance(value, kind):
        raise InvalidType(f"{name} must be of type {kind.__name__}, not {shown(value)}")


def function(value: object, name: str, signature: str) -> None:
    """Refuse a value that cannot be called, or a class where its instance is meant."""
    if not callable(value) or isinstance(value, type):
        hint = "; this is a class, so make an instance" if isinstance(value, type) else ""
        raise InvalidType(f"{name} must be a callable {signature}, not {shown(value)}{hint}")


def generator(seed: object, *stream: int) -> Rng:
    """The generator of one stream of a seed. A generator passes through."""
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(np.random.SeedSequence(integer(seed, "seed"), spawn_key=stream))


def chunks(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows of `width` floats, each small enough to stay in cache."""
    step = max(1, _CHUNK_FLOATS // max(1, width))
    return (slice(start, min(count, start + step)) for start in range(0, count, step))


def norms(points: Floats) -> Floats:
    """The length of each row."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", points, points)))


def unit(points: Floats) -> Floats:
    """Each row scaled to length 1. A zero row stays zero."""
    lengths = norms(points)
    return points / np.where(lengths > 0, lengths, 1)[:, None]


class ArrayValue(Value):
    """A `Value` that keeps read-only copies of its arrays, and compares them by content."""

    def _set(self, **attributes: object) -> None:
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = copy = value.copy()
                copy.flags.writeable = False
        super()._set(**attributes)

    def _content(self) -> tuple[Any, ...]:
        return tuple(
            (v.shape, (v + 0).tobytes()) if isinstance(v, np.ndarray) else v for v in self._key()
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ArrayValue) or type(other) is not type(self):
            return NotImplemented
        return self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def __repr__(self) -> str:
        texts = (
            f"<{'×'.join(map(str, v.shape))} array>" if isinstance(v, np.ndarray) else repr(v)
            for v in self._key()
        )
        fields = ", ".join(f"{n}={text}" for n, text in zip(self._fields, texts, strict=True))
        return f"{type(self).__name__}({fields})"
