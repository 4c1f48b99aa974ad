"""Log-Lipschitz distributions on the cube, given as a product of positive factors.

A distribution is α-log-Lipschitz if flipping one bit changes a point's mass by a factor of at most
α. Here each factor looks up a sum Σ stride·x[i] in a table. Reading the bits in order, the partial
sums of the unfinished factors are all that must be remembered, so they are the states of a layered
automaton. Masses, samples and risks are passes over its layers, and the cube is never listed.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import (
    Number,
    clear_denominators,
    exact_vector,
    integer,
    items,
    simplest,
    to_json,
)
from qcformal.core.sums import watched
from qcformal.geometry.distributions import Distribution, Finite, Layer
from qcformal.points import MAX_DIMENSION

MAX_STATES = 1 << 20

_Factor = tuple[tuple[int, ...], tuple[Number, ...]]


class LogLipschitz(Distribution):
    """The distribution on {0,1}ⁿ whose mass is proportional to a product of positive factors.

    Markov chains, Ising models and exchangeable distributions are of this form.

    Parameters
    ----------
    n : int
        The number of bits.
    factors : dict, or list of pairs
        For a tuple of k variables, their weights. With 2ᵏ weights, entry j is for the setting in
        which the i-th of the variables is bit i of j. With k + 1, entry j is for j ones among them.

    Raises
    ------
    InvalidValue
        If a weight is not positive, or a factor has the wrong number of them.
    LimitExceeded
        On sampling or an exact risk, if too many factors are unfinished at once when the bits are
        read in order: the limit is 2²⁰ states in all.

    Examples
    --------
    >>> import qcformal as qc
    >>> chain = qc.LogLipschitz(500, {(i, i + 1): [2, 1, 1, 2] for i in range(499)})
    >>> chain.log_lipschitz_constant, chain.sample(3).shape
    (4, (3, 500))
    """

    _fields = ("n", "factors")
    factors: tuple[_Factor, ...]

    def __init__(self, n: int, factors: Mapping[Any, Any] | Iterable[Any]) -> None:
        n = integer(n, "n", least=1, most=MAX_DIMENSION)
        pairs = factors.items() if isinstance(factors, Mapping) else items(factors, "factors")
        checked = (_factor(pair, n, f"factor {k}") for k, pair in enumerate(pairs))
        self._set(n=n, factors=tuple(checked))

    def to_dict(self) -> dict[str, Any]:
        """A JSON object of kind `log_lipschitz`."""
        factors = [[list(bits), list(map(to_json, weights))] for bits, weights in self.factors]
        return {"kind": "log_lipschitz", "n": self.n, "factors": factors}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The distribution that `to_dict` describes."""
        return cls(**fields(document, ["n", "factors"]))

    @cached_property
    def _tables(self) -> list[list[int]]:
        return [list(clear_denominators(weights)[0]) for _, weights in self.factors]

    @cached_property
    def _strides(self) -> list[dict[int, int]]:
        """For each variable, what a 1 adds to the sum of each factor that reads it."""
        strides: list[dict[int, int]] = [{} for _ in range(self.n)]
        for factor, (bits, weights) in enumerate(self.factors):
            for position, index in enumerate(bits):
                strides[index][factor] = 1 if len(weights) == len(bits) + 1 else 1 << position
        return strides

    @cached_property
    def log_lipschitz_constant(self) -> Number:
        """The least α such that the masses of neighbours are within a factor α of each other."""
        alike = {tuple(strides.items()): index for index, strides in enumerate(self._strides)}
        return simplest(max(map(self._greatest_ratio, alike.values())))

    def _greatest_ratio(self, index: int) -> Fraction:
        own = self._strides[index]
        neighbours = {other for factor in own for other in self.factors[factor][0]} - {index}
        steps = Counter(tuple(self._strides[j].get(f, 0) for f in own) for j in neighbours)
        # Factors that share no other variable reach their extremes independently.
        groups = {frozenset([k]) for k in range(len(own))}
        for step in steps:
            joined = {group for group in groups if any(step[k] for k in group)}
            groups = groups - joined | {frozenset().union(*joined)}
        lookups = [(self._tables[factor], stride) for factor, stride in own.items()]
        least = greatest = Fraction(1)
        for group in map(sorted, groups):
            reached = {(0,) * len(group)}
            for step, count in steps.items():
                if any(part := [step[k] for k in group]):
                    _check_states(len(reached) * (count + 1))
                    moves = [[times * stride for stride in part] for times in range(count + 1)]
                    reached = {tuple(map(add, sums, move)) for sums in reached for move in moves}
            tables = [lookups[k] for k in group]
            ratios = [
                Fraction(
                    math.prod(t[s + stride] for (t, stride), s in zip(tables, sums, strict=True)),
                    math.prod(t[s] for (t, _), s in zip(tables, sums, strict=True)),
                )
                for sums in reached
            ]
            least, greatest = least * min(ratios), greatest * max(ratios)
        return max(greatest, 1 / least)

    def listed(self) -> Finite:
        """The same distribution as a list of all its points, for n up to 20."""
        _check_states(1 << self.n)
        weights = [(0, 1)]
        for layer in self._layers:
            weights = [
                (after, weight * w) for state, weight in weights for after, w in layer[state]
            ]
        total = sum(weight for _, weight in weights)
        points = np.array(list(itertools.product((0, 1), repeat=self.n)))
        return Finite(points, [Fraction(weight, total) for _, weight in weights])

    def _automaton(self, wanted: Sequence[int]) -> tuple[list[int], list[Layer]]:
        """Every variable in some order, and the layers. `wanted` comes first, if that is cheap."""
        order = list(dict.fromkeys([*wanted, *range(self.n)]))
        if order != sorted(order):
            with suppress(LimitExceeded):
                return order, self._build(order, min(MAX_STATES, 4 * sum(map(len, self._layers))))
        return sorted(order), self._layers

    @cached_property
    def _layers(self) -> list[Layer]:
        return self._build(range(self.n), MAX_STATES)

    def _build(self, order: Sequence[int], room: int) -> list[Layer]:
        last = {factor: index for index in order for factor in self._strides[index]}
        layers: list[Layer] = []
        states: Iterable[tuple[int, ...]] = [()]
        unfinished: list[int] = []
        for index in watched(order):
            strides = self._strides[index]
            live = list(dict.fromkeys([*unfinished, *strides]))
            padding, step = (0,) * (len(live) - len(unfinished)), [strides.get(f, 0) for f in live]
            ending = [(k, self._tables[f]) for k, f in enumerate(live) if last[f] == index]
            kept = [k for k, f in enumerate(live) if last[f] != index]
            numbers: dict[tuple[int, ...], int] = defaultdict(itertools.count().__next__)
            layers.append([])
            for state in watched(states):
                off = state + padding
                moves = [
                    (numbers[tuple([s[k] for k in kept])], math.prod([t[s[k]] for k, t in ending]))
                    for s in (off, tuple(map(add, off, step)))
                ]
                layers[-1].append(moves)
            states, unfinished = list(numbers), [live[k] for k in kept]
            room -= len(numbers) * (1 + len(kept) // 8)
            _check_states(MAX_STATES - room)
        return layers

    @cached_property
    def _chances(self) -> list[tuple[NDArray[np.float64], NDArray[np.intp]]]:
        """For each layer and state, the chance of a 1, and the next state after each bit."""
        found, rest = [], np.zeros(1)
        for layer in watched(self._layers[::-1]):
            after = np.array([[state for state, _ in moves] for moves in layer])
            logs = rest[after] + [[math.log(weight) for _, weight in moves] for moves in layer]
            rest = np.logaddexp(logs[:, 0], logs[:, 1])
            found.append((np.exp(logs[:, 1] - rest), after))
            rest -= rest.max()
        return found[::-1]

    def _draw(self, generator: np.random.Generator, count: int) -> NDArray[np.uint8]:
        points, states = np.empty((count, self.n), dtype=np.uint8), np.zeros(count, dtype=np.intp)
        for index, (chances, after) in enumerate(self._chances):
            points[:, index] = generator.random(count) < chances[states]
            states = after[states, points[:, index]]
        return points

    def __repr__(self) -> str:
        return f"<LogLipschitz: {len(self.factors):,} factors, n = {self.n}>"


def _factor(pair: object, n: int, name: str) -> _Factor:
    if len(parts := items(pair, name)) != 2:
        raise InvalidValue(f"{name} must be a pair (variables, weights), not {shown(pair)}")
    if isinstance(parts[0], set | frozenset):
        raise InvalidValue(f"the variables of {name} must have an order, so give a tuple")
    listed = [parts[0]] if isinstance(parts[0], Integral) else items(parts[0], name)
    bits = tuple(integer(index, f"a variable of {name}", most=n - 1) for index in listed)
    if not bits or len(set(bits)) < len(bits):
        raise InvalidValue(f"{name} needs one or more distinct variables, not {shown(bits)}")
    weights = tuple(exact_vector(parts[1], f"the weights of {name}"))
    if len(weights) not in (len(bits) + 1, 1 << len(bits)):
        raise InvalidValue(
            f"{name} has {len(bits)} variables, so it needs 2^{len(bits)} weights, one for each "
            f"setting, or {len(bits) + 1}, one for each number of ones; it has {len(weights)}"
        )
    if min(weights) <= 0:
        raise InvalidValue(f"the weights of {name} must be positive, not {min(weights)}")
    return bits, weights


def _check_states(count: int) -> None:
    if count > MAX_STATES:
        raise LimitExceeded(
            f"this needs more than {MAX_STATES:,} states of the distribution; number the variables "
            "so that each factor's are close together, or use fewer or smaller factors"
        )
