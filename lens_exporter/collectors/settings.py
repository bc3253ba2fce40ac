"""How each profile is set up: its store and its plugin."""

from collections.abc import Iterator

from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.sources.hermes.observer import PLUGIN_NAME
from lens_exporter.sources.hermes.versions import KNOWN_SCHEMAS, shipped_plugin_version

collector = Collector("Profile set-up", rests_on="profile")

PROFILE_INFO = collector.gauge(
    "lens_profile_info",
    "schema_version title model",
    "Always 1. The schema of the profile's store, its bot title and its configured model.",
    lean=WHOLE,
)
PLUGIN_INFO = collector.gauge(
    "lens_plugin_info", "version", "Always 1. The observer plugin is installed in this profile.", lean=WHOLE
)
PLUGIN_ENABLED = collector.gauge(
    "lens_plugin_enabled", "", "1 if the installed plugin is enabled in the profile's config."
)
SCHEMA_UNKNOWN = collector.gauge(
    "lens_profile_schema_unknown",
    "",
    "1 if the store's schema is outside the range that this release was made for.",
    lean=WHOLE,
)
PLUGIN_OUTDATED = collector.gauge(
    "lens_plugin_outdated", "", "1 if the installed plugin is not the version of this release.", lean=WHOLE
)
UNREADABLE = collector.gauge(
    "lens_unreadable_facts",
    "",
    "Fields and columns of Hermes's files that are in an unknown format. The series that rest on them are absent. "
    "`lens-exporter doctor` names them.",
    lean=WHOLE,
)


def _inputs(home: Home, profile: str) -> object:
    readings = home.readings[profile]
    return readings.settings, readings.schema_version, readings.plugin_version, len(readings.unreadable)


@collector.for_each_profile(_inputs)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    readings = home.readings[profile]
    settings, schema, plugin = readings.settings, readings.schema_version, readings.plugin_version
    yield PROFILE_INFO.sample(1, schema_version=str(schema or ""), title=settings.title, model=settings.model)
    yield UNREADABLE.sample(len(readings.unreadable))
    if schema:
        yield SCHEMA_UNKNOWN.sample(schema not in KNOWN_SCHEMAS)
    if plugin is not None:
        yield PLUGIN_INFO.sample(1, version=plugin)
        yield PLUGIN_ENABLED.sample(None if settings.plugins is None else PLUGIN_NAME in settings.plugins)
        yield PLUGIN_OUTDATED.sample(plugin != shipped_plugin_version())
