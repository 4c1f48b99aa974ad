"""A classifier with its encoders: a model of raw rows, with text and missing cells."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, flag, items
from qcformal.models.base import Label, Model, dimension, model_from_dict
from qcformal.models.combinations import Relabelled
from qcformal.models.imported import Ensemble, Imported
from qcformal.models.labels import checked_names, plain_label, saved_labels
from qcformal.models.pipelines.features import Feature, floats
from qcformal.models.pipelines.lowering import lowered
from qcformal.models.pipelines.predicting import Original, RawPredictor
from qcformal.points import PointLike, Vector, check_length
from qcformal.points.columns import (
    NAN,
    Cell,
    Column,
    are_numbers,
    as_cell,
    is_missing,
    loaded_cell,
    saved_cell,
)
from qcformal.points.frames import Style, as_numbers
from qcformal.points.names import default_names, entries_of, listing
from qcformal.terms.formula import Formula


class Input(NamedTuple):
    """What a model takes in a raw column: numbers or its `categories`, and the cells in `also`.

    With `unknown` it takes any other category too. An `unused` column may hold anything.
    """

    name: str
    categories: tuple[Cell, ...] | None = None
    also: tuple[Cell, ...] = ()
    unknown: bool = False
    unused: bool = False

    def refusal(self, cell: Cell) -> str | None:
        """Why the model does not take this cell, as words that follow the column's name."""
        known = self.categories
        if self.unused or cell in self.also or cell in (known or ()):
            return None
        if is_missing(cell):
            if (NAN if cell is None else None) in (*self.also, *(known or ())):
                given, other = ("None or null", "NaN") if cell is None else ("NaN", "None")
                return f"is {given}, but the model takes a missing value only as {other}"
            return "is missing, and the model takes no missing value there"
        if known is None or (are_numbers(known) and isinstance(cell, str)):
            return None if isinstance(cell, int | float) else f"is {shown(cell)}, not a number"
        if all(isinstance(c, str) or is_missing(c) for c in known) and not isinstance(cell, str):
            return f"is {shown(cell)}, but its categories are text"
        takes = self.unknown and isinstance(cell, str | int | float)
        return None if takes else f"is {shown(cell)}, a category that the model does not know"

    def written(self) -> dict[str, Any]:
        """The fields that are set, as JSON values."""
        return {
            name: list(map(saved_cell, value)) if isinstance(value, tuple) else value
            for name, value in self._asdict().items()
            if value != self._field_defaults.get(name)
        }

    @classmethod
    def read(cls, document: Any) -> "Input":
        """The input that `written` describes."""
        found = fields(document, ["name"], cls._fields[1:])
        for key in found.keys() & {"categories", "also"}:
            found[key] = tuple(map(loaded_cell, items(found[key], key)))
        for key in found.keys() & {"unknown", "unused"}:
            found[key] = flag(found[key], key)
        return cls(**found)


def own_categories(model: Model) -> dict[int, tuple[Cell, ...]]:
    """The categories that a booster was fitted on, in the order of their codes."""
    listed = enumerate(model.categories or () if type(model) is Ensemble else ())
    found = {j: cells for j, cells in listed if cells is not None}
    if lost := [(model.feature_names or range(model.n))[j] for j in found if not found[j]]:
        raise InvalidValue(
            f"the booster does not keep the categories of {listing(lost)}, so it cannot take raw "
            "rows; put an OrdinalEncoder before it, or give qc.from_model(booster) the codes"
        )
    return found


def with_categories(model: Imported, *, unknown: bool = False) -> Model:
    """A booster that knows its categories by name as a pipeline, and any other model as it is."""
    listed = getattr(model, "categories", None)
    return Pipeline.around(model, unknown=unknown) if listed and () not in listed else model


