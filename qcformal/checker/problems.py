"""A query: is there a counterexample?

That is a point z of the closed ball around x and of the domain, at which the target's label leads
by the margin, and the hypothesis gives another label.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from .circuits import FALSE, TRUE, Circuit, Row
from .models import SCORED, read_model
from .reading import Number, indices, listed, number, numbers, record, require, tag, tick, total

METRICS = {"hamming": "Hamming", "l1": "l1", "l2": "l2", "linf": "l-infinity"}


def read_ball(data: Any) -> tuple[str, Number]:
    """The metric and the size: the radius, or under l2 its square."""
    metric = tag(data, "the ball", "metric", METRICS)
    key = "radius_squared" if metric == "l2" and "radius_squared" in data else "radius"
    size = number(record(data, "the ball", f"metric {key}")[key], key)
    require(size >= 0, "the radius is negative")
    require(metric != "hamming" or size.denominator == 1, "a Hamming radius must be whole")
    return metric, size**2 if (metric, key) == ("l2", "radius") else size


def hamming_ball(x: Sequence[Number], radius: Number) -> Iterator[list[Number]]:
    """Every point of the cube within the radius of x."""
    for distance in range(int(min(radius, len(x))) + 1):
        for flipped in combinations(range(len(x)), distance):
            tick()
            yield [1 - bit if i in flipped else bit for i, bit in enumerate(x)]


class Problem:
    """The domain and the cube are held as bounds on each coordinate, whole ones, and groups."""

    def __init__(self, data: Any) -> None:
        record(data, "the problem", "hypothesis target x ball domain margin")
        self.x = numbers(data["x"], "x")
        self.n = n = len(self.x)
        require(n, "x has no coordinates")
        self.metric, self.size = read_ball(data["ball"])
        self.on_cube = self.metric == "hamming"
        self.hypothesis = read_model(data["hypothesis"], n, self.on_cube)
        self.target = read_model(data["target"], n, self.on_cube)
        names = [model.data.get("feature_names") for model in (self.hypothesis, self.target)]
        require(None in names or names[0] == names[1], "the models name different features")
        self.margin = number(data["margin"], "margin")
        require(self.margin >= 0, "the margin is negative")
        require(not self.margin or data["target"]["kind"] in SCORED, "this target has no margin")
        self._read_domain({} if data["domain"] is None else data["domain"])
        require(self.allows(self.x), "x lies outside the domain, or is not a point of the cube")

    def _read_domain(self, data: Any) -> None:
        n = self.n
        record(data, "the domain", "", "lower upper integer frozen one_hot")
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
        for i in indices(data.get("frozen", []), "frozen", n):
            self._narrow(i, self.x[i], self.x[i])

    def _narrow(self, i: int, least: Number, most: Number) -> None:
        low, high = self.lower[i], self.upper[i]
        self.lower[i] = least if low is None else max(low, least)
        self.upper[i] = most if high is None else min(high, most)

    def allows(self, z: Sequence[Number]) -> bool:
        """Whether a point lies in the domain, and on the cube if the ball does."""
        return (
            all(low is None or low <= v for low, v in zip(self.lower, z, strict=True))
            and all(high is None or v <= high for high, v in zip(self.upper, z, strict=True))
            and all(z[i].denominator == 1 for i in self.whole)
            and all(sum(z[i] for i in group) == 1 for group in self.groups)
        )

    def in_ball(self, z: Sequence[Number]) -> bool:
        """Whether a point lies in the ball. On the cube, the Hamming distance is that of l1."""
        gaps = [max(a - b, b - a) for a, b in zip(z, self.x, strict=True)]
        if self.metric == "linf":
            return max(gaps) <= self.size
        return total(gap * gap if self.metric == "l2" else gap for gap in gaps) <= self.size

    def differ(self, circuit: Circuit) -> int:
        """A literal for: the target gives some label by the margin, and the hypothesis does not."""
        ours = dict(zip(self.hypothesis.labels, self.hypothesis.regions(circuit, 0), strict=True))
        theirs = zip(self.target.labels, self.target.regions(circuit, self.margin), strict=True)
        return circuit.any_of(circuit.all_of([at, -ours.get(y, FALSE)]) for y, at in theirs)

    def encode(self) -> Circuit:
        """On the cube: clauses whose solutions are the counterexamples."""
        require(self.on_cube, "clauses need a Hamming ball")
        stay = [i + 2 if bit else -(i + 2) for i, bit in enumerate(self.x)]
        # A bound that rules out one bit leaves the other, which is the centre's.
        fixed = [low != 0 or high != 1 for low, high in zip(self.lower, self.upper, strict=True)]
        known = [TRUE if bit else FALSE for bit in self.x]
        circuit = Circuit([known[i] if fixed[i] else i + 2 for i in range(self.n)])
        for i in range(self.n):
            if fixed[i]:
                circuit.demand(stay[i])
        flips = [(-stay[i], -1) for i in range(self.n) if not fixed[i]]
        circuit.demand(circuit.vote(flips, self.size, False))
        for group in self.groups:
            for sign in (1, -1):
                circuit.demand(circuit.compare(Row(dict.fromkeys(group, sign), -sign)))
        circuit.demand(self.differ(circuit))
        return circuit
