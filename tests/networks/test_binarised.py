"""Step networks against enumeration, and the cutting planes against brute force."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from qcformal.core.errors import Undecided
from qcformal.engine.networks.binarised import Binarised, StepBounds, cutting_planes
from qcformal.engine.procedure import DISAGREE, OPEN, Procedure
from qcformal.runtime.deadline import NEVER

WEIGHTS = [
    lambda rng, shape: rng.choice([-1, 1], shape),
    lambda rng, shape: rng.integers(-3, 4, shape),
    lambda rng, shape: rng.normal(size=shape),
    lambda rng, shape: rng.integers(-3, 4, shape) * 0.1,
    lambda rng, shape: rng.integers(-2, 3, shape) * rng.choice([1, 1, 1, 1e-16, 1e30], shape),
]


def layers_of(rng, widths, draw):
    layers = []
    for n, m in itertools.pairwise(widths):
        weights = draw(rng, (m, n))
        layers.append((weights, draw(rng, m) - (weights * rng.integers(0, 2, (m, n))).sum(axis=1)))
    return layers


def changed(rng, layers, share):
    return [(np.where(rng.random(w.shape) < share, -w, w), b) for w, b in layers]


def permuted(rng, layers):
    """The same function, with its hidden units in another order and doubled."""
    found, order = [], slice(None)
    for k, (w, b) in enumerate(layers):
        w = w[:, order]
        order = rng.permutation(len(b)) if k < len(layers) - 1 else slice(None)
        found.append((2 * w[order], 2 * b[order]))
    return found


def query(seed, n):
    rng = np.random.default_rng(seed)
    draw, labels = WEIGHTS[seed % len(WEIGHTS)], rng.choice([2, 2, 3])
    layers = layers_of(rng, [n, *rng.integers(2, n, rng.choice([0, 1, 1, 2])), labels], draw)
    rule = qc.LabelRule(labels, ties=rng.choice(["first", "last"]), argmin=rng.random() < 0.2)
    target = qc.Network(layers, "step", rule=rule)
    split = {"feature": 1, "threshold": "1/2", "right": 2}
    others = [
        *(qc.Network(changed(rng, layers, share), "step", rule=rule) for share in (0.01, 0.05)),
        qc.Network(permuted(rng, layers), "step"),
        qc.Constant(int(rng.integers(labels)), n),
        qc.LTF(draw(rng, n), -1),
        qc.Parity(n, [0, 2, 3]) if labels == 2 else target.relabel({2: 0}),
        qc.Forest(n, [[split, [1, 0], [0, 1]]], [0, 1]),
        qc.Network(layers_of(rng, [n, 2, labels], draw)),
    ]
    other = others[rng.choice([0, 0, 1, 1, 2, 3, 3, 3, 4, 5, 6, 7])]
    pair = (target, other) if rng.random() < 0.3 else (other, target)
    options = {"margin": rng.choice([0, 0, 1, Fraction(1, 10)]) if pair[1].has_margin else 0}
    rows = rng.integers(0, 2, (6, n))
    if rng.random() < 0.3:
        rows[:, 0], rows[:, 2:5] = 1, np.eye(3)[rng.integers(0, 3, len(rows))]
        options["domain"] = qc.Domain(lower={"x0": 1}, frozen=[1], one_hot=[[2, 3, 4]])
    return *pair, rows, qc.Hamming(int(rng.integers(0, 5))), options


def without_local_search(patch):
    plain = Binarised._search

    def bounds_alone(*arguments):
        code, point = plain(*arguments)
        return OPEN if code == DISAGREE else code, point

    patch.setattr(Binarised, "_search", bounds_alone)


def check(seed, n):
    h, c, rows, ball, options = query(seed, n)
    oracle, plain = (qc.LEQ(c, ball, backend=name, **options) for name in ("auto", "enumerate"))
    verdicts = [str(oracle(h, row).verdict) for row in rows]
    assert verdicts == [plain(h, row).verdict for row in rows], seed
    assert type(oracle._decider.procedure) is Binarised
    return verdicts


@pytest.mark.parametrize("searches", [True, False])
def test_against_enumeration(searches, monkeypatch):
    if not searches:
        without_local_search(monkeypatch)
    verdicts = [verdict for seed in range(60) for verdict in check(seed, 7 + seed % 6)]
    assert min(map(verdicts.count, ["agree", "disagree"])) > 60


def check_in_space(seed):
    h, c, rows, _, options = query(seed, 5)
    if h.boolean or c.boolean:
        return []
    size = [0, 0.01, 0.25, 1][seed // 5 % 4]
    balls = qc.Linf(size), qc.L1(size), qc.Box({"x0": (0, size), "x3": 1}), qc.L0(1), qc.L2(size)
    ball = balls[seed // 20 % 5]
    options.setdefault("domain", qc.Domain(lower=-0.25, upper=1.5) if seed % 3 else None)
    oracle, plain = (qc.LEQ(c, ball, backend=name, **options) for name in ("auto", "smt"))
    procedure = oracle._prepare(h).procedure
    assert type(procedure) is StepBounds
    procedure._next = Undecidable(procedure.problem)
    closed = [row for row in rows[:3] if oracle(h, row).verdict == "agree"]
    assert all(plain(h, row) == "agree" for row in closed), seed
    return closed


class Undecidable(Procedure):
    def find(self, centre, deadline):
        raise Undecided


def test_bounds_in_space_against_smt():
    assert sum(len(check_in_space(seed)) for seed in range(0, 300, 7)) > 15


def check_solver(seed):
    """Every solution is found, when each is forbidden in turn."""
    rng = np.random.default_rng(seed)
    n, top = 13, rng.choice([2, 10, 2**22])
    rows = rng.integers(-top, top + 1, (rng.integers(8, 16), n))
    bounds = rows.sum(axis=1) // 2 + rng.integers(0, top // 2 + 1, len(rows))
    cube = (np.arange(2**n)[:, None] >> np.arange(n)) & 1
    expected = cube[(cube @ rows.T >= bounds).all(axis=1)].tolist()
    solver, found = cutting_planes.Solver(rows, bounds), []
    for x in solver.steps(NEVER):
        if x is not None:
            found.append(x.tolist())
            solver.add(np.where(x, -1, 1)[None], np.array([1 - x.sum()]))
    assert sorted(found) == sorted(expected), seed
    return len(found)


def test_cutting_planes(monkeypatch):
    monkeypatch.setattr(cutting_planes, "_FIRST_ROOM", 2)
    counts = [check_solver(seed) for seed in range(60)]
    assert 5 < counts.count(0) < 55


@pytest.mark.parametrize("ball", [qc.Hamming(100), qc.L2(5), qc.L0(9)])
@pytest.mark.parametrize("draw", WEIGHTS)
def test_a_permuted_copy_agrees_at_once(ball, draw):
    rng = np.random.default_rng(0)
    layers = layers_of(rng, [200, 60, 40, 4], draw)
    h, c = qc.Network(permuted(rng, layers), "step"), qc.Network(layers, "step")
    assert qc.leq(h, c, rng.integers(0, 2, 200), ball, timeout=20) == "agree"
