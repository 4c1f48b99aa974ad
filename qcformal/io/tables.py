"""Tables of points as people save them. Cells are read as float64."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qcformal.core.documents import PathLike, read_bytes
from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import flag, integer, items, one_of
from qcformal.io.tables_cells import Cells, Options, read_cells
from qcformal.io.tables_columns import Column, Columns, loose
from qcformal.io.tables_layout import Layout
from qcformal.io.tables_numbers import fault, is_gap, read_numbers
from qcformal.io.tables_raw import holds_text, is_whole, number_cells, text_cells
from qcformal.models.pipelines.model import Input
from qcformal.points import Floats
from qcformal.points.columns import is_missing
from qcformal.points.frames import RawTable
from qcformal.points.names import Named

_UNITS = "dashes below the header look like units; remove the row, or empty them if it is data"
_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average):?")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The features of a table, as a read-only float64 matrix in the models' order.

    `names` are the header's names for them, `ids` come from an id column, and `lines` tell where
    each row stands in a text file; each may be `None`. `notes` say what was left out or assumed.
    """

    points: Floats
    names: tuple[str, ...] | None
    ids: tuple[str, ...] | None
    lines: tuple[int, ...] | None
    notes: tuple[str, ...]
    _path: str
    _columns: tuple[str, ...]
    _cells: Cells
    raw: RawTable | None = None
    """For pipelines, the rows with their text. `points` then has NaN in place of that."""

    def column(self, column: Column, *, typed: bool = False) -> list[Any]:
        """The cells of any column of the file as text, with `None` for an empty one.

        Parameters
        ----------
        column : str or int
            Its name, or its number from 1.
        typed : bool
            Whether a column that has numbers alone gives them as floats.

        Examples
        --------
        >>> import qcformal as qc
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = (path := pathlib.Path(folder, "rows.csv")).write_text("age,city\\n35,Bern\\n")
        ...     qc.read_table(path, names=["age"]).column("city")
        ['Bern']
        """
        cells = self._cells.columns[Columns(self._cells).find(column)]
        texts = [(cell or "").strip() or None for cell in cells.cast("string").to_pylist()]
        with suppress(ValueError):
            return [text and float(text) for text in texts] if typed else texts
        return texts

    def __repr__(self) -> str:
        return f"<Table: {len(self.points):,} rows, {self.points.shape[1]} features>"

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Within this block, an error about `points[i][j]` names the line and the column."""
        try:
            yield
        except InvalidValue as error:
            found = re.match(r"points\[(\d+)\](?:\[(\d+)\])?:? (.*)", str(error))
            if not found:
                raise
            row = int(found[1])
            place = f"line {self.lines[row]}" if self.lines else f"row {row}"
            place += f", {self._columns[int(found[2])]}" if found[2] else ""
            cause = re.sub(r"feature (\d+)", lambda index: self._columns[int(index[1])], found[3])
            cause = re.sub(r"Fraction\(.*\)", str(self.points[row, int(found[2] or 0)]), cause)
            raise InvalidValue(f"{self._path}: {place} {cause}") from None


def read_table(
    path: PathLike,
    *,
    n: int | None = None,
    names: Sequence[str] | None = None,
    columns: Sequence[Column] | None = None,
    ignore: Sequence[Column] = (),
    id_column: Column | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    sheet: str | int | None = None,
    inputs: Sequence[Sequence[Input]] | None = None,
    missing: Collection[int] = (),
) -> Table:
    """Read the features of a model from text, a workbook, Parquet or `.npy`.

    Parameters
    ----------
    path : str or Path
        The file. Its suffix tells the format.
    n, names
        The model's dimension, and its names for the features.
    columns, ignore, id_column, sheet
        The features in order, other columns, the rows' names, a sheet: by name or number from 1.
    header, delimiter, decimal, skip
        Whether there is a header, what separates cells, the decimal mark, and the number of lines
        to pass over at the top. The first three are inferred unless given.
    inputs, missing
        What pipelines take in each feature; or for other models, the features that may have gaps.

    Returns
    -------
    Table
        With `points`, `names`, `ids`, `lines` and `notes`.

    Raises
    ------
    InvalidValue
        For a damaged or ambiguous table. It names the line, and the option that settles it.

    Examples
    --------
    >>> import qcformal as qc
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rows.csv")
    ...     _ = path.write_text("id;income;age\\na;1,5;35\\n")
    ...     qc.read_table(path, names=["age", "income"]).points.tolist()
    [[35.0, 1.5]]
    """
    names = [] if names is None else [str(name) for name in items(names, "names")]
    n = (len(names) if names else None) if n is None else integer(n, "n", least=1)
    if names and len(names) != n:
        raise InvalidValue(f"names has {len(names)} entries, but n = {n}")
    columns, ignore = (
        None if columns is None else items(columns, "columns"),
        items(ignore, "ignore"),
    )
    header = None if header is None else flag(header, "header")
    decimal = None if decimal is None else one_of(decimal, "decimal", [".", ","])
    skip = integer(skip, "skip", most=10**9)
    content = read_bytes(path)
    notes: list[str] = []
    try:
        cells = read_cells(path, content, Options(n, delimiter, decimal, skip, sheet))
        if has_lines := cells.header is None:
            layout, wanted = Layout(cells, notes, text=inputs is not None), set(map(loose, names))
            cells = layout.data(
                *layout.header(header, wanted, "1" in map(str, [id_column, *ignore]))
            )
        if not len(cells.lines):
            raise InvalidValue("the table has no row of numbers below its header")
        found = Columns(cells)
        key = None if id_column is None else found.find(id_column)
        left_out = set(map(found.find, ignore))
        if columns is None:
            features = found.features(n, names, {key, *left_out}, notes)
        else:
            features = list(map(found.find, columns))
            if not features or n not in (None, len(features)):
                raise InvalidValue(f"columns lists {len(features)}, but n = {n}")
            if len(set(features) - left_out) != len(features):
                raise InvalidValue("columns lists a column twice, or one that is also ignored")
        unit, raw = "line" if has_lines else "row", None
        mark = decimal if has_lines else "."
        if inputs is None:
            points = _points(cells, found, features, mark, unit, missing)
        else:
            points, raw = _raw(cells, found, features, mark, unit, inputs, notes)
        if has_lines:
            _check_last_row(cells, found, features, inputs)
        if has_lines and _has_units(cells, features, inputs):
            if raw is None:
                raise InvalidValue(f"line {cells.lines[0]}: {_UNITS}")
            raw.causes[0] = _UNITS
        points.flags.writeable = False
    except InvalidValue as error:
        raise InvalidValue(f"{path}: {error}") from None
    key = found.identifier(features) if key is None else key
    ids = [] if key is None else cells.columns[key].to_pylist()
    ours = tuple(found.names[j] for j in features)
    return Table(
        points,
        ours if found.named and all(ours) and len(set(ours)) == len(ours) else None,
        tuple("" if name is None else str(name) for name in ids) or None,
        tuple(cells.lines.tolist()) if has_lines else None,
        tuple(notes),
        str(path),
        tuple(map(found.describe, features)),
        cells,
        raw,
    )


def _points(
    cells: Cells,
    found: Columns,
    features: list[int],
    mark: str | None,
    unit: str,
    missing: Collection[int],
) -> Floats:
    columns = [cells.columns[j] for j in features]
    points = read_numbers(columns, cells.delimiter, mark).T.copy()
    for row, k in np.argwhere(~np.isfinite(points)).tolist():
        text = columns[k][row].cast("string").as_py() or ""
        if not (k in missing and is_gap(text) and "inf" not in text.lower()):
            cause = fault(text, points[row, k])
            raise InvalidValue(f"{unit} {cells.lines[row]}, {found.describe(features[k])}: {cause}")
    return points


def _raw(
    cells: Cells,
    found: Columns,
    features: list[int],
    mark: str | None,
    unit: str,
    inputs: Sequence[Sequence[Input]],
    notes: list[str],
) -> tuple[Floats, RawTable]:
    columns = [cells.columns[j] for j in features]
    numeric = [k for k, each in enumerate(inputs) if not holds_text(each)]
    points = np.full((len(cells.lines), len(features)), np.nan)
    if numeric:
        points[:, numeric] = read_numbers([columns[k] for k in numeric], cells.delimiter, mark).T
    values = []
    for k, column in enumerate(columns):
        if k in numeric:
            where = found.describe(features[k])
            place = partial(lambda where, row: f"{unit} {cells.lines[row]}, {where}", where)
            values.append(number_cells(column, points[:, k], place))
        else:
            texts = [text or "" for text in column.cast("string").to_pylist()]
            values.append(text_cells(texts, inputs[k], notes))
    blank = [all(map(is_missing, row)) for row in zip(*values, strict=True)]
    blank[0] &= unit == "row" or not _has_units(cells, features, inputs)
    if lines := cells.lines[blank].tolist():
        notes.append(f"every feature is missing in {unit} {shown(lines)}; is that data?")
    raw = RawTable(Named(tuple(range(len(values))), tuple(values)))
    raw.limits = {k: (None, None) for k in numeric if is_whole(columns[k], points[:, k])}
    return points, raw


def _has_units(cells: Cells, features: list[int], inputs: Sequence[Sequence[Input]] | None) -> bool:
    """Whether the row below the header has no value, and a dash where a number belongs."""
    first = [cells.columns[j][0].as_py() or "" for j in features]
    numbers = [text for k, text in enumerate(first) if not (inputs and holds_text(inputs[k]))]
    return bool(cells.header) and len(first) > 1 and "-" in numbers and all(map(is_gap, first))


def _check_last_row(
    cells: Cells, found: Columns, features: list[int], inputs: Sequence[Sequence[Input]] | None
) -> None:
    known = dict(zip(features, inputs or (), strict=False))
    for j, column in enumerate(cells.columns):
        last = column[-1].as_py() or ""
        is_category = any(last in (each.categories or ()) for each in known.get(j, ()))
        if _SUMMARY.fullmatch(last) and column.to_pylist().count(last) == 1 and not is_category:
            raise InvalidValue(
                f"line {cells.lines[-1]}, {found.describe(j)}: {shown(last)} marks a summary, "
                "not a point; remove the row"
            )
