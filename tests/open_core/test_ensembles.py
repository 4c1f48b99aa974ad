"""Ensembles mean what their arrays say: alone, saved, fixed, and against other kinds of model."""

import base64
import math
import pickle
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest

import qcformal as qc
from qcformal.models import model_from_dict
from qcformal.models.imported import Interval, float32_cut, float32_interval
from qcformal.terms.evaluation import holds
from qcformal.testing import check_model
from tests.imported.random_ensembles import CELLS, random_ensemble

STUMP = {
    "feature": [0, 0, 0],
    "threshold": [0.5, 0, 0],
    "left": [1, -1, -1],
    "right": [2, -1, -1],
    "values": [0, -1, 2],
}


@pytest.mark.parametrize("seed", range(24))
def test_scores_labels_and_regions_follow_the_trees(seed):
    random = Random(seed)
    model, scores = random_ensemble(random, 2, 2 + seed % 2, linear=seed % 3 == 0)
    loaded = model_from_dict(model.to_dict())
    assert loaded == model == pickle.loads(pickle.dumps(model))
    assert hash(loaded) == hash(model)
    points = random.sample(list(product([*CELLS, None], repeat=2)), 30)
    for z in points:
        label = model.rule.position(scores(z))
        assert (model.scores(z), model(z)) == (scores(z), label)
        assert model.given({1: z[1]}).scores([z[0], 7]) == scores(z)
        if None not in z:
            exact = list(map(Fraction, z))
            assert [y for y in model.labels if holds(model.region(y), exact)] == [label]
    rows = np.array(points, dtype=float)
    assert model.label_floats(rows).tolist() == [model.rule.position(scores(z)) for z in rows]


@pytest.mark.parametrize("seed", range(2))
def test_conformance(seed):
    check_model(random_ensemble(Random(seed), 2, 2 + seed % 2, linear=not seed)[0])


RIVALS = {
    "ensemble": random_ensemble(Random(1), 2)[0],
    "combination": qc.parse("x0 + x1 > 0.5") ^ ~random_ensemble(Random(2), 2)[0],
    "merged": random_ensemble(Random(3), 2, 3)[0].relabel({2: 1}),
    "forest": qc.Forest(2, [[{"feature": 1, "threshold": 0, "right": 2}, [1, 0], [0, 1]]], [0, 1]),
    "linear": qc.LinearClassifier([[1, -1]], [0], [0, 1]),
    "network": qc.Network([([[1, 1], [1, -1]], [0, 0]), ([[1, -2]], [-1])]),
    "fixed": qc.parse("x0 + x1 > 0.5").given({0: "1/2"}),
    "black box": qc.BlackBox(lambda z: int(z[0] * z[1] > 0), 2),
    "constant": qc.Constant(1, 2),
}
SETS = [
    (qc.Linf(1), lambda a, b: max(a, b) <= 1),
    (qc.L1(1), lambda a, b: a + b <= 1),
    (qc.L2(2), lambda a, b: a * a + b * b <= 4),
    (qc.L0(1), lambda a, b: not a * b),
    (qc.Box([2, 0]), lambda a, b: a <= 2 and not b),
    (qc.Perturbation(lambda x: [(x[0], -1), (x[0], 2)]), None),
]


@pytest.mark.parametrize("name", RIVALS)
def test_against_every_kind_under_every_set(name):
    random, rival = Random(name), RIVALS[name]
    grid, domain = list(product(range(-1, 3), repeat=2)), qc.Domain(lower=-1, upper=2, integer=True)
    for ball, within in SETS:
        model, scores = random_ensemble(random, 2, linear=random.random() < 0.3)
        margin, x = random.choice([0, Fraction(1, 2)]), random.choice(grid)

        def counts(z, model=model, scores=scores, margin=margin):
            pair = scores(z) if model.rule.cut is None else (model.rule.cut, *scores(z))
            lead = (pair[model(z)] - pair[1 - model(z)]) * (-1 if model.rule.argmin else 1)
            return model(z) != rival(z) and (not margin or lead >= margin)

        near = [z for z in grid if within and within(abs(z[0] - x[0]), abs(z[1] - x[1]))]
        expected = any(map(counts, near or [(x[0], -1), (x[0], 2)]))
        answer = qc.leq(rival, model, x, ball, domain=domain, margin=margin)
        assert (answer == "disagree") == expected, (ball, x)


