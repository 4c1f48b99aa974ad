"""The learning loop: ask at each point until the oracle agrees, and cycle until all points do."""

import contextlib
import copy
import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal import bounds
from qcformal.core.errors import (
    BudgetExceeded,
    InvalidValue,
    LimitExceeded,
    TimedOut,
    shown,
)
from qcformal.core.numbers import NumberLike, integer, probability
from qcformal.core.results import Verdict
from qcformal.geometry.distributions import (
    Distribution,
    Finite,
    Sampler,
    check_distribution,
    generator_of,
)
from qcformal.geometry.finite import masses_on
from qcformal.learning.asking import AGREED, Oracle, asker_for
from qcformal.learning.learner import Driver, Learner, model_key, same_model
from qcformal.learning.sample import first_positions, joined
from qcformal.learning.stretch import Stretch, Stretches, situations
from qcformal.learning.transcript import Hypotheses, Mistake, Run, Transcript
from qcformal.learning.version_space import VersionSpaceLearner
from qcformal.models import Halfspace, Model
from qcformal.oracles.examples import key_of
from qcformal.oracles.variants import PerfectAttack
from qcformal.points import Point, PointLike, read_rows
from qcformal.points.finite import FinitePoints, user_point
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.progress import progress_bar

_MAX_ENTRIES = 1 << 30
_BLOCK_ENTRIES = 1 << 24
_PATIENCE = 1000
"""How often a learner without `state()` may repeat one mistake with one hypothesis."""

BROKEN_PROMISE = (
    "{name} declares that its updates keep earlier points, but its last hypothesis is wrong around "
    "points[{position}]; the target is outside its class, or keeps_agreement is untrue"
)


