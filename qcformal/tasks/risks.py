"""Risk, adversarial risk and an attack's success for one classifier.

An `exact_*` call gives a float from a closed form, or an error where there is none. An
`estimate_*` call samples, and gives a Clopper–Pearson interval. Points that a time-out leaves
undrawn count as undecided, which widens the interval.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import integer
from qcformal.core.results import Estimate, clopper_pearson
from qcformal.runtime.deadline import NEVER, Deadline
from qcformal.tasks.arrays import Floats, Mask, Rng, binary, chunks, generator, instance, share
from qcformal.tasks.frame import (
    KnownClassifier,
    KnownMove,
    Perturbation,
    Task,
    Threat,
    draw,
    move,
    predict,
    scored,
    truth_of,
)

Test = Callable[[Floats], Mask]

# How many moves are checked when a closed form makes sampling needless.
_SPOT_CHECKS = 16


def count_hits(
    task: Task, test: Test, samples: int, rng: Rng, deadline: Deadline = NEVER
) -> tuple[int, int]:
    """How many fresh points pass a test, and how many were drawn in time."""
    hits = drawn = 0
    for part in chunks(samples, max(task.d, 32)):
        if deadline.expired():
            break
        hits += int(test(draw(task, part.stop - part.start, rng)).sum())
        drawn = part.stop
    return hits, drawn


def wrong(task: Task, classifier: Any) -> Test:
    """The test for the error set."""
    return lambda points: predict(classifier, points) != truth_of(task, points)


def succeeds(task: Task, classifier: Any, perturbation: Perturbation, threat: Threat) -> Test:
    """The test for a successful move. It checks each move's length."""
    return lambda x: scored(task, classifier, x, move(perturbation, x, threat), threat.scoring)


def attackable(
    task: Task, classifier: Any, threat: Threat, pool: int, rng: Rng, deadline: Deadline = NEVER
) -> tuple[Test, bool]:
    """The test for points that can be attacked, and whether it finds them all."""

    def known(points: Floats) -> Mask | None:
        found = task.reachable(classifier, points, threat)
        if found is None and isinstance(classifier, KnownClassifier):
            return classifier.reachable(task, points, threat)
        return found

    if known(draw(task, 1, rng)) is not None:
        return (lambda x: binary(known(x), "reachable", len(x)) == 1), True
    return _witnessed(task, classifier, threat, pool, rng, deadline), False


