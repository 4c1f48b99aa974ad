"""Finds the trees that `checker.branching` checks, by branch and bound in exact arithmetic.

A box is closed by multipliers if the rows have no common point in its part of the ball. If they
have one, it is no counterexample only because a whole coordinate is fractional: split there.
"""

import math
from fractions import Fraction
from functools import partial
from typing import Any

from qcformal.certificates.multipliers import Outcome, Programme, unit_of
from qcformal.checker.branching import Box, best_offset, cases, refutes, root_box
from qcformal.checker.circuits import Row
from qcformal.checker.problems import Problem
from qcformal.core.errors import InternalError, LimitExceeded
from qcformal.core.numbers import Number, clear_denominators, to_json
from qcformal.runtime.deadline import Deadline
from qcformal.solvers import projection

MAX_NODES = 100_000
_FEW_ROWS = 3
_CLEARLY_FRACTIONAL = 1e-3


def prove_cases(problem: Problem, deadline: Deadline) -> list[list[Any]]:
    """A tree in preorder for each case, as JSON values."""
    trees, nodes, root = [], 0, root_box(problem)
    for rows in cases(problem):
        search, pending = LinearCase(problem, rows, deadline), [root]
        tree: list[Any] = []
        while pending:
            if (nodes := nodes + 1) > MAX_NODES:
                raise LimitExceeded(f"the proof needs more than the limit of {MAX_NODES:,} nodes")
            found = search.close_or_split(box := pending.pop())
            if isinstance(found, list):
                divisor = math.gcd(*found) or 1
                tree.append([to_json(multiplier // divisor) for multiplier in found])
                continue
            i, k = found
            tree.append({"split": i, "at": to_json(k)})
            for side in ((k + 1, box[i][1]), (box[i][0], k)):
                pending.append([*box[:i], side, *box[i + 1 :]])
        trees.append(tree)
    return trees


class LinearCase:
    """The rows of one pair of labels."""

    def __init__(self, problem: Problem, rows: list[Row], deadline: Deadline) -> None:
        self._problem, self._rows, self._deadline = problem, rows, deadline
        self._programme = self._programme_for(rows)
        self._sizes = [0.0] * problem.n
        units = [unit_of(row) for row in rows]
        for row, unit in zip(rows, units, strict=True):
            for i, weight in row.terms.items():
                self._sizes[i] += abs(int(weight)) / unit
        self._proposer = None
        if len(rows) > _FEW_ROWS:
            from qcformal.certificates.proposals import Proposer

            self._proposer = Proposer(problem, rows, units, deadline)

    def _programme_for(self, rows: list[Row]) -> Programme:
        return Programme(rows, self._problem.n, self._problem.size + 1, self._deadline)

    def _solve(self, programme: Programme, box: Box, *, deepest: bool = False) -> Outcome:
        return programme.solve(partial(best_offset, self._problem, box), deepest=deepest)

    def close_or_split(self, box: Box) -> list[int] | tuple[int, int]:
        """A leaf's multipliers, or a coordinate and the place to split it."""
        if proposed := self._proposed(box):
            return proposed
        if self._problem.metric == "l2":
            return self._euclidean(box)
        multipliers, point = self._solve(self._programme, box, deepest=True)
        return multipliers if multipliers is not None else self._split(point or {}, {})

    def _proposed(self, box: Box) -> list[int] | tuple[int, int] | None:
        """The same from floats, unless they are in doubt."""
        leaf, point = self._proposer.propose(box) if self._proposer else (None, None)
        if leaf is not None or point is None:
            return leaf if leaf and refutes(self._problem, self._rows, box, leaf) else None
        loose = [
            i
            for i in sorted(self._problem.whole)
            if abs(point[i] - round(point[i])) > _CLEARLY_FRACTIONAL
            and box[i][0] <= math.floor(point[i]) < box[i][1]
        ]
        i = max(loose, key=self._sizes.__getitem__, default=None)
        return None if i is None else (i, math.floor(point[i]))

    def _euclidean(self, box: Box) -> list[int] | tuple[int, int]:
        """The rows keep a distance from 0, and the plane at their nearest point shows it."""
        problem, rows = self._problem, self._rows
        for k, row in enumerate(rows):  # Mostly, one plane alone is out of reach.
            square = sum(weight * weight for weight in row.terms.values())
            if row.constant < 0 and row.constant**2 >= square * problem.size:
                leaf = [*(-2 * row.constant * (j == k) for j in range(len(rows))), square]
                if refutes(problem, rows, box, leaf):
                    return clear_denominators(leaf)[0]
        multipliers, inside = self._solve(self._programme, box)
        if multipliers is not None:
            return [*multipliers, 0]
        walls = [
            projection.Row({i: int(w) for i, w in row.terms.items() if w}, -row.constant)
            for row in rows
        ]
        for i, (low, high) in enumerate(box):
            walls += [projection.Row({i: 1}, low), projection.Row({i: -1}, -high)]
        nearest = projection.project(walls, self._deadline).point
        square = sum(step * step for step in nearest.values())
        if square >= problem.size:
            normal, scale = clear_denominators(list(nearest.values()))
            terms: dict[int, Number] = {i: -w for i, w in zip(nearest, normal, strict=True)}
            nearer = Row(terms, square * scale, strict=True)
            multipliers, _ = self._solve(self._programme_for([*rows, nearer]), box)
            if multipliers is not None:
                # size − |d|² ≤ 2·(square − nearest·d), so the ball can stand in for the plane.
                mu = Fraction(multipliers.pop() * scale, 2) if square else 1
                leaf = [*multipliers[: len(rows)], mu]
                if refutes(problem, rows, box, leaf):
                    return clear_denominators(leaf)[0]
        return self._split(nearest, inside or {})

    def _split(self, point: dict[int, Number], towards: dict[int, Number]) -> tuple[int, int]:
        """Cut off a point of the closed rows, or those just beyond it that meet the strict ones."""
        whole = self._problem.whole
        if loose := [i for i, step in point.items() if i in whole and step.denominator != 1]:
            i = max(loose, key=self._sizes.__getitem__)
            return i, math.floor(point[i])
        for i in sorted(whole) if self._problem.metric == "l2" else ():
            if (here := int(point.get(i, 0))) != towards.get(i, 0):
                return i, here - (towards.get(i, 0) < here)
        raise InternalError("the answer is 'agree', but the search for a proof found otherwise")
