"""Looking for a counterexample by changing one feature at a time.

Two similar models differ in a thin band between their boundaries. One sweep of the trees gives the
outputs at every point that differs from the current one in a single feature, and some of those
points usually lie in the band. Where only one feature may move, a sweep is a complete search.
"""

import math

from qcformal.engine.ensembles.layout import (
    BAND,
    CHILD,
    CUT,
    EFFORT,
    FEATURE,
    FLOOR,
    INEXACT,
    NEED,
    OUTPUTS,
    ROOT,
    ROW,
    SLOPE,
    SURE,
    WIDTH,
    Indices,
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
    LINEAR,
    LIVE,
    LOWEST,
    ROWS,
    SEGMENTS,
    SPAN,
    VALUE,
    Choices,
)
from qcformal.engine.ensembles.shrinking import (
    AT,
    HIGH,
    LOW,
    VISITED,
    Forests,
    forest_at,
    passed,
    side_at,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper


@bare_helper
def sweep(tables: Tables, state: State, forests: Forests, choices: Choices, level: int) -> None:
    """Fill `jumps` with the change in each output from the previous segment to each segment.

    The row after the segments gets the outputs at the point AT.
    """
    splits, trees, _ = forest_at(forests, level)
    lists, values, ranks, jumps = tables.lists, tables.values, forests.ranks, choices.jumps
    count, visits = choices.sizes[SEGMENTS], 0
    for s in range(count + 1):
        for j in range(tables.outputs):
            jumps[s, j] = 0.0 if s < count else forests.constants[level, j, FLOOR]
    for axis in range(choices.sizes[AXES]):
        ranks[VISITED, choices.axes[axis, FEATURE]] = -1
    for t in range(len(trees)):
        fork, outputs, width = trees[t, ROOT], trees[t, OUTPUTS], trees[t, WIDTH]
        while fork >= 0:
            i = splits[fork, FEATURE]
            at, high = ranks[AT, i], ranks[HIGH, i]
            rank, previous = ranks[LOW, i] if ranks[VISITED, i] != t else high + 1, 0
            while rank <= high:  # Each turn finds a leaf, and the cut at which it ends.
                node, end, ranks[AT, i] = fork, high, rank
                while node >= 0:
                    feature, cut = splits[node, FEATURE], splits[node, CUT]
                    side = int(ranks[AT, feature] > cut)
                    if cut < 0:
                        side = passed(lists, cut, ranks[AT, feature])
                        cut = lists[~cut + 1 + side] if side < lists[~cut] else high
                    end = min(end, cut if (feature == i) & (cut >= rank) else high)
                    node = splits[node, CHILD + (side & 1)]
                    visits += 1
                for j in range(width if previous else 0):
                    change = values[~node + j, FLOOR] - values[~previous + j, FLOOR]
                    jumps[choices.following[rank - 1], lists[outputs + j]] += change
                rank, previous = end + 1, node
            ranks[AT, i], ranks[VISITED, i] = at, t
            fork = splits[fork, CHILD + side_at(lists, splits[fork, CUT], at)]
        for j in range(width):
            jumps[count, lists[outputs + j]] += values[~fork + j, FLOOR]
    state.counts[EFFORT] += visits + count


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
    tables: Tables, ranks: Indices, choices: Choices, room: float, tabu: int, clear: float
) -> tuple[float, float, int, int]:
    """After a sweep, the shortfall at the point, and the best move's shortfall, axis and segment.

    The shortfall adds up what each condition lacks, in units of its span. With `clear` = 1 it aims
    at a clear counterexample, and with 0 it is positive only where some condition surely fails.
    """
    axes, segments, jumps, terms = choices.axes, choices.segments, choices.jumps, choices.terms
    live, conditions, needs = choices.live, tables.conditions, tables.needs
    count, with_rows = choices.sizes[LIVE], choices.sizes[ROWS] > 0
    outputs, running, used = jumps[choices.sizes[SEGMENTS]], jumps[choices.sizes[SEGMENTS] + 1], 0.0
    for axis in range(choices.sizes[AXES]):
        s = axes[axis, FIRST]
        while s + 1 < axes[axis, END] and choices.starts[s + 1] <= ranks[AT, axes[axis, FEATURE]]:
            s += 1
        axes[axis, CHOSEN] = s
        used += segments[s, COST]
    current = 0.0 if used <= room else 1.0
    for k in range(count):
        c = live[CONDITION, k]
        aim = needs[c, SURE] + needs[c, BAND] if clear else needs[c, NEED] - needs[c, INEXACT]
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
        for j in range(len(running)):
            running[j] = 0.0
        for s in range(axes[axis, FIRST], here + 1):
            for j in range(len(running)):
                running[j] -= jumps[s, j]
        for s in range(axes[axis, FIRST], axes[axis, END] if axis != tabu else 0):
            moved = False
            for j in range(len(running)):
                running[j] += jumps[s, j]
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
            if shortfall == 0 or (merit < best and least > 0):
                if least > 0 or abs(s - here) < abs(best_segment - axes[best_axis, CHOSEN]):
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
    P: Floats,
) -> bool:
    """Move the point AT until it may meet every live condition. False if it gives up first."""
    tabu, setbacks = -1, 0
    for _ in range(steps):
        sweep(tables, state, forests, choices, level)
        current, least, axis, segment = best_move(tables, forests.ranks, choices, room, tabu, 1.0)
        state.counts[EFFORT] += choices.sizes[SEGMENTS] * choices.sizes[LIVE]
        if current == 0:
            return True
        # Near the band every sweep is another draw, so a step back is worth taking.
        setbacks += int(least >= current)
        if axis < 0 or setbacks > (P[1] if current < P[0] else 0):
            return False
        forests.ranks[AT, choices.axes[axis, FEATURE]], tabu = choices.starts[segment], axis
        if least == 0:
            return True
        if exhausted(state.counts, state.flag):
            return False
    return False
