"""Looking for a counterexample by changing one feature at a time.

Two similar models differ in a thin band between their boundaries. One sweep of the trees gives the
outputs at every point that differs from the current one in a single feature, and some of those
points usually lie in the band. Where only one feature may move, a sweep is a complete search.
"""

import math

import numpy as np

from qcformal.engine.ensembles.layout import (
    BAND,
    CEILING,
    CHILD,
    CUT,
    EFFORT,
    FEATURE,
    FLOOR,
    INEXACT,
    MASS,
    NEED,
    OUTPUTS,
    ROOT,
    ROW,
    SLOPE,
    SURE,
    UNIT,
    VOTES,
    WHOLE,
    WIDTH,
    Indices,
    Integers,
    State,
    Tables,
    exhausted,
)
from qcformal.engine.ensembles.segments import (
    AXES,
    CHOSEN,
    CONDITION,
    COST,
    END,
    FIRST,
    HIGHEST,
    LEVEL,
    LINEAR,
    LIVE,
    LOWEST,
    ROWS,
    SEGMENTS,
    SPAN,
    VALUE,
    Choices,
    need_of,
)
from qcformal.engine.ensembles.shrinking import (
    AT,
    HIGH,
    LOW,
    UNSHRUNK,
    VISITED,
    Forests,
    forest_at,
    passed,
    side_at,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper, stopped

_AT_POINT, _RUNNING = -2, -1  # The rows of `jumps` after those of the cuts.
_NEAR, _SETBACKS = 0.02, 8  # Within this shortfall, so many moves may fail to lessen it.


@bare_helper
def _skip_to(splits: Indices, lists: Integers, ranks: Indices, node: int, feature: int) -> int:
    """Follow the point AT from a node, to a leaf or to a split on the feature."""
    while node >= 0 and splits[node, FEATURE] != feature:
        node = splits[node, CHILD + side_at(splits, lists, node, ranks[AT, splits[node, FEATURE]])]
    return node


@bare_helper
def sweep(tables: Tables, state: State, forests: Forests, choices: Choices, level: int) -> None:
    """Fill `jumps` with the change in each output as the point AT crosses each cut alone."""
    splits, trees, _ = forest_at(tables, forests, level)
    lists, values, ranks, jumps = tables.lists, tables.values, forests.ranks, choices.jumps
    marks, visits = choices.marks, 0
    for j in range(tables.outputs):
        jumps[_AT_POINT, j] = forests.constants[level, j, FLOOR]
    for axis in range(0 if level == UNSHRUNK else choices.sizes[AXES]):
        for s in range(choices.axes[axis, FIRST] + 1, choices.axes[axis, END]):
            for j in range(tables.outputs):
                jumps[choices.starts[s] - 1, j] = 0.0
    for i in range(ranks.shape[1]):
        ranks[VISITED, i] = -1
    for t in range(len(trees)):
        fork, outputs, width = trees[t, ROOT], trees[t, OUTPUTS], trees[t, WIDTH]
        while fork >= 0:
            i = splits[fork, FEATURE]
            rank, high, previous, left, right = ranks[LOW, i], ranks[HIGH, i], 0, 0, 0
            if ranks[VISITED, i] == t or rank == high:
                rank = high + 1
            else:
                left = _skip_to(splits, lists, ranks, splits[fork, CHILD], i)
                right = _skip_to(splits, lists, ranks, splits[fork, CHILD + 1], i)
            while rank <= high:  # Each turn finds a leaf, and the cut at which it ends.
                node, end = fork, high
                while node >= 0:
                    cut = splits[node, CUT]
                    side = int(rank > cut)
                    if cut < 0:
                        side = passed(lists, cut, rank)
                        cut = lists[~cut + 1 + side] if side < lists[~cut] else high
                    end = min(end, cut if cut >= rank else high)
                    if node == fork:
                        node = right if side & 1 else left
                    else:
                        node = _skip_to(splits, lists, ranks, splits[node, CHILD + (side & 1)], i)
                    visits += 2
                crossed = int(rank - 1)
                if previous and level == UNSHRUNK and not marks[crossed >> 5] >> (crossed & 31) & 1:
                    marks[crossed >> 5] |= 1 << (crossed & 31)
                    for j in range(tables.outputs):
                        jumps[crossed, j] = 0.0
                for j in range(width if previous else 0):
                    change = values[~node + j, FLOOR] - values[~previous + j, FLOOR]
                    jumps[crossed, lists[outputs + j]] += change
                rank, previous = end + 1, node
            ranks[VISITED, i] = t
            fork = splits[fork, CHILD + side_at(splits, lists, fork, ranks[AT, i])]
        for j in range(width):
            jumps[_AT_POINT, lists[outputs + j]] += values[~fork + j, FLOOR]
        if t & 7 == 7 and stopped(state.flag):
            break
    state.counts[EFFORT] += visits + len(trees)


@bare_helper
def _locate(ranks: Indices, choices: Choices) -> float:
    """Make the segments of the point AT the CHOSEN ones. Gives their cost."""
    axes, used = choices.axes, 0.0
    for axis in range(choices.sizes[AXES]):
        s = axes[axis, FIRST]
        while s + 1 < axes[axis, END] and choices.starts[s + 1] <= ranks[AT, axes[axis, FEATURE]]:
            s += 1
        axes[axis, CHOSEN] = s
        used += choices.segments[s, COST]
    return used


@bare_helper
def _rewind(choices: Choices, axis: int) -> None:
    """Set the running outputs to the change from an axis's CHOSEN segment to its first."""
    jumps = choices.jumps
    for j in range(jumps.shape[1]):
        jumps[_RUNNING, j] = 0.0
    for s in range(choices.axes[axis, FIRST] + 1, choices.axes[axis, CHOSEN] + 1):
        for j in range(jumps.shape[1]):
            jumps[_RUNNING, j] -= jumps[choices.starts[s] - 1, j]


@bare_helper
def bound_moves(ranks: Indices, choices: Choices, sums: Floats) -> None:
    """After a sweep, find the least and the greatest floor of each output within one move."""
    jumps = choices.jumps
    _locate(ranks, choices)
    for j in range(len(sums)):
        sums[j, FLOOR] = sums[j, CEILING] = jumps[_AT_POINT, j]
    for axis in range(choices.sizes[AXES]):
        _rewind(choices, axis)
        for j in range(len(sums)):
            least = most = value = jumps[_AT_POINT, j] + jumps[_RUNNING, j]
            for s in range(choices.axes[axis, FIRST] + 1, choices.axes[axis, END]):
                value += jumps[choices.starts[s] - 1, j]
                least, most = min(least, value), max(most, value)
            sums[j, FLOOR], sums[j, CEILING] = (
                min(sums[j, FLOOR], least),
                max(sums[j, CEILING], most),
            )


@bare_helper
def _gain(tables: Tables, segments: Floats, condition: int, feature: int, segment: int) -> float:
    """The most that a segment adds to a condition's row."""
    row = tables.conditions[condition, ROW]
    if row < 0 or tables.rows[row, feature] == 0:
        return 0.0
    weight = tables.rows[row, feature] * tables.needs[condition, SLOPE]
    return float(weight * segments[segment, HIGHEST if weight > 0 else LOWEST])


@bare_helper
def best_move(
    tables: Tables, ranks: Indices, choices: Choices, room: float, tabu: int, demand: float
) -> tuple[float, float, int, int]:
    """After a sweep, the shortfall at the point, and the best move's shortfall, axis and segment.

    The shortfall adds up what each condition lacks, in units of its span. With a negative `demand`
    it aims at a clear counterexample. Else it is positive only where a condition surely fails.
    """
    axes, segments, jumps, terms = choices.axes, choices.segments, choices.jumps, choices.terms
    live, conditions, needs = choices.live, tables.conditions, tables.needs
    count, with_rows = choices.sizes[LIVE], choices.sizes[ROWS] > 0
    outputs, running, used = jumps[_AT_POINT], jumps[_RUNNING], _locate(ranks, choices)
    current = 0.0 if used <= room else 1.0
    for k in range(count):
        c = live[CONDITION, k]
        aim = needs[c, SURE] + needs[c, BAND]
        if demand >= 0:
            aim = need_of(needs, c, demand) - needs[c, INEXACT]
        if terms[SPAN, k] == math.inf:
            aim = -math.inf
        elif conditions[c, ROW] >= 0:
            aim -= terms[LINEAR, k]
            for axis in range(choices.sizes[AXES]):
                aim -= _gain(tables, segments, c, axes[axis, FEATURE], axes[axis, CHOSEN])
        for j in range(4):
            aim -= (1 if j < 2 else -1) * outputs[conditions[c, j]]
        terms[VALUE, k] = aim
        current += max(aim, 0.0) / terms[SPAN, k]
    best, least, best_axis, best_segment = math.inf, math.inf, -1, -1
    for axis in range(choices.sizes[AXES] if current > 0 else 0):
        i, here = axes[axis, FEATURE], axes[axis, CHOSEN]
        _rewind(choices, axis)
        for s in range(axes[axis, FIRST], axes[axis, END] if axis != tabu else 0):
            moved = s == axes[axis, FIRST]
            for j in range(0 if moved else len(running)):
                running[j] += jumps[choices.starts[s] - 1, j]
                moved |= running[j] != 0
            price = segments[s, COST] - segments[here, COST]
            if s == here or not used + price <= room or not (moved or with_rows):
                continue
            shortfall = 0.0
            for k in range(count):
                c = live[CONDITION, k]
                lack = terms[VALUE, k] - running[conditions[c, 0]] - running[conditions[c, 1]]
                lack += running[conditions[c, 2]] + running[conditions[c, 3]]
                if with_rows and terms[SPAN, k] < math.inf:
                    lack -= _gain(tables, segments, c, i, s) - _gain(tables, segments, c, i, here)
                shortfall += max(lack, 0.0) / terms[SPAN, k]
            # A move that does not arrive is charged for the share of the budget that it takes.
            merit = shortfall + (current * price / room if price != 0 and shortfall > 0 else 0.0)
            nearer = least > 0 or abs(s - here) < abs(best_segment - axes[best_axis, CHOSEN])
            if nearer and (shortfall == 0 or (merit < best and least > 0)):
                best, least, best_axis, best_segment = merit, shortfall, axis, s
    return current, least, best_axis, best_segment


@bare_helper
def line_search(
    tables: Tables,
    state: State,
    forests: Forests,
    choices: Choices,
    level: int,
    room: float,
    steps: int,
) -> bool:
    """Move the point AT until it may meet every live condition. False if it gives up first."""
    tabu, setbacks = -1, 0
    for _ in range(steps):
        sweep(tables, state, forests, choices, level)
        current, least, axis, segment = best_move(tables, forests.ranks, choices, room, tabu, -1.0)
        state.counts[EFFORT] += choices.sizes[SEGMENTS] * choices.sizes[LIVE]
        if current == 0:
            return True
        # Near the band every sweep is another draw, so a step back is worth taking.
        setbacks += int(least >= current)
        if axis < 0 or setbacks > (_SETBACKS if current < _NEAR else 0):
            return False
        forests.ranks[AT, choices.axes[axis, FEATURE]], tabu = choices.starts[segment], axis
        if least == 0:
            return True
        if exhausted(state.counts, state.flag):
            return False
    return False


@bare_helper
def one_change(tables: Tables, state: State, choices: Choices) -> tuple[bool, int, float]:
    """After a sweep at the centre under ℓ0, whether changing one feature may meet the live goal.

    Within a segment each row confines the move to an interval, which is widened for rounding. Also
    gives a feature, or −1, and a value for it that is likely to be a clear counterexample.
    """
    axes, segments, jumps, terms = choices.axes, choices.segments, choices.jumps, choices.terms
    x, conditions, needs, unit = state.centre, tables.conditions, tables.needs, state.numbers[UNIT]
    possible = True
    for k in range(choices.sizes[LIVE]):
        c = choices.live[CONDITION, k]
        row, value, size = conditions[c, ROW], 0.0, 0.0
        for i in range(len(x) + int(conditions[c, VOTES] == 0) if row >= 0 else 0):
            term = needs[c, SLOPE] * tables.rows[row, i] * (x[i] if i < len(x) else 1.0)
            value, size = value + term, size + abs(term)
        if not size < 1e200:
            return True, -1, 0.0
        for j in range(4):
            value += (1 if j < 2 else -1) * jumps[_AT_POINT, conditions[c, j]]
        error = unit * (size + needs[c, MASS]) + 1e-200 if row >= 0 else 0.0
        terms[LEVEL, k] = value + needs[c, INEXACT] - needs[c, NEED] + error
        possible &= terms[LEVEL, k] >= 0
    feature, best, nearest, running = -1, 0.0, len(segments), jumps[_RUNNING]
    for axis in range(choices.sizes[AXES]):
        i, whole = axes[axis, FEATURE], tables.traits[axes[axis, FEATURE], WHOLE] != 0
        _rewind(choices, axis)
        for s in range(axes[axis, FIRST], axes[axis, END]):
            for j in range(len(running) if s > axes[axis, FIRST] else 0):
                running[j] += jumps[choices.starts[s] - 1, j]
            low, high, clear = segments[s, LOWEST], segments[s, HIGHEST], True
            if whole and (2.0**50 < abs(low) < math.inf or 2.0**50 < abs(high) < math.inf):
                low, high, clear = -math.inf, math.inf, False  # Those may not be its true ends.
            low -= unit * (abs(x[i]) + abs(low)) + 1e-150
            high += unit * (abs(x[i]) + abs(high)) + 1e-150
            for k in range(choices.sizes[LIVE]):
                c = choices.live[CONDITION, k]
                spare = terms[LEVEL, k] + running[conditions[c, 0]] + running[conditions[c, 1]]
                spare -= running[conditions[c, 2]] + running[conditions[c, 3]]
                row = conditions[c, ROW]
                weight = needs[c, SLOPE] * tables.rows[row, i] if row >= 0 else 0.0
                if weight != 0:
                    least = min(-spare / abs(weight), 1e300)
                    least -= unit * abs(least) + 1e-150
                    low, high = (max(low, least), high) if weight > 0 else (low, min(high, -least))
                elif spare < 0:
                    low = math.inf
                    break
                else:
                    sure = needs[c, SURE] - needs[c, NEED] + 2 * needs[c, INEXACT]
                    clear = clear and spare >= sure + needs[c, BAND]
            if whole:
                low, high = np.ceil(low), np.floor(high)
            if low == math.inf or low > high or segments[s, COST] == math.inf:
                continue
            possible, near = True, min(max(0.0, low), high)
            wide = whole or high - low > 1e-9 * (abs(x[i]) + abs(near))
            if clear and wide and near != 0 and abs(s - axes[axis, CHOSEN]) < nearest:
                push = min(high - low, max(1.0, abs(x[i] + near))) / 2
                push = np.floor(push) * int(choices.sizes[ROWS] > 0) if whole else push
                feature, best = i, x[i] + near + (push if near > 0 else -push)
                nearest = abs(s - axes[axis, CHOSEN])
    state.counts[EFFORT] += choices.sizes[SEGMENTS] * choices.sizes[LIVE]
    return possible, feature, best
