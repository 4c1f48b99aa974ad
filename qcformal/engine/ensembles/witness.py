"""Moving a proposal well inside its region, and proving in floats that it is a counterexample."""

import math

from qcformal.engine.ensembles.layout import (
    ACTIVE,
    BAND,
    FLOOR,
    FROZEN,
    L0,
    L1,
    L2,
    LEAST,
    LINF,
    MASS,
    MOST,
    RADIUS,
    ROUNDING,
    ROW,
    SIZE,
    SLOPE,
    SURE,
    UNIT,
    VOTES,
    WHOLE,
    Integers,
    LinearProgram,
    State,
    Tables,
    sum_and_error,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper


@bare_helper
def _inner_point(tables: Tables, state: State, inner: Floats) -> None:
    """The cell's nearest point, pushed off the faces that it lies on by half the room there is.

    Whole features keep the proposal's values, and features that need not move stay.
    """
    x, cell, radius = state.centre, state.cell, state.numbers[RADIUS]
    spent, moved = 0.0, 0
    for i in range(len(x)):
        inner[i] = state.point[i]
        if not tables.traits[i, WHOLE]:
            inner[i] = min(max(x[i], cell[LEAST, i]), cell[MOST, i])
            moved += int(inner[i] != x[i])
        gap = abs(inner[i] - x[i])
        spent += gap * gap if tables.norm == L2 else gap
    for i in range(len(x)):
        if inner[i] != x[i] and not tables.traits[i, WHOLE]:
            room = state.reach[int(inner[i] > x[i]), i] - abs(inner[i] - x[i])
            if tables.norm == L0:
                room = max(1.0, abs(inner[i]))
            elif tables.norm == L1:
                room = (radius - spent) / moved
            elif tables.norm == L2:
                room = (radius - math.sqrt(spent)) / math.sqrt(moved)
            push = max(0.0, min(room, cell[MOST, i] - cell[LEAST, i])) / 2
            inner[i] += push if inner[i] > x[i] else -push


@bare_helper
def move_inside(tables: Tables, state: State, lp: LinearProgram) -> None:
    """Move the proposal towards the inner point, while each row keeps half its slack."""
    z, inner = state.point, lp.direction
    _inner_point(tables, state, inner)
    share = 1.0
    for j in range(state.counts[ACTIVE]):
        row = lp.active[j]
        slack, loss = tables.rows[row, len(z)], 0.0
        for i in range(len(z)):
            slack += tables.rows[row, i] * z[i]
            loss += tables.rows[row, i] * (z[i] - inner[i])
        if loss > 0 and 2 * share * loss > slack:
            share = max(slack, 0.0) / (2 * loss)
    for i in range(len(z)):
        between = inner[i] if share == 1 else z[i] + share * (inner[i] - z[i])
        z[i] = min(max(between, state.cell[LEAST, i]), state.cell[MOST, i])


@bare_helper
def is_allowed(tables: Tables, state: State, z: Floats) -> bool:
    """Whether z is sure to lie in the ball and the bounds, with frozen features unmoved."""
    x, unit, total, exact = state.centre, state.numbers[UNIT], 0.0, True
    for i in range(len(x)):
        if not (tables.domain[LEAST, i] <= z[i] <= tables.domain[MOST, i] or state.missing[i]):
            return False
        if z[i] != x[i]:
            if tables.traits[i, FROZEN] or state.missing[i]:
                return False
            gap = abs(z[i] - x[i])
            if tables.norm == LINF:
                move, error = sum_and_error(z[i], -x[i])
                short = error > 0 if move > 0 else error < 0
                if not tables.traits[i, WHOLE] and (short or state.numbers[ROUNDING] != 0):
                    gap = gap * (1 + unit) + state.numbers[ROUNDING] * abs(x[i])
                if gap > state.reach[int(z[i] > x[i]), i]:
                    return False
                total = max(total, gap)
            elif tables.norm == L0:
                total += 1
            else:
                total += gap * gap if tables.norm == L2 else gap
                exact = exact and tables.traits[i, WHOLE] != 0 and total < 2.0**52
    return bool((total if exact else total * (1 + unit) + 1e-300) <= state.numbers[SIZE])


@bare_helper
def total_of(conditions: Integers, condition: int, sums: Floats, side: int) -> float:
    """A bound on a condition's sum over the trees, from bounds on each output."""
    ours = sums[conditions[condition, 0], side] + sums[conditions[condition, 1], side]
    theirs = sums[conditions[condition, 2], 1 - side] + sums[conditions[condition, 3], 1 - side]
    return float(ours - theirs)


@bare_helper
def clearance(tables: Tables, state: State, sums: Floats, start: int, stop: int) -> float:
    """How many BANDs these conditions have to spare at the proposal, up to 1. Negative if unsure.

    `sums` bounds the outputs there.
    """
    z, least = state.point, 1.0
    for condition in range(start, stop):
        spare = total_of(tables.conditions, condition, sums, FLOOR) - tables.needs[condition, SURE]
        row = tables.conditions[condition, ROW]
        if row >= 0:
            value, slope = tables.rows[row, len(z)], tables.needs[condition, SLOPE]
            size = abs(value)
            if tables.conditions[condition, VOTES]:
                value, size = spare / slope, tables.needs[condition, MASS] / slope
            for i in range(len(z)):
                term = tables.rows[row, i] * z[i]
                value += term
                size += abs(term)
            if not value > state.numbers[UNIT] * size + 1e-300:
                return -1.0
        elif spare < 0:
            return -1.0
        elif spare < least * tables.needs[condition, BAND]:
            least = spare / tables.needs[condition, BAND]
    return least
