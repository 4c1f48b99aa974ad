"""Learners for any finite class. Each keeps its version space: the members that still fit."""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Self, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from qcformal import bounds
from qcformal.classes import packed
from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, NumberLike, integer, items, one_of, simplest
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.learner import BuiltInLearner
from qcformal.learning.region import read_sample
from qcformal.measures.dimensions.littlestone import LittlestoneSearch
from qcformal.measures.dimensions.losses import LOSSES
from qcformal.models import Model
from qcformal.points import Point, bit_array, coordinates, pack
from qcformal.runtime.deadline import Deadline

Tie: TypeAlias = int | Callable[[Any], int]

# Learners of one class share what is known of its version spaces, for as long as the class lives.
_SEARCHES: WeakKeyDictionary[ConceptClass, LittlestoneSearch] = WeakKeyDictionary()


class VersionSpaceLearner(BuiltInLearner):
    """Bit i of `_space` is set while member i fits the examples."""

    def __init__(self, concepts: ConceptClass) -> None:
        self.concepts = as_class(concepts, "concepts")
        super().__init__(concepts.n)
        self._names, self._on_cube = concepts.feature_names, concepts.on_cube
        self._space = (1 << len(concepts)) - 1

    @property
    def version_space(self) -> list[int]:
        """The indices of the members that fit every example so far."""
        return list(np.flatnonzero(self._alive()).tolist())

    def state(self) -> int:
        return self._space

    def _alive(self) -> NDArray[np.bool_]:
        return bit_array(self._space, len(self.concepts)).view(bool)

    def _read(self, point: object) -> Point:
        if self._on_cube:
            return super()._read(point)
        return self.concepts._space.engine_point(self.concepts.position(point))

    def _learn(self, point: Point, label: int, mistake: bool) -> bool:
        if (column := self.concepts._space.column(point)) is None:
            raise InvalidValue(
                f"{shown(coordinates(point, self.n))} is not one of {self.concepts._space}"
            )
        space = self._space & pack(self.concepts.matrix[:, column] == label)
        if not space:
            raise InvalidValue(
                f"no member of {self.concepts.name} fits the counterexamples: the target is not in "
                "the class, or their labels are not the target's"
            )
        changed, self._space = space != self._space, space
        return changed

    def __repr__(self) -> str:
        left = f"{self._space.bit_count():,} of {len(self.concepts):,}"
        return f"<{type(self).__name__}, {left} members of {self.concepts.name} left>"


class _Voting(VersionSpaceLearner):
    """Labels each point as the stronger side of the version space does."""

    def __init__(self, concepts: ConceptClass, *, tie: Tie = 0) -> None:
        super().__init__(concepts)
        self.tie = tie if callable(tie) else integer(tie, "tie, unless it is a callable,", most=1)

    def sample_size(self, ball: Perturbation, epsilon: NumberLike, delta: NumberLike) -> int:
        # log₂|C| bounds the mistakes of both learners, and needs no search.
        bits = max(1, (len(self.concepts._space) - 1).bit_length())  # Enough to number the points.
        return bounds.online_sample(bits, len(self.concepts).bit_length() - 1, epsilon, delta)

    def _lead(self, deadline: Deadline) -> NDArray[np.int64]:
        """For each point, by how much the side of label 1 is the stronger."""
        raise NotImplementedError

    def _propose(self, deadline: Deadline) -> Model:
        lead = self._lead(deadline)
        labels = (lead > 0).view(np.uint8)
        if callable(self.tie):
            for point in np.flatnonzero(lead == 0).tolist():
                chosen = self.tie(*self.concepts._space.at([point]))
                labels[point] = integer(chosen, "the label that tie returns", most=1)
        else:
            labels[lead == 0] = self.tie
        return self.concepts._model(labels)


class Halving(_Voting):
    """Predicts the majority of the version space, and so makes at most log₂|C| mistakes.

    Parameters
    ----------
    concepts : ConceptClass
        The possible targets.
    tie : 0, 1 or callable
        The label for a tie, or a function from the point to that label.

    Examples
    --------
    >>> import qcformal as qc
    >>> C = qc.classes.conjunctions(3)
    >>> len(C), qc.Halving(C).mistake_bound()
    (28, 4)
    """

    def mistake_bound(self) -> int:
        return len(self.concepts).bit_length() - 1

    def _lead(self, deadline: Deadline) -> NDArray[np.int64]:
        ones: NDArray[np.int64] = self.concepts.matrix[self._alive()].sum(axis=0, dtype=np.int64)
        return 2 * ones - self._space.bit_count()


