"""Proofs for all values: by z3 with lemmas and induction, or by sympy for an identity."""

from fractions import Fraction
from typing import Any

from qcformal import symbolic
from qcformal.claims.findings import Finding, Outcome, undecided
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number
from qcformal.runtime.deadline import Deadline


def prove(
    statement: Any, *, assuming: Any = True, timeout: float | None = 60, **details: object
) -> Finding:
    """A sympy formula holds for all values of its symbols that satisfy `assuming`.

    Parameters
    ----------
    statement : sympy formula, or a finished `qc.symbolic.Equivalence`
        It may use arithmetic, powers, exp, log, Abs, Min, Max, floor, ceiling, Mod, factorial, Sum
        and Product. A symbol is real, unless it is declared an integer, even or odd.
    assuming : sympy formula
        It must exclude the points at which the statement is undefined.
    timeout : float, optional
        Seconds, after which the finding is unknown.
    **details
        Evidence for the report.

    Returns
    -------
    Finding
        Proved; refuted, with a point in `details["at"]`; or unknown, with a reason.

    Raises
    ------
    InvalidValue
        If nothing satisfies the assumptions, or the formula uses another function.

    Examples
    --------
    >>> import sympy
    >>> x, n = sympy.Symbol("x"), sympy.Symbol("n", integer=True)
    >>> print(prove(1 - x <= sympy.exp(-x)).outcome, prove(2**n >= n + 1, assuming=n >= 0).outcome)
    proved proved
    """
    import sympy

    from qcformal.symbolic import syntax

    if not isinstance(statement, symbolic.Equivalence):
        if isinstance(statement, bool):
            raise InvalidType(
                f"statement must be a sympy formula, not {statement}; for an equation write "
                "sympy.Eq(a, b), because == compares the expressions as they are written"
            )
        statement = syntax.checked_formula(statement, "statement")
        if statement is sympy.true:  # Nothing is left to prove, and sympy can err on sums.
            details = {"rests_on": "sympy, which simplified the statement to true", **details}
        if not _is_polynomial(statement, given := syntax.checked_formula(assuming, "assuming")):
            from qcformal.claims.deduction import deduce

            return deduce(statement, given, Deadline(timeout)).noting(**details)
        if assuming is not True:
            empty = symbolic.check_equivalence(assuming, [], sympy.false, timeout=timeout)
            if empty.outcome == "proved":
                raise InvalidValue(f"nothing satisfies the assumptions {shown(assuming)}")
        statement = symbolic.check_equivalence(
            statement, [], sympy.true, assuming=assuming, timeout=timeout
        )
    if statement.outcome == "unknown":
        return undecided("z3 gave up", **details)
    if statement.outcome == "refuted":
        return Finding(Outcome.REFUTED, {"at": statement.counterexample, **details})
    return Finding(Outcome.PROVED, details)


def _is_polynomial(*formulas: Any) -> bool:
    """Whether the formulas lie in real polynomial arithmetic, which z3 decides unaided."""
    try:
        for formula in formulas:
            symbolic.to_smtlib(formula)
    except InvalidValue:
        return False
    return True


def prove_relation(left: Any, relation: str, right: Any, tolerance: Number) -> Finding:
    """A comparison of expressions with symbols, for all values."""
    import sympy

    for side in (left, right):
        exact = isinstance(side, int | Fraction)
        if not exact and (not isinstance(side, sympy.Expr) or side.has(sympy.Float)):
            raise InvalidType(f"beside symbols, a side must be exact, not {shown(side)}")
    gap = right - left
    if relation != "<" and (gap.expand() == 0 or sympy.simplify(gap) == 0):
        return Finding(Outcome.PROVED)
    statement = {"<": gap > 0, "<=": gap >= 0, "=": (gap <= tolerance) & (gap >= -tolerance)}
    try:
        return prove(statement[relation])
    except InvalidValue as error:
        return undecided(f"sympy found no identity, and {error}")
