"""Bounding a sum over trees within a cell and a ball, and choosing where to branch.

Each tree takes its best leaf among those that meet both the cell and the ball. The sums are
integers, so an exact tie between pure leaves is decided here.
"""

from qcformal.core.jit import bare_helper
from qcformal.core.points import Floats
from qcformal.engine.imported.layout import (
    ABOVE,
    BELOW,
    BUDGET,
    CEILING,
    EFFORT,
    FEATURE,
    FIRST,
    FLOOR,
    KEY,
    L2,
    LEAST_KEY,
    LINF,
    MOST_KEY,
    NEED,
    RIGHT,
    SECOND,
    START,
    STOP,
    Place,
    Tables,
    Walk,
    narrow,
)

_NONE = -(2**62)


@bare_helper
def vote_can_hold(tables: Tables, place: Place, walk: Walk, condition: int, spent: float) -> bool:
    """False if the vote fails on all of the cell, which costs `spent` to reach.

    Otherwise `walk.best` has each tree's best leaf and its value.
    """
    nodes, splits, values, conditions = (
        tables.nodes,
        tables.splits,
        tables.values,
        tables.conditions,
    )
    x, cell, gap, steps, costs = place.centre, place.cell, place.gap, walk.steps, walk.costs
    first, second = conditions[condition, FIRST], conditions[condition, SECOND]
    budget, total, visits = place.numbers[BUDGET], 0, 0
    for tree in range(conditions[condition, START], conditions[condition, STOP]):
        best, best_leaf, node, cost, height = _NONE, -1, tables.roots[tree], spent, 0
        while True:
            # Go down on the centre's side, which is free, and leave the other side for later.
            while node >= 0:
                visits += 1
                value = values[node, first, CEILING] - values[node, second, FLOOR]
                if value <= best:
                    break
                feature = nodes[node, FEATURE]
                if feature < 0:
                    best, best_leaf = value, node
                    break
                if cell[MOST_KEY, feature] <= splits[node, KEY]:
                    node += 1
                    continue
                if cell[LEAST_KEY, feature] > splits[node, KEY]:
                    node = nodes[node, RIGHT]
                    continue
                if x[feature] <= splits[node, BELOW]:
                    far, move, node = nodes[node, RIGHT], splits[node, ABOVE] - x[feature], node + 1
                else:
                    far, move, node = node + 1, x[feature] - splits[node, BELOW], nodes[node, RIGHT]
                if move <= place.limit[feature]:
                    before, further = gap[feature], cost
                    move = max(move, before)
                    if tables.norm != LINF:
                        further += (move - before) * (move + before if tables.norm == L2 else 1.0)
                    if further <= budget:
                        # The entry under the far side puts the gap back once that side is done.
                        steps[height, 0], steps[height, 1], costs[height, 0] = -1, feature, before
                        steps[height + 1, 0], steps[height + 1, 1] = far, feature
                        costs[height + 1, 0], costs[height + 1, 1] = move, further
                        height += 2
            if height == 0:
                break
            height -= 1
            node = steps[height, 0]
            gap[steps[height, 1]] = costs[height, 0]
            if node >= 0:
                cost = costs[height, 1]
        walk.best[tree, 0], walk.best[tree, 1] = best_leaf, best
        total += best
    place.counts[EFFORT] += visits
    return bool(total >= conditions[condition, NEED])


@bare_helper
def _goes_left(splits: Floats, cell: Floats, point: Floats, node: int, feature: int) -> bool:
    """The proposal's side, except that the cell's keys overrule it."""
    if cell[MOST_KEY, feature] <= splits[node, KEY]:
        return True
    if cell[LEAST_KEY, feature] > splits[node, KEY]:
        return False
    return bool(point[feature] <= splits[node, BELOW])


@bare_helper
def split_towards(tables: Tables, place: Place, walk: Walk, condition: int) -> int:
    """A split that parts the proposal from better leaves, or −1 if it may meet the vote already.

    The feature is the one that promises most over all trees. `walk.best` must be up to date.
    """
    nodes, values, conditions, gains = tables.nodes, tables.values, tables.conditions, walk.gains
    first, second = conditions[condition, FIRST], conditions[condition, SECOND]
    gains[:] = 0.0
    total, chosen, most = 0, -1, 0.0
    for tree in range(conditions[condition, START], conditions[condition, STOP]):
        node, fork = tables.roots[tree], -1
        while nodes[node, FEATURE] >= 0:
            left = _goes_left(tables.splits, place.cell, place.point, node, nodes[node, FEATURE])
            if fork < 0 and left != (walk.best[tree, 0] < nodes[node, RIGHT]):
                fork = node
            node = node + 1 if left else nodes[node, RIGHT]
        value = values[node, first, CEILING] - values[node, second, FLOOR]
        total += value
        gain = float(walk.best[tree, 1] - value)
        if gain > 0:
            feature = nodes[fork, FEATURE]
            # Row 0 sums the feature's gains, and row 1 holds its split with the greatest single gain.
            if gain >= gains[0, feature]:
                gains[1, feature] = fork
            gains[0, feature] += gain
            if gains[0, feature] > most:
                chosen, most = int(gains[1, feature]), gains[0, feature]
    return -1 if total >= conditions[condition, NEED] else chosen


@bare_helper
def narrow_to_leaves(tables: Tables, place: Place, condition: int) -> int:
    """Narrow the cell to the proposal's leaves. Gives a split that this decided, or −1."""
    nodes, splits, cell, decided = tables.nodes, tables.splits, place.cell, -1
    for tree in range(tables.conditions[condition, START], tables.conditions[condition, STOP]):
        node = tables.roots[tree]
        while nodes[node, FEATURE] >= 0:
            feature, key = nodes[node, FEATURE], splits[node, KEY]
            if decided < 0 and cell[LEAST_KEY, feature] <= key < cell[MOST_KEY, feature]:
                decided = node
            left = _goes_left(splits, cell, place.point, node, feature)
            narrow(cell, feature, left, key, splits[node, BELOW], splits[node, ABOVE])
            node = node + 1 if left else nodes[node, RIGHT]
    return decided


@bare_helper
def vote_holds(tables: Tables, condition: int, point: Floats) -> bool:
    """Whether the vote is sure to hold at a float point."""
    nodes, conditions, total = tables.nodes, tables.conditions, 0
    for tree in range(conditions[condition, START], conditions[condition, STOP]):
        node = tables.roots[tree]
        while nodes[node, FEATURE] >= 0:
            left = point[nodes[node, FEATURE]] <= tables.splits[node, BELOW]
            node = node + 1 if left else nodes[node, RIGHT]
        total += tables.values[node, conditions[condition, FIRST], FLOOR]
        total -= tables.values[node, conditions[condition, SECOND], CEILING]
    return bool(total >= conditions[condition, NEED])
