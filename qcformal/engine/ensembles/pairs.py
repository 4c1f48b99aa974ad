"""The goals of a pair of models as the search's arrays. No ball or domain enters them."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from qcformal.core.numbers import Number, to_float
from qcformal.engine.ensembles.goals import (
    Condition,
    Goals,
    contradict,
    goals_of,
    has_votes,
    is_tree,
)
from qcformal.engine.ensembles.layout import ROW, VOTES
from qcformal.engine.ensembles.packing import OutOfRange, packing_for
from qcformal.engine.problem import Problem
from qcformal.models.imported import Ensemble, Imported, LinearClassifier
from qcformal.models.imported.arrays import Numbers
from qcformal.points import Floats
from qcformal.runtime.deadline import Preparation

_FAR = 2**51  # No sum over the trees comes near it.


class Pair:
    """The `packing` of the trees, and the `rows`, `conditions`, `needs` and `table` of goals.

    `linear` has the condition of each row. `parents` has the two conditions that each joint one is
    the sum of, and `units` what one unit of each condition's sum is in its model's scores.
    """

    def __init__(self, goals: Goals) -> None:
        self.voters: list[Any] = [model for model in goals[:2] if has_votes(model) and goals.goals]
        margin = next((c.margin for c in goals.conditions if c.model is goals.anchor), 0)
        margins = [margin if model is goals.anchor else 0 for model in self.voters]
        self.packing = packing_for(self.voters, margins, goals.anchor.n)
        self.goals, self.linear = goals, [c for c in goals.conditions if c.is_linear]
        self.rows = self._rows()
        self.latest: Any = None
        self._conditions: list[list[int]] = []
        self._needs: list[list[float]] = []
        self._bounds: list[Number] = []
        self.units: list[Number] = []
        self.parents: dict[int, tuple[int, int]] = {}
        row = 0
        for condition in goals.conditions:
            self._add(condition, row if condition.is_linear else -1)
            row += condition.is_linear
        self.goals = goals._replace(goals=[g for g in goals.goals if not self._is_empty(g)])
        table = [(*goal, self._joint(goal)) for goal in self.goals.goals]
        self.table = np.array(table, dtype=np.int64).reshape(-1, 5)
        self.width = max((b - a + d - c + (e >= 0) for a, b, c, d, e in table), default=0) or 1
        self.conditions = np.array(self._conditions, dtype=np.int64).reshape(-1, 6)
        self.needs = np.array(self._needs, dtype=np.float64).reshape(-1, 6)

    def _rows(self) -> Floats:
        """Each weight is within three roundings of the truth. The plan adds the constants."""
        rows = np.zeros((len(self.linear), self.goals.anchor.n + 1))
        for model in self.goals[:2]:
            own = [(row, c) for row, c in zip(rows, self.linear, strict=True) if c.model is model]
            if own:
                weights, scale = _matrix(model)
                for row, (_, first, second, _, _) in own:
                    ours, theirs = (0 if k is None else weights[k] for k in (first, second))
                    row[:-1] = _floats(np.subtract(ours, theirs)) * scale
        return rows

    def _outputs(self, voter: int, channel: int | None) -> list[int]:
        packing = self.packing
        if channel is None or (channel := channel - packing.votes[voter].folded) < 0:
            return [0, 0]
        return [packing.own[voter] + channel, packing.shared and packing.shared + channel]

    def _add(self, condition: Condition, row: int) -> None:
        model, first, second, bound, strict = condition
        voter = next((m for m, other in enumerate(self.voters) if other is model), None)
        if voter is None and row >= 0:
            self._append([0, 0, 0, 0, row, 0], 0, strict, 1)
            return
        outputs, unit = [0, 0, 0, 0], Fraction(1)
        if voter is not None:
            outputs = self._outputs(voter, first) + self._outputs(voter, second)
            unit = self.packing.votes[voter].factor / Fraction(2) ** self.packing.exponent
        if is_tree(model):
            bound = int(first is not None)
        doubt, band = Fraction(0), 0.0
        if isinstance(model, Ensemble):
            bound -= condition.difference(model.base)
            # The worst case is far from the usual one in a long sum, whose errors mostly cancel.
            band = model.stray / max(1, len(model.nodes) / model.rule.outputs / 4)
            doubt = Fraction(model.rule.tolerance if self.goals.loose else 0)
        row = row if row >= 0 and self.rows[row].any() else -1
        if not 1e-80 < unit < 1e80 or not band < 1e80:
            raise OutOfRange
        self._append(
            [*outputs, row, int(voter is not None)], bound / unit, strict, unit, doubt, band
        )

    def _append(
        self,
        entry: list[int],
        bound: Number,
        strict: bool,
        unit: Number,
        doubt: Number = 0,
        band: float = 0.0,
    ) -> None:
        """Add a condition whose sum must reach `bound`, which is in its own units."""
        packing, outputs = self.packing, entry[:ROW]
        mass, inexact = sum(packing.mass[outputs].tolist()), sum(packing.inexact[outputs].tolist())
        if entry[ROW] >= 0:
            need = sure = to_float(bound)
            if not abs(need) < 1e150:
                raise OutOfRange
        else:
            # A sum that takes values on a lattice must reach the next of them.
            a, b, c, d = packing.offset[outputs].tolist()
            offset, step = (
                a + b - c - d,
                1 if inexact else math.gcd(*packing.step[outputs].tolist()) or 1,
            )
            gaps = (Fraction(end - offset) / step for end in (bound, bound + doubt / unit))
            ends = (offset + step * (gap // 1 + 1 if strict else math.ceil(gap)) for gap in gaps)
            need, sure = (max(-_FAR, min(end, _FAR)) for end in ends)
        band = min(band / to_float(unit), _FAR) if entry[VOTES] and entry[ROW] < 0 else 0.0
        self._conditions.append(entry)
        self._needs.append(
            [need, sure, math.ceil(band), inexact, mass + abs(need), to_float(1 / Fraction(unit))]
        )
        self._bounds.append(bound)
        self.units.append(unit)

    def _joint(self, goal: tuple[int, int, int, int]) -> int:
        """Add the sum of two conditions in which shared trees cancel, and give its index or −1."""
        start, stop, last, end = goal
        if not self.packing.shared or end == last:
            return -1
        conditions, table = self.goals.conditions, self._conditions
        theirs = conditions[last]
        for index in range(start, stop):
            ours = conditions[index]
            if (table[index][1], table[index][3]) != (table[last][3], table[last][1]):
                continue
            if table[index][ROW] >= 0 or table[last][ROW] >= 0:
                if not (
                    ours.is_linear and theirs.is_linear and self.units[index] == self.units[last]
                ):
                    continue
                if any(a + b for a, b in zip(ours.slopes(), theirs.slopes(), strict=True)):
                    continue
            outputs = [table[index][0], table[last][0], table[index][2], table[last][2]]
            bound, strict = self._bounds[index] + self._bounds[last], ours.strict or theirs.strict
            band = self._needs[index][2] + self._needs[last][2]
            self._append([*outputs, -1, 1], bound, strict, 1, band=band)
            self.parents[len(table) - 1] = index, last
            return len(table) - 1
        return -1

    def _is_empty(self, goal: tuple[int, int, int, int]) -> bool:
        """Whether both models have the same boundary here, which floats could never prove."""
        start, stop, last, end = goal
        conditions = self.goals.conditions
        if self.voters or len(self.linear) < len(conditions) or last == end or start == stop:
            return False
        pairs = self.rows[[last, *range(start, stop)], :-1]
        pairs /= np.abs(pairs).max(axis=1, keepdims=True) + 1e-300
        facing = np.flatnonzero(np.abs(pairs[1:] + pairs[0]).max(axis=1) < 1e-14)
        return any(contradict(conditions[start + k], conditions[last]) for k in facing)


def pair_for(problem: Problem, loosely: bool) -> Preparation[Pair]:
    """The problem's pair. The target keeps its latest, for other queries, sets and domains."""
    hypothesis, target, margin = problem.hypothesis, problem.target, problem.margin
    name = "loose pair" if loosely else "pair"
    kept: tuple[object, Number, Preparation[Pair]] | None = target._cache.get(name)
    if kept is None or kept[0] is not hypothesis or kept[1] != margin:
        pair = Preparation(lambda: Pair(goals_of(problem, loosely)))
        kept = target._cache[name] = (hypothesis, margin, pair)
    return kept[2]


def _matrix(model: Imported) -> tuple[Numbers, Floats | float]:
    """The weights and the scale. If floats hold the weights, a difference is still rounded once."""
    if isinstance(model, LinearClassifier):
        numbers, scale = (
            np.array(model.weights, dtype=object),
            _floats(np.array(model.scale, dtype=object)),
        )
    else:
        assert isinstance(model, Ensemble)
        numbers, scale = np.array(model.linear, dtype=object), np.ones(1)
    floats = _floats(numbers)
    ratios = [weight.as_integer_ratio() for weight in numbers.flat]
    return floats if ratios == [
        w.as_integer_ratio() for w in floats.ravel().tolist()
    ] else numbers, scale


def _floats(numbers: Numbers) -> Floats:
    try:
        floats = numbers.astype(np.float64)
    except OverflowError:
        raise OutOfRange from None
    sizes = np.abs(floats[numbers.astype(bool)])
    if len(sizes) and not 1e-50 < sizes.min() <= sizes.max() < 1e50:
        raise OutOfRange
    return floats
