"""One case of a circuit around one centre, as linear constraints on flips and gates.

A gate that must be 1 has a sum s ≥ t. With s ≥ low on the whole ball, that is s − (t − low)·y ≥ low
for its variable y. Fixed gates are left out, and so is each direction that the case does not need.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.engine.networks.binarised.circuit import LEAST, SURE, Circuit
from qcformal.engine.networks.binarised.search import FREE, HIGH, LOW, STATE


class Constraints(NamedTuple):
    """`rows @ x >= bounds`, where x says which of the `inputs` flip, and goes on with gates."""

    rows: NDArray[Any]
    bounds: NDArray[np.int64]
    inputs: NDArray[np.intp]


def constraints(
    circuit: Circuit, case: list[int], centre: NDArray[np.uint8], radius: int, ranges: NDArray[Any]
) -> Constraints | None:
    """The constraints for a case's literals, or `None` if the bounds rule it out."""
    n, state = len(centre), ranges[STATE]
    if any(z >= 0 and state[z >> 1] == z & 1 for z in case):
        return None
    free = state == FREE
    required = [z for z in case if z >= 0 and free[z >> 1]]
    needed = np.zeros((len(state), 2), np.bool_)  # By literal.
    needed.ravel()[required] = True
    if circuit.is_rounded:  # An input whose weights became 0 still tells points apart.
        needed[:n, 0] |= free[:n]
    found: Any = np.zeros(0, np.intp)
    while len(found) < len(found := np.flatnonzero(needed[n:])):
        signs = (1 - 2 * (found & 1)).astype(np.int32)
        rows = circuit.weights[found >> 1] * signs[:, None]
        needed[:, 0] |= (rows > 0).any(axis=0) & free
        needed[:, 1] |= (rows < 0).any(axis=0) & free

    gates, is_on = found >> 1, (found & 1) == 0
    rows = circuit.weights[gates] * np.where(is_on, 1, -1).astype(np.int32)[:, None]
    need = np.where(is_on, circuit.gates[gates, LEAST], 1 - circuit.gates[gates, SURE])
    low = np.where(is_on, ranges[LOW, n + gates], -ranges[HIGH, n + gates])
    rows[np.arange(len(gates)), n + gates] = np.where(is_on, low - need, need - low)
    bounds = np.where(is_on, low, need)
    units = np.zeros((len(required), len(state)), np.int32)
    units[np.arange(len(required)), [z >> 1 for z in required]] = [
        1 - 2 * (z & 1) for z in required
    ]
    rows, bounds = np.vstack([units, rows]), np.concatenate([units.max(axis=1, initial=0), bounds])

    bounds -= rows @ np.concatenate([centre, state[n:] == 1]).astype(np.int64)
    rows[:, :n] *= 1 - 2 * centre.astype(np.int32)
    inputs = np.flatnonzero(needed[:n].any(axis=1))
    rows = rows[:, needed.any(axis=1)]
    ball = np.zeros(rows.shape[1], np.int32)
    ball[: len(inputs)] = -1
    if radius < len(inputs):
        # Adding the ball, at the price of the last flip that a sum can afford, shows at once how
        # few flips may be wasted.
        prices = -np.partition(-rows[:, : len(inputs)], radius - 1, axis=1)[:, radius - 1]
        priced = np.flatnonzero(prices > 0)
        rows = np.vstack([rows, rows[priced] + prices[priced, None] * ball])
        bounds = np.concatenate([bounds, bounds[priced] - prices[priced].astype(np.int64) * radius])
    return Constraints(np.vstack([ball, rows]), np.append(-radius, bounds), inputs)
