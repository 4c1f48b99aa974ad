"""Robust risks, exactly.

Exact in the ball, the risk is P[some z in B_ρ(x) has h(z) ≠ c(z)]. Constant in the ball, c(x) takes
the place of c(z).
"""

from collections.abc import Iterable

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import NumberLike
from qcformal.core.results import Bounds
from qcformal.engine.problem import Problem, make_problem
from qcformal.geometry.balls import Hamming, Linf, RealBall
from qcformal.geometry.distributions import (
    Distribution,
    Finite,
    Product,
    check_distribution,
    size_of,
)
from qcformal.geometry.domain import Domain
from qcformal.geometry.lipschitz import LogLipschitz
from qcformal.geometry.perturbations import Perturbation, check_ball
from qcformal.measures.risks.curve import RiskCurve, RiskQuestion, check_balls
from qcformal.measures.risks.hamming import hamming_risks, how_to_estimate
from qcformal.measures.risks.points import Ladder, constant_codes, is_constant, weigh
from qcformal.models import Model, as_models
from qcformal.runtime.deadline import Deadline, seconds
from qcformal.runtime.progress import progress_bar

_LISTED_DIMENSION = 16


def robust_risk(
    hypothesis: Model,
    target: Model,
    ball: Perturbation,
    distribution: Distribution,
    *,
    loss: str = "exact",
    timeout: float | None = None,
    point_timeout: float | None = None,
    domain: Domain | None = None,
    margin: NumberLike = 0,
    progress: bool = False,
) -> Bounds:
    """The probability that the models differ somewhere in the ball around a random centre.

    Parameters
    ----------
    hypothesis, target : Model
        The two classifiers.
    ball : Perturbation
        The set around each centre.
    distribution : Distribution
        Under `Finite`, any models will do. Under `Uniform`, `Product` and `LogLipschitz`, models
        that read more than 26 variables need symmetry, or small decision diagrams.
    loss : {"exact", "constant"}
        Whether the hypothesis is judged by the target at each point of the ball, or at its centre.
    timeout, point_timeout : float, optional
        Seconds for the whole call, and for each listed point. What is undecided widens the bounds.
    domain, margin
        As for `leq`. The loss "constant" takes no margin.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Bounds

    Raises
    ------
    LimitExceeded
        If no exact method reaches these models. `estimate_robust_risk` takes any.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.Conjunction(6, [3, 4, 5]), qc.Conjunction(6, [0, 1, 2])
    >>> qc.robust_risk(h, c, qc.Hamming(1), qc.Uniform(6))
    Bounds(3/4, 3/4)
    """
    return robust_risk_curve(
        hypothesis,
        target,
        [check_ball(ball)],
        distribution,
        loss=loss,
        timeout=timeout,
        point_timeout=point_timeout,
        domain=domain,
        margin=margin,
        progress=progress,
    )[0]


def robust_risk_curve(
    hypothesis: Model,
    target: Model,
    balls: Iterable[Perturbation] | None,
    distribution: Distribution,
    *,
    loss: str = "exact",
    timeout: float | None = None,
    point_timeout: float | None = None,
    domain: Domain | None = None,
    margin: NumberLike = 0,
    progress: bool = False,
) -> RiskCurve[Bounds]:
    """`robust_risk` for several balls of one metric, in one pass.

    Parameters
    ----------
    hypothesis, target : Model
        The two classifiers.
    balls : list of Perturbation, or None
        `None` stands for the Hamming radii 0, 1, …, n.
    distribution : Distribution
        The law of the centre, as for `robust_risk`.
    loss, timeout, point_timeout, domain, margin, progress
        As for `robust_risk`.

    Returns
    -------
    RiskCurve
        `Bounds` for each ball, in the order given.

    Raises
    ------
    LimitExceeded
        If no exact method reaches these models.

    Examples
    --------
    >>> import qcformal as qc
    >>> curve = qc.robust_risk_curve(qc.parse("x0 & x1"), qc.parse("x0", n=2), None, qc.Uniform(2))
    >>> [str(risk) for risk in curve]
    ['1/4', '3/4', '1']
    """
    deadline = Deadline(timeout)
    each = seconds(point_timeout, "point_timeout")
    hypothesis, target = as_models(hypothesis, target, lambda: size_of(distribution))
    given = check_balls(balls, target.n)
    # A subclass of Hamming that changes nothing is that ball, and large cubes need to know it.
    listed = [Hamming(b.size) if isinstance(b, Hamming) and _is_hamming(b) else b for b in given]
    problem = make_problem(hypothesis, target, listed[0], domain, margin)
    constant = is_constant(loss, problem)
    source = exact_source(distribution, problem, loss)
    ladder = Ladder(problem, listed, each)
    if isinstance(source, Finite):
        with progress_bar(progress, "Points", len(source.points)) as advance:
            if constant:
                codes = constant_codes(problem, listed, source.points, each, deadline, advance)
            else:
                codes = ladder.climb_all(source.points, deadline, advance)
        risks = weigh(codes, source)
    else:
        radii = [int(ball.size) for ball in ladder.steps]
        with progress_bar(progress, "Radii", len(radii)) as advance:
            risks = hamming_risks(problem, loss, source, radii, deadline, advance)
    asked = [RiskQuestion(problem, step, source, loss) for step in ladder.steps]
    return RiskCurve(given, tuple(asked[k].answered(risks[k]) for k in ladder.places))


