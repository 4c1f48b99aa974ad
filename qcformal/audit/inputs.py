"""What an audit asked. A comparison keeps it, to explain and certify its rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.audit.row import RowResult
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import items, to_float
from qcformal.engine.alignment import Aligned
from qcformal.engine.problem import Problem
from qcformal.models import Constant, Label, Model
from qcformal.models.imported import Imported
from qcformal.points import Floats, Point, bit_array, read_point, read_vector
from qcformal.points.columns import NAN, changes_text
from qcformal.points.names import listing, named_table
from qcformal.points.single import is_missing


@dataclass(frozen=True, eq=False)
class Inputs:
    """`matrix` holds the checked rows exactly, and `data` is the table as it was given.

    For one model `alone`, `problem` has it on both sides.
    """

    problem: Problem
    matrix: NDArray[Any]
    data: Any
    names: tuple[str, ...]
    alone: bool = False
    aligned: Aligned | None = None
    """For pipelines, how the raw rows stand to the coordinates."""

    @cached_property
    def own(self) -> list[Label] | None:
        """For one model alone, its label at each row."""
        return self.labels_of(self.problem.target, self.matrix) if self.alone else None

    @cached_property
    def whole(self) -> list[bool]:
        """For each feature, whether it takes whole numbers alone."""
        _, _, ball, limits = self.problem[:4]
        return [
            ball.on_cube or bool(limits and j in limits.integer) for j in range(len(self.names))
        ]

    @cached_property
    def reach(self) -> Floats:
        """The least and the greatest move of each feature, where that is known for all rows."""
        ball, n = self.problem.ball, self.problem.n
        box = None if ball.metric == "custom" else ball._box([0] * n)
        return np.array(
            [list(map(to_float, end)) for end in box] if box else [[-np.inf] * n, [np.inf] * n]
        )

    def extent(self, points: Floats) -> tuple[Floats, Floats]:
        """The domain's bounds, and where it has none, those of these points."""
        ends: tuple[Floats, Floats] = np.fmin.reduce(points), np.fmax.reduce(points)
        if self.problem.ball.on_cube:
            ends = np.zeros(self.problem.n), np.ones(self.problem.n)
        if (limits := self.problem.limits) is not None:
            pairs = zip(limits.float_box, ends, strict=True)
            low, high = (np.where(np.isinf(bound), end, bound) for bound, end in pairs)
            ends = (
                (np.maximum(low, 0), np.minimum(high, 1))
                if self.problem.ball.on_cube
                else (low, high)
            )
        whole = np.array(self.whole)
        low, high = ends
        return np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)

    def categories(self, feature: int) -> Sequence[Any] | None:
        """A feature's categories in the order of their codes, if it has any."""
        cells = self.aligned.columns[feature].categories if self.aligned else None
        return None if cells is None else [None if cell is NAN else cell for cell in cells]

    def as_data(self, points: Floats, rows: Sequence[int]) -> Any:
        """Points in the form of the data, each in the place of one of its rows."""
        if self.aligned is not None:
            return self.aligned.frame(points, rows)
        return points

    def point(self, coordinates: Any) -> Point:
        """The engine's point with these coordinates."""
        if self.problem.ball.on_cube:
            return read_point(coordinates, self.problem.n, on_cube=True)
        return read_vector(coordinates, self.problem.n, missing=self.problem.takes_missing)

    def floats_of(self, point: Point) -> Floats:
        """The nearest floats to one of the engine's points."""
        return (
            bit_array(point, self.problem.n).astype(float)
            if isinstance(point, int)
            else point.floats
        )

    def labels_of(self, model: Model, points: NDArray[Any]) -> list[Label]:
        """A model's label at each row of a matrix."""
        if type(model) is Constant:
            return [model.label] * len(points)
        if isinstance(model, Imported) and model.imported and points.dtype == np.float64:
            return [model.labels[k] for k in model.label_floats(points).tolist()]
        return [model.label_at(self.point(z)) for z in points]

    def centre(self, row: int) -> Point:
        """A row as the engine's point."""
        return self.point(self.matrix[row])

    def counterexample(self, result: RowResult) -> Point:
        """A row's counterexample as the engine's point."""
        point: Any = result._coordinates
        return self.point(point if self.aligned is None else self.aligned.point(result.row, point))

    def change(self, result: RowResult) -> str:
        """What a row's counterexample moves, in words. A raw row knows that itself."""
        if result.change or not result.moved:
            return result.change
        ends = zip(self.names, self.matrix[result.row].tolist(), result._cells or (), strict=True)
        return changes_text({name: (old, new) for name, old, new in ends if name in result.moved})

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
            table = self.aligned.table.table if self.aligned else named_table(self.data, "points")
            if table is not None and column in table.labels:
                column = table.values[table.labels.index(column)]
            elif column in self.names:  # A feature of rows that carry no names.
                cells = self.categories(j := self.names.index(column))
                column = [cells[int(v)] if cells and v == v else v for v in self.matrix[:, j]]
            else:
                raise InvalidValue(f"{name} is {column!r}, but the data has no such column")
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

    def correct(self, labels: object) -> list[bool | None]:
        """Whether the model's label is the true one at each row, or `None` if that is missing."""
        truths, model = self.column(labels, "labels"), self.problem.target
        given = dict.fromkeys(truth for truth in truths if not is_missing(truth))
        if not given:
            raise InvalidValue("the true label of every row is missing")
        known = dict.fromkeys(self.own or () if model._open else model.labels)
        strange = [label for label in given if label not in known]
        if strange and not model._open and not known.keys() <= given.keys():
            raise InvalidValue(
                f"labels has {listing(strange)}, but the model's are {listing(list(known))}; "
                "spell them alike, or use relabel"
            )
        if gaps := [row for row, truth in enumerate(truths) if is_missing(truth)]:
            warnings.warn(
                f"the true label is missing in rows {listing(gaps)}, so the accuracy is a range",
                stacklevel=4,
            )
        pairs = zip(self.own or (), truths, strict=True)
        return [None if is_missing(truth) else bool(own == truth) for own, truth in pairs]
