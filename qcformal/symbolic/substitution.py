"""Virtual substitution: removing ∃x from a formula whose atoms are at most quadratic in x.

The x that satisfy a formula without negations form finitely many intervals. If there are any, the
leftmost begins at −∞, at a root of an atom, or just after one. So ∃x F is the OR of F at those test
points, each under a guard which says that the root exists. A root (u + v√D)/w is never written
down: "F at the root" is expressed by the signs of polynomials in the coefficients.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from qcformal.symbolic.signs import (
    ANY,
    FALSE,
    NEGATIVE,
    POSITIVE,
    TRUE,
    ZERO,
    Algebra,
    Atom,
    Formula,
    atoms,
    both,
    degree_in,
    either,
    flipped,
    join,
    negation,
    parts_of,
)
from qcformal.symbolic.simplifier import Facts, simplify


class DegreeTooHigh(Exception):
    """No variable can go next. The arguments are one such variable and its degree."""


class _Root(NamedTuple):
    """(u + v√radicand)/w, which exists under `guard`; w has the sign `side` there."""

    guard: Formula
    u: Any
    v: int
    radicand: Any
    w: Any
    side: int


def exists(formula: Formula, variables: Sequence[int], facts: Facts, algebra: Algebra) -> Formula:
    """∃ variables: formula, without quantifiers. The facts must not mention the variables."""
    formula = simplify(formula, facts, algebra)
    variables = [v for v in variables if _degree(formula, v)]
    if not variables:
        return formula
    if len(cases := parts_of(formula, False)) > 1:
        found = join(False, (exists(case, variables, facts, algebra) for case in cases))
        return simplify(found, facts, algebra)
    free: list[Formula] = []
    bound: list[Formula] = []
    for part in parts_of(formula, True):
        (bound if any(_degree(part, v) for v in variables) else free).append(part)
    if free:
        known = facts.plus(part for part in free if isinstance(part, Atom))
        return simplify(
            both(*free, exists(both(*bound), variables, known, algebra)), facts, algebra
        )
    # Substituting a quadratic's root raises the other degrees, so the order of variables matters.
    failures = []
    for variable in sorted(variables, key=lambda v: _cost(formula, v)):
        try:
            return exists(_step(formula, variable, facts, algebra), variables, facts, algebra)
        except DegreeTooHigh as failure:
            failures.append(failure)
    raise failures[0]


def _degree(formula: Formula, variable: int) -> int:
    return max((degree_in(atom.terms, variable) for atom in atoms(formula)), default=0)


def _equation(formula: Formula, variable: int) -> Atom | None:
    """The plainest conjunct that pins the variable to at most two roots."""
    equations = [
        part
        for part in parts_of(formula, True)
        if isinstance(part, Atom) and part.signs == ZERO and 0 < degree_in(part.terms, variable) < 3
    ]
    return min(equations, key=lambda e: (degree_in(e.terms, variable), len(e.terms)), default=None)


def _cost(formula: Formula, variable: int) -> tuple[int, int]:
    if equation := _equation(formula, variable):
        return degree_in(equation.terms, variable), 0
    return _degree(formula, variable), sum(degree_in(a.terms, variable) for a in atoms(formula))


def _step(formula: Formula, variable: int, facts: Facts, algebra: Algebra) -> Formula:
    """Remove one variable, or split off the case in which an equation holds for all its values."""
    if equation := _equation(formula, variable):
        coefficients = algebra.coefficients(equation.terms, variable)
        rest = both(*(part for part in parts_of(formula, True) if part != equation))
        return either(
            *(
                _at_root(rest, variable, root, False, facts, algebra)
                for slope in (POSITIVE, NEGATIVE)
                for root in _roots(coefficients, slope, algebra)
            ),
            both(*(algebra.atom(c, ZERO) for c in coefficients), rest),
        )
    if (degree := _degree(formula, variable)) > 2:
        raise DegreeTooHigh(variable, degree)
    # ∃x F(x) is ∃x F(−x), which may have fewer left ends.
    mirrored = _replace(
        formula, variable, algebra, lambda cs, signs: _mirror(cs, signs, variable, algebra)
    )
    formula, points = min(
        ((f, _test_points(f, variable, facts, algebra)) for f in (formula, mirrored)),
        key=lambda option: len(option[1]),
    )
    far_left = _replace(formula, variable, algebra, lambda cs, signs: _far_left(cs, signs, algebra))
    return either(
        far_left,
        *(_at_root(formula, variable, root, after, facts, algebra) for root, after in points),
    )


def _mirror(coefficients: list[Any], signs: int, variable: int, algebra: Algebra) -> Formula:
    x = algebra.ring.gens[variable]
    return algebra.atom(sum(c * (-x) ** k for k, c in enumerate(coefficients)), signs)


def _test_points(
    formula: Formula, variable: int, facts: Facts, algebra: Algebra
) -> list[tuple[_Root, bool]]:
    """The roots where an atom can turn true from left to right, and whether only just after."""
    points = []
    for terms, signs in dict.fromkeys(atoms(formula)):
        if not degree_in(terms, variable):
            continue
        for slope in (POSITIVE, NEGATIVE):
            # The signs around the root are −slope, 0, slope. A double root counts for both slopes.
            if (not signs & flipped(slope)) if signs & ZERO else signs & slope:
                for root in _roots(algebra.coefficients(terms, variable), slope, algebra):
                    if simplify(root.guard, facts, algebra) != FALSE:
                        points.append((root, not signs & ZERO))
    return points


def _roots(coefficients: list[Any], slope: int, algebra: Algebra) -> Iterator[_Root]:
    """The root of ax² + bx + c at which the derivative has the sign `slope`, or is zero."""
    zero = algebra.ring.zero
    c, b, a = (*coefficients, zero)[:3]
    yield _Root(both(algebra.atom(a, ZERO), algebra.atom(b, slope)), -c, 0, zero, b, slope)
    if a:
        radicand = b * b - 4 * a * c
        for side in (POSITIVE, NEGATIVE):
            guard = both(algebra.atom(a, side), algebra.atom(radicand, ZERO | POSITIVE))
            yield _Root(guard, -b, 1 if slope == POSITIVE else -1, radicand, 2 * a, side)


def _replace(
    formula: Formula, variable: int, algebra: Algebra, rule: Callable[[list[Any], int], Formula]
) -> Formula:
    """Apply a rule to the coefficients and signs of each atom that has the variable."""

    @cache
    def walk(part: Formula) -> Formula:
        if not isinstance(part, Atom):
            return join(part.conjunctive, map(walk, part.parts))
        if not degree_in(part.terms, variable):
            return part
        return rule(algebra.coefficients(part.terms, variable), part.signs)

    return walk(formula)


def _first_non_zero(tests: Sequence[Callable[[int], Formula]], signs: int) -> Formula:
    """The first non-zero quantity has a sign in `signs`, or all vanish and zero is allowed."""
    if signs == ZERO:
        return join(True, (test(ZERO) for test in tests))
    if signs == ANY ^ ZERO:
        return join(False, (test(signs) for test in tests))
    result = tests[-1](signs)
    for test in reversed(tests[:-1]):
        result = either(test(signs & ~ZERO), both(test(ZERO), result))
    return result


def _far_left(coefficients: list[Any], signs: int, algebra: Algebra) -> Formula:
    def test(power: int) -> Callable[[int], Formula]:
        return lambda wanted: algebra.atom((-1) ** power * coefficients[power], wanted)

    return _first_non_zero([test(k) for k in reversed(range(len(coefficients)))], signs)


def _at_root(
    formula: Formula, variable: int, root: _Root, after: bool, facts: Facts, algebra: Algebra
) -> Formula:
    """The root exists, and the formula holds there, or just after it."""
    if simplify(root.guard, facts, algebra) == FALSE:
        return FALSE

    def test(coefficients: list[Any]) -> Callable[[int], Formula]:
        return lambda wanted: _sign_at(coefficients, wanted, root, algebra)

    def rule(coefficients: list[Any], signs: int) -> Formula:
        tests = [test(coefficients)]
        # Just after a point, a polynomial has the sign of its first derivative that is not zero.
        while after and (coefficients := [k * c for k, c in enumerate(coefficients)][1:]):
            tests.append(test(coefficients))
        return _first_non_zero(tests, signs)

    return both(root.guard, _replace(formula, variable, algebra, rule))


def _sign_at(coefficients: list[Any], signs: int, root: _Root, algebra: Algebra) -> Formula:
    # Horner's rule gives w^degree times the value, as p + q√radicand.
    p, q, scale = coefficients[-1], algebra.ring.zero, algebra.ring.one
    for c in reversed(coefficients[:-1]):
        scale = scale * root.w
        p, q = p * root.u + q * root.v * root.radicand + c * scale, p * root.v + q * root.u
    if root.side == NEGATIVE and len(coefficients) % 2 == 0:
        signs = flipped(signs)
    return _sign_with_radical(p, q, root.radicand, signs, algebra)


def _sign_with_radical(p: Any, q: Any, radicand: Any, signs: int, algebra: Algebra) -> Formula:
    """The sign of p + q√radicand is in `signs`, given that the radicand is not negative."""
    atom = algebra.atom
    if not q or not radicand:
        return atom(p, signs)
    if signs in (0, ANY):
        return TRUE if signs else FALSE
    if not signs & ZERO:
        return negation(_sign_with_radical(p, q, radicand, ANY ^ signs, algebra))
    if not p:
        return either(atom(radicand, ZERO), atom(q, signs))
    excess = p * p - q * q * radicand
    if signs == ZERO:
        return both(atom(p * q, NEGATIVE | ZERO), atom(excess, ZERO))
    return either(
        both(atom(p, signs), atom(excess, ZERO | POSITIVE)),
        both(atom(q, signs), atom(excess, NEGATIVE | ZERO)),
    )
