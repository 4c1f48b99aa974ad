"""The robust loss classes, for a perturbation set U.

The exact-in-the-ball loss of a pair (c, h) is x ↦ 1[c(z) ≠ h(z) for some z in U(x)]. A symmetry
sends it to the loss of their images. So the losses of one target from each orbit are computed, and
the result is closed under the symmetries.

The constant-in-the-ball loss of h is (x, y) ↦ 1[h(z) ≠ y for some z in U(x)]. With N points, column
j + N·y stands for point j with label y. On the cube, y is thus one more variable.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.packed import Packed, dilate, pack, unpack
from qcformal.classes.tables import check_entries
from qcformal.core.errors import LimitExceeded
from qcformal.core.numbers import one_of
from qcformal.geometry.finite import Neighbourhoods
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.dimensions.descent import MIX, ZERO
from qcformal.measures.dimensions.symmetry import MemberIndex, Symmetry, apply_move
from qcformal.points.finite import FinitePoints
from qcformal.runtime.deadline import NEVER, Deadline
from qcformal.runtime.jit import kernel

MAX_WORDS = 1 << 24
"""The most 64-bit words in a loss class."""

LOSSES = ("exact", "constant")

_CHUNK_WORDS = 1 << 15
_CHUNK_PRODUCTS = 1 << 31
_MAX_UNTIMED_PRODUCTS = 1 << 42
_MAX_UNTIMED_WORDS = 1 << 29

Spread: TypeAlias = Callable[[Packed], Packed]


def _dilate_sparse(rows: Packed, n: int, radius: int) -> Packed:
    """`dilate`, with no work on a row whose ones cannot all lie outside one ball."""
    if n <= 6 or radius < 2:
        return dilate(rows, n, radius)
    outside = sum(math.comb(n, distance) for distance in range(radius + 1, n + 1))
    sparse = np.bitwise_count(rows).sum(axis=1) <= outside
    grown = np.full_like(rows, ~ZERO)
    if sparse.any():
        grown[sparse] = _dilate_sparse(dilate(rows[sparse], n, 1), n, radius - 1)
    return grown


class Dilation:
    """Sends each f to the function that is 1 at x when f is 1 somewhere in U(x).

    `step` rows at a time take a moment at most.
    """

    def __init__(self, around: Neighbourhoods, deadline: Deadline) -> None:
        space, self.radius = around.space, around.radius
        self.points = len(space)
        self.step = max(1, _CHUNK_WORDS // -(-self.points // 64))
        self._spread: Spread
        if self.radius is not None:
            self._spread = partial(_dilate_sparse, n=space.n, radius=min(self.radius, space.n))
            return
        # Counts of points are exact in floats, whose product is much the faster.
        reaches = around.matrix(deadline).T.astype(np.float32)
        self._spread = lambda rows: pack(unpack(rows, len(space)).astype(np.float32) @ reaches > 0)
        self.step = min(self.step, _CHUNK_PRODUCTS // reaches.size)

    def __call__(self, rows: Packed) -> Packed:
        return self._spread(rows)

    def check_work(self, rows: int, deadline: Deadline) -> None:
        """Refuse, unless there is a time limit, what would take more than a few minutes."""
        if self.radius is not None or deadline.limited:
            return
        most = min(_MAX_UNTIMED_PRODUCTS // self.points**2, _MAX_UNTIMED_WORDS // self.points * 8)
        if rows > most:
            raise LimitExceeded(
                f"the loss class is too large to build: it takes {rows:,} losses on "
                f"{self.points:,} points, and the limit is {most:,}; with a timeout, "
                "robust_vc_dimension gives bounds"
            )


def constant_losses(hypotheses: Packed, dilation: Dilation, deadline: Deadline) -> Packed:
    """The constant-in-the-ball loss of each hypothesis, in order."""
    dilation.check_work(2 * len(hypotheses), deadline)
    parts = []
    for start in range(0, len(hypotheses), dilation.step):
        deadline.check()
        rows = hypotheses[start : start + dilation.step]
        sides = [unpack(dilation(side), dilation.points) for side in (rows, ~rows)]
        parts.append(pack(np.hstack(sides)))
    return np.concatenate(parts)


@kernel("int64(uint64[:, ::1], uint64[:, ::1], int64, int32[::1], int64[::1])")
def _insert(
    rows: Packed, store: Packed, count: int, slots: NDArray[np.int32], new: NDArray[np.int64]
) -> int:
    """Append unseen rows to a hash set, and list them in `new`. Gives their number."""
    added = 0
    for i in range(len(rows)):
        digest = ZERO
        for w in range(rows.shape[1]):
            digest = (digest ^ rows[i, w]) * MIX
            digest = (digest ^ digest >> np.uint64(32)) * MIX
        slot = np.int64(digest >> np.uint64(32)) & len(slots) - 1
        while slots[slot]:
            same = True
            for w in range(rows.shape[1]):
                same = same and store[slots[slot] - 1, w] == rows[i, w]
            if same:
                break
            slot = slot + 1 & len(slots) - 1
        if not slots[slot]:
            for w in range(rows.shape[1]):
                store[count + added, w] = rows[i, w]
            new[added] = i
            added += 1
            slots[slot] = count + added
    return added


class LossClass:
    """Distinct loss functions, each with the indices of a pair (c, h) that has it.

    If `build` is cut short, what it has added is still a part of the loss class.
    """

    def __init__(self, targets: Packed, hypotheses: Packed, dilation: Dilation) -> None:
        self._dilation, self._step = dilation, dilation.step
        words = targets.shape[1]
        self._pair_count = len(targets) * len(hypotheses)
        self._limit = min(MAX_WORDS // words, self._pair_count)
        self._store = np.empty((self._limit + self._step, words), np.uint64)
        self._pairs = np.empty((self._limit + self._step, 2), np.int32)
        self._slots = np.zeros(2 << (self._limit - 1).bit_length(), np.int32)
        self._step = min(self._step, self._limit)
        self._store[0] = dilation(targets[:1] ^ hypotheses[:1])
        self._pairs[0] = 0
        self._count = 0

    @property
    def functions(self) -> Packed:
        """The losses so far. The loss of the first pair is always among them."""
        return self._store[: max(1, self._count)]

    @property
    def pairs(self) -> NDArray[np.int32]:
        """A pair for each of `functions`."""
        return self._pairs[: max(1, self._count)]

    def build(
        self, targets: MemberIndex, hypotheses: MemberIndex, symmetry: Symmetry, deadline: Deadline
    ) -> None:
        """Add every loss. Raises `TimedOut`, or `LimitExceeded` if they do not fit."""
        new = np.empty(self._step, np.int64)

        def add(rows: Packed, c: NDArray[np.integer], h: NDArray[np.integer]) -> None:
            start, insert = self._count, _insert.pick(4e-6 * rows.size, deadline)
            with np.errstate(over="ignore"):  # Hashes wrap around.
                kept = new[: insert(rows, self._store, start, self._slots, new)]
            self._count += len(kept)
            self._pairs[start : self._count] = np.column_stack([c[kept], h[kept]])
            if self._count > self._limit:
                raise LimitExceeded(
                    f"the loss class is too large to hold: {self._pair_count:,} pairs give more "
                    f"than the limit of {self._limit:,} functions; "
                    "with a timeout, robust_vc_dimension gives bounds"
                )
            deadline.check()

        images = {}
        least = np.arange(len(targets.tables))
        for move in symmetry.moves():
            deadline.check()
            if move not in images:
                moved = targets.images(move)
                images[move] = moved, moved if hypotheses is targets else hypotheses.images(move)
            least = np.minimum(least, least[images[move][0]])
        leaders, width = np.unique(least), len(hypotheses.tables)
        self._dilation.check_work(len(leaders) * width, deadline)
        for start in range(0, len(leaders) * width, self._step):
            c, h = np.divmod(np.arange(start, min(start + self._step, len(leaders) * width)), width)
            c = leaders[c]
            add(self._dilation(targets.tables[c] ^ hypotheses.tables[h]), c, h)
        for move in symmetry.moves():
            count = self._count
            for start in range(0, count, self._step):
                part = slice(start, min(start + self._step, count))
                c, h = (images[move][side][self._pairs[part, side]] for side in (0, 1))
                add(apply_move(self._store[part], move), c, h)

    def mixed(self) -> Packed:
        """The losses in the order of their hashes, in which a scan soon meets all kinds of them."""
        if not self._count:
            return self.functions
        mixed: Packed = self._store.take(self._slots[self._slots != 0] - 1, axis=0)
        return mixed


def checked_sides(concepts: object, hypotheses: object) -> tuple[ConceptClass, ConceptClass]:
    """The targets, and the hypotheses with their points in the same order."""
    targets = as_class(concepts, "concepts")
    if hypotheses is None:
        return targets, targets
    return targets, targets._aligned(as_class(hypotheses, "hypotheses"), "concepts", "hypotheses")


def loss_class(
    concepts: ConceptClass,
    ball: Perturbation,
    hypotheses: ConceptClass | None = None,
    *,
    loss: str = "exact",
) -> ConceptClass:
    """The class of the robust losses, on which any other measure can be taken.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    ball : Perturbation
        The set U(x), as in `ConceptClass.neighbourhoods`.
    hypotheses : ConceptClass, optional
        On the same points. By default the concepts.
    loss : {"exact", "constant"}
        "exact": x ↦ 1[c(z) ≠ h(z) for some z in U(x)], for each concept c and hypothesis h.
        "constant": (x, y) ↦ 1[h(z) ≠ y for some z in U(x)], for each hypothesis h.

    Returns
    -------
    ConceptClass
        On the same points; or on the labelled points (x, y), first all those with y = 0.

    Raises
    ------
    LimitExceeded
        If the losses are too many to hold.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.loss_class(qc.classes.parities(3), qc.Hamming(1))
    <ConceptClass exact losses of parities(3): 2 functions on {0,1}^3>
    """
    concepts, hypotheses = checked_sides(concepts, hypotheses)
    loss, space = one_of(loss, "loss", LOSSES), concepts._space
    dilation = Dilation(concepts._around(ball), NEVER)
    if loss == "constant":
        name = f"constant losses of {hypotheses.name}"
        check_entries(name, 2 * len(space), len(hypotheses))
        labelled = FinitePoints.read([(x, y) for y in (0, 1) for x in space.points])
        tables = constant_losses(hypotheses.packed, dilation, NEVER)
        return ConceptClass._distinct(name, labelled, tables)
    against = "" if hypotheses is concepts else f" against {hypotheses.name}"
    name = f"exact losses of {concepts.name}{against}"
    sides = [MemberIndex(side.packed) for side in dict.fromkeys([concepts, hypotheses])]
    symmetry = Symmetry.detect(0 if dilation.radius is None else space.n, sides, NEVER)
    losses = LossClass(concepts.packed, hypotheses.packed, dilation)
    losses.build(sides[0], sides[-1], symmetry, NEVER)
    check_entries(name, len(space), len(losses.functions))
    return ConceptClass._of(name, space, losses.functions, names=concepts.feature_names)
