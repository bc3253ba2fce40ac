"""One module a vendor. Each declares its hosts and credentials, and turns replies into readings."""

from lens_exporter.sources.vendors.adapters import (
    agentmail,
    anthropic,
    brightdata,
    codex,
    contextdev,
    copilot,
    deepinfra,
    deepseek,
    firecrawl,
    fireworks,
    grok,
    hive,
    kimi,
    minimax,
    monid,
    moonshot,
    nous,
    novita,
    opencode_go,
    openrouter,
    realitydefender,
    scrapecreators,
    twilio,
    vapi,
    vercel,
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
    moonshot.CHINA_ADAPTER,
    zai.ADAPTER,
    minimax.ADAPTER,
    minimax.CHINA_ADAPTER,
    minimax.LOGIN_ADAPTER,
    opencode_go.ADAPTER,
    copilot.ADAPTER,
    vercel.ADAPTER,
    novita.ADAPTER,
    deepinfra.ADAPTER,
    fireworks.ADAPTER,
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
VENDOR_OF_KEY = {
    variable: adapter.vendor
    for adapter in ADAPTERS
    for variable in adapter.variables
    if variable not in adapter.shared_variables
}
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
