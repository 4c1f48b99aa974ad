"""What is known in one part of the ball, and the bound that multipliers give there.

Let f be a form. Add to it, each with a multiplier, things that are at least 0 at a counterexample:
a row; the ball's size less the cost of d; and [d passes an edge's test] − [its tree takes it]. Add
also, with a multiplier of either sign, a unit's sum less the value p at which it is applied. The
total falls into one part for each unit, tree and feature. Their suprema add up to a bound on f.
"""

import copy
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from itertools import accumulate, pairwise, repeat
from operator import mul
from typing import NamedTuple

from .circuits import TRUE
from .reading import Number, afford, require, tick, total
from .systems import FINE, Cut, Form, System, Tree


class Multipliers(NamedTuple):
    """Whole numbers, and but for `units` at least 0. A bound is taken of `scale` times a form."""

    rows: Mapping[int, int] = {}
    edges: Mapping[int, int] = {}
    units: Mapping[int, int] = {}
    ball: int = 0
    scale: int = 0


class Cell:
    """A box, rows, bounds on each unit's sum, units that are off, and leaves that remain.

    These hold at every counterexample that the cell is to rule out. In an `empty` cell they cannot.
    """

    def __init__(self, system: System) -> None:
        self.system, self.box, self.trees = system, list(system.box), system.trees
        self.rows: list[tuple[Form, bool]] = []
        self.off: set[int] = set()
        self.empty = False
        places = [set(interval) for interval in self.box]
        for i, intervals in system.edges.values():
            places[i].update(*intervals)
        self.cuts = list(map(sorted, places))
        ranks = [{cut: k for k, cut in enumerate(cuts)} for cuts in self.cuts]
        self.edges = {
            edge: (i, [(ranks[i][a], ranks[i][b]) for a, b in intervals])
            for edge, (i, intervals) in system.edges.items()
        }
        self.bounds: dict[int, tuple[int, int]] = {}
        self.scale = FINE
        self._bound_by_intervals()

    def _bound_by_intervals(self) -> None:
        system = self.system
        ends = defaultdict(lambda: [0, 0], {TRUE: [1, 1]})
        for sums, leaves in self.trees:
            for v, column in zip(sums, zip(*(values for _, values in leaves)), strict=True):  # noqa: B905
                ends[v] = [ends[v][0] + min(column), ends[v][1] + max(column)]
        read = [v for v in {v for u in system.units.values() for v in u.sum} if v in system.inputs]
        for v in read:
            low, high = (system.peak(v - 2, self.box[v - 2], sign, 0) for sign in (-1, 1))
            ends[v] = [-math.ceil(low * FINE), math.ceil(high * FINE)]
        for u, (form, step, _) in system.units.items():
            tick()
            low, high = (
                sum(
                    sign * w * ends[v][sign * w > 0] * (1 if v in system.inputs else FINE)
                    for v, w in form.items()
                )
                for sign in (-1, 1)
            )
            self.bounds[u] = low, high = -low // FINE, -(-high // FINE)
            afford(system.variables, low, high)
            ends[u] = [low >= 0, high >= 0] if step else [max(low, 0), max(high, 0)]
            self.scale = max(self.scale, FINE * (high - low) * step)

    def within(self, rows: list[tuple[Form, bool]]) -> "Cell":
        """A copy in which these rows hold too."""
        cell = copy.copy(self)
        cell.box, cell.bounds, cell.off = list(self.box), dict(self.bounds), set(self.off)
        cell.rows = self.rows + rows
        return cell

    def span(self, i: int) -> tuple[int, int]:
        """The ranks of the nearest cuts that enclose feature i's interval."""
        low, high = self.box[i]
        return bisect_right(self.cuts[i], low) - 1, bisect_left(self.cuts[i], high)

    def split_feature(self, i: int, cut: Cut) -> list["Cell"]:
        """The parts below and above a cut in dᵢ."""
        (t, above), (low, high), cells = cut, self.box[i], []
        t, above = cut = self.system.cut(i, t, above)
        below = {TRUE: t.numerator - (i + 2 in self.system.whole), i + 2: -t.denominator}
        strict = not above and i + 2 not in self.system.whole
        for row, (a, b) in (
            ((below, strict), (low, min(cut, high))),
            (({TRUE: -t.numerator, i + 2: t.denominator}, bool(above)), (max(low, cut), high)),
        ):
            cells.append(cell := self.within([row]))
            cell.box[i], cell.empty = (a, b), self.empty or a >= b
            first, stop = cell.span(i)
            dead = {
                edge
                for edge, (j, ranges) in self.edges.items()
                if j == i and not any(b > first and a < stop for a, b in ranges)
            }
            cell._keep([[dead.isdisjoint(path) for path, _ in tree.leaves] for tree in self.trees])
        return cells

    def split_unit(self, u: int) -> list["Cell"]:
        """The parts where the unit's sum is below 0, and at least 0."""
        form, _, gap = self.system.units[u]
        negated = {v: -w - gap * (v == TRUE) for v, w in form.items()}
        off, on = self.within([(negated, not gap)]), self.within([(form, False)])
        off.off.add(u)
        off._narrow(u, 1, -gap)
        on._narrow(u, -1, 0)
        return [off, on]

    def _keep(self, kept: list[list[bool]]) -> None:
        self.trees = [
            tree
            if all(flags)
            else Tree(tree.sums, [x for x, flag in zip(tree.leaves, flags, strict=True) if flag])
            for tree, flags in zip(self.trees, kept, strict=True)
        ]
        self.empty |= not all(map(any, kept))

    def _narrow(self, u: int, sign: int, most: int) -> None:
        """Learn that sign times the unit's sum is at most `most`."""
        low, high = self.bounds[u]
        self.bounds[u] = low, high = (low, min(high, most)) if sign > 0 else (max(low, -most), high)
        self.empty |= low > high or (low >= 0 and u in self.off)

    def is_open(self, u: int) -> bool:
        """Whether the unit may be on, and may be off."""
        low, high = self.bounds[u]
        return low < 0 and high >= 1 - self.system.units[u].step and u not in self.off

    def backward(self, form: Form, given: Multipliers) -> list[int]:
        """The gain on each feature and sum of trees. The constant takes in the units' suprema.

        A unit without a multiplier gets the slope of a line that bounds it (as in CROWN).
        """
        gains = [0] * (self.system.variables + 1)
        for part, times in [(form, 1), *((self.rows[k][0], m) for k, m in given.rows.items())]:
            tick()
            for v, w in part.items():
                gains[v] += times * w
        for u, (part, step, gap) in reversed(self.system.units.items()):
            if not (a := gains[u]) and not given.units.get(u):
                continue
            tick()
            low, high = self.bounds[u]
            on, off = high >= 0 and u not in self.off, low < 0
            if u in given.units:
                mu = given.units[u]
            elif not (on and off):
                mu = a if on and not step else 0
            elif step:
                mu = a // max(-low, high + gap) if (a > 0) == (-low > high) else 0
            else:
                mu = a * high // (high - low) if a > 0 else a * (high > -low)
            values = [a * (1 if step else p) - mu * p for p in (max(low, 0), high) * on]
            gains[TRUE] += max(values + [-mu * p for p in (low, min(high, -gap)) * off])
            for v, w in part.items() if mu else ():
                gains[v] += mu * w
        return gains

    def _over_leaves(self, gains: list[int], edges: Mapping[int, int]) -> list[list[int]]:
        """For each leaf, its gain less the multipliers on its path."""
        found, price, zeros = [], edges.get, repeat(0)
        for sums, leaves in self.trees:
            tick()
            own = [gains[v] for v in sums]
            found.append(
                [sum(map(mul, own, v)) - sum(map(price, path, zeros)) for path, v in leaves]
            )
        return found

    def _over_features(self, gains: list[int], given: Multipliers) -> Number:
        system, changes = self.system, defaultdict[int, dict[int, int]](lambda: defaultdict(int))
        for edge, price in given.edges.items():
            i, ranges = self.edges[edge]
            for a, b in ranges:
                changes[i][a] += price
                changes[i][b] -= price
        parts = [gains[TRUE], given.ball * system.problem.size]
        over = defaultdict[int, int](int)
        for i, (low, high) in enumerate(self.box):
            sloped = gains[i + 2] or given.ball
            if i not in changes and not given.ball:  # Fractions would take most of the time.
                end = system.summit(i, (low, high), sloped, 0)
                over[end.denominator] += sloped * end.numerator
                continue
            if i not in changes:
                parts.append(system.peak(i, (low, high), gains[i + 2], given.ball))
                continue
            tick()
            cuts, (first, stop), values = self.cuts[i], self.span(i), []
            places = sorted({0, len(cuts) - 1, *changes[i]})
            sums = accumulate(changes[i][a] for a in places)
            for (a, b), value in zip(pairwise(places), sums, strict=False):
                if b > first and a < stop:
                    piece = sloped and (max(low, cuts[a]), min(high, cuts[b]))
                    values.append(
                        value + (piece and system.peak(i, piece, gains[i + 2], given.ball))
                    )
            parts.append(max(values))
        return total([*parts, *(Fraction(top, bottom) for bottom, top in over.items())])

    def _peak(self, form: Form, given: Multipliers) -> tuple[Number, list[list[int]]]:
        gains = self.backward(form, given)
        leaves = self._over_leaves(gains, given.edges)
        return self._over_features(gains, given) + sum(map(max, leaves)), leaves

    def most(self, form: Form, given: Multipliers) -> int:
        """A whole number that the form does not exceed."""
        scale = given.scale or self.scale
        peak, _ = self._peak({v: scale * w for v, w in form.items()}, given)
        return peak // scale if self.system.whole.issuperset(form) else -(-peak // scale)

    def bound(self, u: int, sign: int, given: Multipliers) -> None:
        """Bound a unit's sum from above, or with the sign −1 from below."""
        form = {v: sign * w for v, w in self.system.units[u].sum.items()}
        self._narrow(u, sign, self.most(form, given))

    def difference(self, u: int, v: int, a: int, b: int) -> Form:
        """a times the sum of unit u, less b times that of v."""
        first, second = self.system.units[u].sum, self.system.units[v].sum
        return {j: a * first.get(j, 0) - b * second.get(j, 0) for j in first | second}

    def pair(self, u: int, v: int, a: int, b: int, up: Multipliers, down: Multipliers) -> None:
        """Two rows for ReLUs whose sums are close, from relu(p) − relu(q) ≤ relu(p − q)."""
        require(
            not self.system.units[u].step and not self.system.units[v].step, "a pair has a step"
        )
        forms = self.difference(u, v, a, b), self.difference(v, u, b, a)
        ends = max(1, self.most(forms[0], up)), max(1, self.most(forms[1], down))
        afford(10 * self.system.variables, *ends, a, b)
        for form, (above, below), sign in zip(forms, (ends, ends[::-1]), (1, -1), strict=True):
            # Between −below and above, relu(δ) ≤ above·(δ + below) / (above + below).
            row = defaultdict(int, {j: above * w for j, w in form.items()})
            row[TRUE] += above * below
            row[u] -= sign * a * (above + below)
            row[v] += sign * b * (above + below)
            self.system.grow(len(row) * (1 + (a * b * above * below).bit_length() // 1000))
            self.rows.append((row, False))

    def drop(self, given: Multipliers) -> None:
        """Drop each leaf with which the bound on 0 would be below 0. All go, if it is anyway."""
        peak, leaves = self._peak({}, given)
        strict = any(m and self.rows[k][1] for k, m in given.rows.items())
        slack = math.ceil(peak) - 1 if strict else math.floor(peak)
        least = [max(values) - slack for values in leaves]
        self._keep([[v >= end for v in values] for values, end in zip(leaves, least, strict=True)])
        self.empty |= slack < 0
        if peak == 0 and given.ball and not given.edges and self.system.problem.metric == "l2":
            # The bound is strictly concave in d, so only its summit is left.
            gains = self.backward({}, given)
            for i, (low, high) in enumerate(self.box):
                d = self.system.summit(i, (low, high), gains[i + 2], given.ball)
                self.box[i] = (
                    max(low, self.system.cut(i, d, 0)),
                    min(high, self.system.cut(i, d, 1)),
                )
                self.empty |= self.box[i][0] >= self.box[i][1]
