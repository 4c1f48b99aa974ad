"""The process that runs solvers. It is a script, and imports nothing of the package.

Each line in is a JSON list. `[key, kind, commands, closed]` deletes the solvers listed in `closed`,
and gives the commands to the solver `key`; its answer goes out as one JSON line. `[key]` interrupts
that solver for good, and gets no reply of its own.
"""

import json
import os
import queue
import sys
import threading
from contextlib import suppress
from typing import Any


class _Z3:
    """Runs SMT-LIB commands, and answers with what they print."""

    def __init__(self) -> None:
        import z3

        self._z3, self._context = z3, z3.Context()

    def interrupt(self) -> None:
        with suppress(self._z3.Z3Exception):
            self._context.interrupt()

    def run(self, commands: str) -> tuple[bool, str]:
        try:
            return True, self._z3.Z3_eval_smtlib2_string(self._context.ref(), commands)
        except self._z3.Z3Exception as error:
            return False, str(error)


class _Cadical:
    """Reads JSON: a list of clauses, or an object that asks for the start of a model."""

    def __init__(self) -> None:
        from pysat.solvers import Cadical153

        self._solver, self._interrupted = Cadical153(), False

    def interrupt(self) -> None:
        self._interrupted = True

    def run(self, commands: str) -> tuple[bool, str]:
        request = json.loads(commands)
        if isinstance(request, list):
            self._solver.append_formula(request)
            return True, ""
        while not self._interrupted:  # Between slices, the listening thread gets its turn.
            self._solver.conf_budget(200)
            outcome = self._solver.solve_limited(request["assumptions"])
            if outcome is not None:
                model = self._solver.get_model()[: request["variables"]] if outcome else None
                return True, json.dumps(model)
        return False, "canceled"


def _serve() -> None:
    solvers: dict[int, _Z3 | _Cadical] = {}
    requests: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            for line in sys.stdin.buffer:
                request = json.loads(line)
                if len(request) > 1:
                    requests.put(request)
                else:
                    with suppress(KeyError):
                        solvers[request[0]].interrupt()
        finally:
            os._exit(0)  # The caller is gone, perhaps killed: do not solve on without it.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        key, kind, commands, closed = requests.get()
        for old in closed:
            solvers.pop(old, None)
        if key not in solvers:
            solvers[key] = _Z3() if kind == "z3" else _Cadical()
        print(json.dumps(solvers[key].run(commands)), flush=True)


if __name__ == "__main__":
    try:
        _serve()
    except Exception as error:  # An ordinary exit would wait for the listening thread's lock.
        os._exit(2 if isinstance(error, MemoryError) else 1)
