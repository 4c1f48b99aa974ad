"""Monotone conjunctions from local membership queries, under the uniform distribution: Theorem 2.

One positive point gives the target away: a variable is in it exactly when clearing that variable
makes the point negative. So the learner looks for one, as near to 1ⁿ as its queries can go.
"""

import contextlib

import numpy as np

from qcformal.core.errors import BudgetExceeded, InvalidType, InvalidValue, shown
from qcformal.core.numbers import integer
from qcformal.geometry.balls import Hamming
from qcformal.geometry.distributions import generator_of
from qcformal.learning.one_pass import Learnt
from qcformal.models import Conjunction
from qcformal.oracles.examples import LMQ
from qcformal.points import PointLike, coordinates, read_rows


def learn_monotone_conjunction(oracle: LMQ, points: PointLike, *, seed: int = 0) -> Learnt:
    """Learn a monotone conjunction with at most m + n membership queries near m examples.

    At each example, those with the most ones first, it turns λ − 1 random zeros into ones and asks.
    After a positive answer it finds the target exactly. With none, it outputs the conjunction of
    all variables. On `bounds.monotone_membership_sample` uniform examples, that learns robustly.

    Parameters
    ----------
    oracle : LMQ
        For a monotone conjunction, with a Hamming ball of radius λ ≥ 1 around the points.
    points : list or table
        The examples, without labels.
    seed : int
        For the random choices.

    Returns
    -------
    Learnt

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.oracles.LMQ(qc.parse("x1 & x4", n=6), qc.Hamming(4), ["101100"])
    >>> found = qc.learn_monotone_conjunction(oracle, ["101100"])
    >>> print(found.hypothesis, found.queries)
    x1 & x4 6
    """
    if not isinstance(oracle, LMQ):
        raise InvalidType(f"oracle must be a qc.oracles.LMQ, not {shown(oracle)}")
    if type(oracle.ball) is not Hamming:
        raise InvalidValue(f"the oracle's ball must be Hamming, not {oracle.ball!r}")
    n, reach = oracle.target.n, integer(oracle.ball.size, "the oracle's radius", least=1)
    rows = read_rows(points, n, on_cube=True, names=oracle.target.feature_names)
    examples = [coordinates(rows[index], n) for index in range(len(rows))]
    generator, before = generator_of(seed), oracle.queries
    with contextlib.suppress(BudgetExceeded):
        variables = list(range(n))
        for example in sorted(examples, key=sum, reverse=True):
            point = np.array(example, np.uint8)
            point[generator.permutation(np.flatnonzero(point == 0))[: reach - 1]] = 1
            if point.all() or oracle(point):  # Every monotone conjunction accepts 1ⁿ.
                ones = np.flatnonzero(point).tolist()
                variables = [v for v in ones if not oracle(point * (np.arange(n) != v))]
                break
        return Learnt(Conjunction(n, variables), "done", len(rows), oracle.queries - before)
    return Learnt(None, "budget", len(rows), oracle.queries - before)
