import itertools
import random
from fractions import Fraction

import networkx as nx
import pytest

import qcformal as qc
from qcformal import games
from qcformal.games.logarithms import sign_of_sum
from tests.games import brute

STAR = games.loose_star(4)


def search_spokes(ask):
    return [next((tip for tip in (1, 2, 3) if ask(tip)), 4), 1, 2, 3, 4]


def small_tree():
    tree = nx.DiGraph(root="top")
    tree.add_node("top", query=1)
    tree.add_node("yes", perturbation=[1, 1, 2, 3, 4])
    tree.add_node("no", perturbation=[2, 1, 2, 3, 4])
    tree.add_edge("top", "yes", answer=1)
    tree.add_edge("top", "no", answer=0)
    return tree


def random_tree(game, rng):
    tree, names = nx.DiGraph(root=0), itertools.count()

    def grow(depth):
        node = next(names)
        if depth == 0 or rng.random() < 0.2:
            tree.add_node(node, perturbation=[rng.choice(moves) for moves in game.moves])
            return node
        tree.add_node(node, query=rng.randrange(game.n))
        for answer in (1, 0):
            tree.add_edge(node, grow(depth - 1), answer=answer)
        return node

    grow(3)
    return tree


def test_a_tree_written_by_a_user():
    outcome = games.evaluate_tree(STAR, small_tree())
    assert (outcome.success, outcome.depth, outcome.expected_queries) == (Fraction(1, 2), 1, 1)
    assert outcome.nodes["no"] == games.NodeOutcome("no", 1, Fraction(3, 4), Fraction(1, 4))
    attack = games.run_tree(STAR, small_tree(), lambda x: x == 3)
    assert (attack.transcript, attack.leaf, attack.won) == (((1, 0),), "no", False)
    assert (attack.score, attack.adversarial_risk) == (Fraction(1, 8), Fraction(5, 8))


@pytest.mark.parametrize("scoring", ["error_set", "label_change"])
def test_random_trees(scoring):
    for seed in range(30):
        game = brute.random_game(seed, 5, 6, scoring)
        tree = random_tree(game, random.Random(seed))
        success = games.evaluate_tree(game, tree).success
        assert success == brute.tree_value(game, tree)[0]
        runs = (w * games.run_tree(game, tree, k).won for k, w in enumerate(game.weights))
        assert success == sum(runs)
        if success:
            chain = games.entropy_chain(game, tree)
            assert chain.holds and sum(chain.distribution) == 1
            assert chain.slack == pytest.approx(chain.depth - chain.bound)
            assert all(step.tight == (step.slack < 1e-12) for step in chain.steps)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.add_edge("yes", "no", answer=0), "not a tree: 2 edges enter node 'no'"),
        (lambda t: t.add_edge("yes", "top", answer=0), "not a tree: an edge enters its root"),
        (lambda t: t.add_node("lost"), "not a tree: node 'lost'"),
        (lambda t: t.add_edges_from([(1, 2), (2, 1)]), "not a tree: node 1"),
        (lambda t: t.clear(), "no nodes"),
        (lambda t: t.graph.update(root="x"), "'x', which is not a node"),
        (lambda t: t.remove_node("yes"), "node 'top' has no edge for the answer 1"),
        (lambda t: t.edges["top", "no"].update(answer=1), "node 'top' has two edges"),
        (lambda t: t.edges["top", "no"].clear(), "the answer from node 'top' to 'no'"),
        (lambda t: t.nodes["top"].update(query=5), "the query at node 'top'"),
        (lambda t: t.nodes["top"].clear(), "node 'top' has children"),
        (lambda t: t.nodes["no"].clear(), "node 'no' is a leaf"),
        (lambda t: t.nodes["no"].update(query=0), "node 'no' has both"),
        (lambda t: t.nodes["no"].update(perturbation=[0]), "node 'no' needs 5 entries"),
        (lambda t: t.nodes["no"].update(perturbation=[2] * 5), "'no' moves point 1 too far"),
    ],
)
def test_illegal_trees(spoil, message):
    spoil(tree := small_tree())
    for use in (games.check_tree, games.evaluate_tree, games.entropy_chain, games.to_dot):
        with pytest.raises(qc.Error, match=message):
            use(STAR, tree)


def test_unrolling():
    tree = games.unroll(STAR, search_spokes)
    assert brute.tree_value(STAR, tree) == (1, 3)
    assert games.evaluate_tree(STAR, tree).expected_queries == Fraction(9, 4)
    twice = games.unroll(STAR, lambda ask: [ask(1) * ask(1) * (1 - ask(0)), 1, 2, 3, 4])
    assert brute.tree_value(STAR, twice) == (Fraction(1, 4), 3)
    with pytest.raises(qc.InvalidValue, match="which this classifier gives"):
        games.run_tree(STAR, twice, [1] * 5)


