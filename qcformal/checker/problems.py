"""A query: is there a counterexample?

That is a point z of the perturbation set around x and of the domain, at which the target's label
leads by the margin, and the hypothesis gives another label.
"""

from collections.abc import Collection, Sequence
from typing import Any

from .circuits import FALSE, TRUE, Circuit, Row
from .kinds import read_model
from .reading import Number, indices, listed, number, numbers, record, require
from .sets import read_set


def read_point(data: Any, name: str, n: int | None = None) -> tuple[list[Number], set[int]]:
    """A point, with 0 for each missing value, and where those are."""
    missing = {i for i, value in enumerate(listed(data, name, n)) if value is None}
    return numbers([0 if value is None else value for value in data], name), missing


class Problem:
    """The domain, the cube and a box are held as bounds, whole coordinates, and groups.

    A missing value stays so, but under l0 the `switching` features may gain or lose theirs.
    """

    def __init__(self, data: Any) -> None:
        record(data, "the problem", "hypothesis target x ball domain margin")
        self.x, self.missing = read_point(data["x"], "x")
        self.n = n = len(self.x)
        require(n, "x has no coordinates")
        self.ball = ball = read_set(data["ball"], self.x)
        self.metric, self.size, self.on_cube = ball.metric, ball.size, ball.on_cube
        self.hypothesis = read_model(data["hypothesis"], n, self.on_cube)
        self.target = read_model(data["target"], n, self.on_cube)
        names = [self.hypothesis.names, self.target.names]
        require(None in names or names[0] == names[1], "the models name different features")
        self.margin = number(data["margin"], "margin")
        require(self.margin >= 0, "the margin is negative")
        require(not self.margin or self.target.scored, "this target has no margin")
        self._read_domain({} if data["domain"] is None else data["domain"])
        if self.missing or self.switching:
            require(self.metric and not self.on_cube, "this set takes no missing value")
            taken = self.hypothesis.takes_missing and self.target.takes_missing
            require(taken, "a model takes no missing value")
        require(
            self.allows(self.x, self.missing),
            "x lies outside the domain, or is not a point of the cube",
        )

    def _read_domain(self, data: Any) -> None:
        n = self.n
        record(data, "the domain", "", "lower upper integer frozen one_hot missing")
        self.lower, self.upper = (
            [None if end is None else number(end, side) for end in listed(ends, side, n)]
            for side in ("lower", "upper")
            for ends in [data.get(side, [None] * n)]
        )
        groups = listed(data.get("one_hot", []), "one_hot")
        self.groups = [indices(group, "a one-hot group", n) for group in groups]
        hot = [i for group in self.groups for i in group]
        require(len(set(hot)) == len(hot), "the one-hot groups overlap")
        binary = range(n) if self.on_cube else hot
        self.whole = {*indices(data.get("integer", []), "integer", n), *binary}
        for i in binary:
            self._narrow(i, 0, 1)
        frozen = indices(data.get("frozen", []), "frozen", n)
        lacking = self.missing.union(indices(data.get("missing", []), "missing", n))
        require(lacking.isdisjoint(hot), "a one-hot feature is missing")
        self.switching = lacking.difference(frozen) if self.metric == "l0" and self.size else set()
        for i in self.missing - self.switching:
            self.lower[i] = self.upper[i] = 0
        for i in frozen:
            self._narrow(i, self.x[i], self.x[i])
        for i, (least, most) in enumerate(self.ball.bounds):
            self._narrow(i, least, most)

    def _narrow(self, i: int, least: Number, most: Number) -> None:
        low, high = self.lower[i], self.upper[i]
        self.lower[i] = least if low is None else max(low, least)
        self.upper[i] = most if high is None else min(high, most)

    def allows(self, z: Sequence[Number], missing: Collection[int] = ()) -> bool:
        """Whether a point keeps to those bounds, whole coordinates and groups."""
        ends = (
            row
            for i, row in enumerate(zip(self.lower, z, self.upper, strict=True))
            if i not in missing
        )
        return (
            self.missing.symmetric_difference(missing) <= self.switching
            and all((a is None or a <= v) and (b is None or v <= b) for a, v, b in ends)
            and all(z[i].denominator == 1 for i in self.whole)
            and all(sum(z[i] for i in group) == 1 for group in self.groups)
        )

    def differ(self, circuit: Circuit) -> int:
        """A literal for: the target gives some label by the margin, and the hypothesis does not."""
        ours = dict(zip(self.hypothesis.labels, self.hypothesis.regions(circuit, 0), strict=True))
        theirs = zip(self.target.labels, self.target.regions(circuit, self.margin), strict=True)
        return circuit.any_of(circuit.all_of([at, -ours.get(y, FALSE)]) for y, at in theirs)

    def encode(self) -> Circuit:
        """On the cube: clauses whose solutions are the counterexamples."""
        require(self.on_cube, "clauses need a set on the cube")
        stay = [i + 2 if bit else -(i + 2) for i, bit in enumerate(self.x)]
        # A bound that rules out one bit leaves the other, which is the centre's.
        fixed = [low != 0 or high != 1 for low, high in zip(self.lower, self.upper, strict=True)]
        known = [TRUE if bit else FALSE for bit in self.x]
        circuit = Circuit([known[i] if fixed[i] else i + 2 for i in range(self.n)])
        for i in range(self.n):
            if fixed[i]:
                circuit.demand(stay[i])
        flips = [(-stay[i], -1) for i in range(self.n) if not fixed[i]]
        hamming = self.metric == "hamming"
        circuit.demand(
            circuit.vote(flips, self.size, False) if hamming else self.ball.inside(circuit)
        )
        for group in self.groups:
            for sign in (1, -1):
                circuit.demand(circuit.compare(Row(dict.fromkeys(group, sign), -sign)))
        circuit.demand(self.differ(circuit))
        return circuit
