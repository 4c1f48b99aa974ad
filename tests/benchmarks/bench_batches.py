"""Batches with all their counterexamples, work on two threads, and rescaled copies of an LTF."""

import time

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

import qcformal as qc
from tests.benchmarks import bench_compare, bench_ensembles
from tests.benchmarks.harness import best_of, duration, print_table, ratio
from tests.benchmarks.peers import PEERS, run_peer
from tests.benchmarks.workloads import NAMES, RESCALED, workload

CAP = 1.5
ROWS = 100_000
HARD_CAP = 3


def with_counterexamples(load):
    """The median CPU seconds a query, with fresh models and a fresh oracle."""
    times = []
    while len(times) < 3 or sum(times) < 0.2:
        start = time.process_time()
        h, c = load.models()
        found = qc.LEQ(c, load.ball()).batch(h, load.points).counterexamples
        times.append(time.process_time() - start)
    assert len(found) == load.disagree.sum()
    return np.median(times) / len(load.points)


def _arrays():
    for name in NAMES:
        runs = filter(None, (run_peer(peer, name, CAP) for peer in PEERS))
        best, ours = min(runs, key=lambda run: run.seconds), with_counterexamples(workload(name))
        over = "" if best.verdicts else "> "
        theirs = f"{best.peer}: {over}{duration(best.seconds)}"
        yield name, theirs, duration(ours), over + ratio(best.seconds, ours)


def jobs_on_threads(count=ROWS):
    """Each job's name, and a function of the number of threads that runs it."""
    for name in ("ltf-64-r8", "ltf-256-r16"):
        load = workload(name)
        points, (h, c) = np.tile(load.points, (count // len(load.points), 1)), load.models()
        oracle = qc.LEQ(c, load.ball())
        yield f"batch, {name}", lambda jobs, o=oracle, h=h, x=points: o.batch(h, x, jobs=jobs)
    rows, pairs = bench_compare.workload()
    points, labels = load_breast_cancer(return_X_y=True)
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    forests = (RandomForestClassifier(k, max_depth=5, random_state=0) for k in (10, 30))
    pairs["10 trees against 30"] = [qc.from_sklearn(f.fit(points, labels)) for f in forests]
    queries = {name: (*pair, rows[:count], qc.Linf("0.1")) for name, pair in pairs.items()}
    *boosted, held_out = bench_ensembles.xgboost_prefix(0)
    repeated = np.resize(held_out, (count, held_out.shape[1]))
    queries["XGBoost, 100 trees against 200"] = *boosted, repeated, qc.Linf("0.1")
    for name, query in queries.items():
        yield f"compare, {name}", lambda jobs, query=query: qc.compare(*query, jobs=jobs)


def _threads():
    for name, job in jobs_on_threads():
        one, two = (best_of(lambda j=jobs, job=job: job(j), 3)[0] for jobs in (1, 2))
        yield name, duration(one), duration(two), ratio(one, two)


def copies(name, cap=HARD_CAP):
    """The mean CPU seconds a query and the verdicts, for the first points, in about `cap` s."""
    load = workload(name)
    (h, c), verdicts, start = load.models(), [], time.process_time()
    oracle = qc.LEQ(c, load.ball(), timeout=cap)
    for x in load.points:
        verdicts.append(str(oracle(h, x).verdict))
        if time.process_time() - start > cap:
            break
    return (time.process_time() - start) / len(verdicts), verdicts


def _copies():
    for name in RESCALED:
        seconds, verdicts = copies(name)
        cells = [
            name,
            f"{duration(seconds)} ({len(verdicts)}, {verdicts.count('unknown')} unknown)",
        ]
        for run in (run_peer(peer, name, HARD_CAP) for peer in PEERS):
            if run is None or not run.verdicts:
                cells.append("n/a" if run is None else f"> {duration(run.seconds)}")
                continue
            pairs = zip(verdicts, run.verdicts, strict=False)
            wrong = sum(ours == ("agree" if theirs else "disagree") for ours, theirs in pairs)
            cells.append(f"{duration(run.seconds)} ({len(run.verdicts)}, {wrong} wrong)")
        yield cells


def main():
    header = ["Workload", "Fastest peer", "A query", "Speed-up"]
    print_table("A batch with its array of counterexamples", header, _arrays())
    print_table(f"{ROWS:,} rows", ["Job", "jobs=1", "jobs=2", "Speed-up"], _threads())
    title = "A rescaled copy: time a query (points answered)"
    print_table(title, ["Workload", "qcformal", *PEERS], _copies())
