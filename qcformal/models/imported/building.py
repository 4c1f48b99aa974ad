"""From the node arrays of any library to `Trees`, and folding a float32 cast into a threshold."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, exact, to_float
from qcformal.models.imported.arrays import Flags, Indices, Numbers, Trees
from qcformal.points import Floats


class Interval(NamedTuple):
    """The numbers from `low` to `high`. An end may be infinite, and is included unless open."""

    low: Any
    high: Any
    low_open: bool = False
    high_open: bool = False


class Nodes(NamedTuple):
    """One tree or several, as arrays with an entry for each node, in any order.

    A node is a leaf if `left` is negative, and then only its `values` count: a number or a row.
    A split goes left where its feature is at most `threshold`, or below it if `strict`. If `sets`
    has the node, it goes left in those intervals instead. `strict` and `missing_left` may be one
    flag for all. Nodes that no root reaches are ignored.
    """

    feature: ArrayLike
    threshold: ArrayLike
    left: ArrayLike
    right: ArrayLike
    values: ArrayLike
    strict: ArrayLike = False
    missing_left: ArrayLike = False
    sets: Mapping[int, Iterable[Interval]] = MappingProxyType({})
    roots: ArrayLike = (0,)


def float32_cut(threshold: ArrayLike, strict: ArrayLike = False) -> tuple[Floats, Flags]:
    """(t, s) such that float32(z) ≤ threshold, or < if strict, just where z ≤ t, or z < t if s."""
    given, strict = np.asarray(threshold, dtype=np.float64), np.asarray(strict, dtype=np.bool_)
    with np.errstate(over="ignore", invalid="ignore"):
        below = given.astype(np.float32)
        too_great = (below > given) | (strict & (below == given))
        below = np.where(too_great, np.nextafter(below, np.float32(-np.inf)), below)
        above = np.nextafter(below, np.float32(np.inf))
    # Rounding treats infinity as the next power of two, and takes a midpoint to the even side.
    low, high = (np.clip(end.astype(np.float64), -(2.0**128), 2.0**128) for end in (below, above))
    everything = np.isinf(given) & ((given > 0) != strict)
    return np.where(everything, given, low / 2 + high / 2), (below.view(np.uint32) & 1) == 1


def float32_interval(interval: Interval) -> Interval:
    """The numbers whose cast to float32 lies in an interval. An infinite end stays infinite."""
    low, high, low_open, high_open = interval
    if math.isfinite(low):
        cut, strict = float32_cut(low, not low_open)
        low, low_open = float(cut), not strict
    if math.isfinite(high):
        cut, strict = float32_cut(high, high_open)
        high, high_open = float(cut), bool(strict)
    return Interval(low, high, low_open, high_open)


def last_float(threshold: Number, strict: bool) -> float:
    """The greatest float that is at most the threshold, or below it if strict."""
    near = to_float(threshold)
    if math.isinf(near):
        return math.nextafter(near, -math.inf)
    top, bottom = near.as_integer_ratio()
    excess = top * threshold.denominator - threshold.numerator * bottom
    return math.nextafter(near, -math.inf) if excess > 0 or (strict and not excess) else near


def build_trees(parts: Nodes | Sequence[Nodes], n: int) -> Trees:
    """Checked trees over n features, in the order of their roots."""
    nodes, sets = _joined([parts] if isinstance(parts, Nodes) else parts)
    threshold, strict, roots = nodes["threshold"], nodes["strict"], nodes["roots"]
    left, right, missing_left = nodes["left"], nodes["right"], nodes["missing_left"]
    levels = _levels(roots, left, right)

    # Children change sides where the lowest numbers go right.
    counts = np.where((left < 0) | (abs(threshold) == np.inf), 0, 1)
    swapped = threshold == -np.inf
    cuts = {}
    for node, intervals in sets.items():
        if left[node] >= 0:
            swapped[node], cuts[node] = _cuts(intervals)
            counts[node] = len(cuts[node])
    swapped &= left >= 0
    left, right = np.where(swapped, right, left), np.where(swapped, left, right)

    place = _preorder(roots, levels, left, right)
    kept = np.flatnonzero(place >= 0)
    old = np.empty_like(kept)
    old[place[kept]] = kept
    split = left[old] >= 0
    feature = np.where(split, nodes["feature"][old], -1)
    if (wrong := split & ((feature < 0) | (feature >= n))).any():
        raise InvalidValue(f"a split tests feature {feature[wrong][0]}, but there are {n} features")
    starts = np.concatenate([[0], np.cumsum(counts[old])])
    owners = np.repeat(old, counts[old])
    threshold, strict = threshold[owners], strict[owners]
    if any(not isinstance(t, float) for own in cuts.values() for t, _ in own):
        threshold = threshold.astype(object)
    for node, own in cuts.items():
        if own and place[node] >= 0:
            at = slice(starts[place[node]], starts[place[node] + 1])
            threshold[at], strict[at] = zip(*own, strict=True)
    threshold = _exactly(threshold, "a threshold")
    if threshold.dtype == object:
        last = np.array(list(map(last_float, threshold, strict)), dtype=np.float64)
    else:
        with np.errstate(over="ignore"):
            last = np.where(strict, np.nextafter(threshold, -np.inf), threshold)
    return Trees(
        roots=place[roots],
        feature=feature,
        right=np.where(split, place[np.where(split, right[old], 0)], np.cumsum(~split) - 1),
        missing_left=(missing_left != swapped)[old] & split,
        starts=starts,
        threshold=threshold,
        strict=strict,
        last=last,
        values=_exactly(nodes["values"][old[~split]], "a leaf's value"),
    )


def _joined(parts: Sequence[Nodes]) -> tuple[dict[str, Any], dict[int, Iterable[Interval]]]:
    """The parts' arrays end to end, and their sets, with the nodes numbered anew."""
    columns: dict[str, list[Any]] = {name: [] for name in Nodes._fields if name != "sets"}
    sets, start = dict[int, Iterable[Interval]](), 0
    none = np.zeros(0, dtype=np.intp)
    for part in parts or [Nodes(none, none, none, none, none, roots=none)]:
        own = {name: _column(getattr(part, name), name) for name in columns}
        size, split = len(own["left"]), own["left"] >= 0
        for name, column in own.items():
            if name in ("strict", "missing_left") and not column.ndim:
                own[name] = np.full(size, column)
            elif name != "roots" and len(column) != size:
                raise InvalidValue(f"a tree has {size} nodes, but {len(column)} entries in {name}")
        if not isinstance(part.sets, Mapping) or not all(
            isinstance(k, Integral) for k in part.sets
        ):
            raise InvalidType("a tree's sets must be a dict from nodes to lists of intervals")
        if not all(0 <= node < size for node in (*part.sets, *own["roots"].tolist())):
            raise InvalidValue(f"a root or a set names a node that its tree of {size} lacks")
        sets |= {start + int(node): intervals for node, intervals in part.sets.items()}
        for name in ("left", "right"):  # A child outside its part stays outside them all.
            inside = (own[name] >= 0) & (own[name] < size)
            own[name] = np.where(split, np.where(inside, own[name] + start, 2**62), -1)
        own["roots"] = own["roots"] + start
        for name, column in own.items():
            columns[name].append(column)
        start += size
    if len({values.shape[1] for values in columns["values"]}) > 1:
        raise InvalidValue("all leaves must have the same number of values")
    return {name: np.concatenate(listed) for name, listed in columns.items()}, sets


