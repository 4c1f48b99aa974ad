"""Step networks in Rⁿ: merge equal units, bound the rest, and leave what stays open to SMT.

The linear atoms, among them the units of a first layer, become the inputs of a circuit. An atom
whose sign is the same on the whole set is fixed. If the circuit's bounds then rule out every case,
whatever the other atoms do, the models agree.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qcformal.core.numbers import Number, clear_denominators, to_float
from qcformal.core.sums import watched
from qcformal.engine.networks.binarised.circuit import Builder, Circuit, cases_of, formulas_of
from qcformal.engine.networks.binarised.search import explore
from qcformal.engine.problem import Problem
from qcformal.engine.procedure import AGREE, Declined, Procedure
from qcformal.geometry.balls import L1, L2
from qcformal.models import Model
from qcformal.models.imported.layers import Layer
from qcformal.points import Floats, Vector, pack
from qcformal.runtime.deadline import Deadline
from qcformal.terms.formula import Atom, Node, Var, nodes

_MOST_WEIGHTS = 2**22


class _AtomBuilder(Builder):
    """Input k says that the k-th of `atoms`, times (z, 1), is at least 0."""

    def __init__(self, problem: Problem) -> None:
        count = 0
        for model, margin in (problem.hypothesis, 0), (problem.target, problem.margin):
            if layers := self.step_layers(model):
                count += layers[0].units
            else:
                found = watched(nodes(*formulas_of(model, margin)))
                count += sum((type(node) is Atom) + 2 * (type(node) is Var) for node in found)
        if count * problem.n > _MOST_WEIGHTS:
            raise Declined
        super().__init__(count)
        self.atoms: dict[tuple[int, ...], int] = {}
        self._features = problem.n

    def step_layers(self, model: Model) -> Sequence[Layer]:
        """Without a hidden layer, the differences of a network's scores are atoms."""
        return layers if len(layers := super().step_layers(model)) > 1 else ()

    def first_units(self, layer: Layer) -> list[int]:
        weights, biases, _ = layer.integers
        return [self._atom([*row, b]) for row, b in watched(zip(weights, biases, strict=True))]

    def _atom(self, row: list[int]) -> int:
        unit = math.gcd(*row) or 1
        return 2 * self.atoms.setdefault(tuple([v // unit for v in row]), len(self.atoms))

    def _node(self, node: Node, below: list[int]) -> int:
        if type(node) is Var:
            sides = (Atom(((node.index, sign),), -sign) for sign in (1, -1))
            return self.all_of([self._node(side, []) for side in sides])
        if type(node) is not Atom:
            return super()._node(node, below)
        row: list[Number] = [*[0] * self._features, node.bias]
        for index, weight in node.terms:
            row[index] += weight
        whole, _ = clear_denominators(row)
        return self._atom([-v for v in whole]) ^ 1 if node.strict else self._atom(whole)


class StepBounds(Procedure):
    """For a norm, a `Box` or `L0`, with any margin and domain."""

    hands_over = incremental = True
    _built: tuple[Circuit, Floats] | None = None
    _declined = False

    @cached_property
    def _next(self) -> Procedure:
        return self.successor()

    def prepare(self, deadline: Deadline) -> None:
        if self._built is not None or self._declined:
            return
        h, c, _, _, margin = self.problem[:5]
        try:
            with deadline.watching():
                builder = _AtomBuilder(self.problem)
                circuit = builder.circuit(cases_of(builder.labels(h, 0), builder.labels(c, margin)))
                atoms = np.zeros((builder.n, c.n + 1))
                for k, row in enumerate(watched(builder.atoms)):
                    top = max(map(abs, row)) or 1
                    atoms[k] = [v / top for v in row]
                self._built = circuit, atoms
        except Declined:
            self._declined = True

    def find(self, centre: Vector, deadline: Deadline) -> Any:
        self.prepare(deadline)
        if self._built is not None:
            circuit, atoms = self._built
            if not len(circuit.cases):
                return None
            with np.errstate(all="ignore"):
                holds, fails = self._signs(atoms, centre)
            free, ranges = ~(holds | fails), np.empty((3, len(circuit.columns)), np.int64)
            if explore(circuit, free, pack(holds), len(free), 0, 0, ranges, deadline)[0] == AGREE:
                return None
        with deadline.watching():
            return self._next.find(centre, deadline)

    def least_size(self, centre: Any, known: Any, deadline: Deadline) -> Number | None:
        self.prepare(deadline)
        if self._built is not None and not len(self._built[0].cases):
            return None
        raise NotImplementedError

    def _signs(self, atoms: Floats, centre: Vector) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which atoms surely hold on the whole set, and which surely fail."""
        ball, limits, x = self.problem.ball, self.problem.limits, centre.floats
        box = np.array([[-math.inf], [math.inf]]).repeat(len(x), axis=1)
        if (ends := ball._box(centre.exact)) is not None:
            box = np.array([[*map(to_float, end)] for end in ends])
        if limits is not None:
            box = np.clip(box, *limits.float_box)
            box[:, limits.frozen] = x[list(limits.frozen)]
        sizes = np.maximum(np.abs(box).max(axis=0), np.abs(x))
        if not sizes.max() < 1e100:  # Also where the set has no bounds.
            return (none := np.zeros(len(atoms), np.bool_)), none
        weights, biases = atoms[:, :-1], atoms[:, -1]
        moves = weights * (box - x)[:, None]
        gains = np.stack([moves.max(axis=0), -moves.min(axis=0)])  # Up and down.
        if (most := ball._most_moved) is not None:
            gains = -np.sort(-gains)[..., :most]
        reach = gains.sum(axis=2)
        if type(ball) is L1:
            reach = np.minimum(reach, to_float(ball.size) * np.abs(weights).max(axis=1))
        elif type(ball) is L2:
            squares = (to_float(ball.size) + 1e-300) * (np.vecdot(weights, weights) + 1e-300)
            reach = np.minimum(reach, np.sqrt(squares + 1e-300))
        # No weight exceeds 1. Each number above is within a few roundings of the truth, or has
        # underflowed, and a sum adds n more.
        error = (len(x) + 16) * 2.0**-51 * ((np.abs(weights) + 1e-280) @ sizes + np.abs(biases))
        sums, error = weights @ x + biases, error + 1e-280
        return sums - reach[1] > error, sums + reach[0] < -error
