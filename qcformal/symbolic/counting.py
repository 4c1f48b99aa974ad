"""The size of a formula, and the bound on a VC dimension that follows from it.

Goldberg and Jerrum's theorem, as the local-queries paper quotes it (Theorem 28): if membership in
a concept with k real parameters is a Boolean formula of s distinct polynomial relations, each of
degree at most d, then the VC dimension is at most 2k·log₂(8eds).
"""

from collections.abc import Mapping
from typing import Any

import sympy
from sympy.polys.rings import PolyRing

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import integer
from qcformal.symbolic import syntax
from qcformal.symbolic.evaluation import as_function


def _relations(formula: object) -> set[Any]:
    checked = syntax.checked_formula(formula)
    as_function(checked)  # Refuses what is not polynomial.
    if piecewise := checked.atoms(sympy.Abs, sympy.Min, sympy.Max):
        raise InvalidValue(
            f"only polynomial relations are counted, not {shown(min(piecewise, key=str))}; "
            "eliminate(formula, []) splits it into cases"
        )
    return set(checked.atoms(sympy.Rel))


def count_atoms(formula: Any) -> int:
    """The number of distinct relations, as written. A relation and its negation are two.

    Parameters
    ----------
    formula : sympy formula
        Relations between polynomials, joined by connectives.

    Returns
    -------
    int

    Raises
    ------
    InvalidValue
        If a relation is not polynomial, or uses `Abs`, `Min` or `Max`.

    Examples
    --------
    >>> x, y = sympy.symbols("x y")
    >>> count_atoms((x > 0) & (y > 0) | (x > 0) & (x * y < 1))
    3
    """
    return len(_relations(formula))


def degree(formula: Any, variables: Any = None) -> int:
    """The largest total degree of a relation, once it is multiplied out.

    Parameters
    ----------
    formula : sympy formula
        Relations between polynomials, joined by connectives.
    variables : list of sympy symbols, optional
        Those that count. By default, all.

    Returns
    -------
    int

    Raises
    ------
    InvalidValue
        As for `count_atoms`.

    Examples
    --------
    >>> x, y = sympy.symbols("x y")
    >>> degree(x**2 * y < 1), degree(x**2 * y < 1, [y])
    (3, 1)
    """
    formula = syntax.checked_formula(formula)
    counted = formula.free_symbols if variables is None else syntax.checked_symbols(variables)
    return weighted_degree(formula, dict.fromkeys(counted, 1))


def weighted_degree(formula: Any, weights: Mapping[Any, int]) -> int:
    """The degree when each symbol stands for a polynomial of the given degree, or a constant."""
    return max((max(row, default=0) for row in term_degrees(formula, weights)), default=0)


def term_degrees(formula: Any, weights: Mapping[Any, int]) -> list[set[int]]:
    """For each relation, the weighted degrees of its terms."""
    relations = _relations(formula)
    symbols = syntax.ordered(formula.free_symbols) or [sympy.Dummy()]
    ring = PolyRing(symbols, sympy.QQ)
    scale = [weights.get(symbol, 0) for symbol in symbols]

    def expanded(side: Any) -> Any:
        return ring(side.xreplace({f: sympy.Rational(f) for f in side.atoms(sympy.Float)}))

    return [
        {
            sum(w * power for w, power in zip(scale, exponents, strict=True))
            for exponents in expanded(relation.lhs) - expanded(relation.rhs)
        }
        for relation in relations
    ]


def goldberg_jerrum(parameters: int, atoms: int, degree: int) -> int:
    """Goldberg and Jerrum's bound on a VC dimension: ⌊2k·log₂(8eds)⌋.

    It holds for a class in which membership is a Boolean formula of polynomial relations.

    Parameters
    ----------
    parameters : int
        k, the number of reals that describe a concept.
    atoms : int
        s, the number of distinct relations.
    degree : int
        d, their largest degree.

    Returns
    -------
    int

    Examples
    --------
    >>> goldberg_jerrum(3, 1, 2)
    32
    """
    k = integer(parameters, "parameters", least=1)
    s = integer(atoms, "atoms", least=1)
    d = integer(degree, "degree", least=1)
    # sympy raises the precision until the floor is certain.
    return int(sympy.floor(2 * k * (1 + sympy.log(8 * d * s)) / sympy.log(2)))
