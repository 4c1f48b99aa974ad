"""Classifiers that are wrong on a union of caps, and the distributions of Definition 6.

Each distribution is a learner that ignores its training set, so an `Experiment` takes it with
m = 0. A cap's `mass` is its share of its own sphere, which is twice its share of the task.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer, one_of
from qcformal.tasks import segments
from qcformal.tasks.arrays import (
    Floats,
    Labels,
    Mask,
    Rng,
    binary,
    generator,
    instance,
    norms,
    rows,
    share,
    unit,
)
from qcformal.tasks.cap_geometry import angle_mass, cap_angle, directions, sphere_points
from qcformal.tasks.frame import KnownClassifier, Task, Threat
from qcformal.tasks.spheres import ConcentricSpheres

Layout = str | Callable[[int, int, Rng], Any]


class Caps(KnownClassifier):
    """The classifier that is wrong exactly on some spherical caps of equal mass.

    Parameters
    ----------
    task : ConcentricSpheres
        The two spheres.
    centres : array
        A direction for each cap, as a row.
    mass : float
        Each cap's share of its own sphere, which is twice its share of the task.
    spheres : list of 0 and 1, optional
        The class of each cap's sphere. The default is the inner one, 0.

    Examples
    --------
    >>> task = ConcentricSpheres(3)
    >>> round(Caps(task, [[1, 0, 0], [-1, 0, 0]], 0.01).exact_risk(task), 12)
    0.01
    """

    _fields = ("task", "centres", "mass", "spheres")
    task: ConcentricSpheres
    centres: Floats
    mass: float
    spheres: Labels

    def __init__(
        self, task: ConcentricSpheres, centres: Any, mass: float, *, spheres: Any = None
    ) -> None:
        instance(task, "task", ConcentricSpheres)
        centres = directions(rows(centres, "centres", task.d), "centres")
        count = len(centres)
        spheres = binary(np.zeros(count) if spheres is None else spheres, "spheres", count)
        self._set(task=task, centres=centres, mass=share(mass, "mass"), spheres=spheres)

    @cached_property
    def angle(self) -> float:
        """The angle between a cap's centre and its edge."""
        return cap_angle(self.task.d, self.mass)

    def _within(self, points: Floats, sphere: int, angle: float) -> Mask:
        """Which points are within an angle of some centre on this sphere."""
        centres = self.centres[self.spheres == sphere]
        if not len(centres) or angle < 0 or angle >= math.pi:
            return np.full(len(points), len(centres) > 0 and angle > 0)
        heights = points @ centres.T
        if angle < 1e-3:  # The cosine of a small angle has too few digits.
            chords = norms(unit(points) - centres[heights.argmax(axis=1)])
            return chords <= 2 * math.sin(angle / 2)
        return np.asarray(heights.max(axis=1) >= math.cos(angle) * norms(points))

    def __call__(self, points: Any) -> Labels:
        points = rows(points, "points", self.task.d)
        truth, angle = self.task.truth(points), self.angle
        return np.where(truth, ~self._within(points, 1, angle), self._within(points, 0, angle)) + 0

    def _bands(self, task: Task) -> tuple[Floats, Floats] | None:
        """If all centres lie on one axis, each sphere's errors as ranges of angles from it."""
        if task != self.task:
            return None
        signs = np.sign(self.centres @ self.centres[:1].T)
        if len(signs) and abs(self.centres - signs * self.centres[0]).max() > 1e-15:
            return None
        bands = np.where(signs.reshape(-1, 1) > 0, [0, self.angle], [math.pi - self.angle, math.pi])
        return bands[self.spheres == 0], bands[self.spheres == 1]

    def _band_mass(self, bands: Floats) -> float:
        start, end = bands.T
        flip = (
            start > math.pi / 2
        )  # Measure from the nearer pole, so that a thin band keeps digits.
        start, end = np.where(flip, math.pi - end, start), np.where(flip, math.pi - start, end)
        return float((angle_mass(self.task.d, end) - angle_mass(self.task.d, start)).sum())

    def exact_risk(self, task: Task) -> float | None:
        if task != self.task:
            return None
        risk = 0.0
        for sphere in (0, 1):
            centres = np.unique(self.centres[self.spheres == sphere], axis=0)
            if self._disjoint(centres):
                risk += len(centres) * self.mass / 2
            else:
                return self.exact_adversarial_risk(task, Threat(0))
        return risk

    def _disjoint(self, centres: Floats) -> bool:
        cosines = (centres @ centres.T)[np.triu_indices(len(centres), 1)]
        return bool((np.arccos(np.clip(cosines, -1, 1)) > 2 * self.angle + 1e-7).all())

    def exact_adversarial_risk(self, task: Task, threat: Threat) -> float | None:
        # The band at the far pole is stored as π − angle, which rounds a thinner cap away.
        if (bands := self._bands(task)) is None or (self.angle < 1e-6 and len(self.centres) > 1):
            return None
        lower, upper = (segments.merged(band, math.pi) for band in bands)
        across, mass = self.task.turn(0, 1, threat), 0.0
        for sphere, errors in enumerate(((lower, upper), (upper, lower))):
            along = self.task.turn(sphere, sphere, threat) or 0.0
            mass += self._band_mass(
                segments.attackable(errors, math.pi, along, across, threat.scoring)
            )
        return min(1.0, mass / 2)

    def reachable(self, task: Task, points: Floats, threat: Threat) -> Mask | None:
        if task != self.task:
            return None
        across, hits = self.task.turn(0, 1, threat), []
        for own, other in ((0, 1), (1, 0)):
            found = self._within(points, own, self.angle + (self.task.turn(own, own, threat) or 0))
            if across is not None and threat.scoring == "error_set":
                found |= self._within(points, other, self.angle + across)
            elif across is not None:
                # Crossing fails only if all that it reaches is in error: in one cap, if none meet.
                if across and not self._disjoint(self.centres[self.spheres == other]):
                    return None
                found |= ~self._within(points, other, self.angle - across)
            hits.append(found)
        return np.where(self.task.truth(points), hits[1], hits[0])


