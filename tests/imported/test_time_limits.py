"""Wide and large models under a time limit, and the bounds that a time-out keeps."""

import random
import threading
import time
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from qcformal.core.errors import TimedOut, Undecided
from qcformal.core.sums import exact_sum, near_sum
from qcformal.engine.decider import Decider
from qcformal.engine.ensembles import cells, distance, pairs
from qcformal.models.imported import Forest, LinearClassifier
from qcformal.runtime.deadline import NEVER, Deadline, Preparation


def scaled_pair(n, labels=2):
    """A linear model behind a standard scaler, its float16 copy, and a row."""
    rng = np.random.default_rng(n)
    scale = [1 / Fraction(s) for s in rng.uniform(0.5, 3, n)]
    offset = [-Fraction(mean) * s for mean, s in zip(rng.normal(size=n), scale, strict=True)]
    weights, biases = rng.normal(size=(labels, n)) / n, rng.normal(size=labels)
    models = (
        LinearClassifier(w, biases, range(labels), scale=scale, offset=offset)
        for w in (weights.astype(np.float16), weights)
    )
    return *models, rng.normal(size=n)


def test_sums_match_the_plain_sum():
    rng = random.Random(0)
    for count in (0, 1, 9, 70):
        terms = [Fraction(rng.randint(-99, 99), rng.randint(1, 2**53)) for _ in range(count)]
        for rest in (0, 1, Fraction(-1, 2**150), Fraction(1, 2**900), 2**900):
            values = [*terms, rest - sum(terms)]
            assert exact_sum(values) == rest
            assert abs(near_sum(values) - rest) * 2**128 <= abs(rest)


def test_blocks_of_features_give_the_scores_of_the_definition():
    _, model, x = scaled_pair(75, labels=3)
    t = [s * Fraction(z) + o for s, z, o in zip(model.scale, x, model.offset, strict=True)]
    rows = zip(model.weights, model.biases, strict=True)
    scores = tuple(sum(w * v for w, v in zip(row, t, strict=True)) + b for row, b in rows)
    assert model.scores(x) == scores and model(x) == scores.index(max(scores))
    rows, d = model.integers
    assert tuple(np.array(rows, dtype=object) @ [*map(Fraction, x), 1] / d) == scores
    for nudge, label in (0, 0), (Fraction(1, 2**80), 1), (Fraction(1, 2**999), 1):
        biases = [model.biases[0], model.biases[1] + scores[0] - scores[1] + nudge]
        scalers = {"scale": model.scale, "offset": model.offset}
        assert LinearClassifier(model.weights[:2], biases, [0, 1], **scalers)(x) == label


def test_preparing_a_scaled_model_takes_linear_room():
    peaks = []
    for n in (20, 300, 1200):
        h, c, x = scaled_pair(n)
        tracemalloc.start()
        assert qc.leq(h, c, x, qc.L2("1/100"), timeout=60).verdict == "agree"
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 6 * peaks[1]


@pytest.mark.parametrize("metric", ["l1", "l2", "linf"])
def test_a_distance_between_wide_scaled_models_stops_on_time(metric):
    h, c, x = scaled_pair(3000)
    start = time.monotonic()
    qc.distance_to_disagreement(h, c, x, metric, timeout=0.5)
    assert time.monotonic() - start < 2.5


@pytest.mark.parametrize("ball", [qc.Hamming(3), qc.Hamming(3000), qc.Linf(1)])
def test_weights_with_unrelated_denominators_stop_on_time(ball):
    spreads = np.random.default_rng(0).uniform(1, 2, (2, 6000))
    h, c = (qc.Halfspace([1 / Fraction(s) for s in row], -2000) for row in spreads)
    start = time.monotonic()
    qc.leq(h, c, [0] * 6000, ball, margin="1/10", timeout=0.3)
    assert time.monotonic() - start < 2.3


def test_a_halfspace_with_unrelated_denominators_is_exact_on_its_boundary():
    weights = [1 / Fraction(s) for s in np.random.default_rng(0).uniform(1, 2, 400)]
    x, total = [1, 0] * 200, sum(weights[::2])
    for nudge, strict, label in (0, False, 1), (0, True, 0), (Fraction(1, 2**99), True, 1):
        for kind in (qc.Halfspace, qc.LTF):
            model = kind(weights, nudge - total, strict)
            assert (model.score(x), model(x)) == (nudge, label)


