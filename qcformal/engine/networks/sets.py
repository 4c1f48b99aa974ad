"""The perturbation set within a box: the maximum of a linear form, and float points inside it.

With d = z − x, the set is the box and cost(d) ≤ budget, where the cost is Σ|dᵢ|, Σdᵢ² or the number
of moves. For any λ ≥ 0, g·d is at most λ·budget plus the sum over i of the maximum of
gᵢdᵢ − λ·cost(dᵢ) on an interval. That is reached at an end or at 0, once −λdᵢ² is replaced by a
tangent above it. So λ and the point of tangency are only guesses, and the bound holds for any.
"""

import math

import numpy as np

from qcformal.engine.networks import layout as at
from qcformal.engine.networks.layout import State, interrupted
from qcformal.runtime.jit import bare_helper

_EXACT = 2.0**52


@bare_helper
def support(s: State, node: int) -> tuple[float, float]:
    """A bound on `slopes`·z before rounding errors, and the magnitude of its terms in λ.

    It is −∞ if the set misses the node's box. A best point goes to VERTEX.
    """
    work, nodes, slopes, norm = s.work, s.nodes, s.slopes, s.counts[at.NORM]
    total = 0.0
    if norm == at.BOX:
        for j in range(len(s.centre)):
            g, low, high = slopes[j], nodes[node, at.LOW, j], nodes[node, at.HIGH, j]
            work[at.VERTEX, j] = end = high if g >= 0 else low
            total += g * end
        return total, 0.0
    budget, spent = s.reals[at.BUDGET], 0.0
    for j in range(len(s.centre)):
        x = s.centre[j]
        work[at.VERTEX, j] = near = min(max(x, nodes[node, at.LOW, j]), nodes[node, at.HIGH, j])
        paid = norm == at.L0 and nodes[node, at.PAID, j] > 0
        spent += 1.0 if paid else _cost(norm, near - x)
    if spent > budget * (1 + s.reals[at.EPSILON]) + 1e-300:
        return -math.inf, 0.0
    price = _project(s, node) if norm == at.L2 else _spend(s, node, budget - spent)
    total = magnitude = price * budget
    for j in range(len(s.centre)):
        g, x = slopes[j], s.centre[j]
        low, high = nodes[node, at.LOW, j] - x, nodes[node, at.HIGH, j] - x
        reach = max(-low, high)
        if norm == at.L2:
            touch = work[at.VERTEX, j] - x
            slope = g - 2 * price * touch
            term = price * touch * touch + max(slope * low, slope * high)
            magnitude += 3 * price * abs(touch) * reach
        else:
            term = max(g * low - price * _cost(norm, low), g * high - price * _cost(norm, high))
            if norm == at.L0 and nodes[node, at.PAID, j] > 0:
                term = max(g * low, g * high) - price
            elif low <= 0 <= high:
                term = max(term, 0.0)
            magnitude += price * (1.0 if norm == at.L0 else reach)
        total += g * x + term
    return total, magnitude


@bare_helper
def _cost(norm: int, move: float) -> float:
    if norm == at.L0:
        return 1.0 if move != 0 else 0.0
    return abs(move) if norm == at.L1 else move * move


@bare_helper
def _spend(s: State, node: int, left: float) -> float:
    """Under ℓ1 or ℓ0, move VERTEX greedily. Gives the gain for each unit of cost at the end."""
    work, nodes, counted = s.work, s.nodes, s.counts[at.NORM] == at.L0
    while True:
        best, price, goal = -1, 0.0, 0.0
        for j in range(len(s.centre)):
            g, here = s.slopes[j], work[at.VERTEX, j]
            end = nodes[node, at.HIGH, j] if g > 0 else nodes[node, at.LOW, j]
            rate = g * (end - here) if counted else abs(g)
            if counted and (here != s.centre[j] or nodes[node, at.PAID, j] > 0):
                work[at.VERTEX, j] = end
            elif rate > price and end != here:
                best, price, goal = j, rate, end
        s.counts[at.STEPS] += 4 * len(s.centre)
        if best < 0 or interrupted(s.counts, s.flag):
            return price
        move = goal - work[at.VERTEX, best]
        cost = 1.0 if counted else abs(move)
        if not cost <= left:
            if not counted and left > 0:
                work[at.VERTEX, best] += move * (left / cost)
            return price
        work[at.VERTEX, best], left = goal, left - cost


