"""The record of a learning run, and its result."""

import html
import operator
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, overload

from qcformal.core.comparisons import no_single_value
from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue, NotExact, shown
from qcformal.core.numbers import Number, NumberLike, integer, items, one_of, text, to_json
from qcformal.core.results import Verdict
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.learner import Driver, Learner, same_model
from qcformal.measures.dimensions.losses import LOSSES
from qcformal.models import Label, Model, PointTable, model_from_dict
from qcformal.models.base import dimension
from qcformal.oracles.answers import Answer
from qcformal.oracles.equivalence import LEQ
from qcformal.oracles.examples import key_of
from qcformal.oracles.variants import PerfectAttack
from qcformal.points import (
    CubeRows,
    Point,
    Rows,
    coordinates,
    read_bits,
    read_rows,
    read_vector,
)
from qcformal.points.finite import FinitePoints, user_point
from qcformal.runtime.deadline import NEVER, Deadline

STATUSES = ("consistent", "budget", "unknown", "stopped")
_SHOWN_STEPS = 20


class Step(NamedTuple):
    """One query: the position of its point in the sample, the point, the hypothesis, the answer."""

    position: int
    point: Any
    hypothesis: Model | None
    answer: Answer


class Mistake(NamedTuple):
    """The number of a query, from 0, with its counterexample and the target's label there."""

    query: int
    point: Point
    label: Label


class Hypotheses(Sequence[Model]):
    """Models in order. One that is held as a learner's state is built when it is first read."""

    def __init__(
        self, entries: list[Model | bytes], build: Callable[[bytes], Model] | None = None
    ) -> None:
        self.entries, self.build = entries, build

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> Any:
        entry = self.entries[operator.index(index)]
        if type(entry) is bytes and self.build is not None:
            entry = self.entries[index] = self.build(entry)
        return entry


