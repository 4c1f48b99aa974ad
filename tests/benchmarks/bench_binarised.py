"""Binarised networks in Hamming balls, beside Exact (cutting planes) and CP-SAT.

Networks with weights of ±1 learn whether a digit is odd. Each is compared with itself after one
more epoch, and with a linear threshold function fitted to its labels. A peer gets the gates that
bounds over the ball leave open, and is timed with and without building its model. Every query is
asked once, in CPU time, of an oracle that has the pair already.
"""

import itertools
import time

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import qcformal as qc
from tests.benchmarks.harness import best_of, duration, print_table, ratio

SHAPES = {
    (64, 32, 2): (2, 4, 6, 8),
    (100, 50, 20, 2): (2, 3, 4, 6),
    (256, 100, 50, 2): (3, 5, 8, 12),
}
SEEDS, ROWS, LIMIT = (0, 1), 12, 2


def timed(job):
    return best_of(job, 1, time.thread_time)


def train(latent, rows, labels, epochs, rng):
    """Sign gradients pass straight through. Gives integer layers on inputs of 0 and 1."""
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(len(rows)), 12):
            trace, a = [], 2.0 * rows[batch] - 1
            for w, b in latent:
                signs = np.sign(w) / np.sqrt(w.shape[1])
                trace.append((a, signs, total := a @ signs.T + b))
                a = np.where(total >= 0, 1.0, -1.0)
            slope = np.exp(total) / np.exp(total).sum(1, keepdims=True) - np.eye(2)[labels[batch]]
            for (w, b), (a, signs, own) in zip(latent[::-1], trace[::-1], strict=True):
                slope = slope if own is total else slope * (np.abs(own) <= 1)
                for part, step in (w, slope.T @ a), (b, slope.sum(axis=0)):
                    part -= 0.01 * step / np.sqrt(np.mean(step**2) + 1e-24)
                w.clip(-1, 1, out=w)
                slope = slope @ signs
    return [
        (np.sign(w).astype(int), ((b * w.shape[1] ** 0.5 - np.sign(w).sum(1)) // 2).astype(int))
        for w, b in latent
    ]


def pairs(widths, seed):
    """Each hypothesis and target as layers, and unseen rows at which they agree."""
    rng, digits = np.random.default_rng(seed), load_digits()
    order = rng.permutation(len(digits.target))
    images = [zoom(image, widths[0] ** 0.5 / 8, order=1).ravel() for image in digits.images[order]]
    held, rows = np.split((np.array(images) > 7).astype(int), [100])
    labels = digits.target[order][100:] % 2
    latent = [(rng.uniform(-0.1, 0.1, (m, n)), np.zeros(m)) for n, m in itertools.pairwise(widths)]
    target, tuned = (train(latent, rows, labels, epochs, rng) for epochs in (40, 1))
    network = qc.Network(target, "step")
    fit = LogisticRegression(max_iter=300).fit(rows, network.label_rows(rows))
    w, b = (
        np.rint(15 * p / np.abs(fit.coef_).max()).astype(int) for p in (fit.coef_, fit.intercept_)
    )
    for other in tuned, [(np.vstack([0 * w, w]), np.append(0, b))]:
        same = qc.Network(other, "step").label_rows(held) == network.label_rows(held)
        yield other, target, held[same][:ROWS]


def open_gates(networks, x, radius):
    """Gates as (weights, variables, threshold), numbered on from the flips, and the two outputs."""
    gates, outputs = [], []
    for *hidden, (w, b) in networks:
        variables, values = np.arange(len(x)), x
        for k, (w, b) in enumerate([*hidden, (w[1:] - w[:1], b[1:] - b[:1] - 1)]):  # noqa: B020
            b, w = b + w @ values, w * (1 - 2 * values) if k == 0 else w[:, variables >= 0]
            ranked, reach = np.sort(w), radius if k == 0 else w.shape[1]
            on = b + np.minimum(ranked[:, :reach], 0).sum(axis=1) >= 0
            off = b + np.maximum(ranked[:, ::-1][:, :reach], 0).sum(axis=1) < 0
            below, variables, values = (
                variables[variables >= 0].tolist(),
                np.full(len(b), -1),
                1 * on,
            )
            for j in np.flatnonzero(~(on | off) | (k == len(hidden))):
                variables[j] = len(x) + len(gates)
                gates.append((w[j].tolist(), below, -int(b[j])))
        outputs.append(int(variables[0]))
    return gates, outputs


def by_exact(n, radius, gates, outputs):
    import exact

    solver, names = exact.Exact([("verbosity", "0")]), [f"v{k}" for k in range(n + len(gates))]
    for name in names:
        solver.addVariable(name)
    solver.addConstraint([(1, name) for name in names[:n]], False, 0, True, radius)
    solver.addConstraint([(1, names[k]) for k in outputs], True, 1, True, 1)
    for name, (weights, below, threshold) in zip(names[n:], gates, strict=True):
        terms = [(w, names[k]) for w, k in zip(weights, below, strict=True) if w]
        solver.addReification(name, True, terms, threshold)
    return lambda: {"SAT": "disagree", "UNSAT": "agree"}.get(solver.runFull(False, LIMIT))


def by_cp_sat(n, radius, gates, outputs):
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    bits = [model.new_bool_var("") for _ in range(n + len(gates))]
    model.add(sum(bits[:n]) <= radius)
    model.add_exactly_one(bits[k] for k in outputs)
    for bit, (weights, below, threshold) in zip(bits[n:], gates, strict=True):
        total = cp_model.LinearExpr.weighted_sum([bits[k] for k in below], weights)
        model.add(total >= threshold).only_enforce_if(bit)
        model.add(total < threshold).only_enforce_if(~bit)
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, LIMIT / 4
    verdicts = {cp_model.OPTIMAL: "disagree", cp_model.INFEASIBLE: "agree"}
    return lambda: verdicts.get(solver.solve(model))


def measure(widths, radii):
    """For each query the verdict, our time, and the best peer's with and without building."""
    found, preparing = [], []
    for other, target, rows in itertools.chain(*(pairs(widths, seed) for seed in SEEDS)):
        h, c = qc.Network(other, "step"), qc.Network(target, "step")
        preparing.append(timed(lambda: qc.leq(h, c, rows[0], qc.Hamming(0)))[0])  # noqa: B023
        oracles = [qc.LEQ(c, qc.Hamming(radius), timeout=LIMIT) for radius in radii]
        for oracle in oracles:
            oracle(h, 1 - rows[0])
        queries = list(zip(rows, itertools.cycle(oracles), itertools.cycle(radii)))
        answers = [timed(lambda: oracle(h, x)) for x, oracle, _ in queries]  # noqa: B023
        for (x, _, radius), (ours, answer) in zip(queries, answers, strict=True):
            problem, times = (len(x), radius, *open_gates([other, target], x, radius)), []
            for peer in by_exact, by_cp_sat:
                building, solve = timed(lambda: peer(*problem))  # noqa: B023
                solving, verdict = timed(solve)
                assert verdict is None or answer.verdict in (verdict, "unknown")
                times.append((building + solving, solving) if verdict else (LIMIT, LIMIT))
            found.append((str(answer.verdict), ours, *np.min(times, axis=0)))
    return found, np.median(preparing)


def lines():
    for widths, radii in SHAPES.items():
        found, preparing = measure(widths, radii)
        for verdict in "agree", "disagree", "unknown":
            if len(times := np.array([row[1:] for row in found if row[0] == verdict])):
                ours, peer, solving = times.T
                yield (
                    "-".join(map(str, widths)),
                    duration(preparing),
                    verdict,
                    len(ours),
                    duration(np.median(ours)),
                    duration(ours.max()),
                    duration(np.median(peer)),
                    ratio(np.median(peer / ours), 1),
                    ratio(np.min(peer / ours), 1),
                    ratio(np.median(solving / ours), 1),
                )


def main():
    qc.leq(*[qc.Network([([[1]], [0])], "step")] * 2, [0], qc.Hamming(0))  # Imports are not timed.
    for peer in by_exact, by_cp_sat:
        peer(2, 1, [], [0, 1])()
    header = ["Network", "Preparing a pair", "Verdict", "Queries", "Median", "Slowest"]
    header += ["Best peer", "Median ratio", "Least ratio", "Median, solving alone"]
    print_table("Binarised networks", header, lines())
