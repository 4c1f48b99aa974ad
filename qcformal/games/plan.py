"""An adversary as a flat, immutable list of nodes, with the root first."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.games.game import AttackGame

if TYPE_CHECKING:
    import networkx as nx


class Ask(NamedTuple):
    """An inner node, with the positions of its children. `None` is an answer that never comes."""

    query: int
    zero: int | None
    one: int | None


class Play(NamedTuple):
    """A leaf."""

    perturbation: tuple[int, ...]


Plan: TypeAlias = tuple[Ask | Play, ...]


def visits(game: AttackGame, plan: Plan) -> Iterator[tuple[int, int, NDArray[np.intp]]]:
    """Each node's position and depth, with the classifiers of positive weight that reach it."""
    pending = [(0, 0, np.flatnonzero(game._weights[0] > 0))]
    while pending:
        yield (visit := pending.pop())
        position, depth, rows = visit
        if isinstance(node := plan[position], Ask):
            ones = game._table[rows, node.query]
            for child, side in ((node.one, ones), (node.zero, ~ones)):
                if child is not None:
                    pending.append((child, depth + 1, rows[side]))


def weight_beaten(game: AttackGame, plan: Plan) -> int:
    """The plan's success, over the common denominator of the weights."""
    return sum(
        int(game._weights[0][game._beaten(rows, node.perturbation)].sum())
        for position, _, rows in visits(game, plan)
        if isinstance(node := plan[position], Play)
    )


def to_graph(plan: Plan) -> "nx.DiGraph":
    """The plan as a new networkx tree, whose nodes are the positions."""
    import networkx as nx

    tree = nx.DiGraph(root=0)
    for position, node in enumerate(plan):
        if isinstance(node, Play):
            tree.add_node(position, perturbation=list(node.perturbation))
            continue
        tree.add_node(position, query=node.query)
        for answer, child in enumerate((node.zero, node.one)):
            if child is not None:
                tree.add_edge(position, child, answer=answer)
    return tree
