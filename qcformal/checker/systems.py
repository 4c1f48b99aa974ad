"""Both models of a query as one system of variables, over the offset d = z − x.

Variable 1 is the constant 1, and variable i + 2 is dᵢ. Each later one is a unit, which applies a
ReLU or a step to a sum of earlier variables, or else the sum of one value from each of some trees.
A gate is a step unit, so a model states itself here as it does in any other circuit. Equal units
are one variable, and trees of one shape are one tree.

A cut (t, 0) lies just below the number t, and (t, 1) just above it. An interval is a pair of cuts.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .circuits import FALSE, TRUE, Circuit, Term
from .reading import Invalid, Number, afford, bits, cleared, require, total, within_limit

if TYPE_CHECKING:
    from .problems import Problem

Cut: TypeAlias = tuple[Number, int]
Interval: TypeAlias = tuple[Cut, Cut]
Form: TypeAlias = dict[int, int]
"""Σ weight·variable."""

FINE = 2**32
"""Bounds are whole numbers, so a sum that need not be whole gets weights at least this large."""
FAR = 2**1100
"""Beyond all thresholds. Under l0, it stands for a bound that the domain does not give."""


class Unsupported(Invalid):
    """The query cannot be stated as a system."""


class Split(NamedTuple):
    """A value goes to the next node if it lies above an even number of the ascending cuts."""

    feature: int
    cuts: Sequence[Cut]
    missing_left: bool
    right: int


class Unit(NamedTuple):
    """max(sum, 0), or for a step 1 where sum ≥ 0 and else 0. A sum below 0 is at most −`gap`."""

    sum: Form
    step: bool
    gap: int


class Tree(NamedTuple):
    """Each leaf is the edges on its path, and what it adds to each of the `sums`."""

    sums: list[int]
    leaves: list[tuple[tuple[int, ...], list[int]]]


class System(Circuit):
    """The edges below node v are numbered 2v and 2v + 1, with nodes counted through both models."""

    too_large = "its rows, and the paths within the ball, exceed the limit of 10 million entries"

    def __init__(self, problem: "Problem") -> None:
        super().__init__(range(2, problem.n + 2), problem.missing - problem.switching)
        require(problem.metric, "a tree of splits needs a ball or a box")
        self.problem = problem
        self.whole = {TRUE, *(i + 2 for i in problem.whole)}
        self.x = list(problem.x)
        self._for_trees: set[int] = set()
        """Variables that only trees may read, since a number stands for what is none."""
        self._numbers: dict[int, Cut] = {}
        """Below this cut, a feature that may gain or lose its value is missing."""
        self.box = [self._reach(i) for i in range(problem.n)]
        self.units: dict[int, Unit] = {}
        self.trees: list[Tree] = []
        self.edges: dict[int, tuple[int, list[Interval]]] = {}
        """For each edge that may or may not be taken, its feature, and where it is taken."""
        self.same: dict[int, int] = {}
        """For an edge of a tree that was merged, the edge that stands for it."""
        self.nodes = 0
        self._bits = {TRUE, *(self.inputs if problem.on_cube else ())}
        self._shapes: dict[Any, Tree] = {}

    def _reach(self, i: int) -> Interval:
        problem = self.problem
        reach = FAR if problem.metric == "l0" and problem.size else problem.size
        if problem.metric == "l2" and reach:  # The square root, rounded up.
            top, bottom = reach.as_integer_ratio()
            reach = Fraction(math.isqrt(top * bottom * FINE**2 - 1) + 1, bottom * FINE)
        afford(problem.n, reach)
        x, lower, upper = problem.x[i], problem.lower[i], problem.upper[i]
        if problem.metric == "l0" and reach:
            self._for_trees.update([i + 2] * (lower is None or upper is None))
            low = min(0, x, upper or 0) - FAR if lower is None else lower
            high = max(0, x, low) + FAR if upper is None else upper
        else:
            low = x - reach if lower is None else max(x - reach, lower)
            high = x + reach if upper is None else min(x + reach, upper)
        if i in problem.switching:
            self._for_trees.add(i + 2)
            start, high = math.floor(low) - 1, max(high, math.floor(low) - 1)
            self.x[i] = x = start if i in problem.missing else x
            self._numbers[i], low = self.cut(i, low - x, 0), start
        return self.cut(i, low - x, 0), self.cut(i, high - x, 1)

    def cut(self, i: int, t: Number, above: int) -> Cut:
        """A cut in dᵢ. On a whole feature, it moves to just below the next whole number."""
        if i + 2 not in self.whole:
            return t, above
        return math.floor(t) + 1 if above else math.ceil(t), 0

    def summit(self, i: int, interval: Interval, gain: int, price: int) -> Number:
        """A dᵢ in the closure of the interval with the greatest gain·dᵢ − price·cost(dᵢ).

        The cost is |dᵢ|, under l2 its square, and under l0 it is 1 unless dᵢ = 0. In the ball, the
        costs add up to at most its size. Under l0, this ignores the cost.
        """
        (low, _), (high, _) = interval
        high -= i + 2 in self.whole
        if price and gain and self.problem.metric == "l2":
            return max(low, min(Fraction(gain, 2 * price), high))
        if abs(gain) > price * (self.problem.metric != "l0"):
            return high if gain > 0 else low
        return max(low, min(0, high))

    def peak(self, i: int, interval: Interval, gain: int, price: int) -> Number:
        """The supremum of gain·dᵢ − price·cost(dᵢ)."""
        d, metric = self.summit(i, interval, gain, price), self.problem.metric
        if not price:
            return gain * d
        if metric == "l0":
            stays = interval[0] <= (0, 0) < interval[1]
            return max(gain * d - price, 0) if stays else gain * d - price
        require(metric != "linf", "a box takes no multiplier")
        return (gain - price * d) * d if metric == "l2" else gain * d - price * max(d, -d)

    def _centred(self, term: Term) -> Term:
        """The term in d, without negative literals. A constant comes first."""
        found: Term = {TRUE: 0}
        for literal, weight in term.items():
            if literal < 0:
                found[TRUE], literal, weight = found[TRUE] + weight, -literal, -weight
            found[literal] = found[literal] + weight if literal in found else weight
        if any(map(found.get, self._for_trees)):
            raise Unsupported("under l0, a linear term needs features with bounds and with values")
        x, inputs = self.x, self.inputs
        found[TRUE] = total([found[TRUE], *(w * x[v - 2] for v, w in found.items() if v in inputs)])
        return {v: w for v, w in found.items() if w or v == TRUE}

    def scaled(self, term: Term) -> tuple[Form, Fraction]:
        """A term in d is the form times the positive factor."""
        weights, scale = cleared(list(term.values()))
        divisor = math.gcd(*weights) or 1
        self.grow(len(term) * (1 + max(map(int.bit_length, weights)) // 1000))
        form = {v: w // divisor for v, w in zip(term, weights, strict=True)}
        return form, Fraction(divisor, scale)

    def row(self, term: Term, strict: bool) -> tuple[Form, bool, Fraction]:
        """term ≥ 0, or > 0, as form ≥ 0, or > 0, and the factor. A whole sum rounds its bound."""
        form, factor = self.scaled(self._centred(term))
        if not self.whole.issuperset(form):
            return form, strict, factor
        constant = form.pop(TRUE) - strict
        divisor = math.gcd(*form.values()) or 1
        form = {v: w // divisor for v, w in {TRUE: constant, **form}.items()}
        return form, False, factor * divisor

    def _unit(self, form: Form, step: bool) -> tuple[int, int]:
        """The unit's variable, and by how much its sum is magnified."""
        whole = self.whole.issuperset(form)
        fine = 1 if whole or max(map(abs, form.values())) >= FINE else FINE
        if (key := (step, frozenset(form.items()))) not in self._gates:
            self._gates[key] = made = self.variables = self.variables + 1
            self.units[made] = Unit({v: w * fine for v, w in form.items()}, step, whole)
            self.whole.update([made] * (whole or step))
            self._bits.update([made] * step)
        return self._gates[key], fine

    def relu(self, term: Term) -> Term:
        form, factor = self.scaled(self._centred(term))
        variable, fine = self._unit(form, False)
        return {variable: factor / fine}

    def vote(self, terms: Sequence[tuple[int, Number]], constant: Number, strict: bool) -> int:
        sign, term = -1 if strict else 1, dict[int, Number]()
        for literal, weight in [*terms, (TRUE, constant)]:
            term[literal] = term.get(literal, 0) + sign * weight
        form, _, _ = self.row(term, False)
        if len(form) == 1:
            return sign * (TRUE if form[TRUE] >= 0 else FALSE)
        return sign * self._unit(form, True)[0]

    def bit(self, i: int) -> int:
        if not self.problem.on_cube:
            raise Unsupported("a formula reads a real feature as a bit")
        return self.inputs[i]

    def all_of(self, literals: Iterable[int]) -> int:
        parts = sorted(set(literals) - {TRUE})
        if not self._bits.issuperset(map(abs, parts)):
            raise Unsupported("a term has a product, a maximum or a choice of real values")
        if FALSE in parts or len(parts) == 1:
            return FALSE if FALSE in parts else parts[0]
        return self.vote([(literal, 1) for literal in parts], -len(parts), False)

    def xor(self, first: int, second: int) -> int:
        return self.choose(first, -second, second)

    def add_trees(
        self,
        node: Callable[[int], Split | Sequence[Number]],
        size: int,
        trees: Iterable[tuple[int, Number, int]],
        outputs: int,
    ) -> list[Term]:
        """The sums of trees with `size` nodes in all. Each is its root, weight and first output."""
        found = [(list(self._leaves(node, root)), w, first) for root, w, first in trees]
        values = [w * v for leaves, w, _ in found for _, leaf in leaves for v in leaf]
        integers, scale = cleared(values)
        self.grow(len(values))
        start, taken = self.variables + 1, iter(integers)
        self.variables, self.nodes = self.variables + outputs, self.nodes + size
        self.whole.update(range(start, start + outputs))
        for leaves, _, first in found:
            shape = tuple(tuple(self._test(e) for e in path) for path, _ in leaves)
            if shape not in self._shapes:
                self._shapes[shape] = Tree([], [(path, []) for path, _ in leaves])
                self.trees.append(self._shapes[shape])
            tree = self._shapes[shape]
            tree.sums.extend(range(start + first, start + first + len(leaves[0][1])))
            for (path, leaf), (kept, merged) in zip(leaves, tree.leaves, strict=True):
                self.same.update(zip(path, kept, strict=True))
                merged += [next(taken) for _ in leaf]
        return [{start + k: Fraction(1, scale)} for k in range(outputs)]

    def _test(self, edge: int) -> int:
        """A number that is the same for edges that are taken at the same points."""
        if ("edge", edge) not in self._gates:
            i, intervals = self.edges[edge]
            self._gates["edge", edge] = self._gates.setdefault(("test", i, *intervals), edge)
        return self._gates["edge", edge]

    def _sides(self, split: Split, low: Cut, high: Cut) -> list[list[Interval]]:
        """The parts of an interval that go left, and those that go right."""
        i = split.feature
        self.grow(len(split.cuts) * (1 + bits(self.x[i]) // 1000))
        if i + 2 in self._for_trees:
            within_limit(
                all(1 - FAR < t < FAR - 1 for t, _ in split.cuts), "a threshold is too large"
            )
        start = max(low, min(self._numbers.get(i, low), high))
        cuts = (self.cut(i, t - self.x[i], above) for t, above in split.cuts)
        pieces = list(pairwise([start, *(max(start, min(cut, high)) for cut in cuts), high]))
        sides = [pieces[::2], pieces[1::2]]
        sides[not split.missing_left].insert(0, (low, start))
        return [[(a, b) for a, b in side if a < b] for side in sides]

    def _leaves(
        self, node: Callable[[int], Split | Sequence[Number]], root: int
    ) -> Iterator[tuple[tuple[int, ...], Sequence[Number]]]:
        """The leaves that the box and the ball may reach. The centre reaches one."""
        problem = self.problem
        pending: list[tuple[int, tuple[int, ...], dict[int, Interval]]] = [(root, (), {})]
        while pending:
            at, path, hulls = pending.pop()
            self.grow(1 + len(path))
            if not isinstance(split := node(at), Split):
                yield path, split
                continue
            i, children = split.feature, (at + 1, split.right)
            if i in self.missing:
                pending.append((children[not split.missing_left], path, hulls))
                continue
            sides = self._sides(split, *hulls.get(i, self.box[i]))
            if not all(sides):
                pending.append((children[not sides[0]], path, hulls))
                continue
            for side in (1, 0):
                narrowed = hulls | {i: (sides[side][0][0], sides[side][-1][1])}
                costs = (-self.peak(j, hull, 0, 1) for j, hull in narrowed.items())
                if problem.metric == "linf" or total(costs) <= problem.size:
                    self.edges[edge := 2 * (self.nodes + at) + side] = i, sides[side]
                    pending.append((children[side], (*path, edge), narrowed))
