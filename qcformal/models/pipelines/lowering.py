"""From a classifier on encoded features to one on the coordinates of the raw columns.

Each feature depends on one column. So a split on it is a union of intervals of that column, and a
weighted sum of features is a linear part and, for each column, one step function.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import Number, exact, simplest
from qcformal.models.imported import (
    Ensemble,
    Forest,
    Imported,
    Interval,
    LinearClassifier,
    Network,
    Nodes,
)
from qcformal.models.imported.arrays import Flags, Trees
from qcformal.models.pipelines.features import Feature, floats
from qcformal.models.pipelines.network import EncodedNetwork
from qcformal.points import Floats, Vector
from qcformal.points.columns import NAN, Column


class Sums(NamedTuple):
    """Sum k is base[k] + linear[k]·z + entry k of the leaf of each tree."""

    base: list[Number]
    linear: list[list[Number]]
    trees: list[Nodes]


def as_ensemble(model: Imported) -> Ensemble:
    """A linear classifier, a forest or an ensemble, as an ensemble."""
    if type(model) is Ensemble:
        return model
    if type(model) is Forest:
        return model.as_ensemble()
    if type(model) is not LinearClassifier:
        raise InvalidType(f"a {type(model).__name__} cannot stand behind encoders")
    linear = [[w * s for w, s in zip(row, model.scale, strict=True)] for row in model.weights]
    return Ensemble(
        model.n,
        [],
        model.labels,
        rule=model.rule,
        base=model._raw_biases,
        linear=linear,
        rounding=2.0**-53,
    )


def lowered(
    classifier: Imported,
    features: Sequence[Feature],
    columns: Sequence[Column],
    names: Sequence[str] | None,
) -> Imported:
    """The classifier on these columns, to which the features refer."""
    missing = [j for j, column in enumerate(columns) if column.missing]
    plain = list(features) == list(map(Feature, range(len(columns)))) and not missing
    if plain and not hasattr(classifier, "nodes") and not any(c.categories for c in columns):
        same = classifier.replayed_by(None)
        same._set(feature_names=names and tuple(names))
        return same
    naming: Any = {"feature_names": names, "takes_missing": missing, "categories": None}
    if type(classifier) is Network:
        weights, biases = classifier.layers[0].exact
        base, linear, steps = lowered_sums(weights, biases, features, columns)
        units, n = len(base), len(columns)
        first = Ensemble(n, steps, range(units), base=base, linear=linear, **naming)
        layers = [(np.eye(units), np.zeros(units)), *classifier.layers[1:]]
        rest = Network(layers, classifier.activation, rule=classifier.rule)
        network = EncodedNetwork(first, rest, classifier.labels)
        return network if steps or missing else network.at(Vector(np.zeros(n)))
    model = as_ensemble(classifier)
    if model.linear is None:
        trees = _trees(model.nodes, features, columns)
        return model.replace(n=len(columns), trees=trees, **naming)
    if len(model.nodes):
        raise InvalidType("trees with a linear part cannot stand behind encoders")
    base, linear, steps = lowered_sums(model.linear, model.base, features, columns)
    sums = {"base": base, "linear": linear, "weights": None, "outputs": None}
    return model.replace(n=len(columns), trees=steps, **sums, **naming)


def _at_missing(feature: Feature, column: Column) -> float:
    """The feature where the coordinate is NaN, which it never is in a column of text."""
    value = feature.cells([NAN])[0]
    return math.nan if isinstance(value, str) else float(floats([value])[0])


def _trees(nodes: Trees, features: Sequence[Feature], columns: Sequence[Column]) -> Nodes:
    count, splits = len(nodes.feature), np.flatnonzero(nodes.feature >= 0)
    threshold, missing_left = np.zeros(count), nodes.missing_left.copy()
    sets: dict[int, list[Interval]] = {}
    splits = splits[np.argsort(nodes.feature[splits], kind="stable")]
    used, firsts = np.unique(nodes.feature[splits], return_index=True)
    for index, own in zip(used.tolist(), np.split(splits, firsts[1:]), strict=False):
        feature = features[index]
        column = columns[feature.column]
        missing = np.full(len(own), _at_missing(feature, column))
        missing_left[own] = nodes._go_left(own, missing, True)
        if column.categories is None and len(starts := feature.pieces()) == 1:
            plain = np.diff(nodes.starts)[own] == 1
            ends, first = nodes.last[nodes.starts[own[plain]]], feature(starts)
            if not np.isnan(first[0]):
                passing = feature.crossings(starts, ends).min(axis=1, initial=np.inf)
                last = np.where(passing < np.inf, np.nextafter(passing, -np.inf), np.inf)
                threshold[own[plain]], own = np.where(first <= ends, last, -np.inf), own[~plain]
        sets.update(_sets(nodes, own, feature, column))
    raw = np.array([feature.column for feature in features])[nodes.feature]
    is_leaf = nodes.feature < 0
    left = np.where(is_leaf, -1, np.arange(count) + 1)
    values = nodes.values[np.where(is_leaf, nodes.right, 0)]
    return Nodes(raw, threshold, left, nodes.right, values, False, missing_left, sets, nodes.roots)


def _sets(
    nodes: Trees, splits: Any, feature: Feature, column: Column
) -> Iterator[tuple[int, list[Interval]]]:
    """For each of these splits on a feature, the intervals of its column that go left."""
    if not len(splits):
        return
    cuts = {node: nodes.last[slice(*nodes.starts[node : node + 2])] for node in splits.tolist()}
    if column.categories is None:
        ends, pieces = np.unique(np.concatenate(list(cuts.values()))), feature.pieces()
        passing = feature.crossings(pieces, ends)
    else:
        lasts, values = _codes(column), floats(feature.cells(column.categories))
    known: dict[tuple[bytes, bool], list[Interval]] = {}
    for node, own in cuts.items():
        if (key := (own.tobytes(), bool(nodes.missing_left[node]))) not in known:
            if column.categories is None:
                starts = np.union1d(pieces, passing[ends.searchsorted(own)])
                starts = starts[starts < np.inf]
                lasts, values = np.nextafter(starts[1:], -np.inf), feature(starts)
            left = np.where(np.isnan(values), key[1], own.searchsorted(values) % 2 == 0)
            known[key] = _intervals(lasts, left)
        yield node, known[key]


def _codes(column: Column) -> Floats:
    """The cuts between the codes of a column's categories."""
    return np.arange(0.5, len(column.categories or ()) - 1, dtype=np.float64)


