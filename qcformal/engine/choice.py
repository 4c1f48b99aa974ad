"""Choosing among counterexamples, once one is known."""

import random
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import one_of, sqrt_bounds
from qcformal.engine.decider import Decider
from qcformal.engine.enumeration import Enumeration
from qcformal.engine.fewest import Fewest
from qcformal.engine.listing import Listing
from qcformal.engine.nearest import Nearest
from qcformal.geometry.balls import Ball, Hamming, RealBall
from qcformal.geometry.perturbations import Perturbation
from qcformal.points import Point, Vector, coordinates
from qcformal.points.finite import user_point
from qcformal.runtime.deadline import Deadline

Choice: TypeAlias = str | Callable[[list[tuple[int, ...]]], Sequence[int]]

_UNIFORM_UP_TO = 4096
_STEPS = 48


def check_choice(choose: Choice, ball: Perturbation, *, finite: bool = False) -> Choice:
    """Refuse an unknown `choose`, and one that makes no sense for this set."""
    if callable(choose):
        if isinstance(ball, RealBall) and not finite:
            raise InvalidValue("choose can be a callable under a Hamming ball or a finite set only")
        return choose
    restated = not ball._measured and (ball._lists or ball._constrains)
    if choose == "nearest" and (restated or not isinstance(ball, Ball)):
        raise InvalidValue(f"choose='nearest' needs a ball, and {ball!r} has no distance")
    return one_of(
        choose, "choose, unless it is a callable,", ("any", "nearest", "fewest", "random")
    )


def chosen(
    decider: Decider, centre: Any, point: Any, choose: Choice, seed: int, deadline: Deadline
) -> Point:
    """The counterexample that `choose` asks for."""
    if callable(choose):
        return _picked(decider, centre, choose, deadline)
    if choose in ("nearest", "fewest"):
        search = (Nearest if choose == "nearest" else Fewest)(decider, centre, point)
        search.run(deadline)
        best: Point = search.point
        return best
    # Seeding by the query keeps the choice independent of what was asked before.
    numbers = (*coordinates(centre, decider.problem.n), *coordinates(point, decider.problem.n))
    generator = random.Random(f"{seed:x}/{hash(tuple(z for z in numbers if z == z))}")
    ball = decider.problem.ball
    small = (
        type(ball) is Hamming
        and ball.volume(decider.problem.n, cap=_UNIFORM_UP_TO) <= _UNIFORM_UP_TO
    )
    if small or ball._lists:
        return _picked(decider, centre, generator.choice, deadline)
    walk = _walk_on_cube if ball.on_cube else _walk_in_space
    return walk(decider, centre, point, generator, deadline)


def _picked(
    decider: Decider, centre: Any, pick: Callable[[list[Any]], Sequence[int]], deadline: Deadline
) -> Point:
    problem = decider.problem
    if problem.may_go_missing or (isinstance(centre, Vector) and centre.missing):
        raise InvalidValue("choose cannot be a callable where a value may be missing")
    if type(problem.ball) is Hamming:
        blocks = Enumeration(problem, everywhere=True).counterexamples(centre, deadline)
        listed = [tuple(row) for rows in blocks for row in rows.tolist()]
    else:
        listed = list(
            {coordinates(z, problem.n) for z in Listing(problem).counterexamples(centre, deadline)}
        )
    if problem.precision is not None:
        listed = [z for z in listed if problem.is_stable(decider.read(z, problem.n))]
    listed.sort()
    if (space := problem.ball._space) is not None:
        listed = [user_point(Vector.of(z), problem.n, space) for z in listed]
    picked = pick(listed)
    try:
        point = decider.read(picked, problem.n)
    except (InvalidValue, InvalidType):
        point = None
    if point is None or decider.label_if_valid(centre, point) is None:
        raise InvalidValue(
            f"choose must return one of the counterexamples that it was given, not {shown(picked)}"
        )
    return point


def _walk_on_cube(
    decider: Decider, centre: int, point: int, generator: random.Random, deadline: Deadline
) -> int:
    """Flip a random bit, often undoing another flip, and keep each step that stays valid."""
    n = decider.problem.n
    for _ in range(_STEPS):
        deadline.check()
        step = 1 << generator.randrange(n)
        flipped = point ^ centre
        if flipped and generator.random() < 0.7:
            for _ in range(generator.randrange(flipped.bit_count())):
                flipped &= flipped - 1
            step |= flipped & -flipped
        if decider.label_if_valid(centre, point ^ step) is not None:
            point ^= step
    return point


def _walk_in_space(
    decider: Decider, centre: Vector, point: Vector, generator: random.Random, deadline: Deadline
) -> Vector:
    """Take random steps, which shrink until they stay valid."""
    ball, limits = decider.problem.ball, decider.problem.limits
    radius = sqrt_bounds(ball.size)[0] if ball.metric == "l2" else ball.size
    exponent = radius.numerator.bit_length() - radius.denominator.bit_length() - 8
    free = np.ones(decider.problem.n, dtype=bool)
    if limits is not None:
        free[[*limits.frozen, *limits.integer]] = False
    for _ in range(_STEPS):
        deadline.check()
        unit = Fraction(2) ** exponent
        moves = [generator.randint(-256, 256) * unit if can else 0 for can in free]
        moved = Vector.of([z + move for z, move in zip(point.exact, moves, strict=True)])
        if decider.label_if_valid(centre, moved) is None:
            exponent -= 1
        else:
            point = moved
    return point
