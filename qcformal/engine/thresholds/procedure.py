"""The order of attack: coarse integers first, and exact ones where those leave a doubt.

The coarse question is relaxed by its rounding error, so if it has no solution, neither has the
true one. A solution that clears the error is a true one. Any other is evaluated exactly, and if it
fails, the search is repeated on the exact weights.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qcformal.core.deadline import Deadline
from qcformal.core.points import CubeRows
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN, Procedure
from qcformal.engine.thresholds.grid import as_linear, coarse_grid, exact_grid
from qcformal.engine.thresholds.pair import Pair
from qcformal.engine.thresholds.search import DOUBTFUL, NEEDS, SETTINGS, decide

_SIDES = (1, 2)


class Thresholds(Procedure):
    """For two linear models or conjunctions on the cube, with any margin and no domain."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._grids = coarse_grid(problem.hypothesis), coarse_grid(problem.target)
        self._radius = min(int(problem.ball.size), problem.target.n)
        self._coarse = Pair(*self._grids, self._radius, problem.margin, wide=False)
        self._sides = 3

    @cached_property
    def _tight(self) -> Pair:
        return Pair(*self._grids, self._radius, self.problem.margin, wide=False, tight=True)

    @cached_property
    def _exact(self) -> Pair:
        h, c = (exact_grid(as_linear(model)) for model in self.problem[:2])
        pair = Pair(h, c, self._radius, self.problem.margin, wide=True)
        if h.units == c.units:  # With the same weights, a direction may be empty at every centre.
            needs = pair.lists[SETTINGS][NEEDS:]
            self._sides = (needs[0] + needs[1] <= 0) | (needs[2] + needs[3] <= 0) << 1
        return pair

    def find(self, centre: int, deadline: Deadline) -> int | None:
        coarse = self._coarse
        data = centre.to_bytes(coarse.width, "little")
        out = coarse.run(
            decide.native or coarse.form(coarse.cost, deadline), data, 0, 1, self._sides
        )
        code = out.pop()
        if code == AGREE:
            return None
        if code == DISAGREE:
            return centre ^ int.from_bytes(out, "little")
        for side in _SIDES:
            if (
                self._sides & side
                and (flips := self._hard(centre, data, side, deadline)) is not None
            ):
                return centre ^ flips
        return None

    def _hard(self, centre: int, data: bytes, side: int, deadline: Deadline) -> int | None:
        """The flips of a counterexample in one direction, if there is one."""
        if not any(grid.error for grid in self._grids):
            return self._coarse.solve(data, side, deadline)
        code, found = self._coarse.attempt(data, side, deadline)
        if code == AGREE:
            return None
        flips: int | None = found
        if code == OPEN:
            # Rounding may be all that keeps the bounds from closing.
            deadline.check()
            code, found = self._exact.attempt(data, side, deadline)
            if code != OPEN:
                return None if code == AGREE else found
            flips = self._coarse.solve(data, side, deadline)
        if flips is None or self._differ(centre ^ flips, side):
            return flips
        code, flips = self._tight.attempt(data, side, deadline)
        return flips if code == DISAGREE else self._exact.solve(data, side, deadline)

    def _differ(self, point: int, side: int) -> bool:
        h, c, _, _, margin = self.problem
        if (h.label_bits(point), c.label_bits(point)) != ((1, 0) if side == 1 else (0, 1)):
            return False
        return not margin or c.decisive_at(point, margin)

    def scan(self, rows: CubeRows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        coarse = self._coarse
        codes = np.full(stop - start, OPEN, dtype=np.int8)
        form = coarse.form(coarse.cost * len(codes), deadline)
        done = 0
        while done < len(codes) and not deadline.expired():
            count = max(1, 2**19 // (coarse.n + 1000)) if form is decide.native else 1
            count = min(count, len(codes) - done)
            out = coarse.run(form, rows.data, start + done, start + done + count, self._sides)
            codes[done : done + count] = np.frombuffer(out, dtype=np.int8, offset=coarse.width)
            done += count
            form = coarse.form(0, deadline)
        codes[codes == DOUBTFUL] = OPEN
        return codes
