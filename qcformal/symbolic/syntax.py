"""The sympy formulas that this package accepts, and one walk over them for all that read them.

A formula is built from polynomial relations with rational coefficients, which may use `Abs`, `Min`
and `Max`. Symbols are real. Text is never parsed.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from fractions import Fraction
from itertools import pairwise
from typing import Any, Generic, TypeVar

import sympy
from sympy.logic import boolalg

from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import Number, exact, simplest

MAX_POWER = 100

F = TypeVar("F")
T = TypeVar("T")


class Reader(ABC, Generic[F, T]):
    """Turns formulas into values of type F, and terms into values of type T."""

    def __init__(self) -> None:
        self._formulas: dict[Any, F] = {}
        self._terms: dict[Any, T] = {}

    @abstractmethod
    def number(self, value: Number) -> T:
        """A rational constant."""

    @abstractmethod
    def symbol(self, symbol: Any) -> T:
        """A real variable."""

    @abstractmethod
    def operation(self, name: str, terms: list[T]) -> T:
        """One of `+`, `*`, `min` and `max`, on at least two terms."""

    @abstractmethod
    def relation(self, name: str, left: T, right: T) -> F:
        """One of `<`, `<=`, `==`, `!=`, `>=` and `>`."""

    @abstractmethod
    def junction(self, conjunctive: bool, parts: list[F]) -> F:
        """The AND or the OR of any number of parts."""

    @abstractmethod
    def negation(self, part: F) -> F:
        """The NOT."""

    def formula(self, node: Any) -> F:
        """Read a formula."""
        if node not in self._formulas:
            self._formulas[node] = self._formula(node)
        return self._formulas[node]

    def term(self, node: Any) -> T:
        """Read a term."""
        if node not in self._terms:
            self._terms[node] = self._term(node)
        return self._terms[node]

    def _choice(self, condition: F, then: F, otherwise: F) -> F:
        cases = [condition, then], [self.negation(condition), otherwise]
        return self.junction(False, [self.junction(True, case) for case in cases])

    def _formula(self, node: Any) -> F:
        if isinstance(node, boolalg.BooleanAtom):
            return self.junction(bool(node), [])
        if isinstance(node, sympy.Rel):
            return self.relation(node.rel_op, self.term(node.lhs), self.term(node.rhs))
        if not isinstance(node, boolalg.BooleanFunction):
            raise InvalidValue(
                f"formula must be made of relations such as x**2 <= a, but it holds {shown(node)}"
            )
        parts = [self.formula(part) for part in node.args]
        if isinstance(node, sympy.And | sympy.Or):
            return self.junction(isinstance(node, sympy.And), parts)
        if isinstance(node, sympy.Not):
            return self.negation(parts[0])
        if isinstance(node, sympy.Implies):
            return self.junction(False, [self.negation(parts[0]), parts[1]])
        if isinstance(node, sympy.ITE):
            return self._choice(*parts)
        if isinstance(node, sympy.Equivalent):
            same = [self._choice(p, q, self.negation(q)) for p, q in pairwise(parts)]
            return self.junction(True, same)
        if isinstance(node, sympy.Xor):
            return self._parity(parts)
        raise InvalidValue(f"formula uses {type(node).__name__}; write it with And, Or and Not")

    def _parity(self, parts: list[F]) -> F:
        if len(parts) == 1:
            return parts[0]
        left, right = self._parity(parts[::2]), self._parity(parts[1::2])
        return self._choice(left, self.negation(right), right)

    def _term(self, node: Any) -> T:
        if isinstance(node, sympy.Rational | sympy.Float):
            return self.number(rational(node, "a coefficient"))
        if isinstance(node, sympy.Symbol):
            if node.is_real is False:
                raise InvalidValue(f"symbols must be real, and {shown(node)} is not")
            return self.symbol(node)
        for kind, name in (
            (sympy.Add, "+"),
            (sympy.Mul, "*"),
            (sympy.Min, "min"),
            (sympy.Max, "max"),
        ):
            if isinstance(node, kind):
                return self.operation(name, [self.term(part) for part in node.args])
        if isinstance(node, sympy.Abs):
            inside = self.term(node.args[0])
            return self.operation("max", [inside, self.operation("*", [self.number(-1), inside])])
        if isinstance(node, sympy.Pow) and node.exp.is_Integer and node.exp >= 0:
            if node.exp > MAX_POWER:
                raise LimitExceeded(f"formula has the power {node.exp}; the limit is {MAX_POWER}")
            factors = [self.term(node.base)] * int(node.exp)
            return self.operation("*", factors + [self.number(1)] * (2 - len(factors)))
        raise InvalidValue(
            f"formula must be polynomial with rational coefficients, but it holds {shown(node)}; "
            "multiply out a denominator, and name a root by a variable with an equation"
        )


def rational(value: Any, name: str) -> Number:
    """An exact number, from sympy or by the library's rules. A float is its binary value."""
    if isinstance(value, sympy.Rational | sympy.Float):
        value = sympy.Rational(value)
        return simplest(Fraction(int(value.p), int(value.q)))
    return exact(value, name)


def checked_formula(value: object, name: str = "formula") -> Any:
    """A sympy formula. Python's `True` and `False` count, since sympy's relations can give them."""
    if isinstance(value, bool):
        return sympy.true if value else sympy.false
    if isinstance(value, sympy.Symbol) or not isinstance(value, boolalg.Boolean):
        raise InvalidType(
            f"{name} must be a sympy formula such as (x**2 <= a) & (x > 0), not {shown(value)}"
        )
    return value


def checked_symbols(value: object, name: str = "variables") -> list[Any]:
    """One symbol or a collection of them, as a list without repeats."""
    found = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    for symbol in found:
        if not isinstance(symbol, sympy.Symbol):
            raise InvalidType(f"{name} must be sympy symbols, not {shown(symbol)}")
    return ordered(found) if isinstance(value, Set | Mapping) else list(dict.fromkeys(found))


def ordered(symbols: Iterable[Any]) -> list[Any]:
    """Symbols in an order that does not depend on hashing."""
    return sorted(symbols, key=lambda s: (s.sort_key(), sorted(s.assumptions0.items())))


def declared_signs(symbols: Iterable[Any]) -> list[Any]:
    """What declarations such as `positive=True` say, as relations.

    sympy drops `x > 0` from a formula when x is declared positive, so it has to be put back.
    """
    return [
        relation(symbol, 0, evaluate=False)
        for symbol in symbols
        for excluded, relation in (
            (symbol.is_negative, sympy.Ge),
            (symbol.is_zero, sympy.Ne),
            (symbol.is_positive, sympy.Le),
        )
        if excluded is False
    ]


def check_real(variables: Iterable[Any]) -> None:
    """Refuse a variable that is declared to range over less than the reals of some signs."""
    for variable in variables:
        kinds = ("integer", "rational", "algebraic", "even", "odd", "prime", "composite")
        narrowed = any(getattr(variable, f"is_{kind}") is True for kind in kinds)
        if variable.is_real is False or (
            not variable.is_zero and (narrowed or variable.is_integer is False)
        ):
            raise InvalidValue(
                f"{shown(variable)} must range over the reals, but is declared otherwise; "
                "declare it with at most real=True and a sign"
            )


def checked_condition(value: object, variables: Iterable[Any], name: str) -> Any:
    """A formula that does not mention the quantified variables."""
    condition = checked_formula(value, name)
    for variable in variables:
        if variable in condition.free_symbols:
            raise InvalidValue(f"{name} must not mention the quantified variable {shown(variable)}")
    return condition
