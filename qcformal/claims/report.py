"""The results of a run: one for each claim."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from qcformal.claims import documents
from qcformal.claims.result import Result
from qcformal.claims.statements import StatementResult
from qcformal.core.comparisons import no_single_value
from qcformal.core.documents import PathLike, write_text
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.escape import visible


@no_single_value("read .as_expected")
@dataclass(frozen=True)
class Report:
    """The result of `verify`. `report[id]` is the `Result` of one claim.

    Attributes
    ----------
    results : tuple of Result
        One for each claim.
    statements : tuple of StatementResult
        One for each `Statement` that was judged.

    Examples
    --------
    >>> from qcformal import claims
    >>> @claims.claim("squares", "n² ≤ 2ⁿ", instances=claims.grid(n=range(9)))
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> report = claims.verify(squares)
    >>> report.as_expected, report["squares"].instances
    (False, 9)
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report.write(f"{folder}/report.md")
    """

    results: tuple[Result, ...]
    statements: tuple[StatementResult, ...] = ()

    @property
    def as_expected(self) -> bool:
        """Whether every claim had its expected outcome, and every verdict is borne out."""
        return all(each.as_expected for part in (self.results, self.statements) for each in part)

    def __getitem__(self, id: str) -> Result:
        for result in self.results:
            if result.id == id:
                return result
        raise InvalidValue(f"the report has no claim {shown(id)}")

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __bool__(self) -> NoReturn:
        raise InvalidType("a Report has no truth value; read .as_expected")

    def to_dict(self) -> dict[str, Any]:
        """The results as JSON values."""
        found = {"claims": [r.to_dict() for r in self.results], "as_expected": self.as_expected}
        verdicts = [each.to_dict() for each in self.statements]
        return found | {"statements": verdicts} if verdicts else found

    def to_markdown(self) -> str:
        """A table of the statements, or else of the outcomes, and a section for each claim."""
        return documents.markdown(self.results, self.statements)

    def to_latex(self) -> str:
        """The same as a LaTeX document."""
        return documents.latex(self.results, self.statements)

    def write(self, path: PathLike) -> None:
        """Write Markdown or LaTeX, as the suffix says.

        Parameters
        ----------
        path : str or Path
            It ends in `.md` or `.tex`.
        """
        write_text(path, documents.writer_for(path)(self.results, self.statements))

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.results))

    def _repr_html_(self) -> str:
        rows = [(r.id, r.statement, r.verdict, r.range, r.evidence) for r in self.results]
        cell = '<{0} style="text-align: left">{1}</{0}>'.format
        head = "".join(
            cell("th", n) for n in ("Claim", "Statement", "Outcome", "Range", "Evidence")
        )
        body = ("".join(cell("td", html.escape(visible(text))) for text in row) for row in rows)
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in (head, *body)) + "</table>"