class Pipeline(Model):
    """A fitted pipeline, as a model of raw rows. `from_model` makes one.

    `feature_names` are the raw columns, and `categories` lists those of each column that has any.
    `classifier` is the last step, on the encoded features. With categories, the model goes to
    `leq`, `distance_to_disagreement` and the audits; without, wherever a model goes.

    Examples
    --------
    >>> import qcformal as qc
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import OneHotEncoder
    >>> fitted = make_pipeline(OneHotEncoder(), LogisticRegression()).fit([["a"], ["b"]], [0, 1])
    >>> model = qc.from_model(fitted)
    >>> model.categories, model(["b"])
    ({'x0': ('a', 'b')}, 1)
    """

    kind = "pipeline"
    _fields = ("inputs", "features", "classifier", "targets", "feature_names")
    boolean = False
    imported = True
    has_margin = True
    inputs: tuple[Input, ...]
    features: tuple[Feature, ...]
    classifier: Imported
    targets: tuple[Label, ...]
    """For each label of the classifier, the label that the model gives."""
    original: Original | None = None

    def __init__(
        self,
        inputs: Sequence[Input],
        features: Sequence[Feature],
        classifier: Imported,
        *,
        named: bool = True,
        targets: Sequence[Label] | None = None,
        original: Original | None = None,
    ) -> None:
        if not isinstance(classifier, Imported) or classifier._foreign:
            raise InvalidType(f"a {type(classifier).__name__} cannot stand behind encoders")
        labels = classifier.labels if targets is None else tuple(map(plain_label, targets))
        if len(features) != classifier.n or len(labels) != len(classifier.labels):
            raise InvalidValue(f"the features or the labels do not match the {classifier!r}")
        names = checked_names([each.name for each in inputs], dimension(len(inputs)))
        self._set(inputs=tuple(inputs), features=tuple(features), targets=labels, original=original)
        self._set(n=len(inputs), labels=tuple(dict.fromkeys(labels)))
        self._set(classifier=classifier.replayed_by(None), feature_names=names if named else None)
        self._set(takes_missing=frozenset(j for j, i in enumerate(inputs) if not i.refusal(NAN)))

    def __getstate__(self) -> dict[str, Any]:
        kept = ("n", "labels", "takes_missing", "original")
        return super().__getstate__() | {name: getattr(self, name) for name in kept}

    @classmethod
    def around(cls, model: Imported, *, unknown: bool = False) -> "Pipeline":
        """A model as a pipeline, whose only steps give a booster the codes of its categories.

        With `unknown`, a category that the booster does not know counts as missing.
        """
        inputs, features, listed = [], [], own_categories(model)
        for j, name in enumerate(model.feature_names or default_names(model.n)):
            cells, gaps = listed.get(j), (NAN,) * (j in model.takes_missing)
            also = gaps if are_numbers(cells or ()) else (*gaps, None)
            inputs.append(Input(name, cells, also, unknown and bool(cells)))
            features.append(Feature(j).coded(cells) if cells else Feature(j))
        return cls(
            inputs,
            features,
            model.renamed(model._estimator_labels or model.labels),
            named=model.feature_names is not None,
            targets=model.labels,
            original=Original(model._estimator, None, {}, features)
            if model.has_estimator
            else None,
        )

    @property
    def categories(self) -> dict[str, tuple[Any, ...]]:
        """The categories that the encoders know in each column that has any."""
        listed = ((each.name, each.categories) for each in self.inputs if each.categories)
        return {name: tuple(np.nan if c is NAN else c for c in own) for name, own in listed}

    def on(
        self, columns: Sequence[Column], places: Sequence[int], style: Style | None = None
    ) -> Model:
        """The model on the coordinates of these columns, of which its own are at `places`."""
        key = tuple(columns), tuple(places)
        if (kept := self._cache.get("lowered")) is None or kept[0] != key:
            features = [Feature(places[column], steps) for column, steps in self.features]
            names = [column.name for column in columns] if self.feature_names else None
            kept = self._cache["lowered"] = key, lowered(self.classifier, features, columns, names)
        model: Imported = kept[1]
        if self.original is not None:
            model = model.replayed_by(
                RawPredictor(self.original, columns, places, style or Style())
            )
        if len(self.labels) < len(self.targets):
            return Relabelled(model, self.targets)
        return model.renamed(self.targets)

    def _require_numbers(self) -> None:
        if self.categories:
            raise InvalidValue(
                f"the pipeline has categories in {listing(list(self.categories))}, so it takes raw "
                "rows, which only compare, robustness, leq and distance_to_disagreement read. "
                "compare gives the robust risk on a table"
            )

    @cached_property
    def _in_numbers(self) -> Model:
        self._require_numbers()
        return self.on(
            [Column(each.name, missing=not each.refusal(NAN)) for each in self.inputs],
            range(self.n),
        )

    def __call__(self, x: PointLike) -> Label:
        cells = list(map(as_cell, items(entries_of(x, self.n, self.feature_names, "x"), "x")))
        check_length(len(cells), self.n, "x")
        columns = []
        for each, cell in zip(self.inputs, cells, strict=True):
            (number,), (wrong,) = as_numbers(np.fromiter([cell], object))
            if not wrong and are_numbers(each.categories or ()):
                cell = as_cell(number)
            elif each.categories is None:
                cell = str(cell)
            if reason := each.refusal(cell):
                raise InvalidValue(f"x: {each.name} {reason}")
            columns.append(cell)
        encoded = floats([f.cells([columns[f.column]])[0] for f in self.features])
        return self.targets[self.classifier.label_floats(encoded[None])[0]]

    def label_vector(self, point: Vector) -> Label:
        return self._in_numbers.label_vector(point)

    def label_bits(self, point: int) -> Label:
        return self._in_numbers.label_bits(point)

    def region(self, label: Label) -> Formula:
        return self._in_numbers.region(label)

    def decisive(self, margin: Number) -> Formula:
        return self._in_numbers.decisive(margin)

    def replay(self, point: Vector) -> Label | None:
        return self._in_numbers.replay(point)

    def relabel(self, mapping: Mapping[Label, Label]) -> "Pipeline":
        Relabelled.simplest(self, mapping)  # It checks the mapping.
        return self.replace(targets=[mapping.get(label, label) for label in self.targets])

    def replace(self, **changes: Any) -> "Pipeline":
        """The pipeline with some other arguments to its constructor."""
        kept = {name: getattr(self, name) for name in (*self._fields[:4], "original")}
        return Pipeline(**{**kept, "named": self.feature_names is not None, **changes})

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "columns": [each.written() for each in self.inputs],
            "named": self.feature_names is not None,
            "features": [feature.written() for feature in self.features],
            "classifier": self.classifier.to_dict(),
            "labels": saved_labels(self.targets),
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        found = fields(document, ["columns", "named", "features", "classifier", "labels"])
        inputs = list(map(Input.read, items(found["columns"], "columns")))
        listed = (fields(each, Feature._fields) for each in items(found["features"], "features"))
        classifier: Any = model_from_dict(found["classifier"])
        return cls(
            inputs,
            [Feature.read(**each, n=len(inputs)) for each in listed],
            classifier,
            named=flag(found["named"], "named"),
            targets=items(found["labels"], "labels"),
        )

    def _summary(self) -> str:
        return repr(self).strip("<>").partition(": ")[2]

    def __repr__(self) -> str:
        last = repr(self.classifier).strip("<>").replace(":", " with")
        return f"<Pipeline: {self.n} columns, {len(self.categories)} of categories, then {last}>"
