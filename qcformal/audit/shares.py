"""The share of a row's neighbourhood on which two models differ.

The measure is uniform on the part of the set that lies in the domain: length for a real feature,
and counting for a whole one. Under `L0(k)`, k features are drawn, and each takes a uniform value.
Trees are constant between their thresholds, so a grid of few cells gives the share exactly.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.audit.inputs import Inputs
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, exact, simplest, to_float
from qcformal.core.results import Bounds, Estimate, clopper_pearson
from qcformal.engine.listing import Listing
from qcformal.geometry.balls import L1, L2, Hamming, Linf
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.domain import Domain
from qcformal.models import Constant, Ensemble, Forest
from qcformal.points import Floats, coordinates
from qcformal.runtime.deadline import NEVER

_MOST_CELLS = 2**14
_MOST_DRAWS = 200  # For each sample that is asked for.


class Neighbourhood:
    """The set around one row."""

    def __init__(self, inputs: Inputs, row: int) -> None:
        self._inputs, self._problem = inputs, inputs.problem_at(row)
        self._centre, self._ball = inputs.centre(row), inputs.problem.ball
        self._x, n = inputs.floats_of(self._centre), self._problem.n
        self._limits = self._problem.limits or Domain().bind(n)
        self._spans = {} if self._ball._lists else self._movable()

    def _movable(self) -> dict[int, tuple[Number, Number]]:
        """The least and the greatest value of each feature that can move."""
        ball, limits, n = self._ball, self._limits, self._problem.n
        if ball._space is not None:
            raise InvalidValue("a share needs models on the cube or in Rⁿ, not a table of points")
        boxes: list[Any] = [(limits.lower, limits.upper)]
        if ball._counts or ball.on_cube:
            boxes.append(self._inputs.extent(self._inputs.matrix.astype(np.float64)))
        gaps = np.isnan(self._x)
        x = [0 if gap else v for v, gap in zip(coordinates(self._centre, n), gaps, strict=True)]
        boxes += filter(None, [ball._box(x)])
        spans = {}
        for j in sorted(set(range(n)) - set(limits.frozen)):
            if gaps[j] and not ball._counts:
                continue
            lows, highs = (
                [exact(v) for box in boxes if (v := box[side][j]) is not None and math.isfinite(v)]
                for side in (0, 1)
            )
            if not (lows and highs):
                raise InvalidValue(
                    f"a share needs bounds on {self._inputs.names[j]}; give a domain"
                )
            low, high = max(lows), min(highs)
            low, high = (math.ceil(low), math.floor(high)) if self._inputs.whole[j] else (low, high)
            if low < high:
                spans[j] = low, high
        return spans

    def share(self, samples: int, confidence: float, seed: int) -> Bounds | Estimate:
        """The exact share if the grid is small, and else an estimate."""
        if (found := self._listed() if self._ball._lists else self._exactly()) is not None:
            return Bounds(simplest(found), simplest(found))
        generator, kept = np.random.default_rng(seed), np.empty((0, len(self._x)))
        for _ in range(_MOST_DRAWS):
            points = self._draw(generator, samples)
            kept = np.vstack([kept, points[self._allowed(points)]])[:samples]
            if len(kept) == samples:
                break
        if not len(kept):
            raise InvalidValue(f"no point of {self._ball} in the domain was found by sampling")
        return clopper_pearson(
            int(self._differ(kept).sum()), len(kept), confidence=confidence, seed=seed
        )

    def around(self, point: Floats, count: int, generator: np.random.Generator) -> Floats:
        """A point of the set, and at most `count` others that share more or less of it."""
        if self._ball._lists:
            listed = np.array(
                list(self._ball._listed(coordinates(self._centre, len(point)))), float
            )
            points = generator.permutation(listed)[:count]
        else:
            kept = generator.random((count, len(point))) < generator.random((count, 1))
            points = np.where(kept, point, self._draw(generator, count))
            if self._ball._most_moved is not None:
                points[((points - self._x) ** 2 > 0).sum(axis=1) > self._ball._most_moved] = self._x
        return np.vstack([point, points[self._allowed(points)]])

    def _listed(self) -> Fraction:
        n, inputs = self._problem.n, self._inputs
        points = set(self._ball._listed(coordinates(self._centre, n)))
        count = sum(not self._limits.violation(self._centre, inputs.point(z)) for z in points)
        found = Listing(self._problem).counterexamples(self._centre, NEVER)
        return Fraction(len({coordinates(z, n) for z in found}), max(count, 1))

    def _exactly(self) -> Fraction | None:
        movable, kind = list(self._spans), type(self._ball)
        if not (isinstance(self._centre, int) or self._centre.is_float):
            return None
        if kind is Hamming:
            if self._ball.volume(len(movable), cap=_MOST_CELLS) > _MOST_CELLS:  # type: ignore[attr-defined]
                return None
            sets = [
                s
                for k in range(min(int(self._ball.size), len(movable)) + 1)
                for s in combinations(movable, k)
            ]
            points = np.tile(self._x, (len(sets), 1))
            for point, flipped in zip(points, sets, strict=True):
                point[list(flipped)] = 1 - point[list(flipped)]
            points = points[self._allowed(points)]
            return Fraction(int(self._differ(points).sum()), len(points))
        axes = {
            j: axis for j in movable if (axis := self._axis(j, grouped=kind in (Box, Linf, L0)))
        }
        drawn = min(int(self._ball.size), len(movable)) if kind is L0 else len(movable)
        if len(axes) < len(movable) or math.comb(len(movable), drawn) > _MOST_CELLS:
            return None
        subsets = list(combinations(movable, drawn))
        if sum(math.prod(len(axes[j][0]) for j in subset) for subset in subsets) > _MOST_CELLS:
            return None
        parts = [self._on_grid({j: axes[j] for j in subset}) for subset in subsets]
        differing, total = map(sum, zip(*parts, strict=True))
        return Fraction(differing, total) if total else None

    def _axis(self, j: int, *, grouped: bool) -> tuple[list[float], list[Any]] | None:
        """A value in each cell along a feature, with the cell's part of the span."""
        (low, high), whole = self._spans[j], self._inputs.whole[j]
        cuts = _cuts(self._problem[:2], j, low, high) if grouped else None
        if whole and max(-low, high) < 2**53:
            if cuts is None and high - low > _MOST_CELLS:
                return None
            starts = (
                range(int(low), int(high) + 1)
                if cuts is None
                else [v for t in cuts for v in (math.ceil(t), math.floor(t) + 1)]
            )
            edges = sorted({low, high + 1, *starts})
            return list(map(float, edges[:-1])), [
                Fraction(b - a, high + 1 - low) for a, b in pairwise(edges)
            ]
        if cuts is None or whole:
            return None
        cells = list(pairwise(sorted({low, high, *cuts})))
        values = [to_float(Fraction(a + b, 2)) for a, b in cells]
        if not all(a < value < b for value, (a, b) in zip(values, cells, strict=True)):
            return None
        return values, [Fraction(b - a, high - low) for a, b in cells]

    def _on_grid(self, axes: dict[int, tuple[list[float], list[Any]]]) -> tuple[Any, Any]:
        """The weight of the cells that differ, and of all that are allowed."""
        shape = [len(values) for values, _ in axes.values()]
        points = np.tile(self._x, (math.prod(shape), 1))
        for j, grid in zip(
            axes, np.meshgrid(*(v for v, _ in axes.values()), indexing="ij"), strict=True
        ):
            points[:, j] = grid.ravel()
        allowed = self._allowed(points)
        both = np.array([allowed & self._differ(points), allowed], dtype=np.int64).astype(object)
        both = both.reshape(2, *shape)
        for _, weights in reversed(axes.values()):
            both = both @ np.array(weights, dtype=object)
        return both[0], both[1]

    def _draw(self, generator: np.random.Generator, count: int) -> Floats:
        movable, kind, ball = list(self._spans), type(self._ball), self._ball
        low, high = (
            np.array([[to_float(end) for end in s] for s in self._spans.values()]).reshape(-1, 2).T
        )
        whole, x = np.array(self._inputs.whole)[movable], self._x[movable]
        values = generator.uniform(low, high + whole, (count, len(movable)))
        values = np.where(whole, np.floor(values), values)
        if kind in (Hamming, L0):
            sizes: Any = ball.size
            if kind is Hamming:
                weights = [math.comb(len(movable), k) for k in range(min(sizes, len(movable)) + 1)]
                total, values = sum(weights), 1 - x
                sizes = generator.choice(len(weights), (count, 1), p=[w / total for w in weights])
            ranks = generator.random((count, len(movable))).argsort(axis=1)
            values = np.where(ranks < sizes, values, x)
        elif kind in (L1, L2) and not whole.any():
            # A uniform point of the sphere, in one or two more dimensions, projects uniformly.
            order, draw = (1, generator.laplace) if kind is L1 else (2, generator.normal)
            steps = draw(size=(count, len(movable) + order))
            steps *= ball.float_radius / np.linalg.norm(steps, order, axis=1, keepdims=True)  # type: ignore[attr-defined]
            values = x + steps[:, : len(movable)]
        points = np.tile(self._x, (count, 1))
        points[:, movable] = values
        return points

    def _allowed(self, points: Floats) -> NDArray[np.bool_]:
        allowed = self._limits.allows_rows(self._x, points)
        if type(self._ball) not in (Box, Linf, L0, Hamming):
            listed = map(self._inputs.point, points[allowed])
            allowed[allowed] = [self._ball._contains(self._centre, z) for z in listed]
        return allowed

    def _differ(self, points: Floats) -> NDArray[np.bool_]:
        h, c, _, _, margin = self._problem[:5]
        ours, theirs = (self._inputs.labels_of(model, points) for model in (h, c))
        differ = np.array([a != b for a, b in zip(ours, theirs, strict=True)], dtype=np.bool_)
        if margin:
            differ[differ] = [c.decisive_at(self._inputs.point(z), margin) for z in points[differ]]
        return differ


def _cuts(models: Sequence[Any], j: int, low: Number, high: Number) -> list[Number] | None:
    """Where in a span the models can change along a feature, if that is at a few thresholds."""
    cuts: list[float] = []
    for model in models:
        if type(model) is Forest or (type(model) is Ensemble and model.linear is None):
            cuts += set(model.nodes.threshold[model.nodes.cut_feature == j].tolist())
        elif type(model) is not Constant and (model.opaque or j in model.support):
            return None
    return [exact(cut) for cut in cuts if low <= cut <= high]
