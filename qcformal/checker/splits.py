"""Any two models agree: for each pair of different labels, a tree of splits with multipliers.

A tree lists its steps in preorder. Each takes a cell, and leaves the cells that are still to close.

    ["feature", i, t, strict]    dᵢ ≤ t (< t if strict), and the rest
    ["unit", u]                  the unit's sum is below 0, and the rest
    ["ways", model]              each way in which the model may give its label
    ["bound", u, sign, M]        the same cell, with a better bound on a unit's sum
    ["pair", u, v, a, b, M, M]   the same cell, with two rows on the difference of two ReLUs
    ["drop", M]                  the same cell, with fewer leaves
    ["close", M]                 none: the multipliers M show that the cell is empty
"""

from collections.abc import Container, Iterable
from fractions import Fraction
from typing import Any

from .cells import Cell, Multipliers
from .circuits import TRUE
from .models import Lead
from .problems import Problem
from .reading import (
    Invalid,
    afford,
    flag,
    index,
    listed,
    number,
    record,
    require,
    shown,
    within_limit,
)
from .systems import Form, System

Case = tuple[int | None, int | None]
"""The position of each model's label. `None` stands for any."""

_LENGTHS = {"feature": 4, "unit": 2, "ways": 2, "bound": 4, "pair": 7, "drop": 2, "close": 2}
_MAX_HELD = 50_000_000


class Query:
    """The models in one system, and the cell that is the whole ball."""

    def __init__(self, problem: Problem) -> None:
        self.system = system = System(problem)
        self.models, self.first_nodes = [], []
        for model, margin in ((problem.hypothesis, 0), (problem.target, problem.margin)):
            self.first_nodes.append(system.nodes)
            self.models.append(model.lowered(system, margin))
        sums: list[Lead] = [
            ({TRUE: -sign, **{i + 2: sign for i in group}}, False)
            for group in problem.groups
            for sign in (1, -1)
        ]
        self._leads: dict[tuple[int, int], list[tuple[Form, bool, Fraction]]] = {}
        self.root = Cell(system).within(self.rows(sums))

    def rows(self, leads: Iterable[Lead]) -> list[tuple[Form, bool]]:
        """Conditions on the scores, as rows."""
        return [self.system.row(*lead)[:2] for lead in leads]

    def leads(self, model: int, k: int | None) -> list[tuple[Form, bool, Fraction]]:
        """The rows that hold where a model gives its k-th label, each with its factor."""
        if k is not None and (model, k) not in self._leads:
            self._leads[model, k] = [self.system.row(*lead) for lead in self.models[model].leads(k)]
        return [] if k is None else self._leads[model, k]

    def cell(self, case: Case) -> Cell:
        """The root, with the hypothesis's rows for its label and then the target's."""
        return self.root.within([row[:2] for m, k in enumerate(case) for row in self.leads(m, k)])

    def ways(self, cell: Cell, model: int, k: int) -> list[Cell]:
        """The cell with each way in which a model may give its k-th label."""
        return [cell.within(self.rows(way)) for way in self.models[model].ways(k)]

    def uncovered(self, cases: Container[Case]) -> Iterable[tuple[int, int]]:
        """The pairs of different labels that these cases leave out."""
        for i, ours in enumerate(self.models[0].labels):
            for j, theirs in enumerate(self.models[1].labels):
                if ours != theirs and not any(c in cases for c in ((i, j), (i, None), (None, j))):
                    yield i, j


def _whole(value: Any, name: str, least: int | None) -> int:
    found = number(value, name)
    require(type(found) is int, f"{name} must be whole")
    require(least is None or found >= least, f"{name} is below {least}")
    return int(found)


def _member(value: Any, known: Container[int], name: str) -> int:
    if type(value) is not int or value not in known:
        raise Invalid(f"there is no {name} {shown(value)}")
    return value


