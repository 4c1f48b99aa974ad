"""Helpers that tests of every part share."""

import json
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent


def reference(name):
    """A file of answers that were computed independently of the package."""
    return json.loads((DATA / f"{name}.json").read_text())


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)
