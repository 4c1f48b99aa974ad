"""When a kernel is interpreted, compiled or loaded, each in a process with a cache of its own."""

import time

import pytest

from tests.oracle.test_processes import python

START = """
import os, sys, time
from qcformal.runtime import jit
from qcformal.runtime.deadline import NEVER, Deadline
from tests.runtime.kernels import total
def add(count, deadline=NEVER):
    return total.run(lambda form, flag: form(count, flag), deadline=deadline)[0]
"""


@pytest.fixture
def fresh(tmp_path):
    return lambda code, **more: python(START + code, NUMBA_CACHE_DIR=str(tmp_path), **more)


def test_short_runs_fill_the_cache_and_loading_spends_no_limit(fresh, tmp_path):
    assert fresh("print(total.pick(1e9) is total.python)") == ["True"]
    end = time.monotonic() + 120
    while not list(tmp_path.rglob("*.sha256")):
        assert time.monotonic() < end
        time.sleep(0.05)
    slow_load = """
from qcformal.runtime.compiler import MachineCode
load = MachineCode.load
MachineCode.load = lambda self: time.sleep(1.2) or load(self)
print(add(4 * 10**7, Deadline(1)), jit._compilers)
"""
    assert fresh(slow_load) == ["60000000 {}"]


def test_a_long_search_switches_and_a_damaged_cache_is_mended(fresh, tmp_path):
    code = "print(add(10**9), len(jit._compilers), total._child_failed)"
    assert fresh(code) == ["1500000000 1 False"]
    (path,) = tmp_path.rglob("*.nbc")
    data = path.read_bytes()
    path.write_bytes(data[:500] + bytes(500) + data[1000:])  # This still unpickles.
    assert fresh(code) == ["1500000000 1 False"]


def test_if_numba_has_changed_the_child_still_fills_the_cache(fresh):
    code = """
import numpy as np
from numba.core import codegen
codegen.JITCodeLibrary = None
jit._fill_cache(total.python.__module__)
print(total._machine_code().load()(40, np.zeros(1, np.uint8)))
"""
    assert fresh(code) == ["60"]


def test_with_no_child_it_compiles_here_and_tells_a_terminal(fresh):
    code = """
sys.executable, sys.stderr = "no such program", sys.stdout
sys.stdout.isatty = lambda: True
total.pick(9)
assert (add(40, Deadline(99)), total.native) == (60, None)
print(add(10**9))
"""
    note, result = fresh(code)[:2]  # If numba finds colorama, a colour reset follows.
    assert note.startswith("qcformal: compiling") and result == "1500000000"


def test_numba_may_be_switched_off(fresh):
    code = """
import numpy as np, qcformal as qc
qc.warm_up()
rows = np.random.default_rng(0).integers(0, 2, (2000, 9))
found = qc.LEQ(qc.LTF([1] * 9, -4), qc.Hamming(0)).batch(qc.LTF([1] * 9, -5), rows)
print((found.agree == (rows.sum(axis=1) != 4)).all(), add(4 * 10**5), total.native, jit._compilers)
"""
    assert fresh(code, NUMBA_DISABLE_JIT="1") == ["True 600000 None {}"]
