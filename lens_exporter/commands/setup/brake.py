"""Offer the brake, with what it would have stopped. It is turned on only by a plain yes, and never by --yes."""

from collections.abc import Callable

import click

from lens_exporter import brake_plugin
from lens_exporter.alerts.alert import Kind
from lens_exporter.analysis.burn import Measure
from lens_exporter.analysis.fitting import fitting_limit
from lens_exporter.analysis.replay import Episode, Limits, Replay, Window
from lens_exporter.brake import words
from lens_exporter.commands.install import IN_A_CONTAINER, change_profile
from lens_exporter.commands.plugin_files import brake_for
from lens_exporter.commands.setup.dialogue import Dialogue
from lens_exporter.commands.setup.draft import Draft
from lens_exporter.commands.setup.spending import days_of_runaways, described, period, written
from lens_exporter.config.thresholds import PARSERS
from lens_exporter.model.names import short_id
from lens_exporter.model.profiles import Profile
from lens_exporter.reports.wording import counted, one_line
from lens_exporter.sources.hermes.brake import InstalledBrake

ON, DRY_RUN, NO = MODES = "on", "dry-run", "no"

# For a session's hour and a profile's day: well above the alerts, as a stop costs more than a message.
_LEAST_LIMITS = {Measure.COST: (5, 20), Measure.LIST_PRICE: (25, 100), Measure.FRESH_TOKENS: (25e6, 100e6)}
_WINDOWS = Window.SESSION_HOUR, Window.PROFILE_DAY
_MOST_SHOWN = 5


def brake_mode(text: str) -> str:
    answer = text.strip().lower()
    for mode, others in ((ON, ("y", "yes")), (DRY_RUN, ("dry", "dry run", "dry_run")), (NO, ("n",))):
        if answer == mode or answer in others:
            return mode
    raise ValueError(f"{text!r} is none of {', '.join(MODES)}. To turn it off, take `brake` out of the config")


def offer_brake(dialogue: Dialogue, draft: Draft, replay: Replay | None, mode: str | None) -> bool:
    """True if the plugin is to be installed. Limits that the config has are the user's, and stay."""
    if mode == NO:
        return False
    if draft.config.brake.is_on:
        click.echo("\nThe brake has limits in your config.")
        _show_own_stops(draft, replay)
    else:
        limits = _suggested(draft, replay)
        click.echo("\nThe brake is a plugin for Hermes that stops a runaway while you sleep. It could stop at:")
        click.echo("\n".join(f"  {described(key, value)}" for key, value in limits.items()))
        _show_stops(draft, replay, lambda _: limits)
        if mode is None and dialogue.can_ask:
            mode = dialogue.ask("Turn the brake on? yes, no, or dry-run to only report", brake_mode, NO)
        elif mode is None:
            click.echo("To use it, run this again with --brake on, or --brake dry-run to only report.")
        if mode not in (ON, DRY_RUN):
            return False
        _choose_limits(dialogue, draft, replay, limits)

    if mode and draft.config.brake.is_on and draft.config.brake.dry_run != (mode == DRY_RUN):
        draft.set("brake.dry_run", str(mode == DRY_RUN).lower())
    if not _lacking_plugin(draft):
        return False
    if mode == ON or (dialogue.can_ask and dialogue.confirm("Its plugin is missing. Install it?")):
        return True
    dialogue.leave("The brake's limits stop nothing without its plugin. Run this again with --brake on.")
    return False


def install_brake(dialogue: Dialogue, draft: Draft) -> None:
    state_dir, lacking = draft.shared.state_dir(), _lacking_plugin(draft)
    if done := [profile for profile in lacking if change_profile(brake_for(state_dir), profile)]:
        dialogue.leave(
            "Enable the brake, and then restart the gateway and any open chat. Until then it stops nothing:",
            *(f"     {draft.homes.hermes_for(profile)} plugins enable {brake_plugin.NAME}" for profile in done),
            "  If Hermes asks whether it may replace built-in tools, answer no.",
            f"  The plugin reads {state_dir}",
            f"  {IN_A_CONTAINER}",
        )
    if len(done) < len(lacking):
        dialogue.leave("The brake's plugin is not in every profile. Mend the error above, and run this again.")


