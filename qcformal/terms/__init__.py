"""Terms: the language in which a model or a perturbation set describes itself exactly.

`variables(n)` gives the coordinates. Python's arithmetic makes terms of them, comparisons make
formulas, and `&`, `|`, `^` and `~` combine those. Numbers are exact, so `0.1` means that float.

>>> x = variables(2)
>>> inside = (x[0] ** 2 + x[1] ** 2 <= 1) & (maximum(x[0], 0) > "1/2")
>>> evaluate(inside, ["3/5", "4/5"]), evaluate(abs(x[0] - x[1]), [1, 3])
(True, 2)
"""

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, integer, simplest
from qcformal.points import MAX_DIMENSION, PointLike, read_vector
from qcformal.terms.evaluation import values
from qcformal.terms.formula import (
    Coordinate,
    Formula,
    Node,
    Term,
    all_of,
    any_of,
    as_term,
    coordinates_in,
    maximum,
    minimum,
    where,
)
from qcformal.terms.writing import to_text

__all__ = [
    "Formula",
    "Term",
    "all_of",
    "any_of",
    "evaluate",
    "maximum",
    "minimum",
    "to_text",
    "variables",
    "where",
]


def variables(n: int) -> tuple[Term, ...]:
    """The coordinates x[0], …, x[n − 1] as terms. As a condition, x[i] stands for x[i] = 1.

    Parameters
    ----------
    n : int
        The number of coordinates.

    Returns
    -------
    tuple of Term

    Examples
    --------
    >>> from qcformal import terms
    >>> terms.variables(3)
    (x0, x1, x2)
    """
    return tuple(map(Coordinate, range(integer(n, "n", least=1, most=MAX_DIMENSION))))


def evaluate(node: Formula | Term, x: PointLike) -> bool | Number:
    """The truth of a formula, or the exact value of a term, at the point x.

    Parameters
    ----------
    node : Formula, Term or number
        What to evaluate.
    x : list of numbers
        The point.

    Returns
    -------
    bool, int or Fraction

    Raises
    ------
    InvalidValue
        If x lacks a coordinate that is used.

    Examples
    --------
    >>> from qcformal import terms
    >>> x = terms.variables(2)
    >>> terms.evaluate(x[0] + x[1], ["1/2", 1]), terms.evaluate(x[0] > x[1], ["1/2", 1])
    (Fraction(3, 2), False)
    """
    root = node if isinstance(node, Node) else as_term(node)
    if (needed := max(coordinates_in(root), default=-1)) >= len(x):
        raise InvalidValue(f"x has {len(x)} coordinates, but x{needed} is used")
    [value] = values(read_vector(x, len(x)).exact, root)
    return bool(value) if isinstance(root, Formula) else simplest(value)
