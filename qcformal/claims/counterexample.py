"""An instance on which a claim fails, in a form that can be saved and replayed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from qcformal.claims.encoding import decode, encode
from qcformal.claims.evidence import join, split
from qcformal.claims.instances import Instance, describe
from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue, shown
from qcformal.core.escape import visible


@dataclass(frozen=True)
class Counterexample:
    """An instance on which a claim fails. `qc.save` stores it, and `replay` runs it again.

    Attributes
    ----------
    claim : str
        The claim's id.
    instance : dict
        The arguments on which its check fails.
    details : dict
        The evidence of the check's `Finding`.

    Examples
    --------
    >>> from qcformal import claims
    >>> @claims.claim("squares", "n² ≤ 2ⁿ", instances=claims.grid(n=range(9)))
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> found = claims.verify(squares)["squares"].counterexample
    >>> found.claim, found.instance
    ('squares', {'n': 3})
    """

    claim: str
    instance: Instance
    details: Mapping[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """A JSON object of kind `counterexample`."""
        words, values = split(self.details)
        parts = {"claim": self.claim, "instance": encode(self.instance)["dict"], "details": words}
        return {"kind": "counterexample", **parts, **({"values": values} if values else {})}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The counterexample that `to_dict` describes."""
        read = fields(document, ["claim", "instance", "details"], ["values"])
        for name in read:
            if not isinstance(read[name], str if name == "claim" else Mapping):
                raise InvalidValue(f"the counterexample's {name} cannot be {shown(read[name])}")
        instance = decode({"dict": read["instance"]})
        return cls(read["claim"], instance, join(read["details"], read.get("values", {})))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Counterexample):
            return NotImplemented
        return self.to_dict() == other.to_dict()  # Arrays have no truth value to compare by.

    def __str__(self) -> str:
        return visible(describe_evidence(self.instance, self.details))


def describe_evidence(instance: Instance, details: Mapping[str, Any]) -> str:
    """An instance and what the check found there, in one line."""
    rest = {name: value for name, value in details.items() if name not in ("needs", "reason")}
    needs = f"the claim needs {details['needs']}" if "needs" in details else ""
    parts = describe(instance), str(details.get("reason", "")), needs, describe(rest)
    return "; ".join(filter(None, parts))