def _lacking_plugin(draft: Draft) -> list[Profile]:
    brake = draft.config.brake

    def lacks(profile: Profile) -> bool:
        settings = InstalledBrake(profile.home).settings()
        return not (settings and settings.reads(draft.shared.state_dir()))

    present = [profile for home in draft.homes.homes if not home.error for profile in home.profiles]
    return [profile for profile in present if brake.must_stop(profile.name, {*brake.cron_jobs}) and lacks(profile)]


def _suggested(draft: Draft, replay: Replay | None) -> dict[str, float]:
    """In the measures that see this user's work: a limit in cash never stops a subscription."""
    used = replay.measures if replay else set()
    measures: list[Measure] = [each for each in (Measure.COST, Measure.LIST_PRICE) if each in used]
    if not measures:
        measures = [Measure.FRESH_TOKENS if used else Measure.COST]
    thresholds, limits = draft.config.thresholds.of_profile(""), {}
    profiles = [profile.name for profile in draft.homes.profiles]
    for measure in measures:
        for window, usual in zip(_WINDOWS, _LEAST_LIMITS[measure], strict=True):
            key = window.key(measure)
            least = max(usual, thresholds.get(key, 0))
            fitted = replay and fitting_limit(replay, key, least, profiles, days_of_runaways(replay))
            limits[key] = fitted or least
    return limits


def _choose_limits(dialogue: Dialogue, draft: Draft, replay: Replay | None, suggested: dict[str, float]) -> None:
    for key, value in suggested.items():
        suggestion = written(key, value)
        answer = dialogue.ask(f"  {key}, or off", _limit, suggestion) if dialogue.can_ask else suggestion
        if answer and PARSERS[Kind.NUMBER](answer):
            draft.set(f"brake.{key}", answer)
    if not draft.config.brake.is_on:
        click.echo("With no limit, the brake stays off.")
    elif draft.config.brake.of_profile("") != suggested:
        _show_own_stops(draft, replay)


def _limit(text: str) -> str:
    PARSERS[Kind.NUMBER](text.removeprefix("$"))
    return text.removeprefix("$")


def _show_own_stops(draft: Draft, replay: Replay | None) -> None:
    brake = draft.config.brake
    keys = {key for profile in draft.homes.profiles for key in brake.of_profile(profile.name)}
    replayed = {window.key(measure) for window in _WINDOWS for measure in Measure}
    if keys & replayed:
        _show_stops(draft, replay, brake.of_profile)
    if replay and (keys - replayed or brake.cron_jobs):
        click.echo(
            "Limits on loops, cron jobs and budgets cannot be tried on the past. `dry_run` tries them from now on."
        )


def _show_stops(draft: Draft, replay: Replay | None, limits_of: Callable[[str], Limits]) -> None:
    if replay is None:
        return
    if not (stops := replay.stops(limits_of, draft.config.timezone)):
        click.echo(f"In {period(replay)}, it would have stopped nothing.")
        return
    click.echo(f"In {period(replay)}, it would have stopped work {counted(len(stops), 'time')}:")
    if len(stops) > _MOST_SHOWN:
        click.echo(f"  {len(stops) - _MOST_SHOWN} earlier, and then")
    for stop in stops[-_MOST_SHOWN:]:
        click.echo(f"  {words.moment(stop.start, draft.config.timezone)}: {one_line(_stopped(stop, replay))}")


def _stopped(stop: Episode, replay: Replay) -> str:
    used = words.amount(*next(iter(stop.peaks.items())))
    if stop.session is None:
        return f"profile {stop.profile}, which went on to use {used} that day"
    session = replay.sessions[stop.session]
    who = f"a run of cron job {session.cron_job}" if session.cron_job else f"session {short_id(session.key.hermes_id)}"
    return f"{who} of profile {stop.profile}, which went on to use {used} in an hour"
