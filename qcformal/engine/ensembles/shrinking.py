"""Trees shrunk to the cell at each node of the search.

A split is *open* if the cell and the ball reach both its sides. A shrunk forest keeps only those,
and a tree with none left is a constant. Each *level* of a stack holds one such forest, which is
shrunk from the level below, and so a node deep in the search costs little.
"""

import math
from typing import NamedTuple

import numpy as np

from qcformal.engine.ensembles.branching import sides_of
from qcformal.engine.ensembles.layout import (
    ALLOWED,
    BELOW,
    BUDGET,
    CEILING,
    CHILD,
    CUT,
    CUTS,
    EFFORT,
    FEATURE,
    FIRST_CUT,
    FLOOR,
    L0,
    L2,
    LEAST,
    LEAST_KEY,
    LEAVES,
    LINF,
    MASKED,
    MISSING_SIDE,
    MOST,
    MOST_KEY,
    ORIGIN,
    OUTPUTS,
    PARENT,
    ROOT,
    UP,
    WHOLE,
    WIDTH,
    Indices,
    Integers,
    State,
    Tables,
    narrow,
    rank_of,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper, helper, popcount, stopped

LOW, HIGH, AT, HOME, VISITED = 0, 1, 2, 3, 4  # The rows of `ranks`.
BEGIN, SPLITS, TREES = 0, 1, 2  # The columns of `levels`.
MAX_LEVELS = 96
UNSHRUNK = -1  # The level that stands for the tables' own trees.


class Forests(NamedTuple):
    """The stack of shrunk forests, laid out as in `Tables`.

    A level has its `splits`, their `multipliers` and its `trees` from BEGIN on, and the sums of
    its constant trees in `constants`. Edge 2s + k leads to child k of split s. `leaves` has the
    edge and first value of each leaf of the latest level, and a tree's own end at its LEAVES.

    The cell holds the `ranks` from LOW to HIGH, a point has those in AT, and the centre those
    in HOME. A missing value has the rank −1. Only trees that add to a `wanted` output are kept.
    """

    splits: Indices
    trees: Indices
    multipliers: Floats
    levels: Integers
    constants: Floats
    leaves: Indices
    ranks: Indices
    wanted: Indices
    steps: Indices
    costs: Floats


@helper
def new_forests(tables: Tables) -> Forests:
    """Room for three levels at least. Memory that is never touched costs nothing."""
    size = len(tables.splits)
    room = max(3 * size, min(16 * size + 256, 2**18))
    constants = np.empty((MAX_LEVELS + 1, tables.outputs, 2))
    constants[UNSHRUNK] = 0.0
    return Forests(
        np.empty((room, 6), np.int32),
        np.empty((room, 4), np.int32),
        np.empty((room, 2)),
        np.empty((MAX_LEVELS, 3), np.int64),
        constants,
        np.empty((size + len(tables.trees), 2), np.int32),
        np.empty((5, len(tables.traits)), np.int32),
        np.empty(tables.outputs, np.int32),
        np.empty((tables.depth + 1, 3), np.int32),
        np.empty((tables.depth + 1, 2)),
    )


@bare_helper
def forest_at(tables: Tables, forests: Forests, level: int) -> tuple[Indices, Indices, Floats]:
    """A level's splits, trees and multipliers."""
    if level == UNSHRUNK:
        return tables.splits, tables.trees, forests.multipliers
    begin = forests.levels[level, BEGIN]
    end, last = begin + forests.levels[level, SPLITS], begin + forests.levels[level, TREES]
    return forests.splits[begin:end], forests.trees[begin:last], forests.multipliers[begin:end]


@bare_helper
def rank_cell(tables: Tables, state: State, ranks: Indices) -> None:
    """Find the ranks that the cell holds."""
    cell, traits = state.cell, tables.traits
    for i in range(len(traits)):
        low = high = traits[i, FIRST_CUT]
        if state.missing[i]:
            low = high = -1
        elif not traits[i, CUTS]:
            pass
        elif traits[i, WHOLE] or (tables.norm == L0 and state.limit[UP, i] == 0):
            low = rank_of(tables.cuts[BELOW], traits, i, cell[LEAST, i], False)
            high = rank_of(tables.cuts[BELOW], traits, i, cell[MOST, i], False)
        else:
            low += int(max(cell[LEAST_KEY, i], 0.0))
            high += int(min(cell[MOST_KEY, i], float(traits[i, CUTS])))
        ranks[LOW, i], ranks[HIGH, i] = low, max(low, high)


@bare_helper
def rank_proposal(tables: Tables, state: State, ranks: Indices) -> None:
    """Find the proposal's ranks, within the LOW and the HIGH ones."""
    for i in range(len(tables.traits)):
        rank = ranks[LOW, i]
        if rank < ranks[HIGH, i]:
            own = rank_of(tables.cuts[BELOW], tables.traits, i, state.point[i], False)
            rank = max(rank, min(own, ranks[HIGH, i]))
        ranks[AT, i] = rank


@bare_helper
def passed(lists: Integers, cut: int, rank: int) -> int:
    """How many cuts of a list lie below a rank."""
    last, count = int(~cut), int(lists[~cut])
    if lists[last - 1]:
        return popcount(lists[last - 1] & ((1 << min(max(rank - lists[last + 1], 0), MASKED)) - 1))
    while count:  # No branch depends on the data.
        half = (count + 1) >> 1
        last, count = last + half * int(lists[last + half] < rank), count - half
    return last - ~cut


@bare_helper
def side_at(splits: Indices, lists: Integers, node: int, rank: int) -> int:
    """The side of a split on which a rank lies. Only the tables' own can meet a missing value."""
    cut = splits[node, CUT]
    if (cut | rank) >= 0:
        return int(rank > cut)
    return int(splits[node, MISSING_SIDE]) if rank < 0 else passed(lists, cut, rank) & 1


@bare_helper
def shrink(tables: Tables, state: State, forests: Forests, level: int, spent: float) -> None:
    """Fill a level from the one below, or level 0 from the tables. The cell costs `spent`.

    Where moves share a budget, a side is dropped if the path to it costs too much.
    """
    source, members, inherited = forest_at(tables, forests, level - 1)
    begin = forests.levels[level - 1, BEGIN] + len(source) if level else 0
    sums = forests.constants[level]
    for j in range(tables.outputs):
        for side in range(2):
            sums[j, side] = forests.constants[level - 1, j, side]
    splits, multipliers = forests.splits[begin:], forests.multipliers[begin:]
    ranks, lists, steps, costs = forests.ranks, tables.lists, forests.steps, forests.costs
    x, gap, norm, budget = state.centre, state.gap, tables.norm, state.numbers[BUDGET]
    count, kept, leaves, visits, halted = 0, 0, 0, 0, False
    for t in range(len(members)):
        outputs, width, wanted = members[t, OUTPUTS], members[t, WIDTH], level == 0
        for j in range(width):
            wanted |= forests.wanted[lists[outputs + j]] != 0
        if not wanted:
            continue
        node, edge, height, cost, root = members[t, ROOT], -1, 0, spent, count
        while True:
            while node >= 0:
                visits += 1
                i, cut = source[node, FEATURE], source[node, CUT]
                low, high = ranks[LOW, i], ranks[HIGH, i]
                if (cut | low) >= 0:
                    side, upper = int(low > cut), int(high > cut)
                elif low < 0:
                    side = upper = source[node, MISSING_SIDE]
                else:
                    side, upper = passed(lists, cut, low), passed(lists, cut, high)
                if side == upper:
                    node = source[node, CHILD + (side & 1)]
                    continue
                far = 1
                if norm != LINF:
                    before, move = gap[i], 0.0
                    if cut >= 0:
                        _, below, above = sides_of(tables.cuts, tables.traits, i, cut)
                        far = int(x[i] <= below)
                        move = above - x[i] if far else x[i] - below
                    elif norm == L0:
                        far = 1 - (passed(lists, cut, ranks[HOME, i]) & 1)
                    move = 1.0 if norm == L0 else max(move, before)
                    further = cost + (move - before) * (move + before if norm == L2 else 1.0)
                    if further > budget:
                        node = source[node, CHILD + 1 - far]
                        continue
                    costs[height, 0], costs[height, 1] = before, cost
                    gap[i], cost = move, further
                splits[count, FEATURE], splits[count, CUT] = i, cut
                splits[count, ORIGIN], splits[count, PARENT] = source[node, ORIGIN], edge
                multipliers[count, 0] = inherited[node, 0] if level else 0.0
                multipliers[count, 1] = inherited[node, 1] if level else 0.0
                if edge >= 0:
                    splits[edge >> 1, CHILD + (edge & 1)] = count
                steps[height, 0] = source[node, CHILD + 1 - far]
                steps[height, 1], steps[height, 2] = 2 * count + 1 - far, i
                node, edge = source[node, CHILD + far], 2 * count + far
                count, height = count + 1, height + 1
            if edge < 0:
                for j in range(width):
                    sums[lists[outputs + j], FLOOR] += tables.values[~node + j, FLOOR]
                    sums[lists[outputs + j], CEILING] += tables.values[~node + j, CEILING]
                break
            splits[edge >> 1, CHILD + (edge & 1)] = node
            forests.leaves[leaves, 0], forests.leaves[leaves, 1] = edge, ~node
            leaves += 1
            if leaves & 255 == 0 and (visits > state.counts[ALLOWED] or stopped(state.flag)):
                count, halted = root, True  # The search ends, and this tree is left out.
                break
            if height == 0:
                own = begin + kept
                forests.trees[own, ROOT], forests.trees[own, LEAVES] = root, leaves
                forests.trees[own, OUTPUTS], forests.trees[own, WIDTH] = outputs, width
                kept += 1
                break
            height -= 1
            node, edge = steps[height, 0], steps[height, 1]
            if norm != LINF:
                gap[steps[height, 2]], cost = costs[height, 0], costs[height, 1]
        if halted or (t & 7 == 7 and stopped(state.flag)):
            break
    forests.levels[level, BEGIN], forests.levels[level, SPLITS] = begin, count
    forests.levels[level, TREES] = kept
    state.counts[EFFORT] += visits + leaves


@bare_helper
def bound_outputs(tables: Tables, forests: Forests, sums: Floats) -> None:
    """Bound each output on all of level 0, which must be the latest."""
    _, trees, _ = forest_at(tables, forests, 0)
    for j in range(len(sums)):
        sums[j, FLOOR] = forests.constants[0, j, FLOOR]
        sums[j, CEILING] = forests.constants[0, j, CEILING]
    for t in range(len(trees)):
        for j in range(trees[t, WIDTH]):
            least, most = math.inf, -math.inf
            for k in range(trees[t - 1, LEAVES] if t else 0, trees[t, LEAVES]):
                least = min(least, tables.values[forests.leaves[k, 1] + j, FLOOR])
                most = max(most, tables.values[forests.leaves[k, 1] + j, CEILING])
            sums[tables.lists[trees[t, OUTPUTS] + j], FLOOR] += least
            sums[tables.lists[trees[t, OUTPUTS] + j], CEILING] += most


@bare_helper
def evaluate(tables: Tables, state: State, forests: Forests, level: int, sums: Floats) -> None:
    """Bound the outputs at the proposal, from its floats alone. Its ranks become AT."""
    splits, trees, _ = forest_at(tables, forests, level)
    lists, ranks = tables.lists, forests.ranks
    for i in range(len(tables.traits) if len(trees) else 0):
        rank = rank_of(tables.cuts[BELOW], tables.traits, i, state.point[i], False)
        ranks[AT, i] = -1 if state.missing[i] else rank
    for j in range(len(sums)):
        sums[j, FLOOR] = forests.constants[level, j, FLOOR]
        sums[j, CEILING] = forests.constants[level, j, CEILING]
    for t in range(len(trees)):
        node = trees[t, ROOT]
        while node >= 0:
            node = splits[
                node, CHILD + side_at(splits, lists, node, ranks[AT, splits[node, FEATURE]])
            ]
        for j in range(trees[t, WIDTH]):
            sums[lists[trees[t, OUTPUTS] + j], FLOOR] += tables.values[~node + j, FLOOR]
            sums[lists[trees[t, OUTPUTS] + j], CEILING] += tables.values[~node + j, CEILING]
    state.counts[EFFORT] += 4 * len(trees)


@bare_helper
def narrow_to_leaves(tables: Tables, state: State, forests: Forests, level: int) -> None:
    """Narrow the cell to the leaves that the point AT reaches."""
    splits, trees, _ = forest_at(tables, forests, level)
    lists, ranks = tables.lists, forests.ranks
    for t in range(len(trees)):
        node = trees[t, ROOT]
        while node >= 0:
            i, cut = splits[node, FEATURE], splits[node, CUT]
            rank, first, last = ranks[AT, i], 1, 1
            if cut < 0:  # The cuts on either side of the rank.
                first = passed(lists, cut, rank)
                first, last = max(first, 1), min(first + 1, lists[~cut])
            for k in range(first, last + 1 if ranks[LOW, i] < ranks[HIGH, i] else 0):
                own = cut if cut >= 0 else lists[~cut + k]
                key, below, above = sides_of(tables.cuts, tables.traits, i, own)
                narrow(state.cell, i, rank <= own, key, below, above)
            node = splits[node, CHILD + side_at(splits, lists, node, rank)]
