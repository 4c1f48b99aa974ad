"""Grouping rows by the values of a column."""

from collections.abc import Hashable, Sequence
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from qcformal.core.errors import InvalidType, shown
from qcformal.points.single import is_missing


def grouped(values: Sequence[Any], bins: int) -> dict[Hashable, list[int]]:
    """The rows with each value, and under `None` those with none.

    Numbers or dates with more than twice `bins` values go into at most `bins` ranges of about
    equal counts.
    """
    rows: dict[Any, list[int]] = {}
    missing: list[int] = []
    for row, value in enumerate(values):
        if not isinstance(value, Hashable):
            raise InvalidType(f"cannot slice by a column that holds {shown(value)}")
        (missing if is_missing(value) else rows.setdefault(value, [])).append(row)
    groups: dict[Hashable, list[int]]
    dates = all(isinstance(value, date) for value in rows) and len(set(map(type, rows))) == 1
    if not (dates or all(isinstance(value, Real | Decimal) for value in rows)):
        groups = dict(sorted(rows.items(), key=lambda item: -len(item[1])))
    elif len(ordered := sorted(rows)) <= 2 * bins:
        groups = {_plain(value): rows[value] for value in ordered}
    else:
        counts = np.array([len(rows[value]) for value in ordered])
        places = (counts.cumsum() - counts / 2) * bins // counts.sum()
        ranges = np.split(np.array(ordered, dtype=object), np.flatnonzero(np.diff(places)) + 1)
        groups = {_range(part): sorted(r for value in part for r in rows[value]) for part in ranges}
    return groups | ({None: missing} if missing else {})


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _range(values: Any) -> str:
    """Ranges do not overlap, so their ends in full tell them apart."""
    low, high = (str(_plain(end)).removesuffix(" 00:00:00") for end in (values[0], values[-1]))
    return low if low == high else f"{low} to {high}"
