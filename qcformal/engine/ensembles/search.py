"""Branch and bound over cells, in floats that never decide what they cannot prove.

The models differ where one of the problem's goals holds. A cell is dropped only if a goal fails on
all of it within a ball that is a little too wide. A point is accepted only if it meets a goal under
error bounds. A cell in between that cannot be split is *undecided*, and left to exact arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.engine.ensembles.branching import (
    KEY,
    LEFT,
    ON,
    TURNED,
    approach,
    decide,
    enter,
    make_whole,
    sides_of,
    split_undecided,
    start,
)
from qcformal.engine.ensembles.convex import admit_row, rows_can_hold
from qcformal.engine.ensembles.layout import (
    ACTIVE,
    ALLOWED,
    BELOW,
    BUDGET,
    CEILING,
    CHILD,
    CLEARANCE,
    CUT,
    DEMAND,
    EFFORT,
    FEATURE,
    INCOMPLETE,
    INEXACT,
    JOINT,
    L0,
    LEAST_KEY,
    LOGGED,
    MASS,
    MAX_COLUMNS,
    MAX_DECISIONS,
    MOST_KEY,
    NEED,
    ORIGIN,
    PATIENCE,
    RADIUS,
    ROOT,
    ROUNDING,
    ROW,
    SIZE,
    SLOPE,
    TABLES,
    UNDECIDED,
    UNIT,
    UP,
    VOTES,
    Indices,
    Integers,
    LinearProgram,
    State,
    Tables,
    condition_of,
    exhausted,
    length_of,
    new_program,
    new_state,
    rank_of,
)
from qcformal.engine.ensembles.line_search import (
    best_move,
    bound_moves,
    line_search,
    one_change,
    sweep,
)
from qcformal.engine.ensembles.relaxation import Duals, contested_cut, new_duals, relax
from qcformal.engine.ensembles.segments import (
    AXES,
    CONDITION,
    LIVE,
    LONE,
    POSITION,
    ROWS,
    SPAN,
    UPPER,
    Choices,
    bound_conditions,
    bound_edges,
    list_live,
    list_segments,
    measure_conditions,
    need_of,
    new_choices,
)
from qcformal.engine.ensembles.shrinking import (
    AT,
    BEGIN,
    HOME,
    LOW,
    MAX_LEVELS,
    SPLITS,
    UNSHRUNK,
    Forests,
    bound_outputs,
    evaluate,
    forest_at,
    narrow_to_leaves,
    new_forests,
    passed,
    rank_cell,
    rank_proposal,
    shrink,
)
from qcformal.engine.ensembles.sparse import (
    approach_sparse,
    enter_support,
    open_intervals,
    row_can_hold,
    sparse_rows_can_hold,
    split_support,
    start_sparse,
)
from qcformal.engine.ensembles.witness import clearance, is_allowed, move_inside, total_of
from qcformal.points import Floats
from qcformal.runtime.jit import bare_helper, kernel

EMPTY = 0
"""There is no counterexample, except perhaps in the undecided cells."""
FOUND = 1
BUSY = 2
"""The effort ran out, or the search was stopped."""
FULL = 3
"""There is no room for another undecided cell."""
UNFIT = 4
"""The numbers are too large for floats, or the search is too deep or incomplete."""
HEAVY = 5
"""More splits are open than the caller allows, so that one step would take too long."""
_BRANCH, _INCONCLUSIVE, _LATER, _UNCLEAR = 6, 7, 8, 9

# What an entry of the log starts with.
GOAL, SPLIT, LEAF, WEIGHT, MULTIPLIER = 0, 1, 2, 3, 4

_PATIENCE = 200_000  # Further steps for a counterexample that the library's floats cannot undo.
_NEVER = 2**62
_FIRST_CELLS = 8  # A goal's first allowance.
_FIRST_ROUNDS, _ROUNDS = 60, 24  # Subgradient steps from no multipliers, and from inherited ones.
_FIRST_MOVES, _MOVES = 4, 12  # Of a line search before any relaxation, and after one.
_SMALL = 100  # Open splits.


class Work(NamedTuple):
    """The workspaces. The node at each depth shrinks its trees from the level in `sources`."""

    lp: LinearProgram
    forests: Forests
    choices: Choices
    duals: Duals
    decisions: Floats
    sources: Integers
    log: Floats


@bare_helper
def _log(log: Floats, counts: Integers, kind: int, a: float, b: float, c: float) -> None:
    if counts[LOGGED] < len(log):
        entry = log[counts[LOGGED]]
        entry[0], entry[1], entry[2], entry[3] = kind, a, b, c
        counts[LOGGED] += 1


@bare_helper
def _log_multipliers(tables: Tables, state: State, work: Work, level: int) -> None:
    splits, _, multipliers = forest_at(tables, work.forests, level)
    live = work.choices.live
    for k in range(work.choices.sizes[LIVE]):
        weight = work.duals.weights[level, live[POSITION, k]]
        _log(work.log, state.counts, WEIGHT, float(live[CONDITION, k]), 0.0, weight)
    _log(work.log, state.counts, WEIGHT, -1.0, 0.0, work.duals.weights[level, -1])
    for edge in range(2 * len(splits)):
        origin, value = float(splits[edge >> 1, ORIGIN]), multipliers[edge >> 1, edge & 1]
        if value > 0:
            _log(work.log, state.counts, MULTIPLIER, origin, float(edge & 1), value)


@bare_helper
def _approach(tables: Tables, state: State) -> float:
    return approach_sparse(tables, state) if tables.norm == L0 else approach(tables, state)


@bare_helper
def _enter(tables: Tables, state: State, decisions: Floats, depth: int) -> float:
    if not enter(state, decisions, depth):
        return -1.0
    if tables.norm == L0:
        enter_support(tables, state, decisions, depth)
    return _approach(tables, state)


@bare_helper
def _propose(tables: Tables, state: State, lp: LinearProgram) -> bool:
    """False if the active rows cannot hold in the cell. Else they have moved the proposal."""
    if not state.counts[ACTIVE]:
        return True
    if tables.norm == L0:
        return sparse_rows_can_hold(tables, state, lp)
    return rows_can_hold(tables, state, lp)


@bare_helper
def _accept(state: State, clear: float) -> int:
    """Keep a counterexample. Unless it is clear, the search goes on for a clearer one."""
    if clear > state.numbers[CLEARANCE]:
        state.numbers[CLEARANCE], state.numbers[DEMAND] = clear, min(max(2 * clear, 0.125), 1.0)
        state.counts[PATIENCE] = min(state.counts[PATIENCE], 2 * state.counts[EFFORT] + _PATIENCE)
        for i in range(len(state.point)):
            state.incumbent[i] = state.point[i]
    return FOUND if clear >= 1 else _UNCLEAR


@bare_helper
def _check_proposal(tables: Tables, state: State, work: Work, goal: int) -> int:
    """Keep the proposal if it is sure to meet the goal. Its whole features must be whole."""
    goals, sums = tables.goals, work.choices.sums[1]
    if not is_allowed(tables, state, state.point):
        return _INCONCLUSIVE
    evaluate(tables, state, work.forests, work.sources[0], sums)
    clear = clearance(tables, state, sums, goals[goal, 0], goals[goal, 1])
    clear = min(clear, clearance(tables, state, sums, goals[goal, 2], goals[goal, 3]))
    return _accept(state, clear) if clear >= 0 else _INCONCLUSIVE


@bare_helper
def _try_proposal(
    tables: Tables, state: State, work: Work, goal: int, spent: float, decision: Floats
) -> int:
    """Make a counterexample of the proposal, in a cell where the goal's trees are constant."""
    sparse, lp = tables.norm == L0, work.lp
    if sparse and split_support(tables, state, lp, decision, state.numbers[BUDGET] - spent):
        return _BRANCH
    if not make_whole(tables, state, decision):
        return _BRANCH
    move_inside(tables, state, lp)
    outcome = _check_proposal(tables, state, work, goal)
    if outcome != _INCONCLUSIVE:
        return outcome
    if sparse and split_support(tables, state, lp, decision, -1.0):
        return _BRANCH
    return _BRANCH if split_undecided(tables, state, lp, decision) else _INCONCLUSIVE


