"""How each profile is set up: its store, its plugin, and its alert thresholds."""

from collections.abc import Mapping

from lens_exporter.facts import ProfileSettings
from lens_exporter.hermes.observer import PLUGIN_NAME
from lens_exporter.metrics.family import Family, Samples, gauge

PROFILE_INFO = gauge(
    "lens_profile_info",
    "schema_version title model",
    "Always 1. The schema of the profile's store, its bot title and its configured model.",
)
PLUGIN_INFO = gauge("lens_plugin_info", "version", "Always 1. The observer plugin is installed in this profile.")
PLUGIN_ENABLED = gauge("lens_plugin_enabled", "", "1 if the installed plugin is enabled in the profile's config.")
THRESHOLD = gauge(
    "lens_alert_threshold",
    "threshold",
    "What alert rules compare with: the config's value for this profile. Absent when off.",
)
FAMILIES = [PROFILE_INFO, PLUGIN_INFO, PLUGIN_ENABLED, THRESHOLD]


def collect(
    settings: ProfileSettings, schema_version: int | None, plugin_version: str | None, thresholds: Mapping[str, float]
) -> dict[Family, Samples]:
    return {
        PROFILE_INFO: {(str(schema_version or ""), settings.title, settings.model): 1},
        PLUGIN_INFO: {} if plugin_version is None else {(plugin_version,): 1},
        PLUGIN_ENABLED: {} if plugin_version is None else {(): PLUGIN_NAME in settings.plugins},
        THRESHOLD: {(name,): value for name, value in thresholds.items()},
    }
