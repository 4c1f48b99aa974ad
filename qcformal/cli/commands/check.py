"""`qcformal check`: check a certificate. Other commands share `--certificate` from here."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from qcformal.cli.output import Exit, JsonOption, TimeoutOption, print_json
from qcformal.core.deadline import seconds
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


def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A certificate.")],
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> Exit:
    """Check a certificate without the engine, and say in words what it proves.

    The exit status is 0 if it is valid, whatever it proves, and 1 if it is not.

    Example: qcformal check proof.json
    """
    from qcformal import checker

    try:
        outcome, words = "valid", checker.check_file(file, timeout=seconds(timeout))
    except checker.Invalid as error:
        outcome, words = "invalid", str(error)
    except checker.OutOfTime as error:
        outcome, words = "unknown", str(error)
    except OSError as error:
        raise InvalidValue(f"cannot read {file}: {error.strerror}") from None
    if as_json:
        valid = None if outcome == "unknown" else outcome == "valid"
        print_json({"valid": valid, "statement" if valid else "reason": words})
    else:
        print(f"{outcome}: {words}")
    return {"valid": Exit.DONE, "invalid": Exit.DISAGREE, "unknown": Exit.UNKNOWN}[outcome]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(check)
