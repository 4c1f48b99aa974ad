"""Pairs of scikit-learn models, beside z3 and Veritas.

z3 gets the models' formula once, and each row's ball between push and pop. Veritas gets one search
for each direction of disagreement. No time includes preparing the pair, for any tool.
"""

import contextlib
import io
import time
from collections import defaultdict
from fractions import Fraction

import numpy as np
import z3

import qcformal as qc
from qcformal.engine.problem import Problem
from qcformal.terms import formula
from tests.benchmarks.harness import best_of, duration, print_table, ratio
from tests.imported.pairs import DATA, estimators, split

BALLS = (qc.Linf("1/4"), qc.L2("1/2"), qc.Hamming(2))
LIMIT = 10
Z3_SECONDS = 1.0
REPLAYS = 150


def in_z3(root, variables):
    def number(value):
        return int(value) if value.denominator == 1 else z3.RealVal(str(value))

    made = {}
    for node in formula.nodes(root):
        below = [made[id(part)] for part in formula.children(node)]
        match node:
            case formula.Atom():
                terms = [number(weight) * variables[i] for i, weight in node.terms]
            case formula.Vote():
                weights = (z3.RealVal(str(weight)) for _, weight in node.terms)
                terms = [z3.If(part, w, 0) for part, w in zip(below, weights, strict=True)]
            case _:
                joins = {formula.Not: z3.Not, formula.And: z3.And, formula.Or: z3.Or}
                made[id(node)] = joins.get(type(node), z3.Xor)(*below)
                continue
        total = z3.Sum([*terms, z3.RealVal(str(node.bias))])
        made[id(node)] = total > 0 if node.strict else total >= 0
    return made[id(root)]


def z3_ball(ball, variables, row):
    centre = [z3.RealVal(str(Fraction(entry))) for entry in row]
    size = z3.RealVal(str(ball.size))
    if ball.on_cube:
        return [z3.Sum([1 - z if x else z for z, x in zip(variables, row, strict=True)]) <= size]
    moves = [z - x for z, x in zip(variables, centre, strict=True)]
    if ball.metric == "l2":
        return [z3.Sum([move * move for move in moves]) <= size]
    return [z3.And(-size <= move, move <= size) for move in moves]


def time_z3(hypothesis, target, ball, rows, ours):
    """The mean time inside z3's `check` on the first rows."""
    variables = [(z3.Int if ball.on_cube else z3.Real)(f"x{i}") for i in range(target.n)]
    solver = z3.Solver()
    solver.set(timeout=int(1000 * Z3_SECONDS))
    solver.add(in_z3(Problem(hypothesis, target, ball).disagreement(), variables))
    solver.add([z3.And(z >= 0, z <= 1) for z in variables if ball.on_cube])
    times, end = [], time.perf_counter() + Z3_SECONDS / 2
    for row, disagree in zip(rows, ours.disagree, strict=True):
        solver.push()
        solver.add(z3_ball(ball, variables, row))
        seconds, result = best_of(solver.check, 1)
        solver.pop()
        times.append(seconds)
        assert result in (z3.unknown, z3.sat if disagree else z3.unsat)
        if time.perf_counter() > end:
            break
    return np.mean(times)


def z3_rows():
    """For each ball and pair, the least and the greatest figure over the data sets."""

    def span(values, show):
        return " to ".join(dict.fromkeys((show(min(values)), show(max(values)))))

    for ball in BALLS:
        cases = defaultdict(list)
        for name in DATA:
            rows = split(name, ball.on_cube)[1]
            for pair, models in estimators(name, ball.on_cube).items():
                cases[pair].append(measure(*map(qc.from_sklearn, models), ball, rows))
        for pair, own in cases.items():
            unknown, replays, found, batch, alone, slowest, peer = zip(*own, strict=True)
            counts = sum(unknown), f"{sum(replays)} / {sum(found)}"
            times = span(batch, duration), span(alone, duration), duration(max(slowest))
            least = min(zip(peer, alone, strict=True), key=lambda both: both[0] / both[1])
            yield [ball, pair, *counts, *times, ratio(*least)]


