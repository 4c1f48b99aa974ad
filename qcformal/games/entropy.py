"""The lower bounds of Głuch and Urbanke, *Query Complexity of Adversarial Attacks*, on one game.

Theorem 4. Let s(i) be the probability that a tree reaches leaf i and wins, and s their sum. Let W
be the leaf, given a win: P[W = i] = s(i)/s. Then

    depth ≥ H(W) ≥ log₂(1 / max P[W = i]) ≥ log₂(s / V(0)),

and for a successful tree, which has s ≥ 1 − κ, the last term is at least log₂((1 − κ)/V(0)).

Theorem 1. If no point of positive mass is wrong with probability above C·δ, and AR ≥ η and R ≤ δ
each hold with probability 0.99, then QC ≥ log₂(η / 3Cδ) at α = 1/2 and κ = 1/100.
"""

import html
import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from qcformal.core.comparisons import no_single_value
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, integer, simplest, to_json
from qcformal.core.results import Bounds
from qcformal.games.game import AttackGame, check_game
from qcformal.games.logarithms import Terms, log2, sign_of_sum
from qcformal.games.solution import GameSolution
from qcformal.games.solve import solve_game
from qcformal.games.trees import NodeOutcome, TreeOutcome, evaluate_plan, evaluate_tree

if TYPE_CHECKING:
    import networkx as nx


@no_single_value("read .holds")
@dataclass(frozen=True)
class Inequality:
    """One step left ≥ right of an `EntropyChain`.

    Attributes
    ----------
    left, right : str
        The names of the two sides.
    holds, tight : bool or None
        Whether left ≥ right, and whether they are equal, decided exactly. `None` where an inexact
        V(0) leaves that open.
    slack : float
        The difference in bits, for display.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> print(games.entropy_chain(game, tree).steps[0])
    depth ≥ H(W): holds, slack 0.629
    """

    left: str
    right: str
    holds: bool | None
    tight: bool | None
    slack: float

    def __str__(self) -> str:
        state = {True: f"holds, slack {self.slack:.4g}", False: "fails", None: "undecided"}
        return f"{self.left} ≥ {self.right}: {'tight' if self.tight else state[self.holds]}"


@no_single_value("read .holds")
@dataclass(frozen=True, repr=False)
class EntropyChain:
    """The proof of Theorem 4 on one tree: depth ≥ H(W) ≥ min-entropy ≥ log₂(success / V(0)).

    W is the leaf that is reached, given a win.

    Attributes
    ----------
    depth : int
        The tree's.
    success : Fraction
        Its probability of winning.
    successful : bool
        Whether that is at least 1 − κ.
    blind_success : Bounds
        V(0), the best probability of winning with no query.
    leaves, distribution : tuple
        The `NodeOutcome` of each leaf, and the probability that W is that leaf.
    entropy, min_entropy, bound : float
        The last three terms in bits, for display. `bound` uses the upper end of V(0).
    steps : tuple of Inequality
        The three inequalities.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> game = games.hidden_arc(6, 1, 1)
    >>> tree = qc.solve_game(game).tree_at(2)
    >>> chain = games.entropy_chain(game, tree)
    >>> chain.holds, chain.distribution
    (True, (Fraction(3, 5), Fraction(1, 5), Fraction(1, 5)))
    """

    depth: int
    success: Number
    successful: bool
    blind_success: Bounds
    leaves: tuple[NodeOutcome, ...]
    distribution: tuple[Number, ...]
    entropy: float
    min_entropy: float
    bound: float
    steps: tuple[Inequality, ...]

    @property
    def holds(self) -> bool | None:
        """Whether every step holds, or `None` if one is undecided and none fails."""
        states = {step.holds for step in self.steps}
        return False if False in states else None if None in states else True

    @property
    def slack(self) -> float:
        """The depth less the bound."""
        return sum(step.slack for step in self.steps)

    def to_dict(self) -> dict[str, Any]:
        """The chain as JSON values."""
        return {
            **{name: getattr(self, name) for name in ("depth", "entropy", "min_entropy", "bound")},
            "success": to_json(self.success),
            "distribution": [to_json(p) for p in self.distribution],
            "steps": [dict(vars(step)) for step in self.steps],
        }

    def __repr__(self) -> str:
        return (
            f"<EntropyChain: depth {self.depth}, entropy {self.entropy:.4g}, "
            f"min-entropy {self.min_entropy:.4g}, bound {self.bound:.4g}>"
        )

    def _repr_html_(self) -> str:
        rows = "".join(f"<tr><td>{html.escape(str(step))}</td></tr>" for step in self.steps)
        return f"<table><caption>{html.escape(repr(self)[1:-1])}</caption>{rows}</table>"


def _sign(left: Terms, right: Terms) -> int:
    return sign_of_sum([*left, *((-c, a) for c, a in right)])


def _step(left: str, right: str, slack: float, least: int, most: int) -> Inequality:
    """The inequality whose difference has a sign from `least` to `most`."""
    holds = True if least >= 0 else False if most < 0 else None
    tight = least == 0 if least == most else None
    return Inequality(
        left, right, holds, tight, 0.0 if tight else max(slack, 0) if holds else slack
    )


