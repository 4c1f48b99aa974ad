"""Sample, mistake and query bounds for robust learning, with explicit constants.

Lemmas and theorems are numbered as in "When are Local Queries Useful for Robust Learning?". A
`*_sample` bound is a size m at which, with probability at least 1 − δ, a hypothesis that is
robustly consistent on m random points has robust risk at most ε. Where the paper's form needs a
repair, the function gives the repaired bound, and `printed=True` or `printed_*` gives the paper's.

Logarithms are natural unless a base is shown, and are computed to far more digits than rounding to
a whole number needs.
"""

import math
from collections.abc import Callable
from decimal import MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import (
    Number,
    NumberLike,
    exact,
    flag,
    integer,
    non_negative,
    probability,
)
from qcformal.models.base import dimension

__all__ = [
    "conjunction_mistakes",
    "conjunction_queries",
    "conjunction_sample",
    "halfspace_mistakes",
    "halfspace_queries",
    "halfspace_robust_vc",
    "halfspace_sample",
    "local_conjunction_sample",
    "majority_sample",
    "monotone_membership_sample",
    "occam_sample",
    "online_queries",
    "online_sample",
    "perceptron_ltf_mistakes",
    "perceptron_mistakes",
    "precision_mistakes",
    "printed_halfspace_queries",
    "printed_online_sample",
    "printed_winnow_sample",
    "soa_queries",
    "soa_sample",
    "vc_sample",
    "winnow_mistakes",
    "winnow_queries",
    "winnow_sample",
]


def _decimal(value: Number) -> Decimal:
    return Decimal(value.numerator) / value.denominator


def _ln(value: Number) -> Decimal:
    return _decimal(value).ln()


