"""Every pair of kinds on the cube, under every back end, against plain enumeration."""

import math
import random
from itertools import product

import pytest

import qcformal as qc
from qcformal.engine import conjunctions
from tests.oracle.brute import KINDS, ball_points, check_on_cube, distance, random_model


def queries(first, second, count, largest=6):
    rng = random.Random(first + second)
    for _ in range(count):
        n = rng.randint(1, largest)
        (h, f), (c, g) = random_model(rng, first, n), random_model(rng, second, n)
        points = [tuple(rng.randrange(2) for _ in range(n)) for _ in range(3)]
        yield h, f, c, g, points, rng.choice([0, 1, 1, 2, rng.randint(0, n + 1)])


@pytest.mark.parametrize("backend", ["auto", "enumerate", "sat", "smt"])
@pytest.mark.parametrize("first", KINDS)
def test_every_pair_of_kinds(first, backend):
    for second in KINDS:
        for h, f, c, g, points, radius in queries(first, second, 3 if backend == "smt" else 12):
            oracle = qc.LEQ(c, qc.Hamming(radius), backend=backend)
            if "black_box" in (first, second) and backend in ("sat", "smt"):
                with pytest.raises(qc.Error, match="black box"):
                    oracle(h, points[0])
                continue
            for x, answer in zip(points, oracle.batch(h, points), strict=True):
                check_on_cube(answer, f, g, x, radius)
                alone = oracle(h, x)
                check_on_cube(alone, f, g, x, radius)
                assert alone == answer or backend in ("sat", "smt")


@pytest.mark.parametrize("kind", ["formula", "decision_list", "parity", "conjunction"])
def test_auto_beyond_small_cubes(kind):
    rng = random.Random(kind)
    for other in ("formula", "ltf", "conjunction", kind):
        n = 17
        (h, f), (c, g) = random_model(rng, kind, n), random_model(rng, other, n)
        x = tuple(rng.randrange(2) for _ in range(n))
        check_on_cube(qc.leq(h, c, x, qc.Hamming(2)), f, g, x, 2)
        whole = qc.leq(h, c, x, qc.Hamming(n)).verdict
        assert (whole == "agree") == (h.truth_table() == c.truth_table()).all()


def test_all_conjunction_pairs_on_two_variables():
    conjunctions._scan.compiled()
    sets = [[], [0], [1], [0, 1]]
    models = [qc.Conjunction(2, p, q) for p in sets for q in sets]
    points = list(product((0, 1), repeat=2))
    for h, c, radius in product(models, models, range(4)):
        for x, answer in zip(points, qc.LEQ(c, qc.Hamming(radius)).batch(h, points), strict=True):
            check_on_cube(answer, h, c, x, radius)


def test_conjunctions_across_word_boundaries():
    conjunctions._scan.compiled()
    rng = random.Random(5)
    for _ in range(60):
        n = rng.choice([63, 64, 65, 130, 200])
        used = rng.sample(range(n), 6)
        h, c = (
            qc.Conjunction(n, rng.sample(used[:4], 3), rng.sample(used[3:], 1)) for _ in range(2)
        )
        points = [[rng.randrange(2) for _ in range(n)] for _ in range(8)]
        ball = qc.Hamming(rng.randrange(4))
        plain = qc.LEQ(c, ball, backend="enumerate").batch(h, points)
        fast = qc.LEQ(c, ball).batch(h, points)
        assert [answer.verdict for answer in fast] == [answer.verdict for answer in plain]


@pytest.mark.parametrize("first", KINDS)
def test_choices_and_distances(first):
    for second in (first, "ltf"):
        for h, f, c, g, (x, *_), radius in queries(first, second, 15):
            ball = qc.Hamming(radius)
            nearest = qc.leq(h, c, x, ball, choose="nearest")
            found = check_on_cube(nearest, f, g, x, radius)
            check_on_cube(qc.leq(h, c, x, ball, choose="random", seed=3), f, g, x, radius)
            offered = []
            last = qc.leq(h, c, x, ball, choose=lambda zs, seen=offered: seen.extend(zs) or zs[-1])
            assert offered == sorted(found)
            assert last.counterexample == max(found, default=None)
            everywhere = [distance(x, z) for z in ball_points(x, len(x)) if f(z) != g(z)]
            least = qc.distance_to_disagreement(h, c, x, qc.Hamming)
            assert (least.value, least.attained) == (min([*everywhere, math.inf]), bool(everywhere))
            if found:
                assert distance(x, nearest.counterexample) == least.value


@pytest.mark.parametrize("n", [4, 40])
def test_random_choice_follows_the_seed(n):
    h, c, x = qc.parse("x0", n), qc.parse("x0 & x1", n), [0] * n

    def pick(seed):
        return qc.leq(h, c, x, qc.Hamming(3), choose="random", seed=seed).counterexample

    assert pick(1) == pick(1)
    assert len({pick(seed) for seed in range(12)}) > 2
