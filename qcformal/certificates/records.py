"""The splits and multipliers that a search recorded, in the terms of the checker.

`Procedure.record` says what a record is. Nothing in it is trusted.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from qcformal.certificates.relaxation import Split, whole_multiples
from qcformal.checker.cells import Cell, Multipliers
from qcformal.checker.kinds import Relabelled
from qcformal.checker.models import Model
from qcformal.checker.splits import Case, Query


class Hint(NamedTuple):
    """A recorded step, and for a split the hints below it: the lower side first."""

    step: Sequence[Any]
    below: list["Hint"]


def innermost(model: Model) -> Model:
    """The model under any relabelling."""
    return innermost(model.inner) if isinstance(model, Relabelled) else model


def nested(steps: Sequence[Sequence[Any]]) -> Hint | None:
    """The tree whose preorder the steps are. Where they stop short, it has bare leaves."""
    top = Hint(("leaf", None, None), [])
    waiting = [(top.below, 0)]
    top.below.append(top._replace(below=[]))
    for step in steps:
        if not waiting:
            break
        siblings, side = waiting.pop()
        siblings[side] = hint = Hint(step, [])
        if step[0] != "leaf":
            hint.below.extend([Hint(top.step, [])] * 2)
            waiting += [(hint.below, not step[-1]), (hint.below, bool(step[-1]))]
    return top.below[0]


class Reader:
    """Reads the hints of one query."""

    def __init__(self, query: Query) -> None:
        self._query, self._system = query, query.system
        problem = query.system.problem
        self.models = [innermost(problem.hypothesis), innermost(problem.target)]

    def _unit(self, model: int, layer: int, j: int) -> tuple[int, Any]:
        """The literal of a hidden unit, and what its value is multiplied by."""
        [found] = self.models[model].hidden[layer][j].items()  # type: ignore[attr-defined]
        return found  # type: ignore[no-any-return]

    def split(self, cell: Cell, hint: Hint) -> tuple[Split | None, Hint]:
        """The first split from here down that divides the cell, and its hint. Or the leaf's."""
        while hint.below:
            if hint.step[0] == "unit":
                u, _ = self._unit(*hint.step[1:4])
                if u in cell.bounds and cell.is_open(u):
                    return u, hint
                hint = hint.below[cell.bounds[u][0] >= 0 if u in cell.bounds else u > 0]
                continue
            i, t, strict = hint.step[1:4]
            cut = self._system.cut(i, Fraction(t) - self._system.x[i], not strict)
            if cell.box[i][0] < cut < cell.box[i][1]:
                return (i, cut), hint
            hint = hint.below[cut <= cell.box[i][0]]
        return None, hint

    def row_factors(self, case: Case) -> dict[tuple[int, int], tuple[int, Fraction]]:
        """For each model and rival label: its row, and what that is times the lead in scores."""
        found, query = dict[tuple[int, int], tuple[int, Fraction]](), self._query
        for m, (model, k) in enumerate(zip(query.models, case, strict=True)):
            rivals = [j for j in range(len(model.labels)) if j != k]
            for j, (_, _, factor) in zip(rivals, query.leads(m, k), strict=False):
                found[m, j] = len(query.root.rows) + len(found), factor
        return found

    def multipliers(
        self, cell: Cell, hint: Hint, factors: dict[tuple[int, int], tuple[int, Fraction]]
    ) -> Multipliers | None:
        """A leaf's multipliers, if it has any."""
        _, weights, others, *price = hint.step
        if not weights:
            return None
        rows, edges, units = tables = list[dict[int, tuple[float, int]]]([{}, {}, {}])

        def add(table: dict[int, tuple[float, int]], k: int, y: float, factor: Any) -> None:
            bits = factor.denominator.bit_length() - factor.numerator.bit_length()
            table[k] = table.get(k, (0, 0))[0] + y * float(factor * Fraction(2) ** bits), bits

        for model, rival, weight in weights:
            if (row := factors.get((model, rival))) and weight > 0:
                add(rows, row[0], weight, row[1])
        for model, *place, y in others or ():
            if hasattr(self.models[model], "hidden"):
                u, factor = self._unit(model, *place)
                if u in cell.bounds and not self._system.units[u].step:
                    add(units, u, y, factor)
                continue
            node, side = place
            edge = self._system.same.get(2 * (self._query.first_nodes[model] + node) + side)
            if edge is not None:
                edges[edge] = edges.get(edge, (0, 0))[0] + max(y, 0), 0
        tables.append({0: (max(sum(price), 0), 0)})
        if not all(math.isfinite(y) for table in tables for y, _ in table.values()):
            return None
        by_row, by_edge, by_unit, ball = whole_multiples(tables)
        return Multipliers(by_row, by_edge, by_unit, ball.get(0, 0))
