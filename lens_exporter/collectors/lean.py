"""The `lean` preset: what the alerts and the Overview need, for plans that limit series."""

from collections import defaultdict

from lens_exporter.collectors.family import Family, Samples

# Served with these labels only, beside `profile`. The others are summed away.
_NARROWED = {
    "lens_tokens_total": ("billing", "lane"),
    "lens_model_calls_total": ("provider",),
    "lens_cost_usd_total": ("model",),
    "lens_list_price_usd_total": ("billing",),
    "lens_window_cost_usd": ("model", "window"),
    "lens_window_list_price_usd": ("billing", "window"),
    "lens_window_tokens": ("lane", "window"),
    "lens_api_errors_total": ("provider",),
    "lens_exporter_skipped_rows_total": (),
    "lens_exporter_unread_log_lines_total": (),
    "lens_session_tokens": ("session",),
}
# Served without their zeros, which are the states that do not hold.
_STATES = {
    "lens_agent_state",
    "lens_profile_activity",
    "lens_gateway_state",
    "lens_vendor_status",
    "lens_budget_state",
    "lens_compression_distress_sessions",
}
_WHOLE = {
    f"lens_{name}"
    for name in """
    alert_threshold profile_info profile_schema_unknown plugin_info plugin_outdated running_sessions
    session_wait_start_timestamp_seconds tool_calls_total tool_failures_total tool_start_timestamp_seconds

    session_info session_flagged session_last_activity_timestamp_seconds
    session_hourly_cost_usd session_hourly_list_price_usd session_hourly_tokens
    active_turn_cost_usd active_turn_tool_calls active_turn_repeated_calls

    gateway_up platform_up platform_info cron_job_info cron_job_enabled cron_job_overdue cron_job_failure_streak
    cron_job_last_delivery_failed cron_job_next_run_timestamp_seconds cron_ticker_heartbeat_timestamp_seconds

    model_failure_bound_ratio failure_occurrences failure_last_seen_timestamp_seconds
    rule_verdicts rule_failure_bound_ratio

    vendor_last_success_timestamp_seconds vendor_poll_interval_seconds vendor_lacks_permission vendor_profile_info
    quota_used_ratio quota_reset_timestamp_seconds quota_exhaustion_timestamp_seconds
    vendor_balance vendor_balance_exhaustion_timestamp_seconds vendor_extra_usage_spent

    budget_limit_usd budget_spent_usd budget_projected_usd budget_account_spend_usd budget_uncovered_spend_usd
    budget_period_end_timestamp_seconds fleet_budget_limit_usd

    exporter_build_info exporter_pages_info exporter_demo_info exporter_test_alert_info
    exporter_last_wake_timestamp_seconds exporter_config_last_reload_successful exporter_collector_up
    exporter_collector_interval_seconds exporter_collector_last_success_timestamp_seconds
    """.split()  # noqa: SIM905
}
NAMES = frozenset({*_NARROWED, *_STATES, *_WHOLE})


def lean_labels(family: Family) -> tuple[str, ...] | None:
    """None for a family that is left out."""
    return _NARROWED.get(family.name, family.labels) if family.name in NAMES else None


def lean_samples(family: Family, samples: Samples) -> Samples:
    """By the values of `lean_labels`."""
    if family.name in _STATES:
        return {labels: value for labels, value in samples.items() if value}
    if family.name not in _NARROWED:
        return samples if family.name in _WHOLE else {}
    places = [*map(family.labels.index, _NARROWED[family.name])]
    sums: dict[tuple[str, ...], float] = defaultdict(float)
    # In a fixed order, or rounding could make a counter fall after a restart.
    for labels, value in sorted(samples.items()):
        assert isinstance(value, int | float)
        sums[tuple(labels[place] for place in places)] += value
    return sums
