"""`Trees` as a JSON object of arrays, each in base64, so that floats stay short and exact."""

import base64
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import exact_vector, integer, to_json
from qcformal.models.imported.arrays import Trees
from qcformal.models.imported.building import Interval, Nodes, build_trees

_TYPES = {
    "roots": "<i4",
    "feature": "<i4",
    "right": "<i4",
    "missing_left": "u1",
    "starts": "<i4",
    "threshold": "<f8",
    "strict": "u1",
    "values": "<f8",
}


def write_trees(trees: Trees) -> dict[str, Any]:
    """The arrays as JSON values. Numbers that are not all floats become a list."""
    document: dict[str, Any] = {"width": trees.values.shape[1]}
    for name, kind in _TYPES.items():
        if (array := getattr(trees, name)).dtype == object:
            document[name] = list(map(to_json, array.flat))
        else:
            document[name] = base64.b64encode(array.astype(kind).tobytes()).decode()
    return document


def _array(document: Mapping[str, Any], name: str) -> Any:
    if _TYPES[name] == "<f8" and isinstance(document[name], list):
        return np.array(exact_vector(document[name], name), dtype=object)
    try:
        return np.frombuffer(base64.b64decode(document[name], validate=True), _TYPES[name])
    except (ValueError, TypeError):
        kind = np.dtype(_TYPES[name]).name
        raise InvalidValue(f"the trees' {name} must be an array of {kind} in base64") from None


def read_trees(document: Mapping[str, Any], n: int) -> Trees:
    """The trees that `write_trees` describes. They are built anew, and must come out the same."""
    width = integer(fields(document, ["width", *_TYPES])["width"], "width", least=1, most=2**20)
    stored = {name: _array(document, name) for name in _TYPES}
    roots, feature, right, missing_left, starts, threshold, strict, values = stored.values()
    size, leaf, counts = len(feature), feature < 0, np.diff(starts.astype(np.intp))
    if len(starts) != size + 1 or starts[0] or (counts < 0).any():
        raise InvalidValue(f"the trees' starts must be {size + 1} numbers that ascend from 0")
    lengths = {"right": size, "missing_left": size, "threshold": starts[-1], "strict": starts[-1]}
    for name, length in (lengths | {"values": leaf.sum() * width}).items():
        if len(stored[name]) != length:
            raise InvalidValue(f"the trees' {name} has {len(stored[name])} entries, not {length}")

    def of_nodes(array: Any, chosen: Any, blank: Any) -> Any:
        spread = np.full((size, *array.shape[1:]), blank, dtype=array.dtype)
        spread[chosen] = array
        return spread

    sets = {}
    for node in np.flatnonzero(counts > 1).tolist():
        own = slice(starts[node], starts[node + 1])
        cuts = zip(threshold[own].tolist(), strict[own].tolist(), strict=True)
        ends = [(-math.inf, 0), *cuts, (math.inf, 0)]
        pairs = zip(ends[::2], ends[1::2], strict=False)
        sets[node] = [Interval(a, b, not s, bool(t)) for (a, s), (b, t) in pairs]
    first, left = starts[:-1][counts > 0], np.where(leaf, -1, np.arange(size) + 1)
    nodes = Nodes(
        feature,
        of_nodes(threshold[first], counts > 0, math.inf),
        left,
        right,
        of_nodes(values.reshape(-1, width), leaf, 0),
        of_nodes(strict[first], counts > 0, 0),
        missing_left,
        sets,
        roots,
    )
    trees = build_trees(nodes, n)
    for name, array in stored.items():
        if not np.array_equal(getattr(trees, name).ravel(), array):
            raise InvalidValue(
                f"the trees' {name} is damaged: nodes must be in preorder, and cuts must ascend"
            )
    return trees
