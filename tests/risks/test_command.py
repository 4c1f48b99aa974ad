import pytest

PAIR = ("x3 & x4 & x5", "x0 & x1 & x2")


def test_one_radius_and_the_whole_curve(cli, tmp_path):
    assert "is 3/4 (0.75)" in cli("risk", *PAIR, "--hamming", 1).out
    outcome = cli("risk", *PAIR, "--json", "--plot", tmp_path / "risk.svg")
    assert [entry["lower"] for entry in outcome.json["curve"]] == ["7/32", "3/4", "63/64", *[1] * 4]
    assert outcome.status == 0 and (tmp_path / "risk.svg").stat().st_size


@pytest.mark.parametrize(
    ("arguments", "risk"),
    [
        (["x0", "false", "--hamming", 0, "--probabilities", "0.1", "--n", 3], "1/10"),
        (["x1", "false", "--hamming", 0, "--probabilities", "0.1,1/3,1"], "1/3"),
        (["x0 & x1", "false", "--hamming", 2, "--frozen", 0, "--curve"], "1/2"),
        (["x0 & x1", "x0 & x1", "--hamming", 1, "--constant-in-ball"], "3/4"),
        (["true", "x0 + x1 >= 2", "--hamming", 0, "--margin", 2], "1/4"),
    ],
)
def test_options(cli, arguments, risk):
    assert cli("risk", *arguments, "--json").json["risk"]["upper"] == risk


def test_a_table_and_an_estimate(cli, tmp_path):
    (data := tmp_path / "data.csv").write_text("0\n0.5\n1.5\n9\n")
    query = ["risk", "x0 >= 1", "x0 >= 2", "--data", data, "--l2", "0.5", "--json"]
    assert cli(*query, "--curve").json["risk"]["lower"] == "1/2"
    estimate = cli(*query, "--samples", 900, "--confidence", "0.999").json["risk"]
    assert 0.4 < estimate["lower"] < 0.5 < estimate["upper"] < 0.6


def test_a_risk_near_an_end_is_not_rounded_onto_it(cli):
    long = " & ".join(f"x{i}" for i in range(1200))
    assert "about 5.80771e-362" in cli("risk", long, "false", "--hamming", 0).out
    assert "about 1 - 5.80771e-362" in cli("risk", long, "true", "--hamming", 0).out


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--hamming", 1, "--timeout", 0], 3, "between 0 and 1"),
        (["--l2", 1], 2, "--data"),
        (["--probabilities", "1.5"], 2, "probabilities[0]"),
        (["--samples", 0], 2, "samples"),
    ],
)
def test_unknown_and_bad_input(cli, options, status, message):
    outcome = cli("risk", *PAIR, *options)
    assert outcome.status == status and message in outcome.out + outcome.err
