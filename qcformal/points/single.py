"""Points, as the engine holds them.

A point of the cube is an `int` whose bit i is x_i. A point of Rⁿ is a `Vector`.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, exact, exact_vector, items, to_float
from qcformal.points.floats import Floats, largest
from qcformal.points.names import Names, entries_of
from qcformal.runtime.jit import kernel

PointLike: TypeAlias = Sequence[Any] | NDArray[Any] | Mapping[Any, Any]

MAX_DIMENSION = 1_000_000

BYTES = "Bytes(uint8, 1, 'C', readonly=True)"
"""numba's name for `bytes`, for the signatures of kernels."""

_NOT_MISSING = (
    "may be missing only in a query under a ball or a box, between models that take a missing "
    "value there, as trees do"
)
_TO_DIGITS = b"01" + b"?" * 254
_FROM_DIGITS = bytes.maketrans(b"01", b"\0\1")
BYTE_TYPES = (np.dtype(np.uint8), np.dtype(np.bool_), np.dtype(np.int8))
_FLOAT64 = np.dtype(np.float64)
# Looking these up at each call is a tenth of the time of a quick query.
_ARRAY: Final = np.ndarray
_from_bytes = int.from_bytes


class Vector:
    """A point of Rⁿ, with a float64 copy for filters.

    `floats` is the point itself if `is_float`, and else holds the nearest floats. `norm` is at
    least 1e-150, and at least the ℓ2 norm of `floats` but for rounding. It is infinite for a point
    beyond 1e100: filters then leave `floats` alone, so that nothing overflows. It is also infinite
    if a value is missing, which is NaN in both `floats` and `exact`.
    """

    __slots__ = ("_exact", "floats", "is_float", "norm")

    def __init__(self, floats: Floats) -> None:
        """The point with exactly these coordinates. The array must never change."""
        top = largest(floats)
        self.floats = floats
        self.norm = top * math.sqrt(len(floats)) + 1e-150 if top < 1e100 else math.inf
        self.is_float = True
        self._exact: tuple[Number, ...] | None = None

    @classmethod
    def of(cls, numbers: Sequence[Number]) -> "Vector":
        """The point with these exact coordinates."""
        floats = [to_float(number) for number in numbers]
        vector = cls(np.array(floats, dtype=np.float64))
        vector._exact = _exact_but(numbers, vector.missing, "point")
        vector.is_float = all(a == b or b != b for a, b in zip(numbers, floats, strict=True))
        return vector

    @property
    def missing(self) -> tuple[int, ...]:
        """The features whose value is missing."""
        if self.norm != math.inf:
            return ()
        return tuple(np.flatnonzero(np.isnan(self.floats)).tolist())

    def replaced(self, values: Mapping[int, Any]) -> "Vector":
        """The point with these exact numbers, or NaN, at some features."""
        if self.is_float and all(v != v or v == to_float(v) for v in values.values()):
            floats = self.floats.copy()
            floats[list(values)] = list(values.values())
            return Vector(floats)
        return Vector.of([values.get(index, value) for index, value in enumerate(self.exact)])

    @property
    def exact(self) -> tuple[Number, ...]:
        """The coordinates as integers and fractions."""
        if self._exact is None:
            self._exact = _exact_but(self.floats, self.missing, "point")
        return self._exact

    def __reduce__(self) -> tuple[Any, ...]:
        """Built anew, so that a missing value is `math.nan` itself, and tuples compare equal."""
        return (Vector, (self.floats,)) if self.is_float else (Vector.of, (self.exact,))

    def __len__(self) -> int:
        return len(self.floats)

    def __getitem__(self, index: int) -> Number:
        return self.exact[index]


def _exact_but(values: Any, missing: Collection[int], name: str) -> tuple[Any, ...]:
    """Exact numbers, with NaN at these positions."""
    if not missing:
        return exact_vector(values, name)
    listed = enumerate(items(values, name))
    return tuple(math.nan if i in missing else exact(v, f"{name}[{i}]") for i, v in listed)


def is_missing(value: object) -> bool:
    """Whether a user's cell is `None`, NaN, or pandas' `NA` or `NaT`."""
    if isinstance(value, float | np.floating | Decimal):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


Point: TypeAlias = int | Vector


def coordinates(point: Point, n: int) -> tuple[Number, ...]:
    """A point as users see it: a tuple of exact numbers."""
    return tuple(bit_bytes(point, n)) if isinstance(point, int) else point.exact


def bit_bytes(point: int, n: int) -> bytes:
    """A point of the cube, with one byte for each coordinate."""
    return format(point, f"0{n}b").encode()[::-1].translate(_FROM_DIGITS)


def bit_array(point: int, n: int) -> NDArray[np.uint8]:
    """A point of the cube as a read-only array."""
    return np.frombuffer(bit_bytes(point, n), dtype=np.uint8)


def as_vector(point: Point, n: int) -> Vector:
    """A point of the cube, or of Rⁿ, as one of Rⁿ."""
    return point if isinstance(point, Vector) else _cube_vector(point, n)


@lru_cache(maxsize=1)  # Both models of a query label the same point.
def _cube_vector(point: int, n: int) -> Vector:
    return Vector(bit_array(point, n).astype(np.float64))


def mask_of(indices: Sequence[int]) -> int:
    """The integer with these bits set."""
    if len(indices) < 64:
        return sum({1 << index for index in indices})
    row = np.zeros(max(indices) + 1, dtype=np.uint8)
    row[list(indices)] = 1
    return pack(row)


