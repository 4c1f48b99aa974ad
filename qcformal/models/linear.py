"""Linear models: 1 where w·z + b ≥ 0, or > 0 if strict.

A label is first computed in floats. With u = 2⁻⁵³, a float sum of n products of rounded inputs is
within (n + 3)·u·(Σ|wᵢzᵢ| + |b|) of the truth, to first order and in any order of summation. The
filters allow twice that, plus a constant for underflow, and integers decide what remains.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import compress
from operator import mul
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import (
    Number,
    NumberLike,
    brief,
    clear_denominators,
    exact,
    exact_vector,
    flag,
    magnitude,
    simplest,
    text,
    to_json,
)
from qcformal.core.sums import exact_sum, near_sum, short_denominator
from qcformal.models.base import Model, dimension
from qcformal.models.labels import checked_names
from qcformal.points import (
    BYTES,
    Floats,
    Point,
    PointLike,
    Vector,
    bit_bytes,
    exact_floats,
    pack,
    read_bits,
    read_vector,
)
from qcformal.points.floats import dot, largest
from qcformal.points.names import default_names, named_point
from qcformal.runtime.jit import bare_helper, kernel
from qcformal.terms.evaluation import reaches
from qcformal.terms.formula import Formula, Or, integer_bound, linear

UNDERFLOW = 1e-300
_LONG_BITS = 2**14
_TAME = 1e150  # No sum of such weights overflows.
_WHOLE = 2**53  # Floats hold every integer below this.


class Rounded(NamedTuple):
    """The score times 2^exponent in floats, scaled so that the largest weight is about 1.

    At a `Vector` z, `weights·z.floats + bias` is within `unit·(norm·z.norm + |bias|) + UNDERFLOW`
    of that scaled score. The bias is infinite if it is out of range.
    """

    weights: Floats
    bias: float
    exponent: int
    norm: float
    unit: float


class Linear(Model):
    """What `LTF` and `Halfspace` share. Weights in a Series or a mapping name the features."""

    _fields = ("weights", "bias", "strict", "feature_names")
    has_margin = True
    bias: Number
    strict: bool
    float_weights: Floats | None
    """The weights, if floats hold them exactly. Fractions are then made only on demand."""
    _float_bias: float | None = None
    """The bias, if a float of moderate size holds it exactly."""

    def __init__(self, weights: PointLike, bias: NumberLike, strict: bool = False) -> None:
        floats = exact_floats(weights)
        if floats is None and (named := named_point(weights, "weights")) is not None:
            size = len(named.labels)
            own = all(isinstance(k, str) for k in named.labels) and {*named.labels} != {
                *default_names(size)
            }
            self._set(feature_names=checked_names(named.labels, size) if own else None)
            floats = exact_floats(weights := named.aligned(size, self.feature_names, "weights"))
        if floats is None or floats.ndim != 1 or largest(floats) > _TAME:
            vector = Vector.of(exact_vector(weights, "weights"))
            tame = vector.is_float and largest(vector.floats) <= _TAME
            floats = vector.floats if tame else None
            self._set(weights=vector.exact)
        n = len(self.weights if floats is None else floats)
        if n == 0:
            raise InvalidValue("weights must have at least one entry")
        if floats is not None:
            floats.setflags(write=False)
        bias, strict = exact(bias, "bias"), flag(strict, "strict")
        self._set(n=dimension(n), float_weights=floats, bias=bias, strict=strict)
        top, bottom = bias.as_integer_ratio()
        # A user's subclass may define `bias` in its own way.
        if abs(top) < _WHOLE and bottom < _TAME and bottom.bit_count() == 1 and not self._foreign:
            vars(self)["_float_bias"] = top / bottom

    def __reduce__(self) -> tuple[Any, ...]:
        weights = self.weights if self.float_weights is None else self.float_weights
        return type(self), (weights, self.bias, self.strict), {"feature_names": self.feature_names}

    @cached_property
    def weights(self) -> tuple[Number, ...]:
        """The weights as exact numbers."""
        return exact_vector(self.float_weights, "weights")

    @cached_property
    def integers(self) -> tuple[list[int], int]:
        """Integers k and the least d > 0 with weights = k / d."""
        if self.float_weights is None:
            return clear_denominators(self.weights)
        ratios = [weight.as_integer_ratio() for weight in self.float_weights.tolist()]
        scale = max([denominator for _, denominator in ratios])
        return [numerator * (scale // denominator) for numerator, denominator in ratios], scale

    @cached_property
    def rounded(self) -> Rounded:
        """The float form for filters."""
        if self.float_weights is None:
            top = max(map(magnitude, self.weights))
            exponent = top.denominator.bit_length() - top.numerator.bit_length() - 1
            if 0 < scaled_float(top, exponent) < 0.5:
                exponent += 1
            exponent = exponent if top else 0
            weights = np.array([scaled_float(weight, exponent) for weight in self.weights])
        else:
            exponent = -math.frexp(largest(self.float_weights))[1]
            weights = np.ldexp(self.float_weights, exponent)
        norm = math.sqrt(weights.dot(weights))
        unit = (self.n + 8) * 2.0**-52
        return Rounded(weights, scaled_float(self.bias, exponent), exponent, norm, unit)

    def score(self, x: PointLike) -> Number:
        """w·x + b, exactly.

        Parameters
        ----------
        x : point
            Of n numbers.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.Halfspace([3, 4], -5).score([1, "1/3"])
        Fraction(-2, 3)
        """
        read = read_bits if self.boolean or isinstance(x, str) else read_vector
        return self.score_at(read(x, self.n, "x", self.feature_names))

    def score_at(self, point: Point) -> Number:
        """`score` at one of the engine's points."""
        if self._is_long:
            return simplest(exact_sum(self._terms(point)))
        weights, scale = self.integers
        if isinstance(point, int):
            total = sum(compress(weights, bit_bytes(point, self.n)))
        else:
            numerators, denominator = clear_denominators(point.exact)
            total, scale = sum(map(mul, weights, numerators)), scale * denominator
        return simplest((total if scale == 1 else Fraction(total, scale)) + self.bias)

    @cached_property
    def _is_long(self) -> bool:
        """Whether the weights have so many denominators that `integers` would take time n²."""
        return self.float_weights is None and not short_denominator(self.weights, _LONG_BITS)

    def _terms(self, point: Point) -> list[Number]:
        z = bit_bytes(point, self.n) if isinstance(point, int) else point.exact
        return [self.bias, *(w * v for w, v in zip(self.weights, z, strict=True) if v)]

    def _label_exactly(self, point: Point) -> int:
        score = near_sum(self._terms(point)) if self._is_long else self.score_at(point)
        return int(score > 0 if self.strict else score >= 0)

    def label_bits(self, point: int) -> int:
        label_of = _cube_label.native
        if label_of is None:
            _cube_label.pick(3e-8 * self.n + 2e-6)
            return self._label_exactly(point)
        weights, bias, exactly = self.float_weights, self._float_bias, True
        if weights is None or bias is None:
            weights, bias, exactly = self._in_floats
        packed = point.to_bytes((self.n + 7) >> 3, "little")
        label: int = label_of(weights, bias, exactly, self.strict, packed)
        return label if label >= 0 else self._label_exactly(point)

    @cached_property
    def _in_floats(self) -> tuple[Floats, float, bool]:
        """A positive multiple of the score in floats, and whether surely nothing was rounded."""
        if self.float_weights is None:
            return self.rounded.weights, self.rounded.bias, False
        return self.float_weights, scaled_float(self.bias, 0), self._float_bias is not None

    def label_vector(self, point: Vector) -> int:
        weights, bias, _, norm, unit = self.rounded
        if point.norm != math.inf:
            score = dot(weights, point.floats) + bias
            if abs(score) > unit * (norm * point.norm + abs(bias)) + UNDERFLOW:
                return 1 if score > 0 else 0
        return self._label_exactly(point)

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.integer[Any]]:
        labels, close = self._filtered(rows, math.sqrt(self.n))
        if len(close) and self._is_long:
            labels[close] = [self._label_exactly(pack(row)) for row in rows[close]]
        elif len(close):
            weights, scale = self.integers
            bound = integer_bound(self.bias * scale, self.strict)
            labels[close] = reaches(rows[close], weights, bound)
        return labels

    def label_floats(self, rows: Floats, norms: Floats | None = None) -> NDArray[np.uint8]:
        """The label at each row of a matrix of finite floats. `norms` bound their ℓ2 norms."""
        with np.errstate(all="ignore"):  # A row beyond the range has an infinite error.
            norms = np.sqrt(np.vecdot(rows, rows)) + 1e-150 if norms is None else norms
            labels, close = self._filtered(rows, norms)
        if len(close):
            labels[close] = [self._label_exactly(Vector(row)) for row in rows[close]]
        return labels

    def _filtered(self, rows: NDArray[Any], norms: Any) -> tuple[NDArray[np.uint8], NDArray[Any]]:
        """The labels by floats, at rows within these ℓ2 norms, and where they may be wrong."""
        weights, bias, _, norm, unit = self.rounded
        scores = rows.astype(np.float64, copy=False) @ weights + bias
        sure = np.abs(scores) > unit * (norm * norms + abs(bias)) + UNDERFLOW
        return (scores > 0).view(np.uint8), np.flatnonzero(~sure)

    @cached_property
    def formula(self) -> Formula:
        return linear(self.weights, self.bias, self.strict)

    def decisive(self, margin: Number) -> Formula:
        above = linear(self.weights, self.bias - margin)
        return Or((above, linear([-weight for weight in self.weights], -self.bias - margin)))

    def decisive_at(self, point: Point, margin: Number) -> bool:
        if isinstance(point, Vector) and point.norm != math.inf:
            weights, bias, exponent, norm, unit = self.rounded
            level = scaled_float(margin, exponent)
            gap = abs(dot(weights, point.floats) + bias) - level
            if abs(gap) > unit * (norm * point.norm + abs(bias) + level) + UNDERFLOW:
                return gap > 0
        return magnitude(self.score_at(point)) >= margin

    def _tabulate(self) -> NDArray[np.uint8]:
        # Rank the sums over the low half of the variables. Each setting of the high half then
        # accepts the ranks from some cut upwards.
        weights, scale = self.integers
        bound = integer_bound(self.bias * scale, self.strict)
        half = (self.n + 1) // 2
        low, high = _subset_sums(weights[:half]), _subset_sums(weights[half:])
        ordered = sorted(low)
        ranks = np.array([bisect_left(ordered, total) for total in low], dtype=np.int32)
        cuts = np.array([bisect_left(ordered, bound - total) for total in high], dtype=np.int32)
        return (ranks >= cuts[:, None]).view(np.uint8).reshape(-1)

    def to_dict(self) -> dict[str, Any]:
        numbers = {"weights": [to_json(w) for w in self.weights], "bias": to_json(self.bias)}
        names = {"feature_names": list(self.feature_names)} if self.feature_names else {}
        return {"kind": self.kind, **numbers, **({"strict": True} if self.strict else {}), **names}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        found = fields(document, ["weights", "bias"], ["strict", "feature_names"])
        names = found.pop("feature_names", None)
        model = cls(**found)
        model._set(feature_names=checked_names(names, model.n))
        return model

    def __str__(self) -> str:
        return self._written(text)

    def _summary(self) -> str:
        return self._written(brief)

    def _written(self, number: Callable[[Number], str]) -> str:
        total = ""
        for index, weight in enumerate(self.weights):
            if weight:
                total += (" - " if weight < 0 else " + ") if total else "-" * (weight < 0)
                total += (
                    f"x{index}" if abs(weight) == 1 else f"{number(magnitude(weight))}*x{index}"
                )
        return f"{total or 0} {'>' if self.strict else '>='} {number(-self.bias)}"

    def __repr__(self) -> str:
        document = self.to_dict()
        strict = ", strict=True" if self.strict else ""
        return f"{type(self).__name__}({document['weights']}, {document['bias']!r}{strict})"


