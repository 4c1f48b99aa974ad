"""Many points at once, packed for the kernels."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import items
from qcformal.points.floats import Floats
from qcformal.points.names import Names, named_table
from qcformal.points.single import (
    BYTE_TYPES,
    Vector,
    check_length,
    exact_floats,
    read_bits,
    read_vector,
)

_type_of: Any = np.frompyfunc(type, 1, 1)


class CubeRows:
    """Many points of the cube, packed into `data`: `width` bytes each, a multiple of 8."""

    def __init__(self, points: object, n: int, name: str = "points", names: Names = None) -> None:
        self.width = 8 * ((n + 63) // 64)
        if isinstance(points, np.ndarray) and points.dtype.kind in "biuf" and points.ndim == 2:
            step = max(1, 2**18 // n)  # A block stays in the cache between its two passes.
            blocks = range(0, len(points), step)
            parts = [self._block(np.asarray(points[i : i + step]), i, n, name) for i in blocks]
        else:
            rows = enumerate(_rows(points, name))
            masks = (read_bits(row, n, f"{name}[{i}]", names) for i, row in rows)
            parts = [mask.to_bytes(self.width, "little") for mask in masks]
        self.data = b"".join(parts)
        self.flips: dict[int, NDArray[np.uint64]] = {}
        """What a quick pass keeps, by its first row: the flips to each point that it found."""

    def _block(self, block: NDArray[Any], start: int, n: int, name: str) -> bytes:
        check_length(block.shape[1], n, f"each row of {name}")
        if block.dtype in BYTE_TYPES:
            ones = block.view(np.uint8)
            valid = ones.max() <= 1
        else:
            ones = block == 1
            valid = np.count_nonzero(ones) == np.count_nonzero(block != 0)
        if not valid:
            for index, row in enumerate(block, start):
                read_bits(row, n, f"{name}[{index}]")
        if n == 8 * self.width:
            return np.packbits(ones.reshape(-1), bitorder="little").tobytes()
        packed = np.zeros((len(block), self.width), dtype=np.uint8)
        packed[:, : (n + 7) // 8] = np.packbits(ones, axis=1, bitorder="little")
        return packed.tobytes()

    @property
    def words(self) -> NDArray[np.uint64]:
        """A read-only matrix with one row of 64-bit words for each point."""
        return np.frombuffer(self.data, dtype="<u8").reshape(-1, self.width // 8)

    def flipped(self, indices: NDArray[np.intp]) -> NDArray[np.uint64]:
        """The words of these rows, in rising order, with their `flips` made."""
        words, starts = self.words.take(indices, axis=0), sorted(self.flips)
        ends = indices.searchsorted([*starts, len(self)]).tolist()
        for start, low, high in zip(starts, ends, ends[1:], strict=False):
            words[low:high] ^= self.flips[start].take(indices[low:high] - start, axis=0)
        return words

    def __len__(self) -> int:
        return len(self.data) // self.width

    def __getitem__(self, index: int) -> int:
        return int.from_bytes(self.data[index * self.width : (index + 1) * self.width], "little")


class RealRows:
    """Many points of Rⁿ, copied. `floats` and `norms` are as in `Vector`, for each row."""

    def __init__(
        self,
        points: object,
        n: int,
        name: str = "points",
        names: Names = None,
        missing: Collection[int] | None = None,
    ) -> None:
        read = partial(read_vector, n=n, names=names, missing=missing)
        floats = exact_floats(points) if isinstance(points, np.ndarray) else None
        self._vectors: dict[int, Vector] = {}
        if isinstance(points, np.ndarray) and points.dtype == object and points.shape[1:] == (n,):
            plain = (_type_of(points) == float).all(axis=1)  # noqa: E721
            floats = np.where(plain[:, None], points, 0.0).astype(np.float64)
            for i in np.flatnonzero(~plain).tolist():
                self._vectors[i] = read(points[i], name=f"{name}[{i}]")
                floats[i] = self._vectors[i].floats
        elif floats is None or floats.ndim != 2:
            rows = enumerate(_rows(points, name))
            self._vectors = {i: read(row, name=f"{name}[{i}]") for i, row in rows}
            floats = np.array([v.floats for v in self._vectors.values()]).reshape(-1, n)
        check_length(floats.shape[1], n, f"each row of {name}")
        with np.errstate(all="ignore"):
            squares = np.vecdot(floats, floats)
            self.norms: Floats = np.where(squares < 1e200, np.sqrt(squares) + 1e-150, np.inf)
        self.floats: Floats = floats
        if not len(odd := np.flatnonzero(np.isinf(self.norms))):
            return
        taken = np.isnan(floats[odd]) & np.isin(np.arange(n), list(missing or ()))
        for index in odd[~(taken | np.isfinite(floats[odd])).all(axis=1)].tolist():
            if index not in self._vectors:
                read(floats[index], name=f"{name}[{index}]")

    @cached_property
    def incomplete(self) -> NDArray[np.bool_]:
        """Which rows have a missing value."""
        found = np.isinf(self.norms)
        found[found] = np.isnan(self.floats[found]).any(axis=1)
        return found

    def taken(self, indices: NDArray[np.intp]) -> "RealRows":
        """Only these rows."""
        some = object.__new__(RealRows)
        some.floats, some.norms = self.floats[indices], self.norms[indices]
        held = enumerate(map(self._vectors.get, indices.tolist()))
        some._vectors = {place: vector for place, vector in held if vector is not None}
        return some

    @property
    def rounded(self) -> list[int]:
        """The rows that `floats` holds only approximately."""
        return [index for index, vector in self._vectors.items() if not vector.is_float]

    def __len__(self) -> int:
        return len(self.floats)

    def __getitem__(self, index: int) -> Vector:
        return self._vectors.get(index) or Vector(self.floats[index].copy())

    def __setitem__(self, index: int, vector: Vector) -> None:
        """Replace a row by a point with the same nearest floats."""
        self._vectors[index] = vector


Rows: TypeAlias = CubeRows | RealRows


def bits_of(words: NDArray[np.uint64], n: int) -> NDArray[np.uint8]:
    """Packed points, one in each row, as a 0/1 matrix."""
    return np.unpackbits(words.view(np.uint8), 1, n, "little")


def words_of(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """The inverse of `bits_of`."""
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def cached_blocks(count: int, n: int) -> list[slice]:
    """`count` rows of n floats in blocks that stay in the cache from one pass to the next."""
    size = max(1, 2**16 // n)
    return [slice(start, start + size) for start in range(0, count, size)]


def _rows(points: object, name: str) -> list[Any]:
    return list(points) if isinstance(points, np.ndarray) and points.ndim else items(points, name)


def matrix_of(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Columns side by side, with no value changed."""
    if len({column.dtype for column in columns}) == 1:
        return np.column_stack(columns)
    floats = [exact_floats(column) for column in columns]
    if any(column is None for column in floats):
        return np.array([column.tolist() for column in columns], dtype=object).T
    return np.array(floats).T


