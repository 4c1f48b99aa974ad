"""The attack game against a classifier drawn from a finite class."""

from fractions import Fraction
from typing import Any, Unpack

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.core.errors import InvalidValue, LimitExceeded, shown
from qcformal.games.families import _MOST_LABELS, _MOST_POINTS, Rules
from qcformal.games.game import AttackGame
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Model


def game_from_class(
    concepts: ConceptClass,
    ball: Perturbation,
    distribution: Any,
    truth: Any,
    *,
    weights: Any = None,
    **rules: Unpack[Rules],
) -> AttackGame:
    """The game on a class's points, whose classifiers are its members.

    Parameters
    ----------
    concepts : ConceptClass
        The possible classifiers.
    ball : Perturbation
        The moves, as in `ConceptClass.neighbourhoods`. Each set must hold its centre.
    distribution
        As in `ConceptClass.masses`.
    truth : Model or list
        The true label of each point.
    weights : list, optional
        The probability of each member. By default they are equal.
    **rules
        `alpha`, `kappa` and `scoring`, as in `AttackGame`.

    Returns
    -------
    AttackGame

    Raises
    ------
    InvalidValue
        If a set does not hold its centre.
    LimitExceeded
        Beyond 2,048 points, or 2²³ members × points.

    Examples
    --------
    >>> import qcformal as qc
    >>> C = qc.classes.thresholds([10, 20, 30])
    >>> game_from_class(C, qc.L1(10), ["1/3"] * 3, C[1]).points
    (10, 20, 30)
    """
    concepts = as_class(concepts, "concepts")
    size, count = len(concepts), len(concepts._space)
    if count > _MOST_POINTS or size * count > _MOST_LABELS:
        raise LimitExceeded(
            f"{concepts!r} is too large for a game; the limits are {_MOST_POINTS:,} points and "
            f"{_MOST_LABELS:,} functions × points"
        )
    reaches = concepts.neighbourhoods(ball)
    if not reaches.diagonal().all():
        x = concepts.points[reaches.diagonal().argmin()]
        raise InvalidValue(
            f"in a game a point may stay put, but the set around {shown(x)} lacks it"
        )
    return AttackGame(
        concepts.masses(distribution),
        concepts._labels(truth, "the truth") if isinstance(truth, Model) else truth,
        [np.flatnonzero(row) for row in reaches],
        concepts.matrix,
        [Fraction(1, size)] * size if weights is None else weights,
        points=concepts.points,
        **rules,
    )
