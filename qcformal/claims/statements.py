"""A statement of a paper, the claims behind it, and a verdict that their outcomes must bear out."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from qcformal.claims.findings import FAILED, Outcome
from qcformal.claims.result import Result
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import one_of

_VERDICTS = {
    "holds": "holds",
    "false": "false",
    "slip": "a slip in a definition or at a boundary",
    "gap": "a gap in the proof",
    "not settled": "not settled",
}


@dataclass(frozen=True)
class Statement:
    """A statement of a paper, with a verdict on it. A report leads with one line for each.

    Parameters
    ----------
    name, says
        Such as "Theorem 2", and what it says, in a few words.
    verdict
        "holds", which needs every claim to hold. "false", "slip" (in a definition or at a boundary)
        or "gap" (in the proof), which need a claim that fails. Or "not settled".
    claims
        The ids of the claims behind the verdict. Each must have its expected outcome.
    scope
        What was checked, and what was found.
    paper, version
        The title under which the line goes, and which version was read.

    Raises
    ------
    InvalidType, InvalidValue
        If the verdict is another word, a text is not one, or no claim is named.

    Examples
    --------
    >>> from qcformal.claims import claim, grid, verify
    >>> squares = claim("squares", "n² ≤ 2ⁿ", instances=grid(n=range(9)))(lambda n: n * n <= 2**n)
    >>> lemma = Statement("Lemma 1", "n² ≤ 2ⁿ.", verdict="holds", claims="squares", scope="n < 9.")
    >>> verify([squares, lemma]).statements[0].verdict
    'not borne out: it was "holds", but squares is refuted (expected: checked)'
    """

    name: str
    says: str
    _: KW_ONLY
    verdict: str
    claims: Sequence[str]
    scope: str
    paper: str = ""
    version: str = ""

    def __post_init__(self) -> None:
        one_of(self.verdict, "verdict", list(_VERDICTS))
        for name in ("name", "says", "scope", "paper", "version"):
            if not isinstance(text := getattr(self, name), str):
                raise InvalidType(f"{name} must be text, not {shown(text)}")
            object.__setattr__(self, name, " ".join(text.split()))
        ids = tuple(self.claims) if isinstance(self.claims, list | tuple) else (self.claims,)
        if not all(isinstance(id, str) for id in ids):
            raise InvalidType(f"claims must be ids, not {shown(self.claims)}")
        if not ids:
            raise InvalidValue(f"{self.name} names no claim, so nothing would bear out its verdict")
        object.__setattr__(self, "claims", ids)


@dataclass(frozen=True)
class StatementResult:
    """A `Statement` after a run.

    Attributes
    ----------
    statement : Statement
        The statement, with the verdict that it claims.
    objections : tuple of str
        How the outcomes of its claims differ from that verdict.

    Examples
    --------
    >>> from qcformal import claims
    >>> @claims.claim("squares", "n² ≤ 2ⁿ", instances=claims.grid(n=range(9)))
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> lemma = claims.Statement("Lemma 1", "n² ≤ 2ⁿ.", verdict="holds", claims="squares", scope="")
    >>> claims.verify([squares, lemma]).statements[0].objections
    ('squares is refuted (expected: checked)',)
    """

    statement: Statement
    objections: tuple[str, ...]

    @property
    def as_expected(self) -> bool:
        """Whether the outcomes bear out the verdict."""
        return not self.objections

    @property
    def verdict(self) -> str:
        """The verdict in words, or why it does not stand."""
        words = _VERDICTS[self.statement.verdict]
        if self.as_expected:
            return words
        return f'not borne out: it was "{words}", but {"; ".join(self.objections)}'

    def to_dict(self) -> dict[str, Any]:
        """The statement's fields as JSON values, with the verdict after the run."""
        found = {"verdict": self.verdict, "as_expected": self.as_expected}
        return {**vars(self.statement), "claims": list(self.statement.claims), **found}


def judge(statement: Statement, results: Mapping[str, Result]) -> StatementResult:
    """Compare a verdict with the results, which are keyed by id."""
    behind = [results[id] for id in statement.claims if id in results]
    objections = [f"there is no claim {id}" for id in statement.claims if id not in results]
    objections += [f"{r.id} is {r.verdict}" for r in behind if not r.as_expected]
    doubtful = [r for r in behind if r.outcome in (*FAILED, Outcome.UNKNOWN)]
    failing = [r for r in behind if r.outcome in FAILED and not r.is_routine]
    if not objections and statement.verdict == "holds":
        objections = [f"{r.id} is {r.verdict}" for r in doubtful]
    elif not (objections or failing or statement.verdict == "not settled"):
        objections = ["none of its claims fails"]
    return StatementResult(statement, tuple(objections))
