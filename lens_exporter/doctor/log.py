"""Whether `agent.log` has the lines that the exporter needs, in the format and zone that it expects."""

from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from lens_exporter.common.clock import HOUR, QUARTER
from lens_exporter.config import Config
from lens_exporter.doctor.report import ProfileFacts, Report
from lens_exporter.model.profiles import Profile, ProfileSettings
from lens_exporter.sources.hermes.log_sample import sample_log
from lens_exporter.sources.hermes.log_time import log_time, zone_error

_QUIET_LEVELS = ("WARN", "WARNING", "ERROR", "CRITICAL", "FATAL")
_LEAST_UNREAD_LINES = 20


def check_log(
    report: Report,
    profile: Profile,
    facts: ProfileFacts,
    settings: ProfileSettings,
    config: Config | None,
    *,
    is_used: bool,
) -> None:
    names = [facts.name]
    facts.log_level = settings.log_level or "INFO" if settings.is_config_read else None
    if facts.log_level in _QUIET_LEVELS:
        message = (
            f"at the log level {facts.log_level}, Hermes logs no successful call, so latencies and tool durations are "
            "missing. Set logging.level to INFO in Hermes's config.yaml."
        )
        report.add("warning", "log_level", message, names)

    if (sample := sample_log(Path(facts.home))) is None:
        if is_used:
            report.add(
                "info", "log", "logs/agent.log is absent or empty, so latencies and API errors may be too.", names
            )
        return
    unread_lines = sample.unread if sample.last_stamp else sample.lines  # with no time stamp, none was understood
    if unread_lines >= _LEAST_UNREAD_LINES:
        message = (
            "many of the last lines in agent.log are in an unknown format, and are not counted. Upgrade lens-exporter."
        )
        report.add("warning", "log", message, names)
    if sample.last_stamp and config:
        at = sample.written_at
        if error := zone_error(log_time(sample.last_stamp, config.log_timezone, at, at), at):
            zone = _zone_with(timedelta(seconds=round((sample.last_stamp / 1000 - at) / QUARTER) * QUARTER), at)
            message = (
                f"agent.log's times read as {abs(error) / HOUR:g} h {'later' if error > 0 else 'earlier'} than they "
                f"were written, so turns cannot be followed in it. {'Change' if config.log_timezone else 'Set'} "
                "log_timezone in the config. If Hermes's zone has summer time, give its own name."
            )
            setting = f"log_timezone: {zone}\n"
            if profile.home_name:
                message += f" For this home alone, it goes beside `path` under homes.{profile.home_name}."
            report.add("warning", "log_timezone", message, names, setting if zone and not profile.home_name else None)


def _zone_with(offset: timedelta, at: float) -> str | None:
    """A time zone with this offset. A fixed zone is preferred, as a city's name would be a guess."""
    names = sorted(available_timezones(), key=lambda name: (name != "UTC", not name.startswith("Etc/GMT"), name))
    return next((name for name in names if datetime.fromtimestamp(at, ZoneInfo(name)).utcoffset() == offset), None)
