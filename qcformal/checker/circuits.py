"""The one encoding into clauses: AND and XOR gates, each a variable equivalent to its inputs.

Literals are as in DIMACS. Variable 1 is true, and variable i + 2 is coordinate i. Gates on
constants fold to constants, so the same code evaluates a model at a point and encodes it: a model
has one definition.
"""

import math
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from operator import and_, xor
from typing import Any, NamedTuple, TypeAlias

from .reading import MAX_BITS, Number, bits, cleared, spend, tick, total, within_limit

TRUE, FALSE = 1, -1
MAX_LITERALS = 10_000_000
MAX_READ = 24
_MAX_DIAGRAM = 50_000
_MAX_TABLE_BITS = 1 << 31

Term: TypeAlias = dict[int, Number]
"""Σ weight·[literal], with its constant under `TRUE`."""


class Row(NamedTuple):
    """Σ weight·z[i] + constant ≥ 0 over the terms {i: weight}, or > 0 if strict."""

    terms: dict[int, Number]
    constant: Number
    strict: bool = False

    def holds(self, z: Sequence[Number]) -> bool:
        """Whether the point satisfies the row."""
        parts = [w * z[i] for i, w in self.terms.items() if z[i]]
        value = total([self.constant, *parts]) if parts else self.constant
        return value > 0 if self.strict else value >= 0


def variable_tables(n: int) -> list[int]:
    """The truth table of each coordinate. A table's bit j is for the point with zᵢ = bit i of j."""
    tables: list[int] = []
    for size in (1 << i for i in range(n)):
        tables = [*(table | table << size for table in tables), (1 << size) - 1 << size]
    return tables


