"""Finding counterexamples: gradient steps towards a rival label, then a search along the segment.

Two similar models change their labels at nearly the same place. A segment from the centre that
crosses one boundary thus passes a thin sliver on which they differ. Its middle is where the one has
left the centre's label by as much as the other still keeps it, and regula falsi finds that.
"""

import math

from qcformal.engine.networks import layout as at
from qcformal.engine.networks.bounds import backward, enclose, seed_lead
from qcformal.engine.networks.layout import State, add_multiple, interrupted
from qcformal.engine.networks.sets import place
from qcformal.runtime.jit import bare_helper


@bare_helper
def evaluate(s: State) -> float:
    """Run both models in floats at VALUE's inputs, into the node POINT and `margins`.

    The result is positive if the point seems to be a counterexample.
    """
    work, nodes, sums = s.work, s.nodes, s.column
    for block in range(len(s.blocks)):
        first, since = s.blocks[block, at.FIRST], s.blocks[block, at.SINCE]
        count, start = s.blocks[block, at.LAST] - first, s.blocks[block, at.TRANSPOSED]
        for i in range(count):
            sums[i] = work[at.BIAS, first + i]
        for j in range(since, s.blocks[block, at.UNTIL]):
            if work[at.VALUE, j] != 0:
                add_multiple(
                    sums, 0, s.weights, start + (j - since) * count, count, work[at.VALUE, j]
                )
        for i in range(count):
            u = first + i
            nodes[at.POINT, at.LOW, u] = nodes[at.POINT, at.HIGH, u] = sums[i]
            work[at.VALUE, u] = max(sums[i], 0.0) if s.units[at.RELU, u] else sums[i]
    s.counts[at.STEPS] += len(s.weights) // 2
    return _score(s, at.LOOSE)


@bare_helper
def _score(s: State, level: int) -> float:
    """Each region's least lead at POINT goes to `margins`. Gives that of the best goal."""
    a, b, of_a, of_b = 0, 0, -math.inf, -math.inf
    for region in range(len(s.regions)):
        least = at.HUGE
        for lead in range(s.regions[region, at.BEGIN], s.regions[region, at.END]):
            least = min(least, lead_at_point(s, lead, level))
        s.margins[region] = least
        if s.regions[region, at.SIDE] == at.TARGET:
            a, of_a = (region, least) if least > of_a else (a, of_a)
        elif least > of_b:
            b, of_b = region, least
    return min(of_a, of_b) if s.goals[0, a, b] else -1.0


@bare_helper
def lead_at_point(s: State, lead: int, level: int) -> float:
    """By how much a lead exceeds its level. Rounding is monotone, so a positive sign is true."""
    ahead = s.nodes[at.POINT, at.LOW, s.leads[lead, at.AHEAD]]
    return float(
        ahead - s.nodes[at.POINT, at.HIGH, s.leads[lead, at.BEHIND]] - s.levels[lead, level]
    )


@bare_helper
def _confirm(s: State, share: float) -> bool:
    """Whether intervals prove a counterexample near this point, in float32 if possible."""
    nodes, n = s.nodes, len(s.centre)
    for attempt in range(0 if s.counts[at.COLLECT] else 2):
        sure = place(s, share, attempt == 0)
        for j in range(nodes.shape[2]):
            low, high = (1.0, 1.0) if j < s.counts[at.HIDDEN] else (-math.inf, math.inf)
            nodes[at.POINT, at.LOW, j] = s.work[at.VALUE, j] if j < n else low
            nodes[at.POINT, at.HIGH, j] = s.work[at.VALUE, j] if j < n else high
        for block in range(len(s.blocks)):
            sure = sure and enclose(s, at.POINT, block) == at.UNKNOWN
        if sure and _score(s, at.SURE) > 0:
            return True
    place(s, share, False)
    evaluate(s)
    return False


@bare_helper
def standing(s: State, side: int, leaving: bool) -> float:
    """The best of one model's `margins` for the reference label, or for the other labels."""
    best = -at.HUGE
    for region in range(len(s.regions)):
        other = s.regions[region, at.LABEL] != s.counts[at.REFERENCE]
        if s.regions[region, at.SIDE] == side and other == leaving:
            best = max(best, s.margins[region])
    return best


@bare_helper
def imbalance(s: State, side: int) -> float:
    """How far one model has left the reference label, less how far the other keeps it."""
    return standing(s, side, True) - standing(s, at.BOTH - side, False)


@bare_helper
def try_point(s: State, region: int, segment: bool) -> int:
    """Try TRIAL, and perhaps the segment to it. Gives FOUND, REACHED if it is in the region, or
    UNKNOWN. A counterexample is left in VALUE."""
    inside = place(s, 1.0, False)
    if evaluate(s) > 0 and inside and _confirm(s, 1.0):
        return at.FOUND
    for u in range(len(s.centre), s.counts[at.HIDDEN]):
        inside = inside and s.work[at.VALUE, u] == 1
    if not (inside and s.margins[region] > 0):
        return at.UNKNOWN
    if segment and not s.counts[at.COLLECT]:
        ends = imbalance(s, at.TARGET), imbalance(s, at.HYPOTHESIS)
        for k in range(2):
            if _cross(s, at.TARGET + k, s.reals[at.START_GAP + k], ends[k]):
                return at.FOUND
    return at.REACHED


@bare_helper
def _cross(s: State, side: int, before: float, after: float) -> bool:
    """Seek a zero of the imbalance, from its values at the segment's ends (the Illinois rule)."""
    near, far, last = 0.0, 1.0, 0.0
    for _ in range(24):
        if not -at.CEILING < before < 0 < after < at.CEILING or interrupted(s.counts, s.flag):
            break
        share = near + (far - near) * (before / (before - after))
        place(s, share, False)
        quality = evaluate(s)
        here, depth = imbalance(s, side), abs(standing(s, side, True))
        if quality > 0 and 4 * quality >= abs(here):
            return _confirm(s, share)
        if 4 * abs(here) < depth:
            break
        if here < 0:
            near, before, after = share, here, after / 2 if last < 0 else after
        else:
            far, after, before = share, here, before / 2 if last > 0 else before
        last = here
    return False


@bare_helper
def attack(s: State, region: int, steps: int) -> int:
    """Frank–Wolfe steps towards a region, from TRIAL, at which the models were just evaluated."""
    work, jumps = s.work, s.counts[at.NORM] == at.L0 or s.counts[at.HIDDEN] > len(s.centre)
    for step in range(steps):
        worst, least = -1, math.inf
        for lead in range(s.regions[region, at.BEGIN], s.regions[region, at.END]):
            value = lead_at_point(s, lead, at.LOOSE)
            if value < least:
                worst, least = lead, value
        if worst < 0 or interrupted(s.counts, s.flag):
            break
        seed_lead(s, at.ROOT, worst, 1.0)
        if not backward(s, at.POINT, at.ROOT, work.shape[1], False)[0] > least / 2:
            break  # Even the linear piece does not get half way.
        rate = 1.0 if jumps else 2 / (step + 2)
        for j in range(len(s.centre)):
            if s.slopes[j] != 0 or s.counts[at.NORM] != at.BOX or jumps:
                work[at.TRIAL, j] += rate * (work[at.VERTEX, j] - work[at.TRIAL, j])
        outcome = try_point(s, region, True)
        if outcome != at.UNKNOWN:
            return outcome
    return at.UNKNOWN
