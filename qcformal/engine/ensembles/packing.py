"""The trees of one or two models as the search's arrays. No ball or domain enters them.

Leaves become whole numbers, rounded down and up on a scale at which every sum of them is exact.
Two trees of the same shape, one from each model, become one tree. What their leaves have in common
goes to outputs that both models read, and so it cancels exactly in a difference of the two.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.numbers import Number, exact, to_float
from qcformal.engine.ensembles.goals import is_tree
from qcformal.engine.ensembles.layout import (
    CEILING,
    CHILD,
    CUT,
    FEATURE,
    FLOOR,
    MASKED,
    MISSING_SIDE,
    ORIGIN,
    ROOT,
    Indices,
    Integers,
)
from qcformal.models.imported import Ensemble, Forest
from qcformal.models.imported.arrays import Numbers, Trees
from qcformal.points import Floats, Vector

_BITS = 48  # No score exceeds 2⁴⁸ units.
_KEPT = 4


class OutOfRange(Exception):
    """A weight is too large or too small for the search's error bounds."""


class Votes(NamedTuple):
    """A model's trees: tree t adds factor·weights[t]·values to the channels from firsts[t] on.

    A channel is a score. But two scores are `folded` into their difference, and a forest of one
    tree gives 1 to the label that wins by the margin.
    """

    nodes: Trees
    values: Numbers
    weights: tuple[Number, ...]
    firsts: Integers
    factor: Number
    channels: int
    folded: bool

    @classmethod
    def of(cls, model: Forest | Ensemble, margin: Number) -> "Votes":
        """The votes of a model that has trees."""
        nodes, size = model.nodes, model.rule.outputs
        weights: tuple[Number, ...] = (1,) * len(nodes)
        values, firsts = nodes.values, np.zeros(len(nodes), np.int64)
        if is_tree(model):
            return cls(nodes, _winners(values, margin), weights, firsts, 1, size, False)
        folded = values.shape[1] == size == 2 and model.rule.cap is None
        if isinstance(model, Forest):
            return cls(
                nodes, values, weights, firsts, Fraction(1, len(nodes)), size - folded, folded
            )
        factor, firsts = model.weights[0], np.array(model.outputs, dtype=np.int64)
        if factor <= 0 or model.weights.count(factor) < len(nodes):
            factor, weights = 1, model.weights
        return cls(nodes, values, weights, firsts, factor, size - folded, folded)

    @property
    def leaf_counts(self) -> Integers:
        """The number of leaves of each tree."""
        return np.diff(self.nodes.first_leaves, append=len(self.values))

    def size(self) -> float:
        """Roughly the most that a channel can reach."""
        try:
            largest = np.abs(self.values).max(axis=1).astype(np.float64)
        except OverflowError:
            raise OutOfRange from None
        weights = np.abs([to_float(weight) for weight in self.weights])
        with np.errstate(all="ignore"):
            sizes = np.maximum.reduceat(largest, self.nodes.first_leaves) * weights
        used = weights[np.array(self.weights, dtype=bool)]
        if not np.isfinite(sizes).all() or ((used < 1e-50) | (used > 1e50)).any():
            raise OutOfRange
        return float(
            np.bincount(self.firsts, sizes).max() if self.values.shape[1] == 1 else sizes.sum()
        )

    def fixed(self, exponent: int) -> Floats:
        """Each leaf's weighted values times 2^exponent, rounded down and up."""
        counts = self.leaf_counts
        if self.values.dtype == object:
            weights = np.array([w * Fraction(2) ** exponent for w in self.weights], dtype=object)
            scaled = self.values * np.repeat(weights, counts)[:, None]
            ends = np.stack([scaled // 1, -(-scaled // 1)], axis=-1).astype(np.float64)
        else:
            near = np.array([to_float(weight) for weight in self.weights])
            is_float = np.repeat(
                near.astype(object) == np.array(self.weights, dtype=object), counts
            )[:, None]
            near = np.repeat(near, counts)[:, None]
            with np.errstate(under="ignore"):
                scaled = self.values * np.ldexp(near, exponent)
            # A product of floats is exact if one is a power of 2, and else within an eighth.
            exact_ = is_float & (_is_power(near) | _is_power(self.values)) & (abs(scaled) > 1e-300)
            error = np.where(exact_ | (self.values == 0) | (near == 0), 0.0, 0.25)
            ends = np.stack([np.floor(scaled - error), np.ceil(scaled + error)], axis=-1)
        return ends[:, 1:] - ends[:, :1, ::-1] if self.folded else ends


def _is_power(numbers: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.abs(np.frexp(numbers)[0]) == 0.5)


def _winners(values: Numbers, margin: Number) -> Floats:
    winners: Floats = np.eye(values.shape[1])[values.argmax(axis=1)]
    if margin and values.shape[1] > 1:
        second, best = np.sort(values, axis=1)[:, -2:].T
        lead, near = (best - second).astype(np.float64), to_float(margin)
        winners[lead < near - 1e-9] = 0
        for row in np.flatnonzero(np.abs(lead - near) <= 1e-9).tolist():
            winners[row] *= exact(best[row]) - exact(second[row]) >= margin
    return winners


class Cuts:
    """One feature's cuts in order, each as its threshold and whether that goes left itself."""

    def __init__(self, thresholds: Numbers, closed: NDArray[np.bool_]) -> None:
        self._thresholds, self._closed = thresholds, closed

    def __len__(self) -> int:
        return len(self._closed)

    def __getitem__(self, index: int) -> tuple[Number, bool]:
        return exact(self._thresholds.item(index)), self._closed.item(index)


class Packing:
    """The trees' part of `Tables`, and what it takes to write a condition on them.

    Model m's channel k is the sum of the outputs own[m] + k and `shared` + k, in units of
    2^−exponent times its factor. `shared` is 0 if no tree is.
    """

    def __init__(self, models: list[Forest | Ensemble], margins: list[Number], n: int) -> None:
        self.votes = votes = [Votes.of(*pair) for pair in zip(models, margins, strict=True)]
        size = max((part.size() * (1 + part.folded) for part in votes), default=0.0) or 1.0
        if not 1e-30 < size < 1e30:
            raise OutOfRange
        self.exponent = _BITS - math.ceil(math.log2(size))
        ranks = self._rank_cuts(n)
        self.own = np.cumsum([1] + [part.channels for part in votes]).tolist()
        alike = len(votes) == 2 and models[0].labels == models[1].labels
        pairs = _matches(votes, ranks) if alike and votes[0][-2:] == votes[1][-2:] else []
        self.shared = self.own[-1] if pairs else 0
        self.outputs = self.own[-1] + (votes[0].channels if pairs else 0)
        self._lists: list[Integers] = [np.zeros(1, np.int64)]
        self._pack(ranks, np.array(pairs, dtype=np.int64).reshape(-1, 2))
        self.lists = np.concatenate(self._lists)

    def keys_around(self, point: Vector) -> dict[int, tuple[int, int]]:
        """For each feature with cuts, the least and the greatest key at which no leaf changes."""
        z, firsts = point.exact, self.firsts.tolist()
        ranks = {
            i: firsts[i] + bisect_left(cuts, (z[i], True))
            for i, cuts in self.cuts.items()
            if z[i] == z[i]
        }
        ends = {i: [firsts[i], firsts[i + 1]] for i in ranks}
        for node in self.trees[:, ROOT].tolist():
            while node >= 0:
                i, cut, left, right, _, side = self.splits[node].tolist()
                if z[i] == z[i]:
                    own = [cut] if cut >= 0 else self.lists[-cut : self.lists[~cut] - cut].tolist()
                    side = bisect_left(own, ranks[i]) if own else 0
                    if side:
                        ends[i][0] = max(ends[i][0], own[side - 1] + 1)
                    if side < len(own):
                        ends[i][1] = min(ends[i][1], own[side])
                node = right if side & 1 else left
        return {i: (low - firsts[i], high - firsts[i]) for i, (low, high) in ends.items()}

    def _rank_cuts(self, n: int) -> list[Integers]:
        """Sort the distinct cuts of both models. Gives the position of each of theirs."""
        feature, threshold, strict, last = (
            np.concatenate([np.zeros(0, kind), *(getattr(part.nodes, name) for part in self.votes)])
            for name, kind in (
                ("cut_feature", int),
                ("threshold", float),
                ("strict", bool),
                ("last", float),
            )
        )
        order = np.argsort(last, kind="stable")
        order = order[np.argsort(feature[order].astype(np.min_scalar_type(n)), kind="stable")]

        def changes(*columns: NDArray[np.generic]) -> NDArray[np.bool_]:
            new: NDArray[np.bool_] = np.arange(len(order)) == 0
            for column in columns:
                new[1:] |= (ordered := column[order])[1:] != ordered[:-1]
            return new

        # Cuts with no float between them are rare, and only those need exact comparisons.
        runs, new = np.cumsum(changes(feature, last)), changes(feature, threshold, strict)
        if len(close := np.flatnonzero(np.bincount(runs, new)[runs] > 1)):
            some = order[close]
            keys = list(
                zip(
                    runs[close].tolist(),
                    threshold[some].tolist(),
                    (~strict[some]).tolist(),
                    strict=True,
                )
            )
            order[close] = some[sorted(range(len(keys)), key=keys.__getitem__)]
            new = changes(feature, threshold, strict)
        ranks, distinct = np.empty(len(order), np.int64), order[new]
        ranks[order] = np.cumsum(new) - 1
        with np.errstate(all="ignore"):
            self.ends = np.array([last[distinct], np.nextafter(last[distinct], math.inf)])
        self.firsts = firsts = feature[distinct].searchsorted(np.arange(n + 1))
        threshold, closed = threshold[distinct], ~strict[distinct]
        self.cuts = {
            i: Cuts(threshold[firsts[i] : firsts[i + 1]], closed[firsts[i] : firsts[i + 1]])
            for i in np.flatnonzero(np.diff(firsts)).tolist()
        }
        return np.split(ranks, np.cumsum([len(part.nodes.last) for part in self.votes]))[:-1]

    def _groups(self, pairs: Integers) -> Iterator[tuple[int, Integers, Floats, Integers]]:
        """Trees of one width: their model, their indices, their leaves, and each one's outputs."""
        fixed = [part.fixed(self.exponent) for part in self.votes]
        for m, part in enumerate(self.votes):
            alone = np.setdiff1d(np.arange(len(part.nodes)), pairs[:, m])
            channels = part.firsts[alone, None] + np.arange(fixed[m].shape[1])
            yield m, alone, fixed[m][_leaves_of(part, alone)], self.own[m] + channels
        if not len(pairs):
            return
        ours, theirs = self.votes
        left, right = _leaves_of(ours, pairs[:, 0]), _leaves_of(theirs, pairs[:, 1])
        counts = ours.leaf_counts[pairs[:, 0]]
        equal = [ours.weights[a] == theirs.weights[b] for a, b in pairs.tolist()]
        same = (ours.values[left] == theirs.values[right]).all(axis=1) & np.repeat(equal, counts)
        whole = np.logical_and.reduceat(same, np.cumsum(counts) - counts)
        channels = ours.firsts[pairs[:, 0], None] + np.arange(fixed[0].shape[1])
        rows, a, b = np.repeat(whole, counts), fixed[0][left], fixed[1][right]
        yield 0, pairs[whole, 0], a[rows], self.shared + channels[whole]
        same, a, b = same[~rows, None, None], a[~rows], b[~rows]
        blocks = [(a * ~same, self.own[0]), (b * ~same, self.own[1]), (a * same, self.shared)]
        blocks = blocks if blocks[2][0].any() else blocks[:2]
        outputs = np.hstack([first + channels[~whole] for _, first in blocks])
        yield 0, pairs[~whole, 0], np.hstack([values for values, _ in blocks]), outputs

    def _listed(self, entries: Integers) -> int:
        """Add to `lists`, and tell where."""
        self._lists.append(entries)
        return sum(map(len, self._lists[:-1]))

    def _pack(self, ranks: list[Integers], pairs: Integers) -> None:
        places = [np.zeros(len(part.values), np.int64) for part in self.votes]
        values, members, row = [np.zeros((0, 2))], [], 0
        self.mass, self.inexact = np.zeros((2, self.outputs))
        self.offset, self.step = np.zeros((2, self.outputs), np.int64)
        for m, trees, leaves, outputs in self._groups(pairs):
            if len(trees):
                width, counts = outputs.shape[1], self.votes[m].leaf_counts[trees]
                places[m][_leaves_of(self.votes[m], trees)] = row + width * np.arange(len(leaves))
                first = self._listed(outputs.ravel())
                members.append((m, trees, first + width * np.arange(len(trees)), width))
                self._measure(leaves, counts, outputs)
                values.append(leaves.reshape(-1, 2))
                row += len(values[-1])
        self.values, tables, roots = np.concatenate(values), [np.zeros((0, 6), np.int32)], []
        for part, own, place in zip(self.votes, ranks, places, strict=True):
            table, tops = self._splits(part.nodes, own, place, sum(map(len, tables)))
            tables.append(table)
            roots.append(tops)
        self.splits: Indices = np.concatenate(tables)
        rows = [np.broadcast_arrays(roots[m][own], at, width, 0) for m, own, at, width in members]
        self.trees: Indices = np.ascontiguousarray(np.hstack([np.zeros((4, 0)), *rows]).T, np.int32)
        level, self.depth = self.trees[:, ROOT], 0
        while len(level := level[level >= 0]):
            level, self.depth = self.splits[level, CHILD : CHILD + 2].ravel(), self.depth + 1

    def _measure(self, leaves: Floats, counts: Integers, outputs: Integers) -> None:
        """For each output, add up the trees' sizes and rounding, and find its lattice of sums."""
        starts, floors = np.cumsum(counts) - counts, leaves[..., FLOOR].astype(np.int64)
        np.add.at(self.mass, outputs, np.maximum.reduceat(np.abs(floors) + 4, starts))
        np.add.at(self.inexact, outputs, np.maximum.reduceat(leaves[..., CEILING] - floors, starts))
        np.add.at(self.offset, outputs, floors[starts])
        steps = np.gcd.reduceat(np.abs(floors - np.repeat(floors[starts], counts, axis=0)), starts)
        np.gcd.at(self.step, outputs, steps)

    def _splits(
        self, nodes: Trees, ranks: Integers, places: Integers, first: int
    ) -> tuple[Indices, Integers]:
        """A model's rows of `splits`, numbered from `first`, and its roots."""
        inner = np.flatnonzero(nodes.feature >= 0)
        index = np.empty(len(nodes.feature), np.int64)
        index[inner], index[nodes.feature < 0] = first + np.arange(len(inner)), ~places
        table = np.empty((len(inner), 6), np.int32)
        table[:, FEATURE], table[:, ORIGIN] = nodes.feature[inner], index[inner]
        table[:, CHILD], table[:, CHILD + 1] = index[inner + 1], index[nodes.right[inner]]
        table[:, MISSING_SIDE] = ~nodes.missing_left[inner]
        starts, counts = nodes.starts[inner], np.diff(nodes.starts)[inner]
        table[counts == 1, CUT] = ranks[starts[counts == 1]]
        starts, sizes = starts[counts != 1], counts[counts != 1]
        heads = np.cumsum(sizes) - sizes
        cuts, masks = ranks[_ranges(starts, sizes)], np.zeros(len(sizes), np.int64)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        bits = cuts - cuts[heads[owners]]
        np.bitwise_or.at(masks, owners, 1 << np.minimum(bits, MASKED))
        masks[masks >> MASKED > 0] = 0
        at = self._listed(np.insert(cuts, heads.repeat(2), np.c_[masks, sizes].ravel()))
        table[counts != 1, CUT] = ~(at + heads + 2 * np.arange(len(heads)) + 1)
        return table, index[nodes.roots]


def _ranges(starts: Integers, counts: Integers) -> Integers:
    """So many numbers from each start on."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


def _leaves_of(votes: Votes, trees: Integers) -> Integers:
    return _ranges(votes.nodes.first_leaves[trees], votes.leaf_counts[trees])


def _matches(votes: list[Votes], ranks: list[Integers]) -> list[tuple[int, int]]:
    """Pairs of trees with the same splits and channels, one from each model."""

    def shapes(part: Votes, own: Integers) -> Iterator[tuple[object, ...]]:
        nodes = part.nodes
        ends, counts = [*nodes.roots.tolist(), len(nodes.feature)], np.diff(nodes.starts)
        missing = nodes.missing_left & (nodes.feature >= 0)
        for first, start, stop in zip(part.firsts.tolist(), ends, ends[1:], strict=False):
            cuts = own[nodes.starts[start] : nodes.starts[stop]]
            columns = nodes.feature[start:stop], counts[start:stop], missing[start:stop], cuts
            yield first, *(column.tobytes() for column in columns)

    if votes[0].values.shape[1] != votes[1].values.shape[1]:
        return []
    waiting: dict[object, list[int]] = {}
    for tree, shape in enumerate(shapes(votes[1], ranks[1])):
        waiting.setdefault(shape, []).append(tree)
    found = ((tree, waiting.get(shape)) for tree, shape in enumerate(shapes(votes[0], ranks[0])))
    return [(tree, twins.pop(0)) for tree, twins in found if twins]


def packing_for(models: list[Forest | Ensemble], margins: list[Number], n: int) -> Packing:
    """The packing of these models. The first keeps its latest few."""
    if not models:
        return Packing([], [], n)
    margins = [margin if is_tree(m) else 0 for m, margin in zip(models, margins, strict=True)]
    others = models[1:]
    kept: list[tuple[list[Any], list[Number], Packing]] = models[0]._cache.get("packings", [])
    for partners, known, packing in kept:
        if known == margins and list(map(id, partners)) == list(map(id, others)):
            return packing
    packing = Packing(models, margins, n)
    models[0]._cache["packings"] = [(others, margins, packing), *kept[: _KEPT - 1]]
    return packing
