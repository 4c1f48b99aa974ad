"""Rigorous enclosures of constant sympy expressions, by mpmath's interval arithmetic."""

import math
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce
from operator import add, mul
from typing import Any

import sympy
from mpmath import libmp
from mpmath.ctx_iv import MPIntervalContext

from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import simplest
from qcformal.core.results import End

_iv = MPIntervalContext()
_iv.prec = 256

_FUNCTIONS = {
    sympy.exp: _iv.exp,
    sympy.log: _iv.log,
    sympy.sin: _iv.sin,
    sympy.cos: _iv.cos,
    sympy.tan: _iv.tan,
    sympy.gamma: _iv.gamma,
    sympy.Abs: abs,
}


def enclosure(value: Any) -> tuple[End, End]:
    """Rational ends around a constant sympy expression, or those of an `mpmath.iv` interval."""
    if getattr(value, "is_Rational", False):
        number = simplest(Fraction(int(value.p), int(value.q)))
        return number, number
    interval = value if hasattr(value, "_mpi_") else _evaluate(value)
    if not hasattr(interval, "_mpi_"):
        raise InvalidValue(f"{shown(value)} is not a real number")
    lower, upper = interval._mpi_
    return _rational(lower, -math.inf), _rational(upper, math.inf)


def _rational(end: Any, unbounded: float) -> End:
    if end in (libmp.finf, libmp.fninf, libmp.fnan):
        return unbounded
    return simplest(Fraction(*map(int, libmp.to_rational(end))))


def _evaluate(node: Any) -> Any:
    if node.is_Rational:
        return _iv.mpf(int(node.p)) / int(node.q)
    if node is sympy.pi or node is sympy.E:
        return +(_iv.pi if node is sympy.pi else _iv.e)
    if node.is_Add or node.is_Mul:
        return reduce(add if node.is_Add else mul, map(_evaluate, node.args))
    if node.is_Pow:
        base = _evaluate(node.base)
        return base ** (int(node.exp) if node.exp.is_Integer else _evaluate(node.exp))
    if node.func in _FUNCTIONS and len(node.args) == 1:
        return _FUNCTIONS[node.func](_evaluate(node.args[0]))
    raise InvalidValue(
        f"interval arithmetic cannot enclose {shown(node)}; it knows rationals, pi, E, powers, "
        + ", ".join(function.__name__ for function in _FUNCTIONS)
    )


def decimal(end: End) -> str:
    """Six digits of a number of any size."""
    if isinstance(end, float):
        return str(end)
    return f"{Context(prec=6).divide(Decimal(end.numerator), Decimal(end.denominator)):g}"
