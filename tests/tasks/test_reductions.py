import numpy as np
import pytest

from qcformal import tasks

TASK = tasks.ConcentricSpheres(8, outer=1.3)
POINTS = TASK.training_set(4000)[0]
HIDDEN = tasks.RandomCap(TASK, 0.03).draw(seed=99)


def mismatch(reduction, seed):
    emulation = reduction.emulate(HIDDEN, TASK, seed=seed)
    return (emulation(POINTS) != emulation.caps(HIDDEN)(POINTS)).mean()


@pytest.mark.parametrize("repaired", [True, False])
def test_only_the_repaired_algorithms_emulate_caps(repaired):
    for reduction in (
        tasks.EmulateIndependent(tasks.Identity(), 3, delta=0.09, repaired=repaired),
        tasks.EmulateGeneral(tasks.Identity(), 3, repaired=repaired),
    ):
        worst = max(mismatch(reduction, seed) for seed in range(8))
        assert worst == 0 if repaired else worst > 0.4


def test_algorithm_2_keeps_the_layout_only_for_the_first_axis():
    emulation = tasks.EmulateGeneral(tasks.Identity(), 3).emulate(HIDDEN, TASK)
    wanted = emulation.layout @ emulation.layout.T
    centres = emulation.caps(tasks.Caps(TASK, np.eye(8)[:1], 0.03)).centres
    assert centres @ centres.T == pytest.approx(wanted)
    centres = emulation.caps(HIDDEN).centres
    assert abs(centres @ centres.T - wanted).max() > 0.3


def test_the_reductions_spend_q_and_kq():
    inner = tasks.FixedCapAdversary.draw(TASK, 50)
    assert tasks.attack(TASK, HIDDEN, tasks.EmulateIndependent(inner, 3), 0.2, 999).queries == 100
    assert tasks.attack(TASK, HIDDEN, tasks.EmulateGeneral(inner, 3), 0.2, 999).queries == 300


def test_the_mixture_attacks_and_the_printed_mean_leaves_the_sphere():
    def success(repaired, seed):
        inner = tasks.CapFinder(0.03)
        reduction = tasks.EmulateGeneral(inner, 2, layout="antipodal", repaired=repaired)
        run = tasks.attack(TASK, HIDDEN, reduction, 0.25, 1200, seed=seed)
        return tasks.estimate_success(TASK, HIDDEN, run.perturbation, 0.25, samples=4000).value

    best = tasks.exact_adversarial_risk(TASK, HIDDEN, 0.25)
    assert np.mean([success(True, seed) for seed in range(4)]) > 0.5 * best
    assert np.mean([success(False, seed) for seed in range(4)]) < 0.2 * best
