"""What all ONNX models share: opening one safely, and running it in onnxruntime.

Runtimes differ on one file. A verdict is about onnxruntime on a CPU, with the graph as written.
"""

import importlib
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from qcformal.core.documents import PathLike, as_path, read_bytes
from qcformal.core.errors import InvalidValue, import_extra, shown
from qcformal.models import Model
from qcformal.points import Floats

TREE_OPERATORS = ("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor")
_INPUT_TYPES = {1: np.float32, 10: np.float16, 11: np.float64}


def from_onnx(proto: Any, *, decision: str | None = None, folder: Path | None = None) -> Model:
    """The exact model of a `ModelProto`, whose external data lies in `folder`."""
    onnx = import_extra("onnx", "onnx")
    proto = onnx.ModelProto.FromString(proto.SerializeToString())  # The caller's stays as it is.
    for tensor in _tensors(proto):
        if tensor.data_location == tensor.EXTERNAL:
            _inline(tensor, folder)
    if proto.functions:
        raise InvalidValue(
            "cannot import an ONNX model with functions of its own; use onnx.inliner on it first"
        )
    try:
        onnx.checker.check_model(proto)
    except (onnx.checker.ValidationError, ValueError) as error:
        raise InvalidValue(f"the ONNX model is not valid: {_first_line(error)}") from None
    trees = any(node.op_type in TREE_OPERATORS for node in proto.graph.node)
    reader = importlib.import_module(f"qcformal.importers.onnx_{'trees' if trees else 'networks'}")
    model: Model = reader.from_graph(proto, Runtime(proto, decision or "argmax"))
    return model


def load_onnx(path: PathLike, *, decision: str | None = None) -> Model:
    """The exact model of an .onnx file."""
    onnx, content = import_extra("onnx", "onnx"), read_bytes(path)
    try:
        proto = onnx.ModelProto.FromString(content)
    except import_extra("google.protobuf.message", "onnx").DecodeError:
        raise InvalidValue("this is not an ONNX model, or it is cut short or damaged") from None
    return from_onnx(proto, decision=decision, folder=as_path(path).resolve().parent)


def attributes(node: Any) -> dict[str, Any]:
    """A node's attributes, with tensors as arrays. Text stays bytes."""
    onnx = import_extra("onnx", "onnx")
    found = {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}
    return {
        name: onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
        for name, value in found.items()
    }


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _tensors(message: Any) -> Iterator[Any]:
    """Every tensor in a protobuf message, at any depth."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(part)


def _inline(tensor: Any, folder: Path | None) -> None:
    """Read a tensor's external data, which must lie in the model's folder."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    where = f"the tensor {shown(tensor.name)} is kept in {shown(entries.get('location', ''))}"
    if folder is None:
        raise InvalidValue(f"{where}; give the path of the model's file")
    try:
        path = (folder / entries["location"]).resolve()
        if not (path.is_relative_to(folder) and path.is_file()):
            raise ValueError("that is not a file in the model's folder")
        start, size = int(entries.get("offset", 0)), path.stat().st_size
        length = int(entries.get("length", size - start))
        if not 0 <= start <= start + length <= size:
            raise ValueError("that file is too short")
        tensor.raw_data = np.fromfile(path, np.uint8, length, offset=start).tobytes()
    except (KeyError, OSError, TypeError, ValueError) as error:
        raise InvalidValue(f"{where}, but {error}") from None
    tensor.data_location = tensor.DEFAULT
    del tensor.external_data[:]


class Runtime:
    """A model's one input, and onnxruntime's `predict` for it, which starts at the first call.

    `input`, `dtype` and `shape` describe the input. `shape` is that of one point, with 1 on a
    batch axis, and `n` is its size. The label is the first output that holds integers or text.
    Without one, it is the position of the best score of the first output by `decision`, or for a
    single score whether that exceeds `cut`, which a reader may set.
    """

    def __init__(self, proto: Any, decision: str = "argmax") -> None:
        stored = {tensor.name for tensor in proto.graph.initializer}
        inputs = [entry for entry in proto.graph.input if entry.name not in stored]
        if len(inputs) != 1:
            names = shown([entry.name for entry in inputs])
            raise InvalidValue(f"an ONNX model must take one tensor, but its inputs are {names}")
        self.input, tensor = inputs[0].name, inputs[0].type.tensor_type
        if tensor.elem_type not in _INPUT_TYPES:
            raise InvalidValue(f"the input {shown(self.input)} must be a tensor of floats")
        self.dtype = _INPUT_TYPES[tensor.elem_type]
        sizes = [axis.dim_value for axis in tensor.shape.dim]
        self.batched = len(sizes) > 1 and sizes[0] <= 0
        self.shape = (1, *sizes[1:]) if self.batched else tuple(sizes)
        if not self.shape or min(self.shape) <= 0:
            raise InvalidValue(
                f"the input {shown(self.input)} must have a fixed size on each axis but the first"
            )
        self.n, self.decision, self.cut = math.prod(self.shape), decision, 0.0
        self._content = proto.SerializeToString()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    @cached_property
    def _session(self) -> Any:
        library = import_extra("onnxruntime", "onnx")
        options = library.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = library.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        return library.InferenceSession(self._content, options, providers=["CPUExecutionProvider"])

    def outputs(self, rows: Floats) -> list[Any]:
        """Each output that is a tensor, as a matrix with a row for each point."""
        with np.errstate(over="ignore"):
            points = np.asarray(rows).astype(self.dtype).reshape(-1, *self.shape)
        batches = [points[:, 0]] if self.batched else points
        names = [out.name for out in self._session.get_outputs() if out.type.startswith("tensor")]
        runs = [self._session.run(names, {self.input: batch}) for batch in batches]
        return [np.array(parts).reshape(len(points), -1) for parts in zip(*runs, strict=True)]

    def predict(self, rows: Floats) -> Any:
        """The label of each row."""
        if not len(rows):
            return np.zeros(0, dtype=np.intp)
        outputs = self.outputs(rows)
        for output in outputs:
            if output.dtype.kind != "f":
                return output.ravel()
        scores = outputs[0]
        if scores.shape[1] == 1:
            scores = np.hstack([np.full_like(scores, self.cut), scores])
        return scores.argmin(axis=1) if self.decision == "argmin" else scores.argmax(axis=1)
