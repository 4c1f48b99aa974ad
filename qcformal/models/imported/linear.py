"""Linear classifiers with any labels: label k scores Σᵢ weights[k][i]·tᵢ + biases[k].

Here tᵢ = scale[i]·zᵢ + offset[i] is the feature after any scalers. The scalers are kept apart from
the weights, since folding them in gives a bias with thousands of digits. For the same reason
only a block of features shares a denominator: one for all n would make n numbers of length n.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import Any, NamedTuple, Self

import numpy as np

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import (
    Number,
    clear_denominators,
    exact_vector,
    items,
    simplest,
    to_float,
    to_json,
)
from qcformal.core.sums import exact_sum, near_sum, watched
from qcformal.models.base import dimension
from qcformal.models.imported.base import Imported, sized
from qcformal.models.linear import UNDERFLOW
from qcformal.points import Floats, Vector
from qcformal.terms.formula import Atom, linear

_BLOCK = 32


class _Block(NamedTuple):
    """These features add rows[k]·(z, 1) / denominator to the score of label k."""

    features: slice
    rows: list[list[int]]
    denominator: int


class LinearClassifier(Imported):
    """A linear score for each label. The greatest wins, and a tie goes to the first.

    Parameters
    ----------
    weights, biases : list
        A row of weights and a bias for each label. With two labels, a single row is the second
        label's score, and the first scores 0.
    labels : list
        In the order of the rows.
    scale, offset : list of numbers, optional
        The weights are applied to scale·x + offset, as behind a scaler.
    feature_names : list of str, optional
        Names by which data is matched to the features.

    Raises
    ------
    InvalidValue
        If the shapes do not fit.

    Examples
    --------
    >>> import qcformal as qc
    >>> model = qc.LinearClassifier([[1, 1]], [-1], labels=["no", "yes"])
    >>> model([1, 0]), model([1, "1/2"])
    ('no', 'yes')
    """

    kind = "linear_classifier"
    _fields = ("weights", "biases", "labels", "scale", "offset", "feature_names")
    weights: tuple[tuple[Number, ...], ...]
    biases: tuple[Number, ...]
    scale: tuple[Number, ...]
    offset: tuple[Number, ...]

    def __init__(
        self,
        weights: object,
        biases: object,
        labels: object,
        *,
        scale: object = None,
        offset: object = None,
        feature_names: object = None,
    ) -> None:
        listed = enumerate(items(weights, "weights"))
        rows = [exact_vector(row, f"weights[{k}]") for k, row in listed]
        if len({len(row) for row in rows}) != 1:
            raise InvalidValue("weights must be one or more rows of the same length")
        n = dimension(len(rows[0]))
        self._describe(n, labels, feature_names)
        constants = sized(biases, len(rows), "biases")
        if len(rows) == 1 and len(self.labels) == 2:
            rows, constants = [(0,) * n, *rows], (0, *constants)
        if len(rows) != len(self.labels):
            raise InvalidValue(f"weights has {len(rows)} rows for {len(self.labels)} labels")
        self._set(
            weights=tuple(rows),
            biases=constants,
            scale=(1,) * n if scale is None else sized(scale, n, "scale"),
            offset=(0,) * n if offset is None else sized(offset, n, "offset"),
        )

    @cached_property
    def integers(self) -> tuple[list[list[int]], int]:
        """Rows of integers and a d > 0 such that label k scores rows[k]·(z, 1) / d.

        Behind a scaler, their total length grows as n².
        """
        _, rows, d = self._block(slice(None))
        biases, below = clear_denominators(self.biases)
        pairs = zip(rows, biases, strict=True)
        return [[*(w * below for w in r[:-1]), r[-1] * below + b * d] for r, b in pairs], d * below

    @cached_property
    def _blocks(self) -> list[_Block]:
        return [self._block(slice(i, i + _BLOCK)) for i in watched(range(0, self.n, _BLOCK))]

    def _block(self, features: slice) -> _Block:
        n = len(self.scale[features])
        scaling, below = clear_denominators([*self.scale[features], *self.offset[features]])
        flat, above = clear_denominators([w for row in self.weights for w in row[features]])
        weights = (flat[start : start + n] for start in range(0, len(flat), n))
        rows = [[*map(mul, row, scaling), sum(map(mul, row, scaling[n:]))] for row in weights]
        return _Block(features, rows, above * below)

    @cached_property
    def _constants(self) -> list[list[Number]]:
        """For each label, a few numbers whose sum is its score at z = 0."""
        blocks = self._blocks if any(self.offset) else []
        return [
            [bias, *(Fraction(rows[k][-1], d) for _, rows, d in blocks if rows[k][-1])]
            for k, bias in enumerate(self.biases)
        ]

    @cached_property
    def _raw_biases(self) -> list[Number]:
        return [exact_sum(parts) for parts in self._constants]

    def _parts(self, point: Vector) -> list[list[Number]]:
        """For each label, a few numbers whose sum is its score at the point."""
        parts: list[list[Number]] = [[bias] for bias in self.biases]
        for features, rows, d in watched(self._blocks):
            numerators, below = clear_denominators([*point.exact[features], 1])
            for own, row in zip(parts, rows, strict=True):
                own.append(Fraction(sum(map(mul, row, numerators)), d * below))
        return parts

    @cached_property
    def _rounded(self) -> tuple[Floats, Floats, float, float]:
        """Float weights and biases in raw units, and the error as slope·‖z‖₂ + intercept."""
        biases = np.array([to_float(near_sum(parts)) for parts in self._constants])
        try:
            weights = np.array(self.weights, dtype=np.float64)
            scale = np.array(self.scale, dtype=np.float64)
            tame = max(np.abs(part).max() for part in (weights, scale, biases)) < 2.0**200
        except OverflowError:
            tame = False
        if not tame:
            return np.zeros((len(biases), self.n)), np.zeros(len(biases)), math.inf, math.inf
        weights *= scale  # Three roundings, or an underflow that the norm below makes up for.
        unit = (self.n + 8) * 2.0**-51
        norm = float(np.linalg.norm(weights, axis=1).max()) + 1e-150
        return weights, biases, unit * norm, unit * float(np.abs(biases).max()) + UNDERFLOW

    def _estimates(self, point: Vector) -> tuple[list[float], float]:
        weights, biases, slope, intercept = self._rounded
        if point.norm == math.inf:
            return biases.tolist(), math.inf
        return (weights.dot(point.floats) + biases).tolist(), slope * point.norm + intercept

    def row_estimates(self, rows: Floats) -> tuple[Floats, Floats]:
        weights, biases, slope, intercept = self._rounded
        norms = np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-150
        return rows @ weights.T + biases, slope * norms + intercept

    def scores_at(self, point: Vector) -> Sequence[Number]:
        return [simplest(exact_sum(parts)) for parts in self._parts(point)]

    def _position_exactly(self, point: Vector) -> int:
        parts, best = self._parts(point), 0
        for k in range(1, len(parts)):
            if near_sum([*parts[k], *(-part for part in parts[best])]) > 0:
                best = k
        return best

    def lead(self, first: Any, second: Any, margin: Number, strict: bool) -> Atom:
        bias = self._raw_biases[first] - self._raw_biases[second] - margin
        return linear(self.lead_weights(first, second), simplest(bias), strict)

    def lead_weights(self, first: int, second: int) -> list[Number]:
        """The weights of `lead`, without the cost of its bias."""
        triples = zip(self.weights[first], self.weights[second], self.scale, strict=True)
        return [simplest((a - b) * s) for a, b, s in watched(triples)]

    def near_lead_bias(self, first: int, second: int, margin: Number) -> Number:
        """The bias of `lead`, with its exact sign and far more bits than a float has."""
        ours, theirs = self._constants[first], self._constants[second]
        return near_sum([*ours, *(-part for part in theirs), -margin])

    @cached_property
    def unscaled(self) -> "LinearClassifier":
        """The model on the features t that come out of the scalers."""
        twin = LinearClassifier.__new__(LinearClassifier)
        kept = {name: getattr(self, name) for name in ("n", *self._fields)}
        twin._set(**kept | {"scale": (1,) * self.n, "offset": (0,) * self.n})
        return twin

    @cached_property
    def support(self) -> tuple[int, ...]:
        columns = enumerate(zip(*self.weights, strict=True))
        return tuple(index for index, column in columns if len(set(column)) > 1)

    def to_dict(self) -> dict[str, Any]:
        binary = len(self.labels) == 2 and not any((*self.weights[0], self.biases[0]))
        document = {
            "kind": self.kind,
            **self._naming(),
            "weights": [[to_json(w) for w in row] for row in self.weights[binary:]],
            "biases": [to_json(bias) for bias in self.biases[binary:]],
        }
        if set(self.scale) != {1} or any(self.offset):
            document["scale"] = [to_json(entry) for entry in self.scale]
            document["offset"] = [to_json(entry) for entry in self.offset]
        return document

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        optional = ["scale", "offset", "feature_names"]
        return cls(**fields(document, ["weights", "biases", "labels"], optional))

    def __repr__(self) -> str:
        return f"<LinearClassifier: {self.n} features, {len(self.labels)} labels>"
