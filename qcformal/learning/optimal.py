"""The fewest counterexamples, or queries, that any learner can guarantee.

The learner picks a hypothesis h and a point of the sample. The adversary gives a counterexample z
in that point's query ball, at a cost of 1, or agrees for free. The game ends when the members left
are alike on all the balls of the loss.

With k mistakes to spare, h may give z a label only if the members that contradict it can be learnt
with k − 1. If some ball admits such an h, the version space can be learnt with k exactly when the
part that agrees with h can, since a part is never harder than the whole. So no choice is revisited.

If agreements cost 1 too, that part must be learnt with k − 1, and each ball is tried. One such h
stands for all on its ball: if two differ at z, either label of z leaves a part that is easy enough.
"""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.core.errors import TimedOut
from qcformal.core.numbers import NumberLike, flag, one_of
from qcformal.core.results import Bounds
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.region import Restriction, kinds_on, query_ball, read_sample
from qcformal.models import Model
from qcformal.points import PointLike
from qcformal.runtime.deadline import Deadline

_MEMO_ENTRIES = 2_000_000


class Opening(NamedTuple):
    """A first query of an optimal learner."""

    hypothesis: Model
    point: Any


class _Game:
    """Each ball is a list of columns: for one of its points, the members that label it 1.

    `goal` has the columns whose labels must be learnt, or is `None` if those are all of them.
    """

    _agreements_cost = False

    def __init__(
        self,
        everything: int,
        balls: list[list[int]],
        goal: list[int] | None,
        proper: bool,
        deadline: Deadline,
    ) -> None:
        self._everything, self._balls, self._goal = everything, balls, goal
        self._proper, self._deadline = proper, deadline
        self._enough: dict[int, int] = {}
        self._too_few: dict[int, int] = {}

    def ceiling(self, space: int) -> int:
        """What trying each member achieves, or halving."""
        size = space.bit_count()
        if self._goal is not None and all(space & ones in (0, space) for ones in self._goal):
            return 0
        return size - 1 if self._proper else size.bit_length() - 1

    def learnable(self, space: int, mistakes: int) -> bool:
        """Whether this many mistakes suffice for a version space that is not empty."""
        chain, verdict = [], None
        while verdict is None:
            if mistakes >= self._enough.get(space, self.ceiling(space)):
                verdict = True
            elif mistakes <= self._too_few.get(space, 0):
                verdict = False
            else:
                self._deadline.check()
                chain.append(space)
                moves = (self.move(space, ball, mistakes) for ball in self._balls)
                if (move := next(filter(None, moves), None)) is None:
                    verdict = False
                elif self._agreements_cost or not (space := space & move[0]):
                    verdict = True
        memo = self._enough if verdict else self._too_few
        if len(memo) > _MEMO_ENTRIES:
            memo.clear()
        memo.update(dict.fromkeys(chain, mistakes))
        return verdict

    def move(self, space: int, ball: list[int], mistakes: int) -> tuple[int, list[int]] | None:
        """A safe hypothesis on a ball: the members equal to it there, and its labels."""
        size = space.bit_count()
        counts = [(space & ones).bit_count() for ones in ball]
        if all(count in (0, size) for count in counts):
            return None
        labels, matching, free = [0] * len(ball), self._everything, []
        # An even split is the likeliest to allow neither label, so those come first.
        for i in sorted(
            range(len(ball)), key=lambda i: (0 < counts[i] < size, abs(2 * counts[i] - size))
        ):
            labels[i] = int(2 * counts[i] > size)
            if 0 < counts[i] < size:
                agreeing = space & (ball[i] if labels[i] else ~ball[i])
                if not self.learnable(space ^ agreeing, mistakes - 1):
                    if not self.learnable(agreeing, mistakes - 1):
                        return None
                    labels[i] ^= 1
                elif self._proper:
                    free.append((i, agreeing))
                    continue
            matching &= ball[i] if labels[i] else ~ball[i]
            if self._proper and not matching:
                return None
        if self._proper:
            for i, agreeing in free:  # The minority's label may be safe too.
                kept = matching & (ball[i] if labels[i] else ~ball[i])
                if kept != matching and not self.learnable(agreeing, mistakes - 1):
                    matching = kept
                if not matching:
                    return None
            matching &= -matching
            labels = [int(bool(matching & ones)) for ones in ball]
            matching = self._everything
            for label, ones in zip(labels, ball, strict=True):
                matching &= ones if label else ~ones
        return matching, labels


