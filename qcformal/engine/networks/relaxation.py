"""The linear program at a node: maximise t, where each lead of the goal is at least t.

Stable units are substituted. An unstable one has a column y, with y ≥ 0, y ≥ p and y below the
chord. A split then only changes a bound: y = 0, or y = p. Twins add two rows on y′ − y.
Columns range over [0, 1], and each row is divided by its own range.

Where the set is not a box, the inputs are a convex combination of its points. `sets.support` gives
a better point for the current multipliers, which enters as a new column (Dantzig–Wolfe).
"""

import math

from qcformal.engine.networks import layout as at
from qcformal.engine.networks import simplex as lp
from qcformal.engine.networks.bounds import backward, gap, seed_lead
from qcformal.engine.networks.layout import State, add_multiple, interrupted
from qcformal.engine.networks.simplex import optimise, pivot, read_solution
from qcformal.runtime.jit import bare_helper

_ONE, _T, _TOTAL, _FIRST_INPUT = range(4)  # Columns. _TOTAL carries the sum of the combination.
_ABOVE, _CHORD, _RANGE, _TWIN, _LEAD, _CONVEX = range(6)  # Kinds of rows.
_ROUNDS = 200


@bare_helper
def build(s: State, node: int, a: int, b: int, key: int) -> int:
    """Make the program for regions a and b, or a alone if they are the same. `key` is a lead that
    is likely to be tight. Gives UNKNOWN, BUSY or TOO_LARGE."""
    units, nodes, counts, n = s.units, s.nodes, s.counts, len(s.centre)
    sides, boxed = s.regions[a, at.SIDE] | s.regions[b, at.SIDE], counts[at.NORM] == at.BOX
    width, rows = _FIRST_INPUT, 0 if boxed else 1
    for u in range(units.shape[1]):
        units[at.COLUMN, u] = -1
        if u < n:
            free = nodes[node, at.LOW, u] < nodes[node, at.HIGH, u]
        else:
            free = units[at.SIDES, u] & sides and units[at.RELU, u] and gap(s, node, u) > 0
        if free:
            units[at.COLUMN, u], width = width, width + 1
        if u >= n and units[at.SIDES, u] & sides:
            rows += 2 if free else _is_pinned(s, node, u)
            rows += 2 * _has_twin_rows(s, node, u, sides)
    for k in range(1 if a == b else 2):
        rows += s.regions[b if k else a, at.END] - s.regions[b if k else a, at.BEGIN]
    stride, spare = (rows + 8) & ~7, (units.shape[1] - n) * width
    if stride * (width + len(s.vertices)) > len(s.tableau) or spare + width > len(s.forms):
        return at.TOO_LARGE
    counts[at.STRIDE], counts[at.COLUMNS], counts[at.FIRST_VERTEX] = stride, width, width
    counts[at.ROWS] = counts[at.PIVOTS] = counts[at.VERTICES] = 0
    for i in range(stride * width):
        s.tableau[i] = 0.0
    for i in range(spare + width):
        s.forms[i] = 0.0
    for c in range(width):
        s.basis[lp.IN_COLUMN, c], s.lp[lp.NONBASIC, c] = rows + c, 0.0
        s.lp[lp.LEAST, rows + c], s.lp[lp.MOST, rows + c] = 0.0, 1.0
    for j in range(0 if boxed else n):
        if units[at.COLUMN, j] >= 0:
            s.lp[lp.MOST, rows + units[at.COLUMN, j]] = 0.0
    s.lp[lp.LEAST, rows + _ONE], s.lp[lp.MOST, rows + _TOTAL] = 1.0, 0.0
    s.lp[lp.LEAST, rows + _T], s.lp[lp.MOST, rows + _T] = -2.0, 2.0
    for u in range(n, units.shape[1]):
        if units[at.SIDES, u] & sides:
            _add_unit(s, node, u, sides, spare)
            if interrupted(counts, s.flag):
                return at.BUSY
    first = -1
    for k in range(1 if a == b else 2):
        for lead in range(s.regions[b if k else a, at.BEGIN], s.regions[b if k else a, at.END]):
            _add_sum(s, spare, s.leads[lead, at.AHEAD], 1.0)
            _add_sum(s, spare, s.leads[lead, at.BEHIND], -1.0)
            s.forms[spare + _ONE] -= s.levels[lead, at.LOOSE]
            scale = 1e-150
            for c in range(width):
                scale += abs(s.forms[spare + c])
            s.forms[spare + _T] = -scale
            first = counts[at.ROWS] if lead == key else first
            _add_row(s, spare, _LEAD, lead, scale, 0.0, 4 * scale, 1.0, 0.0)
    if not boxed:
        s.forms[spare + _TOTAL] = 1.0
        _add_row(s, spare, _CONVEX, 0, 1.0, 1.0, 1.0, 0.0, 0.0)
    s.tableau[_T * stride + rows] = 1.0
    if first >= 0:
        pivot(s, first, _T)
    return at.UNKNOWN


