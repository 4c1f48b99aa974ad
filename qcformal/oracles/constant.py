"""Constant models: the constant-in-the-ball loss is the loss against one of them."""

import numpy as np
from numpy.typing import NDArray

from qcformal.core.formula import FALSE, TRUE, Formula
from qcformal.core.points import Vector
from qcformal.models import Conjunction, Halfspace, Label, Model


def constant_like(model: Model, label: Label) -> Model:
    """A constant of a kind that has a fast procedure against `model`, if there is one."""
    if label not in (0, 1):
        return _Constant(model.n, label)
    if model.boolean:
        return Conjunction._from_masks(model.n, 0 if label else 1, 0 if label else 1)
    return Halfspace(np.zeros(model.n), 1 if label else -1)


class _Constant(Model):
    _fields = ("n", "labels")
    boolean = False

    def __init__(self, n: int, label: Label) -> None:
        self._set(n=n, labels=(label,))

    def region(self, label: Label) -> Formula:
        return TRUE if label == self.labels[0] else FALSE

    def label_bits(self, point: int) -> Label:
        return self.labels[0]

    def label_vector(self, point: Vector) -> Label:
        return self.labels[0]

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.zeros(len(rows), dtype=np.uint8)
