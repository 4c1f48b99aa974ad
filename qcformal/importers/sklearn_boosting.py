"""scikit-learn's boosted trees. Each reader gives the arguments of an `Ensemble`.

Their scores are those of `decision_function`, and they differ on a score of exactly 0.
"""

import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import exact, exact_vector
from qcformal.importers.sklearn_fields import check_hist_nodes
from qcformal.importers.sklearn_trees import categories_of, going_left, in_bitset, tree_nodes
from qcformal.models.imported import LabelRule, Nodes


def _rule(estimator: Any, outputs: int, ties: str = "first") -> LabelRule:
    size = len(estimator.classes_)
    return LabelRule(2, cut=0, ties=ties) if (size, outputs) == (2, 1) else LabelRule(size)


def _gradient_boosting(estimator: Any) -> dict[str, Any]:
    start = estimator.init_
    plain = type(start).__name__ == "DummyClassifier" and type(start).__module__ == "sklearn.dummy"
    if not (start.strategy != "stratified" if plain else isinstance(start, str)):
        raise InvalidValue(
            f"cannot import a GradientBoostingClassifier with init={type(start).__name__}: the "
            "scores must start from a constant"
        )
    rounds, outputs = estimator.estimators_.shape
    return {
        "trees": [tree_nodes(member) for member in estimator.estimators_.flat],
        "weights": [estimator.learning_rate] * (rounds * outputs),
        "outputs": list(range(outputs)) * rounds,
        "base": estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))[0],
        "rule": _rule(estimator, outputs, "last"),
    }


def _hist_gradient_boosting(estimator: Any) -> dict[str, Any]:
    n, categories = estimator.n_features_in_, categories_of(estimator)
    columns = np.array([*categories, *(i for i in range(n) if i not in categories)])
    with warnings.catch_warnings(action="ignore"):  # An array has no feature names.
        encoded = estimator._preprocessor.transform(np.zeros((1, n))) if categories else None
    if encoded is not None and encoded.shape != (1, n):  # `predict` would read past its end.
        raise InvalidValue(f"the HistGradientBoostingClassifier's encoder must give {n} columns")
    trees = []
    for predictor in (each for stage in estimator._predictors for each in stage):
        check_hist_nodes(nodes := predictor.nodes)
        split = nodes["is_leaf"] == 0
        if (nodes["feature_idx"][split] < 0).any() or (nodes["feature_idx"][split] >= n).any():
            raise InvalidValue("a tree is damaged: a split tests a feature that the model lacks")
        feature = columns[np.where(split, nodes["feature_idx"], 0)]  # Categories come first.
        categorical = split & np.isin(feature, list(categories))
        if (categorical != (split & (nodes["is_categorical"] != 0))).any():
            raise InvalidValue("a tree is damaged: its categorical splits and features differ")
        sets = {}
        for node in np.flatnonzero(categorical).tolist():
            own = categories[feature[node]]
            bits = predictor.raw_left_cat_bitsets.reshape(-1, 8)[nodes["bitset_idx"][node]]
            left = in_bitset(bits, len(own))
            sets[node] = going_left(own, left, nodes["missing_go_to_left"][node])
        trees.append(
            Nodes(
                feature,
                nodes["num_threshold"],
                np.where(split, nodes["left"].astype(np.intp), -1),
                nodes["right"],
                nodes["value"],
                missing_left=nodes["missing_go_to_left"],
                sets=sets,
            )
        )
    base = np.ravel(estimator._baseline_prediction)
    outputs = [k for stage in estimator._predictors for k in range(len(stage))]
    return {"trees": trees, "outputs": outputs, "base": base, "rule": _rule(estimator, len(base))}


def _ada_boost(estimator: Any) -> dict[str, Any]:
    if getattr(estimator, "algorithm", None) == "SAMME.R":
        raise InvalidValue(
            "cannot import an AdaBoostClassifier with algorithm='SAMME.R'; fit it with 'SAMME'"
        )
    classes, trees = estimator.classes_, []
    rivals, binary = max(len(classes) - 1, 1), len(classes) == 2
    for member in estimator.estimators_:  # A tree votes with its label, not its probabilities.
        chosen = member.classes_[member.tree_.value[:, 0].argmax(axis=1)]
        votes = np.where(chosen[:, None] == classes, float(rivals), -1.0)
        trees.append(tree_nodes(member, values=2 * votes[:, 1] if binary else votes))
    weights = exact_vector(estimator.estimator_weights_, "estimator_weights_")
    if (total := exact(estimator.estimator_weights_.sum()) * rivals) <= 0:
        raise InvalidValue("the AdaBoostClassifier's estimator_weights_ must have a positive sum")
    shares = [Fraction(weight) / total for weight in weights[: len(trees)]]
    return {"trees": trees, "weights": shares, "rule": _rule(estimator, 1)}


READERS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "AdaBoostClassifier": _ada_boost,
    "GradientBoostingClassifier": _gradient_boosting,
    "HistGradientBoostingClassifier": _hist_gradient_boosting,
}
