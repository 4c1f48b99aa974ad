"""Importing estimators, and saving the models."""

import copy
import math
import pickle

import numpy as np
import pytest
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import qcformal as qc
from qcformal.points import Vector
from qcformal.terms.evaluation import holds

ROWS, CLASSES = load_wine(return_X_y=True)
LABELS = {
    "three": CLASSES,
    "text": np.array(["red", "white", "red"])[CLASSES],
    "truth": CLASSES == 1,
    "floats": np.array([-1.0, 7.0, 1e6])[CLASSES],
}
ESTIMATORS = [
    make_pipeline(StandardScaler(), linear_model.LogisticRegression()),
    make_pipeline(MinMaxScaler((-1, 3)), "passthrough", svm.LinearSVC(fit_intercept=False)),
    make_pipeline(StandardScaler(with_mean=False), linear_model.SGDClassifier(random_state=0)),
    make_pipeline(make_pipeline(StandardScaler(with_std=False)), linear_model.Perceptron()),
    linear_model.RidgeClassifier(),
    linear_model.RidgeClassifierCV(),
    LinearDiscriminantAnalysis(),
    tree.DecisionTreeClassifier(random_state=0, class_weight="balanced", max_depth=2),
    make_pipeline(StandardScaler(), MinMaxScaler(), tree.ExtraTreeClassifier(random_state=0)),
    ensemble.RandomForestClassifier(5, max_depth=3, random_state=0),
    make_pipeline(MinMaxScaler(), ensemble.ExtraTreesClassifier(4, random_state=0)),
]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_model_predicts_as_its_estimator_and_survives_saving(estimator, labels, tmp_path):
    model = qc.from_sklearn(estimator.fit(ROWS, LABELS[labels]))
    rng = np.random.default_rng(0)
    points = rng.permuted(ROWS, axis=0)[:60]
    assert [model(x) for x in points] == estimator.predict(points).tolist()
    for x in points[:3]:
        regions = [y for y in model.labels if holds(model.region(y), Vector(x).exact)]
        assert regions == [model(x)]
    bits = rng.integers(0, 2, (20, model.n), dtype=np.uint8)
    assert [model.labels[k] for k in model.label_rows(bits)] == estimator.predict(bits).tolist()
    qc.save(model, tmp_path / "model.json")
    loaded, unpickled = qc.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    assert loaded == model == unpickled and hash(loaded) == hash(model)
    assert loaded.replay(Vector(points[0])) is None
    assert unpickled.replay(Vector(points[0])) == model(points[0])


def test_thresholds_sit_exactly_where_predict_changes():
    rng = np.random.default_rng(1)
    for _ in range(60):
        ends = np.sort(rng.normal(size=2)) * 10.0 ** rng.integers(-3, 30)
        estimator = tree.DecisionTreeClassifier().fit(ends[:, None], [0, 1])
        model = qc.from_sklearn(estimator)
        at = float(model.trees[0][0].threshold)
        points = [[math.nextafter(at, -math.inf)], [at], [math.nextafter(at, math.inf)]]
        assert [model(x) for x in points] == estimator.predict(points).tolist()


def test_a_tree_fitted_with_missing_values():
    estimator = tree.DecisionTreeClassifier().fit([[0], [1], [np.nan], [np.nan]], [0, 0, 1, 1])
    model = qc.from_sklearn(estimator)
    assert [model([0]), model([1e30])] == estimator.predict([[0], [1e30]]).tolist()


def test_sparse_coefficients():
    estimator = linear_model.SGDClassifier(random_state=0).fit(ROWS, CLASSES)
    assert qc.from_sklearn(estimator) == qc.from_sklearn(estimator.sparsify())


def test_a_refit_changes_nothing():
    estimator = tree.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    model = qc.from_sklearn(estimator)
    estimator.fit([[0], [1]], [1, 0])
    assert qc.leq(model, qc.Halfspace([0], -1), [0], qc.Linf(1)).replays


def test_a_point_that_predict_refuses_does_not_replay():
    model = qc.from_sklearn(tree.DecisionTreeClassifier().fit([[0], [1]], [0, 1]))
    assert qc.leq(model, qc.Halfspace([0], -1), [1e50], qc.Linf(1)).replays is False


