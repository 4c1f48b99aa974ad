import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from tests.learning.reference import consistent, cube, plain_loop, random_points

TARGET = qc.LTF([3, -2, 1, 1, 0, -1], -1)
POINTS = random_points(np.random.default_rng(5), 9, 6)


def run_on(oracle=None, **options):
    return qc.learn(qc.Winnow(6, 9), oracle or qc.LEQ(TARGET, qc.Hamming(1)), POINTS, **options)


@pytest.mark.parametrize("choose", ["any", "nearest", "random"])
@pytest.mark.parametrize(
    ("make", "c", "radius"),
    [
        (lambda: qc.Winnow(8, 9), qc.LTF([3, -2, 1, 1, 0, -1, 0, 0], -1), 1),
        (lambda: qc.Perceptron(8), qc.LTF([1] * 8, -7), 2),
        (lambda: qc.CuttingPlane(8), qc.parse("x0 & x1 & x2 & (x3 | x4)", n=8), 1),
        (lambda: qc.ConjunctionLearner(8), qc.Conjunction(8, [0, 1, 2], [5, 6]), 1),
    ],
)
def test_looking_ahead_changes_neither_count_nor_transcript(make, c, radius, choose):
    points = random_points(np.random.default_rng(radius), 60, 8)
    assert len(set(points)) < len(points)
    ours, theirs = (qc.LEQ(c, qc.Hamming(radius), choose=choose) for _ in range(2))
    run, steps = qc.learn(make(), ours, points), plain_loop(make(), theirs, points)
    assert [(s.position, s.hypothesis, s.answer) for s in run.transcript] == steps
    assert run.queries == ours.queries == theirs.queries
    assert consistent(run.hypothesis, c, points, radius)
    assert qc.learn(make(), lambda h, x: theirs(h, x), points).transcript[:] == run.transcript[:]


def test_the_conjunction_learner_handles_thousands_of_variables():
    n = 2000
    points = qc.Uniform(n).sample(n)
    points[::2, :5] = 1
    c = qc.Conjunction(n, range(5))
    run = qc.learn(qc.ConjunctionLearner(n), qc.LEQ(c, qc.Hamming(2)), points)
    assert run.hypothesis == c and run.queries <= 2 * n + 1


def test_budgets_stop_at_the_exact_count():
    full = run_on()
    assert run_on(max_queries=full.queries) == full
    for budget in (0, 1, full.queries - 1):
        oracle = qc.LEQ(TARGET, qc.Hamming(1))
        tied = qc.oracles.SampleLEQ(TARGET, qc.Hamming(1), POINTS, budget=budget)
        for run in (run_on(oracle, max_queries=budget), run_on(tied)):
            assert run.status == "budget" and run.transcript[:] == full.transcript[:budget]
        assert oracle.queries == tied.queries == budget


def test_an_unknown_at_any_call_is_never_consistent():
    for bad in range(run_on().queries):
        exact = qc.LEQ(TARGET, qc.Hamming(1))
        run = run_on(
            lambda h, x, e=exact, b=bad: qc.Answer("unknown") if e.queries == b else e(h, x)
        )
        assert (run.status, run.queries) == ("unknown", bad + 1)
        assert run.transcript[-1].answer.verdict == "unknown"
    assert qc.from_dict(run.transcript.to_dict()) == run.transcript


def test_time_limits():
    assert (run_on(timeout=0).status, run_on(timeout=0).queries) == ("unknown", 0)
    oracle = qc.LEQ(qc.Parity(3, [0]), qc.Hamming(1))
    run = qc.learn(qc.SOA(qc.classes.parities(3)), oracle, ["000"], timeout=0)
    assert (run.status, run.hypothesis, run.samples) == ("unknown", None, 1)


def test_no_points_need_no_queries():
    run = qc.learn(qc.Winnow(6, 9), qc.LEQ(TARGET, qc.Hamming(1)), [])
    assert (run.status, run.queries) == ("consistent", 0)


class Stubborn:
    def hypothesis(self):
        return qc.Conjunction(6)

    def update(self, point, label):
        pass


