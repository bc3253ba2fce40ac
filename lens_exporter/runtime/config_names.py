"""Warns of a name in the config that matches nothing, as a misspelt budget or threshold would never apply."""

import logging
from collections.abc import Iterator

from lens_exporter.analysis.budgets import Scope, is_known, known_subjects
from lens_exporter.collectors.home import Home
from lens_exporter.model.tallies import Source

log = logging.getLogger(__name__)


class ConfigNames:
    def __init__(self) -> None:
        self._warned: set[str] = set()
        self._checked: object = None

    def check(self, home: Home) -> None:
        """Each warning is logged when it begins to hold."""
        jobs = {name: each.cron.jobs for name, each in home.readings.items()}
        inputs = home, home.minute, jobs, home.vendors, home.is_imported(Source.STORE)
        if not home.readings or inputs == self._checked:
            return
        warnings = dict([*_profiles(home), *_thresholds(home), *_budgets(home)])
        for subject in sorted(warnings.keys() - self._warned):
            log.warning("%s, but %s", subject, warnings[subject])
        self._warned, self._checked = {*warnings}, inputs


def _profiles(home: Home) -> Iterator[tuple[str, str]]:
    new_names = home.ledger.renames.new_names()
    for place, name in home.config.unknown_profiles(home.readings):
        subject = f"{place} in the config names the profile {name}"
        if name in new_names:
            yield subject, f"it was renamed to {new_names[name]}. Change the name there, or the setting has no effect"
        else:
            yield subject, f"the profiles are: {', '.join(home.readings)}"


def _thresholds(home: Home) -> Iterator[tuple[str, str]]:
    thresholds, standings = home.config.thresholds, home.vendors.standings if home.vendors else ()
    jobs = {name for each in home.readings.values() for job in each.cron.jobs for name in (job.id, job.name)}
    for name in thresholds.cron_jobs.keys() - jobs:
        yield f"the config has thresholds for the cron job {name}", "this home does not have it"
    if all(each.status for each in standings):  # the first reply can rename an account
        for name in thresholds.accounts.keys() - {name for each in standings for name in (each.vendor, each.account)}:
            yield f"the config has thresholds for the account {name}", "this home does not have it"


def _budgets(home: Home) -> Iterator[tuple[str, str]]:
    budgets = [budget for budget in home.config.budget_limits() if budget.scope is not Scope.ALL]
    if budgets and home.vendors and home.is_imported(Source.STORE):
        known = known_subjects(home.ledger, [*home.readings, *home.imported(Source.STORE)], home.vendors.inventory)
        for budget in budgets:
            if not is_known(budget, known):
                scope, listed = budget.scope, ", ".join(sorted(known[budget.scope])) or "none yet"
                yield f"the config has a budget for the {scope} {budget.name}", f"the known {scope}s are: {listed}"
