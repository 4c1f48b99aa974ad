"""Two concentric spheres, and classifiers that are ellipsoids (Section 4.2).

Class 0 is uniform on the unit sphere, and class 1 on the sphere of radius `outer`. An ellipsoid
gives 1 where Σ αᵢzᵢ² > 1, with z the coordinates along its axes. A uniform point of the sphere of
radius r is r·g/|g| for a Gaussian g, so it gets 1 exactly when Σ (αᵢr² − 1)gᵢ² > 0.
"""

import math
from typing import Any

import numpy as np
from scipy.optimize import brentq

from qcformal.core.errors import InvalidValue, Undecided, shown
from qcformal.tasks.arrays import (
    TOLERANCE,
    ArrayValue,
    Floats,
    Labels,
    Mask,
    Rng,
    chunks,
    floats,
    instance,
    norms,
    real,
    rows,
    unit,
)
from qcformal.tasks.cap_geometry import dimension, sphere_points, turned, turning_angle
from qcformal.tasks.frame import KnownClassifier, Task, Threat, TwoSheets

_HALVINGS = 16


class ConcentricSpheres(TwoSheets):
    """The task of Section 4.2: two concentric spheres in R^d, of equal mass.

    Class 0 is uniform on the unit sphere, and class 1 on the outer one. Off the spheres, the truth
    is that of the nearer one.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    outer : float
        The outer radius, above 1.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> task.truth([[1, 0, 0], [0, 1.3, 0]]).tolist(), task.radii([0, 1]).tolist()
    ([0, 1], [1.0, 1.3])
    """

    _fields = ("d", "outer")
    outer: float

    def __init__(self, d: int, *, outer: float = 1.3) -> None:
        if (radius := real(outer, "outer")) <= 1:
            raise InvalidValue(f"outer must be above 1, the inner radius, not {shown(outer)}")
        self._set(d=dimension(d), outer=radius)

    @property
    def gap(self) -> float:  # type: ignore[override]
        return self.outer - 1

    def radii(self, labels: Any) -> Floats:
        """The radius of the sphere of each class.

        Parameters
        ----------
        labels : array
            0 or 1 for each radius wanted.
        """
        return np.where(labels, self.outer, 1.0)

    def sample(self, count: int, rng: Rng) -> Floats:
        points = sphere_points(self.d, count, rng)
        points *= self.radii(rng.integers(2, size=count))[:, None]
        return points

    def truth(self, points: Floats) -> Labels:
        return (norms(rows(points, "points", self.d)) > (1 + self.outer) / 2).astype(np.int64)

    def in_support(self, points: Floats) -> Mask:
        lengths = norms(rows(points, "points", self.d))
        return np.minimum(abs(lengths - 1), abs(lengths / self.outer - 1)) <= TOLERANCE

    def opposite(self, points: Floats) -> Floats:
        return unit(points) * self.radii(1 - self.truth(points))[:, None]

    def turn(self, source: int, target: int, threat: Threat) -> float | None:
        """The widest angle of a move from one sphere to another, or `None` if there is no move."""
        if source == target:
            return turning_angle(threat.eps / float(self.radii(source)))
        slack = threat.slack(self.gap)
        return None if slack is None else turning_angle(slack / math.sqrt(self.outer))


def _log_positive(weights: Floats) -> float:
    """log P[Σ wᵢgᵢ² > 0], to a relative error however small the probability is.

    With M the moment generating function, the probability is ∫ M(s)/s ds / 2πi along any vertical
    line between 0 and M's first pole. On the line through the saddle point little cancels.
    """
    if weights.max() <= 0:
        return -math.inf
    if weights.min() >= 0:
        return 0.0
    if weights.sum() > 0:
        return math.log1p(-math.exp(_log_positive(-weights)))
    w = weights / weights.max()
    c = brentq(lambda s: (w / (1 - s * w)).sum() / 2 - 1 / s, 1e-300, 1 - 1e-15, maxiter=2000)
    integral = _line_integral(w / (1 - c * w), c)
    return float(-np.log1p(-c * w).sum() / 2 + math.log(integral / (c * math.pi)))


