"""Queries at one raw row, and answers that read in its own values."""

import html
from typing import Any

import numpy as np

from qcformal.core.errors import shown
from qcformal.core.numbers import items
from qcformal.engine.alignment import Aligned, imported
from qcformal.models import Pipeline
from qcformal.oracles.answers import Answer
from qcformal.points import Point, coordinates
from qcformal.points.columns import changes_text
from qcformal.points.frames import RawTable
from qcformal.points.names import named_point


def aligned_row(
    hypothesis: Any, target: Any, x: Any, ball: Any, domain: Any
) -> tuple[Any, Any, Aligned | None]:
    """`align` at one row, which may be a frame of one row."""
    h, c = imported(hypothesis), imported(target)
    fitted = h is not hypothesis or c is not target
    if Pipeline not in (type(h), type(c)) and not (fitted and named_point(x, "x")):
        return h, c, None
    dtype = np.float32 if str(getattr(x, "dtype", "")) == "float32" else object
    if (named := named_point(x, "x")) is None:
        x = np.fromiter(items(x, "x"), dtype)[None]
    elif not hasattr(x, "columns"):
        x = named._replace(values=tuple(np.fromiter([cell], dtype) for cell in named.values))
    data = Aligned([h, c], RawTable(x, "x"), ball, domain, what="x")
    return data.models[0], data.models[1], data


class RawAnswer(Answer):
    """An answer whose centre and counterexample are rows of raw values, text included."""

    __slots__ = ("_data",)

    def __init__(self, answer: Answer, data: Aligned) -> None:
        for name in ("_verdict", "_point", "_label", "_problem", "_centre"):
            setattr(self, name, getattr(answer, name))
        self._data = data

    def _seen(self, point: Point | None) -> Any:
        return (
            None
            if point is None
            else self._data.cells(0, coordinates(point, len(self._data.names)))
        )

    @property
    def changes(self) -> dict[str, tuple[Any, Any]]:
        """The old and the new value of each column that the counterexample changes."""
        every = zip(self._data.names, self.centre, self.counterexample or (), strict=False)
        return {name: (old, new) for name, old, new in every if old is not new and old != new}

    @property
    def change(self) -> str:
        """`changes` in words, such as "occupation: Sales → Tech"."""
        return changes_text(self.changes)

    def __repr__(self) -> str:
        if self._point is None:
            return super().__repr__()
        return f"<Answer: disagree, label {shown(self._label)}, {self.change or 'at the row'}>"

    def _repr_html_(self) -> str:
        return html.escape(repr(self))
