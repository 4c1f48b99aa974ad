"""Caps of the unit sphere in R^d, by interval arithmetic.

For 0 ≤ τ < 1, x = τ² and b = (d − 1)/2, the cap {z : z·u ≥ τ} has the share

    1/2 − τ·(1 − x)^b / B(1/2, b) · Σ xⁿ·(b + 1/2)ₙ / (3/2)ₙ

of the sphere. For d ≥ 3 the ratio of successive terms falls, so a geometric series bounds the tail.
"""

from fractions import Fraction
from functools import cache

from mpmath.ctx_iv import MPIntervalContext

import qcformal as qc

iv = MPIntervalContext()
iv.prec = 256


def interval(number):
    """An exact number, or its text, as an interval."""
    number = Fraction(number)
    return iv.mpf(number.numerator) / number.denominator


def _mass_at(d, tau):
    x, b = tau**2, iv.mpf(d - 1) / 2
    total, term, n = iv.mpf(0), iv.mpf(1), 0
    while (ratio := x * (d + 2 * n) / (3 + 2 * n)).b >= 1 or term.b > total.a / 2**200:
        total, term, n = total + term, term * ratio, n + 1
    total += iv.mpf([0, 1]) * term / (1 - ratio)
    beta = iv.sqrt(iv.pi) * iv.gamma(b) / iv.gamma(b + 0.5)
    return 0.5 - tau * iv.exp(b * iv.log(1 - x)) / beta * total


def mass(d, tau):
    """The share of the sphere above the height τ ≥ 0. It falls as τ grows."""
    return iv.mpf([_mass_at(d, tau.b).a, _mass_at(d, tau.a).b])


@cache
def threshold(d, share):
    """The paper's τ(share), for a share up to 1/2. Floats propose it, and intervals decide."""
    if Fraction(share) == Fraction(1, 2):
        return iv.mpf(0)
    guess = qc.tasks.cap_threshold(d, float(Fraction(share)))
    tau = iv.mpf([guess - 1e-11, guess + 1e-11])
    if not _mass_at(d, tau.b).b < interval(share).a <= interval(share).b < _mass_at(d, tau.a).a:
        raise ArithmeticError(f"τ({share}) at d = {d} is not near {guess}")
    return tau


def chord(high, low):
    """The length of the move that takes a cap's edge from one height to another."""
    return iv.sqrt((high - low) ** 2 + (iv.sqrt(1 - high**2) - iv.sqrt(1 - low**2)) ** 2)
