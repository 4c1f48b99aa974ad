"""Formulas and real-valued terms, which belong to no solver, and the one fold over them.

A formula is true or false at a point, and a term is an exact number there. Python's operators build
both. Nodes may be shared, so `nodes` and `fold` visit each once.
"""

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Real
from typing import Any, NoReturn, TypeVar

import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, clear_denominators, exact, integer, simplest
from qcformal.core.sums import watched

T = TypeVar("T")

MAX_POWER = 64

_describing = ContextVar("describing", default=False)


class Node:
    """A formula or a term. In arithmetic, a formula counts 1 where it holds and 0 elsewhere."""

    __slots__ = ()
    __array_ufunc__ = None  # A numpy number then leaves the operator to this class.

    def __add__(self, other: object) -> "Term":
        return Sum(((as_term(self), 1), (as_term(other), 1)))

    def __sub__(self, other: object) -> "Term":
        return Sum(((as_term(self), 1), (as_term(other), -1)))

    def __rsub__(self, other: object) -> "Term":
        return as_term(other) - self

    def __neg__(self) -> "Term":
        return Sum(((as_term(self), -1),))

    def __mul__(self, other: object) -> "Term":
        if not isinstance(other, Node):
            return Sum(((as_term(self), exact(other, "a factor")),))
        first, second = flat(self), flat(other)
        if first.terms and second.terms:
            return Product((first, second))
        return first * second.bias if first.terms else second * first.bias

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: object) -> "Term":
        divisor = flat(other)
        if divisor.terms or not divisor.bias:
            raise InvalidValue("a term can be divided only by a constant that is not 0")
        return self * (1 / Fraction(divisor.bias))

    def __pow__(self, exponent: object) -> "Term":
        power, base = integer(exponent, "an exponent", most=MAX_POWER), flat(self)
        if not (power and base.terms):
            return Sum((), base.bias**power)
        return base if power == 1 else Product((base,) * power)

    def __abs__(self) -> "Term":
        return maximum(self, -self)

    def __ge__(self, other: object) -> "Formula":
        return non_negative(self - other)

    def __gt__(self, other: object) -> "Formula":
        return non_negative(self - other, strict=True)

    def __le__(self, other: object) -> "Formula":
        return non_negative(as_term(other) - self)

    def __lt__(self, other: object) -> "Formula":
        return non_negative(as_term(other) - self, strict=True)

    def __and__(self, other: object) -> "Formula":
        return all_of((self, other))

    def __or__(self, other: object) -> "Formula":
        return any_of((self, other))

    def __xor__(self, other: object) -> "Formula":
        return Xor((as_formula(self), as_formula(other)))

    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__

    def __invert__(self) -> "Formula":
        return negation(as_formula(self))

    def __bool__(self) -> NoReturn:
        raise InvalidType(
            "a formula or a term has no truth value until it is evaluated; write &, | and ~ for "
            "and, or and not, (0 <= x) & (x <= 1) for a range, and qc.terms.where, maximum or "
            "minimum for if, max and min"
        )

    def __repr__(self) -> str:
        writing: Any = importlib.import_module("qcformal.terms.writing")  # It builds on this one.
        return str(writing.to_text(self))


class Formula(Node):
    """A condition on a point. `&`, `|`, `^` and `~` combine conditions.

    `f == g` is the condition that both hold or neither does, and `f != g` that just one holds. As
    truth values, they tell whether the two are written alike.

    Examples
    --------
    >>> from qcformal import terms
    >>> x = terms.variables(2)
    >>> inside = (x[0] >= 0) & ~(x[1] > 1)
    >>> terms.evaluate(inside, [0, 1])
    True
    """

    __slots__ = ()
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        if not _is_truth(other):
            return NotImplemented
        return Xor((self, _truth(other), TRUE), _asks_alike=True)

    def __ne__(self, other: object) -> Any:
        return Xor((self, _truth(other)), _asks_alike=False) if _is_truth(other) else NotImplemented


def _is_truth(value: object) -> bool:
    return isinstance(value, Formula) or (isinstance(value, Real | np.bool_) and value in (0, 1))


def _truth(value: object) -> Formula:
    return value if isinstance(value, Formula) else as_formula(bool(value))


