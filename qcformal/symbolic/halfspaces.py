"""The robust loss of two halfspaces, 1[∃z ∈ B_ρ(x): h(z) ≠ c(z)], as a formula without z."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import sympy

from qcformal.core.errors import InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import Number, exact_vector, flag, integer, items, non_negative, one_of
from qcformal.core.value import Value
from qcformal.points.names import entries_of
from qcformal.runtime.deadline import Deadline
from qcformal.symbolic import closed_forms, counting
from qcformal.symbolic.closed_forms import ALPHA, BETA, RHO, A, B, G, R
from qcformal.symbolic.elimination import eliminate
from qcformal.symbolic.equivalence import Equivalence
from qcformal.symbolic.evaluation import Test, as_function
from qcformal.symbolic.loss_proofs import prove_directly, prove_gram_form
from qcformal.symbolic.printing import to_latex

MAX_DIMENSION = {"l1": 8, "linf": 5}
A_BIAS, B_BIAS = sympy.symbols("a_bias b_bias")


class RobustLoss(Value):
    """The robust loss of the halfspaces a·z + a_bias ≥ 0 and b·z + b_bias ≥ 0 on Rⁿ.

    It is the statement that they disagree at some z within ρ of x, as a formula without z. The
    radius ρ is a symbol, and is taken to be at least 0. For n = 1 the formula is derived by
    `eliminate`; beyond that it is a closed form.

    Parameters
    ----------
    n : int
        The dimension.
    norm : {"l2", "l1", "linf"}
        Of the ball.
    strict : pair of bool
        For each halfspace, whether it uses > in place of ≥.

    Raises
    ------
    LimitExceeded
        If n exceeds 8 under "l1", or 5 under "linf".

    Examples
    --------
    >>> loss = RobustLoss(2)
    >>> loss.holds([3, 4, -5], [0, 0, -1], [0, 0], 1)
    True
    >>> loss.atoms, loss.degree, loss.vc_bound
    (16, 6, 132)
    """

    _fields = ("n", "norm", "strict")
    n: int
    norm: str
    strict: tuple[bool, bool]

    def __init__(
        self, n: int, norm: str = "l2", *, strict: Sequence[bool] = (False, False)
    ) -> None:
        n = integer(n, "n", least=1)
        norm = one_of(norm, "norm", ("l1", "l2", "linf"))
        if n > MAX_DIMENSION.get(norm, n):
            raise LimitExceeded(
                f"n is {n:,}, but the formula under {norm} has a case for each edge of the "
                f"ball and is limited to n ≤ {MAX_DIMENSION[norm]}; under l2 there is no limit"
            )
        pair = tuple(flag(value, "each entry of strict") for value in items(strict, "strict"))
        if len(pair) != 2:
            raise InvalidValue(
                f"strict must have one entry for each halfspace, not {shown(strict)}"
            )
        self._set(n=n, norm=norm, strict=pair)

    @property
    def a(self) -> tuple[Any, ...]:
        """The symbols of the first halfspace: its n weights, then its bias."""
        return (*_vector("a", self.n), A_BIAS)

    @property
    def b(self) -> tuple[Any, ...]:
        """The symbols of the second halfspace: its n weights, then its bias."""
        return (*_vector("b", self.n), B_BIAS)

    @property
    def x(self) -> tuple[Any, ...]:
        """The symbols of the centre."""
        return _vector("x", self.n)

    @property
    def z(self) -> tuple[Any, ...]:
        """The symbols of the point that `definition` quantifies."""
        return _vector("z", self.n)

    @property
    def rho(self) -> Any:
        """The symbol of the radius."""
        return RHO

    @cached_property
    def definition(self) -> Any:
        """z is in the ball, and the halfspaces disagree at z. The loss is ∃z of this."""
        steps = [z - x for z, x in zip(self.z, self.x, strict=True)]
        scores = (_dot(w[:-1], self.z) + w[-1] for w in (self.a, self.b))
        inside = _inside(steps, self.norm, RHO**2 if self.norm == "l2" else RHO)
        return sympy.And(inside, closed_forms.differ(*map(closed_forms.label, scores, self.strict)))

    @property
    def compact(self) -> Any:
        """The loss, written with `abbreviations`. Under ℓ2 it is the same for every n ≥ 2."""
        return self._compiled[0]

    @property
    def abbreviations(self) -> dict[Any, Any]:
        """What each short symbol of `compact` stands for."""
        a, b = self.a[:-1], self.b[:-1]
        short = {ALPHA: _dot(a, self.x) + A_BIAS, BETA: _dot(b, self.x) + B_BIAS}
        if self._is_gram:
            short |= {A: _dot(a, a), B: _dot(b, b), G: _dot(a, b)}
        return short | {R: RHO**2} if self.norm == "l2" else short

    @cached_property
    def formula(self) -> Any:
        """The loss in `a`, `b`, `x` and `rho` alone. Products are not multiplied out."""
        return _substitute(self.compact, self.abbreviations)

    @cached_property
    def atoms(self) -> int:
        """The number of distinct relations in the formula."""
        return counting.count_atoms(self.compact)

    @cached_property
    def degree(self) -> int:
        """The largest total degree of a relation in `a`, `b` and `x`. The radius is a constant."""
        if self.n == 1:  # On a line, the highest terms can cancel.
            return counting.degree(self.formula, self.a + self.b + self.x)
        weights = dict.fromkeys((ALPHA, BETA, A, B, G), 2)
        if not self._is_gram:
            weights |= dict.fromkeys(self.a + self.b, 1)
        return counting.weighted_degree(self.compact, weights)

    @property
    def parameters(self) -> int:
        """The number of reals that describe a pair of halfspaces."""
        return 2 * self.n + 2

    @property
    def vc_bound(self) -> int:
        """Goldberg and Jerrum's bound on the robust VC dimension, valid at every radius."""
        return counting.goldberg_jerrum(self.parameters, self.atoms, self.degree)

    def holds(self, a: Any, b: Any, x: Any, radius: Any = None, *, squared: Any = None) -> bool:
        """The formula's exact truth value at these numbers.

        Parameters
        ----------
        a, b : list of numbers
            Each halfspace's n weights, and then its bias.
        x : point
            The centre.
        radius, squared : number
            Give the radius, or under ℓ2 its square.
        """
        if (radius is None) == (squared is None) or (squared is not None and self.norm != "l2"):
            raise InvalidValue("give either radius or, under l2 only, squared")
        size = non_negative(*((radius, "radius") if squared is None else (squared, "squared")))
        *first, first_bias = _numbers(a, "a", self.n + 1)
        *second, second_bias = _numbers(b, "b", self.n + 1)
        centre = _numbers(entries_of(x, self.n, None, "x"), "x", self.n)
        values: dict[Any, Number] = {
            ALPHA: _inner(first, centre) + first_bias,
            BETA: _inner(second, centre) + second_bias,
            R if self.norm == "l2" else RHO: (
                size**2 if self.norm == "l2" and squared is None else size
            ),
        }
        if self._is_gram:
            values |= {A: _inner(first, first), B: _inner(second, second), G: _inner(first, second)}
        else:
            values |= zip(self.a[:-1] + self.b[:-1], first + second, strict=True)
        return self._compiled[1](values)

    def prove(self, *, timeout: float | None = 60) -> Equivalence:
        """Have z3 prove that the formula is equivalent to ∃z: `definition`.

        Under ℓ2 with n ≥ 2, z3 proves it in the plane. That covers every n, by an argument that is
        not machine-checked: project z onto a plane through x that holds a and b, and rotate.

        Parameters
        ----------
        timeout : float, optional
            Seconds, after which the outcome is unknown.

        Returns
        -------
        Equivalence

        Examples
        --------
        >>> from qcformal import symbolic
        >>> print(symbolic.RobustLoss(1).prove().outcome)
        proved
        """
        deadline = Deadline(timeout)
        if self._is_gram:
            return prove_gram_form(self.compact, self.strict, deadline)
        body, steps, size = _centred(self.n, self.norm, self.strict)
        scores = (ALPHA, *self.a[:-1]), (BETA, *self.b[:-1])
        return prove_directly(body, steps, self.compact, size, scores, deadline)

    @property
    def _is_gram(self) -> bool:
        return self.norm == "l2" and self.n > 1

    @cached_property
    def _compiled(self) -> tuple[Any, Test]:
        return _compact(2 if self._is_gram else self.n, self.norm, self.strict)

    def _repr_latex_(self) -> str:
        return f"$${to_latex(self.compact)}$$"


