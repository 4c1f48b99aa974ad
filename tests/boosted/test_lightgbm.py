import pickle
import re

import numpy as np
import pytest

import qcformal as qc
from tests.boosted.support import NAN, assert_matches, data, frame, refusals, without

lgb = pytest.importorskip("lightgbm")
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
ZERO = 1.0000000180025095e-35
QUIET = {"n_jobs": 1, "verbose": -1}
SMALL = {"n_estimators": 6, "num_leaves": 7, "min_child_samples": 5, "min_data_per_group": 5}
RF = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}


def fitted(x, y, kind=lgb.LGBMClassifier, codes="auto", **options):
    return kind(**QUIET | SMALL | {"cat_smooth": 1} | options).fit(x, y, categorical_feature=codes)


def stumps(leaves=((-1, 1),), objective="binary sigmoid:1", threshold=1.5, kind=2, bits=None):
    """A booster whose tree t gives leaves[t]: a number, or a pair for the left and the right."""
    size = len(leaves) if objective.startswith("multi") else 1
    lines = ["tree", "version=v4", f"num_class={size}", f"num_tree_per_iteration={size}"]
    lines += ["label_index=0", "max_feature_idx=0", f"objective={objective}"]
    lines += ["feature_names=Column_0", "feature_infos=[0:9]"]
    for index, pair in enumerate(leaves):
        lines += ["", f"Tree={index}", "num_leaves=2", f"num_cat={int(bool(bits))}"]
        lines += ["split_feature=0", f"threshold={threshold!r}", f"decision_type={kind}"]
        lines += ["left_child=-1", "right_child=-2", "leaf_value={} {}".format(*np.resize(pair, 2))]
        lines += ["cat_boundaries=0 1", f"cat_threshold={bits}"] if bits else []
    return lgb.Booster(model_str="\n".join([*lines, "", "end of trees", ""]))


def labels_of(booster, points):
    chances = booster.predict(np.asarray(points), num_threads=1)
    return (chances if chances.ndim == 2 else np.stack([1 - chances, chances], 1)).argmax(axis=1)


@pytest.mark.parametrize(
    ("model", "points", "labels"),
    [
        ({}, [1.5, np.nextafter(1.5, 2), NAN], [0, 1, 0]),
        ({"threshold": -1.5}, [NAN], [1]),
        ({"threshold": -ZERO}, [-ZERO, np.nextafter(-ZERO, -1)], [1, 0]),
        ({"threshold": 0.0}, [ZERO, np.nextafter(ZERO, 1)], [0, 1]),
        ({"kind": 4}, [0, 1e-36, 1e-9, NAN], [1, 1, 0, 1]),
        ({"kind": 1, "threshold": 0, "bits": 5}, [2.9, -0.5, -1, 9, NAN], [0, 0, 1, 1, 1]),
        ({"leaves": [(0, 1e-17)]}, [0, 2], [0, 0]),
        ({"leaves": [(1.5 * 2**-53 * 0.99, 1e-15)]}, [0, 2], [0, 1]),
        (
            {"leaves": [(40, 30), 50, 0], "objective": "multiclassova num_class:3 sigmoid:1"},
            [0, 2],
            [0, 1],
        ),
        ({"leaves": [0, (1e-17, 1e-15), 0], "objective": "multiclass num_class:3"}, [0, 2], [0, 1]),
    ],
)
def test_what_predict_does(model, points, labels):
    imported, rows = qc.from_model(booster := stumps(**model)), np.array(points, float)[:, None]
    assert labels_of(booster, rows).tolist() == labels
    assert imported.label_floats(rows).tolist() == labels


def two_values(low, high):
    x = np.array([[low], [high]] * 20, dtype=float)
    return qc.from_model(fitted(x, [0, 1] * 20))


def test_fitted_thresholds():
    assert [two_values(1, 2)([z]) for z in (1.5000000000000002, 1.5000000000000004)] == [0, 1]
    assert [two_values(0, 1)([z]) for z in (ZERO, 1e-30)] == [0, 1]
    model = two_values(2**24, 2**24 + 1)
    answer = qc.leq(model, qc.Constant(0, 1), [2**24], qc.Linf(1), domain=qc.Domain(integer=True))
    assert answer.counterexample == (2**24 + 1,) and answer.replays


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (3, {}),
        (2, {"sigmoid": 0.3}),
        (2, {"objective": "cross_entropy"}),
        (4, {"objective": "multiclassova"}),
        (3, {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        (2, RF),
        (3, RF),
        (2, {"zero_as_missing": True}),
        (2, {"use_missing": False}),
        (2, {"codes": [3]}),
        (3, {"codes": [3], "zero_as_missing": True}),
        (2, {"monotone_constraints": [1, 0, 0, 0]}),
    ],
)
def test_scores_and_labels_beside_every_threshold(classes, options, tmp_path):
    x, y = data(classes, holes=True)
    wrapper = fitted(x, np.array(["w", "x", "y", "z"])[y], **options)
    model, rounds = qc.from_model(wrapper), 6 if options is RF else 1
    assert_matches(model, x, wrapper.predict, lambda z: wrapper.predict(z, raw_score=True) / rounds)
    wrapper.booster_.save_model(path := tmp_path / "m.txt")
    loaded = pickle.loads(pickle.dumps(qc.from_model(path)))
    assert loaded == qc.from_model(wrapper.booster_) == model.replace(labels=range(classes))
    assert_matches(loaded, x, lambda z: labels_of(wrapper.booster_, z))