def _intervals(lasts: Floats, chosen: Flags) -> list[Interval]:
    """The union of some of the pieces into which these last points cut the line."""
    ends = np.r_[-np.inf, lasts, np.inf][np.diff(np.r_[False, chosen, False])].tolist()
    return [Interval(low, high, True) for low, high in zip(ends[::2], ends[1::2], strict=True)]


def lowered_sums(
    weights: Sequence[Sequence[Number]] | NDArray[Any],
    biases: Sequence[Number] | NDArray[Any],
    features: Sequence[Feature],
    columns: Sequence[Column],
) -> Sums:
    """The sums weights[k]·features + biases[k]. A rescaled number counts without rounding."""
    matrix, base = np.array(weights, dtype=object).T, np.array(biases, dtype=object)
    linear, trees = np.zeros((len(columns), len(biases)), dtype=object), []
    of_column: dict[int, list[tuple[Feature, Any]]] = {}
    for feature, row in zip(features, matrix, strict=True):
        if row.any():
            of_column.setdefault(feature.column, []).append((feature, row))
    for index, own in of_column.items():
        column = columns[index]
        if column.categories is None:
            starts = np.unique(np.concatenate([feature.pieces() for feature, _ in own]))
        lasts = np.nextafter(starts[1:], -np.inf) if column.categories is None else _codes(column)
        table = np.zeros((len(lasts) + 2, len(biases)), dtype=object)  # The last is for NaN.
        for feature, row in own:
            if column.categories is not None:
                values = floats(feature.cells(column.categories)).tolist()
                values.append(_at_missing(feature, column))
            elif feature.is_discrete:
                values = feature(np.r_[starts, np.nan]).tolist()
            else:
                slope, offset, values = _rescaled(feature, starts, column.name)
                linear[index] += slope * row
                base += offset * row
            for place, value in enumerate(values):
                if value and value == value:  # A row that would give NaN here is refused.
                    table[place] += exact(value) * row
        if table.any():
            trees.append(_step_function(index, lasts, table))
    rows = [list(map(simplest, row)) for row in linear.T]
    return Sums(list(map(simplest, base)), rows, trees)


def _rescaled(feature: Feature, starts: Floats, name: str) -> tuple[Fraction, Fraction, list[Any]]:
    """(a, b, c) such that the feature is a·x + b + c[j] on piece j, and b + c[−1] at NaN."""
    if (line := feature.affine()) is None:
        raise InvalidValue(
            f"cannot import a scaler with clip=True on {name!r} before a linear model or a "
            "network; set clip=False, and bound the column with qc.Domain(lower=, upper=)"
        )
    (slope, offset), points = line, np.r_[starts, np.nan]
    kept = Feature(0, tuple(step for step in feature.steps if step[0] != "replace"))
    rest: list[Any] = []
    for x, value, usual in zip(points, feature(points), kept(points), strict=True):
        replaced = value != usual and value == value
        rest.append(exact(value) - offset - slope * exact(np.nan_to_num(x)) if replaced else 0)
    return slope, offset, rest


def _step_function(column: int, lasts: Floats, table: Any) -> Nodes:
    """A balanced tree with row j of the table on piece j, and the last row for a missing value."""
    changes = np.flatnonzero((table[1:-1] != table[:-2]).any(axis=1))
    lasts, rows = lasts[changes], table[np.r_[0, changes + 1]]
    nodes: list[Any] = [(math.inf, 2, 1, table[-1]), (0.0, -1, -1, table[-1])]

    def grow(low: int, high: int) -> int:
        at, middle = len(nodes), (low + high) // 2
        nodes.append((0.0, -1, -1, rows[low]))
        if low < high:
            nodes[at] = lasts[middle], grow(low, middle), grow(middle + 1, high), rows[low]
        return at

    grow(0, len(lasts))
    threshold, left, right, values = map(np.array, zip(*nodes, strict=True))
    return Nodes(np.full(len(nodes), column), threshold, left, right, values)
