"""The page that a reviewer reads: what goes into `report.html.jinja`."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2

from qcformal.audit.comparison import Comparison, percent
from qcformal.audit.row import RowResult
from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.escape import visible
from qcformal.core.numbers import items, read_rate, to_float
from qcformal.core.results import Bounds
from qcformal.core.version import __version__
from qcformal.geometry.boxes import Box
from qcformal.models import Model

_RULE_SECONDS = 8.0
_WORST, _AT_ROW = 10, 3
_SLICES = 4  # Columns, if the caller names none.
_VALUES = 12  # Shown for each column. Those with the highest rates are kept.


class Mark(NamedTuple):
    """A ball of the curve. `x`, `low` and `high` are shares of the figure's width and height."""

    radius: str
    share: Bounds
    x: float
    low: float
    high: float


def page(found: Comparison, fail_above: Any, slices: Any, sources: Sequence[str]) -> str:
    """`Comparison.to_html`."""
    rate = None if fail_above is None else read_rate(fail_above, "fail_above")
    top = _round_above(
        max(float(share.upper) for share in (*found.curve, Bounds(*[rate or 0] * 2)))
    )
    try:
        rules, no_rules = found.rules(timeout=_RULE_SECONDS), ""
    except InvalidValue as error:
        rules, no_rules = [], str(error)
    replays = [row.replays for row in found.rows if row.replays is not None]
    sliced = _slices(found, slices)
    rates = [float(part.robust.lower) for parts in sliced.values() for _, part in parts]
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if hasattr(value, "__html__") else visible(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "commas": "{:,}".format, "short": _short}
    environment.filters["in_full"] = _in_full
    template = environment.from_string(
        (files(__package__) / "report.html.jinja").read_text("utf-8")
    )
    return template.render(
        found=found,
        gate=None if rate is None else Bounds(rate, rate),
        gate_height=to_float(rate or 0) / top,
        above=None if rate is None else found.exceeds(rate),
        top=top,
        marks=_marks(found, top),
        rules=rules,
        no_rules=no_rules,
        touched=len({row for rule in rules for row in rule.rows}),
        slices=sliced,
        bar_top=_round_above(max(rates, default=0)),
        most_values=_VALUES,
        worst=[(row, _name(found, row), _share(found, row)) for row in _worst(found)],
        unusable=[(row, _name(found, row)) for row in found.rows if row.cause][:20],
        confirmed=sum(replays),
        replayed=len(replays),
        reaches=_reaches(found),
        domain=described_domain(found),
        sources=_sources(found, sources),
        version=__version__,
    )


def _short(value: Any) -> str:
    return "∞" if value == math.inf else f"{to_float(value):.4g}"


def _in_full(value: Any) -> str:
    return f"{to_float(value):.15g}"


def _round_above(share: float) -> float:
    steps = (m * 10.0**e for e in range(-9, 1) for m in (1, 2, 4, 6, 8))
    return next((step for step in steps if step >= share > 0), 1.0)


def _marks(found: Comparison, top: float) -> list[Mark]:
    radii = [to_float(ball.size) ** (0.5 if ball.metric == "l2" else 1) for ball in found.balls]
    return [
        Mark(
            f"{r:.4g}",
            share,
            r / (radii[-1] or 1),
            float(share.lower) / top,
            float(share.upper) / top,
        )
        for r, share in zip(radii, found.curve, strict=True)
    ]


def _slices(found: Comparison, given: Any) -> dict[str, list[tuple[Any, Comparison]]]:
    inputs = found._inputs
    columns: Mapping[str, Iterable[Any]] = {}
    if isinstance(given, Mapping):
        columns = given
    elif given is not None:
        columns = {
            name: name for name in ([given] if isinstance(given, str) else items(given, "slices"))
        }
    elif inputs is not None:
        counts = {name: len(inputs.categories(j) or ()) for j, name in enumerate(inputs.names)}
        names = sorted((n for n in counts if counts[n] > 1), key=counts.__getitem__)[:_SLICES]
        columns = {name: name for name in names or list(found.moved)[:1]}
    return {str(name): list(found.slices(values).items()) for name, values in columns.items()}


