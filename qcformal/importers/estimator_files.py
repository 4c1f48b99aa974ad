"""Files of fitted scikit-learn estimators: skops by default, and pickles only on trust."""

import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import numpy as np

from qcformal.core.documents import PathLike, as_path, read_bytes
from qcformal.core.errors import Error, InvalidType, InvalidValue, import_extra
from qcformal.core.numbers import flag
from qcformal.importers.sklearn import from_sklearn, members_of
from qcformal.models import Model

PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
ESTIMATOR_SUFFIXES = (".skops", *PICKLE_SUFFIXES)

# What the supported estimators need beyond the types that skops trusts by itself. `predict`
# follows the indices of a tree or a sparse matrix unchecked, so `_check_parts` checks them.
_TRUSTED = {
    "functools.partial",
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils.validation.check_array",
}
# What pipelines, searches and calibration keep: scores and splits for fitting, and calibrators.
_TRUSTED_PARTS = re.compile(
    r"""sklearn\.(
        calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)
        | compose\._column_transformer\.(make_column_selector|_RemainderColsList)
        | feature_selection\.\w+\.(chi2|f_classif|mutual_info_classif)
        | metrics\._(classification|ranking)\.[a-z0-9_]+_(score|loss|corrcoef)
        | metrics\._scorer\._(Curve|Passthrough|)Scorer
        | model_selection\._split\.[A-Za-z]*(KFold|Split)
        | utils\._metadata_requests\.(Method)?MetadataRequest
    )""",
    re.VERBOSE,
)
_CHECK_ARRAY = "sklearn.utils.validation", "check_array"
_SAVED_BY = re.compile(rb"_sklearn_version.{1,400}?(\d+\.\d+(?:\.\d+|\.dev\d+|rc\d+)*)", re.DOTALL)


def load_estimator(path: PathLike, *, trust_pickle: bool = False) -> Model:
    """The exact model of the estimator in a .skops, .pkl, .pickle or .joblib file.

    A skops file may hold only known types. Loading a pickle runs whatever code it holds, so that
    needs `trust_pickle=True`. A file of another scikit-learn version gives a warning or an error
    that names both versions.
    """
    suffix, trusted = as_path(path).suffix.lower(), flag(trust_pickle, "trust_pickle")
    if suffix not in ESTIMATOR_SUFFIXES:
        raise InvalidValue(f"{path}: an estimator's file ends in {', '.join(ESTIMATOR_SUFFIXES)}")
    if suffix in PICKLE_SUFFIXES and not trusted:
        raise InvalidValue(
            f"{path} is a pickle, and loading it runs any code that it holds. If you trust it, "
            "give --trust-pickle (trust_pickle=True in Python); else ask for a skops file"
        )
    library = import_extra("skops.io" if suffix == ".skops" else "joblib", "sklearn")
    other_version = import_extra("sklearn.exceptions", "sklearn").InconsistentVersionWarning
    content = read_bytes(path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", other_version)
        try:
            skops = suffix == ".skops"
            estimator = (
                _from_skops(library, content, trusted)
                if skops
                else library.load(io.BytesIO(content))
            )
            model = from_sklearn(estimator)
        except (InvalidValue, InvalidType) as error:
            raise type(error)(f"{path}: {error}{_versions(content, caught)}") from None
        except Error:
            raise
        except Exception as error:  # A damaged file fails in the loaders in any number of ways.
            cause = f"({type(error).__name__}: {error}){_versions(content, caught)}"
            raise InvalidValue(f"{path} holds no estimator that can be read {cause}") from error
    if versions := _versions(content, caught):
        warnings.warn(f"{path}: the model follows the installed predict{versions}", stacklevel=2)
    return model


def _versions(content: bytes, caught: list[warnings.WarningMessage]) -> str:
    """A sentence to append to a message, if another version of scikit-learn saved the file.

    Loading may fail before scikit-learn warns, so the file's own text is searched too.
    """
    saved = [getattr(warning.message, "original_sklearn_version", "") for warning in caught]
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(content)) as archive:
        content = archive.read("schema.json")
    with suppress(zlib.error):  # joblib's default compression.
        content = zlib.decompressobj().decompress(content, 2**28)
    if found := _SAVED_BY.search(content):
        saved.append(found[1].decode())
    installed = version("scikit-learn")
    for other in saved:
        if other and other != installed:
            return (
                f". The file was saved by scikit-learn {other}, and {installed} is installed; "
                "with the version that saved it, use qc.from_sklearn and qc.save"
            )
    return ""


def _from_skops(skops: Any, content: bytes, trusted: bool) -> Any:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise InvalidValue("this is not a skops file; write one with skops.io.dump")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # skops lists deprecated estimators too.
        asked = skops.get_untrusted_types(data=content)
        unknown = sorted(t for t in set(asked) - _TRUSTED if not _TRUSTED_PARTS.fullmatch(t))
        if unknown and not trusted:
            raise InvalidValue(
                f"the file holds types that are not trusted: {', '.join(unknown)}. If you trust "
                "them as you would a pickle, give --trust-pickle (trust_pickle=True in Python)"
            )
        if "functools.partial" in asked and not trusted:
            _check_partials(content)
        estimator = skops.loads(content, trusted=asked)
    for part in _parts(estimator):
        _check_parts(part, None)
    return estimator


def _check_partials(content: bytes) -> None:
    """Histogram boosting keeps a partial call of `check_array`. No other is trusted."""

    def check(entry: dict[str, Any]) -> dict[str, Any]:
        if entry.get("__loader__") == "PartialNode" or entry.get("__class__") == "partial":
            function = entry.get("content", {}).get("func", {})
            if (function.get("__module__"), function.get("__class__")) != _CHECK_ARRAY:
                raise InvalidValue("the file holds types that are not trusted: functools.partial")
        return entry

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        json.loads(archive.read("schema.json"), object_hook=check)


def _parts(estimator: Any) -> Iterator[Any]:
    """Every object within an estimator, such as a step, or the classifier in a search."""
    pending, seen = [estimator], set()
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict | list | tuple):
            pending += value.values() if isinstance(value, dict) else value
        elif type(value).__module__.startswith("sklearn.") and hasattr(value, "__dict__"):
            yield value
            pending += vars(value).values()


def _check_parts(estimator: Any, n: int | None) -> None:
    """Refuse an estimator whose `predict` could not be called safely."""
    state = getattr(estimator, "__dict__", {})
    for value in state.values():
        if hasattr(value, "check_format"):
            value.check_format(full_check=True)
    n = state.get("n_features_in_") if n is None else n
    if "tree_" in state:
        _check_tree(state["tree_"], n or 0)
    for member in members_of(estimator) if state else ():
        _check_parts(member, n)


def _check_tree(tree: Any, n: int) -> None:
    if 0 < tree.node_count <= tree.capacity:
        inner = np.flatnonzero(tree.children_left != -1)
        children = np.stack([tree.children_left[inner], tree.children_right[inner]])
        features = tree.feature[inner]
        each_once = np.array_equal(np.sort(children, axis=None), np.arange(1, tree.node_count))
        if each_once and (children > inner).all() and ((features >= 0) & (features < n)).all():
            return
    raise InvalidValue("a tree is damaged: a node points to a child or a feature that it lacks")
