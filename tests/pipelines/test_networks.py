"""Networks behind steps, small enough that the right answer can be read off."""

import math

import pytest

import qcformal as qc
from qcformal.models.pipelines.features import Feature
from qcformal.models.pipelines.model import Input
from qcformal.points.columns import NAN

BIT = (("bins", 0.5),)


def positive(weights, bias, second=BIT):
    """Label 1 where a sum of the bit u, of v, and of w (or 1, if that is missing) is positive."""
    inputs = [Input("u"), Input("v"), Input("w", also=(NAN,))]
    features = [Feature(0, BIT), Feature(1, second), Feature(2, (("replace", NAN, 1.0),))]
    return qc.Pipeline(inputs, features, qc.Network([([weights], [bias]), ([[0], [1]], [0, 0])]))


@pytest.mark.parametrize("second", [BIT, ()])
def test_columns_with_steps_keep_to_their_one_hot_group(second):
    h, never = positive([1, 0, 1], -1.5, second), positive([0, 0, 1], -9, second)
    domain = qc.Domain(one_hot=[["u", "v"]], lower={"w": 0}, upper={"w": 1})
    for w, changes in [(0, 3), (1, 2)]:
        assert qc.leq(h, never, [0, 1, w], qc.L0(changes - 1), domain=domain) == "agree"
        for ball in (qc.L0(changes), qc.Box([1, 1, 1])):
            assert qc.leq(h, never, [0, 1, w], ball, domain=domain).counterexample[:2] == (1, 0)
        assert qc.leq(h, never, [0, 1, w], qc.Box([1, 0, 1]), domain=domain) == "agree"


@pytest.mark.parametrize("ball", [qc.L1(1), qc.Box([1, 1, 1])])
def test_a_missing_value_stays_so_in_the_search_for_a_far_counterexample(ball):
    """The models differ only where w is missing, since its numbers are at most 0."""
    h, never = positive([0, 1, 10**6], -(10**6 + 10**5), ()), positive([1, 0, 0], -9, ())
    domain = qc.Domain(lower=0, upper=[1, 10**5 + 1, 0], integer=True)
    found = qc.distance_to_disagreement(h, never, [0, 0, math.nan], ball, domain=domain)
    assert found.lower <= 10**5 + 1 == found.upper and math.isnan(found.witness[2])
