"""One dimension for several classes, and for several radii or sample sizes."""

import csv
import html
import io
import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.unlisted import UnlistedClass
from qcformal.core import escape
from qcformal.core.comparisons import no_single_value
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import exact, integer, is_number, items, one_of
from qcformal.core.results import Bounds
from qcformal.core.version import FORMAT
from qcformal.geometry.balls import Hamming
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.dimensions.bitsets import DEFAULT_TIMEOUT
from qcformal.measures.dimensions.growth import growth_function
from qcformal.measures.dimensions.littlestone import littlestone_dimension
from qcformal.measures.dimensions.losses import LOSSES
from qcformal.measures.dimensions.one_inclusion import best_orientation
from qcformal.measures.dimensions.robust_shattering import robust_shattering_dimension
from qcformal.measures.dimensions.search import BACKENDS
from qcformal.measures.dimensions.star import star_number
from qcformal.measures.dimensions.teaching import teaching_dimension
from qcformal.measures.dimensions.vc import dual_vc_dimension, robust_vc_dimension, vc_dimension
from qcformal.runtime.deadline import seconds
from qcformal.runtime.progress import progress_bar
from qcformal.runtime.spread import check_executor, on_executor

TITLES = {
    "vc": "VC dimension",
    "robust_vc": "Robust VC dimension",
    "littlestone": "Littlestone dimension",
    "dual_vc": "Dual VC dimension",
    "growth": "Growth function",
    "robust_shattering": "Robust shattering dimension",
    "teaching": "Teaching dimension",
    "star": "Star number",
    "one_inclusion": "Out-degree of the best one-inclusion orientation",
}
ROBUST = ("robust_vc", "robust_shattering")
"""The measures that take a perturbation set."""
_PARAMETERS = dict.fromkeys(ROBUST, "radius") | {"growth": "m"}
_WITH_SAT = ("vc", "robust_vc", "dual_vc")
_WITH_DEFAULT_TIMEOUT: dict[str, Callable[..., Bounds]] = {
    "robust_shattering": robust_shattering_dimension,
    "teaching": teaching_dimension,
    "star": star_number,
    "one_inclusion": best_orientation,
}

Measure: TypeAlias = Callable[..., Any]
"""Takes a class, and a parameter if it has one. Gives a number or `Bounds`."""


@no_single_value("compare .bounds")
@dataclass(frozen=True)
class Cell:
    """One entry of a table. `parameter` is its entry of `over`, where the measure has one."""

    concepts: ConceptClass
    hypotheses: ConceptClass | None
    parameter: Any
    bounds: Bounds

    @property
    def size(self) -> int | None:
        """The number of members of the class, or `None` if it is too large to list."""
        return None if isinstance(self.concepts, UnlistedClass) else len(self.concepts)


