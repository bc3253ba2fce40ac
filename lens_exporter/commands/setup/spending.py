"""The monthly budget, and thresholds that fit the last 30 days."""

import click

from lens_exporter.analysis.burn import Measure
from lens_exporter.analysis.fitting import alert_days, fitting_limit
from lens_exporter.analysis.replay import Episode, Replay, Window
from lens_exporter.commands.reporting import polled
from lens_exporter.commands.setup.dialogue import Dialogue
from lens_exporter.commands.setup.draft import Draft
from lens_exporter.config.budgets import usd_amount
from lens_exporter.config.thresholds import Thresholds
from lens_exporter.reports.wording import counted, tokens, usd

_DAYS = 30
_DAYS_FOR_EACH_ALERT = 14  # an alert on one day in so many may well be a true runaway
_WHOSE = {
    Window.SESSION_HOUR: "a session in an hour",
    Window.PROFILE_HOUR: "a profile in an hour",
    Window.PROFILE_DAY: "a profile in a day",
}
_UNITS = {
    Measure.COST: "in cash",
    Measure.LIST_PRICE: "at list price",
    Measure.FRESH_TOKENS: "uncached tokens",
    Measure.TOKENS: "tokens",
}
# A session's come first, as a profile's hourly ones follow them.
_LIMITS = {
    window.key(measure): (window, measure)
    for window in Window
    for measure in Measure
    if window.key(measure) in Thresholds.model_fields
}


def budget_amount(text: str) -> str:
    """As the config will have it; empty for none."""
    if text.strip().lower() in ("none", "no", "off"):
        return ""
    return f"{usd_amount(text.strip().removeprefix('$')):.12g}"


def choose_budget(dialogue: Dialogue, draft: Draft, amount: str | None) -> None:
    budgets = draft.config.budgets.model_extra or {}
    key = next((name for name in budgets if name.lower() == "all"), "all")
    if amount is None and key not in budgets:
        amount = dialogue.ask("A monthly budget, in US dollars of cash (Enter for none)", budget_amount)
    if amount and float(amount) != budgets.get(key):
        draft.set(f"budgets.{key}", amount)


def look_back(draft: Draft) -> Replay | None:
    """None, with the reason said, if there is no past to try limits on."""
    with polled(draft.shared, config=draft.config) as context:
        if gaps := [*context.gaps()]:
            click.echo(f"{gaps[0]} Run this again later, to try the spending thresholds on the last {_DAYS} days.")
            return None
        replay = Replay(context.ledger, context.priced, context.profiles, context.now, _DAYS)
    if not replay.days:
        click.echo(
            f"Hermes has used nothing in {_DAYS} days. Run this again in a week, to fit the spending thresholds."
        )
        return None
    return replay


def days_of_runaways(replay: Replay) -> int:
    """On so many days a limit may be passed, and still fit."""
    return max(1, replay.days // _DAYS_FOR_EACH_ALERT)


def period(replay: Replay) -> str:
    return "the last day" if replay.days == 1 else f"the last {replay.days} days"


def written(key: str, value: float) -> str:
    """As the config will have it."""
    return f"{value / 1e6:.12g}M" if key.endswith("tokens") else f"{value:.12g}"


def fit_thresholds(dialogue: Dialogue, draft: Draft, replay: Replay, is_wanted: bool | None) -> None:
    """A threshold that the config sets is the user's choice, and stays."""
    thresholds, profiles = draft.config.thresholds, [profile.name for profile in draft.homes.profiles]
    if not (episodes := replay.episodes(thresholds.of_profile)):
        click.echo(f"In {period(replay)}, no spending threshold would have been passed.")
        return
    click.echo(f"\nIn {period(replay)}, these spending thresholds would have been passed:")
    _show(episodes, thresholds)

    fitted = _fitted(replay, thresholds, profiles, days_of_runaways(replay))
    if not fitted:
        click.echo("They stay: each is passed seldom, or is set in your config.")
        return
    click.echo("These would fit your use:")
    for key, value in fitted.items():
        click.echo(f"  {described(key, value)}")
    remaining = replay.episodes(thresholds.model_copy(update=fitted).of_profile)
    click.echo(f"With them, a threshold would have been passed {_how_often(remaining)}.")
    if is_wanted or (is_wanted is None and dialogue.confirm("Use them?")):
        for key, value in fitted.items():
            draft.set(f"thresholds.{key}", written(key, value))
    elif is_wanted is None and not dialogue.can_ask:
        click.echo("To use them, run this again with --fit-thresholds.")


def _fitted(replay: Replay, thresholds: Thresholds, profiles: list[str], most_days: int) -> dict[str, float]:
    fitted: dict[str, float] = {}
    for key in _LIMITS:
        so_far = thresholds.model_copy(update=fitted)
        limit = so_far.of_profile("").get(key)
        affected = [name for name in profiles if not _has_own(thresholds, name, key)]
        # A general setting would also replace a limit that follows another of a profile's own.
        is_shared = all(so_far.of_profile(name).get(key) == limit for name in affected)
        if limit is None or key in thresholds.model_fields_set or not is_shared:
            continue
        if better := fitting_limit(replay, key, limit, affected, most_days):
            fitted[key] = better
    return fitted


def _has_own(thresholds: Thresholds, profile: str, key: str) -> bool:
    section = thresholds.profiles.get(profile)
    return section is not None and key in section.model_fields_set


def _show(episodes: list[Episode], thresholds: Thresholds) -> None:
    general = thresholds.of_profile("")
    for key, (_, measure) in _LIMITS.items():
        if passed := [each for each in episodes if key in each.peaks]:
            profiles = {each.profile for each in passed}
            is_general = all(thresholds.of_profile(name)[key] == general.get(key) for name in profiles)
            limit = described(key, general[key]) if is_general else f"{key}, which differs by profile"
            peak = _amount(measure, max(each.peaks[key] for each in passed))
            click.echo(f"  {limit}: {_how_often(passed)}. The most was {peak}.")


def _how_often(episodes: list[Episode]) -> str:
    if not episodes:
        return "on no day"
    return f"{counted(len(episodes), 'time')}, on {counted(alert_days(episodes), 'day')}"


def described(key: str, value: float) -> str:
    window, measure = next((each, measure) for each in Window for measure in Measure if each.key(measure) == key)
    return f"{_amount(measure, value)} {_UNITS[measure]} by {_WHOSE[window]}"


def _amount(measure: Measure, value: float) -> str:
    return usd(value) if measure in (Measure.COST, Measure.LIST_PRICE) else tokens(value)