def _line_integral(slopes: Floats, c: float) -> float:
    """The real part of ∫ Π(1 − i·t·slope)^(−½) / (1 + i·t/c) dt over t > 0.

    This is the trapezoid rule after t = width·sinh(u). One steep slope against many shallow ones
    makes the integrand oscillate, so the step is halved until the sum settles.
    """
    width = 1 / math.sqrt((slopes**2).sum() / 2 + 1 / c**2)
    distinct, counts = np.unique(slopes, return_counts=True)

    def terms(u: Floats) -> Any:
        t = width * np.sinh(u)
        x = np.outer(t, distinct)
        logs = -(np.log1p(x * x) @ counts) / 4 + 0.5j * (np.arctan(x) @ counts)
        return np.exp(logs) * np.cosh(u) / (1 + 1j * t / c)

    def total(u: Floats) -> float:
        return float(sum(terms(u[part]).real.sum() for part in chunks(len(u), len(distinct))))

    end = next(u for u in range(2, 200) if abs(terms(np.array([float(u)]))[0]) < 1e-16)
    step = 1 / 8
    integral = step * (0.5 + total(np.arange(step, end, step)))
    for _ in range(_HALVINGS):
        coarse, step = integral, step / 2
        integral = coarse / 2 + step * total(np.arange(step, end, 2 * step))
        if abs(integral - coarse) <= 1e-11 * integral:
            return integral * width
    raise Undecided("the integral for the ellipsoid's risk did not converge; use estimate_risk")


def _highest(weights: Floats, points: Floats, angle: float) -> Floats:
    """For each unit point, the unit y within `angle` of it that maximises Σ wᵢyᵢ².

    The maximiser is proportional to xᵢ/(max w − wᵢ + t) for some t ≥ 0, and its angle from x
    falls as t grows, so t is found by bisection.
    """
    depth = weights.max() - weights
    if angle == 0 or not depth.any():
        return points
    depth /= depth.max()
    # With no part along the top axis, the path would never turn towards it.
    start = np.where(abs(points) < 1e-12, 1e-12, points)
    squares, log_t = start**2, np.full(len(points), -10.0)
    goal, step = max(math.cos(angle), 0.0) ** 2, 32.0
    for _ in range(26):
        inverse = np.reciprocal(depth + np.exp(log_t)[:, None])
        weighted = squares * inverse
        too_far = weighted.sum(axis=1) ** 2 < goal * np.einsum("ij,ij->i", weighted, inverse)
        step /= 2
        log_t += np.where(too_far, step, -step)
    return turned(points, unit(start / (depth + np.exp(log_t - step)[:, None])), angle)


