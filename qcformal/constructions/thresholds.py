"""Sets that thresholds shatter robustly: on the cube (Theorem 5), and in Rⁿ (Theorem 8)."""

import math
from fractions import Fraction

from qcformal.constructions.shattered import MAX_VARIABLES, ConstructedSet
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer
from qcformal.geometry.balls import L1, L2, Ball, Linf
from qcformal.models import LTF, Halfspace, Model


def most_selectors(n: int, radius: int, bits: int, groups: int) -> int:
    """The variables that the gate and the groups leave, or 0."""
    return max(0, n - (radius - groups) - groups * ((1 << bits) + bits))


class ShatteredByLTFs(ConstructedSet):
    """b·g·t points that LTFs shatter, from b selector variables and g groups of 2^t + t variables.

    The two LTFs differ where a linear form equals θ. The weight of a selector falls short of θ by
    one power of 4g + 4 from each group, and so spells t labels for each. A group can supply that
    power with one flip, unless the point already uses it.

    Parameters
    ----------
    n : int
        The number of variables, at most 1,000.
    radius : int
        ρ, the radius of the Hamming ball, at least 1.
    bits : int
        t, at least 2.
    groups : int, optional
        g, by default the radius. A gate takes up the rest of the radius. The other variables are
        the `.selectors`.

    Raises
    ------
    InvalidValue
        If no variable is left for a selector.

    Examples
    --------
    >>> shattered = ShatteredByLTFs(60, 1, bits=4)
    >>> shattered.selectors, shattered.size
    (40, 160)
    """

    _fields = ("n", "ball", "bits", "groups", "selectors")
    bits: int
    groups: int
    selectors: int

    def __init__(self, n: int, radius: int, *, bits: int, groups: int | None = None) -> None:
        super().__init__(n, integer(radius, "radius", least=1))
        bits = integer(bits, "bits", least=2, most=MAX_VARIABLES)
        most = self._radius
        groups = most if groups is None else integer(groups, "groups", least=1, most=most)
        self._set(bits=bits, groups=groups, selectors=most_selectors(self.n, most, bits, groups))
        if not self.selectors:
            raise InvalidValue(
                f"{groups} groups of {bits} bits at radius {radius} leave none of the {n} "
                "variables for a selector"
            )

    @property
    def theorem(self) -> str:
        return "Theorem 5(a)" if self.groups == self._radius else "Theorem 5(a) and Lemma D"

    @property
    def size(self) -> int:
        return self.selectors * self.groups * self.bits

    def _locate(self, index: int) -> tuple[int, int, int]:
        """The selector, the group and the bit of a point."""
        selector, rest = divmod(index, self.groups * self.bits)
        return selector, *divmod(rest, self.bits)

    def _without(self, bit: int) -> list[int]:
        return [labelling for labelling in range(1 << self.bits) if not labelling >> bit & 1]

    def _point(self, index: int) -> tuple[int, ...]:
        selector, group, bit = self._locate(index)
        start = self.selectors + group * ((1 << self.bits) + self.bits)
        offsets = [*self._without(bit), (1 << self.bits) + bit]
        return self._ones_at([selector, *(start + offset for offset in offsets)])

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        base, width = 4 * self.groups + 4, 1 << self.bits
        powers = [[base ** (p * width + a) for a in range(width)] for p in range(self.groups)]
        theta = base ** (self.groups * width)
        spelt = [[0] * self.groups for _ in range(self.selectors)]
        for selector, group, bit in map(self._locate, lost):
            spelt[selector][group] |= 1 << bit
        weights = [theta - sum(map(list.__getitem__, powers, labellings)) for labellings in spelt]
        for own in powers:
            weights += own + [-sum(own[a] for a in self._without(i)) for i in range(self.bits)]
        gate = [sum(w for w in weights if w > 0)] * (self._radius - self.groups)
        level = theta + sum(gate)
        return LTF(weights + gate, -level), LTF(weights + gate, -level - 1)


class ShatteredByHalfspaces(ConstructedSet):
    """2n + 1 points of Rⁿ that halfspaces shatter, so far apart that no boundary cuts a ball.

    Each model labels n points of a hyperplane freely. Negating one model sets the last point.

    Parameters
    ----------
    n : int
        The dimension, at most 1,000.
    ball : L1, L2 or Linf
        The ball around each point.

    Examples
    --------
    >>> import qcformal as qc
    >>> ShatteredByHalfspaces(1, qc.L2(1)).points
    ((0,), (6,), (3,))
    """

    theorem = "Theorem 8(a)"

    def __init__(self, n: int, ball: Ball) -> None:
        if type(ball) not in (L1, L2, Linf):
            raise InvalidValue(f"ball must be qc.L1(r), qc.L2(r) or qc.Linf(r), not {ball!r}")
        self._set(n=integer(n, "n", least=1, most=MAX_VARIABLES), ball=ball)

    @property
    def size(self) -> int:
        return 2 * self.n + 1

    @property
    def _unit(self) -> int:
        """Scores are at least half a unit from 0, and move by at most n·ρ within a ball."""
        return 2 * self.n * math.ceil(self.ball.size) + 1  # Under ℓ2 too, ⌈size⌉ ≥ ρ.

    def _point(self, index: int) -> tuple[int, ...]:
        side, corner = divmod(index, self.n)
        rest = (self._unit * (corner == i) for i in range(1, self.n))
        return (0, 2, 1)[side] * self._unit, *rest

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        n, chosen = self.n, set(lost)
        negated = 2 * n not in chosen
        differ = [int((i in chosen) != negated) for i in range(2 * n)]
        target = self._cutting(0, differ[:n], 1)
        return target, self._cutting(2, [1 - d for d in differ[n:]], -1 if negated else 1)

    def _cutting(self, at: int, labels: list[int], sign: int) -> Halfspace:
        """Rises with x0, and gives these labels to the points with x0 = `at` units."""
        weights = [1, *(label - labels[0] for label in labels[1:])]
        bias = (labels[0] - Fraction(1, 2) - at) * self._unit
        return Halfspace([sign * w for w in weights], sign * bias)
