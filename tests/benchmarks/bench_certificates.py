"""Certificates for `agree`: their size, and the time to make and to check them."""

import itertools
import statistics
import sys
from collections import defaultdict
from time import process_time

import numpy as np

import qcformal as qc
from tests.benchmarks import workloads
from tests.benchmarks.harness import best_of, duration, print_table

SAMPLE = 41
TIMEOUT = 2


def _measure(name, answers, timeout=TIMEOUT):
    made, checked, sizes = [], [], []
    for answer in answers:
        try:
            seconds, certificate = best_of(
                lambda a=answer: qc.certify(a, timeout=timeout), 1, process_time
            )
        except qc.Error:
            seconds = size = check = float("inf")
        else:
            size, check = certificate.size, best_of(certificate.check, 1, process_time)[0]
        made.append(seconds)
        sizes.append(size)
        checked.append(check)
    done = [size for size in sizes if size != float("inf")]
    if 2 * len(done) <= len(sizes):
        return name, f"{len(done)} of {len(sizes)}", "", "", "", ""
    return (
        name,
        f"{len(done)} of {len(sizes)}",
        f"{statistics.median(sizes) / 1000:.1f} kB",
        f"{max(done) / 1000:.1f} kB",
        duration(statistics.median(made)),
        duration(statistics.median(checked)),
    )


def _workload(name):
    load = workloads.workload(name)
    (h, c), ball = load.models(), load.ball()
    points = load.points[~load.disagree][: 3 if "subset" in name else SAMPLE]
    return _measure(name, [qc.leq(h, c, x, ball) for x in points])


def _forests(trees):
    from sklearn.datasets import load_digits
    from sklearn.ensemble import RandomForestClassifier

    pixels, digits = load_digits(return_X_y=True)
    bits, odd = (pixels > 7).astype(np.uint8), digits % 2
    h, c = (
        qc.from_sklearn(RandomForestClassifier(trees, max_depth=5, random_state=s).fit(bits, odd))
        for s in (0, 1)
    )
    answers = qc.LEQ(c, qc.Hamming(1)).batch(h, bits[:60])
    agreed = [answers[i] for i in np.flatnonzero(answers.agree)[:5]]
    return _measure(f"{trees} against {trees} trees of depth 5, 64 bits, radius 1", agreed)


def _rows():
    yield from map(_workload, workloads.NAMES)
    yield from map(_forests, (1, 5))


def _agreeing(queries):
    answers = (qc.leq(*query, margin=margin, timeout=TIMEOUT) for *query, margin in queries)
    return [answer for answer in answers if answer.verdict == "agree"]


def _ensembles():
    from tests.benchmarks import bench_ensembles

    for name, make, ball, radii, margin in bench_ensembles.WORK:
        _, models, rows = bench_ensembles.imported(make, 0)
        asked = bench_ensembles.queries(models, rows, radii, 6)
        queries = [(*models, x, ball(radius), margin) for radius, own in asked for x in own]
        sizes = radii if isinstance(radii, str) else ", ".join(map(str, radii))
        title = f"{name}; {ball.__name__} {sizes}" + f"; margin {margin}" * bool(margin)
        yield _measure(title, _agreeing(queries), 5)


def _networks():
    from tests.benchmarks import bench_binarised, bench_networks

    queries = defaultdict(list)
    for nets, rows, radius, margin in bench_networks.pairs(0):
        c, h = map(qc.Network, nets)
        alike = [x for x in rows if h(x) == c(x)][: bench_networks.QUERIES * (2 if margin else 1)]
        name = "ReLU, " + "-".join(map(str, c.widths)) + f"; margin {margin}" * bool(margin)
        queries[name] += [
            (h, c, x, qc.Linf(radius * (1 + k % 2)), margin) for k, x in enumerate(alike)
        ]
    for name, own in queries.items():
        yield _measure(name, _agreeing(own), 10)
    for widths, radii in bench_binarised.SHAPES.items():
        queries = [
            (qc.Network(other, "step"), qc.Network(target, "step"), x, qc.Hamming(radius), 0)
            for seed in bench_binarised.SEEDS
            for other, target, rows in bench_binarised.pairs(widths, seed)
            for x, radius in zip(rows, itertools.cycle(radii))
        ]
        yield _measure("Binarised, " + "-".join(map(str, widths)), _agreeing(queries), 10)


PARTS = {
    "small": (
        f"The first {SAMPLE} points that agree (subset-sum 3, forests 5), {TIMEOUT} s each",
        _rows,
    ),
    "ensembles": ("The rows of the ensemble benchmark that agree, 5 s each", _ensembles),
    "networks": ("The rows of the network benchmarks that agree, 10 s each", _networks),
}


def main(*chosen):
    header = ["workload", "certified", "median size", "largest", "make and check", "check"]
    for title, rows in map(PARTS.get, chosen or PARTS):
        print_table(f"Certificates, in CPU time. {title}", header, rows())
    print("\nA time-out counts as infinite in a median.")


if __name__ == "__main__":
    main(*sys.argv[1:])
