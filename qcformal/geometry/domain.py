"""Domains: limits that keep a ball to inputs that can occur."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, brief, exact, flag, items, text, to_float, to_json
from qcformal.core.numbers import integer as whole
from qcformal.core.value import Value
from qcformal.points import Floats, Point, Vector, coordinates
from qcformal.points.columns import Cell, is_missing, loaded_cell
from qcformal.points.frames import RawTable, as_numbers
from qcformal.points.names import Named, Names, listing, named_point, position_of

Feature: TypeAlias = int | str
_End: TypeAlias = Number | tuple[Number | None, ...] | None


_PARTS = ("lower", "upper", "integer", "frozen", "one_hot", "missing")


class Domain(Value):
    """The inputs that can occur. A feature is given by its position or its name.

    Parameters
    ----------
    lower, upper : number, list, mapping or Series, optional
        One bound for all features, one for each, or some by name. `None` or an infinity is no
        bound, and a missing value has none.
    integer : list or True
        The features that are whole, or all.
    frozen : list
        The features that keep the centre's value.
    one_hot : list of lists
        Groups of features, in each of which one is 1 and the others are 0.
    missing : list or True
        The features whose value may become missing under `L0`, or all.
    categories : dict, optional
        For pipelines, the categories that a column may hold, with `None` for missing.

    Raises
    ------
    InvalidValue
        In a query, if a feature is unknown, or the centre lies outside the domain.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.parse("x0 > 1/4"), qc.parse("x0 > 3/4")
    >>> qc.leq(h, c, [0], qc.Linf(1)) == "disagree"
    True
    >>> qc.leq(h, c, [0], qc.Linf(1), domain=qc.Domain(integer=True))
    Answer('agree')
    """

    _fields = (*_PARTS, "_named", "_categories")
    lower: _End
    upper: _End
    integer: bool | tuple[Feature, ...]
    frozen: tuple[Feature, ...]
    one_hot: tuple[tuple[Feature, ...], ...]
    missing: bool | tuple[Feature, ...] = ()
    _named: tuple[Named | None, Named | None] = (None, None)
    _categories: tuple[tuple[Feature, tuple[Cell, ...]], ...] = ()

    def __init__(
        self,
        *,
        lower: object = None,
        upper: object = None,
        integer: bool | Iterable[Feature] = (),
        frozen: Iterable[Feature] = (),
        one_hot: Iterable[Iterable[Feature]] = (),
        missing: bool | Iterable[Feature] = (),
        categories: Mapping[Any, Iterable[Any]] | None = None,
    ) -> None:
        if not isinstance(categories, Mapping | None):
            raise InvalidType(f"categories must map columns to lists, not be {shown(categories)}")
        listed = zip(
            _features(list(categories or ()), "categories"),
            (categories or {}).values(),
            strict=True,
        )
        self._set(_categories=tuple((name, _cells(cells, name)) for name, cells in listed))
        groups = items(one_hot, "one_hot")
        if groups and all(isinstance(group, str | Integral) for group in groups):
            groups = [groups]
        ends = _end(lower, "lower", -math.inf), _end(upper, "upper", math.inf)
        self._set(
            lower=ends[0].values if isinstance(ends[0], Named) else ends[0],
            upper=ends[1].values if isinstance(ends[1], Named) else ends[1],
            _named=tuple(end if isinstance(end, Named) else None for end in ends),
            integer=_some_or_all(integer, "integer"),
            missing=_some_or_all(missing, "missing"),
            frozen=_features(frozen, "frozen"),
            one_hot=tuple(_features(group, "a group of one_hot") for group in groups),
        )

    @property
    def categories(self) -> dict[Feature, tuple[Any, ...]]:
        """The categories of each column for which they are listed."""
        return dict(self._categories)

    @classmethod
    def from_data(cls, points: object) -> "Domain":
        """The bounds of each column of numbers in a table, and which of them are whole.

        Columns of text are passed over, and so is a cell that is missing or no number.

        Parameters
        ----------
        points : array or data frame
            A point in each row.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.Domain.from_data([[1, 0.5], [4, 2.0]]).to_dict()
        {'lower': [1, '1/2'], 'upper': [4, 2], 'integer': [0]}
        """
        table = (points if isinstance(points, RawTable) else RawTable(points)).table
        named = any(isinstance(label, str) for label in table.labels)
        lower, upper, integer = {}, {}, []
        for position, (label, cells) in enumerate(zip(table.labels, table.values, strict=True)):
            numbers, wrong = as_numbers(cells)
            text = cells.dtype.kind not in "biuf" and 2 * wrong.sum() >= (~np.isnan(numbers)).sum()
            if len(numbers := numbers[~(wrong | np.isnan(numbers))]) and not text:
                key: Any = label if named else position
                lower[key], upper[key] = numbers.min(), numbers.max()
                integer += [key] * bool((numbers % 1 == 0).all())
        if named:
            return cls(lower=lower or None, upper=upper or None, integer=integer)
        ends = [list(map(end.get, range(len(table.labels)))) for end in (lower, upper)]
        return cls(lower=ends[0], upper=ends[1], integer=integer)

    def on_columns(
        self, names: Sequence[str], spare: Sequence[Hashable]
    ) -> "tuple[Limits, dict[int, tuple[Cell, ...]]]":
        """`bind` with the categories apart. The domain may also name a table's `spare` columns."""
        others = {label for label in spare if isinstance(label, str)} - set(names)

        def kept(features: Any) -> Any:
            return features if features is True else [f for f in features if f not in others]

        lower, upper = (end and end.without(others, names) for end in self._named)
        limits = Domain(
            lower=lower or self.lower,
            upper=upper or self.upper,
            integer=kept(self.integer),
            frozen=kept(self.frozen),
            one_hot=self.one_hot,
            missing=kept(self.missing),
        ).bind(n := len(names), names)
        listed = self.categories
        return limits, {position_of(k, n, names, "the domain"): listed[k] for k in kept(listed)}

    def bind(self, n: int, names: Names = None) -> "Limits":
        """The domain spelt out for n features, with names resolved."""
        if self._categories:
            raise InvalidValue("the domain lists categories, but no model is a pipeline with any")
        lower = _spread(self._named[0] or self.lower, n, names, "lower")
        upper = _spread(self._named[1] or self.upper, n, names, "upper")
        groups = tuple(_positions(group, n, names) for group in self.one_hot)
        hot = [index for group in groups for index in group]
        if len(hot) != len(set(hot)) or () in groups:
            raise InvalidValue(f"the groups of one_hot must be disjoint and not empty: {groups}")
        listed = range(n) if isinstance(self.integer, bool) else self.integer
        integer = tuple(sorted({*_positions(listed, n, names), *hot}))
        for index in hot:
            low, high = lower[index], upper[index]
            lower[index] = 0 if low is None else max(low, 0)
            upper[index] = 1 if high is None else min(high, 1)
        for index, (low, high) in enumerate(zip(lower, upper, strict=True)):
            if low is not None and high is not None and low > high:
                raise InvalidValue(
                    f"the domain is empty: feature {index} has lower {text(low)} "
                    f"above upper {text(high)}"
                )
        frozen = _positions(self.frozen, n, names)
        orders = [
            end.labels for end in self._named if end and not names and end.by_position(n, names)
        ]
        missing = _positions(range(n) if isinstance(self.missing, bool) else self.missing, n, names)
        missing = tuple(sorted({*missing} - {*frozen, *hot}))
        ends = tuple(lower), tuple(upper)
        limits = Limits(*ends, integer, frozen, groups, orders[0] if orders else None, missing)
        if len(orders) == 2:
            limits.check_order(orders[1], "the domain's upper")
        return limits

    def to_dict(self) -> dict[str, Any]:
        """The fields that are set, as JSON values."""
        values = {name: getattr(self, name) for name in _PARTS}
        values |= {name: end for name, end in zip(_PARTS, self._named, strict=False) if end}
        found = {name: _plain(v) for name, v in values.items() if v is not None and v != ()}
        listed = {str(name): list(cells) for name, cells in self._categories}
        return found | ({"categories": listed} if listed else {})

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Domain":
        """The domain that `to_dict` describes."""
        found = fields(document, [], [*_PARTS, "categories"])
        for end in ("lower", "upper"):
            if isinstance(found.get(end), Mapping):
                labels, values, ordered = fields(found[end], Named._fields).values()
                found[end] = Named(tuple(labels), tuple(values), flag(ordered, "ordered"))
        return cls(**found)

    def __repr__(self) -> str:
        parts = _PARTS if self.missing else _PARTS[:-1]
        values = {name: getattr(self, name) for name in parts}
        for name, end in zip(_PARTS, self._named, strict=False):
            values |= {name: dict(zip(*end[:2], strict=True))} if end else {}
        values |= {"categories": self.categories} if self._categories else {}
        return f"Domain({', '.join(f'{name}={value!r}' for name, value in values.items())})"


