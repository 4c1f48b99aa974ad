"""The game of a learning algorithm: every training sample, with its exact probability."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from qcformal.core import numbers
from qcformal.core.errors import BudgetExceeded, InvalidType, InvalidValue, LimitExceeded, shown
from qcformal.core.numbers import NumberLike, clear_denominators, flag, integer
from qcformal.core.sums import watched
from qcformal.games.game import AttackGame, Labels, read_labels, sized
from qcformal.runtime.deadline import Deadline
from qcformal.runtime.progress import progress_bar

MAX_SAMPLES = 1_000_000
_MOST_EXAMPLES = 100_000


def game_from_learner(
    mass: Iterable[NumberLike],
    truth: Iterable[int],
    moves: Iterable[Iterable[int]],
    learner: Callable[..., Any],
    m: int,
    *,
    points: Sequence[Any] | None = None,
    coins: int | Sequence[NumberLike] | None = None,
    ordered: bool = True,
    alpha: NumberLike = "1/2",
    kappa: NumberLike = "1/100",
    scoring: str = "error_set",
    max_samples: int = MAX_SAMPLES,
    timeout: float | None = None,
    progress: bool = False,
) -> AttackGame:
    """The game against a learner that is trained on m independent examples.

    Every sample is tried, with its exact probability, and equal classifiers are merged.

    Parameters
    ----------
    mass, truth, moves
        As for `AttackGame`.
    learner : callable
        `learner(sample)` gets a tuple of (point, label) pairs. It returns a label for each point,
        or a function from a point to its label.
    m : int
        The size of a sample.
    points : list, optional
        What the learner sees in place of each point's index.
    coins : int or list, optional
        For a randomised learner: the number of its equally likely outcomes, or their probabilities.
        It is then called as `learner(sample, coin)`, where `coin` counts from 0.
    ordered : bool
        False promises that the learner ignores the order of its sample. Each multiset is then tried
        once.
    alpha, kappa, scoring
        As for `AttackGame`.
    max_samples : int
        The most runs of the learner.
    timeout : float, optional
        Seconds.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    AttackGame

    Raises
    ------
    LimitExceeded
        Before the first run, if more than `max_samples` are needed.
    BudgetExceeded
        If the time runs out.

    Examples
    --------
    >>> memorise = lambda sample: lambda x: dict(sample).get(x, 0)
    >>> game_from_learner(["1/2", "1/2"], [0, 1], [[0, 1], [0, 1]], memorise, 3).weights
    (Fraction(1, 8), Fraction(7, 8))
    """
    deadline = Deadline(timeout)
    labels = numbers.items(truth, "truth")
    task = AttackGame(mass, labels, moves, [labels], [1], alpha=alpha, kappa=kappa, scoring=scoring)
    if not callable(learner):
        raise InvalidType(f"learner must be a function of a sample, not {shown(learner)}")
    m, ordered = integer(m, "m", most=_MOST_EXAMPLES), flag(ordered, "ordered")
    if points is not None:
        sized(points, "points", task.n)
    named = range(task.n) if points is None else list(points)
    masses, unit = clear_denominators(task.mass)
    support = [x for x in range(task.n) if masses[x]]
    if isinstance(coins, Iterable):
        chances, faces = clear_denominators(numbers.distribution(coins, "coins"))
        sides = sum(chance > 0 for chance in chances)
    else:
        faces = sides = 1 if coins is None else integer(coins, "coins", least=1)
    runs = count_runs(len(support), m, sides, ordered, integer(max_samples, "max_samples"))
    if not isinstance(coins, Iterable):
        chances = [1] * sides

    examples = list(zip(named, task.truth, strict=True))
    weights: Counter[Labels] = Counter()
    with progress_bar(flag(progress, "progress"), "Training", runs) as advance:
        for indices, weight in watched(_samples(support, masses, m, ordered)):
            sample = tuple([examples[x] for x in indices])
            for coin, chance in enumerate(chances):
                if deadline.expired():
                    raise BudgetExceeded(f"the {runs:,} runs of the learner outlast the timeout")
                if chance:
                    learnt = learner(sample) if coins is None else learner(sample, coin)
                    weights[_table_of(learnt, named, indices)] += weight * chance
            advance(sides)
    total, rows = unit**m * faces, sorted(weights)
    return task.replace(classifiers=rows, weights=[Fraction(weights[f], total) for f in rows])


def count_runs(support: int, m: int, sides: int, ordered: bool, most: int) -> int:
    """The number of runs of a learner, or an error that states it."""
    runs: int = sides * (support**m if ordered else math.comb(support + m - 1, m))
    if runs > most:
        size = f"{runs:,}" if runs < 10**30 else f"about 10^{math.log10(runs):.0f}"
        hint = ", or pass ordered=False if the learner ignores the order" if ordered else ""
        raise LimitExceeded(
            f"samples of size m = {m} from {support} points need {size} runs of the learner; "
            f"the limit is max_samples = {most:,}. Lower m{hint}"
        )
    return runs


def _samples(
    support: list[int], masses: list[int], m: int, ordered: bool
) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each sample of indices, with its probability times the m-th power of the denominator."""
    if ordered:
        for sample in itertools.product(support, repeat=m):
            yield sample, math.prod([masses[x] for x in sample])
        return
    for sample in itertools.combinations_with_replacement(support, m):
        weight, left = 1, m
        for x, count in Counter(sample).items():
            weight *= math.comb(left, count) * masses[x] ** count
            left -= count
        yield sample, weight


def _table_of(learnt: Any, points: Sequence[Any], sample: tuple[int, ...]) -> Labels:
    values = [learnt(point) for point in points] if callable(learnt) else learnt
    try:
        return read_labels(values, "labels", len(points))
    except (InvalidType, InvalidValue) as error:
        place = f"the learner's classifier for the sample of points {shown(list(sample))}"
        raise type(error)(f"{place}: {error}") from None
