"""Strict reading of JSON values, exact numbers, and the limits on size and time."""

import json
import math
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

Number: TypeAlias = int | Fraction

MAX_BYTES = 64_000_000
MAX_DIGITS = 100_000
MAX_BITS = 1_000_000
"""For a common denominator, or a number that an expression computes."""
MAX_STEPS = 5_000_000_000
"""For the checker's own exhaustive searches. A step is about one operation on a short integer."""

_RATIO = re.compile(r"(-?[0-9]+)(?:/(0*[1-9][0-9]*))?")


class Invalid(ValueError):
    """The certificate proves nothing. The message gives the reason."""


class TooLarge(Invalid):
    """The certificate is beyond a limit on size."""


class OutOfTime(Exception):
    """The time limit passed before the certificate was accepted or refused."""


@dataclass
class _Allowance:
    end: float
    steps: int
    squared_digits: int = 10 * MAX_DIGITS**2  # Reading d digits takes about d² steps.


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def limited(timeout: float | None, steps: int | None = None) -> Iterator[None]:
    """Within the block, `tick` raises after this many seconds, and `spend` after these steps."""
    end = math.inf if timeout is None else time.monotonic() + timeout
    token = _allowance.set(_Allowance(end, MAX_STEPS if steps is None else steps))
    try:
        yield
    finally:
        _allowance.reset(token)


def tick() -> None:
    """Every loop that may be long calls this."""
    if (allowance := _allowance.get()) and time.monotonic() >= allowance.end:
        raise OutOfTime("the time limit passed before the check ended")


def spend(steps: int) -> None:
    """`tick`, and account for work that is about to be done."""
    tick()
    if allowance := _allowance.get():
        allowance.steps -= steps
        within_limit(allowance.steps >= 0, "an exhaustive search takes too many steps")


def require(condition: object, reason: str) -> None:
    """Refuse the certificate unless the condition holds."""
    if not condition:
        raise Invalid(reason)


def within_limit(condition: object, reason: str) -> None:
    """`require` for a limit on size."""
    if not condition:
        raise TooLarge(reason)


def shown(value: object, most: int = 60) -> str:
    """A JSON value on one line of ASCII, so that no text in a file can pose as the checker's."""
    line = json.dumps(value, sort_keys=True)
    return line if len(line) <= most else f"{line[:most]}... ({len(line):,} characters in all)"


def parse(content: bytes) -> Any:
    """The JSON value in a file. A repeated key could show a reader one thing and us another."""
    within_limit(len(content) <= MAX_BYTES, f"it is larger than the limit of {MAX_BYTES:,} bytes")

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        tick()
        require(len(table := dict(pairs)) == len(pairs), "an object has the same key twice")
        return table

    try:
        return json.loads(content, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it cannot be read as JSON: {error}") from None


def record(value: Any, name: str, required: str, optional: str = "") -> dict[str, Any]:
    """An object with the required keys, and no keys but those and the optional ones."""
    if not isinstance(value, dict):
        raise Invalid(f"{name} must be an object, not {shown(value)}")
    for key in required.split():
        require(key in value, f"{name} lacks the field {key!r}")
    for key in value.keys() - {*required.split(), *optional.split()}:
        raise Invalid(f"{name} has the unknown field {shown(key)}")
    return value


def tag(value: Any, name: str, key: str, choices: Collection[str]) -> str:
    """The field that tells which sort of object this is."""
    require(isinstance(value, dict), f"{name} must be an object")
    if not isinstance(found := value.get(key), str) or found not in choices:
        raise Invalid(f"the {key} of {name} must be {' or '.join(choices)}, not {shown(found)}")
    return found


def listed(value: Any, name: str, length: int | None = None) -> list[Any]:
    """A list, of the given length if there is one."""
    tick()
    if not isinstance(value, list):
        raise Invalid(f"{name} must be a list, not {shown(value)}")
    if length is not None and length != len(value):
        raise Invalid(f"{name} must have {length} entries, not {len(value)}")
    return value


def flag(value: Any, name: str) -> bool:
    """`true` or `false`."""
    require(isinstance(value, bool), f"{name} must be true or false")
    return bool(value)


def index(value: Any, name: str, stop: int, start: int = 0) -> int:
    """A JSON integer in range(start, stop)."""
    if type(value) is not int or not start <= value < stop:
        raise Invalid(f"{name} must be an integer from {start} to {stop - 1}, not {shown(value)}")
    return value


def indices(value: Any, name: str, stop: int, length: int | None = None) -> list[int]:
    """A list of integers in range(stop)."""
    each = f"an entry of {name}"
    return [index(entry, each, stop) for entry in listed(value, name, length)]


def charge(digits: int) -> None:
    """Account for reading a number of this length."""
    tick()
    within_limit(digits <= MAX_DIGITS, f"a number has more than the limit of {MAX_DIGITS:,} digits")
    if digits > 1000 and (allowance := _allowance.get()):
        allowance.squared_digits -= digits**2
        within_limit(allowance.squared_digits >= 0, "it has too many very long numbers")


def number(value: Any, name: str) -> Number:
    """A JSON integer, or a string such as "-3/5"."""
    if type(value) is int:
        return value
    if isinstance(value, str):
        charge(len(value))
        if ratio := _RATIO.fullmatch(value):
            # `int` alone refuses more than a few thousand digits.
            parts = ratio.groups("1")
            top, bottom = map(int, parts if len(value) < 600 else map(Decimal, parts))
            return top if bottom == 1 else Fraction(top, bottom)
    raise Invalid(f'{name} must be an integer or a string such as "3/5", not {shown(value)}')


def numbers(value: Any, name: str, length: int | None = None) -> list[Number]:
    """A list of exact numbers."""
    each = f"an entry of {name}"
    return [number(entry, each) for entry in listed(value, name, length)]


def bits(value: Number) -> int:
    """The length of a number."""
    return value.numerator.bit_length() + value.denominator.bit_length()


def afford(copies: int, *values: Number) -> None:
    """Refuse to hold many numbers as long as these: a short file could ask for gigabytes."""
    fits = copies * sum(map(bits, values)) <= 1000 * MAX_BITS
    within_limit(fits, "its numbers are too long for their count")


def cleared(values: Sequence[Number]) -> tuple[list[int], int]:
    """Integers k and the least d > 0 with values = k / d."""
    scale = 1
    for denominator in {value.denominator for value in values}:
        tick()
        scale = math.lcm(scale, denominator)
        within_limit(scale.bit_length() <= MAX_BITS, "a common denominator is too large")
    if scale == 1:
        return [value.numerator for value in values], 1
    afford(len(values), scale)
    integers = []
    for value in values:
        tick()
        integers.append(value.numerator * (scale // value.denominator))
    return integers, scale


def total(values: Iterable[Number]) -> Number:
    """The exact sum."""
    integers, scale = cleared(list(values))
    return sum(integers) if scale == 1 else Fraction(sum(integers), scale)
