"""Two models as one graph of units, with the regions of their labels.

A unit that is never positive, or that no score depends on, is left out. Units of the two models
with exactly the same weights on equal units become one, so copies have no goal and agree at once.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.errors import LimitExceeded
from qcformal.core.numbers import Number, to_float
from qcformal.engine.networks import layout as at
from qcformal.models import LTF, Constant, Halfspace, Label, Model, Relabelled
from qcformal.models.imported import Ensemble, Forest, LabelRule, Lead, LinearClassifier, Network
from qcformal.models.imported.layers import Layer

MAX_LEADS = 200_000
_TWIN_DISTANCE = 0.25  # Of the weights' ℓ1 norm.


class Scorer(NamedTuple):
    """ReLU layers and a linear one, a rule, and the label that each of its positions stands for.

    A constant has no layers.
    """

    layers: Sequence[Layer]
    rule: LabelRule
    labels: Sequence[Label]

    @classmethod
    def constant(cls, label: Label) -> "Scorer":
        """The model that gives one label."""
        return cls((), LabelRule(1), (label,))


def unwrapped(model: Any) -> tuple[Any, Sequence[Label]]:
    """The model behind a relabelling, and the label that each of its own becomes."""
    return (
        (model._members[0], model.targets) if type(model) is Relabelled else (model, model.labels)
    )


def scorer_of(given: Model) -> Scorer | None:
    """A ReLU network, a linear model or a constant as a `Scorer`. `None` for any other kind."""
    model, labels = unwrapped(given)
    try:
        if type(model) is Network and (model.activation == "relu" or len(model.layers) == 1):
            return Scorer(model.layers, model.rule, labels)
        if type(model) is Constant:
            return Scorer.constant(labels[model.labels.index(model.label)])
        if type(model) is Forest and len(labels) == 1:
            return Scorer.constant(labels[0])
        if type(model) is Halfspace or type(model) is LTF:
            rule = LabelRule(2, cut=0, ties="first" if model.strict else "last")
            return Scorer([Layer.read([model.weights], [model.bias], "a model")], rule, labels)
        if type(model) is LinearClassifier:
            scaling = (np.array(part, dtype=object) for part in (model.scale, model.offset))
            layer = Layer.read(model.weights, model.biases, "a model").scaled(*scaling)
            return Scorer([layer], model.rule, labels)
        if type(model) is Ensemble and model.linear is not None and not len(model.nodes):
            return Scorer([Layer.read(model.linear, model.base, "a model")], model.rule, labels)
    except LimitExceeded:  # A weight is beyond the range of the search.
        pass
    return None


class Region(NamedTuple):
    """Where one model, 0 for the target, gives the label at a position of its rule."""

    model: int
    position: int
    leads: tuple[Lead, ...]


def float_towards(value: Number, sign: int) -> float:
    """The nearest float at or above a number (sign 1), or at or below it (−1)."""
    near = to_float(value)
    return (
        near
        if (near >= value if sign > 0 else near <= value)
        else math.nextafter(near, sign * math.inf)
    )


class Plan:
    """The arrays of `layout.py` that depend on the models alone.

    `variables[model][layer]` has the variable of each unit, or −1. Model 0 is the target.
    """

    def __init__(
        self, scorers: Sequence[Scorer], n: int, margin: Number, groups: Sequence[Sequence[int]]
    ) -> None:
        if sum(scorer.rule.size**2 for scorer in scorers) > MAX_LEADS:
            raise LimitExceeded("the models have too many labels")
        self.scorers, self.n, self.margin, self.hidden = scorers, n, margin, n + len(groups)
        self._size, self._stored = n, 0
        self._blocks: list[list[int]] = []
        self._weights: list[Any] = []
        self._units, self._biases = [np.zeros((at.UNIT_ROWS, n), np.int64)], [np.zeros(n)]
        if groups:
            members = np.array([np.isin(np.arange(n), group) for group in groups], np.float64)
            self._add(members, np.zeros(len(groups)), np.arange(n), at.BOTH, relu=False)
        self.variables: list[list[Any]] = [[], []]
        self._used = [_used_units(scorer.layers) for scorer in scorers]
        equal = _equal_units(scorers, self._used)
        twins = self._add_layers(equal)
        self.zero = int(
            self._add(np.zeros((1, 0)), np.zeros(1), np.arange(0), at.BOTH, relu=False)[0]
        )
        self.blocks, self.weights = np.array(self._blocks), np.concatenate(self._weights)
        self.units, self.biases = np.hstack(self._units), np.concatenate(self._biases)
        self.units[at.TWIN] = -1
        self.units[at.TWIN, list(twins)], self.has_twins = list(twins.values()), bool(twins)
        del self._weights, self._units, self._biases
        self._add_regions(equal)

    def _add(self, weights: Any, biases: Any, inputs: Any, sides: int, *, relu: bool) -> Any:
        """Add a block of units that read these variables, and give their own."""
        count, first = len(biases), self._size
        since, until = (int(inputs.min()), int(inputs.max()) + 1) if len(inputs) else (0, 0)
        dense = np.zeros((count, until - since))
        dense[:, inputs - since] = weights
        units = np.zeros((at.UNIT_ROWS, count), np.int64)
        units[at.WEIGHTS] = self._stored + np.arange(count) * (until - since)
        units[at.START], units[at.STOP], units[at.SIDES], units[at.RELU] = since, until, sides, relu
        self._blocks.append([first, first + count, since, until, self._stored + dense.size, sides])
        self._weights += [dense.ravel(), dense.T.ravel()]
        self._units.append(units)
        self._biases.append(biases)
        self._size, self._stored = first + count, self._stored + 2 * dense.size
        return np.arange(first, first + count)

    def _add_layers(self, equal: list[list[Any]]) -> dict[int, int]:
        """Add both models, a layer of each in turn. Gives the twin of each unit that has one."""
        twins: dict[int, int] = {}
        for depth in range(max(len(scorer.layers) for scorer in self.scorers)):
            spare: dict[Hashable, list[int]] = defaultdict(list)
            for model, scorer in enumerate(self.scorers):
                if depth >= len(scorer.layers):
                    continue
                layer, relu = scorer.layers[depth], depth + 1 < len(scorer.layers)
                own, classes = np.full(layer.units, -1), equal[model][depth]
                used = np.flatnonzero(self._used[model][depth])
                for j in used.tolist() if relu and spare else ():
                    if spare[classes[j]]:
                        own[j] = spare[classes[j]].pop(0)
                if (own >= 0).any():  # The last block is the target's, of this layer.
                    self._blocks[-1][at.READERS] = self._units[-1][at.SIDES] = at.BOTH
                    for block, units in zip(self._blocks, self._units[1:], strict=True):
                        if block[at.READERS] & at.TARGET and depth:
                            block[at.READERS] = units[at.SIDES] = at.BOTH
                new = used[own[used] < 0]
                inputs = self.variables[model][-1] if depth else np.arange(self.n)
                weights = layer.weights[np.ix_(new, inputs >= 0)]
                if len(new):
                    own[new] = self._add(
                        weights, layer.biases[new], inputs[inputs >= 0], 1 + model, relu=relu
                    )
                self.variables[model].append(own)
                for j in used.tolist() if relu and not model else ():
                    spare[classes[j]].append(own[j])
                if model and relu and self.margin:
                    twins |= self._twins(depth, new)
        return twins

    def _twins(self, depth: int, new: Any) -> dict[int, int]:
        """The hypothesis's units whose weights are near those in the same place of the target."""
        target, hypothesis = (scorer.layers for scorer in self.scorers)
        if depth + 1 >= len(target):
            return {}
        first, second = target[depth].weights, hypothesis[depth].weights
        if first.shape != second.shape:
            return {}
        near = np.abs(first - second).sum(axis=1) <= _TWIN_DISTANCE * np.abs(first).sum(axis=1)
        theirs, ours = (own[depth] for own in self.variables)
        return {int(ours[j]): int(theirs[j]) for j in new[near[new] & (theirs[new] >= 0)]}

    def score(self, model: int, index: int | None) -> int:
        """The variable of a score."""
        return self.zero if index is None else int(self.variables[model][-1][index])

    def _add_regions(self, equal: list[list[Any]]) -> None:
        self.regions = [
            Region(model, position, leads)
            for model, scorer in enumerate(self.scorers)
            for position in range(scorer.rule.size)
            for leads in scorer.rule.wins(position, 0 if model else self.margin)
        ]
        codes: dict[Label, int] = {}
        table, leads, levels = [], list[list[int]](), []
        rounded: dict[Number, tuple[float, float, float]] = {}
        for model, position, own in self.regions:
            scorer = self.scorers[model]
            labels = [codes.setdefault(label, len(codes)) for label in scorer.labels]
            table.append([len(leads), len(leads) + len(own), 1 + model, labels[position], 0])
            for lead in own:
                rival = labels[rival_of(scorer.rule, position, lead)]
                leads.append([self.score(model, lead.first), self.score(model, lead.second), rival])
                if (level := lead.bound) not in rounded:
                    rounded[level] = float_towards(level, -1), float_towards(level, 1), 0.0
                levels.append(rounded[level])
        self.table = np.array(table)
        self.leads, self.levels = (
            np.array(leads, np.int64).reshape(-1, 3),
            np.array(levels).reshape(-1, 3),
        )
        side, label = self.table[:, at.SIDE], self.table[:, at.LABEL]
        self.goals = (side[:, None] != side) & (label[:, None] != label)
        self._drop_contradictions([own[-1] if own else () for own in equal])

    def _drop_contradictions(self, classes: Sequence[Sequence[Hashable]]) -> None:
        """Drop each goal that wants the same difference of scores above a level and below it."""
        if not set(classes[0]) & set(classes[1]):
            return
        wanted = defaultdict(list)
        for b, (model, _, leads) in enumerate(self.regions):
            for lead in leads:
                first, second = (None if k is None else classes[model][k] for k in lead[:2])
                if not model:
                    wanted[second, first].append((b, lead))
                    continue
                for a, other in wanted.get((first, second), ()):
                    total = lead.bound + other.bound
                    if total > 0 or (total == 0 and (lead.strict or other.strict)):
                        self.goals[a, b] = self.goals[b, a] = False


