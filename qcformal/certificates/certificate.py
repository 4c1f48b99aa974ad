"""A certificate as a value. What it proves is for the checker alone to say."""

import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from qcformal import checker
from qcformal.core.documents import kind_of
from qcformal.core.errors import InvalidValue, TimedOut, shown
from qcformal.core.value import Value
from qcformal.core.version import FORMAT
from qcformal.runtime.deadline import seconds


class NoCertificate(InvalidValue):
    """A result has no certificate, or none within the limits on time and size."""


class InvalidCertificate(InvalidValue):
    """The checker refused a certificate."""


def _decimal(value: object) -> float:
    """`qc.load` reads a JSON decimal as a fraction. Only a label can be one, and it was a float."""
    if not isinstance(value, Fraction):
        raise TypeError(f"{shown(value)} is not a JSON value")
    return float(value)


class Certificate(Value):
    """A problem, a statement about it, and a proof. Loading one does not check it: `check` does.

    `certify` makes one, and `qc.save` and `qc.load` store it.

    Parameters
    ----------
    document : dict
        Its JSON object, of the kind "certificate".

    Raises
    ------
    InvalidValue
        If it is of another kind, or holds more than plain JSON values.

    Examples
    --------
    >>> import qcformal as qc
    >>> answer = qc.leq(qc.LTF([2, 2], -3), qc.parse("x0 & x1"), [0, 1], qc.Hamming(1))
    >>> received = qc.Certificate(qc.certify(answer).to_dict())
    >>> "give the same label at every point" in received.check()
    True
    """

    _fields = ("_text",)
    _text: str

    def __init__(self, document: Mapping[str, Any]) -> None:
        if (kind := kind_of(document)) != "certificate":
            raise InvalidValue(f"expected an object of kind 'certificate', not {shown(kind)}")
        whole = {"kind": kind, "format": FORMAT, **document}
        try:
            self._set(_text=json.dumps(whole, default=_decimal, allow_nan=False) + "\n")
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InvalidValue(f"a certificate must hold plain JSON values: {error}") from None

    @property
    def size(self) -> int:
        """The number of bytes in the saved file."""
        return len(self._text)

    def check(self, *, timeout: float | None = None) -> str:
        """Check the proof, with a checker that shares no code with the engine.

        Parameters
        ----------
        timeout : float, optional
            Seconds for the check.

        Returns
        -------
        str
            What is proved, in words.

        Raises
        ------
        InvalidCertificate
            If the proof does not hold.
        TimedOut
            If the time limit passes.
        """
        try:
            return checker.check(self._text.encode(), timeout=seconds(timeout))
        except checker.Invalid as error:
            raise InvalidCertificate(f"the certificate is invalid: {error}") from None
        except checker.OutOfTime as error:
            raise TimedOut(str(error)) from None

    def to_dict(self) -> dict[str, Any]:
        """The certificate as a new JSON object of kind `certificate`."""
        return dict(json.loads(self._text))

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Certificate":
        """The certificate that `to_dict` describes, unchecked."""
        return cls(document)

    def __repr__(self) -> str:
        document = self.to_dict()
        claim = document.get("verdict", document.get("claim"))
        return f"<Certificate: claims {shown(claim)}, {self.size:,} bytes>"
