"""A query without its centre: two models, a ball, and what limits the counterexamples."""

from collections.abc import Collection
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import Number, non_negative
from qcformal.geometry.balls import L1, L2, Ball, Hamming, Linf, RealBall
from qcformal.geometry.boxes import L0, Box
from qcformal.geometry.domain import Domain, Limits
from qcformal.geometry.finite import OnPoints
from qcformal.geometry.perturbations import Perturbation, check_ball
from qcformal.geometry.regions import polyhedron, stays_inside
from qcformal.models import Constant, Model, as_models, check_model
from qcformal.models.base import check_same_features, missing_features
from qcformal.models.labels import check_labels_meet
from qcformal.models.point_table import shared_points
from qcformal.points import (
    CubeRows,
    Point,
    Rows,
    mask_of,
    pack,
    read_bits,
    read_rows,
    read_vector,
)
from qcformal.points.names import Names, default_names, named_point, named_table
from qcformal.terms.evaluation import holds_on_rows
from qcformal.terms.formula import Formula, Xor, all_of, any_of, negation

_STABLE_POINTS = 2**16
_NONE = frozenset[int]()
_KEPT_PATTERNS = 64


class Problem(NamedTuple):
    """Is there a z in the ball and within the limits, where the target is decisive by the margin,
    and where the hypothesis and the target differ?

    `precision` is a small ball, on all of which around z both must keep their labels. `ball` is
    then the query's ball less that one.
    """

    hypothesis: Model
    target: Model
    ball: Perturbation
    limits: Limits | None = None
    margin: Number = 0
    precision: Perturbation | None = None

    @property
    def n(self) -> int:
        """The dimension."""
        return self.target.n

    @property
    def names(self) -> tuple[str, ...] | None:
        """The models' own names for the features."""
        return self.target.feature_names or self.hypothesis.feature_names

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The models' names for the features, or x0, x1, …."""
        return self.names or default_names(self.n)

    @property
    def takes_missing(self) -> frozenset[int]:
        """The features at which a centre may be missing, for both models and the set."""
        h, c, ball = self[:3]
        if not (h.takes_missing and c.takes_missing) or type(ball) not in (L1, L2, Linf, Box, L0):
            return _NONE
        if ball.on_cube or self.precision is not None:
            return _NONE
        return missing_features(h) & missing_features(c)

    @property
    def may_go_missing(self) -> tuple[int, ...]:
        """The features that are not missing at a centre, and may be at a counterexample."""
        return self.limits.missing if self.limits and type(self.ball) is L0 else ()

    def given_missing(self, missing: Collection[int]) -> "Problem":
        """The problem with these features missing. Any number may then stand in their place."""
        h, c = (_without(model, tuple(missing)) for model in self[:2])
        limits = self.limits and self.limits.without(missing)
        return self._replace(hypothesis=h, target=c, limits=limits)

    def disagreement(self) -> Formula:
        """Where the models differ and the target is decisive. It ignores ball and limits."""
        h, c = self.hypothesis, self.target
        differ: Formula
        if h.labels == c.labels and len(h.labels) == 2:
            differ = Xor((h.region(h.labels[1]), c.region(h.labels[1])))
        else:
            differ = any_of(all_of([h.region(y), negation(c.region(y))]) for y in h.labels)
        return all_of([differ, c.decisive(self.margin)]) if self.margin else differ

    def labels_differ(self) -> NDArray[np.bool_]:
        """Entry (i, j) tells whether the hypothesis's i-th label differs from the target's j-th."""
        return np.array([[a != b for b in self.target.labels] for a in self.hypothesis.labels])

    def disagreement_on_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """`disagreement` at each row of a 0/1 matrix."""
        h, c = self.hypothesis, self.target
        if h._open or c._open:
            return np.array([h.label_bits(z) != c.label_bits(z) for z in map(pack, rows)], bool)
        differ: NDArray[np.bool_] = self.labels_differ()[h.label_rows(rows), c.label_rows(rows)]
        if self.margin and differ.any():
            differ[differ] = holds_on_rows(c.decisive(self.margin), rows[differ])
        return differ

    def is_stable(self, point: Point) -> bool:
        """Whether both models are constant on the ball of the `precision` around a point."""
        small = self.precision
        if small is None:
            return True
        if isinstance(point, int):
            sets = (combinations(range(self.n), k) for k in range(1, int(small.size) + 1))
            near = [point ^ mask_of(flips) for flips in chain.from_iterable(sets)]
            return all(len(set(map(m.label_bits, [point, *near]))) == 1 for m in self[:2])
        regions = (polyhedron(model.region(model.label_vector(point))) for model in self[:2])
        return all(
            stays_inside(atom, point.exact, small) for atoms in regions for atom in atoms or ()
        )

    @property
    def has_precision(self) -> bool:
        """Whether `with_precision` made this problem, so that its ball is not the one asked."""
        return self.precision is not None or self.ball._points is _nowhere

    def with_precision(self, precision: Number) -> "Problem":
        """The problem whose counterexamples have a whole ball of this radius around them."""
        ball, n = self.ball, self.n
        if not precision:
            return self
        if not isinstance(ball, Ball):
            raise InvalidValue(f"precision needs models on the cube or on all of Rⁿ, not {ball!r}")
        whole_cube = type(ball) is Hamming and ball.radius >= n
        if precision > ball.radius and not whole_cube:  # No small ball fits.
            return self._replace(ball=Perturbation(_nowhere)._bound(n, None, ball.on_cube))
        power, left = 2 if type(ball) is L2 else 1, n if whole_cube else ball.radius - precision
        return self._replace(
            ball=ball.resized(left**power), precision=ball.resized(precision**power)
        )

    def read_centre(self, x: object, name: str = "x", *, missing: bool = False) -> Point:
        """A user's centre, checked against the space and the limits. `missing` admits NaN."""
        if (space := self.ball._space) is not None:
            x = space.rows[space.position(x, name, self.names)]
        centre: Point
        if self.ball.on_cube:
            centre = read_bits(x, self.n, name, self.names)
        else:
            centre = read_vector(
                x, self.n, name, self.names, self.takes_missing if missing else None
            )
        if self.limits is not None and self.limits.order and (named := named_point(x, name)):
            self.limits.check_order(named.labels, name)
        return self._within_limits(centre, name)

    def _within_limits(self, centre: Point, name: str) -> Point:
        if self.limits is not None and self.limits.violation(centre, centre):
            centre = centre if isinstance(centre, int) else self.limits.settled(centre)
            if reason := self.limits.violation(centre, centre):
                raise InvalidValue(f"{name} lies outside the domain: {reason}")
        return centre

    def read_centres(self, points: object, *, missing: bool = False) -> Rows:
        """A user's centres, copied and checked."""
        if (space := self.ball._space) is not None:
            points = [space.rows[j] for j in space.positions(points, names=self.names)]
        taken = self.takes_missing if missing else None
        rows = read_rows(points, self.n, on_cube=self.ball.on_cube, names=self.names, missing=taken)
        if self.limits is not None:
            if self.limits.order and (table := named_table(points, "points")):
                self.limits.check_order(table.labels, "points")
            for index in self._suspects(rows, self.limits):
                centre = self._within_limits(rows[index], f"points[{index}]")
                if not isinstance(rows, CubeRows) and not isinstance(centre, int):
                    rows[index] = centre
        return rows

    def _suspects(self, rows: Rows, limits: Limits) -> list[int]:
        """The rows that a vectorised pass cannot show to lie within the limits."""
        if isinstance(rows, CubeRows):
            bits = np.unpackbits(rows.words.view(np.uint8), 1, self.n, "little")
            return list(np.flatnonzero(~limits.allows_rows(bits, bits)).tolist())
        with np.errstate(invalid="ignore"):
            outside = np.flatnonzero(~limits.allows_rows(rows.floats, rows.floats))
        return sorted({*outside.tolist(), *rows.rounded})


