"""Centres with missing values, for every procedure.

Under a norm or a box, a missing cell stays missing. That is the query about `model.given` those
cells missing, unless the procedure takes NaN itself. Under `L0`, a cell may also gain or lose its
value at the cost of one change, so each small set of such cells is a query of its own.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, OPEN, Procedure, Unfinished
from qcformal.engine.procedures import least_size, procedure_for
from qcformal.geometry.boxes import L0
from qcformal.geometry.domain import Domain
from qcformal.points import RealRows, Vector
from qcformal.runtime.deadline import Deadline

_KEPT = 256


def may_lack(problem: Problem, centre: Vector, point: Vector) -> bool:
    """Whether a point may have just these missing cells. The set itself counts the changes."""
    before, after = set(centre.missing), set(point.missing)
    if type(problem.ball) is L0:
        return after <= before.union(problem.may_go_missing)
    return after == before


class WithMissing(Procedure):
    """Leaves a centre with no missing value to the problem's own procedure, `complete`."""

    takes_missing = True

    def __init__(self, problem: Problem, backend: str) -> None:
        super().__init__(problem)
        if refused := sorted({*problem.may_go_missing} - problem.takes_missing):
            name = problem.feature_names[refused[0]]
            raise InvalidValue(f"the domain lets {name!r} go missing, but a model cannot take that")
        self.complete = procedure_for(problem, backend)
        self.incremental, self._backend = self.complete.incremental, backend
        self._counts, self._may_go = type(problem.ball) is L0, problem.may_go_missing
        self._kept: dict[tuple[Any, ...], Procedure] = {}

    def prepare(self, deadline: Deadline) -> None:
        self.complete.prepare(deadline)

    def _procedure(
        self, missing: tuple[int, ...], size: Number, frozen: tuple[int, ...] = ()
    ) -> Procedure:
        """For centres with numbers in place of these missing cells, in a set of this size."""
        if (found := self._kept.get(key := (missing, size, frozen))) is None:
            problem = self.problem.given_missing(missing)
            if frozen:
                limits = problem.limits or Domain().bind(problem.n)
                limits = replace(limits, frozen=tuple(sorted({*limits.frozen, *frozen})))
                problem = problem._replace(limits=limits)
            if size != problem.ball.size:
                problem = problem._replace(ball=problem.ball.resized(size))
            if len(self._kept) >= _KEPT:
                self._kept.clear()
            found = self._kept[key] = procedure_for(problem, self._backend)
        return found

    def _staying(
        self, centre: Vector, size: Number, deadline: Deadline, frozen: tuple[int, ...] = ()
    ) -> Any:
        """A counterexample with the centre's own missing cells."""
        missing, usual = centre.missing, size == self.problem.ball.size and not frozen
        if not missing or self.complete.takes_missing:
            procedure = self.complete if usual else self._procedure((), size, frozen)
            if not missing or procedure.takes_missing:
                return procedure.find(centre, deadline)
        point = self._procedure(missing, size, frozen).find(
            with_value(centre, missing, 0), deadline
        )
        return with_value(point, missing, math.nan)

    def find(self, centre: Vector, deadline: Deadline) -> Any:
        if not (self._may_go or centre.missing):
            return self.complete.find(centre, deadline)
        point = self._staying(centre, self.problem.ball.size, deadline)
        if point is not None or not self._counts:
            return point
        return next((z for z in self._changing(centre, deadline) if z is not None), None)

    def _changing(self, centre: Vector, deadline: Deadline) -> Iterator[Any]:
        """The result of each search in which some cells gain or lose their value."""
        h, c, ball, limits = self.problem[:4]
        limits, size = limits or Domain().bind(len(centre)), int(ball.size)
        movable = {*h.support, *c.support, *(i for g in limits.one_hot for i in g)}
        movable -= {*limits.frozen}
        changes: dict[int, Any] = dict.fromkeys(self._may_go, math.nan)
        changes |= {index: limits.some_value(index) for index in centre.missing}
        switching = sorted(i for i in movable if changes.get(i) is not None)
        for count in range(1, min(size, len(switching)) + 1):
            for cells in combinations(switching, count):
                deadline.check()
                start = centre.replaced({index: changes[index] for index in cells})
                gained = [index for index in cells if index in centre.missing]
                others = sorted(movable - {*gained, *start.missing})
                yield from self._beside(start, gained, others, size - count, deadline)

    def _beside(
        self, start: Vector, free: list[int], others: list[int], budget: int, deadline: Deadline
    ) -> Iterator[Any]:
        """Searches in which the free cells take any value, and at most `budget` others move."""
        size = budget + len(free)
        if budget or not free:  # This ball holds more, so it usually settles the matter.
            point = self._staying(start, size, deadline)
            kept = None if point is None else point.replaced({i: start[i] for i in free})
            if kept is None or self.problem.ball.measure(start, kept) <= budget:
                yield point
                return
        for moving in combinations(others, min(budget, len(others))):
            deadline.check()
            frozen = sorted({*range(len(start))} - {*free, *moving})
            yield self._staying(start, size, deadline, tuple(frozen))

    def scan(self, rows: RealRows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        incomplete = rows.incomplete[start:stop]
        if self.complete.takes_missing or not incomplete.any():
            codes = self.complete.scan(rows, start, stop, deadline)
        else:
            codes, whole = np.full(stop - start, OPEN, dtype=np.int8), np.flatnonzero(~incomplete)
            if len(whole):
                codes[whole] = self.complete.scan(
                    rows.taken(whole + start), 0, len(whole), deadline
                )
        if self._counts:
            codes[(codes == AGREE) & (incomplete | bool(self._may_go))] = OPEN
        return codes

    def find_rows(self, rows: Any, indices: NDArray[np.intp]) -> Any:
        return self.complete.find_rows(rows, indices)

    def least_size(self, centre: Vector, known: Any, deadline: Deadline) -> Number | None:
        if not (missing := centre.missing):
            return self.complete.least_size(centre, known, deadline)
        if self.complete.takes_missing:
            with suppress(NotImplementedError):
                return self.complete.least_size(centre, known, deadline)
        procedure = self._procedure(missing, self.problem.ball.size)
        arguments = with_value(centre, missing, 0), with_value(known, missing, 0), deadline
        try:
            return least_size(procedure, self.problem.given_missing(missing), *arguments)
        except Unfinished as proved:
            raise Unfinished(proved.lower, with_value(proved.point, missing, math.nan)) from None


def with_value(point: Any, features: Sequence[int], value: float) -> Any:
    """The point, if there is one, with this value in these features."""
    return (
        point if point is None or not features else point.replaced(dict.fromkeys(features, value))
    )
