"""Deliberate controls: false versions of true claims, which show that a check can fail."""

from functools import partial

import sympy

from qcformal.claims import claim, prove


def control(original, change, *, instances=None, **arguments):
    """The claim `<id>.stronger`: the check of `original`, run with other arguments."""
    return claim(
        f"{original.id}.stronger",
        f"A deliberate control, false and not the paper's claim: {change}",
        instances=original.instances if instances is None else instances,
        expected="contradicted" if original.expected == "supported" else "refuted",
    )(partial(original.check, **arguments))


def for_all(statement, assuming, at=None):
    """Prove a formula. A control names its witness in `at`, so that the solver chooses none."""
    named = [sympy.Eq(sympy.Symbol(name), sympy.Rational(v)) for name, v in (at or {}).items()]
    return prove(statement, assuming=sympy.And(assuming, *named))
