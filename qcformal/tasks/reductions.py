"""Algorithms 1 and 2: an adversary for k caps, turned into one for a single cap.

Each shows the inner adversary an emulated classifier. The proofs need that classifier to be wrong
on k caps, and `Emulation.caps` gives those caps, so that the two can be compared.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import flag, integer
from qcformal.tasks.arrays import Floats, Labels, Rng, function, generator, instance, rows, share
from qcformal.tasks.cap_geometry import sphere_points
from qcformal.tasks.caps import Caps, Layout, arrange, random_frame
from qcformal.tasks.frame import Adversary, Perturbation, QueryBox, attack, predict
from qcformal.tasks.spheres import ConcentricSpheres


@dataclass(frozen=True, eq=False, repr=False)
class Emulation:
    """The classifier that `EmulateIndependent` or `EmulateGeneral` shows to its inner adversary.

    For each copy i, it asks the real classifier at `maps[i]`·x, and joins the answers by OR.

    Attributes
    ----------
    classifier : callable
        The real classifier.
    task : ConcentricSpheres
        The two spheres.
    maps : tuple
        A matrix for each copy, or `None` for the identity.
    swaps : tuple of bool
        Whether each copy asks on the other sphere.
    added : Caps or None
        The further caps of Algorithm 1.
    layout : array or None
        The centres that Algorithm 2 drew from G.
    repaired : bool
        Whether it joins errors, or, as printed, labels.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> emulation = tasks.EmulateGeneral(tasks.Identity(), 3).emulate(cap, task)
    >>> len(emulation.caps(cap).centres)
    3
    """

    classifier: Any
    task: ConcentricSpheres
    maps: tuple[Floats | None, ...]
    swaps: tuple[bool, ...]
    added: Caps | None
    layout: Floats | None
    repaired: bool

    def carry(self, i: int, points: Floats, *, back: bool = False) -> Floats:
        """Map points from the emulated space to the real one for copy i, or `back`."""
        if (matrix := self.maps[i]) is not None:
            points = points @ (matrix if back else matrix.T)
        return self.task.opposite(points) if self.swaps[i] else points

    def __call__(self, points: Any) -> Labels:
        points = rows(points, "points", self.task.d)
        truth = self.task.truth(points)
        joined = np.zeros_like(truth) if self.added is None else self.added(points) ^ truth
        for i, swap in enumerate(self.swaps):
            labels = predict(self.classifier, self.carry(i, points))
            joined |= labels ^ truth ^ swap if self.repaired else labels
        return joined ^ truth if self.repaired else joined

    def caps(self, hidden: Caps) -> Caps:
        """The caps on which this classifier is meant to be wrong, as `Caps`.

        Parameters
        ----------
        hidden : Caps
            The real classifier.
        """
        instance(hidden, "hidden", Caps)
        real = hidden.centres * self.task.radii(hidden.spheres)[:, None]
        parts = [self.carry(i, real, back=True) for i in range(len(self.maps))]
        if self.added is not None:
            if not np.isclose(self.added.mass, hidden.mass, rtol=1e-9, atol=0):
                raise InvalidValue(f"hidden must have mass {self.added.mass}, not {hidden.mass}")
            parts.append(self.added.centres * self.task.radii(self.added.spheres)[:, None])
        centres = np.concatenate(parts)
        return Caps(self.task, centres, hidden.mass, spheres=self.task.truth(centres))

    def __repr__(self) -> str:
        return f"Emulation(copies={len(self.maps)}, repaired={self.repaired})"


@dataclass(frozen=True)
class _Reduction:
    adversary: Adversary
    k: int
    _: KW_ONLY
    repaired: bool = True

    def __post_init__(self) -> None:
        function(self.adversary, "adversary", "(box, task, eps, rng) -> perturbation")
        object.__setattr__(self, "k", integer(self.k, "k", least=1))
        flag(self.repaired, "repaired")


@dataclass(frozen=True, kw_only=True)
class EmulateIndependent(_Reduction):
    """Algorithm 1: an adversary for one cap, from one for k independent caps.

    It adds k − 1 random caps of mass δ/k, and spends one query for each of the inner adversary's.

    Parameters
    ----------
    adversary : callable
        The inner adversary, which is made for k caps.
    k : int
        The number of caps.
    repaired : bool
        Whether line 6 takes the OR of errors. As printed, it takes the OR of labels, which hides
        every added cap of the outer sphere, and flips nearly every label when T swaps the spheres.
    delta : float
        δ, the sum of the caps' masses.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> reduction = tasks.EmulateIndependent(tasks.RandomCapAdversary(), 2, delta=0.2)
    >>> tasks.attack(task, cap, reduction, 0.2, 100).queries
    100
    >>> len(reduction.emulate(cap, task).added.centres)
    1
    """

    delta: float = 0.01

    def emulate(self, classifier: Any, task: Any, *, seed: int | Rng = 0) -> Emulation:
        """The `Emulation` that the inner adversary sees (lines 1 to 6).

        Parameters
        ----------
        classifier : callable
            From points to labels, or an object with `predict`.
        task : ConcentricSpheres
            The two spheres.
        seed : int
            For the random draws.
        """
        instance(task, "task", ConcentricSpheres)
        rng, mass = generator(seed), share(self.delta, "delta") / self.k
        centres, bits = sphere_points(task.d, self.k - 1, rng), rng.integers(2, size=self.k)
        added = Caps(task, centres, mass, spheres=bits[1:])
        return Emulation(classifier, task, (None,), (bool(bits[0]),), added, None, self.repaired)

    def __call__(self, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        emulation = self.emulate(box, task, seed=rng)
        return attack(task, emulation, self.adversary, eps, box.remaining, seed=rng).perturbation


def _rotation_to(target: Floats) -> Floats:
    """The rotation in the plane of e₁ and a unit target that takes e₁ to the target."""
    first, second = np.zeros((2, len(target)))
    first[0], second[1:] = 1, target[1:]
    cos, sin = target[0], float(np.linalg.norm(second))
    if sin:
        second /= sin
    else:
        second[1] = 1
    plane = np.stack([first, second])
    return np.asarray(
        np.eye(len(target)) + plane.T @ np.array([[cos - 1, -sin], [sin, cos - 1]]) @ plane
    )


@dataclass(frozen=True, kw_only=True)
class EmulateGeneral(_Reduction):
    """Algorithm 2: an adversary for one cap, from one for k caps that are laid out by G.

    It makes k rotated copies of the hidden cap, so each query of the inner adversary costs k.

    One fault is not repaired. The copies have G's relative positions only if the hidden centre u is
    e₁, since Rᵢe₁ = yᵢ says nothing about Rᵢu. Compare `Emulation.caps` with `Emulation.layout`.

    Parameters
    ----------
    adversary : callable
        The inner adversary, which is made for k caps.
    k : int
        The number of caps.
    repaired : bool
        Whether it takes the OR of errors, queries through the inverse of M·Rᵢ so that copy i lies
        at M·Rᵢ·u, and reads line 12 as a mixture. As printed, the pointwise mean leaves the sphere.
    layout : str or callable
        The relative positions of the caps, as for `RotatedCaps`.

    Examples
    --------
    >>> from qcformal import tasks
    >>> task = tasks.ConcentricSpheres(3)
    >>> cap = tasks.Caps(task, [[1, 0, 0]], 0.1)
    >>> reduction = tasks.EmulateGeneral(tasks.RandomCapAdversary(), 2)
    >>> tasks.attack(task, cap, reduction, 0.2, 100).queries
    100
    >>> reduction.emulate(cap, task)
    Emulation(copies=2, repaired=True)
    """

    layout: Layout = "orthogonal"

    def emulate(self, classifier: Any, task: Any, *, seed: int | Rng = 0) -> Emulation:
        """The `Emulation` that the inner adversary sees (lines 1 to 9).

        Parameters
        ----------
        classifier : callable
            From points to labels, or an object with `predict`.
        task : ConcentricSpheres
            The two spheres.
        seed : int
            For the random draws.
        """
        instance(task, "task", ConcentricSpheres)
        rng = generator(seed)
        layout = arrange(self.layout, self.k, task.d, rng)
        spin = random_frame(task.d, task.d, rng)
        products = (spin @ _rotation_to(centre) for centre in layout)
        maps = tuple(matrix.T if self.repaired else matrix for matrix in products)
        swaps = tuple(map(bool, rng.integers(2, size=self.k)))
        return Emulation(classifier, task, maps, swaps, None, layout, self.repaired)

    def __call__(self, box: QueryBox, task: Any, eps: float, rng: Rng) -> Perturbation:
        emulation = self.emulate(box, task, seed=rng)
        inner = attack(task, emulation, self.adversary, eps, box.remaining // self.k, seed=rng)
        stripes = rng.standard_normal(task.d) * 1e6

        def conjugate(i: int, points: Floats) -> Floats:
            there = emulation.carry(i, points, back=self.repaired)
            return emulation.carry(i, inner.perturbation(there), back=not self.repaired)

        def perturbation(points: Floats) -> Floats:
            moved, on_inner = points.copy(), task.truth(points) == 0
            if not self.repaired:
                copies = (conjugate(i, points[on_inner]) for i in range(self.k))
                moved[on_inner] = sum(copies) / self.k
                return moved
            # Very thin stripes choose the map, which makes the mixture a function of the point.
            choice = np.floor(points @ stripes) % self.k
            for i in range(self.k):
                if (chosen := on_inner & (choice == i)).any():
                    moved[chosen] = conjugate(i, points[chosen])
            return moved

        return perturbation
