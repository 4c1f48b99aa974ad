"""A ReLU network against a ReLU network, a linear model or a constant."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import LimitExceeded, Undecided
from qcformal.core.numbers import Number, exact
from qcformal.engine.networks import layout as at
from qcformal.engine.networks.exact import Cell
from qcformal.engine.networks.plan import Plan, Scorer, scorer_of
from qcformal.engine.networks.record import cases
from qcformal.engine.networks.runner import End, Frame, Runner
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN, Declined, Procedure, Unfinished
from qcformal.engine.procedures import least_size
from qcformal.geometry.perturbations import Perturbation
from qcformal.points import Floats, Point, Rows, Vector, as_vector, pack
from qcformal.runtime.deadline import NEVER, Deadline, Preparation

_QUICK_PLAN = 100_000  # Parameters that are laid out in a fraction of a second.
_LEAD_COST = 8  # As so many parameters.
_FEW_UNITS, _FEW_CELLS, _MOST_CELLS = 32, 32, 1024  # A solver is quick with so few units.
_REACHES = (1.0, 2.0**6, 2.0**20, 2.0**40)  # For ℓ0 without bounds.
_BRACKET = Fraction(1, 2**12)

_recent_plan = lru_cache(maxsize=32)(Plan)  # An audit asks about one pair in many sets and domains.


class Unsettled(Exception):
    """The search leaves this centre to a general solver."""


class Pair(Procedure):
    """Under any ball, domain and margin. Its successor gets numbers out of the search's range, ties
    over very many cells, and ℓ0 without bounds unless a counterexample turns up.

    `scorers` may stand in for the problem's target and hypothesis.
    """

    hands_over = True

    def __init__(self, problem: Problem, scorers: Sequence[Any] = ()) -> None:
        super().__init__(problem)
        self._scorers: Sequence[Scorer] = scorers or [*map(scorer_of, problem[1::-1])]
        if None in self._scorers:
            raise Declined
        self._own, self._n = not scorers, problem.n
        self._frame = Frame(problem.ball, problem.limits, problem.n)
        self._preparation = Preparation(self._plan)
        self._runner: Runner | None = None
        parameters = sum(each.stored.size for s in self._scorers for each in s.layers)
        leads = sum(s.rule.size**2 for s in self._scorers)
        self._small = parameters + _LEAD_COST * leads <= _QUICK_PLAN
        if self._small:
            self.prepare(NEVER)

    def _plan(self) -> Plan | None:
        limits, make = self.problem.limits, _recent_plan if self._small else Plan
        scorers = tuple(s._replace(layers=tuple(s.layers)) for s in self._scorers)
        try:
            return make(scorers, self._n, self.problem.margin, limits.one_hot if limits else ())
        except LimitExceeded:
            return None

    def prepare(self, deadline: Deadline) -> None:
        if self._runner is None and (plan := self._preparation.result(deadline)) is not None:
            self._runner, self._equal = Runner(plan), not plan.goals.any()

    def _ready(self, deadline: Deadline) -> Runner:
        self.prepare(deadline)
        if self._runner is None:
            raise Unsettled
        return self._runner

    def find(self, centre: Point, deadline: Deadline) -> Point | None:
        try:
            return self.within(centre, (), deadline)
        except Unsettled:
            with deadline.watching():
                return self.successor().find(centre, deadline)  # type: ignore[no-any-return]

    def within(self, centre: Point, ends: Sequence[End], deadline: Deadline) -> Point | None:
        """`find`, within more ends. Raises `Unsettled`."""
        runner = self._runner or self._ready(deadline)
        if self._equal:
            return None
        if self._frame.bounded:
            return self._find(runner, self._frame, centre, ends, deadline)
        for reach in _REACHES:
            frame = Frame(self.problem.ball, self.problem.limits, self._n, reach)
            if (point := self._find(runner, frame, centre, ends, deadline)) is not None:
                return point
        raise Unsettled

    def _find(
        self, runner: Runner, frame: Frame, centre: Point, ends: Sequence[End], deadline: Deadline
    ) -> Point | None:
        x = centre if type(centre) is Vector else as_vector(centre, self._n)
        if (rows := frame.around(x, ends)) is None:
            raise Unsettled
        if len(runner.log) > 1:  # What is found must not depend on earlier queries.
            runner.make_room(1)
        seen: set[bytes] = set()
        while True:
            outcome = runner.search(frame, rows, x.floats, deadline)
            if outcome == at.FOUND:
                return self._restored(frame.ball, centre, runner.point())
            if outcome == at.EMPTY and not runner.state.counts[at.LOGGED]:
                return None
            with deadline.watching():
                for row in self._new_cells(runner, seen):
                    point = self._guess(frame.ball, centre, row) if self._own else None
                    if point is None:
                        cell = Cell(self.problem, runner.plan, row, centre, ends)
                        point = cell.find(frame.ball, deadline)
                    if point is not None:
                        return point
            if outcome == at.EMPTY:
                return None
            if outcome == at.TOO_LARGE:
                raise Undecided("the linear program would not fit in memory")
            most = _MOST_CELLS if runner.plan.units[at.RELU].sum() > _FEW_UNITS else _FEW_CELLS
            if outcome != at.FULL or not runner.make_room(min(32 * len(runner.log), most)):
                raise Unsettled

    def _new_cells(self, runner: Runner, seen: set[bytes]) -> Iterator[Floats]:
        for row in runner.logged:
            if (key := row[1:3].tobytes() + row[at.HEAD + self._n :].tobytes()) not in seen:
                seen.add(key)
                yield row

    def _guess(self, ball: Perturbation, centre: Point, row: Floats) -> Point | None:
        """The centre or a cell's float point, if that is a counterexample, as at many ties."""
        z = row[at.HEAD : at.HEAD + self._n]
        points = [centre]
        if np.isfinite(z).all() and not isinstance(centre, int):
            points += [Vector(np.round(z * 2.0**20) / 2.0**20), Vector(z.copy())]
        problem = self.problem._replace(ball=ball)
        return next((z for z in points if is_counterexample(problem, centre, z)), None)

    def _restored(self, ball: Perturbation, centre: Point, z: Floats) -> Point:
        """The point that the search means. It has moved all by the rounding of the centre."""
        if isinstance(centre, int):
            return pack(z != 0)
        if centre.is_float:
            return Vector(z)
        moves = list(zip(centre.exact, centre.floats.tolist(), z.tolist(), strict=True))
        short = Vector.of([x if near == end else exact(end) for x, near, end in moves])
        if self._own and is_counterexample(self.problem._replace(ball=ball), centre, short):
            return short
        return Vector.of([x + exact(end) - exact(near) for x, near, end in moves])

    def scan(self, rows: Rows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        codes, frame = np.full(stop - start, OPEN, dtype=np.int8), self._frame
        with suppress(Undecided, Unsettled):
            runner = Runner(self._ready(deadline).plan)  # Other threads may scan too.
            if self._equal:
                return np.full_like(codes, AGREE)
            for index in range(start, stop if frame.bounded else start):
                deadline.check()
                x = as_vector(rows[index], self._n)
                if (box := frame.around(x)) is not None:
                    outcome = runner.briefly(frame, box, x.floats, deadline)
                    if outcome in (at.EMPTY, at.FOUND) and not len(runner.logged):
                        codes[index - start] = AGREE if outcome == at.EMPTY else DISAGREE
        return codes

    def record(self, centre: Any, deadline: Deadline) -> list[tuple[Any, Any, list[Any]]] | None:
        x, frame = as_vector(centre, self._n), self._frame
        with suppress(Unsettled):
            runner = Runner(self._ready(deadline).plan)
            runner.state.counts[at.RECORD] = 1
            runner.make_room(2**20)
            if frame.bounded and (rows := frame.around(x)) is not None:
                runner.search(frame, rows, x.floats, deadline)
                return cases(runner.plan, runner.logged, frame, x)
        return None

    def least_size(self, centre: Vector, known: Vector | None, deadline: Deadline) -> Number | None:
        """Bisect, and then take the exact least over all cells within the upper end."""
        ball = self.problem.ball
        lower: Number = 0

        def narrow(size: Number) -> None:
            nonlocal lower, known
            frame = Frame(ball.resized(size), self.problem.limits, self._n)
            point: Any = self._find(self._ready(deadline), frame, centre, (), deadline)
            if point is None:
                lower = size
            else:
                known = point

        try:
            self._ready(deadline)
            if self._equal:
                return None
            sizes = (Fraction(4) ** k for k in (*range(-4, 8), 10, 14, 20))
            while known is None:
                if (size := next(sizes, None)) is None:
                    raise Unsettled
                narrow(size)
            for width in (_BRACKET, _BRACKET**2, _BRACKET**3):
                while (upper := ball.measure(centre, known)) - lower > width * upper:
                    if upper < _BRACKET**4:
                        break
                    narrow(exact(float(lower + upper) / 2))
                if (least := self._least_within(centre, upper, deadline)) is not None:
                    return least
            raise Unsettled
        except Undecided:
            raise Unfinished(lower, known) from None
        except Unsettled:
            try:
                return least_size(self.successor(), self.problem, centre, known, deadline)
            except Undecided:
                raise Unfinished(lower, known) from None

    def _least_within(self, centre: Vector, size: Number, deadline: Deadline) -> Number | None:
        """The least size over the cells that a ball meets, or `None` if those are too many."""
        ball, runner = self.problem.ball, Runner(self._ready(deadline).plan)
        frame = Frame(ball.resized(size), self.problem.limits, self._n)
        runner.state.counts[at.COLLECT] = 1
        runner.make_room(64)
        rows = frame.around(centre)
        if rows is None or runner.search(frame, rows, centre.floats, deadline) != at.EMPTY:
            return None
        for row in self._new_cells(runner, set()):
            cell = Cell(self.problem, runner.plan, row, centre)
            if (point := cell.find(ball.resized(size), deadline)) is not None:
                size = cell.least_size(point, deadline)
        return size


def is_counterexample(problem: Problem, centre: Any, point: Any) -> bool:
    """Whether a point is one, in exact arithmetic."""
    hypothesis, target, ball, limits, margin = problem[:5]
    if not ball._contains(centre, point) or (limits and limits.violation(centre, point)):
        return False
    if label_at(hypothesis, point) == label_at(target, point):
        return False
    return not margin or target.decisive_at(point, margin)


def label_at(model: Any, point: Point) -> Any:
    """A model's label at a point of either space."""
    return model.label_bits(point) if isinstance(point, int) else model.label_vector(point)
