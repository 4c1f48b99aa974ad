"""The search for ReLU networks, against z3 and enumeration."""

import itertools
import random
import time
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import z3

import qcformal as qc
from qcformal.engine.decider import Decider
from qcformal.engine.networks.mixed import Mixed
from qcformal.engine.networks.pair import Pair
from qcformal.engine.networks.search import search
from qcformal.engine.problem import make_problem
from qcformal.runtime.deadline import NEVER
from tests.imported.random_ensembles import random_ensemble

WEIGHTS = {
    "ties": lambda rng: rng.randint(-2, 2),
    "floats": lambda rng: rng.gauss(0, 1),
    "tiny": lambda rng: rng.choice([0, 1e-16, -3e-16, 5e-324, 1, -1, rng.gauss(0, 1)]),
    "huge": lambda rng: rng.choice([1e30, -1e30, 1, -1, 1e-16, rng.gauss(0, 1)]),
    "thirds": lambda rng: Fraction(rng.randint(-4, 4), 3),
}


def random_layers(rng, widths, draw):
    return [
        ([[draw(rng) for _ in range(n)] for _ in range(m)], [draw(rng) for _ in range(m)])
        for n, m in itertools.pairwise(widths)
    ]


def nudged(rng, layers, step):
    def near(v):
        return v + step * rng.choice([-1, 0, 0, 1])

    return [([[*map(near, row)] for row in w], [*map(near, b)]) for w, b in layers]


def random_tree(rng, n, size, depth):
    if not depth or rng.random() < 0.2:
        shares = [rng.randint(0, 2) for _ in range(size - 1)]
        return [[Fraction(v, sum(shares) + 1) for v in rng.sample([*shares, 1], size)]]
    left, right = (random_tree(rng, n, size, depth - 1) for _ in range(2))

    def moved(nodes, by):
        return [{**v, "right": v["right"] + by} if isinstance(v, dict) else v for v in nodes]

    cut = {"feature": rng.randrange(n), "threshold": Fraction(rng.randint(-4, 4), 2)}
    cut |= {"strict": rng.random() < 0.5, "right": 1 + len(left)}
    return [cut, *moved(left, 1), *moved(right, 1 + len(left))]


def number(value):
    return z3.Q(*Fraction(value).as_integer_ratio())


def scores_in_z3(kind, parts, z):
    if kind == "forest":

        def walk(tree, at, k):
            if not isinstance(node := tree[at], dict):
                return number(node[k])
            value, cut = z[node["feature"]], number(node["threshold"])
            left = value < cut if node["strict"] else value <= cut
            return z3.If(left, walk(tree, at + 1, k), walk(tree, node["right"], k))

        labels = range(len(parts[0][-1]))
        return [z3.Sum([walk(tree, 0, k) for tree in parts]) / len(parts) for k in labels]
    for w, b in parts:
        sums = [
            z3.Sum([number(t), *(number(u) * v for u, v in zip(row, z, strict=True))])
            for row, t in zip(w, b, strict=True)
        ]
        z = [z3.If(total > 0, total, 0) for total in sums]
    return sums


def wins(scores, k, margin=0):
    rivals = [(j, s) for j, s in enumerate(scores) if j != k]
    return z3.And(
        [
            scores[k] > s if j < k and not margin else scores[k] >= s + number(margin)
            for j, s in rivals
        ]
    )


