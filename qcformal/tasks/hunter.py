"""An adaptive adversary for the two intervals, which hunts for error intervals.

One known error attacks everything within ε of it, so the hunter never looks for an interval's
ends. It sweeps both lines on ever finer grids, and skips what it has already covered. When the
lines are far apart, errors are rare, and it first asks between the lines: at height y the other
class wins where (own distance)² − (other distance)² > gap² − 2·gap·y, so a hole in the training
set shows there over a longer stretch than on the line itself.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qcformal.tasks import segments
from qcformal.tasks.arrays import Floats, Labels, Mask, Rng, instance, real
from qcformal.tasks.frame import KnownMove, Perturbation, QueryBox, Task, Threat, predict
from qcformal.tasks.intervals import NeighbourClassifier, TwoIntervals

_LEVELS = 8


def _nearest(anchors: Floats, positions: Floats) -> Floats:
    """The nearest of some sorted anchors to each position, or infinity if there is none."""
    padded = np.r_[-np.inf, anchors, np.inf]
    place = np.searchsorted(anchors, positions)
    left, right = padded[place], padded[place + 1]
    return np.where(positions - left < right - positions, left, right)


class _Gather(KnownMove):
    """Move each point to a known error within reach, on its own line if there is one."""

    _fields = ("task", "lower", "upper", "eps")
    task: TwoIntervals
    lower: Floats
    upper: Floats

    def __init__(self, task: TwoIntervals, lower: Floats, upper: Floats, eps: float) -> None:
        self._set(task=task, lower=lower, upper=upper, eps=eps)

    def __call__(self, points: Floats) -> Floats:
        moved, truth = points.copy(), self.task.truth(points)
        across = Threat(self.eps).slack(self.task.gap)
        for crossing, reach in ((1, across), (0, self.eps)):
            for line, anchors in enumerate((self.lower, self.upper) if reach else ()):
                target = _nearest(anchors, points[:, 0])
                chosen = (truth == line ^ crossing) & (abs(target - points[:, 0]) <= (reach or 0))
                moved[chosen] = self.task.place(target[chosen], line)
        return moved

    def exact_success(self, task: Task, classifier: Any, scoring: str) -> float | None:
        across = Threat(self.eps).slack(self.task.gap)
        if task != self.task or not isinstance(classifier, NeighbourClassifier):
            return None
        if classifier.exact_risk(task) is None or (across and scoring == "label_change"):
            return None
        anchors, covered = (self.lower, self.upper), 0.0
        for line, errors in enumerate(classifier.error_intervals(self.task)):
            if (predict(classifier, self.task.place(anchors[line], line)) == line).any():
                return None
            own = segments.widened(anchors[line][:, None], self.eps)
            other = segments.widened(anchors[1 - line][:, None], across or 0)
            union = segments.merged(np.concatenate([errors, own, other]), self.task.length)
            covered += segments.total(union)
        return covered / (2 * self.task.length)


class _Hunt:
    """The state of one hunt."""

    def __init__(self, box: QueryBox, task: TwoIntervals, spacing: float) -> None:
        self.box, self.task = box, task
        self.found = [np.empty(0), np.empty(0)]
        # How much longer, on each side, a hole looks from the screening height.
        self.extra = max(0.0, 0.6 * (task.gap - 1.5 * spacing))
        self.height = (task.gap**2 - (task.gap - self.extra) ** 2) / (2 * task.gap)
        self.stride = 2 * self.extra + 1.5 * spacing
        steps = np.arange(1, int(min(self.extra / spacing, 64) + 1.5)) * spacing
        self.offsets = np.r_[0, np.column_stack([steps, -steps]).ravel()] * 0.8

    def ask(self, positions: Floats, lines: Labels, height: float) -> Mask:
        """Which points get the other label. Those beyond the budget count as not."""
        count = min(len(positions), self.box.remaining)
        points = self.task.place(positions[:count], lines[:count])
        points[:, 1] += height * (1 - 2 * lines[:count])
        hits = np.zeros(len(positions), dtype=bool)
        hits[:count] = self.box(points) != lines[:count]
        return hits

    def visit(self, positions: Floats, lines: Labels, skip: float) -> None:
        lower, upper = (abs(_nearest(known, positions) - positions) for known in self.found)
        live = np.where(lines == 1, upper, lower) > skip
        if self.extra:
            live[live] = self.ask(positions[live], lines[live], self.height)
        for offset in self.offsets:
            positions, lines = positions[live], lines[live]
            tried = np.clip(positions + offset, 0, self.task.length)
            live = ~self.ask(tried, lines, 0)
            for line in (0, 1):
                new = tried[~live & (lines == line)]
                self.found[line] = np.sort(np.r_[self.found[line], new], kind="stable")

    def sweep(self, phase: float, skip: float) -> None:
        stride = min(self.stride, self.task.length)
        done, sites = 0, 2 * int(np.ceil(self.task.length / stride - phase))
        while done < sites and self.box.remaining:
            # Screening leaves enough of the budget to follow up what it finds.
            block = self.box.remaining // 3 + 1 if self.extra else self.box.remaining
            index = np.arange(done, min(sites, done + block))
            self.visit((index // 2 + phase) * stride, index % 2, skip)
            done += len(index)


@dataclass(frozen=True, kw_only=True)
class IntervalHunter:
    """The adaptive adversary. `spacing` is the mean distance between training points of a line."""

    spacing: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "spacing", real(self.spacing, "spacing", positive=True))

    def __call__(self, box: QueryBox, task: TwoIntervals, eps: float, rng: Rng) -> Perturbation:
        instance(task, "IntervalHunter's task", TwoIntervals)
        hunt = _Hunt(box, task, self.spacing)
        hunt.sweep(0.5, 0)
        hunt.sweep(0.0, eps)
        for level in range(2, _LEVELS):
            for numerator in range(1, 2**level, 2) if box.remaining else ():
                hunt.sweep(numerator / 2**level, eps * 2.0 ** (2 - level))
        return _Gather(task, hunt.found[0], hunt.found[1], eps)
