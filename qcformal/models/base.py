"""What every classifier offers to users and to the engine."""

import html
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import kind_of
from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import Number, exact, integer, items
from qcformal.core.value import Value, is_ours, library_class
from qcformal.models.covers import MAX_COVER_DIMENSION, Cover, Subcubes
from qcformal.models.labels import Label as Label
from qcformal.models.labels import saved_labels
from qcformal.models.subclasses import adopt
from qcformal.points import (
    MAX_DIMENSION,
    Point,
    PointLike,
    Vector,
    bit_bytes,
    coordinates,
    read_bits,
    read_vector,
)
from qcformal.points.names import listing, position_of, underscored
from qcformal.points.single import is_missing
from qcformal.terms import variables
from qcformal.terms.evaluation import holds, holds_on_rows, values
from qcformal.terms.formula import (
    FALSE,
    Formula,
    Node,
    all_of,
    any_of,
    as_formula,
    as_term,
    coordinates_in,
    described,
    flat,
    negation,
    where,
)
from qcformal.terms.rewriting import is_linear, linearised, substituted
from qcformal.terms.writing import to_list

MAX_TABLE_DIMENSION = 26

_SHOWN_CHARACTERS = 200

_KINDS: dict[str, type["Model"]] = {}


class Model(Value):
    """A classifier on n coordinates. `model(x)` is its label at x.

    For a model of your own, subclass this, set `n`, and define `terms`. It then works against every
    other kind. Set `labels` if they are not 0 and 1, and `boolean = True` if it is defined on the
    cube alone. A subclass that defines only `__call__` is a black box. What a model holds must
    never change.

    Two-label models combine with `&`, `|`, `^` and `~`. The greater label counts as true.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, g = qc.parse("x0 >= 0"), qc.parse("x0 >= 1")
    >>> isinstance(h, qc.Model), h.n, h([2]), (h & ~g)([2])
    (True, 1, 1, 0)
    """

    kind: ClassVar[str]
    n: int
    boolean: bool = True
    """Whether the model is defined on the cube alone."""
    labels: tuple[Label, ...] = (0, 1)
    feature_names: tuple[str, ...] | None = None
    imported: bool = False
    """Whether the model stands for another library's estimator."""
    opaque: bool = False
    """Whether the model has no formula, and can only be evaluated."""
    has_margin: bool = False
    """Whether the model has a raw score, so that `decisive` is defined."""
    takes_missing: frozenset[int] = frozenset()
    """The features whose value may be missing."""
    _members: tuple["Model", ...] = ()
    """The models that this one is made of."""
    _innermost: tuple["Model", ...] = ()
    """Those at any depth that are made of no others, each once. A query must not list them anew."""
    _has_terms = False
    _any_point = False
    """Whether a `boolean` model also takes other points, where the perturbation set gives them."""
    _open = False
    """Whether the model may give labels that `labels` lacks."""
    _plain_bits: Any
    _plain_vector: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls) and not (cls.kind in _KINDS and is_ours(_KINDS[cls.kind])):
            _KINDS[cls.kind] = cls
        if cls._foreign:
            adopt(cls, Model)
        else:
            cls._plain_bits, cls._plain_vector = cls.label_bits, cls.label_vector

    def __setattr__(self, name: str, value: object) -> None:
        parent = library_class(type(self))
        settled = name in (*parent._fields, "n") and "n" in vars(self) and name != "feature_names"
        fixed = name == "labels" and not (self._has_terms or self.opaque)
        if self._foreign and parent is not Model and (settled or fixed):
            raise AttributeError(  # What the parent derived from it would be out of date.
                f"{type(self).__name__} is immutable: cannot set {name!r}, which belongs to "
                f"{parent.__name__}; give it to super().__init__, or for labels use relabel"
            )
        super().__setattr__(name, value)

    def __call__(self, x: PointLike) -> Label:
        """The label at x."""
        if self.boolean and not self._any_point:
            return self._plain_bits(read_bits(x, self.n, "x", self.feature_names))
        return self._plain_vector(read_input(self, x))

    @property
    def _in_numbers(self) -> "Model":
        """The model that the engine gets where all points are numbers."""
        return self

    def terms(self, x: Sequence[Any]) -> Any:
        """The model in the language of `qc.terms`.

        Parameters
        ----------
        x : list of terms
            The variables, or terms to put in their place.

        Returns
        -------
        condition or list of terms
            A condition holds where the label is the second of two. A list has a score for each
            label, of which the first best wins.

        Examples
        --------
        >>> import qcformal as qc
        >>> condition = qc.Halfspace([1, 2], -3).terms(qc.terms.variables(2))
        >>> qc.terms.evaluate(condition, [1, 1])
        True
        """
        if self._has_terms and (parent := library_class(type(self))) is not Model:
            twin: Model = object.__new__(parent)  # For `super().terms(x)` in a user's subclass.
            twin._set(**{k: v for k, v in vars(self).items() if k not in ("_cache", "formula")})
            return twin.terms(x)
        if self.opaque or self._has_terms:
            raise InvalidType(f"a {type(self).__name__} can only be evaluated, and has no terms")
        if len(self.labels) == 2:
            return substituted(self.region(self.labels[1]), x)
        return [where(substituted(self.region(label), x), 1, 0) for label in self.labels]

    @cached_property
    def _roots(self) -> tuple[Node, ...]:
        """The one condition, or the scores."""
        if self._has_terms:
            return checked_roots(described(self.terms, variables(self.n)), self.n, self.labels)
        if len(self.labels) == 2:
            return (self.region(self.labels[1]),)
        return tuple(as_term(self.region(label)) for label in self.labels)

    @property
    def _scored(self) -> bool:
        return not isinstance(self._roots[0], Formula)

    def winning(self, position: int, margin: Number) -> Formula:
        """Where the label at this position wins, by at least the margin."""
        if not self._scored:
            condition = linearised(as_formula(self._roots[0]))
            return condition if position else negation(condition)
        leads = ((k, self._roots[position] - other) for k, other in enumerate(self._roots))
        return linearised(
            all_of(
                lead > 0 if k < position and not margin else lead >= margin
                for k, lead in leads
                if k != position
            )
        )

    @cached_property
    def formula(self) -> Formula:
        """Where the label is 1."""
        if not self._has_terms and type(self).region is Model.region:
            raise InvalidType(f"a {type(self).__name__} has no formula; define terms(x)")
        return self.region(1)

    def region(self, label: Label) -> Formula:
        """Where the model gives this label. False for a label that it does not have."""
        if label not in self.labels:
            return FALSE
        position = self.labels.index(label)
        if self._has_terms:
            return self._region(position)
        return self.formula if (label == 1 if 1 in self.labels else position) else ~self.formula

    def _region(self, position: int) -> Formula:
        if (key := f"region {position}") not in self._cache:
            self._cache[key] = self.winning(position, 0)
        region: Formula = self._cache[key]
        return region

    @cached_property
    def _linear(self) -> bool:
        """Whether every region is made of linear atoms alone."""
        plain = not (self._foreign or self._has_terms or self._members)
        return plain or is_linear(*map(self.region, self.labels))

    @cached_property
    def support(self) -> tuple[int, ...]:
        """Coordinates outside which the label does not change."""
        return coordinates_in(*self._roots)

    def _by_terms(self, point: Sequence[Number]) -> Label:
        found = values(point, *self._roots)
        return self.labels[found.index(max(found)) if self._scored else int(found[0])]

    def _subcubes(self, label: Label) -> Subcubes | None:
        """Subcubes whose union is the region of one of two labels, if the model is written so."""
        return None

    @cached_property
    def _regions(self) -> dict[Label, Subcubes | None]:
        """`_subcubes` for each label, where they fit in machine words and can be trusted."""
        if self.n > MAX_COVER_DIMENSION or len(self.labels) != 2 or self._foreign:
            return {}
        return {label: self._subcubes(label) for label in self.labels}

    @cached_property
    def _cover(self) -> Cover | None:
        """The model as a normal form in machine words, if it is one."""
        return self._covered()

    def _covered(self) -> Cover | None:
        for position, subcubes in enumerate(self._regions.values()):
            if subcubes is not None:
                return Cover(self.n, subcubes, position)
        return None

    def label_bits(self, point: int) -> Label:
        """The label at a point of the cube."""
        if (cover := self._cover) is not None:
            return self.labels[cover.position_at(point)]
        return self._by_terms(bit_bytes(point, self.n))

    def label_vector(self, point: Vector) -> Label:
        """The label at a real point."""
        return self._by_terms(point.exact)

    def label_at(self, point: Point) -> Label:
        """The label at one of the engine's points."""
        return self.label_bits(point) if isinstance(point, int) else self.label_vector(point)

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.integer[Any]]:
        """For each row of a 0/1 matrix, the position of its label in `labels`."""
        if (cover := self._cover) is not None:
            return cover.label_rows(rows)
        if len(self.labels) == 2:
            return holds_on_rows(self.region(self.labels[1]), rows).view(np.uint8)
        held = [holds_on_rows(self.region(label), rows) for label in self.labels]
        positions: NDArray[np.intp] = np.argmax(held, axis=0)
        return positions

    def decisive(self, margin: Number) -> Formula:
        """Where the raw score is at least `margin` away from a tie."""
        if not self.has_margin:
            raise InvalidType(f"a {type(self).__name__} has no raw score")
        if self._cache.get("decisive", (None,))[0] != margin:
            won = (self.winning(position, margin) for position in range(len(self.labels)))
            self._cache["decisive"] = margin, any_of(won)
        decisive: Formula = self._cache["decisive"][1]
        return decisive

    def decisive_at(self, point: Point, margin: Number) -> bool:
        """Whether `decisive(margin)` holds at a point."""
        return holds(self.decisive(margin), coordinates(point, self.n))

    def replay(self, point: Vector) -> Label | None:
        """The label by the original estimator's `predict`, or `None` if that is not at hand.

        A model that is not imported is its own original.
        """
        return self(point.floats)

    def relabel(self, mapping: Mapping[Label, Label]) -> "Model":
        """The same model with other labels.

        Parameters
        ----------
        mapping : dict
            The new label for each old one. Several may merge into one, and those left out stay.

        Raises
        ------
        InvalidValue
            If a key is not one of the model's labels.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.parse("x0 >= 1").relabel({0: "low", 1: "high"})([2])
        'high'
        """
        return _made("relabelled", self, mapping)

    def given(self, fixed: Mapping[Any, Any]) -> "Model":
        """The model with some features fixed. It keeps its n features, and ignores those.

        Parameters
        ----------
        fixed : dict
            For a feature's position or name, a number, or `None` or NaN for a missing value.

        Raises
        ------
        InvalidValue
            If a feature is unknown, or the model cannot take its value.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.parse("x0 + x1 >= 3").given({1: 2})([1, 0])
        1
        """
        if not isinstance(fixed, Mapping):
            raise InvalidType(f"fixed must be a dict from features to values, not {shown(fixed)}")
        values: dict[int, Number | None] = {}
        for feature, value in fixed.items():
            if (index := position_of(feature, self.n, self.feature_names, "fixed")) in values:
                raise InvalidValue(f"fixed names the feature {index} twice")
            values[index] = None if is_missing(value) else exact(value, f"fixed[{feature!r}]")
            if values[index] is None and index not in missing_features(self):
                raise InvalidValue(f"the model takes no missing value for feature {feature!r}")
            if self.boolean and not self._any_point and values[index] not in (0, 1):
                raise InvalidValue(f"fixed[{feature!r}] must be 0 or 1 for a Boolean model")
        if not values:
            return self
        return Model._fixing(self, values) if self._foreign else self._fixing(values)

    def _fixing(self, fixed: Mapping[int, Number | None]) -> "Model":
        """`given`, for checked values. A kind that takes missing values must define it."""
        return _made("given", self, fixed)

    def __and__(self, other: "Model") -> "Model":
        return _made("combination", "and", self, other)

    def __or__(self, other: "Model") -> "Model":
        return _made("combination", "or", self, other)

    def __xor__(self, other: "Model") -> "Model":
        return _made("combination", "xor", self, other)

    def __invert__(self) -> "Model":
        return _made("combination", "not", self)

    def truth_table(self) -> NDArray[np.uint8]:
        """Entry j is the position in `labels` of the label at the point with x_i = bit i of j.

        The array is read-only, and n may be at most 26.
        """
        table: NDArray[np.uint8] | None = self._cache.get("table")
        if table is None:
            if self.n > MAX_TABLE_DIMENSION:
                raise LimitExceeded(
                    f"a truth table needs n of at most {MAX_TABLE_DIMENSION}, not {self.n}"
                )
            table = self._tabulate()
            table.flags.writeable = False
            if self.n <= 16:
                self._cache["table"] = table
        return table

    def _tabulate(self) -> NDArray[np.uint8]:
        low = min(self.n, 16)
        rows = np.zeros((1 << low, self.n), dtype=np.uint8, order="F")
        rows[:, :low] = (np.arange(1 << low)[:, None] >> np.arange(low)) & 1
        dtype = np.min_scalar_type(len(self.labels) - 1)
        table = np.empty((1 << (self.n - low), 1 << low), dtype=dtype)
        for high in range(len(table)):
            rows[:, low:] = (high >> np.arange(self.n - low)) & 1
            table[high] = self.label_rows(rows)
        return table.reshape(-1)

    def to_dict(self) -> dict[str, Any]:
        """The model as a JSON object with a `kind`."""
        if self.opaque:
            raise InvalidType(f"a {type(self).__name__} cannot be saved: it has no formula")
        listed, roots = to_list(*self._roots)
        cube = {"boolean": True} if self.boolean else {}
        return {
            "kind": "terms",
            "n": self.n,
            **cube,
            **self._naming(),
            "nodes": listed,
            "roots": roots,
        }

    def _naming(self) -> dict[str, Any]:
        """The labels and the feature names as JSON values."""
        names = {"feature_names": list(self.feature_names)} if self.feature_names else {}
        return {"labels": saved_labels(self.labels), **names}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The model that `to_dict` describes."""
        raise InvalidType(f"a {cls.__name__} cannot be loaded")

    def _summary(self) -> str:
        """The model in a line, for people to read."""
        return str(self)

    def _repr_html_(self) -> str:
        summary = self._summary()
        if len(summary) > _SHOWN_CHARACTERS:
            summary = f"{summary[: _SHOWN_CHARACTERS - 40]} … {summary[-30:]}"
        name = html.escape(type(self).__name__)
        space = "{0,1}" if self.boolean else "ℝ"
        return f"{name} on {space}<sup>{self.n}</sup>: <code>{html.escape(summary)}</code>"


Model._plain_bits, Model._plain_vector = Model.label_bits, Model.label_vector


def _made(kind: str, *arguments: object) -> Model:
    """A model made of others, by the class of that kind, which is itself built on `Model`."""
    maker: Any = _KINDS[kind]
    made: Model = maker.simplest(*arguments)
    return made


def checked_roots(written: object, n: int, labels: Sequence[Label]) -> tuple[Node, ...]:
    """A model's terms as one condition for two labels, or one score for each label."""
    single = isinstance(written, Node | bool | np.bool_)
    listed = () if single else items(written, "the scores")
    roots: tuple[Node, ...] = (as_formula(written),) if single else tuple(map(flat, listed))
    if len(labels) != (2 if single else len(roots)):
        what = "a condition needs 2" if single else f"there are {len(roots)} scores"
        raise InvalidValue(f"the model has {len(labels)} labels, but {what}; set labels")
    if (last := max(coordinates_in(*roots), default=0)) >= n:
        raise InvalidValue(f"the terms use x{last}, but with n = {n} variables end at x{n - 1}")
    return roots


