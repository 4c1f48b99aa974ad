"""HiGHS and Marabou on a pair of ReLU networks under ℓ∞, each at its best.

Both get the oracle's own plan: ask of one network whether a label is within reach, and only then
about both. HiGHS gets CROWN's bounds for its big-M rows, and is not called where those suffice.
Marabou gets no weights below 1e-5, with which it misses counterexamples. Both need a lead of 1e-4.

A condition (network, i, j, level) says that score i is at least score j plus the level.
"""

import os
import signal
import time

import numpy as np

LEAD = 1e-4


def scores(layers, z):
    for w, b in layers[:-1]:
        z = np.maximum(w @ z + b, 0)
    return layers[-1][0] @ z + layers[-1][1]


def disagrees(feasible, nets, x, margin):
    ranked = np.argsort(-scores(nets[0], x)).tolist()

    def jointly(i, j):
        wins = [(0, i, k, margin + LEAD) for k in ranked if k != i]
        return feasible([*wins, (1, j, i, LEAD)])

    best, *rivals = ranked
    return any(
        (feasible([(1, i, best, 0)]) and jointly(best, i))
        or (feasible([(0, i, best, margin)]) and any(jointly(i, j) for j in ranked if j != i))
        for i in rivals
    )


def gap(nets, condition):
    """The condition as weights on the last hidden layer, and a constant."""
    net, i, j, level = condition
    w, b = nets[net][-1]
    return w[i] - w[j], b[i] - b[j] - level


def upper_bounds(layers, ranges, slopes, constants, x, radius):
    """CROWN, through the layers whose ranges are known."""
    for k in reversed(range(len(ranges))):
        low, high = np.minimum(ranges[k][0], 0), np.maximum(ranges[k][1], 0)
        rising = np.maximum(slopes, 0) * (high / (high - low + 1e-300))
        passed = rising + np.minimum(slopes, 0) * (high + low > 0)
        slopes, constants = passed @ layers[k][0], constants - rising @ low + passed @ layers[k][1]
    return constants + slopes @ x + np.abs(slopes).sum(axis=-1) * radius


def highs(nets, x, radius, margin):
    import highspy

    ranges = [[], []]
    for layers, own in zip(nets, ranges, strict=True):
        for w, b in layers[:-1]:
            own.append([s * upper_bounds(layers, own, s * w, s * b, x, radius) for s in (-1, 1)])

    def feasible(conditions):
        if any(
            upper_bounds(nets[c[0]], ranges[c[0]], *gap(nets, c), x, radius) < 0 for c in conditions
        ):
            return False
        solver = highspy.Highs()
        for option in ("output_flag", False), ("threads", 1), ("mip_max_improving_sols", 1):
            solver.setOptionValue(*option)

        def columns(low, high):
            first = solver.getNumCol()
            solver.addVars(len(low), np.array(low, float), np.array(high, float))
            return list(range(first, first + len(low)))

        def add(least, most, indices, weights):
            solver.addRow(least, most, len(indices), np.int32(indices), np.float64(weights))

        inputs, outputs = columns(x - radius, x + radius), {}
        for net in {c[0] for c in conditions}:
            below = inputs
            for (w, b), (low, high) in zip(nets[net][:-1], ranges[net], strict=True):
                units = columns(np.maximum(low, 0), np.maximum(high, 0))
                for j, unit in enumerate(units):
                    if high[j] > 0:
                        add(b[j], np.inf if low[j] < 0 else b[j], [unit, *below], [1, *-w[j]])
                    if low[j] < 0 < high[j]:
                        [active] = columns([0], [1])
                        solver.changeColIntegrality(active, highspy.HighsVarType.kInteger)
                        add(-np.inf, 0, [unit, active], [1, -high[j]])
                        add(-np.inf, b[j] - low[j], [unit, active, *below], [1, -low[j], *-w[j]])
                below = units
            outputs[net] = below
        for condition in conditions:
            weights, constant = gap(nets, condition)
            add(-constant, np.inf, last := outputs[condition[0]], weights)
        solver.changeColsCost(len(last), np.int32(last), -weights)
        solver.run()
        return solver.getModelStatus() != highspy.HighsModelStatus.kInfeasible

    return disagrees(feasible, nets, x, margin)


def marabou(nets, x, radius, margin):
    from maraboupy import MarabouCore

    def feasible(conditions):
        query, options, count = MarabouCore.InputQuery(), MarabouCore.Options(), 0
        options._verbosity = 0

        def fresh():
            nonlocal count
            query.setNumberOfVariables(count := count + 1)
            return count - 1

        def total(weights, constant, below):
            equation, variable = MarabouCore.Equation(), fresh()
            for k in np.flatnonzero(np.abs(weights) > 1e-5).tolist():
                equation.addAddend(weights[k], below[k])
            equation.addAddend(-1, variable)
            equation.setScalar(-constant)
            query.addEquation(equation)
            return variable

        inputs, outputs = [fresh() for _ in x], {}
        for variable, centre in zip(inputs, x, strict=True):
            query.markInputVariable(variable, variable)
            query.setLowerBound(variable, centre - radius)
            query.setUpperBound(variable, centre + radius)
        for net in {c[0] for c in conditions}:
            below = inputs
            for w, b in nets[net][:-1]:
                sums = [total(*unit, below) for unit in zip(w, b, strict=True)]
                below = [fresh() for _ in sums]
                for pair in zip(sums, below, strict=True):
                    MarabouCore.addReluConstraint(query, *pair)
            outputs[net] = below
        for k, condition in enumerate(conditions):
            variable = total(*gap(nets, condition), outputs[condition[0]])
            query.markOutputVariable(variable, k)
            query.setLowerBound(variable, 0)
        status = MarabouCore.solve(query, options, "")[0]
        assert status in ("sat", "unsat"), status
        return status == "sat"

    return disagrees(feasible, nets, x, margin)


def timed(peer, limit, *query):
    """A peer's verdict and CPU seconds. It runs in a fork, which ends at the limit with `None`."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            signal.setitimer(signal.ITIMER_PROF, limit)
            seconds = []
            while len(seconds) < 3 and sum(seconds) < 0.05:  # The first run pays for the fork.
                start = time.thread_time()
                verdict = "disagree" if peer(*query) else "agree"
                seconds.append(time.thread_time() - start)
                os.write(writing, f"{verdict} {min(seconds)}\n".encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        words = pipe.read().split()
    os.waitpid(child, 0)
    return (words[-2], float(words[-1])) if words else (None, limit)
