"""The witnesses of dimensions, and the adversaries of games, in the checker's terms."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from qcformal.certificates.certificate import NoCertificate
from qcformal.certificates.ends import Ends, state_class, tables_of
from qcformal.certificates.queries import query_claim
from qcformal.certificates.statements import is_known
from qcformal.checker import reading
from qcformal.checker.families import hold
from qcformal.checker.games import check_ceilings
from qcformal.checker.kinds import BOOLEAN
from qcformal.checker.upper_bounds import check_upper
from qcformal.classes import ConceptClass
from qcformal.classes.packed import unpack
from qcformal.constructions import ConstructedSet
from qcformal.core.numbers import exact, to_json
from qcformal.core.results import Bounds
from qcformal.games import GameSolution
from qcformal.geometry.balls import Hamming
from qcformal.measures.dimensions.witnesses import (
    ConstantShatteredSet,
    DualShatteredSet,
    LabelledSet,
    RobustShatteredSet,
    ShatteredSet,
)
from qcformal.measures.halfspace_dimension import HalfspaceShatteredSet
from qcformal.models import TruthTable
from qcformal.oracles.equivalence import leq
from qcformal.runtime.deadline import Deadline


def dimension_claim(results: Sequence[Bounds], ends: Ends, deadline: Deadline) -> dict[str, Any]:
    """The fields of a certificate for these bounds."""
    bounds = []
    for result in results:
        lower = {"at_least": result.lower, **_bound(result.witness, deadline)}
        bounds.append(ends.both(partial(_two_sided, result, lower, deadline), check_upper) or lower)
    return {"claim": "dimension", "bounds": bounds}


def _two_sided(result: Bounds, lower: dict[str, Any], deadline: Deadline) -> dict[str, Any]:
    """A lower bound with its upper end, which needs the whole class on all of its points."""
    witness = result.witness
    concepts = getattr(witness, "graph", {}).get("concepts", getattr(witness, "concepts", None))
    if not isinstance(concepts, ConceptClass):
        raise NoCertificate("an upper end has a certificate only for a class that is listed")
    hypotheses = getattr(witness, "hypotheses", None)
    classes = {"functions": concepts, "targets": concepts, "hypotheses": hypotheses}
    upper: dict[str, Any] = {"at_most": result.upper}
    for side, whole in classes.items():
        if side in lower and whole is not None:
            upper[side] = state_class(whole, lower[side])
    points = len(concepts._space)
    if "sets" in lower:
        hold(points, points)
        reading.spend(points * points * 20)
        around = concepts._around(witness.ball).matrix(deadline)
        upper["sets"] = [np.flatnonzero(inside).tolist() for inside in around]
    if "domain" in lower:
        reading.spend(points * 20)
        lower = lower | _bound(witness, deadline, np.arange(points))
    return lower | {"upper": upper}


def _bound(witness: Any, deadline: Deadline, columns: Any = None) -> dict[str, Any]:
    """A witness. Off the cube, its domain is `columns`, or else just the points that it needs."""
    if isinstance(witness, ConstructedSet):
        raise NoCertificate(
            f"this lower end rests on {witness.theorem}, and no labelling of its points has been "
            "listed, so it has no certificate; certify single queries about witness.pair(labels)"
        )
    if isinstance(witness, HalfspaceShatteredSet):
        return _halfspaces(witness, deadline)
    if isinstance(witness, RobustShatteredSet | ConstantShatteredSet):
        return _robust(witness, deadline, columns)
    if isinstance(witness, ShatteredSet | DualShatteredSet | LabelledSet):
        measure, concepts = witness.dimension, witness.concepts
        points, members = list(witness.points), list(witness.members)
    elif (
        isinstance(about := getattr(witness, "graph", None), dict)
        and about.get("dimension") == "littlestone"
    ):
        measure, concepts = "littlestone", witness.graph["concepts"]
        inner = len(witness) // 2
        points = [witness.nodes[k]["point"] for k in range(inner)]
        members = [witness.nodes[k]["member"] for k in range(inner, len(witness))]
    else:
        raise NoCertificate(
            "these Bounds have no certificate: risks, VC and Littlestone dimensions and growth "
            "functions have one, and other measures, distances and query counts do not; "
            "for a game, certify the whole result of qc.solve_game"
        )
    if not concepts.on_cube:
        positions = np.array(concepts._positions(points), int)
        columns = np.unique(positions) if columns is None else columns
        return {
            "measure": measure,
            "domain": list(map(repr, concepts._space.at(columns))),
            "points": np.searchsorted(columns, positions).tolist(),
            "functions": _tables(concepts, members, columns),
        }
    functions = _members(concepts, members, deadline)
    return {"measure": measure, "n": concepts.n, "points": points, "functions": functions}


def _robust(
    witness: RobustShatteredSet | ConstantShatteredSet, deadline: Deadline, columns: Any
) -> dict[str, Any]:
    """Models within a Hamming ball on the cube; else tables, with each set listed."""
    concepts, bound = witness.concepts, dict[str, Any](measure="robust_vc")
    if isinstance(witness, RobustShatteredSet):
        sides = ({pair[side]: None for pair in witness.pairs} for side in (0, 1))
        targets, hypotheses = ({member: k for k, member in enumerate(side)} for side in sides)
        points = list(witness.points)
        members = {
            "targets": (concepts, list(targets)),
            "hypotheses": (witness.hypotheses, list(hypotheses)),
        }
        bound["pairs"] = [[targets[c], hypotheses[h]] for c, h in witness.pairs]
    else:
        points = [x for x, _ in witness.points]
        members = {"hypotheses": (witness.hypotheses, list(witness.members))}
        bound |= {"loss": "constant", "labels": [y for _, y in witness.points]}
    around = concepts._around(witness.ball)
    if concepts.on_cube and type(witness.ball) is Hamming:
        models = {side: _members(*listed, deadline) for side, listed in members.items()}
        return bound | {"n": concepts.n, "ball": witness.ball.to_dict(), "points": points, **models}
    centres = concepts._positions(points)
    sets = [np.flatnonzero(around(centre)) for centre in centres]
    if columns is None:
        columns = np.unique(np.concatenate([np.array(centres, int), *sets]))
    return bound | {
        "domain": list(map(repr, concepts._space.at(columns))),
        "points": np.searchsorted(columns, centres).tolist(),
        "sets": [np.searchsorted(columns, inside).tolist() for inside in sets],
        **{side: _tables(*listed, columns) for side, listed in members.items()},
    }


def _tables(concepts: ConceptClass, members: Sequence[int], columns: Any) -> list[str]:
    """The labels of each member on some of the points."""
    return tables_of(concepts.matrix[list(members)][:, columns])


def _members(concepts: ConceptClass, members: Sequence[int], deadline: Deadline) -> list[Any]:
    """Each as a Boolean model where it is one, so that the checker can tell its family."""
    stated = []
    for member in members:
        deadline.check()
        model = concepts[member]
        if not (is_known(model) and model.kind in BOOLEAN):
            model = TruthTable(unpack(concepts.packed[member : member + 1], 1 << concepts.n)[0])
        stated.append(model.to_dict())
    return stated


def _halfspaces(witness: HalfspaceShatteredSet, deadline: Deadline) -> dict[str, Any]:
    """Each loss is a query, with a proof of its own."""
    proofs: list[list[Any]] = []
    for x in witness.points:
        proofs.append([])
        for c, h in witness.pairs:
            deadline.check()
            proofs[-1].append(query_claim(leq(h, c, x, witness.ball), deadline)["proof"])
    return {
        "measure": "robust_vc",
        "n": witness.pairs[0][0].n,
        "ball": witness.ball.to_dict(),
        "points": [[to_json(value) for value in x] for x in witness.points],
        "targets": [c.to_dict() for c, _ in witness.pairs],
        "hypotheses": [h.to_dict() for _, h in witness.pairs],
        "pairs": [[k, k] for k in range(len(witness.pairs))],
        "proofs": proofs,
    }


def game_claim(solution: GameSolution, ends: Ends, deadline: Deadline) -> dict[str, Any]:
    """The fields of a certificate for each V(q)."""
    adversaries = []
    for q, value in enumerate(solution.curve):
        deadline.check()
        tree = _flat(solution.tree_at(q))
        adversaries.append({"queries": q, "success": to_json(exact(value.lower)), "tree": tree})
    game = solution.game.replace(points=None).to_dict()
    claim = {"claim": "game", "game": game, "adaptive": solution.adaptive}

    def two_sided() -> dict[str, Any]:
        reading.spend(solution.game.n * len(solution.game.weights) * 10)
        pairs = zip(adversaries, solution.curve, strict=True)
        bounded = [each | {"at_most": to_json(exact(value.upper))} for each, value in pairs]
        return claim | {"adversaries": bounded}

    return ends.both(two_sided, check_ceilings) or claim | {"adversaries": adversaries}


def _flat(tree: Any) -> list[Any]:
    """The nodes, parents first."""
    order, nodes = [tree.graph["root"]], list[Any]()
    for name in order:
        if "perturbation" in (data := tree.nodes[name]):
            nodes.append([int(y) for y in data["perturbation"]])
            continue
        following: list[int | None] = [None, None]
        for _, child, answer in tree.out_edges(name, data="answer"):
            following[answer] = len(order)
            order.append(child)
        nodes.append({"query": int(data["query"]), "next": following})
    return nodes