@lru_cache(maxsize=64)
def _compact(n: int, norm: str, strict: tuple[bool, bool]) -> tuple[Any, Test]:
    if n == 1:
        body, steps, size = _centred(n, norm, strict)
        formula = eliminate(body, steps, assuming=size >= 0)
    elif norm == "l2":
        formula = closed_forms.gram_loss(strict)
    else:
        formula = closed_forms.polytope_loss(_vector("a", n), _vector("b", n), norm, strict)
    return formula, as_function(formula)


def _centred(n: int, norm: str, strict: tuple[bool, bool]) -> tuple[Any, tuple[Any, ...], Any]:
    """The definition in terms of the step d = z − x; the symbols of d; that of the ball's size."""
    steps, size = _vector("d", n), R if norm == "l2" else RHO
    scores = ALPHA + _dot(_vector("a", n), steps), BETA + _dot(_vector("b", n), steps)
    disagree = closed_forms.differ(*map(closed_forms.label, scores, strict))
    return sympy.And(_inside(steps, norm, size), disagree), steps, size


def _inside(steps: Sequence[Any], norm: str, size: Any) -> Any:
    if norm == "l2":
        return _dot(steps, steps) <= size
    if norm == "linf":
        return sympy.And(*(sign * step <= size for step in steps for sign in (1, -1)))
    return sympy.And(*(_dot(s, steps) <= size for s in product((1, -1), repeat=len(steps))))


def _substitute(formula: Any, values: Mapping[Any, Any]) -> Any:
    """`xreplace`, without sympy's slow attempt to decide each new relation."""
    if isinstance(formula, sympy.Rel):
        return formula.func(*(side.xreplace(values) for side in formula.args), evaluate=False)
    return formula.func(*(_substitute(part, values) for part in formula.args))


@lru_cache(maxsize=32)
def _vector(letter: str, n: int) -> tuple[Any, ...]:
    return tuple(sympy.Symbol(f"{letter}{i}") for i in range(n))


def _dot(u: Sequence[Any], v: Sequence[Any]) -> Any:
    return sympy.Add(*(p * q for p, q in zip(u, v, strict=True)))


def _inner(u: Sequence[Number], v: Sequence[Number]) -> Number:
    return sum(p * q for p, q in zip(u, v, strict=True))


def _numbers(values: object, name: str, length: int) -> tuple[Number, ...]:
    numbers = exact_vector(values, name)
    if len(numbers) != length:
        raise InvalidValue(f"{name} must have {length:,} entries, not {len(numbers):,}")
    return numbers
