"""What every command shares: exit statuses, common options, and printing."""

import json
import sys
from enum import IntEnum
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcformal.core.numbers import to_json

if TYPE_CHECKING:
    from rich.console import Console


class Exit(IntEnum):
    """Exit statuses. A command returns one, or `None` for `DONE`."""

    DONE = 0
    DISAGREE = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERNAL = 4
    INTERRUPTED = 130


JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and no more.")]
SeedOption = Annotated[int, typer.Option(help="The seed of all randomness.")]
TimeoutOption = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Give up after this long.")
]


def _encode(value: Any) -> Any:
    if isinstance(value, Fraction):
        return to_json(value)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} has no JSON form")


def print_json(document: object) -> None:
    """Print one JSON document. Fractions become exact strings, and results use `to_dict`."""
    print(json.dumps(document, default=_encode, allow_nan=False))


def console() -> "Console":
    """A Rich console on standard output, which reads no markup in users' text."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def on_terminal() -> bool:
    """Whether to show progress."""
    return sys.stderr.isatty()
