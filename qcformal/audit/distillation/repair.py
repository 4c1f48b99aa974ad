"""Growing a tree's leaves until it matches a tree ensemble on some boxes.

Where a leaf is wrong in a box, it is split at the faces of that box, and the part within gets a
tree with the teacher's labels. A label changes only to the teacher's, so no point gets worse.
"""

import copy
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.audit.distillation.compiling import Cells, Compiler, Split
from qcformal.audit.distillation.grid import Grid, float32_below
from qcformal.core.errors import LimitExceeded, Undecided
from qcformal.models import Label
from qcformal.points import Floats
from qcformal.runtime.deadline import Deadline

MOST_NODES = 8_000_000
_QUICK_NODES = 5_000
_FIELDS = ["left_child", "right_child", "feature", "threshold"]
_LEAF = -1, -1, -2, -2.0


class _Part(NamedTuple):
    """A leaf to grow: its box, its label, and the boxes in it where it may be wrong."""

    node: int
    box: Cells
    label: Label
    wrong: Cells


def repaired(student: Any, teacher: Any, lows: Floats, highs: Floats, deadline: Deadline) -> Any:
    """A copy of a fitted tree that has the teacher's labels between each low and high corner.

    If time or `MOST_NODES` runs out, some leaves are left as they were.
    """
    growth = _Growth(student, teacher, deadline)
    boxes = np.stack([growth.grid.cells(lows), growth.grid.cells(highs)], axis=1)
    with suppress(Undecided):
        for most in (_QUICK_NODES, MOST_NODES):  # A few large trees must not crowd out the rest.
            parts, growth.skipped = growth.leaves(boxes), boxes[:0]
            while parts:
                parts += growth.step(parts.pop(), most)
            boxes = growth.skipped
    return growth.estimator()


class _Growth:
    skipped: Cells

    def __init__(self, student: Any, teacher: Any, deadline: Deadline) -> None:
        self._student = student
        self.grid, state = Grid(teacher, student.tree_), student.tree_.__getstate__()
        self._compile = Compiler(teacher, self.grid, MOST_NODES, deadline)
        self._old_nodes, self._old_values = state["nodes"], state["values"][:, 0]
        self.nodes: list[tuple[Any, ...]] = self._old_nodes[_FIELDS].tolist()
        self._labels = student.classes_[self._old_values.argmax(axis=1)].tolist()

    def leaves(self, boxes: Cells) -> list[_Part]:
        """The tree's leaves that meet a box."""
        sizes = [len(cuts) for cuts in self.grid.cuts]
        parts, found = (
            [_Part(0, np.array([[0] * len(sizes), sizes]), None, boxes)],
            [],
        )
        while parts:
            left, right, feature, threshold = self.nodes[(part := parts.pop()).node]
            if left < 0:
                found.append(part._replace(label=self._labels[part.node]))
                continue
            cell = int(self.grid.cuts[feature].searchsorted(float32_below(np.array(threshold))))
            parts += (p for p in _halves(part, feature, cell, (left, right)) if len(p.wrong))
        return found

    def step(self, part: _Part, most: int) -> list[_Part]:
        """Mend a leaf in its first box. The parts that are left have the others."""
        try:
            tree, wide = self._compile(part.wrong[0], part.box, most)
        except LimitExceeded:
            tree, self.skipped = part.label, np.concatenate([self.skipped, part.wrong[:1]])
        parts = []
        part = part._replace(wrong=part.wrong[1:])
        if isinstance(tree, Split) or tree != part.label:
            while len(faces := np.argwhere(wide != part.box)):
                side, feature = faces[_kindest(part.wrong, wide, faces)]
                cell = int(wide[side, feature] - 1 + side)
                halves = _halves(part, feature, cell, self._split(part.node, feature, cell))
                part = halves.pop(1 - side)
                parts += halves
            self._graft(part.node, tree)
        else:
            parts.append(part)
        return [part for part in parts if len(part.wrong)]

    def _graft(self, node: int, tree: Any) -> None:
        waiting = [(node, tree)]
        while waiting:
            node, tree = waiting.pop()
            if isinstance(tree, Split):
                waiting += zip(self._split(node, *tree[:2]), tree[2:], strict=True)
            else:
                self._labels[node] = tree

    def _split(self, node: int, feature: int, cell: int) -> tuple[int, int]:
        """Give a leaf two children with its label."""
        children = len(self.nodes), len(self.nodes) + 1
        self.nodes[node] = *children, feature, self.grid.cuts[feature].item(cell)
        self.nodes += _LEAF, _LEAF
        self._labels += [self._labels[node]] * 2
        return children

    def estimator(self) -> Any:
        """The student with the new nodes. A new leaf gives its label the probability 1."""
        student, old = copy.deepcopy(self._student), len(self._old_values)
        known = student.classes_.tolist()
        classes = sorted({*known, *self._labels})
        values = (
            np.array(self._labels, dtype=object)[:, None] == np.array(classes, dtype=object)
        ).astype(float)
        kept = np.flatnonzero(
            np.array(self._labels[:old], dtype=object)
            == student.classes_[self._old_values.argmax(axis=1)]
        )
        columns = np.array([classes.index(label) for label in known])
        values[np.ix_(kept, columns)] = self._old_values[kept]
        nodes = np.zeros(len(self.nodes), dtype=self._old_nodes.dtype)
        nodes[["n_node_samples", "weighted_n_node_samples"]] = 1, 1
        nodes[:old], nodes[_FIELDS] = self._old_nodes, self.nodes
        if "split_kind" in (nodes.dtype.names or ()):  # From scikit-learn 1.10. 0 is a threshold.
            nodes["split_kind"] = np.where(nodes["left_child"] < 0, -1, 0)
        depths = [0] * len(nodes)
        for node, (left, right, _, _) in enumerate(self.nodes):  # Parents come first.
            if left >= 0:
                depths[left] = depths[right] = depths[node] + 1
        kind, (n, _, *rest), state = student.tree_.__reduce__()
        student.tree_ = kind(n, np.array([len(classes)], dtype=np.intp), *rest)
        sizes = {"max_depth": max(depths), "node_count": len(nodes)}
        student.tree_.__setstate__(
            state | sizes | {"nodes": nodes, "values": values[:, None].copy()}
        )
        dtype = object if student.classes_.dtype == object else None
        student.classes_, student.n_classes_ = np.array(classes, dtype=dtype), np.intp(len(classes))
        return student


def _halves(part: _Part, feature: int, cell: int, children: tuple[int, int]) -> list[_Part]:
    """The part up to a cell along a feature, and beyond it."""
    halves = []
    for node, end, limit in ((children[0], 1, cell), (children[1], 0, cell + 1)):
        box = part.box.copy()
        box[end, feature] = (min if end else max)(box[end, feature], limit)
        wrong = part.wrong[
            part.wrong[:, 0, feature] <= cell if end else part.wrong[:, 1, feature] > cell
        ]
        wrong = wrong.clip(*box)
        halves.append(_Part(node, box, part.label, wrong))
    return halves


def _kindest(others: Cells, box: Cells, faces: NDArray[np.intp]) -> int:
    """Of these faces of a box, the one that cuts few of the other boxes and sheds many."""
    sides, features = faces.T
    cells = box[sides, features] - 1 + sides
    below, above = others[:, 0, features] <= cells, others[:, 1, features] > cells
    return int(
        (3 * (below & above).sum(axis=0) + np.where(sides, below, above).sum(axis=0)).argmin()
    )
