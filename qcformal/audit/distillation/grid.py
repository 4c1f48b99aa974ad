"""A tree ensemble's thresholds, as a scikit-learn tree can use them.

Such a tree goes left if float32(z) ≤ t. The thresholds of a feature cut it into cells, and the k-th
cell ends at the k-th threshold.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.models import Ensemble, Forest, Model
from qcformal.points import Floats


def has_grid(model: Any) -> bool:
    """Whether a model is constant between its thresholds."""
    return type(model) is Forest or (type(model) is Ensemble and model.linear is None)


class Grid:
    """The cells of a model's thresholds, and of those of a fitted tree too if one is given."""

    def __init__(self, model: Model, tree: Any = None) -> None:
        nodes = model.nodes  # type: ignore[attr-defined]
        features, last = nodes.cut_feature, nodes.last
        if tree is not None:
            features, last = np.r_[features, tree.feature], np.r_[last, tree.threshold]
        usable = np.abs(last) < 3e38
        features, last = features[usable], float32_below(last[usable])
        self.cuts: list[Floats] = [
            np.unique(last[features == j]).astype(float) for j in range(model.n)
        ]
        self._values = [
            np.r_[c, np.nextafter(np.float32(c[-1]), np.float32(np.inf))] if len(c) else np.zeros(1)
            for c in self.cuts
        ]
        self._starts = np.cumsum([0, *map(len, self._values)])[:-1]
        self._flat = np.concatenate(self._values)

    def cells(self, points: Floats) -> NDArray[np.intp]:
        """The cell of each coordinate."""
        with np.errstate(over="ignore"):
            columns = zip(self.cuts, points.astype(np.float32).astype(float).T, strict=True)
        return np.stack([cuts.searchsorted(column) for cuts, column in columns], axis=-1)

    def values(self, cells: NDArray[np.intp]) -> Floats:
        """A float32 point in these cells."""
        values: Floats = self._flat[self._starts + cells]
        return values

    def ranks(self, points: Floats) -> Floats:
        """`cells` as features to fit on. A missing value stays missing."""
        return np.where(np.isnan(points), np.nan, self.cells(points))

    def restore(self, tree: Any) -> None:
        """Make a tree that was fitted on `ranks` test the features themselves."""
        for node in np.flatnonzero((tree.feature >= 0) & np.isfinite(tree.threshold)).tolist():
            tree.threshold[node] = self.cuts[tree.feature[node]][int(tree.threshold[node])]


def float32_below(values: Floats) -> NDArray[np.float32]:
    """The greatest float32 that is at most each value."""
    near = values.astype(np.float32)
    return np.where(near > values, np.nextafter(near, np.float32(-np.inf)), near)
