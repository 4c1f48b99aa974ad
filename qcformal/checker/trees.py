"""Forests, and additive ensembles of trees."""

import base64
import math
import struct
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from .circuits import FALSE, TRUE, Circuit, Row, Term, gathered
from .reading import (
    Invalid,
    Number,
    afford,
    bits,
    cleared,
    flag,
    index,
    indices,
    listed,
    number,
    numbers,
    record,
    require,
    tick,
)
from .scores import Scored
from .systems import Split, System


class Additive(Scored):
    """Trees end to end, each in preorder. A tree adds its weight times a leaf to some scores."""

    size: int
    trees: list[tuple[int, Number, int]]
    """For each its root, its weight, and the first score that it adds to."""

    def node(self, at: int) -> Split | Sequence[Number]:
        """A split, or a leaf's values."""
        raise NotImplementedError

    def check_preorder(self, rights: Sequence[int | None]) -> None:
        """Check the trees' shape, from each node's right child, or `None` for a leaf."""
        expected = [root for root, _, _ in reversed(self.trees)]
        for at, right in enumerate(rights):
            require(expected and expected.pop() == at, "a tree's nodes are not in preorder")
            expected += [] if right is None else [right, at + 1]
        require(not expected, "a tree lacks a node")
        self.size = len(rights)

    def read_missing(self, data: dict[str, Any]) -> None:
        """Read which features may be missing: all, none, or a list."""
        chosen = data.get("takes_missing", False)
        listing = not isinstance(chosen, bool)
        self.takes_missing = bool(indices(chosen, "takes_missing", self.n) if listing else chosen)

    def leaves(self, circuit: Circuit, root: int) -> Iterator[tuple[int, Sequence[Number]]]:
        """The leaves that may be reached, each with a literal for reaching it. One holds."""
        pending = [(root, TRUE)]
        while pending:
            at, path = pending.pop()
            if path == FALSE:
                continue
            if isinstance(split := self.node(at), Split):
                test = self._goes_left(circuit, split)
                pending.append((split.right, circuit.all_of([path, -test])))
                pending.append((at + 1, circuit.all_of([path, test])))
            else:
                yield path, split

    def _goes_left(self, circuit: Circuit, split: Split) -> int:
        if split.feature in circuit.missing:
            return TRUE if split.missing_left else FALSE
        left = TRUE
        for t, above in split.cuts:
            left = circuit.xor(left, -circuit.compare(Row({split.feature: -1}, t, not above)))
        return left

    def scores(self, circuit: Circuit) -> list[Term]:
        if isinstance(circuit, System):
            return circuit.add_trees(self.node, self.size, self.trees, self.outputs)
        parts: list[list[tuple[int, Number]]] = [[] for _ in range(self.outputs)]
        for root, weight, first in self.trees:
            for path, leaf in self.leaves(circuit, root):
                for k, value in enumerate(leaf, first):
                    parts[k].append((path, weight * value))
        return [gathered(circuit, own) for own in parts]


class Forest(Additive):
    """A label scores its mean probability over the trees. The first best wins.

    A tree lists its nodes in preorder. A split leads to the next node where z[feature] ≤ threshold
    (< if strict) or there is no threshold, and else to the node at `right`. So does a missing
    value, unless `missing_left`. A leaf lists a probability for each label.
    """

    fields = "kind n labels trees", "takes_missing feature_names"

    def read(self, data: dict[str, Any]) -> None:
        self.read_rule({})
        self.read_missing(data)
        self.nodes: list[Split | Sequence[Number]] = []
        self.trees = []
        require(listed(data["trees"], "trees"), "a forest needs a tree")
        for tree in data["trees"]:
            self.trees.append((root := len(self.nodes), Fraction(1, len(data["trees"])), 0))
            self.nodes += [
                self._read_node(node, root, len(tree)) for node in listed(tree, "a tree")
            ]
        self.check_preorder([v.right if isinstance(v, Split) else None for v in self.nodes])

    def _read_node(self, node: Any, root: int, size: int) -> Split | Sequence[Number]:
        if isinstance(node, list):
            leaf = numbers(node, "a leaf", len(self.labels))
            fits = all(0 <= p.numerator <= p.denominator for p in leaf)
            require(fits, "a probability is not in [0, 1]")
            return leaf
        record(node, "a split", "feature threshold right", "strict missing_left")
        strict, left = (flag(node.get(key, False), key) for key in ("strict", "missing_left"))
        cuts = [] if (t := node["threshold"]) is None else [(number(t, "threshold"), not strict)]
        right = root + index(node["right"], "right", size)
        return Split(index(node["feature"], "feature", self.n), cuts, left, right)

    def node(self, at: int) -> Split | Sequence[Number]:
        return self.nodes[at]

    def regions(self, circuit: Circuit, margin: Number) -> list[int]:
        if isinstance(circuit, System):
            return super().regions(circuit, margin)
        trees = [list(self.leaves(circuit, root)) for root, _, _ in self.trees]
        bound, each = margin * len(trees), range(len(self.labels))

        def beats(k: int, j: int) -> int:
            strict = j < k and not margin
            if len(trees) == 1:
                gaps = ((path, p[k] - p[j] - bound) for path, p in trees[0])
                return circuit.any_of(at for at, gap in gaps if (gap > 0 if strict else gap >= 0))
            # Each tree adds its least gap, and the binary digits of what its leaf has beyond that.
            terms: list[tuple[int, Number]] = []
            for leaves in trees:
                units, scale = cleared([p[k] - p[j] for _, p in leaves])
                least = min(units)
                beyond = [(path, u - least) for (path, _), u in zip(leaves, units, strict=True)]
                terms.append((TRUE, Fraction(least, scale)))
                width = (max(units) - least).bit_length()
                afford(len(trees) * width, scale)
                for place in range(width):
                    digit = circuit.any_of(path for path, u in beyond if u >> place & 1)
                    terms.append((digit, Fraction(1 << place, scale)))
            return circuit.vote(terms, -bound, strict)

        return [circuit.all_of(beats(k, j) for j in each if j != k) for k in each]


