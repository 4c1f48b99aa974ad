"""Data to fit on, and the points at which a misread split would show."""

import copy
import sys
from functools import reduce
from operator import getitem

import numpy as np
import pytest

import qcformal as qc

NAN = float("nan")


def data(classes=2, *, holes=False, rows=300, seed=0):
    """Four features: two real, one with many zeros, and one with the codes 0 to 39."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    x[:, 2] *= random.random(rows) < 0.6
    x[:, 3] = random.integers(0, 40, rows)
    score = (
        x[:, 0] - x[:, 1] * x[:, 2] + (x[:, 2] == 0) + random.normal(size=40)[x[:, 3].astype(int)]
    )
    score += random.normal(size=rows) / 2
    y = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    if holes:
        x[(random.random(x.shape) < 0.2 * (y == 0)[:, None]) & [True, False, False, True]] = NAN
    return x, y


def frame(classes=2):
    pandas = pytest.importorskip("pandas")
    x, y = data(classes)
    names = np.array(["north", "east", "south", "west"])[(x[:, 3] + 2 * y).astype(int) % 8 // 2]
    table = {"age": x[:, 0], "region": pandas.Categorical(names), "gain": x[:, 2]}
    return pandas.DataFrame(table | {"size": pandas.Categorical(x[:, 3].astype(int) % 3 * 10)}), y


def beside_thresholds(model, rows):
    """For each split, rows with a feature on and beside its cuts, and at awkward values."""
    random = np.random.default_rng(0)
    awkward = [NAN, 0, -0.0, 1e-50, -1e-36, 1e-30, -0.5, -1, 0.5, 1.9, 39.9, 64, 2**24, 1e39, -1e39]
    points = [rows]
    for feature in range(model.n):
        cuts = np.unique(model.nodes.last[model.nodes.cut_feature == feature])
        with np.errstate(over="ignore"):
            near = [cuts, cuts.astype(np.float32)]
            near += [np.nextafter(c, c.dtype.type(to)) for c in near for to in (-np.inf, np.inf)]
        values = np.concatenate([*near, awkward]).repeat(6)
        values = values[~np.isinf(values)]
        points.append(rows[random.integers(len(rows), size=len(values))])
        points[-1][:, feature] = values
    return np.vstack(points)


def assert_matches(model, rows, predict, scores=None):
    """The labels are the library's, and so are the scores, up to its rounding."""
    points = beside_thresholds(model, rows)
    found = model.row_estimates(points)[0]
    if scores is not None:
        theirs = np.reshape(scores(points), found.shape)
        np.testing.assert_allclose(found, theirs, rtol=0, atol=model.stray)
    clear = model.rule.allowed(found, model.stray).sum(axis=1) == 1
    labels = np.array(model.labels, dtype=object)[model.rule.allowed(found, 0).argmax(axis=1)]
    expected = np.ravel(predict(points))
    assert clear.mean() > 0.9 and len(set(expected)) > 1
    assert labels[clear].tolist() == expected[clear].tolist()
    assert [model.labels[k] for k in model.replay_floats(points)] == expected.tolist()
    for point, label in zip(rows[:20], expected[:20], strict=True):
        assert np.isnan(point).any() or model(point) == label


def without(monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)


def damaged(document, count, seed=0):
    """Copies of a JSON document, each with one part removed or replaced."""

    def paths(part, path):
        keys = (
            part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
        )
        for key in list(keys)[: None if isinstance(part, dict) else 4]:
            yield (*path, key)
            if key not in ("params", "training", "output_options"):
                yield from paths(part[key], (*path, key))

    random, every = np.random.default_rng(seed), list(paths(document, ()))
    values = [None, -1, 0, 1, 2, 7, -5, 2**31 - 1, 2**40, 0.5, NAN, "", "0", "9", "x", [], {}, [1]]
    for _ in range(count):
        *route, key = every[random.integers(len(every))]
        parent = reduce(getitem, route, changed := copy.deepcopy(document))
        if (k := random.integers(len(values) + 3)) < len(values):
            parent[key] = values[k]
        else:
            del parent[key]
        yield changed


def refusals(path, contents, **options):
    """How many of these files are refused. The others pass the probes, and none may crash."""
    count = 0
    for content in contents:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            qc.from_model(path, **options)
        except (qc.InvalidValue, qc.InvalidType) as error:
            assert path.name in str(error)
            count += 1
    return count
