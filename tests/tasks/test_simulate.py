import numpy as np
import pytest

from qcformal import tasks
from qcformal.plots import tasks as figures

QUICK = {
    "intervals": "--m 50 --trials 3",
    "growth": "--m 20,40 --trials 2",
    "spheres": "--d 6 --steps 50 --samples 200",
    "caps": "--d 20,30 --trials 500",
    "table": "--d 8 --k 2 --trials 1",
    "conjecture": "--d 50 --budget 120 --trials 3",
    "defence": "--m 30 --budget 50 --trials 2 --unlabelled 500",
}


@pytest.mark.parametrize("name", QUICK)
def test_each_experiment_repeats_and_draws(cli, tmp_path, name):
    command = ["simulate", name, *QUICK[name].split(), "--seed", 5]
    first = cli(*command, "--json", "--plot", tmp_path / "figure.svg")
    assert first.status == 0 and first.json["seed"] == 5 and first.json["rows"]
    assert "<svg" in (tmp_path / "figure.svg").read_text()
    assert cli(*command, "--json").json == first.json
    assert first.json["title"] in cli(*command).out


@pytest.mark.parametrize("name", QUICK)
def test_a_time_out_is_unknown(cli, tmp_path, name):
    options = ["--timeout", 0, "--json", *["--plot", tmp_path / "a.svg"] * (name == "growth")]
    assert cli("simulate", name, *QUICK[name].split(), *options).status == 3


def test_the_command_reports_the_librarys_figures(cli):
    row = cli("simulate", "intervals", "--m", 50, "--trials", 3, "--open", "--json").json["rows"][0]
    expected = tasks.interval_risks(50, 1, trials=3, closed=False).adversarial_risk
    assert row["adversarial_risk"] == expected.to_dict()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("intervals --gap -1", "gap"),
        ("intervals --k 2", "odd"),
        ("intervals --adversary fox", "--adversary"),
        ("intervals --workers 0", "--workers"),
        ("growth --m 5,x", "--m"),
        ("spheres --scoring other", "scoring"),
        ("caps --mass 2", "mass"),
        ("table --d 4 --k 9", "d of at least 9"),
        ("defence --plot figure.txt", "suffix"),
    ],
)
def test_bad_input(cli, arguments, words):
    outcome = cli("simulate", *arguments.split())
    assert outcome.status == 2 and words in outcome.err and "Traceback" not in outcome.err


def test_figure_1_draws_the_error_set():
    setting = tasks.interval_experiment(30, 0.7)
    classifier = setting.train()
    drawn = figures.neighbour_boundary(setting.task, classifier).axes[0].collections
    for lines, errors in zip(drawn, classifier.error_intervals(setting.task), strict=True):
        assert np.array(lines.get_segments())[:, :, 0] == pytest.approx(errors)


def test_the_success_curve_is_drawn():
    setting = tasks.interval_experiment(30, 1)
    reports = tasks.attack_curve(setting, tasks.IntervalHunter(), [0, 50], trials=3)
    line = figures.attack_curve(reports).axes[0].containers[1].lines[0]
    assert list(line.get_ydata()) == [report.success.value for report in reports]
