"""Exact numbers: reading them, checking them and writing them.

An `int`, a `Fraction`, a `Decimal` and a string such as `"3/5"` or `"0.1"` mean what they say.
A float, numpy's included, means its exact binary value. NaN and infinity are refused.
The numbers of sympy, mpmath, gmpy and z3 are read in the same way.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from numbers import Rational, Real
from typing import Any, TypeAlias

import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.sums import watched

Number: TypeAlias = int | Fraction
NumberLike: TypeAlias = int | float | str | Fraction | Decimal | np.number[Any] | np.bool_ | Real

MAX_DIGITS = 100_000
MAX_EXPONENT = 10_000
_FEW_DENOMINATORS = 128

_RATIO = re.compile(r"([+-]?[0-9]+)\s*/\s*([0-9]+)")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?0*(?=[0-9])([0-9]+))?")


def simplest(value: Number) -> Number:
    """An `int` if the value is whole, else the fraction."""
    return value.numerator if value.denominator == 1 else value


def magnitude(value: Number) -> Number:
    """`abs`, which mypy cannot type on this union."""
    return -value if value < 0 else value


def exact(value: object, name: str = "value") -> Number:
    """The exact number that `value` stands for.

    >>> exact("0.1"), exact(0.5), exact("6/2")
    (Fraction(1, 10), Fraction(1, 2), 3)
    """
    if type(value) is int:
        return value
    if isinstance(value, float | np.floating):
        try:
            numerator, denominator = value.as_integer_ratio()
        except (ValueError, OverflowError):
            raise InvalidValue(f"{name} must be a finite number, not {value}") from None
        return numerator if denominator == 1 else Fraction(numerator, denominator)
    if isinstance(value, Fraction):
        if type(value.numerator) is not int or type(value.denominator) is not int:
            # Fraction keeps numpy integers as they are, and those overflow.
            value = Fraction(int(value.numerator), int(value.denominator))
        return simplest(value)
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, str | Decimal):
        return _from_text(str(value).strip(), name)
    if (ratio := _foreign_ratio(value, name)) is not None:
        return simplest(ratio)
    if getattr(value, "is_number", None) is True:  # A constant of sympy's, such as π.
        raise InvalidValue(f"{name} must be a finite rational number, not {shown(value)}")
    raise InvalidType(
        f"{name} must be a number (an int, a float, a Fraction or a string such as '3/5'), "
        f"not {shown(value)}"
    )


def is_number(value: object) -> bool:
    """Whether the value has a type of real number that `exact` reads. Text is not meant."""
    return isinstance(value, Real | Decimal | np.bool_) or hasattr(type(value), "as_long")


def _foreign_ratio(value: Any, name: str) -> Fraction | None:
    """A number of sympy, mpmath, gmpy or z3, read without importing them."""
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Real) and (parts := getattr(value, "_mpf_", None)):
        negative, mantissa, exponent, _ = map(int, parts)
        if exponent and not mantissa:
            raise InvalidValue(f"{name} must be a finite number, not {value}")
        if abs(exponent) > 4 * MAX_DIGITS:
            raise LimitExceeded(f"{name} has a binary exponent beyond ±{4 * MAX_DIGITS:,}")
        return (-mantissa if negative else mantissa) * Fraction(2) ** exponent
    if hasattr(type(value), "numerator_as_long"):
        return Fraction(value.numerator_as_long(), value.denominator_as_long())
    return Fraction(value.as_long()) if hasattr(type(value), "as_long") else None


def _from_text(text: str, name: str) -> Number:
    if len(text) > MAX_DIGITS:
        raise LimitExceeded(f"{name} has {len(text):,} characters; the limit is {MAX_DIGITS:,}")
    # Decimal reads digit strings of any length, where int stops at a few thousand.
    if ratio := _RATIO.fullmatch(text):
        numerator, denominator = (int(Decimal(part)) for part in ratio.groups())
        if denominator == 0:
            raise InvalidValue(f"{name} divides by zero: {shown(text)}")
        return simplest(Fraction(numerator, denominator))
    if decimal := _DECIMAL.fullmatch(text):
        if Decimal(decimal.group(1) or 0) > MAX_EXPONENT:
            raise LimitExceeded(
                f"{name} is {shown(text)}, but an exponent must lie within ±{MAX_EXPONENT:,}"
            )
        return simplest(Fraction(Decimal(text)))
    raise InvalidValue(f"{name} must be a finite number such as 2, 0.1 or 3/5, not {shown(text)}")


def items(values: object, name: str) -> list[Any]:
    """The entries of an ordered collection. Text, sets and mappings are refused."""
    if isinstance(values, np.ndarray) and values.ndim > 0:
        return list(values.tolist())
    if isinstance(values, str | Mapping | Set | np.ndarray) or not isinstance(values, Iterable):
        raise InvalidType(f"{name} must be a list, not {shown(values)}")
    return list(values)


def exact_vector(values: object, name: str) -> tuple[Number, ...]:
    """A sequence as exact numbers. An error names the entry."""
    return tuple(
        [
            v if type(v) is int else exact(v, f"{name}[{i}]")
            for i, v in enumerate(items(values, name))
        ]
    )


def integer(value: object, name: str, *, least: int | None = 0, most: int | None = None) -> int:
    """A whole number within the given limits."""
    number = value if type(value) is int else exact(value, name)
    if (
        not isinstance(number, int)
        or (least is not None and number < least)
        or (most is not None and number > most)
    ):
        if least is None:
            span = "" if most is None else f" of at most {most:,}"
        else:
            span = f" of at least {least:,}" if most is None else f" from {least:,} to {most:,}"
        raise InvalidValue(f"{name} must be a whole number{span}, not {shown(value)}")
    return number


def non_negative(value: object, name: str) -> Number:
    """An exact number that is at least 0."""
    number = exact(value, name)
    if number < 0:
        raise InvalidValue(f"{name} must be at least 0, not {shown(value)}")
    return number


def probability(value: object, name: str, *, strict: bool = False) -> Number:
    """An exact number in [0, 1], or in (0, 1) if `strict`."""
    number = exact(value, name)
    if not (0 < number < 1 if strict else 0 <= number <= 1):
        raise InvalidValue(
            f"{name} must lie in {'(0, 1)' if strict else '[0, 1]'}, not {shown(value)}"
        )
    return number


def distribution(values: object, name: str) -> tuple[Number, ...]:
    """Exact non-negative numbers that sum to 1."""
    masses = tuple(non_negative(v, f"{name}[{i}]") for i, v in enumerate(items(values, name)))
    if (total := sum(masses)) != 1:
        near = magnitude(total - 1) < Fraction(1, 10**9)
        hint = "; a float means its binary value, so write '1/10' or '0.1'" if near else ""
        raise InvalidValue(f"{name} must sum to 1, not to {text(total)}{hint}")
    return masses


def flag(value: object, name: str) -> bool:
    """`True` or `False`, and nothing that merely has a truth value."""
    if not isinstance(value, (bool, np.bool_)):
        raise InvalidType(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def one_of(value: object, name: str, choices: Sequence[str]) -> str:
    """One of a few fixed words."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InvalidValue(f"{name} must be one of {listed}, not {shown(value)}")
    return value


