"""Missing values in centres, against enumeration and against scikit-learn's `predict`."""

import math
import pickle
import subprocess
import sys
from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc
from tests.imported.random_ensembles import random_ensemble

NAN = math.nan
GRID = [-1, 0, 1, 2]


def distance(metric, x, z):
    if metric == "l0":
        return sum(a != b for a, b in zip(x, z, strict=True))
    if [a is None for a in x] != [b is None for b in z]:
        return math.inf
    gaps = [abs(a - b) for a, b in zip(x, z, strict=True) if a is not None]
    return sum(gaps) if metric == "l1" else max(gaps, default=0)


@pytest.mark.parametrize("seed", range(12))
def test_queries_match_enumeration(seed):
    random, n = Random(seed), 3
    size = random.choice([2, 3])
    h, of_h = random_ensemble(random, n, size, linear=seed % 3 == 0)
    c = h.replace(base=[b + 0.5 * (k == 0) for k, b in enumerate(h.base)])
    may_go, frozen = random.sample(range(n), random.randrange(3)), [0] * (seed % 4 == 0)
    domain = qc.Domain(lower=-1, upper=2, integer=True, missing=may_go, frozen=frozen)
    points = list(product([*GRID, None], repeat=n))
    differing = [
        z for z in points if h.rule.position(s := of_h(z)) != h.rule.position([s[0] + 0.5, *s[1:]])
    ]
    centres = random.sample([x for x in points if None in x], 3) + random.sample(points, 2)

    def least(metric, x):
        def allowed(z):
            lost = [i for i in range(n) if z[i] is None and x[i] is not None]
            return set(lost) <= set(may_go) and all(z[i] == x[i] for i in frozen)

        return min((distance(metric, x, z) for z in differing if allowed(z)), default=math.inf)

    for ball in (qc.L0(1), qc.L0(2), qc.Linf(1), qc.L1(1), qc.Box([1] * n)):
        answers = qc.LEQ(c, ball, domain=domain).batch(h, np.array(centres, dtype=float))
        for x, answer in zip(centres, answers, strict=True):
            assert (answer.verdict == "disagree") == (least(ball.metric, x) <= ball.size), (ball, x)
            if z := answer.counterexample:
                z = tuple(v if v == v else None for v in z)
                assert z in differing
                assert distance(ball.metric, x, z) <= ball.size
    for ball in (qc.L0(0), qc.Linf(0)):
        found = qc.distance_to_disagreement(h, c, centres[0], ball, domain=domain)
        assert found.value == least(ball.metric, centres[0])


def test_a_cell_that_gains_a_value_uses_up_a_change():
    def stump(feature, threshold, missing_left):
        shape = {"left": [1, -1, -1], "right": [2, -1, -1], "values": [0, 0, 1]}
        return shape | {
            "feature": [feature] * 3,
            "threshold": [threshold] * 3,
            "missing_left": missing_left,
        }

    trees = [stump(0, -1, True), stump(1, 1, True), stump(2, 1, True)]
    h = qc.Ensemble(3, trees, [0, 1], base=[-2.5], takes_missing=True)
    verdicts = [qc.leq(h, qc.Constant(0, 3), [None, 0, 0], qc.L0(k)).verdict for k in (1, 2, 3)]
    assert verdicts == ["agree", "agree", "disagree"]


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 3))
    holes = random.random(rows.shape) < 0.2
    labels = (rows[:, 0] + rows[:, 1] > 0) ^ holes[:, 2]
    frame = pd.DataFrame(np.where(holes, NAN, rows), columns=list("abc"))
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(frame, labels)
    forest = RandomForestClassifier(5, max_depth=4, random_state=0).fit(frame, labels)
    return tree, forest, frame


def test_forests_follow_predict_and_keep_it_when_saved(fitted, tmp_path):
    *estimators, frame = fitted
    for estimator in estimators:
        qc.save(model := qc.from_model(estimator), tmp_path / "model.json")
        loaded = qc.load(tmp_path / "model.json")
        assert loaded == model == pickle.loads(pickle.dumps(model))
        for each in (loaded, model.as_ensemble()):
            assert list(map(each, frame.to_numpy())) == estimator.predict(frame).tolist()
        assert None not in [node[1] for node in model.trees[0] if len(node) > 1]


@pytest.mark.parametrize("choose", ["any", "nearest", "fewest", "random"])
def test_counterexamples_stay_missing_and_replay(fitted, choose):
    tree, forest, frame = fitted
    h, c, rows = qc.from_model(tree), qc.from_model(forest), frame[:25]
    answers = qc.LEQ(c, qc.L2(0.25), choose=choose).batch(h, rows.astype("Float64"))
    found = answers.counterexamples.astype(float)
    assert np.isnan(found).any()
    assert np.array_equal(np.isnan(found), np.isnan(rows[answers.disagree]))
    assert not answers.predict_differs.any()
    assert pickle.loads(pickle.dumps(answers)) == answers
    if choose == "any":
        found = pd.DataFrame(found, columns=frame.columns)
        assert (tree.predict(found) != forest.predict(found)).all()
        assert all(answer.replays for answer in answers if answer == "disagree")


def test_answers_print_and_certify(fitted):
    h = qc.from_model(fitted[0])
    c = qc.Constant(not h({"a": 0, "b": None, "c": 0}), 3)
    answer = qc.leq(h, c, [0, None, 0], qc.Linf(5))
    assert "None" in repr(answer)
    assert eval(repr(answer), {"Answer": qc.Answer}) == answer
    assert "<td>b</td>" not in answer._repr_html_()
    assert qc.certify(answer).check()
    assert qc.certify(qc.leq(h, c, [0, None, 0], qc.L0(1))).check()


def test_a_model_that_takes_no_missing_value_says_so(fitted):
    tree, _, frame = fitted
    h = qc.from_model(tree)
    linear = qc.from_model(LogisticRegression().fit(frame.fillna(0), tree.predict(frame)))
    old = qc.Forest(1, [[{"feature": 0, "threshold": 0, "right": 2}, [1, 0], [0, 1]]], [0, 1])
    for call in (
        lambda: linear([0, NAN, 0]),
        lambda: old([None]),
        lambda: old.given({0: None}),
        lambda: qc.leq(h, linear, [0, None, 0], qc.Linf(1)),
        lambda: qc.LEQ(linear, qc.Linf(1)).batch(h, frame),
        lambda: qc.leq(h, h, [0, None, 0], qc.Perturbation(lambda x: [x])),
        lambda: qc.leq(h, linear, [0, 0, 0], qc.L0(1), domain=qc.Domain(missing=["b"])),
    ):
        with pytest.raises((qc.InvalidValue, qc.InvalidType), match="missing"):
            call()
    with pytest.raises(qc.InvalidValue, match="finite"):
        h([math.inf, NAN, 0])


def test_the_command_line_takes_nan(fitted, tmp_path):
    h = qc.from_model(fitted[0])
    qc.save(h, tmp_path / "h.json")
    qc.save(~h, tmp_path / "c.json")
    command = [sys.executable, "-m", "qcformal", "leq", "h.json", "c.json", "--linf", "0"]
    done = subprocess.run(
        [*command, "--at", "0,nan,1"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "counterexample  0,nan,1" in done.stdout
    assert "it is the centre" in done.stdout
