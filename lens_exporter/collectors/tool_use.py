"""Which tools and MCP servers earn their place."""

from collections.abc import Iterator, Mapping

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import Sample
from lens_exporter.collectors.home import Home
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.model.tallies import Source, Tally
from lens_exporter.sources.hermes.tools import server_key

_MOST_SERVERS = 100

collector = Collector("Tools in use")

LAST_USE = collector.gauge("lens_tool_last_use_timestamp_seconds", "tool", "When the tool was last called.")
SERVER_INFO = collector.gauge(
    "lens_mcp_server_info",
    "server status",
    "Always 1. Over the reliability window, the server is `used`, `unused`, `disabled` (off, and not called) or "
    "`removed` (called, and no longer in the config).",
)
SERVER_TOOLS = collector.gauge("lens_mcp_server_tools", "server", "Tools that it offers, where Hermes has cached them.")
SERVER_LAST_USE = collector.gauge(
    "lens_mcp_server_last_use_timestamp_seconds", "server", "When one of them was last called."
)
collector.counter(
    "lens_tool_context_tokens_total",
    Tally.CONTEXT_TOKENS,
    "Tokens of its results, at 4 bytes each: `direct` as they enter the prompt, and `carried` again by each later "
    "call until a compaction. An estimate of part of lens_tokens_total.",
)
collector.counter(
    "lens_tool_context_list_price_usd_total",
    Tally.CONTEXT_PRICE,
    "Those tokens at their route's input and cache read rates. Subscription and unpriced routes add nothing.",
)


@collector.for_each_profile(
    lambda home, profile: (home.verdicts_start, home.changes(profile, Topic.SESSIONS), home.settings(profile)),
    after_import=Source.TASKS,
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    for tool, at in home.ledger.tools.last_use(profile, "tool").items():
        yield LAST_USE.sample(at, tool=tool)
    if (settings := home.settings(profile)) is None:
        return
    groups = home.ledger.tools.last_use(profile, "group")
    called_at = {group.removeprefix("mcp:"): at for group, at in groups.items() if group.startswith("mcp:")}
    tool_counts = {server_key(server): count for server, count in settings.mcp_tool_counts}
    for server, status in [*_statuses(settings, called_at, home.verdicts_start).items()][:_MOST_SERVERS]:
        yield SERVER_INFO.sample(1, server=server, status=status)
        yield SERVER_TOOLS.sample(tool_counts.get(server), server=server)
        yield SERVER_LAST_USE.sample(called_at.get(server), server=server)


def _statuses(settings: ProfileSettings, called_at: Mapping[str, float], start: float) -> dict[str, str]:
    statuses = {}
    for server in settings.mcp_servers:
        unused = "disabled" if server in settings.disabled_mcp_servers else "unused"
        statuses[server_key(server)] = "used" if called_at.get(server_key(server), 0) >= start else unused
    if not settings.has_every_mcp_server:
        return statuses
    return statuses | {server: "removed" for server, at in called_at.items() if at >= start and server not in statuses}
