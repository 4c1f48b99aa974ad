"""Whole learning runs: the same loop and learner on the exact oracle, and on generic solvers."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import qcformal as qc
from tests.benchmarks.harness import best_of, duration, print_table, ratio

N, RADIUS, POINTS = 64, 4, 200
TARGET = qc.LTF([3, -3, 2, -2, 1, 1, -1, -1] + [0] * (N - 8), 0)
NAMES = [f"z{index}" for index in range(N)]
PEER_CAP = 8
SEEDS = (0, 1, 2)


def _row(model, label):
    """(weights, bound): the model gives this label where weights·z ≥ bound."""
    weights, bias = model.float_weights.astype(int).tolist(), int(model.bias)
    return (weights, -bias) if label else ([-weight for weight in weights], bias + 1)


def exact_afresh(label):
    import exact

    def solve(rows):
        solver = exact.Exact([("verbosity", "0")])
        for name in NAMES:
            solver.addVariable(name)
        for weights, bound in (_row(TARGET, label), *rows):
            solver.addConstraint([t for t in zip(weights, NAMES, strict=True) if t[0]], True, bound)
        return solver.getLastSolutionFor(NAMES) if solver.runFull(False) == "SAT" else None

    return solve


def exact_incremental(label):
    import exact

    solver, selectors = exact.Exact([("verbosity", "0")]), iter(range(10**9))
    for name in NAMES:
        solver.addVariable(name)
    weights, bound = _row(TARGET, label)
    solver.addConstraint([t for t in zip(weights, NAMES, strict=True) if t[0]], True, bound)

    def solve(rows):
        solver.addVariable(selector := f"s{next(selectors)}")
        for weights, bound in rows:
            terms = [term for term in zip(weights, NAMES, strict=True) if term[0]]
            solver.addRightReification(selector, True, terms, bound)
        solver.setAssumptions([(selector, 1)])
        found = solver.getLastSolutionFor(NAMES) if solver.runFull(False) == "SAT" else None
        solver.clearAssumptions()
        solver.addConstraint([(1, selector)], False, 0, True, 0)
        return found

    return solve


def z3_incremental(label):
    import z3

    def literal(number):
        return str(number) if number >= 0 else f"(- {-number})"

    def assertion(weights, bound):
        terms = (f"(* {literal(w)} {z})" for w, z in zip(weights, NAMES, strict=True) if w)
        return f"(assert (>= (+ 0 {' '.join(terms)}) {literal(bound)}))"

    solver = z3.SolverFor("QF_LIA")
    solver.from_string("".join(f"(declare-const {z} Int)(assert (<= 0 {z} 1))" for z in NAMES))
    solver.from_string(assertion(*_row(TARGET, label)))
    packed = z3.Sum([z3.Int(name) * 2**index for index, name in enumerate(NAMES)])

    def solve(rows):
        solver.push()
        solver.from_string("".join(assertion(*row) for row in rows))
        bits = solver.model().eval(packed, True).as_long() if solver.check() == z3.sat else None
        solver.pop()
        return None if bits is None else [bits >> index & 1 for index in range(N)]

    return solve


def cp_sat(label):
    from ortools.sat.python import cp_model

    solver, model = cp_model.CpSolver(), cp_model.CpModel()
    solver.parameters.num_workers = 1
    solver.parameters.cp_model_presolve = False
    solver.parameters.symmetry_level = solver.parameters.cp_model_probing_level = 0
    z = [model.new_bool_var("") for _ in NAMES]
    for _ in range(2):
        model.add(sum(z) >= 0)
    weights, bound = _row(TARGET, label)
    model.add(cp_model.LinearExpr.weighted_sum(z, weights) >= bound)

    def solve(rows):
        for index, (weights, bound) in enumerate(rows):
            row = model.proto.constraints[index].linear
            row.coeffs.clear()
            row.coeffs.extend(weights)
            row.domain[0], row.domain[1] = bound, 2**60
        found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
        return list(solver.response_proto.solution) if found else None

    return solve


PEERS = {
    "Exact, afresh": exact_afresh,
    "Exact, incremental": exact_incremental,
    "z3, incremental": z3_incremental,
    "CP-SAT": cp_sat,
}


def _winnow(oracle, seed, timeout=None):
    return qc.learn(qc.Winnow(N, 14), oracle, qc.Uniform(N).sample(POINTS, seed), timeout=timeout)


def _peer_run(peer, seed):
    """One solver for each label of the target, which keeps the target's row."""
    solvers = [PEERS[peer](label) for label in (0, 1)]

    def oracle(h, x):
        ball = [2 * bit - 1 for bit in x], sum(x) - RADIUS
        for label, solve in enumerate(solvers):
            if (z := solve([_row(h, 1 - label), ball])) is not None:
                return qc.Answer("disagree", z, label)
        return qc.Answer("agree")

    start = time.perf_counter()
    run = _winnow(oracle, seed, PEER_CAP)
    seconds = time.perf_counter() - start
    if not run.transcript.fits(TARGET, qc.Hamming(RADIUS)):
        raise RuntimeError(f"{peer} and the exact oracle disagree")
    return seconds, run.queries, run.status == "consistent"


