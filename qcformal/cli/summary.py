"""An audit's summary on a terminal."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from qcformal.cli import sets
from qcformal.cli.output import print_table, say
from qcformal.core.numbers import to_float
from qcformal.geometry.balls import RealBall

if TYPE_CHECKING:
    from qcformal.audit import Comparison, RowResult
    from qcformal.io.tables import Table


def show(
    found: "Comparison",
    table: "Table",
    worst: int,
    slices: Mapping[str, Sequence[Any]],
    *,
    from_data: bool,
) -> None:
    """The rates, the curve, the slices and the worst rows."""
    from qcformal.audit.comparison import percent

    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in found.counts.items())
    say(f"{found.total:,} rows within {found.ball}: {counts}")
    if found.alone:
        say(f"Rows whose label can change: {percent(found.robust)}")
    else:
        say(f"Plain disagreement:  {percent(found.plain)}")
        say(f"Robust disagreement: {percent(found.robust)}")
    if found.accuracy is not None and found.robust_accuracy is not None:
        say(f"Accuracy:        {percent(found.accuracy)}")
        say(f"Robust accuracy: {percent(found.robust_accuracy)}")
    if replays := [row.replays for row in found.rows if row.replays is not None]:
        say(f"Counterexamples that predict confirms: {sum(replays):,} of {len(replays):,}")
    if differing := found.predict_differs:
        listed = ", ".join(map(str, differing[:8])) + (", ..." if len(differing) > 8 else "")
        say(
            "Rows at which predict differs from the exact model, which never count as agreeing: "
            f"{len(differing):,} (row {listed})"
        )
    if invalid := list(found.invalid.items()):
        say(f"Rows that cannot be used, which never count as agreeing: {len(invalid):,}")
        for at, cause in invalid[:8]:
            say(f"  {f'line {table.lines[at]}' if table.lines else f'row {at}'}: {cause}")
    if found.domain is not None and (table.raw is not None or from_data):
        from qcformal.audit.report import described_domain

        say("", "Domain:")
        say(*(f"  {name}: {shorten(text, 200)}" for name, text in described_domain(found)))
    size = [] if found.ball.metric == "custom" else [sets.size_name(found.ball)]
    if size:
        say("")
        curve = zip(map(_radius, found.balls), map(percent, found.curve), strict=True)
        print_table([*size, "rows that disagree"], curve)
    for name, values in slices.items():
        parts = found.slices(values).items()
        say("")
        grid: list[list[Any]] = [
            ["(missing)" if value is None else value, f"{part.total:,}", percent(part.robust)]
            for value, part in parts
        ]
        print_table([name, "rows", "rows that disagree"], grid)
    if rows := found.worst(worst):
        keys = [*(["line"] if table.lines else []), *(["id"] if table.ids else [])]
        grid = []
        for row in rows:
            line = [table.lines[row.row]] if table.lines else []
            cells = [row.row, *line, *([row.id or ""] if table.ids else [])]
            cells += [_radius(row.disagrees_within) for _ in size]
            cells += [row.hypothesis_label, row.target_label]
            grid.append([*cells, _moves(found, row, table)])
        order = f"least {size[0]} at which they disagree" if size else "fewest features moved"
        say("", f"Worst rows, by the {order}:")
        print_table(
            ["row", *keys, *size, *(["new", "own"] if found.alone else "HC"), "moves"], grid
        )
    if flips := list(found.flips.items()):
        listed = ", ".join(f"{old} → {new} ({count:,})" for (old, new), count in flips[:8])
        say("", f"Flips from {'the own' if found.alone else 'the target’s'} label: {listed}")
    if moved := list(found.moved.items()):
        listed = ", ".join(f"{name} ({count:,})" for name, count in moved[:8])
        more = f" and {len(moved) - 8} more" if len(moved) > 8 else ""
        say("", f"Features moved, with the number of rows: {listed}{more}")


def _radius(ball: Any) -> str:
    return f"{ball.float_radius if isinstance(ball, RealBall) else to_float(ball.size):g}"


def _moves(found: "Comparison", row: "RowResult", table: "Table") -> str:
    """The largest moves of a row's counterexample."""
    if table.raw is not None:
        return row.change or "none"
    point = map(to_float, row.counterexample or ())
    every = zip(found.feature_names, table.points[row.row].tolist(), point, strict=True)
    moves = sorted((m for m in every if m[0] in row.moved), key=lambda m: -abs(m[2] - m[1]))
    listed = ", ".join(f"{name} {new - old:+.3g}" for name, old, new in moves[:3])
    return listed + (f" and {len(moves) - 3} more" if len(moves) > 3 else "") or "none"
