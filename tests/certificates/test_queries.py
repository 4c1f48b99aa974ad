"""Every answer that should have a certificate gets one, and the others say why not."""

import json
import pickle
import random
import statistics
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from qcformal.certificates import InvalidCertificate, NoCertificate, splitting
from qcformal.checker import circuits
from qcformal.core.errors import InternalError, TimedOut
from qcformal.geometry.documents import ball_from_dict
from qcformal.oracles.answers import answer_to, query_of
from tests.benchmarks import workloads
from tests.certificates.truth import cube_query, real_query, shown_false
from tests.support import reference


@pytest.mark.parametrize("name", ["leq", "leq-l2-ties"])
def test_reference_queries(name):
    for case in reference(name)["cases"]:
        if "subset-sum" in case.get("tags", ()) and len(case["x"]) > 12:
            continue
        h, c = qc.from_dict(case["h"]), qc.from_dict(case["c"])
        certificate = qc.certify(qc.leq(h, c, case["x"], ball_from_dict(case)))
        words = "the same label at every" if case["verdict"] == "agree" else "different labels"
        assert words in certificate.check()
        assert qc.from_dict(certificate.to_dict()["problem"]["target"]) == c


@pytest.mark.parametrize("name", workloads.STORED[:4])
def test_workload_certificates_are_small(name):
    load = workloads.stored(name)
    answers = [qc.leq(*load.models(), x, load.ball()) for x in load.points[~load.disagree][:9]]
    assert statistics.median(qc.certify(answer).size for answer in answers) < 100_000


def test_every_pair_on_the_cube():
    rng, methods = random.Random(0), Counter()
    for _ in range(600):
        query, options = cube_query(rng)
        answer = qc.leq(*query, **options, backend="enumerate")
        document = qc.certify(answer).to_dict()
        assert document["verdict"] == answer.verdict
        methods[document["proof"]["method"]] += 1
    assert min(methods[name] for name in ("point", "drup", "multipliers")) >= 10


@pytest.mark.parametrize("whole", [False, True])
def test_halfspaces_with_domains_and_margins(whole):
    rng, splits = random.Random(1), 0
    for _ in range(150):
        query, options = real_query(rng, whole=whole)
        document = qc.certify(qc.leq(*query, **options)).to_dict()
        assert not shown_false(document)
        splits += "split" in json.dumps(document["proof"])
    assert splits or not whole


@pytest.mark.parametrize("ball", [qc.Hamming(4), qc.L1(4), qc.L2(2)])
def test_many_one_hot_groups(ball):
    rng, splits = np.random.default_rng(0), 0
    domain = qc.Domain(one_hot=np.arange(12).reshape(4, 3).tolist())
    for _ in range(4):
        weights, x = rng.integers(-500, 500, 12), np.eye(3, dtype=int)[rng.integers(3, size=4)]
        h, c = (qc.Halfspace(weights, k - 40 - weights @ x.ravel()) for k in (0, 3))
        answer = qc.leq(h, c, x.ravel(), qc.Hamming(4), domain=domain)
        if answer.verdict == "agree":  # These balls hold the same points of the domain.
            certificate = qc.certify(_said_to_agree(h, c, x.ravel(), ball, domain=domain))
            splits += "split" in json.dumps(certificate.to_dict())
    assert splits


def test_imported_models_on_real_features():
    rng, found = random.Random(2), 0
    for _ in range(60):
        query, options = real_query(rng, ("forest", "linear_classifier"))
        answer = qc.leq(*query, **options)
        found += answer.verdict == "disagree"
        assert not shown_false(qc.certify(answer).to_dict())
    assert 10 < found < 60


def test_fitted_estimators_on_the_cube():
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression, RidgeClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    rows = np.random.default_rng(0).integers(0, 2, (200, 8))
    labels = np.array(["low", "mid", "high"])[np.digitize(rows[:, :6].sum(axis=1), [3, 4])]
    forest, large, tree, linear, plain = (
        qc.from_sklearn(estimator.fit(rows, labels))
        for estimator in (
            RandomForestClassifier(3, max_depth=3, random_state=0),
            RandomForestClassifier(8, random_state=0),
            DecisionTreeClassifier(random_state=0),
            make_pipeline(StandardScaler(), LogisticRegression()),
            RidgeClassifier(alpha=10),
        )
    )
    for h, c in ((forest, tree), (large, tree), (linear, plain)):
        answers = {a.verdict: a for a in qc.LEQ(c, qc.Hamming(1)).batch(h, rows[:40])}
        assert len(answers) == 2
        assert not any(shown_false(qc.certify(answer).to_dict()) for answer in answers.values())


