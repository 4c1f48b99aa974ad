"""The options that give a perturbation set. A new kind of set is one more row of `SET_OPTIONS`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

import typer

from qcformal.cli.arguments import is_path, split
from qcformal.cli.groups import declared, takes
from qcformal.core.errors import InvalidValue, shown
from qcformal.geometry.balls import L1, L2, Hamming, Linf
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.perturbations import Perturbation

T = TypeVar("T")


def _box(text: str) -> Box:
    entries = [entry.rpartition("=") for entry in split(text)]
    radii = [radius.split(":") if ":" in radius else radius for _, _, radius in entries]
    names = [name.strip() for name, _, _ in entries]
    if not entries or any(names) != all(names):
        raise InvalidValue(f"--box must be like 2,500 or age=2,gain=0:500, not {shown(text)}")
    if not any(names):
        return Box(radii)
    named = {int(k) if k.isdecimal() else k: r for k, r in zip(names, radii, strict=True)}
    if len(named) < len(names):
        raise InvalidValue(f"--box names a feature twice: {shown(text)}")
    return Box(named)


def _perturbation(argument: str) -> Perturbation:
    if not is_path(argument):
        return Perturbation(constraint=argument)
    from qcformal.io.files import load

    if not isinstance(ball := load(argument), Perturbation):
        raise InvalidValue(f"{argument} holds a {type(ball).__name__}, not a perturbation set")
    return ball


SET_OPTIONS: dict[str, tuple[Callable[[str], Perturbation], str, str]] = {
    "hamming": (Hamming, "R", "Hamming radius."),
    "l1": (L1, "R", "ℓ1 radius."),
    "l2": (L2, "R", "ℓ2 radius."),
    "linf": (Linf, "R", "ℓ∞ radius."),
    "l0": (L0, "K", "At most this many features change, by any amount."),
    "box": (_box, "R,...", "A radius or below:above for each feature: 2,500 or age=2,gain=0:500."),
    "perturbation": (
        _perturbation,
        "SET",
        "A saved set, or a constraint on the point z and the centre x: 'abs(z0 - x0) <= 1'.",
    ),
}


def _options(*, required: bool) -> Callable[..., Perturbation | None]:
    def read(**texts: str | None) -> Perturbation | None:
        given = [(name, text) for name, text in texts.items() if text is not None]
        if len(given) > 1 or (required and not given):
            *others, last = (f"--{name}" for name in SET_OPTIONS)
            raise InvalidValue(f"give exactly one ball: {', '.join(others)} or {last}")
        return next((SET_OPTIONS[name][0](text) for name, text in given), None)

    parameters = []
    for name, (_, metavar, text) in SET_OPTIONS.items():
        panel = "Perturbation set (give one)"
        option = typer.Option(f"--{name}", metavar=metavar, help=text, rich_help_panel=panel)
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(
            inspect.Parameter(name, kind, default=None, annotation=Annotated[str | None, option])
        )
    return declared(read, parameters)


def takes_set(command: Callable[..., T]) -> Callable[..., T]:
    """Give a command these options in the place of its keyword-only parameter `ball`.

    If that parameter has a default, the command may be called with none of them.
    """
    required = inspect.signature(command).parameters["ball"].default is inspect.Parameter.empty
    return takes(ball=_options(required=required))(command)


def by_position(ball: Perturbation, n: int, names: Sequence[str] | None) -> Perturbation:
    """A box with its features resolved by these names, for models that have none. Else the set."""
    bound = ball._bound(n, names, False) if type(ball) is Box else None
    return Box(bound.reaches, radius=bound.size) if isinstance(bound, Box) else ball


def size_name(ball: Perturbation) -> str:
    """The heading of a column of radii."""
    return "factor" if isinstance(ball, Box) else "radius"
