"""Models made of others: Boolean combinations, other labels, and fixed features."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import Number, items, one_of, to_json
from qcformal.models.base import (
    Model,
    check_model,
    check_same_features,
    missing_features,
    model_from_dict,
)
from qcformal.models.boolean import Conjunction, Parity
from qcformal.models.covers import Subcubes, intersection, union
from qcformal.models.imported import Imported
from qcformal.models.labels import Label, plain_label, saved_labels
from qcformal.models.linear import LTF, Halfspace
from qcformal.points import Point, Vector, coordinates, mask_of, pack
from qcformal.points.names import listing
from qcformal.terms import variables
from qcformal.terms.formula import FALSE, Formula, Xor, all_of, any_of, as_formula, negation
from qcformal.terms.rewriting import substituted

MAX_DEPTH = 100

_SYMBOLS = {"and": " & ", "or": " | ", "xor": " ^ "}
_JOINS: dict[str, Any] = {"and": all_of, "or": any_of, "xor": Xor}
_GATES: dict[str, Any] = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}


class _Composite(Model):
    """Takes its space and its features from its members, and is opaque if one of them is."""

    def _take(self, members: Sequence[Model]) -> None:
        first = next((member for member in members if member.feature_names), members[0])
        for member in members:
            if member.n != first.n:
                raise InvalidValue(f"the models have n = {first.n} and n = {member.n}")
            check_same_features(first, member, "one model", "the other")
        depth = 1 + max(getattr(member, "_depth", 0) for member in members)
        if depth > MAX_DEPTH:
            raise LimitExceeded(
                f"models nest at most {MAX_DEPTH} deep; qc.from_terms takes conditions of any depth"
            )
        innermost = {id(inner): inner for m in members for inner in m._innermost or (m,)}
        self._set(
            _depth=depth,
            _innermost=tuple(innermost.values()),
            _members=tuple(members),
            n=first.n,
            feature_names=first.feature_names,
            boolean=any(member.boolean and not member._any_point for member in members),
            takes_missing=frozenset.intersection(*map(missing_features, members)),
            opaque=any(member.opaque for member in members),
        )

    @cached_property
    def support(self) -> tuple[int, ...]:
        return tuple(sorted({index for member in self._members for index in member.support}))


class Combination(_Composite):
    """The AND, OR or XOR of two-label models, as `&`, `|` and `^` make it.

    Parameters
    ----------
    operator : {"and", "or", "xor"}
        How the models' labels are joined.
    models : list of Model
        With the same two labels, of which the greater counts as true.

    Raises
    ------
    InvalidValue
        If their labels differ.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Combination("xor", [qc.parse("x0 >= 0"), qc.parse("x0 >= 1")])(["1/2"])
    1
    """

    kind = "combination"
    _fields = ("operator", "_members")
    operator: str

    def __init__(self, operator: str, models: Sequence[Model]) -> None:
        members = [check_model(model, "an operand") for model in items(models, "models")]
        if not members:
            raise InvalidValue("a combination needs at least one model")
        self._set(operator=one_of(operator, "operator", list(_GATES)), labels=_two(members[0]))
        for member in members:
            if _two(member) != self.labels:
                raise InvalidValue(
                    f"the models have the labels {listing(self.labels)} and "
                    f"{listing(member.labels)}; give them the same ones with relabel"
                )
        self._take(members)
        self._set(_regions=self._regions)  # Now, so that deep nesting never recurses for it.

    def __reduce__(self) -> tuple[Any, ...]:
        return Combination, (self.operator, self._members)

    @staticmethod
    def simplest(operator: str, first: Model, second: Any = None) -> Any:
        """The combination, as a kind with a fast procedure where it is one."""
        if operator == "not":
            false, true = _two(first)
            return first.relabel({false: true, true: false})
        if not isinstance(second, Model):
            return NotImplemented
        if first.n == second.n:
            if operator == "and" and type(first) is Conjunction and type(second) is Conjunction:
                masks = first.ones | second.ones, first.zeros | second.zeros
                return Conjunction._from_masks(first.n, *masks)
            if operator == "xor" and type(first) is Parity and type(second) is Parity:
                return Parity(first.n, {*first.variables} ^ {*second.variables})
        members: list[Model] = []
        for model in (first, second):  # A long chain stays flat.
            same = type(model) is Combination and model.operator == operator
            members += model._members if same else [model]
        return Combination(operator, members)

    def region(self, label: Label) -> Formula:
        if "true" not in self._cache:
            parts = tuple(member.region(self.labels[1]) for member in self._members)
            self._cache["true"] = _JOINS[self.operator](parts)
        true: Formula = self._cache["true"]
        return (
            FALSE
            if label not in self.labels
            else true
            if label == self.labels[1]
            else negation(true)
        )

    def _fixing(self, fixed: Mapping[int, Number | None]) -> Model:
        return Combination(self.operator, [member.given(fixed) for member in self._members])

    def _joined(self, labels: list[Label]) -> Label:
        return self.labels[int(_GATES[self.operator].reduce([y == self.labels[1] for y in labels]))]

    def _subcubes(self, label: Label) -> Subcubes | None:
        if self.operator == "xor":
            return None
        join = union if (self.operator == "or") == (label == self.labels[1]) else intersection
        return join(member._regions.get(label) for member in self._members)

    def label_bits(self, point: int) -> Label:
        if (cover := self._cover) is not None:
            return self.labels[cover.position_at(point)]
        return self._joined([member.label_bits(point) for member in self._members])

    def label_vector(self, point: Vector) -> Label:
        return self._joined([member.label_vector(point) for member in self._members])

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if (cover := self._cover) is not None:
            return cover.label_rows(rows)
        held = [m.label_rows(rows) == m.labels.index(self.labels[1]) for m in self._members]
        return np.asarray(_GATES[self.operator].reduce(held), dtype=np.uint8)

    def to_dict(self) -> dict[str, Any]:
        models = [member.to_dict() for member in self._members]
        return {"kind": self.kind, "operator": self.operator, "models": models}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        operator, models = fields(document, ["operator", "models"]).values()
        return cls(operator, [model_from_dict(model) for model in items(models, "models")])

    def __str__(self) -> str:
        return _SYMBOLS[self.operator].join(f"({member})" for member in self._members)

    def __repr__(self) -> str:
        return f"({_SYMBOLS[self.operator].join(map(repr, self._members))})"


def _two(model: Model) -> tuple[Label, Label]:
    """The label that counts as false, and the one that counts as true."""
    try:
        false, true = sorted(model.labels)
    except (TypeError, ValueError):
        raise InvalidValue(
            f"&, |, ^ and ~ need a model with two labels of one type, not {listing(model.labels)}; "
            "merge them with relabel"
        ) from None
    return false, true


class Relabelled(_Composite):
    """A model with other labels, as `relabel` makes it. Its margin stays the model's own.

    Parameters
    ----------
    model : Model
        The original.
    targets : list
        The new label for each of `model.labels`, in order. Several may be equal.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Relabelled(qc.parse("x0 >= 1"), ["low", "high"])([2])
    'high'
    """

    kind = "relabelled"
    _fields = ("_members", "targets")
    targets: tuple[Label, ...]

    def __init__(self, model: Model, targets: Sequence[Label]) -> None:
        listed = tuple(map(plain_label, items(targets, "targets")))
        if len(listed) != len(check_model(model, "model").labels):
            raise InvalidValue(f"targets must have an entry for each of {listing(model.labels)}")
        labels = (0, 1) if set(listed) == {0, 1} else tuple(dict.fromkeys(listed))
        self._set(targets=listed, labels=labels, has_margin=model.has_margin)
        self._take([model])

    def __reduce__(self) -> tuple[Any, ...]:
        return Relabelled, (self._members[0], self.targets)

    @staticmethod
    def simplest(model: Model, mapping: Mapping[Label, Label]) -> Model:
        """The model with other labels, as a kind with a fast procedure where it is one."""
        if not isinstance(mapping, Mapping):
            raise InvalidType(
                f"mapping must be a dict from old labels to new, not {shown(mapping)}"
            )
        if unknown := [label for label in mapping if label not in model.labels]:
            raise InvalidValue(
                f"the mapping names {listing(unknown)}, but the labels are {listing(model.labels)}"
            )
        if type(model) is Relabelled:
            old, model = model.targets, model._members[0]
        else:
            old = model.labels
        targets = tuple(plain_label(mapping.get(label, label)) for label in old)
        if targets == model.labels and list(map(type, targets)) == list(map(type, model.labels)):
            return model
        if len(set(targets)) == len(targets):
            if isinstance(model, Imported) and not model._foreign:
                return model.renamed(targets)
            if (type(model) is LTF or type(model) is Halfspace) and targets == (1, 0):
                negated = type(model)([-w for w in model.weights], -model.bias, not model.strict)
                negated._set(feature_names=model.feature_names)
                return negated
        return Relabelled(model, targets)

    def region(self, label: Label) -> Formula:
        model = self._members[0]
        pairs = zip(model.labels, self.targets, strict=True)
        return any_of(model.region(old) for old, new in pairs if new == label)

    def _subcubes(self, label: Label) -> Subcubes | None:
        model = self._members[0]
        pairs = zip(model.labels, self.targets, strict=True)
        return union(model._regions.get(old) for old, new in pairs if new == label)

    def _fixing(self, fixed: Mapping[int, Number | None]) -> Model:
        return Relabelled(self._members[0].given(fixed), self.targets)

    def _new(self, label: Label) -> Label:
        return self.targets[self._members[0].labels.index(label)]

    def label_bits(self, point: int) -> Label:
        return self._new(self._members[0].label_bits(point))

    def label_vector(self, point: Vector) -> Label:
        return self._new(self._members[0].label_vector(point))

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.intp]:
        positions = np.array([self.labels.index(label) for label in self.targets], dtype=np.intp)
        return positions.take(self._members[0].label_rows(rows))

    def decisive(self, margin: Number) -> Formula:
        return self._members[0].decisive(margin)

    def decisive_at(self, point: Point, margin: Number) -> bool:
        return self._members[0].decisive_at(point, margin)

    def to_dict(self) -> dict[str, Any]:
        model = self._members[0].to_dict()
        return {"kind": self.kind, "model": model, "targets": saved_labels(self.targets)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        model, targets = fields(document, ["model", "targets"]).values()
        return cls(model_from_dict(model), targets)

    def __repr__(self) -> str:
        model = self._members[0]
        return f"{model!r}.relabel({dict(zip(model.labels, self.targets, strict=True))})"


class Given(_Composite):
    """A model with some features fixed at numbers, as `Model.given` makes it."""

    kind = "given"
    _fields = ("_members", "fixed")
    fixed: tuple[tuple[int, Number], ...]

    def __init__(self, model: Model, fixed: Mapping[int, Number]) -> None:
        self._take([model])
        self._set(fixed=tuple(sorted(fixed.items())), labels=model.labels, _open=model._open)
        self._set(has_margin=model.has_margin, takes_missing=frozenset())

    def __reduce__(self) -> tuple[Any, ...]:
        return Given, (self._members[0], dict(self.fixed)), {"takes_missing": self.takes_missing}

    @staticmethod
    def simplest(model: Model, fixed: Mapping[int, Number]) -> Model:
        """The model with these checked values. A feature that is already fixed stays as it is."""
        if type(model) is Given:
            return Given(model._members[0], {**fixed, **dict(model.fixed)})
        return Given(model, fixed)

    def _substituted(self, formula: Formula) -> Formula:
        fixed = dict(self.fixed)
        return as_formula(substituted(formula, [*map(fixed.get, range(self.n), variables(self.n))]))

    def region(self, label: Label) -> Formula:
        if (key := f"region {label!r}") not in self._cache:
            self._cache[key] = self._substituted(self._members[0].region(label))
        return as_formula(self._cache[key])

    def decisive(self, margin: Number) -> Formula:
        return self._substituted(self._members[0].decisive(margin))

    def decisive_at(self, point: Point, margin: Number) -> bool:
        return self._members[0].decisive_at(self._placed(point), margin)

    def _placed(self, point: Point) -> Point:
        if isinstance(point, int) and all(value in (0, 1) for _, value in self.fixed):
            ones, zeros = (mask_of([i for i, v in self.fixed if v == bit]) for bit in (1, 0))
            return point & ~zeros | ones
        vector = Vector.of(coordinates(point, self.n)) if isinstance(point, int) else point
        return vector.replaced(dict(self.fixed))

    def label_vector(self, point: Point) -> Label:
        return self._members[0].label_at(self._placed(point))

    label_bits = label_vector

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.integer[Any]]:
        if not self.opaque:
            return super().label_rows(rows)
        return np.array([self.labels.index(self.label_bits(pack(row))) for row in rows], np.intp)

    def to_dict(self) -> dict[str, Any]:
        fixed = [[index, to_json(value)] for index, value in self.fixed]
        return {"kind": self.kind, "model": self._members[0].to_dict(), "fixed": fixed}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Any:
        model, listed = fields(document, ["model", "fixed"]).values()
        pairs = [items(pair, "an entry of fixed") for pair in items(listed, "fixed")]
        if any(len(pair) != 2 or type(pair[0]) is not int for pair in pairs):
            raise InvalidValue("fixed must list pairs of a feature's position and a number")
        return model_from_dict(model).given(dict(pairs))

    def __repr__(self) -> str:
        fixed = {index: to_json(value) for index, value in self.fixed}
        return f"{self._members[0]!r}.given({fixed})"
