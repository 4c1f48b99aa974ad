"""What the defence costs in risk, and what it takes from an attacker, over random partitions."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qcformal.core.numbers import integer
from qcformal.core.results import Estimate
from qcformal.runtime.deadline import Deadline
from qcformal.tasks import risks
from qcformal.tasks.arrays import Floats, chunks, generator
from qcformal.tasks.defence import checked_gap, defend
from qcformal.tasks.frame import Adversary, Task, Threat, attack, draw, move, scored
from qcformal.tasks.trials import Trials


@dataclass(frozen=True)
class DefenceReport:
    """Means over random partitions, for one classifier f and its defended form g.

    Attributes
    ----------
    risk, defended_risk, risk_ratio : Estimate
        R(f), R(g), and the mean of R(g) over the mean of R(f).
    success : Estimate
        Of the attack that queried f, scored against f.
    blind_success : Estimate
        Of the same moves, scored against g. They know nothing of the partition.
    defended_success : Estimate
        Of the attack that queried g, scored against g.
    crossing : Estimate
        The share of points that the attack on f moves out of their cell.
    voted : Estimate
        The share of points in a cell with a majority. Near 0, g is little more than f.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> report = tasks.measure_defence(task, f, tasks.Identity(), 1, 0, trials=2, samples=500)
    >>> report.crossing.value
    0.0
    """

    risk: Estimate
    defended_risk: Estimate
    risk_ratio: Estimate
    success: Estimate
    blind_success: Estimate
    defended_success: Estimate
    crossing: Estimate
    voted: Estimate

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return {name: value.to_dict() for name, value in vars(self).items()}

    def __repr__(self) -> str:
        return f"DefenceReport({', '.join(f'{k}={v.value:.4g}' for k, v in vars(self).items())})"


def _trial(
    task: Task,
    classifier: Any,
    adversary: Adversary,
    threat: Threat,
    options: dict[str, Any],
    sizes: tuple[int, int],
    seed: int,
    index: int,
    deadline: Deadline,
) -> Floats:
    (budget, samples), rng = sizes, generator(seed, 4, index)
    defended = defend(task, classifier, **options, seed=rng, timeout=deadline.remaining())
    blind, informed = (
        attack(task, f, adversary, threat.radius, budget, seed=rng, timeout=deadline.remaining())
        for f in (classifier, defended)
    )
    counts = np.zeros(7)
    for part in chunks(samples, 16 * task.d):
        deadline.check()
        points = draw(task, part.stop - part.start, rng)
        moved = move(blind.perturbation, points, threat)
        before, after = defended.partition.cells(points), defended.partition.cells(moved)
        no_cell = np.isinf(before[:, 0]) & (points != moved).any(axis=1)
        counts += np.sum(
            [
                risks.wrong(task, classifier)(points),
                risks.wrong(task, defended)(points),
                scored(task, classifier, points, moved, threat.scoring),
                scored(task, defended, points, moved, threat.scoring),
                risks.succeeds(task, defended, informed.perturbation, threat)(points),
                (before != after).any(axis=1) | no_cell,
                defended.voted(points),
            ],
            axis=1,
        )
    return counts / samples


def _ratio(top: Floats, bottom: Floats, plan: Trials) -> Estimate:
    """The ratio of two paired means, by the delta method. With no error seen it is unknown."""
    value, margin = math.nan, math.inf
    if bottom.any():
        value = float(top.sum() / bottom.sum())
        if top.any():
            margin = plan.margin((top - value * bottom).tolist()) / float(bottom.mean())
    lower, upper = (max(0.0, value - margin), value + margin) if bottom.any() else (0.0, math.inf)
    return Estimate(value, lower, upper, plan.confidence, len(top), seed=plan.seed)


def measure_defence(
    task: Task,
    classifier: Any,
    adversary: Adversary,
    eps: float,
    budget: int,
    *,
    partition: str = "cubes",
    gap: float | None = None,
    unlabelled: int = 20_000,
    scoring: str = "error_set",
    closed: bool = True,
    samples: int = 10_000,
    trials: int = 20,
    seed: int = 0,
    confidence: float = 0.95,
    executor: Executor | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> DefenceReport:
    """Defend one classifier with a random partition in each trial, and attack it before and after.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier : callable
        From points to labels, or an object with `predict`.
    adversary : callable
        `(box, task, eps, rng) -> perturbation`.
    eps : float
        ε, the longest move in ℓ2 norm.
    budget : int
        The most queries.
    partition : {"cubes", "balls"}
        The cells: a `CubePartition` or a `BallCarving`.
    gap : float, optional
        The distance between the classes. The default is the task's.
    unlabelled : int
        The number of points that vote.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.
    samples : int
        The number of test points in each trial.
    trials : int
        The number of independent trials.
    seed : int
        For the random draws.
    confidence : float
        The level of the intervals.
    executor : concurrent.futures.Executor, optional
        Runs the trials. The result does not depend on it.
    timeout : float, optional
        Seconds. What is not done by then widens the intervals.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    DefenceReport

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> hunter = tasks.IntervalHunter()
    >>> report = tasks.measure_defence(task, f, hunter, 1, 50, trials=2, samples=500)
    >>> report.risk_ratio.value < 2
    True
    """
    plan = Trials(trials, seed, confidence, executor, Deadline(timeout), progress)
    gap = checked_gap(task, partition, gap)
    options = {"partition": partition, "gap": gap, "unlabelled": integer(unlabelled, "unlabelled")}
    sizes = integer(budget, "budget"), integer(samples, "samples", least=1)
    threat = Threat(eps, scoring, closed)
    job = partial(_trial, task, classifier, adversary, threat, options, sizes, plan.seed)
    columns = np.array(plan.run(job, f"defence by {partition}")).reshape(-1, 7).T
    risk, defended_risk, *others = (plan.mean(column.tolist()) for column in columns)
    return DefenceReport(risk, defended_risk, _ratio(columns[1], columns[0], plan), *others)
