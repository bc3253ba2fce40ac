"""The keys of the config file."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lens_exporter.analysis.billing import RoutePattern, Tariff, matches_glob
from lens_exporter.analysis.budgets import Budget
from lens_exporter.common.clock import DAY
from lens_exporter.common.durations import parse_duration
from lens_exporter.config.brake import Brake
from lens_exporter.config.budgets import Budgets, FleetBudgets
from lens_exporter.config.homes import Homes
from lens_exporter.config.notify import Notify
from lens_exporter.config.pages import Pages
from lens_exporter.config.reliability import Reliability, RouteLabel
from lens_exporter.config.rules import ExportedRules
from lens_exporter.config.section import Glob, Section
from lens_exporter.config.teams import Teams
from lens_exporter.config.thresholds import Thresholds
from lens_exporter.config.vendors import Vendors
from lens_exporter.config.zones import Zone
from lens_exporter.model.owners import NO_TEAM, Team
from lens_exporter.model.usage import Rates
from lens_exporter.rules.model import Rule
from lens_exporter.rules.yaml_form import Rules
from lens_exporter.sources.hermes.homes import Place


def _retention(value: object) -> float:
    if (seconds := parse_duration(value)) < 2 * DAY:
        raise ValueError("it must be at least 2d")
    return seconds


Rate = Annotated[float, Field(ge=0, le=100_000, allow_inf_nan=False)]
Limit = Annotated[int, Field(ge=1, le=10_000)]


class Routes(Section):
    never_blank = RoutePattern._fields  # a blank pattern must not come to mean all

    profile: Glob = "*"
    provider: Glob = "*"
    model: Glob = "*"

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.model_fields_set & {"profile", "provider", "model"}:
            raise ValueError('name a model, a provider or a profile; for every route, write model: "*"')
        return self

    def pattern(self) -> RoutePattern:
        return RoutePattern(self.profile, self.provider, self.model)


class Price(Routes):
    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None

    def rates(self) -> Rates:
        cache_read = self.input if self.cache_read is None else self.cache_read
        cache_write = self.input if self.cache_write is None else self.cache_write
        return Rates(self.input, cache_read, cache_write, self.output)


class LabelLimits(Section):
    model: Limit = 50
    provider: Limit = 20
    source: Limit = 20
    task: Limit = 20
    project: Limit = 50
    tool: Limit = 100
    group: Limit = 30
    skill: Limit = 50
    cron_job: Limit = 200


class Config(Section):
    host_id: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    homes: Homes = {}
    timezone: Zone | None = None
    log_timezone: Zone | None = None
    retention: Annotated[float, BeforeValidator(_retention)] = 90 * DAY
    prices: list[Price] = []
    subscriptions: list[Routes] = []
    preset: Annotated[Literal["full", "lean"], BeforeValidator(lambda value: str(value).lower())] = "full"
    label_limits: LabelLimits = LabelLimits()
    thresholds: Thresholds = Thresholds()
    brake: Brake = Brake()
    notify: Notify = Notify()
    teams: Teams = {}
    budgets: Budgets = Budgets()
    daily_budgets: Budgets = Budgets()
    fleet_budgets: FleetBudgets = FleetBudgets()
    daily_fleet_budgets: FleetBudgets = FleetBudgets()
    vendors: Vendors = Vendors()
    reliability: Reliability = Reliability()
    route_labels: list[RouteLabel] = []
    fault_signatures: bool = False
    pages: Pages = Pages()
    rules: Rules = ()
    rules_file: ExportedRules = ()

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        return self.rules + self.rules_file

    @property
    def verdict_window(self) -> float:
        """How far back verdicts on models look. It cannot exceed the time for which the ledger keeps turns."""
        return min(self.reliability.window, self.retention)

    def home_places(self) -> list[Place]:
        return [entry.place(name) for name, entry in self.homes.items()]

    def route_label(self, model: str) -> str | None:
        return next((each.label for each in self.route_labels if matches_glob(model, each.model)), None)

    @property
    def team_names(self) -> list[str]:
        return [*self.teams, NO_TEAM] if self.teams else []

    def team_list(self) -> list[Team]:
        return [members.team(name) for name, members in self.teams.items()]

    def budget_limits(self) -> dict[Budget, float]:
        return self.budgets.limits("month", self.team_names) | self.daily_budgets.limits("day", self.team_names)

    def fleet_budget_limits(self) -> dict[Budget, float]:
        return self.fleet_budgets.limits("month") | self.daily_fleet_budgets.limits("day")

    def tariff(self) -> Tariff:
        prices = [(price.pattern(), price.rates()) for price in self.prices]
        subscriptions = [routes.pattern() for routes in self.subscriptions]
        return Tariff(prices, subscriptions, [RoutePattern(glob) for glob in self.vendors.anthropic_cash_profiles])
