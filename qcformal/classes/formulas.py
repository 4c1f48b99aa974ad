"""Classes of small formulas: k-CNF, k-DNF, k-decision lists and decision trees.

Each is built up from smaller members, and a function is kept the first time that it appears. No
formula counts these classes, so one that is too large is refused when it outgrows the limit.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from qcformal.classes.concept_class import ConceptClass, variable_count
from qcformal.classes.packed import Indices, Packed, cube, first_occurrences, flip, keys, pack
from qcformal.classes.tables import MAX_ENTRIES, check_size
from qcformal.core.errors import LimitExceeded
from qcformal.core.numbers import integer
from qcformal.models import Conjunction, Model, parse

Term: TypeAlias = tuple[tuple[int, int], ...]
"""A conjunction of literals, as pairs of a variable and its value."""

_MAX_FUNCTIONS = 1 << 20


def _terms(name: str, n: int, k: int) -> tuple[list[Term], Packed]:
    """The conjunctions of at most k literals, shortest first, and their tables."""
    sizes = range(min(k, n) + 1)
    check_size(name, n, sum(math.comb(n, j) << j for j in sizes), "or more functions")
    terms = [
        tuple(zip(variables, values, strict=True))
        for j in sizes
        for variables in itertools.combinations(range(n), j)
        for values in itertools.product((1, 0), repeat=j)
    ]
    literals = pack(1 - cube(n).T), pack(cube(n).T)
    tables = np.repeat(pack(np.ones((1, 1 << n), np.uint8)), len(terms), axis=0)
    for table, term in zip(tables, terms, strict=True):
        for variable, value in term:
            table &= literals[value][variable]
    return terms, tables


def short_conjunctions(n: int, k: int) -> ConceptClass:
    """The conjunctions of at most k literals, shortest first, and then the constant 0.

    Parameters
    ----------
    n : int
        The number of variables.
    k : int
        The most literals in a conjunction.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> len(short_conjunctions(3, 1))
    8
    """
    n, k = variable_count(n), integer(k, "k")
    name = f"short_conjunctions({n}, {k})"
    terms, tables = _terms(name, n, k)
    tables = np.concatenate([tables, np.zeros_like(tables[:1])])
    return ConceptClass._of(name, n, tables, partial(_conjunction, n, [*terms, ((0, 0), (0, 1))]))


def _conjunction(n: int, terms: Sequence[Term], index: int) -> Model:
    negative, positive = ([i for i, v in terms[index] if v == value] for value in (0, 1))
    return Conjunction(n, positive=positive, negative=negative)


class _Pool:
    """Distinct functions, starting with constants. A link says what each other one is made of."""

    def __init__(self, name: str, n: int, constants: Packed) -> None:
        self.name, self.n, self.tables = name, n, constants
        self.links = np.zeros((len(constants), 3), np.int64)
        self._limit = min(_MAX_FUNCTIONS, MAX_ENTRIES >> n)
        self._sorted = np.sort(keys(constants))

    def require(self, size: int) -> None:
        """Refuse a class that is known to have at least this many functions, if they do not fit."""
        if size > self._limit:
            raise LimitExceeded(
                f"{self.name} is too large to hold: it has more than the limit of "
                f"{self._limit:,} functions"
            )

    def add(self, tables: Packed, rule: int, first: Indices, second: Indices | None = None) -> None:
        """Keep the new ones of these functions, which a rule made from earlier ones."""
        places = np.searchsorted(self._sorted, keys(tables)) % len(self._sorted)
        new = np.flatnonzero(self._sorted[places] != keys(tables))
        new = new[first_occurrences(tables[new])]
        self.require(len(self.tables) + len(new))
        links = np.full(len(new), rule), first[new], (first if second is None else second)[new]
        self.tables = np.concatenate([self.tables, tables[new]])
        self.links = np.concatenate([self.links, np.column_stack(links)])
        self._sorted = np.sort(np.concatenate([self._sorted, keys(tables[new])]), kind="stable")

    def finished(self, write: Callable[[Indices, int], str]) -> ConceptClass:
        """The class. `write` gives a member's formula from the links."""
        member = partial(_parsed, self.n, write, self.links)
        return ConceptClass._of(self.name, self.n, self.tables, member)


def _parsed(n: int, write: Callable[[Indices, int], str], links: Indices, index: int) -> Model:
    return parse(write(links, index), n)


def _written(term: Term, *, negated: bool = False) -> str:
    literals = [f"{'~' * (value == negated)}x{variable}" for variable, value in term]
    joined = (" | " if negated else " & ").join(literals)
    return f"({joined})" if len(term) > 1 else joined


def _constant(label: int) -> str:
    return "x0 | ~x0" if label else "x0 & ~x0"


