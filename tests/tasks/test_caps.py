import math
import tracemalloc

import mpmath
import numpy as np
import pytest
from scipy import stats

from qcformal import tasks
from qcformal.core.errors import InvalidValue
from tests.support import reference
from tests.tasks.common import RULES, agrees


@pytest.mark.parametrize("row", reference("continuous")["caps"])
def test_reference_thresholds(row):
    assert tasks.cap_threshold(row["d"], 0.01) == pytest.approx(row["tau"], rel=1e-11)
    assert tasks.cap_epsilon(row["d"], 0.01) == pytest.approx(row["eps"], rel=1e-11)
    assert tasks.widened_cap_mass(row["d"], 0.01, row["eps"]) == pytest.approx(0.5, rel=1e-11)


@pytest.mark.parametrize("row", reference("continuous")["algorithm3"])
def test_reference_sample_sizes(row):
    s = tasks.cap_sample_size(row["d"])
    assert s.value == pytest.approx(row["s"], rel=0.06)
    assert 0.9 * s.value < s.lower < s.value < s.upper < 1.1 * s.value


def log_mass(d, angle):
    """The integral of sin^(d−2), taken inwards from the edge in 30 digits."""
    with mpmath.workdps(30):
        angle = mpmath.mpf(angle)
        sin, scale = mpmath.sin(angle), min(angle, mpmath.tan(angle) / d)
        cuts = sorted({min(angle / scale, x) for x in (0, 1, 8, 100)})
        inner = mpmath.quad(lambda s: (abs(mpmath.sin(angle - s * scale)) / sin) ** (d - 2), cuts)
        whole = mpmath.beta(mpmath.mpf(d - 1) / 2, 0.5)
        return float(mpmath.log(inner * scale / whole) + (d - 2) * mpmath.log(sin))


@pytest.mark.parametrize("d", [2, 3, 10, 1000, 10**6])
@pytest.mark.parametrize("mass", [0.3, 1e-20, 1e-300])
def test_extreme_caps_keep_their_digits(d, mass):
    assert log_mass(d, tasks.cap_angle(d, mass)) == pytest.approx(math.log(mass), abs=1e-10)
    if d >= 1000:
        assert tasks.cap_mass(d, tasks.cap_threshold(d, mass)) == pytest.approx(mass, 1e-10, 0)


@pytest.mark.parametrize(("d", "tau"), [(10**6, 0.5), (10**6, 0.03), (300, 0.999), (50, 0.2)])
def test_log_mass(d, tau):
    assert tasks.cap_log_mass(d, tau) == pytest.approx(log_mass(d, math.acos(tau)), rel=1e-11)


def test_whole_and_empty_caps():
    assert [tasks.cap_threshold(7, mass) for mass in (0, 0.5, 1)] == [1, 0, -1]
    assert tasks.cap_threshold(7, 0.9) == pytest.approx(-tasks.cap_threshold(7, 0.1))


@pytest.mark.parametrize(("d", "mass"), [(2, 0.1), (3, 0.7), (12, 0.05)])
def test_sampling_in_a_cap_matches_rejection(d, mass):
    rng = np.random.default_rng(0)
    centre, other = np.linalg.qr(rng.normal(size=(d, 2)))[0].T
    plain = rng.normal(size=(int(5000 / mass), d))
    plain /= np.linalg.norm(plain, axis=1)[:, None]
    plain = plain[plain @ centre >= tasks.cap_threshold(d, mass)]
    drawn = tasks.sample_cap(3 * centre, mass, 5000)
    assert np.linalg.norm(drawn, axis=1) == pytest.approx(1)
    for axis in (centre, other):
        assert stats.ks_2samp(drawn @ axis, plain @ axis).pvalue > 1e-3


