"""Two ways to learn robustly from an online learner, in one pass over the sample: Theorem 6.

Neither goes back to a point. So the queries number about m + M, for m points and a mistake bound
M, where `learn` can need m(M + 1).
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.tables import labels_on
from qcformal.core.comparisons import no_single_value
from qcformal.core.errors import InvalidType, InvalidValue, TimedOut
from qcformal.core.numbers import integer
from qcformal.learning.asking import Oracle, asker_for
from qcformal.learning.learner import Driver, Learner
from qcformal.learning.loop import learn
from qcformal.learning.transcript import Run
from qcformal.models import BlackBox, Model, PointTable, from_terms
from qcformal.oracles.variants import PerfectAttack
from qcformal.points import PointLike
from qcformal.points.finite import FinitePoints, user_point
from qcformal.runtime.deadline import Deadline
from qcformal.terms.formula import as_term, where


@no_single_value("compare .status or .hypothesis")
@dataclass(frozen=True)
class Learnt:
    """What a learner that makes one pass over its sample gives, and what it used.

    Attributes
    ----------
    hypothesis : Model or None
        `None` unless the status is "done".
    status : str
        "done", "budget" if the queries ran out, or "unknown" if time did.
    samples, queries, mistakes : int
        The numbers of points, of answers, and of counterexamples.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.parse("x0 & x1"), qc.Hamming(1))
    >>> found = qc.learn_by_majority(qc.ConjunctionLearner(2), oracle, ["11", "10", "01"])
    >>> found.status, found.queries
    ('done', 3)
    """

    hypothesis: Any
    status: str
    samples: int
    queries: int
    mistakes: int = 0


def _result(hypothesis: Model | None, status: str, samples: int, runs: list[Run]) -> Learnt:
    queries, mistakes = sum(run.queries for run in runs), sum(run.mistakes for run in runs)
    return Learnt(hypothesis, status, samples, queries, mistakes)


def learn_proper(
    learner: Learner,
    oracle: Oracle,
    points: PointLike,
    concepts: ConceptClass,
    *,
    mistakes: int | None = None,
    timeout: float | None = None,
) -> Learnt:
    """Find a member of a class with no robust loss on m points, in at most m + M − 1 queries.

    It asks at each point until the oracle agrees, which reveals the target on that ball. The
    learner's own hypotheses may lie outside the class. As the output does not, the sample sizes
    `occam_sample` and `vc_sample` of the class apply.

    Parameters
    ----------
    learner, oracle, points
        As for `learn`. The oracle needs a `ball`, and no margin, domain or precision.
    concepts : ConceptClass
        It holds the target.
    mistakes : int, optional
        M, by default the learner's `mistake_bound()`. After M counterexamples its hypothesis is
        taken to be the target, so M must be a true bound. With none, one more query may be needed.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    Learnt

    Raises
    ------
    InvalidValue
        If no member fits the answers.

    Examples
    --------
    >>> import qcformal as qc
    >>> C, oracle = qc.classes.conjunctions(3), qc.LEQ(qc.parse("x0 & ~x2"), qc.Hamming(1))
    >>> print(qc.learn_proper(qc.SOA(C), oracle, ["100", "011"], C).hypothesis)
    x0 & ~x2
    """
    deadline, concepts, driver = Deadline(timeout), as_class(concepts, "concepts"), Driver(learner)
    if (ball := asker_for(oracle).ball) is None:
        raise InvalidType("oracle must have a .ball, so that an agreement tells where it holds")
    exact = getattr(oracle, "_exact", oracle)
    partial = any(getattr(exact, name, None) for name in ("margin", "domain", "precision"))
    if partial or isinstance(oracle, PerfectAttack):
        raise InvalidValue(
            "an agreement must show the target on the whole ball, so oracle must be an LEQ with "
            "no margin, domain or precision"
        )
    if mistakes is None and callable(bound := getattr(learner, "mistake_bound", None)):
        mistakes = bound()
    left = None if mistakes is None else integer(mistakes, "mistakes")
    centres, around = concepts._positions(points), concepts._around(ball)
    fits, runs = np.ones(len(concepts), bool), []
    try:
        for centre in dict.fromkeys(centres):
            if left != 0:
                sample = concepts._space.at([centre])
                run = learn(learner, oracle, sample, max_queries=left, timeout=deadline.remaining())
                runs.append(run)
                left = left and left - run.mistakes
                if run.status == "unknown" or (run.status == "budget" and left != 0):
                    return _result(None, run.status, len(centres), runs)
            deadline.check()
            inside = around(centre)
            seen = concepts._labels(driver.hypothesis(deadline), "the hypothesis")[inside]
            fits &= (concepts.matrix[:, inside] == seen).all(axis=1)
    except TimedOut:
        return _result(None, "unknown", len(centres), runs)
    if not fits.any():
        raise InvalidValue(
            f"no member of {concepts.name} fits the answers: the target is not in the class, or "
            "the learner can make more mistakes than its bound"
        )
    return _result(concepts[int(fits.argmax())], "done", len(centres), runs)


def learn_by_majority(
    learner: Learner, oracle: Oracle, points: PointLike, *, timeout: float | None = None
) -> Learnt:
    """Ask once at each point, and output the majority vote of the hypotheses that were asked.

    On `bounds.majority_sample(M, ε, δ)` random points, the robust risk is at most ε with
    probability 1 − δ. That needs an oracle whose choice of counterexample does not depend on later
    points, as no built-in choice does. The output need not be consistent on the sample.

    Parameters
    ----------
    learner, oracle, points
        As for `learn`. The labels are 0 and 1, and a tied vote gives 0.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    Learnt

    Examples
    --------
    >>> import qcformal as qc
    >>> target, points = qc.parse("x0 & ~x2", n=4), qc.Uniform(4).sample(40)
    >>> oracle = qc.LEQ(target, qc.Hamming(1))
    >>> found = qc.learn_by_majority(qc.ConjunctionLearner(4), oracle, points)
    >>> found.queries, qc.robust_risk(found.hypothesis, target, qc.Hamming(1), qc.Uniform(4))
    (40, Bounds(0, 0))
    """
    deadline, driver = Deadline(timeout), Driver(learner)
    try:
        hypothesis = driver.hypothesis(deadline)
    except TimedOut:
        return Learnt(None, "unknown", 0, 0)
    asker = asker_for(oracle)
    rows, space = asker.read(hypothesis, points), asker.space(hypothesis)
    votes, runs = Counter[Model](), []
    for index in range(len(rows)):
        sample = [user_point(rows[index], hypothesis.n, space)]
        run = learn(learner, oracle, sample, max_queries=1, timeout=deadline.remaining())
        runs.append(run)
        if run.status == "unknown" or not run.queries:
            return _result(None, run.status, len(rows), runs)
        votes[hypothesis] += 1
        hypothesis = run.hypothesis
    return _result(_majority(votes or Counter([hypothesis]), space), "done", len(rows), runs)


def _majority(votes: Counter[Model], space: FinitePoints | None) -> Model:
    (leader, most), total = votes.most_common(1)[0], votes.total()
    if 2 * most > total:
        return leader
    if any(not {*model.labels} <= {0, 1} for model in votes):
        raise InvalidValue("a majority vote needs hypotheses whose labels are 0 and 1")
    if space is not None:
        tally = sum(v * np.array(h.labels)[labels_on(h, space)] for h, v in votes.items())
        return PointTable(
            np.where(2 * tally > total, 1, 0), space, feature_names=leader.feature_names
        )
    if any(model.opaque for model in votes):
        return BlackBox(
            lambda x: int(2 * sum(v * h(x) for h, v in votes.items()) > total), leader.n
        )
    ones = sum((where(model.region(1), count, 0) for model, count in votes.items()), as_term(0))
    boolean = any(model.boolean for model in votes)
    return from_terms(
        2 * ones > total, leader.n, feature_names=leader.feature_names, boolean=boolean
    )
