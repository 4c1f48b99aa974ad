"""`qcformal leq`: one local equivalence query."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from qcformal.cli import arguments as shared
from qcformal.cli import sets, tabular
from qcformal.cli.certifying import CertificateOption, write_certificate
from qcformal.cli.groups import takes
from qcformal.cli.output import (
    Exit,
    JsonOption,
    SeedOption,
    TimeoutOption,
    print_json,
    say,
)
from qcformal.core.documents import write_text
from qcformal.core.errors import InvalidValue
from qcformal.core.numbers import Number, brief, exact, to_json
from qcformal.core.results import Verdict
from qcformal.engine.problem import Problem
from qcformal.geometry.balls import differ
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Pipeline
from qcformal.oracles.answers import Answer, query_of
from qcformal.oracles.equivalence import leq
from qcformal.oracles.raw_answers import RawAnswer
from qcformal.points.columns import written_cell

_STATUS = {Verdict.AGREE: Exit.DONE, Verdict.DISAGREE: Exit.DISAGREE, Verdict.UNKNOWN: Exit.UNKNOWN}


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("leq", context_settings=shared.EXPRESSION_SETTINGS)(command)


@takes(reader=shared.ModelReader, domain=tabular.read_domain)
@sets.takes_set
def command(
    hypothesis: shared.HypothesisArgument,
    target: shared.TargetArgument,
    at: Annotated[str, typer.Option(metavar="X", help="The centre: 0.5,2 or, as bits, 1011.")],
    *,
    ball: Perturbation,
    n: shared.DimensionOption = None,
    choose: Annotated[str, typer.Option(help="any, nearest, fewest or random.")] = "any",
    backend: Annotated[str, typer.Option(help="auto, enumerate, sat, smt or qe.")] = "auto",
    margin: shared.MarginOption = "0",
    precision: shared.PrecisionOption = "0",
    seed: SeedOption = 0,
    timeout: TimeoutOption = None,
    certificate: CertificateOption = None,
    smtlib: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the query as SMT-LIB 2.")
    ] = None,
    dimacs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a query on the cube as DIMACS CNF.")
    ] = None,
    relabel: shared.RelabelOption = None,
    relabel_target: shared.RelabelTargetOption = None,
    reader: shared.ModelReader,
    json: JsonOption = False,
    domain: Domain | None,
) -> Exit:
    """Decide whether two classifiers agree on a whole ball around a point.

    Example: qcformal leq "x0 & x1" "x0 & x1 & x2" --at 1000 --hamming 1
    """
    models = partial(reader.read, [hypothesis, target])
    files = models(n) if all(map(shared.is_path, [hypothesis, target])) else []
    centre: Any
    if Pipeline in map(type, files):
        (h, c), centre = files, tabular.read_raw_row(at, files)
    else:
        bits = "," not in at and shared.reads_bits(ball, lambda: files or models(n))
        centre = shared.read_point(at, bits)
        if n is not None and n != len(centre):
            raise InvalidValue(f"--at has {len(centre)} coordinates, but --n is {n}")
        h, c = files if {m.n for m in files} == {len(centre)} else models(len(centre))
    h, c = shared.relabelled_pair(h, c, relabel, relabel_target)
    if smtlib or dimacs:  # First, so that a query too hard for the engine is still written.
        if exact(precision, "--precision"):
            raise InvalidValue("a query with --precision cannot be exported")
        from qcformal.certificates import to_dimacs, to_smtlib

        writers = ((smtlib, to_smtlib), (dimacs, to_dimacs))
        texts = {
            path: write(h, c, centre, ball, domain=domain, margin=margin)
            for path, write in writers
            if path
        }
        for path, text in texts.items():
            write_text(path, text)
    answer = leq(
        h,
        c,
        centre,
        ball,
        choose=choose,
        backend=backend,
        seed=seed,
        timeout=timeout,
        domain=domain,
        margin=margin,
        precision=precision,
    )
    query = query_of(answer)
    assert query is not None
    if not json:
        say(*_describe(answer, query[0], ball, exact(precision)))
        if answer.predict_differs:
            say("caution: the estimator's predict differs from the exact model at the centre")
    written = write_certificate(answer, certificate, timeout, quiet=json)
    if json:
        print_json(_document(answer, query[0]) | written)
    if answer.verdict is Verdict.AGREE and answer.predict_differs:
        return Exit.UNKNOWN
    return _STATUS[answer.verdict]


def _document(answer: Answer, problem: Problem) -> dict[str, Any]:
    point, raw = answer.counterexample, isinstance(answer, RawAnswer)
    return {
        "verdict": answer.verdict,
        "counterexample": None
        if point is None
        else [written_cell(z) if raw else to_json(z) if z == z else None for z in point],
        "label": answer.label,
        "hypothesis_label": None if point is None else problem.hypothesis.label_at(answer._point),  # type: ignore[arg-type]
        "replays": answer.replays,
        "predict_differs": answer.predict_differs,
    }


def _describe(
    answer: Answer, problem: Problem, asked: Perturbation, precision: Number
) -> list[str]:
    point, centre, ball = answer.counterexample, answer.centre, problem.ball
    within = f"{asked}, at the precision {brief(precision)}" if precision else str(ball)
    if answer.verdict is Verdict.UNKNOWN:
        return ["unknown: the search gave up, so nothing is proved"]
    if point is None or centre is None:
        where = " and the domain" if problem.limits else ""
        where += " wherever the target clears the margin" if problem.margin else ""
        return [f"agree: the models give the same label within {within}{where}"]
    if isinstance(answer, RawAnswer):
        label = problem.hypothesis.label_at(answer._point)  # type: ignore[arg-type]
        return [
            f"disagree: the models differ within {within}",
            f"  moved   {answer.change or 'nothing: it is the centre'}",
            f"  labels  {label} by the hypothesis, {answer.label} by the target",
            *["caution: predict does not confirm this"] * (answer.replays is False),
        ]
    moved = [
        row for row in zip(problem.feature_names, centre, point, strict=True) if differ(*row[1:])
    ]
    changes = ", ".join(f"{name}: {brief(old)} → {brief(new)}" for name, old, new in moved)
    exact = ("" if ball.on_cube else ",").join(str(to_json(z) if z == z else z) for z in point)
    lines = [
        f"disagree: the models differ within {within}",
        f"  counterexample  {exact}",
        f"  {'flipped' if ball.on_cube else 'moved':14}  {changes or 'nothing: it is the centre'}",
        f"  hypothesis      {problem.hypothesis(point)}",
        f"  target          {answer.label}",
    ]
    if answer.replays is not None:
        lines.append(f"  replays         {'yes' if answer.replays else 'no'}")
    return lines
