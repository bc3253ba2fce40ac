import json

import pytest

from tests.support import DAY

CONFIG = """
mcp_servers:
  my-wiki: {command: wiki}
  idle: {command: idle}
  parked: {command: parked, enabled: false}
  just_parked: {command: parked, enabled: false}
"""
PRICES = [{"model": "large", "input": 3, "cache_read": 0.3, "output": 15}]
RESULT = "x" * 40_000


def servers(scrape):
    return {each.labels["server"]: each.labels["status"] for each in scrape.series("lens_mcp_server_info")}


def write_offers(hermes, offers):
    (hermes.home / "cache").mkdir(exist_ok=True)
    (hermes.home / "cache" / "mcp_schema_cache.json").write_text(json.dumps(offers))


def test_the_four_statuses_and_the_tools_offered(hermes, exporter):
    (hermes.home / "config.yaml").write_text(CONFIG)
    counts = {"my-wiki": 3, "idle": 0, "forgotten": 9}
    write_offers(hermes, {server: {"fingerprint": "f", "tools": [{"name": "t"}] * n} for server, n in counts.items()})
    session = hermes.session()
    for tool in ("mcp__my_wiki__search", "mcp__just_parked__list", "mcp__gone__get"):
        session.tool(tool)
    scrape = exporter.poll()
    quiet = {"idle": "unused", "parked": "disabled"}
    assert servers(scrape) == quiet | {"my_wiki": "used", "just_parked": "used", "gone": "removed"}
    assert scrape.by("server", "lens_mcp_server_tools") == {"my_wiki": 3, "idle": 0}
    assert servers(exporter.poll(after=31 * DAY)) == quiet | {"my_wiki": "unused", "just_parked": "disabled"}


def test_a_change_of_config_shows_at_the_next_poll(hermes, exporter):
    hermes.session().tool("mcp__idle__get")
    assert servers(exporter.poll()) == {"idle": "removed"}
    (hermes.home / "config.yaml").write_text(CONFIG)
    assert servers(exporter.poll())["idle"] == "used"
    (hermes.home / "config.yaml").write_text("mcp_servers: [")
    assert servers(exporter.poll(down=[("default", "profile")]))["idle"] == "used"


def test_a_config_that_was_never_readable_removes_no_server(hermes, exporter):
    (hermes.home / "config.yaml").write_text("mcp_servers: [")
    hermes.session().tool("mcp__idle__get")
    assert servers(exporter.poll(down=[("default", "profile")])) == {}


def test_a_cache_of_tools_in_an_unknown_format_is_reported(hermes, exporter):
    (hermes.home / "config.yaml").write_text(CONFIG)
    write_offers(hermes, ["idle"])
    scrape = exporter.poll(down=[("default", "profile")])
    assert (servers(scrape)["idle"], scrape.sum("lens_mcp_server_tools")) == ("unused", None)


def test_last_use_outlives_the_session_and_the_retention(hermes, exporter, clock):
    session, used_at = hermes.session(), {}
    for tool in ("mcp__db__read", "terminal", "mcp__db__write", "terminal"):
        session.tool(tool)
        used_at[tool] = clock.now
        scrape = exporter.poll(after=60)
    server_used_at = scrape.by("server", "lens_mcp_server_last_use_timestamp_seconds")
    assert server_used_at == pytest.approx({"db": used_at["mcp__db__write"]}, abs=1e-3)
    session.delete()
    exporter.stop()
    scrape = exporter.poll(after=100 * DAY)
    assert scrape.by("tool", "lens_tool_last_use_timestamp_seconds") == pytest.approx(used_at, abs=1e-3)


def weight(scrape):
    names = "lens_tool_context_tokens_total", "lens_tool_context_list_price_usd_total"
    return [scrape.by("part", name, tool="read_file") for name in names]


@pytest.mark.parametrize("shrink", ["compact", "compress"])
@pytest.mark.parametrize("is_followed", [False, True], ids=["at_once", "followed"])
def test_a_result_is_carried_until_a_compaction(hermes, exporter, shrink, is_followed):
    exporter.configure(prices=PRICES)
    session = hermes.session()
    session.turn()
    session.tool("read_file", RESULT)
    for number in range(12):
        session.reply()
        if is_followed and number % 4 == 0:
            exporter.poll()
            exporter.stop()
    session = getattr(session, shrink)() or session
    session.turn()
    assert weight(exporter.poll()) == [{"direct": 10_000, "carried": 120_000}, {"direct": 0.03, "carried": 0.036}]


@pytest.mark.parametrize(
    ("config", "status"),
    [
        ({"prices": PRICES, "subscriptions": [{"model": "large"}]}, "estimated"),
        ({}, "unknown"),
        ({"prices": PRICES}, "included"),
    ],
)
def test_on_a_plan_or_with_no_price_there_are_tokens_and_no_money(hermes, exporter, config, status):
    exporter.configure(**config)
    session = hermes.session(provider="custom")
    session.spend(0, status=status)
    session.tool("read_file", RESULT)
    session.reply()
    assert weight(exporter.poll()) == [{"direct": 10_000, "carried": 10_000}, {}]
