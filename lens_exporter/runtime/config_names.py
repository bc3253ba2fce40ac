"""Logs each name in the config that matches nothing, once."""

import logging
from collections.abc import Collection

from lens_exporter.collectors.home import Home
from lens_exporter.config.names import Present, unmatched_members, unmatched_names
from lens_exporter.model.tallies import Source
from lens_exporter.sources.vendors.inventory import Kind

log = logging.getLogger(__name__)

_FINDING_PROFILES = "home", "discovery"


class ConfigNames:
    def __init__(self) -> None:
        self._warned: set[tuple[str, str, str]] = set()
        self._config: object = None
        self._checked: object = None
        self._config_of_teams: object = None

    def check(self, home: Home, unread: Collection[str]) -> None:
        """`unread` has the collectors that are off or down: what they would have found is not called missing."""
        jobs = {name: each.cron.jobs for name, each in home.readings.items()}
        inputs = home, home.minute, jobs, home.vendors, home.is_imported(Source.STORE), unread
        if not home.readings or inputs == self._checked:
            return
        found = {
            (each.place, each.kind, each.name): each for each in unmatched_names(home.config, _present(home, unread))
        }
        for subject in sorted(found.keys() - self._warned):
            log.warning("%s", found[subject])
        # A collector that is down for a while must not make a warning repeat.
        self._warned = self._warned | found.keys() if home.config is self._config else set(found)
        self._config, self._checked = home.config, inputs

    def check_teams(self, home: Home, unread: Collection[str]) -> None:
        """Once for each config, when all has been read: what has matched once goes on matching."""
        config = home.config
        is_read = not {*_FINDING_PROFILES, Source.STORE} & {*unread} and home.is_imported(Source.STORE)
        if config is self._config_of_teams or not is_read:
            return
        self._config_of_teams = config
        for message in unmatched_members(config, home.ledger.owners.seen(config.team_list()), may_show_ids=False):
            log.warning("%s", message)


def _present(home: Home, unread: Collection[str]) -> Present:
    def has_read(*collectors: str) -> bool:
        return not any(name in unread for name in (*_FINDING_PROFILES, *collectors))

    readings, vendors = home.readings.values(), home.vendors
    jobs = {name for each in readings for job in each.cron.jobs for name in (job.id, job.name)}
    return Present(
        profiles={*home.readings, *home.imported(Source.STORE)} if has_read() else None,
        new_names=home.ledger.renames.new_names(),
        cron_jobs=jobs if has_read("cron") and all(each.cron.has_every_job for each in readings) else None,
        routes=home.ledger.vendors.routes() if has_read() and home.has_usage_and_accounts() else None,
        set_up_vendors=[item.name for item in vendors.inventory if item.kind is not Kind.MCP] if vendors else [],
        set_up_models=[each.settings.model for each in readings if each.settings.model],
        accounts=vendors.standings if vendors and has_read("credentials", "vendors") else None,
        records=vendors.records if vendors else {},
    )
