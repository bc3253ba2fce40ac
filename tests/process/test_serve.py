"""`serve` as a real process."""

import gzip
import json
import re
import shutil
import signal
import socket
from contextlib import ExitStack

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse_open_metrics

from tests.support import DAY, HOMES, fingerprint
from tests.support.process import Processes, exporter_after, recorded_cash
from tests.support.scrape import Scrape

RELOAD_OK = "lens_exporter_config_last_reload_successful"
PROMETHEUS_3 = (
    "application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.5,"
    "application/openmetrics-text;version=0.0.1;q=0.4,text/plain;version=1.0.0;escaping=allow-utf-8;q=0.3,*/*;q=0.1"
)
# The wall clock, moved by the seconds that a file holds.
MOVABLE_CLOCK = """
import datetime, pathlib, time
import apscheduler.executors.base, apscheduler.schedulers.base, lens_exporter.commands.daemon
real_time = time.time
time.time = lambda: real_time() + float(pathlib.Path({offset!r}).read_text())
class Moved(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.fromtimestamp(time.time(), tz)
apscheduler.executors.base.datetime = apscheduler.schedulers.base.datetime = Moved
lens_exporter.commands.daemon.datetime = Moved
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    shutil.copytree(HOMES / "hermes-0.19", folder / "home")
    (folder / "config.yaml").touch()
    with Processes(tmp_path_factory) as processes:
        yield processes.serve(folder / "home", folder / "state", "--config.file", folder / "config.yaml").ready()


@pytest.mark.parametrize("accept", ["", "*/*", "text/plain;version=0.0.4", "text/html", ";;=,"])
def test_text_format(served, accept):
    reply = served.get("/metrics", {"Accept": accept})
    assert reply.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert b"# EOF" not in reply.body
    scrape = Scrape(reply.body.decode())
    assert scrape.cash == recorded_cash("0.19")
    assert scrape.down() == set()
    assert scrape.sum("lens_exporter_collector_interval_seconds", collector="home") == 0.1


@pytest.mark.parametrize("accept", [PROMETHEUS_3, "application/openmetrics-text; version=1.0.0"])
def test_open_metrics_passes_the_strict_parser(served, accept):
    reply = served.get("/metrics", {"Accept": accept})
    assert reply.headers["Content-Type"] == "application/openmetrics-text; version=1.0.0; charset=utf-8"
    families = {family.name: family for family in parse_open_metrics(reply.body.decode())}
    assert sum(sample.value for sample in families["lens_cost_usd"].samples) == recorded_cash("0.19")


@pytest.mark.parametrize("version", ["", "x", "1.x", "1..", "9.9.9"])
def test_an_odd_version_still_gets_the_metrics(served, version):
    for media_type in ("application/openmetrics-text", "text/plain"):
        reply = served.get("/metrics", {"Accept": f"{media_type};version={version}"})
        assert (reply.status, b"lens_cost_usd_total{" in reply.body) == (200, True)


@pytest.mark.parametrize(("encoding", "gzipped"), [("gzip", True), ("br, gzip;q=0.5", True), ("gzip;q=0", False)])
def test_gzip(served, encoding, gzipped):
    reply = served.get("/metrics", {"Accept-Encoding": encoding})
    assert reply.headers["Content-Encoding"] == ("gzip" if gzipped else None)
    assert Scrape((gzip.decompress(reply.body) if gzipped else reply.body).decode()).cash == recorded_cash("0.19")


def test_other_routes(served):
    assert b'<a href="/metrics">' in served.get("/").body
    assert [served.get(path).status for path in ("/", "/-/healthy", "/-/ready", "/state.db")] == [200, 200, 200, 404]


def test_silent_connections_do_not_block_a_scrape(served):
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(("127.0.0.1", served.port))) for _ in range(50)]
        silent[0].sendall(b"GET /metr")
        assert served.scrape().cash == recorded_cash("0.19")
        # Still open, so the scrape did not wait for it to time out.
        silent[0].sendall(b"ics HTTP/1.0\r\n\r\n")
        assert stack.enter_context(silent[0].makefile("rb")).readline() == b"HTTP/1.0 200 OK\r\n"


def test_the_log_is_logfmt_and_scrapes_add_nothing_to_it(served):
    served.scrape()
    assert "GET" not in served.log
    for line in served.log.splitlines():
        assert re.fullmatch(r'time=\d{4}-\d\d-\d\dT[\d:.]+\+00:00 level=INFO msg="[^"]+"', line)


def test_changes_show_up_and_outlive_a_restart(processes, live_hermes, home, state):
    session = live_hermes.session()
    session.turn(1.5)
    server = processes.serve(home, state).ready()
    assert server.scrape().cash == 1.5
    session.turn(2)
    live_hermes.profile("late").session().turn(4)
    scrape = server.scrape_when(lambda scrape: scrape.cash == 7.5)
    assert scrape.by("profile", "lens_cost_usd_total") == {"default": 3.5, "late": 4}
    assert server.stop(signal.SIGTERM) == 0
    assert "Traceback" not in server.log

    session.delete()
    before = fingerprint(home)
    # The port is free again at once, and even the scrape before the first poll has the totals.
    server = processes.serve(home, state, "--web.listen-address", f"127.0.0.1:{server.port}")
    assert server.scrape().cash == 7.5
    assert server.ready().stop(signal.SIGINT) == 0
    assert fingerprint(home) == before


def test_reload(processes, live_hermes, home, state, tmp_path):
    live_hermes.session().turn(1, input_tokens=1_000_000, output_tokens=0)
    config = tmp_path / "config.yaml"
    config.write_text("")
    # So rare a poll that only the signal can be what applies the config.
    server = processes.serve(home, state, "--config.file", config, "--poll.interval", "1d", "--log.format", "json")
    assert server.ready().scrape().cash_in("24h") == 1

    config.write_text("prices: [{model: large, input: 7, output: 0}]")
    server.send(signal.SIGHUP)
    scrape = server.scrape_when(lambda scrape: scrape.cash_in("24h") == 7)
    assert (scrape.sum(RELOAD_OK), scrape.cash) == (1, 1)

    config.write_text("price: [{model: large, input: 9, output: 0}]")
    server.send(signal.SIGHUP)
    assert server.scrape_when(lambda scrape: scrape.sum(RELOAD_OK) == 0).cash_in("24h") == 7
    (error,) = [line for line in map(json.loads, server.log.splitlines()) if line["level"] == "ERROR"]
    assert "unknown key 'price'" in error["msg"]

    config.write_text("prices: [{model: large, input: 9, output: 0}]")
    server.send(signal.SIGHUP)
    server.scrape_when(lambda scrape: (scrape.sum(RELOAD_OK), scrape.cash_in("24h")) == (1, 9))


def test_polling_goes_on_after_the_clock_jumps(processes, live_hermes, home, state, tmp_path):
    offset = tmp_path / "offset"

    def move_clock(seconds):
        (tmp_path / "next").write_text(str(seconds))
        (tmp_path / "next").replace(offset)

    move_clock(0)
    session = live_hermes.session()
    server = processes.serve(home, state, command=exporter_after(MOVABLE_CLOCK.format(offset=str(offset)))).ready()
    move_clock(-3_600)
    server.logged("the clock went back")
    session.turn(2)
    server.scrape_when(lambda scrape: scrape.cash == 2)

    move_clock(40 * DAY)
    server.scrape_when(lambda scrape: scrape.cash_in("30d") in (0, None))
    session.turn(3)
    server.scrape_when(lambda scrape: scrape.cash == 5)


def test_beside_a_daemon_serve_is_refused_and_once_only_reads(processes, cli, live_hermes, home, state):
    session = live_hermes.session()
    session.turn(3)
    server = processes.serve(home, state, "--poll.interval", "1d").ready()

    second = processes.serve(home, state)
    assert second.wait() == 1
    assert second.log == (
        f"Error: the ledger {state / 'ledger.db'} is locked by another lens-exporter. "
        "Stop that one, or give this one its own --state.dir.\n"
    )

    session.turn(4)
    scrape = cli.once()
    assert (scrape.cash, scrape.cash_in("24h"), scrape.down()) == (3, 3, set())
    server.send(signal.SIGHUP)
    server.scrape_when(lambda scrape: scrape.cash == 7)
    assert cli.once().cash == 7
