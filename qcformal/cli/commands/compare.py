"""`qcformal compare`: the query at every row of a table."""

import typer

from qcformal.cli import arguments as shared
from qcformal.cli import auditing, tabular
from qcformal.cli.groups import takes
from qcformal.cli.output import Exit


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("compare", context_settings=shared.EXPRESSION_SETTINGS)(command)


@takes(options=auditing.read_options)
def command(
    context: typer.Context,
    hypothesis: shared.HypothesisArgument,
    target: shared.TargetArgument,
    data: auditing.DataArgument,
    *,
    relabel: shared.RelabelOption = None,
    relabel_target: shared.RelabelTargetOption = None,
    options: auditing.Options,
) -> Exit:
    """Compare two classifiers on the ball around every row of a table.

    Example: qcformal compare small.skops big.skops test.csv --linf 0.1 -o rows.csv --fail-above 5%
    """
    from qcformal.audit import compare

    arguments = [hypothesis, target]
    h, c, table = tabular.read_inputs(arguments, data, options.n, options.reader, options.layout)
    h, c = shared.relabelled_pair(h, c, relabel, relabel_target)
    return auditing.run(compare, context, [(hypothesis, h), (target, c)], table, options)
