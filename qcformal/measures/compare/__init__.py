"""Two models compared around every row of a table."""

from qcformal.measures.compare.comparison import Comparison
from qcformal.measures.compare.row import RowResult
from qcformal.measures.compare.run import Interrupted, compare

__all__ = ["Comparison", "Interrupted", "RowResult", "compare"]
