# Needs Prometheus 2.42 or later. To tune an alert or turn it off, set `thresholds` in the exporter's config.
# Generated from scripts/alerts/ by `make docs`.
groups:
- name: lens-sessions
  rules:
  - alert: LensRunawayCost
    expr: |
      lens_session_hourly_cost_usd
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="session_hourly_cost_usd"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} spent ${{ printf "%.2f" $value }} in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawaycost{{ end }}'
  - alert: LensRunawayCost
    expr: |
      lens_session_hourly_cost_usd
        >= ignoring (threshold, session) group_left () 5 * lens_alert_threshold{threshold="session_hourly_cost_usd"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} spent ${{ printf "%.2f" $value }} in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawaycost{{ end }}'
  - alert: LensRunawayListPrice
    expr: |
      lens_session_hourly_list_price_usd
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="session_hourly_list_price_usd"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} used ${{ printf "%.2f" $value }} at list price, not cash, in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawaylistprice{{ end }}'
  - alert: LensRunawayListPrice
    expr: |
      lens_session_hourly_list_price_usd
        >= ignoring (threshold, session) group_left () 5 * lens_alert_threshold{threshold="session_hourly_list_price_usd"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} used ${{ printf "%.2f" $value }} at list price, not cash, in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawaylistprice{{ end }}'
  - alert: LensRunawayFreshTokens
    expr: |
      sum without (lane) (lens_session_hourly_tokens{lane!="cache_read"})
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="session_hourly_fresh_tokens"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} used {{ humanize $value }} uncached tokens in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayfreshtokens{{ end }}'
  - alert: LensRunawayFreshTokens
    expr: |
      sum without (lane) (lens_session_hourly_tokens{lane!="cache_read"})
        >= ignoring (threshold, session) group_left () 5 * lens_alert_threshold{threshold="session_hourly_fresh_tokens"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} used {{ humanize $value }} uncached tokens in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayfreshtokens{{ end }}'
  - alert: LensRunawayTokens
    expr: |
      sum without (lane) (lens_session_hourly_tokens)
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="session_hourly_tokens"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} used {{ humanize $value }} tokens in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawaytokens{{ end }}'
  - alert: LensRunawayTokens
    expr: |
      sum without (lane) (lens_session_hourly_tokens)
        >= ignoring (threshold, session) group_left () 5 * lens_alert_threshold{threshold="session_hourly_tokens"}
      and time() - lens_session_last_activity_timestamp_seconds < 300
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} used {{ humanize $value }} tokens in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawaytokens{{ end }}'
  - alert: LensLoop
    expr: |
      lens_active_turn_repeated_calls
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="repeated_calls"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} has made the same tool call {{ printf "%.0f" $value }} times in a row.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensloop{{ end }}'
  - alert: LensLongWait
    expr: |
      time() - lens_session_wait_start_timestamp_seconds
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="waiting_seconds"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} has waited {{ printf "%.0f" $value | humanizeDuration }} for an approval or an answer.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenslongwait{{ end }}'
- name: lens-budgets
  rules:
  - alert: LensDailySpendHigh
    expr: |
      sum without (model, provider, basis, window) (lens_window_cost_usd{window="24h"})
        >= ignoring (threshold) group_left () lens_alert_threshold{threshold="profile_daily_cost_usd"}
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: Profile {{ $labels.profile }} spent ${{ printf "%.2f" $value }} in the last 24 hours.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/digest{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensdailyspendhigh{{ end }}'
  - alert: LensBudgetAtRisk
    expr: |
      lens_budget_projected_usd and (lens_budget_projected_usd / lens_budget_limit_usd
        >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_projected_ratio"})
      unless (lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
        >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_spent_ratio"}))
    for: 15m
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: Spending is on course for ${{ printf "%.2f" $value }}, against the {{ $labels.period }}'s budget for {{ $labels.name }}{{ with printf "lens_budget_limit_usd{instance=%q,scope=%q,name=%q,period=%q}" $labels.instance $labels.scope $labels.name $labels.period | query }}, which is ${{ first . | value | printf "%.2f" }}{{ end }}.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/digest{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbudgetatrisk{{ end }}'
  - alert: LensBudgetExceeded
    expr: |
      lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
        >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_spent_ratio"})
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: ${{ printf "%.2f" $value }} is spent, against the {{ $labels.period }}'s budget for {{ $labels.name }}{{ with printf "lens_budget_limit_usd{instance=%q,scope=%q,name=%q,period=%q}" $labels.instance $labels.scope $labels.name $labels.period | query }}, which is ${{ first . | value | printf "%.2f" }}{{ end }}.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/digest{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbudgetexceeded{{ end }}'
  - alert: LensFleetBudgetExceeded
    expr: |
      fleet:lens_budget_spent_usd:sum and (fleet:lens_budget_spent_usd:sum / fleet:lens_budget_limit_usd:min
        >= on () group_left () min(lens_alert_threshold{threshold="budget_spent_ratio"}))
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: All hosts together have spent ${{ printf "%.2f" $value }}, against the {{ $labels.period }}'s budget for {{ $labels.name }}{{ with printf "fleet:lens_budget_limit_usd:min{scope=%q,name=%q,period=%q}" $labels.scope $labels.name $labels.period | query }}, which is ${{ first . | value | printf "%.2f" }}{{ end }}.
      page_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}/digest{{ end }}'
      runbook_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}/runbook#lensfleetbudgetexceeded{{ end }}'
- name: lens-vendors
  rules:
  - alert: LensQuotaNearlyUsed
    expr: |
      max by (vendor, account, quota) (lens_quota_used_ratio and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio))
        >= on (vendor, account) group_left () min by (vendor, account) (lens_alert_threshold{threshold="quota_used_ratio"})
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ humanizePercentage $value }} of the {{ $labels.quota }} quota of the {{ $labels.vendor }} account {{ $labels.account }} is used.'
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensquotanearlyused{{ end }}'
  - alert: LensQuotaRunningOut
    expr: |
      clamp_min(max by (vendor, account, quota) (lens_quota_exhaustion_timestamp_seconds and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio)) - time(), 0)
        <= on (vendor, account) group_left () max by (vendor, account) (lens_alert_threshold{threshold="quota_exhaustion_seconds"})
      and max by (vendor, account, quota) (lens_quota_used_ratio and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio)) >= 0.5
      unless max by (vendor, account, quota) (lens_quota_used_ratio and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio))
        >= on (vendor, account) group_left () min by (vendor, account) (lens_alert_threshold{threshold="quota_used_ratio"})
      unless on (vendor, account) time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds) >= 6 * 3600
    for: 15m
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: At this pace, the {{ $labels.quota }} quota of the {{ $labels.vendor }} account {{ $labels.account }} runs out in {{ printf "%.0f" $value | humanizeDuration }}, before it resets.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensquotarunningout{{ end }}'
  - alert: LensBalanceRunningOut
    expr: |
      clamp_min(max by (vendor, account, unit) (lens_vendor_balance_exhaustion_timestamp_seconds and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_vendor_balance)) - time(), 0)
        <= on (vendor, account) group_left () max by (vendor, account) (lens_alert_threshold{threshold="balance_exhaustion_seconds"})
      unless on (vendor, account) time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds) >= 6 * 3600
    for: 15m
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: At this pace, the {{ $labels.unit }} balance of the {{ $labels.vendor }} account {{ $labels.account }} runs out in {{ printf "%.0f" $value | humanizeDuration }}.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensbalancerunningout{{ end }}'
  - alert: LensBalanceLow
    expr: |
      max by (vendor, account, unit) (lens_vendor_balance and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_vendor_balance))
        <= on (vendor, account) group_left () max by (vendor, account) (lens_alert_threshold{threshold="balance_amount"})
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The {{ $labels.vendor }} account {{ $labels.account }} has {{ printf "%.2f" $value }} {{ $labels.unit }} left.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensbalancelow{{ end }}'
  - alert: LensExtraUsage
    expr: |
      max by (vendor, account, unit) (lens_vendor_extra_usage_spent)
        - max by (vendor, account, unit) (min_over_time(lens_vendor_extra_usage_spent[1h])) + 1e-9
        >= on (vendor, account) group_left () min by (vendor, account) (lens_alert_threshold{threshold="hourly_extra_usage"})
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The {{ $labels.vendor }} account {{ $labels.account }} is past its plan, and was charged {{ printf "%.2f" $value }} {{ $labels.unit }} of extra usage in the last hour.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensextrausage{{ end }}'
  - alert: LensCredentialRefused
    expr: |
      count by (vendor, account) (
        lens_vendor_status{status="unauthorized"} == 1
        unless ignoring (status) lens_vendor_lacks_permission
        and on (instance, vendor, account) lens_alert_threshold{threshold="credential_refused"}
      )
    for: 10m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The credential for the {{ $labels.vendor }} account {{ $labels.account }} is refused on {{ $value }} host(s).
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lenscredentialrefused{{ end }}'
  - alert: LensVendorStale
    expr: |
      time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds)
        >= on (vendor, account) group_left () min by (vendor, account) (lens_alert_threshold{threshold="vendor_stale_seconds"})
      and on (vendor, account) lens_vendor_status{status=~"unreachable|bad_reply|rate_limited"} == 1
    for: 30m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: A reading of the {{ $labels.vendor }} account {{ $labels.account }} is {{ printf "%.0f" $value | humanizeDuration }} late, so its alerts rest on old figures.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensvendorstale{{ end }}'
