"""A linear model's weights as integers: coarse ones that fit a machine word, and exact ones."""

import math
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.numbers import Number
from qcformal.core.points import bit_array
from qcformal.models import LTF, Conjunction, Linear, Model

BITS = 32
"""No coarse weight exceeds 2^BITS, and the largest is at least half that."""


class Grid(NamedTuple):
    """Integers with |units·z − (numerator / denominator)·(w·z)| ≤ error on the whole cube.

    Every unit is a multiple of `step`, and `order` lists the variables by falling |unit|.
    """

    units: Any
    order: Any
    numerator: int
    denominator: int
    step: int
    error: int
    bias: Number
    strict: bool

    def need(self, sign: int, margin: Number) -> int:
        """A bound that sign·(units·z) reaches wherever the model says 1 (sign = 1) or 0 (sign = −1)
        by the margin. Reaching `2 * error` more than that is enough for the model to say so."""
        level = margin - sign * self.bias
        whole, rest = divmod(
            level.numerator * self.numerator, level.denominator * self.denominator * self.step
        )
        if self.error:
            return whole - self.error + 1
        strict = not margin and self.strict == (sign == 1)
        return (whole + 1 if rest or strict else whole) * self.step


def as_linear(model: Model) -> Linear:
    """The model itself, or a conjunction as the LTF that counts its literals."""
    if isinstance(model, Conjunction):
        ones, zeros = (bit_array(m, model.n).view(np.int8) for m in (model.ones, model.zeros))
        return LTF(ones - zeros, -model.ones.bit_count())
    assert isinstance(model, Linear)
    return model


def coarse_grid(model: Model) -> Grid:
    """The grid in int64, kept with the model. It is exact if the weights fit in `BITS` bits."""
    grid: Grid | None = vars(model).get("_coarse_grid")
    if grid is None:
        grid = _coarse(as_linear(model))
        model._set(_coarse_grid=grid)
    return grid


def _coarse(model: Linear) -> Grid:
    if model.float_weights is None:
        exact = exact_grid(model)
        shift = BITS - max(map(abs, exact.units)).bit_length()
        if shift >= 0:
            units = np.array(exact.units, dtype=np.int64) << shift
            numerator = exact.numerator << shift
            return exact._replace(units=units, numerator=numerator, step=1 << shift)
    scaled = model.rounded.weights * 2.0**BITS
    units = np.rint(scaled).astype(np.int64)
    sizes = np.abs(units)
    # Each weight moves by a little over 1/2 at most; 2 more covers the rounding of the bound.
    step, error = 1, model.n // 2 + 3
    if (
        model.float_weights is not None
        and not np.count_nonzero(units - scaled)
        and np.count_nonzero(units) == np.count_nonzero(model.float_weights)  # None underflowed.
    ):
        step, error = int(np.gcd.reduce(sizes)) or 1, 0
    power = model.rounded.exponent + BITS
    ratio = (1 << power, 1) if power >= 0 else (1, 1 << -power)
    return Grid(
        units, (-sizes).argsort(kind="stable"), *ratio, step, error, model.bias, model.strict
    )


def exact_grid(model: Linear) -> Grid:
    """The grid in Python's integers, in lowest terms, as lists."""
    weights, scale = model.integers
    divisor = math.gcd(*weights) or 1
    units = [weight // divisor for weight in weights]
    order = sorted(range(model.n), key=lambda index: -abs(units[index]))
    return Grid(units, order, scale, divisor, 1, 0, model.bias, model.strict)
