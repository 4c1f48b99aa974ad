"""Run the benchmarks named on the command line, or all of them, each in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or sorted(p.stem[6:] for p in Path(__file__).parent.glob("bench_*.py"))
one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# A job does not wait for the compiler, so it could otherwise be timed interpreted.
fill = "from tests.benchmarks.bench_compile import all_kernels"
fill += "; from qcformal.runtime.jit import load_all; load_all(all_kernels())"
for name in names:
    code = f"{fill}; from tests.benchmarks.bench_{name} import main; main()"
    subprocess.run([sys.executable, "-c", code], env=one_thread, check=True)
