"""Conjunctions, parities, decision lists and truth tables."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import integer, items
from qcformal.models.base import MAX_TABLE_DIMENSION, Model, dimension
from qcformal.models.covers import Subcubes
from qcformal.models.labels import Label
from qcformal.points import PointLike, bit_array, mask_of, read_bits, set_bits
from qcformal.terms.formula import FALSE, TRUE, Formula, Var, Xor, all_of, any_of, literal


def _mask(indices: object, n: int, name: str) -> int:
    """A collection of variables as bits."""
    listed = items(list(indices) if isinstance(indices, set | frozenset) else indices, name)
    if not set(map(type, listed)) <= {int} or (listed and not 0 <= min(listed) <= max(listed) < n):
        if any(isinstance(index, bool | np.bool_) for index in listed):
            raise InvalidValue(f"{name} must list variables by number, not as True and False")
        listed = [integer(index, f"a variable in {name}", most=n - 1) for index in listed]
    return mask_of(listed)


class Conjunction(Model):
    """The AND of the `positive` variables and the negations of the `negative` ones.

    With no literal it is true. With a variable in both lists it is false.

    Parameters
    ----------
    n : int
        The number of variables.
    positive, negative : list of int
        The variables that must be 1, and those that must be 0.

    Examples
    --------
    >>> import qcformal as qc
    >>> model = qc.Conjunction(4, positive=[0, 2], negative=[3])
    >>> print(model, model([1, 0, 1, 0]))
    x0 & x2 & ~x3 1
    """

    kind = "conjunction"
    _fields = ("n", "ones", "zeros")
    ones: int
    """The positive variables, as bits."""
    zeros: int
    """The negative variables, as bits."""

    def __init__(self, n: int, positive: Iterable[int] = (), negative: Iterable[int] = ()) -> None:
        n = dimension(n)
        self._set(n=n, ones=_mask(positive, n, "positive"), zeros=_mask(negative, n, "negative"))

    @classmethod
    def _from_masks(cls, n: int, ones: int, zeros: int) -> Self:
        """For the library's own loops: nothing is checked."""
        model = cls.__new__(cls)
        model._set(n=n, ones=ones, zeros=zeros)
        return model

    @cached_property
    def positive(self) -> tuple[int, ...]:
        """The variables that must be 1."""
        return set_bits(self.ones)

    @cached_property
    def negative(self) -> tuple[int, ...]:
        """The variables that must be 0."""
        return set_bits(self.zeros)

    @cached_property
    def formula(self) -> Formula:
        return all_of(literal(index, value) for index, value in self._literals())

    def _literals(self) -> list[tuple[int, int]]:
        return sorted([(i, 1) for i in self.positive] + [(i, 0) for i in self.negative])

    def label_bits(self, point: int) -> int:
        used, wanted = self._pattern
        return 1 if point & used == wanted else 0

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return self.label_words(np.packbits(rows, axis=1, bitorder="little"))

    def label_words(self, words: NDArray[Any]) -> NDArray[np.uint8]:
        """The label at each row of a matrix of packed points."""
        if self.ones & self.zeros:
            return np.zeros(len(words), dtype=np.uint8)
        size, kind = words.shape[1] * words.itemsize, words.dtype
        used, wanted = (np.frombuffer(m.to_bytes(size, "little"), kind) for m in self._pattern)
        return np.asarray(((words & used) == wanted).all(axis=1)).view(np.uint8)

    def _subcubes(self, label: Label) -> Subcubes:
        if label == 1:
            return [(self.ones, self.zeros)]
        if (self.ones | self.zeros).bit_count() == 1 and self.ones != self.zeros:
            return [(self.zeros, self.ones)]
        return [(0, 1 << i) for i in self.positive] + [(1 << i, 0) for i in self.negative]

    @cached_property
    def _pattern(self) -> tuple[int, int]:
        """The variables in use, and the values that they must have: −1 if none will do."""
        return self.ones | self.zeros, -1 if self.ones & self.zeros else self.ones

    def to_dict(self) -> dict[str, Any]:
        lists = {"positive": list(self.positive), "negative": list(self.negative)}
        return {"kind": self.kind, "n": self.n, **lists}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**fields(document, ["n"], ["positive", "negative"]))

    def __str__(self) -> str:
        return " & ".join(f"{'' if value else '~'}x{i}" for i, value in self._literals()) or "true"

    def __repr__(self) -> str:
        lists = f"positive={list(self.positive)}, negative={list(self.negative)}"
        return f"Conjunction({self.n}, {lists})"


class Parity(Model):
    """1 where an odd number of the `variables` are 1.

    Parameters
    ----------
    n : int
        The number of variables.
    variables : list of int
        Those that count.

    Raises
    ------
    InvalidValue
        If one is listed twice.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Parity(3, [0, 2])([1, 1, 1])
    0
    """

    kind = "parity"
    _fields = ("n", "mask")
    mask: int

    def __init__(self, n: int, variables: Iterable[int]) -> None:
        n = dimension(n)
        listed = list(variables) if isinstance(variables, set | frozenset) else variables
        listed = items(listed, "variables")
        self._set(n=n, mask=_mask(listed, n, "variables"))
        if self.mask.bit_count() != len(listed):
            raise InvalidValue(f"variables must not repeat, but they are {shown(listed)}")

    @cached_property
    def variables(self) -> tuple[int, ...]:
        """The variables that count, in order."""
        return set_bits(self.mask)

    @cached_property
    def formula(self) -> Formula:
        return Xor(tuple(map(Var, self.variables))) if self.mask else FALSE

    def label_bits(self, point: int) -> int:
        return (point & self.mask).bit_count() & 1

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "n": self.n, "variables": list(self.variables)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**fields(document, ["n", "variables"]))

    def __str__(self) -> str:
        return " ^ ".join(f"x{index}" for index in self.variables) or "false"

    def __repr__(self) -> str:
        return f"Parity({self.n}, {list(self.variables)})"


