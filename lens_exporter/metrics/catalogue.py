"""Every family, in the order in which they are served and documented."""

from lens_exporter.metrics import (
    api,
    balances,
    budgets,
    cron,
    exporter,
    fleet,
    gateways,
    inventory,
    live,
    quotas,
    sessions,
    settings,
    tools,
    turns,
    usage,
    vendors,
    windows,
)

AREAS = {
    "Usage": usage.FAMILIES,
    "Windows": windows.FAMILIES,
    "Sessions": sessions.FAMILIES,
    "Tools": tools.FAMILIES,
    "Model APIs": api.FAMILIES,
    "Fleet": fleet.FAMILIES,
    "Live sessions": live.FAMILIES,
    "Finished turns and approvals": turns.FAMILIES,
    "Gateways": gateways.FAMILIES,
    "Cron": cron.FAMILIES,
    "Profile set-up": settings.FAMILIES,
    "Vendor accounts": vendors.FAMILIES,
    "Quotas": quotas.FAMILIES,
    "Balances and vendors' spend": balances.FAMILIES,
    "Budgets": budgets.FAMILIES,
    "Inventory": inventory.FAMILIES,
    "Exporter": exporter.FAMILIES,
}
FAMILIES = [family for families in AREAS.values() for family in families]