def random_query(seed):
    """Two models with their descriptions, a centre, a ball, and options."""
    rng = random.Random(seed)
    n, size, draw = rng.randint(1, 3), rng.choice([2, 2, 3]), WEIGHTS[rng.choice(list(WEIGHTS))]
    widths = [n, *(rng.randint(1, 4) for _ in range(rng.randint(1, 2))), size]
    layers = random_layers(rng, widths, draw)
    kind = rng.choice(["near", "near", "near", "other", "linear", "constant", "forest"])
    if kind == "forest":
        parts = [random_tree(rng, n, size, 3) for _ in range(rng.randint(1, 3))]
        other = qc.Forest(n, parts, range(size))
    elif kind == "constant":
        k = rng.randrange(size)
        parts, other = [([[0] * n] * size, [int(j == k) for j in range(size)])], qc.Constant(k, n)
    elif kind == "linear":
        parts = random_layers(rng, [n, size], draw)
        other = qc.LinearClassifier(*parts[0], range(size))
    else:
        step = rng.choice([2.0**-50, 2.0**-20, 2.0**-5, 0.25])
        parts = nudged(rng, layers, step) if kind == "near" else random_layers(rng, widths, draw)
        other = qc.Network(parts)
    sides = [(other, kind, parts), (qc.Network(layers), "network", layers)]
    if kind != "constant":
        rng.shuffle(sides)
    radius = rng.choice([Fraction(1, 3), Fraction(1, 2), 1, 2, 4])
    metric = rng.choice(["linf", "linf", "box", "l1", "l2", "l0", "hamming"])
    ball = {
        "linf": qc.Linf(radius),
        "box": qc.Box([(rng.choice([0, radius]), rng.choice([0, 1, radius])) for _ in range(n)]),
        "l1": qc.L1(radius),
        "l2": qc.L2(radius),
        "l0": qc.L0(rng.randint(1, 2)),
        "hamming": qc.Hamming(rng.randint(1, 2)),
    }[metric]
    domain = {}
    if metric != "hamming" and rng.random() < (0.9 if metric == "l0" else 0.4):
        domain = {"lower": -2, "upper": Fraction(7, 3), "frozen": [0] * (rng.random() < 0.2)}
        domain["integer"] = [j for j in range(n) if rng.random() < 0.3]
        domain["one_hot"] = [[1, 2]] * (n == 3 and rng.random() < 0.4)
    for _ in range(8):  # A centre that disagrees is no work.
        x = [rng.choice([0, 1, -1, 0.5, Fraction(1, 10), rng.uniform(-2, 2)]) for _ in range(n)]
        for j in range(n) if metric == "hamming" else domain.get("integer", ()):
            x[j] = rng.randint(0, 1)
        if domain.get("one_hot"):
            x[1:] = rng.sample([0, 1], 2)
        if sides[0][0](x) == sides[1][0](x):
            break
    return sides, x, ball, domain, rng.choice([0, 0, Fraction(1, 8), 1])


def differs_in_z3(sides, x, ball, domain, margin):
    n = len(x)
    whole = {*domain.get("integer", ()), *itertools.chain(*domain.get("one_hot", ()))}
    solver, z = z3.Solver(), z3.RealVector("z", n)
    solver.set(timeout=1000)
    moves = [v - number(centre) for v, centre in zip(z, x, strict=True)]
    if ball.metric == "l2":
        solver.add(z3.Sum([d * d for d in moves]) <= number(ball.size))
    elif ball.metric == "l1":
        solver.add(z3.Sum([z3.If(d > 0, d, -d) for d in moves]) <= number(ball.size))
    elif ball.metric in ("l0", "hamming"):
        solver.add(z3.AtMost(*[d != 0 for d in moves], ball.size))
    else:
        for d, (below, above) in zip(moves, getattr(ball, "reaches", [(1, 1)] * n), strict=True):
            solver.add(d >= -number(below * ball.size), d <= number(above * ball.size))
    for j, v in enumerate(z):
        if ball.on_cube or any(j in group for group in domain.get("one_hot", ())):
            solver.add(z3.Or(v == 0, v == 1))
        if domain:
            solver.add(v >= domain["lower"], v <= number(domain["upper"]))
        if j in whole:
            solver.add(z3.Or([v == k for k in range(-2, 3)]))
    solver.add([moves[j] == 0 for j in domain.get("frozen", ())])
    solver.add([z3.Sum([z[j] for j in group]) == 1 for group in domain.get("one_hot", ())])
    h, c = (scores_in_z3(kind, parts, z) for _, kind, parts in sides)
    solver.add(z3.Or([z3.And(wins(c, k, margin), z3.Not(wins(h, k))) for k in range(len(c))]))
    return {"sat": "disagree", "unsat": "agree"}.get(str(solver.check()))