def measure(hypothesis, target, ball, rows):
    def one_by_one():
        oracle = qc.LEQ(target, ball, timeout=LIMIT)
        return [best_of(lambda row=row: oracle(hypothesis, row), 1)[0] for row in rows]

    batch, answers = best_of(lambda: qc.LEQ(target, ball, timeout=LIMIT).batch(hypothesis, rows), 3)
    times = min((one_by_one() for _ in range(3)), key=sum)
    found = [answers[i] for i in np.flatnonzero(answers.disagree)[:REPLAYS]]
    counts = answers.unknown.sum(), sum(answer.replays for answer in found), len(found)
    peer = time_z3(hypothesis, target, ball, rows, answers)
    return *counts, batch / len(rows), np.mean(times), max(times), peer


def veritas_verdicts(cheap, original, radius, rows):
    """The mean time and the verdicts. An ensemble's output is positive for the second class."""
    import veritas

    def ensemble(members):
        trees = veritas.AddTree(1, veritas.AddTreeType.REGR)
        for member in members:
            fitted, tree = member.tree_, trees.add_tree()
            pending = [(0, tree.root())]
            while pending:
                node, copy = pending.pop()
                if fitted.children_left[node] < 0:
                    tree.set_leaf_value(
                        copy, 0, fitted.value[node, 0, 1] - fitted.value[node, 0, 0]
                    )
                    continue
                tree.split(copy, fitted.feature[node], np.nextafter(fitted.threshold[node], np.inf))
                pending.append((fitted.children_left[node], tree.left(copy)))
                pending.append((fitted.children_right[node], tree.right(copy)))
        return trees

    def directed(tree, forest):
        """Positive where both the forest and the tree are."""
        joint = forest.copy()
        joint.add_tree(tree[0])
        last = joint[len(joint) - 1]
        for leaf in last.get_leaf_ids():
            last.set_leaf_value(
                leaf, 0, 0.0 if last.get_leaf_value(leaf, 0) > 0 else -2.0 * len(joint)
            )
        return joint

    tree, forest = ensemble([cheap]), ensemble(original.estimators_)
    directions = [
        directed(tree.negate_leaf_values(), forest),
        directed(tree, forest.negate_leaf_values()),
    ]
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.ignore_state_when_worse_than = 0.0
    config.stop_when_num_solutions_exceeds = 1

    def differ(joint, box):
        search = config.get_search(joint, box)
        while search.steps(100) == veritas.StopReason.NONE:
            pass
        return search.num_solutions() > 0

    def run():
        boxes = ([veritas.Interval(x - radius, x + radius) for x in row] for row in rows.tolist())
        return [any(differ(joint, box) for joint in directions) for box in boxes]

    with contextlib.redirect_stdout(io.StringIO()):
        seconds, verdicts = best_of(run, 3)
    return seconds / len(rows), np.array(verdicts)


def veritas_rows():
    models, rows = estimators("cancer", False)["forest / tree"], split("cancer", False)[1]
    hypothesis, target = map(qc.from_sklearn, models)
    for radius in (0.05, 0.1, 0.25, 0.5):

        def run(radius=radius):
            oracle = qc.LEQ(target, qc.Linf(radius))
            return np.array([oracle(hypothesis, row).verdict == "disagree" for row in rows])

        seconds, ours = best_of(run, 3)
        peer, theirs = veritas_verdicts(*models, radius, rows)
        mean = seconds / len(rows)
        yield [radius, ours.sum(), theirs.sum(), duration(mean), duration(peer), ratio(peer, mean)]


def main():
    qc.warm_up()
    print_table(
        "scikit-learn models: time for each test row",
        ["Ball", "Pair", "Unknown", "Replay", "Batch", "Alone", "Slowest", "z3 / alone, at least"],
        z3_rows(),
    )
    print(
        f"\nFeatures are standardised, or cut at the median under Hamming. A row may take "
        f"{LIMIT} s. Batch gives verdicts; alone gives checked counterexamples too. Up to "
        f"{REPLAYS} are replayed. z3 takes rows for {Z3_SECONDS / 2} s, and is stopped after "
        f"{Z3_SECONDS} s on a row."
    )
    print_table(
        "Breast cancer, a forest against a tree under ℓ∞: time for each row, alone",
        ["Radius", "Disagree", "Disagree (Veritas)", "qcformal", "Veritas", "Veritas / qcformal"],
        veritas_rows(),
    )
