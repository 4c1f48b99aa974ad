"""`prove` beyond polynomials: true statements, their false neighbours, and domains."""

import random
from fractions import Fraction

import mpmath
import pytest
import sympy
from sympy import E, Eq, Implies, Mod, Ne, Rational, Sum, exp, factorial, floor, log, sqrt

import qcformal as qc
from qcformal.claims import at_most, prove
from qcformal.claims.abstraction import Abstracted, Abstraction
from qcformal.claims.enclosing import AtPoint
from qcformal.claims.lemmas import LEMMAS
from qcformal.symbolic import prover

x, y = sympy.symbols("x y")
n, m, k = sympy.symbols("n m k", integer=True)
odd = sympy.Symbol("odd", odd=True)
HALF = Rational(1, 2)


@pytest.fixture(scope="module", autouse=True)
def one_child():
    """Starting z3 costs more than most of these proofs."""
    shared = prover.Prover()
    with shared, pytest.MonkeyPatch.context() as patch:
        patch.setattr(prover.Prover, "__enter__", lambda _: shared)
        patch.setattr(prover.Prover, "__exit__", lambda *_: None)
        yield


TRUE = [
    (2**n >= n + 1, n >= 0),
    (2**n >= n + 1, True),
    (2**n >= n**2, n >= 4),
    (3**n > n**3, n >= 4),
    (n**2 >= n, True),
    (Ne(2 * n, 2 * m + 1), True),
    (Eq(Mod(n**2 + n, 2), 0), n >= 0),
    (odd**2 >= 1, True),
    ((1 + x) ** n >= 1 + n * x, (x >= -1) & (n >= 0)),
    (factorial(n) >= 2**n, n >= 4),
    (Eq(Sum(k, (k, 1, n)), n * (n + 1) / 2), n >= 0),
    (Sum(1 / k**2, (k, 1, n)) <= 2 - 1 / n, n >= 1),
    (Sum(1 / k, (k, 1, n)) >= log(n + 1), n >= 1),
    (2 * floor(n / 2) >= n - 1, True),
    (1 - x <= exp(-x), True),
    (log(1 + x) <= x, x > -1),
    (Implies(x > 0, log(x) >= 1 - 1 / x), True),
    (log(1 + x) >= x - x**2 / 2, x >= 0),
    ((1 - x) ** n <= exp(-n * x), (x <= 1) & (n >= 0)),
    ((1 + 1 / x) ** x < E, x > 0),
    (1 - x >= exp(-2 * x), (x >= 0) & (x <= HALF)),
    (exp(x) + exp(-x) >= 2, True),
    (exp((x + y) / 2) <= (exp(x) + exp(y)) / 2, True),
    (Eq(log(x * y), log(x) + log(y)), (x > 0) & (y > 0)),
    (exp(-n * x) <= y, (x > 0) & (y > 0) & (n >= log(1 / y) / x)),
    ((1 - x) ** n <= y, (x > 0) & (x < 1) & (y > 0) & (y < 1) & (n >= log(1 / y) / x)),
    (m * exp(-n * x) <= y, (m >= 1) & (x > 0) & (y > 0) & (n * x >= log(m) + log(1 / y))),
    (m * exp(-2 * n * x**2) <= y, (m >= 1) & (x > 0) & (y > 0) & (n >= log(m / y) / (2 * x**2))),
    (log(x) < sqrt(x), x > 0),
    (log(x, 2) <= x, x > 0),
]
FALSE = [
    (2**n >= n**2, n >= 0),
    (2**n >= n**10, n >= 2),
    (2**n > n + 1, n >= 0),
    (2**x >= x + 1, x >= 0),
    (2**n >= 1, True),  # The step of an induction holds, but there is no first case.
    (Ne(n**2, 1234**2), True),
    (Eq(Sum(k, (k, 1, n)), n * (n + 1) / 2 + 1), n >= 0),
    ((1 + x) ** n >= 1 + n * x, n >= 0),
    ((-1) ** n > 0, n >= 0),
    (x**n > 0, (x >= 0) & (n >= 0)),
    (1 - x < exp(-x), True),
    (1 - x >= exp(-2 * x), (x >= 0) & (x <= Rational(4, 5))),
    (exp(x) >= Rational(2719, 1000) * x, True),
    (log(x) <= x - 1 - Rational(1, 10**30), x > 0),
]
UNDEFINED = [
    (log(1 + x) <= x, True),
    (log(x**2) <= x**2, True),
    (1 / x**2 > 0, True),
    (sqrt(x) >= 0, True),
    (n / x >= 0, (x >= 0) & (n >= 0)),
    (x**y >= 0, (x >= 0)),
    (Sum(1 / (k - 3) ** 2, (k, 1, n)) >= 0, n >= 0),
    (x > 1, log(x) > 0),
]


