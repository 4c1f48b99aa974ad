"""Audits of pipelines on raw frames, against brute force with the pipelines' own predict."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc
from tests.pipelines import census as c

X, Y = c.census(300)
ROWS = c.census(30, seed=1)[0]
BOX = qc.Box({"age": 2, "hours": 3})
SMALL = c.one_hot(DecisionTreeClassifier(max_depth=4, random_state=0)).fit(X, Y)
BIG = c.ordinal(RandomForestClassifier(5, max_depth=4, random_state=0)).fit(X, Y)
MODELS = qc.from_model(SMALL), qc.from_model(BIG)
VALUES = {
    "age": range(ROWS["age"].min(), ROWS["age"].max() + 1),
    "hours": range(ROWS["hours"].min(), ROWS["hours"].max() + 1),
    "gain": np.arange(0, 3.51, 0.125),
    "occupation": [*c.JOBS, math.nan],
    "sex": "FM",
    "grade": (1, 2, 3),
}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def confirmed(found, first, second):
    moved = found.counterexamples()
    assert len(moved) == found.counts["disagree"] > 0
    assert c.differ(first, second, moved).all()
    assert all(row.replays for row in found.rows if row.verdict == "disagree")
    return moved


@pytest.mark.parametrize(
    "last", [LogisticRegression(), GradientBoostingClassifier(n_estimators=5, random_state=0)]
)
def test_a_box_in_raw_units(last):
    small = c.one_hot(last).fit(X, Y)
    found = qc.compare(small, BIG, ROWS, BOX, choose="fewest")
    assert (c.disagreeing(found) == c.in_box(small, BIG, ROWS, age=2, hours=3)).all()
    moved = confirmed(found, small, BIG)
    assert moved.dtypes.equals(ROWS.dtypes)
    still = ["occupation", "sex", "gain", "grade"]
    assert moved[still].equals(ROWS.loc[moved.index, still])


@pytest.mark.parametrize("names", [list(VALUES), ["occupation", "sex", "grade"], ["gain"]])
def test_any_one_column_changes(names):
    domain = qc.Domain.from_data(ROWS).to_dict() | {"frozen": sorted(VALUES.keys() - names)}
    found = qc.compare(*MODELS, ROWS, qc.L0(1), domain=qc.Domain.from_dict(domain))
    values = {name: VALUES[name] for name in names}
    assert (c.disagreeing(found) == c.in_one_column(SMALL, BIG, ROWS, values)).all()
    confirmed(found, SMALL, BIG)
    assert found.domain.categories["occupation"] == (*c.JOBS, None)
    for row in found.rows:
        for name, (old, new) in row.changes.items():
            assert row.change.startswith(f"{name}: ")
            assert row.counterexample[found.feature_names.index(name)] is new
            assert str(old) == str(ROWS[name].iloc[row.row])


def test_networks_with_categories_that_are_fixed_or_change():
    net = c.one_hot(MLPClassifier((3,), max_iter=200, random_state=1)).fit(X, Y)
    line, rows = c.one_hot(LogisticRegression()).fit(X, Y), ROWS[:12]
    found = qc.compare(net, line, rows, BOX, radii=[])
    assert (c.disagreeing(found) == c.in_box(net, line, rows, age=2, hours=3)).all()
    found = qc.compare(net, line, rows, qc.L0(1), domain=qc.Domain(frozen=c.NUMBERS))
    values = {name: VALUES[name] for name in ("occupation", "sex", "grade")}
    assert (c.disagreeing(found) == c.in_one_column(net, line, rows, values)).all()
    confirmed(found, net, line)


def test_a_box_lets_a_category_change_and_a_norm_does_not():
    found = qc.compare(*MODELS, ROWS, qc.Box({"occupation": 1}))
    values = {"occupation": VALUES["occupation"]}
    assert (c.disagreeing(found) == c.in_one_column(SMALL, BIG, ROWS, values)).all()
    assert {*qc.compare(*MODELS, ROWS, qc.Linf(3)).moved} <= {*c.NUMBERS}
    with pytest.raises(qc.InvalidValue, match="holds categories"):
        qc.compare(*MODELS, ROWS, qc.Perturbation(lambda x: [x]))


def test_a_radius_on_numeric_categories_is_in_their_units():
    def pair(values):
        frame = pd.DataFrame({"size": values})
        fitted = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(frame, [0, 0, 1])
        return fitted, qc.Constant(0, 1), frame

    found = qc.compare(*pair([10, 20, 30]), qc.Box({"size": 15}))
    assert [row.change for row in found.rows] == ["", "size: 20 → 30", ""]
    assert found.counts["agree"] == 1
    with pytest.raises(qc.InvalidValue, match="unevenly spaced"):
        qc.compare(*pair([10, 20, 50]), qc.Box({"size": 15}))


def test_models_of_different_columns():
    front = make_column_transformer((OneHotEncoder(), ["sex"]), ("passthrough", ["hours"]))
    few = make_pipeline(front, DecisionTreeClassifier(max_depth=2))
    few.fit(X[["hours", "sex"]].assign(note="text"), Y)
    rows = ROWS.assign(note="any", extra=1.5).iloc[:, ::-1]
    found = qc.compare(few, BIG, rows, qc.Box({"age": 2, "hours": 3, "extra": 1}))
    assert (c.disagreeing(found) == c.in_box(few, BIG, rows, age=2, hours=3)).all()
    assert list(confirmed(found, few, BIG)) == list(rows)
    assert found.worst()[0].counterexample[-1] == "any"


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
        lambda frame: frame.astype({"sex": "category", "age": "Int8", "gain": "float32"}),
    ],
)
def test_any_frame_gives_rows_of_its_own_kind(convert):
    rows = ROWS.dropna(subset="occupation")
    found, usual = (qc.compare(*MODELS, f, qc.L0(1), domain="data") for f in (convert(rows), rows))
    assert [row.verdict for row in found.rows] == [row.verdict for row in usual.rows]
    moved, given = found.counterexamples(), convert(rows)
    assert type(moved) is type(given)
    assert (
        moved.dtypes.equals(given.dtypes)
        if hasattr(given, "iloc")
        else moved.schema == given.schema
    )
    assert all(row.replays for row in found.rows if row.verdict == "disagree")


def test_a_counterexample_fits_a_column_of_float32():
    rows = ROWS.assign(gain=ROWS["gain"] + 0.01).astype({"gain": "float32"})
    found = qc.compare(*MODELS, rows, qc.Box({"gain": "0.7"}), choose="nearest")
    assert "gain" in found.moved
    assert confirmed(found, SMALL, BIG).dtypes.equals(rows.dtypes)


def test_bad_rows_have_a_cause_and_stop_no_others(tmp_path):
    rows = ROWS.astype({"hours": object, "age": float})
    rows.loc["r1", "occupation"], rows.loc["r2", "hours"] = "=Army()", "many"
    rows.loc["r3", "grade"], rows.loc["r4", "age"], rows.loc["r5", "age"] = 7, 500, math.inf
    domain = qc.Domain(upper={"age": 100}, integer=["age", "hours"])
    found, usual = (qc.compare(*MODELS, f, BOX, domain=domain) for f in (rows, ROWS))
    assert found.invalid == {
        1: "occupation is '=Army()', a category that the hypothesis does not know",
        2: "hours is 'many', not a finite number",
        3: "grade is 7, a category that the hypothesis does not know",
        4: "age is 500, above the bound 100 of the domain",
        5: "age is inf, not a finite number",
    }
    assert [row.verdict for row in found.rows[6:]] == [row.verdict for row in usual.rows[6:]]
    assert found.exceeds(found.robust.lower) is None
    for name in ("rows.csv", "rows.json"):
        qc.write_results(found, tmp_path / name)
        assert qc.read_results(tmp_path / name) == found.rows
    qc.save(found, tmp_path / "all.json")
    assert qc.load(tmp_path / "all.json").domain == found.domain
    assert qc.compare(*MODELS, rows, BOX, domain=domain, finished=found.rows[:9]) == found


def test_a_rule_against_a_pipeline_that_reads_more_columns():
    rule = qc.from_terms(qc.terms.variables(1)[0] >= 33, 1, feature_names=["age"])
    rows = ROWS[ROWS["gain"].isna()]
    older = SimpleNamespace(predict=lambda frame: frame["age"] >= 33)
    found = qc.compare(rule, MODELS[1], rows, BOX, radii=[])
    assert (c.disagreeing(found) == c.in_box(older, BIG, rows, age=2, hours=3)).all()
    with pytest.raises(qc.InvalidValue, match="reads the column 'occupation' as numbers"):
        qc.compare(lambda x: 0, MODELS[1], rows, BOX)


def test_a_gap_that_a_model_cannot_take():
    line = make_pipeline(make_column_transformer(("passthrough", c.NUMBERS)), LogisticRegression())
    found = qc.robustness(line.fit(X.fillna({"gain": 0}), Y), ROWS, qc.Box({}))
    assert list(found.invalid) == np.flatnonzero(ROWS["gain"].isna()).tolist() != []
    assert "takes no missing value" in found.rows[min(found.invalid)].cause


def test_a_radius_that_moves_no_whole_number_is_pointed_out():
    with pytest.warns(UserWarning, match="age cannot move"):
        qc.compare(*MODELS, ROWS[:2], qc.Box({"age": 0.5}))


def test_one_query_at_a_raw_row():
    found = qc.compare(*MODELS, ROWS, qc.Box({"occupation": 1}))
    row = next(row for row in found.rows if row.moved)
    centre = ROWS.iloc[row.row]
    for x in (centre, centre.to_dict(), centre.tolist(), ROWS.iloc[[row.row]]):
        answer = qc.leq(*MODELS, x, qc.Box({"occupation": 1}))
        assert (answer.change, answer.replays) == (row.change, True)
        assert MODELS[0](answer.counterexample) != MODELS[1](answer.counterexample)
    assert qc.certify(answer).check()
    assert qc.distance_to_disagreement(*MODELS, centre, qc.L0).value == 1


@pytest.mark.parametrize("dtype", ["string", object])
def test_pandas_na_is_a_gap_only_where_the_pipeline_takes_it_for_one(dtype):
    train = pd.DataFrame({"job": ["a", "b", np.nan] * 2, "age": [0, 0, 0, 1, 1, 1]})
    rows = train.assign(job=pd.Series(["a", "b", pd.NA] * 2, dtype=dtype))

    def fitted(*steps):
        columns = make_column_transformer((make_pipeline(*steps), ["job"]), remainder="passthrough")
        return make_pipeline(columns, DecisionTreeClassifier()).fit(train, [0, 0, 1, 0, 0, 1])

    encoder = OneHotEncoder(handle_unknown="ignore")
    unknown = fitted(encoder)
    assert unknown.predict(rows)[2] != unknown.predict(train)[2]
    found = qc.robustness(unknown, rows, qc.Box({"job": 1}))
    assert list(found.invalid) == [2, 5] and "pd.NA" in found.invalid[2]
    assert (found.domain.categories, found.counts["agree"]) == ({"job": ("a", "b")}, 4)
    imputing = fitted(SimpleImputer(missing_values=pd.NA, strategy="constant"), encoder)
    found = qc.robustness(imputing, rows, qc.Box({"job": 1}))
    assert [row.replays for row in found.rows] == [True] * 6


def test_a_lazy_frame_gives_a_frame_of_its_library_and_a_path_is_refused():
    found = qc.robustness(MODELS[1], pl.from_pandas(ROWS[:3]).lazy(), BOX)
    assert found.to_frame()["row"].equals(pl.Series([0, 1, 2]))
    with pytest.raises(qc.InvalidType, match="not a path"):
        qc.robustness(MODELS[1], "rows.csv", BOX)
