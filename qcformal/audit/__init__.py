"""Two models compared around every row of a table."""

from qcformal.audit.comparison import Comparison
from qcformal.audit.row import RowResult
from qcformal.audit.run import Interrupted, compare, robustness

__all__ = ["Comparison", "Interrupted", "RowResult", "compare", "robustness"]
