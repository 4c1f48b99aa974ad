"""Two conjunctions, in closed form on packed bits.

To make p true and q false, every literal of p that the centre violates must be flipped. If q is
false after that, this is the nearest such point. If not, one more flip is needed, of a variable of
q that p leaves free; without one, p implies q.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.deadline import Deadline
from qcformal.core.points import CubeRows
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Procedure
from qcformal.models import Conjunction


class _Side(NamedTuple):
    """The way to make p true and q false."""

    used: int  # The variables of p,
    wanted: int  # and the values that it wants.
    spare: int  # The variables of q that p leaves free, or 0 if p true already makes q false,
    kept: int  # the values of those that keep q true,
    extra: int  # and the first of them.


def _side(p: Conjunction, q: Conjunction) -> _Side | None:
    used = p.ones | p.zeros
    if p.ones & p.zeros:
        return None
    if (p.ones | q.ones) & (p.zeros | q.zeros):
        return _Side(used, p.ones, 0, 0, 0)
    spare = (q.ones | q.zeros) & ~used
    return _Side(used, p.ones, spare, q.ones & spare, spare & -spare) if spare else None


class Conjunctions(Procedure):
    """Finds a nearest counterexample in the first direction that has one."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        h, c = problem.hypothesis, problem.target
        assert isinstance(h, Conjunction) and isinstance(c, Conjunction)
        self._radius = min(int(problem.ball.size), c.n)
        # Plain tuples unpack quicker than named ones.
        self._sides = [tuple(side) for side in (_side(h, c), _side(c, h)) if side]

    def find(self, centre: int, deadline: Deadline) -> int | None:
        for used, wanted, spare, kept, extra in self._sides:
            flips = (centre & used) ^ wanted
            count = flips.bit_count()
            if count <= self._radius:
                if not spare or centre & spare != kept:
                    return centre ^ flips
                if count < self._radius:
                    return centre ^ flips ^ extra
        return None

    def scan(self, rows: CubeRows, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        # One row for each word, so that sums run along contiguous memory.
        words = np.ascontiguousarray(rows.words[start:stop].T)
        found = np.zeros(stop - start, dtype=bool)
        for side in self._sides:
            packed = b"".join(mask.to_bytes(rows.width, "little") for mask in side[:4])
            used, wanted, spare, kept = np.frombuffer(packed, dtype="<u8").reshape(4, -1, 1)
            wrong = words & used
            wrong ^= wanted
            count = np.bitwise_count(wrong).sum(
                axis=0, dtype=np.min_scalar_type(64 * len(used) + 1)
            )
            if len(live := np.flatnonzero(spare)):
                count += (words[live] & spare[live] == kept[live]).all(axis=0)
            found |= count <= self._radius
        return found.view(np.int8)
