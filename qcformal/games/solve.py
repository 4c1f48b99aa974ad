"""Solving a game: the order of the work, and the check of its result.

A greedy tree comes first, so that a time-out has something to return. Then each V(q) is proved in
turn. Every tree is scored again from the game's own tables before it counts.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

from qcformal.core.errors import InternalError, InvalidValue, TimedOut
from qcformal.core.numbers import flag, integer, simplest
from qcformal.core.results import Bounds
from qcformal.games.fixed_queries import FixedQueries
from qcformal.games.game import AttackGame, check_game
from qcformal.games.leaves import Leaf, LeafSolver
from qcformal.games.plan import Plan, Play, weight_beaten
from qcformal.games.search import Search
from qcformal.games.solution import GameSolution
from qcformal.games.tables import Tables
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.progress import progress_bar

Solver: TypeAlias = Search | FixedQueries

_BISECTIONS = 6
_GRACE = 0.3  # Seconds after the deadline in which the latest tree may still be written out.


def solve_game(
    game: AttackGame,
    *,
    timeout: float | None = None,
    adaptive: bool = True,
    curve: bool = True,
    max_queries: int | None = None,
    progress: bool = False,
) -> GameSolution:
    """The best adversary for each number of queries, and the game's query complexity.

    V(q) is the best probability of winning with q queries, and the query complexity is the least q
    with V(q) ≥ 1 − κ.

    Parameters
    ----------
    game : AttackGame
        The game to solve.
    timeout : float, optional
        Seconds, after which the result has true bounds and the best trees so far.
    adaptive : bool
        If false, all queries are chosen before any answer.
    curve : bool
        If false, only the query complexity is proved, which is quicker, and V(q) may stay inexact.
    max_queries : int, optional
        The depth at which the search ends.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    GameSolution

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal.games import hidden_arc
    >>> qc.solve_game(hidden_arc(6, 1, 1))
    <GameSolution: query complexity 3, success 1/2, 2/3, 5/6, 1>
    """
    deadline = Deadline(timeout)
    check_game(game)
    adaptive, curve = flag(adaptive, "adaptive"), flag(curve, "curve")
    most = game.n if max_queries is None else integer(max_queries, "max_queries")
    run = _Run(game, deadline)
    with progress_bar(flag(progress, "progress"), "Depths solved") as advance, suppress(TimedOut):
        tables = Tables(game, game, deadline)
        with LeafSolver(tables, deadline) as leaves:
            search = Search(leaves)
            run.solve(
                search if adaptive else FixedQueries(search), tables.free, curve, most, advance
            )
    return run.solution(adaptive)


class _Run:
    """The checked trees and the proved bounds of one call, over the weights' denominator."""

    def __init__(self, game: AttackGame, deadline: Deadline) -> None:
        self.game, self.deadline = game, deadline
        self.scale = game._weights[1]
        self.goal = math.ceil((1 - game.kappa) * self.scale)
        stay: Plan = (Play(game._idle),)
        self.plans, self.lowers, self.uppers = [stay], [weight_beaten(game, stay)], [self.scale]
        # So many queries identify the classifier, and a known classifier always loses.
        self.identifying = min(game.n, len(game.classifiers) - 1)

    def solve(
        self, solver: Solver, free: int, curve: bool, most: int, advance: Callable[[float], None]
    ) -> None:
        """Do the work. `free` is the weight that always loses, which the solver leaves out."""
        self._solver, self._free = solver, free
        last = self.scale if curve else self.goal
        for q in range(most + 1):
            try:
                solver.deepen(self.deadline)
            except TimedOut:
                self._collect(0)
                raise
            self._collect(q)
            if self.lowers[q] >= last:
                break
        threshold = (self.goal - 1, self.goal)
        question = (0, self.scale) if curve else threshold
        if self.deadline.limited:
            # One hard depth must not starve the others, so each first gets a share of the time.
            for q in self._depths(last):
                self._decide(q, *question, share=1 / 4)
            if curve:
                for q in self._depths(self.goal):
                    self._decide(q, *threshold, share=1 / 4)
                for q in self._depths(last):
                    self._bisect(q)
        for q in self._depths(last):
            self._decide(q, *question, share=1)
            advance(1)

    def _depths(self, last: int) -> Iterator[int]:
        """0, 1, … up to the first depth at which a known tree reaches `last`."""
        for q in range(len(self.plans)):
            yield q
            if self.lowers[q] >= last:
                return

    def _decide(self, q: int, floor: int, enough: int, *, share: float) -> bool:
        """Put a question to the solver. False if its share of the time ran out."""
        self.deadline.check()
        allowed = self.deadline.within(self.deadline.remaining() * share)
        try:
            self._solver.decide(q, floor - self._free, enough - self._free, allowed)
        except TimedOut:
            self._collect(q)
            return False
        self._collect(q)
        return True

    def _bisect(self, q: int) -> None:
        """Narrow a value that resists, since a value far from the truth is quick to refute."""
        hard = 0
        for _ in range(_BISECTIONS):
            if (low := max(hard, self.lowers[q])) >= self.uppers[q]:
                return
            middle = (low + self.uppers[q]) // 2
            if not self._decide(q, middle, middle + 1, share=1 / 16):
                hard = middle + 1

    def _collect(self, q: int) -> None:
        """Take over the solver's bounds for depth q, with its tree if that is better."""
        if q == len(self.plans):
            self.plans.append(self.plans[-1])
            self.lowers.append(self.lowers[-1])
            self.uppers.append(self.scale)
        lower, upper = (self._free + bound for bound in self._solver.bounds(q))
        self.uppers[q] = min(self.uppers[q], upper)
        if lower > self.lowers[q]:
            late = Deadline()
            late.end = self.deadline.end + _GRACE
            plan = self._solver.plan(q, late)
            if (value := weight_beaten(self.game, plan)) < lower:
                raise InternalError(f"the tree for {q} queries wins less than the search claims")
            for deeper in range(q, len(self.plans)):
                if value > self.lowers[deeper]:
                    self.plans[deeper], self.lowers[deeper] = plan, value

    def solution(self, adaptive: bool) -> GameSolution:
        lowers, uppers, scale = self.lowers, self.uppers, self.scale
        for q in range(1, len(uppers)):
            # Drop the last query and keep the better leaf of each pair: V(q) ≤ 2·V(q − 1).
            uppers[q] = min(uppers[q], 2 * uppers[q - 1])
        for q in reversed(range(len(uppers) - 1)):
            uppers[q] = min(uppers[q], uppers[q + 1])
        if any(lower > upper for lower, upper in zip(lowers, uppers, strict=True)):
            raise InternalError("a tree wins more than the search proved possible")
        count = lowers.index(scale) + 1 if scale in lowers else len(lowers)
        least = sum(upper < self.goal for upper in uppers)
        while least >= len(uppers) and uppers[-1] << (least + 1 - len(uppers)) < self.goal:
            least += 1
        enough = next((q for q, v in enumerate(lowers) if v >= self.goal), self.identifying)
        values = tuple(
            Bounds(simplest(Fraction(lowers[q], scale)), simplest(Fraction(uppers[q], scale)))
            for q in range(count)
        )
        complexity = Bounds(least, min(enough, self.identifying))
        return GameSolution(self.game, adaptive, values, complexity, tuple(self.plans[:count]))


