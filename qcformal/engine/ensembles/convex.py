"""Linear conditions sⱼ + wⱼ·d ≥ 0 on a move d within a box and a ball.

They cannot all hold if some multipliers λ ≥ 0 have λ·s + max (Σ λⱼwⱼ)·d < 0. That maximum has a
closed form, and its maximisers are the columns of a small linear program (column generation), whose
solution gives the next λ and, as a mixture of columns, a proposal. The program needs no accuracy:
only the inequality decides.

Each sⱼ is raised by UNIT·(Σ|wⱼᵢ|(|xᵢ| + limitᵢ) + |bias|), several times what rounding can
lose in these sums, and the ball is wider than the true one by more than rounding loses in a norm.
"""

import math

from qcformal.engine.ensembles.layout import (
    ACTIVE,
    BUDGET,
    DOWN,
    EFFORT,
    EITHER,
    L0,
    L1,
    L2,
    LEAST,
    LINF,
    MOST,
    UNIT,
    UP,
    LinearProgram,
    State,
    Tables,
)
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper

_SHIFT = 5.0  # Makes every payoff positive.
_AMPLE = 1e-3  # A payoff at which the cell's nearest point is proposal enough.


@bare_helper
def admit_row(tables: Tables, state: State, lp: LinearProgram, row: int) -> bool:
    """False if the row fails on the whole ball. It is made active unless it holds there."""
    x, n = state.centre, len(state.centre)
    value = tables.rows[row, n]
    size, span, squares, largest = abs(value), 0.0, 0.0, 0.0
    for i in range(n):
        weight = abs(tables.rows[row, i])
        value += tables.rows[row, i] * x[i]
        size += weight * abs(x[i])
        span += weight * state.limit[EITHER, i]
        squares += weight * weight
        largest = max(largest, weight)
    error = state.numbers[UNIT] * (size + span) + 1e-300
    if tables.norm == L1:
        span = min(span, largest * state.numbers[BUDGET])
    elif tables.norm == L2:
        span = min(span, math.sqrt(squares) * math.sqrt(state.numbers[BUDGET]))
    state.counts[EFFORT] += n
    if value + error + span < 0:
        return False
    if value - error - span <= 0:
        j = state.counts[ACTIVE]
        lp.active[j], lp.level[j] = row, value + error
        lp.span[j] = span + error + 2.0**-100 * largest  # Dividing by it must not overflow.
        state.counts[ACTIVE] += 1
    return True


@bare_helper
def _furthest_l1(g: Floats, box: Floats, budget: float, d: Floats) -> None:
    """From the box's nearest point d, spend what is left on the steepest coordinates."""
    for i in range(len(d)):
        budget -= abs(d[i])
    while budget > 0:
        chosen, steepest = -1, 0.0
        for i in range(len(d)):
            if abs(g[i]) > steepest and d[i] != box[int(g[i] > 0), i]:
                chosen, steepest = i, abs(g[i])
        if chosen < 0:
            return
        end = box[int(g[chosen] > 0), chosen]
        room = abs(end - d[chosen])
        d[chosen] = end if room <= budget else d[chosen] + math.copysign(budget, g[chosen])
        budget -= room


@bare_helper
def _furthest_l2(g: Floats, box: Floats, budget: float, d: Floats) -> float:
    """Clip t·g to the box, at the t that fills the ball. Gives what g·d falls short of a bound.

    By weak duality g·d + (budget − ‖d‖²)/2t is a bound for every t > 0, found well or badly.
    """
    squares, corner = 0.0, 0.0
    for i in range(len(d)):
        squares += g[i] * g[i]
        if g[i] != 0:
            d[i] = box[int(g[i] > 0), i]
        corner += d[i] * d[i]
    if corner <= budget or squares < 1e-280:
        return 0.0
    t, low, high, excess = math.sqrt(budget) / math.sqrt(squares), 0.0, math.inf, 0.0
    for _ in range(64):
        clipped, free = 0.0, 0.0
        for i in range(len(d)):
            d[i] = min(max(t * g[i], box[0, i]), box[1, i])
            if d[i] == t * g[i]:
                free += d[i] * d[i]
            else:
                clipped += d[i] * d[i]
        excess = max(budget - clipped - free, 0.0) / (2 * t)
        if abs(clipped + free - budget) <= 1e-14 * budget:
            break
        if clipped + free < budget:
            low = t
        else:
            high = t
        t *= math.sqrt((budget - clipped) / free) if free > 1e-300 and clipped < budget else 0.0
        if not low < t < high:
            t = 16 * low if high == math.inf else (low + high) / 2 if low > 0 else high / 16
    return excess


