"""`Box` and `L0` under the fast procedures, against brute force, SMT and closed forms."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from qcformal.engine.ensembles.search import search
from qcformal.engine.problem import make_problem
from qcformal.engine.smt import BoxSmt
from qcformal.models.imported import Forest, LinearClassifier
from qcformal.points import Vector
from qcformal.terms.evaluation import holds
from tests.imported import instances
from tests.imported.pairs import estimators, split

SETS = ["box", "l0"]


def stump(n, threshold, strict=False):
    node = {"feature": 0, "threshold": threshold, "strict": strict, "right": 2}
    return Forest(n, [[node, [1, 0], [0, 1]]], [0, 1])


@pytest.mark.parametrize("metric", SETS)
def test_a_grid_matches_brute_force(metric):
    rng, seen = random.Random(5), set()
    for _ in range(40):
        (h, c, x, ball), options = instances.query(rng, metric, whole=True)
        options["domain"] = qc.Domain(lower=-1, upper=2, integer=True)
        differ = make_problem(h, c, ball, **options).disagreement()
        grid = itertools.product(range(-1, 3), repeat=len(x))
        sizes = (ball.measure(Vector.of(x), Vector.of(z)) for z in grid if holds(differ, z))
        least = min(sizes, default=np.inf)
        verdict = qc.leq(h, c, x, ball, **options).verdict
        assert (verdict == "disagree") == (least <= ball.size)
        assert qc.distance_to_disagreement(h, c, x, ball, **options).value == least
        seen.add(verdict)
    assert seen == {"agree", "disagree"}


@pytest.mark.parametrize("metric", SETS)
def test_verdicts_match_smt_alone_in_a_batch_and_interpreted(metric, monkeypatch):
    rng = random.Random(6)
    queries = [instances.query(rng, metric) for _ in range(70)]
    alone = [qc.leq(*query, **options) for query, options in queries]
    assert {answer.verdict for answer in alone} == {"agree", "disagree"}
    for ((h, c, x, ball), options), answer in zip(queries, alone, strict=True):
        assert answer.verdict == qc.leq(h, c, x, ball, **options, backend="smt").verdict
        assert list(qc.LEQ(c, ball, **options).batch(h, [x, x])) == [answer, answer]
    monkeypatch.setattr(search, "native", None)
    monkeypatch.setattr(search, "pick", lambda *_: search.python)
    assert [qc.leq(*query, **options) for query, options in queries] == alone


def test_the_least_factor_parts_the_boxes_that_agree_from_the_others():
    rng, seen = random.Random(7), set()
    for _ in range(25):
        (h, c, x, box), options = instances.query(rng, "box")
        found = qc.distance_to_disagreement(h, c, x, box, **options)
        size = min(found.value, 10**9)
        verdict = qc.leq(h, c, x, box.resized(size), **options, backend="smt").verdict
        assert (verdict == "disagree") == found.attained
        if size:
            smaller = box.resized(size * (1 - Fraction(1, 10**40)))
            assert qc.leq(h, c, x, smaller, **options, backend="smt").verdict == "agree"
        seen.add(found.attained)
    assert seen == {False, True}


def test_trees_that_differ_in_no_box_seldom_need_a_solver(monkeypatch):
    rng, cases = random.Random(3), []
    for _ in range(60):
        c = Forest(3, [instances.tree(rng, 3, 2, 3, []) for _ in range(3)], [0, 1])
        h, x = instances.near_copy(rng, c), [rng.randint(-40, 40) for _ in range(3)]
        box = qc.Box([(rng.choice([0, 1]), rng.choice([0, "1/99"])) for _ in range(3)])
        domain = qc.Domain(integer=[0], upper=rng.choice([None, 50]))
        verdict = qc.leq(h, c, x, box.resized(10**6), domain=domain, backend="smt").verdict
        cases.append((h, c, x, box, domain, verdict == "agree"))
    solve, calls = BoxSmt.least_size, []
    monkeypatch.setattr(BoxSmt, "least_size", lambda *given: calls.append(given) or solve(*given))
    for *query, domain, never in cases:
        assert (qc.distance_to_disagreement(*query, domain=domain).value == np.inf) == never
    assert 5 * len(calls) < sum(never for *_, never in cases) < len(cases)


@pytest.mark.parametrize("margin", [0, "1/2"])
def test_halfspaces_in_a_box_match_the_search(margin):
    rng, seen = np.random.default_rng(8), set()
    for _ in range(40):
        w, rows = rng.integers(-2, 3, 3), rng.integers(-4, 5, (12, 3)) / 2
        h, c = (qc.Halfspace(w + rng.integers(2, size=3), 0, rng.random() < 0.5) for _ in "hc")
        box = qc.Box((rng.integers(0, 3, (3, 2)) * rng.integers(0, 2, (3, 1))).tolist())
        # A domain that allows everything takes the pair to the search.
        expected = qc.LEQ(c, box, margin=margin, domain=qc.Domain()).batch(h, rows).disagree
        oracle = qc.LEQ(c, box, margin=margin)
        assert oracle.batch(h, rows).disagree.tolist() == expected.tolist()
        assert [oracle(h, row).verdict == "disagree" for row in rows] == expected.tolist()
        seen.update(expected.tolist())
    assert seen == {False, True}


@pytest.mark.usefixtures("no_solver")
@pytest.mark.parametrize("domain", [None, qc.Domain()])
def test_a_corner_of_a_box_with_reaches_of_all_scales(domain):
    small, large = Fraction(1, 2**60), 2**60
    box, never = qc.Box([(5, small), (large, 0), 0]), qc.Constant(0, 3)
    closed, strict = (qc.Halfspace([large, -small, 7], -2, s) for s in (False, True))
    assert qc.leq(closed, never, [0, 0, 0], box, domain=domain).counterexample == (small, -large, 0)
    assert qc.leq(strict, never, [0, 0, 0], box, domain=domain).verdict == "agree"
    assert qc.distance_to_disagreement(strict, never, [0, 0, 0], box, domain=domain).value == 1


@pytest.mark.usefixtures("no_solver")
def test_a_centre_that_is_no_float_keeps_its_side_of_a_cut_and_its_value():
    never, x = qc.Constant(0, 2), ["0.1", "1/3"]
    assert qc.leq(stump(2, "0.1"), never, x, qc.L0(0)).verdict == "agree"
    assert qc.leq(stump(2, "0.1"), never, x, qc.Box([(1, 0), 1])).verdict == "agree"
    for ball in qc.L0(1), qc.Box([1, 0]):
        assert qc.leq(stump(2, "0.1"), never, x, ball).counterexample[1] == Fraction(1, 3)
    for ball in qc.L0(2), qc.Box([1, (0, 1)]):
        assert all(float(z) == z for z in qc.leq(stump(2, "0.1"), never, x, ball).counterexample)


@pytest.mark.usefixtures("no_solver")
def test_a_tie_on_every_support_is_decided_at_once():
    never, unit = qc.Constant(0, 40), qc.Domain(lower=0, upper=1)
    closed, strict = (qc.Halfspace([1] * 40, -3, s) for s in (False, True))
    assert qc.leq(strict, never, [0] * 40, qc.L0(3), domain=unit).verdict == "agree"
    assert sum(qc.leq(closed, never, [0] * 40, qc.L0(3), domain=unit).counterexample) == 3


@pytest.mark.parametrize("far", [10**3, 10**12, 10**40, 10**100, 10**400])
@pytest.mark.parametrize("whole", [False, True])
def test_an_unbounded_feature_reaches_any_distance(far, whole):
    domain = qc.Domain(integer=whole)
    line = LinearClassifier([[1, 0]], [-far], [0, 1])
    assert qc.leq(line, stump(2, far), [0, 0], qc.L0(1), domain=domain).verdict == "agree"
    for h in line, stump(2, far):
        answer = qc.leq(h, stump(2, far + 1), [0, 0], qc.L0(1), domain=domain)
        assert far < answer.counterexample[0] <= far + 1
    # These differ by the margin only where both features are far out.
    h, c = qc.Halfspace([1, -1], -1), qc.Halfspace([1, -1 - Fraction(1, far)], -1)
    found = qc.distance_to_disagreement(h, c, [0, 0], qc.L0, margin=1, domain=domain)
    assert found.value == 2


def test_another_box_does_not_prepare_the_pair_again():
    h, c = stump(2, 1), stump(2, 2)
    qc.leq(h, c, [0, 0], qc.Box([1, 2]))
    plan = c._cache["pair"]
    assert qc.leq(h, c, [0, 0], qc.Box({"x0": (0, 3)})).verdict == "disagree"
    assert c._cache["pair"] is plan


@pytest.mark.usefixtures("no_solver")
@pytest.mark.parametrize("ball", [qc.L0(1), qc.L0(3), qc.Box([(0, 1), 0, "1/2"] * 10)], ids=str)
def test_counterexamples_of_fitted_models_replay(ball):
    rows = split("cancer", False)[1][:30]
    for models in estimators("cancer", False).values():
        h, c = map(qc.from_sklearn, models)
        answers = qc.LEQ(c, ball).batch(h, rows)
        assert answers.disagree.any() and not answers.unknown.any()
        assert all(answers[i].replays for i in np.flatnonzero(answers.disagree)[:5])