def _array(trees: dict[str, Any], name: str, code: str, length: int | None = None) -> Sequence[Any]:
    """An array in base64, little-endian. Numbers that are not all floats come as a list."""
    if code == "d" and isinstance(trees[name], list):
        return numbers(trees[name], name, length)
    tick()
    try:
        content = base64.b64decode(trees[name], validate=True)
    except (ValueError, TypeError):
        raise Invalid(f"the trees' {name} is not an array in base64") from None
    count, rest = divmod(len(content), struct.calcsize(code))
    require(not rest and length in (None, count), f"the trees' {name} has the wrong length")
    found = struct.unpack(f"<{count}{code}", content)
    require(all(map(math.isfinite, found)), f"the trees' {name} is not finite")
    require(code != "B" or max(found, default=0) <= 1, f"the trees' {name} must be 0 or 1")
    return found


class Ensemble(Additive):
    """scores = base + Σ weight·leaf + linear·z, where a missing value counts 0 in the last term.

    Node v is a leaf if its feature is −1, and its values are then row right[v]. A split has the
    cuts from starts[v] up to starts[v + 1]: just above a threshold, or just below it if strict.
    """

    fields = (
        "kind n labels rule base weights outputs trees",
        "linear takes_missing rounding feature_names categories",
    )

    def read(self, data: dict[str, Any]) -> None:
        self.read_rule(data["rule"])
        self.read_missing(data)
        number(data.get("rounding", 0), "rounding")  # It is about the library, and not the model.
        self.base = numbers(data["base"], "base", self.outputs)
        rows = listed(data["linear"], "linear", self.outputs) if "linear" in data else []
        self.slopes = [numbers(row, "a row of linear", self.n) for row in rows]
        names = "width roots feature right missing_left starts threshold strict values"
        trees = record(data["trees"], "the trees", names)
        self.width = width = index(trees["width"], "width", self.outputs + 1, 1)
        roots, self.feature = _array(trees, "roots", "i"), _array(trees, "feature", "i")
        size, count = len(self.feature), self.feature.count(-1)
        self.right = _array(trees, "right", "i", size)
        self.missing_left = _array(trees, "missing_left", "B", size)
        self.starts = starts = _array(trees, "starts", "i", size + 1)
        require(
            starts[0] == 0 and sorted(starts) == list(starts), "the starts do not ascend from 0"
        )
        self.threshold = _array(trees, "threshold", "d", starts[-1])
        self.strict = _array(trees, "strict", "B", starts[-1])
        self.values = _array(trees, "values", "d", count * width)
        weights = numbers(data["weights"], "weights", len(roots))
        afford(count * width, max(weights, key=bits, default=0))
        firsts = indices(data["outputs"], "outputs", self.outputs - width + 1, len(roots))
        self.trees = list(zip(roots, weights, firsts, strict=True))
        require(all(-1 <= i < self.n for i in set(self.feature)), "a split's feature is unknown")
        pairs = list(zip(self.feature, self.right, strict=True))
        self.check_preorder([None if i < 0 else right for i, right in pairs])
        in_order = [row for i, row in pairs if i < 0] == list(range(count))
        require(in_order, "the leaves' rows are not in order")
        for start, stop in pairwise(starts):
            if stop - start > 1:
                cuts = [(self.threshold[k], not self.strict[k]) for k in range(start, stop)]
                require(all(a < b for a, b in pairwise(cuts)), "a split's cuts do not ascend")

    def node(self, at: int) -> Split | Sequence[Number]:
        if (i := self.feature[at]) < 0:
            start = self.right[at] * self.width
            return list(map(Fraction, self.values[start : start + self.width]))
        own = range(self.starts[at], self.starts[at + 1])
        cuts = [(Fraction(self.threshold[k]), 1 - self.strict[k]) for k in own]
        return Split(i, cuts, self.missing_left[at], self.right[at])

    def scores(self, circuit: Circuit) -> list[Term]:
        parts = [list(term.items()) for term in super().scores(circuit)]
        for own, row in zip(parts, self.slopes, strict=False):
            for i, weight in enumerate(row):
                own += [(at, weight * value) for at, value in circuit.coordinate(i).items()]
        return [gathered(circuit, own, base) for own, base in zip(parts, self.base, strict=True)]
