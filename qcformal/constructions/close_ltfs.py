"""Two LTFs that almost never differ at a uniform point, yet often differ nearby: Theorem 1.

They differ where a linear form L equals θ = 2^B − 1. Read θ − L in a mixed base. Its top s bits
belong to a register of s variables, and each lower digit to a level, which has several variables
for each value of the digit. So one flip for each level, and at most s more, bring L to θ.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Self

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer, items
from qcformal.core.value import Value
from qcformal.models import LTF
from qcformal.models.base import dimension

_MAX_BITS = 4096
_MAX_RADIUS = 1000


def _variables(n: object) -> int:
    return integer(n, "n", least=1, most=1 << _MAX_BITS // 4)


def _ceiling_log(value: int) -> int:
    return (value - 1).bit_length()


class CloseLTFs(Value):
    """The targets [L ≥ θ] and [L ≥ θ + 1], which few uniform examples cannot tell apart.

    Parameters
    ----------
    n : int
        Up to 2¹⁰²⁴, but `targets` needs at most 1,000,000.
    register : int
        s, the number of variables that hold the top bits.
    levels : list of (int, int)
        For each level, from the top: the bits κ of its digit, and the copies r of each variable.

    Raises
    ------
    InvalidValue
        If the variables exceed n, Σ 2^(κ − r) exceeds 1/4, or the levels weigh more than θ.

    Examples
    --------
    >>> close = CloseLTFs(5, register=2, levels=[(1, 3)])
    >>> print(close.targets[0], close.standard_risk, close.least_robust_risk(3))
    2*x0 + 4*x1 + x2 + x3 + x4 >= 7 1/8 3/4
    """

    _fields = ("n", "register", "levels")
    n: int
    register: int
    levels: tuple[tuple[int, int], ...]

    def __init__(self, n: int, *, register: int, levels: Sequence[tuple[int, int]]) -> None:
        n, most = _variables(n), _MAX_BITS
        listed = tuple(
            tuple(integer(v, f"levels[{j}]", least=1, most=most) for v in items(level, "a level"))
            for j, level in enumerate(items(levels, "levels"))
        )
        if not listed or any(len(level) != 2 for level in listed):
            raise InvalidValue("levels must hold at least one pair (bits, copies), and only pairs")
        self._set(n=n, register=integer(register, "register", most=most), levels=listed)
        if self.register + sum(copies * ((1 << bits) - 1) for bits, copies in listed) > n:
            raise InvalidValue(f"the register and the levels need more than n = {n:,} variables")
        if sum(Fraction(1 << bits, 1 << copies) for bits, copies in listed) > Fraction(1, 4):
            raise InvalidValue("the levels have too few copies: Σ 2^(bits − copies) exceeds 1/4")
        weight = 0
        for bits, copies in listed:
            weight = (weight << bits) + (copies * ((1 << bits) - 1) << bits - 1)
        if weight >> self.bits:
            raise InvalidValue("the levels weigh more than the threshold; lengthen the register")

    @classmethod
    def for_small_epsilon(cls, n: int, radius: int) -> Self:
        """The pair of Theorem 1(a), whose robust risk exceeds 3/(2n). It has ρ equal levels.

        Parameters
        ----------
        n : int
            The number of variables.
        radius : int
            ρ, the radius of the Hamming ball.

        Raises
        ------
        InvalidValue
            If n < 4ρ(1 + ⌈log₂ 4ρ⌉).

        Examples
        --------
        >>> from qcformal import constructions
        >>> constructions.CloseLTFs.for_small_epsilon(100, 2).standard_risk
        Fraction(1, 256)
        """
        n, radius = _variables(n), integer(radius, "radius", least=1, most=_MAX_RADIUS)
        spare = _ceiling_log(4 * radius)
        bits = sum(2 * radius * (b + spare) << b <= n for b in range(1, n.bit_length()))
        if not bits:
            raise InvalidValue(f"radius {radius} needs n ≥ {4 * radius * (1 + spare):,}, not {n}")
        register = _ceiling_log(bits + spare << bits - 1)
        return cls(n, register=register, levels=[(bits, bits + spare)] * radius)

    @classmethod
    def for_fixed_epsilon(cls, n: int, radius: int) -> Self:
        """The pair of Theorem 1(b), whose robust risk is at least 3/4. Its digits grow in length.

        Parameters
        ----------
        n : int
            The number of variables.
        radius : int
            ρ, at least 9.

        Raises
        ------
        InvalidValue
            If the levels do not fit in n variables. They fit if ρ⁵ ≤ n.

        Examples
        --------
        >>> from qcformal import constructions
        >>> constructions.CloseLTFs.for_fixed_epsilon(9**5, 9).least_robust_risk(9)
        Fraction(3, 4)
        """
        n, above, levels = _variables(n), 8, []
        for j in range(1, integer(radius, "radius", least=9, most=_MAX_RADIUS) - 7):
            bits = min(above, n.bit_length() - 1) // 2
            levels.append((bits, bits + j + 2))
            above += bits
        return cls(n, register=8, levels=levels)

    @property
    def bits(self) -> int:
        """B, the length of θ."""
        return self.register + sum(bits for bits, _ in self.levels)

    @cached_property
    def targets(self) -> tuple[LTF, LTF]:
        """The two LTFs. The register comes first, then each level, and then unused variables."""
        n, below = dimension(self.n), self.bits - self.register
        weights = [1 << below + i for i in range(self.register)]
        for bits, copies in self.levels:
            below -= bits
            weights += [digit << below for digit in range(1, 1 << bits) for _ in range(copies)]
        weights += [0] * (n - len(weights))
        return LTF(weights, 1 - (1 << self.bits)), LTF(weights, -(1 << self.bits))

    @property
    def standard_risk(self) -> Fraction:
        """The chance that they differ at a uniform point, which is exactly 2^−B."""
        return Fraction(1, 1 << self.bits)

    def least_robust_risk(self, radius: int) -> Fraction:
        """A proved lower bound on their robust risk at this radius, for uniform points.

        Parameters
        ----------
        radius : int
            ρ, the radius of the Hamming ball.
        """
        spare = integer(radius, "radius") - len(self.levels)
        if spare < 0:
            return self.standard_risk
        return Fraction(3, 4 << (0 if spare >= self.register else self.register))

    @property
    def samples(self) -> int:
        """2^(B−1). With no more examples, a learner fails on a target with probability ≥ 1/4.

        That holds for each ε below half of their robust risk.
        """
        return 1 << self.bits - 1
