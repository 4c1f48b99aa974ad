"""The certificate of an answer: its query, and the proof of its verdict."""

from typing import Any

from qcformal.certificates.certificate import NoCertificate
from qcformal.certificates.provers import prove_agreement
from qcformal.certificates.statements import state_point, state_problem
from qcformal.core.errors import InvalidType
from qcformal.core.results import Verdict
from qcformal.oracles.answers import Answer, query_of
from qcformal.runtime.deadline import Deadline


def query_claim(answer: Answer, deadline: Deadline) -> dict[str, Any]:
    """The fields of an answer's certificate."""
    if answer.verdict is Verdict.UNKNOWN:
        raise NoCertificate("'unknown' has no certificate, since nothing was proved")
    if (query := query_of(answer)) is None:
        raise NoCertificate("an Answer built by hand has no certificate: it holds no query")
    try:
        stated = state_problem(*query)
    except InvalidType as error:
        raise NoCertificate(f"there is no certificate: {error}") from None
    if (point := Answer._seen(answer, answer._point)) is None:  # Never as raw cells.
        proof = prove_agreement(*query, stated, deadline)
    else:
        proof = {"method": "point", "point": state_point(point)}
    return {"claim": "query", "verdict": str(answer.verdict), "problem": stated, "proof": proof}
