"""Thresholds and intervals on a line, rectangles on a grid, and all functions on any points."""

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from qcformal.classes.concept_class import ConceptClass, variable_count
from qcformal.classes.packed import Indices, pack
from qcformal.classes.tables import check_entries
from qcformal.classes.unlisted import UnlistedClass
from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import Number, flag, integer, is_number, text
from qcformal.models import Model, parse
from qcformal.points.finite import MAX_POINTS, FinitePoints

Axis = Sequence[Number]
"""The values that a coordinate takes, in increasing order."""

_MAX_ALL = 4


def _line(points: Any) -> tuple[FinitePoints, list[Number], Indices, str]:
    """The points, their sorted values, the rank of each, and the argument as a name shows it."""
    counted = is_number(points)
    listed = range(integer(points, "points", least=1, most=MAX_POINTS)) if counted else points
    space = FinitePoints.read(listed, 1)
    values = sorted(row[0] for row in space.rows)
    rank = {value: k for k, value in enumerate(values)}
    ranks = np.array([rank[row[0]] for row in space.rows])
    return space, values, ranks, f"{len(space)}{'' if counted else ' points'}"


def thresholds(points: Any) -> ConceptClass:
    """The functions 1[x ≥ t] on a line, from the constant 1 to the constant 0.

    Parameters
    ----------
    points : int or list of numbers
        A number m stands for 0, …, m − 1.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> thresholds(3).matrix.tolist()
    [[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]]
    """
    space, values, ranks, size = _line(points)
    check_entries(name := f"thresholds({size})", len(space), len(space) + 1)
    tables = pack(ranks >= np.arange(len(space) + 1)[:, None])
    return ConceptClass._of(name, space, tables, partial(_threshold, values))


def _threshold(values: Axis, index: int) -> Model:
    relation, value = (">=", values[index]) if index < len(values) else (">", values[-1])
    return parse(f"x0 {relation} {text(value)}", 1)


def intervals(points: Any, *, empty: bool = False) -> ConceptClass:
    """The functions 1[a ≤ x ≤ b] on a line.

    Parameters
    ----------
    points : int or list of numbers
        A number m stands for 0, …, m − 1.
    empty : bool
        Whether the constant 0 is a member too, the last.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> len(intervals(4)), len(intervals([0.5, 2, 7], empty=True))
    (10, 7)
    """
    space, values, ranks, size = _line(points)
    name = _boxes_name("intervals", size, [len(space)], empty)
    return _boxes(name, space, [values], ranks[:, None], empty)


def rectangles(*sides: int, empty: bool = False) -> ConceptClass:
    """The axis-parallel rectangles on a grid of whole numbers from 0, in two or more dimensions.

    Parameters
    ----------
    *sides : int
        The number of values of each coordinate. One number gives a square.
    empty : bool
        Whether the constant 0 is a member too, the last.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> rectangles(5, 5)
    <ConceptClass rectangles(5, 5): 225 functions on 25 points>
    """
    if not 1 <= len(sides) <= 20:
        raise InvalidValue("rectangles needs 1 to 20 sides of a grid, such as rectangles(5, 5)")
    lengths = [integer(side, "a side", least=1) for side in sides] * (1 + (len(sides) == 1))
    name = _boxes_name("rectangles", ", ".join(map(str, lengths)), lengths, empty)
    axes = [range(length) for length in lengths]
    grid = tuple(itertools.product(*axes))
    return _boxes(name, FinitePoints(len(axes), grid), axes, np.array(grid), empty)


def _boxes_name(family: str, size: str, lengths: list[int], empty: bool) -> str:
    """The name of a class of boxes that is small enough to hold."""
    name = f"{family}({size}{', empty=True' * flag(empty, 'empty')})"
    check_entries(name, math.prod(lengths), math.prod(m * (m + 1) // 2 for m in lengths) + empty)
    return name


def _boxes(
    name: str, space: FinitePoints, axes: Sequence[Axis], ranks: Indices, empty: bool
) -> ConceptClass:
    tables = pack(np.ones((1, len(space)), np.uint8))
    for axis, rank in zip(axes, ranks.T, strict=True):
        low, high = np.triu_indices(len(axis))
        steps = np.arange(len(axis))[:, None]
        slabs = pack(rank >= steps)[low] & pack(rank <= steps)[high]
        tables = (tables[:, None] & slabs).reshape(-1, tables.shape[1])
    tables = np.concatenate([tables, np.zeros_like(tables[: int(empty)])])
    return ConceptClass._of(name, space, tables, partial(_box, axes))


def _box(axes: Sequence[Axis], index: int) -> Model:
    sides = []
    for i, axis in reversed(list(enumerate(axes))):
        index, slab = divmod(index, len(axis) * (len(axis) + 1) // 2)
        low = 0
        while slab >= len(axis) - low:
            slab, low = slab - (len(axis) - low), low + 1
        sides.append(f"x{i} >= {text(axis[low])} & x{i} <= {text(axis[low + slab])}")
    return parse("x0 > 0 & x0 < 0" if index else " & ".join(reversed(sides)), len(axes))


def all_functions(n: int | None = None, *, points: Any = None) -> ConceptClass:
    """Every labelling of {0,1}^n, or of some points. Member i gives point j bit j of i.

    Parameters
    ----------
    n : int, optional
        The number of variables. The members can be listed only for n ≤ 4.
    points : list, optional
        Instead of `n`: any distinct hashable values.

    Returns
    -------
    ConceptClass

    Raises
    ------
    InvalidType
        Unless exactly one of `n` and `points` is given.
    LimitExceeded
        If there are too many `points`.

    Examples
    --------
    >>> len(all_functions(2)), len(all_functions(points=["a", "b", "c"]))
    (16, 8)
    """
    if (n is None) == (points is None):
        raise InvalidType("all_functions takes either n or points=, and not both")
    if n is not None and (n := variable_count(n)) > _MAX_ALL:
        reason = f"all_functions({n}) is too large to hold: the limit is n = {_MAX_ALL}"
        return UnlistedClass("all_functions", n, reason)
    space = FinitePoints.read(points) if n is None else FinitePoints(n)
    name = f"all_functions({space.n if points is None else f'{len(space)} points'})"
    check_entries(name, len(space), 1 << len(space))
    return ConceptClass._of(name, space, np.arange(1 << len(space), dtype=np.uint64)[:, None])
