"""`compare` and `robustness`: the local equivalence query at every row of a table."""

import inspect
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from qcformal.audit.comparison import CHOICES, Comparison
from qcformal.audit.finder import Finding, Wanted
from qcformal.audit.inputs import Inputs
from qcformal.audit.narrowing import Narrowing
from qcformal.audit.replay import replays
from qcformal.audit.row import RowResult
from qcformal.audit.workers import findings
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import NumberLike, flag, integer, items, one_of
from qcformal.core.results import Verdict
from qcformal.engine.alignment import align
from qcformal.engine.problem import Problem, make_problem
from qcformal.geometry.balls import L2, Ball
from qcformal.geometry.documents import with_radius
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Constant, Label, Model, as_models
from qcformal.oracles.replay import predict_differs, summarised
from qcformal.points import CubeRows, PointLike, read_rows
from qcformal.points.names import default_names, named_table, positions
from qcformal.points.rows import matrix_of, readable_twice, width_of
from qcformal.runtime.deadline import Deadline, seconds
from qcformal.runtime.progress import progress_bar
from qcformal.runtime.spread import check_executor

_REPORT_ROWS = 4096
_REPORT_SECONDS = 0.25
_LONGEST_WAIT = 2.0
_AGREE, _DISAGREE, _UNKNOWN = Verdict.AGREE, Verdict.DISAGREE, Verdict.UNKNOWN


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `compare`. `comparison` holds the rows that were finished."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__(comparison)
        self.comparison = comparison


def compare(
    hypothesis: Model | Callable[[Any], Any],
    target: Model | Callable[[Any], Any],
    points: PointLike,
    ball: Perturbation,
    *,
    choose: str = "any",
    exact_radius: bool = False,
    radii: Iterable[NumberLike] | None = None,
    domain: Domain | Literal["data"] | None = None,
    margin: NumberLike = 0,
    ids: Iterable[object] | str | None = None,
    feature_names: Sequence[str] | None = None,
    row_timeout: float | None = None,
    timeout: float | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    on_rows: Callable[[list[RowResult]], object] | None = None,
    finished: Iterable[RowResult] = (),
    progress: bool = False,
) -> Comparison:
    """Do the models agree on the ball around each row of a matrix or a data frame?

    Parameters
    ----------
    hypothesis, target : Model, estimator or callable
        The new model and the original. Fitted estimators and pipelines are taken as they are.
    points : array or data frame
        A point in each row.
    ball : Perturbation
        The set around each centre.
    choose : {"any", "nearest", "fewest"}
        Which counterexample to give: the first found, the nearest, or one that moves the fewest
        features. If time runs out first, the row keeps the best found, and is not `optimal`.
    exact_radius : bool
        Find each row's distance to a disagreement, also beyond the ball. Without this, a row's
        `radius` is bracketed by the radii of the curve.
    radii : list of numbers, optional
        Further radii for the curve, beside 0 and the ball's: by default its quarters. They scale a
        `Box`, and a `Perturbation` has none.
    domain : Domain or "data", optional
        The inputs that can occur. "data" takes the bounds and the whole numbers from the rows.
    margin : number
        Ignore points where the target is nearer than this to a tie.
    ids, feature_names : list, optional
        Names for the rows, or their column's; and names for the features if the models have none.
    row_timeout, timeout : float, optional
        A row that is undecided after the first, or not reached within the second, is unknown.
    jobs : int
        The number of threads, or of processes where rows need much interpreted work.
    executor : Executor, optional
        Takes their place, as that of `qc.claims.dask_executor` does.
    on_rows : callable, optional
        Gets the results as they come.
    finished : list of RowResult
        Rows from an interrupted call with the same arguments. They are taken on trust.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Comparison

    Raises
    ------
    InvalidValue
        If the models, the columns, the ball and the domain do not fit each other.
    KeyboardInterrupt
        On Ctrl-C, with the finished rows in its attribute `comparison`.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.parse("x0 >= 1"), qc.parse("x0 >= 2")
    >>> found = qc.compare(h, c, [[0], [1], [3], [9]], qc.Linf(1))
    >>> found
    <Comparison of 4 rows: 25% differ, 50% within ℓ∞ radius 1>
    >>> found.rows[0].counterexample
    (1,)
    """
    return _audit(**locals())


