"""Caps of the unit sphere in R^d.

The cap of angle θ is {x : x·u ≥ τ}, with τ = cos θ. For τ ≥ 0 its mass is
½·I(sin²θ; (d − 1)/2, ½), where I is the regularised incomplete beta function. Whichever of sin²θ
and cos²θ is smaller is worked with directly, so that neither thin caps nor high dimensions lose
digits. A move of length ε along the unit sphere turns a point by the angle 2·arcsin(ε/2).
"""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import integrate, special

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import exact, integer, probability, to_float
from qcformal.tasks.arrays import Floats, Rng, floats, generator, norms, real, share, unit


def dimension(d: object) -> int:
    return integer(d, "d", least=2, most=10**12)


def tail(d: int, cos: Any, sin: Any) -> Floats:
    """The mass of caps whose angles have these cosines and sines."""
    a, (cos, sin) = (d - 1) / 2, np.broadcast_arrays(cos, sin)
    half, thin = np.empty(cos.shape), sin < abs(cos)
    half[thin] = special.betainc(a, 0.5, sin[thin] ** 2) / 2
    half[~thin] = special.betaincc(0.5, a, cos[~thin] ** 2) / 2
    if d == 2:  # The square of a tiny sine would underflow.
        half = np.arctan2(sin, abs(cos)) / math.pi
    return np.where(cos >= 0, half, 1 - half)


def angle_mass(d: int, angles: Any) -> Floats:
    """The mass of caps of these angles."""
    angles = np.clip(angles, 0, math.pi)
    return tail(d, np.cos(angles), np.sin(angles))


@lru_cache(maxsize=256)
def edge(d: int, mass: float) -> tuple[float, float]:
    """The cosine and sine of the angle of the cap with this mass."""
    if mass > 0.5:
        cos, sin = edge(d, 1 - mass)
        return -cos, sin
    if mass == 0.5:
        return 0.0, 1.0
    if d == 2 or mass == 0:
        return math.cos(math.pi * mass), math.sin(math.pi * mass)
    a = (d - 1) / 2
    if 2 * mass < special.betainc(a, 0.5, 0.5):
        square = float(special.betaincinv(a, 0.5, 2 * mass))
        return math.sqrt(1 - square), math.sqrt(square)
    square = float(special.betainccinv(0.5, a, 2 * mass))
    return math.sqrt(square), math.sqrt(1 - square)


def _mass(mass: object, name: str = "mass") -> float:
    number = probability(mass, name)
    if 0 < number < 1e-305:
        raise InvalidValue(f"{name} must be 0 or at least 1e-305, not {shown(mass)}")
    return float(number)


def _height(tau: object) -> tuple[float, float]:
    cos = to_float(exact(tau, "tau"))
    if not -1 <= cos <= 1:
        raise InvalidValue(f"tau must lie in [-1, 1], not {shown(tau)}")
    return cos, math.sqrt((1 - cos) * (1 + cos))


def cap_threshold(d: int, mass: float) -> float:
    """The paper's τ(mass): the cap {x : x·u ≥ τ} has this share of the sphere.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    mass : float
        The cap's share of its sphere.

    Returns
    -------
    float
        τ. Where it rounds to 1, `cap_angle` still has all its digits.

    Examples
    --------
    >>> round(cap_threshold(3, 0.25), 12), round(cap_threshold(100, 0.01), 6)
    (0.5, 0.231212)
    """
    return edge(dimension(d), _mass(mass))[0]


def cap_angle(d: int, mass: float) -> float:
    """The angle between the centre and the edge of the cap with this mass.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    mass : float
        The cap's share of its sphere.

    Returns
    -------
    float
        In radians.

    Examples
    --------
    >>> from qcformal import tasks
    >>> round(tasks.cap_angle(3, 0.25), 6)
    1.047198
    """
    cos, sin = edge(dimension(d), _mass(mass))
    return math.atan2(sin, cos)


