"""The checker never accepts what brute force shows false, and refuses bad files with a reason."""

import copy
import itertools
import json
import random
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest
from pysat.solvers import Glucose3

import qcformal as qc
from qcformal import checker
from qcformal.certificates.statements import state_problem
from qcformal.checker import circuits, reading
from qcformal.checker.drup import check_drup
from qcformal.checker.expressions import Reader
from qcformal.oracles.answers import query_of
from qcformal.runtime.deadline import NEVER
from qcformal.solvers.drup import refutation
from tests.certificates.test_witnesses import examples
from tests.certificates.truth import (
    CUBE_KINDS,
    accepted,
    cube_query,
    mutated,
    places,
    real_query,
    shown_false,
)

QUERIES = {
    "any kind": lambda rng: cube_query(rng, CUBE_KINDS[:-1]),
    "linear": lambda rng: cube_query(rng, ("ltf", "conjunction", "linear_classifier")),
    "real": real_query,
    "whole": lambda rng: real_query(rng, whole=True),
}


def certificates(rng, name, count):
    """Mostly of `agree`, whose proofs have more to go wrong."""
    while count:
        query, options = QUERIES[name](rng)
        answer = qc.leq(*query, **options)
        if answer.verdict == "agree" or rng.random() < 0.15:
            count -= 1
            yield qc.certify(answer).to_dict()


@pytest.mark.parametrize("name", QUERIES)
def test_mutations(name):
    rng, outcomes = random.Random(name), []
    for document in certificates(rng, name, 30):
        assert not accepted(mutated(rng, document, "verdict"))
        wider = copy.deepcopy(document)
        ball = wider["problem"]["ball"]
        ball[list(ball)[1]] = str(Fraction(ball[list(ball)[1]]) + 1)
        changes = [["problem"]] * 12 + [["proof"]] * 3 + [["problem", "proof"]] * 5
        for changed in [wider, *(mutated(rng, document, *parts) for parts in changes)]:
            outcomes.append(accepted(changed))
            assert not (outcomes[-1] and shown_false(changed)), changed
    assert 50 < sum(outcomes) < len(outcomes) - 50


@pytest.mark.parametrize("name", ["linear", "real", "whole"])
def test_no_multipliers_prove_a_false_agreement(name):
    rng, tried = random.Random(name), 0
    while tried < 25:
        query, options = QUERIES[name](rng)
        answer = qc.leq(*query, **options)
        if answer.verdict == "agree":
            continue
        tried += 1
        problem = checker.problems.Problem(qc.certify(answer).to_dict()["problem"])
        box, extra = checker.branching.root_box(problem), problem.metric == "l2"
        assert not all(
            any(
                checker.branching.refutes(problem, rows, box, leaf)
                for leaf in (
                    [rng.choice([0, 0, 1, 2, 4]) for _ in range(len(rows) + extra)]
                    for _ in range(40)
                )
            )
            for rows in checker.branching.cases(problem)
        )


def test_enumeration_accepts_exactly_the_true_agreements():
    rng, verdicts = random.Random(7), set()
    for _ in range(150):
        query, options = cube_query(rng)
        answer = qc.leq(*query, **options)
        stated = {"problem": state_problem(*query_of(answer)), "proof": {"method": "enumeration"}}
        document = {"kind": "certificate", "claim": "query", "verdict": "agree", **stated}
        assert accepted(document) == (answer.verdict == "agree")
        verdicts.add(answer.verdict)
    assert len(verdicts) == 2
    slab = qc.parse("x0 >= 1/4"), qc.parse("x0 >= 3/4")
    real = qc.certify(qc.leq(*slab, [0], qc.L1(1))).to_dict()
    assert not accepted({**real, "verdict": "agree", "proof": {"method": "enumeration"}})


def test_long_numbers_in_many_dimensions_are_refused():
    line = {"kind": "halfspace", "weights": [1] * 20_000, "bias": 0}
    ball = {"metric": "linf", "radius": "9" * 30_000}
    problem = {"hypothesis": line, "target": line, "x": line["weights"], "ball": ball}
    document = {
        "kind": "certificate",
        "claim": "query",
        "verdict": "agree",
        "problem": {**problem, "domain": None, "margin": 0},
        "proof": {"method": "multipliers", "cases": [[[1, 1]], [[1, 1]]]},
    }
    with pytest.raises(checker.Invalid, match="too long for their count"):
        checker.check(json.dumps(document).encode())


def test_a_long_scale_under_many_labels_is_refused():
    n, labels = 100, 1000
    model = {
        "kind": "linear_classifier",
        "labels": list(range(labels)),
        "weights": [[2] * n] * labels,
        "biases": [0] * labels,
        "scale": [10**4000] * n,
    }
    with pytest.raises(checker.Invalid, match="too long for their count"):
        checker.kinds.read_model(model, n, False)


