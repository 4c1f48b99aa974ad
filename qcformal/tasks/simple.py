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
    """The adversary that asks nothing and moves nothing."""

    def __call__(self, box: QueryBox, task: Task, eps: float, rng: Rng) -> Perturbation:
        return Stay()


@dataclass(frozen=True)
class Jump:
    """Move straight to the other line or sphere, with no query. Stay put if ε falls short."""

    def __call__(self, box: QueryBox, task: Task, eps: float, rng: Rng) -> Perturbation:
        if not isinstance(task, TwoSheets):
            raise InvalidType(f"Jump needs TwoIntervals or ConcentricSpheres, not {shown(task)}")
        return Stay() if Threat(eps).slack(task.gap) is None else _Swap(task)
