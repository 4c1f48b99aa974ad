"""Step networks in a Hamming ball: bounds, a short local search, and then cutting planes.

Rounded weights only widen the question, so `agree` stands. A point that they propose is evaluated
exactly, and after a few that fail, the centre goes to the next procedure.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.engine.networks.binarised.circuit import Circuit, cube_circuit
from qcformal.engine.networks.binarised.constraints import constraints
from qcformal.engine.networks.binarised.cutting_planes import Solver
from qcformal.engine.networks.binarised.search import explore
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, Declined, Procedure
from qcformal.models import Network
from qcformal.models.base import is_ours_throughout
from qcformal.points import bit_array, mask_of
from qcformal.runtime.deadline import Deadline

_LONGEST_SEARCH = 2**29  # Weights read between two looks at the clock.
_FALSE_POINTS = 32


class Binarised(Procedure):
    """With any margin and domain."""

    hands_over = True
    _circuit: Circuit | None = None
    _declined = False

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._radius = min(int(problem.ball.size), problem.n)
        self._movable = np.ones(problem.n, np.bool_)
        if (limits := problem.limits) is not None:
            self._movable = (limits.float_box[0] <= 0) & (limits.float_box[1] >= 1)
            self._movable[list(limits.frozen)] = False

    @cached_property
    def _next(self) -> Procedure:
        return self.successor()

    def _hand_over(self, centre: int, deadline: Deadline) -> Any:
        with deadline.watching():  # The formula of a large network takes long to make.
            return self._next.find(centre, deadline)

    def prepare(self, deadline: Deadline) -> None:
        if self._circuit is not None or self._declined:
            return
        h, c, _, limits, margin = self.problem[:5]
        # The pair may come again under another radius. A user's model may have a misleading `==`.
        cache = (c if type(c) is Network else h)._cache
        key = h, c, margin, limits.one_hot if limits else ()
        kept = cache.get("circuit")
        if kept is None or not (is_ours_throughout(h) and is_ours_throughout(c) and kept[0] == key):
            try:
                with deadline.watching():
                    kept = cache["circuit"] = key, cube_circuit(self.problem)
            except Declined:
                self._declined = True
                return
        circuit = kept[1]
        self._rounded = circuit.is_rounded
        self._steps = _LONGEST_SEARCH // (circuit.weights.size + 1000)
        self._circuit = circuit

    def _search(self, centre: int, seed: int, ranges: Any, deadline: Deadline) -> tuple[int, int]:
        assert self._circuit is not None
        return explore(
            self._circuit, self._movable, centre, self._radius, seed, self._steps, ranges, deadline
        )

    def _differ(self, point: int) -> bool:
        h, c, _, _, margin = self.problem[:5]
        return not self._rounded or (
            h.label_bits(point) != c.label_bits(point)
            and (not margin or c.decisive_at(point, margin))
        )

    def find(self, centre: int, deadline: Deadline) -> Any:
        if (circuit := self._circuit) is None:
            self.prepare(deadline)
            if (circuit := self._circuit) is None:
                return self._hand_over(centre, deadline)
        ranges = np.empty((3, len(circuit.columns)), np.int64)
        code, point = self._search(centre, 0, ranges, deadline)
        if code == AGREE:
            return None
        if code == DISAGREE and self._differ(point):
            return point
        failures = 0
        for seed, found in enumerate(self._solutions(circuit, centre, ranges, deadline), 1):
            if found is not None:
                if self._differ(found):
                    return found
                if (failures := failures + 1) > _FALSE_POINTS:
                    return self._hand_over(centre, deadline)
            code, point = self._search(centre, seed, ranges, deadline)
            if code == DISAGREE and self._differ(point):
                return point
        return None

    def _solutions(
        self, circuit: Circuit, centre: int, ranges: NDArray[np.int64], deadline: Deadline
    ) -> Iterator[int | None]:
        """Each point at which some case may hold, with `None` in between for the local search."""
        bits = bit_array(centre, self.problem.n)
        for case in circuit.cases.tolist():
            deadline.check()
            if (found := constraints(circuit, case, bits, self._radius, ranges)) is None:
                continue
            rows, bounds, inputs = found
            if not rows.shape[1]:  # The case holds on the whole ball.
                yield centre
                continue
            solver = Solver(rows, bounds)
            for solution in solver.steps(deadline):
                if solution is None:
                    yield None
                    continue
                flipped = solution[: len(inputs)]
                yield centre ^ mask_of(inputs[flipped].tolist())
                other = np.zeros((1, len(solution)), np.int32)
                other[0, : len(inputs)] = np.where(flipped, -1, 1)
                solver.add(other, np.array([1 - flipped.sum()]))
