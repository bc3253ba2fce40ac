import pytest

from tests.process.conftest import cli  # noqa: F401
from tests.reports.pages import Pages
from tests.support.process import live_hermes, processes, state  # noqa: F401


@pytest.fixture
def pages(exporter):
    """Poll first."""
    return Pages(lambda: exporter.poller, exporter.clock)


@pytest.fixture
def command(cli, exporter):  # noqa: F811
    """Runs a report on the exporter's ledger and clock, as if the exporter had stopped."""

    def command(*arguments, status=0):
        exporter.stop()
        config = exporter.state.parent / "config.yaml"
        config.write_text("{timezone: UTC, log_timezone: UTC}")
        places = "--hermes.home", exporter.home, "--state.dir", exporter.state, "--config.file", config
        result = cli.run(*arguments, *places, "--at", exporter.clock.now)
        assert result.exit_code == status, result.stderr
        return result.stdout_bytes.decode() if status == 0 else result.stderr

    return command
