"""Choices, robustness, rules, slices and shares, against enumeration and `predict`."""

import itertools
import json
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc

NAMES = list("abcd")
GRID = np.array(list(itertools.product(range(6), repeat=4)), dtype=float)
DOMAIN = qc.Domain(lower=0, upper=5, integer=True)
SETS = [qc.Linf(1), qc.Box({"a": 2, "c": (0, 1), "d": 1}), qc.L1(3), qc.L2(2), qc.L0(2)]


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(GRID[rng.choice(len(GRID), 300)], columns=NAMES)
    score = frame.a + frame.b - frame.c * frame.d / 3 + rng.normal(size=300)
    truth = np.array(["low", "mid", "high"])[np.digitize(score, [2, 5])]
    models = {
        "forest": RandomForestClassifier(5, max_depth=3, random_state=0),
        "tree": DecisionTreeClassifier(max_depth=3, random_state=0),
        "linear": LogisticRegression(),
    }
    everywhere = pd.DataFrame(GRID, columns=NAMES)
    labels = {name: model.fit(frame, truth).predict(everywhere) for name, model in models.items()}
    rows = frame[:25].set_axis([f"r{i}" for i in range(25)])
    return {k: qc.from_sklearn(m) for k, m in models.items()}, labels, rows, truth[:25]


def sizes(ball, x):
    """The least size of the ball around x that holds each point of the grid."""
    moves = GRID - x
    if type(ball) is qc.Box:
        reach = np.where(moves < 0, [2, 0, 0, 1], [2, 0, 1, 1])
        with np.errstate(all="ignore"):
            return np.where(moves == 0, 0, np.abs(moves) / reach).max(axis=1)
    order = {"linf": np.inf, "l1": 1, "l2": 2, "l0": 0}[ball.metric]
    return np.linalg.norm(moves, order, axis=1)


def near(ball, x):
    return sizes(ball, x) <= float(ball.radius)


def meets(rule):
    inside = np.ones(len(GRID), dtype=bool)
    for condition in (*rule.conditions, *rule.scope):
        values = GRID[:, NAMES.index(condition.feature)]
        inside &= (condition.low is None) or values >= condition.low
        inside &= (condition.high is None) or values <= condition.high
    return inside


@pytest.mark.parametrize("ball", SETS, ids=str)
@pytest.mark.parametrize("other", ["tree", "linear"])
def test_the_fewest_and_the_nearest_are_those_of_enumeration(world, ball, other):
    models, labels, rows, _ = world
    pair, differ = (models[other], models["forest"]), labels[other] != labels["forest"]
    fewest = qc.compare(*pair, rows, ball, domain=DOMAIN, choose="fewest")
    nearest = qc.compare(*pair, rows, ball, domain=DOMAIN, choose="nearest")
    for x, few, close in zip(rows.values, fewest.rows, nearest.rows, strict=True):
        found = differ & near(ball, x)
        assert (few.verdict == "disagree") == found.any()
        if found.any():
            assert len(few.moved) == (GRID[found] != x).sum(axis=1).min()
            assert float(close.radius.upper) == pytest.approx(sizes(ball, x)[found].min())
            assert few.optimal and close.optimal and few.replays and close.replays
    assert fewest.counts["disagree"]


def test_the_oracle_chooses_the_fewest_too():
    h, c = qc.parse("x0 + x1 + x2 + x3 + 2*x4 >= 4"), qc.Constant(0, 5)
    answer = qc.leq(h, c, [0] * 5, qc.Linf(1), choose="fewest")
    assert sum(z != 0 for z in answer.counterexample) == 3


@pytest.mark.parametrize("ball", SETS, ids=str)
def test_robustness_is_that_of_enumeration(world, ball):
    models, labels, rows, truth = world
    options = {"domain": DOMAIN, "labels": truth, "exact_radius": True}
    found, right = qc.robustness(models["forest"], rows, ball, **options), 0
    for x, y, row in zip(rows.values, truth, found.rows, strict=True):
        own = labels["forest"][(x == GRID).all(axis=1)][0]
        other = labels["forest"] != own
        assert (row.verdict == "disagree") == (other & near(ball, x)).any()
        assert float(row.radius.upper) == pytest.approx(sizes(ball, x)[other].min())
        assert row.target_label == own != row.hypothesis_label
        right += own == y and row.verdict == "agree"
    assert found.robust_accuracy == Fraction(int(right), len(rows)) <= found.accuracy.value
    assert sum(found.flips.values()) == found.counts["disagree"]


