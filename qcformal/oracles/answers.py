"""What a local equivalence query returns."""

import html
import operator
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NoReturn, overload

import numpy as np
from numpy.typing import NDArray

from qcformal.core.comparisons import no_single_value
from qcformal.core.errors import InternalError, InvalidType, InvalidValue, NotExact, shown
from qcformal.core.numbers import Number, brief, is_number, items, one_of, text
from qcformal.core.results import Verdict
from qcformal.engine.decider import Decider
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN
from qcformal.engine.row_checks import confirmed
from qcformal.geometry.balls import differ
from qcformal.models import Label
from qcformal.oracles.replay import can_replay, predict_differs, summarised
from qcformal.points import (
    CubeRows,
    Point,
    PointLike,
    Rows,
    Vector,
    bit_array,
    coordinates,
    read_rows,
    read_vector,
)
from qcformal.points.finite import FinitePoints, user_point
from qcformal.points.names import named_point
from qcformal.points.rows import bits_of
from qcformal.runtime.deadline import NEVER

_new = object.__new__
_VERDICTS = {AGREE: Verdict.AGREE, DISAGREE: Verdict.DISAGREE, OPEN: Verdict.UNKNOWN}


class Answer:
    """A verdict, and for `disagree` a counterexample with the target's label there.

    An oracle of your own builds one. Answers are equal if their three parts are. An answer also
    equals its verdict's string, except that comparing an `unknown` one with "agree" or "disagree"
    raises `NotExact`.

    Parameters
    ----------
    verdict : {"agree", "disagree", "unknown"}
        The answer to the query.
    counterexample : point, optional
        A point at which the hypothesis is wrong.
    label : optional
        The target's label there.

    Raises
    ------
    InvalidValue
        Unless "disagree" comes with both of these, and another verdict with neither.

    Examples
    --------
    >>> import qcformal as qc
    >>> answer = qc.Answer("disagree", [1, "1/2"], 0)
    >>> answer == "disagree", answer.counterexample
    (True, (1, Fraction(1, 2)))
    """

    __slots__ = (
        "_centre",
        "_differs",
        "_label",
        "_named",
        "_point",
        "_problem",
        "_replays",
        "_space",
        "_verdict",
    )
    _verdict: Verdict
    _point: Point | None
    _label: Label | None
    _problem: Problem | None
    _centre: Point | None
    _space: FinitePoints | None
    _replays: bool | None
    _differs: bool | None

    def __init__(
        self, verdict: str, counterexample: PointLike | None = None, label: Label | None = None
    ) -> None:
        self._verdict = Verdict(one_of(verdict, "verdict", [str(v) for v in Verdict]))
        disagree = self._verdict is Verdict.DISAGREE
        if (counterexample is not None) != disagree or (label is not None) != disagree:
            raise InvalidValue("'disagree' needs a counterexample and a label; others take neither")
        self._point = None
        if (named := named_point(counterexample, "counterexample")) is not None:
            self._named, counterexample = named, named.values  # For the loop to match by name.
        if counterexample is not None:
            cells = items(counterexample, "counterexample")
            self._point = read_vector(cells, len(cells), "counterexample", None, range(len(cells)))
        self._label = label.item() if isinstance(label, np.generic) else label
        self._problem = self._centre = None

    @property
    def verdict(self) -> Verdict:
        """`agree`, `disagree` or `unknown`."""
        return self._verdict

    @property
    def counterexample(self) -> Any:
        """A point of the ball where the models differ: exact numbers, or a point of their class."""
        return self._seen(self._point)

    @property
    def label(self) -> Label | None:
        """The target's label at the counterexample."""
        return self._label

    @property
    def centre(self) -> Any:
        """The centre of the ball, if the answer came from the library's oracle."""
        return self._seen(self._centre)

    @property
    def _listed(self) -> FinitePoints | None:
        return self._problem.ball._space if self._problem else getattr(self, "_space", None)

    def _seen(self, point: Point | None) -> Any:
        if point is None:
            return None
        if (problem := self._problem) is not None and problem.ball._space is None:
            return coordinates(point, problem.n)
        return user_point(point, problem.n if problem else 0, self._listed)

    def _coordinates(self, point: Point | None) -> tuple[Number, ...] | None:
        if point is None:
            return None
        return coordinates(point, self._problem.n if self._problem else 0)

    @property
    def replays(self) -> bool | None:
        """Whether the counterexample is a float64 point at which `predict` gives the same labels.

        `None` without a counterexample, without an imported model, or if an estimator is not at
        hand, as after loading from JSON.
        """
        if not hasattr(self, "_replays"):
            self._replays = self._replay()
        return self._replays

    def _replay(self) -> bool | None:
        if self._problem is None or (exact := self._coordinates(self._point)) is None:
            return None
        if not can_replay(models := self._problem[:2]):
            return None
        rows = _as_rows(exact)
        return Vector.of(exact).is_float and not predict_differs(models, rows)[0]

    @property
    def predict_differs(self) -> bool | None:
        """Whether an estimator's `predict` differs from its exact model at the centre itself.

        If so, `agree` holds for the exact models but may not for the estimators. `None` without
        an imported model, or if an estimator is not at hand. `predict` is called on first use.
        """
        if self._problem is None or (centre := self._coordinates(self._centre)) is None:
            return None
        if not hasattr(self, "_differs"):
            models = self._problem[:2]
            differs = any(model.imported or model._members for model in models) and bool(
                predict_differs(models, _as_rows(centre))[0]
            )
            self._differs = summarised(differs, models)
        return self._differs

    def _caveat(self) -> str:
        return ", but predict differs at the centre" if self.predict_differs else ""

    def to_dict(self) -> dict[str, Any]:
        """The three parts. Numbers stay exact."""
        return {"verdict": self.verdict, "counterexample": self.counterexample, "label": self.label}

    def __bool__(self) -> NoReturn:
        raise InvalidType("an Answer has no truth value; compare .verdict with 'agree'")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Answer):
            alike = self._verdict is other._verdict and self._label == other._label
            return alike and self.counterexample == other.counterexample
        if isinstance(other, str):
            if self._verdict is Verdict.UNKNOWN and other in (Verdict.AGREE, Verdict.DISAGREE):
                raise NotExact(
                    f"the answer is unknown, so whether it is '{other}' is not settled; "
                    "compare .verdict, or allow more time"
                )
            return bool(self._verdict == other)
        if is_number(other) and other in (False, True):
            self.__bool__()
        return NotImplemented

    def __hash__(self) -> int:
        return hash(self._verdict.value)

    def __lt__(self, other: object) -> NoReturn:
        raise InvalidType("answers have no order; compare .verdict with 'agree'")

    __le__ = __gt__ = __ge__ = __lt__

    def __repr__(self) -> str:
        if self._point is not None and self._listed is not None:
            return f"Answer('disagree', {shown(self.counterexample)}, label={self._label!r})"
        if (point := self.counterexample) is None:
            caveat = self._caveat()
            return f"<Answer: {self._verdict}{caveat}>" if caveat else f"Answer('{self._verdict}')"
        entries = map(_written, point)
        return f"Answer('disagree', [{', '.join(entries)}], label={self._label!r})"

    def _repr_html_(self) -> str:
        if (point := self.counterexample) is None:
            return f"<b>{self._verdict}</b>{self._caveat()}"
        said = f"<b>disagree</b>: the target says {html.escape(str(self._label))}"
        if self._listed is not None:
            return f"{said} at {html.escape(shown(point))}"
        if self._problem is None or (centre := self.centre) is None:
            return f"{said} at ({', '.join(map(text, point))})"
        names = self._problem.feature_names
        moved = [row for row in zip(names, centre, point, strict=True) if differ(*row[1:])]
        if not moved:
            return f"{said} at the centre"
        cells = "".join(
            f"<tr><td>{html.escape(name)}</td><td>{brief(x)}</td><td>{brief(z)}</td></tr>"
            for name, x, z in moved[:12]
        )
        more = f"and {len(moved) - 12} more" if len(moved) > 12 else ""
        head = "<tr><th>moved</th><th>centre</th><th>counterexample</th></tr>"
        return f"{said}<table>{head}{cells}</table>{more}"


