"""Where a table's header is, and which of its columns are the features.

A line above the data is a title only if it cannot be a damaged row. Whatever is left out is noted.
"""

import difflib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from qcformal.core.errors import InvalidValue, shown
from qcformal.io.tables_numbers import is_gap, is_number
from qcformal.io.tables_text import Record

Column: TypeAlias = str | int

_ID = re.compile(r"|id|.* id|index|idx|rowid|row|row names?|row number|unnamed 0")
_LABEL = re.compile(r"labels?|target|class|.* label|y (true|pred|test|train)")
_PERHAPS_NO_FEATURE = re.compile(r"y|outcome|prediction|name|no|nr|key|sample")


def _key(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def _filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return max(index for index, cell in enumerate(cells, 1) if cell)


def _counts_rows(values: Sequence[str]) -> bool:
    if len(values) < 4 or not all(re.fullmatch(r"[0-9]{1,15}(\.0)?", value) for value in values):
        return False
    return all(float(after) - float(before) == 1 for before, after in pairwise(values))


class Head(NamedTuple):
    """The header, if any; the position of the first record of data; the number of columns; and
    the most cells that a row may have, counting empty ones at its end."""

    header: list[str] | None
    start: int
    width: int
    most: float


def find_head(
    sample: Sequence[Record], names: Sequence[str] | None, header: bool | None, notes: list[str]
) -> Head:
    """Split the first records into titles, a header and data."""
    body = [cells for _, cells in sample if any(map(is_number, cells))]
    if not body:
        raise InvalidValue("the table has no row of numbers")
    width = Counter(map(_filled, reversed(body))).most_common(1)[0][0]
    body = [cells for cells in body if _filled(cells) == width]
    numeric = [j for j in range(width) if 2 * sum(is_number(row[j]) for row in body) >= len(body)]
    wanted = {_key(name) for name in names or ()}

    def is_data(cells: list[str]) -> bool:
        found = sum(is_number(cells[j]) for j in numeric if j < len(cells))
        return found > 0 and len(cells) >= width and 2 * found >= len(numeric)

    def is_header(cells: list[str]) -> bool:
        if wanted and wanted <= set(map(_key, cells)) and not all(map(is_number, names or ())):
            return True
        named = [cells[j] for j in numeric if j < len(cells) and (j or cells[j] or width == 1)]
        words = [c for c in named if c and not is_number(c) and re.search(r"[^\W\d]", c)]
        return len(cells) >= width and words == named and not all(map(is_gap, words))

    first = next((i for i, (_, row) in enumerate(sample) if is_data(row)), len(sample) - 1)
    above = [cells for _, cells in sample[:first]]
    if above and above[-1][0].startswith("#") and above[-1][0] != "#":  # As numpy.savetxt writes.
        above[-1] = [above[-1][0].lstrip("# "), *above[-1][1:]]
    elif above and above[-1][0] == "#" and len(above[-1]) == width + 1:
        above[-1] = above[-1][1:]
    found = [i for i, cells in enumerate(above) if header is not False and is_header(cells)]
    found = [i for i in found if wanted <= set(map(_key, above[i]))] or found
    cells: list[str] | None = None
    if found:
        # A second row of words right below the header is a damaged row, not another header.
        at = found[-1]
        while width > 1 and at - 1 in found and sample[at - 1].line + 1 == sample[at].line:
            at -= 1
        cells, titles, start = above[at], at, at + 1
        if _lacks_corner(cells, body):
            cells = ["", *cells]
        elif len(cells) < width:
            raise InvalidValue(
                f"the header on line {sample[at].line} has {len(cells)} cells, but line "
                f"{sample[first].line} has {len(sample[first].cells)}; name every column"
            )
    elif header is not False and above and _lacks_corner(above[-1], body):
        cells, titles, start = ["", *above[-1]], first - 1, first
    elif (
        header
        or (header is None and is_header(sample[first].cells))
        or (header is None and _is_numbered(sample[first], body[1:], notes))
    ):
        cells, titles, start = sample[first].cells, first, first + 1
    else:
        titles = start = next((i for i, row in enumerate(above) if not _is_title(row)), first)
    notes += [f"line {line} was read as a title: {shown(row[0])}" for line, row in sample[:titles]]
    width = max(width, _filled(cells)) if cells else width
    # A stray delimiter pushes the last cell out of its row. If that cell is empty, only the
    # number of cells shows it.
    rows = [row for _, row in sample[start:]]
    lengths = Counter(map(len, rows)).most_common(1)
    gaps = any(len(row) >= width and not row[width - 1] for row in rows)
    return Head(cells, start, width, max(width, lengths[0][0]) if gaps else math.inf)


def _is_title(cells: Sequence[str]) -> bool:
    if cells[0].startswith("#") and not is_gap(cells[0]):
        return True
    words = [cell for cell in cells if cell and not is_gap(cell)]
    return len(words) == 1 and not is_number(words[0]) and bool(re.search(r"[^\W\d]{2}", words[0]))


def _lacks_corner(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether this is a header as R writes it, with no cell above the row names."""
    names = [row[0] for row in body]
    fits = 2 <= len(cells) == len(body[0]) - 1 and all(c and not is_number(c) for c in cells)
    return fits and (_counts_rows(names) or not any(map(is_number, names)))


def _is_numbered(record: Record, rest: Sequence[Sequence[str]], notes: list[str]) -> bool:
    """Whether a record is the header 0, 1, 2, … that pandas gives to unnamed columns."""
    at = [j for j, cell in enumerate(record.cells) if is_number(cell)]
    if [record.cells[j] for j in at] != [str(k) for k in range(len(at))]:
        return False
    words = any(
        not is_number(cell) and j < len(rest[0]) and is_number(rest[0][j]) and (cell or not j)
        for j, cell in enumerate(record.cells if rest else ())
    )
    stands_out = len(rest) >= 3 and not any(row[j].isdigit() for row in rest for j in at)
    if (words and len(at) >= 3) or (stands_out and (len(at) >= 4 or words)):
        notes.append(f"line {record.line} was read as a header that numbers the columns")
        return True
    if len(at) >= 6 or (stands_out and len(at) >= 2):
        raise InvalidValue(
            f"line {record.line} could be data, or a header that numbers the columns; "
            "give --header or --no-header"
        )
    return False


class Columns:
    """A table's columns, known by their header and by a sample of their cells."""

    def __init__(self, header: Sequence[str] | None, sample: Sequence[Sequence[str]], width: int):
        self.names = [*(header or ()), *[""] * width][:width]
        self.named = any(self.names) and sum(map(str.isdigit, self.names)) <= width // 2
        self._cells = [[row[j] for row in sample if j < len(row) and row[j]] for j in range(width)]

    def describe(self, index: int) -> str:
        """A column for a message. Columns count from 1, as lines do."""
        return f"column {index + 1}" + (f" ({self.names[index]!r})" if self.names[index] else "")

    def _list(self, indices: Sequence[int]) -> str:
        more = f" and {len(indices) - 8} more" if len(indices) > 8 else ""
        return ", ".join(map(self.describe, indices[:8])) + more

    def _named(self, name: str) -> int | None:
        found = [j for j, ours in enumerate(self.names) if ours == name.strip()]
        found = found or [j for j, ours in enumerate(self.names) if _loose(ours) == _loose(name)]
        if len(found) > 1:
            raise InvalidValue(f"the name {name!r} fits several columns: {self._list(found)}")
        return found[0] if found else None

    def _missing(self, name: str) -> str:
        close = difflib.get_close_matches(name, self.names, 1, 0.75)
        return f"no column is named {name!r}" + (f" (is it {close[0]!r}?)" if close else "")

    def find(self, column: Column) -> int:
        """The position of a column that is given by name, or by number from 1."""
        if isinstance(column, str) and self.named and (found := self._named(column)) is not None:
            return found
        if not re.fullmatch(r"[0-9]{1,9}", str(column)):
            found = self._named(str(column))
            if found is None:
                raise InvalidValue(self._missing(str(column)))
            return found
        if not 1 <= int(column) <= len(self.names):
            raise InvalidValue(f"there is no column {column}: they are 1 to {len(self.names)}")
        return int(column) - 1

    def features(
        self, n: int | None, names: Sequence[str] | None, left_out: set[int], notes: list[str]
    ) -> list[int]:
        """The columns that hold the features, in the models' order."""
        used = [j for j, name in enumerate(self.names) if name or self._cells[j]]
        used = [j for j in used if j not in left_out]
        if names and (self.named or set(names) <= set(self.names)):
            chosen = self._by_name(names, left_out)
        elif not (chosen := self._by_variable(n, used)):
            chosen = self._by_position(n, used)
            if names:
                notes.append("the table names no columns, so they were taken in the models' order")
            elif self.named:
                notes.append(f"the models name no features, so x0, x1, … are {self._list(chosen)}")
        if unused := sorted(set(used) - set(chosen)):
            notes.append(f"not read as a feature: {self._list(unused)}")
        return chosen

    def _by_name(self, names: Sequence[str], left_out: set[int]) -> list[int]:
        chosen: dict[int, None] = {}
        for name in names:
            index = self._named(name)
            if index is None or index in chosen or index in left_out:
                cause = self._missing(name) if index is None else f"{name!r} is left out or taken"
                raise InvalidValue(
                    f"{cause}, but the models need that feature; mend the header, or list the "
                    "columns in the models' order with --columns"
                )
            chosen[index] = None
        return list(chosen)

    def _by_variable(self, n: int | None, used: Sequence[int]) -> list[int]:
        """The columns x0, x1, …, if the header has those and no others like them."""
        found = [j for j in used if re.fullmatch(r"[xX][0-9]{1,7}", self.names[j])]
        found.sort(key=lambda j: int(self.names[j][1:]))
        complete = [int(self.names[j][1:]) for j in found] == list(range(n or len(found)))
        return found if complete else []

    def _by_position(self, n: int | None, used: list[int]) -> list[int]:
        sure = [j for j in used if self._is_id(j) or _LABEL.fullmatch(_key(self.names[j]))]
        if len(used) == n and sure:
            raise InvalidValue(
                f"the models have n = {n}, which would make a feature of {self._list(sure)}; "
                "if that is meant, list the columns with --columns"
            )
        if len(used) == n:
            return used
        left = [j for j in used if j not in sure and not self._is_text(j)]
        if n is not None and len(left) > n:
            left = [j for j in left if not _PERHAPS_NO_FEATURE.fullmatch(_key(self.names[j]))]
        if n is not None and len(left) == n + 1 and _counts_rows(self._cells[left[0]]):
            left = left[1:]
        if left and n in (None, len(left)):
            return left
        raise InvalidValue(
            f"the table has {len(used)} columns, of which {len(left)} look like features"
            + (f", but the models have n = {n}" if n else "")
            + "; leave columns out with --ignore, or list them with --columns, by name or by "
            "number from 1"
        )

    def _is_text(self, index: int) -> bool:
        cells = self._cells[index]
        return not any(map(is_number, cells)) and not all(map(is_gap, cells))

    def _is_id(self, index: int) -> bool:
        if not self.names[index]:
            return index == 0 and any(self.names)
        return bool(_ID.fullmatch(_key(self.names[index])))

    def identifier(self, features: Sequence[int]) -> int | None:
        """A column other than the features that tells the rows apart."""
        spare = [j for j in sorted(set(range(len(self.names))) - set(features)) if self._cells[j]]
        unique = [j for j in spare if len(set(self._cells[j])) == len(self._cells[j])]
        unique = [j for j in unique if not _LABEL.fullmatch(_key(self.names[j]))]
        likely = [j for j in unique if j == 0 or self._is_text(j)]
        return next(iter([j for j in spare if self._is_id(j)] + likely), None)


def _loose(name: str) -> str:
    """A name without case and spacing. Signs stay: `age<30` is not `age>30`."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()
