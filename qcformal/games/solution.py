"""What `solve_game` returns."""

import html
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from qcformal.core.comparisons import no_single_value
from qcformal.core.numbers import Number, integer, simplest
from qcformal.core.results import Bounds
from qcformal.games.game import AttackGame
from qcformal.games.logarithms import log2
from qcformal.games.plan import Ask, Plan, to_graph

if TYPE_CHECKING:
    import networkx as nx


@no_single_value("compare .query_complexity or .success(q)")
@dataclass(frozen=True, repr=False)
class GameSolution:
    """Bounds on V(q) for every q and on the query complexity, with trees that reach them.

    Attributes
    ----------
    game : AttackGame
        What was solved.
    adaptive : bool
        Whether a query may depend on earlier answers.
    curve : tuple of Bounds
        V(0), V(1), … up to the first value of 1, unless a limit came first. Each lower end is the
        exact success of `tree_at(q)`.
    query_complexity : Bounds
        The least q with V(q) ≥ 1 − κ.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal import games
    >>> solution = qc.solve_game(games.hidden_arc(6, 1, 1))
    >>> solution.query_complexity.value, solution.success(2).value
    (3, Fraction(5, 6))
    >>> len(solution.tree_at(1)), len(solution.queries_at(1))
    (3, 1)
    """

    game: AttackGame
    adaptive: bool
    curve: tuple[Bounds, ...]
    query_complexity: Bounds
    _plans: tuple[Plan, ...] = field(compare=False)

    @property
    def exact(self) -> bool:
        """Whether the query complexity and all of `curve` are exact."""
        return self.query_complexity.exact and all(value.exact for value in self.curve)

    def success(self, q: int) -> Bounds:
        """V(q): the best probability of winning with q queries.

        Parameters
        ----------
        q : int
            The number of queries.

        Examples
        --------
        >>> import qcformal as qc
        >>> solution = qc.solve_game(qc.games.hidden_arc(6, 1, 1))
        >>> solution.success(1)
        Bounds(2/3, 2/3)
        """
        q = integer(q, "q")
        if q < len(self.curve):
            return self.curve[q]
        last = self.curve[-1]
        # The limit only keeps the power small: by then the bound has passed 1.
        upper: Number = last.upper  # type: ignore[assignment]
        doublings = min(q + 1 - len(self.curve), upper.denominator.bit_length())
        return Bounds(last.lower, simplest(min(1, upper * 2**doublings)))

    @property
    def entropy_bound(self) -> float:
        """Theorem 4's log₂((1 − κ)/V(0)), unclamped. An inexact V(0) enters by its upper bound."""
        upper: Number = self.curve[0].upper  # type: ignore[assignment]
        return log2(1 - self.game.kappa) - log2(upper)

    def tree_at(self, q: int) -> "nx.DiGraph":
        """The best known tree of depth at most q, as a new graph: optimal if V(q) is exact.

        If the game names its points, a query also has its `point`, and a leaf maps those that it
        `moves` to their images. A leaf of an extraction game maps all of them to their `labels`.

        Parameters
        ----------
        q : int
            The number of queries.

        Examples
        --------
        >>> import qcformal as qc
        >>> qc.solve_game(qc.games.hidden_arc(6, 1, 1)).tree_at(1).number_of_nodes()
        3
        """
        tree = to_graph(self._plan(q))
        if points := self.game.points:
            for _, data in tree.nodes(data=True):
                if "query" in data:
                    data["point"] = points[data["query"]]
                elif self.game._extracts:
                    data["labels"] = dict(zip(points, data["perturbation"], strict=True))
                else:
                    pairs = enumerate(data["perturbation"])
                    data["moves"] = {points[x]: points[y] for x, y in pairs if x != y}
        return tree

    @property
    def tree(self) -> "nx.DiGraph":
        """The tree for q = QC. If cut short, the shallowest successful one, else the best."""
        return self.tree_at(int(self.query_complexity.upper))

    def queries_at(self, q: int) -> tuple[int, ...]:
        """The points that `tree_at(q)` may ask: at most q, if the adversary is not adaptive.

        Parameters
        ----------
        q : int
            The number of queries.

        Examples
        --------
        >>> import qcformal as qc
        >>> len(qc.solve_game(qc.games.hidden_arc(6, 1, 1)).queries_at(1))
        1
        """
        return tuple(sorted({node.query for node in self._plan(q) if isinstance(node, Ask)}))

    def _plan(self, q: int) -> Plan:
        return self._plans[min(integer(q, "q"), len(self._plans) - 1)]

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values."""
        bound = self.entropy_bound
        return {
            "adaptive": self.adaptive,
            "exact": self.exact,
            "query_complexity": self.query_complexity.to_dict(),
            "success": [value.to_dict() for value in self.curve],
            "entropy_bound": bound if self.game.kappa < 1 else str(bound),
        }

    def __repr__(self) -> str:
        return (
            f"<GameSolution: {'' if self.adaptive else 'non-adaptive '}query complexity "
            f"{self.query_complexity}, success {', '.join(map(str, self.curve))}>"
        )

    def _repr_html_(self) -> str:
        rows = "".join(f"<tr><td>{q}</td><td>{v}</td></tr>" for q, v in enumerate(self.curve))
        caption = (
            f"{'Query' if self.adaptive else 'Non-adaptive query'} complexity "
            f"{self.query_complexity}; entropy bound {self.entropy_bound:.3g}"
        )
        return (
            f"<table><caption>{html.escape(caption)}</caption>"
            f"<tr><th>queries</th><th>success</th></tr>{rows}</table>"
        )
