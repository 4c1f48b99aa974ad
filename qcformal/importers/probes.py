"""Comparing an imported model with its library's `predict`, before anyone relies on it.

The probes are the points at which a misread model would show: the corners and the middle of the
leaves of trees, and both sides of linear boundaries. Nothing here knows a library. A difference
that rounding can explain is no fault of the import, and results report it row by row.
"""

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue, shown
from qcformal.models import Label
from qcformal.models.imported import Ensemble, Forest, Imported, LinearClassifier, Network
from qcformal.models.imported.arrays import Indices, Trees
from qcformal.points import Floats

_ENTRIES = 2**20  # Of the matrix of probes, unless that leaves fewer than `_FEWEST` of each sort.
_FEWEST, _USUAL = 2, 128
_LARGEST = float(np.finfo(np.float32).max)  # Most libraries' trees refuse a greater input.


class Rounding(NamedTuple):
    """How far the library's arithmetic may stray from exact arithmetic.

    `relative` bounds the error of one operation, with room to spare. `origins` has a row for each
    step that rescales the features in floats: the point that has become 0 after that step.
    A network `saturates` if each of several scores goes through a sigmoid or a tanh.
    """

    relative: float = 2.0**-48
    origins: Sequence[Sequence[float]] = ()
    saturates: bool = False

    def origin(self, n: int) -> Floats:
        """The point that the classifier itself sees as 0."""
        return np.array(self.origins[-1]) if self.origins else np.zeros(n)

    def reach(self, n: int) -> Floats:
        """The largest number that rescaling adds to each feature, in the feature's own units."""
        return np.abs(self.origins).max(axis=0) if self.origins else np.zeros(n)

    def slack(self, points: Floats) -> Floats:
        """How far rescaling in floats may move each coordinate."""
        return len(self.origins) * self.relative * (np.abs(points) + self.reach(points.shape[1]))


class Probes(NamedTuple):
    """Points, and for each of them the labels that `predict` may give, as a Boolean row."""

    points: Floats
    allowed: NDArray[np.bool_]


def check_predictions(
    model: Imported, predict: Callable[[Floats], Sequence[Label]], name: str, rounding: Rounding
) -> None:
    """Raise `InvalidValue` unless `predict`, of the model called `name`, matches the exact one."""
    with np.errstate(all="ignore"):
        points, allowed = probes(model, rounding, np.random.default_rng(0))
    holes = np.isnan(points) & np.isin(np.arange(model.n), list(model.takes_missing))
    finite = (np.isfinite(points) | holes).all(axis=1)
    if not finite.any():
        return
    points, allowed = points[finite], allowed[finite]
    try:
        labels = predict(points)
    except Exception as error:  # A model with missing or odd fields fails in any number of ways.
        cause = f"{type(error).__name__}: {error}".partition("\nStack trace")[0]
        raise InvalidValue(f"cannot import the {name}: its own predict fails ({cause})") from error
    positions = {label: position for position, label in enumerate(model.labels)}
    if len(labels) != len(points):
        raise InvalidValue(f"cannot import the {name}: its predict gives several outputs")
    for point, label, row in zip(points, labels, allowed, strict=True):
        if label not in positions or not row[positions[label]]:
            ours = model.labels[int(row.argmax())]
            raise InvalidValue(
                f"cannot import the {name}: at {shown(point.tolist())} its predict gives "
                f"{shown(label)}, but the parameters that were read give {shown(ours)}. "
                "It predicts by a rule that the importer does not know"
            )


@singledispatch
def probes(model: Imported, rounding: Rounding, random: np.random.Generator) -> Probes:
    """The probes of a model. Each kind of imported model registers its own."""
    raise NotImplementedError(f"no probes are registered for a {type(model).__name__}")


