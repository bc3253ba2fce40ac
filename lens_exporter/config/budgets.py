"""The budgets of one period, as the config gives them."""

from collections.abc import Iterable
from contextlib import suppress
from math import inf
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from lens_exporter.analysis.budgets import Budget, Scope
from lens_exporter.config.section import Section, refuse_thousands_dot


def usd_amount(value: object) -> float:
    if isinstance(value, dict):
        raise ValueError("only `profiles` and `teams` hold further keys here; a day's budgets go under `daily_budgets`")
    refuse_thousands_dot(value)
    with suppress(ValueError):
        if 0 < (amount := float(str(value))) < inf:
            return amount
    # Between braces, YAML reads 1,500 as 1 and then a key 500 with no value.
    found = "it has no amount" if value is None else f"{value!r} is not an amount"
    raise ValueError(f"{found}; write US dollars above 0 with no sign or comma, as in 1500 or 7.50")


Usd = Annotated[float, BeforeValidator(usd_amount)]


class Budgets(Section):
    """US dollars by name. Each key but `profiles` and `teams` is `all` or the name of a provider."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Usd] = Field(init=False)
    profiles: dict[str, Usd] = Field(default={})
    teams: dict[str, Usd] = Field(default={})

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len(self.limits("")) < len(self.__pydantic_extra__) + len(self.profiles) + len(self.teams):
            raise ValueError("a name is repeated in another case")
        return self

    def limits(self, period: str, team_names: Iterable[str] = ()) -> dict[Budget, float]:
        """A team's budget gets the name as `team_names` spells it, so that it agrees with the `team` label."""
        limits = {}
        for name, usd in self.__pydantic_extra__.items():
            scope = Scope.ALL if name.lower() == "all" else Scope.PROVIDER
            limits[Budget(scope, name.lower(), period)] = usd
        for name, usd in self.profiles.items():
            limits[Budget(Scope.PROFILE, name.lower(), period)] = usd
        spellings = {name.lower(): name for name in team_names}
        for name, usd in self.teams.items():
            limits[Budget(Scope.TEAM, spellings.get(name.lower(), name.lower()), period)] = usd
        return limits


class FleetBudgets(Budgets):
    @model_validator(mode="after")
    def _has_no_profiles_or_teams(self) -> Self:
        if self.profiles or self.teams:
            whose = "a profile's" if self.profiles else "a team's"
            raise ValueError(f"a fleet's budget is for `all` or for a provider; {whose} goes under `budgets`")
        return self