@no_single_value("compare .status or .mistakes")
@dataclass(frozen=True, eq=False, repr=False)
class Transcript(Sequence[Step]):
    """Every query of a run, in order. `transcript[k]` is a `Step`, and `qc.save` stores it all.

    `status` is the run's, or "stopped" if an error or Ctrl-C ended it.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.parse("x0 & ~x2"), qc.Hamming(1))
    >>> transcript = qc.learn(qc.ConjunctionLearner(3), oracle, ["100"]).transcript
    >>> len(transcript), transcript[0].answer
    (3, Answer('disagree', [1, 0, 0], label=1))
    >>> transcript.fits(oracle.target, oracle.ball), transcript.replay(qc.ConjunctionLearner(3))
    (True, <Run: consistent on 1 point, 3 queries, 2 mistakes>)
    """

    n: int
    status: str
    _rows: Rows
    _positions: tuple[int, ...]
    _mistakes: tuple[Mistake, ...]
    _hypotheses: Sequence[Model | None]
    """The first hypothesis, and the one after each mistake. The last is missing if it failed."""
    _ends_unknown: bool = False
    _space: FinitePoints | None = None
    """The points of the class, unless the run was on the cube or in Rⁿ."""

    @property
    def points(self) -> tuple[Any, ...]:
        """The sample."""
        return tuple(user_point(self._rows[i], self.n, self._space) for i in range(len(self._rows)))

    @property
    def samples(self) -> int:
        """The size of the sample."""
        return len(self._rows)

    @property
    def mistakes(self) -> int:
        """The number of counterexamples."""
        return len(self._mistakes)

    @property
    def mistake_queries(self) -> tuple[int, ...]:
        """The numbers of the queries, from 0, that got a counterexample."""
        return tuple(mistake.query for mistake in self._mistakes)

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        query = range(len(self))[operator.index(index)]
        made, mistake = self._mistake_at(query)
        if mistake is not None:
            answer = Answer("disagree", coordinates(mistake.point, self.n), mistake.label)
            answer._space = self._space
        else:
            answer = Answer("unknown" if self._is_unknown(query) else "agree")
        position = self._positions[query]
        centre = user_point(self._rows[position], self.n, self._space)
        return Step(position, centre, self._hypotheses[made], answer)

    def __iter__(self) -> Iterator[Step]:
        return (self[query] for query in range(len(self)))

    def _mistake_at(self, query: int) -> tuple[int, Mistake | None]:
        """How many mistakes came before a query, and its own if it has one."""
        made = bisect_left(self._mistakes, query, key=operator.itemgetter(0))
        here = made < self.mistakes and self._mistakes[made].query == query
        return made, self._mistakes[made] if here else None

    def _is_unknown(self, query: int) -> bool:
        return self._ends_unknown and query == len(self) - 1

    def replay(self, learner: Learner) -> "Run":
        """Give a fresh learner the recorded counterexamples, without any oracle.

        Parameters
        ----------
        learner
            As for `learn`.

        Returns
        -------
        Run

        Raises
        ------
        InvalidValue
            If it proposes another hypothesis than the recorded one.
        """
        driver, proposed = Driver(learner), None
        for made, recorded in enumerate(self._hypotheses):
            if made:
                driver.correct(*self._mistakes[made - 1][1:], self.n, self._space)
            proposed = driver.hypothesis(NEVER)
            if recorded is not None and not same_model(proposed, recorded):
                raise InvalidValue(
                    f"after {made} counterexamples the learner proposes {shown(proposed)}, but the "
                    f"transcript has {shown(recorded)}; replay needs the same learner, afresh"
                )
        return Run(proposed, self)

    def fits(
        self,
        target: Model,
        ball: Perturbation,
        *,
        loss: str = "exact",
        margin: NumberLike = 0,
        precision: NumberLike = 0,
        domain: Domain | None = None,
        timeout: float | None = None,
    ) -> bool:
        """Whether an exact oracle for this target could have given every answer.

        Parameters
        ----------
        target, ball, margin, precision, domain
            That oracle's, as for `LEQ`.
        loss : {"exact", "constant"}
            As for `learn`.
        timeout : float, optional
            Seconds for the whole call.

        Raises
        ------
        NotExact
            If the question is still open when the time is up.
        """
        deadline = Deadline(timeout)
        oracle = LEQ(target, ball, margin=margin, precision=precision, domain=domain)
        attack = (
            PerfectAttack._using(oracle) if one_of(loss, "loss", LOSSES) == "constant" else None
        )
        for query, (_, x, hypothesis, answer) in enumerate(self):
            if hypothesis is None:
                raise InvalidValue(f"query {query} asked about a black box, which was not saved")
            decider = oracle._prepare(hypothesis)
            centre = decider.problem.read_centre(x)
            if attack is not None:
                decider = attack._against(hypothesis, target.label_at(centre))
            verdict = Verdict.UNKNOWN if deadline.expired() else answer.verdict
            if answer._point is not None:
                point = decider.read(answer.counterexample, self.n)
                label = decider.label_if_valid(centre, point)
                if label is None or label != answer.label:
                    return False
            elif verdict is Verdict.AGREE:
                verdict = oracle._answer(decider, centre, deadline).verdict
                if verdict is Verdict.DISAGREE:
                    return False
            if verdict is not answer.verdict:
                raise NotExact(f"the time limit passed at query {query}")
        return True

    def _key(self) -> tuple[Any, ...]:
        points = [coordinates(m.point, self.n) for m in self._mistakes]
        answers = self.mistake_queries, points, [mistake.label for mistake in self._mistakes]
        return self.status, self._positions, answers, self._ends_unknown, tuple(self._hypotheses)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Transcript):
            return NotImplemented
        if (self.n, self.samples, self._key()) != (other.n, other.samples, other._key()):
            return False
        if type(self._rows) is not type(other._rows):
            return self.points == other.points
        return all(key_of(self._rows[i]) == key_of(other._rows[i]) for i in range(self.samples))

    def __hash__(self) -> int:
        return hash((self._positions, self.mistake_queries))

    def to_dict(self) -> dict[str, Any]:
        """The transcript as a JSON object. A point of the cube is a string such as "1011"."""
        mistakes = [
            {"query": query, "counterexample": self._written(point), "label": label}
            for query, point, label in self._mistakes
        ]
        return {
            "kind": "transcript",
            "n": self.n,
            "space": "cube" if isinstance(self._rows, CubeRows) else "real",
            "status": self.status,
            "points": [self._written(self._rows[i]) for i in range(self.samples)],
            "queries": list(self._positions),
            "mistakes": mistakes,
            "hypotheses": [
                None if h is None or (h.opaque and type(h) is not PointTable) else h.to_dict()
                for h in self._hypotheses
            ],
            **({} if self._space is None else {"class_points": self._space.to_json()}),
            "ends_unknown": self._ends_unknown,
        }

    def _written(self, point: Point) -> str | list[int | str]:
        if isinstance(point, int):
            return format(point, f"0{self.n}b")[::-1]
        return [to_json(number) for number in point.exact]

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The transcript that `to_dict` describes. Its parts must fit each other."""
        names = ["n", "space", "status", "points", "queries", "mistakes", "hypotheses"]
        parts = fields(document, names, ["ends_unknown", "class_points"])
        n, on_cube = (
            dimension(parts["n"]),
            one_of(parts["space"], "space", ["cube", "real"]) == "cube",
        )
        rows = read_rows(parts["points"], n, on_cube=on_cube)
        positions = tuple(
            integer(position, f"queries[{i}]", most=len(rows) - 1)
            for i, position in enumerate(items(parts["queries"], "queries"))
        )
        unknown = integer(parts.get("ends_unknown", 0), "ends_unknown", most=min(1, len(positions)))
        hypotheses = tuple(
            None if entry is None else model_from_dict(entry)
            for entry in items(parts["hypotheses"], "hypotheses")
        )
        for i, model in enumerate(hypotheses):
            if model is not None and (model.n != n or (model.boolean and not on_cube)):
                raise InvalidValue(f"hypotheses[{i}] is not a model on the transcript's space")
        listed = items(parts["mistakes"], "mistakes")
        mistakes = _read_mistakes(listed, n, on_cube, len(positions) - unknown)
        cut_short = not positions or (bool(mistakes) and mistakes[-1].query == len(positions) - 1)
        if not len(mistakes) + (not cut_short) <= len(hypotheses) <= len(mistakes) + 1:
            raise InvalidValue(
                f"hypotheses must have one entry more than mistakes, which has {len(mistakes)}, "
                f"but it has {len(hypotheses)}"
            )
        for i, (model, mistake) in enumerate(zip(hypotheses, mistakes, strict=False)):
            if model is None:
                continue
            if mistake.label not in model.labels and mistake.label in map(str, model.labels):
                raise InvalidValue(f"mistakes[{i}].label is text; write it without the quotes")
            if model.label_at(mistake.point) == mistake.label:
                raise InvalidValue(f"mistakes[{i}] is no counterexample to hypotheses[{i}]")
        status = one_of(parts["status"], "status", STATUSES)
        space = FinitePoints.from_json(parts["class_points"]) if "class_points" in parts else None
        if space is not None and space.n != n:
            raise InvalidValue(f"class_points have n = {space.n}, but the transcript has n = {n}")
        return cls(n, status, rows, positions, mistakes, hypotheses, bool(unknown), space)

    def __repr__(self) -> str:
        return f"<Transcript: {len(self):,} queries, {self.mistakes:,} mistakes, {self.status}>"

    def _repr_html_(self) -> str:
        def cell(value: object) -> str:
            parts = value[:40] if isinstance(value, tuple) else [value]
            written = ", ".join(text(a) if isinstance(a, Number) else str(a) for a in parts)
            return f"<td>{html.escape(written if len(written) <= 60 else written[:59] + '…')}</td>"

        lines = []
        for query, (_, x, hypothesis, answer) in enumerate(self[:_SHOWN_STEPS]):
            found = ("", "") if answer.label is None else (answer.counterexample, answer.label)
            cells = "".join(map(cell, (query, x, hypothesis, answer.verdict, *found)))
            lines.append(f"<tr>{cells}</tr>")
        names = ("query", "point", "hypothesis", "verdict", "counterexample", "label")
        head = "".join(f"<th>{name}</th>" for name in names)
        more = f"and {len(self) - _SHOWN_STEPS:,} more" if len(self) > _SHOWN_STEPS else ""
        return f"<table><tr>{head}</tr>{''.join(lines)}</table>{more}"


def _read_mistakes(listed: list[Any], n: int, on_cube: bool, queries: int) -> tuple[Mistake, ...]:
    mistakes: list[Mistake] = []
    read = read_bits if on_cube else read_vector
    for i, entry in enumerate(listed):
        parts = fields(entry, ["query", "counterexample", "label"])
        least = mistakes[-1].query + 1 if mistakes else 0
        query = integer(parts["query"], f"mistakes[{i}].query", least=least, most=queries - 1)
        if not isinstance(label := parts["label"], str | float | Number):
            raise InvalidValue(f"mistakes[{i}].label must be a number or text, not {shown(label)}")
        point = read(parts["counterexample"], n, f"mistakes[{i}].counterexample")
        mistakes.append(
            Mistake(query, point, label if isinstance(label, str | int) else float(label))
        )
    return tuple(mistakes)


@no_single_value("compare .status or .queries")
@dataclass(frozen=True, repr=False)
class Run:
    """What `learn` returns. Only the status "consistent" says that the hypothesis fits the sample.

    `hypothesis` is the learner's latest, or `None` if time ran out before its first.
    """

    hypothesis: Any
    transcript: Transcript

    @property
    def status(self) -> str:
        """One of "consistent", "budget" if the queries ran out, or "unknown" if time did."""
        return self.transcript.status

    @property
    def queries(self) -> int:
        """The number of answers, agreements included."""
        return len(self.transcript)

    @property
    def mistakes(self) -> int:
        """The number of counterexamples."""
        return self.transcript.mistakes

    @property
    def samples(self) -> int:
        """The size of the sample."""
        return self.transcript.samples

    def __repr__(self) -> str:
        counts = f"{_count(self.queries, 'query', 'queries')}, {_count(self.mistakes, 'mistake')}"
        points = _count(self.samples, "point")
        return f"<Run: {self.status} on {points}, {counts}>"


def _count(number: int, one: str, many: str = "") -> str:
    return f"1 {one}" if number == 1 else f"{number:,} {many or one + 's'}"
