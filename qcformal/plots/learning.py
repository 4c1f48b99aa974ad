"""Pictures of learning runs: the queries against their bound, and the best learner's failure."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import NumberLike, brief, integer, items, probability
from qcformal.core.results import Bounds
from qcformal.learning import Run, Transcript
from qcformal.plots.canvas import axes

_WIDE_GAP = 8
"""A bound this many times the queries gets a logarithmic axis."""


def _transcript(run: object, name: str) -> Transcript:
    transcript = run.transcript if isinstance(run, Run) else run
    if not isinstance(transcript, Transcript):
        raise InvalidType(f"{name} must be a run of qc.learn or a transcript, not {shown(run)}")
    return transcript


def _finish(ax: Axes, queries: int, bound: int) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.set_ylabel("queries")
    if bound > _WIDE_GAP * max(queries, 1):
        ax.set_yscale("log")
    else:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        ax.set_ylim(0, 1.08 * max(queries, bound, 1))
    ax.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.14))


def query_curve(
    run: Run | Transcript, *, bound: int | None = None, ax: Axes | None = None
) -> Figure:
    """The queries of one learning run, against its mistakes.

    Parameters
    ----------
    run : Run or Transcript
        From `qc.learn`.
    bound : int, optional
        A bound on all the queries, drawn as a dashed line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import bounds, plots
    >>> run = qc.learn(qc.ConjunctionLearner(2), qc.LEQ(qc.parse("x0 & x1"), qc.Hamming(1)), ["01"])
    >>> figure = plots.query_curve(run, bound=bounds.conjunction_queries(2, 1))
    """
    transcript = _transcript(run, "run")
    limit = 0 if bound is None else integer(bound, "bound")
    figure, ax = axes(ax)
    total, made = len(transcript), transcript.mistakes
    queries = [query + 1 for query in transcript.mistake_queries]
    mistakes = [*range(1, made + 1), made]
    ax.plot(mistakes, [*queries, total], marker="o", markevery=[made], label=f"this run: {total:,}")
    if bound is not None:
        ax.axhline(float(limit), color="0.3", linestyle="--", label=f"bound: {limit:,}")
    ax.set_xlim(0, 1.04 * max(made, 1))
    ax.set_xlabel("mistakes")
    ax.set_title(f"Queries on {transcript.samples:,} points ({transcript.status})")
    _finish(ax, total, limit)
    return figure


def queries_by_sample(
    runs: Sequence[Run | Transcript],
    *,
    bound: Callable[[int], int] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The queries of several learning runs, against their sample sizes.

    Parameters
    ----------
    runs : list of Run or Transcript
        At least one.
    bound : callable, optional
        From a sample size to a bound on the queries, drawn as a dashed line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import plots
    >>> run = qc.learn(qc.ConjunctionLearner(2), qc.LEQ(qc.parse("x0 & x1"), qc.Hamming(1)), ["01"])
    >>> figure = plots.queries_by_sample([run], bound=lambda m: m + 3)
    """
    transcripts = [_transcript(run, f"runs[{i}]") for i, run in enumerate(items(runs, "runs"))]
    if not transcripts:
        raise InvalidValue("runs must hold at least one run")
    if bound is not None and not callable(bound):
        raise InvalidType(f"bound must be a function of the sample size, not {shown(bound)}")
    figure, ax = axes(ax)
    for done, marker, label in ((True, "o", "consistent runs"), (False, "x", "unfinished runs")):
        if chosen := [t for t in transcripts if (t.status == "consistent") == done]:
            ax.plot([t.samples for t in chosen], list(map(len, chosen)), marker, label=label)
    sizes = sorted({transcript.samples for transcript in transcripts})
    limits = [integer(bound(m), "the bound") for m in sizes] if bound else []
    if limits:
        ax.plot(sizes, list(map(float, limits)), "--_", color="0.3", label="bound")
    ax.set_xlabel("sample size m")
    ax.set_title("Queries against the sample size")
    _finish(ax, max(map(len, transcripts)), max(limits, default=0))
    return figure


def failure_tradeoff(
    table: Mapping[tuple[int, int | float], Bounds],
    *,
    delta: NumberLike | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The best learner's probability of failure against the sample size, for each query budget.

    A bar shows bounds that do not meet.

    Parameters
    ----------
    table : dict
        `Bounds` for each (samples, queries), as from `qc.minimax_tradeoff`.
    delta : number, optional
        A probability to mark with a dashed line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import classes, plots
    >>> task = classes.monotone_conjunctions(2), qc.Hamming(1), qc.Uniform(2)
    >>> table = qc.minimax_tradeoff(*task, samples=[0, 1], queries=[0])
    >>> figure = plots.failure_tradeoff(table, delta="1/5")
    """
    if not isinstance(table, Mapping) or not all(
        isinstance(key, tuple) and len(key) == 2 and isinstance(value, Bounds)
        for key, value in table.items()
    ):
        raise InvalidType(f"table must be a result of qc.minimax_tradeoff, not {shown(table)}")
    if not table:
        raise InvalidValue("table must hold at least one failure")
    level = None if delta is None else probability(delta, "delta")
    figure, ax = axes(ax)
    for q, marker in zip(sorted({q for _, q in table}), cycle("osD^v"), strict=False):
        sizes = sorted(m for m, queries in table if queries == q)
        lower = [float(table[m, q].lower) for m in sizes]
        upper = [float(table[m, q].upper) for m in sizes]
        # Open markers of different shapes keep equal curves visible.
        label = f"q = {q}".replace("inf", "∞")
        (line,) = ax.plot(sizes, upper, marker=marker, fillstyle="none", clip_on=False, label=label)
        ax.vlines(sizes, lower, upper, color=line.get_color(), linewidth=6, alpha=0.25)
    if level is not None:
        ax.axhline(float(level), color="0.3", linestyle="--", label=f"δ = {brief(level)}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    exact = all(value.exact for value in table.values())
    ax.set_title("The best learner with m examples and q queries")
    ax.set_xlabel("examples m" if exact else "examples m (a bar spans proved bounds)")
    ax.set_ylabel("chance of failure on the worst target")
    ax.set_ylim(bottom=0)
    ax.grid(axis="y", alpha=0.3)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
