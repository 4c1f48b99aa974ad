"""The interface of a decision procedure."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import Undecided
from qcformal.core.numbers import Number
from qcformal.engine.problem import Problem
from qcformal.runtime.deadline import Deadline

AGREE, DISAGREE, OPEN = 0, 1, 2


class Declined(Exception):
    """A constructor leaves its problem to the next procedure."""


class Unfinished(Undecided):
    """`least_size` gave up. It is at least `lower`, and `point` is the best counterexample."""

    def __init__(self, lower: Number = 0, point: Any = None) -> None:
        self.lower, self.point = lower, point


class Procedure:
    """Decides one problem at any number of centres. The constructor must be quick.

    Centres and counterexamples are `int` on the cube and `Vector` in Rⁿ; many centres are
    `CubeRows` or `RealRows`. They have been checked, and the decider checks what comes back.
    """

    incremental = False
    """Whether it keeps costly state, such as a solver, that an equal hypothesis should reuse."""

    takes_missing = False
    """Whether it takes centres with NaN. Such a cell then stays missing, and has no limits."""

    hands_over = False
    """Whether it leaves some centres to `successor()`, the next procedure in the registry."""
    successor: Callable[[], "Procedure"]

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def following(self, problem: Problem) -> "Procedure | None":
        """The procedure for this problem with a new hypothesis of the same type, or `None`.

        It spares a learner the registry, so define it only if the types alone led here.
        """
        return None

    def prepare(self, deadline: Deadline) -> None:
        """Do now what the first centre would wait for. Raises `TimedOut`. No caller has to ask."""

    def find(self, centre: Any, deadline: Deadline) -> Any:
        """A counterexample, or `None` if there is none. Raises `Undecided` to give up.

        After giving up, or Ctrl-C, the procedure must still work.
        """
        raise NotImplementedError

    def scan(self, rows: Any, start: int, stop: int, deadline: Deadline) -> NDArray[np.int8]:
        """A quick pass over `rows[start:stop]`: `AGREE`, `DISAGREE` or `OPEN` for each.

        `find` takes the open rows at once, and builds the counterexample of a `DISAGREE` row when
        that is read. A pass that could be long must watch the deadline, and leave the rest open.
        """
        return np.full(stop - start, OPEN, dtype=np.int8)

    def find_rows(
        self, rows: Any, indices: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[Any]] | None:
        """Just what `find` gives at these rows, in rising order, which `scan` called `DISAGREE`.

        The result is those of the indices that have a quick way, and their points as a matrix of
        words or of floats. `find` takes the others.
        """
        return None

    def record(self, centre: Any, deadline: Deadline) -> list[tuple[Any, Any, list[Any]]] | None:
        """At a centre that agrees, the search's splits and multipliers, as hints for a certificate.

        A case (a, b, steps) rules out that model 0, the hypothesis, gives its a-th label and the
        target its b-th. `None` stands for any label. The steps are in preorder, and may stop short:

            ("feature", i, t, strict, upper_first)   z[i] ≤ t (< t if strict), and the rest
            ("unit", model, layer, j, active_first)  that hidden unit is off, and on
            ("leaf", weights, multipliers)           either may be `None`

        A weight (model, rival, w) is on the lead of the case's label over that rival. A multiplier
        is (model, node, side, λ) for an edge of a tree, or (model, layer, j, μ) for a unit's sum. A
        leaf may end with the ball's multiplier. `checker/cells.py` says what bound they give.
        """
        return None

    def least_size(self, centre: Any, known: Any, deadline: Deadline) -> Number | None:
        """In Rⁿ, the infimum of `ball.measure(centre, z)` over the counterexamples z in all space.

        `None` if there is none. `known` is a counterexample to start from, or `None`. A procedure
        that does not define this leaves the question to SMT.
        """
        raise NotImplementedError
