"""What an audit asked. A comparison keeps it, to explain and certify its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.audit.row import RowResult
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import items
from qcformal.engine.problem import Problem
from qcformal.models import Constant, Label
from qcformal.models.imported import Imported
from qcformal.points import Point, read_point, read_rows
from qcformal.points.names import listing, named_table


@dataclass(frozen=True, eq=False)
class Inputs:
    """`matrix` holds the checked rows exactly, and `data` is the table as it was given.

    For one model alone, `problem` has it on both sides, and `own` lists its label at each row.
    """

    problem: Problem
    matrix: NDArray[Any]
    data: Any
    own: list[Label] | None = None

    def centre(self, row: int) -> Point:
        """A row as the engine's point."""
        return read_point(self.matrix[row], self.problem.n, on_cube=self.problem.ball.on_cube)

    def counterexample(self, result: RowResult) -> Point:
        """A row's counterexample as the engine's point."""
        return read_point(result._coordinates, self.problem.n, on_cube=self.problem.ball.on_cube)

    def problem_at(self, row: int) -> Problem:
        """The query around a row. The model stays the target, since a margin is about that."""
        if self.own is None:
            return self.problem
        return self.problem._replace(hypothesis=Constant(self.own[row], self.problem.n))

    def groups(self) -> list[tuple[Problem, list[int]]]:
        """The rows that share a query, with that query."""
        if self.own is None:
            return [(self.problem, list(range(len(self.matrix))))]
        rows: dict[Label, list[int]] = {}
        for row, label in enumerate(self.own):
            rows.setdefault(label, []).append(row)
        return [(self.problem_at(group[0]), group) for group in rows.values()]

    def column(self, column: Any, name: str) -> list[Any]:
        """One value for each row: those that are given, or those of the data's column so named."""
        if isinstance(column, str):
            if (table := named_table(self.data, "points")) is None or column not in table.labels:
                raise InvalidValue(f"{name} is {column!r}, but the data has no such column")
            column = table.values[table.labels.index(column)]
        elif (
            hasattr(column, "iloc")
            and hasattr(self.data, "iloc")
            and len(column) == len(self.data)
            and not column.index.equals(self.data.index)
        ):
            raise InvalidValue(
                f"{name} has another index than the rows; align them, or pass a list"
            )
        values = [v.item() if isinstance(v, np.generic) else v for v in items(column, name)]
        if len(values) != len(self.matrix):
            raise InvalidValue(
                f"{name} has {len(values)} entries, but there are {len(self.matrix)} rows"
            )
        return values

    def correct(self, labels: object) -> list[bool]:
        """Whether the model's label is the true one at each row."""
        truths, model = self.column(labels, "labels"), self.problem.target
        for row, truth in enumerate(truths):
            if is_missing(truth):
                raise InvalidValue(f"the true label of row {row} is missing")
        given, known = (
            dict.fromkeys(truths),
            dict.fromkeys(self.own or () if model._open else model.labels),
        )
        strange = [label for label in given if label not in known]
        if strange and not model._open and not known.keys() <= given.keys():
            raise InvalidValue(
                f"labels has {listing(strange)}, but the model's are {listing(list(known))}; "
                "spell them alike, or use relabel"
            )
        return [bool(a == b) for a, b in zip(self.own or (), truths, strict=True)]


def is_missing(value: object) -> bool:
    """Whether a cell is empty, as any library of frames writes that."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value


def own_labels(problem: Problem, matrix: NDArray[Any]) -> list[Label]:
    """The target's label at each row."""
    model, rows = problem.target, read_rows(matrix, problem.n, on_cube=problem.ball.on_cube)
    if isinstance(model, Imported) and model.imported and matrix.dtype == np.float64:
        return [model.labels[k] for k in model.label_floats(matrix).tolist()]
    return [model.label_at(rows[index]) for index in range(len(rows))]
