"""The defence of Theorem 3: majority votes in the cells of a random partition.

The paper cites its defence without stating it. This construction fits the text. Every cell has a
diameter below the gap between the classes, so the truth is constant on its part of the support. A
cell takes the majority label of f over unlabelled points in it, or keeps f where it has none or
they tie. A wrong majority needs half the cell's mass to be wrong, so the risk at most doubles; for
a sampled majority that holds in expectation, by Markov's inequality.
"""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer, one_of
from qcformal.runtime.deadline import Deadline
from qcformal.tasks.arrays import (
    ArrayValue,
    Floats,
    Labels,
    Mask,
    Rng,
    chunks,
    floats,
    generator,
    instance,
    real,
    rows,
)
from qcformal.tasks.frame import TRIAL_DEADLINE, Task, draw, fit, predict


class CubePartition(ArrayValue):
    """A partition of R^d into half-open cubes of side gap/√d, shifted uniformly at random.

    Parameters
    ----------
    d : int
        The dimension of the space.
    gap : float
        The distance between the classes.
    seed : int
        For the random draws.

    Examples
    --------
    >>> from qcformal import tasks
    >>> first, second = tasks.CubePartition(2, 1).cells([[0, 0], [0, 1]]).tolist()
    >>> first == second
    False
    """

    _fields = ("side", "shift")
    side: float
    shift: Floats

    def __init__(self, d: int, gap: float, *, seed: int | Rng = 0) -> None:
        side = real(gap, "gap", positive=True) / math.sqrt(integer(d, "d", least=1))
        self._set(side=side, shift=generator(seed).uniform(0, side, integer(d, "d")))

    def cells(self, points: Any) -> Floats:
        """A row of whole numbers that names each point's cell.

        Parameters
        ----------
        points : array
            A row for each point.
        """
        return np.floor((rows(points, "points", len(self.shift)) - self.shift) / self.side) + 0.0


class BallCarving(ArrayValue):
    """Disjoint cells cut from balls of one random radius in (gap/4, gap/2).

    The centres form a gap/4-net of some points, in random order. A point belongs to the first
    centre that is within the radius.

    Parameters
    ----------
    points : array
        The points to cover, as rows.
    gap : float
        The distance between the classes.
    seed : int
        For the random draws.
    timeout : float, optional
        Seconds, after which it raises `TimedOut`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> tasks.BallCarving([[0, 0]], 1).cells([[0, 0.2], [0, 1]]).tolist()
    [[0.0], [inf]]
    """

    _fields = ("centres", "radius")
    centres: Floats
    radius: float

    def __init__(
        self, points: Any, gap: float, *, seed: int | Rng = 0, timeout: float | None = None
    ) -> None:
        points, gap = floats(points, "points", 2), real(gap, "gap", positive=True)
        rng, deadline, tree = generator(seed), Deadline(timeout), KDTree(points)
        covered, net = np.zeros(len(points), dtype=bool), []
        for i in range(len(points)):
            if not covered[i]:
                deadline.check()
                covered[tree.query_ball_point(points[i], gap / 4)] = True
                net.append(i)
        order = rng.permutation(np.array(net, dtype=np.int64))
        self._set(centres=points[order], radius=rng.uniform(gap / 4, gap / 2))

    @cached_property
    def _tree(self) -> Any:
        return KDTree(self.centres)

    def cells(self, points: Any) -> Floats:
        """The index of each point's centre, as a column. It is ∞ for a point in no ball.

        Parameters
        ----------
        points : array
            A row for each point.
        """
        points = rows(points, "points", self.centres.shape[1])
        first = np.full(len(points), np.inf)
        if len(points) and len(self.centres):
            near = KDTree(points).sparse_distance_matrix(
                self._tree, self.radius, output_type="ndarray"
            )
            np.minimum.at(first, near["i"], near["j"].astype(np.float64))
        return first[:, None]


def _keys(cells: Floats) -> Any:
    """Each row as one sortable item."""
    return np.ascontiguousarray(cells).view(f"V{8 * cells.shape[1]}").ravel()