@bare_helper
def _is_pinned(s: State, node: int, u: int) -> bool:
    """Whether a variable's bounds are a constraint: it is a one-hot sum, or a split unit."""
    ends = s.nodes[node, at.LOW, u] == 0 or s.nodes[node, at.HIGH, u] == 0
    return bool(u < s.counts[at.HIDDEN] or (ends and s.units[at.RELU, u] != 0))


@bare_helper
def _has_twin_rows(s: State, node: int, u: int, sides: int) -> bool:
    v = s.units[at.TWIN, u]
    if v < 0 or sides != at.BOTH or s.counts[at.TWINS] < 2:
        return False
    spread = s.nodes[node, at.TWIN_HIGH, u] - s.nodes[node, at.TWIN_LOW, u]
    return bool(spread < 3 * (gap(s, node, u) + gap(s, node, v)))


@bare_helper
def _add_unit(s: State, node: int, u: int, sides: int, spare: int) -> None:
    """Write a pre-activation in terms of the columns, and add the unit's rows."""
    units, nodes = s.units, s.nodes
    low, high = nodes[node, at.LOW, u], nodes[node, at.HIGH, u]
    twins, scale = _has_twin_rows(s, node, u, sides), high - low + 1e-150
    if units[at.RELU, u] and high < 0 and s.counts[at.TWINS] < 2:
        return
    own, start = (u - len(s.centre)) * s.counts[at.FIRST_VERTEX], units[at.START, u]
    s.forms[own + _ONE] = s.work[at.BIAS, u]
    for j in range(start, units[at.STOP, u]):
        weight = s.weights[units[at.WEIGHTS, u] + j - start]
        if weight != 0:
            _add_value(s, node, own, j, weight)
    if units[at.COLUMN, u] >= 0:
        for kind in range(_ABOVE, _CHORD + 1):
            slope = -1.0 if kind == _ABOVE else high / scale
            _add_value(s, node, spare, u, 1.0 if kind == _ABOVE else -1.0)
            _add_sum(s, spare, u, slope)
            s.forms[spare + _ONE] -= max(slope, 0.0) * low
            _add_row(s, spare, kind, u, scale, 0.0, -low * abs(slope), slope, 0.0)
    elif _is_pinned(s, node, u):
        _add_sum(s, spare, u, 1.0)
        _add_row(s, spare, _RANGE, u, scale if units[at.RELU, u] else 1.0, low, high, 1.0, 0.0)
    for k in range(2 * twins):
        v, sign = units[at.TWIN, u], 1.0 - 2 * k
        spread = nodes[node, at.TWIN_HIGH, u] - nodes[node, at.TWIN_LOW, u]
        top = sign * nodes[node, at.TWIN_HIGH - k, u]
        _add_value(s, node, spare, u, -sign)
        _add_value(s, node, spare, v, sign)
        _add_sum(s, spare, u, sign * top / spread)
        _add_sum(s, spare, v, -sign * top / spread)
        s.forms[spare + _ONE] += (spread - top) * (top / spread)
        _add_row(s, spare, _TWIN, u, scale, 0.0, spread, sign * top / spread, sign)


