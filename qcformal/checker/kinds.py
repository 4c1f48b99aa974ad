"""Models that are made of other models, and the table of all kinds."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from .circuits import Circuit
from .models import (
    Conjunction,
    Constant,
    DecisionList,
    Expression,
    Gates,
    Halfspace,
    Label,
    Linear,
    LinearClassifier,
    Lowered,
    Model,
    Parity,
    Terms,
    TruthTable,
    read_labels,
)
from .reading import Number, listed, require, tag
from .scores import Network
from .systems import System
from .trees import Ensemble, Forest


class Combination(Model):
    """The AND, OR or XOR of models with the same two labels. The greater label counts as true."""

    fields = "kind operator models", ""

    def read(self, data: dict[str, Any]) -> None:
        self.operator = tag(data, "a combination", "operator", ("and", "or", "xor"))
        each = listed(data["models"], "models")
        self.members = [read_model(member, self.n, self.on_cube) for member in each]
        pairs = {frozenset(member.labels) for member in self.members}
        require(len(pairs) == 1 and len(pair := pairs.pop()) == 2, "the labels are not one pair")
        require(len({isinstance(y, str) for y in pair}) == 1, "the two labels have no order")
        self.labels = tuple(sorted(pair))
        names = [member.names for member in self.members if member.names]
        require(all(other == names[0] for other in names), "the models name different features")
        self.names = names[0] if names else None
        self.takes_missing = all(member.takes_missing for member in self.members)

    def one(self, circuit: Circuit) -> int:
        parts = [m.regions(circuit, 0)[m.labels.index(self.labels[1])] for m in self.members]
        if self.operator == "xor":
            return reduce(circuit.xor, parts)
        return (circuit.all_of if self.operator == "and" else circuit.any_of)(parts)


class Relabelled(Model):
    """A model whose k-th label is replaced by `targets[k]`. Its margin stays the model's own."""

    fields = "kind model targets", ""

    def read(self, data: dict[str, Any]) -> None:
        self.inner = inner = read_model(data["model"], self.n, self.on_cube)
        targets = read_labels(data["targets"], len(inner.labels))
        self.new = dict(zip(inner.labels, targets, strict=True))
        self.labels = (0, 1) if set(targets) == {0, 1} else tuple(dict.fromkeys(targets))
        self.names, self.scored = inner.names, inner.scored
        self.takes_missing = inner.takes_missing

    def regions(self, circuit: Circuit, margin: Number) -> list[int]:
        old = list(zip(self.new.values(), self.inner.regions(circuit, margin), strict=True))
        return [circuit.any_of(at for new, at in old if new == y) for y in self.labels]

    def lowered(self, system: System, margin: Number) -> Lowered:
        inner = self.inner.lowered(system, margin)
        return inner._replace(labels=[self.new[y] for y in inner.labels])

    def linear(self) -> tuple[Linear, Sequence[Label]]:
        model, labels = self.inner.linear()
        return model, [self.new[y] for y in labels]


KINDS: dict[str, Callable[[dict[str, Any], int, bool], Model]] = {
    "conjunction": Conjunction,
    "ltf": Halfspace,
    "parity": Parity,
    "decision_list": DecisionList,
    "truth_table": TruthTable,
    "halfspace": Halfspace,
    "formula": Expression,
    "linear_classifier": LinearClassifier,
    "forest": Forest,
    "ensemble": Ensemble,
    "network": lambda data, *space: (Gates if "units" in data else Network)(data, *space),
    "constant": Constant,
    "terms": Terms,
    "combination": Combination,
    "relabelled": Relabelled,
}
BOOLEAN = ("conjunction", "ltf", "parity", "decision_list", "truth_table")


def read_model(data: Any, n: int, on_cube: bool) -> Model:
    """The model that a JSON object describes."""
    kind = tag(data, "a model", "kind", KINDS)
    require(on_cube or kind not in BOOLEAN, f"a model of kind {kind} needs a Hamming ball")
    return KINDS[kind](data, n, on_cube)
