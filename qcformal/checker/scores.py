"""Models with scores and a rule from them to a label, and the first of those: networks."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import mul
from typing import Any

from .circuits import TRUE, Circuit, Term, gathered
from .models import Lead, Lowered, Model
from .reading import Number, afford, flag, listed, number, numbers, record, require, tag, total

MAX_LAYERS = 64


class Scored(Model):
    """The first label wins, or with `"ties": "last"` the last, of those that tie with the best.

    The best score is the greatest, or with `argmin` the least. With a `cut` there is one score, the
    second label's, and the first label scores the cut. Scores tie if they are within `tolerance` of
    the best, or are at least `cap`.
    """

    scored = True

    def read_rule(self, data: Any) -> None:
        """Read the labels and the rule."""
        self.read_labels()
        record(data, "a rule", "", "cut ties argmin tolerance cap")
        self.last = tag({"ties": "first"} | data, "a rule", "ties", ("first", "last")) == "last"
        self.argmin = flag(data.get("argmin", False), "argmin")
        self.cut, self.cap = (number(data[k], k) if k in data else None for k in ("cut", "cap"))
        self.tolerance = number(data.get("tolerance", 0), "tolerance")
        alone = len(data.keys() & {"cut", "tolerance", "cap"}) <= 1
        require(alone and not (self.argmin and "cap" in data), "a rule's options conflict")
        require(self.tolerance >= 0, "the tolerance is negative")
        require(self.cut is None or len(self.labels) == 2, "a rule with a cut needs two labels")
        self.outputs = len(self.labels) if self.cut is None else 1

    def scores(self, circuit: Circuit) -> list[Term]:
        """A term for each output."""
        raise NotImplementedError

    def _lead(self, first: Term, second: Term, bound: Number, strict: bool) -> Lead:
        sign = -1 if self.argmin else 1
        term: Term = {TRUE: -bound}
        for part, factor in ((first, sign), (second, -sign)):
            for at, weight in part.items():
                term[at] = term.get(at, 0) + factor * weight
        return term, strict

    def _earlier(self, k: int) -> range:
        """The labels to which the k-th would lose a tie."""
        return range(k + 1, len(self.labels)) if self.last else range(k)

    def _leads(self, scores: Sequence[Term], margin: Number, k: int) -> Iterator[Lead]:
        for j, theirs in enumerate(scores):
            if j != k and (margin or j in self._earlier(k)):
                yield self._lead(scores[k], theirs, margin, not margin)
            elif j != k and self.cap is None:
                yield self._lead(scores[k], theirs, -self.tolerance, False)

    def _ways(self, scores: Sequence[Term], k: int) -> Iterator[list[Lead]]:
        earlier = [scores[j] for j in self._earlier(k)]
        others = [score for j, score in enumerate(scores) if j not in self._earlier(k)]
        if self.cap is not None:  # No earlier label is capped. This one is, or it is the best.
            below = [self._lead({TRUE: self.cap}, score, 0, True) for score in earlier]
            yield [*below, self._lead(scores[k], {TRUE: self.cap}, 0, False)]
            yield [*below, *(self._lead(scores[k], score, 0, False) for score in others)]
        elif self.tolerance and earlier:  # Some score keeps every earlier label out of the tie.
            for best in others:
                yield [self._lead(best, score, self.tolerance, True) for score in earlier]
        else:
            yield []

    def lowered(self, system: Circuit, margin: Number) -> Lowered:
        scores = ([] if self.cut is None else [{TRUE: self.cut}]) + self.scores(system)
        return Lowered(
            self.labels, partial(self._leads, scores, margin), partial(self._ways, scores)
        )

    def regions(self, circuit: Circuit, margin: Number) -> list[int]:
        _, leads, ways = self.lowered(circuit, margin)

        def hold(each: Any) -> int:
            return circuit.all_of(circuit.vote(list(t.items()), 0, strict) for t, strict in each)

        return [
            circuit.all_of([hold(leads(k)), circuit.any_of(map(hold, ways(k)))])
            for k in range(len(self.labels))
        ]


class Network(Scored):
    """Each layer maps a to weights·a + biases, from a = scale·z + offset. The last gives scores.

    The others then apply max(sum, 0), or a step: 1 where sum ≥ 0, and else 0.
    """

    fields = "kind activation labels layers", "rule scale offset feature_names"

    def read(self, data: dict[str, Any]) -> None:
        self.read_rule(data.get("rule", {}))
        self.step = tag(data, "a network", "activation", ("relu", "step")) == "step"
        self.layers: list[list[tuple[list[Number], Number]]] = []
        width = self.n
        for layer in listed(data["layers"], "layers"):
            table = listed(record(layer, "a layer", "weights biases")["weights"], "weights")
            rows = [numbers(row, "a row of weights", width) for row in table]
            biases = numbers(layer["biases"], "biases", width := len(rows))
            self.layers.append(list(zip(rows, biases, strict=True)))
        require(0 < len(self.layers) <= MAX_LAYERS, f"a network needs 1 to {MAX_LAYERS} layers")
        require(width == self.outputs, "the last layer does not fit the labels")
        if "scale" in data or "offset" in data:
            scale = numbers(data.get("scale", [1] * self.n), "scale", self.n)
            offset = numbers(data.get("offset", [0] * self.n), "offset", self.n)
            afford(len(self.layers[0]), *scale, *offset)
            self.layers[0] = [
                (list(map(mul, row, scale)), total([bias, *map(mul, row, offset)]))
                for row, bias in self.layers[0]
            ]

    def scores(self, circuit: Circuit) -> list[Term]:
        values, sums = [circuit.coordinate(i) for i in range(self.n)], list[Term]()
        self.hidden = []  # For whoever writes a proof, which names units by their variables.
        for k, layer in enumerate(self.layers):
            if k and self.step:
                values = [{circuit.vote(list(term.items()), 0, False): 1} for term in sums]
            elif k:
                values = list(map(circuit.relu, sums))
            sums = []
            self.hidden += [values] if k else []
            for row, bias in layer:
                pairs = ((value, w) for value, w in zip(values, row, strict=True) if w)
                parts = ((at, w * factor) for value, w in pairs for at, factor in value.items())
                sums.append(gathered(circuit, parts, bias))
        return sums
