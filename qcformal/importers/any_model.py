"""`from_model`: one door for the models of all libraries."""

import importlib
import os
import re
from collections.abc import Sequence
from typing import Any

from qcformal.core.documents import as_path, read_json
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import integer, items
from qcformal.importers.estimator_files import ESTIMATOR_SUFFIXES, load_estimator
from qcformal.importers.onnx import from_onnx, load_onnx
from qcformal.importers.sklearn import from_sklearn
from qcformal.models import Label, Model, from_terms, model_from_dict
from qcformal.models.labels import checked_names
from qcformal.points import MAX_DIMENSION
from qcformal.points.names import listing
from qcformal.terms.formula import Atom, Coordinate, Node, Term, coordinates_in, nodes

_VARIABLE = re.compile(r"x(0|[1-9][0-9]{0,6})")


def from_model(
    value: Any,
    *,
    n: int | None = None,
    labels: Sequence[Label] | None = None,
    feature_names: Sequence[str] | None = None,
    decision: str | None = None,
    trust_pickle: bool = False,
) -> Model:
    """The exact model of something that another library made.

    Parameters
    ----------
    value
        A fitted scikit-learn classifier or pipeline; a sympy or z3 formula, perhaps polynomial;
        a list of sympy or z3 expressions, as a score for each label; or the path of a model file.
    n : int, optional
        The number of features. For a formula, by default just enough for its variables.
    labels, feature_names : list, optional
        For a formula, as in `from_terms`. Its variables are the `feature_names`, or x0, x1, ….
    decision : "argmax" or "argmin", optional
        For an ONNX model that gives scores: whether the first greatest wins, which is the default,
        or the first least.
    trust_pickle : bool
        Whether to load a pickle or joblib file, which runs any code that it holds.

    Raises
    ------
    InvalidType, InvalidValue
        For anything that is not understood, which the message names.

    Examples
    --------
    >>> import sympy
    >>> x0, x1 = sympy.symbols("x0 x1")
    >>> from_model(x0**2 + x1**2 <= 1)(["3/5", "4/5"])
    1
    """
    if isinstance(value, bool):
        raise InvalidType(
            f"the formula is the plain value {value}, as sympy's == and != give; write sympy.Eq or "
            "sympy.Ne, or for a constant use qc.Constant"
        )
    is_file = isinstance(value, str | os.PathLike)
    is_onnx = as_path(value).suffix.lower() == ".onnx" if is_file else _is_proto(value)
    if decision is not None and (not is_onnx or decision not in ("argmax", "argmin")):
        raise InvalidValue(
            f"decision is 'argmax' or 'argmin', for an ONNX model; here it is {shown(decision)}"
        )
    if isinstance(value, list | tuple) or _library(value):
        return _from_formula(value, n, labels, feature_names)
    if labels is not None or feature_names is not None:
        raise InvalidValue("labels and feature_names are for formulas; use model.relabel instead")
    if is_onnx:
        model = (load_onnx if is_file else from_onnx)(value, decision=decision)
    elif is_file:
        model = _from_file(value, trust_pickle)
    else:
        model = value if isinstance(value, Model) else from_sklearn(value)
    if n is not None and integer(n, "n") != model.n:
        raise InvalidValue(f"n is {n}, but the model has {model.n} features")
    return model


def _is_proto(value: object) -> bool:
    return type(value).__name__ == "ModelProto"


def _library(value: object) -> str | None:
    """The library of a formula or an expression."""
    if isinstance(value, Node):
        return "qcformal"
    homes = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((home for home in homes if home in ("sympy", "z3")), None)


def _from_file(path: Any, trust_pickle: bool) -> Model:
    if not (suffix := as_path(path).suffix.lower()) and not as_path(path).exists():
        raise InvalidValue(f"there is no file {shown(path)}; for an expression, use qc.parse")
    if suffix in ESTIMATOR_SUFFIXES:
        return load_estimator(path, trust_pickle=trust_pickle)
    document = read_json(path)
    try:
        return model_from_dict(document)
    except (InvalidValue, InvalidType) as error:
        raise type(error)(f"{path}: {error}") from None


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
