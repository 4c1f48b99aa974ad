"""What each kind of model means.

A model has labels, and `regions` gives for each a literal: the model gives this label here. With a
margin τ > 0 the literal says more: the label's score also leads every other by at least τ.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from .circuits import FALSE, TRUE, Circuit, Point, Row, Term
from .expressions import Reader
from .reading import (
    Invalid,
    Number,
    afford,
    flag,
    index,
    indices,
    listed,
    number,
    numbers,
    record,
    require,
    tick,
    total,
    within_limit,
)
from .systems import System
from .terms import evaluate, leads

Label: TypeAlias = str | int | float
Lead: TypeAlias = tuple[Term, bool]
"""A term is at least 0, or above 0 if strict."""
MAX_LABELS = 1000


class Lowered(NamedTuple):
    """A model in a system. Its k-th region is where `leads(k)` hold, and some one of `ways(k)`."""

    labels: Sequence[Label]
    leads: Callable[[int], Iterable[Lead]]
    ways: Callable[[int], Iterable[Iterable[Lead]]] = lambda k: [[]]


def read_labels(data: Any, length: int | None = None) -> tuple[Label, ...]:
    for y in listed(data, "labels", length):
        decimal = isinstance(y, float) and math.isfinite(y) and not y.is_integer()
        require(decimal or isinstance(y, str | int), "a label must be text or a plain number")
    return tuple(data)


class Model:
    """A classifier on n coordinates. A subclass reads its JSON form, with the given `fields`."""

    fields: tuple[str, str]
    labels: tuple[Label, ...] = (0, 1)
    scored = False
    """Whether `regions` takes a margin."""
    takes_missing = False

    def __init__(self, data: dict[str, Any], n: int, on_cube: bool) -> None:
        self.data, self.n, self.on_cube = record(data, "a model", *self.fields), n, on_cube
        require(index(data.get("n", n), "n", 2**31) == n, f"a model's n is not {n}")
        self.names = data.get("feature_names")
        self.read(data)

    def read(self, data: dict[str, Any]) -> None:
        """Read the fields of this kind."""

    def one(self, circuit: Circuit) -> int:
        """For a model with two labels: a literal for where it gives the second."""
        raise NotImplementedError

    def regions(self, circuit: Circuit, margin: Number) -> list[int]:
        """A literal for each label."""
        return [-(one := self.one(circuit)), one]

    def lowered(self, system: System, margin: Number) -> Lowered:
        """The regions, as conditions on a system's variables."""
        literals = self.regions(system, margin)
        return Lowered(self.labels, lambda k: [({-literals[k]: -1}, False)])

    def linear(self) -> tuple["Linear", Sequence[Label]]:
        """The linear model that this one is, and the label of each of its regions."""
        raise Invalid("a proof by multipliers needs two linear models")

    def read_labels(self) -> None:
        """Read the model's own labels. Numbers that are equal are the same label."""
        self.labels = read_labels(self.data["labels"])
        require(0 < len(set(self.labels)) == len(self.labels), "labels are missing, or repeat")
        within_limit(len(self.labels) <= MAX_LABELS, f"a model has over {MAX_LABELS} labels")
        if "feature_names" in self.data:
            names = listed(self.data["feature_names"], "feature_names", self.n)
            require(all(isinstance(name, str) for name in names), "feature_names must be text")


class Linear(Model):
    """A model whose region for each label is cut out by linear rows."""

    def rows(self, k: int, margin: Number) -> Iterator[Row]:
        """The rows that all hold exactly in the region of the k-th label."""
        raise NotImplementedError

    def regions(self, circuit: Circuit, margin: Number) -> list[int]:
        each = range(len(self.labels))
        return [circuit.all_of(map(circuit.compare, self.rows(k, margin))) for k in each]

    def lowered(self, system: System, margin: Number) -> Lowered:
        def leads(k: int) -> Iterator[Lead]:
            for terms, constant, strict in self.rows(k, margin):
                yield {TRUE: constant} | {i + 2: w for i, w in terms.items()}, strict

        return Lowered(self.labels, leads)

    def linear(self) -> tuple["Linear", Sequence[Label]]:
        return self, self.labels


