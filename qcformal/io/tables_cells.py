"""From a file to its cells. Libraries decompress, decode and split; no cell is interpreted here."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from qcformal.core.documents import PathLike, as_path
from qcformal.core.errors import Error, InvalidValue, import_extra, shown

_CODECS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
# A table has too few words to judge a language by, so that is turned off.
_DECODING: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252"],
    "steps": 1,
    "chunk_size": 1,
    "threshold": 100,
    "language_threshold": 2,
}
# By preference, since a comma or a space may be part of a number. The last stands for none.
_DELIMITERS = "\t;|, \x1f"


class Options(NamedTuple):
    """The arguments of `read_table` that bear on cells."""

    n: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip: int = 0
    sheet: str | int | None = None


class Cells(NamedTuple):
    """Arrow columns, and each row's line. A row that ends early has nulls."""

    columns: list[Any]
    lines: NDArray[np.int64]
    header: list[str] | None = None
    delimiter: str = ""

    def take(self, rows: NDArray[np.int64]) -> "Cells":
        """These rows. Their positions go as a buffer, since `pa.array` would import pandas."""
        at = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)])
        return self._replace(columns=[c.take(at) for c in self.columns], lines=self.lines[rows])

    def rows(self) -> list[list[str]]:
        """The rows, as text."""
        rows = zip(*(column.to_pylist() for column in self.columns), strict=True)
        return [[str(cell) for cell in row if cell is not None] for row in rows]


def as_numpy(values: Any, missing: float = 0) -> NDArray[np.float64]:
    """Arrow's numbers or truth values, without the import of pandas that `to_numpy` makes."""
    present: Any = np.from_dlpack(values.drop_null().cast(pa.float64(), safe=False))
    if not values.null_count:
        return np.asarray(present)
    result = np.full(len(values), missing, np.float64)
    result[as_numpy(values.is_valid()) > 0] = present
    return result


def read_cells(path: PathLike, content: bytes, options: Options) -> Cells:
    """The cells in a file's content."""
    name = as_path(as_path(path).name.lower())
    try:
        if name.suffix in _CODECS:
            content, name = _CODECS[name.suffix].decompress(content), name.with_suffix("")
        if name.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return _sheet(content, options.sheet, options.skip, options.decimal or ".")
        if name.suffix == ".npy" or content.startswith(b"\x93NUMPY"):
            return _array(
                np.lib.format.read_array(io.BytesIO(content), allow_pickle=False), options.n
            )
        if name.suffix in (".parquet", ".pq"):
            from pyarrow.parquet import ParquetFile

            table = ParquetFile(pa.BufferReader(content)).read()
            return _typed([column.combine_chunks() for column in table.columns], table.column_names)
    except Error:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InvalidValue(f"not a {name.suffix} file of plain numbers: {error}") from None
    found = charset_normalizer.from_bytes(content, **_DECODING).best()
    if found is None or re.search("^.?\0|[\1-\7]", str(found)[:1024]):
        raise InvalidValue(
            "not text in UTF-8, Windows-1252, or UTF-16 with its byte-order mark; a workbook, "
            "Parquet, .gz, .bz2 or .xz needs its suffix"
        )
    return split(str(found).removesuffix("\x1a"), options.delimiter, options.skip)


def split(text: str, delimiter: str | None = None, skip: int = 0) -> Cells:
    """The cells of a text, without the spaces around them."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text):  # Excel's own hint.
        delimiter, skip = delimiter or declared[1], max(skip, 1)
    text = "".join(text.split("\n", skip)[skip:]) + "\n"
    head = re.sub(r'"[^"]*"|#(?: .*)?(?=\n)', '"0"', text[: text.find("\n", 1 << 14) + 1 or None])
    rows = [row.strip(" ") for row in head.split("\n") if row.strip() not in ("", '"0"')]
    rows = [row for row in rows if re.search(r"\d", row)] or rows
    rows = rows[len(rows) // 2 :][:8] or [""]
    typical = min(rows, key=lambda row: (sum(map(str.isalpha, row)), -len(row)))
    if delimiter is None:  # The sniffer sees a row of data, without the punctuation of its prose.
        # A number has a delimiter beside it. Among words alone, only a space is surely prose.
        prose = r"\W" if re.search(r"\b\d", typical) else " "
        sample = re.sub(rf"""["']|(?<=[^\W\d]){prose}+(?=[^\W\d])""", "", typical)
        sniffer = csv.Sniffer()
        sniffer.preferred = list(_DELIMITERS)
        delimiter = sniffer.sniff(sample + _DELIMITERS[-1], _DELIMITERS).delimiter
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n\0' or not delimiter.isascii():
        raise InvalidValue(f"a delimiter is an ASCII character, tab or space: {shown(delimiter)}")
    if delimiter == " ":
        text = "\n".join(" ".join(row.split()) for row in text.split("\n"))
    cells = _parse(text, delimiter, len(typical.split(delimiter.strip(" ") or None)) or 1)
    breaks, edge = np.zeros_like(cells.lines), f"[\\x{ord(delimiter):02x}\n]"
    for column in cells.columns if '"' in text else ():
        if (inner := as_numpy(pc.count_substring(column, "\n"))).any():
            rows_within = pc.match_substring_regex(column, rf"{edge} *[-+\d.,e]*\d *{edge}")
            for row in np.flatnonzero(inner * as_numpy(rows_within))[:1]:
                line = row + 1 + skip + (breaks + inner)[:row].sum()
                raise InvalidValue(f"line {line:.0f}: a quotation mark takes in the rows below it")
            breaks += inner.astype(np.int64)
    columns = [pc.utf8_trim(column, ' \t\n"\0\xa0\ufeff') for column in cells.columns]
    return Cells(columns, cells.lines + np.cumsum(breaks) - breaks + skip, None, delimiter)


