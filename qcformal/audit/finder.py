"""Deciding rows: the main ball with its counterexample, then the other radii of the curve.

The balls are nested, so all that a row can show is a last ball that agrees and a first that does
not. A quick pass over a block settles most of that, and a bisection on each row settles the rest.
A user's set need not hold its centre, so there the row itself is judged apart from the balls.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InternalError, Undecided
from qcformal.core.numbers import Number
from qcformal.core.results import Bounds
from qcformal.engine.decider import Decider
from qcformal.engine.fewest import Fewest, moved_features
from qcformal.engine.nearest import Nearest
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE
from qcformal.engine.row_checks import checks_floats, confirmed
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Label
from qcformal.oracles.distance import distance_found
from qcformal.points import Point, RealRows, Rows, coordinates, read_bits, read_rows, read_vector
from qcformal.runtime.deadline import Deadline

# A quick pass gives nothing back until it ends, so an interruption must not find it long.
# The limit still leaves time to load a compiled kernel, instead of starting interpreted.
_SCAN_SECONDS = 5.0
_GRACE_SECONDS = 0.25
_SAMPLE_SECONDS = 1.0
_SOLVER_ROWS = 32
_SEARCHES_TO_CHOOSE = 10
_NO_LABELS = None, None
_new = tuple.__new__  # Most rows need nothing but their tuple, which this makes soonest.


class Finding(NamedTuple):
    """A row's result, in a form that is cheap to send between processes.

    The models agree on the balls up to position `inner`, and disagree from position `outer`.
    """

    row: int
    inner: int
    outer: int
    point: tuple[Number | float, ...] | None = None
    labels: tuple[Label, Label] = _NO_LABELS
    moved: Sequence[int] = ()
    at_row: bool | None = None
    radius: Bounds | None = None
    optimal: bool | None = None


class Wanted(NamedTuple):
    """What to find beyond a verdict, and the seconds that a row may take."""

    choose: str
    exact_radius: bool
    row_timeout: float


class Scanned(NamedTuple):
    """A block after the quick passes, with `inner` and `outer` as in `Finding` for each row."""

    start: int
    rows: Rows
    inner: NDArray[np.int64]
    outer: NDArray[np.int64]
    found: NDArray[np.intp]
    """The rows at which the pass for the problem's own ball saw a counterexample."""