def cap_mass(d: int, tau: float) -> float:
    """The share of the unit sphere with x·u ≥ τ, for a unit vector u.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    tau : float
        τ, in [−1, 1].

    Returns
    -------
    float

    Examples
    --------
    >>> from qcformal import tasks
    >>> round(tasks.cap_mass(3, 0.5), 12)
    0.25
    """
    return float(tail(dimension(d), *_height(tau)))


def _log_beta(a: float) -> float:
    """log B(a, ½). A difference of two log-gammas would lose digits for large a."""
    return math.log(math.sqrt(math.pi) / special.poch(a, 0.5))


def _log_sin_squared(cos: float, sin: float) -> float:
    return 2 * math.log(sin) if sin < abs(cos) else math.log1p(-cos * cos)


def cap_log_mass(d: int, tau: float) -> float:
    """The natural logarithm of `cap_mass`, also where that underflows.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    tau : float
        τ, in [−1, 1].

    Returns
    -------
    float

    Examples
    --------
    >>> from qcformal import tasks
    >>> tasks.cap_mass(10_000, 0.9), round(tasks.cap_log_mass(10_000, 0.9))
    (0.0, -8308)
    """
    d, (cos, sin) = dimension(d), _height(tau)
    if (mass := float(tail(d, cos, sin))) > 1e-100:
        return math.log(mass) if cos >= 0 else math.log1p(-float(tail(d, -cos, sin)))
    if sin == 0:
        return -math.inf
    # With x = sin²θ, the mass is xᵃ/(2aB) · ∫ exp(−s)·(1 − x·exp(−s/a))^(−½) ds over s > 0.
    a, log_x = (d - 1) / 2, _log_sin_squared(cos, sin)
    nodes, weights = special.roots_laguerre(24)
    integral = weights @ (-np.expm1(log_x - nodes / a)) ** -0.5
    return a * log_x - _log_beta(a) + math.log(integral / (2 * a))


def turning_angle(chord: float) -> float:
    """The angle that a chord of the unit sphere spans."""
    return 2 * math.asin(min(1.0, chord / 2))


def cap_epsilon(d: int, mass: float, *, target: float = 0.5) -> float:
    """The ε that widens a cap of the unit sphere to the mass `target`, by default a hemisphere.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    mass : float
        The cap's share of the sphere, above 0 and at most `target`.
    target : float
        The share of the sphere within ε of the cap.

    Returns
    -------
    float

    Examples
    --------
    >>> round(cap_epsilon(100, 0.01), 6)
    0.232795
    """
    d, start, end = dimension(d), _mass(mass), _mass(target, "target")
    if not 0 < start <= end:
        raise InvalidValue(f"mass must be above 0 and at most target = {end}, not {shown(mass)}")
    (cos0, sin0), (cos1, sin1) = edge(d, start), edge(d, end)
    angle = math.atan2(sin1 * cos0 - cos1 * sin0, cos1 * cos0 + sin1 * sin0)
    return 2 * math.sin(abs(angle) / 2)


def widened_cap_mass(d: int, mass: float, eps: float) -> float:
    """The share of the unit sphere within ε of a cap with this mass.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    mass : float
        The cap's share of its sphere.
    eps : float
        ε, the longest move in ℓ2 norm.

    Returns
    -------
    float

    Examples
    --------
    >>> from qcformal import tasks
    >>> round(tasks.widened_cap_mass(100, 0.01, tasks.cap_epsilon(100, 0.01)), 9)
    0.5
    """
    angle = cap_angle(d, share(mass, "mass")) + turning_angle(real(eps, "eps"))
    return float(angle_mass(dimension(d), angle))


def sphere_points(d: int, count: int, rng: Rng) -> Floats:
    """Uniform points of the unit sphere."""
    points = rng.standard_normal((count, d))
    points /= norms(points)[:, None]
    return points


