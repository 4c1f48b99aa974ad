"""A ReLU network against trees, or against any other model with a formula.

Each model is first compared with the centre's label, by its own fast procedure. If one keeps that
label, this settles the query. If both lose it, they mostly differ on the way there. What remains is
split along the trees' cuts, until a box leaves them one label or one leaf each.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qcformal.core.errors import LimitExceeded
from qcformal.core.numbers import exact, to_float
from qcformal.engine.networks.pair import Pair, Unsettled, is_counterexample, label_at
from qcformal.engine.networks.plan import Scorer, float_towards, scorer_of, unwrapped
from qcformal.engine.networks.runner import End, Frame
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Declined, Procedure
from qcformal.engine.procedures import procedure_for
from qcformal.models import Constant, Label
from qcformal.models.imported import Ensemble, Forest
from qcformal.models.imported.arrays import Trees
from qcformal.models.imported.layers import Layer
from qcformal.points import Point, Vector, as_vector
from qcformal.runtime.deadline import Deadline

_KEPT = 64
_BISECTIONS = 30


class Mixed(Procedure):
    """Its successor gets what the first steps leave open, unless the other model is of trees."""

    hands_over = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        scorers = [scorer_of(model) for model in problem[:2]]
        if scorers.count(None) != 1:
            raise Declined
        self._other = scorers.index(None)  # 0 for the hypothesis.
        self._network = scorers[1 - self._other]
        model, self._labels = unwrapped(problem[self._other])
        model = model.as_ensemble() if type(model) is Forest else model
        self._trees: Any = model if type(model) is Ensemble else None
        self._frame = Frame(problem.ball, problem.limits, problem.n)
        self._kept: dict[Any, Any] = {}

    def _against(self, key: Any, make: Any) -> Any:
        if key not in self._kept:
            if len(self._kept) >= _KEPT:
                self._kept.clear()
            self._kept[key] = make()
        return self._kept[key]

    def _alone(self, side: int, label: Label) -> Procedure:
        """For one model against a label. A margin stays with the target."""
        problem, constant = self.problem, Constant(label, self.problem.n)
        alone = problem._replace(
            hypothesis=constant, target=problem[:2][side], margin=side * problem.margin
        )
        return self._against((side, label), lambda: procedure_for(alone))  # type: ignore[no-any-return]

    def find(self, centre: Point, deadline: Deadline) -> Point | None:
        problem = self.problem
        if is_counterexample(problem, centre, centre):
            return centre
        label, moved = label_at(problem.hypothesis, centre), []
        for side in (1 - self._other, self._other):
            if (point := self._alone(side, label).find(centre, deadline)) is not None:
                if is_counterexample(problem, centre, point):
                    return point  # type: ignore[no-any-return]
                moved.append((side, point))
        if not moved:
            return None
        with deadline.watching():
            for side, point in moved if isinstance(centre, Vector) else ():
                for z in self._along(side, label, as_vector(centre, problem.n), point):
                    deadline.check()
                    if is_counterexample(problem, centre, z):
                        return z
            try:
                return self._by_cuts(centre, deadline)
            except (Unsettled, LimitExceeded):
                return self.successor().find(centre, deadline)  # type: ignore[no-any-return]

    def _along(self, side: int, label: Label, centre: Vector, end: Vector) -> Iterator[Vector]:
        """Float points that close in on where one model loses its label on a segment."""
        near, far, x, z = 0.0, 1.0, centre.floats, end.floats
        for _ in range(_BISECTIONS if max(centre.norm, end.norm) < 1e30 else 0):
            share = (near + far) / 2
            point = np.where(x == z, x, (x + share * (z - x)).astype(np.float32))
            yield (middle := Vector(np.where(self._frame.whole, np.rint(point), point)))
            keeps = label_at(self.problem[side], middle) == label
            near, far = (share, far) if keeps else (near, share)

    def _by_cuts(self, centre: Point, deadline: Deadline) -> Point | None:
        if self._trees is None:
            raise Unsettled
        x, frame = as_vector(centre, self.problem.n).exact, self._frame
        ends = {
            (j, sign): End(j, sign, x[j] + sign * reach)
            for j, own in enumerate(frame.reaches)
            for sign, reach in zip((-1, 1), own, strict=True)
            if reach != np.inf
        }
        for end in frame.ends:
            ends = _with(ends, end) or ends
        stack: list[Any] = [(self._trees.nodes.for_numbers, ends, ())]
        while stack:
            deadline.check()
            nodes, ends, cuts = stack.pop()
            nodes, cut = _restricted(nodes, ends, self.problem.n)
            labels = self._possible(nodes, ends) if cut >= 0 else None
            if labels is None or len(labels) == 1:
                pair = self._pair(nodes, labels)
                point: Point | None = pair.within(centre, cuts, deadline) if pair else None
                if point is None:
                    continue
                if labels is None or is_counterexample(self.problem, centre, point):
                    return point
            if labels:
                j, value = int(nodes.cut_feature[cut]), exact(nodes.threshold.item(cut))
                strict = bool(nodes.strict[cut])
                halves = [End(j, 1, value, strict), End(j, -1, value, not strict)]
                for end in halves if x[j] > value else halves[::-1]:
                    if (inner := _with(ends, end)) is not None:
                        stack.append((nodes, inner, (*cuts, end)))
        return None

    def _possible(self, nodes: Trees, ends: dict[Any, End]) -> set[Label]:
        """The labels that intervals around the trees' scores leave possible, by the margin."""
        model = self._trees
        base, _, linear = model._rounded
        weights = np.array([to_float(weight) for weight in model.weights])[:, None]
        columns = np.add.outer(model.outputs, np.arange(nodes.values.shape[1]))
        size, bounds = np.abs(base).max(), [base.copy(), base.copy()]
        with np.errstate(all="ignore"):
            parts = [
                f.reduceat(nodes.floats, nodes.first_leaves) * weights
                for f in (np.minimum, np.maximum)
            ]
            np.add.at(bounds[0], columns, np.minimum(*parts))
            np.add.at(bounds[1], columns, np.maximum(*parts))
            size += np.abs(parts).sum()
            if linear is not None:
                parts = [linear * side for side in _box(ends, model.n)]
                bounds[0] += np.minimum(*parts).sum(axis=1)
                bounds[1] += np.maximum(*parts).sum(axis=1)
                size += np.abs(parts).sum() + 1e-290 * np.abs(_box(ends, model.n)).sum()
        error = 4 * (model._error[0] * size + model._error[1])
        if not error < 1e280:
            return set(self._labels) | {None}
        low, high = ([*side.tolist(), 0.0] for side in bounds)

        def may_hold(lead: Any) -> bool:
            first, second = (-1 if k is None else k for k in lead[:2])
            return bool(high[first] - low[second] + error >= lead.bound)

        margin = self._other * self.problem.margin
        return {
            label
            for k, label in enumerate(self._labels)
            if any(all(map(may_hold, leads)) for leads in model.rule.wins(k, margin))
        }

    def _pair(self, nodes: Trees, labels: set[Label] | None) -> Any:
        """The network against one label, or against what trees of one leaf each give.

        `None` if those have a constant score that is not decisive.
        """
        model, margin = self._trees, self._other * self.problem.margin
        if labels is None:
            scores = list(model.base)
            for row, (weight, first) in enumerate(zip(model.weights, model.outputs, strict=True)):
                for k, value in enumerate(nodes.leaf(row), first):
                    scores[k] += Fraction(weight) * value
            if model.linear is not None:

                def linear() -> Pair:
                    layer = Layer.read(model.linear, scores, "the linear part")
                    return self._paired(Scorer([layer], model.rule, self._labels))

                return self._against(("linear", *scores), linear)
            position = model.rule.position(scores)
            wins = model.rule.wins(position, margin)
            if not any(all(lead.holds(scores) for lead in leads) for leads in wins):
                return None
            labels = {self._labels[position]}
        (label,) = labels
        return self._against(("label", label), lambda: self._paired(Scorer.constant(label)))

    def _paired(self, other: Scorer) -> Pair:
        return Pair(self.problem, [other, self._network] if self._other else [self._network, other])


