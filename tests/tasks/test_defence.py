import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from qcformal import tasks

SETTING = tasks.interval_experiment(40, 0.8)
TASK, BASE = SETTING.task, SETTING.train()


@pytest.mark.parametrize("d", [1, 2, 3])
def test_cells_are_narrower_than_the_gap(d):
    points = np.random.default_rng(d).uniform(-1, 1, (1500, d))
    for partition in (tasks.CubePartition(d, 0.9), tasks.BallCarving(points, 0.9)):
        cells = partition.cells(points)
        assert np.isfinite(cells).all()
        assert 0.4 < pdist(points)[pdist(cells) == 0].max() < 0.9


def test_a_point_belongs_to_the_first_ball():
    rng = np.random.default_rng(0)
    carving = tasks.BallCarving(rng.uniform(0, 1, (500, 2)), 0.5)
    points = rng.uniform(-0.5, 1.5, (500, 2))
    inside = cdist(points, carving.centres) <= carving.radius
    expected = np.where(inside.any(axis=1), inside.argmax(axis=1), np.inf)
    assert (carving.cells(points)[:, 0] == expected).all()


@pytest.mark.parametrize("count", [0, 150])
def test_a_cell_takes_its_majority_or_keeps_the_classifier(count):
    voters, points = TASK.training_set(count, seed=1)[0], TASK.training_set(500, seed=2)[0]
    for partition in (tasks.CubePartition(2, 0.8), tasks.BallCarving(voters[:50], 0.8)):
        cells, votes = partition.cells(voters), 2 * BASE(voters) - 1
        expected = []
        for cell, own in zip(partition.cells(points), BASE(points), strict=True):
            lead = votes[(cells == cell).all(axis=1)].sum() if np.isfinite(cell[0]) else 0
            expected.append(lead > 0 if lead else own)
        assert (tasks.Defended(BASE, partition, voters)(points) == expected).all()


def test_the_risk_can_nearly_double_and_no_more():
    def striped(points):  # Wrong on 52% of every short stretch.
        return TASK.truth(points) ^ (points[:, 0] * 1000 % 1 < 0.52)

    options = {"unlabelled": 200_000, "samples": 4000, "trials": 3}
    report = tasks.measure_defence(TASK, striped, tasks.Identity(), 0, 0, **options)
    assert 1.7 < report.risk_ratio.value < 2 and report.crossing.value == 0


@pytest.mark.parametrize("partition", ["cubes", "balls"])
def test_a_blind_attacker_gains_at_most_the_crossings(partition):
    options = {"partition": partition, "unlabelled": 2000, "samples": 2000, "trials": 6}
    report = tasks.measure_defence(TASK, BASE, tasks.IntervalHunter(), 0.2, 400, **options)
    gain = report.blind_success.value - report.defended_risk.value
    assert 0 < gain <= report.crossing.value and gain < report.success.value - report.risk.value
    assert report.risk_ratio.upper < 2 and report.voted.value > 0.9


def test_the_chance_of_crossing_a_cubes_wall():
    def shift(box, task, eps, rng):
        return lambda x: x + np.array([eps, 0])

    report = tasks.measure_defence(TASK, BASE, shift, 0.1, 0, unlabelled=0, trials=4)
    assert report.crossing.value == pytest.approx(0.1 * math.sqrt(2) / 0.8, abs=0.01)


def test_a_defended_learner_has_a_fresh_partition_in_each_trial():
    learner = tasks.DefendedLearner(TASK, tasks.NearestNeighbours(), unlabelled=1000)
    setting = tasks.Experiment(TASK, learner, 80, 0.2, samples=500)
    assert setting.train(trial=0).partition != setting.train(trial=1).partition
    report = tasks.run_attacks(setting, tasks.IntervalHunter(), 300, trials=3)
    assert report.risk.value < report.success.value <= report.adversarial_risk.value + 0.01
