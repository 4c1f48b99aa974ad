"""Logarithms of rationals: floats for display, and exact signs for decisions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import TypeAlias

from qcformal.core.numbers import Number

Terms: TypeAlias = Sequence[tuple[Number, Number]]
"""Pairs (c, a) with a > 0, which stand for the sum of c·log₂ a."""


def log2(value: Number) -> float:
    """log₂ of a rational of any size, and −∞ at 0."""
    return math.log2(value.numerator) - math.log2(value.denominator) if value else -math.inf


def sign_of_sum(terms: Terms) -> int:
    """The exact sign of a sum of logarithms: −1, 0 or 1.

    The logarithms of coprime integers are independent over the rationals. So the sum is 0 only if
    every coefficient over a coprime basis is; otherwise enough digits show its sign.

    >>> sign_of_sum([(2, 6), (-1, 4), (-2, 3)]), sign_of_sum([(1, 10**60 + 1), (-60, 10)])
    (0, 1)
    """
    powers: dict[int, Number] = defaultdict(int)
    for coefficient, argument in terms:
        powers[argument.numerator] += coefficient
        powers[argument.denominator] -= coefficient
    powers = {number: c for number, c in powers.items() if c and number > 1}
    digits = 30
    while True:
        context = Context(prec=digits)
        parts = [c * Fraction(context.ln(Decimal(number))) for number, c in powers.items()]
        total = sum(parts)
        # Decimal's logarithm is correctly rounded, so each part is off by under 10^(1 − digits).
        if abs(total) * 10 ** (digits - 2) > sum(map(abs, parts)):
            return 1 if total > 0 else -1
        if digits == 30 and not any(
            sum(c * _multiplicity(factor, number) for number, c in powers.items())
            for factor in _coprime_basis(powers)
        ):
            return 0
        digits *= 2


def _coprime_basis(numbers: Iterable[int]) -> list[int]:
    """Pairwise coprime integers above 1, of whose powers each number is a product."""
    basis: list[int] = []
    pending = list(numbers)
    while pending:
        if (number := pending.pop()) == 1:
            continue
        for index, factor in enumerate(basis):
            if (common := math.gcd(number, factor)) > 1:
                del basis[index]
                pending += [common, factor // common, number // common]
                break
        else:
            basis.append(number)
    return basis


def _multiplicity(factor: int, number: int) -> int:
    count = 0
    while number % factor == 0:
        number //= factor
        count += 1
    return count
