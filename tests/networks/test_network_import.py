"""Imported networks against scikit-learn's predict and onnxruntime."""

import itertools
import warnings

import numpy as np
import pytest

import qcformal as qc

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
pytest.importorskip("sklearn")

from sklearn.neural_network import MLPClassifier  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import MinMaxScaler, StandardScaler  # noqa: E402

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(300, 4))
RAW = ROWS * [1, 100, 0.01, 3] + [0, 5000, 1, -7]


def fitted(labels, *scalers, **options):
    y = np.array(labels)[(np.abs(ROWS[:, :2]).sum(axis=1) * 1.2).astype(int) % len(labels)]
    settings = {"hidden_layer_sizes": (6, 5), "max_iter": 25, "learning_rate_init": 0.05}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        mlp = MLPClassifier(random_state=0, **settings | options)
        return make_pipeline(*scalers, mlp).fit(RAW if scalers else ROWS, y)


def labels_at(model, rows):
    return [model.labels[k] for k in model.label_floats(rows.astype(float))]


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 5, 9], [7]])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"solver": "lbfgs", "activation": "identity"},
        {"solver": "sgd", "early_stopping": True},
        {"hidden_layer_sizes": (), "activation": "tanh"},
    ],
)
def test_mlp(labels, options, tmp_path):
    pipeline = fitted(labels, StandardScaler(), MinMaxScaler((-2, 2)), **options)
    model = qc.from_model(pipeline)
    assert labels_at(model, RAW) == pipeline.predict(RAW).tolist()
    if len(labels) == 2:
        pytest.importorskip("skops.io").dump(pipeline, tmp_path / "mlp.skops")
        assert qc.from_model(tmp_path / "mlp.skops") == model


def test_mlp_refusals():
    with pytest.raises(qc.InvalidValue, match="activation='tanh'"):
        qc.from_model(fitted([0, 1], activation="tanh", max_iter=1))
    with pytest.raises(qc.InvalidValue, match="several outputs"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        qc.from_model(MLPClassifier((2,), max_iter=1).fit(ROWS, ROWS > 0))
    changed = fitted([0, 1])
    changed[-1].out_activation_ = "identity"  # The cut moves from 0 to 0.5.
    with pytest.raises(qc.InvalidValue, match="its predict gives"):
        qc.from_model(changed)


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 5, 9]])
@pytest.mark.parametrize(("dtype", "zipmap"), [("f4", True), ("f8", False)])
def test_skl2onnx(labels, dtype, zipmap):
    pipeline = fitted(labels, StandardScaler(), MinMaxScaler((-2, 2)))
    convert = pytest.importorskip("skl2onnx").to_onnx
    model = qc.from_model(convert(pipeline, RAW[:1].astype(dtype), options={"zipmap": zipmap}))
    assert model.labels == tuple(labels)
    assert len(set(found := labels_at(model, RAW))) > 1
    assert found == pipeline.predict(RAW).tolist()


def graph(steps, shape=("N", 4), opset=17):
    """Each step is (operator, operands…, attributes): `...` is the last result, and text a name."""
    nodes, constants, last = [], [], "x"
    for k, (operator, *operands) in enumerate(steps):
        options = operands.pop() if operands and isinstance(operands[-1], dict) else {}
        names = []
        for operand in operands or [...]:
            if operand is not ... and not isinstance(operand, str):
                array = np.asarray(operand)
                array = array.astype("f4") if array.dtype.kind == "f" else array
                constants.append(onnx.numpy_helper.from_array(array, f"c{len(constants)}"))
                operand = constants[-1].name
            names.append(last if operand is ... else operand)
        nodes.append(onnx.helper.make_node(operator, names, [last := f"t{k}"], **options))
    inputs = [onnx.helper.make_tensor_value_info("x", 1, shape)]
    whole = onnx.helper.make_graph(nodes, "g", inputs, [], constants)
    opsets = [onnx.helper.make_opsetid("", opset)]
    model = onnx.helper.make_model(whole, opset_imports=opsets, ir_version=8)
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph.value_info
    model.graph.output.append(inferred[-1])
    return model


