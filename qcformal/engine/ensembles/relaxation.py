"""The Lagrangian relaxation of a goal on a shrunk forest, and the split that it suggests.

Interval bounds let each tree pick its best leaf, whatever the others pick. Here each edge e of an
open split has a multiplier μₑ ≥ 0, which a tree pays to take the edge, and which its feature earns
if it picks a segment on that side. Each condition has a weight λ ≥ 0, and the ball a price ν ≥ 0:

    bound = Σ over conditions of λ·level + ν·room
          + Σ over trees of the greatest (weighted value of a leaf − Σ μₑ on its path)
          + Σ over features of the greatest (Σ μₑ that a segment earns + weighted rows − ν·cost).

A counterexample pays no more than it earns, and so would make this at least 0. Any multipliers are
therefore sound, and subgradient steps of Polyak's length look for some that make it negative.
"""

import math
from typing import NamedTuple

import numpy as np

from qcformal.engine.ensembles.layout import (
    CHILD,
    CUT,
    EFFORT,
    FEATURE,
    FLOOR,
    L2,
    LEAVES,
    LINF,
    NEED,
    OUTPUTS,
    PARENT,
    ROOT,
    ROW,
    SLOPE,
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
    LEVEL,
    LINEAR,
    LIVE,
    LOWEST,
    MOVE,
    POSITION,
    ROWS,
    SEGMENTS,
    SPAN,
    TALLY,
    UPPER,
    VALUE,
    Choices,
    cost_of,
)
from qcformal.engine.ensembles.shrinking import (
    AT,
    HIGH,
    LOW,
    MAX_LEVELS,
    Forests,
    forest_at,
    passed,
    side_at,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper, helper

_SPREAD, _FLOW, _STEP = 0, 1, 3  # The columns of `notes`. The last two are pairs, by side.

# The steps. Each multiplier moves in proportion to the spread of the values below its split.
_MOMENTUM = 0.5
_FIRST_SHARE, _DECAY = 1.8, 0.85  # Of Polyak's length. It shrinks whenever the bound does not fall.
_OVERSHOOT = 1e-3  # The steps aim at minus this share of the conditions' spans.
_METRIC = 0.1  # That share stands in for a spread, where a multiplier has none.
_LAP, _LAPS = 6, 4  # Give up if so many more laps at the pace of the last would not do.


class Duals(NamedTuple):
    """Each level's `weights`: λ by position in the goal, and then ν. The rest is workspace.

    `below` has for each edge the best that lies beyond it, and `outputs` and `slopes` the weight of
    each output and feature. `notes` has for each split the spread of the values below it, how often
    each edge was taken, and the direction in which its multipliers move.
    """

    weights: Floats
    below: Floats
    notes: Floats
    outputs: Floats
    slopes: Floats
    steps: Floats


@helper
def new_duals(tables: Tables, width: int) -> Duals:
    """Room for goals of this many conditions."""
    size = len(tables.splits)
    return Duals(
        np.empty((MAX_LEVELS, width + 1)),
        np.empty(2 * size + 1),
        np.empty((size, 5)),
        np.empty((2, tables.outputs)),
        np.empty(len(tables.traits)),
        np.empty((2, width + 1)),
    )


@bare_helper
def _weigh(tables: Tables, forests: Forests, choices: Choices, duals: Duals, level: int) -> float:
    """Weigh the outputs, the features and the leaves by λ. Gives the weighted levels."""
    _, trees, _ = forest_at(tables, forests, level)
    outputs, slopes, leaves, total = duals.outputs[0], duals.slopes, forests.leaves, 0.0
    for j in range(len(outputs)):
        outputs[j] = 0.0
    for i in range(len(slopes) if choices.sizes[ROWS] else 0):
        slopes[i] = 0.0
    for k in range(choices.sizes[LIVE]):
        condition = choices.live[CONDITION, k]
        weight, row = (
            duals.weights[level, choices.live[POSITION, k]],
            tables.conditions[condition, ROW],
        )
        if weight > 0:
            total += weight * choices.terms[LEVEL, k]
            for j in range(4):
                outputs[tables.conditions[condition, j]] += weight if j < 2 else -weight
            for i in range(len(slopes) if row >= 0 else 0):
                slopes[i] += weight * tables.needs[condition, SLOPE] * tables.rows[row, i]
    first = 0
    for t in range(len(trees)):
        own, last = trees[t, OUTPUTS], trees[t, LEAVES]
        for k in range(first, last):
            duals.below[leaves[k, 0]] = (
                outputs[tables.lists[own]] * tables.values[leaves[k, 1], FLOOR]
            )
        for j in range(1, trees[t, WIDTH]):
            weight = outputs[tables.lists[own + j]]
            for k in range(first, last if weight != 0 else first):
                duals.below[leaves[k, 0]] += weight * tables.values[leaves[k, 1] + j, FLOOR]
        first = last
    return total


@bare_helper
def _measure_spreads(splits: Indices, duals: Duals) -> None:
    """Note how far the weighted leaves below each split lie apart, and start the other notes."""
    below, notes = duals.below, duals.notes
    for s in range(len(splits) - 1, -1, -1):
        least = math.inf
        for side in range(2):
            child, best = splits[s, CHILD + side], below[2 * s + side]
            least = min(least, best - (notes[child, _SPREAD] if child >= 0 else 0.0))
            notes[s, _FLOW + side] = notes[s, _STEP + side] = 0.0
        below[splits[s, PARENT]] = most = max(below[2 * s], below[2 * s + 1])
        notes[s, _SPREAD] = most - least


@bare_helper
def _choose_leaves(tables: Tables, forests: Forests, duals: Duals, level: int) -> float:
    """Let each tree take its best leaf, less what it pays. Gives the sum, and notes the paths."""
    splits, trees, multipliers = forest_at(tables, forests, level)
    below, notes, reached, total = duals.below, duals.notes, duals.outputs[1], 0.0
    for s in range(len(splits) - 1, -1, -1):
        left, right = below[2 * s] - multipliers[s, 0], below[2 * s + 1] - multipliers[s, 1]
        below[splits[s, PARENT]] = max(left, right)
    for j in range(len(reached)):
        reached[j] = 0.0
    for t in range(len(trees)):
        s = trees[t, ROOT]
        total += max(below[2 * s] - multipliers[s, 0], below[2 * s + 1] - multipliers[s, 1])
        while s >= 0:
            side = int(below[2 * s + 1] - multipliers[s, 1] > below[2 * s] - multipliers[s, 0])
            notes[s, _FLOW + side] += 1
            notes[s, _STEP + side] -= 1
            s = splits[s, CHILD + side]
        for j in range(trees[t, WIDTH]):
            reached[tables.lists[trees[t, OUTPUTS] + j]] += tables.values[~s + j, FLOOR]
    return total


@bare_helper
def _best_within(
    norm: int, slope: float, price: float, low: float, high: float, gap: float
) -> float:
    """The move between `low` and `high` at which slope·move − price·cost is greatest."""
    near, far = min(max(0.0, low), high), high if slope > 0 else low
    if slope == 0:
        return near
    if norm == L2 and price > 0:
        return min(max(slope / (2 * price), low), high)
    dearer = cost_of(norm, far, gap) - cost_of(norm, near, gap)
    return far if slope * (far - near) >= price * dearer else near


@bare_helper
def _choose_segments(
    tables: Tables, state: State, forests: Forests, choices: Choices, duals: Duals, level: int
) -> tuple[float, float, float]:
    """Let each feature take its best segment. Gives the sum, a bound on its terms, and the cost."""
    splits, _, multipliers = forest_at(tables, forests, level)
    segments, lists, ranks, following = (
        choices.segments,
        tables.lists,
        forests.ranks,
        choices.following,
    )
    total, size, used, price = 0.0, 0.0, 0.0, duals.weights[level, -1]
    for s in range(choices.sizes[SEGMENTS]):
        segments[s, TALLY] = 0.0
    for s in range(len(splits)):
        cut, left, right = splits[s, CUT], multipliers[s, 0], multipliers[s, 1]
        size += left + right
        if cut >= 0:
            total += left
            segments[following[cut], TALLY] += right - left
            continue
        start = passed(lists, cut, ranks[LOW, splits[s, FEATURE]])
        total += right if start & 1 else left
        for k in range(start, passed(lists, cut, ranks[HIGH, splits[s, FEATURE]])):
            segments[following[lists[~cut + 1 + k]], TALLY] += (
                left - right if k & 1 else right - left
            )
            size += left + right
    for axis in range(choices.sizes[AXES]):
        i, earned, best = choices.axes[axis, FEATURE], 0.0, -math.inf
        chosen, paid, at = choices.axes[axis, FIRST], 0.0, ranks[AT, i]
        for s in range(choices.axes[axis, FIRST], choices.axes[axis, END]):
            earned += segments[s, TALLY]
            value, cost = earned, segments[s, COST]
            if cost == math.inf:
                continue
            if choices.sizes[ROWS]:
                low, high, slope = segments[s, LOWEST], segments[s, HIGHEST], duals.slopes[i]
                segments[s, MOVE] = _best_within(tables.norm, slope, price, low, high, state.gap[i])
                value += slope * segments[s, MOVE] if slope != 0 else 0.0  # It may be infinite.
                cost = cost_of(tables.norm, segments[s, MOVE], state.gap[i])
            value -= price * cost
            # Of equal choices, take the cheapest, and then the nearest to the previous one.
            if value >= best and (value > best or (cost, choices.starts[s]) <= (paid, at)):
                best, chosen, paid = value, s, cost
        choices.axes[axis, CHOSEN], ranks[AT, i] = chosen, choices.starts[chosen]
        total, used = total + best, used + paid
    return total, size, used


@bare_helper
def _first_weights(choices: Choices, weights: Floats, needs: Floats) -> float:
    """Scale the inherited weights to the spans, or start from the tightest condition.

    Gives Σ λ·span, which is 0 if no condition is bounded.
    """
    live, terms, total, tightest, least = choices.live, choices.terms, 0.0, -1, math.inf
    for k in range(choices.sizes[LIVE]):
        if terms[SPAN, k] == math.inf:
            weights[live[POSITION, k]] = 0.0
            continue
        total += weights[live[POSITION, k]] * terms[SPAN, k]
        spare = terms[UPPER, k] + terms[LINEAR, k] - needs[live[CONDITION, k], NEED]
        if tightest < 0 or spare < least * terms[SPAN, k]:
            tightest, least = k, spare / terms[SPAN, k]
    if not total > 1e-9 and tightest >= 0:
        weights[live[POSITION, tightest]] += 1 / terms[SPAN, tightest]
        total += 1
    return total


@bare_helper
def _direct_weights(
    tables: Tables, choices: Choices, duals: Duals, level: int, total: float
) -> float:
    """Find the direction for each λ·span, along which their sum stays. Gives its squared length."""
    live, terms, steps, reached = choices.live, choices.terms, duals.steps, duals.outputs[1]
    mean, mass, length = 0.0, 1e-300, 0.0
    for k in range(choices.sizes[LIVE]):
        condition, value = live[CONDITION, k], terms[LEVEL, k]
        steps[1, k] = 0.0
        if terms[SPAN, k] == math.inf:
            continue
        for j in range(4):
            value += (1 if j < 2 else -1) * reached[tables.conditions[condition, j]]
        row = tables.conditions[condition, ROW]
        for axis in range(choices.sizes[AXES] if row >= 0 else 0):
            move = choices.segments[choices.axes[axis, CHOSEN], MOVE]
            value += (
                tables.needs[condition, SLOPE]
                * tables.rows[row, choices.axes[axis, FEATURE]]
                * move
            )
        terms[VALUE, k] = value / terms[SPAN, k]
        steps[0, k] = _MOMENTUM * steps[0, k] + terms[VALUE, k]
        steps[1, k] = duals.weights[level, live[POSITION, k]] * terms[SPAN, k]
        mean, mass = mean + steps[1, k] * steps[0, k], mass + steps[1, k]
    for k in range(choices.sizes[LIVE]):
        excess = steps[0, k] - mean / mass
        if terms[SPAN, k] < math.inf and (steps[1, k] > 0 or excess < 0):
            steps[1, k] = (steps[1, k] + _METRIC * total) * excess
            length += steps[1, k] * excess
    return length


@bare_helper
def relax(
    tables: Tables,
    state: State,
    forests: Forests,
    choices: Choices,
    duals: Duals,
    level: int,
    room: float,
    unit: float,
    rounds: int,
) -> bool:
    """False if some multipliers refute the goal. Else AT is a point that the features chose."""
    splits, _, multipliers = forest_at(tables, forests, level)
    notes, weights, ranks, live = duals.notes, duals.weights[level], forests.ranks, choices.live
    total = _first_weights(choices, weights, tables.needs)
    for k in range(duals.steps.shape[1]):
        duals.steps[0, k] = 0.0
    best, earlier, share = math.inf, math.inf, _FIRST_SHARE
    rounding = unit + 2.0**-50 * (len(splits) + choices.sizes[SEGMENTS])
    levels, changed = 0.0, True
    for turn in range(rounds):
        if changed:
            levels, changed = _weigh(tables, forests, choices, duals, level), False
        bound = levels + weights[-1] * room
        if turn == 0:
            _measure_spreads(splits, duals)
        bound += _choose_leaves(tables, forests, duals, level)
        earned, size, used = _choose_segments(tables, state, forests, choices, duals, level)
        bound += earned + rounding * size
        state.counts[EFFORT] += 4 * len(splits) + choices.sizes[SEGMENTS]
        if bound < -1e-200:
            return False
        share *= 1.0 if bound < best else _DECAY
        best = min(best, bound)
        if turn % _LAP == 0:
            if best > _LAPS * (earlier - best):
                break
            earlier = best
        if turn == rounds - 1 or not total > 0 or exhausted(state.counts, state.flag):
            break
        length = _direct_weights(tables, choices, duals, level, total)
        least = _METRIC * total / len(splits)
        for s in range(len(splits)):
            notes[s, _STEP + side_at(splits, tables.lists, s, ranks[AT, splits[s, FEATURE]])] += 1
            left, right = notes[s, _STEP], notes[s, _STEP + 1]
            left = left if multipliers[s, 0] > 0 else min(left, 0.0)
            right = right if multipliers[s, 1] > 0 else min(right, 0.0)
            notes[s, _STEP], notes[s, _STEP + 1] = left, right
            length += (notes[s, _SPREAD] + least) * (left * left + right * right)
        spare = 0.0
        if tables.norm != LINF and room > 0:
            spare = duals.steps[0, -1] = _MOMENTUM * duals.steps[0, -1] + 1 - used / room
            spare = spare if weights[-1] > 0 else min(spare, 0.0)
            length += _METRIC * total * spare * spare
        if not length > 1e-200:
            break
        step = min(share * (bound + _OVERSHOOT * total) / length, 10.0)
        for s in range(len(splits)):
            stride = step * (notes[s, _SPREAD] + least)
            for side in range(2):
                multipliers[s, side] = max(
                    0.0, multipliers[s, side] - stride * notes[s, _STEP + side]
                )
                notes[s, _STEP + side] *= _MOMENTUM
        for k in range(choices.sizes[LIVE]):
            change = step * duals.steps[1, k] / choices.terms[SPAN, k]
            if abs(change) > 1e-6 * weights[live[POSITION, k]]:
                weights[live[POSITION, k]], changed = (
                    max(0.0, weights[live[POSITION, k]] - change),
                    True,
                )
        if spare != 0:
            weights[-1] = max(0.0, weights[-1] - step * _METRIC * total * spare / room)
    return True


@bare_helper
def contested_cut(
    tables: Tables, forests: Forests, choices: Choices, duals: Duals, level: int
) -> tuple[int, int]:
    """The feature and the cut across which the trees pull hardest, as the multipliers tell."""
    splits, _, multipliers = forest_at(tables, forests, level)
    segments, lists, notes, ranks = choices.segments, tables.lists, duals.notes, forests.ranks
    for s in range(choices.sizes[SEGMENTS]):
        segments[s, TALLY] = segments[s, TALLY + 1] = 0.0
    for s in range(len(splits)):
        cut, i, start, stop = splits[s, CUT], splits[s, FEATURE], 0, 1
        if cut < 0:
            start, stop = passed(lists, cut, ranks[LOW, i]), passed(lists, cut, ranks[HIGH, i])
        for k in range(start, stop):
            segment = choices.following[cut if cut >= 0 else lists[~cut + 1 + k]]
            for side in range(2):
                pull = multipliers[s, side] + 0.01 * notes[s, _SPREAD] + 1e-100
                pull *= notes[s, _FLOW + side] + 1
                segments[segment, TALLY + (side ^ (k & 1))] += pull / (stop - start)
    best, feature, cut = -1.0, -1, -1
    for axis in range(choices.sizes[AXES]):
        first, end = choices.axes[axis, FIRST], choices.axes[axis, END]
        leftwards, rightwards = 0.0, 0.0
        for s in range(end - 1, first, -1):
            rightwards = segments[s, MOVE] = rightwards + segments[s, TALLY + 1]
        for s in range(first + 1, end):
            leftwards += segments[s, TALLY]
            score = leftwards * segments[s, MOVE]
            if not score <= best:
                best, feature, cut = score, choices.axes[axis, FEATURE], choices.starts[s] - 1
    return feature, cut
