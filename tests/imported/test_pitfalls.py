"""Known ways to get scikit-learn's semantics wrong."""

import math
from fractions import Fraction

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc

real_balls = pytest.mark.parametrize("ball", [qc.L1, qc.L2, qc.Linf])
ZERO = qc.Halfspace([0], -1)


def stump(p, q, labels=(0, 1)):
    return qc.from_sklearn(DecisionTreeClassifier().fit([[p], [q]], labels))


def scores(weights, biases):
    estimator = LogisticRegression()
    estimator.coef_, estimator.intercept_ = np.array(weights, float), np.array(biases, float)
    estimator.classes_ = np.arange(max(2, len(biases)))
    return qc.from_sklearn(estimator)


def constant_forest(probabilities):
    forest = RandomForestClassifier(len(probabilities), bootstrap=False).fit([[0], [0]], [0, 1])
    for member, p in zip(forest.estimators_, probabilities, strict=True):
        member.tree_.value[0, 0] = [1 - p, p]
    return forest


@real_balls
def test_a_score_of_zero_is_the_first_class(ball):
    assert qc.leq(scores([[1]], [-1]), ZERO, [0], ball(1)).verdict == "agree"


@real_balls
def test_the_cast_rounds_down(ball):
    assert qc.leq(stump(0, 1), ZERO, [0], ball(0.5 + 2**-25)).verdict == "agree"
    assert qc.leq(stump(0, 1), ZERO, [0], ball(math.nextafter(0.5 + 2**-25, 1))).replays


@real_balls
def test_the_cast_rounds_up(ball):
    assert qc.leq(stump(0.1, 0.2), ZERO, [0], ball(0.15)).replays


@real_balls
def test_the_sliver_between_a_stump_and_a_line(ball):
    answer = qc.leq(stump(0, 1), scores([[1]], [-0.5]), [0.5], ball(0.1))
    assert 0.5 < answer.counterexample[0] <= 0.5 + 2**-25 and answer.replays


@real_balls
def test_a_tie_goes_to_the_first_class(ball):
    answer = qc.leq(scores([[1], [0], [0]], [-1, 0, -9]), qc.Halfspace([0], 1), [0], ball(1))
    assert answer.counterexample == (1,) and answer.replays


def test_probabilities_are_averaged_not_voted():
    forest = qc.from_sklearn(constant_forest([0.6, 0.6, 0]))
    assert forest([0]) == 0 and qc.leq(forest, ZERO, [0], qc.Linf(1)).verdict == "agree"


def test_exact_arithmetic_decides_a_float_tie():
    probabilities = [0.8, 0.9, 0.1, 0.2]
    label = int(sum(Fraction(p) - Fraction(1 - p) for p in probabilities) > 0)
    replayed = set()
    for order in ([0, 1, 2, 3], [2, 3, 0, 1], [0, 2, 1, 3], [3, 2, 1, 0]):
        estimator = constant_forest([probabilities[k] for k in order])
        forest = qc.from_sklearn(estimator)
        same, other = (qc.Halfspace([0], 1 if y else -1) for y in (label, 1 - label))
        assert qc.leq(same, forest, [0], qc.Linf(1)).verdict == "agree"
        answer = qc.leq(other, forest, [0], qc.Linf(1))
        assert answer.label == label and answer.replays == (estimator.predict([[0]])[0] == label)
        replayed.add(answer.replays)
    assert False in replayed


@real_balls
def test_the_ball_is_in_raw_units(ball):
    scaled = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit([[0], [100]], [0, 1])
    answer = qc.leq(qc.from_sklearn(scaled), stump(0, 100), [50], ball(1))
    assert 50 < answer.counterexample[0] < 50.00001 and answer.replays


def test_labels_are_compared_not_positions():
    answer = qc.leq(stump(0, 1, ["a", "b"]), stump(0, 1, ["a", "c"]), [1], qc.Linf(0))
    assert (answer.label, answer.replays) == ("c", True)


@real_balls
def test_bounds_limit_the_ball(ball):
    query = (scores([[1]], [-16.5]), ZERO, [16], ball(1))
    assert qc.leq(*query, domain=qc.Domain(lower=0, upper=16)).verdict == "agree"
    assert qc.leq(*query).replays


def test_one_hot_and_frozen_features_limit_the_ball():
    query = (scores([[1, 1, 1]], [-1.5]), qc.LTF([0, 0, 0], -1), [1, 0, 0], qc.Hamming(2))
    assert qc.leq(*query, domain=qc.Domain(one_hot=[[0, 1, 2]])).verdict == "agree"
    assert qc.leq(*query, domain=qc.Domain(frozen=[1, 2])).verdict == "agree"
    assert qc.leq(*query).replays


@real_balls
def test_a_region_without_a_float(ball):
    answer = qc.leq(scores([[1]], [-0.3]), ZERO, [0.1], ball(0.2))
    assert answer.verdict == "disagree" and answer.replays is False


def test_a_tangent_point():
    answer = qc.leq(scores([[-3, -4]], [5]), qc.Halfspace([0, 0], 1), [0, 0], qc.L2(1))
    assert answer.counterexample == (Fraction(3, 5), Fraction(4, 5)) and answer.replays is False


def test_nan_is_refused():
    with pytest.raises(ValueError, match=r"x\[0\] must be a finite number"):
        qc.leq(stump(0, 1), ZERO, [math.nan], qc.Linf(1))
