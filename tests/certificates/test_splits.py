"""Trees of splits, for trees, ensembles, networks and their mixtures."""

import base64
import copy
import itertools
import json
import random
import struct
import warnings
from collections import defaultdict
from contextlib import nullcontext, suppress
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import qcformal as qc
from qcformal import checker
from qcformal.certificates import NoCertificate
from qcformal.certificates.refutation import Refutation
from qcformal.certificates.relaxation import Relaxation
from qcformal.certificates.statements import state_problem
from qcformal.checker.cells import Multipliers
from qcformal.checker.circuits import TRUE, Point
from qcformal.checker.kinds import read_model
from qcformal.checker.problems import Problem
from qcformal.checker.reading import TooLarge
from qcformal.checker.splits import Query, take
from qcformal.checker.systems import Unsupported
from qcformal.oracles.answers import query_of
from qcformal.runtime.deadline import NEVER
from tests.certificates.scored import KINDS, scored_model, scored_query
from tests.certificates.truth import accepted, mutated, places
from tests.imported.random_ensembles import CELLS


@cache
def answered(count=150):
    rng, answers = random.Random(0), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some pairs' labels meet only in part.
        while len(answers) < count:
            query, options = scored_query(rng)
            answers.append(qc.leq(*query, **options))
    return answers


def claim(problem, proof):
    proof = {"method": "splits", **proof}
    return {
        "kind": "certificate",
        "claim": "query",
        "verdict": "agree",
        "problem": problem,
        "proof": proof,
    }


def prove(problem, record=None):
    return Refutation(Query(Problem(problem)), NEVER).prove(lambda: record)


@cache
def documents():
    found = []
    for answer in answered():
        try:
            found.append(qc.certify(answer).to_dict())
        except NoCertificate as error:
            assert "under l0" in str(error)
    return found


def test_nearly_every_answer_has_a_certificate():
    methods = [document["proof"]["method"] for document in documents()]
    assert methods.count("splits") > 50 and methods.count("point") > 30 and len(methods) > 140


def test_the_checker_gives_the_labels_that_the_models_do():
    rng = random.Random(1)
    for _ in range(60):
        model = scored_model(rng, rng.choice(KINDS[:5]), 2, rng.randint(2, 3))
        read = read_model(json.loads(json.dumps(model.to_dict())), 2, False)
        for _ in range(12):
            z = rng.choices([*CELLS, *[None] * bool(model.takes_missing)], k=2)
            missing = [i for i in range(2) if z[i] is None]
            regions = read.regions(Point([Fraction(v or 0) for v in z], missing), 0)
            assert [y for y, at in zip(read.labels, regions, strict=True) if at == TRUE] == [
                model(z)
            ]


@pytest.mark.parametrize(
    "options", [{"tolerance": 1}, {"cap": 1}, {"tolerance": 1, "argmin": True}]
)
@pytest.mark.parametrize("ties", ["first", "last"])
def test_the_checker_breaks_ties_as_the_rule_does(options, ties):
    rule = qc.LabelRule(3, ties=ties, **options)
    read = read_model(qc.Ensemble(3, [], range(3), rule=rule, linear=np.eye(3)).to_dict(), 3, False)
    for z in itertools.product(range(4), repeat=3):
        assert [at == TRUE for at in read.regions(Point(z), 0)] == [
            k == rule.position(z) for k in range(3)
        ]


def relu_and_step(radius, **options):
    """A query about two networks with one unit each, on x0. Both give 1 where that is positive."""
    layers = [([[1]], [0]), ([[0], [1]], [0, 0])]
    h, c = qc.Network(layers), qc.Network(layers, "step")
    return Query(Problem(stated(h, c, [0], qc.Linf(radius), **options)))


def test_a_unit_peaks_where_a_grid_does():
    cell = relu_and_step(3, domain=qc.Domain(integer=[0])).root
    assert len(cell.bounds) == 2  # One sum, but two activations.
    for (u, unit), a, mu in itertools.product(cell.system.units.items(), [-9, -1, 2], range(-3, 4)):
        most = max(a * (p >= 0 if unit.step else max(p, 0)) - mu * p for p in range(-3, 4))
        assert cell.backward({u: a}, Multipliers(units={u: mu}))[TRUE] == most


