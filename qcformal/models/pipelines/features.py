"""Encoded features, each a function of one raw column, computed as the library computes it.

A feature is a list of steps on doubles. Between finitely many points it never decreases, so the
raw values at which it passes a threshold are found exactly, by bisection over the doubles.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import integer, items
from qcformal.points import Floats
from qcformal.points.columns import NAN, Cell, is_missing, loaded_cell, saved_cell

Step: TypeAlias = tuple[Any, ...]
"""One of ("add", c), ("multiply", c), ("divide", c), ("clip", low, high), ("float32",),
("bins", *edges), ("replace", old, new) and ("lookup", default, key, value, key, value, …)."""

LARGEST = float(np.finfo(np.float64).max)
_SIZES = {"add": 1, "multiply": 1, "divide": 1, "clip": 2, "float32": 0, "replace": 2}


class Feature(NamedTuple):
    """The steps that turn a cell of a column into one input of a classifier."""

    column: int
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> "Feature":
        """The feature with further steps."""
        return Feature(self.column, self.steps + steps)

    def coded(self, categories: Sequence[Cell]) -> "Feature":
        """The position of the feature's value among these, and NaN for any other value."""
        pairs = (entry for code, cell in enumerate(categories) for entry in (cell, float(code)))
        return self.then(("lookup", NAN, *pairs))

    @property
    def is_discrete(self) -> bool:
        """Whether the feature takes finitely many values."""
        return any(step[0] in ("bins", "lookup") for step in self.steps)

    def cells(self, cells: Sequence[Cell]) -> list[Cell]:
        """The feature at these cells. Text must meet a lookup before any arithmetic."""
        for at, (name, *arguments) in enumerate(self.steps):
            if name == "replace":
                cells = [arguments[1] if cell == arguments[0] else cell for cell in cells]
            elif name == "lookup":
                table = dict(zip(arguments[1::2], arguments[2::2], strict=True))
                cells = [table.get(cell, arguments[0]) for cell in cells]
            else:
                values = Feature(self.column, self.steps[at:])(floats(cells)).tolist()
                return [NAN if value != value else value for value in values]
        return list(cells)

    def __call__(self, x: Floats) -> Floats:
        """The feature at these numbers, of which NaN is a missing one."""
        with np.errstate(all="ignore"):
            for name, *arguments in self.steps:
                x = _STEPS[name](x, *arguments)
        return x

    def pieces(self) -> Floats:
        """The first double of each interval on which the feature is constant, or only rescales."""
        starts = np.array([-LARGEST])
        for at, (name, *arguments) in enumerate(self.steps):
            keys = {"replace": arguments[:1], "lookup": arguments[1::2]}.get(name, ())
            points = np.array([key for key in keys if isinstance(key, int | float)], np.float64)
            edges = np.array(arguments if name in ("bins", "clip") else [], np.float64)
            ends = np.r_[points, np.nextafter(np.r_[points, edges], -np.inf)]
            if len(ends):
                before = Feature(self.column, self.steps[:at])
                starts = np.union1d(starts, before.crossings(starts, ends))
        return starts[starts < np.inf]

    def crossings(self, starts: Floats, ends: Floats) -> Floats:
        """Entry (i, j) is the first double of piece j at which the feature is above `ends[i]`.

        It is infinite where the feature does not pass that end within the piece.
        """
        lasts = np.r_[np.nextafter(starts[1:], -np.inf), LARGEST]
        ends = ends[:, None]
        which, piece = np.nonzero((self(starts) <= ends) & (self(lasts) > ends))
        found = np.full((len(ends), len(starts)), np.inf)
        found[which, piece] = first_double(
            lambda x: self(x) > ends[which, 0], starts[piece], lasts[piece]
        )
        return found[:, (found < np.inf).any(axis=0)]

    def affine(self) -> tuple[Fraction, Fraction] | None:
        """(a, b) such that the feature is a·x + b, apart from rounding and replaced values."""
        a, b = Fraction(1), Fraction(0)
        for name, *arguments in self.steps:
            if name == "add":
                b += Fraction(arguments[0])
            elif name in ("multiply", "divide"):
                factor = Fraction(arguments[0]) ** (1 if name == "multiply" else -1)
                a, b = a * factor, b * factor
            elif name != "replace":
                return None
        return a, b

    def written(self) -> dict[str, Any]:
        """The feature as JSON values."""
        return {"column": self.column, "steps": [list(map(saved_cell, s)) for s in self.steps]}

    @classmethod
    def read(cls, column: object, steps: object, n: int) -> "Feature":
        """A checked feature of one of n columns."""
        read = tuple(tuple(map(loaded_cell, items(s, "a step"))) for s in items(steps, "steps"))
        for step in read:
            name, arguments = str(step[0] if step else ""), list(step[1:])
            numbers = {"replace": [], "lookup": arguments[::2]}.get(name, arguments)
            fits = name in _STEPS and len(arguments) == _SIZES.get(name, len(arguments))
            fits = fits and all(
                name == "lookup" if v is NAN else type(v) in (int, float) and abs(v) <= LARGEST
                for v in numbers
            )
            if fits and name in ("multiply", "divide"):
                fits = arguments[0] > 0
            elif fits and name in ("bins", "clip"):
                fits = arguments == sorted(arguments)
            if not fits or (name == "lookup" and len(arguments) % 2 == 0):
                raise InvalidValue(f"{shown(list(step))} is not a step of a feature")
        return cls(integer(column, "a feature's column", most=n - 1), read)


