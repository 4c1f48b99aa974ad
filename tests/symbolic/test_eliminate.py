import itertools
import os
import random
import subprocess
import sys
import time

import pytest
import sympy
from sympy import Abs, And, Eq, Max, Min, Ne, Rational, Symbol, symbols

import qcformal as qc
from qcformal.symbolic import evaluate
from tests.support import ROOT
from tests.symbolic.support import RELATIONS, random_formula, satisfiable

x, y, a, b, c = symbols("x y a b c")


def check_on_grid(formula, variables, parameters, grid=(-1, 0, 1, 2), **options):
    """Compare with z3 at every point of the grid, and give the truth values seen."""
    result = qc.eliminate(formula, variables, **options)
    assert result.free_symbols <= set(parameters)
    seen = set()
    for point in itertools.product(grid, repeat=len(parameters)):
        values = dict(zip(parameters, point, strict=True))
        if evaluate(options.get("assuming", True), values):
            expected = satisfiable(formula, values)
            assert evaluate(result, values) == expected, (formula, result, values)
            seen.add(expected)
    return seen


@pytest.mark.parametrize("relation", RELATIONS)
def test_the_general_quadratic(relation):
    formula = sympy.Rel(a * x**2 + b * x + c, 0, relation)
    assert check_on_grid(formula, [x], [a, b, c], (-2, -1, 0, 1)) == {True, False}


@pytest.mark.parametrize(
    ("monomials", "variables", "atoms"),
    [
        ([1, x], [x], 5),
        ([1, x, x**2], [x], 3),
        ([1, x, y], [x, y], 4),
        ([1, x**2, y], [x, y], 3),
        ([1, a, b, a * b, a**2], [], 7),
    ],
    ids=["linear", "quadratic", "two linear", "mixed", "simplifying alone"],
)
def test_random_formulas_match_z3(monomials, variables, atoms):
    rng = random.Random(0)
    seen, refused = set(), 0
    for _ in range(25):
        try:
            seen |= check_on_grid(random_formula(rng, monomials, [a, b], atoms), variables, [a, b])
        except qc.LimitExceeded:
            refused += 1
    assert seen == {True, False}
    assert refused <= (3 if monomials == [1, x**2, y] else 0)


@pytest.mark.parametrize(
    ("formula", "variables"),
    [
        ((x**2 + y**2 <= c) & (a * x + y >= b), [x, y]),
        ((x**2 + y**2 < c) & Eq(a * x + b * y, 1), [x, y]),
        (Eq(x**2, 2) & (a * x**3 + b * x > c) & (x > 0), [x]),
        (Eq(x * y, a) & Eq(x + y, b) & (x > c), [x, y]),
        (((x - a) ** 2 <= 0) & Ne(x, b) & (x >= c), [x]),
        (((x - a) ** 3 * (x**2 - b) < 0) & (x > c), [x]),
        ((Abs(x - a) + Abs(y) <= c) & (b * x + y > 1), [x, y]),
    ],
)
def test_curves_products_and_absolute_values(formula, variables):
    assert check_on_grid(formula, variables, [a, b, c]) == {True, False}


def test_the_case_that_z3_eliminates_wrongly():
    w, bias, centre, rho, z = symbols("w bias centre rho z")
    result = qc.eliminate(((z - centre) ** 2 <= rho**2) & (w * z + bias < 0), [z])
    assert evaluate(result, {w: 1, bias: 2, centre: -2, rho: 1})
    assert not evaluate(result, {w: 1, bias: 2, centre: -1, rho: 1})


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ((a < x) & (x < b), a - b < 0),
        (x**2 + a**2 < 0, False),
        (x**2 + a**2 + 1 > 0, True),
        ((x > a) & (a > 1) & (a > 2), a - 2 > 0),
        (Eq(a * x, 1), Ne(a, 0)),
        (Eq(x**2, 2) & (x > Rational(141421356237, 10**11)), True),
        (Eq(x**2, 2) & (x > Rational(141421356238, 10**11)), False),
        (Eq(x, 0.1) & (x > Rational(1, 10)), True),
        ((Max(x, a) <= 1) & (Min(x, 5) >= 1), a - 1 <= 0),
        (True, True),
    ],
)
def test_results_are_simple_and_exact(formula, expected):
    assert qc.eliminate(formula, x) == expected


@pytest.mark.parametrize("connective", [sympy.Xor, sympy.Equivalent, sympy.ITE, sympy.Nand])
def test_connectives(connective):
    formula = sympy.Implies(a > b, connective(a > 0, b > 0, c > 0))
    result = qc.eliminate(formula, [])
    for point in itertools.product((-1, 0, 1), repeat=3):
        values = dict(zip((a, b, c), point, strict=True))
        assert evaluate(result, values) == bool(formula.subs(values))


def test_declared_signs_and_assumptions_count():
    p, q = Symbol("p", positive=True), Symbol("q", nonnegative=True)
    assert qc.eliminate(p <= a, [p]) == (a > 0)
    assert qc.eliminate(q <= a, [q]) == (a >= 0)
    assert qc.eliminate(x**2 < p, [x]) == sympy.true
    assert qc.eliminate(a * x > b, [x], assuming=a > 0) == sympy.true
    rng = random.Random(1)
    for _ in range(15):
        formula = random_formula(rng, [1, x, x**2], [a, b], 3)
        check_on_grid(formula, [x], [a, b], assuming=random_formula(rng, [1], [a, b], 2))


@pytest.mark.parametrize(
    ("formula", "variables", "error", "message"),
    [
        (Eq(x**3 + a * x + b, 0), [x], qc.LimitExceeded, "x: it has degree 3"),
        (x**1000 > a, [x], qc.LimitExceeded, "power 1000"),
        (sympy.sin(x) > a, [x], qc.InvalidValue, "sin"),
        (1 / x > a, [x], qc.InvalidValue, "denominator"),
        (sympy.sqrt(2) * x > a, [x], qc.InvalidValue, "rational coefficients"),
        (x < sympy.oo, [x], qc.InvalidValue, "oo"),
        (And(a, x > 0), [x], qc.InvalidValue, "relations"),
        ("x > 0", [x], qc.InvalidType, "sympy formula"),
        (x + 1, [x], qc.InvalidType, "sympy formula"),
        (x > 0, "x", qc.InvalidType, "symbols"),
        (x > 0, [x + 1], qc.InvalidType, "symbols"),
        (x > 0, [Symbol("k", integer=True)], qc.InvalidValue, "reals"),
    ],
)
def test_refusals(formula, variables, error, message):
    with pytest.raises(error, match=message):
        qc.eliminate(formula, variables)


def test_an_assumption_cannot_mention_a_variable():
    with pytest.raises(qc.InvalidValue, match="assuming must not mention"):
        qc.eliminate(x > a, [x], assuming=x > 0)


def test_a_time_limit_holds():
    unknowns = symbols("u:6")
    rows = [sum(Symbol(f"m{i}_{u}") * u for u in unknowns) > 1 for i in range(14)]
    start = time.monotonic()
    with pytest.raises(qc.TimedOut):
        qc.eliminate(And(*rows), unknowns, timeout=0.3)
    assert time.monotonic() - start < 5
    assert qc.eliminate(x**2 < a, [x], timeout=60) == (a > 0)


def test_the_result_does_not_depend_on_hashing():
    code = "import qcformal as qc; print(qc.symbolic.RobustLoss(1).formula)"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=ROOT, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1
