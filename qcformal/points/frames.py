"""Raw tables, with text and missing cells: reading their columns, and making rows like theirs."""

import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import exact, items, to_float
from qcformal.points.columns import NAN, Cell, as_cell, is_missing
from qcformal.points.floats import Floats
from qcformal.points.names import Named, named_table
from qcformal.points.rows import plain_array


class Style(NamedTuple):
    """A frame's library, and by label the type that it gives each column.

    `single` has the labels of the columns that reach a model as float32.
    """

    library: str | None = None
    dtypes: Mapping[Any, Any] = {}
    single: frozenset[Hashable] = frozenset()

    def holds(self, label: Hashable, gap: Cell) -> bool:
        """Whether a column of text can hold this spelling of a missing value."""
        if label not in self.dtypes:
            return True
        if self.library == "pandas":
            return gap is NAN or self.dtypes[label] == np.dtype(object)
        return gap is None

    def frame(self, columns: Mapping[Any, NDArray[Any]]) -> Any:
        """A frame of these columns. One whose values do not fit its type gets a wider type."""
        library = self.library or next(
            name for name in ("pandas", "polars", "pyarrow") if find_spec(name)
        )
        module, make = import_module(library), _pandas if library == "pandas" else _arrow
        made = {label: make(values, self.dtypes.get(label)) for label, values in columns.items()}
        if library == "polars":
            return _polars(module, made, self.dtypes)
        return module.DataFrame(made) if library == "pandas" else module.table(made)


def _pandas(values: NDArray[Any], dtype: Any) -> Any:
    pandas = import_module("pandas")
    plain = pandas.Series(values, dtype=values.dtype)
    if isinstance(dtype, pandas.CategoricalDtype):
        new = [cell for cell in plain.dropna().unique().tolist() if cell not in dtype.categories]
        dtype = pandas.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype
    with suppress(ValueError, TypeError, OverflowError), np.errstate(all="ignore"):
        typed, gaps = plain if dtype is None else plain.astype(dtype), plain.isna()
        if typed.isna().equals(gaps) and (typed[~gaps].to_numpy() == values[~gaps]).all():
            return typed
    return plain


def _arrow(values: NDArray[Any], dtype: Any) -> Any:
    import pyarrow as pa

    plain = pa.array(values, from_pandas=True)
    if isinstance(dtype, pa.DataType):
        with suppress(pa.ArrowException):
            typed = plain.cast(getattr(dtype, "value_type", dtype)).cast(dtype)
            if pa.types.is_null(plain.type) or typed.cast(plain.type).equals(plain):
                return typed
    return plain


def _polars(polars: Any, arrays: Mapping[Any, Any], dtypes: Mapping[Any, Any]) -> Any:
    made = []
    for label, array in arrays.items():
        made.append(plain := polars.Series(label, array))
        with suppress(polars.exceptions.PolarsError, KeyError):
            typed = plain.cast(dtypes[label])
            if plain.dtype == polars.Null or typed.cast(plain.dtype).equals(plain):
                made[-1] = typed
    return polars.DataFrame(made)


