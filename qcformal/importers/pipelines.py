"""Importing a classifier with all that stands around it: encoders, searches and thresholds."""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.errors import Error, InvalidValue, shown
from qcformal.importers.sklearn import _name as name_of
from qcformal.importers.sklearn import _steps
from qcformal.importers.sklearn_fields import (
    BOOSTED,
    FORESTS,
    LINEAR,
    MLP,
    SCALERS,
    TREES,
    check_fields,
)
from qcformal.importers.sklearn_trees import own_encoder
from qcformal.importers.thresholds import WRAPPERS, with_threshold, wrapped
from qcformal.importers.transformers import Encoded, Reader, dense, unknown_to
from qcformal.models import Model
from qcformal.models.imported import Imported
from qcformal.models.pipelines.features import Feature, floats
from qcformal.models.pipelines.model import Input, Pipeline, own_categories, with_categories
from qcformal.models.pipelines.predicting import Original, RawPredictor
from qcformal.points import Floats
from qcformal.points.columns import NAN, Cell, Column, are_numbers, as_cell
from qcformal.points.frames import as_numbers
from qcformal.points.names import default_names

_SEARCHES = ("GridSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV", "RandomizedSearchCV")
_PROBES = 256
_TAME = 1e30  # Trees refuse what float32 cannot hold.


class _Parts(NamedTuple):
    """`wrappers` turn the score of `last` into a label, the outermost first."""

    steps: list[Any]
    last: Any
    wrappers: list[Any]


def _parts(estimator: Any) -> _Parts:
    steps, wrappers = [], []
    while True:
        name = name_of(estimator)
        if name == "Pipeline" and estimator.steps:
            *before, estimator = list(_steps(estimator)) or ["passthrough"]
            steps += before
        elif name in WRAPPERS:
            wrappers.append(estimator)
            estimator = wrapped(estimator)
        elif name in (*_SEARCHES, "FrozenEstimator", "RFE", "RFECV"):
            check_fields(estimator, " ".join(vars(estimator).keys() - dir(type(estimator))))
            inner = {"FrozenEstimator": "estimator"}.get(name, "estimator_")
            if (inner := "best_estimator_" if name in _SEARCHES else inner) not in vars(estimator):
                advice = ", with refit=True" * (name in _SEARCHES)
                raise InvalidValue(f"the {name} is not fitted; call fit first{advice}")
            steps += [estimator] * name.startswith("RFE")
            estimator = getattr(estimator, inner)
        else:
            return _Parts(steps, estimator, wrappers)


def from_estimator(estimator: Any, bare: Callable[[Any], Imported], *, fold: bool = True) -> Model:
    """The model of an estimator in raw units. `bare` imports a classifier that stands alone.

    With `fold` it also takes the scalers that need no `Pipeline`, in exact arithmetic. That would
    not do for histogram boosting, which compares the scaled double itself.
    """
    steps, last, wrappers = _parts(estimator)
    listed, on_codes = _own_categories(last)
    affine = all(name_of(step) in SCALERS and not getattr(step, "clip", False) for step in steps)
    folds = name_of(last) in (*LINEAR, *TREES, *FORESTS, *BOOSTED, *MLP) and not listed
    folds &= fold and not name_of(last).startswith("Hist")
    library, alone = type(last).__module__.partition(".")[0], not (steps or wrappers)
    if steps and affine and folds and not wrappers:
        from sklearn.pipeline import make_pipeline

        return bare(make_pipeline(*steps, last))
    classifier = bare(on_codes)
    if alone and not listed:
        model = with_categories(classifier, unknown=library == "lightgbm")
        if model is classifier or not hasattr(last, "classes_"):  # A Booster gives no labels.
            return model
    listed = listed or own_categories(classifier)
    first = [*steps, last][0]
    given = _names(first) if steps else classifier.feature_names or _names(last)
    n = len(given) if given else getattr(first, "n_features_in_", classifier.n)
    reader, encoded = Reader(given or default_names(n)), Encoded(list(map(Feature, range(n))))
    for step in steps:
        encoded = reader.read(step, encoded)
    features = list(encoded.features)
    if len(features) != classifier.n:
        raise InvalidValue(
            f"the {type(last).__name__} takes {classifier.n} features, but the steps before it "
            f"give {len(features)}"
        )
    for j, cells in listed.items():
        reader.categorical(features[j], cells, type(last).__name__)
        if library == "xgboost":  # The others take an unknown category for a missing one.
            reader.require([features[j]], {*cells, NAN, None}.__contains__)
        features[j] = features[j].coded(cells)
    if encoded.sparse and library == "xgboost":  # To it, what a sparse matrix omits is missing.
        features = [feature.then(("replace", 0.0, NAN)) for feature in features]
    for j, feature in enumerate(features):
        takes = j in classifier.takes_missing and not (encoded.sparse and library == "sklearn")
        reader.require_numbers([feature], missing=takes)
    typed = {features[j].column: cells for j, cells in listed.items() if library != "sklearn"}
    original = Original(_snapshot(estimator), given, typed)
    model = Pipeline(reader.inputs(), features, classifier, named=bool(given), original=original)
    return _checked(model, encoded.features, _Parts(steps, on_codes, wrappers))


