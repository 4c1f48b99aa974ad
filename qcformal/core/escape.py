"""Keeping users' text as text in LaTeX, Markdown, DOT and CSV. For HTML, use `html.escape`."""

import re

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "\n": " ",
        "\r": " ",
    }
)


def latex(text: str) -> str:
    r"""Text for a LaTeX paragraph or table cell.

    >>> print(latex("50% of a_b"))
    50\% of a\_b
    """
    return text.translate(_LATEX)


def markdown(text: str) -> str:
    """Text for one line or table cell of Markdown."""
    return re.sub(r"([\\`*_\[\]<>|#$&~])", r"\\\1", " ".join(text.splitlines()))


def dot(text: str) -> str:
    """A quoted DOT string."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + "\\n".join(escaped.splitlines()) + '"'


def spreadsheet(text: str) -> str:
    """Text for a CSV cell, with an apostrophe in front if a spreadsheet would run it.

    >>> spreadsheet("=1+1")
    "'=1+1"
    """
    risky = text.startswith(("\t", "\r", "\n", "'")) or text.lstrip().startswith(tuple("=+-@"))
    return "'" + text if risky else text
