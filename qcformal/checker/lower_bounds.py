"""Lower bounds on dimensions. Bit i of a labelling's number is the label of item i.

A lower bound names no class, since a name could be forged. It lists functions, and the bound holds
for every class that contains them. The checker itself works out a family that they belong to.

With a `domain`, which names some points, a function is a string of their labels, a point is an
index into it, and `sets` lists the perturbation set around each point.
"""

from collections.abc import Iterable
from typing import Any

from .circuits import TRUE, Point
from .kinds import BOOLEAN, read_model
from .models import Halfspace, Model
from .problems import Problem
from .queries import check_verdict
from .reading import index, indices, listed, record, require, tag, tick
from .sets import ball_words, hamming_ball, read_ball

_MAX_VARIABLES = 20
_TITLES = {
    "vc": "VC dimension of at least {}",
    "dual_vc": "dual VC dimension of at least {}",
    "littlestone": "Littlestone dimension of at least {}",
    "growth": "at least {} labellings of some set of at most {} points",
}


def _family(models: list[Model]) -> str:
    """What all of the models are, by their form."""
    kinds = {model.data["kind"] for model in models}
    if kinds == {"conjunction"}:
        negated = any(model.data.get("negative") for model in models)
        return "conjunctions" if negated else "monotone conjunctions"
    if kinds == {"ltf"}:
        rows = [model.row for model in models if isinstance(model, Halfspace)]
        vectors = [[*row.terms.values(), row.constant] for row in rows]
        if all(type(w) is int and abs(w) < 2**53 for v in vectors for w in v) and not any(
            row.strict for row in rows
        ):
            bound = max(sum(abs(int(w)) for w in vector) for vector in vectors)
            return f"threshold functions with whole weights and |w|_1 + |b| <= {bound}"
        return "threshold functions"
    named = {"parity": "parities", "decision_list": "decision lists", "halfspace": "halfspaces"}
    return named.get(kinds.pop(), "functions") if len(kinds) == 1 else "functions"


def read_functions(data: Any, n: int, on_cube: bool = True) -> list[Model]:
    """Boolean models, or off the cube halfspaces."""
    entries = listed(data, "the functions")
    for entry in entries:
        tag(entry, "a function", "kind", BOOLEAN if on_cube else ("halfspace",))
    return [read_model(entry, n, on_cube) for entry in entries]


def _domain_size(bound: dict[str, Any]) -> int:
    names = listed(bound["domain"], "the domain")
    require(all(type(name) is str for name in names), "a point of the domain is named by text")
    return len(names)


def read_tables(data: Any, size: int) -> list[str]:
    """Functions as strings of labels."""
    tables = listed(data, "the functions")
    for table in tables:
        fits = type(table) is str and len(table) == size and not table.strip("01")
        require(fits, f"a function is a string of {size} labels, each 0 or 1")
    return list(tables)


def label(model: Any, point: Any) -> int:
    """The label that a model gives a `Point`, or that a string gives an index."""
    tick()
    return int(model[point] if isinstance(model, str) else model.regions(point, 0)[1] == TRUE)