class _Loop:
    """One run. Points can be added between calls of `settle`."""

    def __init__(
        self,
        learner: Learner,
        oracle: Oracle,
        max_queries: int | None,
        timeout: float | None,
        loss: str | None,
    ) -> None:
        self.deadline = Deadline(timeout)
        self.driver, self.asker = Driver(learner), asker_for(oracle, loss)
        oracle = self.asker.oracle
        self._space: FinitePoints | None = None
        self._attacked = oracle.target if isinstance(oracle, PerfectAttack) else None
        self.budget = math.inf if max_queries is None else integer(max_queries, "max_queries")
        self.hypotheses = Hypotheses([])
        self.positions: list[int] = []
        self.mistakes: list[Mistake] = []
        self._firsts: list[int] = []
        self._confirmed: set[int] = set()
        self._start = 0
        self._ends_unknown = False
        self._met: set[Hashable] = set()
        self._repeats: dict[Hashable, int] = {}

    def run(self, job: Callable[[Callable[[float], None]], str], progress: bool) -> Run:
        """Do a job that gives a status. Whatever stops it carries the transcript so far."""
        try:
            with progress_bar(progress, "Queries") as advance:
                with contextlib.suppress(TimedOut):
                    self.hypotheses.entries.append(self.driver.hypothesis(self.deadline))
                status = job(advance)
        except TimedOut:
            status = "unknown"
        except BaseException as error:
            if isinstance(error, InvalidValue) and (cause := self._mislabelled()):
                error.args = (cause,)
            with contextlib.suppress(AttributeError):
                error.transcript = self._transcript("stopped")  # type: ignore[attr-defined]
            raise
        return Run(self.hypotheses[-1] if self.hypotheses else None, self._transcript(status))

    def _mislabelled(self) -> str | None:
        """Why a learner failed, if it was given a label that is not the target's."""
        if (target := self._attacked) is None:
            return None
        for _, point, label in self.mistakes:
            if (truth := target(z := user_point(point, target.n, self._space))) != label:
                return (
                    f"PerfectAttack labels a counterexample as the target labels the centre: it "
                    f"gave {shown(z)} the label {shown(label)}, where the target says "
                    f"{shown(truth)}, and {self.driver.name} could not fit such labels. The target "
                    "is not constant on this ball; use qc.LEQ, or a smaller ball"
                )
        return None

    @property
    def latest(self) -> Model:
        """The hypothesis. If the learner gave none, a stand-in that lets the points be read."""
        if self.hypotheses:
            last: Model = self.hypotheses[-1]
            return last
        if isinstance(learner := self.driver.learner, VersionSpaceLearner) and not learner._on_cube:
            return learner.concepts[0]
        return Halfspace(np.zeros(self.driver.learner.n if self.driver.direct else 1), 0)

    def _transcript(self, status: str) -> Transcript:
        n, on_cube = self.latest.n, self.latest.boolean
        rows = self.asker.rows if self._firsts else read_rows([], n, on_cube=on_cube)
        records = tuple(self.positions), tuple(self.mistakes), self.hypotheses
        return Transcript(n, status, rows, *records, self._ends_unknown, self._space)

    def add(self, points: object) -> None:
        """Extend the sample. The next query is at the first new point."""
        hypothesis, self._start = self.latest, len(self._firsts)
        self._space = self.asker.space(hypothesis)
        rows = self.asker.read(hypothesis, points)
        self.asker.rows = joined(self.asker.rows, rows, hypothesis.n) if self._start else rows
        self._firsts = first_positions(self.asker.rows)

    def settle(self, advance: Callable[[float], None]) -> str:
        """Ask until every point is confirmed for the current hypothesis, and give the status."""
        if not self.hypotheses:
            return "unknown"
        firsts, confirmed, positions = self._firsts, self._confirmed, self.positions
        ask, deadline, budget = self.asker.ask, self.deadline, self.budget
        distinct, hypothesis = len(set(firsts)), self.hypotheses[-1]
        position, stretches = self._start, None
        if self.driver.direct:
            parts = self.driver.learner, self.asker.oracle, hypothesis, self.asker.rows, firsts
            stretches = Stretches.of(*parts)
        while len(confirmed) < distinct:
            while firsts[position] in confirmed:
                position = (position + 1) % len(firsts)
            if len(positions) >= budget:
                return "budget"
            deadline.check()
            if stretches and not confirmed:
                stretch = stretches.propose(position, len(positions), budget, deadline)
                if stretch and self._record(stretch, stretches):
                    advance(len(stretch.positions))
                    hypothesis, position = self.hypotheses[-1], positions[-1]
                    continue
                if stretch:
                    stretches = None
            try:
                answer = ask(hypothesis, position, deadline)
            except BudgetExceeded:
                return "budget"
            positions.append(position)
            advance(1)
            if answer is AGREED or answer.verdict is Verdict.AGREE:
                confirmed.add(firsts[position])
            elif answer._point is None:
                self._ends_unknown = True
                return "unknown"
            else:
                hypothesis = self._correct(hypothesis, answer._point, answer.label)
        return self._audit(hypothesis)

    def _record(self, stretch: Stretch, stretches: Stretches) -> bool:
        """Take a stretch as if it had been asked, unless the learner goes in circles in it."""
        met, hypotheses, mistakes = situations(stretch), self.hypotheses, stretch.mistakes
        if len(met) < len(mistakes) or not met.isdisjoint(self._met):
            return False
        self._met |= met
        hypotheses.build = hypotheses.build or copy.copy(stretches.learner)._model_at
        corrected = mistakes[-1].query + 1 - len(self.positions) if mistakes else 0
        agreed = stretch.positions[corrected:]
        # A last hypothesis that was not asked about is the learner's to give or refuse.
        states = stretch.states[1 : None if agreed else -1]
        records: list[Any] = [self.positions, self.mistakes, hypotheses.entries]
        additions: list[Any] = [stretch.positions, mistakes, states]
        # One call, so that Ctrl-C cannot leave the three out of step.
        list(map(list.extend, records, additions))
        stretches.accept(stretch)
        hypotheses.entries[len(self.mistakes) :] = [self.driver.hypothesis(self.deadline)]
        self._confirmed.update(map(self._firsts.__getitem__, agreed))
        return True

    def _correct(self, old: Model, point: Point, label: Any) -> Model:
        self.mistakes.append(tuple.__new__(Mistake, (len(self.positions) - 1, point, label)))
        self._refuse_repeat(old, point, label)
        self.driver.correct(point, label, old.n, self._space)
        new = self.driver.hypothesis(self.deadline)
        if new.n != old.n:
            raise InvalidValue(f"the learner's hypothesis went from n = {old.n} to n = {new.n}")
        self.hypotheses.entries.append(new)
        if self._confirmed and not self.driver.keeps_agreement and not same_model(old, new):
            self._confirmed.clear()
        return new

    def _refuse_repeat(self, hypothesis: Model, point: Point, label: Any) -> None:
        driver, example = self.driver, (key_of(point), label)
        situation: Hashable
        if driver.has_state:
            situation = example, driver.state()
        else:
            # The attributes stand in for the state, and are read only once a mistake recurs.
            if example not in self._repeats:
                self._repeats[example] = 1
                return
            again = example, model_key(hypothesis)
            repeats = self._repeats[again] = self._repeats.get(again, 0) + 1
            if repeats == 1:
                return
            situation = again, driver.snapshot() or repeats
            if repeats >= _PATIENCE:
                self._met.add(situation)
        if situation in self._met:
            raise InvalidValue(
                f"{driver.name} met the counterexample "
                f"{shown(user_point(point, hypothesis.n, self._space))} "
                f"again {'in the same state' if driver.has_state else 'with the same hypothesis'}, "
                "so it is going round in circles; its class may not fit the target, or its update "
                "may not correct it"
            )
        self._met.add(situation)

    def _audit(self, hypothesis: Model) -> str:
        """Test, without counting, the points that only the learner's word vouches for."""
        if not (self.driver.keeps_agreement and self.mistakes and self.asker.can_peek):
            return "consistent"
        for position in sorted(set(self.positions[: self.mistakes[-1].query])):
            self.deadline.check()
            verdict = self.asker.peek(hypothesis, position, self.deadline).verdict
            if verdict is Verdict.UNKNOWN:
                return "unknown"
            if verdict is Verdict.DISAGREE:
                raise InvalidValue(BROKEN_PROMISE.format(name=self.driver.name, position=position))
        return "consistent"


