"""Importing LightGBM: a wrapper, a booster or a text file.

A split goes left where z ≤ t in doubles, after any z very near 0 has become 0. A categorical split
goes left where z, rounded towards 0, is in its set. The label is that of `LGBMClassifier.predict`.
"""

import json
import math
import re
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue, import_extra, shown
from qcformal.importers.boosters import (
    FLOAT64,
    MAX_CLASSES,
    Predict,
    Replay,
    class_name,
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
from qcformal.models.imported.building import Interval, Nodes
from qcformal.models.imported.rule import LabelRule
from qcformal.points import Floats

_NAME = "LightGBM model"
_ZERO = float(np.float32(1e-35))  # A number no farther from 0 is read as 0.
_HEADER = """average_output feature_infos feature_names label_index max_feature_idx
    monotone_constraints num_class num_tree_per_iteration objective tree tree_sizes version"""
_USED = """num_leaves num_cat split_feature threshold decision_type left_child right_child
    leaf_value cat_boundaries cat_threshold"""
_TREE = f"""Tree {_USED} internal_count internal_value internal_weight is_linear leaf_count
    leaf_weight shrinkage split_gain"""
_NUMBERS = re.compile(r"[-+.0-9einf ]*")


def from_object(value: Any) -> Ensemble:
    """The exact model of a wrapper or a booster, up to its best round."""
    name = class_name(value, "lightgbm", ("LGBMClassifier", "Booster"))
    if name == "Booster":
        return _confirmed(value.model_to_string(), None, name, partial(_labels, value, None))
    if not hasattr(value, "classes_"):
        raise InvalidValue(f"the {name} is not fitted; call fit first")
    if str(value.get_params().get("pred_early_stop")).lower() not in ("none", "false", "0", "-"):
        raise InvalidValue(f"cannot import an {name} with pred_early_stop, which skips trees")
    text = value.booster_.model_to_string()
    return _confirmed(text, value.classes_.tolist(), name, value.predict)


def from_text(text: str) -> Ensemble:
    """The exact model of a text file, whose labels are 0, 1, …."""
    return _confirmed(text, None, _NAME, None)


def _confirmed(text: str, labels: list[Any] | None, name: str, own: Predict | None) -> Ensemble:
    with reading(name):
        model, checked = _read(text, labels)
    if installed("lightgbm") is None:
        return model
    return confirmed(model, Replay(partial(_start, checked, labels)), name, own)


def _start(text: str, labels: list[Any] | None) -> Predict:
    return partial(_labels, import_extra("lightgbm", "lightgbm").Booster(model_str=text), labels)


def _labels(booster: Any, labels: list[Any] | None, rows: Floats) -> Any:
    chances = booster.predict(rows, num_threads=1)
    best = chances.argmax(axis=1) if chances.ndim == 2 else (chances > 1 - chances).astype(np.intp)
    return best if labels is None else np.array(labels, dtype=object)[best]


def _read(text: str, labels: list[Any] | None) -> tuple[Ensemble, str]:
    """The model, and a text of just its checked parts, which LightGBM can load safely."""
    lines = [kept for line in re.split("[\r\n]", text) if (kept := line.strip(" \t"))]
    require("end of trees" in lines, "it is cut short, before 'end of trees'")
    end = lines.index("end of trees")
    blocks: list[dict[str, str]] = [{}]
    for line in lines[:end]:
        key, _, entry = line.partition("=")
        blocks += [{}] * (key == "Tree")
        require(key not in blocks[-1], f"{shown(key)} appears twice")
        blocks[-1][key] = entry if "=" in line else "true"
    header, *stored = blocks
    known(header, _HEADER, "the header")
    if header["version"] not in ("v2", "v3", "v4"):
        raise InvalidValue(
            f"cannot import LightGBM's format {shown(header['version'])}, only v2 to v4"
        )
    n, rule = dimension(int(header["max_feature_idx"]) + 1), _rule(header)
    trees = [_tree(tree, index, n) for index, tree in enumerate(stored)]
    if "tree_sizes" in header:
        sizes = [sum(len(key) + len(entry) + 2 for key, entry in t.items()) + 2 for t in stored]
        stated = _numbers(header, "tree_sizes", np.int64, len(sizes))
        require((stated == sizes).all(), "a tree does not have the length that tree_sizes states")
    rounds, rest = divmod(len(trees), rule.outputs)
    require(not rest, f"{len(trees)} trees are not whole rounds of {rule.outputs}")
    if labels is not None and len(labels) != rule.size:
        raise InvalidValue(
            f"the model scores {rule.size} classes, but its labels are {shown(labels)}"
        )
    names, ranges = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    require(len(names) == len(ranges) == n, f"it does not name {n} features")
    unnamed = [f"Column_{i}" for i in range(n)]
    averaged = "average_output" in header and rounds
    model = Ensemble(
        n,
        trees,
        labels or range(rule.size),
        rule=rule,
        weights=[Fraction(1, rounds)] * len(trees) if averaged else None,
        outputs=np.arange(len(trees)) % rule.outputs,
        takes_missing=True,
        rounding=FLOAT64,
        feature_names=None if names == unnamed else names,
        categories=_categories(lines[end:], ranges),
    )
    kept = ("num_class", "num_tree_per_iteration", "max_feature_idx", "objective")
    checked = ["tree", "label_index=0", *(f"{key}={header[key]}" for key in kept)]
    checked += [f"{key}={' '.join(unnamed)}" for key in ("feature_names", "feature_infos")]
    checked += ["average_output"] * bool(averaged)
    for index, tree in enumerate(stored):
        checked += [f"Tree={index}", *(f"{k}={tree[k]}" for k in _USED.split() if k in tree), ""]
    return model, "\n".join([*checked, "end of trees", ""])


def _rule(header: dict[str, str]) -> LabelRule:
    objective, *settings = header.get("objective", "custom").split(" ")
    if objective not in ("binary", "cross_entropy", "multiclass", "multiclassova"):
        raise InvalidValue(
            f"cannot import a LightGBM model with the objective {shown(objective)}; it must be "
            "binary, cross_entropy, multiclass or multiclassova"
        )
    options = known(dict(s.split(":") for s in settings), "num_class sigmoid", "the objective")
    size = int(options["num_class"]) if objective.startswith("multi") else 1
    within(size, 1 + objective.startswith("multi"), MAX_CLASSES + 1, "num_class")
    same = header["num_class"] == header["num_tree_per_iteration"] == str(size)
    require(same, "num_class does not match the objective")
    if objective == "multiclass":
        return LabelRule(size, tolerance=FLOAT64 / 2)
    slope = 1 if objective == "cross_entropy" else float(options["sigmoid"])
    require(0 < slope < math.inf, "sigmoid must be positive")
    if objective == "multiclassova":  # From here on, 1 + exp(−s) rounds to 1.
        return LabelRule(size, cap=-math.log(FLOAT64) / slope)
    return LabelRule(2, cut=1.5 * FLOAT64 / slope)


def _numbers(block: dict[str, str], name: str, dtype: Any, size: int) -> Any:
    text = block[name] if size else block.get(name, "")
    require(_NUMBERS.fullmatch(text), f"{name} must list numbers")
    array = np.array(text.split(), dtype=dtype)
    require(len(array) == size, f"{name} has {len(array)} entries, not {size}")
    return array


def _tree(tree: dict[str, str], index: int, n: int) -> Nodes:
    if tree.get("is_linear", "0") != "0":
        raise InvalidValue("cannot import a LightGBM model with linear_tree: its leaves vary")
    known(tree, _TREE, "a tree")
    require(tree["Tree"] == str(index), f"tree {index} is missing")
    splits, count = (int(_numbers(tree, key, np.int64, 1)[0]) for key in ("num_leaves", "num_cat"))
    splits -= 1
    require(splits >= 0 and count >= 0, "num_leaves or num_cat is too small")
    values = _numbers(tree, "leaf_value", np.float64, splits + 1)
    feature = within(_numbers(tree, "split_feature", np.int64, splits), 0, n, "split_feature")
    given = _numbers(tree, "threshold", np.float64, splits)
    kinds = within(_numbers(tree, "decision_type", np.int64, splits), 0, 12, "decision_type")
    children = np.array([_numbers(tree, f"{s}_child", np.int64, splits) for s in ("left", "right")])
    children = np.where(
        children < 0, splits + ~children, within(children, ~splits, splits, "a child")
    )
    each_once = np.array_equal(np.sort(children, axis=None), np.arange(1, 2 * splits + 1))
    require(each_once and (children > np.arange(splits)).all(), f"tree {index} is not a tree")

    # The bits of a kind: categorical; missing goes left; zero is missing; NaN is missing.
    categorical = (kinds & 1) == 1
    missing_left = np.where(kinds >= 4, (kinds & 2) == 2, given >= 0) & ~categorical
    near_zero = abs(given) <= _ZERO
    threshold = np.where(near_zero, np.where(given < 0, -_ZERO, _ZERO), given)
    strict = near_zero & (given < 0)
    sets = {}
    for node in np.flatnonzero((kinds & 5) == 4).tolist():
        below = Interval(-math.inf, float(threshold[node]), False, bool(strict[node]))
        sets[node] = with_missing([below], Interval(-_ZERO, _ZERO), missing_left[node])
    ends = _numbers(tree, "cat_boundaries", np.int64, count + bool(count))
    require(not count or (ends[0] == 0 and (np.diff(ends) > 0).all()), "cat_boundaries must rise")
    words = _numbers(tree, "cat_threshold", np.int64, ends[-1] if count else 0)
    words = within(words, 0, 2**32, "cat_threshold").astype("<u4")
    for node in np.flatnonzero(categorical).tolist():
        k = int(within(given[node], 0, count, "a categorical split's threshold"))
        bits = np.unpackbits(words[ends[k] : ends[k + 1]].view(np.uint8), bitorder="little")
        listed = runs(np.flatnonzero(bits).tolist())
        sets[node] = [run if run.low else run._replace(low=-1.0, low_open=True) for run in listed]

    def padded(array: Any, value: int = 0) -> Any:
        return np.concatenate([array, np.full(splits + 1, value, array.dtype)])

    left, right = (padded(side, -1) for side in children)
    values = np.concatenate([np.zeros(splits), values])
    return Nodes(
        padded(feature),
        padded(threshold),
        left,
        right,
        values,
        padded(strict),
        padded(missing_left),
        sets,
    )


def _categories(tail: list[str], ranges: list[str]) -> list[list[Any] | None] | None:
    """The names of each feature's categories.

    LightGBM lists those of a frame's category columns in order, but not which columns they are.
    They are taken to be the categorical features if those are as many, and their codes fit.
    """
    entries = dict(line.strip("[").partition(":")[::2] for line in tail)
    if not (names := json.loads(entries.get("pandas_categorical", "null"))):
        return None
    stated = re.findall("[0-9]+", entries.get("categorical_feature", ""))
    listed = {i for i, text in enumerate(ranges) if text != "none" and not text.startswith("[")}
    columns = sorted(listed | {int(i) for i in stated if int(i) < len(ranges)})
    found: list[list[Any] | None] = [None] * len(ranges)
    fit = len(columns) == len(names) and all(
        int(code) < len(own)
        for i, own in zip(columns, names, strict=True)
        for code in re.findall("-?[0-9]+", ranges[i] if i in listed else "")
    )
    if not fit:
        return [[] for _ in ranges]
    for i, own in zip(columns, names, strict=True):
        found[i] = own
    return found
