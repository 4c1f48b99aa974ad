"""A query under ℓ2, decided without nonlinear arithmetic.

z3 proposes a point of the formula inside a polytope that contains the ball. The exact projection of
the centre onto the closure of the point's cell then decides the whole cell: it meets the ball if
the projection p is inside, or if p is on the sphere and in the cell. Otherwise the walls that keep
the cell away are forbidden together, and tangents tighten the polytope. There are finitely many
cells, and finitely many values of the integer coordinates in a ball, so the search ends.

The polytope is Σ tᵢ + rest ≤ radius², where tangents bound tᵢ below by dᵢ², and `rest` by the sum
of the other squares. A coordinate has its own tᵢ if it is whole or has its own cut, as in a tree.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

from qcformal.core.numbers import Number, clear_denominators
from qcformal.runtime.deadline import Deadline
from qcformal.solvers.cells import View, Wall
from qcformal.solvers.projection import Row, Sparse, dot, project
from qcformal.solvers.real_smt import RealSearch, cut_literal
from qcformal.solvers.smtlib import joined, real, whole

_TANGENT_BITS = 64


class L2Search(RealSearch):
    """Sizes are squares of radii."""

    _polytope = False

    def measure(self, offset: Sparse) -> Number:
        numerators, scale = clear_denominators(list(offset.values()))
        return Fraction(sum(value * value for value in numerators), scale * scale)

    def _dual(self, direction: Mapping[int, int]) -> int:
        return sum(weight * weight for weight in direction.values())

    def _beyond(self, level: Number, dual: int, size: Number) -> bool:
        return level * level > dual * size

    @cached_property
    def _separate(self) -> list[int]:
        alone = {index for weights in self.space.moving if len(weights) == 1 for index in weights}
        return sorted(alone | self._integer)

    def _ball(self, size: Number, strict: bool) -> list[str]:
        names = ["rest", *(f"t{index}" for index in self._separate)]
        commands = [f"(declare-const {name} Real)(assert (>= {name} 0.0))" for name in names]
        total = joined("+", names, "0.0")
        commands.append(f"(assert ({'<' if strict else '<='} {total} {real(size)}))")
        reach = math.isqrt(math.floor(size))
        for index in self.space.integer:
            commands += [self._at_least(index, sign, -reach) for sign in (1, -1)]
            commands += [self._chord(index, step) for step in range(-2, 2)]
        return commands

    def _chord(self, index: int, step: int) -> str:
        """For whole d, (d − step)·(d − step − 1) ≥ 0 bounds d² below."""
        slope, drop = real(2 * step + 1), real(step * (step + 1))
        return f"(assert (>= t{index} (- (* {slope} {self._offset(index)}) {drop})))"

    def _tangent(self, name: str, point: Sparse) -> str:
        """‖d‖² ≥ 2p·d − ‖p‖² holds for any p, so a long p may be rounded."""
        near = {index: _shortened(value) for index, value in point.items()}
        slope = joined("+", (f"(* {real(2 * p)} d{index})" for index, p in near.items()), "0.0")
        return f"(assert (>= {name} (- {slope} {real(self.measure(near))})))"

    def _tighten(self, nearest: Sparse) -> None:
        others = {index: value for index, value in nearest.items() if value}
        for index in self._separate:
            if (value := others.pop(index, 0)) and index in self._integer:
                step = math.floor(value)
                self._session.add(self._chord(index, step - 1), self._chord(index, step))
            elif value:
                self._session.add(self._tangent(f"t{index}", {index: value}))
        # A dense row slows z3 down. It pays only where it rules out many whole values at once.
        if others and self._integer:
            self._session.add(self._tangent("rest", others))

    def _forbid(self, walls: list[Wall], fixed: Sparse) -> None:
        parts = [cut_literal(wall.cut, wall.holds) for wall in walls if wall.cut is not None]
        parts += [f"(= d{index} {whole(int(value))})" for index, value in fixed.items()]
        self._session.add(f"(assert (not {joined('and', parts, 'true')}))")

    def find(
        self, view: View, size: Number | None, deadline: Deadline, *, strict: bool = False
    ) -> Sparse | None:
        self._begin(view, size, strict, deadline)
        while (offset := self._propose(deadline)) is not None:
            if size is None or self.measure(offset) < size:
                return offset
            walls = view.cell(offset, deadline)
            if self._integer and self._out_of_reach(walls, size, deadline):
                continue
            rows, fixed = self._slice(walls, offset)
            point, positions = project(rows, deadline)
            nearest, core = point | fixed, [walls[position] for position in positions]
            room = size - self.measure(nearest)
            if room > 0 or (room == 0 and not strict):
                touched = next((w for w in walls if w.strict and not w.admits(nearest)), None)
                if touched is None:
                    return nearest
                if room > 0:
                    return step_inside(nearest, offset, room)
                core.append(touched)
            self._forbid(core, fixed)
            self._tighten(nearest)
        return None

    def _out_of_reach(self, walls: list[Wall], size: Number, deadline: Deadline) -> bool:
        """Forbid a cell that misses the ball even if no coordinate had to be whole."""
        point, positions = project([wall.row for wall in walls], deadline)
        if self.measure(point) <= size:
            return False
        self._forbid([walls[position] for position in positions], {})
        return True

    def _nearest(self, rows: list[Row], deadline: Deadline) -> Sparse:
        return project(rows, deadline).point


def step_inside(nearest: Sparse, inside: Sparse, room: Number) -> Sparse:
    """A point just past `nearest` towards `inside`, whose squared norm is less than `room` more.

    With e = inside − nearest and 0 < t ≤ 1, the square grows by at most t·(2·nearest·e + e·e),
    since nearest·e ≥ 0 for a projection.
    """
    towards = {index: value - nearest.get(index, 0) for index, value in inside.items()}
    growth = 2 * dot(nearest, towards) + dot(towards, towards)
    t = Fraction(1, 1 << (growth // room).bit_length())
    return {index: nearest.get(index, 0) + t * move for index, move in towards.items()}


def _shortened(value: Number) -> Number:
    if value.denominator.bit_length() <= _TANGENT_BITS:
        return value
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    unit = Fraction(2) ** (exponent - _TANGENT_BITS // 2)
    return round(value / unit) * unit