def test_true_labels_that_cannot_be_matched_are_refused(world):
    models, _, rows, truth = world
    for labels, cause in [
        ([0, 1] * 12 + [0], "spell them alike"),
        ([None] * len(truth), "every row is missing"),
        (truth[1:], "24 entries"),
        ("income", "no such column"),
        (pd.Series(truth), "another index"),
    ]:
        with pytest.raises(qc.InvalidValue, match=cause):
            qc.robustness(models["tree"], rows, qc.Linf(1), labels=labels)


@pytest.mark.parametrize("ball", SETS, ids=str)
@pytest.mark.parametrize("other", ["tree", "linear", None])
def test_rules_hold_everywhere_and_touch_the_rows_that_they_name(world, ball, other):
    models, labels, rows, _ = world
    if other:
        found = qc.compare(models[other], models["forest"], rows, ball, domain=DOMAIN)
    else:
        found = qc.robustness(models["forest"], rows, ball, domain=DOMAIN)
    rules = found.rules(2)
    assert rules and sorted(rules, key=lambda rule: -len(rule.rows)) == rules
    for rule in rules:
        inside = meets(rule)
        assert set(labels[other or "forest"][inside]) == {rule.hypothesis_label}
        assert not other or set(labels["forest"][inside]) == {rule.target_label}
        alike = [r.row for r in found.rows if other or r.target_label == rule.target_label]
        assert list(rule.rows) == [i for i in alike if (inside & near(ball, rows.values[i])).any()]


def test_rules_read_as_conditions():
    h, c = qc.parse("x0 > 1 & x1 >= 0"), qc.parse("x0 > 3 & x1 >= 0")
    (rule,) = qc.compare(h, c, [[0, 5], [2, 1], [9, -4]], qc.Linf(1)).rules()
    assert (rule.where, rule.rows) == ("1.1 ≤ x0 ≤ 3 and x1 ≥ 0", (1,))
    h, c = qc.parse("x0 & x1", 3), qc.parse("x0 & x1 & x2")
    (rule,) = qc.compare(h, c, [[1, 0, 0], [0, 0, 1]], qc.Hamming(1)).rules()
    assert (rule.where, rule.rows) == ("x0 = 1 and x1 = 1 and x2 = 0", (0,))


@pytest.mark.parametrize("ball", SETS[:4], ids=str)
@pytest.mark.parametrize("other", ["tree", "linear"])
def test_shares_are_those_of_enumeration(world, ball, other):
    models, labels, rows, _ = world
    found = qc.compare(models[other], models["forest"], rows[:8], ball, domain=DOMAIN)
    for row, x in enumerate(rows.values[:8]):
        differ = (labels[other] != labels["forest"])[near(ball, x)]
        assert found.share(row) == Fraction(int(differ.sum()), len(differ))


def test_shares_have_their_closed_forms():
    def stump(feature, threshold):
        split = {"feature": feature, "threshold": threshold, "right": 2}
        return qc.Forest(2, [[split, [1, 0], [0, 1]]], [0, 1])

    def share(h, ball, x=(0, 0), **options):
        found = qc.compare(h, qc.Constant(0, 2), [x], ball, **options)
        return found.share(0, confidence="0.9999", samples=4000)

    assert share(stump(0, "1/2"), qc.Box([(1, 3), 1])) == Fraction(5, 8)
    assert share(stump(0, 3), qc.L0(1), domain=qc.Domain(lower=0, upper=4)) == Fraction(1, 8)
    assert share(qc.parse("x0 & x1"), qc.Hamming(1), (1, 0)) == Fraction(1, 3)
    assert share(stump(0, 1), qc.Perturbation(lambda x: [(2, 0), (2, 0), x])) == Fraction(1, 2)
    segment = (math.pi / 3 - math.sqrt(3) / 4) / math.pi
    for ball, truth in [(qc.L2(2), segment), (qc.L1(2), 1 / 8), (qc.Linf(2), 1 / 4)]:
        estimate = share(qc.parse("x0 >= 1", 2), ball)
        assert estimate.lower < truth < estimate.upper < estimate.lower + 0.06


