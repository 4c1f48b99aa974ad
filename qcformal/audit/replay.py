"""Whether counterexamples hold under the estimators' own `predict`, many at a time."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from qcformal.audit.finder import Finding
from qcformal.core.numbers import to_float
from qcformal.models import Model
from qcformal.models.imported import Imported
from qcformal.oracles.replay import can_replay, predict_differs
from qcformal.points import read_rows


def replays(h: Model, c: Model, findings: Sequence[Finding]) -> list[bool | None]:
    """`Answer.replays` for each of these findings, which all have a counterexample."""
    if not findings or not can_replay([h, c]):
        return [None] * len(findings)
    exact: list[Any] = [finding.point for finding in findings]
    points = [tuple([x if isinstance(x, float) else to_float(x) for x in z]) for z in exact]
    kept = [index for index, point in enumerate(points) if point == exact[index]]
    matrix = np.array([points[index] for index in kept]).reshape(len(kept), c.n)
    holding = set(kept)
    for side, model in enumerate((h, c)):
        if kept and isinstance(model, Imported):
            for index, position in zip(kept, model.replay_floats(matrix).tolist(), strict=True):
                if position < 0 or model.labels[position] != findings[index].labels[side]:
                    holding.discard(index)
        elif kept and model._members:
            differs = predict_differs(
                [model], read_rows(matrix, c.n, on_cube=False, missing=range(c.n))
            )
            holding -= set(compress(kept, differs))
    return [index in holding for index in range(len(findings))]