@bare_helper
def _admit_row(
    tables: Tables, state: State, lp: LinearProgram, condition: int, upper: float
) -> bool:
    """Activate a condition's row, with the most that its trees add. False if it cannot hold."""
    row, needs = tables.conditions[condition, ROW], tables.needs
    if tables.conditions[condition, VOTES]:
        spare = upper - needs[condition, NEED] + 2.0**-48 * needs[condition, MASS]
        tables.rows[row, len(state.centre)] = spare / needs[condition, SLOPE]
    if tables.norm != L0:
        return admit_row(tables, state, lp, row)
    lp.active[state.counts[ACTIVE]] = row
    state.counts[ACTIVE] += 1
    return True


@bare_helper
def _try_ranks(tables: Tables, state: State, work: Work, goal: int, level: int, depth: int) -> bool:
    """Whether the leaves of the point AT hold a clear counterexample. The cell is restored."""
    incomplete = state.counts[INCOMPLETE]
    narrow_to_leaves(tables, state, work.forests, level)
    spent = _approach(tables, state)
    proposed = spent >= 0 and _propose(tables, state, work.lp)
    if proposed and _try_proposal(tables, state, work, goal, spent, work.decisions[depth]) == FOUND:
        return True
    _enter(tables, state, work.decisions, depth)
    rank_proposal(tables, state, work.forests.ranks)
    state.counts[INCOMPLETE] = incomplete
    return False


