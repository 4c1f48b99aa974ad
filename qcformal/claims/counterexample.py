"""An instance on which a claim fails, in a form that can be saved and replayed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from qcformal.claims.instances import Instance, decode, describe, encode
from qcformal.core.documents import fields
from qcformal.core.errors import InvalidValue, shown


@dataclass(frozen=True)
class Counterexample:
    """The id of a claim, the arguments on which its check fails, and the evidence."""

    claim: str
    instance: Instance
    details: Mapping[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """A JSON object of kind `counterexample`."""
        parts = {"instance": encode(self.instance)["dict"], "details": dict(self.details)}
        return {"kind": "counterexample", "claim": self.claim, **parts}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """The counterexample that `to_dict` describes."""
        read = fields(document, ["claim", "instance", "details"])
        for name, kind in (("claim", str), ("instance", Mapping), ("details", Mapping)):
            if not isinstance(read[name], kind):
                raise InvalidValue(f"the counterexample's {name} cannot be {shown(read[name])}")
        return cls(read["claim"], decode({"dict": read["instance"]}), dict(read["details"]))

    def __str__(self) -> str:
        return describe_evidence(self.instance, self.details)


def describe_evidence(instance: Instance, details: Mapping[str, Any]) -> str:
    """An instance and what the check found there, in one line."""
    rest = {name: value for name, value in details.items() if name not in ("needs", "reason")}
    needs = f"the claim needs {details['needs']}" if "needs" in details else ""
    parts = describe(instance), str(details.get("reason", "")), needs, describe(rest)
    return "; ".join(filter(None, parts))
