"""A counterexample that moves the fewest features, by implicit hitting sets.

Call a set of features *enough* if some counterexample moves no others. If a set is not enough,
every counterexample moves a feature outside it. So a least set that meets all those complements
is a lower bound, and the first one that is enough is an optimum.
"""

from dataclasses import dataclass, replace
from typing import Any

from qcformal.engine.decider import KEPT_VARIANTS, Decider
from qcformal.engine.listing import Listing
from qcformal.engine.nearest import Nearest
from qcformal.geometry.boxes import Box
from qcformal.geometry.domain import Domain
from qcformal.points import Point, coordinates, mask_of, set_bits
from qcformal.runtime.deadline import Deadline


def moved_features(centre: Point, point: Point, n: int) -> tuple[int, ...]:
    """The features in which two points differ. A cell that stays missing has not moved."""
    if isinstance(centre, int) and isinstance(point, int):
        return set_bits(centre ^ point)
    x, z = (
        p.floats.tolist() if not isinstance(p, int) and p.is_float else coordinates(p, n)
        for p in (centre, point)
    )
    return tuple(
        i for i, (a, b) in enumerate(zip(x, z, strict=True)) if a != b and (a == a or b == b)
    )


@dataclass
class Fewest:
    """The search from one counterexample. `point` is the best so far, also if `run` gives up."""

    decider: Decider
    centre: Point
    point: Any

    def run(self, deadline: Deadline) -> None:
        """Finish the search."""
        problem = self.decider.problem
        if self.decider.label_if_valid(self.centre, self.centre) is not None:
            self.point = self.centre
        elif problem.ball._counts and self._count(self.point) > 1:
            self._by_distance(deadline)
        elif problem.ball._lists and not problem.ball._counts:
            for point in Listing(problem).counterexamples(self.centre, deadline):
                self._keep(point)
        elif self._count(self.point) > 1:
            self._by_hitting_sets(deadline)

    def _by_distance(self, deadline: Deadline) -> None:
        search = Nearest(self.decider, self.centre, self.point)
        try:
            search.run(deadline)
        finally:
            self._keep(search.point)

    def _by_hitting_sets(self, deadline: Deadline) -> None:
        needs = [movable := self._movable()]
        while (least := _hitting_set(needs, self._count(self.point), deadline)) is not None:
            if self._enough(least, deadline):
                return
            needs.append(movable & ~self._grown(least, set_bits(movable & ~least), deadline))

    def _grown(self, free: int, others: tuple[int, ...], deadline: Deadline) -> int:
        """A largest set that is not enough, from one that is not, and would be with all others."""
        half = len(others) // 2
        for part in (others[:half], others[half:]) if half else ():
            enough = self._enough(free | mask_of(part), deadline)
            free = self._grown(free, part, deadline) if enough else free | mask_of(part)
        return free

    def _movable(self) -> int:
        _, _, ball, limits = (problem := self.decider.problem)[:4]
        fixed = set(limits.frozen if limits else ())
        if type(ball) is Box:
            fixed.update(i for i, reach in enumerate(ball.reaches) if not any(reach))
        return mask_of([i for i in range(problem.n) if i not in fixed])

    def _enough(self, free: int, deadline: Deadline) -> bool:
        deadline.check()
        if not mask_of(moved_features(self.centre, self.point, self.decider.problem.n)) & ~free:
            return True
        point = self._confined(free).find(self.centre, deadline)
        if point is not None:
            self._keep(point)
        return point is not None

    def _confined(self, free: int) -> Decider:
        """The decider in which only these features move. A solver is not kept for the next centre,
        since its counterexamples depend on its earlier queries."""
        kept, problem = self.decider.variants, self.decider.problem
        if (found := kept.get(("free", free))) is None:
            frozen = tuple(i for i in range(problem.n) if not free >> i & 1)
            limits = replace(problem.limits or Domain().bind(problem.n), frozen=frozen)
            found = Decider(problem._replace(limits=limits), self.decider.backend)
            if len(kept) < KEPT_VARIANTS and not found.procedure.incremental:
                kept["free", free] = found
        return found

    def _count(self, point: Point) -> int:
        return len(moved_features(self.centre, point, self.decider.problem.n))

    def _keep(self, point: Point) -> None:
        self.point = min(self.point, point, key=self._count)


def _hitting_set(needs: list[int], below: int, deadline: Deadline) -> int | None:
    """A least set that meets each of these sets, if one has fewer than `below` members."""

    def within(left: list[int], budget: int) -> int | None:
        if not left or not budget:
            return None if left else 0
        deadline.check()
        for feature in set_bits(min(left, key=int.bit_count)):
            bit = 1 << feature
            if (rest := within([need for need in left if not need & bit], budget - 1)) is not None:
                return rest | bit
            left = [need & ~bit for need in left]
        return None

    return next((s for size in range(below) if (s := within(needs, size)) is not None), None)
