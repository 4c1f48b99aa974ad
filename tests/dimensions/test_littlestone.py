import numpy as np
import pytest

import qcformal as qc
from qcformal.measures.dimensions import littlestone
from qcformal.measures.dimensions.littlestone import LittlestoneSearch
from tests.dimensions import plain


@pytest.mark.parametrize("seed", range(30))
def test_version_spaces_and_subsets_of_points_against_the_definition(seed):
    random = np.random.default_rng(seed)
    matrix = qc.ConceptClass.from_table(plain.random_rows(seed, 3, 60)).matrix
    for points in (None, np.flatnonzero(random.random(8) < 0.5), []):
        search = LittlestoneSearch(matrix, points)
        columns = matrix if points is None else matrix[:, points]
        for share in (1, 0.7, 0.3, 0):
            members = np.flatnonzero(random.random(len(matrix)) < share).tolist()
            space = search.space(members)
            assert search.members(space) == members
            assert search.dimension(space) == plain.littlestone(columns[members])


@pytest.mark.parametrize("seed", range(16))
def test_the_shortcuts_for_large_classes_change_no_value(seed, monkeypatch):
    matrix = plain.symmetric_rows(seed, 4, 4)
    simple = LittlestoneSearch(matrix[:999])
    for name, value in {"_WIDE": 8, "_LARGE": 1, "_LEAST_NAMED_DEPTH": 2}.items():
        monkeypatch.setattr(littlestone, name, value)
    clever = LittlestoneSearch(matrix[:999])
    spaces = [simple.everything // 3, simple.everything, *simple.ones[:4], simple.everything // 5]
    found = list(map(clever.dimension, spaces))
    monkeypatch.undo()
    assert found == list(map(simple.dimension, spaces))


def test_each_leaf_has_a_member_with_the_labels_of_its_path():
    concepts = qc.classes.decision_lists(3)
    tree = qc.littlestone_dimension(concepts).witness
    paths = [(tree.graph["root"], [])]
    for _ in range(5):
        paths = [
            (child, [*path, (tree.nodes[node]["point"], label)])
            for node, path in paths
            for _, child, label in tree.out_edges(node, data="label")
        ]
    assert len({tuple(label for _, label in path) for _, path in paths}) == 32
    for leaf, path in paths:
        member = tree.graph["concepts"][tree.nodes[leaf]["member"]]
        assert all(member(point) == label for point, label in path)


def test_a_time_out_gives_bounds_and_a_tree():
    bounds = qc.littlestone_dimension(qc.classes.ltfs(4), timeout=0)
    assert bounds.witness.graph["depth"] == bounds.lower < 9 <= bounds.upper


def test_a_time_out_stops_the_passes_over_very_many_points():
    concepts = qc.ConceptClass.from_table(np.eye(8, 1 << 15, dtype=np.uint8))
    assert qc.littlestone_dimension(concepts).value == 1
    # A finished pass would show that no point has more than one member on its smaller side.
    bounds = qc.littlestone_dimension(concepts, timeout=0)
    assert (bounds.lower, bounds.upper) == (0, 3)