@bare_helper
def _add_sum(s: State, to: int, u: int, factor: float) -> None:
    """Add a multiple of a pre-activation to a form."""
    width = s.counts[at.FIRST_VERTEX]
    add_multiple(s.forms, to, s.forms, (u - len(s.centre)) * width, width, factor)
    s.counts[at.STEPS] += width


@bare_helper
def _add_value(s: State, node: int, to: int, j: int, factor: float) -> None:
    """Add a multiple of a variable's value to a form."""
    low, high, column = s.nodes[node, at.LOW, j], s.nodes[node, at.HIGH, j], s.units[at.COLUMN, j]
    if j < len(s.centre):
        s.forms[to + _ONE] += factor * low
        if column >= 0:
            s.forms[to + column] += factor * (high - low)
    elif column >= 0:
        s.forms[to + column] += factor * high
    elif high > 0:
        _add_sum(s, to, j, factor)


@bare_helper
def _add_row(
    s: State,
    form: int,
    kind: int,
    owner: int,
    scale: float,
    least: float,
    most: float,
    rate: float,
    twin_rate: float,
) -> None:
    """Move a form into the tableau. The rates turn its dual into multipliers for `backward`."""
    row, stride, inverse = s.counts[at.ROWS], s.counts[at.STRIDE], 1 / scale
    for c in range(s.counts[at.FIRST_VERTEX]):
        s.tableau[c * stride + row], s.forms[form + c] = s.forms[form + c] * inverse, 0.0
    s.basis[lp.IN_ROW, row], s.basis[lp.KIND, row], s.basis[lp.OWNER, row] = row, kind, owner
    s.lp[lp.LEAST, row], s.lp[lp.MOST, row] = least * inverse, most * inverse
    s.lp[lp.RATE, row], s.lp[lp.TWIN_RATE, row] = rate * inverse, twin_rate * inverse
    s.counts[at.ROWS] += 1


@bare_helper
def solve(s: State, node: int, base: int) -> bool:
    """Whether the program, built at the node `base`, proves this node empty.

    If not, TRIAL holds its point.
    """
    nodes, counts, rows = s.nodes, s.counts, s.counts[at.ROWS]
    for row in range(rows):
        if s.basis[lp.KIND, row] == _ABOVE:
            u = s.basis[lp.OWNER, row]
            most = nodes[base, at.LOW, u] * s.lp[lp.RATE, row]
            s.lp[lp.MOST, row] = most if nodes[node, at.LOW, u] < 0 else 0.0
            s.lp[lp.MOST, rows + s.units[at.COLUMN, u]] = (
                1.0 if nodes[node, at.HIGH, u] > 0 else 0.0
            )
    early = boxed = counts[at.NORM] == at.BOX
    for _ in range(_ROUNDS):
        status, row, sign = optimise(s, early)
        estimate, bound = _dual_bound(s, node, row, sign)
        if bound < 0:
            return True
        read_solution(s)
        positive = status == lp.OPTIMAL and s.column[rows] > estimate / 4
        if status == lp.NEGATIVE:
            early = False
        elif boxed or positive or status == lp.STALLED or not _add_vertex(s, base, row, sign):
            break
    for j in range(len(s.centre)):
        z, column = nodes[base, at.LOW, j], s.units[at.COLUMN, j]
        if boxed and column >= 0:
            z += s.lp[lp.SOLUTION, rows + column] * (nodes[base, at.HIGH, j] - z)
        s.work[at.TRIAL, j] = z if boxed else s.centre[j]
    for k in range(counts[at.VERTICES]):
        share = s.lp[lp.SOLUTION, rows + counts[at.FIRST_VERTEX] + k]
        if share > lp.TOLERANCE:
            for j in range(len(s.centre)):
                s.work[at.TRIAL, j] += share * (s.vertices[k, j] - s.centre[j])
    return False


