"""A query for a solver of the user's own. It is satisfiable exactly if the models disagree."""

from qcformal.certificates.statements import refuse_black_box, state_problem
from qcformal.checker import problems, reading
from qcformal.core.errors import InvalidValue, LimitExceeded
from qcformal.core.numbers import NumberLike
from qcformal.engine.problem import make_problem
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Model
from qcformal.points import PointLike, coordinates
from qcformal.solvers.script import Script

_MEANING = "A local equivalence query from qcformal: sat means disagree, and unsat means agree."


def to_dimacs(
    hypothesis: Model,
    target: Model,
    x: PointLike,
    ball: Perturbation,
    *,
    domain: Domain | None = None,
    margin: NumberLike = 0,
) -> str:
    """A query on the cube as DIMACS CNF. Coordinate i of a counterexample is variable i + 2.

    These are the checker's own clauses, so a DRUP certificate's lines refute this very file.

    Parameters
    ----------
    hypothesis, target : Model
        The two classifiers.
    x : point
        The centre.
    ball : Perturbation
        `Hamming`, or another set on the cube.
    domain, margin
        As for `LEQ`.

    Returns
    -------
    str
        Clauses that are satisfiable exactly if the models disagree.

    Raises
    ------
    InvalidValue
        If the query is in Rⁿ.
    LimitExceeded
        If the clauses are too many.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.to_dimacs(qc.parse("x0", 2), qc.parse("x0 | x1"), [0, 0], qc.Hamming(1)).splitlines()[2]
    'p cnf ...'
    """
    problem = make_problem(hypothesis, target, ball, domain, margin)
    if not problem.ball.on_cube:
        raise InvalidValue(
            f"DIMACS needs a Hamming ball or another set on the cube, not {ball!r} on real "
            "features; export SMT-LIB instead"
        )
    stated = state_problem(problem, problem.read_centre(x))
    try:
        circuit = problems.Problem(stated).encode()
    except reading.TooLarge as error:
        raise LimitExceeded(f"the query is too large for DIMACS: {error}") from None
    lines = [
        f"c {_MEANING}",
        "c Variable 1 is true, and variable i + 2 is coordinate i of the counterexample.",
        f"p cnf {circuit.variables} {len(circuit.clauses)}",
        *(" ".join(map(str, [*clause, 0])) for clause in circuit.clauses),
    ]
    return "\n".join(lines) + "\n"


def to_smtlib(
    hypothesis: Model,
    target: Model,
    x: PointLike,
    ball: Perturbation,
    *,
    domain: Domain | None = None,
    margin: NumberLike = 0,
) -> str:
    """A query as an SMT-LIB 2 script. Coordinate i of a counterexample is the constant zi.

    Parameters
    ----------
    hypothesis, target : Model
        The two classifiers.
    x : point
        The centre.
    ball : Perturbation
        It must state itself as a constraint, or list its points.
    domain, margin
        As for `LEQ`.

    Returns
    -------
    str
        A script that is satisfiable exactly if the models disagree.

    Raises
    ------
    InvalidValue
        For a query with missing values, or a set that can do neither.
    InvalidType
        For a black box.

    Examples
    --------
    >>> import qcformal as qc
    >>> print(qc.to_smtlib(qc.parse("x0 >= 1"), qc.parse("x0 > 1"), [0], qc.Linf(1)))
    ; A local equivalence query from qcformal: sat means disagree, and unsat means agree.
    ...
    (check-sat)
    """
    problem = make_problem(hypothesis, target, ball, domain, margin)
    centre = coordinates(problem.read_centre(x), problem.n)
    if problem.may_go_missing:
        raise InvalidValue(
            "SMT-LIB has no missing values; export the query without Domain(missing=)"
        )
    refuse_black_box(problem.hypothesis)
    refuse_black_box(problem.target)
    if not problem.ball._constrains and not problem.ball._lists:
        raise InvalidValue(f"{ball!r} can neither state itself as a constraint nor list its points")
    script = Script(
        problem.disagreement(), problem.n, problem.ball, problem.limits, everywhere=True
    )
    around = script.around(centre)
    head = [
        f"; {_MEANING}",
        "(set-option :produce-models true)",
        f"(set-logic {script.logic(around)})",
    ]
    return "\n".join([*head, *script.preamble, *script.commands(around, "u"), "(check-sat)"]) + "\n"
