"""The procedure: the search in floats, then its doubts exactly, and a solver as the last resort."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.deadline import Deadline, run_stoppable
from qcformal.core.errors import TimedOut
from qcformal.core.numbers import sqrt_bounds, to_float
from qcformal.core.points import CubeRows, Floats, Point, Rows, Vector, bit_array, pack
from qcformal.engine.imported.doubts import Doubts, Unsettled
from qcformal.engine.imported.layout import Integers
from qcformal.engine.imported.search import BUSY, EMPTY, FOUND, FULL, UNFIT, search
from qcformal.engine.imported.tables import Plan
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN, Procedure
from qcformal.models.imported.trees import last_float

# Steps that the search may take without watching the clock: some milliseconds compiled, and a
# tenth of a second interpreted.
_COMPILED_EFFORT = 2_000_000
_INTERPRETED_EFFORT = 20_000
_ANY_EFFORT = 2**62
_INTERPRETED_SECONDS = 1e-3
_FEW_DOUBTS = 16
_MOST_DOUBTS = 4096
_RUNNING = np.zeros(1, dtype=np.uint8)


class Cells(Procedure):
    """Any two of linear models, trees and forests, under any ball, domain and margin.

    `last_resort` makes a procedure for what neither floats nor the doubts' exact tests settle.
    """

    incremental = True

    def __init__(self, problem: Problem, last_resort: Callable[[Problem], Procedure]) -> None:
        super().__init__(problem)
        self._last_resort = last_resort
        self._plan = Plan(problem)
        ball = problem.ball
        self._radius = to_float(sqrt_bounds(ball.size)[1] if ball.metric == "l2" else ball.size)
        if ball.on_cube:
            self._radius = min(self._radius, float(problem.n))
        self._size = last_float(ball.size, False)
        self._doubt_length = 3 * problem.n + 1 + 2 * self._plan.width

    def find(self, centre: Point, deadline: Deadline) -> Point | None:
        if isinstance(centre, int):
            point = self._find(
                Vector(bit_array(centre, self.problem.n).astype(np.float64)), deadline
            )
        else:
            point = self._find(centre, deadline)
        if point is False:
            # A fresh solver, so that the counterexample does not depend on earlier queries.
            found: Point | None = self._last_resort(self.problem).find(centre, deadline)
            return found
        return pack(point.floats != 0) if point and isinstance(centre, int) else point

    def _find(self, centre: Vector, deadline: Deadline) -> Any:
        """A counterexample, `None` if there is none, or `False` to leave it to the last resort."""
        room, settled, unsettled = _FEW_DOUBTS, set(), False
        while True:
            outcome, count, doubts = self._search(centre, room, deadline)
            if outcome == FOUND:
                return Vector(doubts[0, : self.problem.n].copy())
            if outcome == EMPTY and not count:
                return None
            exact = Doubts(
                self._plan, self.problem.ball, centre, lambda z: self._is_valid(centre, z)
            )
            rational = None
            for doubt in doubts[:count]:
                deadline.check()
                if doubt.tobytes() not in settled:
                    settled.add(doubt.tobytes())
                    try:
                        point = exact.settle(doubt, deadline)
                    except Unsettled:
                        point, unsettled = None, True
                    if point and point.is_float:
                        return point
                    rational = rational or point
            if rational:
                return rational
            if unsettled or outcome == UNFIT or (outcome == FULL and room >= _MOST_DOUBTS):
                return False
            if outcome == EMPTY:
                return None
            room *= 16

    def _is_valid(self, centre: Vector, point: Vector) -> bool:
        hypothesis, target, ball, _, margin = self.problem
        if self._plan.limits.violation(centre, point):
            return False
        x, z = (pack(p.floats != 0) if ball.on_cube else p for p in (centre, point))
        return (
            ball.contains(x, z)
            and hypothesis.label_vector(point) != target.label_vector(point)
            and (not margin or target.decisive_at(point, margin))
        )

    def _sure_size(self, centre: Vector) -> float:
        """The size of a ball around the rounded centre that lies within the true ball."""
        x, near, ball = centre.exact, centre.floats.tolist(), self.problem.ball
        if any(x[index] != near[index] for index in self._plan.limits.frozen):
            return -1.0
        radius = self._radius * (1 - 2.0**-48) - 2.0**-50 * sum(map(abs, near)) - 1e-140
        return -1.0 if not radius > 0 else radius * radius if ball.metric == "l2" else radius

    def _search(self, centre: Vector, room: int, deadline: Deadline) -> tuple[int, int, Floats]:
        """The outcome, the number of doubts and their array, however long that takes."""
        size = self._size if centre.is_float else self._sure_size(centre)
        centres = centre.floats.reshape(1, -1)
        if not centres.flags.carray:
            centres = centres.copy()
        outcomes, doubts = np.empty((1, 2), np.int64), np.empty((room, self._doubt_length))
        if search.native is None:
            search.pick(_INTERPRETED_SECONDS, deadline)
        self._run(centres, size, None, _RUNNING, outcomes, doubts)
        outcome, count = outcomes.tolist()[0]
        patience = 0.25
        while outcome == BUSY:
            deadline.check()
            # An interpreted search starts again now and then, in case the compiler has finished.
            search.pick(patience, deadline)
            limit = deadline.within(math.inf if search.native else patience)
            with suppress(TimedOut):
                outcome, count, doubts = self._search_in_thread(centres, size, room, limit)
            patience *= 2
        return outcome, count, doubts

    def _search_in_thread(
        self, centres: Floats, size: float, room: int, deadline: Deadline
    ) -> tuple[int, int, Floats]:
        flag = np.zeros(1, dtype=np.uint8)
        outcomes, doubts = np.empty((1, 2), np.int64), np.empty((room, self._doubt_length))
        jobs = [lambda: self._run(centres, size, _ANY_EFFORT, flag, outcomes, doubts)]
        run_stoppable(jobs, lambda: flag.fill(1), deadline)
        return int(outcomes[0, 0]), int(outcomes[0, 1]), doubts

    def _run(
        self,
        centres: Floats,
        size: float,
        effort: int | None,
        flag: NDArray[np.uint8],
        outcomes: Integers,
        doubts: Floats,
    ) -> int:
        """Call the kernel in the form that is at hand, by default for a short while."""
        given = (*self._plan.tables, centres, self._radius, size)
        if (native := search.native) is not None:
            return int(native(*given, effort or _COMPILED_EFFORT, flag, outcomes, doubts))
        with np.errstate(all="ignore"):
            return int(search.python(*given, effort or _INTERPRETED_EFFORT, flag, outcomes, doubts))

    def scan(self, rows: Rows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        if isinstance(rows, CubeRows):
            bits = np.unpackbits(rows.words[start:stop].view(np.uint8), 1, self.problem.n, "little")
            centres = bits.astype(np.float64)
        else:
            centres = np.array(rows.floats[start:stop], order="C")
        outcomes = np.full((stop - start, 2), BUSY, dtype=np.int64)
        doubts, done = np.empty((_FEW_DOUBTS, self._doubt_length)), 0
        while done < len(centres) and not deadline.expired():
            search.pick(_INTERPRETED_SECONDS * (len(centres) - done), deadline)
            done += self._run(centres[done:], self._size, None, _RUNNING, outcomes[done:], doubts)
        codes = np.full(len(centres), OPEN, dtype=np.int8)
        codes[(outcomes[:, 0] == EMPTY) & (outcomes[:, 1] == 0)] = AGREE
        codes[outcomes[:, 0] == FOUND] = DISAGREE
        if not isinstance(rows, CubeRows):
            codes[[index - start for index in rows.rounded if start <= index < stop]] = OPEN
        return codes
