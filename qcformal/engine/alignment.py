"""The one door for raw rows: models, a table, a perturbation set and a domain on common columns.

There is one coordinate for each raw column of either model. Its categories are those that an
encoder knows or the table holds, and that every model takes. A row that a model or the domain
refuses is set aside with its cause.
"""

import math
import warnings
from collections.abc import Hashable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from operator import is_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, brief, exact, items, to_float
from qcformal.geometry.balls import RealBall
from qcformal.geometry.boxes import L0, Box, Reach
from qcformal.geometry.domain import Domain, Limits
from qcformal.geometry.perturbations import Perturbation, check_ball
from qcformal.models import Constant, Model, as_models, from_terms
from qcformal.models.combinations import Given
from qcformal.models.imported import Ensemble
from qcformal.models.pipelines.matching import as_pipeline, common_columns
from qcformal.models.pipelines.model import Pipeline
from qcformal.models.pipelines.predicting import RawPredictor
from qcformal.points import Floats
from qcformal.points.columns import NAN, Cell, Column, are_numbers, as_cell, cell_text, is_missing
from qcformal.points.frames import RawTable, Style, as_numbers, distinct
from qcformal.points.names import default_names, named_table, positions
from qcformal.terms import variables

_ANY = 2**20  # A category that may change does so at every radius that matters.


def imported(value: Any) -> Any:
    """The model of a fitted estimator or a booster. Anything else is given back."""
    if isinstance(value, Model) or not hasattr(value, "predict"):
        return value
    from qcformal.importers.any_model import from_model

    return from_model(value)


def check_sparse(models: Sequence[Any], points: Any) -> None:
    """Refuse a sparse matrix if a model may read its absent entries as missing, and not as 0.

    An ensemble that adds in float32 may be XGBoost's, also after saving or an export to ONNX.
    """
    if not hasattr(points, "tocsr") or points.tocsr().nnz == math.prod(points.shape):
        return
    for model in (inner for each in models for inner in getattr(each, "_innermost", ()) or (each,)):
        last = model.classifier if type(model) is Pipeline else model
        if type(last) is Ensemble and last.rounding == 2.0**-24 and last.takes_missing:
            raise InvalidValue(
                "the ensemble may be XGBoost's, which reads an absent entry of a sparse matrix as "
                "missing, not as 0. Give a dense matrix, with NaN there if the model predicts on "
                "sparse ones"
            )


def align(
    given: Sequence[Any], points: Any, ball: Perturbation, domain: Any, names: object = None
) -> "tuple[list[Any], Aligned | None]":
    """The models with any estimator imported, and the query on raw rows if it is one.

    It is one if a model is a pipeline, or if an estimator comes with a table that has names. The
    last of `given` is the target. `names` serve for the columns if the models have none.
    """
    once = {key: imported(value) for key, value in {id(v): v for v in given}.items()}
    models = [once[id(value)] for value in given]
    check_sparse(models, points)
    fitted = any(model is not value for model, value in zip(models, given, strict=True))
    if Pipeline in map(type, models) or (fitted and named_table(points, "points")):
        data = Aligned(models, points, ball, domain, names)
        return data.models, data
    return models, None


