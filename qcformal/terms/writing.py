"""Formulas and terms as text for people, and as a flat list of JSON values.

In the list, a node is `[operator, children, *numbers]`. Its children are the positions of earlier
nodes, or for a leaf the coordinates that it reads.
"""

from collections.abc import Sequence
from typing import Any

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import Number, brief, exact_vector, integer, items, one_of, to_json
from qcformal.terms.formula import (
    And,
    Atom,
    Coordinate,
    Formula,
    Inequality,
    Maximum,
    Node,
    Not,
    Or,
    Product,
    Sum,
    Term,
    Var,
    Vote,
    Where,
    Xor,
    fold,
)

_LONGEST = 2000
_JOINED: dict[type, tuple[str, str]] = {
    And: (" & ", "true"),
    Or: (" | ", "false"),
    Xor: (" ^ ", "false"),
    Product: ("*", "1"),
}
_PLAIN: dict[str, Any] = {
    "and": And,
    "or": Or,
    "xor": Xor,
    "product": Product,
    "maximum": Maximum,
    "not": Not,
    "where": Where,
    "bit": Var,
    "coordinate": Coordinate,
    "sum": Sum,
}
_COMPARED: dict[str, Any] = {"atom": Atom, "vote": Vote, "term": Inequality}
_OPERATORS = {(kind, False): name for name, kind in _PLAIN.items()} | {
    (kind, strict): name + (" >" if strict else " >=")
    for name, kind in _COMPARED.items()
    for strict in (False, True)
}
_KINDS = {name: key for key, name in _OPERATORS.items()}


def _sum(parts: Sequence[str], weights: Sequence[Number], bias: Number = 0) -> str:
    pairs = zip(parts, weights, strict=True)
    shown_parts = [{1: p, -1: f"-{p}"}.get(w) or f"{brief(w)}*{p}" for p, w in pairs]  # type: ignore[arg-type]
    return " + ".join(shown_parts + [brief(bias)] * (bool(bias) or not parts)).replace("+ -", "- ")


def to_text(root: Node) -> str:
    """A formula or a term as one line of text. It is cut short after 2,000 characters.

    Parameters
    ----------
    root : Formula or Term
        What to write.

    Returns
    -------
    str

    Examples
    --------
    >>> from qcformal import terms
    >>> x = terms.variables(2)
    >>> terms.to_text((2 * x[0] + x[1] >= 1) & x[1])
    '(2*x0 + x1 >= 1) & x1'
    """

    def visit(node: Any, below: list[tuple[str, bool]]) -> tuple[str, bool]:
        """The text, and whether it needs brackets inside another."""
        parts = [f"({text})" if loose else text for text, loose in below]
        sign = ">" if getattr(node, "strict", False) else ">="
        match node:
            case Var(index) | Coordinate(index):
                return f"x{index}", False
            case Not():
                return f"~{parts[0]}", False
            case Maximum() | Where():
                text = f"{_OPERATORS[type(node), False]}({', '.join(text for text, _ in below)})"
            case Inequality():
                text = f"{below[0][0]} {sign} 0"
            case Sum():
                text = _sum(parts, [w for _, w in node.terms], node.bias)
            case Atom() | Vote():
                names = parts or [f"x{index}" for index, _ in node.terms]
                text = f"{_sum(names, [w for _, w in node.terms])} {sign} {brief(-node.bias)}"
            case _:
                text = _JOINED[type(node)][0].join(parts) or _JOINED[type(node)][1]
        loose = " " in text and not isinstance(node, Maximum | Where | Product)
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} …", loose

    return fold(visit, root)[0][0]


def to_list(*roots: Node) -> tuple[list[Any], list[int]]:
    """The distinct nodes as JSON values, and the position of each root among them."""
    places: dict[tuple[Any, ...], int] = {}

    def visit(node: Any, below: list[int]) -> int:
        terms = getattr(node, "terms", None)
        numbers = [] if terms is None else [*(weight for _, weight in terms), node.bias]
        if isinstance(node, Var | Coordinate):
            below = [node.index]
        elif isinstance(node, Atom):
            below = [index for index, _ in node.terms]
        operator = _OPERATORS[type(node), getattr(node, "strict", False)]
        return places.setdefault((operator, tuple(below), *map(to_json, numbers)), len(places))

    positions = fold(visit, *roots)
    return [[operator, list(below), *numbers] for operator, below, *numbers in places], positions


def from_list(listed: object, n: int) -> list[Any]:
    """The nodes that `to_list` describes, checked, over n coordinates."""
    made: list[Any] = []
    for position, entry in enumerate(items(listed, "nodes")):
        what = f"nodes[{position}]"
        if len(parts := items(entry, what)) < 2:
            raise InvalidValue(f"{what} must be [operator, children, …], not {shown(entry)}")
        operator, references, *rest = parts
        kind, strict = _KINDS[one_of(operator, f"the operator of {what}", list(_KINDS))]
        leaf = kind in (Var, Coordinate, Atom)
        most = (n if leaf else position) - 1
        below: list[Any] = [
            integer(i, f"a child of {what}", most=most) for i in items(references, what)
        ]
        below, numbers = below if leaf else [made[i] for i in below], exact_vector(rest, what)
        weighted = kind in (Atom, Vote, Sum)
        wanted = _children_of(kind, len(below))
        if len(numbers) != (len(below) + 1) * weighted or not (
            len(wanted) == len(below) and all(map(isinstance, below, wanted))
        ):
            raise InvalidValue(f"{what} has the wrong children or numbers: {shown(entry)}")
        arguments: list[Any] = [tuple(below)] if kind in (*_JOINED, Maximum) else below
        if weighted:
            arguments = [
                tuple(pair for pair in zip(below, numbers, strict=False) if pair[1]),
                numbers[-1],
            ]
        made.append(kind(*arguments, *[strict] * (kind in _COMPARED.values())))
    return made


def _children_of(kind: type, count: int) -> list[type]:
    fixed: dict[type, list[type]] = {
        Var: [int],
        Coordinate: [int],
        Not: [Formula],
        Inequality: [Term],
        Where: [Formula, Term, Term],
        Atom: [int] * count,
        Sum: [Term] * count,
    }
    return fixed.get(kind) or (
        [Term] * max(count, 1) if kind in (Product, Maximum) else [Formula] * count
    )
