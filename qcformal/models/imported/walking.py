"""Adding up the leaves that rows of floats reach, in a loop that numba can compile."""

from typing import Any

from qcformal.runtime.jit import kernel


def _array(kind: str, dimensions: int = 1) -> str:
    return f"Array({kind}, {dimensions}, 'C', readonly=True)"


_INDICES, _MATRIX = _array("intp"), _array("float64", 2)


@kernel(
    f"void({', '.join([_INDICES] * 4)}, {_array('boolean')}, {_array('float64')}, {_INDICES}, "
    f"{_MATRIX}, {_MATRIX}, float64[:, ::1])",
    bare=True,
    eager=True,
)
def add_leaves(
    roots: Any,
    feature: Any,
    right: Any,
    starts: Any,
    missing_left: Any,
    last: Any,
    outputs: Any,
    leaves: Any,
    rows: Any,
    scores: Any,
) -> None:
    """Add each tree's row of `leaves` to each point's scores, from the tree's output on."""
    for tree in range(len(roots)):
        for row in range(len(rows)):
            node = roots[tree]
            while feature[node] >= 0:
                value, cut, end = rows[row, feature[node]], starts[node], starts[node + 1]
                if value != value:
                    left = bool(missing_left[node])
                elif end == cut + 1:
                    left = value <= last[cut]
                else:
                    while cut < end:
                        middle = (cut + end) >> 1
                        cut, end = (middle + 1, end) if value > last[middle] else (cut, middle)
                    left = (cut - starts[node]) % 2 == 0
                node = node + 1 if left else right[node]
            for j in range(leaves.shape[1]):
                scores[row, outputs[tree] + j] += leaves[right[node], j]