class Finder:
    """Decides blocks of rows. `balls` grow, and include the problem's."""

    def __init__(
        self,
        problem: Problem,
        balls: Sequence[Perturbation],
        wanted: Wanted,
        deadline: Deadline,
    ) -> None:
        self._problem, self._balls = problem, balls
        self._main = balls.index(problem.ball)
        self._from_centre = problem.ball.metric != "custom"
        self._wanted, self._row_timeout, self._deadline = wanted, wanted.row_timeout, deadline
        self._deciders: dict[int, Decider] = {}

    def _decider(self, position: int) -> Decider:
        if (decider := self._deciders.get(position)) is None:
            decider = Decider(self._problem._replace(ball=self._balls[position]))
            with suppress(Undecided):  # Laying out the models spends no row's limit.
                decider.procedure.prepare(self._deadline)
            self._deciders[position] = decider
        return decider

    @property
    def restart_every(self) -> int:
        """A block that starts a multiple of this many rows later gives the same findings.

        A solver's counterexample depends on its earlier queries, so it is replaced at these rows.
        """
        return _SOLVER_ROWS if self._decider(self._main).procedure.incremental else 1

    def __call__(self, start: int, points: NDArray[Any]) -> Iterator[Finding]:
        """The findings for these checked points, of which the first is row `start`."""
        return self.finish(self.scan((start, points), self._deadline))

    def scan(self, block: tuple[int, NDArray[Any]], deadline: Deadline) -> Scanned:
        """The quick passes over a first row's position and the points. Threads may share this."""
        (start, points), n, on_cube = block, self._problem.n, self._problem.ball.on_cube
        read = partial(read_rows, n=n, on_cube=on_cube, missing=self._problem.takes_missing)
        rows = read(points)
        inner, outer = np.full(len(rows), -1), np.full(len(rows), len(self._balls))
        others = [*range(self._main - 1, 0, -1), *range(self._main + 1, len(self._balls))]
        scanned = [self._main, *others] if self._main else others
        found = np.zeros(0, np.intp)
        for position in scanned if self._from_centre else ():
            pending = np.flatnonzero((inner < position) & (position < outer))
            if len(pending) and not deadline.expired():
                procedure = self._decider(position).procedure
                limit = deadline.within(min(self._row_timeout, _SCAN_SECONDS))
                whole = len(pending) == len(rows)
                some = rows if whole else read(points[pending])
                codes = procedure.scan(some, 0, len(some), limit)
                inner[pending[codes == AGREE]] = position
                outer[pending[codes == DISAGREE]] = position
                if position == self._main and whole:
                    found = pending[codes == DISAGREE]
        return Scanned(start, rows, inner, outer, found)

    def searches(self, sample: NDArray[Any]) -> float:
        """The share of these points that need a single search after the quick passes.

        It is infinite if the passes leave a verdict open, since that may take any time.
        """
        _, _, inner, outer, _ = self.scan((0, sample), self._deadline.within(_SAMPLE_SECONDS))
        if ((inner < self._main) & (self._main < outer)).any():
            return math.inf
        choose, exact_radius, _ = self._wanted
        each = 1 if choose == "any" else _SEARCHES_TO_CHOOSE
        return _SEARCHES_TO_CHOOSE if exact_radius else each * float((outer <= self._main).mean())

    def finish(self, scanned: Scanned) -> Iterator[Finding]:
        """The findings of a scanned block, in order."""
        if self._wanted[:2] == ("any", False):
            return self._verdicts(scanned)
        start, rows = scanned[:2]
        return (self._refined(found, rows[found.row - start]) for found in self._verdicts(scanned))

    def _refined(self, finding: Finding, centre: Point) -> Finding:
        """With the counterexample and the radius that are wanted, or the best found in time."""
        choose, exact_radius, seconds = self._wanted
        if finding.point is None and not (exact_radius and finding.inner >= self._main):
            return finding
        if choose == "fewest" and not exact_radius and self._from_centre and len(finding.moved) < 2:
            return finding._replace(optimal=True)
        main, deadline = self._decider(self._main), self._deadline.within(seconds)
        point: Any = finding.point and self._point(finding.point)
        first, radius, optimal = point, None, None
        if exact_radius or choose == "nearest":
            nearest = Nearest(main, centre, point)
            nearest.bound(deadline)
            radius = Bounds((found := distance_found(nearest)).lower, found.upper)
            if choose == "nearest" and point is not None:
                point, optimal = nearest.point, nearest.attained is not None
        if choose == "fewest" and point is not None:
            fewest, optimal = Fewest(main, centre, point), False
            with suppress(Undecided), deadline.watching():
                fewest.run(deadline)
                optimal = True
            point = fewest.point
        if point is not first:
            main.checked_label(centre, point)
            finding = self._describe(finding, centre, point)
        return finding._replace(radius=radius, optimal=optimal)

    def _point(self, values: Sequence[Number | float]) -> Point:
        if self._problem.ball.on_cube:
            return read_bits(values, len(values))
        return read_vector(values, len(values), missing=range(len(values)))

    def _verdicts(self, scanned: Scanned) -> Iterator[Finding]:
        start, rows, inner, outer, _ = scanned
        settled = (inner >= self._main) & (inner + 1 == outer)
        restarts = self.restart_every > 1
        together = self._together(scanned)
        columns = zip(count(start), inner.tolist(), outer.tolist(), settled.tolist())
        for row, last, first, is_settled in columns:
            if restarts and (row - start) % _SOLVER_ROWS == 0:
                self._deciders.pop(self._main, None)
            if is_settled:
                yield _new(Finding, (row, last, first, None, _NO_LABELS, (), None, None, None))
            elif row in together:
                yield together[row]
            elif not self._deadline.expired():
                finding = self._finish(row, centre := rows[row - start], last, first)
                yield finding if self._from_centre else self._with_row(finding, centre)
            elif last >= 0 or self._main < first < len(self._balls):
                yield Finding(row, last, max(first, self._main + 1))

    def _together(self, scanned: Scanned) -> dict[int, Finding]:
        """What `_finish` gives at rows that lack only their counterexample, checked as a matrix."""
        (start, rows, inner, outer, found), problem = scanned, self._problem
        indices = np.flatnonzero((outer <= self._main) & (np.maximum(inner, 0) + 1 == outer))
        if not (len(indices) and isinstance(rows, RealRows) and checks_floats(problem)):
            return {}
        models: Any = problem[:2]
        indices = np.setdiff1d(indices, np.array(rows.rounded, dtype=np.intp))
        centres, procedure = rows.floats[indices], self._decider(self._main).procedure
        at_row = problem.labels_differ()[tuple(model.label_floats(centres) for model in models)]
        points = centres.copy()  # A row that keeps its centre, where none differs, is unconfirmed.
        left, wanted = ~at_row, np.intersect1d(indices[~at_row], found)
        if len(wanted) and (kept := procedure.find_rows(rows, wanted)) is not None:
            places = indices.searchsorted(kept[0])
            points[places], left[places] = kept[1], False
        with suppress(Undecided):
            for place in np.flatnonzero(left).tolist():
                self._deadline.check()
                limit = self._deadline.within(self._row_timeout)
                point = procedure.find(rows[indices[place]], limit)
                if point is not None and point.is_float:
                    points[place] = point.floats
        ends = np.c_[indices + start, np.maximum(inner[indices], 0), outer[indices]]
        ends[at_row, 1:] = -1, 0
        sure = confirmed(problem, rows, indices, points)
        points, moves = points[sure], ((points != centres) & ~np.isnan(centres))[sure].tolist()
        labels = (
            [model.labels[k] for k in model.label_floats(points).tolist()] for model in models
        )
        columns = zip(ends[sure].tolist(), points.tolist(), moves, *labels, strict=True)
        return {
            row: Finding(row, last, first, tuple(z), (ours, theirs), list(compress(count(), moved)))
            for (row, last, first), z, moved, ours, theirs in columns
        }

    def _with_row(self, finding: Finding, centre: Point) -> Finding:
        h, c, _, _, margin = self._problem[:5]
        differs = h.label_at(centre) != c.label_at(centre)
        return finding._replace(at_row=differs and (not margin or c.decisive_at(centre, margin)))

    def _finish(self, row: int, centre: Point, inner: int, outer: int) -> Finding:
        main, point = self._decider(self._main), None
        deadline = self._deadline.within(self._row_timeout)
        if inner < 0 and self._from_centre:
            if main.label_if_valid(centre, centre) is not None:
                return self._describe(Finding(row, -1, 0), centre, centre)
            inner = 0
        if inner < self._main:
            try:
                with deadline.watching():
                    point = main.find(centre, deadline)
            except Undecided:  # A row never disagrees without a counterexample to show for it.
                outer = max(outer, self._main + 1)
                return Finding(row, *self._around(self._main, centre, inner, outer))
            if point is None and outer <= self._main:
                raise InternalError(f"row {row} was said to disagree, but no point shows it")
            inner, outer = (self._main, outer) if point is None else (inner, min(outer, self._main))
        while inner + 1 < outer:
            middle = (inner + outer) // 2
            known = point is not None and self._balls[middle]._contains(centre, point)
            try:
                found = known or self._decider(middle).find(centre, deadline) is not None
            except Undecided:
                inner, outer = self._around(middle, centre, inner, outer)
                break
            inner, outer = (inner, middle) if found else (middle, outer)
        finding = Finding(row, inner, outer)
        return finding if point is None else self._describe(finding, centre, point)

    def _around(self, hard: int, centre: Point, inner: int, outer: int) -> tuple[int, int]:
        """Close in on a ball that timed out. Those far from it are often decided at once."""
        grace = min(self._row_timeout / 4, _GRACE_SECONDS)
        with suppress(Undecided):
            limit = Deadline(grace)
            while inner + 1 < hard and not limit.expired():
                if self._decider(inner + 1).find(centre, limit) is not None:
                    break
                inner += 1
        with suppress(Undecided):
            limit = Deadline(grace)
            while outer - 1 > hard and not limit.expired():
                if self._decider(outer - 1).find(centre, limit) is None:
                    break
                outer -= 1
        return inner, outer

    def _describe(self, finding: Finding, centre: Any, point: Point) -> Finding:
        h, c = self._problem[:2]
        values: tuple[Number | float, ...]
        if isinstance(point, int):
            labels, values = (h.label_bits(point), c.label_bits(point)), coordinates(point, c.n)
        else:
            labels = h.label_vector(point), c.label_vector(point)
            values = tuple(point.floats.tolist()) if point.is_float else point.exact
        moved = moved_features(centre, point, c.n)
        return finding._replace(point=values, labels=labels, moved=moved)
