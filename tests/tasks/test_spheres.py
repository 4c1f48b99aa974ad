import math

import numpy as np
import pytest
from scipy import stats

from qcformal import tasks
from qcformal.tasks.network import _gradient
from tests.tasks.common import RULES, agrees


def tilted(alphas, seed=0):
    return tasks.Ellipsoid(alphas, stats.ortho_group.rvs(len(alphas), random_state=seed))


def test_the_gradient_matches_differences():
    points, labels = tasks.ConcentricSpheres(3).training_set(7)
    start = np.random.default_rng(0).normal(size=14)

    def loss(p):
        score = p[-2] * ((points @ p[:-2].reshape(4, 3).T) ** 2).sum(axis=1) + p[-1]
        return np.logaddexp(0, score * (1 - 2 * labels)).mean()

    slopes = [(loss(start + h) - loss(start - h)) / 2e-6 for h in 1e-6 * np.eye(14)]
    assert _gradient(start, points, labels) == pytest.approx(slopes, abs=1e-7)


def test_the_network_at_d_100():
    task = tasks.ConcentricSpheres(100)
    network = tasks.train_quadratic_network(task)
    assert 4e-5 < tasks.exact_risk(task, network) < 2.5e-4
    assert 0.3 < tasks.estimate_adversarial_risk(task, network, 0.29, samples=2000).value < 0.5
    points = np.random.default_rng(0).normal(size=(2000, 100)) * 0.114
    assert 0.2 < network(points).mean() < 0.8
    assert (network(points) == network.ellipsoid(points)).all()


def test_the_learner_fits_a_training_set():
    task = tasks.ConcentricSpheres(6)
    network = tasks.Experiment(task, tasks.QuadraticLearner(steps=400), 2000, 0.1).train()
    assert tasks.exact_risk(task, network) < 0.02


@pytest.mark.parametrize("d", [2, 3, 8, 40])
def test_risk_matches_sampling(d):
    task, f = tasks.ConcentricSpheres(d), tilted(np.linspace(-0.2, 1.8, d))
    assert agrees(tasks.estimate_risk(task, f), tasks.exact_risk(task, f))


@pytest.mark.parametrize(
    ("d", "j", "top"),
    [(2, 1, 1.5), (5, 2, 9), (500, 1, 2), (500, 7, 1.1), (3000, 40, 1.6), (10**5, 1, 30)],
)
def test_tiny_risks_match_the_beta_distribution(d, j, top):
    f = tasks.Ellipsoid([top] * j + [0.8] * (d - j))
    expected = stats.beta(j / 2, (d - j) / 2).sf(0.2 / (top - 0.8)) / 2
    assert expected > 0
    assert tasks.exact_risk(tasks.ConcentricSpheres(d), f) == pytest.approx(expected, 1e-9, 0)


def test_a_risk_below_the_floats_has_a_logarithm():
    f = tasks.Ellipsoid([1.2] + [0.8] * 4999)
    expected = tasks.cap_log_mass(5000, math.sqrt(0.5))
    assert expected < -1000
    assert f.log_risk(tasks.ConcentricSpheres(5000)) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("eps", [0.1, 0.3, 0.45, 1.9])
def test_adversarial_risk_matches_two_caps(rules, eps):
    task, f = tasks.ConcentricSpheres(12), tilted([1.3] + [0.8] * 11)
    caps = tasks.Caps(task, [f.axes[0], -f.axes[0]], tasks.cap_mass(12, math.sqrt(0.4)))
    found = tasks.estimate_adversarial_risk(task, f, eps, samples=5000, **rules)
    assert agrees(found, tasks.exact_adversarial_risk(task, caps, eps, **rules))


@pytest.mark.parametrize("eps", [0.15, 0.4])
def test_adversarial_risk_matches_a_search_and_is_attained(eps):
    task, f = tasks.ConcentricSpheres(3), tilted([1.05, 0.9, 0.56])
    found = tasks.estimate_adversarial_risk(task, f, eps, samples=3000)
    searched = tasks.estimate_adversarial_risk(task, lambda x: f(x), eps, samples=3000)
    assert 0 <= found.value - searched.value < 0.015
    attained = tasks.estimate_success(task, f, f.best_perturbation(task, eps), eps, samples=3000)
    assert attained.value == found.value


def test_a_perfect_network_is_attacked_only_by_the_jump():
    task, f = tasks.ConcentricSpheres(9), tasks.Ellipsoid([0.8] * 9)
    assert [tasks.exact_adversarial_risk(task, f, 0.3, **r) for r in RULES] == [0, 0, 1, 0]


def test_the_ellipsoid_is_recovered_with_quadratically_many_queries():
    task, f = tasks.ConcentricSpheres(20), tilted(np.linspace(0.55, 1.2, 20))
    box = tasks.QueryBox(f, 20, 30 * 210 + 5)
    assert tasks.recover_ellipsoid(box, 20).alphas == pytest.approx(f.alphas, abs=1e-7)
    assert box.queries == 30 * 210
    setting = tasks.Experiment(task, lambda *_: f, 0, 0.2, alpha=0.9)
    few, enough = tasks.attack_curve(setting, tasks.EllipsoidAdversary(), [209, 2520], trials=2)
    assert (few.wins, enough.wins) == (0, 2)
