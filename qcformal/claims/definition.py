"""A claim: an id, a statement, a range of instances, a check and the outcome expected."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from qcformal.claims.encoding import decode, encode
from qcformal.claims.findings import Finding, Outcome
from qcformal.claims.instances import Instance, key
from qcformal.claims.lean import LeanTheorem
from qcformal.claims.mathematics import Math
from qcformal.claims.sabotage import Sabotage
from qcformal.claims.sources import Source
from qcformal.core.errors import InvalidType, InvalidValue, shown
from qcformal.core.escape import visible
from qcformal.core.numbers import one_of

Range: TypeAlias = Iterable[Mapping[str, Any]] | Callable[[], Iterable[Mapping[str, Any]]]
Check: TypeAlias = Callable[..., Finding | bool]

_ID = re.compile(r"\w[\w.+-]*")
_EXPECTED = [str(outcome) for outcome in Outcome if outcome is not Outcome.ERROR]


@dataclass(frozen=True, eq=False, repr=False)
class Claim:
    """A statement with a check, as `claim` makes it. Calling it runs the check on one instance.

    Attributes
    ----------
    id, statement, source, instances, thorough, expected, notes, lean, sabotage, shrink
        As given to `claim`.
    check : callable
        The function that was decorated.
    origin
        The file that it was loaded from, or `None`.

    Examples
    --------
    >>> from qcformal import claims
    >>> @claims.claim("squares", "n² ≤ 2ⁿ", instances=claims.grid(n=range(9)))
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> squares(n=3), squares.range()[:2]
    (False, [{'n': 0}, {'n': 1}])
    """

    id: str
    statement: str
    check: Check
    source: str = ""
    instances: Range | None = None
    thorough: Range | None = None
    expected: Outcome = Outcome.CHECKED
    notes: str = ""
    origin: Source | None = field(default=None, kw_only=True)
    lean: tuple[LeanTheorem, ...] = field(default=(), kw_only=True)
    sabotage: tuple[Sabotage, ...] = field(default=(), kw_only=True)
    shrink: bool | str = field(default=False, kw_only=True)

    def __call__(self, *arguments: Any, **instance: Any) -> Finding | bool:
        return self.check(*arguments, **instance)

    def range(self, *, thorough: bool = False) -> list[Instance]:
        """The instances, each once, as dicts of arguments.

        Parameters
        ----------
        thorough : bool
            Whether to add the thorough instances to the usual ones.
        """
        found: dict[str, Instance] = {}
        for source in (self.instances, self.thorough if thorough else ()):
            for instance in source() if callable(source) else source or ():
                if not isinstance(instance, Mapping):
                    raise InvalidType(
                        f"an instance must be a dict of arguments, not {shown(instance)}"
                    )
                found.setdefault(key(dict(instance)), decode(encode(instance)))
        return list(found.values()) if found or self.instances is not None else [{}]

    def __repr__(self) -> str:
        return visible(f"<Claim {self.id}: {self.statement}>")


def claim(
    id: str,
    statement: str,
    *,
    source: str = "",
    instances: Range | None = None,
    thorough: Range | None = None,
    expected: str = "checked",
    notes: str = "",
    lean: LeanTheorem | Sequence[LeanTheorem] = (),
    sabotage: Sabotage | Sequence[Sabotage] = (),
    shrink: bool | str = False,
) -> Callable[[Check], Claim]:
    """A decorator that turns a check into a `Claim`.

    The check gets an instance as keyword arguments, and returns `True`, `False` or a `Finding`.

    Parameters
    ----------
    id : str
        A unique name, of letters, digits, ".", "-", "+" and "_".
    statement : str
        The claim in words. A `Math` statement may hold LaTeX.
    source : str
        Where it comes from.
    instances : list of dict, or callable
        The arguments of each run, as `grid` makes them, or a function that gives them. By default
        the check runs once, with no arguments.
    thorough : list of dict, or callable
        More instances, for a thorough run.
    expected : str
        The `Outcome` that is no surprise. It may be any but "error".
    notes : str
        For the report. The default is the check's docstring.
    lean : LeanTheorem or list
        Theorems that together prove the statement. The claim is then `proved` only in a run in
        which Lean confirms them all.
    sabotage : Sabotage or list
        Faults that must change the outcome, as `audit` checks.
    shrink : bool or "members"
        True says that the statement is about all classes, so that a counterexample may be made
        minimal by dropping members and points. "members" keeps the points.

    Returns
    -------
    callable
        From the check to its `Claim`.

    Examples
    --------
    >>> @claim("squares", "n² ≤ 2ⁿ", instances=grid(n=range(9)), expected="refuted")
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> from qcformal.claims import verify
    >>> verify(squares)["squares"].counterexample.instance
    {'n': 3}
    """
    if not isinstance(id, str) or not _ID.fullmatch(id):
        raise InvalidValue(f"id must be letters, digits, '.', '-', '+' and '_', not {shown(id)}")
    for name, value in (("statement", statement), ("source", source), ("notes", notes)):
        if not isinstance(value, str):
            raise InvalidType(f"{name} must be text, not {shown(value)}")
    outcome = Outcome(one_of(expected, "expected", _EXPECTED))
    theorems = tuple(lean) if isinstance(lean, list | tuple) else (lean,)
    if not all(isinstance(theorem, LeanTheorem) for theorem in theorems):
        raise InvalidType(f"lean must be a LeanTheorem or a list of them, not {shown(lean)}")
    faults = tuple(sabotage) if isinstance(sabotage, list | tuple) else (sabotage,)
    if not all(isinstance(fault, Sabotage) for fault in faults):
        raise InvalidType(f"sabotage must be a Sabotage or a list of them, not {shown(sabotage)}")
    if not isinstance(shrink, bool) and shrink != "members":
        raise InvalidValue(f"shrink must be True, False or 'members', not {shown(shrink)}")
    # A generator can be read only once.
    ranges = [r if r is None or callable(r) else list(r) for r in (instances, thorough)]

    def define(check: Check) -> Claim:
        if not callable(check):
            raise InvalidType(f"the check must be a function, not {shown(check)}")
        own = inspect.getdoc(check) if inspect.isfunction(check) else ""
        text = inspect.cleandoc(notes) or own or ""
        usual, more = ranges
        words = statement if isinstance(statement, Math) else " ".join(statement.split())
        options: dict[str, Any] = {"lean": theorems, "sabotage": faults, "shrink": shrink}
        return Claim(id, words, check, source, usual, more, outcome, text, **options)

    return define


def grid(**axes: Iterable[Any] | Callable[..., Iterable[Any]]) -> list[Instance]:
    """The instances for all combinations of some values.

    Parameters
    ----------
    **axes : iterable or callable
        The values of each argument, or a function that gives them from earlier arguments.

    Returns
    -------
    list of dict

    Examples
    --------
    >>> grid(n=[2, 3], rho=lambda n: range(1, n))
    [{'n': 2, 'rho': 1}, {'n': 3, 'rho': 1}, {'n': 3, 'rho': 2}]
    """
    instances: list[Instance] = [{}]
    for position, (name, axis) in enumerate(axes.items()):
        if callable(axis):
            needs = list(inspect.signature(axis).parameters)
            if not set(needs) <= set(list(axes)[:position]):
                raise InvalidValue(f"the axis {name} takes {needs}, which must be named before it")
            columns = [axis(**{need: earlier[need] for need in needs}) for earlier in instances]
        elif isinstance(axis, str) or not isinstance(axis, Iterable):
            raise InvalidType(f"the axis {name} must list its values, not be {shown(axis)}")
        else:
            columns = [list(axis)] * len(instances)
        pairs = zip(instances, columns, strict=True)
        instances = [{**earlier, name: value} for earlier, column in pairs for value in column]
    return instances
