import pickle

import numpy as np
import pytest

import qcformal as qc
from tests.boosted.support import NAN, assert_matches, data, refusals

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")
helper, tensor = onnx.helper, onnx.numpy_helper.from_array
FLOAT, INT64, STRING, DOUBLE = 1, 7, 8, 11
MODES = {"LEQ": "110", "LT": "100", "GTE": "011", "GT": "001", "EQ": "010", "NEQ": "101"}


def graph(nodes, kind, outputs, version, stored=()):
    given = [helper.make_tensor_value_info("X", kind, [None, 1])]
    made = [helper.make_tensor_value_info(*output) for output in outputs]
    sets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", version)]
    whole = helper.make_graph(nodes, "trees", given, made, stored)
    return helper.make_model(whole, opset_imports=sets, ir_version=9)


def stump(
    votes=((1, 0, 1), (2, 0, -1)), mode="LEQ", threshold=1.0, kind=FLOAT, before=(), **changes
):
    """Node 1 is the leaf where the test holds. A vote is a leaf, a class and a weight."""
    leaves, classes, weights = zip(*votes, strict=True)
    fields = {
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_featureids": [0, 0, 0],
        "nodes_modes": [f"BRANCH_{mode}", "LEAF", "LEAF"],
        "nodes_values": [threshold, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "class_treeids": [0] * len(votes),
        "class_nodeids": leaves,
        "class_ids": classes,
        "class_weights": list(map(float, weights)),
        "classlabels_int64s": [0, 1],
    } | changes
    source = before[-1].output if before else ["X"]
    node = helper.make_node(
        "TreeEnsembleClassifier", source, ["L", "P"], domain="ai.onnx.ml", **fields
    )
    return graph([*before, node], kind, [("L", INT64, [None]), ("P", FLOAT, [None, None])], 3)


def predictor(proto):
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = runtime.InferenceSession(proto.SerializeToString(), options)
    given = session.get_inputs()[0]
    dtype = np.float32 if given.type == "tensor(float)" else np.float64

    def predict(rows):
        with np.errstate(over="ignore"):
            return session.run(None, {given.name: rows.astype(dtype)})[0]

    return predict


def assert_labels(proto, points, labels):
    model, rows = qc.from_model(proto), np.array(points, dtype=float)[:, None]
    assert predictor(proto)(rows).tolist() == labels
    assert [model.labels[k] for k in model.label_floats(rows)] == labels


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("tracks", [0, 1])
def test_modes_and_missing_values(mode, tracks):
    proto = stump(mode=mode, nodes_missing_value_tracks_true=[tracks, 0, 0])
    below, on, above = map(int, MODES[mode])
    points = [0, 1, 2, NAN, 1 - 2**-25, 1 + 2**-24, 1 + 2**-23]
    assert_labels(proto, points, [below, on, above, int(tracks or mode == "NEQ"), on, on, above])


TO_FLOAT = [helper.make_node("Cast", ["X"], ["Y"], to=FLOAT)]
BOTH = [(1, 0, -1), (1, 1, 1), (2, 0, 1), (2, 1, -1)]


@pytest.mark.parametrize(
    ("model", "points", "labels"),
    [
        ({"votes": [(1, 0, 0.3), (2, 0, 0.9)]}, [0, 2], [0, 1]),
        ({"votes": [(1, 0, 0.3), (2, 0, 0.9)], "post_transform": "LOGISTIC"}, [0, 2], [0, 1]),
        ({"votes": [(1, 0, 0.3), (2, 0, -0.9)]}, [0, 2], [1, 0]),
        ({"votes": [(1, 1, 0.3), (2, 1, 0.9)], "classlabels_int64s": [5, 7]}, [0, 2], [5, 7]),
        ({"votes": [(1, 0, 1), (2, 0, -1)], "base_values": [2.0, -2.0]}, [0, 2], [1, 1]),
        ({"votes": BOTH, "classlabels_int64s": [5, 7]}, [0, 2], [1, 0]),
        ({"threshold": 0.1, "kind": DOUBLE}, [0.1000000014, 0.1000000015], [1, 0]),
        ({"threshold": 0.1, "kind": DOUBLE, "before": TO_FLOAT}, [0.1000000015], [1]),
        ({"votes": [(1, 2, 1), (2, 1, 1)], "classlabels_int64s": [5, 6, 7]}, [0, 2], [7, 6]),
    ],
)
def test_what_onnxruntime_does(model, points, labels):
    assert_labels(stump(**model), points, labels)


def exported(source, classes, tmp_path):
    x, y = data(classes, holes=source in ("xgboost", "lightgbm", "catboost"))
    if source == "catboost":
        options = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
        own = pytest.importorskip("catboost").CatBoostClassifier(6, depth=3, **options).fit(x, y)
        own.save_model(str(tmp_path / "m.onnx"), format="onnx")
        return x, onnx.load(tmp_path / "m.onnx")
    if source in ("xgboost", "lightgbm"):
        tools, library = pytest.importorskip("onnxmltools"), pytest.importorskip(source)
        types = [("X", tools.convert.common.data_types.FloatTensorType([None, 4]))]
        small = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1}
        if source == "xgboost":
            return x, tools.convert_xgboost(
                library.XGBClassifier(**small).fit(x, y), initial_types=types
            )
        own = library.LGBMClassifier(**small, verbose=-1, min_data_per_group=5, cat_smooth=1)
        return x, tools.convert_lightgbm(
            own.fit(x, y, categorical_feature=[3]), initial_types=types
        )
    kind = getattr(pytest.importorskip("sklearn.ensemble"), source)
    own = kind(n_estimators=5, max_depth=3, random_state=0).fit(x, np.array(["a", "b", "c"])[y])
    return x, pytest.importorskip("skl2onnx").to_onnx(own, x[:1].astype(np.float32))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "source",
    ["RandomForestClassifier", "GradientBoostingClassifier", "xgboost", "lightgbm", "catboost"],
)
def test_labels_of_exports_beside_every_threshold(source, classes, tmp_path):
    x, proto = exported(source, classes, tmp_path)
    onnx.save(proto, path := tmp_path / "m.onnx")
    assert_matches(pickle.loads(pickle.dumps(qc.from_model(path))), x, predictor(proto))


