"""The three kinds of result: a verdict, exact bounds, and a sampled estimate."""

import math
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, Context, Inexact
from enum import StrEnum
from html import escape
from typing import Any, ClassVar, NoReturn, TypeAlias

from qcformal.core.comparisons import Interval, Quantity
from qcformal.core.errors import InvalidType, InvalidValue, NotExact
from qcformal.core.numbers import Number, exact, integer, probability, text, to_json

End: TypeAlias = Number | float
"""An end of `Bounds`: an exact number, or an infinite float."""


class Verdict(StrEnum):
    """Whether two classifiers agree on a whole ball. It equals its string.

    `unknown` means that a time limit passed, or a solver gave up.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.leq(qc.parse("x0"), qc.parse("~x0"), [0], qc.Hamming(0)).verdict == "disagree"
    True
    """

    AGREE = "agree"
    DISAGREE = "disagree"
    UNKNOWN = "unknown"


@dataclass(frozen=True, repr=False, eq=False)
class Bounds(Quantity):
    """A quantity that is proved to lie in [lower, upper].

    Two `Bounds` are equal if their ends are. Any other comparison is about the quantity, and raises
    `NotExact` if the bounds leave it open.

    Parameters
    ----------
    lower, upper : number
        Either may be infinite.
    witness : optional
        What shows that an end is reached. It takes no part in equality.
    lower_theorem, upper_theorem : str, optional
        The theorem of `docs/results.md` on which that end rests, if any.

    Raises
    ------
    InvalidValue
        If `lower` exceeds `upper`.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Bounds(3, 3).value, qc.Bounds(3, math.inf).exact
    (3, False)
    >>> qc.Bounds(3, 3) == 3, qc.Bounds(3, 5) == 2, qc.Bounds(3, 5) <= 5
    (True, False, True)
    >>> qc.Bounds("1/8", "1/4").lower
    Fraction(1, 8)
    """

    lower: End
    upper: End
    witness: Any = field(default=None, compare=False, kw_only=True)
    lower_theorem: str | None = field(default=None, compare=False, kw_only=True)
    upper_theorem: str | None = field(default=None, compare=False, kw_only=True)
    _question: ClassVar[Any] = None
    """A risk holds what was asked here, for its certificate."""

    def __post_init__(self) -> None:
        for name in ("lower", "upper"):
            if isinstance(end := getattr(self, name), str):
                object.__setattr__(self, name, exact(end, name))
        if not self.lower <= self.upper:
            raise InvalidValue(f"lower must be at most upper, not {self.lower} > {self.upper}")

    @property
    def exact(self) -> bool:
        """Whether the two ends meet."""
        return self.lower == self.upper

    @property
    def value(self) -> End:
        """The quantity. Raises `NotExact` unless the two ends meet."""
        if not self.exact:
            raise NotExact(self._unsettled())
        return self.lower

    def to_dict(self) -> dict[str, Any]:
        """The ends as exact JSON values, with `"inf"` for infinity."""
        lower, upper = (
            str(end) if isinstance(end, float) else to_json(end) for end in (self.lower, self.upper)
        )
        return {"lower": lower, "upper": upper, "exact": self.exact} | self._theorems()

    def _theorems(self) -> dict[str, str]:
        named = {"lower_theorem": self.lower_theorem, "upper_theorem": self.upper_theorem}
        return {end: theorem for end, theorem in named.items() if theorem}

    def _interval(self) -> Interval:
        return Interval(self.lower, self.upper)

    def _unsettled(self) -> str:
        return f"the value is only known to lie in {self}; read .lower and .upper"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Bounds):
            return self.lower == other.lower and self.upper == other.upper
        return self._compare("==", other)

    def __hash__(self) -> int:
        return hash(self.lower if self.exact else (self.lower, self.upper))

    def __bool__(self) -> NoReturn:
        raise InvalidType("Bounds have no truth value; read .exact, .value, .lower or .upper")

    def __str__(self) -> str:
        return _end(self.lower) if self.exact else f"[{_end(self.lower)}, {_end(self.upper)}]"

    def __repr__(self) -> str:
        theorems = "".join(f", {end}={theorem!r}" for end, theorem in self._theorems().items())
        return f"{type(self).__name__}({_end(self.lower)}, {_end(self.upper)}{theorems})"

    def _repr_html_(self) -> str:
        by = "".join(f"; {end[:5]} end by {escape(name)}" for end, name in self._theorems().items())
        if self.exact:
            return f"{_end_html(self.lower)} (exact{by})"
        return f"between {_end_html(self.lower)} and {_end_html(self.upper)} (proved{by})"


