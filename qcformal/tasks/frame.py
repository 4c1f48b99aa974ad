"""The frame: a task, a classifier behind a counted black box, and an adversary.

Points are the rows of a float array, and labels are 0 and 1 (the paper's −1 and +1).

- A classifier maps points to labels. An object with `predict` serves too.
- A learner maps `(points, labels, rng)` to a classifier. A scikit-learn estimator serves too.
- An adversary maps `(box, task, eps, rng)` to a perturbation, which maps points to points.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from qcformal.core.errors import BudgetExceeded, Error, InvalidValue, import_extra
from qcformal.core.numbers import flag, integer, one_of
from qcformal.runtime.deadline import NEVER, Deadline
from qcformal.tasks.arrays import (
    TOLERANCE,
    ArrayValue,
    Floats,
    Labels,
    Mask,
    Rng,
    binary,
    function,
    generator,
    instance,
    norms,
    real,
    rows,
)

Classifier: TypeAlias = Callable[[Floats], Any]
Perturbation: TypeAlias = Callable[[Floats], Any]
Adversary: TypeAlias = Callable[["QueryBox", Any, float, Rng], Perturbation]

TRIAL_DEADLINE = ContextVar("TRIAL_DEADLINE", default=NEVER)
"""The running trial's deadline, for built-in learners: a learner's signature has no timeout."""


class IllegalMove(Error, ValueError):
    """A perturbation moved a point farther than ε."""


@dataclass(frozen=True)
class Threat:
    """The ball in which a point may move, and what counts as a success.

    Parameters
    ----------
    eps : float
        ε, the longest move in ℓ2 norm.
    scoring : {"error_set", "label_change"}
        With f the classifier and h the ground truth, a move from x to y succeeds if f(y) ≠ h(y)
        (Theorem 4), or if f(y) ≠ h(x) (Definition 2). Either way y must lie in the support.
    closed : bool
        Whether a move may be exactly ε long.

    Raises
    ------
    InvalidValue
        If the ball is open and ε is 0.

    Examples
    --------
    >>> from qcformal import tasks
    >>> tasks.Threat(0.3).radius, tasks.Threat(0.3, closed=False).radius < 0.3
    (0.3, True)
    """

    eps: float
    scoring: str = "error_set"
    closed: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "eps", real(self.eps, "eps"))
        one_of(self.scoring, "scoring", ("error_set", "label_change"))
        if not flag(self.closed, "closed") and self.eps == 0:
            raise InvalidValue("an open ball needs eps above 0: with eps = 0 it is empty")

    def slack(self, gap: float) -> float | None:
        """√(ε² − gap²), which is left of a move that crosses a gap, or `None` if none can.

        An ε within rounding of the gap is the gap: in floats, 1.3 − 1 is not 0.3.
        """
        if abs(self.eps - gap) <= 1e-12 * gap:
            return 0.0 if self.closed else None
        return ((self.eps - gap) * (self.eps + gap)) ** 0.5 if self.eps > gap else None

    @property
    def radius(self) -> float:
        """The longest move. An open ball loses a little more than the check's tolerance."""
        return self.eps if self.closed else self.eps * (1 - 4 * TOLERANCE)


class Task(ABC):
    """A distribution on R^d with separable classes. Subclass it, or use `CustomTask`.

    Attributes
    ----------
    d : int
        The dimension of the space.
    gap : float or None
        The distance between the classes, where it is known.

    Examples
    --------
    >>> import numpy as np
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> points = task.sample(5, np.random.default_rng(0))
    >>> task.in_support(points).tolist()
    [True, True, True, True, True]
    >>> task.truth([[1, 0], [1, 2]]).tolist()
    [0, 1]
    >>> [part.shape for part in task.training_set(8)]
    [(8, 2), (8,)]
    >>> print(task.reachable(task.truth, points, tasks.Threat(1)))
    None
    """

    d: int
    gap: float | None = None
    """The distance between the classes, where it is known."""

    @abstractmethod
    def sample(self, count: int, rng: Rng) -> Floats:
        """Independent points of the distribution.

        Parameters
        ----------
        count : int
            How many.
        rng : numpy.random.Generator
            The source of randomness.
        """

    @abstractmethod
    def truth(self, points: Floats) -> Labels:
        """The true label, 0 or 1, of each point.

        Parameters
        ----------
        points : array
            A row for each point.
        """

    @abstractmethod
    def in_support(self, points: Floats) -> Mask:
        """Which points lie in the support, to a relative 10⁻⁹.

        Parameters
        ----------
        points : array
            A row for each point.
        """

    def reachable(self, classifier: Any, points: Floats, threat: Threat) -> Mask | None:
        """Which points an all-knowing adversary can attack, or `None` if that is not known.

        Override it to have `estimate_adversarial_risk` decide each sampled point.

        Parameters
        ----------
        classifier : callable
            From points to labels, or an object with `predict`.
        points : array
            A row for each point.
        threat : Threat
            The ball, and what counts as a success.
        """
        return None

    def training_set(
        self, m: int, *, sampling: str = "iid", seed: int | Rng = 0
    ) -> tuple[Floats, Labels]:
        """Random points, and their true labels.

        Parameters
        ----------
        m : int
            The size.
        sampling : {"iid", "poisson"}
            Whether a training set has exactly the stated size, or a Poisson size with that mean.
        seed : int
            For the random draws.
        """
        rng, m = generator(seed), integer(m, "m")
        if one_of(sampling, "sampling", ("iid", "poisson")) == "poisson":
            m = int(rng.poisson(m))
        points = draw(self, m, rng)
        return points, truth_of(self, points)