def _accuracy(epsilon: object, delta: object) -> tuple[Number, Number, Context]:
    """ε and δ, checked, and a context with 60 digits more than 1/ε has."""
    eps = probability(epsilon, "epsilon", strict=True)
    context = Context(prec=60 + math.ceil(1 / Fraction(eps)).bit_length() // 3)
    return eps, probability(delta, "delta", strict=True), context


def _occam(log_size: Callable[[], Decimal], epsilon: object, delta: object) -> int:
    eps, failure, context = _accuracy(epsilon, delta)
    with localcontext(context):
        return math.ceil((log_size() - _ln(failure)) / _decimal(eps))


def _positive(value: object, name: str) -> Fraction:
    number = exact(value, name)
    if number <= 0:
        raise InvalidValue(f"{name} must be above 0, not {shown(value)}")
    return Fraction(number)


def occam_sample(size: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size for a finite class H that holds the target: (ln|H| + ln(1/δ))/ε (Lemma 3).

    Parameters
    ----------
    size : int
        The number of hypotheses in H.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int
        The bound, rounded up.

    Examples
    --------
    >>> occam_sample(28, "0.1", "0.05")
    64
    """
    count = integer(size, "size", least=1)
    return _occam(lambda: _ln(count), epsilon, delta)


def vc_sample(robust_vc: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size for a class of robust VC dimension d (Lemma 5).

    It is the least m ≥ d/2 with εm ≥ 24 and 2·(2em/d)^d·2^(−εm/2) ≤ δ. If H holds C and everything
    that the learner can output, it is also the repaired sample bound of Theorem 7 and Lemma 8.

    Parameters
    ----------
    robust_vc : int
        d = RVC(C, H), the robust VC dimension.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.vc_sample(3, "0.1", "0.05")
    729
    """
    d = integer(robust_vc, "robust_vc")
    eps, failure, context = _accuracy(epsilon, delta)
    with localcontext(context):
        allowed, rate = _ln(Fraction(failure) / 2), _decimal(eps) * _ln(2) / 2

        def enough(m: int) -> bool:
            return (d * (1 + _ln(Fraction(2 * m, d))) if d else 0) - rate * m <= allowed

        # From m = d/2, where it is above 1, the left side rises and then falls for good.
        return _least(enough, max(math.ceil(24 / Fraction(eps)), (d + 1) // 2))


def _least(enough: Callable[[int], bool], start: int) -> int:
    """The first number from `start` ≥ 1 on that is enough, where all later ones are too."""
    low = high = start
    while not enough(high):
        low, high = high + 1, 2 * high
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle + 1, high)
    return high


def online_sample(n: int, mistakes: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size for a deterministic learner on the cube with at most M mistakes (Lemma 8).

    Its output is fixed by its counterexamples, so it has under 2^(nM+1) outputs, and there are only
    2^(2^n) functions. This is Lemma 3 for the smaller number.

    Parameters
    ----------
    n : int
        The number of variables.
    mistakes : int
        M, the learner's mistake bound.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.online_sample(10, 4, "0.1", "0.05")
    315
    """
    n = dimension(n)
    bits = min(n * integer(mistakes, "mistakes") + 1, 1 << n)
    return _occam(lambda: bits * _ln(2), epsilon, delta)


def printed_online_sample(robust_vc: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size of Lemma 8 as printed: (d + ln(1/δ))/ε.

    It is too small for some online learners. `online_sample` is the repaired bound.

    Parameters
    ----------
    robust_vc : int
        d, the robust VC dimension.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int
        The bound, rounded up.

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.printed_online_sample(3, "0.1", "0.05")
    60
    """
    d = integer(robust_vc, "robust_vc")
    return _occam(lambda: Decimal(d), epsilon, delta)


def online_queries(samples: int, mistakes: int, *, printed: bool = False) -> int:
    """The local equivalence queries of a learner with at most M mistakes: m·(M + 1) (Lemma 8).

    Each of M + 1 hypotheses is asked at each point at most once. The printed m·M is for a learner
    that stops at its M-th mistake, and does not verify its last hypothesis.

    Parameters
    ----------
    samples : int
        m, the size of the sample.
    mistakes : int
        M, the learner's mistake bound.
    printed : bool
        Whether to give the bound as the paper prints it.

    Returns
    -------
    int

    Examples
    --------
    >>> online_queries(10, 4), online_queries(10, 4, printed=True)
    (50, 40)
    """
    hypotheses = integer(mistakes, "mistakes") + (not flag(printed, "printed"))
    return integer(samples, "samples") * hypotheses


def _littlestone(concepts: ConceptClass, timeout: float | None) -> int:
    from qcformal.measures.dimensions import littlestone_dimension

    return int(littlestone_dimension(concepts, timeout=timeout).upper)


def soa_sample(
    concepts: ConceptClass,
    epsilon: NumberLike,
    delta: NumberLike,
    *,
    printed: bool = False,
    timeout: float | None = None,
) -> int:
    """The sample size for SOA on a finite class: `online_sample` with M = Lit(C) (Theorem 7).

    The printed size is `occam_sample` for C, which does not apply: SOA's output can lie outside C.

    Parameters
    ----------
    concepts : ConceptClass
        The class C.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.
    printed : bool
        Whether to give the bound as the paper prints it.
    timeout : float, optional
        Seconds, after which an upper bound stands in for Lit(C).

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds, classes
    >>> bounds.soa_sample(classes.conjunctions(3), "0.1", "0.05")
    86
    """
    concepts = as_class(concepts, "concepts")
    as_printed = occam_sample(len(concepts), epsilon, delta)
    if flag(printed, "printed"):
        return as_printed
    return online_sample(concepts.n, _littlestone(concepts, timeout), epsilon, delta)


def soa_queries(
    concepts: ConceptClass, samples: int, *, printed: bool = False, timeout: float | None = None
) -> int:
    """The queries of SOA on a finite class: `online_queries` with M = Lit(C) (Theorem 7).

    Parameters
    ----------
    concepts : ConceptClass
        The class C.
    samples : int
        m, the size of the sample.
    printed : bool
        Whether to give the bound as the paper prints it.
    timeout : float, optional
        Seconds, after which an upper bound stands in for Lit(C).

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds, classes
    >>> bounds.soa_queries(classes.parities(3), 10)
    40
    """
    return online_queries(samples, _littlestone(concepts, timeout), printed=printed)


def conjunction_sample(
    n: int, epsilon: NumberLike, delta: NumberLike, *, monotone: bool = False
) -> int:
    """The sample size for conjunctions (Theorem 9).

    It is `occam_sample` for the 3^n + 1 conjunctions, or for the 2^n monotone ones.

    Parameters
    ----------
    n : int
        The number of variables.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.
    monotone : bool
        Whether the conjunctions have no negated variable.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.conjunction_sample(10, "0.1", "0.05")
    140
    """
    n = dimension(n)
    if flag(monotone, "monotone"):
        return _occam(lambda: n * _ln(2), epsilon, delta)
    return _occam(lambda: (Decimal(3) ** n + 1).ln(), epsilon, delta)


def conjunction_mistakes(n: int, *, monotone: bool = False) -> int:
    """The mistake bound of `ConjunctionLearner`: n + 1, or n if monotone.

    The first mistake removes n of the 2n literals, and each later one removes at least one more.

    Parameters
    ----------
    n : int
        The number of variables.
    monotone : bool
        Whether the conjunctions have no negated variable.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.conjunction_mistakes(10), bounds.conjunction_mistakes(10, monotone=True)
    (11, 10)
    """
    return dimension(n) + (not flag(monotone, "monotone"))


def conjunction_queries(
    n: int, samples: int, *, monotone: bool = False, printed: bool = False
) -> int:
    """The queries that learn a conjunction: m + n + 1, or m + n if monotone (Theorem 9).

    The printed m + 2n is true but larger.

    Parameters
    ----------
    n : int
        The number of variables.
    samples : int
        m, the size of the sample.
    monotone : bool
        Whether the conjunctions have no negated variable.
    printed : bool
        Whether to give the bound as the paper prints it.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.conjunction_queries(10, 50), bounds.conjunction_queries(10, 50, printed=True)
    (61, 70)
    """
    mistakes = conjunction_mistakes(n, monotone=monotone)
    return integer(samples, "samples") + (
        2 * dimension(n) if flag(printed, "printed") else mistakes
    )


def winnow_mistakes(n: int, weight_bound: int, *, factor: NumberLike | None = None) -> int | None:
    """The mistake bound of `Winnow`: ln(2n + 2)/(ηγ − ln cosh η) (Theorem 25).

    Here γ = 1/(2W + 1) and η = ln(factor). With the default factor, the bound is about 2(2W +
    1)²·ln(2n + 2).

    With half added to its bias, the target has margin γ in ℓ1 norm. So after M mistakes the largest
    of the 2n + 2 weights is at least e^(ηγM), while their sum is at most (2n + 2)·cosh(η)^M. The
    figure allows for the rounding of Winnow's weights.

    Parameters
    ----------
    n : int
        The number of variables.
    weight_bound : int
        W, a bound on ‖w‖₁ + |b| for the target's whole weights and bias.
    factor : number, optional
        Winnow's update factor, above 1. The default is 1 + 1/(2W).

    Returns
    -------
    int or None
        `None` if the factor is too large for this argument.

    Examples
    --------
    >>> winnow_mistakes(64, 14), winnow_mistakes(64, 14, factor=2)
    (8195, None)
    """
    bound = integer(weight_bound, "weight_bound", least=1)
    rate = 1 + Fraction(1, 2 * bound) if factor is None else Fraction(exact(factor, "factor"))
    if rate <= 1:
        raise InvalidValue(f"factor must be above 1, not {shown(factor)}")
    return _winnow_mistakes(dimension(n), bound, rate)


@lru_cache(maxsize=64)
def _winnow_mistakes(n: int, bound: int, rate: Fraction) -> int | None:
    cosh, sinh = (rate + 1 / rate) / 2, (rate - 1 / rate) / 2
    rounding = Fraction(1, 2 ** (12 + bound.bit_length())) + Fraction(1, 2**40)
    with localcontext(Context(prec=80)):
        gain = _ln(rate) / (2 * bound + 1) - _ln(cosh + sinh * rounding)
        return math.floor(_ln(2 * n + 2) / gain) if gain > 0 else None


def winnow_sample(n: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size for `Winnow` (Theorem 10, repaired).

    It is `occam_sample` for all threshold functions, of which there are at most 2^(n²+1).

    Parameters
    ----------
    n : int
        The number of variables.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.winnow_sample(10, "0.1", "0.05")
    731
    """
    bits = dimension(n) ** 2 + 1
    return _occam(lambda: bits * _ln(2), epsilon, delta)


def printed_winnow_sample(n: int, weight_bound: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size of Theorem 10 as printed.

    It is `occam_sample` for the whole (w, b) with ‖w‖₁ + |b| ≤ W. It holds for a proper learner,
    but Winnow's output can lie outside that class.

    Parameters
    ----------
    n : int
        The number of variables.
    weight_bound : int
        W, a bound on ‖w‖₁ + |b| for the target's whole weights and bias.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.printed_winnow_sample(10, 5, "0.1", "0.05")
    140
    """
    width, bound = dimension(n) + 1, integer(weight_bound, "weight_bound", least=1)
    count = term = 1
    for used in range(1, min(width, bound) + 1):  # term = 2^used·C(width, used)·C(bound, used)
        term = term * 2 * (width - used + 1) * (bound - used + 1) // used**2
        count += term
    return occam_sample(count, epsilon, delta)


def winnow_queries(n: int, weight_bound: int, samples: int, *, printed: bool = False) -> int:
    """The queries of `Winnow`: `online_queries` with M = `winnow_mistakes` (Theorem 10).

    Parameters
    ----------
    n : int
        The number of variables.
    weight_bound : int
        W, a bound on ‖w‖₁ + |b| for the target's whole weights and bias.
    samples : int
        m, the size of the sample.
    printed : bool
        Whether to give the bound as the paper prints it.

    Returns
    -------
    int

    Raises
    ------
    InvalidValue
        If W is so large that `winnow_mistakes` gives no bound.

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.winnow_queries(64, 14, 10)
    81960
    """
    mistakes = winnow_mistakes(n, weight_bound)
    if mistakes is None:
        raise InvalidValue(f"weight_bound {shown(weight_bound)} is beyond Winnow's float weights")
    return online_queries(samples, mistakes, printed=printed)


def perceptron_mistakes(norm: NumberLike, margin: NumberLike) -> int:
    """The mistake bound of the Perceptron, for a target plane through 0: (r/γ)² (Theorem 26).

    For a Perceptron with a bias, measure both after appending a 1 to each point.

    Parameters
    ----------
    norm : number
        r, a bound on the ℓ2 norm of the points.
    margin : number
        γ, the least distance from a point to the plane. It is above 0.

    Returns
    -------
    int
        The bound, rounded down.

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.perceptron_mistakes(2, "1/10")
    400
    """
    return math.floor((non_negative(norm, "norm") / _positive(margin, "margin")) ** 2)


def perceptron_ltf_mistakes(n: int, weight_bound: int) -> int:
    """The mistake bound of the Perceptron on the cube: (n + 1)·(2W + 1)² (Theorem 26).

    Parameters
    ----------
    n : int
        The number of variables.
    weight_bound : int
        W, a bound on ‖w‖₁ + |b| for the target's whole weights and bias.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.perceptron_ltf_mistakes(10, 5)
    1331
    """
    return (dimension(n) + 1) * (2 * integer(weight_bound, "weight_bound") + 1) ** 2


def halfspace_robust_vc(n: int) -> int:
    """An upper bound on the robust VC dimension of halfspaces under ℓ2 (Corollary 30).

    The loss of two halfspaces has k = 2n + 2 parameters, and is a Boolean formula in at most s = 16
    polynomial conditions of degree at most d = 6. Theorem 28 then gives 2k·log₂(8e·d·s), which is
    O(n) where the paper has O(n³).

    Parameters
    ----------
    n : int
        The dimension of the space.

    Returns
    -------
    int
        The bound, rounded down.

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.halfspace_robust_vc(2)
    132
    """
    return math.floor(2 * (2 * dimension(n) + 2) * math.log2(8 * math.e * 6 * 16))


def halfspace_sample(n: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size for halfspaces: `vc_sample` with d = `halfspace_robust_vc` (Theorem 11).

    Parameters
    ----------
    n : int
        The dimension of the space.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.halfspace_sample(2, "0.1", "0.05")
    26791
    """
    return vc_sample(halfspace_robust_vc(n), epsilon, delta)


def halfspace_mistakes(
    norm: NumberLike,
    radius: NumberLike,
    *,
    support_margin: NumberLike | None = None,
    oracle_margin: NumberLike | None = None,
) -> int:
    """The mistake bound of `Perceptron(n, homogeneous=True)` in ℓ2 balls (Theorem 11, repaired).

    The target goes through 0. If the support keeps a distance γ > ρ from its boundary, the bound is
    ((B + ρ)/(γ − ρ))². If counterexamples keep a distance τ, as from `LEQ(margin=τ·‖w‖)`, it is ((B
    + ρ)/τ)². Given both, it is the smaller.

    Parameters
    ----------
    norm : number
        B, a bound on the ℓ2 norm of the points of the support.
    radius : number
        ρ, the radius of the ℓ2 ball.
    support_margin : number, optional
        γ, the least distance from the support to the target's boundary.
    oracle_margin : number, optional
        τ, the least distance from a counterexample to the target's boundary.

    Returns
    -------
    int
        The bound, rounded down.

    Raises
    ------
    InvalidType
        If neither margin is given.
    InvalidValue
        If γ ≤ ρ and there is no `oracle_margin`: the mistakes then have no bound.

    Examples
    --------
    >>> halfspace_mistakes(1, 1, oracle_margin="1/10")
    400
    """
    rho = non_negative(radius, "radius")
    if support_margin is None and oracle_margin is None:
        raise InvalidType("give support_margin or oracle_margin; without one there is no bound")
    gamma = 0 if support_margin is None else _positive(support_margin, "support_margin")
    tau = 0 if oracle_margin is None else _positive(oracle_margin, "oracle_margin")
    if gamma <= rho and not tau:
        raise InvalidValue(
            f"support_margin must be above the radius {shown(radius)}, not {shown(support_margin)}:"
            " a ball that meets the boundary allows endless mistakes; give oracle_margin"
        )
    return perceptron_mistakes(non_negative(norm, "norm") + rho, max(gamma - rho, tau))


def precision_mistakes(norm: NumberLike, radius: NumberLike, precision: NumberLike) -> int:
    """The mistakes of `Perceptron(n, homogeneous=True)` against `LEQ(precision=τ)` under ℓ2.

    The target goes through 0. A counterexample has norm at most B + ρ − τ and keeps a distance τ
    from the target's boundary, so the bound is ((B + ρ − τ)/τ)².

    Parameters
    ----------
    norm : number
        B, a bound on the ℓ2 norm of the points of the support.
    radius : number
        ρ, the radius of the ℓ2 ball.
    precision : number
        τ, above 0.

    Returns
    -------
    int
        The bound, rounded down. It is 0 if τ > ρ, as there is then no counterexample.

    Examples
    --------
    >>> precision_mistakes(1, 1, "1/10")
    361
    """
    rho, tau = non_negative(radius, "radius"), _positive(precision, "precision")
    reach = non_negative(norm, "norm") + rho - tau
    return 0 if tau > rho or reach < tau else perceptron_mistakes(reach, tau)


def halfspace_queries(
    samples: int,
    norm: NumberLike,
    radius: NumberLike,
    *,
    support_margin: NumberLike | None = None,
    oracle_margin: NumberLike | None = None,
) -> int:
    """The Perceptron's queries: `online_queries` with M = `halfspace_mistakes` (Theorem 11).

    Parameters
    ----------
    samples : int
        m, the size of the sample.
    norm : number
        B, a bound on the ℓ2 norm of the points of the support.
    radius : number
        ρ, the radius of the ℓ2 ball.
    support_margin : number, optional
        γ, the least distance from the support to the target's boundary.
    oracle_margin : number, optional
        τ, the least distance from a counterexample to the target's boundary.

    Returns
    -------
    int

    Raises
    ------
    InvalidType, InvalidValue
        As for `halfspace_mistakes`.

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.halfspace_queries(10, 1, 1, oracle_margin="1/10")
    4010
    """
    mistakes = halfspace_mistakes(
        norm, radius, support_margin=support_margin, oracle_margin=oracle_margin
    )
    return online_queries(samples, mistakes)


def printed_halfspace_queries(samples: int, norm: NumberLike, margin: NumberLike) -> int:
    """The queries of Theorem 11 as printed: m·B²/γ².

    The bound fails, as counterexamples need not keep the margin. See `halfspace_queries`.

    Parameters
    ----------
    samples : int
        m, the size of the sample.
    norm : number
        B, a bound on the ℓ2 norm of the points of the support.
    margin : number
        γ, the least distance from the support to the target's boundary.

    Returns
    -------
    int
        The bound, rounded down.

    Examples
    --------
    >>> from qcformal import bounds
    >>> bounds.printed_halfspace_queries(10, 1, "1/10")
    1000
    """
    ratio = non_negative(norm, "norm") / _positive(margin, "margin")
    return math.floor(integer(samples, "samples") * ratio**2)


def majority_sample(mistakes: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size for `learn_by_majority`: 3.17·(M + ln(1/δ))/ε.

    This is Theorem 6(b) of `docs/results.md`.

    Parameters
    ----------
    mistakes : int
        M, the learner's mistake bound.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int
        The bound, rounded up.

    Examples
    --------
    >>> majority_sample(2, "1/2", "1/2")
    18
    """
    bound = integer(mistakes, "mistakes")
    eps, failure, context = _accuracy(epsilon, delta)
    with localcontext(context):
        return math.ceil(Decimal("3.17") * (bound - _ln(failure)) / _decimal(eps))


def local_conjunction_sample(n: int, radius: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """The sample size for `learn` with a `ConjunctionLearner`, in Hamming balls.

    It is the least m with P[Bin(m, ε) ≤ n − ρ] ≤ δ, by Theorem 7(a) of `docs/results.md`.

    Parameters
    ----------
    n : int
        The number of variables.
    radius : int
        ρ, with n − ρ ≤ 10,000.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> local_conjunction_sample(100, 90, "0.1", "0.05"), conjunction_sample(100, "0.1", "0.05")
    (167, 1129)
    """
    k = integer(max(0, dimension(n) - integer(radius, "radius")), "n − radius", most=10_000)
    eps, failure, context = _accuracy(epsilon, delta)
    with localcontext(context, Emin=MIN_EMIN):
        hit, miss = _decimal(eps), _decimal(1 - eps)

        def enough(m: int) -> bool:
            total = term = miss**m
            for i in range(k):
                term *= (m - i) * hit / ((i + 1) * miss)
                total += term
            return total <= _decimal(failure)

        return _least(enough, k + 1)


def monotone_membership_sample(
    n: int, radius: int, locality: int, epsilon: NumberLike, delta: NumberLike
) -> int:
    """The sample size for `learn_monotone_conjunction` under the uniform distribution.

    This is Theorem 2(c) of `docs/results.md`. The learner has to find a target only if its length ℓ
    < n has P[Bin(ℓ, ½) ≤ ρ] > ε. The size is the least at which it finds the longest such target
    with probability 1 − δ.

    Parameters
    ----------
    n : int
        The number of variables, at most 2,000.
    radius : int
        ρ, the Hamming radius of the robust risk.
    locality : int
        λ, at least 1. A membership query lies within this distance of an example.
    epsilon : number
        ε, the robust risk allowed, strictly between 0 and 1.
    delta : number
        δ, the probability of failure allowed, strictly between 0 and 1.

    Returns
    -------
    int

    Examples
    --------
    >>> [monotone_membership_sample(200, 3, reach, "0.1", "0.05") for reach in (1, 40, 101)]
    [6134, 159, 2]
    """
    n, rho = integer(n, "n", least=1, most=2000), integer(radius, "radius")
    added = integer(locality, "locality", least=1) - 1
    eps, failure, context = _accuracy(epsilon, delta)

    def harmless(length: int) -> bool:
        near = (math.comb(length, i) for i in range(min(rho, length) + 1))
        return length >= n or sum(near) <= eps * 2**length

    longest = _least(harmless, 1) - 1
    hits = sum(math.comb(n, w) * math.comb(min(n, w + added), longest) for w in range(n + 1))
    miss = 1 - Fraction(hits, math.comb(n, longest) << n)
    if miss <= failure:
        return 1
    with localcontext(context, prec=context.prec + 2 * n // 3):  # A hit can be as rare as 2^−n.
        return math.ceil(_ln(failure) / _ln(miss))
