"""A query on the cube as one circuit of threshold gates.

A step unit is such a gate, and so is every node of a formula of linear atoms. Each gate is brought
to a normal form in integers, and equal gates are one variable. So what two models share is there
once, and a copy with its units permuted or rescaled leaves nothing to decide.

Variables 0 to n − 1 are the inputs, and the gates follow. The literal 2v says that variable v is 1,
and 2v + 1 that it is 0.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.numbers import Number
from qcformal.core.sums import watched
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Declined
from qcformal.models import Label, Model, Network
from qcformal.models.imported.layers import Exact, Layer
from qcformal.terms.formula import (
    And,
    Atom,
    Formula,
    Node,
    Not,
    Or,
    Var,
    Vote,
    Xor,
    fold,
    integer_bound,
    integer_form,
)

MAX_VARIABLES = 4096
WEIGHT_BITS = 16
"""Longer weights are rounded to this, so that sums of `MAX_VARIABLES` of them fit in 32 bits."""

_MOST_BITS = 2**28

TRUE, FALSE = -2, -1
FIRST, STOP, LEAST, SURE = range(4)


class Circuit(NamedTuple):
    """The models differ exactly where all the literals of some case hold.

    Gate g sums `weights[g, v]` over the variables v from `gates[g, FIRST]` to `gates[g, STOP]`
    that are 1. It is 0 below the sum `gates[g, LEAST]` and 1 from `gates[g, SURE]` up. These are
    equal, unless its weights were rounded.
    """

    weights: NDArray[np.int32]
    columns: NDArray[np.int32]
    """The transpose of the weights."""
    ranked: NDArray[np.int32]
    """For each gate, the inputs in falling order of absolute weight."""
    gates: NDArray[np.int64]
    cases: NDArray[np.int64]
    """A row of literals for each case, where `TRUE` says nothing."""

    @property
    def is_rounded(self) -> bool:
        """Whether a case may hold where the models do not differ."""
        return bool((self.gates[:, LEAST] != self.gates[:, SURE]).any())


class Builder:
    """Makes gates, and gives their literals."""

    def __init__(self, n: int) -> None:
        if n > MAX_VARIABLES:
            raise Declined
        self.n = n
        self._literals: dict[tuple[Any, ...], int] = {}
        self._gates: list[tuple[NDArray[np.int64], Exact, int, int]] = []

    def copy(self) -> "Builder":
        """One that goes on from here by itself."""
        twin = Builder(self.n)
        twin._literals, twin._gates = dict(self._literals), list(self._gates)
        return twin

    def gates(self, literals: Sequence[int], weights: Exact, bounds: Exact) -> list[int]:
        """For each row of integers, the literal for Σ weight·literal ≥ bound."""
        given = np.array(literals, dtype=np.int64)
        weights, bounds = _narrowed(weights, bounds)
        negated = (given & 1) == 1
        bounds = bounds - weights[:, negated].sum(axis=1)  # ¬x = 1 − x, and FALSE = ¬TRUE.
        weights = np.where(negated, -weights, weights)
        bounds = bounds - weights[:, given < 0].sum(axis=1)
        order = np.argsort(given)[np.count_nonzero(given < 0) :]
        if not len(order):
            return [TRUE if bound <= 0 else FALSE for bound in bounds]
        variables, starts = np.unique(given[order] >> 1, return_index=True)
        weights = np.add.reduceat(weights[:, order], starts, axis=1)

        units = np.maximum(np.abs(np.gcd.reduce(weights, axis=1)), 1)
        weights, bounds = weights // units[:, None], -(-bounds // units)
        turned = weights[np.arange(len(weights)), (weights != 0).argmax(axis=1)] < 0
        weights = np.where(turned[:, None], -weights, weights)
        bounds = np.where(turned, 1 - bounds, bounds)
        lows, highs = np.minimum(weights, 0).sum(axis=1), np.maximum(weights, 0).sum(axis=1)
        found = []
        for row, bound, low, high in watched(
            zip(weights, bounds.tolist(), lows, highs, strict=True)
        ):
            if low < bound <= high:
                used = row.nonzero()[0]
                found.append(self._gate(variables[used], row[used], bound))
            else:
                found.append(TRUE if bound <= low else FALSE)
        return [literal ^ turn for literal, turn in zip(found, turned.tolist(), strict=True)]

    def _gate(self, variables: NDArray[np.int64], weights: Exact, bound: int) -> int:
        if len(variables) == 1:
            return 2 * int(variables[0])
        key = variables.tobytes(), tuple(weights.tolist()), bound
        if key not in self._literals:
            if (variable := self.n + len(self._gates)) >= MAX_VARIABLES:
                raise Declined
            self._literals[key] = 2 * variable
            least = sure = bound
            if (shift := int(np.abs(weights).max()).bit_length() - WEIGHT_BITS) > 0:
                rest = (weights + (1 << shift - 1)) % (1 << shift) - (1 << shift - 1)
                least = -((rest[rest > 0].sum() - bound) >> shift)
                sure = -((rest[rest < 0].sum() - bound) >> shift)
                weights = (weights - rest) >> shift
            self._gates.append((variables, weights.astype(np.int32), least, sure))
        return self._literals[key]

    def gate(self, literals: Sequence[int], weights: Sequence[int], bound: int) -> int:
        """The literal for one such sum."""
        return self.gates(literals, np.array([weights], object), np.array([bound], object))[0]

    def all_of(self, literals: Sequence[int]) -> int:
        """The literal that holds where all these do."""
        kept = sorted({*literals} - {TRUE})
        return kept[0] if len(kept) == 1 else self.gate(kept, [1] * len(kept), len(kept))

    def _node(self, node: Node, below: list[int]) -> int:
        match node:
            case Var(index):
                return 2 * index
            case Atom(terms):
                return self.gate([2 * index for index, _ in terms], *integer_form(node))
            case Vote():
                return self.gate(below, *integer_form(node))
            case Not():
                return below[0] ^ 1
            case And():
                return self.all_of(below)
            case Or():
                return self.all_of([literal ^ 1 for literal in below]) ^ 1
            case Xor():
                total = FALSE
                for literal in below:  # a + b − 2·ab ≥ 1.
                    both = self.all_of([total, literal])
                    total = self.gate([total, literal, both], [1, 1, -2], 1)
                return total
        raise Declined

    def step_layers(self, model: Model) -> Sequence[Layer]:
        """The layers of a model that is read as a network, and else none."""
        if type(model) is not Network or not model.is_circuit:
            return ()
        if model.layers[0].scaled_bits > _MOST_BITS or sum(model.widths) > MAX_VARIABLES:
            raise Declined
        return model.layers

    def first_units(self, layer: Layer) -> Sequence[int]:
        """The literals of a first layer of step units."""
        return self._units(range(0, 2 * self.n, 2), layer)

    def _units(self, literals: Sequence[int], layer: Layer) -> Sequence[int]:
        stored = layer.stored
        if layer.adds_exactly and (stored == (whole := stored.astype(np.int64))).all():
            return self.gates(literals, whole[:, :-1], -whole[:, -1])
        weights, biases, _ = layer.integers
        return self.gates(literals, weights, -biases)

    def labels(self, model: Model, margin: Number) -> dict[Label, int]:
        """For each label, the literal that it wins by the margin."""
        if not (isinstance(model, Network) and (layers := self.step_layers(model))):
            found = fold(self._node, *formulas_of(model, margin))
            tail = found[len(model.labels) :]
            return {y: self.all_of([z, *tail]) for y, z in zip(model.labels, found, strict=False)}
        last = self.first_units(layers[0]) if len(layers) > 1 else range(0, 2 * self.n, 2)
        for layer in layers[1:-1]:
            last = self._units(last, layer)
        weights, biases, d = model.layers[-1].integers
        won = {}
        for position, label in enumerate(model.labels):
            [leads] = model.rule.wins(position, margin)
            rows = [weights[lead.first] - weights[lead.second] for lead in leads]
            bounds = [
                integer_bound(biases[first] - biases[second] - bound * d, strict)
                for first, second, bound, strict in leads
            ]
            ahead = self.gates(last, np.array(rows), np.array(bounds, object)) if leads else []
            won[label] = self.all_of(ahead)
        return won

    def circuit(self, cases: list[list[int]]) -> Circuit:
        """The gates so far, with these cases less those that contradict themselves."""
        kept = [c for c in cases if FALSE not in c and not any(z ^ 1 in c for z in c)]
        count = len(self._gates) if kept else 0
        weights = np.zeros((count, self.n + count), np.int32)
        gates = np.zeros((count, 4), np.int64)
        for g, (variables, row, least, sure) in enumerate(self._gates[:count]):
            weights[g, variables] = row
            gates[g] = variables[0], variables[-1] + 1, least, sure
        ranked = np.argsort(-np.abs(weights[:, : self.n]), kind="stable").astype(np.int32)
        table = np.array(kept, np.int64).reshape(len(kept), len(cases[0]))
        return Circuit(weights, np.ascontiguousarray(weights.T), ranked, gates, table)


def _narrowed(weights: Exact, bounds: Exact) -> tuple[Exact, Exact]:
    """Python's integers as machine words, if every sum of them then fits."""
    try:
        short = weights.astype(np.int64), bounds.astype(np.int64)
    except OverflowError:
        return weights.astype(object), bounds.astype(object)
    if (np.abs(short[0] * 1.0).sum(axis=1) + np.abs(short[1] * 1.0)).max() < 2.0**60:
        return short
    return weights.astype(object), bounds.astype(object)


