import math
from fractions import Fraction

import numpy as np
import pytest

from qcformal.points import floats


@pytest.fixture(params=["compiled", "numpy"])
def form(request, monkeypatch):
    for kernel in (floats._largest, floats._gap):
        kernel.compiled()
        if request.param == "numpy":
            monkeypatch.setattr(kernel, "native", None)
            monkeypatch.setattr(kernel, "pick", lambda *_: None)


@pytest.mark.parametrize("n", [1, 3, 4, 7, 100])
def test_both_forms_are_within_the_filters_bounds(form, n):
    u, v = np.random.default_rng(n).normal(size=(n, 2)).T  # Neither is contiguous.
    pairs = [(Fraction(a), Fraction(b)) for a, b in zip(u, v, strict=True)]
    gaps, unit = [abs(a - b) for a, b in pairs], Fraction(n + 8, 2**52)
    assert floats.largest(u) == max(abs(a) for a, _ in pairs)
    error = abs(Fraction(floats.dot(u, v)) - sum(a * b for a, b in pairs))
    assert error <= unit * sum(abs(a * b) for a, b in pairs)
    for order, truth in ((1.0, sum(gaps)), (math.inf, max(gaps))):
        assert abs(Fraction(floats.gap(u, v, order)) - truth) <= unit * truth
    squares = sum(gap * gap for gap in gaps)
    assert abs(Fraction(floats.gap(u, v, 2.0)) ** 2 - squares) <= unit * squares


@pytest.mark.parametrize("entries", [[math.nan, 1], [1, math.nan, 2], [1, -math.inf]])
def test_what_is_not_finite_is_infinitely_large(form, entries):
    assert floats.largest(np.array(entries)) == math.inf
