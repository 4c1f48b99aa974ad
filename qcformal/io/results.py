"""The rows of a comparison in CSV or JSON. Both read back exactly.

In CSV a coordinate is its full decimal expansion, or a fraction if that would not end. Text that a
spreadsheet would run has an apostrophe in front. A label that is text but looks like a number or a
truth value, or holds a control character, is written as a JSON string. Under a set that a radius
does not describe, the column `set` holds the rest of its description.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

from qcformal.audit import Comparison, RowResult
from qcformal.audit.row import EXTRAS
from qcformal.core.documents import PathLike, as_path, kind_of, read_bytes, read_json, write_text
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.escape import spreadsheet, visible
from qcformal.core.numbers import Number, exact, text
from qcformal.core.version import FORMAT
from qcformal.geometry.documents import BALLS, described
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Label
from qcformal.points.columns import written_cell

_COLUMNS = (
    "row",
    "id",
    "verdict",
    "hypothesis_label",
    "target_label",
    "replays",
    "metric",
    "agrees_within",
    "disagrees_within",
    "moved",
    "predict_differs",
    "format",
)
_SET_COLUMNS = ("set", "differs_at_row")
_OPTIONAL = ("predict_differs", *_SET_COLUMNS, *EXTRAS)
_FLAGS = ("predict_differs", "differs_at_row")
_COORDINATE = "counterexample:"
_TRUTH = {True: "true", False: "false", None: ""}


def check_results_path(path: PathLike) -> None:
    """Refuse a path that results cannot go to, so that a long job fails before it starts."""
    target = as_path(path)
    if target.suffix.lower() not in (".csv", ".json", ".html"):
        raise InvalidValue(f"cannot write results to {path}: use the suffix .csv, .json or .html")
    if not target.parent.is_dir() or target.is_dir():
        raise InvalidValue(f"cannot write results to {path}: name a file in a folder that exists")


def write_results(comparison: Comparison, path: PathLike) -> None:
    """Write a comparison to a file.

    Parameters
    ----------
    comparison : Comparison
        From `compare` or `robustness`.
    path : str or Path
        The suffix picks the content: the rows as .csv, all of it as .json, or the report as .html.

    Raises
    ------
    InvalidValue
        For another suffix.

    Examples
    --------
    >>> import qcformal as qc
    >>> import pathlib, tempfile
    >>> found = qc.compare(qc.parse("x0 >= 1"), qc.parse("x0 >= 2"), [[0], [9]], qc.Linf(1))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     qc.write_results(found, path := pathlib.Path(folder, "rows.csv"))
    ...     len(path.read_text("utf-8").splitlines())
    3
    """
    if not isinstance(comparison, Comparison):
        raise InvalidType(f"comparison must come from qc.compare, not be {shown(comparison)}")
    check_results_path(path)
    if as_path(path).suffix.lower() == ".json":
        write_text(path, json.dumps(comparison.to_dict(), allow_nan=False, default=str) + "\n")
    elif as_path(path).suffix.lower() == ".html":
        comparison.to_html(path)
    else:
        names, ball = comparison.feature_names, comparison.ball
        lines = csv_lines(comparison.rows, len(names), ball, extras := comparison._extras)
        write_text(path, csv_header(names, ball, extras) + "".join(lines))


def _csv(records: Iterable[Sequence[object]]) -> list[str]:
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(records)
    return lines


def csv_header(names: Sequence[str], ball: Perturbation, extras: Sequence[str] = ()) -> str:
    """The first line of a CSV file, for features with these names."""
    extra = () if ball.metric in BALLS else _SET_COLUMNS
    return _csv([[*_COLUMNS, *extra, *extras, *(_COORDINATE + name for name in names)]])[0]


def csv_lines(
    rows: Sequence[RowResult], n: int, main: Perturbation, extras: Sequence[str] = ()
) -> list[str]:
    """The line of each row, with its line end."""
    radii = {id(None): ""}  # Rows share their balls, and identity is quicker than a hash.
    rest = {k: v for k, v in described(main).items() if k not in ("metric", "radius", "size")}
    extra = "" if main.metric in BALLS else json.dumps(rest)

    def record(row: RowResult) -> list[object]:
        balls = row.agrees_within, row.disagrees_within
        cell = _number if row._changes is None else lambda value: _value(written_cell(value))
        for ball in balls:
            if id(ball) not in radii and ball is not None:
                radii[id(ball)] = _radius(ball)
        return [
            row.row,
            spreadsheet(row.id or ""),
            row.verdict,
            _label(row.hypothesis_label),
            _label(row.target_label),
            _TRUTH[row.replays],
            next((ball.metric for ball in balls if ball), ""),
            *(radii[id(ball)] for ball in balls),
            json.dumps(row.moved, ensure_ascii=False) if row.moved else "",
            _TRUTH[row.predict_differs],
            FORMAT,
            *([extra, _TRUTH[row.differs_at_row]] if extra else []),
            *map(_value, map(row._extras().get, extras) if extras else ()),
            *(map(cell, row._coordinates) if row._coordinates else [""] * n),
        ]

    return _csv(map(record, rows))


def _number(value: Number | float) -> str:
    if isinstance(value, float):
        return format(Decimal(value + 0.0), "f")  # Adding 0.0 drops the sign of −0.0.
    places = value.denominator.bit_length()
    if value.denominator == 1 or pow(10, places, value.denominator):
        return text(value) if value.denominator == 1 else spreadsheet(text(value))
    sign, digits, _ = Decimal(value.numerator * 10**places // value.denominator).as_tuple()
    return format(Decimal((sign, digits, -places)), "f").rstrip("0")


def _radius(ball: Perturbation) -> str:
    radius = ball.size if ball.metric == "custom" else ball.to_dict().get("radius")
    return f"sqrt({text(ball.size)})" if radius is None else _number(exact(radius))


def _label(label: Label) -> str:
    if label is None:
        return ""
    if isinstance(label, int | float):
        return json.dumps(label)
    word = str(label)
    return (
        spreadsheet(word)
        if word and visible(word) == word and _parsed(word) is word
        else json.dumps(word)
    )


def _value(value: Any) -> str:
    return (
        json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else _label(value)
    )


def _parsed(cell: str) -> Any:
    """The JSON value in a cell, or else the cell itself."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return cell


