"""Every family, in the order in which they are served and documented."""

from lens_exporter.metrics import api, exporter, sessions, tools, usage, windows

AREAS = {
    "Usage": usage.FAMILIES,
    "Windows": windows.FAMILIES,
    "Sessions": sessions.FAMILIES,
    "Tools": tools.FAMILIES,
    "Model APIs": api.FAMILIES,
    "Exporter": exporter.FAMILIES,
}
FAMILIES = [family for families in AREAS.values() for family in families]
