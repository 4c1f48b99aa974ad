"""Distilling a fitted model into another, with the oracle in the loop."""

from qcformal.audit.distillation.rounds import Distillation, Round, distill

__all__ = ["Distillation", "Round", "distill"]
