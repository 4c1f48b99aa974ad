"""Networks of step units, against any model of linear atoms."""

from qcformal.engine.networks.binarised.in_space import StepBounds
from qcformal.engine.networks.binarised.procedure import Binarised

__all__ = ["Binarised", "StepBounds"]
