"""Run the notebooks in examples/, or those named. With --write, store their new outputs.

Without it, each cell's text must be the stored one, so that the prose beside it stays true. A cell
whose text depends on another library's version or on floating point has the tag "varies". What the
prose says of such cells and of figures is in `notebook_facts.py`, and is checked in either case.
"""

import difflib
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from traitlets.config import Config

from tests.notebook_facts import FACTS
from tests.support import ROOT

MOST_BYTES = 400_000


def text_of(notebook):
    """The lines that the cells print or show, but for figures and for cells that vary."""
    lines = []
    for cell in notebook.cells:
        if "varies" not in cell.metadata.get("tags", []):
            for output in cell.get("outputs", []):
                data = output.get("data", {})
                if "image/png" not in data:
                    lines += (output.get("text") or data.get("text/plain", "")).splitlines()
    return lines


def execute(notebook, facts, folder):
    """Run the notebook in place, and then the facts about it in the same kernel."""
    checks = "\n".join(f"assert {fact}" for fact in facts)
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    # Sockets in the notebook's own folder, since two kernels could pick the same TCP port.
    config = Config({"KernelManager": {"transport": "ipc", "ip": f"{folder}/kernel"}})
    options = {"config": config, "timeout": 600, "record_timing": False, "coalesce_streams": True}
    NotebookClient(notebook, resources={"metadata": {"path": folder}}, **options).execute()
    notebook.cells.pop()


def faults(path, write):
    """What is wrong with one notebook, as lines of text."""
    notebook = nbformat.read(path, as_version=4)
    stored, start = text_of(notebook), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        try:
            execute(notebook, FACTS.get(path.name[:2], []), folder)
        except CellExecutionError as error:
            return [str(error)]
    print(f"{path.name}: {time.monotonic() - start:.0f} s", flush=True)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    found = [f"standard error: {out['text']}" for out in outputs if out.get("name") == "stderr"]
    text = nbformat.writes(notebook) + "\n"
    if any(place in text for place in (str(ROOT), folder, sys.prefix + os.sep)):
        found.append("it shows a path of this machine")
    if len(text) > MOST_BYTES:
        found.append(f"it takes {len(text):,} bytes, and the limit is {MOST_BYTES:,}")
    if not write:
        found += difflib.unified_diff(stored, text_of(notebook), "stored", "fresh", lineterm="")
    elif not found:
        path.write_text(text, encoding="utf-8")
    return found


if __name__ == "__main__":
    # The kernel is started as `python`, which must be this one.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Two notebooks run at once, and the libraries' threads would only wait for each other.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    named = [Path(argument) for argument in sys.argv[1:] if argument != "--write"]
    paths = named or sorted((ROOT / "examples").glob("*.ipynb"), reverse=True)  # Slow ones first.
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(partial(faults, write="--write" in sys.argv), paths))
    for path, found in zip(paths, results, strict=True):
        if found:
            print(f"{path.name} failed:", *found, sep="\n", file=sys.stderr)
    sys.exit(any(results))
