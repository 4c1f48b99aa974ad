"""The Littlestone dimension: the depth of the deepest complete mistake tree.

A version space V has a tree of depth d ≥ 1 when some point splits it into two parts that each have
one of depth d − 1. That needs 2^(d−1) functions in each part, which prunes most points.

In a large class, most of the work is refuting the same version space in many guises. A space that
holds every member with some labels is known by those labels, up to the symmetries of the class.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.packed import Bits, keys, pack, pack_columns
from qcformal.core.errors import InternalError, TimedOut
from qcformal.core.results import Bounds
from qcformal.measures.dimensions.symmetry import PartialLabellings
from qcformal.runtime.deadline import NEVER, Deadline

if TYPE_CHECKING:
    import networkx as nx

Tree: TypeAlias = tuple[Any, ...]
"""`()` for a leaf, or (point, the tree after label 0, the tree after label 1)."""

# A set that fills under 1/16 of a mask this wide is renumbered, so that its masks are short.
_WIDE = 4096
_LARGE = 1000
_LEAST_NAMED_DEPTH = 4
_MAX_NAMES = 1 << 21
_MEMO_BYTES = 1 << 29
_SECONDS_PER_LEAF = 2e-5
_STRIDE = 1 << 14


def _paced(points: Sequence[int], deadline: Deadline) -> Iterable[int]:
    """The points. A pass over very many of them can stop at the deadline."""
    return points if len(points) <= _STRIDE else _in_strides(points, deadline)


def _in_strides(points: Sequence[int], deadline: Deadline) -> Iterator[int]:
    for start in range(0, len(points), _STRIDE):
        deadline.check()
        yield from points[start : start + _STRIDE]


def _mask(bits: Any) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def _bits(mask: int, length: int) -> Any:
    octets = np.frombuffer(mask.to_bytes(-(-length // 8), "little"), np.uint8)
    return np.unpackbits(octets, count=length, bitorder="little").view(bool)


class LittlestoneSearch:
    """Exact Littlestone dimensions of version spaces of one class, remembered between calls.

    A version space is an `int` whose bit i is set when it holds member i. `everything` is the whole
    class, and `ones[j]` holds the members that label point j with 1. With `points`, trees may use
    only those columns. A call raises `TimedOut` at its deadline, and the search stays usable.

    >>> from qcformal.classes import conjunctions
    >>> search = LittlestoneSearch(conjunctions(3).matrix)
    >>> search.dimension(search.everything), search.dimension(search.ones[0])
    (4, 3)
    """

    def __init__(
        self, matrix: Bits, points: Iterable[int] | None = None, *, deadline: Deadline = NEVER
    ) -> None:
        self.matrix = matrix = np.asarray(matrix, np.uint8)
        self.everything = (1 << len(matrix)) - 1
        columns, every = pack_columns(matrix), range(matrix.shape[1])
        self.ones = [
            int.from_bytes(columns[j].tobytes(), "little") for j in _paced(every, deadline)
        ]
        allowed = every if points is None else sorted(set(map(int, points)))
        # Of the points that split the class alike, one is enough.
        backwards = _paced(allowed[::-1], deadline)
        splits = {min(self.ones[j], self.everything ^ self.ones[j]): j for j in backwards}
        self._points = sorted(j for split, j in splits.items() if split)
        self._first: Any = None
        if points is not None and self._points:
            tables = keys(pack(matrix[:, self._points]))
            _, first, inverse = np.unique(tables, return_index=True, return_inverse=True)
            self._first = first[inverse] if len(first) < len(matrix) else None
        self._trees: dict[int, tuple[int, Tree]] = {}
        self._too_deep: dict[int, int] = {}
        self._dimensions: dict[int, int] = {}
        columns_are_cube = matrix.shape[1].bit_count() == 1 and points is None
        self._nameable = columns_are_cube and len(matrix) >= _LARGE
        self._names: PartialLabellings | None = None
        self._refuted: dict[bytes, int] = {}
        self._capacity = _MEMO_BYTES // (200 + len(matrix) // 7)

    def space(self, members: Iterable[int]) -> int:
        """The version space of these member indices."""
        bits = np.zeros(len(self.matrix), bool)
        bits[list(members)] = True
        return _mask(bits)

    def members(self, space: int) -> list[int]:
        """The member indices in a version space."""
        return list(np.flatnonzero(_bits(space, len(self.matrix))).tolist())

    def split(self, space: int, point: int) -> tuple[int, int]:
        """The members of `space` that label the point 0, and those that label it 1."""
        ones = space & self.ones[point]
        return space ^ ones, ones

    def dimension(self, space: int, deadline: Deadline = NEVER) -> int:
        """The Littlestone dimension of a version space; −1 if it is empty."""
        depth = self._dimensions.get(space)
        if depth is None:
            depth = -1
            while self.tree(space, depth + 1, deadline) is not None:
                depth += 1
            self._dimensions[space] = depth
        return depth

    def tree(self, space: int, depth: int, deadline: Deadline = NEVER) -> Tree | None:
        """A mistake tree of at least this depth, or `None` if there is none."""
        if space and self._first is not None:  # Members that agree on the points count once.
            space = self.space(self._first[_bits(space, len(self.matrix))])
        if space.bit_count() < 1 << depth:
            return None
        named = self._nameable and depth > _LEAST_NAMED_DEPTH and self._is_closed(space)
        if named and self._names is None:
            self._names = PartialLabellings(self.matrix, deadline)
        return self._grow(space, depth, self._points, deadline, named)

    def ceiling(self, space: int, deadline: Deadline = NEVER) -> int:
        """An upper bound on the dimension of a space that is not empty, from counting alone."""
        points = _paced(self._points, deadline)
        smaller = (min(map(int.bit_count, self.split(space, j))) for j in points)
        return min(len(self._points), max(smaller, default=0).bit_length())

    def _shared_labels(self, space: int) -> list[int]:
        """2 × point + label, for each point on which the whole space agrees."""
        parts = enumerate([space & ones for ones in self.ones])
        return [2 * j + bool(part) for j, part in parts if not part or part == space]

    def _is_closed(self, space: int) -> bool:
        """Whether the space holds every member that has its shared labels."""
        closure = self.everything
        for entry in self._shared_labels(space):
            closure = self.split(closure, entry >> 1)[entry & 1]
        return closure == space

    def _grow(
        self, space: int, depth: int, points: Sequence[int], deadline: Deadline, named: bool
    ) -> Tree | None:
        if depth == 0:
            return ()
        if depth == 1:
            return next(((j, (), ()) for j in points if 0 != space & self.ones[j] != space), None)
        known = self._trees.get(space)
        if known is not None and known[0] >= depth:
            return known[1]
        if depth > len(points) or depth >= self._too_deep.get(space, depth + 1):
            return None
        deadline.check()
        name = None
        if named and self._names is not None and depth >= _LEAST_NAMED_DEPTH:
            name = self._names.name(self._shared_labels(space))
        if name is not None and depth >= self._refuted.get(name, depth + 1):
            tree = None
        elif len(self.matrix) > max(_WIDE, 16 * space.bit_count()):
            part = LittlestoneSearch(self.matrix[_bits(space, len(self.matrix))], deadline=deadline)
            part._names, part._refuted = self._names, self._refuted
            tree = part._try_splits(part.everything, depth, points, deadline, named)
        else:
            tree = self._try_splits(space, depth, points, deadline, named)
        self._make_room()
        if tree is not None:
            self._trees[space] = depth, tree
        else:
            self._too_deep[space] = depth
            if name is not None:
                self._refuted[name] = min(depth, self._refuted.get(name, depth))
        return tree

    def _make_room(self) -> None:
        if len(self._trees) + len(self._too_deep) + len(self._dimensions) > self._capacity:
            for memo in (self._trees, self._too_deep, self._dimensions):
                memo.clear()
        if len(self._refuted) > _MAX_NAMES:
            self._refuted.clear()

    def _try_splits(
        self, space: int, depth: int, points: Sequence[int], deadline: Deadline, named: bool
    ) -> Tree | None:
        """Try the most even splits first, and of each the smaller part, which fails sooner."""
        size, least, ones = space.bit_count(), 1 << depth - 1, self.ones
        counts = [(j, (space & ones[j]).bit_count()) for j in _paced(points, deadline)]
        live = [j for j, count in counts if 0 < count < size]
        splits = [(abs(2 * c - size), j, c) for j, c in counts if least <= c <= size - least]
        for _, point, count in sorted(splits, key=itemgetter(0)):
            parts = self.split(space, point)
            smaller = int(2 * count < size)
            first = self._grow(parts[smaller], depth - 1, live, deadline, named)
            if first is None:
                continue
            second = self._grow(parts[1 - smaller], depth - 1, live, deadline, named)
            if second is not None:
                return (point, second, first) if smaller else (point, first, second)
        return None


def littlestone_dimension(concepts: ConceptClass, *, timeout: float | None = None) -> Bounds:
    """The depth of the deepest complete mistake tree that the class shatters.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a mistake tree of depth `lower`: a `networkx.DiGraph` whose `graph` has
        "root", "depth", "dimension" and "concepts". An inner node has "point", an edge has "label",
        and a leaf has "member", the index of a member that gives the labels on the path to it.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal.classes import conjunctions
    >>> qc.littlestone_dimension(conjunctions(3))
    Bounds(4, 4)
    """
    concepts = as_class(concepts, "concepts")
    deadline = Deadline(timeout)
    lower, upper = 0, len(concepts).bit_length() - 1
    best: Tree = ()
    with contextlib.suppress(TimedOut):
        search = LittlestoneSearch(concepts.matrix, deadline=deadline)
        upper = search.ceiling(search.everything, deadline)
        while lower < upper:
            # Turning a tree into a graph takes time too.
            spare = deadline.remaining() - _SECONDS_PER_LEAF * 2 ** (lower + 1)
            tree = search.tree(search.everything, lower + 1, deadline.within(spare))
            if tree is None:
                upper = lower
            else:
                lower, best = lower + 1, tree
    return Bounds(lower, upper, witness=_as_graph(concepts, best, lower))


def _as_graph(concepts: ConceptClass, tree: Tree, depth: int) -> "nx.DiGraph":
    """The children of node k are 2k + 1 and 2k + 2. Every member is sent down, as a check."""
    import networkx as nx

    inner = 2**depth - 1
    subtrees = [tree]
    for node in range(inner):
        subtrees += subtrees[node][1:]
    asked = np.array([subtree[0] for subtree in subtrees[:inner]], np.int64)
    everyone = np.arange(len(concepts))
    reached = np.zeros_like(everyone)
    for _ in range(depth):
        reached = 2 * reached + 1 + concepts.matrix[everyone, asked[reached]]
    leaves, members = np.unique(reached, return_index=True)
    if len(leaves) != inner + 1:
        raise InternalError("a leaf of the mistake tree has no member")
    graph = nx.DiGraph(root=0, depth=depth, dimension="littlestone", concepts=concepts)
    points = concepts._space.at(asked.tolist())
    graph.add_nodes_from((node, {"point": point}) for node, point in enumerate(points))
    graph.add_nodes_from((inner + k, {"member": m}) for k, m in enumerate(members.tolist()))
    graph.add_edges_from((k // 2, k + 1, {"label": k % 2}) for k in range(2 * inner))
    return graph
