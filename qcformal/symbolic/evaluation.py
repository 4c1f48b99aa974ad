"""The truth of a formula at rational values, in exact arithmetic."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number
from qcformal.symbolic import syntax

Values: TypeAlias = Mapping[Any, Number]
Test: TypeAlias = Callable[[Values], bool]
_Term: TypeAlias = Callable[[Values], Number]

_OPERATIONS: dict[str, Callable[[list[Number]], Number]] = {
    "+": sum,
    "*": math.prod,
    "min": min,
    "max": max,
}
_RELATIONS: dict[str, Callable[[Number, Number], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class _ToFunction(syntax.Reader[Test, _Term]):
    def number(self, value: Number) -> _Term:
        return lambda _: value

    def symbol(self, symbol: Any) -> _Term:
        return operator.itemgetter(symbol)

    def operation(self, name: str, terms: list[_Term]) -> _Term:
        combine = _OPERATIONS[name]
        return lambda values: combine([term(values) for term in terms])

    def relation(self, name: str, left: _Term, right: _Term) -> Test:
        compare = _RELATIONS[name]
        return lambda values: compare(left(values), right(values))

    def junction(self, conjunctive: bool, parts: list[Test]) -> Test:
        combine = all if conjunctive else any
        return lambda values: combine(part(values) for part in parts)

    def negation(self, part: Test) -> Test:
        return lambda values: not part(values)


def as_function(formula: Any) -> Test:
    """The formula as a function of exact values for its symbols."""
    return _ToFunction().formula(formula)


def evaluate(formula: Any, values: Mapping[Any, Any]) -> bool:
    """Whether the formula holds when each symbol has the given rational value.

    Parameters
    ----------
    formula : sympy formula
        Relations between polynomials, joined by connectives.
    values : dict
        A number for each symbol.

    Returns
    -------
    bool

    Raises
    ------
    InvalidValue
        If a symbol has no value, or the formula is not polynomial.

    Examples
    --------
    >>> from sympy import Symbol
    >>> x = Symbol("x")
    >>> evaluate(10 * x <= 1, {x: "0.1"}), evaluate(10 * x <= 1, {x: 0.1})
    (True, False)
    """
    formula = syntax.checked_formula(formula)
    if not isinstance(values, Mapping):
        raise InvalidType(f"values must map symbols to numbers, not {shown(values)}")
    test = as_function(formula)
    symbols = syntax.ordered(formula.free_symbols)
    if missing := [symbol for symbol in symbols if symbol not in values]:
        raise InvalidValue(
            f"values must give a number for every symbol, and lacks {shown(missing)}"
        )
    return test({s: syntax.rational(values[s], f"the value of {shown(s)}") for s in symbols})
