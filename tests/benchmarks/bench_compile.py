"""The time to compile and to load each kernel, and what an empty cache costs the manual."""

import doctest
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import zip_longest
from pathlib import Path

import qcformal
from qcformal.runtime.jit import KERNELS, Kernel
from tests.benchmarks.harness import duration, print_table, ratio

ROOT = Path(qcformal.__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CAP = 600


def all_kernels():
    package = Path(qcformal.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if "\n@kernel(" in path.read_text(encoding="utf-8"):
            importlib.import_module(
                ".".join(path.relative_to(package.parent).with_suffix("").parts)
            )
    return KERNELS


def _name(kernel):
    return f"{kernel.python.__module__.removeprefix('qcformal.')}.{kernel.python.__name__}"


def _report(value):
    print("@" + json.dumps(value), flush=True)


def _store_all(whole):
    kernels, start = all_kernels(), time.process_time()
    if whole:
        from qcformal.runtime.linker import link_whole

        link_whole({kernel._machine_code().name for kernel in kernels})
    seconds = {"starting numba": time.process_time() - start}
    for kernel in kernels:
        start = time.process_time()
        kernel._machine_code().store()
        seconds[_name(kernel)] = time.process_time() - start
    _report({**seconds, "all": sum(seconds.values())})


def _child(call, **variables):
    """The lines of JSON that a function of this module prints in a new process."""
    command = [sys.executable, "-c", f"import {__name__} as bench; bench.{call}"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables}
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": environment, "stdout": subprocess.PIPE}
        try:
            output = subprocess.run(command, timeout=CAP, check=True, **options).stdout
        except subprocess.TimeoutExpired as stopped:
            output = stopped.stdout or b""
    return [json.loads(line[1:]) for line in output.splitlines() if line.startswith(b"@")]


def _run_page(path):
    """After each example: the wall and CPU seconds so far, and the kernels that are loaded."""
    names, wall, cpu = {"__name__": "manual"}, time.perf_counter(), time.process_time()
    for block in _examples(Path(path)):
        parts = doctest.DocTestParser().get_examples(block) if block.startswith(">>>") else []
        for source in [part.source for part in parts if not part.exc_msg] or [block]:
            exec(source, names)
        loaded = [_name(kernel) for kernel in KERNELS if kernel.native]
        _report([time.perf_counter() - wall, time.process_time() - cpu, loaded])
    os._exit(0)  # This ends the compilers too.


def _never_compile():
    """Unlike NUMBA_DISABLE_JIT, this does not even import numba."""
    Kernel.pick = Kernel.compiled = lambda kernel, *_: kernel.python
    Kernel._should_load = lambda *_: False


def _examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def _manual(compile_seconds, cache, pages):
    """For each page, the example that is worst with an empty cache, timed from the page's top."""
    for page in filter(_examples, pages):
        call = f"_run_page({str(page)!r})"
        with tempfile.TemporaryDirectory() as empty:
            cold = _child(call, NUMBA_CACHE_DIR=empty)
        warm, plain = _child(call, NUMBA_CACHE_DIR=cache), _child(f"_never_compile(); bench.{call}")
        cells = [page.name]
        for clock in range(2):
            pairs = []
            for ours, full, interpreted in zip_longest(cold, warm, plain, fillvalue=[CAP, CAP, []]):
                compiling = sum(compile_seconds[name] for name in ("starting numba", *full[2]))
                pairs.append((ours[clock], min(interpreted[clock], full[clock] + compiling)))
            ours, better = max(pairs, key=lambda pair: pair[0] / pair[1])
            cells += [duration(ours), duration(better), ratio(ours, better)]
        yield cells


def main(pages=PAGES):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        ways = (one, True), (other, False), (one, False)
        columns = [_child(f"_store_all({w})", NUMBA_CACHE_DIR=cache)[0] for cache, w in ways]
        rows = [(f"`{name}`", *(duration(each[name]) for each in columns)) for name in columns[0]]
        header = ["Kernel", "Compile", "In numba's own way", "Load"]
        print_table("Kernels: CPU time in one process", header, rows)
        header = ["Page", "Empty cache", "Better way", "Ratio", "CPU", "Better way", "Ratio"]
        title = "The manual's examples, beside interpreting all and compiling first"
        print_table(title, header, _manual(columns[0], one, pages))
