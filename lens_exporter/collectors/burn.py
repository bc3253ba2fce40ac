"""A whole profile's recent use, as the alerts on it need it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from lens_exporter.analysis.burn import Burn, Measure, profile_runaway
from lens_exporter.analysis.spend import total, totals_by
from lens_exporter.collectors.collector import Collector
from lens_exporter.collectors.family import NONZERO, WHOLE, Sample
from lens_exporter.collectors.home import Home
from lens_exporter.common.clock import DAY, HOUR
from lens_exporter.ledger.changes import Topic
from lens_exporter.model.tallies import Early
from lens_exporter.model.usage import Billing

collector = Collector("Recent use")

RUNAWAY = collector.gauge(
    "lens_profile_runaway_ratio",
    "measure",
    "The last hour's use over `profile_hourly_MEASURE`. 0 if the last 10 minutes ran at under half of that pace, or "
    "if one runaway session explains it.",
    lean=NONZERO,
)
DAILY = collector.gauge(
    "lens_profile_daily_threshold_ratio", "", "The last 24 hours' cash over `profile_daily_cost_usd`.", lean=NONZERO
)
CASH = collector.gauge(
    "lens_profile_recent_cost_usd", "window", "Cash in the last `1h` or `24h`, over all models.", lean=NONZERO
)
LEADER = collector.gauge(
    "lens_leading_spender_share_ratio",
    "window measure source cron_job board kanban_task",
    "The job or source that used most in the last `1h`, with its share. For `24h`, only cash past its threshold, "
    "and the share can be a minute old or 0.01 out. For `kanban`, it names the open task that used most.",
    lean=WHOLE,
)
UNPRICED = collector.gauge(
    "lens_hourly_unpriced_tokens", "model", "Tokens in the last hour whose billing is `unpriced`.", lean=WHOLE
)
NO_LONGER_FREE = collector.gauge(
    "lens_newly_charged_cost_usd",
    "model provider",
    "The last 24 hours' cash on a model that until then had been free, in all its use of 30 days.",
    lean=WHOLE,
)


@collector.for_each_profile(
    lambda home, profile: (home.usage(profile), home.changes(profile, Topic.SESSIONS), home.boards(profile)),
    after_import=Early.USAGE,
)
def collect(home: Home, profile: str) -> Iterator[Sample]:
    ledger, tariff, whose, now = home.ledger, home.tariff, home.profile(profile), home.now
    thresholds = home.thresholds(profile)
    hour = Burn(ledger, tariff, whose, HOUR, now)
    for measure, ratio in profile_runaway(ledger, tariff, whose, hour, thresholds, now).items():
        yield RUNAWAY.sample(ratio, measure=measure)
    yield CASH.sample(hour.total.cash or 0, window="1h")
    yield from _leaders(home, profile, hour, "1h", Measure)

    cash_of_day = total(home.window_sums(profile)["24h"]).cash or 0
    yield CASH.sample(cash_of_day, window="24h")
    if limit := thresholds.get("profile_daily_cost_usd"):
        yield DAILY.sample(cash_of_day / limit)
        if cash_of_day >= limit:
            yield from _leaders(home, profile, home.burn_of_day(profile, cash_of_day), "24h", [Measure.COST])
    yield from _unpriced(home, profile)
    yield from _no_longer_free(home, profile)


def _leaders(home: Home, profile: str, burn: Burn, window: str, measures: Iterable[Measure]) -> Iterator[Sample]:
    by_spender = burn.by_spender
    for measure in measures:
        if whole := measure.of(burn.total):
            used, leader = max((measure.of(spend), spender) for spender, spend in by_spender.items())
            source, board, task = home.shown(profile)("source", leader.source), "", ""
            if leader.source == "kanban":
                source, (board, task) = leader.source, _leading_task(home, profile, burn, measure)
            who = {"source": source, "cron_job": leader.cron_job, "board": board, "kanban_task": task}
            yield LEADER.sample(used / whole, window=window, measure=measure, **who)


def _leading_task(home: Home, profile: str, burn: Burn, measure: Measure) -> tuple[str, str]:
    """With its board first. Only one that can still spend."""
    by_task = burn.by_kanban_task()
    found = [
        (measure.of(by_task[task.id]), board.name, task.id)
        for board in home.boards(profile)
        for task in board.open_tasks
        if task.id in by_task and task.status != "blocked"
    ]
    return max(found, default=(0, "", ""))[1:]


def _unpriced(home: Home, profile: str) -> Iterator[Sample]:
    lines = [line for line in home.window_sums(profile)["1h"] if line.billing is Billing.UNPRICED]
    for model, spend in totals_by(lines, lambda line: home.shown(profile)("model", line.model)).items():
        yield UNPRICED.sample(spend.tokens, model=model)


def _no_longer_free(home: Home, profile: str) -> Iterator[Sample]:
    sums, shown = home.window_sums(profile), home.shown(profile)
    day, month = (totals_by(sums[window], lambda line: (line.model, line.provider)) for window in ("24h", "30d"))
    charged: dict[tuple[str, str], float] = defaultdict(float)
    for (model, provider), spend in day.items():
        is_all_recent = spend.cash and (month[model, provider].cash or 0) - spend.cash < 1e-9
        if is_all_recent and home.ledger.usage.was_free_at_first(profile, model, provider, home.now - 30 * DAY):
            charged[shown("model", model), shown("provider", provider)] += spend.cash or 0
    for (model, provider), usd in charged.items():
        yield NO_LONGER_FREE.sample(usd, model=model, provider=provider)
