"""The numbers in a table's cells. One file has one decimal mark, and a doubt is an error."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from qcformal.core.errors import InvalidValue, shown

_GAPS = " '’\u00a0\u202f\u2009"
_BOOLEANS = {"true": 1.0, "false": 0.0}
_MISSING = {"", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "missing"}
_INFINITE = {"inf", "infinity", "∞"}
_PLAIN = {mark: re.compile(rf"[-+0-9eE{mark}]*") for mark in ".,"}
# A mark before exactly three digits could also separate thousands.
_EITHER = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_GAPS}][0-9]{{3}})+"
    bare = r"|[0-9]+\." if mark == "." else ""
    digits = rf"(?:{whole})(?:[{mark}][0-9]+)?|[{mark}][0-9]+{bare}"
    return re.compile(rf"[-+−]?(?:{digits})(?:[eE][-+−]?[0-9]+)?")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(form.fullmatch(cell) for form in _NUMBER.values()) or cell.lower() in _BOOLEANS


def is_gap(cell: str) -> bool:
    """Whether a cell stands for a missing or an infinite value."""
    return cell.lower() in _MISSING or cell.lower().lstrip("+-") in _INFINITE


class NumberReader:
    """Reads cells as float64. Unless `decimal` is given, the first cell that shows it sets it."""

    def __init__(
        self, rows: Callable[[], Iterable[Sequence[str]]], delimiter: str, decimal: str | None
    ) -> None:
        self._rows = rows
        shown_by = None if decimal else _telling_cell(rows())
        self._mark = decimal or (shown_by[0] if shown_by else "," if delimiter == ";" else ".")
        self._other = "," if self._mark == "." else "."
        self._told = decimal is not None
        self._because = f", as in {shown(shown_by[1])}" if shown_by else ""
        self._table = str.maketrans(
            {**dict.fromkeys(self._other + _GAPS), self._mark: ".", "−": "-"}
        )

    @cached_property
    def _groups_thousands(self) -> bool:
        """Whether a cell such as 1,234.5 or 1,234,567 shows what the other mark is for."""
        cells = (cell for row in self._rows() for cell in row if self._other in cell)
        return any(_NUMBER[self._mark].fullmatch(c) and not _EITHER.fullmatch(c) for c in cells)

    def plain_row(self, cells: Sequence[str]) -> list[float] | None:
        """The quick way, for a row of ordinary finite numbers. `None` for any other row."""
        if not _PLAIN[self._mark].fullmatch("".join(cells)):
            return None
        try:
            row = list(map(float, cells if self._mark == "." else map(_with_point, cells)))
        except ValueError:
            return None
        return row if math.isfinite(sum(row)) else None

    def read(self, cell: str) -> float:
        """One cell. The error gives the cause, and leaves the place to the caller."""
        if cell.lower() in _BOOLEANS:
            return _BOOLEANS[cell.lower()]
        doubtful = not self._told and self._other in cell and _EITHER.fullmatch(cell)
        if doubtful and not self._groups_thousands:
            raise InvalidValue(
                f"{shown(cell)} could be a decimal or have a thousands separator; "
                "give the decimal mark with --decimal . or --decimal ,"
            )
        if _NUMBER[self._mark].fullmatch(cell):
            if math.isfinite(value := float(cell.translate(self._table))):
                return value
            raise InvalidValue(f"{shown(cell)} is beyond the range of float64")
        if is_number(cell):
            raise InvalidValue(
                f"{shown(cell)} does not fit the decimal mark {self._mark!r}{self._because}"
            )
        if is_gap(cell):
            found = shown(cell) if cell else "an empty cell"
            raise InvalidValue(f"a finite number is needed, not {found}; fill it or remove the row")
        raise InvalidValue(f"{shown(cell)} is not a number")


def _with_point(cell: str) -> str:
    return cell.replace(",", ".")


def _telling_cell(rows: Iterable[Sequence[str]]) -> tuple[str, str] | None:
    """The first cell that is a number under one decimal mark only, with that mark."""
    for cells in rows:
        joined = "".join(cells)
        for cell in cells if "." in joined or "," in joined else ():
            marks = [mark for mark, form in _NUMBER.items() if form.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0], cell
    return None
