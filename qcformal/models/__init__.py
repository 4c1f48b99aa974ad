"""Classifiers. A new kind is one subclass of `Model`, imported here."""

from qcformal.models.base import Label, Model, check_model, model_from_dict
from qcformal.models.black_box import BlackBox
from qcformal.models.boolean import Conjunction, DecisionList, Parity, TruthTable
from qcformal.models.expression import Expression, parse
from qcformal.models.linear import LTF, Halfspace, Linear

__all__ = [
    "LTF",
    "BlackBox",
    "Conjunction",
    "DecisionList",
    "Expression",
    "Halfspace",
    "Label",
    "Linear",
    "Model",
    "Parity",
    "TruthTable",
    "check_model",
    "model_from_dict",
    "parse",
]
