"""Scalers round, and a threshold may lie on a value of the data. `predict` is the judge."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc

ROWS = pd.DataFrame(np.random.default_rng(0).integers(18, 70, (200, 2)), columns=["a", "b"])
LABELS = (ROWS["a"] // 4 + ROWS["b"] // 16) % 2


def assert_as_predict(fitted, rows):
    found = qc.robustness(fitted, rows, qc.Box([1, 0]), domain=qc.Domain(integer=True))
    own = fitted.predict(rows)
    below, above = (fitted.predict(rows + np.int8([move, 0])) != own for move in (-1, 1))
    assert [row.verdict == "disagree" for row in found.rows] == (below | above).tolist()
    assert not found.predict_differs
    assert {row.replays for row in found.rows if row.verdict == "disagree"} == {True}


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("fitted_on", ["float32", "float64"])
@pytest.mark.parametrize("types", ["matrix", "float32", {"a": "int16", "b": "float32"}])
def test_a_table_of_float32_is_scaled_in_float32(scaler, fitted_on, types):
    last = pytest.importorskip("xgboost").XGBClassifier(n_estimators=8, n_jobs=1)
    given = ROWS.to_numpy() if types == "matrix" else ROWS
    fitted = make_pipeline(scaler(), last).fit(given.astype(fitted_on), LABELS)
    assert_as_predict(fitted, given.astype("float32" if types == "matrix" else types))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "last",
    [HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=2), DecisionTreeClassifier()],
)
def test_a_row_midway_between_two_training_values(last, dtype):
    fitted = make_pipeline(StandardScaler(), last).fit((ROWS // 2 * 2).astype(dtype), LABELS)
    assert_as_predict(fitted, ROWS.astype(dtype))


def test_a_binarizer_casts_its_threshold_and_a_saved_pipeline_warns():
    rows = pd.DataFrame({"a": np.float32([0, 0.1, 0.2]), "b": 0.0})
    steps = make_column_transformer((Binarizer(threshold=0.1), ["a"]))
    fitted = make_pipeline(steps, DecisionTreeClassifier()).fit(rows, [0, 0, 1])
    assert qc.robustness(fitted, rows, qc.Linf(0)).predict_differs == ()
    with pytest.warns(UserWarning, match="float32"):
        qc.robustness(qc.from_dict(qc.from_model(fitted).to_dict()), rows, qc.Linf(0))


def test_single_queries_take_estimators_and_keep_a_row_s_float32():
    last = pytest.importorskip("xgboost").XGBClassifier(n_estimators=8, n_jobs=1)
    rows, zero = ROWS.to_numpy(np.float32), qc.Constant(0, 2)
    fitted = make_pipeline(StandardScaler(), last).fit(rows, LABELS)
    labels = fitted.predict(rows)
    touchy = np.flatnonzero(labels != fitted.predict(rows.astype(float)))
    assert len(touchy)
    for row in touchy[:3]:
        assert (qc.leq(zero, fitted, rows[row], qc.Linf(0)).verdict == "disagree") == labels[row]
        assert (qc.distance_to_disagreement(zero, fitted, rows[row], "l1").upper == 0) == labels[
            row
        ]


def test_an_oracle_reads_an_estimator_anew_after_a_refit():
    target, student = (DecisionTreeClassifier().fit([[0], [1]], [0, 1]) for _ in range(2))
    oracle = qc.LEQ(target, qc.Linf(1))
    assert oracle(student, [0]).verdict == "agree"
    student.fit([[0], [1]], [1, 0])
    assert oracle(student, [0]).verdict == "disagree"
    assert oracle.batch(student, [[0], [1]]).disagree.all()
