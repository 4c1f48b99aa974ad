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
from qcformal.geometry.boxes import L0, Box
from qcformal.models import Conjunction, Constant, Linear
from qcformal.models.imported import Imported
from qcformal.models.imported.building import last_float
from qcformal.points import CubeRows, Floats, RealRows, Rows
from qcformal.points.rows import bits_of, cached_blocks


def confirmed(
    problem: Problem, centres: Rows, indices: NDArray[np.intp], points: NDArray[Any]
) -> NDArray[np.bool_]:
    """Whether each row of `points`, words or floats, is surely a counterexample at its centre."""
    if isinstance(centres, CubeRows):
        blocks = list(_on_cube(problem, centres.words[indices], points))
    else:
        blocks = list(_in_space(problem, centres, indices, points))
    return np.concatenate(blocks) if blocks else np.zeros(len(points), dtype=bool)


def checks_floats(problem: Problem) -> bool:
    """Whether `confirmed` takes this problem in Rⁿ. Both models then have `label_floats`."""
    h, c, ball, _, margin, precision = problem
    known = type(ball) in (L1, L2, Linf, Box, L0) and not ball.on_cube and precision is None
    scored = all(isinstance(m, Linear | Imported | Constant) and not m._foreign for m in (h, c))
    return known and scored and (not margin or isinstance(c, Imported))


def _on_cube(
    problem: Problem, centres: NDArray[np.uint64], points: NDArray[np.uint64]
) -> Iterator[NDArray[np.bool_]]:
    h, c, ball = problem[:3]
    if type(ball) is not Hamming or problem.limits is not None or problem.precision is not None:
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
    h, c, ball, limits, margin = cast(tuple[Any, ...], problem[:5])
    differ, rounded = problem.labels_differ(), centres.rounded
    for block in cached_blocks(len(points), c.n):
        some, own = points[block], centres.floats.take(indices[block], axis=0)
        sure = np.ones(len(own), dtype=bool) if limits is None else limits.allows_rows(own, some)
        x, z = own, some
        if centres.incomplete[indices[block]].any():  # A missing cell must stay so.
            stays = np.isnan(own)
            sure &= (stays == np.isnan(some)).all(axis=1)
            x, z = np.where(stays, 0.0, own), np.where(stays, 0.0, some)
        with np.errstate(all="ignore"):
            inside, distances = _within(ball, x, z)
        sure &= inside
        if rounded:
            sure &= ~np.isin(indices[block], rounded)
        some = some if sure.all() else some[sure]  # These hold no infinity.
        norms = centres.norms[indices[block][sure]] + math.sqrt(c.n) * distances[sure]
        ours, theirs = (
            m.label_floats(some, norms) if isinstance(m, Linear) else m.label_floats(some)
            for m in (h, c)
        )
        sure[sure] = differ[ours, theirs] & (c.decisive_rows(some, margin) if margin else True)
        yield sure


def _within(ball: Any, centres: Floats, points: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Which points are surely in the set, and at least their greatest moves but for rounding."""
    moves = points - centres
    if isinstance(ball, RealBall):
        distances = _norms(moves, ball.order)
        # Rounding in the norm and the radius, and underflow, as for a single point.
        error = (moves.shape[1] + 8) * 2.0**-52 * distances + 1e-150
        inside = ball.float_radius - distances > error
        if type(ball) is not Linf or inside.all():
            return inside, distances
        moves = points - centres
    if type(ball) is L0:
        inside = np.count_nonzero(moves, axis=1) <= ball.size
    else:
        # Rounding is monotone, so only a move that ends on a face must be exact (Knuth's two-sum).
        down, up = ball._float_reaches if type(ball) is Box else [last_float(ball.size, False)] * 2
        part = moves - points
        exact = (points - (moves - part)) - (centres + part) == 0
        fits = np.where(exact, (-down <= moves) & (moves <= up), (-down < moves) & (moves < up))
        inside = fits.all(axis=1)
    distances = _norms(moves, math.inf)
    return inside & (distances < math.inf), distances


def _norms(rows: Floats, order: float) -> Any:
    """The norm of each row. The matrix is overwritten."""
    if order == 2:
        return np.sqrt(np.vecdot(rows, rows))
    np.abs(rows, out=rows)
    if order == 1:
        return rows @ np.ones(rows.shape[1])
    # Floats without a sign are ordered as their bits are, and integers compare sooner.
    return rows.view(np.int64).max(axis=1).view(np.float64)