@pytest.mark.parametrize(("statement", "assuming"), TRUE, ids=str)
def test_true_statements_are_proved(statement, assuming):
    assert prove(statement, assuming=assuming).outcome == "proved"


@pytest.mark.parametrize(("statement", "assuming"), FALSE, ids=str)
def test_false_statements_get_a_counterexample_that_sympy_confirms(statement, assuming):
    found = prove(statement, assuming=assuming)
    assert found.outcome == "refuted"
    at = {s: Rational(found.details["at"][s.name]) for s in statement.free_symbols}
    assert sympy.S(assuming).subs(at) == sympy.true and statement.subs(at).doit() == sympy.false


@pytest.mark.parametrize(("statement", "assuming"), UNDEFINED, ids=str)
def test_a_point_without_a_value_is_neither_proof_nor_counterexample(statement, assuming):
    found = prove(statement, assuming=assuming)
    assert found.outcome == "unknown" and "undefined at" in found.details["reason"]


def test_a_statement_that_sympy_settled_says_so():
    assert "sympy" in prove(abs(x) >= 0).details["rests_on"]
    assert "rests_on" not in prove(sympy.Ge(abs(x), 0, evaluate=False)).details


def test_no_proof_rests_on_the_search_for_counterexamples(monkeypatch):
    monkeypatch.setattr("qcformal.claims.deduction._Search._try", lambda *_: None)
    monkeypatch.setattr("qcformal.claims.deduction._ROUNDS", 10)
    # These terms are defined, which shows only once k is a number.
    signs = Ne(Sum((-1) ** (k * (k + 1) / 2), (k, 1, n)), -2, evaluate=False), (n >= 0) & (n <= 2)
    for statement, assuming in [*FALSE, *UNDEFINED, signs]:
        assert prove(statement, assuming=assuming, timeout=0.4).outcome == "unknown", statement


def test_every_lemma_holds_at_the_true_values():
    terms = [exp(x), exp(x + y), exp(y / 2), log(x), log(4 * x / y), log(y), log(2), E]
    terms += [x**n, x ** (n + 1), 2**y]
    made, rng = Abstraction(), random.Random(0)
    values = {s: made.variable(integer=bool(s.is_integer)) for s in (x, y, n)}
    for term in terms:
        Abstracted(made, values).term(term)
    functions = {"exp": mpmath.exp, "log": mpmath.log, "inverse": lambda v: 1 / v, "power": pow}

    def true_values(point):
        for (name, *arguments), variable in made._known.items():
            if variable not in point:
                found = [AtPoint(point).term(argument)[0] for argument in arguments]
                value = functions[name](*(mpmath.mpf(v.numerator) / v.denominator for v in found))
                real = value.imag == 0 and mpmath.isfinite(value)
                point[variable] = Fraction(str(value) if real else 0)
        return point

    class Roughly(AtPoint):
        def relation(self, name, left, right):
            close = abs(left[0] - right[0]) < Fraction(1, 10**40)
            return super().relation(name, left, left if close else right)

    with mpmath.workdps(80):
        point = {values[x]: Fraction(7, 9), values[y]: Fraction(19, 7), values[n]: Fraction(3)}
        nearby = {v: value + Fraction(1, 7) for v, value in true_values(point).items()}
        nearby[values[n]] = Fraction(3)
        offered = [fact for group in LEMMAS for each in group for fact in each(made, nearby)]
        assert len(offered) > 200
        for _ in range(4):
            point = {values[s]: Fraction(rng.randint(-150, 400), 101) for s in (x, y)}
            here = Roughly(true_values(point | {values[n]: Fraction(rng.randint(-3, 5))}))
            assert all(map(here.formula, offered + made.facts))


def test_what_prove_cannot_take_is_named():
    prime = sympy.Symbol("p", prime=True)
    for statement, assuming, message in [
        (sympy.sin(x) <= 1, True, "cannot take sin"),
        (factorial(x) >= 1, True, "integer=True"),
        (2**prime >= prime + 2, True, "may be declared"),
        (2**n >= 5, (n > 0) & (n < 1), "nothing satisfies"),
    ]:
        with pytest.raises(qc.InvalidValue, match=message):
            prove(statement, assuming=assuming)


def test_comparisons_reach_the_same_prover():
    assert at_most(1 + x, exp(x)).outcome == "proved"
    assert at_most(exp(x), 1 + x).outcome == "refuted"
