"""The nodes of scikit-learn's decision trees.

A tree casts its input to float32 before it compares, so each threshold becomes the point at which
that cast starts to round past it.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import Number, exact, exact_vector
from qcformal.models.imported import Interval, Nodes, float32_cut

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_BITSET, _HASH = 1, 2  # The categorical values of `split_kind`.


def own_encoder(estimator: Any) -> Any:
    """The `OrdinalEncoder` of an estimator that has categorical features, and else `None`."""
    if (preprocessor := getattr(estimator, "_preprocessor", None)) is None:
        return None
    return preprocessor.transformers_[0][1]


def categories_of(estimator: Any) -> dict[int, list[Number]]:
    """For each categorical feature, the number that each of its codes stands for."""
    if (encoder := own_encoder(estimator)) is None:
        return {}
    found = {}
    features = np.flatnonzero(estimator.is_categorical_).tolist()
    for feature, listed in zip(features, encoder.categories_, strict=True):
        own = [category for category in listed.tolist() if category == category]
        if not all(isinstance(category, Real) for category in own):
            raise InvalidValue(f"the categories of feature {feature} are not numbers: {shown(own)}")
        found[feature] = list(exact_vector(own, f"the categories of feature {feature}"))
    return found


def in_bitset(words: NDArray[np.uint32], count: int) -> NDArray[np.bool_]:
    """Which of the first codes a bitset holds."""
    codes = np.arange(count)
    return np.asarray(words[codes >> 5] >> (codes & 31) & 1, dtype=np.bool_)


def going_left(categories: Sequence[Number], left: Any, missing_left: bool) -> list[Interval]:
    """Where a categorical split goes left. Any number that is no category counts as missing."""
    others = sorted(c for c, goes in zip(categories, left, strict=True) if goes != missing_left)
    if not missing_left:
        return [Interval(category, category) for category in others]
    return [Interval(*ends, True, True) for ends in pairwise([-np.inf, *others, np.inf])]


def _codes_left(node: Any, count: int) -> Any:
    """Which of a feature's codes go left at a split."""
    codes = np.arange(count, dtype=np.uint32)
    if node["split_kind"] == _BITSET:
        return in_bitset(node["left_cat_bitset"], count)
    if node["split_kind"] != _HASH:
        return codes <= node["threshold"]
    mixed = codes ^ node["left_cat_bitset"][0]  # Extra trees use Wellons' hash "lowbias32".
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        mixed = (mixed ^ mixed >> shift) * np.uint32(factor)
    return mixed & 1 == 1


def _sets(tree: Any, categories: Mapping[int, Sequence[Number]]) -> dict[int, list[Interval]]:
    nodes = tree.__getstate__()["nodes"]
    if "split_kind" not in nodes.dtype.names:
        return {}
    split = nodes["left_child"] >= 0
    categorical = split & np.isin(nodes["feature"], list(categories))
    if (split & ((nodes["split_kind"] < 0) | (nodes["split_kind"] > categorical * _HASH))).any():
        raise InvalidValue("cannot import a tree whose splits use a split_kind that is not known")
    sets = {}
    for index in np.flatnonzero(categorical).tolist():
        own = categories[(node := nodes[index])["feature"]]
        sets[index] = going_left(own, _codes_left(node, len(own)), node["missing_go_to_left"])
    return sets


def tree_nodes(
    estimator: Any, *, values: Any = None, categories: Mapping[int, Sequence[Number]] | None = None
) -> Nodes:
    """A fitted tree, by default with its own values and its own categories."""
    tree = estimator.tree_
    threshold, strict = float32_cut(tree.threshold)
    # A split that only sets missing values aside has a threshold that no input can pass.
    threshold = np.where(
        abs(threshold) > _LARGEST_FLOAT32, np.copysign(np.inf, threshold), threshold
    )
    return Nodes(
        tree.feature,
        threshold,
        tree.children_left,
        tree.children_right,
        tree.value[:, 0] if values is None else values,
        strict,
        tree.missing_go_to_left,
        _sets(tree, categories or categories_of(estimator)),
    )


def in_raw_units(nodes: Nodes, scale: Sequence[Number], offset: Sequence[Number]) -> Nodes:
    """The tree on z, if it tested scale·z + offset. Each scale is positive."""
    if set(scale) == {1} and not any(offset):
        return nodes
    if nodes.sets:
        raise InvalidValue("cannot import categorical splits behind a scaler")
    feature, given = np.asarray(nodes.feature), np.asarray(nodes.threshold)
    threshold = given.astype(object)
    for node in np.flatnonzero((np.asarray(nodes.left) >= 0) & np.isfinite(given)).tolist():
        index = feature.item(node)
        threshold[node] = Fraction(exact(threshold[node]) - offset[index]) / scale[index]
    return nodes._replace(threshold=threshold)
