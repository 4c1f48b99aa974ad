import itertools
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import qcformal as qc
from qcformal import AttackGame, games
from tests.games import brute
from tests.support import reference

GOOD = {
    "mass": ["1/2", "1/2", 0],
    "truth": [0, 1, 0],
    "moves": [[0, 1], [0, 1, 2], [2]],
    "classifiers": [[0, 1, 1], [1, 1, 0]],
    "weights": ["1/4", "3/4"],
}
TASK = (["1/6", "1/3", 0, "1/2"], [0, 1, 1, 1], [[0, 1], [0, 1], [2], [3]])


def mixture(game):
    weights = Counter()
    for f, weight in zip(game.classifiers, game.weights, strict=True):
        weights[f] += weight
    return weights


def test_risks_under_both_scorings():
    game = AttackGame(**GOOD)
    assert [game.error_set(k) for k in (0, 1)] == [(), (0,)]
    assert [game.risk(k) for k in (0, 1)] == [0, Fraction(1, 2)]
    assert [game.adversarial_risk(k) for k in (0, 1)] == [0, 1]
    changed = game.replace(scoring="label_change")
    assert [changed.adversarial_risk(k) for k in (0, 1)] == [1, Fraction(1, 2)]
    assert changed.score([1, 2, 2], [0, 1, 0]) == Fraction(1, 2)  # Point 2 has no mass.


@pytest.mark.parametrize("scoring", ["error_set", "label_change"])
def test_scores_follow_the_definition(scoring):
    for seed in range(25):
        game = brute.random_game(seed, 6, 3, scoring)
        perturbation = [moves[-1] for moves in game.moves]
        for k, f in enumerate(game.classifiers):
            assert game.adversarial_risk(k) == brute.adversarial_risk(game, f)
            assert game.wins(perturbation, k) == brute.wins(game, f, perturbation)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mass": ["1/2", "1/3", 0]}, "mass must sum to 1, not to 5/6"),
        ({"mass": [1, 1, -1]}, r"mass\[2\]"),
        ({"mass": [0.1, 0.2, 0.7]}, "binary value"),
        ({"mass": [float("nan"), 0, 0]}, r"mass\[0\]"),
        ({"weights": [1, 1]}, "weights must sum to 1"),
        ({"weights": [1]}, "weights needs 2 entries"),
        ({"truth": [0, 1]}, "truth needs 3 entries"),
        ({"truth": [0, -1, 0]}, r"truth\[1\]"),
        ({"moves": [[0], [1, 3], [2]]}, r"moves\[1\]\[1\] .* from 0 to 2, not 3"),
        ({"moves": [[0, -1], [1], [2]]}, r"moves\[0\]\[1\]"),
        ({"moves": [[0], [0], [2]]}, r"moves\[1\] must include 1"),
        ({"moves": [[0], 1, [2]]}, r"moves\[1\] must be a list"),
        ({"classifiers": [[0, 0, 0], [0, 2, 0]]}, r"classifiers\[1\]\[1\]"),
        ({"classifiers": [[0, 0, 0], [0]]}, r"classifiers\[1\] needs 3"),
        ({"classifiers": [], "weights": []}, "weights must sum to 1"),
        ({"alpha": "3/2"}, "alpha"),
        ({"kappa": -1}, "kappa"),
        ({"scoring": "best"}, "scoring"),
    ],
)
def test_bad_games(change, message):
    with pytest.raises(qc.Error, match=message):
        AttackGame(**{**GOOD, **change})


