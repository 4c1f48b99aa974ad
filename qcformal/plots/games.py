"""Pictures of attack games: an adversary's tree, and its success against the entropy bound."""

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from qcformal.core.errors import InvalidType, shown
from qcformal.core.numbers import Number, integer, text
from qcformal.games import AttackGame, GameSolution, NodeOutcome, evaluate_tree
from qcformal.plots.canvas import axes, plain

if TYPE_CHECKING:
    import networkx as nx

_COLOURS = {
    "query": "#dbe7f5",
    "always wins": "#cfe8cf",
    "sometimes wins": "#fdecbf",
    "never wins": "#f5cfcb",
    "subtree": "#e8e8e8",
}
_COLUMN, _ROW = 1.3, 0.45  # Inches for a level of the tree, and for a leaf.
_LISTED_MOVES, _LISTED_LABELS = 4, 24


class _Place(NamedTuple):
    column: int
    row: float


def _chance(value: Number) -> str:
    return f"= {text(value)}" if value.denominator < 1000 else f"≈ {float(value):.4g}"


def _leaf(game: AttackGame, perturbation: list[int]) -> str:
    if game._extracts:
        labels = "".join(str(int(label)) for label in perturbation)
        return f"copy {labels[:_LISTED_LABELS]}{'…' * (len(labels) > _LISTED_LABELS)}"
    moves = [
        plain(f"{game._name(x)}→{game._name(y)}")
        for x, y in enumerate(map(int, perturbation))
        if x != y
    ]
    if len(moves) > _LISTED_MOVES:
        return f"moves {len(moves)} points: {', '.join(moves[: _LISTED_MOVES - 1])}, …"
    return f"moves {', '.join(moves)}" if moves else "moves nothing"


def _visible(tree: "nx.DiGraph", root: Hashable, most: int) -> dict[Hashable, list[Hashable]]:
    """The children of the nodes to open, from the root, while the picture stays in its limits."""
    opened: dict[Hashable, list[Hashable]] = {}
    ends, pending = 1, [(root, 0)]
    for node, depth in pending:
        children = sorted(tree.successors(node), key=lambda c: int(tree.succ[node][c]["answer"]))
        if children and ends + len(children) - 1 <= most and depth < most:
            opened[node] = children
            ends += len(children) - 1
            pending += [(child, depth + 1) for child in children]
    return opened