@bare_helper
def _one_move(
    tables: Tables, state: State, work: Work, goal: int, level: int, depth: int, room: float
) -> int:
    """Settle a goal without rows by the latest sweep, where only one feature has a choice."""
    choices, ranks = work.choices, work.forests.ranks
    for demand in (state.numbers[DEMAND], -1.0):
        current, least, axis, segment = best_move(tables, ranks, choices, room, -1, demand)
        if current > 0 and least > 0:
            return EMPTY if demand >= 0 else _INCONCLUSIVE
    if current > 0:
        ranks[AT, choices.axes[axis, FEATURE]] = choices.starts[segment]
    return FOUND if _try_ranks(tables, state, work, goal, level, depth) else _INCONCLUSIVE


@bare_helper
def _branch_at(tables: Tables, decision: Floats, feature: int, cut: int, left: bool) -> None:
    key, below, above = sides_of(tables.cuts, tables.traits, feature, cut)
    decide(decision, feature, left, key, below, above)


@bare_helper
def _follow_tree(tables: Tables, state: State, work: Work, level: int, depth: int, k: int) -> int:
    """Go down the one tree that decides a live condition, until both sides of a split can meet it.

    Gives the number of decisions, all but the last of which have nothing on their other side.
    """
    forests, below, tree = work.forests, work.duals.below, work.choices.live[LONE, k]
    splits, trees, _ = forest_at(tables, forests, level)
    node, condition, made = trees[tree, ROOT], work.choices.live[CONDITION, k], 0
    bound_edges(tables, forests, level, tree, condition, below)
    spare = work.choices.terms[UPPER, k] - need_of(tables.needs, condition, state.numbers[DEMAND])
    least = max(below[2 * node], below[2 * node + 1]) - spare
    while node >= 0 and depth + made < MAX_DECISIONS:
        feature, cut, decision = (
            splits[node, FEATURE],
            splits[node, CUT],
            work.decisions[depth + made],
        )
        side, made = int(below[2 * node + 1] > below[2 * node]), made + 1
        if cut < 0:
            own = tables.lists[~cut + 1 + passed(tables.lists, cut, forests.ranks[LOW, feature])]
            _branch_at(tables, decision, feature, own, True)
            break
        _branch_at(tables, decision, feature, cut, side == 0)
        # A key that `sides_of` has clamped does not divide the points as the split does.
        if below[2 * node + 1 - side] >= least or abs(decision[KEY]) >= 2.0**52:
            break
        decision[TURNED], node = 1, splits[node, CHILD + side]
    return made


