"""Models written as terms: one condition, or a score for each label."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from qcformal.core.documents import fields
from qcformal.core.numbers import flag, integer, items
from qcformal.models.base import Model, checked_roots, dimension
from qcformal.models.boolean import Conjunction, Parity
from qcformal.models.covers import Subcubes, subcubes_of
from qcformal.models.labels import Label, checked_labels, checked_names
from qcformal.models.linear import Halfspace
from qcformal.terms import variables
from qcformal.terms.formula import (
    And,
    Atom,
    Formula,
    Node,
    Not,
    Term,
    Var,
    Xor,
    described,
    is_false,
    is_true,
    nodes,
)
from qcformal.terms.rewriting import substituted
from qcformal.terms.writing import from_list, to_list, to_text


class TermModel(Model):
    """A model that `from_terms` makes, unless the terms describe a simpler kind.

    Parameters
    ----------
    terms, n, labels, feature_names, boolean
        As for `from_terms`.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.TermModel(lambda x: x[0] * x[1] >= 1, 2)([2, "1/2"])
    1
    """

    kind = "terms"
    _has_terms = True

    def __init__(
        self,
        terms: object,
        n: int,
        *,
        labels: Sequence[Label] | None = None,
        feature_names: Sequence[str] | None = None,
        boolean: bool | None = None,
    ) -> None:
        n = dimension(n)
        written = described(terms, variables(n)) if callable(terms) else terms
        if not isinstance(written, Node | bool):
            written = items(written, "terms, unless it is a condition,")
        count = len(written) if isinstance(written, list) else 2
        known = checked_labels(range(count) if labels is None else labels)
        roots = checked_roots(written, n, known)
        if boolean is None:
            boolean = any(isinstance(node, Var) for node in nodes(*roots))
        self._set(n=n, labels=known, _roots=roots, boolean=flag(boolean, "boolean"))
        self._set(feature_names=checked_names(feature_names, n), has_margin=self._scored)

    def terms(self, x: Sequence[Any]) -> Any:
        written = [substituted(root, x) for root in self._roots]
        return written if self._scored else written[0]

    def _subcubes(self, label: Label) -> Subcubes | None:
        root = self._roots[0]
        return subcubes_of(root, label == self.labels[1]) if isinstance(root, Formula) else None

    @cached_property
    def _listed(self) -> tuple[list[Any], list[int]]:
        return to_list(*self._roots)

    def _key(self) -> tuple[Any, ...]:
        return self.n, self.labels, self.feature_names, self.boolean, repr(self._listed)

    def __reduce__(self) -> tuple[Any, ...]:
        # As a flat list, since pickle would recurse as deeply as the nodes nest.
        options = {name: getattr(self, name) for name in ("labels", "feature_names", "boolean")}
        listed, roots = self._listed
        return TermModel.from_dict, ({"n": self.n, "nodes": listed, "roots": roots, **options},)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        found = fields(document, ["n", "nodes", "roots"], ["labels", "feature_names", "boolean"])
        made = from_list(found.pop("nodes"), dimension(found["n"]))
        places = items(found.pop("roots"), "roots")
        roots = [made[integer(place, "a root", most=len(made) - 1)] for place in places]
        single = len(roots) == 1 and isinstance(roots[0], Formula)
        return cls(roots[0] if single else roots, **{"boolean": False, **found})

    def __str__(self) -> str:
        texts = ", ".join(map(to_text, self._roots))
        return f"first best of {texts}" if self._scored else texts

    def __repr__(self) -> str:
        return f"<TermModel: {self.n} features, {len(self.labels)} labels>"


def from_terms(
    terms: Formula | Sequence[Term] | Callable[[Sequence[Any]], Any],
    n: int,
    *,
    labels: Sequence[Label] | None = None,
    feature_names: Sequence[str] | None = None,
    boolean: bool | None = None,
) -> Model:
    """The model that a condition or a list of scores describes, in the language of `qc.terms`.

    Parameters
    ----------
    terms : a condition, a list of terms, or a function from the variables to either
        A condition gives the second label where it holds. Of scores, the first best wins.
    n : int
        The number of features.
    labels : list, optional
        By default 0, 1, ….
    feature_names : list of str, optional
        Names by which data is matched to the features.
    boolean : bool, optional
        Whether the model is defined on the cube alone: by default, if a bare variable is used as a
        condition.

    Returns
    -------
    Model
        A `TermModel`, or a simpler kind such as a `Halfspace` if the terms describe one.

    Raises
    ------
    InvalidValue
        If the terms use a variable beyond n, or do not fit the labels.

    Examples
    --------
    >>> import qcformal as qc
    >>> net = qc.from_terms(lambda x: [1, qc.terms.maximum(x[0] - x[1], 0) + x[1]], 2)
    >>> net([2, 0]), net([0, 1])
    (1, 0)
    """
    model = TermModel(terms, n, labels=labels, feature_names=feature_names, boolean=boolean)
    root = model._roots[0]
    if model.labels != (0, 1) or model.feature_names or not isinstance(root, Formula):
        return model
    return simple_kind(root, model.n, model.boolean) or model


def simple_kind(formula: Formula, n: int, boolean: bool) -> Model | None:
    """The halfspace, parity or conjunction that a formula plainly is. Those are quick to decide."""
    if not boolean:
        if is_true(formula) or is_false(formula):
            return Halfspace([0] * n, 0 if is_true(formula) else -1)
        if not isinstance(formula, Atom):
            return None
        weights = dict(formula.terms)
        return Halfspace([weights.get(i, 0) for i in range(n)], formula.bias, formula.strict)
    if isinstance(formula, Xor):
        indices = {part.index for part in formula.parts if isinstance(part, Var)}
        return Parity(n, indices) if len(indices) == len(formula.parts) else None
    positive, negative = [], []
    for node in nodes(formula, below=lambda node: node.parts if isinstance(node, And) else ()):
        match node:
            case Var(index):
                positive.append(index)
            case Not(Var(index)):
                negative.append(index)
            case And():
                continue
            case _:
                return None
    return Conjunction(n, positive, negative)
