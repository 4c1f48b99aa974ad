"""Models that stand for another library's estimators, with labels and feature names."""

from qcformal.models.imported.base import Imported
from qcformal.models.imported.building import Interval, Nodes, float32_cut, float32_interval
from qcformal.models.imported.ensemble import Ensemble
from qcformal.models.imported.forest import Forest
from qcformal.models.imported.linear import LinearClassifier
from qcformal.models.imported.network import Network
from qcformal.models.imported.rule import LabelRule, Lead

__all__ = [
    "Ensemble",
    "Forest",
    "Imported",
    "Interval",
    "LabelRule",
    "Lead",
    "LinearClassifier",
    "Network",
    "Nodes",
    "float32_cut",
    "float32_interval",
]
