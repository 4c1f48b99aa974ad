"""What became of one claim, computed from its findings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from qcformal.claims.counterexample import Counterexample, describe_evidence
from qcformal.claims.definition import Claim
from qcformal.claims.findings import FAILED, Finding, Outcome, decisive
from qcformal.claims.instances import Instance, describe_range, size
from qcformal.claims.lean import check_theorems
from qcformal.core.comparisons import no_single_value
from qcformal.core.escape import visible

_SAMPLED = (Outcome.SUPPORTED, Outcome.CONTRADICTED)
_HOLDING = (Outcome.CHECKED, Outcome.SUPPORTED)


@no_single_value("compare .outcome")
@dataclass(frozen=True, kw_only=True)
class Result:
    """The outcome of one claim over all its instances.

    Attributes
    ----------
    id, statement, source, notes, expected
        As in the claim.
    outcome : Outcome
        What was found.
    instances : int
        How many were not vacuous.
    range : str
        Those instances in words.
    confidence : float or None
        For a sampled outcome, the probability that all its intervals hold, by the union bound.
    counterexample : Counterexample or None
        The smallest one found.
    evidence : str
        The counterexample, the crash, or what was left unknown, in words.
    reused : int
        How many instances were taken from a store.

    Examples
    --------
    >>> from qcformal import claims
    >>> @claims.claim("squares", "n² ≤ 2ⁿ", instances=claims.grid(n=range(9)))
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> result = claims.verify(squares)["squares"]
    >>> result.verdict, result.evidence
    ('refuted (expected: checked)', 'n = 3')
    """

    id: str
    statement: str
    source: str
    notes: str
    outcome: Outcome
    expected: Outcome
    instances: int
    range: str
    confidence: float | None
    counterexample: Counterexample | None
    evidence: str
    reused: int = field(default=0, compare=False)

    @property
    def as_expected(self) -> bool:
        """Whether the outcome is the expected one."""
        return self.outcome is self.expected

    @property
    def is_routine(self) -> bool:
        """Whether this is a control, with an id that ends in `.stronger`, that duly failed."""
        return self.id.endswith(".stronger") and self.outcome in FAILED and self.as_expected

    @property
    def verdict(self) -> str:
        """The outcome in words, with its confidence and any surprise."""
        level = "" if self.confidence is None else f" at {100 * self.confidence:.4g}% confidence"
        return self.outcome + level + ("" if self.as_expected else f" (expected: {self.expected})")

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values, without `reused`."""
        found = self.counterexample and self.counterexample.to_dict()
        values = {**vars(self), "counterexample": found}
        return {name: value for name, value in values.items() if name != "reused"}

    def __repr__(self) -> str:
        return visible(f"<{self.id}: {self.verdict}{self.evidence and '; '}{self.evidence}>")


def summarise(claim: Claim, findings: Sequence[tuple[Instance, Finding]], reused: int) -> Result:
    """A claim's result from the findings on all its instances, in their order."""
    counted = [(instance, finding) for instance, finding in findings if finding.outcome]
    outcome = decisive(finding.outcome for _, finding in counted)
    evidence, counterexample, confidence = "", None, None
    if claim.lean and not findings:
        outcome = Outcome.UNKNOWN
    elif outcome is None:
        outcome, evidence = Outcome.ERROR, "the check ran on no instance"
    elif outcome in (*FAILED, Outcome.ERROR, Outcome.UNKNOWN) or len(counted) == 1:
        telling = [pair for pair in counted if pair[1].outcome is outcome]
        instance, finding = min(telling, key=lambda pair: size(pair[0]))
        if outcome in FAILED:
            counterexample = Counterexample(claim.id, instance, finding.details)
        details = dict(finding.details)
        if outcome is claim.expected and outcome not in (*FAILED, Outcome.UNKNOWN):
            instance = {}
            details.pop("needs", None)
        evidence = describe_evidence(instance, details)
    if outcome is Outcome.PROVED and (claim.lean or any(instance for instance, _ in counted)):
        outcome = Outcome.CHECKED  # A proof of some instances is none of the others, or in Lean.
    if outcome in _SAMPLED:
        confidence = round(1 - sum(finding.risk for _, finding in counted), 12)
        if confidence < 0.5:
            outcome, confidence, counterexample = Outcome.UNKNOWN, None, None
            evidence = "taken together, the intervals have under 50% confidence; raise theirs"
    return Result(
        id=claim.id,
        statement=claim.statement,
        source=claim.source,
        notes=claim.notes,
        outcome=outcome,
        expected=claim.expected,
        instances=len(counted),
        range=describe_range([instance for instance, _ in counted]),
        confidence=confidence,
        counterexample=counterexample,
        evidence=evidence,
        reused=reused,
    )


def with_theorems(claims: Sequence[Claim], results: Sequence[Result], limit: float) -> list[Result]:
    """The results once Lean has spoken. It is asked only where no instance is in doubt."""
    waiting = {
        claim.id: claim.lean
        for claim, result in zip(claims, results, strict=True)
        if result.outcome in _HOLDING
        or (result.outcome is Outcome.UNKNOWN and not result.instances)
    }
    found = check_theorems(chain(*waiting.values()), limit)
    return [_settled(r, [found[theorem] for theorem in waiting.get(r.id, ())]) for r in results]


def _settled(result: Result, theorems: Sequence[Finding]) -> Result:
    outcome = decisive(finding.outcome for finding in theorems)
    if outcome is None:
        return result
    reasons = [finding.details["reason"] for finding in theorems if finding.outcome is outcome]
    result = replace(result, evidence="; ".join(filter(None, [result.evidence, *reasons])))
    if outcome is Outcome.UNKNOWN:
        return result
    better = outcome is Outcome.PROVED and result.expected in _HOLDING
    expected = outcome if better else result.expected
    return replace(result, outcome=outcome, expected=expected, confidence=None)
