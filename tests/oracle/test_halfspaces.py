"""Pairs of halfspaces, against SMT and against cases worked by hand."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from tests.oracle.brute import score, size_between, threshold

BALLS = [qc.L1, qc.L2, qc.Linf]


def tied_queries(seed, count):
    """Small integers make parallel, opposite and zero normals, and tangent boundaries, common."""
    rng = random.Random(seed)
    for _ in range(count):
        n = rng.randint(1, 4)
        a = [rng.randint(-3, 3) for _ in range(n)]
        factor = rng.choice([1, 2, -1, 0, None, None, None])
        b = [rng.randint(-3, 3) if factor is None else factor * w for w in a]
        parts = [(w, rng.randint(-5, 5), rng.random() < 0.4) for w in (a, b)]
        rng.shuffle(parts)
        x = [rng.choice([0, 1, -1, 0.5, Fraction(1, 3)]) for _ in range(n)]
        yield parts, x, rng.choice([0, 1, 1, 2, Fraction(1, 2), 4]), rng.choice([0, 0, 1, 2])


def check(answer, h, c, x, ball, margin):
    if (z := answer.counterexample) is not None:
        assert size_between(ball.metric, x, z) <= ball.size
        assert threshold(*h)(z) != threshold(*c)(z) == answer.label
        assert abs(score(c[0], c[1], z)) >= margin


@pytest.mark.parametrize("kind", BALLS)
def test_against_smt(kind):
    for (h, c), x, size, margin in tied_queries(kind.metric, 250):
        ball, models = kind.of_size(size), (qc.Halfspace(*h), qc.Halfspace(*c))
        answer = qc.leq(*models, x, ball, margin=margin)
        check(answer, h, c, x, ball, margin)
        assert answer.verdict == qc.leq(*models, x, ball, margin=margin, backend="smt").verdict
        assert qc.LEQ(models[1], ball, margin=margin).batch(models[0], [x])[0] == answer


@pytest.mark.parametrize("kind", BALLS)
def test_the_distance_is_where_the_verdict_changes(kind):
    for (h, c), x, _, margin in tied_queries(7, 70):
        models = qc.Halfspace(*h), qc.Halfspace(*c)

        def differ(size, models=models, x=x, margin=margin):
            answer = qc.leq(*models, x, kind.of_size(size), margin=margin, backend="smt")
            return answer.verdict == "disagree"

        found = qc.distance_to_disagreement(*models, x, kind, margin=margin)
        if found.lower == math.inf:
            assert not differ(10**4)
            continue
        size = found.squared if kind is qc.L2 else found.value
        assert differ(size) == found.attained
        assert differ(size + Fraction(1, 10**6))
        assert not size or not differ(size * Fraction(999999, 10**6))
        nearest = qc.leq(*models, x, kind.of_size(size + 1), margin=margin, choose="nearest")
        reached = size_between(kind.metric, x, nearest.counterexample)
        assert reached == size if found.attained else size < reached < size + Fraction(1, 10**6)


@pytest.mark.parametrize("kind", BALLS)
@pytest.mark.parametrize("scale", [1.0, 1e300, 1e-320])
@pytest.mark.parametrize("spread", [1.0, 1e9, 1e160, 1e-160])
def test_the_float_filter_at_the_edge_of_reach(kind, scale, spread):
    """The boundary is put within a few roundings of the sphere, on either side."""
    rng = np.random.default_rng(3)
    for gap in (0, 1e-30, -1e-30, 2e-16, -2e-16, 1e-13, -1e-13, 1e-3, -1e-3):
        weights = rng.permutation([2, -3, 6, 0, 0]) * scale
        unit = Fraction(abs(weights).max()) / 6
        weights = [round(Fraction(w) / unit) * unit for w in weights]
        x, radius = rng.normal(size=5) * spread, Fraction(0.3 * min(spread, 1))
        reach = radius * unit * {"l1": 6, "l2": 7, "linf": 11}[kind.metric]
        h = weights, -score(weights, 0, x) - reach * (1 + Fraction(gap))
        oracle = qc.LEQ(qc.parse("false", 5), kind(radius))
        answer = oracle(qc.Halfspace(*h), x)
        assert (answer.verdict == "disagree") == (gap <= 0)
        check(answer, h, ([0] * 5, -1), x, kind(radius), 0)
        assert oracle.batch(qc.Halfspace(*h), x[None])[0] == answer


@pytest.mark.parametrize("kind", BALLS)
@pytest.mark.parametrize("margin", [0, 0.02, 0.6])
def test_near_copies_in_floats(kind, margin):
    rng = np.random.default_rng(4)
    weights = rng.normal(size=8)
    h, c = (np.round(weights * 4) / 4, 0.1), (weights, 0.1)
    points, ball = rng.normal(size=(25, 8)) * 0.4, kind(0.3)
    models = qc.Halfspace(*h), qc.Halfspace(*c)
    answers = qc.LEQ(models[1], ball, margin=margin).batch(models[0], points)
    plain = qc.LEQ(models[1], ball, margin=margin, backend="smt").batch(models[0], points)
    assert np.array_equal(answers.disagree, plain.disagree)
    for x, answer in zip(points, answers, strict=True):
        check(answer, h, c, x, ball, margin)
        check(qc.leq(*models, x, ball, margin=margin, choose="random"), h, c, x, ball, margin)


@pytest.mark.parametrize("kind", BALLS)
def test_strictness_and_scaling(kind):
    closed, opened = qc.parse("x0 >= 1"), qc.parse("x0 > 1")
    assert qc.leq(closed, opened, [0], kind(1)).counterexample == (1,)
    assert qc.leq(closed, opened, [0], kind(1 - Fraction(1, 10**40))).verdict == "agree"
    weights = [Fraction(0.1), Fraction(-0.7)]
    c, tripled = qc.Halfspace(weights, "0.2"), [3 * w for w in weights]
    assert qc.leq(qc.Halfspace(tripled, "0.6"), c, [0, 0], kind(1)).verdict == "agree"
    shifted = qc.Halfspace(tripled, Fraction("0.6") + Fraction(1, 10**30))
    assert qc.leq(shifted, c, [0, 0], kind(1)).verdict == "disagree"


def test_an_irrational_distance_gets_tight_bounds():
    found = qc.distance_to_disagreement(
        qc.parse("x0 + x1 >= 2"), qc.parse("false", 2), [0, 0], "l2"
    )
    assert (found.squared, found.attained, found.witness) == (2, True, (1, 1))
    assert found.lower**2 < 2 < found.upper**2
    assert found.upper - found.lower < Fraction(1, 10**18)
