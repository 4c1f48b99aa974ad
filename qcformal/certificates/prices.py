"""The multiplier of the ball that gives the least bound on a linear form."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from qcformal.checker.cells import Cell
from qcformal.core.numbers import Number, magnitude

_HALVINGS = 40


def ball_price(cell: Cell, gains: Sequence[int]) -> int:
    """From the box's point nearest 0, the rest of the ball goes to the largest gains first."""
    system, problem = cell.system, cell.system.problem
    spare: Number = problem.size
    moves = []  # A gain's size, and in its direction where the feature starts and where it may end.
    for i, interval in enumerate(cell.box):
        paid = 0 if interval[0] <= (0, 0) < interval[1] else -system.peak(i, interval, 0, 1)
        spare -= paid
        if gain := gains[i + 2]:
            end = system.peak(i, interval, sign := 1 if gain > 0 else -1, 0)
            start = paid and min(end, max(0, -system.peak(i, interval, -sign, 0)))
            moves.append((abs(gain), start, end, paid))
    if spare < 0:
        return (
            math.ceil(
                (1 + sum(gain * magnitude(end) for gain, _, end, _ in moves)) / -Fraction(spare)
            )
            << 64
        )
    if problem.metric == "l0":
        worth = sorted((gain * end for gain, _, end, paid in moves if not paid), reverse=True)
        return math.ceil(worth[int(spare)]) if spare < len(worth) else 0
    if problem.metric == "l2":
        return _euclidean([move[:3] for move in moves if move[1] < move[2]], spare)
    for gain, start, end, _ in sorted(moves, reverse=True):
        if (spare := spare - end + start) < 0:
            return gain
    return 0


def _euclidean(moves: list[tuple[int, Number, Number]], spare: Number) -> int:
    """Each feature goes to gain / (2·price) if it can. Bisect for the price that fills the ball."""
    if sum(end * end - start * start for _, start, end in moves) <= spare:
        return 0
    top, reach = max(gain for gain, _, _ in moves), Fraction(max(end for _, _, end in moves))
    gains, starts, ends = np.array([(g / top, a / reach, b / reach) for g, a, b in moves], float).T
    room, low, high = float(spare / reach**2) + starts @ starts, -40.0, 40.0
    for _ in range(_HALVINGS):
        d = np.clip(gains * 2 ** (middle := (low + high) / 2), starts, ends)
        low, high = (low, middle) if d @ d > room else (middle, high)
    return math.ceil(top / (2 * reach * Fraction(2**low)))
