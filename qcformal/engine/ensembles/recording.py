"""The search's log in the models' own terms, as `Procedure.record` gives it to a prover."""

from collections import Counter
from typing import Any

import numpy as np

from qcformal.engine.ensembles.goals import Condition, is_tree
from qcformal.engine.ensembles.search import GOAL, LEAF, MULTIPLIER, SPLIT, WEIGHT
from qcformal.engine.ensembles.tables import Plan
from qcformal.engine.problem import Problem
from qcformal.points import Floats


def cases_of(problem: Problem, plan: Plan, log: Floats) -> list[tuple[Any, Any, list[Any]]]:
    """The steps that refuted each pair of labels."""
    pair, goals = plan.pair, plan.goals
    anchor = 0 if goals.swapped else 1
    sides = {id(goals.anchor): anchor, id(goals.other): 1 - anchor}
    inner = [np.flatnonzero(votes.nodes.feature >= 0) for votes in pair.packing.votes]
    nodes = np.concatenate([np.zeros(0, np.intp), *inner])

    def position(side: int, model: Any, k: int) -> int:
        return int(problem[side].labels.index(model.labels[k]))  # type: ignore[union-attr]

    cases: list[tuple[Any, Any, list[Any]]] = []
    steps: list[Any] | None = None
    weights, multipliers, price = Counter[tuple[int, int]](), list[Any](), 0.0
    for kind, a, b, value in log.tolist():
        index = int(a)
        if kind == GOAL:
            steps = []
            for labels in _labels(plan, index):
                own = zip((anchor, 1 - anchor), goals[:2], labels, strict=True)
                found = {m: None if k is None else position(m, model, k) for m, model, k in own}
                cases.append((found[0], found[1], steps))
        elif steps is None:
            continue
        elif kind == SPLIT and index < 0:  # Keeping a feature where it is has no such step.
            steps = None
        elif kind == SPLIT:
            threshold, closed = (int(b), True) if index in plan.whole else plan.cuts[index][int(b)]
            steps.append(("feature", index, threshold, not closed, not value))
        elif kind == WEIGHT and index < 0:
            price = value
        elif kind == WEIGHT:
            for parent in pair.parents.get(index, (index,)):
                if not is_tree((condition := goals.conditions[parent]).model):
                    side = sides[id(condition.model)]
                    rival = position(side, condition.model, _between(condition)[1])
                    weights[side, rival] += value / pair.units[parent]
        elif kind == MULTIPLIER:
            voter = pair.voters[index >= len(inner[0])]
            multipliers.append((sides[id(voter)], nodes.item(index), int(b), value))
        elif kind == LEAF:
            listed = [(*key, weight) for key, weight in weights.items()]
            steps.append(("leaf", listed, multipliers, price) if listed else ("leaf", None, None))
            weights, multipliers, price = Counter(), [], 0.0
    return cases


def _between(condition: Condition) -> tuple[int, int]:
    """The label that a condition favours, and its rival."""
    rule, (first, second) = condition.model.rule, condition[1:3]
    labels = (
        (int(first is not None), int(second is not None))
        if rule.cut is not None
        else (first, second)
    )
    return labels[::-1] if rule.argmin else labels  # type: ignore[return-value]


def _labels(plan: Plan, goal: int) -> list[tuple[int | None, int | None]]:
    """The anchor's and the other model's labels that a goal covers. `None` is a constant's."""
    goals = plan.goals
    start, stop, first, last = goals.goals[goal]
    won = None if start == stop else goals.conditions[start]
    label = won and (won.first if is_tree(won.model) else _between(won)[0])
    if first == last:
        return [(label, None)]
    lost = goals.conditions[first]
    if is_tree(lost.model):
        return [(label, k) for k in range(len(lost.model.labels)) if k != lost.second]
    return [(label, _between(lost)[0])]
