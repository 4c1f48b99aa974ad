"""The growth function: the most labellings that a class gives to any m points.

A greedy choice of points starts a branch and bound. With r points still to choose, a cell of
functions that agree so far gives no more labellings than it has functions, nor than the
Sauer–Shelah bound C(r, 0) + … + C(r, d), where d is the VC dimension.
"""

import contextlib
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.packed import (
    Bits,
    Indices,
    Packed,
    first_occurrences,
    pack,
    pack_columns,
    unpack,
)
from qcformal.core.errors import TimedOut
from qcformal.core.numbers import integer
from qcformal.core.results import Bounds
from qcformal.measures.dimensions.canonical import (
    Permutations,
    enter_level,
    may_be_least,
    new_chain,
)
from qcformal.measures.dimensions.search import labellings
from qcformal.measures.dimensions.symmetry import MemberIndex, Symmetry
from qcformal.measures.dimensions.vc import largest_shattered
from qcformal.measures.dimensions.witnesses import LabelledSet
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.jit import bare_helper, kernel, stopped

_SYMMETRIC_LEVELS = 16


@bare_helper
def _split_cells(
    cells: NDArray[np.int32], level: int, labels: Bits, sizes: Indices, cap: int
) -> int:
    """Number the cells after one more point. Gives the sum of their sizes, each at most `cap`."""
    count = 0
    for f in range(len(labels)):
        count = max(count, cells[level, f] + 1)
    sizes[: 2 * count] = 0
    for f in range(len(labels)):
        sizes[2 * cells[level, f] + labels[f]] += 1
    bound = used = 0
    for half in range(2 * count):
        size = sizes[half]
        bound += min(size, cap)
        sizes[half] = used
        used += 1 if size else 0
    for f in range(len(labels)):
        cells[level + 1, f] = sizes[2 * cells[level, f] + labels[f]]
    return bound


@kernel("boolean(uint8[:, ::1], int32[:, ::1], int64, int64[::1], int64, int64[::1], uint8[::1])")
def _improve(
    columns: Bits,
    permutations: Permutations,
    negatable: int,
    sauer: Indices,
    record: int,
    best: Indices,
    stop: NDArray[np.uint8],
) -> bool:
    """Replace `best` by any set with more than `record` labellings. True if the search ended."""
    m, (points, functions) = len(best), columns.shape
    cells = np.zeros((m + 1, functions), np.int32)
    sizes = np.zeros(2 * functions, np.int64)
    chosen = np.full(m, -1, np.int64)
    nothing = np.zeros(0, np.uint64)
    chain = new_chain(permutations, _SYMMETRIC_LEVELS)
    level = 0
    enter_level(permutations, negatable, chain, chosen, level)
    while level >= 0 and record < sauer[m]:
        if stopped(stop):
            return False
        chosen[level] += 1
        if chosen[level] + m - level > points:
            level -= 1
            continue
        if level < _SYMMETRIC_LEVELS and not may_be_least(
            permutations, negatable, chain, chosen, level, nothing
        ):
            continue
        bound = _split_cells(cells, level, columns[chosen[level]], sizes, sauer[m - level - 1])
        if bound > record and level == m - 1:
            record = bound
            for i in range(m):
                best[i] = chosen[i]
        elif bound > record:
            level += 1
            chosen[level] = chosen[level - 1]
            if level < _SYMMETRIC_LEVELS:
                enter_level(permutations, negatable, chain, chosen, level)
    return True


def _greedy(concepts: ConceptClass, start: Sequence[int], m: int, deadline: Deadline) -> list[int]:
    """Extend a set to m points, each time by the point that splits the most cells."""
    chosen, tables = list(start), concepts.packed
    cells = labellings(tables, chosen)
    while len(chosen) < m and not deadline.expired():
        _, cells, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        rows, starts = tables[np.argsort(cells)], np.cumsum(sizes) - sizes
        split: Packed = np.bitwise_or.reduceat(rows, starts)
        split &= ~np.bitwise_and.reduceat(rows, starts)
        gains = unpack(split[sizes > 1], len(concepts._space)).sum(axis=0, dtype=np.int32)
        if not gains.any():
            break
        chosen.append(int(gains.argmax()))
        cells = 2 * cells + labellings(tables, chosen[-1:])
    others = np.setdiff1d(np.arange(m), chosen)[: m - len(chosen)]
    return sorted([*chosen, *others.tolist()])


def _representatives(concepts: ConceptClass, points: Indices) -> Indices:
    """One member for each labelling of the points."""
    inside = np.zeros((1, len(concepts._space)), np.uint8)
    inside[0, points] = 1
    return first_occurrences(concepts.packed & pack(inside))


def growth_function(concepts: ConceptClass, m: int, *, timeout: float | None = None) -> Bounds:
    """The most labellings that the class gives to any m points.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    m : int
        The number of points. Once it reaches all of them, the result is the size of the class.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a `LabelledSet` with `lower` members.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal.classes import ltfs
    >>> [qc.growth_function(ltfs(2), m).value for m in range(6)]
    [1, 2, 4, 8, 14, 14]
    """
    concepts = as_class(concepts, "concepts")
    size, points = len(concepts), len(concepts._space)
    m = min(integer(m, "m"), points)
    deadline = Deadline(timeout)
    best = np.array(_greedy(concepts, [], m, deadline), np.int64)
    record, upper = len(_representatives(concepts, best)), min(size, 1 << m)
    if record < upper:
        vc = largest_shattered(concepts, "search", deadline.within(deadline.remaining() / 2))
        sauer = np.full(m + 1, size)
        for r in range(m + 1):
            sauer[r] = min(size, sum(math.comb(r, k) for k in range(vc.upper + 1)))
            if sauer[r] == size:
                break
        upper = int(sauer[m])
        other = np.array(_greedy(concepts, vc.shattered[:m], m, deadline), np.int64)
        if (count := len(_representatives(concepts, other))) > record:
            record, best = count, other
        if record < upper:
            with contextlib.suppress(TimedOut):
                if _search(concepts, sauer, record, best, deadline):
                    upper = len(_representatives(concepts, best))
    members = tuple(_representatives(concepts, best).tolist())
    witness = LabelledSet(concepts, concepts._space.at(best.tolist()), members)
    return Bounds(len(members), upper, witness=witness)


def _search(
    concepts: ConceptClass, sauer: Indices, record: int, best: Indices, deadline: Deadline
) -> bool:
    points = len(concepts._space)
    symmetry = Symmetry.detect(
        concepts.n * concepts.on_cube, [MemberIndex(concepts.packed)], deadline
    )
    columns = unpack(pack_columns(concepts.matrix), len(concepts))
    problem = columns, symmetry.permutations(points), symmetry.mask
    step = 2e-6 * len(concepts) + 1e-6 * problem[1].size
    (ended,) = _improve.run(
        lambda run, stop: run(*problem, sauer, record, best, stop), deadline=deadline, step=step
    )
    return bool(ended)
