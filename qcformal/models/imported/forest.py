"""Forests: a label's score is its mean probability over the trees. A tree is a forest of one."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, items, simplest
from qcformal.models.base import Label, dimension
from qcformal.models.imported.arrays import Trees
from qcformal.models.imported.base import Imported
from qcformal.models.imported.building import Nodes, build_trees
from qcformal.models.imported.ensemble import Ensemble
from qcformal.models.imported.trees import (
    Leaf,
    Split,
    Tree,
    as_objects,
    not_probabilities,
    read_tree,
    winner,
    write_lists,
)
from qcformal.points import Floats, Vector
from qcformal.terms.formula import FALSE, TRUE, Formula, Not, Vote, all_of, any_of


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

    Parameters
    ----------
    n : int
        The number of features.
    trees : list
        Each lists its nodes in preorder. A leaf is a list of probabilities. A split is a dict: it
        goes on to the next node where its `feature` is at most its `threshold` (below it, with
        `"strict": True`), and else to the node at `right`. A threshold of `None` sends every number
        on.
    labels : list
        One for each probability of a leaf.
    feature_names : list of str, optional
        Names by which data is matched to the features.
    takes_missing : bool or list of int
        The features whose value may be missing. Such a value goes right, or on with
        `"missing_left": True`.

    Raises
    ------
    InvalidValue
        If the nodes are not trees, or a leaf does not hold a probability for each label.

    Examples
    --------
    >>> import qcformal as qc
    >>> stump = [{"feature": 0, "threshold": "1/2", "right": 2}, [1, 0], [0, 1]]
    >>> qc.Forest(1, [stump], labels=["low", "high"])([0.75])
    'high'
    """

    kind = "forest"
    _fields = ("n", "nodes", "labels", "feature_names", "takes_missing")
    _batches_differ = False
    nodes: Trees

    def __init__(
        self,
        n: int,
        trees: object,
        labels: object,
        *,
        feature_names: object = None,
        takes_missing: object = False,
    ) -> None:
        self._describe(dimension(n), labels, feature_names)
        size, taken = len(self.labels), self._features(takes_missing, "takes_missing")
        if type(trees) is not Trees:
            parts = [
                tree if isinstance(tree, Nodes) else read_tree(tree, self.n, size, f"trees[{i}]")
                for i, tree in enumerate(items(trees, "trees"))
            ]
            trees = build_trees(parts, self.n)
        if not len(trees):
            raise InvalidValue("trees must hold at least one tree")
        if trees.values.shape[1] != size or trees.values.min() < 0 or trees.values.max() > 1:
            raise not_probabilities(size)
        if np.diff(trees.starts).max() > 1:
            raise InvalidValue("a forest's split has one threshold; for more, use qc.Ensemble")
        self._set(nodes=trees if taken else trees.for_numbers, takes_missing=taken)

    def _fixing(self, fixed: Mapping[int, Number | None]) -> "Forest":
        options = {"feature_names": self.feature_names, "takes_missing": self.takes_missing}
        return Forest(self.n, self.nodes.given(fixed), self.labels, **options)

    def as_ensemble(self) -> Ensemble:
        """The same model as an `Ensemble`, which shares its arrays and its estimator."""
        ensemble = Ensemble(
            self.n,
            self.nodes,
            self.labels,
            weights=[Fraction(1, len(self.nodes))] * len(self.nodes),
            takes_missing=self.takes_missing,
            rounding=2.0**-53,
            feature_names=self.feature_names,
        )
        ensemble._set(_estimator=self._estimator, _estimator_labels=self._estimator_labels)
        return ensemble

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        """An object for each node that a point with no missing value can meet."""
        return as_objects(self.nodes.for_numbers)

    @cached_property
    def flat(self) -> Flat:
        """`trees` as lists, for walking in floats."""
        nodes = self.nodes.for_numbers
        last, right = np.zeros(len(nodes.feature)), nodes.right.copy()
        last[nodes.feature >= 0] = nodes.last
        leaves = [node for tree in self.trees for node in tree if not isinstance(node, Split)]
        distinct = {id(leaf): leaf for leaf in leaves}
        positions = {key: position for position, key in enumerate(distinct)}
        right[nodes.feature < 0] = [positions[id(leaf)] for leaf in leaves]
        lists = (array.tolist() for array in (nodes.roots, nodes.feature, last, right))
        return Flat._make([*lists, list(distinct.values())])

    @cached_property
    def _shares(self) -> Floats:
        """Each leaf's part of the scores, in floats."""
        return np.ascontiguousarray(self.nodes.floats / len(self.nodes))

    @cached_property
    def _winners(self) -> list[int]:
        return list(self.nodes.values.argmax(axis=1).tolist())

    def label_vector(self, point: Vector) -> Label:
        if len(self.nodes.roots) == 1:
            return self.labels[self._winners[self.nodes.reached(point)[0]]]
        return super().label_vector(point)

    @property
    def _error(self) -> float:
        return (len(self.nodes) + 8) * 2.0**-51

    def _estimates(self, point: Vector) -> tuple[list[float], float]:
        if point.is_float:
            return self.row_estimates(point.floats[None])[0][0].tolist(), self._error
        return list(map(float, self.scores_at(point))), self._error

    def row_estimates(self, rows: Floats) -> tuple[Floats, float]:
        scores = np.zeros((len(rows), len(self.labels)))
        self.nodes.add_leaves(rows, self._shares, np.zeros(len(self.nodes), np.intp), scores)
        return scores, self._error

    def scores_at(self, point: Vector) -> Sequence[Number]:
        columns = zip(*map(self.nodes.leaf, self.nodes.reached(point)), strict=True)
        count = len(self.nodes)
        return [simplest(Fraction(sum(filter(None, column)), count)) for column in columns]

    def lead(self, first: Any, second: Any, margin: Number, strict: bool) -> Vote:
        nodes = self.nodes.for_numbers
        leaves = zip(nodes.paths, map(nodes.leaf, range(len(nodes.values))), strict=True)
        terms = tuple((path, simplest(gap)) for path, p in leaves if (gap := p[first] - p[second]))
        return Vote(terms, -margin * len(nodes), strict)

    def winning(self, position: int, margin: Number) -> Formula:
        if len(self.nodes) > 1:
            return super().winning(position, margin)
        below: list[Formula] = []
        for index, node in reversed(list(enumerate(self.trees[0]))):
            if isinstance(node, Leaf):
                below.append(TRUE if winner(node, margin) == position else FALSE)
                continue
            left, right, test = below.pop(), below.pop(), self.nodes.for_numbers.tests[index]
            sides = (all_of([test, left]), all_of([Not(test), right]))
            below.append(left if left is right else any_of(sides))
        return below[0]

    @cached_property
    def support(self) -> tuple[int, ...]:
        return self.nodes.support

    def to_dict(self) -> dict[str, Any]:
        naming = self._naming() | (self._missing() if self.takes_missing else {})
        return {"kind": self.kind, "n": self.n, **naming, "trees": write_lists(self.nodes)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**fields(document, ["n", "trees", "labels"], ["feature_names", "takes_missing"]))

    def __repr__(self) -> str:
        trees = "1 tree" if len(self.nodes) == 1 else f"{len(self.nodes)} trees"
        return f"<Forest: {trees}, {self.n} features, {len(self.labels)} labels>"