@bare_helper
def _search_trees(
    tables: Tables, state: State, work: Work, goal: int, level: int, depth: int, spent: float
) -> int:
    """Find a counterexample by line search, refute the goal by relaxation, or choose a cut."""
    forests, choices, duals = work.forests, work.choices, work.duals
    ranks, n, terms = forests.ranks, len(state.centre), choices.terms
    unit = state.numbers[UNIT] + 2.0**-50 * len(tables.trees)
    room = max(state.numbers[BUDGET] * (1 + (n + 1) * unit) - spent, 0.0)
    list_segments(tables, state, forests, choices, level, room)
    measure_conditions(tables, state, forests, choices, level, unit)
    rank_proposal(tables, state, ranks)
    if choices.sizes[AXES] == 1 and choices.sizes[ROWS] + len(work.log) == 0:
        sweep(tables, state, forests, choices, level)
        outcome = _one_move(tables, state, work, goal, level, depth, room)
        if outcome != _INCONCLUSIVE:
            return outcome
    # Between two near copies, a small cell that both boundaries cross is beyond any bound.
    last, first = choices.sizes[LIVE] - 1, True
    thin = last > 0 and choices.live[CONDITION, last] == tables.goals[goal, JOINT]
    thin = thin and terms[SPAN, last] < 0.01 * terms[SPAN, 0] and choices.sizes[ROWS] == 0
    thin = thin and forests.levels[level, SPLITS] < _SMALL
    for k in range(duals.weights.shape[1]):
        first = first and duals.weights[level, k] == 0
    for relaxed in range(2):
        steps = _FIRST_MOVES if first else int(state.counts[ACTIVE] > 0)
        if relaxed:
            rounds = _FIRST_ROUNDS if first else _ROUNDS
            rounds, steps = (1, 0) if thin else (rounds, _MOVES)
            if not relax(tables, state, forests, choices, duals, level, room, unit, rounds):
                if len(work.log):
                    _log_multipliers(tables, state, work, level)
                return EMPTY
        found = line_search(tables, state, forests, choices, level, room, steps)
        if found and _try_ranks(tables, state, work, goal, level, depth):
            return FOUND
    feature, cut = contested_cut(tables, forests, choices, duals, level)
    _branch_at(tables, work.decisions[depth], feature, cut, ranks[AT, feature] <= cut)
    return _BRANCH


@bare_helper
def _visit(tables: Tables, state: State, work: Work, goal: int, depth: int) -> tuple[int, int]:
    """Drop the cell, find a counterexample in it, leave it undecided, or make some decisions."""
    forests, choices, level = work.forests, work.choices, work.sources[depth] + 1
    spent, splits, lone = _enter(tables, state, work.decisions, depth), 0, -1
    if spent < 0:
        return EMPTY, 0
    if len(tables.trees):
        rank_cell(tables, state, forests.ranks)
        list_live(tables, forests, choices, goal, depth)
        shrink(tables, state, forests, level, spent)
        if not bound_conditions(tables, state, forests, choices, level, depth):
            return EMPTY, 0
        state.counts[ACTIVE] = 0
        for k in range(choices.sizes[LIVE]):
            condition, upper = choices.live[CONDITION, k], choices.terms[UPPER, k]
            lone = k if lone < 0 and choices.live[LONE, k] >= 0 else lone
            linear = tables.conditions[condition, ROW] >= 0
            if linear and not _admit_row(tables, state, work.lp, condition, upper):
                return EMPTY, 0
        weights, splits = work.duals.weights, forests.levels[level, SPLITS]
        for k in range(weights.shape[1]):
            weights[level, k] = weights[level - 1, k] if level > 1 else 0.0
        fits = forests.levels[level, BEGIN] + 2 * splits <= len(forests.splits)
        work.sources[depth + 1] = level if fits and level + 1 < MAX_LEVELS else level - 1
    if not _propose(tables, state, work.lp):
        return EMPTY, 0
    if lone >= 0:
        return _BRANCH, _follow_tree(tables, state, work, level, depth, lone)
    if splits:
        return _search_trees(tables, state, work, goal, level, depth, spent), 1
    return _try_proposal(tables, state, work, goal, spent, work.decisions[depth]), 1


