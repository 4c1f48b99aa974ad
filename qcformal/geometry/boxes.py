"""Balls for tables: a reach for each feature, and a limit on the number of features that change."""

import math
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import (
    Number,
    NumberLike,
    exact,
    integer,
    items,
    magnitude,
    non_negative,
    simplest,
    text,
    to_json,
)
from qcformal.geometry.balls import Ball, Hamming, differ
from qcformal.geometry.perturbations import Exact, Perturbation
from qcformal.points import Floats, PointLike, Vector, coordinates
from qcformal.points.floats import surely_within
from qcformal.points.names import Named, Names, named_point
from qcformal.terms.formula import Formula, Sum, all_of, as_term

Reach = tuple[Number, Number]
"""How far a feature may move down, and up."""


class Box(Ball):
    """The points z with −belowᵢ ≤ zᵢ − xᵢ ≤ aboveᵢ.

    Its `radius` is a factor on all of those, and is 1 unless it is given. A curve over radii, and
    `distance_to_disagreement`, scale the whole box.

    Parameters
    ----------
    radii : list, mapping or Series
        For each feature a radius, or a pair (below, above). In a mapping, features go by name or
        by position, and one that is not named is fixed.
    radius : number, optional
        The factor on all sides.

    Raises
    ------
    InvalidValue
        If an entry is negative or infinite.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.parse("x0 + x1 >= 10"), qc.parse("x0 + x1 > 10")
    >>> qc.leq(h, c, [3, 4], qc.Box([1, (0, 2)]))
    Answer('disagree', [4, 6], label=0)
    >>> qc.leq(h, c, [3, 4], qc.Box({"x1": 2}))
    Answer('agree')
    """

    metric = "box"
    _fields = ("radii", "size")
    radii: tuple[Reach, ...] | Named
    reaches: tuple[Reach, ...] = ()
    """For each feature at radius 1. Named radii have none until they are bound to models."""
    _coded = False

    def __init__(self, radii: PointLike, *, radius: NumberLike = 1) -> None:
        named = named_point(radii, "radii")
        if named is None and not hasattr(radii, "__iter__"):
            raise InvalidType(
                f"radii must be a list or a mapping, not {shown(radii)}; for one, use qc.Linf"
            )
        entries = named.values if named else items(radii, "radii")
        labels = named.labels if named else range(len(entries))
        reaches = tuple(_reach(v, f"radii[{k!r}]") for k, v in zip(labels, entries, strict=True))
        self._set(size=non_negative(radius, "radius"))
        if named is None or (named.ordered and tuple(labels) == tuple(range(len(entries)))):
            self._set(radii=reaches, reaches=reaches, _n=len(reaches))
        else:
            self._set(radii=Named(named.labels, reaches, ordered=False))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"reaches": self.reaches, "_coded": self._coded}

    def _bound(self, n: int, names: Names, on_cube: bool) -> Perturbation:
        # The latest is kept, so that single queries do not read the radii again.
        kept: tuple[object, Perturbation] | None = self._cache.get("bound")
        if kept is None or kept[0] != (n, names, on_cube):
            kept = self._cache["bound"] = (n, names, on_cube), self._resolved(n, names, on_cube)
        return kept[1]

    def _resolved(self, n: int, names: Names, on_cube: bool) -> Perturbation:
        reaches = self.reaches if self._coded else self.on_columns(n, names)
        return self._with(reaches=reaches, _n=n, on_cube=on_cube)

    def on_columns(self, n: int, names: Names, spare: Iterable[Hashable] = ()) -> tuple[Reach, ...]:
        """The reach of each feature. The box may also name the `spare` columns of a table."""
        if isinstance(self.radii, Named):
            return tuple(self.radii.without(spare, names).spread(n, names, "the box", (0, 0)))
        if len(self.radii) != n:
            raise InvalidValue(f"the box has {len(self.radii)} radii, but the models have n = {n}")
        return self.radii

    def in_codes(self, reaches: tuple[Reach, ...]) -> "Box":
        """The box as it was written, but with these reaches, where categories are numbered."""
        return self._with(reaches=reaches, _n=len(reaches), _coded=True)

    def _unlimited(self) -> Perturbation:
        def constraint(x: Exact, z: Sequence[Any]) -> Formula:
            moves = zip(x, z, self.reaches, strict=True)
            return all_of(
                ((b >= a) | (down > 0)) & ((b <= a) | (up > 0)) for a, b, (down, up) in moves
            )

        return super()._unlimited() if self._foreign else Perturbation(constraint=constraint)

    def _restricted(self, indices: Sequence[int]) -> Perturbation:
        return Box([self.reaches[index] for index in indices], radius=self.size)

    def _reaches(self, n: int) -> tuple[Reach, ...]:
        bound: Any = self if len(self.reaches) == n else self._bound(n, None, False)
        return tuple(bound.reaches)

    @cached_property
    def _float_reaches(self) -> Floats:
        """The reaches at this radius, rounded down: row 0 downwards, and row 1 upwards."""
        top, bottom = self.size.numerator, self.size.denominator
        sides = zip(*self.reaches, strict=True)
        return np.array(
            [
                [_float_below(r.numerator * top, r.denominator * bottom) for r in side]
                for side in sides
            ]
        )

    def _contains(self, centre: Any, point: Any) -> bool:
        if self.on_cube or not (self.reaches and centre.is_float and point.is_float):
            return super()._contains(centre, point)
        if surely_within(point.floats, centre.floats, self._float_reaches):
            return True
        with np.errstate(over="ignore"):
            moves, (below, above) = point.floats - centre.floats, self._float_reaches
        for i in np.flatnonzero((moves != 0) & ((moves >= above) | (moves <= -below))).tolist():
            move, (down, up) = exact(point.floats[i]) - exact(centre.floats[i]), self.reaches[i]
            if not -self.size * down <= move <= self.size * up:
                return False
        return True

    def measure(self, centre: Any, point: Any) -> Any:
        """The least radius at which the box holds the point: infinite if there is none."""
        x, z = coordinates(centre, self._n), coordinates(point, self._n)
        moves = [
            (b - a, reach)
            for a, b, reach in zip(x, z, self._reaches(len(x)), strict=True)
            if differ(a, b)
        ]
        needs = ((magnitude(move), reach[move > 0]) for move, reach in moves)
        return max((simplest(Fraction(gap, r)) if r else math.inf for gap, r in needs), default=0)

    def bounding_box(self, x: Exact) -> tuple[Exact, Exact]:
        pairs = list(zip(x, self._reaches(len(x)), strict=True))
        lower = [a - self.size * below for a, (below, _) in pairs]
        return lower, [a + self.size * above for a, (_, above) in pairs]

    def constraint(self, x: Exact, z: Sequence[Any]) -> Formula:
        ends = zip(z, *Box.bounding_box(self, x), strict=True)
        return all_of((b >= low) & (b <= high) for b, low, high in ends)

    def _written(self) -> Any:
        reaches = self.radii.values if isinstance(self.radii, Named) else self.radii
        plain = [to_json(a) if a == b else [to_json(a), to_json(b)] for a, b in reaches]
        return (
            dict(zip(self.radii.labels, plain, strict=True))
            if isinstance(self.radii, Named)
            else plain
        )

    def to_dict(self) -> dict[str, Any]:
        """The metric, the radii and the factor on them, as JSON values."""
        radii = self._written()
        if isinstance(radii, Mapping):
            return {**super().to_dict(), "features": list(radii), "radii": list(radii.values())}
        return {**super().to_dict(), "radii": radii}

    def __repr__(self) -> str:
        factor = "" if self.size == 1 else f", radius={to_json(self.size)!r}"
        return f"{type(self).__name__}({self._written()!r}{factor})"

    def __str__(self) -> str:
        return "the box" if self.size == 1 else f"{text(self.size)} × the box"