def test_functions_that_are_not_adversaries():
    runs = itertools.count(1)
    with pytest.raises(qc.InvalidValue, match="not deterministic"):
        games.unroll(STAR, lambda ask: [ask(next(runs)), 1, 2, 3, 4])
    with pytest.raises(qc.BudgetExceeded, match="max_queries"):
        games.unroll(STAR, lambda ask: list(iter(lambda: ask(0), None)))
    with pytest.raises(qc.InvalidValue, match="moves point 1 too far"):
        games.unroll(STAR, lambda ask: [2] * 5)
    with pytest.raises(qc.InvalidValue, match="query"):
        games.unroll(STAR, lambda ask: ask(-1))


def test_the_chain_on_the_two_stars():
    star = games.tight_star(32)
    tight = games.entropy_chain(star, qc.solve_game(star).tree)
    assert all(step.tight for step in tight.steps) and tight.slack == 0 and tight.bound == 5
    star = games.loose_star(16)
    loose = games.entropy_chain(star, qc.solve_game(star).tree)
    assert [step.slack for step in loose.steps] == [11, 0, 0] and loose.successful


def test_the_chain_sees_a_slack_that_floats_cannot():
    tiny = Fraction(1, 10**40)
    game = games.loose_star(2).replace(weights=[Fraction(1, 2) + tiny, Fraction(1, 2) - tiny])
    chain = games.entropy_chain(game, qc.solve_game(game).tree)
    assert [step.tight for step in chain.steps] == [False, False, True] and chain.holds


def test_the_chain_leaves_open_what_it_does_not_know():
    chain = games.entropy_chain(STAR, small_tree(), timeout=0)
    assert chain.holds is None and chain.steps[2].tight is None and not chain.successful
    with pytest.raises(qc.InvalidValue, match="never wins"):
        games.entropy_chain(STAR, games.unroll(STAR, lambda ask: range(5)))


def test_signs_of_logarithms_against_integer_powers():
    rng, signs = random.Random(0), set()
    for _ in range(400):
        terms = [
            (rng.randint(-2, 2), Fraction(rng.randint(1, 6), rng.randint(1, 6))) for _ in range(3)
        ]
        product = Fraction(1)
        for power, base in terms:
            product *= base**power
        signs.add(sign := sign_of_sum([(Fraction(c, 7), a) for c, a in terms]))
        assert sign == (product > 1) - (product < 1)
    assert signs == {-1, 0, 1}


def test_the_printed_theorems_fail_when_a_move_can_cross_the_gap():
    game = games.nearest_neighbours(1, 8, 1, 4, scoring="label_change")
    assert qc.solve_game(game).query_complexity.value == 0
    assert games.error_set_success(game).value == Fraction(1, 128)
    theorem = games.accuracy_bound(game)
    assert (theorem.c, theorem.delta, theorem.eta) == (1, Fraction(1, 256), 1)
    assert theorem.bound == pytest.approx(6.415, abs=1e-3)
    assert theorem.applies and theorem.allows(7) and not theorem.allows(6)


def test_the_printed_supremum_against_enumeration():
    for seed in range(30):
        game = brute.random_game(seed, 5, 6, "label_change")
        best = max(brute.weigh(game, won) for won in brute.beaten_sets(game, "error_set"))
        assert games.error_set_success(game).value == best
        hurried = games.error_set_success(game, timeout=0)
        assert hurried.lower <= best <= hurried.upper


def test_theorem_one_has_the_best_constants():
    for seed in range(30):
        game = brute.random_game(seed, 5, 6, "error_set", 300).replace(alpha="1/2", kappa="1/100")
        theorem, pairs = games.accuracy_bound(game), list(enumerate(game.weights))
        wrong = (sum(w for k, w in pairs if x in game.error_set(k)) for x in range(game.n))
        assert theorem.c * theorem.delta == max(wrong)
        risks = [(game.adversarial_risk(k), w) for k, w in pairs]
        likely = [r for r, _ in risks if 100 * sum(w for s, w in risks if s >= r) >= 99]
        assert theorem.eta == max(likely)
        assert 100 * sum(w for k, w in pairs if game.risk(k) <= theorem.delta) >= 99
        assert theorem.allows(qc.solve_game(game).query_complexity.value)
    perfect = qc.AttackGame([1], [0], [[0]], [[0]], [1])
    assert games.accuracy_bound(perfect).allows(0)


def test_exports(tmp_path):
    tree = nx.relabel_nodes(small_tree(), {"yes": 'a"]; <b>\\'})
    assert r'tooltip="a\"]; <b>\\"' in (dot := games.to_dot(STAR, tree))
    assert dot.count(" -> ") == 2 and "0→2" in dot
    games.save_tree(STAR, tree, tmp_path / "tree.graphml")
    read = nx.read_graphml(tmp_path / "tree.graphml")
    for data in read.nodes.values():
        if "perturbation" in data:
            data["perturbation"] = data["perturbation"].split()
    assert games.evaluate_tree(STAR, read).success == Fraction(read.nodes["0"]["success"]) == 0.5
    with pytest.raises(qc.InvalidValue, match="suffix"):
        games.save_tree(STAR, tree, tmp_path / "tree.txt")