@bare_helper
def _record(state: State, lp: LinearProgram, goal: int, record: Floats) -> None:
    """Write the cell's keys, the proposal, the goal, and pairs of a row and its multiplier.

    Under ℓ0, the last n entries are 1 for a feature that is paid for, and −1 for one that stays.
    """
    n = len(state.centre)
    for i in range(n):
        record[i], record[n + i] = state.cell[LEAST_KEY, i], state.cell[MOST_KEY, i]
        record[2 * n + i] = state.point[i]
    record[3 * n :] = 0.0
    record[3 * n] = goal
    for j in range(state.counts[ACTIVE]):
        record[3 * n + 1 + 2 * j] = lp.active[j]
        record[3 * n + 2 + 2 * j] = lp.multipliers[j] / lp.span[j]
    for i in range(n):
        record[len(record) - n + i] = state.gap[i] if state.limit[UP, i] > 0 else -1.0
    state.counts[UNDECIDED] += 1


@bare_helper
def _admit(tables: Tables, state: State, work: Work, goal: int) -> int:
    """Activate the goal's rows. Gives the position of a condition that cannot hold, or −1."""
    state.counts[ACTIVE] = 0
    if tables.norm == L0 and len(tables.rows):
        _enter(tables, state, work.decisions, 0)
        open_intervals(tables, state, work.lp)
    for position in range(length_of(tables.goals, goal)):
        condition = condition_of(tables.goals, goal, position)
        upper = total_of(tables.conditions, condition, work.choices.sums[0], CEILING)
        row = tables.conditions[condition, ROW]
        if row < 0:
            if upper < tables.needs[condition, NEED]:
                return position
        elif not _admit_row(tables, state, work.lp, condition, upper) or (
            tables.norm == L0 and not row_can_hold(tables, state, work.lp, row)
        ):
            return position
    return -1


@bare_helper
def _pursue(
    tables: Tables, state: State, work: Work, undecided: Floats, goal: int, cells: int
) -> int:
    """Search depth first for one goal, through at most this many cells."""
    depth, known, decisions, counts = 0, state.counts[UNDECIDED], work.decisions, state.counts
    _log(work.log, counts, GOAL, float(goal), 0.0, 0.0)
    for _ in range(cells):
        outcome, made = _visit(tables, state, work, goal, depth)
        if exhausted(counts, state.flag):  # Some step may have been cut short.
            return BUSY
        if outcome == FOUND or counts[EFFORT] > counts[PATIENCE]:
            return FOUND
        if outcome == _BRANCH:
            for k in range(depth, depth + made):
                work.sources[k + 1], empty = work.sources[depth + 1], decisions[k, TURNED]
                left = abs(decisions[k, LEFT] - empty)
                _log(work.log, counts, SPLIT, decisions[k, ON], decisions[k, KEY], left)
                if empty:
                    _log(work.log, counts, LEAF, 0.0, 0.0, 0.0)
            depth += made
            if depth == len(decisions):
                return UNFIT
            continue
        _log(work.log, counts, LEAF, 0.0, 0.0, 0.0)
        if outcome == _INCONCLUSIVE:
            if counts[UNDECIDED] == len(undecided):
                return FULL
            _record(state, work.lp, goal, undecided[counts[UNDECIDED]])
        while depth and decisions[depth - 1, TURNED]:
            depth -= 1
        if depth == 0:
            return EMPTY
        decisions[depth - 1, LEFT] = 1 - decisions[depth - 1, LEFT]
        decisions[depth - 1, TURNED] = 1
    counts[UNDECIDED] = known
    return _LATER


