"""Certificates for `agree`: their size, and the time to make and to check them."""

import statistics

import numpy as np

import qcformal as qc
from tests.benchmarks import workloads
from tests.benchmarks.harness import best_of, duration, print_table

SAMPLE = 41
TIMEOUT = 2


def _measure(name, answers):
    made, checked, sizes = [], [], []
    for answer in answers:
        try:
            seconds, certificate = best_of(lambda a=answer: qc.certify(a, timeout=TIMEOUT), 1)
        except qc.Error:
            seconds = size = check = float("inf")
        else:
            size, check = certificate.size, best_of(certificate.check, 1)[0]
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
    return _measure(f"{trees} against {trees} trees of depth 5, 64 bits, radius 1 (DRUP)", agreed)


def _rows():
    yield from map(_workload, workloads.NAMES)
    yield from map(_forests, (1, 5))


def main():
    title = (
        f"Certificates for the first {SAMPLE} points that agree (subset-sum 3, forests 5), "
        f"with {TIMEOUT} s for each; a time-out counts as infinite in a median"
    )
    header = ["workload", "certified", "median size", "largest", "make and check", "check"]
    print_table(title, header, _rows())
