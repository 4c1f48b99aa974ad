"""scikit-learn's boosted trees and categorical splits, against their own `predict`."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier as Ada
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.ensemble import GradientBoostingClassifier as Boosting
from sklearn.ensemble import HistGradientBoostingClassifier as Hist
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from threadpoolctl import threadpool_limits

import qcformal as qc
from qcformal.importers.sklearn import from_sklearn

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(240, 3))
ROWS[:, 1] = RANDOM.choice([5, 15, 25, 35], len(ROWS))
SCORES = ROWS[:, 0] + ROWS[:, 2] / 2 + np.isin(ROWS[:, 1], [15, 35]) + RANDOM.normal(size=240) / 3
HOLED = np.where(RANDOM.random(ROWS.shape) < 0.1, np.nan, ROWS)
PAIR = [[0], [1]] * 2, [0, 1] * 2
SAMME = {"algorithm": "SAMME"} if Ada().get_params().get("algorithm") == "SAMME.R" else {}

CASES = {
    "boosting": lambda: Boosting(n_estimators=8, subsample=0.8, random_state=0),
    "stopped": lambda: Boosting(
        n_estimators=40, learning_rate=1, n_iter_no_change=1, random_state=0
    ),
    "zero": lambda: Boosting(n_estimators=4, init="zero"),
    "hist": lambda: Hist(max_iter=8, min_samples_leaf=5),
    "hist categories": lambda: Hist(max_iter=8, min_samples_leaf=5, categorical_features=[1]),
    "hist stopped": lambda: Hist(
        learning_rate=1, early_stopping=True, n_iter_no_change=2, random_state=0
    ),
    "ada": lambda: Ada(n_estimators=9, random_state=0, **SAMME),
    "ada deep": lambda: Ada(
        ExtraTreeClassifier(max_depth=3), n_estimators=6, random_state=0, **SAMME
    ),
}


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


def labels(count):
    return np.array(["no", "yes", "maybe"])[np.digitize(SCORES, [0.3, 1.2][: count - 1])]


def beside_the_cuts(model, rows):
    """For each cut, rows moved onto it and onto its neighbours in float64 and float32."""
    features, last = model.nodes.cut_feature, model.nodes.last
    near = last.astype(np.float32)
    values = [
        last,
        *(np.nextafter(z, z.dtype.type(end)) for z in (last, near) for end in (-np.inf, np.inf)),
        near,
    ]
    points = rows[RANDOM.integers(len(rows), size=(len(values), len(last)))]
    points[:, np.arange(len(last)), features] = values
    return np.vstack([rows, *points])


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("case", CASES)
def test_labels_and_scores_on_and_beside_every_cut(case, count):
    rows = HOLED if "hist" in case else ROWS
    estimator = CASES[case]().fit(rows, labels(count))
    model = from_sklearn(estimator)
    assert model.labels == tuple(estimator.classes_)
    assert model.takes_missing == ({0, 1, 2} if "hist" in case else set())
    points = beside_the_cuts(model, rows)
    assert np.array_equal(estimator.classes_[model.label_floats(points)], estimator.predict(points))
    theirs = estimator.decision_function(points).reshape(len(points), -1)
    assert np.abs(model.row_estimates(points)[0] - theirs).max() <= model.stray < 1e-10
    for point, scores in zip(points[::97], theirs[::97], strict=True):
        assert list(map(float, model.scores(point))) == pytest.approx(scores, abs=1e-12)


def test_only_histogram_boosting_compares_in_float64():
    cast = from_sklearn(Boosting(n_estimators=1).fit(*PAIR))
    assert (cast([0.5 + 2**-25]), cast([math.nextafter(0.5 + 2**-25, 1)])) == (0, 1)
    plain = from_sklearn(Hist(max_iter=1, min_samples_leaf=1).fit(*PAIR))
    assert (plain([0.5]), plain([math.nextafter(0.5, 1)])) == (0, 1)


def test_a_score_of_zero_goes_to_different_labels():
    boosting, hist = (
        e.fit([[0]] * 4, PAIR[1]) for e in (Boosting(n_estimators=1), Hist(max_iter=1))
    )
    ada = Ada(n_estimators=2, **SAMME).fit(*PAIR)
    ada.estimators_.append(DecisionTreeClassifier().fit(PAIR[0], [1, 0] * 2))
    ada.estimator_weights_[1] = 1
    for estimator, label in ((boosting, 1), (hist, 0), (ada, 0)):
        model = from_sklearn(estimator)
        assert model.scores([0]) == (0,)
        assert model([0]) == estimator.predict([[0]])[0] == label


def test_the_learning_rate_and_the_start_score():
    assert from_sklearn(Boosting(n_estimators=1).fit(*PAIR)).scores([1]) == (2 * Fraction(0.1),)
    for loss, start in (("log_loss", -1.0986), ("exponential", -0.5493)):
        model = from_sklearn(Boosting(n_estimators=1, loss=loss).fit(PAIR[0], [0, 0, 0, 1]))
        assert model.base == pytest.approx([start], abs=1e-4)
    logs = np.log([0.5, 0.25, 0.25])
    model = from_sklearn(Boosting(n_estimators=1).fit(PAIR[0], [0, 0, 1, 2]))
    assert model.base == pytest.approx(logs - logs.mean())


def test_a_number_that_is_no_category_counts_as_missing():
    model = from_sklearn(CASES["hist categories"]().fit(HOLED, labels(2)))
    scores = [model.scores([0, value, 0]) for value in (5.5, None, 5, 15)]
    assert scores[0] == scores[1]
    assert scores[2] != scores[3]


def test_a_split_of_missing_values_from_all_numbers():
    estimator = Hist(max_iter=1, min_samples_leaf=1).fit(
        [[0], [1], [np.nan], [np.nan]], [0, 0, 1, 1]
    )
    assert estimator._predictors[0][0].nodes["num_threshold"][0] == np.inf
    assert [from_sklearn(estimator)([x]) for x in (-1e300, 1e308, None)] == [0, 0, 1]


def test_every_stored_round_counts():
    hist = CASES["hist stopped"]().fit(ROWS, labels(2))
    assert len(from_sklearn(hist).nodes) == hist.n_iter_ > hist.validation_score_.argmax()
    assert from_sklearn(Ada(n_estimators=5, **SAMME).fit(*PAIR)).weights == (1,)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (Boosting(n_estimators=1, init=LogisticRegression()), "init=LogisticRegression"),
        (Boosting(n_estimators=1, init=DummyClassifier(strategy="stratified")), "init=Dummy"),
        (Ada(LogisticRegression(), n_estimators=1, **SAMME), "holds a LogisticRegression"),
    ],
)
def test_the_rest_is_refused_by_name(estimator, cause):
    with pytest.raises(qc.InvalidValue, match="not fitted"):
        from_sklearn(estimator)
    with pytest.raises((qc.InvalidValue, qc.InvalidType), match=cause):
        from_sklearn(estimator.fit(ROWS, labels(2)))


@pytest.mark.parametrize("case", ["boosting", "hist", "ada"])
def test_probes_notice_a_predict_that_is_slightly_off(case, monkeypatch):
    estimator = CASES[case]().fit(ROWS, labels(2))
    predict = type(estimator).predict
    monkeypatch.setattr(type(estimator), "predict", lambda self, rows: predict(self, rows + 1e-9))
    with pytest.raises(qc.InvalidValue, match="its predict gives"):
        from_sklearn(estimator)


def test_a_scaler_may_stand_before_boosted_trees():
    estimator = make_pipeline(StandardScaler(), CASES["boosting"]()).fit(ROWS, labels(3))
    assert list(map(from_sklearn(estimator), ROWS[:50])) == estimator.predict(ROWS[:50]).tolist()


@pytest.mark.parametrize("case", ["boosting", "hist categories", "ada"])
def test_skops_files(case, tmp_path):
    skops = pytest.importorskip("skops.io")
    estimator, path = CASES[case]().fit(ROWS, labels(2)), tmp_path / "model.skops"
    skops.dump(estimator, path)
    assert qc.from_model(path) == from_sklearn(estimator)
    if "hist" in case:
        estimator._predictors[0][0].nodes["left"][0] = 10**6
    else:
        np.ravel(np.array(estimator.estimators_, dtype=object))[0].tree_.children_left[0] = 10**6
    skops.dump(estimator, path)
    with pytest.raises(qc.InvalidValue, match="damaged"):
        qc.from_model(path)
    estimator.note = functools.partial(np.sin)
    skops.dump(estimator, path)
    with pytest.raises(qc.InvalidValue, match="not trusted"):
        qc.from_model(path)


@pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(),
    reason="scikit-learn 1.10 added categorical splits",
)
@pytest.mark.parametrize(
    "kind",
    [DecisionTreeClassifier, ExtraTreeClassifier, RandomForestClassifier, ExtraTreesClassifier],
)
def test_categorical_splits_of_trees(kind):
    few = {"n_estimators": 5} if "n_estimators" in kind().get_params() else {}
    estimator = kind(categorical_features=[1], max_depth=5, random_state=0, **few)
    model = from_sklearn(estimator.fit(HOLED, labels(2)))
    assert np.diff(model.nodes.starts).max() > 1
    points = beside_the_cuts(model, HOLED)
    assert model.row_estimates(points)[0] == pytest.approx(estimator.predict_proba(points))