class Ellipsoid(KnownClassifier):
    """The classifier that gives 1 where Σ αᵢzᵢ² > 1, with z = axes·x.

    Parameters
    ----------
    alphas : list of float
        The αᵢ.
    axes : array, optional
        Orthonormal rows. The default is the identity.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> f = tasks.Ellipsoid([1.6, 0.8, 0.8])
    >>> round(tasks.exact_risk(task, f), 9), round(f.log_risk(task), 3)
    (0.25, -1.386)
    >>> best = f.best_perturbation(task, 0.2)
    >>> tasks.estimate_success(task, f, best, 0.2, samples=500).value > 0.25
    True
    >>> tasks.Ellipsoid.from_matrix([[2, 0], [0, 1]]).alphas.tolist()
    [1.0, 2.0]
    """

    _fields = ("alphas", "axes")
    alphas: Floats
    axes: Floats | None

    def __init__(self, alphas: Any, axes: Any = None) -> None:
        alphas = floats(alphas, "alphas", 1)
        d = dimension(len(alphas))
        if axes is not None:
            axes = rows(axes, "axes", d)
            if len(axes) != d or not np.allclose(axes @ axes.T, np.eye(d), rtol=0, atol=TOLERANCE):
                raise InvalidValue(f"axes must be {d} orthonormal rows")
        self._set(alphas=alphas, axes=axes)

    @classmethod
    def from_matrix(cls, matrix: Any) -> "Ellipsoid":
        """The classifier xᵀAx > 1.

        Parameters
        ----------
        matrix : array
            A, which is square.
        """
        array = floats(matrix, "matrix", 2)
        array = rows(array, "matrix", len(array))
        alphas, columns = np.linalg.eigh((array + array.T) / 2)
        return cls(alphas, columns.T)

    def _along_axes(self, points: Any) -> Floats:
        checked = rows(points, "points", len(self.alphas))
        return checked if self.axes is None else checked @ self.axes.T

    def __call__(self, points: Any) -> Labels:
        return np.asarray(self._along_axes(points) ** 2 @ self.alphas > 1, dtype=np.int64)

    def _fits(self, task: Task) -> bool:
        return type(task) is ConcentricSpheres and task.d == len(self.alphas)

    def log_risk(self, task: ConcentricSpheres) -> float:
        """The natural logarithm of the risk, also where the risk underflows.

        Parameters
        ----------
        task : ConcentricSpheres
            The two spheres.
        """
        instance(task, "task", ConcentricSpheres)
        if not self._fits(task):
            raise InvalidValue(f"task must have d = {len(self.alphas)}, not {task.d}")
        outside = 1 - self.alphas * task.outer**2
        outer = _log_positive(outside) if outside.any() else 0.0
        return float(np.logaddexp(_log_positive(self.alphas - 1), outer)) - math.log(2)

    def exact_risk(self, task: Task) -> float | None:
        if not isinstance(task, ConcentricSpheres) or not self._fits(task):
            return None
        return math.exp(self.log_risk(task))

    def exact_adversarial_risk(self, task: Task, threat: Threat) -> float | None:
        if not isinstance(task, ConcentricSpheres) or not self._fits(task):
            return None
        if self.alphas.max() > 1 or self.alphas.min() * task.outer**2 <= 1:
            return None
        return float(threat.scoring == "label_change" and threat.slack(task.gap) is not None)

    def _best_moves(
        self, task: ConcentricSpheres, points: Floats, threat: Threat
    ) -> tuple[Floats, Mask]:
        """For each point, a move that succeeds if any does, along the axes, and whether it does."""
        truth, start = task.truth(points), unit(self._along_axes(points))
        moved, hits = np.empty_like(start), np.zeros(len(start), dtype=bool)
        for source, target in ((0, 0), (1, 1), (0, 1), (1, 0)):
            if (angle := task.turn(source, target, threat)) is None:
                continue
            avoided = target if threat.scoring == "error_set" else source
            chosen = np.flatnonzero((truth == source) & ~hits)
            best = _highest(self.alphas * (1 - 2 * avoided), start[chosen], angle)
            best = best * task.radii(target)
            hits[chosen] = won = (best**2 @ self.alphas > 1) != avoided
            keep = won | (source == target)
            moved[chosen[keep]] = best[keep]
        return moved, hits

    def reachable(self, task: Task, points: Floats, threat: Threat) -> Mask | None:
        if not isinstance(task, ConcentricSpheres) or not self._fits(task):
            return None
        return self._best_moves(task, points, threat)[1]

    def best_perturbation(
        self, task: ConcentricSpheres, eps: float, *, scoring: str = "error_set"
    ) -> "_WhiteBoxMove":
        """The white-box attack: its success is the adversarial risk for the closed ball.

        Parameters
        ----------
        task : ConcentricSpheres
            The two spheres.
        eps : float
            ε, the longest move in ℓ2 norm.
        scoring : {"error_set", "label_change"}
            What counts as a successful move: see `Threat`.
        """
        instance(task, "task", ConcentricSpheres)
        return _WhiteBoxMove(self, task, Threat(eps, scoring))


class _WhiteBoxMove(ArrayValue):
    _fields = ("ellipsoid", "task", "threat")
    ellipsoid: Ellipsoid
    task: ConcentricSpheres
    threat: Threat

    def __init__(self, ellipsoid: Ellipsoid, task: ConcentricSpheres, threat: Threat) -> None:
        self._set(ellipsoid=ellipsoid, task=task, threat=threat)

    def __call__(self, points: Floats) -> Floats:
        moved, _ = self.ellipsoid._best_moves(self.task, points, self.threat)
        return moved if self.ellipsoid.axes is None else moved @ self.ellipsoid.axes
