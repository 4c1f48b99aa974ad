"""Experiments on caps: Algorithm 3's sample size, Conjecture 1, and Table 1."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.stats import binom

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer, items, one_of
from qcformal.core.results import Estimate
from qcformal.runtime.deadline import Deadline
from qcformal.tasks.arrays import Floats, generator, share
from qcformal.tasks.cap_attacks import CapFinder, EdgeAdversary
from qcformal.tasks.cap_geometry import cap_epsilon, cap_heights, push_success, sample_cap
from qcformal.tasks.caps import IndependentCaps, Layout, RandomCap, RotatedCaps
from qcformal.tasks.experiment import Experiment
from qcformal.tasks.frame import attack
from qcformal.tasks.risks import exact_success
from qcformal.tasks.search import QueryUpperBound, query_upper_bound
from qcformal.tasks.spheres import ConcentricSpheres
from qcformal.tasks.trials import Trials

DISTRIBUTIONS = ("cap", "iid", "general")


def _first_times(changes: list[tuple[Floats, Floats]], counts: list[int], known: float) -> Floats:
    """The first s at which each count of trials is winning, as far as all trials are `known`."""
    times, steps = (np.concatenate(column) for column in zip(*changes, strict=True))
    moments, index = np.unique(times, return_inverse=True)
    most = np.maximum.accumulate(np.cumsum(np.bincount(index, steps)))
    found = np.r_[moments, math.inf][np.searchsorted(most, counts)]
    return np.where(found <= known, found, math.inf)


def cap_sample_size(
    d: int,
    *,
    mass: float = 0.01,
    alpha: float = 0.5,
    kappa: float = 0.01,
    trials: int = 20_000,
    seed: int = 0,
    confidence: float = 0.95,
    timeout: float | None = None,
) -> Estimate:
    """The least s per sphere with which Algorithm 3 wins on Cap(mass) with probability 1 − κ.

    ε widens the cap to a hemisphere, and only the inner sphere counts. The attack depends on the
    sum of the errors found through its parts along and across the centre, so just those two numbers
    are simulated, exactly. An end that the trials or the time do not settle is infinite.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 3.
    mass : float
        The cap's share of its sphere.
    alpha : float
        α. The adversary wins a trial if its success is at least α·AR(f, ε).
    kappa : float
        κ. The adversary has to win with probability 1 − κ.
    trials : int
        The number of independent trials.
    seed : int
        For the random draws.
    confidence : float
        The level of the intervals.
    timeout : float, optional
        Seconds.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> from qcformal import tasks
    >>> 500 < tasks.cap_sample_size(20, trials=1000).value < 1500
    True
    """
    plan = Trials(trials, seed, confidence, None, Deadline(timeout), False)
    d, mass, alpha = integer(d, "d", least=3), share(mass, "mass"), share(alpha, "alpha")
    eps, goal, count = cap_epsilon(d, mass), 1 - share(kappa, "kappa"), plan.count
    if alpha <= 2 * mass:  # Staying put already wins.
        return Estimate(0, 0, 0, plan.confidence, count, seed=plan.seed)
    widest = brentq(lambda angle: push_success(d, mass, eps, angle) - alpha / 2, 0, math.pi)
    low, high = binom.interval(plan.confidence, count, goal)
    needed = [int(low), math.ceil(goal * count - 1e-9), int(high) + 1]
    rng, changes = generator(plan.seed), []
    clock, along, across, winning = np.zeros((4, count))
    found = np.full(3, math.inf)
    while np.isinf(found[2 if needed[2] <= count else 1]) and not plan.deadline.expired():
        clock = clock + np.floor(rng.standard_exponential(count) / -math.log1p(-mass)) + 1
        cos, sin = cap_heights(d, mass, count, rng)
        w = 2 * rng.beta((d - 2) / 2, (d - 2) / 2, count) - 1
        along, across = along + cos, np.sqrt(abs(across**2 + sin**2 + 2 * across * sin * w))
        step = (np.arctan2(across, along) <= widest) - winning
        changes.append((clock[step != 0], step[step != 0]))
        winning = winning + step
        if winning.sum() >= needed[1]:
            found = _first_times(changes, needed, clock.min())
    lower = float(found[0]) if np.isfinite(found[0]) and needed[0] else 0.0
    return Estimate(float(found[1]), lower, float(found[2]), plan.confidence, count, seed=plan.seed)


@dataclass(frozen=True)
class ConjectureReport:
    """The result of `conjecture_attack`: how often `EdgeAdversary` wins.

    Attributes
    ----------
    d, k, budget : int
        The setting.
    hit_probability : float
        The probability that one of the first, random queries is in the cap.
    win_rate_after_hit : Estimate
        The share of wins, given such a hit.
    win_rate : Estimate
        The product of those two. It leaves out wins without a hit.
    required : float
        1/(3k), the win rate that Conjecture 1 asks for.

    Examples
    --------
    >>> from qcformal import tasks
    >>> report = tasks.conjecture_attack(100, 10, 200, trials=5)
    >>> round(report.hit_probability, 3), round(report.required, 3)
    (0.049, 0.033)
    """

    d: int
    k: int
    budget: int
    hit_probability: float
    win_rate_after_hit: Estimate
    win_rate: Estimate
    required: float

    @property
    def ratio(self) -> Estimate:
        """The win rate over the required one. Above 1, the budget suffices."""
        return _scaled(self.win_rate, 1 / self.required)

    def to_dict(self) -> dict[str, Any]:
        """The fields and the ratio as JSON values."""
        fields = {**vars(self), "ratio": self.ratio}
        return {k: v.to_dict() if isinstance(v, Estimate) else v for k, v in fields.items()}

    def __repr__(self) -> str:
        return f"ConjectureReport(d={self.d}, k={self.k}, budget={self.budget}, ratio={self.ratio})"


def _scaled(e: Estimate, by: float) -> Estimate:
    return Estimate(e.value * by, e.lower * by, e.upper * by, e.confidence, e.samples, seed=e.seed)


def _after_hit(
    caps: RandomCap, edge: EdgeAdversary, budget: int, seed: int, index: int, deadline: Deadline
) -> float:
    rng = generator(seed, 0, index)
    hidden, eps = caps.draw(seed=rng), cap_epsilon(caps.task.d, caps.delta)
    follow = partial(edge.follow, sample_cap(hidden.centres[0], caps.delta, 1, seed=rng)[0])
    run = attack(caps.task, hidden, follow, eps, budget, seed=rng, timeout=deadline.remaining())
    return exact_success(caps.task, hidden, run.perturbation, eps)


def conjecture_attack(
    d: int,
    k: int,
    budget: int,
    *,
    probes: int = 50,
    bisections: int = 40,
    trials: int = 200,
    seed: int = 0,
    confidence: float = 0.95,
    executor: Executor | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> ConjectureReport:
    """Measure `EdgeAdversary` in the setting of Conjecture 1.

    The classifier is Cap(0.01/k), the approximation constant is 1/(2k), and only the inner sphere
    counts. A random query is too rarely in the cap to wait for one. Its probability is known and
    the first hit is uniform in the cap, so each trial starts from such a point, and counts the
    rest.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    k : int
        The conjecture's k.
    budget : int
        The most queries, at least `probes`.
    probes : int
        The number of random points that the adversary asks first.
    bisections : int
        The number of queries spent on finding the cap's edge.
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
    ConjectureReport

    Examples
    --------
    >>> from qcformal import tasks
    >>> tasks.conjecture_attack(1000, 1000, 163, trials=20).ratio.lower > 1
    True
    """
    plan = Trials(trials, seed, confidence, executor, Deadline(timeout), progress)
    task, k, budget = ConcentricSpheres(d), integer(k, "k", least=1), integer(budget, "budget")
    caps = RandomCap(task, 0.01 / k)
    edge = EdgeAdversary(caps.delta, probes=probes, bisections=bisections)
    if budget < edge.probes:
        raise InvalidValue(f"budget must be at least probes = {edge.probes}, not {budget}")
    job = partial(_after_hit, caps, edge, budget - edge.probes, plan.seed)
    successes = plan.run(job, f"attacks at d = {task.d:,}")
    # Half the inner sphere can be attacked, and that is a quarter of the task.
    after = plan.rate(sum(success >= 1 / (8 * k) for success in successes), len(successes))
    hit = -math.expm1(edge.probes * math.log1p(-caps.delta))
    return ConjectureReport(task.d, k, budget, hit, after, _scaled(after, hit), 1 / (3 * k))


def cap_experiment(
    d: int,
    *,
    distribution: str = "cap",
    k: int = 1,
    delta: float = 0.01,
    layout: Layout = "orthogonal",
    **rules: Any,
) -> Experiment:
    """The setting of one row of Table 1, with the ε that widens a cap to a hemisphere.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    distribution : {"cap", "iid", "general"}
        `RandomCap`, `IndependentCaps` or `RotatedCaps`.
    k : int
        The number of caps. "cap" has just one, so with k above 1 it is Conjecture 1's Cap(δ/k).
    delta : float
        δ. Each cap has mass δ/k.
    layout : str or callable
        The relative positions of the caps, as for `RotatedCaps`.
    **rules
        The options of `Experiment`.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> from qcformal import tasks
    >>> round(tasks.cap_experiment(100).eps, 6)
    0.232795
    """
    task, k, delta = ConcentricSpheres(d), integer(k, "k", least=1), share(delta, "delta")
    learner: Any = RandomCap(task, delta / k)
    if one_of(distribution, "distribution", DISTRIBUTIONS) == "iid":
        learner = IndependentCaps(task, k, delta)
    elif distribution == "general":
        learner = RotatedCaps(task, k, delta, layout=layout)
    return Experiment(task, learner, 0, cap_epsilon(d, delta / k), **rules)


def cap_query_table(
    dimensions: Sequence[int],
    counts: Sequence[int],
    *,
    delta: float = 0.01,
    layout: Layout = "orthogonal",
    alpha: float = 0.5,
    kappa: float = 0.01,
    samples: int = 1000,
    timeout: float | None = None,
    **search: Any,
) -> dict[tuple[str, int, int], QueryUpperBound]:
    """Table 1, measured: the queries that `CapFinder` needs in each `cap_experiment`.

    The paper's entries are lower bounds, and these are upper bounds.

    Parameters
    ----------
    dimensions, counts : list of int
        The values of d and of k. The distribution "cap" has k = 1 only.
    delta : float
        δ, the sum of the caps' masses.
    layout : str or callable
        The relative positions of the caps, as for `RotatedCaps`.
    alpha : float
        α. The adversary wins a trial if its success is at least α·AR(f, ε).
    kappa : float
        κ. The adversary has to win with probability 1 − κ.
    samples : int
        As for `Experiment`.
    timeout : float, optional
        Seconds. What is not done by then widens the intervals.
    **search
        The options of `query_upper_bound`.

    Returns
    -------
    dict
        A `QueryUpperBound` for each (distribution, d, k).

    Examples
    --------
    >>> from qcformal import tasks
    >>> list(tasks.cap_query_table([5], [2], samples=50, trials=1, max_budget=16))
    [('cap', 5, 1), ('iid', 5, 2), ('general', 5, 2)]
    """
    deadline, delta = Deadline(timeout), share(delta, "delta")
    sizes = [integer(d, "d", least=2) for d in items(dimensions, "dimensions")]
    ks = [integer(k, "k", least=1) for k in items(counts, "counts")]
    rules: dict[str, Any] = {"alpha": alpha, "kappa": kappa, "samples": samples, "layout": layout}
    settings = {
        (name, d, k): cap_experiment(d, distribution=name, k=k, delta=delta, **rules)
        for name in DISTRIBUTIONS
        for k in ([1] if name == "cap" else ks)
        for d in sizes
    }
    return {
        (name, d, k): query_upper_bound(
            setting,
            CapFinder(delta / k),
            timeout=deadline.remaining(),
            **{"max_budget": int(32 * k * (d + 1 / delta)), **search},
        )
        for (name, d, k), setting in settings.items()
    }