class Counting(Stubborn):
    updates = 0

    def update(self, point, label):
        self.updates += 1


class Stateful(Counting):
    def state(self):
        return self.updates % 3


class Slow(Counting):
    def hypothesis(self):
        return TARGET if self.updates >= 20 else qc.Conjunction(6)


@pytest.mark.parametrize(("make", "mistakes"), [(Stubborn, 4), (Stateful, 4), (Counting, 1001)])
def test_a_learner_that_goes_in_circles_is_stopped(make, mistakes):
    with pytest.raises(qc.InvalidValue, match="circles") as caught:
        qc.learn(make(), qc.LEQ(TARGET, qc.Hamming(1)), POINTS)
    assert caught.value.transcript.mistakes == mistakes


def test_a_learner_with_hidden_progress_is_not_stopped():
    assert qc.learn(Slow(), qc.LEQ(TARGET, qc.Hamming(1)), POINTS).mistakes == 20


def test_a_broken_promise_to_keep_points_is_not_consistent():
    # The later points remove every literal, so the first ends up with the wrong label.
    c = qc.TruthTable([1, 0, 1, 1])
    with pytest.raises(qc.InvalidValue, match=r"wrong around points\[0\]"):
        qc.learn(qc.ConjunctionLearner(2), qc.LEQ(c, qc.Hamming(0)), ["10", "00", "11"])


def test_a_subclass_gets_its_own_update():
    class Logging(qc.Winnow):
        log = ()

        def update(self, point, label):
            self.log += (point,)
            super().update(point, label)

    learner = Logging(6, 9)
    run = qc.learn(learner, qc.LEQ(TARGET, qc.Hamming(1)), POINTS)
    assert run == run_on() and len(learner.log) == run.mistakes


@pytest.mark.parametrize("learner", [qc.Perceptron(1), qc.CuttingPlane(1)], ids=repr)
def test_without_a_margin_a_threshold_can_take_for_ever(learner):
    ends = [Fraction(0), Fraction(1, 2)]

    def oracle(h, x):
        middle = sum(ends) / 2
        label = 1 - h([middle])
        ends[label] = middle
        return qc.Answer("disagree", [middle], label)

    run = qc.learn(learner, oracle, [[1]], max_queries=150)
    assert (run.status, run.mistakes) == ("budget", 150)
    assert run.transcript.fits(qc.Halfspace([1], -ends[1]), qc.L2(1))
    assert not run.transcript.fits(qc.Halfspace([1], -ends[0]), qc.L2(1))
    assert qc.from_dict(json.loads(json.dumps(run.transcript.to_dict()))) == run.transcript


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("agree", "must return a qc.Answer"),
        (qc.Answer("disagree", [0, 0], 1), "coordinates"),
        (qc.Answer("disagree", [0] * 6, 1), "no counterexample"),
        (qc.Answer("disagree", [2] * 6, 0), "only 0s and 1s"),
    ],
)
def test_a_users_oracle_is_checked(answer, message):
    with pytest.raises(qc.Error, match=message):
        run_on(lambda h, x: answer)


def test_ctrl_c_keeps_the_transcript():
    exact = qc.LEQ(TARGET, qc.Hamming(1))

    def oracle(h, x):
        if exact.queries == 5:
            raise KeyboardInterrupt
        return exact(h, x)

    with pytest.raises(KeyboardInterrupt) as caught:
        run_on(oracle)
    assert caught.value.transcript[:] == run_on().transcript[:5]