@bare_helper
def _dual_bound(s: State, node: int, row: int, sign: float) -> tuple[float, float]:
    """`backward`, with the multipliers that a row of the tableau holds."""
    work, rows = s.work, s.counts[at.ROWS]
    for u in range(len(s.centre), work.shape[1]):
        work[at.MU, u] = 0.0 if s.units[at.COLUMN, u] >= 0 else math.nan
        work[at.EXTRA, u] = work[at.TWIN_W, u] = work[at.TWIN_KAPPA, u] = 0.0
    for c in range(s.counts[at.COLUMNS]):
        if c == _ONE:  # It stands in for the row's own basic variable.
            v, dual = s.basis[lp.IN_ROW, row] if row < rows else rows, sign
        else:
            v, dual = s.basis[lp.IN_COLUMN, c], -sign * s.tableau[c * s.counts[at.STRIDE] + row]
        if v >= rows or not abs(dual) < at.CEILING:
            continue
        kind, owner, weight = s.basis[lp.KIND, v], s.basis[lp.OWNER, v], dual * s.lp[lp.RATE, v]
        if kind == _LEAD:
            seed_lead(s, node, owner, max(weight, 0.0))
        elif kind == _TWIN:
            work[at.TWIN_KAPPA, owner] += weight
            work[at.TWIN_W, owner] += dual * s.lp[lp.TWIN_RATE, v]
        elif kind != _CONVEX:
            work[at.EXTRA, owner] += weight
    return backward(s, node, node, work.shape[1], True)


@bare_helper
def _add_vertex(s: State, base: int, row: int, sign: float) -> bool:
    """Add VERTEX as a column, if it improves the row. With no room, an unused one gives way."""
    counts, tableau, rows, stride = s.counts, s.tableau, s.counts[at.ROWS], s.counts[at.STRIDE]
    first, k, column = counts[at.FIRST_VERTEX], counts[at.VERTICES], counts[at.COLUMNS]
    if k == len(s.vertices):
        column, least = -1, math.inf
        for c in range(counts[at.COLUMNS]):
            gain = sign * tableau[c * stride + row]
            unused = s.basis[lp.IN_COLUMN, c] >= rows + first and s.lp[lp.NONBASIC, c] == 0
            if unused and gain < least:
                column, least, k = c, gain, s.basis[lp.IN_COLUMN, c] - rows - first
        if column < 0:
            return False
    else:
        counts[at.VERTICES], counts[at.COLUMNS] = k + 1, column + 1
    for r in range(stride):
        tableau[column * stride + r] = tableau[_TOTAL * stride + r]
    for j in range(len(s.centre)):  # The inputs' own columns are fixed, so they never move.
        s.vertices[k, j] = z = s.work[at.VERTEX, j]
        own = s.units[at.COLUMN, j]
        if own >= 0:
            share = (z - s.nodes[base, at.LOW, j]) / (
                s.nodes[base, at.HIGH, j] - s.nodes[base, at.LOW, j]
            )
            add_multiple(tableau, column * stride, tableau, own * stride, stride, share)
    v = rows + first + k
    s.basis[lp.IN_COLUMN, column], s.lp[lp.NONBASIC, column] = v, 0.0
    s.lp[lp.LEAST, v], s.lp[lp.MOST, v], s.lp[lp.SOLUTION, v] = 0.0, 2.0, 0.0
    return bool(sign * tableau[column * stride + row] > 1e-9)


@bare_helper
def worst_unit(s: State, node: int) -> tuple[int, bool, bool]:
    """The unit to split, or −1 if all are stable. Also whether the program's point has it active,
    and whether that point is off the unit's graph."""
    rows, best, most, active = s.counts[at.ROWS], -1, -1.0, False
    for row in range(rows):
        u = s.basis[lp.OWNER, row]
        room = gap(s, node, u) if s.basis[lp.KIND, row] == _ABOVE else 0.0
        if room > 0:
            value = s.lp[lp.SOLUTION, rows + s.units[at.COLUMN, u]] * s.nodes[node, at.HIGH, u]
            above = s.lp[lp.SOLUTION, row] / -s.lp[lp.RATE, row]
            excess, score = min(value, above), 0.0
            if excess > 1e-8 * room:
                gain = max(s.work[at.GAIN, u], 0.0)
                score = gain * math.sqrt(excess * room) + 1e-12 * excess / room
            if best < 0 or score > most:  # A score is NaN if the multipliers overflowed.
                best, most, active = u, score, value > above
    return best, active, most > 0
