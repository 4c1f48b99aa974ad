"""Opening a model's file. Its content tells its format, since many formats share a suffix."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from qcformal.core.documents import PathLike, as_path, parse_json, read_bytes
from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.importers import catboost, lightgbm, xgboost
from qcformal.importers.estimator_files import ESTIMATOR_SUFFIXES, load_estimator
from qcformal.importers.onnx import load_onnx
from qcformal.models import Model, model_from_dict
from qcformal.models.pipelines.model import with_categories

_OTHER_FORMATS = {
    rb"booster\[0\]|0:(\[|leaf=)": "XGBoost's text dump; use save_model, or dump it as JSON",
    rb"binf|bs64|CONFIG-offset": "XGBoost's old binary format; save it again as .json or .ubj",
    rb"\x80[\x02-\x05]": "a pickle; if you trust it, name it .pkl and give --trust-pickle",
}
# Half of an XGBoost file's floats, which are slow to parse and play no part in `predict`.
_STATISTICS = r'("(?:loss_changes|sum_hessian)":\s*\[)[^]"]*]'
_JSON_KEYS = {"learner": "xgboost", "features_info": "catboost", "oblivious_trees": "catboost"}


class ModelFile(NamedTuple):
    """A file whose format is known, with its content as that format's reader takes it."""

    path: PathLike
    format: str
    content: Any = None

    def model(
        self,
        *,
        n: int | None = None,
        base_margin: Any = None,
        feature_names: Any = None,
        decision: str | None = None,
        trust_pickle: bool = False,
    ) -> Model:
        """The file's model. Each option goes to the formats that take it."""
        if self.format == "estimator":
            return load_estimator(self.path, trust_pickle=trust_pickle)
        with self.named():
            match self.format:
                case "onnx":
                    return load_onnx(self.path, decision=decision)
                case "dump":
                    return xgboost.from_dump(self.content, n, base_margin, feature_names)
                case "xgboost":
                    return with_categories(xgboost.from_document(self.content))
                case "lightgbm":
                    return with_categories(lightgbm.from_text(self.content), unknown=True)
                case "catboost":
                    return catboost.from_document(self.content)
                case "cbm":
                    return catboost.from_binary(self.content)
            return model_from_dict(self.content)

    @contextmanager
    def named(self) -> Iterator[None]:
        """Put the file's name before any error."""
        try:
            yield
        except (InvalidValue, InvalidType) as error:
            message = str(error)
            raise type(error)(
                f"{self.path}: " * (str(self.path) not in message) + message
            ) from None


def open_model(path: PathLike) -> ModelFile:
    """The file with its format, which is "qcformal" for JSON of no other library."""
    if (suffix := as_path(path).suffix.lower()) in (*ESTIMATOR_SUFFIXES, ".onnx"):
        return ModelFile(path, "onnx" if suffix == ".onnx" else "estimator")
    content = read_bytes(path)
    if content.startswith((b"CBM1", b"{L\0")):
        return ModelFile(path, "cbm" if content.startswith(b"CBM1") else "xgboost", content)
    for start, what in _OTHER_FORMATS.items():
        if re.match(start, content):
            raise InvalidValue(f"{path} is {what}")
    document = None
    with suppress(ValueError, RecursionError):  # `parse_json` says what is wrong.
        text = content.decode(json.detect_encoding(content))
        if re.match(r"\s*tree\s", text):
            return ModelFile(path, "lightgbm", text)
        if re.match(r'\s*{\s*"learner"', text):
            text = re.sub(_STATISTICS, r"\1]", text)
        document = json.loads(text, object_pairs_hook=xgboost.with_arrays)
    if xgboost.is_dump(document):
        return ModelFile(path, "dump", document)
    if isinstance(document, dict) and "kind" not in document:
        if "tree_info" in document:
            raise InvalidValue(f"{path} is from LightGBM's dump_model; use its save_model")
        for key in _JSON_KEYS.keys() & document.keys():
            return ModelFile(path, _JSON_KEYS[key], document)
    return ModelFile(path, "qcformal", parse_json(content, path))
