# Needs Prometheus 2.42 or later. To tune an alert or turn it off, set `thresholds` in the exporter's config.
# Generated from scripts/alerts/ by `make docs`.
groups:
- name: lens-advisory
  rules:
  - alert: LensTurnOverCost
    expr: |
      lens_active_turn_cost_usd >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_cost_usd"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} has spent ${{ printf "%.2f" $value }} on one turn.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensturnovercost{{ end }}'
  - alert: LensTurnOverToolCalls
    expr: |
      lens_active_turn_tool_calls >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_tool_calls"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} has made {{ printf "%.0f" $value }} tool calls in one turn.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensturnovertoolcalls{{ end }}'
  - alert: LensSlowTool
    expr: |
      (
        time() - lens_tool_start_timestamp_seconds{tool!~"clarify|delegate_task"}
          >= ignoring (threshold, session, tool) group_left () lens_alert_threshold{threshold="tool_running_seconds"}
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        time() - lens_tool_start_timestamp_seconds{tool!~"clarify|delegate_task"}
          >= ignoring (threshold, session, tool) group_left () lens_alert_threshold{threshold="tool_running_seconds"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensSlowTool", alertstate="firing"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} has waited {{ printf "%.0f" $value | humanizeDuration }} for the tool {{ $labels.tool }}.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensslowtool{{ end }}'
  - alert: LensUnreliableModel
    expr: |
      lens_model_failure_bound_ratio >= ignoring (threshold, model) group_left () lens_alert_threshold{threshold="model_failure_bound_ratio"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: Up to {{ humanizePercentage $value }} of the tasks that {{ $labels.profile }} gives {{ $labels.model }} may fail.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/models{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunreliablemodel{{ end }}'
  - alert: LensRecurringFault
    expr: |
      lens_failure_occurrences >= ignoring (threshold, tool, fault, cause) group_left () lens_alert_threshold{threshold="fault_occurrences"}
      and ignoring (tool, cause) time() - lens_failure_last_seen_timestamp_seconds < 86400
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: The tool {{ $labels.tool }} of {{ $labels.profile }} has failed {{ printf "%.0f" $value }} times in one way ({{ $labels.cause }}) in 14 days.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/faults/{{ urlquery $labels.fault | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrecurringfault{{ end }}'
  - alert: LensCompressionDistress
    expr: |
      lens_compression_distress_sessions >= ignoring (threshold, reason) group_left () lens_alert_threshold{threshold="compression_distress_sessions"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Compression is in trouble in {{ printf "%.0f" $value }} session(s) of {{ $labels.profile }}: {{ $labels.reason }}.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscompressiondistress{{ end }}'
  - alert: LensRuleBroken
    expr: |
      sum without (verdict) (lens_rule_verdicts{verdict="fail"}) / sum without (verdict) (lens_rule_verdicts)
        >= ignoring (threshold, rule, model) group_left () lens_alert_threshold{threshold="rule_failure_ratio"}
      and lens_rule_failure_bound_ratio
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: '{{ $labels.model }} breaks the rule {{ $labels.rule }} in {{ humanizePercentage $value }} of the turns of {{ $labels.profile }} that it covers.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/rules/{{ urlquery $labels.rule | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrulebroken{{ end }}'
  - alert: LensLargeOpenSession
    expr: |
      sum without (lane) (lens_session_tokens) >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="open_session_tokens"}
      and ignoring (reason) lens_session_flagged{reason="long_open"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: Session {{ $labels.session }} of {{ $labels.profile }} has been open for over a day, and has used {{ humanize $value }} tokens.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenslargeopensession{{ end }}'
  - alert: LensUnpricedUse
    expr: |
      sum without (model, provider, source, task, billing, lane) (
        increase(lens_tokens_total{billing="unpriced"}[1h])
      ) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="hourly_unpriced_tokens"}
    keep_firing_for: 1h
    labels:
      severity: info
    annotations:
      summary: Profile {{ $labels.profile }} used {{ humanize $value }} tokens with no known price in the last hour. No budget counts them.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/digest{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunpriceduse{{ end }}'
  - alert: LensLoginExpired
    expr: |
      count by (vendor, account) (
        lens_vendor_status{status="expired"} == 1
        and on (instance, vendor, account) lens_alert_threshold{threshold="login_expired"}
      )
      unless on (vendor, account) lens_vendor_status{status="ok"} == 1
    for: 1h
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: The login of the {{ $labels.vendor }} account {{ $labels.account }} has expired on {{ $value }} host(s), so its quotas are not read.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensloginexpired{{ end }}'
  - alert: LensGatewayStopped
    expr: |
      (
        lens_gateway_state{state="stopped"} == 1
        and ignoring (threshold, state) lens_alert_threshold{threshold="gateway_stopped"}
      ) unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      # One that fired before the machine slept goes on firing.
      or (
        lens_gateway_state{state="stopped"} == 1
        and ignoring (threshold, state) lens_alert_threshold{threshold="gateway_stopped"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensGatewayStopped", alertstate="firing"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: The gateway of {{ $labels.profile }} was stopped, so its bots and cron jobs do not run.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensgatewaystopped{{ end }}'
  - alert: LensUnknownSchema
    expr: |
      (lens_profile_schema_unknown == 1 and ignoring (threshold) lens_alert_threshold{threshold="unknown_schema"})
        * ignoring (schema_version, title, model) group_left (schema_version) lens_profile_info
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: The store of {{ $labels.profile }} has schema {{ $labels.schema_version }}, which this exporter was not made for.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunknownschema{{ end }}'
  - alert: LensOutdatedPlugin
    expr: |
      (lens_plugin_outdated == 1 and ignoring (threshold) lens_alert_threshold{threshold="outdated_plugin"})
        * ignoring (version) group_left (version) lens_plugin_info
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: The observer plugin of {{ $labels.profile }} is version {{ $labels.version }}, which is not this exporter's.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensoutdatedplugin{{ end }}'
