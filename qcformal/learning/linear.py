"""Winnow and Perceptron.

Both keep k = Σ y·(z, 1) over their mistakes, with y = ±1. Perceptron proposes k itself. Winnow, in
its balanced form, gives each coordinate the two weights α^k and α^−k, which a mistake multiplies or
divides by α, and proposes their difference.
"""

import math
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal import bounds
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import NumberLike, exact, flag, integer
from qcformal.geometry.perturbations import Perturbation
from qcformal.learning.learner import BuiltInLearner
from qcformal.learning.separation import Example, refuse_inseparable
from qcformal.models import LTF, Halfspace, Linear
from qcformal.models.base import dimension
from qcformal.points import Point, bit_array, coordinates
from qcformal.runtime.deadline import Deadline

# At each power of two from here on, the latest mistakes are tested for a proof that no linear model
# fits them. Without that, a run on such a target could take exponentially long to repeat a state.
_FIRST_REVIEW = 4096
_REVIEWED_DIMENSION = 128


class _Additive(BuiltInLearner):
    """A learner whose state is k, the signed sum of its mistakes."""

    homogeneous = False

    def __init__(self, n: int) -> None:
        super().__init__(dimension(n))
        self._sums: NDArray[Any] = np.zeros(self.n + 1)  # Whole floats, or objects if need be.
        self._mistakes = 0
        self._review_at = _FIRST_REVIEW if self.n <= _REVIEWED_DIMENSION else math.inf
        self._latest: tuple[Example, ...] = ()

    def state(self) -> Hashable:
        sums = self._sums
        return tuple(sums.tolist()) if sums.dtype.hasobject else sums.tobytes()

    def sample_size(self, ball: Perturbation, epsilon: NumberLike, delta: NumberLike) -> int | None:
        return bounds.winnow_sample(self.n, epsilon, delta) if ball.on_cube else None

    def _learn(self, point: Point, label: int, mistake: bool) -> bool:
        if not mistake and self.hypothesis().label_at(point) == label:
            return False
        sums, step = self._sums, self._step(point)
        if step.dtype.hasobject and not sums.dtype.hasobject:
            sums = sums.astype(np.int64).astype(object)
        self._sums = sums + step if label else sums - step
        self._count([(point, label)])
        return True

    def _count(self, examples: Sequence[Example]) -> None:
        """Count mistakes, and keep those that the next review looks at."""
        self._mistakes += len(examples)
        if (kept := self._mistakes - self._review_at + 8 * (self.n + 2)) > 0:
            self._latest += tuple(examples[-int(kept) :])

    def _unchecked_mistakes(self) -> float:
        """After how many more mistakes `_propose` may refuse to go on."""
        bound = self.mistake_bound()
        return min(self._review_at, math.inf if bound is None else bound + 1) - self._mistakes

    def _weights_within(self, reach: int) -> NDArray[np.float64]:
        """The weight for each sum from −r to r, for an r ≤ `reach` that keeps all below 2^40."""
        return np.arange(-reach, reach + 1, dtype=np.float64)

    def _model(self, sums: NDArray[Any]) -> Linear:
        """The hypothesis for these sums."""
        raise NotImplementedError

    def _model_at(self, state: bytes) -> Linear:
        return self._model(np.frombuffer(state))

    def _step(self, point: Point) -> NDArray[Any]:
        last = int(not self.homogeneous)
        if isinstance(point, int):
            return bit_array(point | last << self.n, self.n + 1)
        numbers = (*coordinates(point, self.n), last)
        return np.array(numbers, dtype=np.uint8 if set(numbers) <= {0, 1} else object)

    def _review(self, deadline: Deadline) -> None:
        if self._mistakes >= self._review_at:
            refuse_inseparable(self._latest, self.n, deadline)
            self._review_at, self._latest = 2 * self._review_at, ()


class Winnow(_Additive):
    """Learns an LTF with whole weights of either sign and |w|₁ + |b| ≤ `weight_bound`.

    Parameters
    ----------
    n : int
        The number of variables.
    weight_bound : int
        W, from 1 to 2³².
    factor : number, optional
        What a mistake multiplies or divides a weight by. With the default, 1 + 1/(2W), there are at
        most `bounds.winnow_mistakes` mistakes. With a larger one, such as 2, it may never converge.

    Examples
    --------
    >>> import qcformal as qc
    >>> oracle = qc.LEQ(qc.LTF([1, 1, 1], -2), qc.Hamming(1))
    >>> qc.learn(qc.Winnow(3, 5), oracle, ["100", "011"]).status
    'consistent'
    """

    def __init__(self, n: int, weight_bound: int, *, factor: NumberLike | None = None) -> None:
        super().__init__(n)
        self.weight_bound = integer(weight_bound, "weight_bound", least=1, most=2**32)
        self._bound = bounds.winnow_mistakes(self.n, self.weight_bound, factor=factor)
        default = 1 + Fraction(1, 2 * self.weight_bound)
        self.factor = default if factor is None else exact(factor, "factor")
        if not Fraction(1, 2**40) <= self.factor - 1 <= 2**40:
            raise InvalidValue(f"factor must exceed 1 by between 2^-40 and 2^40, not be {factor}")
        self._rate = math.log1p(self.factor - 1)
        # Whole weights are quicker for the oracle. The mistake bound allows for this rounding.
        self._scale = 2.0 ** (12 + max(self.weight_bound, int(1 / self._rate)).bit_length())

    def mistake_bound(self) -> int | None:
        return self._bound

    def _propose(self, deadline: Deadline) -> LTF:
        if self._bound is not None and self._mistakes > self._bound:
            raise InvalidValue(
                f"the target is not an LTF with whole weights and |w|₁ + |b| ≤ {self.weight_bound}:"
                f" Winnow has passed its bound of {self._bound:,} mistakes"
            )
        self._review(deadline)
        return self._model(self._sums)

    def _weights_within(self, reach: int) -> NDArray[np.float64]:
        most = int(math.asinh(2.0**40 / self._scale) / self._rate)
        return self._rounded(self._rate * super()._weights_within(min(reach, most)))

    def _rounded(self, powers: NDArray[Any]) -> NDArray[np.float64]:
        weights: NDArray[np.float64] = np.rint(np.sinh(powers) * self._scale)
        return weights

    def _model(self, sums: NDArray[Any]) -> LTF:
        powers = self._rate * sums
        if self._rate * self._mistakes > 300 and (top := np.abs(powers).max()) > 300:
            weights = np.exp(powers - top) - np.exp(-powers - top)  # Scaled against overflow.
        else:
            weights = self._rounded(powers)
        return LTF(weights[:-1], float(weights[-1]))


class Perceptron(_Additive):
    """Learns a halfspace, on the cube or in Rⁿ, in exact arithmetic.

    After a mistake at x it adds (x, 1) to the weights and the bias if the label is 1, and else
    subtracts it.

    Parameters
    ----------
    n : int
        The number of features.
    homogeneous : bool
        Whether the bias stays 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> learner = qc.Perceptron(2)
    >>> learner.update(["1/2", 3], 0)
    >>> learner.hypothesis()
    Halfspace(['-1/2', -3], -1)
    """

    _on_cube = False

    def __init__(self, n: int, *, homogeneous: bool = False) -> None:
        super().__init__(n)
        self.homogeneous = flag(homogeneous, "homogeneous")

    def _propose(self, deadline: Deadline) -> Halfspace:
        self._review(deadline)
        return self._model(self._sums)

    def _model(self, sums: NDArray[Any]) -> Halfspace:
        return Halfspace(sums[:-1], sums[-1])
