"""One problem with its procedure, and the one place where counterexamples are checked."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from qcformal.core.errors import InternalError, shown
from qcformal.core.numbers import Number
from qcformal.engine.missing import WithMissing, may_lack
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Procedure
from qcformal.engine.procedures import procedure_for
from qcformal.models import Label, Model
from qcformal.points import Point, Vector, coordinates, read_bits, read_vector
from qcformal.runtime.deadline import Deadline

KEPT_VARIANTS = 256


class Decider:
    """Keeps a problem's procedure, and so any incremental solver, from one centre to the next."""

    def __init__(self, problem: Problem, backend: str = "auto") -> None:
        self.problem = problem
        self.hypothesis, self.names = problem.hypothesis, problem.names
        self.backend = backend
        missing = problem.takes_missing
        make = WithMissing if missing or problem.may_go_missing else procedure_for
        self.procedure: Procedure = make(problem, backend)
        h, c, ball, limits, margin = problem[:5]
        # Bound once, since the check is a third of the time of a quick query.
        self._contains, self._on_cube, self._n = ball._contains, ball.on_cube, c.n
        self._hypothesis: Callable[[Any], Label] = h.label_bits if ball.on_cube else h.label_vector
        self._target: Callable[[Any], Label] = c.label_bits if ball.on_cube else c.label_vector
        self.read: Callable[..., Point] = read_bits if ball.on_cube else read_vector
        if missing:
            self.read = partial(read_vector, missing=missing)
        elif ball._space is not None:
            self.read = ball._read  # type: ignore[attr-defined]
        self._restricted = limits is not None or margin > 0 or problem.precision is not None
        self.variants: dict[object, Decider] = {}  # For other radii and other frozen features.

    def following(self, h: Model) -> "Decider | None":
        """The decider for the next hypothesis, if it is so like this one as to need no checks."""
        old, problem = self.hypothesis, self.problem
        if type(h) is not type(old) or getattr(self.procedure, "problem", None) is not problem:
            return None
        if h._foreign or h.n != self._n or h.feature_names != old.feature_names:
            return None
        problem = tuple.__new__(Problem, (h, *problem[1:]))
        if (procedure := self.procedure.following(problem)) is None:
            return None
        new = object.__new__(Decider)
        new.problem, new.hypothesis, new.names = problem, h, self.names
        new.backend, new.procedure = self.backend, procedure
        new._contains, new._on_cube, new._n = self._contains, self._on_cube, self._n
        new._hypothesis = h.label_bits if self._on_cube else h.label_vector
        new._target, new.read, new._restricted = self._target, self.read, self._restricted
        new.variants = {}
        return new

    def __reduce__(self) -> tuple[Any, ...]:
        return Decider, (self.problem, self.backend)

    def resized(self, size: Number) -> "Decider":
        """The decider for the same problem with a ball of another `size`."""
        if size == self.problem.ball.size:
            return self
        if size not in self.variants:
            if len(self.variants) >= KEPT_VARIANTS:
                self.variants.clear()
            ball = self.problem.ball.resized(size)
            self.variants[size] = Decider(self.problem._replace(ball=ball), self.backend)
        return self.variants[size]

    def label_if_valid(self, centre: Any, point: Point) -> Label | None:
        """The target's label at the point if that is a counterexample, and else `None`."""
        if self._on_cube:
            if type(point) is not int or point >> self._n:
                return None
        elif (
            not isinstance(point, Vector)
            or point.floats.shape != (self._n,)
            or (point.norm + centre.norm == math.inf and not may_lack(self.problem, centre, point))
        ):
            return None
        if not self._contains(centre, point):
            return None
        if self._restricted:
            _, target, _, limits, margin = self.problem[:5]
            if limits is not None and limits.violation(centre, point):
                return None
            if (margin and not target.decisive_at(point, margin)) or not self.problem.is_stable(
                point
            ):
                return None
        label = self._target(point)
        return None if self._hypothesis(point) == label else label

    def checked_label(self, centre: Point, point: Point) -> Label:
        """The target's label at what a procedure found, which must be a counterexample."""
        label = self.label_if_valid(centre, point)
        if label is None:
            found = shown(coordinates(point, self._n))
            h, c, ball = self.problem[:3]
            hint = "; does the black box change its labels?" if h.opaque or c.opaque else ""
            if h._foreign or c._foreign or ball.metric == "custom":
                hint += "; test your own model or set with qc.testing"
            raise InternalError(
                f"{type(self.procedure).__name__} gave {found}, which is no counterexample{hint}"
            )
        return label

    def find(self, centre: Point, deadline: Deadline) -> Any:
        """A checked counterexample, or `None`. Raises `Undecided` to give up."""
        point = self.procedure.find(centre, deadline)
        if point is not None:
            self.checked_label(centre, point)
        return point
