"""Formulas as text, LaTeX and SMT-LIB 2."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import sympy

from qcformal.core import escape
from qcformal.core.numbers import Number, text
from qcformal.symbolic import syntax

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
# Words that SMT-LIB, or a common solver, does not let a script declare.
_RESERVED = re.compile(
    "and|or|not|xor|ite|true|false|distinct|let|exists|forall|match|par|as|abs|div|mod|rem|lambda"
    "|to_real|to_int|is_int|assert|echo|exit|pop|push|reset|include|simplify|implies|iff|if|pi"
    "|euler|exp|sqrt|(a|arc)?(sin|cos|tan|sec|csc|cot)h?|BINARY|DECIMAL|HEXADECIMAL|NUMERAL|STRING"
)


def to_text(formula: Any) -> str:
    """The formula in sympy's notation, with each case of an OR on a line of its own.

    Parameters
    ----------
    formula : sympy formula
        Relations between polynomials, joined by connectives.

    Returns
    -------
    str

    Examples
    --------
    >>> x = sympy.Symbol("x")
    >>> print(to_text((x > 1) | (x < 0)))
      (x > 1)
    | (x < 0)
    """
    formula = syntax.checked_formula(formula)
    if not isinstance(formula, sympy.Or):
        return str(formula)
    return "  " + "\n| ".join(f"({case})" for case in formula.args)


def to_latex(formula: Any) -> str:
    """The formula for LaTeX's math mode. An OR is an `aligned` block, with one case a line.

    Parameters
    ----------
    formula : sympy formula
        Relations between polynomials, joined by connectives.

    Returns
    -------
    str
        It needs `amsmath`.

    Examples
    --------
    >>> to_latex(sympy.Symbol("rho") ** 2 >= 1)
    '\\\\rho^{2} \\\\geq 1'
    """
    formula = syntax.checked_formula(formula)
    names = {
        symbol: rf"\text{{{escape.latex(symbol.name)}}}"
        for symbol in formula.free_symbols
        if not _PLAIN.fullmatch(symbol.name)
    }
    if not isinstance(formula, sympy.Or):
        return str(sympy.latex(formula, symbol_names=names))
    cases = (rf"& \left({sympy.latex(case, symbol_names=names)}\right)" for case in formula.args)
    return "\\begin{aligned}\n" + " \\\\\n\\vee ".join(cases) + "\n\\end{aligned}"


def to_smtlib(formula: Any) -> str:
    """An SMT-LIB 2 script that declares the symbols, asserts the formula and checks it.

    A symbol whose name SMT-LIB cannot take, or that shares its name, becomes `v.0`, `v.1`, ….

    Parameters
    ----------
    formula : sympy formula
        Relations between polynomials, joined by connectives.

    Returns
    -------
    str

    Raises
    ------
    InvalidValue
        If the formula is not polynomial, or a symbol is declared an integer.

    Examples
    --------
    >>> print(to_smtlib(sympy.Symbol("x") ** 2 < sympy.Rational(1, 2)))
    (set-logic QF_NRA)
    (declare-const x Real)
    (assert (< (* x x) (/ 1 2)))
    (check-sat)
    """
    formula = syntax.checked_formula(formula)
    symbols = syntax.ordered(formula.free_symbols)
    syntax.check_real(symbols)
    names = smt_names(symbols)
    write = ToSmt(names).formula
    claims = [write(part) for part in (*syntax.declared_signs(symbols), formula)]
    return f"(set-logic QF_NRA)\n{script(names.values(), claims)}\n(check-sat)"


def smt_names(symbols: Iterable[Any]) -> dict[Any, str]:
    """A distinct, legal name for each symbol."""
    names: dict[str, Any] = {}
    for index, symbol in enumerate(symbols):
        name = symbol.name
        usable = _PLAIN.fullmatch(name) and not _RESERVED.fullmatch(name) and name not in names
        names[name if usable else f"v.{index}"] = symbol
    return {symbol: name for name, symbol in names.items()}


def script(names: Iterable[str], claims: Iterable[str]) -> str:
    """Declarations and assertions."""
    lines = [f"(declare-const {name} Real)" for name in names]
    return "\n".join(lines + [f"(assert {claim})" for claim in claims])


class ToSmt(syntax.Reader[str, str]):
    """Writes formulas as SMT-LIB terms."""

    def __init__(self, names: Mapping[Any, str]) -> None:
        super().__init__()
        self._names = names

    def number(self, value: Number) -> str:
        if value < 0:
            return f"(- {self.number(-value)})"
        top = text(value.numerator)
        return top if value.denominator == 1 else f"(/ {top} {text(value.denominator)})"

    def symbol(self, symbol: Any) -> str:
        return self._names[symbol]

    def operation(self, name: str, terms: list[str]) -> str:
        if name in ("+", "*"):
            return f"({name} {' '.join(terms)})"
        result, beats = terms[0], ">=" if name == "max" else "<="
        for term in terms[1:]:
            result = f"(let ((p. {result}) (q. {term})) (ite ({beats} p. q.) p. q.))"
        return result

    def relation(self, name: str, left: str, right: str) -> str:
        if name == "!=":
            return f"(not (= {left} {right}))"
        return f"({'=' if name == '==' else name} {left} {right})"

    def junction(self, conjunctive: bool, parts: list[str]) -> str:
        if len(parts) < 2:
            return parts[0] if parts else "true" if conjunctive else "false"
        return f"({'and' if conjunctive else 'or'} {' '.join(parts)})"

    def negation(self, part: str) -> str:
        return f"(not {part})"
