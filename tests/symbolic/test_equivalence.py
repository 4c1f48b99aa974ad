import pickle
import subprocess

import pytest
import sympy
from sympy import Abs, And, Eq, Symbol, symbols

import qcformal as qc
from qcformal.symbolic import Outcome, check_equivalence, evaluate
from qcformal.symbolic.prover import Prover
from tests.symbolic.support import satisfiable

x, y, a, b, c = symbols("x y a b c")
QUADRATIC = Eq(a * x**2 + b * x + c, 0)


@pytest.mark.parametrize(
    ("formula", "variables"), [(QUADRATIC, [x]), ((Abs(x) + Abs(y) <= a) & (x + 2 * y > c), [x, y])]
)
def test_an_elimination_is_proved(formula, variables):
    check = check_equivalence(formula, variables, qc.eliminate(formula, variables))
    assert (check.outcome, check.counterexample) == (Outcome.PROVED, None)
    assert pickle.loads(pickle.dumps(check)) == check
    with pytest.raises(qc.InvalidType, match="three outcomes"):
        bool(check)


@pytest.mark.parametrize("wrong", [b**2 >= 4 * a * c, b**2 > 4 * a * c], ids=["more", "fewer"])
def test_a_wrong_result_is_refuted_at_a_point_that_shows_it(wrong):
    check = check_equivalence(QUADRATIC, [x], wrong)
    assert check.outcome == Outcome.REFUTED
    assert evaluate(wrong, check.counterexample) != satisfiable(QUADRATIC, check.counterexample)


def test_assumptions_and_declarations_count():
    check = check_equivalence(QUADRATIC, [x], b**2 >= 4 * a * c, assuming=a > 0)
    assert check.outcome == Outcome.PROVED
    p = Symbol("p", positive=True)
    assert check_equivalence(p <= a, [p], a > 0).outcome == Outcome.PROVED


def test_an_irrational_counterexample_is_exact():
    check = check_equivalence(Eq(a**3 - 3 * a + 1, 0) & (a > 0) & (a < 1), [], False)
    root = sympy.Poly(x**3 - 3 * x + 1).real_roots()[1]
    assert sympy.minimal_polynomial(check.counterexample[a], x) == x**3 - 3 * x + 1
    assert float(check.counterexample[a]) == pytest.approx(float(root))


def test_symbols_that_share_a_name_stay_apart():
    assert check_equivalence(sympy.Dummy("x") > sympy.Dummy("x"), [], False).outcome == "refuted"


def test_a_hard_check_ends_and_leaves_no_process(monkeypatch):
    started, start_process = [], subprocess.Popen

    def recording(*arguments, **options):
        started.append(start_process(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recording)
    u = symbols("u:16")
    # The inequality of the arithmetic and geometric means is true, and far beyond z3 at this size.
    hard = And(sum(u) ** 16 < 16**16 * sympy.prod(u), *(v > 0 for v in u))
    assert check_equivalence(hard, [], False, timeout=1).outcome == Outcome.UNKNOWN
    assert started and all(process.poll() is not None for process in started)


def test_an_unknown_statement_is_never_a_proof(monkeypatch):
    def solve(self, script, *_):
        return "unknown" if "forall" in script else "unsat", {}

    monkeypatch.setattr(Prover, "solve", solve)
    assert check_equivalence(x**2 < a, [x], a > 0).outcome == Outcome.UNKNOWN
    assert qc.symbolic.RobustLoss(2).prove().outcome == Outcome.UNKNOWN


def test_an_integer_symbol_is_not_refuted_at_a_fraction():
    k = Symbol("k", integer=True)
    with pytest.raises(qc.InvalidValue, match="k must range over the reals"):
        check_equivalence(k > 0, [], k >= 1)


def test_a_result_cannot_mention_a_variable():
    with pytest.raises(qc.InvalidValue, match="result must not mention"):
        check_equivalence(x > a, [x], x > a)
