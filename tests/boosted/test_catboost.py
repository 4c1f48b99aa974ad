import json
import pickle

import numpy as np
import pytest

import qcformal as qc
from tests.boosted.support import NAN, assert_matches, damaged, data, frame, refusals, without

catboost = pytest.importorskip("catboost")
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def fitted(x, y, kind=catboost.CatBoostClassifier, **options):
    return kind(**QUIET | {"iterations": 6, "depth": 3, "border_count": 16} | options).fit(x, y)


def stump(leaves=(-1, 1), scale=(1, [0]), threshold=None, holes=0, **options):
    """One split at 0.5."""
    x = np.array([0, 1] * 10 + [NAN] * holes)[:, None]
    model = fitted(x, [0, 1] * 10 + [1] * holes, iterations=1, depth=1, **options)
    model.set_leaf_values(np.array(leaves, dtype=float))  # Before any predict, which would cache.
    model.set_scale_and_bias(*scale)
    model.set_probability_threshold(threshold)
    return model


@pytest.mark.parametrize(
    ("model", "points", "labels"),
    [
        ({}, [0.5 + 2**-25, np.nextafter(0.5 + 2**-25, 1)], [0, 1]),
        ({"leaves": (1, 2), "scale": (2, [-3])}, [0, 1], [0, 1]),
        ({"leaves": (0, 1e-300)}, [0, 1], [0, 1]),
        ({"leaves": (1, 2.2), "threshold": 0.9}, [0, 1], [0, 1]),
        ({"nan_mode": "Max"}, [NAN], [0]),
        ({"nan_mode": "Max", "holes": 5}, [NAN], [1]),
    ],
)
def test_what_predict_does(model, points, labels):
    imported, rows = qc.from_model(own := stump(**model)), np.array(points, float)[:, None]
    assert own.predict(rows).tolist() == labels
    assert imported.label_floats(rows).tolist() == imported.replay_floats(rows).tolist() == labels


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["no", "yes"], {"iterations": 50}),
        ([False, True], {"nan_mode": "Max"}),
        ([3, 7], {"class_names": [7, 3], "boost_from_average": True}),
        ([0, 1], {"loss_function": "CrossEntropy"}),
        ([0, 1], {"loss_function": "MultiClass"}),
        ([0.5, 2.0, 2.5], {}),
        (["b", "c", "a"], {"loss_function": "MultiClassOneVsAll"}),
        ([0, 2, 3], {"classes_count": 4, "loss_function": "MultiClass"}),
        ([0, 1, 2], {"grow_policy": "Depthwise"}),
        ([0, 1], {"grow_policy": "Lossguide", "nan_mode": "Max", "ignored_features": [1]}),
    ],
)
def test_scores_and_labels_beside_every_threshold(labels, options, tmp_path):
    x, y = data(len(labels), holes=True)
    own = fitted(x, np.array(labels)[y], **options)

    def scores(points):
        raw = own.predict(points, prediction_type="RawFormulaVal", thread_count=1)
        return raw[np.isfinite(raw)]  # A class that training never saw scores −∞.

    model = qc.from_model(own)
    assert_matches(model, x, lambda z: own.predict(z, thread_count=1), scores)
    assert sorted(map(repr, model.labels)) == sorted(map(repr, labels))
    own.save_model(str(path := tmp_path / "m.json"), format="json")
    assert pickle.loads(pickle.dumps(qc.from_model(path))) == model


def test_early_stopping():
    x, y = data()
    own = catboost.CatBoostClassifier(99, learning_rate=0.9, depth=3, **QUIET)
    own.fit(x[:200], y[:200], eval_set=(x[200:], y[200:]), early_stopping_rounds=5)
    assert len(qc.from_model(own).nodes) == own.best_iteration_ + 1 < 90


def test_files(tmp_path, monkeypatch):
    table, y = frame()
    own = fitted(table[["gain", "age"]], y)
    own.set_probability_threshold(0.6)
    own.save_model(str(binary := tmp_path / "m.cbm"))
    own.save_model(str(text := tmp_path / "m.json"), format="json")
    assert (model := qc.from_model(binary)) == qc.from_model(own) and model.has_estimator
    assert model.feature_names == ("gain", "age")
    assert refusals(tmp_path / "cut.cbm", [binary.read_bytes()[:-100]]) == 1
    without(monkeypatch, "catboost")
    assert (loaded := qc.from_model(text)) == model and not loaded.has_estimator
    with pytest.raises(qc.MissingExtra, match="catboost"):
        qc.from_model(binary)


def test_refusals_name_their_cause(tmp_path):
    (x, y), (table, _) = data(), frame()
    hashed = fitted(table, y, cat_features=["region", "size"])
    hashed.save_model(str(tmp_path / "hashed.json"), format="json")
    regressor = fitted(x, y, catboost.CatBoostRegressor)
    regressor.save_model(str(tmp_path / "regressor.json"), format="json")
    for value, cause in [
        (hashed, "cat_features"),
        (tmp_path / "hashed.json", "cat_features"),
        (regressor, "CatBoostRegressor"),
        (tmp_path / "regressor.json", "RMSE"),
        (fitted(x, np.stack([y, 1 - y], axis=1), loss_function="MultiLogloss"), "MultiLogloss"),
        (catboost.CatBoostClassifier(), "not fitted"),
    ]:
        with pytest.raises(qc.Error, match=cause):
            qc.from_model(value)


@pytest.mark.parametrize("growth", ["SymmetricTree", "Depthwise"])
def test_damaged_files(growth, tmp_path):
    own = fitted(*data(3), iterations=2, depth=2, grow_policy=growth)
    own.save_model(str(path := tmp_path / "m.json"), format="json")
    assert refusals(path, map(json.dumps, damaged(json.loads(path.read_text()), 80))) > 40


def test_a_statistic_that_catboost_cannot_parse_never_reaches_it(tmp_path):
    (own := fitted(*data())).save_model(str(path := tmp_path / "m.json"), format="json")
    document = json.loads(path.read_text())
    document["oblivious_trees"][0]["leaf_weights"][0] = document["model_info"]["training"] = NAN
    path.write_text(json.dumps(document))
    assert qc.from_model(path) == qc.from_model(own)
