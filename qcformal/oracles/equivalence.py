"""The exact local equivalence query: do two classifiers agree on a whole ball around a point?"""

import math
import operator
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, Undecided
from qcformal.core.numbers import NumberLike, integer, one_of
from qcformal.core.results import Verdict
from qcformal.engine.alignment import check_sparse, imported
from qcformal.engine.choice import Choice, check_choice, chosen
from qcformal.engine.decider import Decider
from qcformal.engine.problem import (
    Problem,
    bound_set,
    check_hypothesis,
    check_precision,
    check_target,
)
from qcformal.engine.procedure import AGREE, DISAGREE, OPEN
from qcformal.engine.procedures import BACKENDS
from qcformal.geometry.balls import L1, L2, Hamming, Linf
from qcformal.geometry.domain import Domain, Limits
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Model, Pipeline, as_models
from qcformal.models.base import is_ours_throughout
from qcformal.models.black_box import is_function
from qcformal.models.point_table import shared_points
from qcformal.oracles.answers import Answer, Answers, answer_to
from qcformal.oracles.raw_answers import RawAnswer, aligned_row
from qcformal.points import Point, PointLike, Rows
from qcformal.points.rows import readable_twice, width_of
from qcformal.runtime.deadline import NEVER, Deadline, seconds
from qcformal.runtime.progress import progress_bar
from qcformal.runtime.spread import in_threads

_AGREE, _DISAGREE, _UNKNOWN = Verdict.AGREE, Verdict.DISAGREE, Verdict.UNKNOWN
_CODES = {_AGREE: AGREE, _DISAGREE: DISAGREE, _UNKNOWN: OPEN}
_BLOCK = 4096
_recent = threading.local()