class Aligned:
    """`models`, `ball` and `domain` are for the engine, and `matrix` has a line for each row.

    `stated` is the domain in raw units. `causes` says why a row is not taken; its line of the
    matrix is then a copy of a good one.
    """

    def __init__(
        self,
        models: Sequence[Any],
        points: Any,
        ball: Perturbation,
        domain: Any,
        names: object = None,
        what: str = "points",
    ) -> None:
        if not isinstance(domain, Domain | None) and domain != "data":
            raise InvalidType(f'domain must be a qc.Domain, "data" or None, not {shown(domain)}')
        self.table = points if isinstance(points, RawTable) else RawTable(points, what)
        self.causes = dict(self.table.causes)
        self._barred: dict[int, str] = {}  # Why a column's gaps cannot be taken.
        self._models = [as_pipeline(m) for m in as_models(models[0], models[-1], raw=True)]
        if models[0] is models[-1]:
            self._models[0] = self._models[1]
        self._match(names, what)
        count, n = self.table.count, len(self.names)
        self.matrix = np.zeros((count, n))
        given = domain if isinstance(domain, Domain) else Domain()
        limits, listed = given.on_columns(self.names, self.table.table.labels)
        self.columns = tuple(self._read(j, limits, listed.get(j)) for j in range(n))
        self._try_predict()
        self.columns = tuple(
            self._read(j, limits, listed.get(j)) if j in self._barred else column
            for j, column in enumerate(self.columns)
        )
        self._check_rows(limits)
        if len(self.causes) == count:
            where = f"{what}[0]" if what == "points" else what
            more = f" (and none of the other {count - 1:,} rows can be used)" * (count > 1)
            raise InvalidValue(f"{where}: {self.causes[0]}{more}")
        self.causes = dict(sorted(self.causes.items()))
        self.matrix[list(self.causes)] = self.matrix[self._good_rows()[0]]
        self.ball = self._on_codes(check_ball(ball))
        self.stated, self.domain = self._domains(
            limits, from_data=isinstance(domain, str), every=given.missing is True
        )
        lowered = {id(m): (m, places) for m, places in zip(self._models, self._places, strict=True)}
        ready = {key: self._lowered(*pair) for key, pair in lowered.items()}
        self.models = [ready[id(model)] for model in self._models][-len(models) :]

    def _match(self, given: object, what: str) -> None:
        """The common columns, where each model's own are among them, and the table's too."""
        table = self.table.table
        known, self._places, self._inputs = common_columns(self._models, table.labels)
        n, named = len(self._inputs), known is not None
        absent = [name for j, name in enumerate(known or ()) if not self._inputs[j]]
        labels = table.labels
        if any(isinstance(label, str) for label in labels):  # It may lack what no model reads.
            labels += tuple(name for name in absent if name not in labels)
        if known is None and given is not None:
            known = tuple(map(str, items(given, "feature_names")))
            if not len(known) == len(set(known)) == n:
                raise InvalidValue(f"feature_names must be {n} distinct names, not {shown(known)}")
        by = (
            None
            if given is not None and not named and set(known or ()).isdisjoint(labels)
            else known
        )
        order = positions(labels, n, by, what, ordered=table.ordered)
        if len(order) != n:
            raise InvalidValue(f"{what} has {len(order)} columns, but the models have n = {n}")
        self._labels: list[Hashable] = [labels[k] for k in order]
        blank = np.full(self.table.count, math.nan)
        self._cells = [table.values[k] if k < len(table.values) else blank for k in order]
        header = tuple(map(str, self._labels))
        usable = any(isinstance(label, str) for label in self._labels) and len(set(header)) == n
        self.names = known or (header if usable else default_names(n))

    def _refuse(self, rows: NDArray[np.bool_], j: int, reason: Any) -> None:
        """Set rows aside. `reason` turns the cell into words that follow the column's name."""
        for row in np.flatnonzero(rows).tolist():
            self.causes.setdefault(row, f"{self.names[j]} {reason(as_cell(self._cells[j][row]))}")

    def _refusal(self, j: int, cell: Cell) -> str | None:
        for role, each in self._inputs[j]:
            if reason := each.refusal(cell):
                return reason.replace("the model", f"the {role}")
        return self._barred.get(j) if is_missing(cell) else None

    def _good_rows(self) -> NDArray[np.intp]:
        return np.delete(np.arange(self.table.count), list(self.causes))

    def _read(self, j: int, limits: Limits, listed: Sequence[Cell] | None) -> Column:
        """A column's categories. Its coordinates go into the matrix."""
        name, label, cells = self.names[j], self._labels[j], self._cells[j]
        encoded = [each.categories for _, each in self._inputs[j] if each.categories is not None]
        known = [cell for categories in encoded for cell in categories]
        numeric, missing = are_numbers(known), False
        if listed is not None and not encoded:
            raise InvalidValue(f"the domain lists categories of {name!r}, which no model encodes")
        if numeric:
            numbers, wrong = as_numbers(cells)
            gaps = np.isnan(numbers)
            if not self._inputs[j]:
                self.matrix[:, j] = np.nan_to_num(numbers)
                return Column(name)
            self._refuse(wrong, j, lambda cell: f"is {shown(cell)}, not a finite number")
            if reason := self._refusal(j, NAN):
                self._refuse(gaps, j, lambda _: reason)
            missing = not reason and (j in limits.missing or bool(gaps.any()))
            if not encoded:
                self.matrix[:, j] = numbers
                return Column(
                    name, None, label in self.table.limits or j in limits.integer, missing
                )
            cells = numbers
        found, codes = distinct(cells)
        if numeric:
            found = [int(c) if c is not NAN and c % 1 == 0 and abs(c) < 2**53 else c for c in found]
        held = [c for c in known if not is_missing(c) or self.table.style.holds(label, c)]
        low, high = limits.lower[j], limits.upper[j]

        def refusal(cell: Cell) -> str | None:
            if listed is not None and (None if is_missing(cell) else cell) not in listed:
                return f"is {cell_text(cell)}, which the domain does not list"
            outside = numeric and _outside(np.array([cell], float), low, high).any()
            return (
                f"is {cell_text(cell)}, outside the domain" if outside else self._refusal(j, cell)
            )

        extra = [cell for cell in listed or () if cell is not None]
        if j in limits.missing or None in (listed or ()):
            extra += [gap for gap in (NAN, None) if self.table.style.holds(label, gap)][:1]
        every = [c for c in dict.fromkeys([*held, *extra, *found]) if not (numeric and c is NAN)]
        reasons = {cell: refusal(cell) for cell in every}
        taken = [cell for cell in every if not reasons[cell]]
        if numeric:
            taken.sort()
        place = {cell: code for code, cell in enumerate(taken)}
        self.matrix[:, j] = np.array([place.get(cell, math.nan) for cell in found])[codes]
        refused = np.array([bool(reasons.get(cell)) for cell in found])[codes]
        for row in np.flatnonzero(refused).tolist():
            self.causes.setdefault(row, f"{name} {reasons[found[codes[row]]]}")
        return Column(name, tuple(taken), missing=missing)

    def _predictors(self, style: Style) -> list[RawPredictor]:
        pairs = zip(self._models, self._places, strict=True)
        return [
            RawPredictor(model.original, self.columns, places, style)
            for model, places in pairs
            if isinstance(model, Pipeline) and model.original is not None
        ]

    def _try_predict(self) -> None:
        """Replay on frames like the table, if the estimators take those. Some gaps they may not."""
        given, rows = self.table.style, self._good_rows()
        pairs = zip(self.names, self._labels, self._inputs, strict=True)
        dtypes = {name: given.dtypes[key] for name, key, used in pairs if used and given.dtypes}
        types = [cells.dtype if cells.dtype.kind in "biuf" else object for cells in self._cells]
        common = np.result_type(*set(types)) == np.float32  # Short integers follow the others.
        single = (
            name
            for (name, categories, _, _), kind in zip(self.columns, types, strict=True)
            if (common or kind == np.float32) and are_numbers(categories or ())
        )
        self._style = Style(given.library, dtypes, frozenset(single))
        spelt = list(map(_as_spelt, self.columns, self._cells))
        if not len(rows) or (given.library is None and all(map(is_, spelt, self.columns))):
            return
        codes = [
            [k for k, cell in enumerate(column.categories or ()) if is_missing(cell)]
            + [math.nan] * column.missing
            for column in self.columns
        ]
        full = np.nan_to_num(
            self.matrix[rows[0]]
        )  # A row with no gap, so that each is tried alone.
        for j, column in enumerate(self.columns):
            if full[j] in codes[j]:
                full[j] = min({*range(len(column.categories or ()))} - {*codes[j]}, default=0)
        try:
            for predictor in self._predictors(self._style):
                predictor.predict(full[None])
        except ValueError:
            self._style = Style()
            return
        gaps = [(j, code) for j, own in enumerate(codes) for code in own]
        probes = np.tile(full, (len(gaps), 1))
        for probe, (j, code) in zip(probes, gaps, strict=True):
            probe[j] = code
        if gaps and self._misread(probes, spelt):
            for probe, (j, _) in zip(probes, gaps, strict=True):
                if reason := self._misread(probe[None], spelt):
                    self._barred[j] = reason

    def _misread(self, probes: Floats, spelt: Sequence[Column]) -> str | None:
        """Why an estimator does not read these gaps, in the table's form, as its model does."""
        from qcformal.importers.pipelines import encodes_alike

        for predictor in self._predictors(self._style):
            own = predictor._replace(columns=spelt)
            try:
                own.predict(probes)
            except ValueError as error:
                return "is missing; predict fails: " + str(error).partition("\n")[0]
            if not encodes_alike(own, predictor._replace(style=Style()), probes):
                return (
                    "is pd.NA or null, which the pipeline does not take for a missing value; "
                    "give it as NaN, in a pandas column of type object"
                )
        return None

    def _check_rows(self, limits: Limits) -> None:
        for j, column in enumerate(self.columns):
            if column.categories is None and self._inputs[j]:
                values, low, high = self.matrix[:, j], limits.lower[j], limits.upper[j]
                for ends, side in (((low, None), "below"), ((None, high), "above")):
                    words = f"{side} the bound {brief(ends[0] or ends[1] or 0)} of the domain"
                    outside = _outside(values, *ends)
                    self._refuse(outside, j, lambda c, w=words: f"is {cell_text(c)}, {w}")
                if column.whole:
                    self._refuse(
                        values % 1 > 0, j, lambda c: f"is {cell_text(c)}, which is not whole"
                    )
        for group in limits.one_hot:
            if any(self.columns[j].categories or not self._inputs[j] for j in group):
                raise InvalidValue("a one-hot group must consist of numbers that the models read")
            wrong = self.matrix[:, group].sum(axis=1) != 1
            self._refuse(wrong, group[0], lambda _: "and its one-hot group do not sum to 1")

    def _on_codes(self, ball: Perturbation) -> Perturbation:
        coded = [column.name for column in self.columns if column.categories is not None]
        if type(ball) is Box:
            own = ball.on_columns(len(self.names), self.names, self.table.table.labels)
            reaches = [(ball.size * below, ball.size * above) for below, above in own]
            ball = ball.in_codes(tuple(map(_reach, self.columns, own, [ball.size] * len(own))))
        elif isinstance(ball, RealBall) and not ball._foreign:
            reaches = [(ball.size, ball.size)] * len(self.columns)
        elif coded and type(ball) is not L0:
            raise InvalidValue(
                f"{shown(coded[0])} holds categories, for which {ball!r} has no meaning; use "
                "L0 or a Box, which can change them, or a ball of a norm, which fixes them"
            )
        else:
            return ball
        pairs = zip(self.columns, reaches, strict=True)
        if stuck := [column.name for column, reach in pairs if column.whole and 0 < max(reach) < 1]:
            warnings.warn(
                f"{', '.join(stuck)} cannot move: the values are whole, and the radius is below 1. "
                "To allow fractions, make the column one of floats",
                stacklevel=2,
            )
        return ball

    def _domains(
        self, limits: Limits, *, from_data: bool, every: bool
    ) -> tuple[Domain | None, Domain | None]:
        """The domain in raw units, and in coordinates. `every` cell may go missing that can."""
        lower: dict[str, Any] = {}
        upper: dict[str, Any] = {}
        seen = Domain.from_data(self.matrix).bind(len(self.names)) if from_data else limits
        whole = []
        for j, (name, categories, is_whole, _) in enumerate(self.columns):
            if categories is None and self._inputs[j]:
                least, most = self.table.limits.get(self._labels[j], (None, None))
                lows = [end for end in (seen.lower[j], least) if end is not None]
                highs = [end for end in (seen.upper[j], most) if end is not None]
                lower |= {name: max(lows)} if lows else {}
                upper |= {name: min(highs)} if highs else {}
                whole += [name] * (is_whole or j in seen.integer)
        self.columns = tuple(c._replace(whole=c.name in whole) for c in self.columns)
        listed = {c.name: c.categories for c in self.columns if c.categories is not None}
        fixed = {*(self.names[j] for j in limits.frozen), *(listed if self._is_norm else ())}
        groups = [[self.names[j] for j in group] for group in limits.one_hot]
        going = [
            column.name
            for j, column in enumerate(self.columns)
            if j in limits.missing and (column.missing or not (every or column.categories))
        ]
        stated = Domain(
            missing=going,
            lower=lower or None,
            upper=upper or None,
            integer=whole,
            frozen=[name for name in self.names if name in fixed],
            one_hot=groups,
            categories=listed,
        )
        unused = zip(self.names, self._inputs, strict=True)
        idle = [name for name, used in unused if not used and self.ball.metric != "custom"]
        coded = Domain(
            missing=going,
            lower=lower | dict.fromkeys(listed, 0) or None,
            upper=upper | {name: len(cells) - 1 for name, cells in listed.items()} or None,
            integer=[*whole, *listed],
            frozen=[*stated.frozen, *idle],
            one_hot=groups,
        )
        return (stated if stated.to_dict() else None), (coded if coded.to_dict() else None)

    @property
    def _is_norm(self) -> bool:
        return isinstance(self.ball, RealBall)

    def _lowered(self, model: Model, places: list[int]) -> Model:
        n = len(self.names)
        if isinstance(model, Pipeline):
            if self._style.single:
                from qcformal.importers.precision import in_single_precision

                model = in_single_precision(model, self.columns, places, self._style, self.matrix)
            return model.on(self.columns, places, self._style)
        if type(model) is Constant:
            return Constant(model.label, n)
        if coded := [
            self.names[places[j]] for j in model.support if self.columns[places[j]].categories
        ]:
            raise InvalidValue(
                f"a {type(model).__name__} reads {shown(coded[0])} as a number, but to the other "
                "model it holds categories"
            )
        if places != list(range(n)):
            terms, names = model.terms([variables(n)[place] for place in places]), self.names
            model = from_terms(terms, n, labels=model.labels, feature_names=names, boolean=False)
        gaps = {j for j, column in enumerate(self.columns) if column.missing} - model.takes_missing
        if gaps:
            model = Given(model, dict.fromkeys(gaps, 0))  # It does not read those columns.
            model._set(takes_missing=frozenset(gaps))
        return model

    @property
    def float32(self) -> set[int]:
        """The columns of numbers that the table holds in single precision."""
        single = (j for j, cells in enumerate(self._cells) if cells.dtype == np.float32)
        return {j for j in single if self.columns[j].categories is None}

    @cached_property
    def _lists(self) -> list[list[Any]]:
        return [cells.tolist() for cells in self._cells]

    def cells(self, row: int, point: Sequence[Number | float]) -> tuple[Any, ...]:
        """The raw values that a point around this row stands for."""
        centre, found = self.matrix[row].tolist(), []
        for j, (column, z) in enumerate(zip(self.columns, point, strict=True)):
            own = not self._inputs[j] and z == centre[j]
            found.append(_plain(self._lists[j][row]) if own else column.value(z))
        return tuple(found)

    def point(self, row: int, cells: Sequence[Any]) -> list[Any]:
        """The coordinates that `cells` turns into these values."""
        found: list[Any] = self.matrix[row].tolist()
        for j, (column, value) in enumerate(zip(self.columns, cells, strict=True)):
            if self._inputs[j] and (cell := as_cell(value)) in (column.categories or ()):
                found[j] = (column.categories or ()).index(cell)
            elif self._inputs[j]:
                found[j] = value
        return found

    def frame(self, points: Floats, rows: Sequence[int]) -> Any:
        """These rows of the table, moved to these points, in a frame of the table's kind."""
        columns = zip(self._labels, self.columns, self._inputs, points.T, strict=True)
        return self.table.rows(
            rows, {k: column.values(z) for k, column, used, z in columns if used}
        )