def _float_below(top: int, bottom: int) -> float:
    """The greatest float that is at most top / bottom."""
    try:
        near = top / bottom
    except OverflowError:
        return sys.float_info.max
    p, q = near.as_integer_ratio()
    return math.nextafter(near, 0) if p * bottom > top * q else near


def _reach(entry: object, name: str) -> Reach:
    if isinstance(entry, str) or not hasattr(entry, "__iter__"):
        return non_negative(entry, name), non_negative(entry, name)
    if len(pair := items(entry, name)) != 2:
        raise InvalidValue(f"{name} must be a radius or a pair (below, above), not {shown(entry)}")
    return non_negative(pair[0], f"{name}[0]"), non_negative(pair[1], f"{name}[1]")


class L0(Ball):
    """The points that differ from the centre in at most `radius` coordinates, by any amount.

    A `Domain` limits the values that those may take. A missing value may take one too, and a
    value may become missing where the domain's `missing` says so. For Boolean models this is
    `Hamming`.

    Parameters
    ----------
    radius : int
        The most coordinates that may change.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.parse("x0 > 5 & x1 > 5"), qc.Constant(0, 2)
    >>> [str(qc.leq(h, c, [0, 0], qc.L0(k)).verdict) for k in (1, 2)]
    ['agree', 'disagree']
    """

    metric = "l0"
    _counts = True
    size: int

    def __init__(self, radius: NumberLike) -> None:
        self._set(size=integer(radius, "an ℓ0 radius"))

    @property
    def _most_moved(self) -> int:
        return self.size

    def _bound(self, n: int, names: Names, on_cube: bool) -> Perturbation:
        if on_cube and not self._foreign:
            return Hamming(self.size)
        return Perturbation._bound(self, n, names, on_cube)

    def measure(self, centre: Any, point: Any) -> int:
        if isinstance(centre, Vector) and centre.is_float and point.is_float and not centre.missing:
            return int(np.count_nonzero(centre.floats != point.floats))
        x, z = coordinates(centre, self._n), coordinates(point, self._n)
        return sum(map(differ, x, z))

    def constraint(self, x: Exact, z: Sequence[Any]) -> Formula:
        return Sum(tuple((as_term(b != a), 1) for a, b in zip(x, z, strict=True))) <= self.size
