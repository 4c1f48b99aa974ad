"""Install the package in a clean environment, and run it from another folder.

The commands run on the base install, and then the manual's three first pages, with their extras.
By default this builds a wheel of the checkout. With --git, pip installs the last commit by its URL.
"""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from tests.support import ROOT

# Arguments, the exit status, and a field of the JSON document with its value.
RUNS = [
    (["leq", "x0 & x1", "x0", "--at", "00", "--hamming", "1"], 1, "counterexample", [1, 0]),
    (["leq", "x0 > 1 | x1 > 1", "false", "--at", "0,0", "--l2", "1"], 0, "verdict", "agree"),
    (
        ["learn", "x0 & ~x2", "--n", "4", "--hamming", "1", "--at", "1000"],
        0,
        "status",
        "consistent",
    ),
    (["dimension", "conjunctions", "--n", "3", "--hamming", "1"], 0, "measure", "robust_vc"),
    (["game", "arc", "n=6", "length=1", "eps=1"], 0, "exact", True),
]
MISSING_EXTRAS = [
    (["leq", "model.skops", "true", "--at", "0", "--l2", "1"], "[sklearn]"),
    (["verify", ".", "--scheduler", "127.0.0.1:0"], "[dask]"),
]
# A page of the manual, and the extras that it needs.
PAGES = {"check-a-bound": "", "learning-loop": "", "audit-a-model": "sklearn,pandas"}


def check(folder, from_git):
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / "bin"
    pip = [programs / "python", "-m", "pip", "-q"]
    if from_git:
        # Older pips want a host in a URL that follows extras.
        source = ROOT.as_uri().replace("file://", "git+file://localhost", 1)
    else:
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder / "dist", ROOT], check=True)
        (source,) = (folder / "dist").glob("qcformal-*.whl")
    subprocess.run([*pip, "install", "--no-compile", source], check=True)
    assert list((folder / "env").glob("lib/*/site-packages/qcformal/py.typed"))

    def run(arguments):
        command = [programs / "qcformal", *arguments]
        return subprocess.run(command, cwd=folder / "work", capture_output=True, text=True)

    (folder / "work").mkdir()
    (folder / "work" / "model.skops").touch()
    for arguments, status, field, value in RUNS:
        done = run([*arguments, "--json"])
        assert (done.returncode, json.loads(done.stdout).get(field)) == (status, value), done
    for arguments, extra in MISSING_EXTRAS:
        done = run(arguments)
        assert done.returncode == 2 and "pip install" in done.stderr and extra in done.stderr, done
    for page, extras in PAGES.items():
        if extras:
            url = source if from_git else source.as_uri()
            subprocess.run(
                [*pip, "install", "--no-compile", f"qcformal[{extras}] @ {url}"], check=True
            )
        command = [programs / "python", "-I", ROOT / "tests/manual.py", ROOT / f"docs/{page}.md"]
        subprocess.run(command, cwd=folder / "work", check=True)
    print(f"The {'git install' if from_git else 'wheel'} works outside the checkout.")


if __name__ == "__main__":
    # A compiler that one of the pages started may still be writing to the environment's cache.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        check(Path(name), "--git" in sys.argv)