def text(value: Number) -> str:
    """The number as `exact` reads it back: `3` or `-3/5`."""
    top = str(Decimal(value.numerator))
    return top if value.denominator == 1 else f"{top}/{Decimal(value.denominator)}"


def brief(value: Number) -> str:
    """The number for people to read: exact if that is short, else as Python prints a float."""
    if value != value:
        return "missing"
    if value.denominator < 10**6 and magnitude(value) < 10**18:
        return text(value)
    near = to_float(value)
    return repr(near) if near == value else f"≈{near!r}"


def to_json(value: Number) -> int | str:
    """A JSON integer if every JSON reader keeps it exactly, else an exact string."""
    return int(value) if value.denominator == 1 and magnitude(value) <= 2**53 else text(value)


def to_float(value: Number) -> float:
    """The nearest float, infinite beyond the range."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def clear_denominators(values: Sequence[Number]) -> tuple[list[int], int]:
    """Integers `k` and the least positive `d` with `values[i] = k[i] / d`."""
    denominators = {v.denominator for v in values}
    if len(denominators) <= _FEW_DENOMINATORS:
        scale = math.lcm(*denominators)
        return [v.numerator * (scale // v.denominator) for v in values], scale
    scale = reduce(math.lcm, watched(denominators))
    return [v.numerator * (scale // v.denominator) for v in watched(values)], scale


def sqrt_bounds(value: Number, bits: int = 64) -> tuple[Number, Number]:
    """Rationals around a square root: equal if it is rational, else a relative 2^-bits apart.

    >>> sqrt_bounds(Fraction(9, 4))
    (Fraction(3, 2), Fraction(3, 2))
    """
    scaled = (value.numerator * value.denominator) << (2 * bits)
    root = math.isqrt(scaled)
    unit = value.denominator << bits
    lower = simplest(Fraction(root, unit))
    return lower, lower if root * root == scaled else simplest(Fraction(root + 1, unit))


def read_rate(value: object, name: str) -> Number:
    """A share between 0 and 1, which may be written in per cent."""
    per_cent = isinstance(value, str) and value.endswith("%")
    rate = Fraction(exact(str(value)[:-1], name), 100) if per_cent else exact(value, name)
    if not 0 <= rate <= 1:
        raise InvalidValue(f"{name} must be a rate such as 0.05 or 5%, not {shown(value)}")
    return simplest(rate)
