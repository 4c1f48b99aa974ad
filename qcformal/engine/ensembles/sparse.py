"""The search under ℓ0, where each feature that moves costs 1, however far it goes.

In a cell a feature *stays* (its `limit` is 0), is *paid* for (its `gap` is 1), or is still free.
A linear condition gains at most what the paid features give, and the best free ones that the budget
leaves room for. What the others can give then confines each feature to an interval, should it move.
With a budget of 1 that is a complete test.

Multipliers need a bounded box. An unbounded one is truncated, ever further out, to find a point.
If there is none, nothing is proved, and the search is marked INCOMPLETE.
"""

import math

import numpy as np

from qcformal.engine.ensembles.branching import LEFT, ON, close_groups, decide
from qcformal.engine.ensembles.convex import best_support, generate_columns
from qcformal.engine.ensembles.layout import (
    ACTIVE,
    BUDGET,
    DOWN,
    EFFORT,
    FROZEN,
    INCOMPLETE,
    LEAST,
    MOST,
    RADIUS,
    TIED,
    UNIT,
    UP,
    WHOLE,
    LinearProgram,
    State,
    Tables,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper

_TINY = 1e-150  # Covers underflow, and its products with weights are not subnormal, which is slow.


@bare_helper
def _range(tables: Tables, feature: int) -> float:
    """Values within a few times this are safe: whole ones are exact, and no product overflows."""
    return 2.0**48 if tables.traits[feature, WHOLE] else 1e80


@bare_helper
def start_sparse(tables: Tables, state: State) -> bool:
    """Set the budget and the root cell for the centre. False if it is too large."""
    x, root = state.centre, state.root
    for i in range(len(x)):
        if not abs(x[i]) < _range(tables, i):
            return False
        for row in range(4):
            root[row, i] = 0.0 if state.missing[i] else tables.domain[row, i]
        # A centre that was rounded may have left the bounds, and staying there must cost nothing.
        root[LEAST, i], root[MOST, i] = min(root[LEAST, i], x[i]), max(root[MOST, i], x[i])
    state.numbers[BUDGET] = state.numbers[RADIUS]
    return True


@bare_helper
def _keep(state: State, feature: int) -> None:
    """Make a feature stay."""
    state.limit[DOWN, feature] = state.limit[UP, feature] = 0.0
    state.cell[LEAST, feature] = max(state.cell[LEAST, feature], state.centre[feature])
    state.cell[MOST, feature] = min(state.cell[MOST, feature], state.centre[feature])


@bare_helper
def enter_support(tables: Tables, state: State, decisions: Floats, depth: int) -> None:
    """Mark the features that stay, and those that are paid for, after the first decisions."""
    for i in range(len(state.centre)):
        state.gap[i], state.limit[DOWN, i], state.limit[UP, i] = 0.0, math.inf, math.inf
        if tables.traits[i, FROZEN] or state.missing[i]:
            _keep(state, i)
    for k in range(depth):
        feature = -1 - int(decisions[k, ON])
        if feature >= 0 and decisions[k, LEFT]:
            _keep(state, feature)
        elif feature >= 0:
            state.gap[feature] = 1.0


@bare_helper
def approach_sparse(tables: Tables, state: State) -> float:
    """Propose the cell's nearest point. Gives the number of paid features, or −1 if too many."""
    x, cell, spent = state.centre, state.cell, 0.0
    state.counts[TIED] = 0
    if not close_groups(tables.groups, cell):
        return -1.0
    for i in range(len(x)):
        if not cell[LEAST, i] <= x[i] <= cell[MOST, i]:
            if state.limit[UP, i] == 0:
                return -1.0
            state.gap[i] = 1.0
        spent += state.gap[i]
    if spent > state.numbers[BUDGET]:
        return -1.0
    if spent == state.numbers[BUDGET]:
        for i in range(len(x)):
            if state.gap[i] == 0:
                _keep(state, i)
        if not close_groups(tables.groups, cell):
            return -1.0
    for i in range(len(x)):
        state.point[i] = min(max(x[i], cell[LEAST, i]), cell[MOST, i])
        if not abs(state.point[i]) < _range(tables, i):
            state.counts[INCOMPLETE] = 1
            return -1.0
    return spent


@bare_helper
def open_intervals(tables: Tables, state: State, lp: LinearProgram) -> None:
    """Give each feature an interval that holds all its moves within the cell."""
    x = state.centre
    for i in range(len(x)):
        low, high = state.cell[LEAST, i] - x[i], state.cell[MOST, i] - x[i]
        if state.limit[UP, i] > 0 and not tables.traits[i, WHOLE]:
            low -= 2.0**-50 * (abs(x[i]) + abs(low)) + _TINY
            high += 2.0**-50 * (abs(x[i]) + abs(high)) + _TINY
        lp.intervals[DOWN, i] = low if low > -2 * _range(tables, i) else -math.inf
        lp.intervals[UP, i] = high if high < 2 * _range(tables, i) else math.inf


@bare_helper
def row_can_hold(tables: Tables, state: State, lp: LinearProgram, row: int) -> bool:
    """False if the row fails on all of the cell.

    Otherwise `lp.others` bounds, for each feature that moves, the row without that feature's move.
    """
    x, unit, gains, others = state.centre, state.numbers[UNIT], lp.gains, lp.others
    total = tables.rows[row, len(x)]
    size = abs(total)
    for i in range(len(x)):
        weight = tables.rows[row, i]
        total += weight * x[i]
        size += abs(weight * x[i])
        gain = weight * lp.intervals[int(weight > 0), i] if weight != 0 else 0.0
        gains[i] = gain + unit * abs(gain)
    total += unit * size + 1e-300
    count = best_support(state, lp)
    state.counts[EFFORT] += 2 * len(x)
    # A feature outside the best support displaces its last member, if the budget is used up.
    outside = total
    for k in range(min(count, int(state.numbers[BUDGET]) - 1)):
        outside += gains[lp.support[k]]
    others[:] = outside
    for k in range(count):
        others[lp.support[k]] = total
        total += gains[lp.support[k]]
        size += abs(gains[lp.support[k]])
    later = 0.0
    for k in range(count - 1, -1, -1):
        others[lp.support[k]] += later
        later += gains[lp.support[k]]
    if total < 3 * unit * size + 1e-140:
        state.counts[TIED] = 1
    return not total < 0


@bare_helper
def _propagate(tables: Tables, state: State, lp: LinearProgram, row: int) -> bool:
    """Narrow the intervals to the moves that let the row hold. False if it cannot."""
    if not row_can_hold(tables, state, lp, row):
        return False
    for i in range(len(state.centre)):
        if state.limit[UP, i] == 0 or lp.others[i] == math.inf:
            continue
        weight, possible = tables.rows[row, i], lp.others[i] >= 0
        if weight != 0:
            # The least move, counted in the direction that raises the row.
            least = -lp.others[i] / abs(weight)
            if least > -_range(tables, i):
                least = min(least - state.numbers[UNIT] * abs(least) - _TINY, _range(tables, i))
                least = np.ceil(least) if tables.traits[i, WHOLE] else least
                if weight > 0:
                    lp.intervals[DOWN, i] = max(lp.intervals[DOWN, i], least)
                else:
                    lp.intervals[UP, i] = min(lp.intervals[UP, i], -least)
            possible = lp.intervals[DOWN, i] <= lp.intervals[UP, i]
        if not possible:
            if state.gap[i] > 0:
                return False
            state.limit[DOWN, i] = state.limit[UP, i] = 0.0
            lp.intervals[DOWN, i] = lp.intervals[UP, i] = 0.0
    return True


@bare_helper
def _stride(tables: Tables, state: State, lp: LinearProgram, feature: int, sign: float) -> float:
    """The least move in one direction that adds to some row the size of its terms, in `lp.span`."""
    stride = math.inf
    for j in range(state.counts[ACTIVE]):
        rate = sign * tables.rows[lp.active[j], feature]
        if rate > 0:
            stride = min(stride, 1e80, lp.span[j] / rate if lp.span[j] > 0 else 1.0)
    return stride


@bare_helper
def _truncate(tables: Tables, state: State, lp: LinearProgram, width: float) -> bool:
    """Make a bounded box of the intervals. True if that may have lost a solution.

    An infinite side is cut where its feature has added `width` times the terms of some row.
    """
    n, truncated = len(state.centre), False
    for j in range(state.counts[ACTIVE]):
        lp.span[j] = abs(tables.rows[lp.active[j], n])
        for i in range(n):
            lp.span[j] += abs(tables.rows[lp.active[j], i] * state.point[i])
    for i in range(n):
        near = min(max(0.0, lp.intervals[DOWN, i]), lp.intervals[UP, i])
        for side in range(2):
            sign = 1.0 if side == UP else -1.0
            lp.box[side, i] = lp.intervals[side, i]
            if abs(lp.box[side, i]) == math.inf:
                lp.box[side, i] = near  # If no row gains, going further is no use.
                stride = _stride(tables, state, lp, i, sign)
                if stride < math.inf:
                    step = min(width * stride, _range(tables, i))
                    lp.box[side, i] += sign * (np.ceil(step) if tables.traits[i, WHOLE] else step)
                    truncated = True
            if state.gap[i] == 0 and sign * lp.box[side, i] < 0:
                lp.box[side, i] = 0.0
    return truncated


@bare_helper
def _measure_rows(tables: Tables, state: State, lp: LinearProgram) -> None:
    """Give each active row its level and its span over the box."""
    x = state.centre
    for j in range(state.counts[ACTIVE]):
        value = tables.rows[lp.active[j], len(x)]
        size, span, largest = abs(value), 0.0, 0.0
        for i in range(len(x)):
            weight = tables.rows[lp.active[j], i]
            value += weight * x[i]
            size += abs(weight * x[i])
            span += abs(weight) * max(-lp.box[DOWN, i], lp.box[UP, i])
            largest = max(largest, abs(weight))
        error = state.numbers[UNIT] * (size + span) + 1e-300
        lp.level[j], lp.span[j] = value + error, abs(value) + span + error + 2.0**-100 * largest


@bare_helper
def sparse_rows_can_hold(tables: Tables, state: State, lp: LinearProgram) -> bool:
    """False if the cell is dropped. Else `state.point` is a proposal, which may move too many."""
    open_intervals(tables, state, lp)
    for j in range(state.counts[ACTIVE]):
        if not _propagate(tables, state, lp, lp.active[j]):
            return False
    for width in (4.0, 2.0**14, 2.0**30):
        truncated = _truncate(tables, state, lp, width)
        _measure_rows(tables, state, lp)
        if generate_columns(tables, state, lp):
            return True
        if not truncated:
            return False
    state.counts[INCOMPLETE] = 1
    return False


@bare_helper
def split_support(
    tables: Tables, state: State, lp: LinearProgram, decision: Floats, allowed: float
) -> bool:
    """Branch on paying for a free feature, if the proposal moves more than `allowed` of those.

    A row that is TIED may be so on very many supports, and exact arithmetic takes them all at once.
    """
    if state.counts[TIED] or not state.counts[ACTIVE]:
        return False
    moved, chosen, most = 0, -1, -1.0
    for i in range(len(state.centre)):
        if state.gap[i] == 0 and state.limit[UP, i] > 0:
            move, share = state.point[i] - state.centre[i], -1.0
            if move != 0:
                moved, share = moved + 1, abs(move) / (abs(lp.box[int(move > 0), i]) + 1e-300)
            elif chosen < 0:
                for j in range(state.counts[ACTIVE]):
                    share = 0.0 if tables.rows[lp.active[j], i] != 0 else share
            if share > most:
                chosen, most = i, share
    if moved <= allowed or chosen < 0:
        return False
    decide(decision, -1 - chosen, False, 0.0, 0.0, 0.0)
    return True
