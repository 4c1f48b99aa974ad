"""An adaptive adversary for the two intervals, which hunts for error intervals.

It sweeps both lines on ever finer grids, and traces each error that it meets to both ends. An
error is more than `gap` from every training point of its line, so errors in different holes of
the training set are over 2·gap apart, and the ground near a known error is skipped.

When the lines are far apart, errors are rare, and it first asks between the lines. At height y
the other class wins where (own distance)² − (other distance)² > gap² − 2·gap·y, so a hole shows
there over a longer stretch than on the line itself.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qcformal.tasks import segments
from qcformal.tasks.arrays import Floats, Labels, Mask, Rng, instance, real
from qcformal.tasks.frame import KnownMove, Perturbation, QueryBox, Task, Threat, predict
from qcformal.tasks.intervals import NeighbourClassifier, TwoIntervals

_LEVELS = 7
_TRACE_STEPS = 24


def _nearest(anchors: Floats, positions: Floats) -> Floats:
    """The nearest of some sorted anchors to each position, or infinity if there is none."""
    padded = np.r_[-np.inf, anchors, np.inf]
    place = np.searchsorted(anchors, positions)
    left, right = padded[place], padded[place + 1]
    return np.asarray(np.where(positions - left < right - positions, left, right))


class _Gather(KnownMove):
    """Move each point to a known error within reach, on its own line if there is one."""

    _fields = ("task", "lower", "upper", "eps")
    task: TwoIntervals
    lower: Floats
    upper: Floats

    def __init__(self, task: TwoIntervals, lower: Floats, upper: Floats, eps: float) -> None:
        self._set(task=task, lower=lower, upper=upper, eps=eps)

    def _jumps(self, line: int) -> Floats:
        """Where points of this line jump straight over: between known errors of one hole."""
        anchors = self.lower if line else self.upper
        if Threat(self.eps).slack(self.task.gap) is None:
            return np.empty((0, 2))
        pairs = np.column_stack([anchors[:-1], anchors[1:]])
        return segments.merged(pairs[np.diff(anchors) < 2 * self.task.gap], self.task.length)

    def __call__(self, points: Floats) -> Floats:
        moved, truth = points.copy(), self.task.truth(points)
        across = Threat(self.eps).slack(self.task.gap)
        for line in (0, 1):
            chosen = (truth == line) & segments.contains(self._jumps(line), points[:, 0])
            moved[chosen] = self.task.opposite(points[chosen])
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
        if classifier.exact_risk(task) is None:
            return None
        anchors, errors = (self.lower, self.upper), classifier.error_intervals(self.task)
        length, covered = self.task.length, 0.0
        for line in (0, 1):
            if (predict(classifier, self.task.place(anchors[line], line)) == line).any():
                return None
            jumps, landing = self._jumps(line), errors[1 - line]
            own = segments.widened(anchors[line][:, None], self.eps)
            other = segments.widened(anchors[1 - line][:, None], across or 0)
            other = segments.merged(other, length)
            if scoring == "label_change":
                landing = segments.complement(landing, length)
            rest = [
                segments.common(jumps, landing, length),
                segments.common(segments.complement(jumps, length), errors[line], length),
            ]
            won = segments.merged(np.concatenate([other, *rest]), length)
            if scoring == "label_change":  # An error on the other line has the point's own label.
                won = segments.common(won, segments.complement(other, length), length)
            covered += segments.total(segments.merged(np.concatenate([own, won]), length))
        return covered / (2 * length)


class _Hunt:
    """The state of one hunt."""

    def __init__(self, box: QueryBox, task: TwoIntervals, spacing: float, eps: float) -> None:
        self.box, self.task, self.spacing = box, task, spacing
        self.finest = max(min(0.3 * spacing, eps / 3), spacing / 1000)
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

    def trace(self, positions: Floats, lines: Labels) -> None:
        """From each error, step outwards until a miss, then bisect. Record the errors met."""
        seen = [(positions, lines)]
        steps = np.repeat([-self.spacing, self.spacing], len(positions)) * 0.8
        positions, lines, bounded = np.tile(positions, 2), np.tile(lines, 2), steps == 0
        for _ in range(_TRACE_STEPS):
            live = np.flatnonzero(abs(steps) >= self.finest)
            if not len(live) or not self.box.remaining:
                break
            tried = np.clip(positions[live] + steps[live], 0, self.task.length)
            hits = self.ask(tried, lines[live], 0)
            bounded[live] |= ~hits | (tried == positions[live])
            positions[live[hits]] = tried[hits]
            steps[bounded] /= 2
            seen.append((tried[hits], lines[live[hits]]))
        for line in (0, 1):
            self.found[line] = np.unique(
                np.concatenate([self.found[line], *(p[on == line] for p, on in seen)])
            )

    def visit(self, positions: Floats, lines: Labels) -> None:
        lower, upper = (abs(_nearest(known, positions) - positions) for known in self.found)
        live = np.where(lines == 1, upper, lower) > self.task.gap
        if self.extra:
            live[live] = self.ask(positions[live], lines[live], self.height)
        errors = np.full(len(positions), np.nan)
        for offset in self.offsets:
            if not len(asked := np.flatnonzero(live)):
                break
            tried = np.clip(positions[asked] + offset, 0, self.task.length)
            hits = self.ask(tried, lines[asked], 0)
            errors[asked[hits]], live[asked[hits]] = tried[hits], False
        if (met := ~np.isnan(errors)).any():
            self.trace(errors[met], lines[met])

    def sweep(self, phase: float) -> None:
        stride = min(self.stride, self.task.length)
        done, sites = 0, 2 * int(np.ceil(self.task.length / stride - phase))
        while done < sites and self.box.remaining:
            # A block leaves enough of the budget to follow up what it finds.
            index = np.arange(done, min(sites, done + self.box.remaining // 2 + 4))
            self.visit((index // 2 + phase) * stride, index % 2)
            done += len(index)


@dataclass(frozen=True, kw_only=True)
class IntervalHunter:
    """An adaptive adversary for k-NN on `TwoIntervals`.

    It sweeps both lines on ever finer grids, traces each error that it meets to both ends, and then
    moves each point to a known error within reach.

    Parameters
    ----------
    spacing : float
        The mean distance between the training points of a line.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> run = tasks.attack(task, f, tasks.IntervalHunter(), 1, 100)
    >>> round(tasks.exact_success(task, f, run.perturbation, 1), 1)
    0.3
    """

    spacing: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "spacing", real(self.spacing, "spacing", positive=True))

    def __call__(self, box: QueryBox, task: TwoIntervals, eps: float, rng: Rng) -> Perturbation:
        instance(task, "IntervalHunter's task", TwoIntervals)
        hunt = _Hunt(box, task, self.spacing, eps)
        hunt.sweep(0.0)
        for level in range(1, _LEVELS):
            for numerator in range(1, 2**level, 2):
                hunt.sweep(numerator / 2**level)
        return _Gather(task, hunt.found[0], hunt.found[1], eps)
