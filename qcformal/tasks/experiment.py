"""Attacks on a learning algorithm, over many training sets (Definitions 4 and 5).

An adversary wins a trial when its success is at least α·AR(f, ε). The query complexity is the
least budget with which some adversary wins with probability 1 − κ.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, NamedTuple

from qcformal.core.numbers import integer, items, one_of, probability
from qcformal.core.results import Estimate
from qcformal.runtime.deadline import Deadline
from qcformal.tasks import risks
from qcformal.tasks.arrays import function, generator, instance
from qcformal.tasks.frame import Adversary, Task, Threat, attack, fit
from qcformal.tasks.trials import Trials

_JUDGED = ("exact", "sampled", "witnessed")
_WITNESSES_PER_SAMPLE = 10


@dataclass(frozen=True)
class Experiment:
    """A learner on a task, and the rules of the attack on the classifiers that it trains.

    The paper as printed has `scoring="label_change"`, `closed=False` and `closed_moves=True`.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    learner : callable or estimator
        `(points, labels, rng) -> classifier`, or a scikit-learn estimator.
    m : int
        The size of a training set.
    eps : float
        ε, the longest move in ℓ2 norm.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether the ball of AR(f, ε) is closed.
    closed_moves : bool, optional
        Whether the adversary's ball is closed. The default is `closed`.
    alpha : float
        α. The adversary wins a trial if its success is at least α·AR(f, ε).
    kappa : float
        κ. The adversary has to win with probability 1 − κ.
    sampling : {"iid", "poisson"}
        Whether a training set has exactly the stated size, or a Poisson size with that mean.
    samples : int
        The number of test points in each trial, for a figure that has no closed form.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(50, 1)
    >>> tasks.Experiment(task, tasks.NearestNeighbours(), 100, 1).train().points.shape
    (100, 2)
    """

    task: Task
    learner: Any
    m: int
    eps: float
    _: KW_ONLY
    scoring: str = "error_set"
    closed: bool = True
    closed_moves: bool | None = None
    alpha: float = 0.5
    kappa: float = 0.01
    sampling: str = "iid"
    samples: int = 2000

    def __post_init__(self) -> None:
        instance(self.task, "task", Task)
        one_of(self.sampling, "sampling", ("iid", "poisson"))
        checked = {
            "m": integer(self.m, "m"),
            "eps": self._moves().eps,
            "alpha": float(probability(self.alpha, "alpha")),
            "kappa": float(probability(self.kappa, "kappa")),
            "samples": integer(self.samples, "samples", least=1),
        }
        self._ball()
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _ball(self) -> Threat:
        return Threat(self.eps, self.scoring, self.closed)

    def _moves(self) -> Threat:
        closed = self.closed if self.closed_moves is None else self.closed_moves
        return Threat(self.eps, self.scoring, closed)

    def train(self, *, seed: int = 0, trial: int = 0) -> Any:
        """The classifier of one trial.

        Parameters
        ----------
        seed : int
            The seed of the run.
        trial : int
            The trial's index, from 0.
        """
        rng = generator(seed, 0, integer(trial, "trial"))
        points, labels = self.task.training_set(self.m, sampling=self.sampling, seed=rng)
        return fit(self.learner, points, labels, rng)


@dataclass(frozen=True)
class AttackReport:
    """The result of `run_attacks`: means over the trials, at one budget.

    Attributes
    ----------
    budget, queries : int
        The queries allowed, and the most that a trial spent.
    risk, adversarial_risk, success : Estimate
        The means of R(f), AR(f, ε) and AR(f, p).
    win_rate : Estimate
        The share of trials that the adversary won.
    wins : int
        Their number.
    judged : {"exact", "sampled", "witnessed"}
        Whether wins were decided from closed forms, from test points, or against a lower estimate
        of the adversarial risk. The last favours the adversary.

    Examples
    --------
    >>> from qcformal import tasks
    >>> setting = tasks.interval_experiment(50, 1)
    >>> report = tasks.run_attacks(setting, tasks.Identity(), 0, trials=3)
    >>> report.wins, report.judged
    (0, 'exact')
    """

    budget: int
    queries: int
    risk: Estimate
    adversarial_risk: Estimate
    success: Estimate
    win_rate: Estimate
    wins: int
    judged: str

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return {k: v.to_dict() if isinstance(v, Estimate) else v for k, v in vars(self).items()}

    def __repr__(self) -> str:
        return (
            f"AttackReport(budget={self.budget}, success={self.success.value:.4g}, "
            f"adversarial_risk={self.adversarial_risk.value:.4g}, win_rate={self.win_rate})"
        )


class _Outcome(NamedTuple):
    risk: float
    adversarial_risk: float
    success: float
    queries: int
    won: bool | None
    judged: int


def _trial(
    experiment: Experiment,
    adversary: Adversary,
    budgets: Sequence[int],
    seed: int,
    index: int,
    deadline: Deadline,
) -> list[_Outcome]:
    task, samples = experiment.task, experiment.samples
    ball, moves = experiment._ball(), experiment._moves()
    classifier = experiment.train(seed=seed, trial=index)

    def sampled(test: risks.Test) -> float:
        # Every figure of a trial sees the same points, so their errors largely cancel.
        hits, _ = risks.count_hits(task, test, samples, generator(seed, 2, index), deadline)
        deadline.check()
        return hits / samples

    risk = risks.known_risk(task, classifier)
    if risk is None:
        risk = sampled(risks.wrong(task, classifier))
    best, judged = risks.known_adversarial_risk(task, classifier, ball), 0
    if best is None:
        pool, rng = _WITNESSES_PER_SAMPLE * samples, generator(seed, 3, index)
        test, complete = risks.attackable(task, classifier, ball, pool, rng, deadline)
        best, judged = sampled(test), 1 if complete else 2
    outcomes = []
    for budget in budgets:
        rng, left = generator(seed, 1, index), deadline.remaining()
        run = attack(task, classifier, adversary, moves.radius, budget, seed=rng, timeout=left)
        success, how = risks.known_success(task, classifier, run.perturbation, moves), judged
        if success is None:
            success = sampled(risks.succeeds(task, classifier, run.perturbation, moves))
            how = max(judged, 1)
        won = success >= experiment.alpha * best * (1 - 1e-12)
        # If no test point can be attacked, the sample is too small to say who wins.
        blind = judged > 0 and best == 0 and success == 0 and experiment.alpha > 0
        outcomes.append(_Outcome(risk, best, success, run.queries, None if blind else won, how))
    return outcomes


def reports(
    experiment: Experiment, adversary: Adversary, budgets: Sequence[int], trials: Trials
) -> list[AttackReport]:
    """One report for each budget. Each trial trains once."""
    instance(experiment, "experiment", Experiment)
    function(adversary, "adversary", "(box, task, eps, rng) -> perturbation")
    job = partial(_trial, experiment, adversary, budgets, trials.seed)
    table = trials.run(job, f"attacks with up to {max(budgets, default=0):,} queries")
    return [_report(budget, [row[i] for row in table], trials) for i, budget in enumerate(budgets)]


def _report(budget: int, outcomes: list[_Outcome], trials: Trials) -> AttackReport:
    judged = _JUDGED[max((o.judged for o in outcomes), default=1)]
    best = trials.mean([o.adversarial_risk for o in outcomes])
    if judged == "witnessed":
        best = Estimate(best.value, best.lower, 1.0, best.confidence, best.samples, seed=best.seed)
    decided = [o.won for o in outcomes if o.won is not None]
    return AttackReport(
        budget=budget,
        queries=max((o.queries for o in outcomes), default=0),
        risk=trials.mean([o.risk for o in outcomes]),
        adversarial_risk=best,
        success=trials.mean([o.success for o in outcomes]),
        win_rate=trials.rate(sum(decided), len(decided)),
        wins=sum(decided),
        judged=judged,
    )


def attack_curve(
    experiment: Experiment,
    adversary: Adversary,
    budgets: Sequence[int],
    *,
    trials: int = 100,
    seed: int = 0,
    confidence: float = 0.95,
    executor: Executor | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> list[AttackReport]:
    """Train a classifier in each trial, and attack it with each of several budgets.

    Parameters
    ----------
    experiment : Experiment
        The task, the learner and the rules of the attack.
    adversary : callable
        `(box, task, eps, rng) -> perturbation`.
    budgets : list of int
        The numbers of queries allowed.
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
    list of AttackReport
        One for each budget.

    Examples
    --------
    >>> from qcformal import tasks
    >>> setting = tasks.interval_experiment(50, 1)
    >>> [r.wins for r in tasks.attack_curve(setting, tasks.IntervalHunter(), [0, 500], trials=3)]
    [0, 3]
    """
    checked = [integer(budget, "budget") for budget in items(budgets, "budgets")]
    plan = Trials(trials, seed, confidence, executor, Deadline(timeout), progress)
    return reports(experiment, adversary, checked, plan)


def run_attacks(
    experiment: Experiment,
    adversary: Adversary,
    budget: int,
    *,
    trials: int = 100,
    seed: int = 0,
    confidence: float = 0.95,
    executor: Executor | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> AttackReport:
    """Train a classifier in each trial, and attack it with one budget.

    Parameters
    ----------
    experiment : Experiment
        The task, the learner and the rules of the attack.
    adversary : callable
        `(box, task, eps, rng) -> perturbation`.
    budget : int
        The most queries.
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
    AttackReport

    Examples
    --------
    >>> from qcformal import tasks
    >>> setting = tasks.interval_experiment(50, 1)
    >>> tasks.run_attacks(setting, tasks.IntervalHunter(), 500, trials=3).wins
    3
    """
    plan = Trials(trials, seed, confidence, executor, Deadline(timeout), progress)
    return reports(experiment, adversary, [integer(budget, "budget")], plan)[0]