def _worst(found: Comparison) -> list[RowResult]:
    """Rows that differ themselves come first, but leave room for those that only an audit finds."""
    near = replace(found, rows=tuple(row for row in found.rows if not row.differs_at_row))
    others = near.worst(_WORST)
    own = [row for row in found.worst(_WORST) if row.differs_at_row]
    return [*own[: max(_AT_ROW, _WORST - len(others))], *others][:_WORST]


def _name(found: Comparison, row: RowResult) -> str | None:
    """The row's id, or its entry in the index of a frame where that is not its position."""
    data: Any = found._inputs and found._inputs.data
    if (
        row.id is None
        and hasattr(data, "iloc")
        and (name := str(data.index[row.row])) != str(row.row)
    ):
        return name
    return row.id


def _share(found: Comparison, row: RowResult) -> str:
    with suppress(InvalidValue):
        if isinstance(share := found.share(row.row), Bounds):
            return f"{percent(share)} (exact)"
        return f"{100 * share.lower:.2g}% to {100 * share.upper:.3g}% (sampled, 95% confidence)"
    return "not measured"


def _reaches(found: Comparison) -> list[str]:
    """How far each feature of a box may move."""
    if type(ball := found.ball) is not Box:
        return []
    reaches = ball._bound(len(names := found.feature_names), names, False).reaches  # type: ignore[attr-defined]
    listed = found.domain.on_columns(names, ())[1] if found.domain else {}
    described = []
    for j, (name, reach) in enumerate(zip(names, reaches, strict=True)):
        down, up = (_in_full(side * ball.size) for side in reach)
        if any(isinstance(cell, str | bool) for cell in listed.get(j, ())):
            moves = "to any category"
        else:
            moves = f"± {down}" if down == up else f"from −{down} to +{up}"
        described += [f"{name} {moves}"] * any(reach)
    return described


def described_domain(found: Comparison) -> list[tuple[str, str]]:
    """What the domain says of each feature that it limits."""
    if found.domain is None:
        return []
    inputs, names = found._inputs, found.feature_names
    bound = inputs.problem.limits if inputs and inputs.aligned is None else None
    limits, listed = (bound, {}) if bound else found.domain.on_columns(names, ())
    described = []
    for j, name in enumerate(names):
        low, high = limits.lower[j], limits.upper[j]
        parts = [
            f"{word} {_in_full(end)}"
            for word, end in (("at least", low), ("at most", high))
            if end is not None
        ]
        parts += ["whole"] * (j in limits.integer)
        if (categories := listed.get(j)) is not None:
            parts = ["one of " + ", ".join("missing" if c is None else str(c) for c in categories)]
        parts += [
            f"one-hot with {names[g[g[0] == j and len(g) > 1]]}" for g in limits.one_hot if j in g
        ]
        parts += ["may be missing"] * (j in limits.missing) + ["frozen"] * (j in limits.frozen)
        described += [(name, "; ".join(parts))] * bool(parts)
    return described


def _sources(found: Comparison, names: Sequence[str]) -> list[tuple[str, str, str, str]]:
    """The role, the name, a description and a digest of each model, and of the data."""
    if (inputs := found._inputs) is None:
        return []
    roles = ["Model"] if found.alone else ["Hypothesis", "Target"]
    models = zip(roles, inputs.problem[:2], strict=False)
    parts = [(role, repr(model)[:200].strip("<>"), _digest(model)) for role, model in models]
    matrix, categories = inputs.matrix, list(map(inputs.categories, range(len(inputs.names))))
    cells = ascii(matrix.tolist()).encode() if matrix.dtype.hasobject else matrix.tobytes()
    digest = hashlib.sha256(ascii((inputs.names, categories)).encode() + cells).hexdigest()
    parts.append(("Data", f"{len(matrix):,} rows, {len(inputs.names):,} features", digest))
    named = zip(parts, [*names, *[""] * len(parts)], strict=False)
    return [(role, name, text, digest) for (role, text, digest), name in named]


def _digest(model: Model) -> str:
    with suppress(InvalidType, InvalidValue, NotImplementedError):  # Code cannot be written down.
        return hashlib.sha256(json.dumps(model.to_dict(), default=str).encode()).hexdigest()
    return ""
