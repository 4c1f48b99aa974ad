"""A whole audit of two pipelines on a table of the Adult data's shape, with its report."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier

import qcformal as qc
from tests.benchmarks.harness import duration, print_table

CATEGORIES = {"employer": 8, "school": 16, "marital": 7, "occupation": 14}
CATEGORIES |= {"relationship": 6, "group": 5, "sex": 2, "country": 41}
SETS = {"box": qc.Box({"age": 2, "hours": 5}), "any one column": qc.L0(1)}


def table(count, seed):
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(17, 90, count),
            "weight": rng.integers(10**4, 10**6, count),
            "years": rng.integers(1, 17, count),
            "gain": (rng.random(count) < 0.1) * rng.integers(0, 90_000, count),
            "loss": (rng.random(count) < 0.05) * rng.integers(0, 4000, count),
            "hours": rng.integers(1, 99, count),
        }
    )
    score = frame.hours / 40 + frame.years / 5 + frame.gain / 1e4 - ((frame.age - 50) / 25) ** 2
    frame["loss"] = frame.loss.where(rng.random(count) > 0.03)
    for name, size in CATEGORIES.items():
        codes = np.minimum(rng.geometric(min(0.6, 3 / size), count), size) - 1
        score += 0.6 * effects.normal(size=size)[codes]
        gaps = rng.random(count) < 0.05 * (name in ("employer", "occupation", "country"))
        frame[name] = pd.Series([f"{name[0].upper()}{code}" for code in codes]).mask(gaps)
    return frame, (score + 0.6 * rng.logistic(size=count) > score.quantile(0.75)).astype(int)


def pipelines():
    frame, labels = table(16_000, 1)
    text, numbers = list(CATEGORIES), list(frame)[:6]
    one_hot = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), text),
    )
    ordinal = make_column_transformer((OrdinalEncoder(), text), remainder="passthrough")
    big = make_pipeline(one_hot, XGBClassifier(n_estimators=200, max_depth=5, n_jobs=1))
    small = make_pipeline(ordinal, XGBClassifier(n_estimators=50, max_depth=4, n_jobs=1))
    return small.fit(frame, labels), big.fit(frame, labels)


def job(models, count, name):
    frame, start = table(count, 2)[0], time.perf_counter()
    found = qc.compare(*models, frame, SETS[name], choose="fewest", domain="data")
    middle = time.perf_counter()
    found.to_html(fail_above="5%")
    found.to_frame()
    end, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    counts = (
        found.counts["disagree"],
        found.counts["unknown"],
        sum(bool(r.replays) for r in found.rows),
    )
    times = duration(middle - start), duration(end - middle)
    return name, *(f"{k:,}" for k in (count, *counts)), *times, f"{peak / 1024:,.0f} MB"


def main():
    models, spawn = pipelines(), multiprocessing.get_context("spawn")
    jobs = [(16_000, "box"), (160_000, "box"), (16_000, "any one column")]
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        print_table(
            "50 boosted trees against 200, on 14 raw columns, each job in a new process",
            ["Set", "Rows", "Disagree", "Unknown", "Replay", "Compare", "Report", "Peak memory"],
            (pool.submit(job, models, *each).result() for each in jobs),
        )