def arrange(layout: Layout, k: int, d: int, rng: Rng) -> Floats:
    """k unit vectors from the paper's distribution G."""
    if callable(layout):
        centres = directions(rows(layout(k, d, rng), "the layout's result", d), "the layout")
        if len(centres) != k:
            raise InvalidValue(f"the layout must give k = {k} vectors, not {len(centres)}")
        return centres
    if one_of(layout, "layout", ("orthogonal", "antipodal", "uniform")) == "uniform":
        return sphere_points(d, k, rng)
    index = np.arange(k)
    axis, sign = (index, 1) if layout == "orthogonal" else (index // 2, 1 - 2 * (index % 2))
    if axis[-1] >= d:
        raise InvalidValue(f"{k} {layout} caps need d of at least {axis[-1] + 1}, not {d}")
    centres = np.zeros((k, d))
    centres[index, axis] = sign
    return centres


def random_frame(d: int, count: int, rng: Rng) -> Floats:
    """`count` columns of a uniformly random orthogonal matrix."""
    q, r = np.linalg.qr(rng.standard_normal((d, count)))
    return np.asarray(q * np.sign(np.diag(r)))


@dataclass(frozen=True)
class _CapDistribution:
    task: ConcentricSpheres

    def __post_init__(self) -> None:
        instance(self.task, "task", ConcentricSpheres)
        if hasattr(self, "k"):
            object.__setattr__(self, "k", integer(self.k, "k", least=1))
        object.__setattr__(self, "delta", share(vars(self)["delta"], "delta"))

    def draw(self, *, seed: int | Rng = 0) -> Caps:
        """One random classifier, as `Caps`.

        Parameters
        ----------
        seed : int
            For the random draws.
        """
        return self._draw(generator(seed))

    def _draw(self, rng: Rng) -> Caps:
        raise NotImplementedError

    def __call__(self, points: Floats, labels: Labels, rng: Rng) -> Caps:
        return self._draw(rng)


@dataclass(frozen=True)
class RandomCap(_CapDistribution):
    """The distribution Cap(δ) of Definition 6: one uniformly placed cap on the inner sphere.

    Like the other distributions of caps, it serves as a learner that ignores its training set.

    Parameters
    ----------
    task : ConcentricSpheres
        The two spheres.
    delta : float
        δ, the cap's share of its sphere.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> tasks.exact_risk(task, tasks.RandomCap(task, 0.1).draw())
    0.05
    """

    delta: float = 0.01

    def _draw(self, rng: Rng) -> Caps:
        return Caps(self.task, sphere_points(self.task.d, 1, rng), self.delta)


@dataclass(frozen=True)
class IndependentCaps(_CapDistribution):
    """Caps_k^iid(δ) of Definition 6: k independent caps of mass δ/k, each on a random sphere.

    Parameters
    ----------
    task : ConcentricSpheres
        The two spheres.
    k : int
        The number of caps.
    delta : float
        δ, the sum of the caps' masses.

    Examples
    --------
    >>> from qcformal import tasks
    >>> caps = tasks.IndependentCaps(tasks.ConcentricSpheres(3), 4, 0.1).draw()
    >>> len(caps.centres), caps.mass
    (4, 0.025)
    """

    k: int
    delta: float = 0.01

    def _draw(self, rng: Rng) -> Caps:
        centres = sphere_points(self.task.d, self.k, rng)
        return Caps(self.task, centres, self.delta / self.k, spheres=rng.integers(2, size=self.k))


@dataclass(frozen=True)
class RotatedCaps(_CapDistribution):
    """Caps_k^G(δ) of Definition 6: k caps of mass δ/k, laid out by G and rotated together.

    The rotation is uniformly random, and each cap lies on a random sphere.

    Parameters
    ----------
    task : ConcentricSpheres
        The two spheres.
    k : int
        The number of caps.
    delta : float
        δ, the sum of the caps' masses.
    layout : str or callable
        G: "orthogonal", "antipodal" (in pairs), "uniform", or `(k, d, rng) -> centres`.

    Raises
    ------
    InvalidValue
        If the layout needs more than d axes.

    Examples
    --------
    >>> from qcformal import tasks
    >>> u, v = tasks.RotatedCaps(tasks.ConcentricSpheres(3), 2, layout="antipodal").draw().centres
    >>> round(float(u @ v), 9)
    -1.0
    """

    k: int
    delta: float = 0.01
    _: KW_ONLY
    layout: Layout = "orthogonal"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.layout):
            arrange(self.layout, self.k, self.task.d, generator(0))

    def _draw(self, rng: Rng) -> Caps:
        # Only the rotation of the centres' span matters, and that costs O(dk²), not O(d³).
        shape = np.linalg.qr(arrange(self.layout, self.k, self.task.d, rng).T, mode="r")
        centres = (random_frame(self.task.d, len(shape), rng) @ shape).T
        return Caps(self.task, centres, self.delta / self.k, spheres=rng.integers(2, size=self.k))
