"""The certificate of an answer: its query, and the proof of its verdict."""

from typing import Any

from qcformal.certificates.certificate import NoCertificate
from qcformal.certificates.provers import prove_agreement
from qcformal.certificates.statements import state_problem
from qcformal.core.errors import InvalidType
from qcformal.core.numbers import to_json
from qcformal.core.results import Verdict
from qcformal.geometry.boxes import L0
from qcformal.oracles.answers import Answer, query_of
from qcformal.runtime.deadline import Deadline


def query_claim(answer: Answer, deadline: Deadline) -> dict[str, Any]:
    """The fields of an answer's certificate."""
    if answer.verdict is Verdict.UNKNOWN:
        raise NoCertificate("'unknown' has no certificate, since nothing was proved")
    if (query := query_of(answer)) is None:
        raise NoCertificate("an Answer built by hand has no certificate: it holds no query")
    point, (problem, centre) = answer.counterexample, query
    if not isinstance(centre, int) and centre.missing and type(problem.ball) is not L0:
        # The claim is about the models with those cells missing, and 0 stands in their place.
        query = (
            problem.given_missing(centre.missing),
            centre.replaced(dict.fromkeys(centre.missing, 0)),
        )
        point = point and [value if value == value else 0 for value in point]
    try:
        stated = state_problem(*query)
    except InvalidType as error:
        raise NoCertificate(f"there is no certificate: {error}") from None
    if point is None:
        proof = prove_agreement(query[0], stated, deadline)
    else:
        proof = {"method": "point", "point": [to_json(value) for value in point]}
    return {"claim": "query", "verdict": str(answer.verdict), "problem": stated, "proof": proof}
