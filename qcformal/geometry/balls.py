"""Closed balls: perturbation sets that grow with a radius.

`Hamming` lies on the cube, and the balls of norms in Rⁿ.
"""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from operator import mul
from typing import Any, ClassVar, Self

from qcformal.core.errors import InvalidType, InvalidValue, NotExact
from qcformal.core.numbers import (
    Number,
    NumberLike,
    integer,
    magnitude,
    non_negative,
    simplest,
    sqrt_bounds,
    text,
    to_float,
    to_json,
)
from qcformal.core.value import is_ours, owner
from qcformal.geometry.perturbations import Exact, Perturbation, exact_pair
from qcformal.points import Vector, read_bits, read_vector
from qcformal.points.floats import gap
from qcformal.points.names import Names
from qcformal.terms.formula import Formula, Sum, all_of, as_term


class Ball(Perturbation):
    """A perturbation set with a radius: the base of `Hamming`, `L1`, `L2`, `Linf`, `L0` and `Box`.

    Balls are closed. `size` is the radius, or its square under ℓ2, so that it is always rational.

    Parameters
    ----------
    radius : number
        At least 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> isinstance(qc.L2(3), qc.Ball), qc.L2(3).radius, qc.L2(3).size
    (True, 3, 9)
    """

    _fields: ClassVar[tuple[str, ...]] = ("size",)
    _measured = True

    def __init__(self, radius: NumberLike) -> None:
        self._set(size=non_negative(radius, "radius"))

    @classmethod
    def of_size(cls, size: Number) -> Self:
        """The ball of this kind with the given `size`."""
        return cls(size)

    @property
    def radius(self) -> Number:
        """The exact radius."""
        return self.size

    def contains(self, centre: Any, point: Any) -> bool:
        """Whether a point lies in the ball around a centre.

        Parameters
        ----------
        centre, point : point
            Of the same length.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.L2(5).contains([0, 0], [3, 4]), qc.L1(5).contains([0, 0], [3, 4])
        (True, False)
        """
        if not (self.on_cube and isinstance(centre, int) and isinstance(point, int)):
            x, z = exact_pair(centre, point)
            read = read_bits if self.on_cube else read_vector
            centre, point = read(x, len(x), "the centre"), read(z, len(x), "the point")
        return self.measure(centre, point) <= self.size

    def _contains(self, centre: Any, point: Any) -> bool:
        return self.measure(centre, point) <= self.size

    @classmethod
    def _redefine(cls, own: set[str]) -> None:
        if "contains" in own:
            cls._contains = cls.contains  # type: ignore[method-assign]
        elif own & {"points", "constraint"} and "measure" not in own:
            cls._contains = Perturbation._contains  # type: ignore[method-assign]
            super()._redefine(own)
        else:
            cls._contains = Ball._contains  # type: ignore[method-assign]

    def _check(self) -> None:
        if not self._measured:
            return
        kind = type(self)
        unset = "size" not in vars(self) and owner(kind, "size") is Perturbation
        power = 2 if isinstance(self, L2) else 1
        if unset or (not is_ours(owner(kind, "radius")) and self.radius**power != self.size):
            raise InvalidValue(
                f"a {kind.__name__} must give its radius to super().__init__, not define it anew"
            )

    @property
    def family(self) -> Hashable:
        return self.resized(0)

    def resized(self, size: Number) -> Self:
        return self if size == self.size else self._with(size=size)

    def _unlimited(self) -> Perturbation:
        """A set that holds this ball at every radius."""
        return Perturbation(constraint=lambda x, z: True)

    def _restricted(self, indices: Sequence[int]) -> Perturbation | None:
        return self

    def _bound(self, n: int, names: Names, on_cube: bool) -> Perturbation:
        return self._with(_n=n) if self._foreign else self

    def to_dict(self) -> dict[str, Any]:
        """The metric and the radius, as JSON values."""
        return {"metric": self.metric, "radius": to_json(self.size)}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({to_json(self.size)!r})"

    def __str__(self) -> str:
        return f"{_NAMES.get(self.metric, type(self).__name__)} radius {text(self.size)}"


class Hamming(Ball):
    """The points of the cube that differ from the centre in at most `radius` coordinates.

    Parameters
    ----------
    radius : int
        At least 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Hamming(1).contains("000", "011"), qc.Hamming(2).volume(10)
    (False, 56)
    """

    metric = "hamming"
    on_cube = True
    _counts = True
    size: int

    def __init__(self, radius: NumberLike) -> None:
        self._set(size=integer(radius, "a Hamming radius"))

    @property
    def radius(self) -> int:
        return self.size

    def measure(self, centre: int, point: int) -> int:
        return (centre ^ point).bit_count()

    def _contains(self, centre: int, point: int) -> bool:
        return (centre ^ point).bit_count() <= self.size

    @property
    def _most_moved(self) -> int:
        return self.size

    def constraint(self, x: Exact, z: Sequence[Any]) -> Formula:
        flips = Sum(tuple((as_term(b), 1 - 2 * a) for a, b in zip(x, z, strict=True)), sum(x))
        return flips <= self.size if self.size < len(x) else all_of(())

    def volume(self, n: int, *, cap: float = math.inf) -> int:
        """The number of points in the ball.

        Parameters
        ----------
        n : int
            The dimension of the cube.
        cap : number, optional
            Counting stops once it is beyond this.
        """
        total = layer = 1
        for flips in range(1, min(self.size, n) + 1):
            if total > cap:
                break
            layer = layer * (n - flips + 1) // flips
            total += layer
        return total