def _as_spelt(column: Column, cells: NDArray[Any]) -> Column:
    """A column whose missing category is `pd.NA`, if the table has that among its objects."""
    given = cells.tolist() if NAN in (column.categories or ()) else ()
    for gap in (cell for cell in given if type(cell).__name__ == "NAType"):
        own = (gap if cell is NAN else cell for cell in column.categories or ())
        return column._replace(categories=tuple(own))
    return column


def _plain(value: Any) -> Any:
    """A cell that no model reads, in a form that can be saved."""
    if is_missing(cell := as_cell(value)):
        return math.nan
    finite = isinstance(cell, str | int) or (isinstance(cell, float) and math.isfinite(cell))
    return cell if finite else str(cell)


def _outside(values: Floats, low: Number | None, high: Number | None) -> NDArray[np.bool_]:
    """A value that misses a bound by rounding alone is within it."""
    below = values < (-math.inf if low is None else to_float(low))
    return below | (values > (math.inf if high is None else to_float(high)))


def _reach(column: Column, reach: Reach, size: Number) -> Reach:
    """A reach in raw units as one in codes."""
    cells = column.categories
    if cells is None or not any(reach) or len(cells) < 2:
        return reach
    if are_numbers(cells):
        steps = {exact(b) - exact(a) for a, b in pairwise(cells)}
        if len(steps) == 1:
            return exact(Fraction(reach[0]) / min(steps)), exact(Fraction(reach[1]) / min(steps))
        if size * min(reach) < (span := exact(cells[-1]) - exact(cells[0])):
            raise InvalidValue(
                f"{column.name!r} holds categories that are unevenly spaced numbers, so the box "
                f"must fix it, or let it take any of them, with a radius of {brief(span)} or more"
            )
    return _ANY * len(cells), _ANY * len(cells)
