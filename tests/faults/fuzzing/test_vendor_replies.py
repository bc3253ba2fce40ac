"""The replies skip HTTP, whose faults are in tests/vendors/test_bad_input.py."""

import json
import re
from collections import Counter
from types import SimpleNamespace
from urllib.parse import urlsplit

import msgspec
import pytest

from lens_exporter.sources.vendors.adapters import OPT_INS
from lens_exporter.sources.vendors.client import Client
from lens_exporter.sources.vendors.polling import AccountState, poll
from lens_exporter.sources.vendors.reply import Reply
from tests.faults import sized
from tests.faults.fuzzing.checks import check_scrape, kept_by
from tests.faults.fuzzing.mutation import ODD_TEXTS, as_bytes, spoiled_document, spoiled_text
from tests.support import DAY, HOUR, MINUTE
from tests.support.vendors import MARK, NOW, REPLIES, REQUESTS, document, write_every_credential

ROUTES = {
    urlsplit(request.split()[1])[1:3]: (vendor, reply)
    for vendor, requests in REQUESTS.items()
    for request, reply in requests.items()
}


@pytest.fixture
def keys(hermes, household):
    """Gives the home an account with each vendor."""
    write_every_credential(hermes.home)
    return {account.vendor: account.credential.secret.reveal() for account in household.accounts()}


def spoiled_reply(rng, request, keys):
    if (route := urlsplit(request.url)[1:3]) not in ROUTES:  # it was made from a spoiled account name
        return Reply(404, {}, b"")
    vendor, usual = ROUTES[route]
    others = sorted(path.stem for path in (REPLIES / vendor).glob("*.json"))
    reply = document(f"{vendor}/{usual if rng.random() < 0.7 else rng.choice(others)}")
    text = json.dumps(spoiled_document(rng, reply) if rng.random() < 0.8 else reply)
    if rng.random() < 0.1:
        text = spoiled_text(rng, text)
    if rng.random() < 0.2 and (texts := re.findall(r': ("[^"]*")', text)):
        text = text.replace(rng.choice(texts), json.dumps(keys[vendor]))  # a vendor that repeats it
    code = 200 if rng.random() < 0.9 else rng.choice([204, 302, 400, 401, 402, 403, 404, 429, 500])
    wait = rng.choice([rng.choice(ODD_TEXTS), spoiled_text(rng, "Tue, 12 Jan 2027 12:30:00 GMT")])
    return Reply(code, {"retry-after": wait} if rng.random() < 0.05 else {}, as_bytes(text))


def test_a_spoiled_reply_gives_a_state_that_can_be_kept(rng, household, keys):
    client = SimpleNamespace(deadline=1, send=lambda request, _: spoiled_reply(rng, request, keys))
    for account in household.accounts():
        state = AccountState()
        for _ in range(sized(100, 500) // (20 if account.vendor == "voximplant" else 1)):  # whose signing is slow
            stored = msgspec.json.encode(state := poll(account, state, client, NOW, 0))
            assert b"a bug" not in stored and MARK.lower().encode() not in stored.lower(), stored
            assert msgspec.json.decode(stored, type=AccountState) == state  # NaN and infinity would not come back
            assert state.due_at <= NOW + DAY


def test_spoiled_replies_give_finite_figures_and_leak_no_key(
    rng, hermes, exporter, asked, keys, pages, monkeypatch, caplog
):
    seed, asks = rng.random(), Counter()

    def send(client, request, hosts):
        """Each account has a thread, so each request has a generator of its own."""
        asks[request.url] += 1
        return spoiled_reply(type(rng)(f"{seed} {request.url} {asks[request.url]}"), request, keys)

    monkeypatch.setattr(Client, "send", send)
    exporter.configure(vendors={"opt_ins": sorted(OPT_INS)})
    hermes.session().turn()
    statuses = set()
    for number in range(sized(10, 60)):
        scrape = check_scrape(asked(after=number and rng.choice([6 * MINUTE, 20 * MINUTE, 1.2 * HOUR])))
        statuses |= scrape.nonzero("status", "lens_vendor_status").keys()
        assert "a bug" not in kept_by(exporter) + caplog.text
        if number % 5 == 4:
            shown = pages.text("/") + json.dumps([pages.json("/"), pages.json("/digest")], allow_nan=False)
            assert MARK.lower() not in (shown + kept_by(exporter) + caplog.text).lower()
            exporter.stop()  # so that the ledger's records are decoded again
    assert {"ok", "bad_reply"} <= statuses
