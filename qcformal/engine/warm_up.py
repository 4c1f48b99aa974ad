"""Compiling ahead of need."""

import importlib
from contextlib import suppress

from qcformal.core.errors import TimedOut
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.jit import KERNELS, load_all


def warm_up(*, timeout: float | None = None) -> None:
    """Compile or load the kernels of the oracle and the learners now, so no later query is slow.

    This is never required: a kernel is interpreted until it has enough work, and gives the same
    answers either way. With an empty cache it takes minutes.

    Parameters
    ----------
    timeout : float, optional
        Seconds to wait, after which compilation goes on in the background.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.warm_up()  # doctest: +SKIP
    """
    deadline = Deadline(timeout)
    for name in (
        "engine.conjunctions",
        "engine.ensembles",
        "engine.networks.binarised",
        "engine.networks.search",
        "learning.stretch",
    ):
        importlib.import_module(f"qcformal.{name}")
    parts = tuple(f"qcformal.{part}." for part in ("points", "models", "engine", "learning"))
    with suppress(TimedOut):
        load_all([each for each in KERNELS if each.python.__module__.startswith(parts)], deadline)
