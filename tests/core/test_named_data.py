"""Every public function that takes a point, a table, bounds or a distribution reads names."""

import inspect
import pickle
from collections import namedtuple
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import qcformal as qc
from qcformal.models.imported import LinearClassifier

NAMES = ["age", "income"]
H, C = (LinearClassifier([[1, 0]], [-b], [0, 1], feature_names=NAMES) for b in (30, 40))
BALL = qc.Linf(1)
BIT_H, BIT_C = (LinearClassifier([[2, 0]], [-b], [0, 1], feature_names=NAMES) for b in (1, 3))
BITS = qc.ConceptClass.from_models([BIT_H, BIT_C])


def structured(row):
    return np.array([tuple(row.values())], dtype=[(name, float) for name in row])


def columns(row):
    return {name: [value] for name, value in row.items()}


TABLES = {
    "pandas": lambda row: pd.DataFrame(columns(row)),
    "polars": lambda row: pl.DataFrame(columns(row)),
    "lazy polars": lambda row: pl.LazyFrame(columns(row)),
    "arrow": lambda row: pa.table(columns(row)),
    "arrow batch": lambda row: pa.record_batch(columns(row)),
    "structured": structured,
    "columns": columns,
    "mappings": lambda row: [row],
    "series": lambda row: [pd.Series(row)],
}
POINTS = {
    "series": pd.Series,
    "mapping": dict,
    "named tuple": lambda row: namedtuple("Row", row)(**row),
    "record": lambda row: structured(row)[0],
    "arrow struct": pa.scalar,
    "pandas row": TABLES["pandas"],
    "polars row": TABLES["polars"],
}


def updated(learner, x):
    learner.update(x, 1)
    return learner.version_space


def learnt(oracle, points):
    return qc.learn(qc.Perceptron(2), oracle, points, max_queries=1).transcript[0].point


def answered_with(x):
    def oracle(hypothesis, centre):
        return qc.Answer("disagree", x, 0)

    oracle.target = C
    return qc.learn(qc.Perceptron(2), oracle, [[0, 0]], max_queries=1).transcript[0].answer


