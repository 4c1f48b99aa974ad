"""A network behind encoders: each sum of its first layer is linear, plus a step function of each
column. Where the columns with steps are fixed, they only shift the first biases."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidType
from qcformal.core.numbers import Number
from qcformal.models.base import Model
from qcformal.models.imported import Ensemble, Imported, Network
from qcformal.points import Floats, Vector
from qcformal.terms.formula import Coordinate, Formula, Sum, Term, as_formula, as_term
from qcformal.terms.rewriting import substituted


class EncodedNetwork(Imported):
    """The scores of `first` are the sums of the first layer, and `rest` takes those as its input.

    The first layer of `rest` is the identity.
    """

    _fields = ("first", "rest", "labels", "feature_names", "takes_missing", "rule")
    _linear = False
    first: Ensemble
    rest: Network

    def __init__(self, first: Ensemble, rest: Network, labels: Sequence[Any]) -> None:
        if rest.activation != "relu":
            raise InvalidType("a network of step units cannot stand behind encoders")
        self._describe(first.n, labels, first.feature_names)
        self._set(first=first, rest=rest, rule=rest.rule, takes_missing=first.takes_missing)

    @cached_property
    def stepped(self) -> tuple[int, ...]:
        """The columns whose numbers pass through a step function."""
        return tuple(np.unique(self.first.nodes.cut_feature).tolist())

    def at(self, point: Vector) -> Network:
        """The network where the `stepped` columns are as in this point, and no cell is missing."""
        first = self.first
        leaves = map(first.nodes.leaf, first.nodes.reached(point))
        biases = list(map(sum, zip(first.base, *leaves, strict=True)))
        layers = [(first.linear or np.zeros((len(biases), self.n)), biases), *self.rest.layers[1:]]
        return Network(layers, labels=self.labels, rule=self.rule, feature_names=self.feature_names)

    def _fixing(self, fixed: Mapping[int, Number | None]) -> Model:
        first: Any = self.first._fixing(fixed)
        return EncodedNetwork(first, self.rest, self.labels)

    def scores_at(self, point: Vector) -> Sequence[Number]:
        return self.rest.scores_at(Vector.of(self.first.scores_at(point)))

    @cached_property
    def _slope(self) -> float:
        """A bound on how much a difference of scores enlarges an error in the first sums."""
        sizes = np.ones(self.rest.n)
        for layer in self.rest.layers[1:]:
            sizes = np.abs(layer.weights) @ sizes + 1e-150
        return 4 * float(sizes.max())

    def row_estimates(self, rows: Floats) -> tuple[Floats, Floats]:
        sums, before = self.first.row_estimates(rows)
        scores, error = self.rest.row_estimates(sums)
        return scores, error + self._slope * before

    def _estimates(self, point: Vector) -> tuple[list[float], float]:
        sums, before = self.first._estimates(point)
        scores, error = self.rest._estimates(Vector(np.array(sums)))
        return scores, error + self._slope * before

    @cached_property
    def _sums(self) -> list[Term]:
        first, nodes = self.first, self.first.nodes
        parts = [(as_term(path), nodes.leaf(row)) for row, path in enumerate(nodes.paths)]
        parts += [(Coordinate(i), w) for i, w in enumerate(zip(*first.linear or (), strict=True))]
        return [
            Sum(tuple((term, weights[k]) for term, weights in parts if weights[k]), bias)
            for k, bias in enumerate(first.base)
        ]

    def lead(self, first: int | None, second: int | None, margin: Number, strict: bool) -> Formula:
        return as_formula(substituted(self.rest.lead(first, second, margin, strict), self._sums))

    @property
    def support(self) -> tuple[int, ...]:
        return self.first.support

    def __repr__(self) -> str:
        widths = "-".join(map(str, self.rest.widths[1:]))
        return f"<Network behind encoders: {self.n} columns, {widths}, {len(self.labels)} labels>"