@bare_helper
def best_support(state: State, lp: LinearProgram) -> int:
    """List in `lp.support` the paid features, and then the free ones that gain most, best first.

    Gives their number, which is within the ℓ0 budget.
    """
    gains, support, most, paid = lp.gains, lp.support, int(state.numbers[BUDGET]), 0
    for i in range(len(gains)):
        if state.gap[i] > 0:
            support[paid] = i
            paid += 1
    count, bar = paid, 0.0
    for i in range(len(gains) if paid < most else 0):
        if gains[i] > bar and state.gap[i] == 0:
            count = min(count + 1, most)
            k = count - 1
            while k > paid and gains[support[k - 1]] < gains[i]:
                support[k] = support[k - 1]
                k -= 1
            support[k] = i
            bar = gains[support[count - 1]] if count == most else 0.0
    return count


@bare_helper
def _furthest_l0(state: State, lp: LinearProgram, d: Floats) -> None:
    """From the box's nearest point d, move the best support to its ends."""
    g = lp.direction
    for i in range(len(d)):
        lp.gains[i] = g[i] * lp.box[int(g[i] > 0), i]
    for i in lp.support[: best_support(state, lp)]:
        if g[i] != 0:
            d[i] = lp.box[int(g[i] > 0), i]


@bare_helper
def _level_groups(tables: Tables, state: State, g: Floats) -> float:
    """Shift g within each one-hot group, whose moves sum to 0, so that one member stands out.

    Gives a bound on the rounding that this adds.
    """
    error = 0.0
    for group in range(len(tables.groups)):
        best, rival = -math.inf, -math.inf
        for i in tables.groups[group]:
            if i >= 0 and state.cell[MOST, i] > 0:
                best, rival = max(best, g[i]), max(rival, min(best, g[i]))
        shift = best if rival == -math.inf else (best + rival) / 2
        for i in tables.groups[group]:
            if i >= 0 and tables.norm != LINF and state.centre[i] > 0 and g[i] < best:
                shift = (best + g[i]) / 2
        for i in tables.groups[group]:
            if i >= 0:
                g[i] -= shift
                error += state.numbers[UNIT] * abs(shift)
    return error


@bare_helper
def _bound(tables: Tables, state: State, lp: LinearProgram, column: int) -> float:
    """An upper bound on the multipliers' combination. Its maximiser becomes a column."""
    g, d, box, bound = lp.direction, lp.columns[column], lp.box, 0.0
    g[:] = 0.0
    for j in range(state.counts[ACTIVE]):
        factor, row = lp.multipliers[j] / lp.span[j], lp.active[j]
        if factor > 0:
            bound += factor * lp.level[j]
            for i in range(len(g)):
                g[i] += factor * tables.rows[row, i]
    bound += _level_groups(tables, state, g)
    for i in range(len(g)):
        d[i] = box[int(g[i] > 0), i] if tables.norm == LINF and g[i] != 0 else lp.columns[0, i]
    if tables.norm == L1:
        _furthest_l1(g, box, state.numbers[BUDGET], d)
    elif tables.norm == L2:
        bound += _furthest_l2(g, box, state.numbers[BUDGET], d)
    elif tables.norm == L0:
        _furthest_l0(state, lp, d)
    for i in range(len(g)):
        bound += g[i] * d[i]
    return bound


@bare_helper
def _price(rows: Floats, lp: LinearProgram, active: int, column: int) -> None:
    """Fill in each condition's payoff at a column, in units of its span."""
    for j in range(active):
        value, row = lp.level[j], lp.active[j]
        for i in range(lp.columns.shape[1]):
            value += rows[row, i] * lp.columns[column, i]
        lp.payoffs[column, j] = value / lp.span[j]


