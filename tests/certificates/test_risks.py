"""Certificates for exact risks, against the definition."""

import itertools
import math
import pickle
import random
from fractions import Fraction

import pytest

import qcformal as qc
from qcformal.certificates import NoCertificate
from tests.certificates.truth import accepted, mutated

CUBE = list(itertools.product((0, 1), repeat=4))


def _model(rng):
    return rng.choice(
        [
            qc.LTF([rng.randint(-3, 3) for _ in range(4)], rng.randint(-2, 2)),
            qc.Conjunction(4, rng.sample(range(4), 2)),
            qc.Parity(4, rng.sample(range(4), 2)),
            qc.TruthTable([rng.random() < 0.2 for _ in CUBE]),
        ]
    )


def _true_risk(document, entry):
    h, c = (qc.from_dict(document[side]) for side in ("hypothesis", "target"))
    law, frozen = document["distribution"], (document["domain"] or {}).get("frozen", [])
    if law["kind"] == "finite":
        centres = zip(law["points"], map(Fraction, law["masses"]), strict=True)
    else:
        chances = list(map(Fraction, law["probabilities"]))
        masses = (
            math.prod(p if v else 1 - p for v, p in zip(x, chances, strict=True)) for x in CUBE
        )
        centres = zip(CUBE, masses, strict=True)
    return sum(
        mass
        for x, mass in centres
        if any(
            h(z) != c(z if document["loss"] == "exact" else x)
            for z in CUBE
            if sum(a != b for a, b in zip(x, z, strict=True)) <= entry["ball"]["radius"]
            and all(x[i] == z[i] for i in frozen)
        )
    )


@pytest.mark.parametrize("loss", ["exact", "constant"])
@pytest.mark.parametrize("law", ["uniform", "product", "finite"])
def test_risks_and_their_mutations(loss, law):
    rng, outcomes = random.Random(3), []
    for _ in range(6):
        distribution = {
            "uniform": qc.Uniform(4),
            "product": qc.Product([rng.choice([0, 1, "1/3", "2/7", "4/5"]) for _ in range(4)]),
            "finite": qc.Finite(rng.sample(CUBE, 3), ["1/2", "1/3", "1/6"]),
        }[law]
        domain = rng.choice([None, qc.Domain(frozen=[rng.randrange(4)])])
        models, balls = (_model(rng), _model(rng)), [qc.Hamming(r) for r in (1, 0, 2)]
        curve = qc.robust_risk_curve(*models, balls, distribution, loss=loss, domain=domain)
        assert f"exactly {curve[0]}, if z" in qc.certify(curve[0]).check()
        document = qc.certify(curve).to_dict()
        for risk, entry in zip(curve, document["risks"], strict=True):
            assert Fraction(entry["at_least"]) == Fraction(entry["at_most"]) == risk.value
            assert risk.value == _true_risk(document, entry)
        for part in ["hypothesis", "target", "distribution", "risks", "risks"] * 3:
            outcomes.append(accepted(changed := mutated(rng, document, part)))
            for entry in changed["risks"] if outcomes[-1] else ():
                lower, upper = (Fraction(entry[end]) for end in ("at_least", "at_most"))
                assert lower <= _true_risk(changed, entry) <= upper
    assert 0 < sum(outcomes) < len(outcomes)


def test_only_the_variables_that_are_read_count():
    h, c = qc.Conjunction(500, [3, 40, 499]), qc.Conjunction(500, [0, 1, 2])
    assert (
        "exactly 3/4," in qc.certify(qc.robust_risk(h, c, qc.Hamming(1), qc.Uniform(500))).check()
    )
    risk = qc.robust_risk(qc.Conjunction(500, range(30)), c, qc.Hamming(1), qc.Uniform(500))
    with pytest.raises(NoCertificate, match="more than 24 variables"):
        qc.certify(risk)


def test_margins_groups_and_other_sets():
    h, c = qc.LTF([2, -4, 1, 3], -2), qc.LTF([1, 3, -2, 2], -1)
    law, ball = qc.Product([1, 0, "1/3", "1/4"]), qc.Hamming(1)
    grouped = qc.robust_risk(h, c, ball, law, domain=qc.Domain(one_hot=[[0, 1]]))
    for risk in [
        grouped,
        qc.robust_risk(h, c, ball, qc.LogLipschitz(4, {(0, 1): [2, 1, 1, 3]})),
        qc.robust_risk(h, c, ball, qc.Uniform(4), margin=1),
        qc.robust_risk(h, c, qc.Perturbation(lambda x: [x[::-1]]), law),
    ]:
        assert risk.value > 0 and f"exactly {risk}," in qc.certify(risk).check()
    document = qc.certify(grouped).to_dict()
    for outside in ([1, "1/2"], ["1/2", 0]):
        document["distribution"]["probabilities"][:2] = outside
        with pytest.raises(qc.InvalidValue, match="outside the domain"):
            qc.from_dict(document).check()


def test_distributions_must_be_distributions():
    same = qc.parse("x0"), qc.parse("x0"), qc.Hamming(1)
    for law, key, forged in [
        (qc.Uniform(1), "probabilities", [2]),
        (qc.Finite(["0", "1"]), "masses", [2, -1]),
        (qc.Finite(["0", "1"]), "masses", [1, 1]),
    ]:
        document = qc.certify(qc.robust_risk(*same, law)).to_dict()
        document["distribution"][key] = forged
        assert not accepted(document)


def test_real_points():
    h, c, law = qc.parse("x0 > 1 & x0 < 9"), qc.parse("x0 > 2"), qc.Finite([[0], [2], [5]])
    assert "exactly 1/3," in qc.certify(qc.standard_risk(h, c, law)).check()
    risk = qc.robust_risk(h, c, qc.Linf("1/2"), law)
    assert "exactly 1/3," in qc.certify(risk).check()
    risk = qc.robust_risk(h, h, qc.L0(1), law)
    words = qc.certify(risk).check()
    assert "at least 0 and at most 1," in words and "Not proved" in words
    with pytest.raises(NoCertificate, match="under l0"):
        qc.certify(risk, ends="both")
    risk = qc.robust_risk(qc.Halfspace([1], -1), qc.Halfspace([1], -2), qc.L2(1), law)
    assert "exactly 2/3," in qc.certify(risk).check()
    assert "at least 2/3 and at most 1," in qc.certify(risk, ends="lower").check()


def test_what_has_no_certificate():
    box = qc.BlackBox(lambda x: int(x[0]), 2)
    risk = qc.robust_risk(box, qc.parse("x1"), qc.Hamming(1), qc.Finite(["00"]))
    stored = pickle.loads(pickle.dumps(risk))
    assert stored == risk
    late = qc.robust_risk(box, box, qc.Hamming(1), qc.Finite(["00"]), timeout=0)
    for result, reason in [(risk, "black box"), (stored, "these Bounds"), (late, "only bounded")]:
        with pytest.raises(NoCertificate, match=reason):
            qc.certify(result)
