"""The star number: the most points at each of which some member alone leaves a centre's labels.

For a centre c, let D(x) be the members that differ from c at x. Points form a star exactly when no
D(x) lies in the union of the others. Stars grow by branch and bound. Two points whose sets are
nested are never in one star, so a cover of the candidates by chains bounds the points to come.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.core.errors import InternalError, TimedOut
from qcformal.core.results import Bounds
from qcformal.measures.dimensions.bitsets import DEFAULT_TIMEOUT, column_sets, depth_first, leaders
from qcformal.measures.dimensions.witnesses import Point
from qcformal.points import lowest
from qcformal.runtime.deadline import Deadline


@dataclass(frozen=True)
class StarSet:
    """On `points`, the member of index `members[i]` differs from `centre` at point i alone."""

    dimension: ClassVar[str] = "star"
    concepts: ConceptClass
    centre: int
    points: tuple[Point, ...]
    members: tuple[int, ...]

    def __post_init__(self) -> None:
        columns = self.concepts._positions(self.points)
        labels = self.concepts.matrix[[self.centre, *self.members]][:, columns]
        if not np.array_equal(labels[1:] != labels[0], np.eye(len(columns), dtype=bool)):
            raise InternalError("the set that the search found is not a star")


class _Stars:
    """The best star so far. A star maps each point to the members that differ at it alone."""

    def __init__(self, concepts: ConceptClass, deadline: Deadline) -> None:
        self._concepts, self._deadline = concepts, deadline
        self._ones, self._all = column_sets(concepts.matrix), (1 << len(concepts)) - 1
        self.centre, self.best = 0, dict[int, int]()

    def _differing(self, centre: int) -> dict[int, int]:
        """D(x) for one point x of each kind, with the smallest first."""
        self._deadline.check()
        sets = {ones ^ self._all * (ones >> centre & 1): x for x, ones in enumerate(self._ones)}
        return {sets[members]: members for members in sorted(sets, key=int.bit_count) if members}

    def _chains(self, candidates: dict[int, int]) -> list[list[int]]:
        """The points, in groups whose sets are nested."""
        chains: list[list[int]] = []
        for x in sorted(candidates, key=lambda x: candidates[x].bit_count()):
            self._deadline.check()
            outside = ~candidates[x]
            fitting = (chain for chain in reversed(chains) if not candidates[chain[-1]] & outside)
            if (chain := next(fitting, None)) is None:
                chains.append(chain := [])
            chain.append(x)
        return chains

    def _offer(self, centre: int, star: dict[int, int]) -> None:
        if len(star) > len(self.best):
            self.centre, self.best = centre, star

    def guess(self, centre: int) -> int:
        """Try the centre's one-inclusion edges, and some greedy stars. Gives an upper bound."""
        tables, sets = self._concepts.packed, self._differing(centre)
        differences = tables ^ tables[centre]
        alone = np.flatnonzero(np.bitwise_count(differences).sum(axis=1) == 1).tolist()
        points = (lowest(int.from_bytes(differences[h].tobytes(), "little")) for h in alone)
        self._offer(centre, {x: 1 << h for x, h in zip(points, alone, strict=True)})
        order = list(sets)
        for first in range(0, len(order), len(order) // 4 + 1):
            if len(order) <= len(self.best):
                break
            star, free = dict[int, int](), self._all
            for x in order[first:] + order[:first]:
                self._deadline.check()
                outside = ~sets[x]
                if sets[x] & free and all(own & outside for own in star.values()):
                    star = {z: own & outside for z, own in star.items()} | {x: sets[x] & free}
                    free &= outside
            self._offer(centre, star)
        return len(sets) if len(sets) <= len(self.best) else len(self._chains(sets))

    def search(self, centre: int) -> None:
        """Find the best star with this centre, if it beats the best so far."""
        sets = self._differing(centre)

        def branch(star: dict[int, int], candidates: dict[int, int]) -> Iterator[Any]:
            """`candidates` has, for each point that may join, the members that would be its own."""
            self._offer(centre, star)
            if len(star) + len(candidates) <= len(self.best):
                return
            chains = self._chains(candidates)
            while chains and len(star) + len(chains) > len(self.best):
                x = chains[-1].pop(0)
                if not chains[-1]:
                    chains.pop()
                outside = ~sets[x]
                larger = {z: own & outside for z, own in star.items()} | {x: candidates.pop(x)}
                changed = [own for z, own in larger.items() if own != star.get(z)]
                fewer = {}
                for z, members in candidates.items():
                    self._deadline.check()
                    if members & outside and all(own & sets[z] != own for own in changed):
                        fewer[z] = members & outside
                yield branch(larger, fewer)

        depth_first(branch({}, dict(sets)))


def star_number(concepts: ConceptClass, *, timeout: float | None = DEFAULT_TIMEOUT) -> Bounds:
    """The most points x_1, …, x_s on which members h_1, …, h_s differ from h_0, each at x_i alone.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    timeout : float or None, default 60
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a `StarSet` of `lower` points, with the indices of h_0 and of the h_i.

    Examples
    --------
    >>> import qcformal as qc
    >>> thresholds = qc.ConceptClass.from_table(["000", "001", "011", "111"], points=[1, 2, 3])
    >>> qc.star_number(thresholds).witness.points
    (2, 3)
    """
    concepts, deadline = as_class(concepts, "concepts"), Deadline(timeout)
    most = min(len(concepts) - 1, len(concepts._space))
    stars, uppers = _Stars(concepts, deadline), {0: most}
    with contextlib.suppress(TimedOut):
        uppers = dict.fromkeys(leaders(concepts, deadline).tolist(), most)
        for centre in uppers:
            if len(stars.best) < most:
                uppers[centre] = min(most, stars.guess(centre))
        for centre in sorted(uppers, key=lambda centre: -uppers[centre]):
            if uppers[centre] > len(stars.best):
                stars.search(centre)
                uppers[centre] = len(stars.best)
    columns = sorted(stars.best)
    members = tuple(lowest(stars.best[x]) for x in columns)
    witness = StarSet(concepts, stars.centre, concepts._space.at(columns), members)
    return Bounds(len(columns), max(len(columns), *uppers.values()), witness=witness)
