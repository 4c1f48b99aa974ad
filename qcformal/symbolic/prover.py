"""z3 in a process of its own.

On nonlinear problems z3 can overrun its time limit and ignore an interrupt. A process can always
be ended, and leaves no thread that computes on.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import sympy

from qcformal.core.deadline import Deadline, run_stoppable
from qcformal.core.errors import InternalError, TimedOut
from qcformal.core.numbers import exact


class Prover:
    """Decides SMT-LIB scripts over the reals. Use it in a `with` block."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _close(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            process.kill()
            with contextlib.suppress(BrokenPipeError), process:
                pass  # Leaving the block closes the pipes and collects the exit status.

    def solve(
        self,
        script: str,
        names: Sequence[str],
        tactic: str,
        seed: int,
        deadline: Deadline,
    ) -> tuple[str, dict[str, Any]]:
        """`sat`, `unsat` or `unknown`; with `sat`, a sympy number for each name.

        A seed other than 0 shuffles z3's order of variables.
        """
        if deadline.expired():
            return "unknown", {}
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        process = self._process
        request = {"script": script, "names": names, "tactic": tactic, "seed": seed}

        def exchange() -> str:
            if process.stdin is None or process.stdout is None:
                raise InternalError("the z3 process has no pipes")
            with contextlib.suppress(BrokenPipeError):
                print(json.dumps(request), file=process.stdin, flush=True)
            return process.stdout.readline()

        try:
            (line,) = run_stoppable([exchange], process.kill, deadline)
        except TimedOut:
            line = ""
        if not line:  # The time is up, or z3 crashed or ran out of memory.
            self._close()
            if process.returncode == 1 and not deadline.expired():
                raise InternalError("the z3 process failed; check that z3-solver is installed")
            return "unknown", {}
        reply = json.loads(line)
        if reply["status"] == "error":
            raise InternalError(f"z3 refused a query: {reply['message']}")
        return reply["status"], {name: _number(v) for name, v in reply.get("values", {}).items()}


def _number(value: str | dict[str, Any]) -> Any:
    if isinstance(value, str):
        return sympy.Rational(exact(value))
    coefficients = [_number(c) for c in reversed(value["coefficients"])]
    roots = sympy.Poly(coefficients, sympy.Symbol("t")).sqf_part().real_roots()
    return roots[value["root"]]
