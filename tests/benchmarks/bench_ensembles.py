"""Pairs of similar tree ensembles, beside the fastest of Veritas, CP-SAT and HiGHS on each query.

`python -m tests.benchmarks.bench_ensembles ROWS SEED` takes another number of rows for each radius.
"""

import copy
import json
import sys
import time
from collections import Counter
from functools import cache

import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc
from tests.benchmarks.ensemble_peers import Pair, race
from tests.benchmarks.harness import best_of, duration, print_table, ratio

LIMIT = 2
POWERS = {qc.Linf: 0, qc.L1: 1, qc.L2: 2}
NEAR = "0.97 of the distance"


@cache
def table(seed, rows=4000):
    """Training rows, held-out rows and training labels, with standardised features."""
    x, y = make_classification(
        rows, 20, n_informative=10, n_redundant=4, flip_y=0.03, random_state=seed
    )
    x = ((x - x.mean(0)) / x.std(0)).astype(np.float32).astype(float)
    return train_test_split(x, y, test_size=0.25, random_state=seed)[:3]


@cache
def digits(seed):
    x, y = load_digits(return_X_y=True)
    return train_test_split(x / 16, y, test_size=0.25, random_state=seed)[:3]


@cache
def xgboost(seed, trees=200, shift=0):
    from xgboost import XGBClassifier

    options = {"max_depth": 5, "learning_rate": 0.1, "subsample": 0.8, "n_jobs": 1}
    return XGBClassifier(n_estimators=trees, random_state=seed + shift, **options).fit(
        *table(seed)[::2]
    )


@cache
def lightgbm(seed, rounds=50, **options):
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(n_estimators=rounds, random_state=seed, n_jobs=1, verbose=-1, **options)
    return model.fit(*digits(seed)[::2])


def xgboost_prefix(seed):
    return xgboost(seed, 100), xgboost(seed), table(seed)[1]


def xgboost_retrained(seed):
    return xgboost(seed, shift=1000), xgboost(seed), table(seed)[1]


def xgboost_float16(seed):
    saved = json.loads(xgboost(seed).get_booster().save_raw("json"))
    for tree in saved["learner"]["gradient_booster"]["model"]["trees"]:
        entries, leaf = np.array(tree["split_conditions"]), np.array(tree["left_children"]) < 0
        entries[leaf] = entries[leaf].astype(np.float16)
        tree["split_conditions"] = entries.tolist()
    rounded = copy.deepcopy(xgboost(seed))
    rounded.load_model(bytearray(json.dumps(saved).encode()))
    return rounded, xgboost(seed), table(seed)[1]


def histogram_float32(seed):
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(max_depth=5, random_state=seed).fit(*table(seed)[::2])
    rounded = copy.deepcopy(model)
    for (tree,) in rounded._predictors:
        tree.nodes["value"] = tree.nodes["value"].astype(np.float32)
    return rounded, model, table(seed)[1]


def forest_prefix(seed):
    forest = RandomForestClassifier(random_state=seed).fit(*table(seed)[::2])
    half = copy.copy(forest)
    half.estimators_, half.n_estimators = forest.estimators_[:50], 50
    return half, forest, table(seed)[1]


def lightgbm_tree(seed):
    x, held_out, _ = digits(seed)
    tree = DecisionTreeClassifier(max_depth=10, random_state=seed)
    return tree.fit(x, lightgbm(seed).predict(x)), lightgbm(seed), held_out


def lightgbm_smaller(seed):
    return lightgbm(seed, 20, num_leaves=8), lightgbm(seed), digits(seed)[1]


WORK = [
    ("XGBoost, 200 trees / its first 100", xgboost_prefix, qc.Linf, (0.1, 0.2, 0.4), 0),
    ("XGBoost / retrained", xgboost_retrained, qc.Linf, (0.1, 0.2, 0.4), 0),
    ("Forest, 100 trees / its first 50", forest_prefix, qc.Linf, (0.1, 0.2, 0.4), 0),
    ("XGBoost / its first 100", xgboost_prefix, qc.Linf, NEAR, 0),
    ("XGBoost / retrained", xgboost_retrained, qc.Linf, NEAR, 0),
    ("Forest / its first 50", forest_prefix, qc.Linf, NEAR, 0),
    ("LightGBM, 10 classes / a tree", lightgbm_tree, qc.Linf, (0.02, 0.04, 0.1), 0),
    ("LightGBM, 10 classes / a smaller one", lightgbm_smaller, qc.Linf, (0.02, 0.04, 0.1), 0),
    ("XGBoost / float16 leaves", xgboost_float16, qc.Linf, (0.1, 0.2), 0),
    ("XGBoost / float16 leaves", xgboost_float16, qc.Linf, (0.2, 0.4), 0.01),
    ("Histogram boosting / float32 leaves", histogram_float32, qc.Linf, (0.1, 0.2), 0),
    ("XGBoost / retrained", xgboost_retrained, qc.L1, (0.5, 1), 0),
    ("XGBoost / retrained", xgboost_retrained, qc.L2, (0.25, 0.5), 0),
]