def entropy_chain(
    game: AttackGame, tree: "nx.DiGraph", *, timeout: float | None = None
) -> EntropyChain:
    """Follow the proof of Theorem 4 on any legal tree that wins with positive probability.

    Parameters
    ----------
    game : AttackGame
        The game.
    tree : networkx.DiGraph
        An adversary, as `check_tree` describes it.
    timeout : float, optional
        Seconds for the search for V(0).

    Returns
    -------
    EntropyChain

    Raises
    ------
    InvalidValue
        If the tree is not legal, or never wins.

    Examples
    --------
    >>> from qcformal.games import tight_star
    >>> game = tight_star(8)
    >>> [step.tight for step in entropy_chain(game, solve_game(game).tree).steps]
    [True, True, True]
    """
    outcome = evaluate_tree(game, tree)
    if not outcome.success:
        raise InvalidValue("the tree never wins, so W, the leaf given a win, is not defined")
    return _chain(game, outcome, solve_game(game, timeout=timeout, max_queries=0).success(0))


def chain_of(solution: GameSolution) -> EntropyChain | None:
    """The chain for a solution's `tree`, with no further search. `None` if that never wins."""
    plan = solution._plan(int(solution.query_complexity.upper))
    outcome = evaluate_plan(solution.game, range(len(plan)), plan)
    return _chain(solution.game, outcome, solution.success(0)) if outcome.success else None


def _chain(game: AttackGame, outcome: TreeOutcome, blind: Bounds) -> EntropyChain:
    success = Fraction(outcome.success)
    shares = tuple(simplest(leaf.success / success) for leaf in outcome.leaves)
    entropy = abs(sum(float(p) * log2(p) for p in shares if p))
    min_entropy, bound = abs(log2(max(shares))), log2(success / Fraction(blind.upper))
    exact_entropy = [(-p, p) for p in shares if p]
    first = _sign([(outcome.depth, 2)], exact_entropy)
    second = _sign(exact_entropy, [(-1, max(shares))])
    # The last step says that no leaf wins more than V(0).
    most = max(leaf.success for leaf in outcome.leaves)
    third = [(end > most) - (end < most) for end in (blind.lower, blind.upper)]
    steps = (
        _step("depth", "H(W)", outcome.depth - entropy, first, first),
        _step("H(W)", "min-entropy", entropy - min_entropy, second, second),
        _step("min-entropy", "log₂(success / V(0))", min_entropy - bound, *third),
    )
    return EntropyChain(
        outcome.depth, outcome.success, success >= 1 - game.kappa, blind, outcome.leaves,
        shares, entropy, min_entropy, bound, steps,
    )  # fmt: skip


@no_single_value("use .allows(queries) or .bound")
@dataclass(frozen=True)
class AccuracyBound:
    """Theorem 1's bound log₂(η / 3Cδ) on the queries, with its best constants for one game.

    Attributes
    ----------
    c, delta : number
        C and δ. Their product is the greatest probability that one point is misclassified.
    eta : number
        The greatest η with P[AR ≥ η] ≥ 0.99.
    applies : bool
        Whether the game is an attack with α ≥ 1/2 and κ ≤ 1/100, as the theorem needs.

    Examples
    --------
    >>> from qcformal import games
    >>> found = games.accuracy_bound(games.loose_star(16))
    >>> round(found.bound, 2), found.allows(1), found.allows(2)
    (1.5, False, True)
    """

    c: Number
    delta: Number
    eta: Number
    applies: bool

    @property
    def bound(self) -> float:
        """log₂(η / 3Cδ), unclamped and for display. It is −∞ if η is 0."""
        return log2(self.eta) - log2(3 * self.c * self.delta) if self.eta else -math.inf

    def allows(self, queries: int) -> bool:
        """Whether `queries ≥ bound`, decided exactly.

        Parameters
        ----------
        queries : int
            A number of queries.
        """
        queries = integer(queries, "queries")
        if not self.c * self.delta:
            return not self.eta
        ratio = Fraction(self.eta) / (3 * self.c * self.delta)
        return queries >= max(0, math.ceil(ratio) - 1).bit_length()

    def to_dict(self) -> dict[str, Any]:
        """The constants and the bound as JSON values."""
        return {
            **{name: to_json(getattr(self, name)) for name in ("c", "delta", "eta")},
            "bound": self.bound if math.isfinite(self.bound) else str(self.bound),
            "applies": self.applies,
        }


def _quantile(ordered: Iterable[tuple[int, int]], total: int) -> int:
    """The first value by which the weights reach 0.99 of the total."""
    weight = 0
    for value, more in ordered:
        if 100 * (weight := weight + more) >= 99 * total:
            return value
    raise AssertionError("the weights sum to the total")


def accuracy_bound(game: AttackGame) -> AccuracyBound:
    """Theorem 1's bound, with the constants that make it strongest. AR follows the game's scoring.

    Only the product C·δ matters. δ is the least that the theorem allows, or, where that is 0, the
    product itself, with C = 1.

    Parameters
    ----------
    game : AttackGame
        The game.

    Returns
    -------
    AccuracyBound

    Examples
    --------
    >>> from qcformal.games import loose_star
    >>> accuracy_bound(loose_star(16))
    AccuracyBound(c=2, delta=Fraction(1, 32), eta=Fraction(17, 32), applies=True)
    """
    (mass, unit), (weights, total) = check_game(game)._mass, game._weights
    wrong = (game._table != game._truth) & (mass > 0)
    risks = zip((wrong @ mass).tolist(), weights.tolist(), strict=True)
    reaches = zip(game._reach(game._table).tolist(), weights.tolist(), strict=True)
    product = Fraction(int((weights @ wrong).max()), total)
    delta = Fraction(_quantile(sorted(risks), total), unit) or product
    return AccuracyBound(
        c=simplest(product / delta) if delta else 1,
        delta=simplest(delta),
        eta=simplest(Fraction(_quantile(sorted(reaches, reverse=True), total), unit)),
        applies=not game._extracts
        and game.alpha >= Fraction(1, 2)
        and game.kappa <= Fraction(1, 100),
    )
