"""Windows's errors for a file that another program has open, staged here. `make test-platforms` has the real ones."""

import errno
from itertools import repeat

import pytest

from lens_exporter.sources.hermes import files

ACCESS_DENIED, SHARING_VIOLATION = 5, 32


@pytest.fixture
def refuse(monkeypatch):
    """`refuse(name, codes)` makes each opening of that file fail with the next code, until they run out."""
    real_open = files._open
    monkeypatch.setattr(files, "_RETRY_PAUSES", [0] * len(files._RETRY_PAUSES))

    def stage(name, codes):
        codes = iter(codes)

        def opening(path):
            if str(path).endswith(name) and (code := next(codes, None)):
                error = PermissionError(errno.EACCES, "Access is denied.")
                error.winerror = code
                raise error
            return real_open(path)

        monkeypatch.setattr(files, "_open", opening)
        return codes

    return stage


@pytest.mark.parametrize("name", ["state.db", "agent.log", "config.yaml"])
def test_a_momentary_refusal_is_no_error(name, refuse, hermes, exporter, caplog):
    hermes.session().turn(usd=2)
    hermes.log_call()
    left = refuse(name, [SHARING_VIOLATION, ACCESS_DENIED, SHARING_VIOLATION])
    scrape = exporter.poll()
    assert (scrape.cash, scrape.sum("lens_api_latency_seconds_count")) == (2, 1)
    assert (list(left), caplog.text) == ([], "")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (SHARING_VIOLATION, "another program keeps it locked. The next poll tries again."),
        (ACCESS_DENIED, "Access is denied. Run the exporter as the user that runs Hermes."),
    ],
)
def test_a_lasting_refusal_names_its_own_cause_and_loses_nothing(code, cause, refuse, hermes, exporter, caplog):
    hermes.log_call()
    refuse("agent.log", repeat(code))
    exporter.poll(down=[("default", "log")])
    assert f"agent.log: {cause}" in caplog.text
    refuse("agent.log", [])
    assert exporter.poll().sum("lens_api_latency_seconds_count") == 1
