"""The fewest local membership queries that any learner needs.

The learner may ask for labels within λ of the sample, and must end up knowing the target on the
ρ-balls around it. That is the least depth of a decision tree whose every leaf holds members of one
kind, where a kind is a labelling of the ρ-balls. A tree of depth k tells at most 2^k kinds apart.
"""

import contextlib
import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.core.errors import TimedOut
from qcformal.core.numbers import flag
from qcformal.core.results import Bounds
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.region import Restriction, kinds_on, read_sample
from qcformal.points import PointLike, bit_array, pack
from qcformal.points.finite import FinitePoints
from qcformal.runtime.deadline import Deadline

if TYPE_CHECKING:
    import networkx as nx

_MEMO_ENTRIES = 2_000_000


class _Trees:
    """`kinds[i]` is the kind of member i of the restriction, and `points` may be asked."""

    def __init__(
        self, seen: Restriction, kinds: NDArray[np.intp], points: list[int], deadline: Deadline
    ) -> None:
        self._seen, self._deadline, self.points = seen, deadline, points
        self._kinds = kinds
        self._all_differ = len(np.unique(kinds)) == len(kinds)
        self._best: dict[int, tuple[int, int]] = {}
        self._too_few: dict[int, int] = {}

    def kinds(self, space: int) -> int:
        """How many kinds a version space holds."""
        if self._all_differ:
            return space.bit_count()
        return len(set(self._kinds[bit_array(space, len(self._kinds)).view(bool)].tolist()))

    def solvable(self, space: int, depth: int, points: list[int]) -> bool:
        """Whether a tree of this depth, on these points, tells the kinds of a space apart."""
        if space in self._best and self._best[space][0] <= depth:
            return True
        if depth <= self._too_few.get(space, -1):
            return False
        kinds = self.kinds(space)
        if kinds == 1 or kinds > 1 << depth:
            return kinds == 1
        self._deadline.check()
        splits = {}
        for point in points:
            ones = space & self._seen.ones(point)
            if 0 != ones != space:
                splits[max(ones, space ^ ones, key=lambda s: (s.bit_count(), s))] = point
        live, ordered = list(splits.values()), sorted(splits, key=int.bit_count)
        # An oracle that always sides with today's majority loses only the minorities asked about.
        if kinds - sum((space ^ larger).bit_count() for larger in ordered[:depth]) > 1:
            ordered = []
        for larger in ordered:
            smaller = space ^ larger
            if self.solvable(larger, depth - 1, live) and self.solvable(smaller, depth - 1, live):
                self._best[space] = depth, splits[larger]
                return True
        if len(self._too_few) > _MEMO_ENTRIES:
            self._too_few.clear()
        self._too_few[space] = depth
        return False

    def graph(self, given: list[int], points: FinitePoints) -> "nx.DiGraph":
        """The trees found, below the free labels of the `given` points."""
        import networkx as nx

        graph, seen = nx.DiGraph(root=0), self._seen
        pending = [seen.everything]
        for node, space in enumerate(pending):
            self._deadline.check()
            if self.kinds(space) == 1:
                graph.add_node(node, member=seen.first(space))
                continue
            free = [x for x in given if 0 != space & seen.ones(x) != space]
            point = free[0] if free else self._best[space][1]
            graph.add_node(node, point=points.at([point])[0], free=bool(free))
            for label, part in enumerate((space & ~seen.ones(point), space & seen.ones(point))):
                graph.add_edge(node, len(pending), label=label)
                pending.append(part)
        return graph


def optimal_membership_queries(
    concepts: ConceptClass,
    ball: Perturbation,
    points: PointLike,
    *,
    locality: Perturbation | None = None,
    labelled: bool = True,
    timeout: float | None = None,
) -> Bounds:
    """The fewest local membership queries with which some learner becomes robustly consistent.

    Parameters
    ----------
    concepts : ConceptClass
        The possible targets.
    ball : Perturbation
        The target must become known on this set around each point.
    points : list or table
        The sample.
    locality : Perturbation, optional
        A query must lie in this set around one of the points. By default it is `ball`.
    labelled : bool
        Whether the points' own labels are free, as they are from EX.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is an optimal decision tree, a `networkx.DiGraph` with `graph["root"]`. An inner
        node has "point" and "free", an edge "label", and a leaf the index of a "member". If the
        value is infinite, the witness is two members that differ in a ball, yet on no point within
        reach.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.optimal_membership_queries(qc.classes.monotone_conjunctions(3), qc.Hamming(1), ["111"])
    Bounds(3, 3)
    """
    deadline = Deadline(timeout)
    concepts, labelled = as_class(concepts, "concepts"), flag(labelled, "labelled")
    around = concepts._around(ball)
    reach = around if locality is None else concepts._around(locality)
    centres = sorted(set(read_sample(points, concepts)[1]))
    lower, upper, tree = 0, math.inf, None
    with contextlib.suppress(TimedOut, RecursionError):
        goal, allowed, sample = np.zeros((3, len(concepts._space)), dtype=bool)
        for centre in centres:
            deadline.check()
            goal |= around(centre)
            allowed |= reach(centre)
            sample[centre] = labelled
        known = allowed | sample  # A set need not hold its centre.
        kinds, twins = kinds_on(concepts, goal), kinds_on(concepts, known)
        if len(hidden := np.flatnonzero(kinds != kinds[twins])):
            pair = concepts[twins[hidden[0]]], concepts[hidden[0]]
            return Bounds(math.inf, math.inf, witness=pair)
        seen = Restriction(concepts, known, deadline)
        trees = _Trees(seen, kinds[seen.members], np.flatnonzero(allowed).tolist(), deadline)
        upper = min(len(seen.members) - 1, int((allowed & ~sample).sum()))
        groups = kinds_on(concepts, sample)[seen.members]
        for group in np.unique(groups):
            deadline.check()
            while not trees.solvable(pack(groups == group), lower, trees.points):
                lower += 1
        upper = lower
        tree = trees.graph(centres if labelled else [], concepts._space)
    return Bounds(lower, upper, witness=tree)
