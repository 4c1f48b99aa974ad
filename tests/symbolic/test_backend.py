import random
from fractions import Fraction

import pytest

import qcformal as qc
from qcformal.symbolic import RobustLoss
from tests.support import reference


def test_the_reference_ties():
    for case in reference("leq-l2-ties")["cases"]:
        h, c = qc.from_dict(case["h"]), qc.from_dict(case["c"])
        ball = qc.L2(squared=case["radius_squared"])
        by_formula = qc.leq(h, c, case["x"], ball, backend="qe")
        assert by_formula.verdict == qc.leq(h, c, case["x"], ball).verdict == case["verdict"], case


@pytest.mark.parametrize("make_ball", [qc.L1, qc.Linf, qc.L2, lambda r: qc.L2(squared=r)])
def test_the_formula_matches_geometry_on_ties(make_ball):
    rng, seen = random.Random(0), set()
    for _ in range(400):
        n = rng.randint(1, 4)
        a, b, x = ([rng.randint(-2, 2) for _ in range(k)] for k in (n + 1, n + 1, n))
        if rng.random() < 0.3:
            factor = rng.choice([1, 3, -1])
            b = [factor * w for w in a]
        h, c = (qc.Halfspace(w[:-1], w[-1], strict=rng.random() < 0.5) for w in (a, b))
        ball = make_ball(rng.choice([0, "1/2", 1, 2]))
        verdict = qc.leq(h, c, x, ball, backend="qe").verdict
        assert verdict == qc.leq(h, c, x, ball).verdict, (h, c, x, ball)
        seen.add(verdict)
    assert seen == {"agree", "disagree"}


@pytest.mark.parametrize("kind", [qc.L1, qc.L2, qc.Linf])
def test_knife_edges(kind):
    def ask(h, c, x, radius):
        return qc.leq(h, c, x, kind(radius), backend="qe")

    tiny = Fraction(1, 10**30)
    closed, strict = qc.Halfspace([1], -1), qc.Halfspace([1], -1, strict=True)
    assert list(ask(closed, strict, [0], 1).counterexample) == [1]
    assert ask(closed, strict, [0], 1 - tiny).verdict == "agree"
    h = qc.Halfspace([1e300, 1e-320], 1)
    tripled = [3 * w for w in h.weights]
    assert ask(h, qc.Halfspace(tripled, 3), [0, 0], 1).verdict == "agree"
    assert ask(h, qc.Halfspace(tripled, 3 + tiny), [0, 0], 1).verdict == "disagree"


def test_batches_and_the_nearest_counterexample():
    oracle = qc.LEQ(qc.Halfspace([0, 0], -1), qc.L2(2), backend="qe", choose="nearest")
    answers = oracle.batch(qc.Halfspace([3, 4], -5), [[0, 0], [-3, -3]])
    assert answers.disagree.tolist() == [True, False]
    assert list(answers[0].counterexample) == [Fraction(3, 5), Fraction(4, 5)]


def test_the_verdict_comes_from_the_formula(monkeypatch):
    h, c = qc.Halfspace([1, 0], 0), qc.Halfspace([0, 1], 0)
    monkeypatch.setattr(RobustLoss, "holds", lambda *_, **__: False)
    assert qc.leq(h, c, [0, 0], qc.L2(1), backend="qe").verdict == "agree"
    monkeypatch.setattr(RobustLoss, "holds", lambda *_, **__: True)
    with pytest.raises(qc.InternalError, match="no counterexample"):
        qc.leq(h, h, [0, 0], qc.L2(1), backend="qe")


@pytest.mark.parametrize(
    ("text", "n", "ball", "options", "message"),
    [
        ("x0 >= 1", 2, qc.Hamming(1), {}, "Hamming"),
        ("(x0 >= 1) & (x1 >= 1)", 2, qc.L2(1), {}, "hypothesis"),
        ("x0 >= 1", 2, qc.L2(1), {"margin": 1}, "margin"),
        ("x0 >= 1", 2, qc.L2(1), {"domain": qc.Domain(frozen=[0])}, "domain"),
        ("x0 >= 1", 6, qc.Linf(1), {}, "n ≤ 5"),
    ],
)
def test_refusals(text, n, ball, options, message):
    h, c = qc.parse(text, n=n), qc.Halfspace([1] * n, 0)
    with pytest.raises(qc.InvalidValue, match=message):
        qc.leq(h, c, [0] * n, ball, backend="qe", **options)
