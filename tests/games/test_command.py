import itertools
import json
import subprocess
import sys

import pytest

import qcformal as qc
from qcformal import games
from qcformal.plots.games import adversary_tree, success_curve
from tests.support import reference

ARC = ("game", "arc", "n=6", "length=1", "eps=1")


def test_a_family(cli):
    done = cli(*ARC)
    assert done.status == 0 and "Query complexity: 3" in done.out and "5/6" in done.out
    assert cli(*ARC, "--kappa", "0.2", "--json").json["query_complexity"]["upper"] == 2
    assert cli(*ARC, "--non-adaptive", "--complexity-only", "--json").json["adaptive"] is False


def test_a_file(cli, tmp_path):
    entry = reference("games")["games"][1]
    (path := tmp_path / "game.json").write_text(json.dumps(entry["game"]))
    for options, known in (((), entry), (("--scoring", "label_change"), entry["label_change"])):
        result = cli("game", path, "--json", *options).json
        assert [str(value["lower"]) for value in result["success"]] == known["success"]
        assert result["exact"] and all(step["holds"] for step in result["theorem_4"]["steps"])


def test_outputs(cli, tmp_path):
    files = {"--tree": "t.dot", "--draw": "t.svg", "--plot": "v.png", "--save": "g.json"}
    options = [part for option, name in files.items() for part in (option, tmp_path / name)]
    assert cli(*ARC, *options).status == 0
    assert all((tmp_path / name).stat().st_size for name in files.values())
    assert qc.load(tmp_path / "g.json") == games.hidden_arc(6, 1, 1)


def test_an_open_result_is_unknown(cli):
    assert cli(*ARC, "--timeout", 0).status == 3
    assert cli(*ARC, "--max-queries", 1).status == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("game", "spiral"), "'arc'"),
        (("game", "arc", "n=6"), "needs length, eps"),
        ((*ARC, "size=2"), "no setting 'size=2'"),
        ((*ARC, "n=2"), "twice"),
        ((*ARC, "--alpha", "2"), "alpha"),
        ((*ARC, "--draw", "tree.txt"), "suffix"),
        ((*ARC, "--tree", "tree.png"), "suffix"),
        (("game", "missing.json"), "cannot read"),
        (("game", "missing.json", "n=2"), "not for a file"),
        (("game", "ball", "d=40", "radius=1", "eps=1"), "d must be"),
        (("game", "knn", "columns=30", "m=30", "gap_squared=1", "eps_squared=1"), "runs"),
    ],
)
def test_bad_input(cli, arguments, message):
    done = cli(*arguments)
    assert done.status == 2 and message in done.err and "Traceback" not in done.err


def test_a_small_game_loads_no_compiler():
    script = (
        "import sys, qcformal.cli\n"
        "qcformal.cli.run(['game', 'loose-star', 'spokes=4'])\n"
        "sys.exit(bool({'numba', 'matplotlib', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize(("game", "most"), [(games.tight_star(16), 64), (games.loose_star(9), 4)])
def test_no_boxes_of_a_tree_overlap(game, most):
    figure = adversary_tree(game, qc.solve_game(game).tree, max_leaves=most)
    figure.canvas.draw()
    texts = [text for text in figure.axes[0].texts if text.get_bbox_patch()]
    assert len(texts) == 2 * min(most, len(game.weights)) - 1
    boxes = [text.get_bbox_patch().get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(box.x1, box.y1) for box in boxes)


def test_the_curve_is_drawn_beside_its_bound():
    bound, values, _ = success_curve(qc.solve_game(games.loose_star(4))).axes[0].lines
    assert list(bound.get_ydata()) == [0.25, 0.5, 1, 1]
    assert list(values.get_ydata()) == [0.25, 0.5, 0.75, 1]
