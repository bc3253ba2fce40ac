"""How each profile is set up: its store and its plugin."""

from lens_exporter.collectors.family import Family, Samples, gauge
from lens_exporter.model.profiles import ProfileSettings
from lens_exporter.sources.hermes.observer import PLUGIN_NAME
from lens_exporter.sources.hermes.versions import KNOWN_SCHEMAS, shipped_plugin_version

PROFILE_INFO = gauge(
    "lens_profile_info",
    "schema_version title model",
    "Always 1. The schema of the profile's store, its bot title and its configured model.",
)
PLUGIN_INFO = gauge("lens_plugin_info", "version", "Always 1. The observer plugin is installed in this profile.")
PLUGIN_ENABLED = gauge("lens_plugin_enabled", "", "1 if the installed plugin is enabled in the profile's config.")
SCHEMA_UNKNOWN = gauge(
    "lens_profile_schema_unknown", "", "1 if the store's schema is outside the range that this release was made for."
)
PLUGIN_OUTDATED = gauge("lens_plugin_outdated", "", "1 if the installed plugin is not the version of this release.")
FAMILIES = [PROFILE_INFO, SCHEMA_UNKNOWN, PLUGIN_INFO, PLUGIN_ENABLED, PLUGIN_OUTDATED]


def collect(settings: ProfileSettings, schema_version: int | None, plugin_version: str | None) -> dict[Family, Samples]:
    values: dict[Family, Samples] = {
        PROFILE_INFO: {(str(schema_version or ""), settings.title, settings.model): 1},
        SCHEMA_UNKNOWN: {(): schema_version not in KNOWN_SCHEMAS} if schema_version else {},
    }
    if plugin_version is not None:
        values[PLUGIN_INFO] = {(plugin_version,): 1}
        values[PLUGIN_ENABLED] = {(): PLUGIN_NAME in settings.plugins}
        values[PLUGIN_OUTDATED] = {(): plugin_version != shipped_plugin_version()}
    return values