def error_set_success(game: AttackGame, *, timeout: float | None = None) -> Bounds:
    """The supremum in Theorem 4 as printed.

    It is the best probability that one perturbation moves α·AR(f) into the error set, where AR(f)
    follows the game's own scoring. Under `error_set` this is V(0). Under `label_change` it mixes
    the two scorings, and the printed bound log₂((1 − κ)/this) can exceed the query complexity.

    Parameters
    ----------
    game : AttackGame
        The game.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a perturbation that attains the lower end.

    Raises
    ------
    InvalidValue
        If the game's scoring is "extraction".

    Examples
    --------
    >>> from qcformal import games
    >>> games.error_set_success(games.hidden_arc(6, 1, 1)).value
    Fraction(1, 2)
    """
    deadline = Deadline(timeout)
    weights, scale = check_game(game)._weights
    if game._extracts:
        raise InvalidValue("Theorem 4 is about attacks, but this game's scoring is 'extraction'")
    counted = game if game.scoring == "error_set" else game.replace(scoring="error_set")
    witness, upper = tuple(range(game.n)), scale
    with suppress(TimedOut):
        tables = Tables(game, counted, deadline)
        with LeafSolver(tables, deadline) as leaves, suppress(TimedOut):
            leaf = Leaf(0, tables.total, leaves.any_choice)
            leaves.narrow(tables.everyone, leaf, 0, tables.total, deadline)
        witness, upper = tables.perturbation(leaf.choice), tables.free + leaf.upper
    lower = int(weights[counted._scores(game._table, witness) >= game._needs].sum())
    if lower > upper:
        raise InternalError("a perturbation wins more than the search proved possible")
    ends = (simplest(Fraction(end, scale)) for end in (lower, upper))
    return Bounds(*ends, witness=witness)
