"""What the sampled claims share."""

import math

import qcformal as qc

CONFIDENCE = 0.999

AS_PRINTED = {"scoring": "label_change", "closed": False, "closed_moves": True}
"""Definition 2: an open ball for the adversarial risk, and a closed one for a perturbation."""


def proportion(outcomes):
    """The share of independent trials that succeed, with Chernoff's relative-entropy interval."""
    count = len(outcomes)
    share, limit = int(sum(outcomes)) / count, math.log(2 / (1 - CONFIDENCE)) / count

    def end(far):
        near = share
        for _ in range(40):
            p = (near + far) / 2
            divergence = sum(a * math.log(a / b) for a, b in ((share, p), (1 - share, 1 - p)) if a)
            near, far = (p, far) if divergence < limit else (near, p)
        return far

    return qc.Estimate(share, end(0.0), end(1.0), CONFIDENCE, count)


def win_rate(experiment, adversary, budget, trials):
    """How often the adversary reaches the share α of the adversarial risk."""
    report = qc.tasks.run_attacks(
        experiment, adversary, budget, trials=trials, confidence=CONFIDENCE
    )
    return report.win_rate
