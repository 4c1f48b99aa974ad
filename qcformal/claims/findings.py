"""What a check finds on one instance, and the outcomes that a claim can have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from qcformal.core.errors import InvalidType, shown
from qcformal.core.numbers import to_json
from qcformal.core.results import Bounds, Estimate


class Outcome(StrEnum):
    """How far a claim is established."""

    PROVED = "proved"
    """For all values, by a solver or symbolically."""
    CHECKED = "checked"
    """Exactly, on the stated instances."""
    SUPPORTED = "supported"
    """By sampling, at a stated confidence."""
    REFUTED = "refuted"
    """By an exact counterexample."""
    CONTRADICTED = "contradicted"
    """By sampling, at a stated confidence."""
    UNKNOWN = "unknown"
    ERROR = "error"
    """The check crashed, or ran on no instance."""


# Of several findings, the first of these that occurs speaks for all.
_PRECEDENCE = (
    Outcome.ERROR,
    Outcome.REFUTED,
    Outcome.CONTRADICTED,
    Outcome.UNKNOWN,
    Outcome.SUPPORTED,
    Outcome.CHECKED,
    Outcome.PROVED,
)


@dataclass(frozen=True)
class Finding:
    """The result of one check. Make one with `holds`, `prove` or a comparison such as `at_most`.

    `outcome` is `None` if the claim says nothing about the instance. `risk` bounds the chance that
    sampling misled. `details` holds the evidence as JSON values.
    """

    outcome: Outcome | None
    details: Mapping[str, Any] = field(default_factory=dict)
    risk: float = 0.0

    def noting(self, **details: object) -> "Finding":
        """The same finding with more evidence for the report."""
        return replace(self, details={**self.details, **plain(details)})

    def __bool__(self) -> NoReturn:
        raise InvalidType("a Finding has no truth value; return it, or combine it with all_of")


def plain(value: Any) -> Any:
    """Evidence as JSON values. Exact numbers stay exact, and floats keep six digits."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, int | Fraction):
        return to_json(value)
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, Bounds) and value.exact:
        return plain(value.value)
    if isinstance(value, Estimate):
        return f"{value.value:.3g} in [{value.lower:.3g}, {value.upper:.3g}]"
    return str(value)


def holds(condition: bool, **details: object) -> Finding:
    """An exact fact, with evidence for the report.

    >>> holds(2**3 <= 3**2, left=2**3).details
    {'left': 8}
    """
    if not isinstance(condition, bool | np.bool_):
        raise InvalidType(f"condition must be True or False, not {shown(condition)}")
    return Finding(Outcome.CHECKED if condition else Outcome.REFUTED, plain(details))


def undecided(reason: str, **details: object) -> Finding:
    """The check could not tell."""
    return Finding(Outcome.UNKNOWN, plain({"reason": reason, **details}))


def vacuous() -> Finding:
    """The claim's premise fails on this instance, which therefore does not count."""
    return Finding(None)


def as_finding(value: object) -> Finding:
    """What a check returned, as a finding."""
    if isinstance(value, Finding):
        return value
    if isinstance(value, bool | np.bool_):
        return holds(bool(value))
    raise InvalidType(
        f"a check must return True, False or a Finding such as at_most(a, b), not {shown(value)}"
    )


def decisive(outcomes: Iterable[Outcome | None]) -> Outcome | None:
    """The outcome of a conjunction."""
    present = set(outcomes)
    return next((outcome for outcome in _PRECEDENCE if outcome in present), None)


def all_of(findings: Iterable[Finding | bool], **details: object) -> Finding:
    """All of these hold. The result is as strong as the weakest, and vacuous if all are.

    A generator is read only up to the first refutation. The evidence kept is that of the first
    finding that does not hold, if there is one, and then `details`.
    """
    parts: list[Finding] = []
    for finding in findings:
        parts.append(as_finding(finding))
        if parts[-1].outcome is Outcome.REFUTED:
            break
    outcome = decisive(part.outcome for part in parts)
    if outcome is None:
        return vacuous()
    failing = outcome in _PRECEDENCE[:4]
    evidence = next(part.details for part in parts if part.outcome is outcome) if failing else {}
    risk = 0.0 if outcome is Outcome.REFUTED else sum(part.risk for part in parts)
    return Finding(outcome, {**evidence, **plain(details)}, risk)
