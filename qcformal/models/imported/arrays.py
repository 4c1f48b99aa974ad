"""Decision trees as flat arrays, with no Python object for a node, and walking down them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.numbers import Number, exact
from qcformal.core.value import Value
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
        if self._lists is None or (total := sum(z)) != total:
            return list(self.reached_by_rows(point.floats[None])[:, 0].tolist())
        roots, feature, last, right = self._lists
        reached = []
        for node in roots:
            while (index := feature[node]) >= 0:
                node = node + 1 if z[index] <= last[node] else right[node]
            reached.append(right[node])
        return reached

    def _reached_exactly(self, z: Sequence[Any]) -> list[int]:
        reached = []
        for node in self.roots.tolist():
            while (index := self.feature.item(node)) >= 0:
                if (value := z[index]) is None or value != value:
                    left = self.missing_left.item(node)
                else:
                    past = (value >= t if strict else value > t for t, strict in self.cuts(node))
                    left = sum(past) % 2 == 0
                node = node + 1 if left else self.right.item(node)
            reached.append(self.right.item(node))
        return reached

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
