"""scikit-learn's transformers, read as features that each depend on one raw column."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.importers.sklearn import _name as name_of
from qcformal.importers.sklearn import _steps
from qcformal.importers.sklearn_fields import SCALERS, check_fields
from qcformal.models.pipelines.features import Feature, Step
from qcformal.models.pipelines.model import Input
from qcformal.points.columns import NAN, Cell, are_numbers, as_cell, is_missing

_ENCODER = """categories categories_ dtype handle_unknown max_categories min_frequency
    _default_to_infrequent_mappings _infrequent_enabled _infrequent_indices"""
_JOINING = "n_jobs transformer_weights verbose verbose_feature_names_out"
_FIELDS = SCALERS | {
    "Binarizer": "copy threshold",
    "ColumnTransformer": f"""{_JOINING} force_int_remainder_cols output_indices_ remainder
        sparse_output_ sparse_threshold transformers transformers_ _columns _remainder
        _transformer_to_input_indices _transformers_feature_names_out""",
    "FeatureUnion": f"{_JOINING} transformer_list",
    "FunctionTransformer": """accept_sparse check_inverse feature_names_out func inv_kw_args
        inverse_func kw_args validate""",
    "KBinsDiscretizer": """bin_edges_ dtype encode n_bins n_bins_ quantile_method random_state
        strategy subsample _encoder""",
    "MaxAbsScaler": "clip copy max_abs_ n_samples_seen_ scale_",
    "MissingIndicator": """error_on_new features features_ missing_values sparse _n_features
        _precomputed""",
    "OneHotEncoder": f"""{_ENCODER} drop drop_idx_ feature_name_combiner sparse_output
        _drop_idx_after_grouping _n_features_outs""",
    "OrdinalEncoder": f"{_ENCODER} encoded_missing_value unknown_value _missing_indices",
    "RobustScaler": """center_ copy quantile_range scale_ unit_variance with_centering
        with_scaling""",
    "SimpleImputer": """add_indicator copy fill_value indicator_ keep_empty_features missing_values
        statistics_ strategy _fill_dtype _fit_dtype""",
    "TargetEncoder": """categories categories_ classes_ cv encodings_ random_state shuffle smooth
        target_mean_ target_type target_type_ _infrequent_enabled""",
}
SELECTORS = (
    *("GenericUnivariateSelect", "RFE", "RFECV", "SelectFdr", "SelectFpr", "SelectFromModel"),
    *("SelectFwe", "SelectKBest", "SelectPercentile", "SequentialFeatureSelector"),
    "VarianceThreshold",
)


class Encoded(NamedTuple):
    """What a transformer gives. A sparse matrix is rescaled otherwise than a dense one."""

    features: list[Feature]
    sparse: bool = False


class Reader:
    """Follows raw columns through transformers, and notes what each column may hold."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._stand_ins: dict[tuple[int, Cell], Cell] = {}  # From an imputer's word to its gap.
        self._categories: dict[int, list[Cell]] = {}
        self._sentinels: dict[int, list[Cell]] = {}
        self._needs: dict[int, list[tuple[Feature, Callable[[Cell], bool]]]] = {}

    def require(self, features: Iterable[Feature], allows: Callable[[Cell], bool]) -> None:
        """Note that a step reads these features, and raises at a value that is not allowed."""
        for feature in features:
            self._needs.setdefault(feature.column, []).append((feature, allows))

    def require_numbers(self, features: Iterable[Feature], *, missing: bool) -> None:
        """`require` for a step that takes any number, and perhaps a missing one."""
        self.require(features, lambda cell: missing if is_missing(cell) else type(cell) is not str)

    def inputs(self) -> list[Input]:
        """What the steps take in each column."""
        return [self._input(column, name) for column, name in enumerate(self._names)]

    def _input(self, column: int, name: str) -> Input:
        if not (needs := self._needs.get(column)):
            return Input(name, unused=True)

        def taken(cells: list[Cell]) -> list[Cell]:
            for feature, allows in needs:
                pairs = zip(cells, feature.cells(cells), strict=True)
                cells = [cell for cell, value in pairs if allows(value)]
            return cells

        if (listed := self._categories.get(column)) is None:
            numbers = np.unique(np.concatenate([f.pieces() for f, _ in needs])).tolist()
            if len(taken(numbers)) < len(numbers):
                raise InvalidValue(
                    f"cannot import a pipeline whose own steps refuse some numbers in {name!r}"
                )
            return Input(name, also=tuple(taken([NAN])))
        listed = list(dict.fromkeys(listed))
        gaps = [NAN] if are_numbers(listed) else [NAN, None]
        more = dict.fromkeys([*gaps, *self._sentinels.get(column, ())])
        also = taken([cell for cell in more if cell not in listed])
        unknown = bool(taken([unknown_to([*listed, *more])]))
        return Input(name, tuple(taken(listed)), tuple(also), unknown)

    def read(self, step: Any, given: Encoded) -> Encoded:
        """The output of a fitted transformer."""
        if step is None or isinstance(step, str):
            return Encoded([]) if step == "drop" else given
        if (name := name_of(step)) in ("FrozenEstimator", "Pipeline"):
            for inner in _steps(step) if name == "Pipeline" else [step.estimator]:
                given = self.read(inner, given)
            return given
        if name not in _READERS:
            raise InvalidType(
                f"cannot import a pipeline with a {name.removeprefix('builtins.')}. The steps "
                f"that can stand before the classifier are {', '.join(sorted(_FIELDS))}, and "
                "feature selectors"
            )
        if name not in ("Binarizer", "FeatureUnion", "FunctionTransformer"):
            if not hasattr(step, "n_features_in_"):
                raise InvalidValue(f"the {name} is not fitted; call fit first")
            if step.n_features_in_ != len(given.features):
                raise InvalidValue(
                    f"the {name} takes {step.n_features_in_} features, but the step before it "
                    f"gives {len(given.features)}"
                )
        # A selector's fields matter only through `get_support`.
        check_fields(step, _FIELDS.get(name) or " ".join(vars(step).keys() - dir(type(step))))
        return _READERS[name](self, step, given)

    def _joined(self, step: Any, parts: Iterable[tuple[str, Any, Encoded]]) -> Encoded:
        joined, sparse = [], False
        for key, inner, given in parts:
            found = self.read(inner, given) if given.features else Encoded([])
            weight = (step.transformer_weights or {}).get(key)
            steps = [] if weight is None else [_scaling("multiply", weight, step)]
            joined += [feature.then(*steps) for feature in found.features]
            sparse |= found.sparse
        return Encoded(joined, getattr(step, "sparse_output_", sparse))

    def _columns(self, step: Any, given: Encoded) -> Encoded:
        def taken(key: str) -> Encoded:
            indices = step._transformer_to_input_indices.get(key, ())
            return given._replace(features=[given.features[index] for index in indices])

        return self._joined(step, ((key, t, taken(key)) for key, t, _ in step.transformers_))

    def _union(self, step: Any, given: Encoded) -> Encoded:
        return self._joined(step, ((key, inner, given) for key, inner in step.transformer_list))

    def _function(self, step: Any, given: Encoded) -> Encoded:
        if step.func is not None:
            name = getattr(step.func, "__name__", type(step.func).__name__)
            raise InvalidValue(
                f"cannot import a FunctionTransformer with the function {name!r}; apply it to "
                "the data instead, and import the steps after it"
            )
        if step.validate:
            self.require_numbers(given.features, missing=False)
        return given

    def _selector(self, step: Any, given: Encoded) -> Encoded:
        try:
            transformed(step, np.full((1, len(given.features)), math.nan))
            self.require(given.features, lambda cell: True)
        except ValueError:
            self.require(given.features, lambda cell: not is_missing(cell))
        return given._replace(features=[given.features[j] for j in step.get_support(True)])

    def _scaler(self, step: Any, given: Encoded) -> Encoded:
        self.require_numbers(given.features, missing=True)
        name, scale, centre = name_of(step), step.scale_, None
        if name == "StandardScaler":
            scale, centre = scale if step.with_std else None, step.mean_ if step.with_mean else None
        elif name == "RobustScaler":
            scale = scale if step.with_scaling else None
            centre = step.center_ if step.with_centering else None

        def steps(j: int) -> Iterable[Step]:
            if centre is not None:
                yield "add", -float(centre[j])
            if name == "MinMaxScaler":
                yield from (_scaling("multiply", scale[j], step), ("add", float(step.min_[j])))
            elif scale is not None and given.sparse:
                yield _scaling("multiply", 1 / scale[j], step)
            elif scale is not None:
                yield _scaling("divide", scale[j], step)
            if getattr(step, "clip", False):
                yield "clip", *map(float, getattr(step, "feature_range", (-1, 1)))

        return given._replace(features=[f.then(*steps(j)) for j, f in enumerate(given.features)])

    def _binarizer(self, step: Any, given: Encoded) -> Encoded:
        self.require_numbers(given.features, missing=False)
        above = "bins", math.nextafter(float(step.threshold), math.inf)
        return given._replace(features=[feature.then(above) for feature in given.features])

    def _bins(self, step: Any, given: Encoded) -> Encoded:
        self.require_numbers(given.features, missing=False)
        cast = [("float32",)] if step.dtype is not None and step.dtype == np.float32 else []
        features = []
        for feature, edges in zip(given.features, step.bin_edges_, strict=True):
            binned = feature.then(*cast, ("bins", *edges[1:-1].tolist()))
            each = [binned.then(("lookup", 0.0, k, 1.0)) for k in range(len(edges) - 1)]
            features += [binned] if step.encode == "ordinal" else each
        return Encoded(features, step.encode == "onehot")

    def _gaps(self, step: Any, given: Encoded) -> list[Cell]:
        """The cells that an imputer or an indicator takes for missing."""
        gap = as_cell(step.missing_values)
        self.require(given.features, lambda cell: gap is NAN or cell is not NAN)
        for feature in given.features:
            self._sentinels.setdefault(feature.column, []).append(gap)
        return [NAN, None] if gap is NAN and not isinstance(step.missing_values, float) else [gap]

    def _indicator(self, step: Any, given: Encoded, gaps: list[Cell] | None = None) -> Encoded:
        gaps, shown_for = gaps or self._gaps(step, given), step.features_.tolist()
        if step.error_on_new:
            others = (f for j, f in enumerate(given.features) if j not in shown_for)
            self.require(others, lambda cell: cell not in gaps)
        flag = "lookup", 0.0, *(entry for gap in gaps for entry in (gap, 1.0))
        sparse = given.sparse if step.sparse == "auto" else step.sparse
        return Encoded([given.features[j].then(flag) for j in shown_for], sparse)

    def _imputer(self, step: Any, given: Encoded) -> Encoded:
        gaps, features = self._gaps(step, given), []
        for j, feature in enumerate(given.features):
            if step.keep_empty_features or as_cell(step.statistics_[j]) is not NAN:
                stored = step.statistics_[j : j + 1]
                fill = as_cell(stored.astype(getattr(step, "_fill_dtype", stored.dtype))[0])
                features.append(feature.then(*(("replace", gap, fill) for gap in gaps)))
                if step.strategy == "constant" and isinstance(fill, str):
                    self._stand_ins[feature.column, fill] = gaps[0]
        if step.add_indicator:
            features += self._indicator(step.indicator_, given, gaps).features
        return given._replace(features=features)

    def _encoder(self, step: Any, given: Encoded) -> Encoded:
        """The encoder's own output is tabulated, which covers dropped and rare categories."""
        from scipy.sparse import csc_array

        name, known = name_of(step), [list(map(as_cell, c.tolist())) for c in step.categories_]
        for feature, cells in zip(given.features, known, strict=True):
            self.categorical(feature, cells, name)
        count = max(map(len, known))
        rows = np.array([[c[k % len(c)] for c in known] for k in range(count)], dtype=object)
        table = csc_array(transformed(step, np.where(rows == NAN, math.nan, rows)))
        try:
            defaults = dense(transformed(step, np.array([list(map(unknown_to, known))], object)))[0]
            self.require(given.features, lambda cell: True)
        except ValueError:
            defaults = np.zeros(table.shape[1])
            for feature, cells in zip(given.features, known, strict=True):
                self.require([feature], set(cells).__contains__)
        widths = step._n_features_outs if name == "OneHotEncoder" else table.shape[1] // len(known)
        features = []
        for k, j in enumerate(np.repeat(range(len(known)), widths).tolist()):
            part, values = slice(*table.indptr[k : k + 2]), np.zeros(count)
            values[table.indices[part]] = table.data[part]
            listed = np.flatnonzero(values[: len(known[j])] != defaults[k]).tolist()
            pairs = (entry for i in listed for entry in (known[j][i], as_cell(values[i])))
            features.append(given.features[j].then(("lookup", as_cell(defaults[k]), *pairs)))
        return Encoded(features, getattr(step, "sparse_output", False))

    def categorical(self, feature: Feature, cells: Sequence[Cell], name: str) -> None:
        """Note that the step called `name` knows these values of a feature as categories."""
        column = self._names[feature.column]
        for cell in cells:
            if not (cell is NAN or isinstance(cell, str | int | float | None)):
                raise InvalidType(
                    f"cannot import a {name} with the category {shown(cell)} in {column!r}; "
                    "categories must be text, numbers or truth values"
                )
        if feature.is_discrete:
            return
        if any(step[0] != "replace" for step in feature.steps):
            raise InvalidValue(f"cannot import a {name} of {column!r} after a scaler")
        raw = [self._stand_ins.get((feature.column, cell), cell) for cell in cells]
        self._categories.setdefault(feature.column, []).extend(raw)
        self._sentinels.setdefault(feature.column, []).extend(cells)