def _check_plain(bound: dict[str, Any], measure: str) -> str:
    where = "domain" if "domain" in bound else "n"
    record(bound, "a bound", f"measure at_least {where} points functions")
    d = index(bound["at_least"], "at_least", 2**31 if measure == "growth" else 31)
    points: list[Any]
    models: list[Any]
    if where == "domain":
        size = _domain_size(bound)
        points = [index(z, "a point", size) for z in listed(bound["points"], "points")]
        models = read_tables(bound["functions"], size)
        which = f"whose members give the {size:,} points of the domain the labellings"
    else:
        n = index(bound["n"], "n", _MAX_VARIABLES + 1, 1)
        points = [Point(indices(z, "a point", 2, n)) for z in listed(bound["points"], "points")]
        models = read_functions(bound["functions"], n)
        which = f"on {{0,1}}^{n} that contains the {_family(models)}"
    if measure == "growth":
        labellings = {tuple(label(model, z) for z in points) for model in models}
        require(len(labellings) == d, f"the functions label the points in {len(labellings)} ways")
    elif measure == "dual_vc":
        require((len(models), len(points)) == (d, 2**d), "it takes d functions and 2^d points")
        for k, z in enumerate(points):
            found = sum(label(model, z) << i for i, model in enumerate(models))
            require(found == k, f"the functions do not give point {k} its labelling")
    elif measure == "vc":
        require((len(points), len(models)) == (d, 2**d), "it takes d points and 2^d functions")
        for k, model in enumerate(models):
            found = sum(label(model, z) << i for i, z in enumerate(points))
            require(found == k, f"function {k} does not give the points its labelling")
    else:
        # The points are a complete tree: after label y at node k comes node 2k + 1 + y.
        require(len(points) + 1 == len(models) == 2**d, "it takes 2^d - 1 points, 2^d functions")
        for k, model in enumerate(models):
            node = 0
            for _ in range(d):
                node = 2 * node + 1 + label(model, points[node])
            require(node == len(points) + k, f"function {k} does not reach its leaf of the tree")
    return (
        f"Every class {which} listed in this "
        f"certificate ({len(models):,} in all) has {_TITLES[measure].format(d, len(points))}."
    )


def _check_robust(bound: dict[str, Any]) -> str:
    """Pair k must disagree in the ball around point i exactly if bit i of k is 1."""
    record(bound, "a bound", "measure at_least n ball points targets hypotheses pairs", "proofs")
    metric, radius = read_ball(bound["ball"])
    on_cube = metric == "hamming"
    n = index(bound["n"], "n", _MAX_VARIABLES + 1 if on_cube else 2**31, 1)
    d = index(bound["at_least"], "at_least", 31)
    points = listed(bound["points"], "points", d)
    targets, hypotheses = (
        read_functions(bound[side], n, on_cube) for side in ("targets", "hypotheses")
    )
    pairs = _pairs(bound, len(targets), len(hypotheses), d)
    require(("proofs" in bound) != on_cube, "there are proofs exactly when the ball is real")
    for i, x in enumerate(points):
        if on_cube:
            ball = map(Point, hamming_ball(indices(x, "a point", 2, n), int(radius)))
            _check_losses(targets, hypotheses, pairs, ball, i)
            continue
        proofs = listed(listed(bound["proofs"], "proofs", d)[i], "a point's proofs", 2**d)
        for k, (c, h) in enumerate(pairs):
            models = {"target": targets[c].data, "hypothesis": hypotheses[h].data}
            problem = Problem(
                {**models, "x": x, "ball": bound["ball"], "domain": None, "margin": 0}
            )
            check_verdict(problem, not k >> i & 1, proofs[k])
    return (
        f"The robust VC dimension within {ball_words(bound['ball'])} on "
        f"{'{0,1}' if on_cube else 'R'}^{n} is at least {d}, for any targets that include the "
        f"{_family(targets)} listed as such in this certificate ({len(targets):,} in all), and any "
        f"hypotheses that include the {_family(hypotheses)} listed ({len(hypotheses):,} in all)."
    )


def _pairs(bound: dict[str, Any], targets: int, hypotheses: int, d: int) -> list[tuple[int, int]]:
    return [
        (index(c, "a pair's target", targets), index(h, "its hypothesis", hypotheses))
        for c, h in (listed(pair, "a pair", 2) for pair in listed(bound["pairs"], "pairs", 2**d))
    ]


def _check_losses(
    targets: list[Any],
    hypotheses: list[Any],
    pairs: list[tuple[int, int]],
    ball: Iterable[Any],
    i: int,
) -> None:
    """Pair k must differ somewhere in the ball exactly if bit i of k is 1. Every point is tried."""
    losses = [0] * len(pairs)
    for z in ball:
        ours, theirs = ([label(model, z) for model in side] for side in (targets, hypotheses))
        losses = [loss | ours[c] ^ theirs[h] for loss, (c, h) in zip(losses, pairs, strict=True)]
    require(losses == [k >> i & 1 for k in range(len(pairs))], f"a loss at point {i} is wrong")


