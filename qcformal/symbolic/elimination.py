"""`eliminate`: from sympy to sign conditions, through virtual substitution, and back."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import sympy

from qcformal.core.errors import LimitExceeded, shown
from qcformal.core.numbers import Number
from qcformal.runtime.deadline import Deadline, run_stoppable, seconds
from qcformal.symbolic import signs, syntax
from qcformal.symbolic.signs import NEGATIVE, POSITIVE, ZERO, Algebra, Atom, Formula
from qcformal.symbolic.simplifier import Facts, polish, simplify
from qcformal.symbolic.substitution import DegreeTooHigh, exists

_SIGNS = {
    "<": NEGATIVE,
    "<=": NEGATIVE | ZERO,
    "==": ZERO,
    "!=": NEGATIVE | POSITIVE,
    ">=": ZERO | POSITIVE,
    ">": POSITIVE,
}
_RELATIONS = {mask: name for name, mask in _SIGNS.items()}

_Pieces: TypeAlias = list[tuple[Formula, Any]]
"""A piecewise polynomial: each piece under its condition. The conditions cover every point."""


def eliminate(
    formula: Any, variables: Any, *, assuming: Any = True, timeout: float | None = None
) -> Any:
    """A formula without `variables` that holds exactly when some real values of them satisfy it.

    Parameters
    ----------
    formula : sympy formula
        Polynomial equations and inequalities, joined by Boolean operators. Coefficients may be
        symbolic, and may vanish.
    variables : list of sympy symbols
        Those to eliminate. With none, the formula is only simplified.
    assuming : sympy formula
        A condition on the other symbols. The result need be equivalent only where it holds.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    sympy formula
        Simplified, and free of quantifiers.

    Raises
    ------
    LimitExceeded
        If a variable is more than quadratic when its turn comes, after factoring.
    TimedOut
        If the time limit passes.

    Examples
    --------
    >>> import qcformal as qc
    >>> from sympy import Eq, symbols
    >>> x, b, c = symbols("x b c")
    >>> qc.eliminate(Eq(x**2 + b * x + c, 0), [x])
    b**2 - 4*c >= 0
    """
    formula = syntax.checked_formula(formula)
    variables = syntax.checked_symbols(variables)
    syntax.check_real(variables)
    assuming = syntax.checked_condition(assuming, variables, "assuming")
    limit = seconds(timeout)
    deadline = Deadline(limit)

    def job() -> Any:
        return _eliminate(formula, variables, assuming, deadline)

    def stop() -> None:
        deadline.end = 0.0

    # One product of large polynomials cannot look at the clock, so a limit needs a thread.
    return run_stoppable([job], stop, Deadline(limit))[0] if deadline.limited else job()


def _eliminate(formula: Any, variables: list[Any], assuming: Any, deadline: Deadline) -> Any:
    parameters = syntax.ordered((formula.free_symbols | assuming.free_symbols) - set(variables))
    symbols = variables + parameters
    algebra = Algebra(len(symbols), deadline)
    read = _ToSigns(symbols, algebra).formula
    body = signs.both(*map(read, [formula, *syntax.declared_signs(variables)]))
    given = signs.both(*map(read, [assuming, *syntax.declared_signs(parameters)]))
    known = signs.parts_of(simplify(given, Facts(), algebra), True)
    facts = Facts().plus(part for part in known if isinstance(part, Atom))
    try:
        result = exists(body, range(len(variables)), facts, algebra)
    except DegreeTooHigh as failure:
        index, degree = failure.args
        given_degree = max(signs.degree_in(atom.terms, index) for atom in signs.atoms(body))
        when = "" if degree <= given_degree else " once other variables are eliminated"
        raise LimitExceeded(
            f"cannot eliminate {shown(symbols[index])}: it has degree {degree}{when}, "
            "and only linear and quadratic variables can be eliminated"
        ) from None
    return _to_sympy(polish(result, facts, algebra), symbols, deadline)


class _ToSigns(syntax.Reader[Formula, _Pieces]):
    def __init__(self, symbols: Sequence[Any], algebra: Algebra) -> None:
        super().__init__()
        self._algebra = algebra
        self._ring = algebra.ring.clone(domain=sympy.QQ)
        self._generators = dict(zip(symbols, self._ring.gens, strict=False))

    def _atom(self, polynomial: Any, mask: int) -> Formula:
        return self._algebra.atom(polynomial.clear_denoms()[1], mask)

    def _combine(self, name: str, left: _Pieces, right: _Pieces) -> _Pieces:
        pieces = []
        for first, p in left:
            for second, q in right:
                self._algebra.deadline.check()
                where = signs.both(first, second)
                if name in ("+", "*"):
                    pieces.append((where, (operator.add if name == "+" else operator.mul)(p, q)))
                else:
                    wins = self._atom(p - q if name == "max" else q - p, ZERO | POSITIVE)
                    pieces.append((signs.both(where, wins), p))
                    pieces.append((signs.both(where, signs.negation(wins)), q))
        if len(pieces) > 1:
            pieces = [(simplify(where, Facts(), self._algebra), p) for where, p in pieces]
        return [piece for piece in pieces if piece[0] != signs.FALSE]

    def number(self, value: Number) -> _Pieces:
        return [(signs.TRUE, self._ring(sympy.QQ(value.numerator, value.denominator)))]

    def symbol(self, symbol: Any) -> _Pieces:
        return [(signs.TRUE, self._generators[symbol])]

    def operation(self, name: str, terms: list[_Pieces]) -> _Pieces:
        return reduce(lambda left, right: self._combine(name, left, right), terms)

    def relation(self, name: str, left: _Pieces, right: _Pieces) -> Formula:
        cases = (
            signs.both(first, second, self._atom(p - q, _SIGNS[name]))
            for first, p in left
            for second, q in right
        )
        return signs.join(False, cases)

    def junction(self, conjunctive: bool, parts: list[Formula]) -> Formula:
        return signs.join(conjunctive, parts)

    def negation(self, part: Formula) -> Formula:
        return signs.negation(part)


def _to_sympy(formula: Formula, symbols: Sequence[Any], deadline: Deadline) -> Any:
    deadline.check()
    if isinstance(formula, Atom):
        terms = (
            sympy.Mul(value, *(s**power for s, power in zip(symbols, exponents, strict=True)))
            for exponents, value in formula.terms
        )
        return sympy.Rel(sympy.Add(*terms), 0, _RELATIONS[formula.signs], evaluate=False)
    parts = [_to_sympy(part, symbols, deadline) for part in formula.parts]
    return sympy.And(*parts) if formula.conjunctive else sympy.Or(*parts)
