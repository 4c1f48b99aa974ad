"""A goal at one node of the search: the conditions that can still fail, and each feature's choices.

The open cuts of a feature divide it into *segments*. The trees cannot tell two points of a segment
apart, so choosing a point is choosing a segment for each feature.
"""

import math
from typing import NamedTuple

import numpy as np

from qcformal.engine.ensembles.branching import sides_of
from qcformal.engine.ensembles.layout import (
    BAND,
    CEILING,
    CUT,
    DEMAND,
    DOWN,
    EFFORT,
    FEATURE,
    FLOOR,
    INEXACT,
    JOINT,
    L0,
    L2,
    LEAST,
    LEAVES,
    LINF,
    MASS,
    MAX_DECISIONS,
    MOST,
    NEED,
    OUTPUTS,
    PARENT,
    ROOT,
    ROW,
    SLOPE,
    SURE,
    UP,
    VOTES,
    WHOLE,
    WIDTH,
    Indices,
    Integers,
    State,
    Tables,
    condition_of,
    length_of,
)
from qcformal.engine.ensembles.shrinking import HIGH, LOW, UNSHRUNK, Forests, forest_at
from qcformal.engine.ensembles.witness import total_of
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper, helper, lowest_bit

CONDITION, POSITION, LONE, SETTLED = 0, 1, 2, 3  # The rows of `live`.
UPPER, SPAN, LEVEL, LINEAR, VALUE = 0, 1, 2, 3, 4  # The rows of `terms`.
FIRST, END, CHOSEN = 1, 2, 3  # The columns of `axes`, after FEATURE.
LOWEST, HIGHEST, COST, MOVE, TALLY = 0, 1, 2, 3, 4  # The columns of `segments`. TALLY is a pair.
LIVE, AXES, SEGMENTS, ROWS = 0, 1, 2, 3  # The entries of `sizes`.

_EXACT = 2.0**51  # Beyond this, the ends of a whole feature's segments are not its true ones.


class Choices(NamedTuple):
    """The `live` conditions, and the `axes`: the features that have a choice of `segments`.

    A live condition has its index and its position in the goal. If only one tree can still change
    it, LONE is that tree. By position, SETTLED is the depth from which it surely holds.

    Its sum over the trees is at most UPPER, and with its row it varies by SPAN. LEVEL is what it
    has to spare at the centre before the open trees are counted, rounded up.

    A segment has its lowest rank in `starts`, its moves from LOWEST to HIGHEST, and the COST that
    it adds to the cell's. `following` has the segment on the right of each open cut, and `marks` a
    bit for each cut while they are listed. `sums` is workspace for bounds on the outputs.
    """

    live: Integers
    terms: Floats
    axes: Indices
    segments: Floats
    starts: Indices
    following: Indices
    marks: Integers
    sizes: Integers
    sums: Floats
    jumps: Floats