def test_slices_and_frames(world):
    models, _, rows, _ = world
    rows = rows.assign(team=["x", None, "y", "y", "x"] * 5, weight=range(25))
    found = qc.compare(models["tree"], models["forest"], rows, qc.Linf(1))
    frame = found.to_frame()
    assert frame.index.equals(rows.index)
    rates = (frame.verdict == "disagree").groupby(rows.team.fillna("none")).mean()
    assert {k or "none": float(v.robust.value) for k, v in found.slices("team").items()} == dict(
        rates
    )
    assert [(k, v.total) for k, v in found.slices("weight", bins=2).items()] == [
        ("0 to 11", 12),
        ("12 to 24", 13),
    ]
    columns = pl.DataFrame(rows[NAMES].to_dict("list"))
    other = qc.compare(models["tree"], models["forest"], columns, qc.Linf(1)).to_frame()
    assert other["verdict"].to_list() == list(frame.verdict)


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_files_keep_the_further_fields(world, tmp_path, suffix):
    models, _, rows, truth = world
    options = {"labels": truth, "choose": "fewest", "exact_radius": True}
    found = qc.robustness(models["tree"], rows, qc.L2(1), **options)
    qc.write_results(found, path := tmp_path / f"rows{suffix}")
    assert qc.read_results(path) == found.rows
    again = type(found).from_dict(
        json.loads(
            json.dumps({k: v for k, v in found.to_dict().items() if k not in ("kind", "format")})
        )
    )
    assert again == found and "Gate" in again.to_html(fail_above="1%")
    with pytest.raises(qc.InvalidValue, match="saved comparison"):
        again.rules()


def test_each_row_has_a_certificate(world):
    models, _, rows, _ = world
    found = qc.robustness(models["linear"], rows[:6], qc.Linf("1/2"))
    assert found.counts["agree"] and found.counts["disagree"]
    for row in found.rows:
        assert found.certificate(row.row).to_dict()["verdict"] == row.verdict


def test_a_report_on_rows_without_names_is_sliced_by_a_feature():
    h, c = qc.parse("x1 >= 1"), qc.parse("x1 >= 2")
    found = qc.compare(h, c, [[5, 0], [5, 9], [5, 9]], qc.Linf(1))
    assert {value: part.robust.value for value, part in found.slices("x1").items()} == {0: 1, 9: 0}
    assert "x1" in found.to_html()


def test_a_rule_touches_no_row_that_would_have_to_gain_or_lose_a_value():
    from sklearn.tree import DecisionTreeClassifier

    rows = [[0, 0], [0, 1], [0, float("nan")], [1, 0], [1, 1], [1, float("nan")]]
    tree = DecisionTreeClassifier(random_state=0).fit(rows, [0, 0, 2, 1, 1, 3])
    for ball in qc.Linf(1), qc.L1(1), qc.L2(1), qc.Box([1, 1]):
        found = qc.compare(qc.Constant(0, 2), tree, rows, ball)
        assert {rule.target_label: rule.rows for rule in found.rules()}.get(1) == (0, 1, 3, 4)


def test_a_missing_true_label_widens_the_accuracy_and_stops_nothing():
    rows = pd.DataFrame({"x0": [0, 1, 3, 9], "truth": [0, None, 1, 0], "key": list("abcd")})
    with pytest.warns(UserWarning, match=r"missing in rows \[1\]"):
        found = qc.robustness(qc.parse("x0 >= 2"), rows, qc.Linf(1), labels="truth", ids="key")
    assert (found.accuracy, found.robust_accuracy) == (
        qc.Bounds(Fraction(1, 2), Fraction(3, 4)),
        qc.Bounds(Fraction(1, 2), Fraction(3, 4)),
    )
    assert [row.id for row in found.rows] == list("abcd") and found.counts["unknown"] == 0


def test_dates_and_decimals_are_sliced_into_ranges():
    found = qc.robustness(qc.parse("x0 >= 2"), [[k] for k in range(7)], qc.Linf(1))
    days = [*pd.date_range("2024-01-01", periods=6)[::-1], pd.NaT]
    assert {key: part.total for key, part in found.slices(days, bins=2).items()} == {
        "2024-01-01 to 2024-01-03": 3,
        "2024-01-04 to 2024-01-06": 3,
        None: 1,
    }
    sums = map(Decimal, ["0.5", "1", "2", "3", "4", "5.5", "NaN"])
    assert list(found.slices(sums, bins=2)) == ["0.5 to 2", "3 to 5.5", None]
    with pytest.raises(qc.InvalidType, match="cannot slice"):
        found.slices([[0]] * 7)
