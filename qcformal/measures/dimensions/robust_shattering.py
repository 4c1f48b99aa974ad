"""The robust shattering dimension of Montasser, Hanneke and Srebro.

Points x_1, …, x_m are robustly shattered if there are centres z_i⁰ and z_i¹ whose sets both hold
x_i, such that for every labelling y some member is y_i on all of the set around each z_i^(y_i).

The search is over pairs of centres whose sets meet. Chosen pairs split some of the members into
cells, and every cell needs 2^j members to shatter j more. The x_i are shattered in the plain sense
too, so the VC dimension is an upper end.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.packed import pack, unpack
from qcformal.core.errors import InternalError, TimedOut
from qcformal.core.results import Bounds
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.dimensions.bitsets import DEFAULT_TIMEOUT, column_sets, depth_first
from qcformal.measures.dimensions.losses import Dilation, constant_losses
from qcformal.measures.dimensions.search import realisers
from qcformal.measures.dimensions.symmetry import MemberIndex, Symmetry
from qcformal.measures.dimensions.vc import largest_shattered
from qcformal.measures.dimensions.witnesses import Point, labelling_number
from qcformal.models import Model
from qcformal.points import lowest
from qcformal.runtime.deadline import Deadline


@dataclass(frozen=True)
class RobustlyShatteredPoints:
    """`points[i]` lies in the sets around both of `centres[i]`.

    If L numbers the labelling y, `members[L]` is y_i on the whole set around `centres[i][y_i]`.
    """

    dimension: ClassVar[str] = "robust_shattering"
    concepts: ConceptClass
    ball: Perturbation
    points: tuple[Point, ...]
    centres: tuple[tuple[Point, Point], ...]
    members: tuple[int, ...] = field(repr=False)

    def __post_init__(self) -> None:
        around, rows = self.concepts._around(self.ball), self.concepts.packed[list(self.members)]
        holds = len(rows) == 1 << len(self.points)
        for i, (x, centres) in enumerate(zip(self.points, self.centres, strict=True)):
            for label, centre in enumerate(self.concepts._positions(centres)):
                inside, asked = around(centre), rows[np.arange(len(rows)) >> i & 1 == label]
                wrong = (~asked if label else asked) & pack(inside[None])
                holds = holds and inside[self.concepts.position(x)] and not wrong.any()
        if not holds:
            raise InternalError("the set that the search found is not robustly shattered")

    def member(self, labels: Sequence[int]) -> Model:
        """A member that gives each point its label, on the whole set around that label's centre.

        Parameters
        ----------
        labels : list of 0 and 1
            One for each of the shattered items.

        Examples
        --------
        >>> import qcformal as qc
        >>> witness = qc.robust_shattering_dimension(qc.classes.ltfs(3), qc.Hamming(1)).witness
        >>> [witness.member([1, 0])(x) for x in witness.points]
        [1, 0]
        """
        return self.concepts[self.members[labelling_number(labels, len(self.points))]]


class _Search:
    """`best` lists pairs of centres, and `members` has an index for each of their labellings."""

    def __init__(self, concepts: ConceptClass, ball: Perturbation, deadline: Deadline) -> None:
        self._concepts, self._deadline = concepts, deadline
        self.around = concepts._around(ball)
        self.best: list[tuple[int, int]] = []
        self.members = [0]

    def run(self, upper: int) -> None:
        """Make `best` a largest list, or one of `upper` pairs. Raises `TimedOut`."""
        concepts, deadline, count = self._concepts, self._deadline, len(self._concepts._space)
        self._dilation, self._upper = Dilation(self.around, deadline), upper
        losses = constant_losses(concepts.packed, self._dilation, deadline)
        constant = column_sets(1 - unpack(losses, 2 * count))
        self._constant = constant[:count], constant[count:]  # By label and centre: the members.
        self._partners: dict[int, set[int]] = {}
        zeros, ones = ([z for z in range(count) if side[z]] for side in self._constant)
        cells = [(1 << len(concepts)) - 1]
        # Some image of any list starts with a centre that is the least of its orbit.
        n = 0 if self.around.radius is None else concepts.n
        symmetry = Symmetry.detect(n, [MemberIndex(concepts.packed)], deadline)
        least = symmetry.permutations(count)[:, np.arange(count) & ~symmetry.mask].min(axis=0)
        zeros.sort(key=lambda z: (least[z], z))
        depth_first(self._branch([], cells, zeros, ones, set(least.tolist())))

    def _meeting(self, centre: int) -> set[int]:
        """The centres whose sets meet the set around this one."""
        if centre not in self._partners:
            met = self._dilation(pack(self.around(centre)[None]))
            self._partners[centre] = set(
                np.flatnonzero(unpack(met, self._dilation.points)).tolist()
            )
        return self._partners[centre]

    def _usable(self, label: int, centres: list[int], cells: list[int], need: int) -> list[int]:
        """The centres at which every cell has enough members with the label for `need` pairs."""
        usable = []
        for z in centres:
            self._deadline.check()
            members = self._constant[label][z]
            if all((cell & members).bit_count() >> need - 1 for cell in cells):
                usable.append(z)
        return usable

    def _branch(
        self,
        chosen: list[tuple[int, int]],
        cells: list[int],
        zeros: list[int],
        ones: list[int],
        firsts: set[int] | None = None,
    ) -> Iterator[Any]:
        if len(chosen) > len(self.best):
            self.best, self.members = chosen, list(map(lowest, cells))
        need, by_size = len(self.best) + 1 - len(chosen), sorted(cells, key=int.bit_count)
        zeros, ones = self._usable(0, zeros, by_size, need), self._usable(1, ones, by_size, need)
        for i, zero in enumerate(zeros):
            if firsts is not None and zero not in firsts:
                continue
            self._deadline.check()
            low = [cell & self._constant[0][zero] for cell in cells]
            for one in filter(self._meeting(zero).__contains__, ones):
                room = min(len(zeros) - i, len(ones), self._upper - len(chosen))
                if len(chosen) + room <= len(self.best):
                    return
                high = [cell & self._constant[1][one] for cell in cells]
                yield self._branch([*chosen, (zero, one)], low + high, zeros[i + 1 :], ones)


def robust_shattering_dimension(
    concepts: ConceptClass, ball: Perturbation, *, timeout: float | None = DEFAULT_TIMEOUT
) -> Bounds:
    """The most points that the class shatters with constant labels on sets that hold them.

    Each point x_i needs centres z_i⁰ and z_i¹ with x_i in both U(z_i⁰) and U(z_i¹). For every
    labelling y, some member must be y_i on all of U(z_i^(y_i)), for each i.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    ball : Perturbation
        The set U(z), as in `ConceptClass.neighbourhoods`. The centres are points of the class.
    timeout : float or None, default 60
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a `RobustlyShatteredPoints` of `lower` points.

    Raises
    ------
    LimitExceeded
        If the sets around the points are too many to hold.

    Examples
    --------
    >>> import qcformal as qc
    >>> [qc.robust_shattering_dimension(qc.classes.ltfs(3), qc.Hamming(r)).value for r in range(4)]
    [4, 2, 1, 1]
    """
    concepts, deadline = as_class(concepts, "concepts"), Deadline(timeout)
    search = _Search(concepts, ball, deadline)
    plain = search.around.radius == 0
    limit = deadline if plain else deadline.within(min(1, deadline.remaining() / 4))
    vc = largest_shattered(concepts, "search", limit)
    upper = vc.upper
    if plain:
        search.best = [(x, x) for x in vc.shattered]
        search.members = realisers(concepts.packed, vc.shattered).tolist()
    else:
        with contextlib.suppress(TimedOut):
            search.run(upper)
            upper = len(search.best)
    at, around = concepts._space.at, search.around
    points = at(int((around(zero) & around(one)).argmax()) for zero, one in search.best)
    centres = tuple((at([zero])[0], at([one])[0]) for zero, one in search.best)
    witness = RobustlyShatteredPoints(concepts, ball, points, centres, tuple(search.members))
    return Bounds(len(points), upper, witness=witness)
