"""The quadratic network f(x) = [scale·|Wx|² + bias > 0], its training, and an attack on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import exact, integer, one_of, to_float
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.progress import progress_bar
from qcformal.tasks.arrays import (
    Floats,
    Labels,
    Mask,
    Rng,
    binary,
    chunks,
    floats,
    generator,
    instance,
    norms,
    real,
    rows,
)
from qcformal.tasks.frame import (
    TRIAL_DEADLINE,
    KnownClassifier,
    Perturbation,
    QueryBox,
    Task,
    Threat,
)
from qcformal.tasks.simple import Stay
from qcformal.tasks.spheres import ConcentricSpheres, Ellipsoid

_MOST_BITS = 48
# At the start |Wx|² is about |x|², so this bias puts the boundary between the paper's two spheres.
_FIRST_BIAS = -1.3


class QuadraticNetwork(KnownClassifier):
    """The classifier that gives 1 where scale·‖Wx‖² + bias > 0: one hidden layer of squares.

    Parameters
    ----------
    weights : array
        W, with a row for each hidden unit.
    scale, bias : float
        The output unit's weight and bias.

    Examples
    --------
    >>> from qcformal import tasks
    >>> f = tasks.QuadraticNetwork([[1, 0], [0, 2]], 1, -2)
    >>> f([[1, 0], [0, 1]]).tolist(), f.ellipsoid.alphas.tolist()
    ([0, 1], [0.5, 2.0])
    """

    _fields = ("weights", "scale", "bias")
    weights: Floats
    scale: float
    bias: float

    def __init__(self, weights: Any, scale: float, bias: float) -> None:
        self._set(
            weights=floats(weights, "weights", 2),
            scale=to_float(exact(scale, "scale")),
            bias=to_float(exact(bias, "bias")),
        )

    def __call__(self, points: Any) -> Labels:
        hidden = rows(points, "points", self.weights.shape[1]) @ self.weights.T
        return (self.scale * norms(hidden) ** 2 + self.bias > 0).astype(np.int64)

    @cached_property
    def ellipsoid(self) -> Ellipsoid:
        """The same classifier as an ellipsoid. It needs a bias below 0, which training gives."""
        if self.bias >= 0:
            raise InvalidValue(f"only a network with bias below 0 is an ellipsoid, not {self.bias}")
        return Ellipsoid.from_matrix(self.weights.T @ self.weights * (self.scale / -self.bias))

    def _known(self, task: Task) -> KnownClassifier:
        usable = self.bias < 0 and isinstance(task, ConcentricSpheres)
        return self.ellipsoid if usable else KnownClassifier()

    def exact_risk(self, task: Task) -> float | None:
        return self._known(task).exact_risk(task)

    def exact_adversarial_risk(self, task: Task, threat: Threat) -> float | None:
        return self._known(task).exact_adversarial_risk(task, threat)

    def reachable(self, task: Task, points: Floats, threat: Threat) -> Mask | None:
        return self._known(task).reachable(task, points, threat)


def _gradient(parameters: Floats, points: Floats, labels: Labels) -> Floats:
    """The gradient of the mean logistic loss. The parameters are W by rows, scale and bias."""
    weights, (scale, bias) = parameters[:-2].reshape(-1, points.shape[1]), parameters[-2:]
    hidden = points @ weights.T
    energy = np.einsum("ij,ij->i", hidden, hidden)
    residual = (expit(scale * energy + bias) - labels) / len(points)
    slope = (hidden * (2 * scale * residual)[:, None]).T @ points
    return np.concatenate([slope.ravel(), [residual @ energy, residual.sum()]])


@dataclass(frozen=True, kw_only=True)
class QuadraticLearner:
    """Trains a `QuadraticNetwork` by Adam on the logistic loss, cycling through the training set.

    Parameters
    ----------
    hidden : int, optional
        The number of hidden units. The default is 2d.
    steps : int
        The number of steps of Adam.
    batch : int
        The number of points in a step.
    rate : float
        The learning rate.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> tasks.Experiment(task, tasks.QuadraticLearner(steps=20), 100, 0.1).train().weights.shape
    (6, 3)
    """

    hidden: int | None = None
    steps: int = 3000
    batch: int = 50
    rate: float = 0.003

    def __post_init__(self) -> None:
        if self.hidden is not None:
            object.__setattr__(self, "hidden", integer(self.hidden, "hidden", least=1))
        object.__setattr__(self, "steps", integer(self.steps, "steps"))
        object.__setattr__(self, "batch", integer(self.batch, "batch", least=1))
        object.__setattr__(self, "rate", real(self.rate, "rate", positive=True))

    def __call__(self, points: Floats, labels: Labels, rng: Rng) -> QuadraticNetwork:
        points = floats(points, "points", 2)
        labels = binary(labels, "labels", len(points))
        if not len(points):
            raise InvalidValue("the network needs at least 1 training point, not m = 0")

        def batch(step: int) -> tuple[Floats, Labels]:
            index = (step * self.batch + np.arange(self.batch)) % len(points)
            return points[index], labels[index]

        return self._descend(points.shape[1], batch, rng, TRIAL_DEADLINE.get(), False)

    def _descend(
        self,
        d: int,
        batch: Callable[[int], tuple[Floats, Labels]],
        rng: Rng,
        deadline: Deadline,
        progress: bool,
    ) -> QuadraticNetwork:
        hidden = self.hidden or 2 * d
        parameters = np.r_[rng.standard_normal(hidden * d) / math.sqrt(hidden), 1.0, _FIRST_BIAS]
        mean, square = np.zeros_like(parameters), np.zeros_like(parameters)
        with progress_bar(progress, "training", self.steps) as advance:
            for step in range(1, self.steps + 1):
                deadline.check()
                gradient = _gradient(parameters, *batch(step - 1))
                mean += 0.1 * (gradient - mean)
                square += 0.001 * (gradient * gradient - square)
                size = self.rate * math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
                parameters -= size * mean / (np.sqrt(square) + 1e-8)
                advance(1)
        if not np.isfinite(parameters).all():
            raise InvalidValue(f"training diverged: use a rate below {self.rate}")
        return QuadraticNetwork(parameters[:-2].reshape(hidden, d), *parameters[-2:])


def train_quadratic_network(
    task: Task,
    *,
    hidden: int | None = None,
    steps: int = 3000,
    batch: int = 50,
    rate: float = 0.003,
    seed: int = 0,
    timeout: float | None = None,
    progress: bool = False,
) -> QuadraticNetwork:
    """Train a quadratic network by Adam on the logistic loss, with fresh points at every step.

    Parameters
    ----------
    task : Task
        The source of the points.
    hidden : int, optional
        The number of hidden units. The default is 2d.
    steps : int
        The number of steps of Adam.
    batch : int
        The number of points in a step.
    rate : float
        The learning rate.
    seed : int
        For the random draws.
    timeout : float, optional
        Seconds.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    QuadraticNetwork

    Raises
    ------
    TimedOut
        If the time runs out before the last step.
    InvalidValue
        If training diverges.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> tasks.exact_risk(task, tasks.train_quadratic_network(task, steps=300)) < 0.1
    True
    """
    instance(task, "task", Task)
    learner = QuadraticLearner(hidden=hidden, steps=steps, batch=batch, rate=rate)
    rng = generator(seed, 0)
    return learner._descend(
        task.d, lambda _: task.training_set(batch, seed=rng), rng, Deadline(timeout), progress
    )


def recover_ellipsoid(box: QueryBox, d: int) -> Ellipsoid:
    """Estimate the A of a classifier xᵀAx > 1, with the same number of queries for each entry.

    Along a direction v the label changes at the radius (vᵀAv)^(−½), which bisection finds. The
    directions eᵢ and (eᵢ + eⱼ)/√2 determine A, so b bits of each cost b·d(d + 1)/2 queries.

    Parameters
    ----------
    box : QueryBox
        The classifier. Its remaining queries are spent, up to 48 for each entry.
    d : int
        The dimension of the space, at least 2.

    Returns
    -------
    Ellipsoid

    Raises
    ------
    InvalidValue
        If fewer than d(d + 1)/2 queries remain.

    Examples
    --------
    >>> from qcformal import tasks
    >>> box = tasks.QueryBox(tasks.Ellipsoid([0.5, 2]), 2, 60)
    >>> tasks.recover_ellipsoid(box, 2).alphas.round(3).tolist()
    [0.5, 2.0]
    """
    first, second = np.triu_indices(integer(d, "d", least=2))
    if not (bits := min(box.remaining // len(first), _MOST_BITS)):
        raise InvalidValue(f"d = {d} needs at least {len(first):,} queries, not {box.remaining:,}")
    forms = np.empty((d, d))
    for part in chunks(len(first), d):
        i, j = first[part], second[part]
        rays = np.zeros((len(i), d))
        rays[np.arange(len(i)), i] = rays[np.arange(len(i)), j] = np.where(i == j, 1, 0.5**0.5)
        u = np.full(len(i), 0.5)  # The form is u/(1 − u), so every positive value is in range.
        for bit in range(bits):
            above = box(rays * np.sqrt((1 - u) / u)[:, None])
            u += (2 * above - 1) / 2.0 ** (bit + 2)
        forms[i, j] = forms[j, i] = u / (1 - u)
    diagonal = np.diag(forms)
    return Ellipsoid.from_matrix(forms - (diagonal[:, None] + diagonal) / 2 + np.diag(diagonal))


@dataclass(frozen=True, kw_only=True)
class EllipsoidAdversary:
    """The adversary that calls `recover_ellipsoid`, and attacks the copy as a white box.

    With fewer than d(d + 1)/2 queries it moves nothing. The task is `ConcentricSpheres`.

    Parameters
    ----------
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task, f = tasks.ConcentricSpheres(3), tasks.Ellipsoid([1.6, 0.8, 0.8])
    >>> run = tasks.attack(task, f, tasks.EllipsoidAdversary(), 0.2, 60)
    >>> tasks.estimate_success(task, f, run.perturbation, 0.2, samples=500).value > 0.25
    True
    """

    scoring: str = "error_set"

    def __post_init__(self) -> None:
        one_of(self.scoring, "scoring", ("error_set", "label_change"))

    def __call__(self, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        instance(task, "EllipsoidAdversary's task", ConcentricSpheres)
        if box.remaining < task.d * (task.d + 1) // 2:
            return Stay()
        return recover_ellipsoid(box, task.d).best_perturbation(task, eps, scoring=self.scoring)
