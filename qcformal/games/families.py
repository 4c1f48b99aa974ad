"""Named families of games. Each takes `alpha`, `kappa` and `scoring`, as `AttackGame` does."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TypedDict, Unpack

from qcformal.core.errors import InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import NumberLike, integer, non_negative, one_of
from qcformal.core.sums import watched
from qcformal.games.game import AttackGame
from qcformal.games.training import MAX_SAMPLES, count_runs, game_from_learner

_MOST_POINTS = 2048
_MOST_LABELS = 2**23


class Rules(TypedDict, total=False):
    """The options that every family passes on to `AttackGame`."""

    alpha: NumberLike
    kappa: NumberLike
    scoring: str


def _uniform(n: int) -> list[Fraction]:
    return [Fraction(1, n)] * n


def _hidden_set(
    moves: Sequence[Iterable[int]], error_sets: Iterable[set[int]], rules: Rules
) -> AttackGame:
    """Uniform points, all labelled 0, and classifiers that are wrong on one of the sets."""
    n = len(moves)
    rows = [[int(x in errors) for x in range(n)] for errors in watched(error_sets)]
    return AttackGame(_uniform(n), [0] * n, moves, rows, _uniform(len(rows)), **rules)


def _hamming_balls(d: int, radius: int) -> list[set[int]]:
    offsets = [flips for flips in range(2**d) if flips.bit_count() <= radius]
    return [{x ^ flips for flips in offsets} for x in watched(range(2**d))]


def hidden_arc(n: int, length: int, eps: int, **rules: Unpack[Rules]) -> AttackGame:
    """The game on a cycle of uniform points, whose classifier is wrong on a random arc.

    Parameters
    ----------
    n : int
        The number of points, at most 2,048.
    length : int
        The number of points in the arc.
    eps : int
        The most steps in a move.
    **rules
        `alpha`, `kappa` and `scoring`, as for `AttackGame`.

    Returns
    -------
    AttackGame

    Examples
    --------
    >>> hidden_arc(6, 2, 1).adversarial_risk(0)
    Fraction(2, 3)
    """
    n = integer(n, "n", least=1, most=_MOST_POINTS)
    length, eps = integer(length, "length", least=1, most=n), min(integer(eps, "eps"), n // 2)
    moves = [{(x + step) % n for step in range(-eps, eps + 1)} for x in watched(range(n))]
    return _hidden_set(moves, ({(x + i) % n for i in range(length)} for x in range(n)), rules)


def hidden_ball(d: int, radius: int, eps: int, **rules: Unpack[Rules]) -> AttackGame:
    """The game on the uniform cube {0,1}^d, whose classifier is wrong on a random Hamming ball.

    Parameters
    ----------
    d : int
        The dimension, at most 11. Coordinate i of the point x is bit i of x.
    radius : int
        Of that ball.
    eps : int
        The most bits that a move flips.
    **rules
        `alpha`, `kappa` and `scoring`, as for `AttackGame`.

    Returns
    -------
    AttackGame

    Examples
    --------
    >>> from qcformal import games
    >>> game = games.hidden_ball(3, 0, 1)
    >>> game.risk(0), game.adversarial_risk(0)
    (Fraction(1, 8), Fraction(1, 2))
    """
    d = integer(d, "d", least=1, most=_MOST_POINTS.bit_length() - 1)
    radius, eps = integer(radius, "radius"), integer(eps, "eps")
    return _hidden_set(_hamming_balls(d, eps), _hamming_balls(d, radius), rules)


def hidden_subcube(d: int, codimension: int, eps: int, **rules: Unpack[Rules]) -> AttackGame:
    """The game on the uniform cube {0,1}^d, whose classifier is wrong on a random subcube.

    Parameters
    ----------
    d : int
        The dimension, at most 11. Coordinate i of the point x is bit i of x.
    codimension : int
        How many random coordinates the subcube fixes, to random values.
    eps : int
        The most bits that a move flips.
    **rules
        `alpha`, `kappa` and `scoring`, as for `AttackGame`.

    Returns
    -------
    AttackGame

    Raises
    ------
    LimitExceeded
        Beyond 2²³ subcubes × points.

    Examples
    --------
    >>> from qcformal import games
    >>> game = games.hidden_subcube(3, 2, 1)
    >>> len(game.classifiers), game.risk(0), game.adversarial_risk(0)
    (12, Fraction(1, 4), Fraction(3, 4))
    """
    d = integer(d, "d", least=1, most=_MOST_POINTS.bit_length() - 1)
    fixed, eps = integer(codimension, "codimension", most=d), integer(eps, "eps")
    if (count := math.comb(d, fixed) << fixed) << d > _MOST_LABELS:
        raise LimitExceeded(
            f"{count:,} subcubes on {2**d:,} points need {count << d:,} labels; "
            f"the limit is {_MOST_LABELS:,}"
        )
    masks = [sum(1 << i for i in axes) for axes in itertools.combinations(range(d), fixed)]
    subcubes = (
        {x for x in range(2**d) if x & mask == values}
        for mask in masks
        for values in range(2**d)
        if values & mask == values
    )
    return _hidden_set(_hamming_balls(d, eps), subcubes, rules)


def nearest_neighbours(
    columns: int,
    m: int,
    gap_squared: NumberLike,
    eps_squared: NumberLike,
    *,
    k: int = 1,
    max_samples: int = MAX_SAMPLES,
    **rules: Unpack[Rules],
) -> AttackGame:
    """The game against k-NN, trained on uniform examples from two rows of points.

    The point x lies in row x // columns, which is also its true label. Columns are 1 apart. Among
    equally near examples the one of least index comes first, and a tied vote goes to the nearest.

    Parameters
    ----------
    columns : int
        The number of points in a row, at most 256.
    m : int
        The size of a training set.
    gap_squared, eps_squared : number
        The squares of the distance between the rows and of the longest move. Squares keep them
        exact.
    k : int
        The number of neighbours, at most m.
    max_samples : int
        The most training sets to try.
    **rules
        `alpha`, `kappa` and `scoring`, as for `AttackGame`.

    Returns
    -------
    AttackGame

    Raises
    ------
    LimitExceeded
        If there are more than `max_samples` training sets, up to order.

    Examples
    --------
    >>> from qcformal import games
    >>> games.nearest_neighbours(2, 2, 1, 1)
    <AttackGame: 4 points, 5 classifiers, alpha=1/2, kappa=1/100, error_set>
    """
    columns = integer(columns, "columns", least=1, most=_MOST_POINTS // 8)
    m = integer(m, "m", least=1, most=_MOST_POINTS)
    k, n = integer(k, "k", least=1, most=m), 2 * columns
    gap, reach = non_negative(gap_squared, "gap_squared"), non_negative(eps_squared, "eps_squared")
    count_runs(n, m, 1, False, integer(max_samples, "max_samples"))
    truth = [x // columns for x in range(n)]
    squares = [
        [(x % columns - y % columns) ** 2 + gap * (truth[x] != truth[y]) for y in range(n)]
        for x in watched(range(n))
    ]
    orders = [sorted(range(n), key=row.__getitem__) for row in watched(squares)]
    ranks = [{y: rank for rank, y in enumerate(order)}.__getitem__ for order in orders]

    def learner(sample: Sequence[tuple[int, int]]) -> list[int]:
        seen = [x for x, _ in sample]
        if k == 1:
            return [truth[min(seen, key=rank)] for rank in ranks]
        votes = ([truth[y] for y in sorted(seen, key=rank)[:k]] for rank in ranks)
        return [vote[0] if 2 * sum(vote) == k else int(2 * sum(vote) > k) for vote in votes]

    moves = [[y for y in range(n) if row[y] <= reach] for row in watched(squares)]
    return game_from_learner(
        _uniform(n), truth, moves, learner, m, ordered=False, max_samples=max_samples, **rules
    )


def _star(spokes: int, bits: int, rules: Rules) -> AttackGame:
    """A hub of mass 1/2, the spokes, and points of mass 0 that spell the wrong spoke's number."""
    tips = range(1, spokes + 1)
    mass = [Fraction(1, 2), *[Fraction(1, 2 * spokes)] * spokes, *[Fraction(0)] * bits]
    moves = [[0, *tips], *([0, x] for x in tips), *([spokes + 1 + i] for i in range(bits))]
    rows = [
        [0, *(int(x == tip) for x in tips), *((tip - 1) >> i & 1 for i in range(bits))]
        for tip in watched(tips)
    ]
    options: Rules = {"kappa": 0, **rules}
    return AttackGame(mass, [0] * len(mass), moves, rows, _uniform(spokes), **options)


