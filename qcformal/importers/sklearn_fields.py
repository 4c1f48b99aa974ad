"""The settings and fitted fields of scikit-learn 1.5 to 1.10 that the importer understands.

Each is either read, or known to matter only while fitting. A new version may add one that changes
what `predict` does, so an estimator with another in use is refused.
"""

import inspect
import re
from functools import cache
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue

_EVERY = """feature_names_in_ n_features_in_ _metadata_request _parent_callback_ctx
    _skl_callbacks _sklearn_output_config"""
_LINEAR = """class_weight classes_ coef_ fit_intercept intercept_ max_iter n_iter_ n_jobs
    random_state tol verbose"""
_LOGISTIC = f"{_LINEAR} dual intercept_scaling multi_class penalty solver solver_"
_RIDGE = f"{_LINEAR} _label_binarizer"
_SGD = f"""{_LINEAR} C alpha average early_stopping epsilon eta0 l1_ratio learning_rate loss
    loss_function_ n_iter_no_change penalty power_t shuffle t_ validation_fraction warm_start
    _average_coef _average_intercept _expanded_class_weight _loss_function_ _standard_coef
    _standard_intercept"""
_GROWTH = """ccp_alpha class_weight classes_ criterion max_depth max_features max_leaf_nodes
    min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf
    monotonic_cst n_classes_ n_outputs_ random_state"""
_TREE = f"{_GROWTH} max_features_ splitter tree_"
_FOREST = f"""{_GROWTH} bootstrap estimator estimator_ estimator_params estimators_ max_samples
    n_estimators n_jobs oob_decision_function_ oob_score oob_score_ verbose warm_start _n_samples
    _n_samples_bootstrap _sample_weight"""

LINEAR = {
    "LinearDiscriminantAnalysis": """classes_ coef_ covariance_ covariance_estimator
        explained_variance_ratio_ intercept_ means_ n_components priors priors_ scalings_
        shrinkage solver store_covariance tol xbar_ _max_components _n_features_out""",
    "LinearSVC": f"{_LINEAR} C dual intercept_scaling loss multi_class penalty",
    "LogisticRegression": f"{_LOGISTIC} C alpha l1_ratio warm_start",
    "LogisticRegressionCV": f"""{_LOGISTIC} C_ Cs Cs_ alpha_ alphas alphas_ coefs_paths_ cv
        l1_ratio_ l1_ratios l1_ratios_ refit scores_ scoring use_legacy_attributes _C_ _Cs_""",
    "PassiveAggressiveClassifier": _SGD,
    "Perceptron": _SGD,
    "RidgeClassifier": f"{_RIDGE} alpha copy_X positive solver solver_",
    "RidgeClassifierCV": f"""{_RIDGE} alpha_ alpha_per_target alphas best_score_ cv cv_results_
        gcv_mode scoring store_cv_results store_cv_values _store_cv_results""",
    "SGDClassifier": _SGD,
}
TREES = {"DecisionTreeClassifier": _TREE, "ExtraTreeClassifier": _TREE}
FORESTS = {"ExtraTreesClassifier": _FOREST, "RandomForestClassifier": _FOREST}
MLP = {
    "MLPClassifier": """activation alpha batch_size best_loss_ best_validation_score_ beta_1 beta_2
        classes_ coefs_ early_stopping epsilon hidden_layer_sizes intercepts_ learning_rate
        learning_rate_init loss loss_ loss_curve_ max_fun max_iter momentum n_iter_
        n_iter_no_change n_layers_ n_outputs_ nesterovs_momentum out_activation_ power_t
        random_state shuffle solver t_ tol validation_fraction validation_scores_ verbose
        warm_start _best_coefs _best_intercepts _coef_indptr _intercept_indptr _label_binarizer
        _no_improvement_count _optimizer _random_state"""
}
BOOSTED = {
    "AdaBoostClassifier": """algorithm classes_ estimator estimator_ estimator_errors_
        estimator_params estimator_weights_ estimators_ learning_rate n_classes_ n_estimators
        random_state""",
    "GradientBoostingClassifier": f"""{_GROWTH} alpha estimators_ init init_ learning_rate loss
        max_features_ n_estimators n_estimators_ n_iter_no_change n_trees_per_iteration_
        oob_improvement_ oob_score_ oob_scores_ subsample tol train_score_ validation_fraction
        verbose warm_start _loss _rng""",
    "HistGradientBoostingClassifier": """class_weight classes_ do_early_stopping_ early_stopping
        interaction_cst l2_regularization learning_rate loss max_bins max_depth max_features
        max_iter max_leaf_nodes min_samples_leaf monotonic_cst n_iter_no_change
        n_trees_per_iteration_ random_state scoring tol train_score_ validation_fraction
        validation_score_ verbose warm_start _baseline_prediction _bin_mapper
        _feature_subsample_rng _is_categorical_remapped _label_encoder _loss _n_features
        _predictors _random_seed _scorer _use_validation_data""",
}
_CATEGORICAL = """categorical_features is_categorical_ _categorical_counts _categorical_encoder
    _preprocessor"""
