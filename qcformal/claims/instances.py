"""Instances: the keyword arguments of a check, in a JSON form that reads back exactly."""

import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from qcformal.claims.findings import plain
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import exact, text
from qcformal.geometry.balls import Ball, ball_from_dict
from qcformal.io.files import from_dict

Instance: TypeAlias = dict[str, Any]


def encode(value: Any) -> Any:
    """A value as JSON. What JSON cannot tell apart is an object whose one key names its type."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        return value if abs(value) <= 2**53 else {"int": text(value)}
    if isinstance(value, Fraction):
        return {"fraction": text(value)}
    if isinstance(value, float):
        return {"float": repr(value)}
    if isinstance(value, list):
        return [encode(entry) for entry in value]
    if isinstance(value, tuple):
        return {"tuple": [encode(entry) for entry in value]}
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {"dict": {name: encode(entry) for name, entry in value.items()}}
    if isinstance(value, Ball):
        return {"ball": value.to_dict()}
    if hasattr(value, "kind") or (hasattr(value, "from_dict") and "kind" in value.to_dict()):
        return {"value": value.to_dict()}
    raise InvalidType(
        "an instance may hold numbers, strings, lists, tuples, dicts, balls, models and games, "
        f"so that it can be stored and replayed, but not {shown(value)}; build that in the check"
    )


def decode(value: Any) -> Any:
    """The value that `encode` describes."""
    try:
        match value:
            case list():
                return [decode(entry) for entry in value]
            case {"int": digits}:
                return exact(digits)
            case {"fraction": digits}:
                return Fraction(exact(digits))
            case {"float": digits}:
                return float(digits)
            case {"tuple": entries}:
                return tuple(decode(list(entries)))
            case {"dict": entries}:
                return {name: decode(entry) for name, entry in entries.items()}
            case {"ball": document}:
                return ball_from_dict(document)
            case {"value": document}:
                return from_dict(document)
            case dict():
                raise ValueError("its type is not known")
    except (ValueError, TypeError, AttributeError) as error:
        raise InvalidValue(f"cannot read the instance value {shown(value)}: {error}") from None
    return value


def key(instance: Instance) -> str:
    """One string for each instance."""
    return json.dumps(encode(instance)["dict"], sort_keys=True)


def size(value: Any) -> int:
    """What makes one counterexample smaller than another: its whole numbers and its lengths."""
    if isinstance(value, Mapping):
        return sum(map(size, value.values()))
    if isinstance(value, list | tuple):
        return len(value) + sum(map(size, value))
    return abs(value) if isinstance(value, int) else 0


def describe(values: Mapping[str, Any]) -> str:
    """`n = 3, rho = 1`."""
    return ", ".join(f"{name} = {_words(plain(value))}" for name, value in values.items())


def _words(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_words, value))}]"
    return f"({describe(value)})" if isinstance(value, dict) else str(value)


def describe_range(instances: list[Instance]) -> str:
    """The values that each parameter takes."""
    parts = []
    for name in dict.fromkeys(name for instance in instances for name in instance):
        values = [instance[name] for instance in instances if name in instance]
        words = list(dict.fromkeys(_words(plain(value)) for value in values))
        if all(isinstance(v, int | Fraction | float) and not isinstance(v, bool) for v in values):
            words = list(dict.fromkeys(_words(plain(value)) for value in sorted(values)))
            whole = all(isinstance(value, int) for value in values)
            unbroken = whole and 2 < len(words) == max(values) - min(values) + 1
            if unbroken or len(words) > 8:
                some = "" if unbroken else f"{len(words)} values of "
                parts.append(f"{some}{name} from {words[0]} to {words[-1]}")
                continue
        listed = ", ".join(words)
        parts.append(f"{name} = {listed}" if len(listed) < 90 else f"{len(words)} of {name}")
    return "; ".join(parts)