def _as_rows(point: Sequence[Number]) -> Rows:
    return read_rows([point], len(point), on_cube=False, missing=range(len(point)))


def _written(value: Number) -> str:
    """A coordinate as Python would take it."""
    if value != value:
        return "None"
    return text(value) if value.denominator == 1 else repr(text(value))


def answer_to(
    problem: Problem, centre: Point, verdict: Verdict, point: Point | None, label: Label | None
) -> Answer:
    """An answer of the library's own, which remembers its query. The point must be checked."""
    answer = _new(Answer)
    answer._verdict = verdict
    answer._point = point
    answer._label = label
    answer._problem = problem
    answer._centre = centre
    return answer


def query_of(answer: Answer) -> tuple[Problem, Point] | None:
    """The problem and the centre behind an answer, unless a user built it."""
    if answer._problem is None or answer._centre is None:
        return None
    return answer._problem, answer._centre


@no_single_value("use .agree.all() or .disagree.any()")
class Answers(Sequence[Answer]):
    """The answers to a batch. `agree`, `disagree` and `unknown` are read-only Boolean arrays.

    A counterexample that the quick pass did not need is built and checked when it is first read.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.parse("x0 & x1 & x2"), qc.Hamming(1))
    >>> answers = oracle.batch(qc.parse("x0 & x1", n=3), ["000", "100"])
    >>> answers.agree.tolist(), answers[1]
    ([True, False], Answer('disagree', [1, 1, 0], label=0))
    """

    def __init__(
        self, decider: Decider, rows: Rows, codes: NDArray[np.int8], built: dict[int, Answer]
    ) -> None:
        self._decider = decider
        self._rows = rows
        self._codes = codes
        self._built = built
        self._masks: dict[int, NDArray[np.bool_]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Answers, (self._decider, self._rows, self._codes, self._built)

    def _where(self, code: int) -> NDArray[np.bool_]:
        if code not in self._masks:
            self._masks[code] = self._codes == code
            self._masks[code].flags.writeable = False
        return self._masks[code]

    @property
    def agree(self) -> NDArray[np.bool_]:
        """Where the models agree on the whole ball."""
        return self._where(AGREE)

    @property
    def disagree(self) -> NDArray[np.bool_]:
        """Where the ball holds a counterexample."""
        return self._where(DISAGREE)

    @property
    def unknown(self) -> NDArray[np.bool_]:
        """Where a time limit passed first."""
        return self._where(OPEN)

    @cached_property
    def counterexamples(self) -> NDArray[Any]:
        """A read-only array with the checked counterexample of each `disagree` answer, in order.

        It lines up with `points[answers.disagree]`, and is exact: `uint8` on the cube, and else
        `float64`. If floats cannot hold some counterexample, the type is `object`, and that row
        holds integers and fractions. For models on listed points it is a vector of those points.

        Examples
        --------
        >>> import qcformal as qc
        >>> oracle = qc.LEQ(qc.parse("x0 & x1 & x2"), qc.Hamming(1))
        >>> oracle.batch(qc.parse("x0 & x1", n=3), ["000", "100", "111"]).counterexamples
        array([[1, 1, 0],
               [1, 1, 0]], dtype=uint8)
        """
        indices = np.flatnonzero(self.disagree)
        found: NDArray[Any]
        if self._decider.problem.ball._space is not None:
            found = np.fromiter(
                (self[i].counterexample for i in indices.tolist()), object, len(indices)
            )
        else:
            found, left = self._at_once(indices)
            for place in np.flatnonzero(left).tolist():
                point: Any = self[indices[place]]._point
                if isinstance(point, int):
                    found[place] = bit_array(point, found.shape[1])
                elif point.is_float:
                    found[place] = point.floats
                else:
                    found = found.astype(object, copy=False)
                    found[place] = point.exact
        found.flags.writeable = False
        return found

    def _at_once(self, indices: NDArray[np.intp]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The counterexamples that can be built and checked together, and which rows are left."""
        problem, on_cube = self._decider.problem, isinstance(self._rows, CubeRows)
        shape, kind = (len(indices), problem.n), np.uint8 if on_cube else np.float64
        left = np.ones(len(indices), dtype=bool)
        scanned = np.delete(indices, indices.searchsorted(list(self._built)))
        proposed = self._decider.procedure.find_rows(self._rows, scanned) if len(scanned) else None
        if proposed is None:
            return np.zeros(shape, kind), left
        places = indices.searchsorted(proposed[0])
        left[places] = ~confirmed(problem, self._rows, *proposed)
        points = bits_of(proposed[1], problem.n) if on_cube else proposed[1]
        if len(points) == len(indices):
            return points, left
        found = np.zeros(shape, kind)
        found[places] = points
        return found, left

    @cached_property
    def predict_differs(self) -> NDArray[np.bool_]:
        """Where an estimator's `predict` differs from its exact model at the centre itself.

        A gate should pass only `agree & ~predict_differs`. `predict` is called on first use.
        """
        differs = predict_differs(self._decider.problem[:2], self._rows)
        differs.flags.writeable = False
        return differs

    def __len__(self) -> int:
        return len(self._codes)

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> list[Answer]: ...
    def __getitem__(self, index: int | slice) -> Answer | list[Answer]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[operator.index(index)]
        if index in self._built:
            return self._built[index]
        decider, centre = self._decider, self._rows[index]
        verdict = _VERDICTS[int(self._codes[index])]
        if verdict is not Verdict.DISAGREE:
            return answer_to(decider.problem, centre, verdict, None, None)
        point = decider.procedure.find(centre, NEVER)
        if point is None:
            raise InternalError(f"the batch said disagree at point {index}, but no point shows it")
        label = decider.checked_label(centre, point)
        self._built[index] = answer_to(decider.problem, centre, verdict, point, label)
        return self._built[index]

    def __iter__(self) -> Iterator[Answer]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, str):
            return super().__contains__(value)
        present = [_VERDICTS[code] for code in np.unique(self._codes).tolist()]
        # If none is seen, an unknown answer may leave the question open.
        return value in present or (Verdict.UNKNOWN in present and Answer("unknown") == value)

    def __bool__(self) -> NoReturn:
        raise InvalidType("Answers have no truth value; use .agree.all() or .disagree.any()")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, list | tuple):
            return list(self) == list(other)
        if not isinstance(other, Answers):
            return NotImplemented
        return np.array_equal(self._codes, other._codes) and all(map(operator.eq, self, other))

    def __hash__(self) -> int:
        return hash(tuple([_VERDICTS[code].value for code in self._codes.tolist()]))

    def __repr__(self) -> str:
        counts = (f"{int(self._where(code).sum()):,} {name}" for code, name in _VERDICTS.items())
        differing = int(self.predict_differs.sum())
        caveat = f"; predict differs at {differing:,} of the centres" if differing else ""
        return f"<Answers: {', '.join(counts)}{caveat}>"
