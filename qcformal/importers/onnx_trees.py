"""Importing ONNX's `TreeEnsembleClassifier` and `TreeEnsemble`, as onnxruntime runs them.

The standard leaves the label of two classes open. onnxruntime compares one raw score with 1/2 if no
leaf is negative, and else with 0.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from qcformal.core.errors import InvalidValue, shown
from qcformal.importers.boosters import (
    FLOAT32,
    MAX_CLASSES,
    MAX_DEPTH,
    cast_interval,
    column,
    confirmed,
    known,
    reading,
    require,
    within,
)
from qcformal.importers.onnx import TREE_OPERATORS, Runtime, attributes
from qcformal.models.imported import Ensemble
from qcformal.models.imported.building import Interval, Nodes, float32_cut
from qcformal.models.imported.rule import LabelRule

_NAME = "ONNX tree ensemble"
_LEQ, _LT, _GTE, _GT, _EQ, _NEQ, _MEMBER, _LEAF = range(8)
_MODES = [b"BRANCH_LEQ", b"BRANCH_LT", b"BRANCH_GTE", b"BRANCH_GT", b"BRANCH_EQ", b"BRANCH_NEQ"]
_FLOAT, _INT64, _STRING, _DOUBLE = 1, 7, 8, 11
_BOTH = """nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true
    nodes_modes nodes_truenodeids post_transform"""
_CLASSIFIER = f"""{_BOTH} base_values class_ids class_nodeids class_treeids class_weights
    classlabels_int64s classlabels_strings nodes_nodeids nodes_treeids nodes_values"""
_ENSEMBLE = f"""{_BOTH} aggregate_function leaf_targetids leaf_weights membership_values n_targets
    nodes_falseleafs nodes_splits nodes_trueleafs tree_roots"""


class _Graph(NamedTuple):
    """The nodes of either operator. Splits may share a child."""

    roots: Any
    mode: Any
    feature: Any
    threshold: Any
    tracks_true: Any
    children: Any  # Two rows: where the test holds, and where it fails.
    members: dict[int, list[float]]
    votes: tuple[Any, Any, Any]  # The leaf, the class and the weight of each.


def from_graph(proto: Any, runtime: Runtime) -> Ensemble:
    """The exact model of a graph with one tree operator, on which `runtime` is not yet started."""
    found = [node for node in proto.graph.node if node.op_type in TREE_OPERATORS]
    if len(found) > 1 or found[0].op_type == "TreeEnsembleRegressor":
        listed = ", ".join(node.op_type for node in found)
        raise InvalidValue(f"cannot import an ONNX graph with {listed}; it must be one classifier")
    if runtime.dtype == np.float16 or runtime.shape not in ((runtime.n,), (1, runtime.n)):
        raise InvalidValue(f"the input of an {_NAME} must be rows of float32 or float64")
    with reading(_NAME):
        node, makers = found[0], {out: node for node in proto.graph.node for out in node.output}
        source, casts = _source(node.input[0], makers, (_FLOAT, _DOUBLE))
        _expect(source, runtime.input, makers, "before the trees")
        types = [*casts, _FLOAT if runtime.dtype == np.float32 else _DOUBLE]
        dtype = np.float32 if types[0] == _FLOAT else np.float64
        given = {name.removesuffix("_as_tensor"): value for name, value in attributes(node).items()}
        require(len(given) == len(node.attribute), "an attribute is given twice")

        tensors = [out for out in proto.graph.output if out.type.HasField("tensor_type")]
        require(tensors, "no output is a tensor")
        labelled = [
            out for out in tensors if out.type.tensor_type.elem_type not in (_FLOAT, _DOUBLE)
        ]
        source, _ = _source((labelled or tensors)[0].name, makers, (_INT64, _STRING))
        if node.op_type == "TreeEnsembleClassifier":
            _expect(source, node.output[0], makers, "between the trees and the label")
            if runtime.decision != "argmax":
                raise InvalidValue("the graph gives its own label, so decision does not apply")
            graph, options = _classifier(known(given, _CLASSIFIER, node.op_type), dtype)
        else:
            decision = runtime.decision
            if labelled:
                last = makers.get(source)
                chosen = attributes(last) if last and last.op_type in ("ArgMax", "ArgMin") else {}
                if chosen.get("axis") not in (1, -1) or chosen.get("select_last_index"):
                    _expect(
                        source, "", makers, "as the label, unless it is the first best of a row"
                    )
                assert last is not None
                decision, source = last.op_type.lower(), _source(last.input[0], makers, ())[0]
            _expect(source, node.output[0], makers, "after the trees")
            graph, options = _ensemble(known(given, _ENSEMBLE, node.op_type), dtype, decision)
        nodes, outputs = _nodes(graph, options["rule"].outputs, _FLOAT in types)
        within(graph.feature[graph.mode != _LEAF], 0, runtime.n, "nodes_featureids")
    model = Ensemble(
        runtime.n, nodes, outputs=outputs, takes_missing=True, rounding=FLOAT32, **options
    )
    return confirmed(model, runtime, _NAME)


def _source(name: str, makers: dict[str, Any], harmless: tuple[int, ...]) -> tuple[str, list[int]]:
    """The value that this one copies, and the casts on the way back to it."""
    casts = []
    while (node := makers.get(name)) is not None and not node.domain:
        if node.op_type == "Cast" and (to := attributes(node)["to"]) in harmless:
            casts.append(to)
        elif node.op_type != "Identity":
            break
        name = node.input[0]
    return name, casts


def _expect(name: str, wanted: str, makers: dict[str, Any], where: str) -> None:
    if name != wanted:
        found = makers[name].op_type if name in makers else name
        raise InvalidValue(f"cannot import an {_NAME} with {shown(found)} {where}")


def _flags(given: Any, size: int) -> Any:
    name = "nodes_missing_value_tracks_true"
    stated = column(given, name, np.int64, size) if given.get(name) else np.zeros(size)
    return within(stated, 0, 2, name) == 1


def _classifier(given: Any, dtype: Any) -> tuple[_Graph, dict[str, Any]]:
    texts = [label.decode() for label in given.get("classlabels_strings", ())]
    labels = texts or given["classlabels_int64s"]
    within(len(labels), 2, MAX_CLASSES + 1, "the number of labels")
    codes = {name: code for code, name in enumerate(_MODES)} | {b"LEAF": _LEAF}
    if unknown := set(given["nodes_modes"]) - codes.keys():
        raise InvalidValue(f"cannot import an {_NAME} with the mode {shown(min(unknown))}")
    mode = np.array([codes[name] for name in given["nodes_modes"]])
    size = len(mode)

    def ids(name: str, count: int | None = size) -> Any:
        return within(column(given, name, np.int64, count), -1, 2**31 - 1, name)

    trees = ids("nodes_treeids")
    keys = trees * 2**32 + ids("nodes_nodeids")
    order, roots = np.argsort(keys), np.flatnonzero(np.diff(trees, prepend=-2))
    require(np.diff(keys[order]).all(), "two nodes of a tree have one id")
    require(len(roots) == len(np.unique(trees)), "the nodes of a tree do not stand together")

    def positions(of_trees: Any, nodes: Any) -> Any:
        wanted = of_trees * 2**32 + nodes
        at = order[keys.searchsorted(wanted, sorter=order) % size]
        require((keys[at] == wanted).all(), "it refers to a node that it lacks")
        return at

    split, children = mode != _LEAF, np.full((2, size), -1)
    for row, name in zip(children, ("nodes_truenodeids", "nodes_falsenodeids"), strict=True):
        row[split] = positions(trees[split], ids(name)[split])
    require(len(np.union1d(roots, children[:, split])) == size, "a node has no parent")
    weights = column(given, "class_weights", dtype)
    classes = within(ids("class_ids", len(weights)), 0, len(labels), "class_ids")
    leaves = positions(ids("class_treeids", len(weights)), ids("class_nodeids", len(weights)))
    base = column(given, "base_values", dtype) if "base_values" in given else np.zeros(0)

    def on_every_path(voting: Any) -> bool:
        """Whether some tree has one of these votes in each of its leaves."""
        silent = ~split
        silent[leaves[voting]] = False
        return len(np.unique(trees[silent])) < len(roots)

    # At a point where a class gets no vote, onnxruntime passes it over instead of scoring it 0.
    used, rule = np.unique(classes).tolist(), LabelRule(len(labels))
    if len(labels) > 2:
        require(len(base) in (0, len(labels)), "base_values does not match the labels")
        understood = (
            len(base)
            or all(on_every_path(classes == k) for k in range(len(labels)))
            or ((weights >= 0).all() and on_every_path(weights > 0))
        )
    else:
        require(len(base) <= 2, "base_values does not match the labels")
        understood = on_every_path(classes == used[-1]) and (used == [0] or not len(base))
        rule = LabelRule(2, cut=0.5 if len(used) == 1 and (weights >= 0).all() else 0)
        labels = labels if len(used) == 1 or texts else [0, 1]  # Whatever the file's labels are.
        kept, base = classes == used[-1], base[:1]
        leaves, classes, weights = leaves[kept], 0 * classes[kept], weights[kept]
    if not understood:
        raise InvalidValue(
            f"cannot import an {_NAME} whose class_ids and base_values leave a class without a "
            "score, or give two classes a base value each: runtimes differ on its label"
        )
    feature, threshold = ids("nodes_featureids"), column(given, "nodes_values", dtype, size)
    votes = leaves, classes, weights
    graph = _Graph(roots, mode, feature, threshold, _flags(given, size), children, {}, votes)
    return graph, {"labels": labels, "rule": rule, "base": base if len(base) else None}


def _ensemble(given: Any, dtype: Any, decision: str) -> tuple[_Graph, dict[str, Any]]:
    width = int(within(given["n_targets"], 1, MAX_CLASSES + 1, "n_targets"))
    aggregate, transform = given.get("aggregate_function", 1), given.get("post_transform", 0)
    if width == 1:
        raise InvalidValue("cannot import a TreeEnsemble with one target: it is a regressor")
    if aggregate not in (0, 1) or transform not in (0, 1) or (transform and decision == "argmin"):
        raise InvalidValue(
            "cannot import a TreeEnsemble unless its aggregate_function is SUM or AVERAGE, and its "
            "post_transform is NONE, or SOFTMAX before an argmax"
        )
    mode = within(column(given, "nodes_modes", np.int64), 0, _LEAF, "nodes_modes")
    weights, size = column(given, "leaf_weights", dtype), len(mode)
    classes = within(column(given, "leaf_targetids", np.int64, len(weights)), 0, width, "a target")
    children = np.full((2, size + len(weights)), -1)
    for row, side in zip(children, ("true", "false"), strict=True):
        ids = column(given, f"nodes_{side}nodeids", np.int64, size)
        is_leaf = column(given, f"nodes_{side}leafs", np.int64, size) != 0
        within(ids[is_leaf], 0, len(weights), f"nodes_{side}nodeids")
        within(ids[~is_leaf], 0, size, f"nodes_{side}nodeids")
        row[:size] = ids + size * is_leaf
    listed = np.asarray(given.get("membership_values", ()), dtype=dtype)
    sets = np.split(listed, np.flatnonzero(np.isnan(listed)) + 1)[:-1]
    owners = np.flatnonzero(mode == _MEMBER).tolist()
    require(len(sets) == len(owners), "membership_values does not have a set for each split")
    if ((listed < 0) | (listed > 30)).any() or any(len(own) > 31 for own in sets):
        raise InvalidValue(
            "cannot import a TreeEnsemble with membership_values outside 0 to 30, or over 30 in a "
            "set: onnxruntime then rounds a point before it tests it, unlike the standard"
        )
    roots = within(column(given, "tree_roots", np.int64), 0, size, "tree_roots")

    def padded(array: Any, value: int = 0) -> Any:
        return np.concatenate([array, np.full(len(weights), value, array.dtype)])

    graph = _Graph(
        roots,
        padded(mode, _LEAF),
        padded(column(given, "nodes_featureids", np.int64, size)),
        padded(column(given, "nodes_splits", dtype, size)),
        padded(_flags(given, size)),
        children,
        {node: own[:-1].tolist() for node, own in zip(owners, sets, strict=True)},
        (size + np.arange(len(weights)), classes, weights),
    )
    rule = LabelRule(width, argmin=decision == "argmin", tolerance=transform * FLOAT32 / 2)
    shares = None if aggregate else [Fraction(1, len(roots))] * len(roots)
    return graph, {"labels": range(width), "rule": rule, "weights": shares}


def _unfolded(graph: _Graph) -> tuple[Any, Any]:
    """Trees with a copy of a shared node for each parent: each node's original, and its tree."""
    level, trees = graph.roots, np.arange(len(graph.roots))
    levels, room = [], 2**20 + 8 * len(graph.mode)
    while len(level):
        levels.append(np.stack([level, trees]))
        room -= len(level)
        require(room >= 0 and len(levels) <= MAX_DEPTH, "a tree has a cycle, or is far too deep")
        split = graph.mode[level] != _LEAF
        level, trees = graph.children[:, level[split]].T.ravel(), trees[split].repeat(2)
    require(levels, "it has no trees")
    original, tree = np.hstack(levels)
    return original, tree


