"""Models that stand for another library's estimators, with labels and feature names."""

from qcformal.models.imported.base import Imported
from qcformal.models.imported.forest import Forest
from qcformal.models.imported.linear import LinearClassifier
from qcformal.models.imported.network import Network

__all__ = ["Forest", "Imported", "LinearClassifier", "Network"]
