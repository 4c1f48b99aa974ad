"""`qcformal robustness`: whether one model's label can change around each row of a table."""

from typing import Annotated

import typer

from qcformal.cli import arguments as shared
from qcformal.cli import auditing, tabular
from qcformal.cli.groups import takes
from qcformal.cli.output import Exit


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("robustness", context_settings=shared.EXPRESSION_SETTINGS)(command)


@takes(options=auditing.read_options)
def command(
    context: typer.Context,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="An expression, or a file.")],
    data: auditing.DataArgument,
    *,
    labels: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="True labels, for the robust accuracy.")
    ] = None,
    options: auditing.Options,
) -> Exit:
    """Decide whether a classifier's label can change on the ball around each row of a table.

    Example: qcformal robustness model.skops test.csv --box age=2 --labels income -o report.html
    """
    from qcformal.audit import robustness

    layout = options.layout
    if labels is not None:
        layout = layout | {"ignore": [*layout["ignore"], labels]}
    c, table = tabular.read_inputs([model], data, options.n, options.reader, layout)
    truths = None
    if labels is not None:
        truths = [cell and shared.read_label(cell, c.labels) for cell in table.column(labels)]
    return auditing.run(robustness, context, [(model, c)], table, options, labels=truths)
