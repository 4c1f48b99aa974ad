"""Rigorous bounds on linear forms in the pre-activations.

**The bound.** Let f = Σ cᵤpᵤ. Take any number μᵤ for each unit, put mᵤ = cᵤ + μᵤ, and let
gⱼ = Σᵤ mᵤWᵤⱼ. Since pᵤ = Wᵤ·y + bᵤ,

    f = Σᵤ mᵤbᵤ + Σᵤ (gᵤyᵤ − μᵤpᵤ) + Σ_inputs gⱼzⱼ.

A unit's term is linear in pᵤ on either side of 0, so it is greatest at 0 or at one of pᵤ's bounds,
and `sets.support` bounds the last sum. This holds for every μ. CROWN's slopes and the duals of a
linear program are only ways to choose it. For twin units with δ = p′ − p, and any w and κ,
w·(y′ − y) − κδ ≤ max(wδ, 0) − κδ, which is bounded in the same way from δ's bounds.

**Its rounding error.** Let u = 2⁻⁵³, let N be the number of variables, and γ = (N + 16)·u. With
Mⱼ ≥ |yⱼ| + FLOOR, the size of a unit is Sᵤ = Σⱼ|Wᵤⱼ|Mⱼ + |bᵤ| + FLOOR, and no bound on pᵤ is much
larger. Let A = Σᵤ(|cᵤ| + |μᵤ|)·Sᵤ, plus the magnitudes of the terms in w, κ, λ and the levels. The
floats chosen for μ, w, κ and λ have no error, being free. What remains, to first order:

- A computed gⱼ is a sum of at most N products, so its error is at most γ·Σᵤ|mᵤWᵤⱼ|. That changes
  the right side by at most γ·A in all. Rounding the cᵤ, which add up leads, does so too.
- Float parameters are within 4u of the exact ones, and a float centre within u. That moves each
  pᵤ by at most 5u·Sᵤ, and so f by at most γ·A.
- The result adds at most 3N + 2 terms, each made by a few operations on numbers whose magnitudes
  total at most 4A, as Σⱼ|gⱼ|Mⱼ ≤ A. That errs by at most 12γ·A.

So ε·A with ε = 16γ covers them, with 2γ·A to spare for higher orders and for rounding A itself.
Sizes stay below CEILING, so an underflow in a parameter is far below u·FLOOR, and all underflows
in products total less than 10⁻²⁰⁰. If A < 10²⁰⁰, then no gⱼ overflowed, as Mⱼ ≥ FLOOR. Otherwise,
or with a NaN, the bound is ∞. An interval sum errs by less than ε·Sᵤ, by the same steps.
"""

import math

from qcformal.engine.networks import layout as at
from qcformal.engine.networks.layout import State, add_multiple, interrupted
from qcformal.engine.networks.sets import support
from qcformal.runtime.jit import bare_helper


@bare_helper
def seed_lead(s: State, node: int, lead: int, weight: float) -> None:
    """Add a multiple of a lead to the form that `backward` will bound."""
    ahead, behind, level = (
        s.leads[lead, at.AHEAD],
        s.leads[lead, at.BEHIND],
        s.levels[lead, at.LOOSE],
    )
    s.work[at.SEED, ahead] += weight
    s.work[at.SEED, behind] -= weight
    s.reals[at.OFFSET] -= weight * level
    sizes = s.nodes[node, at.SIZE, ahead] + s.nodes[node, at.SIZE, behind]
    s.reals[at.MAGNITUDE] += weight * (sizes + abs(level))


