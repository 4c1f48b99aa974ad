"""Procedures for imported models."""

from qcformal.engine.problem import Problem
from qcformal.engine.procedure import Procedure


def procedure_for(problem: Problem) -> Procedure | None:
    """The fast procedure for a problem, if there is one."""
    return None