@pytest.mark.filterwarnings("error")
def test_feature_names_are_kept(tmp_path):
    estimator = make_pipeline(StandardScaler(), tree.DecisionTreeClassifier())
    estimator.fit([[0, 0], [0, 1]], [0, 1])[0].feature_names_in_ = np.array(["age", "pay"], object)
    model, never = qc.from_sklearn(estimator), qc.Halfspace([0, 0], -1)
    qc.save(model, tmp_path / "model.json")
    assert qc.load(tmp_path / "model.json").feature_names == ("age", "pay")
    assert qc.leq(model, never, [0, 0], qc.L2(1), domain=qc.Domain(frozen=["age"])).replays
    answer = qc.leq(model, never, [0, 0], qc.L2(1), domain=qc.Domain(frozen=["pay"]))
    assert answer.verdict == "agree"


class Inverted(tree.DecisionTreeClassifier):
    def predict(self, rows):
        return 1 - super().predict(rows)


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (svm.SVC(), CLASSES, "a SVC"),
        (tree.DecisionTreeRegressor(), CLASSES, "a DecisionTreeRegressor"),
        (ensemble.BaggingClassifier(n_estimators=1), CLASSES, "Bagging"),
        (Inverted(), CLASSES, "Inverted"),
        (GridSearchCV(ESTIMATORS[4], {}, cv=2, refit=False), CLASSES, "refit=True"),
        (make_pipeline(preprocessing.Normalizer(), ESTIMATORS[4]), CLASSES, "with a Normalizer"),
        (make_pipeline(MinMaxScaler(clip=True), ESTIMATORS[4]), CLASSES, "clip=True"),
        (tree.DecisionTreeClassifier(), np.eye(3)[CLASSES], "several outputs"),
        (linear_model.RidgeClassifier(), np.eye(3)[CLASSES], "several outputs"),
        (ensemble.RandomForestClassifier(), None, "RandomForestClassifier is not fitted"),
        (make_pipeline(StandardScaler(), svm.LinearSVC()), None, "StandardScaler is not fitted"),
        ("model.pkl", None, "cannot import a str"),
    ],
)
def test_anything_else_is_refused_by_name(estimator, labels, message):
    if labels is not None:
        estimator = copy.deepcopy(estimator).fit(ROWS, labels)
    with pytest.raises(qc.Error, match=message):
        qc.from_sklearn(estimator)


SPLIT = {"feature": 0, "threshold": 1, "right": 2}
FOREST = {"kind": "forest", "n": 1, "labels": [0, 1], "trees": [[SPLIT, [1, 0], [0, 1]]]}
LINE = {"kind": "linear_classifier", "labels": [0, 1], "weights": [[1, 2]], "biases": [0]}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({**FOREST, "trees": []}, "at least one tree"),
        ({**FOREST, "trees": [[SPLIT, [1, 0]]]}, "a node is missing"),
        ({**FOREST, "trees": [[{**SPLIT, "right": 0}, [1, 0], [0, 1]]]}, r"trees\[0\]\[2\]"),
        ({**FOREST, "trees": [[{**SPLIT, "right": 1}, [1, 0], [0, 1]]]}, r"trees\[0\]\[2\]"),
        ({**FOREST, "trees": [[{**SPLIT, "feature": 1}, [1, 0], [0, 1]]]}, "feature must be"),
        ({**FOREST, "trees": [[[1, 0], [0, 1]]]}, "preorder"),
        ({**FOREST, "trees": [[[2, 0]]]}, r"2 probabilities in \[0, 1\]"),
        ({**FOREST, "trees": [[[[1], 0]]]}, "must be a number"),
        ({**FOREST, "labels": [0, 0]}, "distinct"),
        ({**FOREST, "labels": [0, [1]]}, "a label must be"),
        ({**LINE, "labels": [0, 1, 2]}, "1 rows for 3 labels"),
        ({**LINE, "weights": [[1, 2], [1]]}, "the same length"),
        ({**LINE, "scale": [1]}, "scale must have 2 entries"),
        ({**LINE, "feature_names": ["a", "a"]}, "2 distinct strings"),
    ],
)
def test_a_broken_document_names_its_fault(document, message):
    with pytest.raises(qc.Error, match=message):
        qc.from_dict(document)
