"""The time to compile each kernel with an empty cache, and to load it from a full one."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import qcformal
from qcformal.runtime.jit import KERNELS
from qcformal.runtime.linker import link_whole
from tests.benchmarks.harness import duration, print_table


def all_kernels():
    package = Path(qcformal.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if "\n@kernel(" in path.read_text(encoding="utf-8"):
            importlib.import_module(
                ".".join(path.relative_to(package.parent).with_suffix("").parts)
            )
    return KERNELS


def _store_all(whole):
    kernels, start = all_kernels(), time.process_time()
    if whole:
        link_whole({kernel._machine_code().name for kernel in kernels})
    seconds = {"starting numba": time.process_time() - start}
    for kernel in kernels:
        name = f"{kernel.python.__module__.removeprefix('qcformal.')}.{kernel.python.__name__}"
        start = time.process_time()
        kernel._machine_code().store()
        seconds[name] = time.process_time() - start
    print(json.dumps({**seconds, "all": sum(seconds.values())}))


def _compiling():
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        columns = []
        for cache, whole in (one, True), (other, False), (one, False):
            code = f"from {__name__} import _store_all; _store_all({whole})"
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            output = subprocess.check_output([sys.executable, "-c", code], env=environment)
            columns.append(json.loads(output))
    return [(f"`{name}`", *(duration(each[name]) for each in columns)) for name in columns[0]]


def main():
    header = ["Kernel", "Compile", "In numba's own way", "Load"]
    print_table("Kernels: CPU time in one process", header, _compiling())
