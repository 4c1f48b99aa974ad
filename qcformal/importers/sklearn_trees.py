"""The nodes of scikit-learn's decision trees.

A tree casts its input to float32 before it compares, so each threshold becomes the point at which
that cast starts to round past it.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qcformal.core.numbers import Number, exact
from qcformal.models.imported import Nodes, float32_cut

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def tree_nodes(estimator: Any, values: Any = None) -> Nodes:
    """A fitted tree, with its own values or with these."""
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
    )


def in_raw_units(nodes: Nodes, scale: Sequence[Number], offset: Sequence[Number]) -> Nodes:
    """The tree on z, if it tested scale·z + offset. Each scale is positive."""
    if set(scale) == {1} and not any(offset):
        return nodes
    feature, given = np.asarray(nodes.feature), np.asarray(nodes.threshold)
    threshold = given.astype(object)
    for node in np.flatnonzero((np.asarray(nodes.left) >= 0) & np.isfinite(given)).tolist():
        index = feature.item(node)
        threshold[node] = Fraction(exact(threshold[node]) - offset[index]) / scale[index]
    return nodes._replace(threshold=threshold)
