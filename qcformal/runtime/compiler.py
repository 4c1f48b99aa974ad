"""A kernel's machine code: compiling it with numba, and keeping it in numba's cache on disk."""

import atexit
import hashlib
import os
import shutil
import tempfile
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock
import numba
from numba.core import event, sigutils
from numba.extending import register_jitable

from qcformal.runtime import intrinsics
from qcformal.runtime.helpers import HELPERS

_registered: set[Callable[..., Any]] = set()
_TEMPORARY = "-qcformal-temporary"


class _CacheMiss(Exception):
    """numba was about to compile."""


class _RefuseToCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self.dispatcher:
            raise _CacheMiss

    def on_end(self, ended: Any) -> None:
        """Only the start matters."""


class MachineCode:
    """One kernel's entry in the cache. What it gives may be called only while it lives.

    numba runs whatever its files hold. So a checksum is stored beside them, and files that do not
    match it count as missing.
    """

    def __init__(self, function: Any, signature: str, bare: bool) -> None:
        self._signature, self._bare = signature, bare
        self.disabled = bool(numba.config.DISABLE_JIT)
        if self.disabled:
            return
        for helper in HELPERS.keys() - _registered:
            register_jitable(**_options(HELPERS[helper]))(helper)
            _registered.add(helper)
        # numba notices a change to the kernel's own file only. With a digest of its helpers' files
        # in the name, stale machine code is never loaded.
        digest = _digest(map(Path, {intrinsics.__file__, *_files(function, set())}))
        self.name = f"{function.__qualname__}_{digest[:12]}"
        self._copy = types.FunctionType(function.__code__, function.__globals__, function.__name__)
        self._copy.__qualname__ = self.name
        try:
            self._dispatcher = self._new_dispatcher(cache=True)
        except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
            numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(_TEMPORARY)
            atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)
            self._dispatcher = self._new_dispatcher(cache=True)
        self._folder = Path(self._dispatcher.stats.cache_path)
        self._checksum = self._folder / f"{self.name}.sha256"
        self._lock = filelock.FileLock(self._folder / f"{self.name}.lock")

    @property
    def lasting(self) -> bool:
        """Whether the cache outlives this process."""
        return not self._folder.parent.name.endswith(_TEMPORARY)

    def load(self) -> Callable[..., Any] | None:
        """The compiled function, if the cache has it."""
        if self.disabled or not self._intact():
            return None
        refusal = event.install_listener("numba:compile", _RefuseToCompile(self._dispatcher))
        with suppress(_CacheMiss), refusal:
            return self._compile()
        return None

    def store(self) -> None:
        """See that the cache has it. Of several processes, one compiles and the others wait."""
        with self._lock:
            if self.load() is None:
                for path in () if self._intact() else self._cached_files():
                    path.unlink()
                self._compile()
                self._checksum.write_text(_digest(self._cached_files()))

    def being_compiled(self) -> bool:
        """Whether some process is storing it now."""
        try:
            with self._lock.acquire(blocking=False):
                return False
        except OSError as error:
            return isinstance(error, filelock.Timeout)

    def compile_uncached(self) -> Callable[..., Any]:
        """The compiled function, made in this process without the disk."""
        self._dispatcher = self._new_dispatcher(cache=False)
        return self._compile()

    def _new_dispatcher(self, *, cache: bool) -> Any:
        return numba.njit(cache=cache, nogil=True, **_options(self._bare))(self._copy)

    def _compile(self) -> Callable[..., Any]:
        dispatcher = self._dispatcher
        dispatcher.compile(self._signature)
        dispatcher.disable_compile()
        arguments, _ = sigutils.normalize_signature(self._signature)
        form: Callable[..., Any] = dispatcher.get_overload(arguments) if self._bare else dispatcher
        return form

    def _cached_files(self) -> list[Path]:
        return list(self._folder.glob(f"*.{self.name}-*.nb[ic]"))

    def _intact(self) -> bool:
        with suppress(OSError):
            return self._checksum.read_bytes() == _digest(self._cached_files()).encode()
        return False


def _digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


def _options(bare: bool) -> dict[str, Any]:
    # Nothing calls a kernel or a helper from C, and each wrapper for that takes time to compile.
    options = {"error_model": "numpy", "_nrt": False} if bare else {"_nrt": True}
    return {**options, "no_cfunc_wrapper": True}


def _files(function: Any, seen: set[Any]) -> Iterator[str]:
    """The source files of a function and of the helpers that it can reach."""
    seen.add(function)
    yield function.__code__.co_filename
    for value in function.__globals__.values():
        if isinstance(value, types.FunctionType) and value in HELPERS and value not in seen:
            yield from _files(value, seen)