def robustness(
    model: Model | Callable[[Any], Any],
    points: PointLike,
    ball: Perturbation,
    *,
    labels: Iterable[Label] | str | None = None,
    **options: Any,
) -> Comparison:
    """Can a model's label change on the ball around each row?

    This is `compare` of the model with its own label at each row, so `disagree` means that it can.

    Parameters
    ----------
    model : Model, estimator or callable
        A fitted estimator or pipeline is taken as it is.
    points : array or data frame
        A point in each row.
    ball : Perturbation
        The set around each centre.
    labels : list or str, optional
        The true labels in the order of the rows, or the name of their column. The result then has
        an `accuracy` and a `robust_accuracy`, whose bounds a missing label widens.
    **options
        Those of `compare`. A `margin` ignores points where the model is nearly tied.

    Returns
    -------
    Comparison

    Raises
    ------
    InvalidValue
        As `compare` does, and if the true labels are not spelt as the model's.

    Examples
    --------
    >>> import qcformal as qc
    >>> found = qc.robustness(qc.parse("x0 >= 2"), [[0], [1], [3], [9]], qc.Linf(1),
    ...                       labels=[0, 0, 1, 0], exact_radius=True)
    >>> [row.radius.value for row in found.rows], found.robust_accuracy.value
    ([2, 1, 1, 7], Fraction(1, 2))
    """
    arguments = inspect.signature(compare).bind(model, model, points, ball, **options)
    arguments.apply_defaults()
    return _audit(**arguments.arguments, alone=True, labels=labels)


def _audit(
    hypothesis: Any,
    target: Any,
    points: Any,
    ball: Perturbation,
    *,
    alone: bool = False,
    labels: object = None,
    **given: Any,
) -> Comparison:
    options, data = SimpleNamespace(**given), points
    deadline, domain = Deadline(options.timeout), options.domain
    models, raw = align([hypothesis, target], points, ball, domain, options.feature_names)
    if not any(isinstance(model, Model) for model in models) or isinstance(domain, str):
        points = points if raw else readable_twice(points)
    h, c = as_models(models[0], models[1], lambda: width_of(points))
    if raw is None:
        points, names = _named(h, c, points, options.feature_names)
        stated = domain = Domain.from_data(points) if domain == "data" else domain
    else:
        points, names, ball = raw.matrix, raw.names, raw.ball
        domain, stated = raw.domain, raw.stated
    problem = make_problem(h, c, ball, domain, options.margin, names=names)
    balls, matrix = _balls(problem.ball, options.radii), _matrix(problem, points)
    jobs = integer(options.jobs, "jobs", least=1, most=1024)
    check_executor(options.executor, jobs)
    wanted = _wanted(problem.ball, options)
    inputs = Inputs(problem, matrix, data, names, alone, raw)
    correct = None if labels is None else inputs.correct(labels)
    given_ids = inputs.column(options.ids, "ids") if isinstance(options.ids, str) else options.ids
    ids = _ids(given_ids, len(matrix))
    results = _Results(inputs, balls, names, ids, correct, options.on_rows)
    done = results.resume(options.finished)

    def comparison() -> Comparison:
        results.report()
        rows = tuple(row for row in results.rows if row is not None)
        asked = problem.ball, balls, names, len(matrix), rows, stated, problem.margin
        return Comparison(*asked, alone, wanted.choose, inputs)

    try:
        with progress_bar(options.progress, "Rows", len(matrix)) as advance:
            advance(sum(done))
            for query, group in inputs.groups():
                skipped, count = [done[row] for row in group], min(jobs, len(group))
                part = query, balls, matrix[group], skipped, wanted, deadline
                with closing(findings(*part, jobs=count, executor=options.executor)) as found:
                    for finding in found:
                        if not skipped[finding.row]:
                            results.add(
                                finding._replace(row=group[finding.row]) if alone else finding
                            )
                            advance(1)
        results.give_up()
        return comparison()
    except KeyboardInterrupt:
        raise Interrupted(comparison()) from None
    except Exception:
        results.report()  # The caller still gets what was found before the fault.
        raise