def test_early_stopping():
    x, y = data()
    train, test = lgb.Dataset(x[:200], y[:200]), lgb.Dataset(x[200:], y[200:])
    stop = [lgb.early_stopping(5, verbose=False)]
    settings = QUIET | {"objective": "binary", "learning_rate": 0.5}
    booster = lgb.train(settings, train, 99, [test], callbacks=stop, keep_training_booster=True)
    model = qc.from_model(booster)
    assert len(model.nodes) == booster.best_iteration == booster.num_trees() - 5
    assert_matches(model, x, lambda z: labels_of(booster, z))


def test_a_bare_leaf(tmp_path):
    wrapper = fitted(np.arange(10.0)[:, None], [0] * 3 + [1] * 7, min_child_samples=20)
    model = qc.from_model(wrapper)
    assert (len(model.nodes), model([0]), model.replay_floats(np.zeros((1, 1)))[0]) == (1, 1, 1)


def test_categories_keep_their_names():
    table, y = frame()
    model = qc.from_model(wrapper := fitted(table, y))
    assert model.categories == {"region": ("east", "north", "south", "west"), "size": (0, 10, 20)}
    assert list(map(model, table.to_dict("records"))) == wrapper.predict(table).tolist()


def test_names_are_not_guessed_onto_columns():
    table, y = frame()
    table["size"] = table["size"].cat.as_ordered()  # LightGBM then takes its codes as numbers.
    assert qc.from_model(fitted(table, y)).categories == ((),) * 4


def test_a_file_opens_without_lightgbm_and_as_editors_save_it(tmp_path, monkeypatch):
    model = qc.from_model(booster := fitted(*data(3), codes=[3]).booster_)
    for ending, encoding in [("\r\n", "utf-8-sig"), (" \n\n", "utf-16"), ("\n", "utf-8")]:
        text = booster.model_to_string().replace("\n", ending)
        (path := tmp_path / "m.txt").write_bytes(text.encode(encoding))
        assert (loaded := qc.from_model(path)) == model and loaded.has_estimator
    without(monkeypatch, "lightgbm")
    assert (loaded := qc.from_model(path)) == model and not loaded.has_estimator


def test_refusals_name_their_cause(tmp_path):
    x, y = data()
    text = fitted(x, y).booster_.model_to_string()
    (tmp_path / "later.txt").write_text(text.replace("shrinkage=", "oblique=1\nshrinkage="))
    (tmp_path / "dump.json").write_text('{"name": "tree", "tree_info": []}')
    for value, cause in [
        (fitted(x, y, lgb.LGBMRegressor), "LGBMRegressor"),
        (fitted(x, y, lgb.LGBMRegressor).booster_, "'regression'"),
        (lgb.LGBMRanker(**QUIET).fit(x, y, group=[len(y)]).booster_, "lambdarank"),
        (fitted(x, y, linear_tree=True), "linear_tree"),
        (fitted(x, y, pred_early_stop=True), "pred_early_stop"),
        (fitted(x, y, objective=lambda y, s: (s - y, np.ones(len(y)))), "'custom'"),
        (lgb.LGBMClassifier(), "not fitted"),
        (tmp_path / "later.txt", "'oblique' in a tree"),
        (tmp_path / "dump.json", "save_model"),
    ]:
        with pytest.raises(qc.Error, match=cause):
            qc.from_model(value)


def changed_words(text, count):
    random = np.random.default_rng(0)
    words = list(re.finditer(r"[^\s=]+", text[: text.index("end of trees")]))
    values = ["", "-1", "0", "1", "3", "-9", "99", "4294967296", "0.5", "nan", "inf", "x", "1 1"]
    for _ in range(count):
        word = words[random.integers(len(words))]
        yield text[: word.start()] + random.choice(values) + text[word.end() :]


def test_damaged_files(tmp_path):
    text = fitted(*data(3), codes=[3], n_estimators=1, num_leaves=4).booster_.model_to_string()
    cut = [text[:end] for end in range(0, text.index("end of trees"), 41)]
    cut.append(text.replace("leaf_value=", "leaf_value=1", 1).replace("=1-", "=-1"))
    assert refusals(path := tmp_path / "m.txt", cut) == len(cut)
    assert refusals(path, changed_words(re.sub("tree_sizes=.*", "", text), 200)) > 60