@cache
def imported(make, seed):
    *estimators, rows = make(seed)
    return estimators, [qc.from_model(estimator) for estimator in estimators], rows


def queries(models, rows, radii, count):
    """Each radius with its rows."""
    if radii != NEAR:
        return [(radius, rows[:count]) for radius in radii]
    apart = (row for row in rows if models[0](row) == models[1](row))
    chosen = [next(apart) for _ in range(count)]
    distances = (qc.distance_to_disagreement(*models, row, "linf").value for row in chosen)
    return [(0.97 * float(d), row[None]) for d, row in zip(distances, chosen, strict=True)]


def measure(name, make, ball, radii, margin, count, seed):
    estimators, (hypothesis, target), rows = imported(make, seed)
    asked = queries((hypothesis, target), rows, radii, count)
    oracles = [(qc.LEQ(target, ball(r), margin=margin, timeout=LIMIT), own) for r, own in asked]
    oracles[0][0](hypothesis, rows[0])

    def alone():
        return [oracle(hypothesis, row) for oracle, own in oracles for row in own]

    ours, answers = best_of(alone, 2, time.process_time)
    pair = Pair(hypothesis, target, margin)
    results = [race(pair, row, r, POWERS[ball], LIMIT) for r, own in asked for row in own]
    theirs, winners = sum(spent for _, _, spent in results), Counter(peer for peer, _, _ in results)
    found = [
        np.array([answer.counterexample], float) for answer in answers if answer.counterexample
    ]
    replays = sum(estimators[0].predict(z)[0] != estimators[1].predict(z)[0] for z in found)
    pairs = zip(answers, results, strict=True)
    differ = sum(a.verdict == ("agree" if b else "disagree") for a, (peer, b, _) in pairs if peer)
    sizes = radii if radii == NEAR else ", ".join(map(str, radii))
    return [
        name,
        f"{ball.__name__} {sizes}" + (f", margin {margin}" if margin else ""),
        f"{len(found)} / {len(answers)}",
        f"{replays} / {len(found)}",
        f"{sum(answer.verdict == 'unknown' for answer in answers)}, {winners.pop(None, 0)}",
        differ,
        duration(ours / len(answers)),
        duration(theirs / len(answers)),
        ratio(theirs, ours),
        ", ".join(f"{peer} {wins}" for peer, wins in winners.most_common()),
    ]


def large_forest(seed=0):
    """Print the time and the memory to import a forest and prepare it against a tree."""
    import tracemalloc

    x, _, y = table(seed, 28_000)
    y = np.where(np.random.default_rng(seed).random(len(y)) < 0.3, 1 - y, y)
    forest = RandomForestClassifier(max_features=1, random_state=seed).fit(x, y)
    tree = DecisionTreeClassifier(max_depth=8, random_state=seed).fit(x, y)
    qc.warm_up()

    def prepare():
        return qc.leq(qc.from_model(tree), qc.from_model(forest), x[0], qc.Linf(0))

    seconds, _ = best_of(prepare, 2, time.process_time)
    tracemalloc.start()
    prepare()
    nodes = sum(member.tree_.node_count for member in forest.estimators_)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    print(f"\nImporting and preparing {nodes:,} nodes: {duration(seconds)}, {peak:.0f} MB.")


def main(count=6, seed=0):
    qc.warm_up()
    header = ["Pair", "Ball", "Disagree", "Replay", "Unknown (ours, peers)", "Verdicts differ"]
    print_table(
        "Tree ensembles: mean CPU time for each query",
        [*header, "qcformal", "Fastest peer", "Ratio", "Fastest on"],
        (measure(*work, count, seed) for work in WORK),
    )
    print(
        f"\nA query may take {LIMIT} s, and counts as that if no peer ends it. qcformal's time is "
        "that of one call with its checked counterexample. No time includes preparing the pair."
    )
    large_forest(seed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
