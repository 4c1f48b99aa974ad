"""A forest's trees as users write them: lists of nodes in preorder, a left child first."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import Number, exact, flag, integer, items, to_json
from qcformal.models.imported.arrays import Trees
from qcformal.models.imported.building import Nodes


class Split(NamedTuple):
    """Go left where z[feature] ≤ threshold, or < if strict. Else go to the node at `right`."""

    feature: int
    threshold: Number
    strict: bool
    right: int


class Leaf(NamedTuple):
    """One probability for each label."""

    probabilities: tuple[Number, ...]


Tree: TypeAlias = tuple[Split | Leaf, ...]

_NO_CUT = None, False


def read_tree(nodes: object, n: int, labels: int, name: str) -> Nodes:
    """A checked tree, from nodes as `write_lists` gives them."""
    rows: list[tuple[Any, ...]] = []
    waiting: list[int] = []  # Where the right children that are still to come must start.
    leaves: dict[tuple[Any, ...], tuple[Number, ...]] = {}
    for index, node in enumerate(items(nodes, name)):
        try:
            if index and rows[-1][0] < 0 and (not waiting or waiting.pop() != index):
                raise InvalidValue("a node after a leaf must be the next right child, in preorder")
            if isinstance(node, Mapping):
                feature, threshold, right, *flags = _read_split(node, n)
                rows.append((feature, threshold, index + 1, right, (0,) * labels, *flags))
                waiting.append(right)
            else:
                rows.append((-1, 0, -1, -1, _read_leaf(node, labels, leaves), False, False))
        except (InvalidValue, InvalidType) as error:
            raise type(error)(f"{name}[{index}]: {error}") from None
    if waiting or not rows:
        raise InvalidValue(f"{name} is not a whole tree: a node is missing")
    columns: Any = zip(*rows, strict=True)
    return Nodes(*columns)


def _read_split(node: Mapping[str, Any], n: int) -> tuple[int, Any, int, bool, bool]:
    given = fields(node, ["feature", "threshold", "right"], ["strict", "missing_left"])
    return (
        integer(given["feature"], "feature", most=n - 1),
        math.inf if given["threshold"] is None else exact(given["threshold"], "threshold"),
        integer(given["right"], "right"),
        flag(given.get("strict", False), "strict"),
        flag(given.get("missing_left", False), "missing_left"),
    )


def _read_leaf(node: object, labels: int, known: dict[Any, Any]) -> tuple[Number, ...]:
    """Large forests repeat a few leaves, so each is read once."""
    entries = tuple(items(node, "a leaf"))
    if not (all(type(entry) in (int, float, str) for entry in entries) and entries in known):
        numbers = tuple(exact(entry, "a probability") for entry in entries)
        if len(numbers) != labels or not all(0 <= p.numerator <= p.denominator for p in numbers):
            raise not_probabilities(labels)
        known[entries] = numbers
    leaf: tuple[Number, ...] = known[entries]
    return leaf


def not_probabilities(labels: int) -> InvalidValue:
    """The error for a leaf that does not suit a forest."""
    return InvalidValue(f"a leaf must list {labels} probabilities in [0, 1], one for each label")


def as_objects(trees: Trees) -> tuple[Tree, ...]:
    """An object for each node. Equal leaves of a tree share one, and no cut gives `None`."""
    feature, right, starts = trees.feature.tolist(), trees.right.tolist(), trees.starts.tolist()
    thresholds, strict = list(map(exact, trees.threshold.tolist())), trees.strict.tolist()
    values, ends, found = trees.values.tolist(), [*trees.roots.tolist(), len(feature)], []
    for root, end in pairwise(ends):
        tree: list[Split | Leaf] = []
        leaves: dict[tuple[Any, ...], Leaf] = {}
        for node in range(root, end):
            if feature[node] >= 0:
                cut = starts[node]
                test: Any = (thresholds[cut], strict[cut]) if cut < starts[node + 1] else _NO_CUT
                tree.append(Split(feature[node], test[0], test[1], right[node] - root))
                continue
            if (row := tuple(values[right[node]])) not in leaves:
                leaves[row] = Leaf(tuple(map(exact, row)))
            tree.append(leaves[row])
        found.append(tuple(tree))
    return tuple(found)


def write_lists(trees: Trees) -> list[list[Any]]:
    """The nodes as JSON values: an object for a split, and a list for a leaf."""
    missing_left = iter(trees.missing_left[trees.feature >= 0].tolist())
    return [
        [
            [to_json(p) for p in node.probabilities]
            if isinstance(node, Leaf)
            else {
                "feature": node.feature,
                "threshold": node.threshold and to_json(node.threshold),
                **({"strict": True} if node.strict else {}),
                **({"missing_left": True} if next(missing_left) else {}),
                "right": node.right,
            }
            for node in tree
        ]
        for tree in as_objects(trees)
    ]


def winner(leaf: Leaf, margin: Number) -> int | None:
    """The position of the first greatest probability, if it leads the others by the margin."""
    best = max(leaf.probabilities)
    position = leaf.probabilities.index(best)
    if margin and any(best - p < margin for k, p in enumerate(leaf.probabilities) if k != position):
        return None
    return position
