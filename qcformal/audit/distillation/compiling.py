"""One decision tree that gives a tree ensemble's labels on a box of its grid.

The box is split at the threshold that matters most to the scores, until the leaves that are left
cannot change the label. This works in floats and proves nothing: the oracle judges the result.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.audit.distillation.grid import Grid, float32_below
from qcformal.core.errors import LimitExceeded
from qcformal.core.numbers import to_float
from qcformal.models import Ensemble, Forest, Label
from qcformal.points import Floats
from qcformal.runtime.deadline import Deadline

Cells: TypeAlias = NDArray[np.intp]
"""A box: a row with its least cell along each feature, and a row with its greatest."""


_BLOCK = 2**18
_MOST_ENTRIES = 2**26


class Split(NamedTuple):
    """Up to this cell of a feature the tree goes on with `left`. A child may be a label."""

    feature: int
    cell: int
    left: Any
    right: Any


class Compiler:
    """Compiles boxes, until `budget` nodes have been tried in all."""

    def __init__(self, teacher: Any, grid: Grid, budget: int, deadline: Deadline) -> None:
        self._teacher: Ensemble = teacher.as_ensemble() if type(teacher) is Forest else teacher
        self._grid, self._budget, self._deadline = grid, budget, deadline
        nodes, rule = self._teacher.nodes, self._teacher.rule
        last = float32_below(nodes.last.clip(-3.4e38, 3.4e38))
        self._cut_cells = np.empty(len(last), dtype=np.intp)
        for j, cuts in enumerate(grid.cuts):
            own = nodes.cut_feature == j
            self._cut_cells[own] = (
                cuts.searchsorted(last[own], side="right") - 1 + (last[own] > 3e38)
            )
        # A column is a difference of scores, less its bound. A label wins if all its own are > 0.
        leads = [rule.wins(k)[0] for k in range(len(teacher.labels))]
        self._columns = np.repeat(np.arange(len(leads)), list(map(len, leads)))
        signs = np.zeros((len(self._teacher.base) + 1, len(self._columns)))
        for column, lead in enumerate(every := [lead for each in leads for lead in each]):
            for score, sign in ((lead.first, 1), (lead.second, -1)):
                signs[-1 if score is None else score, column] += sign
        base, leaves, _ = self._teacher._rounded
        self._leaves: Any = leaves
        self._signs = signs[:-1]
        self._start = base @ self._signs - [to_float(lead.bound) for lead in every]

    def __call__(self, box: Cells, within: Cells, most: int) -> tuple[Any, Cells]:
        """The tree or the label, and a box up to `within` on all of which that is still right.

        Raises `LimitExceeded` after trying `most` nodes.
        """
        self._floor = max(self._budget - most, 0)
        nodes, wide = self._teacher.nodes, within.copy()
        trees, boxes, values = [], [], []
        for tree, root in enumerate(nodes.roots.tolist()):
            waiting, first = [(root, box)], self._teacher.outputs[tree]
            while waiting:
                node, part = waiting.pop()
                if (j := nodes.feature[node]) < 0:
                    leaf = self._leaves[nodes.right[node]]
                    trees.append(tree)
                    boxes.append(part)
                    values.append(leaf @ self._signs[first : first + len(leaf)])
                    continue
                cuts = self._cut_cells[nodes.starts[node] : nodes.starts[node + 1]].tolist()
                wide[0, j] = max([wide[0, j], *(cut + 1 for cut in cuts if cut < box[0, j])])
                wide[1, j] = min([wide[1, j], *(cut for cut in cuts if cut >= box[1, j])])
                for past, (low, high) in enumerate(
                    zip([-1, *cuts], [*cuts, box[1, j]], strict=True)
                ):
                    piece = part.copy()
                    piece[:, j] = max(low + 1, part[0, j]), min(high, part[1, j])
                    if piece[0, j] <= piece[1, j]:
                        waiting.append((nodes.right[node] if past % 2 else node + 1, piece))
        if (np.array(boxes) == box).all():
            return self._labels(box[:1])[0], wide
        return self._tree(box, np.array(trees), np.array(boxes), np.array(values)), wide

    def _tree(self, box: Cells, trees: NDArray[np.intp], boxes: Cells, values: Floats) -> Any:
        """The tree, from each leaf that meets the box: its tree, its part of the box, its values.

        A node is a row with an entry for each threshold in the box: −1 if the node lies below it,
        1 if above, and 0 if on both sides. Many nodes are split at once.
        """
        leaf, side, feature = np.nonzero(boxes != box)
        keys, which = np.unique(
            feature << 32 | boxes[leaf, side, feature] - 1 + side, return_inverse=True
        )
        features, cells = np.divmod(keys, 2**32)
        if len(keys) * max(len(keys), len(trees)) > _MOST_ENTRIES:
            raise LimitExceeded("the box has too many thresholds")
        needs = np.zeros((len(keys), len(trees)), dtype=np.float32)
        needs[which, leaf] = 1 - 2 * side
        beyond = (features[:, None] == features) & (cells[:, None] <= cells)
        waiting, steps = [(np.zeros((1, len(keys)), np.int8), np.zeros(1, np.intp))], []
        count, most = 1, max(1, _BLOCK // (len(trees) * values.shape[1]))
        found: dict[int, Any] = {}
        while waiting:
            self._deadline.check()
            states, ids = waiting.pop()
            if len(ids) > most:
                waiting += (states[most:], ids[most:]), (states[:most], ids[:most])
                continue
            if (budget := self._budget - len(ids)) < self._floor:
                raise LimitExceeded("the tree is too large")
            self._budget, best = budget, self._best_splits(states, needs, trees, values)
            corners = np.tile(box[0], (int((done := best < 0).sum()), 1))
            row, cut = np.nonzero(states[done] > 0)
            np.maximum.at(corners, (row, features[cut]), cells[cut] + 1)
            found.update(zip(ids[done].tolist(), self._labels(corners), strict=True))
            states, ids, best = states[~done], ids[~done], best[~done]
            if len(ids):
                children = np.arange(count, count := count + 2 * len(ids))
                steps.append((ids, features[best], cells[best], *children.reshape(2, -1)))
                halves = np.where(beyond[best], -1, states), np.where(beyond.T[best], 1, states)
                waiting.append((np.vstack(halves), children))
        for step in reversed(steps):
            for node, j, cell, first, second in zip(*(part.tolist() for part in step), strict=True):
                left, right = found.pop(first), found.pop(second)
                found[node] = left if left == right else Split(j, cell, left, right)
        return found[0]

    def _best_splits(
        self, states: NDArray[np.int8], needs: NDArray[Any], trees: NDArray[np.intp], values: Floats
    ) -> NDArray[np.intp]:
        """For each node the threshold to split it at, or −1 if its label is settled."""
        sides, starts = states.T.astype(np.float32), np.flatnonzero(np.diff(trees, prepend=-1))
        known = np.abs(needs.T) @ np.abs(sides)
        alive, faces = needs.T @ sides == known, np.abs(needs).sum(axis=0)[:, None] - known
        values, ends = values[:, :, None], [*starts[1:], len(trees)]
        each = [slice(*pair) for pair in zip(starts, ends, strict=True)]
        worst = np.where(alive[:, None], values, np.inf)
        least = self._start[:, None] + sum(worst[tree].min(axis=0) for tree in each)
        losing = np.zeros((len(self._teacher.labels), len(states)), dtype=np.bool_)
        np.logical_or.at(losing, self._columns, least <= 1e-9)
        settled = ~losing.all(axis=0) | ~(alive & (faces > 0)).any(axis=0)
        # A leaf's chance halves with each open face. Its pull is how far it moves the scores.
        chance = np.where(alive, np.exp2(-faces), 0)[:, None]
        means = np.array(
            [(values[t] * chance[t]).sum(axis=0) / chance[t].sum(axis=0) for t in each]
        )
        pull = (values - means[np.searchsorted(trees[starts], trees)]) * chance
        closest = np.abs(self._start[:, None] + means.sum(axis=0)).argmin(axis=0)
        pull = np.take_along_axis(pull, closest[None, None], axis=1)[:, 0].astype(np.float32)
        gains = np.abs(needs @ pull) + np.abs(needs) @ (np.abs(pull) + alive * np.float32(1e-9))
        return np.where(settled, -1, np.where(sides == 0, gains, -1).argmax(axis=0))

    def _labels(self, cells: NDArray[np.intp]) -> list[Label]:
        positions = self._teacher.label_floats(self._grid.values(cells)).tolist()
        return [self._teacher.labels[k] for k in positions]
