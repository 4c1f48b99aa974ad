"""Perturbation sets: for each centre x, the set U(x) of points that an adversary may give.

A set offers some of these abilities, and procedures ask for them rather than for its name:
it tests membership, lists its points, states itself as a constraint, or bounds itself.
"""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Number as AnyNumber
from operator import eq
from typing import Any, ClassVar, Self, TypeAlias

from qcformal.core.errors import Error, InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, exact_vector, to_json
from qcformal.core.value import Value, library_class, replaced
from qcformal.geometry.constraints import Constraint, traced
from qcformal.points import Vector, coordinates, read_point
from qcformal.points.finite import FinitePoints
from qcformal.points.names import Names, listing, named_point, positions, records
from qcformal.terms.evaluation import holds
from qcformal.terms.formula import Coordinate, Formula, all_of, any_of, as_formula, described

Exact: TypeAlias = Sequence[Number]
"""A point as a tuple of integers and fractions."""

_ABILITIES = ("points", "constraint", "bounding_box", "maximum")
_GENERAL = ("_restricted", "_most_moved", "_counts", "metric", "to_dict")


class Perturbation(Value):
    """Any set U(x) of points around each centre x. It goes wherever a ball goes.

    U(x) is exactly what you give: the centre belongs to it only if you say so. The set lies on the
    cube if a model is Boolean, and else in Rⁿ.

    For a kind of your own, subclass this and define `points` or `constraint`, or both. `contains`
    alone is enough on a small cube. `bounding_box` and `maximum` are optional, and save work.

    Parameters
    ----------
    points : callable or mapping, optional
        From a centre, a tuple of exact numbers, to a finite collection of points.
    constraint : callable or str, optional
        `constraint(x, z)` gets the centre as numbers and the point as variables of `qc.terms`, and
        gives the condition that z lies in U(x). As text it is an expression in x0, x1, … and z0,
        z1, …, such as "abs(z0 - x0) <= 1 & z1 == x1". A coordinate that it leaves out is free.

    Raises
    ------
    InvalidType
        If neither is given.

    Examples
    --------
    >>> import qcformal as qc
    >>> swap = qc.Perturbation(lambda x: [x, x[::-1]])
    >>> qc.leq(qc.parse("x0", 2), qc.parse("x0 | x1"), [1, 0], swap)
    Answer('disagree', [0, 1], label=1)
    >>> upwards = qc.Perturbation(constraint=lambda x, z: (z[0] >= x[0]) & (z[0] <= 2 * x[0]))
    >>> qc.leq(qc.parse("x0 >= 4"), qc.parse("x0 > 4"), [2], upwards)
    Answer('disagree', [4], label=0)
    """

    _fields: ClassVar[tuple[str, ...]] = ("_points", "_constraint")
    _points: Any = None
    _constraint: Any = None
    _n = 0
    _names: Names = None
    _space: FinitePoints | None = None
    """The points that the set is confined to, if its models are tables on finitely many."""
    _counts: ClassVar[bool] = False
    """Whether `size` counts coordinates, so that it is whole and n gives the whole space."""
    _measured: ClassVar[bool] = False
    """Whether the set is known to be the points whose `measure` is at most `size`."""
    metric: ClassVar[str] = "custom"
    on_cube: bool = False
    size: Number = 1
    """The sets of one `family` grow with this."""

    def __init__(
        self,
        points: Callable[[Any], Iterable[Any]] | Mapping[Any, Iterable[Any]] | None = None,
        *,
        constraint: Callable[[Any, Any], Any] | str | None = None,
    ) -> None:
        if isinstance(points, Mapping):
            points = _Table(points)
        if isinstance(constraint, str):
            constraint = Constraint(constraint)
        for name, given in (("points", points), ("constraint", constraint)):
            if given is not None and not callable(given):
                kinds = "a function or a mapping" if name == "points" else "a function of x and z"
                raise InvalidType(f"{name} must be {kinds}, not {shown(given)}")
        if points is None and constraint is None and not self._foreign:
            raise InvalidType("a Perturbation needs a function, a mapping or constraint=")
        self._set(_points=points, _constraint=constraint)

    def __init_subclass__(cls) -> None:
        """What a user's subclass inherits from a built-in set is untrue once it changes a part."""
        super().__init_subclass__()
        own = replaced(cls, Perturbation) if cls._foreign else set()
        if not own - {"metric", "on_cube"}:
            return
        defining = own & {"points", "constraint", "contains", "measure"}
        stale = _ABILITIES if defining or library_class(cls) is not Perturbation else ()
        for name in {*stale, *_GENERAL} - own:
            setattr(cls, name, vars(Perturbation)[name])
        cls.metric = "custom"
        if defining:
            cls._measured = "measure" in own
        cls._redefine(own)

    @classmethod
    def _redefine(cls, own: set[str]) -> None:
        """Make the engine's test of membership follow the attributes that a subclass defines."""
        if "contains" not in own and own & {"points", "constraint"}:
            cls.contains = Perturbation.contains  # type: ignore[method-assign]

    def points(self, x: Exact) -> Iterable[Any]:
        """The points of U(x), if the set can list them.

        Parameters
        ----------
        x : point
            The centre.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.Perturbation(lambda x: [x, x[::-1]]).points((1, 2))
        [(1, 2), (2, 1)]
        """
        if self._points is None:
            raise InvalidType(f"{self!r} cannot list its points")
        listed: Iterable[Any] = self._points(x)
        return listed

    def constraint(self, x: Exact, z: Sequence[Any]) -> Any:
        """The condition on the terms z that they lie in U(x), if the set can state it.

        Parameters
        ----------
        x : point
            The centre.
        z : list of terms
            The variables of `qc.terms`.

        Examples
        --------
        >>> import qcformal as qc
        >>> condition = qc.Linf(1).constraint((5,), qc.terms.variables(1))
        >>> qc.terms.evaluate(condition, [6])
        True
        """
        if self._constraint is None:
            raise InvalidType(f"{self!r} cannot state itself as a constraint")
        return self._constraint(x, z)

    def contains(self, x: Any, z: Any) -> bool:
        """Whether the point z lies in U(x).

        Parameters
        ----------
        x, z : point
            The centre, and the point to test.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.Perturbation(constraint="z0 >= x0").contains([1], [2])
        True
        """
        centre, point = exact_pair(x, z)
        if self._lists:
            return point in self._listed(centre)
        return holds(self._formula(centre, range(len(centre))), point)

    def bounding_box(self, x: Exact) -> tuple[Exact, Exact] | None:
        """Lower and upper bounds on each coordinate in U(x), or `None` if there are none.

        Parameters
        ----------
        x : point
            The centre.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.Linf(1).bounding_box((0, 5))
        ([-1, 4], [1, 6])
        """
        return None

    def maximum(self, x: Exact, weights: Exact) -> Number | None:
        """An upper bound on Σ weights[i]·z[i] over U(x), or `None` if there is none.

        Parameters
        ----------
        x : point
            The centre.
        weights : tuple of numbers
            The linear form.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.L1(1).maximum((0, 0), (2, -3))
        3
        """
        if (box := self._box(x)) is None:
            return None
        return sum(w * (high if w > 0 else low) for w, low, high in zip(weights, *box, strict=True))

    @property
    def _lists(self) -> bool:
        return self._points is not None or type(self).points is not Perturbation.points

    @property
    def _constrains(self) -> bool:
        return self._constraint is not None or type(self).constraint is not Perturbation.constraint

    @property
    def _tests(self) -> bool:
        return self._lists or self._constrains or type(self).contains is not Perturbation.contains

    @property
    def _most_moved(self) -> int | None:
        """The most coordinates in which a point differs from its centre, if that is limited."""
        return None

    @property
    def family(self) -> Hashable:
        """Equal for sets that differ in `size` alone."""
        return id(self)

    def resized(self, size: Number) -> "Perturbation":
        """The set of the same family with another size."""
        if size != self.size:
            raise InvalidValue(f"{self!r} has no radius that could be changed")
        return self

    def measure(self, centre: Any, point: Any) -> Number:
        """The least `size` at which a set of this family around `centre` holds `point`."""
        raise InvalidType(f"{self!r} has no distance")

    def _contains(self, centre: Any, point: Any) -> bool:
        """`contains` for the engine's points."""
        return bool(self.contains(coordinates(centre, self._n), coordinates(point, self._n)))

    def _listed(self, x: Exact) -> Iterator[tuple[Number, ...]]:
        """`points`, each checked and exact."""
        listed, what = self.points(x), f"a point of the perturbation set around {shown(x)}"
        if not isinstance(listed, Iterable) or isinstance(listed, str | Mapping):
            raise InvalidType(
                f"the perturbation set must give a list of points, not {shown(listed)}"
            )
        for z in records(listed, "the perturbation set"):
            given = [z] if isinstance(z, AnyNumber) and len(x) == 1 else z
            yield coordinates(
                read_point(given, len(x), what, self._names, on_cube=self.on_cube), len(x)
            )

    def _formula(self, x: Exact, indices: Sequence[int]) -> Formula:
        """`constraint`, where x and z hold the coordinates with these indices."""
        z = tuple(map(Coordinate, indices))
        if self._constrains:
            return as_formula(described(self.constraint, tuple(x), z))
        return any_of(all_of(map(eq, z, point)) for point in self._listed(tuple(x)))

    def _box(self, x: Exact) -> tuple[Exact, Exact] | None:
        """`bounding_box`, checked and exact."""
        if (box := self.bounding_box(x)) is None:
            return None
        ends = [exact_vector(end, "an end of the bounding box") for end in box]
        if [len(end) for end in ends] != [len(x)] * 2:
            raise InvalidValue(f"bounding_box must give two lists of {len(x)} numbers")
        return ends[0], ends[1]

    def _restricted(self, indices: Sequence[int]) -> "Perturbation | None":
        """The set on these coordinates alone, if the others can always be left at the centre."""
        return None

    def _bound(self, n: int, names: Names, on_cube: bool) -> "Perturbation":
        """The set for models with these features. `on_cube` tells whether one is Boolean."""
        if isinstance(self._constraint, Constraint):
            self._constraint.check_size(n)
        if isinstance(self._points, _Table):
            self._points.check_order(n, names)
        return self._with(_n=n, _names=names, on_cube=on_cube or self.on_cube)

    def _check(self) -> None:
        """Refuse a user's set that was not built as its parent needs."""

    def _with(self, **attributes: object) -> Self:
        twin = copy.copy(self)
        twin._set(**attributes)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        space = ("_n", "_names", "on_cube")
        return super().__getstate__() | {
            name: vars(self)[name] for name in space if name in vars(self)
        }

    @property
    def _is_data(self) -> bool:
        """Whether the set is a mapping or a formula, with no code of a user's."""
        given = self._constraint if self._points is None else self._points
        return not self._foreign and isinstance(given, _Table | Constraint)

    def to_dict(self) -> dict[str, Any]:
        """The set as JSON values."""
        cube = {"on_cube": True} if self.on_cube else {}
        if self._is_data:
            if self._lists:
                return {"metric": "mapping", "entries": self._points.written(), **cube}
            return {"metric": "constraint", **self._constraint.to_dict(), **cube}
        if self._lists or not self._constrains:
            raise InvalidType(
                f"{self!r} is defined by a Python function, and cannot be written in a file; "
                "a mapping or a constraint can"
            )
        if not self._n:
            raise InvalidType(
                f"{self!r} can be written only for one number of features: call qc.save with n=, "
                "or give the constraint as text"
            )
        constraint = traced(self.constraint, self._n, self.on_cube)
        return {"metric": "constraint", **constraint.to_dict(), **cube}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self._origin}>"

    def __str__(self) -> str:
        kind = "the perturbation set" if type(self) is Perturbation else type(self).__name__
        return kind + self._origin

    @property
    def _origin(self) -> str:
        """What the set was made from, in words that follow its name."""
        given = self._constraint if self._points is None else self._points
        if isinstance(given, Constraint):
            text = " ".join(given.source.split()) if isinstance(given.source, str) else ""
            return f" where {text}" if 0 < len(text) <= 200 else " from a constraint"
        name = "a mapping" if isinstance(given, _Table) else getattr(given, "__name__", "<")
        return "" if given is None else f" from {'a function' if '<' in name else name}"


