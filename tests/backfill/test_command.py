"""Where the file goes, and what is refused."""

import time

import pytest

from tests.backfill.conftest import History
from tests.support import HOUR, fingerprint


@pytest.fixture
def spent(hermes, clock):
    hermes.session().turn(2)
    clock.advance(4 * HOUR)


def test_standard_output_has_the_history_alone(spent, backfill, home):
    before = fingerprint(home)
    result = backfill.run("--output", "-")
    assert History(result.stdout, "").sum("lens_cost_usd_total") == 2
    assert "--max-block-duration=500h FILE" in result.stderr
    assert fingerprint(home) == before


def test_a_clock_in_the_future_does_not_move_the_end(spent, clock, backfill):
    clock.now = time.time() + 5 * HOUR
    assert backfill("--from", time.time() - 4 * HOUR).end <= time.time() - 3 * HOUR


def test_a_file_that_exists_is_left(spent, backfill):
    backfill.file.write_text("mine")
    assert "exists, and was left as it is" in backfill.refusal()
    assert backfill.file.read_text() == "mine"


def test_places_where_it_cannot_write(spent, backfill, home, tmp_path):
    assert "inside the Hermes home" in backfill.refusal("--output", home / "history.om")
    assert "No such file or directory" in backfill.refusal("--output", tmp_path / "typo" / "history.om")
    assert "is a directory" in backfill.refusal("--output", tmp_path)


def test_a_file_too_large_for_its_disk_is_not_begun(spent, backfill, disk):
    backfill()
    size = backfill.file.stat().st_size
    disk.free = size * 1.1
    backfill()
    backfill.file.unlink()
    disk.free = size * 0.9
    assert "Write less with --from" in backfill.refusal()
    assert not backfill.file.exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--label", "laptop"), "is not one label"),
        (("--label", "__name__=x"), "is not one label"),
        (("--label", "my-env=x"), "is not one label"),
        (("--label", "job=a,instance=b"), "repeat the flag for each"),
        (("--label", '{job="a", instance="b"}'), "repeat the flag for each"),
        (("--step", "1s"), "from 15s to 1h"),
        (("--step", "5"), "is not a duration"),
        (("--from", "yesterday"), "is not a time"),
        (("--from", "2026-06-15T14:00:00Z"), "--from is not before 2026-06-15T13:00:00Z"),
    ],
)
def test_bad_flags(spent, backfill, flags, message):
    assert message in backfill.refusal(*flags)
    assert not backfill.file.exists()


def test_a_home_with_no_history(hermes, backfill):
    assert "no history to write" in backfill.refusal()


def test_an_exporter_that_is_still_importing(spent, exporter, backfill):
    exporter.start()
    assert "still reading Hermes's history" in backfill.refusal()
