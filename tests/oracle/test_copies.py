"""A model against a rounded or rescaled copy, where only a sliver lies between the boundaries."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import qcformal as qc
from qcformal.engine.thresholds import procedure
from qcformal.engine.thresholds.birthday import sets_in_window
from qcformal.engine.thresholds.grid import lattice_grid
from qcformal.engine.thresholds.pair import Pair
from qcformal.runtime.deadline import NEVER
from tests.oracle.brute import check_on_cube, distance, score, threshold
from tests.oracle.test_thresholds import FAMILIES, near_ties


def noisy_multiples(rng, multiples):
    step = rng.choice([0.1, 0.0123, 1e-200, 1e30 / 7])
    single = step > 1e-30 and rng.random() < 0.5
    return [float(np.float32(k * step)) if single else k * step for k in multiples], step


def test_a_lattice_bounds_the_score_from_both_sides():
    rng, found = random.Random(0), 0
    for _ in range(60):
        weights, step = noisy_multiples(rng, [rng.randint(-127, 127) for _ in range(5)])
        level = sum(w for w in weights if rng.random() < 0.5)
        bias = rng.choice([0, 0.5, 1e-9]) * step - level
        if (grid := lattice_grid(qc.LTF(weights, bias))) is None:
            continue
        found += 1
        for z, sign, margin in product(product((0, 1), repeat=5), (1, -1), (0, Fraction(step))):
            slack = sign * int(grid.units @ z) - grid.need(sign, margin)
            gap = sign * score(weights, bias, z) - margin
            assert slack >= 0 or gap < 0
            assert slack < 2 * grid.error or gap > 0
    assert found > 40


@pytest.mark.parametrize("family", FAMILIES)
def test_the_path_for_hard_centres_against_enumeration(family, monkeypatch):
    """Every centre takes that path, and the first searches at each give up."""
    attempt = Pair.attempt

    def reluctant(self, data, side, budget, deadline):
        if budget < 2**16 and not self.wide:
            return procedure.OPEN, 0
        return attempt(self, data, side, budget, deadline)

    def find(self, centre, deadline):
        return self._hard(centre, centre.to_bytes(8, "little"), deadline)

    monkeypatch.setattr(Pair, "attempt", reluctant)
    monkeypatch.setattr(procedure.Thresholds, "find", find)
    monkeypatch.setattr(procedure, "_FEW_SETS", 0)
    for (h, c), x, radius, margin in near_ties(random.Random(f"hard {family}"), family, 40):

        def decisive(z, c=c, margin=margin):
            return abs(score(c[0], c[1], z)) >= margin

        answer = qc.leq(qc.LTF(*h), qc.LTF(*c), x, qc.Hamming(radius), margin=margin)
        check_on_cube(answer, threshold(*h), threshold(*c), x, radius, decisive)


def test_dequantised_copies_agree_between_two_levels():
    rng = np.random.default_rng(0)
    multiples = rng.integers(-9, 10, 300)
    bias = 0.1 * (0.5 - multiples.sum() // 2)
    h, c = qc.LTF((0.1 * multiples).astype(np.float32), bias), qc.LTF(0.1 * multiples, bias)
    assert qc.LEQ(c, qc.Hamming(40), timeout=60).batch(h, rng.integers(0, 2, (3, 300))).agree.all()


@pytest.mark.parametrize(("n", "radius", "copy"), [(64, 20, np.float32), (500, 100, np.float64)])
def test_a_large_ball_reaches_the_sliver(n, radius, copy):
    rng = np.random.default_rng(1)
    weights, x = rng.normal(size=n), rng.integers(0, 2, n).tolist()
    c = weights.tolist(), -weights.sum() / 2
    h = (3 * weights).astype(copy).tolist(), 3 * c[1]
    oracle = qc.LEQ(qc.LTF(*c), qc.Hamming(radius), timeout=60)
    z = oracle(qc.LTF(*h), x).counterexample
    assert distance(x, z) <= radius
    assert threshold(*h)(z) != threshold(*c)(z)
    assert oracle.batch(qc.LTF(*h), [x])[0].counterexample == z


def test_a_multiple_of_integer_weights_agrees_in_a_huge_ball():
    rng = np.random.default_rng(2)
    weights, x = rng.integers(-9, 10, 10_000), rng.integers(0, 2, 10_000)
    h, c = (qc.LTF(k * weights, -k * (weights.sum() // 2)) for k in (3, 1))
    assert qc.leq(h, c, x, qc.Hamming(2500), timeout=60).verdict == "agree"


@pytest.mark.parametrize(("ball", "dual"), [(qc.L1, max), (qc.Linf, sum), (qc.L2, None)])
def test_a_margin_at_the_widest_gap_between_two_halfspaces(ball, dual):
    """h is x0 ≥ 0, and c's score exceeds x0 by at most 1/1000 of a dual norm of (3, 4)."""
    h, c = qc.Halfspace([1, 0, 0], 0), qc.Halfspace([1, "0.003", "0.004"], 0)
    gap = Fraction(dual((3, 4)) if dual else 5, 1000)
    for margin, verdict in ((gap, "disagree"), (gap * (1 + Fraction(1, 10**20)), "agree")):
        oracle = qc.LEQ(c, ball(1), margin=margin)
        assert oracle(h, [0, 0, 0]).verdict == verdict
        assert oracle.batch(h, [[0, 0, 0]])[0].verdict == verdict
    assert qc.leq(h, c, [0, 0, 0], ball(1), margin=2 * gap).verdict == "agree"