def cap_heights(d: int, mass: float, count: int, rng: Rng) -> tuple[Floats, Floats]:
    """The cosine and sine of the angle from the centre, for uniform points of a cap.

    sin² has the density xᵃ⁻¹(1 − x)^(−½), with a = (d − 1)/2. A small cap proposes from xᵃ⁻¹ and
    accepts with probability τ/cos. A large one proposes from the whole sphere.
    """
    a, (tau, rim) = (d - 1) / 2, edge(d, mass)
    cos, sin, left = np.empty(count), np.empty(count), np.arange(count)
    while size := len(left):
        if mass < 0.3:
            log_x = _log_sin_squared(tau, rim) - rng.standard_exponential(size) / a
            cos[left], sin[left] = np.sqrt(-np.expm1(log_x)), np.exp(log_x / 2)
            left = left[rng.random(size) * cos[left] > tau]
        else:
            angle = np.arctan2(np.sqrt(rng.chisquare(d - 1, size)), rng.standard_normal(size))
            cos[left], sin[left] = np.cos(angle), np.sin(angle)
            left = left[cos[left] < tau]
    return cos, sin


def directions(values: object, name: str) -> Floats:
    """Rows scaled to length 1. A zero row is refused."""
    array = floats(values, name, 2)
    scale = abs(array).max(axis=1, initial=0)
    if not scale.all():
        raise InvalidValue(f"{name} must not hold the zero vector, which has no direction")
    return unit(array / scale[:, None])


def sample_cap(centre: Any, mass: float, count: int, *, seed: int | Rng = 0) -> Floats:
    """Uniform points of the cap of the unit sphere around the direction `centre`.

    Parameters
    ----------
    centre : list of float
        Any vector but 0.
    mass : float
        The cap's share of its sphere.
    count : int
        The number of points.
    seed : int
        For the random draws.

    Returns
    -------
    array
        A row for each point.

    Examples
    --------
    >>> from qcformal import tasks
    >>> bool((tasks.sample_cap([1, 0, 0], 0.25, 100)[:, 0] >= 0.5).all())
    True
    """
    axis = directions(floats(centre, "centre", 1)[None], "centre")[0]
    d, count, rng = dimension(len(axis)), integer(count, "count"), generator(seed)
    cos, sin = cap_heights(d, _mass(share(mass, "mass")), count, rng)
    tangent = rng.standard_normal((count, d))
    tangent -= np.outer(tangent @ axis, axis)
    return np.outer(cos, axis) + sin[:, None] * unit(tangent)


def turned(points: Floats, targets: Floats, angles: Any) -> Floats:
    """Unit points, each turned towards its unit target by its angle, or until it gets there."""
    cos = np.einsum("ij,ij->i", points, targets)
    tangent = targets - cos[:, None] * points
    sin = norms(tangent)
    for i in np.flatnonzero((sin < 1e-7) & (cos < 0)):  # From the antipode, every way leads there.
        tangent[i] = np.arange(points.shape[1]) == np.argmin(abs(points[i]))
    tangent -= np.einsum("ij,ij->i", points, tangent)[:, None] * points
    angle = np.minimum(angles, np.arctan2(sin, cos))[:, None]
    return np.asarray(np.cos(angle) * points + np.sin(angle) * unit(tangent))


@cache
def _rule() -> tuple[Floats, Floats]:
    """A quadrature rule on [0, 1] whose nodes crowd the ends, where a root may be singular."""
    nodes, weights = special.roots_legendre(16)
    phase = (nodes + 1) * math.pi / 2
    return (1 - np.cos(phase)) / 2, weights * np.sin(phase) * math.pi / 4


