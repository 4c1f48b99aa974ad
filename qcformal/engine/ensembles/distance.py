"""The least size of a ball with a counterexample.

Bisection in floats finds a counterexample that is nearly nearest. Its leaves and its goal make a
convex region, whose distance is exact. The open ball of that size then holds either a nearer
counterexample, with which this repeats, or only undecided cells, which are convex regions too.
"""

from fractions import Fraction

import numpy as np

from qcformal.core.errors import Undecided
from qcformal.core.numbers import Number, exact
from qcformal.engine.ensembles.exact import ExactCells
from qcformal.engine.ensembles.goals import is_linear
from qcformal.engine.ensembles.layout import L2, LINF
from qcformal.engine.ensembles.runner import FEW_UNDECIDED, MOST_UNDECIDED, Runner
from qcformal.engine.ensembles.search import EMPTY, UNFIT
from qcformal.engine.ensembles.shapes import Shape
from qcformal.engine.ensembles.tables import Plan
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Unfinished
from qcformal.points import Floats, Vector
from qcformal.runtime.deadline import Deadline

_CLOSE = 1 + Fraction(1, 2**12)
_STEPS = 64


def least_size(
    problem: Problem,
    plan: Plan,
    effort: int,
    centre: Vector,
    known: Vector | None,
    deadline: Deadline,
) -> Number | None:
    """`Procedure.least_size`. Raises `NotImplementedError` to leave the question to SMT."""
    proved = Unfinished(point=known)
    try:
        _approach(problem, plan, effort, centre, proved, deadline)
        if proved.point is None:
            return None
        while True:
            point = proved.point
            ball = problem.ball.resized(problem.ball.measure(centre, point))
            regions = ExactCells(problem._replace(ball=ball), plan, centre)
            size = regions.least_size(_region_of(plan, point), None, deadline)
            assert size is not None
            if size == 0:
                return 0
            # A cell's trees keep their leaves only within the ball that is searched.
            ball = ball.resized(size)
            regions = ExactCells(problem._replace(ball=ball), plan, centre)
            runner = Runner(plan, ball, effort, closed=False)
            outcome, remaining, cells, nearer = runner.search(
                centre, MOST_UNDECIDED // FEW_UNDECIDED, deadline
            )
            if outcome == EMPTY:
                sizes = (regions.least_size(cell, size, deadline) for cell in cells[:remaining])
                return min([size, *(other for other in sizes if other is not None)])
            if nearer is None:
                raise NotImplementedError
            proved.point = nearer
    except Undecided:
        raise proved from None


def _approach(
    problem: Problem,
    plan: Plan,
    effort: int,
    centre: Vector,
    proved: Unfinished,
    deadline: Deadline,
) -> None:
    """Make `proved.point` a counterexample that is nearly nearest, if there is any."""
    ball, point = problem.ball, proved.point
    shape = Shape(ball, problem.n)
    growth = 16 if shape.norm == L2 else 4
    lower: Number = 0
    for _ in range(_STEPS):
        deadline.check()
        if point is None:
            # Small balls are the cheap ones, so the size grows from below.
            size = lower * growth or Fraction(1, growth**8)
        else:
            with np.errstate(all="ignore"):  # It only steers the bisection.
                upper = shape.rough_size_of(
                    np.nan_to_num(point.floats - centre.floats, posinf=np.inf, neginf=-np.inf)
                )
            if upper <= lower * _CLOSE or not 1e-100 < upper < 1e100:
                break
            size = exact(min((lower + upper) / 2, lower * growth or upper / 256))
        runner = Runner(plan, ball.resized(size), effort)
        outcome, remaining, _, found = runner.search(centre, FEW_UNDECIDED, deadline)
        if outcome == UNFIT:
            raise NotImplementedError
        if found is not None:
            proved.point = point = found
        else:
            lower = size
            if outcome == EMPTY and not remaining:
                proved.lower = size
                if point is None and _holds_every_cell(plan, runner.shape, centre):
                    return
    if point is None:
        raise NotImplementedError


def _holds_every_cell(plan: Plan, shape: Shape, centre: Vector) -> bool:
    """Whether no larger box lets two models of trees alone reach other leaves.

    So it is if each side that moves lies 1 beyond the centre and every cut and bound: a point
    further out can then be drawn back to a whole number in the box, past no cut.
    """
    if shape.norm != LINF or any(map(is_linear, plan.goals[:2])):
        return False
    for index, (x, (down, up)) in enumerate(zip(centre.exact, shape.reaches, strict=True)):
        if index in centre.missing:
            continue
        bounds = plan.limits.lower[index], plan.limits.upper[index]
        marks = [x, *(bound for bound in bounds if bound is not None)]
        if cuts := plan.cuts.get(index):
            marks += cuts[0][0], cuts[-1][0]
        if (down and x - down + 1 > min(marks)) or (up and x + up - 1 < max(marks)):
            return False
    return True


def _region_of(plan: Plan, point: Vector) -> Floats:
    """A counterexample's cell and goal, laid out as an undecided one. Whole features are fixed."""
    z, goals = point.exact, plan.goals
    n = len(z)
    region = np.zeros(3 * n + 1)
    region[n : 2 * n] = np.inf
    for index, (least, most) in plan.pair.packing.keys_around(point).items():
        region[index], region[n + index] = least, most
    for index in plan.whole.difference(point.missing):
        if not -(2**52) < z[index] < 2**52:
            raise NotImplementedError
        region[index] = region[n + index] = z[index]
    scores = {id(model): model.scores_at(point) for model in (goals.anchor, goals.other)}
    region[3 * n] = next(
        goal
        for goal in range(len(goals.goals))
        if all(condition.holds(scores[id(condition.model)]) for condition in goals.of(goal))
    )
    return region