"""Known in the versions and classes that have the first of them as a setting."""
REGRESSOR = {"DecisionTreeRegressor": _TREE}
SCALERS = {
    "MinMaxScaler": """clip copy data_max_ data_min_ data_range_ feature_range min_
        n_samples_seen_ scale_""",
    "StandardScaler": "copy mean_ n_samples_seen_ scale_ var_ with_mean with_std",
}
_PIPELINE = {"Pipeline": "memory steps transform_input verbose"}
_KNOWN = {
    name: {*fields.split(), *_EVERY.split()}
    for name, fields in (
        LINEAR | TREES | FORESTS | BOOSTED | REGRESSOR | MLP | SCALERS | _PIPELINE
    ).items()
}
_NODE_FIELDS = """feature impurity left_child missing_go_to_left n_node_samples right_child
    threshold weighted_n_node_samples left_cat_bitset split_kind"""
_HIST_NODE_FIELDS = """bin_threshold bitset_idx count depth feature_idx gain is_categorical is_leaf
    left missing_go_to_left num_threshold right value"""


def check_fields(estimator: Any, known: str | None = None) -> None:
    """Refuse an estimator of a known class that has an unknown field or setting in use."""
    kind: type = type(estimator)
    state = vars(estimator)
    listed = _KNOWN[kind.__name__] if known is None else {*known.split(), *_EVERY.split()}
    unknown = state.keys() - listed
    if "categorical_features" in _settings(kind):
        encoded = state.get("_categorical_counts", state.get("_preprocessor")) is not None
        unknown -= {*_CATEGORICAL.split()} - (set() if encoded else {"is_categorical_"})
    for name in sorted(unknown):
        if callable(getattr(kind, name, None)):
            raise InvalidValue(f"the {kind.__name__} replaces its own method {name!r}")
    if used := sorted(name for name in unknown if _in_use(kind, name, state[name])):
        raise InvalidValue(
            f"cannot import a {kind.__name__} with {', '.join(used)}: the importer does not know "
            "the effect on predict. Fit it without that, or delete an attribute that you added"
        )
    if "tree_" in state:
        nodes = state["tree_"].__getstate__()["nodes"]
        _check_nodes(nodes, nodes["left_child"] >= 0, _NODE_FIELDS, kind.__name__)


def check_hist_nodes(nodes: Any) -> None:
    """Refuse a tree of histogram boosting that has an unknown field in use."""
    _check_nodes(nodes, nodes["is_leaf"] == 0, _HIST_NODE_FIELDS, "HistGradientBoostingClassifier")


def _check_nodes(nodes: Any, splits: Any, known: str, owner: str) -> None:
    for name in sorted({*nodes.dtype.names} - {*known.split()}):
        if np.any(nodes[name][splits]):
            raise InvalidValue(
                f"cannot import a {owner} whose splits use {name}: the importer does not know it"
            )


def _in_use(kind: type, name: str, value: object) -> bool:
    """A setting is in use away from its default, and a fitted field if it holds anything.

    A name that is neither, and that the class never mentions, is its owner's note on the model.
    """
    if (setting := _settings(kind).get(name)) is not None:
        return not (type(value) is type(setting.default) and value == setting.default)
    if value is None or value is False:
        return False
    return name.endswith("_") or name == "categorical_features" or name in _mentioned(kind)


@cache
def _settings(kind: type) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(kind).parameters)


@cache
def _mentioned(kind: type) -> set[str]:
    """The attributes that the class has, or that its code reads or writes."""
    ours = (base for base in kind.__mro__ if base.__module__.startswith("sklearn."))
    code = "".join(map(inspect.getsource, ours))
    return {*dir(kind), *re.findall(r"""self(?:\.|, ["'])(\w+)""", code)}
