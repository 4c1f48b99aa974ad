"""The least budget with which a given adversary wins: an upper bound on the query complexity."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from qcformal.core.numbers import integer
from qcformal.core.results import Estimate
from qcformal.runtime.deadline import Deadline
from qcformal.tasks.arrays import instance, real
from qcformal.tasks.experiment import AttackReport, Experiment, reports
from qcformal.tasks.frame import Adversary
from qcformal.tasks.trials import Trials


@dataclass(frozen=True)
class QueryUpperBound:
    """The queries that one adversary needs. A better adversary may need fewer.

    Attributes
    ----------
    queries : Estimate
        Its value is the least budget tried that won a share 1 − κ of the trials, or infinity. At
        its upper end the win rate's whole interval is above 1 − κ, which takes about 3.7/κ trials
        or more. Below its lower end that interval is wholly beneath 1 − κ. This assumes that more
        queries never hurt the adversary.
    curve : tuple of AttackReport
        One for each budget that was tried.
    kappa : float
        κ.
    judged : str
        The least exact `judged` of those reports.

    Examples
    --------
    >>> from qcformal import tasks
    >>> setting = tasks.interval_experiment(50, 1)
    >>> found = tasks.query_upper_bound(setting, tasks.Identity(), max_budget=4, trials=2)
    >>> found.queries.value, [report.budget for report in found.curve]
    (inf, [0, 4])
    """

    queries: Estimate
    curve: tuple[AttackReport, ...]
    kappa: float
    judged: str

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return {
            "upper_bound": self.queries.to_dict(),
            "kappa": self.kappa,
            "judged": self.judged,
            "curve": [report.to_dict() for report in self.curve],
        }

    def __repr__(self) -> str:
        return f"QueryUpperBound(queries={self.queries}, judged={self.judged!r})"


def _bracket(
    seen: dict[int, AttackReport], passes: Callable[[AttackReport], bool]
) -> tuple[int, float]:
    """The least budget that passes, after the greatest one below it that fails."""
    high = min((b for b, report in seen.items() if passes(report)), default=math.inf)
    return max((b for b in seen if b < high), default=-1), high


def query_upper_bound(
    experiment: Experiment,
    adversary: Adversary,
    *,
    max_budget: int = 1_000_000,
    resolution: float = 0.03,
    trials: int = 400,
    seed: int = 0,
    confidence: float = 0.95,
    executor: Executor | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> QueryUpperBound:
    """The least budget found with which an adversary wins a share 1 − κ of the trials.

    It is an upper bound on the query complexity. The search grows the budget, and then bisects.

    Parameters
    ----------
    experiment : Experiment
        The task, the learner and the rules of the attack.
    adversary : callable
        `(box, task, eps, rng) -> perturbation`.
    max_budget : int
        The largest budget to try.
    resolution : float
        The relative width at which bisection stops.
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
    QueryUpperBound

    Examples
    --------
    >>> from qcformal import tasks
    >>> setting = tasks.interval_experiment(50, 1)
    >>> tasks.query_upper_bound(setting, tasks.IntervalHunter(), trials=2).queries.value < 500
    True
    """
    instance(experiment, "experiment", Experiment)
    plan = Trials(trials, seed, confidence, executor, Deadline(timeout), progress)
    most, resolution = integer(max_budget, "max_budget"), real(resolution, "resolution")
    goal = 1 - experiment.kappa - 1e-12
    tests: list[Callable[[AttackReport], bool]] = [
        lambda report: report.win_rate.upper >= goal,
        lambda report: report.wins >= goal * plan.count,
        lambda report: report.win_rate.lower >= goal,
    ]
    provable = plan.rate(plan.count, plan.count).lower >= goal
    seen: dict[int, AttackReport] = {}
    budgets = {0, min(4, most), min(16, most)}
    while budgets:
        seen |= {r.budget: r for r in reports(experiment, adversary, sorted(budgets), plan)}
        if plan.deadline.expired():
            break
        budgets = set()
        for low, high in (_bracket(seen, test) for test in tests[: 3 if provable else 2]):
            if high == math.inf:
                budgets.add(min(4 * low, most))
            elif high - low > max(1, resolution * high):
                budgets.add((low + int(high)) // 2)
        budgets -= seen.keys()
    (refuted, _), (_, value), (_, upper) = (_bracket(seen, test) for test in tests)
    queries = Estimate(value, refuted + 1, upper, plan.confidence, plan.count, seed=plan.seed)
    judged = max((r.judged for r in seen.values()), key=("exact", "sampled", "witnessed").index)
    return QueryUpperBound(queries, tuple(seen[b] for b in sorted(seen)), experiment.kappa, judged)
