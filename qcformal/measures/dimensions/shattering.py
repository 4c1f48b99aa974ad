"""Whether given points are shattered, and the points from which a search starts."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from qcformal.classes.concept_class import ConceptClass
from qcformal.classes.packed import Indices, Packed
from qcformal.constructions import ConstructedSet
from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import integer, items, one_of
from qcformal.core.results import Bounds
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.dimensions.losses import LOSSES, Dilation, checked_sides, constant_losses
from qcformal.measures.dimensions.pairs import MAX_POINTS, Pairs
from qcformal.measures.dimensions.witnesses import (
    ConstantShatteredSet,
    Point,
    RobustShatteredSet,
    ShatteredSet,
)
from qcformal.runtime.deadline import Deadline

Shattered: TypeAlias = ShatteredSet | RobustShatteredSet | ConstantShatteredSet

_FIRST_POINTS = 16


@dataclass(frozen=True)
class MissingLabelling:
    """No function of the class, or no loss, gives `points` these `labels`."""

    points: tuple[Point, ...]
    labels: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Shattering:
    """Whether some points are shattered. It is true or false, and equal, as its `value` is."""

    value: bool
    witness: Shattered | MissingLabelling

    def __bool__(self) -> bool:
        return self.value

    def __eq__(self, other: object) -> bool:
        return bool(self.value == (other.value if isinstance(other, Shattering) else other))

    def __hash__(self) -> int:
        return hash(self.value)


class Question:
    """What is to shatter: a class, or its losses of one kind if there is a ball.

    A column is the position of a point or, for the constant loss, of a labelled point. For each
    set of columns that is known to be shattered, `shattered` has a member or a pair by labelling.
    """

    def __init__(
        self, concepts: object, ball: Any, hypotheses: object, loss: str | None, deadline: Deadline
    ) -> None:
        self.concepts, self.hypotheses = checked_sides(concepts, hypotheses)
        self.ball, self.loss, self.deadline = ball, loss, deadline
        self.points = len(self.concepts._space)
        self.shattered: dict[tuple[int, ...], Indices] = {(): np.zeros((1, 2), np.int64)}
        if loss is not None:
            self.around = self.concepts._around(ball)

    @cached_property
    def functions(self) -> Packed:
        """A row for each member, unless the loss is the exact one. Raises `TimedOut`."""
        if self.loss is None:
            return self.concepts.packed
        dilation = Dilation(self.around, self.deadline)
        return constant_losses(self.hypotheses.packed, dilation, self.deadline)

    @cached_property
    def pairs(self) -> Pairs:
        """The functions as pairs."""
        if self.loss == "exact":
            pairs = Pairs(self.concepts.packed, self.hypotheses.packed, self.points, self.around)
        else:
            pairs = Pairs.of_functions(self.functions, self.points << (self.loss == "constant"))
        pairs.shattered = self.shattered
        return pairs

    def columns(self, points: object, name: str) -> list[int]:
        """The columns of a user's points, which must be distinct."""
        if isinstance(points, Set):
            return sorted(self.columns(list(points), name))
        if self.loss != "constant":
            columns = self.concepts._positions(points, name)
        else:
            columns = []
            for i, labelled in enumerate(items(points, name)):
                if not isinstance(labelled, tuple | list) or len(labelled) != 2:
                    raise InvalidValue(
                        f"the constant loss is on labelled points, so {name}[{i}] must be a pair "
                        f"(x, y), not {shown(labelled)}"
                    )
                (x,) = self.concepts._positions([labelled[0]], f"{name}[{i}]")
                columns.append(x + self.points * integer(labelled[1], f"{name}[{i}][1]", most=1))
        first: dict[int, int] = {}
        for i, column in enumerate(columns):
            if first.setdefault(column, i) != i:
                raise InvalidValue(f"{name}[{i}] repeats {name}[{first[column]}]")
        return columns

    def _points(self, columns: Sequence[int]) -> tuple[Point, ...]:
        points = self.concepts._space.at(column % self.points for column in columns)
        labels = (column // self.points for column in columns)
        return tuple(zip(points, labels, strict=True)) if self.loss == "constant" else points

    def witness(self, columns: Sequence[int]) -> Shattered:
        """The checked witness for columns that are known to be shattered."""
        realisers = self.shattered[tuple(columns)]
        points, sides = self._points(columns), (self.concepts, self.hypotheses, self.ball)
        if self.loss == "exact":
            return RobustShatteredSet(*sides, points, tuple(map(tuple, realisers.tolist())))
        members = tuple(realisers.reshape(len(realisers), -1)[:, -1].tolist())
        if self.loss == "constant":
            return ConstantShatteredSet(*sides, points, members)
        return ShatteredSet(self.concepts, points, members)

    def missing(self, columns: Sequence[int]) -> MissingLabelling | None:
        """A labelling that the columns do not get. Of many, the first few mostly lack one."""
        for size in sorted({*range(_FIRST_POINTS, len(columns), 2), len(columns)}):
            if size > MAX_POINTS:
                raise LimitExceeded(
                    f"the first {MAX_POINTS} points are shattered, and that is the limit"
                )
            lacking = np.flatnonzero(self.pairs.realisers(columns[:size], self.deadline)[:, 0] < 0)
            if len(lacking):
                labels = tuple(int(lacking[0]) >> i & 1 for i in range(len(columns)))
                return MissingLabelling(self._points(columns), labels)
        return None

    def start(self, start: object) -> tuple[list[int], int | None]:
        """The shattered columns that a user gave, and any upper end that was proved with them."""
        witness = start.witness if isinstance(start, Bounds | Shattering) else start
        if isinstance(witness, ConstructedSet):
            return self.start(witness.points)
        if isinstance(start, Bounds | Shattering) and not isinstance(witness, Shattered):
            raise InvalidValue(
                f"start must have a shattered set as its witness, not {shown(witness)}"
            )
        if not isinstance(witness, Shattered):
            choices = [self.columns(witness, "start")]
        else:
            choices = [self.columns(points, "start") for points in self._lifted(witness)]
        if isinstance(witness, Shattered) and self._asks_the_same(witness):
            known = witness.pairs if isinstance(witness, RobustShatteredSet) else witness.members
            self.shattered[tuple(choices[0])] = np.array(known)
            return choices[0], int(start.upper) if isinstance(start, Bounds) else None
        if (missing := self.missing(choices[0])) is None:
            return choices[0], None
        if len(choices) > 1 and self.missing(choices[1]) is None:
            return choices[1], None
        raise InvalidValue(
            f"start is not shattered: nothing gives {shown(missing.points)} the labels "
            f"{missing.labels}"
        )

    def _lifted(self, witness: Shattered) -> list[Sequence[Point]]:
        """The witness's points. Those of a smaller cube are padded with zeros, or with ones."""
        if isinstance(witness, ConstantShatteredSet) != (self.loss == "constant"):
            raise InvalidValue("start is for another loss: only the constant one labels its points")
        more = self.concepts.n - witness.concepts.n
        if more <= 0 or not (self.concepts.on_cube and witness.concepts.on_cube):
            return [witness.points]
        tails = (0,) * more, (1,) * more
        if self.loss == "constant":
            return [[(x + tail, y) for x, y in witness.points] for tail in tails]
        return [[x + tail for x in witness.points] for tail in tails]

    def _asks_the_same(self, witness: Shattered) -> bool:
        if isinstance(witness, ShatteredSet):
            return self.loss is None and witness.concepts == self.concepts
        theirs = witness.loss, witness.concepts, witness.hypotheses, witness.ball
        return theirs == (self.loss, self.concepts, self.hypotheses, self.ball)


def shatters(
    concepts: ConceptClass,
    points: object,
    ball: Perturbation | None = None,
    *,
    hypotheses: ConceptClass | None = None,
    loss: str = "exact",
    timeout: float | None = None,
) -> Shattering:
    """Whether the class, or its robust losses if there is a ball, labels the points in every way.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    points : list, set or table
        Distinct points of the class. For the constant loss, pairs (x, y).
    ball, hypotheses, loss
        As in `robust_vc_dimension`. The loss class is not listed, so it may be of any size.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    Shattering
        `.value` is the answer. `.witness` is a shattered set as the dimensions give it, or a
        `MissingLabelling` with `points` and `labels`.

    Raises
    ------
    TimedOut
        If the time limit passes.
    LimitExceeded
        If there is no `timeout`, and more than 2^34 pairs differ around the points.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.shatters(qc.classes.ltfs(2), ["00", "10", "01", "11"]).witness.labels
    (0, 1, 1, 0)
    >>> qc.shatters(qc.classes.conjunctions(3), ["000", "100"], qc.Hamming(1)).value
    True
    """
    if (one_of(loss, "loss", LOSSES) != "exact" or hypotheses is not None) and ball is None:
        raise InvalidType("hypotheses and loss are for robust losses, so they need a ball")
    kind = None if ball is None else loss
    question = Question(concepts, ball, hypotheses, kind, Deadline(timeout))
    columns = question.columns(points, "points")
    if (missing := question.missing(columns)) is not None:
        return Shattering(False, missing)
    return Shattering(True, question.witness(columns))