def _names(step: Any) -> tuple[str, ...] | None:
    if name_of(step) == "FrozenEstimator":
        return _names(step.estimator)
    names = getattr(step, "feature_names_in_", None)
    return None if names is None else tuple(map(str, names))


def _own_categories(last: Any) -> tuple[Mapping[int, Sequence[Cell]], Any]:
    """The categories that a booster encodes by itself, and a booster that takes their codes."""
    if name_of(last) not in (*BOOSTED, *TREES, *FORESTS) or own_encoder(last) is None:
        return {}, last
    numeric = all(cells.dtype.kind in "iuf" for cells in own_encoder(last).categories_)
    if numeric and _names(last) is None:  # It takes a matrix of numbers, as any model does.
        return {}, last
    twin = copy.copy(last)
    twin._preprocessor = copy.deepcopy(last._preprocessor)
    encoder, listed = own_encoder(twin), {}
    for k, j in enumerate(np.flatnonzero(last.is_categorical_).tolist()):
        cells = list(map(as_cell, encoder.categories_[k].tolist()))
        listed[j] = [cell for cell in cells if cell is not NAN]
        codes = [np.nan if cell is NAN else code for code, cell in enumerate(cells)]
        encoder.categories_[k] = np.array(codes, dtype=np.float64)
    return listed, twin


def _snapshot(estimator: Any) -> Any:
    """A copy that predicts silently, and sums its trees in one fixed order."""
    snapshot = copy.deepcopy(estimator)
    if name_of(last := _parts(snapshot).last) in FORESTS:
        last.n_jobs, last.verbose = None, 0
    if name_of(last) in (*BOOSTED, *TREES, *FORESTS) and (encoder := own_encoder(last)):
        # Numbers that were fitted as objects, as beside a column of truth values, refuse floats.
        encoder.categories_ = [
            cells.astype(np.float64) if _boxed_numbers(cells) else cells
            for cells in encoder.categories_
        ]
    return snapshot


def _boxed_numbers(cells: Any) -> bool:
    return cells.dtype == object and are_numbers(map(as_cell, cells.tolist()))


