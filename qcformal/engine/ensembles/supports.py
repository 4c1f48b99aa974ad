"""Deciding in exact arithmetic the cells that the search under ℓ0 left undecided.

A cell is empty if one condition is out of reach of the paid features and the best free ones. If a
single feature can move, it is empty unless the conditions leave that feature an interval.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from qcformal.core.numbers import Number
from qcformal.core.sums import exact_sum, watched
from qcformal.engine.ensembles.boxes import Side, value_of
from qcformal.engine.ensembles.exact import ExactCells, Unsettled
from qcformal.points import Floats, Vector
from qcformal.runtime.deadline import Deadline
from qcformal.terms.formula import Atom


class ExactSupports(ExactCells):
    """The undecided cells around one centre. Their sides may be unbounded."""

    def _sides(self, record: Floats) -> list[Side]:
        n, keys = len(self._x), record.tolist()
        reaches = (0 if status < 0 else math.inf for status in keys[-n:])
        return [self._side(i, keys[i], keys[n + i], r, r) for i, r in watched(enumerate(reaches))]

    def _inner(self, sides: list[Side]) -> list[Number]:
        return [0 if side.holds(0) else side.inner for side in sides]

    def _settle(self, record: Floats, deadline: Deadline) -> Vector | None:
        proposal = self._proposal(record)
        if found := self.valid_form(proposal):
            return found
        sides = self._sides(record)
        paid = {
            i for i, side in enumerate(sides) if record[i - len(sides)] > 0 or not side.holds(0)
        }
        left = int(self._shape.size) - len(paid)
        if left < 0 or any(side.empty for side in sides):
            return None
        inner = self._inner(sides)
        if (failing := self._failing(record, inner)) is None:
            return None
        moves = [inner]
        for atom in failing + self._combined(record, inner):
            deadline.check()
            if not (furthest := self._furthest(sides, inner, paid, left, atom)):
                return None
            moves += furthest
        atoms = self._atoms(record, inner)
        used = {i for atom in atoms for i, _ in atom.terms if sides[i].low < sides[i].high}
        lines = list(self._along_axes(sides, inner, used if left else used & paid, atoms))
        if not lines and len(used & paid) + min(left, len(used - paid)) == 1:
            return None
        near = [z - x for z, x in zip(proposal, self._x, strict=True)]
        lines += self._along_axes(sides, near, used & paid, atoms)
        points = (self.valid_form(self._shifted(move)) for move in watched(moves + lines))
        rational = None
        for point in filter(None, points):
            if point.is_float or not self._centre.is_float:
                return point
            rational = rational or point
        if rational is None:
            raise Unsettled
        return rational

    def _furthest(
        self, sides: list[Side], inner: list[Number], paid: set[int], left: int, atom: Atom
    ) -> list[list[Number]]:
        """Moves to try. There is none only if the atom fails on all of the cell."""
        need, weights = self._need(atom), dict(atom.terms)
        ends = {i: sides[i].high if w > 0 else sides[i].low for i, w in atom.terms}
        gains = {i: math.inf if isinstance(e, float) else weights[i] * e for i, e in ends.items()}
        free = [i for i, gain in gains.items() if i not in paid and gain > 0]
        free.sort(key=lambda i: (gains[i], sides[i].holds(ends[i])), reverse=True)
        support = [i for i in ends if i in paid] + free[:left]
        if unbounded := [i for i in support if gains[i] == math.inf]:
            short = need - exact_sum(w * inner[i] for i, w in atom.terms)
            for i in unbounded:
                steps = 1 + 2 * math.ceil(Fraction(max(short, 0)) / max(weights[i], -weights[i]))
                ends[i] = inner[i] + (steps if weights[i] > 0 else -steps)
        else:
            top = exact_sum(weights[i] * ends[i] for i in support)
            attained = all(sides[i].holds(ends[i]) for i in support)
            if top < need or (top == need and (atom.strict or not attained)):
                return []
        moves = []
        for share in (Fraction(1, 2**8), Fraction(1, 2**40), 0, Fraction(1, 2**512)):
            moves.append(move := list(inner))
            for i in support:
                move[i] = ends[i] + (i not in self._plan.whole) * share * (inner[i] - ends[i])
        return moves

    def _along_axes(
        self, sides: list[Side], start: list[Number], features: Iterable[int], atoms: list[Atom]
    ) -> Iterator[list[Number]]:
        """For each feature, a move that meets all atoms and is `start` elsewhere, if one exists."""
        point = self._shifted(start)
        rows = [(dict(atom.terms), value_of(atom, point), atom.strict) for atom in atoms]
        for i in watched(sorted(features)):
            side = sides[i]
            for weights, value, strict in rows:
                weight = weights.get(i, 0)
                side = side.where(weight, value - weight * start[i], strict)
            if i in self._plan.whole:
                side = side.whole()
            if not side.empty:
                step = math.floor(side.inner) if i in self._plan.whole else side.inner
                yield [*start[:i], step, *start[i + 1 :]]
