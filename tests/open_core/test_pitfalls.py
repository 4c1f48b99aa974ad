"""What a user writes in good faith gets the right answer or a clear refusal."""

import abc
import collections
import copy
import dataclasses
import inspect
import itertools
import operator
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
import z3
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc
from qcformal.audit import run
from qcformal.cli.commands import learn
from qcformal.engine.problem import make_problem
from qcformal.points import read_rows

ZERO = qc.Constant(0, 2)
YOUNG, OLD = (qc.Halfspace({"age": 1, "income": 0}, bias) for bias in (-30, -40))


@pytest.mark.parametrize("compare", [operator.eq, operator.ne])
@pytest.mark.parametrize(
    "other", [lambda x: x[1] >= 1, lambda x: True, lambda x: 0, lambda x: np.True_, lambda x: x[1]]
)
def test_conditions_compare_by_their_values(compare, other):
    for rule in (lambda x: compare(x[0] >= 1, other(x)), lambda x: compare(other(x), x[0] >= 1)):
        model = qc.from_terms(rule, 2)
        for point in itertools.product(range(3), repeat=2):
            assert model(point) == rule(point)


def test_a_constraint_can_keep_a_sign():
    keeps = qc.Perturbation(constraint=lambda x, z: (z[0] > 0) == (x[0] > 0))
    assert qc.leq(qc.parse("x0 > 5", 2), ZERO, [1, 0], keeps) == "disagree"
    assert qc.leq(qc.parse("x0 > 5", 2), ZERO, [-1, 0], keeps) == "agree"


@pytest.mark.parametrize(
    "rule",
    [
        lambda x: x[0] in {1, 2},
        lambda x: {1: True}.get(x[0], False),
        lambda x: (x[0] > 0) != (x[1] > 0) and x[0] > 5,
    ],
)
def test_python_cannot_decide_an_open_condition(rule):
    with pytest.raises(qc.InvalidType, match="until it is evaluated"):
        qc.from_terms(rule, 2)


def test_formulas_print_as_text_and_compare_as_written():
    x = qc.terms.variables(2)
    assert repr((x[0] >= 1) & (abs(x[1]) > 2)) == "(x0 >= 1) & (maximum(x1, -x1) - 2 > 0)"
    assert len({x[0] >= 1, x[0] >= 1, x[0] > 1}) == 2


def test_a_further_base_class_keeps_a_model_real():
    class Strip(qc.Model, abc.ABC):
        n = 2

        def terms(self, x):
            return (x[0] > 0) & (x[0] < 1)

    assert qc.leq(Strip(), ZERO, [0, 0], qc.Box([1, 1])) == "disagree"


def test_a_model_with_a_call_alone_is_not_confined_to_the_cube():
    class Strip(qc.Model):
        n = 2

        def __call__(self, x):
            return int(0 < x[0] < 1)

    assert qc.leq(Strip(), ZERO, [0, 0], qc.Perturbation(lambda x: [(0.5, 0)])) == "disagree"
    assert qc.leq(Strip(), ZERO, [0, 0], qc.Hamming(1)) == "agree"
    with pytest.raises(qc.InvalidValue, match="not finite"):
        qc.leq(Strip(), ZERO, [0, 0], qc.Box([1, 1]))


@pytest.mark.parametrize(("name", "value"), [("weights", (0, 1)), ("labels", ("no", "yes"))])
def test_a_parents_parameters_cannot_be_set_anew(name, value):
    class Changed(qc.Halfspace):
        def __init__(self):
            super().__init__([1, 0], 0)
            setattr(self, name, value)

    with pytest.raises(AttributeError, match="belongs to Halfspace"):
        Changed()


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"frozen": True, "slots": True}])
def test_dataclasses_of_each_kind(options):
    @dataclasses.dataclass(**options)
    class Above(qc.Model):
        least: int
        n: int = 2

        def terms(self, x):
            return x[0] >= self.least

    @dataclasses.dataclass(**options)
    class Step(qc.Perturbation):
        length: int

        def points(self, x):
            return [(x[0] + self.length, x[1])]

    assert [qc.leq(Above(k), ZERO, [0, 0], Step(2)) for k in (2, 3)] == ["disagree", "agree"]
    assert len({Above(1), copy.copy(Above(1)), Above(2)}) == 2


