"""The one-inclusion graph of a class, and an orientation with the least greatest out-degree.

That degree is the greatest edges ÷ nodes of a subgraph, rounded up. A maximum flow reverses paths
from nodes with too many outgoing edges to nodes with room. If some excess is left, the nodes that
it can reach are a denser subgraph, which raises the degree to try next.
"""

import contextlib
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.packed import Indices, Packed
from qcformal.core.errors import InternalError, LimitExceeded, TimedOut
from qcformal.core.results import Bounds
from qcformal.measures.dimensions.bitsets import DEFAULT_TIMEOUT
from qcformal.runtime.deadline import Deadline, Preparation

if TYPE_CHECKING:
    import networkx as nx

MAX_EDGES = 1 << 21


def _edges(concepts: ConceptClass, deadline: Deadline) -> Indices:
    """A row (c, h, x) for each two members that differ at x alone, where c is 0."""
    tables, found, total = concepts.packed, [np.empty((0, 3), np.int64)], 0
    # Two such members have consecutive sizes, which rules out most members of many classes.
    sizes = np.bitwise_count(tables).sum(axis=1, dtype=np.int64)
    smaller = np.flatnonzero(np.isin(sizes + 1, sizes))
    weights, hashes = _distinct_hashes(tables)
    order = np.argsort(hashes)
    smaller, ordered = smaller[np.argsort(hashes[smaller])], hashes[order]
    for x in range(len(concepts._space) if len(smaller) else 0):
        deadline.check()
        bit = np.uint64(1 << x % 64)
        c = smaller[tables[smaller, x >> 6] & bit == 0]
        wanted = hashes[c] + weights[x]
        h = order[np.searchsorted(ordered, wanted) % len(order)]
        c, h = c[hashes[h] == wanted], h[hashes[h] == wanted]
        differences = tables[c] ^ tables[h]
        differences[:, x >> 6] ^= bit
        found.append(np.column_stack([c, h, np.full_like(c, x)])[~differences.any(axis=1)])
        if (total := total + len(found[-1])) > MAX_EDGES:
            raise LimitExceeded(f"the one-inclusion graph has more than {MAX_EDGES:,} edges")
    return np.concatenate(found)


def _distinct_hashes(tables: Packed) -> tuple[Packed, Packed]:
    """Random weights of the points, and their sum over each row's ones, which names the row."""
    random, octets = np.random.default_rng(0), tables.view(np.uint8)
    bits = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint64)
    while True:
        weights = random.integers(1 << 64, size=(octets.shape[1], 8), dtype=np.uint64)
        hashes = np.zeros(len(tables), np.uint64)
        for octet, own in zip(octets.T, weights, strict=True):
            hashes += (bits @ own)[octet]
        if len(np.unique(hashes)) == len(tables):
            return weights.ravel(), hashes


def _fill(graph: "nx.Graph[int]", concepts: ConceptClass, edges: Indices) -> None:
    points = concepts._space.at(edges[:, 2].tolist())
    graph.graph["concepts"] = concepts
    graph.add_nodes_from(range(len(concepts)))
    graph.add_edges_from(
        (c, h, {"point": x}) for (c, h), x in zip(edges[:, :2].tolist(), points, strict=True)
    )


def one_inclusion_graph(concepts: ConceptClass, *, timeout: float | None = None) -> "nx.Graph[int]":
    """The graph that joins two members if they differ at exactly one point.

    Parameters
    ----------
    concepts : ConceptClass
        For the graph on a sample, pass `concepts.restrict(sample)`.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    networkx.Graph
        A node is the index of a member. An edge has the `"point"` at which its ends differ.

    Raises
    ------
    LimitExceeded
        Beyond 2^21 edges.
    TimedOut
        If the time limit passes before the edges are found.

    Examples
    --------
    >>> import qcformal as qc
    >>> C = qc.ConceptClass.from_table(["00", "01", "11"], points=["a", "b"])
    >>> list(qc.one_inclusion_graph(C).edges(data="point"))
    [(0, 1, 'b'), (1, 2, 'a')]
    """
    import networkx as nx

    concepts = as_class(concepts, "concepts")
    graph: nx.Graph[int] = nx.Graph()
    _fill(graph, concepts, _edges(concepts, Deadline(timeout)))
    return graph


