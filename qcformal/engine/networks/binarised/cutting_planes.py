"""Linear constraints on a few hundred Booleans, by conflict-driven learning of cutting planes.

Whether a few flips can move many sums at once is a matter of counting, on which learnt clauses take
exponential time. So a conflict here teaches a linear constraint: each reason is divided until its
literal weighs 1, and added so that the literal cancels. The rows of a network are dense, and are
stored so.

A row a with degree d says Σ |a[v]|·literal ≥ d, where the literal is x[v] if a[v] > 0 and 1 − x[v]
if a[v] < 0. Its slack is the weight of its literals that are not false, less d. A negative slack is
a conflict, and a literal that weighs more than the slack must hold. Every learnt row is a sum of
rows with positive factors, with literals dropped, divided and rounded up, or cut down to d.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.runtime.deadline import Deadline
from qcformal.runtime.jit import bare_helper, kernel

_SOLVED, _IMPOSSIBLE, _PAUSED = range(3)
_VALUE, _PHASE, _LEVEL, _REASON, _TRAIL = range(5)  # The rows of `state`. A value is 1, −1 or 0.
_DEGREE, _TOP, _USED = range(3)  # Those of `facts`: `_TOP` is a row's greatest weight.
_COUNT, _CLOCK, _ASSIGNED = range(3)  # Of `counters`: rows, conflicts, and values.

_GREATEST_DEGREE = 2**18  # Of a learnt row, so that any slack fits in 32 bits.
_FIRST_ROOM, _MOST_ENTRIES = 256, 2**22
_RESTART = 64
_DECAY = 0.92
_UNSEEN = 2**31 - 1


class Solver:
    """Finds x in {0,1}ⁿ with `rows @ x >= bounds`. No row's weights may add up to 2³⁰.

    The first decisions are on the last variables.
    """

    def __init__(self, rows: NDArray[Any], bounds: NDArray[Any]) -> None:
        size = rows.shape[1]
        self._rows, self._facts = np.zeros((0, size), np.int32), np.zeros((3, 0), np.int64)
        self._state, self._counters = np.zeros((5, size), np.int32), np.zeros(3, np.int64)
        self._state[_PHASE], self._activity = 1, 1e-9 * np.arange(size)
        self._given, self._room = 0, _FIRST_ROOM
        self.add(rows, bounds)

    def add(self, rows: NDArray[Any], bounds: NDArray[Any]) -> None:
        """Require these too."""
        degrees = bounds - np.minimum(rows, 0).sum(axis=1)
        rows, degrees = rows[degrees > 0], degrees[degrees > 0]
        rows = np.clip(rows, -degrees[:, None], degrees[:, None])
        count, facts = self._counters[_COUNT], [degrees, np.abs(rows).max(axis=1), 0 * degrees]
        self._rows = np.vstack([rows, self._rows[:count]], dtype=np.int32)
        self._facts = np.hstack([facts, self._facts[:, :count]], dtype=np.int64)
        self._given += len(rows)
        self._keep(np.arange(len(self._rows)))

    def _keep(self, kept: NDArray[np.intp]) -> None:
        rows = np.zeros((len(kept) + self._room, self._rows.shape[1]), np.int32)
        facts = np.zeros((3, len(rows)), np.int64)
        rows[: len(kept)], facts[:, : len(kept)] = self._rows[kept], self._facts[:, kept]
        self._rows, self._facts, self._counters[_COUNT] = rows, facts, len(kept)
        self._columns = np.ascontiguousarray(rows.T)

    def steps(self, deadline: Deadline) -> Iterator[NDArray[np.bool_] | None]:
        """`None` after each restart, or a solution. It ends once there is none."""
        run = length = 1
        while True:
            deadline.check()
            if self._counters[_COUNT] == len(self._rows):
                learnt = np.argsort(-self._facts[_USED, self._given :], kind="stable")
                kept = np.sort(learnt[: len(learnt) // 3]) + self._given
                self._room = min(self._room + 16, _MOST_ENTRIES // self._rows.shape[1])
                self._keep(np.concatenate([np.arange(self._given), kept]))
            conflicts = min(_RESTART * length, 1 + 2**27 // self._rows.size)
            cost = 1e-7 * self._rows.size * conflicts
            form = _learn.compiled(deadline) if cost > 0.25 else _learn.pick(cost, deadline)
            arrays = self._rows, self._columns, self._facts, self._state, self._activity
            code = form(*arrays, self._counters, conflicts)
            if code == _IMPOSSIBLE:
                return
            yield self._state[_PHASE] > 0 if code == _SOLVED else None
            run, length = (run + 1, 1) if run & -run == length else (run, 2 * length)  # Luby's.


@kernel(
    "int64(int32[:, ::1], int32[:, ::1], int64[:, ::1], int32[:, ::1], float64[::1], int64[::1],"
    " int64)"
)
def _learn(
    rows: Any, columns: Any, facts: Any, state: Any, activity: Any, counters: Any, conflicts: int
) -> int:
    """Search from level 0, until so many conflicts or until there is no room for a row."""
    size, count = len(columns), counters[_COUNT]
    slacks = np.empty((size + 2, len(rows)), np.int32)  # By level. Last, as each was last scanned.
    work = np.empty((2, size), np.int64)  # The row being learnt, and a reason.
    level, bump, best = 0, 1.0, 0
    assigned = _backtrack(state, counters[_ASSIGNED], level)
    for m in range(count):
        slack = -facts[_DEGREE, m]
        for v in range(size):
            slack += abs(rows[m, v]) * (rows[m, v] * state[_VALUE, v] >= 0)
        slacks[0, m], slacks[size + 1, m] = slack, _UNSEEN
    while True:
        failed, assigned = _propagate(rows, columns, facts, state, slacks, count, level, assigned)
        if failed < 0:
            best = -1
            for v in range(size):
                if not state[_VALUE, v] and (best < 0 or activity[v] > activity[best]):
                    best = v
            if best < 0 or conflicts <= 0:
                break
            level += 1
            for m in range(count):
                slacks[level, m] = slacks[level - 1, m]
            _assign(columns, state, slacks, count, level, assigned, best, state[_PHASE, best], -1)
            assigned += 1
            continue
        if level and count == len(rows):
            break
        conflicts, bump = conflicts - 1, bump / _DECAY
        counters[_CLOCK] += 1
        facts[_USED, failed] = counters[_CLOCK]
        degree, assigned = _analyse(
            rows, facts, state, activity, bump, failed, level, assigned, work
        )
        if not degree:
            return _IMPOSSIBLE
        top = 0
        for v in range(size):
            rows[count, v] = columns[v, count] = work[0, v]
            top = max(top, abs(work[0, v]))
            activity[v] += bump * (work[0, v] * state[_VALUE, v] < 0)
        facts[_DEGREE, count], facts[_TOP, count], facts[_USED, count] = (
            degree,
            top,
            counters[_CLOCK],
        )
        for level in range(size):  # Go back to the first level at which the new row propagates.
            slacks[level, count], top = _slack(work, degree, state, level)
            if top > slacks[level, count]:
                break
        for m in range(count):
            slacks[size + 1, m] = slacks[level, m]
        slacks[size + 1, count] = _UNSEEN
        assigned, count = _backtrack(state, assigned, level), count + 1
    for v in range(size):
        activity[v] /= bump
    counters[_COUNT], counters[_ASSIGNED] = count, assigned
    return _SOLVED if best < 0 else _PAUSED


@bare_helper
def _backtrack(state: Any, assigned: int, level: int) -> int:
    """Undo the levels above this one, and give the number of values left."""
    while assigned and state[_LEVEL, state[_TRAIL, assigned - 1]] > level:
        assigned -= 1
        state[_VALUE, state[_TRAIL, assigned]] = 0
    return assigned


@bare_helper
def _assign(
    columns: Any,
    state: Any,
    slacks: Any,
    count: int,
    level: int,
    assigned: int,
    v: int,
    value: Any,
    reason: int,
) -> None:
    state[_VALUE, v] = state[_PHASE, v] = value
    state[_LEVEL, v], state[_REASON, v], state[_TRAIL, assigned] = level, reason, v
    for m in range(count):
        slacks[level, m] += min(np.int32(columns[v, m] * value), np.int32(0))


@bare_helper
def _propagate(
    rows: Any,
    columns: Any,
    facts: Any,
    state: Any,
    slacks: Any,
    count: int,
    level: int,
    assigned: int,
) -> tuple[int, int]:
    """A row in conflict or −1, and the number of values."""
    size, before = len(columns), -1
    while before < assigned:
        before = assigned
        for m in range(count):
            slack = slacks[level, m]
            if (slack < slacks[size + 1, m]) & (slack < facts[_TOP, m]):
                if slack < 0:
                    return m, assigned
                slacks[size + 1, m], forced = slack, False
                for v in range(size):  # Without a branch, this loop is many times quicker.
                    forced |= (abs(rows[m, v]) > slack) & (state[_VALUE, v] == 0)
                for v in range(size * forced):
                    if abs(rows[m, v]) > slack and not state[_VALUE, v]:
                        value = np.int32(1 if rows[m, v] > 0 else -1)
                        _assign(columns, state, slacks, count, level, assigned, v, value, m)
                        assigned += 1
    return -1, assigned


@bare_helper
def _slack(work: Any, degree: int, state: Any, level: int) -> tuple[int, int]:
    """The slack of the row being learnt at a level, and its greatest weight with no value there."""
    slack, top = -degree, 0
    for v in range(work.shape[1]):
        value = state[_VALUE, v] * (state[_LEVEL, v] <= level)
        slack += abs(work[0, v]) * (work[0, v] * value >= 0)
        top = max(top, abs(work[0, v]) * (value == 0))
    return slack, top


@bare_helper
def _divide(work: Any, k: int, degree: int, divisor: int, state: Any) -> int:
    """Divide a row, and give its degree. What is not false is first cut to a multiple of the
    divisor, so a slack below the divisor ends at 0 or less, and a negative one stays so."""
    for v in range(work.shape[1] * (divisor > 1)):
        if work[k, v]:
            whole, rest = divmod(abs(work[k, v]), divisor)
            if work[k, v] * state[_VALUE, v] < 0:
                whole += rest > 0
            else:
                degree -= rest
            work[k, v] = whole if work[k, v] > 0 else -whole
    return (degree + divisor - 1) // divisor


@bare_helper
def _analyse(
    rows: Any,
    facts: Any,
    state: Any,
    activity: Any,
    bump: float,
    failed: int,
    level: int,
    assigned: int,
    work: Any,
) -> tuple[int, int]:
    """Add reasons to a row in conflict until it propagates at an earlier level.

    The result is its degree, or 0 if it is in conflict at level 0, and the number of values left.
    """
    size, degree = work.shape[1], facts[_DEGREE, failed]
    for v in range(size):
        work[0, v] = rows[failed, v]
    while level:
        for k in range(assigned):  # Values of level 0 are constants.
            v = state[_TRAIL, k]
            if state[_LEVEL, v]:
                break
            degree -= max(work[0, v] * state[_VALUE, v], 0)
            work[0, v] = 0
        for v in range(size):
            work[0, v] = max(-degree, min(work[0, v], degree))
        if degree > _GREATEST_DEGREE:
            degree = _divide(work, 0, degree, 4 * degree // _GREATEST_DEGREE, state)
            continue
        slack, top = _slack(work, degree, state, level - 1)
        if slack < 0:
            level -= 1
            assigned = _backtrack(state, assigned, level)
            continue
        if top > slack:
            return degree, assigned
        slack, pivot = _slack(work, degree, state, level)[0], 0
        while slack < 0:  # Undo values, until one is needed for the conflict.
            assigned -= 1
            pivot = int(state[_TRAIL, assigned])
            slack += max(-work[0, pivot] * state[_VALUE, pivot], 0)
            state[_VALUE, pivot] = 0
        reason, factor = state[_REASON, pivot], abs(work[0, pivot])
        activity[pivot] += bump
        facts[_USED, reason] = facts[_USED, failed]
        for v in range(size):
            work[1, v] = rows[reason, v]
        degree += factor * _divide(work, 1, facts[_DEGREE, reason], abs(work[1, pivot]), state)
        for v in range(size):
            old, added = work[0, v], factor * work[1, v]
            degree -= (abs(old) + abs(added) - abs(old + added)) >> 1  # x + (1 − x) = 1.
            work[0, v] = old + added
    return 0, assigned