def _multipliers(cell: Cell, data: Any) -> Multipliers:
    """`rows`, `edges` and `units` each list a position, its multiplier, a position, and so on."""
    record(data, "multipliers", "", " ".join(Multipliers._fields))
    tables = []
    for name, known in (
        ("row", range(len(cell.rows))),
        ("edge", cell.edges),
        ("unit", cell.bounds),
    ):
        flat, least = listed(data.get(f"{name}s", []), f"{name}s"), None if name == "unit" else 0
        pairs = zip(flat[::2], flat[1::2], strict=False)
        tables.append({_member(k, known, name): _whole(m, "a multiplier", least) for k, m in pairs})
        require(2 * len(tables[-1]) == len(flat), f"the {name}s do not each have one multiplier")
    ball, scale = (_whole(data.get(name, 0), name, 0) for name in ("ball", "scale"))
    longest = max(abs(m) for m in (ball, scale, *(m for t in tables for m in t.values())))
    afford(cell.system.variables + len(cell.edges), longest)
    return Multipliers(tables[0], tables[1], tables[2], ball, scale)


def take(query: Query, case: Case, cell: Cell, step: Any) -> list[Cell]:
    """The cells that a step leaves, in order. It may change the cell that it is given."""
    name, *given = listed(step, "a step") or [None]
    if not isinstance(name, str) or _LENGTHS.get(name) != len(step):
        raise Invalid(f"{shown(step)} is not a step")
    if name == "close":
        multipliers = _multipliers(cell, given[0])
        if not cell.empty:
            cell.drop(multipliers)
        require(cell.empty, "the multipliers at a leaf leave room to disagree")
        return []
    require(not cell.empty, "an empty cell is not closed")
    if name == "feature":
        i, t = index(given[0], "a feature", len(cell.box)), number(given[1], "a threshold")
        return cell.split_feature(i, (t, not flag(given[2], "strict")))
    if name == "ways":
        k = case[model := index(given[0], "a model", 2)]
        require(k is not None, "a case has no label for this model")
        return query.ways(cell, model, k or 0)
    if name == "drop":
        cell.drop(_multipliers(cell, given[0]))
        return [cell]
    u = _member(given[0], cell.bounds, "unit")
    if name == "unit":
        return cell.split_unit(u)
    if name == "bound":
        cell.bound(u, _member(given[1], (-1, 1), "sign"), _multipliers(cell, given[2]))
    else:
        v, (a, b) = _member(given[1], cell.bounds, "unit"), given[2:4]
        up, down = (_multipliers(cell, each) for each in given[4:])
        cell.pair(u, v, _whole(a, "a factor", 1), _whole(b, "a factor", 1), up, down)
    return [cell]


def check_splits(problem: Problem, proof: Any) -> int:
    """Check the `steps` that all cases share, and then each case. Gives the number of leaves."""
    query, leaves, cases = Query(problem), 0, set[Case]()
    for step in listed(proof["steps"], "steps"):
        left = take(query, (None, None), query.root, step)
        require(left == [query.root], "a step that all cases share splits or closes")
    system = query.system
    size = system.variables + sum(len(tree.leaves) + 1 for tree in system.trees)
    for entry in listed(proof["cases"], "cases"):
        labels = listed(record(entry, "a case", "labels tree")["labels"], "labels", 2)
        i, j = (
            None if k is None else index(k, "a label", len(model.labels))
            for k, model in zip(labels, query.models, strict=True)
        )
        pending = [query.cell((i, j))]
        for step in listed(entry["tree"], "a tree"):
            require(pending, "a tree goes on after its last leaf")
            held = len(pending) * (size + len(pending[-1].rows))
            within_limit(held <= _MAX_HELD, "a tree is too deep for the size of its models")
            pending += reversed(take(query, (i, j), pending.pop(), step))
            leaves += step[0] == "close"
        require(not pending, "a tree lacks a leaf")
        cases.add((i, j))
    for i, j in query.uncovered(cases):
        raise Invalid(f"no case covers the labels at positions {i} and {j}")
    return leaves