def _count(wanted: int, n: int) -> int:
    return max(_FEWEST, min(wanted, _ENTRIES // (3 * n)))


def _nearly_best(scores: Floats, error: Floats | float) -> NDArray[np.bool_]:
    """After an overflow, every label is."""
    behind: NDArray[np.bool_] = scores < scores.max(axis=1, keepdims=True) - error
    return ~behind


@probes.register
def _linear_probes(
    model: LinearClassifier, rounding: Rounding, random: np.random.Generator
) -> Probes:
    """Random points, and near each a point on either side of a boundary of its best label."""
    weights = np.array(model.weights, dtype=np.float64) * np.array(model.scale, dtype=np.float64)
    biases = np.array(model.biases, dtype=np.float64)
    origin, reach = rounding.origin(model.n), rounding.reach(model.n)

    def scores(points: Floats) -> Floats:
        return (points - origin) @ weights.T + biases

    def error(points: Floats) -> Floats:
        terms = (np.abs(points) + reach) @ np.abs(weights).T + np.abs(biases)
        largest: Floats = terms.max(axis=1, keepdims=True)
        return (model.n + 8) * rounding.relative * largest + 1e-300

    count, spread = _count(_USUAL, model.n), np.abs(weights).max(axis=0)
    units = np.where(spread > 0, 1 / spread, 0)  # Every feature then has a like say in the scores.
    sizes = 10 ** random.uniform(-1, 2, (count, 1))
    points = origin + random.normal(size=(count, model.n)) * sizes * units
    found = scores(points)
    ranked, rows = np.argsort(-found, axis=1), np.arange(count)
    best, second = ranked[:, 0], ranked[:, min(1, len(biases) - 1)]
    gap = (found[rows, best] - found[rows, second])[:, None]
    normals = (weights[best] - weights[second]) * units
    step = normals * units / np.vecdot(normals, normals)[:, None]  # It adds 1 to the gap.
    clearance = 4 * error(points - gap * step)
    points = np.vstack([points, *(points + (side * clearance - gap) * step for side in (1, -1))])
    return Probes(points, _nearly_best(scores(points), error(points)))


@probes.register
def _forest_probes(model: Forest, rounding: Rounding, random: np.random.Generator) -> Probes:
    points = _leaf_points(model, rounding, random)
    scores, error = model.row_estimates(points)
    allowed = _nearly_best(scores, error + len(model.nodes) * rounding.relative)
    allowed[_may_cross(model.nodes, points, rounding)] = True
    return Probes(points, allowed)


@probes.register
def _network_probes(model: Network, rounding: Rounding, random: np.random.Generator) -> Probes:
    """Random points of many sizes, and points ever nearer a boundary between two of them.

    In float32 a proved bound would allow every label of a deep network, so the errors of the
    terms of a sum are taken to be independent. That only sets how near a boundary probes count.
    """
    first = model.layers[0]
    scale, offset = (1.0, 0.0) if first.scaling is None else first.scaling.astype(np.float64)
    units = np.where(scale == 0, 0.0, np.divide(1, scale))
    origin, count = -offset * units, _count(_USUAL // 2, max(model.widths))
    sizes = 10 ** random.uniform(-1.5, 2, (count, 1))
    normal = origin + random.normal(size=(count, model.n)) * sizes * units
    low = np.vstack([normal, random.integers(0, 2, normal.shape)])
    high, found = np.roll(low, 1, axis=0), [low]
    labels = model.row_estimates(low)[0].argmax(axis=1)
    for step in range(12):
        middle = low / 2 + high / 2
        same = (model.row_estimates(middle)[0].argmax(axis=1) == labels)[:, None]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
        found += [low, high] if step % 4 == 3 else []
    values = points = np.vstack(found)
    error = rounding.relative * (np.abs(points) + np.abs(origin) + rounding.reach(model.n))
    for layer in model.layers:
        own = rounding.relative * (np.abs(values) @ np.abs(layer.weights).T + np.abs(layer.biases))
        error = np.sqrt(error**2 @ layer.weights.T**2 + own**2)
        values = values @ layer.weights.T + layer.biases
        if layer is not model.layers[-1] and model.activation == "relu":
            values, error = np.maximum(values, 0), error * (values >= -error)
        elif layer is not model.layers[-1]:
            values, error = 1.0 * (values >= 0), np.where(np.abs(values) > error, 0, 1e3)
    values = np.clip(values, -2, 2) if rounding.saturates else values
    room = 2 * error.max(axis=1, keepdims=True) + 8 * rounding.relative
    return Probes(points, model.rule.allowed(values, room))


@probes.register
def _ensemble_probes(model: Ensemble, rounding: Rounding, random: np.random.Generator) -> Probes:
    """Points of leaves, and from some of them a pair of points on either side of a boundary."""
    points = _leaf_points(model, rounding, random)
    ends = points[random.integers(len(points), size=(2, _count(_USUAL, model.n)))]
    if model.linear is not None:
        sizes = 10 ** random.uniform(-2, 3, (ends.shape[1], 1))
        ends = ends + random.normal(size=ends.shape) * sizes
    near, far = ends[:, np.isfinite(ends).all(axis=(0, 2))]
    positions = model.row_estimates(near)[0]
    positions = model.rule.allowed(positions, 0).argmax(axis=1)
    for _ in range(12):
        middle = near / 2 + far / 2
        same = model.rule.allowed(model.row_estimates(middle)[0], 0).argmax(axis=1) == positions
        near, far = np.where(same[:, None], middle, near), np.where(same[:, None], far, middle)
    points = np.vstack([points, near, far])
    scores, error = model.row_estimates(points)
    error = error + model.row_strays(np.abs(points) + rounding.reach(model.n))
    allowed = model.rule.allowed(scores, error)
    allowed[_may_cross(model.nodes, points, rounding)] = True
    return Probes(points, allowed)


def _leaf_points(
    model: Forest | Ensemble, rounding: Rounding, random: np.random.Generator
) -> Floats:
    """Two opposite corners and the middle of leaves: all leaves of a tree, and some of a forest.

    Each cut is a side of a leaf on its left and of one on its right. If the model takes missing
    values, some points are repeated with a few.
    """
    trees, n = model.nodes, model.n
    leaves = np.flatnonzero(trees.feature < 0)
    count = _count(max(_USUAL, len(leaves) // max(1, len(trees)) ** 2), n)
    chosen = np.resize(random.permutation(leaves), count) if len(leaves) else leaves
    lower, upper = np.full((count, n), -np.inf), np.full((count, n), np.inf)
    _narrow(trees, chosen, lower, upper, random)

    # A feature that a leaf leaves free lies at a random cut, so that other trees vary too.
    free = np.tile(rounding.origin(n), (count, 1))
    if cuts := len(trees.last):
        drawn = random.integers(cuts, size=(count, min(cuts, 2 * n)))
        beside = np.nextafter(trees.last[drawn], np.inf)
        values = np.where(random.random(drawn.shape) < 0.5, trees.last[drawn], beside)
        free[np.arange(count)[:, None], trees.cut_feature[drawn]] = values
    free = free - 2 * rounding.slack(free)
    has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
    lower, upper = lower + 2 * rounding.slack(lower), upper - 2 * rounding.slack(upper)
    low = np.where(has_lower, lower, np.where(has_upper, upper, free))
    high = np.where(has_upper, upper, low)
    points = np.vstack([low, high, low / 2 + high / 2]).clip(-_LARGEST, _LARGEST)
    if not model.takes_missing:
        return points
    holed, taken = points[-count:].copy(), sorted(model.takes_missing)
    holes = random.random((count, len(taken))) < random.random((count, 1)) ** 2
    holed[:, taken] = np.where(holes, np.nan, holed[:, taken])
    return np.vstack([points, holed])


def _may_cross(trees: Trees, points: Floats, rounding: Rounding) -> NDArray[np.bool_]:
    """The points at which rescaling in floats can change a leaf, so that any label may come out."""
    found = np.zeros(len(points), dtype=np.bool_)
    if rounding.origins:
        room, order = rounding.slack(points), np.lexsort((trees.last, trees.cut_feature))
        used, starts = np.unique(trees.cut_feature[order], return_index=True)
        for index, ends in zip(used, np.split(trees.last[order], starts[1:]), strict=False):
            z, reach = points[:, index], room[:, index]
            found |= ends.searchsorted(z - reach) < ends.searchsorted(z + reach, "right")
    return found


def _narrow(
    trees: Trees, nodes: Indices, lower: Floats, upper: Floats, random: np.random.Generator
) -> None:
    """Bound row i by the splits above nodes[i]. Of a union of intervals, take one at random."""
    splits = np.flatnonzero(trees.feature >= 0)
    parent = np.full(len(trees.feature), -1)
    parent[splits + 1] = parent[trees.right[splits]] = splits
    rows, last = np.arange(len(nodes)), np.append(trees.last, 0.0)
    while (climbing := parent[nodes] >= 0).any():
        rows, children = rows[climbing], nodes[climbing]
        nodes = parent[children]
        start, cuts = trees.starts[nodes], trees.starts[nodes + 1] - trees.starts[nodes]
        side = np.minimum(children != nodes + 1, cuts)
        past = side + 2 * random.integers((cuts - side) // 2 + 1)
        at = rows, trees.feature[nodes]
        upper[at] = np.minimum(upper[at], np.where(past < cuts, last[start + past], np.inf))
        first = np.nextafter(last[start + past - 1], np.inf)
        lower[at] = np.maximum(lower[at], np.where(past > 0, first, -np.inf))