def test_an_export_is_another_model_than_its_source():
    own = pytest.importorskip("sklearn.tree").DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    proto = pytest.importorskip("skl2onnx").to_onnx(own, np.zeros((1, 1), np.float32))
    assert qc.leq(qc.from_model(proto), qc.from_model(own), [0.5], qc.Linf(1)) == "agree"
    doubles = qc.Halfspace([1], "-1/2", strict=True)
    assert (qc.from_model(proto)([0.5 + 1e-9]), doubles([0.5 + 1e-9])) == (0, 1)


def ensemble(modes, members=(), argmax=False, **changes):
    """Opset 5, with a stump for each mode."""
    size, weights = len(modes), np.random.default_rng(0).normal(size=2 * len(modes))
    fields = {
        "n_targets": 3,
        "tree_roots": range(size),
        "nodes_featureids": [0] * size,
        "nodes_modes": tensor(np.uint8(modes)),
        "nodes_splits": tensor(np.arange(size, dtype=np.float32)),
        "nodes_missing_value_tracks_true": [k % 2 for k in range(size)],
        "nodes_truenodeids": range(size),
        "nodes_falsenodeids": range(size, 2 * size),
        "nodes_trueleafs": [1] * size,
        "nodes_falseleafs": [1] * size,
        "leaf_targetids": [k % 3 for k in range(2 * size)],
        "leaf_weights": tensor(np.float32(weights)),
        "membership_values": tensor(np.float32(members)) if len(members) else None,
    } | changes
    nodes = [helper.make_node("TreeEnsemble", ["X"], ["S"], domain="ai.onnx.ml", **fields)]
    nodes += [helper.make_node("ArgMax", ["S"], ["L"], axis=1)] * argmax
    return graph(nodes, FLOAT, [("L", INT64, [None, 1]) if argmax else ("S", FLOAT, [None, 3])], 5)