def _end(end: End) -> str:
    return str(end) if isinstance(end, float) else text(end)


def _end_html(end: End) -> str:
    """An end with its decimal beside it, or the decimal alone if the exact form is long."""
    if isinstance(end, float):
        return f"<b>{str(end).replace('inf', '∞')}</b>"
    # Unlike a float, a Decimal neither overflows nor rounds a tiny risk to 0.
    context = Context(prec=6, Emin=MIN_EMIN, Emax=MAX_EMAX)
    rounded = context.divide(end.numerator, end.denominator)
    if len(written := text(end)) > 24:
        return f"<b>≈ {rounded:g}</b>"
    if end.denominator == 1:
        return f"<b>{written}</b>"
    return f"<b>{written}</b> {'≈' if context.flags[Inexact] else '='} {rounded:g}"


@dataclass(frozen=True, eq=False)
class Estimate(Quantity):
    """A sampled figure, with an interval that covers the truth with probability `confidence`.

    The truth can lie outside the interval, so a comparison with a number raises `NotExact`, unless
    it is certain: a proportion lies in [0, 1], above 0 after a hit, and below 1 after a miss.

    Attributes
    ----------
    value, lower, upper : float
        The figure, and the ends of its interval.
    confidence : float
        The probability with which the interval covers the truth.
    samples, seed : int
        The size of the sample, and the seed that drew it, if known.

    Examples
    --------
    >>> import qcformal as qc
    >>> h, c = qc.parse("x0 & x1"), qc.parse("x0", n=2)
    >>> found = qc.estimate_robust_risk(h, c, qc.Hamming(1), qc.Uniform(2), samples=100)
    >>> found.lower < found.value < found.upper, found.samples
    (True, 100)
    """

    value: float
    lower: float
    upper: float
    confidence: float
    samples: int
    seed: int | None = field(default=None, kw_only=True)
    _certain = Interval(-math.inf, math.inf)

    def _fields(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if name != "_certain"}

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values, with `"inf"` for infinity."""
        return {
            name: str(v) if isinstance(v, float) and not math.isfinite(v) else v
            for name, v in self._fields().items()
        }

    def _interval(self) -> Interval:
        return self._certain

    def _unsettled(self) -> str:
        return f"{self} is sampled, and proves no such thing; compare .value, .lower or .upper"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Estimate):
            return self._fields() == other._fields()
        return self._compare("==", other)

    def __hash__(self) -> int:
        return hash((self.value, self.lower, self.upper))

    def __bool__(self) -> NoReturn:
        raise InvalidType("an Estimate has no truth value; read .value, .lower or .upper")

    def __str__(self) -> str:
        return (
            f"{self.value:.4g} ({100 * self.confidence:g}% interval "
            f"[{self.lower:.4g}, {self.upper:.4g}], {self.samples:,} samples)"
        )

    def _repr_html_(self) -> str:
        value, _, interval = str(self).partition(" ")
        return f"<b>{value}</b> {interval}"


def clopper_pearson(
    hits: int, samples: int, *, unknown: int = 0, confidence: float = 0.95, seed: int | None = None
) -> Estimate:
    """The exact binomial (Clopper–Pearson) interval for a proportion.

    Parameters
    ----------
    hits, samples : int
        The successes, and all the trials.
    unknown : int
        The undecided trials. They count as misses for the lower end, and as hits for the upper.
    confidence : float
        The level of the two-sided interval.
    seed : int, optional
        Only recorded in the result.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> round(clopper_pearson(0, 100).upper, 4)
    0.0362
    """
    from scipy.special import betaincinv

    samples = integer(samples, "samples", least=1)
    hits = integer(hits, "hits", most=samples)
    most = hits + integer(unknown, "unknown", most=samples - hits)
    level = float(probability(confidence, "confidence", strict=True))
    tail = (1 - level) / 2
    lower = float(betaincinv(hits, samples - hits + 1, tail)) if hits else 0.0
    upper = float(betaincinv(most + 1, samples - most, 1 - tail)) if most < samples else 1.0
    estimate = Estimate((hits + most) / (2 * samples), lower, upper, level, samples, seed=seed)
    vars(estimate)["_certain"] = Interval(0, 1, hits > 0, most < samples)
    return estimate