def test_long_arithmetic_stops_only_within_the_block():
    values = [Fraction(1, k) for k in range(1, 30)]
    with pytest.raises(TimedOut), Deadline(0).watching():
        exact_sum(values)
    assert exact_sum(values) == sum(values)


def test_a_preparation_outlives_a_time_limit_and_runs_once():
    go, runs = threading.Event(), []
    work = Preparation(lambda: runs.append(go.wait(30)) or "done")
    for _ in range(2):
        with pytest.raises(TimedOut):
            work.result(Deadline(0.01))
    go.set()
    assert work.result(NEVER) == "done" and runs == [True]
    with pytest.raises(ZeroDivisionError):
        Preparation(lambda: 1 / 0).result(Deadline(30))


def stump(threshold):
    return Forest(2, [[{"feature": 0, "threshold": threshold, "right": 2}, [1, 0], [0, 1]]], [0, 1])


def test_laying_out_large_models_is_within_the_limit_but_not_a_rows(monkeypatch):
    goals_of = pairs.goals_of
    monkeypatch.setattr(cells, "_QUICK_PLAN", 0)
    monkeypatch.setattr(pairs, "goals_of", lambda *given: time.sleep(0.6) or goals_of(*given))
    assert qc.leq(stump(1), stump(2), [0, 0], qc.Linf(3), timeout=0.05).verdict == "unknown"
    answers = qc.LEQ(stump(2), qc.Linf(3), timeout=0.2).batch(stump(1), [[0, 0]])
    assert answers.disagree.all()


def test_large_models_beyond_the_range_of_floats_are_still_decided(monkeypatch):
    monkeypatch.setattr(cells, "_QUICK_PLAN", 0)
    h, c = (LinearClassifier([[10**80, 1]], [-k * 10**80], [0, 1]) for k in (1, 2))
    assert qc.LEQ(c, qc.L1(1)).batch(h, [[-1, 0], [0.5, 0]]).disagree.tolist() == [False, True]
    assert qc.distance_to_disagreement(h, c, [0, 0], "l1").value == 1


@pytest.mark.parametrize("metric", ["hamming", "l1", "l2", "linf"])
def test_bounds_close_in_on_the_radii_that_are_too_hard(metric, monkeypatch):
    """The distance is 20, and nothing from 16 to 25 can be decided."""
    find, power = Decider.find, 2 if metric == "l2" else 1

    def limited(self, centre, deadline):
        if 16**power <= self.problem.ball.size <= 25**power:
            raise Undecided
        return find(self, centre, deadline)

    def give_up(*_):
        raise Undecided

    monkeypatch.setattr(Decider, "find", limited)
    monkeypatch.setattr(cells.Cells, "least_size", give_up)
    models = stump(20), stump(26), [0, 0]
    if metric == "hamming":
        models = qc.LTF([1] * 60, -20), qc.LTF([1] * 60, -26), [0] * 60
    found = qc.distance_to_disagreement(*models, metric, timeout=60)
    assert 14 <= found.lower <= 20 <= found.upper <= 26 and found.attained is None
    assert models[0](found.witness) != models[1](found.witness)


def test_a_search_that_gives_up_keeps_its_own_bounds(monkeypatch):
    def give_up(*_):
        raise TimedOut

    monkeypatch.setattr(distance, "_region_of", give_up)
    found = qc.distance_to_disagreement(stump(20), stump(26), [0, 0], "l2")
    assert 19.9 < found.lower <= 20 < found.upper < 20.1


@pytest.mark.parametrize("main", [1, 2, 4])
def test_a_row_of_a_comparison_keeps_the_balls_around_a_hard_one(main, monkeypatch):
    find = Decider.find

    def limited(self, centre, deadline):
        if self.problem.ball.size == 2:
            raise TimedOut
        return find(self, centre, deadline)

    monkeypatch.setattr(Decider, "find", limited)
    monkeypatch.setattr("qcformal.audit.finder._GRACE_SECONDS", 30)  # Starting z3 can take a while.
    models = qc.parse("x0 >= 2.5 | x0 <= -9"), qc.parse("x0 >= 7")
    row = qc.compare(*models, [[0]], qc.Linf(main), radii=["1/2", 1, 2, 3, 4, 5]).rows[0]
    assert (row.agrees_within, row.disagrees_within) == (qc.Linf(1), qc.Linf(3))
    assert row.verdict == {1: "agree", 2: "unknown", 4: "disagree"}[main]
