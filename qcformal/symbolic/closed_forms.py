"""Where two halfspaces disagree in a ball, without quantifiers.

Move the centre to the origin, so that the two scores are f(d) = α + a·d and g(d) = β + b·d.

Under ℓ2 only the Gram entries A = a·a, B = b·b and G = a·b matter, with R = ρ². Let P = αB − βG and
Q = βA − αG: up to a positive factor, P is f at the foot of the perpendicular on g's plane, and Q is
g at the foot on f's plane. The point of {f ≥ 0, g ≤ 0} nearest to the centre is the centre, one of
the two feet, or the nearest point of both planes. That gives the four cases of each formula.

Under ℓ1 and ℓ∞ the ball is a polytope. On its slice at a fixed value of f, g is extreme on an
edge, so two halfspaces that disagree in the ball disagree on an edge.
"""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import sympy
from sympy import And, Or

ALPHA, BETA, A, B, G, R, RHO = sympy.symbols("alpha beta A B G R rho")


class Gram(NamedTuple):
    """The five numbers that describe two scores under ℓ2."""

    alpha: Any
    beta: Any
    a: Any
    b: Any
    g: Any

    def mirrored(self) -> "Gram":
        """The scores (g, f)."""
        return Gram(self.beta, self.alpha, self.b, self.a, self.g)

    def reversed(self) -> "Gram":
        """The scores (−g, −f)."""
        return Gram(-self.beta, -self.alpha, self.b, self.a, self.g)


GRAM = Gram(ALPHA, BETA, A, B, G)


def _is(value: Any, relation: str) -> Any:
    """`value relation 0`, in one spelling for a polynomial and its negative."""
    value = sympy.expand(value)
    if value.could_extract_minus_sign():
        return sympy.Rel(0, -value, relation, evaluate=False).reversed
    return sympy.Rel(value, 0, relation, evaluate=False)


def one_sided(scores: Gram, first_open: bool, second_open: bool) -> Any:
    """Some point of the ℓ2 ball has f ≥ 0 and g ≤ 0, with > or < where that side is open."""
    alpha, beta, a, b, g = scores
    if first_open and not second_open:
        return one_sided(scores.reversed(), False, True)
    if first_open:
        # A short step from a point with f ≥ 0 and g < 0 towards one with f > 0 keeps g < 0.
        positive = Or(_is(alpha, ">"), _is(alpha**2 - R * a, "<"))
        return And(positive, one_sided(scores, False, True))
    p, q, area = alpha * b - beta * g, beta * a - alpha * g, a * b - g**2
    corner = alpha * p + beta * q - R * area
    reaches_first = And(_is(alpha, "<"), _is(alpha**2 - R * a, "<="))
    if second_open:
        stays = Or(_is(p, ">"), And(_is(p, "=="), _is(g, "<=")))
        return Or(
            And(_is(alpha, ">="), _is(beta, "<")),
            And(reaches_first, _is(q, "<")),
            And(_is(beta, ">="), _is(beta**2 - R * b, "<"), stays),
            _is(corner, "<"),
        )
    return Or(
        And(_is(alpha, ">="), _is(beta, "<=")),
        And(reaches_first, _is(q, "<=")),
        And(_is(beta, ">"), _is(beta**2 - R * b, "<="), _is(p, ">=")),
        And(_is(area, ">"), _is(corner, "<=")),
    )


def gram_loss(strict: tuple[bool, bool]) -> Any:
    """The two halfspaces disagree somewhere in the ℓ2 ball."""
    return Or(
        one_sided(GRAM, strict[0], not strict[1]),
        one_sided(GRAM.mirrored(), strict[1], not strict[0]),
    )


def differ(first: Any, second: Any) -> Any:
    """Exactly one of two relations holds."""
    return Or(And(first, second.negated), And(first.negated, second))


def label(score: Any, strict: bool) -> Any:
    """A halfspace with this score gives 1."""
    return sympy.Rel(score, 0, ">" if strict else ">=", evaluate=False)


def _skeleton(n: int, norm: str) -> tuple[list[tuple[int, ...]], list[tuple[int, int]]]:
    """The unit ball's vertices, and its edges as pairs of their indices."""
    if norm == "linf" or n == 1:
        vertices, length = list(product((1, -1), repeat=n)), 4
    else:
        vertices = [tuple(s * (j == i) for j in range(n)) for i in range(n) for s in (1, -1)]
        length = 2
    edges = [
        (i, j)
        for i, j in combinations(range(len(vertices)), 2)
        if sum((u - v) ** 2 for u, v in zip(vertices[i], vertices[j], strict=True)) == length
    ]
    return vertices, edges


def polytope_loss(a: Sequence[Any], b: Sequence[Any], norm: str, strict: tuple[bool, bool]) -> Any:
    """The two halfspaces disagree somewhere in the ℓ1 or ℓ∞ ball.

    If they agree at both ends u, v of an edge, they can differ inside it only when the label
    changes along it. Then they differ unless their zeros coincide, f(u)g(v) = f(v)g(u), and they
    treat a zero alike.
    """
    vertices, edges = _skeleton(len(a), norm)
    f, g = (
        [centre + RHO * sum(s * w for s, w in zip(v, weights, strict=True)) for v in vertices]
        for centre, weights in ((ALPHA, a), (BETA, b))
    )
    labels = [label(score, strict[0]) for score in f]
    cases = [differ(first, label(score, strict[1])) for first, score in zip(labels, g, strict=True)]
    for u, v in edges:
        apart = sympy.Ne(f[u] * g[v] - f[v] * g[u], 0, evaluate=False)
        cases.append(And(differ(labels[u], labels[v]), strict[0] != strict[1] or apart))
    return Or(*cases)
