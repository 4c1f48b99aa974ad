"""Whole audits of pipelines on a generated census of 14 raw columns, from import to report."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier

import qcformal as qc
from tests.benchmarks.harness import duration, print_table

CATEGORIES = (8, 16, 7, 14, 6, 5, 2, 41)


def census(count, seed):
    random, effects = np.random.default_rng(seed), np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(17, 90, count),
            "weight": random.integers(10**4, 10**6, count),
            "years": random.integers(1, 17, count),
            "gain": (random.random(count) < 0.1) * random.integers(0, 90_000, count),
            "loss": (random.random(count) < 0.05) * random.integers(0, 4000, count),
            "hours": random.integers(1, 99, count),
        }
    )
    score = frame.eval("hours / 40 + years / 5 + gain / 1e4 - ((age - 50) / 25) ** 2")
    frame["loss"] = frame["loss"].where(random.random(count) > 0.03)
    for k, size in enumerate(CATEGORIES):
        codes = np.minimum(random.geometric(min(0.6, 3 / size), count), size) - 1
        score += 0.6 * effects.normal(size=size)[codes]
        kept = random.random(count) > 0.05 * (k % 3 == 0)
        frame[f"c{k}"] = pd.Series([f"v{code}" for code in codes]).where(kept)
    return frame, (score + random.logistic(0, 0.6, count) > score.quantile(0.75)).astype(int)


def pipelines():
    frame, labels = census(16_000, 1)
    numbers, text = list(frame)[:6], list(frame)[6:]
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    ordinal = make_column_transformer((codes, text), remainder="passthrough")
    one_hot = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), text),
    )
    return [
        make_pipeline(front, XGBClassifier(n_estimators=trees, max_depth=depth, n_jobs=1)).fit(
            frame, labels
        )
        for front, trees, depth in ((ordinal, 50, 4), (one_hot, 200, 5))
    ]


def audits(folder):
    small, big = pipelines()
    box = qc.Box({"age": 2, "hours": 5})
    qc.compare(small, big, census(500, 2)[0], box)  # Loads the kernels.
    for ball, count in ((box, 16_000), (qc.L0(1), 16_000), (box, 160_000)):
        frame, start = census(count, 2)[0], time.process_time()
        found = qc.compare(small, big, frame, ball, choose="fewest", domain="data")
        middle = time.process_time()
        found.to_html(folder / "report.html")
        times = map(duration, (middle - start, time.process_time() - middle))
        memory = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
        yield str(ball), f"{count:,}", f"{float(found.robust.value):.1%}", *times, memory


def main():
    with tempfile.TemporaryDirectory() as name:
        header = ["set", "rows", "disagree", "compare", "report", "peak memory"]
        print_table("50 trees against 200, in CPU time", header, audits(Path(name)))
