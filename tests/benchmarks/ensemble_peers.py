"""Veritas, CP-SAT and HiGHS on "do two tree ensembles agree on a ball?".

Each gets the same help, none of it timed: trees of one shape are merged, thresholds are ranks,
leaves out of reach and goals that interval bounds refute are dropped, and the likeliest goal comes
first. Leaves are rounded to 2⁻³⁰, so the peers are not exact. The time is the solver's CPU time.
"""

import contextlib
import io
import itertools
import time
from typing import NamedTuple

import numpy as np

import qcformal as qc

ONE = 2**30
BUDGET = 10**7  # The ball, in the whole units that its moves are priced in.


class Split(NamedTuple):
    feature: int
    rank: int
    left: object
    right: object


class Instance(NamedTuple):
    """Choose a leaf of each tree, such that their gains reach the needs and the tolls the budget.

    A tree is its gains (leaves by conditions) and its splits: the cut, and the leaves on each side.
    A toll is paid for lying beyond a cut if it is positive, and else for lying before it.
    """

    trees: list
    needs: np.ndarray
    cuts: list
    tolls: dict


def scores_of(model):
    """Each leaf's part of every label's score, and the scores' constants."""
    values, size = model.nodes.floats, len(model.labels)
    if isinstance(model, qc.Forest):
        return np.eye(size)[values.argmax(1)] if len(model.nodes) == 1 else values, np.zeros(size)
    counts = np.diff(model.nodes.first_leaves, append=len(values))
    single = model.rule.cut is not None
    scores = np.zeros((len(values), size))
    weights = np.repeat(np.array(model.weights, float), counts)
    scores[np.arange(len(values)), np.repeat(model.outputs, counts) + single] = (
        values[:, 0] * weights
    )
    return scores, np.array([model.rule.cut] * single + list(model.base), float)


