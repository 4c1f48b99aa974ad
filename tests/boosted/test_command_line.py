import numpy as np
import pytest

import qcformal as qc
from tests.boosted.support import data

xgb, lgb, pandas = map(pytest.importorskip, ("xgboost", "lightgbm", "pandas"))
NAMES = ["mean size", "age", "gain", "código"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, (x, y) = tmp_path_factory.mktemp("models"), data()
    table = pandas.DataFrame(x, columns=NAMES)
    big = xgb.XGBClassifier(n_estimators=6, max_depth=3, n_jobs=1, base_score=0.5).fit(table, y)
    small = lgb.LGBMClassifier(n_estimators=2, num_leaves=3, n_jobs=1, verbose=-1).fit(table, y)
    for name in ("big.json", "big.ubj"):
        big.save_model(folder / name)
    big.get_booster().dump_model(folder / "dump.json", dump_format="json")
    small.booster_.save_model(folder / "small.txt")
    qc.save(qc.from_model(big), folder / "ours.json")
    table[NAMES[::-1]][:80].to_csv(folder / "rows.csv", index=False)
    return folder, table[:80], big, small


@pytest.fixture
def models(saved, monkeypatch):
    monkeypatch.chdir(saved[0])
    return saved[1:]


DUMP = ["dump.json", "--base-margin", "0", "--feature-names", ",".join(NAMES)]


@pytest.mark.parametrize("big_file", [["big.json"], ["big.ubj"], ["ours.json"], DUMP])
def test_every_format_of_one_model_gives_the_rows_of_predict(big_file, models, cli):
    table, big, small = models
    cli("compare", "small.txt", *big_file, "rows.csv", "--linf", "0", "-o", "found.csv")
    differ = big.predict(table) != small.predict(table)
    assert differ.any()
    assert np.array_equal(pandas.read_csv("found.csv")["verdict"] == "disagree", differ)


def test_the_other_commands_take_the_options(models, cli):
    at = ["--at", "0,0,0,0", "--linf", "1"]
    assert cli("leq", "big.ubj", *DUMP, *at).status == 0
    assert cli("leq", "dump.json", *DUMP, "--base-margin", "9", *at).status == 1
    for command in (
        ["robustness", *DUMP, "rows.csv"],
        ["risk", "big.ubj", *DUMP, "--data", "rows.csv"],
    ):
        assert "error" not in cli(*command, "--linf", "0.1", "--json").json
    for arguments, cause in [
        (["big.json", "dump.json"], "--n and --base-margin"),
        (["dump.json", *DUMP], "once for each"),
        (["big.json", "small.txt", "--base-margin", "0"], "once for each"),
        (["big.json", "small.txt", "--decision", "argmin"], "for ONNX"),
    ]:
        outcome = cli("leq", *arguments, *at)
        assert outcome.status == 2 and cause in outcome.err


def test_spaces_match_the_underscores_of_lightgbm(models):
    table, big, small = models
    ours, theirs = qc.from_model(small), qc.from_model(big)
    assert ours.feature_names[0] == "mean_size"
    for pair in ((ours, theirs), (theirs, ours)):
        found = qc.LEQ(pair[0], qc.Box({"mean size": 0})).batch(pair[1], table[NAMES[::-1]])
        assert np.array_equal(found.disagree, big.predict(table) != small.predict(table))
    both = {"mean size": 9, "mean_size": -9, "age": 0, "gain": 0, "código": 0}
    assert ours(both) == ours([-9, 0, 0, 0]) != ours([9, 0, 0, 0])


def test_a_booster_is_the_last_step_of_a_pipeline(models):
    from sklearn.base import clone
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x, y = data()
    for last in models[1:]:
        pipeline = make_pipeline(StandardScaler(), clone(last)).fit(x, y)
        assert list(map(qc.from_model(pipeline), x[:40])) == pipeline.predict(x[:40]).tolist()