class Term(Node):
    """A real function of a point. It takes `+`, `-`, `*`, `/`, `**`, `abs` and the comparisons.

    It can be divided only by a constant, and raised only to a whole power up to 64. A comparison
    gives a `Formula`.

    Examples
    --------
    >>> from qcformal import terms
    >>> x = terms.variables(2)
    >>> terms.evaluate(abs(x[0] - x[1]) / 2 + x[0] ** 2, [1, 4])
    Fraction(5, 2)
    """

    __slots__ = ()

    def __hash__(self) -> NoReturn:
        raise InvalidType(
            "a term has no value until it is evaluated, so it cannot be looked up in a set or a "
            "dict; write qc.terms.any_of(term == value for value in values)"
        )

    def __eq__(self, other: object) -> Any:
        return (self >= other) & (self <= other)

    def __ne__(self, other: object) -> Any:
        return (self > other) | (self < other)


@dataclass(frozen=True, slots=True, eq=False, repr=False, unsafe_hash=True)
class Var(Formula):
    """x[index] = 1."""

    index: int


@dataclass(frozen=True, slots=True, eq=False, repr=False, unsafe_hash=True)
class Atom(Formula):
    """Σ weight·x[index] + bias ≥ 0 over the (index, weight) terms, or > 0 if strict."""

    terms: tuple[tuple[int, Number], ...]
    bias: Number
    strict: bool = False


@dataclass(frozen=True, slots=True, eq=False, repr=False, unsafe_hash=True)
class Vote(Formula):
    """Σ weight·[formula] + bias ≥ 0 over the (formula, weight) terms, or > 0 if strict."""

    terms: tuple[tuple[Formula, Number], ...]
    bias: Number
    strict: bool = False


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Inequality(Formula):
    """term ≥ 0, or > 0 if strict, for a term that is not affine."""

    term: Term
    strict: bool = False


@dataclass(frozen=True, slots=True, eq=False, repr=False, unsafe_hash=True)
class Not(Formula):
    """The part does not hold."""

    part: Formula


@dataclass(frozen=True, slots=True, eq=False, repr=False, unsafe_hash=True)
class And(Formula):
    """Every part holds. With no part, this is true."""

    parts: tuple[Formula, ...]


@dataclass(frozen=True, slots=True, eq=False, repr=False, unsafe_hash=True)
class Or(Formula):
    """Some part holds. With no part, this is false."""

    parts: tuple[Formula, ...]


@dataclass(frozen=True, slots=True, eq=False, repr=False, unsafe_hash=True)
class Xor(Formula):
    """An odd number of parts hold."""

    parts: tuple[Formula, ...]
    _asks_alike: bool | None = field(default=None, compare=False, kw_only=True)
    """True if `==` made this of its first two parts, and false if `!=` did."""

    def __bool__(self) -> bool:  # type: ignore[override]
        if self._asks_alike is None:
            Node.__bool__(self)
        first, second = self.parts[:2]
        names: tuple[str, ...] = getattr(first, "__match_args__", ())
        alike = first is second or (
            type(first) is type(second) is not Inequality
            and all(getattr(first, name) == getattr(second, name) for name in names)
        )
        if not alike and _describing.get():  # There `if` and `and` mean the value at a point.
            Node.__bool__(self)
        return alike == self._asks_alike


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Coordinate(Term):
    """x[index]."""

    index: int


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Sum(Term):
    """Σ weight·term + bias over the (term, weight) pairs. With none, this is a constant."""

    terms: tuple[tuple[Term, Number], ...]
    bias: Number = 0


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Product(Term):
    """The product of the parts."""

    parts: tuple[Term, ...]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Maximum(Term):
    """The greatest of the parts."""

    parts: tuple[Term, ...]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Where(Term):
    """`then` where the condition holds, and `otherwise` elsewhere."""

    condition: Formula
    then: Term
    otherwise: Term


TRUE = And(())
FALSE = Or(())


def is_true(node: Node) -> bool:
    """Whether a node is the constant true."""
    return type(node) is And and not node.parts


def is_false(node: Node) -> bool:
    """Whether a node is the constant false."""
    return type(node) is Or and not node.parts


def described(function: Callable[..., T], *arguments: object) -> T:
    """Call a user's function on variables. Within it, no open condition has a truth value."""
    token = _describing.set(True)
    try:
        return function(*arguments)
    finally:
        _describing.reset(token)


