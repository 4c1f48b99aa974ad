"""Dense networks of ReLU or step units.

A label is first computed in floats. With u = 2⁻⁵³, a layer of m inputs adds an error of at most
(m + 5)·u·(|W|·|a| + |b|), to first order, and a ReLU never enlarges an error. So the scores err by
a small multiple of what the network of absolute values gives at |z|, which is affine in |z|. A step
unit has no error at all, unless its sum is within that bound of 0. Integers decide what remains.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import Number, clear_denominators, items, one_of, simplest
from qcformal.core.sums import watched
from qcformal.models.base import dimension
from qcformal.models.imported.base import Imported
from qcformal.models.imported.layers import Layer, fractions, parameters, saved
from qcformal.models.imported.rule import LabelRule
from qcformal.models.labels import Label, checked_labels
from qcformal.points import Floats, Vector, bit_array
from qcformal.terms import variables
from qcformal.terms.formula import Formula, Sum, Term, maximum, non_negative, where
from qcformal.terms.rewriting import MAX_PIECES, linearised

ACTIVATIONS = ("relu", "step")
MAX_PARAMETERS = 1_000_000
MAX_LAYERS = 64

_QUICK_PIECES = 2**16  # Linear pieces times weights, which are listed in a fraction of a second.
_FLOOR, _CEILING = 1e-150, 1e150  # Between these, a bound neither underflows nor overflows.


class _Error(NamedTuple):
    """At z, a float is within slope·|z| + intercept of the exact value."""

    slope: Floats
    intercept: float


class Network(Imported):
    """A dense neural network. Each layer maps a to W @ a + b, and all but the last then apply the
    activation. The last gives a score for each label, and the first best score wins.

    Parameters
    ----------
    layers : list of (W, b)
        W has a row for each unit. The numbers are exact, so a float means its binary value.
    activation : "relu" or "step"
        max(sum, 0), or 1 where sum ≥ 0 and 0 elsewhere.
    labels : list, optional
        0, 1, … by default. A single output chooses between two labels: the second where it is
        above 0, or in a step network at least 0. The first label then scores 0.
    rule : LabelRule, optional
        Another cut, another rule for ties, or the least score as the best.
    scale, offset : list of numbers, optional
        The first layer is given scale·x + offset.
    feature_names : list of str, optional
        Names by which data is matched to the features.

    Raises
    ------
    InvalidValue
        If the shapes do not fit, or a number is not finite.
    LimitExceeded
        Beyond 1,000,000 parameters or 64 layers, or for a parameter beyond ±1e100.

    Examples
    --------
    >>> import qcformal as qc
    >>> far = qc.Network([([[1, -1], [-1, 1]], [0, 0]), ([[0, 0], [1, 1]], [1, 0])])
    >>> far.scores([3, 1]), far([3, 1]), far([3, 2])
    ((1, 2), 1, 0)
    """

    kind = "network"
    _fields = ("layers", "activation", "labels", "rule", "feature_names")
    layers: tuple[Layer, ...]
    activation: str

    def __init__(
        self,
        layers: object,
        activation: str = "relu",
        *,
        labels: object = None,
        rule: LabelRule | None = None,
        scale: object = None,
        offset: object = None,
        feature_names: object = None,
    ) -> None:
        self._set(activation=one_of(activation, "activation", ACTIVATIONS))
        read = _read_layers(items(layers, "layers"))
        n, outputs = dimension(read[0].inputs), read[-1].units
        self._describe(n, range(max(outputs, 2)) if labels is None else labels, feature_names)
        size = len(self.labels)
        if rule is None and (outputs, size) == (1, 2):
            rule = LabelRule(2, cut=0, ties="last" if activation == "step" else "first")
        rule = LabelRule(size) if rule is None else rule
        if type(rule) is not LabelRule or rule.tolerance or rule.cap is not None:
            raise InvalidValue(
                f"rule must be a qc.LabelRule with no tolerance or cap, not {rule!r}"
            )
        if (rule.size, rule.outputs) != (size, outputs):
            raise InvalidValue(
                f"the last layer has {outputs} outputs, but there are {size} labels, and the rule "
                f"takes {rule.outputs} scores"
            )
        if rule.cut is not None:  # The cut becomes the score of the first label.
            last = fractions(read[-1].stored)[0]
            both = parameters([*[0] * (len(last) - 1), rule.cut, *last], "the rule's cut")
            read[-1] = Layer(both.reshape(2, -1), read[-1].scaling)
        self._set(rule=LabelRule(size, ties=rule.ties, argmin=rule.argmin))
        if scale is not None or offset is not None:
            read[0] = read[0].scaled(
                _sized(np.ones(n) if scale is None else scale, n, "scale"),
                _sized(np.zeros(n) if offset is None else offset, n, "offset"),
            )
        self._set(layers=tuple(read))

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of inputs, and of units in each layer."""
        return (self.n, *(layer.units for layer in self.layers))

    @property
    def is_circuit(self) -> bool:
        """Whether every hidden unit is a step unit."""
        return self.activation == "step" or len(self.layers) == 1

    def label_bits(self, point: int) -> Label:
        if (layers := self._exact_steps) is None:
            return super().label_bits(point)
        values: Any = bit_array(point, self.n)
        for weights, thresholds in layers:
            values = weights.dot(values) >= thresholds
        last = self.layers[-1]
        return self.labels[self.rule.position((last.weights.dot(values) + last.biases).tolist())]

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.integer[Any]]:
        if self._exact_steps is None:
            return super().label_rows(rows)
        scores = self._steps(rows.astype(np.float64), True)[0]
        merits = -scores if self.rule.argmin else scores
        turn = slice(None, None, -1 if self.rule.ties == "last" else 1)
        positions: NDArray[np.intp] = np.arange(self.rule.size)[turn]
        best: NDArray[np.intp] = merits[:, turn].argmax(axis=1)
        return positions[best]

    @cached_property
    def _exact_steps(self) -> list[tuple[Floats, Floats]] | None:
        """The hidden weights and thresholds, if floats make no error anywhere on the cube."""
        if not (self.is_circuit and all(layer.adds_exactly for layer in self.layers)):
            return None
        return [(layer.weights, -layer.biases) for layer in self.layers[:-1]]

    def scores_at(self, point: Vector) -> Sequence[Number]:
        numerators, d = clear_denominators(point.exact)
        values = np.array(numerators, dtype=object)
        for layer in self.layers[:-1]:
            values, d = layer.apply(values, d)
            if self.activation == "relu":
                values = np.maximum(values, 0)
            else:
                values, d = (values >= 0).astype(np.int64).astype(object), 1
        values, d = self.layers[-1].apply(values, d)
        return [simplest(Fraction(value, d)) for value in values]

    @cached_property
    def _errors(self) -> list[_Error]:
        """For the sums of each layer. After step units, the error does not depend on z."""
        found: list[_Error] = []
        unit = 0.0
        sizes = None  # Bounds on the layer's inputs: a row of n slopes and an intercept for each.
        for layer in self.layers:
            own = np.abs(np.column_stack([layer.weights, layer.biases])) + _FLOOR
            if self.activation == "step" and found:
                exact = layer.adds_exactly
                bound = 0.0 if exact else (layer.inputs + 8) * 2.0**-52 * own.sum(axis=1).max()
                found.append(_Error(np.zeros(self.n), bound))
                continue
            if sizes is not None:
                biases, own = own[:, -1], own[:, :-1] @ sizes + _FLOOR
                own[:, -1] += biases
            sizes, unit = own, unit + (layer.inputs + 8) * 2.0**-52
            if sizes.max() > _CEILING:
                return [_Error(np.zeros(self.n), math.inf)] * len(self.layers)
            *slope, intercept = (unit * sizes.max(axis=0)).tolist()
            found.append(_Error(np.array(slope), intercept))
        return found

    def _estimates(self, point: Vector) -> tuple[list[float], float]:
        if point.norm == math.inf or self._errors[0].intercept == math.inf:
            return [0.0] * self.layers[-1].units, math.inf
        values, (*hidden, last) = point.floats, self.layers
        if self.activation == "step":
            scores, errors = self._steps(values[None], point.is_float)
            return scores[0].tolist(), errors.item()
        slope, intercept = self._errors[-1]
        error = 2 * (slope.dot(np.abs(values)) + intercept)
        for layer in hidden:
            values = np.maximum(layer.weights.dot(values) + layer.biases, 0.0)
        return (last.weights.dot(values) + last.biases).tolist(), float(error)

    def row_estimates(self, rows: Floats) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            sizes = np.abs(rows)
            if self.activation == "step":
                values, errors = self._steps(rows, True)
            else:
                values, (slope, intercept) = rows, self._errors[-1]
                for layer in self.layers[:-1]:
                    values = np.maximum(values @ layer.weights.T + layer.biases, 0.0)
                values = values @ self.layers[-1].weights.T + self.layers[-1].biases
                errors = 2 * (sizes @ slope + intercept)
        errors[~(sizes.max(axis=1) < 1e100)] = math.inf  # A sum may have overflowed.
        return values, errors[:, None]

    def _steps(self, rows: Floats, exactly: bool) -> tuple[Floats, Floats]:
        """The scores of a step network, with an infinite error where a unit is in doubt."""
        slope, intercept = self._errors[0]
        errors = np.abs(rows) @ slope + intercept
        if exactly and self.layers[0].adds_exactly:
            errors[((rows == 0) | (rows == 1)).all(axis=1)] = 0.0
        values = rows @ self.layers[0].weights.T + self.layers[0].biases
        for layer, bound in zip(self.layers[1:], self._errors[1:], strict=True):
            sure = (np.abs(values).min(axis=1) >= errors) & (errors < math.inf)
            errors = np.where(sure, bound.intercept, math.inf)
            values = (values >= 0) @ layer.weights.T + layer.biases
        return values, 2 * errors

    @cached_property
    def _score_terms(self) -> list[Term]:
        values: Sequence[Term] = variables(self.n)
        sums: list[Term] = []
        for layer in self.layers:
            if sums and self.activation == "relu":
                values = [maximum(total, 0) for total in watched(sums)]
            elif sums:
                values = [where(non_negative(total), 1, 0) for total in watched(sums)]
            sums = [
                Sum(tuple((value, w) for value, w in zip(values, row, strict=True) if w), bias)
                for row, bias in watched(zip(*layer.exact, strict=True))
            ]
        return sums

    def lead(self, first: int | None, second: int | None, margin: Number, strict: bool) -> Formula:
        assert first is not None and second is not None  # The rule has no cut.
        ahead, behind = (self._score_terms[k] for k in watched((first, second)))
        found = non_negative(ahead - behind - margin, strict)
        return linearised(found) if self._linear and not self.is_circuit else found

    @cached_property
    def _linear(self) -> bool:
        """Told from the weights alone, since no time limit holds while a procedure is chosen."""
        if self.is_circuit:
            return True
        splits = np.zeros(self.n)  # A value has at most 2 to this power of linear pieces.
        for layer in self.layers[:-1]:
            splits = 1 + (layer.stored[:, :-1] != 0) @ splits
        most = min(MAX_PIECES, _QUICK_PIECES / self.layers[0].stored.size)
        return bool(splits.sum() <= math.log2(most))

    @cached_property
    def support(self) -> tuple[int, ...]:
        first = self.layers[0]
        used = (first.stored[:, :-1] != 0).any(axis=0)
        if first.scaling is not None:
            used &= first.scaling[0] != 0
        return tuple(np.flatnonzero(used).tolist())

    def _fixing(self, fixed: Mapping[int, Number | None]) -> "Network":
        return Network(
            self.layers,
            self.activation,
            labels=self.labels,
            rule=self.rule,
            scale=[int(i not in fixed) for i in range(self.n)],
            offset=[fixed.get(i, 0) for i in range(self.n)],
            feature_names=self.feature_names,
        )

    def to_dict(self) -> dict[str, Any]:
        scaling = self.layers[0].scaling
        return {
            "kind": self.kind,
            "activation": self.activation,
            **self._naming(),
            "rule": self.rule.to_dict(),
            **(
                {} if scaling is None else {"scale": saved(scaling[0]), "offset": saved(scaling[1])}
            ),
            "layers": [
                {"weights": saved(layer.stored[:, :-1]), "biases": saved(layer.stored[:, -1])}
                for layer in self.layers
            ],
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        optional = ["labels", "rule", "scale", "offset", "feature_names"]
        found = fields(document, ["layers", "activation"], optional)
        if "rule" in found:
            labels = checked_labels(fields(document, ["labels"], list(found))["labels"])
            found["rule"] = LabelRule.from_dict(len(labels), found["rule"])
        layers = (
            fields(layer, ["weights", "biases"]) for layer in items(found["layers"], "layers")
        )
        found["layers"] = [(layer["weights"], layer["biases"]) for layer in layers]
        return cls(**found)

    def __repr__(self) -> str:
        widths = "-".join(map(str, self.widths))
        return f"<{type(self).__name__}: {widths}, {self.activation}, {len(self.labels)} labels>"


def check_size(parameters: int, layers: int) -> None:
    """Refuse a network beyond the limits, before its numbers are read."""
    for count, most, what in (
        (parameters, MAX_PARAMETERS, "parameters"),
        (layers, MAX_LAYERS, "layers"),
    ):
        if count > most:
            raise LimitExceeded(f"the network has {count:,} {what}; the limit is {most:,}")


def _read_layers(given: list[Any]) -> list[Layer]:
    if not given:
        raise InvalidValue("layers must hold at least one pair (W, b)")
    count = 0
    for k, pair in enumerate(given):
        if isinstance(pair, Layer):
            count += pair.stored.size
            continue
        try:
            rows, _ = pair
            count += len(rows) * (len(pair[0][0]) + 1)
        except (TypeError, ValueError, LookupError):
            raise InvalidType(
                f"layers[{k}] must be a pair (W, b) of a matrix and a vector, not {shown(pair)}"
            ) from None
    check_size(count, len(given))
    read = [
        pair if isinstance(pair, Layer) else Layer.read(pair[0], pair[1], f"layers[{k}]")
        for k, pair in enumerate(given)
    ]
    for k in range(1, len(read)):
        if read[k].inputs != read[k - 1].units or read[k].scaling is not None:
            raise InvalidValue(
                f"layers[{k}] takes {read[k].inputs} inputs, but layers[{k - 1}] has "
                f"{read[k - 1].units} units; W has a row for each unit, and a column for each input"
            )
    return read


def _sized(values: object, n: int, name: str) -> Any:
    found = parameters(values, name)
    if len(found) != n:
        raise InvalidValue(f"{name} must have {n} entries, one for each feature, not {len(found)}")
    return fractions(found)
