"""The verdict of a local equivalence query, and the words for it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .branching import check_trees
from .circuits import TRUE, Point
from .drup import check_drup
from .problems import Problem, read_point
from .reading import Number, record, require, shown, tag, within_limit
from .sets import WIDTH, Listed, hamming_ball
from .splits import check_splits

MAX_POINTS = 10_000


def _most_flips(problem: Problem) -> int:
    return int(problem.size) if problem.metric == "hamming" else problem.n


def _is_centre(problem: Problem) -> bool:
    return problem.metric is not None and problem.size == 0


def is_small(problem: Problem) -> bool:
    """Whether the set is listed, is x alone, or lies in a Hamming ball with few enough points."""
    radius = min(_most_flips(problem), MAX_POINTS.bit_length())  # Beyond it, 2^radius is too many.
    few = problem.on_cube and sum(math.comb(problem.n, k) for k in range(radius + 1)) <= MAX_POINTS
    return few or _is_centre(problem) or isinstance(problem.ball, Listed)


def _multipliers(problem: Problem, proof: Any) -> str:
    leaves = check_trees(problem, record(proof, "the proof", "method cases")["cases"])
    return f"exact multipliers, at {leaves:,} leaves"


def _splits(problem: Problem, proof: Any) -> str:
    leaves = check_splits(problem, record(proof, "the proof", "method steps cases"))
    return f"splits, with exact multipliers at {leaves:,} leaves"


def _drup(problem: Problem, proof: Any) -> str:
    lines, circuit = record(proof, "the proof", "method lines")["lines"], problem.encode()
    steps = check_drup(circuit.clauses, circuit.variables, lines)
    return f"DRUP, {steps:,} steps on {len(circuit.clauses):,} clauses built from the models"


def _enumeration(problem: Problem, proof: Any) -> str:
    record(proof, "the proof", "method")
    within_limit(is_small(problem), f"enumeration is for {MAX_POINTS:,} points of the cube")
    points: Iterable[Sequence[Number]]
    if isinstance(problem.ball, Listed):
        points = problem.ball.points
    elif _is_centre(problem):
        points = [problem.x]
    else:
        points = filter(problem.ball.contains, hamming_ball(problem.x, _most_flips(problem)))
    for z in (z for z in points if problem.allows(z, problem.missing)):
        differ = problem.differ(Point(z, problem.missing))
        require(differ != TRUE, "the models differ at a point of the ball")
    return "both models evaluated at every such point"


def _point(problem: Problem, proof: Any) -> str:
    point = record(proof, "the proof", "method point")["point"]
    z, missing = read_point(point, "the point", problem.n)
    switched = missing ^ problem.missing  # Each counts as one change.
    moved = [problem.x[i] + 1 if i in switched else value for i, value in enumerate(z)]
    require(problem.ball.contains(moved), "the point lies outside the ball")
    require(problem.allows(z, missing), "the point lies outside the domain, or off the cube")
    unless = ", or the target does not clear the margin" if problem.margin else ""
    require(
        problem.differ(at := Point(z, missing)) == TRUE, f"the models agree at the point{unless}"
    )
    h, c = (m.labels[m.regions(at, 0).index(TRUE)] for m in (problem.hypothesis, problem.target))
    labels = f"the hypothesis gives {shown(h)} and the target {shown(c)}"
    return f"at z = {shown(proof['point'], WIDTH)}, {labels}"


RULES: dict[str, Callable[[Problem, Any], str]] = {
    "multipliers": _multipliers,
    "splits": _splits,
    "drup": _drup,
    "enumeration": _enumeration,
}
"""The ways to prove `agree`."""


def check_verdict(problem: Problem, agree: bool, proof: Any) -> str:
    """Check the proof of a verdict, and say what sort it is."""
    rules = RULES if agree else {"point": _point}
    return rules[tag(proof, "the proof of this verdict", "method", rules)](problem, proof)


def check_query(document: dict[str, Any]) -> list[str]:
    """Check a certificate whose claim is `query`."""
    record(document, "the certificate", "kind claim problem verdict proof", "format")
    agree = tag(document, "the certificate", "verdict", ("agree", "disagree")) == "agree"
    problem = Problem(data := document["problem"])
    how = check_verdict(problem, agree, document["proof"])
    space = f"{'{0,1}' if problem.on_cube else 'R'}^{problem.n}"
    conditions = [problem.ball.words]
    if domain := data["domain"] or {}:
        conditions.append("lies in the domain below")
    if problem.missing - problem.switching:
        conditions.append("keeps the missing values (null) of x that may not change")
    if problem.switching:
        conditions.append(f"may gain or lose a value at {shown(sorted(problem.switching), WIDTH)}")
    if problem.margin:
        margin = shown(data["margin"], WIDTH).replace('"', "")
        conditions.append(f"puts the target's score at least {margin} away from a tie")
    finding = "the same label at every" if agree else "different labels at some"
    limits = [f"{key} {shown(value, WIDTH)}" for key, value in sorted(domain.items())]
    return [
        f"The hypothesis and the target in this certificate give {finding} point z of {space} "
        f"that {', and '.join(conditions)}.",
        f"  hypothesis  {shown(data['hypothesis'], WIDTH)}",
        f"  target      {shown(data['target'], WIDTH)}",
        f"  x           {shown(data['x'], WIDTH)}",
        f"  domain      {'; '.join(limits) or 'none'}",
        f"  margin      {shown(data['margin'], WIDTH) if problem.margin else 'none'}",
        f"  proof       {how}",
    ]
