"""Which rows of a table are its header and its data. No row that could be a point is left out."""

import re
from statistics import mode

import numpy as np
import pyarrow.compute as pc

from qcformal.core.errors import InvalidValue, shown
from qcformal.io.tables_cells import Cells, as_numpy
from qcformal.io.tables_columns import ID, LABEL, SAMPLE, counts_rows, loose
from qcformal.io.tables_numbers import NUMBER, is_number, is_word, matches

# Prose, and neither an id such as #102 nor an error such as #REF!.
_COMMENT, _TITLE = r"#(\s|$|.*[a-z])", r"#(\s|$|.*[a-z])|(?!#).*[^\W\d]{2}"


class Layout:
    """The shape that the first rows of a text or a sheet show, to which all rows are held."""

    def __init__(self, cells: Cells, notes: list[str], *, text: bool = False) -> None:
        """With `text`, the features may be words, so that a row need hold no number."""
        sizes = np.array([as_numpy(pc.binary_length(c), -1) for c in cells.columns], ndmin=2).T
        self._counts = (sizes >= 0).sum(axis=1)
        self._filled = ((sizes > 0) * np.arange(1, sizes.shape[1] + 1)).max(axis=1, initial=0)
        used = np.flatnonzero(self._filled)[: SAMPLE if len(cells.columns) < 100 else SAMPLE // 4]
        sample = cells.take(used)
        self._cells, self._notes, self._rows, self._lines = (
            cells,
            notes,
            sample.rows(),
            sample.lines,
        )
        numbers = [{j for j, cell in enumerate(row) if is_number(cell)} for row in self._rows]
        self._text = text
        body = [i for i, found in enumerate(numbers) if found]
        if not (
            body := list(range(len(numbers))) if text and 2 * len(body) < len(numbers) else body
        ):
            what = {0: ": it is empty", 1: ", only a header"}.get(len(numbers), "")
            raise InvalidValue(f"the table has no row of numbers{what}; see --delimiter and --skip")
        self._width = width = mode(self._filled[used[body]][::-1].tolist())
        self._count = mode(self._counts[used[body]][::-1].tolist())
        body = [i for i in body if self._filled[used[i]] >= width]
        self._numeric = [
            j for j in range(width) if 2 * sum(j in numbers[i] for i in body) >= len(body)
        ]
        self._first = next((i for i in body if 2 * len(numbers[i]) >= len(self._numeric)), body[0])

    def _is_remark(self, row: list[str], start: str) -> bool:
        could_be_id = len(row) >= self._width and 0 not in self._numeric
        prose = re.match(start, row[0]) and not could_be_id and not any(map(is_number, row[1:]))
        return bool(prose) or (row[0], self._cells.delimiter) == ("#", " ")

    def header(
        self, given: bool | None, wanted: set[str], row_names: bool
    ) -> tuple[list[str], int]:
        """The header and the data's first line. With `row_names` the header may be a cell short."""
        rows, width, heads = self._rows, self._width, {}
        # One name above 1,5 may head a column with decimal commas, so it is no title.
        halves = (
            re.fullmatch(r"-?\d+,\d+", self._cells.delimiter.join(rows[self._first])) is not None
        )
        for i, row in enumerate(rows[: self._first + 1] if given is not False else ()):
            marked = row[0] == "#" and len(row) > width  # numpy writes "# " before its header.
            row = row[1:] if marked else [row[0].removeprefix("# "), *row[1:]]
            above = [row[j] for j in self._numeric if j < len(row) and (j or row[0])]
            apart = rows[i] != row or self._lines[i] + 1 not in self._lines
            short = i == self._first - 1 and not apart and (width > 2 or halves)
            if above and all(map(is_word, above)) and len(row) >= width - short:
                heads[not wanted <= set(map(loose, row)), len(row) < width, apart, i] = row
        for i, row in enumerate(rows if self._text and wanted and given is not False else ()):
            if not heads and wanted <= set(map(loose, row)):
                heads[False, False, False, i] = row
        if heads:
            at, head = min(heads)[-1], heads[min(heads)]
        else:
            titles = (self._is_remark(row, _COMMENT if any(row[1:]) else _TITLE) for row in rows)
            at = next((i for i, is_title in enumerate(titles) if not is_title), 0)
            given = self._is_header(at, wanted) if given is None and at == self._first else given
            head = rows[at] if given else []
        for line, row in zip(self._lines[:at], rows, strict=False):
            self._notes.append(f"line {line} was read as a title: {shown(row[0])}")
        # R leaves out the cell above its row names, which count from 1.
        as_in_r = counts_rows([row[0] for row in rows[at + 1 :]]) and not ID.fullmatch(
            loose(rows[at][0])
        )
        if 0 < len(head) < width - (row_names or (as_in_r and width > 2)):
            raise InvalidValue(
                f"the header on line {self._lines[at]} has {len(head)} cells, but line "
                f"{self._lines[self._first]} has {width}; name every column, or give "
                "--ignore 1 if the first names the rows, --skip for a title, or --delimiter"
            )
        return [""] * (0 < len(head) < width) + head, self._lines[at] + bool(head)

    def _is_header(self, at: int, wanted: set[str]) -> bool:
        """Whether a first row with numbers is a header. If it could be either, that is an error."""
        row, below, line = self._rows[at], self._rows[at + 1 :], self._lines[at]
        whole = [int(cell) for cell in row if re.fullmatch("[0-9]{1,9}", cell)]
        numbered = whole == list(range(sum(bool(is_number(cell)) for cell in row)))
        others = {other[j] for other in below for j in self._numeric if j < len(other)}
        stands_out = len(below) >= 3 and not any(map(str.isdecimal, others))
        own = {loose(cell) for cell in set(row).difference(*below) if is_word(cell)}
        named = wanted <= set(map(loose, row)) if wanted and not numbered else False
        if named or (numbered and (not row[0] or (stands_out and len(whole) >= 4))):
            self._notes.append(f"line {line} was read as a header")
            return True
        # 0 and 0,1 are ordinary points of the line and of the cube.
        ordinary = len(whole) == 1 or (len(whole) == 2 and others <= {"0", "1"})
        if below and (
            (numbered and (stands_out or not ordinary))
            or (
                len(set(whole)) >= max(2, len(self._numeric))
                and (stands_out or all(1900 < k < 2100 for k in whole))
            )
            or any(ID.fullmatch(word) or LABEL.fullmatch(word) for word in own)
            or any(is_word(row[j]) for j in self._numeric)
        ):
            raise InvalidValue(
                f"line {line} could be data or a header: {shown(row)}; give --header or --no-header"
            )
        if numbered:
            self._notes.append(f"line {line} was read as data; if it is a header, give --header")
        return False

    def data(self, head: list[str], start: int) -> Cells:
        """The rows from a line on, without comments and repeated headers."""
        cells, counts, filled = self._cells, self._counts, self._filled
        keep = (filled > 0) & (cells.lines >= start)
        least = max([self._width, *(j for j, name in enumerate(head, 1) if name)])
        width = (
            least
            if head
            else filled[:SAMPLE].max(initial=least, where=counts[:SAMPLE] == self._count)
        )
        # A stray delimiter pushes the last cell out. If that is empty, only the count shows it.
        most = np.inf if width - 1 in self._numeric else max(self._count, width)
        wrong = ((counts < least) | (counts > most) | (filled > width)) & bool(cells.delimiter)
        plain = as_numpy(matches(cells.columns[(self._numeric or [0])[0]], NUMBER)) > 0
        suspects = np.flatnonzero(keep & (wrong | ~plain))
        for index, row in zip(suspects, cells.take(suspects).rows(), strict=True):
            keep[index] = row[:width] != head[:width] and not self._is_remark(row, _COMMENT)
            if keep[index] and wrong[index]:
                raise InvalidValue(
                    f"line {cells.lines[index]} has {len(row)} cells, but the table has {width} "
                    f"columns: {shown(row)}; mend it, or see --delimiter and --skip"
                )
        if skipped := cells.lines[suspects[~keep[suspects]]].tolist():
            self._notes.append(f"comments or repeated headers were skipped: lines {shown(skipped)}")
        if empty := np.count_nonzero(np.trim_zeros(filled, "b") == 0):
            self._notes.append(f"empty rows were skipped: {empty:,}")
        columns = cells.columns[: width if cells.delimiter else None]
        return cells._replace(columns=columns, header=head).take(np.flatnonzero(keep))
