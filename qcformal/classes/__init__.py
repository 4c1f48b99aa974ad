"""Finite classes of functions on the cube {0,1}^n."""

from qcformal.classes.concept_class import ConceptClass
from qcformal.classes.families import conjunctions, decision_lists, monotone_conjunctions, parities
from qcformal.classes.thresholds import ltfs

__all__ = [
    "ConceptClass",
    "conjunctions",
    "decision_lists",
    "ltfs",
    "monotone_conjunctions",
    "parities",
]
