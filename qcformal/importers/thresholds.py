"""Decision thresholds and calibration, each a monotone function of a classifier's one score.

The label then changes at one score. That is found by bisection, with the wrappers' own `predict`
around a stand-in for the classifier.
"""

import copy
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue
from qcformal.importers.sklearn import _name as name_of
from qcformal.importers.sklearn_fields import FORESTS, TREES, check_fields
from qcformal.models.imported import Ensemble, Imported, LabelRule, Network
from qcformal.models.imported.arrays import Trees
from qcformal.models.pipelines.features import first_double
from qcformal.models.pipelines.lowering import as_ensemble
from qcformal.points import Floats

_THRESHOLD = "estimator estimator_ response_method"
WRAPPERS = {
    "CalibratedClassifierCV": """calibrated_classifiers_ classes_ cv ensemble estimator method
        n_jobs""",
    "FixedThresholdClassifier": f"{_THRESHOLD} pos_label threshold",
    "TunedThresholdClassifierCV": f"""{_THRESHOLD} best_score_ best_threshold_ cv cv_results_ n_jobs
        random_state refit scoring store_cv_results thresholds _curve_scorer""",
}
_FAR = 1e30


def wrapped(wrapper: Any) -> Any:
    """The one classifier in a fitted wrapper."""
    name = name_of(wrapper)
    check_fields(wrapper, WRAPPERS[name])
    if name == "FixedThresholdClassifier":
        return getattr(wrapper, "estimator_", wrapper.estimator)
    if not vars(wrapper).keys() & {"estimator_", "calibrated_classifiers_"}:
        raise InvalidValue(f"the {name} is not fitted; call fit first")
    if name != "CalibratedClassifierCV":
        return wrapper.estimator_
    first, *others = wrapper.calibrated_classifiers_
    if others:
        raise InvalidValue(
            f"cannot import a {name} that averages {len(others) + 1} classifiers; fit it with "
            "ensemble=False, or around a FrozenEstimator"
        )
    if first.method not in ("sigmoid", "isotonic", "temperature"):
        raise InvalidValue(f"cannot import a {name} with method={first.method!r}")
    return first.estimator


def with_threshold(model: Imported, last: Any, wrappers: Sequence[Any], rows: Floats) -> Imported:
    """The model of the classifier `last`, with the rule of these wrappers, outermost first.

    `rows` are inputs of the classifier, at which its responses are compared with the score's.
    """
    name = name_of(wrappers[0])
    if len(model.labels) != 2:
        if all(getattr(wrapper, "method", None) == "temperature" for wrapper in wrappers):
            return model  # It keeps the order of the scores.
        raise InvalidValue(
            f"cannot import a {name} of {len(model.labels)} classes, since it maps each score in "
            "its own way; method='temperature' can be imported"
        )
    shares = name_of(last) in (*TREES, *FORESTS)
    single = model if type(model) is Network else _one_score(model, shares=shares)
    scores = single.row_estimates(rows)[0]
    scores = scores[:, 1] - scores[:, 0] if type(model) is Network else scores[:, 0]
    outer = _stand_in(last, scores, rows, shares=shares)
    for wrapper in reversed(wrappers):
        inner, outer = outer, copy.copy(wrapper)
        if hasattr(outer, "calibrated_classifiers_"):
            outer.calibrated_classifiers_ = [copy.copy(outer.calibrated_classifiers_[0])]
            outer.calibrated_classifiers_[0].estimator = inner
        else:
            outer.estimator = outer.estimator_ = inner

    def second(values: Floats) -> Any:
        return outer.predict(values[:, None]) == last.classes_[1]

    low, high = np.array([[0.0], [1.0]] if shares else [[-_FAR], [_FAR]])
    if (rising := bool(second(high)[0])) == second(low)[0]:
        return Ensemble(model.n, [], model.labels, base=[1 if rising else -1], takes_missing=True)
    first = first_double(lambda values: second(values) == rising, low, high).item()
    # The library sees the score rounded to a double, so the label changes between two of those.
    cut = (Fraction(first) + Fraction(math.nextafter(first, -math.inf))) / 2
    cut = Fraction(0) if abs(cut) < 1e-300 else cut
    ties = "last" if second(np.array([float(cut)]))[0] else "first"
    if isinstance(single, Ensemble):
        return single.replace(rule=LabelRule(2, cut=cut, ties=ties, argmin=not rising))
    assert isinstance(single, Network)
    *hidden, (weights, biases) = (layer.exact for layer in single.layers)
    layers = [*single.layers[: len(hidden)], (weights, [biases[0] + cut, biases[1]])]
    rule = LabelRule(2, ties=ties, argmin=not rising)
    return Network(layers, single.activation, labels=model.labels, rule=rule)


def _one_score(model: Imported, *, shares: bool) -> Ensemble:
    """The score of the second label. That of a linear classifier's first is 0."""
    both = as_ensemble(model)
    if both.rule.outputs == 1:
        return both
    if both is model and not shares:
        raise InvalidValue("cannot import a threshold on a booster that has a score for each label")
    nodes = both.nodes
    return both.replace(
        trees=Trees(**nodes.__getstate__() | {"values": nodes.values[:, -1:].copy()}),
        rule=LabelRule(2, cut=0),
        base=both.base[1:],
        linear=both.linear and both.linear[1:],
    )


def _stand_in(last: Any, scores: Floats, rows: Floats, *, shares: bool) -> Any:
    """A classifier that is given the score, and responds to it as `last` does."""
    from scipy.special import expit
    from sklearn.base import BaseEstimator, ClassifierMixin

    def link(method: str, *links: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        given = np.asarray(getattr(last, method)(rows.copy()))
        given = given[:, 1] if given.ndim == 2 else given
        fitting = [f for f in links if np.allclose(f(scores), given, rtol=1e-4, atol=1e-5)]

        def respond(column: Floats) -> Floats:
            if not fitting:
                raise InvalidValue(
                    f"cannot import a threshold on the {method} of a {type(last).__name__}: it is "
                    "no function of the score that the importer knows"
                )
            return np.asarray(fitting[0](column[:, 0].astype(given.dtype)))

        return respond

    class StandIn(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
        classes_ = last.classes_

        def fit(self) -> None:
            """scikit-learn knows an estimator by this method."""

        def __sklearn_is_fitted__(self) -> bool:
            return True

    def decision_function(self: Any, column: Floats) -> Floats:
        return decision(column)

    def predict_proba(self: Any, column: Floats) -> Floats:
        return np.column_stack([1 - (second := probability(column)), second])

    if hasattr(last, "decision_function"):
        decision = link("decision_function", np.positive)
        StandIn.decision_function = decision_function
    if hasattr(last, "predict_proba"):
        others = expit, lambda s: expit(2 * s), lambda s: (np.clip(s, -1, 1) + 1) / 2
        probability = link("predict_proba", *([np.positive] if shares else others))
        StandIn.predict_proba = predict_proba
    return StandIn()
