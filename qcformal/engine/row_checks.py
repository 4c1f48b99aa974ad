"""The check of `Decider.label_if_valid` on a matrix of points, without the procedure's help.

It only ever confirms. A row that it cannot confirm goes to the check of a single point.
"""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from qcformal.engine.problem import Problem
from qcformal.geometry.balls import L1, L2, Hamming, Linf, RealBall
from qcformal.models import Conjunction, Linear
from qcformal.models.imported import Imported
from qcformal.points import CubeRows, Floats, RealRows, Rows
from qcformal.points.rows import bits_of, cached_blocks


def confirmed(
    problem: Problem, centres: Rows, indices: NDArray[np.intp], points: NDArray[Any]
) -> NDArray[np.bool_]:
    """Whether each row of `points`, words or floats, is surely a counterexample at its centre."""
    if problem.limits is None and problem.precision is None:
        if isinstance(centres, CubeRows):
            blocks = list(_on_cube(problem, centres.words[indices], points))
        else:
            blocks = list(_in_space(problem, centres, indices, points))
        if blocks:
            return np.concatenate(blocks)
    return np.zeros(len(points), dtype=bool)


def checks_floats(problem: Problem) -> bool:
    """Whether `confirmed` takes this problem in Rⁿ. Both models then have `label_floats`."""
    h, c, ball, limits, margin, precision = problem
    plain = limits is None and not margin and precision is None and type(ball) in (L1, L2, Linf)
    return plain and all(isinstance(m, Linear | Imported) and not m._foreign for m in (h, c))


def _on_cube(
    problem: Problem, centres: NDArray[np.uint64], points: NDArray[np.uint64]
) -> Iterator[NDArray[np.bool_]]:
    h, c, ball = problem[:3]
    if type(ball) is not Hamming:
        return
    inside = np.bitwise_count(centres ^ points).sum(axis=1) <= min(ball.size, c.n)
    if type(h) is Conjunction and type(c) is Conjunction:
        yield inside & (h.label_words(points) != c.label_words(points))
        return
    for block in cached_blocks(len(points), c.n):
        yield inside[block] & problem.disagreement_on_rows(bits_of(points[block], c.n))


def _in_space(
    problem: Problem, centres: RealRows, indices: NDArray[np.intp], points: Floats
) -> Iterator[NDArray[np.bool_]]:
    if not checks_floats(problem):
        return
    h, c, ball = cast(tuple[Linear, Linear, RealBall], problem[:3])
    differ, rounded = problem.labels_differ(), centres.rounded
    for block in cached_blocks(len(points), c.n):
        some, moves = points[block], centres.floats.take(indices[block], axis=0)
        with np.errstate(all="ignore"):
            moves -= some
            distances = _norms(moves, ball.order)
            # Rounding in the norm and the radius, and underflow, as for a single point.
            sure = ball.float_radius - distances > (c.n + 8) * 2.0**-52 * distances + 1e-150
        if rounded:
            sure &= ~np.isin(indices[block], rounded)
        some = some if sure.all() else some[sure]  # These are finite.
        norms = centres.norms[indices[block][sure]] + math.sqrt(c.n) * distances[sure]
        ours, theirs = (
            m.label_floats(some, norms) if isinstance(m, Linear) else m.label_floats(some)
            for m in (h, c)
        )
        sure[sure] = differ[ours, theirs]
        yield sure


def _norms(rows: Floats, order: float) -> Any:
    """The norm of each row. The matrix is overwritten."""
    if order == 2:
        return np.sqrt(np.vecdot(rows, rows))
    np.abs(rows, out=rows)
    if order == 1:
        return rows @ np.ones(rows.shape[1])
    # Floats without a sign are ordered as their bits are, and integers compare sooner.
    return rows.view(np.int64).max(axis=1).view(np.float64)
