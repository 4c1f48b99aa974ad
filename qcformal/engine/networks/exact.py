"""The cells that floats leave open, in exact arithmetic.

Where each unit keeps one phase, both models are affine, so a goal is a polyhedron. Few of its faces
matter. A solver gets the goal's leads, and then the faces that its points turn out to cross.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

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
from qcformal.geometry.perturbations import Perturbation
from qcformal.points import Floats, Point, coordinates
from qcformal.runtime.deadline import Deadline
from qcformal.terms.formula import Atom, all_of, linear


class Cell:
    """The polyhedron of one row of the log, within some more ends."""

    def __init__(self, problem: Problem, plan: Plan, row: Floats, ends: Sequence[End] = ()) -> None:
        self._problem = problem
        self._atoms = [Atom(((j, -sign),), sign * v, strict) for j, sign, v, strict in ends]
        faces = []
        for model, _, leads in (plan.regions[int(k)] for k in row[1:3]):
            forms: Any = None  # A row of integers for each unit, which is over `scale`.
            scale = 1
            for layer, own in zip(plan.scorers[model].layers, plan.variables[model], strict=True):
                weights, biases, d = layer.integers
                if forms is None:
                    sums = np.column_stack([weights, biases])
                else:
                    sums = np.array([unit.dot(forms) for unit in watched(weights)], dtype=object)
                    sums[:, -1] += biases * scale
                active = (own >= 0) & (row[at.HEAD + own] > 0)
                hidden = (own >= 0) & (plan.units[at.RELU, own] > 0)
                faces += [sums[j] if active[j] else -sums[j] for j in np.flatnonzero(hidden)]
                forms, scale = np.where(active[:, None], sums, 0), scale * d
            for lead in leads:
                first, second = (0 if k is None else sums[k] for k in lead[:2])
                *slopes, constant = (first - second).tolist()
                self._atoms.append(linear(slopes, constant - lead.bound * scale, lead.strict))
        self._faces = np.array(faces, dtype=object).reshape(-1, problem.n + 1)

    def _solver(self, ball: Perturbation, *, closed: bool = False) -> Procedure:
        atoms = [replace(atom, strict=False) for atom in self._atoms] if closed else self._atoms
        problem = self._problem
        return procedure_for(region_problem(problem.n, all_of(atoms), ball, problem.limits))

    def _add_crossed(self, point: Point) -> bool:
        """Give the solver some faces that a point is beyond, if there are any."""
        numerators, d = clear_denominators(coordinates(point, self._problem.n))
        values = self._faces.dot(np.array([*numerators, d], dtype=object))
        crossed = np.flatnonzero(values < 0).tolist()
        crossed.sort(key=lambda k: Fraction(values[k], max(map(abs, self._faces[k]))))
        self._take(crossed[:4])
        return bool(crossed)

    def _take(self, faces: list[int]) -> None:
        self._atoms += [linear(row[:-1], row[-1]) for row in self._faces[faces].tolist()]
        self._faces = np.delete(self._faces, faces, axis=0)

    def find(self, centre: Point, ball: Perturbation, deadline: Deadline) -> Any:
        """A point of the cell in a ball, or `None`."""
        while True:
            point = self._solver(ball).find(centre, deadline)
            if point is None or not self._add_crossed(point):
                return point

    def least_size(self, centre: Any, known: Any, deadline: Deadline) -> Number:
        """The least size of a ball that reaches the cell, of which `known` is a point."""
        ball, limits = self._problem.ball, self._problem.limits
        if whole := bool(limits and limits.integer):  # Then the closure may have other points.
            self._take(list(range(len(self._faces))))
        while True:
            size = self._solver(ball, closed=not whole).least_size(centre, known, deadline)
            assert size is not None
            if whole or not self._add_crossed(
                self._solver(ball.resized(size), closed=True).find(centre, deadline)
            ):
                return size