def _checked(model: Pipeline, encoded: Sequence[Feature], parts: _Parts) -> Pipeline:
    """The model with its threshold, if at probes it encodes and predicts as the estimator does."""
    name, columns = type(parts.last).__name__, list(map(_column, model.inputs))
    assert model.original is not None
    predictor = RawPredictor(model.original, columns, range(model.n))
    rows = _probes(model, columns)
    cells = [list(map(as_cell, c.values(rows[:, j]).tolist())) for j, c in enumerate(columns)]

    def inputs(features: Sequence[Feature]) -> Floats:
        return np.column_stack([floats(f.cells(cells[f.column])) for f in features])

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            labels, table = np.ravel(predictor.predict(rows)).tolist(), predictor.table(rows)
            for step in parts.steps:
                table = step.transform(table)
            if parts.wrappers:
                ruled = with_threshold(model.classifier, *parts[1:], inputs(model.features))
                model = model.replace(classifier=ruled)
    except Error:
        raise
    except Exception as error:  # A model with missing or odd fields fails in any number of ways.
        cause = f"{type(error).__name__}: {error}"
        raise InvalidValue(f"cannot import the {name}: its own predict fails ({cause})") from error
    if model.features == tuple(encoded) and parts.steps:
        ours, theirs = inputs(encoded), dense(table)
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, 1e-6, 0, equal_nan=True):
            raise InvalidValue(
                f"cannot import the pipeline: the steps before the {name} give other features "
                "than their parameters say, by a rule that the importer does not know"
            )
    lowered: Any = model.on(columns, range(model.n))
    with np.errstate(all="ignore"):
        scores, bound = lowered.row_estimates(rows)
        room = 1e4 * bound + 1e-6 * np.abs(scores).max(axis=1, keepdims=True) + 1e-6
        allowed = lowered.rule.allowed(scores, room + getattr(lowered, "stray", 0))
    for k, label in enumerate(labels):
        if label not in model.labels or not allowed[k, model.labels.index(label)]:
            row = [column.value(z) for column, z in zip(columns, rows[k].tolist(), strict=True)]
            raise InvalidValue(
                f"cannot import the {name}: at {shown(row)} its predict gives {shown(label)}, but "
                f"the parameters that were read give {shown(model(row))}. It predicts by a rule "
                "that the importer does not know"
            )
    return model


def encodes_alike(first: RawPredictor, second: RawPredictor, rows: Floats) -> bool:
    """Whether an estimator's steps give the same features on two kinds of table."""

    def features(predictor: RawPredictor) -> Floats:
        table = predictor.table(rows)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for step in _parts(predictor.original.estimator).steps:
                table = step.transform(table)
        table = table.toarray() if hasattr(table, "toarray") else table
        return as_numbers(np.asarray(table, dtype=object).ravel())[0]

    # The tables' types may differ in precision.
    return np.allclose(features(first), features(second), 1e-4, 1e-4, equal_nan=True)


def _column(given: Input) -> Column:
    """A column with every kind of cell that the model takes there."""
    if given.categories is None:
        return Column(given.name, missing=NAN in given.also)
    cells = [*given.categories, *given.also]
    cells += [unknown_to(cells)] * (given.unknown and not any(type(c) is bool for c in cells))
    if not are_numbers(cells):
        return Column(given.name, tuple(cells))
    return Column(given.name, tuple(c for c in cells if c is not NAN), missing=NAN in cells)


def _probes(model: Pipeline, columns: Sequence[Column]) -> Floats:
    """Rows of all categories, of gaps, and of numbers at and around the splits and the bins."""
    random, trees = np.random.default_rng(0), hasattr(model.classifier, "nodes")
    pools: list[list[Floats]] = [[] for _ in columns]
    if trees:
        lowered: Any = model.on(columns, range(model.n))
        for j in (nodes := lowered.nodes).support:
            lasts = nodes.last[nodes.cut_feature == j]
            pools[j] += [lasts, np.nextafter(lasts, np.inf)]
    for feature in model.features:
        if columns[feature.column].categories is None:
            starts = feature.pieces()[1:]
            pools[feature.column] += [starts, np.nextafter(starts, -np.inf)]
            if line := feature.affine():
                pools[feature.column].append(
                    (random.normal(size=32) - float(line[1])) / float(line[0])
                )
    rows = np.zeros((_PROBES, model.n))
    for j, column in enumerate(columns):
        pool = np.concatenate([[0.0, 1.0], *pools[j]])
        pool = np.arange(len(column.categories)) if column.categories else pool[abs(pool) < _TAME]
        rows[:, j] = random.permutation(np.resize(random.permutation(pool), _PROBES))
        if column.missing:
            rows[random.random(_PROBES) < 0.1, j] = np.nan
    return rows
