"""The importer refuses what it does not understand, and nothing that it does."""

import copy

import numpy as np
import pytest
from sklearn import ensemble, linear_model, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import all_estimators

import qcformal as qc
from qcformal.importers import sklearn_fields
from qcformal.importers.probes import Rounding, probes
from qcformal.importers.sklearn_fields import FORESTS, LINEAR, TREES

pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(0)
ROWS, LABELS = RANDOM.normal(size=(60, 3)), np.arange(60) % 3
INSTALLED = {name: kind for name, kind in all_estimators() if name in LINEAR | TREES | FORESTS}
SETTINGS = [
    {},
    {"average": True, "early_stopping": True, "validation_fraction": 0.2},
    {"solver": "eigen", "shrinkage": 0.1, "store_covariance": True},
    {"store_cv_results": True},
    {"cv": 2, "refit": False},
    {"bootstrap": True, "oob_score": True, "max_samples": 0.5, "class_weight": "balanced"},
]


def nested():
    forest = ensemble.RandomForestClassifier(3, max_depth=3, random_state=0)
    return make_pipeline(make_pipeline(StandardScaler()), forest).fit(ROWS, LABELS)


PARTS = {
    "pipeline": lambda whole: whole,
    "inner pipeline": lambda whole: whole[0],
    "scaler": lambda whole: whole[0][0],
    "forest": lambda whole: whole[1],
    "member": lambda whole: whole[1].estimators_[2],
}


@pytest.mark.parametrize("name", INSTALLED)
def test_every_field_of_the_installed_version_is_known(name):
    blank = INSTALLED[name]()
    small = {"n_estimators": 3, "max_iter": 20, "Cs": 2}
    small = {key: value for key, value in small.items() if key in blank.get_params()}
    for settings in SETTINGS:
        if settings.keys() <= blank.get_params().keys():
            estimator = INSTALLED[name](**small, **settings).fit(ROWS, LABELS)
            model = qc.from_sklearn(estimator)
            assert [model(x) for x in ROWS] == estimator.predict(ROWS).tolist()


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("cutoff_", 0.7, "with cutoff_"),
        ("is_categorical_", np.array([True, False, False]), "with is_categorical_"),
        ("fit", np.sin, "replaces its own method 'fit'"),
    ],
)
def test_an_unknown_field_is_refused_by_name_in_any_part(part, name, value, message):
    estimator = nested()
    setattr(PARTS[part](estimator), name, value)
    with pytest.raises(qc.InvalidValue, match=message):
        qc.from_sklearn(estimator)


def test_an_unknown_setting_is_refused_only_away_from_its_default(monkeypatch):
    monkeypatch.setitem(
        sklearn_fields._KNOWN, "Perceptron", sklearn_fields._KNOWN["Perceptron"] - {"shuffle"}
    )
    qc.from_sklearn(linear_model.Perceptron().fit(ROWS, LABELS))
    with pytest.raises(qc.InvalidValue, match="a Perceptron with shuffle"):
        qc.from_sklearn(linear_model.Perceptron(shuffle=False).fit(ROWS, LABELS))


def test_a_note_of_the_owner_and_an_empty_field_change_nothing():
    estimator = nested()
    plain = qc.from_sklearn(estimator)
    vars(estimator[1]).update(trained_on="March", _run_id="a1", cutoff_=None)
    assert qc.from_sklearn(estimator) == plain


@pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeClassifier().get_params(),
    reason="scikit-learn 1.10 added categorical splits",
)
@pytest.mark.parametrize("name", [*TREES, *FORESTS])
def test_categorical_splits_without_their_categories_are_refused(name):
    rows, labels = np.arange(4)[:, None], [0, 1, 0, 1]
    estimator = INSTALLED[name](categorical_features=[0], random_state=0).fit(rows, labels)
    disguised = INSTALLED[name](categorical_features=np.array([False])).fit(rows, labels)
    qc.from_sklearn(disguised)
    parameters = "tree_" if name in TREES else "estimators_"
    setattr(disguised, parameters, getattr(estimator, parameters))
    with pytest.raises(qc.InvalidValue, match=r"categorical_features|splits use"):
        qc.from_sklearn(disguised)


def test_a_forest_of_other_trees_is_refused():
    estimator = nested()
    estimator[1].estimators_[0] = tree.DecisionTreeRegressor().fit(ROWS, LABELS)
    with pytest.raises(qc.InvalidType, match="holds a DecisionTreeRegressor"):
        qc.from_sklearn(estimator)


@pytest.mark.parametrize("classifier", ["RidgeClassifier", *TREES, "RandomForestClassifier"])
@pytest.mark.parametrize("scalers", [[], [StandardScaler()]], ids=["raw", "scaled"])
def test_probes_notice_a_predict_that_is_slightly_off(classifier, scalers, monkeypatch):
    kind = INSTALLED[classifier]
    few = {"n_estimators": 5} if classifier in FORESTS else {}
    estimator = make_pipeline(*scalers, kind(random_state=0, **few)).fit(ROWS, LABELS)
    qc.from_sklearn(estimator)
    predict = kind.predict
    monkeypatch.setattr(kind, "predict", lambda self, rows: predict(self, rows + 1e-9))
    with pytest.raises(qc.InvalidValue, match=f"{classifier}: at .* its predict gives"):
        qc.from_sklearn(estimator)


def test_probes_reach_every_leaf_of_a_tree():
    rows = RANDOM.normal(size=(2000, 4))
    estimator = tree.DecisionTreeClassifier().fit(rows, RANDOM.integers(0, 3, len(rows)))
    found = probes(qc.from_sklearn(estimator), Rounding(), RANDOM)
    assert len(set(estimator.apply(found.points))) == estimator.get_n_leaves() > 500
    assert (found.allowed.sum(axis=1) == 1).all()


@pytest.mark.parametrize("seed", range(40))
def test_rounding_is_never_a_reason_to_refuse(seed):
    """Features of extreme sizes, far from 0, with few values, so that scores and votes tie."""
    random = np.random.default_rng(seed)
    sizes, shifts = 10.0 ** random.integers(-6, 12, (2, 4))
    rows = (random.integers(0, 4, (40, 4)) + shifts * random.integers(0, 2, 4)) * sizes
    rows, labels = rows.astype(random.choice(["f4", "f8"])), np.arange(40) % (2 + seed % 2)
    scalers = [StandardScaler(), MinMaxScaler((1e3, 1e3 + 1)), StandardScaler(with_std=False)]
    steps = [scalers[index] for index in random.permutation(3)[: seed % 4]]
    for classifier in (
        linear_model.Perceptron(random_state=seed),
        ensemble.ExtraTreesClassifier(4, max_depth=3, random_state=seed),
        tree.DecisionTreeClassifier(random_state=seed),
    ):
        estimator = make_pipeline(*copy.deepcopy(steps), classifier).fit(rows, labels)
        assert qc.from_sklearn(estimator).labels == tuple(estimator.classes_)
