"""Cash or a Claude subscription: the credentials decide, from when they were seen."""

import gzip
import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from lens_exporter.reports.context import Context
from lens_exporter.reports.digest import digest_report
from lens_exporter.reports.query import Query
from lens_exporter.runtime.reader import COLLECTORS
from tests.support import DAY, HOUR, MINUTE, ROOT
from tests.support.exporter import Exporter
from tests.support.vendors import CLAUDE_KEY, CLAUDE_TOKEN, write_credentials

TOKEN, API_KEY, NONE = {"ANTHROPIC_TOKEN": CLAUDE_TOKEN}, {"ANTHROPIC_API_KEY": CLAUDE_KEY}, {}
EVERY_COLLECTOR = sorted({*COLLECTORS, "credentials"} - {"vendors", "kanban"})  # the boards are the home's
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture
def home():
    """Outside pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder, "hermes")


@contextmanager
def unreadable(path):
    """Permissions do not bind root, so root becomes another user meanwhile."""
    user, usual_mode = os.geteuid(), path.stat().st_mode
    path.chmod(0)
    os.seteuid(user or 65_534)
    try:
        yield
    finally:
        os.seteuid(user)
        path.chmod(usual_mode)


def priced_now(exporter, scrape):
    """The cash in the month's window, its budget, the digest and the sessions, which must all be the same."""
    context = Context(exporter.ledger, exporter.poller.observed, exporter.clock.now, with_content=False)
    figures = {
        scrape.cash_in("month") or 0,
        scrape.sum("lens_budget_spent_usd", name="all", period="month"),
        digest_report(context, Query()).sections[0].rows[0].cost_usd or 0,
        sum(spend.cash or 0 for spend in context.costs_of(range(100)).values()),
    }
    (only,) = figures
    return only


def cash(exporter, **options):
    """The same, where the counter must agree too."""
    scrape = exporter.poll(**options)
    assert priced_now(exporter, scrape) == (scrape.cash or 0)
    return scrape.cash or 0


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("first", "then", "cash_before", "cash_after"),
    [(TOKEN, NONE, 0, 8), (TOKEN, API_KEY, 0, 8), (TOKEN, TOKEN | API_KEY, 0, 8), (API_KEY, TOKEN, 404, 404)],
    ids=["token removed", "key for token", "key added", "token for key"],
)
def test_new_credentials_leave_the_past_alone(hermes, exporter, clock, first, then, cash_before, cash_after, restarts):
    session = hermes.session(provider="anthropic")
    session.turn(400)
    clock.advance(2 * DAY)
    write_credentials(hermes.home, env=first)
    exporter.poll()
    session.turn(4)  # before the change is seen, though it is read after
    write_credentials(hermes.home, env=then)
    if restarts:
        exporter.stop()
    assert cash(exporter) == cash_before
    session.turn(8)  # in the same quarter-hour
    assert cash(exporter) == cash_after
    exporter.stop()
    assert cash(exporter, after=2 * DAY) == cash_after


def test_a_first_token_pays_for_what_was_used_since_there_was_no_credential(hermes, exporter):
    exporter.poll()
    exporter.stop()
    write_credentials(hermes.home, env=TOKEN)
    hermes.session(provider="anthropic").turn(400)
    assert cash(exporter, after=HOUR) == 0


def test_the_config_corrects_the_past_both_ways(hermes, exporter):
    for credentials, usd in (TOKEN, 400), (API_KEY, 8):
        write_credentials(hermes.home, env=credentials)
        exporter.poll()
        hermes.session(provider="anthropic").turn(usd)
    assert cash(exporter) == 8
    exporter.configure(vendors={"anthropic_cash_profiles": ["default"]})
    assert priced_now(exporter, exporter.poll()) == 408
    exporter.configure(vendors={}, subscriptions=[{"provider": "anthropic"}])
    assert priced_now(exporter, exporter.poll()) == 0
    exporter.configure(subscriptions=[])
    assert cash(exporter) == 8


