"""Bounds on every gate over a Hamming ball, and a local search for a counterexample.

Within r flips, a sum of inputs moves by at most its r largest gains or losses. A gate whose sum
cannot reach its threshold is fixed, and each other gate adds its whole weight to the range of the
gates above it. The search flips the input with the steepest slope, where a gate passes on a slope
that falls with the distance of its sum from its threshold.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.engine.networks.binarised.circuit import FIRST, LEAST, STOP, SURE, Circuit
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN
from qcformal.points import BYTES
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.jit import bare_helper, kernel

LOW, HIGH, STATE = range(3)
"""The rows of `ranges`: each variable's least and greatest sum, and its value or `FREE`."""
FREE = 2

_NOISE = 0.3  # By how much a slope may be overrated, for each round after the first.
_ROUNDS = 4
_LONGEST_CALL = 0.25  # Seconds, interpreted.
_MATRIX = "int32[:, ::1]"
_TABLE = "int64[:, ::1]"


def explore(
    circuit: Circuit,
    movable: NDArray[np.bool_],
    centre: int,
    radius: int,
    seed: int,
    steps: int,
    ranges: NDArray[np.int64],
    deadline: Deadline,
) -> tuple[int, int]:
    """Fill in `ranges`, and search for a few rounds with at most so many flips in all.

    The result is `AGREE` if the bounds rule out every case, `OPEN`, or `DISAGREE` with a point at
    which a case holds.
    """
    flips = bytearray((len(movable) + 7) >> 3)
    query = (*circuit, movable, centre.to_bytes(len(flips), "little"), radius, seed)
    code, form = OPEN, _search.native
    if form is None:
        # Fewer steps give the same answer or none, so most centres need not wait for the compiler.
        cost = 3e-7 * (circuit.weights.size + 100)
        form = _search.pick(cost * (1 + min(steps, radius)), deadline)
        if min(steps, 3 * _ROUNDS * radius) > (few := int(_LONGEST_CALL / cost) - 1):
            code = form(*query, few, ranges, flips) if few >= 0 else OPEN
            form = _search.compiled(deadline) if code == OPEN else form
    if code == OPEN:
        code = form(*query, steps, ranges, flips)
    return code, centre ^ int.from_bytes(flips, "little")


