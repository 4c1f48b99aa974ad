"""Comparing two quantities, with the strength of the evidence read off their types.

Each side is enclosed in an interval. Exact numbers, `Bounds` and constant sympy expressions, by
interval arithmetic, give exact findings. An `Estimate` gives sampled ones. Expressions with symbols
are proved for all values. If the intervals do not settle the relation, the finding is `unknown`.
"""

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from qcformal.claims.evidence import plain
from qcformal.claims.findings import Finding, Outcome
from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import NumberLike, exact, magnitude, non_negative
from qcformal.core.results import Bounds, End, Estimate


class _Interval(NamedTuple):
    lower: End
    upper: End


def within(value: float, *, relative: NumberLike = "1e-9") -> Bounds:
    """Bounds around a float, so that it can be compared. You vouch for its accuracy.

    Parameters
    ----------
    value : float
        The computed number.
    relative : number
        A bound on its relative error.

    Returns
    -------
    Bounds

    Examples
    --------
    >>> print(within(0.5, relative="1/10"))
    [9/20, 11/20]
    """
    centre = exact(value, "value")
    error = magnitude(centre) * non_negative(relative, "relative")
    return Bounds(centre - error, centre + error)


def _is_sympy(value: object) -> bool:
    return hasattr(value, "free_symbols")


def _end(value: Any) -> End:
    return float(value) if value in (math.inf, -math.inf) else exact(value, "a compared value")


def _enclose(value: Any, sampled: bool) -> _Interval:
    if isinstance(value, Bounds | Estimate):
        return _Interval(_end(value.lower), _end(value.upper))
    if _is_sympy(value) or hasattr(value, "_mpi_"):
        from qcformal.claims.intervals import enclosure

        return _Interval(*enclosure(value))
    if isinstance(value, float | np.floating) and not sampled and not math.isinf(value):
        raise InvalidType(
            f"the float {value} carries an unknown rounding error, so comparing it proves nothing; "
            "use a Fraction, a sympy expression, or qc.claims.within(value)"
        )
    return _Interval(_end(value), _end(value))


def _compare(left: Any, relation: str, right: Any, tolerance: object, details: Any) -> Finding:
    """Decide left < right, left ≤ right, or |left − right| ≤ tolerance."""
    slack = non_negative(tolerance, "tolerance")
    if any(_is_sympy(side) and side.free_symbols for side in (left, right)):
        from qcformal.claims.proving import prove_relation

        return prove_relation(left, relation, right, slack).noting(**details)
    estimates = [side for side in (left, right) if isinstance(side, Estimate)]
    if estimates and relation == "=" and not slack:
        raise InvalidValue("sampling cannot show that two numbers are equal; give a tolerance")
    a, b = _enclose(left, bool(estimates)), _enclose(right, bool(estimates))
    if relation == "<":
        true, false = a.upper < b.lower, a.lower >= b.upper
    elif relation == "<=":
        true, false = a.upper <= b.lower, a.lower > b.upper
    else:
        true = a.upper <= b.lower + slack and b.upper <= a.lower + slack
        false = a.lower > b.upper + slack or b.lower > a.upper + slack
    if not (true or false) and not estimates and _identical(left, right):
        true, false = relation != "<", relation == "<"
    outcome = Outcome.UNKNOWN
    if true:
        outcome = Outcome.SUPPORTED if estimates else Outcome.CHECKED
    elif false:
        outcome = Outcome.CONTRADICTED if estimates else Outcome.REFUTED
    risk = sum(1 - estimate.confidence for estimate in estimates)
    evidence = f"{_shown(left, a)} {_SIGNS[relation]} {_shown(right, b)}"
    evidence += f" within {float(slack):g}" if slack else ""
    return Finding(outcome, {"needs": evidence, **details}, risk)


_SIGNS = {"<": "<", "<=": "≤", "=": "="}


def _identical(left: Any, right: Any) -> bool:
    """Whether two constants that intervals cannot part are the same expression."""
    sides = [
        side.value if isinstance(side, Bounds) and side.exact else side for side in (left, right)
    ]
    if not all(_is_sympy(side) or isinstance(side, int | Fraction) for side in sides):
        return False
    import sympy

    return bool(sympy.simplify(sides[0] - sides[1]) == 0)


def _shown(value: Any, interval: _Interval) -> str:
    with suppress(ValueError):  # Python refuses to print an integer of thousands of digits.
        text = str(plain(value))
        if len(text) <= 30 or isinstance(value, Estimate):
            return text
    from qcformal.claims.intervals import decimal

    lower, upper = map(decimal, interval)
    return f"{lower}…" if lower == upper else f"[{lower}, {upper}]"


def at_most(left: Any, right: Any, **details: object) -> Finding:
    """The finding that left ≤ right.

    Exact numbers, `Bounds` and constant sympy expressions give an exact finding, and an `Estimate`
    a sampled one. Expressions with symbols are compared for all their values.

    Parameters
    ----------
    left, right : number, Bounds, Estimate or sympy expression
        The two sides.
    **details
        Evidence for the report.

    Returns
    -------
    Finding
        Unknown if the bounds or intervals of the two sides do not settle it.

    Raises
    ------
    InvalidType
        If a side is a finite float and the other is no `Estimate`. Use `within`.

    Examples
    --------
    >>> import sympy
    >>> print(at_most(sympy.log(2), Fraction(7, 10)).outcome, at_most(Bounds(1, 3), 2).outcome)
    checked unknown
    """
    return _compare(left, "<=", right, 0, details)


def at_least(left: Any, right: Any, **details: object) -> Finding:
    """The finding that left ≥ right.

    Parameters
    ----------
    left, right, **details
        As for `at_most`.

    Returns
    -------
    Finding

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import claims
    >>> print(claims.at_least(qc.Bounds(2, 5), 2).outcome)
    checked
    """
    return _compare(right, "<=", left, 0, details)


def less(left: Any, right: Any, **details: object) -> Finding:
    """The finding that left < right.

    Parameters
    ----------
    left, right, **details
        As for `at_most`.

    Returns
    -------
    Finding

    Examples
    --------
    >>> from qcformal import claims
    >>> print(claims.less("1/2", "1/3").outcome)
    refuted
    """
    return _compare(left, "<", right, 0, details)


def greater(left: Any, right: Any, **details: object) -> Finding:
    """The finding that left > right.

    Parameters
    ----------
    left, right, **details
        As for `at_most`.

    Returns
    -------
    Finding

    Examples
    --------
    >>> from qcformal import claims
    >>> print(claims.greater(claims.clopper_pearson(90, 100), "1/2").outcome)
    supported
    """
    return _compare(right, "<", left, 0, details)


def equal(left: Any, right: Any, *, tolerance: NumberLike = 0, **details: object) -> Finding:
    """The finding that |left − right| ≤ tolerance.

    Parameters
    ----------
    left, right, **details
        As for `at_most`.
    tolerance : number
        At least 0.

    Returns
    -------
    Finding

    Raises
    ------
    InvalidValue
        If a side is an `Estimate` and the tolerance is 0: sampling cannot show equality.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import claims, classes
    >>> print(claims.equal(qc.vc_dimension(classes.parities(3)), 3).outcome)
    checked
    """
    return _compare(left, "=", right, tolerance, details)