class Defended:
    """A classifier behind the defence of Theorem 3: each cell takes its majority label.

    In a cell with no vote, or a tie, the classifier is unchanged. `defend` builds one for a task.

    Parameters
    ----------
    classifier : callable
        From points to labels, or an object with `predict`.
    partition : CubePartition or BallCarving
        The cells.
    points : array
        The unlabelled points at which the classifier votes.
    timeout : float, optional
        Seconds, after which it raises `TimedOut`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> cells = tasks.BallCarving([[0]], 4)
    >>> g = tasks.Defended(lambda x: x[:, 0] > 0, cells, [[-0.5], [0.2], [0.5]])
    >>> g([[-0.5], [-9]]).tolist(), g.voted([[-0.5], [-9]]).tolist()
    ([1, 0], [True, False])
    """

    def __init__(
        self,
        classifier: Any,
        partition: CubePartition | BallCarving,
        points: Any,
        *,
        timeout: float | None = None,
    ) -> None:
        self.classifier, self.partition = classifier, partition
        points, deadline = floats(points, "points", 2), Deadline(timeout)
        cells, votes = [partition.cells(points[:0])], [np.empty(0, dtype=np.int64)]
        for part in chunks(len(points), 16 * points.shape[1]):
            deadline.check()
            cells.append(partition.cells(points[part]))
            votes.append(2 * predict(classifier, points[part]) - 1)
        named = np.concatenate(cells)
        keys, index = np.unique(_keys(named), return_inverse=True)
        lead = np.bincount(index, np.concatenate(votes) * np.isfinite(named[:, 0]))
        self._cells, self._labels = keys[lead != 0], (lead[lead != 0] > 0).astype(np.int64)

    def _find(self, points: Floats) -> tuple[Any, Mask]:
        keys = _keys(self.partition.cells(points))
        if not len(self._cells):
            return np.zeros(len(keys), dtype=np.int64), np.zeros(len(keys), dtype=bool)
        index = np.minimum(np.searchsorted(self._cells, keys), len(self._cells) - 1)
        return index, self._cells[index] == keys

    def voted(self, points: Any) -> Mask:
        """Which points lie in a cell with a majority. Elsewhere the defence changes nothing.

        Parameters
        ----------
        points : array
            A row for each point.
        """
        return self._find(points)[1]

    def __call__(self, points: Any) -> Labels:
        points = floats(points, "points", 2)
        index, voted = self._find(points)
        labels = np.empty(len(points), dtype=np.int64)
        labels[voted] = self._labels[index[voted]]
        labels[~voted] = predict(self.classifier, points[~voted])
        return labels

    def __repr__(self) -> str:
        return f"Defended({self.classifier!r}, cells={len(self._cells)})"


def checked_gap(task: Task, partition: str, gap: float | None) -> float:
    instance(task, "task", Task)
    one_of(partition, "partition", ("cubes", "balls"))
    if gap is None and task.gap is None:
        raise InvalidValue("the task does not know the distance between its classes: give gap")
    return real(task.gap if gap is None else gap, "gap", positive=True)


def defend(
    task: Task,
    classifier: Any,
    *,
    partition: str = "cubes",
    gap: float | None = None,
    unlabelled: int = 20_000,
    seed: int | Rng = 0,
    timeout: float | None = None,
) -> Defended:
    """Put a classifier behind the defence of Theorem 3, with a random partition.

    Every cell is narrower than the gap, and takes the classifier's majority label in it.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    classifier : callable
        From points to labels, or an object with `predict`.
    partition : {"cubes", "balls"}
        The cells: a `CubePartition` or a `BallCarving`.
    gap : float, optional
        The distance between the classes. The default is the task's.
    unlabelled : int
        The number of points that vote.
    seed : int
        For the random draws.
    timeout : float, optional
        Seconds.

    Returns
    -------
    Defended

    Raises
    ------
    InvalidValue
        If the task has no gap, and none is given.
    TimedOut
        If the time runs out.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> tasks.defend(task, f, unlabelled=1000)([[0, 0], [0, 2]]).tolist()
    [0, 1]
    """
    gap, rng, deadline = checked_gap(task, partition, gap), generator(seed, 4), Deadline(timeout)
    count = integer(unlabelled, "unlabelled")
    cells: CubePartition | BallCarving
    if partition == "cubes":
        cells = CubePartition(task.d, gap, seed=rng)
    else:  # The net has points of its own, so that the votes are independent of the cells.
        cells = BallCarving(draw(task, count, rng), gap, seed=rng, timeout=deadline.remaining())
    return Defended(classifier, cells, draw(task, count, rng), timeout=deadline.remaining())


@dataclass(frozen=True)
class DefendedLearner:
    """The paper's DEF ∘ ALG: train, then defend with a fresh partition.

    Parameters
    ----------
    task : Task
        The distribution and its ground truth.
    learner : callable or estimator
        ALG: `(points, labels, rng) -> classifier`, or a scikit-learn estimator.
    partition : {"cubes", "balls"}
        The cells: a `CubePartition` or a `BallCarving`.
    gap : float, optional
        The distance between the classes. The default is the task's.
    unlabelled : int
        The number of points that vote.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(50, 1)
    >>> learner = tasks.DefendedLearner(task, tasks.NearestNeighbours(), unlabelled=1000)
    >>> type(tasks.Experiment(task, learner, 100, 1).train()).__name__
    'Defended'
    """

    task: Task
    learner: Any
    _: KW_ONLY
    partition: str = "cubes"
    gap: float | None = None
    unlabelled: int = 20_000

    def __post_init__(self) -> None:
        checked_gap(self.task, self.partition, self.gap)
        integer(self.unlabelled, "unlabelled")

    def __call__(self, points: Floats, labels: Labels, rng: Rng) -> Defended:
        return defend(
            self.task,
            fit(self.learner, points, labels, rng),
            partition=self.partition,
            gap=self.gap,
            unlabelled=self.unlabelled,
            seed=rng,
            timeout=TRIAL_DEADLINE.get().remaining(),
        )