@bare_helper
def _pivot(table: Floats, height: int, width: int, row: int, column: int) -> None:
    pivot = table[row, column]
    table[row, column] = 1.0
    for j in range(width + 1):
        table[row, j] /= pivot
    for i in range(height + 1):
        if i != row:
            factor, table[i, column] = table[i, column], 0.0
            for j in range(width + 1):
                table[i, j] -= factor * table[row, j]


@bare_helper
def _solve_master(lp: LinearProgram, m: int, columns: int) -> float:
    """Set the multipliers and the mixture by the simplex method. Gives the mixture's payoff."""
    table, basis = lp.tableau, lp.basis
    for i in range(columns + 1):
        for j in range(m):
            table[i, j] = lp.payoffs[i, j] + _SHIFT if i < columns else -1.0
        table[i, m] = 1.0 if i < columns else 0.0
    for k in range(m + columns):
        basis[k] = k  # The first m entries name the variables that are outside the basis.
    for _ in range(8 * m + columns):
        enters, leaves, steepest, least = -1, -1, -1e-15, math.inf
        for j in range(m):
            if table[columns, j] < steepest:
                enters, steepest = j, table[columns, j]
        for i in range(columns if enters >= 0 else 0):
            if table[i, enters] > 1e-13 and table[i, m] / table[i, enters] < least:
                leaves, least = i, table[i, m] / table[i, enters]
        if leaves < 0:
            break
        _pivot(table, columns, m, leaves, enters)
        basis[enters], basis[m + leaves] = basis[m + leaves], basis[enters]
    lp.multipliers[:] = 0.0
    lp.mixture[:columns] = 0.0
    lp.mixture[0] = total = 1e-300
    for i in range(columns):
        if basis[m + i] < m and table[i, m] > 1e-30:
            lp.multipliers[basis[m + i]] = min(table[i, m] * _SHIFT, _SHIFT)
    for j in range(m):
        if basis[j] >= m and table[columns, j] > 0:
            lp.mixture[basis[j] - m] = table[columns, j]
            total += table[columns, j]
    for i in range(columns):
        lp.mixture[i] /= total
    worst = math.inf
    for j in range(m):
        payoff = 0.0
        for i in range(columns):
            payoff += lp.mixture[i] * lp.payoffs[i, j]
        worst = min(worst, payoff)
    return worst


@bare_helper
def rows_can_hold(tables: Tables, state: State, lp: LinearProgram) -> bool:
    """False if the active rows cannot all hold in the cell. Else `state.point` is a proposal."""
    x = state.centre
    for i in range(len(x)):
        low, high = state.cell[LEAST, i] - x[i], state.cell[MOST, i] - x[i]
        lp.box[DOWN, i] = max(min(low, high), -state.limit[DOWN, i])
        lp.box[UP, i] = min(max(low, high), state.limit[UP, i])
    return generate_columns(tables, state, lp)


@bare_helper
def generate_columns(tables: Tables, state: State, lp: LinearProgram) -> bool:
    """`rows_can_hold`, for the moves within `lp.box`."""
    x, m = state.centre, state.counts[ACTIVE]
    for i in range(len(x)):
        lp.columns[0, i] = min(max(0.0, lp.box[DOWN, i]), lp.box[UP, i])
    _price(tables.rows, lp, m, 0)
    columns, lower, upper = 1, _solve_master(lp, m, 1), math.inf
    while columns < len(lp.columns) and lower < (_AMPLE if columns == 1 else upper / 2):
        bound = _bound(tables, state, lp, columns)
        state.counts[EFFORT] += (m + 4) * len(x) + columns * m * m
        if bound < -1e-300:
            return False
        _price(tables.rows, lp, m, columns)
        weight, reached = 0.0, 0.0
        for j in range(m):
            weight += lp.multipliers[j]
            reached += lp.multipliers[j] * lp.payoffs[columns, j]
        if reached <= weight * (lower + 1e-15):
            break
        upper = min(upper, bound / weight)
        columns += 1
        lower = _solve_master(lp, m, columns)
    for i in range(len(x)):
        state.point[i] = 0.0
    for column in range(columns):
        if lp.mixture[column] > 0:
            for i in range(len(x)):
                state.point[i] += lp.mixture[column] * lp.columns[column, i]
    for i in range(len(x)):
        state.point[i] = min(max(x[i] + state.point[i], state.cell[LEAST, i]), state.cell[MOST, i])
    return True
