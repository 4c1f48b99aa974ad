"""The definitions, by plain enumeration on 0/1 matrices."""

import functools
import itertools

import numpy as np


def patterns(matrix, points):
    codes = matrix[:, list(points)].astype(np.int64) @ (1 << np.arange(len(points)))
    return len(np.unique(codes))


def vc(matrix):
    """Level by level: every shattered set, extended by each later point."""
    level, size = [()], 0
    while 2 ** (size + 1) <= len(matrix):
        larger = ((*s, p) for s in level for p in range(s[-1] + 1 if s else 0, matrix.shape[1]))
        level = [s for s in larger if patterns(matrix, s) == 2 ** (size + 1)]
        if not level:
            break
        size += 1
    return size


def growth(matrix, m):
    return max(patterns(matrix, s) for s in itertools.combinations(range(matrix.shape[1]), m))


def losses(targets, hypotheses, radius):
    points = range(targets.shape[1])
    near = np.array([[(x ^ z).bit_count() <= radius for z in points] for x in points], np.float32)
    differences = (targets[:, None] != hypotheses[None]).reshape(-1, len(points))
    rows = {row.tobytes() for row in differences.astype(np.float32) @ near > 0}
    return np.array([np.frombuffer(row, np.uint8) for row in sorted(rows)])


def littlestone(rows):
    @functools.cache
    def depth(space):
        best = 0
        for point in range(len(space[0])):
            parts = [tuple(row for row in space if row[point] == label) for label in (0, 1)]
            if all(parts):
                best = max(best, 1 + min(map(depth, parts)))
        return best

    return depth(tuple(map(tuple, rows.tolist()))) if len(rows) else -1


def random_rows(seed, n, most):
    """Rows with a random density, and almost surely no symmetry."""
    random = np.random.default_rng(seed)
    density = random.choice([0.05, 0.15, 0.5, 0.8])
    return (random.random((random.integers(1, most + 1), 1 << n)) < density).astype(np.uint8)


def symmetric_rows(seed, n, seeds):
    """Sparse random rows, closed under a random choice of negations and exchanges of variables."""
    random = np.random.default_rng(seed)
    x = np.arange(1 << n)
    maps = [x ^ 1 << i for i in range(n) if random.random() < 0.4]
    for i, j in itertools.combinations(range(n), 2):
        if random.random() < 0.4:
            maps.append(x ^ (x >> i ^ x >> j) % 2 * (1 << i | 1 << j))
    waiting = list((random.random((seeds, 1 << n)) < random.choice([0.1, 0.3])).astype(np.uint8))
    rows = {}
    while waiting:
        row = waiting.pop()
        if row.tobytes() not in rows:
            rows[row.tobytes()] = row
            waiting += [row[image] for image in maps]
    return np.array(list(rows.values()))
