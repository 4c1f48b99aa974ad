"""The search for a point in some goal: an attack, bounds, and then branch and bound.

Call the hypothesis's label at the centre the reference. Every goal needs one model to leave it, so
each model is first asked alone whether it can reach each other label. Only the goals whose regions
are both within reach are searched as a whole. Searches get growing limits on their nodes in turn,
so that a hard one does not hide an easy one.

A node is closed only by a rigorous bound. One on which every unit is stable, and which floats can
neither close nor solve, is logged as a cell for `exact.py`.
"""

import math
from typing import Any

import numpy as np

from qcformal.engine.networks import layout as at
from qcformal.engine.networks.attack import attack, imbalance, lead_at_point, try_point
from qcformal.engine.networks.bounds import backward, gap, seed_lead, tighten, tighten_twins
from qcformal.engine.networks.layout import State, interrupted
from qcformal.engine.networks.relaxation import build, solve, worst_unit
from qcformal.engine.networks.sets import enter
from qcformal.runtime.jit import bare_helper, kernel

_VARIABLE, _VALUE, _UPPER, _SECOND = range(4)  # Columns of `path`.
_FEW_INPUTS, _MANY_UNSTABLE = 10, 70  # Then inputs are split, and not units.
_INPUT_DEPTH = 60
_STALE = 4000  # Pivots, after which the tableau is made anew.


@kernel(f"int64({at.TYPES})", bare=True)
def search(
    weights: Any,
    blocks: Any,
    leads: Any,
    units: Any,
    levels: Any,
    regions: Any,
    margins: Any,
    goals: Any,
    work: Any,
    slopes: Any,
    nodes: Any,
    path: Any,
    forms: Any,
    tableau: Any,
    lp: Any,
    basis: Any,
    column: Any,
    vertices: Any,
    counts: Any,
    reals: Any,
    frame: Any,
    centre: Any,
    log: Any,
    flag: Any,
) -> int:
    """Gives FOUND with the point in VALUE, EMPTY but for the cells in `log`, or why it gave up."""
    s = State(
        weights, blocks, leads, units, levels, regions, margins, goals, work, slopes, nodes, path,
        forms, tableau, lp, basis, column, vertices, counts, reals, frame, centre, log, flag,
    )  # fmt: skip
    counts[at.STEPS] = counts[at.LOGGED] = counts[at.NODES] = 0
    counts[at.TWINS] = min(counts[at.TWINS], 1)
    if not enter(s):
        return at.EMPTY
    outcome = _begin(s)
    if outcome == at.UNKNOWN:
        outcome = tighten(s, at.ROOT, at.BOTH, False)
    if outcome == at.UNKNOWN:
        outcome = _sift(s)
    limit = 64 if counts[at.MARGIN] else 512
    while outcome == at.UNKNOWN:
        outcome, limit = _round(s, limit), 4 * limit
    # An interrupted step may have strayed, and the point found must not depend on that.
    return at.BUSY if interrupted(counts, flag) else outcome


@bare_helper
def _begin(s: State) -> int:
    """Try the point of the box nearest to the centre, and attack its nearest rival."""
    work, regions, n = s.work, s.regions, len(s.centre)
    for j in range(n):
        x = min(max(s.centre[j], work[at.INNER_LOW, j]), work[at.INNER_HIGH, j])
        work[at.ORIGIN, j] = work[at.TRIAL, j] = x
    if try_point(s, 0, False) == at.FOUND:
        return at.FOUND
    best = rival = -1
    for region in range(len(regions)):
        regions[region, at.STATUS] = at.UNKNOWN
        for other in range(len(regions)):
            s.goals[1, region, other] = s.goals[0, region, other]
        for lead in range(regions[region, at.BEGIN], regions[region, at.END]):
            s.levels[lead, at.AT_START] = lead_at_point(s, lead, at.LOOSE)
        if regions[region, at.SIDE] == at.HYPOTHESIS:
            best = region if best < 0 or s.margins[region] > s.margins[best] else best
    s.counts[at.REFERENCE] = regions[best, at.LABEL]
    for k in range(2):
        s.reals[at.START_GAP + k] = imbalance(s, at.TARGET + k)
    for region in range(len(regions)):
        if regions[region, at.LABEL] == s.counts[at.REFERENCE]:
            regions[region, at.STATUS] = at.REACHED
        elif rival < 0 or s.margins[region] > s.margins[rival]:
            rival = region
    if rival >= 0 and not s.counts[at.MARGIN] and attack(s, rival, 3) == at.FOUND:
        return at.FOUND
    return at.UNKNOWN


