"""Sets that conjunctions shatter robustly: Theorem 4(a) and (b). Throughout, k = n − ρ."""

from qcformal.constructions.shattered import ConstructedSet
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import integer
from qcformal.models import Conjunction, Model


class _Gated(ConstructedSet):
    theorem = "Theorem 4(a)"

    @property
    def _gate(self) -> int:
        return min(self._radius, self.n - 1)


class ShatteredByMonotoneConjunctions(_Gated):
    """n − ρ points that monotone conjunctions shatter robustly.

    Each is 0 on a gate of ρ variables, and has a single 0 among the others.

    Parameters
    ----------
    n : int
        The number of variables, at most 1,000.
    radius : int
        ρ, the radius of the Hamming ball.

    Examples
    --------
    >>> ShatteredByMonotoneConjunctions(72, 59).size
    13
    """

    @property
    def size(self) -> int:
        return self.n - self._gate

    def _point(self, index: int) -> tuple[int, ...]:
        return self._ones_at([v for v in range(self._gate, self.n) if v != self._gate + index])

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        gate = list(range(self._gate))
        return Conjunction(self.n, gate), Conjunction(self.n, gate + [len(gate) + i for i in lost])


class ShatteredByConjunctions(_Gated):
    """2(k − 1) points that conjunctions shatter robustly, for k = n − ρ. If k ≤ 2 there are 2^k.

    Each is 0 on a gate of ρ variables, and the next variable splits them into halves. The target is
    the smallest conjunction that holds at the chosen points of one half, with the gate set to 1.
    The hypothesis is the same for the other half.

    Parameters
    ----------
    n : int
        The number of variables, at most 1,000.
    radius : int
        ρ, the radius of the Hamming ball. It is below n.

    Examples
    --------
    >>> ShatteredByConjunctions(72, 59).size
    24
    """

    def __init__(self, n: int, radius: int) -> None:
        super().__init__(n, radius)
        integer(radius, "radius", most=self.n - 1)

    @property
    def size(self) -> int:
        k = self.n - self._gate
        return 2 * k if k <= 2 else 2 * (k - 1)

    def _opened(self, index: int) -> int:
        """The bits of a point, with the gate open."""
        position, half = divmod(index, 2)
        zeros = (1 - half) << self._gate | 2 << self._gate + position
        return ((1 << self.n) - 1) & ~zeros  # For k ≤ 2, the last position has no 0 of its own.

    def _point(self, index: int) -> tuple[int, ...]:
        bits = self._opened(index)
        return self._ones_at([v for v in range(self._gate, self.n) if bits >> v & 1])

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        return self._through([i for i in lost if not i % 2]), self._through(
            [i for i in lost if i % 2]
        )

    def _through(self, indices: list[int]) -> Conjunction:
        ones = zeros = (1 << self.n) - 1
        for bits in map(self._opened, indices):
            ones, zeros = ones & bits, zeros & ~bits
        return Conjunction._from_masks(self.n, ones, zeros)


def most_blocks(n: int, radius: int, bits: int) -> int:
    """The largest b with f = k − b − 2^(t−1) ≥ 0 and b·2^t + f ≤ n, or 0."""
    half = 1 << bits - 1
    return max(0, min(n - radius - half, (radius + half) // (2 * half - 1)))


class ShatteredByBlocks(ConstructedSet):
    """b·t points that monotone conjunctions shatter, from b blocks of 2^t variables.

    A block has t points, and a variable for each labelling of them. The target has every variable,
    and the hypothesis leaves out one of each block.

    Parameters
    ----------
    n : int
        The number of variables, at most 1,000.
    radius : int
        ρ, the radius of the Hamming ball.
    bits : int
        t. The number of blocks, `.blocks`, is the largest that fits.

    Raises
    ------
    InvalidValue
        If not one block fits.

    Examples
    --------
    >>> shattered = ShatteredByBlocks(72, 59, bits=3)
    >>> shattered.blocks, shattered.size
    (9, 27)
    """

    _fields = ("n", "ball", "bits", "blocks")
    theorem = "Theorem 4(b)"
    bits: int
    blocks: int

    def __init__(self, n: int, radius: int, *, bits: int) -> None:
        super().__init__(n, radius)
        self._set(bits=integer(bits, "bits", least=1, most=self.n))
        self._set(blocks=most_blocks(self.n, self._radius, self.bits))
        if not self.blocks:
            raise InvalidValue(f"no block of {bits} bits fits n = {n} and radius {radius}")

    @property
    def size(self) -> int:
        return self.blocks * self.bits

    def _point(self, index: int) -> tuple[int, ...]:
        block, bit = divmod(index, self.bits)
        width = 1 << self.bits
        always = self.n - self._radius - self.blocks - width // 2
        own = [block * width + labelling for labelling in range(width) if labelling >> bit & 1]
        return self._ones_at([*own, *range(self.n - always, self.n)])

    def _pair(self, lost: list[int]) -> tuple[Model, Model]:
        # A point is one flip too far away exactly when one of its own 1s is left out.
        omitted = [((block + 1) << self.bits) - 1 for block in range(self.blocks)]
        for index in lost:
            omitted[index // self.bits] -= 1 << index % self.bits
        variables = range(self.n)
        return Conjunction(self.n, variables), Conjunction(
            self.n, sorted({*variables} - {*omitted})
        )
