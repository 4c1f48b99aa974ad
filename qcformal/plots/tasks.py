"""Figures of the continuous tasks."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from qcformal import tasks
from qcformal.core.numbers import integer
from qcformal.core.results import Estimate
from qcformal.plots.canvas import axes, new_figure, plain
from qcformal.tasks.arrays import instance

_ERROR = "tab:red"
_LINE_COLOURS = ("black", "dimgray")


def _bars(estimates: Sequence[Estimate]) -> list[list[float]]:
    """Error bars. An end that is infinite gets none."""
    sides = ([e.value - e.lower for e in estimates], [e.upper - e.value for e in estimates])
    return [[max(0.0, x) if math.isfinite(x) else 0.0 for x in side] for side in sides]


def _curve(ax: Axes, points: Mapping[int, Estimate], label: str, style: str = "o-") -> None:
    finite = {x: e for x, e in sorted(points.items()) if math.isfinite(e.value)}
    if len(finite) < len(points):
        label += f" (no result at {', '.join(str(x) for x in points if x not in finite)})"
    values, bars = [e.value for e in finite.values()], _bars(list(finite.values()))
    drawn = ax.errorbar(
        list(finite), values, bars, fmt=style, capsize=2, markersize=4, label=plain(label)
    )
    arrow = {"arrowstyle": "<-", "color": drawn.lines[0].get_color()}
    for x, estimate in finite.items():
        if estimate.upper == math.inf:  # An arrow says that the interval has no upper end.
            ax.annotate(
                "", (x, estimate.value), (0, 16), textcoords="offset points", arrowprops=arrow
            )


def _log_ticks(ax: Axes, values: Sequence[int]) -> None:
    ax.set_xscale("log")
    ax.set_xticks(sorted(set(values)), [f"{x:,}" for x in sorted(set(values))])
    ax.xaxis.set_minor_locator(NullLocator())


def neighbour_boundary(
    task: tasks.TwoIntervals, classifier: tasks.NeighbourClassifier, *, ax: Axes | None = None
) -> Figure:
    """The paper's Figure 1: the regions of k-NN, its training points and its error set.

    Parameters
    ----------
    task : TwoIntervals
        The two intervals.
    classifier : NeighbourClassifier
        Trained on points of them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Raises
    ------
    InvalidValue
        If the training points do not lie on the task's lines.

    Examples
    --------
    >>> from qcformal import plots, tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> figure = plots.neighbour_boundary(task, f)
    """
    instance(classifier, "classifier", tasks.NeighbourClassifier)
    errors, own_figure = classifier.error_intervals(task), ax is None
    figure, ax = axes(ax, 9, 2.6)
    extent = (0, task.length, -0.6 * task.gap, 1.6 * task.gap)
    t, y = np.meshgrid(np.linspace(*extent[:2], 900), np.linspace(*extent[2:], 160))
    regions = classifier(np.column_stack([t.ravel(), y.ravel()])).reshape(t.shape)
    shades = ListedColormap(["white", "gainsboro"])
    ax.imshow(regions, shades, vmin=0, vmax=1, origin="lower", extent=extent, aspect="auto")
    for line, colour in enumerate(_LINE_COLOURS):
        height, points = line * task.gap, classifier.points[classifier.labels == line]
        ax.axhline(height, color=colour, linewidth=0.8)
        ax.plot(*points.T, "x", color=colour, label=f"training points of class {line}")
        label = "error set" if line else "_nolegend_"
        starts, ends = errors[line].T
        ax.hlines([height] * len(starts), starts, ends, _ERROR, linewidth=4, label=label)
    ax.set(xlim=extent[:2], ylim=extent[2:], yticks=[0, task.gap])
    if own_figure:
        ax.set_xlabel(f"position (grey: where {classifier.k}-NN gives class 1)")
        figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def neighbour_boundaries(
    *, m: int = 30, gap: float = 1.0, k: int = 1, panels: int = 4, seed: int = 0
) -> Figure:
    """The paper's Figure 2: `neighbour_boundary` for several random training sets.

    Parameters
    ----------
    m, gap, k
        As for `qc.tasks.interval_experiment`.
    panels : int
        The number of training sets, at most 20.
    seed : int
        For the training sets.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from qcformal import plots
    >>> figure = plots.neighbour_boundaries(m=5, panels=1)
    """
    setting = tasks.interval_experiment(m, gap, k=k)
    panels = integer(panels, "panels", least=1, most=20)
    assert isinstance(setting.task, tasks.TwoIntervals)
    figure = new_figure(9, 0.9 + 1.3 * panels)
    column = figure.subplots(panels, sharex=True, squeeze=False)[:, 0]
    for trial, ax in enumerate(column):
        neighbour_boundary(setting.task, setting.train(seed=seed, trial=trial), ax=ax)
    column[-1].set_xlabel(f"position (grey: where {k}-NN gives class 1)")
    handles = column[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=3, frameon=False)
    return figure


def attack_curve(reports: Sequence[tasks.AttackReport], *, ax: Axes | None = None) -> Figure:
    """An adversary's mean success against its budget, beneath the adversarial risk.

    Parameters
    ----------
    reports : list of AttackReport
        From `qc.tasks.attack_curve`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from qcformal import plots, tasks
    >>> setting = tasks.interval_experiment(50, 1)
    >>> reports = tasks.attack_curve(setting, tasks.IntervalHunter(), [0, 50], trials=2)
    >>> figure = plots.attack_curve(reports)
    """
    figure, ax = axes(ax)
    _curve(ax, {r.budget: r.adversarial_risk for r in reports}, "adversarial risk", "--")
    _curve(ax, {r.budget: r.success for r in reports}, "the attack's success")
    _curve(ax, {r.budget: r.risk for r in reports}, "risk", ":")
    ax.set(xlabel="budget (queries)", ylabel="mass")
    ax.set_ylim(bottom=0)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return figure


def query_growth(
    results: Mapping[int, tasks.QueryUpperBound | Estimate],
    *,
    xlabel: str = "m",
    ylabel: str = "queries needed (an upper bound)",
    ax: Axes | None = None,
) -> Figure:
    """Queries against a size, beside the line through the origin and the last point.

    Parameters
    ----------
    results : dict
        A `QueryUpperBound` or an `Estimate` for each size.
    xlabel, ylabel : str
        The labels of the axes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from qcformal import plots, tasks
    >>> sizes = {d: tasks.cap_sample_size(d, trials=100) for d in (5, 10)}
    >>> figure = plots.query_growth(sizes, xlabel="d", ylabel="s")
    """
    figure, ax = axes(ax)
    points = {x: r if isinstance(r, Estimate) else r.queries for x, r in results.items()}
    _curve(ax, points, "measured")
    if finite := [x for x, e in points.items() if math.isfinite(e.value)]:
        last = max(finite)
        label = f"proportional to {plain(xlabel)}"
        ax.plot([0, last], [0, points[last].value], ":", color="gray", label=label)
    ax.set(xlabel=plain(xlabel), ylabel=plain(ylabel))
    ax.legend(frameon=False)
    return figure


def cap_table(table: Mapping[tuple[str, int, int], tasks.QueryUpperBound]) -> Figure:
    """Table 1 as curves: queries against d at the largest k, and against k at the largest d.

    Parameters
    ----------
    table : dict
        From `qc.tasks.cap_query_table`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from qcformal import plots, tasks
    >>> table = tasks.cap_query_table([5], [2], samples=50, trials=1, max_budget=16)
    >>> figure = plots.cap_table(table)
    """
    figure = new_figure(9, 4)
    left, right = figure.subplots(1, 2, sharey=True)
    ds, ks = [key[1] for key in table], [key[2] for key in table]
    names = {"cap": "one cap", "iid": "k independent caps", "general": "k rotated caps"}
    for name, label in names.items():
        cells = {key[1:]: bound.queries for key, bound in table.items() if key[0] == name}
        most = max((k for _, k in cells), default=1)
        _curve(left, {d: e for (d, k), e in cells.items() if k == most}, label)
        _curve(right, {k: e for (d, k), e in cells.items() if d == max(ds)}, label)
    left.set(xlabel="d", title=f"k = {max(ks, default=1)}")
    right.set(xlabel="k", title=f"d = {max(ds, default=0)}")
    left.set_ylabel("queries needed (an upper bound)")
    left.set_ylim(bottom=0)
    for ax, ticks in ((left, ds), (right, ks)):
        ax.set_xticks(sorted(set(ticks)))
        ax.spines[["top", "right"]].set_visible(False)
    handles = left.get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=3, frameon=False)
    return figure


def ellipsoid_spectrum(
    task: tasks.ConcentricSpheres, ellipsoid: tasks.Ellipsoid, *, ax: Axes | None = None
) -> Figure:
    """An ellipsoid's sorted αᵢ. It makes no error if all of them lie in the shaded band.

    Parameters
    ----------
    task : ConcentricSpheres
        The two spheres.
    ellipsoid : Ellipsoid
        The classifier.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from qcformal import plots, tasks
    >>> f = tasks.Ellipsoid([1.6, 0.8, 0.8])
    >>> figure = plots.ellipsoid_spectrum(tasks.ConcentricSpheres(3), f)
    """
    instance(task, "task", tasks.ConcentricSpheres)
    instance(ellipsoid, "ellipsoid", tasks.Ellipsoid)
    figure, ax = axes(ax)
    alphas, low = np.sort(ellipsoid.alphas), task.outer**-2
    index, outside = np.arange(len(alphas)), (alphas <= low) | (alphas > 1)
    ax.axhspan(low, 1, color="tab:green", alpha=0.15, label="correct on both spheres")
    ax.plot(index[~outside], alphas[~outside], ".")
    ax.plot(index[outside], alphas[outside], ".", color=_ERROR, label="axes with errors")
    ax.set(xlabel="axis, in sorted order", ylabel="α")
    ax.legend(frameon=False)
    return figure


def conjecture_ratios(
    reports: Sequence[tasks.ConjectureReport], *, ax: Axes | None = None
) -> Figure:
    """The adaptive attack's win rate over the one that Conjecture 1 requires, against d.

    Parameters
    ----------
    reports : list of ConjectureReport
        From `qc.tasks.conjecture_attack`, for different d.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from qcformal import plots, tasks
    >>> figure = plots.conjecture_ratios([tasks.conjecture_attack(100, 10, 200, trials=5)])
    """
    figure, ax = axes(ax)
    _curve(ax, {r.d: r.ratio for r in reports}, "the adaptive attack", "o")
    for report in reports:
        place, text = (report.d, report.ratio.upper), f"{report.budget:,} queries"
        ax.annotate(text, place, (0, 5), textcoords="offset points", ha="center")
    ax.axhline(1, color="gray", linestyle=":", label="required")
    _log_ticks(ax, [r.d for r in reports])
    ax.margins(x=0.15)
    ax.set(xlabel="d", ylabel="win rate ÷ 1/(3k)")
    ax.set_ylim(0, 1.2 * max([1, *(r.ratio.upper for r in reports)]))
    ax.legend(frameon=False, loc="lower right")
    return figure


def defence_effect(reports: Mapping[str, tasks.DefenceReport], *, ax: Axes | None = None) -> Figure:
    """The risk and the attacker's success, before and after each named defence.

    Parameters
    ----------
    reports : dict
        A result of `qc.tasks.measure_defence` for each name.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from qcformal import plots, tasks
    >>> task = tasks.TwoIntervals(4, 2)
    >>> f = tasks.NeighbourClassifier([[0, 0], [0, 2], [4, 2]], [0, 1, 1])
    >>> report = tasks.measure_defence(task, f, tasks.Identity(), 1, 0, trials=2, samples=500)
    >>> figure = plots.defence_effect({"cubes": report})
    """
    figure, ax = axes(ax, 7.2, 4)
    rows = {
        "risk": "risk, undefended",
        "defended_risk": "risk, defended",
        "success": "attack on the undefended",
        "blind_success": "same moves, on the defended",
        "defended_success": "attack on the defended",
    }
    height = 0.8 / max(1, len(reports))
    for i, (name, report) in enumerate(reports.items()):
        values = [getattr(report, field) for field in rows]
        places = np.arange(len(rows)) - 0.4 + (i + 0.5) * height
        ax.barh(places, [e.value for e in values], height, xerr=_bars(values), label=plain(name))
    ax.set_yticks(range(len(rows)), list(rows.values()))
    ax.set(xlabel="mass", ylim=(len(rows) - 0.5, -0.5))
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return figure
