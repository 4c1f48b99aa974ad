"""Checks qcformal's certificates with the standard library alone, in exact arithmetic.

This folder imports nothing from outside itself. Copy it anywhere and run `python checker FILE`.
Read it in this order: reading, circuits, expressions, terms, sets, systems, models, scores, trees,
kinds, problems, branching, cells, splits, drup, queries, risks, lower_bounds, families, searches,
upper_bounds, dimensions, attacks, games, command.
"""

from .command import check, check_file
from .reading import Invalid, OutOfTime

__all__ = ["Invalid", "OutOfTime", "check", "check_file"]