@pytest.mark.parametrize("z", [Fraction(k, 3 * 2**e) for k in (-1, 1) for e in (0, 50)])
def test_the_sum_of_a_unit_on_a_real_feature_is_not_taken_to_be_whole(z):
    query = relu_and_step("1/3")
    values, taken = values_at(query.system, [z])
    cell = query.cell((int(z > 0), int(z >= 0)))
    assert holds(cell, values, taken)
    for (u, unit), a, mu in itertools.product(query.system.units.items(), [-9, 2], [-1, 1]):
        most = cell.split_unit(u)[z >= 0].backward({u: a}, Multipliers(units={u: mu}))[TRUE]
        assert a * values[u] - mu * value_of(unit.sum, values) <= most


def test_the_bounds_on_a_sum_are_rounded_outwards():
    net = qc.Network([([[2**32 + 1]], [1]), ([[1]], [0])])
    root = Query(Problem(stated(net, net, [0], qc.Linf("1/2")))).root
    assert list(root.bounds.values()) == [(-(2**31), 2**31 + 2)]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (["pair", 3, 4, 1, 1, {}, {}], "has a step"),
        (["pair", 4, 3, 1, 1, {}, {}], "has a step"),
        (["pair", 3, 3, -1, 1, {}, {}], "below 1"),
        (["pair", 3, 3, 1, -1, {}, {}], "below 1"),
        (["bound", 3, 0, {}], "no sign 0"),
    ],
)
def test_forged_steps_on_units(step, reason):
    query = relu_and_step(1)
    with pytest.raises(checker.Invalid, match=reason):
        take(query, (None, None), query.root, step)


def test_the_checker_scales_and_shifts_the_input_of_a_network():
    document = qc.Network([([[3]], [0]), ([[1]], [-3])]).to_dict() | {"scale": [2], "offset": [-5]}
    model, read = qc.from_dict(document), read_model(document, 1, False)
    given = [read.regions(Point([z]), 0).index(TRUE) for z in range(6)]
    assert given == [model([z]) for z in range(6)] == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("left", [False, True])
def test_a_value_that_goes_missing_takes_its_own_side(left):
    h = qc.Ensemble(1, [stump(5) | {"missing_left": [left] * 3}], [0, 1], takes_missing=True)
    domain = qc.Domain(lower=0, upper=1, missing=True)
    problem = stated(h, qc.Constant(0, 1), [0], qc.L0(1), domain=domain)
    with nullcontext() if left else pytest.raises(qc.InternalError, match="found otherwise"):
        assert accepted(claim(problem, prove(problem)))


def test_the_search_for_a_proof_finds_none_of_a_false_agreement():
    """It takes whatever the checker's bounds offer, so an unsound bound would give it one."""
    for answer in (answer for answer in answered() if answer == "disagree"):
        with pytest.raises((qc.InternalError, Unsupported), match=r"found otherwise|under l0"):
            prove(state_problem(*query_of(answer)))


def values_at(system, z):
    """Each variable at a point, which also decides the edges that are taken."""
    d = [
        low[0] if v is None else Fraction(v) - x
        for v, x, (low, _) in zip(z, system.x, system.box, strict=True)
    ]
    values = defaultdict(int, {TRUE: 1} | {i + 2: step for i, step in enumerate(d)})
    taken = {
        e for e, (i, parts) in system.edges.items() if any(a <= (d[i], 0) < b for a, b in parts)
    }
    for sums, leaves in system.trees:
        [reached] = (own for path, own in leaves if taken.issuperset(path))
        for v, value in zip(sums, reached, strict=True):
            values[v] += value
    for u, unit in system.units.items():
        total = value_of(unit.sum, values)
        values[u] = total >= 0 if unit.step else max(total, 0)
    return values, taken


def value_of(form, values):
    return sum(w * values[v] for v, w in form.items())


