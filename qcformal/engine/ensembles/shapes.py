"""What the search needs to know about a perturbation set. No other part asks for the set's kind."""

import math
from fractions import Fraction
from functools import cached_property
from operator import ne

import numpy as np

from qcformal.core.numbers import Number, sqrt_bounds, to_float
from qcformal.core.sums import exact_sum, watched
from qcformal.engine.ensembles.layout import DOWN, L0, L1, L2, LINF, OUTER, UP
from qcformal.geometry import balls, boxes
from qcformal.geometry.perturbations import Perturbation
from qcformal.models.imported.building import last_float
from qcformal.points import Floats

NORMS: dict[type, int] = {
    balls.Hamming: L1,
    balls.L1: L1,
    balls.L2: L2,
    balls.Linf: LINF,
    boxes.Box: LINF,
    boxes.L0: L0,
}
"""How moves add up. On the cube, the Hamming distance is the ℓ1 distance."""


class Shape:
    """A set as a norm, a size, and a reach for each feature and direction.

    A box is an ℓ∞ ball in which each feature and direction has its own unit.
    """

    def __init__(self, ball: Perturbation, n: int) -> None:
        self.norm, self._n = NORMS[type(ball)], n
        self.size = min(ball.size, n) if ball._counts else ball.size
        self.radius = sqrt_bounds(self.size)[1] if self.norm == L2 else self.size
        self._box = ball if isinstance(ball, boxes.Box) else None
        self.units = None if self._box is None else self._box.reaches
        """How far each feature moves down and up for each unit of size, unless that is always 1."""
        self.convex = self.norm != L0
        self.pins = self.norm == L0 or self._box is not None
        """Whether a feature may have to keep its exact value, so that rounding leaves the set."""

    @cached_property
    def reaches(self) -> list[tuple[Number | float, Number | float]]:
        """How far each feature can move down and up."""
        if self.units is not None:
            return [(down * self.size, up * self.size) for down, up in watched(self.units)]
        return [(math.inf, math.inf) if self.norm == L0 else (self.radius, self.radius)] * self._n

    def in_floats(self, closed: bool) -> tuple[Floats, float, float]:
        """The reaches rounded down and then up, about the radius, and a size that is not too large.

        A box has no such size, and gives infinity.
        """
        radius, reach = to_float(self.radius), np.empty((4, self._n))
        if self._box is None:
            reach[:OUTER] = last_float(self.radius, False)
            reach[OUTER:] = -last_float(-self.radius, False)
            return reach, radius, last_float(self.size, not closed)
        if (known := self._box._cache.get("outer")) is None or known[0] != self.size:
            inner, sides = self._box._float_reaches, zip(*self.reaches, strict=True)
            short = np.array(
                [list(map(ne, *pair)) for pair in zip(sides, inner.tolist(), strict=True)]
            )
            outer = np.where(short, np.nextafter(inner, math.inf), inner)
            known = self._box._cache["outer"] = self.size, np.vstack([inner, outer])
        reach[:] = known[1]
        if not closed:
            reach[:OUTER] = np.nextafter(reach[:OUTER], 0)
        return reach, radius, math.inf

    def size_of(self, move: list[Number]) -> Number:
        """The least size at which the set holds a move. There must be one."""
        if self.units is not None:
            pairs = watched(zip(move, self.units, strict=True))
            sizes = (Fraction(d, up if d > 0 else -down) for d, (down, up) in pairs if d)
            return max(sizes, default=0)
        if self.norm == LINF:
            return max(max(step, -step) for step in watched(move))
        return exact_sum(d * d if self.norm == L2 else max(d, -d) for d in move if d)

    def rough_size_of(self, move: Floats) -> float:
        """`size_of`, in floats and with no bound on the error."""
        if self._box is not None:
            units = self._unit_floats
            move = np.where(move == 0, 0, move / np.where(move > 0, units[UP], units[DOWN]))
        norm = np.linalg.norm(move, math.inf if self.norm == LINF else self.norm)
        return float(norm * norm if self.norm == L2 else norm)

    @cached_property
    def _unit_floats(self) -> Floats:
        assert self._box is not None
        return self._box.resized(1)._float_reaches
