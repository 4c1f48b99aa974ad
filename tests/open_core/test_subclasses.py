"""A user's subclass means what it says, or is refused."""

import pickle
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pytest

import qcformal as qc

PARENTS = {
    qc.Conjunction: (3, [0], [2]),
    qc.Parity: (3, [0, 1]),
    qc.LTF: ([2, -1, 1], -1),
    qc.Halfspace: ([2, -1, 1], -1),
    qc.DecisionList: (3, [(0, 1, 0)], 1),
    qc.TruthTable: ("01101000",),
    qc.Expression: ("x0 | x1 & x2",),
    qc.CNF: (3, [["x0", "x2"]]),
    qc.LinearClassifier: ([[2, -1, 1]], [-1], [0, 1]),
    qc.Forest: (3, [[{"feature": 0, "threshold": "1/2", "right": 2}, [1, 0], [0, 1]]], [0, 1]),
    qc.Network: ([([[2, -1, 1], [0, 1, 0]], [-1, 0]), ([[1, -1]], [0])],),
}
CUBE = list(product((0, 1), repeat=3))


def by_call(parent):
    class Negated(parent):
        def __call__(self, x):
            return 1 - super().__call__(x)

    return Negated


def by_mixin(parent):
    class Negating:
        def __call__(self, x):
            return 1 - super().__call__(x)

    class Negated(Negating, parent):
        """The mixin is no model."""

    class Grandchild(Negated):
        def __repr__(self):
            return "grandchild"

    return Grandchild


def by_evaluator(parent):
    name = "label_bits" if parent(*PARENTS[parent]).boolean else "label_vector"

    def negated(self, point):
        return 1 - getattr(parent, name)(self, point)

    return type("Negated", (parent,), {name: negated, "__module__": __name__})


def by_terms(parent):
    class Negated(parent):
        def terms(self, x):
            return ~super().terms(x)

    return Negated


def by_formula(parent):
    class Negated(parent):
        @cached_property
        def formula(self):
            return ~parent(*PARENTS[parent]).formula

    return Negated


@pytest.mark.parametrize("negate", [by_call, by_mixin, by_evaluator, by_terms, by_formula])
@pytest.mark.parametrize("parent", PARENTS)
def test_a_negated_model_differs_from_its_parent_everywhere(parent, negate):
    model, negated = parent(*PARENTS[parent]), negate(parent)(*PARENTS[parent])
    assert all(negated(x) == 1 - model(x) for x in CUBE)
    for h, c in (model, negated), (negated, model):
        assert qc.LEQ(c, qc.Hamming(1)).batch(h, CUBE).disagree.all()
        assert qc.robust_risk(h, c, qc.Hamming(0), qc.Uniform(3)) == 1
    assert qc.leq(negated, ~model, CUBE[0], qc.Hamming(3)) == "agree"
    assert negated.truth_table().tolist() == (1 - model.truth_table()).tolist()
    if negated.opaque:
        with pytest.raises(qc.InvalidType, match="cannot be saved"):
            negated.to_dict()
    else:
        assert qc.leq(qc.from_dict(negated.to_dict()), ~model, CUBE[0], qc.Hamming(3)) == "agree"


def test_a_subclass_that_only_computes_is_refused_in_real_space():
    arguments = PARENTS[qc.Halfspace]
    with pytest.raises(qc.InvalidValue, match=r"no procedure can decide.*no formula.*not finite"):
        qc.leq(by_call(qc.Halfspace)(*arguments), qc.Halfspace(*arguments), [0, 0, 0], qc.L2(1))


class Step(qc.Model):
    n = 1

    def __init__(self, level):
        self._level = np.array([level])

    def terms(self, x):
        return x[0] >= self._level[0]


@dataclass(frozen=True, eq=False)
class Fielded(qc.Model):
    level: int
    n = 1

    def terms(self, x):
        return x[0] >= self.level


class Careless(Step):
    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0


@pytest.mark.parametrize("kind", [Step, Fielded, Careless])
def test_other_parameters_are_another_model(kind):
    oracle = qc.LEQ(qc.parse("x0 >= 1"), qc.Linf(5))
    assert [str(oracle(kind(k), [0]).verdict) for k in (1, 2, 1)] == ["agree", "disagree", "agree"]
    assert kind is Careless or (kind(1) == kind(1) != kind(2) and hash(kind(1)) == hash(kind(1)))
    assert pickle.loads(pickle.dumps(kind(2)))([1]) == 0
    with pytest.raises(AttributeError):
        kind(1).level = 2


class Cheap(qc.Hamming):
    """Any number of flips costs 1."""

    def measure(self, centre, point):
        return int(centre != point)


class Everywhere(qc.Hamming):
    def contains(self, centre, point):
        return True


class Doubled(qc.Linf):
    def measure(self, centre, point):
        return super().measure(centre, point) / 2


@pytest.mark.parametrize("ball", [Cheap(1), Everywhere(0)])
def test_a_ball_with_its_own_membership(ball):
    h, c = qc.Conjunction(3, [0, 1, 2]), qc.Conjunction(3, [0], [0])
    assert qc.leq(h, c, [0, 0, 0], ball).counterexample == (1, 1, 1)
    assert qc.robust_risk(h, c, ball, qc.Uniform(3)) == 1
    assert qc.constant_in_ball_risk(h, c, ball, qc.Uniform(3)) == 1
    with pytest.raises(qc.InvalidValue, match="cannot decide"):
        qc.leq(h, c, [0, 0, 0], ball, backend="sat")


def test_a_real_ball_with_its_own_measure_needs_a_finite_domain():
    query = qc.parse("x0 >= 2"), qc.Constant(0, 1), [0], Doubled(1)
    with pytest.raises(qc.InvalidValue, match="states no constraint"):
        qc.leq(*query)
    assert qc.leq(*query, domain=qc.Domain(lower=0, upper=9, integer=True)).counterexample == (2,)


def test_a_subclass_that_changes_nothing_gets_a_general_procedure():
    class Mine(qc.Conjunction):
        def shout(self):
            return "!"

    class Ball(qc.Hamming):
        pass

    h, c = qc.Conjunction(40, range(3)), qc.Conjunction(40, range(4))
    for model, ball in (Mine(40, range(3)), qc.Hamming(3)), (h, Ball(3)):
        oracle = qc.LEQ(c, ball)
        assert oracle(model, [0] * 40) == "disagree"
        assert type(oracle._decider.procedure).__name__ != "Conjunctions"