@dataclass(frozen=True, repr=False)
class DimensionTable:
    """A row of cells for each class. A cell that is only bounded prints as `[lower, upper]`."""

    measure: str
    rows: tuple[tuple[Cell, ...], ...]
    loss: str = "exact"
    own: bool = False
    """Whether the measure is a user's function, whose name is then `measure`."""

    @property
    def title(self) -> str:
        """The name of the measure."""
        if self.own:
            return escape.visible(self.measure)
        return TITLES[self.measure] + ", constant-in-the-ball" * (self.loss == "constant")

    @property
    def parameters(self) -> list[Any]:
        """The parameter of each column."""
        return list(dict.fromkeys(cell.parameter for cell in self.cells))

    def heading(self, parameter: Any) -> str:
        """The heading of a column."""
        if parameter is None:
            return "value"
        if self.own or isinstance(parameter, Perturbation):
            return escape.visible(str(parameter))
        return f"{'m' if self.measure == 'growth' else 'ρ'} = {parameter}"

    @property
    def cells(self) -> list[Cell]:
        """Every cell, row by row."""
        return [cell for row in self.rows for cell in row]

    @property
    def exact(self) -> bool:
        """Whether no cell is only bounded."""
        return all(cell.bounds.exact for cell in self.cells)

    def _record(self, cell: Cell) -> dict[str, Any]:
        record: dict[str, Any] = {
            "class": cell.concepts.name,
            "n": cell.concepts.n,
            "size": cell.size,
        }
        if cell.hypotheses is not None:
            record["hypotheses"] = cell.hypotheses.name
        if self.own and cell.parameter is not None:
            plain = isinstance(cell.parameter, int)
            record["parameter"] = cell.parameter if plain else str(cell.parameter)
        elif isinstance(cell.parameter, Perturbation):
            record["set"] = str(cell.parameter)
        elif cell.parameter is not None:
            record[_PARAMETERS[self.measure]] = cell.parameter
        if self.loss != "exact":
            record["loss"] = self.loss
        return record | cell.bounds.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """The measure and the cells, as JSON values."""
        cells = [self._record(cell) for cell in self.cells]
        return {"format": FORMAT, "measure": self.measure, "exact": self.exact, "cells": cells}

    def to_csv(self) -> str:
        """A header, and one line for each cell."""
        records = [self._record(cell) for cell in self.cells]
        output = io.StringIO()
        writer = csv.writer(output, lineterminator="\n")
        writer.writerow(header := dict.fromkeys(key for record in records for key in record))
        for record in records:
            writer.writerow(
                escape.spreadsheet(escape.visible(value))
                if isinstance(value, str)
                else ("" if value is None else str(value).lower())
                for value in map(record.get, header)
            )
        return output.getvalue()

    def _grid(self) -> list[list[str]]:
        """The header and the rows, as text."""
        columns = self.parameters
        grid = [["class", "size", *map(self.heading, columns)]]
        for row in self.rows:
            values = {cell.parameter: str(cell.bounds) for cell in row}
            size = "unlisted" if row[0].size is None else f"{row[0].size:,}"
            grid.append([row_name(row), size, *(values.get(column, "") for column in columns)])
        return grid

    def _theorems(self) -> list[str]:
        """For each row and each end, the theorems on which some of its cells rest."""
        return [
            f"{row_name(row)}: {end} ends by {', '.join(names)}."
            for row in self.rows
            for end in ("lower", "upper")
            if (names := sorted({getattr(c.bounds, f"{end}_theorem") for c in row} - {None}))
        ]

    def to_latex(self) -> str:
        """A `tabular` that needs no package."""
        header, *rows = ([escape.latex(text) for text in line] for line in self._grid())
        if not self.own and type(self.parameters[0]) is int:
            header[2:] = [f"${text}$".replace("ρ", r"\rho") for text in header[2:]]
        head, *body = (" & ".join(line) + r" \\" for line in (header, *rows))
        start = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
        comments = (f"% {line}" for line in (self.title, *self._theorems()))
        return "\n".join([*comments, start, head, r"\hline", *body, r"\end{tabular}", ""])

    def __repr__(self) -> str:
        grid = self._grid()
        first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, values, widths)]).rstrip()
            for name, *values in grid
        ]
        note = [] if self.exact else ["[a, b]: only bounded, at least a and at most b."]
        return "\n".join([self.title, *lines, *note, *self._theorems()])

    def _repr_html_(self) -> str:
        rows = (
            "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in line)
            for i, line in enumerate(self._grid())
            for tag in ["td" if i else "th"]
        )
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        notes = "".join(f"<p>{html.escape(line)}</p>" for line in self._theorems())
        return f"<table><caption>{html.escape(self.title)}</caption>{body}</table>{notes}"


def row_name(row: Sequence[Cell]) -> str:
    """The class of a row, and its hypotheses if they were given."""
    hypotheses = row[0].hypotheses
    against = "" if hypotheses is None else f" against {hypotheses.name}"
    return escape.visible(row[0].concepts.name + against)


def _class_list(classes: object, name: str) -> list[ConceptClass]:
    listed = [classes] if isinstance(classes, ConceptClass) else items(classes, name)
    if not listed:
        raise InvalidValue(f"{name} must hold at least one class")
    return [as_class(value, f"{name}[{i}]", listed=False) for i, value in enumerate(listed)]


def _built_in(
    measure: str,
    concepts: ConceptClass,
    hypotheses: ConceptClass | None,
    parameter: Any,
    *,
    loss: str,
    backend: str,
    timeout: float | None,
) -> Bounds:
    if measure in ROBUST and not isinstance(parameter, Perturbation):
        parameter = Hamming(parameter)
    if measure in _WITH_DEFAULT_TIMEOUT:
        arguments = [concepts] if parameter is None else [concepts, parameter]
        limit = DEFAULT_TIMEOUT if timeout is None else timeout
        return _WITH_DEFAULT_TIMEOUT[measure](*arguments, timeout=limit)
    if measure == "robust_vc":
        return robust_vc_dimension(
            concepts, parameter, hypotheses, loss=loss, backend=backend, timeout=timeout
        )
    if measure == "growth":
        return growth_function(concepts, parameter, timeout=timeout)
    if measure == "littlestone":
        return littlestone_dimension(concepts, timeout=timeout)
    dimension = vc_dimension if measure == "vc" else dual_vc_dimension
    return dimension(concepts, backend=backend, timeout=timeout)


def _own(measure: Measure, concepts: ConceptClass, hypotheses: None, parameter: Any) -> Bounds:
    value = measure(concepts) if parameter is None else measure(concepts, parameter)
    if isinstance(value, Bounds):
        return value
    if not is_number(value):
        raise InvalidType(f"the measure must return a number or qc.Bounds, not {shown(value)}")
    number = math.inf if value == math.inf else exact(value, "the measure's value")
    return Bounds(number, number)


