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
    """Lemma 3: (ln|H| + ln(1/δ))/ε, for a class H of `size` hypotheses that holds the target.

    >>> occam_sample(28, "0.1", "0.05")
    64
    """
    count = integer(size, "size", least=1)
    return _occam(lambda: _ln(count), epsilon, delta)


def vc_sample(robust_vc: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """Lemma 5: the least m ≥ d/2 with εm ≥ 24 and 2·(2em/d)^d·2^(−εm/2) ≤ δ.

    Here d is RVC(C, H), where H holds C and everything that the learner can output. With that H it
    is also the repaired sample bound of Theorem 7 and Lemma 8.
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
    """Lemma 8 on the cube, for any deterministic learner with at most M `mistakes`.

    Its output is fixed by its counterexamples, so it has under 2^(nM+1) outputs, and there are only
    2^(2^n) functions. This is Lemma 3 for the smaller number.
    """
    n = dimension(n)
    bits = min(n * integer(mistakes, "mistakes") + 1, 1 << n)
    return _occam(lambda: bits * _ln(2), epsilon, delta)


def printed_online_sample(robust_vc: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """Lemma 8 as printed: (RVC + ln(1/δ))/ε. It is too small for some online learners."""
    d = integer(robust_vc, "robust_vc")
    return _occam(lambda: Decimal(d), epsilon, delta)


def online_queries(samples: int, mistakes: int, *, printed: bool = False) -> int:
    """Lemma 8: m·(M + 1), as each of M + 1 hypotheses is asked at each point at most once.

    The printed m·M is for a learner that stops at its M-th mistake, and does not verify.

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
    """Theorem 7 for a finite class: `online_sample` with M = Lit(C).

    The printed size is Lemma 3 for C, which does not apply as SOA's output can lie outside C. After
    `timeout` seconds, an upper bound stands in for Lit(C).
    """
    concepts = as_class(concepts, "concepts")
    as_printed = occam_sample(len(concepts), epsilon, delta)
    if flag(printed, "printed"):
        return as_printed
    return online_sample(concepts.n, _littlestone(concepts, timeout), epsilon, delta)


def soa_queries(
    concepts: ConceptClass, samples: int, *, printed: bool = False, timeout: float | None = None
) -> int:
    """Theorem 7: `online_queries` with M = Lit(C), or an upper bound on it after `timeout`."""
    return online_queries(samples, _littlestone(concepts, timeout), printed=printed)


def conjunction_sample(
    n: int, epsilon: NumberLike, delta: NumberLike, *, monotone: bool = False
) -> int:
    """Theorem 9: Lemma 3 for the 3^n + 1 conjunctions, or the 2^n monotone ones."""
    n = dimension(n)
    if flag(monotone, "monotone"):
        return _occam(lambda: n * _ln(2), epsilon, delta)
    return _occam(lambda: (Decimal(3) ** n + 1).ln(), epsilon, delta)


def conjunction_mistakes(n: int, *, monotone: bool = False) -> int:
    """n + 1, or n if monotone: the first mistake removes n of the 2n literals."""
    return dimension(n) + (not flag(monotone, "monotone"))


def conjunction_queries(
    n: int, samples: int, *, monotone: bool = False, printed: bool = False
) -> int:
    """Theorem 9: m + n + 1, or m + n if monotone. The printed m + 2n is true but larger."""
    mistakes = conjunction_mistakes(n, monotone=monotone)
    return integer(samples, "samples") + (
        2 * dimension(n) if flag(printed, "printed") else mistakes
    )


def winnow_mistakes(n: int, weight_bound: int, *, factor: NumberLike | None = None) -> int | None:
    """Theorem 25 for `Winnow`: ln(2n + 2)/(ηγ − ln cosh η), about 2(2W + 1)²·ln(2n + 2).

    Here γ = 1/(2W + 1) and η = ln(factor); the default factor is 1 + 1/(2W). With half added to its
    bias, the target has margin γ in ℓ1 norm. So after M mistakes the largest of the 2n + 2 weights
    is at least e^(ηγM), while their sum is at most (2n + 2)·cosh(η)^M. The figure allows for the
    rounding of Winnow's weights. It is `None` if the factor is too large for this argument.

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
    """Theorem 10: Lemma 3 for all threshold functions, of which there are at most 2^(n²+1)."""
    bits = dimension(n) ** 2 + 1
    return _occam(lambda: bits * _ln(2), epsilon, delta)


def printed_winnow_sample(n: int, weight_bound: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """Theorem 10 as printed: Lemma 3 for the whole (w, b) with |w|₁ + |b| ≤ W.

    It holds for a proper learner. Winnow's output can lie outside that class.
    """
    width, bound = dimension(n) + 1, integer(weight_bound, "weight_bound", least=1)
    count = term = 1
    for used in range(1, min(width, bound) + 1):  # term = 2^used·C(width, used)·C(bound, used)
        term = term * 2 * (width - used + 1) * (bound - used + 1) // used**2
        count += term
    return occam_sample(count, epsilon, delta)


def winnow_queries(n: int, weight_bound: int, samples: int, *, printed: bool = False) -> int:
    """Theorem 10: `online_queries` with M = `winnow_mistakes`."""
    mistakes = winnow_mistakes(n, weight_bound)
    if mistakes is None:
        raise InvalidValue(f"weight_bound {shown(weight_bound)} is beyond Winnow's float weights")
    return online_queries(samples, mistakes, printed=printed)


def perceptron_mistakes(norm: NumberLike, margin: NumberLike) -> int:
    """Theorem 26: (r/γ)², for points of `norm` at most r and at least γ from a plane through 0.

    For a Perceptron with a bias, measure both after appending a 1 to each point.
    """
    return math.floor((non_negative(norm, "norm") / _positive(margin, "margin")) ** 2)


def perceptron_ltf_mistakes(n: int, weight_bound: int) -> int:
    """Theorem 26 on the cube, for whole (w, b) with |w|₁ + |b| ≤ W: (n + 1)·(2W + 1)²."""
    return (dimension(n) + 1) * (2 * integer(weight_bound, "weight_bound") + 1) ** 2


def halfspace_robust_vc(n: int) -> int:
    """Corollary 30 under ℓ2, improved from O(n³) to O(n): 2k·log₂(8e·d·s), by Theorem 28.

    The loss of two halfspaces has k = 2n + 2 parameters, and is a Boolean formula in at most s = 16
    polynomial conditions of degree at most d = 6.
    """
    return math.floor(2 * (2 * dimension(n) + 2) * math.log2(8 * math.e * 6 * 16))


def halfspace_sample(n: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """Theorem 11: Lemma 5 with `halfspace_robust_vc`."""
    return vc_sample(halfspace_robust_vc(n), epsilon, delta)


def halfspace_mistakes(
    norm: NumberLike,
    radius: NumberLike,
    *,
    support_margin: NumberLike | None = None,
    oracle_margin: NumberLike | None = None,
) -> int:
    """Theorem 11, repaired, for `Perceptron(n, homogeneous=True)` and a target through 0.

    The support has ℓ2 `norm` at most B, and the ball has `radius` ρ. If the support keeps a
    distance γ > ρ from the boundary, the bound is ((B + ρ)/(γ − ρ))². If counterexamples keep a
    distance τ, as from `LEQ(margin=τ·‖w‖)`, it is ((B + ρ)/τ)². Given both, it is the smaller.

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

    The target goes through 0, the support has `norm` at most B, and the ball has `radius` ρ. A
    counterexample has norm at most B + ρ − τ and keeps a distance τ from the target's boundary, so
    the bound is ((B + ρ − τ)/τ)². If τ > ρ there is no counterexample.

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
    """Theorem 11, repaired: `online_queries` with M = `halfspace_mistakes`."""
    mistakes = halfspace_mistakes(
        norm, radius, support_margin=support_margin, oracle_margin=oracle_margin
    )
    return online_queries(samples, mistakes)


def printed_halfspace_queries(samples: int, norm: NumberLike, margin: NumberLike) -> int:
    """Theorem 11 as printed: m·B²/γ². It fails, as counterexamples need not keep the margin."""
    ratio = non_negative(norm, "norm") / _positive(margin, "margin")
    return math.floor(integer(samples, "samples") * ratio**2)


def majority_sample(mistakes: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """For `learn_by_majority`: 3.17·(M + ln(1/δ))/ε, by Theorem 6(b) of `docs/results.md`.

    >>> majority_sample(2, "1/2", "1/2")
    18
    """
    bound = integer(mistakes, "mistakes")
    eps, failure, context = _accuracy(epsilon, delta)
    with localcontext(context):
        return math.ceil(Decimal("3.17") * (bound - _ln(failure)) / _decimal(eps))


def local_conjunction_sample(n: int, radius: int, epsilon: NumberLike, delta: NumberLike) -> int:
    """For `learn` with a `ConjunctionLearner`: the least m with P[Bin(m, ε) ≤ n − ρ] ≤ δ.

    This is Theorem 7(a) of `docs/results.md`, for a Hamming ball of `radius` ρ and n − ρ ≤ 10,000.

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
    """For `learn_monotone_conjunction` under the uniform distribution, with n ≤ 2,000.

    This is Theorem 2(c) of `docs/results.md`, for the risk at `radius` ρ and queries within
    `locality` λ of an example. A target needs finding only if its length ℓ < n has
    P[Bin(ℓ, ½) ≤ ρ] > ε. The size is the least at which the longest of those is found with
    probability 1 − δ.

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
