"""Which tools and MCP servers earn their place."""

from lens_exporter.collectors.family import Family, Samples, counter, gauge
from lens_exporter.ledger import Ledger
from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.model.tallies import Tally
from lens_exporter.sources.hermes.tools import server_key

_MOST_SERVERS = 100

LAST_USE = gauge("lens_tool_last_use_timestamp_seconds", "tool", "When the tool was last called.")
SERVER_INFO = gauge(
    "lens_mcp_server_info",
    "server status",
    "Always 1. Over the reliability window, the server is `used`, `unused`, `disabled` (off, and not called) or "
    "`removed` (called, and no longer in the config).",
)
SERVER_TOOLS = gauge("lens_mcp_server_tools", "server", "Tools that it offers, where Hermes has cached them.")
SERVER_LAST_USE = gauge("lens_mcp_server_last_use_timestamp_seconds", "server", "When one of them was last called.")
GAUGES = [LAST_USE, SERVER_INFO, SERVER_TOOLS, SERVER_LAST_USE]
FAMILIES = [
    *GAUGES,
    counter(
        "lens_tool_context_tokens_total",
        Tally.CONTEXT_TOKENS,
        "tool part",
        "Tokens of its results, at 4 bytes each: `direct` as they enter the prompt, and `carried` again by each later "
        "call until a compaction. An estimate of part of lens_tokens_total.",
    ),
    counter(
        "lens_tool_context_list_price_usd_total",
        Tally.CONTEXT_PRICE,
        "tool part",
        "Those tokens at their route's input and cache read rates. Subscription and unpriced routes add nothing.",
    ),
]


def collect(ledger: Ledger, profile: str, settings: ProfileSettings | None, start: float) -> dict[Family, Samples]:
    """Without the profile's settings, nothing is said of its servers."""
    last_use: Samples = {(tool,): at for tool, at in ledger.tools.last_use(profile, "tool").items()}
    if settings is None:
        return {LAST_USE: last_use}
    groups = ledger.tools.last_use(profile, "group")
    called = {group.removeprefix("mcp:"): at for group, at in groups.items() if group.startswith("mcp:")}
    statuses = {}
    for server in settings.mcp_servers:
        unused = "disabled" if server in settings.disabled_mcp_servers else "unused"
        statuses[server_key(server)] = "used" if called.get(server_key(server), 0) >= start else unused
    statuses |= {server: "removed" for server, at in called.items() if at >= start and server not in statuses}
    shown = dict([*statuses.items()][:_MOST_SERVERS])
    return {
        LAST_USE: last_use,
        SERVER_INFO: dict.fromkeys(shown.items(), 1),
        SERVER_TOOLS: {
            (key,): count for server, count in settings.mcp_tool_counts if (key := server_key(server)) in shown
        },
        SERVER_LAST_USE: {(server,): at for server, at in called.items() if server in shown},
    }
