"""Formulas and terms, as a list of nodes `[operator, children, *numbers]`.

Children are earlier nodes, or for a leaf the coordinates that it reads. A formula is a literal. A
term is Σ weight·[literal], held as {literal: weight}, with its constant under `TRUE`. On the cube
every term has that form, and at a known point only the constant is left.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from .circuits import FALSE, Circuit, Term, gathered
from .reading import Invalid, Number, indices, listed, numbers, require

# For each operator: what its children are, and how many, if that is fixed.
_SHAPES: dict[str, tuple[str, int | None]] = {
    "bit": ("coordinate", 1),
    "coordinate": ("coordinate", 1),
    "not": ("formula", 1),
    "where": ("term", 3),
    **dict.fromkeys(("atom >=", "atom >"), ("coordinate", None)),
    **dict.fromkeys(("and", "or", "xor", "vote >=", "vote >"), ("formula", None)),
    **dict.fromkeys(("term >=", "term >"), ("term", 1)),
    **dict.fromkeys(("sum", "product", "maximum"), ("term", None)),
}


def evaluate(circuit: Circuit, nodes: Any, roots: Any) -> list[int | Term]:
    """The nodes at the positions `roots`."""
    made: list[Any] = []
    for node in listed(nodes, "nodes"):
        known = len(listed(node, "a node")) >= 2 and isinstance(node[0], str) and node[0] in _SHAPES
        require(known, "a node must be [operator, children, ...] with a known operator")
        (sort, count), (name, _, sign) = _SHAPES[node[0]], node[0].partition(" ")
        stop = len(circuit.inputs) if sort == "coordinate" else len(made)
        below: list[Any] = indices(node[1], "a node's children", stop, count)
        if sort != "coordinate":
            below = [made[k] for k in below]
            for k, part in enumerate(below):
                formula = sort == "formula" or (name, k) == ("where", 0)
                require(isinstance(part, int) == formula, "a node has a child of the wrong sort")
        weighted = name in ("atom", "vote", "sum")
        weights = numbers(node[2:], "a node's numbers", (len(below) + 1) * weighted)
        made.append(_apply(circuit, name, below, weights, sign == ">"))
    return [made[k] for k in indices(roots, "roots", len(made))]


def _apply(
    circuit: Circuit, name: str, below: list[Any], weights: Sequence[Number], strict: bool
) -> int | Term:
    pairs = list(zip(below, weights, strict=False))
    match name:
        case "bit":
            return circuit.bit(below[0])
        case "coordinate":
            return circuit.coordinate(below[0])
        case "atom":
            scaled = ((at, v * w) for i, w in pairs for at, v in circuit.coordinate(i).items())
            return leads(circuit, gathered(circuit, scaled, weights[-1]), {}, 0, strict)
        case "vote":
            return circuit.vote(pairs, weights[-1], strict)
        case "term":
            return leads(circuit, below[0], {}, 0, strict)
        case "not":
            return -int(below[0])
        case "and" | "or":
            return (circuit.all_of if name == "and" else circuit.any_of)(below)
        case "xor":
            return reduce(circuit.xor, below, FALSE)
        case "sum":
            scaled = ((at, w * factor) for term, factor in pairs for at, w in term.items())
            return gathered(circuit, scaled, weights[-1])
        case "where":
            return _where(circuit, *below)
    if not below:
        raise Invalid(f"a {name} needs a child")
    term: Term = reduce(partial(_times if name == "product" else _greater, circuit), below)
    return term


def leads(circuit: Circuit, first: Term, second: Term, margin: Number, strict: bool) -> int:
    """A literal for first − second ≥ margin, or > margin if strict."""
    return circuit.vote([*first.items(), *((at, -w) for at, w in second.items())], -margin, strict)


def _times(circuit: Circuit, first: Term, second: Term) -> Term:
    parts = ((circuit.all_of([a, b]), v * w) for a, v in first.items() for b, w in second.items())
    return gathered(circuit, parts)


def _where(circuit: Circuit, test: int, yes: Term, no: Term) -> Term:
    sides = _times(circuit, {test: 1}, yes), _times(circuit, {-test: 1}, no)
    return gathered(circuit, (part for side in sides for part in side.items()))


def _greater(circuit: Circuit, first: Term, second: Term) -> Term:
    return _where(circuit, leads(circuit, first, second, 0, False), first, second)
