"""The rows of a comparison, and their summary."""

import heapq
import html
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qcformal.audit.inputs import Inputs
from qcformal.audit.row import RowResult, extras_for
from qcformal.audit.rules import Rule
from qcformal.audit.slices import grouped
from qcformal.core.comparisons import no_single_value
from qcformal.core.documents import PathLike, fields, write_text
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import (
    Number,
    NumberLike,
    flag,
    integer,
    items,
    non_negative,
    one_of,
    probability,
    read_rate,
    simplest,
    to_json,
)
from qcformal.core.results import Bounds, Estimate, Verdict
from qcformal.core.version import FORMAT
from qcformal.geometry.documents import ball_from_dict, described
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.risks import RiskCurve
from qcformal.models import Label
from qcformal.oracles.answers import Answer, answer_to
from qcformal.points.frames import RawTable, Style
from qcformal.points.names import named_table
from qcformal.points.single import check_length
from qcformal.runtime.deadline import Deadline

if TYPE_CHECKING:
    from qcformal.certificates import Certificate

CHOICES = ("any", "nearest", "fewest")
_SUMMARY = ("counts", "plain", "robust", "moved", "worst", "predict_differs")


@no_single_value("read its counts, or .rows")
@dataclass(frozen=True, repr=False)
class Comparison:
    """Two models compared on `ball` around each of `total` rows.

    `rows` are in order. After an interruption some are missing, and count as unknown. `balls` are
    all that were asked, smallest first. A built-in ball or box starts from radius 0. `alone` is
    true for `robustness`, where one model is compared with its own label at each row.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.parse("x0 >= 1"), qc.parse("x0 >= 2")
    >>> found = qc.compare(h, c, [[0], [1], [3], [9]], qc.Linf(1))
    >>> [row.row for row in found.worst(2)], found.exceeds("5%"), round(found.share(1).value, 1)
    ([1, 0], True, 0.5)
    >>> found.slices(["a", "a", "b", "b"])["b"].counts
    {'agree': 2, 'disagree': 0, 'unknown': 0}
    >>> found.rules(1)
    [<Rule: 0 → 1 where 1 ≤ x0 ≤ 1.9; touches 2 of the rows>]
    >>> found.answer(3), "the same label" in found.certificate(3).check()
    (Answer('agree'), True)
    >>> "<html" in found.to_html()
    True
    """

    ball: Perturbation = field(hash=False)
    balls: tuple[Perturbation, ...] = field(hash=False)
    feature_names: tuple[str, ...]
    total: int
    rows: tuple[RowResult, ...]
    domain: Domain | None = None
    margin: Number = 0
    alone: bool = False
    choose: str = "any"
    _inputs: Inputs | None = field(default=None, compare=False)

    @cached_property
    def curve(self) -> RiskCurve[Bounds]:
        """The share of rows that disagree, for each of `balls`.

        A row at which `predict` differs never counts as agreeing, so it may widen the bounds.
        """
        inner = _sizes([row.agrees_within for row in self.rows if not row.predict_differs])
        outer = _sizes([row.disagrees_within for row in self.rows])

        def share(size: Number) -> Bounds:
            clear = sum(count for end, count in inner if end >= size)
            found = sum(count for end, count in outer if end <= size)
            return self._share(found, clear)

        return RiskCurve(self.balls, tuple(share(ball.size) for ball in self.balls))

    def _share(self, found: int, clear: int) -> Bounds:
        lower, upper = Fraction(found, self.total), 1 - Fraction(clear, self.total)
        return Bounds(simplest(lower), simplest(upper))

    @cached_property
    def plain(self) -> Bounds:
        """The share of rows at which the models differ."""
        if self.ball.metric != "custom":
            return self.curve[0]
        clear = sum(row.differs_at_row is False and not row.predict_differs for row in self.rows)
        return self._share(sum(bool(row.differs_at_row) for row in self.rows), clear)

    @property
    def robust(self) -> Bounds:
        """The share of rows around which they differ. An unknown row widens the bounds."""
        return self.curve[self.balls.index(self.ball)]

    @property
    def accuracy(self) -> Bounds | None:
        """The share of rows at which the model is right, if `robustness` had the true labels."""
        return self._right(lambda row: True, lambda row: False)

    @property
    def robust_accuracy(self) -> Bounds | None:
        """The share of rows on whose whole ball it is right."""
        return self._right(
            lambda row: row.verdict == "agree", lambda row: row.verdict == "disagree"
        )

    def _right(
        self, holds: Callable[[RowResult], bool], fails: Callable[[RowResult], bool]
    ) -> Bounds | None:
        if all(row.correct is None for row in self.rows):
            return None
        rows = [row for row in self.rows if row.correct is not None and not row.predict_differs]
        right = sum(bool(row.correct) and holds(row) for row in rows)
        return self._share(right, sum(not row.correct or fails(row) for row in rows))

    @property
    def flips(self) -> dict[tuple[Label, Label], int]:
        """How many counterexamples turn each label of the target into each of the hypothesis."""
        found = (row for row in self.rows if row.verdict is Verdict.DISAGREE)
        return dict(Counter((r.target_label, r.hypothesis_label) for r in found).most_common())

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows with each verdict."""
        found = Counter(row.verdict for row in self.rows)
        found[Verdict.UNKNOWN] += self.total - len(self.rows)
        return {str(verdict): found[verdict] for verdict in Verdict}

    @cached_property
    def predict_differs(self) -> tuple[int, ...]:
        """The rows at which an estimator's `predict` differs from its exact model."""
        return tuple(row.row for row in self.rows if row.predict_differs)

    @property
    def invalid(self) -> dict[int, str]:
        """The cause for each row that could not be used. Such a row is unknown."""
        return {row.row: row.cause for row in self.rows if row.cause is not None}

    @property
    def moved(self) -> dict[str, int]:
        """For each feature that a counterexample moves, in how many rows; most often first."""
        return dict(Counter(name for row in self.rows for name in row.moved).most_common())

    def worst(self, count: int = 10) -> list[RowResult]:
        """The rows that disagree within the smallest balls. Fewer moved features break ties.

        Parameters
        ----------
        count : int
            The most rows to give.
        """

        def rank(row: RowResult) -> tuple[Any, ...]:
            size = (row.disagrees_within or self.ball).size
            return size, 0 if row._radius is None else row._radius.upper, len(row.moved), row.row

        found = (row for row in self.rows if row.verdict is Verdict.DISAGREE)
        return heapq.nsmallest(integer(count, "count"), found, key=rank)

    def exceeds(self, rate: NumberLike) -> bool | None:
        """Whether the robust disagreement is above a rate.

        Parameters
        ----------
        rate : number or str
            Such as 0.05 or "5%".

        Returns
        -------
        bool or None
            `None` if that rests on rows that are unknown, or at which `predict` differs.
        """
        limit = read_rate(rate, "rate") if str(rate).endswith("%") else non_negative(rate, "rate")
        return True if self.robust.lower > limit else None if self.robust.upper > limit else False

    @property
    def _asked(self) -> Inputs:
        if self._inputs is None:
            raise InvalidValue(
                "this needs the models and the rows, which a saved comparison does not hold; "
                "run it again, with finished= to keep its rows"
            )
        return self._inputs

    def _change(self, row: RowResult) -> str:
        """What a counterexample moves. A saved comparison may know the features alone."""
        return self._inputs.change(row) if self._inputs else row.change or ", ".join(row.moved)

    def _row(self, row: int) -> RowResult:
        place = bisect_left(self.rows, integer(row, "row"), key=lambda result: result.row)
        if place == len(self.rows) or self.rows[place].row != row:
            raise InvalidValue(f"the comparison has no row {row}; rows go by position, from 0")
        return self.rows[place]

    def slices(self, column: str | Iterable[Any], *, bins: int = 5) -> dict[Hashable, Self]:
        """The comparison of the rows with each value of a column, and under `None` with none.

        Parameters
        ----------
        column : str or list
            The name of any column of the data, or a value for each row.
        bins : int
            Numbers or dates with more than twice so many values go into this many ranges, with
            about equally many rows.

        Returns
        -------
        dict
            A `Comparison` for each value or range.
        """
        bins, results = integer(bins, "bins", least=1), {row.row: row for row in self.rows}
        if self._inputs is None and not isinstance(column, str):
            values = items(column, "column")
            check_length(len(values), self.total, "column")
        else:
            values = self._asked.column(column, "column")
        parts = {
            value: [results[row] for row in rows if row in results]
            for value, rows in grouped(values, bins).items()
        }
        return {
            v: replace(self, total=len(rows), rows=tuple(rows)) for v, rows in parts.items() if rows
        }

    def rules(self, count: int = 5, *, timeout: float | None = None) -> list[Rule]:
        """A few regions on all of which the models differ, those that touch the most rows first.

        Each is proved by the oracle. They are found by a search, so others may touch more rows, and
        together they need not touch every row.

        Parameters
        ----------
        count : int
            The most regions to give.
        timeout : float, optional
            Seconds, after which the regions grow no more.

        Returns
        -------
        list of Rule
        """
        from qcformal.audit.regions import rules

        rows = [row for row in self.rows if row.verdict is Verdict.DISAGREE]
        return rules(self._asked, rows, integer(count, "count"), Deadline(timeout))

    def share(
        self, row: int, *, samples: int = 2000, confidence: NumberLike = 0.95, seed: int = 0
    ) -> Bounds | Estimate:
        """The share of a row's neighbourhood on which the models differ. A thin region may have the
        share 0.

        Parameters
        ----------
        row : int
            The row's position, from 0.
        samples, confidence, seed
            For an estimate from uniform samples, as in `estimate_robust_risk`.

        Returns
        -------
        Bounds or Estimate
            Exact if the neighbourhood has few points, or trees cut it into few cells.
        """
        from qcformal.audit.shares import Neighbourhood

        level = float(probability(confidence, "confidence", strict=True))
        options = integer(samples, "samples", least=1), level, integer(seed, "seed")
        if self._row(row).verdict is Verdict.AGREE:
            return Bounds(0, 0)
        return Neighbourhood(self._asked, row).share(*options)

    def to_frame(self) -> Any:
        """One row for each result, in a frame of the data's own library, or else of pandas.

        A pandas index is kept. The columns are `verdict`, the other fields of the rows, the ends of
        `radius` as floats, and `counterexample:` with each feature's name.
        """
        from qcformal.audit.frame import to_frame

        return to_frame(self)

    def to_html(
        self,
        path: PathLike | None = None,
        *,
        fail_above: NumberLike | None = None,
        slices: Iterable[str] | Mapping[str, Iterable[Any]] | None = None,
        sources: Iterable[str] = (),
    ) -> str:
        """A report for a reviewer, as one page that loads nothing and runs no script.

        Parameters
        ----------
        path : path, optional
            Where to write it too.
        fail_above : rate, optional
            The gate, as for `exceeds`. The page opens with its verdict.
        slices : list or mapping, optional
            Columns of the data by name, or a value for each row under a name. By default they are
            the features with categories, or the one that is moved most often.
        sources : list of str
            The names of the models and of the data, in that order, for the page to show.

        Returns
        -------
        str
            The page.
        """
        from qcformal.audit.report import page

        text = page(self, fail_above, slices, list(map(str, items(sources, "sources"))))
        if path is not None:
            write_text(path, text)
        return text

    def counterexamples(self) -> Any:
        """The rows that disagree, each moved to its counterexample, as a data frame.

        For a frame it has the library, the columns, the types and the index of that frame.
        """
        inputs = self._asked
        rows = [row for row in self.rows if row.verdict is Verdict.DISAGREE]
        points = np.array([inputs.floats_of(inputs.counterexample(row)) for row in rows])
        points, places = points.reshape(-1, len(inputs.names)), [row.row for row in rows]
        if inputs.aligned is not None:
            return inputs.aligned.frame(points, places)
        moved = dict(zip(inputs.names, points.T, strict=True))
        table = named_table(inputs.data, "points")
        if table is None or not moved.keys() <= set(table.labels):
            return Style().frame(moved)
        return RawTable(inputs.data).rows(places, moved)

    def answer(self, row: int) -> Answer:
        """A row's result as an `Answer` of the oracle.

        Parameters
        ----------
        row : int
            The row's position, from 0.
        """
        result, inputs = self._row(row), self._asked
        problem, centre = inputs.problem_at(row), inputs.centre(row)
        if result._coordinates is None:
            return answer_to(problem, centre, result.verdict, None, None)
        point = inputs.counterexample(result)
        return answer_to(problem, centre, result.verdict, point, problem.target.label_at(point))

    def certificate(self, row: int, *, timeout: float | None = None) -> "Certificate":
        """A certificate of a row's verdict, as `qc.certify` gives it.

        Parameters
        ----------
        row : int
            The row's position, from 0.
        timeout : float, optional
            Seconds for making it.
        """
        from qcformal.certificates import certify

        return certify(self.answer(row), timeout=timeout)

    @property
    def _extras(self) -> tuple[str, ...]:
        """The optional fields that the run asked for."""
        radius = any(row._radius is not None for row in self.rows)
        raw = any(row._changes is not None or row.cause for row in self.rows)
        raw = raw or bool(self._inputs and self._inputs.aligned)
        labels = self.accuracy is not None
        return extras_for(self.choose, exact_radius=radius, labels=labels, raw=raw)

    def to_dict(self) -> dict[str, Any]:
        """The settings, the summary and every row, as a JSON object."""
        curve = zip(self.balls, self.curve, strict=True)
        rates = {"accuracy": self.accuracy, "robust_accuracy": self.robust_accuracy}
        return {
            "kind": "comparison",
            "format": FORMAT,
            "ball": self.ball.to_dict() if self.ball._is_data else described(self.ball),
            "domain": self.domain and self.domain.to_dict(),
            "margin": to_json(self.margin),
            **({"alone": True} if self.alone else {}),
            **({} if self.choose == "any" else {"choose": self.choose}),
            **{name: rate.to_dict() for name, rate in rates.items() if rate is not None},
            "feature_names": list(self.feature_names),
            "total": self.total,
            "counts": self.counts,
            "predict_differs": list(self.predict_differs),
            "plain": self.plain.to_dict(),
            "robust": self.robust.to_dict(),
            "curve": [{**described(ball), **share.to_dict()} for ball, share in curve],
            "moved": self.moved,
            "worst": [row.row for row in self.worst()],
            "rows": [row.to_dict() for row in self.rows],
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The comparison that `to_dict` describes. The summary is computed again from the rows."""
        needed = ["ball", "domain", "margin", "feature_names", "total", "curve", "rows"]
        found = fields(
            document, needed, [*_SUMMARY, "accuracy", "robust_accuracy", "notes", "alone", "choose"]
        )
        ball = ball_from_dict(found["ball"])
        balls = tuple(map(ball_from_dict, items(found["curve"], "curve")))
        if ball not in balls or (balls[0].size and ball.metric != "custom"):
            raise InvalidValue(f"the curve must start at radius 0 and include {ball!r}")
        rows = tuple(map(RowResult.from_dict, items(found["rows"], "rows")))
        return cls(
            ball,
            tuple(ball if each == ball else each for each in balls),
            tuple(map(str, items(found["feature_names"], "feature_names"))),
            integer(found["total"], "total", least=max(1, len(rows))),
            rows,
            None if found["domain"] is None else Domain.from_dict(found["domain"]),
            non_negative(found["margin"], "margin"),
            flag(found.get("alone", False), "alone"),
            one_of(found.get("choose", "any"), "choose", CHOICES),
        )

    def __repr__(self) -> str:
        differing = len(self.predict_differs)
        caveat = f"; predict differs at {differing:,} of the rows" if differing else ""
        caveat += f"; {len(self.invalid):,} cannot be used" if self.invalid else ""
        if self.alone:
            changes = f"the label can change at {percent(self.robust)} within {self.ball}"
            return f"<Robustness at {self.total:,} rows: {changes}{caveat}>"
        return (
            f"<Comparison of {self.total:,} rows: {percent(self.plain)} differ, "
            f"{percent(self.robust)} within {self.ball}{caveat}>"
        )

    def _repr_html_(self) -> str:
        curve = "".join(
            f"<tr><td>{html.escape(str(ball))}</td><td>{html.escape(percent(share))}</td></tr>"
            for ball, share in zip(self.balls, self.curve, strict=True)
        )
        moved = ", ".join(f"{name} ({count:,})" for name, count in list(self.moved.items())[:8])
        return (
            f"{html.escape(repr(self)[1:-1])}<table><tr><th>ball</th><th>rows that disagree</th>"
            f"</tr>{curve}</table>{moved and 'Moved most often: '}{html.escape(moved)}"
        )


def _sizes(balls: list[Perturbation | None]) -> list[tuple[Number, int]]:
    """Sizes with their counts. Rows share their balls, and identity is quicker than a hash."""
    counts = Counter(map(id, balls))
    return [(ball.size, counts[key]) for key, ball in {id(b): b for b in balls}.items() if ball]


def percent(share: Bounds) -> str:
    """A share for people to read, as an interval unless it is exact. Only 1 reads as 100%."""

    def one(end: Any) -> str:
        digits = f"{100 * float(end):.3g}"
        return ">99.9%" if digits == "100" and end != 1 else f"{digits}%"

    return one(share.lower) if share.exact else f"{one(share.lower)} to {one(share.upper)}"
