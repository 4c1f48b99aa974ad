"""Settling in exact arithmetic the cells that floats left in doubt.

Every tree of the goal has one leaf on such a cell. What remains is a box, a ball and some linear
conditions. The cell is empty if one of those, or their sum under the proposed multipliers, is out
of reach, and the least move that reaches one halfspace within a box is rational under each norm.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from qcformal.core.deadline import Deadline
from qcformal.core.formula import Atom
from qcformal.core.numbers import Number, exact, sqrt_bounds, to_float
from qcformal.core.points import Floats, Vector
from qcformal.engine.imported.tables import Plan
from qcformal.geometry.balls import Ball
from qcformal.models.imported import Forest


class Unsettled(Exception):
    """Neither a point nor multipliers settle the cell."""


class Side(NamedTuple):
    """The moves along one feature: an interval, each end of which may be open."""

    low: Number
    high: Number
    low_open: bool
    high_open: bool

    @property
    def nearest(self) -> Number:
        """The least move in the closure."""
        return min(max(0, self.low), self.high)

    def holds(self, move: Number) -> bool:
        """Whether the move lies in the interval."""
        above = move > self.low if self.low_open else move >= self.low
        return above and (move < self.high if self.high_open else move <= self.high)


class Doubts:
    """The doubts around one centre. `is_valid` is the exact test of a counterexample."""

    def __init__(
        self, plan: Plan, ball: Ball, centre: Vector, is_valid: Callable[[Vector], bool]
    ) -> None:
        self._plan, self._ball, self._is_valid = plan, ball, is_valid
        self._x = centre.exact
        self._power = {"linf": 0, "l2": 2}.get(ball.metric, 1)
        self._reach = sqrt_bounds(ball.size)[1] if self._power == 2 else ball.size

    def settle(self, doubt: Floats, deadline: Deadline) -> Vector | None:
        """A counterexample, or `None` if the cell has none for its goal. Raises `Unsettled`."""
        x, n = self._x, len(self._x)
        proposal = [exact(entry) for entry in doubt[2 * n : 3 * n].tolist()]
        for index in self._plan.limits.frozen:
            proposal[index] = x[index]
        if self._is_valid(point := Vector.of(proposal)):
            return point
        sides = [self._side(i, doubt[i], doubt[n + i]) for i in range(n)]
        inner = self._inside(sides, [side.nearest for side in sides])
        if inner is None:
            return None
        if found := self._valid_form(inner):
            return found
        z = Vector.of([a + b for a, b in zip(x, inner, strict=True)])
        linear, atoms = self._plan.linear, []
        for condition in self._plan.goals.of(int(doubt[3 * n])):
            if not condition.holds_at(z):
                if isinstance(condition.model, Forest):
                    return None
                atoms.append(condition.atom())
        pairs = doubt[3 * n + 1 :].reshape(-1, 2).tolist()
        weighted = [(linear[int(row)].atom(), exact(weight)) for row, weight in pairs if weight]
        if len(weighted) > 1:
            atoms.append(_combination(weighted))
        for atom in atoms:
            deadline.check()
            reachable = False
            for move in self._moves_into(sides, atom):
                reachable = True
                if found := self._valid_form(move):
                    return found
            if not reachable:
                return None
        raise Unsettled

    def _side(self, index: int, least_key: float, most_key: float) -> Side:
        plan, x = self._plan, self._x[index]
        reach = 0 if index in plan.limits.frozen else self._reach
        # In this order the tighter end wins, and at equal values the open one.
        lows, highs = [(x - reach, False)], [(x + reach, True)]
        if index in plan.whole:
            lows = [(max(int(least_key), math.ceil(x - reach)), False)]
            highs = [(min(int(most_key), math.floor(x + reach)), True)]
        else:
            cuts = plan.cuts.get(index, [])
            lows += [cuts[int(least_key) - 1]] if least_key > 0 else []
            highs += [cuts[int(most_key)]] if most_key < len(cuts) else []
        if (lower := plan.limits.lower[index]) is not None:
            lows.append((lower, False))
        if (upper := plan.limits.upper[index]) is not None:
            highs.append((upper, True))
        (low, low_open), (high, high_closed) = max(lows), min(highs)
        return Side(low - x, high - x, low_open, not high_closed)

    def _size(self, move: list[Number]) -> Number:
        if not self._power:
            return max(map(abs, move))
        return sum(abs(step) ** self._power for step in move if step)

    def _inside(self, sides: list[Side], move: list[Number]) -> list[Number] | None:
        """The box's nearest move, pushed off its open ends. `None` if box and ball do not meet."""
        if not all(side.low < side.high or side.holds(side.low) for side in sides):
            return None
        stuck = [i for i, side in enumerate(sides) if not side.holds(move[i])]
        room = self._ball.size - self._size(move)
        if room < 0 or (room == 0 and stuck and self._power):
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

    def _valid_form(self, move: list[Number]) -> Vector | None:
        """The moved centre if it is a counterexample, as floats if those are one too."""
        z = [a + b for a, b in zip(self._x, move, strict=True)]
        points = (Vector.of([exact(to_float(entry)) for entry in z]), Vector.of(z))
        return next(filter(self._is_valid, points), None)

    def _moves_into(self, sides: list[Side], atom: Atom) -> Iterator[list[Number]]:
        """Moves to try. There is none only if the atom fails on all of the cell in the ball."""
        need = -atom.bias - sum(w * self._x[i] for i, w in atom.terms)
        move = _least_move(sides, atom, need, self._power)
        if move is None or (room := self._ball.size - self._size(move)) < 0:
            return
        start = [side.nearest for side in sides]
        top = sum(w * (sides[i].high if w > 0 else sides[i].low) for i, w in atom.terms)
        # If the condition binds and uses up the box or the ball, no other move meets it.
        binds = sum(w * start[i] for i, w in atom.terms) <= need
        if binds and (top == need or (self._power and not room)):
            unique = self._power == 2 and not room
            moved = [i for i, _ in atom.terms if top == need or unique]
            if atom.strict or not all(sides[i].holds(move[i]) for i in moved):
                return
        # Aim beyond the boundary while the ball allows, and last at the boundary itself.
        inner = self._inside(sides, start)
        assert inner is not None
        for bits in (1, 8, 40, 56, 128, 512):
            share = Fraction(1, 2**bits)
            deeper = _least_move(sides, atom, need + (top - need) * share, self._power) or move
            yield [d + share * share * (q - d) for d, q in zip(deeper, inner, strict=True)]
        yield move


