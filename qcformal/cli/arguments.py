"""Arguments that several commands share: models, their labels, and points."""

import csv
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import exact, one_of
from qcformal.geometry.balls import RealBall
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Label, Model, parse

_MODEL = "An expression such as 'x0 & ~x2', or a file."
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]*$")
_EXPONENT = re.compile(r"[0-9]\.[eE][0-9]+$")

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


def split(text: str) -> list[str]:
    """The entries of a list option. One with a comma in it needs quotation marks."""
    return [entry.strip() for row in csv.reader(text.splitlines()) for entry in row]


def is_path(argument: str) -> bool:
    """Whether an argument has a file suffix. Anything else is an expression."""
    return bool(_SUFFIX.search(argument)) and not _EXPONENT.search(argument)


def _file(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Model files")


@dataclass
class ModelReader:
    """The options for model files, as a group for `takes`. It imports each file once."""

    trust_pickle: Annotated[
        bool, _file("Load pickle and joblib files, which can run code.", "--trust-pickle")
    ] = False
    base_margin: Annotated[
        list[str] | None,
        _file(
            "For each XGBoost JSON dump in turn: its base margin, or one for each class.",
            metavar="M,...",
        ),
    ] = None
    feature_names: Annotated[
        str | None, _file("The features of an XGBoost JSON dump, in order.", metavar="A,B")
    ] = None
    decision: Annotated[
        str | None, _file("Which score of an ONNX model wins: argmax or argmin.", metavar="RULE")
    ] = None

    def __post_init__(self) -> None:
        self._imported: dict[int, Model] | None = None

    def read(self, arguments: Sequence[str], n: int | None = None) -> list[Model]:
        """A command's models: from a file if the argument has a suffix, and else an expression.

        Without n, expressions take the greatest dimension that any model needs.
        """
        if self._imported is None:
            self._imported = self._import(arguments, n)
        files = self._imported
        n = n or max((files[k] if k in files else parse(a)).n for k, a in enumerate(arguments))
        return [files[k] if k in files else parse(a, n) for k, a in enumerate(arguments)]

    def _import(self, arguments: Sequence[str], n: int | None) -> dict[int, Model]:
        files: dict[int, Any] = {k: path for k, path in enumerate(arguments) if is_path(path)}
        if files:  # Only a command with a file waits for the importers.
            from qcformal.importers.model_files import open_model
            from qcformal.io.files import from_dict

            files = {k: open_model(path) for k, path in files.items()}
        dumps = [k for k, file in files.items() if file.format == "dump"]
        if self.base_margin and len(self.base_margin) != len(dumps):
            raise InvalidValue(
                f"give --base-margin once for each XGBoost JSON dump: {len(dumps)} here"
            )
        if self.feature_names is not None and not dumps:
            raise InvalidValue("--feature-names is for XGBoost's JSON dump")
        if self.decision is not None:
            one_of(self.decision, "--decision", ["argmax", "argmin"])
            if all(file.format != "onnx" for file in files.values()):
                raise InvalidValue("--decision is for ONNX models")
        margins = dict(zip(dumps, map(split, self.base_margin or ()), strict=False))
        names = None if self.feature_names is None else split(self.feature_names)
        options = {"n": n, "decision": self.decision, "trust_pickle": self.trust_pickle}
        models = {}
        for k, file in files.items():
            if file.format != "qcformal":
                models[k] = file.model(base_margin=margins.get(k), feature_names=names, **options)
                continue
            with file.named():
                models[k] = from_dict(file.content)
            if not isinstance(models[k], Model):
                raise InvalidValue(f"{file.path} holds a {type(models[k]).__name__}, not a model")
        return models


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


def read_point(argument: str, on_cube: bool, name: str = "--at") -> tuple[Any, ...]:
    """Numbers between commas, or on the cube also a string of bits. `nan` is missing."""
    text = argument.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1]
    if not text:
        raise InvalidValue(f"{name} must be a point such as 1011 or 0.5,2, not {shown(argument)}")
    bits = on_cube and text.isdigit()
    cells = enumerate(list(text) if bits else text.split(","))
    return tuple(
        math.nan if cell.strip().lower() == "nan" else exact(cell, f"{name}[{i}]")
        for i, cell in cells
    )
