"""`distill`: rounds of fitting a student, and of asking the oracle where it is still wrong."""

import math
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qcformal.audit.comparison import Comparison
from qcformal.audit.distillation.grid import Grid, has_grid
from qcformal.audit.distillation.repair import repaired
from qcformal.audit.inputs import Inputs
from qcformal.audit.run import compare, robustness
from qcformal.audit.shares import Neighbourhood
from qcformal.core.errors import InvalidType, InvalidValue, import_extra, shown
from qcformal.core.numbers import NumberLike, integer
from qcformal.core.results import Verdict
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.importers.sklearn_trees import own_encoder
from qcformal.points import Floats, PointLike
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.progress import progress_bar

_PER_ROW = 64  # The most new points around each counterexample.
_TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")
_NO_LIMITS = {
    "max_depth": None,
    "max_leaf_nodes": None,
    "min_samples_leaf": 1,
    "min_samples_split": 2,
    "min_weight_fraction_leaf": 0,
    "min_impurity_decrease": 0,
    "ccp_alpha": 0,
    "monotonic_cst": None,
}


class Round(NamedTuple):
    """One student. `step` is "plain", "refit" or "repair". `failing` counts the balls that are not
    proved to agree, `points` those that it was fitted on, and `leaves` those of its trees."""

    step: str
    failing: int
    points: int
    leaves: int | None
    seconds: float


@dataclass(frozen=True, repr=False)
class Distillation:
    """The best `student` of a run, its `comparison` with the teacher, and the `history` of rounds.

    Only the `status` "consistent" says that it matches the teacher on every ball. It is "budget" if
    the rounds ran out, and "unknown" if time did or no row that is left has a counterexample.
    """

    student: Any
    status: str
    history: tuple[Round, ...]
    comparison: Comparison

    def __repr__(self) -> str:
        return (
            f"<Distillation: {self.status} after {len(self.history)} rounds, with "
            f"{_failing(self.comparison):,} of {self.comparison.total:,} balls failing, "
            f"from {self.history[0].failing:,}>"
        )


