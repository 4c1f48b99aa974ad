"""Risks from their definitions, by enumeration."""

import itertools
import math
from fractions import Fraction

import qcformal as qc


def cube(n):
    return list(itertools.product((0, 1), repeat=n))


def masses(probabilities):
    return {
        x: math.prod(p if bit else 1 - p for bit, p in zip(x, probabilities, strict=True))
        for x in cube(len(probabilities))
    }


def risk(mass, radius, loses):
    """The mass of the centres x with a z in their ball for which `loses(x, z)`."""
    points = cube(len(next(iter(mass))))
    return sum(
        weight
        for x, weight in mass.items()
        if weight and any(math.dist(x, z) ** 2 < radius + 0.5 and loses(x, z) for z in points)
    )


def labels(model):
    return {x: model(x) for x in cube(model.n)}


def random_probabilities(rng, n):
    choices = [0, 1, Fraction(1, 2), Fraction(1, 3), Fraction(1, 3), Fraction(rng.random())]
    return [rng.choice(choices) for _ in range(n)]


def random_conjunction(rng, n):
    signs = [rng.choices("+-.!", (5, 5, 8, 0.3))[0] for _ in range(n)]
    return qc.Conjunction(n, *([i for i, s in enumerate(signs) if s in k] for k in ("+!", "-!")))


def random_ltf(rng, n):
    return qc.LTF([rng.randint(-2, 2) for _ in range(n)], rng.randint(-3, 3), rng.random() < 0.5)


def random_parity(rng, n):
    return qc.Parity(n, [i for i in range(n) if rng.random() < 0.5])


def random_model(rng, n):
    table = qc.TruthTable([int(rng.random() < 0.1) for _ in range(2**n)])
    others = [make(rng, n) for make in (random_conjunction, random_ltf, random_parity)]
    return rng.choice([table, qc.BlackBox(table, n), *others])
