"""Importing CatBoost: a model, a .json file or a .cbm file.

A split's bit is 1 where float32(z) > border. In a symmetric tree, split d is bit d of the leaf's
number. The scores are scale · Σ leaves + bias.
"""

import json
import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue, import_extra, shown
from qcformal.importers.boosters import (
    FLOAT64,
    Predict,
    Replay,
    class_name,
    column,
    confirmed,
    installed,
    known,
    reading,
    require,
    within,
)
from qcformal.models.imported import Ensemble
from qcformal.models.imported.building import Nodes, float32_cut
from qcformal.models.imported.rule import LabelRule
from qcformal.runtime.child import Child, ChildEnded

_NAME = "CatBoost model"
_LOSSES = ("Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll")
_LABEL_TYPES = {"Integer": int, "Float": float, "String": str, "Boolean": bool}
_FEATURE = "borders feature_id feature_index flat_feature_index has_nans nan_value_treatment"
_THRESHOLD = "binclass_probability_threshold"


def from_object(value: Any) -> Ensemble:
    """The exact model of a fitted one."""
    name = class_name(value, "catboost", ("CatBoostClassifier", "CatBoost"))
    if not value.is_fitted():
        raise InvalidValue(f"the {name} is not fitted; call fit first")
    return from_document(_exported(value), name, partial(_labels, value))


def from_binary(content: bytes) -> Ensemble:
    """The exact model of a .cbm file. CatBoost opens it in a child, which damage may crash."""
    import_extra("catboost", "catboost")
    child = Child()
    try:
        return from_document(child.call(partial(_converted, content)))
    except ChildEnded:
        raise InvalidValue(f"the {_NAME} is damaged: CatBoost crashes on it") from None
    finally:
        child.end()


def from_document(document: Any, name: str = _NAME, own: Predict | None = None) -> Ensemble:
    """The exact model of CatBoost's JSON."""
    with reading(name):
        model = _read(document)
        # CatBoost crashes on JSON that it cannot parse, so it gets nothing that is unchecked.
        info = document["model_info"]
        kept = {key: info[key] for key in ("class_params", _THRESHOLD) if key in info}
        text = json.dumps(document | {"model_info": kept}, allow_nan=False)
    if installed("catboost") is None:
        return model
    return confirmed(model, Replay(partial(_start, text)), name, own)


def _converted(content: bytes) -> Any:
    library = import_extra("catboost", "catboost")
    try:
        return _exported(library.CatBoost().load_model(blob=content))
    except (library.CatBoostError, LookupError, MemoryError, RuntimeError, UnicodeError) as error:
        raise InvalidValue(f"the {_NAME} is damaged: {shown(str(error))}") from None


def _exported(model: Any) -> Any:
    for sort in ("cat", "text", "embedding"):
        if getattr(model, f"get_{sort}_feature_indices")():
            raise _only_numbers(sort)
    with tempfile.TemporaryDirectory() as folder, reading(_NAME):
        model.save_model(str(path := Path(folder, "model.json")), format="json")
        return json.loads(path.read_bytes())


def _only_numbers(sort: str) -> InvalidValue:
    return InvalidValue(
        f"cannot import a {_NAME} with {sort}_features, which CatBoost hashes or turns into "
        "statistics; encode those columns as numbers before fitting"
    )


def _start(text: str) -> Predict:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.json")).write_text(text, encoding="ascii")
        library = import_extra("catboost", "catboost")
        return partial(_labels, library.CatBoost().load_model(str(path), format="json"))


def _labels(model: Any, rows: Any) -> Any:
    return model.predict(rows, prediction_type="Class", thread_count=1)


def _read(document: Any) -> Ensemble:
    for sort, key in (("cat", "categorical"), ("text", "text"), ("embedding", "embedding")):
        if document["features_info"].get(f"{key}_features"):
            raise _only_numbers(sort)
    known(document, "features_info model_info oblivious_trees scale_and_bias trees", "the file")
    features = known(document["features_info"], "float_features", "features_info")["float_features"]
    labels = _classes(document["model_info"])
    scale, bias = document["scale_and_bias"]
    require(isinstance(bias, list) or bias == 0, "its bias is no list, which CatBoost would drop")
    base = column({"bias": np.ravel(bias)}, "bias", np.float64)
    width, splits = len(base), _splits(features)
    require(width == len(labels) or (width, len(labels)) == (1, 2), "classes and scores differ")
    require(("trees" in document) != ("oblivious_trees" in document), "it needs one list of trees")
    read = _tree if "trees" in document else _symmetric_tree
    trees = []
    for tree in document.get("trees", document.get("oblivious_trees")):
        tests, at, left, values = read(tree, width)
        for test in tests:
            known(test, "border float_feature_index split_index split_type", "a split")
            require(
                test["split_type"] == "FloatFeature", f"a split is a {shown(test['split_type'])}"
            )
        table = {
            key: [test[key] for test in tests]
            for key in ("border", "float_feature_index", "split_index")
        }
        # CatBoost itself reads only split_index, which counts the borders of all features.
        chosen = splits[
            within(column(table, "split_index", np.int64), 0, len(splits), "split_index")
        ]
        same = np.array_equal(chosen[:, 0], column(table, "float_feature_index", np.int64))
        same &= np.array_equal(chosen[:, 1], column(table, "border", np.float32))
        require(same, "a split is not the one that its split_index names")
        feature, border, missing_left = np.vstack([chosen, np.zeros(3)])[at].T
        threshold, strict = float32_cut(border)
        trees.append(
            Nodes(
                feature.astype(np.intp), threshold, left, left + 1, values, strict, missing_left > 0
            )
        )
    chance = float(document["model_info"].get(_THRESHOLD, 0.5))
    if not 0 < chance < 1:
        raise InvalidValue(f"the probability threshold must lie between 0 and 1, not {chance}")
    names = [feature.get("feature_id", "") for feature in features]
    unnamed = not all(names) or names == list(map(str, range(len(names))))
    return Ensemble(
        len(features),
        trees,
        labels,
        rule=LabelRule(len(labels), cut=-math.log(1 / chance - 1) if width == 1 else None),
        base=base,
        weights=column({"scale": [scale]}, "scale", np.float64).repeat(len(trees)),
        takes_missing=True,
        rounding=FLOAT64,
        feature_names=None if unnamed else names,
    )


