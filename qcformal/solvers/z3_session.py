"""Conversations with z3 in SMT-LIB, under a time limit that holds.

z3 sometimes ignores an interrupt, and only a process can be stopped for certain. So each thread has
one child process, started on first use, in which each `Session` has a z3 context of its own. A
session that loses its context through no fault of its own replays its commands, so its answers
never depend on other sessions.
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

from qcformal.core.deadline import Deadline, run_stoppable
from qcformal.core.errors import InternalError, Undecided
from qcformal.core.numbers import Number
from qcformal.solvers.smtlib import read_values

# A context takes about 20 MB, and grows with use.
_LIVE_CONTEXTS = 24
_LIFETIME_REQUESTS = 500
_LIFETIME_CHARACTERS = 10_000_000

_keys = itertools.count()
_local = threading.local()


def _end(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.wait()
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError, ValueError):
            assert pipe is not None
            pipe.close()


class _Worker:
    """The child process. `live` lists the keys of its contexts, least recently used first."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("z3_worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
            start_new_session=True,  # Ctrl-C at a terminal is for the caller alone.
        )
        self.end = weakref.finalize(self, _end, self._process, os.getpid())
        self.live: dict[int, weakref.ref[Session]] = {}
        self._answered = False

    @property
    def running(self) -> bool:
        return self.end.alive and self._process.poll() is None

    def _send(self, *request: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # If the process is gone, its reply is missing too.
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def _stale(self) -> list[int]:
        """Forget the contexts that no session holds, and the oldest beyond the limit."""
        held = [key for key, ref in self.live.items() if (s := ref()) and s.key == key]
        stale = sorted(self.live.keys() - held[-_LIVE_CONTEXTS:])
        for key in stale:
            del self.live[key]
        return stale

    def run(self, session: "Session", commands: str, deadline: Deadline) -> str:
        key, replies = session.key, []

        def exchange() -> None:
            assert self._process.stdout is not None
            self._send(key, commands, stale)
            replies.append(self._process.stdout.readline())

        try:
            self.live.pop(key, None)
            self.live[key] = weakref.ref(session)
            stale = self._stale()
            run_stoppable([exchange], lambda: self._send(key), deadline)
        finally:
            if not (replies and replies[0].endswith(b"\n")):
                self.end()
        if not self.end.alive:
            if not self._answered and self._process.returncode == 1:
                raise InternalError(f"z3 does not start; try: {sys.executable} -c 'import z3'")
            raise Undecided("the z3 process ended, perhaps for lack of memory")
        self._answered = True
        succeeded, output = json.loads(replies[0])
        if not succeeded:
            fault = Undecided if "memory" in output or "canceled" in output else InternalError
            raise fault(f"z3 said: {output[:300]}")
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


class Session:
    """Fixed declarations and assertions, and one query at a time on top of them."""

    def __init__(self, preamble: str) -> None:
        self._preamble = preamble
        self._restart()

    def _restart(self) -> None:
        self.key = next(_keys)
        self._history: list[str] = []
        self._pending = [self._preamble, "(push 1)"]
        self._characters = 0
        self._broken = False

    def begin(self) -> None:
        """Drop the previous query's assertions. A worn or interrupted context is replaced."""
        worn = len(self._history) > _LIFETIME_REQUESTS or self._characters > _LIFETIME_CHARACTERS
        if self._broken or worn or not self._history:
            self._restart()
        else:
            self._pending = ["(pop 1)(push 1)"]

    def add(self, *commands: str) -> None:
        """Add commands to the current query. They are sent with the next check."""
        self._pending += commands

    def _run(self, command: str, deadline: Deadline) -> str:
        deadline.check()
        worker, commands = _worker(), "\n".join([*self._pending, command])
        self._broken = True
        if self.key not in worker.live:
            self.key = next(_keys)  # Another thread's process may hold an older state.
            for earlier in self._history:
                worker.run(self, earlier, deadline)
        output = worker.run(self, commands, deadline)
        self._history.append(commands)
        self._characters += len(commands)
        self._pending = []
        self._broken = False
        return output

    def solve(self, terms: list[str], deadline: Deadline) -> list[Number] | None:
        """The values of these names in a model, or `None` if there is none. Raises `Undecided`."""
        status = self._run("(check-sat)", deadline).strip()
        if status == "unsat":
            return None
        if status != "sat":
            self._broken = True
            raise Undecided(f"z3 answered {status!r}")
        return read_values(self._run(f"(get-value ({' '.join(terms)}))", deadline)) if terms else []
