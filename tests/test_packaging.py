"""The extras are what the messages and the manual say."""

import re
import tomllib

import pytest

import qcformal as qc
from qcformal.core.errors import import_extra
from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = set(EXTRAS) - {"all", "bench", "dev", "docs", "test"}


def packages(extra):
    found = set()
    for entry in EXTRAS[extra]:
        name, inner = re.match(r"([\w-]+)(?:\[(.*)\])?", entry).groups()
        found |= set().union(*map(packages, inner.split(","))) if name == "qcformal" else {name}
    return found


def test_all_is_every_extra_for_users_and_one_xgboost():
    assert packages("all") == set().union(*map(packages, FOR_USERS))
    assert not {"xgboost", "xgboost-cpu"} <= packages("all")


@pytest.mark.parametrize("extra", sorted(FOR_USERS - {"notebooks"}))
def test_a_missing_extra_names_its_packages(extra):
    with pytest.raises(qc.MissingExtra) as raised:
        import_extra("no_such_module", extra)
    direct, in_checkout = re.findall(r"pip install ([^()]+)", str(raised.value))
    assert (set(direct.split()), in_checkout) == (packages(extra), f'".[{extra}]"')