def _parse(text: str, delimiter: str, width: int) -> Cells:
    """Arrow reads rows of one length, so it gets the rows of each other length afterwards."""
    aside: dict[int, list[Any]] = defaultdict(list)

    def put_aside(row: Any) -> str:
        aside[row.actual_columns].append(row)
        return "skip"

    def parse(text: str, width: int) -> Any:
        types = dict.fromkeys(map(str, range(width)), pa.large_string())
        reading = arrow_csv.ReadOptions(
            use_threads=False, block_size=1 << 30, column_names=list(types)
        )
        parsing = arrow_csv.ParseOptions(delimiter=delimiter, invalid_row_handler=put_aside)
        parsing.newlines_in_values, parsing.ignore_empty_lines = True, False
        converting = arrow_csv.ConvertOptions(column_types=types)
        return arrow_csv.read_csv(pa.BufferReader(text.encode()), reading, parsing, converting)

    parts = [parse(text, width)]
    parts += [parse("".join(f"{row.text}\n" for row in rows), k) for k, rows in aside.items()]
    table = pa.concat_tables(parts, promote_options="default")
    late = np.array([row.number for rows in aside.values() for row in rows], np.int64)
    numbers = np.concatenate([np.delete(np.arange(len(table)) + 1, late - 1), late])
    cells = Cells([column.combine_chunks() for column in table.columns], numbers)
    return cells.take(np.argsort(numbers)) if aside else cells


def _sheet(content: bytes, sheet: object, skip: int, mark: str) -> Cells:
    book = import_extra("python_calamine", "excel").load_workbook(io.BytesIO(content))
    names = book.sheet_names
    if sheet is None:
        filled = [name for name in names if book.get_sheet_by_name(name).height] or names[:1]
        sheet = filled[0] if len(filled) == 1 else None
    known = {str(k): name for k, name in enumerate(names, 1)} | {name: name for name in names}
    if str(sheet) not in known:
        raise InvalidValue(f"the workbook has the sheets {names}; choose one with --sheet")
    rows = book.get_sheet_by_name(known[str(sheet)]).to_python(skip_empty_area=False)[skip:]
    return Cells([_text(c, mark) for c in zip(*rows, strict=True)], np.arange(len(rows)) + skip + 1)


def _text(values: Iterable[object], mark: str = ".") -> Any:
    texts = (
        repr(v).removesuffix(".0").replace(".", mark) if isinstance(v, float) else v for v in values
    )
    return pa.array(["" if v is None else str(v).strip() for v in texts], pa.large_string())


def _array(data: NDArray[Any], n: int | None) -> Cells:
    header = list(data.dtype.names or ())
    if data.ndim == 1 and not header and n in (1, len(data)):
        data = data.reshape(-1, n)
    if data.ndim != (1 if header else 2):
        raise InvalidValue(f"the array needs one row for each point, not the shape {data.shape}")
    parts = [data[name] for name in header] or list(data.T)
    kinds = {"f": np.float64, "i": np.int64, "u": np.uint64, "b": np.int64}
    return _typed([pa.array(p.astype(kinds.get(p.dtype.kind, np.str_))) for p in parts], header)


def _typed(columns: list[Any], header: list[str]) -> Cells:
    """Floats are widened and integers kept. The rest, decimals too, is read from its text."""
    for j, column in enumerate(columns):
        if pa.types.is_floating(column.type):
            columns[j] = column.cast(pa.float64())
        elif not pa.types.is_integer(column.type):
            columns[j] = _text(column.to_pylist())
    return Cells(columns, np.arange(len(columns[0]) if columns else 0), header)
