"""The continuous tasks: closed forms and reductions, beside plain sampling."""

import tracemalloc

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from qcformal import tasks
from tests.benchmarks.harness import best_of, duration, print_table, ratio
from tests.support import reference


def neighbours(m, k):
    task = tasks.TwoIntervals(m, 1)
    points, labels = task.training_set(2 * m)
    lines = [points[labels == line, 0] for line in (0, 1)]
    ours, found = best_of(lambda: tasks.nearest_neighbour_risks(*lines, m, 1, 1, k=k), 3)
    peer, sampled = best_of(
        lambda: tasks.estimate_risk(task, KNeighborsClassifier(k).fit(points, labels)), 1
    )
    figures = f"{found.risk:.5f}, {found.adversarial_risk:.5f}"
    interval = f"[{sampled.lower:.5f}, {sampled.upper:.5f}]"
    return f"{m:,}", k, figures, duration(ours), interval, duration(peer), ratio(peer, ours)


def network(seed):
    task = tasks.ConcentricSpheres(100)
    training, f = best_of(lambda: tasks.train_quadratic_network(task, seed=seed), 1)
    plain, risk = best_of(lambda: tasks.exact_risk(task, f), 1)
    attacked, best = best_of(lambda: tasks.estimate_adversarial_risk(task, f, 0.29), 1)
    times = map(duration, (training, plain, attacked))
    return seed, f"{risk:.2e}", f"{best.value:.3f}", *times


def sample_size(d, expected):
    seconds, s = best_of(lambda: tasks.cap_sample_size(d), 1)
    return d, f"{s.value:,.0f} [{s.lower:,.0f}, {s.upper:,.0f}]", expected, duration(seconds)


def memory(d):
    budget = 2 * int(tasks.cap_sample_size(d, trials=2000).value)
    arguments = tasks.cap_experiment(d), tasks.RandomCapAdversary(), budget
    tracemalloc.start()
    seconds, report = best_of(lambda: tasks.run_attacks(*arguments, trials=5), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return d, f"{budget:,}", f"{report.wins} of 5", duration(seconds / 5), f"{peak / 1e6:.0f} MB"


def round_trip(d, mass):
    error = abs(np.expm1(tasks.cap_log_mass(d, tasks.cap_threshold(d, mass)) - np.log(mass)))
    return f"{d:,}", mass, f"{tasks.cap_threshold(d, mass):.12f}", f"{error:.0e}"


def main():
    print_table(
        "k-NN on two intervals (gap = eps = 1); scikit-learn samples the risk on 100,000 points",
        ["m", "k", "risk, adversarial risk", "time", "sampled risk", "scikit-learn", "speed-up"],
        (neighbours(m, k) for m, k in ((10**4, 1), (10**6, 1), (10**6, 3))),
    )
    print_table(
        "The quadratic network at d = 100 after 3,000 steps, eps = 0.29, 10,000 test points",
        ["seed", "risk", "adversarial risk", "training", "time for risk", "time for adversarial"],
        map(network, range(3)),
    )
    known = {row["d"]: f"{row['s']:,}" for row in reference("continuous")["algorithm3"]}
    print_table(
        "Algorithm 3's least s for a win rate of 0.99, from 20,000 trials",
        ["d", "s", "reference", "time"],
        (sample_size(d, known.get(d, "")) for d in (*known, 500)),
    )
    print_table(
        "Algorithm 3 through the black box",
        ["d", "queries", "wins", "time for a trial", "peak allocation"],
        map(memory, (500, 1000)),
    )
    print_table(
        "Extreme caps: from the mass to tau and back",
        ["d", "mass", "tau", "relative error"],
        (round_trip(d, mass) for d in (1000, 10**6) for mass in (1e-2, 1e-300)),
    )