@pytest.mark.skipif(runtime.__version__ < "1.21", reason="no TreeEnsemble")
@pytest.mark.parametrize("members", [[1, 3], [0, 2, 3, 30], [30], list(range(30))])
@pytest.mark.parametrize("options", [{}, {"aggregate_function": 0}])
def test_opset_5(members, options):
    modes, rows = [0, 1, 2, 3, 4, 5, 6], np.arange(-4, 9, 0.5)[:, None]
    scores = predictor(proto := ensemble(modes, [*members, NAN], **options))
    assert_matches(qc.from_model(proto), rows, lambda z: scores(z).argmax(axis=1), scores)
    assert_matches(
        qc.from_model(proto, decision="argmin"), rows, lambda z: scores(z).argmin(axis=1)
    )
    for others in ({"argmax": True}, {"post_transform": 1}):
        model = qc.from_model(ensemble(modes, [*members, NAN], **options, **others))
        assert_matches(model, rows, lambda z: scores(z).argmax(axis=1))


@pytest.mark.parametrize(
    ("proto", "cause"),
    [
        (stump(before=[helper.make_node("Relu", ["X"], ["Y"])]), "'Relu' before the trees"),
        (
            stump([(1, 0, -1), (2, 1, 1), (2, 2, 1)], classlabels_int64s=[0, 1, 2]),
            "without a score",
        ),
        (stump(BOTH, base_values=[1.0, 2.0]), "base value each"),
        (stump(nodes_truenodeids=[9, 0, 0]), "a node that it lacks"),
        (stump(nodes_featureids=[1, 0, 0]), "nodes_featureids"),
        (stump(nodes_modes=["BRANCH_LEQ", "BRANCH_LEQ", "LEAF"], votes=[(2, 0, 1)]), "cycle"),
        (stump(mode="NEAR"), "BRANCH_NEAR"),
        (stump(oblique=1), "oblique"),
        (ensemble([6], [1, 70, NAN]), "membership_values"),
        (ensemble([6], [*range(31), NAN]), "membership_values"),
        (ensemble([0], n_targets=1), "regressor"),
        (ensemble([0], aggregate_function=3), "aggregate_function"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(proto, cause):
    with pytest.raises(qc.InvalidValue, match=cause):
        qc.from_model(proto)


def test_external_data_must_lie_in_the_folder_of_the_model(tmp_path):
    values = tensor(np.array([1.0, 0, 0]))
    (folder := tmp_path / "model").mkdir()
    for home in (folder, tmp_path):
        (home / "values").write_bytes(values.raw_data)
    (folder / "link").symlink_to(tmp_path / "values")

    def saved(location):
        outside = onnx.TensorProto.FromString(values.SerializeToString())
        onnx.external_data_helper.set_external_data(outside, location)
        outside.ClearField("raw_data")
        proto = stump(kind=DOUBLE, nodes_values=None, nodes_values_as_tensor=outside)
        (folder / "m.onnx").write_bytes(proto.SerializeToString())
        return folder / "m.onnx"

    assert qc.from_model(saved("values")) == qc.from_model(stump(kind=DOUBLE))
    for location in ("../values", str(tmp_path / "values"), "link", "absent"):
        with pytest.raises(qc.InvalidValue, match="not a file in the model's folder"):
            qc.from_model(saved(location))


def changed_bytes(content, count):
    random = np.random.default_rng(0)
    for at in random.integers(len(content), size=count):
        yield content[:at] + bytes([random.choice([0, 1, 2, 3, 9, 127, 255])]) + content[at + 1 :]


@pytest.mark.parametrize("proto", [stump(BOTH), ensemble([0, 6], [1, NAN])], ids=["3", "5"])
def test_damaged_files(proto, tmp_path):
    content, path = proto.SerializeToString(), tmp_path / "m.onnx"
    cut = [content[:end] for end in range(0, len(content), 29)]
    assert refusals(path, cut) == len(cut)
    assert refusals(path, changed_bytes(content, 200)) > 150
