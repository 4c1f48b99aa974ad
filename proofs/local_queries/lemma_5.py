"""Lemma 5: the sample bound from the robust VC dimension."""

from fractions import Fraction

import sympy
from _cube import every_erm_learns, family

import qcformal as qc
from qcformal.claims import all_of, at_least, at_most, claim, grid

SOURCE = "Local queries, Lemma 5"
NAMES = ["singletons", "parities", "monotone_conjunctions", "conjunctions"]
HALF = Fraction(1, 2)
ACCURACY = {"epsilon": [Fraction(1, 9), Fraction(1, 3)], "delta": [HALF, Fraction(1, 20)]}
SMALL_EPSILON = grid(name=["singletons"], n=[4], rho=[0], epsilon=[Fraction(1, 17)], delta=[HALF])


def learns(sample_size, name, n, rho, epsilon, delta):
    concepts = family(name, n)
    d = qc.robust_vc_dimension(concepts, qc.Hamming(rho)).value
    return every_erm_learns(concepts, concepts, rho, epsilon, delta, sample_size(d, epsilon, delta))


@claim(
    "lq.lemma-5",
    """Let C ⊆ H and d = RVC_ρ(C, H). If εm ≥ 24 and 2(2em/d)^d·2^(−εm/2) ≤ δ, then with probability
    at least 1 − δ every robustly consistent hypothesis has robust risk at most ε.""",
    source=SOURCE,
    instances=grid(name=NAMES, n=[3], rho=[0, 1, 2], **ACCURACY) + SMALL_EPSILON,
    thorough=grid(name=["decision_lists", "ltfs"], n=[2, 3], rho=[0, 1, 2], **ACCURACY),
)
def lemma(**instance):
    """The lemma's Ω(·) is made explicit by the two conditions of its own proof, and m is the least
    size from d/2 on that meets them. The failure probability is exact, as for Lemma 3. The ε-net
    argument for every class is not checked by machine.
    """
    return learns(qc.bounds.vc_sample, **instance)


@claim(
    "lq.lemma-5.stronger",
    "Control, false on purpose: m = (d + ln(1/δ))/ε, without the factor log(1/ε), is enough.",
    instances=SMALL_EPSILON,
    expected="refuted",
)
def lemma_control(**instance):
    return learns(qc.bounds.printed_online_sample, **instance)


def meets_the_proof(d, epsilon, delta, constant):
    epsilon, delta = sympy.Rational(epsilon), sympy.Rational(delta)
    m = constant * (2 * d * sympy.log(13 / epsilon, 2) + sympy.log(2 / delta, 2)) / epsilon
    log_failure = 1 + d * sympy.log(2 * sympy.E * m / d, 2) - epsilon * m / 2
    return all_of([at_most(log_failure, sympy.log(delta, 2)), at_least(epsilon * m, 24)])


WIDE = {"epsilon": [HALF, Fraction(1, 1000)], "delta": [HALF, Fraction(1, 10**9)]}


@claim(
    "lq.lemma-5.constants",
    "m = (8d·log₂(13/ε) + 4·log₂(2/δ))/ε meets both conditions of the proof.",
    source=f"{SOURCE}, Appendix C.3",
    instances=grid(d=[1, 2, 10, 1000], **WIDE),
    thorough=grid(d=range(1, 101), **WIDE),
)
def constants(d, epsilon, delta):
    """This has the form that the lemma states. It is checked by interval arithmetic."""
    return meets_the_proof(d, epsilon, delta, 4)


@claim(
    "lq.lemma-5.constants.stronger",
    "Control, false on purpose: half that m meets both conditions.",
    instances=grid(d=[1, 2], **WIDE),
    expected="refuted",
)
def constants_control(d, epsilon, delta):
    return meets_the_proof(d, epsilon, delta, 2)
