"""The model that gives one label everywhere."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.models.base import Model, dimension
from qcformal.models.boolean import Conjunction
from qcformal.models.imported import Forest
from qcformal.models.labels import Label, plain_label, saved_labels
from qcformal.models.linear import Halfspace
from qcformal.points import Floats
from qcformal.terms.formula import Formula, as_formula


class Constant(Model):
    """One label at every point, on the cube and in Rⁿ. Against it, a query asks for robustness.

    Parameters
    ----------
    label : text or a number
        The label of every point.
    n : int
        The number of features.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.leq(qc.parse("x0 & x1"), qc.Constant(0, 2), [1, 0], qc.Hamming(1))
    Answer('disagree', [1, 1], label=0)
    """

    kind = "constant"
    _fields = ("label", "n")
    boolean = False
    label: Label

    def __init__(self, label: Label, n: int) -> None:
        self._set(label=plain_label(label), n=dimension(n))

    @property
    def labels(self) -> tuple[Label, ...]:  # type: ignore[override]
        """Both 0 and 1 for either, so that it combines with two-label models."""
        return (0, 1) if self.label in (0, 1) else (self.label,)

    @cached_property
    def takes_missing(self) -> frozenset[int]:  # type: ignore[override]
        """All features."""
        return frozenset(range(self.n))

    def _fixing(self, fixed: Mapping[int, Any]) -> Model:
        return self

    def region(self, label: Label) -> Formula:
        return as_formula(bool(label == self.label))

    def label_floats(self, rows: Floats) -> NDArray[np.intp]:
        """The position of the label, for each row of a matrix."""
        return np.full(len(rows), self.labels.index(self.label), dtype=np.intp)

    def like(self, model: Model) -> Model:
        """The constant as a kind that has a fast procedure against `model`, if there is one."""
        if model.imported or self.label not in (0, 1):
            return _one_leaf(self.n, self.label, bool(model.takes_missing))
        if model.boolean:
            return Conjunction._from_masks(self.n, 1 - int(self.label), 1 - int(self.label))
        return Halfspace(np.zeros(self.n), 1 if self.label else -1)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "label": saved_labels([self.label])[0], "n": self.n}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**fields(document, ["label", "n"]))

    def __repr__(self) -> str:
        return f"Constant({self.label!r}, {self.n})"


@lru_cache(64, typed=True)
def _one_leaf(n: int, label: Label, takes_missing: bool) -> Forest:
    """The same object each time, so that what is prepared for it and a model is found again."""
    return Forest(n, [[[1]]], [label], takes_missing=takes_missing)
