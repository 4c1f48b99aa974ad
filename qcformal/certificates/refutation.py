"""Finds the trees that `checker.splits` checks.

It follows the record of the search that gave the answer, as far as that goes. Where multipliers are
missing or do not close a cell, those of a linear programme are tried, and then further splits. Once
all trees and units are decided, the rows are linear and the exact simplex method ends the work.
"""

import copy
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from operator import is_
from typing import Any, NamedTuple

from qcformal.certificates.prices import ball_price
from qcformal.certificates.records import Hint, Reader, nested
from qcformal.certificates.relaxation import Relaxation, Split
from qcformal.certificates.splitting import MAX_NODES, LinearCase
from qcformal.checker.cells import Cell, Multipliers
from qcformal.checker.circuits import TRUE, Row, Term
from qcformal.checker.scores import Network
from qcformal.checker.splits import Case, Query
from qcformal.checker.systems import Form
from qcformal.core.errors import InternalError, LimitExceeded
from qcformal.core.numbers import to_json
from qcformal.runtime.deadline import Deadline

_TIE = 1e-5


def _written(given: Multipliers) -> dict[str, Any]:
    return {
        name: to_json(value)
        if isinstance(value, int)
        else [x for k, m in value.items() for x in (k, to_json(m))]
        for name, value in given._asdict().items()
        if value
    }


class _Node(NamedTuple):
    """A cell that is still to close."""

    cell: Cell
    hint: Hint | None
    leading: Sequence[int]
    """The rows that are about labels."""
    unsplit: Sequence[int]
    """The models whose ways to give their labels are not yet told apart."""
    stale: bool = False
    """Whether a feature or a step unit has been split since the units were last bounded."""