class Constant(Linear):
    """One label everywhere. If that is 0 or 1, the other of the two has an empty region."""

    fields = "kind n label", ""
    takes_missing = True

    def read(self, data: dict[str, Any]) -> None:
        [self.label] = read_labels([data["label"]])
        self.labels = (0, 1) if self.label in (0, 1) else (self.label,)

    def rows(self, k: int, margin: Number) -> Iterator[Row]:
        yield Row({}, 0 if self.labels[k] == self.label else -1)


class Halfspace(Linear):
    """1 where w·z + b ≥ 0, or > 0 if strict. With a margin, |w·z + b| must be at least that."""

    fields = "kind weights bias", "strict feature_names"
    scored = True

    def read(self, data: dict[str, Any]) -> None:
        terms = {i: w for i, w in enumerate(numbers(data["weights"], "weights", self.n)) if w}
        strict = flag(data.get("strict", False), "strict")
        self.row = Row(terms, number(data["bias"], "bias"), strict)

    def rows(self, k: int, margin: Number) -> Iterator[Row]:
        terms, bias, strict = self.row
        if k == 0:
            terms, bias, strict = {i: -w for i, w in terms.items()}, -bias, not strict
        yield Row(terms, bias - margin, strict and not margin)


class Conjunction(Halfspace):
    """1 where no literal fails: Σ (zᵢ − 1) over the positive, less Σ zᵢ over the negative, is 0."""

    fields = "kind n", "positive negative"
    scored = False

    def read(self, data: dict[str, Any]) -> None:
        ones, zeros = (set(indices(data.get(s, []), s, self.n)) for s in ("positive", "negative"))
        self.row = Row({i: (i in ones) - (i in zeros) for i in sorted(ones | zeros)}, -len(ones))


class LinearClassifier(Linear):
    """Label k scores Σ weights[k][i]·(scale[i]·zᵢ + offset[i]) + biases[k]. The first best wins.

    With two labels and one row, that row is the second label's, and the first label scores 0.
    """

    fields = "kind labels weights biases", "scale offset feature_names"
    scored = True

    def read(self, data: dict[str, Any]) -> None:
        self.read_labels()
        n, table = self.n, listed(data["weights"], "weights")
        scale = numbers(data.get("scale", [1] * n), "scale", n)
        offset = numbers(data.get("offset", [0] * n), "offset", n)
        afford(len(table), *scale, *offset)
        self.scores: list[tuple[list[Number], Number]] = []
        if len(table) == 1 and len(self.labels) == 2:
            self.scores.append(([0] * n, 0))
        for row, bias in zip(table, numbers(data["biases"], "biases", len(table)), strict=True):
            weights = numbers(row, "a row of weights", n)
            shift = total(w * t for w, t in zip(weights, offset, strict=True))
            self.scores.append(([w * s for w, s in zip(weights, scale, strict=True)], bias + shift))
        require(len(self.scores) == len(self.labels), "weights must have a row for each label")

    def rows(self, k: int, margin: Number) -> Iterator[Row]:
        ours, bias = self.scores[k]
        for j, (theirs, other) in enumerate(self.scores):
            if j != k:
                terms = {i: ours[i] - theirs[i] for i in range(self.n) if ours[i] != theirs[i]}
                yield Row(terms, bias - other - margin, j < k and not margin)


class Parity(Model):
    """1 where an odd number of the variables are 1."""

    fields = "kind n variables", ""

    def read(self, data: dict[str, Any]) -> None:
        self.variables = indices(data["variables"], "variables", self.n)
        require(len(set(self.variables)) == len(self.variables), "a parity repeats a variable")

    def one(self, circuit: Circuit) -> int:
        return reduce(circuit.xor, (circuit.inputs[i] for i in self.variables), FALSE)