class _QueryGame(_Game):
    """The game in which every query costs 1."""

    _agreements_cost = True

    def ceiling(self, space: int) -> int:
        """Each query can rule out a member, and no ball need agree twice."""
        mistakes = super().ceiling(space)
        return mistakes and min(space.bit_count() - 1, mistakes + len(self._balls))

    def move(self, space: int, ball: list[int], mistakes: int) -> tuple[int, list[int]] | None:
        """A hypothesis that is safe against every reply."""
        found = super().move(space, ball, mistakes)
        if found and (agreeing := space & found[0]) and not self.learnable(agreeing, mistakes - 1):
            return None
        return found


def optimal_mistakes(
    concepts: ConceptClass,
    ball: Perturbation,
    points: PointLike,
    *,
    proper: bool = False,
    count: str = "mistakes",
    query_radius: NumberLike | Perturbation | None = None,
    timeout: float | None = None,
) -> Bounds:
    """The fewest counterexamples with which some learner becomes robustly consistent on the points.

    The learner may ask at the points in any order, and learns from agreements too. It stops once it
    knows the target on all the balls. The oracle may give any counterexample.

    Parameters
    ----------
    concepts, ball, points
        The possible targets, the perturbation set of the loss, and the sample, without labels.
    proper
        Whether the learner may ask only about members of the class.
    count
        `"mistakes"` counts the counterexamples, and `"queries"` the agreements too.
    query_radius
        The query ball's radius in the metric of `ball`, or any perturbation set. By default the
        query ball is `ball`.
    timeout
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        Once the value is known and above 0, the witness is an optimal first query, with a
        `hypothesis` and a `point`. If it is infinite, the witness is two members that differ on a
        ball and on no query ball.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.optimal_mistakes(qc.classes.conjunctions(3), qc.Hamming(1), ["000"])
    Bounds(3, 3)
    >>> qc.optimal_mistakes(qc.classes.conjunctions(3), qc.Hamming(1), ["000"], query_radius=0)
    Bounds(inf, inf)
    """
    deadline = Deadline(timeout)
    concepts, proper = as_class(concepts, "concepts"), flag(proper, "proper")
    by_queries = one_of(count, "count", ("mistakes", "queries")) == "queries"
    around, centres = concepts._around(ball), list(dict.fromkeys(read_sample(points, concepts)[1]))
    local = around if query_radius is None else concepts._around(query_ball(ball, query_radius))
    lower, opening = 0, None
    upper: float = len(concepts) - 1 if proper or by_queries else len(concepts).bit_length() - 1
    upper = upper if local is around else math.inf
    with contextlib.suppress(TimedOut, RecursionError):
        region, needed = np.zeros((2, len(concepts._space)), dtype=bool)
        insides = []
        for centre in centres:
            deadline.check()
            insides.append(np.flatnonzero(local(centre)))
            region[insides[-1]] = True
            needed[insides[-1] if local is around else around(centre)] = True
        seen = Restriction(concepts, region, deadline)
        goal = None
        if local is not around:
            told, kinds = kinds_on(concepts, region), kinds_on(concepts, needed)
            if len(confused := np.flatnonzero(kinds[told] != kinds)):
                pair = concepts[told[confused[0]]], concepts[confused[0]]
                return Bounds(math.inf, math.inf, witness=pair)
            goal = [seen.ones(z) for z in np.flatnonzero(needed).tolist()]
        balls = [[seen.ones(z) for z in inside.tolist()] for inside in insides]
        game = (_QueryGame if by_queries else _Game)(seen.everything, balls, goal, proper, deadline)
        upper = game.ceiling(seen.everything)
        while not game.learnable(seen.everything, lower):
            lower += 1
        upper = lower
        for centre, inside, columns in zip(centres, insides, balls, strict=True):
            if move := game.move(seen.everything, columns, lower):
                table = np.zeros(len(concepts._space), dtype=np.uint8)
                table[inside] = move[1]
                hypothesis = concepts[seen.first(move[0])] if proper else concepts._model(table)
                opening = Opening(hypothesis, *concepts._space.at([centre]))
                break
    return Bounds(lower, upper, witness=opening)
