"""Rules: conditions on the features under which each model gives one label, and they differ."""

from dataclasses import dataclass
from typing import Any

from qcformal.core.escape import visible
from qcformal.models import Label


@dataclass(frozen=True)
class Condition:
    """A feature is one of `categories`, or a number from `low` to `high`, both included.

    An end is `None` where the rule's scope has the same one. If `missing` is true, a missing cell
    meets the condition too, and with no `numbers` nothing else does.
    """

    feature: str
    low: float | None = None
    high: float | None = None
    categories: tuple[Any, ...] | None = None
    missing: bool = False
    numbers: bool = True

    def __str__(self) -> str:
        name, (low, high) = (
            self.feature,
            (f"{end}".removesuffix(".0") for end in (self.low, self.high)),
        )
        if self.categories is not None:
            listed = ", ".join("missing" if c is None else str(c) for c in self.categories)
            return visible(
                f"{name} is {listed if len(self.categories) == 1 else f'one of {listed}'}"
            )
        if not self.numbers or (self.low is None and self.high is None):
            return visible(f"{name} is {'not ' * self.numbers}missing")
        if self.low is None or self.high is None:
            text = f"{name} ≤ {high}" if self.low is None else f"{name} ≥ {low}"
        else:
            text = f"{name} = {low}" if low == high else f"{low} ≤ {name} ≤ {high}"
        return visible(f"({text}, or missing)" if self.missing else text)


@dataclass(frozen=True, repr=False)
class Rule:
    """A region that is proved to have these labels at every point.

    The region is the points of `scope` that meet all `conditions`. The scope is the domain, and
    where that has no bound, the range of the rows and their balls. `rows` are those whose ball is
    shown to meet the region. For one model alone, `hypothesis_label` is its label in the region,
    and `target_label` its label at those rows.
    """

    conditions: tuple[Condition, ...]
    hypothesis_label: Label
    target_label: Label
    rows: tuple[int, ...]
    scope: tuple[Condition, ...]

    @property
    def where(self) -> str:
        """The conditions in words."""
        return " and ".join(map(str, self.conditions)) or "everywhere"

    def __repr__(self) -> str:
        flip = f"{self.target_label!r} → {self.hypothesis_label!r}"
        return f"<Rule: {flip} where {self.where}; touches {len(self.rows):,} of the rows>"
