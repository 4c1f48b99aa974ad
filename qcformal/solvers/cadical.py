"""CaDiCaL, run so that a deadline or Ctrl-C stops it and leaves it usable."""

import pysolvers  # type: ignore[import-not-found]
from pysat.solvers import Cadical153

from qcformal.core.deadline import Deadline

# The solver cannot be interrupted, so it runs in slices. Their length depends on the size of the
# formula and not on the clock, so that runs repeat.
_SLICE_EFFORT = 100_000_000
_LONGEST_SLICE = 2000


class Cadical:
    """An incremental solver. `add` takes a clause."""

    def __init__(self) -> None:
        self._solver = Cadical153()
        self.add = self._solver.add_clause

    def solve(self, assumptions: list[int], literals: int, deadline: Deadline) -> list[int] | None:
        """A model, or `None`. `literals` is the size of the formula. Raises `TimedOut`."""
        conflicts = max(10, min(_LONGEST_SLICE, _SLICE_EFFORT // literals))
        native = self._solver.cadical
        while True:
            deadline.check()
            self._solver.conf_budget(conflicts)
            # PySAT's own method traps Ctrl-C and jumps out of the solver, which corrupts it.
            # The final 0 leaves the signal to Python, which sees it after this slice.
            outcome = pysolvers.cadical153_solve_lim(native, assumptions, 0)
            if outcome > 0:
                return pysolvers.cadical153_model(native) or []
            if outcome < 0:
                return None
