"""What a learner is, and how the loop and the worst-case search drive one."""

import copy
import hashlib
import pickle
from collections import deque
from collections.abc import Hashable
from typing import Any, Protocol, Self

import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import NumberLike, is_number
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import LTF, Halfspace, Label, Linear, Model, check_model
from qcformal.models.base import is_ours_throughout
from qcformal.points import Point, PointLike, read_bits, read_point
from qcformal.points.finite import FinitePoints, user_point
from qcformal.runtime.deadline import NEVER, Deadline


class Learner(Protocol):
    """Anything with these two methods.

    It may also have a hashable `state()` that fixes its future, a true `keeps_agreement` if no
    update spoils a point where the oracle agreed, and `sample_size(ball, epsilon, delta)`.
    """

    def hypothesis(self) -> Model:
        """The current guess."""

    def update(self, point: Any, label: Any, /) -> object:
        """Take a point, a tuple of exact numbers, with the target's label there."""


class BuiltInLearner:
    """The library's learners. They take the engine's points, and can stop at a deadline.

    `_learn` rebinds attributes and never changes an object in place, so a copy is shallow.
    """

    keeps_agreement = False
    _on_cube = True
    _names: tuple[str, ...] | None = None

    def __init__(self, n: int) -> None:
        self.n = n
        self._proposed: Model | None = None

    def hypothesis(self) -> Model:
        """The current guess."""
        return self._current(NEVER)

    def update(self, point: PointLike, label: int) -> None:
        """Take a point with the target's label there. It need not be a mistake.

        Parameters
        ----------
        point : point
            An example.
        label : 0 or 1
            The target's label there.

        Examples
        --------
        >>> import qcformal as qc
        >>> learner = qc.ConjunctionLearner(3)
        >>> learner.update("101", 1)
        >>> print(learner.hypothesis())
        x0 & ~x1 & x2
        """
        self._take(self._read(point), label)

    def _read(self, point: object) -> Point:
        on_cube = self._on_cube or isinstance(point, str)
        return read_point(point, self.n, "point", self._names, on_cube=on_cube)

    def state(self) -> Hashable:
        """A value that fixes all later hypotheses, given the later updates."""
        raise NotImplementedError

    def mistake_bound(self) -> int | None:
        """The most mistakes on a target of the learner's class, or `None` if it knows no bound."""
        return None

    def sample_size(self, ball: Perturbation, epsilon: NumberLike, delta: NumberLike) -> int | None:
        """How many random points suffice for (ε, δ), or `None` if it knows no such number."""
        return None

    def _current(self, deadline: Deadline) -> Model:
        if self._proposed is None:
            self._proposed = self._propose(deadline)
        return self._proposed

    def _take(self, point: Point, label: Label, *, mistake: bool = False) -> None:
        if not is_number(label) or label not in (0, 1):
            raise InvalidValue(f"{type(self).__name__} needs the label 0 or 1, not {shown(label)}")
        if self._on_cube and not isinstance(point, int):
            point = read_bits(point.exact, self.n, "point")
        if self._learn(point, int(label), mistake):
            self._proposed = None

    def _propose(self, deadline: Deadline) -> Model:
        raise NotImplementedError

    def _learn(self, point: Any, label: int, mistake: bool) -> bool:
        """Take an example, known to be a mistake if `mistake`. Tell whether anything changed."""
        raise NotImplementedError

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        if not type(self).__module__.startswith(f"{__package__}."):  # A user's subclass.
            vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, n = {self.n}>"


def model_key(model: Model) -> Hashable:
    """A value that is equal for equal models, without making fractions of float weights."""
    if (type(model) is LTF or type(model) is Halfspace) and model.float_weights is not None:
        weights = (model.float_weights + 0.0).tobytes()  # The sum turns −0 into 0.
        return model.kind, weights, model.bias, model.strict, model.feature_names
    return model


def same_model(first: Model, second: Model) -> bool:
    """Structural equality, without making fractions of float weights."""
    if not is_ours_throughout(first):
        return first is second
    if isinstance(first, Linear) and isinstance(second, Linear):
        if first.bias != second.bias or first.strict != second.strict:
            return False
        if first.float_weights is not None and second.float_weights is not None:
            alike = type(first) is type(second)
            return alike and np.array_equal(first.float_weights, second.float_weights)
    return first == second


class Driver:
    """Calls any learner with the engine's points."""

    def __init__(self, learner: Any) -> None:
        if isinstance(learner, type) or not all(
            callable(getattr(learner, name, None)) for name in ("hypothesis", "update")
        ):
            raise InvalidType(
                "learner must be an object with hypothesis() and update(point, label), such as "
                f"qc.ConjunctionLearner(n), not {shown(learner)}"
            )
        self.learner = learner
        self.name = type(learner).__name__
        self.keeps_agreement = getattr(learner, "keeps_agreement", False) is True
        self.direct = isinstance(learner, BuiltInLearner) and all(
            getattr(getattr(learner, name), "__func__", None) is getattr(BuiltInLearner, name)
            for name in ("hypothesis", "update")
        )
        # A built-in `state` knows nothing of what a subclass's own methods keep.
        state = getattr(learner, "state", None)
        ours = str(getattr(state, "__module__", "")).startswith(f"{__package__}.")
        inherited = ours and isinstance(learner, BuiltInLearner) and not self.direct
        self.has_state = callable(state) and not inherited

    def hypothesis(self, deadline: Deadline) -> Model:
        """The learner's hypothesis. A built-in learner raises `TimedOut` at the deadline."""
        model = self.learner._current(deadline) if self.direct else self.learner.hypothesis()
        return check_model(model, "the learner's hypothesis")

    def correct(
        self, point: Point, label: Label, n: int, space: FinitePoints | None = None
    ) -> None:
        """Give the learner a point where its hypothesis is wrong."""
        if self.direct:
            self.learner._take(point, label, mistake=True)
        else:
            self.learner.update(user_point(point, n, space), label)

    def state(self) -> Hashable:
        """The learner's `state()`, which it must have."""
        state: Hashable = self.learner.state()
        try:
            hash(state)
        except TypeError:
            raise InvalidType(
                f"{self.name}.state() must give a hashable value, such as a tuple, "
                f"not {shown(state)}"
            ) from None
        return state

    def snapshot(self) -> bytes | None:
        """A digest of the learner's attributes and items, or `None` if they do not pickle."""
        learner = self.learner
        contents = learner.items() if isinstance(learner, dict) else ()
        try:
            held = list(learner if isinstance(learner, list | set | deque) else contents)
            return hashlib.sha256(pickle.dumps((learner.__getstate__(), held))).digest()
        except (pickle.PicklingError, TypeError, AttributeError):
            return None