class Pair:
    """A leaf holds the hypothesis's scores, then the target's, and then a 0."""

    def __init__(self, hypothesis, target, margin=0):
        models, size = (hypothesis, target), len(target.labels)
        features = np.concatenate([model.nodes.cut_feature for model in models])
        lasts = np.concatenate([model.nodes.last for model in models])
        self.cuts = [np.unique(lasts[features == i]) for i in range(target.n)]
        merged, bases = {}, []
        for side, model in enumerate(models):
            scores, base = scores_of(model)
            bases += np.rint(base * ONE).tolist()
            table = np.zeros((len(scores), 2 * size + 1), np.int64)
            table[:, side * size : (side + 1) * size] = np.rint(scores * ONE)
            ends = itertools.pairwise([*model.nodes.first_leaves, len(table)])
            for root, (first, end) in zip(model.nodes.roots, ends, strict=True):
                shape = self._shape(model.nodes, root, first)
                merged[shape] = merged.get(shape, 0) + table[first:end]
        self.trees = list(merged.items())

        def beats(side, j, k, by=0):
            p, q = side * size + j, side * size + k
            return p, q, int(max(by * ONE, j > k) - bases[p] + bases[q])

        self.goals = []
        for k, j in itertools.permutations(range(size), 2):
            if size > 2 and len(hypothesis.nodes) == 1:
                self.goals.append(((k, -1, ONE), beats(1, j, k)))
            else:
                wins = (beats(1, k, m, margin) for m in range(size) if m != k)
                self.goals.append((*wins, beats(0, j, k)))
        self.addtrees = {}

    def _shape(self, nodes, node, first):
        if (feature := int(nodes.feature[node])) < 0:
            return int(nodes.right[node] - first)
        rank = int(self.cuts[feature].searchsorted(nodes.last[nodes.starts[node]]))
        below = (self._shape(nodes, child, first) for child in (node + 1, nodes.right[node]))
        return Split(feature, rank, *below)

    def ranks(self, point):
        return [int(cuts.searchsorted(z)) for cuts, z in zip(self.cuts, point, strict=True)]

    def _reach(self, x, radius, power):
        """For each tree, the scores of the leaves in reach, and the splits between them."""
        low, home, high = (self.ranks(x + move) for move in (-radius, 0, radius))

        def descend(node, paid):
            if not isinstance(node, Split):
                return leaves.append(node)
            i, rank, left, right = node
            near, far = (left, right) if home[i] <= rank else (right, left)
            further = paid
            if power and low[i] <= rank < high[i]:
                further = paid | {i: max(paid.get(i, 0), abs(self.cuts[i][rank] - x[i]) ** power)}
            if not low[i] <= rank < high[i] or sum(further.values()) > radius**power:
                return descend(near, paid)
            first = len(leaves)
            descend(left, further if far is left else paid)
            middle = len(leaves)
            descend(right, paid if far is left else further)
            return splits.append(((i, rank), range(first, middle), range(middle, len(leaves))))

        for shape, scores in self.trees:
            leaves, splits = [], []
            descend(shape, {})
            yield scores[leaves], splits

    def instances(self, x, radius, power):
        """The goals that interval bounds leave open. `power` is 1 or 2, or 0 for ℓ∞."""
        trees, home = list(self._reach(x, radius, power)), self.ranks(x)
        centre = sum(scores[0] for scores, _ in self._reach(x, 0, 0))
        scores = np.vstack([own for own, _ in trees])
        starts = np.cumsum([0] + [len(own) for own, _ in trees[:-1]])

        def shortfall(goal):
            return sum(max(0, need - centre[p] + centre[q]) for p, q, need in goal)

        for goal in sorted(self.goals, key=shortfall):
            p, q, needs = map(np.array, zip(*goal, strict=True))
            gains = scores[:, p] - scores[:, q]
            if (np.maximum.reduceat(gains, starts).sum(0) < needs).any():
                continue
            least = np.minimum.reduceat(gains, starts)
            live = least.sum(0) < needs
            parts = (
                (own - floor)[:, live]
                for own, floor in zip(np.split(gains, starts[1:]), least, strict=True)
            )
            kept = [
                (own, splits) for own, (_, splits) in zip(parts, trees, strict=True) if own.any()
            ]
            step = np.gcd.reduce(np.vstack([own for own, _ in kept])) if kept else 1
            cuts, tolls = sorted({cut for _, splits in kept for cut, _, _ in splits}), {}
            for i, own in itertools.groupby(cuts if power else (), key=lambda cut: cut[0]):
                ranks = [rank for _, rank in own]
                for sign, side in (
                    (1, [r for r in ranks if r >= home[i]]),
                    (-1, [r for r in ranks[::-1] if r < home[i]]),
                ):
                    costs = np.rint(BUDGET * (np.abs(self.cuts[i][side] - x[i]) / radius) ** power)
                    tolls |= {
                        (i, r): sign * int(c)
                        for r, c in zip(side, np.diff(costs, prepend=0), strict=True)
                    }
            needs = -((least.sum(0) - needs)[live] // step)
            yield (
                goal,
                Instance([(own // step, splits) for own, splits in kept], needs, cuts, tolls),
            )


def timed(solve):
    start = time.process_time()
    return solve(), time.process_time() - start


def cp_sat(instance, seconds):
    """Whether the instance has a solution, or `None`, and the time."""
    from ortools.sat.python import cp_model

    model, leaves = cp_model.CpModel(), []
    beyond = {cut: model.new_bool_var("") for cut in instance.cuts}
    for before, after in itertools.pairwise(instance.cuts):
        if before[0] == after[0]:
            model.add_implication(beyond[after], beyond[before])
    for gains, splits in instance.trees:
        own = [model.new_bool_var("") for _ in gains]
        model.add_exactly_one(own)
        for cut, left, right in splits:
            model.add_at_most_one([own[k] for k in left] + [beyond[cut]])
            model.add_at_most_one([own[k] for k in right] + [~beyond[cut]])
        leaves += own
    for gains, need in zip(
        np.vstack([own for own, _ in instance.trees]).T, instance.needs, strict=True
    ):
        model.add(cp_model.LinearExpr.weighted_sum(leaves, gains.tolist()) >= int(need))
    if tolls := instance.tolls:
        paid = cp_model.LinearExpr.weighted_sum([beyond[cut] for cut in tolls], [*tolls.values()])
        model.add(paid <= BUDGET + sum(min(toll, 0) for toll in tolls.values()))
    solver = cp_model.CpSolver()
    # The full linear relaxation is several times faster here, and presolve only costs time.
    solver.parameters.linearization_level, solver.parameters.cp_model_presolve = 2, False
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, seconds
    status, spent = timed(lambda: solver.solve(model))
    return None if status == cp_model.UNKNOWN else status != cp_model.INFEASIBLE, spent


def highs(instance, seconds):
    """The usual mixed-integer program: a binary variable for each cut, and real ones for leaves."""
    import highspy
    from scipy import sparse

    column = {cut: k for k, cut in enumerate(instance.cuts)}
    pairs = itertools.pairwise(instance.cuts)
    rows = [({column[a]: 1, column[b]: -1}, 0, np.inf) for a, b in pairs if a[0] == b[0]]
    count = len(column)
    for gains, splits in instance.trees:
        rows.append((dict.fromkeys(range(count, count + len(gains)), 1), 1, 1))
        for cut, left, right in splits:
            rows.append(({count + k: 1 for k in left} | {column[cut]: 1}, -np.inf, 1))
            rows.append(({count + k: 1 for k in right} | {column[cut]: -1}, -np.inf, 0))
        count += len(gains)
    for gains, need in zip(
        np.vstack([own for own, _ in instance.trees]).T, instance.needs, strict=True
    ):
        top = gains.max()
        rows.append(
            ({len(column) + k: gains[k] / top for k in np.flatnonzero(gains)}, need / top, np.inf)
        )
    if tolls := {column[cut]: toll / BUDGET for cut, toll in instance.tolls.items()}:
        rows.append((tolls, -np.inf, 1 + sum(min(toll, 0) for toll in tolls.values())))
    entries, lower, upper = zip(*rows, strict=True)
    triples = [(value, k, j) for k, row in enumerate(entries) for j, value in row.items()]
    values, *places = zip(*triples, strict=True)
    matrix = sparse.csr_array((values, tuple(places)), dtype=float)
    solver = highspy.Highs()
    for option, value in ("output_flag", False), ("threads", 1), ("time_limit", float(seconds)):
        solver.setOptionValue(option, value)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsIntegrality(
        len(column), np.arange(len(column)), np.ones(len(column), np.uint8)
    )
    solver.addRows(
        len(rows), lower, upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
    )
    _, spent = timed(solver.run)
    statuses = highspy.HighsModelStatus
    return {statuses.kOptimal: True, statuses.kInfeasible: False}.get(
        solver.getModelStatus()
    ), spent


def veritas(pair, goal, box, seconds):
    """Each condition is a class, which class 0 must beat."""
    import veritas as peer

    def copy(tree, node, shape, losses):
        if isinstance(shape, Split):
            tree.split(node, shape.feature, shape.rank + 0.5)
            copy(tree, tree.left(node), shape.left, losses)
            copy(tree, tree.right(node), shape.right, losses)
        else:
            for k, loss in enumerate(losses[shape], 1):
                tree.set_leaf_value(node, k, loss)

    if goal not in pair.addtrees:
        p, q, needs = map(np.array, zip(*goal, strict=True))
        # A single tree's verdict must outweigh any score, or it would not guide the search.
        scale, slack = np.where(q < 0, 1000, 1) / ONE, np.where(q < 0, ONE / 2, 0.5)
        trees = pair.addtrees[goal] = peer.AddTree(len(goal) + 1, peer.AddTreeType.REGR)
        for shape, scores in pair.trees:
            if (losses := (scores[:, q] - scores[:, p]) * scale).any():
                tree = trees.add_tree()
                copy(tree, tree.root(), shape, losses)
        for k, base in enumerate((needs - slack) * scale, 1):
            trees.set_base_score(k, base)
    config = peer.Config(peer.HeuristicType.MULTI_MAX_MAX_OUTPUT_DIFF)
    config.ignore_state_when_worse_than, config.stop_when_num_solutions_exceeds = 0.0, 1
    intervals = [peer.Interval(low - 0.25, high + 0.25) for low, high in zip(*box, strict=True)]

    def solve():
        search, end = (
            config.get_search(pair.addtrees[goal], intervals),
            time.process_time() + seconds,
        )
        while time.process_time() < end:
            done = search.steps(10) == peer.StopReason.NO_MORE_OPEN
            if search.num_solutions() or done:
                return search.num_solutions() > 0
        return None

    with contextlib.redirect_stdout(io.StringIO()):
        return timed(solve)


def race(pair, x, radius, power, seconds):
    """The fastest peer's name, whether it finds a disagreement, and its time.

    A later peer is stopped once it has clearly lost. Veritas takes ℓ∞ alone.
    """
    instances = list(pair.instances(x, radius, power))
    if not instances:
        return "bounds", False, 0.0
    box = pair.ranks(x - radius), pair.ranks(x + radius)
    peers = {
        "CP-SAT": lambda goal, instance, limit: cp_sat(instance, limit),
        "HiGHS": lambda goal, instance, limit: highs(instance, limit),
        "Veritas": lambda goal, instance, limit: veritas(pair, goal, box, limit),
    }
    best = None, None, seconds
    for name, solve in list(peers.items())[: 2 if power else 3]:
        found, total = False, 0.0
        for goal, instance in instances:
            limit = max(2 * best[2] - total, 0) + 0.01
            found, spent = solve(goal, instance, limit) if instance.trees else (True, 0.0)
            total += spent
            if found is not False:
                break
        if found is not None and total < best[2]:
            best = name, found, total
    return best
