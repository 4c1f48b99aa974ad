"""Importing fitted scikit-learn classifiers.

The imported model is the fitted parameters in exact arithmetic.
"""

import copy
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import Number, exact_vector, simplest, to_float
from qcformal.importers.boosters import from_booster
from qcformal.importers.probes import Rounding, check_predictions
from qcformal.importers.sklearn_boosting import READERS
from qcformal.importers.sklearn_fields import (
    BOOSTED,
    FORESTS,
    LINEAR,
    MLP,
    REGRESSOR,
    TREES,
    check_fields,
)
from qcformal.importers.sklearn_networks import from_mlp
from qcformal.importers.sklearn_trees import categories_of, in_raw_units, own_encoder, tree_nodes
from qcformal.models.base import Model, dimension
from qcformal.models.imported import Ensemble, Forest, Imported, LinearClassifier
from qcformal.models.imported.base import predictions


def from_sklearn(estimator: Any) -> Model:
    """The exact model of a fitted linear classifier, tree, forest, boosted trees or network.

    It may stand in a pipeline, a search, a threshold or a calibration. Balls are in raw units.
    The model keeps a copy of the estimator for `answer.replays`, so a later refit changes nothing.

    Parameters
    ----------
    estimator
        A fitted estimator or pipeline of scikit-learn's own classes.

    Returns
    -------
    Model
        It has the estimator's labels and feature names, and matched `predict` on probe points.

    Raises
    ------
    InvalidType
        If a class is not supported.
    InvalidValue
        If the estimator is not fitted, uses a setting or a field that the importer does not know,
        or predicts otherwise than its parameters say.

    Examples
    --------
    >>> import qcformal as qc
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = qc.from_sklearn(DecisionTreeClassifier().fit([[0], [1]], ["low", "high"]))
    >>> model([0.5]), model([0.75])
    ('low', 'high')
    """
    from qcformal.importers.pipelines import from_estimator

    return from_estimator(estimator, _classifier)


def _classifier(estimator: Any) -> Imported:
    """The model of a classifier that stands alone, or behind `SCALERS`."""
    if (booster := from_booster(estimator)) is not None:
        return booster
    *scalers, last = _checked_steps(estimator)
    first = [*scalers, last][0]
    n = last.n_features_in_ if _name(last) not in LINEAR else np.shape(last.coef_)[-1]
    scale, offset, origins = _scaling(scalers, dimension(n))
    names = getattr(first, "feature_names_in_", None)
    snapshot = _snapshot(estimator)
    model: Imported
    if _name(last) in LINEAR:
        sparse = hasattr(last.coef_, "toarray")
        weights = np.atleast_2d(last.coef_.toarray() if sparse else last.coef_)
        biases = np.broadcast_to(last.intercept_, len(weights))
        model = LinearClassifier(
            weights, biases, last.classes_, scale=scale, offset=offset, feature_names=names
        )
    elif _name(last) in MLP:
        model = from_mlp(last, scale=scale, offset=offset, feature_names=names)
    elif _name(last) in BOOSTED or own_encoder(last) is not None:
        parts = READERS.get(_name(last), _averaged)(last)
        parts["trees"] = [in_raw_units(tree, scale, offset) for tree in parts["trees"]]
        model = Ensemble(n, labels=last.classes_, rounding=2.0**-53, feature_names=names, **parts)
        model = model.replace(takes_missing=takes_missing(snapshot, n))
    else:
        trees = [in_raw_units(tree, scale, offset) for tree in _averaged(last)["trees"]]
        missing = takes_missing(snapshot, n)
        model = Forest(n, trees, last.classes_, feature_names=names, takes_missing=missing)
    check_predictions(model, partial(predictions, snapshot), _name(last), Rounding(origins=origins))
    return model.replayed_by(snapshot)


def _averaged(estimator: Any) -> dict[str, Any]:
    """A tree or a forest as the arguments of an `Ensemble`."""
    categories = categories_of(estimator)
    members = estimator.estimators_ if _name(estimator) in FORESTS else [estimator]
    trees = [tree_nodes(member, categories=categories) for member in members]
    return {"trees": trees, "weights": [Fraction(1, len(trees)) for _ in trees]}


def _name(step: object) -> str:
    """The name of one of scikit-learn's own classes. A subclass may predict otherwise."""
    kind = type(step)
    ours = kind.__module__.partition(".")[0] == "sklearn"
    return kind.__name__ if ours else f"{kind.__module__}.{kind.__name__}"


