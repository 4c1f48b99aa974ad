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
from qcformal.geometry.balls import Hamming
from qcformal.models import Model

Point: TypeAlias = tuple[int, ...]


def as_points(columns: Sequence[int], n: int) -> tuple[Point, ...]:
    """The points of these truth-table columns."""
    return tuple(tuple(int(j) >> i & 1 for i in range(n)) for j in columns)


def _columns(points: Sequence[Point]) -> list[int]:
    return [sum(bit << i for i, bit in enumerate(point)) for point in points]


def _number(labels: object, length: int) -> int:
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
        labels = self.concepts.matrix[:, _columns(self.points)][list(self.members)]
        _require_every_labelling(labels, len(self.points))

    def member(self, labels: Sequence[int]) -> Model:
        """A member that gives the points these labels."""
        return self.concepts[self.members[_number(labels, len(self.points))]]


@dataclass(frozen=True)
class RobustShatteredSet:
    """`pairs[L]` holds the indices of a target and a hypothesis whose loss is the labelling L."""

    dimension: ClassVar[str] = "robust_vc"
    concepts: ConceptClass
    hypotheses: ConceptClass
    ball: Hamming
    points: tuple[Point, ...]
    pairs: tuple[tuple[int, int], ...] = field(repr=False)

    def __post_init__(self) -> None:
        centres = np.array(_columns(self.points), np.int64)
        distances = np.bitwise_count(centres[:, None] ^ np.arange(1 << self.concepts.n))
        c, h = np.array(self.pairs).T
        differences = self.concepts.packed[c] ^ self.hypotheses.packed[h]
        losses = np.zeros((len(c), len(centres)), bool)
        for i, ball in enumerate(pack(distances <= min(self.ball.radius, self.concepts.n))):
            losses[:, i] = (differences & ball).any(axis=1)
        _require_every_labelling(losses, len(self.points))

    def pair(self, labels: Sequence[int]) -> tuple[Model, Model]:
        """A target and a hypothesis that differ in the balls of exactly the points labelled 1."""
        c, h = self.pairs[_number(labels, len(self.points))]
        return self.concepts[c], self.hypotheses[h]


@dataclass(frozen=True)
class DualShatteredSet:
    """`points[L]` is a point at which the members with these indices give the labelling L."""

    dimension: ClassVar[str] = "dual_vc"
    concepts: ConceptClass
    members: tuple[int, ...]
    points: tuple[Point, ...] = field(repr=False)

    def __post_init__(self) -> None:
        labels = self.concepts.matrix[list(self.members)][:, _columns(self.points)]
        _require_every_labelling(labels.T, len(self.members))

    def point(self, labels: Sequence[int]) -> Point:
        """A point at which the members give these labels."""
        return self.points[_number(labels, len(self.members))]


@dataclass(frozen=True)
class LabelledSet:
    """The members with these indices all label `points` differently."""

    dimension: ClassVar[str] = "growth"
    concepts: ConceptClass
    points: tuple[Point, ...]
    members: tuple[int, ...] = field(repr=False)

    def __post_init__(self) -> None:
        labels = self.concepts.matrix[:, _columns(self.points)][list(self.members)]
        if len({row.tobytes() for row in labels}) != len(self.members):
            raise InternalError("two members of the witness label its points alike")
