"""Deciding in exact arithmetic the cells that floating point left undecided.

Every tree of the goal has one leaf on such a cell. What remains is a box, a ball and some linear
conditions. The cell is empty if one of those, or their sum under the proposed multipliers, is out
of reach.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qcformal.core.numbers import Number, exact, to_float
from qcformal.core.sums import exact_sum, watched
from qcformal.engine.ensembles.boxes import Side, combination, least_move, value_of
from qcformal.engine.ensembles.goals import Condition, has_votes
from qcformal.engine.ensembles.layout import L2, LINF
from qcformal.engine.ensembles.shapes import Shape
from qcformal.engine.ensembles.tables import Plan, restored
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Procedure
from qcformal.engine.procedures import procedure_for
from qcformal.engine.smt import region_problem
from qcformal.points import Floats, Vector, pack
from qcformal.runtime.deadline import Deadline
from qcformal.terms.formula import And, Atom


class Unsettled(Exception):
    """Neither a point nor multipliers settle the cell."""


class ExactCells:
    """The undecided cells around one centre."""

    def __init__(self, problem: Problem, plan: Plan, centre: Vector) -> None:
        self._problem, self._plan, self._centre = problem, plan, centre
        self._ball = ball = problem.ball
        self._missing = dict.fromkeys(centre.missing, math.nan)
        self._x = [0 if i in self._missing else x for i, x in enumerate(centre.exact)]
        self._shape = Shape(ball, problem.n)
        self._size = self._shape.size_of

    def settle_all(self, undecided: list[Floats], deadline: Deadline) -> Vector | None:
        """A counterexample in one of the cells, in floats if possible. Raises `Unsettled`."""
        rational, unsettled = None, []
        for record in undecided:
            deadline.check()
            try:
                point = self._settle(record, deadline)
            except Unsettled:
                unsettled.append(record)
                continue
            if point and point.is_float:
                return point
            rational = rational or point
        if rational or not unsettled:
            return rational
        # One cell is much less work for a solver than a forest. Other problems have better ways.
        if self._ball.on_cube or not self._plan.cuts or self._missing or self._plan.goals.loose:
            raise Unsettled
        solved = (self._solver(record).find(self._centre, deadline) for record in unsettled)
        point = next(filter(None, solved), None)
        return point and self.in_floats(point)

    def least_size(self, record: Floats, best: Number | None, deadline: Deadline) -> Number | None:
        """The infimum of sizes where the cell's goal holds, or `None` if it cannot beat `best`.

        Without `best`, the goal must hold somewhere in the cell and the ball, and whole features
        must be fixed. The region is convex, so it then comes near every point of its closure.
        """
        sides = self._sides(record)
        moves = [[side.nearest for side in sides]]
        inner = self._inside(sides, moves[0])
        if inner is None or (failing := self._failing(record, inner)) is None:
            return None
        atoms, start = self._atoms(record, inner), self._shifted(moves[0])
        for atom in atoms:
            deadline.check()
            if value_of(atom, start) < 0:
                if (move := least_move(sides, atom, self._need(atom), self._shape)) is None:
                    return None
                moves.append(move)
        furthest = max(reversed(moves), key=self._size)
        if best is not None and self._size(furthest) >= best:
            return None
        if best is None or (len(moves) == 1 and not failing and self._is_valid(self._moved(inner))):
            end = self._shifted(furthest)
            if all(value_of(atom, end) >= 0 for atom in atoms):
                return self._size(furthest)
        if self._missing or self._plan.goals.loose:
            raise NotImplementedError
        return self._solver(record).least_size(self._centre, None, deadline)

    def _need(self, atom: Atom) -> Number:
        """What a move must add to the atom's sum."""
        return -atom.bias - exact_sum(w * self._x[i] for i, w in atom.terms)

    def _proposal(self, record: Floats) -> list[Number]:
        n, centre = len(self._x), self._centre
        floats = record[2 * n : 3 * n]
        if self._shape.pins and (near := self._plan.stand_in(centre)) is not None:
            return [0 if z != z else z for z in restored(floats, np.nan_to_num(near), centre)]
        proposal = [exact(entry) for entry in floats.tolist()]
        for index in self._plan.limits.frozen:
            proposal[index] = self._x[index]
        return proposal

    def _combined(self, record: Floats, inner: list[Number]) -> list[Atom]:
        """The sum of the rows under the proposed multipliers, if it has several terms."""
        n, linear = len(self._x), self._plan.pair.linear
        pairs = record[3 * n + 1 : -n].reshape(-1, 2).tolist()
        weighted = [
            (self._atom(linear[int(row)], inner), exact(weight)) for row, weight in pairs if weight
        ]
        return [combination(weighted)] if len(weighted) > 1 else []

    def _settle(self, record: Floats, deadline: Deadline) -> Vector | None:
        if self._is_valid(point := self._point(self._proposal(record))):
            return self.in_floats(point)
        sides = self._sides(record)
        inner = self._inside(sides, [side.nearest for side in sides])
        if inner is None:
            return None
        if found := self.valid_form(self._shifted(inner)):
            return found
        if (atoms := self._failing(record, inner)) is None:
            return None
        for atom in atoms + self._combined(record, inner):
            deadline.check()
            reachable = False
            for move in self._moves_into(sides, atom):
                reachable = True
                if found := self.valid_form(self._shifted(move)):
                    return found
            if not reachable:
                return None
        raise Unsettled

    def _shifted(self, move: list[Number]) -> list[Number]:
        """The centre after a move, with 0 for a missing value."""
        return [a + b for a, b in watched(zip(self._x, move, strict=True))]

    def _point(self, z: Sequence[Number]) -> Vector:
        return Vector.of(z).replaced(self._missing) if self._missing else Vector.of(z)

    def _moved(self, move: list[Number]) -> Vector:
        return self._point(self._shifted(move))

    def _is_valid(self, point: Vector) -> bool:
        hypothesis, target, ball, _, margin = self._problem[:5]
        if self._plan.limits.violation(self._centre, point):
            return False
        x, z = (pack(p.floats != 0) if ball.on_cube else p for p in (self._centre, point))
        return (
            ball._contains(x, z)
            and hypothesis.label_vector(point) != target.label_vector(point)
            and (not margin or target.decisive_at(point, margin))
        )

    def _conditions(self, record: Floats) -> list[Condition]:
        return self._plan.goals.of(int(record[3 * len(self._x)]))

    def _atom(self, condition: Condition, inner: list[Number]) -> Atom:
        return condition.atom(self._moved(inner) if has_votes(condition.model) else None)

    def _atoms(self, record: Floats, inner: list[Number]) -> list[Atom]:
        """The goal's linear conditions on the cell, into which `inner` leads."""
        return [self._atom(c, inner) for c in self._conditions(record) if c.is_linear]

    def _failing(self, record: Floats, move: list[Number]) -> list[Atom] | None:
        """The goal's linear conditions that fail after a move, or `None` if a vote fails there."""
        goals, point, atoms = self._plan.goals, self._moved(move), []
        scores = {id(model): model.scores_at(point) for model in (goals.anchor, goals.other)}
        for condition in self._conditions(record):
            if not condition.holds(scores[id(condition.model)]):
                if not condition.is_linear:
                    return None
                atoms.append(self._atom(condition, move))
        return atoms

    def _solver(self, record: Floats) -> Procedure:
        """SMT for the cell and the goal's linear conditions, once its votes are known to hold."""
        sides = self._sides(record)
        atoms = self._atoms(record, self._inner(sides))
        for index, (side, x) in enumerate(zip(sides, self._x, strict=True)):
            if side.low != -math.inf:
                atoms.append(Atom(((index, 1),), -x - side.low, side.low_open))
            if side.high != math.inf:
                atoms.append(Atom(((index, -1),), x + side.high, side.high_open))
        problem = region_problem(len(self._x), And(tuple(atoms)), self._ball, self._problem.limits)
        return procedure_for(problem, "smt")

    def _inner(self, sides: list[Side]) -> list[Number]:
        """A move into the cell and the ball, which must meet."""
        inner = self._inside(sides, [side.nearest for side in sides])
        assert inner is not None
        return inner

    def _sides(self, record: Floats) -> list[Side]:
        n, keys, reaches = len(self._x), record.tolist(), self._shape.reaches
        return [self._side(i, keys[i], keys[n + i], *reaches[i]) for i in watched(range(n))]

    def _side(
        self,
        index: int,
        least_key: float,
        most_key: float,
        down: Number | float,
        up: Number | float,
    ) -> Side:
        plan, x = self._plan, self._x[index]
        if index in self._missing:
            return Side(0, 0, False, False)
        if index in plan.limits.frozen:
            down = up = 0
        # In this order the tighter end wins, and at equal values the open one.
        lows, highs = [(x - down, False)], [(x + up, True)]
        if index in plan.whole:  # A larger key stands for no bound, or for the domain's.
            lows += [(int(least_key), False)] if least_key >= -(2**52) else []
            highs += [(int(most_key), True)] if most_key <= 2**52 else []
        else:
            cuts: Any = plan.cuts.get(index, ())
            lows += [cuts[int(least_key) - 1]] if least_key > 0 else []
            highs += [cuts[int(most_key)]] if most_key < len(cuts) else []
        if (lower := plan.limits.lower[index]) is not None:
            lows.append((lower, False))
        if (upper := plan.limits.upper[index]) is not None:
            highs.append((upper, True))
        (low, low_open), (high, high_closed) = max(lows), min(highs)
        side = Side(low - x, high - x, low_open, not high_closed)
        return side.whole() if index in plan.whole else side

    def _inside(self, sides: list[Side], move: list[Number]) -> list[Number] | None:
        """The box's nearest move, pushed off its open ends. `None` if box and ball do not meet."""
        if any(side.empty for side in sides):
            return None
        stuck = [i for i, side in enumerate(sides) if not side.holds(move[i])]
        room = self._ball.size - self._size(move)
        if room < 0 or (room == 0 and stuck and self._shape.norm != LINF):
            return None
        middles = {i: Fraction(sides[i].low + sides[i].high, 2) for i in stuck}
        share = Fraction(1)
        while True:
            pushed = [
                m + share * (middles[i] - m) if i in middles else m for i, m in enumerate(move)
            ]
            if self._size(pushed) <= self._ball.size:
                return pushed
            share *= share / 2

    def valid_form(self, z: Sequence[Number]) -> Vector | None:
        """The point if it is a counterexample, rounded to floats if those are one too."""
        z = [0 if entry != entry else entry for entry in z]
        points = map(self._point, ([self._rounded(i, entry) for i, entry in enumerate(z)], z))
        return next(filter(self._is_valid, points), None)

    def in_floats(self, point: Vector) -> Vector:
        """A counterexample, rounded if a feature was pinned to the centre and need not be."""
        if point.is_float or not self._shape.pins:
            return point
        return self.valid_form(point.exact) or point

    def _rounded(self, index: int, value: Number) -> Number:
        """The nearest float, or its neighbour if rounding leaves a box."""
        near = to_float(value)
        if self._shape.units is not None and near != value:
            (down, up), x = self._shape.reaches[index], self._x[index]
            if not x - down <= near <= x + up:
                near = math.nextafter(near, math.inf if near < value else -math.inf)
        return exact(near) if math.isfinite(near) else value

    def _moves_into(self, sides: list[Side], atom: Atom) -> Iterator[list[Number]]:
        """Moves to try. There is none only if the atom fails on all of the cell in the ball."""
        need = self._need(atom)
        move = least_move(sides, atom, need, self._shape)
        if move is None or (room := self._ball.size - self._size(move)) < 0:
            return
        start = [side.nearest for side in sides]
        top = exact_sum(w * (sides[i].high if w > 0 else sides[i].low) for i, w in atom.terms)
        # If the condition binds and uses up the box or the ball, no other move meets it.
        binds = exact_sum(w * start[i] for i, w in atom.terms) <= need
        if binds and (top == need or (self._shape.norm != LINF and not room)):
            unique = self._shape.norm == L2 and not room
            moved = [i for i, _ in atom.terms if top == need or unique]
            if atom.strict or not all(sides[i].holds(move[i]) for i in moved):
                return
        # Aim beyond the boundary while the ball allows, and last at the boundary itself.
        inner = self._inner(sides)
        for bits in (1, 8, 40, 56, 128, 512):
            share = Fraction(1, 2**bits)
            deeper = least_move(sides, atom, need + (top - need) * share, self._shape) or move
            pairs = watched(zip(deeper, inner, strict=True))
            yield [d + share * share * (q - d) for d, q in pairs]
        yield move
