"""A label rule's conditions and float filters against its definition, on a grid full of ties."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import qcformal as qc

RULES = [
    qc.LabelRule(size, ties=ties, **options)
    for ties in ("first", "last")
    for size, options in [
        (1, {}),
        (3, {}),
        (3, {"argmin": True}),
        (2, {"cut": 1}),
        (2, {"cut": -1, "argmin": True}),
        (4, {"tolerance": 1}),
        (3, {"tolerance": 2, "argmin": True}),
        (3, {"cap": 1}),
    ]
]


def met(alternatives, scores):
    return any(all(lead.holds(scores) for lead in leads) for leads in alternatives)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: str(rule.to_dict()))
def test_the_conditions_say_what_the_rule_does(rule):
    assert qc.LabelRule.from_dict(rule.size, rule.to_dict()) == rule
    for scores in product(range(-2, 3), repeat=rule.outputs):
        raw = np.array(scores if rule.cut is None else (rule.cut, *scores))
        raw = -raw if rule.argmin else raw
        merits = raw if rule.cap is None else np.minimum(raw, rule.cap)
        tied = np.flatnonzero(merits >= merits.max() - rule.tolerance)
        winner = tied[0 if rule.ties == "first" else -1]
        assert rule.position(scores) == winner
        assert rule.clear_position([float(s) for s in scores], 1e-9) in (None, winner)
        assert rule.allowed(np.array([scores], dtype=float), 0.0)[0, winner]
        for k in range(rule.size):
            assert met(rule.loses(k), scores) == (k != winner)
            assert met(rule.loses(k, loosely=True), scores) >= (k != winner)
            assert met(rule.wins(k, loosely=True), scores) >= (k == winner)
            assert met(rule.wins(k), scores) == (k == winner)
            lead = raw[k] - np.delete(raw, k).max(initial=-99)
            for margin in (Fraction(1, 2), 1, 2, 3):
                assert met(rule.wins(k, margin), scores) == (k == winner and lead >= margin)
