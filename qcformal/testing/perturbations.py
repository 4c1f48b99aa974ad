"""Checking that all the abilities of a perturbation set describe the same set."""

import math
import random
from collections.abc import Callable
from fractions import Fraction
from itertools import islice
from operator import mul
from typing import Any

from qcformal.core.numbers import exact, flag, integer
from qcformal.engine.problem import bound_set
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation, check_ball
from qcformal.models import Conjunction, Constant
from qcformal.points import PointLike, coordinates, read_point, read_rows
from qcformal.terms.evaluation import holds
from qcformal.testing.queries import Exact, check_query, grid, require, rivals, written

_LISTED = 200
_STEPS = range(-2, 3)


def check_perturbation(
    ball: Perturbation,
    n: int,
    *,
    reference: Callable[[Exact, Exact], Any] | None = None,
    centres: PointLike | None = None,
    on_cube: bool = False,
    trials: int = 5,
    seed: int = 0,
) -> None:
    """Test a set's membership, list, constraint and bounds, and the oracle, against each other.

    Each trial takes a centre, and points around it at several scales. It then asks the oracle about
    models of every built-in kind, within a small domain of whole numbers that it also enumerates.

    Parameters
    ----------
    ball : Perturbation
        The set to test.
    n : int
        The number of features.
    reference : callable, optional
        `reference(x, z)` tells in plain Python whether z should lie in the set around x.
    centres : table, optional
        By default, points with whole coordinates from −4 to 4, or points of the cube.
    on_cube : bool
        Whether the set is meant for Boolean models.
    trials : int
        How many centres to try.
    seed : int
        For the random points and models.

    Raises
    ------
    Nonconforming
        At the first contradiction.

    Examples
    --------
    >>> import qcformal as qc
    >>> upwards = qc.Box([(0, 1)])
    >>> check_perturbation(upwards, 1, reference=lambda x, z: 0 <= z[0] - x[0] <= 1, trials=1)
    """
    on_cube = flag(on_cube, "on_cube") or check_ball(ball).on_cube
    bound = bound_set(check_ball(ball), Conjunction(n) if on_cube else Constant(0, n))
    require(bound._tests, f"{ball!r} defines none of points, constraint and contains")
    rng = random.Random(integer(seed, "seed"))
    rows = read_rows([] if centres is None else centres, n, on_cube=on_cube, name="centres")
    for _ in range(integer(trials, "trials", least=1)):
        x: Exact = tuple(rng.randrange(2) if on_cube else rng.randint(-4, 4) for _ in range(n))
        if len(rows):
            x = coordinates(rows[rng.randrange(len(rows))], n)
        indices = rng.sample(range(n), min(n, 3 if on_cube else 2))
        for z in _candidates(bound, x, indices, rng):
            _check_point(bound, x, z, reference, rng)
        _check_queries(ball, bound, x, indices, rng)


def _candidates(
    ball: Perturbation, x: Exact, indices: list[int], rng: random.Random
) -> list[Exact]:
    """Points on both sides of the set's boundary, as far as that can be guessed."""
    found = [*islice(ball._listed(x), _LISTED)] if ball._lists else []
    for scale in (1,) if ball.on_cube else (Fraction(1, 64), Fraction(1, 4), 1, 3, 100):
        found += grid(x, indices, [scale * step for step in _STEPS])
        for _ in range(8):
            steps = (1 - 2 * v if ball.on_cube else scale * rng.choice(_STEPS) for v in x)
            found.append(
                tuple(v + step * rng.randrange(2) for v, step in zip(x, steps, strict=True))
            )
    if (box := ball._box(x)) is not None:
        for index in indices:
            ends = [
                end[index] + d for end in box for d in (0, Fraction(1, 1000), Fraction(-1, 1000))
            ]
            found += [(*x[:index], end, *x[index + 1 :]) for end in ends]
    return [z for z in dict.fromkeys(found) if not ball.on_cube or set(z) <= {0, 1}]


def _contains(ball: Perturbation, x: Exact, z: Exact) -> bool:
    return ball._contains(*(read_point(p, len(x), on_cube=ball.on_cube) for p in (x, z)))


def _check_point(
    ball: Perturbation,
    x: Exact,
    z: Exact,
    reference: Callable[[Exact, Exact], Any] | None,
    rng: random.Random,
) -> None:
    inside, said = _contains(ball, x, z), {}
    about = f"around {written(x)}, {written(z)} is {'inside' if inside else 'outside'}"
    if reference is not None:
        said["the reference"] = bool(reference(x, z))
    if ball._lists:
        said["points"] = z in ball._listed(x)
    if ball._constrains:
        said["constraint"] = holds(ball._formula(x, range(len(x))), z)
    for name, other in said.items():
        require(other == inside, f"{about} by the test of membership, but not by {name}")
    if inside and (box := ball._box(x)) is not None:
        within = all(low <= value <= high for value, low, high in zip(z, *box, strict=True))
        require(within, f"{about}, but beyond the bounding box")
    for _ in range(3 * inside):
        weights = [rng.randint(-3, 3) for _ in x]
        most = ball.maximum(x, weights)
        within = most is None or sum(map(mul, weights, z)) <= exact(most, "a maximum")
        require(within, f"{about}, but beyond the maximum for the weights {weights}")


def _check_queries(
    ball: Perturbation, bound: Perturbation, x: Exact, indices: list[int], rng: random.Random
) -> None:
    free = [index for index in indices if x[index] == math.floor(x[index])]
    points = [z for z in grid(x, free, _STEPS) if not bound.on_cube or set(z) <= {0, 1}]
    domain = Domain(
        lower=[value - 2 for value in x],
        upper=[value + 2 for value in x],
        integer=free,
        frozen=[index for index in range(len(x)) if index not in free],
    )
    inside = [z for z in points if _contains(bound, x, z)]
    models = list(rivals(rng, x, indices, (0, 1), bound.on_cube))
    # One Boolean model keeps the query on the cube.
    others = [
        model for model in models if not bound.on_cube or (model.boolean and not model.opaque)
    ]
    for model in models:
        if free or bound._lists or not model.opaque:
            check_query(
                model,
                rng.choice([m for m in others if not m.opaque]),
                x,
                ball,
                inside,
                domain=domain,
            )
