"""Shattered sets, each checked against its definition before a caller sees it.

A labelling of k items is numbered so that bit i of its number is the label of item i.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

import numpy as np

from qcformal.classes import ConceptClass
from qcformal.classes.packed import pack
from qcformal.core.errors import InternalError, InvalidValue
from qcformal.core.numbers import integer, items
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Model

Point: TypeAlias = Any
"""One of a class's points: a tuple of bits on the cube, and else as the user gave it."""


def labelling_number(labels: object, length: int) -> int:
    """The number of a user's labelling."""
    bits = list(labels) if isinstance(labels, str) else items(labels, "labels")
    if len(bits) != length:
        raise InvalidValue(f"labels must have {length} entries, not {len(bits)}")
    return sum(integer(bit, f"labels[{i}]", most=1) << i for i, bit in enumerate(bits))


def _require_every_labelling(labels: Any, length: int) -> None:
    expected = np.arange(1 << length)[:, None] >> np.arange(length) & 1
    if not np.array_equal(labels, expected):
        raise InternalError("the set that the search found is not shattered")


@dataclass(frozen=True)
class ShatteredSet:
    """`members[L]` is the index of a member that gives `points` the labelling numbered L."""

    dimension: ClassVar[str] = "vc"
    concepts: ConceptClass
    points: tuple[Point, ...]
    members: tuple[int, ...] = field(repr=False)

    def __post_init__(self) -> None:
        labels = self.concepts.matrix[:, self.concepts._positions(self.points)][list(self.members)]
        _require_every_labelling(labels, len(self.points))

    def member(self, labels: Sequence[int]) -> Model:
        """A member that gives the points these labels.

        Parameters
        ----------
        labels : list of 0 and 1
            One for each of the shattered items.

        Examples
        --------
        >>> import qcformal as qc
        >>> witness = qc.vc_dimension(qc.classes.conjunctions(2)).witness
        >>> [witness.member([1, 0])(x) for x in witness.points]
        [1, 0]
        """
        return self.concepts[self.members[labelling_number(labels, len(self.points))]]


@dataclass(frozen=True)
class RobustShatteredSet:
    """`pairs[L]` holds the indices of a target and a hypothesis whose loss is the labelling L."""

    dimension: ClassVar[str] = "robust_vc"
    loss: ClassVar[str] = "exact"
    concepts: ConceptClass
    hypotheses: ConceptClass
    ball: Perturbation
    points: tuple[Point, ...]
    pairs: tuple[tuple[int, int], ...] = field(repr=False)

    def __post_init__(self) -> None:
        around, centres = self.concepts._around(self.ball), self.concepts._positions(self.points)
        c, h = np.array(self.pairs).T
        differences = self.concepts.packed[c] ^ self.hypotheses.packed[h]
        losses = np.zeros((len(c), len(centres)), bool)
        for i, centre in enumerate(centres):
            losses[:, i] = (differences & pack(around(centre)[None])).any(axis=1)
        _require_every_labelling(losses, len(self.points))

    def pair(self, labels: Sequence[int]) -> tuple[Model, Model]:
        """A target and a hypothesis that differ in the balls of exactly the points labelled 1.

        Parameters
        ----------
        labels : list of 0 and 1
            One for each of the shattered items.

        Examples
        --------
        >>> import qcformal as qc
        >>> witness = qc.robust_vc_dimension(qc.classes.conjunctions(2), qc.Hamming(1)).witness
        >>> c, h = witness.pair([1, 0])
        >>> qc.LEQ(c, witness.ball).batch(h, witness.points).disagree.tolist()
        [True, False]
        """
        c, h = self.pairs[labelling_number(labels, len(self.points))]
        return self.concepts[c], self.hypotheses[h]


@dataclass(frozen=True)
class ConstantShatteredSet:
    """`points` are pairs (x, y). `members[L]` is the index of a hypothesis with the losses L."""

    dimension: ClassVar[str] = "robust_vc"
    loss: ClassVar[str] = "constant"
    concepts: ConceptClass
    hypotheses: ConceptClass
    ball: Perturbation
    points: tuple[tuple[Point, int], ...]
    members: tuple[int, ...] = field(repr=False)

    def __post_init__(self) -> None:
        around, rows = self.concepts._around(self.ball), self.hypotheses.packed[list(self.members)]
        losses = np.zeros((len(rows), len(self.points)), bool)
        for i, (x, y) in enumerate(self.points):
            inside = pack(around(self.concepts.position(x))[None])
            losses[:, i] = ((~rows if y else rows) & inside).any(axis=1)
        _require_every_labelling(losses, len(self.points))

    def member(self, labels: Sequence[int]) -> Model:
        """A hypothesis that loses on exactly the labelled points that have a 1 in `labels`.

        Parameters
        ----------
        labels : list of 0 and 1
            One for each of the shattered items.

        Examples
        --------
        >>> import qcformal as qc
        >>> found = qc.robust_vc_dimension(qc.classes.thresholds(5), qc.L1(1), loss="constant")
        >>> found.witness.points, found.witness.member([0] * found.value)
        (((0, 0),), <x0 >= 2 on 5 points>)
        """
        return self.hypotheses[self.members[labelling_number(labels, len(self.points))]]


@dataclass(frozen=True)
class DualShatteredSet:
    """`points[L]` is a point at which the members with these indices give the labelling L."""

    dimension: ClassVar[str] = "dual_vc"
    concepts: ConceptClass
    members: tuple[int, ...]
    points: tuple[Point, ...] = field(repr=False)

    def __post_init__(self) -> None:
        labels = self.concepts.matrix[list(self.members)][:, self.concepts._positions(self.points)]
        _require_every_labelling(labels.T, len(self.members))

    def point(self, labels: Sequence[int]) -> Point:
        """A point at which the members give these labels.

        Parameters
        ----------
        labels : list of 0 and 1
            One for each of the shattered items.

        Examples
        --------
        >>> import qcformal as qc
        >>> C = qc.classes.parities(2)
        >>> witness = qc.dual_vc_dimension(C).witness
        >>> [C[i](witness.point([1, 0])) for i in witness.members]
        [1, 0]
        """
        return self.points[labelling_number(labels, len(self.members))]


@dataclass(frozen=True)
class LabelledSet:
    """The members with these indices all label `points` differently."""

    dimension: ClassVar[str] = "growth"
    concepts: ConceptClass
    points: tuple[Point, ...]
    members: tuple[int, ...] = field(repr=False)

    def __post_init__(self) -> None:
        labels = self.concepts.matrix[:, self.concepts._positions(self.points)][list(self.members)]
        if len({row.tobytes() for row in labels}) != len(self.members):
            raise InternalError("two members of the witness label its points alike")
