"""Classes to try a conjecture on: all of them on a few points up to symmetry, or random ones.

A function on m points is a number below 2^m, and a class is an increasing list of such numbers.
Of the classes that a symmetry maps to each other, the lexicographically least is kept. It stays
least when its last member is dropped, so each one is found by extending a smaller one.
"""

from collections.abc import Iterator
from itertools import permutations
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.classes import ConceptClass
from qcformal.core.errors import LimitExceeded
from qcformal.core.numbers import integer, one_of
from qcformal.geometry.perturbations import Perturbation
from qcformal.points.finite import MAX_POINTS, FinitePoints

MAX_CLASSES = 100_000
MAX_LISTED_POINTS = 8
_MAX_SYMMETRIES = 50_000
_MAX_WORK = 3 * 10**8
_MAX_ENTRIES = 1 << 27


def all_classes(
    points: Any,
    *,
    max_size: int | None = None,
    up_to: str | None = "permutations",
    ball: Perturbation | None = None,
) -> list[ConceptClass]:
    """Every class on these points that is not empty, up to symmetry, the smallest first.

    Parameters
    ----------
    points : int or list
        At most 8. A number m stands for the points 0, …, m − 1.
    max_size : int, optional
        The most members that a class may have.
    up_to : {"permutations", "flips", None}
        Two classes count as one if permuting the points turns one into the other. With "flips", the
        two labels may also be exchanged at any of the points. With `None`, all are listed.
    ball : Perturbation, optional
        Only permutations that preserve these sets count. Give it if the claim uses a ball.

    Returns
    -------
    list of ConceptClass

    Raises
    ------
    LimitExceeded
        If there are more than about 100,000 classes, or too many symmetries to compare them by.

    Examples
    --------
    >>> len(all_classes(3)), len(all_classes(3, up_to="flips")), len(all_classes(3, up_to=None))
    (79, 21, 255)
    """
    listed = _points(points, MAX_LISTED_POINTS)
    m = len(listed)
    most = 1 << m if max_size is None else min(1 << m, integer(max_size, "max_size", least=1))
    rows = np.arange(1 << m)[:, None] >> np.arange(m) & 1
    orders = np.arange(m)[None, :]
    if up_to is not None:
        one_of(up_to, "up_to", ("permutations", "flips"))
        orders = np.array(list(permutations(range(m))))
        if ball is not None:
            near = ConceptClass.from_table(rows[:1], points=listed).neighbourhoods(ball)
            orders = orders[(near[orders[:, :, None], orders[:, None, :]] == near).all(axis=(1, 2))]
    flips = np.arange(1 << m if up_to == "flips" else 1, dtype=np.uint8)
    symmetries, subsets, total = len(orders) * len(flips), 1, 0
    for size in range(1, most + 1):
        subsets = subsets * (len(rows) - size + 1) // size
        total += subsets
    if symmetries > _MAX_SYMMETRIES or total > MAX_CLASSES * symmetries:
        raise _too_many(m)
    moved = (1 << orders).astype(np.uint8) @ rows.T.astype(np.uint8)
    action = (moved[:, None, :] ^ flips[:, None]).reshape(symmetries, -1)
    kinds = list(_least_classes(np.ascontiguousarray(action.T), most))
    return [ConceptClass.from_table(rows[members], points=listed) for members in kinds]


def _least_classes(images: NDArray[np.uint8], most: int) -> Iterator[list[int]]:
    """The least class of each orbit. `images[f]` lists what each symmetry makes of function f."""
    level: list[list[int]] = [[]]
    work = 0
    for size in range(1, most + 1):
        larger = [[*c, f] for c in level for f in range(c[-1] + 1 if c else 0, len(images))]
        work += len(larger) * (size * images.shape[1] + 500)
        if work > _MAX_WORK:
            raise _too_many(len(images).bit_length() - 1)
        level = [members for members in larger if _is_least(members, images)]
        yield from level


def _is_least(members: list[int], images: NDArray[np.uint8]) -> bool:
    others = images[members]
    lowest = others.min(axis=0)
    if lowest.min() < members[0]:
        return False
    rivals = np.sort(others[:, lowest == members[0]].T, axis=1)
    return bool(
        np.sort(rivals.copy().view(f"S{len(members)}"), axis=0)[0].tobytes() == bytes(members)
    )


def _too_many(m: int) -> LimitExceeded:
    return LimitExceeded(
        f"there are too many classes or symmetries on {m} points; lower max_size, take fewer "
        "points, or use random_classes"
    )


def random_classes(
    points: Any, count: int, *, max_size: int = 32, seed: int = 0
) -> list[ConceptClass]:
    """Random classes on these points, of varied sizes and densities.

    Each draws a number of rows from 1 to `max_size` and a chance of the label 1, both uniformly,
    and then its labels independently. Repeated rows are dropped.

    Parameters
    ----------
    points : int or list
        A number m stands for the points 0, …, m − 1.
    count : int
        How many classes to draw, up to 100,000. Some may be equal.
    max_size : int
        The most members that a class may have.
    seed : int
        For the draws.

    Returns
    -------
    list of ConceptClass

    Raises
    ------
    LimitExceeded
        If count × max_size × points exceeds 2²⁷.

    Examples
    --------
    >>> [len(C.points) for C in random_classes(10, 3)]
    [10, 10, 10]
    """
    listed, generator = _points(points, MAX_POINTS), np.random.default_rng(integer(seed, "seed"))
    count, most = integer(count, "count", most=MAX_CLASSES), integer(max_size, "max_size", least=1)
    if count * most * len(listed) > _MAX_ENTRIES:
        raise LimitExceeded(f"count × max_size × points must be at most {_MAX_ENTRIES:,}")

    def draw() -> ConceptClass:
        shape = generator.integers(most) + 1, len(listed)
        return ConceptClass.from_table(generator.random(shape) < generator.random(), points=listed)

    return [draw() for _ in range(count)]


def _points(points: Any, most: int) -> list[Any]:
    if isinstance(points, Integral):
        count, listed = integer(points, "points", least=1), None
    else:
        count = len(listed := list(FinitePoints.read(points).points))
    if count > most:
        raise LimitExceeded(f"there may be at most {most:,} points here, not {count:,}")
    return listed or list(range(count))
