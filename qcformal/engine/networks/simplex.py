"""A dense dual simplex method in floats. It only proposes multipliers and points.

Every variable has two finite bounds. Any basis is then dual feasible once each nonbasic variable
sits at the bound that its reduced cost prefers, so a solve can start from wherever the last ended.

The tableau is stored by columns: entry (c, r) is the rate of row r's basic variable in column c's
nonbasic one. The row after the last is the objective. Variables are numbered: first the rows'
slacks, and then the columns, as they were when the program was built.
"""

import math

from qcformal.engine.networks import layout as at
from qcformal.engine.networks.layout import State, add_multiple, interrupted
from qcformal.runtime.jit import bare_helper

# Rows of `lp`: by variable, then by column, then by row.
LEAST, MOST, SOLUTION, NONBASIC, RATIO, RATE, TWIN_RATE = range(LP_ROWS := 7)
# Rows of `basis`: the variable in each row and in each column, then what each row was built from.
IN_ROW, IN_COLUMN, KIND, OWNER, CANDIDATE = range(BASIS_ROWS := 5)

OPTIMAL, NEGATIVE, INFEASIBLE, STALLED = range(4)
TOLERANCE = 1e-10
_SMALL_PIVOT = 1e-9


@bare_helper
def pivot(s: State, row: int, column: int) -> None:
    """Exchange two variables. The rows' squared norms follow their values in `s.column`."""
    tableau, norms, stride = s.tableau, s.column, s.counts[at.STRIDE] & at.INDEX
    own, inverse = (column * stride) & at.INDEX, 1 / tableau[column * stride + row]
    for r in range(stride):
        tableau[own + r] *= inverse
    tableau[own + row] = 1 + inverse  # So that the same update gives the pivot row.
    for r in range(stride):
        norms[stride + r] = 1e-12 + tableau[own + r] * tableau[own + r]
    for c in range(1, s.counts[at.COLUMNS]):
        if c != column:
            start = (c * stride) & at.INDEX
            factor = tableau[start + row]
            for r in range(stride):
                entry = tableau[start + r] - factor * tableau[own + r]
                tableau[start + r] = entry
                norms[stride + r] += entry * entry
            tableau[start + row] = -factor * inverse
    factor = tableau[row]  # The constant column is no direction, and adds to no norm.
    add_multiple(tableau, 0, tableau, own, stride, -factor)
    tableau[row], tableau[own + row] = -factor * inverse, inverse
    leaving = s.basis[IN_ROW, row]
    s.basis[IN_ROW, row], s.basis[IN_COLUMN, column] = s.basis[IN_COLUMN, column], leaving
    s.counts[at.PIVOTS] += 1
    s.counts[at.STEPS] += stride * s.counts[at.COLUMNS]


@bare_helper
def optimise(s: State, early: bool) -> tuple[int, int, float]:
    """Maximise, or if `early` stop once the optimum is known to be negative.

    Gives the status, and the row and sign whose entries are the multipliers that show it.
    """
    tableau, lp, basis, values = s.tableau, s.lp, s.basis, s.column
    rows, stride = s.counts[at.ROWS], s.counts[at.STRIDE]
    for r in range(stride):
        values[r], values[stride + r] = 0.0, 1.0
    for c in range(s.counts[at.COLUMNS]):
        v, cost = basis[IN_COLUMN, c], tableau[c * stride + rows]
        upper = cost > 0 if abs(cost) > 1e-13 else lp[NONBASIC, c] >= lp[MOST, v]
        lp[NONBASIC, c] = lp[MOST, v] if upper else lp[LEAST, v]
        if lp[NONBASIC, c] != 0:
            add_multiple(values, 0, tableau, c * stride, stride, lp[NONBASIC, c])
    status = STALLED
    for _ in range(10 * rows + 100):
        if early and values[rows] < -1e-7:
            return NEGATIVE, rows, 1.0
        row, best, sign, need = -1, 0.0, 0.0, 0.0
        for r in range(rows):
            v = basis[IN_ROW, r]
            short = max(lp[LEAST, v] - values[r], values[r] - lp[MOST, v])
            if short > TOLERANCE and short * short > best * values[stride + r]:
                row, best, need = r, short * short / values[stride + r], short
                sign = 1.0 if values[r] < lp[LEAST, v] else -1.0
        if row < 0:
            status = OPTIMAL
        if row < 0 or interrupted(s.counts, s.flag):
            break
        column = _entering(s, row, sign, need)
        if column < 0:
            return INFEASIBLE, row, sign
        v = basis[IN_ROW, row]
        bound = lp[LEAST, v] if sign > 0 else lp[MOST, v]
        step = (bound - values[row]) / tableau[column * stride + row]
        add_multiple(values, 0, tableau, column * stride, stride, step)
        values[row], lp[NONBASIC, column] = lp[NONBASIC, column] + step, bound
        pivot(s, row, column)
    return status, rows, 1.0


@bare_helper
def _entering(s: State, row: int, sign: float, need: float) -> int:
    """The ratio test, or −1. Variables that cannot meet the need flip to their other bound."""
    tableau, lp, basis, count = s.tableau, s.lp, s.basis, 0
    rows, stride = s.counts[at.ROWS], s.counts[at.STRIDE]
    for c in range(1, s.counts[at.COLUMNS]):
        v, rate = basis[IN_COLUMN, c], sign * tableau[c * stride + row]
        rate = rate if lp[NONBASIC, c] == lp[LEAST, v] else -rate
        if rate > _SMALL_PIVOT and lp[LEAST, v] < lp[MOST, v]:
            basis[CANDIDATE, count] = c
            lp[RATIO, count] = (abs(tableau[c * stride + rows]) + 1e-12) / rate
            count += 1
    for _ in range(count):
        best, least = 0, math.inf
        for k in range(count):
            if lp[RATIO, k] < least:
                best, least = k, lp[RATIO, k]
        c, lp[RATIO, best] = basis[CANDIDATE, best], math.inf
        v = basis[IN_COLUMN, c]
        other = lp[MOST, v] if lp[NONBASIC, c] == lp[LEAST, v] else lp[LEAST, v]
        need -= sign * tableau[c * stride + row] * (other - lp[NONBASIC, c])
        if not need > TOLERANCE:
            return int(c)
        add_multiple(s.column, 0, tableau, c * stride, stride, other - lp[NONBASIC, c])
        lp[NONBASIC, c] = other
    return -1


@bare_helper
def read_solution(s: State) -> None:
    """Put each variable's value in SOLUTION."""
    for r in range(s.counts[at.ROWS]):
        s.lp[SOLUTION, s.basis[IN_ROW, r]] = s.column[r]
    for c in range(s.counts[at.COLUMNS]):
        s.lp[SOLUTION, s.basis[IN_COLUMN, c]] = s.lp[NONBASIC, c]