@dataclass(frozen=True, eq=False)
class Orientation:
    """An orientation of the one-inclusion graph, and a subgraph that limits every orientation.

    No node of `graph` has more than `degree` outgoing edges. In any orientation, one of the members
    with the indices `dense` has at least their edges ÷ their number.
    """

    dimension: ClassVar[str] = "one_inclusion"
    concepts: ConceptClass
    degree: int
    dense: tuple[int, ...] = field(repr=False)
    _arcs: Indices = field(repr=False)

    @cached_property
    def graph(self) -> "nx.DiGraph[int]":
        """The oriented graph. An edge points to the member whose label a learner predicts."""
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph()
        _fill(graph, self.concepts, self._arcs)
        return graph


def _density(arcs: Indices, members: Indices) -> int:
    """The edges ÷ nodes of the subgraph on these members, rounded up."""
    return -(-int(np.isin(arcs[:, :2], members).all(axis=1).sum()) // len(members))


def _balanced(arcs: Indices, nodes: int, degree: int) -> tuple[Indices, Indices]:
    """The arcs, reversed to exceed the degree least, and the nodes that an excess still reaches."""
    from scipy.sparse import csgraph, csr_array

    source, sink, everyone = nodes, nodes + 1, np.arange(nodes)
    excess = np.bincount(arcs[:, 0], minlength=nodes) - degree
    tails = np.concatenate([arcs[:, 0], np.where(excess > 0, source, everyone)]).astype(np.int32)
    heads = np.concatenate([arcs[:, 1], np.where(excess > 0, everyone, sink)]).astype(np.int32)
    capacities = np.concatenate([np.ones(len(arcs)), abs(excess)]).astype(np.int32)
    network = csr_array((capacities, (tails, heads)), shape=(nodes + 2, nodes + 2))
    flow = csgraph.maximum_flow(network, source, sink).flow
    used = np.asarray(flow[arcs[:, 0], arcs[:, 1]]).ravel() > 0
    reached = csgraph.breadth_first_order(network - flow > 0, source, return_predecessors=False)
    return np.where(used[:, None], arcs[:, [1, 0, 2]], arcs), np.sort(reached[1:])


def best_orientation(concepts: ConceptClass, *, timeout: float | None = DEFAULT_TIMEOUT) -> Bounds:
    """The least, over the orientations of the one-inclusion graph, of the greatest out-degree.

    A learner that sees the labels of all points but one, and predicts that one by the orientation,
    errs on at most so many of the points, whichever member is the target.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    timeout : float or None, default 60
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is an `Orientation`, whose `graph` reaches `upper` and whose `dense` members
        prove `lower`. It is `None` if the time ran out before the edges were found.

    Raises
    ------
    LimitExceeded
        Beyond 2^21 edges.

    Examples
    --------
    >>> import qcformal as qc
    >>> found = qc.best_orientation(qc.classes.ltfs(2))
    >>> found.value, max(degree for _, degree in found.witness.graph.out_degree)
    (2, 2)
    """
    concepts, deadline = as_class(concepts, "concepts"), Deadline(timeout)
    nodes = len(concepts)
    try:
        arcs = _edges(concepts, deadline)
    except TimedOut:  # A subgraph of a cube with m nodes has at most m·log₂(m) / 2 edges.
        return Bounds(0, -(-(nodes - 1).bit_length() // 2))

    def degree() -> int:
        return int(np.bincount(arcs[:, 0], minlength=1).max())

    dense = np.arange(nodes)
    with contextlib.suppress(TimedOut):
        while (lower := _density(arcs, dense)) < degree():
            arcs, denser = Preparation(partial(_balanced, arcs, nodes, lower)).result(deadline)
            if len(denser):
                dense = denser
            if degree() > lower >= _density(arcs, dense):
                raise InternalError("the flow neither oriented the graph nor found a denser part")
    witness = Orientation(concepts, degree(), tuple(dense.tolist()), arcs)
    return Bounds(_density(arcs, dense), witness.degree, witness=witness)
