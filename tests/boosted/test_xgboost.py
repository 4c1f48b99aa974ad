import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

import qcformal as qc
from tests.boosted.support import NAN, assert_matches, damaged, data, frame, refusals, without

xgb = pytest.importorskip("xgboost")
RECENT = tuple(map(int, xgb.__version__.split(".")[:2])) >= (3, 1)
recent = pytest.mark.skipif(not RECENT, reason="XGBoost stores this from 3.1 on")
CODES = {"enable_categorical": True, "feature_types": ["q", "q", "q", "c"]}


def fitted(x, y, kind=xgb.XGBClassifier, **options):
    return kind(**{"n_estimators": 6, "max_depth": 3, "n_jobs": 1} | options).fit(x, y)


def document_of(wrapper):
    return json.loads(wrapper.get_booster().save_raw("json"))


def stumps(leaves, objective="binary:logistic", base=0.5, threshold=1.0, codes=None, **options):
    """A wrapper whose tree t gives leaves[t]: a number, or a pair for the left and the right."""
    classes = len(leaves) if objective.startswith("multi") else 2
    x = np.arange(60.0)[:, None] % classes
    rounds = 1 if classes > 2 else len(leaves)
    given = {"objective": objective, "base_score": base, "min_child_weight": 0}
    document = document_of(fitted(x, x[:, 0], n_estimators=rounds, max_depth=1, **given))
    trees = document["learner"]["gradient_booster"]["model"]["trees"]
    for tree, pair in zip(trees, leaves, strict=True):
        tree["split_conditions"] = [threshold, *np.resize(pair, 2).astype(float).tolist()]
        tree["default_left"] = [0, 0, 0]
        if codes:
            tree |= {"split_type": [1, 0, 0], "categories": codes, "categories_nodes": [0]}
            tree |= {"categories_segments": [0], "categories_sizes": [len(codes)]}
    wrapper = xgb.XGBClassifier(n_jobs=1, **options)
    wrapper.load_model(bytearray(json.dumps(document).encode()))
    return wrapper


SIDES = [(-1, 1)]


@pytest.mark.parametrize(
    ("model", "points", "labels"),
    [
        ({"leaves": SIDES}, [1 - 2**-25, np.nextafter(1 - 2**-25, 0), 1e39, -1e39], [1, 0, 1, 0]),
        ({"leaves": SIDES, "threshold": 0.1}, [0.0999999999, 0.09999999], [1, 0]),
        ({"leaves": [(5e-8, 9e-8)]}, [0, 1], [0, 1]),
        ({"leaves": [(1.5 * 2**-24, 1.5 * 2**-24 + 2**-47)]}, [0, 1], [0, 1]),
        ({"leaves": [0, 1e-8, 0], "objective": "multi:softprob", "base": 0}, [0], [0]),
        ({"leaves": [0, 1e-8, 0], "objective": "multi:softmax", "base": 0}, [0], [1]),
        ({"leaves": [0, 1, 1], "objective": "multi:softprob"}, [0], [1]),
        ({"leaves": [(0.05, 0.3)], "objective": "binary:logitraw", "base": 0.25}, [0, 1], [0, 1]),
        ({"leaves": [(-0.5, -0.4)], "objective": "binary:hinge"}, [0, 1], [0, 1]),
        ({"leaves": [16, -16, 5e-7]}, [0], [1]),
        ({"leaves": [(1, -1)], "missing": 0}, [-1e-9, 0, 1e-50, 1e-9], [1, 0, 0, 1]),
        (
            {"leaves": SIDES, "codes": [1, 3]},
            [1.9, 2.9, -0.5, -1, 9, 1 - 2**-25],
            [1, 0, 0, 0, 0, 1],
        ),
        ({"leaves": SIDES, "codes": [0]}, [-0.5, -1e-50, 0.5], [0, 1, 1]),
    ],
)
def test_what_predict_does(model, points, labels):
    wrapper = stumps(**model)
    imported = qc.from_model(wrapper)
    assert wrapper.predict(np.array(points, dtype=float)[:, None]).tolist() == labels
    assert [imported([z]) for z in points] == labels


def test_the_base_score_is_a_probability():
    assert qc.from_model(stumps([0], base=0.25)).scores([0]) == (float(np.float32(-1.0986123085)),)
    assert qc.from_model(stumps([0], "binary:logitraw", 0.25)).scores([0]) == (0.25,)


def test_a_label_that_the_float32_sum_changes_is_flagged():
    model = qc.from_model(stumps([16, 5e-7, -16]))
    answer = qc.leq(model, qc.Constant(1, 1), [0], qc.Linf(0))
    assert model([0]) == 1 and answer.predict_differs


