"""Constant models: the constant-in-the-ball loss is the loss against one of them."""

import numpy as np

from qcformal.models import Conjunction, Halfspace, Label, Model
from qcformal.models.imported import Forest


def constant_like(model: Model, label: Label) -> Model:
    """A constant of a kind that has a fast procedure against `model`, if there is one."""
    if model.imported or label not in (0, 1):
        return Forest(model.n, [[[1]]], [label])
    if model.boolean:
        return Conjunction._from_masks(model.n, 0 if label else 1, 0 if label else 1)
    return Halfspace(np.zeros(model.n), 1 if label else -1)
