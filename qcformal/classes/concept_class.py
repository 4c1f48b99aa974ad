"""A finite set of functions on finitely many points, held as packed truth tables."""

import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, ClassVar, SupportsIndex, TypeAlias

import numpy as np

from qcformal.classes.packed import Bits, Indices, Packed, first_occurrences, pack, unpack
from qcformal.classes.tables import check_entries, labels_on, read_table, tabulate
from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.escape import visible
from qcformal.core.numbers import Number, integer, items
from qcformal.core.value import Value
from qcformal.geometry.finite import Mask, Neighbourhoods, masses_on
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Constant, Model, PointTable, TruthTable, model_from_dict
from qcformal.models.base import check_same_features
from qcformal.models.black_box import is_function
from qcformal.points.finite import FinitePoints
from qcformal.points.names import Names, named_table

Source: TypeAlias = Callable[[int], Model | None]
"""Gives the model that a member was made from, if there is one. It must pickle."""


class ConceptClass(Value):
    """Distinct functions on {0,1}^n or on other finitely many points. `C[i]` is one, as a model.

    Build one with `from_table`, `from_models` or a function of `qcformal.classes`. `C | D` is the
    union of two on the same points. Two classes are equal when they list the same points and the
    same functions in the same order.

    Examples
    --------
    >>> import qcformal as qc
    >>> C = qc.ConceptClass.from_table([[0, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 1]])
    >>> len(C), C.n, C[1]([1, 0])
    (2, 2, 1)
    """

    _fields: ClassVar[tuple[str, ...]] = ("_space", "_content")
    name: str
    feature_names: tuple[str, ...] | None = None
    _space: FinitePoints
    _content: bytes
    _member: Source | None

    def __init__(self, *arguments: object, **options: object) -> None:
        raise InvalidType("build a class with ConceptClass.from_table or ConceptClass.from_models")

    @classmethod
    def _of(
        cls,
        name: str,
        space: FinitePoints | int,
        tables: Packed,
        member: Source | None = None,
        names: Names = None,
    ) -> "ConceptClass":
        """A class from distinct rows, on some points or on the cube of a dimension."""
        self = cls.__new__(cls)
        self._set(_space=FinitePoints(space) if isinstance(space, int) else space)
        self._set(name=name, _content=tables.tobytes(), _member=member, feature_names=names)
        return self

    @classmethod
    def _distinct(
        cls,
        name: str,
        space: FinitePoints | int,
        tables: Packed,
        member: Source | None = None,
        names: Names = None,
    ) -> "ConceptClass":
        """`_of` for rows that may repeat. The first of equal ones stays."""
        kept = first_occurrences(tables)
        return cls._of(name, space, tables[kept], member and partial(_among, member, kept), names)

    @classmethod
    def from_table(
        cls, rows: object, *, points: object = None, name: str = "table"
    ) -> "ConceptClass":
        """The class with these rows of labels. Repeats are dropped.

        Parameters
        ----------
        rows : list or array
            Each a sequence of 0 and 1, or a string such as `"0110"`.
        points : list, optional
            The distinct point of each column: numbers, tuples of numbers, or any hashable values.
            By default, column j is the point of the cube whose x_i is bit i of j.
        name : str, optional
            What tables and messages call the class.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.ConceptClass.from_table(["100", "110"], points=["cat", "dog", "fox"])[1]("dog")
        1
        """
        if points is None:
            matrix = read_table(rows)
            return cls._distinct(str(name), matrix.shape[1].bit_length() - 1, pack(matrix))
        names = _column_names(points)
        space = FinitePoints.read(points, names=names)
        tables = pack(read_table(rows, points=len(space)))
        return cls._distinct(str(name), space, tables, names=names)

    @classmethod
    def from_models(
        cls, models: Iterable[Any], *, points: object = None, name: str = "models"
    ) -> "ConceptClass":
        """The class of these models on some points. Of those that are equal there, the first stays.

        Parameters
        ----------
        models : list
            With `points`, plain functions from a point to 0 or 1 will do.
        points : list or table, optional
            By default the cube, with a warning if a model is defined on all of Rⁿ.
        name : str, optional
            What tables and messages call the class.

        Examples
        --------
        >>> import qcformal as qc
        >>> steps = [qc.parse(f"x0 >= {t}") for t in range(9)]
        >>> qc.ConceptClass.from_models(steps, points=[1, 2, 5])
        <ConceptClass models: 4 functions on 3 points>
        """
        listed = items(models, "models")
        if not listed:
            raise InvalidValue("models must hold at least one model")
        real = [
            (f"models[{i}]", m)
            for i, m in enumerate(listed)
            if points is None or not is_function(m)
        ]
        for which, model in real:
            if not isinstance(model, Model):
                raise InvalidType(f"{which} must be a model, not {shown(model)}")
            if model.n != real[0][1].n:
                raise InvalidValue(
                    f"{which} has n = {model.n}, but {real[0][0]} has n = {real[0][1].n}"
                )
        named = [(which, model) for which, model in real if model.feature_names]
        for which, model in named[1:]:
            check_same_features(model, named[0][1], which, named[0][0])
        names = named[0][1].feature_names if named else None
        n = next((model.n for _, model in real if type(model) is not PointTable), None)
        if points is not None:
            names = names or (None if real else _column_names(points))
            space = FinitePoints.read(points, n, names)
        else:
            own = (model._space for model in listed if type(model) is PointTable)
            space = next(own, FinitePoints(listed[0].n))
        sources = tuple(
            m.model if type(m) is PointTable else m if isinstance(m, Model) else None
            for m in listed
        )
        member = sources.__getitem__ if any(m is not None for m in sources) else None
        self = cls._distinct(str(name), space, pack(tabulate(listed, space)), member, names)
        if (
            points is None
            and space.is_cube
            and not all(m.boolean or type(m) is Constant for m in listed)
        ):
            warnings.warn(
                f"these models are defined on R^{n}, but a class holds only their labels on the "
                f"cube {{0,1}}^{n}, where {len(self):,} of the {len(listed):,} are distinct; "
                "its dimensions are about the cube alone, unless you give points=",
                stacklevel=2,
            )
        return self

    def to_dict(self) -> dict[str, Any]:
        """A JSON object of kind `class`: the members as `models` if they can be, or as `tables`."""
        about: dict[str, Any] = {"kind": "class", "name": self.name}
        if self.feature_names is not None:
            about["feature_names"] = list(self.feature_names)
        if not self.on_cube:
            about["points"] = self._space.to_json()
        if self._member is not None:
            members: list[Any] = list(map(self._member, range(len(self))))
            with suppress(InvalidType):  # A black box has no document.
                # A subclass would load as its parent, and a kind of the user's might not load.
                if all(type(member).__module__.startswith("qcformal.") for member in members):
                    return about | {"models": [member.to_dict() for member in members]}
        return about | {"tables": [row.tobytes().decode() for row in self.matrix + ord("0")]}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "ConceptClass":
        """The class that `to_dict` describes."""
        found = fields(document, [], ["name", "feature_names", "points", "models", "tables"])
        if ("models" in found) == ("tables" in found):
            raise InvalidValue("a class needs either the field 'models' or the field 'tables'")
        names = found.pop("feature_names", None)
        if "points" in found:
            found["points"] = (space := FinitePoints.from_json(found["points"])).points
        if "tables" in found:
            self = cls.from_table(found.pop("tables"), **found)
        else:
            models = map(model_from_dict, items(found.pop("models"), "models"))
            self = cls.from_models(list(models), **found)
            if "points" in found and not space.named:  # Models read a string of bits as a tuple.
                self._set(_space=space)
        if names is not None:
            names = tuple(map(str, items(names, "feature_names")))
            if not len(names) == len(set(names)) == self.n or self.feature_names not in (
                None,
                names,
            ):
                raise InvalidValue(f"feature_names cannot be {shown(names)} for these members")
            self._set(feature_names=names)
        return self

    @property
    def n(self) -> int:
        """The number of coordinates of a point. It is 1 for points that are names."""
        return self._space.n

    @property
    def on_cube(self) -> bool:
        """Whether the points are those of {0,1}^n, in the order of a truth table."""
        return self._space.is_cube

    @property
    def points(self) -> tuple[Any, ...]:
        """The points, in the order of the columns. On the cube they are tuples of bits."""
        return self._space.points

    @property
    def packed(self) -> Packed:
        """The truth tables as read-only 64-bit words: point j is bit j % 64 of word j // 64."""
        return np.frombuffer(self._content, np.uint64).reshape(len(self), -1)

    @cached_property
    def matrix(self) -> Bits:
        """The read-only 0/1 matrix whose entry [i, j] is the label that member i gives point j."""
        matrix = unpack(self.packed, len(self._space))
        matrix.flags.writeable = False
        return matrix

    def position(self, point: object) -> int:
        """The column of a point.

        Parameters
        ----------
        point
            One of `points`.

        Raises
        ------
        InvalidValue
            If it is not one of them.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.classes.parities(3).position("010")
        2
        """
        return self._space.position(point, names=self.feature_names)

    def _positions(self, points: object, what: str = "points") -> list[int]:
        """The columns of a user's list or table of points."""
        return self._space.positions(points, what, self.feature_names)

    def _around(self, ball: object) -> Neighbourhoods:
        """The set around each point, one at a time, which needs no matrix."""
        return Neighbourhoods(self._space, ball, self.feature_names)

    def neighbourhoods(self, ball: Perturbation) -> Mask:
        """The read-only matrix whose entry [i, j] tells whether point j is in the set around i.

        Parameters
        ----------
        ball : Perturbation
            A ball or a constraint means the class's points that lie in it. A function or a mapping
            gets each of `points`, and lists some of them.

        Raises
        ------
        InvalidValue
            If the set lists a point that is not the class's, or needs coordinates that they lack.
        LimitExceeded
            Beyond 8,192 points, or 2,048 if each pair must be tested in Python.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.ConceptClass.from_table(["011"], points=[1, 2, 5]).neighbourhoods(qc.L1(1)).tolist()
        [[True, True, False], [True, True, False], [False, False, True]]
        """
        return self._around(ball).matrix()

    def masses(self, distribution: object) -> tuple[Number, ...]:
        """The exact mass of each point, in the order of `points`.

        Parameters
        ----------
        distribution : Uniform, Product, Finite, mapping or list
            A mapping goes from points to masses. A list has a mass for each point.

        Raises
        ------
        InvalidValue
            If some mass lies outside the class's points, or the masses do not sum to 1.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.ConceptClass.from_table(["011"], points=["a", "b", "c"]).masses({"b": 1})
        (0, 1, 0)
        """
        return masses_on(self._space, distribution, self.feature_names)

    def restrict(self, points: object) -> "ConceptClass":
        """The distinct functions that the members give on some of the points.

        Parameters
        ----------
        points : list, table or set
            The new class's points, in this order; a set keeps the class's order. Repeats are
            dropped. A perturbation set on the new class reaches these points alone.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.classes.parities(3).restrict(["100", "010", "110"])
        <ConceptClass parities(3) restricted: 4 functions on 3 points>
        """
        if isinstance(points, Set):
            columns = sorted(set(self._positions(list(points))))
        else:
            columns = list(dict.fromkeys(self._positions(points)))
        space = FinitePoints.read(self._space.at(columns))
        tables, name = pack(self.matrix[:, columns]), f"{self.name} restricted"
        return self._distinct(name, space, tables, self._member, self.feature_names)

    def _aligned(self, other: "ConceptClass", ours: str, theirs: str) -> "ConceptClass":
        """The other class with its points, which must be these, in this order."""
        if self.on_cube and other.on_cube and other.n != self.n:
            raise InvalidValue(f"{theirs} have n = {other.n}, but {ours} have n = {self.n}")
        if other.n == self.n:
            check_same_features(other, self, theirs, ours)  # type: ignore[arg-type]
        if other._space == self._space:
            return other
        if (order := self._space.order_in(other._space)) is None:
            raise InvalidValue(
                f"{theirs} are on {other._space}, but {ours} are on {self._space}; restrict both "
                "to the points that they share"
            )
        tables = pack(other.matrix[:, order])
        return self._of(other.name, self._space, tables, other._member, other.feature_names)

    def __or__(self, other: "ConceptClass") -> "ConceptClass":
        if not isinstance(other, ConceptClass):
            return NotImplemented
        other = self._aligned(other, "the left members", "the right members")
        name, member = f"{self.name} | {other.name}", None
        if self._member or other._member:
            member = partial(_joined, self._member, len(self), other._member)
        tables = np.concatenate([self.packed, other.packed])
        union = self._distinct(
            name, self._space, tables, member, self.feature_names or other.feature_names
        )
        check_entries(name, len(self._space), len(union))
        return union

    def index(self, model: Model) -> int:
        """The position of the member that agrees with `model` on all of the points.

        Parameters
        ----------
        model : Model
            Any model on these points.

        Raises
        ------
        InvalidValue
            If no member agrees with it.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.classes.parities(2).index(qc.parse("x0 ^ x1"))
        3
        """
        position = self._find(model)
        if position is None:
            raise InvalidValue(f"{shown(model)} is not a member of {self!r}")
        return position

    def _find(self, model: object) -> int | None:
        if not isinstance(model, Model) or model.n != self.n:
            return None
        try:
            table = pack(tabulate([model], self._space, "model"))
        except InvalidValue:  # It has a third label, or none at some point.
            return None
        matches = np.flatnonzero((self.packed == table).all(axis=1))
        return int(matches[0]) if len(matches) else None

    def _labels(self, model: Model, what: str) -> Bits:
        """The labels, 0 or 1, that any model gives the points."""
        if model.n != self.n or not set(model.labels) <= {0, 1}:
            raise InvalidValue(f"{what} needs n = {self.n} and the labels 0 and 1")
        check_same_features(model, self, what, "the class")  # type: ignore[arg-type]
        labels: Bits = np.array(model.labels, np.uint8)[labels_on(model, self._space)]
        return labels

    def _model(self, labels: Bits, source: Model | None = None) -> Model:
        """The model that gives the points these labels."""
        if self.on_cube:
            return TruthTable(labels)
        model = PointTable(labels, self._space, feature_names=self.feature_names)
        model._set(model=source)
        return model

    def __contains__(self, model: object) -> bool:
        return self._find(model) is not None

    @cached_property
    def _size(self) -> int:
        return len(self._content) // (8 * -(-len(self._space) // 64))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: SupportsIndex) -> Model:
        if not hasattr(index, "__index__"):
            raise InvalidType(f"a class is indexed by a whole number, not by {shown(index)}")
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise _NoSuchMember(f"there is no member {position} in {self!r}")
        position %= len(self)
        source = None if self._member is None else self._member(position)
        if source is not None and self.on_cube:
            return source
        return self._model(unpack(self.packed[position, None], len(self._space))[0], source)

    def __iter__(self) -> Iterator[Model]:
        return map(self.__getitem__, range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        kept = ("name", "feature_names", "_member")
        return super().__getstate__() | {name: getattr(self, name) for name in kept}

    def __repr__(self) -> str:
        where = f"{{0,1}}^{self.n}" if self.on_cube else f"{len(self._space):,} points"
        return f"<ConceptClass {visible(self.name)}: {len(self):,} functions on {where}>"


def _among(member: Source, kept: Indices, index: int) -> Model | None:
    return member(int(kept[index]))


def _joined(first: Source | None, count: int, second: Source | None, index: int) -> Model | None:
    member, position = (first, index) if index < count else (second, index - count)
    return None if member is None else member(position)


def _column_names(points: object) -> Names:
    """The names of a table's columns, if they are text."""
    labels = tuple(table.labels) if (table := named_table(points, "points")) else ()
    names = tuple(label for label in labels if isinstance(label, str))
    return names if names and names == labels else None


class _NoSuchMember(InvalidValue, IndexError):
    """An index is beyond the size of a class."""


def as_class(value: object, name: str, *, listed: bool = True) -> ConceptClass:
    """A checked class argument. It must have its table, unless `listed` is false."""
    if not isinstance(value, ConceptClass):
        raise InvalidType(
            f"{name} must be a ConceptClass, such as qc.classes.conjunctions(3) or "
            f"qc.ConceptClass.from_table(rows), not {shown(value)}"
        )
    if listed:
        len(value)  # A class that is too large to list refuses here.
    return value


def variable_count(n: object) -> int:
    """A checked `n`, small enough that a class's size can be worked out at once."""
    return integer(n, "n", least=1, most=1000)