class Refutation:
    """The steps of one proof. Each is taken on a cell just as the checker will take it."""

    def __init__(self, query: Query, deadline: Deadline, most: int = MAX_NODES) -> None:
        self._query, self._system, self._deadline = query, query.system, deadline
        self._relaxation = Relaxation(query.root, deadline)
        self._reader = Reader(query)
        self._capped = any(getattr(m, "cap", None) is not None for m in self._reader.models)
        self._steps: list[Any] = []
        self._nodes, self._most = 0, most

    def prove(self, record: Callable[[], Any]) -> dict[str, Any]:
        """The fields of the proof. The record is read only if bounds alone do not suffice."""
        query, shared = self._query, self._steps
        self._tighten(query.root)
        cases = self._quick_cases()
        if any(query.uncovered(cases)) and query.system.problem.margin:
            self._steps, rows = shared, len(query.root.rows)
            self._pair_units(query.root)
            cases = self._quick_cases() if len(query.root.rows) > rows else cases
        for i, j, steps in (any(query.uncovered(cases)) and record()) or ():
            if not {(i, j), (i, None), (None, j)} & cases.keys():
                with suppress(InternalError):  # A case that is false is only a bad hint.
                    cases[i, j] = self._tree((i, j), nested(steps))
        self._by_one_model(cases)
        for case in query.uncovered(cases):
            cases[case] = self._tree(case, None)
        listed = [{"labels": list(case), "tree": tree} for case, tree in cases.items()]
        return {"steps": shared, "cases": listed}

    def _start(self, case: Case, hint: Hint | None = None) -> _Node:
        cell, models = self._query.cell(case), self._query.models
        unsplit = [m for m, k in enumerate(case) if k is not None and any(models[m].ways(k))]
        self._steps = []
        return _Node(cell, hint, range(len(self._query.root.rows), len(cell.rows)), unsplit)

    def _quick_cases(self) -> dict[Case, list[Any]]:
        """The labels that one model cannot give, by a bound on one row at a time."""
        cases: dict[Case, list[Any]] = {}
        for m, model in enumerate(self._query.models):
            for k in range(len(model.labels)):
                case = (None, k) if m else (k, None)
                if self._by_single_rows(self._start(case)):
                    cases[case] = self._steps
        return cases

    def _by_one_model(self, cases: dict[Case, list[Any]]) -> None:
        """Add the labels that are in several open pairs, and that one programme rules out."""
        pairs = list(self._query.uncovered(cases))
        counts = Counter(case for i, j in pairs for case in ((i, None), (None, j)))
        for case in (case for case, count in counts.items() if count > 1):
            node = self._start(case)
            found = self._relaxation.deepest(node.cell, node.leading)
            if self._closes(node.cell, found and found.multipliers):
                cases[case] = self._steps

    def _tree(self, case: Case, hint: Hint | None) -> list[Any]:
        start, factors = self._start(case, hint), self._reader.row_factors(case)
        pending = [] if start.cell.trees and self._by_single_rows(start) else [start]
        while pending:
            self._deadline.check()
            self._nodes, node = self._nodes + 1, pending.pop()
            if self._nodes > self._most:
                raise LimitExceeded(f"the proof needs more than the limit of {self._most:,} nodes")
            given = None
            if node.hint is not None and not node.cell.empty:
                split, hint = self._reader.split(node.cell, node.hint)
                if split is not None:
                    pending += reversed(self._split(node, split, hint.below))
                    continue
                given = self._reader.multipliers(node.cell, hint, factors)
            pending += reversed(self._advance(node, case, given))
        return self._steps

    def _priced(self, cell: Cell, given: Multipliers, form: Form | None = None) -> Multipliers:
        """With the best multiplier for the ball, unless the trees have multipliers."""
        if self._system.problem.metric == "linf" or given.edges:
            return given
        scale = given.scale or cell.scale
        gains = cell.backward({v: scale * w for v, w in (form or {}).items()}, given)
        return given._replace(ball=ball_price(cell, gains))

    def _drop(self, cell: Cell, given: Multipliers) -> bool:
        """Take the step if it drops a leaf or closes the cell, and say whether it does either."""
        trees, box = cell.trees, list(cell.box)
        cell.drop(given := self._priced(cell, given))
        if not cell.empty and box == cell.box and all(map(is_, trees, cell.trees)):
            return False
        self._steps.append(["close" if cell.empty else "drop", _written(given)])
        return True

    def _closes(self, cell: Cell, given: Multipliers | None) -> bool:
        return given is not None and self._drop(cell, given) and cell.empty

    def _by_single_rows(self, node: _Node) -> bool:
        """Whether single rows close the cell, with the leaves that they drop."""
        cell, again = node.cell, True
        while again:
            again = False
            for k in node.leading:
                again |= self._drop(cell, Multipliers({k: cell.scale}))
                if cell.empty:
                    return True
        return False

    def _tighten(self, cell: Cell) -> None:
        """Bound each unit that may be on or off, layer by layer."""
        for u, unit in self._system.units.items():
            for sign in (1, -1):
                if not cell.empty and cell.is_open(u):
                    form, old = {v: sign * w for v, w in unit.sum.items()}, cell.bounds[u]
                    cell.bound(u, sign, given := self._priced(cell, Multipliers(), form))
                    if cell.bounds[u] != old:
                        self._steps.append(["bound", u, sign, _written(given)])

    def _twins(self) -> Iterator[tuple[bool, int, int, int, int]]:
        """Whether it is past the first layer, the units, and their scales, for each place."""
        h, c = self._reader.models
        if isinstance(h, Network) and isinstance(c, Network) and not h.step and not c.step:
            for depth, (ours, theirs) in enumerate(zip(h.hidden, c.hidden, strict=False)):
                for first, second in zip(ours, theirs, strict=False):
                    [(u, a)], [(v, b)] = first.items(), second.items()
                    yield depth > 0, u, v, *Fraction(a, b).as_integer_ratio()

    def _pair_units(self, cell: Cell) -> None:
        """Bound the difference of twins whose sums have nearly the same range."""

        def bounding(form: Form, deep: bool) -> Multipliers:
            found = self._relaxation.greatest(cell, form) if deep else None
            return self._priced(cell, found or Multipliers(), form)

        for deep, u, v, a, b in self._twins():
            (low, high), (other_low, other_high) = cell.bounds[u], cell.bounds[v]
            apart = abs(a * low - b * other_low) + abs(a * high - b * other_high)
            if u == v or 4 * apart > a * (high - low) or not (cell.is_open(u) or cell.is_open(v)):
                continue
            up = bounding(cell.difference(u, v, a, b), deep)
            down = bounding(cell.difference(v, u, b, a), deep)
            cell.pair(u, v, a, b, up, down)
            self._steps.append(["pair", u, v, to_json(a), to_json(b), _written(up), _written(down)])

    def _split(self, node: _Node, split: Split, hints: Sequence[Any] = (None, None)) -> list[_Node]:
        if isinstance(split, int):
            self._steps.append(["unit", split])
            cells = node.cell.split_unit(split)
        else:
            i, (t, above) = split
            self._steps.append(["feature", i, to_json(t), not above])
            cells = node.cell.split_feature(i, (t, above))
        pairs = zip(cells, hints, strict=True)
        stale = node.stale or not isinstance(split, int) or self._system.units[split].step
        return [node._replace(cell=cell, hint=hint, stale=stale) for cell, hint in pairs]

    def _advance(self, node: _Node, case: Case, given: Multipliers | None) -> list[_Node]:
        """Close the cell, or split it. `given` is what the search recorded here."""
        cell = node.cell
        if self._closes(cell, given):
            return []
        if node.stale:
            self._tighten(cell)
            node = node._replace(stale=False)
        if cell.empty:
            self._steps.append(["close", {}])
            return []
        hinted = node.hint is not None and (cell.trees or given is None)
        if (hinted and self._by_single_rows(node)) or self._closes(cell, given):
            return []
        opposed = list(self._opposed(node))
        if any(self._closes(cell, both) for both in opposed):
            return []
        if node.unsplit and (opposed or self._capped):  # The rows so far would say too little.
            return self._ways(node, case)
        found = self._relaxation.deepest(cell, node.leading)
        if found is not None and self._closes(cell, found.multipliers):
            return []
        split = found.split if found else None
        if found is None or split is None or found.depth < _TIE:
            if self._by_single_rows(node):
                return []
            if node.unsplit:
                return self._ways(node, case)
        if split is None:
            split = self._undecided(cell)
        if split is None:
            split = self._exactly(cell)
        return [] if split is None else self._split(node, split)

    @cached_property
    def _marks(self) -> list[int]:
        """A random number for each variable. Sums that vary alike over the leaves get the same."""
        rng = random.Random(0)
        marks = [0, 0, *(rng.getrandbits(64) for _ in range(self._system.variables - 1))]
        for v in {v for tree in self._system.trees for v in tree.sums}:
            marks[v] = 0
        for sums, ((_, first), *others) in self._system.trees:
            for _, values in others:
                mark = rng.getrandbits(64)
                for v, value, base in zip(sums, values, first, strict=True):
                    marks[v] += mark * (value - base)
        return marks

    def _opposed(self, node: _Node) -> Iterator[Multipliers]:
        """Weights on two rows that cancel, but for their constants, as where scores are shared."""
        seen: dict[Fraction, list[tuple[int, int]]] = defaultdict(list)
        for k in node.leading:
            form = node.cell.rows[k][0]
            if mark := sum(w * self._marks[v] for v, w in form.items()):
                size = max(abs(w) for v, w in form.items() if v != TRUE)
                for j, other in seen[Fraction(-mark, size)]:
                    yield Multipliers({j: size, k: other})
                seen[Fraction(mark, size)].append((k, size))

    def _ways(self, node: _Node, case: Case) -> list[_Node]:
        model, *others = node.unsplit
        self._steps.append(["ways", model])
        return [
            _Node(cell, None, [*node.leading, *range(len(node.cell.rows), len(cell.rows))], others)
            for cell in self._query.ways(node.cell, model, case[model] or 0)
        ]

    def _undecided(self, cell: Cell) -> Split | None:
        """Some test or unit that may go either way."""
        for edge in (e for tree in cell.trees for path, _ in tree.leaves for e in path):
            i, ranges = cell.edges[edge]
            first, stop = cell.span(i)
            for k in (k for ends in ranges for k in ends if first < k < stop):
                return i, cell.cuts[i][k]
        return next(filter(cell.is_open, cell.bounds), None)

    def _exactly(self, cell: Cell) -> Split | None:
        """Close a cell in which the rows are linear, or give a feature to split."""
        system, problem = self._system, copy.copy(self._system.problem)
        rows = []
        for k, (_, strict) in enumerate(cell.rows):
            gains = cell.backward({}, Multipliers({k: 1}))
            sums = (
                gains[v] * w
                for t in cell.trees
                for v, w in zip(t.sums, t.leaves[0][1], strict=True)
            )
            terms: Term = {v - 2: gains[v] for v in system.inputs if gains[v]}
            rows.append(Row(terms, gains[TRUE] + sum(sums), strict))
        read = {i for row in rows for i in row.terms}
        box = [
            (low, high - (i in problem.whole)) for i, ((low, _), (high, _)) in enumerate(cell.box)
        ]
        if problem.metric == "l0":
            if self._closes(cell, Multipliers()):
                return None
            for i, cut in ((i, system.cut(i, 0, side)) for i in sorted(read) for side in (0, 1)):
                if cell.box[i][0] < cut < cell.box[i][1]:
                    return i, cut
            box = [ends if i in read else (0, 0) for i, ends in enumerate(box)]
            problem.metric, problem.size = "linf", max(max(-low, high) for low, high in box)
        found = LinearCase(problem, rows, self._deadline).close_or_split(box)
        if isinstance(found, tuple):
            return found[0], (found[1], 1)
        given = Multipliers(
            {k: m for k, m in enumerate(found[: len(rows)]) if m}, ball=sum(found[len(rows) :])
        )
        given = given if problem.metric == "l2" else self._priced(cell, given)
        before = list(cell.box)
        cell.drop(given)
        self._steps.append(["close" if cell.empty else "drop", _written(given)])
        if not cell.empty and cell.box == before:
            raise InternalError("exact multipliers neither close a cell nor narrow it")
        return None if cell.empty else self._exactly(cell)