@bare_helper
def _clearance_at_centre(tables: Tables, state: State, work: Work) -> float:
    goals, sums, best, tried, shared = tables.goals, work.choices.sums[1], -1.0, -1, -1.0
    for i in range(len(state.centre)):
        state.point[i] = state.centre[i]
    evaluate(tables, state, work.forests, work.sources[0], sums)
    for goal in range(len(goals)):
        if goals[goal, 0] != tried:
            tried = goals[goal, 0]
            shared = clearance(tables, state, sums, goals[goal, 0], goals[goal, 1])
        if shared > best:
            own = clearance(tables, state, sums, goals[goal, 2], goals[goal, 3])
            best = max(best, min(shared, own))
    return best if best >= 0 and is_allowed(tables, state, state.centre) else -1.0


@bare_helper
def _sweep_goals(tables: Tables, state: State, work: Work) -> int:
    """Take all goals with one sweep, where the ball lets one feature move."""
    forests, choices, sums = work.forests, work.choices, work.choices.sums[0]
    work.sources[0], result = UNSHRUNK, EMPTY
    clear = _clearance_at_centre(tables, state, work)
    if clear >= 0:
        return FOUND if _accept(state, clear) == FOUND else _INCONCLUSIVE
    sweep(tables, state, forests, choices, UNSHRUNK)
    list_segments(tables, state, forests, choices, UNSHRUNK, 1.0)
    bound_moves(forests.ranks, choices, sums)
    for goal in range(len(tables.goals)):
        if exhausted(state.counts, state.flag):  # The sweep too may have been cut short.
            return BUSY
        list_live(tables, forests, choices, goal, 0)
        possible, feature, value = True, -1, 0.0
        for k in range(choices.sizes[LIVE]):
            c = choices.live[CONDITION, k]
            upper = total_of(tables.conditions, c, sums, CEILING) + tables.needs[c, INEXACT]
            possible &= tables.conditions[c, ROW] >= 0 or upper >= tables.needs[c, NEED]
        if possible:
            possible, feature, value = one_change(tables, state, choices)
        if feature >= 0 and abs(value) < 2.0**48:
            state.point[feature] = value
            if _check_proposal(tables, state, work, goal) == FOUND:
                return FOUND
            state.point[feature] = state.centre[feature]
        result = _INCONCLUSIVE if possible else result
    return result


@bare_helper
def _decide(
    tables: Tables, state: State, work: Work, undecided: Floats, pending: Integers, heaviest: int
) -> int:
    """Take the goals in turn with growing allowances, so that a hard one hides no easy one."""
    goals, forests, sparse, spent = tables.goals, work.forests, tables.norm == L0, 0.0
    if not (start_sparse(tables, state) if sparse else start(tables, state)):
        return UNFIT
    if len(tables.trees):
        spent = _enter(tables, state, work.decisions, 0)
        if spent < 0:
            return UNFIT
        rank_cell(tables, state, forests.ranks)
        for i in range(len(state.centre) if sparse else 0):
            forests.ranks[HOME, i] = rank_of(
                tables.cuts[BELOW], tables.traits, i, state.centre[i], False
            )
        if (
            sparse
            and state.numbers[BUDGET] == 1
            and spent + len(tables.groups) + len(work.log) == 0
        ):
            outcome = _sweep_goals(tables, state, work)
            if outcome != _INCONCLUSIVE:
                return outcome
    work.sources[0] = 0
    shrink(tables, state, forests, 0, spent)
    if exhausted(state.counts, state.flag):
        return BUSY
    if forests.levels[0, SPLITS] > heaviest:
        return HEAVY
    clear = _clearance_at_centre(tables, state, work)
    if clear >= 0 and _accept(state, clear) == FOUND:
        return FOUND
    bound_outputs(tables, forests, work.choices.sums[0])
    for goal in range(len(goals)):
        pending[goal] = goal
    count, cells = len(goals), _NEVER if len(work.log) else _FIRST_CELLS
    while count:
        kept, hopeless = 0, -1
        for k in range(count):
            goal = pending[k]
            if goals[goal, 0] == hopeless:  # It shares the condition that failed.
                continue
            failing = _admit(tables, state, work, goal)
            if 0 <= failing < goals[goal, 1] - goals[goal, 0]:
                hopeless = goals[goal, 0]
            if failing < 0:
                most = _NEVER if kept == 0 and k == count - 1 else cells
                result = _pursue(tables, state, work, undecided, goal, most)
                if result == _LATER:
                    pending[kept] = goal
                    kept += 1
                elif result != EMPTY:
                    return result
        count, cells = kept, cells * 16
    return UNFIT if state.counts[INCOMPLETE] else EMPTY


