"""Keep the verdicts up to date: models, faults, tools, conversations and rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from lens_exporter.analysis.evidence import Evidence, combined, gather
from lens_exporter.collectors import conversations, faults, models, rules, tool_use
from lens_exporter.collectors.exposition import Exposition
from lens_exporter.collectors.versions import Versions
from lens_exporter.common.clock import HOUR, MINUTE
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.labels import OTHER
from lens_exporter.model.profiles import Profile, ProfileSettings
from lens_exporter.model.usage import Pricer
from lens_exporter.rules.model import Rule

_MANY_SESSIONS = 1_000  # past this, one more hardly moves a verdict, and summing them would slow every poll
_OF_A_PROFILE = [*models.PROFILE_FAMILIES, *faults.FAMILIES, *tool_use.GAUGES, *conversations.FAMILIES]


@dataclass(frozen=True)
class VerdictOptions:
    window: float
    sample_floor: int
    rule_sample_floor: int
    rules: Sequence[Rule]
    route_label: Callable[[str], str | None]
    fault_signatures: bool
    zone: tzinfo | None


class VerdictPublisher:
    def __init__(self, ledger: Ledger, exposition: Exposition) -> None:
        self._ledger, self._versions = ledger, Versions()
        self._is_new, self._set = self._versions.is_new, exposition.set_all
        self._evidence: dict[str, Evidence] = {}
        self._home_is_stale = False

    def configure(self, pricer: Pricer, options: VerdictOptions) -> None:
        self._pricer, self._options = pricer, options
        self._versions.clear()
        self._ranked_at: dict[str, float] = {}
        self._gathered_at: dict[str, float] = {}  # of the large profiles

    def rank_again(self) -> None:
        """At the next publication, as what was ranked during a backlog is out of date."""
        self._ranked_at.clear()
        self._gathered_at.clear()

    def publish(self, profiles: Mapping[Profile, ProfileSettings | None], is_whole: bool, now: float) -> None:
        """For the profiles whose first import is done. `is_whole` says that no other is under way."""
        for name in self._evidence.keys() - {profile.name for profile in profiles}:
            self._set(name, [*_OF_A_PROFILE, *[each for each in rules.FAMILIES if each.tally is None]], {})
            del self._evidence[name]
            self._versions.forget(name)
            self._home_is_stale = True
        for profile, settings in profiles.items():
            self._publish_profile(profile, settings, now)
        if self._home_is_stale and is_whole:
            self._publish_home()

    def _publish_profile(self, profile: Profile, settings: ProfileSettings | None, now: float) -> None:
        ledger, options, name = self._ledger, self._options, profile.name
        # Windows slide by the hour, which spares an idle home the work.
        hour, start = now // HOUR, now // HOUR * HOUR - options.window
        is_due = name not in self._evidence or abs(now - self._gathered_at.get(name, 0)) >= MINUTE
        if is_due and self._is_new("models", name, (hour, ledger.work.revision[name], ledger.usage.revision[name])):
            self._evidence[name], self._home_is_stale = gather(ledger, self._pricer, profile, start, now), True
            if sum(each.retries.trials for each in self._evidence[name].values()) > _MANY_SESSIONS:
                self._gathered_at[name] = now
            shown = combined([self._evidence[name]], partial(ledger.labels.shown, name, "model"))
            values = models.collect(models.PROFILE, shown, options.sample_floor)
            self._set(name, models.PROFILE_FAMILIES, values | models.collect_routes(shown, options.route_label))
        if self._is_new("faults", name, (hour, ledger.tools.revision[name])):
            self._set(name, faults.FAMILIES, faults.collect(ledger, name, now, options.zone, options.fault_signatures))
        if self._is_new("tools", name, (hour, ledger.sessions.revision[name], settings)):
            self._set(name, tool_use.GAUGES, tool_use.collect(ledger, name, settings, start))
        if self._is_new("rules", name, (hour, ledger.rules.revision[name], ledger.turns.revision[name])):
            values = rules.collect(ledger, name, options.rules, start, options.rule_sample_floor)
            self._set(name, [each for each in rules.FAMILIES if each.tally is None], values)
        # Ranking reads every session of the window.
        is_due = abs(now - self._ranked_at.get(name, 0)) >= MINUTE
        if is_due and self._is_new("conversations", name, (hour, ledger.sessions.revision[name], settings)):
            values = conversations.collect(ledger, self._pricer, profile, settings, start)
            self._set(name, conversations.FAMILIES, values)
            self._ranked_at[name] = now

    def _publish_home(self) -> None:
        floor, most = self._options.sample_floor, self._ledger.labels.limits["model"]
        home = combined(self._evidence.values())
        named = {*sorted(home, key=lambda model: (-home[model].retries.trials, model))[:most]}
        shown = combined([home], lambda model: model if model in named else OTHER)
        self._set(
            "",
            models.HOME_FAMILIES,
            models.collect(models.HOME, shown, floor) | models.collect_savings(home, floor, most),
        )
        self._home_is_stale = False