def children(node: Node) -> tuple[Any, ...]:
    """The nodes directly below this one."""
    match node:
        case And(parts) | Or(parts) | Xor(parts):
            return parts
        case Not(part):
            return (part,)
        case Vote() | Sum():
            return tuple([part for part, _ in node.terms])
        case Product() | Maximum():
            return node.parts
        case Inequality(term):
            return (term,)
        case Where(condition, then, otherwise):
            return condition, then, otherwise
    return ()


def nodes(*roots: Node, below: Callable[[Any], Sequence[Node]] = children) -> Iterator[Any]:
    """Each node once, after the nodes below it. This does not recurse, so any depth is fine."""
    seen: set[int] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        for part in stack[-1][1]:
            if id(part) not in seen:
                seen.add(id(part))
                stack.append((part, iter(below(part))))
                break
        else:
            if (node := stack.pop()[0]) is not None:
                yield node


def fold(visit: Callable[[Any, list[Any]], T], *roots: Node) -> list[T]:
    """For each root, `visit(node, results)`, where `results` are those of the node's children."""
    results: dict[int, T] = {}
    for node in watched(nodes(*roots)):
        results[id(node)] = visit(node, [results[id(part)] for part in children(node)])
    return [results[id(root)] for root in roots]


def coordinates_in(*roots: Node) -> tuple[int, ...]:
    """The coordinates that are mentioned, in order."""
    found: set[int] = set()
    for node in nodes(*roots):
        if isinstance(node, Var | Coordinate):
            found.add(node.index)
        elif isinstance(node, Atom):
            found.update(index for index, _ in node.terms)
    return tuple(sorted(found))


def as_term(value: object) -> Term:
    """A term, a number or a formula as a term."""
    if isinstance(value, Formula):
        return Where(value, Sum((), 1), Sum((), 0))
    return value if isinstance(value, Term) else Sum((), exact(value, "a constant in a term"))


def as_formula(value: object) -> Formula:
    """A formula, a truth value or a variable as a formula. A variable stands for x[index] = 1."""
    if isinstance(value, Formula):
        return value
    if isinstance(value, Coordinate):
        return Var(value.index)
    if isinstance(value, bool | np.bool_):
        return TRUE if value else FALSE
    found = "a term" if isinstance(value, Term) else shown(value)
    raise InvalidType(
        f"expected a condition such as x[0] >= 1, not {found}; since & and | bind more tightly "
        "than a comparison, put each comparison in brackets"
    )


def _summands(node: Node) -> tuple[Any, ...]:
    return children(node) if isinstance(node, Sum) else ()


def flat(value: object) -> Sum:
    """A term as one sum, in which no part is a sum or occurs twice. Coordinates come first."""
    root = as_term(value)
    order = list(nodes(root, below=_summands))
    weights: dict[int, Number] = {id(root): 1}
    linear_part: dict[int, Number] = {}
    others: list[tuple[Term, Number]] = []
    bias: Number = 0
    for node in watched(reversed(order)):  # From the root down, so each weight read is complete.
        weight = weights[id(node)]
        if isinstance(node, Sum):
            bias += weight * node.bias
            for part, factor in node.terms:
                weights[id(part)] = weights.get(id(part), 0) + weight * factor
        elif isinstance(node, Coordinate):
            linear_part[node.index] = linear_part.get(node.index, 0) + weight
        else:
            others.append((node, weight))
    terms = [*((Coordinate(i), linear_part[i]) for i in sorted(linear_part)), *reversed(others)]
    return Sum(tuple((part, simplest(weight)) for part, weight in terms if weight), simplest(bias))


def non_negative(term: object, strict: bool = False) -> Formula:
    """term ≥ 0, or > 0 if strict, as the simplest kind of node that says so."""
    total = flat(term)
    if not total.terms:
        return as_formula(total.bias > 0 if strict else total.bias >= 0)
    affine = [(part.index, w) for part, w in total.terms if isinstance(part, Coordinate)]
    if len(affine) == len(total.terms):
        return Atom(tuple(affine), total.bias, strict)
    votes, bias = [], total.bias
    for part, weight in total.terms:
        if not isinstance(part, Where):
            return Inequality(total, strict)
        then, otherwise = flat(part.then), flat(part.otherwise)
        if then.terms or otherwise.terms:
            return Inequality(total, strict)
        bias += weight * otherwise.bias
        if gain := simplest(weight * (then.bias - otherwise.bias)):
            votes.append((part.condition, gain))
    return Vote(tuple(votes), simplest(bias), strict)