def test_a_ball_needs_its_radius_from_its_parent():
    class Declared(qc.Hamming):
        radius = 2

        def __init__(self):
            pass

    with pytest.raises(qc.InvalidValue, match="super"):
        qc.leq(qc.parse("x0 & x1"), ZERO, [0, 0], Declared())


def test_a_ball_that_changes_nothing_keeps_exact_risks_on_a_large_cube():
    class Named(qc.Hamming):
        pass

    assert (
        qc.robust_risk(qc.parse("x0 & x1", 30), qc.Constant(0, 30), Named(1), qc.Uniform(30))
        == 0.75
    )


class Narrow(qc.Linf):
    def constraint(self, x, z):
        return qc.terms.all_of(2 * abs(b - a) <= self.size for a, b in zip(x, z, strict=True))


def test_a_changed_ball_has_not_its_parents_distance():
    h = qc.parse("x0 >= 1", 2)
    with pytest.raises(qc.InvalidValue, match="define measure"):
        qc.distance_to_disagreement(h, ZERO, [0, 0], Narrow(1))
    with pytest.raises(qc.InvalidValue, match="no distance"):
        qc.leq(h, ZERO, [0, 0], Narrow(4), choose="nearest")


@pytest.mark.parametrize("ball", [qc.Box([1]), qc.L0(1), Narrow(1)])
def test_the_dimension_of_halfspaces_needs_a_norm(ball):
    with pytest.raises(qc.InvalidValue, match=r"qc\.L1"):
        qc.halfspace_robust_vc_dimension(1, ball)


def test_a_set_on_the_cube_does_not_confine_the_others_of_a_curve():
    sets = [qc.Perturbation(constraint="z0 >= x0")._with(on_cube=on) for on in (True, False)]
    with pytest.raises(qc.InvalidValue, match="on the cube, or none"):
        qc.robust_risk_curve(qc.parse("0 < x0 < 1", 2), ZERO, sets, qc.Finite([[0, 0]]))


def test_a_distribution_that_samples_anew_has_no_exact_risk():
    class Ones(qc.Uniform):
        def sample(self, count, seed=0):
            return np.ones((count, self.n), np.uint8)

    with pytest.raises(qc.InvalidValue, match="no exact risk"):
        qc.robust_risk(qc.parse("x0 & x1"), ZERO, qc.Hamming(0), Ones(2))
    with pytest.raises(qc.InvalidType, match="no exact masses"):
        qc.classes.conjunctions(2).masses(Ones(2))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_set_can_list_its_points_as_a_table(frame):
    table = frame({"income": [35, 35], "age": [0, 36]})
    for ball in (qc.Perturbation(lambda x: table), qc.Perturbation({(25, 0): table})):
        assert qc.leq(YOUNG, OLD, [25, 0], ball).counterexample == (36, 35)


def test_other_containers_of_names():
    columns = {"income": [100], "age": [35]}
    records = pl.DataFrame(columns).to_struct()
    assert qc.LEQ(OLD, qc.Linf(1)).batch(YOUNG, records).disagree.all()
    for points in (records, pd.DataFrame(columns).itertuples()):
        assert qc.robust_risk(YOUNG, OLD, qc.Linf(1), qc.Finite(points)) == 1
    assert qc.Linf(1).contains(pd.Series({"a": 0, "b": 5}), pd.Series({"b": 5, "a": 0}))
    row = collections.namedtuple("Row", "income age")
    with pytest.raises(qc.InvalidValue, match="in their order"):
        qc.leq(YOUNG, OLD, [25, 0], qc.Perturbation({row(0, 25): [row(0, 35)], row(25, 0): []}))


