"""Two linear threshold functions under a Hamming ball. A conjunction is one too.

The models differ in one of two directions: h says 1 and c says 0, or the reverse. Each direction
asks for at most ρ flips whose gains meet two linear constraints. `grid` turns a model into
integers, `search` and `middle` solve such a question, and `procedure` puts them in order.
"""

from qcformal.engine.thresholds.procedure import Thresholds

__all__ = ["Thresholds"]