def rival_of(rule: LabelRule, position: int, lead: Lead) -> int:
    """The position of the label that a lead compares this one with."""
    if rule.cut is not None:
        return 1 - position
    return next((k for k in lead[:2] if k is not None and k != position), position)


def _used_units(layers: Sequence[Layer]) -> list[Any]:
    """For each layer, the units that can be positive and that some score depends on."""
    edges = [layer.stored[:, :-1] != 0 for layer in layers]
    used: list[Any] = []
    for layer, own in zip(layers, edges, strict=True):
        used.append((own[:, used[-1]] if used else own).any(axis=1) | (layer.stored[:, -1] > 0))
    for depth in reversed(range(len(layers))):
        if depth + 1 == len(layers):
            used[depth][:] = True
        else:
            used[depth] &= edges[depth + 1][used[depth + 1]].any(axis=0)
    return used


def _equal_units(scorers: Sequence[Scorer], used: list[list[Any]]) -> list[list[Any]]:
    """For each model and layer, a class for each unit. Units of one class have equal sums."""
    stacks = [scorer.layers for scorer in scorers]
    found = [
        [[(model, depth, j) for j in range(layer.units)] for depth, layer in enumerate(layers)]
        for model, layers in enumerate(stacks)
    ]
    if not all(stacks):
        return found
    first, second = (layers[0].scaling for layers in stacks)
    if first is not second and (first is None or second is None or (first != second).any()):
        return found
    for depth, pair in enumerate(zip(*stacks, strict=False)):
        rows, inputs, marks = [], [], []
        for model, layer in enumerate(pair):
            live = used[model][depth - 1] if depth else np.ones(layer.inputs, bool)
            below = found[model][depth - 1] if depth else range(layer.inputs)
            rows.append(own := layer.stored[:, np.append(live, True)])
            inputs.append([*(kind for kind, kept in zip(below, live, strict=True) if kept), (-1,)])
            ends = own[:, -1], own.min(1, initial=0), own.max(1, initial=0), (own != 0).sum(axis=1)
            marks.append(list(zip(*(end.tolist() for end in ends), strict=True)))
        common, classes = set(marks[0]) & set(marks[1]), dict[Hashable, Any]()
        for model in range(2):  # Exact keys are slow to make, so the marks pick out a few rows.
            for j in (j for j, mark in enumerate(marks[model]) if mark in common):
                terms = defaultdict(list)
                for kind, weight in zip(inputs[model], rows[model][j].tolist(), strict=True):
                    if weight:
                        terms[kind].append(weight)
                key = frozenset((kind, *sorted(weights)) for kind, weights in terms.items())
                found[model][depth][j] = classes.setdefault(key, (model, depth, j))
    return found
