"""Growing counterexamples into regions of disagreement, with the oracle proving each step.

A region gives each feature some closed spans, and so is a union of boxes. It holds if, on each box,
each model agrees with a constant. Points that have broken a region before reject most proposals
without a query.
"""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.audit.inputs import Inputs
from qcformal.audit.row import RowResult
from qcformal.audit.rules import Condition, Rule
from qcformal.core.errors import InvalidValue, LimitExceeded, Undecided
from qcformal.core.numbers import exact
from qcformal.engine.decider import Decider
from qcformal.engine.problem import Problem
from qcformal.geometry.balls import Hamming
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Constant, Label, Model
from qcformal.points import Floats
from qcformal.runtime.deadline import Deadline

Span: TypeAlias = tuple[float, float]
Spans: TypeAlias = tuple[Span, ...]
Region: TypeAlias = tuple[Spans, ...]

MISSING: Span = (math.nan, math.nan)
_MOST_BOXES = 32
_CANDIDATES = 500
_SEEDS_PER_RULE = 2
_CLOSEST, _MIXTURES = 6, 2
_NEIGHBOURS = 400  # Of a seed, which its region tries to take in.
_FAILURES = 12  # Of the queries for those.
_SAMPLE = 2000  # Rows, against which a proposal is tried first.
_QUERY_SECONDS = 0.25


def rules(inputs: Inputs, rows: Sequence[RowResult], count: int, deadline: Deadline) -> list[Rule]:
    """At most `count` rules that touch many of these disagreeing rows, most first."""
    if inputs.problem.ball._space is not None or any(m.opaque for m in inputs.problem[:2]):
        raise InvalidValue("rules cannot be proved for a black box or a table of points")
    exact_points = [(row, inputs.counterexample(row)) for row in rows]
    seeds = [(row, z) for row, z in exact_points if isinstance(z, int) or z.is_float]
    if not seeds:
        return []
    points = np.array([inputs.floats_of(z) for _, z in seeds])
    space, positions = _Space(inputs, points), np.array([row.row for row, _ in seeds])
    flips = [(row.hypothesis_label, row.target_label) for row, _ in seeds]
    growers = {flip: _Grower(space, flip, deadline) for flip in dict.fromkeys(flips)}
    alike = {flip: np.array([other == flip for other in flips]) for flip in growers}
    tried = random.Random(0).sample(range(len(seeds)), min(len(seeds), _CANDIDATES))
    promise: dict[int, float] = {}
    for flip, grower in growers.items():
        own = [seed for seed in tried if flips[seed] == flip]
        promise |= dict(zip(own, grower.promise(points[own], points[alike[flip]]), strict=True))
    left = np.ones(len(seeds), dtype=np.bool_)
    found: list[Rule] = []
    for seed in sorted(tried, key=promise.__getitem__, reverse=True):
        if len(found) >= _SEEDS_PER_RULE * count or (found and deadline.expired()):
            break
        if left[seed]:
            flip = flips[seed]
            region = growers[flip].grown(points[seed], points[alike[flip] & left])
            near = [r.row for r in rows if not inputs.alone or r.target_label == flip[1]]
            within = positions[alike[flip] & _inside(region, points)].tolist()
            touched = sorted({*space.touched(region, near), *within})
            left &= ~np.isin(positions, touched)
            found.append(Rule(space.conditions(region), *flip, tuple(touched), space.stated))
    return _covering(found, count)


def _covering(found: list[Rule], count: int) -> list[Rule]:
    """The rules that each add the most rows to those before."""
    chosen: list[Rule] = []
    covered: set[int] = set()
    for _ in range(count):
        gains = [len(set(rule.rows) - covered) for rule in found]
        if any(gains):
            chosen.append(found[gains.index(max(gains))])
            covered.update(chosen[-1].rows)
    return sorted(chosen, key=lambda rule: -len(rule.rows))


