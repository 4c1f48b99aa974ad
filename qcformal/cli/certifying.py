"""`--certificate`, which several commands share."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from qcformal.core.errors import InvalidValue

CertificateOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a certificate for `qcformal check`.")
]


def check_outputs(paths: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Before any work, refuse a file that cannot be written, or that is also used otherwise."""
    taken = {os.path.realpath(source) for source in inputs if source and Path(source).suffix}
    for path in filter(None, paths):
        if os.path.isdir(path) or not os.path.isdir(path.parent):
            cause = "it is a folder" if os.path.isdir(path) else f"there is no folder {path.parent}"
            raise InvalidValue(f"cannot write {path}: {cause}")
        if os.path.realpath(path) in taken:
            raise InvalidValue(f"cannot write {path}: this command also uses it for another file")
        taken.add(os.path.realpath(path))


def write_certificate(
    result: object, path: Path | None, timeout: float | None, *, quiet: bool
) -> dict[str, Any]:
    """Write the certificate, or say on standard error why not. Gives the fields for `--json`.

    The result stands either way, so a missing certificate is no error.
    """
    if path is None:
        return {}
    from qcformal.certificates import certify
    from qcformal.io.files import save

    sys.stdout.flush()
    try:
        save(certify(result, timeout=timeout), path)
    except InvalidValue as error:
        stale = "; the file that is there is not about this run" if os.path.exists(path) else ""
        print(f"warning: {path} was not written: {error}{stale}", file=sys.stderr)
        return {"certificate": None, "certificate_error": str(error)}
    if not quiet:
        print(f"Certificate written to {path}")
    return {"certificate": str(path)}
