"""The order of attack: coarse integers first, and exact ones where those cannot decide.

The coarse question is relaxed by its rounding error, so if it has no solution, neither has the
true one. A solution that clears the error is a true one. Any other is evaluated exactly, and if it
fails, the search is repeated on the exact weights.

A hard centre gets growing budgets. The two directions take turns, with each other and with
`slab`, so that a proof that is out of reach does not hide a counterexample that is not.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN, Procedure
from qcformal.engine.thresholds.grid import Grid, as_linear, coarse_grid, exact_grid, lattice_grid
from qcformal.engine.thresholds.pair import Pair
from qcformal.engine.thresholds.search import NEEDS, SETTINGS, UNPROVED, decide
from qcformal.engine.thresholds.slab import SlabSearch
from qcformal.geometry.balls import Hamming
from qcformal.models import Linear
from qcformal.points import CubeRows
from qcformal.runtime.deadline import Deadline

_SIDES = (1, 2)
_FIRST_BUDGET = 1024
_FIRST_SUMS = 64
_FEW_SETS = 2**18  # Up to here, meeting in the middle is quick enough by itself.


class Thresholds(Procedure):
    """For two linear models or conjunctions on the cube, with any margin and no domain."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._radius = min(int(problem.ball.size), problem.target.n)
        self._coarse = Pair(*self._grids, self._radius, problem.margin, wide=False)
        self._sides = 3

    def following(self, problem: Problem) -> "Thresholds":
        h = problem[0]
        if not isinstance(h, Linear) or (coarse := self._coarse.with_hypothesis(h)) is None:
            return Thresholds(problem)
        new = object.__new__(Thresholds)
        new.problem, new._radius, new._coarse, new._sides = problem, self._radius, coarse, 3
        return new

    @property
    def _grids(self) -> tuple[Grid, Grid]:
        return coarse_grid(self.problem.hypothesis), coarse_grid(self.problem.target)

    @cached_property
    def _tight(self) -> Pair:
        return Pair(*self._grids, self._radius, self.problem.margin, wide=False, tight=True)

    @cached_property
    def _relaxations(self) -> list[Pair]:
        """The pairs in machine words, from the loosest."""
        h, c = (lattice_grid(as_linear(model)) for model in self.problem[:2])
        if h is None and c is None:
            return [self._coarse]
        grids = h or self._grids[0], c or self._grids[1]
        return [Pair(*grids, self._radius, self.problem.margin, wide=False), self._coarse]

    @cached_property
    def _exact_grids(self) -> tuple[Grid, Grid]:
        h, c = (exact_grid(as_linear(model)) for model in self.problem[:2])
        return h, c

    @cached_property
    def _slab(self) -> SlabSearch | None:
        if Hamming((self._radius + 1) // 2).volume(self.problem.n, cap=_FEW_SETS) <= _FEW_SETS:
            return None
        return SlabSearch(*self._exact_grids, self._radius, self.problem.margin)

    @cached_property
    def _exact(self) -> Pair:
        h, c = self._exact_grids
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
        return self._hard(centre, data, deadline)

    def _hard(self, centre: int, data: bytes, deadline: Deadline) -> int | None:
        """Decide a centre that the quick search left open or unproved."""
        ladders = {side: list(self._relaxations) for side in _SIDES if self._sides & side}
        budget = _FIRST_BUDGET
        if len(self._relaxations) > 1:  # The lattice is blind to ties that the finer grid settles.
            for side in list(ladders):
                if self._coarse.attempt(data, side, budget, deadline)[0] == AGREE:
                    del ladders[side]
        while ladders:
            # Weights on a lattice have quicker ways, which go first.
            if self._slab is not None and (budget > _FIRST_BUDGET or len(self._relaxations) == 1):
                for side in ladders:
                    for flips in self._slab.dense(centre, side, budget, deadline):
                        if self._differ(centre ^ flips, side):
                            return centre ^ flips
            for side in list(ladders):
                code, flips = self._advance(centre, data, side, ladders[side], budget, deadline)
                if code == AGREE:
                    del ladders[side]
                elif code != OPEN:
                    return centre ^ flips
            if ladders and budget > _FIRST_BUDGET and self._slab is not None:
                for side in ladders:
                    size = budget >> (4 if self._slab.is_thin else 7)
                    if (found := self._proposed(centre, side, size, deadline)) is not None:
                        return centre ^ found
            budget = min(8 * budget, 2**61)
        return None

    def _proposed(self, centre: int, side: int, size: int, deadline: Deadline) -> int | None:
        """The flips of the first proposal of `slab` that is a solution."""
        proposals = self._slab.proposals(centre, side, size, deadline) if self._slab else ()
        return next((flips for flips in proposals if self._differ(centre ^ flips, side)), None)

    def _advance(
        self,
        centre: int,
        data: bytes,
        side: int,
        pairs: list[Pair],
        budget: int,
        deadline: Deadline,
    ) -> tuple[int, int]:
        """Spend a budget on one direction. A pair that gives a false solution leaves `pairs`."""
        while pairs:
            code, flips = pairs[0].attempt(data, side, budget, deadline)
            if code == OPEN and self._worth_exact(budget):
                break
            if code in (AGREE, OPEN) or self._differ(centre ^ flips, side):
                return code, flips
            del pairs[0]
        if not pairs:
            code, flips = self._tight.attempt(data, side, budget, deadline)
            if code == DISAGREE:
                return code, flips
        if budget == _FIRST_BUDGET and self._slab is not None and self._slab.is_thin:
            found = self._proposed(centre, side, _FIRST_SUMS, deadline)
            if found is not None:
                return DISAGREE, found
        # An interpreted step costs as much as many compiled ones.
        return self._exact.attempt(data, side, max(budget >> 6, _FIRST_BUDGET), deadline)

    def _worth_exact(self, budget: int) -> bool:
        """Whether to try exact integers now. Rounded weights, or in a large ball rounded
        multipliers, may be all that keeps the bounds from closing."""
        if any(grid.error for grid in self._grids):
            return budget == _FIRST_BUDGET
        return budget == 64 * _FIRST_BUDGET and self._slab is not None

    def _differ(self, point: int, side: int) -> bool:
        h, c, _, _, margin = self.problem[:5]
        if (h.label_bits(point), c.label_bits(point)) != ((1, 0) if side == 1 else (0, 1)):
            return False
        return not margin or c.decisive_at(point, margin)

    def scan(self, rows: CubeRows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        coarse = self._coarse
        codes = np.full(stop - start, OPEN, dtype=np.int8)
        form = coarse.form(coarse.cost * len(codes), deadline)
        flips, done = np.zeros((len(codes), coarse.width // 8), dtype="<u8"), 0
        while done < len(codes) and not deadline.expired():
            count = max(1, 2**19 // (coarse.n + 1000)) if form is decide.native else 1
            count = min(count, len(codes) - done)
            out = coarse.run(form, rows.data, start + done, start + done + count, self._sides)
            codes[done : done + count] = np.frombuffer(out, np.int8, offset=count * coarse.width)
            found = np.frombuffer(out, "<u8", count * flips.shape[1])
            flips[done : done + count] = found.reshape(count, -1)
            done += count
            form = coarse.form(0, deadline)
        codes[codes == UNPROVED] = OPEN
        rows.flips[start] = flips
        return codes

    def find_rows(
        self, rows: CubeRows, indices: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
        return indices, rows.flipped(indices)
