"""`qcformal learn`: one learning run against the exact oracle."""

import contextlib
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcformal.cli import arguments as shared
from qcformal.cli import sets, tabular
from qcformal.cli.groups import takes
from qcformal.cli.output import (
    Exit,
    JsonOption,
    SeedOption,
    TimeoutOption,
    on_terminal,
    print_json,
    say,
)
from qcformal.core.errors import InvalidValue, LimitExceeded
from qcformal.core.numbers import integer
from qcformal.engine.problem import bound_set
from qcformal.geometry.balls import RealBall
from qcformal.geometry.perturbations import Perturbation
from qcformal.points import read_rows
from qcformal.runtime.deadline import Deadline

if TYPE_CHECKING:
    from qcformal.classes import ConceptClass
    from qcformal.geometry.distributions import Distribution
    from qcformal.learning import Run

_LEARNERS = "conjunction, monotone, winnow, perceptron, cutting-plane, soa, halving or erm."
_CLASSES = "For soa, halving and erm: a family such as conjunctions, parities or ltfs, or a file."
_LONGEST_HYPOTHESIS = 400
_ENDLESS_SECONDS = 60  # For a run that may never end, and whose every query calls a solver.
_MAX_ENTRIES = 1 << 28


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("learn", context_settings=shared.EXPRESSION_SETTINGS)(command)


@takes(reader=shared.ModelReader, layout=tabular.read_layout)
@sets.takes_set
def command(
    target: shared.TargetArgument,
    *,
    ball: Perturbation,
    learner: Annotated[str | None, typer.Option(metavar="NAME", help=_LEARNERS)] = None,
    family: Annotated[str | None, typer.Option("--class", metavar="CLASS", help=_CLASSES)] = None,
    weight_bound: Annotated[
        int | None, typer.Option(metavar="W", help="For winnow and ltfs: |w|₁ + |b| at most.")
    ] = None,
    k: shared.KOption = None,
    loss: shared.LossOption = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="X", help="A point of the sample; may repeat.")
    ] = None,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of points.")] = None,
    samples: Annotated[int | None, typer.Option(metavar="M", help="Draw this many points.")] = None,
    epsilon: Annotated[
        str | None, typer.Option(help="Draw enough points for this robust risk.")
    ] = None,
    delta: Annotated[
        str | None, typer.Option(help="The chance that --epsilon is missed: 0.05 unless given.")
    ] = None,
    n: shared.DimensionOption = None,
    choose: Annotated[
        str, typer.Option(help="Counterexamples: any, nearest, fewest or random.")
    ] = "any",
    margin: shared.MarginOption = "0",
    precision: shared.PrecisionOption = "0",
    max_queries: Annotated[int | None, typer.Option(help="Stop after this many queries.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the hypothesis.")] = None,
    transcript: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every query, even after an error.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot the queries against their bound.")
    ] = None,
    layout: dict[str, Any],
    seed: SeedOption = 0,
    timeout: TimeoutOption = None,
    relabel_target: shared.RelabelTargetOption = None,
    reader: shared.ModelReader,
    json: JsonOption = False,
) -> Exit:
    """Learn a target from counterexamples, until it is matched on a ball around every point.

    Points come from --at or --data, or are drawn by --samples or --epsilon: uniformly from the cube
    or from [-1, 1]^n, or from the given points if there are any.

    Example: qcformal learn "x0 & ~x2" --n 10 --hamming 1 --epsilon 0.1
    """
    from qcformal import learning
    from qcformal.io import files
    from qcformal.learning import named
    from qcformal.oracles.equivalence import LEQ

    deadline = Deadline(timeout)
    _check_options(at, data, samples, epsilon, delta, plot)
    targets = partial(reader.read, [target])
    bits = bool(at) and shared.reads_bits(ball, partial(targets, n))
    points: Any = [shared.read_point(x, bits) for x in at] if at else None
    table = None
    if data is not None:
        tabular.require_numbers([c := targets(n)[0]])
        known = c.n if n is not None or os.path.isfile(target) else None
        table = tabular.read_points(data, known, c.feature_names, layout)
        points = table.points
    if n is None and points is not None:
        n = len(points[0])
    c = targets(n)[0]
    if n not in (None, c.n):
        raise InvalidValue(f"the target has n = {c.n}, but the other options need n = {n}")
    c = shared.relabelled(c, relabel_target, "--relabel-target", (0, 1))
    names = c.feature_names or (table.names if table else None)
    ball = bound_set(sets.by_position(ball, c.n, names), c)
    oracle = LEQ(c, ball, choose=choose, seed=seed, margin=margin, precision=precision)
    if points is not None:
        with table.locating() if table else contextlib.nullcontext():
            read_rows(points, c.n, on_cube=ball.on_cube)
    concepts = _class(family, c.n, weight_bound, k)
    name = learner or named.default_name(c, concepts)
    student = named.named_learner(name, c, ball, concepts, weight_bound)
    if points is None and concepts is not None and not concepts.on_cube:
        points = concepts._space.rows
    if samples is not None:
        if integer(samples, "--samples") * max(c.n, 64) > _MAX_ENTRIES:
            raise LimitExceeded(f"--samples {samples:,} is too many to hold at n = {c.n:,}")
        points = _distribution(points, c.n, ball.on_cube).sample(samples, seed)

    options: dict[str, Any] = {"max_queries": max_queries, "progress": on_terminal()}
    finite = ball.on_cube or ball._lists or concepts is not None
    endless = not (finite or oracle.margin or oracle.precision)
    if endless and timeout is None and max_queries is None and not isinstance(ball, RealBall):
        deadline = Deadline(_ENDLESS_SECONDS)
    options["timeout"] = deadline.remaining()
    options["loss"] = loss
    try:
        if epsilon is None:
            run = learning.learn(student, oracle, points, **options)
        else:
            source = _distribution(points, c.n, ball.on_cube)
            accuracy = epsilon, "0.05" if delta is None else delta
            run = learning.learn_from_distribution(
                student, oracle, source, *accuracy, seed=seed, **options
            )
    except BaseException as error:
        if transcript is not None and getattr(error, "transcript", None):
            files.save(vars(error)["transcript"], transcript)
        raise
    if transcript is not None:
        files.save(run.transcript, transcript)
    if save is not None and run.hypothesis is not None:
        files.save(run.hypothesis, save)
    limits = named.bounds_for(student, c, ball, run.samples, deadline.remaining())
    if plot is not None:
        from qcformal.plots.canvas import save_figure
        from qcformal.plots.learning import query_curve

        save_figure(query_curve(run, bound=limits[1] if limits else None), plot)
    _report(run, name, limits, json)
    if endless and run.status != "consistent" and not json:
        say("Without --margin, a run ends only if it meets the target's boundary exactly.")
    return Exit.DONE if run.status == "consistent" else Exit.UNKNOWN


