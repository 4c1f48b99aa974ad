"""Generated tables like a census, pipelines for them, and brute force with their own predict."""

import itertools
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

JOBS = ["Admin", "Craft", "Farming", "Sales", "Tech"]
NUMBERS, TEXT = ["age", "hours", "gain"], ["occupation", "sex"]


def census(count=400, seed=0, gaps=True):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 45, count),
            "occupation": random.choice(JOBS, count, p=[0.3, 0.3, 0.03, 0.2, 0.17]),
            "hours": random.integers(30, 50, count),
            "sex": random.choice(["F", "M"], count),
            "gain": random.integers(0, 8, count) / 2,
            "grade": random.integers(1, 4, count),
        },
        index=[f"r{k}" for k in range(count)],
    )
    effect = frame["occupation"].map(dict(zip(JOBS, [0, -1, -2, 1, 2], strict=True)))
    score = (frame["age"] - 32) / 6 + (frame["hours"] - 40) / 5 + effect + frame["gain"] / 2
    score += frame["grade"] % 2 + (frame["sex"] == "F") + random.normal(size=count)
    if gaps:
        frame.loc[random.random(count) < 0.1, "occupation"] = np.nan
        frame.loc[random.random(count) < 0.1, "gain"] = np.nan
    return frame, (score > 2).to_numpy().astype(int)


def one_hot(last, **options):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    text = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(**options))
    parts = [("numbers", numbers, NUMBERS), ("text", text, TEXT)]
    return make_pipeline(ColumnTransformer([*parts, ("grade", OneHotEncoder(), ["grade"])]), last)


def ordinal(last):
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    )
    parts = [("text", codes, TEXT), ("gain", SimpleImputer(strategy="median"), ["gain"])]
    return make_pipeline(ColumnTransformer(parts, remainder="passthrough"), last)


def predicted(estimator, frame):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return np.ravel(estimator.predict(frame))


def differ(first, second, frame):
    return predicted(first, frame) != predicted(second, frame)


def in_box(first, second, frame, **radii):
    """For each row, whether the estimators differ at some whole step within the radii."""
    steps = list(itertools.product(*(range(-r, r + 1) for r in radii.values())))
    moved = [
        frame.assign(**{k: frame[k] + d for k, d in zip(radii, s, strict=True)}) for s in steps
    ]
    return differ(first, second, pd.concat(moved)).reshape(len(steps), -1).any(axis=0)


def in_one_column(first, second, frame, values):
    """For each row, whether they differ once at most one column takes one of its values."""
    moved = [frame]
    for name, listed in values.items():
        for value in listed:
            moved.append(frame.assign(**{name: pd.Series(value, frame.index, frame[name].dtype)}))
    return differ(first, second, pd.concat(moved)).reshape(len(moved), -1).any(axis=0)


def disagreeing(found):
    assert found.counts["unknown"] == 0
    return np.array([row.verdict == "disagree" for row in found.rows])
