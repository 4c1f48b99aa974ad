"""The columns of a raw table, and the coordinates that stand for their cells.

A number is its own coordinate, and a missing number is NaN. A category is its position in the
column's list, and among text a missing value is a category like any other.
"""

import math
from collections.abc import Iterable, Mapping
from enum import Enum
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import Number, to_float, to_json

Cell: TypeAlias = Any
"""Text, a number, a truth value, `None` or `NAN`. scikit-learn tells the last two apart."""


class _Missing(Enum):
    NAN = "NaN"


NAN = _Missing.NAN
"""NaN as a cell. Unlike the float, it equals itself, so it can be a key."""


def as_cell(value: Any) -> Cell:
    """A value without the types of numpy and pandas."""
    value = value.item() if isinstance(value, np.generic) else value
    missing = value != value if isinstance(value, float) else type(value).__name__ == "NAType"
    return NAN if missing else value


def is_missing(cell: Cell) -> bool:
    """Whether a cell holds no value."""
    return cell is None or cell is NAN or (isinstance(cell, float) and cell != cell)


def are_numbers(cells: Iterable[Cell]) -> bool:
    """Whether these categories are numbers, and so have an order and distances."""
    return all(cell is NAN or type(cell) in (int, float) for cell in cells)


def cell_text(cell: Cell) -> str:
    """A cell for people to read. A number has the fewest digits that tell its float.

    >>> [cell_text(cell) for cell in ("Sales", 40.0, 0.1, math.nan)]
    ['Sales', '40', '0.1', 'missing']
    """
    if isinstance(cell, float | Fraction) and not is_missing(cell):
        return repr(to_float(cell) if isinstance(cell, Fraction) else cell).removesuffix(".0")
    return "missing" if is_missing(cell) else str(cell)


def saved_cell(cell: Cell) -> Any:
    """A cell as a JSON value."""
    return {"missing": NAN.value} if cell is NAN else cell


def loaded_cell(value: Any) -> Cell:
    """The cell that `saved_cell` describes. A JSON decimal, read exactly, was a float."""
    if isinstance(value, dict) and value == saved_cell(NAN):
        return NAN
    cell = to_float(value) if isinstance(value, Fraction) else as_cell(value)
    if not (cell is NAN or isinstance(cell, str | int | float | None)):
        raise InvalidValue(f"a category must be text, a number or missing, not {shown(value)}")
    return cell


def written_cell(value: Any) -> Any:
    """A value of a counterexample in JSON, where null is the usual missing value, NaN."""
    if value is None or isinstance(value, Fraction):
        return {"exact": value and to_json(value)}
    return None if value != value else value


class Column(NamedTuple):
    """A raw column: of numbers, perhaps `whole`, or of `categories`.

    With `missing`, its coordinate may be NaN.
    """

    name: str
    categories: tuple[Cell, ...] | None = None
    whole: bool = False
    missing: bool = False

    def value(self, coordinate: Number | float) -> Any:
        """The cell that a coordinate stands for. A number that is no float stays exact."""
        if coordinate != coordinate:
            return math.nan
        if self.categories is not None:
            cell = self.categories[int(coordinate)]
            return math.nan if cell is NAN else cell
        if self.whole and coordinate % 1 == 0:
            return int(coordinate)
        near = coordinate if isinstance(coordinate, float) else to_float(coordinate)
        return near if near == coordinate else coordinate

    def values(self, coordinates: NDArray[np.float64]) -> NDArray[Any]:
        """`value` for many coordinates, as numbers if the cells are."""
        if self.categories is None:
            return coordinates
        cells = [*(math.nan if cell is NAN else cell for cell in self.categories), math.nan]
        codes = np.nan_to_num(coordinates, nan=len(cells) - 1).astype(np.intp)
        return np.array(cells, np.float64 if are_numbers(self.categories) else object)[codes]


def changes_text(changes: Mapping[str, tuple[Cell, Cell]]) -> str:
    """Such as "age: 41 → 43, occupation: Sales → Tech"."""
    moves = ((name, *map(cell_text, pair)) for name, pair in changes.items())
    return ", ".join(f"{name}: {before} → {after}" for name, before, after in moves)