def _winnow_rows():
    """Every peer runs on the first sample, and the fastest on the others too."""
    peers = list(PEERS)
    for seed in SEEDS:
        ours, run = best_of(lambda s=seed: _winnow(qc.LEQ(TARGET, qc.Hamming(RADIUS)), s))
        yield seed, "qcformal", f"{run.queries:,}", duration(ours), duration(ours / run.queries), ""
        times = {}
        for peer in peers:
            # A process of its own, so that no solver shares native libraries with another.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                times[peer], queries, finished = pool.submit(_peer_run, peer, seed).result()
            more, each = "" if finished else "over ", duration(times[peer] / queries)
            total, gain = more + duration(times[peer]), more + ratio(times[peer], ours)
            yield seed, peer, f"{more}{queries:,}", total, each, gain
        peers = [min(times, key=times.get)]


def _conjunction_rows():
    n = 10_000
    points = qc.Uniform(n).sample(n)
    points[::2, :10] = 1
    for literals in (10, 1000):
        oracle = qc.LEQ(qc.Conjunction(n, range(literals)), qc.Hamming(3))
        points[::2, :literals] = 1
        seconds, run = best_of(lambda o=oracle: qc.learn(qc.ConjunctionLearner(n), o, points), 2)
        yield (
            f"{literals:,}",
            run.status,
            f"{run.queries:,}",
            f"{run.mistakes:,}",
            duration(seconds),
        )


def _mistake_rows():
    for seed in SEEDS:
        generator = np.random.default_rng(seed)
        oracle = qc.LEQ(qc.LTF(generator.integers(-20, 21, 32), 0), qc.Hamming(2))
        points = generator.integers(0, 2, (POINTS, 32))
        seconds, run = best_of(lambda o=oracle, p=points: qc.learn(qc.CuttingPlane(32), o, p), 2)
        slow = qc.learn(qc.Perceptron(32), oracle, points, timeout=PEER_CAP)
        more = "" if slow.status == "consistent" else "over "
        fewer = more + ratio(slow.mistakes, run.mistakes)
        yield seed, run.mistakes, duration(seconds), f"{more}{slow.mistakes:,}", fewer


def main():
    qc.warm_up()
    print_table(
        f"A whole Winnow run: n = {N}, ρ = {RADIUS}, {POINTS} points (peers stop at {PEER_CAP} s)",
        ["sample", "oracle", "queries", "run", "a query", "qcformal's run is faster by"],
        _winnow_rows(),
    )
    print_table(
        "The conjunction learner: n = 10,000, ρ = 3, 10,000 points, half of them positive",
        ["target's literals", "status", "queries", "mistakes", "run"],
        _conjunction_rows(),
    )
    print_table(
        f"Mistakes on an LTF: n = 32, weights in ±20, ρ = 2 (Perceptron stops at {PEER_CAP} s)",
        ["seed", "CuttingPlane", "its run", "Perceptron", "fewer by"],
        _mistake_rows(),
    )