def _is_hamming(ball: Hamming) -> bool:
    return ball.metric == "hamming" and ball.on_cube


def constant_in_ball_risk(
    hypothesis: Model,
    target: Model,
    ball: Perturbation,
    distribution: Distribution,
    *,
    timeout: float | None = None,
    point_timeout: float | None = None,
    domain: Domain | None = None,
    progress: bool = False,
) -> Bounds:
    """The probability that the hypothesis leaves the centre's true label somewhere in the ball.

    This is `robust_risk` with `loss="constant"`. It can be positive for the target itself.

    Parameters
    ----------
    hypothesis, target : Model
        The two classifiers.
    ball : Perturbation
        The set around each centre.
    distribution : Distribution
        The law of the centre, as for `robust_risk`.
    timeout, point_timeout, domain, progress
        As for `robust_risk`.

    Returns
    -------
    Bounds

    Raises
    ------
    LimitExceeded
        If no exact method reaches these models.

    Examples
    --------
    >>> import qcformal as qc
    >>> c = qc.parse("x0 & x1")
    >>> qc.constant_in_ball_risk(c, c, qc.Hamming(1), qc.Uniform(2))
    Bounds(3/4, 3/4)
    """
    return robust_risk(
        hypothesis,
        target,
        ball,
        distribution,
        loss="constant",
        timeout=timeout,
        point_timeout=point_timeout,
        domain=domain,
        progress=progress,
    )


def standard_risk(
    hypothesis: Model,
    target: Model,
    distribution: Distribution,
    *,
    timeout: float | None = None,
    margin: NumberLike = 0,
    progress: bool = False,
) -> Bounds:
    """The probability that the models differ at a random point: the robust risk at radius 0.

    Parameters
    ----------
    hypothesis, target : Model
        The two classifiers.
    distribution : Distribution
        The law of the centre, as for `robust_risk`.
    timeout, margin, progress
        As for `robust_risk`.

    Returns
    -------
    Bounds

    Raises
    ------
    LimitExceeded
        If no exact method reaches these models.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.standard_risk(qc.parse("x0 >= 1"), qc.parse("x0 > 1"), qc.Finite([[0], [1], [2]]))
    Bounds(1/3, 1/3)
    """
    h, c = as_models(hypothesis, target, lambda: size_of(distribution))
    on_cube = any(model.boolean and not model._any_point for model in (h, c))
    ball = Hamming(0) if on_cube or isinstance(distribution, Product | LogLipschitz) else Linf(0)
    return robust_risk(h, c, ball, distribution, timeout=timeout, margin=margin, progress=progress)


def exact_source(
    distribution: object, problem: Problem, loss: str = "exact"
) -> Finite | Product | LogLipschitz:
    """Refuse a distribution under which the risk of this problem cannot be computed exactly."""
    checked = check_distribution(distribution, problem.n, problem.names)
    if isinstance(checked, Finite) and checked._draws_its_masses:
        return checked
    if isinstance(checked, Product | LogLipschitz) and checked._draws_its_masses:
        few = checked.n <= _LISTED_DIMENSION
        opaque = problem.hypothesis.opaque or problem.target.opaque
        tabulated = isinstance(checked, Product) and not problem.target._open
        if type(problem.ball) is Hamming and (tabulated or not (few and opaque)):
            return checked
        if few and not isinstance(problem.ball, RealBall):
            return checked.listed()
    raise InvalidValue(
        f"there is no exact risk under {type(checked).__name__} with the ball {problem.ball!r}; "
        f"list the points in qc.Finite, or {how_to_estimate(problem, loss)}"
    )
