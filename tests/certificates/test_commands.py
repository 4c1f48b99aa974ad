"""`check`, `--certificate`, the exports, and the checker on its own."""

import ast
import shutil
import subprocess
import sys

import pytest

import qcformal as qc
from tests.support import ROOT

CHECKER = ROOT / "qcformal" / "checker"
QUERY = ("leq", "x0 | x1", "x0 ^ x1", "--at", "00", "--hamming")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ((*QUERY, 1), 0, "the same label at every point"),
        ((*QUERY, 2), 1, "at z = [1, 1], the hypothesis gives 1 and the target 0"),
        (("game", "arc", "n=6", "length=1", "eps=1"), 0, "V(2) >= 5/6"),
        (("dimension", "conjunctions", "--n", "2..3", "--hamming", "all"), 0, "is at least 6,"),
        (("dimension", "ltfs", "--n", "3", "--hamming", "1"), 0, "distance 1 is exactly 4."),
        (("risk", "x0 & x1 & x2", "x3 & x4 & x5", "--hamming", "1"), 0, "exactly 3/4, if z"),
    ],
)
def test_write_then_check(cli, tmp_path, arguments, status, words):
    path = tmp_path / "proof.json"
    assert cli(*arguments, "--certificate", path).status == status
    checked = cli("check", path)
    assert checked.status == 0 and checked.out.startswith("valid: ") and words in checked.out
    path.unlink()
    written = cli(*arguments, "--certificate", path, "--json").json
    assert written == {**cli(*arguments, "--json").json, "certificate": str(path)}
    assert words in cli("check", path, "--json").json["statement"]


def test_the_answer_stands_without_a_certificate(cli, tmp_path):
    (path := tmp_path / "proof.json").write_text("older")
    query = ("leq", "x0 > 0 & x1 > 0", "false", "--at", "-5,0", "--l0", 1, "--certificate", path)
    result = cli(*query)
    assert result.status == 0 and result.out.startswith("agree") and "written" not in result.out
    assert "needs features with bounds" in result.err and "not about this run" in result.err
    document = cli(*query, "--json").json
    assert (document["verdict"], document["certificate"]) == ("agree", None)
    assert "under l0" in document["certificate_error"]
    assert path.read_text() == "older"


def test_insisting_on_both_ends(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("qcformal.certificates.ends.QUICK_STEPS", 0)
    path = tmp_path / "proof.json"
    for command in (
        ("dimension", "parities", "--n", 2),
        ("game", "arc", "n=6", "length=1", "eps=1"),
    ):
        cli(*command, "--certificate", path)
        assert "Not proved" in cli("check", path).out
        cli(*command, "--certificate", path, "--both-ends")
        assert "exactly" in (out := cli("check", path).out) and "Not proved" not in out
        assert "goes with --certificate" in cli(*command, "--both-ends").err
    assert cli("risk", "x0", "x1", "--samples", 9, "--certificate", path).status == 2


def test_bad_outputs_are_refused_before_any_work(cli, tmp_path):
    qc.save(qc.parse("x0 | x1"), model := tmp_path / "h.json")
    for options, reason in [
        (("--certificate", tmp_path / "no" / "proof.json"), "no folder"),
        (("--smtlib", tmp_path), "is a folder"),
        (("--certificate", model), "also uses it"),
        (("--smtlib", tmp_path / "q", "--dimacs", tmp_path / "q"), "also uses it"),
    ]:
        result = cli("leq", model, *QUERY[2:], 1, *options)
        assert (result.status, result.out) == (2, "") and reason in result.err
    assert list(tmp_path.iterdir()) == [model]


def test_exports(cli, tmp_path):
    script, clauses = tmp_path / "q.smt2", tmp_path / "q.cnf"
    files = ("--smtlib", script, "--dimacs", clauses)
    assert cli("leq", "x0 > 0", "x0 > 1", "--at", 0, "--l2", 1, *files).status == 2
    assert not script.exists()
    assert cli("leq", "x0 > 0", "x0 > 1", "--at", 0, "--hamming", 1, "--margin", 1, *files).out
    query = qc.parse("x0 > 0"), qc.parse("x0 > 1"), [0], qc.Hamming(1)
    assert script.read_text() == qc.to_smtlib(*query, margin=1)
    assert clauses.read_text() == qc.to_dimacs(*query, margin=1)


def test_statuses_of_check(cli, tmp_path):
    cli(*QUERY, 1, "--certificate", path := tmp_path / "proof.json")
    assert cli("check", path, "--timeout", 0).status == 3
    assert cli("check", path, "--timeout", -1).status == 2
    path.write_text(path.read_text().replace('"radius": 1', '"radius": 2'))
    result = cli("check", path)
    assert result.status == 1 and result.out.startswith("invalid: ") and not result.err
    assert cli("check", path, "--json").json["valid"] is False
    for unreadable in (tmp_path / "missing.json", tmp_path):
        result = cli("check", unreadable)
        assert result.status == 2 and "cannot read" in result.err


def test_the_checker_imports_only_itself_and_the_standard_library():
    for path in CHECKER.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                assert {alias.name for alias in node.names} <= sys.stdlib_module_names
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 1 or node.module.split(".")[0] in sys.stdlib_module_names


@pytest.mark.parametrize("start", [["-m", "checker"], ["checker"]])
def test_a_copy_runs_without_any_package(cli, tmp_path, start):
    shutil.copytree(CHECKER, tmp_path / "checker", ignore=shutil.ignore_patterns("__pycache__"))
    cli(*QUERY, 1, "--certificate", tmp_path / "proof.json")
    (tmp_path / "cut.json").write_bytes((tmp_path / "proof.json").read_bytes()[:50])
    for name, status in (("proof.json", 0), ("cut.json", 1), ("missing.json", 2)):
        command = [sys.executable, "-S", "-E", *start, name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stdout) == (status, cli("check", tmp_path / name).out)
        assert "Traceback" not in done.stderr
