"""The game from its definition, with no code of the package: the tests' second opinion."""

import itertools
import random
from fractions import Fraction
from functools import cache

from qcformal.games import AttackGame


def counts(game, f, x, y, scoring=None):
    right = game.truth[y if (scoring or game.scoring) == "error_set" else x]
    return game.mass[y] > 0 and f[y] != right


def adversarial_risk(game, f):
    return sum(
        m for x, m in enumerate(game.mass) if any(counts(game, f, x, y) for y in game.moves[x])
    )


def wins(game, f, perturbation, scoring=None):
    score = sum(game.mass[x] for x, y in enumerate(perturbation) if counts(game, f, x, y, scoring))
    return score >= game.alpha * adversarial_risk(game, f)


def tree_value(game, tree):
    """A tree's success and depth, by walking it once for each classifier."""
    success, depth = 0, 0
    for f, weight in zip(game.classifiers, game.weights, strict=True):
        node, asked = tree.graph["root"], 0
        while "query" in tree.nodes[node]:
            answer = f[tree.nodes[node]["query"]]
            (node,) = (c for c in tree.successors(node) if tree.edges[node, c]["answer"] == answer)
            asked += 1
        perturbation = tree.nodes[node]["perturbation"]
        assert all(y in moves for y, moves in zip(perturbation, game.moves, strict=True))
        success += weight * wins(game, f, perturbation)
        depth = max(depth, asked)
    return success, depth


def beaten_sets(game, scoring=None):
    """For each perturbation, the classifiers that it beats."""
    needs = [game.alpha * adversarial_risk(game, f) for f in game.classifiers]
    totals = {(0,) * len(needs)}
    for x, mass in enumerate(game.mass):
        gains = {
            tuple(mass * counts(game, f, x, y, scoring) for f in game.classifiers)
            for y in game.moves[x]
        }
        totals = {
            tuple(map(min, needs, map(sum, zip(t, g, strict=True)))) for t in totals for g in gains
        }
    return {frozenset(k for k, need in enumerate(needs) if t[k] >= need) for t in totals}


def weigh(game, classifiers):
    return sum(game.weights[k] for k in classifiers)


def all_trees(game):
    """V(0), V(1), … from every tree, each known by the set of classifiers that it beats."""
    trees = beaten_sets(game)
    ones = [frozenset(k for k, f in enumerate(game.classifiers) if f[x]) for x in range(game.n)]
    values = [max(weigh(game, won) for won in trees)]
    while values[-1] < 1:
        trees |= {(zero - side) | (one & side) for side in ones for zero in trees for one in trees}
        values.append(max(weigh(game, won) for won in trees))
    return values


def recursion(game, adaptive=True):
    """V(0), V(1), … by a plain recursion, or over every set of queries."""
    sets = beaten_sets(game)
    everyone = frozenset(range(len(game.weights)))

    def halves(space, x):
        ones = frozenset(k for k in space if game.classifiers[k][x])
        return ones, space - ones

    @cache
    def value(space, q):
        if q == 0 or not space:
            return max(weigh(game, space & won) for won in sets)
        return max(sum(value(half, q - 1) for half in halves(space, x)) for x in range(game.n))

    def fixed(queries):
        cells = [everyone]
        for x in queries:
            cells = [half for cell in cells for half in halves(cell, x) if half]
        return sum(value(cell, 0) for cell in cells)

    values = []
    while 1 not in values:
        q = len(values)
        choices = itertools.combinations(range(game.n), q)
        values.append(value(everyone, q) if adaptive else max(map(fixed, choices)))
    return values


def _distribution(rng, size, top):
    parts = [rng.choice([0, 1, 1, 1, 1]) * rng.randint(1, top) for _ in range(size)]
    parts[rng.randrange(size)] += 1
    return [Fraction(part, sum(parts)) for part in parts]


def _rules(rng, scoring):
    alpha = rng.choice(["1/2", "2/3", "3/4", "9/10", 1, 1, rng.choice([0, "1/3"])])
    return {"alpha": alpha, "kappa": rng.choice([0, "1/100", "1/5", "1/2"]), "scoring": scoring}


def random_game(seed, n, size, scoring, top=5):
    """Zero masses and weights, and equal classifiers, all occur."""
    rng = random.Random(seed)
    truth = [int(rng.random() < 0.3) for _ in range(n)]
    moves = [{x, *rng.sample(range(n), min(n, rng.randint(1, 3)))} for x in range(n)]
    rows = [[label ^ (rng.random() < 0.3) for label in truth] for _ in range(size)]
    mass, weights = _distribution(rng, n, top), _distribution(rng, size, top)
    return AttackGame(mass, truth, moves, rows, weights, **_rules(rng, scoring))


def symmetric_game(seed, scoring):
    """A game that rotations of a cycle keep, unless one mass, weight or move breaks them."""
    rng = random.Random(seed)
    n = rng.randint(4, 7)
    steps = {0, *rng.sample(range(n), 2)} if rng.random() < 0.8 else range(n)
    moves = [{(x + step) % n for step in steps} for x in range(n)]
    shapes = [rng.sample(range(n), rng.randint(1, 2)) for _ in range(rng.randint(1, 2))]
    rows = [[int((x - s) % n in shape) for x in range(n)] for shape in shapes for s in range(n)]
    mass, weights = [1] * n, [1] * len(rows)
    flaw = rng.randrange(6)
    mass[0] += flaw == 0
    weights[0] += flaw == 1
    moves[0] = {0} if flaw == 2 else moves[0]
    mass, weights = ([Fraction(v, sum(values)) for v in values] for values in (mass, weights))
    return AttackGame(mass, [0] * n, moves, rows, weights, **_rules(rng, scoring))
