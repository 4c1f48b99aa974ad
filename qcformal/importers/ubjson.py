"""The part of Universal Binary JSON that XGBoost writes. Arrays of one type become NumPy arrays."""

from typing import Any

import numpy as np

from qcformal.importers.boosters import require

_NUMBERS = {
    bytes([marker]): np.dtype(f">{code}")
    for marker, code in zip(b"iUIlLdD", ["i1", "u1", "i2", "i4", "i8", "f4", "f8"], strict=True)
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(content: bytes) -> Any:
    """The value that these bytes hold, or a `ValueError`."""
    at = 0

    def take(count: int) -> bytes:
        nonlocal at
        require(0 <= count <= len(content) - at, "it is cut short")
        at += count
        return content[at - count : at]

    def skip(marker: bytes) -> bool:
        return content.startswith(marker, at) and bool(take(1))

    def length() -> int:
        marker = take(1)
        require(marker in b"iUIlL", f"byte {at - 1} does not begin a length")
        return int.from_bytes(take(_NUMBERS[marker].itemsize))

    def value() -> Any:
        marker = take(1)
        if marker in _NUMBERS:
            return np.frombuffer(take(_NUMBERS[marker].itemsize), _NUMBERS[marker]).item()
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == b"S":
            return take(length()).decode()
        if marker == b"{":
            fields = {}
            while not skip(b"}"):
                key = take(length()).decode()
                require(key not in fields, f"the key {key!r} appears twice")
                fields[key] = value()
            return fields
        require(marker == b"[", f"byte {at - 1} does not begin a value")
        if skip(b"$"):
            require((kind := take(1)) in _NUMBERS and skip(b"#"), f"no array begins at byte {at}")
            return np.frombuffer(take(length() * _NUMBERS[kind].itemsize), _NUMBERS[kind])
        if skip(b"#"):
            return [value() for _ in range(length())]
        entries = []
        while not skip(b"]"):
            entries.append(value())
        return entries

    document = value()
    require(at == len(content), f"it goes on after its end, at byte {at}")
    return document


def dumps(value: Any) -> bytes:
    """The bytes of a value such as `loads` gives."""

    def length(size: int) -> bytes:
        return b"L" + size.to_bytes(8)

    def text(string: str) -> bytes:
        return length(len(encoded := string.encode())) + encoded

    if isinstance(value, dict):
        return b"{%b}" % b"".join(text(key) + dumps(entry) for key, entry in value.items())
    if isinstance(value, list):
        return b"[#" + length(len(value)) + b"".join(map(dumps, value))
    if isinstance(value, str):
        return b"S" + text(value)
    if value is None or isinstance(value, bool):
        return next(marker for marker, constant in _CONSTANTS.items() if constant is value)
    array = np.asarray(value, np.float32 if isinstance(value, float) else None)
    require(array.dtype.kind in "if" or array.dtype == np.uint8, "a number is out of range")
    array = array.astype(array.dtype.newbyteorder(">"))
    marker = next(marker for marker, dtype in _NUMBERS.items() if dtype == array.dtype)
    return (b"[$%b#%b" % (marker, length(array.size)) if array.ndim else marker) + array.tobytes()
