import shlex

import pytest

import qcformal as qc
from qcformal.plots.learning import queries_by_sample, query_curve
from tests.learning.reference import consistent


@pytest.mark.parametrize(
    "learner",
    [
        *("conjunction", "monotone", "winnow", "perceptron", "cutting-plane"),
        *(f"{name} --class conjunctions" for name in ("soa", "halving", "erm")),
    ],
)
def test_every_learner_runs(cli, learner):
    sample = "--at", "0000", "--at", "1101"
    result = cli(
        "learn", "x0 & x2", "--hamming", 1, *sample, "--json", "--learner", *learner.split()
    )
    report = result.json
    assert (result.status, report["status"], report["samples"]) == (0, "consistent", 2)
    h = qc.from_dict(report["hypothesis"])
    assert consistent(h, qc.Conjunction(4, [0, 2]), ["0000", "1101"], 1)
    assert learner == "cutting-plane" or report["queries"] <= report["query_bound"]


def test_files_are_written(cli, tmp_path):
    h, log, plot = (tmp_path / name for name in ("h.json", "log.json", "plot.svg"))
    files = "--save", h, "--transcript", log, "--plot", plot
    result = cli("learn", "x0 & ~x2", "--n", 6, "--hamming", 1, "--epsilon", "0.1", *files)
    assert result.status == 0 and "around all 96 points" in result.out
    assert qc.load(log).replay(qc.ConjunctionLearner(6)).hypothesis == qc.load(h)
    assert "bound: 103" in plot.read_text()


def test_a_table_of_real_points(cli, tmp_path):
    (data := tmp_path / "points.csv").write_text("a,b,c\n0.1,0.2,1\n-1,0.5,2\n")
    result = cli(
        "learn", "x0 - x1 >= 0", "--l2", "1/2", "--margin", "0.1", "--data", data, "--json"
    )
    assert result.json["status"] == "consistent" and len(result.json["hypothesis"]["weights"]) == 3
    assert "line 2" in cli("learn", "x0", "--hamming", 1, "--data", data).err


def test_an_unfinished_run_exits_as_unknown(cli):
    for limit, status in (("--max-queries", "budget"), ("--timeout", "unknown")):
        result = cli("learn", "x0 & x1", "--hamming", 1, "--samples", 5, limit, 0)
        assert result.status == 3 and result.out.startswith(status)


def test_the_transcript_outlives_an_error(cli, tmp_path):
    result = cli(
        "learn", "x0 ^ x1", "--hamming", 2, "--at", "00", "--transcript", tmp_path / "t.json"
    )
    assert result.status == 2 and "not a linear model" in result.err
    assert qc.load(tmp_path / "t.json").fits(qc.Parity(2, [0, 1]), qc.Hamming(2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x0 --hamming 1", "give a sample"),
        ("x0 --hamming 1 --epsilon 2", "epsilon"),
        ("x0 --hamming 1 --samples -1", "--samples"),
        ("x0 --hamming 1 --samples 1 --delta 0.1", "--delta"),
        ("x0 --hamming 1 --samples 1 --learner best", "--learner"),
        ("x0 --hamming 1 --samples 1 --learner soa", "--class"),
        ("x0 --hamming 1 --at 10 --at 1", "coordinates"),
        ("x0 --hamming 1 --at 1 --plot x.txt", "suffix"),
        ("x0 --hamming 1 --at 1 --save a.json --transcript a.json", "different files"),
        ("'x0 >= 0' --l2 1 --at 1 --learner winnow", "cube"),
    ],
)
def test_bad_input(cli, arguments, message):
    result = cli("learn", *shlex.split(arguments))
    assert result.status == 2 and message in result.err and "Traceback" not in result.err


def test_plots_show_the_counts():
    oracle = qc.LEQ(qc.Conjunction(8, [0]), qc.Hamming(1))
    runs = [qc.learn(qc.ConjunctionLearner(8), oracle, qc.Uniform(8).sample(m)) for m in (3, 9)]
    curve, bound = query_curve(runs[1], bound=18).axes[0].lines
    assert curve.get_xydata()[-1].tolist() == [runs[1].mistakes, runs[1].queries]
    assert list(bound.get_ydata()) == [18, 18]
    dots, bound = queries_by_sample(runs, bound=lambda m: m + 9).axes[0].lines
    assert list(dots.get_ydata()) == [run.queries for run in runs]
    assert list(bound.get_ydata()) == [12, 18]
