"""`qcformal risk`: the robust risk of one model against another."""

from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qcformal.cli import arguments as shared
from qcformal.cli import sets, tabular
from qcformal.cli.certifying import BothEndsOption, CertificateOption, check_ends, write_certificate
from qcformal.cli.groups import takes
from qcformal.cli.output import (
    Exit,
    JsonOption,
    SeedOption,
    TimeoutOption,
    on_terminal,
    print_json,
    print_table,
    say,
)
from qcformal.core.errors import InvalidValue, NotExact
from qcformal.core.numbers import brief, simplest
from qcformal.core.results import Bounds, Estimate
from qcformal.geometry.balls import L2, Ball, Hamming
from qcformal.geometry.distributions import Distribution, Finite, Product, Uniform
from qcformal.geometry.documents import with_radius
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation

if TYPE_CHECKING:
    from qcformal.measures.risks import RiskCurve


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("risk", context_settings=shared.EXPRESSION_SETTINGS)(command)


@takes(reader=shared.ModelReader, layout=tabular.read_layout, domain=tabular.read_domain)
@sets.takes_set
def command(
    hypothesis: shared.HypothesisArgument,
    target: shared.TargetArgument,
    *,
    ball: Perturbation | None = None,
    curve: Annotated[bool, typer.Option("--curve", help="Give the smaller radii too.")] = False,
    radii: tabular.Radii = None,
    n: shared.DimensionOption = None,
    probabilities: Annotated[
        str | None,
        typer.Option(metavar="P,...", help="Independent bits: one chance of a 1, or one for each."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Weigh the rows of a table equally.")
    ] = None,
    distribution_file: Annotated[
        Path | None,
        typer.Option("--distribution", metavar="FILE", help="A distribution that qc.save wrote."),
    ] = None,
    polynomial: Annotated[
        bool, typer.Option("--polynomial", help="Give the risk in terms of p, the chance of a 1.")
    ] = False,
    constant: Annotated[
        bool, typer.Option("--constant-in-ball", help="Judge by the centre's label.")
    ] = False,
    samples: Annotated[int | None, typer.Option(help="Estimate from this many centres.")] = None,
    confidence: Annotated[str, typer.Option(help="The confidence of an estimate.")] = "0.95",
    seed: SeedOption = 0,
    margin: shared.MarginOption = "0",
    plot: tabular.Plot = None,
    certificate: CertificateOption = None,
    both_ends: BothEndsOption = False,
    point_timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Give up on a centre after this long.")
    ] = None,
    timeout: TimeoutOption = None,
    relabel: shared.RelabelOption = None,
    relabel_target: shared.RelabelTargetOption = None,
    reader: shared.ModelReader,
    json: JsonOption = False,
    layout: dict[str, Any],
    domain: Domain | None,
) -> Exit:
    """Compute the chance that two classifiers differ near a random point.

    The point is uniform on the cube unless --probabilities, --data or --distribution is given.
    Without a ball, the risk is given at every Hamming radius.

    Example: qcformal risk "x0 & x1 & x2" "x3 & x4 & x5" --hamming 2 --plot risk.png
    """
    from qcformal.io.files import load
    from qcformal.measures import risks

    check_ends(certificate, both_ends)
    if certificate and (polynomial or samples is not None):
        raise InvalidValue("--certificate is for an exact risk, not for --polynomial or --samples")
    whole, ball = ball is None, ball or Hamming(0)
    kind, loss = ("constant", "constant-in-the-ball") if constant else ("exact", "robust")
    if sum(law is not None for law in (data, probabilities, distribution_file)) + polynomial > 1:
        raise InvalidValue(
            "give one distribution: --probabilities or --data or --distribution or --polynomial"
        )
    if (curve or plot) and not isinstance(ball, Ball):
        raise InvalidValue(f"{ball} has no radius, so there is no curve to give or to plot")
    if constant and margin != "0":
        raise InvalidValue("--constant-in-ball takes no --margin")
    if plot:
        from qcformal.plots.canvas import check_picture_path

        check_picture_path(plot)
    models, table = [hypothesis, target], None
    if polynomial and (whole or curve or (radii, plot, samples, domain) != (None,) * 4):
        raise InvalidValue(
            "--polynomial takes one ball, such as --hamming 1, and no domain or samples"
        )
    distribution: Distribution
    if distribution_file is not None:
        if not isinstance(distribution := load(distribution_file), Distribution):
            raise InvalidValue(f"{distribution_file} does not hold a distribution")
        size = n or (None if distribution._labels else distribution.n)
        h, c = reader.read(models, size)
    elif data is None:
        chances = [] if probabilities is None else tabular.split(probabilities)
        n = len(chances) if n is None and len(chances) > 1 else n
        h, c = reader.read(models, n)
        if not shared.reads_bits(ball, lambda: (h, c)):
            raise InvalidValue(f"a risk within {ball} needs points: give a table with --data")
        n = n or c.n
        listed = chances * n if len(chances) == 1 else chances
        distribution = Uniform(n) if probabilities is None else Product(listed)
    else:
        tabular.require_numbers(reader.read(models, n))
        h, c, table = tabular.read_inputs(models, data, n, reader, layout)
        distribution = Finite(table.points)
    h, c = shared.relabelled_pair(h, c, relabel, relabel_target)
    names = c.feature_names or h.feature_names or (table.names if table else None)
    ball = sets.by_position(ball, c.n, names)
    if polynomial:
        formula = risks.risk_polynomial(h, c, ball, loss=kind, margin=margin, timeout=timeout)
        if json:
            print_json({"loss": loss, "n": c.n, "polynomial": str(formula)})
        else:
            say(f"The {loss} risk within {ball} is {formula}")
        return Exit.DONE
    if radii is not None:
        balls = [ball, *(with_radius(ball, radius) for radius in tabular.split(radii))]
    else:
        balls = _up_to(Hamming(c.n) if whole else ball, c.n) if whole or curve or plot else [ball]
    balls = sorted(set(balls), key=lambda each: each.size)

    options: dict[str, Any] = {"point_timeout": point_timeout, "domain": domain}
    options["progress"] = on_terminal()
    options |= {"timeout": timeout, "margin": margin, "loss": kind}
    found: RiskCurve[Any]
    with table.locating() if table and samples is None else nullcontext():
        if samples is None:
            found = risks.robust_risk_curve(h, c, balls, distribution, **options)
        else:
            options["confidence"] = confidence
            found = risks.estimate_robust_risk_curve(
                h, c, balls, distribution, samples=samples, seed=seed, **options
            )
    if plot:
        _draw(found, loss, plot)
    if not json:
        _show(found, loss)
    written = write_certificate(found, certificate, timeout, quiet=json, both_ends=both_ends)
    if json:
        risk = None if whole else found[balls.index(ball)]
        print_json({"loss": loss, "n": c.n, "risk": risk, "curve": found.entries(), **written})
    undecided = any(isinstance(risk, Bounds) and not risk.exact for risk in found)
    return Exit.UNKNOWN if undecided else Exit.DONE


