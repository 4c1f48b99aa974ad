"""Robust risks: the mass of the centres x whose set holds a counterexample.

Under the loss "exact" that is a counterexample of the query at x. Under "constant" the target is
replaced by the constant label that it gives x.

Listed centres each have a verdict with its proof. Under independent bits and a Hamming ball, the
checker tabulates the models on all values of the variables that they read.
"""

from collections import Counter
from fractions import Fraction
from typing import Any

from .circuits import FALSE, TRUE, Circuit, Point, Row, variable_tables
from .problems import Problem
from .queries import check_verdict
from .reading import (
    Number,
    afford,
    listed,
    number,
    numbers,
    record,
    require,
    shown,
    spend,
    tag,
    total,
)
from .sets import WIDTH, ball_words, read_ball, read_set

_SHARED = "hypothesis target domain margin"


def _query(document: dict[str, Any], x: Any, ball: Any, **changes: Any) -> Problem:
    return Problem(
        {key: document[key] for key in _SHARED.split()} | {"x": x, "ball": ball} | changes
    )


def _text(value: Any) -> str:
    return shown(value, WIDTH).replace('"', "")


class _IndependentBits:
    """A centre is lost if, for some event, it is one of `centres` and is near a `wrong` point."""

    def __init__(self, document: dict[str, Any]) -> None:
        stated = record(document["distribution"], "the distribution", "kind probabilities")
        chances = numbers(stated["probabilities"], "probabilities")
        require(all(0 <= p <= 1 for p in chances), "a probability is not in [0, 1]")
        # If the least and the greatest centre lie in the domain, then all do.
        least, greatest = [int(p == 1) for p in chances], [int(p > 0) for p in chances]
        _query(document, greatest, {"metric": "hamming", "radius": 0})
        problem = _query(document, least, {"metric": "hamming", "radius": 0})
        circuit = Circuit(range(2, problem.n + 2))
        rows = [Row(dict.fromkeys(group, s), -s) for group in problem.groups for s in (1, -1)]
        allowed = circuit.all_of(map(circuit.compare, rows))
        events = [(TRUE, problem.differ(circuit))] if document["loss"] == "exact" else []
        if not events:
            h, c = problem.hypothesis, problem.target
            ours = dict(zip(h.labels, h.regions(circuit, 0), strict=True))
            theirs = zip(c.labels, c.regions(circuit, 0), strict=True)
            events = [(centres, -ours.get(y, FALSE)) for y, centres in theirs]
        read, tables = circuit.tabulate(
            [x for centres, wrong in events for x in (centres, circuit.all_of([wrong, allowed]))]
        )
        self.events = list(zip(tables[::2], tables[1::2], strict=True))
        self.chances = [chances[i] for i in read]
        self.flips = [
            (ones, 1 << k)
            for k, (i, ones) in enumerate(zip(read, variable_tables(len(read)), strict=True))
            if (problem.lower[i], problem.upper[i]) == (0, 1)
        ]
        self.words = f"on {{0,1}}^{problem.n}, " + (
            "uniform"
            if set(chances) == {Fraction(1, 2)}
            else f"independent bits that are 1 with probabilities {_text(stated['probabilities'])}"
        )

    def _grown(self, table: int) -> int:
        """The points within one flip of the table's."""
        grown = table
        for ones, gap in self.flips:
            spend(5 + (1 << len(self.chances) >> 8))
            grown |= (table & ones) >> gap | table << gap & ones
        return grown

    def _mass(self, table: int) -> Number:
        """Split on each variable in turn, the last first. Equal halves are weighed together."""
        weights, scale = Counter({table: 1}), 1
        for k, p in reversed(list(enumerate(self.chances))):
            afford(2 * len(weights), scale := scale * p.denominator)
            halves, lower = Counter[int](), (1 << (1 << k)) - 1
            for part, weight in weights.items():
                spend(10 + (1 << k >> 10))
                halves[part & lower] += weight * (p.denominator - p.numerator)
                halves[part >> (1 << k)] += weight * p.numerator
            weights = halves
        return Fraction(weights[1], scale)

    def risk(self, entry: Any) -> tuple[Number, Number, str]:
        """The two ends, and words for the set."""
        ball = record(entry, "a risk", "ball at_least at_most")["ball"]
        radius, lost = read_ball(ball, ["hamming"])[1], 0
        for centres, wrong in self.events:
            for _ in range(int(min(radius, len(self.flips)))):
                wrong = self._grown(wrong)
            lost |= centres & wrong
        return (mass := self._mass(lost)), mass, f"is within {ball_words(ball)} of x"