def set_bits(mask: int) -> tuple[int, ...]:
    """The positions of the set bits, in order."""
    return tuple(np.flatnonzero(bit_array(mask, 1)).tolist())


def lowest(bits: int) -> int:
    """The position of the lowest set bit."""
    return (bits & -bits).bit_length() - 1


def pack(row: NDArray[Any]) -> int:
    """A 0/1 array, already checked, as a point of the cube."""
    return int.from_bytes(np.packbits(row, bitorder="little").tobytes(), "little")


@kernel(f"int64({BYTES}, ByteArray(uint8, 1, 'C'))", bare=True, eager=True)
def _pack_bytes(raw: bytes, packed: bytearray) -> int:
    """Pack eight bytes into one, and give the OR of them all: above 1 means a bad entry."""
    seen = 0
    for i in range(len(raw) >> 3):
        word = 0
        for j in range(8):
            word |= raw[8 * i + j] << (8 * j)
        seen |= word
        # The product moves the low bit of byte j to bit 56 + j, without carries.
        packed[i] = (((word & 0x0101010101010101) * 0x0102040810204080) >> 56) & 255
    for i in range(len(raw) & ~7, len(raw)):
        seen |= raw[i]
        packed[i >> 3] |= (raw[i] & 1) << (i & 7)
    return 2 if seen & ~0x0101010101010101 else 1


def read_bits(x: object, n: int, name: str = "x", names: Names = None) -> int:
    """A user's point of the cube: a sequence of zeros and ones, or a string such as "1011"."""
    raw = b""
    if type(x) is _ARRAY:
        if x.ndim == 1:
            if x.dtype in BYTE_TYPES:
                raw = x.tobytes()
            elif x.dtype.kind in "iuf":
                ones = x == 1
                raw = ones.tobytes() if np.count_nonzero(ones) == np.count_nonzero(x) else b""
    elif type(x) is list or type(x) is tuple:
        try:  # noqa: SIM105 - suppress() would cost more than the rest of this function.
            raw = bytes(x)
        except (TypeError, ValueError):
            pass
    if len(raw) == n:
        if (native := _pack_bytes.native) is not None:
            packed = bytearray((n + 7) >> 3)
            if native(raw, packed) == 1:
                return _from_bytes(packed, "little")
        elif b"?" not in (digits := raw.translate(_TO_DIGITS)):
            _pack_bytes.pick(4e-9 * n)
            return int(digits[::-1], 2)
    return _read_bits_slowly(entries_of(x, n, names, name), n, name)


def _read_bits_slowly(x: object, n: int, name: str) -> int:
    entries = exact_vector(list(x) if isinstance(x, str) else x, name)
    check_length(len(entries), n, name)
    for index, entry in enumerate(entries):
        if entry not in (0, 1):
            raise InvalidValue(
                f"{name}[{index}] is {shown(entry)}, but a point of the cube has only 0s and 1s"
            )
    return pack(np.array(entries, dtype=np.uint8))


def read_vector(
    x: object, n: int, name: str = "x", names: Names = None, missing: Collection[int] | None = None
) -> Vector:
    """A user's point of Rⁿ, copied. `missing` has the features at which the models take NaN."""
    floats = x.copy() if type(x) is _ARRAY and x.dtype is _FLOAT64 else exact_floats(x)
    if floats is None:
        bits = isinstance(x, str) and not x.strip("01")
        floats = exact_floats(x := [*map(int, str(x))] if bits else entries_of(x, n, names, name))
    if floats is not None and floats.shape == (n,):
        vector = Vector(floats)
        if vector.norm != math.inf:
            return vector
        if missing and all(i in missing for i in vector.missing) and not np.isinf(floats).any():
            return vector
    cells = items(x, name)
    absent = [index for index, value in enumerate(cells) if is_missing(value)]
    for index in absent:
        if not missing or index not in missing:
            feature = repr(names[index]) if names and index < n else "this feature"
            try:
                exact(cells[index], f"{name}[{index}]")
            except (InvalidType, InvalidValue) as error:
                raise type(error)(f"{error}; {feature} {_NOT_MISSING}") from None
    entries = _exact_but(cells, absent, name)
    check_length(len(entries), n, name)
    return Vector.of(entries)


def read_point(x: object, n: int, name: str = "x", names: Names = None, *, on_cube: bool) -> Point:
    """A user's point of either space."""
    return (read_bits if on_cube else read_vector)(x, n, name, names)


def exact_floats(values: object) -> Floats | None:
    """A float64 copy of an array or a flat list, if that is sure to change no value."""
    if type(values) is np.ndarray:
        if values.dtype == _FLOAT64:
            return values.copy()
        if values.dtype.kind in "biuf" and values.dtype.itemsize <= 8:
            floats = values.astype(np.float64, order="C")
            return floats if values.dtype.itemsize < 8 or _are_small(floats) else None
    elif type(values) is list or type(values) is tuple:
        kinds = set(map(type, values))
        if kinds <= {int, float}:
            try:
                floats = np.array(values, dtype=np.float64)
            except OverflowError:
                return None
            return floats if int not in kinds or _are_small(floats) else None
    return None


def _are_small(floats: Floats) -> bool:
    """Whether every entry is below 2^53, where floats hold all integers."""
    return bool(np.vdot(floats, floats) < 2.0**104)


def check_length(length: int, n: int, name: str) -> None:
    """Refuse a point of the wrong dimension."""
    if length != n:
        raise InvalidValue(f"{name} has {length} coordinates, but the model has n = {n}")
