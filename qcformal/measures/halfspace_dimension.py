"""Bounds on the robust VC dimension of halfspaces in Rⁿ.

A halfspace holds a ball, misses it, or cuts it. Two different halfspaces agree on a ball only if
both hold it or both miss it. So for fixed centres, each halfspace is two bit masks, and a pair's
loss is a few bit operations. The search sweeps sampled directions to list those masks, and moves
the centres until every labelling is the loss of some pair. Floats only propose: the exact oracle
checks every pair at every centre.
"""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.constructions import ShatteredByHalfspaces
from qcformal.core.errors import InternalError, InvalidValue, LimitExceeded, TimedOut
from qcformal.core.numbers import Number, integer, items, simplest, sqrt_bounds
from qcformal.core.results import Bounds, Verdict
from qcformal.geometry.balls import L2, Ball
from qcformal.geometry.perturbations import check_ball
from qcformal.models import Halfspace
from qcformal.oracles.equivalence import LEQ
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.progress import progress_bar

_DIRECTIONS = {1: 1, 2: 200, 3: 600, 4: 600}
_DUAL_ORDER = {"l1": math.inf, "l2": 2, "linf": 1}
# The search works on whole numbers: the radius is _UNIT, and a normal is about _LENGTH long.
_UNIT, _LENGTH = 100, 1000
_SPREAD = 8 * _UNIT
_MOST_POINTS = 15  # Two masks share an int32.
_TEMPERATURE = 0.4
_ROWS = 128
# On a line, the loss is 1 on an interval or outside one, so four points cannot alternate.
_ON_A_LINE = 3

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class HalfspaceShatteredSet:
    """`pairs[L]` is a target and a hypothesis whose loss at `points[i]` is bit i of L."""

    ball: Ball
    points: tuple[tuple[Number, ...], ...]
    pairs: tuple[tuple[Halfspace, Halfspace], ...] = field(repr=False)

    def pair(self, labels: Sequence[int]) -> tuple[Halfspace, Halfspace]:
        """A target and a hypothesis that differ in the balls of exactly the points labelled 1."""
        bits = [integer(label, "a label", most=1) for label in items(labels, "labels")]
        if len(bits) != len(self.points):
            raise InvalidValue(f"labels must have {len(self.points)} entries, not {len(bits)}")
        return self.pairs[sum(bit << i for i, bit in enumerate(bits))]


def halfspace_robust_vc_dimension(
    n: int,
    ball: Ball,
    *,
    steps: int = 200,
    seed: int = 0,
    timeout: float | None = None,
    progress: bool = False,
) -> Bounds:
    """Bounds on the robust VC dimension of all halfspaces of Rⁿ.

    For n ≤ 4, the lower bound's `witness` is a shattered set, checked by the exact oracle. The set
    grows by one point at a time, until `steps` moves fail to shatter it or the time is up. The
    upper bound is Goldberg and Jerrum's, from `qc.symbolic.RobustLoss`, and 3 on a line. A larger n
    needs an ℓ2 ball, and both ends then rest on Theorem 8 of `docs/results.md`.

    Parameters
    ----------
    n : int
        The dimension of the space.
    ball : L1, L2 or Linf
        The set around each centre.
    steps, seed : int
        The moves that the search spends on each size of set, and the seed of its choices.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Bounds

    Raises
    ------
    InvalidValue
        For another kind of ball.
    LimitExceeded
        If n > 4 under ℓ1 or ℓ∞.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.halfspace_robust_vc_dimension(1, qc.L2(1))
    Bounds(3, 3)
    """
    deadline = Deadline(timeout)
    n, steps, seed = integer(n, "n", least=1), integer(steps, "steps"), integer(seed, "seed")
    if check_ball(ball).on_cube:
        raise InvalidValue(
            f"ball must be qc.L1(r), qc.L2(r) or qc.Linf(r), not {ball!r}; on the cube, use "
            "qc.robust_vc_dimension(qc.classes.ltfs(n), ball)"
        )
    if ball.metric not in _DUAL_ORDER:
        raise InvalidValue(f"ball must be qc.L1(r), qc.L2(r) or qc.Linf(r), not {ball!r}")
    if n not in _DIRECTIONS and type(ball) is L2:
        built, most = ShatteredByHalfspaces(n, ball), 27 * (n + 1) - 1
        return Bounds(
            built.size,
            most,
            witness=built,
            lower_theorem=built.theorem,
            upper_theorem="Theorem 8(b)",
        )
    if n not in _DIRECTIONS:
        from qcformal.symbolic.halfspaces import MAX_DIMENSION

        bound = f"qc.symbolic.RobustLoss(n, {ball.metric!r}).vc_bound is an upper bound"
        raise LimitExceeded(
            f"n is {n:,}, but the search for shattered sets is limited to n ≤ {max(_DIRECTIONS)}"
            + (f"; {bound}" if n <= MAX_DIMENSION.get(ball.metric, n) else "")
        )
    upper = _upper_bound(n, ball)
    search = _Search(n, ball, seed, deadline)
    constant = Halfspace([0] * n, 0)
    best = HalfspaceShatteredSet(ball, (), ((constant, constant),))
    with (
        progress_bar(progress, "Moving points") as advance,
        contextlib.suppress(TimedOut),
    ):
        while len(best.points) < min(upper, _MOST_POINTS) and search.grow(steps, advance):
            best = _checked(search.witness(), deadline)
    return Bounds(len(best.points), upper, witness=best)


def _upper_bound(n: int, ball: Ball) -> int:
    if n == 1:
        return _ON_A_LINE
    from qcformal.symbolic import RobustLoss

    return RobustLoss(n, ball.metric).vc_bound