@pytest.mark.parametrize("ball", [qc.L1(1), qc.L2("0.3"), qc.Linf("0.1")])
def test_a_batch_with_a_margin_matches_the_exact_distances(ball):
    rng = np.random.default_rng(3)
    weights, points = rng.normal(size=8), rng.normal(size=(80, 8)) / 3
    h, c = qc.Halfspace(weights + rng.normal(size=8) / 10, 0), qc.Halfspace(weights, 0)
    answers = qc.LEQ(c, ball, margin="0.08").batch(h, points)
    distances = (qc.distance_to_disagreement(h, c, x, ball, margin="0.08") for x in points)
    assert answers.disagree.tolist() == [found.upper < ball.radius for found in distances]
    assert 0 < answers.disagree.sum() < 80


@pytest.mark.parametrize("copy", [np.float32, np.float64])
def test_a_rescaled_copy_of_whole_weights_differs_at_a_tie(copy):
    rng = np.random.default_rng(0)
    weights = rng.integers(-1000, 1001, 256)
    c = weights.tolist(), -int(weights.sum() // 2)
    h = (0.1 * weights).astype(copy).tolist(), float(copy(0.1 * c[1]))
    points = rng.integers(0, 2, (4, 256))
    answers = qc.LEQ(qc.LTF(*c), qc.Hamming(16), timeout=60).batch(qc.LTF(*h), points)
    assert answers.disagree.any() and not answers.unknown.any()
    for x, z in zip(points[answers.disagree], answers.counterexamples, strict=True):
        assert (x != z).sum() <= 16 and weights @ z + c[1] == 0
        assert threshold(*h)(z.tolist()) != threshold(*c)(z.tolist())


@pytest.mark.parametrize("quarter", [2, 3, 4])
def test_birthday_sets_are_distinct_items_in_the_window(quarter):
    a = np.random.default_rng(quarter).integers(-(2**32), 2**32, 300)
    goal, items = 3 * 2**32, np.arange(40, 300)
    lists = sets_in_window(a, items, quarter, goal, 1000, NEVER)
    found = [row.tolist() for sets in lists for row in sets]
    assert found
    for row in found:
        assert len(set(row)) == 4 * quarter and min(row) >= 40
        assert goal <= sum(a[row].tolist()) <= goal + 1000


@pytest.mark.parametrize(("factor", "radius"), [(0.1, 16), (3, 16), (1 / 7, 22)])
def test_a_rescaled_copy_of_gaussian_weights_differs_within_the_rounding(factor, radius):
    rng = np.random.default_rng(radius)
    weights, points = rng.normal(size=256), rng.integers(0, 2, (3, 256))
    c = weights.tolist(), -weights.sum() / 2
    h = (factor * weights).tolist(), factor * c[1]
    answers = qc.LEQ(qc.LTF(*c), qc.Hamming(radius), timeout=60).batch(qc.LTF(*h), points)
    for x, z in zip(points, answers.counterexamples, strict=True):
        assert (x != z).sum() <= radius
        assert threshold(*h)(z.tolist()) != threshold(*c)(z.tolist())