def learn(
    learner: Learner,
    oracle: Oracle,
    points: PointLike,
    *,
    loss: str | None = None,
    max_queries: int | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> Run:
    """Update the learner from counterexamples until it is robustly consistent on all points.

    It takes the points in order, asks at each until the oracle agrees, and cycles. It skips a point
    that is confirmed for the current hypothesis, or for any if the learner has `keeps_agreement`.
    Every answer counts as a query. An error that ends the run has the `.transcript` so far.

    Parameters
    ----------
    learner
        Any object with `hypothesis()` and `update(point, label)`. It is updated in place.
    oracle : LEQ or callable
        `oracle(h, x)` gives an `Answer`.
    points : list or table
        The sample, without labels.
    loss : {"exact", "constant"}, optional
        By default the oracle's. With "constant", an `LEQ` is asked instead whether the hypothesis
        gives the whole ball the target's label at its centre, as `PerfectAttack` is.
    max_queries : int, optional
        After so many, the status is "budget".
    timeout : float, optional
        Seconds, after which the status is "unknown".
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Run

    Raises
    ------
    InvalidValue
        If the learner's class cannot fit the counterexamples, or the learner goes in circles.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.parse("x0 & ~x2", n=4), qc.Hamming(1))
    >>> run = qc.learn(qc.ConjunctionLearner(4), oracle, ["1000", "1101"])
    >>> print(run, run.hypothesis)
    <Run: consistent on 2 points, 5 queries, 3 mistakes> x0 & ~x2
    """
    loop = _Loop(learner, oracle, max_queries, timeout, loss)

    def job(advance: Callable[[float], None]) -> str:
        loop.add(points)
        return loop.settle(advance)

    return loop.run(job, progress)


def learn_from_distribution(
    learner: Learner,
    oracle: Oracle,
    distribution: Distribution,
    epsilon: NumberLike,
    delta: NumberLike,
    *,
    seed: int = 0,
    loss: str | None = None,
    max_queries: int | None = None,
    timeout: float | None = None,
    progress: bool = False,
) -> Run:
    """Draw a sample and learn. With probability 1 − δ, a consistent run has robust risk ≤ ε.

    The sample has the learner's `sample_size(ball, epsilon, delta)` points. If it names no size,
    round r adds (ln(r(r + 1)) + ln(1/δ))/ε fresh points, until a round brings no mistake.

    Parameters
    ----------
    learner, oracle
        As for `learn`.
    distribution : Distribution
        The law of the examples. On a class's own points, any that `ConceptClass.masses` takes.
    epsilon, delta : number
        ε and δ, strictly between 0 and 1.
    seed : int
        For the sample.
    loss, max_queries, timeout, progress
        As for `learn`.

    Returns
    -------
    Run

    Raises
    ------
    InvalidValue
        As for `learn`.
    LimitExceeded
        If the sample is too large to hold.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.parse("x0 & ~x2", n=6), qc.Hamming(1))
    >>> learner = qc.ConjunctionLearner(6)
    >>> qc.learn_from_distribution(learner, oracle, qc.Uniform(6), 0.1, 0.05).samples
    96
    """
    probability(epsilon, "epsilon", strict=True)
    failure = Fraction(probability(delta, "delta", strict=True))
    loop = _Loop(learner, oracle, max_queries, timeout, loss)
    generator = generator_of(seed)

    def sizes() -> Iterator[int]:
        size_for, ball = getattr(learner, "sample_size", None), loop.asker.ball
        size = size_for(ball, epsilon, delta) if callable(size_for) and ball is not None else None
        if size is not None:
            yield integer(size, "the learner's sample_size", least=1)
            return
        # A hypothesis with risk above ε survives round r with probability at most δ/(r(r + 1)).
        for r in itertools.count(1):
            yield bounds.occam_sample(1, epsilon, failure / (r * (r + 1)))

    def job(advance: Callable[[float], None]) -> str:
        n, names, space = (
            loop.latest.n,
            loop.asker.names(loop.latest),
            loop.asker.space(loop.latest),
        )
        source: Distribution
        if space is None or isinstance(distribution, Sampler):
            source, space = check_distribution(distribution, n, names), None
        else:  # Positions are drawn, since a name has no coordinates.
            source = Finite(np.arange(len(space))[:, None], masses_on(space, distribution, names))
        for size in sizes():
            if size * max(n, 256) > _MAX_ENTRIES:
                raise LimitExceeded(
                    f"this epsilon and delta need {size:,} points in {n:,} dimensions, which is "
                    "too many to hold; ask for less, or give qc.learn a sample of your own"
                )
            before = len(loop.mistakes)
            drawn = _drawn(source, size, generator, loop.deadline)
            loop.add(drawn if space is None else space.at(drawn[:, 0].astype(int).tolist()))
            status = loop.settle(advance)
            if status != "consistent" or len(loop.mistakes) == before:
                break
        return status

    return loop.run(job, progress)


def _drawn(
    distribution: Distribution, count: int, generator: np.random.Generator, deadline: Deadline
) -> NDArray[Any]:
    blocks, step = [], _BLOCK_ENTRIES // distribution.n
    for start in range(0, count, step):
        deadline.check()
        blocks.append(distribution.sample(min(step, count - start), generator))
    return np.concatenate(blocks)
