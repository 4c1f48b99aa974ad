"""Figures of dimension tables and of mistake trees."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qcformal.core.errors import InvalidType, LimitExceeded, shown
from qcformal.core.numbers import is_number
from qcformal.measures.dimensions.table import Cell, DimensionTable, row_name
from qcformal.plots.canvas import axes, plain
from qcformal.points.finite import point_text

_MAX_DEPTH = 5


def dimension_curves(table: DimensionTable, *, ax: Axes | None = None) -> Figure:
    """A table of dimensions, with a line for each class against the radius or other parameter.

    A table with one column gets one line through the classes. A cell that is only bounded has a
    hollow marker at its lower end, and a bar to its upper end.

    Parameters
    ----------
    table : DimensionTable
        From `qc.dimension_table`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import classes, plots
    >>> table = qc.dimension_table([classes.parities(2), classes.conjunctions(2)], "vc")
    >>> figure = plots.dimension_curves(table)
    """
    if not isinstance(table, DimensionTable):
        raise InvalidType(f"table must come from dimension_table, not {shown(table)}")
    figure, ax = axes(ax, 7.2)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    if len(table.cells) > len(table.rows):
        places = _axis(ax, table)
        for index, row in enumerate(table.rows):
            # Classes often share a value, so each marker is smaller than those beneath it.
            size = 5 + min(2.5, 9 / len(table.rows)) * (len(table.rows) - 1 - index)
            _draw(ax, [places[cell.parameter] for cell in row], row, plain(row_name(row)), size)
    else:
        _draw(ax, range(len(table.rows)), table.cells, None, 6)
        names = [plain(row_name(row)) for row in table.rows]
        ax.set_xticks(range(len(names)), names, rotation=25, horizontalalignment="right")
        if (parameter := table.cells[0].parameter) is not None:
            ax.set_title(plain(table.heading(parameter)))
    if not table.exact:
        ax.plot([], [], "o:", color="grey", markerfacecolor="white", label="only bounded")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_ylabel(plain(table.title))
    ax.set_ylim(bottom=0)
    return figure


def _axis(ax: Axes, table: DimensionTable) -> dict[Any, float]:
    """Where each parameter lies on the horizontal axis. Those that are not numbers get a tick."""
    parameters = table.parameters
    if all(map(is_number, parameters)):
        unit = "points m" if table.measure == "growth" else "Hamming radius ρ"
        ax.set_xlabel("parameter" if table.own else unit)
        return {value: float(value) for value in parameters}
    headings = [plain(table.heading(value)) for value in parameters]
    ax.set_xticks(range(len(headings)), headings, rotation=25, horizontalalignment="right")
    return {value: place for place, value in enumerate(parameters)}


def _draw(
    ax: Axes, places: Sequence[float], cells: Sequence[Cell], label: str | None, size: float
) -> None:
    (line,) = ax.plot(
        places, [float(cell.bounds.lower) for cell in cells], "o-", ms=size, label=label
    )
    for place, cell in zip(places, cells, strict=True):
        if not cell.bounds.exact:
            lower, upper = float(cell.bounds.lower), float(cell.bounds.upper)
            ax.plot([place, place], [lower, upper], "_:", color=line.get_color())
            ax.plot(place, lower, "o", color=line.get_color(), ms=size, markerfacecolor="white")


def mistake_tree(tree: Any, *, ax: Axes | None = None) -> Figure:
    """A mistake tree, with points at its inner nodes and the indices of members at its leaves.

    Parameters
    ----------
    tree : networkx.DiGraph
        The witness of `qc.littlestone_dimension`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Raises
    ------
    LimitExceeded
        If it is deeper than 5.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import classes, plots
    >>> figure = plots.mistake_tree(qc.littlestone_dimension(classes.parities(2)).witness)
    """
    about = getattr(tree, "graph", {})
    if about.get("dimension") != "littlestone":
        raise InvalidType(f"tree must be the witness of littlestone_dimension, not {shown(tree)}")
    depth = about["depth"]
    if depth > _MAX_DEPTH:
        raise LimitExceeded(
            f"the tree has depth {depth}, and the limit for a figure is {_MAX_DEPTH}"
        )
    bits = about["concepts"].on_cube
    names = {
        node: "".join(map(str, point)) if bits else plain(point_text(point))
        for node, point in tree.nodes(data="point")
        if tree.succ[node]
    }
    column = max(0.4, 0.04 * min(30, max(map(len, names.values()), default=0)))
    figure, ax = axes(ax, max(4.0, column * 2**depth), 1.2 + 0.7 * depth)

    def place(node: int) -> tuple[float, int]:
        level = (node + 1).bit_length() - 1
        return (node + 1.5) / 2**level - 1, -level

    for parent, child, label in tree.edges(data="label"):
        (x0, y0), (x1, y1) = place(parent), place(child)
        name = f"label {label}" if parent == 0 else None
        ax.plot([x0, x1], [y0, y1], "-" if label else "--", color="grey", label=name)
    for node, data in tree.nodes(data=True):
        inner = "point" in data
        text = names[node] if inner else str(data["member"])
        box = {"boxstyle": "round", "facecolor": "#dbe9f6" if inner else "white", "linewidth": 0.5}
        ax.text(*place(node), text, ha="center", va="center", fontsize=8, bbox=box)
    if depth:
        ax.legend(frameon=False, loc="upper left")
    ax.set(xlim=(0, 1), ylim=(-depth - 0.3, 0.3))
    ax.set_title(plain(f"A mistake tree of {about['concepts'].name}; leaves are member indices"))
    ax.title.set_fontsize(9)
    ax.set_axis_off()
    return figure