@bare_helper
def _sift(s: State) -> int:
    """Drop the regions and goals that the root's bounds refute, and attack the others."""
    count = len(s.regions)
    for a in range(count):
        if s.regions[a, at.STATUS] == at.UNKNOWN and _refuted(s, at.ROOT, a, a, False):
            _drop(s, a, a)
        if interrupted(s.counts, s.flag):
            return at.BUSY
    for a in range(count if s.counts[at.MARGIN] else 0):
        for b in range(a + 1, count):
            if s.goals[1, a, b]:
                if s.counts[at.TWINS] == 1:
                    tighten_twins(s, at.ROOT)
                if _refuted(s, at.ROOT, a, b, False):
                    _drop(s, a, b)
                if interrupted(s.counts, s.flag):
                    return at.BUSY
    for a in range(count):
        if _is_open(s, a, a):
            _refuted(s, at.ROOT, a, a, False)
            outcome = _try_vertex(s, a, True)
            outcome = attack(s, a, 8) if outcome == at.UNKNOWN else outcome
            if outcome == at.FOUND:
                return at.FOUND
            s.regions[a, at.STATUS] = outcome
            if interrupted(s.counts, s.flag):
                return at.BUSY
    return at.UNKNOWN


@bare_helper
def _try_vertex(s: State, region: int, segment: bool) -> int:
    for j in range(len(s.centre)):
        s.work[at.TRIAL, j] = s.work[at.VERTEX, j]
    return try_point(s, region, segment)


@bare_helper
def _drop(s: State, a: int, b: int) -> None:
    """Forget a goal, or if a = b every goal with that region."""
    for other in range(len(s.regions)):
        if a == b or other == b:
            s.goals[1, a, other] = s.goals[1, other, a] = 0


@bare_helper
def _is_open(s: State, a: int, b: int) -> bool:
    """Whether a goal, or a region if a = b, is to be searched now."""
    doubt = s.regions[a, at.STATUS] == at.UNKNOWN or s.regions[b, at.STATUS] == at.UNKNOWN
    if a != b:
        return bool(s.goals[1, a, b] != 0 and (s.counts[at.MARGIN] != 0 or not doubt))
    wanted = False
    for other in range(len(s.regions)):
        wanted = wanted or s.goals[1, a, other] != 0
    return bool(wanted and doubt)


@bare_helper
def _round(s: State, limit: int) -> int:
    """Search each open region, and then each open goal, for up to `limit` nodes."""
    count, result = len(s.regions), at.EMPTY
    for apart in range(count):
        for a in range(count - apart):
            if _is_open(s, a, a + apart):
                logged = s.counts[at.LOGGED]
                outcome = _branch(s, a, a + apart, limit)
                if outcome == at.EMPTY:
                    _drop(s, a, a + apart)
                elif outcome == at.REACHED:
                    s.regions[a, at.STATUS], s.counts[at.LOGGED] = at.REACHED, logged
                elif outcome == at.SPENT:
                    result, s.counts[at.LOGGED] = at.UNKNOWN, logged
                else:
                    return outcome
    return result


@bare_helper
def _key_lead(s: State, region: int, rival: int) -> int:
    """The region's lead over a label that is least at the start, or −1 if it has no leads."""
    best, least, matched = -1, math.inf, False
    for lead in range(s.regions[region, at.BEGIN], s.regions[region, at.END]):
        value, matches = s.levels[lead, at.AT_START], s.leads[lead, at.RIVAL] == rival
        if best < 0 or (matches and not matched) or (matches == matched and value < least):
            best, least, matched = lead, value, matches
    return best


@bare_helper
def _refuted(s: State, node: int, a: int, b: int, thorough: bool) -> bool:
    """Whether CROWN refutes a region's key lead, or the sum of a goal's two.

    If `thorough`, it first tries every lead alone.
    """
    stop = s.work.shape[1]
    for k in range(0 if not thorough else 1 if a == b else 2):
        for lead in range(s.regions[b if k else a, at.BEGIN], s.regions[b if k else a, at.END]):
            seed_lead(s, node, lead, 1.0)
            if backward(s, node, node, stop, False)[1] < 0:
                return True
    for k in range(1 if a == b else 2):
        rival = s.counts[at.REFERENCE] if a == b else s.regions[a if k else b, at.LABEL]
        lead = _key_lead(s, b if k else a, rival)
        if lead >= 0:
            seed_lead(s, node, lead, 1.0)
    return backward(s, node, node, stop, False)[1] < 0


