import numpy as np
import pytest

import qcformal as qc
from qcformal.oracles import EQ, EX, LMQ, MQ, PerfectAttack, SampleLEQ
from tests.learning.reference import ball_points, consistent, cube

C = qc.LTF([2, -1, 1, 1], -2)
HYPOTHESES = [C, qc.LTF([4, -2, 2, 2], -3), qc.Parity(4, [0, 3]), qc.Conjunction(4, [0], [1])]


def test_examples_are_labelled_counted_and_seeded():
    oracle = EX(C, qc.Uniform(4), seed=3, budget=11)
    points, labels = oracle.draw(10)
    assert labels == [int(x @ [2, -1, 1, 1] >= 2) for x in points.astype(int)]
    assert (points == EX(C, qc.Uniform(4), seed=3).draw(10)[0]).all()
    with pytest.raises(qc.BudgetExceeded):
        oracle.draw(2)
    x, label = oracle()
    assert label == C(x) and oracle.queries == 11 and tuple(oracle.sample[-1]) == x


def test_local_membership_refuses_exactly_the_far_points():
    oracle, near = LMQ(C, qc.Hamming(1), ["0000", "1100"]), set()
    for x in ((0, 0, 0, 0), (1, 1, 0, 0)):
        near.update(ball_points(x, 1))
    for z in cube(4):
        if z in near:
            assert oracle(z) == C(z)
        else:
            with pytest.raises(qc.InvalidValue, match="not within"):
                oracle(z)
    assert oracle.queries == len(near)


def test_local_membership_is_exact_at_the_edge():
    oracle = LMQ(qc.Halfspace([1, 0], "-3/5"), qc.L2(1), [[0, 0]])
    assert oracle(["3/5", "4/5"]) == 1
    with pytest.raises(qc.InvalidValue):
        oracle(["3/5", "0.8000000000000000000001"])


def test_a_sample_tied_to_examples_grows():
    examples = EX(C, qc.Finite(["1010"]))
    labels, balls = LMQ(C, qc.Hamming(1), examples), SampleLEQ(C, qc.Hamming(1), examples)
    for refused in (lambda: labels("1011"), lambda: balls(C, "1010")):
        with pytest.raises(qc.InvalidValue, match="sample"):
            refused()
    examples()
    assert labels("1011") == 1 and balls(C, "1010").verdict == "agree"
    with pytest.raises(qc.InvalidValue, match="not in the sample"):
        qc.learn(qc.Perceptron(4), balls, ["1011"])
    assert labels.queries == balls.queries == 1


def test_a_real_centre_is_matched_by_value():
    c = qc.Halfspace([1, 1], 0)
    oracle = SampleLEQ(c, qc.L1(1), np.array([[0.5, -0.0], [0.1, 1]]))
    assert oracle(c, ["1/2", 0]).verdict == "agree"
    with pytest.raises(qc.InvalidValue):
        oracle(c, ["0.1", 1])


@pytest.mark.parametrize("h", HYPOTHESES, ids=str)
def test_equivalence_and_attack_match_enumeration(h):
    answer = EQ(C)(h)
    assert (answer.verdict == "agree") == consistent(h, C, cube(4), 0)
    assert answer.verdict == "agree" or h(answer.counterexample) != answer.label
    attack = PerfectAttack(C, qc.Hamming(1))
    for x in cube(4):
        for given, y in ((None, C(x)), (1 - C(x), 1 - C(x))):
            wrong = [z for z in ball_points(x, 1) if h(z) != y]
            answer = attack(h, x, given)
            assert (
                (answer.counterexample in wrong and answer.label == y)
                if wrong
                else (answer.verdict == "agree")
            )
    assert attack.queries == 32


def test_equivalence_reaches_all_of_real_space():
    c, h = qc.Halfspace([1, 0], 5), qc.Halfspace([1, "1e-30"], 5)
    answer = EQ(c)(h)
    assert h(answer.counterexample) != c(answer.counterexample) == answer.label
    assert EQ(c)(qc.Halfspace([3, 0], 15)).verdict == "agree"
    assert EQ(c, on_cube=True)(h).verdict == "agree"


def test_equivalence_queries_learn_exactly():
    oracle = EQ(C)
    run = qc.learn(qc.CuttingPlane(4), oracle, ["0000"])
    assert consistent(run.hypothesis, C, cube(4), 0) and oracle.queries == run.mistakes + 1


def test_an_attack_uses_an_imported_models_labels():
    tree = pytest.importorskip("sklearn.tree").DecisionTreeClassifier()
    model = qc.from_sklearn(tree.fit([[0], [2]], ["low", "high"]))
    assert PerfectAttack(model, qc.Linf("1/2"))(model, [0]).verdict == "agree"
    answer = PerfectAttack(model, qc.Linf(2))(model, [0])
    assert answer.label == "low" and model(answer.counterexample) == "high"


@pytest.mark.parametrize(
    ("oracle", "arguments"),
    [
        (EX(C, qc.Uniform(4), budget=1), ()),
        (MQ(C, budget=1), ("0000",)),
        (LMQ(C, qc.Hamming(0), ["0000"], budget=1), ("0000",)),
        (EQ(C, budget=1), (C,)),
        (SampleLEQ(C, qc.Hamming(1), ["0000"], budget=1), (C, "0000")),
        (PerfectAttack(C, qc.Hamming(1), budget=1), (C, "0000")),
    ],
)
def test_budgets(oracle, arguments):
    oracle(*arguments)
    with pytest.raises(qc.BudgetExceeded, match="budget of 1"):
        oracle(*arguments)
    assert oracle.queries == 1