def test_formulas_of_other_libraries_keep_their_meaning():
    mixed = qc.from_model(z3.And(z3.Bool("x0"), z3.Real("x1") >= 2))
    assert qc.leq(mixed, ZERO, [1, 0], qc.Box([0, 3])) == "disagree"
    with pytest.raises(qc.InvalidType, match=r"sympy\.Eq"):
        qc.from_model(sympy.Symbol("x0") == 1)


def test_the_deepest_combination_is_decided_and_a_deeper_one_refused():
    model = qc.parse("x0 > 0", 2)
    for k in range(50):
        model = ~(model & qc.parse(f"x1 > {-k - 5}", 2))
    assert qc.leq(copy.deepcopy(model), qc.parse("x0 > 0", 2), [0, 0], qc.Linf(1)) == "agree"
    with pytest.raises(qc.LimitExceeded, match="from_terms"):
        model & model


@pytest.mark.parametrize("labels", [("low", "high"), (2, 0)])
def test_plain_functions_with_any_labels(labels):
    first, second = (lambda x: labels[x[0]]), (lambda x: labels[x[1]])
    oracle = qc.LEQ(second, qc.Hamming(1))
    assert oracle(first, [0, 0]) == qc.Answer("disagree", [1, 0], labels[0])
    assert oracle.batch(second, iter([[0, 0, 1]])).agree.all()
    assert qc.robust_risk(first, second, qc.Hamming(0), qc.Uniform(2)) == 0.5
    assert qc.robust_risk(first, first, qc.Hamming(0), qc.Uniform(2), loss="constant") == 0


def test_plain_functions_need_labels_that_can_meet():
    assert qc.LEQ(lambda x: x[0], qc.Hamming(1))(qc.parse("x0", 3), [0, 0, 0]) == "agree"
    for label in ("1", 0.7, -1, None):
        with pytest.raises(qc.InvalidValue, match="label"):
            qc.leq(lambda x: 1, lambda x, y=label: y, [0], qc.Hamming(1))


def test_models_made_of_imported_ones_replay(monkeypatch):
    tree = DecisionTreeClassifier().fit([[0, 0], [1, 0], [2, 0]], [0, 1, 2])
    merged = qc.from_model(tree).relabel({2: 1})
    models = merged, merged & qc.parse("x1 >= 0")
    assert [qc.leq(model, ZERO, [2, 0], qc.Linf(0)).replays for model in models] == [True] * 2
    monkeypatch.setattr(DecisionTreeClassifier, "predict", lambda self, x: np.zeros(len(x), int))
    for model in models:
        answer = qc.leq(model, ZERO, [2, 0], qc.Linf(0))
        assert (answer.replays, answer.predict_differs) == (False, True)


def test_one_row_on_a_decimal_bound_leaves_the_others_as_floats():
    problem = make_problem(ZERO, ZERO, qc.Linf(1), qc.Domain(lower="0.3"))
    matrix = run._matrix(problem, np.array([[0.5, 0.7], [0.3, 0.7], [0.9, 0.7]]))
    rows = read_rows(matrix, 2, on_cube=False)
    assert list(rows._vectors) == [1]
    assert [rows[i].exact[0] for i in range(3)] == [0.5, Fraction(3, 10), 0.9]


def test_a_run_that_may_never_end_stops(monkeypatch, capsys):
    monkeypatch.setattr(learn, "_ENDLESS_SECONDS", 0.2)
    ball = qc.Perturbation(constraint="abs(z0 - x0) <= 1 & z1 == x1")
    options = {"ball": ball, "samples": 20, "layout": {}, "reader": learn.shared.ModelReader()}
    assert inspect.unwrap(learn.command)("3*x0 + 4*x1 >= 1", **options) == learn.Exit.UNKNOWN
    assert "--margin" in capsys.readouterr().out
