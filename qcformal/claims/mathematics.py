"""Statements that hold mathematics, because their author says so."""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import Self

from qcformal.core import escape
from qcformal.core.errors import InvalidType, InvalidValue, shown

_FORMULA = re.compile(r"(\\\$)|\$((?:\\.|[^$\\])+)\$")


class Math(str):
    """A statement in which each `$…$` is mathematics in LaTeX. The rest stays plain text.

    A report in LaTeX or Markdown sets the formulas as written. Write `\\$` for a dollar sign.

    Parameters
    ----------
    text : str
        The statement.

    Raises
    ------
    InvalidValue
        If a formula is not closed, or has unmatched braces, a bare `%` or `#`, or a backtick.

    Examples
    --------
    >>> from qcformal import claims
    >>> print(claims.Math(r"For all $n$, $2^n \\ge n + 1$."))
    For all $n$, $2^n \\ge n + 1$.
    """

    def __new__(cls, text: str) -> Self:
        if not isinstance(text, str):
            raise InvalidType(f"a statement must be text, not {shown(text)}")
        text = " ".join(text.split())
        if not text.isprintable():
            raise InvalidValue(f'{shown(text)} has a control character; write it as r"…"')
        if "$" in _FORMULA.sub("", text):
            raise InvalidValue(rf"{shown(text)} has an unmatched $; write \$ for a dollar sign")
        for _, formula in _FORMULA.findall(text):
            bare = re.sub(r"\\[^`]", "", formula)
            depths = list(accumulate(((c == "{") - (c == "}") for c in bare), initial=0))
            if min(depths) < 0 or depths[-1] or set(bare) & set("%#`"):
                raise InvalidValue(f"the formula {shown(formula)} has a stray brace, %, # or `")
        return super().__new__(cls, text)


def _written(text: str, plain: Callable[[str], str], formula: Callable[[str], str]) -> str:
    if not isinstance(text, Math):
        return plain(text)
    writers = plain, lambda _: plain("$"), formula
    return "".join(writers[k % 3](part) for k, part in enumerate(_FORMULA.split(text)) if part)


def to_latex(text: str) -> str:
    """Any text for a LaTeX paragraph."""

    def formula(source: str) -> str:
        return "$" + re.sub(r"[^ -~]", lambda found: escape.latex(found[0]), source) + "$"

    return _written(text, escape.latex, formula)


def to_markdown(text: str) -> str:
    """Any text for a line of Markdown. A viewer without mathematics shows a formula as code."""

    def formula(source: str) -> str:
        return "$`" + source.replace(r"\|", r"\Vert ").replace("|", r"\vert ") + "`$"

    return _written(text, escape.markdown, formula)
