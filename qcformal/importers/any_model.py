"""`from_model`: one door for the models of all libraries."""

import importlib
import os
import re
from collections.abc import Sequence
from typing import Any

from qcformal.core.documents import as_path
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import integer, items, one_of
from qcformal.importers.model_files import ModelFile, open_model
from qcformal.importers.onnx import from_onnx
from qcformal.importers.sklearn import from_sklearn
from qcformal.importers.xgboost import from_dump, is_dump
from qcformal.models import Label, Model, from_terms
from qcformal.models.labels import checked_names
from qcformal.points import MAX_DIMENSION
from qcformal.points.names import listing
from qcformal.terms.formula import Atom, Coordinate, Node, Term, coordinates_in, nodes

_OPTIONS = {
    "labels": (["formula"], "formulas (other models have model.relabel)"),
    "feature_names": (["formula", "dump"], "formulas and XGBoost's JSON dump"),
    "base_margin": (["dump"], "XGBoost's JSON dump"),
    "decision": (["onnx"], "ONNX models"),
}
_VARIABLE = re.compile(r"x(0|[1-9][0-9]{0,6})")


def from_model(
    value: Any,
    *,
    n: int | None = None,
    labels: Sequence[Label] | None = None,
    feature_names: Sequence[str] | None = None,
    base_margin: object = None,
    decision: str | None = None,
    trust_pickle: bool = False,
) -> Model:
    """The exact model of something that another library made.

    Parameters
    ----------
    value
        A fitted classifier or pipeline of scikit-learn; a classifier or booster of XGBoost,
        LightGBM or CatBoost; an ONNX model; a sympy or z3 formula, perhaps polynomial; a list of
        sympy or z3 expressions, as a score for each label; or the path of a model file.
    n : int, optional
        The number of features. For a formula, by default just enough for its variables.
    labels, feature_names : list, optional
        For a formula, as in `from_terms`. Its variables are the `feature_names`, or x0, x1, ….
        XGBoost's JSON dump takes `feature_names` too.
    base_margin : number or list, optional
        For XGBoost's JSON dump, which needs it and `n`: the raw score before any tree, or one for
        each class if there are more than two.
    decision : "argmax" or "argmin", optional
        For an ONNX model that gives scores: whether the first greatest wins, which is the default,
        or the first least.
    trust_pickle : bool
        Whether to load a pickle or joblib file, which runs any code that it holds.

    Returns
    -------
    Model
        One that came from a library keeps its labels and feature names.

    Raises
    ------
    InvalidType, InvalidValue
        For anything that is not understood, which the message names.

    Examples
    --------
    >>> import qcformal as qc
    >>> import sympy
    >>> x0, x1 = sympy.symbols("x0 x1")
    >>> qc.from_model(x0**2 + x1**2 <= 1)(["3/5", "4/5"])
    1
    """
    if isinstance(value, bool):
        raise InvalidType(
            f"the formula is the plain value {value}, as sympy's == and != give; write sympy.Eq or "
            "sympy.Ne, or for a constant use qc.Constant"
        )
    file = _opened(value) if isinstance(value, str | os.PathLike) else None
    form = file.format if file else _form(value)
    given = labels, feature_names, base_margin, decision
    for option, (name, (forms, which)) in zip(given, _OPTIONS.items(), strict=True):
        if option is not None and form not in forms:
            raise InvalidValue(f"{name} is for {which}" + f", not for {value}" * bool(file))
    if decision is not None:
        one_of(decision, "decision", ["argmax", "argmin"])
    if form == "formula":
        return _from_formula(value, n, labels, feature_names)
    if file:
        model = file.model(
            n=n,
            base_margin=base_margin,
            feature_names=feature_names,
            decision=decision,
            trust_pickle=trust_pickle,
        )
    elif form == "dump":
        model = from_dump(value, n, base_margin, feature_names)
    elif form == "onnx":
        model = from_onnx(value, decision=decision)
    else:
        model = value if isinstance(value, Model) else from_sklearn(value)
    if n is not None and integer(n, "n") != model.n:
        raise InvalidValue(f"n is {n}, but the model has {model.n} features")
    return model


def _form(value: object) -> str:
    if is_dump(value):
        return "dump"
    if isinstance(value, list | tuple) or _library(value):
        return "formula"
    return "onnx" if type(value).__name__ == "ModelProto" else "estimator"


def _library(value: object) -> str | None:
    """The library of a formula or an expression."""
    if isinstance(value, Node):
        return "qcformal"
    homes = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((home for home in homes if home in ("sympy", "z3")), None)


def _opened(path: Any) -> ModelFile:
    if not as_path(path).suffix and not as_path(path).exists():
        raise InvalidValue(f"there is no file {shown(path)}; for an expression, use qc.parse")
    return open_model(path)


def _from_formula(
    value: Any, n: int | None, labels: Sequence[Label] | None, given: Sequence[str] | None
) -> Model:
    listed = None if given is None else items(given, "feature_names")
    names = checked_names(listed, len(listed or ()))
    mentioned = {0}

    def variable(name: str) -> Term:
        if names is not None and name in names:
            return Coordinate(names.index(name))
        if names is None and (match := _VARIABLE.fullmatch(name)):
            mentioned.add(index := integer(match[1], "a variable", most=MAX_DIMENSION - 1))
            return Coordinate(index)
        known = "x0, x1, …, unless feature_names= lists others" if names is None else listing(names)
        raise InvalidValue(
            f"the formula has the variable {shown(name)}, but the features are {known}"
        )

    def converted(part: Any) -> Any:
        if (library := _library(part)) == "qcformal":
            mentioned.update(coordinates_in(part))
        if library in (None, "qcformal"):
            return part
        return importlib.import_module(f"qcformal.importers.{library}").to_terms(part, variable)

    terms = list(map(converted, value)) if isinstance(value, list | tuple) else converted(value)
    size = n if n is not None else len(names) if names else max(mentioned) + 1
    parts, roots = (value, terms) if isinstance(terms, list) else ([value], [terms])
    below = nodes(*(root for root in roots if isinstance(root, Node)))
    # z3 declares each variable's sort, and a Bool beside a Real must not confine that to bits.
    real = "z3" in map(_library, parts) and any(isinstance(v, Atom | Coordinate) for v in below)
    boolean = False if real else None
    return from_terms(terms, size, labels=labels, feature_names=names, boolean=boolean)
