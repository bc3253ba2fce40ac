"""Receivers that refuse or hang, a ledger that cannot be written, and each service's markup and length."""

import json
import logging
import sqlite3
from unittest.mock import patch

import pytest

from lens_exporter.notify.message import Text
from lens_exporter.notify.services import Service
from lens_exporter.sources.hermes.secret import Secret
from lens_exporter.web.site import Address, Site
from tests.support import MINUTE
from tests.support.inbox import SECRET
from tests.support.process import eventually
from tests.support.vendors import Answer, as_json

TOKEN = "123456:made-up_token"
HOSTILE = "@everyone <!channel> <b>x</b> [a](http://b) *c*"


def test_one_that_refuses_gets_it_later_and_the_other_no_repeat(hermes, exporter, inbox, other_inbox, watch, caplog):
    caplog.set_level(logging.DEBUG)
    exporter.configure(notify={"urls": [inbox.url, other_inbox.url]})
    inbox.status = 503
    session = hermes.session()
    session.turn(2)
    watch(2 * MINUTE)
    assert inbox.attempts >= 4
    text = exporter.poller.snapshot.body().decode()
    assert 'lens_exporter_receiver_up{receiver="json"} 0.0' in text
    assert 'lens_exporter_receiver_up{receiver="json-2"} 1.0' in text
    assert 'lens_exporter_receiver_waiting_messages{receiver="json"} 1.0' in text
    assert "HTTP 503" in caplog.text
    assert SECRET not in caplog.text + text + exporter.ledger.notifier.load()

    exporter.stop()
    inbox.status = 200
    watch(MINUTE)
    assert (inbox.headings, other_inbox.headings) == (["Warning"], ["Warning"])


def test_the_others_hear_of_a_receiver_that_stays_down(hermes, exporter, inbox, other_inbox, watch):
    exporter.configure(notify={"urls": [inbox.url, other_inbox.url]})
    inbox.status = 404
    hermes.session().turn(2)
    watch(18 * MINUTE, step=60)
    inbox.status = 200
    watch(9 * MINUTE, step=60)
    assert [each.heading for each in other_inbox.naming("its receiver json")] == ["Warning", "Over"]
    assert inbox.naming("its receiver") == []


def test_one_that_hangs_holds_up_no_poll_and_no_other(hermes, exporter, inbox, other_inbox):
    exporter.configure(notify={"urls": [inbox.url, other_inbox.url]})
    inbox.answering.clear()
    with patch("lens_exporter.notify.courier.ATTEMPT_SECONDS", 2):
        for count in (1, 2):
            hermes.session().turn(2)
            exporter.poll()
            eventually(lambda count=count: len(other_inbox.got) == count)
        eventually(lambda: "did not answer" in exporter.poller.notifier.statuses()[0].problem)


def test_alerts_go_out_once_while_the_ledger_cannot_save_them(hermes, exporter, inbox, watch):
    watch()
    hermes.session().turn(2)
    with patch.object(exporter.ledger.notifier, "save", side_effect=sqlite3.OperationalError("disk is full")):
        watch(MINUTE)
        assert exporter.poller.health.by_profile[""]["notifier"].error
    watch()
    exporter.stop()
    watch()
    assert inbox.headings == ["Warning"]


def test_a_report_is_posted_once_for_an_occasion_across_restarts(hermes, exporter, inbox, watch):
    for status in (500, 200, 200):
        inbox.status = status
        watch()
        exporter.poller.notifier.post("digest", "monday", "Daily digest", ["It cost $1.", "Nothing is broken."])
        watch()
        exporter.stop()
    assert [(each.heading, each.body) for each in inbox.got] == [("Daily digest", "It cost $1.\nNothing is broken.")]


