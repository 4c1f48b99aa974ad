"""Conjunctions whose local equivalence queries are a search for needles: Theorem 7(d)."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property

from qcformal.constructions.shattered import MAX_VARIABLES
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer, items
from qcformal.core.value import Value
from qcformal.models import Conjunction

_MAX_POINTS = 1 << 14


class Needles(Value):
    """`blocks` blocks of `choices` points. A target is 1 near one point of each block, its needle.

    The points lie behind a gate of `radius` variables, so each has the label 0, and a query at one
    tells only whether it is a needle. A block has 2t variables, for the least t with
    C(2t, t) ≥ `choices`, and each of its points is 0 on t of them.

    Parameters
    ----------
    n, radius, blocks, choices : int
        The radius is at least 1, and there are at most 16,384 points.

    Raises
    ------
    InvalidValue
        If the gate and the blocks need more than n variables.

    Examples
    --------
    >>> needles = Needles(3, 1, blocks=1, choices=2)
    >>> print(needles.points, needles.target([1]))
    ((0, 0, 1), (0, 1, 0)) x0 & x1
    """

    _fields = ("n", "radius", "blocks", "choices")
    n: int
    radius: int
    blocks: int
    choices: int

    def __init__(self, n: int, radius: int, *, blocks: int, choices: int) -> None:
        self._set(
            n=integer(n, "n", least=1, most=MAX_VARIABLES),
            radius=integer(radius, "radius", least=1),
            blocks=integer(blocks, "blocks", least=1, most=MAX_VARIABLES),
        )
        self._set(choices=integer(choices, "choices", least=2, most=_MAX_POINTS // self.blocks))
        if (needed := self.radius + 2 * self._half * self.blocks) > self.n:
            raise InvalidValue(f"the gate and the blocks need n ≥ {needed:,}, not {n}")

    @property
    def _half(self) -> int:
        return next(t for t in itertools.count(1) if math.comb(2 * t, t) >= self.choices)

    @cached_property
    def _zeros(self) -> list[list[tuple[int, ...]]]:
        """For each block and each of its points, the variables after the gate that are 0."""
        t = self._half
        starts = (self.radius + 2 * t * block for block in range(self.blocks))
        halves = (itertools.combinations(range(start, start + 2 * t), t) for start in starts)
        return [list(itertools.islice(each, self.choices)) for each in halves]

    @cached_property
    def points(self) -> tuple[tuple[int, ...], ...]:
        """The points, block by block. The hard distribution is uniform on them."""
        return tuple(
            tuple(int(v >= self.radius and v not in zeros) for v in range(self.n))
            for block in self._zeros
            for zeros in block
        )

    def target(self, needles: Sequence[int]) -> Conjunction:
        """The monotone conjunction whose needle in block j is that block's point `needles[j]`.

        Parameters
        ----------
        needles : list of int
            For each block, the index of a point within it.
        """
        chosen = items(needles, "needles")
        if len(chosen) != self.blocks:
            raise InvalidValue(f"needles must have {self.blocks} entries, not {len(chosen)}")
        free = {
            variable
            for j, needle in enumerate(chosen)
            for variable in self._zeros[j][integer(needle, f"needles[{j}]", most=self.choices - 1)]
        }
        return Conjunction(self.n, [v for v in range(self.n) if v not in free])
