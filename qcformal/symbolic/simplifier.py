"""Simplifying a formula by what its surroundings imply.

Inside an AND, each part may take the atoms beside it as true; inside an OR, as false. Those facts
settle an atom on the same polynomial, on one that differs by a constant, or on one whose terms
all have the same known sign. A variable known to be zero is substituted.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import gcd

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
    Junction,
    Terms,
    atoms,
    flipped,
    join,
    negation,
    parts_of,
    sign_of,
)

_MOST_PASSES = 8


@lru_cache(maxsize=4096)
def _shifted(terms: Terms) -> tuple[Terms, Fraction]:
    """A primitive q without a constant term, and t, such that the sign is that of q − t."""
    if any(terms[-1][0]):
        return terms, Fraction(0)
    content = gcd(*(value for _, value in terms[:-1]))
    return tuple((es, v // content) for es, v in terms[:-1]), Fraction(-terms[-1][1], content)


class Facts:
    """Atoms that are known to hold."""

    def __init__(self) -> None:
        self._known: dict[Terms, tuple[tuple[Fraction, int], ...]] = {}
        self.variables: dict[int, int] = {}

    def plus(self, facts: Iterable[Atom]) -> "Facts":
        """These facts and some more."""
        more = Facts()
        more._known, more.variables = dict(self._known), dict(self.variables)
        for terms, signs in facts:
            base, level = _shifted(terms)
            more._known[base] = (*more._known.get(base, ()), (level, signs))
            if len(base) == 1 and sum(base[0][0]) == 1:
                more.variables[base[0][0].index(1)] = more._by_levels(base)
        return more

    def possible(self, terms: Terms) -> int:
        """The signs that the polynomial may still have."""
        return self._by_levels(terms) & self.by_terms(terms)

    def _by_levels(self, terms: Terms) -> int:
        base, level = _shifted(terms)
        possible = ANY
        for other, signs in self._known.get(base, ()):
            if other == level:
                possible &= signs
            elif other > level and not signs & NEGATIVE:
                possible &= POSITIVE
            elif other < level and not signs & POSITIVE:
                possible &= NEGATIVE
        return possible

    def by_terms(self, terms: Terms) -> int:
        """The signs that the polynomial may have, judged by those of its variables alone."""
        seen, may_vanish = 0, True
        for exponents, value in terms:
            signs = sign_of(value)
            for variable, power in enumerate(exponents):
                if power:
                    signs = _times(signs, self.variables.get(variable, ANY), power)
            seen |= signs & ~ZERO
            if seen == NEGATIVE | POSITIVE:
                return ANY
            may_vanish = may_vanish and bool(signs & ZERO)
        return seen | (ZERO if may_vanish else 0)


def _times(signs: int, factor: int, power: int) -> int:
    """The signs of p·x^power, given those of p and x."""
    product = factor & ZERO
    if factor & POSITIVE:
        product |= signs
    if factor & NEGATIVE:
        product |= flipped(signs) if power % 2 else signs
    return product


def simplify(formula: Formula, facts: Facts, algebra: Algebra) -> Formula:
    """A formula that is equivalent wherever the facts hold, and usually much smaller."""
    for _ in range(_MOST_PASSES):
        simpler = _pass(formula, facts, algebra)
        if simpler == formula:
            break
        formula = simpler
    return formula


def polish(formula: Formula, facts: Facts, algebra: Algebra) -> Formula:
    """Simplify further by gathering the parts that share a member, as p ∧ (q ∨ r).

    This is for a final result: it hides the cases that an elimination treats one by one.
    """
    while True:
        shorter = simplify(_gathered(formula, algebra), facts, algebra)
        if len(list(atoms(shorter))) >= len(list(atoms(formula))):
            return formula
        formula = shorter


def _gathered(formula: Formula, algebra: Algebra) -> Formula:
    if isinstance(formula, Atom):
        return formula
    outer, inner = formula.conjunctive, not formula.conjunctive
    rows = [parts_of(_gathered(part, algebra), inner) for part in formula.parts]
    while counts := Counter(member for row in rows for member in row):
        algebra.deadline.check()
        shared, count = counts.most_common(1)[0]
        if count == 1:
            break
        rest = [join(inner, (m for m in row if m != shared)) for row in rows if shared in row]
        rows = [(shared, join(outer, rest))] + [row for row in rows if shared not in row]
    return join(outer, (join(inner, row) for row in rows))


def _pass(formula: Formula, facts: Facts, algebra: Algebra) -> Formula:
    algebra.deadline.check()
    if isinstance(formula, Atom):
        return _atom(formula, facts, algebra)
    conjunctive = formula.conjunctive
    decisive = FALSE if conjunctive else TRUE
    merged: dict[Terms, int] = {}
    for part in formula.parts:
        if isinstance(part, Atom):
            signs = part.signs if conjunctive else ANY ^ part.signs
            merged[part.terms] = merged.get(part.terms, ANY) & signs
    if 0 in merged.values():
        return decisive
    # An OR is handled as the AND of its negated atoms. Each is simplified by the others as they
    # then stand, so that two atoms never remove each other.
    pending = [Atom(terms, signs) for terms, signs in sorted(merged.items(), key=_plainest)]
    done: list[Formula] = []
    for index, atom in enumerate(pending):
        simpler = _atom(atom, facts.plus(pending[index + 1 :]), algebra)
        if simpler == FALSE:
            return decisive
        facts = facts.plus(p for p in parts_of(simpler, True) if isinstance(p, Atom))
        done.append(simpler if conjunctive else negation(simpler))
    for part in formula.parts:
        if isinstance(part, Junction):
            done.append(_pass(part, facts, algebra))
            if done[-1] == decisive:
                return decisive
    joined = join(conjunctive, done)
    if isinstance(joined, Atom) or joined.conjunctive != conjunctive or not joined.parts:
        return joined
    return _factored(conjunctive, _unabsorbed(conjunctive, joined.parts, algebra))


def _plainest(item: tuple[Terms, int]) -> tuple[int, Terms]:
    return len(item[0]), item[0]


def _atom(atom: Atom, facts: Facts, algebra: Algebra) -> Formula:
    possible = facts.possible(atom.terms)
    if not possible & atom.signs:
        return FALSE
    if not possible & ~atom.signs:
        return TRUE
    zeros = [variable for variable, signs in facts.variables.items() if signs == ZERO]
    left = tuple(term for term in atom.terms if not any(term[0][v] for v in zeros))
    if len(left) < len(atom.terms):
        return _pass(algebra.atom(algebra.polynomial(left), atom.signs), facts, algebra)
    if len(left) > 1 and facts.by_terms(left) != ANY:
        # No two terms can cancel, so the sum is zero only if each of them is.
        vanishes = join(True, (algebra.atom(algebra.polynomial((t,)), ZERO) for t in left))
        return _pass(vanishes if atom.signs & ZERO else negation(vanishes), facts, algebra)
    # An equation is the most useful form, to later eliminations and to the simplifier itself.
    if possible & atom.signs == ZERO:
        return Atom(atom.terms, ZERO)
    return atom


def _unabsorbed(conjunctive: bool, parts: Sequence[Formula], algebra: Algebra) -> list[Formula]:
    """Drop what another part absorbs, as p absorbs p ∧ q in an OR."""
    members = [parts_of(part, not conjunctive) for part in parts]
    signs = [{m.terms: m.signs for m in row if isinstance(m, Atom)} for row in members]

    def covered(member: Formula, row: int) -> bool:
        if isinstance(member, Junction):
            return member in members[row]
        if (other := signs[row].get(member.terms)) is None:
            return False
        return not (member.signs & ~other if conjunctive else other & ~member.signs)

    kept = dict.fromkeys(range(len(parts)))
    for i in reversed(range(len(parts))):
        algebra.deadline.check()
        if any(j != i and all(covered(member, i) for member in members[j]) for j in kept):
            del kept[i]
    return [parts[i] for i in kept]


def _factored(conjunctive: bool, parts: Sequence[Formula]) -> Formula:
    """Pull out what all parts share, and merge two that differ in the sign of one polynomial."""
    inner = not conjunctive
    rows = [parts_of(part, inner) for part in parts]
    shared = [member for member in rows[0] if all(member in row for row in rows[1:])]
    if shared and len(rows) > 1:
        rest = (join(inner, (m for m in row if m not in shared)) for row in rows)
        return join(inner, [*shared, join(conjunctive, rest)])
    merged = list(parts)
    seen: dict[tuple[Terms, frozenset[Formula]], tuple[int, int]] = {}
    for i, row in enumerate(rows):
        for member in row:
            if isinstance(member, Atom):
                others = [m for m in row if m != member]
                j, signs = seen.setdefault((member.terms, frozenset(others)), (i, member.signs))
                if j != i and merged[j] is parts[j]:
                    pair = join(conjunctive, [member, Atom(member.terms, signs)])
                    merged[j] = join(inner, [*others, pair])
                    merged[i] = Junction(conjunctive, ())
                    break
    return join(conjunctive, merged)
