"""Verdicts on scikit-learn's data sets, against `predict` itself."""

import copy
import itertools

import numpy as np
import pytest

import qcformal as qc
from tests.imported.pairs import DATA, PAIRS, estimators, quantised, split


def tied(estimator, points):
    score = getattr(estimator, "decision_function", None) or estimator.predict_proba
    ranked = np.sort(score(points), axis=1)
    return ranked[:, -1] - ranked[:, -2] < 1e-12


@pytest.mark.parametrize("pair", PAIRS)
def test_binarised_digits_match_an_enumeration_through_predict(pair):
    cheap, original = estimators("digits", True)[pair]
    rows = split("digits", True)[1][:40]
    subsets = [s for size in range(3) for s in itertools.combinations(range(64), size)]
    flips = np.array([np.isin(range(64), subset) for subset in subsets])
    points = (rows[:, None] != flips).reshape(-1, 64).astype(float)
    differ = cheap.predict(points) != original.predict(points)
    # A single tree compares stored numbers, so its ties are the same in floats.
    summed = [model for model in (cheap, original) if not hasattr(model, "tree_")]
    doubt = np.any([np.zeros_like(differ), *(tied(model, points) for model in summed)], axis=0)
    answers = qc.LEQ(qc.from_sklearn(original), qc.Hamming(2)).batch(qc.from_sklearn(cheap), rows)
    assert not answers.unknown.any() and answers.disagree.any()
    assert ((differ & ~doubt).reshape(40, -1).any(axis=1) <= answers.disagree).all()
    assert (answers.disagree <= (differ | doubt).reshape(40, -1).any(axis=1)).all()


@pytest.mark.parametrize("ball", [qc.Linf(0.125), qc.L2(0.5), qc.L1(1)], ids=repr)
@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("name", DATA)
def test_sampling_finds_nothing_more_and_counterexamples_replay(name, pair, ball):
    cheap, original = estimators(name, False)[pair]
    rows = split(name, False)[1][:40]
    answers = qc.LEQ(qc.from_sklearn(original), ball).batch(qc.from_sklearn(cheap), rows)
    assert not answers.unknown.any()
    order = {"l1": 1, "l2": 2, "linf": np.inf}[ball.metric]
    rng = np.random.default_rng(0)
    moves = rng.choice([-1.0, 1.0], (200, rows.shape[1]))
    moves *= rng.random(moves.shape) < rng.random((200, 1)) ** 2
    moves *= 0.999 * ball.radius / np.maximum(np.linalg.norm(moves, order, 1, keepdims=True), 1)
    points = (rows[:, None] + moves).reshape(-1, rows.shape[1])
    sampled = (cheap.predict(points) != original.predict(points)).reshape(40, -1).any(axis=1)
    assert not (sampled & answers.agree).any()
    found = [answers[index] for index in np.flatnonzero(answers.disagree)]
    if found:
        points = np.array([answer.counterexample for answer in found], dtype=float)
        assert [tuple(point) for point in points.tolist()] == [a.counterexample for a in found]
        assert original.predict(points).tolist() == [answer.label for answer in found]
        assert (cheap.predict(points) != original.predict(points)).all()
        assert (np.linalg.norm(points - rows[answers.disagree], order, 1) <= ball.radius).all()
        assert all(answer.replays for answer in found[:3])


@pytest.mark.parametrize("radius", [1, 2, 3])
@pytest.mark.parametrize("name", ["cancer", "wine"])
def test_two_forests_match_enumeration(name, radius):
    _, original = estimators(name, True)["forest / tree"]
    smaller = copy.deepcopy(original)
    smaller.estimators_ = smaller.estimators_[:15]
    hypothesis, target, rows = *map(qc.from_sklearn, (smaller, original)), split(name, True)[1][:15]
    listed = qc.LEQ(target, qc.Hamming(radius), backend="enumerate").batch(hypothesis, rows)
    cube = qc.Domain(lower=0, upper=1, integer=True)
    for ball in (qc.Hamming(radius), qc.L2(squared=radius)):
        answers = qc.LEQ(target, ball, domain=cube).batch(hypothesis, rows)
        assert answers.disagree.tolist() == listed.disagree.tolist()


def test_a_margin_tells_a_coarse_copy_from_a_fine_one():
    _, original = estimators("cancer", False)["linear / quantised"]
    target, rows = qc.from_sklearn(original), split("cancer", False)[1]

    def count(bits, margin):
        oracle = qc.LEQ(target, qc.Linf("1/4"), margin=margin)
        return oracle.batch(qc.from_sklearn(quantised(original, bits)), rows).disagree.sum()

    assert count(16, 0) > 0.7 * count(4, 0)
    assert count(16, "0.01") == 0 < count(4, "0.01")
