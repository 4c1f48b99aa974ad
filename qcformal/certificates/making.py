"""`certify`: find a proof for a result, and have the checker accept it before anyone sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qcformal.certificates.certificate import Certificate, InvalidCertificate, NoCertificate
from qcformal.certificates.ends import ENDS, Ends
from qcformal.certificates.queries import query_claim
from qcformal.checker import reading
from qcformal.core.errors import InternalError, InvalidType, LimitExceeded, TimedOut, shown
from qcformal.core.numbers import one_of
from qcformal.core.results import Bounds, Estimate
from qcformal.oracles.answers import Answer, Answers
from qcformal.runtime.deadline import Deadline


def certify(result: object, *, ends: str = "auto", timeout: float | None = None) -> Certificate:
    """A certificate that the checker has accepted. Its `check()` says exactly what is proved.

    Parameters
    ----------
    result
        An answer, a dimension, a table of dimensions, a solved game, a risk or a curve of risks.
    ends : {"auto", "both", "lower"}
        "auto" certifies the lower end of a value, and the upper end too where that is quick.
        "both" insists on the two, which may take minutes. "lower" spends no time on an upper end.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    Certificate

    Raises
    ------
    NoCertificate
        With the reason, if the result has none, or none within the limits and the timeout.

    Examples
    --------
    >>> import qcformal as qc
    >>> answer = qc.leq(qc.LTF([2, 2], -3), qc.parse("x0 & x1"), [0, 1], qc.Hamming(1))
    >>> print(qc.certify(answer).check())
    The hypothesis and the target in this certificate give the same label at every point z ...
    >>> print(qc.certify(qc.vc_dimension(qc.classes.parities(3)), ends="both").check())
    Every class ... the VC dimension is exactly 3.
    """
    deadline = Deadline(timeout)
    chosen = Ends(one_of(ends, "ends", ENDS), deadline)
    with _explained(deadline):
        certificate = Certificate({"kind": "certificate", **_claim(result, chosen, deadline)})
        certificate.check(timeout=deadline.remaining())
    return certificate


@contextmanager
def _explained(deadline: Deadline) -> Iterator[None]:
    """Tell a limit, which leaves the result standing, from a refused proof, which is a fault."""
    try:
        with reading.limited(deadline.remaining()):
            yield
    except (TimedOut, reading.OutOfTime):
        raise NoCertificate("no certificate was made and checked within the timeout") from None
    except LimitExceeded as error:
        limit, _, _ = str(error).partition("; use backend")  # A certificate has no choice of one.
        raise NoCertificate(f"no certificate was made: {limit}") from None
    except (InvalidCertificate, reading.Invalid) as error:
        cause = error.__context__ if isinstance(error, InvalidCertificate) else error
        if isinstance(cause, reading.TooLarge):
            raise NoCertificate(f"no certificate fits the checker's limits: {cause}") from None
        raise InternalError(f"the checker refuses the proof that was made: {cause}") from None


def _claim(result: object, ends: Ends, deadline: Deadline) -> dict[str, Any]:
    if isinstance(result, Answer):
        return query_claim(result, deadline)
    if isinstance(result, Answers):
        raise InvalidType("result is a batch; certify one answer at a time, such as answers[0]")
    if isinstance(result, Estimate):
        raise NoCertificate("a sampled estimate has no certificate")

    from qcformal.certificates.risks import risk_claim
    from qcformal.certificates.witnesses import dimension_claim, game_claim
    from qcformal.games import GameSolution
    from qcformal.measures.dimensions.table import DimensionTable
    from qcformal.measures.risks import RiskCurve

    if isinstance(result, RiskCurve):
        if any(isinstance(risk, Estimate) for risk in result):
            raise NoCertificate("a sampled estimate has no certificate")
        return risk_claim(result.risks, ends, deadline)
    if isinstance(result, Bounds) and result._question is not None:
        return risk_claim([result], ends, deadline)
    if isinstance(result, GameSolution):
        return game_claim(result, ends, deadline)
    if isinstance(result, DimensionTable):
        return dimension_claim([cell.bounds for cell in result.cells], ends, deadline)
    if isinstance(result, Bounds):
        return dimension_claim([result], ends, deadline)
    raise InvalidType(
        "result must be an answer of qc.leq, a dimension, a table of dimensions, a risk or a "
        f"result of qc.solve_game, not {shown(result)}; comparisons and runs have no certificate"
    )
