"""The search on ensembles, against trying a point of every cell and against SMT."""

import math
import random
from fractions import Fraction

import pytest

import qcformal as qc
from tests.imported.random_ensembles import random_ensemble

RADII = [0, Fraction(1, 3), 0.5, 1, 1.5, 2, 3]
CENTRES = [-1, -0.5, 0, 0.25, 1, 2, 2.5]


def near_copy(rng, model):
    """The model with some of its trees, weights or base changed, so that most trees are shared."""
    weights = [rng.choice([w, w, w, 0, w / 2]) for w in map(Fraction, model.weights)]
    base = [b + rng.choice([0, 0, Fraction(1, 7)]) for b in model.base]
    return model.replace(weights=rng.choice([weights, model.weights]), base=base)


def random_query(rng, kind, *, linear=False, trees=4):
    n, size = rng.choice([1, 2, 3, 3]), rng.choice([2, 2, 3])
    target = random_ensemble(rng, n, size, linear=linear, trees=trees)[0]
    other = random_ensemble(rng, n, size, linear=linear and rng.random() < 0.5, trees=trees)[0]
    x = [rng.choice(CENTRES) for _ in range(n)]
    hypothesis = rng.choice([other, near_copy(rng, target), qc.Constant(target(x), n)])
    for _ in range(8):  # A centre at which they differ would need no search.
        if hypothesis(x) != target(x):
            x = [rng.choice(CENTRES) for _ in range(n)]
    whole = [i for i in range(n) if x[i] % 1 == 0 and rng.random() < 0.3]
    domain = qc.Domain(
        lower=[rng.choice([None, None, v - 1]) for v in x],
        upper=[rng.choice([None, None, v + 1]) for v in x],
        integer=whole,
        frozen=[i for i in range(n) if rng.random() < 0.1],
    )
    if kind == "hamming":
        x, domain = [rng.randrange(2) for _ in x], None
    elif rng.random() < 0.2 and type(hypothesis) is qc.Ensemble:
        x[rng.randrange(n)] = math.nan
    elif not whole and rng.random() < 0.1:
        x[0] += Fraction(1, 3)
    ball = {
        "linf": qc.Linf(rng.choice(RADII)),
        "l1": qc.L1(rng.choice(RADII)),
        "l2": qc.L2(rng.choice(RADII)),
        "box": qc.Box([(rng.choice(RADII), rng.choice(RADII)) for _ in x]),
        "l0": qc.L0(rng.choice([1, 1, 2])),
        "hamming": qc.Hamming(rng.choice([1, 2])),
    }[kind]
    options = {"domain": rng.choice([None, domain]), "margin": rng.choice([0, 0, 0, "1/2", "1/5"])}
    return (hypothesis, target, x, ball), options


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("kind", ["linf", "box", "l1", "l2", "l0", "hamming"])
def test_verdicts_match_a_general_back_end(kind, linear):
    rng, seen = random.Random(f"{kind}{linear}"), set()
    backend = "enumerate" if kind == "hamming" else "smt"
    for _ in range(25):
        query, options = random_query(rng, kind, linear=linear)
        verdict = qc.leq(*query, **options).verdict
        assert verdict == qc.leq(*query, **options, backend=backend).verdict
        seen.add(verdict)
    assert seen == {"agree", "disagree"}
