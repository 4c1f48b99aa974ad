"""The search for pairs of linear threshold functions, on the inputs that stress each step."""

import random
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

import qcformal as qc
from qcformal.engine.thresholds import pair, search
from qcformal.engine.thresholds.middle import Middle, sweep
from tests.oracle.brute import check_on_cube, score, threshold


def weight_pairs(rng, family, n):
    small = [rng.randint(-9, 9) for _ in range(n)]
    if family == "small":
        return small, [w + rng.choice([0, 0, 1, -1]) for w in small]
    if family == "unrelated":
        return small, [rng.randint(-9, 9) for _ in range(n)]
    if family == "dequantised":
        return [w * 0.1 for w in small], small
    if family == "fractions":
        return [Fraction(w, 7) + Fraction(rng.randint(-1, 1), 10**30) for w in small], small
    if family == "subset sum":
        weights = [rng.randint(-(2**bits), 2**bits) for bits in [rng.choice([20, 45, 90])] * n]
        return weights, weights
    if family == "floats":
        weights = [rng.gauss(0, 1) for _ in range(n)]
        return weights, [float(np.float32(w)) for w in weights]
    scales = [rng.choice([1e300, 1e-320, 1.0, 2**70, 1e140]) for _ in range(n)]
    weights = [w * s for w, s in zip(small, scales, strict=True)]
    return weights, [w * rng.choice([1, 1, 1, 2]) for w in weights]


def near_ties(rng, family, count):
    """Pairs whose boundaries both pass by one point near the centre."""
    for _ in range(count):
        n = rng.randint(1, 10)
        x = tuple(rng.randrange(2) for _ in range(n))
        z = [bit ^ (rng.random() < 0.35) for bit in x]
        nudges = [0, 0, 1, -1, Fraction(1, 10**30), Fraction(-1, 2)]
        parts = [
            (w, rng.choice(nudges) - score(w, 0, z), rng.random() < 0.3)
            for w in weight_pairs(rng, family, n)
        ]
        rng.shuffle(parts)
        yield parts, x, rng.randint(0, 5), rng.choice([0, 0, 0, 1, Fraction(1, 10), 3])


FAMILIES = ["small", "unrelated", "dequantised", "fractions", "subset sum", "floats", "range"]


@pytest.mark.parametrize("family", FAMILIES)
def test_against_enumeration_compiled_or_not(family, monkeypatch):
    native = search.decide.compiled()
    for (h, c), x, radius, margin in near_ties(random.Random(family), family, 120):

        def ask(h=h, c=c, x=x, radius=radius, margin=margin):
            oracle = qc.LEQ(qc.LTF(*c), qc.Hamming(radius), margin=margin)
            answer = oracle(qc.LTF(*h), x)
            assert oracle.batch(qc.LTF(*h), [x])[0] == answer
            return answer

        def decisive(z, c=c, margin=margin):
            return abs(score(c[0], c[1], z)) >= margin

        answer = ask()
        check_on_cube(answer, threshold(*h), threshold(*c), x, radius, decisive)
        with monkeypatch.context() as patch:
            patch.setattr(search.decide, "native", None)
            patch.setattr(search.decide, "pick", lambda *_: search.decide.python)
            assert ask() == answer
    assert search.decide.native is native


@pytest.mark.parametrize("bits", [14, 22, 40, 80])
def test_long_searches_against_all_sums(bits):
    """Here the quick search runs out, and longer ones or the meeting in the middle decide."""
    rng = random.Random(bits)
    verdicts = set()
    for radius, n in [(5, 26), (6, 24), (17, 18)] * 2:
        weights = [rng.randint(-(2**bits), 2**bits) for _ in range(n)]
        sums = [{0}]
        for weight in weights:
            sums.append(set())
            for size in range(min(len(sums) - 1, radius), 0, -1):
                sums[size] |= {total + weight for total in sums[size - 1]}
        reached = set().union(*sums)
        middle = sorted(reached)[len(reached) // 2]
        gap = next(total for total in range(middle, 2**90) if total not in reached)
        for goal in (middle, gap):
            h, c = qc.LTF(weights, -goal), qc.LTF(weights, -goal, strict=True)
            verdict = qc.leq(h, c, [0] * n, qc.Hamming(radius)).verdict
            assert (verdict == "disagree") == (goal in reached)
            verdicts.add(verdict)
    assert len(verdicts) == 2


@pytest.mark.parametrize("scale", [1, 2**70])
def test_meeting_in_the_middle(scale):
    rng = random.Random(1)
    for _ in range(200):
        n, radius = rng.randint(1, 9), rng.randint(1, 9)
        a = [rng.randint(-9, 9) * scale for _ in range(n)]
        b = [rng.randint(-2, 2) - gain for gain in a]
        need_a = rng.randint(-20, 20) * scale
        need_b = rng.randint(-2, 4) - need_a

        def solves(items, a=a, b=b, need_a=need_a, need_b=need_b):
            return sum(a[i] for i in items) >= need_a and sum(b[i] for i in items) >= need_b

        found = Middle(a, b, need_a, need_b, radius).solve(sweep.python, np.zeros(1, np.uint8))
        sets = (s for size in range(radius + 1) for s in combinations(range(n), size))
        assert (found is not None) == any(map(solves, sets))
        assert found is None or (solves(found) and len(set(found)) == len(found) <= radius)


def test_bounds_beyond_the_table_of_suffixes(monkeypatch):
    monkeypatch.setattr(pair, "_TOPS_CELLS", 1)
    for (h, c), x, radius, _ in near_ties(random.Random(2), "small", 200):
        answer = qc.leq(qc.LTF(*h), qc.LTF(*c), x, qc.Hamming(radius))
        check_on_cube(answer, threshold(*h), threshold(*c), x, radius)


def test_scaled_copies_agree_until_the_bias_moves():
    rng = np.random.default_rng(0)
    weights = [Fraction(w) for w in rng.normal(size=200)]
    x = rng.integers(0, 2, 200).tolist()
    bias = -score(weights, 0, [1 - x[0], *x[1:]])
    c, ball = qc.LTF(weights, bias), qc.Hamming(2)
    for h in (qc.LTF(weights, bias), qc.LTF([3 * w for w in weights], 3 * bias)):
        assert qc.leq(h, c, x, qc.Hamming(12)).verdict == "agree"
    shifted = qc.LTF([3 * w for w in weights], 3 * bias - Fraction(1, 10**30))
    assert qc.leq(shifted, c, x, ball).counterexample == (1 - x[0], *x[1:])


def test_dequantised_copies_match_smt():
    rng = np.random.default_rng(1)
    weights = rng.integers(-20, 21, 24)
    points = rng.integers(0, 2, (12, 24))
    bias = -int(weights.sum()) // 2
    h, c = qc.LTF(weights * 0.1, bias * 0.1), qc.LTF(weights, bias)
    fast = qc.LEQ(c, qc.Hamming(2)).batch(h, points)
    assert not fast.unknown.any()
    assert np.array_equal(
        fast.agree, qc.LEQ(c, qc.Hamming(2), backend="smt").batch(h, points).agree
    )