def pushed_mass(d: int, cap: float, turn: float, error: float) -> float:
    """The mass that lands in a cap of angle `cap`, by turning towards an axis `error` off centre.

    A point that ends at angle b from the axis is in the cap when
    cos b·cos(error) + w·sin b·sin(error) ≥ cos(cap), where w is one coordinate of a uniform point
    of the sphere in R^(d−1). That leaves one integral, over the angle at which the point starts.
    """
    arrived = float(angle_mass(d, turn)) * (error <= cap)
    tau, along, aside = math.cos(cap), math.cos(error), math.sin(error)
    # The integrand changes on the scale 1/√d, both in the starting angle and in w.
    grid = np.r_[-40:-8:2, -8:8:1, 8:41:2] / math.sqrt(d)
    w = np.unique(np.clip(grid, -1, 1))
    phase = np.arctan2(w * aside, along)
    spread = np.arccos(np.clip(tau / np.hypot(along, w * aside), -1, 1))
    ends = np.r_[phase + spread, phase - spread] % (2 * math.pi)
    cuts = np.unique(np.clip(np.r_[0, ends, math.pi / 2 + grid - turn, math.pi], 0, math.pi - turn))
    nodes, weights = _rule()
    widths = np.diff(cuts)[:, None]
    b = (cuts[:-1, None] + widths * nodes).ravel()
    with np.errstate(divide="ignore", invalid="ignore"):
        least = np.nan_to_num((tau - np.cos(b) * along) / (np.sin(b) * aside))
    w = np.clip(least, -1, 1)
    inside = (1 - np.trunc(w)) / 2 if d == 2 else tail(d - 1, w, np.sqrt((1 - w) * (1 + w)))
    density = abs(np.sin(b + turn)) ** (d - 2) * math.exp(-_log_beta((d - 1) / 2))
    return min(1.0, arrived + float((widths * weights).ravel() @ (density * inside)))


def push_success(d: int, mass: float, eps: float, angle: float) -> float:
    """The share of the unit sphere that lands in a cap when all of it moves ε towards one point.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    mass : float
        The cap's share of its sphere.
    eps : float
        ε, the longest move in ℓ2 norm.
    angle : float
        Between that point and the cap's centre, in [0, π].

    Returns
    -------
    float
        At the angle 0, it is `widened_cap_mass`.

    Examples
    --------
    >>> round(push_success(100, 0.01, cap_epsilon(100, 0.01), 0), 9)
    0.5
    """
    if (error := real(angle, "angle")) > math.pi:
        raise InvalidValue(f"angle must lie in [0, π], not {shown(angle)}")
    cap = cap_angle(d, share(mass, "mass"))
    return pushed_mass(dimension(d), cap, turning_angle(real(eps, "eps")), error)


def cap_lower_bound(d: int, *, kappa: float = 2 / 3) -> float:
    """Lemma 1's bound in queries: log₂((1 − κ) / (2·mass of the cap of angle 49π/100)).

    The paper prints arccos where the threshold is a cosine. The bound is not clamped at 0, and it
    is for adversaries whose approximation constant is at least 1 − `cap_overlap()`.

    Parameters
    ----------
    d : int
        The dimension of the space, at least 2.
    kappa : float
        κ, the probability with which the adversary may fail.

    Returns
    -------
    float

    Examples
    --------
    >>> cap_lower_bound(949) < 0 < cap_lower_bound(950)
    True
    """
    log_mass = cap_log_mass(d, math.cos(49 * math.pi / 100))
    return math.log2((1 - share(kappa, "kappa")) / 2) - log_mass / math.log(2)


def cap_overlap() -> float:
    """Equation 48's integral: Gaussian mass that reaches either of two caps, but not both.

    Returns
    -------
    float

    Examples
    --------
    >>> f"{cap_overlap():.4e}"
    '3.8526e-04'
    """

    def ray(angle: float) -> float:
        reach = 1 / (20 * math.cos(angle - 51 * math.pi / 200))
        return -math.expm1(-reach * reach / 2) / (2 * math.pi)

    return float(integrate.quad(ray, math.pi / 100, math.pi / 2, epsabs=0)[0])