def test_sampling_in_a_cap_too_small_for_rejection():
    heights = tasks.sample_cap(np.eye(2000)[0], 1e-300, 500)[:, 0]
    shares = [math.exp(tasks.cap_log_mass(2000, h) - math.log(1e-300)) for h in heights]
    assert stats.kstest(shares, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("d", [2, 3, 4, 30])
@pytest.mark.parametrize("angle", [0, 0.02, 0.7, 2.5])
def test_a_push_matches_sampling(d, angle):
    task, axes = tasks.ConcentricSpheres(d), np.eye(d)
    sphere = d % 2
    f = tasks.Caps(task, axes[:1], 0.1, spheres=[sphere])
    target = [math.cos(angle) * axes[0] + math.sin(angle) * axes[1]]
    for spheres in (None, [sphere]):
        push = tasks.Push(task, target, 0.4, spheres=spheres)
        found = tasks.estimate_success(task, f, push, 0.4, samples=20_000)
        assert agrees(found, tasks.exact_success(task, f, push, 0.4))


@pytest.mark.parametrize("d", [3, 100, 10**6])
@pytest.mark.parametrize("angle", [1e-4, 0.05, 1.5])
def test_the_quadrature_is_exact_for_a_push_of_no_length(d, angle):
    assert tasks.push_success(d, 1e-3, 0, angle) == pytest.approx(1e-3, rel=1e-6)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("eps", [0.2, 0.3, 0.4])
def test_cap_risks_match_sampling(rules, eps):
    task, u = tasks.ConcentricSpheres(3), np.array([1, 2, 2])
    f = tasks.Caps(task, [u, -u, u], 0.08, spheres=[0, 0, 1])
    assert agrees(tasks.estimate_risk(task, f, samples=20_000), tasks.exact_risk(task, f))
    exact = tasks.exact_adversarial_risk(task, f, eps, **rules)
    assert agrees(tasks.estimate_adversarial_risk(task, f, eps, **rules), exact)
    if eps != 0.3:  # No other sampled point is exactly opposite.
        options = {"samples": 2000, "witnesses": 20_000, **rules}
        searched = tasks.estimate_adversarial_risk(task, lambda x: f(x), eps, **options)
        assert searched.value == pytest.approx(exact, abs=0.045)


def test_the_three_distributions():
    task = tasks.ConcentricSpheres(6)
    assert tasks.exact_risk(task, tasks.RandomCap(task).draw()) == 0.005
    pair = tasks.RotatedCaps(task, 4, layout="antipodal").draw()
    assert pair.centres @ pair.centres.T == pytest.approx(np.kron(np.eye(2), [[1, -1], [-1, 1]]))
    assert pair.mass == 0.0025
    coordinate = stats.beta(2.5, 2.5, -1, 2).cdf
    for family in (tasks.IndependentCaps(task, 2), tasks.RotatedCaps(task, 2, layout="uniform")):
        drawn = [family.draw(seed=seed) for seed in range(500)]
        assert stats.kstest([f.centres[0, 0] for f in drawn], coordinate).pvalue > 1e-3
        assert stats.kstest([np.dot(*f.centres) for f in drawn], coordinate).pvalue > 1e-3
        assert np.mean([f.spheres for f in drawn]) == pytest.approx(0.5, abs=0.07)


def test_algorithms_3_and_4_match_the_reduced_simulation():
    task = tasks.ConcentricSpheres(20, outer=3)
    setting = tasks.Experiment(task, tasks.RandomCap(task), 0, tasks.cap_epsilon(20, 0.01))
    s = int(tasks.cap_sample_size(20, kappa=0.4).value)
    for adversary in (tasks.RandomCapAdversary(), tasks.FixedCapAdversary.draw(task, s)):
        report = tasks.run_attacks(setting, adversary, 2 * s, trials=200)
        assert agrees(report.win_rate, 0.6, sigmas=3.5)
        assert (report.queries, report.judged) == (2 * s, "exact")


def test_algorithm_3_with_no_error_found():
    task = tasks.ConcentricSpheres(20)
    f = tasks.RandomCap(task, 1e-9).draw()
    run = tasks.attack(task, f, tasks.RandomCapAdversary(), 0.1, 10)
    assert tasks.exact_success(task, f, run.perturbation, 0.1) == 5e-10
    with pytest.raises(InvalidValue, match="divides"):
        tasks.attack(task, f, tasks.RandomCapAdversary(repaired=False), 0.1, 10)


def test_algorithm_3_samples_in_chunks():
    tracemalloc.start()
    try:
        report = tasks.run_attacks(
            tasks.cap_experiment(500), tasks.RandomCapAdversary(), 40_000, trials=1
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert report.wins == 1 and peak < 30e6  # All the queries at once would take 160 MB.


def test_the_conjecture_attack_beats_the_required_rate():
    assert tasks.conjecture_attack(1000, 1000, 163, trials=30).ratio.lower > 1
    assert tasks.conjecture_attack(1000, 1000, 100, trials=30).ratio.upper < 1


def test_starting_from_a_hit_matches_waiting_for_one():
    task = tasks.ConcentricSpheres(40, outer=3)
    setting = tasks.Experiment(task, tasks.RandomCap(task), 0, tasks.cap_epsilon(40, 0.01))
    plain = tasks.run_attacks(setting, tasks.EdgeAdversary(0.01, bisections=15), 100, trials=300)
    planted = tasks.conjecture_attack(40, 1, 100, bisections=15, trials=150)
    assert 0.1 < planted.win_rate.value == pytest.approx(plain.win_rate.value, abs=0.09)


def test_the_finder_locates_every_cap():
    task = tasks.ConcentricSpheres(60)
    f = tasks.Caps(task, np.random.default_rng(0).normal(size=(3, 60)), 0.01, spheres=[0, 1, 1])
    push = tasks.attack(task, f, tasks.CapFinder(0.01, bits=4), 0.2, 4000).perturbation
    assert ((f.centres @ push.targets.T).max(axis=1) > 0.97).all()


def test_table_1_grows_with_d_and_k():
    options = {"kappa": 0.5, "trials": 5, "samples": 200, "resolution": 0.25, "delta": 0.05}
    table = tasks.cap_query_table([30, 150], [4], **options)
    queries = {key: bound.queries.value for key, bound in table.items()}
    for name, k in (("cap", 1), ("iid", 4), ("general", 4)):
        assert 1.5 * queries[name, 30, k] < queries[name, 150, k] < math.inf
    assert queries["iid", 150, 4] > 2 * queries["cap", 150, 1]


def test_lemma_1_is_linear_in_d():
    slope = -math.log2(math.sin(49 * math.pi / 100))
    assert tasks.cap_lower_bound(10**8) / 10**8 == pytest.approx(slope, rel=1e-3)
