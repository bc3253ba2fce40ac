"""The ledger, the config and the last poll's readings, as reports use them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from math import inf
from typing import TypeVar

from lens_exporter.analysis.agents import Agent, find_agents
from lens_exporter.analysis.gateways import serving_gateway
from lens_exporter.analysis.readings import profile_among
from lens_exporter.analysis.spend import Line, PricedUsage, Spend, totals_by
from lens_exporter.analysis.work import WorkSurvey
from lens_exporter.common.clock import DAY, HOUR, QUARTER, SKEW_SECONDS
from lens_exporter.ledger import Ledger
from lens_exporter.ledger.periods import Selection
from lens_exporter.ledger.sessions import Session
from lens_exporter.ledger.usage_sums import Dimension
from lens_exporter.model.profiles import DEFAULT_PROFILE, Profile
from lens_exporter.model.tallies import Source
from lens_exporter.reports.content import Content
from lens_exporter.reports.query import BadQuery, Query, unknown
from lens_exporter.reports.report import Report, Row, Table
from lens_exporter.reports.wording import Wording, listed
from lens_exporter.runtime.observed import Observed
from lens_exporter.sources.hermes.gateway import Gateway
from lens_exporter.sources.hermes.home import store_path

T = TypeVar("T")

_BATCH_ROWS = 500


class Context:
    """For one report, on one thread."""

    def __init__(
        self, ledger: Ledger, observed: Observed, now: float, *, with_content: bool, is_streamed: bool = False
    ) -> None:
        self._is_streamed = is_streamed
        self.ledger, self.observed, self.now = ledger, observed, now
        self.config, self.tariff, self.zone = observed.config, observed.tariff, observed.config.timezone
        ledger.owners.use_teams(self.config.team_list())
        self.wording = Wording(now, self.zone)
        self.readings = {each.profile.name: each for each in observed.readings}
        self.content = Content({name: each.profile.home for name, each in self.readings.items()}, is_on=with_content)

    @cached_property
    def profiles(self) -> list[str]:
        """Includes profiles that no longer exist, as their spend still counts."""
        imported = {name for name, source in self.ledger.profiles.imported() if source is not Source.KANBAN}
        return sorted({*self.readings, *(imported - self.new_names.keys())})

    @cached_property
    def new_names(self) -> dict[str, str]:
        """Of the profiles that were renamed, by their old names."""
        return self.ledger.renames.new_names()

    @cached_property
    def listed_rooms(self) -> list[tuple[str, str]]:
        return [room for each in self.readings.values() for room in each.settings.listed_rooms]

    @cached_property
    def rooms(self) -> dict[str, str]:
        return dict(room for each in self.readings.values() for room in each.settings.rooms)

    def profile(self, name: str) -> Profile:
        return profile_among(self.readings, name, self.observed.root)

    def gateway(self, name: str) -> Gateway | None:
        """The one that serves the profile, which another profile may have launched."""
        gateways = {each.profile: each.gateway for each in self.readings.values() if each.gateway}
        return serving_gateway(self.profile(name), gateways)

    def named_profiles(self, given: str | None, error: type[BadQuery] = BadQuery) -> list[str]:
        if given is None:
            return self.profiles
        return [_known("profile", self.new_names.get(given, given), self.profiles, error)]

    def select(self, query: Query, default_days: float) -> tuple[Selection, str]:
        """What the query selects, and a phrase that describes it, such as "in the last 7 days"."""
        start, end, label = query.period(self.now, self.zone, default_days)
        profiles = self.named_profiles(query.profile)
        source = None if query.source is None else _known("source", query.source, self.ledger.periods.sources())
        if query.profile:
            label += f" in the profile {profiles[0]}"
        if source:
            label += f" from {source}"
        return Selection(profiles, source, start, end), label

    def select_for_verdicts(self, query: Query) -> tuple[Selection, str]:
        """By default the reliability window, which the metrics slide by the hour."""
        window = self.config.verdict_window
        selection, label = self.select(query, window / DAY)
        return selection if query.has_period else selection._replace(start=self.now // HOUR * HOUR - window), label

    def for_links(self, query: Query, selection: Selection) -> Query:
        """The query with its period spelled out, as the page that a link opens may have another by default."""
        if query.days or query.start or query.month:
            return query
        days = round((min(selection.end, self.now) - selection.start) / DAY, 6)
        if days.is_integer() and selection.end <= self.now + SKEW_SECONDS:
            return query._replace(days=f"{days:.0f}")
        return query._replace(start=self.as_parameter(selection.start))

    def as_parameter(self, at: float) -> str:
        return datetime.fromtimestamp(at, self.zone).astimezone(self.zone).isoformat()

    @cached_property
    def priced(self) -> PricedUsage:
        profiles = [self.profile(DEFAULT_PROFILE), *(each.profile for each in self.readings.values())]
        return PricedUsage(self.ledger, self.tariff, profiles, self.zone)

    def usage(self, selection: Selection, *by: Dimension, sessions: Iterable[int] | None = None) -> list[Line]:
        """As exact as the window gauges: to the call within the last day, and to the quarter-hour before that."""
        booked, by_call = self._as_booked(selection)
        return self.priced.in_period(booked, by, by_call=by_call, sessions=sessions)

    def idle_spenders(self, selection: Selection) -> list[int]:
        """Sessions with `usage` in the period but no activity, as after a late bill. A list needs them to add up."""
        booked, by_call = self._as_booked(selection)
        return self.ledger.periods.idle_spenders(selection, booked, by_call=by_call)

    def sessions_by_source(self, selection: Selection) -> Counter[str]:
        return self.ledger.periods.sessions_by_source(selection, self.idle_spenders(selection))

    def _as_booked(self, selection: Selection) -> tuple[Selection, bool]:
        by_call = selection.start >= self.now - DAY
        return selection if by_call else self.quarters(selection), by_call

    def quarters(self, selection: Selection) -> Selection:
        """The same, rounded down to quarter-hours. A period that runs up to now keeps its end."""
        end = selection.end if selection.end > self.now else selection.end // QUARTER * QUARTER
        return selection._replace(start=selection.start // QUARTER * QUARTER, end=end)

    def sessions(self, ids: Iterable[int]) -> dict[int, Session]:
        return {each.id: each for each in self.ledger.sessions.get_all(ids)}

    def family(self, session: Session) -> dict[int, Session]:
        """The session, its continuations and their subagents."""
        return self.sessions(self.ledger.traces.family(session.id))

    def first_use(self, selection: Selection) -> float:
        return min((self.ledger.periods.first_use(name) or inf for name in selection.profiles), default=inf)

    def costs_of(self, sessions: Iterable[int]) -> dict[int, Spend]:
        return totals_by(self.priced.of_sessions(sessions, ["session"]), lambda line: line.session)

    def costs_in(self, selection: Selection, sessions: Iterable[int]) -> dict[int, Spend]:
        return totals_by(self.usage(selection, "session", sessions=sessions), lambda line: line.session)

    def family_costs(self, sessions: Iterable[int]) -> dict[int, Spend]:
        """With subagents and continuations, as on each one's page. Sessions that have neither are left out."""
        parents = self.ledger.session_list.parents_within(sessions)
        waiting = Counter(parents.values())  # the children that are not added yet
        costs = self.costs_of({*parents, *waiting})
        complete = [child for child in parents if child not in waiting]
        for child in complete:
            parent = parents[child]
            costs[parent] = costs[parent].plus(costs[child])
            waiting[parent] -= 1
            if not waiting[parent] and parent in parents:
                complete.append(parent)
        return {parent: costs[parent] for parent in waiting}

    def survey(self, name: str) -> tuple[list[Agent], WorkSurvey]:
        readings = self.readings[name]
        now = readings.work_time(self.now)
        agents = find_agents(self.ledger, name, readings.waits, now)
        return agents, WorkSurvey(self.ledger, self.tariff, readings.profile, agents, now)

    def fill(self, table: Table, items: Sequence[T], rows_of: Callable[[Sequence[T]], Sequence[Row]]) -> Table:
        """Gives the table a row for each item. A streamed download holds only one batch of them at a time."""
        first = _BATCH_ROWS if self._is_streamed else len(items)
        table.rows = rows_of(items[:first])
        table.later_rows = (rows_of(items[at : at + _BATCH_ROWS]) for at in range(first, len(items), _BATCH_ROWS))
        return table

    def report(
        self,
        name: str,
        title: str,
        summary: str,
        sections: Iterable[Table],
        selection: Selection | None = None,
        *,
        csv: str | None = None,
        notes: Iterable[str] = (),
    ) -> Report:
        listed_sections = [*sections]  # first, as making them may find that content cannot be read
        every_note = [*notes, *self.gaps(selection), *self.content.problems]
        return Report(name, title, summary, listed_sections, self.now, self.zone, every_note, selection, csv)

    def failures(self) -> Iterable[str]:
        """A sentence for each collector that fails, even if its alert is turned off."""
        for profile, collectors in self.observed.health.items():
            whose = f" of profile {profile}" if profile else ""
            for name, health in collectors.items():
                if health.error and (name == "home" or not self._is_home_lost(profile)):
                    yield f"The {name} collector{whose} fails: {health.error}"

    def is_importing(self, profiles: Iterable[str]) -> bool:
        """Whether some of these profiles' history has yet to be read for the first time."""
        return not self.readings or any(
            (name, Source.STORE) not in self.ledger.profiles.imported()
            and os.path.exists(store_path(self.profile(name).home))  # noqa: PTH110 (pathlib's can raise)
            for name in profiles
        )

    def _is_home_lost(self, profile: str) -> bool:
        """Only a home under `homes` has its health under its own name."""
        health = self.observed.health.get(profile.partition(".")[0], {}).get("home") if profile else None
        return bool(health and health.error)

    def _is_unreadable(self, profile: str) -> bool:
        """Its store, or its whole home, which may have been missing from the start."""
        if self._is_home_lost(profile):
            return True
        return profile in self.readings and not self.readings[profile].is_store_current

    def gaps(self, selection: Selection | None = None) -> Iterable[str]:
        """Sentences on what the figures lack."""
        profiles = selection.profiles if selection else self.profiles
        down = [name for name in profiles if self._is_unreadable(name)]
        if self.is_importing([name for name in profiles if name not in down]):
            yield "Not all of Hermes's history has been read, so the figures are not whole yet."
        if down:
            yield f"The store cannot be read now in {listed(down)}, so recent work is missing."
        if selection and self.now - self.config.retention > max(selection.start, self.first_use(selection)):
            days = self.config.retention / DAY
            yield f"Turns, tool calls and errors are kept for {days:.0f} days. Tokens and cost are kept for good."


def _known(what: str, given: str, known: list[str], error: type[BadQuery] = BadQuery) -> str:
    if given in known:
        return given
    if found := next((name for name in known if name.lower() == given.strip().lower()), None):
        return found
    raise unknown(what, given, known, error)
