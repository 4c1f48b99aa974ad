"""The raw columns that two models read between them."""

from collections.abc import Hashable, Sequence

from qcformal.core.errors import InvalidValue
from qcformal.models.base import Model
from qcformal.models.combinations import Relabelled
from qcformal.models.constant import Constant
from qcformal.models.imported import Imported
from qcformal.models.pipelines.model import Input, Pipeline
from qcformal.points.columns import NAN
from qcformal.points.names import underscored


def common_columns(
    models: Sequence[Model], labels: Sequence[Hashable] = ()
) -> tuple[tuple[str, ...] | None, list[list[int]], list[list[tuple[str, Input]]]]:
    """The names of two models' columns, if any; where each model's own are among them; and for
    each column what the models that read it take there, with their roles."""
    own = _united_names(models, labels)
    known = tuple(dict.fromkeys(name for names in own[::-1] for name in names)) or None
    n = len(known) if known else models[-1].n
    for role, model in zip(("hypothesis", "target"), models, strict=True):
        if not model.feature_names and model.n != n and type(model) is not Constant:
            raise InvalidValue(
                f"the {role} has n = {model.n} and no feature names, but the other model has "
                f"{n} columns; fit both on data frames"
            )
    where = [list(map((known or ()).index, names)) or list(range(n)) for names in own]
    taken: list[list[tuple[str, Input]]] = [[] for _ in range(n)]
    roles = ("hypothesis", "target") if models[0] is not models[1] else ("model",)
    for role, model, places in zip(roles, models, where, strict=False):
        if isinstance(model, Pipeline):
            inputs = list(model.inputs)
        else:
            used = set(model.support)
            inputs = [
                Input("", also=(NAN,) * (j in model.takes_missing), unused=j not in used)
                for j in range(len(places))
            ]
        for place, each in zip(places, inputs, strict=True):
            taken[place] += [] if each.unused else [(role, each)]
    for name, own_inputs in zip(known or range(n), taken, strict=True):
        listed = [cell for _, each in own_inputs for cell in each.categories or ()]
        for role, each in own_inputs:
            if each.categories is None and any(isinstance(cell, str) for cell in listed):
                raise InvalidValue(
                    f"the {role} reads the column {name!r} as numbers, but to the other model it "
                    "holds text"
                )
    return known, where, taken


def _united_names(models: Sequence[Model], labels: Sequence[Hashable] = ()) -> list[list[str]]:
    """Each model's names. Those that LightGBM has respelt get their usual spelling."""
    listed = [model.feature_names or () for model in models]
    every = [name for names in (*listed, labels) for name in names if isinstance(name, str)]
    spelling = {underscored(name): name for name in every if " " in name}
    return [
        [
            name if name in labels or spelling.get(name) in names else spelling.get(name, name)
            for name in names
        ]
        for names in listed
    ]


def as_pipeline(model: Model) -> Model:
    """An imported model as a pipeline, so that all of a query's thresholds are cut alike."""
    if type(model) is Relabelled and isinstance(inner := as_pipeline(model._members[0]), Pipeline):
        return inner.relabel(dict(zip(model._members[0].labels, model.targets, strict=True)))
    return Pipeline.around(model) if isinstance(model, Imported) and not model._foreign else model