def _layout(root: Hashable, opened: dict[Hashable, list[Hashable]]) -> dict[Hashable, _Place]:
    """Each end gets a row of its own, and a parent sits midway between its children."""
    places, pending, rows = {}, [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        places[node] = _Place(depth, rows)
        pending += [(child, depth + 1) for child in reversed(opened.get(node, []))]
        rows += node not in opened
    for node, children in reversed(opened.items()):
        middle = sum(places[child].row for child in children) / len(children)
        places[node] = places[node]._replace(row=middle)
    return places


def _box(
    game: AttackGame, tree: "nx.DiGraph", outcome: NodeOutcome, opened: bool
) -> tuple[str, str]:
    """A node's kind and its label."""
    data, chance = tree.nodes[outcome.node], _chance(outcome.probability)
    query = plain(game._name(int(data["query"]))) if tree.succ[outcome.node] else ""
    if opened:
        return "query", f"f({query})?\nP {chance}"
    figures = f"P {chance}, win {_chance(outcome.success)}"
    if tree.succ[outcome.node]:
        return "subtree", f"{figures}\nasks f({query}), …"
    kind = "always wins" if outcome.success == outcome.probability else "sometimes wins"
    return (
        kind if outcome.success else "never wins",
        f"{figures}\n{_leaf(game, data['perturbation'])}",
    )


def adversary_tree(
    game: AttackGame, tree: "nx.DiGraph", *, max_leaves: int = 64, ax: Axes | None = None
) -> Figure:
    """An adversary's tree from left to right, with its queries, answers and leaves.

    P is the probability of reaching a node, and "win" that of reaching it and winning.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        An adversary, as `qc.games.check_tree` describes it.
    max_leaves : int
        Beyond so many, the deepest subtrees are folded into one box each.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Raises
    ------
    InvalidValue
        If the tree is not legal.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games, plots
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> figure = plots.adversary_tree(game, tree)
    """
    outcome = evaluate_tree(game, tree)
    root, outcomes = (outcome.inner + outcome.leaves)[0].node, outcome.nodes
    opened = _visible(tree, root, integer(max_leaves, "max_leaves", least=1))
    places = _layout(root, opened)
    columns = max(place.column for place in places.values()) + 2.1
    rows = len(places) - len(opened)
    figure, ax = axes(ax, max(5.5, columns * _COLUMN), rows * _ROW + 1.0)
    kinds = set()
    for node, (column, row) in places.items():
        kind, label = _box(game, tree, outcomes[node], node in opened)
        kinds.add(kind)
        box = {"boxstyle": "round,pad=0.3", "facecolor": _COLOURS[kind], "edgecolor": "0.45"}
        ax.text(column, row, label, fontsize=8, ha="left", va="center", bbox=box, zorder=3)
        for child in opened.get(node, []):
            end, bend = places[child].row, column + 0.75
            ax.plot([column, bend, bend, column + 1], [row, row, end, end], color="0.45", lw=1)
            answer = str(int(tree.succ[node][child]["answer"]))
            ax.text(bend + 0.1, end, answer, fontsize=8, ha="center", va="bottom")
    ax.set(xlim=(-0.1, max(columns, 5.5 / _COLUMN) - 0.1), ylim=(rows - 0.4, -0.6))
    ax.set_axis_off()
    ax.set_title(f"Adversary of depth {outcome.depth}, success {_chance(outcome.success)}")
    handles = [
        Patch(facecolor=colour, edgecolor="0.45", label=kind)
        for kind, colour in _COLOURS.items()
        if kind in kinds
    ]
    ax.legend(
        handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False,
        fontsize=8,
    )  # fmt: skip
    return figure


def success_curve(solution: GameSolution, *others: GameSolution, ax: Axes | None = None) -> Figure:
    """V(q) against the bound 2^q·V(0) and the goal 1 − κ. An inexact value is drawn as a range.

    Parameters
    ----------
    solution : GameSolution
        From `qc.solve_game`.
    *others : GameSolution
        More solutions of the same game, such as the non-adaptive one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games, plots
    >>> figure = plots.success_curve(qc.solve_game(games.hidden_arc(6, 1, 1)))
    """
    solutions = (solution, *others)
    for each in solutions:
        if not isinstance(each, GameSolution):
            raise InvalidType(f"expected what solve_game returns, not {shown(each)}")
    figure, ax = axes(ax)
    count = max(2, *(len(each.curve) for each in solutions))
    blind = float(solution.success(0).upper)
    bound = [min(1.0, math.ldexp(blind, min(q, 1000))) for q in range(count)]
    ax.plot(bound, "s--", color="0.5", ms=9, mfc="none", label="bound min(1, $2^q$·V(0))")
    for each in solutions:
        values = [each.success(q) for q in range(count)]
        lowers, uppers = [float(v.lower) for v in values], [float(v.upper) for v in values]
        label = "V(q), adaptive" if each.adaptive else "V(q), non-adaptive"
        (line,) = ax.plot(lowers, "o-" if each.adaptive else "x-", label=label)
        if lowers != uppers:
            style = {"colors": line.get_color(), "lw": 7, "alpha": 0.3}
            ax.vlines(range(count), lowers, uppers, label="range left open", **style)  # type: ignore[arg-type]
    ax.axhline(float(1 - solution.game.kappa), color="C3", lw=1, ls=":", label="goal 1 − κ")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="queries q", ylabel="probability of winning", ylim=(0, 1.05))
    ax.set_title(
        f"Query complexity {solution.query_complexity}, entropy bound {solution.entropy_bound:.3g}"
    )
    ax.legend(loc="lower right", frameon=False)
    return figure