def tight_star(spokes: int, **rules: Unpack[Rules]) -> AttackGame:
    """A game in which the entropy bound is tight: the query complexity is ⌈log₂ spokes⌉.

    A hub of mass 1/2 must move to the one spoke on which the classifier is wrong. Further points of
    mass 0 spell that spoke's number in binary.

    Parameters
    ----------
    spokes : int
        The number of spokes, at most 2,048.
    **rules
        `alpha`, `kappa` and `scoring`, as for `AttackGame`. Here `kappa` defaults to 0.

    Returns
    -------
    AttackGame

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> qc.solve_game(games.tight_star(8)).query_complexity.value
    3
    """
    spokes = integer(spokes, "spokes", least=1, most=_MOST_POINTS)
    return _star(spokes, (spokes - 1).bit_length(), rules)


def loose_star(spokes: int, **rules: Unpack[Rules]) -> AttackGame:
    """A game in which the entropy bound is loose: the query complexity is spokes − 1.

    It is `tight_star` without the points that spell the number, so the spoke must be searched for.

    Parameters
    ----------
    spokes : int
        The number of spokes, at most 2,048.
    **rules
        `alpha`, `kappa` and `scoring`, as for `AttackGame`. Here `kappa` defaults to 0.

    Returns
    -------
    AttackGame

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> qc.solve_game(games.loose_star(8)).query_complexity.value
    7
    """
    return _star(integer(spokes, "spokes", least=1, most=_MOST_POINTS), 0, rules)


FAMILIES: dict[str, Callable[..., AttackGame]] = {
    "arc": hidden_arc,
    "ball": hidden_ball,
    "subcube": hidden_subcube,
    "knn": nearest_neighbours,
    "tight-star": tight_star,
    "loose-star": loose_star,
}


def named_game(family: str, settings: Sequence[str]) -> AttackGame:
    """A game from a family's name and its settings as text, such as `["n=12", "length=2"]`."""
    build = FAMILIES[one_of(family, "the family", list(FAMILIES))]
    known = {n: p for n, p in inspect.signature(build).parameters.items() if n != "rules"}
    required = [name for name, parameter in known.items() if parameter.default is parameter.empty]
    usage = " ".join(f"{name}=…" if name in required else f"[{name}=…]" for name in known)
    given: dict[str, str] = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals or (name := name.replace("-", "_")) not in known:
            raise InvalidValue(f"{family} has no setting {shown(setting)}; write: {family} {usage}")
        if name in given:
            raise InvalidValue(f"the setting {name} is given twice")
        given[name] = value
    if missing := [name for name in required if name not in given]:
        raise InvalidValue(f"{family} needs {', '.join(missing)}; write: {family} {usage}")
    return build(**given)