@bare_helper
def _project(s: State, node: int) -> float:
    """Under ℓ2, find τ at which the move τ·g, clipped to the box, is on the sphere. Gives 1/2τ."""
    work, nodes, budget = s.work, s.nodes, s.reals[at.BUDGET]
    tau, least, most = 0.0, 0.0, math.inf
    for _ in range(40):
        clipped, free, room = 0.0, 0.0, False
        for j in range(len(s.centre)):
            g, x = s.slopes[j], s.centre[j]
            low, high = nodes[node, at.LOW, j] - x, nodes[node, at.HIGH, j] - x
            move = min(max(tau * g, low), high)
            work[at.VERTEX, j] = x + move
            if (g > 0 and move < high) or (g < 0 and move > low):
                room = True
                if move == tau * g:
                    free += g * g
                    continue
            clipped += move * move
        s.counts[at.STEPS] += 8 * len(s.centre)
        cost = clipped + tau * tau * free
        if cost <= budget and not room:
            return 0.0
        if abs(cost - budget) <= 1e-13 * budget:
            break
        least, most = (tau, most) if cost < budget else (least, tau)
        tau = math.sqrt(max(budget - clipped, 0.0) / free) if free > 0 else 0.0
        if not least < tau < most:
            tau = (least + most) / 2 if most < math.inf else 16 * least + 1e-9
    return 0.5 / tau if tau > 0 else 0.0


@bare_helper
def place(s: State, share: float, single: bool) -> bool:
    """Put VALUE's inputs this share of the way from ORIGIN to TRIAL, whole and within the box.

    If `single`, those that moved are float32 where that fits. Tells whether the point is surely in
    the set, but for one-hot groups.
    """
    work, norm, fits, exact, cost = s.work, s.counts[at.NORM], True, True, 0.0
    for j in range(len(s.centre)):
        x, low, high = s.centre[j], work[at.INNER_LOW, j], work[at.INNER_HIGH, j]
        z = work[at.ORIGIN, j] + share * (work[at.TRIAL, j] - work[at.ORIGIN, j])
        if s.units[at.WHOLE, j]:
            z = np.rint(z)
        elif norm in (at.L1, at.L2):
            z = x + (z - x) * (1 - (2.0**-14 if single else 2.0**-38))
        z = min(max(z, low), high)
        if single and z != x and not s.units[at.WHOLE, j]:
            near = np.float64(np.float32(z))
            if not low <= near <= high:
                near = np.float64(
                    np.float32(z + abs(z) * (2.0**-23 if near < low else -(2.0**-23)))
                )
            z = near if low <= near <= high else z
        work[at.VALUE, j] = z
        fits = fits and low <= z <= high
        if norm != at.BOX and z != x:
            cost += _cost(norm, z - x) + 1e-300
            exact = exact and (norm == at.L0 or s.units[at.WHOLE, j] != 0)
    if not (exact and cost < _EXACT):
        cost *= 1 + s.reals[at.EPSILON]
    return fits and cost <= s.reals[at.INNER_BUDGET]


@bare_helper
def enter(s: State) -> bool:
    """Set up the root's box around the set, and the inner box within it. False if it is empty."""
    nodes, frame, filled = s.nodes, s.frame, True
    for j in range(nodes.shape[2]):
        low, high = (1.0, 1.0) if j < s.counts[at.HIDDEN] else (-math.inf, math.inf)
        if j < len(s.centre):
            low, high = _moved(s, j, at.BELOW, -1.0, 1.0), _moved(s, j, at.ABOVE, 1.0, 1.0)
            low, high = max(low, frame[at.LOWER, j]), min(high, frame[at.UPPER, j])
            inner = _moved(s, j, at.INWARDS + at.BELOW, -1.0, -1.0)
            s.work[at.INNER_LOW, j] = max(inner, frame[at.INWARDS + at.LOWER, j])
            inner = _moved(s, j, at.INWARDS + at.ABOVE, 1.0, -1.0)
            s.work[at.INNER_HIGH, j] = min(inner, frame[at.INWARDS + at.UPPER, j])
            filled = filled and low <= high
        nodes[at.ROOT, at.LOW, j], nodes[at.ROOT, at.HIGH, j] = low, high
        nodes[at.ROOT, at.SIZE, j] = 0.0
        nodes[at.ROOT, at.TWIN_LOW, j], nodes[at.ROOT, at.TWIN_HIGH, j] = -math.inf, math.inf
    return filled


@bare_helper
def _moved(s: State, j: int, row: int, sign: float, outwards: float) -> float:
    """A coordinate of the centre after its longest move, rounded outwards (1) or inwards (−1).

    Knuth's two-sum gives the exact error of the addition, so an exact end stays as it is.
    """
    x, move = s.centre[j], sign * s.frame[row, j]
    total = x + move
    part = total - x
    if ((x - (total - part)) + (move - part)) * sign * outwards > 0:
        total += sign * outwards * abs(total) * 2.0**-52
    return float(total)
