"""Importing XGBoost: a wrapper, a booster, a .json or .ubj file, or the JSON dump.

A split goes left where float32(z) < t. A categorical split goes right where float32(z) rounds down
to a code in its set. The label is the one that `XGBClassifier.predict` gives.
"""

import json
import math
import re
import warnings
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from qcformal.core.documents import without_repeats
from qcformal.core.errors import InvalidValue, import_extra, shown
from qcformal.core.numbers import exact_vector, items, to_float
from qcformal.importers import ubjson
from qcformal.importers.boosters import (
    FLOAT32,
    MAX_CLASSES,
    Predict,
    Replay,
    cast_interval,
    class_name,
    column,
    confirmed,
    installed,
    known,
    reading,
    require,
    runs,
    with_missing,
    within,
)
from qcformal.models.base import dimension
from qcformal.models.imported import Ensemble
from qcformal.models.imported.building import Interval, Nodes, float32_cut
from qcformal.models.imported.rule import LabelRule
from qcformal.points import Floats

_NAME = "XGBoost model"
_SIGMOID = 1.5 * FLOAT32
_CUTS = {
    "binary:logistic": _SIGMOID,
    "reg:logistic": _SIGMOID,
    "binary:logitraw": 0.5,
    "binary:hinge": 0,
}
_TOLERANCES = {"multi:softprob": FLOAT32 / 2, "multi:softmax": 0}
_LEARNER = "attributes feature_names feature_types gradient_booster learner_model_param objective"
_SETS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_TREE = f"""{" ".join(_SETS)} base_weights default_left id leaf_child_counts leaf_weights
    left_children loss_changes parents right_children split_conditions split_indices split_type
    sum_hessian tree_param"""
# XGBoost reads a tree's arrays in just these types.
_WHOLE = {
    np.uint8: "default_left split_type",
    np.int32: "categories categories_nodes left_children parents right_children split_indices",
    np.int64: "categories_segments categories_sizes",
}
_DUMPED = "children cover depth gain leaf missing no nodeid split split_condition yes"


def from_object(value: Any) -> Ensemble:
    """The exact model of a wrapper, which stops at its best round, or of a booster."""
    name = class_name(value, "xgboost", ("XGBClassifier", "XGBRFClassifier", "Booster"))
    wrapped = name != "Booster"
    try:
        content = bytes((value.get_booster() if wrapped else value).save_raw("ubj"))
    except ValueError:
        raise InvalidValue(f"the {name} is not fitted; call fit first") from None
    with reading(name):
        missing = float(np.float32(value.missing)) if wrapped else math.nan
        model, options = _read(ubjson.loads(content), wrapped, missing)

    def own(rows: Floats) -> Any:
        labels = value.predict(rows, validate_features=False)
        return labels.argmax(axis=1) if labels.ndim == 2 else labels  # Two classes under softprob.

    return confirmed(
        model, Replay(partial(_start, content, *options)), name, own if wrapped else None
    )


def from_document(document: Any) -> Ensemble:
    """The exact model of a saved one: its parsed JSON, or the bytes of a .ubj file."""
    with reading(_NAME):
        document = ubjson.loads(document) if isinstance(document, bytes) else document
        model, options = _read(document, None, math.nan)
        version = tuple(column(document, "version", np.int32, 3).tolist())
    if (library := installed("xgboost")) is None:
        return model
    if version[:2] > tuple(map(int, library.__version__.split(".")[:2])):
        warnings.warn(
            f"XGBoost {version[0]}.{version[1]} saved the model, which the installed "
            f"{library.__version__} may misread; so nothing is replayed",
            stacklevel=2,
        )
        return model
    with reading(_NAME):
        content = ubjson.dumps(document)
    return confirmed(model, Replay(partial(_start, content, *options)), _NAME)