class SOA(_Voting):
    """The Standard Optimal Algorithm: at most Lit(C) mistakes.

    It predicts the label whose side of the version space has the larger Littlestone dimension.

    Parameters
    ----------
    concepts : ConceptClass
        The possible targets.
    tie : 0, 1 or callable
        The label for a tie, or a function from the point to that label.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal.classes import conjunctions
    >>> qc.SOA(conjunctions(3)).mistake_bound()
    4
    """

    @property
    def _search(self) -> LittlestoneSearch:
        search = _SEARCHES.get(self.concepts)
        if search is None:
            search = _SEARCHES[self.concepts] = LittlestoneSearch(self.concepts.matrix)
        return search

    def mistake_bound(self) -> int:
        search = self._search
        return search.dimension(search.everything)

    def _lead(self, deadline: Deadline) -> NDArray[np.int64]:
        search = self._search
        leads = []
        for point in range(len(self.concepts._space)):
            deadline.check()
            zeros, ones = search.split(self._space, point)
            sign = 1 if ones.bit_count() > zeros.bit_count() else -1
            small, large = (zeros, ones) if sign == 1 else (ones, zeros)
            # The larger side need only be compared with the smaller, which is quicker to measure.
            depth = search.dimension(small, deadline)
            if depth < 0 or search.tree(large, depth + 1, deadline) is not None:
                leads.append(sign)
            else:
                leads.append(-sign if search.tree(large, depth, deadline) is None else 0)
        return np.array(leads)


class RobustERM(VersionSpaceLearner):
    """A proper learner: it proposes a member that fits every counterexample so far.

    A consistent run ends at a member with no robust loss on the sample.

    Parameters
    ----------
    concepts : ConceptClass
        The hypotheses.
    choose : callable, optional
        Gets the indices of the version space, and returns one. By default the first is taken.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.parse("x0 & ~x2"), qc.Hamming(1))
    >>> print(qc.learn(qc.RobustERM(qc.classes.conjunctions(3)), oracle, ["100"]).hypothesis)
    x0 & ~x2
    """

    def __init__(
        self, concepts: ConceptClass, *, choose: Callable[[list[int]], int] | None = None
    ) -> None:
        super().__init__(concepts)
        if choose is not None and not callable(choose):
            raise InvalidType(f"choose must be a callable or None, not {shown(choose)}")
        self.choose = choose
        self.empirical_risk: Number | None = None

    def fit(self, points: Any, ball: Perturbation, target: Any, *, loss: str = "exact") -> Self:
        """Keep the members of least robust loss on a sample, without an oracle.

        Parameters
        ----------
        points : list or table
            Points of the class. A repeat counts each time.
        ball : Perturbation
            The set around each centre.
        target : Model or list
            It need not be in the class. Under the constant loss, a label for each point will do.
        loss : {"exact", "constant"}
            At x, a member loses if somewhere in the ball it differs from the target ("exact"), or
            from the label of x ("constant").

        Returns
        -------
        RobustERM
            The learner itself. `empirical_risk` is the share of the points where those kept lose.

        Examples
        --------
        >>> import qcformal as qc
        >>> learner = qc.RobustERM(qc.classes.thresholds(9))
        >>> learner.fit([1, 4, 5, 8], qc.L1(1), [0, 0, 1, 1], loss="constant").empirical_risk
        Fraction(1, 4)
        """
        concepts, constant = self.concepts, one_of(loss, "loss", LOSSES) == "constant"
        around, centres = concepts._around(ball), read_sample(points, concepts)[1]
        tables, labels = concepts.packed, [0] * len(centres)
        if isinstance(target, Model):
            truth = concepts._labels(target, "the target")
            if constant:
                labels = truth[centres].tolist()
            else:
                tables = tables ^ packed.pack(truth[None])
        elif not constant:
            raise InvalidType(
                f"target must be a model, not {shown(target)}; labels go with loss='constant'"
            )
        else:
            labels = [integer(y, "a label", most=1) for y in items(target, "the labels")]
            if len(labels) != len(centres):
                raise InvalidValue(f"there are {len(labels)} labels, but {len(centres)} points")
        losses = np.zeros(len(concepts), np.int64)
        for (x, y), count in Counter(zip(centres, labels, strict=True)).items():
            losses += count * ((~tables if y else tables) & packed.pack(around(x)[None])).any(1)
        least = int(losses[self._alive()].min())
        self._space, self._proposed = self._space & pack(losses == least), None
        self.empirical_risk = simplest(Fraction(least, max(1, len(centres))))
        return self

    def mistake_bound(self) -> int:
        return len(self.concepts) - 1

    def sample_size(self, ball: Perturbation, epsilon: NumberLike, delta: NumberLike) -> int:
        return bounds.occam_sample(len(self.concepts), epsilon, delta)

    def _propose(self, deadline: Deadline) -> Model:
        if self.choose is None:
            return self.concepts[(self._space & -self._space).bit_length() - 1]
        index = integer(self.choose(self.version_space), "the index that choose returns")
        if not self._space >> index & 1:
            raise InvalidValue(f"choose must return one of the indices it was given, not {index}")
        return self.concepts[index]