@dataclass(frozen=True)
class Limits:
    """A domain for n features. Those of a one-hot group are also whole and within [0, 1]."""

    lower: tuple[Number | None, ...]
    upper: tuple[Number | None, ...]
    integer: tuple[int, ...]
    frozen: tuple[int, ...]
    one_hot: tuple[tuple[int, ...], ...]
    order: tuple[Hashable, ...] | None = None
    """The labels of the bounds, if they were read in their order for want of the models' names."""
    missing: tuple[int, ...] = ()
    """The features that may become missing. None of them is frozen or one-hot."""

    def check_order(self, labels: tuple[Hashable, ...], what: str) -> None:
        """Refuse data that has the labels of the bounds in another order."""
        if self.order is not None and labels != self.order and set(labels) == set(self.order):
            raise InvalidValue(
                f"{what} has the names {listing(labels)}, but the domain has "
                f"{listing(self.order)}, and the models have no names to tell which order is theirs"
            )

    @cached_property
    def float_box(self) -> tuple[Floats, Floats]:
        """Bounds such that a float meets them exactly when it meets `lower` and `upper`."""
        lower = [-math.inf if end is None else _float_at_least(end) for end in self.lower]
        upper = [math.inf if end is None else -_float_at_least(-end) for end in self.upper]
        return np.array(lower), np.array(upper)

    def allows_rows(self, centre: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.bool_]:
        """Which rows, each taken as exact, are allowed around this centre."""
        lower, upper = self.float_box
        allowed: NDArray[np.bool_] = np.asarray(~((rows < lower) | (rows > upper)).any(axis=1))
        if self.integer:  # NaN passes these tests, since a missing value has no bounds.
            allowed &= ~(rows[:, self.integer] % 1 > 0).any(axis=1)
        if self.frozen:
            z, x = rows[:, self.frozen], centre[..., self.frozen]
            allowed &= ((z == x) | ((z != z) & (x != x))).all(axis=1)
        for group in self.one_hot:
            allowed &= rows[:, group].sum(axis=1) == 1
        return allowed

    def without(self, features: Collection[int]) -> "Limits":
        """The limits with these features left free, and with none that may become missing."""
        lower, upper = (
            tuple(None if index in features else end for index, end in enumerate(ends))
            for ends in (self.lower, self.upper)
        )
        integer = tuple(index for index in self.integer if index not in features)
        return replace(self, lower=lower, upper=upper, integer=integer, missing=())

    def some_value(self, index: int) -> Number | None:
        """The allowed value of a feature that is nearest to 0, if there is one."""
        low, high = self.lower[index], self.upper[index]
        if index in self.integer:
            low, high = low and math.ceil(low), high and math.floor(high)
        value = 0 if low is None else max(low, 0)
        value = value if high is None else min(value, high)
        return None if low is not None and value < low else value

    def settled(self, centre: Vector) -> Vector:
        """A centre, with each coordinate that misses a bound by rounding alone put on that bound.

        The float 0.3 lies just below the bound 3/10, which it was written to meet. The bound stays
        exact, so no other centre's verdict changes, and counterexamples lie in the domain.
        """
        x = list(centre.exact)
        for index, (low, value, high) in enumerate(zip(self.lower, x, self.upper, strict=True)):
            below, above = low is not None and value < low, high is not None and value > high
            end = low if below else high if above else None
            if end is not None and (value == to_float(end) or end == to_float(value)):
                x[index] = end
        return Vector.of(x)

    def violation(self, centre: Point, point: Point) -> str | None:
        """Why the point is not allowed around this centre, or `None` if it is."""
        if (
            not isinstance(centre, int)
            and not isinstance(point, int)
            and centre.is_float
            and point.is_float
            and self.allows_rows(centre.floats, point.floats[None])[0]
        ):
            return None
        x, z = coordinates(centre, len(self.lower)), coordinates(point, len(self.lower))
        for index, (low, value, high) in enumerate(zip(self.lower, z, self.upper, strict=True)):
            if low is not None and value < low:
                return f"feature {index} is {brief(value)}, below the bound {brief(low)}"
            if high is not None and value > high:
                return f"feature {index} is {brief(value)}, above the bound {brief(high)}"
        for index in self.integer:
            if z[index] == z[index] and z[index].denominator != 1:
                return f"feature {index} is {brief(z[index])}, which is not whole"
        for index in self.frozen:
            if z[index] != x[index] and (z[index] == z[index] or x[index] == x[index]):
                return f"feature {index} is frozen"
        for group in self.one_hot:
            if sum(z[index] for index in group) != 1:
                return f"the one-hot features {list(group)} do not sum to 1"
        return None