def _steps(estimator: Any) -> Iterator[Any]:
    if _name(estimator) != "Pipeline":
        yield estimator
        return
    check_fields(estimator)
    for _, step in estimator.steps:
        if step is not None and not (isinstance(step, str) and step == "passthrough"):
            yield from _steps(step)


def _checked_steps(estimator: Any) -> list[Any]:
    *_, last = steps = list(_steps(estimator)) or [estimator]
    known = (*LINEAR, *TREES, *FORESTS, *BOOSTED, *MLP)
    if _name(last) not in known:
        raise InvalidType(
            f"cannot import a {_name(last).removeprefix('builtins.')}. The classifiers that "
            f"can be imported are {', '.join(known)}"
        )
    for step in steps:
        needs = ("scale_",) if step is not last else ("classes_", _parameters(last))
        if missing := [attribute for attribute in needs if not hasattr(step, attribute)]:
            if len(missing) == len(needs):
                raise InvalidValue(f"the {_name(step)} is not fitted; call fit first")
            raise InvalidValue(
                f"the {_name(step)} lacks {missing[0]}, which scikit-learn "
                f"{version('scikit-learn')} sets when it fits one"
            )
        check_fields(step)
    for member in members_of(last) if _parameters(last) == "estimators_" else ():
        if _name(member) not in (REGRESSOR if _name(last).startswith("Gradient") else TREES):
            raise InvalidType(f"cannot import a {_name(last)} that holds a {_name(member)}")
        check_fields(member)
    targets = getattr(getattr(last, "_label_binarizer", None), "y_type_", "")
    outputs = 1 if _name(last) in MLP else getattr(last, "n_outputs_", 1)
    if outputs != 1 or targets.startswith("multilabel"):
        raise InvalidValue(f"cannot import a {_name(last)} with several outputs; it must have one")
    return steps


def members_of(estimator: Any) -> Iterable[Any]:
    """The estimators inside an ensemble, which gradient boosting keeps in a matrix."""
    members = vars(estimator).get("estimators_", ())
    return members.flat if isinstance(members, np.ndarray) else members


def _parameters(classifier: Any) -> str:
    name = _name(classifier)
    if name in MLP:
        return "coefs_"
    if name.startswith("Hist"):
        return "_predictors"
    return "coef_" if name in LINEAR else "tree_" if name in TREES else "estimators_"


def _scaling(scalers: list[Any], n: int) -> tuple[list[Number], list[Number], list[list[float]]]:
    """The scalers as one map of each feature, z ↦ scale·z + offset, and `Rounding.origins`."""
    scale: list[Number] = [1] * n
    offset: list[Number] = [0] * n
    origins = []
    for scaler in scalers:

        def fitted(name: str, used: bool = True, default: int = 0, scaler: Any = scaler) -> Any:
            where = f"the {_name(scaler)}'s {name}"
            values = exact_vector(getattr(scaler, name), where) if used else (default,) * n
            if len(values) != n or (name == "scale_" and min(values) <= 0):
                kind = "positive numbers" if name == "scale_" else "numbers"
                raise InvalidValue(f"{where} must be {n} {kind}, one for each feature")
            return values

        if _name(scaler) == "MinMaxScaler":
            factors, shifts = fitted("scale_"), fitted("min_")
        else:
            factors = [1 / Fraction(s) for s in fitted("scale_", scaler.with_std, 1)]
            means = fitted("mean_", scaler.with_mean)
            shifts = [-mean * factor for mean, factor in zip(means, factors, strict=True)]
        scale = [simplest(s * factor) for s, factor in zip(scale, factors, strict=True)]
        offset = [simplest(o * f + s) for o, f, s in zip(offset, factors, shifts, strict=True)]
        origins.append([-to_float(Fraction(o) / s) for o, s in zip(offset, scale, strict=True)])
    return scale, offset, origins


def takes_missing(estimator: Any, n: int) -> bool:
    """Whether `predict` takes NaN, which depends on the class, its settings and the version."""
    try:
        predictions(estimator, np.full((1, n), np.nan))
    except Exception:  # If it is for another reason, the probes will tell.
        return False
    return True


def _snapshot(estimator: Any) -> Any:
    """A copy that predicts silently, and sums its trees in one fixed order."""
    snapshot = copy.deepcopy(estimator)
    for step in _steps(snapshot):
        if _name(step) in FORESTS:
            step.n_jobs, step.verbose = None, 0
    return snapshot
