"""What Hermes is set up with."""

from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import Sample
from lens_exporter.collectors.home import Home
from lens_exporter.sources.vendors.inventory import Kind

_MOST_ITEMS = 200

collector = Collector("Inventory")

INFO = collector.gauge(
    "lens_inventory_info",
    "category name reason transport host part_of",
    "Always 1. A `provider`, `service` or `mcp` server that the profile is set up with. `reason` says why it has no "
    "figure, and is empty if it is polled. The last three labels are an MCP server's.",
)


@collector.for_each_profile(lambda home, profile: home.vendors and home.vendors.inventory)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    items = [item for item, holders in home.vendors.inventory.items() if profile in holders] if home.vendors else []
    items.sort(key=lambda item: (item.reason is not None, item.kind is Kind.MCP))  # what a cap must not cut comes first
    for item in items[:_MOST_ITEMS]:
        yield INFO.sample(
            1,
            category=item.kind,
            name=item.name,
            reason=item.reason or "",
            transport=item.transport,
            host=item.host,
            part_of=item.part_of,
        )
