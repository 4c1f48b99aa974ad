"""Additive tree ensembles: scores = base + Σ weight·leaf + linear·z, and a rule for the label."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import mul
from typing import Any, Self

import numpy as np

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import (
    Number,
    exact,
    integer,
    items,
    non_negative,
    simplest,
    to_float,
    to_json,
)
from qcformal.core.sums import exact_sum
from qcformal.models.base import Label, dimension
from qcformal.models.imported.arrays import Indices, Trees
from qcformal.models.imported.base import Imported, sized
from qcformal.models.imported.building import Nodes, build_trees
from qcformal.models.imported.rule import LabelRule
from qcformal.models.imported.storing import read_trees, write_trees
from qcformal.models.labels import checked_labels, plain_label
from qcformal.points import Floats, Vector
from qcformal.terms.formula import Coordinate, Formula, Sum, Vote, as_term
from qcformal.terms.formula import non_negative as holding
from qcformal.terms.rewriting import is_linear, linearised


class Ensemble(Imported):
    """A sum of decision trees, with a rule from its scores to a label.

    Tree t adds `weights[t]` times the values of the leaf that a point reaches to the scores from
    `outputs[t]` on. A `margin` is measured in these raw scores, before any sigmoid or softmax: it
    is the winner's lead over every other score, or a single score's distance from the rule's cut.

    Parameters
    ----------
    n : int
        The number of features.
    trees : list
        For each tree, a dict of lists with an entry for each node, from the root: `feature`,
        `threshold`, `left`, `right` and `values`, and perhaps `strict` and `missing_left`. A leaf
        has `left` −1, and a number or a row in `values`. A split goes left where the feature is at
        most the threshold, or below it if strict. `sets` may map a split to the intervals
        (low, high, low_open, high_open) in which it goes left instead.
    labels : list
        The labels, in the order of the scores.
    rule : LabelRule, optional
        By default the first greatest score wins, and a single score gives the second of two labels
        where it is positive.
    base : list, optional
        A constant for each score.
    weights, outputs : list, optional
        An entry for each tree, by default 1 and 0.
    linear : list, optional
        For each score, a weight for each feature. A missing value counts 0 here.
    takes_missing : bool or list of int
        The features whose value may be missing.
    rounding : number
        The relative error of one operation in the library that made the model, such as 2⁻²⁴.
    feature_names : list of str, optional
        Names by which data is matched to the features.
    categories : list, optional
        For each feature, `None`, or the categories for which its values 0, 1, … stand. An empty
        list says that their names are lost. The model itself takes the numbers.

    Raises
    ------
    InvalidType, InvalidValue
        If the arrays are not trees, or their sizes do not match.

    Examples
    --------
    >>> import qcformal as qc
    >>> stump = {"feature": [0, 0, 0], "threshold": [0.5, 0, 0], "values": [0, -1, 2],
    ...          "left": [1, -1, -1], "right": [2, -1, -1]}
    >>> model = qc.Ensemble(1, [stump], ["low", "high"], base=["1/2"])
    >>> model([0.5]), model.scores([1])
    ('low', (Fraction(5, 2),))
    """

    kind = "ensemble"
    _fields = (
        "n",
        "nodes",
        "labels",
        "rule",
        "base",
        "weights",
        "outputs",
        "linear",
        "takes_missing",
        "rounding",
        "feature_names",
        "categories",
    )
    nodes: Trees
    base: tuple[Number, ...]
    weights: tuple[Number, ...]
    outputs: tuple[int, ...]
    linear: tuple[tuple[Number, ...], ...] | None
    rounding: float
    categories: tuple[tuple[Label, ...] | None, ...] | None

    def __init__(
        self,
        n: int,
        trees: object,
        labels: object,
        *,
        rule: LabelRule | None = None,
        base: object = None,
        weights: object = None,
        outputs: object = None,
        linear: object = None,
        takes_missing: object = False,
        rounding: object = 0,
        feature_names: object = None,
        categories: object = None,
    ) -> None:
        self._describe(dimension(n), labels, feature_names)
        nodes = _read_trees(trees, self.n)
        count, width, size = len(nodes), nodes.values.shape[1], len(self.labels)
        listed = [0] * count if outputs is None else items(outputs, "outputs")
        firsts = tuple(integer(first, "an entry of outputs") for first in listed)
        if len(firsts) != count:
            raise InvalidValue(f"outputs must have {count} entries, not {len(firsts)}")
        used = max(firsts, default=0) + width
        rows = None if linear is None else items(linear, "linear")
        constants = None if base is None else items(base, "base")
        if rule is None:
            single = size == 2 and max(used, len(rows or ()), len(constants or ())) == 1
            rule = LabelRule(size, cut=0 if single else None)
        if type(rule) is not LabelRule:
            raise InvalidType(f"rule must be a qc.LabelRule, not {shown(rule)}")
        if rule.size != size:
            raise InvalidValue(f"the rule is for {rule.size} labels, but there are {size}")
        if not width or used > rule.outputs or (rows is not None and len(rows) != rule.outputs):
            raise InvalidValue(
                f"the rule takes {rule.outputs} scores, but the leaves and outputs give {used}"
                + ("" if rows is None else f", and linear has {len(rows)} rows")
            )
        matrix = tuple(sized(row, self.n, f"linear[{k}]") for k, row in enumerate(rows or ()))
        self._set(
            nodes=nodes,
            rule=rule,
            base=(0,) * rule.outputs if base is None else sized(constants, rule.outputs, "base"),
            weights=(1,) * count if weights is None else sized(weights, count, "weights"),
            outputs=firsts,
            linear=matrix if any(map(any, matrix)) else None,
            takes_missing=self._features(takes_missing, "takes_missing"),
            rounding=to_float(non_negative(rounding, "rounding")),
            categories=_read_categories(categories, self.n),
        )

    def replace(self, **changes: Any) -> "Ensemble":
        """The ensemble with some other arguments to its constructor, and no estimator.

        Parameters
        ----------
        **changes
            Those arguments, by name.

        Examples
        --------
        >>> import qcformal as qc
        >>> stump = {"feature": [0], "threshold": [0], "values": [1], "left": [-1], "right": [-1]}
        >>> qc.Ensemble(1, [stump], ["low", "high"]).replace(base=[-2])([0])
        'low'
        """
        given = {name: getattr(self, name) for name in self._fields}
        return Ensemble(**{"trees": given.pop("nodes"), **given, **changes})

    def _fixing(self, fixed: Mapping[int, Number | None]) -> "Ensemble":
        base, linear = list(self.base), self.linear and [list(row) for row in self.linear]
        for k, row in enumerate(linear or ()):
            for index, value in fixed.items():
                base[k], row[index] = base[k] + row[index] * (value or 0), 0
        return self.replace(trees=self.nodes.given(fixed), base=base, linear=linear)

    @property
    def _batches_differ(self) -> bool:  # type: ignore[override]
        return self.linear is not None

    @cached_property
    def _rounded(self) -> tuple[Floats, Floats, Floats | None]:
        """The base, each leaf's weighted values, and the linear part, in floats."""

        def floats(numbers: Any) -> Floats:
            return np.array(list(map(to_float, numbers)), dtype=np.float64)

        nodes = self.nodes
        weights = np.repeat(
            floats(self.weights), np.diff([*nodes.first_leaves, len(nodes.values)]).astype(np.intp)
        )
        with np.errstate(all="ignore"):
            leaves = np.ascontiguousarray(nodes.floats * weights[:, None])
        linear = None if self.linear is None else np.array(list(map(floats, self.linear)))
        return floats(self.base), leaves, linear

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        """Bounds on any score without its linear part, and on the sum of its partial sums."""
        base, leaves, _ = self._rounded
        parts = np.zeros((len(self.nodes) + 1, len(base)))
        parts[0] = np.abs(base)
        if len(self.nodes):
            columns = np.add.outer(self.outputs, np.arange(leaves.shape[1]))
            largest = np.maximum.reduceat(np.abs(leaves), self.nodes.first_leaves)
            np.put_along_axis(parts[1:], columns, largest, axis=1)
        with np.errstate(all="ignore"):
            sums = np.cumsum(parts, axis=0)
            return float(sums[-1].max()), float((sums * (parts > 0)).sum(axis=0).max())

    @cached_property
    def stray(self) -> float:
        """How far the library's floats may move a difference of two scores, but for `linear`.

        It allows for adding the trees in order, and then for a sigmoid or a softmax.
        """
        size, partial_sums = self._sizes
        return 2 * self.rounding * (partial_sums + 4 * size + 8) if self.rounding else 0.0

    def row_strays(self, rows: Floats) -> Floats | float:
        """`stray` with the linear part, for each row of a matrix."""
        return self.stray + 2 * self.rounding * (self.n + 8) * self._linear_sizes(rows)

    def _linear_sizes(self, rows: Floats) -> Floats | float:
        if (linear := self._rounded[2]) is None:
            return 0.0
        sizes = (np.abs(np.nan_to_num(rows)) + 1e-300) @ (np.abs(linear).T + 1e-300)
        largest: Floats = sizes.max(axis=1, keepdims=True)
        return largest

    @cached_property
    def _error(self) -> tuple[float, float]:
        """The relative error of `row_estimates`, and its error without the linear part."""
        unit = (len(self.nodes) + self.n + 8) * 2.0**-51
        factors = [np.abs(self.nodes.floats).max(initial=0), *map(abs, map(to_float, self.weights))]
        return unit, unit * self._sizes[0] + (len(self.nodes) + 1) * (1 + max(factors)) * 1e-300

    @cached_property
    def _firsts(self) -> Indices:
        return np.array(self.outputs, dtype=np.intp)

    def row_estimates(self, rows: Floats) -> tuple[Floats, Floats | float]:
        base, leaves, linear = self._rounded
        scores = base[None].repeat(len(rows), axis=0)
        self.nodes.add_leaves(rows, leaves, self._firsts, scores)
        if linear is None:
            return scores, self._error[1]
        error = self._error[1] + self._error[0] * self._linear_sizes(rows)
        return scores + np.nan_to_num(rows) @ linear.T, error

    def _estimates(self, point: Vector) -> tuple[list[float], float]:
        row = point.floats[None]
        # Rounding a point may take it across a cut.
        if point.is_float and self._error[1] < 1e280:
            with np.errstate(all="ignore"):
                scores, errors = self.row_estimates(row)
            error = errors if isinstance(errors, float) else errors.item()
            if error < 1e280:
                return scores[0].tolist(), error
        return [0.0] * len(self.base), np.inf

    def scores_at(self, point: Vector) -> Sequence[Number]:
        parts: list[list[Number]] = [[constant] for constant in self.base]
        reached = self.nodes.reached(point)
        for row, weight, first in zip(reached, self.weights, self.outputs, strict=True):
            for k, value in enumerate(self.nodes.leaf(row), first):
                parts[k].append(weight * value)
        for own, weights in zip(parts, self.linear or (), strict=False):
            own += [w * z for w, z in zip(weights, point.exact, strict=True) if w and z and z == z]
        return [simplest(exact_sum(own)) for own in parts]

    def lead(self, first: int | None, second: int | None, margin: Number, strict: bool) -> Formula:
        signs = [(k == first) - (k == second) for k in range(len(self.base))]
        nodes, votes = self.nodes, []
        ends = [*nodes.first_leaves.tolist(), len(nodes.values)]
        for tree, (weight, output) in enumerate(zip(self.weights, self.outputs, strict=True)):
            if any(own := signs[output : output + nodes.values.shape[1]]):
                for row in range(ends[tree], ends[tree + 1]):
                    if gap := weight * sum(map(mul, own, nodes.leaf(row))):
                        votes.append((nodes.paths[row], simplest(gap)))
        bias = simplest(sum(map(mul, signs, self.base)) - margin)
        if self.linear is None:
            return Vote(tuple(votes), bias, strict)
        slopes = (sum(map(mul, signs, column)) for column in zip(*self.linear, strict=True))
        terms = [(Coordinate(i), slope) for i, slope in enumerate(slopes)]
        total = Sum((*terms, *((as_term(path), gap) for path, gap in votes)), bias)
        return linearised(holding(total, strict))

    @cached_property
    def _linear(self) -> bool:
        return self.linear is None or is_linear(*map(self.region, self.labels))

    @cached_property
    def support(self) -> tuple[int, ...]:
        sloped = (i for row in self.linear or () for i, weight in enumerate(row) if weight)
        return tuple(sorted({*self.nodes.support, *sloped}))

    def to_dict(self) -> dict[str, Any]:
        document = {
            "kind": self.kind,
            "n": self.n,
            **self._naming(),
            "rule": self.rule.to_dict(),
            "base": list(map(to_json, self.base)),
            "weights": list(map(to_json, self.weights)),
            "outputs": list(self.outputs),
            **self._missing(),
            "rounding": to_json(exact(self.rounding)),
            "trees": write_trees(self.nodes),
        }
        if self.linear is not None:
            document["linear"] = [list(map(to_json, row)) for row in self.linear]
        if self.categories is not None:
            document["categories"] = [None if own is None else list(own) for own in self.categories]
        return document

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        given = fields(document, ["n", "trees", "labels", "rule"], cls._fields[4:])
        given["trees"] = read_trees(given["trees"], dimension(given["n"]))
        given["rule"] = LabelRule.from_dict(len(checked_labels(given["labels"])), given["rule"])
        return cls(**given)

    def __repr__(self) -> str:
        trees = "1 tree" if len(self.nodes) == 1 else f"{len(self.nodes)} trees"
        linear = "" if self.linear is None else " and a linear part"
        return f"<Ensemble: {trees}{linear}, {self.n} features, {len(self.labels)} labels>"


def _read_categories(given: object, n: int) -> tuple[tuple[Label, ...] | None, ...] | None:
    listed = [None] * n if given is None else items(given, "categories")
    if len(listed) != n:
        raise InvalidValue(f"categories must have {n} entries, not {len(listed)}")
    found = tuple(
        None if own is None else tuple(map(plain_label, items(own, "an entry of categories")))
        for own in listed
    )
    if any(own and len(set(own)) < len(own) for own in found):
        raise InvalidValue("the categories of a feature must be distinct")
    return None if found == (None,) * n else found


def _read_trees(trees: object, n: int) -> Trees:
    if type(trees) is Trees:
        if trees.feature.max(initial=-1) >= n:
            raise InvalidValue(f"a split tests feature {trees.feature.max()}, but n is {n}")
        return trees
    parts = []
    for tree in [trees] if isinstance(trees, Nodes) else items(trees, "trees"):
        if isinstance(tree, Mapping):
            tree = Nodes(**fields(tree, Nodes._fields[:5], Nodes._fields[5:]))
        if not isinstance(tree, Nodes):
            raise InvalidType(f"a tree must be a dict of lists, not {shown(tree)}")
        parts.append(tree)
    return build_trees(parts, n)
