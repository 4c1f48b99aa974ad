"""The teaching dimension: the most labelled points that are needed to single out a member.

Points teach c exactly when they meet the set {x : h(x) ≠ c(x)} of every other member h. Only the
minimal ones of these sets matter, and a smallest hitting set is found by branch and bound.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.packed import Packed, unpack
from qcformal.core.errors import InternalError, TimedOut
from qcformal.core.results import Bounds
from qcformal.measures.dimensions.bitsets import DEFAULT_TIMEOUT, column_sets, depth_first, leaders
from qcformal.measures.dimensions.witnesses import Point
from qcformal.models import Model
from qcformal.points import lowest
from qcformal.runtime.deadline import Deadline

_MAX_REMEMBERED_BITS = 1 << 31


@dataclass(frozen=True)
class TeachingSet:
    """Only the member with the index `member` gives `points` these `labels`."""

    dimension: ClassVar[str] = "teaching"
    concepts: ConceptClass
    member: int
    points: tuple[Point, ...]
    labels: tuple[int, ...]

    def __post_init__(self) -> None:
        seen = self.concepts.matrix[:, self.concepts._positions(self.points)]
        if np.flatnonzero((seen == self.labels).all(axis=1)).tolist() != [self.member]:
            raise InternalError("the set that the search found does not teach its member")

    @property
    def target(self) -> Model:
        """The member that is taught."""
        return self.concepts[self.member]


def _minimal_differences(tables: Packed, member: int, deadline: Deadline) -> tuple[Packed, Packed]:
    """The points at which some member differs alone, and the minimal sets that miss them."""
    rows = np.delete(tables, member, axis=0) ^ tables[member]
    sizes = np.bitwise_count(rows).sum(axis=1)
    forced = np.bitwise_or.reduce(rows[sizes == 1], axis=0, keepdims=True)
    left = ~(rows & forced).any(axis=1)
    rows, minimal = rows[left][np.argsort(sizes[left], kind="stable")], [rows[:0]]
    while len(rows):
        deadline.check()
        minimal.append(rows[:1].copy())
        rows = rows[(rows[0] & ~rows).any(axis=1)]
    return forced, np.concatenate(minimal)


class _HittingSet:
    """The sets that a teacher of one member must meet. They are bits, the smallest set first."""

    def __init__(self, concepts: ConceptClass, member: int, deadline: Deadline) -> None:
        forced, sets = _minimal_differences(concepts.packed, member, deadline)
        self._deadline, count = deadline, len(concepts._space)
        self._forced: list[int] = np.flatnonzero(unpack(forced, count)).tolist()
        self._sets = unpack(sets, count)
        self._hits, self._all = column_sets(self._sets), (1 << len(sets)) - 1
        self._refuted: dict[int, int] = {}
        self.best = self._forced + self._greedy()
        self.lower = len(self._forced) + self._disjoint(self._all)

    def _greedy(self) -> list[int]:
        chosen, left = [], self._all
        while left:
            self._deadline.check()
            counts = [(hits & left).bit_count() for hits in self._hits]
            chosen.append(counts.index(max(counts)))
            left &= ~self._hits[chosen[-1]]
        return chosen

    def _points(self, left: int) -> list[int]:
        """The points of the smallest set that is left."""
        return list(np.flatnonzero(self._sets[lowest(left)]).tolist())

    def _disjoint(self, left: int) -> int:
        """The number of some disjoint sets, each of which needs a point of its own."""
        count = 0
        while left:
            count += 1
            for point in self._points(left):
                left &= ~self._hits[point]
        return count

    def _branch(self, left: int, chosen: list[int], enough: int) -> Iterator[Any]:
        """Look for points that meet the sets left, and with `chosen` are fewer than the best."""
        self._deadline.check()
        if not left:
            self.best = min(self.best, chosen, key=len)
            return
        spare = len(self.best) - len(chosen) - 1
        if self._refuted.get(left, 0) >= spare or self._disjoint(left) > spare:
            return
        children = {left & ~self._hits[point]: point for point in self._points(left)}
        for rest in sorted(children, key=int.bit_count):
            yield self._branch(rest, [*chosen, children[rest]], enough)
            if len(self.best) <= enough:
                return
        if len(self._refuted) * (len(self._sets) + 1000) < _MAX_REMEMBERED_BITS:
            self._refuted[left] = len(self.best) - len(chosen) - 1

    def shrink(self, enough: int) -> None:
        """Make `best` a smallest set, or one of at most `enough` points. Raises `TimedOut`."""
        if len(self.best) > max(enough, self.lower):
            depth_first(self._branch(self._all, self._forced, max(enough, self.lower)))
        if len(self.best) > enough:
            self.lower = len(self.best)


def teaching_dimension(
    concepts: ConceptClass, *, target: Model | None = None, timeout: float | None = DEFAULT_TIMEOUT
) -> Bounds:
    """The most points that a member needs, so that no other member agrees with it on them all.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    target : Model, optional
        A member. The result is then the size of its own smallest teaching set.
    timeout : float or None, default 60
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a `TeachingSet` of a member that needs at least `lower` points. It has
        just so many if the bounds meet, and is `None` if the time ran out before one was found.

    Raises
    ------
    InvalidValue
        If `target` is not a member.

    Examples
    --------
    >>> import qcformal as qc
    >>> found = qc.teaching_dimension(qc.classes.monotone_conjunctions(3), target=qc.parse("x0", 3))
    >>> found.value, found.witness.points, found.witness.labels
    (2, ((0, 0, 0), (1, 0, 0)), (0, 1))
    """
    concepts, deadline = as_class(concepts, "concepts"), Deadline(timeout)
    upper = min(len(concepts) - 1, len(concepts._space))
    known: dict[int, tuple[int, list[int]]] = {}  # By member: a lower end, and a teaching set.
    members = [] if target is None else [concepts.index(target)]
    with contextlib.suppress(TimedOut):
        members = members or leaders(concepts, deadline).tolist()
        for member in members:
            deadline.check()
            problem = _HittingSet(concepts, member, deadline)
            known[member] = problem.lower, problem.best
        lower = max(least for least, _ in known.values())
        for member in sorted(known, key=lambda m: -len(known[m][1])):
            if len(known[member][1]) <= lower:
                break
            problem = _HittingSet(concepts, member, deadline)
            try:
                problem.shrink(lower)
            finally:
                known[member] = problem.lower, problem.best
            lower = max(lower, problem.lower)
    if not known:
        return Bounds(min(1, upper), upper)
    if len(known) == len(members):
        upper = max(len(best) for _, best in known.values())
    member = max(known, key=lambda m: known[m][0])
    lower, columns = known[member][0], sorted(known[member][1])
    labels = tuple(concepts.matrix[member, columns].tolist())
    witness = TeachingSet(concepts, member, concepts._space.at(columns), labels)
    return Bounds(lower, upper, witness=witness)
