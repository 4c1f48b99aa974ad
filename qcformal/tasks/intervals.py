"""Two parallel intervals, and nearest neighbours on them (Section 4.1).

Class 0 is uniform on [0, length] × {0}, and class 1 on [0, length] × {gap}. At position t, a
training point c of the other line is nearer than a point a of t's own line when

    (t − c)² + gap² < (t − a)²,  that is, beyond  t = (a + c)/2 + gap²/(2(c − a)),

on c's side. So the error set of k-NN is a union of segments with known ends.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer
from qcformal.tasks import segments
from qcformal.tasks.arrays import TOLERANCE, Floats, Labels, Mask, Rng, binary, floats, real, rows
from qcformal.tasks.frame import KnownClassifier, Task, Threat, TwoSheets


class TwoIntervals(TwoSheets):
    """The task of Section 4.1: two parallel intervals in the plane, of equal mass.

    Class 0 is uniform on [0, length] × {0}, and class 1 on [0, length] × {gap}.

    Parameters
    ----------
    length : float
        The paper's m.
    gap : float
        The paper's z.

    Examples
    --------
    >>> import numpy as np
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> task.truth(task.place(np.array([1, 3]), np.array([0, 1]))).tolist()
    [0, 1]
    """

    _fields = ("length", "gap")
    d = 2
    length: float

    def __init__(self, length: float, gap: float) -> None:
        self._set(length=real(length, "length", positive=True), gap=real(gap, "gap", positive=True))

    def sample(self, count: int, rng: Rng) -> Floats:
        return self.place(rng.uniform(0, self.length, count), rng.integers(2, size=count))

    def place(self, positions: Floats, labels: Labels | int) -> Floats:
        """The points at these positions, on the lines of these classes.

        Parameters
        ----------
        positions : array
            Along the intervals.
        labels : array or int
            The class of each point, or of all.
        """
        return np.column_stack([positions, np.broadcast_to(labels * self.gap, len(positions))])

    def truth(self, points: Floats) -> Labels:
        return (rows(points, "points", 2)[:, 1] > self.gap / 2).astype(np.int64)

    def in_support(self, points: Floats) -> Mask:
        t, y = rows(points, "points", 2).T
        on_line = np.minimum(abs(y), abs(y - self.gap)) <= TOLERANCE * self.gap
        inside: Mask = abs(t - self.length / 2) <= self.length * (0.5 + TOLERANCE)
        return np.asarray(inside & on_line)

    def opposite(self, points: Floats) -> Floats:
        return self.place(points[:, 0], 1 - self.truth(points))


def _odd(k: object) -> int:
    if (count := integer(k, "k", least=1)) % 2 == 0:
        raise InvalidValue(f"k must be odd, so that votes cannot tie, not {count}")
    return count


def _crossover(own: Floats, other: Floats, gap: float) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return (own + other) / 2 + gap / 2 * (gap / (other - own))


def _errors_of_one(own: Floats, other: Floats, gap: float) -> Floats:
    """Each point of the other line must beat both of its neighbours on this one."""
    padded = np.r_[-np.inf, own, np.inf]
    place = np.searchsorted(own, other)
    keep = np.minimum(other - padded[place], padded[place + 1] - other) > 0
    keep &= padded[place + 1] - padded[place] > 2 * gap
    left, right, other = padded[place[keep]], padded[place[keep] + 1], other[keep]
    return np.column_stack([_crossover(left, other, gap), _crossover(right, other, gap)])


def _jth_nearest(positions: Floats, j: int) -> tuple[Floats, Floats]:
    """The places where the j-th nearest point changes, and that point in each stretch.

    The j nearest form a window. Its right end is the farthest up to its middle, then its left.
    """
    first, last = positions[: len(positions) - j + 1], positions[j - 1 :]
    middles, shifts = (first + last) / 2, np.r_[(first[:-1] + last[1:]) / 2, np.inf]
    return np.column_stack([middles, shifts]).ravel()[:-1], np.column_stack([last, first]).ravel()


def _errors_of_many(own: Floats, other: Floats, gap: float, j: int) -> Floats:
    """2j − 1 neighbours vote wrongly where the other line's j-th nearest beats this line's."""
    if min(len(own), len(other)) < j:
        return np.array([[-np.inf, np.inf]] if len(own) < j else []).reshape(-1, 2)
    (own_cuts, a), (other_cuts, c) = _jth_nearest(own, j), _jth_nearest(other, j)
    cuts = np.r_[-np.inf, np.sort(np.r_[own_cuts, other_cuts], kind="stable"), np.inf]
    start, end = cuts[:-1], cuts[1:]
    a, c = (
        a[np.searchsorted(own_cuts, start, "right")],
        c[np.searchsorted(other_cuts, start, "right")],
    )
    cross = _crossover(a, c, gap)
    start = np.where(c > a, np.maximum(start, cross), start)
    end = np.where(c < a, np.minimum(end, cross), end)
    return np.asarray(np.column_stack([start, end])[c != a])


class NeighbourClassifier(KnownClassifier):
    """The k-NN classifier: the majority label of the k nearest training points.

    It works in any dimension. On `TwoIntervals` its risks have closed forms.

    Parameters
    ----------
    points : array
        A row for each training point.
    labels : array
        0 or 1 for each.
    k : int
        Odd, and at most the number of points.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> f([[1, 0], [4, 0]]).tolist(), [line.tolist() for line in f.error_intervals(task)]
    ([0, 1], [[[2.5, 4.0]], []])
    """

    _fields = ("points", "labels", "k")
    points: Floats
    labels: Labels
    k: int

    def __init__(self, points: Any, labels: Any, *, k: int = 1) -> None:
        points, k = floats(points, "points", 2), _odd(k)
        if len(points) < k:
            raise InvalidValue(f"{k}-NN needs at least {k} training points, not {len(points)}")
        self._set(points=points, labels=binary(labels, "labels", len(points)), k=k)

    @cached_property
    def _tree(self) -> Any:
        return KDTree(self.points, balanced_tree=False)

    @cached_property
    def _errors(self) -> dict[TwoIntervals, tuple[Floats, Floats] | None]:
        return {}

    def __call__(self, points: Any) -> Labels:
        points = rows(points, "points", self.points.shape[1])
        nearest = self._tree.query(points, k=self.k)[1].reshape(len(points), self.k)
        return np.asarray(2 * self.labels[nearest].sum(axis=1) > self.k, dtype=np.int64)

    def _error_set(self, task: Task) -> tuple[Floats, Floats] | None:
        if type(task) is not TwoIntervals or self.points.shape[1] != 2:
            return None
        if task not in self._errors:
            on_lines = np.array_equal(self.points[:, 1], self.labels * task.gap)
            lower, upper = (self.points[self.labels == line, 0] for line in (0, 1))
            self._errors[task] = _error_set(lower, upper, task, self.k) if on_lines else None
        return self._errors[task]

    def error_intervals(self, task: TwoIntervals) -> tuple[Floats, Floats]:
        """The error set on the lower line and on the upper, as (start, end) rows.

        Parameters
        ----------
        task : TwoIntervals
            The task on whose lines the training points lie.
        """
        if (errors := self._error_set(task)) is None:
            raise InvalidValue(
                f"task must be the TwoIntervals on whose lines the training points lie, not {task}"
            )
        return errors[0].copy(), errors[1].copy()

    def exact_risk(self, task: Task) -> float | None:
        if not isinstance(task, TwoIntervals) or (errors := self._error_set(task)) is None:
            return None
        return _mass(errors, task)

    def _attackable(self, task: Task, threat: Threat) -> tuple[Floats, Floats] | None:
        if not isinstance(task, TwoIntervals) or (errors := self._error_set(task)) is None:
            return None
        return _attackable(errors, task, threat)

    def exact_adversarial_risk(self, task: Task, threat: Threat) -> float | None:
        parts = self._attackable(task, threat)
        return _mass(parts, task) if parts and isinstance(task, TwoIntervals) else None

    def reachable(self, task: Task, points: Floats, threat: Threat) -> Mask | None:
        if (parts := self._attackable(task, threat)) is None:
            return None
        lower, upper = (segments.contains(part, points[:, 0]) for part in parts)
        return np.where(task.truth(points) == 1, upper, lower)


@dataclass(frozen=True, kw_only=True)
class NearestNeighbours:
    """The k-NN learner. Called with points and labels, it returns a `NeighbourClassifier`.

    Parameters
    ----------
    k : int
        Odd, so that votes cannot tie.

    Examples
    --------
    >>> from qcformal import tasks
    >>> tasks.NearestNeighbours()([[0, 0], [0, 2]], [0, 1])([[5, 1.5]]).tolist()
    [1]
    """

    k: int = 1

    def __post_init__(self) -> None:
        _odd(self.k)

    def __call__(self, points: Floats, labels: Labels, rng: Rng | None = None) -> Any:
        return NeighbourClassifier(points, labels, k=self.k)


def _error_set(lower: Floats, upper: Floats, task: TwoIntervals, k: int) -> tuple[Floats, Floats]:
    def on_line(own: Floats, other: Floats) -> Floats:
        if k == 1:
            return segments.merged(_errors_of_one(own, other, task.gap), task.length)
        return segments.merged(_errors_of_many(own, other, task.gap, (k + 1) // 2), task.length)

    lower, upper = np.sort(lower), np.sort(upper)
    return on_line(lower, upper), on_line(upper, lower)


def _attackable(
    errors: tuple[Floats, Floats], task: TwoIntervals, threat: Threat
) -> tuple[Floats, Floats]:
    rules = (task.length, threat.eps, threat.slack(task.gap), threat.scoring)
    return segments.attackable(errors, *rules), segments.attackable(errors[::-1], *rules)


def _mass(parts: tuple[Floats, Floats], task: TwoIntervals) -> float:
    return min(1.0, sum(map(segments.total, parts)) / (2 * task.length))


@dataclass(frozen=True)
class NeighbourRisks:
    """The result of `nearest_neighbour_risks`.

    Attributes
    ----------
    risk, adversarial_risk : float
        R(f) and AR(f, ε) of one trained classifier.

    Examples
    --------
    >>> from qcformal import tasks
    >>> tasks.nearest_neighbour_risks([0], [0, 4], length=4, gap=2, eps=1).risk
    0.1875
    """

    risk: float
    adversarial_risk: float


def nearest_neighbour_risks(
    lower: Any,
    upper: Any,
    length: float,
    gap: float,
    eps: float,
    *,
    k: int = 1,
    scoring: str = "error_set",
    closed: bool = True,
) -> NeighbourRisks:
    """The risk and adversarial risk of k-NN on `TwoIntervals`, in time O(m log m).

    An isolated point at which the two classes tie is not an error.

    Parameters
    ----------
    lower, upper : list of float
        The positions of the training points on the two intervals, within [0, length].
    length : float
        Of the intervals.
    gap : float
        The distance between the intervals.
    eps : float
        ε, the longest move in ℓ2 norm.
    k : int
        The number of neighbours, which is odd.
    scoring : {"error_set", "label_change"}
        What counts as a successful move: see `Threat`.
    closed : bool
        Whether a move may be exactly ε long.

    Returns
    -------
    NeighbourRisks

    Raises
    ------
    InvalidValue
        If there are fewer than k training points.

    Examples
    --------
    >>> nearest_neighbour_risks([0], [0, 4], length=4, gap=2, eps=1)
    NeighbourRisks(risk=0.1875, adversarial_risk=0.3125)
    """
    task, threat, k = TwoIntervals(length, gap), Threat(eps, scoring, closed), _odd(k)
    lines = {"lower": floats(lower, "lower", 1), "upper": floats(upper, "upper", 1)}
    for name, line in lines.items():
        if len(outside := line[(line < 0) | (line > task.length)]):
            raise InvalidValue(f"{name} must lie in [0, {task.length:g}], but holds {outside[0]}")
    if (count := sum(map(len, lines.values()))) < k:
        raise InvalidValue(f"{k}-NN needs at least {k} points in lower and upper, not {count}")
    errors = _error_set(lines["lower"], lines["upper"], task, k)
    return NeighbourRisks(_mass(errors, task), _mass(_attackable(errors, task, threat), task))
