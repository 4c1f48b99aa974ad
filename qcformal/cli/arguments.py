"""Arguments that several commands share: models, their labels, and points."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import Number, exact_vector
from qcformal.geometry.balls import RealBall
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Label, Model, parse

_MODEL = "An expression such as 'x0 & ~x2', or a file."
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]*$")
_EXPONENT = re.compile(r"[0-9]\.[eE][0-9]+$")
_ESTIMATOR_SUFFIXES = (".skops", ".pkl", ".pickle", ".joblib")

EXPRESSION_SETTINGS = {"ignore_unknown_options": True}
"""For a command that takes expressions: one that begins with a minus sign is not an option."""

HypothesisArgument = Annotated[str, typer.Argument(metavar="H", help=f"The hypothesis. {_MODEL}")]
TargetArgument = Annotated[str, typer.Argument(metavar="C", help=f"The target. {_MODEL}")]

RelabelOption = Annotated[
    str | None,
    typer.Option(metavar="OLD=NEW,...", help="Give the hypothesis other labels. Some may merge."),
]
RelabelTargetOption = Annotated[
    str | None, typer.Option(metavar="OLD=NEW,...", help="Give the target other labels.")
]
DimensionOption = Annotated[int | None, typer.Option("--n", help="The number of variables.")]
KOption = Annotated[
    int | None,
    typer.Option(
        "--k", help="For a class: the most literals in a term or clause, or a tree's depth."
    ),
]
LossOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The robust loss: exact (the default) or constant."),
]
MarginOption = Annotated[
    str, typer.Option(metavar="TAU", help="Ignore points where the target is this near a tie.")
]
PrecisionOption = Annotated[
    str, typer.Option(metavar="TAU", help="Count only whole balls of counterexamples this large.")
]
TrustPickleOption = Annotated[
    bool, typer.Option("--trust-pickle", help="Load pickle and joblib files, which can run code.")
]


def split(text: str) -> list[str]:
    """The entries of a list option. One with a comma in it needs quotation marks."""
    return [entry.strip() for row in csv.reader(text.splitlines()) for entry in row]


def is_path(argument: str) -> bool:
    """Whether an argument has a file suffix. Anything else is an expression."""
    return bool(_SUFFIX.search(argument)) and not _EXPONENT.search(argument)


def read_model(argument: str, n: int | None = None, *, trust_pickle: bool = False) -> Model:
    """A model from a file if the argument has a file suffix, and else from an expression."""
    if not is_path(argument):
        return parse(argument, n)
    if Path(argument).suffix.lower() in _ESTIMATOR_SUFFIXES:
        from qcformal.importers.estimator_files import load_estimator

        return load_estimator(argument, trust_pickle=trust_pickle)
    from qcformal.io.files import load

    model = load(argument)
    if not isinstance(model, Model):
        raise InvalidValue(f"{argument} holds a {type(model).__name__}, not a model")
    return model


def read_models(
    arguments: Sequence[str], n: int | None = None, *, trust_pickle: bool = False
) -> list[Model]:
    """Several models. Without n, expressions take the greatest dimension that any model needs."""
    models = [read_model(argument, n, trust_pickle=trust_pickle) for argument in arguments]
    n = n or max(model.n for model in models)
    return [
        model if model.n == n else read_model(argument, n, trust_pickle=trust_pickle)
        for argument, model in zip(arguments, models, strict=True)
    ]


def relabelled(model: Model, text: str | None, option: str, known: Sequence[Label] = ()) -> Model:
    """The model with the labels of an option. A new one may be one of the `known`."""
    if text is None:
        return model
    mapping = {}
    for entry in split(text):
        old, equals, new = (part.strip() for part in entry.partition("="))
        if not (equals and new):
            raise InvalidValue(f"{option} must be like no=0,yes=1, not {shown(text)}")
        if (label := read_label(old, model.labels)) in mapping:
            raise InvalidValue(f"{option} names the label {shown(label)} twice")
        mapping[label] = read_label(new, [*known, *model.labels])
    return model.relabel(mapping)


def relabelled_pair(h: Model, c: Model, ours: str | None, theirs: str | None) -> list[Model]:
    """The models after `--relabel` and `--relabel-target`."""
    c = relabelled(c, theirs, "--relabel-target", h.labels if ours is None else ())
    return [relabelled(h, ours, "--relabel", c.labels), c]


def read_label(text: str, known: Sequence[Label]) -> Label:
    """A known label that is spelt so, or else a number if the text is one."""
    for label in known:
        if str(label) == text:
            return label
    if not re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?", text):
        return text
    return float(text) if "." in text else int(text)


def reads_bits(ball: Perturbation, models: Callable[[], Sequence[Model]]) -> bool:
    """Whether points lie on the cube. A box, for one, does so if one of the models is Boolean."""
    if ball.on_cube or isinstance(ball, RealBall):
        return ball.on_cube
    return any(model.boolean for model in models())


def read_point(argument: str, on_cube: bool, name: str = "--at") -> tuple[Number, ...]:
    """Numbers between commas, or on the cube also a string of bits."""
    text = argument.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1]
    if not text:
        raise InvalidValue(f"{name} must be a point such as 1011 or 0.5,2, not {shown(argument)}")
    bits = on_cube and text.isdigit()
    return exact_vector(list(text) if bits else text.split(","), name)
