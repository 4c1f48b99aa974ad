"""What `compare` and `robustness` share: their options, and the run."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcformal.cli import arguments as shared
from qcformal.cli import sets, tabular
from qcformal.cli.certifying import write_certificate
from qcformal.cli.cluster import SchedulerOption, executor_at
from qcformal.cli.groups import takes
from qcformal.cli.output import (
    Exit,
    JsonOption,
    TimeoutOption,
    on_terminal,
    print_json,
    say,
    warn,
)
from qcformal.cli.paths import make_folder
from qcformal.cli.resuming import fingerprint
from qcformal.cli.summary import show
from qcformal.core.numbers import read_rate
from qcformal.core.results import Verdict
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Model

if TYPE_CHECKING:
    from qcformal.audit import Comparison
    from qcformal.io.tables import Table


DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help="CSV, Excel, Parquet or .npy.")]
_OUTPUT = "Write each row as .csv or .json, or a report as .html. May be repeated."


@dataclass(frozen=True)
class Options:
    """The options, checked before any work. `query` goes to `compare` or `robustness`."""

    query: dict[str, Any]
    layout: dict[str, Any]
    n: int | None
    reader: shared.ModelReader
    scheduler: str | None
    outputs: list[Path]
    slice_by: list[str] | None
    certificates: Path | None
    plot: Path | None
    worst: int
    fail_above: str | None
    json: bool
    from_data: bool


@takes(reader=shared.ModelReader, layout=tabular.read_layout, domain=tabular.read_domain)
@sets.takes_set
def read_options(
    *,
    ball: Perturbation,
    choose: Annotated[str, typer.Option(help="Counterexamples: any, nearest or fewest.")] = "any",
    exact_radius: Annotated[
        bool, typer.Option("--exact-radius", help="Find each row's distance to a counterexample.")
    ] = False,
    radii: tabular.Radii = None,
    margin: shared.MarginOption = "0",
    n: shared.DimensionOption = None,
    output: Annotated[
        list[Path] | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)
    ] = None,
    slice_by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Give rates by its values. May be repeated."),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--certificates", metavar="FOLDER", help="Write a certificate for each row."),
    ] = None,
    plot: tabular.Plot = None,
    worst: Annotated[int, typer.Option(min=0, help="How many of the worst rows to show.")] = 5,
    fail_above: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="Exit 1 if more rows disagree, 3 if that is unknown."),
    ] = None,
    jobs: Annotated[int, typer.Option(help="The number of threads or processes.")] = 1,
    scheduler: SchedulerOption = None,
    row_timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Give up on a row after this long.")
    ] = None,
    timeout: TimeoutOption = None,
    reader: shared.ModelReader,
    json: JsonOption = False,
    id_column: tabular.IdColumn = None,
    from_data: tabular.FromData = False,
    layout: dict[str, Any],
    domain: Domain | None,
) -> Options:
    """The options of an audit."""
    from qcformal.io.results import check_results_path

    if fail_above is not None:
        read_rate(fail_above, "--fail-above")
    for path in output or ():
        check_results_path(path)
    if plot:
        from qcformal.plots.canvas import check_picture_path

        check_picture_path(plot)
    query: dict[str, Any] = {"ball": ball, "domain": domain, "margin": margin, "choose": choose}
    query |= {"exact_radius": exact_radius, "row_timeout": row_timeout, "timeout": timeout}
    query["jobs"] = jobs
    query["radii"] = None if radii is None else tabular.split(radii)
    return Options(
        query=query,
        layout=layout | {"id_column": id_column},
        n=n,
        reader=reader,
        scheduler=scheduler,
        outputs=output or [],
        slice_by=slice_by,
        certificates=folder,
        plot=plot,
        worst=worst,
        fail_above=fail_above,
        json=json,
        from_data=from_data,
    )


def run(
    audit: Callable[..., "Comparison"],
    context: typer.Context,
    named: Sequence[tuple[str, Model]],
    table: "Table",
    options: Options,
    **more: Any,
) -> Exit:
    """Audit these models, each with the argument that it was read from, and write the results."""
    from qcformal.audit import Interrupted
    from qcformal.audit.row import extras_for
    from qcformal.io.journal import Journal

    models, query = [model for _, model in named], options.query
    h, c, ball = models[0], models[-1], query["ball"]
    names = c.feature_names or h.feature_names or table.names or [f"x{i}" for i in range(c.n)]
    if (raw := table.raw) is not None:
        names = table.names or names
        raw.limits = raw.limits if context.params["integer"] is None else {}
    points, domain = raw or table.points, query["domain"]
    if options.from_data:
        merged = domain and Domain.from_dict(Domain.from_data(points).to_dict() | domain.to_dict())
        query = query | {"domain": merged or "data"}
    slices = options.slice_by and {
        name: table.column(name, typed=True) for name in options.slice_by
    }
    if options.certificates:
        make_folder(options.certificates)
    journal, finished = None, []
    if growing := next((path for path in options.outputs if path.suffix.lower() == ".csv"), None):
        digest = fingerprint(context.params | more, named, table, ball, domain)
        labels = more.get("labels") is not None
        asked = {"exact_radius": query["exact_radius"], "labels": labels, "raw": bool(raw)}
        extras = extras_for(query["choose"], **asked)
        journal = Journal(growing, names, ball, digest, extras)
        if finished := journal.resume():
            warn(f"note: resuming from the {len(finished):,} finished rows in {growing}")
    status = Exit.DONE
    try:
        with table.locating(), _termination_as_interrupt(), executor_at(options.scheduler) as pool:
            found = audit(
                *models,
                points,
                **query,
                **more,
                ids=table.ids,
                feature_names=names,
                executor=pool,
                on_rows=journal.add if journal else None,
                finished=finished,
                progress=on_terminal(),
            )
    except Interrupted as stop:
        found, status = stop.comparison, Exit.INTERRUPTED
        warn(f"interrupted after {len(found.rows):,} of {found.total:,} rows")
    if journal and found.rows:
        journal.finish(found)
    sources = [argument for argument, _ in named] + [table._path]
    _write(found, options, slices, sources, growing, finished=status is Exit.DONE)
    if journal and status is Exit.DONE:
        journal.close()
    if options.json:
        print_json({**found.to_dict(), "notes": table.notes})
    else:
        show(found, table, options.worst, slices or {}, from_data=options.from_data)
    if options.fail_above is None or status is not Exit.DONE:
        return status
    above = found.exceeds(options.fail_above)
    if not options.json:
        relation = {True: "is above", None: "may be above", False: "is not above"}[above]
        rate = "share of rows whose label can change" if found.alone else "robust disagreement"
        say("", f"The {rate} {relation} {options.fail_above}.")
    return {True: Exit.DISAGREE, None: Exit.UNKNOWN, False: Exit.DONE}[above]


def _write(
    found: "Comparison",
    options: Options,
    slices: Any,
    sources: list[str],
    written: Path | None,
    *,
    finished: bool,
) -> None:
    """The files. After an interruption only the rows are written, which takes no search."""
    from qcformal.io.results import write_results

    for path in options.outputs if found.rows else ():
        if path.suffix.lower() != ".html" and path != written:
            write_results(found, path)
    if not finished:
        return
    for path in options.outputs:
        if path.suffix.lower() == ".html":
            found.to_html(path, fail_above=options.fail_above, slices=slices, sources=sources)
    if options.plot:
        from qcformal.plots.canvas import save_figure
        from qcformal.plots.compare import comparison_summary

        save_figure(comparison_summary(found), options.plot)
    if folder := options.certificates:
        for row in found.rows:
            if row.verdict is not Verdict.UNKNOWN:
                path, limit = folder / f"row-{row.row}.json", options.query["row_timeout"]
                write_certificate(found.answer(row.row), path, limit, quiet=True)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """CI ends a long job with SIGTERM, which should keep the finished rows as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