@bare_helper
def backward(s: State, node: int, box: int, stop: int, given: bool) -> tuple[float, float]:
    """The bound on the seeded form in the variables before `stop`: in floats, and rigorously.

    Units have the bounds of `node`, and inputs those of `box`. Multipliers are CROWN's, unless they
    are `given` in MU, EXTRA and the twins' rows. This clears the seeds, and leaves g in `slopes`.
    """
    work, units, nodes, slopes, n = s.work, s.units, s.nodes, s.slopes, len(s.centre)
    total, magnitude, steps = s.reals[at.OFFSET], s.reals[at.MAGNITUDE], 4 * stop
    s.reals[at.OFFSET] = s.reals[at.MAGNITUDE] = 0.0
    hidden, twins = s.counts[at.HIDDEN], s.counts[at.TWINS] > 1 and node != at.POINT
    for j in range(stop):
        slopes[j] = work[at.GAIN, j] = work[at.PASSED, j] = 0.0
    for back in range(n, stop):
        u = (stop + n - 1 - back) & at.INDEX
        g, seed = slopes[u], work[at.SEED, u]
        if g == 0 and seed == 0 and not given and u >= hidden:
            continue
        work[at.GAIN, u] += g
        if twins and units[at.TWIN, u] >= 0:
            term, size = _twin_term(s, node, u, given)
            total, magnitude = total + term, magnitude + size
            g, seed = slopes[u], work[at.SEED, u]
        low, high, relu = nodes[node, at.LOW, u], nodes[node, at.HIGH, u], units[at.RELU, u]
        if u < hidden:
            mu = 0.0 if given else _group_price(s, box, u)
        elif low >= 0 or not relu:
            mu = g
        elif high <= 0:
            mu = 0.0
        elif g > 0:
            mu = g * (high / (high - low))
        else:
            mu = g if high > -low else 0.0
        if given:
            mu = (mu if math.isnan(work[at.MU, u]) else work[at.MU, u]) + work[at.EXTRA, u]
        if g == 0 and mu == 0 and seed == 0:
            continue
        if relu:
            term = max(g * max(low, 0.0) - mu * low, g * max(high, 0.0) - mu * high)
            total += max(term, 0.0) if low < 0 < high else term
        elif mu != g:
            total += max((g - mu) * low, (g - mu) * high)
        magnitude += (abs(mu) + abs(seed)) * nodes[node, at.SIZE, u]
        work[at.SEED, u], work[at.PASSED, u] = 0.0, mu + seed
        if mu + seed != 0:
            start, count = units[at.START, u], units[at.STOP, u] - units[at.START, u]
            add_multiple(slopes, start, s.weights, units[at.WEIGHTS, u], count, mu + seed)
            total += (mu + seed) * work[at.BIAS, u]
            steps += count + 16
    s.counts[at.STEPS] += steps
    term, size = support(s, box)
    total, magnitude = total + term, magnitude + size
    sure = total + (s.reals[at.EPSILON] * magnitude + 1e-200)
    return total, sure if magnitude < 1e200 and sure < math.inf else math.inf


@bare_helper
def _group_price(s: State, box: int, u: int) -> float:
    """The multiplier of a one-hot sum, after which only the best member gains by being 1."""
    best = -math.inf
    for j in range(s.units[at.START, u], s.units[at.STOP, u]):
        member = s.weights[s.units[at.WEIGHTS, u] + j - s.units[at.START, u]] != 0
        if member and s.nodes[box, at.HIGH, j] > 0:
            best = max(best, s.slopes[j])
    return -best if best > -math.inf else 0.0


@bare_helper
def _twin_term(s: State, node: int, u: int, given: bool) -> tuple[float, float]:
    """Trade w·(y′ − y) for κδ and a constant. Gives the constant, and the magnitude involved."""
    nodes, v = s.nodes, s.units[at.TWIN, u]
    low, high = nodes[node, at.TWIN_LOW, u], nodes[node, at.TWIN_HIGH, u]
    own, other = s.slopes[u], s.slopes[v]
    if given:
        w, kappa = s.work[at.TWIN_W, u], s.work[at.TWIN_KAPPA, u]
    elif own * other < 0 and high - low < 3 * (gap(s, node, u) + gap(s, node, v)):
        w = min(own, -other) if own > 0 else max(own, -other)
        kappa = w * ((high if own > 0 else -low) / (high - low))
    else:
        return 0.0, 0.0
    if w == 0 and kappa == 0:
        return 0.0, 0.0
    s.slopes[u], s.slopes[v] = own - w, other + w
    s.work[at.GAIN, v] = -w
    s.work[at.SEED, u] += kappa
    s.work[at.SEED, v] -= kappa
    term = max(max(w * low, 0.0) - kappa * low, max(w * high, 0.0) - kappa * high)
    sizes = nodes[node, at.SIZE, u] + nodes[node, at.SIZE, v] + (high - low)
    return max(term, 0.0), (abs(w) + abs(kappa)) * sizes


@bare_helper
def gap(s: State, node: int, u: int) -> float:
    """How far a ReLU's chord lies above it at most: 0 if the unit is stable."""
    low, high = s.nodes[node, at.LOW, u], s.nodes[node, at.HIGH, u]
    return float(-low * (high / (high - low))) if low < 0 < high else 0.0


