"""Small float loops for single points, where one numpy call costs more than the arithmetic.

Each uses numpy until its kernel is loaded. The two forms may add in different orders, so a sum is
for filters only, whose bounds hold in any order. `largest` is exact, and the same in both.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.runtime.jit import kernel

Floats: TypeAlias = NDArray[np.float64]

_SAVING = 1e-6  # Seconds that a kernel saves on each call.


def largest(values: Floats) -> float:
    """The greatest absolute value: infinite if there is a NaN."""
    if (native := _largest.native) is not None:
        return native(values)  # type: ignore[no-any-return]
    _largest.pick(_SAVING)
    sizes = np.abs(values)
    top = sizes.item(sizes.argmax()) if sizes.size else 0.0  # Several times quicker than `max`.
    return math.inf if math.isnan(top) else top


def dot(u: Floats, v: Floats) -> float:
    """The dot product of two vectors of one length. No kernel beats BLAS at it."""
    return float(u.dot(v))


def gap(u: Floats, v: Floats, order: float) -> float:
    """The distance between two vectors of one length, in the norm of order 1, 2 or infinity."""
    if (native := _gap.native) is not None:
        return native(u, v, order)  # type: ignore[no-any-return]
    _gap.pick(_SAVING)
    move = u - v
    if order == 2:
        return math.sqrt(move.dot(move))
    return float(move.dot(np.sign(move))) if order == 1 else largest(move)


def surely_within(u: Floats, v: Floats, reach: Floats) -> bool:
    """Whether each entry of u − v is 0, or lies strictly between −reach[0] and reach[1].

    Rounding is monotone, so what holds of the rounded difference holds of the true one.
    """
    if (native := _surely_within.native) is not None:
        return native(u, v, reach)  # type: ignore[no-any-return]
    _surely_within.pick(4 * _SAVING)
    with np.errstate(over="ignore"):
        move = u - v
    return bool(((move == 0) | ((move < reach[1]) & (move > -reach[0]))).all())


@kernel("float64(float64[:])", bare=True, eager=True)
def _largest(values: Any) -> float:
    top = 0.0
    for index in range(len(values)):
        size = abs(values[index])
        if not size <= top:
            if math.isnan(size):
                return math.inf
            top = size
    return top


@kernel("float64(float64[:], float64[:], float64)", bare=True, eager=True)
def _gap(u: Any, v: Any, order: float) -> float:
    if len(u) != len(v):
        return math.nan
    total = squares = top = 0.0
    for i in range(len(u)):
        size = abs(u[i] - v[i])
        total, squares, top = total + size, squares + size * size, max(top, size)
    return total if order == 1 else math.sqrt(squares) if order == 2 else top


@kernel("boolean(float64[:], float64[:], float64[:, ::1])", bare=True, eager=True)
def _surely_within(u: Any, v: Any, reach: Any) -> bool:
    if not len(u) == len(v) == reach.shape[1]:
        return False
    for i in range(len(u)):
        move = u[i] - v[i]
        if move != 0 and not -reach[0, i] < move < reach[1, i]:
            return False
    return True
