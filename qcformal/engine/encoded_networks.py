"""Networks behind encoders: one query about ordinary networks for each choice of categories."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

from qcformal.core.numbers import Number
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Declined, Procedure
from qcformal.engine.procedures import least_size, procedure_for
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.domain import Domain
from qcformal.models import Ensemble, Model, Network
from qcformal.models.pipelines.network import EncodedNetwork
from qcformal.points import Vector
from qcformal.runtime.deadline import Deadline

_KEPT = 4096
_MOST_VALUES = 1024


class EncodedNetworks(Procedure):
    """Takes a problem in which each column with steps is fixed, or has few whole values."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        ball, self._limits = problem.ball, problem.limits or Domain().bind(problem.n)
        networks = [model for model in problem[:2] if isinstance(model, EncodedNetwork)]
        stepped, still = {j for model in networks for j in model.stepped}, {*self._limits.frozen}
        if isinstance(ball, Box):
            still.update(j for j, reach in enumerate(ball.reaches) if not any(reach))
        # A one-hot group changes as a whole, so that each search starts within the domain.
        stepped.update(*[group for group in self._limits.one_hot if (stepped & {*group}) - still])
        self._stepped, self._moving = sorted(stepped), sorted(stepped - still)
        for j in self._moving:
            low, high = self._limits.lower[j], self._limits.upper[j]
            few = low is not None and high is not None and high - low < _MOST_VALUES
            if not (few and j in self._limits.integer and isinstance(ball, Box | L0)):
                raise Declined
        self._kept: dict[tuple[Any, ...], Procedure] = {}

    def _procedure(self, centre: Vector, size: Number) -> Procedure:
        """For the centres that have this one's values in the columns with steps."""
        fixed = {j: centre.exact[j] for j in self._stepped}
        if (found := self._kept.get(key := (size, *fixed.values()))) is None:
            h, c = (_given(model, centre, fixed) for model in self.problem[:2])
            limits = replace(self._limits, frozen=tuple(sorted({*self._limits.frozen, *fixed})))
            problem = Problem(h, c, self.problem.ball.resized(size), limits, self.problem.margin)
            if len(self._kept) >= _KEPT:
                self._kept.clear()
            found = self._kept[key] = procedure_for(problem)
        return found

    def _values(self, centre: Vector, j: int) -> Sequence[int]:
        """The other values that the set and the domain allow in a column."""
        ball, x = self.problem.ball, centre.exact[j]
        low: Any = self._limits.lower[j]
        high: Any = self._limits.upper[j]
        if isinstance(ball, Box):
            below, above = ball.reaches[j]
            low, high = max(low, x - ball.size * below), min(high, x + ball.size * above)
        return [z for z in range(math.ceil(low), math.floor(high) + 1) if z != x]

    def _starts(self, centre: Vector) -> Iterator[tuple[Vector, Number]]:
        """The centre with each allowed change of categories, and the size of what is left."""
        size, counts = self.problem.ball.size, type(self.problem.ball) is L0
        most = min(int(size), len(self._moving)) if counts else len(self._moving)
        for count in range(most + 1):
            for columns in combinations(self._moving, count):
                for values in product(*(self._values(centre, j) for j in columns)):
                    changes = dict(zip(columns, values, strict=True))
                    yield centre.replaced(changes), size - count * counts

    def find(self, centre: Vector, deadline: Deadline) -> Any:
        h, c, _, _, margin = self.problem[:5]
        for start, size in self._starts(centre):
            deadline.check()
            if self._limits.one_hot and self._limits.violation(start, start):
                continue
            if size:
                if (point := self._procedure(start, size).find(start, deadline)) is not None:
                    return point
            elif h.label_vector(start) != c.label_vector(start) and (
                not margin or c.decisive_at(start, margin)
            ):
                return start
        return None

    def least_size(self, centre: Vector, known: Any, deadline: Deadline) -> Number | None:
        if self._moving:
            raise NotImplementedError
        procedure = self._procedure(centre, self.problem.ball.size)
        return least_size(procedure, procedure.problem, centre, known, deadline)


def _given(model: Model, centre: Vector, fixed: dict[int, Number]) -> Model:
    """The model where these columns are fixed, as a network if it is one or has become linear."""
    if isinstance(model, EncodedNetwork):
        return model.at(centre)
    if type(model) is not Ensemble or model.linear is None:
        return model
    rest: Any = model.given(fixed)
    if len(rest.nodes.last) or model.rule.to_dict().keys() - {"ties", "argmin", "cut"}:
        return model
    zero = Vector.of([0] * model.n)
    weights, biases = list(rest.linear or [[0] * model.n] * len(rest.base)), rest.scores_at(zero)
    if model.rule.cut is not None:
        weights, biases = [[0] * model.n, *weights], [model.rule.cut, *biases]
    rule = type(model.rule)(len(model.labels), ties=model.rule.ties, argmin=model.rule.argmin)
    return Network([(weights, biases)], labels=model.labels, rule=rule)