def test_pings_follow_polls_and_stop_when_nobody_can_be_reached(hermes, exporter, inbox, other_inbox, watch, caplog):
    caplog.set_level(logging.DEBUG)
    exporter.configure(notify={"urls": [inbox.url], "dead_mans_switch": other_inbox.ping_url})
    watch(5 * MINUTE)
    assert other_inbox.pings == 5
    inbox.status = 500
    hermes.session().turn(2)
    watch(12 * MINUTE, step=60)
    before = other_inbox.pings
    watch(3 * MINUTE, step=60)
    assert other_inbox.pings == before
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    ("env", "config", "thread"),
    [
        (f'TELEGRAM_BOT_TOKEN="{TOKEN}"\r\nTELEGRAM_HOME_CHANNEL=-10042\r\nTELEGRAM_HOME_CHANNEL_THREAD_ID=7', "", 7),
        (f"TELEGRAM_BOT_TOKEN={TOKEN}\nTELEGRAM_HOME_CHANNEL=-10042\nTELEGRAM_HOME_CHANNEL_THREAD_ID=1", "", None),
        (f"TELEGRAM_BOT_TOKEN={TOKEN}", "TELEGRAM_HOME_CHANNEL: -10042", None),
        (
            f"BOT={TOKEN}",
            "platforms: {telegram: {token: '${BOT}', home_channel: {chat_id: -10042, thread_id: 9}, "
            "extra: {base_url: 'http://127.0.0.1:1/'}}}",
            9,
        ),
    ],
)
def test_hermes_own_bot_only_sends_and_only_to_telegram(hermes, exporter, stand_in, watch, env, config, thread):
    (hermes.home / ".env").write_text(env)
    (hermes.home / "config.yaml").write_text(config)
    stand_in.expect(f"POST https://api.telegram.org/bot{TOKEN}/sendMessage", as_json({"ok": True}))
    exporter.configure(notify={"hermes_telegram": "true"})
    hermes.session(model="<b>a&b").turn(2)
    watch(MINUTE)
    (sent,) = [json.loads(each.body) for each in stand_in.received]
    assert (sent["chat_id"], sent.get("message_thread_id"), sent["parse_mode"]) == (-10042, thread, "HTML")
    assert "(model &lt;b&gt;a&amp;b, from cli) spent $2.00" in sent["text"]
    assert "\nType /stop" in sent["text"]


def test_a_bot_with_no_home_channel_asks_telegram_nothing_until_it_has_one(hermes, exporter, stand_in, watch):
    (hermes.home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\n")
    exporter.configure(notify={"hermes_telegram": "true"})
    hermes.session().turn(2)
    watch(MINUTE)
    assert "/sethome" in exporter.poller.observed.receivers[0].problem
    assert stand_in.tunnels == []
    stand_in.expect("*", as_json({"ok": True}))
    (hermes.home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\nTELEGRAM_HOME_CHANNEL=42\n")
    watch()
    assert len(stand_in.received) == 1


def test_a_bot_that_is_set_up_later_stops_showing_as_down(hermes, exporter, watch):
    exporter.configure(notify={"hermes_telegram": "true"})
    watch()
    assert "TELEGRAM_BOT_TOKEN" in exporter.poller.observed.receivers[0].problem
    (hermes.home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\nTELEGRAM_HOME_CHANNEL=42\n")
    watch(2 * MINUTE)
    assert exporter.poller.observed.receivers[0].problem == ""


def sent_to(stand_in, url, *lines):
    stand_in.expect("*", Answer(body=b"ok"))
    Service(Secret(url)).send(Text("Warning", lines))
    (request,) = stand_in.received
    return json.loads(request.body)


DISCORD = f"discord://{'1' * 18}/{'t' * 64}"


def test_names_stay_text_in_discord(stand_in):
    sent = sent_to(stand_in, DISCORD, HOSTILE)
    assert "@everyone" not in sent["content"]
    assert r"\[a\](http://b) \*c\*" in sent["content"]


def test_names_stay_text_in_slack(stand_in):
    sent = sent_to(stand_in, "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/", HOSTILE)
    assert sent["mrkdwn"] is False
    assert [each for each in ("<!channel>", "@everyone", "<b>") if each in json.dumps(sent)] == []


@pytest.mark.parametrize(
    ("url", "field", "most"),
    [(DISCORD, "content", 2_000), (f"tgram://{TOKEN}/42", "text", 4_096), ("ntfy://topic", "message", 4_096)],
)
def test_a_long_message_is_one_that_fits(stand_in, url, field, most):
    text = sent_to(stand_in, url, "start " + "<é& " * 5_000, "more")[field]
    assert "start" in text
    assert text.endswith("...")
    assert most / 2 < len(text.encode()) <= most


@pytest.mark.parametrize("url", [None, "http://127.0.0.1:1", "http://localhost", "http://[::1]:1", "http://0.0.0.0"])
def test_no_link_leads_to_this_machine_alone(url):
    assert Site(Address("0.0.0.0", 1), url).url_from_elsewhere is None