def _check_options(
    at: list[str] | None,
    data: Path | None,
    samples: int | None,
    epsilon: str | None,
    delta: str | None,
    plot: Path | None,
) -> None:
    if at and data is not None:
        raise InvalidValue("give the points by --at or by --data, not both")
    if samples is not None and epsilon is not None:
        raise InvalidValue("give the size of the sample by --samples or by --epsilon, not both")
    if not at and data is None and samples is None and epsilon is None:
        raise InvalidValue("give a sample: --at, --data, --samples or --epsilon")
    if delta is not None and epsilon is None:
        raise InvalidValue("--delta goes with --epsilon")
    if plot is not None:
        from qcformal.plots.canvas import check_picture_path

        check_picture_path(plot)


def _class(
    family: str | None, n: int, weight_bound: int | None, k: int | None
) -> "ConceptClass | None":
    from qcformal.io.classes import ON_GRIDS, WITH_K, named_class, read_class

    if k is not None and str(family).replace("-", "_") not in WITH_K:
        raise InvalidValue(f"--k is for the classes {', '.join(WITH_K)}")
    if family in ON_GRIDS:
        raise InvalidValue(
            f"{family} needs the size of its grid; write the class to a file with qc.save, and "
            "give that to --class"
        )
    if family is None:
        return None
    if Path(family).suffix:
        return read_class(family)
    return named_class(family.replace("-", "_"), n, weight_bound, k)


def _distribution(points: Any, n: int, on_cube: bool) -> "Distribution":
    from qcformal.geometry.distributions import Finite, Sampler, Uniform

    if points is not None:
        return Finite(points)
    if on_cube:
        return Uniform(n)
    return Sampler(lambda generator, count: generator.uniform(-1, 1, (count, n)), n)


def _report(run: "Run", name: str, limits: tuple[int, int] | None, json: bool) -> None:
    mistakes, queries = limits or (None, None)
    if json:
        counts = {"samples": run.samples, "queries": run.queries, "mistakes": run.mistakes}
        known = {"query_bound": queries, "mistake_bound": mistakes, "hypothesis": run.hypothesis}
        print_json({"status": run.status, "learner": name, **counts, **known})
        return
    outcome = {
        "consistent": "the hypothesis matches the target around all",
        "budget": "the queries ran out before the hypothesis was confirmed on all",
        "unknown": "time ran out before the hypothesis was confirmed on all",
    }
    say(f"{run.status}: {outcome[run.status]} {run.samples:,} points")
    say(f"learner:    {name}")
    for label, count, bound in (
        ("queries", run.queries, queries),
        ("mistakes", run.mistakes, mistakes),
    ):
        say(f"{label + ':':<12}{count:,}" + ("" if bound is None else f" (bound {bound:,})"))
    written = str(run.hypothesis)
    if len(written) > _LONGEST_HYPOTHESIS:
        written = f"{written[:_LONGEST_HYPOTHESIS]}… (--save writes all of it)"
    say(f"hypothesis: {written}")
