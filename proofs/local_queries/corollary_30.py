"""Corollary 30: the robust VC dimension of halfspaces under ℓ2."""

import sympy

import qcformal as qc
from qcformal.claims import at_most, claim, grid

SOURCE = "Local queries, Corollary 30"
RANGE = grid(n=[1, 2, 3, 4, 10, 100, 1000])


def upper_bound(n):
    """Exact on a line. Beyond it, Theorem 28 for the formula of Lemma 29."""
    if n == 1:
        return qc.halfspace_robust_vc_dimension(1, qc.L2(1))
    loss = qc.symbolic.RobustLoss(n)
    return 2 * loss.parameters * sympy.log(8 * sympy.E * loss.degree * loss.atoms, 2)


@claim(
    "lq.corollary-30",
    "The robust VC dimension of halfspaces of Rⁿ is O(n³), here at most 17n³.",
    source=SOURCE,
    instances=RANGE,
    thorough=grid(n=range(1, 201)),
)
def corollary(n):
    """For n ≥ 2 this applies Goldberg and Jerrum's Theorem 28, which is cited and not checked, to
    the formula of Lemma 29. On a line the dimension is 3: the oracle confirms three shattered
    points, and four cannot alternate, since the loss is 1 on an interval or outside one (argued).
    """
    return at_most(upper_bound(n), 17 * n**3)


@claim(
    "lq.corollary-30.stronger",
    "Control, false on purpose: it is at most 2n³.",
    instances=grid(n=[1]),
    expected="refuted",
)
def corollary_control(n):
    return at_most(upper_bound(n), 2 * n**3)


@claim(
    "lq.corollary-30.sharper",
    "The robust VC dimension of halfspaces of Rⁿ is at most 45(n + 1).",
    source=f"Sharpens {SOURCE}",
    instances=RANGE,
    thorough=grid(n=range(1, 201)),
)
def sharper(n):
    """The formula has s = 16 inequalities of degree d = 6 for every n ≥ 2, and k = 2n + 2
    parameters. So Theorem 28 gives 2k·log₂(8eds) = 4(n + 1)·log₂(768e), and 4·log₂(768e) < 45.
    """
    return at_most(upper_bound(n), 45 * (n + 1))


@claim(
    "lq.corollary-30.sharper.stronger",
    "Control, false on purpose: it is at most n + 1, the VC dimension of halfspaces.",
    instances=grid(n=[1]),
    expected="refuted",
)
def sharper_control(n):
    return at_most(upper_bound(n), n + 1)
