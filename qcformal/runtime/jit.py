"""Kernels: plain Python functions that numba compiles once they are worth it.

A function marked `@kernel` runs interpreted or compiled, with the same result, and `Kernel` alone
decides which. It may call functions marked `@helper`, and `popcount`, `lowest_bit` and `stopped`.

A kernel is interpreted until that has cost about as much as loading it from numba's cache would.
If the cache lacks it, a child process compiles it, while the work here goes on interpreted.
"""

import atexit
import importlib
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from qcformal.runtime.deadline import NEVER, Deadline, clock_stopped, run_stoppable
from qcformal.runtime.helpers import bare_helper, helper, lowest_bit, popcount, stopped

if TYPE_CHECKING:  # Both are imported on first use, since numba is slow to import.
    from qcformal.runtime.child import Child
    from qcformal.runtime.compiler import MachineCode

__all__ = ["KERNELS", "Flag", "Form", "Kernel", "kernel", "load_all"]
__all__ += ["bare_helper", "helper", "lowest_bit", "popcount", "stopped"]

T = TypeVar("T")
Form: TypeAlias = Callable[..., Any]
Flag: TypeAlias = NDArray[np.uint8]

# All in seconds.
_PATIENCE = 0.3  # Interpreted work that is worth importing numba for.
_SHORT_PATIENCE = 0.001  # Once numba is loaded, one more kernel costs little.
_LONGEST_STEP = 0.25  # Interpreted code must look at its flag this often, or it cannot be stopped.
_POLL = 0.05
_NOTICEABLE = 2.0

_MAX_COMPILERS = 4  # One kernel is a quarter of the work or more.

KERNELS: list["Kernel"] = []
_compilers: dict[str, "Child"] = {}  # By the module whose kernels each compiles.
_lock = threading.RLock()
_patience, _announced = _PATIENCE, False

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_compilers.clear)


class Kernel:
    """A function with a numba signature. `python` is as written, `native` is set once loaded."""

    def __init__(self, function: Form, signature: str, bare: bool, eager: bool = False) -> None:
        self.python, self.signature, self.bare = function, signature, bare
        self._eager = eager
        self.native: Form | None = None
        self._code: MachineCode | None = None
        self._spent = self._next_look = self._missed_at = 0.0
        self._child_failed = False
        KERNELS.append(self)

    def pick(self, cost: float, deadline: Deadline = NEVER) -> Form:
        """The form for one short call, of work that takes about `cost` seconds interpreted."""
        if self.native is None:
            if deadline is NEVER and self._spent + cost < _patience:  # The usual case, kept short.
                self._spent += cost
            elif self._should_load(cost, deadline):
                self._load()
        return self.native or self.python

    def run(
        self,
        *jobs: Callable[[Form, Flag], T],
        deadline: Deadline,
        step: float = 0.0,
        compilable: bool = True,
    ) -> list[T]:
        """Run long jobs in threads, where the deadline and Ctrl-C can stop them.

        A job gets the form to call, and the flag for it to poll. Interpreted jobs are stopped and
        run again once the compiled form can be had. If they would take long between two polls,
        `step` seconds, they wait for it instead.
        """
        flag, last = np.zeros(1, dtype=np.uint8), 0.0

        def call(job: Callable[[Form, Flag], T], form: Form) -> T:
            with np.errstate(all="ignore"):  # As in compiled code, where hashes wrap around.
                return job(form, flag)

        def look() -> None:
            nonlocal last
            before, last = last, time.monotonic()
            if self.native is not None or self._should_load(last - before, deadline):
                flag.fill(1)

        while True:
            form = self.python
            if compilable:
                form = self.compiled(deadline) if step > _LONGEST_STEP else self.pick(0, deadline)
            meanwhile, last = look if compilable and form is self.python else None, time.monotonic()
            calls = [partial(call, job, form) for job in jobs]
            results = run_stoppable(calls, partial(flag.fill, 1), deadline, meanwhile=meanwhile)
            if not flag[0]:
                self._spent += time.monotonic() - last
                return results
            flag.fill(0)

    def compiled(self, deadline: Deadline = NEVER) -> Form:
        """Wait for the compiled form, or raise `TimedOut`. If numba is off, this is `python`."""
        while self.native is None and self._next_look < math.inf:
            deadline.check()
            if self.pick(_PATIENCE) is self.python:
                time.sleep(_POLL)
        return self.native or self.python

    def _should_load(self, cost: float, deadline: Deadline) -> bool:
        """Count interpreted work. If the kernel is worth having, is it time to look for it?"""
        self._spent += cost
        if self._spent < _patience and (deadline is NEVER or self._spent < deadline.remaining()):
            return False
        if (now := time.monotonic()) < self._next_look or deadline.expired():
            return False
        if self._child_failed:  # Compiling here cannot be stopped.
            return not deadline.limited
        if self._code is None or _child_is_done(self.python.__module__, self._code):
            return True
        self._next_look = now + _POLL
        if min(self._spent, now - self._missed_at) > _NOTICEABLE:
            _announce()
        return False

    def _load(self) -> None:
        global _patience
        with _lock:
            if self.native is not None:
                return
            if self._child_failed:  # This also shows the error, if there is one.
                _announce()
                self.native = self._machine_code().compile_uncached()
            else:
                first = self._code is None
                with clock_stopped():
                    code = self._machine_code()
                    self.native = code.load()
                _patience, self._missed_at = _SHORT_PATIENCE, time.monotonic()
                if self.native is None and not code.disabled:
                    # A child that ended just now may have stored it, so one more look is due.
                    self._child_failed = _child_is_done(self.python.__module__, code) and not first
                    return
            self._next_look = math.inf
            if self.native is not None:
                for other in KERNELS:
                    other._load_if_eager()

    def _load_if_eager(self) -> None:
        """One look in the cache. After a miss, the kernel waits for work like any other."""
        if self._eager and self._code is None:
            self._eager = False
            with clock_stopped():
                self.native = self._machine_code().load()
            if self.native is None:
                self._code = None

    def _machine_code(self) -> "MachineCode":
        from qcformal.runtime.compiler import MachineCode

        self._code = self._code or MachineCode(self.python, self.signature, self.bare)
        return self._code


