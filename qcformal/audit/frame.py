"""A comparison's rows as a data frame."""

from operator import attrgetter
from typing import TYPE_CHECKING, Any

import narwhals as nw

from qcformal.core.errors import import_extra
from qcformal.core.numbers import to_float

if TYPE_CHECKING:
    from qcformal.audit.comparison import Comparison

_ALWAYS = ("differs_at_row", "target_label", "hypothesis_label")
_IF_SET = ("id", "cause", "replays", "predict_differs", "optimal", "correct")


def to_frame(found: "Comparison") -> Any:
    """`Comparison.to_frame`."""
    rows, data = found.rows, found._inputs and found._inputs.data
    columns: dict[str, list[Any]] = {"verdict": [str(row.verdict) for row in rows]}
    for name in (*_ALWAYS, *_IF_SET):
        values = list(map(attrgetter(name), rows))
        if name in _ALWAYS or any(value is not None for value in values):
            columns[name] = values
    columns["change"] = list(map(found._change, rows))
    if found.ball.metric != "custom":
        radii = [row.radius for row in rows]
        for end in ("lower", "upper"):
            ends = map(attrgetter(end), radii)
            columns[f"radius_{end}"] = [e if isinstance(e, float) else to_float(e) for e in ends]
    nothing = (None,) * len(found.feature_names)
    cells = zip(*(row._cells or nothing for row in rows), strict=True)
    for name, column in zip(found.feature_names, cells, strict=False):
        columns[f"counterexample:{name}"] = list(column)
    positions, given = (
        [row.row for row in rows],
        nw.from_native(data, pass_through=True),
    )
    if isinstance(given, nw.LazyFrame):
        given = given.head(0).collect()
    if isinstance(given, nw.DataFrame) and not given.implementation.is_pandas():
        return nw.from_dict({"row": positions, **columns}, backend=given.implementation).to_native()
    pandas = import_extra("pandas", "pandas")
    index = data.index[positions] if isinstance(data, pandas.DataFrame) else positions
    # Nullable types keep a label or a whole number from turning into a float beside a gap.
    return pandas.DataFrame({k: pandas.array(v) for k, v in columns.items()}, index=index)