class LTF(Linear):
    """A linear threshold function on the cube: 1 where w·x + b ≥ 0, or > 0 if `strict`.

    Parameters
    ----------
    weights : list, array, mapping or Series
        w, exactly. Names, if it has any, become the feature names.
    bias : number
        b.
    strict : bool
        Whether a point on the boundary gets the label 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.LTF([1, 1, 1], -2)([1, 0, 1])
    1
    """

    kind = "ltf"


class Halfspace(Linear):
    """A halfspace of Rⁿ: 1 where w·x + b ≥ 0, or > 0 if `strict`.

    Parameters
    ----------
    weights : list, array, mapping or Series
        w, exactly. Names, if it has any, become the feature names.
    bias : number
        b.
    strict : bool
        Whether a point on the boundary gets the label 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> x = ["3/5", "4/5"]
    >>> qc.Halfspace([3, 4], -5)(x), qc.Halfspace([3, 4], -5, strict=True)(x)
    (1, 0)
    """

    kind = "halfspace"
    boolean = False


def scaled_float(value: Number, exponent: int) -> float:
    """The float nearest to value·2^exponent, infinite beyond the range."""
    try:
        if exponent >= 0:
            return (value.numerator << exponent) / value.denominator
        return value.numerator / (value.denominator << -exponent)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _subset_sums(weights: list[int]) -> list[int]:
    sums = [0]
    for weight in weights:
        sums += [total + weight for total in sums]
    return sums


@kernel(f"int64(float64[::1], float64, boolean, boolean, {BYTES})", bare=True, eager=True)
def _cube_label(weights: Floats, bias: float, exactly: bool, strict: bool, point: Any) -> int:
    """The label at a packed point, or −1 if floats cannot tell.

    If the floats are `exactly` the model's, a sum of small whole weights has no error at all.
    """
    total = size = 0.0
    for start in range(0, len(weights), 8):
        part = part_size = 0.0
        for offset in range(min(8, len(weights) - start)):
            term = weights[start + offset] * ((point[start >> 3] >> offset) & 1)
            part, part_size = part + term, part_size + abs(term)
        total, size = total + part, size + part_size
    score = total + bias
    if abs(score) > (len(weights) + 8) * 2.0**-52 * (size + abs(bias)) + UNDERFLOW:
        return 1 if score > 0 else 0
    if not exactly or size >= _WHOLE:
        return -1
    for weight in weights:
        if weight != np.floor(weight):
            return -1
    return 1 if score > 0 or (score == 0 and not strict) else 0


cube_label = bare_helper(_cube_label.python)
"""For other kernels."""