@bare_helper
def _branch(s: State, a: int, b: int, limit: int) -> int:
    """Search a goal depth first, or a region if a = b."""
    counts, path, n = s.counts, s.path, len(s.centre)
    sides, free = s.regions[a, at.SIDE] | s.regions[b, at.SIDE], 0
    for j in range(n):
        free += s.nodes[at.ROOT, at.LOW, j] < s.nodes[at.ROOT, at.HIGH, j]
    node, base, few = at.TOP, -1, free <= _FEW_INPUTS and counts[at.NORM] != at.L0
    _copy(s, at.ROOT, node)
    _log(s, at.CASE, a, b, 0)
    for visited in range(limit):
        counts[at.NODES] += 1
        outcome, split, upper, value = at.UNKNOWN, -1, False, 0.0
        if base < 0:  # No linear program holds here.
            if few or node > at.TOP:
                outcome = tighten(s, node, sides, few)
                if outcome == at.UNKNOWN and a != b and counts[at.TWINS] and counts[at.MARGIN]:
                    tighten_twins(s, node)
            if outcome == at.EMPTY:
                s.work[at.PASSED, 0] = math.nan  # No multipliers go with this leaf.
            elif outcome == at.UNKNOWN and _refuted(s, node, a, b, few):
                outcome = at.EMPTY
            if outcome == at.UNKNOWN and few and node < at.TOP + _INPUT_DEPTH:
                split, value, upper = _widest_input(s, node, sides)
            if outcome == at.UNKNOWN and split < 0:
                base, own = node, b if s.regions[a, at.LABEL] == counts[at.REFERENCE] else a
                outcome = build(s, node, a, b, _key_lead(s, own, counts[at.REFERENCE]))
        if outcome == at.UNKNOWN and split < 0 and solve(s, node, base):
            outcome = at.EMPTY
        if outcome == at.UNKNOWN:
            segment = a == b or visited & (visited + 1) == 0
            tried = _try_vertex(s, a, segment) if split >= 0 else try_point(s, a, segment)
            if tried == at.FOUND or (tried == at.REACHED and a == b):
                return tried
            if split < 0:
                split, upper, off = worst_unit(s, node)
                j, middle, above = _fractional_input(s, node)
                binary = s.nodes[node, at.HIGH, j] - s.nodes[node, at.LOW, j] == 1
                if j >= 0 and (binary or not off or counts[at.NORM] == at.L0):
                    split, value, upper = j, middle, above
        if interrupted(counts, s.flag):
            return at.BUSY
        if outcome == at.UNKNOWN and split >= 0:
            if node + 1 == len(s.nodes):
                return at.UNFIT
            path[node, _VARIABLE], path[node, _VALUE] = split, value
            path[node, _UPPER], path[node, _SECOND] = upper, 0.0
            _log(s, at.SPLIT, split, value, upper)
        elif outcome == at.UNKNOWN or outcome == at.EMPTY:
            if outcome == at.EMPTY or counts[at.RECORD]:
                _log(s, at.LEAF, outcome, 0, 0)
            elif a == b:
                return at.REACHED
            elif not _log_cell(s, node, a, b):
                return at.FULL
            node -= 1
            while node >= at.TOP and path[node, _SECOND]:
                node -= 1
            if node < at.TOP:
                return at.EMPTY
            path[node, _UPPER], path[node, _SECOND] = 1 - path[node, _UPPER], 1.0
        else:
            return outcome
        if path[node, _VARIABLE] < n or base > node or counts[at.PIVOTS] > _STALE:
            base = -1
        _descend(s, node)
        node += 1
    return at.SPENT


@bare_helper
def _copy(s: State, node: int, to: int) -> None:
    for row in range(at.NODE_ROWS):
        for j in range(s.nodes.shape[2]):
            s.nodes[to, row, j] = s.nodes[node, row, j]


