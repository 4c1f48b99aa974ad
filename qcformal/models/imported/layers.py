"""One dense layer, a ↦ W·a + b, with exact parameters and floats near them.

A scaler in front of a layer is kept apart from its weights. Folded in, it would give every weight
a denominator of its own, and their common one has a length that grows with the number of inputs.
"""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue, LimitExceeded
from qcformal.core.numbers import (
    Number,
    clear_denominators,
    exact_vector,
    items,
    simplest,
    to_float,
    to_json,
)
from qcformal.core.sums import watched
from qcformal.points import Floats, exact_floats

Exact: TypeAlias = NDArray[Any]
"""An array of Python's integers and fractions, or of floats that mean their exact values."""

LARGEST = 1e100
"""No parameter is larger, so that products of a few of them are finite floats."""
TINY = 1e-200
"""What underflow can add to the error of a parameter in floats."""


def parameters(values: Any, name: str) -> Exact:
    """A checked, read-only vector of exact numbers: floats if those hold them all."""
    found = exact_floats(values)
    if found is None or found.ndim != 1 or not np.isfinite(found).all():
        numbers = exact_vector(values, name)
        found = np.array([to_float(number) for number in numbers])
        if any(map(_differs, numbers, found.tolist())):
            found = np.array(numbers, dtype=object)
    if len(found) and np.abs(found).max() > LARGEST:
        raise LimitExceeded(f"{name} has an entry beyond ±{LARGEST}")
    found = found + 0  # Without −0.0, equal arrays have equal bytes.
    found.setflags(write=False)
    return found


def _differs(number: Number, near: float) -> bool:
    return math.isinf(near) or near.as_integer_ratio() != number.as_integer_ratio()


def fractions(values: Exact) -> Exact:
    """The same numbers as Python's integers and fractions."""
    if values.dtype == object:
        return values
    rows = [exact_vector(row, "a parameter") for row in watched(np.atleast_2d(values))]
    return np.array(rows, dtype=object).reshape(values.shape)


def saved(values: Exact) -> list[Any]:
    """An array as JSON values."""
    return [saved(v) if values.ndim > 1 else to_json(v) for v in fractions(values)]


def whole(values: Exact) -> tuple[Exact, int]:
    """Python's integers k and a d > 0 with values = k / d."""
    if values.dtype == object:
        numerators, d = clear_denominators(values.ravel().tolist())
        return np.array(numerators, dtype=object).reshape(values.shape), d
    mantissas, exponents = np.frexp(values)
    digits = np.ldexp(mantissas, 53).astype(np.int64)
    zeros = np.bitwise_count((digits & -digits) - 1).astype(np.int64) * (digits != 0)
    powers = (exponents - 53 + zeros) * (digits != 0)
    shift = -min(0, int(powers.min()))
    return (digits >> zeros).astype(object) << (powers + shift).astype(object), 1 << shift


