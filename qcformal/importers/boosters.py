"""What the importers of XGBoost, LightGBM, CatBoost and ONNX trees share.

These libraries follow the indices in a model file unchecked. So a file is read and checked here
first, and the library is given only what has passed.
"""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from qcformal.core.errors import Error, InvalidType, InvalidValue, shown
from qcformal.importers.probes import Rounding, check_predictions
from qcformal.models.imported import Ensemble
from qcformal.models.imported.base import predictions
from qcformal.models.imported.building import Interval, float32_interval
from qcformal.points import Floats

Predict: TypeAlias = Callable[[Floats], Any]

FLOAT32, FLOAT64 = 2.0**-24, 2.0**-53
"""The relative error u of one operation. A sigmoid first exceeds 1/2 above 3u/2, and a softmax
cannot tell scores apart that lie within u/2."""
MAX_CLASSES = 10_000
MAX_DEPTH = 5_000

cast_interval = lru_cache(maxsize=2**14)(float32_interval)


class Replay:
    """A library's `predict`, which `start` makes at the first call and again after pickling."""

    def __init__(self, start: Callable[[], Predict]) -> None:
        self._start = start

    def __reduce__(self) -> tuple[Any, ...]:
        return Replay, (self._start,)

    @cached_property
    def _predict(self) -> Predict:
        return self._start()

    def predict(self, rows: Floats) -> Any:
        """The label of each row."""
        return self._predict(rows) if len(rows) else []


def confirmed(model: Ensemble, replay: Any, name: str, own: Predict | None = None) -> Ensemble:
    """The model with its replay, once it matches that, or the user's `own` object if given."""
    library = replay if own is None else SimpleNamespace(predict=own)
    check_predictions(model, partial(predictions, library), name, Rounding())
    return model.replayed_by(replay)


def from_booster(value: object) -> Ensemble | None:
    """The exact model of an object of XGBoost, LightGBM or CatBoost. `None` for anything else."""
    for kind in type(value).__mro__:
        if (home := kind.__module__.partition(".")[0]) in ("xgboost", "lightgbm", "catboost"):
            model: Ensemble = importlib.import_module(f"{__package__}.{home}").from_object(value)
            return model
    return None


def installed(library: str) -> Any:
    """The library, or `None`."""
    try:
        return importlib.import_module(library)
    except ImportError:
        return None


def class_name(value: Any, library: str, accepted: tuple[str, ...]) -> str:
    """The name of one of the library's own classes. A subclass may predict otherwise."""
    kind = type(value)
    ours = kind.__module__.partition(".")[0] == library
    if not ours or kind.__name__ not in accepted:
        raise InvalidType(
            f"cannot import a {'' if ours else f'{kind.__module__}.'}{kind.__name__}; of "
            f"{library}, the classifiers that can be imported are {', '.join(accepted)}"
        )
    for name in vars(value):
        if callable(getattr(kind, name, None)):
            raise InvalidValue(f"the {kind.__name__} replaces its own method {name!r}")
    return kind.__name__


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a missing field, or a value of the wrong sort, as damage to the model."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            yield
    except Error:
        raise
    except KeyError as error:
        raise InvalidValue(f"the {name} is damaged: it lacks {shown(error.args[0])}") from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise InvalidValue(f"the {name} is damaged: {str(error)[:200]}") from None
    except RecursionError:
        raise InvalidValue(f"the {name} is nested too deeply") from None


def require(condition: object, otherwise: str) -> None:
    """Within `reading`, report damage unless the condition holds."""
    if not condition:
        raise ValueError(otherwise)


def known(part: Any, names: str, where: str) -> Any:
    """A part of a model, unless it has a field in use beyond these names."""
    require(isinstance(part, Mapping), f"{where} is {shown(part)}, which has no fields")
    for name in sorted(part.keys() - names.split()):
        if (value := part[name]) is not None and not (hasattr(value, "__len__") and not len(value)):
            raise InvalidValue(
                f"cannot import a model with {shown(name)} in {where}: the importer does not know "
                "its effect on predict"
            )
    return part


def column(part: Any, name: str, dtype: Any, size: int | None = None) -> Any:
    """A field that lists numbers: whole ones for an integer `dtype`, and perhaps `size`."""
    array, whole = np.asarray(part[name]), np.issubdtype(dtype, np.integer)
    numeric = not array.size or array.dtype.kind in ("biu" if whole else "iuf")
    require(array.ndim == 1 and numeric, f"{name} must list {'whole ' * whole}numbers")
    require(size in (None, len(array)), f"{name} has {len(array)} entries, not {size}")
    return array.astype(dtype)


def within(array: Any, low: int, end: int, name: str) -> Any:
    """Whole numbers, once they all lie in range(low, end)."""
    array = np.asarray(array)
    if (outside := array[(array < low) | (array >= end)]).size:
        raise ValueError(f"{name} has {outside[0]}, outside {low} to {end - 1}")
    return array


def runs(codes: Iterable[int]) -> list[Interval]:
    """The numbers that round down to one of these codes."""
    found: list[Interval] = []
    for code in sorted(set(codes)):
        low = found.pop().low if found and found[-1].high == code else float(code)
        found.append(Interval(low, code + 1.0, False, True))
    return found


def with_missing(left: Iterable[Interval], hole: Interval, missing_left: bool) -> list[Interval]:
    """The numbers that go left, if those in `hole` follow the missing values."""
    if missing_left:
        return [*left, hole]
    parts = []
    for low, high, low_open, high_open in left:
        top, closed = min((high, not high_open), (hole.low, hole.low_open))
        bottom, is_open = max((low, low_open), (hole.high, not hole.high_open))
        parts += [
            Interval(low, top, low_open, not closed),
            Interval(bottom, high, is_open, high_open),
        ]
    return parts
