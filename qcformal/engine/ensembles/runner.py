"""Calling the search so that it stops on time, whether it is compiled yet or not."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from qcformal.engine.ensembles.layout import L2, LINF, Integers, Tables
from qcformal.engine.ensembles.search import BUSY, FOUND, HEAVY, UNFIT, search
from qcformal.engine.ensembles.shapes import Shape
from qcformal.engine.ensembles.tables import Plan, restored
from qcformal.geometry.perturbations import Perturbation
from qcformal.points import Floats, Vector
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.jit import Flag, Form

FEW_UNDECIDED = 16
MOST_UNDECIDED = 4096
ANY_EFFORT = 2**62

# Steps that the search may take without watching the clock: some milliseconds compiled, and
# some tens of them interpreted.
_COMPILED_EFFORT = 5_000_000
_INTERPRETED_EFFORT = 5_000
_INTERPRETED_SECONDS = 1e-3
_INTERPRETED_SPLITS = 5_000  # One interpreted pass over more would not see a time limit.
_RUNNING = np.zeros(1, dtype=np.uint8)
_LOGGED = 2**19
_NO_LOG = np.zeros((0, 4))


class Result(NamedTuple):
    """The outcome, the number of undecided cells, their records, and any counterexample."""

    outcome: int
    remaining: int
    undecided: Floats
    point: Vector | None = None


class Runner:
    """Searches one ball, without its surface unless `closed`. Beyond `effort` it gives `UNFIT`."""

    def __init__(
        self, plan: Plan, ball: Perturbation, effort: int = ANY_EFFORT, *, closed: bool = True
    ) -> None:
        n = len(plan.tables.traits)
        self._plan, self.shape, self._closed = plan, Shape(ball, n), closed
        self._effort = max(effort, _COMPILED_EFFORT)
        self._set = (*self.shape.in_floats(closed), 0.0)
        self._record_length = 4 * n + 1 + 2 * plan.pair.width

    def scan(self, centres: Floats, deadline: Deadline) -> tuple[Integers, Floats]:
        """Each float centre's outcome (`BUSY` unless quick) and undecided cells, and any point."""
        outcomes, points = np.full((len(centres), 2), BUSY, np.int64), np.empty_like(centres)
        undecided, done = np.empty((FEW_UNDECIDED, self._record_length)), 0
        while done < len(centres) and not deadline.expired():
            form = search.pick(_INTERPRETED_SECONDS * (len(centres) - done), deadline)
            given = (*self._plan.tables, centres[done:], *self._set)
            done += _call_briefly(form, given, (outcomes[done:], points[done:], undecided, _NO_LOG))
        return outcomes, points

    def search(self, centre: Vector, room: int, deadline: Deadline) -> Result:
        """Search to the end, with room for this many undecided cells."""
        result = self._search(self._plan.tables, centre, room, deadline)
        if result.remaining and self.shape.norm == LINF and result.outcome != FOUND:
            # A cut on the ball's surface would leave every cell beyond it undecided.
            tables = self._plan.within(centre, self.shape, self._closed)
            return self._search(tables, centre, room, deadline)
        return result

    def _search(
        self, tables: Tables, centre: Vector, room: int, deadline: Deadline, log: Floats = _NO_LOG
    ) -> Result:
        outcomes, undecided = np.empty((1, 2), np.int64), np.empty((room, self._record_length))
        floats, numbers = centre.floats, self._set
        if not centre.is_float:
            if not self.shape.pins:
                numbers = (*numbers[:2], self._sure_size(centre), 2.0**-50)
            elif (near := self._plan.stand_in(centre)) is not None:
                floats, numbers = near, (*numbers[:3], 2.0**-50)
            else:
                return Result(UNFIT, 0, undecided)
        centres, points = floats[None].copy(), np.empty((1, len(floats)))
        given = (*tables, centres, *numbers)
        results = outcomes, points, undecided, log
        _call_briefly(search.native or search.pick(_INTERPRETED_SECONDS, deadline), given, results)
        outcome, remaining = outcomes.tolist()[0]
        if outcome in (BUSY, HEAVY):
            self._run(given, results, deadline)
            outcome, remaining = outcomes.tolist()[0]
            if outcome == BUSY:
                return Result(UNFIT, 0, undecided)
        if outcome != FOUND:
            return Result(outcome, remaining, undecided)
        z = points[0]
        point = Vector(z) if floats is centre.floats else Vector.of(restored(z, floats, centre))
        return Result(FOUND, remaining, undecided, point)

    def log(self, centre: Vector, deadline: Deadline) -> Floats:
        """Search again, and give the steps, or as many of them as there is room for."""
        log = np.full((_LOGGED, 4), -1.0)
        self._search(self._plan.tables, centre, FEW_UNDECIDED, deadline, log)
        return log[log[:, 0] >= 0]

    def _run(self, given: tuple[object, ...], results: tuple[Any, ...], deadline: Deadline) -> None:
        """Search one centre in a thread. A large forest waits for the compiled form."""

        def job(heaviest: int, form: Form, flag: Flag) -> None:
            splits = ANY_EFFORT if form is search.native else heaviest
            form(*given, self._effort, splits, flag, *results)

        deadline.check()
        search.run(partial(job, _INTERPRETED_SPLITS), deadline=deadline)
        if results[0][0, 0] == HEAVY:
            search.run(partial(job, ANY_EFFORT), deadline=deadline, step=math.inf)

    def _sure_size(self, centre: Vector) -> float:
        """The size of a ball around the rounded centre that lies within the true ball."""
        x, near = centre.exact, np.nan_to_num(centre.floats).tolist()
        if any(
            x[index] != near[index] for index in {*self._plan.limits.frozen} - {*centre.missing}
        ):
            return -1.0
        radius = self._set[1] * (1 - 2.0**-48) - 2.0**-50 * sum(map(abs, near)) - 1e-140
        return -1.0 if not radius > 0 else radius * radius if self.shape.norm == L2 else radius


def _call_briefly(form: Form, given: tuple[object, ...], results: tuple[object, ...]) -> int:
    """Call the kernel for a while so short that it need not be stopped."""
    if form is search.native:
        return int(form(*given, _COMPILED_EFFORT, ANY_EFFORT, _RUNNING, *results))
    with np.errstate(all="ignore"):
        return int(form(*given, _INTERPRETED_EFFORT, _INTERPRETED_SPLITS, _RUNNING, *results))
