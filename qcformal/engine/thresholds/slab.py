"""Look for a point between two nearly parallel boundaries, where a large ball has many.

Write b = d − λ·a with d orthogonal to a. A solution needs a large Σd, and Σa only just above its
bound. The linear relaxation gives a set with the first property. Some of its places are then opened
to other items, and the choices are merged pairwise, keeping the sums nearest their goal, so that
each round of merging fixes more digits of Σa. Where an average set nearly has the first property,
`birthday` fixes many more digits for the same work.

This only proposes points: the caller checks them, and finding none proves nothing.
"""

import math
import random
from collections.abc import Iterator
from fractions import Fraction
from itertools import compress
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.numbers import Number, to_float
from qcformal.engine.thresholds.birthday import Integers, sets_in_window
from qcformal.engine.thresholds.grid import Grid
from qcformal.points import Floats, bit_array, mask_of, pack
from qcformal.runtime.deadline import Deadline

_POOL = 256
_DENSE_POOL = 512
_MAX_SUMS = 2**18
_PROPOSALS = 16


class _Choices(NamedTuple):
    """What each choice adds to Σa and Σd. It is a list of items, or a choice from each part."""

    a: NDArray[np.int64]
    d: Floats
    items: list[list[int]]
    parts: tuple[tuple[Any, NDArray[np.intp]], ...] = ()

    def members(self, index: int) -> list[int]:
        if not self.parts:
            return self.items[index]
        return [item for part, picks in self.parts for item in part.members(picks[index])]


