import math


def agrees(estimate, exact, sigmas=4.5):
    """Whether a sampled proportion is within sampling error of an exact one."""
    spread = math.sqrt(max(0, exact * (1 - exact)) / estimate.samples)
    return abs(estimate.value - exact) <= sigmas * spread + 2 / estimate.samples


RULES = [
    {"scoring": scoring, "closed": closed}
    for scoring in ("error_set", "label_change")
    for closed in (True, False)
]
