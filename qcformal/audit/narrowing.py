"""Counterexamples that a frame's columns of float32 can hold."""

from itertools import product
from typing import Any

import numpy as np

from qcformal.audit.finder import Finding
from qcformal.audit.inputs import Inputs
from qcformal.engine.decider import Decider
from qcformal.engine.fewest import moved_features

_MOST_TRIES = 64


class Narrowing:
    """Rounds each such column up or down. If no way of doing so disagrees, the point stays."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self._deciders = inputs, dict[Any, Decider]()
        self._narrow = inputs.aligned.float32 if inputs.aligned else ()

    def __call__(self, finding: Finding) -> Finding:
        """The finding, with such a counterexample if one lies beside its own."""
        if finding.point is None or not (moved := [j for j in finding.moved if j in self._narrow]):
            return finding
        inputs, row = self._inputs, finding.row
        sides = [_neighbours(float(finding.point[j])) for j in moved]
        if all(side == [finding.point[j]] for side, j in zip(sides, moved, strict=True)):
            return finding
        if (own := inputs.own and inputs.own[row]) not in self._deciders:
            self._deciders[own] = Decider(inputs.problem_at(row))
        decider, centre = self._deciders[own], inputs.centre(row)
        found: Any = inputs.point(finding.point)
        for _, values in zip(range(_MOST_TRIES), product(*sides), strict=False):
            point = found.replaced(dict(zip(moved, values, strict=True)))
            if point.is_float and (label := decider.label_if_valid(centre, point)) is not None:
                return finding._replace(
                    point=tuple(point.floats.tolist()),
                    labels=(decider.hypothesis.label_at(point), label),
                    moved=moved_features(centre, point, len(inputs.names)),
                )
        return finding


def _neighbours(value: float) -> list[float]:
    """The float32 numbers at or on either side of a value, the nearer first."""
    with np.errstate(over="ignore"):
        near = np.float32(value)
    if float(near) == value or not np.isfinite(near):
        return [value]
    other = np.nextafter(near, np.float32(np.inf if float(near) < value else -np.inf))
    return [float(side) for side in (near, other) if np.isfinite(side)]
