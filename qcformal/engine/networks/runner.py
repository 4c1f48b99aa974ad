"""Calling the search on a plan and a set, so that it stops on time and in bounded memory."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.numbers import Number, exact
from qcformal.engine.networks import layout as at
from qcformal.engine.networks import simplex
from qcformal.engine.networks.layout import State
from qcformal.engine.networks.plan import Plan, float_towards
from qcformal.engine.networks.search import search
from qcformal.geometry.balls import L1, L2, Hamming, Linf
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.domain import Limits
from qcformal.geometry.perturbations import Perturbation
from qcformal.points import Floats, Vector
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.jit import Flag, Form

MOST_FLOATS = 2**23
"""In each of the large arrays: the tableau, the forms, the stack of nodes, and the log."""

_NORMS = {Linf: at.BOX, Box: at.BOX, L1: at.L1, L2: at.L2, L0: at.L0, Hamming: at.L0}
_VERTICES = 96
_WHOLE = 2**50
# Steps that need not watch the clock: some milliseconds compiled, and tens of them interpreted.
_COMPILED_EFFORT, _INTERPRETED_EFFORT, _ANY_EFFORT = 30_000_000, 100_000, 2**62
_INTERPRETED_STEP = 3e-7  # Seconds.


class End(NamedTuple):
    """A limit on one input: sign·z ≤ sign·value, or < if strict."""

    feature: int
    sign: int
    value: Number
    strict: bool = False


class Frame:
    """A ball and a domain in floats. Under ℓ0, an input moves by at most `reach`."""

    def __init__(
        self, ball: Perturbation, limits: Limits | None, n: int, reach: float = math.inf
    ) -> None:
        self.norm, self.ball = _NORMS[type(ball)], ball
        self.whole = np.full(n, ball.on_cube)
        self.whole[list(limits.integer if limits else ())] = True
        self.budgets = float_towards(ball.size, 1), float_towards(ball.size, -1)
        if isinstance(ball, Box):
            reaches: list[Any] = [(ball.size * a, ball.size * b) for a, b in ball.reaches]
        elif isinstance(ball, L1 | L2 | Linf):
            reaches = [(ball._reach(),) * 2] * n
        else:
            reaches = [(reach if ball.size else 0,) * 2] * n
        for j in limits.frozen if limits else ():
            reaches[j] = 0, 0
        self.reaches, self.rows = reaches, _unlimited_rows(reaches, self.whole)
        self.ends = [End(j, *end) for j in range(n * ball.on_cube) for end in ((-1, 0), (1, 1))]
        for sign, values in ((-1, limits.lower), (1, limits.upper)) if limits else ():
            self.ends += [End(j, sign, v) for j, v in enumerate(values) if v is not None]
        self._unlimited, self._any_whole = self.rows, bool(self.whole.any())
        self.rows = self._narrowed(self.rows, self.ends, None)
        below, above, lower, upper = np.isfinite(self.rows[: at.INWARDS])
        self.bounded = bool(((below | lower) & (above | upper)).all())

    def around(self, centre: Vector, ends: Iterable[End] = ()) -> Floats | None:
        """The rows at a centre and within more ends, or `None` if numbers are too large.

        A centre that is no float is rounded, and the ends move with it.
        """
        if centre.norm == math.inf:
            return None
        if not centre.is_float:
            rows = self._narrowed(self._unlimited, [*self.ends, *ends], centre)
        else:
            rows = self._narrowed(self.rows, ends, None) if ends else self.rows
        if self._any_whole:
            x = centre.floats
            low, high = (
                np.maximum(x - rows[at.BELOW], rows[at.LOWER]),
                np.minimum(x + rows[at.ABOVE], rows[at.UPPER]),
            )
            if not np.abs([low, high, x])[:, self.whole].max() < _WHOLE:
                return None
        return rows

    def _narrowed(self, rows: Floats, ends: Iterable[End], centre: Vector | None) -> Floats:
        rows = rows.copy()
        for j, sign, value, strict in ends:
            if self.whole[j]:
                value = sign * (math.ceil(sign * value) - 1 if strict else math.floor(sign * value))
                strict = False
            elif centre is not None:
                value += exact(centre.floats[j]) - centre.exact[j]
            outer, inner = float_towards(value, sign), float_towards(value, -sign)
            if strict and inner == value:
                inner = math.nextafter(inner, -sign * math.inf)
            row, pick = (at.UPPER, min) if sign > 0 else (at.LOWER, max)
            rows[row, j] = pick(rows[row, j], outer)
            rows[at.INWARDS + row, j] = pick(rows[at.INWARDS + row, j], inner)
        return rows


def _unlimited_rows(reaches: list[Any], whole: Any) -> Floats:
    """A frame with no limits. Most inputs share their reach, which is then rounded once."""
    kinds = 2 * np.fromiter(map(id, reaches), np.uint64) + whole
    _, firsts, inverse = np.unique(kinds, return_index=True, return_inverse=True)
    columns = []
    for j in firsts.tolist():
        column = []
        for sign in (1, -1):
            for r in reaches[j]:
                column.append(
                    r if r == math.inf else float_towards(r // 1 if whole[j] else r, sign)
                )
            column += [-math.inf, math.inf]
        columns.append(column)
    return np.ascontiguousarray(np.array(columns)[inverse].T)


class Runner:
    """One thread's arrays for a plan. Their memory is taken only as the search touches it."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._frame = plan, None
        self._allocate()

    def _allocate(self) -> None:
        plan, n = self.plan, self.plan.n
        size, regions = len(plan.biases), len(plan.table)
        longest = int((plan.table[:, at.END] - plan.table[:, at.BEGIN]).max())
        rows, columns = 4 * (size - n) + 2 * longest + 16, size + 3 + _VERTICES
        depth = min(size + 64 * n + 128, MOST_FLOATS // (at.NODE_ROWS * size) + at.TOP + 1)
        work, counts, reals = (
            np.zeros((at.WORK_ROWS, size)),
            np.zeros(at.COUNTS, np.int64),
            np.zeros(at.REALS),
        )
        work[at.BIAS], reals[at.EPSILON] = plan.biases, 16 * (size + 16) * 2.0**-53
        counts[[at.HIDDEN, at.MARGIN, at.TWINS]] = plan.hidden, plan.margin > 0, plan.has_twins

        nodes = np.empty((depth, at.NODE_ROWS, size))
        nodes[: at.TOP] = 0
        self.state = State(
            weights=plan.weights,
            blocks=plan.blocks,
            leads=plan.leads,
            units=plan.units.copy(),
            levels=plan.levels.copy(),
            regions=plan.table.copy(),
            margins=np.zeros(regions),
            goals=np.array([plan.goals] * 2, np.uint8),
            work=work,
            slopes=np.zeros(size),
            nodes=nodes,
            path=np.empty((depth, 4)),
            forms=np.empty(min((size - n + 1) * columns, MOST_FLOATS)),
            tableau=np.empty(min(rows * columns, MOST_FLOATS)),
            lp=np.zeros((simplex.LP_ROWS, rows + columns)),
            basis=np.zeros((simplex.BASIS_ROWS, rows + columns), np.int64),
            column=np.zeros(2 * rows + 3 * size),
            vertices=np.empty((min(_VERTICES, MOST_FLOATS // n), n)),
            counts=counts,
            reals=reals,
            frame=None,
            centre=None,
            log=np.empty((1, at.HEAD + size)),
            flag=np.zeros(1, np.uint8),
        )
        self._fixed, self._frame = self.state[:-4], None
        self.log: Floats = self.state.log
        self._point = work[at.VALUE, :n]

    def make_room(self, rows: int) -> bool:
        """Let the log take this many rows, if they fit. Tells whether it has grown."""
        before, width = self.log.shape
        self.log = np.empty((max(1, min(rows, MOST_FLOATS // width)), width))
        return bool(len(self.log) > before)

    @property
    def logged(self) -> Floats:
        """The rows that the last search wrote."""
        return self.log[: self.state.counts[at.LOGGED]]

    def point(self) -> Floats:
        """The counterexample that the last search found."""
        return self._point.copy()

    def briefly(self, frame: Any, rows: Floats, centre: Floats, deadline: Deadline) -> int:
        """Search for a while so short that it need not be stopped. Then the outcome is BUSY."""
        state = self.state
        if frame is not self._frame:
            state.counts[at.NORM], self._frame = frame.norm, frame
            state.reals[[at.BUDGET, at.INNER_BUDGET]] = frame.budgets
            state.units[at.WHOLE, : self.plan.n] = frame.whole
        if (form := search.native or search.pick(0, deadline)) is not search.python:
            state.counts[at.EFFORT] = _COMPILED_EFFORT
            return form(*self._fixed, rows, centre, self.log, state.flag)  # type: ignore[no-any-return]
        if len(state.weights) > 4 * _INTERPRETED_EFFORT:
            return at.BUSY
        state.counts[at.EFFORT] = _INTERPRETED_EFFORT
        try:
            with np.errstate(all="ignore"):
                outcome: int = form(*self._fixed, rows, centre, self.log, state.flag)
        except BaseException:  # Ctrl-C leaves the arrays in the middle of a step.
            self._allocate()
            raise
        search.pick(int(state.counts[at.STEPS]) * _INTERPRETED_STEP, deadline)
        return outcome

    def search(self, frame: Frame, rows: Floats, centre: Floats, deadline: Deadline) -> int:
        """Search to the end. Raises `TimedOut`."""
        if (outcome := self.briefly(frame, rows, centre, deadline)) != at.BUSY:
            return outcome
        given = (*self._fixed, rows, centre, self.log)
        self.state.counts[at.EFFORT] = _ANY_EFFORT

        def job(form: Form, flag: Flag) -> int:
            return int(form(*given, flag))

        try:
            step = 4 * len(self.plan.weights) * _INTERPRETED_STEP
            return search.run(job, deadline=deadline, step=step)[0]
        except BaseException:  # The job may not have ended yet.
            self._allocate()
            raise