def read_results(path: PathLike) -> tuple[RowResult, ...]:
    """The rows in a file that `write_results` or `qcformal compare` wrote.

    Parameters
    ----------
    path : str or Path
        A .csv or .json file.

    Returns
    -------
    tuple of RowResult
        In the order of the rows.

    Raises
    ------
    InvalidValue
        If the file is damaged, or holds something else.

    Examples
    --------
    >>> import qcformal as qc
    >>> import tempfile
    >>> found = qc.compare(qc.parse("x0 >= 1"), qc.parse("x0 >= 2"), [[0], [9]], qc.Linf(1))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     qc.write_results(found, f"{folder}/rows.csv")
    ...     qc.read_results(f"{folder}/rows.csv") == found.rows
    True
    """
    document = read_json(path) if as_path(path).suffix.lower() == ".json" else None
    content = read_bytes(path) if document is None else b""
    try:
        if document is None:
            return tuple(sorted(read_csv(content), key=lambda row: row.row))
        if kind_of(document) != "comparison":
            raise InvalidValue(f"the file holds a {shown(document['kind'])}, not a comparison")
        return Comparison.from_dict(document).rows
    except (InvalidValue, InvalidType) as error:
        raise type(error)(f"{path}: {error}") from None


def read_csv(content: bytes) -> Iterator[RowResult]:
    """The rows in the order of the file, up to the first fault, which is then raised."""
    try:
        whole = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidValue(f"byte {error.start} is not UTF-8") from None
    reader = csv.reader(io.StringIO(whole, newline=""), strict=True)
    try:
        header = next(reader, [])
        known = (*_COLUMNS, *_SET_COLUMNS, *EXTRAS)
        columns = [name for name in known if name in header or name not in _OPTIONAL]
        if header[: len(columns)] != columns:
            raise InvalidValue(f"results start with the columns {','.join(_COLUMNS)}")
        for cells in filter(None, reader):
            if len(cells) != len(header):
                raise InvalidValue(f"{len(cells)} cells, but the header has {len(header)}")
            yield _read_row(columns, [cell.removeprefix("'") for cell in cells])
        if not whole.endswith("\n"):  # A number cut short would still read as a number.
            raise InvalidValue("the line has no end, so it may be cut short; remove it")
    except (InvalidValue, InvalidType, csv.Error) as error:
        raise InvalidValue(f"line {reader.line_num}: {error}") from None


def _read_row(columns: list[str], cells: list[str]) -> RowResult:
    found: dict[str, Any] = dict(zip(columns, cells, strict=False))
    kind_of({"kind": "row", "format": found["format"]})
    metric, described_by = found.pop("metric"), _parsed(found.pop("set", "{}"))
    if not isinstance(described_by, dict):
        raise InvalidValue(f"the set must be a JSON object, not {shown(described_by)}")
    if metric in ("box", *BALLS):  # It follows from the radii.
        found.pop("differs_at_row", None)
    size = "size" if metric == "custom" else "radius"
    for name in ("agrees_within", "disagrees_within"):
        root = re.fullmatch(r"sqrt\((.*)\)", found[name])
        radius = {"radius_squared": root[1]} if root else {size: found[name]}
        found[name] = {**described_by, "metric": metric, **radius} if found[name] else None
    for name in ("hypothesis_label", "target_label", "replays", *_FLAGS, *EXTRAS):
        found[name] = _parsed(found[name]) if found.get(name) else None
    point: Any = cells[len(columns) :]
    if found["changes"] is not None:
        point = [_parsed(cell) if cell else None for cell in point]
    elif not any(point):
        point = None
    rest = {"id": found["id"] or None, "moved": _parsed(found["moved"] or "[]")}
    return RowResult.from_dict({**found, **rest, "counterexample": point})
