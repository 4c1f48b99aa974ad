import itertools

import cvc5
import pytest
import sympy
from sympy import Abs, Eq, Max, Min, Ne, Rational, Symbol, symbols

from qcformal.symbolic import RobustLoss, evaluate, to_latex, to_smtlib, to_text

x, y = symbols("x y")


def cvc5_says(script):
    terms = cvc5.TermManager()
    solver, names = cvc5.Solver(terms), cvc5.SymbolManager(terms)
    parser = cvc5.InputParser(solver, names)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "script")
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, names)
    return output.strip()


def test_another_solver_reads_smtlib_with_the_same_meaning():
    formula = sympy.Xor(Max(x, y, -1) ** 2 > Abs(x - Rational(3, 2)), Ne(Min(x, y), -2 * y))
    seen = set()
    for u, v in itertools.product((-2, 0, 1), repeat=2):
        expected = bool(formula.subs({x: u, y: v}))
        assert evaluate(formula, {x: u, y: v}) == expected
        assert cvc5_says(to_smtlib(formula & Eq(x, u) & Eq(y, v))) == (
            "sat" if expected else "unsat"
        )
        seen.add(expected)
    assert seen == {True, False}


@pytest.mark.parametrize("name", ["and", "two words", "a|b", ") (assert false) (", "ρ", "1", "x"])
def test_any_name_is_legal_in_smtlib(name):
    assert cvc5_says(to_smtlib(Symbol(name, positive=True) < x)) == "sat"
    assert cvc5_says(to_smtlib((Symbol(name, positive=True) < x) & (x <= 0))) == "unsat"


def test_text_reads_back():
    formula = RobustLoss(2).compact
    names = {symbol.name: symbol for symbol in formula.free_symbols}
    assert sympy.parse_expr(f"({to_text(formula)})", names) == formula


def test_latex_has_a_line_for_each_case_and_keeps_names_as_text():
    compact = RobustLoss(2).compact
    assert to_latex(compact).count(r"\\") == len(compact.args) - 1
    assert r"\alpha" in to_latex(compact)
    assert r"\input" not in to_latex(Symbol(r"\input{file}%") > 0)