def test_the_clock_is_read_at_each_term_of_a_sum_of_fractions(monkeypatch):
    """With long denominators, one sum can take far longer than the time limit."""
    n = 100
    line = {"kind": "halfspace", "weights": [1] * n, "bias": 0}
    models = {"hypothesis": line, "target": line, "ball": {"metric": "l1", "radius": 1}}
    problem = checker.problems.Problem({**models, "x": [0] * n, "domain": None, "margin": 0})
    box = [(0, Fraction(1, 1000 + i)) for i in range(n)]
    monkeypatch.setattr(reading, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    with reading.limited(n / 2), pytest.raises(checker.OutOfTime):
        reading.total([Fraction(1, 3)] * n)
    with reading.limited(n / 2), pytest.raises(checker.OutOfTime):
        checker.branching.best_offset(problem, box, [1] * n)


def test_certificates_of_format_1_stay_valid():
    stored = Path(__file__).with_name("format-1.jsonl").read_bytes().splitlines()
    proofs = [checker.check(line).splitlines()[-1].split()[1] for line in stored]
    assert proofs == ["DRUP,", "DRUP,", "exact", "exact", "proved:", "proved:", *["splits,"] * 7]


def _forged(h, c, x, ball, cases):
    document = qc.certify(qc.leq(h, c, x, ball)).to_dict()
    assert document["verdict"] == "disagree"
    return {**document, "verdict": "agree", "proof": {"method": "multipliers", "cases": cases}}


@pytest.mark.parametrize(
    ("cases", "reason"),
    [
        ([], "has no tree"),
        ([[], []], "lacks a leaf"),
        ([[[1, 1]]], "has no tree"),
        ([[[1, 1]], [[0, 0]]], "leave room"),
        ([[[1, 1]], [[-1, -1]]], "negative"),
        ([[[1, 1]], [{"split": 0, "at": 0}, [1, 0], [0, 1]]], "not on integers"),
    ],
)
def test_forged_trees(cases, reason):
    h, c = qc.parse("x0 >= 1/4"), qc.parse("x0 >= 3/4")
    with pytest.raises(checker.Invalid, match=reason):
        checker.check(json.dumps(_forged(h, c, [0], qc.Linf(1), cases)).encode())


@pytest.mark.parametrize(
    ("h", "c", "ball", "tree", "reason"),
    [
        ("x0 + x1 >= 1/2", "x0 >= 9", qc.Linf("3/4"), [[1, 0]], "leave room"),
        ("x1 >= 3/8", "x1 >= 9", qc.L2("1/2"), [[1, 0, 0]], "leave room"),
        ("x0 >= 1", "x0 >= 2", qc.Linf(2), [{"split": 0, "at": 0}, [1, 0], [0, 1]], "leave room"),
        ("x0 >= 1", "x0 >= 2", qc.Linf(2), [{"split": 0, "at": "1/2"}, [1, 0], [0, 1]], "integers"),
    ],
)
def test_no_rounding_loses_a_counterexample(h, c, ball, tree, reason):
    """Only x0 is whole. The first case is truly empty, and the second is not."""
    answer = qc.leq(qc.parse(h, 2), qc.parse(c, 2), [0, 0], ball, domain=qc.Domain(integer=[0]))
    assert answer == "disagree"
    problem = checker.problems.Problem(qc.certify(answer).to_dict()["problem"])
    empty = [1, 1, 0][: len(tree[-1])]
    with pytest.raises(checker.Invalid, match=f"case 1 {reason}|not on {reason}"):
        checker.branching.check_trees(problem, [[empty], tree])


def test_drup_against_enumeration():
    rng, refuted = random.Random(3), 0

    def satisfiable(clauses):
        points = itertools.product(*((v, -v) for v in range(1, 8)))
        return any(all(not set(z).isdisjoint(clause) for clause in clauses) for z in points)

    def proves(clauses, lines):
        try:
            check_drup(clauses, 7, lines)
        except checker.Invalid:
            return False
        return True

    for _ in range(60):
        clauses = [[rng.choice([v, -v]) for v in rng.choices(range(1, 8), k=3)] for _ in range(45)]
        if (lines := refutation(clauses, NEVER, 10**6)) is None:
            assert satisfiable(clauses)
            continue
        refuted += 1
        assert proves(clauses, lines)
        while not satisfiable(clauses):
            clauses.pop(rng.randrange(len(clauses)))
        assert not proves(clauses, lines)
        for _ in range(10):
            assert not proves(clauses, mutated(rng, {"lines": lines}, "lines")["lines"])
    assert refuted > 20


@pytest.mark.parametrize("diagram", [True, False])
def test_a_vote_is_equivalent_to_its_sum(diagram, monkeypatch):
    if not diagram:
        monkeypatch.setattr(circuits, "_MAX_DIAGRAM", -1000)
    rng = random.Random(4)
    for _ in range(150):
        literals = [rng.choice([1, -1]) * rng.randint(1, 5) for _ in range(rng.randint(0, 6))]
        terms = [(v, Fraction(rng.randint(-9, 9), rng.choice([1, 2]))) for v in literals]
        constant, strict = Fraction(rng.randint(-9, 9), 2), rng.random() < 0.5
        circuit = circuits.Circuit([2, 3, 4, 5])
        gate = circuit.vote(terms, constant, strict)
        with Glucose3(bootstrap_with=circuit.clauses) as solver:
            for z in itertools.product([1], *((v, -v) for v in range(2, 6))):
                value = constant + sum(weight for v, weight in terms if v in z)
                right = gate if (value > 0 if strict else value >= 0) else -gate
                assert solver.solve([*z, right])
                assert not solver.solve([*z, -right])


def test_expressions_mean_what_the_library_reads():
    rng, read = random.Random(5), 0
    operands = ["x0", "x1", "x02", "x0", "x1", "2", ".5", "1e1", "true", "(x0 - x1)", "(x1 | x2)"]
    prefixes = ["", "", "", "", "", "-", "+", "~", "not ", "−"]
    operators = ["+", "-", "*", "/", ">=", "<", "≤", ">", "&", "|", "^", "and", "or", "xor"]
    for _ in range(6000):
        words = (
            rng.choice(s) for _ in range(rng.randint(1, 5)) for s in (operators, prefixes, operands)
        )
        text = " ".join(list(words)[1:])
        try:
            expected = qc.parse(text, 3).truth_table().tolist()
        except qc.Error:
            expected = None
        try:
            points = (circuits.Point([j >> i & 1 for i in range(3)]) for j in range(8))
            found = [int(Reader(z, True).literal(text) == circuits.TRUE) for z in points]
        except checker.Invalid:
            found = None
        assert found == expected, text
        read += found is not None
    assert read > 500


def test_malformed_certificates_are_refused_with_a_reason():
    rng = random.Random(6)
    documents = [d for name in QUERIES for d in certificates(rng, name, 5)]
    documents += [qc.certify(result).to_dict() for result in examples()]
    odd = [None, True, -1, 10**30, 0.5, float("nan"), "", "1/0", "1e9", "\ud800", [], [[]], {}]
    for document in documents:
        content = json.dumps(document).encode()
        for end in rng.sample(range(len(content)), 5):
            with pytest.raises(checker.Invalid, match="cannot be read as JSON"):
                checker.check(content[:end])
        spots = list(places(document))
        for container, key in rng.sample(spots, min(len(spots), 25)):
            kept = container[key]
            for container[key] in rng.sample(odd, 4):
                accepted(document)  # Anything but `Invalid` fails the test.
            container[key] = kept
        assert accepted(document)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"format": 1', '"format": 2', "format 2"),
        ('"margin": 0', '"margin": 5, "margin": 0', "same key twice"),
        ('"margin": 0', '"margin": 0, "note": "all inputs"', "unknown field"),
        ('"margin": 0', '"margin": 0.5', "integer or a string"),
        ('"margin": 0', '"margin": "-1"', "negative"),
        ('"margin": 0', '"margin": 1', "has no margin"),
        ('"margin": 0', '"margin": "1e999999999"', "integer or a string"),
        ('"margin": 0', f'"margin": "{"9" * 200_000}"', "limit of 100,000 digits"),
        ('"margin": 0', f'"margin": {"9" * 200_000}', "cannot be read as JSON"),
        ('"margin": 0', f'"margin": {"[" * 200_000}', "cannot be read as JSON"),
        ('"radius": 1', '"radius": -1', "negative"),
        ('"hamming"', '"l1"', "needs a Hamming ball"),
        ('"x": [0, 0]', '"x": [0, 2]', "not a point of the cube"),
        ('"domain": null', '"domain": {"lower": [1, 1]}', "outside the domain"),
        ('"n": 2', '"n": 1000000000', "n is not 2"),
        ("x0 | x1", "x0 >= 1e99999 * 1e99999 * 1e99999 * 1e99999", "digits"),
        ('"lines": [', '"lines": ["999999 0", ', "variable that the clauses lack"),
    ],
    ids=lambda text: text[:30],
)
def test_reasons(old, new, reason):
    answer = qc.leq(qc.parse("x0 | x1"), qc.parse("x0 ^ x1"), [0, 0], qc.Hamming(1))
    text = json.dumps(qc.certify(answer).to_dict())
    assert old in text
    with pytest.raises(checker.Invalid, match=reason):
        checker.check(text.replace(old, new).encode())


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(path := tmp_path / "huge.json", "wb") as file:
        file.truncate(10 * reading.MAX_BYTES)
    with pytest.raises(checker.Invalid, match="larger than the limit"):
        checker.check_file(path)