def _up_to(ball: Perturbation, n: int) -> list[Perturbation]:
    """Every smaller ball that counts coordinates, or the tenths of another."""
    if ball._counts:
        return [*map(ball.resized, range(min(int(ball.size), n) + 1)), ball]
    power = 2 if isinstance(ball, L2) else 1
    return [ball.resized(simplest(ball.size * Fraction(k, 10) ** power)) for k in range(11)]


def _draw(found: "RiskCurve[Any]", loss: str, path: Path) -> None:
    from qcformal.plots.canvas import save_figure
    from qcformal.plots.risks import risk_curve

    figure = risk_curve(found)
    figure.axes[0].set_ylabel(f"{loss} risk")
    save_figure(figure, path)


def _show(found: "RiskCurve[Any]", loss: str) -> None:
    if len(found) == 1:
        say(f"The {loss} risk within {found.balls[0]} is {_worded(found[0])}")
        return
    pairs: Any = zip(found.balls, found, strict=True)
    heading = [sets.size_name(found.balls[0]), f"{loss} risk"]
    print_table(heading, [(_radius(ball), _worded(risk)) for ball, risk in pairs])


def _radius(ball: Ball) -> str:
    try:
        return brief(ball.radius)
    except NotExact:
        return f"√({brief(ball.size)})"


def _worded(risk: Bounds | Estimate) -> str:
    """The exact value if it is short, and a decimal. `--json` always has the exact one."""
    if isinstance(risk, Estimate):
        return str(risk)
    ends = [_about(Fraction(end)) for end in (risk.lower, risk.upper)]
    if not risk.exact:
        return f"between {ends[0]} and {ends[1]} (undecided)"
    if len(str(risk)) > 40:
        return f"about {ends[0]}"
    return str(risk) if str(risk) == ends[0] else f"{risk} ({ends[0]})"


def _about(value: Fraction) -> str:
    """Six digits, also for a value too near to 0 or 1 for a float."""
    from decimal import Context

    if 0 < 1 - value < Fraction(1, 10**6):
        return f"1 - {_about(1 - value)}"
    return f"{Context(prec=6).divide(value.numerator, value.denominator):g}"