class LEQ:
    """The ρ-LEQ oracle for a target: `oracle(h, x)` compares h with it on the ball around x.

    It decides whether h(z) = target(z) for every z in the ball. It keeps what it prepared for the
    latest hypothesis, so each thread needs an oracle of its own.

    Parameters
    ----------
    target : Model, estimator or callable
        A plain function needs a finite perturbation set.
    ball : Perturbation
        The set around each centre.
    choose : {"any", "nearest", "fewest", "random"} or callable
        Which counterexample to give: the first found, a nearest one, one that moves the fewest
        features, or a random one. A callable picks from all counterexamples of a finite set.
    backend : {"auto", "enumerate", "sat", "smt", "qe"}
        "auto" takes the fastest procedure that applies. All are exact.
    seed : int
        For `choose="random"`.
    timeout : float, optional
        Seconds for each centre, after which its verdict is `unknown`.
    domain : Domain, optional
        The inputs that can occur. Other points of the ball do not count.
    margin : number
        Ignore points where the target's score is nearer than this to a tie.
    precision : number
        With τ > 0, a point counts only if the ball of radius τ around it lies in the query's ball,
        and the two models are constant on it and differ.

    Attributes
    ----------
    queries : int
        The number of centres answered.

    Raises
    ------
    InvalidValue
        If the models, the centre, the ball and the domain do not fit each other.
    LimitExceeded
        If a query is beyond the limits of every procedure that could decide it.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.parse("x0 & x1 & x2"), qc.Hamming(1))
    >>> h = qc.parse("x0 & x1", n=3)
    >>> oracle(h, [1, 0, 0])
    Answer('disagree', [1, 1, 0], label=0)
    >>> oracle.batch(h, [[0, 0, 0], [1, 1, 1]]).agree.tolist(), oracle.queries
    ([True, False], 3)
    """

    def __init__(
        self,
        target: Model | Callable[[Any], Any],
        ball: Perturbation,
        *,
        choose: Choice = "any",
        backend: str = "auto",
        seed: int = 0,
        timeout: float | None = None,
        domain: Domain | None = None,
        margin: NumberLike = 0,
        precision: NumberLike = 0,
    ) -> None:
        self._function = target if is_function(target) else None
        if self._function is not None or not isinstance(target, Model) or type(target) is Pipeline:
            target = imported(target)
            target = as_models(target, target, lambda: 1)[1]  # Each query says what n is.
        self._margin = check_target(target, ball, domain, margin)
        self._precision = check_precision(precision, ball, target.n, self._margin)
        self._target, self._ball, self._domain = target, ball, domain
        finite = target.opaque and shared_points([target]) is not None
        self._choose = None if choose == "any" else check_choice(choose, ball, finite=finite)
        self._backend = one_of(backend, "backend", BACKENDS)
        self._seed = integer(seed, "seed")
        self._timeout = seconds(timeout)
        self._timed, self._n = self._timeout != math.inf, target.n
        self._limits: dict[tuple[str, ...] | None, Limits] = {}
        self._plain = type(ball) in (Hamming, L1, L2, Linf)  # These are the same for all models.
        self._decider: Decider | None = None
        self.queries = 0

    @classmethod
    def _for(cls, problem: Problem, timeout: float | None) -> "LEQ":
        """An oracle for a problem that is already checked, to be asked about its hypothesis."""
        oracle = cls(problem.target, problem.ball, timeout=timeout)
        oracle._decider = Decider(problem)
        return oracle

    @property
    def target(self) -> Model:
        """The model that hypotheses are compared with."""
        if self._function is not None and self._decider is None:
            raise InvalidType(
                "the target is a plain function, whose n is not known before the first query; "
                "wrap it in qc.BlackBox(function, n)"
            )
        return self._target

    @property
    def ball(self) -> Perturbation:
        """The ball around each centre."""
        return self._ball

    @property
    def domain(self) -> Domain | None:
        """The limits on counterexamples, if any."""
        return self._domain

    @property
    def margin(self) -> Any:
        """Points where the target's score is nearer than this to a tie are ignored."""
        return self._margin

    @property
    def precision(self) -> Any:
        """A counterexample is the centre of a ball of counterexamples with this radius."""
        return self._precision

    def _prepare(self, hypothesis: Model, n: Callable[[], int] | None = None) -> Decider:
        decider = self._decider
        if decider is not None:
            if decider.hypothesis is hypothesis:
                return decider
            if (following := decider.following(hypothesis)) is not None:
                self._decider = following
                return following
        if self._function is not None:
            decider = self._decider = None
            hypothesis, self._target = as_models(imported(hypothesis), self._function, n)
            self._n, self._limits = self._target.n, {}
            check_precision(self._precision, self._ball, self._n, self._margin)
        elif not isinstance(hypothesis, Model) or type(hypothesis) is Pipeline:
            hypothesis = as_models(imported(hypothesis), self._target)[0]
            if decider is not None and decider.hypothesis is hypothesis:
                return decider
        check_hypothesis(hypothesis, self._target, self._ball)
        # An equal model keeps a solver's work. Fast procedures prepare sooner than models compare.
        if decider is not None and decider.procedure.incremental:  # noqa: SIM102
            if is_ours_throughout(hypothesis) and decider.problem.hypothesis == hypothesis:
                return decider
        limits = None
        if self._domain is not None:
            names = self._target.feature_names or hypothesis.feature_names
            if names not in self._limits:
                self._limits = {names: self._domain.bind(self._target.n, names)}
            limits = self._limits[names]
        plain = self._plain and not (hypothesis.opaque or self._target.opaque)
        ball = self._ball if plain else bound_set(self._ball, self._target, hypothesis)
        problem = Problem(hypothesis, self._target, ball, limits, self._margin)
        if self._precision:
            problem = problem.with_precision(self._precision)
        decider = self._decider = Decider(problem, self._backend)
        return decider

    def __call__(self, hypothesis: Model, x: PointLike) -> Answer:
        """Compare the hypothesis with the target on the ball around x."""
        deadline = NEVER.within(self._timeout) if self._timed else NEVER
        decider = self._decider
        if decider is None or decider.hypothesis is not hypothesis:
            decider = self._prepare(hypothesis, None if self._function is None else partial(len, x))
        if self._domain is None:
            centre = decider.read(x, self._n, "x", decider.names)
        else:
            centre = decider.problem.read_centre(x, missing=True)
        answer = self._answer(decider, centre, deadline)
        self.queries += 1
        return answer

    def _answer(self, decider: Decider, centre: Point, deadline: Deadline) -> Answer:
        try:
            if deadline is NEVER:
                point = decider.procedure.find(centre, deadline)
            else:
                with deadline.watching():
                    point = decider.procedure.find(centre, deadline)
            if point is None:
                return answer_to(decider.problem, centre, _AGREE, None, None)
            if self._choose is not None:
                decider.checked_label(centre, point)
                point = chosen(decider, centre, point, self._choose, self._seed, deadline)
        except Undecided:
            return answer_to(decider.problem, centre, _UNKNOWN, None, None)
        label = decider.checked_label(centre, point)
        return answer_to(decider.problem, centre, _DISAGREE, point, label)

    def batch(
        self,
        hypothesis: Model,
        points: PointLike,
        *,
        timeout: float | None = None,
        jobs: int = 1,
        progress: bool = False,
    ) -> Answers:
        """Answer at many centres, which is quicker than a call for each.

        Parameters
        ----------
        hypothesis : Model
            To compare with the target.
        points : list, array or data frame
            A centre in each row.
        timeout : float, optional
            Seconds for the whole call. Centres that are not reached are `unknown`.
        jobs : int
            Threads for the vectorised first pass. The centres that it leaves open are decided in
            order, so the answers do not depend on this.
        progress : bool
            Whether to show a bar.

        Returns
        -------
        Answers
        """
        deadline, jobs = Deadline(timeout), integer(jobs, "jobs", least=1, most=1024)
        if self._function is not None:
            points = readable_twice(points)
        decider = self._prepare(hypothesis, partial(width_of, points))
        check_sparse(decider.problem[:2], points)
        rows = decider.problem.read_centres(points, missing=True)
        codes = np.full(len(rows), OPEN, dtype=np.int8)
        built: dict[int, Answer] = {}
        with suppress(Undecided):
            decider.procedure.prepare(deadline)
        size = min(_BLOCK, max(_BLOCK // 16, -(-len(rows) // jobs)))
        starts = range(0, len(rows), size)
        scans = in_threads(partial(self._scan, decider, rows, size), starts, jobs, deadline)
        with progress_bar(progress, "Points", len(rows)) as advance, closing(scans):
            for start, scanned in zip(starts, scans, strict=False):
                block = codes[start : start + size]
                block[:] = scanned
                pending = np.flatnonzero(block == OPEN).tolist()
                advance(len(block) - len(pending))
                for offset in pending:
                    if deadline.expired():
                        break
                    each = deadline.within(self._timeout)
                    answer = self._answer(decider, rows[start + offset], each)
                    block[offset] = _CODES[answer.verdict]
                    if answer.verdict is _DISAGREE:
                        built[start + offset] = answer
                    advance(1)
        self.queries += len(rows)
        return Answers(decider, rows, codes, built)

    def _scan(
        self, decider: Decider, rows: Rows, size: int, start: int, deadline: Deadline
    ) -> NDArray[np.int8]:
        """The quick pass. A chosen counterexample can time out, so it is never left for later."""
        stop = min(start + size, len(rows))
        limit = deadline.within(self._timeout * (stop - start))
        codes = decider.procedure.scan(rows, start, stop, limit)
        return codes if self._choose is None else np.where(codes == AGREE, codes, OPEN)

    def __repr__(self) -> str:
        return f"<LEQ for a {type(self._target).__name__}, {self._ball}, {self.queries:,} queries>"


def leq(
    hypothesis: Model,
    target: Model,
    x: PointLike,
    ball: Perturbation,
    *,
    choose: Choice = "any",
    backend: str = "auto",
    seed: int = 0,
    timeout: float | None = None,
    domain: Domain | None = None,
    margin: NumberLike = 0,
    precision: NumberLike = 0,
) -> Answer:
    """One local equivalence query: whether the hypothesis equals the target on the whole ball
    around x.

    Parameters
    ----------
    hypothesis, target : Model, estimator or callable
        The two classifiers. A plain function needs a finite perturbation set.
    x : point
        The centre.
    ball : Perturbation
        The set around it.
    choose, backend, seed, timeout, domain, margin, precision
        As for `LEQ`.

    Returns
    -------
    Answer
        `agree`, `disagree` with a checked counterexample, or `unknown`.

    Raises
    ------
    InvalidValue, LimitExceeded
        As for `LEQ`.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.leq(qc.parse("x0 >= 1"), qc.parse("x0 > 1"), [0], qc.L2(1))
    Answer('disagree', [1], label=0)
    """
    data = None
    if Pipeline in (type(target), type(hypothesis)) or not (
        isinstance(target, Model) and isinstance(hypothesis, Model)
    ):
        hypothesis, target, data = aligned_row(hypothesis, target, x, ball, domain)
    if data is not None:
        x, ball, domain = data.matrix[0], data.ball, data.domain
    elif not isinstance(target, Model):
        hypothesis, target = as_models(hypothesis, target, lambda: len(x))
    # A loop of such calls keeps what a fast procedure prepared, which changes no answer.
    arguments = (target, ball, choose, backend, seed, timeout, domain, margin, precision)
    previous, oracle = vars(_recent).pop("call", ((), None))
    if oracle is None or not all(map(operator.is_, arguments, previous)):
        oracle = LEQ(
            target,
            ball,
            choose=choose,
            backend=backend,
            seed=seed,
            timeout=timeout,
            domain=domain,
            margin=margin,
            precision=precision,
        )
    answer: Answer = oracle(hypothesis, x)
    if not (oracle._decider is None or oracle._decider.procedure.incremental or oracle._choose):
        _recent.call = arguments, oracle
    return answer if data is None else RawAnswer(answer, data)
