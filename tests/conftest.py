import pytest
from hypothesis import settings

from qcformal.cli import run
from tests.support import Outcome

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("leq", ...)` has .status, .out, .err and .json."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call
