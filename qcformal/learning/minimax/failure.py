"""The minimax failure, and the fewest examples or queries that bring it down to δ."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from qcformal.classes.concept_class import ConceptClass
from qcformal.core.errors import InvalidValue, LimitExceeded, TimedOut
from qcformal.core.numbers import Number, NumberLike, integer, items, probability, simplest
from qcformal.core.results import Bounds
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.minimax.bayes import Bayes
from qcformal.learning.minimax.learner import MinimaxLearner
from qcformal.learning.minimax.mixture import Mixture
from qcformal.learning.minimax.setting import (
    Budget,
    Count,
    CounterexampleKey,
    Setting,
    count,
    read_setting,
)
from qcformal.learning.minimax.states import States
from qcformal.learning.minimax.witness import MinimaxWitness
from qcformal.runtime.deadline import NEVER, Deadline

_MOST_CELLS = 10_000
_MOST_AT_THE_LIMIT = 256  # Examples to try where δ is the limit itself, which may never be reached.


def minimax_failure(
    concepts: ConceptClass,
    ball: Perturbation,
    distribution: Any,
    *,
    samples: Count,
    epsilon: NumberLike = "1/4",
    hypotheses: ConceptClass | None = None,
    loss: str = "exact",
    oracle: str | None = None,
    queries: Count = 0,
    query_radius: NumberLike | Perturbation | None = None,
    counterexample_key: CounterexampleKey | None = None,
    timeout: float | None = None,
) -> Bounds:
    """The least chance of failure that a randomised learner can guarantee for every target.

    The learner knows the class and the distribution. It sees `samples` labelled examples, makes at
    most `queries` adaptive queries, and fails if its output's robust risk exceeds `epsilon`.

    Parameters
    ----------
    concepts, ball, distribution
        The possible targets, the perturbation set of the risk, and the law of the examples.
    samples, queries
        Whole numbers, or `math.inf`. Infinitely many examples show every point of positive mass.
    epsilon
        The greatest risk that is a success.
    hypotheses
        The possible outputs, on the same points. By default they are `concepts`.
    loss
        `"exact"` compares h(z) with c(z) in the ball around x, and `"constant"` with c(x).
    oracle
        `"lmq"` gives the label of a point in the query ball of any example. `"leq"` takes an
        example and any function, and gives the first point of that example's query ball at which
        the function is wrong, if there is one. Every query counts. The lower end also holds against
        an oracle that is free to give any counterexample, and the upper end need not.
    query_radius
        The query ball's radius in the metric of `ball`, or any perturbation set. By default the
        query ball is `ball`.
    counterexample_key
        A sort key `key(centre, point)` that says which counterexample is first. Ties, and the
        default, follow `concepts.points`.
    timeout
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        `witness.learner` reaches the upper end, and no learner beats the lower end against
        `witness.prior`. The witness is `None` if the search ended before it had a learner.

    Raises
    ------
    LimitExceeded
        If the class is too large, or if the game is and there is no `timeout`.

    Examples
    --------
    >>> import qcformal as qc
    >>> C, D = qc.classes.monotone_conjunctions(2), qc.Uniform(2)
    >>> qc.minimax_failure(C, qc.Hamming(1), D, samples=1)
    Bounds(9/16, 9/16)
    """
    deadline = Deadline(timeout)
    samples, queries = count(samples, "samples"), count(queries, "queries")
    setting = read_setting(
        concepts,
        ball,
        distribution,
        epsilon=epsilon,
        hypotheses=hypotheses,
        loss=loss,
        oracle=oracle,
        asks=queries > 0,
        query_radius=query_radius,
        counterexample_key=counterexample_key,
    )
    with _solving(setting, deadline) as solver:
        fallback = Bounds(0, 1)
        if deadline.limited and queries:
            # The game without queries is far smaller, and its learner is a learner here too.
            fallback = solver.failure(samples, 0, share=1 / 4)
        found = solver.failure(samples, queries)
    if found.witness is None and fallback.witness is not None:
        return Bounds(0, fallback.upper, witness=replace(fallback.witness, _queries=queries))
    return found


def minimax_samples(
    concepts: ConceptClass,
    ball: Perturbation,
    distribution: Any,
    *,
    delta: NumberLike,
    epsilon: NumberLike = "1/4",
    hypotheses: ConceptClass | None = None,
    loss: str = "exact",
    oracle: str | None = None,
    queries: Count = 0,
    query_radius: NumberLike | Perturbation | None = None,
    counterexample_key: CounterexampleKey | None = None,
    timeout: float | None = None,
) -> Bounds:
    """The fewest examples with which `minimax_failure` is at most `delta`.

    Parameters
    ----------
    concepts, ball, distribution
        As for `minimax_failure`.
    delta : number
        The greatest chance of failure that is allowed.
    oracle, queries
        The kind of query and their greatest number, as for `minimax_failure`.
    epsilon, hypotheses, loss, query_radius, counterexample_key
        As for `minimax_failure`.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        Infinite if no number is enough. The witness has a learner that reaches `delta` at the upper
        end. A time-out, or a game that grows too large, leaves the ends apart.

    Examples
    --------
    >>> import qcformal as qc
    >>> C, D = qc.classes.monotone_conjunctions(2), qc.Uniform(2)
    >>> qc.minimax_samples(C, qc.Hamming(1), D, delta="1/10")
    Bounds(7, 7)
    """
    deadline, allowed = Deadline(timeout), probability(delta, "delta")
    queries = count(queries, "queries")
    setting = read_setting(
        concepts,
        ball,
        distribution,
        epsilon=epsilon,
        hypotheses=hypotheses,
        loss=loss,
        oracle=oracle,
        asks=queries > 0,
        query_radius=query_radius,
        counterexample_key=counterexample_key,
    )
    with _solving(setting, deadline) as solver:
        limit = solver.failure(math.inf, queries, threshold=allowed, share=1 / 4)
        if limit.lower > allowed:
            return Bounds(math.inf, math.inf, witness=limit.witness)
        # A sample may repeat one point, so if one example leaves a failure, any number does.
        most = 1 if allowed == 0 else math.inf if limit.upper < allowed else _MOST_AT_THE_LIMIT
        least = _least(lambda m: solver.failure(m, queries, threshold=allowed), allowed, most)
    return Bounds(math.inf, math.inf) if allowed == 0 and least.lower > 1 else least


def minimax_queries(
    concepts: ConceptClass,
    ball: Perturbation,
    distribution: Any,
    *,
    samples: Count,
    oracle: str,
    delta: NumberLike,
    epsilon: NumberLike = "1/4",
    hypotheses: ConceptClass | None = None,
    loss: str = "exact",
    query_radius: NumberLike | Perturbation | None = None,
    counterexample_key: CounterexampleKey | None = None,
    timeout: float | None = None,
) -> Bounds:
    """The fewest queries with which `minimax_failure` is at most `delta`.

    Parameters
    ----------
    concepts, ball, distribution
        As for `minimax_failure`.
    samples : int
        The number of examples, or `math.inf`.
    oracle : {"lmq", "leq"}
        The kind of query.
    delta : number
        The greatest chance of failure that is allowed.
    epsilon, hypotheses, loss, query_radius, counterexample_key
        As for `minimax_failure`.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        As for `minimax_samples`.

    Examples
    --------
    >>> import qcformal as qc
    >>> C, D = qc.classes.monotone_conjunctions(3), qc.Uniform(3)
    >>> qc.minimax_queries(C, qc.Hamming(1), D, samples=1, oracle="lmq", query_radius=3, delta=0)
    Bounds(3, 3)
    """
    deadline, allowed = Deadline(timeout), probability(delta, "delta")
    samples = count(samples, "samples")
    setting = read_setting(
        concepts,
        ball,
        distribution,
        epsilon=epsilon,
        hypotheses=hypotheses,
        loss=loss,
        oracle=oracle,
        asks=True,
        query_radius=query_radius,
        counterexample_key=counterexample_key,
    )
    most = len(setting.concepts) - 1  # A useful query rules out a target.
    with _solving(setting, deadline) as solver:
        limit = solver.failure(samples, most, threshold=allowed, share=1 / 4)
        if limit.lower > allowed:
            return Bounds(math.inf, math.inf, witness=limit.witness)
        least = _least(
            lambda q: solver.failure(samples, q, threshold=allowed), allowed, most, growth=1
        )
    if least.lower > most:
        return Bounds(math.inf, math.inf)
    if least.upper > most and limit.upper <= allowed:
        return Bounds(least.lower, most, witness=limit.witness)
    return least


def minimax_tradeoff(
    concepts: ConceptClass,
    ball: Perturbation,
    distribution: Any,
    *,
    samples: Iterable[int],
    queries: Iterable[Count] = (0,),
    epsilon: NumberLike = "1/4",
    hypotheses: ConceptClass | None = None,
    loss: str = "exact",
    oracle: str | None = None,
    query_radius: NumberLike | Perturbation | None = None,
    counterexample_key: CounterexampleKey | None = None,
    timeout: float | None = None,
) -> dict[tuple[int, Count], Bounds]:
    """`minimax_failure` for several numbers of examples and of queries, which share their work.

    Parameters
    ----------
    concepts, ball, distribution
        As for `minimax_failure`.
    samples, queries : list of int
        The numbers to try, such as `range(5)`.
    oracle : {"lmq", "leq"}, optional
        The kind of query.
    epsilon, hypotheses, loss, query_radius, counterexample_key
        As for `minimax_failure`.
    timeout : float, optional
        Seconds for the whole table.

    Returns
    -------
    dict
        The bounds for each pair (m, q). `qc.plots.failure_tradeoff` draws it.

    Examples
    --------
    >>> import qcformal as qc
    >>> C, D = qc.classes.monotone_conjunctions(2), qc.Uniform(2)
    >>> qc.minimax_tradeoff(C, qc.Hamming(1), D, samples=[1], queries=[0, 1], oracle="lmq")
    {(1, 0): Bounds(9/16, 9/16), (1, 1): Bounds(1/3, 1/3)}
    """
    deadline = Deadline(timeout)
    sizes = sorted({integer(m, "each of samples") for m in items(samples, "samples")})
    counts = sorted({count(q, "each of queries") for q in items(queries, "queries")})
    if not 0 < (cells := len(sizes) * len(counts)) <= _MOST_CELLS:
        raise InvalidValue(
            f"samples and queries must make from 1 to {_MOST_CELLS:,} pairs, not {cells:,}"
        )
    setting = read_setting(
        concepts,
        ball,
        distribution,
        epsilon=epsilon,
        hypotheses=hypotheses,
        loss=loss,
        oracle=oracle,
        asks=any(counts),
        query_radius=query_radius,
        counterexample_key=counterexample_key,
    )
    with _solving(setting, deadline) as solver:
        found = {(m, q): solver.failure(m, q, share=1 / 2) for q in counts for m in sizes}
    return dict(sorted(found.items()))


class _Solver:
    """Solves the games of one setting within one budget."""

    def __init__(self, setting: Setting, deadline: Deadline) -> None:
        self._setting, self._deadline = setting, deadline
        self._budget = Budget(deadline)
        self.states: States | None = None

    def failure(
        self, samples: Count, queries: Count, *, threshold: Number | None = None, share: float = 1
    ) -> Bounds:
        """Bounds that meet or lie on one side of `threshold`, in a share of the time left."""
        deadline = self._deadline.within(self._deadline.remaining() * share)
        try:
            self._budget.deadline = self._deadline
            states = self.states = self.states or States(self._setting, self._budget)
            self._budget.deadline = deadline
            bayes = Bayes(states, *states.roots(samples, queries))
        except (TimedOut, LimitExceeded):
            if deadline.limited:
                return Bounds(0, 1)
            raise
        mixture = Mixture(bayes)
        with suppress(TimedOut):
            mixture.narrow(deadline, threshold)
        orbits = states.symmetry.orbits
        total = sum(mixture.prior[orbit] for orbit in orbits)
        witness = MinimaxWitness(
            MinimaxLearner(states, bayes, mixture.learners, samples, queries),
            tuple(simplest(mixture.failures[orbit]) for orbit in orbits),
            tuple(simplest(Fraction(mixture.prior[orbit], total)) for orbit in orbits),
            self._setting,
            queries,
        )
        return Bounds(simplest(mixture.lower), simplest(mixture.upper), witness=witness)


@contextmanager
def _solving(setting: Setting, deadline: Deadline) -> Iterator[_Solver]:
    solver = _Solver(setting, deadline)
    yield solver
    if solver.states is not None:  # The learners go on using the states, with no limit.
        solver.states.budget = Budget(NEVER, math.inf)


def _least(failure: Callable[[int], Bounds], delta: Number, most: Count, growth: int = 2) -> Bounds:
    """The least count up to `most` whose failure is at most `delta`, as failure never rises."""
    lower, upper, witness = 0, math.inf, None
    with suppress(LimitExceeded):
        while lower < upper and lower <= most:
            further = min(max(lower, growth * (lower - 1)), most)
            trial = int(further if upper == math.inf else (lower + upper) // 2)
            found = failure(trial)
            if found.upper <= delta:
                upper, witness = trial, found.witness
            elif found.lower > delta:
                lower = trial + 1
            else:
                break
    return Bounds(lower, upper, witness=witness)
