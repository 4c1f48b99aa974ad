"""Models written as text: Boolean formulas over literals and linear comparisons."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.models.base import Model, dimension
from qcformal.models.covers import Subcubes, subcubes_of
from qcformal.models.labels import Label
from qcformal.models.syntax import Parser
from qcformal.models.written import simple_kind
from qcformal.terms.formula import Formula
from qcformal.terms.writing import to_list


class Expression(Model):
    """A formula over literals and comparisons. It is Boolean if it has a bare variable.

    `parse` makes one, unless the text describes a simpler kind.

    Parameters
    ----------
    text : str
        In the syntax of `parse`.
    n : int, optional
        The number of variables. By default just enough for those in the text.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Expression("x0 > 0 & x0 + x1 <= 1")([1, 0])
    1
    """

    kind = "formula"
    _fields = ("n", "tree")
    text: str
    tree: Formula

    def __init__(self, text: str, n: int | None = None) -> None:
        if not isinstance(text, str):
            raise InvalidType(f"an expression must be a string, not {shown(text)}")
        parser = Parser(text)
        tree = parser.formula()
        n = max(parser.n, 1) if n is None else dimension(n)
        if parser.n > n:
            raise InvalidValue(
                f"the expression uses x{parser.n - 1}, but with n = {n} variables end at x{n - 1}"
            )
        self._set(text=text, n=n, tree=tree, boolean=parser.boolean)
        if parser.boolean:  # Here it adds little, and a first query stays quick.
            self._set(_cover=self._covered())

    def _key(self) -> tuple[Any, ...]:
        return self.n, repr(to_list(self.tree))

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text, self.n)

    @cached_property
    def formula(self) -> Formula:
        return self.tree

    def _subcubes(self, label: Label) -> Subcubes | None:
        return subcubes_of(self.tree, label == 1)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "n": self.n, "expression": self.text}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        read = fields(document, ["n", "expression"])
        return cls(read["expression"], read["n"])

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"parse({self.text!r}, n={self.n})"


def parse(expression: str, n: int | None = None) -> Model:
    """The model that an expression describes. The text is parsed, and never executed.

    Variables are `x0`, `x1`, …, and the constants are `true` and `false`. Linear sums are compared
    by `>=`, `>`, `<=`, `<`, `==` or `!=`, also in a chain such as `0 <= x0 <= 1`. Then come, from
    tightest to loosest, `~`, `&`, `^` and `|`, or `not`, `and`, `xor` and `or`.

    Parameters
    ----------
    expression : str
        A decimal in it is exact.
    n : int, optional
        The number of variables. By default just enough for those in the text.

    Returns
    -------
    Model
        A `Halfspace` for a lone inequality or constant, a `Conjunction` for an AND of literals, a
        `Parity` for an XOR of variables, and else an `Expression`. A bare variable makes it
        Boolean.

    Raises
    ------
    InvalidValue
        For an error of syntax, or a variable beyond n.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.parse("2*x0 - x1 > 0.5")
    Halfspace([2, -1], '-1/2', strict=True)
    >>> qc.parse("x0 & ~x2 | (2*x1 - x3 >= 1)", n=4)([0, 1, 1, 1])
    1
    """
    model = Expression(expression, n)
    return simple_kind(model.tree, model.n, model.boolean) or model