def w(*shape):
    return RNG.normal(size=shape)


def whole(*shape):
    return RNG.integers(-1, 2, shape).astype(float)


def dense(n, m, draw=w):
    return ("Gemm", ..., draw(m, n), draw(m) / (1 if draw is whole else 4), {"transB": 1})


def norm(m):
    return ("BatchNormalization", ..., w(m), w(m) / 4, w(m) / 4, w(m) ** 2 + 0.1)


RELU, FLOAT = ("Relu",), ("Cast", {"to": 1})
BODY = [dense(4, 8), RELU]
FAR = [("Gemm", ..., [[1.0], [0.0], [0.0], [0.0]]), ("Greater", ..., 5000.0)]  # Beyond the probes.
GRAPHS = {
    "gemm": [*BODY, ("Gemm", ..., w(8, 3), w(3), {"alpha": -0.5, "beta": 0.25})],
    "scaled": [("Sub", ..., w(4)), ("Div", ..., w(4)), *BODY, dense(8, 3), ("LogSoftmax",)],
    "norms": [norm(4), dense(4, 8), norm(8), RELU, norm(8), dense(8, 3), norm(3), ("Softmax",)],
    "keras": [("MatMul", ..., w(4, 8)), ("Add", w(8) / 9, ...), RELU, dense(8, 5), ("Sigmoid",)],
    "linear": [dense(4, 5), ("Dropout",), dense(5, 8), RELU, ("Sub", 0.5, ...), dense(8, 3)],
    "logit": [*BODY, ("Gemm", ..., [[1.0], [-1.0]] * 4)],
    "sigmoid": [*BODY, ("Gemm", ..., [[1.0], [-1.0]] * 4), ("Sigmoid",)],
    "cut": [*BODY, ("Gemm", ..., [[1.0], [-1.0]] * 4), ("Sigmoid",), ("Less", ..., 0.7)],
    "last relu": [dense(4, 3), RELU, ("ArgMin", {"axis": 1, "select_last_index": 1})],
    "labels": [*BODY, dense(8, 3), ("ArgMax", {"axis": 1}), ("Gather", [7, 3, 5], ...)],
    "columns": [("Gather", ..., [3, 0, 0, 1], {"axis": 1}), *BODY, dense(8, 3), ("Neg",)],
    "view": [
        ("Shape",),
        ("Slice", ..., [0], [1]),
        ("Concat", ..., [2, 2], {"axis": 0}),
        ("Reshape", "x", ...),
        ("Transpose", {"perm": [0, 2, 1]}),
        ("Flatten",),
        dense(4, 3),
    ],
    "matlab": [
        ("Reshape", ..., [-1, 1, 2, 2]),
        ("Conv", ..., w(8, 1, 2, 2), w(8)),
        RELU,
        ("Conv", ..., w(3, 8, 1, 1)),
        ("Flatten",),
    ],
    "int8 weights": [
        ("DequantizeLinear", RNG.integers(-127, 127, (4, 3)).astype("i1"), 0.01),
        ("MatMul", "x", ...),
    ],
    "sign": [dense(4, 6, whole), ("Sign",), dense(6, 5, whole), ("Sign",), dense(5, 3, whole)],
    "larq": [dense(4, 6, whole), ("Sign",), ("Add", ..., 0.5), ("Sign",), dense(6, 3, whole)],
    "hardtanh": [dense(4, 6, whole), ("Clip", ..., -1.0, 1.0), ("Sign",), dense(6, 3, whole)],
    "clamp": [dense(4, 8), ("Clip", ..., 0.25), dense(8, 8), ("Max", 0.0, ...), dense(8, 6)],
    "round": [*BODY, ("Gemm", ..., [[1.0], [-1.0]] * 4), ("Sigmoid",), ("Round",)],
    "tests": [
        dense(4, 6, whole),
        ("Greater", ..., 0.0),
        FLOAT,
        dense(6, 5, whole),
        ("LessOrEqual", 1.0, ...),
        ("Not",),
        ("Where", ..., 1.0, -1.0),
        dense(5, 3, whole),
    ],
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs(name):
    proto = graph(GRAPHS[name])
    ties = name in ("sign", "larq", "hardtanh", "tests")
    rows = np.array([*itertools.product([-1, 0, 1], repeat=4)] if ties else ROWS, "f4")
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    [output] = ort.InferenceSession(proto.SerializeToString(), options).run(None, {"x": rows})
    if output.dtype.kind != "f":
        expected = output.ravel()
    elif output.shape[1] == 1:
        expected = output.ravel() > (0.5 if name == "sigmoid" else 0)
    else:
        expected = output.argmax(axis=1)
        least = qc.from_model(proto, decision="argmin")
        assert labels_at(least, rows) == output.argmin(axis=1).tolist()
    assert len(set(expected.tolist())) > 1
    assert labels_at(qc.from_model(proto), rows) == expected.tolist()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([dense(4, 4), ("LeakyRelu",), dense(4, 2)], "LeakyRelu"),
        ([dense(4, 4), ("Clip", ..., -1.0, 1.0), dense(4, 2)], "follows a Clip"),
        ([dense(4, 4), ("Clip", ..., 0.0, 6.0), dense(4, 2)], "only as a ReLU"),
        ([dense(4, 4), ("Tanh",), dense(4, 2)], "follows a Tanh"),
        ([dense(4, 4), RELU, ("Add", ..., "x")], "joins two tensors"),
        ([dense(4, 4), RELU, dense(4, 4), ("Sign",), dense(4, 2)], "both ReLU and step"),
        ([("QuantizeLinear", ..., 0.1), ("DequantizeLinear", ..., 0.1)], "rounds its activations"),
        ([("Cast", {"to": 6}), FLOAT], "rounds the activations"),
        ([*FAR, ("Cast", {"to": 7}), ("Div", ..., 2), FLOAT], "computes in integers"),
        ([*FAR, ("Cast", {"to": 7}), ("Neg",)], "a label in integers"),
        ([dense(4, 2), ("ArgMax", {"axis": 1}), ("Gather", [0.0, 5.0], ...)], "a label in integ"),
        ([dense(4, 3), ("Softmax", {"axis": 0})], "axis 0"),
        ([dense(4, 3), ("Softmax",), ("Gather", ..., [1], {"axis": 1})], "selects among"),
        ([("Reshape", ..., [-1, 1, 2, 2]), ("Conv", ..., w(2, 1, 1, 1))], "convolution"),
        ([("MatMul", ..., np.full((4, 2), np.inf))], "finite"),
        ([("Add", w(2000, 1), w(1, 2000)), ("Identity", "x")], "the limit is"),
    ],
)
def test_refusals(steps, message):
    with pytest.raises(qc.InvalidValue, match=message):
        qc.from_model(graph(steps))


def test_a_choice_between_two_integers_gives_the_labels():
    model = qc.from_model(graph([*FAR, ("Where", ..., 1, -1)]))
    assert [model([x, 0, 0, 0]) for x in (5000, 5001)] == [-1, 1]
    assert qc.leq(qc.Constant(-1, 4), model, [0] * 4, qc.Linf(6000)).replays


def test_probes_notice_a_misread_layer(monkeypatch):
    from qcformal.importers.onnx_networks import _Reader

    monkeypatch.setattr(_Reader, "_op_Relu", lambda self, value: value)
    with pytest.raises(qc.InvalidValue, match="its predict gives"):
        qc.from_model(graph(GRAPHS["gemm"]))