def _without(model: Model, missing: tuple[int, ...]) -> Model:
    """`model.given` these features missing. Recent ones are kept, with all that they prepared."""
    kept: dict[tuple[int, ...], Model] = model._cache.setdefault("given missing", {})
    if (found := kept.get(missing)) is None:
        if len(kept) >= _KEPT_PATTERNS:
            kept.clear()
        found = kept[missing] = model.given(dict.fromkeys(missing))
    return found


def _nowhere(x: object) -> tuple[()]:
    return ()


def check_precision(precision: object, ball: Perturbation, n: int, margin: Number) -> Number:
    """A precision as an exact number, if it makes sense for this ball."""
    tau = non_negative(precision, "precision")
    if not tau:
        return 0
    if margin:
        raise InvalidValue("give a margin or a precision, not both")
    if ball.metric == "custom" or ball._foreign or type(ball) is L0:
        raise InvalidValue(f"precision needs Hamming, L1, L2, Linf or Box, not {ball!r}")
    if isinstance(ball, L2) and "radius" not in ball.to_dict():
        raise InvalidValue(f"precision needs a rational radius, and that of {ball!r} is not")
    if ball.on_cube and Hamming(tau).volume(n, cap=_STABLE_POINTS) > _STABLE_POINTS:
        raise LimitExceeded(f"a ball of the precision has more than {_STABLE_POINTS:,} points")
    return tau


