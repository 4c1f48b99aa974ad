"""Classifiers. A new kind is one subclass of `Model`, imported here."""

from qcformal.models.base import Model, check_model, model_from_dict
from qcformal.models.black_box import BlackBox, as_models
from qcformal.models.boolean import Conjunction, DecisionList, Parity, TruthTable
from qcformal.models.combinations import Combination, Relabelled
from qcformal.models.constant import Constant
from qcformal.models.expression import Expression, parse
from qcformal.models.imported import Ensemble, Forest, LabelRule, LinearClassifier, Network
from qcformal.models.labels import Label
from qcformal.models.linear import LTF, Halfspace, Linear
from qcformal.models.normal_forms import CNF, DNF, decision_tree
from qcformal.models.pipelines import Pipeline
from qcformal.models.point_table import PointTable
from qcformal.models.written import TermModel, from_terms

__all__ = [
    "CNF",
    "DNF",
    "LTF",
    "BlackBox",
    "Combination",
    "Conjunction",
    "Constant",
    "DecisionList",
    "Ensemble",
    "Expression",
    "Forest",
    "Halfspace",
    "Label",
    "LabelRule",
    "Linear",
    "LinearClassifier",
    "Model",
    "Network",
    "Parity",
    "Pipeline",
    "PointTable",
    "Relabelled",
    "TermModel",
    "TruthTable",
    "as_models",
    "check_model",
    "decision_tree",
    "from_terms",
    "model_from_dict",
    "parse",
]
