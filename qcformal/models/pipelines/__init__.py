"""Classifiers behind encoders, in the units of the raw columns."""

from qcformal.models.pipelines.model import Pipeline

__all__ = ["Pipeline"]