def dimension(n: object) -> int:
    """A checked number of coordinates."""
    return integer(n, "n", least=1, most=MAX_DIMENSION)


def check_model(value: object, name: str) -> Model:
    """Refuse anything but a model, and say how to make one."""
    if isinstance(value, Model):
        if value._foreign:
            dimension(getattr(value, "n", None))
        return value
    if isinstance(value, str):
        hint = "read an expression with qc.parse"
    elif hasattr(value, "predict"):
        hint = "import an estimator with qc.from_model or qc.from_sklearn"
    elif isinstance(value, Node):
        hint = "make one with qc.from_terms"
    elif callable(value):
        hint = "wrap a function in qc.BlackBox(function, n)"
    else:
        hint = "qc.LTF and qc.Conjunction are examples"
    raise InvalidType(f"{name} must be a model, not {shown(value)}; {hint}")


def missing_features(model: Model) -> frozenset[int]:
    """The features at which a model takes a missing value. A user's subclass takes none."""
    return frozenset() if model._foreign else model.takes_missing


def read_input(model: Model, x: PointLike) -> Vector:
    """A user's point of Rⁿ for this model."""
    return read_vector(x, model.n, "x", model.feature_names, missing_features(model))


def is_ours_throughout(model: Model) -> bool:
    """Whether neither the model nor a member of it is a user's class, whose `==` may mislead."""
    return not model._foreign and all(map(is_ours_throughout, model._members))


def check_same_features(first: Model, second: Model, one: str, other: str) -> None:
    """Refuse two models of one dimension that name their features differently."""
    ours, theirs = first.feature_names, second.feature_names
    if ours and theirs and ours != theirs:
        if ours == tuple(map(underscored, theirs)) or theirs == tuple(map(underscored, ours)):
            return
        index = next(i for i in range(first.n) if ours[i] != theirs[i])
        raise InvalidValue(
            f"feature {index} is {ours[index]!r} in {one} but {theirs[index]!r} in {other}; the "
            f"features must be the same and in the same order, not {listing(ours)} and "
            f"{listing(theirs)}"
        )


def model_from_dict(document: Mapping[str, Any], *, other_kinds: Sequence[str] = ()) -> Model:
    """The model that a JSON object describes. `other_kinds` only completes the error message."""
    kind = kind_of(document)
    if kind not in _KINDS:
        known = ", ".join(sorted([*_KINDS, *other_kinds]))
        raise InvalidValue(f"unknown kind {shown(kind)}; the kinds are {known}")
    return _KINDS[kind].from_dict(document)