def _wanted(ball: Perturbation, options: SimpleNamespace) -> Wanted:
    choose = one_of(options.choose, "choose", CHOICES)
    exact_radius = flag(options.exact_radius, "exact_radius")
    if (exact_radius or choose == "nearest") and ball.metric == "custom":
        raise InvalidValue(
            f"a nearest point or a radius needs a built-in ball or box, not {ball!r}"
        )
    return Wanted(choose, exact_radius, seconds(options.row_timeout, "row_timeout"))


class _Results:
    """Turns findings into results, several at a time, because `predict` is slow to call."""

    def __init__(
        self,
        inputs: Inputs,
        balls: Sequence[Perturbation],
        names: Sequence[str],
        ids: Sequence[str | None],
        correct: Sequence[bool | None] | None,
        on_rows: Callable[[list[RowResult]], object] | None,
    ) -> None:
        self._problem, self._matrix, self._own = inputs.problem, inputs.matrix, inputs.own
        self._names, self._ids, self._on_rows = names, ids, on_rows
        self._balls, self._main = [*balls, None], balls.index(inputs.problem.ball)
        self._correct: Sequence[bool | None] = correct or [None] * len(ids)
        self._raw, self._narrowed = inputs.aligned, Narrowing(inputs)
        self._waiting: list[Finding] = []
        self._due = 0.0
        self.rows: list[RowResult | None] = [None] * len(ids)

    def resume(self, finished: Iterable[RowResult]) -> list[bool]:
        """Take the rows that are finished, and say for each position whether it is."""
        for row in items(finished, "finished"):
            if not isinstance(row, RowResult):
                raise InvalidType(f"finished must hold rows of a comparison, not {shown(row)}")
            asked = row.agrees_within in self._balls and row.disagrees_within in self._balls
            if not (asked and 0 <= row.row < len(self.rows) and row.id == self._ids[row.row]):
                raise InvalidValue(f"finished holds {row!r}, which is from another comparison")
            self.rows[row.row] = row
        causes = self._raw.causes.items() if self._raw else ()
        self._keep(
            [RowResult(i, self._ids[i], cause=why) for i, why in causes if self.rows[i] is None]
        )
        return [row is not None for row in self.rows]

    def add(self, finding: Finding) -> None:
        self._waiting.append(finding if self._raw is None else self._narrowed(finding))
        if time.monotonic() >= self._due or len(self._waiting) >= _REPORT_ROWS:
            self.report()

    def report(self) -> None:
        started = time.monotonic()
        shown_at = [finding for finding in self._waiting if finding.point is not None]
        h, c = self._problem[:2]
        held = iter(replays(h if self._own is None else Constant(0, c.n), c, shown_at))
        pairs = zip(self._waiting, self._predict_differs(), strict=True)
        self._keep([self._result(f, None if f.point is None else next(held), d) for f, d in pairs])
        # A pipeline's predict takes tens of milliseconds for any number of rows.
        self._due += min(8 * (time.monotonic() - started), _LONGEST_WAIT) * bool(self._raw)

    def _predict_differs(self) -> list[bool | None]:
        models = self._problem[:2] if self._own is None else [self._problem.target]
        if not (self._waiting and any(model.imported or model._members for model in models)):
            return [None] * len(self._waiting)
        centres = self._matrix[[finding.row for finding in self._waiting]]
        n = self._problem.n
        differs = predict_differs(models, read_rows(centres, n, on_cube=False, missing=range(n)))
        otherwise = summarised(False, models)
        return [entry or otherwise for entry in differs.tolist()]

    def give_up(self) -> None:
        """Call the rows that were not reached unknown."""
        self.report()
        left = (Finding(i, -1, -1) for i, row in enumerate(self.rows) if row is None)
        self._keep([self._result(finding, None, None) for finding in left])

    def _keep(self, done: list[RowResult]) -> None:
        for result in done:
            self.rows[result.row] = result
        self._waiting = []
        if done and self._on_rows is not None:
            self._on_rows(done)
        self._due = time.monotonic() + _REPORT_SECONDS

    def _result(self, finding: Finding, replayed: bool | None, differs: bool | None) -> RowResult:
        row, inner, outer, point, (ours, theirs), moved, at_row, radius, optimal = finding
        if self._own is not None:
            ours, theirs = theirs, self._own[row]
        changes = None
        if self._raw is not None and point is not None:
            centre = self._raw.cells(row, self._matrix[row].tolist())
            point = self._raw.cells(row, point)
            changes = tuple([(centre[j], point[j]) for j in moved])
        return RowResult(
            row,
            self._ids[row],
            _DISAGREE if point is not None else _AGREE if inner >= self._main else _UNKNOWN,
            self._balls[inner],  # Both −1 and one past the last ball give None.
            self._balls[outer],
            point,
            ours,
            theirs,
            tuple([self._names[index] for index in moved]) if moved else (),
            replayed,
            differs,
            at_row,
            radius,
            optimal,
            self._correct[row],
            changes,
        )


