"""The arrays that the search reads and writes.

A *cell* is a box. Along each feature it is a range of *keys*, which is exact: a whole feature's key
is its value, and a real feature's key counts the thresholds that lie below it. Beside the keys, a
cell holds the least and the greatest float within them. If it has no float, these two cross.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper, helper, stopped

Integers: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.int32]

LINF, L1, L2, L0 = 0, 1, 2, 3
DOWN, UP = 0, 1  # The rows of `reach`, `limit` and a box of moves.
EITHER = 2  # A last row of `limit`, with the greater of those two.
OUTER = 2  # Where the rows of `reach` that are rounded up begin.
LEAST_KEY, MOST_KEY, LEAST, MOST = 0, 1, 2, 3  # The rows of a cell.
FEATURE, CUT, CHILD, ORIGIN, PARENT = 0, 1, 2, 4, 5  # The columns of `splits`. CHILD is a pair.
MISSING_SIDE = 5  # What the tables' own splits hold in place of PARENT.
ROOT, OUTPUTS, WIDTH, LEAVES = 0, 1, 2, 3  # The columns of `trees`.
BELOW, ABOVE = 0, 1  # The rows of `cuts`: the last float on the left, and the first on the right.
FLOOR, CEILING = 0, 1  # The columns of `values`.
ROW, VOTES = 4, 5  # The columns of `conditions`, after four outputs.
NEED, SURE, BAND, INEXACT, MASS, SLOPE = 0, 1, 2, 3, 4, 5  # The columns of `needs`.
JOINT = 4  # The column of `goals` after two ranges.
WHOLE, FROZEN, FIRST_CUT, CUTS = 0, 1, 2, 3  # The columns of `traits`.
# The entries of `numbers` and of `counts`.
RADIUS, BUDGET, UNIT, SIZE, ROUNDING, CLEARANCE, DEMAND = 0, 1, 2, 3, 4, 5, 6
EFFORT, UNDECIDED, ACTIVE, TIED, INCOMPLETE, ALLOWED, PATIENCE, LOGGED = 0, 1, 2, 3, 4, 5, 6, 7

MAX_DECISIONS = 2048
MAX_COLUMNS = 160
MASKED = 62


class Tables(NamedTuple):
    """A problem, with the trees of both models end to end.

    A point goes to a split's second child if its *rank*, the index in `cuts` of the first cut that
    it has not passed, exceeds CUT. A negative CUT is the complement of a position in `lists`, which
    holds a count and so many cuts; the side is then the parity of those that are passed. If they
    lie within MASKED of the first, the entry before the count has a bit for each, and else it is 0.

    A tree adds to WIDTH *outputs*, which `lists` names. A negative child is a leaf: the complement
    of its first row in `values`. Those are whole numbers, and so small that all sums are exact.

    A condition adds its first two outputs and takes away the next two; output 0 is always 0. It may
    add SLOPE times a ROW. That sum must reach NEED, and is sure to be enough at SURE. A condition
    without VOTES is that rows[ROW]·(z, 1) is positive, or perhaps zero.

    A goal asks for two ranges of conditions, and they imply the JOINT one unless that is −1.
    `groups` has a one-hot group in each row, padded with −1. `domain` is a cell.
    """

    splits: Indices
    trees: Indices
    lists: Integers
    cuts: Floats
    values: Floats
    rows: Floats
    conditions: Integers
    needs: Floats
    goals: Integers
    traits: Integers
    groups: Integers
    domain: Floats
    norm: int
    depth: int
    outputs: int


TABLES = (
    "int32[:, ::1], int32[:, ::1], int64[::1], float64[:, ::1], float64[:, ::1], float64[:, ::1], "
    "int64[:, ::1], float64[:, ::1], int64[:, ::1], int64[:, ::1], int64[:, ::1], float64[:, ::1], "
    "int64, int64, int64"
)


class State(NamedTuple):
    """The box at the current node of the search.

    No feature moves from `centre` by more than its `limit` in that direction, and all together by
    no more than the BUDGET (squared under ℓ2). Both are a little too wide, and SIZE is a little too
    narrow. `reach` is the set's own limit, and the true centre is within a relative ROUNDING of
    `centre`. `gap` is the least move into `cell`, and `point` is the current proposal.
    A `missing` feature stays at 0. `incumbent` is the counterexample with the greatest CLEARANCE.
    """

    centre: Floats
    reach: Floats
    limit: Floats
    root: Floats
    cell: Floats
    gap: Floats
    point: Floats
    missing: Floats
    incumbent: Floats
    numbers: Floats
    counts: Integers
    flag: NDArray[np.uint8]


class LinearProgram(NamedTuple):
    """Workspace for the `active` linear conditions, which are those that can fail in the ball.

    Each has a `level` at the centre, rounded up, and moves by at most its `span`. The last four
    arrays serve ℓ0 alone.
    """

    active: Integers
    level: Floats
    span: Floats
    multipliers: Floats
    box: Floats
    direction: Floats
    columns: Floats
    payoffs: Floats
    mixture: Floats
    tableau: Floats
    basis: Integers
    intervals: Floats
    gains: Floats
    others: Floats
    support: Integers


@helper
def new_state(reach: Floats, flag: NDArray[np.uint8]) -> State:
    """Room for as many features as `reach` has."""
    block, numbers, counts = np.empty((16, reach.shape[1])), np.empty(7), np.zeros(8, np.int64)
    x, gap, point, missing, incumbent = block[0], block[1], block[2], block[14], block[15]
    limit, root, cell = block[3:6], block[6:10], block[10:14]
    return State(x, reach, limit, root, cell, gap, point, missing, incumbent, numbers, counts, flag)


@helper
def new_program(n: int, rows: int, columns: int) -> LinearProgram:
    """Room for this many conditions at once."""
    block, indices = np.empty((7, n)), np.empty(columns + rows + n, np.int64)
    return LinearProgram(
        np.empty(rows, np.int64),
        np.empty(rows),
        np.empty(rows),
        np.zeros(rows),
        block[0:2],
        block[2],
        np.empty((columns, n)),
        np.empty((columns, rows)),
        np.empty(columns),
        np.empty((columns + 1, rows + 1)),
        indices[n:],
        block[3:5],
        block[5],
        block[6],
        indices[:n],
    )


@bare_helper
def narrow(cell: Floats, feature: int, left: bool, key: float, below: float, above: float) -> None:
    """Keep one side of a split."""
    if left:
        cell[MOST_KEY, feature] = min(cell[MOST_KEY, feature], key)
        cell[MOST, feature] = min(cell[MOST, feature], below)
    else:
        cell[LEAST_KEY, feature] = max(cell[LEAST_KEY, feature], key + 1)
        cell[LEAST, feature] = max(cell[LEAST, feature], above)


@bare_helper
def length_of(goals: Integers, goal: int) -> int:
    """The number of conditions in a goal, without the joint one."""
    return int(goals[goal, 1] - goals[goal, 0] + goals[goal, 3] - goals[goal, 2])


@bare_helper
def condition_of(goals: Integers, goal: int, position: int) -> int:
    """The goal's condition at a position. The joint one comes last."""
    index = goals[goal, 0] + position
    if index < goals[goal, 1]:
        return int(index)
    index += goals[goal, 2] - goals[goal, 1]
    return int(index if index < goals[goal, 3] else goals[goal, JOINT])


@bare_helper
def exhausted(counts: Integers, flag: NDArray[np.uint8]) -> bool:
    """Whether the search must stop."""
    return bool(counts[EFFORT] > counts[ALLOWED] or stopped(flag))


@bare_helper
def rank_of(ends: Floats, traits: Integers, feature: int, value: float, inclusive: bool) -> int:
    """The feature's first cut whose end is not below the value, or is above it if `inclusive`."""
    low = traits[feature, FIRST_CUT]
    high = low + traits[feature, CUTS]
    while low < high:
        middle = (low + high) >> 1
        if ends[middle] < value or (inclusive and ends[middle] == value):
            low = middle + 1
        else:
            high = middle
    return int(low)


@bare_helper
def sum_and_error(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what it lacks (Knuth's two-sum)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)