def test_the_words_name_the_ball_the_domain_and_the_margin():
    h, c = qc.Halfspace([1, 0], "-33/2"), qc.Halfspace([0, 0], -1)
    domain = qc.Domain(lower=0, upper=16, frozen=[1])
    answer = qc.leq(h, c, [16, 3], qc.L2(squared=2), domain=domain, margin="1/2")
    lines = qc.certify(answer).check().splitlines()
    assert lines[0] == (
        "The hypothesis and the target in this certificate give the same label at every point z "
        "of R^2 that is within l2 distance sqrt(2) of x, and lies in the domain below, and puts "
        "the target's score at least 1/2 away from a tie."
    )
    assert lines[4] == "  domain      frozen [1]; lower [0, 0]; upper [16, 16]"


def test_numbers_of_any_range():
    tiny, huge = Fraction(1, 10**5000), 10**5000
    for ball in (qc.L1(1), qc.L2(1), qc.Linf(1), qc.Hamming(1)):
        for shift in (0, tiny):
            h, c = qc.Halfspace([huge, 1e-320], -tiny), qc.Halfspace([huge, 1e-320], -tiny - shift)
            answer = qc.leq(h, c, [0, 0], ball)
            assert qc.certify(answer).to_dict()["verdict"] == answer.verdict


def test_saving_loading_and_pickling(tmp_path):
    from qcformal.models.imported import LinearClassifier

    h, c = (LinearClassifier([[1]], [b], [0.1, "é"]) for b in (0, -1))
    certificate = qc.certify(qc.leq(h, c, [0], qc.Linf(1)))
    qc.save(certificate, path := tmp_path / "proof.json")
    assert qc.load(path) == certificate == pickle.loads(pickle.dumps(certificate))
    assert path.stat().st_size == certificate.size
    assert repr(certificate).startswith("<Certificate: claims 'disagree'")
    forged = qc.from_dict({**certificate.to_dict(), "verdict": "agree"})
    with pytest.raises(InvalidCertificate, match="method of the proof"):
        forged.check()
    with pytest.raises(TimedOut):
        certificate.check(timeout=0)


def test_results_without_a_certificate():
    box, one, real = qc.BlackBox(lambda z: z[0], 2), qc.parse("x0", 2), qc.parse("x0>0 & x1>0")
    hard = workloads.stored("ltf-subset-sum")
    for result, reason in [
        (qc.leq(box, one, [0, 0], qc.Hamming(1)), "black box"),
        (qc.leq(box, qc.parse("x1"), [0, 0], qc.Hamming(1)), "black box"),
        (qc.leq(real, real, [0, 0], qc.L0(1)), "needs features with bounds"),
        (qc.leq(*hard.models(), hard.points[0], hard.ball(), timeout=0), "'unknown'"),
        (qc.Answer("agree"), "built by hand"),
        (qc.Bounds(1, 1), "these Bounds"),
    ]:
        with pytest.raises(NoCertificate, match=reason):
            qc.certify(result)
    with pytest.raises(TypeError, match="one answer at a time"):
        qc.certify(qc.LEQ(one, qc.Hamming(1)).batch(one, [[0, 0]]))
    with pytest.raises(TypeError, match="must be an answer"):
        qc.certify("agree")


def _said_to_agree(h, c, x, ball, **options):
    """An answer that a faulty engine might give."""
    query = query_of(qc.leq(h, c, x, ball, timeout=0, **options))
    return answer_to(*query, qc.Verdict.AGREE, None, None)


def test_limits_give_no_certificate(monkeypatch):
    hard = workloads.stored("ltf-subset-sum")
    (h, c), x = hard.models(), hard.points[~hard.disagree][0]
    linear = _said_to_agree(h, c, x, hard.ball())
    clausal = _said_to_agree(h, qc.parse(f"({c}) | false", 64), x, hard.ball())
    for answer in (linear, clausal):
        with pytest.raises(NoCertificate, match="within the timeout"):
            qc.certify(answer, timeout=0.5)
    monkeypatch.setattr(splitting, "MAX_NODES", 10)
    monkeypatch.setattr(circuits, "MAX_LITERALS", 100)
    for answer in (linear, clausal):
        with pytest.raises(NoCertificate, match="limit"):
            qc.certify(answer)


@pytest.mark.parametrize(
    ("h", "c", "ball"),
    [
        ("x0 >= 1", "x0 > 1", qc.L2(1)),
        ("x0 >= 1", "x0 > 1", qc.L1(1)),
        ("x0 & x1", "x0", qc.Hamming(1)),
        ("x0 ^ x1", "x0", qc.Hamming(1)),
    ],
)
def test_a_wrong_answer_is_never_certified(h, c, ball):
    with pytest.raises(InternalError):
        qc.certify(_said_to_agree(qc.parse(h, 2), qc.parse(c, 2), [0, 0], ball))
