"""Random models, each with a plain Python function that means the same, and plain enumeration."""

from fractions import Fraction
from itertools import combinations

import qcformal as qc

KINDS = (
    "conjunction",
    "ltf",
    "halfspace",
    "parity",
    "decision_list",
    "truth_table",
    "formula",
    "black_box",
)


def ball_points(x, radius):
    for size in range(min(radius, len(x)) + 1):
        for flips in combinations(range(len(x)), size):
            yield tuple(1 - bit if i in flips else bit for i, bit in enumerate(x))


def distance(x, z):
    return sum(a != b for a, b in zip(x, z, strict=True))


def score(weights, bias, z):
    return sum(Fraction(w) * Fraction(v) for w, v in zip(weights, z, strict=True)) + Fraction(bias)


def threshold(weights, bias, strict=False):
    weights, bias = [Fraction(w) for w in weights], Fraction(bias)

    def label(z):
        total = sum(w * v for w, v in zip(weights, z, strict=True) if v) + bias
        return int(total > 0 if strict else total >= 0)

    return label


def _formula(rng, n, depth):
    if depth == 0 or rng.random() < 0.2:
        if rng.random() < 0.5:
            index = rng.randrange(n)
            return f"x{index}", lambda z: z[index]
        weights, bias = [rng.randint(-3, 3) for _ in range(n)], rng.randint(-3, 3)
        text = " + ".join(f"{w}*x{i}" for i, w in enumerate(weights))
        return f"{text} > {-bias}", threshold(weights, bias, strict=True)
    (left, f), (right, g) = _formula(rng, n, depth - 1), _formula(rng, n, depth - 1)
    return rng.choice(
        [
            (f"({left} & {right})", lambda z: f(z) & g(z)),
            (f"({left} or {right})", lambda z: f(z) | g(z)),
            (f"({left} ^ {right})", lambda z: f(z) ^ g(z)),
            (f"~({left})", lambda z: 1 - f(z)),
        ]
    )


def random_model(rng, kind, n):
    """A model and its meaning."""
    some = [[i for i in range(n) if rng.random() < chance] for chance in (0.4, 0.2)]
    if kind == "conjunction":
        return qc.Conjunction(n, *some), lambda z: int(
            all(z[i] for i in some[0]) and not any(z[i] for i in some[1])
        )
    if kind == "parity":
        return qc.Parity(n, some[0]), lambda z: sum(z[i] for i in some[0]) % 2
    if kind in ("ltf", "halfspace"):
        weights = [Fraction(rng.randint(-4, 4), rng.choice([1, 1, 3])) for _ in range(n)]
        parts = weights, rng.randint(-4, 4), rng.random() < 0.3
        return (qc.LTF if kind == "ltf" else qc.Halfspace)(*parts), threshold(*parts)
    if kind == "decision_list":
        rules = [(rng.randrange(n), rng.randrange(2), rng.randrange(2)) for _ in some[0]]
        default = rng.randrange(2)
        return qc.DecisionList(n, rules, default), lambda z: next(
            (label for i, value, label in rules if z[i] == value), default
        )
    if kind == "formula":
        text, meaning = _formula(rng, n, 2)
        return qc.parse(text, n), meaning
    table = [int(rng.random() < 0.15) for _ in range(2**n)]

    def meaning(z):
        return table[sum(bit << i for i, bit in enumerate(z))]

    return qc.TruthTable(table) if kind == "truth_table" else qc.BlackBox(meaning, n), meaning


def check_on_cube(answer, f, g, x, radius, allowed=lambda z: True):
    """Hold an answer against enumeration, and give all counterexamples."""
    found = [z for z in ball_points(x, radius) if f(z) != g(z) and allowed(z)]
    assert answer.verdict == ("disagree" if found else "agree")
    if found:
        assert answer.counterexample in found
        assert answer.label == g(answer.counterexample)
    return found


def size_between(metric, x, z):
    """The distance, squared under ℓ2."""
    gaps = [abs(Fraction(a) - Fraction(b)) for a, b in zip(x, z, strict=True)]
    return {"l1": sum(gaps), "l2": sum(g * g for g in gaps), "linf": max(gaps)}[metric]
