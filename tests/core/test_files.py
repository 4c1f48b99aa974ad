import json
from fractions import Fraction

import pytest

import qcformal as qc


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_decimal_in_a_file_means_the_decimal(tmp_path, encoding):
    path = tmp_path / "model.json"
    path.write_text('{"kind": "ltf",\r\n "weights": [0.1, "1/3", 2e1], "bias": -1}', encoding)
    assert qc.load(path).weights == (Fraction(1, 10), Fraction(1, 3), 20)


def test_saving_is_exact_and_versioned(tmp_path):
    path = tmp_path / "model.json"
    model = qc.Halfspace([0.5, 3, 10**5000], "1/3", strict=True)
    qc.save(model, path)
    document = json.loads(path.read_text())
    assert (document["format"], document["weights"][:2], document["bias"]) == (1, ["1/2", 3], "1/3")
    assert qc.load(path) == model


def test_a_failed_save_loses_nothing(tmp_path):
    path = tmp_path / "model.json"
    qc.save(qc.parse("x0"), path)
    with pytest.raises(qc.InvalidType, match="cannot be saved"):
        qc.save(qc.BlackBox(sum, 1), path)
    with pytest.raises(qc.InvalidValue, match="cannot write"):
        qc.save(qc.parse("x0"), tmp_path / "missing" / "model.json")
    assert qc.load(path) == qc.parse("x0")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not valid JSON"),
        ('{"kind": "ltf", "weights": [1', "line 1"),
        ("[1]", "JSON object"),
        ('{"weights": [1]}', "kind"),
        ('{"kind": "net"}', "unknown kind 'net'"),
        ('{"kind": "ltf", "format": 2}', "format 2"),
        ('{"kind": "ltf", "weights": [1]}', "needs the field 'bias'"),
        ('{"kind": "ltf", "weights": [1], "bias": 0, "stirct": true}', "no field 'stirct'"),
        ('{"kind": "ltf", "weights": [1], "bias": 0, "bias": 1}', "twice"),
        ('{"kind": "ltf", "weights": [NaN], "bias": 0}', "finite"),
        ('{"kind": "ltf", "weights": [1e999999999], "bias": 0}', "exponent"),
        ('{"kind": "ltf", "weights": "12", "bias": 0}', "weights must be a list"),
        ('{"kind": "formula", "n": 1, "expression": 5}', "string"),
        pytest.param("[" * 100_000, "nested", id="nested"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(tmp_path, content, cause):
    path = tmp_path / "broken.json"
    path.write_text(content)
    with pytest.raises(qc.Error, match=f"broken.json.*{cause}"):
        qc.load(path)