class Layer:
    """a ↦ W·(scale·a + offset) + b, where `stored` is the matrix (W b), and `scaling` has the rows
    scale and offset, or is `None`. Everything else describes the layer with the scaling folded in.

    An entry v of `weights` or `biases` is within `error`·|v| + `TINY` of the exact one. If `error`
    is 0, they are all exact.
    """

    def __init__(self, stored: Exact, scaling: Exact | None = None) -> None:
        self.stored, self.scaling = stored, scaling
        self.units, self.inputs = len(stored), stored.shape[1] - 1
        plain = scaling is None and stored.dtype != object
        self.error = 0.0 if plain else 2.0**-51  # Three roundings at most.

    @classmethod
    def read(cls, weights: Any, biases: object, name: str) -> "Layer":
        """A user's layer, checked."""
        is_matrix = type(weights) is np.ndarray and weights.ndim == 2
        listed = enumerate(weights if is_matrix else items(weights, f"the weights of {name}"))
        rows = [parameters(row, f"the weights of {name}, row {k}") for k, row in listed]
        if len({len(row) for row in rows}) != 1 or not len(rows[0]):
            raise InvalidValue(f"the weights of {name} must be one or more rows of the same length")
        last = parameters(biases, f"the biases of {name}")
        if len(last) != len(rows):
            raise InvalidValue(
                f"{name} has {len(rows)} rows of weights but {len(last)} biases; a layer maps a to "
                "W @ a + b, so W has a row for each unit"
            )
        if any(part.dtype == object for part in (*rows, last)):
            rows, last = [fractions(row) for row in rows], fractions(last)
        return cls(np.column_stack([np.array(rows), last]))

    def scaled(self, scale: Exact, offset: Exact) -> "Layer":
        """The layer after a ↦ scale·a + offset, for arrays of Python's integers and fractions."""
        if self.scaling is not None:
            factors, shifts = fractions(self.scaling)
            scale, offset = factors * scale, factors * offset + shifts
        if (scale == 1).all() and not offset.any():
            return Layer(self.stored)
        both = parameters(np.concatenate([scale, offset]), "the scaling")
        return Layer(self.stored, both.reshape(2, -1))

    @cached_property
    def weights(self) -> Floats:
        """W in floats, with a row for each unit."""
        near = np.array(self.stored[:, :-1], dtype=np.float64, order="C")
        return near if self.scaling is None else near * self.scaling[0].astype(np.float64)

    @cached_property
    def biases(self) -> Floats:
        """b in floats."""
        if self.scaling is None:
            return np.array(self.stored[:, -1], dtype=np.float64)
        sums, d = self.apply(np.zeros(self.inputs, dtype=object), 1)
        return np.array([total / d for total in sums])

    @cached_property
    def exact(self) -> tuple[Exact, Exact]:
        """W and b as arrays of Python's integers and fractions."""
        weights, biases = fractions(self.stored[:, :-1]), fractions(self.stored[:, -1])
        if self.scaling is not None:
            sums, d = self.apply(np.zeros(self.inputs, dtype=object), 1)
            scale = fractions(self.scaling[0])
            weights = np.array([[*map(simplest, row * scale)] for row in watched(weights)], object)
            biases = np.array([simplest(Fraction(total, d)) for total in watched(sums)], object)
        return weights, biases

    @cached_property
    def integers(self) -> tuple[Exact, Exact, int]:
        """Arrays of Python's integers and a d > 0, which are W and b times d.

        Behind a scaler each integer is about as long as the layer has inputs. `apply` avoids that.
        """
        both, d = self._stored_whole
        if self.scaling is None:
            return both[:, :-1], both[:, -1], d
        (scale, offset), below = self._scaling_whole
        weights = np.array([row * scale for row in watched(both[:, :-1])], dtype=object)
        return weights, both @ np.append(offset, np.array([below], object)), d * below

    @property
    def scaled_bits(self) -> int:
        """About how many bits the scaling adds to all of `integers`."""
        return 0 if self.scaling is None else self._scaling_whole[1].bit_length() * self.stored.size

    @cached_property
    def _stored_whole(self) -> tuple[Exact, int]:
        return whole(self.stored)

    @cached_property
    def _scaling_whole(self) -> tuple[Exact, int]:
        assert self.scaling is not None
        return whole(self.scaling)

    def apply(self, numerators: Exact, denominator: int) -> tuple[Exact, int]:
        """The layer's exact value at numerators / denominator, in the same form."""
        if self.scaling is not None:
            (scale, offset), below = self._scaling_whole
            numerators, denominator = scale * numerators + offset * denominator, denominator * below
        both, d = self._stored_whole
        inputs = np.array([*numerators, denominator], dtype=object)
        return np.array([row.dot(inputs) for row in watched(both)], object), d * denominator

    @cached_property
    def adds_exactly(self) -> bool:
        """Whether floats make no error where every input is 0 or 1, in any order of summation."""
        if self.error:
            return False
        exponent = 51 - math.frexp(np.abs(self.stored).sum(axis=1).max())[1]
        grid = np.ldexp(self.stored, max(exponent, 0))
        return exponent >= 0 and bool((grid == np.rint(grid)).all())

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        arrays = (self.stored,) if self.scaling is None else (self.stored, self.scaling)
        return tuple((a.shape, tuple(a.flat) if a.dtype == object else a.tobytes()) for a in arrays)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layer) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return Layer, (self.stored, self.scaling)
