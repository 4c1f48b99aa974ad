"""The cells that floats leave open, in exact arithmetic.

Where each unit keeps one phase, both models are affine, so a goal is a polyhedron. Few of its faces
matter, so a solve starts with the goal's leads, and adds the faces that its points cross.

A move is a sum Σλᵥv over vertices v of the unit ball, and its size is the least Σλᵥ. That makes a
linear program with a row for each face alone, whose multipliers name the next vertex to add. Under
ℓ2, the nearest point is a projection. Whole numbers and ℓ0 go to the general procedures.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.numbers import Number, clear_denominators
from qcformal.core.sums import watched
from qcformal.engine.networks import layout as at
from qcformal.engine.networks.plan import Plan
from qcformal.engine.networks.runner import End
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Procedure
from qcformal.engine.procedures import procedure_for
from qcformal.engine.smt import region_problem
from qcformal.geometry.balls import L1, L2, Linf
from qcformal.geometry.boxes import Box
from qcformal.geometry.perturbations import Perturbation
from qcformal.points import Floats, Point, Vector, coordinates
from qcformal.runtime.deadline import Deadline
from qcformal.solvers.euclidean import step_inside
from qcformal.solvers.projection import Row, project
from qcformal.solvers.simplex import LinearProgram
from qcformal.terms.formula import all_of, linear

_FACES_AT_ONCE = 6


class Face(NamedTuple):
    """slopes·d + level ≥ 0 for the move d from the centre, or > 0 if strict. Slopes are whole."""

    slopes: Any
    level: Number
    strict: bool = False


class Cell:
    """The polyhedron of one row of the log, within the domain and some more ends."""

    def __init__(
        self, problem: Problem, plan: Plan, row: Floats, centre: Point, ends: Sequence[End] = ()
    ) -> None:
        self._problem, self._centre = problem, centre
        self._x = x = np.array(coordinates(centre, n := problem.n), dtype=object)
        self._taken: list[Face] = []
        self._others: list[Face] = []
        self._vertices: list[Any] = []
        for model, _, leads in (plan.regions[int(k)] for k in row[1:3]):
            self._add_model(plan, model, leads, row[at.HEAD :])
        ball, limits = problem.ball, problem.limits
        self._plain = type(ball) in (L1, L2, Linf, Box) and not (limits and limits.integer)
        reaches = np.array(ball.reaches if isinstance(ball, Box) else [(1, 1)] * n, dtype=object)
        self._reaches = {-1: reaches[:, 0], 1: reaches[:, 1]}
        reaches[list(limits.frozen if limits else ())] = 0
        for sign, values in ((-1, limits.lower), (1, limits.upper)) if limits else ():
            ends = [*ends, *(End(j, sign, v) for j, v in enumerate(values) if v is not None)]
        for j, sign, value, strict in ends:
            slopes = np.zeros(n, dtype=object)
            slopes[j] = -sign
            self._others.append(Face(slopes, sign * (value - x[j]), strict))
            self._reaches[sign][j] *= value != x[j]

    def _add_model(self, plan: Plan, model: int, leads: Any, phases: Floats) -> None:
        """Each unit's sum is a row of integers over `scale`: its slopes, and then a constant."""
        forms, scale, (start, below) = None, 1, clear_denominators([*self._x, 1])

        def face(form: Any, level: Number = 0, strict: bool = False) -> Face:
            common = math.gcd(*form[:-1]) or 1
            at_centre = Fraction(form.dot(np.array(start, dtype=object)), below)
            return Face(form[:-1] // common, (at_centre - level) / common, strict)

        for layer, own in zip(plan.scorers[model].layers, plan.variables[model], strict=True):
            weights, biases, d = layer.integers
            if forms is None:
                sums = np.column_stack([weights, biases])
            else:
                sums = np.array([unit.dot(forms) for unit in watched(weights)], dtype=object)
                sums[:, -1] += biases * scale
            active = (own >= 0) & (phases[own] > 0)
            hidden = np.flatnonzero((own >= 0) & (plan.units[at.RELU, own] > 0))
            self._others += [face(sums[j] if active[j] else -sums[j]) for j in watched(hidden)]
            forms, scale = np.where(active[:, None], sums, 0), scale * d
        for lead in leads:
            first, second = (0 if k is None else sums[k] for k in lead[:2])
            self._taken.append(face(first - second, lead.bound * scale, lead.strict))

    def _take_crossed(self, move: Any, *, closed: bool = False) -> bool:
        """Take some of the other faces that a move crosses, if there are any."""
        numerators, d = clear_denominators(list(move))
        whole, depths = np.array(numerators, dtype=object), {}
        for k, (slopes, level, strict) in enumerate(self._others):
            value = slopes.dot(whole) + level * d
            if value < 0 or (strict and not closed and value == 0):
                depths[k] = Fraction(value, sum(map(abs, slopes)) or 1)
        deepest = sorted(depths, key=depths.__getitem__)[:_FACES_AT_ONCE]
        self._taken += [self._others.pop(k) for k in sorted(deepest, reverse=True)]
        return bool(depths)

    def find(self, ball: Perturbation, deadline: Deadline) -> Point | None:
        """A point of the cell in a ball, or `None`."""
        while True:
            if self._plain:
                move = self._inside(ball, deadline)
                point = None if move is None else Vector.of(list(self._x + move))
            else:
                point = self._solver(ball).find(self._centre, deadline)
            if point is None:
                return None
            if not self._take_crossed(coordinates(point, len(self._x)) - self._x):
                return point

    def least_size(self, known: Any, deadline: Deadline) -> Number:
        """The least size of a ball that reaches the cell, of which `known` is a point."""
        ball = self._problem.ball
        if not self._plain:
            self._taken, self._others = self._taken + self._others, []
            size = self._solver(ball).least_size(self._centre, known, deadline)
            assert size is not None
            return size
        while True:
            move = self._projection(deadline) if type(ball) is L2 else self._solve(None, deadline)
            if not self._take_crossed(move, closed=True):
                return ball.measure(self._centre, Vector.of(list(self._x + move)))

    def _solver(self, ball: Perturbation) -> Procedure:
        atoms = (linear(list(a), b - a.dot(self._x), strict) for a, b, strict in self._taken)
        return procedure_for(
            region_problem(len(self._x), all_of(atoms), ball, self._problem.limits)
        )

    def _inside(self, ball: Perturbation, deadline: Deadline) -> Any:
        """A move within the ball that meets the faces taken so far, or `None`."""
        if type(ball) is not L2:
            return self._solve(ball.size, deadline)
        # The ℓ1 ball of this size holds the ℓ2 ball, and the strict faces need a point off them.
        inside = self._solve(math.isqrt(math.ceil(len(self._x) * ball.size)) + 1, deadline)
        if inside is None:
            return None
        nearest = self._projection(deadline)
        if (room := ball.size - nearest.dot(nearest)) <= 0:
            faces = (face for face in self._taken if face.strict)
            return None if room or any(a.dot(nearest) + b == 0 for a, b, _ in faces) else nearest
        move = step_inside(dict(enumerate(nearest)), dict(enumerate(inside)), room)
        return np.array(list(move.values()), dtype=object)

    def _projection(self, deadline: Deadline) -> Any:
        """The shortest move under ℓ2 to the closure of the faces taken, which is not empty."""
        rows, below, above = [], self._reaches[-1], self._reaches[1]
        for slopes, level, _ in self._taken:
            if free := {j: a for j, a in enumerate(slopes) if a and (below[j] or above[j])}:
                rows.append(Row(free, -level))
        point = project(rows, deadline).point
        return np.array([point.get(j, 0) for j in range(len(self._x))], dtype=object)

    def _solve(self, size: Number | None, deadline: Deadline) -> Any:
        """The move of at most this size that is furthest off the strict faces, or `None`.

        Without a size, it is a least move to the closure.
        """
        faces, n = self._taken, len(self._x)
        slopes = np.array([face.slopes for face in faces], dtype=object).reshape(-1, n)
        program = LinearProgram([*(face.level for face in faces), size or 0, 1])
        # The first variable is the clearance, which the last row caps.
        clear = [int(face.strict and size is not None) for face in faces]
        program.add([*clear, 0, 1], gain=int(size is not None))
        cost, gain = (0, -1) if size is None else (1, 0)
        fresh, vertices = self._vertices, []
        while True:
            for vertex in fresh:
                program.add([*-slopes.dot(vertex), cost, 0], gain=gain)
            vertices += fresh
            status, shares, prices, value = program.solve(deadline)
            (*whole, price, _), below = clear_denominators(prices)
            direction = np.array(whole, dtype=object).dot(slopes) if faces else np.zeros(n, object)
            fresh = [self._vertex(direction)]
            wanted = gain * below if status == "optimal" else 0
            if cost * price - direction.dot(fresh[0]) >= wanted:
                break
        used = {k - 1: share for k, share in shares.items() if k and share}
        self._vertices = [vertices[k] for k in used]
        if status != "optimal" or (size is not None and not value):
            return None
        return sum((share * vertices[k] for k, share in used.items()), np.zeros(n, dtype=object))

    def _vertex(self, direction: Any) -> Any:
        """The vertex of the unit ball that is furthest in a direction. Under ℓ2 it is ℓ1's."""
        vertex = np.where(direction > 0, self._reaches[1], -self._reaches[-1] * (direction < 0))
        if type(self._problem.ball) in (L1, L2):
            vertex[np.arange(len(vertex)) != np.argmax(vertex * direction)] = 0
        return vertex
