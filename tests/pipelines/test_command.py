"""Pipelines and raw tables at the command line."""

import json

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import qcformal as qc
from tests.pipelines.test_auditing import BIG, BOX, MODELS, ROWS, SMALL

skops = pytest.importorskip("skops.io")


@pytest.fixture
def run(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    for name, model in zip(("small.json", "big.json"), MODELS, strict=True):
        qc.save(model, name)

    def call(line):
        return (outcome := cli(*line.split())).status, outcome.out, outcome.err

    return call


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", lambda path: ROWS.to_csv(path)),
        ("t.csv", lambda path: ROWS.to_csv(path, sep=";", decimal=",", na_rep="NA", index=False)),
        ("t.parquet", ROWS.to_parquet),
    ],
)
def test_a_file_gives_what_its_frame_gives(run, name, write):
    write(name)
    status, out, _ = run(
        f"compare small.json big.json {name} --box age=2,hours=3 -o r.csv -o r.html"
    )
    rows, expected = qc.read_results("r.csv"), qc.compare(*MODELS, ROWS, BOX).rows
    assert (status, "age: whole" in out) == (0, True)
    assert [(r.verdict, r.counterexample) for r in rows] == [
        (r.verdict, r.counterexample) for r in expected
    ]


def test_skops_files_and_a_bad_line(run):
    skops.dump(SMALL, "small.skops")
    skops.dump(BIG, "big.skops")
    ROWS.astype({"age": object}).replace({"age": {ROWS["age"].iloc[0]: "old"}}).to_csv("t.csv")
    status, out, _ = run("compare small.skops big.skops t.csv --l0 1 --domain-from-data")
    assert status == 0
    assert "line 2: age is 'old', not a finite number" in out
    assert f"hours: at least {ROWS['hours'].min()}; at most {ROWS['hours'].max()}; whole" in out
    assert "predict confirms" in out


def test_a_table_of_text_alone_whose_categories_have_spaces(run):
    frame = pd.DataFrame({"job": [" a", " b", " 01"] * 2, "land": [" NA", " EU"] * 3})
    fitted = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(frame, [0, 1, 1] * 2)
    qc.save(qc.from_model(fitted), "m.json")
    frame.to_csv("t.csv", index=False)
    rows = json.loads(run("robustness m.json t.csv --l0 1 --json")[1])["rows"]
    assert [row["target_label"] for row in rows] == fitted.predict(frame).tolist()
    assert rows[1]["changes"] == [[" b", " a"]]


def test_one_row(run):
    row = next(r for r in qc.compare(*MODELS, ROWS, qc.Box({"sex": 1})).rows if r.moved)
    at = ",".join(f"{k}={v}" for k, v in ROWS.iloc[row.row].fillna("").items())
    status, out, _ = run(f"leq small.json big.json --at {at} --box sex=1")
    assert (status, row.change in out) == (1, True)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_of_words_alone_is_split(run, delimiter):
    frame = pd.DataFrame({"job": ["sales rep", "cook", "cook"], "land": ["east", "west", "east"]})
    fitted = make_pipeline(OneHotEncoder(), LogisticRegression(C=100)).fit(frame, [0, 1, 1])
    qc.save(qc.from_model(fitted), "m.json")
    frame.to_csv("t.csv", index=False, sep=delimiter)
    rows = json.loads(run("robustness m.json t.csv --l0 1 --json")[1])["rows"]
    assert [row["target_label"] for row in rows] == [0, 1, 1]


def test_a_header_alone_and_a_row_of_units(run, tmp_path):
    head, *body = ROWS[:3].to_csv(index=False).splitlines(keepends=True)
    (tmp_path / "t.csv").write_text(head)
    status, _, err = run("robustness big.json t.csv --box age=1")
    assert status == 2 and "no row of numbers below its header" in err
    (tmp_path / "t.csv").write_text("".join([head, "-,,-,,-,-\n", *body]))
    status, out, _ = run("robustness big.json t.csv --box age=1")
    assert status == 0 and "line 2: dashes below the header look like units" in out


@pytest.mark.parametrize("command", ["risk small.json big.json", "learn big.json"])
def test_commands_on_numbers_point_to_compare(run, command):
    ROWS.to_csv("t.csv")
    status, _, err = run(f"{command} --data t.csv --l0 1")
    assert status == 2 and "has categories" in err and "compare" in err