def _witnessed(
    task: Task, classifier: Any, threat: Threat, pool: int, rng: Rng, deadline: Deadline
) -> Test:
    """Look for a successful move among `pool` points of the support, about 80 MB at most."""
    targets: list[list[Floats]] = [[np.empty((0, task.d))], [np.empty((0, task.d))]]
    for part in chunks(min(pool, 10**7 // task.d), max(task.d, 32)):
        if deadline.expired():
            break
        points = draw(task, part.stop - part.start, rng)
        labels, truth = predict(classifier, points), truth_of(task, points)
        for source in (0, 1):
            avoided = truth if threat.scoring == "error_set" else source
            targets[source].append(points[labels != avoided])
    trees = [KDTree(np.concatenate(parts)) for parts in targets]
    reach = threat.radius * (1 + 1e-12)  # The tree's own bound is strict.

    def test(points: Floats) -> Mask:
        truth = truth_of(task, points)
        hits: Mask = predict(classifier, points) != truth
        for source, tree in enumerate(trees):
            chosen = np.flatnonzero(~hits & (truth == source))
            for part in chunks(len(chosen), 64 * task.d):
                if tree.n and not deadline.expired():
                    near = tree.query(points[chosen[part]], distance_upper_bound=reach)[0]
                    hits[chosen[part]] = np.isfinite(near)
        return hits

    return test


def known_risk(task: Task, classifier: Any) -> float | None:
    return classifier.exact_risk(task) if isinstance(classifier, KnownClassifier) else None


def known_adversarial_risk(task: Task, classifier: Any, threat: Threat) -> float | None:
    if isinstance(classifier, KnownClassifier):
        return classifier.exact_adversarial_risk(task, threat)
    return None


def known_success(
    task: Task, classifier: Any, perturbation: Perturbation, threat: Threat
) -> float | None:
    if not isinstance(perturbation, KnownMove):
        return None
    perturbation.check_length(threat)
    move(perturbation, draw(task, _SPOT_CHECKS, generator(0)), threat)
    return perturbation.exact_success(task, classifier, threat.scoring)


def _closed_form(value: float | None, figure: str, task: Task, classifier: Any) -> float:
    if value is None:
        raise InvalidValue(
            f"no closed form is known for the {figure.replace('_', ' ')} here, with "
            f"{shown(classifier)} on {shown(task)}; use estimate_{figure}"
        )
    return value


def exact_risk(task: Task, classifier: Any) -> float:
    """The risk R(f) = P[f(x) ≠ h(x)] (Definition 1), from a closed form. h is the ground truth.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier
        A built-in classifier, such as `Caps`.

    Returns
    -------
    float

    Raises
    ------
    InvalidValue
        If no closed form is known. Use `estimate_risk`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> tasks.exact_risk(task, cap)
    0.05
    """
    instance(task, "task", Task)
    return _closed_form(known_risk(task, classifier), "risk", task, classifier)


def exact_adversarial_risk(
    task: Task, classifier: Any, eps: float, *, scoring: str = "error_set", closed: bool = True
) -> float:
    """The adversarial risk AR(f, ε), from a closed form.

    It is the probability of a point from which some move within ε succeeds.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier
        A built-in classifier, such as `Caps`.
    eps : float
        ε, the longest move in ℓ2 norm.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.

    Returns
    -------
    float

    Raises
    ------
    InvalidValue
        If no closed form is known. Use `estimate_adversarial_risk`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> tasks.exact_adversarial_risk(task, f, 1)
    0.3125
    """
    instance(task, "task", Task)
    value = known_adversarial_risk(task, classifier, Threat(eps, scoring, closed))
    return _closed_form(value, "adversarial_risk", task, classifier)


def exact_success(
    task: Task,
    classifier: Any,
    perturbation: Perturbation,
    eps: float,
    *,
    scoring: str = "error_set",
    closed: bool = True,
) -> float:
    """An attack's success AR(f, p), from a closed form.

    It is the probability of a point whose move under the perturbation p succeeds.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier
        A built-in classifier, such as `Caps`.
    perturbation
        A built-in perturbation, such as `Push`.
    eps : float
        ε, the longest move in ℓ2 norm.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.

    Returns
    -------
    float

    Raises
    ------
    InvalidValue
        If no closed form is known. Use `estimate_success`.
    IllegalMove
        If a move is longer than ε.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> round(tasks.exact_success(task, cap, tasks.Push(task, [[1, 0, 0]], 0.2), 0.2), 4)
    0.0838
    """
    instance(task, "task", Task)
    value = known_success(task, classifier, perturbation, Threat(eps, scoring, closed))
    return _closed_form(value, "success", task, classifier)


def _estimate(
    task: Task, test: Test, samples: int, seed: int, confidence: float, deadline: Deadline
) -> Estimate:
    instance(task, "task", Task)
    samples, level = integer(samples, "samples", least=1), share(confidence, "confidence")
    seed = integer(seed, "seed")
    hits, drawn = count_hits(task, test, samples, generator(seed, 2), deadline)
    return clopper_pearson(hits, samples, unknown=samples - drawn, confidence=level, seed=seed)


def estimate_risk(
    task: Task,
    classifier: Any,
    *,
    samples: int = 100_000,
    seed: int = 0,
    confidence: float = 0.95,
    timeout: float | None = None,
) -> Estimate:
    """The risk R(f) = P[f(x) ≠ h(x)], by sampling. h is the ground truth.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier : callable
        From points to labels, or an object with `predict`.
    samples : int
        The number of test points.
    seed : int
        For the random draws.
    confidence : float
        The level of the intervals.
    timeout : float, optional
        Seconds. What is not done by then widens the intervals.

    Returns
    -------
    Estimate
        With a Clopper–Pearson interval.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> round(tasks.estimate_risk(task, cap).value, 2)
    0.05
    """
    return _estimate(task, wrong(task, classifier), samples, seed, confidence, Deadline(timeout))


def estimate_adversarial_risk(
    task: Task,
    classifier: Any,
    eps: float,
    *,
    scoring: str = "error_set",
    closed: bool = True,
    samples: int = 10_000,
    witnesses: int = 100_000,
    seed: int = 0,
    confidence: float = 0.95,
    timeout: float | None = None,
) -> Estimate:
    """The adversarial risk AR(f, ε), by sampling.

    Where the classifier's geometry is known, each test point is decided. Otherwise a point counts
    if it is misclassified, or can move successfully to one of some other random points of the
    support.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier : callable
        From points to labels, or an object with `predict`.
    eps : float
        ε, the longest move in ℓ2 norm.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.
    samples : int
        The number of test points.
    witnesses : int
        The number of those other points.
    seed : int
        For the random draws.
    confidence : float
        The level of the intervals.
    timeout : float, optional
        Seconds. What is not done by then widens the intervals.

    Returns
    -------
    Estimate
        A search among witnesses can miss attacks. The value is then a lower estimate, and the
        interval's upper end is 1.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> round(tasks.estimate_adversarial_risk(task, f, 1).value, 1)
    0.3
    """
    instance(task, "task", Task)
    threat, deadline = Threat(eps, scoring, closed), Deadline(timeout)
    pool = integer(witnesses, "witnesses")
    test, complete = attackable(task, classifier, threat, pool, generator(seed, 3), deadline)
    estimate = _estimate(task, test, samples, seed, confidence, deadline)
    return estimate if complete else dataclasses.replace(estimate, upper=1.0)


def estimate_success(
    task: Task,
    classifier: Any,
    perturbation: Perturbation,
    eps: float,
    *,
    scoring: str = "error_set",
    closed: bool = True,
    samples: int = 10_000,
    seed: int = 0,
    confidence: float = 0.95,
    timeout: float | None = None,
) -> Estimate:
    """An attack's success AR(f, p), by sampling.

    It is the probability of a point whose move under the perturbation p succeeds.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier : callable
        From points to labels, or an object with `predict`.
    perturbation : callable
        From points to moved points.
    eps : float
        ε, the longest move in ℓ2 norm.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.
    samples : int
        The number of test points.
    seed : int
        For the random draws.
    confidence : float
        The level of the intervals.
    timeout : float, optional
        Seconds. What is not done by then widens the intervals.

    Returns
    -------
    Estimate
        With a Clopper–Pearson interval.

    Raises
    ------
    IllegalMove
        If a move is longer than ε.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> round(tasks.estimate_success(task, f, lambda x: x, 1).value, 1)
    0.2
    """
    test = succeeds(task, classifier, perturbation, Threat(eps, scoring, closed))
    return _estimate(task, test, samples, seed, confidence, Deadline(timeout))
