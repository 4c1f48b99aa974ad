"""Search in floating point, then decide the remaining boxes in exact arithmetic.

A solver is the last resort.
"""

import math
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import Undecided
from qcformal.core.numbers import Number
from qcformal.engine.ensembles.distance import least_size
from qcformal.engine.ensembles.exact import ExactCells, Unsettled
from qcformal.engine.ensembles.goals import is_linear
from qcformal.engine.ensembles.packing import OutOfRange
from qcformal.engine.ensembles.pairs import pair_for
from qcformal.engine.ensembles.recording import cases_of
from qcformal.engine.ensembles.runner import ANY_EFFORT, FEW_UNDECIDED, MOST_UNDECIDED, Runner
from qcformal.engine.ensembles.search import EMPTY, FOUND, FULL
from qcformal.engine.ensembles.shapes import Shape
from qcformal.engine.ensembles.slabs import ThinSlab, slab_of
from qcformal.engine.ensembles.supports import ExactSupports
from qcformal.engine.ensembles.tables import plan_for
from qcformal.engine.missing import with_value
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN, Declined, Procedure
from qcformal.engine.procedures import procedure_for
from qcformal.geometry.balls import Hamming
from qcformal.models import Model
from qcformal.models.imported import Ensemble, Forest
from qcformal.points import CubeRows, Floats, Point, Rows, Vector, as_vector, pack
from qcformal.points.rows import bits_of, words_of
from qcformal.runtime.deadline import NEVER, Deadline

_QUICK_PLAN = 20_000  # Nodes and weights that are laid out in a fraction of a second.


_FEW_POINTS = 100_000
_WIDE = 10_000


