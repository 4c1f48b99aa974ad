"""The least distance from a centre to a counterexample."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from qcformal.core.errors import InternalError, LimitExceeded, Undecided
from qcformal.core.numbers import Number
from qcformal.engine.decider import Decider
from qcformal.engine.missing import with_value
from qcformal.engine.procedure import Unfinished
from qcformal.engine.procedures import least_size
from qcformal.points import Point
from qcformal.runtime.deadline import Deadline

TOLERANCE = Fraction(1, 2**30)
"""Where no nearest point exists, the one given is at most this much further, relatively."""

_EXACT_SHARE = 2 / 3  # Of a time limit. The rest is kept for narrowing the bounds.
_PROBES = 12  # A ball first gets this share of the time for narrowing.
_NARROW = 1 + Fraction(1, 2**20)
_NEAR_HARD = Fraction(9, 8)
_RANGE = 2**256
_FIRST_SIZES = (Fraction(1, 16), 1, 16, 2**12)


@dataclass
class Nearest:
    """A search for the least `size` of a ball with a counterexample.

    The fields hold what is proved so far, so they are still true if `run` gives up.
    """

    decider: Decider
    centre: Point
    point: Any = None
    lower: Number | float = 0
    upper: Number | float = math.inf
    attained: bool | None = None

    def run(self, deadline: Deadline) -> None:
        """Finish the search, starting from `point` if that is set."""
        if self.point is not None:
            self._keep(self.point)
        if self.decider.problem.ball._space is not None:
            self._by_listing(deadline)
        elif self.decider.problem.ball._counts:
            self._by_counting(deadline)
        else:
            with deadline.watching():
                self._in_space(deadline)

    def bound(self, deadline: Deadline) -> None:
        """`run`, or if that takes too long, make the bounds as narrow as the time allows."""
        with suppress(Undecided):
            self.decider.procedure.prepare(deadline)
            self.run(deadline.within(_EXACT_SHARE * deadline.remaining()))
            return
        if not deadline.limited:
            return
        with suppress(Undecided), deadline.watching():
            self._narrow(deadline)
            if self.lower == self.upper:
                self._attain(deadline)

    def _narrow(self, deadline: Deadline) -> None:
        """Bisect from both ends. Balls near the distance are the hard ones, so those wait."""
        patience, whole = deadline.remaining() / _PROBES, self.decider.problem.ball._counts
        hard: list[Number] = []
        while self.lower < self.upper:
            if not (sizes := self._next_sizes(hard)):
                if not hard or patience >= deadline.remaining():
                    return
                patience, hard = 4 * patience, []
            for size in sizes:
                deadline.check()
                if not self.lower <= size < self.upper:
                    continue
                try:
                    if not self._try(size, deadline.within(patience)):
                        everywhere = whole and size == self.decider.problem.n
                        self.lower = math.inf if everywhere else size + whole
                except (Undecided, LimitExceeded):
                    hard.append(size)

    def _next_sizes(self, hard: list[Number]) -> list[Number]:
        """A size on either side of the hard ones, while there is room."""
        n, whole = self.decider.problem.n, self.decider.problem.ball._counts
        lower, upper = self.lower - whole, min(self.upper, n + 1) if whole else self.upper
        inside = [size for size in hard if lower < size < upper]
        gaps = [(max(inside), upper), (lower, min(inside))] if inside else [(lower, upper)]
        if whole:
            return [int(low + high) // 2 for low, high in gaps if high - low > 1]
        ratio = _NEAR_HARD if inside else _NARROW
        sizes = (_between(low, high) for low, high in gaps if high > low * ratio)
        return [size for size in sizes if 1 < size * _RANGE < _RANGE**2]

    def _keep(self, point: Point) -> None:
        self.upper = min(self.upper, self._ball.measure(self.centre, point))
        self.point = point

    def _try(self, size: Number, deadline: Deadline) -> bool:
        point = self.decider.resized(size).find(self.centre, deadline)
        if point is not None:
            self._keep(point)
        return point is not None

    def _by_listing(self, deadline: Deadline) -> None:
        """On finitely many points, bisect their distances."""
        ball, sizes = self.decider.problem.ball, set()
        assert ball._space is not None
        for j in range(len(ball._space)):
            deadline.check()
            sizes.add(ball.measure(self.centre, ball._space.engine_point(j)))
        ordered = sorted(size for size in sizes if size < math.inf)
        while open_sizes := [size for size in ordered if self.lower <= size < self.upper]:
            if not self._try(size := open_sizes[len(open_sizes) // 2], deadline):
                self.lower = next((other for other in ordered if other > size), math.inf)
        self.lower, self.attained = self.upper, self.point is not None

    def _by_counting(self, deadline: Deadline) -> None:
        # Small balls are the cheap ones, so the radius doubles upwards before it is bisected.
        n, gentle = self.decider.problem.n, False
        while self.lower < self.upper:
            lower = int(self.lower)
            highest = n if self.point is None else (lower + int(self.upper) - 1) // 2
            radius = lower if gentle else min(2 * lower, highest)
            if lower:
                deadline.check()
            try:
                if not self._try(radius, deadline):
                    self.lower = math.inf if radius == n else radius + 1
            except LimitExceeded:
                if radius == lower:
                    raise
                gentle = True
        self.attained = self.point is not None

    def _in_space(self, deadline: Deadline) -> None:
        problem = self.decider.problem
        size: Number | None = 0
        if not self._try(0, deadline):
            try:
                size = least_size(
                    self.decider.procedure, problem, self.centre, self.point, deadline
                )
            except Unfinished as proved:
                self.lower = proved.lower
                if proved.point is not None:
                    reach = self._ball.measure(self.centre, proved.point)
                    self.decider.resized(reach).checked_label(self.centre, proved.point)
                    self._keep(proved.point)
                raise
            except NotImplementedError:
                return self._by_bisection(deadline)
        if (math.inf if size is None else size) > self.upper:
            raise InternalError("the least distance found is beyond a known counterexample")
        self.lower = self.upper = math.inf if size is None else size
        self._attain(deadline)

    def _by_bisection(self, deadline: Deadline) -> None:
        """Bounds a relative 2⁻²⁰ apart, where no procedure gives the least size."""
        problem = self.decider.problem
        for size in _FIRST_SIZES:  # A ball may have a fast procedure where all space has none.
            with suppress(Undecided):
                if self.point is None and not self._try(size, deadline):
                    self.lower = size
        if self.point is None:
            anywhere = self._ball._unlimited()._bound(problem.n, None, problem.ball.on_cube)
            # That set takes no missing value, so the models are given those.
            missing = () if isinstance(self.centre, int) else self.centre.missing
            given = problem.given_missing(missing) if missing else problem
            decider = Decider(given._replace(ball=anywhere))
            point = decider.find(with_value(self.centre, missing, 0), deadline)
            point = with_value(point, missing, math.nan)
            if point is None:
                self.lower, self.attained = math.inf, False
                return
            if self._ball.measure(self.centre, point) < math.inf:
                self._keep(point)
        self._narrow(deadline)

    @property
    def _ball(self) -> Any:
        return self.decider.problem.ball

    def _attain(self, deadline: Deadline) -> None:
        """Once the bounds meet, find a point at that size, or else just beyond."""
        size, ball = self.lower, self._ball
        if isinstance(size, float):
            self.attained = False
            return
        known = math.inf if self.point is None else ball.measure(self.centre, self.point)
        attained = known == size or self._try(size, deadline)
        if not attained:
            slack = size * (1 + TOLERANCE) if size else TOLERANCE**2
            if known > slack and not self._try(slack, deadline):
                raise InternalError("no counterexample lies just beyond the least distance")
        self.attained = attained


def _between(low: Number | float, high: Number | float) -> Number:
    """A short binary number between two sizes. They may be 0 and ∞, and far apart."""
    if isinstance(low, float) or isinstance(high, float):
        return 4 * Fraction(2) ** _exponent(Fraction(low)) if low else 1
    if not low:
        return Fraction(2) ** _exponent(high) / 4
    if high > 4 * low:
        return Fraction(2) ** ((_exponent(low) + _exponent(high) + 1) // 2)
    unit = Fraction(2) ** _exponent(high - low) / 2
    return round((low + high) / (2 * unit)) * unit


def _exponent(value: Number) -> int:
    """⌊log₂ value⌋."""
    guess = value.numerator.bit_length() - value.denominator.bit_length()
    return guess - (value < Fraction(2) ** guess)