def check_space(model: object, ball: Perturbation, name: str) -> Model:
    """Refuse what is not a model, and a Boolean model under the ball of a norm."""
    checked = check_model(model, name)
    if checked.boolean and not checked._any_point and isinstance(ball, RealBall):
        raise InvalidValue(
            f"{name} is a Boolean model ({type(checked).__name__}), defined on the cube alone, but "
            f"the ball is {ball!r}; use qc.Hamming, or a real model such as qc.Halfspace"
        )
    return checked


def bound_set(ball: Perturbation, *models: Model, names: Names = None) -> Perturbation:
    """The perturbation set with its features resolved, and on the cube if a model is Boolean."""
    on_cube = any(model.boolean and not model._any_point for model in models)
    known = next((model.feature_names for model in models if model.feature_names), names)
    if any(model.opaque for model in models) and (space := shared_points(models)) is not None:
        return OnPoints(ball, space, known, on_cube=on_cube)
    bound = ball._bound(models[0].n, known, on_cube)
    if on_cube and not bound.on_cube:
        raise InvalidValue(f"a model is Boolean, but {ball!r} does not lie on the cube")
    return bound


def check_target(target: object, ball: object, domain: object, margin: object) -> Number:
    """Check everything but the hypothesis, and give the margin as an exact number."""
    model = check_space(target, check_ball(ball), "the target")
    if domain is not None and not isinstance(domain, Domain):
        raise InvalidType(f"domain must be a qc.Domain or None, not {shown(domain)}")
    tau = non_negative(margin, "margin")
    if tau and not model.has_margin:
        raise InvalidValue(
            f"margin needs a target with a raw score (a linear model, trees or a network), "
            f"not a {type(model).__name__}"
        )
    return tau


def check_hypothesis(hypothesis: object, target: Model, ball: Perturbation) -> Model:
    """Refuse a hypothesis that does not share the target's space, features and labels."""
    model = check_space(hypothesis, ball, "the hypothesis")
    if model.n != target.n:
        raise InvalidValue(f"the hypothesis has n = {model.n}, but the target has n = {target.n}")
    if model.feature_names:
        check_same_features(model, target, "the hypothesis", "the target")
    if model.labels != target.labels and not (model._open or target._open):
        check_labels_meet(
            *((m.label,) if type(m) is Constant else m.labels for m in (model, target))
        )
    return model


def make_problem(
    hypothesis: Model,
    target: Model,
    ball: Perturbation,
    domain: Domain | None = None,
    margin: object = 0,
    *,
    names: Names = None,
) -> Problem:
    """A problem from a user's arguments, all checked. `names` serve if the models have none."""
    hypothesis, target = as_models(hypothesis, target)
    tau = check_target(target, ball, domain, margin)
    check_hypothesis(hypothesis, target, ball)
    names = target.feature_names or hypothesis.feature_names or names
    limits = None if domain is None else domain.bind(target.n, names)
    return Problem(
        hypothesis, target, bound_set(ball, target, hypothesis, names=names), limits, tau
    )
