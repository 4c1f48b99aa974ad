"""The robust risk from a sample. Each centre is decided exactly, so sampling is the only error."""

from collections.abc import Iterable

import numpy as np

from qcformal.core.errors import TimedOut
from qcformal.core.numbers import NumberLike, integer, probability
from qcformal.core.results import Estimate, clopper_pearson
from qcformal.engine.problem import make_problem
from qcformal.engine.procedure import AGREE, DISAGREE
from qcformal.geometry.distributions import Distribution, check_distribution, size_of
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation, check_ball
from qcformal.measures.risks.curve import RiskCurve, check_balls
from qcformal.measures.risks.points import Ladder, constant_codes, is_constant
from qcformal.models import Model, as_models
from qcformal.runtime.deadline import Deadline, seconds
from qcformal.runtime.progress import progress_bar


def estimate_robust_risk(
    hypothesis: Model,
    target: Model,
    ball: Perturbation,
    distribution: Distribution,
    *,
    loss: str = "exact",
    samples: int = 10_000,
    confidence: NumberLike = 0.95,
    seed: int = 0,
    timeout: float | None = None,
    point_timeout: float | None = None,
    domain: Domain | None = None,
    margin: NumberLike = 0,
    progress: bool = False,
) -> Estimate:
    """A Clopper–Pearson interval for `robust_risk`, for any models, ball and distribution.

    It draws centres, and decides the query at each exactly.

    Parameters
    ----------
    hypothesis, target : Model
        The two classifiers.
    ball : Perturbation
        The set around each centre.
    distribution : Distribution
        The law of the centre. A `Sampler` will do.
    loss, domain, margin, progress
        As for `robust_risk`.
    samples, seed : int
        The number of centres, and the seed from which they are drawn.
    confidence : number
        The least probability with which the interval covers the risk.
    timeout, point_timeout : float, optional
        Seconds for the whole call, and for each centre. A centre that is left undecided counts as
        agreeing for the lower end, and as disagreeing for the upper end.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.Conjunction(6, [3, 4, 5]), qc.Conjunction(6, [0, 1, 2])
    >>> estimate = qc.estimate_robust_risk(h, c, qc.Hamming(1), qc.Uniform(6), confidence="0.999")
    >>> estimate.lower < 3 / 4 < estimate.upper
    True
    """
    return estimate_robust_risk_curve(
        hypothesis,
        target,
        [check_ball(ball)],
        distribution,
        loss=loss,
        samples=samples,
        confidence=confidence,
        seed=seed,
        timeout=timeout,
        point_timeout=point_timeout,
        domain=domain,
        margin=margin,
        progress=progress,
    )[0]


def estimate_robust_risk_curve(
    hypothesis: Model,
    target: Model,
    balls: Iterable[Perturbation] | None,
    distribution: Distribution,
    *,
    loss: str = "exact",
    samples: int = 10_000,
    confidence: NumberLike = 0.95,
    seed: int = 0,
    timeout: float | None = None,
    point_timeout: float | None = None,
    domain: Domain | None = None,
    margin: NumberLike = 0,
    progress: bool = False,
) -> RiskCurve[Estimate]:
    """`estimate_robust_risk` for several balls of one metric, from one sample.

    The confidence holds for each ball alone, not for the whole curve at once.
    """
    deadline = Deadline(timeout)
    hypothesis, target = as_models(hypothesis, target, lambda: size_of(distribution))
    listed = check_balls(balls, target.n)
    problem = make_problem(hypothesis, target, listed[0], domain, margin)
    distribution = check_distribution(distribution, problem.n, problem.names)
    samples, seed = integer(samples, "samples", least=1), integer(seed, "seed")
    level = float(probability(confidence, "confidence", strict=True))
    constant = is_constant(loss, problem)
    each = seconds(point_timeout, "point_timeout")
    ladder = Ladder(problem, listed, each)
    generator = np.random.default_rng(seed)
    hits, misses = np.zeros((2, len(ladder.steps)), dtype=np.int64)
    step = max(1, min(4096, 2**22 // problem.n))
    with progress_bar(progress, "Samples", samples) as advance:
        for start in range(0, samples, step):
            if deadline.expired():
                break
            try:
                with deadline.watching():
                    points = distribution.sample(min(step, samples - start), generator)
            except TimedOut:
                break
            if constant:
                codes = constant_codes(problem, listed, points, each, deadline, advance)
            else:
                codes = ladder.climb(points, deadline)
                advance(len(points))
            hits += (codes == DISAGREE).sum(axis=1)
            misses += (codes == AGREE).sum(axis=1)
    risks = [
        clopper_pearson(hit, samples, unknown=samples - hit - miss, confidence=level, seed=seed)
        for hit, miss in zip(hits.tolist(), misses.tolist(), strict=True)
    ]
    return RiskCurve(listed, tuple(risks[place] for place in ladder.places))
