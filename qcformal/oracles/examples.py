"""Oracles that give labels: random examples, and membership queries."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import Number, exact_vector, integer
from qcformal.engine.problem import bound_set, check_space
from qcformal.geometry.distributions import Distribution, check_distribution, generator_of
from qcformal.geometry.perturbations import Perturbation, check_ball
from qcformal.models import Label, Model
from qcformal.models.base import check_same_features
from qcformal.models.point_table import shared_points
from qcformal.oracles.counted import Counted
from qcformal.points import Point, PointLike, Vector, coordinates, read_point, read_rows
from qcformal.points.finite import user_point


class EX(Counted):
    """Random examples: `oracle()` is a point from the distribution, and the target's label there.

    Parameters
    ----------
    target : Model
        The classifier that the oracle knows.
    distribution : Distribution
        The law of the points.
    seed : int
        For the draws.
    budget : int, optional
        The most queries to answer. `.queries` counts them.

    Raises
    ------
    BudgetExceeded
        From a draw beyond the budget.

    Examples
    --------
    >>> import qcformal as qc
    >>> EX(qc.parse("x0 & x1"), qc.Finite(["11"]))()
    ((1, 1), 1)
    """

    def __init__(
        self, target: Model, distribution: Distribution, *, seed: int = 0, budget: int | None = None
    ) -> None:
        super().__init__(target, budget)
        self.distribution = check_distribution(distribution, target.n, target.feature_names)
        self._generator = generator_of(seed)
        self._drawn: list[NDArray[Any]] = []

    def __call__(self) -> tuple[tuple[Number, ...], Label]:
        """One example."""
        points, labels = self.draw(1)
        return exact_vector(points[0], "the point"), labels[0]

    def draw(self, count: int) -> tuple[NDArray[Any], list[Label]]:
        """Several examples at once. Each counts as a query.

        Parameters
        ----------
        count : int
            How many.

        Returns
        -------
        points : array
            A row for each example.
        labels : list

        Examples
        --------
        >>> import qcformal as qc
        >>> from qcformal import oracles
        >>> oracles.EX(qc.parse("x0 & x1"), qc.Finite(["11"])).draw(2)[1]
        [1, 1]
        """
        self._afford(count := integer(count, "count"))
        points = self.distribution.sample(count, self._generator)
        labels = [self.target(point) for point in points]
        self._drawn.append(points.copy())
        self.queries += count
        return points, labels

    @property
    def sample(self) -> NDArray[Any]:
        """Every point drawn so far, one a row."""
        return np.concatenate([np.zeros((0, self.target.n), dtype=np.uint8), *self._drawn])


def key_of(point: Point) -> Hashable:
    """Equal exactly when two points of one space are."""
    if isinstance(point, int):
        return point
    return (point.floats + 0.0).tobytes() if point.is_float else point.exact  # −0.0 becomes 0.0.


class Centres:
    """The distinct points of a sample. Tied to an `EX`, it grows as that draws."""

    def __init__(self, sample: PointLike | EX, target: Model, on_cube: bool) -> None:
        n, self._names = target.n, target.feature_names
        self._n, self._on_cube, self.space = n, on_cube, shared_points([target])
        self._points: dict[Hashable, Point] = {}
        self._source = sample if isinstance(sample, EX) else None
        self._blocks = 0
        if self._source is None:
            self._add(sample)
        elif self._source.target.n != n:
            raise InvalidValue(f"the sample has n = {self._source.target.n}, the target n = {n}")
        else:
            check_same_features(self._source.target, target, "the sample's target", "the target")

    def _add(self, points: object) -> None:
        if self.space is not None:
            points = [
                self.space.rows[j] for j in self.space.positions(points, "sample", self._names)
            ]
        rows = read_rows(points, self._n, on_cube=self._on_cube, name="sample", names=self._names)
        listed = (rows[index] for index in range(len(rows)))
        self._points.update((key_of(point), point) for point in listed)

    def has(self, point: Point) -> bool:
        """Whether a point of either space is one of them."""
        if isinstance(point, int) and not self._on_cube:
            point = Vector.of(coordinates(point, self._n))
        return key_of(point) in self.current()

    def current(self) -> dict[Hashable, Point]:
        """The points, by `key_of`."""
        while self._source is not None and self._blocks < len(self._source._drawn):
            self._add(self._source._drawn[self._blocks])
            self._blocks += 1
        return self._points


class MQ(Counted):
    """Membership queries: `oracle(z)` is the target's label at any point.

    Parameters
    ----------
    target : Model
        The classifier that the oracle knows.
    budget : int, optional
        The most queries to answer. `.queries` counts them.

    Raises
    ------
    BudgetExceeded
        From a query beyond the budget.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import oracles
    >>> oracle = oracles.MQ(qc.parse("x0 & x1"))
    >>> oracle("11"), oracle("10"), oracle.queries
    (1, 0, 2)
    """

    def __init__(self, target: Model, *, budget: int | None = None) -> None:
        super().__init__(target, budget)

    def __call__(self, point: PointLike) -> Label:
        """The target's label at the point."""
        self._afford()
        label = self.target(point)
        self.queries += 1
        return label


class LMQ(MQ):
    """λ-local membership queries: `oracle(z)` is the target's label at a point near the sample.

    Parameters
    ----------
    target : Model
        The classifier that the oracle knows.
    ball : Perturbation
        A query must lie in this set around some point of the sample.
    sample : list of points or EX
        The sample. The later draws of an `EX` count too.
    budget : int, optional
        The most queries to answer. `.queries` counts them.

    Raises
    ------
    InvalidValue
        From a query that is not near the sample.
    BudgetExceeded
        From a query beyond the budget.

    Examples
    --------
    >>> import qcformal as qc
    >>> LMQ(qc.parse("x0 & x1 & x2"), qc.Hamming(1), ["110"])("111")
    1
    """

    def __init__(
        self,
        target: Model,
        ball: Perturbation,
        sample: PointLike | EX,
        *,
        budget: int | None = None,
    ) -> None:
        super().__init__(check_space(target, check_ball(ball), "the target"), budget=budget)
        self.ball = ball
        self._set = bound_set(ball, target)
        self._centres = Centres(sample, target, self._set.on_cube)

    def __call__(self, point: PointLike) -> Label:
        """The target's label at a point near the sample."""
        n, space = self.target.n, self._set._space
        if space is not None:
            point = space.rows[space.position(point, names=self.target.feature_names)]
        z = read_point(point, n, "point", self.target.feature_names, on_cube=self._set.on_cube)
        numbers = user_point(z, n, space)
        if not any(self._set._contains(x, z) for x in self._centres.current().values()):
            raise InvalidValue(
                f"the point {shown(numbers)} is not within {self.ball} of any point of the sample"
            )
        return super().__call__(numbers)