@bare_helper
def enclose(s: State, node: int, block: int) -> int:
    """Narrow a block's bounds by interval arithmetic. Gives EMPTY, UNFIT or UNKNOWN."""
    nodes, sums, weights, n = s.nodes, s.column, s.weights, len(s.centre)
    first, since = s.blocks[block, at.FIRST], s.blocks[block, at.SINCE]
    count = (s.blocks[block, at.LAST] - first) & at.INDEX
    for i in range(count):
        bias = s.work[at.BIAS, first + i]
        sums[i], sums[count + i], sums[2 * count + i] = bias, 0.0, abs(bias) + at.FLOOR
    for j in range(since, s.blocks[block, at.UNTIL]):
        low, high = nodes[node, at.LOW, j], nodes[node, at.HIGH, j]
        if j >= n:
            if high <= 0:  # No bound reads this unit's g, so it adds nothing to a size.
                continue
            low = max(low, 0.0)
        size = max(-low, high, abs(s.centre[j]) if j < n else 0.0) + at.FLOOR
        if not size < at.CEILING:
            return at.UNFIT
        middle, radius = (low + high) / 2, (high - low) / 2
        start = (s.blocks[block, at.TRANSPOSED] + (j - since) * count) & at.INDEX
        for i in range(count):
            weight = weights[start + i]
            sums[i] += weight * middle
            sums[count + i] += abs(weight) * radius
            sums[2 * count + i] += abs(weight) * size
        s.counts[at.STEPS] += 3 * count
    outcome = at.UNKNOWN
    for i in range(count):
        u, size = first + i, sums[2 * count + i]
        if not size < at.CEILING:
            return at.UNFIT
        radius = sums[count + i] + s.reals[at.EPSILON] * size
        nodes[node, at.LOW, u] = low = max(nodes[node, at.LOW, u], sums[i] - radius)
        nodes[node, at.HIGH, u] = high = min(nodes[node, at.HIGH, u], sums[i] + radius)
        nodes[node, at.SIZE, u] = size
        outcome = at.EMPTY if low > high else outcome
    return outcome


@bare_helper
def tighten(s: State, node: int, sides: int, measure: bool) -> int:
    """Bound the units of some models anew. Gives EMPTY, UNFIT, BUSY or UNKNOWN.

    With `measure`, SMEAR says how much of the doubt about the units is due to each input.
    """
    nodes, work, n = s.nodes, s.work, len(s.centre)
    plain = s.counts[at.NORM] == at.BOX and s.counts[at.HIDDEN] == n and not measure
    for j in range(n):
        work[at.SMEAR, j] = 0.0
    for block in range(len(s.blocks)):
        if not s.blocks[block, at.READERS] & sides:
            continue
        outcome = enclose(s, node, block)
        if outcome != at.UNKNOWN:
            return outcome
        if plain and s.blocks[block, at.SINCE] < n:  # The intervals are exact.
            continue
        for u in range(s.blocks[block, at.FIRST], s.blocks[block, at.LAST]):
            if not (s.units[at.RELU, u] and s.units[at.SIDES, u] & sides):
                continue
            low, high = nodes[node, at.LOW, u], nodes[node, at.HIGH, u]
            sign = 1.0 if high < -low else -1.0  # The end that is likelier to settle the unit.
            for _ in range(2):
                if low < 0 < high:
                    work[at.SEED, u] = sign
                    bound = backward(s, node, node, u + 1, False)[1]
                    low, high = (low, min(high, bound)) if sign > 0 else (max(low, -bound), high)
                    sign = -sign
            nodes[node, at.LOW, u], nodes[node, at.HIGH, u] = low, high
            if low > high:
                return at.EMPTY
            if measure and low < 0 < high:
                share = gap(s, node, u) / (high - low) / (high - low)
                for j in range(n):
                    work[at.SMEAR, j] += share * abs(s.slopes[j])
            if interrupted(s.counts, s.flag):
                return at.BUSY
    return at.UNKNOWN


@bare_helper
def tighten_twins(s: State, node: int) -> None:
    """Bound the differences of the twins of which one is unstable. The bounds take in 0."""
    nodes = s.nodes
    s.counts[at.TWINS] = 2
    for u in range(len(s.centre), nodes.shape[2]):
        v = s.units[at.TWIN, u]
        if v >= 0 and gap(s, node, u) + gap(s, node, v) > 0 and not interrupted(s.counts, s.flag):
            for row in range(at.TWIN_LOW, at.TWIN_HIGH + 1):
                sign = 1.0 if row == at.TWIN_HIGH else -1.0
                s.work[at.SEED, u], s.work[at.SEED, v] = sign, -sign
                bound = max(backward(s, node, node, u + 1, False)[1], at.FLOOR)
                nodes[node, row, u] = sign * min(bound, sign * nodes[node, row, u])