def ask(sides, x, ball, domain, margin, **options):
    domain = qc.Domain(**domain) if domain else None
    return qc.leq(sides[0][0], sides[1][0], x, ball, domain=domain, margin=margin, **options)


def check_against_z3(seed):
    query = random_query(seed)
    expected = differs_in_z3(*query)
    assert expected in (None, str(ask(*query).verdict)), seed
    return expected


def test_verdicts_are_those_of_z3():
    verdicts = [check_against_z3(seed) for seed in range(20, 130)]
    assert min(map(verdicts.count, ["agree", "disagree"])) > 25


def check_distance(seed):
    sides, x, ball, domain, margin = random_query(seed)
    options = {"domain": qc.Domain(**domain) if domain else None, "margin": margin}
    if ball.metric in ("l0", "hamming") or ask(sides, x, ball, domain, margin) == "agree":
        return False
    found = qc.distance_to_disagreement(sides[0][0], sides[1][0], x, ball, **options)
    if not found.lower:
        return False
    assert found.upper - found.lower <= found.upper * 2**-18, seed
    assert found.attained is not None or "forest" in (sides[0][1], sides[1][1]), seed
    lower, upper = (
        Fraction(end) ** (2 if ball.metric == "l2" else 1) for end in (found.lower, found.upper)
    )
    for size, verdict in (
        (lower * (1 - Fraction(1, 10**30)), "agree"),
        (upper * (1 + Fraction(1, 10**30)), "disagree"),
    ):
        assert differs_in_z3(sides, x, ball.resized(size), domain, margin) in (None, verdict), seed
    return True


def test_distances_are_those_of_z3():
    assert sum(map(check_distance, range(230, 260))) > 3


def trained_like(seed, widths, noise=0.0):
    rng, other = np.random.default_rng(seed), np.random.default_rng(seed + 1)
    layers = [
        (rng.normal(size=(m, n)) / n**0.5, rng.normal(size=m) / 8)
        for n, m in itertools.pairwise(widths)
    ]
    return [
        ((w + noise * other.normal(size=w.shape)).astype("f4"), b.astype("f4")) for w, b in layers
    ]


@pytest.mark.parametrize("margin", [0, Fraction(1, 50)])
def test_the_cube_agrees_with_enumeration(margin):
    target, hypothesis = (qc.Network(trained_like(3, [12, 6, 6, 3], noise)) for noise in (0, 0.01))
    rows = np.random.default_rng(0).integers(0, 2, (15, 12))
    ours, listed = (
        qc.LEQ(target, qc.Hamming(3), margin=margin, backend=backend).batch(hypothesis, rows)
        for backend in ("auto", "enumerate")
    )
    assert ours.agree.tolist() == listed.agree.tolist()
    assert 0 < listed.agree.sum() < len(rows)


def test_copies_with_permuted_dead_and_repeated_units_agree_at_once():
    layers = trained_like(0, [20, 40, 40, 5])
    layers[0][0][:4], layers[0][1][:4] = 0, [0, -1, 1, 1]
    layers[1][0][7], layers[1][1][7] = layers[1][0][8], layers[1][1][8]
    rng, before, copy = np.random.default_rng(1), np.arange(20), []
    for k, (w, b) in enumerate(layers):
        order = rng.permutation(len(b)) if k < 2 else np.arange(len(b))
        copy.append((w[order][:, before], b[order]))
        before = order
    for ball in qc.Linf(100), qc.L2(100), qc.L0(20), qc.Hamming(20):
        assert qc.leq(qc.Network(copy), qc.Network(layers), [0] * 20, ball, timeout=20) == "agree"
    assert (
        qc.distance_to_disagreement(qc.Network(copy), qc.Network(layers), [0] * 20, "l1").lower
        == np.inf
    )


def test_equal_units_do_not_hide_another_rule_for_ties():
    layers = [([[1], [-1]], [0, 0]), ([[1, 0], [0, 1]], [0, 0])]
    first, last = (qc.Network(layers, rule=qc.LabelRule(2, ties=t)) for t in ("first", "last"))
    assert list(qc.leq(first, last, ["1/3"], qc.Linf(1)).counterexample) == [0]
    assert qc.leq(first, last, ["1/3"], qc.Linf("1/4")) == "agree"


