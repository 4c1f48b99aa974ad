"""The one door for named data: whatever carries names is matched to the features by name.

Models without names of their own have the features x0, x1, …. For those, data under other names is
read in its order, since there is nothing to match it with.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue

Names: TypeAlias = Sequence[str] | None
"""The models' names for their features, if they have any."""

_VARIABLE = re.compile(r"[xX][0-9]+")
_LISTED = 12
_UNNAMED = frozenset((list, tuple, str, int, float, type(None)))


class Named(NamedTuple):
    """A point's entries or a table's columns, with their labels. A mapping is not `ordered`."""

    labels: tuple[Hashable, ...]
    values: tuple[Any, ...]
    ordered: bool = True

    def aligned(self, n: int, names: Names, what: str) -> list[Any]:
        """One value for each feature, in the models' order. Other values are left out."""
        order = positions(self.labels, n, names, what, ordered=self.ordered)
        return [self.values[position] for position in order]

    def spread(self, n: int, names: Names, what: str, default: Any) -> list[Any]:
        """`aligned` for settings such as bounds: a feature that is not named gets the default."""
        if self.by_position(n, names):
            return self.aligned(n, names, what)
        places = [position_of(label, n, names, what) for label in self.labels]
        if len(set(places)) < len(places):
            raise InvalidValue(f"{what} names a feature twice: {listing(self.labels)}")
        given = dict(zip(places, self.values, strict=True))
        return [given.get(index, default) for index in range(n)]

    def without(self, spare: Iterable[Hashable], names: Names) -> "Named":
        """The entries but for those that name a spare column of a table, and no feature."""
        others = {label for label in spare if isinstance(label, str)} - set(names or ())
        kept = [
            pair for pair in zip(self.labels, self.values, strict=True) if pair[0] not in others
        ]
        if len(kept) == len(self.labels):
            return self
        return Named(tuple(k for k, _ in kept), tuple(v for _, v in kept), ordered=False)

    def by_position(self, n: int, names: Names) -> bool:
        """Whether there is a value for each feature, and no name to match."""
        unmatched = names is None or _are_numbers(self.labels)
        return self.ordered and len(self.labels) == n and unmatched


def default_names(n: int) -> tuple[str, ...]:
    """x0, x1, …."""
    return tuple(f"x{index}" for index in range(n))


def listing(labels: Sequence[Hashable]) -> str:
    """Names for a message."""
    more = f", and {len(labels) - _LISTED:,} more" if len(labels) > _LISTED else ""
    plain = (label.item() if isinstance(label, np.generic) else label for label in labels[:_LISTED])
    return f"[{', '.join(map(repr, plain))}{more}]"


def underscored(name: str) -> str:
    """A name as LightGBM keeps it. It matches a feature only if the name itself does not."""
    return name.replace(" ", "_")


def _are_numbers(labels: Sequence[Hashable]) -> bool:
    return all(isinstance(label, Integral) for label in labels)


def position_of(feature: Hashable, n: int, names: Names, what: str) -> int:
    """The position of a feature that is given by its position or its name."""
    if isinstance(feature, Integral) and not isinstance(feature, bool) and 0 <= int(feature) < n:
        return int(feature)
    if isinstance(feature, Integral):
        raise InvalidValue(
            f"{what} names the feature {feature}, but positions go from 0 to {n - 1}"
        )
    known = names or default_names(n)
    for spelling in (feature, underscored(feature)) if isinstance(feature, str) else ():
        if spelling in known:
            return known.index(spelling)
    have = f"have {listing(known)}" if names else f"have no feature names but {listing(known)}"
    raise InvalidValue(f"{what} names the feature {feature!r}, but the models {have}")


def positions(
    labels: Sequence[Hashable],
    n: int,
    names: Names,
    what: str,
    *,
    ordered: bool = True,
    advice: str = "Rename them, or pass a plain array in the models' order",
) -> Sequence[int]:
    """For each feature, the position of its label. A feature without one is an error.

    >>> positions(["label", "income", "age"], 2, ["age", "income"], "the table")
    [2, 1]
    """
    wanted: Sequence[Hashable] = names or default_names(n)
    if _are_numbers(labels):
        if not ordered:
            wanted = range(n)
        elif list(labels) == list(range(n)) or set(labels) != set(range(n)):
            return range(len(labels))
        else:
            raise InvalidValue(
                f"{what} has the labels {listing(labels)}, which are positions in another order; "
                "sort by them, or pass a plain array to have it read as it stands"
            )
    places: dict[Hashable, list[int]] = {}
    exact = set(wanted)
    absent = exact.difference(labels)
    for position, label in enumerate(labels):
        if isinstance(label, str) and label not in exact and underscored(label) in absent:
            label = underscored(label)
        places.setdefault(label, []).append(position)
    if repeated := [feature for feature in wanted if len(places.get(feature, ())) > 1]:
        raise InvalidValue(f"{what} has the names {listing(repeated)} more than once")
    missing = [feature for feature in wanted if feature not in places]
    if not missing:
        return [places[feature][0] for feature in wanted]
    misplaced = (
        isinstance(label, str) and _VARIABLE.fullmatch(label) and label[1:] != str(position)
        for position, label in enumerate(labels)
    )
    if names is None and ordered and not any(misplaced):
        return range(len(labels))
    raise InvalidValue(
        f"{what} has the names {listing(labels)}, but the models' features are {listing(wanted)}; "
        f"it lacks {listing(missing)}. {advice}"
    )