# Each call gives another result if it swaps the two features.
AT_A_POINT = {
    "Model.__call__": C,
    "scores": C.scores,
    "leq": lambda x: qc.leq(H, C, x, BALL),
    "leq, named by the hypothesis": lambda x: qc.leq(H, qc.parse("x0 > 40", 2), x, BALL),
    "LEQ.__call__": lambda x: qc.LEQ(C, BALL, domain=qc.Domain(lower=0))(H, x),
    "distance_to_disagreement": lambda x: qc.distance_to_disagreement(H, C, x, "l1"),
    "to_smtlib": lambda x: qc.to_smtlib(H, C, x, BALL),
    "MQ.__call__": qc.oracles.MQ(C),
    "LMQ.__call__": qc.oracles.LMQ(C, BALL, [[35, 100]]),
    "EQ.__call__": lambda x: qc.oracles.EQ(C)(H, x),
    "SampleLEQ.__call__": lambda x: qc.oracles.SampleLEQ(C, BALL, [[35, 100]])(H, x),
    "PerfectAttack.__call__": lambda x: qc.oracles.PerfectAttack(C, BALL)(H, x),
    "Answer": answered_with,
}
AT_A_BIT_POINT = {
    "to_dimacs": lambda x: qc.to_dimacs(BIT_H, BIT_C, x, qc.Hamming(1)),
    "update": lambda x: updated(qc.Halving(BITS), x),
    "Product": lambda p: qc.standard_risk(BIT_H, BIT_C, qc.Product(p)),
}
ON_A_TABLE = {
    "LEQ.batch": lambda t: list(qc.LEQ(C, BALL).batch(H, t)),
    "compare": lambda t: qc.compare(H, C, t, BALL).rows,
    "robustness": lambda t: qc.robustness(C, t, qc.Linf(6)).rows,
    "learn": lambda t: learnt(qc.LEQ(C, BALL), t),
    "learn, with a budget": lambda t: learnt(qc.oracles.PerfectAttack(C, BALL), t),
    "LMQ": lambda t: qc.oracles.LMQ(C, BALL, t)([35, 100]),
    "SampleLEQ": lambda t: qc.oracles.SampleLEQ(C, BALL, t)(H, [35, 100]),
    "Finite": lambda t: qc.standard_risk(H, C, qc.Finite(t)),
}
ON_A_BIT_TABLE = {
    "learn_proper": lambda t: qc.learn_proper(
        qc.Halving(BITS), qc.LEQ(BIT_H, qc.Hamming(0)), t, BITS
    ),
    "learn_by_majority": lambda t: qc.learn_by_majority(
        qc.Halving(BITS), qc.LEQ(BIT_H, qc.Hamming(0)), t
    ),
    "learn_monotone_conjunction": lambda t: qc.learn_monotone_conjunction(
        qc.oracles.LMQ(BIT_H, qc.Hamming(1), t), t
    ),
    "shatters": lambda t: qc.shatters(BITS, t).witness,
    "start": lambda t: qc.vc_dimension(BITS, start=t).witness,
    "worst_case": lambda t: qc.worst_case(lambda: qc.Halving(BITS), BITS, qc.Hamming(0), t),
    "optimal_mistakes": lambda t: qc.optimal_mistakes(BITS, qc.Hamming(0), t),
    "optimal_membership_queries": lambda t: qc.optimal_membership_queries(
        BITS, qc.Hamming(0), t, labelled=False
    ),
}
ON_A_BIT_TABLE |= {
    call.__name__: lambda t, call=call, options=options: call(
        BITS, qc.Hamming(0), qc.Finite(t), **options
    )
    for call, options in [
        (qc.minimax_failure, {"samples": 0}),
        (qc.minimax_samples, {"delta": 0}),
        (qc.minimax_queries, {"samples": 0, "oracle": "lmq", "delta": 0}),
        (qc.minimax_tradeoff, {"samples": [0]}),
    ]
}
UNDER_A_DISTRIBUTION = {
    "robust_risk": lambda d: qc.robust_risk(H, C, BALL, d),
    "robust_risk_curve": lambda d: list(qc.robust_risk_curve(H, C, [BALL], d)),
    "robust_risk, constant": lambda d: qc.robust_risk(H, C, BALL, d, loss="constant"),
    "standard_risk": lambda d: qc.standard_risk(H, C, d),
    "constant_in_ball_risk": lambda d: qc.constant_in_ball_risk(H, C, BALL, d),
    "estimate_robust_risk": lambda d: qc.estimate_robust_risk(H, C, BALL, d, samples=1),
    "EX": lambda d: qc.oracles.EX(C, d)(),
    "learn_from_distribution": lambda d: (
        qc.learn_from_distribution(qc.Perceptron(2), qc.LEQ(C, BALL), d, 0.9, 0.9, max_queries=1)
        .transcript[0]
        .point
    ),
}
ON_A_TABLE |= {
    f"{name} under Finite": lambda t, call=call: call(qc.Finite(t))
    for name, call in UNDER_A_DISTRIBUTION.items()
}
CASES = [
    pytest.param(call, values, wrap, containers, id=name)
    for calls, values, wrap, containers in [
        (AT_A_POINT, (35, 100), list, POINTS),
        (AT_A_BIT_POINT, (1, 0), list, POINTS),
        (ON_A_TABLE, (35, 100), lambda x: [x], TABLES),
        (ON_A_BIT_TABLE, (1, 0), lambda x: [x], TABLES),
    ]
    for name, call in calls.items()
]


def outcome(call, data):
    try:
        return call(data)
    except qc.Error as error:
        return str(error)


@pytest.mark.parametrize(("call", "values", "wrap", "containers"), CASES)
def test_names_are_matched_in_every_container(call, values, wrap, containers):
    age, income = values
    right = call(wrap((age, income)))
    assert repr(outcome(call, wrap((income, age)))) != repr(right)
    for container in containers.values():
        assert call(container({"income": income, "age": age})) == right
        assert call(container({"label": 1, "income": income, "age": age})) == right
        with pytest.raises(qc.InvalidValue, match=r"'Income', 'Age'.*'age', 'income'"):
            call(container({"Income": income, "Age": age}))


