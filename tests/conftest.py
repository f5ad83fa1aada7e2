import logging
import shlex

import pytest
from click.testing import CliRunner

from nerfw.cli import main
from nerfw.demo import read_demo
from nerfw.progress import log


@pytest.fixture(autouse=True)
def plain_logging(monkeypatch):
    """A command sets the logger up for itself, which would hide later messages from `caplog`."""
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    log.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def cli():
    """Run a command line, or a list of arguments, in this process and check its exit status."""

    def run(command, status=0, **options):
        arguments = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def corpus():
    """The English demo's training and test documents."""
    return read_demo("en")