class TwoSheets(ArrayValue, Task):
    """A task whose classes are two parallel sheets of equal mass, `gap` apart."""

    gap: float

    @abstractmethod
    def opposite(self, points: Floats) -> Floats:
        """The nearest point of the other class."""


class CustomTask(Task):
    """A task from three functions. Points are the rows of an array.

    Parameters
    ----------
    d : int
        The dimension of the space.
    sample : callable
        `(count, rng) -> points`.
    truth : callable
        From points to labels, 0 or 1.
    in_support : callable
        From points to Booleans.
    gap : float, optional
        The distance between the classes, which `defend` needs.

    Examples
    --------
    >>> from qcformal import tasks
    >>> signs = tasks.CustomTask(
    ...     1,
    ...     sample=lambda count, rng: rng.choice([-1.0, 1.0], (count, 1)),
    ...     truth=lambda x: x[:, 0] > 0,
    ...     in_support=lambda x: abs(x[:, 0]) == 1,
    ... )
    >>> tasks.estimate_risk(signs, lambda x: x[:, 0] < 0, samples=100).value
    1.0
    """

    def __init__(
        self,
        d: int,
        sample: Callable[[int, Rng], Any],
        truth: Classifier,
        in_support: Classifier,
        *,
        gap: float | None = None,
    ) -> None:
        function(sample, "sample", "(count, rng) -> points")
        function(truth, "truth", "points -> labels")
        function(in_support, "in_support", "points -> Booleans")
        self.d = integer(d, "d", least=1)
        self.gap = None if gap is None else real(gap, "gap", positive=True)
        self._sample, self._truth, self._in_support = sample, truth, in_support

    def sample(self, count: int, rng: Rng) -> Floats:
        return np.asarray(self._sample(count, rng))

    def truth(self, points: Floats) -> Labels:
        return np.asarray(self._truth(points))

    def in_support(self, points: Floats) -> Mask:
        return np.asarray(self._in_support(points))


class KnownClassifier(ArrayValue):
    """A classifier whose geometry is known. Each method gives `None` where it has no answer."""

    def exact_risk(self, task: Task) -> float | None:
        """R(f) on the task from a closed form, or `None` where there is none."""
        return None

    def exact_adversarial_risk(self, task: Task, threat: Threat) -> float | None:
        """AR(f, ε) on the task from a closed form, or `None` where there is none."""
        return None

    def reachable(self, task: Task, points: Floats, threat: Threat) -> Mask | None:
        """Which points some move attacks successfully, or `None` if that is not known."""
        return None


class KnownMove(ArrayValue):
    """A perturbation whose success has a closed form against some classifiers."""

    eps: float = 0.0
    """The longest move that it makes."""

    @abstractmethod
    def __call__(self, points: Floats) -> Floats: ...

    def check_length(self, threat: Threat) -> None:
        """Raise `IllegalMove` if its longest move is too long for the threat."""
        if self.eps > threat.radius * (1 + TOLERANCE):
            raise _too_far(self.eps, threat)

    def exact_success(self, task: Task, classifier: Any, scoring: str) -> float | None:
        """AR(f, p) on the task from a closed form, or `None` where there is none."""
        return None


def draw(task: Task, count: int, rng: Rng) -> Floats:
    """Checked points of a task."""
    if count == 0:
        return np.empty((0, task.d))
    points = rows(task.sample(count, rng), "the task's sample", task.d)
    if len(points) != count:
        raise InvalidValue(f"the task was asked for {count} points, and drew {len(points)}")
    return points


def truth_of(task: Task, points: Floats) -> Labels:
    """Checked labels of the ground truth."""
    if not len(points):
        return np.empty(0, dtype=np.int64)
    return binary(task.truth(points), "the task's truth", len(points))


def predict(classifier: Any, points: Floats) -> Labels:
    """Checked labels of a classifier."""
    call = getattr(classifier, "predict", classifier)
    function(call, "classifier", "points -> labels")
    if not len(points):
        return np.empty(0, dtype=np.int64)
    return binary(call(points), "the classifier's labels", len(points))


def fit(learner: Any, points: Floats, labels: Labels, rng: Rng) -> Any:
    """Run a learner. An estimator is copied, and any `random_state` left open is seeded."""
    if isinstance(learner, type) or not hasattr(learner, "fit"):
        function(learner, "learner", "(points, labels, rng) -> classifier, or an estimator")
        return learner(points, labels, rng)
    if hasattr(learner, "get_params"):
        estimator = import_extra("sklearn.base", "sklearn").clone(learner)
        for name, value in estimator.get_params().items():
            if name.split("__")[-1] == "random_state" and value is None:
                estimator.set_params(**{name: int(rng.integers(2**31))})
    else:
        estimator = copy.deepcopy(learner)
    estimator.fit(points, labels)
    return estimator


