"""Keys that Hermes's credential pool marks as used up or dead."""

import json
from hashlib import sha256

import pytest

from lens_exporter.config import Config
from lens_exporter.ledger import Ledger
from lens_exporter.runtime.poller import Poller, PollOptions
from lens_exporter.runtime.reader import COLLECTORS
from tests.support import DAY, HOUR, MINUTE
from tests.support.services import Services


@pytest.fixture(autouse=True)
def _long_steps(vigil):
    vigil.step = 2 * MINUTE


def key(hermes, name, status="ok", code=None, **fields):
    private = {"label": "private label", "last_error_message": "private message", "access_token": f"private-{name}"}
    mark = {"last_status": status, "last_error_code": code, "last_status_at": hermes.clock.now}
    return {"id": name, "source": "manual", **private, **mark, **fields}


def write_pool(hermes, *keys):
    Services(hermes).write("auth.json", {"credential_pool": {"acme": keys}})


def test_the_last_key_is_heard_of_without_vendors_and_until_its_reset(hermes, exporter, vigil):
    write_pool(hermes, key(hermes, "a", "exhausted", 402, last_error_reset_at=hermes.clock.now + 26 * MINUTE))
    exporter.ledger = Ledger(exporter.state)
    options = PollOptions(frozenset(COLLECTORS) - {"vendors"}, interval=5)
    exporter.poller = Poller(hermes.home, exporter.ledger, Config(), hermes.clock, options)
    (heard,) = vigil.watch(10 * MINUTE).heard
    assert heard.summary == (
        "Profile default: no working key is left for acme, so its calls fail or go to a fallback. "
        "The credit has run out (HTTP 402). Hermes tries again in 20m."
    )
    assert "`hermes -p default auth reset acme`" in heard.action
    assert "private" not in exporter.scrape().text
    assert vigil.watch(26 * MINUTE).firing_now() == set()


@pytest.mark.parametrize("written", [lambda at: None, lambda at: at * 1000, str])
def test_a_reset_is_read_as_hermes_reads_it(hermes, exporter, vigil, written):
    reset = hermes.clock.now + HOUR
    write_pool(hermes, key(hermes, "a", "exhausted", 429, last_error_reset_at=written(reset)))
    vigil.watch(MINUTE)
    assert exporter.scrape().sum("lens_pool_reset_timestamp_seconds") == pytest.approx(reset, abs=1)


def test_one_resting_key_of_several_is_only_an_advisory(hermes, vigil):
    write_pool(hermes, key(hermes, "a", "exhausted", 429), key(hermes, "b"))
    vigil.watch(10 * MINUTE)
    assert (vigil.names(), vigil.names(advisory=True)) == (set(), {"LensPoolKeyResting"})


@pytest.mark.parametrize(("others", "alert"), [([], "LensPoolNoKey"), (["b"], "LensPoolKeyDead")])
def test_a_dead_key_that_profiles_share_is_one_alert(hermes, vigil, others, alert):
    for profile in (hermes, hermes.profile("ops"), hermes.profile("work")):
        write_pool(profile, key(hermes, "a", "dead", 401), *(key(hermes, name) for name in others))
    (heard,) = vigil.watch(10 * MINUTE).heard
    assert (heard.name, heard.summary.endswith("This affects 3 profiles.")) == (alert, True)
    assert "`hermes -p default auth add acme`" in heard.action


def test_profiles_with_keys_of_their_own_each_have_an_alert(hermes, vigil):
    write_pool(hermes, key(hermes, "a", "dead"))
    write_pool(hermes.profile("ops"), key(hermes, "b", "dead"))
    assert [each.labels["profile"] for each in vigil.watch(10 * MINUTE).heard] == ["default", "ops"]


@pytest.mark.parametrize(
    ("status", "code", "age"), [("exhausted", 429, 2 * HOUR), ("exhausted", 401, 0), ("dead", 401, 30 * DAY), (7, 0, 0)]
)
def test_a_short_rest_an_old_mark_or_an_unknown_one_is_quiet(hermes, vigil, status, code, age):
    write_pool(hermes, key(hermes, "a", status, code, last_status_at=hermes.clock.now - age))
    assert vigil.watch(20 * MINUTE).names() == set()


def test_a_mark_that_later_calls_belie_is_quiet(hermes, vigil):
    write_pool(hermes, key(hermes, "a", "exhausted", 429))
    session = hermes.session(provider="acme")
    assert vigil.watch(20 * MINUTE, lambda: session.turn(0.01)).names() == set()


def test_a_key_that_was_replaced_or_removed_loses_its_mark(hermes, vigil):
    fingerprint = f"sha256:{sha256(b'the-old-key').hexdigest()[:16]}"
    replaced = key(hermes, "a", "dead", source="env:ACME_API_KEY", secret_fingerprint=fingerprint)
    removed = key(hermes, "b", "dead", source="claude_code")
    (hermes.home / ".env").write_text("ACME_API_KEY=the-new-key\n")
    auth = {"credential_pool": {"acme": [replaced, removed]}, "suppressed_sources": {"acme": ["claude_code"]}}
    (hermes.home / "auth.json").write_text(json.dumps(auth))
    assert vigil.watch(10 * MINUTE).heard == []


def test_a_profile_that_meets_a_shared_keys_end_later_raises_no_second_alert(hermes, vigil):
    write_pool(hermes, key(hermes, "a"))
    write_pool(hermes.profile("ops"), key(hermes, "a", "exhausted", 402))
    vigil.watch(10 * MINUTE)
    write_pool(hermes, key(hermes, "a", "exhausted", 402))
    assert [each.labels["profile"] for each in vigil.watch(10 * MINUTE).heard] == ["ops"]
