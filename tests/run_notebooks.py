"""Run the notebooks in examples/, or those named. With --write, store their new outputs."""

import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.support import ROOT


def run(path, write):
    notebook = nbformat.read(path, as_version=4)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        NotebookClient(notebook, timeout=600, record_timing=False, resources=resources).execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                sys.exit(f"{path.name} wrote to standard error: {output['text']}")
    text = nbformat.writes(notebook) + "\n"
    if any(place in text for place in (str(ROOT), folder, sys.prefix + os.sep)):
        sys.exit(f"{path.name} shows a path of this machine")
    if write:
        path.write_text(text, encoding="utf-8")
    print(f"{path.name}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    # The kernel is started as `python`, which must be this one.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    named = [Path(argument) for argument in sys.argv[1:] if argument != "--write"]
    for path in named or sorted((ROOT / "examples").glob("*.ipynb")):
        run(path, "--write" in sys.argv)
