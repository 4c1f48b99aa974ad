"""Proving with z3 that a formula without quantifiers is equivalent to ∃ variables: F.

There are two ways to be wrong. The result may miss a solution: F ∧ ¬result is satisfiable, which
needs no quantifier. Or it may claim one: result ∧ ∀ variables: ¬F is satisfiable. z3's own
elimination is used for neither, since it returns wrong formulas on problems of this kind.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NoReturn

import sympy

from qcformal.core.comparisons import no_single_value
from qcformal.core.errors import InvalidType
from qcformal.runtime.deadline import Deadline
from qcformal.symbolic import syntax
from qcformal.symbolic.printing import ToSmt, script, smt_names
from qcformal.symbolic.prover import Prover

_FIRST_SLICE = 2.0
_ROUNDS_UNTIL_UNLIMITED = 12


class Outcome(StrEnum):
    """How an attempt at a proof ended: `proved`, `refuted` or `unknown`. It equals its string.

    Examples
    --------
    >>> from qcformal import symbolic
    >>> symbolic.Outcome.PROVED == "proved"
    True
    """

    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"


@no_single_value("compare .outcome")
@dataclass(frozen=True)
class Equivalence:
    """The result of `check_equivalence`. It has no truth value: read `outcome`.

    Attributes
    ----------
    outcome : Outcome
        Proved, refuted or unknown.
    counterexample : dict or None
        If refuted, a sympy number for each free symbol. It may be algebraic.
    queries : int
        The number of statements that z3 decided.

    Examples
    --------
    >>> from qcformal import symbolic
    >>> import sympy
    >>> a = sympy.Symbol("a")
    >>> found = symbolic.check_equivalence(a > 0, [], a >= 0)
    >>> print(found.outcome, found.counterexample)
    refuted {a: 0}
    """

    outcome: Outcome
    counterexample: Mapping[Any, Any] | None = None
    queries: int = 0

    def __bool__(self) -> NoReturn:
        raise InvalidType("an Equivalence has three outcomes and no truth value; read .outcome")


def check_equivalence(
    formula: Any,
    variables: Any,
    result: Any,
    *,
    assuming: Any = True,
    timeout: float | None = 60,
) -> Equivalence:
    """Ask z3 whether `result` holds exactly when some real `variables` satisfy `formula`.

    Parameters
    ----------
    formula : sympy formula
        Relations between polynomials of any degree, joined by connectives.
    variables : list of sympy symbols
        Those that are quantified. With none, this compares two formulas.
    result : sympy formula
        In the other symbols.
    assuming : sympy formula
        In the other symbols. Only values that satisfy it count.
    timeout : float, optional
        Seconds, after which the outcome is unknown.

    Returns
    -------
    Equivalence

    Raises
    ------
    InvalidValue
        If a formula is not polynomial, or `result` or `assuming` mentions one of the `variables`.

    Examples
    --------
    >>> x, a = sympy.symbols("x a")
    >>> print(check_equivalence(x**2 < a, [x], a > 0).outcome)
    proved
    >>> check_equivalence(x**2 < a, [x], a >= 0).counterexample
    {a: 0}
    """
    formula = syntax.checked_formula(formula)
    variables = syntax.checked_symbols(variables)
    result = syntax.checked_condition(result, variables, "result")
    assuming = syntax.checked_condition(assuming, variables, "assuming")
    deadline = Deadline(timeout)
    with Prover() as prover:
        return compare(formula, variables, result, assuming, prover, deadline)


def compare(
    formula: Any,
    variables: Sequence[Any],
    result: Any,
    assuming: Any,
    prover: Prover,
    deadline: Deadline,
) -> Equivalence:
    """`check_equivalence` on checked arguments, with a prover that several checks can share."""
    mentioned = formula.free_symbols | result.free_symbols | assuming.free_symbols
    parameters = syntax.ordered(mentioned - set(variables))
    syntax.check_real([*parameters, *variables])
    names = smt_names([*parameters, *variables])
    free = [names[symbol] for symbol in parameters]
    writer = ToSmt(names)
    given = [writer.formula(part) for part in (assuming, *syntax.declared_signs(parameters))]
    body = writer.junction(
        True, [writer.formula(part) for part in (formula, *syntax.declared_signs(variables))]
    )
    missed = script(names.values(), [*given, body, writer.negation(writer.formula(result))])
    impossible = writer.negation(body)
    if variables:
        binders = " ".join(f"({names[variable]} Real)" for variable in variables)
        impossible = f"(forall ({binders}) {impossible})"
    pending = [(missed, "qfnra-nlsat")] + [
        (
            script(free, [*given, writer.formula(case), impossible]),
            "nlqsat" if variables else "qfnra-nlsat",
        )
        for case in (result.args if isinstance(result, sympy.Or) else [result])
    ]
    decided = 0
    # z3's time depends wildly on its order of variables, and one hard statement must not hide an
    # easy refutation. So the statements take turns, with a new order and more time in each round.
    for attempt in range(_ROUNDS_UNTIL_UNLIMITED + 1):
        for query in list(pending):
            last = attempt == _ROUNDS_UNTIL_UNLIMITED
            turn = deadline if last else deadline.within(_FIRST_SLICE * 1.5**attempt)
            status, values = prover.solve(query[0], free, query[1], attempt, turn)
            if status == "unknown":
                continue
            decided += 1
            if status == "sat":
                point = {symbol: values[names[symbol]] for symbol in parameters}
                return Equivalence(Outcome.REFUTED, point, decided)
            pending.remove(query)
    return Equivalence(Outcome.UNKNOWN if pending else Outcome.PROVED, None, decided)
