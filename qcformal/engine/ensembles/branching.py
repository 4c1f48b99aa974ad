"""The root cell, the cell that a list of decisions leads to, and the next decision.

Why floats may stand for a cell: each of its points in the ball is within 2⁻⁵⁰(|xᵢ| + radius) of
the cell's floats along feature i, even if the centre x was itself rounded. The limits and the
budget are widened by that much.
"""

import numpy as np

from qcformal.engine.ensembles.layout import (
    ABOVE,
    ACTIVE,
    BELOW,
    BUDGET,
    CUTS,
    DOWN,
    EFFORT,
    EITHER,
    FIRST_CUT,
    FROZEN,
    L2,
    LEAST,
    LEAST_KEY,
    LINF,
    MOST,
    MOST_KEY,
    OUTER,
    RADIUS,
    ROUNDING,
    SIZE,
    UNIT,
    UP,
    WHOLE,
    Integers,
    LinearProgram,
    State,
    Tables,
    narrow,
    rank_of,
    sum_and_error,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper

# A decision is the last key and float on its left and the next float, and then its feature, the
# side that is taken, and whether the other side is done. Under ℓ0, the feature −1 − i stands for
# the choice between keeping i where it is (LEFT) and paying for it.
KEY, LAST, NEXT, ON, LEFT, TURNED = 0, 1, 2, 3, 4, 5


@bare_helper
def _trim_keys(tables: Tables, state: State, i: int) -> None:
    """Narrow the root's keys to the reach: exactly, unless the centre was rounded."""
    x, root, first = state.centre[i], state.root, tables.traits[i, FIRST_CUT]
    down, up = state.limit[DOWN, i], state.limit[UP, i]
    if state.numbers[ROUNDING] == 0:
        down, up = min(down, state.reach[OUTER + DOWN, i]), min(up, state.reach[OUTER + UP, i])
        if tables.traits[i, FROZEN]:
            down = up = 0.0
    low, error = sum_and_error(x, -down)
    least = rank_of(tables.cuts[ABOVE], tables.traits, i, low, error >= 0)
    high, error = sum_and_error(x, up)
    most = rank_of(tables.cuts[BELOW], tables.traits, i, high, error > 0)
    root[LEAST_KEY, i] = max(root[LEAST_KEY, i], least - first)
    root[MOST_KEY, i] = min(root[MOST_KEY, i], most - first)


@bare_helper
def start(tables: Tables, state: State) -> bool:
    """Set the limits, the budget and the root cell for the centre. False if it is too large."""
    x, root, widening, blur = state.centre, state.root, 1 + state.numbers[UNIT], 1e-150
    for i in range(len(x)):
        for row in range(4):
            root[row, i] = 0.0 if state.missing[i] else tables.domain[row, i]
        fixed = tables.traits[i, FROZEN] != 0 or state.missing[i] != 0
        for side in range(2):
            error = 2.0**-50 * (abs(x[i]) + state.reach[side, i]) + 1e-300
            if not error < (1.0 if tables.traits[i, WHOLE] else 1e80):
                return False
            reach = 0.0 if fixed else state.reach[side, i] * widening
            state.limit[side, i] = np.floor(reach) if tables.traits[i, WHOLE] else reach + error
        state.limit[EITHER, i] = max(state.limit[DOWN, i], state.limit[UP, i])
        if tables.traits[i, WHOLE]:
            low, high = x[i] - state.limit[DOWN, i], x[i] + state.limit[UP, i]
            narrow(root, i, True, high, high, 0.0)
            narrow(root, i, False, low - 1, 0.0, low)
            continue
        blur += error
        if tables.traits[i, CUTS] and not state.missing[i]:
            _trim_keys(tables, state, i)
        if fixed:
            root[LEAST, i] = root[MOST, i] = x[i]
        elif state.numbers[SIZE] == np.inf:  # A box, whose reaches are not rounded up.
            if state.reach[DOWN, i] == 0:
                root[LEAST, i] = max(root[LEAST, i], x[i])
            if state.reach[UP, i] == 0:
                root[MOST, i] = min(root[MOST, i], x[i])
    wide = state.numbers[RADIUS] * widening + blur
    state.numbers[BUDGET] = wide * wide if tables.norm == L2 else wide
    return True


@bare_helper
def close_groups(groups: Integers, cell: Floats) -> bool:
    """Fix what one-hot groups force. False if a group cannot have a single 1."""
    for group in range(len(groups)):
        ones, possible = 0, 0
        for i in groups[group]:
            if i >= 0:
                ones += int(cell[LEAST, i] > 0)
                possible += int(cell[MOST, i] > 0)
        if ones > 1 or possible == 0:
            return False
        for i in groups[group]:
            if i >= 0 and cell[LEAST, i] < cell[MOST, i] and (ones == 1 or possible == 1):
                narrow(cell, i, ones == 1, 0.0, 0.0, 1.0)
    return True


@bare_helper
def enter(state: State, decisions: Floats, depth: int) -> bool:
    """Build the cell that the first decisions lead to. False if they contradict each other."""
    cell = state.cell
    for row in range(4):
        for i in range(len(state.centre)):
            cell[row, i] = state.root[row, i]
    for k in range(depth):
        made = decisions[k]
        if made[ON] >= 0:
            narrow(cell, int(made[ON]), made[LEFT] > 0, made[KEY], made[LAST], made[NEXT])
            if cell[LEAST_KEY, int(made[ON])] > cell[MOST_KEY, int(made[ON])]:
                return False
    state.counts[EFFORT] += len(state.centre) + depth + 16
    return True


@bare_helper
def approach(tables: Tables, state: State) -> float:
    """Propose the cell's nearest point. Gives that point's cost, or −1 if it is too far."""
    x, cell, spent = state.centre, state.cell, 0.0
    if not close_groups(tables.groups, cell):
        return -1.0
    for i in range(len(x)):
        state.gap[i] = gap = max(0.0, cell[LEAST, i] - x[i], x[i] - cell[MOST, i])
        state.point[i] = min(max(x[i], cell[LEAST, i]), cell[MOST, i])
        if gap > 0:
            if gap > state.limit[int(gap == cell[LEAST, i] - x[i]), i]:
                return -1.0
            if tables.norm != LINF:
                spent += gap * gap if tables.norm == L2 else gap
    return spent if spent <= state.numbers[BUDGET] else -1.0


@bare_helper
def decide(
    decision: Floats, feature: int, left: bool, key: float, below: float, above: float
) -> None:
    """Write a decision whose other side is still to do."""
    decision[KEY], decision[LAST], decision[NEXT] = key, below, above
    decision[ON], decision[LEFT], decision[TURNED] = feature, int(left), 0


@bare_helper
def sides_of(cuts: Floats, traits: Integers, feature: int, cut: int) -> tuple[float, float, float]:
    """The last key and the last value on the left of a cut, and the first value on its right."""
    if traits[feature, WHOLE]:
        last = min(max(np.floor(cuts[BELOW, cut]), -(2.0**52)), 2.0**52)
        return last, last, last + 1
    return float(cut - traits[feature, FIRST_CUT]), cuts[BELOW, cut], cuts[ABOVE, cut]


@bare_helper
def make_whole(tables: Tables, state: State, decision: Floats) -> bool:
    """Round the proposal where it must be whole. False, with a split, if that is not enough."""
    z, cell, chosen, furthest = state.point, state.cell, -1, 1e-9
    for i in range(len(z)):
        if tables.traits[i, WHOLE]:
            whole = np.floor(z[i] + 0.5)
            if abs(z[i] - whole) <= 1e-9:
                z[i] = whole
            elif abs(z[i] - whole) > furthest:
                chosen, furthest = i, abs(z[i] - whole)
    if chosen >= 0:
        key = np.floor(z[chosen])
        decide(decision, chosen, z[chosen] < state.centre[chosen], key, key, key + 1)
        return False
    for group in range(len(tables.groups)):
        ones, member = 0.0, -1
        for i in tables.groups[group]:
            if i >= 0:
                ones += z[i]
                if cell[LEAST, i] < cell[MOST, i] and (member < 0 or z[i] > z[member]):
                    member = i
        if ones != 1:
            decide(decision, member, False, 0.0, 0.0, 1.0)
            return False
    return True


@bare_helper
def split_undecided(tables: Tables, state: State, lp: LinearProgram, decision: Floats) -> bool:
    """Split an undecided cell if its rows depend on whole features alone, so that points remain."""
    x, z, cell, chosen = state.centre, state.point, state.cell, -1
    for i in range(len(x)):
        if cell[LEAST, i] < cell[MOST, i]:
            for j in range(state.counts[ACTIVE]):
                if tables.rows[lp.active[j], i] != 0:
                    if not tables.traits[i, WHOLE]:
                        return False
                    if chosen < 0 or z[i] != x[i]:
                        chosen = i
    if chosen < 0:
        return False
    key = min(z[chosen], cell[MOST, chosen] - 1)
    decide(decision, chosen, z[chosen] > key, key, key, key + 1)
    return True