def _classes(info: Any) -> list[Any]:
    """The label of each score."""
    loss = info.get("params", {}).get("loss_function", {}).get("type", "unknown")
    if "class_params" not in info or not (
        loss in _LOSSES or loss.startswith(("Python", "unknown"))
    ):
        raise InvalidValue(
            f"cannot import a {_NAME} with the loss {shown(loss)}; it must be a classifier with "
            f"one target, as under {', '.join(_LOSSES)}"
        )
    classes = known(
        info["class_params"],
        "class_label_type class_names class_to_label classes_count",
        "class_params",
    )
    positions, names = column(classes, "class_to_label", np.float64), classes["class_names"]
    require((positions % 1 == 0).all(), "class_to_label must list whole numbers")
    end = len(names) or classes["classes_count"] or len(positions)
    listed = within(positions.astype(np.int64), 0, min(end, 2**20), "class_to_label").tolist()
    sort = classes["class_label_type"]
    require(sort in _LABEL_TYPES, f"class_label_type is {shown(sort)}")
    convert = _LABEL_TYPES[sort]
    require(all(convert(name) == name for name in names), f"class_names must all be of type {sort}")
    return [convert(names[k]) for k in listed] if names else listed


def _splits(features: Any) -> Any:
    """For each border in order: its feature, its value, and whether NaN counts as below it."""
    rows = []
    for i, feature in enumerate(features):
        known(feature, _FEATURE, "a feature")
        require(
            feature["feature_index"] == feature["flat_feature_index"] == i, f"feature {i} is lost"
        )
        treatment = feature["nan_value_treatment"]
        require(treatment in ("AsIs", "AsFalse", "AsTrue"), f"NaN is treated {shown(treatment)}")
        require(isinstance(feature["has_nans"], bool), "has_nans must be true or false")
        borders = column({"borders": feature.get("borders") or []}, "borders", np.float32)
        require(np.isfinite(borders).all() and (np.diff(borders) > 0).all(), "borders must rise")
        low = not (feature["has_nans"] and treatment == "AsTrue")
        rows += [(i, border, low) for border in borders.tolist()]
    return np.array(rows, dtype=np.float64).reshape(-1, 3)


def _symmetric_tree(tree: Any, width: int) -> tuple[list[Any], Any, Any, Any]:
    """The splits, and for each node: its split or −1, its left child or −1, and its values."""
    tests = known(tree, "leaf_values leaf_weights splits", "a tree")["splits"] or []
    leaves = 2 ** int(within(len(tests), 0, 17, "a tree's depth"))
    values = column(tree, "leaf_values", np.float64, leaves * width).reshape(leaves, width)
    tree["leaf_weights"] = [0] * leaves
    at = np.repeat(np.arange(len(tests) - 1, -2, -1), 2 ** np.arange(len(tests) + 1))
    left = np.where(at < 0, -1, 2 * np.arange(len(at)) + 1)
    return tests, at, left, np.vstack([np.zeros((leaves - 1, width)), values])


def _tree(root: Any, width: int) -> tuple[list[Any], Any, Any, Any]:
    """`_symmetric_tree`, for a tree of any shape."""
    nodes, tests, rows, values = [root], list[Any](), [], []
    for node in nodes:  # The list grows.
        if "value" in node:
            known(node, "value weight", "a leaf")["weight"] = 0
            rows.append((-1, -1))
            values.append(column({"value": np.ravel(node["value"])}, "value", np.float64, width))
        else:
            rows.append((len(tests), len(nodes)))
            values.append(np.zeros(width))
            tests.append(known(node, "left right split", "a node")["split"])
            nodes += [node["left"], node["right"]]
    at, left = np.array(rows).T
    return tests, at, left, np.array(values)