def _checked(witness: HalfspaceShatteredSet, deadline: Deadline) -> HalfspaceShatteredSet:
    for labelling, (target, hypothesis) in enumerate(witness.pairs):
        deadline.check()
        oracle = LEQ(target, witness.ball)
        for i, point in enumerate(witness.points):
            wanted = Verdict.DISAGREE if labelling >> i & 1 else Verdict.AGREE
            if oracle(hypothesis, point).verdict != wanted:
                raise InternalError(f"the oracle rejects labelling {labelling} of a shattered set")
    return witness


class _Sweep(NamedTuple):
    """Distinct codes, each with a halfspace `normal·z ≥ level` that may also take `level + 1`.

    A code's low bits are the balls that the halfspace holds, and its high bits those it misses.
    """

    codes: NDArray[np.int32]
    normals: Floats
    levels: Floats


class _Search:
    """Simulated annealing on the number of labellings that the centres get."""

    def __init__(self, n: int, ball: Ball, seed: int, deadline: Deadline) -> None:
        self._ball, self._deadline = ball, deadline
        self._random = np.random.default_rng(seed)
        normals = self._random.normal(size=(_DIRECTIONS[n], n))
        normals = np.rint(_LENGTH * normals / np.linalg.norm(normals, axis=1, keepdims=True))
        self._normals = np.concatenate([normals, -normals])
        lengths = np.linalg.norm(self._normals, _DUAL_ORDER[ball.metric], axis=1, keepdims=True)
        self._reach = lengths * (_UNIT if ball.size else 0)
        self._centres: Floats = np.empty((0, n))

    def grow(self, steps: int, advance: Callable[[float], None]) -> bool:
        """Add a centre, and tell whether `steps` moves lead to a shattered set."""
        fresh = np.rint(self._random.normal(size=self._centres.shape[1]) * _SPREAD)
        self._centres = np.vstack([self._centres, fresh])
        missing = self._missing(self._centres)
        for _ in range(steps):
            if not missing:
                break
            moved = self._moved()
            count = self._missing(moved)
            if count <= missing + _TEMPERATURE * self._random.exponential():
                self._centres, missing = moved, count
            advance(1)
        return not missing

    def _moved(self) -> Floats:
        moved, random = self._centres.copy(), self._random
        size = _SPREAD * 10 ** random.uniform(-1.3, 0.2)
        moved[random.integers(len(moved))] += size * random.normal(size=moved.shape[1])
        moved -= moved.mean(axis=0)
        return np.rint(moved * (_SPREAD / max(_SPREAD, float(moved.std()))))

    def _sweep(self, centres: Floats) -> _Sweep:
        scores = self._normals @ centres.T
        ends = np.concatenate([scores - self._reach, scores + self._reach], axis=1)
        order = np.argsort(ends, axis=1, kind="stable")
        ends = np.take_along_axis(ends, order, axis=1)
        # A rising level stops holding a ball at its near end, and starts to miss it at its far end.
        codes = np.bitwise_xor.accumulate(1 << order, axis=1) ^ ((1 << len(centres)) - 1)
        # Room for two whole levels, each at least 1 from a ball's end: far beyond any rounding.
        rows, columns = np.nonzero(np.diff(ends, axis=1, append=math.inf) >= 4)
        distinct, first = np.unique(codes[rows, columns], return_index=True)
        rows, columns = rows[first], columns[first]
        # Below every end, a halfspace holds all the balls.
        return _Sweep(
            np.append(distinct, (1 << len(centres)) - 1).astype(np.int32),
            self._normals[np.append(rows, 0)],
            np.append(np.ceil(ends[rows, columns]) + 1, np.floor(ends[0, 0]) - 2),
        )

    def _pairs(self, codes: NDArray[np.int32], size: int, *, named: bool) -> NDArray[np.int64]:
        """For each labelling, −1 if no pair has it; else, if `named`, i·len(codes) + j of one."""
        everything = (1 << size) - 1
        found = np.full(1 << size, -1)
        # Negating both halfspaces keeps the loss, so one of them may hold no more than it misses.
        firsts = np.flatnonzero(codes & everything <= codes >> size)
        for start in range(0, len(firsts), _ROWS):
            self._deadline.check()
            rows = firsts[start : start + _ROWS, None]
            same = codes[rows] & codes
            names = rows * len(codes) + np.arange(len(codes)) if named else 0
            found[~(same | same >> size) & everything] = names
        return found

    def _missing(self, centres: Floats) -> int:
        return int((self._pairs(self._sweep(centres).codes, len(centres), named=False) < 0).sum())

    def witness(self) -> HalfspaceShatteredSet:
        """The current centres and a pair for each labelling, scaled to the ball's radius."""
        ball = self._ball
        radius = sqrt_bounds(ball.size, 32)[0] if ball.metric == "l2" else ball.size
        scale = Fraction(radius or 1, _UNIT)
        codes, normals, levels = self._sweep(self._centres)

        def halfspace(index: int, shift: int) -> Halfspace:
            return Halfspace(
                [int(w) for w in normals[index]], -scale * (int(levels[index]) + shift)
            )

        pairs = []
        for name in self._pairs(codes, len(self._centres), named=True).tolist():
            self._deadline.check()
            first, second = divmod(name, len(codes))
            pairs.append((halfspace(first, 0), halfspace(second, 1)))
        points = tuple(tuple(simplest(scale * int(v)) for v in row) for row in self._centres)
        return HalfspaceShatteredSet(ball, points, tuple(pairs))
