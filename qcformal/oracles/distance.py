"""The least radius at which two classifiers disagree."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from qcformal.core.comparisons import Interval
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, NumberLike, one_of, simplest, sqrt_bounds
from qcformal.core.results import Bounds, End
from qcformal.engine.decider import Decider
from qcformal.engine.nearest import Nearest
from qcformal.engine.problem import make_problem
from qcformal.engine.procedures import BACKENDS
from qcformal.geometry.balls import L2, Ball
from qcformal.geometry.documents import BALLS
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import check_ball
from qcformal.models import Model, as_models
from qcformal.oracles.raw_answers import aligned_row
from qcformal.points import PointLike
from qcformal.points.finite import user_point
from qcformal.runtime.deadline import Deadline


@dataclass(frozen=True, repr=False, eq=False)
class Distance(Bounds):
    """Bounds on the distance to the nearest counterexample, which is the `witness`.

    `attained` tells whether a counterexample lies at exactly that distance, and is `None` after a
    time-out. Under ℓ2, `squared` is the exact square of the distance, once that is known.
    """

    attained: bool | None = field(default=None, kw_only=True)
    squared: Number | None = field(default=None, kw_only=True)

    def _signs(self, value: Any) -> set[int]:
        if self.squared is None or value < 0:
            return super()._signs(value)
        return Interval(self.squared, self.squared).signs(Interval(value**2, value**2))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Distance):
            same = (self.attained, self.squared) == (other.attained, other.squared)
            return same and super().__eq__(other)
        return super().__eq__(other)

    __hash__ = Bounds.__hash__


def distance_to_disagreement(
    hypothesis: Model,
    target: Model,
    x: PointLike,
    metric: str | type[Ball] | Ball,
    *,
    backend: str = "auto",
    timeout: float | None = None,
    domain: Domain | None = None,
    margin: NumberLike = 0,
) -> Distance:
    """The infimum of the radii at which the query at x disagrees: infinite if there is none.

    Parameters
    ----------
    hypothesis, target : Model or estimator
        The two classifiers.
    x : point
        The centre.
    metric : str, class or Ball
        "hamming", "l1", "l2" or "linf", a class such as `qc.L2`, or a ball, whose radius is then
        ignored. For a `Box`, the distance is a factor on its sides.
    backend, domain, margin
        As for `LEQ`.
    timeout : float, optional
        Seconds. If the search is not over after two thirds of them, the rest goes to narrowing the
        bounds.

    Returns
    -------
    Distance
        An irrational distance gets rational bounds a relative 2⁻⁶⁴ apart.

    Raises
    ------
    InvalidType
        If `metric` is a set that has no radius.

    Examples
    --------
    >>> import qcformal as qc
    >>> found = qc.distance_to_disagreement(qc.parse("x0 > 1"), qc.parse("x0 > 3"), [0], qc.L1)
    >>> found.value, found.attained
    (1, False)
    """
    deadline = Deadline(timeout)
    if isinstance(metric, str):
        metric = BALLS[one_of(metric, "metric", list(BALLS))]
    if isinstance(metric, type) and metric in BALLS.values():
        metric = metric(0)
    if not isinstance(metric, Ball):
        raise InvalidType(f"metric must be one of {list(BALLS)}, or a ball, not {shown(metric)}")
    if not check_ball(metric)._measured:
        raise InvalidValue(
            f"{type(metric).__name__} changes which points the ball holds, so its parent's "
            "distance is not its own; define measure(centre, point) too"
        )
    h, c, data = aligned_row(hypothesis, target, x, metric, domain)
    if data is not None:
        options: Any = {"backend": backend, "domain": data.domain, "margin": margin}
        left = None if timeout is None else max(deadline.remaining(), 0)
        found = distance_to_disagreement(h, c, data.matrix[0], data.ball, timeout=left, **options)  # type: ignore[arg-type]
        return replace(found, witness=found.witness and data.cells(0, found.witness))
    hypothesis, target = as_models(h, c, lambda: len(x))
    problem = make_problem(hypothesis, target, metric.resized(0), domain, margin)
    decider = Decider(problem, one_of(backend, "backend", BACKENDS))
    search = Nearest(decider, problem.read_centre(x, missing=True))
    search.bound(deadline)
    return distance_found(search)


def distance_found(search: Nearest) -> Distance:
    """What a search has proved."""
    problem = search.decider.problem
    lower, upper = (
        e if isinstance(e, float) else simplest(e) for e in (search.lower, search.upper)
    )
    squared = None
    if isinstance(problem.ball, L2):
        squared = lower if lower == upper and not isinstance(lower, float) else None
        lower, upper = _root(lower)[0], _root(upper)[1]
    witness = (
        None if search.point is None else user_point(search.point, problem.n, problem.ball._space)
    )
    return Distance(lower, upper, witness=witness, attained=search.attained, squared=squared)


def _root(size: End) -> tuple[End, End]:
    return (math.inf, math.inf) if isinstance(size, float) else sqrt_bounds(size)