@helper
def new_choices(tables: Tables, width: int) -> Choices:
    """Room for goals of this many conditions."""
    n, cuts = len(tables.traits), tables.cuts.shape[1]
    return Choices(
        np.empty((4, width), np.int64),
        np.empty((5, width)),
        np.empty((n, 4), np.int32),
        np.empty((cuts + n, 6)),
        np.empty(cuts + n, np.int32),
        np.empty(cuts, np.int32),
        np.zeros(cuts // 32 + 1, np.int64),
        np.empty(4, np.int64),
        np.empty((3, tables.outputs, 2)),
        np.empty((cuts + 2, tables.outputs)),
    )


@bare_helper
def sign_of(conditions: Integers, condition: int, output: int) -> int:
    """The coefficient of an output in a condition."""
    plus = conditions[condition, 0] == output or conditions[condition, 1] == output
    return int(plus) - int(conditions[condition, 2] == output or conditions[condition, 3] == output)


@bare_helper
def need_of(needs: Floats, condition: int, demand: float) -> float:
    """What a condition must reach, which is more once a counterexample is in hand."""
    return float(needs[condition, NEED] + demand * needs[condition, BAND])


@bare_helper
def list_live(tables: Tables, forests: Forests, choices: Choices, goal: int, depth: int) -> None:
    """List the conditions that no shallower node has settled, and the outputs that they want."""
    live, count = choices.live, 0
    for j in range(tables.outputs):
        forests.wanted[j] = 0
    for position in range(length_of(tables.goals, goal) + int(tables.goals[goal, JOINT] >= 0)):
        if depth == 0 or live[SETTLED, position] >= depth:
            condition = condition_of(tables.goals, goal, position)
            live[SETTLED, position] = MAX_DECISIONS
            live[CONDITION, count], live[POSITION, count] = condition, position
            count += 1
            for j in range(4):
                forests.wanted[tables.conditions[condition, j]] = 1
    choices.sizes[LIVE] = count


@bare_helper
def bound_conditions(
    tables: Tables, state: State, forests: Forests, choices: Choices, level: int, depth: int
) -> bool:
    """Let each tree take its best and its worst leaf. False if a live condition cannot hold.

    These sums are exact, so they decide a tie. A condition that cannot fail is settled.
    """
    _, trees, _ = forest_at(tables, forests, level)
    live, lists, values, leaves = choices.live, tables.lists, tables.values, forests.leaves
    signs, count = choices.sums[2], 0
    for k in range(choices.sizes[LIVE]):
        condition, first, varying, lone = live[CONDITION, k], 0, 0, -1
        lower = total_of(tables.conditions, condition, forests.constants[level], FLOOR)
        upper = total_of(tables.conditions, condition, forests.constants[level], CEILING)
        for j in range(tables.outputs):
            signs[j, 0] = sign_of(tables.conditions, condition, j)
        for t in range(len(trees) if tables.conditions[condition, VOTES] else 0):
            outputs, width, last = trees[t, OUTPUTS], trees[t, WIDTH], trees[t, LEAVES]
            least, most, used = math.inf, -math.inf, 0
            for j in range(width):
                if signs[lists[outputs + j], 0]:
                    signs[used, 1], used = j, used + 1
            for leaf in range(first, last if used else first):
                low, high = 0.0, 0.0
                for u in range(used):
                    j = int(signs[u, 1])
                    sign = signs[lists[outputs + j], 0]
                    low += sign * values[leaves[leaf, 1] + j, int(sign < 0)]
                    high += sign * values[leaves[leaf, 1] + j, int(sign > 0)]
                least, most = min(least, low), max(most, high)
            if least <= most:
                lower, upper = lower + least, upper + most
            if least < most:
                varying, lone = varying + 1, t
            first = last
        state.counts[EFFORT] += first
        if tables.conditions[condition, ROW] < 0:
            if upper < need_of(tables.needs, condition, state.numbers[DEMAND]):
                return False
            if lower >= tables.needs[condition, SURE] + tables.needs[condition, BAND]:
                live[SETTLED, live[POSITION, k]] = depth
                continue
        live[CONDITION, count], live[POSITION, count] = condition, live[POSITION, k]
        live[LONE, count] = lone if varying == 1 and tables.conditions[condition, ROW] < 0 else -1
        choices.terms[UPPER, count], choices.terms[SPAN, count] = upper, upper - lower
        count += 1
    choices.sizes[LIVE] = count
    return True


@bare_helper
def bound_edges(
    tables: Tables, forests: Forests, level: int, tree: int, condition: int, below: Floats
) -> None:
    """For each edge of one tree, find the most that a leaf beyond it adds to a condition."""
    splits, trees, _ = forest_at(tables, forests, level)
    first, last = trees[tree - 1, LEAVES] if tree else 0, trees[tree, LEAVES]
    for k in range(first, last):
        value = 0.0
        for j in range(trees[tree, WIDTH]):
            sign = sign_of(tables.conditions, condition, tables.lists[trees[tree, OUTPUTS] + j])
            value += sign * tables.values[forests.leaves[k, 1] + j, int(sign > 0)]
        below[forests.leaves[k, 0]] = value
    for s in range(trees[tree, ROOT] + last - first - 2, trees[tree, ROOT], -1):
        below[splits[s, PARENT]] = max(below[2 * s], below[2 * s + 1])


@bare_helper
def cost_of(norm: int, move: float, gap: float) -> float:
    """What a move adds to the cost of a cell, which has paid for `gap` along that feature."""
    if norm == L0:
        return 1.0 if move != 0 and gap == 0 else 0.0
    if norm == LINF:
        return 0.0
    return max(0.0, move * move - gap * gap if norm == L2 else abs(move) - gap)


@bare_helper
def _add_segment(
    state: State, choices: Choices, norm: int, i: int, rank: int, least: float, most: float
) -> None:
    """Append the segment with these floats at its ends. They cross if it holds no float."""
    segments, s = choices.segments, choices.sizes[SEGMENTS]
    low, high = least - state.centre[i], most - state.centre[i]
    low, high = max(min(low, high), -state.limit[DOWN, i]), min(max(low, high), state.limit[UP, i])
    segments[s, LOWEST], segments[s, HIGHEST] = min(low, high), max(low, high)
    segments[s, COST] = cost_of(norm, min(max(0.0, low), high), state.gap[i])
    choices.starts[s], choices.sizes[SEGMENTS] = rank, s + 1


@bare_helper
def list_segments(
    tables: Tables, state: State, forests: Forests, choices: Choices, level: int, room: float
) -> None:
    """Divide the features at a level's cuts. A segment that `room` cannot buy costs infinity.

    Of the UNSHRUNK trees it takes the cuts that a sweep has marked.
    """
    splits, _, _ = forest_at(tables, forests, level)
    marks, lists, ranks, sizes = choices.marks, tables.lists, forests.ranks, choices.sizes
    count = 0 if level == UNSHRUNK else len(splits)
    for s in range(count):
        i, cut = splits[s, FEATURE], splits[s, CUT]
        for k in range(1 if cut >= 0 else lists[~cut]):
            own = int(cut if cut >= 0 else lists[~cut + 1 + k])
            if cut >= 0 or ranks[LOW, i] <= own < ranks[HIGH, i]:
                marks[own >> 5] |= 1 << (own & 31)
    sizes[AXES], sizes[SEGMENTS], sizes[ROWS] = 0, 0, len(tables.rows) if level == UNSHRUNK else 0
    for k in range(0 if level == UNSHRUNK else sizes[LIVE]):
        sizes[ROWS] += int(tables.conditions[choices.live[CONDITION, k], ROW] >= 0)
    for i in range(len(tables.traits)):
        rank, high, first = int(ranks[LOW, i]), int(ranks[HIGH, i]), sizes[SEGMENTS]
        if rank == high and not sizes[ROWS]:
            continue
        least, word = state.cell[LEAST, i], rank >> 5
        while True:
            while rank < high and word < high >> 5 and not marks[word]:
                word += 1
            cut = 32 * word + lowest_bit(marks[word]) if rank < high and marks[word] else high
            most, above = state.cell[MOST, i], 0.0
            if cut < high:
                _, most, above = sides_of(tables.cuts, tables.traits, i, cut)
            _add_segment(state, choices, tables.norm, i, rank, least, most)
            s = sizes[SEGMENTS] - 1
            if choices.segments[s, COST] > room or (
                tables.traits[i, WHOLE] and -_EXACT < most < least < _EXACT
            ):
                choices.segments[s, COST] = math.inf
            if cut >= high:
                break
            marks[word] &= marks[word] - 1
            choices.following[cut], rank, least = s + 1, cut + 1, above
        if sizes[ROWS] or sizes[SEGMENTS] > first + 1:
            axis = sizes[AXES]
            choices.axes[axis, FEATURE], choices.axes[axis, FIRST] = i, first
            choices.axes[axis, END], sizes[AXES] = sizes[SEGMENTS], axis + 1
    state.counts[EFFORT] += count + 4 * sizes[SEGMENTS]


@bare_helper
def measure_conditions(
    tables: Tables, state: State, forests: Forests, choices: Choices, level: int, unit: float
) -> None:
    """Find each live condition's LEVEL, and add its row to its SPAN, which may be infinite.

    The relaxation sums floors in floating point, so LEVEL is raised by all that this can lose.
    """
    terms, needs, constants, x = choices.terms, tables.needs, forests.constants[level], state.centre
    for k in range(choices.sizes[LIVE]):
        condition = choices.live[CONDITION, k]
        row, value = tables.conditions[condition, ROW], 0.0
        size, span = 0.0, 0.0
        for axis in range(choices.sizes[AXES] if row >= 0 else 0):
            i, weight = choices.axes[axis, FEATURE], tables.rows[row, choices.axes[axis, FEATURE]]
            if weight != 0:
                low = choices.segments[choices.axes[axis, FIRST], LOWEST]
                high = choices.segments[choices.axes[axis, END] - 1, HIGHEST]
                value += weight * x[i]
                size += abs(weight) * (abs(x[i]) + max(abs(low), abs(high)))
                span += abs(weight) * abs(high - low)
                if tables.traits[i, WHOLE] and max(-low, high) > _EXACT:
                    size = math.inf
        if row >= 0 and not tables.conditions[condition, VOTES]:
            value, size = value + tables.rows[row, len(x)], size + abs(tables.rows[row, len(x)])
        value, size = value * needs[condition, SLOPE], size * needs[condition, SLOPE]
        terms[LINEAR, k] = value
        for j in range(4):
            value += (1 if j < 2 else -1) * constants[tables.conditions[condition, j], FLOOR]
        value += needs[condition, INEXACT] - need_of(needs, condition, state.numbers[DEMAND])
        terms[LEVEL, k] = value + unit * (size + needs[condition, MASS]) + 1e-200
        span = terms[SPAN, k] + span * needs[condition, SLOPE] + unit * size + 1e-100
        terms[SPAN, k] = span if size < 1e100 else math.inf
