"""The errors that the library raises. Each derives from `Error` and pickles."""

import importlib
import reprlib
from types import ModuleType


class Error(Exception):
    """The base of every error that qcformal raises."""


class InvalidValue(Error, ValueError):
    """An argument, or a part of a file, has a value that cannot be used."""


class InvalidType(Error, TypeError):
    """An argument has the wrong type."""


class LimitExceeded(InvalidValue):
    """The request is beyond a stated limit on size."""


class NotExact(Error, ValueError):
    """An exact value was read from bounds that do not meet."""


class BudgetExceeded(Error):
    """An oracle or a black box was asked more often than its budget allows."""


class MissingExtra(Error, ImportError):
    """An optional dependency is not installed."""


class InternalError(Error, RuntimeError):
    """A result failed the library's own check. This is a bug, and never a verdict."""


class Undecided(Error):
    """A search gave up. Public calls turn this into `unknown` or into wider bounds."""


class TimedOut(Undecided):
    """The time limit passed. Only a call that has no bounds to widen lets this reach its caller."""


def shown(value: object) -> str:
    """A short form of a bad value, for an error message."""
    try:
        return reprlib.repr(value.item() if getattr(value, "ndim", None) == 0 else value)  # type: ignore[attr-defined]
    except ValueError:  # Python refuses to print an integer of several thousand digits.
        return f"a huge {type(value).__name__}"


# The packages of each extra that is not named for its only one.
_PACKAGES = {
    "sklearn": "scikit-learn skops",
    "onnx": "onnx onnxruntime",
    "excel": "python-calamine",
    "dask": "distributed",
}


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"this needs {module}, which comes with the {extra!r} extra. "
            f"Run: pip install {_PACKAGES.get(extra, extra)} "
            f'(or, in a checkout of qcformal: pip install ".[{extra}]")'
        ) from error
