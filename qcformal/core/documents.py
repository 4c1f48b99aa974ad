"""JSON documents: exact numbers, named fields, the format version, and atomic writing."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import exact, integer
from qcformal.core.version import FORMAT

PathLike: TypeAlias = str | os.PathLike[str]


def kind_of(document: object) -> str:
    """The `kind` of a document, once its format is known to be one that this version reads."""
    if not isinstance(document, Mapping):
        raise InvalidType(f"expected a JSON object with a 'kind', not {shown(document)}")
    version = integer(document.get("format", 1), "format", least=1)
    if version > FORMAT:
        raise InvalidValue(
            f"format {version} is newer than this qcformal, which reads format {FORMAT}; upgrade it"
        )
    kind = document.get("kind")
    if not isinstance(kind, str):
        raise InvalidValue(f"the object needs a 'kind' such as 'ltf', not {shown(kind)}")
    return kind


def fields(
    document: Mapping[str, Any], required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Any]:
    """The named fields of a document. A missing field, or an unknown one, is an error."""
    if not isinstance(document, Mapping):
        raise InvalidType(f"expected a JSON object with {list(required)}, not {shown(document)}")
    what = f"an object of kind {shown(document['kind'])}" if "kind" in document else "the object"
    known = (*required, *optional)
    for name in document:
        if name not in known and name not in ("kind", "format"):
            raise InvalidValue(f"{what} has no field {shown(name)}; its fields are {list(known)}")
    for name in required:
        if name not in document:
            raise InvalidValue(f"{what} needs the field {name!r}")
    return {name: document[name] for name in known if name in document}


def as_path(path: object) -> Path:
    """A checked path argument."""
    if not isinstance(path, str | os.PathLike):
        raise InvalidType(f"path must be a string or a Path, not {shown(path)}")
    return Path(path)


def read_bytes(path: PathLike) -> bytes:
    """A file's content, or an error that names the file and the cause."""
    try:
        return as_path(path).read_bytes()
    except OSError as error:
        raise InvalidValue(f"cannot read {path}: {error.strerror}") from error


def read_json(path: PathLike) -> Any:
    """A JSON file in UTF-8, -16 or -32. A decimal means the decimal, and keys may not repeat."""
    return parse_json(read_bytes(path), path)


def parse_json(content: bytes, path: PathLike) -> Any:
    """`read_json` for a file that is read already."""
    try:
        return json.loads(
            content,
            parse_int=lambda s: int(s) if len(s) < 100 else exact(s, "a number"),
            parse_float=lambda s: exact(s, "a number"),
            parse_constant=lambda s: exact(s, "a number"),
            object_pairs_hook=without_repeats,
        )
    except InvalidValue as error:
        raise type(error)(f"{path}: {error}") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidValue(f"{path} is not valid JSON: {error.msg} at {place}") from None
    except UnicodeDecodeError as error:
        raise InvalidValue(f"{path} is not JSON text: byte {error.start} is not Unicode") from None
    except RecursionError:
        raise InvalidValue(f"{path} is nested too deeply") from None


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object from its pairs, of which no two may share a key."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise InvalidValue(f"the key {shown(key)} appears twice")
        result[key] = value
    return result


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a temporary path, which replaces `path` in one step if the block succeeds."""
    target = as_path(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            yield target
            return
        target = target.resolve()
        temporary = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
        try:
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidValue(f"cannot write {path}: {error.strerror or error}") from error


def write_text(path: PathLike, content: str) -> None:
    """Replace a file atomically, in UTF-8."""
    with replacing(path) as temporary:
        temporary.write_text(content, encoding="utf-8", errors="backslashreplace", newline="")
