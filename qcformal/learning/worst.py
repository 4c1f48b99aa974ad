"""The most queries or mistakes that `learn` can take, over all targets and all honest oracles.

For one target, a run is a path in a graph. A node is the learner's state, the position in the
sample and the confirmed points; an edge is a counterexample. The worst case is the longest path,
and is infinite if a cycle can be reached. A learner's moves do not depend on the target, so each
is computed once.
"""

import copy
import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.tables import labels_on
from qcformal.core.errors import InvalidType, InvalidValue, LimitExceeded, Undecided, shown
from qcformal.core.numbers import integer, one_of
from qcformal.core.results import Bounds
from qcformal.geometry.finite import Neighbourhoods
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.learner import Driver, Learner, same_model
from qcformal.learning.loop import BROKEN_PROMISE
from qcformal.learning.region import read_sample
from qcformal.learning.sample import first_positions
from qcformal.learning.transcript import Mistake, Transcript
from qcformal.measures.dimensions.losses import LOSSES
from qcformal.models import Model
from qcformal.models.point_table import shared_points
from qcformal.points import Point, PointLike, Rows, pack
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.progress import progress_bar

_MAX_TABLE_BITS = 1 << 31
"""The most bits in the truth tables of all states, and in those of all balls."""


class WorstRun(NamedTuple):
    """A target, and a run against it that reaches the lower bound.

    If the run can be endless, the oracle may repeat its answers from query `repeats_from` for ever.
    """

    target: Model
    transcript: Transcript
    repeats_from: int | None = None


@dataclass(eq=False, slots=True)
class _State:
    """A learner that is never updated again, with where its hypothesis is 1."""

    driver: Driver
    hypothesis: Model
    ones: int
    moves: dict[int, tuple["_State", bool]] = field(default_factory=dict)
    """For a counterexample: the next state, and whether confirmed points stay so."""


_Node: TypeAlias = tuple[_State, int, int]


@dataclass(slots=True)
class _Frame:
    """A node on the current path, after the agreements that follow it at once."""

    node: _Node
    asked: list[int]
    confirmed: int
    untried: int
    cost: int
    point: int = -1
    best: tuple[int, int] = (0, -1)
    """The longest way on so far, and the counterexample that starts it."""