class DecisionList(Model):
    """The label of the first rule [variable, value, label] that applies, or else the default."""

    fields = "kind n rules default", ""

    def read(self, data: dict[str, Any]) -> None:
        rules = (listed(rule, "a rule", 3) for rule in listed(data["rules"], "rules"))
        self.rules = [
            (index(r[0], "a variable", self.n), *indices(r[1:], "a rule", 2)) for r in rules
        ]
        self.default = index(data["default"], "default", 2)

    def one(self, circuit: Circuit) -> int:
        rest = TRUE if self.default else FALSE
        for variable, value, label in reversed(self.rules):
            test = circuit.inputs[variable] if value else -circuit.inputs[variable]
            rest = circuit.any_of([test, rest]) if label else circuit.all_of([-test, rest])
        return rest


class TruthTable(Model):
    """Character j is the label at the point whose zᵢ is bit i of j."""

    fields = "kind labels", ""

    def read(self, data: dict[str, Any]) -> None:
        self.table = data["labels"]
        digits = isinstance(self.table, str) and not self.table.strip("01")
        require(digits and len(self.table) == 1 << self.n, f"a table needs 2^{self.n} bits as text")

    def one(self, circuit: Circuit) -> int:
        def part(start: int, n: int) -> int:
            tick()
            if n == 0:
                return TRUE if self.table[start] == "1" else FALSE
            test, upper = circuit.inputs[n - 1], start + (1 << (n - 1))
            if test in (TRUE, FALSE):
                return part(upper if test == TRUE else start, n - 1)
            return circuit.choose(test, part(upper, n - 1), part(start, n - 1))

        return part(0, self.n)


class Expression(Model):
    """1 where the expression holds."""

    fields = "kind n expression", ""

    def one(self, circuit: Circuit) -> int:
        require(isinstance(self.data["expression"], str), "an expression must be text")
        return Reader(circuit, self.on_cube).literal(self.data["expression"])


class Gates(Model):
    """Threshold units. The last unit gives the label, 0 or 1.

    A unit holds where bias + Σ weight·z[i] over its `coordinates` [i, weight], or else
    bias + Σ weight·[unit j holds] over its earlier `units` [j, weight], is ≥ 0, or > 0 if strict.
    """

    fields = "kind n units", ""

    def one(self, circuit: Circuit) -> int:
        made: list[int] = []
        for unit in listed(self.data["units"], "units"):
            source = "units" if isinstance(unit, dict) and "units" in unit else "coordinates"
            record(unit, "a unit", f"{source} bias strict")
            stop = len(made) if source == "units" else self.n
            pairs = [listed(pair, "a term", 2) for pair in listed(unit[source], source)]
            terms = {index(i, "an input", stop): number(w, "a weight") for i, w in pairs}
            require(len(terms) == len(pairs), "a unit repeats an input")
            bias, strict = number(unit["bias"], "bias"), flag(unit["strict"], "strict")
            if source == "units":
                made.append(circuit.vote([(made[j], w) for j, w in terms.items()], bias, strict))
            else:
                made.append(circuit.compare(Row(terms, bias, strict)))
        require(made, "a network needs a unit")
        return made[-1]


class Terms(Model):
    """One formula, for the second of two labels. Or scores, of which the first best wins."""

    fields = "kind n labels nodes roots", "boolean feature_names"

    def read(self, data: dict[str, Any]) -> None:
        self.read_labels()
        boolean = flag(data.get("boolean", False), "boolean")
        require(self.on_cube or not boolean, "a Boolean model needs a set on the cube")
        roots = evaluate(Point([0] * self.n), data["nodes"], data["roots"])
        self.scored = all(isinstance(root, dict) for root in roots)
        shape = (len(roots),) * 2 if self.scored else (1, 2)
        require((len(roots), len(self.labels)) == shape, "the roots do not fit the labels")

    def regions(self, circuit: Circuit, margin: Number) -> list[int]:
        roots: list[Any] = evaluate(circuit, self.data["nodes"], self.data["roots"])
        if not self.scored:
            return [-roots[0], roots[0]]
        return [
            circuit.all_of(
                leads(circuit, ours, theirs, margin, j < k and not margin)
                for j, theirs in enumerate(roots)
                if j != k
            )
            for k, ours in enumerate(roots)
        ]