def _named(h: Model, c: Model, points: Any, given: object) -> tuple[Any, tuple[str, ...]]:
    """The points with their columns in the features' order, and the features' names."""
    n, names, table = c.n, c.feature_names or h.feature_names, named_table(points, "points")
    if names is None and given is not None:
        names = tuple(map(str, items(given, "feature_names")))
        if not len(names) == len(set(names)) == n:
            raise InvalidValue(f"feature_names must be {n} distinct names, not {shown(names)}")
        if table is not None and set(names).isdisjoint(table.labels):  # They rename the columns.
            return points, names
    if table is None:
        return points, names or default_names(n)
    order = positions(table.labels, n, names, "points", ordered=table.ordered)
    header = [table.labels[index] for index in order]
    if any(isinstance(label, str) for label in header) and len(set(map(str, header))) == n:
        names = tuple(map(str, header))
    return matrix_of([table.values[index] for index in order]), names or default_names(n)


def _balls(ball: Perturbation, radii: object) -> tuple[Perturbation, ...]:
    """The balls of the curve. Only of a built-in one is radius 0 known to be the centre alone."""
    built_in = isinstance(ball, Ball) and ball.metric != "custom"
    if radii is not None:
        sizes = {with_radius(ball, radius).size for radius in items(radii, "radii")}
    elif not built_in:
        sizes = set()
    elif ball._counts:
        sizes = {ball.size * k // 4 for k in range(4)}
    else:
        sizes = {ball.size * Fraction(k, 4) ** (2 if isinstance(ball, L2) else 1) for k in range(4)}
    return tuple(map(ball.resized, sorted({ball.size, *sizes, *[0] * built_in})))


def _matrix(problem: Problem, points: object) -> NDArray[Any]:
    """The points, checked and copied into a matrix that holds them exactly."""
    rows = problem.read_centres(points, missing=True)
    if not len(rows):
        raise InvalidValue("points must hold at least one row")
    if isinstance(rows, CubeRows):
        return np.unpackbits(rows.words.view(np.uint8), 1, problem.n, "little")
    matrix: NDArray[Any] = rows.floats.astype(object) if (rounded := rows.rounded) else rows.floats
    for index in rounded:
        matrix[index] = rows[index].exact
    return matrix


def _ids(ids: object, count: int) -> list[str | None]:
    listed = [None] * count if ids is None else items(ids, "ids")
    if len(listed) != count:
        raise InvalidValue(f"ids has {len(listed)} entries, but there are {count} rows")
    return [None if name is None else str(name) or None for name in listed]
