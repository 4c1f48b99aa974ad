"""Calling an estimator's `predict` on the raw rows that the engine's points stand for."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.errors import import_extra
from qcformal.models.pipelines.features import Feature, floats
from qcformal.points import Floats
from qcformal.points.columns import Cell, Column
from qcformal.points.frames import Style, distinct


class Original(NamedTuple):
    """A library's estimator, which takes a frame with these `names`, or else a matrix.

    A booster that reads categories by itself needs them as pandas holds them: `listed` has those
    of each such column. An estimator that has no encoders of its own is given `features`.
    """

    estimator: Any
    names: tuple[str, ...] | None
    listed: Mapping[int, Sequence[Cell]] = {}
    features: Sequence[Feature] = ()


class RawPredictor(NamedTuple):
    """`predict` at coordinates. The estimator's j-th column is the one at `places[j]`."""

    original: Original
    columns: Sequence[Column]
    places: Sequence[int]
    style: Style = Style()

    def table(self, rows: Floats) -> Any:
        """The rows as the estimator takes them."""
        _, names, listed, features = self.original
        values = [self.columns[j].values(rows[:, j]) for j in self.places]
        for j, feature in enumerate(features):
            if feature.steps:
                cells, codes = distinct(values[j])
                values[j] = floats(feature.cells(cells))[codes]
        for j, place in enumerate(self.places):
            if self.columns[place].name in self.style.single and _fits(values[j]).all():
                values[j] = values[j].astype(np.float32)
        if names is None and not listed:
            return np.column_stack(values)
        labels, style = names or range(len(values)), self.style
        if listed:
            pandas = import_extra("pandas", "pandas")
            dtypes = {labels[j]: pandas.CategoricalDtype(list(own)) for j, own in listed.items()}
            style = Style("pandas", dtypes)
        return style.frame(dict(zip(labels, values, strict=True)))

    def predict(self, rows: Floats) -> Any:
        """The labels. Raises `ValueError` if the estimator refuses a row."""
        fits = np.ones(len(rows), dtype=np.bool_)
        for j in self.places:
            if self.columns[j].name in self.style.single:
                fits &= _fits(rows[:, j])
        if fits.any() and not fits.all():  # One row must not widen the type of the others.
            labels = np.concatenate([self.predict(rows[fits]), self.predict(rows[~fits])])
            return labels[np.argsort(np.argsort(~fits, kind="stable"))]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of unknown categories, for one.
            try:
                return self.original.estimator.predict(self.table(rows))
            except (TypeError, KeyError) as error:
                raise ValueError(str(error)) from error


def _fits(values: Floats) -> Any:
    """Whether each value is a float32, or missing."""
    with np.errstate(over="ignore"):
        return (values.astype(np.float32) == values) | np.isnan(values)