def test_on_the_cube_against_a_boolean_model():
    model, rival = random_ensemble(Random(5), 4)[0], qc.parse("x0 & x3")
    cube = np.array(list(product([0, 1], repeat=4)))
    differ = np.array([model(z) != rival(z) for z in cube])
    expected = [differ[(cube != x).sum(axis=1) <= 1].any() for x in cube]
    assert qc.LEQ(model, qc.Hamming(1)).batch(rival, cube).disagree.tolist() == expected


def test_any_model_can_have_features_fixed():
    linear = qc.LinearClassifier([[1, 2]], [0], [0, 1], feature_names=["a", "b"])
    fixed = linear.given({"b": 1})
    assert model_from_dict(fixed.to_dict()) == fixed == pickle.loads(pickle.dumps(fixed))
    assert fixed.given({"b": -5})([-1, -9]) == 1
    found = qc.distance_to_disagreement(qc.Constant(1, 2), fixed, [0, 0], "l1", margin=1)
    assert found.value == 3
    assert qc.parse("x0 & x1 ^ x2").given({1: 1}).truth_table().tolist() == [0, 1, 0, 1, 1, 0, 1, 0]
    with pytest.raises(qc.InvalidValue, match="0 or 1"):
        qc.parse("x0 & x1").given({1: 2})


@pytest.mark.parametrize("strict", [False, True])
def test_a_float32_cast_folds_into_the_threshold(strict):
    top = float(np.finfo(np.float32).max)
    drawn = np.random.default_rng(0).normal(size=200)
    given = np.r_[drawn, drawn.astype("f4"), 0, 1, 2.0**-149, top, -top, 1e39, -1e39]
    cut, is_strict = float32_cut(given, strict)
    with np.errstate(over="ignore"):
        for z in (cut, np.nextafter(cut, np.inf), np.nextafter(cut, -np.inf)):
            cast = z.astype(np.float32).astype(np.float64)
            left = cast < given if strict else cast <= given
            assert np.array_equal(left, np.where(is_strict, z < cut, z <= cut))
    assert float32_interval(Interval(1, 1)) == (1 - 2**-25, 1 + 2**-24, False, False)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"left": [3, -1, -1]}, "child that the tree lacks"),
        ({"left": [0, -1, -1]}, "more than one way"),
        ({"left": [2, -1, -1]}, "more than one way"),
        ({"left": [1.5, -1, -1]}, "whole number"),
        ({"feature": [1, 0, 0]}, "feature 1"),
        ({"threshold": [math.nan, 0, 0]}, "threshold"),
        ({"threshold": np.array([math.nan, 0, 0])}, "threshold"),
        ({"values": [0, 1, math.inf]}, "leaf's value"),
        ({"values": [0, 1]}, "2 entries in values"),
        ({"values": [[0] * 3] * 3}, "takes 2 scores"),
        ({"values": [0, [1], [2, 3]]}, "value"),
        ({"sets": {0: [1, 2]}}, "interval"),
        ({"sets": [0]}, "sets"),
        ({"value": 1}, "no field 'value'"),
    ],
)
def test_bad_trees_are_refused(changes, cause):
    with pytest.raises((qc.InvalidValue, qc.InvalidType), match=cause):
        qc.Ensemble(1, [STUMP | changes], [0, 1])


def test_a_damaged_file_is_refused_or_is_a_whole_model():
    random = Random(0)
    document = random_ensemble(Random(4), 2, 3)[0].to_dict()
    refused = 0
    for _ in range(300):
        trees = dict(document["trees"])
        name = random.choice([name for name in trees if isinstance(trees[name], str)])
        raw = bytearray(base64.b64decode(trees[name]))
        raw[random.randrange(len(raw))] = random.choice([0, 1, 2, 127, 255])
        trees[name] = base64.b64encode(raw[: random.choice([None] * 5 + [-1, -4])]).decode()
        try:
            model = model_from_dict(document | {"trees": trees})
        except qc.InvalidValue:
            refused += 1
        else:
            assert model([0, 1]) in model.labels
    assert refused > 100
    for name, value in product(document, [None, "x", [[]], -1, {"a": 1}]):
        if not (value is None and name in ("base", "weights", "outputs")):
            with pytest.raises((qc.InvalidValue, qc.InvalidType)):
                model_from_dict(document | {name: value})