class Cells(Procedure):
    """Any two of linear models, trees and forests, under any ball, domain and margin.

    Its successor gets what neither floating point nor the exact tests settle, and a search that
    takes so many steps that another method is likely to be quicker.
    """

    hands_over = True

    def __init__(self, problem: Problem, *, loosely: bool = True) -> None:
        super().__init__(problem)
        self._effort = _effort(problem)
        self.takes_missing = not (problem.limits and problem.limits.one_hot)
        ensembles = [model for model in problem[:2] if isinstance(model, Ensemble)]
        self._loose = (
            loosely
            and any(model.rule.tolerance for model in ensembles)
            and not any(map(is_linear, problem[:2]))
        )
        self._preparation, self._ready = pair_for(problem, self._loose), False
        self._slabs: dict[int, ThinSlab | None] = {}
        self._scanned: WeakKeyDictionary[Any, dict[int, tuple[NDArray[np.intp], Floats]]] = (
            WeakKeyDictionary()
        )
        if _size(problem.hypothesis) + _size(problem.target) <= _QUICK_PLAN:
            try:
                self._take(NEVER)
            except OutOfRange:
                raise Declined from None

    def _take(self, deadline: Deadline) -> None:
        self._plan = plan_for(self.problem, self._preparation.result(deadline))
        self._runner, self._ready = Runner(self._plan, self.problem.ball, self._effort), True

    def prepare(self, deadline: Deadline) -> None:
        if not self._ready:
            with suppress(OutOfRange):
                self._take(deadline)

    def _next(self) -> Procedure:
        """The search for exact goals after loose ones. Else a solver, which is always a fresh one,
        so that the counterexample does not depend on earlier queries."""
        if not (self._loose and self._ready):
            return self.successor()
        exact = Cells(self.problem, loosely=False)
        exact.successor = self.successor
        return exact

    def _is_ready(self, deadline: Deadline) -> bool:
        """False if the weights are out of the search's range. Raises `TimedOut`."""
        self.prepare(deadline)
        return self._ready

    def find(self, centre: Point, deadline: Deadline) -> Point | None:
        try:
            if not isinstance(centre, int):
                return self._find(centre, deadline)
            point = self._find(as_vector(centre, self.problem.n), deadline)
            return None if point is None else pack(point.floats != 0)
        except Unsettled:
            with deadline.watching():
                successor = self._next()
                if isinstance(centre, Vector) and centre.missing and not successor.takes_missing:
                    return _given_missing(self.problem, centre, deadline)
                found: Point | None = successor.find(centre, deadline)
                if self._ready and isinstance(found, Vector) and isinstance(centre, Vector):
                    return self._exact(centre).in_floats(found)
            return found

    def _find(self, centre: Vector, deadline: Deadline) -> Vector | None:
        if not (self._ready or self._is_ready(deadline)):
            raise Unsettled
        room = FEW_UNDECIDED
        while True:
            outcome, remaining, undecided, point = self._runner.search(centre, room, deadline)
            if point is not None:
                return point if point.is_float else self._exact(centre).in_floats(point)
            if remaining:
                with deadline.watching():
                    if point := self._settle(centre, undecided[:remaining], deadline):
                        return point
            if outcome == EMPTY:
                return None
            if outcome != FULL or room >= MOST_UNDECIDED:
                raise Unsettled
            room *= 16

    def _exact(self, centre: Vector) -> ExactCells:
        kind = ExactCells if self._runner.shape.convex else ExactSupports
        return kind(self.problem, self._plan, centre)

    def _settle(self, centre: Vector, undecided: Floats, deadline: Deadline) -> Vector | None:
        exact, rest = self._exact(centre), []
        for record in undecided:
            deadline.check()
            goal = int(record[3 * self.problem.n])
            if goal not in self._slabs and self._runner.shape.convex:
                self._slabs[goal] = slab_of(self.problem, self._plan, goal)
            if (slab := self._slabs.get(goal)) is not None and not centre.missing:
                with suppress(Undecided):
                    if (point := slab.find(centre, deadline)) is not None:
                        return exact.valid_form(point) or Vector.of(point)
                    continue
            rest.append(record)
        return exact.settle_all(rest, deadline)

    def scan(self, rows: Rows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        with suppress(Undecided):
            self.prepare(deadline)
        if not self._ready:
            return super().scan(rows, start, stop, deadline)
        outcomes, points = self._runner.scan(self._centres(rows, slice(start, stop)), deadline)
        codes = np.full(stop - start, OPEN, dtype=np.int8)
        codes[(outcomes[:, 0] == EMPTY) & (outcomes[:, 1] == 0)] = AGREE
        codes[outcomes[:, 0] == FOUND] = DISAGREE
        if not isinstance(rows, CubeRows):
            codes[[index - start for index in rows.rounded if start <= index < stop]] = OPEN
        self._keep(rows, start, codes, points)
        return codes

    def _centres(self, rows: Rows, chosen: slice | NDArray[np.intp]) -> Floats:
        if isinstance(rows, CubeRows):
            return bits_of(rows.words[chosen], self.problem.n).astype(np.float64)
        return np.array(rows.floats[chosen], order="C")

    def _keep(self, rows: Rows, start: int, codes: NDArray[np.int8], points: Floats) -> None:
        """Hold a scan's counterexamples for as long as its rows exist."""
        found = np.flatnonzero(codes == DISAGREE)
        self._scanned.setdefault(rows, {})[start] = found + start, points[found]

    def find_rows(
        self, rows: Rows, indices: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[Any]] | None:
        blocks = list(self._scanned.get(rows, {}).values())
        if not blocks:
            return None
        found, points = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        found, places, _ = np.intersect1d(found, indices, return_indices=True)
        return found, words_of(points[places] != 0) if isinstance(rows, CubeRows) else points[
            places
        ]

    def record(self, centre: Point, deadline: Deadline) -> list[tuple[Any, Any, list[Any]]] | None:
        if not self._is_ready(deadline):
            return None
        rules = [model.rule for model in self._plan.goals[:2]]
        if any(rule.cap is not None or (rule.tolerance and not self._loose) for rule in rules):
            return None
        log = self._runner.log(as_vector(centre, self.problem.n), deadline)
        return cases_of(self.problem, self._plan, log)

    def least_size(self, centre: Vector, known: Vector | None, deadline: Deadline) -> Number | None:
        if not self._is_ready(deadline):
            if centre.missing:
                raise NotImplementedError
            return self.successor().least_size(centre, known, deadline)
        if not self._plan.goals.goals:
            return None
        try:
            return least_size(self.problem, self._plan, self._effort, centre, known, deadline)
        except NotImplementedError:
            if not self._loose:
                raise
        return self._next().least_size(centre, known, deadline)


def _given_missing(problem: Problem, centre: Vector, deadline: Deadline) -> Vector | None:
    """Decide with the missing cells fixed in the models, so that a solver can take over."""
    other = procedure_for(problem.given_missing(centre.missing))
    found = other.find(with_value(centre, centre.missing, 0), deadline)
    point: Vector | None = with_value(found, centre.missing, math.nan)
    return point


def _size(model: Model) -> int:
    nodes = model.nodes.values.size // 16 if isinstance(model, Forest | Ensemble) else 0
    return nodes + (model.n * is_linear(model) + 8 * len(model.labels)) * len(model.labels)


def _effort(problem: Problem) -> int:
    """The steps after which the successor is likely to be the quicker."""
    ball, models = problem.ball, problem[:2]
    if isinstance(ball, Hamming):
        trees = sum(len(model.nodes) for model in models if isinstance(model, Forest | Ensemble))
        points = ball.volume(problem.n, cap=_FEW_POINTS)
        return points * (problem.n + 40 * trees) if points <= _FEW_POINTS else ANY_EFFORT
    # A thin slab in a wide lattice takes cutting planes, which the search does not have.
    limits = problem.limits
    if limits is None or not limits.integer or not any(map(is_linear, models)):
        return ANY_EFFORT
    shape = Shape(ball, problem.n)
    for index in limits.integer:
        low, high = limits.lower[index], limits.upper[index]
        narrow = shape.pins and low is not None and high is not None and high - low <= _WIDE
        if not narrow and max(shape.reaches[index]) > _WIDE:
            return 10**7
        if not shape.pins:
            break
    return ANY_EFFORT
