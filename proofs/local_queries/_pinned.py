"""Proofs whose failures have the same witness on every machine."""

import sympy

from qcformal.claims import all_of, prove


def pin(values):
    """The formula that fixes these symbols."""
    return sympy.And(*(sympy.Eq(symbol, sympy.Rational(v)) for symbol, v in values.items()))


def prove_from(example, statement, *, assuming):
    """Prove the statement at an example and then for all values, so the solver picks no witness."""
    return all_of(prove(statement, assuming=given) for given in (assuming & pin(example), assuming))
