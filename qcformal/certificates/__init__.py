"""Certificates that `qcformal.checker` can check, and queries written out for other solvers."""

from qcformal.certificates.certificate import Certificate, InvalidCertificate, NoCertificate
from qcformal.certificates.exports import to_dimacs, to_smtlib
from qcformal.certificates.making import certify

__all__ = [
    "Certificate",
    "InvalidCertificate",
    "NoCertificate",
    "certify",
    "to_dimacs",
    "to_smtlib",
]