def holds(cell, values, taken):
    sums = {u: value_of(unit.sum, values) for u, unit in cell.system.units.items()}
    return (
        not cell.empty
        and all(low <= (values[i + 2], 0) < high for i, (low, high) in enumerate(cell.box))
        and all((value_of(form, values), 1) > (0, strict) for form, strict in cell.rows)
        and all(low <= sums[u] <= high for u, (low, high) in cell.bounds.items())
        and all(sums[u] < 0 for u in cell.off)
        and all(any(taken.issuperset(path) for path, _ in tree.leaves) for tree in cell.trees)
    )


def random_step(rng, cell, z):
    def multipliers():
        def some(places, least):
            chosen = [k for k in places if rng.random() < share]
            return [x for k in chosen for x in (k, rng.randint(least, 3) * size)]

        share, size = rng.choice([0, 0.3, 0.7]), rng.choice([1, 1, 4, 2**32])
        price = rng.randint(0, 3) * size * (cell.system.problem.metric != "linf")
        given = {"rows": some(range(len(cell.rows)), 0), "edges": some(cell.edges, 0)}
        return given | {"units": some(cell.bounds, -3), "ball": price, "scale": size}

    units, i = list(cell.bounds), rng.randrange(len(cell.box))
    relus = [u for u in units if not cell.system.units[u].step]
    place = z[i + 2] + rng.choice([0, 0, -1, Fraction(1, 2)])
    steps = [["feature", i, str(place), rng.random() < 0.5], ["ways", rng.randrange(2)]]
    steps += [["drop", multipliers()] for _ in range(3)]
    if units:
        steps += [["unit", rng.choice(units)]]
        steps += [["bound", rng.choice(units), sign, multipliers()] for sign in (1, -1)]
    if relus:
        pair = *rng.choices(relus, k=2), *rng.choices([1, 2], k=2)
        steps += [["pair", *pair, multipliers(), multipliers()]]
    return rng.choice(steps)


def points_of(problem, steps):
    """The points of the set and the domain on a grid around x. `None` is a missing value."""
    cells = [
        [None] * (i in problem.missing | problem.switching) + [v + step for step in steps]
        for i, v in enumerate(problem.x)
    ]
    for z in itertools.product(*cells):
        missing, point = {i for i, v in enumerate(z) if v is None}, [v or 0 for v in z]
        switched = missing ^ problem.missing
        moved = [problem.x[i] + 1 if i in switched else v for i, v in enumerate(point)]
        if problem.allows(point, missing) and problem.ball.contains(moved):
            yield z, Point(point, missing)


def test_no_step_loses_a_point():
    """A point is in the case of its own labels alone, and in some cell after any steps."""
    rng, steps = random.Random(4), [0, 1, -1, Fraction(1, 2), Fraction(-1, 2**50)]
    for answer in answered():
        problem, centre = query_of(answer)
        read = Problem(state_problem(problem, centre) | {"margin": 0})
        with suppress(Unsupported):
            query, points = Query(read), [z for z, _ in points_of(read, steps)]
            for z in rng.sample(points, min(5, len(points))):
                at, case = values_at(query.system, z), []
                for m, model in enumerate(query.models):
                    [k] = (
                        k
                        for k in range(len(model.labels))
                        for cell in [query.cell((None, k) if m else (k, None))]
                        if any(holds(way, *at) for way in query.ways(cell, m, k))
                    )
                    assert model.labels[k] == problem[m](z)
                    case.append(k)
                cell = query.cell(case)
                for _ in range(6):
                    cells = take(query, case, cell, random_step(rng, cell, at[0]))
                    cell = next(cell for cell in cells if holds(cell, *at))


