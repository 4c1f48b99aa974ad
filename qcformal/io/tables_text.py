"""From the bytes of a text table to its records: the encoding, the delimiter and the quotes."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from qcformal.core.errors import InvalidValue, shown
from qcformal.io.tables_numbers import is_number

SAMPLE = 300
"""The layout is inferred from this many records, and then enforced on all."""

_DELIMITERS = "\t;|, "  # On a tie the earlier wins: the later ones also occur within numbers.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_OTHER_FORMATS = {
    b"PK\3\4": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1": "a Parquet file",
}


class Record(NamedTuple):
    """The stripped cells of a row that is not empty, and the line where it starts."""

    line: int
    cells: list[str]


def decode(content: bytes, notes: list[str]) -> str:
    """The text of a file in UTF-8, -16, -32 or Windows-1252."""
    for start, what in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise InvalidValue(f"the file is {what}; save it as CSV, TSV or .npy")
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None)
    if encoding is None and b"\0" in content[:2]:
        encoding = "utf-16-le" if content[0] else "utf-16-be"
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise InvalidValue(f"byte {error.start} is not valid {encoding}") from None
        text = content.decode("cp1252", errors="replace")
        notes.append("the file is not UTF-8, so it was read as Windows-1252")
    if "\0" in text:
        raise InvalidValue("the file is not text; a table is CSV, TSV or .npy")
    return text.replace("\ufeff", "").removesuffix("\x1a")


class Sheet:
    """A text and its delimiter. Each iteration reads the records anew, so none are kept."""

    def __init__(self, text: str, n: int | None, delimiter: str | None, skip: int) -> None:
        self._text, self._skip = text, skip
        self.empty_rows = 0
        if declared := re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', text):  # Excel's own hint.
            delimiter, self._skip = delimiter or declared[1], max(skip, 1)
        if delimiter is None:
            delimiter = max(_DELIMITERS, key=lambda candidate: self._score(candidate, n))
        self.delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter, delimiter)
        if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
            raise InvalidValue(
                f"the delimiter must be one character, 'tab' or 'space', not {shown(delimiter)}"
            )

    def _score(self, delimiter: str, n: int | None) -> tuple[float, float]:
        """How far the typical rows, split in this way, are made of numbers."""
        rows = []
        with suppress(InvalidValue):
            for record in islice(self._records(delimiter, strict=False), 60):
                rows.append(record.cells)  # Rows before a fault still count.
        numbers = [(sum(map(is_number, row)), len(row)) for row in rows]
        numbers = [pair for pair in numbers if pair[0]]
        if not numbers or Counter(width for _, width in numbers).most_common(1)[0][0] == 1:
            return (0.5 if delimiter == "," else 0, 0)
        found = sum(min(count, n or count) for count, _ in numbers)
        return 1, found - (0 if n else sum(width - count for count, width in numbers) / 1000)

    def __iter__(self) -> Iterator[Record]:
        return self._records(self.delimiter, strict=True)

    def _records(self, delimiter: str, *, strict: bool) -> Iterator[Record]:
        text = self._text if strict else self._text[: 1 << 21]
        lines: Iterator[str] = islice(io.StringIO(text, newline=""), self._skip, None)
        if delimiter == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line, empty = self._skip + 1, 0
        try:
            for row in reader:
                cells = list(map(str.strip, row))
                if any(cells):
                    yield Record(line, cells)
                else:
                    empty += 1
                line = self._skip + reader.line_num + 1
        except csv.Error as error:
            raise InvalidValue(f"line {line}: a quotation mark is misplaced ({error})") from None
        self.empty_rows = empty
