"""A comparison: the share of rows that disagree at each radius, and the features that moved."""

from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from qcformal.audit import Comparison
from qcformal.audit.comparison import percent
from qcformal.core.numbers import integer
from qcformal.plots.canvas import axes, new_figure, plain
from qcformal.plots.risks import radius_of, risk_curve


def disagreement_curve(comparison: Comparison, *, ax: Axes | None = None) -> Figure:
    """The share of rows that disagree, against the radius. A dotted line marks the main ball.

    A set with no radius gets two bars: at the rows, and within the set.

    Parameters
    ----------
    comparison : Comparison
        From `qc.compare` or `qc.robustness`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import plots
    >>> found = qc.compare(qc.parse("x0 >= 1"), qc.parse("x0 >= 2"), [[0], [3]], qc.Linf(1))
    >>> figure = plots.disagreement_curve(found)
    """
    figure, ax = axes(ax)
    if comparison.ball.metric == "custom" and len(comparison.balls) == 1:
        _two_bars(comparison, ax)
    else:
        risk_curve(comparison.curve, ax=ax)
        ax.axvline(radius_of(comparison.ball), color="0.5", linestyle=":", linewidth=1)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylabel(f"share of {comparison.total:,} rows that disagree")
    shares = f"{percent(comparison.plain)} at the rows, {percent(comparison.robust)} near them"
    ax.set_title(shares, loc="left", fontsize="medium")
    return figure


def _two_bars(comparison: Comparison, ax: Axes) -> None:
    shares = comparison.plain, comparison.robust
    lower, upper = ([float(getattr(share, end)) for share in shares] for end in ("lower", "upper"))
    if lower != upper:
        ax.bar([0, 1], upper, 0.6, color="C0", alpha=0.2, label="undecided")
        ax.legend(frameon=False)
    ax.bar([0, 1], lower, 0.6, color="C0")
    ax.set_xticks([0, 1], ["at the row", plain(fill(f"within {comparison.ball}", 32, max_lines=3))])


def moved_features(comparison: Comparison, *, count: int = 12, ax: Axes | None = None) -> Figure:
    """A bar for each of the features that counterexamples move most often.

    Parameters
    ----------
    comparison : Comparison
        From `qc.compare` or `qc.robustness`.
    count : int
        The most features to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import plots
    >>> found = qc.compare(qc.parse("x0 >= 1"), qc.parse("x0 >= 2"), [[0], [3]], qc.Linf(1))
    >>> figure = plots.moved_features(found)
    """
    figure, ax = axes(ax)
    moved = list(comparison.moved.items())[: integer(count, "count", least=1)]
    names = [plain(name if len(name) <= 28 else name[:27] + "…") for name, _ in moved]
    ax.barh(range(len(moved)), [rows for _, rows in moved], height=0.7)
    ax.set_yticks(range(len(moved)), names)
    ax.set_ylim(max(len(moved), 5) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set_xlabel("counterexamples that move it")
    title = "Features moved most often" if moved else "No counterexample moves a feature"
    ax.set_title(title, loc="left", fontsize="medium")
    return figure


def comparison_summary(comparison: Comparison) -> Figure:
    """`disagreement_curve` beside `moved_features`.

    Parameters
    ----------
    comparison : Comparison
        From `qc.compare` or `qc.robustness`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import plots
    >>> found = qc.compare(qc.parse("x0 >= 1"), qc.parse("x0 >= 2"), [[0], [3]], qc.Linf(1))
    >>> len(plots.comparison_summary(found).axes)
    2
    """
    figure = new_figure(10.5, 4.0)
    for position, draw in enumerate((disagreement_curve, moved_features), 1):
        ax = figure.add_subplot(1, 2, position)
        ax.spines[["top", "right"]].set_visible(False)
        draw(comparison, ax=ax)
    return figure