def test_an_unstable_unit_is_split_though_its_multiplier_overflows():
    e, big = 2.0**-260, 2.0**290
    first = [[-e, -2 * e], [0, e]], [0, -e]
    second = [[1 / e, 1 / e], [1 / e, 1 / e], [2 / e, 1 / e]], [9, 9, 9]
    tied = qc.Network([first, second, ([[big, 0, 0], [0, big, 0]], [0, 0])])  # Always 0.
    rule = qc.LabelRule(2, cut=0, ties="last")
    other = qc.Network([first, ([[2 / e, 1 / e]], [-2])], rule=rule)
    assert (other([-1, 0]), tied([-1, 0])) == (1, 0)
    assert qc.leq(other, tied, [0, 0], qc.L1(2)) == "disagree"


def test_counterexamples_replay_in_float32():
    nets = trained_like(5, [10, 8, 8, 3]), trained_like(5, [10, 8, 8, 3], 0.003)

    def label(layers, z):
        for w, b in layers[:-1]:
            z = np.maximum(w @ z + b, 0)
        return (layers[-1][0] @ z + layers[-1][1]).argmax()

    rows = np.random.default_rng(0).normal(size=(12, 10)).astype("f4")
    answers = qc.LEQ(qc.Network(nets[0]), qc.Linf(0.5)).batch(qc.Network(nets[1]), rows)
    points = [answer.counterexample for answer in answers if answer == "disagree"]
    assert len(points) > 5
    for point in points:
        z = np.array(point, dtype="f4")
        assert z.tolist() == list(point)
        assert label(nets[0], z) != label(nets[1], z)


def test_merged_labels_ask_whether_one_label_occurs():
    network = qc.Network([([[1], [-1]], [0, 0]), ([[0, 0], [1, 0], [0, 1]], [1, 0, 0])])
    third = network.relabel({0: 0, 1: 0, 2: 1})
    assert type(Decider(make_problem(qc.Constant(0, 1), third, qc.Linf(1))).procedure) is Pair
    assert qc.distance_to_disagreement(qc.Constant(0, 1), third, [3], "linf").value == 4


def test_a_formula_and_a_linear_part_are_decided():
    ridge = qc.Network([([[1, 0], [-1, 0]], [0, 0]), ([[1, 1]], [-1])])  # |x0| > 1
    formula = qc.parse("x0 > 1 | x0 < -2", n=2)
    stump = {"feature": [0] * 3, "threshold": [0] * 3, "left": [1, -1, -1], "right": [2, -1, -1]}
    sloped = qc.Ensemble(2, [stump | {"values": [0, 0, -1]}], [0, 1], linear=[[1, 0]])
    for other in formula, sloped:
        assert type(Decider(make_problem(other, ridge, qc.Linf(1))).procedure) is Mixed
        assert qc.leq(other, ridge, [1, 0], qc.Linf(2)) == "agree"
        assert qc.leq(other, ridge, [1, 0], qc.Linf(2 + Fraction(1, 10**20))) == "disagree"


def check_ensemble(seed):
    """Under Hamming against enumeration, and else against the general solver."""
    rng = random.Random(seed)
    n, size = rng.randint(1, 3), rng.choice([2, 2, 3])
    trees = random_ensemble(rng, n, size, linear=rng.random() < 0.4, trees=rng.randint(0, 3))[0]
    network = qc.Network(random_layers(rng, [n, 3, size], WEIGHTS["ties"]))
    models = rng.sample([trees, network], 2)
    ball = rng.choice([qc.Linf(1), qc.Linf("3/2"), qc.L1(2), qc.Hamming(2)])
    margin = rng.choice([0, Fraction(1, 2), 1, 2])
    x = [rng.randint(0, 1) for _ in range(n)]
    ours, theirs = (
        qc.leq(*models, x, ball, margin=margin, backend=backend).verdict
        for backend in ("auto", "enumerate" if ball.on_cube else "smt")
    )
    assert ours == theirs, seed
    return ours == "agree"


