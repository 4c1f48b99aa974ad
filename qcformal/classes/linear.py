"""Linear threshold functions on the cube: 1 where w·x + b ≥ 0, for whole w and b."""

import itertools
import math
from functools import cache, partial

import numpy as np

from qcformal.classes.concept_class import ConceptClass, variable_count
from qcformal.classes.packed import Indices, Packed, cube, first_occurrences, pack
from qcformal.classes.tables import check_size
from qcformal.classes.unlisted import UnlistedClass
from qcformal.core.numbers import integer
from qcformal.models import LTF, Model

# Up to five variables, every threshold function has one weight vector that is least in each
# coordinate, and no weight in it is above 5. The tests count the functions that this gives.
_MAX_COMPLETE = 5
_LARGEST_WEIGHT = 5
_FUNCTIONS_OF_SIX = 15_028_134


def ltfs(n: int, weight_bound: int | None = None) -> ConceptClass:
    """The linear threshold functions 1[w·x + b ≥ 0] on the cube, with whole w and b.

    Members come in order of ‖w‖₁ + |b|, each with the least that it can have.

    Parameters
    ----------
    n : int
        The number of variables.
    weight_bound : int, optional
        A bound on ‖w‖₁ + |b|. Without it, the members can be listed only for n ≤ 5.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the bound leaves too many choices of (w, b).

    Examples
    --------
    >>> len(ltfs(3)), len(ltfs(3, weight_bound=2))
    (104, 17)
    """
    n = variable_count(n)
    bound = None if weight_bound is None else integer(weight_bound, "weight_bound")
    name = f"ltfs({n})" if bound is None else f"ltfs({n}, weight_bound={bound})"
    if n <= _MAX_COMPLETE:
        tables, vectors = _all_functions(n)
        if bound is not None:
            kept = np.abs(vectors).sum(axis=1) <= bound
            tables, vectors = tables[kept], vectors[kept]
    elif bound is None:
        reason = (
            f"{name} is too large to hold: it has {'at least ' * (n > 6)}{_FUNCTIONS_OF_SIX:,} "
            f"functions, and the limit is n = {_MAX_COMPLETE}; give a weight_bound"
        )
        return UnlistedClass("ltfs", n, reason)
    else:
        count = sum(2**k * math.comb(n + 1, k) * math.comb(bound, k) for k in range(n + 2))
        check_size(name, n, count, "choices of (w, b)")
        tables, vectors = _distinct(n, _vectors_within(n + 1, bound))
    return ConceptClass._of(name, n, tables, partial(_ltf, vectors))


def _ltf(vectors: Indices, index: int) -> Model:
    *weights, bias = vectors[index].tolist()
    return LTF(weights, bias)


def _vectors_within(length: int, bound: int) -> Indices:
    """The whole vectors of ℓ1 norm at most `bound`."""
    vectors = np.zeros((1, 0), np.int64)
    for _ in range(length):
        room = bound - np.abs(vectors).sum(axis=1)
        vectors = np.concatenate(
            [
                np.insert(vectors[room >= abs(value)], 0, value, axis=1)
                for value in range(bound, -bound - 1, -1)
            ]
        )
    return vectors


def _distinct(n: int, vectors: Indices) -> tuple[Packed, Indices]:
    """The functions of these rows (w, b), each with a row of least norm."""
    vectors = vectors[np.argsort(np.abs(vectors).sum(axis=1), kind="stable")]
    # Sums of a few small whole numbers are exact in floats, whose product is much the faster.
    points = np.insert(cube(n), n, 1, axis=1).T.astype(np.float32)
    step = max(1, 1 << 20 >> n)
    chunks = (vectors[i : i + step].astype(np.float32) for i in range(0, len(vectors), step))
    tables = np.concatenate([pack(chunk @ points >= 0) for chunk in chunks])
    kept = first_occurrences(tables)
    return tables[kept], vectors[kept]


@cache
def _all_functions(n: int) -> tuple[Packed, Indices]:
    """Every threshold function: those with sorted weights ≥ 0, under each order and all signs."""
    ordered = itertools.combinations_with_replacement(range(_LARGEST_WEIGHT + 1), n)
    _, least = _distinct(n, np.array([(*w, -t) for w in ordered for t in range(sum(w) + 2)]))
    orders = [(*order, n) for order in itertools.permutations(range(n))]
    positive = np.unique(least[:, orders].reshape(-1, n + 1), axis=0)
    signed = []
    for negated in cube(n).astype(np.int64):
        weights = positive[:, :n]
        bias = positive[:, n] + weights @ negated
        signed.append(np.column_stack([weights * (1 - 2 * negated), bias]))
    return _distinct(n, np.concatenate(signed))
