"""Models built from lists: formulas in normal form, and decision trees."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue, shown
from qcformal.core.numbers import exact, integer, items
from qcformal.models.base import Model, dimension
from qcformal.models.covers import Subcubes
from qcformal.models.imported import Forest
from qcformal.models.labels import Label, checked_labels, checked_names, plain_label
from qcformal.points import set_bits
from qcformal.points.names import listing, position_of
from qcformal.terms.formula import Formula, all_of, any_of, literal

_LITERAL = re.compile(r"(~?)x([0-9]{1,7})")
_FEW_GROUPS = 32  # A loop over so few is quicker than a call of numpy.


class _NormalForm(Model):
    """Groups of literals, each held as the bits of its positive and of its negative variables."""

    _fields = ("n", "masks")
    _groups: ClassVar[str]
    _decided: ClassVar[int]
    """The label that one group alone can decide."""
    masks: tuple[tuple[int, int], ...]

    def _read(self, n: int, groups: object) -> None:
        n, masks = dimension(n), []
        for position, group in enumerate(items(groups, self._groups)):
            name, sides = f"{self._groups}[{position}]", [0, 0]
            for entry in group if isinstance(group, set | frozenset) else items(group, name):
                variable, value = _literal(entry, n, name)
                sides[value] |= 1 << variable
            masks.append((sides[1], sides[0]))
        self._set(n=n, masks=tuple(masks))
        self._set(_cover=self._covered())  # Here it adds little, and a first query stays quick.

    def _subcubes(self, label: Label) -> Subcubes | None:
        if label != self._decided:
            return None
        return self.masks if label else [(zeros, ones) for ones, zeros in self.masks]

    def _literals(self) -> list[list[tuple[int, int]]]:
        return [
            sorted([(i, 1) for i in set_bits(ones)] + [(i, 0) for i in set_bits(zeros)])
            for ones, zeros in self.masks
        ]

    def _words(self) -> list[list[str]]:
        return [[f"{'~' * (1 - value)}x{i}" for i, value in group] for group in self._literals()]

    @cached_property
    def support(self) -> tuple[int, ...]:
        used = 0
        for ones, zeros in self.masks:
            used |= ones | zeros
        return set_bits(used)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "n": self.n, self._groups: self._words()}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return cls(*fields(document, ["n", cls._groups]).values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n}, {self._words()})"


def _literal(entry: object, n: int, name: str) -> tuple[int, int]:
    pair: Any = entry
    if isinstance(entry, str) and (match := _LITERAL.fullmatch(entry.strip())):
        pair = int(match[2]), int(not match[1])
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InvalidValue(
            f"a literal in {name} must be 'x2', '~x2' or a pair (variable, value), not "
            f"{shown(entry)}; variables count from 0, so a signed number could be read in two ways"
        )
    variable = integer(pair[0], f"a variable in {name}", most=n - 1)
    return variable, integer(pair[1], f"a value in {name}", most=1)


class CNF(_NormalForm):
    """An AND of clauses, each an OR of literals. With no clause it is true.

    Parameters
    ----------
    n : int
        The number of features.
    clauses : list of lists
        A literal is `"x2"`, `"~x2"`, or a pair (variable, value). An empty clause is false.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.CNF(3, [["x0", "~x1"], [(2, 1)]])([0, 0, 1])
    1
    """

    kind = "cnf"
    _groups = "clauses"
    _decided = 0

    def __init__(self, n: int, clauses: Iterable[Iterable[Any]]) -> None:
        self._read(n, clauses)

    @cached_property
    def formula(self) -> Formula:
        return all_of(any_of(literal(*pair) for pair in clause) for clause in self._literals())

    def label_bits(self, point: int) -> int:
        if len(self.masks) > _FEW_GROUPS and (cover := self._cover) is not None:
            return cover.position_at(point)
        return int(all(point & ones or ~point & zeros for ones, zeros in self.masks))


class DNF(_NormalForm):
    """An OR of terms, each an AND of literals. With no term it is false.

    Parameters
    ----------
    n : int
        The number of features.
    terms : list of lists
        A literal is `"x2"`, `"~x2"`, or a pair (variable, value). An empty term is true.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.DNF(3, [["x0", "~x1"], [(2, 1)]])([1, 0, 0])
    1
    """

    kind = "dnf"
    _groups = "terms"
    _decided = 1

    def __init__(self, n: int, terms: Iterable[Iterable[Any]]) -> None:
        self._read(n, terms)

    @cached_property
    def formula(self) -> Formula:
        return any_of(all_of(literal(*pair) for pair in term) for term in self._literals())

    def label_bits(self, point: int) -> int:
        if len(self.masks) > _FEW_GROUPS and (cover := self._cover) is not None:
            return cover.position_at(point)
        return int(any(not (~point & ones or point & zeros) for ones, zeros in self.masks))


def decision_tree(
    n: int,
    tree: Any,
    *,
    labels: Sequence[Label] | None = None,
    feature_names: Sequence[str] | None = None,
) -> Forest:
    """A decision tree from nested lists, as a forest of one tree.

    Parameters
    ----------
    n : int
        The number of features.
    tree : a label, or a list
        `[feature, threshold, left, right]` goes left where the feature is at most the threshold.
        `[feature, if_0, if_1]` tests a bit, and has the threshold 1/2. A feature is a position or a
        name.
    labels : list, optional
        By default those of the leaves, or 0 and 1 if the leaves have no others.
    feature_names : list of str, optional
        Names by which data is matched to the features.

    Returns
    -------
    Forest

    Raises
    ------
    InvalidValue
        If a node has another shape, or names a feature or a label that is not there.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.decision_tree(2, [0, "5/2", "low", [1, "low", "high"]])([3, 1])
    'high'
    """
    n = dimension(n)
    names = checked_names(feature_names, n)
    listed: list[Any] = []
    pending: list[tuple[Any, dict[str, Any] | None]] = [(tree, None)]
    while pending:
        node, parent = pending.pop()
        if parent is not None:
            parent["right"] = len(listed)
        if len(listed) > _MAX_NODES:
            raise InvalidValue(f"the tree has more than {_MAX_NODES:,} nodes, or holds itself")
        if not isinstance(node, list | tuple):
            listed.append(plain_label(node))
            continue
        if len(node) not in (3, 4):
            raise InvalidValue(
                "a node must be a label, [feature, if_0, if_1] or [feature, threshold, left, "
                f"right], not {shown(node)}"
            )
        threshold = exact(node[1] if len(node) == 4 else "1/2", "a threshold")
        listed.append(
            {"feature": position_of(node[0], n, names, "the tree"), "threshold": threshold}
        )
        pending += [(node[-1], listed[-1]), (node[-2], None)]
    found = list(dict.fromkeys(leaf for leaf in listed if not isinstance(leaf, dict)))
    known = checked_labels(
        ((0, 1) if set(found) <= {0, 1} else found) if labels is None else labels
    )
    if unknown := [label for label in found if label not in known]:
        raise InvalidValue(f"the tree has the labels {listing(unknown)}, which labels= lacks")
    nodes = [node if isinstance(node, dict) else [int(node == y) for y in known] for node in listed]
    return Forest(n, [nodes], known, feature_names=names)


_MAX_NODES = 2**21
