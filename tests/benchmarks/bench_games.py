"""Attack games: `solve_game` beside a plain version-space recursion with leaves by CP-SAT."""

import itertools
import math
import time
from fractions import Fraction
from functools import cache

from ortools.sat.python import cp_model

from qcformal import AttackGame, solve_game
from qcformal.games.leaf_kernel import explore
from tests.benchmarks.harness import best_of, duration, print_table, ratio
from tests.games import brute
from tests.support import reference

BASELINE_LIMIT = 15
OPEN_LIMIT = 60
ENUMERATION_LIMIT = 200


class OutOfTime(Exception):
    pass


def baseline(game, limit):
    """V(0), V(1), … with a memo. A leaf is enumerated if that is small, else given to CP-SAT."""
    end = time.perf_counter() + limit
    unit, scale = (math.lcm(*(v.denominator for v in part)) for part in (game.mass, game.weights))
    mass, weight = [int(m * unit) for m in game.mass], [int(w * scale) for w in game.weights]
    rows = list(enumerate(game.classifiers))
    need = [math.ceil(game.alpha * brute.adversarial_risk(game, f) * unit) for _, f in rows]
    hits = [
        [frozenset(k for k, f in rows if brute.counts(game, f, x, y)) for y in moves]
        for x, moves in enumerate(game.moves)
    ]
    ones = [frozenset(k for k, f in rows if f[x]) for x in range(game.n)]

    def leaf(space):
        options = [list({hit & space for hit in row} - {frozenset()}) or [()] for row in hits]
        if math.prod(map(len, options)) <= ENUMERATION_LIMIT:
            return max(beaten(space, choice) for choice in itertools.product(*options))
        model = cp_model.CpModel()
        picks = [[model.new_bool_var("") for _ in row] for row in options]
        won = {k: model.new_bool_var("") for k in space}
        scores = {k: [] for k in space}
        for x, row in enumerate(picks):
            model.add_exactly_one(row)
            for pick, hit in zip(row, options[x], strict=True):
                for k in hit:
                    scores[k].append(mass[x] * pick)
        for k in space:
            model.add(sum(scores[k]) >= need[k] * won[k])
        model.maximize(sum(weight[k] * won[k] for k in space))
        solver = cp_model.CpSolver()
        solver.parameters.num_workers = 1
        solver.parameters.max_time_in_seconds = max(0.01, end - time.perf_counter())
        if solver.solve(model) != cp_model.OPTIMAL:
            raise OutOfTime
        return sum(weight[k] for k in space if solver.value(won[k]))

    def beaten(space, choice):
        scores = {k: sum(m for m, hit in zip(mass, choice, strict=True) if k in hit) for k in space}
        return sum(weight[k] for k in space if scores[k] >= need[k])

    @cache
    def value(space, q):
        if time.perf_counter() > end:
            raise OutOfTime
        if q == 0:
            return leaf(space)
        best, whole = value(space, q - 1), sum(weight[k] for k in space)
        for side in ones:
            if best < whole and space & side and space - side:
                best = max(best, value(space & side, q - 1) + value(space - side, q - 1))
        return best

    values = []
    while 1 not in values:
        values.append(Fraction(value(frozenset(range(len(rows))), len(values)), scale))
    return values


def reference_rows():
    ours_total = theirs_total = 0
    capped = ""
    for entry in reference("games")["games"]:
        ours, solution = best_of(lambda e=entry: solve_game(AttackGame.from_dict(e["game"])), 3)
        values = [value.value for value in solution.curve]
        assert values == [Fraction(value) for value in entry["success"]]
        start, over = time.perf_counter(), ""
        try:
            assert baseline(solution.game, BASELINE_LIMIT) == values
        except OutOfTime:
            over = capped = "> "
        theirs = time.perf_counter() - start
        ours_total, theirs_total = ours_total + ours, theirs_total + theirs
        yield entry["name"], duration(ours), over + duration(theirs), over + ratio(theirs, ours)
    gain = capped + ratio(theirs_total, ours_total)
    yield "**all**", duration(ours_total), capped + duration(theirs_total), gain


def open_rows():
    for entry in reference("games-open")["games"]:
        game = AttackGame.from_dict(entry["game"])
        seconds, solution = best_of(lambda game=game: solve_game(game, timeout=OPEN_LIMIT), 1)
        for q, value in enumerate(solution.curve):
            assert brute.tree_value(game, solution.tree_at(q))[0] == value.lower
        curve = ", ".join(map(str, solution.curve))
        yield entry["name"], duration(seconds), solution.query_complexity, curve


def main():
    explore.compiled()
    print_table(
        f"Attack games, every V(q) (one thread; the baseline stops at {BASELINE_LIMIT} s a game)",
        ["game", "solve_game", "recursion with CP-SAT leaves", "speed-up"],
        reference_rows(),
    )
    print_table(
        f"Harder attack games (limit {OPEN_LIMIT} s each)",
        ["game", "solve_game", "query complexity", "V(0), V(1), …"],
        open_rows(),
    )
