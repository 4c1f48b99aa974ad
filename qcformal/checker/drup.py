"""DRUP: clauses are unsatisfiable if unit propagation justifies each step, down to a conflict.

A line "3 -7 0" adds a clause, which is justified if assuming its literals false propagates to a
conflict. A line "d 3 -7 0" forgets one. Everything held or assigned follows from the original
clauses, so forgetting is never unsound.
"""

import re
from typing import Any

from .reading import Invalid, listed, require, shown, tick

_LITERAL = re.compile(r"-?[1-9][0-9]{0,8}")


class _Propagator:
    """Two watched literals a clause. Lists are indexed by literal, negative ones from the end."""

    def __init__(self, variables: int) -> None:
        self.true = [False] * (2 * variables + 1)
        self.watches: list[list[list[int]]] = [[] for _ in self.true]
        self.trail: list[int] = []
        self.held: dict[frozenset[int], list[list[int]]] = {}
        self.refuted = False

    def conflict(self, literals: list[int]) -> bool:
        """Make the literals true and propagate. Gives whether a clause becomes false."""
        true, watches, trail = self.true, self.watches, self.trail
        head = len(trail)
        for literal in literals:
            if true[-literal]:
                return True
            if not true[literal]:
                true[literal] = True
                trail.append(literal)
        while head < len(trail):
            false = -trail[head]
            head += 1
            if not head & 1023:
                tick()
            watching, kept = iter(watches[false]), list[list[int]]()
            watches[false] = kept
            for clause in watching:
                if not clause:  # Forgotten.
                    continue
                other = clause[0]
                if other == false:
                    other = clause[0] = clause[1]
                    clause[1] = false
                if true[other]:
                    kept.append(clause)
                    continue
                for k in range(2, len(clause)):
                    if not true[-(literal := clause[k])]:
                        clause[1], clause[k] = literal, false
                        watches[literal].append(clause)
                        break
                else:
                    kept.append(clause)
                    if true[-other]:
                        kept += watching
                        return True
                    true[other] = True
                    trail.append(other)
        return False

    def implies(self, clause: list[int]) -> bool:
        """Whether the clause follows by unit propagation."""
        mark = len(self.trail)
        follows = self.conflict([-literal for literal in clause])
        while len(self.trail) > mark:
            self.true[self.trail.pop()] = False
        return follows

    def add(self, clause: list[int]) -> None:
        """Hold a clause. What it forces stays assigned for good."""
        tick()
        if self.refuted or any(self.true[literal] for literal in clause):
            return
        live = [literal for literal in dict.fromkeys(clause) if not self.true[-literal]]
        if len(live) < 2:
            self.refuted = not live or self.conflict(live)
            return
        self.held.setdefault(frozenset(clause), []).append(live)
        self.watches[live[0]].append(live)
        self.watches[live[1]].append(live)


def check_drup(clauses: list[list[int]], variables: int, lines: Any) -> int:
    """Check that the lines refute the clauses. Gives the number of clauses that they add."""
    state, added = _Propagator(variables), 0
    for clause in clauses:
        state.add(clause)
    for at, line in enumerate(listed(lines, "the DRUP proof")):
        tick()
        words = line.split() if isinstance(line, str) else []
        forget = words[:1] == ["d"]
        if words[-1:] != ["0"] or not all(map(_LITERAL.fullmatch, words[forget:-1])):
            raise Invalid(f"line {at} of the DRUP proof is not a clause: {shown(line)}")
        clause = [int(word) for word in words[forget:-1]]
        if max(map(abs, clause), default=0) > variables:
            raise Invalid(f"line {at} of the DRUP proof has a variable that the clauses lack")
        if forget:
            if copies := state.held.get(frozenset(clause)):
                copies.pop().clear()
        elif state.refuted or state.implies(clause):
            state.add(clause)
            added += 1
        else:
            raise Invalid(f"line {at} of the DRUP proof does not follow by unit propagation")
    require(state.refuted, "the DRUP proof ends before it reaches a contradiction")
    return added
