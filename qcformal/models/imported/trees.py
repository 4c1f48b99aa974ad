"""Decision trees as lists of nodes in preorder: the left child of a split is the next node."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import Number, exact, flag, integer, items, to_json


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


def read_tree(nodes: object, n: int, labels: int, name: str) -> Tree:
    """A checked tree, from nodes as `write_tree` gives them."""
    tree: list[Split | Leaf] = []
    waiting: list[int] = []  # Where the right children that are still to come must start.
    leaves: dict[tuple[Any, ...], Leaf] = {}
    listed = items(nodes, name)
    for index, node in enumerate(listed):
        try:
            if index and isinstance(tree[-1], Leaf) and (not waiting or waiting.pop() != index):
                raise InvalidValue("a node after a leaf must be the next right child, in preorder")
            if isinstance(node, Mapping):
                tree.append(split := _read_split(node, n))
                waiting.append(split.right)
            else:
                tree.append(_read_leaf(node, labels, leaves))
        except (InvalidValue, InvalidType) as error:
            raise type(error)(f"{name}[{index}]: {error}") from None
    if waiting or not tree:
        raise InvalidValue(f"{name} is not a whole tree: a node is missing")
    return tuple(tree)


def _read_split(node: Mapping[str, Any], n: int) -> Split:
    given = fields(node, ["feature", "threshold", "right"], ["strict"])
    return Split(
        integer(given["feature"], "feature", most=n - 1),
        exact(given["threshold"], "threshold"),
        flag(given.get("strict", False), "strict"),
        integer(given["right"], "right"),
    )


def _read_leaf(node: object, labels: int, known: dict[tuple[Any, ...], Leaf]) -> Leaf:
    """Large forests repeat a few leaves, so each is read once."""
    entries = tuple(items(node, "a leaf"))
    if all(type(entry) in (int, float, str) for entry in entries) and entries in known:
        return known[entries]
    numbers = tuple(exact(entry, "a probability") for entry in entries)
    if len(numbers) != labels or not all(0 <= p.numerator <= p.denominator for p in numbers):
        raise InvalidValue(f"a leaf must list {labels} probabilities in [0, 1], one for each label")
    return known.setdefault(entries, Leaf(numbers))


def write_tree(tree: Sequence[Split | Leaf]) -> list[Any]:
    """The nodes as JSON values: an object for a split, and a list for a leaf."""
    return [
        [to_json(p) for p in node.probabilities]
        if isinstance(node, Leaf)
        else {
            "feature": node.feature,
            "threshold": to_json(node.threshold),
            **({"strict": True} if node.strict else {}),
            "right": node.right,
        }
        for node in tree
    ]


def leaf_at(tree: Tree, point: Sequence[Number]) -> Leaf:
    """The leaf that an exact point reaches."""
    index = 0
    while isinstance(node := tree[index], Split):
        value = point[node.feature]
        left = value < node.threshold if node.strict else value <= node.threshold
        index = index + 1 if left else node.right
    return node


def winner(leaf: Leaf, margin: Number) -> int | None:
    """The position of the first greatest probability, if it leads the others by the margin."""
    best = max(leaf.probabilities)
    position = leaf.probabilities.index(best)
    if margin and any(best - p < margin for k, p in enumerate(leaf.probabilities) if k != position):
        return None
    return position
