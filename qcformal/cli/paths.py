"""No command writes over one of its inputs, or writes two outputs to one file.

Every command gets this check, from the values of its parameters. A `Path` is an output unless its
parameter is named in `_READ`, so a new option is protected by default. Text with a file suffix,
such as a model's argument, is an input.
"""

import functools
import os
import stat
import sys
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

import typer

from qcformal.core.documents import PathLike
from qcformal.core.errors import InvalidValue

_READ = ("data", "distribution_file", "domain_file", "file", "paths", "replay")
_FOLDER = "folder"
"""The parameter for a folder of outputs, which its command makes."""


def check_every_command(app: typer.Typer) -> None:
    """Make each command check its files before it starts."""
    for command in app.registered_commands:
        if command.callback is not None:
            command.callback = _checking(command.callback)
    for group in app.registered_groups:
        if group.typer_instance is not None:
            check_every_command(group.typer_instance)


def _checking(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def checked(**parameters: Any) -> Any:
        inputs: list[PathLike] = []
        outputs: list[Path] = []
        folder = parameters.get(_FOLDER)
        for name, given in parameters.items():
            for value in given if isinstance(given, list) else [given]:
                if isinstance(value, Path) and name not in _READ:
                    outputs.append(value)
                elif isinstance(value, Path) or (isinstance(value, str) and Path(value).suffix):
                    inputs.append(value)
        for path in outputs:
            if folder is None or not path.is_relative_to(folder):
                _check_writable(path)
        check_distinct(outputs, inputs)
        return command(**parameters)

    return checked


def make_folder(folder: Path) -> None:
    """Make the folder for a command's outputs, unless it is there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidValue(f"cannot make the folder {folder}: {error.strerror}") from error


def _check_writable(path: Path) -> None:
    parent = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise InvalidValue(f"cannot write {path}: it is a folder")
    if not os.path.exists(path) and not os.path.isdir(parent):
        missing = parent if os.path.isdir(path.parent) else path.parent
        raise InvalidValue(f"cannot write {path}: there is no folder {missing}")


def check_distinct(outputs: Iterable[Path | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that is an input or another output, by whatever link or spelling.

    A command calls this itself only for files that its parameters do not name in the usual way.
    """
    taken = {_identity(path): f"the input {path}" for path in inputs if path}
    for path in filter(None, outputs):
        identity = _identity(path)
        if identity is not None and identity in taken:
            raise InvalidValue(
                f"cannot write {path}: this command also uses it, so that would replace "
                f"{taken[identity]}; name different files"
            )
        taken[identity] = f"the output {path}"


def _identity(path: PathLike) -> Hashable:
    """What all names of a file share. `None` for a pipe or a device, which has nothing to lose."""
    for name in (path, real := os.path.realpath(path)):
        try:
            found = os.stat(name)
        except OSError:
            continue
        stored = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)
        return (found.st_dev, found.st_ino) if stored else None
    return real.casefold() if sys.platform in ("darwin", "win32") else real