def _columns(
    measure: str | Measure, classes: list[ConceptClass], over: object
) -> list[Sequence[Any]]:
    """For each class, the parameters of its cells."""
    if over is None:
        if measure == "growth":
            return [range(len(c._space) + 1) for c in classes]
        if measure in ROBUST and not all(c.on_cube or c._space.binary for c in classes):
            raise InvalidValue(
                "off the cube there are no Hamming balls, so the table needs its perturbation "
                "sets, such as over=[qc.L1(0), qc.L1(1)]"
            )
        return [range(c.n + 1) if measure in ROBUST else [None] for c in classes]
    values = [over] if isinstance(over, Perturbation) else items(over, "over")
    if not callable(measure):
        if measure not in _PARAMETERS:
            raise InvalidValue(f"the measure {measure!r} takes no radius and no sample size")
        if measure in ROBUST and any(isinstance(value, Perturbation) for value in values):
            values = [v if isinstance(v, Perturbation) else Hamming(v) for v in values]
        else:
            values = sorted(integer(value, _PARAMETERS[measure]) for value in values)
    if not values:
        raise InvalidValue("over must hold at least one number")
    try:
        return [list(dict.fromkeys(values))] * len(classes)
    except TypeError:
        raise InvalidType(f"the entries of over must be hashable, not {shown(values)}") from None


def dimension_table(
    classes: ConceptClass | Iterable[ConceptClass],
    measure: str | Measure = "robust_vc",
    *,
    over: Iterable[Any] | None = None,
    hypotheses: ConceptClass | Iterable[ConceptClass] | None = None,
    loss: str = "exact",
    backend: str = "search",
    timeout: float | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> DimensionTable:
    """A table of one measure, with a row for each class.

    Parameters
    ----------
    classes : ConceptClass or list
        One for each row.
    measure : str or callable
        "robust_vc", "vc", "littlestone", "dual_vc", "growth", "robust_shattering", "teaching",
        "star" or "one_inclusion". A function of your own is called as `measure(C)`, or with `over`
        as `measure(C, parameter)`, and returns a number or `Bounds`.
    over : list, optional
        The columns: Hamming radii (by default 0 to n) or perturbation sets; sample sizes (by
        default all); or your function's parameters.
    hypotheses : ConceptClass or list, optional
        For the robust VC dimension, a class for each row.
    loss, backend, timeout
        For each cell of a built-in measure, as in `robust_vc_dimension`.
    executor : concurrent.futures.Executor, optional
        Computes the cells, as on the cluster of `qc.claims.dask_executor`.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    DimensionTable

    Raises
    ------
    InvalidValue
        If the measure does not take `hypotheses`, `loss` or this `backend`.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal.classes import conjunctions
    >>> qc.dimension_table([conjunctions(2), conjunctions(3)])
    Robust VC dimension
    class            size  ρ = 0  ρ = 1  ρ = 2  ρ = 3
    conjunctions(2)    10      4      2      1
    conjunctions(3)    28      6      4      2      1
    """
    listed = _class_list(classes, "classes")
    seconds(timeout)
    check_executor(executor)
    loss, backend = one_of(loss, "loss", LOSSES), one_of(backend, "backend", BACKENDS)
    compute: Callable[..., Bounds]
    if callable(measure):
        name = str(getattr(getattr(measure, "func", measure), "__name__", "measure"))
        name, compute = name.replace("<lambda>", "measure"), partial(_own, measure)
        if backend != "search" or timeout is not None:
            raise InvalidValue("a measure of your own must set its own backend and timeout")
    else:
        name = one_of(measure, "measure, unless it is a function,", list(TITLES))
        compute = partial(_built_in, name, loss=loss, backend=backend, timeout=timeout)
    if backend == "sat" and measure not in _WITH_SAT:
        raise InvalidValue(f"the measure {measure!r} has no SAT back end")
    if measure != "robust_vc" and (hypotheses is not None or loss != "exact"):
        what = "a loss is" if hypotheses is None else "hypotheses are"
        raise InvalidValue(f"{what} for the robust VC dimension, not for {name!r}")
    others: Sequence[ConceptClass | None] = [None] * len(listed)
    if hypotheses is not None:
        others = _class_list(hypotheses, "hypotheses")
        ours, theirs = [c.n for c in listed], [h.n for h in others]
        if ours != theirs:
            raise InvalidValue(f"hypotheses have n = {theirs}, but the classes have n = {ours}")
    columns = _columns(measure, listed, over)
    grid = [
        [(concepts, other, parameter) for parameter in parameters]
        for concepts, other, parameters in zip(listed, others, columns, strict=True)
    ]
    calls = [partial(compute, *cell) for row in grid for cell in row]
    results = (call() for call in calls) if executor is None else on_executor(executor, calls)
    found = []
    with progress_bar(progress, TITLES.get(name, "Cells"), len(calls)) as advance, closing(results):
        for bounds in results:
            found.append(bounds)
            advance(1)
    each = iter(found)
    rows = tuple(tuple(Cell(*cell, next(each)) for cell in row) for row in grid)
    return DimensionTable(name, rows, loss, callable(measure))
