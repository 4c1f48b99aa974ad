"""Imported pipelines against their own predict, at rows and at the last bit of each threshold."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc
from tests.pipelines.census import NUMBERS, TEXT, census, one_hot, ordinal, predicted

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, Y = census(200)
ROWS = census(60, seed=1)[0]


def tree():
    return DecisionTreeClassifier(max_depth=5, random_state=0)


def forest():
    return RandomForestClassifier(10, max_depth=3, random_state=0)


def numbers(*steps):
    return make_column_transformer((make_pipeline(SimpleImputer(), *steps), NUMBERS))


def text(encoder):
    return make_column_transformer((encoder, [*TEXT, "grade"]), ("passthrough", ["age"]))


FRONTS = {
    "dropped": lambda: text(pre.OneHotEncoder(drop="first")),
    "rare": lambda: text(pre.OneHotEncoder(min_frequency=25, handle_unknown="infrequent_if_exist")),
    "ordinal": lambda: text(pre.OrdinalEncoder(max_categories=3, encoded_missing_value=-1)),
    "target": lambda: text(pre.TargetEncoder()),
    "robust": lambda: numbers(pre.RobustScaler(), pre.MaxAbsScaler()),
    "bins": lambda: numbers(pre.MinMaxScaler(), pre.KBinsDiscretizer(4, strategy="uniform")),
    "above": lambda: numbers(pre.StandardScaler(), pre.Binarizer(threshold=0.3)),
    "sentinel": lambda: numbers(SimpleImputer(missing_values=40, add_indicator=True)),
    "selected": lambda: make_pipeline(one_hot(None)[0], VarianceThreshold(0.1), SelectKBest(k=5)),
    "sparse": lambda: make_pipeline(
        make_column_transformer(
            (pre.OneHotEncoder(), TEXT), ("passthrough", ["age"]), sparse_threshold=1
        ),
        pre.StandardScaler(with_mean=False),
    ),
    "union": lambda: make_column_transformer(
        (make_union(SimpleImputer(strategy="median"), MissingIndicator()), ["gain"])
    ),
    "frames": lambda: text(pre.OneHotEncoder(sparse_output=False)).set_output(transform="pandas"),
}


def check(fitted, tmp_path, rows=ROWS):
    """The model, after saving, gives the labels of predict; and so does what the engine gets."""
    qc.save(model := qc.from_model(fitted), tmp_path / "model.json")
    loaded, labels = qc.load(tmp_path / "model.json"), predicted(fitted, rows).tolist()
    assert loaded == model == pickle.loads(pickle.dumps(model))
    assert list(map(loaded, rows.to_dict("records")[:20])) == labels[:20]
    found = qc.robustness(model, rows, qc.Box({}))
    assert [row.target_label for row in found.rows] == labels
    assert found.predict_differs == ()
    return model


@pytest.mark.parametrize("last", [tree, LogisticRegression])
@pytest.mark.parametrize("front", FRONTS)
def test_each_step_gives_the_labels_of_predict(front, last, tmp_path):
    check(make_pipeline(FRONTS[front](), last()).fit(X, Y), tmp_path)


WRAPPED = {
    "search": lambda m: GridSearchCV(m, {"memory": [None]}, cv=2),
    "fixed": lambda m: FixedThresholdClassifier(m, threshold=0.3),
    "other label": lambda m: FixedThresholdClassifier(m, threshold=0.8, pos_label=0),
    "never": lambda m: FixedThresholdClassifier(m, threshold=1.5),
    "tuned": lambda m: TunedThresholdClassifierCV(m, cv=0.3, thresholds=9, random_state=0),
    "sigmoid": lambda m: CalibratedClassifierCV(m, ensemble=False, cv=2),
    "isotonic": lambda m: FixedThresholdClassifier(
        CalibratedClassifierCV(m, method="isotonic", ensemble=False, cv=2), threshold=0.7
    ),
}


@pytest.mark.parametrize("last", [forest, LogisticRegression])
@pytest.mark.parametrize("wrapper", WRAPPED)
def test_wrappers_move_the_cut(wrapper, last, tmp_path):
    check(WRAPPED[wrapper](ordinal(last())).fit(X, Y), tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("wrapper", [lambda m: m, WRAPPED["other label"]])
def test_a_network_behind_encoders(wrapper, tmp_path):
    check(wrapper(one_hot(MLPClassifier((4,), max_iter=150, random_state=0))).fit(X, Y), tmp_path)


def test_three_labels_behind_an_eliminator(tmp_path):
    labels = np.array(["low", "middle", "high"])[Y + (X["age"] > 38)]
    model = check(one_hot(RFE(LogisticRegression(), step=4)).fit(X, labels), tmp_path)
    assert model.relabel({"middle": "low"}).labels == ("high", "low")


def booster(library, **options):
    module = pytest.importorskip(library)
    if library == "xgboost":
        return module.XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1, **options)
    return module.LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1, min_data_per_group=5)


@pytest.mark.parametrize("library", ["sklearn", "xgboost", "lightgbm"])
def test_boosters_on_columns_of_categories(library, tmp_path):
    types = dict.fromkeys([*TEXT, "grade"], "category")
    if library == "sklearn":
        last = HistGradientBoostingClassifier(max_iter=8, categorical_features="from_dtype")
    else:
        last = booster(library, enable_categorical=True)
    model = check(last.fit(X.astype(types), Y), tmp_path, ROWS.astype(types))
    assert model.categories["grade"] == (1, 2, 3)


def test_to_xgboost_a_sparse_zero_is_missing(tmp_path):
    front = make_column_transformer(
        (pre.OneHotEncoder(), TEXT), ("passthrough", NUMBERS), sparse_threshold=1
    )
    fitted = make_pipeline(front, booster("xgboost"))
    check(FixedThresholdClassifier(fitted, threshold=0.4).fit(X, Y), tmp_path)


@pytest.mark.parametrize("scaler", [pre.RobustScaler(), pre.MinMaxScaler(clip=True)])
def test_thresholds_are_right_to_the_last_bit(scaler):
    random = np.random.default_rng(0)
    x = random.normal(1e3, 0.1, (80, 1))
    fitted = make_pipeline(SimpleImputer(), scaler, DecisionTreeClassifier())
    model = qc.from_model(fitted.fit(x, random.integers(0, 2, 80)))._in_numbers
    points = np.r_[model.nodes.last, np.nextafter(model.nodes.last, np.inf), np.nan][:, None]
    assert len(points) > 40
    assert model.label_floats(points).tolist() == fitted.predict(points).tolist()


def test_what_needs_no_pipeline_keeps_its_kind():
    x = X[["age", "hours"]]
    search = GridSearchCV(make_pipeline(pre.StandardScaler(), tree()), {"memory": [None]}, cv=2)
    assert qc.from_model(search.fit(x, Y)) == qc.from_sklearn(search.best_estimator_)
    nested = make_pipeline(make_pipeline(pre.StandardScaler(), "passthrough"), tree()).fit(x, Y)
    assert type(qc.from_model(search)) is type(qc.from_model(nested)) is qc.Forest


class Mine(pre.OneHotEncoder):
    pass


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (make_pipeline(numbers(PCA(2)), tree()), "PCA"),
        (make_pipeline(numbers(pre.FunctionTransformer(np.log1p)), tree()), "log1p"),
        (make_pipeline(text(Mine()), tree()), "Mine"),
        (make_pipeline(numbers(pre.MinMaxScaler(clip=True)), LogisticRegression()), "clip=True"),
        (make_pipeline(numbers(pre.StandardScaler(), pre.OneHotEncoder()), tree()), "scaler"),
        (CalibratedClassifierCV(ordinal(tree()), cv=2), "averages 2"),
    ],
)
def test_the_rest_is_refused_by_name(estimator, named):
    with pytest.raises(qc.Error, match=named):
        qc.from_model(estimator.fit(X, Y))


def test_a_step_that_computes_otherwise_is_caught(monkeypatch):
    fitted = make_pipeline(numbers(pre.RobustScaler()), tree()).fit(X, Y)
    monkeypatch.setattr(pre.RobustScaler, "transform", lambda self, x: x / self.scale_)
    with pytest.raises(qc.InvalidValue, match="other features"):
        qc.from_model(fitted)


def test_a_damaged_file_is_refused(tmp_path):
    document = qc.from_model(one_hot(tree()).fit(X, Y)).to_dict()
    document["features"][0]["steps"].append(["multiply", -1])
    with pytest.raises(qc.InvalidValue, match="not a step"):
        qc.Pipeline.from_dict(document)


def test_only_raw_rows_go_to_a_model_with_categories():
    model = qc.from_model(make_pipeline(pre.OneHotEncoder(), tree()).fit(X[["grade"]], Y))
    with pytest.raises(qc.InvalidValue, match="takes raw rows"):
        qc.LEQ(model, qc.Linf(1))
    with pytest.raises(qc.InvalidValue, match="grade is 4"):
        model(pd.Series({"grade": 4}))


def test_a_booster_whose_codes_were_fitted_as_objects():
    frame = X[["occupation", "age"]].assign(rich=X["gain"] > 1)  # Truth values make objects.
    codes = make_column_transformer((pre.OrdinalEncoder(), ["occupation"]), remainder="passthrough")
    booster = HistGradientBoostingClassifier(max_iter=5, categorical_features=[0])
    model = qc.from_model(fitted := make_pipeline(codes, booster).fit(frame, Y))
    assert [model(row) for row in frame.to_dict("records")] == fitted.predict(frame).tolist()
