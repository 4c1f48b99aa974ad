"""Distributions of points: on the cube, on a finite support, or behind a user's sampler.

Probabilities and masses are exact, and so are the risks computed from them. Sampling rounds them to
float64.
"""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import (
    Number,
    distribution,
    exact_vector,
    flag,
    integer,
    items,
    probability,
    simplest,
    to_json,
)
from qcformal.core.value import Value, is_ours, owner
from qcformal.points import MAX_DIMENSION, PointLike, exact_floats, mask_of
from qcformal.points.names import Named, Names, named_point, named_table
from qcformal.points.rows import matrix_of, plain_array

_CELLS = 1 << 20
_NAME_FIELDS = ("names", "ordered")

Layer: TypeAlias = list[list[tuple[int, int]]]
"""One variable of a distribution: for each state and each bit, the next state and a weight."""


class Distribution(Value):
    """The base of `Uniform`, `Product`, `LogLipschitz`, `Finite` and `Sampler`."""

    n: int
    _labels: Named | None = None
    """For a distribution made from named data, the position of each name."""

    def _name(self, named: Named | None) -> None:
        self._set(_labels=named and named._replace(values=tuple(range(len(named.labels)))))

    def _aligned(self, n: int, names: Names) -> "Distribution":
        """The distribution of the models' features, in their order."""
        if self._labels is None:
            return self
        order = self._labels.aligned(n, names, "the distribution")
        if order == list(range(self.n)):
            return self
        if not self._draws_its_masses:
            raise InvalidValue(
                f"a {type(self).__name__} draws its own points, so it must have the models' "
                "features alone, in their order"
            )
        return self._marginal(order)

    @property
    def _draws_its_masses(self) -> bool:
        """False for a user's subclass that samples in its own way, whatever masses it inherits."""
        return all(is_ours(owner(type(self), name)) for name in ("sample", "_draw"))

    def _marginal(self, order: list[int]) -> "Distribution":
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The distribution as a JSON object with a `kind`. A `Sampler` has none."""
        raise InvalidType(f"a {type(self).__name__} cannot be saved")

    def _names_to_dict(self) -> dict[str, Any]:
        if self._labels is None:
            return {}
        names = _storable(
            [x.item() if isinstance(x, np.generic) else x for x in self._labels.labels]
        )
        return {"names": names, "ordered": self._labels.ordered}

    def _with_names(self, found: Mapping[str, Any]) -> Self:
        if "names" in found:
            names = tuple(_storable(items(found["names"], "names")))
            if len(names) != self.n:
                raise InvalidValue(f"names has {len(names)} entries, but n is {self.n}")
            self._name(Named(names, (), flag(found.get("ordered", True), "ordered")))
        return self

    def sample(self, count: int, seed: int | np.random.Generator = 0) -> NDArray[Any]:
        """A matrix of `count` independent points. `seed` may be a numpy generator.

        Parameters
        ----------
        count : int
            The number of points.
        seed : int or numpy.random.Generator
            The source of randomness.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.Uniform(4).sample(3, seed=1).shape
        (3, 4)
        """
        return self._draw(generator_of(seed), integer(count, "count"))

    def _draw(self, generator: np.random.Generator, count: int) -> NDArray[Any]:
        raise NotImplementedError


class Product(Distribution):
    """Independent bits: x_i is 1 with probability `probabilities[i]`.

    Parameters
    ----------
    probabilities : list, mapping or Series
        One for each bit, from 0 to 1.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Product([0, 1, "1/3"]).sample(4)[:, :2].tolist()
    [[0, 1], [0, 1], [0, 1], [0, 1]]
    """

    _fields = ("n", "probabilities", "_labels")
    probabilities: tuple[Number, ...]

    def __init__(self, probabilities: PointLike) -> None:
        self._name(named := named_point(probabilities, "probabilities"))
        listed = enumerate(items(named.values if named else probabilities, "probabilities"))
        checked = tuple(probability(p, f"probabilities[{i}]") for i, p in listed)
        n = integer(len(checked), "the number of probabilities", least=1, most=MAX_DIMENSION)
        self._set(n=n, probabilities=checked)

    def to_dict(self) -> dict[str, Any]:
        """A JSON object of kind `product`."""
        probabilities = list(map(to_json, self.probabilities))
        return {"kind": "product", "probabilities": probabilities, **self._names_to_dict()}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The distribution that `to_dict` describes."""
        found = fields(document, ["probabilities"], _NAME_FIELDS)
        return cls(found["probabilities"])._with_names(found)

    def listed(self) -> "Finite":
        """The same distribution, as the points that have some mass."""
        sides = [[(bit, q) for bit, q in enumerate((1 - p, p)) if q] for p in self.probabilities]
        rows = [tuple(zip(*row, strict=True)) for row in itertools.product(*sides)]
        return Finite(np.array([bits for bits, _ in rows]), [math.prod(q) for _, q in rows])

    @property
    def log_lipschitz_constant(self) -> Number | float:
        """The least α such that the masses of neighbours are within a factor α of each other."""
        rarest = min(min(p, 1 - p) for p in set(self.probabilities))
        return simplest(1 / Fraction(rarest) - 1) if rarest else math.inf

    def _automaton(self, wanted: Sequence[int]) -> tuple[list[int], list[Layer]]:
        """These variables, and a layer for each."""
        chances = (self.probabilities[index] for index in wanted)
        return [*wanted], [[[(0, p.denominator - p.numerator), (0, p.numerator)]] for p in chances]

    def _marginal(self, order: list[int]) -> "Product":
        return Product([self.probabilities[index] for index in order])

    @cached_property
    def _floats(self) -> NDArray[np.float64]:
        return np.array(self.probabilities, dtype=np.float64)

    def _draw(self, generator: np.random.Generator, count: int) -> NDArray[np.uint8]:
        points = np.empty((count, self.n), dtype=np.uint8)
        step = max(1, _CELLS // self.n)
        for start in range(0, count, step):
            block = points[start : start + step]
            block[:] = generator.random(block.shape) < self._floats
        return points

    def __repr__(self) -> str:
        if self.n > 16:
            return f"<Product, n = {self.n}>"
        return f"Product({[to_json(p) for p in self.probabilities]})"


class Uniform(Product):
    """The uniform distribution on the cube {0,1}ⁿ.

    Parameters
    ----------
    n : int
        The number of bits.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Uniform(5).sample(3).shape
    (3, 5)
    """

    def __init__(self, n: int) -> None:
        n = integer(n, "n", least=1, most=MAX_DIMENSION)
        self._set(n=n, probabilities=(Fraction(1, 2),) * n)

    def to_dict(self) -> dict[str, Any]:
        """A JSON object of kind `uniform`."""
        return {"kind": "uniform", "n": self.n}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The distribution that `to_dict` describes."""
        return cls(**fields(document, ["n"]))

    def _draw(self, generator: np.random.Generator, count: int) -> NDArray[np.uint8]:
        words = generator.integers(0, 2**64, (count, (self.n + 63) // 64), dtype=np.uint64)
        return np.unpackbits(words.astype("<u8").view(np.uint8), 1, self.n, "little")

    def __repr__(self) -> str:
        return f"Uniform({self.n})"


class Finite(Distribution):
    """A distribution on listed points, on the cube or in Rⁿ.

    Parameters
    ----------
    points : list, array or data frame
        A point may repeat. The attribute is a read-only matrix that holds each coordinate exactly.
    masses : list, optional
        One for each point. By default all are equal.

    Raises
    ------
    InvalidValue
        If the masses do not sum to exactly 1. Write "1/10", since the float 0.1 is not a tenth.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Finite(["00", "11"], ["1/3", "2/3"]).points.tolist()
    [[0, 0], [1, 1]]
    """

    points: NDArray[Any]
    masses: tuple[Number, ...]

    def __init__(self, points: PointLike, masses: PointLike | None = None) -> None:
        points = list(points) if isinstance(points, Iterator) else points
        self._name(table := named_table(points, "points"))
        matrix = _matrix(points if table is None else matrix_of(table.values), "points")
        if not matrix.size:
            raise InvalidValue("points must hold at least one point, with at least one coordinate")
        count, index = len(matrix), getattr(points, "index", None)
        named, rows = (
            named_point(masses, "masses"),
            tuple(index if isinstance(index, Iterable) else ()),
        )
        if named is not None and rows != named.labels and set(rows) == set(named.labels):
            raise InvalidValue("masses has the index of points in another order; reindex it")
        if masses is None:
            checked = (simplest(Fraction(1, count)),) * count
        elif len(listed := items(masses, "masses")) != count:
            raise InvalidValue(f"masses has {len(listed)} entries, but there are {count} points")
        else:
            checked = distribution(listed, "masses")
        self.__setstate__({"points": matrix, "masses": checked})

    def __getstate__(self) -> dict[str, Any]:
        return {"points": self.points, "masses": self.masses, "_labels": self._labels}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._set(**state, n=state["points"].shape[1])
        self.points.flags.writeable = False

    def _key(self) -> tuple[Any, ...]:
        return tuple(map(tuple, self.points.tolist())), self.masses, self._labels

    def to_dict(self) -> dict[str, Any]:
        """A JSON object of kind `finite`."""
        points = [list(map(to_json, exact_vector(row, "a point"))) for row in self.points.tolist()]
        masses = list(map(to_json, self.masses))
        return {"kind": "finite", "points": points, "masses": masses, **self._names_to_dict()}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The distribution that `to_dict` describes."""
        found = fields(document, ["points"], ["masses", *_NAME_FIELDS])
        return cls(found["points"], found.get("masses"))._with_names(found)

    @property
    def log_lipschitz_constant(self) -> Number | float:
        """As for `Product`. It is infinite unless every point of the cube has some mass."""
        if self.points.dtype != np.uint8:
            raise InvalidValue("a log-Lipschitz constant needs points of the cube")
        mass: dict[int, Number] = {}
        for row, weight in zip(self.points, self.masses, strict=True):
            point = mask_of(np.flatnonzero(row).tolist())
            mass[point] = mass.get(point, 0) + weight
        if sum(map(bool, mass.values())) < 1 << self.n:
            return math.inf
        return simplest(
            max(Fraction(mass[x], mass[x ^ 1 << i]) for x in mass for i in range(self.n))
        )

    def _marginal(self, order: list[int]) -> "Finite":
        return Finite(self.points[:, order], self.masses)

    @cached_property
    def _floats(self) -> NDArray[np.float64]:
        return np.array(self.masses, dtype=np.float64)

    def _draw(self, generator: np.random.Generator, count: int) -> NDArray[Any]:
        return self.points[generator.choice(len(self.points), count, p=self._floats)]

    def __repr__(self) -> str:
        return f"<Finite: {len(self.points):,} points, n = {self.n}>"


class Sampler(Distribution):
    """Any distribution, given by a function that draws from it. Its risks can only be estimated.

    Parameters
    ----------
    function : callable
        `function(generator, count)` gives `count` rows of n numbers. Runs repeat if it takes all
        its randomness from the numpy generator.
    n : int
        The number of features.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.Sampler(lambda generator, count: generator.normal(size=(count, 2)), 2).sample(3).shape
    (3, 2)
    """

    _fields = ("function", "n", "_names")
    _names: Names = None
    function: Callable[[np.random.Generator, int], Any]

    def __init__(self, function: Callable[[np.random.Generator, int], Any], n: int) -> None:
        if not callable(function):
            raise InvalidType(
                f"function must be callable as function(generator, count), not {shown(function)}"
            )
        self._set(function=function, n=integer(n, "n", least=1, most=MAX_DIMENSION))

    def _aligned(self, n: int, names: Names) -> "Sampler":
        if names is None:
            return self
        twin = copy.copy(self)
        twin._set(_names=names)
        return twin

    def _draw(self, generator: np.random.Generator, count: int) -> NDArray[Any]:
        if count == 0:
            return np.zeros((0, self.n), dtype=np.uint8)
        drawn, what = self.function(generator, count), "the sampler's result"
        if (table := named_table(drawn, what)) is not None:
            drawn = matrix_of(table.aligned(self.n, self._names, what))
        points = _matrix(drawn, what)
        if points.shape != (count, self.n):
            raise InvalidValue(
                f"the sampler's result must have the shape {(count, self.n)}, not {points.shape}"
            )
        return points


def _storable(names: list[Any]) -> list[Any]:
    if not all(isinstance(name, str | int) for name in names):
        raise InvalidType(f"a file holds names that are text or whole numbers, not {shown(names)}")
    return names


def generator_of(seed: object) -> np.random.Generator:
    """A user's generator itself, or a new one from a checked seed."""
    if isinstance(seed, np.random.Generator):
        return seed
    return np.random.default_rng(integer(seed, "seed"))


def size_of(value: object) -> int:
    """The number of coordinates of a checked distribution."""
    return check_distribution(value, getattr(value, "n", 0)).n


def check_distribution(value: object, n: int, names: Names = None) -> Distribution:
    """A distribution on the models' n features, in their order. Anything else is refused."""
    if not isinstance(value, Distribution):
        raise InvalidType(
            "distribution must be qc.Uniform(n), qc.Product(probabilities), qc.Finite(points), "
            f"qc.LogLipschitz(n, factors) or qc.Sampler(function, n), not {shown(value)}"
        )
    if (aligned := value._aligned(n, names)).n != n:
        raise InvalidValue(f"the distribution has n = {value.n}, but the models have n = {n}")
    return aligned


def _matrix(points: object, name: str) -> NDArray[Any]:
    """An exact copy: of bytes if all entries are bits, else of float64 if possible."""
    points = plain_array(points, name)
    floats = exact_floats(points) if isinstance(points, np.ndarray) else None
    if floats is None or floats.ndim != 2 or not np.isfinite(floats).all():
        listed = items(points, name)
        if any(named_point(row, name) for row in listed):
            raise InvalidValue(f"either all rows of {name} must have the same names, or none any")
        rows = [
            exact_vector(list(row) if isinstance(row, str) else row, f"{name}[{i}]")
            for i, row in enumerate(listed)
        ]
        for index, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise InvalidValue(
                    f"{name}[{index}] has {len(row)} coordinates, but the first has {len(rows[0])}"
                )
        numbers = np.array(rows, dtype=object).reshape(len(rows), len(rows[0]) if rows else 0)
        try:
            floats = numbers.astype(np.float64)
        except OverflowError:
            return numbers
        if floats.tolist() != numbers.tolist():
            return numbers
    return floats.astype(np.uint8) if ((floats == 0) | (floats == 1)).all() else floats
