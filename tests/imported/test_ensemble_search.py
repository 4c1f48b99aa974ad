"""The search on ensembles, against trying a point of every cell and against SMT."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from qcformal.core.errors import TimedOut
from qcformal.engine.ensembles import search as kernels
from qcformal.engine.ensembles.layout import EFFORT
from qcformal.engine.ensembles.search import search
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
    for _ in range(12):
        query, options = random_query(rng, kind, linear=linear, trees=2 if linear else 4)
        verdict = qc.leq(*query, **options).verdict
        assert verdict == qc.leq(*query, **options, backend=backend).verdict
        seen.add(verdict)
    assert seen == {"agree", "disagree"}


def deep_pair(rng, n, values, *, size=2, trees=12, copy=False):
    """Two ensembles that split each feature at 0, 1, 2 and 3, some of the splits by sets."""

    def tree():
        inner, leaves = [*range(7)], [-1] * 8
        sets = {k: [(a, a + 1, True, False) for a in rng.sample(range(3), 2)] for k in inner}
        return {
            "feature": [rng.randrange(n) for _ in range(15)],
            "threshold": [rng.randrange(4) for _ in range(15)],
            "left": [2 * k + 1 for k in inner] + leaves,
            "right": [2 * k + 2 for k in inner] + leaves,
            "values": [values() for _ in range(15)],
            "sets": {k: own for k, own in sets.items() if rng.random() < 0.2},
        }

    listed = [tree() for _ in range(trees)]
    other = [*listed[: trees // 2], tree()]
    if copy:
        other = [own | {"values": np.round(own["values"], 1).tolist()} for own in listed]
    return [
        qc.Ensemble(n, own, range(size), outputs=[k % size * (size > 2) for k in range(len(own))])
        for own in (other, listed)
    ]


@pytest.mark.parametrize("kind", ["real", "ties", "copy", "classes"])
def test_verdicts_and_distances_match_a_point_of_every_cell(kind):
    rng, n, seen = random.Random(kind), 5, set()
    grid = np.array(list(itertools.product(range(5), repeat=n)), dtype=float)
    whole = qc.Domain(lower=0, upper=4, integer=True)
    values = (lambda: rng.randint(-2, 2)) if kind == "ties" else (lambda: rng.gauss(0, 1))
    for _ in range(3):
        h, c = deep_pair(rng, n, values, size=2 + (kind == "classes"), copy=kind == "copy")
        differ = grid[h.label_floats(grid) != c.label_floats(grid)]
        rows = grid[rng.sample(range(len(grid)), 40)]
        moves = np.abs(rows[:, None] - differ)
        sizes = {qc.Linf: moves.max(2), qc.L1: moves.sum(2), qc.L0: (moves > 0).sum(2)}
        sizes[qc.L2] = np.sqrt((moves**2).sum(2))
        for (ball, size), radius in itertools.product(sizes.items(), (1, 2)):
            answers = qc.LEQ(c, ball(radius), domain=whole).batch(h, rows)
            assert answers.disagree.tolist() == (size.min(1) <= radius).tolist()
            assert not answers.unknown.any()
            alone = [answer.counterexample for answer in answers if answer.counterexample]
            assert list(map(tuple, answers.counterexamples.tolist())) == alone
            seen |= set(answers.disagree.tolist())
        found = qc.distance_to_disagreement(h, c, rows[0], "l1", domain=whole)
        assert found.value == sizes[qc.L1][0].min()
    assert seen == {False, True}


@pytest.mark.parametrize("metric", ["linf", "l1", "l2"])
def test_distances_between_real_features_match_smt(metric):
    rng = random.Random(metric)
    for _ in range(8):
        query, options = random_query(rng, metric)
        ours, theirs = (
            qc.distance_to_disagreement(*query, **options, backend=backend)
            for backend in ("auto", "smt")
        )
        assert (ours.lower, ours.upper) == (theirs.lower, theirs.upper)


def test_interpreted_and_compiled_give_the_same_counterexamples(monkeypatch):
    rng = random.Random(5)
    h, c = deep_pair(rng, 5, lambda: rng.gauss(0, 1), copy=True)
    rows = [[4 * rng.random() for _ in range(5)] for _ in range(4)]

    def answers():
        balls = qc.Linf(1), qc.L1(2), qc.L2(1), qc.L0(1), qc.L0(2)
        return [qc.leq(h, c, row, ball) for ball in balls for row in rows]

    compiled = answers()
    monkeypatch.setattr(search, "native", None)
    monkeypatch.setattr(search, "pick", lambda *_: search.python)
    assert answers() == compiled and {"agree", "disagree"} == {a.verdict for a in compiled}


def stumps(values, **options):
    """A model in which feature i adds values[i] where it is positive."""
    shape = {"threshold": [0] * 3, "left": [1, -1, -1], "right": [2, -1, -1]}
    trees = [shape | {"feature": [i] * 3, "values": [0, 0, v]} for i, v in enumerate(values)]
    return qc.Ensemble(len(values), trees, [0, 1], **options)


def test_near_copies_are_settled_without_trying_their_cells(no_solver):
    values = np.random.default_rng(0).normal(size=80)
    model, x = stumps(values), [0] * 80
    rounded = stumps(values.astype(np.float16))
    assert qc.leq(rounded, model, x, qc.Linf(1), margin="1/10", timeout=20).verdict == "agree"
    assert qc.leq(rounded, model, x, qc.Linf(1), timeout=20).verdict == "disagree"
    same = model.replace(rounding=2**-24)
    assert qc.leq(same, model, x, qc.Linf(1), timeout=20).verdict == "agree"


def test_a_counterexample_keeps_clear_of_what_float32_could_undo():
    never = qc.Constant(0, 2)
    for ball, x in itertools.product([qc.Linf(1), qc.L1(1.5), qc.L0(1)], [[0, 0], [0.5, 0]]):
        model = stumps([1 + 1e-8, 2], base=[-1], rounding=2**-24)
        assert model.scores(qc.leq(never, model, x, ball).counterexample)[0] > 0.5
        model = stumps([1 + 1e-8, -2], base=[-1], rounding=2**-24)
        assert qc.leq(never, model, x, ball).verdict == "disagree"


def test_another_set_domain_or_constant_does_not_pack_the_trees_again(monkeypatch):
    model = stumps([1, 2, 3], base=[-4])
    assert qc.leq(qc.Constant(0, 3), model, [0, 0, 0], qc.L0(1)).verdict == "agree"
    monkeypatch.setattr("qcformal.engine.ensembles.packing.Packing", None)
    answer = qc.leq(qc.Constant(0, 3), model, [0, 0, 0], qc.L1(2), domain=qc.Domain(integer=True))
    assert answer.counterexample == (0, 1, 1)


def step(threshold, low, high, feature=0, *, strict=False):
    shape = {"left": [1, -1, -1], "right": [2, -1, -1], "strict": [strict] * 3}
    return shape | {
        "feature": [feature] * 3,
        "threshold": [threshold] * 3,
        "values": [0, low, high],
    }


@pytest.mark.parametrize("sign", [1, -1])
def test_whole_numbers_that_are_no_floats_are_not_passed_over(sign):
    def model(threshold, *values):
        return qc.Ensemble(1, [step(sign * threshold, *values[::sign], strict=sign < 0)], [0, 1])

    whole = qc.Domain(integer=True)
    answer = qc.leq(model(1e18, 1, -1), model(1e20, 1, -0.1), [0], qc.L0(1), domain=whole, margin=1)
    assert 10**18 < sign * answer.counterexample[0] <= 10**20
    end = sign * (10**20 + 1)
    whole = qc.Domain(lower=min(end, 0), upper=max(end, 0), integer=True)
    answer = qc.leq(model(1e20, -1, 1), qc.Constant(0, 1), [0], qc.L0(1), domain=whole)
    assert answer.counterexample == (end,)


@pytest.mark.parametrize("radius", [1, 2])
def test_a_cut_beyond_all_floats_is_not_passed_over(radius):
    h = qc.Ensemble(2, [step(10**400, 0, 1)] * 2, [0, 1], base=[-1.5])
    domain = qc.Domain(lower=[None, 0], upper=[None, 1])
    answer = qc.leq(h, qc.Halfspace([0, 1], -5), [0, 0], qc.L0(radius), domain=domain)
    assert answer.counterexample[0] > 10**400


@pytest.mark.parametrize("weight", [1e305, -1e305])
def test_a_huge_weight_on_tiny_leaves_does_not_overflow(weight):
    trees = [step(0, -3, 3), step(0.5, 1e-305, 2e-305)]
    h, never = qc.Ensemble(1, trees, [0, 1], weights=[1, weight]), qc.Constant(0, 1)
    assert qc.leq(h, never, [0], qc.L1(1)).verdict == "disagree"
    assert qc.leq(h, never, [-1], qc.L1(1)).verdict == "agree"


def test_a_distance_reads_an_undecided_cell_only_within_the_ball_that_was_searched():
    """The score is 0 just beyond (1, 1, 0), which floats cannot show, and positive at (0, 0, 3)."""
    third = Fraction(1, 3)
    trees = [step(1, 0, third), step(1, 0, 2 * third, 1, strict=True), step(3, 0, 9, 2)]
    rule = qc.LabelRule(2, cut=1, ties="last")
    h = qc.Ensemble(3, [*trees, step(2 + 1e-9, 0, -1e-6)], [0, 1], rule=rule)
    assert qc.distance_to_disagreement(h, qc.Constant(0, 3), [0, 0, 0], "l1").value == 2


def test_an_interpreted_search_leaves_one_large_tree_on_time(monkeypatch):
    rng, inner, leaves = np.random.default_rng(0), np.arange(2**16 - 1), [-1] * 2**16
    tree = {name: rng.random(2**17 - 1) for name in ("threshold", "values")} | {
        "feature": rng.integers(40, size=2**17 - 1),
        "left": [*(2 * inner + 1), *leaves],
        "right": [*(2 * inner + 2), *leaves],
    }
    problem = qc.Constant(0, 40), qc.Ensemble(40, [tree], [0, 1], base=[-2]), [0.5] * 40
    shrink, visited = kernels.shrink, []

    def counted(tables, state, *rest):
        shrink(tables, state, *rest)
        visited.append(state.counts[EFFORT])
        raise TimedOut

    monkeypatch.setattr(search, "native", None)
    monkeypatch.setattr(search, "pick", lambda *_: search.python)
    monkeypatch.setattr(kernels, "shrink", counted)
    assert qc.leq(*problem, qc.Linf(1), timeout=60).verdict == "unknown"
    assert visited[0] < 20_000
