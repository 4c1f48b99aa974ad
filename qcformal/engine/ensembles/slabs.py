"""Goals between two hyperplanes that floats cannot tell apart, as after folding in a scaler.

Let the goal be A ≥ 0, B ≥ 0 and a convex rest, with B scaled so that E = A + B is tiny. E is
computed exactly and scaled up. The goal holds somewhere exactly if both A, E ≥ 0 and B, E ≥ 0 meet
the rest: between two such points lies one with A = B = E/2. Floats can decide those two systems.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from qcformal.core.errors import Undecided
from qcformal.core.numbers import Number
from qcformal.core.sums import watched
from qcformal.engine.ensembles.boxes import combination, value_of
from qcformal.engine.ensembles.goals import Condition, Goals
from qcformal.engine.ensembles.packing import OutOfRange
from qcformal.engine.ensembles.pairs import Pair
from qcformal.engine.ensembles.runner import FEW_UNDECIDED, Runner
from qcformal.engine.ensembles.search import EMPTY
from qcformal.engine.ensembles.tables import Plan
from qcformal.engine.problem import Problem
from qcformal.models.imported import LinearClassifier
from qcformal.points import Vector
from qcformal.runtime.deadline import Deadline
from qcformal.terms.formula import Atom


class ThinSlab(NamedTuple):
    """A − B, and the searches for the two systems."""

    difference: Atom
    halves: tuple[Runner, Runner]

    def find(self, centre: Vector, deadline: Deadline) -> list[Number] | None:
        """A point where the goal holds, or `None`. Raises `Undecided` if floats cannot tell."""
        results = [half.search(centre, FEW_UNDECIDED, deadline) for half in self.halves]
        if any(result[:2] == (EMPTY, 0) for result in results):
            return None
        points = [result.point.exact for result in results if result.point is not None]
        if len(points) < 2:
            raise Undecided
        p, q = points
        at_p, at_q = value_of(self.difference, p), value_of(self.difference, q)
        if at_p <= 0 or at_q >= 0:
            return list(p if at_p <= 0 else q)
        share = Fraction(at_p, at_p - at_q)
        return [a + share * (b - a) for a, b in watched(zip(p, q, strict=True))]


def slab_of(problem: Problem, plan: Plan, goal: int) -> ThinSlab | None:
    """The goal as a thin slab, if it is one. Both models must be linear, and no feature whole."""
    start, stop, last, end = plan.goals.goals[goal]
    linear = len(plan.pair.linear) == len(plan.goals.conditions) and not len(plan.tables.trees)
    if not linear or plan.whole or end != last + 1 or start == stop:
        return None
    rows = plan.tables.rows[[last, *range(start, stop)], :-1]
    rows /= np.abs(rows).max(axis=1, keepdims=True) + 1e-300
    misfit = np.abs(rows[1:] + rows[0]).max(axis=1)
    if misfit.min() > 1e-9 or not rows[0].any():
        return None
    *rest, second = (condition.atom() for condition in plan.goals.of(goal))
    first, steepest = rest.pop(int(misfit.argmin())), int(np.abs(rows[0]).argmax())
    factor = -Fraction(dict(first.terms)[steepest]) / dict(second.terms)[steepest]
    excess = combination([(first, 1), (second, factor)])
    largest = max((max(w, -w) for _, w in excess.terms), default=0) or max(
        excess.bias, -excess.bias
    )
    excess = combination([(excess, 1 / Fraction(largest or 1))])
    try:
        halves = _runner(problem, [first, excess, *rest]), _runner(problem, [second, excess, *rest])
    except OutOfRange:
        return None
    return ThinSlab(combination([(first, 1), (second, -factor)]), halves)


def _runner(problem: Problem, atoms: list[Atom]) -> Runner:
    """A search for a point where all atoms hold: each is a score, which must lead a score of 0."""
    m = len(atoms)
    terms = [dict(atom.terms) for atom in atoms] + [{}]
    weights = [[row.get(index, 0) for index in range(problem.n)] for row in terms]
    model = LinearClassifier(weights, [*(atom.bias for atom in atoms), 0], range(m + 1))
    conditions = [Condition(model, k, m, 0, atom.strict) for k, atom in enumerate(atoms)]
    return Runner(
        Plan(problem, Pair(Goals(model, model, conditions, [(0, m, 0, 0)]))), problem.ball
    )