def test_an_absent_entry_of_a_sparse_row_is_missing():
    wrapper = stumps(SIDES)
    model = qc.from_model(wrapper)
    assert wrapper.predict(scipy.sparse.csr_matrix((1, 1))).tolist() == [1]
    assert model.row_estimates(np.array([[0], [NAN]]))[0].ravel().tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {"n_estimators": 200}),
        (3, {}),
        (2, {"objective": "binary:hinge"}),
        (2, {"objective": "reg:logistic"}),
        (4, {"objective": "multi:softmax"}),
        (2, {"booster": "dart", "rate_drop": 0.5, "random_state": 0}),
        (3, {"booster": "dart", "rate_drop": 0.5, "random_state": 0}),
        (3, {"num_parallel_tree": 2, "subsample": 0.7}),
        (3, {"kind": xgb.XGBRFClassifier}),
        (3, {"multi_strategy": "multi_output_tree"}),
        (2, {"tree_method": "exact", "gamma": 4, "max_depth": 6}),
        (2, {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 9}),
        (2, CODES),
        (3, CODES | {"max_cat_to_onehot": 64}),
        (2, CODES | {"missing": 0}),
    ],
)
def test_scores_and_labels_beside_every_threshold(classes, options, tmp_path):
    x, y = data(classes, holes="missing" not in options)
    wrapper = fitted(x, y, **options)
    model = qc.from_model(wrapper)
    assert_matches(model, x, wrapper.predict, lambda z: wrapper.predict(z, output_margin=True))
    for name in ("m.json", "m.ubj") if "missing" not in options else ():
        wrapper.save_model(tmp_path / name)
        assert (loaded := qc.from_model(tmp_path / name)) == model and loaded.has_estimator


def test_two_classes_under_softprob():
    x, y = data()
    wrapper = fitted(x, y, objective="multi:softprob", num_class=2)
    assert_matches(qc.from_model(wrapper), x, lambda z: wrapper.predict_proba(z).argmax(axis=1))


def test_a_wrapper_stops_at_its_best_round_and_a_booster_does_not(tmp_path):
    x, y = data(3)
    wrapper = xgb.XGBClassifier(n_estimators=60, early_stopping_rounds=8, n_jobs=1, eta=0.8)
    wrapper.fit(x[:200], y[:200], eval_set=[(x[200:], y[200:])], verbose=False)
    booster, best = wrapper.get_booster(), wrapper.best_iteration + 1
    early, whole = qc.from_model(wrapper), qc.from_model(booster)
    assert (len(early.nodes), len(whole.nodes)) == (3 * best, 3 * (best + 8))
    assert_matches(early, x, wrapper.predict)
    assert_matches(whole, x, lambda z: booster.inplace_predict(z).argmax(axis=1))
    wrapper.save_model(tmp_path / "wrapper.json")
    booster.save_model(tmp_path / "booster.json")
    assert qc.from_model(tmp_path / "wrapper.json") == early
    with pytest.warns(UserWarning, match="best_iteration"):
        assert qc.from_model(tmp_path / "booster.json") == whole


@recent
def test_categories_keep_their_names(tmp_path):
    table, y = frame()
    wrapper = fitted(table, y, enable_categorical=True)
    wrapper.save_model(tmp_path / "m.json")
    qc.save(model := qc.from_model(wrapper), tmp_path / "ours.json")
    assert model.feature_names == tuple(table)
    assert model.categories == {"region": ("east", "north", "south", "west"), "size": (0, 10, 20)}
    assert qc.from_model(tmp_path / "m.json") == model == qc.from_model(tmp_path / "ours.json")
    west = table[table["region"] == "west"]
    west = west.assign(region=west["region"].cat.remove_unused_categories())
    assert list(map(model, west.to_dict("records"))) == wrapper.predict(west).tolist()


@recent
def test_names_that_xgboost_garbles_are_not_kept():
    table, y = frame()
    table["region"] = table["region"].cat.rename_categories({"west": "éé"})
    assert qc.from_model(fitted(table, y, enable_categorical=True)).categories[1] == ()


def test_a_model_outlives_a_refit_and_pickles():
    x, y = data()
    wrapper = fitted(x, y, objective=lambda y, s: (1 / (1 + np.exp(-s)) - y, np.full(len(y), 0.25)))
    model, before = qc.from_model(wrapper), wrapper.predict(x).tolist()
    wrapper.fit(x, 1 - y)
    assert pickle.loads(pickle.dumps(model)).replay_floats(x).tolist() == before


def test_files_open_without_xgboost(tmp_path, monkeypatch):
    model = qc.from_model(wrapper := fitted(*data(3), **CODES))
    for name in ("m.json", "m.ubj"):
        wrapper.save_model(tmp_path / name)
    without(monkeypatch, "xgboost")
    for name in ("m.json", "m.ubj"):
        assert (loaded := qc.from_model(tmp_path / name)) == model and not loaded.has_estimator


def test_a_newer_file_is_not_given_to_an_older_xgboost(tmp_path):
    (path := tmp_path / "m.json").write_text(
        json.dumps(document_of(stumps(SIDES)) | {"version": [99, 0, 0]})
    )
    with pytest.warns(UserWarning, match="nothing is replayed"):
        assert not qc.from_model(path).has_estimator