def test_the_cases_cover_the_public_surface():
    tested = {name.split(",")[0] for name in (case.id for case in CASES)} | {*UNDER_A_DISTRIBUTION}
    tested.add("Perturbation")  # Its `points` is a function.
    tested.add("AttackGame")  # Its `points` are only names to show.
    data = {"x", "point", "points", "sample", "distribution"}
    for namespace in (qc, qc.oracles):
        for name in namespace.__all__:
            value = getattr(namespace, name)
            if inspect.isfunction(value) or (
                inspect.isclass(value) and not issubclass(value, Exception)
            ):
                assert name in tested or data.isdisjoint(inspect.signature(value).parameters), name


@pytest.mark.parametrize("container", TABLES.values(), ids=TABLES)
def test_a_sampler_may_give_a_table(container):
    sampler = qc.Sampler(lambda generator, count: container({"income": 100, "age": 35}), 2)
    assert qc.estimate_robust_risk(H, C, BALL, sampler, samples=1).value == 1
    assert qc.oracles.EX(C, sampler)() == ((35, 100), 0)


@pytest.mark.parametrize("container", POINTS.values(), ids=POINTS)
def test_bounds_are_matched_by_name(container):
    def verdict(**bounds):
        return qc.leq(H, C, [30, 100], qc.Linf(5), domain=qc.Domain(**bounds)).verdict

    assert verdict(upper=container({"income": 200, "age": 30})) == "agree"
    assert verdict(upper=container({"age": 30})) == "agree"
    assert verdict(upper=container({"income": 100})) == "disagree"
    with pytest.raises(qc.InvalidValue, match=r"'Age'.*'age', 'income'"):
        verdict(upper=container({"Age": 30}))
    domain = qc.Domain(lower=container({"income": 0, "age": 1}))
    assert qc.Domain.from_dict(domain.to_dict()) == domain


def test_models_without_names_have_the_features_x0_x1():
    h, c = qc.parse("x0 > 30", 2), qc.parse("x0 > 40", 2)

    def verdict(x, **options):
        return qc.leq(h, c, x, BALL, **options).verdict

    assert verdict(pd.Series({"x1": 100, "x0": 35})) == verdict({1: 100, 0: 35}) == "disagree"
    assert verdict(pd.Series({"a": 35, "b": 100})) == verdict(pd.Series([35, 100])) == "disagree"
    assert verdict(pa.array([35, 100])) == verdict(pl.Series([35, 100])) == "disagree"
    for unclear in (pd.Series({"x1": 35, "x2": 100}), {"a": 35, "b": 100}, pd.Series({1: 1, 0: 3})):
        with pytest.raises(qc.InvalidValue):
            verdict(unclear)
    with pytest.raises(qc.InvalidValue, match="which order"):
        verdict(pd.Series({"a": 35, "b": 1}), domain=qc.Domain(lower=pd.Series({"b": 0, "a": 0})))


def test_a_repeated_name_is_refused():
    with pytest.raises(qc.InvalidValue, match="age"):
        qc.LEQ(C, BALL).batch(H, pd.DataFrame([[35, 100, 90]], columns=[*NAMES, "age"]))


@pytest.mark.parametrize(
    "container", [t for name, t in TABLES.items() if name not in ("structured", "series")]
)
def test_mixed_columns_keep_every_digit(container):
    table = container({"income": 0.5, "age": 2**53 + 1})
    assert qc.LEQ(C, BALL).batch(H, table)[0].centre == (2**53 + 1, Fraction(1, 2))


def test_named_weights_name_the_features():
    h, c = (qc.Halfspace(pd.Series({"age": 1, "income": 0}), -b) for b in (30, 40))
    for model in (c, qc.from_dict(c.to_dict()), pickle.loads(pickle.dumps(c)), ~~c):
        assert model == c
        assert qc.certify(qc.leq(h, model, {"income": 100, "age": 35}, BALL)).check()
    with pytest.raises(qc.InvalidValue, match="same order"):
        qc.leq(h, qc.Halfspace({"income": 0, "age": 1}, -30), [35, 100], BALL)
    assert qc.LTF({"x1": 2, "x0": 1}, 0) == qc.LTF(pd.Series([1, 2]), 0) == qc.LTF([1, 2], 0)


def test_masses_in_another_order_than_the_rows_are_refused():
    with pytest.raises(qc.InvalidValue, match="another order"):
        qc.Finite(pd.DataFrame({"x0": [0, 1]}, index=["p", "q"]), pd.Series({"q": 1, "p": 0}))
