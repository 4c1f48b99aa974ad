"""`qcformal verify`: run the claims in files and folders."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import qcformal as qc
from qcformal.cli.cluster import SchedulerOption, executor_at
from qcformal.cli.output import Exit, JsonOption, on_terminal, print_json, print_table, say
from qcformal.cli.paths import check_distinct, make_folder

if TYPE_CHECKING:
    from qcformal.claims import Report

_FEW = 10


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("verify")(command)


def command(
    paths: Annotated[
        list[Path], typer.Argument(help="Python files of claims, or folders of them.")
    ],
    select: Annotated[
        list[str] | None,
        typer.Option("--select", "--id", metavar="ID", help="Only this id, or a pattern: 'lq.*'."),
    ] = None,
    thorough: Annotated[bool, typer.Option("--thorough", help="Use the larger ranges.")] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time limit for each instance.")
    ] = 600,
    jobs: Annotated[int, typer.Option(metavar="N", help="Run in N local processes.")] = 1,
    scheduler: SchedulerOption = None,
    store: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep finished instances, and resume.")
    ] = None,
    report: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Write a .md or .tex report.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--save", metavar="FOLDER", help="Save each counterexample as ID.json."),
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run only this saved counterexample.")
    ] = None,
    audit: Annotated[
        bool, typer.Option("--audit", help="Put in each sabotage, and see the outcome turn.")
    ] = False,
    every: Annotated[
        bool, typer.Option("--all", help="List every claim and statement, not a summary.")
    ] = False,
    json: JsonOption = False,
) -> Exit:
    """Check claims by machine. The files are Python programs, and are run.

    Example: qcformal verify proofs --select "lq.lemma-2*" --report findings.md
    """
    from qcformal.claims.documents import writer_for
    from qcformal.claims.loading import load

    if audit and (thorough or scheduler or store or folder or replay):
        raise qc.InvalidValue(
            "--audit takes no --thorough, --scheduler, --store, --save or --replay"
        )
    for path in report or ():
        writer_for(path)
    loaded = load(*paths)
    claims = [entry for entry in loaded if isinstance(entry, qc.claims.Claim)]
    saved = {claim.id: folder / f"{claim.id}.json" for claim in claims} if folder else {}
    sources = [file[1] for claim in claims if claim.origin for file in claim.origin.files]
    check_distinct([*(report or ()), store, *set(saved.values())], [*sources, replay])
    if folder is not None:
        make_folder(folder)
    if replay is not None:
        found = qc.claims.replay(qc.load(replay), claims or paths, timeout=timeout)
    elif audit:
        found = qc.claims.audit(
            claims or paths, select=select or (), timeout=timeout, jobs=jobs, progress=on_terminal()
        )
    else:
        with executor_at(scheduler) as executor:
            found = qc.claims.verify(
                loaded if claims else paths,  # With no claim, the error names the paths.
                select=select or (),
                thorough=thorough,
                timeout=timeout,
                jobs=jobs,
                executor=executor,
                store=store,
                progress=on_terminal(),
            )
    for path in report or ():
        found.write(path)
    for result in found:
        if folder is not None and result.counterexample is not None:
            qc.save(result.counterexample, saved[result.id])
    print_json(found) if json else _show(found, every)
    return Exit.DONE if found.as_expected else Exit.DISAGREE


def _show(found: "Report", every: bool) -> None:
    from rich import box

    listed = [result for result in found if not result.is_routine] or list(found)
    brief = bool(found.statements) and len(listed) > _FEW and not every
    rows = [result for result in listed if not (brief and result.as_expected)]
    if rows:
        print_table(
            ["Claim", "Outcome", "Instances"],
            [(result.id, result.verdict, f"{result.instances:,}") for result in rows],
            right=[2],
            alarming=[index for index, result in enumerate(rows) if not result.as_expected],
            box=box.SIMPLE_HEAD,
            pad_edge=False,
        )
    for result in listed:
        if result.evidence and (not result.as_expected or len(listed) <= _FEW):
            say(f"{result.id}: {result.evidence}")
    counts = Counter(result.outcome for result in listed)
    controls = len(found) - len(listed)
    surprises = sum(not result.as_expected for result in found)
    reused = sum(result.reused for result in found)
    say(
        ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        + (f"; controls that fail on purpose: {controls}" if controls else "")
        + (f"; {surprises} not as expected." if surprises else "; all as expected.")
        + (f" {reused:,} instances came from the store." if reused else "")
    )
    _show_statements(found, brief)


def _show_statements(found: "Report", brief: bool) -> None:
    """One line for each statement. In brief, those that hold share one, and scopes are cut."""
    for paper in dict.fromkeys(each.statement.paper for each in found.statements):
        own = [each for each in found.statements if each.statement.paper == paper]
        holding = [each for each in own if brief and each.verdict == "holds"]
        say("", *filter(None, [paper]))
        if holding:
            say(f"  Hold as checked: {'; '.join(each.statement.name for each in holding)}.")
        for each in (each for each in own if each not in holding):
            said = each.statement
            scope = re.split(r"(?<=\.) (?=[A-Z])", said.scope)[0] if brief else said.scope
            say(f"  {said.name}: {each.verdict}. It says: {said.says} Found: {scope}")