def _with(ends: dict[Any, End], end: End) -> dict[Any, End] | None:
    """A box with one more end, or `None` if that leaves it empty."""
    j, sign, value, strict = end
    if (opposite := ends.get((j, -sign))) is not None:
        room = sign * (value - opposite.value)
        if room < 0 or (room == 0 and (strict or opposite.strict)):
            return None
    old = ends.get((j, sign))
    if old is not None and (sign * old.value, not old.strict) <= (sign * value, not strict):
        return ends
    return {**ends, (j, sign): end}


def _box(ends: dict[Any, End], n: int) -> Sequence[Any]:
    """The box in floats, rounded outwards."""
    box = {sign: np.full(n, sign * np.inf) for sign in (-1, 1)}
    for j, sign, value, _ in ends.values():
        box[sign][j] = float_towards(value, sign)
    return box[-1], box[1]


def _restricted(nodes: Trees, ends: dict[Any, End], n: int) -> tuple[Trees, int]:
    """The trees without the splits that a box decides, and a cut inside the box, or −1."""
    while True:
        low, high = (side[nodes.cut_feature] for side in _box(ends, n))
        past, short = low > nodes.last, high <= nodes.last
        close = ~(past | short) & ((np.nextafter(nodes.last, np.inf) >= high) | (nodes.last <= low))
        for cut in np.flatnonzero(close).tolist():  # Floats cannot tell these from the box's ends.
            j, value = int(nodes.cut_feature[cut]), nodes.threshold.item(cut)
            if abs(value) == np.inf:
                past[cut], short[cut] = value < 0, value > 0
                continue
            strict = bool(nodes.strict[cut])
            past[cut] = _with(ends, End(j, 1, exact(value), strict)) is None
            short[cut] = _with(ends, End(j, -1, exact(value), not strict)) is None
        passed, undecided = (
            np.diff(np.append(0, np.cumsum(c))[nodes.starts]) for c in (past, ~(past | short))
        )
        splits = np.flatnonzero((nodes.feature >= 0) & (undecided == 0))
        if not len(splits):
            inside = np.flatnonzero(~(past | short))
            if not len(inside):
                return nodes, -1
            # The feature that most splits test, at its first cut, which is nearest to a root.
            features = nodes.cut_feature[inside]
            return nodes, int(inside[np.argmax(features == np.bincount(features).argmax())])
        nodes = nodes.pruned(splits, passed[splits] % 2 == 0)