@kernel(
    f"int64({TABLES}, float64[:, ::1], float64[:, ::1], float64, float64, float64, int64, int64, "
    "uint8[::1], int64[:, ::1], float64[:, ::1], float64[:, ::1], float64[:, ::1])"
)
def search(
    splits: Indices,
    trees: Indices,
    lists: Integers,
    cuts: Floats,
    values: Floats,
    rows: Floats,
    conditions: Integers,
    needs: Floats,
    goals: Integers,
    traits: Integers,
    groups: Integers,
    domain: Floats,
    norm: int,
    depth: int,
    outputs: int,
    centres: Floats,
    reach: Floats,
    radius: float,
    size: float,
    rounding: float,
    effort: int,
    heaviest: int,
    flag: NDArray[np.uint8],
    outcomes: Integers,
    points: Floats,
    undecided: Floats,
    log: Floats,
) -> int:
    """Give each centre an outcome, a count of undecided cells and any counterexample.

    A centre gets `effort` steps, and the call ends after eight times that. It tells how many
    were done. `undecided` describes the last one. If `log` has room, it gets the search's steps.
    """
    if len(trees) and len(rows):
        rows = rows.copy()  # Each node writes what the trees add into a row's constant.
    tables = Tables(
        splits, trees, lists, cuts, values, rows, conditions, needs, goals, traits, groups, domain,
        norm, depth, outputs,
    )  # fmt: skip
    n, width = centres.shape[1], (undecided.shape[1] - 4 * centres.shape[1]) // 2
    state, pending = new_state(reach, flag), np.empty(len(goals), np.int64)
    work = Work(
        new_program(n, width, MAX_COLUMNS if len(rows) else 1),
        new_forests(tables),
        new_choices(tables, width),
        new_duals(tables, width),
        np.empty((MAX_DECISIONS, 6)),
        np.empty(MAX_DECISIONS + 1, np.int64),
        log,
    )
    numbers, counts, spent = state.numbers, state.counts, 0
    numbers[RADIUS], numbers[SIZE], numbers[ROUNDING] = radius, size, rounding
    numbers[UNIT], counts[ALLOWED] = (n + width + depth + 32) * 2.0**-50, effort
    for index in range(len(centres)):
        for i in range(n):
            state.missing[i] = int(math.isnan(centres[index, i]))
            state.centre[i] = 0.0 if state.missing[i] else centres[index, i]
        counts[EFFORT] = counts[UNDECIDED] = counts[INCOMPLETE] = 0
        numbers[CLEARANCE], numbers[DEMAND], counts[PATIENCE] = -1.0, 0.0, _NEVER
        outcome = _decide(tables, state, work, undecided, pending, heaviest)
        if numbers[CLEARANCE] >= 0 and outcome != BUSY:
            outcome = FOUND
            for i in range(n):
                points[index, i] = math.nan if state.missing[i] else state.incumbent[i]
        outcomes[index, 0], outcomes[index, 1] = outcome, counts[UNDECIDED]
        spent += counts[EFFORT] + n
        if spent // 8 > effort:
            return index + 1
    return len(centres)
