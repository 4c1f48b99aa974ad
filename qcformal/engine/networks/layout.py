"""The arrays that the search reads and writes, and the names of their rows.

Both models are one graph of variables: the inputs, a sum for each one-hot group, the hidden units
layer by layer, and the scores. A variable that is not an input has a pre-activation p = W·y + b in
the values y of a range of earlier ones. Its value is max(p, 0) if it is a ReLU, and else p.

A *lead* says that one score exceeds another by some level. A *region* is a set of leads under which
one model gives one label. A *goal* is a region of each model, with different labels.
"""

from typing import Any, NamedTuple

from qcformal.runtime.jit import bare_helper, stopped

TARGET, HYPOTHESIS, BOTH = 1, 2, 3  # Sets of models, which are called sides.
BOX, L1, L2, L0 = range(4)  # What limits a move, beside the box.

# Outcomes. `REACHED`: one model's region was met. `SPENT`: a limit on the nodes of one search.
EMPTY, FOUND, BUSY, FULL, UNFIT, TOO_LARGE, REACHED, SPENT, UNKNOWN = range(9)

FLOOR, CEILING = 1e-75, 1e100  # The range of the sizes in `bounds.py`.
HUGE = 1e300

# Rows of `units`, which has a column for each variable. TWIN is the target's unit with nearly the
# same weights, or −1. COLUMN is the variable's column in the linear program, or −1.
WEIGHTS, START, STOP, SIDES, RELU, TWIN, WHOLE, COLUMN = range(UNIT_ROWS := 8)

# Columns of `blocks`: units FIRST to LAST read the variables SINCE to UNTIL, all ends exclusive.
FIRST, LAST, SINCE, UNTIL, TRANSPOSED, READERS = range(6)

# Columns of `leads` and `levels`. A point may meet a lead only at or above its LOOSE level, and is
# sure to above its SURE one.
AHEAD, BEHIND, RIVAL = range(3)
LOOSE, SURE, AT_START = range(3)

# Columns of `regions`.
BEGIN, END, SIDE, LABEL, STATUS = range(5)

# Rows of `frame`, which has a column for each input: how far it may move, and its limits, rounded
# outwards and then inwards.
BELOW, ABOVE, LOWER, UPPER = range(4)
INWARDS = 4

# Rows of `work`, which has a column for each variable. The first line has points: the one that is
# evaluated, a segment's ends, and the best one for a linear form. The second has the numbers of
# `bounds.py`: c, μ in two parts, w, κ, and then the g and m that came out.
BIAS, VALUE, ORIGIN, TRIAL, VERTEX, INNER_LOW, INNER_HIGH, SMEAR = range(8)
SEED, MU, EXTRA, TWIN_W, TWIN_KAPPA, GAIN, PASSED = range(8, WORK_ROWS := 15)

# Rows of a node: bounds on each input and pre-activation, the size of each sum, and bounds on its
# excess over its twin's. For an input under ℓ0, PAID is positive once it counts as moved.
LOW, HIGH, SIZE, TWIN_LOW, TWIN_HIGH = range(NODE_ROWS := 5)
PAID = TWIN_LOW
POINT, ROOT, TOP = range(3)  # A point's node, the whole set's, and the top of the stack.

# Entries of `counts`. HIDDEN is the first unit after the one-hot sums. TWINS is 1 if there are
# any, and 2 once their differences have bounds. To COLLECT is to log every cell that meets a goal.
NORM, HIDDEN, MARGIN, TWINS, COLLECT, RECORD, EFFORT, STEPS, REFERENCE, LOGGED, NODES = range(11)
ROWS, COLUMNS, STRIDE, FIRST_VERTEX, VERTICES, PIVOTS = range(11, COUNTS := 17)

# Entries of `reals`. BUDGET and INNER_BUDGET are the ball's size, rounded up and down. START_GAP
# and the next entry are each side's imbalance at ORIGIN.
BUDGET, INNER_BUDGET, EPSILON, OFFSET, MAGNITUDE, START_GAP = range(6)
REALS = 7

# A row of `log` has its kind and three numbers, and then an entry for each variable.
CASE, SPLIT, LEAF, CELL = range(4)
HEAD = 4


class State(NamedTuple):
    """Everything that one search uses. `runner.py` makes it."""

    weights: Any
    blocks: Any
    leads: Any
    units: Any
    levels: Any
    regions: Any
    margins: Any
    goals: Any
    work: Any
    slopes: Any
    nodes: Any
    path: Any
    forms: Any
    tableau: Any
    lp: Any
    basis: Any
    column: Any
    vertices: Any
    counts: Any
    reals: Any
    frame: Any
    centre: Any
    log: Any
    flag: Any


_F1, _F2, _I2 = "float64[::1]", "float64[:, ::1]", "int64[:, ::1]"
TYPES = ", ".join([
    _F1, _I2, _I2, _I2, _F2, _I2, _F1, "uint8[:, :, ::1]", _F2, _F1, "float64[:, :, ::1]", _F2,
    _F1, _F1, _F2, _I2, _F1, _F2, "int64[::1]", _F1, _F2, _F1, _F2, "uint8[::1]",
])  # fmt: skip
"""numba's types for the fields of `State`."""

INDEX = 2**31 - 1
"""An index masked with this is known not to be negative, so that its loop is vectorised."""


@bare_helper
def add_multiple(target: Any, at: int, source: Any, start: int, count: int, factor: float) -> None:
    """Add a multiple of `count` entries of one vector to another."""
    at, start = at & INDEX, start & INDEX
    for i in range(count & INDEX):
        target[at + i] += factor * source[start + i]


@bare_helper
def interrupted(counts: Any, flag: Any) -> bool:
    """Whether the search has used up its steps, or was told to stop."""
    return bool(counts[STEPS] > counts[EFFORT]) or stopped(flag)
