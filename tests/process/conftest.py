import signal

import pytest
from click.testing import CliRunner

from lens_exporter.commands import daemon, main
from tests.support.process import live_hermes, processes, state  # noqa: F401
from tests.support.scrape import Scrape


class CommandLine:
    """The command line within the test's process, which saves the second that Python takes to start."""

    def __init__(self, home, ledger_folder):
        self._places = "--hermes.home", home, "--state.dir", ledger_folder

    def run(self, *arguments):
        return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)

    def once(self, *flags):
        result = self.run("once", *self._places, *flags)
        assert result.exit_code == 0, result.stderr
        return Scrape(result.stdout)

    def refusal(self, command, *flags):
        """The one line with which the command fails."""
        address = ("--web.listen-address", "127.0.0.1:0") if command == "serve" else ()
        places = self._places[2:] if "--hermes.home" in flags else self._places  # a second one gets a warning
        result = self.run(command, *places, *address, *flags)
        assert (result.exit_code, result.stdout) == (1, "")
        (message,) = result.stderr.splitlines()
        return message


@pytest.fixture
def cli(home, state, monkeypatch):  # noqa: F811
    monkeypatch.setattr(daemon, "run", lambda *_: pytest.fail("it began to serve"))  # which would never return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)}
    yield CommandLine(home, state)
    for number, handler in handlers.items():
        signal.signal(number, handler)
