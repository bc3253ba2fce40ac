"""Read each profile with the collectors' own readers."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

from lens_exporter.collectors.catalogue import READERS
from lens_exporter.common.clock import DAY
from lens_exporter.common.errors import SourceError
from lens_exporter.config import Config
from lens_exporter.doctor.log import check_log
from lens_exporter.doctor.own_files import RECENT_SECONDS, Booked
from lens_exporter.doctor.report import ProfileFacts, Report
from lens_exporter.ingest.increases import measure
from lens_exporter.model.profiles import Profile, ProfileSettings, UnreadableFact
from lens_exporter.model.usage import NOTHING, Recorded, Route
from lens_exporter.sources.hermes.cron import CronReader
from lens_exporter.sources.hermes.database import database_state
from lens_exporter.sources.hermes.gateway import Gateway, GatewayReader
from lens_exporter.sources.hermes.home import store_path
from lens_exporter.sources.hermes.kanban import BoardFile, find_boards
from lens_exporter.sources.hermes.observer import PLUGIN_NAME, ObserverReader
from lens_exporter.sources.hermes.price_lists import read_price_lists, unreadable_prices
from lens_exporter.sources.hermes.session_rows import SessionRows
from lens_exporter.sources.hermes.session_states import SessionStatesReader
from lens_exporter.sources.hermes.sessions import decode_usage
from lens_exporter.sources.hermes.settings import SettingsReader
from lens_exporter.sources.hermes.small_files import refresh_all
from lens_exporter.sources.hermes.store import read_store
from lens_exporter.sources.hermes.store_columns import StoreColumns
from lens_exporter.sources.hermes.versions import KNOWN_SCHEMAS, shipped_plugin_version

_SAMPLED_SESSIONS = 500


class Use(NamedTuple):
    route: Route
    recorded: Recorded
    has_cost: bool


@dataclass
class Seen:
    """What was found in one profile, for the checks that look at all of them."""

    profile: Profile
    tokens: Counter[Use] = field(default_factory=Counter)  # of recent use
    job_names: set[str] = field(default_factory=set)
    has_every_job: bool = True
    gateway: Gateway | None = None
    settings: ProfileSettings = field(default_factory=ProfileSettings)
    unreadable: list[UnreadableFact] = field(default_factory=list)


def check_profile(
    report: Report,
    profile: Profile,
    config: Config | None,
    booked: Booked,
    collectors: Collection[str],
    now: float,
    *,
    hermes: str,
) -> Seen:
    """`hermes` is the command that reaches the profile."""
    name, home = profile.name, profile.home
    facts, seen, reader = ProfileFacts(name, str(home)), Seen(profile), SettingsReader(home)
    report.profiles.append(facts)
    if "profile" in collectors:
        with report.checking("profile", name):
            reader.refresh()
        facts.model, seen.settings = reader.settings.model or None, reader.settings
        seen.unreadable += reader.unreadable
    if "store" in collectors:
        for each in booked.usage.get(name, ()):
            seen.tokens[Use(each.route, each.recorded, each.used.cost > 0)] += int(sum(each.used.lanes()))
        with report.checking("store", name):
            # The ledger may be behind or absent, and the sample misses an old session that is still at work.
            seen.tokens |= _check_store(report, facts, store_path(home), name in booked.usage, now)
        columns = StoreColumns(home)
        columns.refresh(now)
        states = SessionStatesReader(home)
        states.refresh()
        read_price_lists(home)
        seen.unreadable += [*columns.unreadable, *states.states.unreadable, *unreadable_prices(home)]
    if "log" in collectors:
        with report.checking("log", name):
            check_log(report, profile, facts, reader.settings, config, is_used=facts.schema_version is not None)
    if "gateway" in collectors:
        gateway = GatewayReader(home)
        with report.checking("gateway", name):
            gateway.refresh(now)
        seen.gateway = gateway.gateway
        seen.unreadable += gateway.unreadable
    if "cron" in collectors:
        cron = CronReader(home)
        with report.checking("cron", name):
            cron.refresh()
        seen.job_names = {each for job in cron.files.jobs for each in (job.id, job.name)}
        seen.has_every_job = cron.files.has_every_job
        facts.cron_jobs = len(cron.files.jobs) if seen.has_every_job else None
        seen.unreadable += cron.unreadable
    if "kanban" in collectors and profile.is_root:
        boards: list[BoardFile] = []
        with report.checking("kanban", name):
            boards += [BoardFile(path, board) for path, board in find_boards(home).items()]
            refresh_all(boards)
        seen.unreadable += [fact for board in boards for fact in board.unreadable]
    if "plugin" in collectors:
        observer = ObserverReader(home)
        with report.checking("plugin", name):
            observer.refresh()
            _check_plugin(report, facts, observer.installed_version, reader.settings, hermes)
        seen.unreadable += observer.unreadable
    for declared in READERS:
        if declared.name in collectors:
            with report.checking(declared.name, name):
                seen.unreadable += getattr(declared.start(home)(), "unreadable", ())
    return seen


def _check_store(report: Report, facts: ProfileFacts, path: Path, was_there: bool, now: float) -> Counter[Use]:
    if database_state(path) is None:
        if was_there:
            raise SourceError(f"{path} is missing. The ledger keeps its totals. Restore it, or start Hermes there.")
        report.add("info", "store", "there is no state.db yet. Hermes makes it with the first session.", [facts.name])
        return Counter()
    facts.schema_version, _ = read_store(path, lambda view: (view.schema_version(), view.sequence()))
    if facts.schema_version and facts.schema_version not in KNOWN_SCHEMAS:
        remedy = "lens-exporter" if facts.schema_version > KNOWN_SCHEMAS[-1] else "Hermes"
        report.add(
            "warning",
            "schema",
            f"the store has schema {facts.schema_version}, and this release was made for {KNOWN_SCHEMAS[0]} to "
            f"{KNOWN_SCHEMAS[-1]}. It is read, but some of it may be missed. Upgrade {remedy}.",
            [facts.name],
        )
    sample, before = read_store(path, methodcaller("sessions_before", None))
    while before is not None and len(sample) < _SAMPLED_SESSIONS:
        page, before = read_store(path, methodcaller("sessions_before", before))
        sample += page
    return _recent_tokens(sample, now)


def _recent_tokens(sample: Collection[SessionRows], now: float) -> Counter[Use]:
    """Tokens of the last month in which the profile was used, however long ago that was."""
    increases = [
        increase
        for rows in sample
        for increase in measure(decode_usage(rows, now + DAY), None, NOTHING, same_store=False).increases
    ]
    times = [each.row.last_seen or each.row.first_seen or 0 for each in increases]
    tokens, since = Counter[Use](), max(times, default=0) - RECENT_SECONDS
    for increase, at in zip(increases, times, strict=True):
        if at >= since:
            use = Use(increase.row.route, increase.recorded, increase.used.cost > 0)
            tokens[use] += int(sum(increase.used.lanes()))
    return tokens


def _check_plugin(
    report: Report, facts: ProfileFacts, version: str | None, settings: ProfileSettings, hermes: str
) -> None:
    facts.plugin_version = version
    if facts.plugin_version is None:
        message = "waits for approval are not seen without the optional plugin: lens-exporter install plugin"
        report.add("info", "plugin", message, [facts.name])
        return
    if facts.plugin_version != shipped_plugin_version():
        message = f"the plugin is not this release's {shipped_plugin_version()}. Run: lens-exporter install plugin"
        report.add("warning", "plugin", message, [facts.name])
    if settings.is_config_read and settings.plugins is not None:
        facts.plugin_enabled = PLUGIN_NAME in settings.plugins
        if not facts.plugin_enabled:
            message = f"the plugin is installed but not enabled. Run: {hermes} plugins enable {PLUGIN_NAME}"
            report.add("warning", "plugin", message, [facts.name])