def test_a_transcript_is_saved_and_replayed(tmp_path):
    run = run_on()
    qc.save(run.transcript, tmp_path / "run.json")
    loaded = qc.load(tmp_path / "run.json")
    assert loaded == run.transcript == pickle.loads(pickle.dumps(run)).transcript
    assert loaded.replay(qc.Winnow(6, 9)) == run
    assert loaded.points == tuple(POINTS) and "<table>" in loaded._repr_html_()
    assert loaded.fits(TARGET, qc.Hamming(1)) and not loaded.fits(TARGET, qc.Hamming(0))
    with pytest.raises(qc.InvalidValue, match="same learner"):
        loaded.replay(qc.Winnow(6, 3))
    with pytest.raises(qc.NotExact):
        loaded.fits(TARGET, qc.Hamming(1), timeout=0)


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"queries": [99]},
        {"queries": []},
        {"hypotheses": []},
        {"hypotheses": [3]},
        {"mistakes": [{"query": 0, "counterexample": "000000", "label": []}]},
        {"points": ["01"]},
        {"points": None},
        {"status": "fine"},
        {"space": "real"},
    ],
    ids=str,
)
def test_a_damaged_transcript_is_refused(change):
    with pytest.raises(qc.Error):
        qc.from_dict({**run_on().transcript.to_dict(), **change})


def test_a_label_in_quotes_is_refused():
    document = run_on().transcript.to_dict()
    document["mistakes"][0]["label"] = "0"
    with pytest.raises(qc.InvalidValue, match="quotes"):
        qc.from_dict(document)


def test_the_one_call_form_draws_the_proved_sample():
    c, ball, uniform = qc.Conjunction(6, [0, 1], [4]), qc.Hamming(1), qc.Uniform(6)
    run = qc.learn_from_distribution(
        qc.ConjunctionLearner(6), qc.LEQ(c, ball), uniform, "0.2", "0.1"
    )
    assert run.samples == math.ceil(5 * math.log(7300))
    assert run == qc.learn(qc.ConjunctionLearner(6), qc.LEQ(c, ball), uniform.sample(run.samples))
    assert sum(not consistent(run.hypothesis, c, [x], 1) for x in cube(6)) <= 0.2 * 64


@pytest.mark.parametrize("real", [False, True])
def test_without_a_proved_sample_it_goes_on_until_a_fresh_round_passes(real):
    if real:
        oracle = qc.LEQ(qc.Halfspace([1, -2], "1/3"), qc.Linf("1/10"), margin="1/20")
        source = qc.Finite([[Fraction(i, 7), Fraction(j, 7)] for i in range(7) for j in range(7)])
    else:
        exact, source = qc.LEQ(TARGET, qc.Hamming(1)), qc.Uniform(6)
        oracle = lambda h, x: exact(h, x)  # noqa: E731
    run = qc.learn_from_distribution(qc.CuttingPlane(source.n), oracle, source, "0.2", "0.1")
    totals = np.cumsum([math.ceil(5 * math.log(10 * r * (r + 1))) for r in range(1, 30)]).tolist()
    earlier = totals[totals.index(run.samples) - 1]
    assert run.status == "consistent" and run.samples > totals[0]
    assert all(run.transcript[q].position < earlier for q in run.transcript.mistake_queries)
    assert all(oracle(run.hypothesis, x).verdict == "agree" for x in run.transcript.points)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((qc.Uniform(6), 0, 0.1), "epsilon"),
        ((qc.Uniform(6), 0.1, 1), "delta"),
        ((qc.Uniform(5), 0.1, 0.1), "n = 5"),
        ((POINTS, 0.1, 0.1), "distribution must be"),
        ((qc.Uniform(6), 1e-12, 0.1), "too many"),
    ],
)
def test_bad_accuracy_or_distribution(arguments, message):
    with pytest.raises(qc.Error, match=message):
        qc.learn_from_distribution(qc.Winnow(6, 9), qc.LEQ(TARGET, qc.Hamming(1)), *arguments)


def test_bad_arguments():
    oracle = qc.LEQ(TARGET, qc.Hamming(1))
    for arguments, message in [
        ((qc.Winnow, oracle, POINTS), "learner must be"),
        ((qc.Winnow(6, 9), TARGET, POINTS), "oracle must"),
        ((qc.Winnow(5, 9), oracle, POINTS), "n = 5"),
        ((qc.Winnow(6, 9), oracle, [[0, 1]]), r"points\[0\]"),
    ]:
        with pytest.raises(qc.Error, match=message):
            qc.learn(*arguments)
