"""Pairs of a fitted model and a cheaper one, on scikit-learn's own data sets."""

import copy
from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

DATA = {
    "cancer": datasets.load_breast_cancer,
    "wine": datasets.load_wine,
    "digits": datasets.load_digits,
}
PAIRS = ("linear / quantised", "tree / pruned", "tree / linear", "forest / tree")


@cache
def split(name, binary):
    """Training rows, test rows and training labels: standardised, or cut at the median."""
    rows, labels = DATA[name](return_X_y=True)
    rows = rows > np.median(rows, axis=0) if binary else StandardScaler().fit_transform(rows)
    return train_test_split(rows.astype(float), labels, test_size=0.3, random_state=0)[:3]


def quantised(linear, bits):
    copied = copy.deepcopy(linear)
    step = np.abs(linear.coef_).max() / (2 ** (bits - 1) - 1)
    copied.coef_ = np.round(linear.coef_ / step) * step
    return copied


@cache
def estimators(name, binary):
    """For each of `PAIRS`, the cheaper estimator and the original."""
    rows, _, labels = split(name, binary)
    linear = LogisticRegression(max_iter=1000).fit(rows, labels)
    tree = DecisionTreeClassifier(random_state=0).fit(rows, labels)
    pruned = DecisionTreeClassifier(random_state=0, ccp_alpha=0.01).fit(rows, labels)
    forest = RandomForestClassifier(25, max_depth=6, random_state=0).fit(rows, labels)
    pairs = ((quantised(linear, 4), linear), (pruned, tree), (linear, tree), (tree, forest))
    return dict(zip(PAIRS, pairs, strict=True))