@pytest.mark.parametrize("ball", [qc.L1(9), qc.L2(9), qc.L0(1)])
def test_a_feature_peaks_where_a_grid_does(ball):
    system = Query(Problem(stated(qc.Constant(0, 1), qc.Constant(0, 1), [0], ball))).system
    for low, length, gain, price in itertools.product([-3, 0, 1], [0, 4], range(-4, 5), range(3)):
        grid = [low + Fraction(k, 4) for k in range(4 * length + 1)]
        costs = [{"l1": abs(d), "l2": d * d, "l0": d != 0}[ball.metric] for d in grid]
        most = max(gain * d - price * cost for d, cost in zip(grid, costs, strict=True))
        peak = system.peak(0, ((low, 0), (low + length, 1)), gain, price)
        assert peak == most


def refuted(stated):
    """Whether a point near x is a counterexample, by the rule for that verdict."""
    problem = Problem(stated)
    points = points_of(problem, [Fraction(k, 2) for k in range(-4, 5)])
    return any(problem.differ(point) == TRUE for _, point in points)


def test_no_mutant_proves_what_is_false():
    rng, outcomes = random.Random(2), []
    proofs = [document for document in documents() if document["proof"]["method"] == "splits"]
    for document in (d for d in proofs if len(d["problem"]["x"]) < 3):
        for parts in [["problem"], ["problem", "problem"], ["problem", "proof"]] * 4:
            mutant = mutated(rng, document, *parts)
            outcomes.append(accepted(mutant))
            assert not (outcomes[-1] and refuted(mutant["problem"]))
    assert 20 < sum(outcomes) < len(outcomes) - 100


def test_malformed_certificates_are_refused_with_a_reason():
    rng = random.Random(3)
    junk = [None, True, -1, 10**30, 0.5, "", "x", "1/0", [], {}, [[]], [None], {"rows": [0]}]
    for document in documents():
        for part in ("problem", "proof") * 4:
            mutant = copy.deepcopy(document)
            container, key = rng.choice(list(places(mutant[part])))
            container[key] = rng.choice(junk)
            accepted(mutant)  # Any error but `Invalid` fails the test.
    assert not accepted({**documents()[0], "proof": {"method": "splits", "steps": 0, "cases": 0}})


def stump(threshold, low=-1, high=1):
    shape = {"feature": [0, 0, 0], "left": [1, -1, -1], "right": [2, -1, -1]}
    return shape | {"threshold": [threshold, 0, 0], "values": [0, low, high]}


def stated(h, c, x, ball, **options):
    return state_problem(*query_of(qc.leq(h, c, x, ball, **options)))


@pytest.mark.parametrize(
    ("steps", "tree", "reason"),
    [
        ([], [["close", {}]], "leave room"),
        ([], [["close", {"rows": [0, -1]}]], "is below 0"),
        ([], [["close", {"edges": [0, -1]}]], "is below 0"),
        ([], [["close", {"ball": -1}]], "is below 0"),
        ([], [["close", {"scale": -1}]], "is below 0"),
        ([], [["close", {"rows": [0, "1/2"]}]], "must be whole"),
        ([], [["close", {"rows": [0, 1, 0, 1]}]], "one multiplier"),
        ([], [["close", {"rows": [9, 1]}]], "no row 9"),
        ([], [["close", {"ball": 1}]], "takes no multiplier"),
        ([], [["feature", 0, 0, False], ["close", {"rows": [0, 1]}]], "lacks a leaf"),
        ([], [["unit", 2]], "no unit 2"),
        ([], [], "lacks a leaf"),
        ([["feature", 0, 0, False]], [], "splits or closes"),
        ([["ways", 0]], [], "no label"),
        ([], None, "no case covers"),
    ],
)
def test_forged_proofs(steps, tree, reason):
    h, c = (qc.Ensemble(1, [stump(t)], [0, 1]) for t in (0, 0.5))
    cases = [] if tree is None else [{"labels": [1, 0], "tree": tree}]
    document = claim(stated(h, c, [0], qc.Linf(1)), {"steps": steps, "cases": cases})
    with pytest.raises(checker.Invalid, match=reason):
        checker.check(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("name", "code", "array", "reason"),
    [
        ("right", "i", [0, 0, 1], "preorder"),
        ("right", "i", [2, 0, 0], "not in order"),
        ("roots", "i", [1], "preorder"),
        ("feature", "i", [7, -1, -1], "feature is unknown"),
        ("values", "d", [0, float("nan")], "not finite"),
        ("starts", "i", [0, 2**31 - 1, 2**31 - 1, 2**31 - 1], "wrong length"),
    ],
)
def test_damaged_trees(name, code, array, reason):
    model = qc.Ensemble(1, [stump(0)], [0, 1]).to_dict()
    model["trees"][name] = base64.b64encode(struct.pack(f"<{len(array)}{code}", *array)).decode()
    with pytest.raises(checker.Invalid, match=reason):
        read_model(model, 1, False)


