"""Where two score models differ, as a list of goals. A goal is a conjunction of conditions.

One model is the anchor. The models differ exactly where, for some label, the anchor gives it and
the other model scores some rival above it. That needs one condition on the other model, where
naming its label would need many. With a margin the target is the anchor.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from qcformal.core.numbers import Number
from qcformal.core.sums import exact_sum
from qcformal.engine.problem import Problem
from qcformal.models import Linear, Model
from qcformal.models.imported import Ensemble, Forest, Imported, LinearClassifier
from qcformal.models.imported.rule import Alternatives, Lead
from qcformal.points import Vector
from qcformal.terms.formula import Atom, linear


class Condition(NamedTuple):
    """The score at `first` leads that at `second` by the margin, or by more if strict.

    Of a single tree it says that `first` wins by the margin, or if that is `None`, that `second`
    does not win.
    """

    model: Imported
    first: int | None
    second: int | None
    margin: Number = 0
    strict: bool = False

    @property
    def is_linear(self) -> bool:
        """Whether the model has a linear part, which may cancel here."""
        return is_linear(self.model)

    def difference(self, entries: Sequence[Number]) -> Number:
        """The entry at `first`, less that at `second`."""
        first, second = (0 if k is None else entries[k] for k in self[1:3])
        return first - second

    def slopes(self) -> Sequence[Number]:
        """The weight of each feature in the lead, for a model with a linear part."""
        if isinstance(self.model, LinearClassifier):
            return self.model.lead_weights(self.first or 0, self.second or 0)
        assert isinstance(self.model, Ensemble) and self.model.linear is not None
        return [self.difference(column) for column in zip(*self.model.linear, strict=True)]

    def atom(self, inside: Vector | None = None) -> Atom:
        """Where the condition holds. Any trees must keep the leaves that they have at `inside`."""
        if isinstance(self.model, LinearClassifier):
            return self.model.lead(self.first, self.second, self.margin, self.strict)
        assert isinstance(self.model, Ensemble)
        slopes, bias = self.slopes(), self.difference(self.model.base)
        if inside is not None:
            terms = (w * z for w, z in zip(slopes, inside.exact, strict=True) if z == z)
            bias = self.difference(self.model.scores_at(inside)) - exact_sum(terms)
        return linear(slopes, bias - self.margin, self.strict)

    def holds(self, scores: Sequence[Number]) -> bool:
        """Whether the condition holds where the model has these scores."""
        if not is_tree(self.model):
            return Lead(*self[1:]).holds(scores)
        rule = self.model.rule
        if self.first is None:
            return rule.position(scores) != self.second
        return all(lead.holds(scores) for lead in rule.wins(self.first, self.margin)[0])


class Goals(NamedTuple):
    """A goal (i, j, k, l) asks for the conditions from i to j, and from k to l.

    If they are `loose`, they hold also at some near ties that a rule's tolerance decides otherwise.
    """

    anchor: Imported
    other: Imported
    conditions: list[Condition]
    goals: list[tuple[int, int, int, int]]
    loose: bool = False
    swapped: bool = False
    """Whether the anchor is the hypothesis."""

    def of(self, goal: int) -> list[Condition]:
        """The conditions of one goal."""
        start, stop, first, last = self.goals[goal]
        return self.conditions[start:stop] + self.conditions[first:last]


def is_tree(model: Model) -> bool:
    """Whether the model is a single tree."""
    return isinstance(model, Forest) and len(model.nodes) == 1


def is_linear(model: Model) -> bool:
    """Whether the model is linear, or has a linear part."""
    return (
        model.linear is not None if isinstance(model, Ensemble) else not isinstance(model, Forest)
    )


def has_votes(model: Model) -> bool:
    """Whether the model has trees, and is more than a constant."""
    least = 1 if isinstance(model, Forest) else 0
    return isinstance(model, Forest | Ensemble) and len(model.nodes.feature) > least


def as_scores(model: Model) -> Imported:
    """A linear model of our own as scores. The label that wins a tie comes first."""
    if isinstance(model, Imported):
        return model
    assert isinstance(model, Linear)
    if model.strict:
        return LinearClassifier([model.weights], [model.bias], (0, 1))
    return LinearClassifier([model.weights, [0] * model.n], [model.bias, 0], (1, 0))


def goals_of(problem: Problem, loosely: bool = False) -> Goals:
    """The goals of a problem between linear models, trees and ensembles."""
    anchor, other = as_scores(problem.target), as_scores(problem.hypothesis)
    margin = problem.margin
    if swapped := not margin and _difficulty(other) < _difficulty(anchor):
        anchor, other = other, anchor
    loosely = loosely and any(model.rule.tolerance for model in (anchor, other))
    found = Goals(anchor, other, [], [], loosely, swapped)
    if anchor == other:
        return found

    def listed(model: Imported, ways: Alternatives) -> list[tuple[int, int]]:
        """Each alternative as a range of conditions. A constant needs none."""
        ranges = []
        for leads in ways:
            own = [Condition(model, *lead) for lead in leads]
            if is_tree(model) and not has_votes(model):
                assert isinstance(model, Forest)
                if not own[0].holds(model.nodes.leaf(0)):
                    continue
                own = []
            ranges.append((len(found.conditions), len(found.conditions) + len(own)))
            found.conditions.extend(own)
        return ranges

    for k, label in enumerate(anchor.labels):
        ways = anchor.rule.wins(k, margin, loosely=loosely)
        wins = listed(anchor, [(Lead(k, None, margin, False),)] if is_tree(anchor) else ways)
        loses = [(0, 0)]
        if wins and label in other.labels:
            same = other.labels.index(label)
            ways = other.rule.loses(same, loosely=loosely)
            loses = listed(other, [(Lead(None, same, 0, False),)] if is_tree(other) else ways)
        found.goals.extend((*won, *lost) for won in wins for lost in loses)
    return found


def _difficulty(model: Imported) -> int:
    return 0 if is_tree(model) else 2 if has_votes(model) else 1


def contradict(first: Condition, second: Condition) -> bool:
    """Whether two linear conditions are halfspaces that face each other and share no point."""
    g, h = first.model, second.model
    if (
        isinstance(g, LinearClassifier)
        and isinstance(h, LinearClassifier)
        and (g.scale, g.offset) == (h.scale, h.offset)
        and all(g.scale)
    ):  # The same question, in short numbers.
        first, second = first._replace(model=g.unscaled), second._replace(model=h.unscaled)
    u, v = first.slopes(), second.slopes()
    factor = next((-Fraction(b) / a for a, b in zip(u, v, strict=True) if a), 0)
    if factor <= 0 or any(b != -factor * a for a, b in zip(u, v, strict=True)):
        return False
    room = factor * first.atom().bias + second.atom().bias
    return room < 0 or (room == 0 and (first.strict or second.strict))
