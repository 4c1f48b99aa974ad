"""A tensor part of the way through a network, as an exact affine function of the last hidden layer.

Scaling, batch normalisation and layers without an activation only change that function. An
activation turns it into one more hidden layer.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue, LimitExceeded
from qcformal.models.imported.layers import Exact, Layer, fractions, whole
from qcformal.models.imported.network import check_size

_MOST_PRODUCTS = 30_000_000  # For folding two layers into one: some seconds.


@dataclass(frozen=True)
class Sums:
    """Entry i is scale[i]·v[source[i]] + offset[i]. The three arrays have the tensor's shape.

    v is what the `hidden` layers give, or the input if there are none, times `matrix` if there is
    one. `scaling` is applied to the input before the first matrix, and is never folded into it.
    """

    source: NDArray[np.intp]
    scale: Exact
    offset: Exact
    width: int
    """The length of v before the matrix."""
    matrix: Exact | None = None
    scaling: tuple[Exact, Exact] | None = None
    hidden: tuple[Layer, ...] = ()
    activation: str | None = None

    @classmethod
    def plain(cls, shape: tuple[int, ...], width: int, **others: Any) -> Self:
        """v itself."""
        check_size(size := math.prod(shape), 0)
        source = np.arange(size).reshape(shape)
        return cls(source, np.ones(shape, object), np.zeros(shape, object), width, **others)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the tensor."""
        return self.source.shape

    @property
    def size(self) -> int:
        """The number of entries."""
        return self.source.size

    def picked(self, positions: NDArray[np.intp]) -> Self:
        """The tensor of the entries at these flat positions."""
        check_size(positions.size, 0)
        parts = {name: getattr(self, name) for name in ("source", "scale", "offset")}
        taken = {name: part.ravel()[positions.ravel()] for name, part in parts.items()}
        return replace(self, **{k: part.reshape(positions.shape) for k, part in taken.items()})

    def shifted(self, scale: Any = 1, offset: Any = 0) -> Self:
        """scale·self + offset, for exact arrays that broadcast."""
        shape = np.broadcast_shapes(self.shape, np.shape(scale), np.shape(offset), (1,))
        if math.prod(shape) != self.size:
            raise InvalidValue(f"it spreads a tensor of shape {self.shape} over the shape {shape}")
        own = self.picked(np.arange(self.size).reshape(shape))
        return replace(own, scale=own.scale * scale, offset=own.offset * scale + offset)

    def times(self, weights: Exact, shape: tuple[int, ...]) -> "Sums":
        """weights @ self as a tensor of this shape, where self is read as one vector."""
        check_size(weights.size, 0)
        source, scale, offset = self.source.ravel(), self.scale.ravel(), self.offset.ravel()
        found = replace(self.plain(shape, self.width), **self._before)
        if self.matrix is None and not self.hidden and len(set(source)) == len(source):
            matrix = np.zeros((len(weights), self.width), weights.dtype)
            scaling = np.ones(self.width, object), np.zeros(self.width, object)
            matrix[:, source], scaling[0][source], scaling[1][source] = weights, scale, offset
            return replace(found, matrix=matrix, scaling=scaling)
        if self.matrix is None and np.array_equal(source, np.arange(self.width)):
            matrix = _scaled(weights, scale)
        else:
            matrix = _product(weights, self._rows())
        shifts = _product(weights, offset[:, None]).reshape(shape) if offset.any() else 0
        return replace(found, matrix=matrix).shifted(1, shifts)

    @property
    def _before(self) -> dict[str, Any]:
        return {"scaling": self.scaling, "hidden": self.hidden, "activation": self.activation}

    def _rows(self) -> Exact:
        check_size(self.size * self.width, 0)
        source = self.source.ravel()
        if self.matrix is None:
            rows = (source[:, None] == np.arange(self.width)).astype(np.float64)
        else:
            rows = self.matrix[source]
        return _scaled(rows, self.scale.reshape(-1, 1))

    def layers(self) -> tuple[Layer, ...]:
        """The hidden layers, and one more that gives the tensor's entries."""
        check_size(sum(layer.stored.size for layer in self.hidden), len(self.hidden) + 1)
        layer = Layer.read(self._rows(), self.offset.ravel(), f"layer {len(self.hidden) + 1}")
        return (*self.hidden, layer if self.scaling is None else layer.scaled(*self.scaling))

    def activated(self, activation: str) -> "Sums":
        """The ReLU of each entry, or the step that is 1 from 0 up."""
        if self.activation not in (None, activation):
            raise InvalidValue("the network then has both ReLU and step units")
        return self.plain(self.shape, self.size, hidden=self.layers(), activation=activation)

    def signs(self) -> "Sums":
        """The sign of each entry s: [s ≥ 0] − [−s ≥ 0], or 2·[s ≥ 0] − 1 if no s is ever 0."""
        if self.activation == "step":
            weights, biases, _ = self.layers()[-1].integers
            steps = [math.gcd(*row) for row in weights]
            if all(b % step if step else b for b, step in zip(biases, steps, strict=True)):
                return self.activated("step").shifted(2, -1)
        sides = np.repeat(np.array([1, -1], object), self.size)
        both = self.picked(np.tile(np.arange(self.size), 2)).shifted(sides).activated("step")
        check_size(self.size * both.size, 0)
        matrix = np.hstack([np.eye(self.size), -np.eye(self.size)])
        return replace(self.plain(self.shape, both.size, matrix=matrix), **both._before)


def _scaled(matrix: Exact, factors: Exact) -> Exact:
    if (np.abs(factors) == 1).all():  # Floats can then stay floats.
        return matrix * factors.astype(np.int64)
    found: Exact = fractions(matrix) * factors
    return found


def _product(left: Exact, right: Exact) -> Exact:
    """The exact matrix product."""
    rows, columns = np.nonzero(right)
    if len(left) * len(rows) > _MOST_PRODUCTS:
        raise LimitExceeded("two layers with no activation between them are too large to fold")
    (left, d), (right, below) = whole(left), whole(right)
    total = np.zeros((right.shape[1], len(left)), object)
    for i, j in zip(rows, columns, strict=True):
        total[j] += left[:, i] * right[i, j]
    found: Exact = total.T * Fraction(1, d * below)
    return found