class RawTable:
    """The columns of a data frame, a matrix or a list of rows, with no cell converted.

    `limits` has the least and the greatest value of each column whose type is whole, and
    `causes` says why the reader of a file takes some rows for no data.
    """

    def __init__(self, points: Any, what: str = "points") -> None:
        self.native, self.style = _native(points)
        self.limits: dict[Hashable, tuple[int | None, int | None]] = {}
        self.causes: dict[int, str] = {}
        given = points if self.native is None else self.native
        if (table := given if isinstance(given, Named) else named_table(given, what)) is None:
            table = _unnamed(plain_array(points, what), what)
        self.table, self.count = table, len(table.values[0]) if table.values else 0
        if not self.count:
            raise InvalidValue(f"{what} must hold at least one row")
        types = [column.dtype.name for column in table.values]
        if self.native is not None:  # An array of whole numbers with a gap has become floats.
            types = [str(self.style.dtypes[label]) for label in table.labels]
        for label, name in zip(table.labels, types, strict=True):
            if (limits := _limits(name.lower().removesuffix("[pyarrow]"))) is not None:
                self.limits[label] = limits

    def rename(self, labels: Sequence[str]) -> None:
        """Give the numbered columns of a file these names."""
        self.table = self.table._replace(labels=tuple(labels))
        self.limits = {k: self.limits[j] for j, k in enumerate(labels) if j in self.limits}

    def rows(self, positions: Sequence[int], columns: Mapping[Any, NDArray[Any]]) -> Any:
        """These rows, with some columns replaced, as a frame of the same library and types."""
        if self.native is None:
            pairs = zip(self.table.labels, self.table.values, strict=True)
            return self.style.frame({k: columns.get(k, v[list(positions)]) for k, v in pairs})
        import narwhals

        taken = narwhals.from_native(self.native)[np.array(positions, dtype=np.int64)]
        new = narwhals.from_native(self.style.frame(columns))
        return taken.with_columns(*new.iter_columns()).to_native()


def _limits(dtype: str) -> tuple[int | None, int | None] | None:
    if dtype in ("bool", "boolean"):
        return 0, 1
    if dtype.removeprefix("u") not in ("int8", "int16", "int32", "int64"):
        return None
    info = np.iinfo(dtype)
    return (info.min, info.max) if info.bits < 64 else (None if info.min else 0, None)


def _native(points: Any) -> tuple[Any, Style]:
    """A frame of pandas, polars or Arrow, with its style."""
    library = type(points).__module__.partition(".")[0]
    if library == "polars" and hasattr(points, "collect_schema"):
        points = points.lazy().collect()
        return points, Style(library, dict(points.schema))
    if library == "pyarrow" and hasattr(points, "num_columns"):
        points = import_module(library).table(points)
        return points, Style(library, {field.name: field.type for field in points.schema})
    if hasattr(points, "iloc") and points.ndim == 2 and library == "pandas":
        return points, Style(library, dict(points.dtypes.items()))
    return None, Style()


def _unnamed(points: Any, what: str) -> Named:
    if isinstance(points, str | PathLike):
        raise InvalidType(f"{what} must be a data frame or rows, not a path; read the file first")
    matrix = points if isinstance(points, np.ndarray) else np.array(items(points, what), object)
    if matrix.ndim != 2 and len(matrix):
        raise InvalidValue(f"{what} must be a data frame, or rows that all have one length")
    columns = tuple(matrix.T) if len(matrix) else ()
    return Named(tuple(range(len(columns))), columns)


def as_numbers(cells: NDArray[Any]) -> tuple[Floats, NDArray[np.bool_]]:
    """A column as floats, with NaN for a missing cell, and which cells are no finite number."""
    if cells.dtype.kind in "biuf":
        numbers = cells.astype(np.float64)
    else:
        listed = cells.tolist() if cells.dtype.kind in "OU" else [object] * len(cells)
        numbers = np.array(list(map(_number, listed)), dtype=np.float64)
    wrong = np.isinf(numbers)
    return np.where(wrong, 0.0, numbers), wrong


def _number(value: Any) -> float:
    """One word turns a whole column of a file into text, so text may spell a number."""
    if is_missing(value := as_cell(value)):
        return math.nan
    try:
        return float(value) if isinstance(value, float | int) else to_float(exact(value))
    except (ValueError, TypeError, OverflowError):
        return math.inf


def distinct(cells: NDArray[Any]) -> tuple[list[Cell], NDArray[np.intp]]:
    """A column's different cells, and for each row the position of its own among them."""
    places: dict[Cell, int] = {}
    keys = (cell if type(cell) is str else as_cell(cell) for cell in cells.tolist())
    hashable = (key if isinstance(key, Hashable) else _Other(repr(key)) for key in keys)
    codes = [places.setdefault(key, len(places)) for key in hashable]
    return list(places), np.array(codes, dtype=np.intp)


class _Other(NamedTuple):
    """A cell such as a list, which no model takes."""

    text: str

    def __repr__(self) -> str:
        return self.text