def _inside(region: Region, points: Floats) -> NDArray[np.bool_]:
    low, high = np.array([(s[0][0], (_numbers(s) or s)[-1][1]) for s in region]).T
    gaps, allowed = np.isnan(points), [MISSING in spans for spans in region]
    inside: Any = np.where(gaps, allowed, (low <= points) & (points <= high)).all(axis=1)
    for j, spans in enumerate(region):
        for (_, below), (above, _) in pairwise(_numbers(spans)):
            inside &= ~((below < points[:, j]) & (points[:, j] < above))
    return np.asarray(inside)


def _numbers(spans: Spans) -> list[Span]:
    return [span for span in spans if span is not MISSING]


def _with(region: Region, feature: int, spans: Spans) -> Region:
    return (*region[:feature], spans, *region[feature + 1 :])


class _Space:
    """The scope of the rules, and how its features are read."""

    def __init__(self, inputs: Inputs, counterexamples: Floats) -> None:
        self.inputs, problem = inputs, inputs.problem
        self.rows: Floats = inputs.matrix.astype(np.float64)
        self.sample = self.rows[:: -(-len(self.rows) // _SAMPLE)]
        self.sample_labels = [inputs.labels_of(model, self.sample) for model in problem[:2]]
        self.limits = problem.limits or Domain().bind(problem.n)
        self.whole, self.reach = inputs.whole, inputs.reach
        seen = np.vstack([self.rows, counterexamples])
        low, high = inputs.extent(
            np.vstack(
                [seen, *(self.rows + np.nan_to_num(r, posinf=0, neginf=0) for r in self.reach)]
            )
        )
        self.digits = [
            min(0 if whole else 300, 2 - math.floor(math.log10(b - a)))
            if 0 < b - a < math.inf
            else 0
            for a, b, whole in zip(low.tolist(), high.tolist(), self.whole, strict=True)
        ]
        missing = np.asarray(np.isnan(seen).any(axis=0))
        self.scope: Region = tuple(
            ((a, b),) * (a <= b) + (MISSING,) * gaps
            for a, b, gaps in zip(low.tolist(), high.tolist(), missing.tolist(), strict=True)
        )
        coded = [inputs.categories(j) is not None for j in range(problem.n)]
        self._widths = np.where(coded, 1, np.fmax(high - low, 1e-300))
        self.stated = tuple(self._condition(j, s, ends=True) for j, s in enumerate(self.scope))

    def by_distance(self, seed: Floats, points: Floats) -> Floats:
        """The points, nearest first. A whole span, another category or a gap each count 1."""
        gaps = np.nan_to_num(np.minimum(np.abs(points - seed) / self._widths, 1), nan=0)
        distances = (gaps + (np.isnan(points) != np.isnan(seed))).sum(axis=1)
        return points[np.argsort(distances, kind="stable")]

    def joined(self, feature: int, spans: Spans, value: float) -> Spans:
        """Spans that also hold a value. Numbers keep to one span, and categories to runs."""
        numbers, rest = _numbers(spans), (MISSING,) * (MISSING in spans or math.isnan(value))
        merged: list[Span] = []
        gap = math.inf if self.inputs.categories(feature) is None else 1
        for low, high in sorted(numbers + [(value, value)] * (not math.isnan(value))):
            if merged and low - merged[-1][1] <= gap:
                low, high = merged[-1][0], max(merged.pop()[1], high)
            merged.append((low, high))
        return (*merged, *rest)

    def touched(self, region: Region, rows: list[int]) -> Iterator[int]:
        """Those rows whose ball holds the point of the region that is nearest in each feature."""
        centres, (_, _, ball, limits) = self.rows[rows], self.inputs.problem[:4]
        nearest = np.empty_like(centres)
        for j, (spans, values) in enumerate(zip(region, centres.T, strict=True)):
            options = np.array([np.clip(np.nan_to_num(values), *span) for span in spans])
            gaps = np.where(np.isnan(options) & np.isnan(values), 0, np.abs(options - values))
            nearest[:, j] = np.take_along_axis(
                options, np.nan_to_num(gaps, nan=np.inf).argmin(0)[None], 0
            )
        moves, (down, up) = nearest - centres, self.reach * (1 + 1e-9)
        likely = ~((moves < down) | (moves > up)).any(axis=1)
        gained, lost = np.isnan(centres) > np.isnan(nearest), np.isnan(nearest) > np.isnan(centres)
        if type(ball) is L0:
            lost[:, list(self.inputs.problem.may_go_missing)] = gained[:] = False
        likely &= ~(gained | lost).any(axis=1)
        if ball._most_moved is not None:
            likely &= (np.abs(moves) > 0).sum(axis=1) <= ball._most_moved
        for place in np.flatnonzero(likely).tolist():
            centre, point = self.inputs.centre(rows[place]), self.inputs.point(nearest[place])
            if ball._contains(centre, point) and not (limits and limits.violation(centre, point)):
                yield rows[place]

    def conditions(self, region: Region) -> tuple[Condition, ...]:
        """The region where it is narrower than the scope."""
        narrower = (j for j, spans in enumerate(region) if spans != self.scope[j])
        return tuple(self._condition(j, region[j], ends=False) for j in narrower)

    def _condition(self, feature: int, spans: Spans, *, ends: bool) -> Condition:
        name, numbers = self.inputs.names[feature], _numbers(spans)
        if (categories := self.inputs.categories(feature)) is not None:
            listed = [c for low, high in numbers for c in categories[int(low) : int(high) + 1]]
            return Condition(name, categories=(*listed, *[None] * (MISSING in spans)))
        if not numbers:
            return Condition(name, missing=True, numbers=False)
        keep = ends or numbers[0][0] == numbers[0][1]
        pairs = zip(numbers[0], self.scope[feature][0], strict=True)
        low, high = (end if keep or end != limit else None for end, limit in pairs)
        return Condition(name, low, high, missing=MISSING in spans)


class _Grower:
    """Grows the regions of one pair of labels."""

    def __init__(self, space: _Space, flip: tuple[Label, Label], deadline: Deadline) -> None:
        self._space, self._deadline, inputs = space, deadline, space.inputs
        claims = list(zip(inputs.problem[:2], flip, strict=True))
        self._claims: list[tuple[Model, Constant]] = [
            (model, Constant(label, model.n))
            for model, label in claims[: 2 - (inputs.own is not None)]
        ]
        wrong = np.zeros(len(space.sample), dtype=np.bool_)
        for labels, (_, constant) in zip(space.sample_labels, self._claims, strict=False):
            wrong |= np.array([label != constant.label for label in labels])
        self._against: Floats = space.sample[wrong]
        self._queries = 0

    def grown(self, seed: Floats, others: Floats) -> Region:
        """A region around a counterexample: first towards others, then as far as it goes."""
        space = self._space
        region: Region = tuple(space.joined(j, (), z) for j, z in enumerate(seed.tolist()))
        region = self._towards(region, seed, others)
        for j, spans in enumerate(space.scope):
            if region[j] != spans and self._holds(wider := _with(region, j, spans)):
                region = wider
        for j in range(len(region)):
            if region[j] != space.scope[j]:
                region = self._widened(region, j)
        return tuple(self._tidied(j, spans) for j, spans in enumerate(region))

    def promise(self, seeds: Floats, others: Floats) -> list[int]:
        """For each seed, how many mixtures with its closest others keep the labels."""
        if not len(seeds) or self._deadline.expired():
            return [0] * len(seeds)
        others = others[:: -(-len(others) // _SAMPLE)]
        close = np.array([self._space.by_distance(seed, others)[: _CLOSEST + 1] for seed in seeds])
        taken = np.random.default_rng(0).random((_MIXTURES, *close.shape)) < 0.5
        mixtures = np.where(taken, close, seeds[:, None]).reshape(-1, seeds.shape[1])
        kept = np.ones(len(mixtures), dtype=np.bool_)
        for model, constant in self._claims:
            labels = self._space.inputs.labels_of(model, mixtures[kept])
            kept[kept] = [label == constant.label for label in labels]
        return list(kept.reshape(taken.shape[:3]).all(axis=0).sum(axis=1).tolist())

    def _towards(self, region: Region, seed: Floats, others: Floats) -> Region:
        space, failures = self._space, 0
        for point in space.by_distance(seed, others)[:_NEIGHBOURS].tolist():
            wider = tuple(map(space.joined, range(len(region)), region, point))
            before = self._queries
            if wider != region and self._holds(wider):
                region = wider
            elif (failures := failures + (self._queries > before)) >= _FAILURES:
                break
        return region

    def _widened(self, region: Region, j: int) -> Region:
        space, scope = self._space, self._space.scope[j]
        values = [math.nan] * (MISSING in scope)
        if space.inputs.categories(j) is not None:
            values += map(float, range(int(scope[0][0]), int(scope[0][1]) + 1))
        elif _numbers(region[j]):
            for end in scope[0]:
                region = self._bisected(region, j, end)
        for value in values:
            wider = _with(region, j, space.joined(j, region[j], value))
            region = wider if wider != region and self._holds(wider) else region
        return region

    def _bisected(self, region: Region, j: int, far: float) -> Region:
        """The region with an end of a feature as near to `far` as round numbers allow."""
        near, value = min(region[j][0], key=lambda end: abs(end - far)), far
        while True:
            wider = _with(region, j, self._space.joined(j, region[j], value))
            if wider == region or self._holds(wider):
                region, near = wider, value
            else:
                far = value
            value = round(near / 2 + far / 2, self._space.digits[j]) + 0.0
            if not min(near, far) < value < max(near, far):
                return region

    def _tidied(self, j: int, spans: Spans) -> Spans:
        """Ends with few digits, at the cost of a hundredth of the span."""
        if self._space.whole[j] or not _numbers(spans):
            return spans
        (low, high), limits = spans[0], self._space.scope[j][0]
        slack = (high - low) / 100

        def short(end: float, least: float, most: float) -> float:
            steps = (
                (d, s * 10.0**-d) for d in range(self._space.digits[j], 20) for s in (0, 0.5, -0.5)
            )
            options = (round(end + step, digits) for digits, step in steps)
            return end if end in limits else next((v for v in options if least <= v <= most), end)

        return (short(low, low, low + slack), short(high, high - slack, high)), *spans[1:]

    def _holds(self, region: Region) -> bool:
        """Whether the region is proved. It is not if that would take long."""
        if self._deadline.expired() or math.prod(map(len, region)) > _MOST_BOXES:
            return False
        if _inside(region, self._against).any():
            return False
        self._queries += 1
        with suppress(Undecided, LimitExceeded):
            return all(map(self._box_holds, product(*region)))
        return False

    def _box_holds(self, box: Sequence[Span]) -> bool:
        inputs, limits = self._space.inputs, replace(self._space.limits, frozen=())
        corner = [low for low, _ in box]
        for group in limits.one_hot:  # A centre lies in the domain.
            if not any(corner[j] for j in group):
                corner[next(j for j in group if box[j][1])] = 1
        ball: Perturbation
        if inputs.problem.ball.on_cube:
            ball = Hamming(len(box))
            limits = replace(limits, frozen=tuple(j for j, (a, b) in enumerate(box) if a == b))
        else:
            ends = (
                (0, 0, 0) if span is MISSING else map(exact, (*span, x))
                for span, x in zip(box, corner, strict=True)
            )
            ball = Box([(x - low, high - x) for low, high, x in ends])
        given = limits if inputs.problem.limits or limits.frozen else None
        for model, constant in self._claims:
            decider = Decider(Problem(constant, model, ball, given))
            with (limit := self._deadline.within(_QUERY_SECONDS)).watching():
                point = decider.find(inputs.point(np.array(corner)), limit)
            if point is not None:
                self._against = np.vstack([self._against, inputs.floats_of(point)])
                return False
        return True
