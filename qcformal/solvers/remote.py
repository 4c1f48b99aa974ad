"""Solvers in a child process, under a time limit that holds.

A solver can ignore an interrupt for long, and only a process can be stopped for certain. So each
thread has one child process, started on first use, in which each `Remote` has a solver of its own.
One that loses its solver through no fault of its own replays its commands, so its answers never
depend on the others.
"""

import itertools
import json
import os
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from qcformal.core.deadline import Deadline, run_stoppable
from qcformal.core.errors import InternalError, Undecided

# A z3 context takes about 20 MB, and grows with use.
_LIVE_SOLVERS = 24
_LIFETIME_REQUESTS = 500
_LIFETIME_CHARACTERS = 10_000_000

_keys = itertools.count()
_local = threading.local()


def _end(process: "subprocess.Popen[bytes]", owner: int) -> None:
    pipes: list[Any] = [process.stdin, process.stdout]
    if os.getpid() == owner:
        process.kill()
        process.wait()
    else:  # After a fork, a thread that no longer exists may hold the lock of a buffer.
        pipes = [pipe.raw for pipe in pipes]
    for pipe in pipes:
        with suppress(OSError, ValueError):
            pipe.close()


class _Worker:
    """The child process. `live` lists the keys of its solvers, least recently used first."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
            start_new_session=True,  # Ctrl-C at a terminal is for the caller alone.
        )
        self.end = weakref.finalize(self, _end, self._process, os.getpid())
        self.live: dict[int, weakref.ref[Remote]] = {}

    @property
    def running(self) -> bool:
        return self.end.alive and self._process.poll() is None

    def _send(self, *request: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # If the process is gone, its reply is missing too.
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def _stale(self) -> list[int]:
        """Forget the solvers that nobody holds, and the oldest beyond the limit."""
        held = [key for key, ref in self.live.items() if (s := ref()) and s.key == key]
        stale = sorted(self.live.keys() - held[-_LIVE_SOLVERS:])
        for key in stale:
            del self.live[key]
        return stale

    def run(self, remote: "Remote", commands: str, deadline: Deadline) -> str:
        key = remote.key
        replies: list[bytes] = []

        def exchange() -> None:
            assert self._process.stdout is not None
            self._send(key, remote.kind, commands, stale)
            replies.append(self._process.stdout.readline())

        try:
            self.live.pop(key, None)
            self.live[key] = weakref.ref(remote)
            stale = self._stale()
            run_stoppable([exchange], lambda: self._send(key), deadline)
        finally:
            if not (replies and replies[0].endswith(b"\n")):
                self.end()
        if not self.end.alive:
            if self._process.returncode == 1:
                raise InternalError(f"the {remote.kind} process failed; is the solver installed?")
            raise Undecided(f"the {remote.kind} process ended, perhaps for lack of memory")
        succeeded, output = json.loads(replies[0])
        if not succeeded:
            fault = Undecided if "memory" in output or "canceled" in output else InternalError
            raise fault(f"{remote.kind} said: {output[:300]}")
        return str(output)


def _worker() -> _Worker:
    worker: _Worker | None = getattr(_local, "worker", None)
    if worker is None or not worker.running:
        worker = _local.worker = _Worker()
    return worker


def _forget_worker() -> None:
    """After a fork, the process belongs to the parent."""
    if (worker := vars(_local).pop("worker", None)) is not None:
        worker.end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_worker)


class Remote:
    """A solver of a `kind` that `worker.py` knows, which first runs the commands of `preamble`."""

    def __init__(self, kind: str, preamble: list[str]) -> None:
        self.kind = kind
        self._preamble = preamble
        self._restart()

    def _restart(self) -> None:
        self.key = next(_keys)
        self._history: list[str] = []
        self._characters = 0
        self.broken = False

    def renew(self) -> None:
        """Between queries, go back to the preamble if the solver is worn or was interrupted."""
        worn = len(self._history) > _LIFETIME_REQUESTS or self._characters > _LIFETIME_CHARACTERS
        if self.broken or worn:
            self._restart()

    def run(self, commands: str, deadline: Deadline) -> str:
        """The solver's answer. Raises `Undecided`, after which `renew` must be called."""
        deadline.check()
        worker = _worker()
        self.broken = True
        if self.key not in worker.live:
            self.key = next(_keys)  # Another thread's process may hold an older state.
            for earlier in (*self._preamble, *self._history):
                deadline.check()
                worker.run(self, earlier, deadline)
        output = worker.run(self, commands, deadline)
        self._history.append(commands)
        self._characters += len(commands)
        self.broken = False
        return output
