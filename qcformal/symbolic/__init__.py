"""Quantifier elimination over the reals, and the robust loss of halfspaces without quantifiers."""

from qcformal.symbolic.counting import count_atoms, degree, goldberg_jerrum
from qcformal.symbolic.elimination import eliminate
from qcformal.symbolic.equivalence import Equivalence, Outcome, check_equivalence
from qcformal.symbolic.evaluation import evaluate
from qcformal.symbolic.halfspaces import RobustLoss
from qcformal.symbolic.printing import to_latex, to_smtlib, to_text

__all__ = [
    "Equivalence",
    "Outcome",
    "RobustLoss",
    "check_equivalence",
    "count_atoms",
    "degree",
    "eliminate",
    "evaluate",
    "goldberg_jerrum",
    "to_latex",
    "to_smtlib",
    "to_text",
]
