"""Adversaries for caps: Algorithms 3 and 4, and two adaptive ones.

The adaptive ones first bisect from an error to a point b on its cap's edge, where b·u = τ for the
hidden centre u. For a unit tangent e at b, the point b·cos ψ + e·sin ψ is in the cap exactly when
e·u ≥ τ·tan(ψ/2), for 0 < ψ < π. So one query compares one coordinate of u with any threshold.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import flag, integer
from qcformal.tasks.arrays import (
    ArrayValue,
    Floats,
    Labels,
    Rng,
    binary,
    chunks,
    floats,
    generator,
    instance,
    norms,
    real,
    rows,
    share,
    unit,
)
from qcformal.tasks.cap_geometry import directions, edge, pushed_mass, sphere_points, turned
from qcformal.tasks.caps import Caps
from qcformal.tasks.frame import KnownMove, Perturbation, QueryBox, Task, Threat
from qcformal.tasks.simple import Stay
from qcformal.tasks.spheres import ConcentricSpheres

_PROBE_BATCH = 32


class Push(KnownMove):
    """The perturbation that moves each point as far as ε allows towards one of some directions.

    Parameters
    ----------
    task : ConcentricSpheres
        The two spheres.
    targets : array
        A row for each direction.
    eps : float
        ε, the longest move in ℓ2 norm.
    spheres : list of 0 and 1, optional
        The sphere of each target. A point then heads for the target that it can get closest to, and
        crosses over if need be. By default it keeps to its sphere and takes the nearest direction,
        as in line 5 of Algorithm 3.

    Examples
    --------
    >>> from qcformal import tasks
    >>> push = tasks.Push(tasks.ConcentricSpheres(2), [[1, 0]], 1)
    >>> push([[0, 1]]).round(3).tolist()
    [[0.866, 0.5]]
    """

    _fields = ("task", "targets", "eps", "spheres")
    task: ConcentricSpheres
    targets: Floats
    spheres: Labels | None

    def __init__(
        self, task: ConcentricSpheres, targets: Any, eps: float, *, spheres: Any = None
    ) -> None:
        instance(task, "task", ConcentricSpheres)
        targets = directions(rows(targets, "targets", task.d), "targets")
        if not len(targets):
            raise InvalidValue("targets must hold at least one direction")
        spheres = None if spheres is None else binary(spheres, "spheres", len(targets))
        self._set(task=task, targets=targets, eps=real(eps, "eps"), spheres=spheres)

    def _turns(self) -> Floats:
        """The widest angle from each sphere to each, and −∞ where there is no move."""
        turns = [[self.task.turn(s, t, Threat(self.eps)) for t in (0, 1)] for s in (0, 1)]
        return np.array([[-np.inf if turn is None else turn for turn in row] for row in turns])

    def __call__(self, points: Floats) -> Floats:
        points = rows(points, "points", self.task.d)
        truth, start, index = self.task.truth(points)[:, None], unit(points), np.arange(len(points))
        angles = np.arccos(np.clip(start @ self.targets.T, -1, 1))
        ends = np.broadcast_to(truth if self.spheres is None else self.spheres, angles.shape)
        turns = self._turns()[truth, ends]
        best = (angles - turns).argmin(axis=1)
        turn = turns[index, best]
        moved = turned(start, self.targets[best], np.maximum(turn, 0))
        moved *= self.task.radii(ends[index, best])[:, None]
        return np.where(turn[:, None] >= 0, moved, points)

    def exact_success(self, task: Task, classifier: Any, scoring: str) -> float | None:
        if not isinstance(classifier, Caps) or not task == self.task == classifier.task:
            return None
        if len(classifier.centres) != 1 or len(self.targets) != 1 or classifier.angle < 1e-4:
            return None
        sphere, turns = classifier.spheres[0], self._turns()
        sources = [sphere]
        if self.spheres is not None:
            crosses = turns[0, 1] >= 0
            if self.spheres[0] != sphere or (crosses and scoring == "label_change"):
                return None
            sources = [0, 1] if crosses else sources
        apart, together = (norms(classifier.centres + s * self.targets)[0] for s in (-1, 1))
        error = 2 * math.atan2(apart, together)
        masses = (pushed_mass(task.d, classifier.angle, turns[s, sphere], error) for s in sources)
        return sum(masses) / 2


def _towards_mean(
    task: ConcentricSpheres, total: Floats, eps: float, repaired: bool
) -> Perturbation:
    if total.any():
        return Push(task, total[None], eps)
    if not repaired:
        raise InvalidValue("no query found an error, so the printed algorithm divides by |R| = 0")
    return Stay()


@dataclass(frozen=True, kw_only=True)
class RandomCapAdversary:
    """Algorithm 3: ask budget/2 random points of each sphere, and push towards the errors' mean.

    Parameters
    ----------
    repaired : bool
        If it finds no error, it moves nothing. As printed (False), it then raises `InvalidValue`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> run = tasks.attack(task, cap, tasks.RandomCapAdversary(), 0.2, 1000)
    >>> round(tasks.exact_success(task, cap, run.perturbation, 0.2), 2)
    0.08
    """

    repaired: bool = True

    def __post_init__(self) -> None:
        flag(self.repaired, "repaired")

    def __call__(self, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        instance(task, "RandomCapAdversary's task", ConcentricSpheres)
        total = np.zeros(task.d)
        # The spheres alternate, so a larger budget asks a superset of the same points.
        for part in chunks(box.remaining // 2 * 2, task.d):
            truth = np.arange(part.start, part.stop) % 2
            points = sphere_points(task.d, len(truth), rng) * task.radii(truth)[:, None]
            total += points[box(points) != truth].sum(axis=0)
        return _towards_mean(task, total, eps, self.repaired)


class FixedCapAdversary(ArrayValue):
    """Algorithm 4: as `RandomCapAdversary`, with query points that are fixed in advance.

    Parameters
    ----------
    points : array
        The paper's Q⁻ ∪ Q⁺, a row for each point.
    repaired : bool
        As for `RandomCapAdversary`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> tasks.attack(task, cap, tasks.FixedCapAdversary.draw(task, 50), 0.2, 1000).queries
    100
    """

    _fields = ("points", "repaired")
    points: Floats
    repaired: bool

    def __init__(self, points: Any, *, repaired: bool = True) -> None:
        self._set(points=floats(points, "points", 2), repaired=flag(repaired, "repaired"))

    @classmethod
    def draw(cls, task: ConcentricSpheres, s: int, *, seed: int = 0) -> "FixedCapAdversary":
        """Fix s random points of each sphere.

        Parameters
        ----------
        task : ConcentricSpheres
            The two spheres.
        s : int
            The number of points on each sphere.
        seed : int
            For the random draws.
        """
        instance(task, "task", ConcentricSpheres)
        truth = np.arange(2 * integer(s, "s")) % 2
        return cls(sphere_points(task.d, len(truth), generator(seed)) * task.radii(truth)[:, None])

    def __call__(self, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        instance(task, "FixedCapAdversary's task", ConcentricSpheres)
        errors = self.points[box(self.points) != task.truth(self.points)]
        return _towards_mean(task, errors.sum(axis=0), eps, self.repaired)


def _small_mass(mass: object) -> float:
    if (number := share(mass, "mass")) >= 0.5:
        raise InvalidValue(f"mass must be below 1/2, not {shown(mass)}")
    return number


def _edge_point(box: QueryBox, hit: Floats, radius: float, steps: int, rng: Rng) -> Floats:
    """Bisect along a great circle from a unit error towards its antipode."""
    tangent = rng.standard_normal(len(hit))
    tangent = unit((tangent - (tangent @ hit) * hit)[None])[0]
    inside, step = 0.0, math.pi
    for _ in range(min(steps, box.remaining)):
        step /= 2
        point = math.cos(inside + step) * hit + math.sin(inside + step) * tangent
        inside += step * (box(radius * point[None])[0] != (radius > 1))
    return np.asarray(math.cos(inside) * hit + math.sin(inside) * tangent)


def _centre(box: QueryBox, rim: Floats, radius: float, mass: float, bits: int) -> Floats:
    """Estimate a cap's centre from an edge point, with `bits` bits of each tangent coordinate.

    The coordinates are nearly Gaussian, so each query halves what is left of the quantiles.
    """
    d = len(rim)
    tau, sin = edge(d, mass)
    spread = sin / math.sqrt(d - 1)
    # Reflection in this mirror swaps the last axis with ±rim, and makes the others tangent.
    mirror = rim.copy()
    mirror[-1] += math.copysign(1, rim[-1])
    mirror /= math.sqrt(mirror @ mirror)
    quantile = np.full(d - 1, 0.5)
    for bit in range(bits):
        for part in chunks(min(d - 1, box.remaining), d):
            threshold = spread * ndtri(quantile[part])
            psi = np.where(threshold == 0, 1e-3, 2 * np.arctan(threshold / tau))
            factors = np.column_stack([np.cos(psi), -2 * np.sin(psi) * mirror[part]])
            points = factors @ np.stack([rim, mirror])
            points[np.arange(len(psi)), np.arange(part.start, part.stop)] += np.sin(psi)
            inside = box(radius * points) != (radius > 1)
            quantile[part] += np.where(inside == (psi > 0), 1, -1) / 2.0 ** (bit + 2)
    tangent = np.r_[spread * ndtri(quantile), 0]
    return np.asarray(tau * rim + tangent - 2 * (tangent @ mirror) * mirror)


@dataclass(frozen=True)
class EdgeAdversary:
    """The adaptive adversary against Conjecture 1, for one cap on the inner sphere.

    It asks random points. If one is in the cap, it bisects to the cap's edge. It spends the rest of
    the budget on the signs of the centre's tangent coordinates, and pushes that way. If none is in
    the cap, it moves nothing.

    Parameters
    ----------
    mass : float
        The cap's known share of its sphere, below 1/2.
    probes : int
        The number of random points that the adversary asks first.
    bisections : int
        The number of queries spent on finding the cap's edge.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> tasks.attack(task, cap, tasks.EdgeAdversary(0.1), 0.2, 1000).queries
    92
    """

    mass: float
    _: KW_ONLY
    probes: int = 50
    bisections: int = 40

    def __post_init__(self) -> None:
        object.__setattr__(self, "mass", _small_mass(self.mass))
        object.__setattr__(self, "probes", integer(self.probes, "probes", least=1))
        object.__setattr__(self, "bisections", integer(self.bisections, "bisections"))

    def __call__(self, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        instance(task, "EdgeAdversary's task", ConcentricSpheres)
        hits = []
        for part in chunks(min(self.probes, box.remaining), task.d):
            points = sphere_points(task.d, part.stop - part.start, rng)
            hits += list(points[box(points) == 1][:1])
        return self.follow(hits[0], box, task, eps, rng) if hits else Stay()

    def follow(self, hit: Floats, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        """The rest of the attack, once a probe has found the error `hit`."""
        rim = _edge_point(box, hit, 1.0, self.bisections, rng)
        return Push(task, _centre(box, rim, 1.0, self.mass, 1)[None], eps)


@dataclass(frozen=True)
class CapFinder:
    """An adaptive adversary for any number of caps, on either sphere.

    It asks random points. From each error that no known cap explains, it finds a new centre, for
    about `bits`·d queries. Every point then heads for the centre that it can get closest to. It is
    tuned for centres in uniformly random directions, as in Definition 6.

    Parameters
    ----------
    mass : float
        Each cap's known share of its sphere, below 1/2.
    bits : int
        The precision of each coordinate of a centre, from 1 to 8.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> len(tasks.attack(task, cap, tasks.CapFinder(0.1), 0.2, 200).perturbation.targets)
    1
    """

    mass: float
    _: KW_ONLY
    bits: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "mass", _small_mass(self.mass))
        object.__setattr__(self, "bits", integer(self.bits, "bits", least=1, most=8))

    def __call__(self, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        instance(task, "CapFinder's task", ConcentricSpheres)
        centres, spheres = np.empty((0, task.d)), np.empty(0, dtype=np.int64)
        explained = 0.75 * edge(task.d, self.mass)[0]
        while count := min(_PROBE_BATCH, box.remaining):
            truth, points = np.arange(count) % 2, sphere_points(task.d, count, rng)
            for i in np.flatnonzero(box(points * task.radii(truth)[:, None]) != truth):
                if not (centres[spheres == truth[i]] @ points[i] >= explained).any():
                    radius = float(task.radii(truth[i]))
                    rim = _edge_point(box, points[i], radius, 20, rng)
                    centre = unit(_centre(box, rim, radius, self.mass, self.bits)[None])
                    centres, spheres = np.r_[centres, centre], np.r_[spheres, truth[i]]
        return Push(task, centres, eps, spheres=spheres) if len(centres) else Stay()