def test_a_game_is_a_value(tmp_path):
    game = AttackGame(**GOOD, alpha="0.1", scoring="label_change")
    qc.solve_game(game)
    qc.save(game, tmp_path / "game.json")
    assert qc.load(tmp_path / "game.json") == game == pickle.loads(pickle.dumps(game))
    assert game.replace(classifiers=np.array(GOOD["classifiers"], dtype=bool)) == game
    with pytest.raises(AttributeError):
        game.alpha = 1
    with pytest.raises(qc.InvalidValue, match="no field 'alhpa'"):
        AttackGame.from_dict({**game.to_dict(), "alhpa": 1})
    with pytest.raises(qc.InvalidType, match="AttackGame"):
        qc.solve_game(game.to_dict())


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("arc_n12_len2_eps3", lambda: games.hidden_arc(12, 2, 3)),
        ("hamming_d4_r1_eps1", lambda: games.hidden_ball(4, 1, 1)),
        ("subcube_d4_codim2_eps1_alpha3over4", lambda: games.hidden_subcube(4, 2, 1, alpha="3/4")),
        ("nn_cols6_m5_zsq4_epssq4", lambda: games.nearest_neighbours(6, 5, 4, 4)),
        (
            "nn_cols4_m3_zsq3over2_epssq1_alpha3over4",
            lambda: games.nearest_neighbours(4, 3, "3/2", 1, alpha="3/4"),
        ),
        ("star_N8_addressed_tight", lambda: games.tight_star(8)),
        ("star_N16_needle_loose", lambda: games.loose_star(16)),
    ],
)
def test_families_rebuild_the_reference_games(name, build):
    (entry,) = (entry for entry in reference("games")["games"] if entry["name"] == name)
    known, game = AttackGame.from_dict(entry["game"]), build()
    assert mixture(game) == mixture(known)
    assert game.replace(classifiers=known.classifiers, weights=known.weights) == known


def test_three_neighbours_of_three_examples_are_their_majority():
    game = games.nearest_neighbours(2, 3, 1, 1, k=3)
    assert mixture(game) == {(0,) * 4: Fraction(1, 2), (1,) * 4: Fraction(1, 2)}


def test_samples_have_their_probabilities():
    def last_label(sample):
        return [sample[-1][1]] * 4

    def memorise(sample):
        return lambda point: dict(sample).get(point, 0)

    assert games.game_from_learner(*TASK, last_label, 2).weights == (Fraction(1, 6), Fraction(5, 6))
    game = games.game_from_learner(*TASK, memorise, 4)
    assert mixture(game)[0, 0, 0, 1] == Fraction(2, 3) ** 4 - Fraction(1, 6) ** 4
    assert game == games.game_from_learner(*TASK, memorise, 4, ordered=False, points=list("abcd"))
    assert games.game_from_learner(*TASK, memorise, 0).classifiers == ((0,) * 4,)


def test_a_randomised_learner():
    def pick(sample, coin):
        return [sample[coin][1] * coin] * 4

    assert games.game_from_learner(*TASK, pick, 2, coins=2).weights[1] == Fraction(5, 12)
    biased = games.game_from_learner(*TASK, pick, 2, coins=["4/5", "1/5", 0])
    assert biased.weights[1] == Fraction(1, 6)


def test_too_many_samples_are_refused_before_the_first():
    with pytest.raises(qc.LimitExceeded, match="3,486,784,401 runs"):
        games.game_from_learner(*TASK, pytest.fail, 20)
    with pytest.raises(qc.LimitExceeded, match=r"about 10\^47712 runs"):
        games.game_from_learner(*TASK, pytest.fail, 100_000)
    with pytest.raises(qc.LimitExceeded, match="3,000,000,000,000 runs"):
        games.game_from_learner(*TASK, pytest.fail, 1, coins=10**12)
    with pytest.raises(qc.LimitExceeded, match="runs"):
        games.nearest_neighbours(50, 50, 1, 1)


def test_a_bad_or_slow_learner():
    with pytest.raises(qc.InvalidValue, match=r"sample of points \[0\]: labels\[1\]"):
        games.game_from_learner(*TASK, lambda sample: [0, 7, 0, 0], 1)
    with pytest.raises(qc.BudgetExceeded, match="timeout"):
        games.game_from_learner(*TASK, lambda sample: [0] * 4, 5, timeout=0)


@pytest.mark.parametrize(("spokes", "tight"), list(zip(itertools.count(1), [0, 1, 2, 2, 3, 3])))
def test_the_stars_have_their_closed_forms(spokes, tight):
    assert qc.solve_game(games.tight_star(spokes)).query_complexity.value == tight
    assert qc.solve_game(games.loose_star(spokes)).query_complexity.value == spokes - 1