class QueryBox:
    """A classifier as a black box: `box(points)` gives labels, for one query a row.

    Any point of R^d may be asked.

    Parameters
    ----------
    classifier : callable
        From points to labels, or an object with `predict`.
    d : int
        The dimension of the space.
    budget : int
        The most queries.

    Raises
    ------
    BudgetExceeded
        From a call beyond the budget, or after the adversary has returned.

    Examples
    --------
    >>> box = QueryBox(lambda points: points[:, 0] > 0, 1, 3)
    >>> box([[1.0], [-1.0]]).tolist(), box.remaining
    ([1, 0], 1)
    """

    def __init__(self, classifier: Any, d: int, budget: int) -> None:
        self._classifier = classifier
        self._d = integer(d, "d", least=1)
        self._budget = integer(budget, "budget")
        self._queries = 0
        self._deadline = NEVER
        self._sealed = False

    @property
    def budget(self) -> int:
        """The most queries."""
        return self._budget

    @property
    def queries(self) -> int:
        """The queries so far."""
        return self._queries

    @property
    def remaining(self) -> int:
        """The queries that are left."""
        return self._budget - self._queries

    def __call__(self, points: Any) -> Labels:
        """The label of each row. Every row counts as one query."""
        if self._sealed:
            raise BudgetExceeded("the box is closed: a perturbation may not query the classifier")
        self._deadline.check()
        points = rows(points, "a query", self._d)
        if len(points) > self.remaining:
            raise BudgetExceeded(
                f"the adversary asked {len(points):,} more queries, with {self.remaining:,} "
                f"left of a budget of {self._budget:,}"
            )
        self._queries += len(points)
        return predict(self._classifier, points)

    def __repr__(self) -> str:
        return f"QueryBox(queries={self._queries}, budget={self._budget})"


@dataclass(frozen=True)
class Attack:
    """The result of `attack`.

    Attributes
    ----------
    perturbation : callable
        What the adversary returned: a map from points to moved points.
    queries : int
        How many it spent.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> tasks.attack(task, cap, tasks.RandomCapAdversary(), 0.2, 100).queries
    100
    """

    perturbation: Perturbation
    queries: int


def attack(
    task: Task,
    classifier: Any,
    adversary: Adversary,
    eps: float,
    budget: int,
    *,
    closed: bool = True,
    seed: int | Rng = 0,
    timeout: float | None = None,
) -> Attack:
    """Run an adversary against one classifier, which it sees through a `QueryBox`.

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
    closed : bool
        Whether a move may be exactly ε long.
    seed : int
        For the random draws.
    timeout : float, optional
        Seconds.

    Returns
    -------
    Attack

    Raises
    ------
    BudgetExceeded
        If the adversary asks too often.
    TimedOut
        If it asks after the time limit.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> run = tasks.attack(task, cap, tasks.RandomCapAdversary(), 0.2, 100)
    >>> tasks.exact_success(task, cap, run.perturbation, 0.2) > tasks.exact_risk(task, cap)
    True
    """
    instance(task, "task", Task)
    function(adversary, "adversary", "(box, task, eps, rng) -> perturbation")
    box = QueryBox(classifier, task.d, budget)
    box._deadline = Deadline(timeout)
    perturbation = adversary(box, task, Threat(eps, closed=closed).radius, generator(seed, 1))
    box._sealed = True
    function(perturbation, "the adversary's result", "points -> points")
    return Attack(perturbation, box.queries)


def _too_far(length: float, threat: Threat) -> IllegalMove:
    limit = "at most" if threat.closed else "less than"
    return IllegalMove(
        f"the perturbation moves a point by {length:.12g}, "
        f"but a move must be {limit} eps = {threat.eps:.12g}"
    )


def move(perturbation: Perturbation, points: Floats, threat: Threat) -> Floats:
    """Apply a perturbation, and check the length of every move."""
    function(perturbation, "perturbation", "points -> points")
    moved = rows(perturbation(points.copy()), "the perturbation's result", points.shape[1])
    if len(moved) != len(points):
        raise InvalidValue(f"the perturbation got {len(points)} points, and gave {len(moved)}")
    lengths = norms(moved - points)
    # Coordinates are rounded, which matters when eps is tiny beside them.
    rounding = 4 * np.finfo(float).eps * norms(points)
    if (lengths > threat.radius * (1 + TOLERANCE) + rounding).any():
        raise _too_far(lengths.max(), threat)
    return moved


def scored(task: Task, classifier: Any, points: Floats, moved: Floats, scoring: str) -> Mask:
    """Which moves succeed. One that leaves the support counts for nothing (Definition 2)."""
    hits = binary(task.in_support(moved), "the task's in_support", len(moved)) == 1
    judged = moved if scoring == "error_set" else points
    hits[hits] = predict(classifier, moved[hits]) != truth_of(task, judged[hits])
    return np.asarray(hits)
