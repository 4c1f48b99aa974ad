"""Experiments on the two intervals: mean risks, and how the queries needed grow with m."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

from qcformal.core.numbers import integer, items
from qcformal.core.results import Estimate
from qcformal.runtime.deadline import Deadline
from qcformal.tasks.experiment import Experiment
from qcformal.tasks.frame import Adversary
from qcformal.tasks.hunter import IntervalHunter
from qcformal.tasks.intervals import NearestNeighbours, TwoIntervals
from qcformal.tasks.risks import exact_adversarial_risk, exact_risk
from qcformal.tasks.search import QueryUpperBound, query_upper_bound
from qcformal.tasks.trials import Trials


def interval_experiment(
    m: int, gap: float, *, eps: float | None = None, k: int = 1, **rules: Any
) -> Experiment:
    """The setting of Theorem 2: k-NN, trained on 2m points of two intervals of length m.

    Parameters
    ----------
    m : int
        The length of the intervals.
    gap : float
        The distance between the intervals.
    eps : float, optional
        ε, the longest move. The default is the gap.
    k : int
        The number of neighbours, which is odd.
    **rules
        The options of `Experiment`.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> from qcformal import tasks
    >>> setting = tasks.interval_experiment(50, 1)
    >>> setting.task, setting.m, setting.eps
    (TwoIntervals(length=50.0, gap=1.0), 100, 1.0)
    """
    m = integer(m, "m", least=1)
    radius = gap if eps is None else eps
    return Experiment(TwoIntervals(m, gap), NearestNeighbours(k=k), 2 * m, radius, **rules)


@dataclass(frozen=True)
class MeanRisks:
    """The result of `interval_risks`.

    Attributes
    ----------
    risk, adversarial_risk : Estimate
        The means over the training sets.
    risks, adversarial_risks : tuple of float
        The figures of each trial.

    Examples
    --------
    >>> from qcformal import tasks
    >>> len(tasks.interval_risks(50, 1, trials=3).risks)
    3
    """

    risk: Estimate
    adversarial_risk: Estimate
    risks: tuple[float, ...]
    adversarial_risks: tuple[float, ...]

    def to_dict(self) -> dict[str, Any]:
        """The two means as JSON values."""
        return {"risk": self.risk.to_dict(), "adversarial_risk": self.adversarial_risk.to_dict()}

    def __repr__(self) -> str:
        return f"MeanRisks(risk={self.risk}, adversarial_risk={self.adversarial_risk})"


def _trial(setting: Experiment, seed: int, index: int, deadline: Deadline) -> tuple[float, float]:
    classifier = setting.train(seed=seed, trial=index)
    return exact_risk(setting.task, classifier), exact_adversarial_risk(
        setting.task, classifier, setting.eps, scoring=setting.scoring, closed=setting.closed
    )


def interval_risks(
    m: int,
    gap: float,
    *,
    eps: float | None = None,
    k: int = 1,
    sampling: str = "iid",
    scoring: str = "error_set",
    closed: bool = True,
    trials: int = 100,
    seed: int = 0,
    confidence: float = 0.95,
    executor: Executor | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> MeanRisks:
    """The mean risks of k-NN in the setting of `interval_experiment`.

    The figures for each training set come from closed forms.

    Parameters
    ----------
    m : int
        The length of the intervals.
    gap : float
        The distance between the intervals.
    eps : float, optional
        ε, the longest move. The default is the gap.
    k : int
        The number of neighbours, which is odd.
    sampling : {"iid", "poisson"}
        Whether a training set has exactly the stated size, or a Poisson size with that mean.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.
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
    MeanRisks

    Examples
    --------
    >>> from qcformal import tasks
    >>> found = tasks.interval_risks(50, 1, trials=10)
    >>> found.risk.value < found.adversarial_risk.value
    True
    """
    plan = Trials(trials, seed, confidence, executor, Deadline(timeout), progress)
    rules = {"sampling": sampling, "scoring": scoring, "closed": closed}
    setting = interval_experiment(m, gap, eps=eps, k=k, **rules)
    pairs = plan.run(partial(_trial, setting, plan.seed), "training sets")
    plain, attacked = tuple(p[0] for p in pairs), tuple(p[1] for p in pairs)
    return MeanRisks(plan.mean(plain), plan.mean(attacked), plain, attacked)


def interval_query_growth(
    sizes: Sequence[int],
    gap: float,
    *,
    adversary: Adversary | None = None,
    eps: float | None = None,
    k: int = 1,
    sampling: str = "iid",
    scoring: str = "error_set",
    closed: bool = True,
    alpha: float = 0.5,
    kappa: float = 0.01,
    timeout: float | None = None,
    **search: Any,
) -> dict[int, QueryUpperBound]:
    """The queries that an adversary needs in the setting of `interval_experiment`, as m grows.

    Parameters
    ----------
    sizes : list of int
        The values of m.
    gap : float
        The distance between the intervals.
    adversary : callable, optional
        The default is `IntervalHunter`.
    eps : float, optional
        ε, the longest move. The default is the gap.
    k : int
        The number of neighbours, which is odd.
    sampling : {"iid", "poisson"}
        Whether a training set has exactly the stated size, or a Poisson size with that mean.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.
    alpha : float
        α. The adversary wins a trial if its success is at least α·AR(f, ε).
    kappa : float
        κ. The adversary has to win with probability 1 − κ.
    timeout : float, optional
        Seconds. What is not done by then widens the intervals.
    **search
        The options of `query_upper_bound`. `max_budget` defaults to 256·m.

    Returns
    -------
    dict
        A `QueryUpperBound` for each m.

    Examples
    --------
    >>> from qcformal import tasks
    >>> found = tasks.interval_query_growth([20, 200], 1, trials=2, resolution=0.5)
    >>> found[20].queries.value < found[200].queries.value
    True
    """
    deadline = Deadline(timeout)
    rules = {"sampling": sampling, "scoring": scoring, "closed": closed, "alpha": alpha}
    settings = {
        integer(m, "m", least=1): interval_experiment(m, gap, eps=eps, k=k, kappa=kappa, **rules)
        for m in items(sizes, "sizes")
    }
    adversary = IntervalHunter() if adversary is None else adversary
    return {
        m: query_upper_bound(
            setting, adversary, timeout=deadline.remaining(), **{"max_budget": 256 * m, **search}
        )
        for m, setting in settings.items()
    }
