"""The rule from scores to a label, and the same rule as linear conditions on the scores.

Searches and provers read `wins` and `loses`, so that they need not know whose rule it is.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import (
    Number,
    exact,
    flag,
    integer,
    non_negative,
    one_of,
    to_float,
    to_json,
)
from qcformal.core.value import Value
from qcformal.points import Floats


class Lead(NamedTuple):
    """scores[first] − scores[second] ≥ bound, or > if strict. The index `None` counts 0."""

    first: int | None
    second: int | None
    bound: Number
    strict: bool

    def negated(self) -> "Lead":
        """The condition that holds where this one does not."""
        return Lead(self.second, self.first, -self.bound, not self.strict)

    def holds(self, scores: Sequence[Number]) -> bool:
        """Whether these exact scores meet the condition."""
        first, second = (0 if k is None else scores[k] for k in self[:2])
        return first - second > self.bound if self.strict else first - second >= self.bound


Alternatives: TypeAlias = list[tuple[Lead, ...]]
"""A condition that holds where all the leads of some one entry do."""


class LabelRule(Value):
    """How a model's scores give one of its labels. By default, the first greatest score wins.

    Parameters
    ----------
    size : int
        The number of labels.
    cut : number, optional
        For two labels and a single score, which is then the second label's. The first scores `cut`.
    ties : {"first", "last"}
        Which of the labels that tie wins.
    argmin : bool
        Whether the least score is the best.
    tolerance : number
        Every score this near the best ties with it, as after a softmax in floats.
    cap : number, optional
        All scores from here up tie, as after a sigmoid that has rounded to 1.

    Raises
    ------
    InvalidValue
        If more than one of `cut`, `tolerance` and `cap` is given, or `cap` with `argmin`.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.LabelRule(3).position([0, 1, 1]), qc.LabelRule(2, cut=0, ties="last").position([0])
    (1, 1)
    """

    _fields = ("size", "cut", "ties", "argmin", "tolerance", "cap")
    size: int
    cut: Number | None
    ties: str
    argmin: bool
    tolerance: Number
    cap: Number | None

    def __init__(
        self,
        size: int,
        *,
        cut: object = None,
        ties: str = "first",
        argmin: bool = False,
        tolerance: object = 0,
        cap: object = None,
    ) -> None:
        self._set(
            size=integer(size, "size", least=1),
            cut=None if cut is None else exact(cut, "cut"),
            ties=one_of(ties, "ties", ["first", "last"]),
            argmin=flag(argmin, "argmin"),
            tolerance=non_negative(tolerance, "tolerance"),
            cap=None if cap is None else exact(cap, "cap"),
        )
        if cut is not None and self.size != 2:
            raise InvalidValue(f"a rule with a cut has 2 labels, not {self.size}")
        if (cut is not None) + bool(self.tolerance) + (cap is not None) > 1:
            raise InvalidValue("a rule has at most one of cut, tolerance and cap")
        if self.argmin and cap is not None:
            raise InvalidValue("a rule with a cap cannot take the least score")

    @property
    def outputs(self) -> int:
        """The number of scores."""
        return self.size if self.cut is None else 1

    def _merits(self, scores: Sequence[Any]) -> list[Any]:
        """A number for each label, of which the greatest is the best."""
        listed = list(scores) if self.cut is None else [self.cut, scores[0]]
        if self.cap is not None:
            return [min(score, self.cap) for score in listed]
        return [-score for score in listed] if self.argmin else listed

    def position(self, scores: Sequence[Number]) -> int:
        """The position of the label that these exact scores give.

        Parameters
        ----------
        scores : list of numbers
            As many as `outputs`.
        """
        merits = self._merits(scores)
        least = max(merits) - self.tolerance
        return [k for k, merit in enumerate(merits) if merit >= least][-(self.ties == "last")]

    def clear_position(self, scores: Sequence[float], error: float) -> int | None:
        """`position`, unless an error of this size in a difference of scores could change it."""
        if self.size == 1:
            return 0
        if self.cut is not None:
            cut = to_float(self.cut)
            gap = scores[0] - cut
            return int((gap > 0) != self.argmin) if abs(gap) > error + abs(cut) * 2e-16 else None
        if self.cap is not None or self.tolerance:
            allowed = self.allowed(np.array([scores]), error)[0]
            return int(allowed.argmax()) if allowed.sum() == 1 else None
        ranked = sorted(scores, reverse=self.argmin)
        return scores.index(ranked[-1]) if abs(ranked[-1] - ranked[-2]) > error else None

    def allowed(self, scores: Floats, error: Floats | float) -> NDArray[np.bool_]:
        """For each row of scores, the labels that may win after an error in their differences.

        After an overflow, every label may.
        """
        room = error + 2 * to_float(self.tolerance)
        if self.cut is not None:
            scores = np.hstack([np.full_like(scores, cut := to_float(self.cut)), scores])
            room = room + abs(cut) * 2e-16
        if self.cap is not None:
            scores = np.minimum(scores, cap := to_float(self.cap))
            # A sigmoid in floats is flat over ever longer steps as it nears the cap.
            room = room + 8 * np.exp(scores.max(axis=1, keepdims=True) - cap) + abs(cap) * 4e-16
        merits = -scores if self.argmin else scores
        behind: NDArray[np.bool_] = merits < merits.max(axis=1, keepdims=True) - room
        return ~behind

    def _lead(self, k: int, j: int, bound: Number, strict: bool) -> Lead:
        """Label k is better than label j by `bound`."""
        k, j = (j, k) if self.argmin else (k, j)
        if self.cut is None:
            return Lead(k, j, bound, strict)
        if k:
            return Lead(0, None, bound + self.cut, strict)
        return Lead(None, 0, bound - self.cut, strict)

    def _rivals(self, k: int) -> list[tuple[int, bool]]:
        """Each other label, and whether it wins a tie with k."""
        return [(j, (j < k) == (self.ties == "first")) for j in range(self.size) if j != k]

    def wins(self, k: int, margin: Number = 0, *, loosely: bool = False) -> Alternatives:
        """Where label k wins, and its score leads every other by at least the margin.

        There is one alternative, unless the rule has a cap or a tolerance. `loosely` keeps it to
        one under a tolerance too, and then holds also at some near ties that k does not win.
        """
        rivals, near = self._rivals(k), self.tolerance
        ahead = tuple(self._lead(k, j, margin, early and not margin) for j, early in rivals)
        if self.cap is not None:
            below = tuple(Lead(None, j, -self.cap, True) for j, early in rivals if early)
            capped = Lead(k, None, self.cap, False)
            return [ahead + below] if margin else [ahead + below, (capped, *below)]
        if not near or margin > near:
            return [ahead]
        best = tuple(self._lead(k, j, near if early else margin, early) for j, early in rivals)
        if margin:
            return [best]
        if loosely:
            return [tuple(self._lead(k, j, 0 if early else -near, early) for j, early in rivals)]
        return [best] + [  # A later label m is the best, and k is the first that is near it.
            (
                self._lead(k, m, -near, False),
                *(self._lead(m, j, near if early else 0, early) for j, early in rivals if j != m),
            )
            for m, first in rivals
            if not first
        ]

    def loses(self, k: int, *, loosely: bool = False) -> Alternatives:
        """Where label k does not win.

        Each alternative is one lead, unless the rule has a cap or a tolerance. `loosely` keeps it
        so under a tolerance too, and then holds also at some near ties that k wins.
        """
        found: Alternatives = []
        for j, early in self._rivals(k):
            beaten = self._lead(j, k, -self.tolerance if early else self.tolerance, not early)
            if self.cap is not None:
                capped = Lead(j if early else k, None, self.cap, False)
                found += [(beaten,), (capped,)] if early else [(beaten, capped.negated())]
            elif early and self.tolerance and not loosely:
                near = (self._lead(j, m, -self.tolerance, False) for m, _ in self._rivals(j))
                found.append(tuple(near))
            else:
                found.append((beaten,))
        return found

    def to_dict(self) -> dict[str, Any]:
        """The options that differ from their defaults, as JSON values."""
        usual = LabelRule(self.size)
        given = {name: getattr(self, name) for name in self._fields}
        return {
            name: value if isinstance(value, str | bool) else to_json(value)
            for name, value in given.items()
            if value != getattr(usual, name)
        }

    @classmethod
    def from_dict(cls, size: int, document: Mapping[str, Any]) -> Self:
        """The rule for this many labels that `to_dict` describes."""
        if not isinstance(document, Mapping):
            raise InvalidValue("rule must be a JSON object")
        return cls(size, **fields(document, [], cls._fields[1:]))
