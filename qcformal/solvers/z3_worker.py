"""The process that runs z3. It is a script, and imports nothing of the package.

Each line in is a JSON list. `[key, commands, closed]` deletes the contexts listed in `closed`, and
runs SMT-LIB commands in the context `key`; what they print goes out as one JSON line. `[key]`
interrupts that context, and gets no reply of its own.
"""

import json
import os
import queue
import sys
import threading
from contextlib import suppress
from typing import Any


def _serve() -> None:
    import z3

    contexts: dict[int, Any] = {}
    requests: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            for line in sys.stdin.buffer:
                request = json.loads(line)
                if len(request) > 1:
                    requests.put(request)
                else:
                    with suppress(KeyError, z3.Z3Exception):
                        contexts[request[0]].interrupt()
        finally:
            os._exit(0)  # The caller is gone, perhaps killed: do not solve on without it.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        key, commands, closed = requests.get()
        for old in closed:
            contexts.pop(old, None)
        if key not in contexts:
            contexts[key] = z3.Context()
        try:
            reply = [True, z3.Z3_eval_smtlib2_string(contexts[key].ref(), commands)]
        except z3.Z3Exception as error:
            reply = [False, str(error)]
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve()