def _column(given: Any, name: str) -> Any:
    """One of the arrays of `Nodes`, in the type that `Trees` has for it."""
    numeric, flags = name in ("threshold", "values"), name in ("strict", "missing_left")
    try:
        array = np.asarray(given, object if numeric and not hasattr(given, "dtype") else None)
    except ValueError:
        array = np.asarray(None)
    shaped = array.ndim == 1 or array.ndim == (0 if flags else 2 if name == "values" else 1)
    if not shaped or (array.size and not numeric and array.dtype.kind not in "biu"):
        wanted = "a number" if numeric else "a flag" if flags else "a whole number"
        raise InvalidType(f"a tree's {name} must list {wanted} for each node")
    if not numeric:
        return array.astype(np.bool_ if flags else np.intp, copy=False)
    plain = array.dtype.kind == "f" and array.itemsize <= 8
    array = array.astype(np.float64 if plain else object, copy=False)
    return array[:, None] if name == "values" and array.ndim == 1 else array


def _exactly(array: Numbers, name: str) -> Numbers:
    """Checked numbers, as floats if that loses nothing."""
    if array.dtype == object:
        numbers = [exact(entry, name) for entry in array.flat]
        floats = list(map(to_float, numbers))
        plain = floats == numbers
        array = np.array(floats if plain else numbers, None if plain else object).reshape(
            array.shape
        )
        if not plain:
            return array
    if not np.isfinite(array).all():
        raise InvalidValue(f"{name} must be finite, not {array[~np.isfinite(array)][0]}")
    return array + 0.0  # No −0, so that equal trees have equal bytes.


def _cuts(intervals: Iterable[Interval]) -> tuple[bool, list[tuple[Any, bool]]]:
    """Whether the lowest numbers are outside these intervals, and the cuts at their ends."""

    def end(value: Any, after: bool) -> tuple[Any, bool]:
        plain = isinstance(value, float) and value == value
        return float(value) if plain else exact(value, "an interval's end"), after

    ends: list[tuple[Any, bool]] = []
    try:
        listed = [Interval(*interval) for interval in intervals]
    except TypeError:
        raise InvalidType(
            f"a set must list intervals (low, high), not {shown(intervals)}"
        ) from None
    for low, high in sorted((end(a, c), end(b, not d)) for a, b, c, d in listed):
        if low < high and low[0] != math.inf and high[0] != -math.inf:
            if ends and low <= ends[-1]:
                ends[-1] = max(ends[-1], high)
            else:
                ends += [low, high]
    cuts = [(value, not after) for value, after in ends if abs(value) != math.inf]
    return not ends or ends[0][0] != -math.inf, cuts


def _levels(roots: Indices, left: Indices, right: Indices) -> list[Indices]:
    """The splits at each depth."""
    levels, level, seen = [], roots, np.zeros(len(left), dtype=np.bool_)
    count = 0
    while len(level):
        if level.max() >= len(left):
            raise InvalidValue("a tree is damaged: a split has a child that the tree lacks")
        seen[level] = True
        if (count := count + len(level)) > len(left):
            break
        levels.append(splits := level[left[level] >= 0])
        level = np.concatenate([left[splits], right[splits]])
    if count != seen.sum():
        raise InvalidValue("a tree is damaged: a node is reached in more than one way")
    return levels


def _preorder(roots: Indices, levels: list[Indices], left: Indices, right: Indices) -> Indices:
    """The position of each node in preorder, or −1 if no root reaches it."""
    size, place = np.ones(len(left), dtype=np.intp), np.full(len(left), -1)
    for splits in reversed(levels):
        size[splits] += size[left[splits]] + size[right[splits]]
    place[roots] = np.cumsum(size[roots]) - size[roots]
    for splits in levels:
        place[left[splits]] = place[splits] + 1
        place[right[splits]] = place[splits] + 1 + size[left[splits]]
    return place
