"""The verdict of a local equivalence query, and the words for it."""

import math
from typing import Any

from .branching import check_trees
from .circuits import TRUE, Point
from .drup import check_drup
from .problems import METRICS, Problem, hamming_ball
from .reading import numbers, record, require, shown, tag, within_limit

WIDTH = 300
MAX_POINTS = 10_000


def is_small(problem: Problem) -> bool:
    """Whether the ball is one of the cube, with few enough points to try them all."""
    radius = min(int(problem.size), MAX_POINTS.bit_length())  # Beyond that, 2^radius is too many.
    return problem.on_cube and sum(math.comb(problem.n, k) for k in range(radius + 1)) <= MAX_POINTS


def check_verdict(problem: Problem, agree: bool, proof: Any) -> str:
    """Check the proof of a verdict, and say what sort it is."""
    methods = ("multipliers", "drup", "enumeration") if agree else ("point",)
    method = tag(proof, "the proof of this verdict", "method", methods)
    if method == "multipliers":
        leaves = check_trees(problem, record(proof, "the proof", "method cases")["cases"])
        return f"exact multipliers, at {leaves:,} leaves"
    if method == "drup":
        lines, circuit = record(proof, "the proof", "method lines")["lines"], problem.encode()
        steps = check_drup(circuit.clauses, circuit.variables, lines)
        return f"DRUP, {steps:,} steps on {len(circuit.clauses):,} clauses built from the models"
    if method == "enumeration":
        record(proof, "the proof", "method")
        within_limit(is_small(problem), f"enumeration is for {MAX_POINTS:,} points of the cube")
        for z in filter(problem.allows, hamming_ball(problem.x, problem.size)):
            require(problem.differ(Point(z)) != TRUE, "the models differ at a point of the ball")
        return "both models evaluated at every such point"
    z = numbers(record(proof, "the proof", "method point")["point"], "the point", problem.n)
    require(problem.allows(z), "the point lies outside the domain, or off the cube")
    require(problem.in_ball(z), "the point lies outside the ball")
    unless = ", or the target does not clear the margin" if problem.margin else ""
    require(problem.differ(at := Point(z)) == TRUE, f"the models agree at the point{unless}")
    h, c = (m.labels[m.regions(at, 0).index(TRUE)] for m in (problem.hypothesis, problem.target))
    labels = f"the hypothesis gives {shown(h)} and the target {shown(c)}"
    return f"at z = {shown(proof['point'], WIDTH)}, {labels}"


def ball_words(ball: dict[str, Any]) -> str:
    """A ball that has been read, such as `l2 distance sqrt(2)`."""
    size = shown(ball.get("radius", ball.get("radius_squared")), WIDTH).replace('"', "")
    return f"{METRICS[ball['metric']]} distance {size if 'radius' in ball else f'sqrt({size})'}"


def check_query(document: dict[str, Any]) -> list[str]:
    """Check a certificate whose claim is `query`."""
    record(document, "the certificate", "kind claim problem verdict proof", "format")
    agree = tag(document, "the certificate", "verdict", ("agree", "disagree")) == "agree"
    problem = Problem(data := document["problem"])
    how = check_verdict(problem, agree, document["proof"])
    space = f"{'{0,1}' if problem.on_cube else 'R'}^{problem.n}"
    conditions = [f"is within {ball_words(data['ball'])} of x"]
    if domain := data["domain"] or {}:
        conditions.append("lies in the domain below")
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
