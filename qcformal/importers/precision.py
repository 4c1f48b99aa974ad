"""A pipeline as it computes on a table with columns of float32.

scikit-learn's steps keep single precision, and so round otherwise than on doubles. That moves a
value across a threshold which is one of the training values, as XGBoost's are. Which steps do so
depends on their other columns and on the version, so `transform` is asked.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue
from qcformal.importers.pipelines import _parts, _probes, from_estimator
from qcformal.importers.sklearn import _classifier
from qcformal.importers.transformers import dense
from qcformal.models.pipelines.features import Feature, Step, floats
from qcformal.models.pipelines.model import Pipeline
from qcformal.models.pipelines.predicting import RawPredictor
from qcformal.points import Floats
from qcformal.points.columns import NAN, Column
from qcformal.points.frames import Style

_ROUNDING = ("add", "multiply", "divide", "clip", "bins")
_CAST = ("float32",)
_PROBES = 2048
_MOST_VARIANTS = 3**6


def in_single_precision(
    model: Pipeline, columns: Sequence[Column], places: Sequence[int], style: Style, rows: Floats
) -> Pipeline:
    """The model whose features are those that the steps give on a table like `rows`.

    A linear model or a network keeps its exact scalers, since rounding matters only near its ties.
    """
    trees = hasattr(model.classifier, "nodes")
    if trees and (own := model.original) and own.features and _parts(own.estimator).steps:
        unfolded: Any = from_estimator(own.estimator, _classifier, fold=False)
        model = unfolded.replace(targets=model.targets)
    rounding = [
        j
        for j, feature in enumerate(model.features)
        if (trees or feature.is_discrete) and any(step[0] in _ROUNDING for step in feature.steps)
    ]
    if not rounding:
        return model
    if model.original is None:
        warnings.warn(
            "the table has columns of float32, on which a scaler rounds otherwise. A saved "
            "pipeline is decided as it predicts on float64; to follow float32, give the fitted one",
            stacklevel=2,
        )
        return model
    probes = _near_cuts(model, columns, places, rows)
    table = RawPredictor(model.original, columns, places, style).table(probes)
    features = list(model.features)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for step in _parts(model.original.estimator).steps:
            table = step.transform(table)
        table = table.tocsc() if hasattr(table, "tocsc") else np.asarray(table)
        for j in rounding:
            place, theirs = places[features[j].column], dense(table[:, [j]]).ravel()
            features[j] = _matching(features[j], columns[place], probes[:, place], theirs)
    return model if tuple(features) == model.features else model.replace(features=features)


def _near_cuts(
    model: Pipeline, columns: Sequence[Column], places: Sequence[int], rows: Floats
) -> Floats:
    """Rows of the table, whose numbers are partly replaced by float32 ones around the cuts."""
    random, own = np.random.default_rng(0), [columns[place] for place in places]
    probes, cuts = rows[random.integers(len(rows), size=_PROBES)], _probes(model, own)
    for column, place, pool in zip(own, places, cuts.T, strict=True):
        if column.categories is None and not column.whole:
            near = random.choice(np.nan_to_num(pool), _PROBES // 2)
            scatter = random.choice([0, 2.0**-23, 2.0**-4], len(near))
            near *= 1 + scatter * random.normal(size=len(near))
            probes[: len(near), place] = near.astype(np.float32)
    return probes


def _matching(feature: Feature, column: Column, x: Floats, theirs: Floats) -> Feature:
    """The first way of rounding each step that gives these values. Sparse ones omit a gap."""
    for steps in islice(product(*map(_variants, feature.steps)), _MOST_VARIANTS):
        variant = Feature(feature.column, tuple(step for part in steps for step in part))
        if column.categories is None:
            ours = variant(x)
        else:
            cells = variant.cells([*column.categories, *[NAN] * column.missing])
            ours = floats(cells)[np.nan_to_num(x, nan=-1).astype(np.intp)]
        if np.array_equal(np.nan_to_num(ours), np.nan_to_num(theirs)):
            return variant
    raise InvalidValue(
        f"the steps round {column.name!r} in single precision, by a rule that the importer does "
        "not know; cast the table to float64, here and wherever the model predicts"
    )


def _variants(step: Step) -> Iterator[tuple[Step, ...]]:
    """A step in doubles, and in float32 with its constants as they are or cast."""
    name, *arguments = step
    yield (step,)
    if name == "bins":  # A Binarizer's threshold lies just below its edge.
        below = np.nextafter(arguments, -math.inf).astype(np.float32).astype(np.float64)
        yield ((name, *np.nextafter(below, math.inf).tolist()),)
    elif name in _ROUNDING:
        yield _CAST, (name, *np.array(arguments, np.float32).tolist()), _CAST
        yield _CAST, step, _CAST
    elif name == "replace" and isinstance(arguments[1], float):
        yield ((name, arguments[0], float(np.float32(arguments[1]))),)