class DecisionList(Model):
    """The label of the first rule that applies.

    Parameters
    ----------
    n : int
        The number of variables.
    rules : list of (variable, value, label)
        A rule applies where x[variable] = value. Values and labels are 0 or 1.
    default : 0 or 1
        The label where no rule applies.

    Examples
    --------
    >>> import qcformal as qc
    >>> model = qc.DecisionList(2, [(0, 1, 0), (1, 0, 1)], 0)
    >>> print(model)
    if x0: 0, elif ~x1: 1, else 0
    """

    kind = "decision_list"
    _fields = ("n", "rules", "default")
    rules: tuple[tuple[int, int, int], ...]
    default: int

    def __init__(self, n: int, rules: Iterable[Sequence[int]], default: int) -> None:
        n = dimension(n)
        checked = []
        for position, rule in enumerate(items(rules, "rules")):
            name = f"rules[{position}]"
            if len(parts := items(rule, name)) != 3:
                raise InvalidValue(f"{name} must be (variable, value, label), not {shown(rule)}")
            variable = integer(parts[0], f"the variable of {name}", most=n - 1)
            value = integer(parts[1], f"the value of {name}", most=1)
            checked.append((variable, value, integer(parts[2], f"the label of {name}", most=1)))
        self._set(n=n, rules=tuple(checked), default=integer(default, "default", most=1))

    @cached_property
    def formula(self) -> Formula:
        rest: Formula = TRUE if self.default else FALSE
        for variable, value, label in reversed(self.rules):
            if label:
                rest = any_of([literal(variable, value), rest])
            else:
                rest = all_of([literal(variable, 1 - value), rest])
        return rest

    def label_bits(self, point: int) -> int:
        for variable, value, label in self.rules:
            if (point >> variable) & 1 == value:
                return label
        return self.default

    def to_dict(self) -> dict[str, Any]:
        rules = [list(rule) for rule in self.rules]
        return {"kind": self.kind, "n": self.n, "rules": rules, "default": self.default}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**fields(document, ["n", "rules", "default"]))

    def __str__(self) -> str:
        cases = [f"if {'' if value else '~'}x{i}: {label}, el" for i, value, label in self.rules]
        return "".join(cases) + f"se {self.default}" if cases else str(bool(self.default)).lower()


class TruthTable(Model):
    """Any function on the cube.

    Parameters
    ----------
    labels : list, array or str
        2ⁿ zeros and ones. Entry j is the label at the point whose x_i is bit i of j.

    Raises
    ------
    LimitExceeded
        Beyond n = 26.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.TruthTable([0, 1, 0, 0])([1, 0])
    1
    """

    kind = "truth_table"
    _fields = ("n", "packed")
    packed: bytes

    def __init__(self, labels: PointLike) -> None:
        entries = labels if isinstance(labels, str | np.ndarray) else items(labels, "labels")
        size = entries.size if isinstance(entries, np.ndarray) else len(entries)
        if size < 2 or size & (size - 1):
            raise InvalidValue(f"labels must have 2^n entries for some n ≥ 1, not {size}")
        if size > 1 << MAX_TABLE_DIMENSION:
            raise LimitExceeded(
                f"labels has {size:,} entries; the limit is 2^{MAX_TABLE_DIMENSION}"
            )
        if isinstance(entries, str) and not entries.strip("01"):
            bits = int(entries[::-1], 2)
        else:
            bits = read_bits(entries, size, "labels")
        self._set(n=size.bit_length() - 1, packed=bits.to_bytes((size + 7) // 8, "little"))

    @cached_property
    def formula(self) -> Formula:
        # A decision diagram, built from x0 upwards, in which equal subtables share one node.
        level: list[Formula] = [FALSE, TRUE]
        codes = self.truth_table().astype(np.int64)
        for index in range(self.n):
            pairs, codes = np.unique(codes[0::2] * len(level) + codes[1::2], return_inverse=True)
            off, on = literal(index, 0), literal(index, 1)
            level = [
                level[low]
                if low == high
                else any_of([all_of([off, level[low]]), all_of([on, level[high]])])
                for low, high in (divmod(pair, len(level)) for pair in pairs.tolist())
            ]
        return level[0]

    @cached_property
    def support(self) -> tuple[int, ...]:
        return tuple(range(self.n))

    def label_bits(self, point: int) -> int:
        return (self.packed[point >> 3] >> (point & 7)) & 1

    def label_rows(self, rows: NDArray[np.uint8]) -> NDArray[np.int64]:
        points = rows @ (1 << np.arange(self.n))
        packed = np.frombuffer(self.packed, dtype=np.uint8)
        labels: NDArray[np.int64] = (packed[points >> 3] >> (points & 7)) & 1
        return labels

    def _tabulate(self) -> NDArray[np.uint8]:
        return bit_array(int.from_bytes(self.packed, "little"), 1 << self.n)

    def _digits(self) -> str:
        return (self.truth_table() + ord("0")).tobytes().decode()

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "labels": self._digits()}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(**fields(document, ["labels"]))

    def __repr__(self) -> str:
        return f"TruthTable({self._digits()!r})" if self.n <= 8 else f"<TruthTable, n = {self.n}>"
