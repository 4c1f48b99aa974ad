"""Networks against a forward pass in fractions."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc

SIZES = [1, 1, 1, 0, 0.1, 1e-16, 1e30, 5e-324, Fraction(1, 3)]


def forward(layers, activation, x):
    values = [Fraction(v) for v in x]
    for weights, biases in layers:
        sums = [
            sum(Fraction(w) * v for w, v in zip(row, values, strict=True)) + Fraction(b)
            for row, b in zip(weights, biases, strict=True)
        ]
        values = [max(s, 0) if activation == "relu" else int(s >= 0) for s in sums]
    return sums


def drawn(rng, widths, sizes):
    def number():
        return int(rng.integers(-2, 3)) * sizes[rng.integers(len(sizes))]

    return [
        ([[number() for _ in range(n)] for _ in range(m)], [number() for _ in range(m)])
        for n, m in itertools.pairwise(widths)
    ]


@pytest.mark.parametrize("activation", ["relu", "step"])
@pytest.mark.parametrize("seed", range(30))
def test_every_evaluation_is_exact(activation, seed, tmp_path):
    rng = np.random.default_rng(seed)
    sizes = SIZES[: (4, 5, 8, 9)[seed % 4]]
    layers = drawn(rng, [3, *rng.integers(1, 4, seed % 3), 3], sizes)
    scale, offset = ([Fraction(1, 3), -2, 0], [1, 0.1, 1]) if seed % 5 == 0 else ([1] * 3, [0] * 3)
    model = qc.Network(layers, activation, scale=scale, offset=offset)
    rows = rng.choice([0, 1, 1, 0, -1, 3, 0.1, 1e-300, 1e200], (25, 3))
    rows[:8] = list(itertools.product([0, 1], repeat=3))
    expected = []
    for row in rows:
        seen = [s * Fraction(v) + Fraction(o) for s, v, o in zip(scale, row, offset, strict=True)]
        scores = forward(layers, activation, seen)
        assert list(model.scores(row)) == scores
        assert forward([layer.exact for layer in model.layers], activation, row) == scores
        expected.append(scores.index(max(scores)))
        assert model(row) == expected[-1]
        assert qc.terms.evaluate(model.region(expected[-1]), row)
    assert model.label_floats(rows).tolist() == expected
    assert model.label_rows(rows[:8].astype(np.uint8)).tolist() == expected[:8]
    assert [model.label_bits(int(row @ [1, 2, 4])) for row in rows[:8]] == expected[:8]
    given = model.given({1: "2/3"})
    assert type(given) is qc.Network
    assert given.scores([1, 5, 2]) == model.scores([1, "2/3", 2])
    for layer in model.layers:
        *whole, d = layer.integers
        for exact, top, near in zip(layer.exact, whole, (layer.weights, layer.biases), strict=True):
            assert (exact * d == top).all()
            for e, v in zip(exact.flat, map(Fraction, near.flat), strict=True):
                assert abs(e - v) <= Fraction(layer.error) * (abs(v) + Fraction(1, 10**190))
    qc.save(model, tmp_path / "network.json")
    for twin in qc.load(tmp_path / "network.json"), pickle.loads(pickle.dumps(model)):
        assert twin == model
        assert hash(twin) == hash(model)


def test_one_output():
    layers = [([[1, -1]], [0])]
    rules = {"relu": [0, 0, 1], "step": [0, 1, 1]}
    for activation, expected in rules.items():
        assert [qc.Network(layers, activation)([v, 0]) for v in (-1, 0, 1)] == expected
    below = qc.Network(layers, labels=["no", "yes"], rule=qc.LabelRule(2, cut="1/3", argmin=True))
    assert [below([v, 0]) for v in (0, "1/3", 1)] == ["yes", "no", "no"]
    assert below.relabel({"no": 0, "yes": 1})([0, 0]) == 1


def test_a_target_for_learning():
    """Both networks are halfspaces in disguise."""
    relu = qc.Network([([[1, 2], [-1, -2]], [0, 0]), ([[1, -1]], ["-1/2"])])
    run = qc.learn(qc.CuttingPlane(2), qc.LEQ(relu, qc.Linf(1), margin="1/4"), [[0, 0]])
    assert run.status == "consistent"
    assert (run.hypothesis([1, 0]), run.hypothesis([0, 0])) == (1, 0)
    step = qc.Network([([[1, 1, 1], [1, 0, 0]], [-2, -1]), ([[2, 1]], [-2])], "step")
    run = qc.learn(qc.Perceptron(3), qc.LEQ(step, qc.Hamming(3)), ["000"])
    assert run.hypothesis.truth_table().tolist() == [0, 0, 0, 1, 0, 1, 1, 1]


@pytest.mark.parametrize("activation", ["relu", "step"])
@pytest.mark.parametrize("hidden", [2, 9])
def test_conforms(activation, hidden):
    layers = drawn(np.random.default_rng(1), [3, hidden, 2], [1])
    qc.testing.check_model(qc.Network(layers, activation))


@pytest.mark.parametrize(
    ("layers", "options", "message"),
    [
        ([], {}, "at least one"),
        ([[1, 2]], {}, "pair"),
        ([([[1, 2], [1]], [0, 0])], {}, "same length"),
        ([([[1, 2]], [0, 0])], {}, "1 rows of weights but 2 biases"),
        ([([[1, 2]], [0]), ([[1, 2]], [0])], {}, "takes 2 inputs"),
        ([([[1, float("nan")]], [0])], {}, "finite"),
        ([([[1, 1e200]], [0])], {}, "beyond"),
        ([([[1, 2]], [0])], {"activation": "tanh"}, "tanh"),
        ([([[1, 2]], [0])], {"labels": ["a", "b", "c"]}, "labels"),
        ([([[1, 2]], [0])], {"scale": [1]}, "scale must have 2"),
        ([(np.broadcast_to(1.0, (10**5, 10**5)), [])], {}, "the limit is 1,000,000"),
    ],
)
def test_refusals(layers, options, message):
    with pytest.raises(qc.Error, match=message):
        qc.Network(layers, **options)
