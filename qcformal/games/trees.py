"""Adversaries as networkx trees: checking, scoring, running, and building one from a function.

`graph["root"]` names the root. An inner node has a `query`, a point's index. An edge has an
`answer`, 0 or 1. A leaf has a `perturbation`, the index to which each point is moved. An answer's
edge may be left out only where no classifier of positive weight gives that answer.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from qcformal.core.errors import BudgetExceeded, InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, integer, simplest, text
from qcformal.games.game import AttackGame, Classifier, check_game
from qcformal.games.plan import Ask, Plan, Play, to_graph, visits
from qcformal.runtime.deadline import Deadline

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class NodeOutcome:
    """How one node of a tree does in a game.

    Attributes
    ----------
    node : hashable
        Its name in the graph.
    depth : int
        The number of queries before it.
    probability, success : Fraction
        The probability of reaching it, and that of reaching it and then winning.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> games.evaluate_tree(game, tree).inner[0]
    NodeOutcome(node=0, depth=0, probability=1, success=Fraction(5, 6))
    """

    node: Hashable
    depth: int
    probability: Number
    success: Number


@dataclass(frozen=True, repr=False)
class TreeOutcome:
    """The result of `evaluate_tree`.

    Attributes
    ----------
    success : Fraction
        The probability of winning.
    depth : int
        The most queries on a path.
    expected_queries : Fraction
        Their mean.
    inner, leaves : tuple of NodeOutcome
        In order from the root, with the answer 0 first.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> games.evaluate_tree(game, tree).expected_queries
    Fraction(11, 6)
    """

    success: Number
    depth: int
    expected_queries: Number
    inner: tuple[NodeOutcome, ...]
    leaves: tuple[NodeOutcome, ...]

    @property
    def nodes(self) -> Mapping[Hashable, NodeOutcome]:
        """The outcome of each node, by its name in the graph."""
        return MappingProxyType({entry.node: entry for entry in self.inner + self.leaves})

    def __repr__(self) -> str:
        return (
            f"<TreeOutcome: success {text(self.success)}, depth {self.depth}, "
            f"{len(self.leaves)} leaves>"
        )


@dataclass(frozen=True)
class Attack:
    """The result of `run_tree`: one play of a tree against one classifier.

    Attributes
    ----------
    transcript : tuple
        The (point, label) pairs that were asked.
    leaf : hashable
        The leaf that was reached.
    perturbation : tuple of int
        The point to which that leaf moves each point.
    score, adversarial_risk : Fraction
        The mass of the moves that count, and the most that any perturbation gets.
    won : bool
        Whether the score is at least α times the adversarial risk.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> played = games.run_tree(game, tree, 0)
    >>> played.score, played.adversarial_risk, played.won
    (Fraction(1, 3), Fraction(1, 2), True)
    """

    transcript: tuple[tuple[int, int], ...]
    leaf: Hashable
    perturbation: tuple[int, ...]
    score: Number
    adversarial_risk: Number
    won: bool


def _walk(tree: Any) -> list[Hashable]:
    """The nodes, parents first, once the graph is known to be a tree."""
    import networkx as nx

    if not isinstance(tree, nx.DiGraph):
        raise InvalidType(f"tree must be a networkx.DiGraph, not {shown(tree)}")
    if not len(tree):
        raise InvalidValue("the graph is not a tree: it has no nodes")
    for node, parents in tree.in_degree:
        if parents > 1:
            raise InvalidValue(f"the graph is not a tree: {parents} edges enter node {shown(node)}")
    roots = [node for node, parents in tree.in_degree if parents == 0]
    root = tree.graph.get("root", (roots or list(tree))[0])
    if root not in tree:
        raise InvalidValue(f"graph['root'] is {shown(root)}, which is not a node")
    if root not in roots:
        raise InvalidValue(f"the graph is not a tree: an edge enters its root, node {shown(root)}")
    order = [root]
    for node in order:
        order.extend(tree.successors(node))
    if len(order) < len(tree):
        reached = set(order)
        lost = next(node for node in tree if node not in reached)
        raise InvalidValue(
            f"the graph is not a tree: node {shown(lost)} cannot be reached from the root"
        )
    return order


def read_tree(game: AttackGame, tree: Any) -> tuple[list[Hashable], Plan]:
    """The names of the nodes and the plan, once the tree is known to be a legal adversary."""
    check_game(game)
    names = _walk(tree)
    positions = {name: position for position, name in enumerate(names)}
    plan = tuple(_read_node(game, tree, name, positions) for name in names)
    for position, _, rows in visits(game, plan):
        if isinstance(node := plan[position], Ask):
            for answer, child in enumerate((node.zero, node.one)):
                if child is None and len(lost := rows[game._table[rows, node.query] == answer]):
                    raise InvalidValue(
                        f"node {shown(names[position])} has no edge for the answer {answer}, "
                        f"which classifier {lost[0]} gives"
                    )
    return names, plan


def _read_node(
    game: AttackGame, tree: Any, name: Hashable, positions: Mapping[Hashable, int]
) -> Ask | Play:
    data, place = tree.nodes[name], f"node {shown(name)}"
    edges = list(tree.out_edges([name], data="answer"))
    if data.get("query") is not None and data.get("perturbation") is not None:
        raise InvalidValue(f"{place} has both a 'query' and a 'perturbation'")
    if not edges:
        if data.get("perturbation") is None:
            raise InvalidValue(f"{place} is a leaf, so it needs a 'perturbation'")
        return Play(game._perturbation(data["perturbation"], f"the perturbation at {place}"))
    if data.get("query") is None:
        raise InvalidValue(f"{place} has children, so it needs a 'query'")
    children: list[int | None] = [None, None]
    for _, child, label in edges:
        answer = integer(label, f"the answer from {place} to {shown(child)}", most=1)
        if children[answer] is not None:
            raise InvalidValue(f"{place} has two edges for the answer {answer}")
        children[answer] = positions[child]
    return Ask(integer(data["query"], f"the query at {place}", most=game.n - 1), *children)


def check_tree(game: AttackGame, tree: "nx.DiGraph") -> None:
    """Check that a tree is a legal adversary.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        `graph["root"]` names the root. An inner node has a `query`, the index of a point. An edge
        has an `answer`, 0 or 1, and may be left out only if no classifier of positive weight gives
        that answer there. A leaf has a `perturbation`, the index to which each point is moved.

    Raises
    ------
    InvalidValue
        If it is not. The message names the node at fault.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> games.check_tree(game, tree)
    """
    read_tree(game, tree)


def evaluate_tree(game: AttackGame, tree: "nx.DiGraph") -> TreeOutcome:
    """Check a tree, and give its exact probability of winning, in all and at each node.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        An adversary, as `check_tree` describes it.

    Returns
    -------
    TreeOutcome

    Raises
    ------
    InvalidValue
        If the tree is not legal.

    Examples
    --------
    >>> from qcformal.games import hidden_arc, solve_game
    >>> game = hidden_arc(6, 1, 1)
    >>> evaluate_tree(game, solve_game(game).tree_at(2))
    <TreeOutcome: success 5/6, depth 2, 3 leaves>
    """
    return evaluate_plan(game, *read_tree(game, tree))


def evaluate_plan(game: AttackGame, names: Sequence[Hashable], plan: Plan) -> TreeOutcome:
    """The same for a legal plan, whose nodes have the given names."""
    weights, scale = game._weights
    won: dict[int | None, int] = {None: 0}
    inner: list[NodeOutcome] = []
    leaves: list[NodeOutcome] = []
    for position, depth, rows in reversed(list(visits(game, plan))):
        if isinstance(node := plan[position], Ask):
            won[position] = won[node.zero] + won[node.one]
        else:
            won[position] = int(weights[game._beaten(rows, node.perturbation)].sum())
        shares = (simplest(Fraction(w, scale)) for w in (int(weights[rows].sum()), won[position]))
        outcomes = inner if isinstance(node, Ask) else leaves
        outcomes.append(NodeOutcome(names[position], depth, *shares))
    return TreeOutcome(
        success=simplest(Fraction(won[0], scale)),
        depth=max(leaf.depth for leaf in leaves),
        expected_queries=simplest(sum(leaf.depth * leaf.probability for leaf in leaves)),
        inner=tuple(reversed(inner)),
        leaves=tuple(reversed(leaves)),
    )


def run_tree(
    game: AttackGame, tree: "nx.DiGraph", classifier: Classifier | Callable[[int], int]
) -> Attack:
    """Play a tree against one classifier.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        An adversary, as `check_tree` describes it.
    classifier : int, list or callable
        An index into the game's classifiers, a label for each point, or a function of a point's
        index. A function is called at every point, since the score depends on all of its labels.

    Returns
    -------
    Attack

    Raises
    ------
    InvalidValue
        If the tree is not legal, or has no edge for one of this classifier's answers.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> games.run_tree(game, tree, 0).won
    True
    """
    names, plan = read_tree(game, tree)
    if callable(classifier):
        classifier = [classifier(x) for x in range(game.n)]
    labels = game._labels(classifier)
    position, transcript = 0, []
    while isinstance(node := plan[position], Ask):
        answer = labels[node.query]
        transcript.append((node.query, answer))
        if (child := node.one if answer else node.zero) is None:
            raise InvalidValue(
                f"node {shown(names[position])} has no edge for the answer {answer}, "
                "which this classifier gives"
            )
        position = child
    score, risk = game.score(node.perturbation, labels), game.adversarial_risk(labels)
    won = score >= game.alpha * risk
    return Attack(tuple(transcript), names[position], node.perturbation, score, risk, won)


def unroll(
    game: AttackGame,
    adversary: Callable[[Callable[[int], int]], Sequence[int]],
    *,
    max_queries: int = 10_000,
    timeout: float | None = None,
) -> "nx.DiGraph":
    """The tree of a deterministic adversary that is written as a function.

    The function is run once for each sequence of answers that a classifier of the game gives.

    Parameters
    ----------
    game : AttackGame
        The game.
    adversary : callable
        `adversary(ask)` returns a perturbation. `ask(x)` gives the hidden classifier's label at the
        point with index x. Every call counts as a query, a repeated one too.
    max_queries : int
        The most queries in one run.
    timeout : float, optional
        Seconds.

    Returns
    -------
    networkx.DiGraph

    Raises
    ------
    BudgetExceeded
        If a run asks too often, or the time runs out.
    InvalidValue
        If two runs differ after the same answers, or a perturbation is not legal.

    Examples
    --------
    >>> from qcformal.games import hidden_arc
    >>> game = hidden_arc(3, 1, 1)
    >>> evaluate_tree(game, unroll(game, lambda ask: [0] * 3 if ask(0) else [1] * 3)).success
    Fraction(2, 3)
    """
    deadline = Deadline(timeout)
    check_game(game)
    if not callable(adversary):
        raise InvalidType(f"adversary must be a function of `ask`, not {shown(adversary)}")
    most = integer(max_queries, "max_queries")
    nodes: list[Ask | Play | None] = [None]
    unseen = np.ones(len(game.classifiers), dtype=np.bool_)
    for row in range(len(unseen)):
        if unseen[row]:
            queries, leaf = _trace(game, adversary, row, most, deadline)
            _graft(nodes, queries, game.classifiers[row], leaf)
            unseen &= (game._table[:, queries] != game._table[row, queries]).any(axis=1)
    return to_graph(tuple(node for node in nodes if node is not None))


def _trace(
    game: AttackGame, adversary: Callable[..., Any], row: int, most: int, deadline: Deadline
) -> tuple[list[int], Play]:
    """The queries and the perturbation of one run."""
    queries: list[int] = []

    def check_time() -> None:
        if deadline.expired():
            raise BudgetExceeded("the adversary could not be unrolled within the timeout")

    def ask(point: int) -> int:
        check_time()
        if len(queries) == most:
            raise BudgetExceeded(
                f"the adversary asks classifier {row} more than max_queries = {most:,} queries"
            )
        queries.append(integer(point, "the adversary's query", most=game.n - 1))
        return game.classifiers[row][queries[-1]]

    check_time()
    name = f"the adversary's perturbation against classifier {row}"
    return queries, Play(game._perturbation(adversary(ask), name))


def _graft(
    nodes: list[Ask | Play | None], queries: list[int], labels: Sequence[int], leaf: Play
) -> None:
    """Add one run to a growing plan, in which `None` is a node not yet known."""
    position = 0
    for count, query in enumerate([*queries, None]):
        node = nodes[position]
        if query is None and node is None:
            nodes[position] = leaf
            return
        if query is not None and node is None:
            node = Ask(query, None, None)
        if not isinstance(node, Ask) or node.query != query:
            raise InvalidValue(
                f"the adversary is not deterministic: after the same {count} answers, "
                "two runs went different ways"
            )
        children = [node.zero, node.one]
        if (child := children[labels[node.query]]) is None:
            child = children[labels[node.query]] = len(nodes)
            nodes.append(None)
        nodes[position], position = Ask(node.query, *children), child
