"""Who gets the pages, and that they stand in no one's way."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from lens_exporter.common import right_of_way
from lens_exporter.common.errors import ExporterError
from lens_exporter.config import Config
from lens_exporter.reports import content as report_content
from lens_exporter.sources.hermes import content, database
from lens_exporter.web.access import check_content
from lens_exporter.web.site import Address, Site
from tests.support import ROOT
from tests.support.hermes import Hermes
from tests.support.process import EXPORTER, PATIENCE, exporter_after
from tests.support.scrape import Scrape


def test_pages_refuse_a_strange_host_and_metrics_do_not(hermes, exporter, pages):
    exporter.configure(pages={"hosts": ["https://Lens.Example.org:8443/", "fd00::7"]})
    exporter.poll()
    pages.site = Site(Address("192.0.2.7", 10642), "https://proxy.example.org")
    known = ["localhost:1", "LOCALHOST.", "a.localhost", "127.0.0.2", "[::1]:80", "192.0.2.7:10642", "[fd00::7]"]
    known += ["proxy.example.org", "lens.example.org:80"]
    strange = ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "192.0.2.8"]
    assert [host for host in known + strange if pages.request("/", host=host).status_code == 200] == known
    for path in ("/sessions?format=json", "/runbook", "/static/pages.css", "/nope"):
        assert "pages.hosts" in pages.text(path, 403, host="evil.example")
    for path in ("/metrics", "/-/healthy", "/-/ready"):
        pages.text(path, host="evil.example")


def test_only_get_and_a_strict_policy(hermes, exporter, pages):
    exporter.poll()
    assert pages.request("/sessions", "POST").status_code == 405
    for path in ("/", "/nope", "/sessions?days=x"):
        policy = pages.request(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';") and "unsafe" not in policy
    assert pages.request("/digest").headers["Cache-Control"] == "no-store"


def test_links_have_the_external_prefix_whether_or_not_a_proxy_strips_it(hermes, exporter, pages):
    hermes.session("s").turn()
    exporter.poll()
    pages.site = Site(Address("127.0.0.1", 10642), "https://example.org/tools/lens")
    found = pages.crawl("/tools/lens", alike=1)
    assert "/tools/lens/sessions/default/s" in found and all(path.startswith("/tools/lens") for path in found)
    assert pages.text("/sessions/default/s") == found["/tools/lens/sessions/default/s"]


def test_the_runbook_has_a_heading_for_each_alert_s_link(hermes, exporter, pages):
    exporter.poll()
    rules = "".join(path.read_text() for path in (ROOT / "alerts").glob("*.rules.yml"))
    wanted = set(re.findall(r"/runbook#(\w+)", rules))
    assert wanted and wanted <= set(re.findall(r'<h3 id="(\w+)"', pages.text("/runbook")))


def test_content_beyond_loopback_needs_auth():
    config, everywhere = Config.model_validate({"pages": {"content": True}}), Site(Address("0.0.0.0", 10642))
    check_content(Config(), everywhere)
    check_content(config, everywhere._replace(has_auth=True))
    check_content(config, Site(Address("::1", 10642)))
    with pytest.raises(ExporterError, match=r"pages\.content .* 0\.0\.0\.0:10642"):
        check_content(config, everywhere._replace(has_tls=True))


def test_the_daemon_neither_starts_nor_reloads_into_that(live_hermes, home, state, processes, tmp_path):
    live_hermes.session("s").turn(prompt="zzprompt")
    config = tmp_path / "config.yaml"
    # It listens on loopback, as all tests do, and believes that it does not.
    exposed = exporter_after("from lens_exporter.web.site import Site; Site.is_loopback = False")
    config.write_text("pages: {content: true}")
    refused = processes.serve(home, state, "--config.file", config, command=exposed)
    assert refused.wait() == 1 and "pages.content would show" in refused.log

    config.write_text("")
    served = processes.serve(home, state, "--config.file", config, command=exposed).ready()
    config.write_text("pages: {content: true}")
    served.send(signal.SIGHUP)
    served.scrape_when(lambda scrape: scrape.sum("lens_exporter_config_last_reload_successful") == 0)
    page = served.get("/sessions/default/s")
    assert page.status == 200 and b"zzprompt" not in page.body
    beside = processes.start(*EXPORTER, "session", "s", "--hermes.home", home, "--state.dir", state)
    assert beside.wait() == 0 and "zzprompt" in beside.output and beside.log == ""


def test_a_stuck_search_holds_up_no_poll_scrape_or_writer(home, clock, exporter, pages, monkeypatch):
    session = Hermes(home, clock, journal="delete").session("s")  # where a reader would block Hermes's commits
    session.turn(1.0, "needle")
    exporter.configure(pages={"content": True})
    exporter.poll()
    is_stuck, may_go_on, searchable = threading.Event(), threading.Event(), report_content._searchable

    def stuck(*arguments):
        is_stuck.set()
        may_go_on.wait(PATIENCE)
        return searchable(*arguments)

    monkeypatch.setattr(report_content, "_searchable", stuck)
    with ThreadPoolExecutor() as pool:
        search = pool.submit(pages.ids, q="needle")
        assert is_stuck.wait(PATIENCE)
        session.turn(2.0)
        assert exporter.poll().cash == 3 == Scrape(pages.text("/metrics")).cash
        assert pages.json("/digest")["totals"]["cost_usd"] == 3 and not search.done()
        may_go_on.set()
        assert search.result() == ["s"]


def test_a_page_waits_for_a_poll_but_not_for_a_long_one(hermes, exporter, pages, monkeypatch):
    hermes.session("s").turn()
    exporter.poll()
    with ThreadPoolExecutor() as pool:
        with right_of_way.right_of_way():
            assert pool.submit(pages.ids).result(PATIENCE) == ["s"]
        monkeypatch.setattr(right_of_way, "_LONGEST_SECONDS", PATIENCE)
        with right_of_way.right_of_way():
            page = pool.submit(pages.ids)
            assert pool.submit(pages.text, "/metrics").result(PATIENCE)
            assert not wait([page], 0.2).done
        assert page.result(PATIENCE) == ["s"]


def test_a_page_that_has_waited_for_one_poll_has_a_turn_during_the_next(monkeypatch):
    monkeypatch.setattr(right_of_way, "_LONGEST_SECONDS", 2 * PATIENCE)
    monkeypatch.setattr(right_of_way, "_OWN_TURN_SECONDS", PATIENCE)
    with ThreadPoolExecutor(1) as page:
        with right_of_way.right_of_way():
            first_step = page.submit(right_of_way.give_way)
            assert not wait([first_step], 0.5).done
        first_step.result(PATIENCE)
        with right_of_way.right_of_way():
            assert wait([page.submit(right_of_way.give_way)], PATIENCE).done


def test_on_a_slow_disk_a_search_lets_go_of_the_store_after_each_step(hermes, exporter, monkeypatch):
    for number in range(5):
        hermes.session(f"s{number}").turn(prompt="needle" * (number % 2))
    reads, fetch = [], database._fetch
    monkeypatch.setattr("lens_exporter.sources.hermes.content._READ_SECONDS", -1)
    monkeypatch.setattr(database, "_fetch", lambda *arguments: reads.append(1) or fetch(*arguments))
    assert content.find_mentions(hermes.store, [f"s{number}" for number in range(5)], "needle").keys() == {"s1", "s3"}
    assert len(reads) == 6
