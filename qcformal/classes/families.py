"""Conjunctions, parities, majorities and decision lists."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.classes.concept_class import ConceptClass, variable_count
from qcformal.classes.packed import Indices, Packed, cube, first_occurrences, keys, pack
from qcformal.classes.tables import check_size
from qcformal.classes.unlisted import if_too_large
from qcformal.core.numbers import integer
from qcformal.models import LTF, Conjunction, DecisionList, Model, Parity


def _literals(n: int) -> tuple[Packed, Packed]:
    """The tables of the variables, and of the constant 1."""
    return pack(cube(n).T), pack(np.ones((1, 1 << n), np.uint8))


def _variables_in(n: int, index: int) -> list[int]:
    return [i for i in range(n) if index >> i & 1]


def conjunctions(n: int) -> ConceptClass:
    """The 3^n conjunctions of literals, the empty one first, and then the constant 0.

    Parameters
    ----------
    n : int
        The number of variables.

    Returns
    -------
    ConceptClass

    Examples
    --------
    >>> len(conjunctions(3))
    28
    """
    n = variable_count(n)
    if unlisted := if_too_large("conjunctions", n, 3**n + 1):
        return unlisted
    name = f"conjunctions({n})"
    variables, tables = _literals(n)
    for variable in variables:
        tables = np.concatenate([tables, tables & variable, tables & ~variable])
    tables = np.concatenate([tables, np.zeros_like(tables[:1])])
    return ConceptClass._of(name, n, tables, partial(_conjunction, n))


def _conjunction(n: int, index: int) -> Model:
    if index == 3**n:
        return Conjunction(n, positive=[0], negative=[0])
    positive, negative = ([i for i in range(n) if index // 3**i % 3 == d] for d in (1, 2))
    return Conjunction(n, positive=positive, negative=negative)


def monotone_conjunctions(n: int) -> ConceptClass:
    """The 2^n conjunctions of unnegated variables. The constant 0 is not one of them.

    Parameters
    ----------
    n : int
        The number of variables.

    Returns
    -------
    ConceptClass

    Examples
    --------
    >>> from qcformal import classes
    >>> len(classes.monotone_conjunctions(3))
    8
    """
    n = variable_count(n)
    if unlisted := if_too_large("monotone_conjunctions", n, 2**n):
        return unlisted
    name = f"monotone_conjunctions({n})"
    variables, tables = _literals(n)
    for variable in variables:
        tables = np.concatenate([tables, tables & variable])
    return ConceptClass._of(name, n, tables, partial(_monotone_conjunction, n))


def _monotone_conjunction(n: int, index: int) -> Model:
    return Conjunction(n, positive=_variables_in(n, index))


def parities(n: int) -> ConceptClass:
    """The 2^n sums of variables modulo 2, without their negations. The empty sum is 0.

    Parameters
    ----------
    n : int
        The number of variables.

    Returns
    -------
    ConceptClass

    Examples
    --------
    >>> from qcformal import classes
    >>> classes.parities(2).matrix.tolist()
    [[0, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1], [0, 1, 1, 0]]
    """
    n = variable_count(n)
    if unlisted := if_too_large("parities", n, 2**n):
        return unlisted
    name = f"parities({n})"
    variables, true = _literals(n)
    tables = np.zeros_like(true)
    for variable in variables:
        tables = np.concatenate([tables, tables ^ variable])
    return ConceptClass._of(name, n, tables, partial(_parity, n))


def _parity(n: int, index: int) -> Model:
    return Parity(n, _variables_in(n, index))


def majorities(n: int, *, ties: int | None = None) -> ConceptClass:
    """The majority vote of each set of an odd number of variables.

    Parameters
    ----------
    n : int
        The number of variables.
    ties : 0 or 1, optional
        The label of a tied vote. If it is given, every set that is not empty has a member.

    Returns
    -------
    ConceptClass

    Raises
    ------
    LimitExceeded
        If the class is too large to hold.

    Examples
    --------
    >>> len(majorities(4)), len(majorities(4, ties=1))
    (8, 15)
    """
    n, tie = variable_count(n), None if ties is None else integer(ties, "ties", most=1)
    name = f"majorities({n})" if tie is None else f"majorities({n}, ties={tie})"
    check_size(name, n, 2 ** (n - 1) if tie is None else 2**n - 1)
    points = np.arange(1 << n, dtype=np.uint16)
    sets = points[1:] if tie is not None else points[np.bitwise_count(points) % 2 == 1]
    needed = (np.bitwise_count(sets) + 2 - (tie or 0)) // 2
    rows = zip(sets, needed, strict=True)
    tables = np.concatenate([pack(np.bitwise_count(points & s)[None] >= t) for s, t in rows])
    return ConceptClass._of(name, n, tables, partial(_majority, n, sets, needed))


def _majority(n: int, sets: NDArray[Any], needed: NDArray[Any], index: int) -> Model:
    return LTF([int(sets[index]) >> i & 1 for i in range(n)], -int(needed[index]))


def decision_lists(n: int) -> ConceptClass:
    """The decision lists whose rules each test one literal. Each member is a shortest list.

    Parameters
    ----------
    n : int
        The number of variables.

    Returns
    -------
    ConceptClass

    Examples
    --------
    >>> len(decision_lists(3))
    96
    """
    n = variable_count(n)
    if unlisted := if_too_large("decision_lists", n, count_decision_lists(n)):
        return unlisted
    name = f"decision_lists({n})"
    variables, true = _literals(n)
    # Rule 4i + 2v + y gives the label y when x_i = v. Each round puts one in front of every list.
    tests = [test for variable in variables for test in (true & ~variable, variable)]
    tables = np.concatenate([np.zeros_like(true), true])
    links = np.full((2, 2), -1)
    start = 0
    for _ in range(n):
        tails = tables[start:]
        longer = np.concatenate([t for test in tests for t in (tails & ~test, tails | test)])
        new = first_occurrences(longer)
        new = new[~np.isin(keys(longer[new]), keys(tables), assume_unique=True)]
        links = np.concatenate([links, np.stack([new // len(tails), start + new % len(tails)], 1)])
        start = len(tables)
        tables = np.concatenate([tables, longer[new]])
    return ConceptClass._of(name, n, tables, partial(_decision_list, n, links))


def _decision_list(n: int, links: Indices, index: int) -> Model:
    rules = []
    while index >= 2:
        rule, index = links[index].tolist()
        rules.append((rule >> 2, rule >> 1 & 1, rule & 1))
    return DecisionList(n, rules, index)


def count_decision_lists(n: int) -> int:
    """The size of `decision_lists(n)`.

    A list on k ≥ 2 relevant variables is one choice of the first label, of k signs, and of an
    ordered partition of the variables into runs with equal labels, the last run not a singleton.
    """
    partitions, surjections = [1], [1]
    for _ in range(n):
        padded = [0, *surjections, 0]
        surjections = [j * (padded[j] + padded[j + 1]) for j in range(len(surjections) + 1)]
        partitions.append(sum(surjections))
    runs = ((k, partitions[k] - k * partitions[k - 1]) for k in range(2, n + 1))
    return 2 + 2 * n + sum(math.comb(n, k) * 2 ** (k + 1) * ways for k, ways in runs)
