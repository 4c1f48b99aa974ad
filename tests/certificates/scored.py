"""Random queries about trees, ensembles and networks, with small numbers and so many ties."""

from fractions import Fraction
from itertools import pairwise

import qcformal as qc
from tests.certificates.truth import model_of
from tests.imported.random_ensembles import random_ensemble
from tests.solvers.generators import random_domain

KINDS = ("ensemble", "sloped", "forest", "relu", "step", "linear_classifier", "constant", "formula")


def random_network(rng, n, size, activation):
    widths = [n, *(rng.randint(1, 3) for _ in range(rng.randint(1, 2))), size]
    values = [-2, -1, -1, 0, 1, 1, 2, Fraction(1, 2), Fraction(-1, 3)]
    layers = [
        ([rng.choices(values, k=a) for _ in range(b)], rng.choices(values, k=b))
        for a, b in pairwise(widths)
    ]
    rule = qc.LabelRule(size, ties=rng.choice(["first", "last"]), argmin=rng.random() < 0.2)
    return qc.Network(layers, activation, rule=rule)


def scored_model(rng, kind, n, size):
    if kind in ("ensemble", "sloped"):
        return random_ensemble(rng, n, size, linear=kind == "sloped")[0]
    if kind in ("relu", "step"):
        return random_network(rng, n, size, kind)
    if kind == "constant":
        return qc.Constant(rng.randrange(2), n)
    if kind == "formula":
        a, b = (f"x{rng.randrange(n)} {rng.choice(['>', '<='])} {rng.randint(-1, 2)}" for _ in "ab")
        return qc.parse(f"({a}) {rng.choice('&|^')} ({b})", n)
    while set((model := model_of(rng, kind, n)).labels) != set(range(size)):
        pass
    return model


def near_copy(rng, model):
    if type(model) is qc.Ensemble:
        return model.replace(base=[b + Fraction(rng.randint(-1, 1), 8) for b in model.base])
    if type(model) is not qc.Network:
        return model
    layers = [
        (layer.exact[0].tolist(), [b + Fraction(rng.randint(-1, 1), 64) for b in layer.exact[1]])
        for layer in model.layers
    ]
    return qc.Network(layers, model.activation, rule=model.rule)


def scored_query(rng, kinds=KINDS, *, whole=False):
    """The arguments and the options of `qc.leq`. With `whole`, the set has few points."""
    n, size = rng.randint(1, 3), rng.choice([2, 2, 3])
    h = scored_model(rng, rng.choice(kinds), n, size)
    chance = rng.random()
    c = near_copy(rng, h) if chance < 0.3 else h
    if chance > 0.4:
        c = scored_model(rng, rng.choice(kinds), n, size)
    if set(h.labels) == set(c.labels) == {0, 1} and rng.random() < 0.1:
        h = h & c
    elif len(h.labels) == len(c.labels) == 3 and rng.random() < 0.2:
        h, c = (model.relabel({0: 0, 1: 1, 2: 0}) for model in (h, c))
    radius = rng.choice([1, 1, 2] if whole else ["1/3", "1/2", 1, 1, 2])
    ball = rng.choice(
        [
            *(kind(radius) for kind in (qc.Linf, qc.L1, qc.L2)),
            *(kind(rng.randint(1, 2)) for kind in (qc.Hamming, qc.L0)),
            qc.Box([(rng.randint(0, 2), rng.randint(0, 2)) for _ in range(n)]),
        ]
    )
    x = [rng.randint(0, 1) if ball.on_cube else rng.randint(-1, 2) for _ in range(n)]
    integer = [i for i in range(n) if whole or rng.random() < 0.3]
    domain = random_domain(rng, x, integer=integer) if whole or rng.random() < 0.4 else None
    if type(ball) is qc.L0:
        missing = [
            i for i in range(n) if rng.random() < 0.3 and h.takes_missing and c.takes_missing
        ]
        bounds = {"lower": -2, "upper": 3} if whole or rng.random() < 0.7 else {}
        domain = qc.Domain(integer=integer, missing=missing, **bounds)
    if h.takes_missing and c.takes_missing and not ball.on_cube and not (domain and domain.one_hot):
        x = [None if rng.random() < 0.2 else v for v in x]
    margin = rng.choice([0, 0, "1/4", 1]) if c.has_margin else 0
    return (h, c, x, ball), {"domain": domain, "margin": margin}
