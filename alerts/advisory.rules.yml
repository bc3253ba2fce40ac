# Needs Prometheus 2.42 or later. To tune an alert or turn it off, set `thresholds` in the exporter's config.
# This file is generated, and `lens-exporter install --update` replaces it. Edit a copy.
groups:
- name: lens-vendor-accounts
  rules:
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
      summary: The login of the {{ $labels.vendor }} account {{ $labels.account }} has expired, so its quotas are not read.
      description: Use that provider once in Hermes, or log in again with {{ with printf "topk(1, lens_vendor_profile_info{vendor=%q,account=%q} > 0)" $labels.vendor $labels.account | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}`{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth`{{ else }}`hermes auth`{{ end }}.
      resolved: The login of the {{ $labels.vendor }} account {{ $labels.account }} works again.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?alert=LensLoginExpired{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensloginexpired{{ end }}'
- name: lens-budgets
  rules:
  - alert: LensModelNoLongerFree
    expr: |
      lens_newly_charged_cost_usd >= ignoring (threshold, model, provider) group_left () lens_alert_threshold{threshold="newly_charged_cost_usd"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: the model {{ $labels.model }} at {{ $labels.provider }} was free, and has now cost ${{ printf "%.2f" $value }}.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model` to choose another, unless you meant to pay.
      resolved: 'Profile {{ $labels.profile }}: there will be no more word of the model {{ $labels.model }} at {{ $labels.provider }} having begun to cost.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/spend?days=1&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&by=model&about={{ urlquery $labels.model | reReplaceAll "[+]" "%20" }}&alert=LensModelNoLongerFree{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensmodelnolongerfree{{ end }}'
  - alert: LensUnpricedUse
    expr: |
      sum without (model) (lens_hourly_unpriced_tokens) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="hourly_unpriced_tokens"}
    keep_firing_for: 1h
    labels:
      severity: info
    annotations:
      summary: Profile {{ $labels.profile }} used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens with no known price in the last hour{{ with printf "topk(1, lens_hourly_unpriced_tokens{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} of them on the model {{ $labels.model }}{{ end }}. No budget counts them.
      description: Run `lens-exporter doctor`, which prints config lines that give the model a price.
      resolved: Profile {{ $labels.profile }} no longer uses much of a model with no known price.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/spend?days=7&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&by=model&alert=LensUnpricedUse{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunpriceduse{{ end }}'
- name: lens-the-exporter
  rules:
  - alert: LensUnknownSchema
    expr: |
      (lens_profile_schema_unknown == 1 and ignoring (threshold) lens_alert_threshold{threshold="unknown_schema"})
        * ignoring (schema_version, title, model) group_left (schema_version) lens_profile_info
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: Hermes''s store has schema {{ $labels.schema_version }}, which this exporter was not made for.'
      description: Upgrade lens-exporter.
      resolved: 'Profile {{ $labels.profile }}: the exporter knows the schema of Hermes''s store.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensUnknownSchema{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunknownschema{{ end }}'
  - alert: LensUnknownFormat
    expr: |
      lens_unreadable_facts >= ignoring (threshold) group_left () lens_alert_threshold{threshold="unreadable_facts"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: the exporter cannot read {{ printf "%.0f" $value }} field{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} of Hermes''s files, so some alerts may be blind. The usual cause is a new release of Hermes.'
      description: Run `lens-exporter doctor` to see which, and upgrade lens-exporter.
      resolved: 'Profile {{ $labels.profile }}: Hermes''s files are read in full again.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensUnknownFormat{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunknownformat{{ end }}'
  - alert: LensOutdatedPlugin
    expr: |
      (lens_plugin_outdated == 1 and ignoring (threshold) lens_alert_threshold{threshold="outdated_plugin"})
        * ignoring (version) group_left (version) lens_plugin_info
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: the observer plugin is version {{ $labels.version }}, which is not this exporter''s.'
      description: Run `lens-exporter install plugin`, and restart Hermes.
      resolved: 'Profile {{ $labels.profile }}: the observer plugin is up to date.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensOutdatedPlugin{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensoutdatedplugin{{ end }}'
- name: lens-models-and-tools
  rules:
  - alert: LensUnreliableModel
    expr: |
      lens_model_failure_bound_ratio >= ignoring (threshold, model) group_left () lens_alert_threshold{threshold="model_failure_bound_ratio"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: up to {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of the tasks that the model {{ $labels.model }} is given may fail.'
      description: Run `lens-exporter models` to compare it with the others.
      resolved: 'Profile {{ $labels.profile }}: the model {{ $labels.model }} no longer looks unreliable.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/models?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&about={{ urlquery $labels.model | reReplaceAll "[+]" "%20" }}&alert=LensUnreliableModel{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensunreliablemodel{{ end }}'
  - alert: LensRecurringFault
    expr: |
      lens_failure_occurrences >= ignoring (threshold, tool, fault, cause) group_left () lens_alert_threshold{threshold="fault_occurrences"}
      and ignoring (tool, cause) time() - lens_failure_last_seen_timestamp_seconds < 86400
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: the tool {{ $labels.tool }} has failed {{ printf "%.0f" $value }} time{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} in one way ({{ reReplaceAll "_" " " $labels.cause }}) in 14 days.'
      description: Run `lens-exporter failures {{ $labels.fault }}` to see the cases.
      resolved: 'Profile {{ $labels.profile }}: the fault {{ $labels.fault }} of the tool {{ $labels.tool }} no longer recurs.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/faults/{{ urlquery $labels.fault | reReplaceAll "[+]" "%20" }}?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensRecurringFault{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrecurringfault{{ end }}'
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
      summary: 'Profile {{ $labels.profile }}: the model {{ $labels.model }} breaks the rule {{ $labels.rule }} in {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of its turns.'
      description: Make the instruction clearer, or change the model.
      resolved: 'Profile {{ $labels.profile }}: the model {{ $labels.model }} no longer breaks the rule {{ $labels.rule }} often.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/rules/{{ urlquery $labels.rule | reReplaceAll "[+]" "%20" }}?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&about={{ urlquery $labels.model | reReplaceAll "[+]" "%20" }}&alert=LensRuleBroken{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrulebroken{{ end }}'
- name: lens-gateways
  rules:
  - alert: LensGatewayStopped
    expr: |
      (
        lens_gateway_state{state="stopped"} == 1
        and ignoring (threshold, state) lens_alert_threshold{threshold="gateway_stopped"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        lens_gateway_state{state="stopped"} == 1
        and ignoring (threshold, state) lens_alert_threshold{threshold="gateway_stopped"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensGatewayStopped", alertstate="firing", severity="info"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: the gateway was stopped, so its bots and cron jobs do not run.'
      description: If that was not meant, run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway start`.
      resolved: 'Profile {{ $labels.profile }}: the gateway is no longer stopped.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensGatewayStopped{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensgatewaystopped{{ end }}'
  - alert: LensLongPause
    expr: |
      time() - lens_profile_pause_start_timestamp_seconds >= ignoring (threshold, reason) group_left () lens_alert_threshold{threshold="paused_seconds"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: Profile {{ $labels.profile }} has been {{ if eq $labels.reason "parked" }}parked{{ else }}paused{{ end }} for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}, so its bots and cron jobs do no new work.
      description: '{{ if eq $labels.reason "parked" }}If it was forgotten, run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway start`.{{ else }}If it was forgotten, run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} resume`, or `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} resume` if all profiles were paused.{{ end }}'
      resolved: Profile {{ $labels.profile }} is no longer paused.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensLongPause{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenslongpause{{ end }}'
- name: lens-credential-pools
  rules:
  - alert: LensPoolKeyResting
    expr: |
      (
        lens_pool_problem_profiles{problem="resting_key"} and ignoring (threshold, provider, problem) lens_alert_threshold{threshold="pool_resting_key"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, provider) ALERTS{alertname=~"LensPoolNoKey", alertstate="firing"} offset 1ms
      or (
        lens_pool_problem_profiles{problem="resting_key"} and ignoring (threshold, provider, problem) lens_alert_threshold{threshold="pool_resting_key"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensPoolKeyResting", alertstate="firing", severity="info"}
    for: 6m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: a key for {{ $labels.provider }} is resting, and calls still work.{{ with printf "topk(1, lens_pool_last_error_code{instance=%q,profile=%q,provider=%q} > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq (printf "%.0f" $value) "401" }} The provider refused the last one (HTTP {{ printf "%.0f" $value }}).{{ else if eq (printf "%.0f" $value) "403" }} The provider refused the last one (HTTP {{ printf "%.0f" $value }}).{{ else if eq (printf "%.0f" $value) "402" }} The credit has run out (HTTP 402).{{ else if eq (printf "%.0f" $value) "429" }} A quota or rate limit was reached (HTTP 429).{{ else }} The last failed with HTTP {{ printf "%.0f" $value }}.{{ end }}{{ end }}{{ with printf "topk(1, lens_pool_reset_timestamp_seconds{instance=%q,profile=%q,provider=%q} - time() > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} Hermes tries again in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}'
      description: Nothing, unless it happens often. `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth list` shows which it is.
      resolved: 'Profile {{ $labels.profile }}: the key for {{ $labels.provider }} is no longer resting.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.provider | reReplaceAll "[+]" "%20" }}/local?about={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensPoolKeyResting{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenspoolkeyresting{{ end }}'
- name: lens-runaways
  rules:
  - alert: LensTurnOverCost
    expr: |
      lens_active_turn_cost_usd >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_cost_usd"}
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensTurnOverCost", alertstate="firing", severity="info"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="turn_cost_usd"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: '{{ if $value }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} has spent ${{ printf "%.2f" $value }} on one turn.{{ else }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: the expensive turn of session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} has ended.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensTurnOverCost{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensturnovercost{{ end }}'
  - alert: LensTurnOverToolCalls
    expr: |
      lens_active_turn_tool_calls >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_tool_calls"}
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensTurnOverToolCalls", alertstate="firing", severity="info"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="turn_tool_calls"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: '{{ if $value }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} has made {{ printf "%.0f" $value }} tool call{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} in one turn.{{ else }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: the long turn of session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} has ended.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensTurnOverToolCalls{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensturnovertoolcalls{{ end }}'
- name: lens-sessions
  rules:
  - alert: LensSlowTool
    expr: |
      (
        time() - lens_tool_start_timestamp_seconds{tool!~"clarify|delegate_task"}
          >= ignoring (threshold, session, tool) group_left () lens_alert_threshold{threshold="tool_running_seconds"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        time() - lens_tool_start_timestamp_seconds{tool!~"clarify|delegate_task"}
          >= ignoring (threshold, session, tool) group_left () lens_alert_threshold{threshold="tool_running_seconds"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensSlowTool", alertstate="firing", severity="info"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} has waited {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} for the tool {{ $labels.tool }}, which may be stuck.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: the tool {{ $labels.tool }} of session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} has ended.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensSlowTool{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensslowtool{{ end }}'
  - alert: LensCompressionDistress
    expr: |
      lens_compression_distress_sessions >= ignoring (threshold, reason) group_left () lens_alert_threshold{threshold="compression_distress_sessions"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: Hermes cannot shorten {{ printf "%.0f" $value }} session{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} ({{ $labels.reason }}), so each call stays large.'
      description: Check that the model under `auxiliary.compression` in Hermes's config works.
      resolved: 'Profile {{ $labels.profile }}: compression works again.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.reason | reReplaceAll "[+]" "%20" }}&alert=LensCompressionDistress{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscompressiondistress{{ end }}'
  - alert: LensLargeOpenSession
    expr: |
      sum without (lane) (lens_session_tokens) >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="open_session_tokens"}
      and ignoring (reason) lens_session_flagged{reason="long_open"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} has been open for over a day, and has used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens. Each new message sends its context again.'
      description: Send /new in its chat.
      resolved: 'Profile {{ $labels.profile }}: the large session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} has ended.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensLargeOpenSession{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenslargeopensession{{ end }}'
- name: lens-the-store-and-the-disk
  rules:
  - alert: LensImpossiblePrice
    expr: |
      lens_impossible_cost_usd and ignoring (threshold, model) lens_alert_threshold{threshold="impossible_price"}
    keep_firing_for: 5m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: Hermes recorded ${{ printf "%.2f" $value }} for the model {{ $labels.model }} at a price that cannot be true, so that use counts as unpriced. It may have taken the price of a million tokens for that of one.'
      description: Run `lens-exporter doctor`, which gives the config lines that price it.
      resolved: 'Profile {{ $labels.profile }}: the model {{ $labels.model }} no longer has an impossible price.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/spend?days=7&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&by=model&about={{ urlquery $labels.model | reReplaceAll "[+]" "%20" }}&alert=LensImpossiblePrice{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensimpossibleprice{{ end }}'
