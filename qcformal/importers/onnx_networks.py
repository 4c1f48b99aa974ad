"""Dense networks in ONNX, as PyTorch, Keras, MATLAB and skl2onnx write them.

The graph is run once on a symbolic point. Each tensor is then a constant, a `Sums`, or one of the
stages after the scores: probabilities, a comparison, or the choice of a label.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from qcformal.core.errors import InvalidValue, LimitExceeded, import_extra, shown
from qcformal.core.numbers import exact
from qcformal.importers.dense import Sums
from qcformal.importers.onnx import Runtime, attributes
from qcformal.importers.probes import Rounding, check_predictions
from qcformal.models import Network
from qcformal.models.imported.layers import Exact, fractions
from qcformal.models.imported.network import check_size
from qcformal.models.imported.rule import LabelRule

T = TypeVar("T")

_MOVES = ["Flatten", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"]
_COMPARISONS = {"GreaterOrEqual": (1, False), "Greater": (1, True)}
_COMPARISONS |= {"LessOrEqual": (-1, False), "Less": (-1, True)}
_ARITHMETIC = ("Add", "Sub", "Mul", "Div")
_ELEMENTWISE = (*_ARITHMETIC, *_COMPARISONS, "Equal", "Where")
_ON_CONSTANTS = {*_MOVES, *_ELEMENTWISE, "Constant", "DequantizeLinear", "QuantizeLinear"}
_ON_CONSTANTS |= {
    *[
        "Abs",
        "Cast",
        "CastLike",
        "Concat",
        "Neg",
        "Reciprocal",
        "ReduceProd",
        "Shape",
        "Sign",
        "Sqrt",
    ]
}
_FLOATS = {1: np.float32, 10: np.float16, 11: np.float64}
_WHOLE = (6, 7)


@dataclass(frozen=True)
class _Squashed:
    """An increasing function of the scores, which keeps their order."""

    scores: Sums
    function: str


@dataclass(frozen=True)
class _Clipped:
    """Sums cut off on both sides of 0, so that only their signs are known."""

    sums: Sums


@dataclass(frozen=True)
class _Test:
    """1 where an entry is at least 0, or above 0 if strict, and 0 elsewhere."""

    scores: Sums
    strict: bool


@dataclass(frozen=True)
class _Choice:
    """The label of the best score."""

    scores: Sums
    rule: LabelRule
    labels: tuple[Any, ...]


def from_graph(proto: Any, runtime: Runtime) -> Network:
    """The exact model of a dense network, which has matched onnxruntime on probe points."""
    reader = _Reader(proto, runtime)
    choice = reader.choice()
    model = Network(
        choice.scores.layers(),
        choice.scores.activation or "relu",
        labels=choice.labels,
        rule=choice.rule,
    )
    rounding = Rounding(32 * float(np.finfo(reader.coarsest).eps), saturates=reader.saturates)
    check_predictions(model, lambda rows: runtime.predict(rows).tolist(), "ONNX model", rounding)
    return model.replayed_by(runtime)


def _numbers(value: object) -> Any:
    """A constant operand as an array of floats."""
    if not isinstance(value, np.ndarray):
        raise InvalidValue("it joins two tensors that depend on the input, as no dense layer does")
    if not np.isfinite(floats := value.astype(np.float64)).all():
        raise InvalidValue("a parameter is not a finite number")
    return floats


def _is_whole(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu"


def _exact(value: object) -> Exact:
    floats = _numbers(value)
    return fractions(floats.ravel()).reshape(floats.shape)


def _sums(value: object) -> Sums:
    """An operand that depends on the input."""
    if isinstance(value, _Test):  # [s > 0] = 1 − [−s ≥ 0].
        if value.strict:
            return value.scores.shifted(-1).activated("step").shifted(-1, 1)
        return value.scores.activated("step")
    if isinstance(value, _Squashed):
        raise InvalidValue(
            f"it follows a {value.function}, which can be imported only as the last layer; hidden "
            "units must be ReLU or step units"
        )
    if isinstance(value, _Clipped):
        raise InvalidValue("it follows a Clip with two ends, which only a Sign may do")
    return _expect(value, Sums)


def _expect(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InvalidValue("it is not used as it is in a dense classifier")
    return value


def _along(scores: Sums, axis: int) -> None:
    if scores.shape[axis] != scores.size:
        raise InvalidValue(f"its axis {axis} is not that of the scores, of shape {scores.shape}")


class _Reader:
    """Each method `_op_Name` gives the output of that operator from its inputs and attributes.

    An attribute that a method does not list is refused.
    """

    def __init__(self, proto: Any, runtime: Runtime) -> None:
        self.onnx, self.graph, self.runtime = import_extra("onnx", "onnx"), proto.graph, runtime
        self.opsets = {entry.domain: entry.version for entry in proto.opset_import}
        self.coarsest: Any = runtime.dtype
        self.saturates = False
        for tensor in self.graph.initializer:
            check_size(math.prod(tensor.dims), 0)
        read = self.onnx.numpy_helper.to_array
        self.values: dict[str, Any] = {t.name: read(t) for t in self.graph.initializer}
        self.values |= {"": None, runtime.input: Sums.plain(runtime.shape, runtime.n)}
        for node in self.graph.node:
            try:
                with np.errstate(all="ignore"):
                    self.values[node.output[0]] = self._run(node)
            except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError) as error:
                kind = LimitExceeded if isinstance(error, LimitExceeded) else InvalidValue
                name = f" {shown(node.name)}" if node.name else ""
                raise kind(f"cannot import the {shown(node.op_type)} node{name}: {error}") from None

    def _run(self, node: Any) -> Any:
        name, options = node.op_type, attributes(node)
        inputs = [self.values[entry] for entry in node.input]
        fixed = all(value is None or isinstance(value, np.ndarray) for value in inputs)
        if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise InvalidValue(f"operators of the domain {shown(node.domain)} are not known")
        if fixed and name in _ON_CONSTANTS:
            return self._evaluated(node, inputs)
        if name == "Shape":
            return self._evaluated(
                node, [_expect(getattr(inputs[0], "scores", inputs[0]), Sums).source]
            )
        if name in ("Gather", "ArrayFeatureExtractor") and isinstance(inputs[1], _Choice):
            if _expect(inputs[0], np.ndarray).ndim != 1:
                raise InvalidValue("the labels must be a vector")
            return replace(inputs[1], labels=tuple(inputs[0][list(inputs[1].labels)].tolist()))
        if name in _MOVES or name == "ArrayFeatureExtractor":
            return self._moved(node, *inputs)
        if name in (*_ARITHMETIC, "Gemm", "MatMul") and any(map(_is_whole, inputs)):
            raise InvalidValue("it computes in integers, which round or wrap; cast to floats first")
        if name in _ARITHMETIC or name in _COMPARISONS:
            return (self._arithmetic if name in _ARITHMETIC else self._compared)(name, *inputs)
        method: Callable[..., Any] | None = getattr(self, f"_op_{name}", None)
        if method is None and ("Quantize" in name or "Integer" in name or "QLinear" in name):
            raise InvalidValue(
                "the model rounds its activations. Only rounded weights can be imported: export "
                "those in a model of floats"
            )
        if method is None:
            raise InvalidValue(
                "only dense layers with ReLU or step units can be imported, with scaling, batch "
                "normalisation, and a sigmoid, tanh or softmax at the end"
            )
        if unknown := sorted(options.keys() - (method.__kwdefaults__ or {}).keys()):
            raise InvalidValue(f"its attribute {shown(unknown[0])} is not known")
        return method(*inputs, **options)

    def _evaluated(self, node: Any, inputs: list[Any]) -> Any:
        """A node's value at constants, in the arithmetic of their own types."""
        if not all(value is None or isinstance(value, np.ndarray) for value in inputs):
            raise InvalidValue("a shape or an index depends on the input")
        if node.op_type in _ELEMENTWISE:
            check_size(math.prod(np.broadcast_shapes(*(value.shape for value in inputs))), 0)
        elif node.op_type == "Gather":
            data, axis = inputs[0], attributes(node).get("axis", 0)
            check_size(data.size // data.shape[axis] * inputs[1].size, 0)
        elif node.op_type == "Concat":
            check_size(sum(value.size for value in inputs), 0)
        evaluator = import_extra("onnx.reference", "onnx").ReferenceEvaluator
        names = list(dict.fromkeys(filter(None, node.input)))
        graph = self.onnx.helper.make_function("", "node", names, node.output, [node], [])
        feeds = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
        opsets = self.opsets
        if "Quantize" in node.op_type or "Dequantize" in node.op_type:
            opsets = {"": max(19, opsets.get("", 0))}  # No earlier version is implemented.
        graph.opset_import.extend(self.onnx.helper.make_opsetid(*pair) for pair in opsets.items())
        return np.asarray(evaluator(graph).run(None, feeds, attributes={})[0])

    def _moved(self, node: Any, value: Any, *others: Any) -> Any:
        """An operator that only selects and arranges entries is run on their positions."""
        if isinstance(value, _Choice) and node.op_type not in ("Gather", "Slice"):
            return value
        scores = value.scores if isinstance(value, _Squashed | _Test) else _expect(value, Sums)
        positions = self._evaluated(node, [np.arange(scores.size).reshape(scores.shape), *others])
        keeps_all = sorted(positions.flat) == list(range(scores.size))
        if getattr(value, "function", "") == "Softmax" and not keeps_all:
            raise InvalidValue("it selects among the outputs of a softmax")
        moved = scores.picked(positions)
        return moved if value is scores else replace(value, scores=moved)

    def _arithmetic(self, name: str, left: Any, right: Any) -> Any:
        swapped = isinstance(left, np.ndarray)
        value, constant = (right, _exact(left)) if swapped else (left, _exact(right))
        is_probability = isinstance(value, _Squashed) and value.function == "Sigmoid"
        if is_probability and swapped and name == "Sub" and (constant == 1).all():
            return replace(value, scores=value.scores.shifted(-constant))  # 1 − σ(s) = σ(−s).
        if name == "Div":
            if swapped or not constant.all():
                raise InvalidValue("it must divide by a constant that is not 0")
            return _sums(value).shifted(Fraction(1) / constant)
        if name == "Sub":
            return _sums(value).shifted(*((-1, constant) if swapped else (1, -constant)))
        return _sums(value).shifted(*((1, constant) if name == "Add" else (constant, 0)))

    def _compared(self, name: str, left: Any, right: Any) -> _Test:
        sign, strict = _COMPARISONS[name]
        if isinstance(left, np.ndarray):
            left, right, sign = right, left, -sign
        if isinstance(left, _Squashed) and left.function in ("Sigmoid", "Tanh"):
            level = _numbers(right)
            cut = np.arctanh(level) if left.function == "Tanh" else np.log(level / (1 - level))
            left, right = left.scores, np.asarray(cut)
        return _Test(_sums(left).shifted(sign, -sign * _exact(right)), strict)

    def _op_Cast(self, value: Any, *, to: int = 0, saturate: int = 1) -> Any:
        if isinstance(value, _Choice):
            if to not in _WHOLE or not all(type(y) is int and abs(y) < 2**31 for y in value.labels):
                raise InvalidValue("a label may be cast only from one type of integer to another")
        elif to in _FLOATS:
            self.coarsest = min(self.coarsest, _FLOATS[to], key=lambda t: np.dtype(t).itemsize)
        elif not (isinstance(value, _Test) and to in (*_WHOLE, 9)):
            raise InvalidValue("it rounds the activations to another type than a float")
        return value

    def _op_Dropout(
        self, value: Any, rate: Any = None, training: Any = None, *, ratio: float = 0, seed: int = 0
    ) -> Any:
        if training is not None and _numbers(training).any():
            raise InvalidValue("it is in training mode; export the model after model.eval()")
        return value

    def _op_Neg(self, value: Any) -> Sums:
        return _sums(value).shifted(-1)

    def _op_Scaler(self, value: Any, *, offset: Any = 0, scale: Any = 1) -> Sums:
        self.coarsest = np.float32
        factors, means = _exact(np.array(scale)), _exact(np.array(offset))
        return _sums(value).shifted(factors, -means * factors)

    def _op_BatchNormalization(
        self,
        value: Any,
        *parameters: Any,
        epsilon: float = float(np.float32(1e-5)),
        momentum: float = 0,
        spatial: int = 1,
        training_mode: int = 0,
    ) -> Sums:
        if training_mode or not spatial:
            raise InvalidValue("it is in training mode; export the model after model.eval()")
        scores = _sums(value)
        axes = (-1, *[1] * (len(scores.shape) - 2))
        gain, shift, mean, variance = (_numbers(part).reshape(axes) for part in parameters)
        factors = _exact(gain / np.sqrt(variance + epsilon))  # Irrational, so taken in float64.
        return scores.shifted(factors, _exact(shift) - _exact(mean) * factors)

    def _op_MatMul(self, left: Any, right: Any) -> Sums:
        swapped = isinstance(left, np.ndarray)
        scores = _sums(right if swapped else left)
        weights = _numbers(left) if swapped else _numbers(right).T
        if weights.ndim > 2:
            raise InvalidValue(f"its weights have {weights.ndim} axes")
        axis = -2 if swapped and len(scores.shape) > 1 else -1
        if scores.shape[axis] != scores.size or weights.shape[-1] != scores.size:
            raise InvalidValue(
                f"a dense layer takes one vector of {weights.shape[-1]} entries, not a tensor of "
                f"shape {scores.shape}; export the model with a batch of size 1, or of any size"
            )
        shape = list(scores.shape)
        shape[axis : axis + 1 or None] = weights.shape[:-1]
        return scores.times(np.atleast_2d(weights), tuple(shape) or (1,))

    def _op_Gemm(
        self,
        left: Any,
        right: Any,
        biases: Any = None,
        *,
        alpha: float = 1,
        beta: float = 1,
        transA: int = 0,
        transB: int = 0,
    ) -> Sums:
        def turned(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return value.T
            return (own := _sums(value)).picked(np.arange(own.size).reshape(own.shape).T)

        total = self._op_MatMul(
            turned(left) if transA else left, turned(right) if transB else right
        )
        return total.shifted(exact(alpha), 0 if biases is None else exact(beta) * _exact(biases))

    def _op_Conv(
        self,
        value: Any,
        kernels: Any,
        biases: Any = None,
        *,
        auto_pad: bytes = b"VALID",
        dilations: Any = (),
        group: int = 1,
        kernel_shape: Any = (),
        pads: Any = (),
        strides: Any = (),
    ) -> Sums:
        """MATLAB writes a dense layer as a convolution whose kernel covers its input."""
        scores, weights = _sums(value), _numbers(kernels)
        padded = any(pads) or auto_pad not in (b"NOTSET", b"VALID") or set(dilations) - {1}
        if padded or group != 1 or scores.shape != (1, *weights.shape[1:]):
            raise InvalidValue("a convolution can be imported only if it is a dense layer")
        shape = (1, len(weights), *[1] * (weights.ndim - 2))
        total = scores.times(weights.reshape(len(weights), -1), shape)
        return total if biases is None else total.shifted(1, _exact(biases).reshape(shape))

    def _op_Relu(self, value: Any) -> Sums:
        return _sums(value).activated("relu")

    def _op_Max(self, left: Any, right: Any) -> Sums | _Clipped:
        return self._op_Clip(*((right, left) if isinstance(left, np.ndarray) else (left, right)))

    def _op_Clip(
        self, value: Any, low: Any = None, high: Any = None, *, min: Any = None, max: Any = None
    ) -> Sums | _Clipped:
        low, high = (
            own if old is None else np.array(old) for own, old in ((low, min), (high, max))
        )
        if low is not None and high is None:
            return self._op_Relu(_sums(value).shifted(1, -_exact(low))).shifted(1, _exact(low))
        if low is None or not _numbers(low) < 0 < _numbers(high):
            raise InvalidValue("it can be imported only as a ReLU, or just before a Sign")
        return _Clipped(_sums(value))

    def _op_Sign(self, value: Any) -> Sums:
        return (value.sums if isinstance(value, _Clipped) else _sums(value)).signs()

    def _op_Round(self, value: Any) -> _Test:
        if getattr(value, "function", "") != "Sigmoid":
            raise InvalidValue("it rounds the activations; only a final Sigmoid may be rounded")
        return _Test(value.scores, True)  # A half goes to the even 0.

    def _op_Not(self, value: Any) -> _Test:
        return _Test(_expect(value, _Test).scores.shifted(-1), not value.strict)

    def _op_Where(self, test: Any, then: Any, otherwise: Any) -> Sums | _Choice:
        alone = _expect(test, _Test).scores.size == np.size(then) == np.size(otherwise) == 1
        if alone and _is_whole(then) and _is_whole(otherwise):
            return replace(self._decided(test), labels=(otherwise.item(), then.item()))
        return _sums(test).shifted(_exact(then) - (low := _exact(otherwise)), low)

    def _op_Sigmoid(self, value: Any) -> _Squashed:
        return _Squashed(_sums(value), "Sigmoid")

    def _op_Tanh(self, value: Any) -> _Squashed:
        return _Squashed(_sums(value), "Tanh")

    def _op_Softmax(self, value: Any, *, axis: int | None = None) -> _Squashed:
        scores = _sums(value)
        if self.opsets.get("", 13) >= 13:
            _along(scores, -1 if axis is None else axis)
        elif math.prod(scores.shape[1 if axis is None else axis :]) != scores.size:
            raise InvalidValue(f"its axes are not those of the scores, of shape {scores.shape}")
        if scores.size == 1:
            raise InvalidValue("the softmax of a single score is constant")
        return _Squashed(scores, "Softmax")

    _op_LogSoftmax = _op_Softmax

    def _op_Concat(self, *parts: Any, axis: int = 0) -> _Squashed:
        """Only 1 − p beside p, which rank as 0 and the score do."""
        if len(parts) == 2 and all(getattr(p, "function", "") == "Sigmoid" for p in parts):
            low, high = (part.scores for part in parts)
            if high.size == 1 and low.shifted(-1).layers() == high.layers():
                zero = np.zeros(high.shape, np.intp)
                factors = np.concatenate([zero, zero + 1], axis).astype(object)
                return _Squashed(
                    high.picked(np.concatenate([zero, zero], axis)).shifted(factors), "Softmax"
                )
        raise InvalidValue("it joins tensors that depend on the input, as no dense layer does")

    def _op_ArgMax(
        self, value: Any, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
    ) -> _Choice:
        _along(scores := self._ranked(value), axis)
        if scores.size == 1:
            raise InvalidValue("it chooses among a single score")
        rule = LabelRule(scores.size, ties="last" if select_last_index else "first")
        return _Choice(scores, rule, tuple(range(scores.size)))

    def _op_ArgMin(
        self, value: Any, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
    ) -> _Choice:
        found = self._op_ArgMax(value, axis=axis, select_last_index=select_last_index)
        return replace(found, rule=LabelRule(found.rule.size, ties=found.rule.ties, argmin=True))

    def _op_ZipMap(
        self, value: Any, *, classlabels_int64s: Any = (), classlabels_strings: Any = ()
    ) -> str:
        return "a mapping"

    def _ranked(self, value: Any) -> Sums:
        """Scores in the same order as a tensor's entries."""
        if not isinstance(value, _Squashed):
            return _sums(value)
        self.saturates |= value.function != "Softmax" and value.scores.size > 1
        return value.scores

    def choice(self) -> _Choice:
        """How the graph's outputs give a label, by the rule of `Runtime`."""
        tensors = [out for out in self.graph.output if out.type.HasField("tensor_type")]
        labels = [out for out in tensors if out.type.tensor_type.elem_type not in _FLOATS]
        values = [self.values.get(out.name) for out in labels or tensors]
        names = shown([out.name for out in labels or self.graph.output])
        kinds = (_Test, _Choice) if labels else (_Test, Sums, _Squashed)
        if not values or not all(isinstance(value, kinds) for value in values):
            raise InvalidValue(
                f"the outputs {names} must be scores of the input, in floats, or a label in "
                "integers or text that a comparison, an ArgMax or an ArgMin chooses"
            )
        choices = [self._decided(value) for value in reversed(values)]
        if len({(found.scores.layers(), found.rule, found.labels) for found in choices}) > 1:
            raise InvalidValue(f"the outputs {names} may give different labels; keep only one")
        return choices[0]

    def _decided(self, value: Any) -> _Choice:
        argmin = self.runtime.decision == "argmin"
        if isinstance(value, _Choice | _Test):
            if argmin:
                raise InvalidValue("the model chooses its own label, so it takes no decision")
            if isinstance(value, _Choice):
                return value
            if value.scores.size != 1:
                raise InvalidValue("the model gives several yes-or-no outputs; it must have one")
            rule = LabelRule(2, cut=0, ties="first" if value.strict else "last")
            return _Choice(value.scores, rule, (0, 1))
        scores = self._ranked(value)
        self.runtime.cut = 0.5 if getattr(value, "function", "") == "Sigmoid" else 0.0
        size, cut = max(2, scores.size), 0 if scores.size == 1 else None
        return _Choice(scores, LabelRule(size, cut=cut, argmin=argmin), tuple(range(size)))