def distill(
    teacher: Any,
    student: Any,
    rows: PointLike,
    ball: Perturbation,
    *,
    rounds: int = 10,
    domain: Domain | None = None,
    margin: NumberLike = 0,
    seed: int = 0,
    row_timeout: float | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> Distillation:
    """Fit a student that matches a teacher on the whole ball around each row, as far as it can.

    The first round fits on the teacher's labels at the rows. Each later one adds points from around
    all counterexamples, and fits again. A bare scikit-learn tree without a size limit is repaired
    instead, if the teacher is made of trees: it then gets worse nowhere, but may grow very large.

    Parameters
    ----------
    teacher : Model or fitted estimator
    student : estimator
        A classifier or pipeline that `from_model` can import once it is fitted. It is not changed.
    rows : array or data frame
    ball : Perturbation
    rounds : int
        The most students to try.
    domain, margin, row_timeout
        As for `compare`.
    seed : int
        For the points, and for a student whose `random_state` is `None`.
    timeout : float, optional
        Seconds, after which the best student so far is returned. A fit is not interrupted.
    progress : bool

    Returns
    -------
    Distillation

    Raises
    ------
    InvalidType, InvalidValue
        If the student is no estimator, or `compare` refuses the two models.

    Examples
    --------
    >>> import qcformal as qc
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows, labels = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(5, random_state=0).fit(rows, labels)
    >>> run = distill(forest, DecisionTreeClassifier(), rows, qc.Linf("0.1"))
    >>> run.status, run.history[-1].failing
    ('consistent', 0)
    """
    deadline, start = Deadline(timeout), time.monotonic()
    rounds, generator = (
        integer(rounds, "rounds", least=1),
        np.random.default_rng(integer(seed, "seed")),
    )
    options: dict[str, Any] = {"domain": domain, "margin": margin, "row_timeout": row_timeout}
    options["radii"] = ()
    blank = _unfitted(student, seed)
    own = robustness(teacher, rows, ball, **options, timeout=0)
    if own.invalid:
        row, cause = min(own.invalid.items())
        raise InvalidValue(f"row {row} cannot be learnt from: {cause}")
    lessons = _Lessons(blank, own._asked)
    history: list[Round] = []
    step, fitted, best = "plain", lessons.plain(), None
    with progress_bar(progress, "Rounds", rounds) as advance:
        while True:
            limit = deadline.remaining() if deadline.limited else None
            found = compare(fitted, teacher, rows, ball, **options, timeout=limit and max(limit, 0))
            history.append(
                Round(
                    step, _failing(found), lessons.count, _leaves(fitted), time.monotonic() - start
                )
            )
            if best is None or _failing(found) < _failing(best[1]):
                best = fitted, found
            advance(1)
            if not found.counts["disagree"] or deadline.expired() or len(history) == rounds:
                break
            if step != "repair" and _can_repair(fitted, found._asked):
                share = deadline.within(deadline.remaining() / 3)  # Judging it takes longer.
                fitted = repaired(fitted, found._asked.problem.target, *_boxes(found), share)
                step = "repair"
            elif step == "repair":
                break
            else:
                step, fitted = "refit", lessons.refit(found, generator)
    spent = len(history) == rounds and best[1].counts["disagree"] and not deadline.expired()
    status = "consistent" if not _failing(best[1]) else "budget" if spent else "unknown"
    return Distillation(best[0], status, tuple(history), best[1])


def _unfitted(student: Any, seed: int) -> Any:
    if isinstance(student, type) or not (
        hasattr(student, "fit") and hasattr(student, "get_params")
    ):
        raise InvalidType(
            f"student must be an estimator such as DecisionTreeClassifier(), not {shown(student)}"
        )
    blank = import_extra("sklearn.base", "sklearn").clone(student)
    unset = (k for k, v in blank.get_params().items() if k.endswith("random_state") and v is None)
    return blank.set_params(**dict.fromkeys(unset, seed))


def _failing(found: Comparison) -> int:
    return int(found.robust.upper * found.total)


def _trees(fitted: Any) -> list[Any]:
    kind = type(fitted).__name__
    members = [fitted] if kind in _TREES else fitted.estimators_ if kind in _FORESTS else []
    return [member.tree_ for member in members]


def _leaves(fitted: Any) -> int | None:
    while hasattr(fitted, "steps"):
        fitted = fitted.steps[-1][1]
    return sum(int(tree.n_leaves) for tree in _trees(fitted)) or None


def _on_grid(student: Any, inputs: Inputs) -> bool:
    """Whether the student is made of trees that read the very features of a teacher of trees."""
    names = tuple(getattr(student, "feature_names_in_", inputs.names))
    same = names == inputs.names and student.n_features_in_ == inputs.problem.n
    numeric = all(inputs.categories(j) is None for j in range(inputs.problem.n))
    return bool(_trees(student)) and same and numeric and has_grid(inputs.problem.target)


def _can_repair(student: Any, inputs: Inputs) -> bool:
    if type(student).__name__ not in _TREES or not _on_grid(student, inputs):
        return False
    free = all(getattr(student, name) == value for name, value in _NO_LIMITS.items())
    free = free and own_encoder(student) is None
    return free and bool(
        np.isfinite(inputs.reach).all() and np.isfinite(inputs.matrix.astype(float)).all()
    )


def _boxes(found: Comparison) -> tuple[Floats, Floats]:
    """Boxes that hold the balls that disagree."""
    inputs, limits = found._asked, found._asked.problem.limits
    centres = inputs.matrix[[r.row for r in found.rows if r.verdict is Verdict.DISAGREE]].astype(
        float
    )
    reach = inputs.reach * (1 + 2.0**-50)
    if limits is not None:
        reach[:, list(limits.frozen)] = 0
    low, high = (
        np.nextafter(centres + reach[0], -math.inf),
        np.nextafter(centres + reach[1], math.inf),
    )
    low, high = (end if limits is None else end.clip(*limits.float_box) for end in (low, high))
    return np.where(inputs.whole, np.ceil(low), low), np.where(inputs.whole, np.floor(high), high)


class _Lessons:
    """The points that students are fitted on, with the teacher's labels."""

    def __init__(self, blank: Any, own: Inputs) -> None:
        self._blank, self._data, self._labels = blank, own.data, list(own.own or ())
        self._points: list[Floats] = []
        self._rows = list(range(len(self._labels)))

    @property
    def count(self) -> int:
        return len(self._labels)

    def _fit(self, data: Any) -> Any:
        return import_extra("sklearn.base", "sklearn").clone(self._blank).fit(data, self._labels)

    def plain(self) -> Any:
        try:
            self._first = self._fit(self._data)
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise InvalidValue(
                f"the student cannot be fitted on the rows as they are ({cause}); for text or "
                "missing cells, give a pipeline with its own encoders and imputers"
            ) from error
        return self._first

    def refit(self, found: Comparison, generator: np.random.Generator) -> Any:
        """A student that has also seen the regions around these counterexamples."""
        inputs, failing = found._asked, [r for r in found.rows if r.verdict is Verdict.DISAGREE]
        each = max(2, min(_PER_ROW, len(inputs.matrix) // len(failing)))  # More skew the fit.
        for row in failing:
            point = inputs.floats_of(inputs.counterexample(row))
            around = Neighbourhood(inputs, row.row).around(point, each, generator)
            self._points.append(around)
            self._rows += [row.row] * len(around)
        points = np.vstack([inputs.matrix.astype(float), *self._points])
        self._labels += inputs.labels_of(inputs.problem.target, points[self.count :])
        if not _on_grid(self._first, inputs):
            return self._fit(inputs.as_data(points, self._rows))
        grid = Grid(inputs.problem.target)
        fitted = self._fit(grid.ranks(points))
        for tree in _trees(fitted):
            grid.restore(tree)
        if hasattr(self._first, "feature_names_in_"):
            fitted.feature_names_in_ = self._first.feature_names_in_
        return fitted
