"""A learner that proposes the analytic centre of the version space of linear models.

Each example is a cut a·v > 0 on v = (w, b). The centre minimises |v|²/2 − Σ ln(a·v), so it is far
from every cut, and the next counterexample removes a large part of the space. It solves v = Aᵀu,
s = Av, s·u = 1 with s, u > 0, by Newton steps that need no feasible start.

When the space is too thin for floats, or empty, exact linear programming takes over.
"""

import hashlib
import math
from collections.abc import Hashable
from fractions import Fraction
from operator import mul
from typing import NamedTuple

import numpy as np

from qcformal import bounds
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, NumberLike, clear_denominators
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.learner import BuiltInLearner
from qcformal.learning.separation import NOT_LINEAR, Row, likely_support, separate, unit_row
from qcformal.models import Halfspace
from qcformal.models.base import dimension
from qcformal.points import Floats, Point, coordinates
from qcformal.runtime.deadline import Deadline

_NEWTON_STEPS = 60
_THINNEST = 1e-11


class _Centre(NamedTuple):
    """v, and the multipliers u of the cuts that it was found for."""

    vector: Floats
    multipliers: Floats


class CuttingPlane(BuiltInLearner):
    """Learns a halfspace, on the cube or in Rⁿ, in far fewer mistakes than Winnow or Perceptron.

    It proposes the analytic centre of the version space, so its hypothesis fits every example so
    far. If no halfspace does, it raises `InvalidValue`.

    Parameters
    ----------
    n : int
        The number of features.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.LTF([3, 2, 1], -3), qc.Hamming(1))
    >>> qc.learn(qc.CuttingPlane(3), oracle, ["100", "011"]).status
    'consistent'
    """

    _on_cube = False

    def __init__(self, n: int) -> None:
        super().__init__(dimension(n))
        self._origin: tuple[Number, ...] = ()
        self._cuts: tuple[Row, ...] = ()
        self._units: Floats = np.zeros((0, self.n + 1))
        self._centre: _Centre | None = _Centre(np.zeros(self.n + 1), np.zeros(0))
        self._support: list[int] = []
        self._digest = b""  # Of the examples in order, so that a state is cheap to remember.

    def state(self) -> Hashable:
        return self._digest

    def sample_size(self, ball: Perturbation, epsilon: NumberLike, delta: NumberLike) -> int | None:
        return bounds.winnow_sample(self.n, epsilon, delta) if ball.on_cube else None

    def _learn(self, point: Point, label: int, mistake: bool) -> bool:
        numbers = coordinates(point, self.n)
        if not self._origin:  # Cuts are better conditioned around an origin amid the data.
            self._origin = (Fraction(1, 2),) * self.n if set(numbers) <= {0, 1} else numbers
        if isinstance(point, int) and self._origin.count(self._origin[0]) == self.n:
            low, high = (2 * (bit - self._origin[0]) for bit in (0, 1))
            shifted = [high if bit else low for bit in numbers]
        else:
            shifted = [2 * (z - o) for z, o in zip(numbers, self._origin, strict=True)]
        row, _ = clear_denominators([*shifted, 1])
        cut = tuple(row if label else [-entry for entry in row])
        self._cuts += (cut,)
        written = ",".join([f"{z.numerator:x}/{z.denominator:x}" for z in (*numbers, label)])
        self._digest = hashlib.sha256(self._digest + written.encode()).digest()
        self._units = np.vstack([self._units, unit_row(cut)])
        return True

    def _propose(self, deadline: Deadline) -> Halfspace:
        if not self._cuts:
            return Halfspace(np.zeros(self.n), 0)
        if self._centre is not None:
            self._centre = _analytic_centre(self._units, self._centre, deadline)
        if self._centre is not None:
            vector = _whole(self._centre.vector, self._units)
        else:
            start = [*(self._support or likely_support(self._units)[0]), len(self._cuts) - 1]
            if (solved := separate(self._cuts, start, deadline)) is None:
                raise InvalidValue(NOT_LINEAR)
            vector, self._support = solved
        weights = [2 * entry for entry in vector[:-1]]
        origin, scale = clear_denominators(self._origin)
        return Halfspace(weights, vector[-1] - Fraction(sum(map(mul, weights, origin)), scale))


def _whole(vector: Floats, units: Floats) -> list[int]:
    """The centre in small integers. Rounding costs no cut more than an eighth of its slack."""
    scale = 4 * math.sqrt(len(vector)) / (units @ vector).min()
    return [round(entry) for entry in (vector * scale).tolist()]


def _analytic_centre(units: Floats, start: _Centre, deadline: Deadline) -> _Centre | None:
    """The centre, from that of the earlier cuts. `None` if floats cannot find it."""
    v, known = start.vector, len(start.multipliers)
    s = units @ v
    # A new cut starts with the slack that is typical of the others.
    s[known:] = np.maximum(s[known:], np.median(s[:known]) if known else 1.0)
    u = np.concatenate([start.multipliers, 1 / s[known:]])
    identity = np.eye(len(v))
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            deadline.check()
            slack, ratio = units @ v, u / s
            if slack.min() > _THINNEST * math.sqrt(v.dot(v)) and np.abs(slack * u - 1).max() < 0.05:
                return _Centre(v, u)
            pull = 1 / s - ratio * (slack - s)
            try:
                dv = np.linalg.solve(identity + (units.T * ratio) @ units, pull @ units - v)
            except np.linalg.LinAlgError:
                return None
            ds = units @ dv + slack - s
            du = 1 / s - u - ratio * ds
            length = 0.9 / max(0.9, (-ds / s).max(), (-du / u).max())
            v, s, u = v + length * dv, s + length * ds, u + length * du
    return None
