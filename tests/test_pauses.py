"""`hermes pause`, and parked profiles."""

import json
from datetime import UTC, datetime

import pytest

from tests.support import HOUR

START = "lens_profile_pause_start_timestamp_seconds"


def paused(scrape):
    return {
        (each.labels["profile"], each.labels["reason"]) for each in scrape.series("lens_profile_paused") if each.value
    }


def pause(hermes, **times):
    times = {key: datetime.fromtimestamp(at, UTC).isoformat() for key, at in times.items()}
    (hermes.home / "ESTOP").write_text(json.dumps({"reason": "my private reason", **times}))
    hermes.touch(hermes.home / "ESTOP")


@pytest.mark.parametrize("recording", ["0.22"], indirect=True)
def test_the_recording_is_paused_as_a_whole_with_one_profile_parked(recording, exporter):
    assert paused(exporter.poll()) == {
        ("default", "estop"),
        ("ops", "estop"),
        ("research", "estop"),
        ("research", "parked"),
    }


def test_a_profiles_own_pause_is_its_alone_and_ends_with_its_file(hermes, exporter, clock):
    work, began = hermes.profile("work"), round(clock.now) - HOUR
    pause(work, engaged_at=began)
    scrape = exporter.poll()
    assert (paused(scrape), scrape.by("profile", START)) == ({("work", "estop")}, {"work": began})
    assert "private" not in scrape.text
    (work.home / "ESTOP").unlink()
    scrape = exporter.poll()
    assert (scrape.sum("lens_profile_paused"), scrape.sum(START)) == (0, None)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"engaged_at": 5, "expires_at": "soon"}', b"\xff\xfe\x00"])
def test_an_empty_or_broken_file_pauses_from_when_it_was_written(hermes, exporter, clock, content):
    (hermes.home / "ESTOP").write_bytes(content)
    hermes.touch(hermes.home / "ESTOP")
    written = clock.now
    assert exporter.poll().sum(START, reason="estop") == pytest.approx(written, abs=1e-3)


def test_a_pause_with_an_end_lapses(hermes, exporter, clock):
    pause(hermes, engaged_at=clock.now, expires_at=clock.now + HOUR)
    assert paused(exporter.poll(after=HOUR - 5)) == {("default", "estop")}
    assert paused(exporter.poll(after=10)) == set()
