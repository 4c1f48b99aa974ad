"""Fitting a pair's arrays to a domain and a kind of set."""

import math
from bisect import bisect_left, bisect_right
from fractions import Fraction
from typing import Any

import numpy as np

from qcformal.core.numbers import Number, exact, to_float
from qcformal.core.sums import short_denominator
from qcformal.engine.ensembles import layout
from qcformal.engine.ensembles.goals import Condition, has_votes
from qcformal.engine.ensembles.layout import Tables
from qcformal.engine.ensembles.pairs import Pair
from qcformal.engine.ensembles.shapes import NORMS, Shape
from qcformal.engine.problem import Problem
from qcformal.geometry.domain import Limits
from qcformal.models.imported import LinearClassifier
from qcformal.points import Floats, Vector


class Plan:
    """A problem's goals, limits and cuts in exact numbers, and its `tables`.

    The cube is the whole points of [0, 1]ⁿ, on which the Hamming distance is the ℓ1 distance.
    """

    def __init__(self, problem: Problem, pair: Pair) -> None:
        n, packing = problem.n, pair.packing
        self.limits = limits = _limits(problem)
        self.whole = frozenset(limits.integer)
        self.pair, self.goals, self.cuts = pair, pair.goals, packing.cuts
        rows = pair.rows.copy()
        for row, condition in zip(rows, pair.linear, strict=True):
            if not has_votes(condition.model):
                row[n] = max(-1e250, min(self._bias(condition, row[:n]), 1e250))
        traits = np.zeros((n, 4), dtype=np.int64)
        traits[list(limits.integer), layout.WHOLE] = traits[list(limits.frozen), layout.FROZEN] = 1
        traits[:, layout.FIRST_CUT], traits[:, layout.CUTS] = (
            packing.firsts[:-1],
            np.diff(packing.firsts),
        )
        groups = np.full((len(limits.one_hot), max(map(len, limits.one_hot), default=1)), -1)
        for row, group in zip(groups, limits.one_hot, strict=True):
            row[: len(group)] = group
        self.tables = Tables(
            packing.splits, packing.trees, packing.lists, packing.ends, packing.values, rows,
            pair.conditions, pair.needs, pair.table, traits, groups, self._domain(n),
            NORMS[type(problem.ball)], packing.depth, packing.outputs,
        )  # fmt: skip

    def within(self, centre: Vector, shape: Shape, closed: bool) -> Tables:
        """The tables, with the domain's keys narrowed exactly to a box or an ℓ∞ ball."""
        cell = self.tables.domain.copy()
        for index in {*self.cuts, *self.whole}.difference(centre.missing):
            down, up = shape.reaches[index]
            low, high = centre.exact[index] - down, centre.exact[index] + up
            has_low, has_high = closed or not down, closed or not up
            if index in self.whole:
                least = math.ceil(low) if has_low else math.floor(low) + 1
                most = math.floor(high) if has_high else math.ceil(high) - 1
                cell[layout.LEAST, index] = max(cell[layout.LEAST, index], least)
                cell[layout.MOST, index] = min(cell[layout.MOST, index], most)
            else:
                least = (bisect_left if has_low else bisect_right)(self.cuts[index], (low, True))
                most = bisect_left(self.cuts[index], (high, has_high))
            cell[layout.LEAST_KEY, index] = max(cell[layout.LEAST_KEY, index], least)
            cell[layout.MOST_KEY, index] = min(cell[layout.MOST_KEY, index], most)
        return self.tables._replace(domain=cell)

    def stand_in(self, centre: Vector) -> Floats | None:
        """Floats next to the centre that no cut parts from it, within the bounds if possible.

        They stand for the centre in the search, so that a feature which is not moved keeps its
        exact value.
        """
        floats, (lower, upper) = centre.floats.copy(), self.limits.float_box
        for i, (x, near) in enumerate(zip(centre.exact, centre.floats.tolist(), strict=True)):
            if x == near or math.isnan(near):
                continue
            cuts: Any = self.cuts.get(i, [])
            other = math.nextafter(near, math.inf if x > near else -math.inf)
            key = bisect_left(cuts, (x, True))
            same = [z for z in (near, other) if bisect_left(cuts, (z, True)) == key]
            if not same or abs(near) < 1e-200:
                return None
            floats[i] = next((z for z in same if lower[i] <= z <= upper[i]), same[0])
        return floats

    def _domain(self, n: int) -> Floats:
        cell = np.array([np.full(n, -math.inf), np.full(n, math.inf), *self.limits.float_box])
        for index, cuts in self.cuts.items():
            for row, end in enumerate((self.limits.lower[index], self.limits.upper[index])):
                if end is not None:
                    cell[row, index] = bisect_left(cuts, (end, True))
        whole = list(self.whole)
        least, most = np.ceil(cell[2, whole]), np.floor(cell[3, whole])
        # A larger bound may have been rounded inwards across a cut. No proposal comes near it.
        cell[0, whole] = cell[2, whole] = np.where(least < -(2**52), -math.inf, least)
        cell[1, whole] = cell[3, whole] = np.where(most > 2**52, math.inf, most)
        return cell

    def _bias(self, condition: Condition, weights: Floats) -> float:
        """The row's constant. If the sum takes values on a grid, it is put between two of them."""
        model, first, second, margin, strict = condition
        used = np.flatnonzero(weights).tolist()
        if isinstance(model, LinearClassifier):
            bias = model.near_lead_bias(first or 0, second or 0, margin)
        else:
            bias = condition.atom().bias
        if not used:
            return 1.0 if bias > 0 or (bias == 0 and not strict) else -1.0
        if self.whole.issuperset(used):
            slopes = condition.slopes()
            if d := short_denominator(slopes, 256):
                step = Fraction(math.gcd(*(w.numerator * d // w.denominator for w in slopes)), d)
                bias = condition.atom().bias
                least = -bias // step + 1 if strict else -(bias // step)
                return to_float((1 - 2 * least) * step / 2)
        return to_float(bias)


def restored(point: Floats, stand_in: Floats, centre: Vector) -> list[Number]:
    """A point that was found around `Plan.stand_in`, with the centre's value where it stayed."""
    triples = zip(point.tolist(), stand_in.tolist(), centre.exact, strict=True)
    return [x if z == near or math.isnan(z) else exact(z) for z, near, x in triples]


def plan_for(problem: Problem, pair: Pair) -> Plan:
    """The problem's plan. The pair keeps its latest, for single queries, radii and boxes."""
    options, kept = (NORMS[type(problem.ball)], problem.ball.on_cube, problem.limits), pair.latest
    if kept is None or kept[0] != options:
        kept = pair.latest = options, Plan(problem, pair)
    plan: Plan = kept[1]
    return plan


def _limits(problem: Problem) -> Limits:
    n = problem.n
    limits = problem.limits or Limits((None,) * n, (None,) * n, (), (), ())
    if not problem.ball.on_cube:
        return limits
    lower = tuple(0 if end is None else max(end, 0) for end in limits.lower)
    upper = tuple(1 if end is None else min(end, 1) for end in limits.upper)
    return Limits(lower, upper, tuple(range(n)), limits.frozen, limits.one_hot)
