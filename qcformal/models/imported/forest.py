"""Forests: a label's score is its mean probability over the trees. A tree is a forest of one."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, items, simplest
from qcformal.models.base import Label, dimension
from qcformal.models.imported.base import Imported
from qcformal.models.imported.building import last_float
from qcformal.models.imported.trees import (
    Leaf,
    Split,
    Tree,
    leaf_at,
    read_tree,
    winner,
    write_tree,
)
from qcformal.points import Floats, Vector
from qcformal.terms.formula import FALSE, TRUE, And, Atom, Formula, Not, Vote, all_of, any_of


class Flat(NamedTuple):
    """All trees end to end. A float goes left if it is at most `last`. A leaf has feature −1, and
    its `right` is its position in `leaves`, which lists each distinct leaf object once."""

    roots: list[int]
    feature: list[int]
    last: list[float]
    right: list[int]
    leaves: list[Leaf]


class Forest(Imported):
    """Trees over n features, whose probabilities are averaged. A tie goes to the first label.

    A tree lists its nodes in preorder. A leaf is a list of probabilities. A split goes on to the
    next node where the feature is at most the threshold (below it, with `"strict": True`), and
    else to the node at `right`.

    >>> stump = [{"feature": 0, "threshold": "1/2", "right": 2}, [1, 0], [0, 1]]
    >>> Forest(1, [stump], labels=["low", "high"])([0.75])
    'high'
    """

    kind = "forest"
    _fields = ("n", "trees", "labels", "feature_names")
    _batches_differ = False
    trees: tuple[Tree, ...]

    def __init__(
        self, n: int, trees: object, labels: object, *, feature_names: object = None
    ) -> None:
        self._describe(dimension(n), labels, feature_names)
        listed = enumerate(items(trees, "trees"))
        read = [read_tree(tree, self.n, len(self.labels), f"trees[{i}]") for i, tree in listed]
        if not read:
            raise InvalidValue("trees must hold at least one tree")
        self._set(trees=tuple(read))

    @cached_property
    def flat(self) -> Flat:
        """The form for walking in floats."""
        flat = Flat([], [], [], [], [])
        positions: dict[int, int] = {}
        for tree in self.trees:
            flat.roots.append(root := len(flat.feature))
            for node in tree:
                if isinstance(node, Split):
                    flat.feature.append(node.feature)
                    flat.last.append(last_float(node.threshold, node.strict))
                    flat.right.append(root + node.right)
                    continue
                if positions.setdefault(id(node), len(flat.leaves)) == len(flat.leaves):
                    flat.leaves.append(node)
                flat.feature.append(-1)
                flat.last.append(0.0)
                flat.right.append(positions[id(node)])
        return flat

    @cached_property
    def _shares(self) -> Floats:
        """Each leaf's part of the scores, in floats."""
        table = np.array([leaf.probabilities for leaf in self.flat.leaves], dtype=np.float64)
        return table / len(self.trees)

    @cached_property
    def _winners(self) -> list[Any]:
        return [winner(leaf, 0) for leaf in self.flat.leaves]

    def _reached(self, point: Vector) -> list[int]:
        """For each tree, the position in `flat.leaves` of the leaf that a float point reaches."""
        roots, feature, last, right, _ = self.flat
        z, reached = point.floats.tolist(), []
        for node in roots:
            while (index := feature[node]) >= 0:
                node = node + 1 if z[index] <= last[node] else right[node]
            reached.append(right[node])
        return reached

    def label_vector(self, point: Vector) -> Label:
        if len(self.trees) == 1 and point.is_float:
            return self.labels[self._winners[self._reached(point)[0]]]
        return super().label_vector(point)

    @property
    def _error(self) -> float:
        return (len(self.trees) + 8) * 2.0**-51

    def _estimates(self, point: Vector) -> tuple[list[float], float]:
        if not point.is_float:
            return [float(score) for score in self.scores_at(point)], self._error
        return self._shares.take(self._reached(point), axis=0).sum(axis=0).tolist(), self._error

    @cached_property
    def arrays(self) -> tuple[NDArray[np.intp], Floats, NDArray[np.intp]]:
        """`feature`, `last` and `right` of `flat`."""
        return np.array(self.flat.feature), np.array(self.flat.last), np.array(self.flat.right)

    def row_estimates(self, rows: Floats) -> tuple[Floats, float]:
        scores = np.empty((len(rows), len(self.labels)))
        step = max(1, 2**15 // len(self.trees))  # The paths of one block stay in the cache.
        for start in range(0, len(rows), step):
            reached = self._all_reached(rows[start : start + step])
            scores[start : start + step] = self._shares.take(reached, axis=0).sum(axis=0)
        return scores, self._error

    def _all_reached(self, rows: Floats) -> NDArray[np.intp]:
        """`_reached` as a column for each row. All rows go down all trees together."""
        feature, last, right = self.arrays
        cells, nodes = rows.ravel(), np.repeat(self.flat.roots, len(rows))
        row_starts = np.tile(np.arange(len(rows)) * self.n, len(self.trees))
        moving, at = np.arange(len(nodes)), nodes
        while len(inner := np.flatnonzero(feature.take(at) >= 0)):
            moving, at = moving.take(inner), at.take(inner)
            values = cells.take(row_starts.take(moving) + feature.take(at))
            nodes[moving] = at = np.where(values <= last.take(at), at + 1, right.take(at))
        return right.take(nodes).reshape(len(self.trees), len(rows))

    def scores_at(self, point: Vector) -> Sequence[Number]:
        if point.is_float:
            leaves = [self.flat.leaves[position] for position in self._reached(point)]
        else:
            leaves = [leaf_at(tree, point.exact) for tree in self.trees]
        columns = zip(*(leaf.probabilities for leaf in leaves), strict=True)
        return [simplest(Fraction(sum(filter(None, column)), len(leaves))) for column in columns]

    @cached_property
    def _tests(self) -> dict[tuple[int, Number, bool], Atom]:
        """One atom for each distinct split, true on its left."""
        splits = {node[:3] for tree in self.trees for node in tree if isinstance(node, Split)}
        return {split: Atom(((split[0], -1),), split[1], split[2]) for split in splits}

    @cached_property
    def _paths(self) -> list[tuple[Formula, Leaf]]:
        """Each leaf of each tree, with where it is reached."""
        paths = []
        for tree in self.trees:
            reached: dict[int, Formula] = {0: TRUE}
            for index, node in enumerate(tree):
                here = reached.pop(index)
                if isinstance(node, Leaf):
                    paths.append((here, node))
                    continue
                test = self._tests[node[:3]]
                reached[index + 1] = And((here, test)) if index else test
                reached[node.right] = And((here, Not(test))) if index else Not(test)
        return paths

    def lead(self, first: Any, second: Any, margin: Number, strict: bool) -> Vote:
        gaps = ((path, p[first] - p[second]) for path, (p,) in self._paths)
        terms = tuple((path, simplest(gap)) for path, gap in gaps if gap)
        return Vote(terms, -margin * len(self.trees), strict)

    def winning(self, position: int, margin: Number) -> Formula:
        if len(self.trees) > 1:
            return super().winning(position, margin)
        below: list[Formula] = []
        for node in reversed(self.trees[0]):
            if isinstance(node, Leaf):
                below.append(TRUE if winner(node, margin) == position else FALSE)
                continue
            left, right, test = below.pop(), below.pop(), self._tests[node[:3]]
            sides = (all_of([test, left]), all_of([Not(test), right]))
            below.append(left if left is right else any_of(sides))
        return below[0]

    @cached_property
    def support(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.flat.feature) - {-1}))

    def to_dict(self) -> dict[str, Any]:
        trees = [write_tree(tree) for tree in self.trees]
        return {"kind": self.kind, "n": self.n, **self._naming(), "trees": trees}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**fields(document, ["n", "trees", "labels"], ["feature_names"]))

    def __repr__(self) -> str:
        trees = "1 tree" if len(self.trees) == 1 else f"{len(self.trees)} trees"
        return f"<Forest: {trees}, {self.n} features, {len(self.labels)} labels>"
