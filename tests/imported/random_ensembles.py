"""Small random ensembles, each with a plain function that says what it should mean."""

import math
from fractions import Fraction

import qcformal as qc

CUTS = [-1, 0, Fraction(1, 3), 1, 2]
CELLS = [-2, -1, -0.5, 0, 0.25, Fraction(1, 3), 0.5, 1, 1.5, 2, 3]
"""A number at and between all cuts."""


def random_tree(random, n, width, depth):
    names = ["feature", "threshold", "left", "right", "values", "strict", "missing_left"]
    tree = {name: [] for name in names} | {"sets": {}}

    def grown(depth):
        node = len(tree["left"])
        values = [random.randint(-2, 2) / 2 for _ in range(width)]
        threshold = random.choice([*CUTS, *CUTS, math.inf, -math.inf])
        flags = [random.random() < 0.5 for _ in range(2)]
        row = [random.randrange(n), threshold, -1, -1, values, *flags]
        for name, entry in zip(names, row, strict=True):
            tree[name].append(entry)
        if depth and random.random() < 0.85:
            if random.random() < 0.3:
                tree["sets"][node] = [
                    (
                        *sorted(random.choices([*CUTS, math.inf, -math.inf], k=2)),
                        *random.choices([False, True], k=2),
                    )
                    for _ in range(random.randrange(3))
                ]
            tree["right"][node] = grown(depth - 1)
            tree["left"][node] = grown(depth - 1)
        return node

    grown(depth)
    grown(0)  # No root reaches this node.
    return tree


def leaf_of(tree, z):
    node = 0
    while tree["left"][node] >= 0:
        v, t = z[tree["feature"][node]], tree["threshold"][node]
        if v is None or v != v:
            left = tree["missing_left"][node]
        elif node in tree["sets"]:
            left = any(
                (a < v if a_open else a <= v) and (v < b if b_open else v <= b)
                for a, b, a_open, b_open in tree["sets"][node]
            )
        else:
            left = v < t if tree["strict"][node] else v <= t
        node = tree["left" if left else "right"][node]
    return tree["values"][node]


def random_ensemble(random, n, size=2, *, linear=False, trees=3):
    """The model, and a function from a point to its scores."""
    options = [{}, {"argmin": True}, {"tolerance": 0.5}, {"cap": 0.5}]
    options += [{"cut": 0}, {"cut": "1/2"}] * 3 * (size == 2)
    rule = qc.LabelRule(size, ties=random.choice(["first", "last"]), **random.choice(options))
    count = rule.outputs
    width = random.choice([1, count])
    listed = [random_tree(random, n, width, 2) for _ in range(trees)]
    weights = [random.choice([1, 1, -1, Fraction(1, 3)]) for _ in listed]
    outputs = [random.randrange(count - width + 1) for _ in listed]
    base = [Fraction(random.randint(-1, 1), 2) for _ in range(count)]
    rows = [[random.randint(-1, 1) * linear for _ in range(n)] for _ in base]

    def scores(z):
        known = [0 if v is None or v != v else Fraction(v) for v in z]
        total = [
            b + sum(map(Fraction.__mul__, map(Fraction, row), known))
            for b, row in zip(base, rows, strict=True)
        ]
        for tree, weight, first in zip(listed, weights, outputs, strict=True):
            for k, value in enumerate(leaf_of(tree, z), first):
                total[k] += weight * Fraction(value)
        return tuple(total)

    parts = {"base": base, "weights": weights, "outputs": outputs, "linear": rows}
    return qc.Ensemble(n, listed, range(size), rule=rule, takes_missing=True, **parts), scores