class _Search:
    def __init__(
        self,
        driver: Driver,
        sample: tuple[Rows, list[int]],
        around: Neighbourhoods,
        count: str,
        limits: tuple[Deadline, int],
    ) -> None:
        self._start, (self._rows, self._centres), self._around = driver, sample, around
        self._space, self._n = around.space, around.space.n
        self._listed = None if self._space.is_cube else self._space
        self._deadline = limits[0]
        self._max_states = min(limits[1], _MAX_TABLE_BITS // len(self._space))
        self._by_queries = count == "queries"
        self._firsts = first_positions(self._rows)
        self._balls: dict[int, int] = {}
        self._states: dict[Hashable, _State] = {}
        self._root: _State | None = None
        self._target = 0
        self._done: dict[_Node, tuple[int, int]] = {}
        self.path: list[_Frame] = []

    def region(self) -> int:
        """The union of the balls, as bits."""
        union = 0
        for first in set(self._firsts):
            self._deadline.check()
            self._balls[first] = pack(self._around(self._centres[first]))
            union |= self._balls[first]
        return union

    def constant_labels(self, target: int) -> int | None:
        """Where the label of a ball's centre is 1, over all balls; `None` if two balls conflict."""
        sides = [0, 0]
        for first, ball in self._balls.items():
            sides[target >> self._centres[first] & 1] |= ball
        return None if sides[0] & sides[1] else sides[1]

    def _ones(self, model: Model) -> int:
        if self._listed is not None:
            shared_points([model], self._listed)
        return pack(np.array(model.labels, dtype=bool)[labels_on(model, self._space)])

    def _point(self, column: int) -> Point:
        return self._space.engine_point(column, on_cube=self._space.binary)

    def _state(self, driver: Driver) -> _State:
        hypothesis = driver.hypothesis(self._deadline)
        key = driver.state() if driver.has_state else (driver.snapshot() or object(), hypothesis)
        if (state := self._states.get(key)) is None:
            if hypothesis.n != self._n:
                raise InvalidValue(f"the learner has n = {hypothesis.n}, the class n = {self._n}")
            if not set(hypothesis.labels) <= {0, 1}:
                raise InvalidValue(f"a hypothesis needs labels 0 and 1, not {hypothesis.labels}")
            if len(self._states) >= self._max_states:
                raise Undecided("too many states")
            state = self._states[key] = _State(driver, hypothesis, self._ones(hypothesis))
        elif not same_model(hypothesis, state.hypothesis) and self._ones(hypothesis) != state.ones:
            raise InvalidValue(
                f"{driver.name}.state() is {shown(key)} for two different hypotheses; it must "
                "hold all that the learner's future depends on"
            )
        return state

    def _enter(self, node: _Node) -> _Frame:
        """Ask as `learn` does, up to the first ball with a counterexample."""
        state, start, confirmed = node
        errors, count, asked, found = state.ones ^ self._target, len(self._firsts), [], 0
        for step in range(count):
            first = self._firsts[position := (start + step) % count]
            if not confirmed >> first & 1:
                asked.append(position)
                if found := errors & self._balls[first]:
                    break
                confirmed |= 1 << first
        return _Frame(node, asked, confirmed, found, len(asked) if self._by_queries else found > 0)

    def _follow(self, frame: _Frame) -> _Node:
        state, point = frame.node[0], frame.point
        if point not in state.moves:
            driver = Driver(copy.deepcopy(state.driver.learner))
            driver.correct(self._point(point), self._target >> point & 1, self._n, self._listed)
            after = self._state(driver)
            keeps = driver.keeps_agreement or same_model(state.hypothesis, after.hypothesis)
            state.moves[point] = after, keeps
        after, keeps = state.moves[point]
        return after, frame.asked[-1], frame.confirmed if keeps else 0

    def _push(self, node: _Node) -> None:
        self.path.append(frame := self._enter(node))
        if not frame.untried and node[0].driver.keeps_agreement:
            for first, ball in self._balls.items():
                if (node[0].ones ^ self._target) & ball:
                    raise InvalidValue(BROKEN_PROMISE.format(name=self._start.name, position=first))

    def longest(self, target: int) -> tuple[float, int | None]:
        """The longest run against a target, and if it is endless, where `path` starts to cycle."""
        self._target, self._done, self.path = target, {}, []
        self._root = self._root or self._state(self._start)
        path, done, root = self.path, self._done, (self._root, 0, 0)
        depths = {root: 0}
        self._push(root)
        while path:
            self._deadline.check()
            frame = path[-1]
            if not frame.untried:
                done[frame.node] = frame.best[0] + frame.cost, frame.best[1]
                del depths[path.pop().node]
                continue
            frame.point = (frame.untried & -frame.untried).bit_length() - 1
            node = self._follow(frame)
            if node in depths:
                return math.inf, depths[node]
            if node in done:
                frame.untried &= frame.untried - 1
                if frame.best[1] < 0 or done[node][0] > frame.best[0]:
                    frame.best = done[node][0], frame.point
            elif len(done) + len(path) > 8 * self._max_states:
                raise Undecided("too many nodes")
            else:
                depths[node] = len(path)
                self._push(node)
        return done[root][0], None

    def best_path(self) -> Iterator[_Frame]:
        """The run that `longest` measured."""
        assert self._root is not None
        frame = self._enter((self._root, 0, 0))
        while frame.untried:
            frame.point = self._done[frame.node][1]
            yield frame
            frame = self._enter(self._follow(frame))
        yield frame

    def transcript(self, frames: list[_Frame], status: str) -> Transcript:
        """The queries along a path."""
        positions: list[int] = []
        mistakes, hypotheses = [], [frame.node[0].hypothesis for frame in frames]
        for frame in frames:
            positions += frame.asked
            if frame.point >= 0 or frame.untried:
                point = frame.point if frame.point >= 0 else frame.untried.bit_length() - 1
                label = self._target >> point & 1
                mistakes.append(Mistake(len(positions) - 1, self._point(point), label))
        if frames and (move := frames[-1].node[0].moves.get(frames[-1].point)):
            hypotheses.append(move[0].hypothesis)
        records = tuple(positions), tuple(mistakes), tuple(hypotheses)
        return Transcript(self._n, status, self._rows, *records, _space=self._listed)


def _tables(concepts: ConceptClass) -> Iterator[int]:
    return (int.from_bytes(words.tobytes(), "little") for words in concepts.packed)


def worst_case(
    make_learner: Callable[[], Learner],
    concepts: ConceptClass,
    ball: Perturbation,
    points: PointLike,
    *,
    count: str = "queries",
    loss: str = "exact",
    timeout: float | None = None,
    max_states: int = 250_000,
    progress: bool = False,
) -> Bounds:
    """The length of the longest run of `learn`, over all targets in a class and all of an oracle's
    possible answers.

    Parameters
    ----------
    make_learner : callable
        Gives a fresh learner, which must be deterministic and deep-copyable. States with an equal
        `state()` are merged.
    concepts : ConceptClass
        The possible targets.
    ball : Perturbation
        The set around each centre.
    points : list or table
        The sample.
    count : {"queries", "mistakes"}
        Whether to count all answers, or the counterexamples alone.
    loss : {"exact", "constant"}
        Under "constant", each ball must get the target's label at its centre, and the targets are
        those for which some member does that on the whole sample.
    timeout, max_states
        After so many seconds or states the search stops, and the upper end is infinite.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Bounds
        Infinite if the learner can be led in a cycle. The witness has the `target` and the
        `transcript` that reach the lower end.

    Raises
    ------
    LimitExceeded
        If the balls are too many to hold.

    Examples
    --------
    >>> import qcformal as qc
    >>> C, points = qc.classes.conjunctions(4), ["0000", "1100", "1111"]
    >>> qc.worst_case(lambda: qc.ConjunctionLearner(4), C, qc.Hamming(2), points)
    Bounds(8, 8)
    """
    limits = Deadline(timeout), integer(max_states, "max_states", least=1)
    concepts, loss = as_class(concepts, "concepts"), one_of(loss, "loss", LOSSES)
    around, size = concepts._around(ball), len(concepts._space)
    count, sample = one_of(count, "count", ("queries", "mistakes")), read_sample(points, concepts)
    if not callable(make_learner):
        raise InvalidType(
            "make_learner must be a function that returns a fresh learner, such as "
            f"lambda: qc.ConjunctionLearner(n), not {shown(make_learner)}"
        )
    if (balls := len(set(sample[1]))) * size > _MAX_TABLE_BITS:
        raise LimitExceeded(f"{balls:,} balls among {size:,} points are too many to search")
    search = _Search(Driver(make_learner()), sample, around, count, limits)
    worst, witness, index = 0, None, 0
    try:
        region, tried = search.region(), set()
        realised = {table & region for table in _tables(concepts)} if loss == "constant" else set()
        with progress_bar(progress, "Targets", len(concepts)) as advance:
            for index, table in enumerate(_tables(concepts)):
                advance(1)
                target = table & region if loss == "exact" else search.constant_labels(table)
                if target is None or (loss == "constant" and target not in realised):
                    limits[0].check()
                    continue
                if target in tried:
                    continue
                tried.add(target)
                length, cycle = search.longest(target)
                if cycle is not None:
                    lead = sum(len(frame.asked) for frame in search.path[:cycle])
                    run = WorstRun(concepts[index], search.transcript(search.path, "budget"), lead)
                    return Bounds(length, length, witness=run)
                if witness is None or length > worst:
                    transcript = search.transcript(list(search.best_path()), "consistent")
                    worst, witness = int(length), WorstRun(concepts[index], transcript)
    except Undecided:
        if (begun := sum(frame.cost for frame in search.path)) > worst:
            worst, witness = (
                begun,
                WorstRun(concepts[index], search.transcript(search.path, "budget")),
            )
        return Bounds(worst, math.inf, witness=witness)
    except InvalidValue as error:
        vars(error).update(
            target=concepts[index], transcript=search.transcript(search.path, "stopped")
        )
        raise
    if witness is None:
        raise InvalidValue(
            f"no member of {concepts.name} is constant on every ball, with the labels that a "
            "target gives the centres, so no run can succeed; use smaller balls, or fewer points"
        )
    return Bounds(worst, worst, witness=witness)