- name: lens-gateways
  rules:
  - alert: LensGatewayDown
    expr: |
      (
        max without (state) (max_over_time(lens_gateway_state{state=~"crashed|startup_failed|unresponsive"}[5m])) == 1
        and ignoring (state) lens_gateway_state{state=~"crashed|startup_failed|unresponsive|starting"} == 1
        and ignoring (threshold) lens_alert_threshold{threshold="gateway_down"}
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        max without (state) (max_over_time(lens_gateway_state{state=~"crashed|startup_failed|unresponsive"}[5m])) == 1
        and ignoring (state) lens_gateway_state{state=~"crashed|startup_failed|unresponsive|starting"} == 1
        and ignoring (threshold) lens_alert_threshold{threshold="gateway_down"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensGatewayDown", alertstate="firing"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: 'The gateway of {{ $labels.profile }} is down{{ with printf "lens_gateway_state{instance=%q,profile=%q} == 1" $labels.instance $labels.profile | query }}: {{ first . | label "state" }}{{ end }}.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensgatewaydown{{ end }}'
  - alert: LensPlatformDown
    expr: |
      (
        lens_platform_up == 0
        and ignoring (platform) lens_gateway_up == 1
        and ignoring (threshold, platform) lens_alert_threshold{threshold="platform_down"}
        unless ignoring (state) lens_platform_info{state="paused"}
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        lens_platform_up == 0
        and ignoring (platform) lens_gateway_up == 1
        and ignoring (threshold, platform) lens_alert_threshold{threshold="platform_down"}
        unless ignoring (state) lens_platform_info{state="paused"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensPlatformDown", alertstate="firing"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The gateway of {{ $labels.profile }} is not connected to {{ $labels.platform }}.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensplatformdown{{ end }}'
- name: lens-cron
  rules:
  - alert: LensCronFailing
    expr: |
      (
        (lens_cron_job_failure_streak >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_failure_streak"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        (lens_cron_job_failure_streak >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_failure_streak"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronFailing", alertstate="firing"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Cron job {{ $labels.name }} of {{ $labels.profile }} has failed {{ printf "%.0f" $value }} time(s) in a row.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronfailing{{ end }}'
  - alert: LensCronOverdue
    expr: |
      (
        (
          (time() - lens_cron_job_next_run_timestamp_seconds or 0 * lens_cron_job_overdue)
          and lens_cron_job_overdue == 1
          and ignoring (threshold) lens_alert_threshold{threshold="cron_overdue"}
        ) * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        (
          (time() - lens_cron_job_next_run_timestamp_seconds or 0 * lens_cron_job_overdue)
          and lens_cron_job_overdue == 1
          and ignoring (threshold) lens_alert_threshold{threshold="cron_overdue"}
        ) * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronOverdue", alertstate="firing"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Cron job {{ $labels.name }} of {{ $labels.profile }} {{ if $value }}is {{ printf "%.0f" $value | humanizeDuration }} late{{ else }}has no next run{{ end }}.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronoverdue{{ end }}'
  - alert: LensCronUndelivered
    expr: |
      (
        (lens_cron_job_last_delivery_failed == 1 and ignoring (threshold) lens_alert_threshold{threshold="cron_undelivered"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        (lens_cron_job_last_delivery_failed == 1 and ignoring (threshold) lens_alert_threshold{threshold="cron_undelivered"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronUndelivered", alertstate="firing"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: Cron job {{ $labels.name }} of {{ $labels.profile }} ran, but its last result did not reach its target.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronundelivered{{ end }}'
  - alert: LensCronTickerDead
    expr: |
      (
        time() - lens_cron_ticker_heartbeat_timestamp_seconds
          >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_ticker_silence_seconds"}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        time() - lens_cron_ticker_heartbeat_timestamp_seconds
          >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_ticker_silence_seconds"}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronTickerDead", alertstate="firing"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The cron scheduler of {{ $labels.profile }} has not ticked for {{ printf "%.0f" $value | humanizeDuration }}, so no job runs.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscrontickerdead{{ end }}'
- name: lens-failures
  rules:
  - alert: LensApiErrors
    expr: |
      sum without (model, kind) (increase(lens_api_errors_total[15m]))
        / (sum without (model, kind) (increase(lens_api_errors_total[15m])) + sum without (model, source, task) (increase(lens_model_calls_total[15m])))
        >= ignoring (threshold, provider) group_left () lens_alert_threshold{threshold="api_error_ratio"}
      and sum without (model, kind) (increase(lens_api_errors_total[15m]))
        >= ignoring (threshold, provider) group_left () lens_alert_threshold{threshold="api_min_errors"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ humanizePercentage $value }} of the attempts by {{ $labels.profile }} to call {{ $labels.provider }} failed in the last 15 minutes.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/faults?days=1{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensapierrors{{ end }}'
  - alert: LensToolFailing
    expr: |
      sum without (group) (increase(lens_tool_failures_total[30m]))
        / sum without (group) (increase(lens_tool_calls_total[30m]))
        >= ignoring (threshold, tool) group_left () lens_alert_threshold{threshold="tool_failure_ratio"}
      and sum without (group) (increase(lens_tool_failures_total[30m]))
        >= ignoring (threshold, tool) group_left () lens_alert_threshold{threshold="tool_min_failures"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ humanizePercentage $value }} of the calls by {{ $labels.profile }} to the tool {{ $labels.tool }} failed in the last 30 minutes.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/faults{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenstoolfailing{{ end }}'
- name: lens-exporter
  rules:
  - alert: LensExporterDown
    expr: |
      up{job="lens-exporter", sleeps!="true"} == 0
      or (
        0 * max_over_time(up{job="lens-exporter", sleeps!="true"}[1d])
        unless on (instance) up{job="lens-exporter"}
        unless on (instance) max_over_time(up{job="lens-exporter", sleeps="true"}[1d])
      )
    for: 3m
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: The exporter on {{ $labels.instance }} is down or gone, so nothing watches its agents.
      description: On that host, run `systemctl --user status lens-exporter` and `lens-exporter doctor`. If it is a laptop, give its target the label sleeps="true".
      page_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensexporterdown{{ end }}'
  - alert: LensCollectorDown
    expr: |
      (
        lens_exporter_collector_up == 0
        and ignoring (threshold, collector) lens_alert_threshold{threshold="collector_down"}
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        lens_exporter_collector_up == 0
        and ignoring (threshold, collector) lens_alert_threshold{threshold="collector_down"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCollectorDown", alertstate="firing"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The collector {{ $labels.collector }}{{ with $labels.profile }} of {{ . }}{{ end }} fails, so its figures stand still.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscollectordown{{ end }}'
  - alert: LensCollectorStale
    expr: |
      (
        max without (profile, collector) (
          time() - lens_exporter_collector_last_success_timestamp_seconds - lens_exporter_collector_interval_seconds
            >= ignoring (threshold, collector) group_left () lens_alert_threshold{threshold="collector_stale_seconds"}
          and lens_exporter_collector_up == 1
          unless ignoring (collector) lens_exporter_collector_up{collector="store"} == 0
        )
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        max without (profile, collector) (
          time() - lens_exporter_collector_last_success_timestamp_seconds - lens_exporter_collector_interval_seconds
            >= ignoring (threshold, collector) group_left () lens_alert_threshold{threshold="collector_stale_seconds"}
          and lens_exporter_collector_up == 1
          unless ignoring (collector) lens_exporter_collector_up{collector="store"} == 0
        )
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCollectorStale", alertstate="firing"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: A poll on {{ $labels.instance }} is {{ printf "%.0f" $value | humanizeDuration }} late, so its figures stand still.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscollectorstale{{ end }}'
  - alert: LensUnreadableRecords
    expr: |
      sum without (reason, kind) (
        label_replace(increase(lens_exporter_skipped_rows_total[1h]), "kind", "store", "", "")
        or increase(lens_exporter_unread_log_lines_total[1h])
      ) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="hourly_unreadable_records"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ printf "%.0f" $value }} records of {{ $labels.profile }} could not be read in the last hour. Was Hermes upgraded?'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunreadablerecords{{ end }}'
  - alert: LensConfigReloadFailed
    expr: |
      lens_exporter_config_last_reload_successful == 0
      and ignoring (threshold) lens_alert_threshold{threshold="config_reload_failed"}
    for: 10m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The exporter on {{ $labels.instance }} refused its changed config, and will not start again with it.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensconfigreloadfailed{{ end }}'
  - alert: LensTestAlert
    expr: |
      lens_exporter_test_alert_info
    keep_firing_for: 1m
    labels:
      severity: info
    annotations:
      summary: 'This is the test that was asked for on {{ $labels.instance }} at {{ $labels.raised_at }}. Alerts reach you.{{ if ne $labels.job "lens-exporter" }} But LensExporterDown cannot: it needs a scrape job called lens-exporter, not {{ $labels.job }}.{{ end }}'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenstestalert{{ end }}'
