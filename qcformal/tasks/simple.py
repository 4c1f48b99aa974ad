"""The two adversaries that ask nothing: stay put, or jump to the other class."""

from dataclasses import dataclass
from typing import Any

from qcformal.core.errors import InvalidType, shown
from qcformal.tasks.arrays import Floats, Rng
from qcformal.tasks.frame import (
    KnownMove,
    Perturbation,
    QueryBox,
    Task,
    Threat,
    TwoSheets,
)
from qcformal.tasks.risks import known_risk


class Stay(KnownMove):
    """The perturbation that moves nothing. Its success is the risk."""

    def __call__(self, points: Floats) -> Floats:
        return points

    def exact_success(self, task: Task, classifier: Any, scoring: str) -> float | None:
        return known_risk(task, classifier)


class _Swap(KnownMove):
    _fields = ("task",)
    task: TwoSheets

    def __init__(self, task: TwoSheets) -> None:
        self._set(task=task)

    def __call__(self, points: Floats) -> Floats:
        return self.task.opposite(points)

    def exact_success(self, task: Task, classifier: Any, scoring: str) -> float | None:
        # The swap preserves the distribution and flips the truth.
        risk = Stay().exact_success(task, classifier, scoring) if task == self.task else None
        return risk if risk is None or scoring == "error_set" else 1 - risk


@dataclass(frozen=True)
class Identity:
    """The adversary that asks nothing and moves nothing. Its success is the risk.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> tasks.exact_success(task, f, tasks.attack(task, f, tasks.Identity(), 1, 0).perturbation, 1)
    0.1875
    """

    def __call__(self, box: QueryBox, task: Task, eps: float, rng: Rng) -> Perturbation:
        return Stay()


@dataclass(frozen=True)
class Jump:
    """The adversary that moves each point straight to the other line or sphere, with no query.

    It moves nothing if ε is below the gap. The task is `TwoIntervals` or `ConcentricSpheres`.

    Examples
    --------
    >>> import numpy as np
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> tasks.attack(task, f, tasks.Jump(), 2, 0).perturbation(np.array([[1, 0]])).tolist()
    [[1.0, 2.0]]
    """

    def __call__(self, box: QueryBox, task: Task, eps: float, rng: Rng) -> Perturbation:
        if not isinstance(task, TwoSheets):
            raise InvalidType(f"Jump needs TwoIntervals or ConcentricSpheres, not {shown(task)}")
        return Stay() if Threat(eps).slack(task.gap) is None else _Swap(task)