def floats(cells: Sequence[Cell]) -> Floats:
    """Cells that must be numbers, or missing."""
    if text := [cell for cell in cells if isinstance(cell, str)]:
        raise InvalidValue(f"a model reads the text {shown(text[0])} as a number")
    return np.array([math.nan if is_missing(cell) else cell for cell in cells], dtype=np.float64)


def first_double(holds: Callable[[Floats], NDArray[np.bool_]], low: Floats, high: Floats) -> Floats:
    """For each pair, the least double in (low, high] that meets a condition which stays true.

    >>> first_double(lambda x: x + 1 > 1, np.array([-5.0]), np.array([5.0])).tolist()
    [1.1102230246251568e-16]
    """
    below, above = _ordered(low.view(np.int64)), _ordered(high.view(np.int64))
    while (open_ := below + 1 < above).any():
        middle = (below >> 1) + (above >> 1) + (below & above & 1)
        found = holds(_ordered(middle).view(np.float64))
        below, above = (
            np.where(open_ & ~found, middle, below),
            np.where(open_ & found, middle, above),
        )
    return _ordered(above).view(np.float64)


def _ordered(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """From the bits of doubles to integers in the same order, and back."""
    return np.where(bits < 0, -(bits & (2**63 - 1)), bits)


def _equals(x: Floats, key: Cell) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = np.isnan(x) if key is NAN else x == key
    return found if key is NAN or isinstance(key, int | float) else np.zeros(x.shape, np.bool_)


def _replace(x: Floats, old: Cell, new: Cell) -> Floats:
    return np.where(found, floats([new]), x) if (found := _equals(x, old)).any() else x


def _lookup(x: Floats, default: Cell, *pairs: Cell) -> Floats:
    values = np.full(x.shape, floats([default])[0])
    for key, value in zip(pairs[::2], floats(pairs[1::2]), strict=True):
        values[_equals(x, key)] = value
    return values


def _bins(x: Floats, *edges: float) -> Floats:
    return np.where(np.isnan(x), x, np.searchsorted(edges, x, side="right"))


_STEPS: dict[str, Callable[..., Floats]] = {
    "add": np.add,
    "multiply": np.multiply,
    "divide": np.divide,
    "clip": np.clip,
    "float32": lambda x: x.astype(np.float32).astype(np.float64),
    "bins": _bins,
    "replace": _replace,
    "lookup": _lookup,
}
