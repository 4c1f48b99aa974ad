"""The report, from the command line and in a real browser."""

import dataclasses
import json
import os
import shutil

import pytest
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc
from tests.pipelines.census import census, one_hot, ordinal

HOSTILE = '</td><img src=x onerror="document.title=1"><script>document.title=2</script>{{7*7}}'


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture(scope="module")
def found():
    frame, labels = census(120)
    frame["occupation"] = frame["occupation"].replace("Sales", HOSTILE)
    frame.index = [f"<b>{name}" for name in frame.index]
    names = [["no\u202e", HOSTILE][label] for label in labels]
    small = ordinal(DecisionTreeClassifier(max_depth=2, random_state=0)).fit(frame, names)
    big = one_hot(DecisionTreeClassifier(max_depth=5, random_state=0)).fit(frame, names)
    frame.loc[frame.index[3], "grade"] = 99
    return qc.compare(small, big, frame, qc.Box({"age": 2, "sex": 1}), choose="fewest")


def test_the_page_shows_the_gate_first_and_keeps_text_as_text(browser, found, tmp_path):
    found.to_html(path := tmp_path / "report.html", fail_above="1%", sources=[HOSTILE])
    browser.get(path.as_uri())

    def each(selector, attribute):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => e.{attribute})"
        return browser.execute_script(script, selector)

    order = ["verdict", "curve", "rules", "slices", "worst", "assumed", "signature"]
    assert each("section", "id") == order and each("h1", "innerText") == ["Gate failed"]
    assert browser.title == "Model comparison" and each("script, img, link, b b", "id") == []
    (text,) = each("body", "innerText")
    assert HOSTILE in text and "no\\u202e" in text and found.invalid[3] in text
    assert f"With a counterexample: {found.counts['disagree']}." in text and "<svg" not in text
    assert all(width > 0 for width in each("svg", "getBoundingClientRect().width"))
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    for width in (1200, 500):
        browser.set_window_size(width, 800)
        assert each("html", "scrollWidth") == each("html", "clientWidth")
        assert each(".slice td", "scrollWidth") == each(".slice td", "clientWidth")


def test_the_page_states_the_box_in_full_and_shows_rows_that_differ_only_nearby():
    h, c = qc.parse("x0 >= 1"), qc.parse("x0 >= 2")
    page = qc.compare(h, c, [[1]] * 12 + [[-5]] * 2, qc.Box([12345])).to_html()
    assert "x0 ± 12345" in page
    assert (page.count("the row itself"), page.count("x0: -5 →")) == (8, 2)


def test_an_unusable_row_keeps_the_gate_from_passing(found):
    lower, upper = found.robust.lower, found.robust.upper
    for rate, words in [(lower, "Gate undecided"), (upper, "Gate passed"), (None, "No gate")]:
        page = dataclasses.replace(found, _inputs=None).to_html(fail_above=rate)
        assert words in page and "(age ± 2, sex to any category)" in page


def test_the_robustness_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x0,x1,truth,team\n1,1,0,a\n4,5,0,a\n6,5,1,b\n9,9,0,b\n")
    command = "robustness", "x0 + 2*x1 >= 15", "t.csv", "--linf", 1, "--labels", "truth"
    more = "--slice-by team --choose fewest --exact-radius --certificates proofs --fail-above 25%"
    done = cli(*command, *more.split(), "-o", "report.html", "-o", "rows.csv")
    assert done.status == 1 and "Robust accuracy: 25%" in done.out
    assert [row.radius.value for row in qc.read_results("rows.csv")][::3] == [4, 4]
    assert "Gate failed" in (tmp_path / "report.html").read_text("utf-8")
    verdicts = [json.loads(p.read_text())["verdict"] for p in sorted(tmp_path.glob("proofs/*"))]
    assert verdicts == ["agree", "disagree", "disagree", "agree"]
    assert cli("check", "proofs/row-0.json").status == 0
    assert cli(*command, "--json").json["robust_accuracy"]["lower"] == "1/4"
    assert cli(*command[:-1], "nothing").status == 2
