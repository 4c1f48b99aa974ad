"""Checking a whole certificate, and the command line of a copied checker."""

import argparse
import os
import sys
import traceback
from typing import Any

from .dimensions import check_dimensions
from .games import check_game
from .queries import check_query
from .reading import MAX_BYTES, Invalid, OutOfTime, TooLarge, limited, parse, require, shown, tag

FORMAT = 1
_CLAIMS = {"query": check_query, "dimension": check_dimensions, "game": check_game}


def check(content: bytes, *, timeout: float | None = None) -> str:
    """What the JSON text of a certificate proves, in words. Raises `Invalid` or `OutOfTime`."""
    try:
        with limited(timeout):
            document: Any = parse(content)
            tag(document, "the file", "kind", ["certificate"])
            version = document.get("format", FORMAT)
            known = type(version) is int and version == FORMAT
            require(known, f"it has format {shown(version)}, and this checker reads {FORMAT}")
            claim = tag(document, "the certificate", "claim", _CLAIMS)
            return "\n".join(_CLAIMS[claim](document))
    except (RecursionError, MemoryError):
        raise TooLarge("it is too large, or nested too deeply, to check") from None


def check_file(path: str | os.PathLike[str], *, timeout: float | None = None) -> str:
    """`check` for a file. Also raises `OSError`."""
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    return check(content, timeout=timeout)


def main() -> int:
    """Exit status: 0 valid, 1 invalid, 2 bad input, 3 out of time, 4 a fault of the checker."""
    parser = argparse.ArgumentParser("checker", description="Check a qcformal certificate.")
    parser.add_argument("file")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="give up after this long")
    arguments = parser.parse_args()
    if arguments.timeout is not None and not arguments.timeout >= 0:
        parser.error("--timeout must be at least 0")
    try:
        print(f"valid: {check_file(arguments.file, timeout=arguments.timeout)}")
    except Invalid as error:
        print(f"invalid: {error}")
        return 1
    except OSError as error:
        print(f"error: cannot read {arguments.file}: {error.strerror}", file=sys.stderr)
        return 2
    except OutOfTime as error:
        print(f"unknown: {error}")
        return 3
    except KeyboardInterrupt:
        return 130
    except Exception:  # A crash must not read as "invalid", whose status Python would give it.
        traceback.print_exc()
        return 4
    return 0