def test_a_tree_needs_all_its_nodes_and_cuts_that_ascend():
    model = qc.Ensemble(1, [stump(0) | {"sets": {0: [(0, 1, True, False)]}}], [0, 1]).to_dict()
    model["trees"]["threshold"] = [1, 0]
    with pytest.raises(checker.Invalid, match="do not ascend"):
        read_model(model, 1, False)
    model = qc.Ensemble(1, [stump(0)] * 2, [0, 1]).to_dict()
    model["trees"]["roots"] = base64.b64encode(struct.pack("<3i", 0, 3, 6)).decode()
    with pytest.raises(checker.Invalid, match="lacks a node"):
        read_model(model | {"weights": [1] * 3, "outputs": [0] * 3}, 1, False)


@pytest.mark.parametrize(
    ("trees", "options", "ball", "z", "multipliers"),
    [
        ([], {"linear": [[1]]}, qc.Linf(0.5), 0.5, {}),
        (
            [],
            {"linear": [[1]], "rule": qc.LabelRule(2, cut=1, ties="last")},
            qc.L1(1),
            1,
            {"ball": 1},
        ),
        ([stump(1, 0, 1) | {"strict": [True] * 3}], {}, qc.L2(1), 1, {"ball": 1, "edges": [1, 1]}),
    ],
)
def test_a_bound_below_one_keeps_its_counterexample(trees, options, ball, z, multipliers):
    h = qc.Ensemble(1, trees, [0, 1], **options)
    query = Query(Problem(stated(h, qc.Constant(0, 1), [0], ball)))
    [cell] = take(query, (1, 0), query.cell((1, 0)), ["drop", {"rows": [0, 1], **multipliers}])
    assert h([z]) == 1 and holds(cell, *values_at(query.system, [z]))


@pytest.mark.parametrize(
    "change", [{"feature": [1] * 3}, {"sets": {0: [(-9, 0, True, False), (1, 3, True, False)]}}]
)
def test_trees_that_differ_in_one_test_are_not_merged(change):
    tree = stump(0) | {"sets": {0: [(-9, 0, True, False), (1, 2, True, False)]}}
    h, c = (qc.Ensemble(2, [own], [0, 1]) for own in (tree, tree | change))
    with pytest.raises(qc.InternalError, match="found otherwise"):
        prove(stated(h, c, [0, 0], qc.Linf(4)))


def test_the_first_box_holds_a_ball_of_irrational_radius():
    problem = stated(qc.Constant(0, 1), qc.Constant(0, 1), [0], qc.L2(1))
    problem["ball"] = {"metric": "l2", "radius_squared": 2}
    [((low, _), (high, _))] = Query(Problem(problem)).root.box
    assert low == -high and 2 < high**2 < 2.001


def test_what_lies_beyond_the_stand_in_for_no_bound_is_refused():
    never = qc.Constant(0, 1)
    far = qc.Ensemble(1, [stump(2**1200)], [0, 1])
    with pytest.raises(TooLarge, match="threshold"):
        Query(Problem(stated(far, never, [0], qc.L0(1))))
    far = qc.Ensemble(1, [], [0, 1], linear=[[1]], base=[-(2**1200)])
    with pytest.raises(Unsupported, match="under l0"):
        Query(Problem(stated(far, never, [0], qc.L0(1)))).cell((1, 0))


def dense(rng, *widths):
    return [
        (rng.normal(size=(b, a)) / a**0.5, rng.normal(size=b) / 10)
        for a, b in itertools.pairwise(widths)
    ]