def plain_array(points: Any, name: str) -> Any:
    """A dense array for anything that offers one. Other values are given back."""
    if hasattr(points, "toarray"):
        return points.toarray()
    if isinstance(points, np.ndarray) and np.any(getattr(points, "mask", False)):
        raise InvalidValue(f"{name} has masked entries; fill them in or drop their rows")
    return np.asarray(points) if hasattr(points, "__array__") else points


def readable_twice(points: Any) -> Any:
    """A user's points in a form that reading does not use up."""
    points = items(points, "points") if isinstance(points, Iterator) else points
    if named_table(points, "points") is not None:
        return points
    dense = plain_array(points, "points")
    return dense if isinstance(dense, np.ndarray) and dense.ndim else items(dense, "points")


def width_of(points: Any) -> int:
    """The number of features, where neither model says."""
    if (table := named_table(points, "points")) is not None:
        return len(table.labels)
    if not len(points):
        raise InvalidValue("points must hold at least one row")
    first = points[0]
    return len(first if isinstance(first, str) else items(first, "points[0]"))


def read_rows(
    points: object,
    n: int,
    *,
    on_cube: bool,
    name: str = "points",
    names: Names = None,
    missing: Collection[int] | None = None,
) -> Rows:
    """A user's points: a matrix, dense or sparse, a table, or any sequence of points."""
    if (table := named_table(points, name)) is not None:
        points = matrix_of(table.aligned(n, names, name))
    points = plain_array(points, name)
    return (
        CubeRows(points, n, name, names) if on_cube else RealRows(points, n, name, names, missing)
    )