def _nodes(graph: _Graph, width: int, cast: bool) -> tuple[Nodes, Any]:
    """The trees and their outputs. With `cast`, a point becomes float32 before it is compared."""
    original, tree = _unfolded(graph)
    mode, given, tracks_true = (
        part[original] for part in (graph.mode, graph.threshold, graph.tracks_true)
    )
    split, feature = mode != _LEAF, graph.feature[original]
    holds = np.where(split, len(graph.roots) + 2 * np.cumsum(split) - 2, -1)
    fails = np.where(split, holds + 1, -1)
    require(not np.isnan(given[mode < _MEMBER]).any(), "a threshold is NaN")
    chained = (mode == _EQ) & (mode[fails] == _EQ) & (feature == feature[fails])
    if (chained & ~tracks_true & tracks_true[fails]).any():  # onnxruntime may merge such tests.
        raise InvalidValue(f"cannot import an {_NAME} whose tests of one set differ on NaN")

    flipped, strict = np.isin(mode, (_GTE, _GT, _NEQ)), np.isin(mode, (_LT, _GTE))
    threshold, strict = float32_cut(given, strict) if cast else (given, strict)
    sets = {}
    for node in np.flatnonzero(split & (mode >= _EQ)).tolist():
        members = graph.members.get(original[node], [float(given[node])])
        require(all(map(math.isfinite, members)), "a set has an infinite member")
        points = [Interval(member, member) for member in members]
        sets[node] = list(map(cast_interval, points)) if cast else points
    left, right = np.where(flipped, fails, holds), np.where(flipped, holds, fails)
    missing_left = (tracks_true | (mode == _NEQ)) != flipped

    leaves, classes, weights = graph.votes
    require(
        len(np.unique(leaves * width + classes)) == len(leaves), "a leaf votes twice for a class"
    )
    only = np.full(len(graph.mode), -1)
    only[leaves] = classes
    outputs = np.zeros(len(graph.roots), dtype=np.intp)
    voting = ~split & (only[original] >= 0)
    outputs[tree[voting]] = only[original[voting]]
    narrow = (
        len(np.unique(leaves)) == len(leaves) and (only[original] == outputs[tree])[voting].all()
    )
    values = np.zeros((len(graph.mode), 1 if narrow else width))
    values[leaves, 0 if narrow else classes] = weights
    roots = np.arange(len(graph.roots))
    nodes = Nodes(
        feature, threshold, left, right, values[original], strict, missing_left, sets, roots
    )
    return nodes, outputs if narrow else None
