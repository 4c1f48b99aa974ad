"""Two halfspaces under ℓ1, ℓ2 or ℓ∞.

Over a ball of radius ρ, a score moves by at most its reach ρ‖w‖*, in the dual norm. If neither
score can reach 0, the labels at the centre decide. If one crosses 0 inside the ball, the models
disagree there unless they are the same halfspace, because a ball is convex. Floats settle these
cases under an error bound. With a margin, they also show when the scores stay too close together
for the models to differ by it. What is left goes to the exact geometry of `wedge`.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.numbers import Number
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN, Procedure
from qcformal.engine.wedge import Offset, Wedge
from qcformal.geometry.balls import RealBall
from qcformal.models import Linear
from qcformal.models.linear import UNDERFLOW, scaled_float
from qcformal.points import Floats, RealRows, Vector
from qcformal.points.rows import cached_blocks
from qcformal.runtime.deadline import Deadline

_SIGNS = (1, -1)  # The direction in which the hypothesis says 1, and the other.
_OUTWARDS = np.array([[1 - 2.0**-50], [1 + 2.0**-50]])

_Ascent: TypeAlias = Callable[[Floats, float], tuple[Floats, float]]


class _Score:
    """One model's scaled score in floats.

    Anywhere in the ball around x, the score and the reach as computed are together within
    `slope * x.norm + floor` of the truth. `ascent` is the steepest direction, of norm `length`,
    along which the score grows at the rate `rate`.
    """

    def __init__(self, model: Linear, radius: float, ascent: _Ascent, *, label_only: bool) -> None:
        self.weights, self.bias, self.exponent, norm, unit = model.rounded
        if not norm and not model.bias and label_only:  # A constant, whose score is a tie.
            self.bias = -1.0 if model.strict else 1.0
        self.ascent, self.length = ascent(self.weights, norm)
        self.rate = float(self.weights.dot(self.ascent))
        self.reach = radius * self.rate / self.length
        self.slope = unit * norm
        self.floor = unit * (abs(self.bias) + 2 * self.reach) + UNDERFLOW


class Halfspaces(Procedure):
    """For two real linear models with any margin and no domain."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        h, c, ball, _, margin = problem[:5]
        assert isinstance(h, Linear) and isinstance(c, Linear)
        self._models = h, c
        self._radius = radius = ball.float_radius if isinstance(ball, RealBall) else 1.0
        self._h = _Score(h, radius, self._ascent, label_only=True)
        self._c = _Score(c, radius, self._ascent, label_only=not margin)
        self._weights = np.array((self._h.weights, self._c.weights))
        self._unit = c.rounded.unit
        self._margin = scaled_float(margin, self._c.exponent)
        self._tame = self._radius < 1e100 and self._h.floor + self._c.floor + self._margin < 1e200

    def following(self, problem: Problem) -> "Halfspaces | None":
        return Halfspaces(problem) if type(self) is Halfspaces else None

    def _ascent(self, weights: Floats, norm: float) -> tuple[Floats, float]:
        """The steepest direction for weights of this ℓ2 norm, and its length in the metric."""
        metric = self.problem.ball.metric
        if metric == "l2":
            return weights, norm or 1.0
        if metric == "linf":
            return np.sign(weights), 1.0
        axis, largest = np.zeros(len(weights)), np.abs(weights).argmax()
        axis[largest] = math.copysign(1, weights[largest])
        return axis, 1.0

    def find(self, centre: Vector, deadline: Deadline) -> Vector | None:
        norm = centre.norm
        if not self._tame or norm == math.inf:
            return self._by_wedge(centre, None)
        h, c = self._h, self._c
        alpha, beta = self._weights.dot(centre.floats).tolist()
        alpha, beta = alpha + h.bias, beta + c.bias
        error_h, error_c = h.slope * norm + h.floor, c.slope * norm + c.floor
        clear_h, clear_c = abs(alpha) - error_h, abs(beta) - error_c
        if clear_h > 0 and clear_c > 0:
            if (alpha > 0) == (beta > 0):
                if clear_h > h.reach and clear_c > c.reach:
                    return None
                if not self.problem.margin:
                    # Go for the nearer boundary, and stop before the other.
                    if clear_h * c.reach < clear_c * h.reach or not c.reach:
                        step = self._step(0, abs(alpha) + 3 * error_h, clear_c - 2 * error_c, norm)
                        ascent = h.ascent
                    else:
                        step = self._step(1, abs(beta) + 3 * error_c, clear_h - 2 * error_h, norm)
                        ascent = c.ascent
                    if step:
                        return _moved(centre, ascent * math.copysign(step, -alpha))
            elif not self.problem.margin or clear_c > self._margin * (1 + self._unit):
                return centre
        if self.problem.margin and self._alike(alpha, beta, error_h, error_c):
            return None
        return self._by_wedge(centre, (alpha, beta, error_h, error_c))

    @cached_property
    def _difference(self) -> tuple[float, float, float]:
        """The λ ≥ 0 that brings λ·h nearest to c, and what h and c gain where λ·h − c peaks."""
        h, c = self._h.weights, self._c.weights
        factor = max(float(h.dot(c)), 0.0) / (float(h.dot(h)) or 1.0)
        apart = factor * h - c
        apart /= np.abs(apart).max() or 1.0  # Its norm must not underflow.
        ascent, length = self._ascent(apart, math.sqrt(apart.dot(apart)))
        gain_h, gain_c = (self._radius * float(w.dot(ascent)) / length for w in (h, c))
        return factor, gain_h, gain_c

    def _alike(self, alpha: Any, beta: Any, error_h: Any, error_c: Any) -> Any:
        """Whether |λ·h − c| < margin on the whole ball. Where the labels differ, it is ≥ |c|."""
        factor, gain_h, gain_c = self._difference
        reach, error = factor * gain_h - gain_c, 4 * (factor * error_h + error_c)
        return abs(factor * alpha - beta) + reach + error < self._margin * (1 - self._unit)

    def _parted(
        self, alpha: Floats, beta: Floats, error_h: Floats, error_c: Floats
    ) -> NDArray[np.bool_]:
        """Rows where h > 0 and c < −margin somewhere on two chords of the ball: from the peak of
        λ·h − c to that of h, and to that of −c. Each is tried where h is barely positive."""
        (h, c), (_, gain_h, gain_c) = (self._h, self._c), self._difference
        along_h, along_c = (self._radius * rate for rate in self._cross_rates)
        found = np.zeros(len(alpha), dtype=bool)
        for end_h, end_c in (h.reach, along_h / h.length), (-along_c / c.length, -c.reach):
            share = ((8 * error_h - alpha - gain_h) / (end_h - gain_h)).clip(0, 1)
            positive = alpha + gain_h + share * (end_h - gain_h) > 4 * error_h
            score = beta + gain_c + share * (end_c - gain_c)
            found |= positive & (score < -self._margin - 4 * error_c)
        return found

    @cached_property
    def _cross_rates(self) -> tuple[float, float]:
        """How fast each model's ascent moves the other's score."""
        return float(self._c.weights.dot(self._h.ascent)), float(
            self._h.weights.dot(self._c.ascent)
        )

    def _step(self, which: int, least: float, most: float, norm: float) -> float:
        """A short binary multiple of one model's ascent that moves its score by over `least` and
        the other's by under `most`, and stays in the ball after rounding. 0 if there is no room."""
        score, cross = self._c if which else self._h, self._cross_rates[which]
        if most <= 0 or not score.rate:
            return 0
        low = least / score.rate
        high = (self._radius - 2 * self._unit * (self._radius + norm)) / score.length
        if cross * high > most:
            high = most / cross
        if high - low <= 1e-14 * low + UNDERFLOW:
            return 0
        grain = math.ldexp(0.25, math.frexp(high - low)[1])
        return round((low + high) / 2 / grain) * grain

    def scan(self, rows: RealRows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        codes = np.full(stop - start, AGREE if self._same else OPEN, dtype=np.int8)
        if self._same or not self._tame:
            return codes
        h, c, norms = self._h, self._c, rows.norms[start:stop]
        with np.errstate(all="ignore"):  # A row beyond the range has an infinite error.
            alpha, beta = (rows.floats[start:stop] @ s.weights + s.bias for s in (h, c))
            error_h, error_c = h.slope * norms + h.floor, c.slope * norms + c.floor
            error_c += self._unit * self._margin
            clear_h, clear_c = np.abs(alpha) - error_h, np.abs(beta) - error_c
            apart = (alpha > 0) != (beta > 0)
            codes[~apart & (clear_h > h.reach) & (clear_c > c.reach - self._margin)] = AGREE
            codes[np.abs(beta) + error_c + c.reach < self._margin] = AGREE
            found = apart & (clear_h > 0) & (clear_c > self._margin)
            crosses = np.abs(alpha) + error_h < h.reach
            if self.problem.margin:  # If h crosses while c stays decisive, one side differs.
                found |= crosses & (clear_c > c.reach + self._margin)
                for sign in _SIGNS:
                    found |= self._parted(sign * alpha, sign * beta, error_h, error_c)
                codes[self._alike(alpha, beta, error_h, error_c)] = AGREE
            else:
                found |= crosses | (np.abs(beta) + error_c < c.reach)
            codes[found] = DISAGREE
        return codes

    def find_rows(
        self, rows: RealRows, indices: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], Floats] | None:
        if type(self) is not Halfspaces or self.problem.margin:
            return None
        points = rows.floats.take(indices, axis=0)
        # `find` adds in another order, and bounds the norm by the largest entry.
        norms = 2 * math.sqrt(self.problem.n) * rows.norms[indices]
        with np.errstate(all="ignore"):
            scores = np.array([points @ s.weights + s.bias for s in (self._h, self._c)])
            errors = np.array([s.slope * norms + s.floor for s in (self._h, self._c)])
            which, steps = self._steps(np.abs(scores), errors, norms)
        apart = (scores[0] > 0) != (scores[1] > 0)
        known = (np.abs(scores) > 4 * errors).all(axis=0) & (norms < 1e100) & (apart | (steps > 0))
        if rows.rounded:
            known &= ~np.isin(indices, rows.rounded)
        # One of a row's two factors is 0, so the product is rounded just as in `find`.
        factors, ascents = np.zeros((len(points), 2)), np.array((self._h.ascent, self._c.ascent))
        signed = np.copysign(np.where(known & ~apart, steps, 0), -scores[0])
        factors[np.arange(len(points)), which] = signed
        if len(moved := np.flatnonzero(ascents.any(axis=0))) <= 2:  # As under ℓ1.
            points[:, moved] += factors @ ascents[:, moved]
        else:
            for block in cached_blocks(*points.shape):
                points[block] += factors[block] @ ascents
        return (indices, points) if known.all() else (indices[known], points[known])

    def _steps(self, sizes: Floats, errors: Floats, norms: Floats) -> tuple[NDArray[Any], Floats]:
        """The model that `find` moves along, and its `_step`, from each model's |score|.

        Each quantity is taken at both ends of what rounding allows. Every operation is monotone,
        so where both ends give one step, `find` gives it too. Elsewhere the step is 0.
        """
        h, c = self._h, self._c
        ends = np.array((sizes - 6 * errors, sizes + 6 * errors))  # By end, model and row.
        to_c = ~(ends[:, 0] * c.reach < ends[::-1, 1] * h.reach) & bool(c.reach)
        which = to_c[0].astype(np.intp)
        rate, length, cross = np.array(
            ((h.rate, c.rate), (h.length, c.length), self._cross_rates)
        ).take(which, axis=1)
        low, most = np.where(to_c[0], ends[:, ::-1], ends).transpose(1, 0, 2)
        low = low / rate
        high = (self._radius - 4 * self._unit * (self._radius + norms) * [[1], [0]]) / length
        high = np.where(cross > 0, np.minimum(high, most / cross), high) * _OUTWARDS
        room = high - low[::-1]
        grain = np.ldexp(0.25, np.frexp(room)[1])
        steps = np.rint((low + high) / 2 / grain) * grain
        same = (to_c[0] == to_c[1]) & (grain[0] == grain[1]) & (steps[0] == steps[1])
        roomy = (most[0] > 0) & (rate > 0) & (room[0] > 1e-13 * low[1] + UNDERFLOW)
        return which, np.where(same & roomy, steps[0], 0)

    @cached_property
    def _same(self) -> bool:
        """Whether the models are the same halfspace, with a boundary."""
        h, c = self._models
        if h.strict != c.strict or not (h.rounded.norm and c.rounded.norm):
            return False
        gap = self._h.weights / h.rounded.norm - self._c.weights / c.rounded.norm
        if gap.dot(gap) > 1e-12:
            return False
        (a, scale_a), (b, scale_b) = h.integers, c.integers
        top_a, top_b = max(map(abs, a)), max(map(abs, b))
        pairs = zip([*a, h.bias * scale_a], [*b, c.bias * scale_b], strict=True)
        return all(x * top_b == y * top_a for x, y in pairs)

    @cached_property
    def _wedge(self) -> Wedge:
        """The wedge in which the hypothesis says 1. The other is its mirror image."""
        h, c = self._models
        return Wedge(h.integers[0], [-weight for weight in c.integers[0]], self.problem.ball)

    def _sides(
        self, sign: int, alpha: Number, beta: Number
    ) -> tuple[Number, Number, tuple[bool, bool]]:
        """The wedge's bounds in one direction, given the two scores at the centre."""
        (h, c), margin = self._models, self.problem.margin
        strict = h.strict == (sign > 0), not margin and c.strict == (sign < 0)
        return -sign * alpha * h.integers[1], (margin + sign * beta) * c.integers[1], strict

    def _by_wedge(self, centre: Vector, floats: tuple[float, ...] | None) -> Vector | None:
        if self._same:
            return None
        for sign in _SIGNS:
            offset = None
            if floats is not None:
                # The exact scores cost O(n) fractions, so first try both ends of their intervals.
                alpha, beta, error_h, error_c = floats
                if sign * alpha + error_h + self._h.reach < 0:
                    continue
                if error_c + self._c.reach - sign * beta < self._margin * (1 - self._unit):
                    continue
                best = self._unscaled(alpha + sign * 2 * error_h, beta - sign * 2 * error_c)
                size = self._wedge.least_size(*self._sides(sign, *best))
                if size is None or size > self.problem.ball.size:
                    continue
                worst = self._unscaled(alpha - sign * 2 * error_h, beta + sign * 2 * error_c)
                offset = self._wedge.point(*self._sides(sign, *worst))
            if offset is None:
                offset = self._wedge.point(*self._sides(sign, *self._scores(centre)))
            if offset is not None:
                return self._shifted(centre, Offset(offset.steps, sign * offset.unit))
        return None

    def _unscaled(self, alpha: float, beta: float) -> tuple[Number, Number]:
        two = Fraction(2)
        return Fraction(alpha) / two**self._h.exponent, Fraction(beta) / two**self._c.exponent

    def _scores(self, centre: Vector) -> tuple[Number, Number]:
        return self._models[0].score_at(centre), self._models[1].score_at(centre)

    def _shifted(self, centre: Vector, offset: Offset) -> Vector:
        """centre + offset: in floats if that is still a counterexample, and else exactly."""
        (h, c), (steps, unit), margin = self._models, offset, self.problem.margin
        if centre.is_float and self._tame and centre.norm != math.inf:
            up, down = unit.numerator, unit.denominator
            point = _moved(centre, np.array([step * up / down for step in steps]))
            if (
                self.problem.ball._contains(centre, point)
                and h.label_vector(point) != c.label_vector(point)
                and (not margin or c.decisive_at(point, margin))
            ):
                return point
        return Vector.of([x + step * unit for x, step in zip(centre.exact, steps, strict=True)])

    def least_size(self, centre: Vector, known: Vector | None, deadline: Deadline) -> Number | None:
        scores = self._scores(centre)
        sizes = (self._wedge.least_size(*self._sides(sign, *scores)) for sign in _SIGNS)
        return min((size for size in sizes if size is not None), default=None)


def _moved(centre: Vector, offset: Floats) -> Vector:
    """centre + offset, rounded only if the centre is a float point."""
    if centre.is_float:
        offset += centre.floats
        return Vector(offset)
    return Vector.of([x + Fraction(d) for x, d in zip(centre.exact, offset.tolist(), strict=True)])
