"""Trees as DOT and GraphML, with the probabilities of a game at their nodes."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from qcformal.core import escape
from qcformal.core.documents import PathLike, as_path, write_text
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import text
from qcformal.games.game import AttackGame
from qcformal.games.plan import Ask, to_graph
from qcformal.games.trees import evaluate_tree, read_tree

if TYPE_CHECKING:
    import networkx as nx

_SUFFIXES = (".dot", ".gv", ".graphml")


def _leaf(game: AttackGame, perturbation: Sequence[int]) -> str:
    if game._extracts:
        return "\n".join(textwrap.wrap("".join(map(str, perturbation)), 32))
    moves = [f"{game._name(x)}→{game._name(y)}" for x, y in enumerate(perturbation) if x != y]
    lines = (" ".join(moves[start : start + 4]) for start in range(0, len(moves), 4))
    return "\n".join(lines) or "no move"


def to_dot(game: AttackGame, tree: "nx.DiGraph") -> str:
    """The tree in Graphviz's language. A leaf lists the points that it moves, or its labels.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        An adversary, as `check_tree` describes it.

    Returns
    -------
    str

    Raises
    ------
    InvalidValue
        If the tree is not legal.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> games.to_dot(game, tree).splitlines()[0]
    'digraph adversary {'
    """
    names, plan = read_tree(game, tree)
    outcomes = evaluate_tree(game, tree).nodes
    lines = ["digraph adversary {"]
    for position, (name, node) in enumerate(zip(names, plan, strict=True)):
        outcome = outcomes[name]
        chance = f"reached {text(outcome.probability)}"
        if isinstance(node, Ask):
            shape, label = "ellipse", f"f({game._name(node.query)})?\n{chance}"
        else:
            shape = "box"
            label = f"{chance}, wins {text(outcome.success)}\n{_leaf(game, node.perturbation)}"
        tooltip = escape.dot(str(name))
        lines.append(f"  {position} [shape={shape}, label={escape.dot(label)}, tooltip={tooltip}];")
        for answer, child in enumerate((node.zero, node.one) if isinstance(node, Ask) else ()):
            if child is not None:
                lines.append(f'  {position} -> {child} [label="{answer}"];')
    return "\n".join([*lines, "}", ""])


def to_graphml(game: AttackGame, tree: "nx.DiGraph") -> str:
    """The tree as GraphML, with its nodes numbered from the root.

    GraphML has no lists or fractions. So a `perturbation` is indices with spaces between them, and
    `probability` and `success` are exact text such as `3/8`.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        An adversary, as `check_tree` describes it.

    Returns
    -------
    str

    Raises
    ------
    InvalidValue
        If the tree is not legal.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> games.to_graphml(game, tree).count("<node ")
    5
    """
    import networkx as nx

    names, plan = read_tree(game, tree)
    outcomes = evaluate_tree(game, tree).nodes
    graph = to_graph(plan)
    graph.graph.update(root="0", format=1)
    for position, name in enumerate(names):
        data, outcome = graph.nodes[position], outcomes[name]
        data.update(probability=text(outcome.probability), success=text(outcome.success))
        if "perturbation" in data:
            data["perturbation"] = " ".join(map(str, data["perturbation"]))
        elif game.points:
            data["point"] = game._name(data["query"])
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *nx.generate_graphml(graph), ""])


def check_tree_path(path: PathLike) -> None:
    """Refuse a path that no tree can be saved to, so that a long job fails before it starts."""
    target = as_path(path)
    if target.suffix.lower() not in _SUFFIXES:
        raise InvalidValue(f"cannot write a tree to {path}: use the suffix .dot, .gv or .graphml")
    if not target.parent.is_dir():
        raise InvalidValue(f"cannot write a tree to {path}: there is no folder {target.parent}")


def save_tree(game: AttackGame, tree: "nx.DiGraph", path: PathLike) -> None:
    """Write a tree to a file, atomically.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        An adversary, as `check_tree` describes it.
    path : str or Path
        It ends in `.dot` or `.gv` for `to_dot`, or in `.graphml` for `to_graphml`.

    Raises
    ------
    InvalidValue
        If the tree is not legal, the suffix is another, or the folder does not exist.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> import tempfile
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     games.save_tree(game, tree, f"{folder}/tree.dot")
    """
    check_tree_path(path)
    write = to_graphml if as_path(path).suffix.lower() == ".graphml" else to_dot
    write_text(path, write(game, tree))
