"""What a check finds on one instance, and the outcomes that a claim can have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NoReturn

import numpy as np

from qcformal.claims.evidence import plain, split, whole
from qcformal.core.comparisons import no_single_value
from qcformal.core.errors import InvalidType, shown


class Outcome(StrEnum):
    """How far a claim is established.

    It is `proved` for all values, `checked` exactly on the instances, or `supported` by sampling.
    It is `refuted` by an exact counterexample, or `contradicted` by sampling. Otherwise it is
    `unknown`, or an `error`: the check crashed or ran on no instance, or Lean rejected its theorem.

    Examples
    --------
    >>> from qcformal import claims
    >>> claims.holds(1 < 2).outcome == claims.Outcome.CHECKED == "checked"
    True
    """

    PROVED = "proved"
    """For all values, by a solver, symbolically or in Lean."""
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
    """The check crashed or ran on no instance, or Lean rejected the theorem that it names."""


FAILED = (Outcome.REFUTED, Outcome.CONTRADICTED)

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


@no_single_value("compare .outcome")
@dataclass(frozen=True)
class Finding:
    """The result of one check. Make one with `holds`, `prove` or a comparison such as `at_most`.

    It has no truth value: return it from the check, or combine it with `all_of`.

    Attributes
    ----------
    outcome : Outcome or None
        `None` if the claim says nothing about the instance.
    details : dict
        The evidence, as JSON values. If the claim fails, the library's values, arrays, and floats
        of more than six digits are kept as they are.
    risk : float
        A bound on the probability that sampling misled.

    Examples
    --------
    >>> from qcformal import claims
    >>> claims.at_most(1, 2).noting(n=3).details
    {'needs': '1 ≤ 2', 'n': 3}
    """

    outcome: Outcome | None
    details: Mapping[str, Any] = field(default_factory=dict)
    risk: float = 0.0

    def __post_init__(self) -> None:
        convert = whole if self.outcome in FAILED else plain
        object.__setattr__(self, "details", convert(self.details))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Finding):
            return NotImplemented
        ours, theirs = ((each.outcome, split(each.details), each.risk) for each in (self, other))
        return ours == theirs

    def noting(self, **details: object) -> "Finding":
        """The same finding with more evidence for the report.

        Parameters
        ----------
        **details
            The further evidence.
        """
        return replace(self, details={**self.details, **details})

    def __bool__(self) -> NoReturn:
        raise InvalidType("a Finding has no truth value; return it, or combine it with all_of")


def holds(condition: bool, **details: object) -> Finding:
    """The finding of an exact test.

    Parameters
    ----------
    condition : bool
        Whether the claim holds on this instance.
    **details
        Evidence for the report.

    Returns
    -------
    Finding
        Checked, or refuted.

    Raises
    ------
    InvalidType
        If the condition is not a Boolean.

    Examples
    --------
    >>> holds(2**3 <= 3**2, left=2**3).details
    {'left': 8}
    """
    if not isinstance(condition, bool | np.bool_):
        raise InvalidType(f"condition must be True or False, not {shown(condition)}")
    return Finding(Outcome.CHECKED if condition else Outcome.REFUTED, details)


def undecided(reason: str, **details: object) -> Finding:
    """The finding of a check that could not tell.

    Parameters
    ----------
    reason : str
        Why not.
    **details
        Evidence for the report.

    Returns
    -------
    Finding
        Unknown.

    Examples
    --------
    >>> from qcformal import claims
    >>> print(claims.undecided("the search timed out").outcome)
    unknown
    """
    return Finding(Outcome.UNKNOWN, {"reason": reason, **details})


def vacuous() -> Finding:
    """The finding where the claim's premise fails, so that the instance does not count.

    Returns
    -------
    Finding
        With no outcome.

    Examples
    --------
    >>> from qcformal import claims
    >>> print(claims.vacuous().outcome)
    None
    """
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
    """The finding that all of several findings hold.

    Parameters
    ----------
    findings : iterable of Finding or bool
        A generator is read only up to the first refutation.
    **details
        Evidence to add to that of the first finding with the resulting outcome, if that is a
        failure or unknown.

    Returns
    -------
    Finding
        It fails if one fails, and is otherwise as strong as the weakest. It is vacuous if all are.

    Examples
    --------
    >>> from qcformal import claims
    >>> print(claims.all_of(n**2 <= 2**n for n in range(9)).outcome)
    refuted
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
    return Finding(outcome, {**evidence, **details}, risk)
