"""The finite attack game.

A classifier f is drawn by its weight. The adversary asks for labels of f, and then picks a
perturbation p, which sends each point x to one of `moves[x]`. A move from x to y *counts* when y
has positive mass and

    f(y) ≠ truth[y]    under the scoring "error_set",
    f(y) ≠ truth[x]    under the scoring "label_change".

The adversarial risk AR(f) is the mass of the points that have a move that counts. The adversary
wins when the mass of the points whose move p(x) counts is at least α·AR(f).

Under the scoring "extraction" the adversary copies f instead. Then p(x) is a label, which counts
when it is f(x). So AR(f) = 1, and a win is a copy whose error is at most 1 − α.
"""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qcformal.core import numbers
from qcformal.core.documents import fields, kind_of
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.numbers import Number, NumberLike, integer, items, simplest, to_json
from qcformal.core.sums import watched
from qcformal.core.value import Value
from qcformal.points.finite import FinitePoints, point_text, point_to_json

SCORINGS = ("error_set", "label_change", "extraction")

Labels: TypeAlias = tuple[int, ...]
Classifier: TypeAlias = int | Sequence[int]
"""A classifier's index in the game, or a label for each point."""


def sized(values: object, name: str, size: int, each: str = "point") -> list[Any]:
    """A list with one entry for each point, or for each of something else."""
    entries = items(values, name)
    if len(entries) != size:
        raise InvalidValue(f"{name} needs {size} entries, one for each {each}, not {len(entries)}")
    return entries


def read_labels(values: object, name: str, n: int) -> Labels:
    """A label 0 or 1 for each of `n` points."""
    return tuple(
        [
            v if type(v) is int and 0 <= v <= 1 else integer(v, f"{name}[{x}]", most=1)
            for x, v in enumerate(sized(values, name, n))
        ]
    )


def _read_moves(values: object, x: int, n: int) -> tuple[int, ...]:
    entries = list(values) if isinstance(values, Set) else items(values, f"moves[{x}]")
    targets = {
        y if type(y) is int and 0 <= y < n else integer(y, f"moves[{x}][{i}]", most=n - 1)
        for i, y in enumerate(entries)
    }
    if x not in targets:
        raise InvalidValue(f"moves[{x}] must include {x}, since a point may always stay put")
    return tuple(sorted(targets))


def integer_array(values: Sequence[int]) -> NDArray[Any]:
    """Non-negative integers in an array whose sums, and a few times those, cannot overflow."""
    return np.array(values, dtype=np.int64 if sum(values) < 2**60 else object)


