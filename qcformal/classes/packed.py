"""Truth tables packed into 64-bit words, one table a row. Point j is bit j % 64 of word j // 64."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Packed: TypeAlias = NDArray[np.uint64]
Bits: TypeAlias = NDArray[np.uint8]
Indices: TypeAlias = NDArray[np.int64]

# The bits of a word at whose points x_i is 0, for the six variables that vary inside a word.
_ZERO_AT = [np.uint64(sum(1 << j for j in range(64) if not j >> i & 1)) for i in range(6)]


def pack(matrix: NDArray[Any]) -> Packed:
    """The rows of a 0/1 matrix as words, padded with zeros."""
    rows, columns = matrix.shape
    octets = np.zeros((rows, 8 * -(-columns // 64)), np.uint8)
    octets[:, : -(-columns // 8)] = np.packbits(matrix, axis=1, bitorder="little")
    return octets.view("<u8")


def unpack(tables: Packed, columns: int) -> Bits:
    """The 0/1 matrix that `pack` was given."""
    octets = np.ascontiguousarray(tables).view(np.uint8)
    return np.unpackbits(octets, axis=1, count=columns, bitorder="little")


def pack_columns(matrix: Bits) -> Packed:
    """`pack(matrix.T)`, several times faster because it packs before it transposes."""
    octets = np.zeros((8 * -(-len(matrix) // 64), matrix.shape[1]), np.uint8)
    for bit in range(8):
        rows = matrix[bit::8]
        octets[: len(rows)] |= rows * np.uint8(1 << bit)
    by_word = octets.reshape(-1, 8, matrix.shape[1]).transpose(0, 2, 1).copy().view("<u8")
    return by_word[:, :, 0].T.copy()


def cube(n: int) -> Bits:
    """The points of {0,1}^n, one a row, in the order of a truth table's columns."""
    return (np.arange(1 << n)[:, None] >> np.arange(n) & 1).astype(np.uint8)


def keys(tables: Packed) -> NDArray[Any]:
    """One sortable item for each row, equal exactly when the rows are."""
    if tables.shape[1] == 1:
        return tables[:, 0]
    return np.ascontiguousarray(tables).view(f"V{8 * tables.shape[1]}")[:, 0]


def first_occurrences(tables: Packed) -> Indices:
    """The rows that repeat no earlier row, in order."""
    return np.sort(np.unique(keys(tables), return_index=True)[1])


def flip(tables: Packed, variable: int) -> Packed:
    """Each function with one input negated."""
    if variable >= 6:
        return tables.take(np.arange(tables.shape[1]) ^ (1 << variable - 6), axis=1)
    low, shift = _ZERO_AT[variable], np.uint64(1 << variable)
    flipped: Packed = (tables & low) << shift
    flipped |= (tables >> shift) & low
    return flipped


def swap(tables: Packed, first: int, second: int) -> Packed:
    """Each function with two inputs exchanged."""
    points = np.arange(64 * tables.shape[1])
    moved = pack((points >> first ^ points >> second)[None] & 1)
    swapped: Packed = flip(flip(tables, first), second)
    swapped &= moved
    swapped |= tables & ~moved
    return swapped


def dilate(tables: Packed, n: int, radius: int) -> Packed:
    """For each f, the function that is 1 where f has a 1 within Hamming distance `radius`."""
    for _ in range(min(radius, n)):
        grown = tables.copy()
        for variable in range(n):
            grown |= flip(tables, variable)
        tables = grown
    return tables