class Circuit:
    """Clauses that define gates. They never constrain the inputs: only `demand` does."""

    too_large = "its clauses exceed the limit of 10 million literals"

    def __init__(self, inputs: Sequence[int], missing: Collection[int] = ()) -> None:
        self.inputs, self.missing = inputs, missing
        self.variables = len(inputs) + 1
        self.clauses = [[TRUE]]
        self._gates: dict[tuple[Any, ...], int] = {}
        self._size = 0

    def compare(self, row: Row) -> int:
        """A literal for: the coordinates satisfy the row."""
        terms = [(self.inputs[i], weight) for i, weight in row.terms.items()]
        return self.vote(terms, row.constant, row.strict)

    def coordinate(self, i: int) -> dict[int, Number]:
        """Coordinate i as a weighted sum of literals."""
        return {self.inputs[i]: 1}

    def bit(self, i: int) -> int:
        """A literal for: coordinate i is 1."""
        return self.inputs[i]

    def relu(self, term: Term) -> Term:
        """max(term, 0)."""
        on = self.vote(list(term.items()), 0, False)
        return gathered(self, ((self.all_of([on, at]), w) for at, w in term.items()))

    def demand(self, *clause: int) -> None:
        """Add a clause."""
        self.clauses.append(list(clause))
        self.grow(len(clause))

    def grow(self, literals: int) -> None:
        """Account for holding this many more literals."""
        tick()
        self._size += literals
        within_limit(self._size <= MAX_LITERALS, self.too_large)

    def all_of(self, literals: Iterable[int]) -> int:
        """A literal for the conjunction."""
        tick()
        parts = set()
        for literal in literals:
            if literal == FALSE or -literal in parts:
                return FALSE
            parts.add(literal)
        kept = sorted(parts - {TRUE})
        if len(kept) <= 1:
            return kept[0] if kept else TRUE
        if (key := ("and", *kept)) not in self._gates:
            self._gates[key] = gate = self.variables = self.variables + 1
            self.clauses += [[-gate, literal] for literal in kept]
            self.clauses.append([gate, *(-literal for literal in kept)])
            self.grow(3 * len(kept) + 1)
        return self._gates[key]

    def any_of(self, literals: Iterable[int]) -> int:
        """A literal for the disjunction."""
        return -self.all_of(-literal for literal in literals)

    def choose(self, test: int, yes: int, no: int) -> int:
        """A literal for `yes` if the test holds, and else `no`."""
        if yes == no:
            return yes
        return self.any_of([self.all_of([test, yes]), self.all_of([-test, no])])

    def xor(self, first: int, second: int) -> int:
        """A literal for: exactly one of the two holds."""
        tick()
        sign = 1 if (first > 0) == (second > 0) else -1
        a, b = sorted((abs(first), abs(second)))
        if a in (b, TRUE):
            return sign * (FALSE if a == b else -b)
        if (key := ("xor", a, b)) not in self._gates:
            self._gates[key] = gate = self.variables = self.variables + 1
            self.clauses += [[-gate, a, b], [-gate, -a, -b], [gate, -a, b], [gate, a, -b]]
            self.grow(12)
        return sign * self._gates[key]

    def vote(self, terms: Sequence[tuple[int, Number]], constant: Number, strict: bool) -> int:
        """A literal for Σ weight·[literal] + constant ≥ 0, or > 0 if strict."""
        (*weights, offset), _ = cleared([*(weight for _, weight in terms), constant])
        # Reach `need` with positive whole weights, using w·[l] = w + (−w)·[not l].
        need, positive = strict - offset, []
        for (literal, _), weight in zip(terms, weights, strict=True):
            if weight < 0:
                need, literal, weight = need - weight, -literal, -weight
            if literal == TRUE:
                need -= weight
            elif weight and literal != FALSE:
                positive.append((weight, literal))
        most = sum(weight for weight, _ in positive)
        if not 0 < need <= most:
            return TRUE if need <= 0 else FALSE
        divisor = math.gcd(*(weight for weight, _ in positive))
        positive.sort(key=lambda term: (-term[0], abs(term[1])))
        # A sum falls short when its complement exceeds most − need. This way both share gates.
        sign = 1 if positive[0][1] > 0 else -1
        need = need if sign > 0 else most - need + 1
        reduced = [(weight // divisor, sign * literal) for weight, literal in positive]
        need = -(-need // divisor)
        return sign * (self._diagram(reduced, need) or self._adders(reduced, need))

    def tabulate(self, literals: Sequence[int]) -> tuple[list[int], list[int]]:
        """The coordinates that are read, and the truth table of each literal over those alone."""
        used = {abs(x) for key in self._gates for x in key[1:]} | set(map(abs, literals))
        read = [i for i, variable in enumerate(self.inputs) if variable in used]
        within_limit(len(read) <= MAX_READ, f"the models read more than {MAX_READ} variables")
        fits = len(self._gates) + len(literals) << len(read) <= _MAX_TABLE_BITS
        within_limit(fits, "the models have too many gates for the variables that they read")
        tables = dict(zip((self.inputs[i] for i in read), variable_tables(len(read)), strict=True))
        tables[TRUE] = everywhere = (1 << (1 << len(read))) - 1

        def table(literal: int) -> int:
            spend(1 + (1 << len(read) >> 10))
            return tables[literal] if literal > 0 else everywhere ^ tables[-literal]

        for (operator, *parts), gate in self._gates.items():
            tables[gate] = reduce(and_ if operator == "and" else xor, map(table, parts))
        return read, list(map(table, literals))

    def _diagram(self, terms: list[tuple[int, int]], need: int) -> int | None:
        """A node for each amount that the terms from some position on may still have to reach."""
        rest, layers, size = sum(weight for weight, _ in terms), [{need}], 0
        for weight, _ in terms[:-1]:
            tick()
            rest -= weight
            layers.append({m for k in layers[-1] for m in (k, k - weight) if 0 < m <= rest})
            size += len(layers[-1]) * (1 + need.bit_length() // 1000)
            if size > _MAX_DIAGRAM + 20 * len(terms):
                return None
        below: dict[int, int] = {}
        for (weight, literal), layer in zip(reversed(terms), reversed(layers), strict=True):
            here = {}
            for k in sorted(layer):
                # Reaching k without this term implies reaching k − weight.
                low, high = below.get(k, FALSE), below.get(k - weight, FALSE)
                high = TRUE if k <= weight else high
                here[k] = low if low == high else self.all_of([high, self.any_of([literal, low])])
            below = here
        return below[need]

    def _adders(self, terms: list[tuple[int, int]], need: int) -> int:
        """Add in binary. `reached` compares the low bits of the sum with those of `need`."""
        width = sum(weight for weight, _ in terms).bit_length()
        self.grow(width * len(terms))  # Refuse a huge sum before the work on it.
        reached, carries = TRUE, list[int]()
        for place in range(width):
            column = deque([literal for weight, literal in terms if weight >> place & 1] + carries)
            carries = []
            while len(column) > 1:
                a, b = column.popleft(), column.popleft()
                c = column.popleft() if column else FALSE
                column.append(self.xor(odd := self.xor(a, b), c))
                carries.append(self.any_of([self.all_of([a, b]), self.all_of([odd, c])]))
            bit = column[0] if column else FALSE
            reached = (self.all_of if need >> place & 1 else self.any_of)([bit, reached])
        return reached


class Point(Circuit):
    """A circuit whose inputs are known, so that every literal is `TRUE` or `FALSE`."""

    def __init__(self, z: Sequence[Number], missing: Collection[int] = ()) -> None:
        super().__init__([TRUE if value == 1 else FALSE for value in z], missing)
        self._z = z

    def compare(self, row: Row) -> int:
        return TRUE if row.holds(self._z) else FALSE

    def coordinate(self, i: int) -> dict[int, Number]:
        return {TRUE: self._z[i]}


def gathered(circuit: Circuit, parts: Iterable[tuple[int, Number]], constant: Number = 0) -> Term:
    """The sum of the parts, as a term."""
    term: Term = {TRUE: constant}
    for at, weight in parts:
        if at != FALSE:
            term[at] = weight = term.get(at, 0) + weight
        within_limit((length := bits(weight)) <= MAX_BITS, "a term's numbers are huge")
        circuit.grow(1 + length // 100)
    return {at: weight for at, weight in term.items() if weight}