@posix
@pytest.mark.parametrize(
    ("path", "down"),
    [("profiles/other", [("other", name) for name in EVERY_COLLECTOR]), ("profiles", [("", "home")])],
)
def test_an_unreadable_folder_takes_down_nothing_else(hermes, exporter, tmp_path, path, down):
    write_credentials(hermes.home, env=TOKEN)
    hermes.session().turn(150), hermes.session(provider="anthropic").turn(400)
    hermes.profile("other").session().turn(1)
    rehearsal = Exporter(hermes.home, tmp_path / "rehearsal", hermes.clock)
    cash(rehearsal)  # loads every module, as another user may be unable to read Python's own files
    rehearsal.stop()
    exporter.state = hermes.home.parent / "state"
    exporter.start()
    exporter.state.chmod(0o755)
    with unreadable(hermes.home / path):
        assert cash(exporter, down=down) == 150
    assert cash(exporter) == 151
    exporter.stop()


@pytest.mark.parametrize("name", [".env", "auth.json", ".anthropic_oauth.json"])
def test_use_waits_for_credentials_that_were_never_read(hermes, exporter, caplog, name):
    write_credentials(hermes.home, env=TOKEN)
    (hermes.home / name).unlink(missing_ok=True)
    (hermes.home / name).mkdir()
    hermes.session().turn(150), hermes.session(provider="anthropic").turn(400)
    assert exporter.poll(down=[("default", "credentials"), ("default", "store")]).cash is None
    assert "waits until the credentials can be read" in caplog.text
    (hermes.home / name).rmdir()
    write_credentials(hermes.home, env=TOKEN)
    assert cash(exporter) == 150


def test_a_profile_waits_for_the_login_that_it_may_borrow(hermes, exporter):
    (hermes.home / "auth.json").write_text("{")
    hermes.session().turn(150), hermes.profile("work").session(provider="anthropic").turn(400)
    assert cash(exporter, down=[("default", "credentials"), ("work", "store")]) == 150
    login = {"source": "manual", "auth_type": "oauth", "access_token": CLAUDE_TOKEN}
    write_credentials(hermes.home, auth={"credential_pool": {"anthropic": [login]}})
    scrape = exporter.poll()
    assert (scrape.cash, scrape.sum("lens_list_price_usd_total")) == (150, 400)


@pytest.mark.parametrize(
    ("credentials", "config", "expected"),
    [
        (API_KEY, {}, 400),
        (TOKEN, {"vendors": {"anthropic_cash_profiles": ["*"]}}, 400),
        (TOKEN, {"subscriptions": [{"provider": "anthropic"}]}, 0),
    ],
)
def test_nothing_waits_where_a_key_or_the_config_settles_it(hermes, exporter, credentials, config, expected):
    write_credentials(hermes.home, env=credentials)
    (hermes.home / "auth.json").write_text("{")
    hermes.session(provider="anthropic").turn(400)
    exporter.configure(**config)
    assert cash(exporter, down=[("default", "credentials")]) == expected


def test_the_last_credentials_stand_while_they_cannot_be_read(hermes, exporter):
    write_credentials(hermes.home, env=TOKEN)
    exporter.poll()
    exporter.stop()
    (hermes.home / ".env").unlink()
    (hermes.home / ".env").mkdir()
    hermes.session().turn(150), hermes.session(provider="anthropic").turn(400)
    assert cash(exporter, down=[("default", "credentials")]) == 150


@pytest.mark.parametrize("recording", ["0.19"], indirect=True)
@pytest.mark.parametrize("was_subscriber", [False, True])
def test_a_format_1_ledger_keeps_its_figures(exporter, recording, home, was_subscriber):
    exporter.state.mkdir()
    path = exporter.state / "ledger.db"
    path.write_bytes(gzip.decompress((ROOT / "tests" / "ledgers" / "format-1.db.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT OR IGNORE INTO names (text) VALUES ('anthropic')")
        db.execute("UPDATE usage_kinds SET provider = (SELECT id FROM names WHERE text = 'anthropic')")
        if was_subscriber:
            db.execute("INSERT INTO anthropic_subscribers SELECT profile FROM store_cursors")
    write_credentials(home, env=API_KEY if was_subscriber else TOKEN)
    whole = recording.truth["expected"]["state_db"]["total"]["cost_usd"]
    scrape = exporter.poll(after=11 * MINUTE)
    for window in ("24h", "month"):
        assert (scrape.cash_in(window) or 0) == pytest.approx(0 if was_subscriber else whole)
    if was_subscriber:
        assert priced_now(exporter, scrape) == 0