class RealBall(Ball):
    """A ball of a norm on Rⁿ."""

    order: ClassVar[float]

    @cached_property
    def float_radius(self) -> float:
        """The radius to a relative 2⁻⁵², for filters."""
        return to_float(self.size)

    def _reach(self) -> Number:
        """The radius, or a rational just above it."""
        return self.size

    def bounding_box(self, x: Exact) -> tuple[Exact, Exact]:
        reach = self._reach()
        return [a - reach for a in x], [a + reach for a in x]

    def _contains(self, centre: Vector, point: Vector) -> bool:
        if (norms := centre.norm + point.norm) != math.inf:
            n = len(centre.floats)
            distance = gap(point.floats, centre.floats, self.order)
            # Rounding in the norm and the radius, underflow, and rounding of the points themselves.
            error = (n + 8) * 2.0**-52 * distance + 1e-150
            if not (centre.is_float and point.is_float):
                error += 2.0**-52 * math.sqrt(n) * norms
            if abs(distance - self.float_radius) > error:
                return distance < self.float_radius
        return self.measure(centre, point) <= self.size


def _dot(u: Exact, v: Exact) -> Number:
    total: Number = sum(map(mul, u, v))
    return total


def differ(x: Number, z: Number) -> bool:
    """Whether a coordinate has moved. One that stays missing has not."""
    return x != z and (x == x or z == z)


def _gaps(centre: Vector, point: Vector) -> list[Number]:
    pairs = zip(centre.exact, point.exact, strict=True)
    return [magnitude(z - x) for x, z in pairs if differ(x, z)]


class L1(RealBall):
    """The points z with Σ|zᵢ − xᵢ| ≤ radius.

    Parameters
    ----------
    radius : number
        At least 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.L1(1).contains([0, 0], ["1/2", "-1/2"]), qc.L1(1).contains([0, 0], [1, 1])
    (True, False)
    """

    metric = "l1"
    order = 1.0

    def measure(self, centre: Vector, point: Vector) -> Number:
        return simplest(sum(_gaps(centre, point)))

    def constraint(self, x: Exact, z: Sequence[Any]) -> Formula:
        return Sum(tuple((abs(as_term(b) - a), 1) for a, b in zip(x, z, strict=True))) <= self.size

    def maximum(self, x: Exact, weights: Exact) -> Number:
        return _dot(x, weights) + self.size * max(map(magnitude, weights))


class Linf(RealBall):
    """The points z with max|zᵢ − xᵢ| ≤ radius.

    Parameters
    ----------
    radius : number
        At least 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Linf(1).contains([0, 0], [1, -1])
    True
    """

    metric = "linf"
    order = math.inf

    def measure(self, centre: Vector, point: Vector) -> Number:
        return simplest(max(_gaps(centre, point), default=0))

    def constraint(self, x: Exact, z: Sequence[Any]) -> Formula:
        pairs = zip(x, z, strict=True)
        return all_of((b >= a - self.size) & (b <= a + self.size) for a, b in pairs)


class L2(RealBall):
    """The points z with Σ(zᵢ − xᵢ)² ≤ radius².

    Parameters
    ----------
    radius : number, optional
        At least 0.
    squared : number, optional
        The square of the radius instead, for one that is irrational.

    Raises
    ------
    InvalidType
        Unless exactly one of the two is given.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.L2("3/2") == qc.L2(squared="9/4"), qc.L2(squared=2)
    (True, L2(squared=2))
    """

    metric = "l2"
    order = 2.0

    def __init__(
        self, radius: NumberLike | None = None, *, squared: NumberLike | None = None
    ) -> None:
        if (radius is None) == (squared is None):
            raise InvalidType("L2 takes either a radius or squared=, and not both")
        if radius is None:
            self._set(size=non_negative(squared, "squared"))
        else:
            self._set(size=non_negative(radius, "radius") ** 2)

    @classmethod
    def of_size(cls, size: Number) -> Self:
        return cls(squared=size)

    @property
    def squared(self) -> Number:
        """The square of the radius."""
        return self.size

    @cached_property
    def _root(self) -> Number | None:
        lower, upper = sqrt_bounds(self.size)
        return lower if lower == upper else None

    @property
    def radius(self) -> Number:
        """The radius. Raises `NotExact` if it is irrational."""
        if self._root is None:
            raise NotExact(f"the radius of {self!r} is irrational; read .squared")
        return self._root

    @cached_property
    def float_radius(self) -> float:
        return to_float(sqrt_bounds(self.size)[0])

    def measure(self, centre: Vector, point: Vector) -> Number:
        return simplest(sum(size * size for size in _gaps(centre, point)))

    def _reach(self) -> Number:
        return sqrt_bounds(self.size)[1]

    def constraint(self, x: Exact, z: Sequence[Any]) -> Formula:
        squares = tuple(((as_term(b) - a) ** 2, 1) for a, b in zip(x, z, strict=True))
        return Sum(squares) <= self.size

    def maximum(self, x: Exact, weights: Exact) -> Number:
        return _dot(x, weights) + sqrt_bounds(self.size * _dot(weights, weights))[1]

    def to_dict(self) -> dict[str, Any]:
        if self._root is None:
            return {"metric": self.metric, "radius_squared": to_json(self.size)}
        return {"metric": self.metric, "radius": to_json(self._root)}

    def __repr__(self) -> str:
        if self._root is None:
            return f"L2(squared={to_json(self.size)!r})"
        return f"L2({to_json(self._root)!r})"

    def __str__(self) -> str:
        radius = f"√({text(self.size)})" if self._root is None else text(self._root)
        return f"ℓ2 radius {radius}"


_NAMES = {"hamming": "Hamming", "l1": "ℓ1", "linf": "ℓ∞", "l0": "ℓ0"}