@kernel(
    f"int64({_MATRIX}, {_MATRIX}, {_MATRIX}, {_TABLE}, {_TABLE}, boolean[::1], {BYTES}, int64,"
    f" int64, int64, {_TABLE}, ByteArray(uint8, 1, 'C'))"
)
def _search(
    weights: Any,
    columns: Any,
    ranked: Any,
    gates: Any,
    cases: Any,
    movable: Any,
    centre: Any,
    radius: int,
    seed: int,
    steps: int,
    ranges: Any,
    flips: Any,
) -> int:
    n, size = len(movable), len(columns)
    start, sums = np.zeros(size, np.int32), np.zeros(size - n, np.int32)
    for i in range(n):
        start[i] = (centre[i >> 3] >> (i & 7)) & 1
        ranges[STATE, i] = FREE if movable[i] and radius else start[i]
    for g in range(size - n):
        sums[g] = _bound(weights, ranked, gates, g, start, radius, ranges)
        start[n + g] = sums[g] >= gates[g, LEAST]
    values, moved = np.zeros(size, np.int32), np.zeros(size - n, np.int32)
    slopes, code, random = np.zeros(size), AGREE, seed
    for attempt in range(_ROUNDS * len(cases)):
        case, noise = (seed + attempt) % len(cases), _NOISE * min(seed + attempt // len(cases), 3)
        if _ruled_out(cases, case, ranges):
            continue
        code, used, last = OPEN, 0, -1
        for v in range(size):
            values[v] = start[v]
        for g in range(size - n):
            moved[g] = sums[g]
        for _ in range(min(3 * radius + 1, steps)):
            if _holds(cases, values):
                for i in range(n):
                    flips[i >> 3] |= int(values[i] ^ start[i]) << (i & 7)
                return DISAGREE
            _slopes(weights, gates, cases, case, ranges, values, moved, slopes)
            best, top = -1, -np.inf
            for i in range(n):  # With no flip left, the least useful one is taken back.
                if movable[i] and i != last and (values[i] != start[i]) == (used >= radius):
                    random = (random * 69069 + 1) & 0xFFFFFFFF
                    gain = -slopes[i] if values[i] else slopes[i]
                    gain += abs(gain) * noise * random / 2**32
                    if gain > top:
                        best, top = i, gain
            if best < 0:
                break
            used += 1 if values[best] == start[best] else -1
            last, steps = best, steps - 1
            _flip(columns, best, values, moved)
            for g in range(size - n):
                if values[n + g] != (moved[g] >= gates[g, LEAST]):
                    _flip(columns, n + g, values, moved)
    return code


@bare_helper
def _bound(
    weights: Any, ranked: Any, gates: Any, g: int, values: Any, radius: int, ranges: Any
) -> int:
    """Bound one gate, and give its sum at the centre."""
    n, total, low, high = ranked.shape[1], 0, 0, 0
    for v in range(max(gates[g, FIRST], 0), gates[g, STOP]):
        total += weights[g, v] * values[v]
    for v in range(max(gates[g, FIRST], n), gates[g, STOP]):
        gain = weights[g, v] * (1 - 2 * values[v]) * (ranges[STATE, v] == FREE)
        low, high = low + min(gain, 0), high + max(gain, 0)
    ups = downs = radius
    for k in range(n):
        i = ranked[g, k]
        if not weights[g, i] or not (ups or downs):
            break
        gain = weights[g, i] * (1 - 2 * values[i]) * (ranges[STATE, i] == FREE)
        up, down = int(gain > 0) & int(ups > 0), int(gain < 0) & int(downs > 0)
        high, ups, low, downs = high + up * gain, ups - up, low + down * gain, downs - down
    low, high = total + low, total + high
    ranges[LOW, n + g], ranges[HIGH, n + g] = low, high
    ranges[STATE, n + g] = 1 if low >= gates[g, SURE] else 0 if high < gates[g, LEAST] else FREE
    return total


@bare_helper
def _ruled_out(cases: Any, case: int, ranges: Any) -> bool:
    for k in range(cases.shape[1]):
        if cases[case, k] >= 0 and ranges[STATE, cases[case, k] >> 1] == cases[case, k] & 1:
            return True
    return False


@bare_helper
def _holds(cases: Any, values: Any) -> bool:
    for case in range(len(cases)):
        holds = True
        for k in range(cases.shape[1]):
            if cases[case, k] >= 0 and values[cases[case, k] >> 1] == cases[case, k] & 1:
                holds = False
        if holds:
            return True
    return False


@bare_helper
def _flip(columns: Any, v: int, values: Any, sums: Any) -> None:
    values[v] ^= 1
    sign = 2 * values[v] - 1
    for g in range(len(sums)):
        sums[g] += sign * columns[v, g]


@bare_helper
def _slopes(
    weights: Any,
    gates: Any,
    cases: Any,
    case: int,
    ranges: Any,
    values: Any,
    sums: Any,
    slopes: Any,
) -> None:
    """How much each variable, by being 1, does for a case."""
    n = len(values) - len(sums)
    for v in range(len(values)):
        slopes[v] = 0.0
    for k in range(cases.shape[1]):
        if cases[case, k] >= 0:
            slopes[cases[case, k] >> 1] = -1.0 if cases[case, k] & 1 else 1.0
    for g in range(len(sums) - 1, -1, -1):
        slope = slopes[n + g]
        if slope != 0 and ranges[STATE, n + g] == FREE:
            spread = (ranges[HIGH, n + g] - ranges[LOW, n + g] + 1) / 6
            distance = abs(sums[g] - gates[g, LEAST] + 0.5) / spread
            is_met = (slope > 0) == (values[n + g] == 1)
            slope /= spread * ((1 + 2 * distance) ** 2 if is_met else 1 + distance)
            for v in range(max(gates[g, FIRST], 0), gates[g, STOP]):
                slopes[v] += slope * weights[g, v]