class AttackGame(Value):
    """A distribution over classifiers of finitely many points, and the moves of an attacker.

    The attacker knows the game but not the classifier drawn, asks for some of its labels, and then
    moves each point (Definition 5 of Głuch and Urbanke).

    Parameters
    ----------
    mass, truth : list
        For each point, its probability and its true label, 0 or 1.
    moves : list of lists
        `moves[x]` lists the points that x may be sent to, x included.
    classifiers, weights : list
        `classifiers[k]` has a label for each point, and is drawn with probability `weights[k]`.
    alpha, kappa : number
        The share of the adversarial risk that an attack must reach, and the probability with which
        it may fail.
    scoring : {"error_set", "label_change", "extraction"}
        A move from x to a point y of positive mass counts if f(y) is not the truth at y, or under
        "label_change" at x. For the third, see `extraction`.
    points : list, optional
        Names for trees and figures to show. Arguments still give points by index.

    Raises
    ------
    InvalidValue
        If the lengths do not match, or `mass` or `weights` does not sum to exactly 1.

    Examples
    --------
    >>> import qcformal as qc
    >>> halves = ["1/2", "1/2"]
    >>> game = qc.AttackGame(halves, [0, 0], [[0, 1], [0, 1]], [[1, 0], [0, 1]], halves)
    >>> game.error_set(0), game.risk(0), game.adversarial_risk(0)
    ((0,), Fraction(1, 2), 1)
    >>> game.score([0, 1], 0), game.wins([0, 1], 0), game.replace(alpha=1).wins([0, 1], 0)
    (Fraction(1, 2), True, False)
    """

    _fields = (
        "mass",
        "truth",
        "moves",
        "classifiers",
        "weights",
        "alpha",
        "kappa",
        "scoring",
        "points",
    )
    mass: tuple[Number, ...]
    truth: Labels
    moves: tuple[tuple[int, ...], ...]
    classifiers: tuple[Labels, ...]
    weights: tuple[Number, ...]
    alpha: Number
    kappa: Number
    scoring: str
    points: tuple[Any, ...] | None = None

    def __init__(
        self,
        mass: Iterable[NumberLike],
        truth: Iterable[int],
        moves: Iterable[Iterable[int]],
        classifiers: Iterable[Iterable[int]],
        weights: Iterable[NumberLike],
        *,
        alpha: NumberLike = "1/2",
        kappa: NumberLike = "1/100",
        scoring: str = "error_set",
        points: Iterable[Any] | None = None,
    ) -> None:
        masses = numbers.distribution(mass, "mass")
        n = len(masses)
        rows = items(classifiers, "classifiers")
        self._set(
            mass=masses,
            truth=read_labels(truth, "truth", n),
            moves=tuple(
                _read_moves(m, x, n) for x, m in enumerate(watched(sized(moves, "moves", n)))
            ),
            classifiers=tuple(
                read_labels(f, f"classifiers[{k}]", n) for k, f in enumerate(watched(rows))
            ),
            weights=numbers.distribution(
                sized(weights, "weights", len(rows), "classifier"), "weights"
            ),
            alpha=numbers.probability(alpha, "alpha"),
            kappa=numbers.probability(kappa, "kappa"),
            scoring=numbers.one_of(scoring, "scoring", SCORINGS),
            points=None if points is None else FinitePoints.read(sized(points, "points", n)).points,
        )

    @property
    def n(self) -> int:
        """The number of points."""
        return len(self.mass)

    def replace(self, **changes: Any) -> "AttackGame":
        """The same game with some arguments changed.

        Parameters
        ----------
        **changes
            Arguments of the constructor, such as `scoring="label_change"`.
        """
        for name in changes:
            numbers.one_of(name, "a game's argument", self._fields)
        return AttackGame(**{**self.__getstate__(), **changes})

    def extraction(self, epsilon: NumberLike) -> "AttackGame":
        """The game of copying the classifier, to an error of at most `epsilon` under `mass`.

        It has `scoring="extraction"` and `alpha = 1 - epsilon`. A leaf's `perturbation` is then the
        copy: a label for each point. `truth` and `moves` play no part.

        Parameters
        ----------
        epsilon : number
            The greatest mass on which the copy may differ.

        Examples
        --------
        >>> import qcformal as qc
        >>> from qcformal.games import hidden_arc, solve_game
        >>> qc.solve_game(hidden_arc(6, 3, 1).extraction("1/6"))
        <GameSolution: query complexity 2, success 1/3, 2/3, 1>
        """
        return self.replace(scoring="extraction", alpha=1 - numbers.probability(epsilon, "epsilon"))

    def error_set(self, classifier: Classifier) -> tuple[int, ...]:
        """E(f): the points of positive mass where the classifier is wrong.

        Parameters
        ----------
        classifier : int or list
            An index into `classifiers`, or any label for each point.
        """
        labels = self._labels(classifier)
        return tuple(x for x in range(self.n) if self.mass[x] and labels[x] != self.truth[x])

    def risk(self, classifier: Classifier) -> Number:
        """R(f): the mass of the error set.

        Parameters
        ----------
        classifier : int or list
            An index into `classifiers`, or any label for each point.
        """
        return simplest(sum(self.mass[x] for x in self.error_set(classifier)))

    def adversarial_risk(self, classifier: Classifier) -> Number:
        """AR(f): the most mass that any perturbation scores against the classifier.

        Parameters
        ----------
        classifier : int or list
            An index into `classifiers`, or any label for each point.
        """
        table = np.array([self._labels(classifier)], dtype=np.bool_)
        return simplest(Fraction(int(self._reach(table)[0]), self._mass[1]))

    def score(self, perturbation: Sequence[int], classifier: Classifier) -> Number:
        """The mass of the points x whose move to `perturbation[x]` counts.

        Parameters
        ----------
        perturbation : list of int
            For each point, the one of its `moves` to which it is sent.
        classifier : int or list
            An index into `classifiers`, or any label for each point.
        """
        table = np.array([self._labels(classifier)], dtype=np.bool_)
        scored = self._scores(table, self._perturbation(perturbation, "perturbation"))
        return simplest(Fraction(int(scored[0]), self._mass[1]))

    def wins(self, perturbation: Sequence[int], classifier: Classifier) -> bool:
        """Whether the perturbation scores at least α·AR(f).

        Parameters
        ----------
        perturbation : list of int
            For each point, the one of its `moves` to which it is sent.
        classifier : int or list
            An index into `classifiers`, or any label for each point.
        """
        needed = self.alpha * self.adversarial_risk(classifier)
        return self.score(perturbation, classifier) >= needed

    def to_dict(self) -> dict[str, Any]:
        """The game as a JSON object of kind `game`."""
        return {
            "kind": "game",
            "mass": [to_json(m) for m in self.mass],
            "truth": list(self.truth),
            "moves": [list(targets) for targets in self.moves],
            "classifiers": [list(labels) for labels in self.classifiers],
            "weights": [to_json(w) for w in self.weights],
            "alpha": to_json(self.alpha),
            "kappa": to_json(self.kappa),
            "scoring": self.scoring,
            **({"points": list(map(point_to_json, self.points))} if self.points else {}),
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "AttackGame":
        """The game that `to_dict` wrote. `alpha`, `kappa` and `scoring` may be left out."""
        if (kind := kind_of(document)) != "game":
            raise InvalidValue(f"expected an object of kind 'game', not {shown(kind)}")
        found = fields(document, cls._fields[:5], cls._fields[5:])
        if "points" in found:
            found["points"] = FinitePoints.from_json(found["points"]).points
        return cls(**found)

    def __repr__(self) -> str:
        return (
            f"<AttackGame: {self.n} points, {len(self.classifiers)} classifiers, "
            f"alpha={numbers.text(self.alpha)}, kappa={numbers.text(self.kappa)}, {self.scoring}>"
        )

    # The rest is shared within this package. A `table` has a Boolean row for each classifier, and
    # masses are integers over their common denominator.

    def _name(self, x: int) -> str:
        return str(x) if self.points is None else point_text(self.points[x])

    def _labels(self, classifier: object) -> Labels:
        if numbers.is_number(classifier):
            index = integer(classifier, "classifier", most=len(self.classifiers) - 1)
            return self.classifiers[index]
        return read_labels(classifier, "classifier", self.n)

    @property
    def _extracts(self) -> bool:
        return self.scoring == "extraction"

    @property
    def _idle(self) -> tuple[int, ...]:
        """A legal leaf: no point moves, or every label is 0."""
        return (0,) * self.n if self._extracts else tuple(range(self.n))

    def _choices(self, x: int) -> list[int]:
        """What a leaf may hold for a point, with the idle choice first."""
        return [0, 1] if self._extracts else sorted(self.moves[x], key=lambda y: y != x)

    def _perturbation(self, values: object, name: str) -> tuple[int, ...]:
        if self._extracts:
            return read_labels(values, name, self.n)
        targets = []
        for x, entry in enumerate(sized(values, name, self.n)):
            y = entry if type(entry) is int else integer(entry, f"{name}[{x}]")
            if y not in self.moves[x]:
                raise InvalidValue(
                    f"{name} moves point {x} too far, to {shown(y)}; "
                    f"moves[{x}] is {shown(list(self.moves[x]))}"
                )
            targets.append(y)
        return tuple(targets)

    @cached_property
    def _mass(self) -> tuple[NDArray[Any], int]:
        masses, scale = numbers.clear_denominators(self.mass)
        return integer_array(masses), scale

    @cached_property
    def _weights(self) -> tuple[NDArray[Any], int]:
        weights, scale = numbers.clear_denominators(self.weights)
        return integer_array(weights), scale

    @cached_property
    def _table(self) -> NDArray[np.bool_]:
        content = b"".join(map(bytes, self.classifiers))
        return np.frombuffer(content, dtype=np.bool_).reshape(-1, self.n)

    @cached_property
    def _truth(self) -> NDArray[np.bool_]:
        return np.array(self.truth, dtype=np.bool_)

    @cached_property
    def _needs(self) -> NDArray[Any]:
        """The least winning score against each classifier."""
        reach = self._reach(self._table)
        return np.array([math.ceil(self.alpha * r) for r in reach.tolist()], dtype=reach.dtype)

    def _counts(self, table: NDArray[np.bool_], sources: Any, targets: Any) -> NDArray[np.bool_]:
        """Whether each move (a column) counts against each classifier (a row)."""
        targets = np.asarray(targets)
        if self._extracts:
            copied: NDArray[np.bool_] = table[:, sources] == targets
            return copied
        right = self._truth[targets if self.scoring == "error_set" else sources]
        counts: NDArray[np.bool_] = (table[:, targets] != right) & (self._mass[0][targets] > 0)
        return counts

    def _reach(self, table: NDArray[np.bool_]) -> NDArray[Any]:
        """AR of each classifier. Eight of them share a byte, since a point may have many moves."""
        if self._extracts:
            return np.full(len(table), self._mass[1], dtype=self._mass[0].dtype)
        counts = {
            label: np.packbits(self._counts(table, [x], range(self.n)).T, axis=1).copy()
            for label, x in dict(zip(self.truth, range(self.n), strict=True)).items()
        }
        reachable = [
            np.bitwise_or.reduce(counts[label].take(targets, axis=0))
            for label, targets in zip(self.truth, self.moves, strict=True)
        ]
        reach: NDArray[Any] = self._mass[0] @ np.unpackbits(reachable, axis=1, count=len(table))
        return reach

    def _scores(self, table: NDArray[np.bool_], perturbation: Sequence[int]) -> NDArray[Any]:
        scores: NDArray[Any] = self._counts(table, slice(None), perturbation) @ self._mass[0]
        return scores

    def _beaten(self, rows: NDArray[np.intp], perturbation: Sequence[int]) -> NDArray[np.intp]:
        """Those of the classifiers `rows` that the perturbation wins against."""
        return rows[self._scores(self._table[rows], perturbation) >= self._needs[rows]]


def check_game(game: object) -> AttackGame:
    """The argument, once it is known to be a game."""
    if not isinstance(game, AttackGame):
        raise InvalidType(f"game must be an AttackGame, not {shown(game)}")
    return game
