"""Keys that Hermes has marked as used up or dead. Profiles that share one fire one alert."""

from collections.abc import Callable

from lens_exporter.alerts.alert import Alert, Severity, Threshold, switch
from lens_exporter.alerts.metrics import Metrics, Series
from lens_exporter.alerts.phrases import HERMES
from lens_exporter.alerts.text import Choice, Lookup, Text

TITLE = "Credential pools"
_POOL_PAGE = "/accounts/{provider:url}/local?about={profile:url}"

_NO_KEY, _DEAD_KEY, _RESTING_KEY = switch("pool_no_key"), switch("pool_dead_key"), switch("pool_resting_key")

_PROBLEM, _POOL = "lens_pool_problem_profiles", "profile provider"
_ADD_KEY = f"`{HERMES} auth add {{provider:argument}}`"
_SHARED = Choice("value", {"1": ""}, " This affects {value:count} profiles.")
_RESET = Lookup(
    "lens_pool_reset_timestamp_seconds", _POOL, " Hermes tries again in {value:duration}.", is_future_time=True
)
_CAUSES = {
    **dict.fromkeys(("401", "403"), " The provider refused the last one (HTTP {value:count})."),
    "402": " The credit has run out (HTTP 402).",
    "429": " A quota or rate limit was reached (HTTP 429).",
}
_CAUSE = Lookup(
    "lens_pool_last_error_code", _POOL, Choice("value", _CAUSES, " The last failed with HTTP {value:count}.")
)


def _expr(problem: str, threshold: Threshold) -> str:
    return f'{_PROBLEM}{{problem="{problem}"}} {threshold.is_on("provider", "problem")}'


def _condition(problem: str, threshold: Threshold) -> Callable[[Metrics], list[Series]]:
    return lambda metrics: metrics.switched_on(threshold.key, metrics.series(_PROBLEM, problem=problem))


ALERTS = [
    Alert(
        name="LensPoolNoKey",
        thresholds=[_NO_KEY],
        expr=_expr("no_key", _NO_KEY),
        condition=_condition("no_key", _NO_KEY),
        wait="6m",  # Hermes rests a key for 5 minutes after one refusal, which a renewed login often cures
        keep="1m",
        holds_while_unseen=True,
        muted_by={"LensMessagesUnanswered": "profile"},
        subject="{provider}",
        summary=Text(
            "Profile {profile}: no working key is left for {provider}, so its calls fail or go to a fallback."
            "{cause}{reset}{shared}",
            cause=_CAUSE,
            reset=_RESET,
            shared=_SHARED,
        ),
        action=Lookup(
            "lens_pool_keys",
            _POOL,
            f"Add a key with {_ADD_KEY}, or add credit and run `{HERMES} auth reset {{provider:argument}}`.",
            otherwise=f"Log in again, or add a key, with {_ADD_KEY}.",
            labels={"status": "exhausted"},
        ),
        over="Profile {profile}: {provider} is no longer reported to be without a key.",
        page=_POOL_PAGE,
        meaning="Hermes has marked every key of a provider as used up or dead, and no call has worked since.",
        runbook="""
        - **Look:** `hermes -p PROFILE auth list` shows each key's state.
        - **Stop:** wait for the reset, or add a key with `hermes -p PROFILE auth add PROVIDER`. After adding credit,
          `auth reset PROVIDER` makes Hermes try at once. Do it in each profile that has the key.
        """,
    ),
    Alert(
        name="LensPoolKeyDead",
        thresholds=[_DEAD_KEY],
        expr=_expr("dead_key", _DEAD_KEY),
        condition=_condition("dead_key", _DEAD_KEY),
        wait="6m",
        muted_by={"LensPoolNoKey": "provider"},
        subject="{provider}",
        summary=Text(
            "Profile {profile}: a key or login for {provider} was revoked, and Hermes will not try it again. "
            "Another is still in use.{shared}",
            shared=_SHARED,
        ),
        action=f"Replace it with {_ADD_KEY}. `{HERMES} auth list` shows which it is.",
        over="Profile {profile}: the dead key for {provider} is no longer reported.",
        page=_POOL_PAGE,
        meaning="In the last 7 days, Hermes marked one of a provider's keys as dead.",
        runbook="""
        - **Look:** `hermes -p PROFILE auth list`.
        - **Stop:** log in again with `hermes -p PROFILE auth add PROVIDER`, and drop the dead one with `auth remove`.
        """,
    ),
    Alert(
        name="LensPoolKeyResting",
        severity=Severity.INFO,
        is_advisory=True,
        thresholds=[_RESTING_KEY],
        expr=_expr("resting_key", _RESTING_KEY),
        condition=_condition("resting_key", _RESTING_KEY),
        wait="6m",
        muted_by={"LensPoolNoKey": "provider"},
        subject="{provider}",
        summary=Text(
            "Profile {profile}: a key for {provider} is resting, and calls still work.{cause}{reset}",
            cause=_CAUSE,
            reset=_RESET,
        ),
        action=f"Nothing, unless it happens often. `{HERMES} auth list` shows which it is.",
        over="Profile {profile}: the key for {provider} is no longer resting.",
        page=_POOL_PAGE,
        meaning="Hermes has marked a key as used up until its reset, and another still works.",
        runbook="""
        - **Look:** `hermes -p PROFILE auth list`.
        - **Stop:** it ends at the reset.
        """,
    ),
]
