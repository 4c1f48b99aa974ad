"""Theorem 25: Winnow's mistake bound."""

from functools import partial
from itertools import product

import qcformal as qc
from qcformal.claims import at_most, claim, grid


def worst_mistakes(n, weight):
    concepts = qc.ConceptClass.from_models(
        [
            qc.LTF(weights, -threshold)
            for *weights, threshold in product(range(weight + 1), repeat=n + 1)
            if sum(weights) + threshold <= weight
        ]
    )
    learner = partial(qc.Winnow, n, weight)
    return qc.worst_case(learner, concepts, qc.Hamming(n), [[0] * n], count="mistakes")


@claim(
    "lq.theorem-25",
    "Winnow makes O(W²·log n) mistakes on threshold functions with whole weights of one sign.",
    source="Local queries, Theorem 25, a cited result",
    instances=grid(n=[1, 2, 3], weight=[1, 2, 3, 4]) + grid(n=[4], weight=[2]),
    thorough=grid(n=[2, 3], weight=[5, 6]) + grid(n=[4], weight=[3]),
)
def theorem(n, weight):
    """The paper fixes neither a variant nor a constant. This is balanced Winnow with the factor
    α = 1 + 1/(2W), and the bound is ln(2n + 2)/(η/(2W + 1) − ln cosh η) for η = ln α, with a small
    allowance for rounded weights. That is about 2(2W + 1)²·ln(2n + 2). The search covers every
    target and every sequence of counterexamples in the cube.
    """
    return at_most(worst_mistakes(n, weight), qc.bounds.winnow_mistakes(n, weight))


@claim(
    "lq.theorem-25.stronger",
    "Control, false on purpose: Winnow makes at most W² mistakes, with no factor log n.",
    instances=grid(n=[1, 2, 3], weight=[2]),
    expected="refuted",
)
def control(n, weight):
    return at_most(worst_mistakes(n, weight), weight**2)
