"""Sets whose sum hits a narrow window, where sets abound: a generalised birthday search.

The items are dealt into two hands, and up to two from each make a quarter of a set. List L quarters
with sums near a quarter of the goal. Of their L²/2 pairs keep the L nearest half the goal, and
pair those in turn. If quarters have a density D there, about D·L²·w/4 results fall into a window
of width w. So 256 items and L = 2¹⁵ fix over 50 bits of the sum.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.runtime.deadline import Deadline

Integers: TypeAlias = NDArray[np.int64]

_MAX_SUMS = 2**20
_MIN_SUMS = 2**8
_RESULTS = 8  # To aim for, since some hold an item twice and some fail the caller's test.


class _Sums(NamedTuple):
    """Sums in rising order. Each is of some items, or of one entry from each of two lists."""

    values: Integers
    picks: tuple[Integers, ...]
    parts: tuple["_Sums", ...] = ()

    def members(self, entries: Integers) -> list[Integers]:
        """The items of these entries, as columns."""
        columns = [picks[entries] for picks in self.picks]
        if not self.parts:
            return columns
        return [c for part, at in zip(self.parts, columns, strict=True) for c in part.members(at)]


def _sorted(values: Integers, picks: tuple[Integers, ...], parts: tuple[_Sums, ...] = ()) -> _Sums:
    # Positions go into the low bits where there is room, since sorting beats a stable argsort.
    spare, least = len(values).bit_length(), int(values.min(initial=2**62))
    if (int(values.max(initial=least)) - least).bit_length() + spare < 63:
        order = np.sort((values - least) << spare | np.arange(len(values))) & ((1 << spare) - 1)
    else:
        order = values.argsort(kind="stable")
    return _Sums(values[order], tuple(column[order] for column in picks), parts)


def _hand(a: Integers, items: Integers, count: int) -> _Sums:
    picks = (items,) if count == 1 else tuple(items[k] for k in np.triu_indices(len(items), 1))
    return _sorted(np.sum([a[column] for column in picks], axis=0), picks)


def _joined(left: _Sums, right: _Sums, low: int, high: int, size: int, deadline: Deadline) -> _Sums:
    """The pairs with sums from `low` to `high`, which should be about `size`."""
    deadline.check()
    count = int(left.values.searchsorted(high // 2, "right")) if left is right else len(left.values)
    values = left.values[:count]
    starts = right.values.searchsorted(low - values)
    if left is right:
        starts = np.maximum(starts, np.arange(1, count + 1))
    counts = (right.values.searchsorted(high - values, "right") - starts).clip(0)
    while counts.sum() > 2 * size and counts.max() > 1:  # Weights on a lattice have equal sums.
        counts = np.minimum(counts, counts.max() // 2)
    i = np.arange(count).repeat(counts)
    j = np.arange(len(i)) + (starts + counts - counts.cumsum())[i]
    deadline.check()
    return _sorted(values[i] + right.values[j], (i, j), (left, right))


def sets_in_window(
    a: Integers, items: Integers, quarter: int, goal: int, width: int, deadline: Deadline
) -> Iterator[Integers]:
    """Matrices whose rows are 4·`quarter` distinct items, with goal ≤ Σa ≤ goal + `width`.

    `quarter` is 2, 3 or 4. The lists have the length that should do, and then twice and four
    times that.
    """
    left, right = _hand(a, items[::2], (quarter + 1) // 2), _hand(a, items[1::2], quarter // 2)
    reach = int(np.abs(a[items]).mean()) // 8 + 1
    ends = [right.values.searchsorted(goal // 4 + k - left.values).sum() for k in (-reach, reach)]
    if not (near := int(ends[1] - ends[0])):
        return
    density = near / (2 * reach)
    least = max(math.isqrt(int(4 * _RESULTS / (density * (width + 1)))), _MIN_SUMS)
    for size in (least, 2 * least, 4 * least):
        if size > min(_MAX_SUMS, 8 * near):
            return
        reach = int(size / density / 2) + 1
        quarters = _joined(left, right, goal // 4 - reach, goal // 4 + reach, size, deadline)
        reach = min(2 * reach * size // max(len(quarters.values), 1) ** 2 + 1, 2 * reach)
        halves = _joined(quarters, quarters, goal // 2 - reach, goal // 2 + reach, size, deadline)
        whole = _joined(halves, halves, goal, goal + width, _MIN_SUMS, deadline)
        sets = np.sort(np.array(whole.members(np.arange(len(whole.values)))).T)
        yield sets[(np.diff(sets) > 0).all(axis=1)]