def _combination(weighted: list[tuple[Atom, Number]]) -> Atom:
    """The sum of atoms with positive weights, which holds wherever they all do."""
    terms: dict[int, Number] = {}
    bias: Number = 0
    strict = False
    for atom, weight in weighted:
        for index, entry in atom.terms:
            terms[index] = terms.get(index, 0) + weight * entry
        bias, strict = bias + weight * atom.bias, strict or atom.strict
    return Atom(tuple((index, entry) for index, entry in terms.items() if entry), bias, strict)


def _least_move(sides: list[Side], atom: Atom, need: Number, power: int) -> list[Number] | None:
    """A move d in the closed box with w·d ≥ need, or `None`. Under ℓ1 and ℓ2 it is the least."""
    move = [side.nearest for side in sides]
    ends = {i: sides[i].high if w > 0 else sides[i].low for i, w in atom.terms}
    short = need - sum(w * move[i] for i, w in atom.terms)
    if short <= 0:
        return move
    terms = [(i, Fraction(w)) for i, w in atom.terms if ends[i] != move[i]]
    if power != 2:
        for index, weight in sorted(terms, key=lambda term: -abs(term[1])):
            gain = min(short, weight * (ends[index] - move[index]))
            move[index] += gain / weight
            short -= gain
        return None if short else move
    # The move is t·w clipped to the box, and w·d grows with t at the rate Σ wᵢ² over free i.
    events = [(move[i] / w, w * w) for i, w in terms] + [(ends[i] / w, -w * w) for i, w in terms]
    t = rate = Fraction(0)
    for time, change in sorted(events):
        if rate * (time - t) >= short:
            t += short / rate
            for index, weight in terms:
                move[index] = min(max(t * weight, sides[index].low), sides[index].high)
            return move
        short -= rate * (time - t)
        t, rate = time, rate + change
    return None
