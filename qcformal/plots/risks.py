"""The risk against the radius."""

from textwrap import shorten
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qcformal.core.results import Estimate
from qcformal.geometry.balls import Ball, RealBall
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.risks import RiskCurve
from qcformal.plots.canvas import axes, plain

_NORMS = {"hamming": "Hamming", "l0": "ℓ0", "l1": "ℓ1", "l2": "ℓ2", "linf": "ℓ∞"}
_AXES = {"box": "factor on the box", **{k: f"{name} radius ρ" for k, name in _NORMS.items()}}


def radius_of(ball: Perturbation) -> float:
    """A ball's place on the axis."""
    return ball.float_radius if isinstance(ball, RealBall) else float(ball.size)


def _axis(ball: Perturbation, sizes: int) -> str:
    if ball.metric in _AXES:
        return _AXES[ball.metric]
    return "radius ρ" if isinstance(ball, Ball) or sizes > 1 else plain(shorten(str(ball), 60))


def risk_curve(
    curve: RiskCurve[Any], *, label: str | None = None, ax: Axes | None = None
) -> Figure:
    """A risk at each radius. A band shows a confidence interval, or what is undecided.

    Parameters
    ----------
    curve : RiskCurve
        Exact or sampled risks, as from `qc.robust_risk_curve`.
    label : str, optional
        Its name in the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import plots
    >>> h, c = qc.parse("x0", n=3), qc.parse("x0 & x1 & x2")
    >>> curve = qc.robust_risk_curve(h, c, [qc.Hamming(r) for r in range(3)], qc.Uniform(3))
    >>> figure = plots.risk_curve(curve)
    """
    figure, ax = axes(ax)
    pairs = sorted(zip(curve.balls, curve, strict=True), key=lambda pair: pair[0].size)
    radii = [radius_of(ball) for ball, _ in pairs]
    lower, upper = ([float(getattr(risk, end)) for _, risk in pairs] for end in ("lower", "upper"))
    sampled = isinstance(curve[0], Estimate)
    values = [risk.value for _, risk in pairs] if sampled else lower
    name = "estimate" if sampled else "exact" if lower == upper else "proved at least"
    style: dict[str, Any] = {"marker": "o" if len(radii) <= 40 else "", "markersize": 4}
    (line,) = ax.plot(radii, values, label=plain(label or name), **style)
    if lower != upper:
        band = f"{100 * curve[0].confidence:g}% interval" if sampled else "undecided"
        shade: dict[str, Any] = {"color": line.get_color(), "alpha": 0.2, "label": band}
        if len(radii) == 1:
            ax.vlines(radii, lower, upper, linewidth=8, **shade)
        else:
            ax.fill_between(radii, lower, upper, linewidth=0, **shade)
    if label or lower != upper:
        ax.legend(frameon=False)
    ball = curve.balls[0]
    if not isinstance(ball, Ball) and len(set(radii)) == 1:
        ax.set_xticks([])
    elif ball._counts:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel=_axis(ball, len(set(radii))), ylabel="robust risk")
    ax.update_datalim([(radii[0], 0)])
    ax.autoscale_view()
    ax.grid(axis="y", alpha=0.3)
    return figure
