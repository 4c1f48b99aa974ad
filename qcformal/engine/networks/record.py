"""The log of a search as hints for a certificate, in the form of `Procedure.record`."""

import math
from typing import Any

import numpy as np

from qcformal.engine.networks import layout as at
from qcformal.engine.networks.plan import Plan, rival_of
from qcformal.engine.networks.runner import Frame
from qcformal.points import Floats, Vector


def cases(
    plan: Plan, log: Floats, frame: Frame, centre: Vector
) -> list[tuple[Any, Any, list[Any]]]:
    """A record calls the hypothesis model 0, where a plan starts with the target."""
    units = {
        int(variable): (1 - model, layer, j)
        for model in (1, 0)
        for layer, own in enumerate(plan.variables[model][:-1])
        for j, variable in enumerate(own)
        if variable >= 0
    }
    found: list[tuple[Any, Any, list[Any]]] = []
    regions, steps, split = [], list[Any](), set()
    for row in log:
        kind, first, second, upper = row[: at.HEAD].tolist()
        if kind == at.CASE:
            regions, steps = [plan.regions[k] for k in {int(first), int(second)}], []
            positions = {region.model: region.position for region in regions}
            found.append((positions.get(1), positions.get(0), steps))
        elif kind == at.SPLIT and first >= plan.n:
            steps.append(("unit", *units[int(first)], bool(upper)))
        elif kind == at.SPLIT:
            if frame.norm == at.L0 and second == centre.floats[int(first)]:
                split.add(len(found) - 1)  # "Stays or moves" is no split at a threshold.
            steps.append(("feature", int(first), second, False, bool(upper)))
        elif first != at.EMPTY or not np.isfinite(passed := row[at.HEAD :]).all():
            steps.append(("leaf", None, None))
        else:
            weights, sides = [], sum(1 + region.model for region in regions)
            for model, position, leads in regions:
                rule = plan.scorers[model].rule
                for lead in leads:  # Only this lead has put a weight on its rival's score.
                    rival = rival_of(rule, position, lead)
                    score = plan.score(model, rival if rule.cut is None else 0)
                    weights.append((1 - model, rival, math.fabs(passed[score])))
            used = (u for u in units if plan.units[at.SIDES, u] & sides)
            multipliers = [(*units[u], float(passed[u])) for u in used]
            steps.append(("leaf", weights, multipliers))
    return [case for k, case in enumerate(found) if k not in split]