def negation(formula: Formula) -> Formula:
    """Not, without double negations or negated constants."""
    if isinstance(formula, Not):
        return formula.part
    return FALSE if is_true(formula) else TRUE if is_false(formula) else Not(formula)


def literal(index: int, value: int) -> Formula:
    """x[index] = value."""
    return Var(index) if value else Not(Var(index))


def all_of(parts: Iterable[object]) -> Formula:
    """The condition that all these conditions hold. With none, it is true.

    Parameters
    ----------
    parts : iterable
        Formulas, Booleans, or variables.

    Returns
    -------
    Formula

    Examples
    --------
    >>> from qcformal import terms
    >>> terms.all_of(value >= 0 for value in terms.variables(2))
    (x0 >= 0) & (x1 >= 0)
    """
    kept = tuple(part for part in map(as_formula, parts) if not is_true(part))
    return FALSE if any(map(is_false, kept)) else kept[0] if len(kept) == 1 else And(kept)


def any_of(parts: Iterable[object]) -> Formula:
    """The condition that at least one of these conditions holds. With none, it is false.

    Parameters
    ----------
    parts : iterable
        Formulas, Booleans, or variables.

    Returns
    -------
    Formula

    Examples
    --------
    >>> from qcformal import terms
    >>> terms.any_of(value >= 0 for value in terms.variables(2))
    (x0 >= 0) | (x1 >= 0)
    """
    kept = tuple(part for part in map(as_formula, parts) if not is_false(part))
    return TRUE if any(map(is_true, kept)) else kept[0] if len(kept) == 1 else Or(kept)


def linear(weights: Sequence[Number], bias: Number, strict: bool = False) -> Atom:
    """The atom with these dense weights."""
    return Atom(tuple((i, w) for i, w in enumerate(weights) if w), bias, strict)


def maximum(*parts: object) -> Term:
    """The greatest of one or more terms or numbers. `maximum(t, 0)` is the ReLU of t.

    Parameters
    ----------
    *parts : Term or number
        At least one.

    Returns
    -------
    Term

    Examples
    --------
    >>> from qcformal import terms
    >>> terms.maximum(terms.variables(1)[0] - 1, 0)
    maximum(x0 - 1, 0)
    """
    if not parts:
        raise InvalidValue("maximum and minimum need at least one term")
    sums = tuple(map(flat, parts))
    if not any(part.terms for part in sums):
        return Sum((), max(part.bias for part in sums))
    return sums[0] if len(sums) == 1 else Maximum(sums)


def minimum(*parts: object) -> Term:
    """The least of one or more terms or numbers.

    Parameters
    ----------
    *parts : Term or number
        At least one.

    Returns
    -------
    Term

    Examples
    --------
    >>> from qcformal import terms
    >>> terms.evaluate(terms.minimum(*terms.variables(2), 5), [7, 3])
    3
    """
    return -maximum(*(-as_term(part) for part in parts))


def where(condition: object, then: object, otherwise: object) -> Term:
    """The term that is `then` where the condition holds, and `otherwise` elsewhere.

    Parameters
    ----------
    condition : Formula
        Or a Boolean, or a variable.
    then, otherwise : Term or number
        The two values.

    Returns
    -------
    Term

    Examples
    --------
    >>> from qcformal import terms
    >>> x = terms.variables(2)
    >>> terms.evaluate(terms.where(x[0] > 0, x[1], 0), [1, 7])
    7
    """
    formula = as_formula(condition)
    if is_true(formula) or is_false(formula):
        return as_term(then if is_true(formula) else otherwise)
    return Where(formula, flat(then), flat(otherwise))


def integer_form(node: Atom | Vote) -> tuple[list[int], int]:
    """Integers with: the node holds on whole inputs exactly when Σ weights[k]·input[k] ≥ bound."""
    weights, scale = clear_denominators([weight for _, weight in node.terms])
    return weights, integer_bound(node.bias * scale, node.strict)


def integer_bound(bias: Number, strict: bool) -> int:
    """The least integer k with k + bias ≥ 0, or > 0 if strict."""
    return (-bias) // 1 + 1 if strict else -(bias // 1)
