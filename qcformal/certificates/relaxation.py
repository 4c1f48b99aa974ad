"""The linear relaxation of a cell, solved in floats. Its duals are proposed as multipliers.

Each tree mixes its leaves, and each feature its pieces. The share of a tree that takes an edge is
at most the share of the feature that passes the edge's test. A unit that may be on or off lies in
the convex hull of its graph. Nothing here is trusted: any split is sound, and the checker's own
bound decides on multipliers.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from qcformal.checker.cells import Cell, Multipliers
from qcformal.checker.circuits import TRUE
from qcformal.checker.systems import Cut, Form
from qcformal.core.numbers import Number, to_float
from qcformal.points import Floats
from qcformal.runtime.deadline import Deadline

_GRAIN = 44  # Bits of a multiplier.
_PENALTY = 1e4  # For breaking the constraints, which leaves duals where they have no solution.
_CLEAR = 1e-6
_TANGENTS = [sign * 0.75**k for k in range(16) for sign in (-1, 1)]

Split: TypeAlias = int | tuple[int, Cut]
"""A unit, or a feature and a cut."""


class Proposal(NamedTuple):
    """`depth` is how far all the leading rows can be above 0. `split` cuts off the solution."""

    depth: float
    multipliers: Multipliers
    split: Split | None


def _shifted(value: Number, bits: int) -> float:
    """value / 2^bits, kept finite."""
    top, bottom = value.as_integer_ratio()
    try:
        return top / (bottom << bits) if bits >= 0 else (top << -bits) / bottom
    except OverflowError:
        return 1e300 if top > 0 else -1e300


def _bits(value: Number) -> int:
    return value.numerator.bit_length() - value.denominator.bit_length()


class _Programme:
    """Constraints Σ weight·column ≤ limit, or = limit, each divided by its largest weight."""

    def __init__(self) -> None:
        self.bounds: list[tuple[float, float]] = []
        self._lines: tuple[list[Any], list[Any]] = [], []
        self.give = self.column(0, math.inf)

    def column(self, low: float, high: float) -> int:
        self.bounds.append((low, high))
        return len(self.bounds) - 1

    def add(
        self, columns: Sequence[int], weights: Sequence[float], limit: float, sort: str = "soft"
    ) -> int:
        """A `soft` constraint may be broken at a price, and a `firm` or `equal` one not."""
        lines, size = self._lines[sort == "equal"], max(map(abs, weights), default=0) or 1.0
        if sort == "soft":
            columns, weights = [*columns, self.give], [*weights, -size]
        lines.append((columns, weights, limit, size))
        return len(lines) - 1

    def _matrix(self, lines: list[Any]) -> tuple[Any, Any, Floats]:
        from scipy.sparse import csr_array

        if not lines:
            return None, None, np.ones(0)
        columns, weights, limits, sizes = zip(*lines, strict=True)
        counts, units = list(map(len, columns)), np.array(sizes)
        entries = np.array([w for line in weights for w in line]) / np.repeat(units, counts)
        places = np.repeat(np.arange(len(lines)), counts), [c for line in columns for c in line]
        matrix = csr_array((entries, places), shape=(len(lines), len(self.bounds)))
        matrix.eliminate_zeros()
        return matrix, np.clip(np.array(limits) / units, -1e9, 1e9), units

    def maximise(
        self, column: int, deadline: Deadline
    ) -> tuple[float, Floats, Floats, Floats] | None:
        """The value, the solution, and the duals of the inequalities and of the equalities."""
        from scipy.optimize import linprog  # Most proofs need none, and it is slow to import.

        costs = np.zeros(len(self.bounds))
        costs[[column, self.give]] = -1, _PENALTY
        (*below, units), (*equal, equal_units) = map(self._matrix, self._lines)
        deadline.check()
        options = {"time_limit": min(deadline.remaining(), 1e9), "presolve": False}
        try:
            solved = linprog(costs, *below, *equal, bounds=np.array(self.bounds), options=options)
        except ValueError:  # A number has overflowed.
            return None
        if solved.status:
            return None
        duals = np.maximum(-solved.ineqlin.marginals, 0) / units
        return -solved.fun, solved.x, duals, solved.eqlin.marginals / equal_units


class Relaxation:
    """The system in floats. Each variable and each sum is in units of a power of 2."""

    def __init__(self, root: Cell, deadline: Deadline) -> None:
        system = root.system
        self.deadline, self.bits = deadline, [0] * (system.variables + 1)
        for i, ((low, _), (high, _)) in enumerate(root.box):
            self.bits[i + 2] = _bits(max(-low, high))
        for sums, leaves in root.trees:
            for v, column in zip(sums, zip(*(own for _, own in leaves), strict=True), strict=True):
                self.bits[v] = max(self.bits[v], max(map(int.bit_length, column)))
        self._forms: dict[int, tuple[Form, list[int], Floats, int]] = {}
        for u, unit in system.units.items():
            self.bits[u] = 0 if unit.step else self.floats(unit.sum)[2]

    def floats(self, form: Form) -> tuple[list[int], Floats, int]:
        """The variables and the weights of form / 2^bits, and those bits."""
        if id(form) not in self._forms:
            self.deadline.check()
            sizes = [w.bit_length() + self.bits[v] for v, w in form.items() if w and v != TRUE]
            bits = max([*sizes, form.get(TRUE, 0).bit_length() - 20])
            weights = np.array([_shifted(w, bits - self.bits[v]) for v, w in form.items()])
            self._forms[id(form)] = form, list(form), weights, bits
        return self._forms[id(form)][1:]

    def deepest(self, cell: Cell, leading: Collection[int]) -> Proposal | None:
        """Raise the least of the leading rows as far as the others allow."""
        with np.errstate(all="ignore"):
            return _Solver(self, cell).solve([form for form, _ in cell.rows], leading)

    def greatest(self, cell: Cell, form: Form) -> Multipliers | None:
        """Multipliers for a bound on a form."""
        last = len(cell.rows)
        with np.errstate(all="ignore"):
            found = _Solver(self, cell).solve([*(row for row, _ in cell.rows), form], [last])
        if found is None or last not in (rows := dict(found.multipliers.rows)):
            return None
        return found.multipliers._replace(scale=rows.pop(last), rows=rows)


class _Solver:
    """The programme of one cell."""

    def __init__(self, relaxation: Relaxation, cell: Cell) -> None:
        self._relaxation, self._cell, self._system = relaxation, cell, cell.system
        self._lp, self._bits = _Programme(), relaxation.bits
        opened = set(filter(cell.is_open, cell.bounds))
        free = [v for v in range(2, len(self._bits)) if v in opened or v not in cell.bounds]
        self._columns = {v: self._lp.column(*self._range(v)) for v in free}
        # Each variable in terms of the columns so far. Place 0 holds the constant.
        self._values = np.zeros((len(self._bits), len(free) + 1))
        self._values[[TRUE, *free], np.arange(len(free) + 1)] = 1
        self._read: set[int] = set()
        self._units: dict[int, tuple[int, int, list[int]]] = {}
        for u, (form, step, _) in self._system.units.items():
            if u in opened:
                self._add_unit(u)
            elif cell.bounds[u][0] >= 0:
                self._values[u] = self._values[TRUE] if step else self._line(form)
        self._edges: dict[int, int] = {}
        self._shares: dict[int, dict[int, int]] = {}
        self._add_trees()
        self._ball = None if self._system.problem.metric == "linf" else self._add_ball()

    def _ends(self, i: int, low: Cut, high: Cut) -> tuple[float, float]:
        bits = self._bits[i + 2]
        return _shifted(low[0], bits), _shifted(high[0] - (i + 2 in self._system.whole), bits)

    def _range(self, v: int) -> tuple[float, float]:
        if v in self._system.inputs:
            return self._ends(v - 2, *self._cell.box[v - 2])
        unit = self._system.units.get(v)
        return -math.inf if unit is None else 0, 1 if unit and unit.step else math.inf

    def _line(self, form: Form) -> Floats:
        variables, weights, _ = self._relaxation.floats(form)
        self._read.update(variables)
        line: Floats = weights @ self._values[variables]
        return line

    def _add_unit(self, u: int) -> None:
        """With columns p for its sum and a for its value, both in units of the sum's range."""
        lp, (form, step, gap), (low, high) = self._lp, self._system.units[u], self._cell.bounds[u]
        width = _shifted(high - low, self._relaxation.floats(form)[2])
        below, above, gap_size = (v / (high - low) for v in (low, high, gap))
        line, a, p = self._line(form), self._columns[u], lp.column(-math.inf, math.inf)
        equal = lp.add([*range(1, len(line)), p], [*line[1:].tolist(), -width], -line[0], "equal")
        if step:
            hull = [([-1, -below], -below), ([1, -above - gap_size], -gap_size)]
        else:
            self._values[u] *= width
            hull = [([-above, 1], -above * below), ([1, -1], 0)]
        self._units[u] = p, equal, [lp.add([p, a], *side) for side in hull]

    def _add_trees(self) -> None:
        lp, cell = self._lp, self._cell
        through: dict[int, list[int]] = defaultdict(list)
        sums = {
            v: ([column], [-1.0])
            for v, column in self._columns.items()
            if v not in self._system.inputs and v not in cell.bounds
        }
        spans = list(map(cell.span, range(len(cell.box))))
        for variables, leaves in cell.trees:
            columns = [lp.column(0, math.inf) for _ in leaves]
            lp.add(columns, [1] * len(columns), 1, "equal")
            for v, values in zip(variables, zip(*(x for _, x in leaves), strict=True), strict=True):
                unit = 1 << self._bits[v]
                sums[v][0].extend(columns)
                sums[v][1].extend([value / unit for value in values])
            for column, (path, _) in zip(columns, leaves, strict=True):
                for edge in path:
                    through[edge].append(column)
        for line in sums.values():
            lp.add(*line, 0, "equal")
        for edge, columns in through.items():
            i, ranges = cell.edges[edge]
            first, stop = spans[i]
            live = [(a, b) for a, b in ranges if b > first and a < stop]
            if any(a <= first and b >= stop for a, b in live):
                continue
            # A feature has a column for each cut: its share below the cut.
            ends = [
                (k, s) for ab in live for k, s in zip(ab, (1, -1), strict=True) if first < k < stop
            ]
            shares = self._shares.setdefault(i, {})
            shares.update((k, lp.column(0, 1)) for k, _ in ends if k not in shares)
            weights = [1] * len(columns) + [sign for _, sign in ends]
            columns += [shares[k] for k, _ in ends]
            self._edges[edge] = lp.add(columns, weights, bool(live) and live[-1][1] >= stop)
        for shares in self._shares.values():
            for a, b in pairwise(sorted(shares)):
                lp.add([shares[a], shares[b]], [1, -1], 0, "firm")

    def _link(self, i: int) -> None:
        """A feature's value is a mean of values in its pieces."""
        lows, highs = zip(*(self._ends(i, *piece) for piece in self._pieces(i)), strict=True)
        self._at_least(i, self._columns[i + 2], 1, lows)
        self._at_least(i, self._columns[i + 2], -1, [-high for high in highs])

    def _pieces(self, i: int) -> Iterable[tuple[Cut, Cut]]:
        low, high = self._cell.box[i]
        return pairwise(
            [low, *(self._cell.cuts[i][k] for k in sorted(self._shares.get(i, ()))), high]
        )

    def _at_least(self, i: int, column: int, sign: int, values: Sequence[float]) -> None:
        """sign·column is at least the mean of a value for each piece of feature i."""
        shares = [share for _, share in sorted(self._shares.get(i, {}).items())]
        steps = [a - b for a, b in pairwise(values)]
        self._lp.add([*shares, column], [*steps, -sign], -values[-1], "firm")

    def _add_ball(self) -> int:
        """A column for each feature's cost, as a part of the ball's size."""
        lp, system, costs = self._lp, self._system, []
        metric, size = system.problem.metric, system.problem.size or 1
        for i in range(len(self._cell.box)):
            d, unit = self._columns[i + 2], Fraction(2) ** self._bits[i + 2]
            costs.append(cost := lp.column(0, math.inf))
            least = [
                to_float(-system.peak(i, piece, 0, 1) / Fraction(size)) for piece in self._pieces(i)
            ]
            self._at_least(i, cost, 1, least)
            low, high = lp.bounds[d]
            if metric == "l2":
                square = to_float(unit * unit / size)
                places = [low, high, *(v for v in _TANGENTS if low < v < high)]
                lines = [(2 * square * v, square * v * v) for v in places]
            elif metric == "l0":
                lines = [(1 / (size * end), 0) for end in (min(low, 0), max(high, 0)) if end]
            else:
                lines = [(to_float(sign * unit / size), 0) for sign in (-1, 1)]
            for slope, limit in lines:
                lp.add([d, cost], [slope, -1], limit, "firm")
        return lp.add(costs, [1] * len(costs), bool(system.problem.size))

    def solve(self, rows: list[Form], leading: Collection[int]) -> Proposal | None:
        lp, lines = self._lp, []
        depth = lp.column(-math.inf, 1e6)
        for k, form in enumerate(rows):
            boxed = k not in leading and len(form) == 2 and max(form) in self._system.inputs
            constant, *line = [1, 0] if boxed else self._line(form).tolist()
            lead = max(map(abs, line)) * (k in leading)
            lines.append(
                lp.add([*range(1, len(line) + 1), depth], [*(-w for w in line), lead], constant)
            )
        for i in self._shares:
            if i + 2 in self._read:
                self._link(i)
        if (solved := lp.maximise(depth, self._relaxation.deadline)) is None:
            return None
        value, solution, duals, equal = solved
        bits = self._relaxation.floats
        tables = [
            {k: (duals[line], bits(rows[k])[2]) for k, line in enumerate(lines)},
            {edge: (duals[line], 0) for edge, line in self._edges.items()},
            {
                u: (equal[k], bits(self._system.units[u].sum)[2])
                for u, (_, k, _) in self._units.items()
            },
        ]
        size = self._system.problem.size or 1
        price = 0 if self._ball is None else duals[self._ball] / _shifted(size, _bits(size))
        tables.append({0: (price, _bits(size))})
        if not np.isfinite([y for table in tables for y, _ in table.values()]).all():
            return None
        by_row, by_edge, by_unit, ball = whole_multiples(tables)
        found = Multipliers(
            by_row, by_edge, dict.fromkeys(self._units, 0) | by_unit, ball.get(0, 0)
        )
        return Proposal(value, found, self._split(solution, duals))

    def _split(self, solution: Floats, duals: Floats) -> Split | None:
        """Where the solution is furthest from a point, weighted by the duals."""
        cell, scores = self._cell, defaultdict[Any, float](float)
        for u, (p, _, hull) in self._units.items():
            a, weight = solution[self._columns[u]], _CLEAR + duals[hull].sum()
            error = min(a, 1 - a) if self._system.units[u].step else a - max(solution[p], 0)
            if error > _CLEAR:
                scores[u] = weight * error
        for edge, line in self._edges.items():
            i, ranges = cell.edges[edge]
            for k in (k for ends in ranges for k in ends if k in self._shares[i]):
                share = solution[self._shares[i][k]]
                if (error := min(share, 1 - share)) > _CLEAR:
                    scores[i, k] += (_CLEAR + duals[line]) * error
        if scores:
            best = max(scores, key=scores.__getitem__)
            return best if isinstance(best, int) else (best[0], cell.cuts[best[0]][best[1]])
        return self._split_linear(solution)

    def _split_linear(self, solution: Floats) -> Split | None:
        """A whole feature that is fractional, or under l0 one that moves and has not paid."""
        system, scores = self._system, {}
        for i, (low, high) in enumerate(self._cell.box):
            place = solution[self._columns[i + 2]]
            d = Fraction(place) * Fraction(2) ** self._bits[i + 2]
            if i + 2 not in self._read:
                continue
            if system.problem.metric == "l0" and low <= (0, 0) < high:
                scores[i, system.cut(i, 0, int(d > 0))] = abs(place)
            elif i + 2 in system.whole:
                scores[i, (math.ceil(d), 0)] = abs(d - round(d))
        box = self._cell.box
        inside = [
            (i, cut) for (i, cut), v in scores.items() if v > 1e-3 and box[i][0] < cut < box[i][1]
        ]
        return max(inside, key=scores.__getitem__, default=None)


def whole_multiples(tables: Sequence[dict[int, tuple[float, int]]]) -> list[dict[int, int]]:
    """Whole numbers nearly in the proportions of each value / 2^bits. Zeros are left out."""
    entries = [(y, bits) for table in tables for y, bits in table.values() if y]
    top = max((math.frexp(y)[1] for y, _ in entries), default=0)
    most = max((bits for _, bits in entries), default=0)
    return [
        {
            k: rounded << most - bits
            for k, (y, bits) in table.items()
            if (rounded := round(math.ldexp(y, _GRAIN - top)))
        }
        for table in tables
    ]