def named_point(x: Any, what: str) -> Named | None:
    """The entries of a mapping, a Series, a record, a named tuple or a table of one row."""
    if type(x) in _UNNAMED:
        return None
    if isinstance(x, Named):
        return x
    x = x.as_py() if hasattr(x, "as_py") else x
    if isinstance(x, Mapping):
        return Named(tuple(x), tuple(x.values()), ordered=False)
    if isinstance(x, tuple) and hasattr(x, "_fields"):
        return Named(tuple(x._fields), tuple(x))
    if isinstance(x, np.void) and x.dtype.names:
        return Named(x.dtype.names, tuple(x.tolist()))
    if getattr(x, "ndim", None) == 1 and hasattr(x, "index"):
        return Named(tuple(x.index), tuple(x.tolist()))
    if isinstance(x, Sequence) or (table := named_table(x, what)) is None:
        return None
    if any(len(column) != 1 for column in table.values):
        raise InvalidValue(f"{what} must be one point, but has {len(table.values[0]):,} rows")
    return table._replace(values=tuple(column.tolist()[0] for column in table.values))


def named_table(points: Any, what: str) -> Named | None:
    """The columns of a data frame, a structured array, a mapping or a list of named points."""
    if isinstance(points, list | tuple):
        return _stacked(points, what)
    if isinstance(points, np.ndarray):
        fields = points.dtype.names
        return Named(fields, tuple(np.atleast_1d(points[f]) for f in fields)) if fields else None
    if isinstance(points, Mapping):
        columns = tuple(map(_column, points.values()))
        if len({column.shape for column in columns}) != 1 or columns[0].ndim != 1:
            raise InvalidValue(f"{what} must map each name to a column, and all of one length")
        return Named(tuple(points), columns, ordered=False)
    if hasattr(getattr(points, "dtype", None), "to_schema"):  # A polars column of records.
        points = points.struct.unnest()
    if not (hasattr(type(points), "columns") or hasattr(points, "columns")):
        return None
    import narwhals

    if hasattr(points, "num_columns") and hasattr(points, "to_struct_array"):  # Arrow's batches.
        return Named(tuple(points.schema.names), tuple(map(_column, points.columns)))
    try:
        frame = narwhals.from_native(points, pass_through=True)
    except narwhals.exceptions.DuplicateError:
        raise InvalidValue(f"{what} repeats a name: {listing(list(points.columns))}") from None
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    if not isinstance(frame, narwhals.DataFrame):  # Another library's table.
        labels = tuple(points.columns)
        matrix = _column(points if hasattr(points, "__array__") else points[list(labels)])
        if matrix.ndim != 2 or matrix.shape[1] != len(labels):
            raise InvalidValue(f"{what} has columns, but is no table that can be read")
        return Named(labels, tuple(matrix.T))
    return Named(tuple(frame.columns), tuple(column.to_numpy() for column in frame.iter_columns()))


def _stacked(points: Sequence[Any], what: str) -> Named | None:
    """Points that all have the names of the first, as columns."""
    if not points or (first := named_point(points[0], f"{what}[0]")) is None:
        return None
    rows = []
    for index, point in enumerate(points):
        row = named_point(point, f"{what}[{index}]")
        if row is None or set(row.labels) != set(first.labels):
            return None
        by_name = dict(zip(row.labels, row.values, strict=True))
        rows.append(row.values if row.labels == first.labels else map(by_name.get, first.labels))
    return first._replace(values=tuple(map(_column, zip(*rows, strict=True))))


def _column(values: Any) -> NDArray[Any]:
    """Python's numbers stay objects, since numpy would round an integer beside a float."""
    return np.asarray(values, dtype=None if hasattr(values, "__array__") else object)


def records(points: Any, what: str) -> Any:
    """A table as its rows, each with the names. Anything else is given back."""
    if isinstance(points, list | tuple | Mapping) or (table := named_table(points, what)) is None:
        return points
    rows = zip(*(column.tolist() for column in table.values), strict=True)
    return [table._replace(values=row) for row in rows]


def entries_of(x: Any, n: int, names: Names, what: str) -> Any:
    """A point's entries in the models' order. A point without names is given back."""
    if (named := named_point(x, what)) is not None:
        return named.aligned(n, names, what)
    return x.to_pylist() if hasattr(x, "to_pylist") else x
