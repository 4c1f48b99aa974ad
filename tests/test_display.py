"""How models and results look in Jupyter."""

import math
from fractions import Fraction
from html.parser import HTMLParser

import pytest

import qcformal as qc

MARKUP = "<img src=x>&amp;"


class Page(HTMLParser):
    """The tags of a value's HTML, and the text that a reader sees."""

    def __init__(self, value):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(value._repr_html_())
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def stump(**more):
    tree = [{"feature": 0, "threshold": "1/2", "right": 2}, [1, 0], [0, 1]]
    return qc.from_dict({"kind": "forest", "n": 1, "labels": [0, 1], "trees": [tree], **more})


@pytest.mark.parametrize(
    ("model", "seen"),
    [
        (qc.parse("x0 & ~x2", n=4), "Conjunction on {0,1}4: x0 & ~x2"),
        (qc.Parity(3, [0, 2]), "Parity on {0,1}3: x0 ^ x2"),
        (qc.LTF([3, -1], -2), "LTF on {0,1}2: 3*x0 - x1 >= 2"),
        (qc.Halfspace([0.1, "-2/3"], 0, strict=True), "Halfspace on ℝ2: 0.1*x0 - 2/3*x1 > 0"),
        (qc.DecisionList(2, [(1, 0, 1)], 0), "DecisionList on {0,1}2: if ~x1: 1, else 0"),
        (qc.parse("x0 <x1 & x1> 0"), "on ℝ2: x0 <x1 & x1> 0"),
        (qc.TruthTable([0, 1, 1, 0]), "0110"),
        (stump(labels=["low", "high"]), "Forest on ℝ1: 1 tree, 1 features, 2 labels (low, high)"),
    ],
)
def test_a_model_shows_its_kind_space_and_rule(model, seen):
    assert seen in Page(model).text


def test_a_long_model_keeps_its_start_and_its_threshold():
    seen = Page(qc.LTF(range(1, 5001), -77)).text
    assert len(seen) < 250
    assert "x0 + 2*x1" in seen
    assert " … " in seen
    assert seen.endswith("5000*x4999 >= 77")


def test_users_text_stays_text():
    class Function:
        def __call__(self, x):
            return 0

        def __repr__(self):
            return MARKUP

    named = stump(labels=["low", MARKUP], feature_names=[MARKUP])
    never = stump(labels=["low", "high"], feature_names=[MARKUP], trees=[[[1, 0]]])
    answer = qc.leq(never, named, [0], qc.Linf(1))
    for value, times in ((qc.BlackBox(Function(), 2), 1), (named, 1), (answer, 2)):
        page = Page(value)
        assert "img" not in page.tags
        assert page.text.count(MARKUP) == times


@pytest.mark.parametrize(
    ("lower", "upper", "seen"),
    [
        (12, 12, "12 (exact)"),
        (Fraction(3, 4), Fraction(3, 4), "3/4 = 0.75 (exact)"),
        (Fraction(1, 3), 1, "between 1/3 ≈ 0.333333 and 1 (proved)"),
        (-math.inf, math.inf, "between -∞ and ∞ (proved)"),
        (Fraction(1, 10**5000), 10**5000, "between ≈ 1e-5000 and ≈ 1.00000e+5000 (proved)"),
    ],
    ids=["whole", "decimal", "inexact", "infinite", "beyond floats"],
)
def test_bounds_say_whether_they_are_exact(lower, upper, seen):
    assert Page(qc.Bounds(lower, upper)).text == seen


def test_an_estimate_shows_its_interval():
    seen = Page(qc.Estimate(0.25, 0.2, 0.3, 0.95, 10_000)).text
    assert seen == "0.25 (95% interval [0.2, 0.3], 10,000 samples)"


def test_a_tree_shows_itself_as_a_picture():
    game = qc.games.tight_star(4)
    attack = qc.plots.adversary_tree(game, qc.solve_game(game).tree)
    mistakes = qc.plots.mistake_tree(qc.littlestone_dimension(qc.classes.parities(2)).witness)
    for figure in (attack, mistakes):
        assert figure._repr_png_().startswith(b"\x89PNG")
