import math

import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d

from qcformal import tasks
from tests.support import reference
from tests.tasks.common import RULES, agrees


def on_a_grid(lower, upper, length, gap, eps, k, scoring, closed, cells=8000):
    t = (np.arange(cells) + 0.5) * length / cells
    x, labels = np.r_[lower, upper], np.r_[np.zeros(len(lower)), np.ones(len(upper))]
    wrong = []
    for line in (0, 1):
        order = np.argsort((t[:, None] - x) ** 2 + (gap * (labels - line)) ** 2, axis=1)
        wrong.append((labels[order[:, :k]].mean(axis=1) > 0.5) != line)

    def widen(mask, by):
        return maximum_filter1d(mask, 2 * round(by * cells / length) + 1, mode="constant")

    reached = [widen(mask, eps) for mask in wrong]
    if eps > gap or (eps == gap and closed):
        for line in (0, 1):
            targets = wrong[1 - line] ^ (scoring == "label_change")
            reached[line] |= widen(targets, math.sqrt(eps**2 - gap**2))
    return np.mean(wrong), np.mean(reached)


@pytest.mark.parametrize("seed", range(60))
def test_risks_match_a_grid(seed):
    rng = np.random.default_rng(seed)
    k, rules = (1, 1, 3, 5, 7)[seed % 5], RULES[seed % 4]
    lower, upper = rng.uniform(0, 20, rng.integers(k, 14)), rng.uniform(0, 20, rng.integers(14))
    if seed % 7 == 0:  # Repeated positions, within a line and across.
        lower, upper = lower.round(), upper.round()
    gap = rng.uniform(0.3, 2)
    eps = gap * (0.5, 1, 1.3)[seed % 3]
    found = tasks.nearest_neighbour_risks(lower, upper, 20, gap, eps, k=k, **rules)
    expected = on_a_grid(lower, upper, 20, gap, eps, k, **rules)
    assert (found.risk, found.adversarial_risk) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("sampling", ["iid", "poisson"])
@pytest.mark.parametrize("row", reference("continuous")["nearest_neighbour"])
def test_reference_figures(row, sampling):
    trials = 200 if row["m"] == 1000 else 4
    slack = 4.5 * row["sd_of_one_trial"] * math.sqrt(1 / trials + 1 / row["trials"])
    for ball in ("open", "closed"):
        options = {"closed": ball == "closed", "trials": trials, "sampling": sampling}
        found = tasks.interval_risks(row["m"], row["z"], **options)
        assert found.risk.value == pytest.approx(row["risk"], abs=slack / 2)
        expected = row[f"adversarial_risk_{ball}"]
        assert found.adversarial_risk.value == pytest.approx(expected, abs=1.3 * slack)


def test_poisson_sizes_vary():
    task = tasks.TwoIntervals(25, 1)
    sizes = [len(task.training_set(50, sampling="poisson", seed=i)[0]) for i in range(500)]
    assert np.mean(sizes) == pytest.approx(50, abs=1.5)
    assert np.var(sizes) == pytest.approx(50, rel=0.25)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("eps", [0.2, 0.6, 0.9])
@pytest.mark.parametrize("k", [1, 3])
def test_closed_forms_match_sampling(rules, eps, k):
    setting = tasks.interval_experiment(80, 0.6, k=k)
    task, f = setting.task, setting.train()
    assert agrees(tasks.estimate_risk(task, f, samples=10_000), tasks.exact_risk(task, f))
    best = tasks.exact_adversarial_risk(task, f, eps, **rules)
    assert agrees(tasks.estimate_adversarial_risk(task, f, eps, **rules), best)
    for adversary in (tasks.Identity(), tasks.Jump(), tasks.IntervalHunter()):
        run = tasks.attack(task, f, adversary, eps, 150, closed=rules["closed"])
        exact = tasks.exact_success(task, f, run.perturbation, eps, **rules)
        assert agrees(tasks.estimate_success(task, f, run.perturbation, eps, **rules), exact)
        assert exact <= best + 1e-12


def test_the_jump_wins_only_as_printed():
    def wins(**rules):
        setting = tasks.interval_experiment(500, 2, **rules)
        return tasks.run_attacks(setting, tasks.Jump(), 0, trials=10).wins

    assert wins(scoring="label_change", closed=False, closed_moves=True) == 10
    assert wins(scoring="label_change") == 10
    assert wins(scoring="label_change", closed=False) == wins() == 0


def test_the_hunter_nears_the_adversarial_risk():
    few, many = tasks.attack_curve(
        tasks.interval_experiment(1000, 2), tasks.IntervalHunter(), [1500, 30_000], trials=5
    )
    assert few.success.value > 0.5 * few.adversarial_risk.value and few.queries == 1500
    assert many.success.value > 0.85 * many.adversarial_risk.value


def test_the_queries_grow_in_proportion_to_m():
    found = tasks.interval_query_growth([500, 4000], 1, kappa=0.5, trials=3, resolution=0.1)
    assert found[4000].queries.value / found[500].queries.value == pytest.approx(8, rel=0.25)
