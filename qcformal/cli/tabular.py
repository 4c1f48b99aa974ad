"""Options for tables and domains, which several commands share."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcformal.cli import arguments as shared
from qcformal.cli.arguments import split as split
from qcformal.cli.output import warn
from qcformal.core.documents import read_json
from qcformal.core.errors import InvalidValue
from qcformal.geometry.domain import Domain
from qcformal.models import Model, Pipeline
from qcformal.models.pipelines.matching import as_pipeline, common_columns
from qcformal.points.names import default_names, listing, underscored

if TYPE_CHECKING:
    from qcformal.io.tables import Table


def _table(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Table")


def _domain(text: str, metavar: str | None, *names: str) -> Any:
    panel = "Domain (a feature is a name, or a position from 0)"
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


IdColumn = Annotated[str | None, _table("The column that names the rows.", "A", "--id")]
FromData = Annotated[
    bool, _domain("Take bounds and whole numbers from the table.", None, "--domain-from-data")
]
Radii = Annotated[str | None, typer.Option(metavar="R,...", help="Further radii for the curve.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw as .png, .svg or .pdf.")]


def read_layout(
    columns: Annotated[
        str | None, _table("The features in order: names, or numbers from 1.", "A,B")
    ] = None,
    ignore: Annotated[str | None, _table("Columns that are not features.", "A,B")] = None,
    header: Annotated[
        bool | None, _table("Is the first row a header?", None, "--header/--no-header")
    ] = None,
    delimiter: Annotated[str | None, _table("A character, tab or space.", "CHAR")] = None,
    decimal: Annotated[str | None, _table("The decimal mark: . or ,", "MARK")] = None,
    skip: Annotated[int, _table("Pass over this many lines at the top.", "LINES")] = 0,
    sheet: Annotated[
        str | None, _table("A workbook's sheet: a name, or a number from 1.", "NAME")
    ] = None,
) -> dict[str, Any]:
    """The options of `read_table` that say how a table is laid out."""
    return {
        "columns": None if columns is None else split(columns),
        "ignore": split(ignore or ""),
        "header": header,
        "delimiter": delimiter,
        "decimal": decimal,
        "skip": skip,
        "sheet": sheet,
    }


def read_points(
    data: Path, n: int | None, names: Sequence[str] | None, layout: dict[str, Any]
) -> "Table":
    """A table from its options. Its notes go to standard error."""
    from qcformal.io.tables import read_table  # Only a command with a table waits for Arrow.

    table = read_table(data, n=n, names=names, **layout)
    for note in table.notes:
        warn(f"note: {data}: {note}")
    return table


def read_inputs(
    arguments: Sequence[str],
    data: Path,
    n: int | None,
    reader: shared.ModelReader,
    layout: dict[str, Any],
) -> tuple[Any, ...]:
    """The models and then their table. Expressions alone take their dimension from the table."""
    models = reader.read(arguments, n)
    h, c = models[0], models[-1]
    if n is not None and n != c.n:
        raise InvalidValue(f"the target has n = {c.n}, but --n is {n}")
    own = {frozenset(map(underscored, m.feature_names)) for m in models if m.feature_names}
    if Pipeline in map(type, models) or (len(own) > 1 and h.imported and c.imported):
        return _read_raw(models, data, layout)
    if h.n != c.n:
        raise InvalidValue(f"the hypothesis has n = {h.n}, but the target has n = {c.n}")
    fixed = n is not None or any(map(os.path.isfile, arguments))
    names = c.feature_names or h.feature_names
    gaps = {"missing": h.takes_missing & c.takes_missing}
    table = read_points(data, c.n if fixed else None, names, layout | gaps)
    if not fixed:
        models = reader.read(arguments, table.points.shape[1])
    return *models, table


def require_numbers(models: Sequence[Model]) -> None:
    """Refuse a pipeline with categories, before its table is misread as one of numbers."""
    for model in models:
        if isinstance(model, Pipeline):
            model._require_numbers()


def _read_raw(given: Sequence[Model], data: Path, layout: dict[str, Any]) -> tuple[Any, ...]:
    """`read_inputs` for pipelines. The file may lack a named column that no model reads."""
    models = list(map(as_pipeline, given))
    names, _, taken = common_columns([models[0], models[-1]])
    every = zip(names or default_names(len(taken)), taken, strict=True)
    inputs = {name: [each._replace(name=name) for _, each in own] for name, own in every}
    if names and layout["columns"] is None and layout["header"] is not False:
        inputs = {name: own for name, own in inputs.items() if own}
    options = layout | {"inputs": list(inputs.values())}
    table = read_points(data, len(inputs), names and list(inputs), options)
    assert table.raw is not None
    labels = list(inputs) if names else table.names or list(inputs)
    table.raw.rename(labels)
    return *models, replace(table, names=names or tuple(labels))


def read_raw_row(text: str, models: Sequence[Model]) -> Any:
    """A row for pipelines: name=value pairs, or a value for each column in order."""
    from qcformal.io.tables_raw import holds_text, text_cells

    given, _, taken = common_columns(list(map(as_pipeline, models)))
    names, entries = given or default_names(len(taken)), split(text)
    pairs = [entry.partition("=") for entry in entries]
    if all(name.strip() in names for name, _, _ in pairs):
        row = {name.strip(): value.strip() for name, _, value in pairs}
    elif len(entries) == len(names):
        row = dict(zip(names, entries, strict=True))
    else:
        raise InvalidValue(f"--at must give name=value, or a value, for each of {listing(names)}")

    def cell(name: str) -> Any:
        inputs = [each for _, each in taken[names.index(name)]]
        return text_cells([row[name]], inputs, [])[0] if holds_text(inputs) else row[name] or None

    return {name: cell(name) for name in row}


def read_domain(
    domain_file: Annotated[
        Path | None, _domain("The limits as a JSON object.", "FILE", "--domain")
    ] = None,
    lower: Annotated[
        str | None, _domain("One lower bound, or one for each feature.", "X,...")
    ] = None,
    upper: Annotated[
        str | None, _domain("One upper bound, or one for each feature.", "X,...")
    ] = None,
    integer: Annotated[str | None, _domain("Features that are whole, or all.", "A,B")] = None,
    frozen: Annotated[str | None, _domain("Features that cannot move.", "A,B")] = None,
    one_hot: Annotated[
        list[str] | None, _domain("A one-hot group. May be repeated.", "A,B")
    ] = None,
) -> Domain | None:
    """The domain from its options, each of which overrides the same field of the file."""

    def features(text: str) -> list[int | str]:
        return [int(entry) if entry.isdecimal() else entry for entry in split(text)]

    given: dict[str, Any] = (
        {} if domain_file is None else Domain.from_dict(read_json(domain_file)).to_dict()
    )
    for name, text, open_end in (("lower", lower, "-inf"), ("upper", upper, "inf")):
        if text is not None:
            ends = [None if entry in ("", open_end) else entry for entry in split(text)]
            given[name] = ends[0] if len(ends) == 1 else ends
    if integer is not None:
        given["integer"] = integer == "all" or features(integer)
    if frozen is not None:
        given["frozen"] = features(frozen)
    if one_hot:
        given["one_hot"] = list(map(features, one_hot))
    return Domain(**given) if given else None