def _listed_sets(bound: dict[str, Any], d: int) -> tuple[int, list[Any], str]:
    """The size of the domain, the set around each of d distinct points, and words for them."""
    size, around = _domain_size(bound), dict[int, set[int]]()
    sets = [
        {index(z, "a point of a set", size) for z in listed(inside, "a set")}
        for inside in listed(bound["sets"], "sets", d)
    ]
    for x, inside in zip(listed(bound["points"], "points", d), sets, strict=True):
        require(
            around.setdefault(index(x, "a point", size), inside) == inside, "a point has two sets"
        )
    return size, sets, f"with the perturbation sets listed in this certificate, on {size:,} points,"


def _check_listed(bound: dict[str, Any]) -> str:
    record(bound, "a bound", "measure at_least domain points sets targets hypotheses pairs")
    d = index(bound["at_least"], "at_least", 31)
    size, sets, within = _listed_sets(bound, d)
    targets, hypotheses = (
        read_tables(bound["targets"], size),
        read_tables(bound["hypotheses"], size),
    )
    pairs = _pairs(bound, len(targets), len(hypotheses), d)
    for i, inside in enumerate(sets):
        _check_losses(targets, hypotheses, pairs, inside, i)
    return (
        f"The robust VC dimension {within} is at least {d}, for any targets and hypotheses that "
        f"give those points the labellings listed ({len(targets):,} and {len(hypotheses):,})."
    )


def _check_constant(bound: dict[str, Any]) -> str:
    """Hypothesis k must leave label i somewhere around point i exactly if bit i of k is 1."""
    where = "domain sets" if "domain" in bound else "n ball"
    record(bound, "a bound", f"measure loss at_least {where} points labels hypotheses")
    require(bound["loss"] == "constant", "a loss that is named must be 'constant'")
    d = index(bound["at_least"], "at_least", 31)
    models: list[Any]
    if "domain" in bound:
        size, sets, within = _listed_sets(bound, d)
        models, family = read_tables(bound["hypotheses"], size), "labellings"
    else:
        n, (metric, radius) = (
            index(bound["n"], "n", _MAX_VARIABLES + 1, 1),
            read_ball(bound["ball"]),
        )
        require(metric == "hamming", "on the cube, the ball must be a Hamming ball")
        centres = [indices(x, "a point", 2, n) for x in listed(bound["points"], "points", d)]
        sets = [map(Point, hamming_ball(x, int(radius))) for x in centres]
        models = read_functions(bound["hypotheses"], n)
        within, family = f"within {ball_words(bound['ball'])} on {{0,1}}^{n}", _family(models)
    require(len(models) == 2**d, "it takes 2^d hypotheses")
    for i, (inside, y) in enumerate(
        zip(sets, indices(bound["labels"], "labels", 2, d), strict=True)
    ):
        losses = [0] * len(models)
        for z in inside:
            losses = [loss | label(h, z) ^ y for loss, h in zip(losses, models, strict=True)]
        require(losses == [k >> i & 1 for k in range(2**d)], f"a loss at point {i} is wrong")
    return (
        f"Under the constant-in-the-ball loss, the robust VC dimension {within} is at least {d}, "
        f"for any hypotheses that include the {family} listed ({len(models):,} in all)."
    )


def check_lower(bound: dict[str, Any]) -> str:
    """Check the witness of a bound, and say what it shows."""
    measure = tag(bound, "a bound", "measure", [*_TITLES, "robust_vc"])
    if measure in _TITLES:
        return _check_plain(bound, measure)
    if "loss" in bound:
        return _check_constant(bound)
    return _check_listed(bound) if "domain" in bound else _check_robust(bound)
