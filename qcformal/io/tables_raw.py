"""A file's cells as the raw rows of pipelines: categories stay text, and a gap is missing.

A cell that is wrong stays as it is, so that only its row is refused.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue
from qcformal.io.tables_cells import as_numpy
from qcformal.io.tables_numbers import fault, is_gap, is_number, matches
from qcformal.models.pipelines.model import Input
from qcformal.points import Floats
from qcformal.points.columns import NAN, Cell, are_numbers, cell_text, is_missing
from qcformal.points.names import listing

# Among text, "?" or "-" is a value like any other, as pandas reads it.
_is_missing_word = re.compile(r"(?i)|#?n/?a|null|none|<na>|nan").fullmatch


def holds_text(inputs: Sequence[Input]) -> bool:
    """Whether a column that these inputs read is one of text, or is read by no model."""
    return not inputs or not all(are_numbers(each.categories or ()) for each in inputs)


def number_cells(column: Any, numbers: Floats, place: Any) -> NDArray[Any]:
    """The numbers, with NaN for a gap and any other cell's text. `place` locates a row."""
    cells: NDArray[Any] = numbers
    for row in np.flatnonzero(~np.isfinite(numbers)).tolist():
        text = column[row].cast("string").as_py() or ""
        if is_number(text) and np.isnan(numbers[row]):  # A doubt about the whole file.
            raise InvalidValue(f"{place(row)}: {fault(text, math.nan)}")
        if not is_gap(text) or "inf" in text.lower():
            cells = cells.astype(object, copy=False)
            cells[row] = text
    return cells


def is_whole(column: Any, numbers: Floats) -> bool:
    """Whether a column's type is whole, or no number in it is written with a fraction."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return bool(pa.types.is_integer(column.type))
    fraction = as_numpy(matches(column, r".*[.,]0*|.*\d[eE].*")) > 0
    grouped = as_numpy(matches(column, r"[^.,]*[1-9]\d*[.,]000")) > 0  # Is it 1 or a thousand?
    fraction &= ~(grouped & (np.abs(numbers) >= 1000))
    present = np.isfinite(numbers)
    return bool(present.any() and not (fraction | (numbers % 1 != 0))[present].any())


def text_cells(texts: Sequence[str], inputs: Sequence[Input], notes: list[str]) -> NDArray[Any]:
    """The category that each text spells. A file's cells have lost the spaces around them."""
    known = [cell for each in inputs for cell in (*(each.categories or ()), *each.also)]
    spelt: dict[str, list[Cell]] = {}
    for cell in dict.fromkeys(cell for cell in known if not is_missing(cell)):
        word = cell_text(cell).strip()
        for spelling in {word, word.lower(), word.upper()} if type(cell) is bool else [word]:
            spelt.setdefault(spelling, []).append(cell)
    listed = [cell for each in inputs for cell in each.categories or ()]
    gap = None if None in known and (NAN not in known or None in listed) else math.nan
    meanings: dict[str, Cell] = {}
    for text in dict.fromkeys(texts):
        if len(cells := spelt.get(text, [])) > 1:
            raise InvalidValue(
                f"{text!r} in {inputs[0].name!r} may be any of the categories {listing(cells)}"
            )
        meanings[text] = cells[0] if cells else gap if _is_missing_word(text) else text
    if inputs and (new := [t for t, cell in meanings.items() if cell is t and t not in spelt]):
        notes.append(f"no model knows the categories {listing(new)} of {inputs[0].name!r}")
    return np.array([meanings[text] for text in texts], dtype=object)
