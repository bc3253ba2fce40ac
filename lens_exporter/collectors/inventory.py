"""What Hermes is set up with."""

from collections.abc import Mapping

from lens_exporter.collectors.family import Samples, gauge
from lens_exporter.sources.vendors.inventory import Item, Kind

_MOST_ITEMS = 200

INFO = gauge(
    "lens_inventory_info",
    "category name reason transport host part_of",
    "Always 1. A `provider`, `service` or `mcp` server that the profile is set up with. `reason` says why it has no "
    "figure, and is empty if it is polled. The last three labels are an MCP server's.",
)
FAMILIES = [INFO]


def collect(inventory: Mapping[Item, tuple[str, ...]], profile: str) -> Samples:
    items = [item for item, holders in inventory.items() if profile in holders]
    items.sort(key=lambda item: (item.reason is not None, item.kind is Kind.MCP))  # what a cap must not cut comes first
    return {(item.kind.value, item.name, str(item.reason or ""), *item[3:]): 1 for item in items[:_MOST_ITEMS]}