def _normal_form(family: str, n: object, k: object) -> ConceptClass:
    """A k-CNF is the negation of a k-DNF, which is a union of terms."""
    n, k, negated = variable_count(n), integer(k, "k", least=1), family == "k_cnf"
    name = f"{family}({n}, {k})"
    terms, tables = _terms(name, n, k)
    pool = _Pool(name, n, np.zeros_like(tables[:1]))
    pool.require(1 << math.comb(n, min(k, n // 2)))  # Unions of monotone terms of one length.
    for rule in range(1, len(terms)):
        pool.add(pool.tables | tables[rule], rule, np.arange(len(pool.tables)))
    if negated:
        pool.tables ^= tables[0]
    return pool.finished(partial(_write_normal_form, terms, negated))


def _write_normal_form(terms: Sequence[Term], negated: bool, links: Indices, index: int) -> str:
    parts = []
    while index:
        rule, index, _ = links[index].tolist()
        parts.append(_written(terms[rule], negated=negated))
    return (" & " if negated else " | ").join(reversed(parts)) or _constant(negated)


def k_cnf(n: int, k: int) -> ConceptClass:
    """The conjunctions of any number of clauses of at most k literals, with both constants.

    Parameters
    ----------
    n : int
        The number of variables.
    k : int
        The most literals in a clause, at least 1.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> len(k_cnf(3, 2))
    166
    """
    return _normal_form("k_cnf", n, k)


def k_dnf(n: int, k: int) -> ConceptClass:
    """The disjunctions of any number of terms of at most k literals, with both constants.

    Parameters
    ----------
    n : int
        The number of variables.
    k : int
        The most literals in a term, at least 1.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> len(k_dnf(3, 1))
    28
    """
    return _normal_form("k_dnf", n, k)


def k_decision_lists(n: int, k: int) -> ConceptClass:
    """The decision lists whose rules each test a conjunction of at most k literals.

    Parameters
    ----------
    n : int
        The number of variables.
    k : int
        The most literals in a rule, at least 1.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> len(k_decision_lists(3, 1)), len(k_decision_lists(3, 2))
    (96, 254)
    """
    n, k = variable_count(n), integer(k, "k", least=1)
    name = f"k_decision_lists({n}, {k})"
    terms, tests = _terms(name, n, k)
    pool = _Pool(name, n, np.stack([np.zeros_like(tests[0]), tests[0]]))
    pool.require(1 << math.comb(n, min(k, n // 2)))
    start = 0
    while start < len(pool.tables):  # Each round puts one rule in front of the newest lists.
        tails = np.arange(start, start := len(pool.tables))
        for test in range(1, len(terms)):
            pool.add(pool.tables[tails] & ~tests[test], 2 * test, tails)
            pool.add(pool.tables[tails] | tests[test], 2 * test + 1, tails)
    return pool.finished(partial(_write_list, terms))


def _write_list(terms: Sequence[Term], links: Indices, index: int) -> str:
    if index < 2:
        return _constant(index)
    rule, tail, _ = links[index].tolist()
    test = _written(terms[rule >> 1], negated=not rule & 1)
    return test if tail < 2 else f"{test} {'&|'[rule & 1]} ({_write_list(terms, links, tail)})"


def decision_trees(n: int, depth: int) -> ConceptClass:
    """The functions of decision trees that test at most `depth` variables on any path.

    Parameters
    ----------
    n : int
        The number of variables.
    depth : int
        The most tests on a path. At 0, the class is the two constants.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> [len(decision_trees(3, depth)) for depth in range(4)]
    [2, 8, 62, 256]
    """
    n, depth = variable_count(n), integer(depth, "depth")
    name = f"decision_trees({n}, {depth})"
    _, tables = _terms(name, n, min(depth, 1))
    pool = _Pool(name, n, np.stack([np.zeros_like(tables[0]), tables[0]]))
    for _ in range(min(depth, n)):
        shallower = pool.tables
        for variable, ones in enumerate(tables[1::2]):
            # Subtrees need not test the variable, and each pair of those gives its own function.
            free = np.flatnonzero((flip(shallower, variable) == shallower).all(axis=1))
            pool.require(len(free) ** 2)
            low, high = np.repeat(free, len(free)), np.tile(free, len(free))
            pool.add(shallower[low] & ~ones | shallower[high] & ones, variable, low, high)
    return pool.finished(_write_tree)


def _write_tree(links: Indices, index: int) -> str:
    if index < 2:
        return _constant(index)
    variable, *children = links[index].tolist()
    return " | ".join(
        _written(((variable, value),)) + f" & ({_write_tree(links, child)})" * (child > 1)
        for value, child in enumerate(children)
        if child
    )
