"""Print the lowest versions that pyproject.toml declares to users, as exact requirements.

Pinning a floor exposes one that cannot be installed beside the others, where a resolver would pick
a later version in silence. --unpinned prints them as declared, and --python the lowest Python.
"""

import re
import sys
import tomllib

from tests.support import ROOT

NOT_IMPORTED_BY_THE_PACKAGE = {"bench", "dev", "docs", "notebooks", "test"}
# These have no wheels for a new Python until months after it, so --unpinned leaves them out.
LATE = ("catboost", "onnx")


def pinned(requirement):
    found = re.fullmatch(r"([^<>=~!;]+)[>~=]=([^,;]+)[^;]*(;.*)?", requirement)
    if not found:
        sys.exit(f"pyproject.toml declares no lowest version in {requirement!r}")
    return "{}=={}{}".format(*found.groups(""))


def requirements(project):
    yield from project["dependencies"]
    for extra, listed in project["optional-dependencies"].items():
        if extra not in NOT_IMPORTED_BY_THE_PACKAGE:
            yield from (entry for entry in listed if not entry.startswith("qcformal["))


if __name__ == "__main__":
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    if "--python" in sys.argv:
        print(project["requires-python"].removeprefix(">="))
    else:
        listed = list(requirements(project))
        newest = (entry for entry in listed if not entry.startswith(LATE))
        text = "\n".join(newest if "--unpinned" in sys.argv else map(pinned, listed))
        # The same library without its GPU code, which is a large download.
        print(re.sub("(?m)^xgboost", "xgboost-cpu", text) if sys.platform == "linux" else text)
