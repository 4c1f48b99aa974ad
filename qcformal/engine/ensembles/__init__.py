"""Linear models, trees and their ensembles, by branch and bound over boxes."""

from qcformal.engine.ensembles.cells import Cells

__all__ = ["Cells"]