def leaves(certificate):
    cases = certificate.to_dict()["proof"]["cases"]
    return sum(step[0] == "close" for case in cases for step in case["tree"])


def test_permuted_units_need_no_split():
    rng = np.random.default_rng(0)
    (w, b), (v, a), last = dense(rng, 6, 12, 12, 3)
    order = rng.permutation(12)
    h, c = (
        qc.Network([(w, b), (v, a), last]),
        qc.Network([(w[order], b[order]), (v[:, order], a), last]),
    )
    problem = stated(h, c, [0] * 6, qc.Linf(3), timeout=0.01)
    document = claim(problem, prove(problem))
    assert accepted(document) and leaves(qc.from_dict(document)) == 6


@pytest.mark.parametrize("options", [{}, {"tolerance": 2**-25}, {"cap": 1}])
def test_identical_ensembles_need_no_split_of_a_feature(options):
    rng, rule = np.random.default_rng(0), qc.LabelRule(3, **options)
    trees = [stump(*rng.normal(size=3)) | {"feature": [k % 7] * 3} for k in range(60)]
    model = qc.Ensemble(7, trees, range(3), rule=rule, outputs=[0, 1, 2] * 20)
    problem = stated(model, model, [0] * 7, qc.Linf(3), timeout=0.01)
    proof = prove(problem)
    assert accepted(claim(problem, proof)) and "feature" not in json.dumps(proof)


def test_near_copies_under_a_margin_need_no_split():
    rng = np.random.default_rng(1)
    layers = dense(rng, 6, 12, 12, 2)
    h, c = qc.Network([(w.astype("f2"), b) for w, b in layers]), qc.Network(layers)
    assert len({c(z) for z in rng.uniform(-2, 2, (200, 6))}) == 2
    problem = stated(h, c, [0] * 6, qc.Linf(2), margin=0.1, timeout=0.01)
    document = claim(problem, prove(problem))
    assert accepted(document) and leaves(qc.from_dict(document)) == 2
    assert not accepted(claim(problem | {"margin": 0}, document["proof"]))


def test_a_record_is_followed_and_a_bad_one_does_no_harm(monkeypatch):
    # The score is below 0 only if the first tree goes right and the second left, as no point does.
    h = qc.Ensemble(1, [stump(0.5, 1, -1), stump(0, -1, 1)], [0, 1], base=[1])
    problem = stated(h, qc.Constant(1, 1), [0], qc.Linf(1))
    bad = [("feature", 0, 0.25, True, True)], [("leaf", [(0, 1, float("nan"))], None)], []
    for record in [*([(0, None, steps)] for steps in bad), [(1, None, [])]]:
        assert accepted(claim(problem, prove(problem, record)))
    monkeypatch.delattr(Relaxation, "deepest")
    bare = ("leaf", None, None)
    for steps in (
        [("leaf", [(0, 1, 1.0)], [(0, 0, 1, 2.0), (0, 3, 0, 2.0)])],
        [("feature", 0, 0.25, False, True), bare, bare],
    ):
        assert accepted(claim(problem, prove(problem, [(0, None, steps)])))


def test_huge_proofs_are_refused():
    depth = 6000
    chain = [
        node
        for k in range(depth)
        for node in ({"feature": 0, "threshold": k, "right": 2 * k + 2}, [1, 0])
    ]
    forest = {"kind": "forest", "n": 1, "labels": [0, 1], "trees": [[*chain, [0, 1]]]}
    problem = stated(qc.Constant(0, 1), qc.Constant(0, 1), [0], qc.Linf(depth))
    deep = [["feature", 0, f"1/{k}", False] for k in range(1, 2 * depth)]
    for model, tree in [
        (forest, []),
        (problem["target"], deep),
    ]:
        proof = {"steps": [], "cases": [{"labels": [None, 0], "tree": tree}]}
        with pytest.raises(TooLarge):
            checker.check(
                json.dumps(claim(problem | {"hypothesis": model}, proof)).encode(), timeout=60
            )
