"""Oracles that test a hypothesis: on the whole space, at a sample's points, or against a label."""

import math
from collections.abc import Hashable
from typing import Any

from qcformal.core.errors import InvalidType, InvalidValue, Undecided, shown
from qcformal.core.numbers import NumberLike, flag
from qcformal.core.results import Verdict
from qcformal.engine.decider import Decider
from qcformal.engine.nearest import Nearest
from qcformal.engine.problem import bound_set
from qcformal.geometry.balls import Hamming, Linf
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Constant, Label, Model, check_model
from qcformal.models.point_table import shared_points
from qcformal.oracles.answers import Answer, answer_to
from qcformal.oracles.counted import BallOracle
from qcformal.oracles.equivalence import LEQ
from qcformal.oracles.examples import EX, Centres
from qcformal.points import Point, PointLike
from qcformal.points.finite import user_point
from qcformal.runtime.deadline import NEVER, Deadline


class SampleLEQ(BallOracle):
    """The λ-LEQ of Definition 1: an `LEQ` that takes only the points of a sample as centres.

    `oracle(h, x)` returns an `Answer`.

    Parameters
    ----------
    target : Model
        The classifier that the oracle knows.
    ball : Perturbation
        The set around each centre.
    sample : list of points or EX
        The sample. The later draws of an `EX` count too.
    budget : int, optional
        The most queries to answer. `.queries` counts them.
    **options
        Those of `LEQ`.

    Raises
    ------
    InvalidValue
        From a query whose centre is not in the sample.
    BudgetExceeded
        From a query beyond the budget.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import oracles
    >>> oracle = oracles.SampleLEQ(qc.parse("x0 & x1"), qc.Hamming(1), ["00", "11"])
    >>> oracle(qc.parse("x0", n=2), "00")
    Answer('disagree', [1, 0], label=0)
    """

    def __init__(
        self,
        target: Model,
        ball: Perturbation,
        sample: PointLike | EX,
        *,
        budget: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(LEQ(target, ball, **options), budget)
        self._centres = Centres(sample, target, bound_set(ball, target).on_cube)

    def _peek(self, hypothesis: Model, centre: Point, deadline: Deadline) -> Answer:
        if not self._centres.has(centre):
            x = user_point(centre, self.target.n, self._centres.space)
            raise InvalidValue(f"the centre {shown(x)} is not in the sample")
        return super()._peek(hypothesis, centre, deadline)


class EQ(BallOracle):
    """Equivalence queries: `oracle(h)` compares h with the target on the whole space.

    It returns an `Answer`. `oracle(h, x)` starts the search at x, so that `learn` can use it.

    Parameters
    ----------
    target : Model
        The classifier that the oracle knows.
    on_cube : bool
        Whether the space is the cube, as it always is for a Boolean target. Otherwise it is Rⁿ, or
        the points of a target that is a table.
    budget : int, optional
        The most queries to answer. `.queries` counts them.
    backend, timeout, margin
        As for `LEQ`.

    Raises
    ------
    BudgetExceeded
        From a query beyond the budget.

    Examples
    --------
    >>> import qcformal as qc
    >>> EQ(qc.parse("x0 & x1"))(qc.parse("x0", n=2))
    Answer('disagree', [1, 0], label=0)
    """

    def __init__(
        self,
        target: Model,
        *,
        on_cube: bool = False,
        budget: int | None = None,
        backend: str = "auto",
        timeout: float | None = None,
        margin: NumberLike = 0,
    ) -> None:
        check_model(target, "the target")
        ball: Perturbation = (
            Hamming(target.n) if flag(on_cube, "on_cube") or target.boolean else Linf(0)
        )
        self._space = space = shared_points([target])
        if space is not None:
            ball = Perturbation(dict.fromkeys(space.points, space.points).__getitem__)
        super().__init__(LEQ(target, ball, backend=backend, timeout=timeout, margin=margin), budget)

    @property
    def ball(self) -> Perturbation:
        """The ball that is the whole cube. In Rⁿ there is none."""
        if not self._exact.ball.on_cube and self._space is None:
            raise AttributeError("no ball covers the whole real space")
        return self._exact.ball

    def __call__(self, hypothesis: Model, x: PointLike | None = None) -> Answer:
        """Compare the hypothesis with the target everywhere."""
        start = [0] * self.target.n if self._space is None else self._space.points[0]
        return super().__call__(hypothesis, start if x is None else x)

    def _peek(self, hypothesis: Model, centre: Point, deadline: Deadline) -> Answer:
        if isinstance(centre, int) or self._space is not None:
            return super()._peek(hypothesis, centre, deadline)
        decider = self._exact._prepare(hypothesis)
        search = Nearest(decider, centre)
        try:
            search.run(deadline.within(self._exact._timeout))
        except Undecided:
            if search.point is None:
                return Answer("unknown")
        if search.point is None:
            return Answer("agree" if search.lower == math.inf else "unknown")
        decider = decider.resized(decider.problem.ball.measure(centre, search.point))
        label = decider.checked_label(centre, search.point)
        return answer_to(decider.problem, centre, Verdict.DISAGREE, search.point, label)


class PerfectAttack(BallOracle):
    """The Perfect Attack Oracle: is there a z in the ball with h(z) ≠ y, the label of the centre?

    `oracle(h, x)` returns an `Answer`. y is the target's label at x, unless `oracle(h, x, label)`
    gives one. It is also the answer's label, though the target may say otherwise at z.

    Parameters
    ----------
    target : Model
        The classifier that the oracle knows.
    ball : Perturbation
        The set around each centre.
    budget : int, optional
        The most queries to answer. `.queries` counts them.
    **options
        Those of `LEQ`, except `margin`.

    Raises
    ------
    BudgetExceeded
        From a query beyond the budget.

    Examples
    --------
    >>> import qcformal as qc
    >>> c = qc.parse("x0 & x1")
    >>> PerfectAttack(c, qc.Hamming(1))(c, [1, 0])
    Answer('disagree', [1, 1], label=0)
    """

    def __init__(
        self, target: Model, ball: Perturbation, *, budget: int | None = None, **options: Any
    ) -> None:
        if "margin" in options:
            raise InvalidType("PerfectAttack takes no margin: it reads the target at centres alone")
        super().__init__(LEQ(target, ball, **options), budget)
        self._deciders: dict[Label, Decider] = {}

    @classmethod
    def _using(cls, exact: LEQ) -> "PerfectAttack":
        """The attack with the target, the ball and the options of an `LEQ`."""
        if exact.margin or exact.precision:
            raise InvalidValue("the constant-in-the-ball loss takes no margin and no precision")
        attack = cls(exact.target, exact.ball)
        attack._exact = exact
        return attack

    def __call__(self, hypothesis: Model, x: PointLike, label: Label | None = None) -> Answer:
        """Attack the hypothesis in the ball around x."""
        if label is None:
            return super().__call__(hypothesis, x)
        centre = self._read_centre(hypothesis, x)
        known = (*self.target.labels, *hypothesis.labels)
        if not isinstance(label, Hashable) or label not in known:
            raise InvalidValue(f"label must be one of the models' labels, not {shown(label)}")
        self._afford()
        answer = self._attack(hypothesis, centre, known[known.index(label)], NEVER)
        self.queries += 1
        return answer

    def _peek(self, hypothesis: Model, centre: Point, deadline: Deadline) -> Answer:
        c = self.target
        label = c.label_at(centre)
        return self._attack(hypothesis, centre, label, deadline)

    def _attack(self, hypothesis: Model, centre: Point, label: Label, deadline: Deadline) -> Answer:
        decider, exact = self._against(hypothesis, label), self._exact
        return exact._answer(decider, centre, deadline.within(exact._timeout))

    def _against(self, hypothesis: Model, label: Label) -> Decider:
        """The decider that compares the hypothesis with a constant."""
        exact, decider = self._exact, self._deciders.get(label)
        if decider is None or decider.problem.hypothesis is not hypothesis:
            problem = exact._prepare(hypothesis).problem
            against = problem._replace(target=Constant(label, problem.n))
            decider = self._deciders[label] = Decider(against, exact._backend)
        return decider
