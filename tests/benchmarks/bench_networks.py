"""Trained ReLU networks against cheaper copies of them, beside HiGHS and Marabou.

    python -m tests.benchmarks.bench_networks [--seeds N] [--acas-xu FOLDER]

Each seed takes about two minutes. FOLDER holds ACAS Xu's ONNX files and `cases.json`: a list with
`network`, `property`, the box's `lower` and `upper`, and the published `label_0_occurs`.
"""

import argparse
import copy
import json
import time
import warnings
from collections import defaultdict
from fractions import Fraction
from functools import partial
from pathlib import Path
from statistics import median

import highspy  # noqa: F401 - The forks should not pay for these imports.
import numpy as np
from maraboupy import MarabouCore  # noqa: F401
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.neural_network import MLPClassifier

import qcformal as qc
from qcformal.engine.networks.layout import NODES
from qcformal.engine.networks.pair import _recent_plan
from tests.benchmarks.harness import best_of, duration, print_table, ratio
from tests.benchmarks.network_peers import highs, marabou, scores, timed

LIMIT, QUERIES = 2, 8
BOUNDS, BRANCHING = "Agree by bounds alone", "Agree after branching"
DISAGREE, MARGIN = "Disagree", "Weights rounded to int8, margin 0.5"


def trained(rows, labels, widths, seed):
    model = MLPClassifier(widths, alpha=0.01, learning_rate_init=0.003, max_iter=60)
    with warnings.catch_warnings(action="ignore"):
        return model.set_params(random_state=seed).fit(rows, labels)


def layers(model, change=lambda w: w):
    """In float32's values, with a score for each label."""
    found = [
        [part.astype("f4").astype(float) for part in (change(w.T), b)]
        for w, b in zip(model.coefs_, model.intercepts_, strict=True)
    ]
    if model.n_outputs_ == 1:
        found[-1] = [np.concatenate([0 * part, part]) for part in found[-1]]
    return found


def pruned(w):
    return w * (np.abs(w) > np.quantile(np.abs(w), 0.3))


def rounded(w):
    step = np.abs(w).max() / 127
    return step * np.rint(w / step)


def pairs(seed):
    """The layers of a target and a hypothesis, rows that neither saw, a radius and a margin."""
    rng = np.random.default_rng(seed)
    cancer, digits = load_breast_cancer(), load_digits()
    standard = (cancer.data - cancer.data.mean(axis=0)) / cancer.data.std(axis=0)
    for data, answers, widths, radius in [
        (standard, cancer.target, (16, 16), 1 / 4),
        (digits.data / 16, digits.target, (32, 32), 1 / 32),
        (digits.data / 16, digits.target, (100, 100), 1 / 32),
    ]:
        held, kept = np.split(rng.permutation(len(data)), [100])
        rows, labels = data[kept], answers[kept]
        model = trained(rows, labels, widths, seed)
        copies = [(layers(model, pruned), 0), (layers(model, rounded), 0)]
        if widths[0] < 100:
            student = trained(rows, model.predict(rows), widths[:1], seed + 1)
            copies += [(layers(student), 0), (layers(model, rounded), 0.5)]
        if widths[0] < 32:
            tuned = copy.deepcopy(model)
            for _ in range(5):
                tuned.partial_fit(rows, labels)
            copies.append((layers(tuned), 0))
        for hypothesis, margin in copies:
            centres = data[rng.permutation(held)].astype("f4").astype(float)
            yield (layers(model), hypothesis), centres, radius, margin


def measured(seed):
    """For each query: its kind, our seconds, the best peer's, and whether a peer says otherwise."""
    for nets, rows, radius, margin in pairs(seed):
        target, hypothesis = map(qc.Network, nets)
        alike = [x for x in rows if len({scores(net, x).argmax() for net in nets}) == 1]
        for k, x in enumerate(alike[: QUERIES * (2 if margin else 1)]):
            size = radius * (1 + k % 2)
            oracle = qc.LEQ(target, qc.Linf(size), margin=margin, timeout=LIMIT)
            ask = partial(oracle, hypothesis, x)
            _recent_plan.cache_clear()
            first, answer = best_of(ask, 1, time.process_time)
            ours = first if first > 0.1 else best_of(ask)[0]
            verdict, best, wrong = str(answer.verdict), LIMIT, False
            # The peer that is likely to win goes first, and the other gets only as long.
            for peer in (highs, marabou) if verdict == "agree" else (marabou, highs):
                theirs, seconds = timed(peer, min(LIMIT, 2 * best + 0.01), nets, x, size, margin)
                wrong |= verdict != "unknown" and theirs not in (None, verdict)
                best = min(best, seconds)
            branched = oracle._decider.procedure._runner.state.counts[NODES] > 0
            kind = DISAGREE if verdict == "disagree" else BRANCHING if branched else BOUNDS
            yield MARGIN if margin else kind, (ours, best, first, verdict == "unknown", wrong)


def table(seeds):
    found = defaultdict(list)
    for seed in range(seeds):
        for kind, result in measured(seed):
            found[kind].append(result)
    for kind in filter(found.get, (BOUNDS, BRANCHING, DISAGREE, MARGIN)):
        ours, peers, first, unknown, wrong = zip(*found[kind], strict=True)
        gain = ratio(median(np.divide(peers, ours)), 1)
        times = (duration(median(seconds)) for seconds in (ours, peers))
        yield kind, len(ours), *times, gain, duration(median(first)), sum(unknown), sum(wrong)


def acas_xu(folder):
    for case in json.loads((folder / "cases.json").read_text()):
        network = qc.from_model(folder / case["network"], decision="argmin")
        occurs = network.relabel({label: int(label == 0) for label in network.labels})
        low, high = (np.array([*map(Fraction, case[end])]) for end in ("lower", "upper"))
        query = qc.Constant(0, network.n), occurs, (low + high) / 2, qc.Box((high - low) / 2)
        seconds, answer = best_of(partial(qc.leq, *query, timeout=120), 1, time.process_time)
        published = "disagree" if case["label_0_occurs"] else "agree"
        yield case["network"], case["property"], answer.verdict, published, duration(seconds)


def main(seeds=1):
    header = ["Queries", "Count", "qcformal", "Best peer", "Ratio", "First query of a pair"]
    print_table("ReLU networks", [*header, "Unknown", "A peer differs"], table(seeds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--acas-xu", type=Path)
    arguments = parser.parse_args()
    qc.warm_up()
    if arguments.acas_xu:
        header = ["Network", "Property", "Verdict", "Published", "Time"]
        print_table("ACAS Xu", header, acas_xu(arguments.acas_xu))
    else:
        main(arguments.seeds)
