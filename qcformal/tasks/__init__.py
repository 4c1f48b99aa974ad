"""The continuous tasks of "Query Complexity of Adversarial Attacks" (Głuch and Urbanke).

A sampled figure is an `Estimate`, and a closed form is a float. See docs/simulations.md.
"""

from qcformal.tasks.cap_attacks import (
    CapFinder,
    EdgeAdversary,
    FixedCapAdversary,
    Push,
    RandomCapAdversary,
)
from qcformal.tasks.cap_geometry import (
    cap_angle,
    cap_epsilon,
    cap_log_mass,
    cap_lower_bound,
    cap_mass,
    cap_overlap,
    cap_threshold,
    push_success,
    sample_cap,
    widened_cap_mass,
)
from qcformal.tasks.cap_studies import (
    ConjectureReport,
    cap_experiment,
    cap_query_table,
    cap_sample_size,
    conjecture_attack,
)
from qcformal.tasks.caps import Caps, IndependentCaps, RandomCap, RotatedCaps
from qcformal.tasks.defence import BallCarving, CubePartition, Defended, DefendedLearner, defend
from qcformal.tasks.defence_study import DefenceReport, measure_defence
from qcformal.tasks.experiment import AttackReport, Experiment, attack_curve, run_attacks
from qcformal.tasks.frame import Attack, CustomTask, IllegalMove, QueryBox, Task, Threat, attack
from qcformal.tasks.hunter import IntervalHunter
from qcformal.tasks.interval_studies import (
    MeanRisks,
    interval_experiment,
    interval_query_growth,
    interval_risks,
)
from qcformal.tasks.intervals import (
    NearestNeighbours,
    NeighbourClassifier,
    NeighbourRisks,
    TwoIntervals,
    nearest_neighbour_risks,
)
from qcformal.tasks.network import (
    EllipsoidAdversary,
    QuadraticLearner,
    QuadraticNetwork,
    recover_ellipsoid,
    train_quadratic_network,
)
from qcformal.tasks.reductions import EmulateGeneral, EmulateIndependent, Emulation
from qcformal.tasks.risks import (
    estimate_adversarial_risk,
    estimate_risk,
    estimate_success,
    exact_adversarial_risk,
    exact_risk,
    exact_success,
)
from qcformal.tasks.search import QueryUpperBound, query_upper_bound
from qcformal.tasks.simple import Identity, Jump
from qcformal.tasks.spheres import ConcentricSpheres, Ellipsoid

__all__ = [
    "Attack",
    "AttackReport",
    "BallCarving",
    "CapFinder",
    "Caps",
    "ConcentricSpheres",
    "ConjectureReport",
    "CubePartition",
    "CustomTask",
    "DefenceReport",
    "Defended",
    "DefendedLearner",
    "EdgeAdversary",
    "Ellipsoid",
    "EllipsoidAdversary",
    "EmulateGeneral",
    "EmulateIndependent",
    "Emulation",
    "Experiment",
    "FixedCapAdversary",
    "Identity",
    "IllegalMove",
    "IndependentCaps",
    "IntervalHunter",
    "Jump",
    "MeanRisks",
    "NearestNeighbours",
    "NeighbourClassifier",
    "NeighbourRisks",
    "Push",
    "QuadraticLearner",
    "QuadraticNetwork",
    "QueryBox",
    "QueryUpperBound",
    "RandomCap",
    "RandomCapAdversary",
    "RotatedCaps",
    "Task",
    "Threat",
    "TwoIntervals",
    "attack",
    "attack_curve",
    "cap_angle",
    "cap_epsilon",
    "cap_experiment",
    "cap_log_mass",
    "cap_lower_bound",
    "cap_mass",
    "cap_overlap",
    "cap_query_table",
    "cap_sample_size",
    "cap_threshold",
    "conjecture_attack",
    "defend",
    "estimate_adversarial_risk",
    "estimate_risk",
    "estimate_success",
    "exact_adversarial_risk",
    "exact_risk",
    "exact_success",
    "interval_experiment",
    "interval_query_growth",
    "interval_risks",
    "measure_defence",
    "nearest_neighbour_risks",
    "push_success",
    "query_upper_bound",
    "recover_ellipsoid",
    "run_attacks",
    "sample_cap",
    "train_quadratic_network",
    "widened_cap_mass",
]
