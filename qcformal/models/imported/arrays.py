"""Decision trees as flat arrays, with no Python object for a node, and walking down them."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.numbers import Number, exact
from qcformal.core.value import Value
from qcformal.models.imported.walking import add_leaves
from qcformal.points import Floats, Vector
from qcformal.terms.formula import FALSE, TRUE, And, Atom, Formula, all_of, any_of, negation

Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[Any]
"""Exact numbers: float64 if all of them are floats, and else integers and fractions as objects."""

_LISTED = 2**18  # Up to this many nodes, one point goes down faster through lists.


class Trees(Value):
    """Trees end to end, each in preorder, so that the left child of a split is the next node.

    A split has ascending cuts on one feature. A value is past a cut if it exceeds the threshold, or
    equals it and the cut is strict. It goes left if it is past an even number of them. So one cut
    is an ordinary split, several are a union of intervals, and none sets only missing values aside.

    `building.build_trees` makes and checks these arrays, which are read-only.
    """

    _fields = ("roots", "feature", "right", "missing_left", "starts", "threshold", "strict")
    _fields += ("last", "values")  # type: ignore[assignment]
    roots: Indices
    feature: Indices
    """−1 at a leaf."""
    right: Indices
    """The right child of a split, and for a leaf its row of `values`. Leaves are in order."""
    missing_left: Flags
    starts: Indices
    """Node i has the cuts from starts[i] up to starts[i + 1]."""
    threshold: Numbers
    strict: Flags
    last: Floats
    """For each cut, the greatest float that is not past it."""
    values: Numbers

    def __init__(self, **arrays: NDArray[Any]) -> None:
        self.__setstate__(arrays)

    def __setstate__(self, state: Any) -> None:
        for array in state.values():
            array.flags.writeable = False
        self._set(**state)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields}

    def _key(self) -> tuple[Any, ...]:
        return tuple(
            (array.shape, tuple(array.flat) if array.dtype == object else array.tobytes())
            for array in self.__getstate__().values()
        )

    def __len__(self) -> int:
        return len(self.roots)

    def __repr__(self) -> str:
        return f"<Trees: {len(self)} trees, {len(self.feature)} nodes>"

    @cached_property
    def floats(self) -> Floats:
        """The nearest floats to `values`."""
        return np.asarray(self.values, dtype=np.float64)

    @cached_property
    def first_leaves(self) -> Indices:
        """For each tree, its first row of `values`."""
        return np.flatnonzero(self.feature < 0).searchsorted(self.roots)

    @cached_property
    def cut_feature(self) -> Indices:
        """For each cut, its feature."""
        return np.repeat(self.feature, np.diff(self.starts))

    @cached_property
    def support(self) -> tuple[int, ...]:
        """The features that some split tests."""
        return tuple(np.flatnonzero(np.bincount(self.feature + 1)[1:]).tolist())

    @cached_property
    def _first_cuts(self) -> tuple[Floats, Flags | None]:
        """`last` of each node's first cut, and which nodes have several, if any do."""
        counts = np.diff(self.starts)
        first = np.full(len(counts), np.inf)
        first[counts > 0] = self.last[self.starts[:-1][counts > 0]]
        return first, counts > 1 if (counts > 1).any() else None

    def _go_left(self, nodes: Indices, values: Floats, missing: bool) -> Flags:
        first, several = self._first_cuts
        left = values <= first.take(nodes)
        if several is not None and len(wide := np.flatnonzero(several.take(nodes))):
            start, z = self.starts[nodes[wide]], values[wide]
            low, high = start, self.starts[nodes[wide] + 1]
            while (open_ := low < high).any():  # Bisect all their lists of cuts together.
                middle = (low + high) // 2
                past = open_ & (z > self.last.take(middle, mode="clip"))
                low, high = np.where(past, middle + 1, low), np.where(past, high, middle)
            left[wide] = (low - start) % 2 == 0
        return np.where(np.isnan(values), self.missing_left.take(nodes), left) if missing else left

    def reached_by_rows(self, rows: Floats) -> Indices:
        """For each tree and each row of floats, the row of `values` that it reaches."""
        cells, nodes = rows.ravel(), np.repeat(self.roots, len(rows))
        row_starts = np.tile(np.arange(len(rows)) * rows.shape[1], len(self))
        moving, at, missing = np.arange(len(nodes)), nodes, bool(np.isnan(cells).any())
        while len(inner := np.flatnonzero(self.feature.take(at) >= 0)):
            moving, at = moving.take(inner), at.take(inner)
            values = cells.take(row_starts.take(moving) + self.feature.take(at))
            left = self._go_left(at, values, missing)
            nodes[moving] = at = np.where(left, at + 1, self.right.take(at))
        return self.right.take(nodes).reshape(len(self), len(rows))

    @cached_property
    def _for_kernel(self) -> tuple[NDArray[Any], ...]:
        indices = (
            np.ascontiguousarray(a, np.intp)
            for a in (self.roots, self.feature, self.right, self.starts)
        )
        return (
            *indices,
            np.ascontiguousarray(self.missing_left, bool),
            np.ascontiguousarray(self.last, float),
        )

    def add_leaves(self, rows: Floats, leaves: Floats, outputs: Indices, scores: Floats) -> None:
        """Add to each row's scores its leaf of each tree, from that tree's output on, in any order.

        `leaves` stands for `values`. It and the last two arrays must be contiguous.
        """
        if add_leaves.native is None:
            add_leaves.pick(1e-4 + 1e-7 * len(rows) * len(self))
        step = max(1, 2**15 // max(1, len(self)))  # The paths of one block stay in the cache.
        for start in range(0, len(rows), step):
            some, own = (
                np.ascontiguousarray(rows[start : start + step], float),
                scores[start : start + step],
            )
            if add_leaves.native is not None:
                add_leaves.native(*self._for_kernel, outputs, leaves, some, own)
                continue
            reached = (
                self.reached_by_rows(some)
                if len(some) > 1
                else np.c_[self.reached(Vector(some[0]))]
            )
            for first in np.unique(outputs).tolist():
                parts = leaves.take(reached[outputs == first], axis=0)
                own[:, first : first + leaves.shape[1]] += parts.sum(axis=0)

    @cached_property
    def _lists(self) -> tuple[list[int], list[int], list[float], list[int]] | None:
        first, several = self._first_cuts
        if several is not None or len(first) > _LISTED:
            return None
        return self.roots.tolist(), self.feature.tolist(), first.tolist(), self.right.tolist()

    def reached(self, point: Vector) -> list[int]:
        """For each tree, the row of `values` that a point reaches."""
        if not point.is_float:
            return self._reached_exactly(point.exact)
        z = point.floats.tolist()
        if (lists := self._lists) is None or point.norm == np.inf:  # A value may be missing.
            if len(self.feature) > _LISTED:
                return list(self.reached_by_rows(point.floats[None])[:, 0].tolist())
            return self._reached_through_sets(z)
        roots, feature, last, right = lists
        reached = []
        for node in roots:
            while (index := feature[node]) >= 0:
                node = node + 1 if z[index] <= last[node] else right[node]
            reached.append(right[node])
        return reached

    @cached_property
    def _set_lists(self) -> list[list[Any]]:
        arrays = self.roots, self.feature, self.right, self.starts, self.last, self.missing_left
        return [array.tolist() for array in arrays]

    def _reached_through_sets(self, z: Sequence[float]) -> list[int]:
        roots, feature, right, starts, last, missing_left = self._set_lists
        reached = []
        for node in roots:
            while (index := feature[node]) >= 0:
                if (value := z[index]) != value:
                    aside = not missing_left[node]
                else:
                    aside = (
                        bisect_left(last, value, at := starts[node], starts[node + 1]) - at
                    ) & 1
                node = right[node] if aside else node + 1
            reached.append(right[node])
        return reached

    def _reached_exactly(self, z: Sequence[Any]) -> list[int]:
        reached = []
        for node in self.roots.tolist():
            while (index := self.feature.item(node)) >= 0:
                node = node + 1 if self._goes_left(node, z[index]) else self.right.item(node)
            reached.append(self.right.item(node))
        return reached

    def _goes_left(self, node: int, value: Any) -> bool:
        if value != value:
            return bool(self.missing_left[node])
        return sum(value >= t if strict else value > t for t, strict in self.cuts(node)) % 2 == 0

    def given(self, fixed: Mapping[int, Number | None]) -> "Trees":
        """The trees without their splits on these features, which are numbers or missing."""
        splits = np.flatnonzero(np.isin(self.feature, list(fixed)))
        left = self.missing_left[splits]
        for index, value in fixed.items():
            if value is not None:
                own = np.flatnonzero(self.feature[splits] == index)
                left[own] = [self._goes_left(node, value) for node in splits[own].tolist()]
        return self.pruned(splits, left)

    @cached_property
    def for_numbers(self) -> "Trees":
        """The trees without what only missing values meet."""
        splits = np.flatnonzero((self.feature >= 0) & (np.diff(self.starts) == 0))
        trees = self.pruned(splits, np.ones(len(splits), dtype=np.bool_))
        return Trees(**trees.__getstate__() | {"missing_left": np.zeros_like(trees.missing_left)})

    def pruned(self, splits: Indices, left: Flags) -> "Trees":
        """The trees with each of these splits replaced by its left child, or else by its right."""
        if not len(splits):
            return self
        size, is_leaf, right = len(self.feature), self.feature < 0, self.right[splits]
        ends = right  # A subtree ends at its rightmost leaf.
        while not (done := is_leaf[ends]).all():
            ends = np.where(done, ends, self.right[ends])
        opened = np.bincount(np.where(left, right, splits), minlength=size + 1)
        closed = np.bincount(np.where(left, ends + 1, right), minlength=size + 1)
        kept = np.cumsum(opened - closed)[:-1] == 0
        kept[splits] = False
        place, leaves, counts = np.cumsum(kept) - kept, is_leaf[kept], np.diff(self.starts)
        cuts = np.repeat(kept, counts)
        return Trees(
            roots=place[self.roots],
            feature=self.feature[kept],
            right=np.where(leaves, np.cumsum(leaves) - 1, place[self.right[kept]]),
            missing_left=self.missing_left[kept],
            starts=np.concatenate([[0], np.cumsum(counts[kept])]),
            threshold=self.threshold[cuts],
            strict=self.strict[cuts],
            last=self.last[cuts],
            values=self.values[kept[is_leaf]],
        )

    def cuts(self, node: int) -> tuple[tuple[Number, bool], ...]:
        """The exact threshold of each cut of a node, and whether it is strict."""
        own = range(self.starts.item(node), self.starts.item(node + 1))
        return tuple([(exact(self.threshold.item(k)), self.strict.item(k)) for k in own])

    def leaf(self, row: int) -> tuple[Number, ...]:
        """A row of `values`, as integers and fractions."""
        return tuple(map(exact, self.values[row].tolist()))

    @cached_property
    def tests(self) -> dict[int, Formula]:
        """For each split, where a number goes left. Equal cuts share one atom."""
        atoms: dict[Any, Formula] = {}
        tests = {}
        for node in np.flatnonzero(self.feature >= 0).tolist():
            terms = ((self.feature.item(node), -1),)
            below = [atoms.setdefault((terms, c), Atom(terms, *c)) for c in self.cuts(node)]
            ends = [FALSE, *below, TRUE]
            pieces = zip(ends[::2], ends[1::2], strict=False)
            tests[node] = any_of(all_of([negation(low), high]) for low, high in pieces)
        return tests

    @cached_property
    def paths(self) -> list[Formula]:
        """For each row of `values`, where its leaf is reached."""
        paths, reached = [], dict[int, Formula]()
        for node, right in enumerate(self.right.tolist()):
            here = reached.pop(node, TRUE)
            if (test := self.tests.get(node)) is None:
                paths.append(here)
                continue
            for child, side in ((node + 1, test), (right, negation(test))):
                reached[child] = side if here is TRUE else And((here, side))
        return paths