def with_arrays(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. A tree's lists become arrays at once, which take a fifth of the memory."""
    fields = without_repeats(pairs)
    for name, value in pairs if "split_conditions" in fields else ():
        with suppress(ValueError):
            if isinstance(value, list) and value and (array := np.array(value)).dtype != object:
                fields[name] = array
    return fields


def _start(content: bytes, objective: str, rounds: int, missing: float) -> Predict:
    library = import_extra("xgboost", "xgboost")
    with library.config_context(verbosity=0):
        booster = library.Booster(model_file=bytearray(content))
    booster.set_param({"nthread": 1})

    def predict(rows: Floats) -> Any:
        found = booster.inplace_predict(
            rows, iteration_range=(0, rounds), missing=missing, validate_features=False
        )
        if objective == "multi:softprob":
            return found.argmax(axis=1)
        return (found if objective == "multi:softmax" else found > 0.5).astype(np.intp)

    return predict


def _read(
    document: Any, wrapped: bool | None, missing: float
) -> tuple[Ensemble, tuple[str, int, float]]:
    """The model, and the options of `_start`. This leaves the document safe for XGBoost to load.

    `wrapped` is `None` for a file, which itself tells whether a wrapper saved it.
    """
    learner = known(known(document, "learner version", "the file")["learner"], _LEARNER, "learner")
    attributes, is_file = learner.get("attributes", {}), wrapped is None
    saved = json.loads(attributes.get("scikit_learn", "{}"))
    wrapped = "scikit_learn" in attributes if wrapped is None else wrapped
    if (role := saved.get("_estimator_type", saved.get("type", "classifier"))).endswith(
        ("egressor", "anker")
    ):
        raise InvalidValue(f"cannot import an XGBoost {role}: it gives no labels")
    if is_file and saved.get("missing") is not None:  # XGBoost 1 kept it; later ones drop it.
        missing = float(np.float32(saved["missing"]))
    if math.isinf(missing):
        raise InvalidValue("cannot import an XGBoost model whose missing value is infinite")

    sizes = known(
        learner["learner_model_param"],
        "base_score boost_from_average num_class num_feature num_target",
        "learner_model_param",
    )
    n, objective = dimension(_count(sizes, "num_feature")), learner["objective"]["name"]
    rule, base = _rule(objective, sizes, wrapped)
    booster = known(learner["gradient_booster"], "gbtree model name weight_drop", "the booster")
    if booster["name"] not in ("gbtree", "dart"):
        raise InvalidValue(f"cannot import the booster {shown(booster['name'])}: it has no trees")
    stored = known(
        (booster["gbtree"] if booster["name"] == "dart" else booster)["model"],
        "cats gbtree_model_param iteration_indptr tree_info trees weight_drop",
        "the booster's model",
    )
    trees = [_tree(tree, t, n, rule.outputs, missing) for t, tree in enumerate(stored["trees"])]
    outputs = within(
        column(stored, "tree_info", np.int64, len(trees)), 0, rule.outputs, "tree_info"
    )
    weights = np.ones(len(trees))
    # XGBoost 3.4 moved dart's weights from the booster into its model.
    holders = [part for part in (booster, stored) if len(part.get("weight_drop", ()))]
    require(len(holders) < 2, "it has two lists of weight_drop")
    if holders or booster["name"] == "dart":
        holder = holders[0] if holders else booster
        weights = column(holder, "weight_drop", np.float32, len(trees))
        holder["weight_drop"] = weights.tolist()

    ends = _round_ends(stored, len(trees), rule.outputs)
    rounds = len(ends) - 1
    if wrapped and "best_iteration" in attributes:
        rounds = int(within(_count(attributes, "best_iteration"), 0, rounds, "best_iteration")) + 1
    elif is_file and (best := attributes.get("best_iteration")) not in (None, str(rounds - 1)):
        warnings.warn(
            f"the model has all {rounds} rounds, as Booster.predict does. To stop at its "
            f"best_iteration, {int(best)}, load the file into an XGBClassifier and import that",
            stacklevel=2,
        )
    count, width = ends[rounds], max((np.shape(t.values)[1] for t in trees), default=1)
    model = Ensemble(
        n,
        trees[:count],
        range(rule.size),
        rule=rule,
        base=base,
        weights=weights[:count],
        outputs=outputs[:count],
        takes_missing=True,
        rounding=FLOAT32,
        feature_names=learner.get("feature_names") or None,
        categories=_categories(stored.get("cats"), n),
    )
    require(width == 1 or not outputs.any(), "a tree with a row in each leaf has an output")
    if "cats" in stored:  # Replays are on codes.
        stored["cats"] = {"enc": [], "feature_segments": [], "sorted_idx": []}
    return model, (objective, rounds, missing)


def _count(part: Any, name: str, default: str | None = None) -> int:
    """A whole number, which XGBoost writes as text."""
    text = part[name] if default is None else part.get(name, default)
    require(re.fullmatch("[0-9]{1,10}", str(text)), f"{name} is {shown(text)}")
    return int(text)


def _rule(objective: str, sizes: Any, wrapped: bool) -> tuple[LabelRule, list[float]]:
    """The rule for labels, and the scores before any tree."""
    if objective not in _CUTS | _TOLERANCES or (objective == "reg:logistic" and not wrapped):
        raise InvalidValue(
            f"cannot import an XGBoost model with the objective {shown(objective)}; it must be a "
            "classifier's, which begins with binary: or multi:"
        )
    if _count(sizes, "num_target", "1") != 1:
        raise InvalidValue("cannot import an XGBoost model with several targets; it must have one")
    base = np.array(sizes["base_score"].strip("[]").split(","), dtype=np.float32)
    classes = int(within(_count(sizes, "num_class"), 0, MAX_CLASSES + 1, "num_class"))
    if objective in _TOLERANCES:
        require(classes > 1 and len(base) in (1, classes), "base_score does not match num_class")
        return LabelRule(classes, tolerance=_TOLERANCES[objective]), np.resize(
            base, classes
        ).tolist()
    require(classes <= 1 and len(base) == 1, f"{objective} takes one score")
    if objective == "binary:logitraw" and not wrapped:
        warnings.warn(
            "under binary:logitraw the label is 1 above a margin of 0.5, as XGBClassifier has it",
            stacklevel=2,
        )
    if objective.endswith("logistic"):
        if not np.float32(1e-6) <= base[0] <= 1 - np.float32(1e-6):
            raise InvalidValue(f"base_score must be a probability away from 0 and 1, not {base[0]}")
        base[0] = -math.log(1 / base[0] - 1)
    return LabelRule(2, cut=_CUTS[objective]), base.tolist()


def _round_ends(stored: Any, count: int, outputs: int) -> list[int]:
    """How many trees there are after 0, 1, … rounds."""
    sizes = known(
        stored["gbtree_model_param"], "num_parallel_tree num_trees size_leaf_vector", "gbtree"
    )
    require(_count(sizes, "num_trees") == count, f"it has {count} of {sizes['num_trees']} trees")
    require(step := _count(sizes, "num_parallel_tree", "1") * outputs, "num_parallel_tree is 0")
    ends = list(range(0, count + 1, step))
    if "iteration_indptr" in stored:
        ends = column(stored, "iteration_indptr", np.int64).tolist()
    require(ends == sorted(ends) and (ends[0], ends[-1]) == (0, count), "its rounds lack trees")
    return ends


def _tree(tree: Any, index: int, n: int, outputs: int, missing: float) -> Nodes:
    known(tree, _TREE, "a tree")
    sizes = known(
        tree["tree_param"], "num_deleted num_feature num_nodes size_leaf_vector", "a tree"
    )
    size, width = _count(sizes, "num_nodes"), _count(sizes, "size_leaf_vector") or 1
    require(tree["id"] == index, f"tree {index} has the id {shown(tree['id'])}")
    require(size and width in (1, outputs), f"tree {index} has the wrong size")
    left = within(column(tree, "left_children", np.int64, size), -1, size, "left_children")
    right = within(column(tree, "right_children", np.int64, size), -1, size, "right_children")
    split, nodes = left >= 0, np.arange(size)
    parents = column(tree, "parents", np.int64, size)
    within(parents[1:], 0, size, "parents")
    linked = (parents[left] == nodes) & (parents[right] == nodes) & (left > 0) & (right > 0)
    require(linked[split].all() and parents[0] in (-1, 2**31 - 1), "parents and children differ")
    # XGBoost finds a right child beside the left one.
    require((right == left + 1)[split].all(), "a right child does not follow its left child")
    feature = column(tree, "split_indices", np.int64, size)
    within(feature[split], 0, n, "split_indices")
    missing_left = within(column(tree, "default_left", np.int64, size), 0, 2, "default_left") == 1
    # XGBoost needs these present and in floats, though a tool may have rewritten 0.0 as 0.
    tree["base_weights"] = column(tree, "base_weights", np.float32, size * width)
    tree["loss_changes"] = tree["sum_hessian"] = np.zeros(size, np.float32)
    given = tree["split_conditions"] = column(tree, "split_conditions", np.float32, size)

    values = given[:, None]
    if "leaf_weights" in tree and width > 1:
        tree["leaf_weights"] = column(tree, "leaf_weights", np.float32)
        rows = tree["leaf_weights"].reshape(-1, width)
        values = np.zeros((size, width), np.float32)
        values[~split] = rows[within(right[~split], 0, len(rows), "right_children")]
    elif width > 1:
        values = tree["base_weights"].reshape(size, width)

    sets = {}
    for node, codes in _codes(tree, size).items():
        if split[node]:
            sets[node] = list(map(cast_interval, runs(codes)))
            left[node], right[node] = right[node], left[node]
            missing_left[node] ^= True
    threshold, strict = float32_cut(given, True)
    numeric = [node for node in np.flatnonzero(split & np.isnan(given)) if node not in sets]
    require(not numeric, "a threshold is NaN")
    if not math.isnan(missing):
        hole = cast_interval(Interval(missing, missing))
        for node in np.flatnonzero(split).tolist():
            below = Interval(-math.inf, float(threshold[node]), False, bool(strict[node]))
            sets[node] = with_missing(sets.get(node, [below]), hole, missing_left[node])
    for dtype, names in _WHOLE.items():
        tree.update({name: column(tree, name, dtype) for name in names.split() if name in tree})
    return Nodes(feature, threshold, left, right, values, strict, missing_left, sets)


def _codes(tree: Any, size: int) -> dict[int, list[int]]:
    """The set of each categorical split."""
    if "split_type" not in tree:
        return {}
    kinds = within(column(tree, "split_type", np.int64, size), 0, 2, "split_type")
    codes = within(column(tree, "categories", np.int64), 0, 2**24, "categories")
    nodes = column(tree, "categories_nodes", np.int64)
    starts, counts = (column(tree, name, np.int64, len(nodes)) for name in _SETS[2:])
    require(np.array_equal(nodes, np.flatnonzero(kinds)), "categories_nodes and split_type differ")
    within(starts, 0, len(codes), "categories_segments")
    within(counts, 1, len(codes) + 1, "categories_sizes")
    within(starts + counts, 1, len(codes) + 1, "categories_sizes")
    return {
        int(i): codes[a : a + k].tolist() for i, a, k in zip(nodes, starts, counts, strict=True)
    }


def _categories(cats: Any, n: int) -> list[list[Any] | None] | None:
    """The names of each feature's categories, which XGBoost keeps from 3.1 on."""
    if not cats or not known(cats, "enc feature_segments sorted_idx", "cats")["enc"]:
        return None
    require(len(cats["enc"]) == n, "cats does not have an entry for each feature")
    found: list[list[Any] | None] = []
    for entry in cats["enc"]:
        if "offsets" not in known(entry, "offsets type values", "cats"):
            found.append(np.asarray(entry["values"]).tolist() or None)
            continue
        text = column(entry, "values", np.uint8).tobytes()
        ends = column(entry, "offsets", np.int64).tolist()
        if not text.isascii():  # XGBoost counts characters as bytes, and so cuts such names short.
            found.append([])
        else:
            require(ends == sorted(ends) and [0, *ends][-1] == len(text), "cats is cut short")
            found.append([text[a:b].decode() for a, b in pairwise(ends)] or None)
    return found


def is_dump(value: object) -> bool:
    """Whether this is what `dump_model` writes as JSON, or the list that `get_dump` gives."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict | str) and "nodeid" in first


def from_dump(dump: Any, n: int | None, base_margin: Any, feature_names: Any) -> Ensemble:
    """The exact model of a JSON dump, under binary:logistic, or multi:softprob for K margins."""
    names = None if feature_names is None else items(feature_names, "feature_names")
    n = len(names) if n is None and names else n
    if n is None or base_margin is None:
        raise InvalidValue(
            "this is XGBoost's JSON dump, which holds neither the number of features nor the base "
            "margin. Give n= and base_margin= (--n and --base-margin), with a margin for each "
            "class if there are more than two; or use the file of save_model, which holds all"
        )
    listed = base_margin if np.ndim(base_margin) else [base_margin]
    margins = list(map(to_float, exact_vector(listed, "base_margin")))
    if not margins or len(dump) % len(margins):
        raise InvalidValue(f"{len(dump)} trees do not make whole rounds of {len(margins)} classes")
    positions = {name: i for i, name in enumerate(names or ())}
    with reading("XGBoost dump"):
        parsed = (json.loads(tree) if isinstance(tree, str) else tree for tree in dump)
        trees = [_dumped_tree(tree, positions) for tree in parsed]
        base = np.array(margins, dtype=np.float32)
    size = len(base)
    rule = LabelRule(2, cut=_SIGMOID) if size == 1 else LabelRule(size, tolerance=FLOAT32 / 2)
    return Ensemble(
        n,
        trees,
        range(rule.size),
        rule=rule,
        base=base,
        outputs=np.arange(len(trees)) % size,
        takes_missing=True,
        rounding=FLOAT32,
        feature_names=names,
    )


def _dumped_tree(root: Any, positions: dict[str, int]) -> Nodes:
    nodes, rows, sets = [root], [], {}
    for index, node in enumerate(nodes):  # The list grows.
        if "leaf" in known(node, _DUMPED, "a node"):
            require("children" not in node, "a leaf has children")
            rows.append((0, node["leaf"], -1, False))
            continue
        children = {child["nodeid"]: child for child in node["children"]}
        ids = node["yes"], node["no"]
        whole = len(node["children"]) == len(children) == 2 and children.keys() == set(ids)
        require(whole, f"node {shown(node['nodeid'])} does not have its two children")
        require(node["missing"] in ids, f"node {shown(node['nodeid'])} sends missing values astray")
        feature, condition = node["split"], node["split_condition"]
        if feature in positions:
            feature = positions[feature]
        elif isinstance(feature, str):
            if not re.fullmatch("f[0-9]{1,9}", feature) or any(map(_is_default, positions)):
                raise InvalidValue(
                    f"the dump splits on {shown(feature)}; list all features in their order with "
                    "feature_names= (--feature-names)"
                )
            feature = int(feature[1:])
        if isinstance(condition, list):
            codes = within(column(node, "split_condition", np.int64), 0, 2**24, "a set")
            sets[index], condition = list(map(cast_interval, runs(codes.tolist()))), 0
        rows.append((feature, condition, len(nodes), node["missing"] == ids[0]))
        nodes += [children[child] for child in ids]
    table = dict(zip(("split", "values", "left", "missing"), zip(*rows, strict=True), strict=True))
    values, left = column(table, "values", np.float32), np.array(table["left"])
    require(not np.isnan(values).any(), "a value is NaN")
    threshold, strict = float32_cut(values, True)
    feature = column(table, "split", np.int64)
    return Nodes(feature, threshold, left, left + 1, values, strict, table["missing"], sets)


def _is_default(name: str) -> bool:
    return bool(re.fullmatch("f[0-9]+", name))
