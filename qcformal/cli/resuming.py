"""When two starts of a command over a table are the same run, so that one may resume the other."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from qcformal.core.documents import read_bytes
from qcformal.core.version import __version__
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.io.tables import Table
from qcformal.models import Model

_NOT_ABOUT_ROWS = (
    "output",
    "plot",
    "worst",
    "fail_above",
    "jobs",
    "scheduler",
    "json",
    "slice_by",
    "folder",
)
"""Every other parameter counts, so a new option never mixes the rows of two runs."""


def fingerprint(
    parameters: Mapping[str, Any],
    models: Iterable[tuple[str, Model]],
    table: Table,
    ball: Perturbation,
    domain: Domain | None,
) -> bytes:
    """A digest of the version, the options, and the content of the models, the set and the data.

    Each model comes with the argument that it was read from.
    """

    def parts() -> Iterator[bytes]:
        options = {name: v for name, v in parameters.items() if name not in _NOT_ABOUT_ROWS}
        limits = domain and domain.to_dict()
        yield ascii((__version__, sorted(options.items()), ball.to_dict(), limits)).encode()
        yield ascii((table.names, table.ids, table.points.shape, table.points.dtype)).encode()
        exact = table.points.dtype.hasobject  # Its bytes would be addresses.
        yield ascii(table.points.tolist()).encode() if exact else table.points.tobytes()
        if table.raw is not None:
            yield ascii((table.raw.limits, [c.tolist() for c in table.raw.table.values])).encode()
        for argument, model in models:
            is_file = os.path.isfile(argument)
            yield read_bytes(argument) if is_file else b""
            # An estimator's file says more than the model does, and is quicker to read.
            yield b"" if is_file and model.imported else ascii(model.to_dict()).encode()

    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts())).digest()