def formulas_of(model: Model, margin: Number) -> list[Formula]:
    """The region of each label and then, if there is a margin, where the model is decisive."""
    return [*map(model.region, model.labels), *([model.decisive(margin)] if margin else [])]


def cases_of(hypothesis: dict[Label, int], target: dict[Label, int]) -> list[list[int]]:
    """For each label, that the target gives it and the hypothesis does not."""
    return [[won, hypothesis.get(label, FALSE) ^ 1] for label, won in target.items()]


def cube_circuit(problem: Problem) -> Circuit:
    """The circuit of a problem on the cube. Raises `Declined` if it is too large."""
    sides = [(problem.hypothesis, 0), (problem.target, problem.margin)]
    first = int(type(problem.target) is Network)
    model, margin = sides[first]
    # A learner brings a new hypothesis to each query, and the network stays.
    if (kept := model._cache.get("gates")) is None or kept[0] != margin:
        builder = Builder(problem.n)
        kept = model._cache["gates"] = margin, builder, builder.labels(model, margin)
    builder = kept[1].copy()
    labels = [builder.labels(*sides[1 - first])] * 2
    labels[first] = kept[2]
    one_hot = [
        builder.gate([2 * i for i in group], [sign] * len(group), sign)
        for group in (problem.limits.one_hot if problem.limits else ())
        for sign in (1, -1)
    ]
    return builder.circuit([[*case, *one_hot] for case in cases_of(*labels)])