_READERS: dict[str, Callable[[Reader, Any, Encoded], Encoded]] = {
    **dict.fromkeys(SELECTORS, Reader._selector),
    **dict.fromkeys((*SCALERS, "MaxAbsScaler", "RobustScaler"), Reader._scaler),
    **dict.fromkeys(("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"), Reader._encoder),
    "Binarizer": Reader._binarizer,
    "ColumnTransformer": Reader._columns,
    "FeatureUnion": Reader._union,
    "FunctionTransformer": Reader._function,
    "KBinsDiscretizer": Reader._bins,
    "MissingIndicator": Reader._indicator,
    "SimpleImputer": Reader._imputer,
}


def _scaling(name: str, factor: Any, step: Any) -> Step:
    if not (np.ndim(factor) == 0 and 0 < factor < math.inf):
        raise InvalidValue(f"the {name_of(step)} scales by {shown(factor)}, which is not positive")
    return name, float(factor)


def unknown_to(cells: Sequence[Cell]) -> Cell:
    """A value that is like these categories, and is none of them."""
    if texts := [cell for cell in cells if isinstance(cell, str)]:
        return max(texts, key=len) + "?"
    return 2 * int(max((abs(cell) for cell in cells if not is_missing(cell)), default=0)) + 2


def transformed(step: Any, rows: Any) -> Any:
    """`step.transform` without its warnings, as floats."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = step.transform(rows)
    return found.astype(np.float64) if hasattr(found, "tocsc") else dense(found)


def dense(matrix: Any) -> Any:
    """Any matrix or frame as an array of floats."""
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=np.float64)
