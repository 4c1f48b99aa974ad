"""The conjunction learner of Theorem 9.

It starts from every literal, and a positive example removes those that it violates. Its literals
always include the target's, so every counterexample is positive, and the error region only shrinks.
"""

from qcformal import bounds
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import NumberLike, flag
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.learner import BuiltInLearner
from qcformal.models import Conjunction
from qcformal.models.base import dimension
from qcformal.runtime.deadline import Deadline


class ConjunctionLearner(BuiltInLearner):
    """Learns a conjunction in at most n + 1 mistakes, by dropping each literal that a positive
    example falsifies.

    Parameters
    ----------
    n : int
        The number of variables.
    monotone : bool
        Whether the target has no negated variable. There are then at most n mistakes.

    Examples
    --------
    >>> import qcformal as qc
    >>> learner = qc.ConjunctionLearner(3)
    >>> learner.update([1, 0, 1], 1); learner.update([1, 0, 0], 1)
    >>> print(learner.hypothesis())
    x0 & ~x1
    """

    keeps_agreement = True

    def __init__(self, n: int, *, monotone: bool = False) -> None:
        super().__init__(dimension(n))
        self.monotone = flag(monotone, "monotone")
        self._ones = (1 << self.n) - 1
        self._zeros = 0 if monotone else self._ones

    def state(self) -> tuple[int, int]:
        return self._ones, self._zeros

    def mistake_bound(self) -> int:
        return bounds.conjunction_mistakes(self.n, monotone=self.monotone)

    def sample_size(self, ball: Perturbation, epsilon: NumberLike, delta: NumberLike) -> int:
        return bounds.conjunction_sample(self.n, epsilon, delta, monotone=self.monotone)

    def _propose(self, deadline: Deadline) -> Conjunction:
        return Conjunction._from_masks(self.n, self._ones, self._zeros)

    def _learn(self, point: int, label: int, mistake: bool) -> bool:
        kept = self._ones & point, self._zeros & ~point
        violated = kept != (self._ones, self._zeros)
        if label:
            self._ones, self._zeros = kept
        elif not violated:
            raise InvalidValue(
                f"the target is not a {'monotone ' * self.monotone}conjunction: it is 0 at a point "
                "that every such conjunction through the positive examples accepts"
            )
        return violated and bool(label)
