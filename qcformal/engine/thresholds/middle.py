"""Meet in the middle, for pairs so alike that their question is a subset sum.

A solution is split into a left and a right set: by size, with every left item before every right
one, or by position, with sizes that add up to at most ρ. Either way each set has a level, and two
sets fit if the right one's level is at least the left one's. One sweep in order of Σa then finds,
for each left set, the greatest Σb among the right sets that fit and complete it in a.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.jit import kernel, stopped
from qcformal.geometry.balls import Hamming

_MAX_SETS = 2**23
_MAX_WIDE_SETS = 2**20  # For sums beyond int64, which are held as Python's integers.


class _Sets(NamedTuple):
    """All small subsets of a range of items. Each extends its `parent` by the item `last`."""

    a: NDArray[Any]
    b: NDArray[Any]
    first: NDArray[np.int64]
    last: NDArray[np.int64]
    size: NDArray[np.int64]
    parent: NDArray[np.int64]

    def members(self, index: int) -> list[int]:
        found = []
        while index:
            found.append(int(self.last[index]))
            index = int(self.parent[index])
        return found

    def by_a(self) -> NDArray[np.int64]:
        """Positions by rising Σa. Ties go by position, so that the order is the same anywhere."""
        if self.a.dtype == object:  # Sorting objects holds the GIL, so leave it little to do.
            shift = max(0, max(self.a.max(), -self.a.min()).bit_length() - 62)
            rough = (self.a >> shift).astype(np.int64).argsort(kind="stable")
            exact: NDArray[np.int64] = rough[self.a[rough].argsort(kind="stable")]
            return exact
        spare = len(self.a).bit_length()
        common = int(np.bitwise_or.reduce(self.a))
        keys = self.a >> max((common & -common).bit_length() - 1, 0)
        if int(np.abs(keys).max()).bit_length() + spare < 63:  # Sorting beats argsort.
            order: NDArray[np.int64] = np.sort((keys << spare) | np.arange(len(keys)))
            return order & ((1 << spare) - 1)
        return self.a.argsort(kind="stable")


def _subsets(a: NDArray[Any], b: NDArray[Any], start: int, stop: int, most: int) -> _Sets:
    zero = np.zeros(1, dtype=np.int64)
    layers = [_Sets(a[:1] * 0, b[:1] * 0, zero + stop, zero + start - 1, zero, zero)]
    offset = 0
    for size in range(1, min(most, stop - start) + 1):
        below = layers[-1]
        counts = stop - 1 - below.last
        parent = np.repeat(np.arange(len(counts)), counts)
        last = np.arange(len(parent)) + (stop - np.cumsum(counts))[parent]
        sums = below.a[parent] + a[last], below.b[parent] + b[last]
        first = last if size == 1 else below.first[parent]
        layers.append(_Sets(*sums, first, last, np.full(len(last), size), parent + offset))
        offset += len(counts)
    return _Sets(*map(np.concatenate, zip(*layers, strict=True)))


class Middle:
    """One question. `sets` is how many sets it lists, and `fits` whether memory allows that."""

    def __init__(
        self, a: Sequence[int], b: Sequence[int], need_a: int, need_b: int, radius: int
    ) -> None:
        self._needs, self._radius, count = (need_a, need_b), radius, len(a)
        self.wide = max(sum(map(abs, a)) + abs(need_a), sum(map(abs, b)) + abs(need_b)) >= 2**62
        self._a, self._b = (np.array(g, dtype=object if self.wide else np.int64) for g in (a, b))
        by_size = Hamming((radius + 1) // 2).volume(count, cap=_MAX_SETS)
        by_position = 2 * Hamming(radius).volume((count + 1) // 2, cap=_MAX_SETS)
        self._by_size = by_size <= by_position
        self.sets = min(by_size, by_position)
        self.fits = self.sets <= (_MAX_WIDE_SETS if self.wide else _MAX_SETS)

    def solve(self, run: Callable[..., Any], flag: NDArray[np.uint8]) -> list[int] | None:
        """The items of a solution, or `None`. `run` is a form of `sweep`."""
        a, b, radius, count = self._a, self._b, self._radius, len(self._a)
        if self._by_size:
            left = right = _subsets(a, b, 0, count, (radius + 1) // 2)
            rising = left.by_a()
            falling = rising[left.size[rising] <= radius // 2][::-1]
            left_level, right_level = left.last + 1, right.first
        else:
            left = _subsets(a, b, 0, count // 2, radius)
            right = _subsets(a, b, count // 2, count, radius)
            rising, falling = left.by_a(), right.by_a()[::-1]
            left_level, right_level = left.size, radius - right.size
        need_a, need_b = self._needs
        columns = [
            (need_a - left.a)[rising],
            (need_b - left.b)[rising],
            left_level[rising],
            right.a[falling],
            right.b[falling],
            right_level[falling],
            np.full(max(count, radius) + 1, -1),
        ]
        i, j = run(*([c.tolist() for c in columns] if run is sweep.python else columns), flag)
        return None if i < 0 else left.members(rising[i]) + right.members(falling[j])


@kernel(f"UniTuple(int64, 2)({'int64[::1], ' * 7}uint8[::1])")
def sweep(
    need_a: Any, need_b: Any, low: Any, a: Any, b: Any, high: Any, best: Any, flag: Any
) -> tuple[int, int]:
    """A left and a right set that fit, or (−1, −1). Both `need_a` and `a` are falling.

    best[level] is the right set with the greatest Σb among those seen with at least that level.
    """
    j = 0
    for i in range(len(need_a)):
        while j < len(a) and a[j] >= need_a[i]:
            level = high[j]
            while level >= 0 and (best[level] < 0 or b[best[level]] < b[j]):
                best[level] = j
                level -= 1
            j += 1
        if best[low[i]] >= 0 and b[best[low[i]]] >= need_b[i]:
            return i, best[low[i]]
        if i & 4095 == 0 and stopped(flag):
            break
    return -1, -1