def test_ensembles_with_any_rule_are_decided():
    assert 5 < sum(map(check_ensemble, range(60))) < 55


def test_interpreted_and_compiled_give_the_same_points(monkeypatch):
    search.compiled()
    target, hypothesis = (qc.Network(trained_like(7, [12, 6, 5, 3], noise)) for noise in (0, 0.01))
    rows = np.random.default_rng(2).normal(size=(3, 12))

    def answers():
        return [
            qc.leq(hypothesis, target, x, ball, margin=margin)
            for x in rows
            for ball, margin in [
                (qc.Linf(1.2), 0),
                (qc.Linf(0.8), 0.03),
                (qc.L2(2.5), 0.02),
                (qc.L1(6), 0),
            ]
        ]

    compiled = answers()
    monkeypatch.setattr(search, "native", None)
    monkeypatch.setattr(search, "_next_look", np.inf)
    assert answers() == compiled
    assert {str(answer.verdict) for answer in compiled} == {"agree", "disagree"}


def test_a_large_network_is_unknown_on_time_in_bounded_memory():
    target, hypothesis = (qc.Network(trained_like(1, [100, *[200] * 5, 4], e)) for e in (0, 1e-3))
    oracle = qc.LEQ(target, qc.Linf(1), margin=1, timeout=0.5)
    tracemalloc.start()
    start = time.monotonic()
    verdict = oracle(hypothesis, np.zeros(100)).verdict
    seconds, peak = time.monotonic() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (verdict, seconds < 3, peak < 500e6) == ("unknown", True, True)


@pytest.mark.parametrize(
    ("widths", "activations", "ball"),
    [
        ([10, 20, 400], ["relu", "relu"], qc.Linf(1)),
        ([100, 4200, 2], ["step", "step"], qc.L2(1)),
        ([100, 4200, 2], ["step", "step"], qc.Hamming(8)),
        ([24, 8, 20], ["relu", "step"], qc.Hamming(24)),
    ],
)
def test_the_time_to_make_a_formula_counts(widths, activations, ball):
    hypothesis, target = (qc.Network(trained_like(1, widths), kind) for kind in activations)
    start = time.thread_time()
    qc.leq(target.relabel({0: 1, 1: 0}), hypothesis, [0] * widths[0], ball, margin=99, timeout=0.1)
    assert time.thread_time() - start < 2.5


def test_the_time_to_encode_for_smt_counts():
    hypothesis, target = (qc.Network(trained_like(seed, [100, 600, 600, 2])) for seed in (1, 2))
    start = time.thread_time()
    answer = qc.leq(
        hypothesis, target, [0] * 100, qc.Linf(1), backend="smt", margin=99, timeout=0.1
    )
    assert answer.verdict == "unknown" and time.thread_time() - start < 2.5


def test_the_time_to_lay_out_many_labels_counts():
    network = qc.Network(trained_like(1, [2, 2, 150]))
    assert qc.leq(network, network, [0, 0], qc.Linf(1), timeout=0.01).verdict == "unknown"
    assert qc.leq(network, network, [0, 0], qc.Linf(1)) == "agree"


def test_a_record_leads_to_a_certificate():
    target, hypothesis = (qc.Network(trained_like(7, [12, 8, 8, 3], noise)) for noise in (0, 0.01))
    x = np.random.default_rng(2).normal(size=12)
    ball = qc.Linf(float(qc.distance_to_disagreement(hypothesis, target, x, "linf").lower) * 0.99)
    decider = Decider(make_problem(hypothesis, target, ball))
    cases = decider.procedure.record(decider.problem.read_centre(x), NEVER)
    for _, _, steps in cases:
        assert 2 * sum(step[0] == "leaf" for step in steps) == len(steps) + 1
    assert any(step[0] == "unit" for case in cases for step in case[2])
    assert qc.certify(qc.leq(hypothesis, target, x, ball)).check()