class _ListedCentres:
    """A centre whose verdict is null counts towards the upper end alone."""

    def __init__(self, document: dict[str, Any]) -> None:
        stated = record(document["distribution"], "the distribution", "kind points masses")
        self.document, self.centres = document, listed(stated["points"], "points")
        self.masses = numbers(stated["masses"], "masses", len(self.centres))
        fits = total(self.masses) == 1 and min(self.masses) >= 0
        require(fits, "the masses are not a distribution")
        self.words = (
            f"the {len(self.centres):,} points listed in this certificate, "
            f"{_text(stated['points'])}, with masses {_text(stated['masses'])}"
        )

    def _loses(self, x: Any, ball: Any, verdict: Any) -> bool | None:
        problem = _query(self.document, x, ball)
        if verdict is None:
            return None
        if self.document["loss"] == "constant":
            centre = Point(problem.x, problem.missing)
            y = problem.target.labels[problem.target.regions(centre, 0).index(TRUE)]
            constant = {"kind": "constant", "n": problem.n, "label": y}
            problem = _query(self.document, x, ball, target=constant)
        record(verdict, "a centre's verdict", "verdict proof")
        agree = tag(verdict, "a centre", "verdict", ("agree", "disagree")) == "agree"
        check_verdict(problem, agree, verdict["proof"])
        return not agree

    def risk(self, entry: Any) -> tuple[Number, Number, str]:
        """The two ends, and words for the sets."""
        ball, count = (
            record(entry, "a risk", "ball at_least at_most verdicts")["ball"],
            len(self.masses),
        )
        balls = listed(ball, "the sets", count) if isinstance(ball, list) else [ball] * count
        verdicts = listed(entry["verdicts"], "verdicts", count)
        losses = list(
            zip(map(self._loses, self.centres, balls, verdicts), self.masses, strict=True)
        )
        lower = total(mass for loses, mass in losses if loses)
        upper = total(mass for loses, mass in losses if loses is not False)
        if isinstance(ball, list):
            return lower, upper, "lies in the set that this certificate states for x"
        found = read_set(ball, numbers(self.centres[0], "x"))
        return lower, upper, f"lies in {'{0,1}' if found.on_cube else 'R'}^n and {found.words}"


_DISTRIBUTIONS: dict[str, type[_IndependentBits | _ListedCentres]] = {
    "product": _IndependentBits,
    "finite": _ListedCentres,
}


def check_risks(document: dict[str, Any]) -> list[str]:
    """Check a certificate whose claim is `risk`."""
    record(document, "the certificate", f"kind claim {_SHARED} loss distribution risks", "format")
    constant = tag(document, "the certificate", "loss", ("exact", "constant")) == "constant"
    margin = number(document["margin"], "margin")
    require(not (constant and margin), "the constant-in-the-ball loss takes no margin")
    kind = tag(document["distribution"], "the distribution", "kind", _DISTRIBUTIONS)
    source, lines, one_sided = _DISTRIBUTIONS[kind](document), [], False
    require(listed(document["risks"], "risks"), "it states no risk")
    for entry in document["risks"]:
        lower, upper, within = source.risk(entry)
        stated = tuple(number(entry[end], end) for end in ("at_least", "at_most"))
        require(stated == (lower, upper), "a risk is not what is stated")
        how = "exactly" if lower == upper else f"at least {_text(entry['at_least'])} and at most"
        lines.append(f"  {how} {_text(entry['at_most'])}, if z {within}")
        one_sided |= lower != upper
    event = (
        "the hypothesis's label at some point z is not the target's label at x"
        if constant
        else "the hypothesis and the target give different labels at some point z"
    )
    event += " of the domain below" * bool(document["domain"])
    event += ", at which the target's score is at least the margin away from a tie" * bool(margin)
    return [
        f"For the models in this certificate and a random centre x, the chance that {event} is:",
        *lines,
        f"  hypothesis  {shown(document['hypothesis'], WIDTH)}",
        f"  target      {shown(document['target'], WIDTH)}",
        f"  x           {source.words}",
        f"  domain      {shown(document['domain'], WIDTH) if document['domain'] else 'none'}",
        f"  margin      {_text(document['margin']) if margin else 'none'}",
        *["Not proved: the exact value, where some centres have no verdict."] * one_sided,
    ]
