"""One module a vendor. Each declares its hosts and credentials, and turns replies into readings."""

from lens_exporter.sources.vendors.adapters import (
    agentmail,
    anthropic,
    brightdata,
    codex,
    contextdev,
    deepseek,
    firecrawl,
    grok,
    hive,
    kimi,
    monid,
    nous,
    openrouter,
    realitydefender,
    scrapecreators,
    twilio,
    vapi,
    voximplant,
    zai,
)

ADAPTERS = (
    codex.ADAPTER,
    anthropic.ADAPTER,
    nous.ADAPTER,
    openrouter.ADAPTER,
    deepseek.ADAPTER,
    grok.ADAPTER,
    kimi.ADAPTER,
    zai.ADAPTER,
    firecrawl.ADAPTER,
    scrapecreators.ADAPTER,
    agentmail.ADAPTER,
    brightdata.ADAPTER,
    monid.ADAPTER,
    twilio.ADAPTER,
    voximplant.ADAPTER,
    contextdev.ADAPTER,
    vapi.ADAPTER,
    realitydefender.ADAPTER,
    hive.ADAPTER,
)
_VENDORS = {provider: adapter.vendor for adapter in ADAPTERS for provider in adapter.providers}
OPT_INS = {
    opt_in.name: opt_in
    for adapter in ADAPTERS
    for opt_in in (*(method.opt_in for method in adapter.methods), adapter.if_charged)
    if opt_in
}


def vendor_of(provider: str) -> str:
    """The vendor that bills one of Hermes's providers. A provider with no adapter keeps its own name."""
    return _VENDORS.get(provider.lower(), provider.lower())


def providers_of(vendor: str) -> tuple[str, ...]:
    """Hermes's names for a vendor. There are none for a service, or for a vendor with no adapter."""
    return next((adapter.providers for adapter in ADAPTERS if adapter.vendor == vendor), ())