def _float_at_least(value: Number) -> float:
    near = to_float(value)
    return near if near >= value else math.nextafter(near, math.inf)


def _end(value: object, name: str, unbounded: float) -> _End | Named:
    def one(entry: object, name: str) -> Number | None:
        absent = entry is None or (not isinstance(entry, Iterable) and entry == unbounded)
        return None if absent else exact(entry, name)

    if (named := named_point(value, name)) is not None:
        pairs = zip(named.labels, named.values, strict=True)
        ends = tuple(one(entry, f"{name}[{label!r}]") for label, entry in pairs)
        plain = named.ordered and named.labels == tuple(range(len(ends)))
        return ends if plain else named._replace(values=ends)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(one(entry, f"{name}[{i}]") for i, entry in enumerate(items(value, name)))
    return one(value, name)


def _some_or_all(values: object, name: str) -> bool | tuple[Feature, ...]:
    return (bool(values) or ()) if isinstance(values, bool | np.bool_) else _features(values, name)


def _features(values: object, name: str) -> tuple[Feature, ...]:
    listed = items(sorted(values, key=str) if isinstance(values, set | frozenset) else values, name)
    if any(isinstance(value, bool | np.bool_) for value in listed):
        raise InvalidValue(f"{name} must list features by position or name, not as True and False")
    return tuple(str(v) if isinstance(v, str) else whole(v, f"a feature in {name}") for v in listed)


def _cells(values: object, name: Feature) -> tuple[Cell, ...]:
    cells = map(loaded_cell, items(values, f"the categories of {name!r}"))
    return tuple(dict.fromkeys(None if is_missing(cell) else cell for cell in cells))


def _spread(end: Any, n: int, names: Names, name: str) -> list[Number | None]:
    if isinstance(end, Named):
        return end.spread(n, names, f"the domain's {name}", None)
    if not isinstance(end, tuple):
        return [end] * n
    if len(end) != n:
        raise InvalidValue(f"the domain's {name} has {len(end)} entries, but the model has n = {n}")
    return list(end)


def _positions(features: Iterable[Feature], n: int, names: Names) -> tuple[int, ...]:
    return tuple(sorted({position_of(feature, n, names, "the domain") for feature in features}))


def _plain(value: Any) -> Any:
    if isinstance(value, Named):
        return {field: _plain(part) for field, part in value._asdict().items()}
    if isinstance(value, tuple):
        return [_plain(entry) for entry in value]
    return value if value is None or isinstance(value, str | bool) else to_json(value)
