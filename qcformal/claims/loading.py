"""Finding the claims in files and folders. These are Python programs, and are run."""

import re
import sys
import traceback
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import NoReturn, TypeVar

from qcformal.claims.definition import Claim
from qcformal.claims.sources import read_source
from qcformal.claims.statements import Statement
from qcformal.core.documents import PathLike, as_path
from qcformal.core.errors import InvalidValue

_T = TypeVar("_T")


class BrokenFile:
    """Stands as the check of a file that could not be run, so that the others still are."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __call__(self) -> NoReturn:
        raise InvalidValue(self.reason)


def claims_of(module: ModuleType) -> list[Claim]:
    """The claims that a module names, directly or in a list, each once."""
    return _named(module, Claim)


def _named(module: ModuleType, kind: type[_T]) -> list[_T]:
    values = (
        entry
        for value in vars(module).values()
        for entry in (value if isinstance(value, list | tuple) else [value])
    )
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))


def explain(error: BaseException) -> str:
    """An error in one line, with the last place outside the libraries that it passed through."""
    library = (sys.prefix, sys.base_prefix, str(Path(__file__).parent.parent), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(library)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def _in_order(path: Path) -> list[str | int]:
    """lemma_3 comes before lemma_22."""
    return [int(s) if i % 2 else s for i, s in enumerate(re.split(r"([0-9]+)", str(path)))]


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        files = path.rglob("*.py")
        shown = (f for f in files if not any(p[0] in "._" for p in f.relative_to(path).parts))
        return sorted(shown, key=_in_order)
    if not path.exists():
        raise InvalidValue(f"there is no file or folder {path}")
    if path.suffix != ".py":
        raise InvalidValue(f"{path} is not a Python file; claims are written in .py files")
    return [path]


def load_claims(*paths: PathLike) -> list[Claim]:
    """The claims in these files and folders. In a folder, names that start with `_` are skipped.

    The files are run. One may import the modules beside it.

    Parameters
    ----------
    *paths : str or Path
        Python files, or folders of them.

    Returns
    -------
    list of Claim
        A file that fails to run gives a claim that reports this.

    Raises
    ------
    InvalidValue
        If a path does not exist, or is a file that does not end in `.py`.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import claims
    >>> import pathlib, tempfile
    >>> code = "import qcformal as qc; one = qc.claims.claim('one', '1 < 2')(lambda: 1 < 2)"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "mine.py").write_text(code)
    ...     claims.load_claims(folder)
    [<Claim one: 1 < 2>]
    """
    return [entry for entry in load(*paths) if isinstance(entry, Claim)]


def load(*paths: PathLike) -> list[Claim | Statement]:
    """As `load_claims`, with the statements that the files name."""
    files = {file.resolve(): file for path in paths for file in _files(as_path(path))}
    found: list[Claim | Statement] = []
    for path in files.values():
        try:
            with redirect_stdout(sys.stderr):
                source, module = read_source(path)
        except (Exception, SystemExit) as error:
            found.append(Claim(str(path), "This file can be run.", BrokenFile(explain(error))))
            continue
        # A claim that one file imports from another belongs to the other.
        others = {other for _, other, _ in source.files[1:] if Path(other).resolve() in files}
        found += [
            replace(claim, origin=source)
            for claim in claims_of(module)
            if getattr(getattr(claim.check, "__code__", None), "co_filename", "") not in others
        ]
        found += _named(module, Statement)
    return found
