"""Counted oracles: what a learner may ask about a target.

Each has `queries`. All but the plain `LEQ` take a `budget`, beyond which they raise
`BudgetExceeded`. A refused query is not counted.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qcformal.oracles.equivalence import LEQ
    from qcformal.oracles.examples import EX, LMQ, MQ
    from qcformal.oracles.variants import EQ, PerfectAttack, SampleLEQ

# Every query imports this package, so the rest is imported on first use.
_HOMES = {
    "EQ": "variants",
    "EX": "examples",
    "LEQ": "equivalence",
    "LMQ": "examples",
    "MQ": "examples",
    "PerfectAttack": "variants",
    "SampleLEQ": "variants",
}

__all__ = ["EQ", "EX", "LEQ", "LMQ", "MQ", "PerfectAttack", "SampleLEQ"]


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
