"""Every family, in the order in which they are served and documented."""

from lens_exporter.metrics import (
    api,
    cron,
    exporter,
    fleet,
    gateways,
    live,
    sessions,
    settings,
    tools,
    turns,
    usage,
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
    "Exporter": exporter.FAMILIES,
}
FAMILIES = [family for families in AREAS.values() for family in families]