@bare_helper
def _descend(s: State, node: int) -> None:
    """Make the child that `path` names. Under ℓ0, a split at the centre is: stays, or is paid."""
    j, value, upper = int(s.path[node, _VARIABLE]), s.path[node, _VALUE], s.path[node, _UPPER]
    _copy(s, node, node + 1)
    if j < len(s.centre) and s.counts[at.NORM] == at.L0 and value == s.centre[j]:
        if upper:
            s.nodes[node + 1, at.PAID, j] = 1.0
        else:
            s.nodes[node + 1, at.LOW, j] = s.nodes[node + 1, at.HIGH, j] = value
    elif upper:
        s.nodes[node + 1, at.LOW, j] = np.ceil(value) if s.units[at.WHOLE, j] else value
    else:
        s.nodes[node + 1, at.HIGH, j] = np.floor(value) if s.units[at.WHOLE, j] else value


@bare_helper
def _widest_input(s: State, node: int, sides: int) -> tuple[int, float, bool]:
    """The input to halve, or −1 if so few units are unstable that the linear program is better."""
    nodes, unstable, best, most, value = s.nodes, 0, -1, 0.0, 0.0
    for u in range(len(s.centre), nodes.shape[2]):
        if s.units[at.RELU, u] and s.units[at.SIDES, u] & sides:
            unstable += gap(s, node, u) > 0
    for j in range(len(s.centre) if unstable > _MANY_UNSTABLE else 0):
        low, high = nodes[node, at.LOW, j], nodes[node, at.HIGH, j]
        middle = np.floor((low + high) / 2) + 0.5 if s.units[at.WHOLE, j] else (low + high) / 2
        score = s.work[at.SMEAR, j] * (high - low)
        if score > most and low < middle < high:
            best, most, value = j, score, middle
    return best, value, best >= 0 and s.slopes[best] > 0


@bare_helper
def _fractional_input(s: State, node: int) -> tuple[int, float, bool]:
    """A split that rules out TRIAL, if that is not whole or moves too many inputs. Else −1."""
    nodes, best, most, value, upper = s.nodes, -1, 0.0, 0.0, False
    moved, loose, longest = 0, -1, 0.0
    for j in range(len(s.centre)):
        z, x = s.work[at.TRIAL, j], s.centre[j]
        low, high, middle = nodes[node, at.LOW, j], nodes[node, at.HIGH, j], np.floor(z) + 0.5
        if s.units[at.WHOLE, j] and abs(z - np.rint(z)) > 1e-7 and low < middle < high:
            score = min(abs(z - x), 1.0) if s.counts[at.NORM] == at.L0 else abs(z - np.rint(z))
            if score > most:
                best, most, value, upper = j, score, middle, z > middle
        paid = nodes[node, at.PAID, j] > 0
        moved += paid or z != x
        if not paid and low <= x <= high and abs(z - x) > longest * (high - low) and low < high:
            loose, longest = j, abs(z - x) / (high - low)
    too_many = s.counts[at.NORM] == at.L0 and moved > s.reals[at.BUDGET] and loose >= 0
    if too_many and (best < 0 or nodes[node, at.HIGH, loose] - nodes[node, at.LOW, loose] > 1):
        return loose, s.centre[loose], True
    return best, value, upper


@bare_helper
def _log(s: State, kind: int, first: float, second: float, third: float) -> None:
    """Add an event to the record for a certificate, if one is wanted and there is room."""
    row = s.counts[at.LOGGED]
    if s.counts[at.RECORD] and row < len(s.log):
        s.log[row, 0], s.log[row, 1], s.log[row, 2], s.log[row, 3] = kind, first, second, third
        for u in range(s.work.shape[1] if kind == at.LEAF else 0):
            s.log[row, at.HEAD + u] = s.work[at.PASSED, u]
        s.counts[at.LOGGED] += 1


@bare_helper
def _log_cell(s: State, node: int, a: int, b: int) -> bool:
    """Keep a goal, the last point tried, and which units are active. False if the log is full."""
    row = s.counts[at.LOGGED]
    if row == len(s.log):
        return False
    s.log[row, 0], s.log[row, 1], s.log[row, 2] = at.CELL, a, b
    for u in range(s.work.shape[1]):
        active = 1.0 if s.nodes[node, at.HIGH, u] > 0 else 0.0
        s.log[row, at.HEAD + u] = s.work[at.TRIAL, u] if u < len(s.centre) else active
    s.counts[at.LOGGED] += 1
    return True
