"""Saving and loading. A file is one JSON object with a `kind` and a `format`."""

import json
import pkgutil
from collections.abc import Mapping
from typing import Any

from qcformal.core.documents import PathLike, kind_of, read_json, write_text
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import integer
from qcformal.core.version import FORMAT

# Kinds other than models. They are named, not imported, so loading a model stays quick.
_KINDS = {
    "certificate": "qcformal.certificates:Certificate",
    "class": "qcformal.classes:ConceptClass",
    "comparison": "qcformal.audit:Comparison",
    "counterexample": "qcformal.claims:Counterexample",
    "finite": "qcformal.geometry.distributions:Finite",
    "game": "qcformal.games:AttackGame",
    "log_lipschitz": "qcformal.geometry.lipschitz:LogLipschitz",
    "product": "qcformal.geometry.distributions:Product",
    "transcript": "qcformal.learning:Transcript",
    "uniform": "qcformal.geometry.distributions:Uniform",
}


def from_dict(document: Mapping[str, Any]) -> Any:
    """The model, perturbation set or other value that a JSON object describes.

    Parameters
    ----------
    document : dict
        With a "kind", as a value's `to_dict()` gives it and `save` writes it.

    Returns
    -------
    object
        The value of that kind.

    Raises
    ------
    InvalidValue, InvalidType
        If the kind is unknown, the format is newer than this release's, or a field is wrong.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.from_dict({"kind": "ltf", "weights": [1, "1/2"], "bias": -1})([1, 0])
    1
    """
    kind = kind_of(document)
    if kind == "perturbation":
        from qcformal.geometry.documents import perturbation_from_dict

        return perturbation_from_dict(document)
    if kind in _KINDS:
        return pkgutil.resolve_name(_KINDS[kind]).from_dict(document)
    from qcformal.models import model_from_dict

    return model_from_dict(document, other_kinds=[*_KINDS, "perturbation"])


def load(path: PathLike) -> Any:
    """Read a file that `save` wrote, or one written by hand in the same format.

    Parameters
    ----------
    path : str or Path
        The file.

    Returns
    -------
    object
        What `from_dict` makes of it. No code in the file is run.

    Raises
    ------
    InvalidValue, InvalidType
        If it is not such a file. The message names the path.

    Examples
    --------
    >>> import qcformal as qc
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     qc.save(qc.L2("1/3"), f"{folder}/ball.json")
    ...     qc.load(f"{folder}/ball.json")
    L2('1/3')
    """
    document = read_json(path)
    try:
        return from_dict(document)
    except (InvalidValue, InvalidType) as error:
        raise type(error)(f"{path}: {error}") from None


def save(value: Any, path: PathLike, *, n: int | None = None) -> None:
    """Write a value as JSON, exactly, replacing the file atomically.

    Parameters
    ----------
    value
        A model, a perturbation set, a class, a distribution, a game, a transcript, a certificate or
        a claim's counterexample.
    path : str or Path
        The file.
    n : int, optional
        The number of features, for a perturbation set whose constraint is a function.

    Raises
    ------
    InvalidType
        If the value cannot be saved, as a `BlackBox` or a `Sampler` cannot.

    Examples
    --------
    >>> import qcformal as qc
    >>> import tempfile
    >>> model = qc.LTF([0.1, "1/3"], -1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     qc.save(model, f"{folder}/model.json")
    ...     qc.load(f"{folder}/model.json") == model
    True
    """
    from qcformal.geometry.documents import ball_to_dict
    from qcformal.geometry.perturbations import Perturbation

    if isinstance(value, Perturbation):
        size = None if n is None else integer(n, "n", least=1)
        document = {"kind": "perturbation", **ball_to_dict(value, size)}
    elif n is not None:
        raise InvalidType(f"n is for a perturbation set, not for {shown(value)}")
    else:
        document = value.to_dict() if hasattr(value, "to_dict") else {}
    if "kind" not in document:
        raise InvalidType(
            "value must be a model, a perturbation set, a class, a distribution, a game, a "
            f"transcript or a certificate, not {shown(value)}"
        )
    document = {"kind": document["kind"], "format": FORMAT, **document}
    write_text(path, json.dumps(document, allow_nan=False) + "\n")
