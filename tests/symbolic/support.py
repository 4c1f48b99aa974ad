"""An independent reading of sympy formulas into z3, and random formulas that are rich in ties."""

import functools
import operator

import sympy
import z3

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def to_z3(node, values, context):
    """Symbols in `values` become those numbers, and the others z3 variables."""
    node = sympy.sympify(values.get(node, node), strict=True)
    if node in (sympy.true, sympy.false):
        return z3.BoolVal(bool(node), context)
    if node.is_Rational:
        return z3.RealVal(str(node), context)
    if node.is_Symbol:
        return z3.Real(node.name, context)
    parts = [to_z3(part, values, context) for part in node.args]
    if node.is_Relational:
        return RELATIONS[node.rel_op](*parts)
    if node.is_Pow:
        return functools.reduce(operator.mul, [parts[0]] * int(node.exp))
    if isinstance(node, sympy.Abs):
        return z3.If(parts[0] >= 0, parts[0], -parts[0])
    if node.is_Add or node.is_Mul:
        return functools.reduce(operator.add if node.is_Add else operator.mul, parts)
    return {sympy.And: z3.And, sympy.Or: z3.Or, sympy.Not: z3.Not}[node.func](*parts)


@functools.cache
def _context():
    return z3.Context()


def satisfiable(formula, values):
    solver = z3.Tactic("qfnra-nlsat", _context()).solver()
    solver.add(to_z3(formula, values, _context()))
    status = solver.check()
    assert status != z3.unknown
    return status == z3.sat


def random_formula(rng, monomials, parameters, atoms):
    """Coefficients are small or symbolic, so that at small values they vanish and roots collide."""
    if atoms == 1:
        choices = [0, 0, 1, -1, 2, *parameters, rng.choice(parameters) - 1]
        polynomial = sympy.Add(*(rng.choice(choices) * monomial for monomial in monomials))
        return sympy.Rel(polynomial, 0, rng.choice(list(RELATIONS)))
    split = rng.randint(1, atoms - 1)
    parts = [random_formula(rng, monomials, parameters, k) for k in (split, atoms - split)]
    formula = rng.choice([sympy.And, sympy.And, sympy.And, sympy.Or])(*parts)
    return sympy.Not(formula) if rng.random() < 0.1 else formula
