import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qcformal as qc
from qcformal.core import escape
from qcformal.core.numbers import exact, sqrt_bounds, text, to_json
from qcformal.core.results import clopper_pearson


@pytest.mark.parametrize(
    ("value", "meaning"),
    [
        ("0.1", Fraction(1, 10)),
        (" -3/5 ", Fraction(-3, 5)),
        ("1e-3", Fraction(1, 1000)),
        (Decimal("1.20"), Fraction(6, 5)),
        (1.2, Fraction(5404319552844595, 2**52)),
        (np.float32(1.2), Fraction(5033165, 2**22)),
        (np.int64(2**62), 2**62),
        (np.bool_(True), 1),
        (Fraction(np.int64(6), np.int64(3)), 2),
    ],
)
def test_what_numbers_mean(value, meaning):
    assert exact(value) == meaning
    assert type(exact(value)) is type(meaning)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (math.nan, "finite"),
        (np.float32("inf"), "finite"),
        ("nan", "finite"),
        ("1/0", "zero"),
        ("1e999999999", "exponent"),
        pytest.param("1" * 200_000, "limit", id="long"),
        ("1,5", "such as"),
        (None, "must be a number"),
        (1j, "must be a number"),
    ],
)
def test_bad_numbers_name_the_cause(value, cause):
    with pytest.raises(qc.Error, match=f"radius.*{cause}"):
        qc.L1(value)


@given(st.fractions(), st.integers(0, 5000))
def test_numbers_read_back(value, digits):
    value *= 10**digits + 1
    assert exact(text(value)) == exact(to_json(value)) == value


@given(st.fractions(min_value=0))
def test_square_roots_are_enclosed(value):
    lower, upper = sqrt_bounds(value)
    assert lower**2 <= value <= upper**2
    assert upper - lower <= Fraction(lower, 2**64)
    assert sqrt_bounds(value**2) == (value, value)


def test_bounds_never_pass_for_a_value():
    wide = qc.Bounds(1, math.inf)
    with pytest.raises(qc.NotExact, match=r"\[1, inf\]"):
        _ = wide.value
    with pytest.raises(TypeError):
        bool(qc.Bounds(1, 1))
    assert pickle.loads(pickle.dumps(wide)) == wide


def test_clopper_pearson_ends_have_the_stated_tails():
    found = clopper_pearson(3, 20, unknown=2, confidence=0.9)

    def tail(p, counts):
        return sum(math.comb(20, k) * p**k * (1 - p) ** (20 - k) for k in counts)

    assert tail(found.lower, range(3, 21)) == pytest.approx(0.05)
    assert tail(found.upper, range(6)) == pytest.approx(0.05)


def test_text_stays_text():
    assert escape.latex(r"\input{x}") == r"\textbackslash{}input\{x\}"
    assert escape.dot('a"]; b\\') == r'"a\"]; b\\"'
    assert escape.markdown("<b>|") == r"\<b\>\|"
    assert [escape.spreadsheet(s) for s in (" =1", "@a", "a=")] == ["' =1", "'@a", "a="]