class SlabSearch:
    """For two exact grids. The one with the smaller integers gives a."""

    def __init__(self, h: Grid, c: Grid, radius: int, margin: Number) -> None:
        self._radius = radius
        self._bits = 56 if radius <= 16 else 54  # Of a gain, so that all sums fit in int64.
        self._swapped = max(map(abs, c.units)) < max(map(abs, h.units))
        self._needs = (h.need(1, 0), c.need(-1, margin)), (h.need(-1, 0), c.need(1, margin))
        self._units = u, v = (c.units, h.units) if self._swapped else (h.units, c.units)
        self._square, self._product = sum(map(mul, u, u)), sum(map(mul, u, v))
        self._shift = max(0, max(map(abs, u)).bit_length() - self._bits)
        self._a = np.array([(2 * x + (1 << self._shift)) >> (self._shift + 1) for x in u])
        apart = [self._product * x - self._square * y for x, y in zip(u, v, strict=True)]
        self._scale = max(map(abs, apart)) or 1
        self._d = np.array([x / self._scale for x in apart])
        # What a unit of a costs in d. The cap keeps products finite.
        self._price = min(to_float(Fraction(self._product << self._shift, self._scale)), 1e100)
        self.is_thin = self._price > 2**12
        """Whether the boundaries are nearer than the gains in a can resolve."""
        generator = random.Random(0)
        self._jitter = np.array([1e-6 * (generator.random() - 0.5) for _ in u])

    def _question(self, centre: int, side: int) -> tuple[Integers, Floats, int, float] | None:
        """The gains a and d, with their bounds. `None` if these are plainly out of reach."""
        if self._product <= 0:
            return None
        bits = bit_array(centre, len(self._a))
        sign = 1 if (side == 1) != self._swapped else -1
        need_a, need_b = self._needs[side - 1][:: -1 if self._swapped else 1]
        need_a -= sign * sum(compress(self._units[0], bits.tobytes()))
        need_b += sign * sum(compress(self._units[1], bits.tobytes()))
        need_d = to_float(Fraction(self._product * need_a + self._square * need_b, self._scale))
        need_d, goal = max(need_d, -1e200), -(-need_a >> self._shift)
        turn = sign * (1 - 2 * bits.astype(np.int64))
        a, d = turn * self._a, turn * self._d
        if d[self._best(d)].sum() < need_d or abs(goal) > len(a) << self._bits:
            return None
        return a, d, goal, need_d

    def dense(self, centre: int, side: int, seed: int, deadline: Deadline) -> Iterator[int]:
        """Like `proposals`, for a narrow slab where an average set has Σd to spare, or nearly."""
        quarter = min(self._radius // 4, 4)
        if quarter < 2 or (question := self._question(centre, side)) is None:
            return
        a, d, goal, need_d = question
        # Any further flips go to the best items of the relaxation, in proportion.
        fixed: list[int] = []
        if extra := min(self._radius, len(a) // 4) - 4 * quarter:
            key = self._relaxed(a, d, goal)
            best = np.flatnonzero(self._best(key)).tolist()
            fixed = random.Random(seed).sample(best, max(0, min(extra, len(best) - 4 * quarter)))
        goal, need_d = goal - sum(a[fixed].tolist()), need_d - d[fixed].sum()
        order = (-d).argsort(kind="stable")
        items = order[(a[order] != 0) & ~np.isin(order, fixed)][:_DENSE_POOL].tolist()
        if len(items) < 12 * quarter or abs(goal) > 4 * quarter << self._bits:
            return
        pool = np.array(random.Random(seed).sample(items, len(items)))
        spare = 4 * quarter * d[pool].mean() + math.sqrt(4 * quarter) * d[pool].std() - need_d
        if not 0 < spare < self._price * np.abs(a[pool]).mean() / 256:
            return
        for sets in sets_in_window(a, pool, quarter, goal, int(spare / self._price), deadline):
            slack = d[sets].sum(axis=1) - need_d - self._price * (a[sets].sum(axis=1) - goal)
            for index in (-slack).argsort(kind="stable")[:_PROPOSALS]:
                if slack[index] > -4 * self._price:
                    yield mask_of(fixed + sets[index].tolist())

    def proposals(self, centre: int, side: int, size: int, deadline: Deadline) -> Iterator[int]:
        """Sets of at most ρ flips that may be solutions, for the work of listing `size` sums."""
        if (question := self._question(centre, side)) is None:
            return
        a, d, goal, need_d = question
        key = self._relaxed(a, d, goal)
        base = self._best(key)
        goal += (2 if self._shift else 0) - sum(a[base].tolist())  # 2 allows for rounding.
        spare = d[base].sum() - need_d
        for attempt in range(2 * max(1, size // _MAX_SUMS)):
            places = self._places(a, d, key, base, size, attempt)
            if len(places) < 2 or abs(goal) > len(places) << self._bits:
                return
            merged = _merged(places, goal, min(size, _MAX_SUMS), deadline, last=True)
            over = merged.a - goal
            slack = np.where(over < 0, -np.inf, spare + merged.d - self._price * over)
            for _ in range(_PROPOSALS):
                if slack[index := int(slack.argmax())] < -1e-9:
                    break
                slack[index] = -np.inf
                yield pack(base) ^ mask_of(merged.members(index))

    def _best(self, key: Floats) -> NDArray[np.bool_]:
        """At most ρ items, with the largest positive keys."""
        rank = len(key) - self._radius - 1
        best: NDArray[np.bool_] = key > (max(np.partition(key, rank)[rank], 0) if rank >= 0 else 0)
        return best

    def _relaxed(self, a: NDArray[np.int64], d: Floats, goal: int) -> Floats:
        """Keys d + μ·a whose best items bring Σa to about the goal."""
        largest = int(np.abs(a).max())
        gains, d = a / largest, d + self._jitter
        low, high = -1.0, 1.0
        for _ in range(36):
            middle = (low + high) / 2
            key: Floats = (1 - abs(middle)) * d + middle * gains
            gap = gains[self._best(key)].sum() - goal / largest
            if abs(gap) < 0.5:
                break
            low, high = (middle, high) if gap < 0 else (low, middle)
        return key

    def _places(
        self,
        a: NDArray[np.int64],
        d: Floats,
        key: Floats,
        base: NDArray[np.bool_],
        size: int,
        attempt: int,
    ) -> list[_Choices]:
        """Each place is free or holds an item of the base, and has a pool of items to put there.

        Attempts take turns between large pools, which give the most digits of Σa, and a few items
        with the best keys, which keep Σd large.
        """
        order = key.argsort(kind="stable")
        inside, outside = order[base[order]].tolist(), order[~base[order]][::-1].tolist()
        count = min(self._radius, 16 if size < 2**12 and len(a) > 128 else 64)
        free = min(self._radius - len(inside), max(count // 2, count - len(inside)), len(outside))
        holders = [[item] for item in inside[: count - free]] + [[] for _ in range(free)]
        generator = random.Random(size + attempt)
        each = generator.randint(2, 5) if attempt % 2 else min(_POOL, size // 4)
        outside = outside[: len(holders) * each]
        generator.shuffle(holders)
        generator.shuffle(outside)
        places = []
        for index, held in enumerate(holders):
            pool = outside[index :: len(holders)]
            items = [[*held, item] for item in pool] + [held]
            gains_a, gains_d = (np.append(g[pool], 0) - g[held].sum() for g in (a, d))
            if held:
                items.append([])
                gains_a, gains_d = np.append(gains_a, 0), np.append(gains_d, 0)
            places.append(_Choices(gains_a, gains_d, items))
        return places


def _merged(
    places: list[_Choices], goal: int, size: int, deadline: Deadline, *, last: bool = False
) -> _Choices:
    """About `size` joint choices with Σa near the goal. The last merge aims just above it."""
    if len(places) == 1:
        return places[0]
    half = len(places) // 2
    left = _merged(places[:half], goal // 2, size, deadline)
    typical = int(np.sort(left.a)[len(left.a) // 2]) if len(left.a) >= size else goal // 2
    right = _merged(places[half:], goal - typical, size, deadline)
    deadline.check()
    order = right.a.argsort(kind="stable")
    width = min(len(order), max(2, 2 * size // len(left.a)))
    starts = np.searchsorted(right.a[order], goal - left.a) - (0 if last else width // 2)
    j = order[(starts.clip(0, len(order) - width)[:, None] + np.arange(width)).reshape(-1)]
    i = np.repeat(np.arange(len(left.a)), width)
    if len(i) > size and not last:
        gaps = np.abs(left.a[i] + right.a[j] - goal)
        kept = np.flatnonzero(gaps <= np.partition(gaps, size - 1)[size - 1])[:size]
        i, j = i[kept], j[kept]
    return _Choices(left.a[i] + right.a[j], left.d[i] + right.d[j], [], ((left, i), (right, j)))