def load_all(kernels: Iterable[Kernel], deadline: Deadline = NEVER) -> None:
    """Wait for the compiled form of each kernel, with a compiler on each core."""
    kernels = sorted(kernels, key=lambda each: each.bare)  # The others tend to take longest.
    with _lock:
        for each in kernels:
            deadline.check()
            if each._code is None:
                each._load()
        missing = [each for each in kernels if each._next_look < math.inf]
        modules = list(dict.fromkeys(each.python.__module__ for each in missing))
        modules = [module for module in modules if module not in _compilers]
        for _ in range(min(len(modules), os.cpu_count() or 1, _MAX_COMPILERS)):
            _start_compiler(modules, missing[0]._machine_code().lasting)
    for each in kernels:
        each.compiled(deadline)


def _child_is_done(module: str, code: "MachineCode") -> bool:
    """Whether a child has ended its work on a module. It is started when its turn has come."""
    with _lock:
        if module not in _compilers:
            if any(child.running for child in _compilers.values()) or code.being_compiled():
                return False
            _start_compiler([module], code.lasting)
        return module not in _compilers or not _compilers[module].running


def _start_compiler(modules: list[str], lasting: bool) -> None:
    from qcformal.runtime.child import Child

    with suppress(OSError):
        child = Child()
        _compilers.update(dict.fromkeys(modules, child))
        child.finish(partial(_fill_cache, *modules))
        # Of several children on the same modules, only the last is in `_compilers`.
        atexit.register(_leave_to_finish if lasting else Child.kill, child)


def _fill_cache(*modules: str, whole: bool = True) -> None:
    """In a child. It first does the kernels that no other process is busy with."""
    from qcformal.runtime.child import Child

    codes = []
    for module in modules:
        importlib.import_module(module)
        codes += [each._machine_code() for each in KERNELS if each.python.__module__ == module]
    try:
        if whole:
            from qcformal.runtime.linker import link_whole

            link_whole({code.name for code in codes})
        while codes:
            code = next((each for each in codes if not each.being_compiled()), codes[0])
            code.store()
            codes.remove(code)
    except Exception:  # numba's internals may have changed, so let it compile in its own way.
        if not whole:
            raise
        Child().call(partial(_fill_cache, *modules, whole=False))


def _leave_to_finish(compiler: "Child") -> None:
    """At exit. Otherwise, no number of short runs would ever fill the cache."""
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        compiler.release()


def _announce() -> None:
    global _announced
    with suppress(AttributeError, OSError, ValueError):  # Standard error may be missing or closed.
        if not _announced and sys.stderr.isatty():
            _announced = True
            note = "compiling, which can take a minute; later runs use the result"
            print(f"qcformal: {note}", file=sys.stderr)


def kernel(
    signature: str, *, bare: bool = False, eager: bool = False
) -> Callable[[Callable[..., Any]], Kernel]:
    """Mark an entry point. It is compiled without the GIL, and cached on disk.

    A `bare` kernel allocates nothing, and is called without a check of its argument types, which
    saves a few hundred nanoseconds a call. Its caller must pass exactly the declared types.

    An `eager` one is loaded along with any other. That is for the small kernels of a single query,
    whose loading would otherwise cost more than a thousand queries do.
    """
    return lambda function: Kernel(function, signature, bare, eager)
