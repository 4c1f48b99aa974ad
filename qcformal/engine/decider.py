"""One problem with its procedure, and the one place where counterexamples are checked."""

from collections.abc import Callable
from typing import Any

from qcformal.core.deadline import Deadline
from qcformal.core.errors import InternalError, shown
from qcformal.core.numbers import Number
from qcformal.core.points import Point, Vector, coordinates
from qcformal.engine.problem import Problem
from qcformal.engine.table import procedure_for
from qcformal.models import Label

_KEPT_RADII = 32


class Decider:
    """Keeps a problem's procedure, and so any incremental solver, from one centre to the next."""

    def __init__(self, problem: Problem, backend: str = "auto") -> None:
        self.problem = problem
        self.backend = backend
        self.procedure = procedure_for(problem, backend)
        h, c, ball = problem[:3]
        self._labels: tuple[Callable[[Any], Label], Callable[[Any], Label]] = (
            (h.label_bits, c.label_bits) if ball.on_cube else (h.label_vector, c.label_vector)
        )
        self._resized: dict[Number, Decider] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Decider, (self.problem, self.backend)

    def resized(self, size: Number) -> "Decider":
        """The decider for the same problem with a ball of another `size`."""
        if size == self.problem.ball.size:
            return self
        if size not in self._resized:
            if len(self._resized) >= _KEPT_RADII:
                self._resized.clear()
            ball = self.problem.ball.of_size(size)
            self._resized[size] = Decider(self.problem._replace(ball=ball), self.backend)
        return self._resized[size]

    def label_if_valid(self, centre: Point, point: Point) -> Label | None:
        """The target's label at the point if that is a counterexample, and else `None`."""
        _, target, ball, limits, margin = self.problem
        hypothesis_label, target_label = self._labels
        if not ball.contains(centre, point):
            return None
        if limits is not None and limits.violation(centre, point):
            return None
        label = target_label(point)
        if hypothesis_label(point) == label or (margin and not target.decisive_at(point, margin)):
            return None
        return label

    def checked_label(self, centre: Point, point: Point) -> Label:
        """The target's label at what a procedure found, which must be a counterexample."""
        n = self.problem.target.n
        if isinstance(point, Vector):
            in_space = isinstance(centre, Vector) and point.floats.shape == (n,)
        else:
            in_space = isinstance(centre, int) and not point >> n
        label = self.label_if_valid(centre, point) if in_space else None
        if label is None:
            opaque = self.problem.hypothesis.opaque or self.problem.target.opaque
            raise InternalError(
                f"{type(self.procedure).__name__} gave {shown(coordinates(point, n))}, which is no "
                "counterexample" + ("; does the black box change its labels?" if opaque else "")
            )
        return label

    def find(self, centre: Point, deadline: Deadline) -> Any:
        """A checked counterexample, or `None`. Raises `Undecided` to give up."""
        point = self.procedure.find(centre, deadline)
        if point is not None:
            self.checked_label(centre, point)
        return point