@pytest.mark.parametrize("classes", [2, 3])
def test_the_dump(classes, tmp_path):
    x, y = data(classes, holes=True)
    booster = fitted(x, y, base_score=0.5, **CODES).get_booster()
    booster.dump_model(path := tmp_path / "dump.json", with_stats=True, dump_format="json")
    margin = 0 if classes == 2 else [Fraction(1, 2)] * 3
    model = qc.from_model(path, n=4, base_margin=margin)
    assert model == qc.from_model(booster)
    assert model == qc.from_model(booster.get_dump(dump_format="json"), n=4, base_margin=margin)
    for options in ({}, {"n": 4}, {"base_margin": margin}):
        with pytest.raises(qc.InvalidValue, match="n= and base_margin="):
            qc.from_model(path, **options)
    with pytest.raises(qc.InvalidValue, match="there are 2 features"):
        qc.from_model(path, n=2, base_margin=margin)


def test_a_dump_with_names_needs_their_order():
    booster = fitted(*data(), base_score=0.5).get_booster()
    booster.feature_names = names = ["f3", "b", "c", "f0"]
    dump = booster.get_dump(dump_format="json")
    assert qc.from_model(dump, base_margin=0, feature_names=names) == qc.from_model(booster)
    with pytest.raises(qc.InvalidValue, match="feature_names="):
        qc.from_model(dump, n=4, base_margin=0)


class Cautious(xgb.XGBClassifier):
    pass


def test_refusals_name_their_cause(tmp_path):
    x, y = data()
    regressor = fitted(x, y, xgb.XGBRegressor, objective="binary:logistic")
    regressor.save_model(tmp_path / "regressor.json")
    fitted(x, y).get_booster().dump_model(tmp_path / "dump.txt")
    document = document_of(fitted(x, y))
    document["learner"]["gradient_booster"]["model"]["trees"][2]["oblique"] = [1]
    (tmp_path / "later.json").write_text(json.dumps(document))
    ranker = xgb.XGBRanker(n_estimators=1, n_jobs=1).fit(x, y, qid=0 * y)
    for value, cause in [
        (regressor, "XGBRegressor"),
        (tmp_path / "regressor.json", "regressor: it gives no labels"),
        (fitted(x, y, xgb.XGBRegressor).get_booster(), "reg:squarederror"),
        (ranker.get_booster(), "rank:"),
        (fitted(x, y, booster="gblinear", max_depth=None), "gblinear"),
        (fitted(x, np.stack([y, 1 - y], axis=1)), "several targets"),
        (fitted(x, y, Cautious), "Cautious"),
        (xgb.XGBClassifier(), "not fitted"),
        (tmp_path / "dump.txt", "text dump"),
        (tmp_path / "later.json", "'oblique' in a tree"),
    ]:
        with pytest.raises(qc.Error, match=cause):
            qc.from_model(value)
    with pytest.raises(qc.InvalidValue, match="base_margin is for"):
        qc.from_model(tmp_path / "later.json", base_margin=0)


@pytest.mark.filterwarnings("ignore")
def test_damaged_files(tmp_path):
    booster = fitted(*data(3), n_estimators=1, max_depth=2, **CODES).get_booster()
    text, binary = (bytes(booster.save_raw(form)) for form in ("json", "ubj"))
    cut = [content[:end] for content in (text, binary) for end in range(0, len(content), 97)]
    assert refusals(path := tmp_path / "m.json", cut) == len(cut)
    assert refusals(path, map(json.dumps, damaged(json.loads(text), 150))) > 75
    dump = list(map(json.loads, booster.get_dump(dump_format="json")))
    assert refusals(path, map(json.dumps, damaged(dump, 150)), n=4, base_margin=0) > 75


def test_statistics_that_predict_never_reads_may_be_absent(tmp_path):
    document = document_of(wrapper := fitted(*data(3), multi_strategy="multi_output_tree"))
    document["learner"]["gradient_booster"]["model"]["trees"][0].pop("sum_hessian", None)
    (path := tmp_path / "m.json").write_text(json.dumps(document))
    assert qc.from_model(path) == qc.from_model(wrapper)


def test_a_sparse_matrix_is_not_read_as_zeros():
    rows = scipy.sparse.csr_matrix(np.tile([[0.0], [1.0], [2.0]], (20, 1)))
    fitted = xgb.XGBClassifier(n_estimators=3, n_jobs=1).fit(rows, [1, 0, 1] * 20)
    assert fitted.predict(rows[:1]) != fitted.predict(rows[:1].toarray())
    with pytest.raises(qc.InvalidValue, match="absent entry"):
        qc.robustness(fitted, rows, qc.Linf(0))
    with pytest.raises(qc.InvalidValue, match="absent entry"):
        qc.LEQ(qc.Constant(1, 1), qc.Linf(0)).batch(~qc.from_model(fitted), rows)
    repeated = scipy.sparse.coo_matrix(([1.0, 1.0], ([0, 0], [0, 0])), shape=(2, 1))
    with pytest.raises(qc.InvalidValue, match="absent entry"):
        qc.robustness(qc.from_dict(qc.from_model(fitted).to_dict()), repeated, qc.Linf(0))
    assert qc.robustness(fitted, rows[1:3], qc.Linf(0)).counts["agree"] == 2