def exact_point(x: Any, name: str) -> tuple[Number, ...]:
    """A point without names as a tuple of exact numbers. It may be a string of bits or a number."""
    if isinstance(x, Vector):
        return x.exact
    return exact_vector(
        list(x) if isinstance(x, str) else [x] if isinstance(x, AnyNumber) else x, name
    )


def exact_pair(x: Any, z: Any) -> tuple[tuple[Number, ...], tuple[Number, ...]]:
    """A centre and a point. If both have names, the point is read in the centre's order."""
    if (centre := named_point(x, "the centre")) and (point := named_point(z, "the point")):
        labels: Any = centre.labels
        same = point.labels == labels
        z = point.values if same else point.aligned(len(labels), labels, "the point")
        x = centre.values
    return exact_point(x, "the centre"), exact_point(z, "the point")


class _Table(Value):
    """A mapping from centres to their points, copied. Keys that are points may take any form."""

    _fields = ("entries",)
    entries: tuple[tuple[Any, tuple[Any, ...]], ...]

    def __init__(self, mapping: Mapping[Any, Iterable[Any]]) -> None:
        for key, listed in mapping.items():
            if not isinstance(listed, Iterable) or isinstance(listed, str | Mapping):
                raise InvalidType(f"{shown(key)} must map to a list of points, not {shown(listed)}")
        rows = ((key, records(listed, "a mapping's points")) for key, listed in mapping.items())
        self._set(entries=tuple((key, tuple(map(_frozen, listed))) for key, listed in rows))

    @cached_property
    def _lookup(self) -> dict[Any, tuple[Any, ...]]:
        lookup = dict(self.entries)
        for key, listed in self.entries:
            try:
                point = exact_point(key, "a key")
            except Error:  # A name, for a class on named points.
                continue
            if lookup.setdefault(point, listed) is not listed:
                raise InvalidValue(f"the mapping has the centre {shown(point)} twice")
        return lookup

    @cached_property
    def _named_keys(self) -> set[tuple[Hashable, ...]]:
        named = (named_point(key, "a key") for key, _ in self.entries)
        return {key.labels for key in named if key is not None}

    def check_order(self, n: int, names: Names) -> None:
        """Refuse centres whose names are in another order, since they are looked up by value."""
        for labels in self._named_keys:
            if list(positions(labels, n, names, "a key of the mapping")) != list(range(n)):
                raise InvalidValue(
                    f"the mapping's keys have the names {listing(labels)}; give them the models' "
                    "features alone, in their order"
                )

    def __call__(self, x: Any) -> tuple[Any, ...]:
        if x not in self._lookup:
            raise InvalidValue(f"the perturbation set's mapping has no entry for {shown(x)}")
        return self._lookup[x]

    def written(self) -> list[Any]:
        """The entries as JSON values."""
        return [[_written(key), list(map(_written, listed))] for key, listed in self.entries]


def _written(point: Any) -> Any:
    """A point as a list of numbers. A name, a string of bits or an integer stays as it is."""
    if isinstance(point, str | int):
        return point
    if (named := named_point(point, "a point")) is None:
        return list(map(to_json, exact_point(point, "a point of a mapping that is saved")))
    if named.ordered or not all(isinstance(label, str) for label in named.labels):
        raise InvalidType(f"the point {shown(point)} cannot be saved; give it as a tuple")
    return dict(zip(named.labels, _written(named.values), strict=True))


def _frozen(point: Any) -> Any:
    plain = point.tolist() if type(point).__module__ == "numpy" else point
    return tuple(plain) if isinstance(plain, list) else plain


def check_ball(ball: object) -> Perturbation:
    """Refuse anything but a perturbation set."""
    if not isinstance(ball, Perturbation):
        hint = "; wrap it in qc.Perturbation" if callable(ball) or isinstance(ball, Mapping) else ""
        raise InvalidType(
            "ball must be a perturbation set such as qc.Hamming(r), qc.L1(r), qc.L2(r), qc.Linf(r) "
            f"or qc.Box(radii), not {shown(ball)}{'' if isinstance(ball, type) else hint}"
        )
    if ball._foreign:
        ball._check()
    return ball
