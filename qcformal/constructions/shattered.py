"""Robustly shattered sets that are given by a rule, as their labellings are too many to list.

Several use a gate: g variables that are 0 at every point, and that both models need to be 1.
Opening the gate takes g flips, so the other variables see a ball whose radius is smaller by g.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from qcformal.core.errors import InternalError, InvalidValue, LimitExceeded, TimedOut
from qcformal.core.numbers import flag, integer, items
from qcformal.core.value import Value
from qcformal.geometry.balls import Ball, Hamming
from qcformal.models import Combination, Conjunction, Model, Parity
from qcformal.oracles.equivalence import LEQ
from qcformal.runtime.deadline import Deadline

MAX_VARIABLES = 1000
_MAX_ENTRIES = 1 << 25
_BATCH = 1024


class ConstructedSet(Value):
    """A robustly shattered set: `size` points, with a pair of models for each labelling of them.

    This is the base of the `ShatteredBy…` classes. `theorem` names the proof that every labelling
    has a pair, and `pair` has the oracle check the one that you ask for.

    Several constructions use a gate: g variables that are 0 at every point, and that both models
    need to be 1. Setting them takes g flips, so the other variables see a radius that is smaller by
    g.

    Parameters
    ----------
    n : int
        The number of variables, at most 1,000.
    radius : int
        ρ, the radius of the Hamming ball.

    Examples
    --------
    >>> import qcformal as qc
    >>> shattered = qc.constructions.ShatteredByMonotoneConjunctions(3, 1)
    >>> shattered.points
    ((0, 0, 1), (0, 1, 0))
    >>> print(*shattered.pair([0, 1]), sep=", ")
    x0, x0 & x2
    """

    _fields: ClassVar[tuple[str, ...]] = ("n", "ball")
    dimension: ClassVar[str] = "robust_vc"
    loss: ClassVar[str] = "exact"
    n: int
    ball: Ball

    def __init__(self, n: int, radius: int) -> None:
        self._set(n=integer(n, "n", least=1, most=MAX_VARIABLES), ball=Hamming(radius))

    @property
    def size(self) -> int:
        """The number of points."""
        raise NotImplementedError

    @property
    def theorem(self) -> str:
        """The result that proves the points to be shattered."""
        raise NotImplementedError

    @property
    def _radius(self) -> int:
        return min(int(self.ball.size), self.n)

    def _point(self, index: int) -> tuple[Any, ...]:
        raise NotImplementedError

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        """The models with a loss at the points that have these indices, and at no other."""
        raise NotImplementedError

    def _ones_at(self, variables: Sequence[int]) -> tuple[int, ...]:
        point = [0] * self.n
        for variable in variables:
            point[variable] = 1
        return tuple(point)

    def point(self, index: int) -> tuple[Any, ...]:
        """`points[index]`, without building the others.

        Parameters
        ----------
        index : int
            From 0.

        Examples
        --------
        >>> from qcformal import constructions
        >>> constructions.ShatteredByAllFunctions(50, 2).point(1)[:5]
        (0, 0, 1, 0, 0)
        """
        return self._point(integer(index, "index", most=self.size - 1))

    @cached_property
    def points(self) -> tuple[tuple[Any, ...], ...]:
        """The points. Raises `LimitExceeded` beyond 2²⁵ coordinates in all."""
        if self.size * self.n > _MAX_ENTRIES:
            raise LimitExceeded(
                f"{self.size:,} points in {self.n:,} dimensions are too many to hold; take them "
                "one at a time with .point(index)"
            )
        return tuple(map(self._point, range(self.size)))

    def pair(
        self, labels: Sequence[int] | str, *, check: bool = True, timeout: float | None = 60
    ) -> tuple[Model, Model]:
        """A target and a hypothesis that differ in the balls of exactly the points labelled 1.

        Parameters
        ----------
        labels : list or str
            A 0 or a 1 for each point.
        check : bool
            Whether the oracle confirms the loss at every point.
        timeout : float, optional
            Seconds for that check.

        Raises
        ------
        TimedOut
            If the oracle has not decided every point in time.
        """
        deadline = Deadline(timeout)
        given = list(labels) if isinstance(labels, str) else items(labels, "labels")
        if len(given) != self.size:
            raise InvalidValue(f"labels must have {self.size:,} entries, not {len(given):,}")
        bits = [integer(bit, f"labels[{i}]", most=1) for i, bit in enumerate(given)]
        target, hypothesis = self._pair([i for i, bit in enumerate(bits) if bit])
        if flag(check, "check"):
            self._check(LEQ(target, self.ball), hypothesis, bits, deadline)
        return target, hypothesis

    def _check(self, oracle: LEQ, hypothesis: Model, bits: list[int], deadline: Deadline) -> None:
        for start in range(0, self.size, _BATCH):
            indices = range(start, min(self.size, start + _BATCH))
            points = list(map(self._point, indices))
            answers = oracle.batch(hypothesis, points, timeout=deadline.remaining())
            if answers.unknown.any():
                raise TimedOut(
                    f"the oracle did not decide all {self.size:,} points in time; give a longer "
                    f"timeout, or check=False to rely on {self.theorem}"
                )
            for offset, index in enumerate(indices):
                # Reading an answer checks its counterexample.
                if (answers[offset].counterexample is not None) != bits[index]:
                    raise InternalError(f"the oracle rejects the loss at point {index} of {self!r}")


class ShatteredByAllFunctions(ConstructedSet):
    """The 2^(n−ρ) points that are 0 on a gate of ρ variables. No class shatters more robustly.

    Parameters
    ----------
    n : int
        The number of variables, at most 1,000.
    radius : int
        ρ, the radius of the Hamming ball.

    Examples
    --------
    >>> ShatteredByAllFunctions(3, 2).points
    ((0, 0, 0), (0, 0, 1))
    """

    theorem = "Theorem 3"

    @property
    def size(self) -> int:
        return 1 << (self.n - self._radius)

    def _point(self, index: int) -> tuple[int, ...]:
        return tuple(index << self._radius >> i & 1 for i in range(self.n))

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        nowhere, every = Conjunction(self.n, [0], [0]), (1 << self.n) - 1
        opened = (((index + 1) << self._radius) - 1 for index in lost)
        single = (Conjunction._from_masks(self.n, bits, every ^ bits) for bits in opened)
        return nowhere, Combination("or", [nowhere, *single])


class ShatteredByParities(ConstructedSet):
    """A largest set that parities shatter robustly: n unit vectors at radius 0, and else one.

    Two different parities differ somewhere in every ball of radius at least 1.

    Parameters
    ----------
    n : int
        The number of variables, at most 1,000.
    radius : int
        ρ, the radius of the Hamming ball.

    Examples
    --------
    >>> ShatteredByParities(50, 0).size, ShatteredByParities(50, 1).size
    (50, 1)
    """

    theorem = "Lemma C"

    @property
    def size(self) -> int:
        return 1 if self._radius else self.n

    def _point(self, index: int) -> tuple[int, ...]:
        return self._ones_at([index])

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        return Parity(self.n, []), Parity(self.n, lost)
