"""A risk as a polynomial in p, where each bit is 1 with probability p.

If N_k of the lost centres have k ones among the m variables that matter, the risk is
Σ N_k·p^k·(1 − p)^(m − k). At p = t / (1 + t) that is Σ N_k·t^k / (1 + t)^m. For t = 2^(m + 1),
which exceeds every N_k, one exact risk therefore spells out all the N_k as digits in base t.
"""

from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from qcformal.core.errors import InvalidType, LimitExceeded, TimedOut, shown
from qcformal.core.numbers import NumberLike
from qcformal.engine.problem import make_problem
from qcformal.geometry.balls import Hamming
from qcformal.geometry.distributions import Product
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.risks.events import read_variables
from qcformal.measures.risks.exact import robust_risk
from qcformal.models import Model, as_models
from qcformal.runtime.child import Child
from qcformal.runtime.deadline import Deadline

MAX_DEGREE = 1024

# Beyond this degree, a single operation on the integers can outlast a time limit.
_INTERRUPTIBLE_DEGREE = 400


def risk_polynomial(
    hypothesis: Model,
    target: Model,
    ball: Perturbation,
    *,
    p: Any = None,
    loss: str = "exact",
    margin: NumberLike = 0,
    timeout: float | None = None,
) -> Any:
    """The robust risk as a polynomial in p, where the bits are independent and 1 with chance p.

    Parameters
    ----------
    hypothesis, target, ball, loss, margin
        As for `robust_risk`.
    p : sympy expression, optional
        The chance of a 1. The default is `sympy.Symbol("p")`.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    A sympy expression, with integer coefficients.

    Raises
    ------
    LimitExceeded
        If the models read more than 1,024 variables, or their exact risk is out of reach.
    TimedOut
        If the time limit passes.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.risk_polynomial(qc.parse("x0 & x1"), qc.parse("x0", n=2), qc.Hamming(1))
    p**2 - p + 1
    """
    import sympy

    deadline = Deadline(timeout)
    p = sympy.Symbol("p") if p is None else p
    if not isinstance(p, sympy.Expr):
        raise InvalidType(f"p must be a sympy symbol or expression, not {shown(p)}")
    h, c = as_models(hypothesis, target)
    problem = make_problem(h, c, ball, None, margin)
    degree = len(read_variables(problem)) if type(problem.ball) is Hamming else problem.n
    if degree > MAX_DEGREE:
        raise LimitExceeded(f"a polynomial takes at most {MAX_DEGREE:,} variables, not {degree:,}")
    job = partial(_coefficients, h, c, ball, degree, deadline, loss=loss, margin=margin)
    if deadline.limited and degree > _INTERRUPTIBLE_DEGREE:
        child = Child()
        try:
            coefficients = child.call(job, deadline)
        finally:
            child.end()
    else:
        coefficients = job()
    return sympy.Add(*(a * p**k for k, a in enumerate(coefficients)))


def _coefficients(
    h: Model, c: Model, ball: Perturbation, degree: int, deadline: Deadline, **options: Any
) -> list[int]:
    """The coefficients of 1, p, p², …."""
    width = degree + 1
    t = 1 << width
    law = Product([Fraction(t, 1 + t)] * c.n)
    risk = robust_risk(h, c, ball, law, timeout=deadline.remaining(), **options)
    if not risk.exact:
        raise TimedOut("the polynomial was not found within the limits of time and memory")
    numerator, denominator = risk.value.as_integer_ratio()
    digits = numerator * ((1 + t) ** degree // denominator)
    coefficients: list[int] = []
    for k in range(degree + 1):  # Multiply by 1 − p, and add N_k·p^k.
        coefficients = [b - a for a, b in pairwise([0, *coefficients, 0])]
        coefficients[k] += digits >> (k * width) & (t - 1)
    return coefficients
