# Needs Prometheus 2.42 or later. To tune an alert or turn it off, set `thresholds` in the exporter's config.
# This file is generated, and `lens-exporter install --update` replaces it. Edit a copy.
groups:
- name: lens-vendor-accounts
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
      summary: '{{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of the {{ $labels.quota }} quota of the {{ $labels.vendor }} account {{ $labels.account }} is used.{{ with printf "topk(1, lens_quota_reset_timestamp_seconds{vendor=%q,account=%q,quota=%q} - time() > 0)" $labels.vendor $labels.account $labels.quota | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} It resets in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}'
      description: Pause what can wait, or move it to another provider until the reset.
      resolved: The {{ $labels.quota }} quota of the {{ $labels.vendor }} account {{ $labels.account }} has room again.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?quota={{ urlquery $labels.quota | reReplaceAll "[+]" "%20" }}&alert=LensQuotaNearlyUsed{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensquotanearlyused{{ end }}'
  - alert: LensQuotaRunningOut
    expr: |
      (
        clamp_min(max by (vendor, account, quota) (lens_quota_exhaustion_timestamp_seconds and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio)) - time(), 0)
          <= on (vendor, account) group_left () max by (vendor, account) (lens_alert_threshold{threshold="quota_exhaustion_seconds"})
        and max by (vendor, account, quota) (lens_quota_used_ratio and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio)) >= 0.5
        unless max by (vendor, account, quota) (lens_quota_used_ratio and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio))
          >= on (vendor, account) group_left () min by (vendor, account) (lens_alert_threshold{threshold="quota_used_ratio"})
        unless on (vendor, account) time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds) >= 21600
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (vendor, account, quota) ALERTS{alertname=~"LensQuotaNearlyUsed", alertstate="firing"} offset 1ms
      or (
        clamp_min(max by (vendor, account, quota) (lens_quota_exhaustion_timestamp_seconds and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio)) - time(), 0)
          <= on (vendor, account) group_left () max by (vendor, account) (lens_alert_threshold{threshold="quota_exhaustion_seconds"})
        and max by (vendor, account, quota) (lens_quota_used_ratio and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio)) >= 0.5
        unless max by (vendor, account, quota) (lens_quota_used_ratio and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_quota_used_ratio))
          >= on (vendor, account) group_left () min by (vendor, account) (lens_alert_threshold{threshold="quota_used_ratio"})
        unless on (vendor, account) time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds) >= 21600
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensQuotaRunningOut", alertstate="firing", severity="warning"}
    for: 15m
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: At this pace, the {{ $labels.quota }} quota of the {{ $labels.vendor }} account {{ $labels.account }} runs out in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ with printf "topk(1, lens_quota_reset_timestamp_seconds{vendor=%q,account=%q,quota=%q} - time() > 0)" $labels.vendor $labels.account $labels.quota | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} It resets in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}
      description: Pause what can wait, or move it to another provider until the reset.
      resolved: The {{ $labels.quota }} quota of the {{ $labels.vendor }} account {{ $labels.account }} is no longer on course to run out.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?quota={{ urlquery $labels.quota | reReplaceAll "[+]" "%20" }}&alert=LensQuotaRunningOut{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensquotarunningout{{ end }}'
  - alert: LensBalanceRunningOut
    expr: |
      clamp_min(max by (vendor, account, unit) (lens_vendor_balance_exhaustion_timestamp_seconds and on (instance, vendor, account) topk by (vendor, account) (1, lens_vendor_last_success_timestamp_seconds and on (instance, vendor, account) lens_vendor_balance)) - time(), 0)
        <= on (vendor, account) group_left () max by (vendor, account) (lens_alert_threshold{threshold="balance_exhaustion_seconds"})
      unless on (vendor, account) time() - max by (vendor, account) (lens_vendor_last_success_timestamp_seconds + lens_vendor_poll_interval_seconds) >= 21600
    for: 15m
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: At this pace, the balance of the {{ $labels.vendor }} account {{ $labels.account }} runs out in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ with printf "topk(1, lens_vendor_balance{vendor=%q,account=%q,unit=%q} > 0)" $labels.vendor $labels.account $labels.unit | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} It has {{ printf "%.2f" $value }} {{ $labels.unit }} left.{{ end }}
      description: Top it up at {{ $labels.vendor }}.
      resolved: The balance of the {{ $labels.vendor }} account {{ $labels.account }} is no longer on course to run out.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?alert=LensBalanceRunningOut{{ end }}'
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
      description: Top it up at {{ $labels.vendor }}.
      resolved: The balance of the {{ $labels.vendor }} account {{ $labels.account }} is no longer low.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?alert=LensBalanceLow{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensbalancelow{{ end }}'
  - alert: LensExtraUsage
    expr: |
      max by (vendor, account, unit) (lens_vendor_hourly_extra_usage)
        >= on (vendor, account) group_left () min by (vendor, account) (lens_alert_threshold{threshold="hourly_extra_usage"})
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The {{ $labels.vendor }} account {{ $labels.account }} is past its plan, and was charged {{ printf "%.2f" $value }} {{ $labels.unit }} of extra usage in the last hour.
      description: Pause that work, or turn extra usage off at {{ $labels.vendor }}.
      resolved: The {{ $labels.vendor }} account {{ $labels.account }} has had no extra usage for an hour.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?alert=LensExtraUsage{{ end }}'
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
      summary: The key or login of the {{ $labels.vendor }} account {{ $labels.account }} is refused, so Hermes's calls with it probably fail too.
      description: Replace the key in the profile's .env, or log in again with {{ with printf "topk(1, lens_vendor_profile_info{vendor=%q,account=%q} > 0)" $labels.vendor $labels.account | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}`{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth`{{ else }}`hermes auth`{{ end }}.
      resolved: The {{ $labels.vendor }} account {{ $labels.account }} is no longer refused.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?alert=LensCredentialRefused{{ end }}'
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
      summary: The {{ $labels.vendor }} account {{ $labels.account }} has given no reading for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}, so its alerts rest on old figures.
      description: Run `lens-exporter doctor` to see why.
      resolved: The {{ $labels.vendor }} account {{ $labels.account }} is read again.
      page_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.vendor | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.account | reReplaceAll "[+]" "%20" }}?alert=LensVendorStale{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info and on (instance) lens_vendor_status{vendor=%q,account=%q}" $labels.vendor $labels.account | query }}{{ first . | label "url" }}/runbook#lensvendorstale{{ end }}'
- name: lens-answers
  rules:
  - alert: LensMessagesUnanswered
    expr: |
      sum without (platform, reason, model, provider) (lens_messages_unanswered_in_a_row) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="unanswered_messages"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensMessagesUnanswered", alertstate="firing", severity="critical"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ printf "%.0f" $value }} message{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} in a row got no answer{{ with printf "topk(1, lens_messages_unanswered_in_a_row{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} on {{ $labels.platform }}: {{ if eq $labels.reason "auth" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as the key or login is refused{{ else if eq $labels.reason "billing" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as the account is out of credit{{ else if eq $labels.reason "rate_limit" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as a rate limit or quota is reached{{ else if eq $labels.reason "server" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as the provider has server errors{{ else if eq $labels.reason "timeout" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as they time out{{ else if eq $labels.reason "connection" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as the provider cannot be reached{{ else if eq $labels.reason "request" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as the provider rejects the request{{ else if eq $labels.reason "other" }}calls to {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} fail, as the provider''s replies are not usable{{ else if eq $labels.reason "empty_reply" }}{{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }} gave an empty reply{{ else if eq $labels.reason "undelivered" }}the reply could not be sent{{ else if eq $labels.reason "restart" }}the gateway restarted before it had answered{{ else if eq $labels.reason "abandoned" }}Hermes took them in, and then logged nothing more{{ else }}Hermes failed in its turn with {{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }}{{ end }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_messages_unanswered_in_a_row{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.reason "auth" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model` to enter a new key or log in again.{{ else if eq $labels.reason "billing" }}Add credit at the provider, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.reason "rate_limit" }}Wait for the limit to reset, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.reason "server" }}Wait for the provider to recover, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.reason "timeout" }}Wait for the provider to recover, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.reason "connection" }}Check the network and the provider''s address, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` to see why.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` to see why.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: no more messages have gone unanswered.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensMessagesUnanswered{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensmessagesunanswered{{ end }}'
  - alert: LensModelHangs
    expr: |
      (
        time() - sum without (platform, model, provider, cron_job, board, kanban_task) (lens_model_wait_start_timestamp_seconds) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="model_wait_seconds"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        time() - sum without (platform, model, provider, cron_job, board, kanban_task) (lens_model_wait_start_timestamp_seconds) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="model_wait_seconds"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensModelHangs", alertstate="firing", severity="warning"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensModelHangs", alertstate="firing", severity="warning"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    keep_firing_for: 1m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ with printf "topk(1, lens_model_wait_start_timestamp_seconds{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.platform "cron" }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ else if eq $labels.platform "kanban" }}kanban task {{ $labels.kanban_task }}{{ else }}a chat on {{ $labels.platform }}{{ end }}{{ else }}a turn{{ end }} has waited {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} for {{ with printf "topk(1, lens_model_wait_start_timestamp_seconds{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.model "" }}the model{{ else }}the model {{ $labels.model }}{{ end }}{{ if eq $labels.provider "" }}{{ else }} at {{ $labels.provider }}{{ end }}{{ else }}its model{{ end }} to answer. The call seems to hang.'
      description: '{{ with printf "topk(1, lens_model_wait_start_timestamp_seconds{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.platform "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart` to end the run.{{ else if eq $labels.platform "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to end the worker and start a new one.{{ else }}Send /stop in that chat and ask again. If it hangs again, choose another model with /model.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` to see why.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: nothing is waiting for a model that hangs.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensModelHangs{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensmodelhangs{{ end }}'
  - alert: LensRepliesUndelivered
    expr: |
      lens_replies_undelivered_in_a_row >= ignoring (threshold, platform) group_left () lens_alert_threshold{threshold="undelivered_replies"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensRepliesUndelivered", alertstate="firing", severity="critical"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the bot''s last {{ printf "%.0f" $value }} answer{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} could not be sent to {{ $labels.platform }}, so nobody saw them. The bot may be blocked or lack the right to post, or {{ $labels.platform }} may be down.'
      description: Mend what `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` names, then run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart` to send them again.
      resolved: 'Profile {{ $labels.profile }}: no more replies have failed to reach {{ $labels.platform }}.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }}&alert=LensRepliesUndelivered{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrepliesundelivered{{ end }}'
- name: lens-the-brake
  rules:
  - alert: LensBrakeHoldsSession
    expr: |
      lens_brake_hold_usage{holds="session", enforcement="on"}
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the brake has stopped session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }}. It {{ if eq $labels.limit "session_hourly_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "session_hourly_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "profile_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "profile_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "cron_job_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "repeated_calls" }}made the same calls {{ printf "%.0f" $value }} times in a row{{ else }}spent ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.limit "repeated_calls" }}{{ else }} in an hour{{ end }}{{ with printf "topk(1, lens_brake_hold_limit{instance=%q,profile=%q,hold=%q} > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a limit of {{ if eq $labels.limit "session_hourly_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "session_hourly_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "repeated_calls" }}{{ printf "%.0f" $value }}{{ else }}${{ printf "%.2f" $value }}{{ end }}{{ end }}.'
      description: To let it go on, run `lens-exporter release {{ $labels.hold }}`.{{ with printf "topk(1, lens_brake_hold_end_timestamp_seconds{instance=%q,profile=%q,hold=%q} - time() > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} Otherwise the hold ends in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}
      resolved: 'Profile {{ $labels.profile }}: the brake''s hold {{ $labels.hold }} has ended. Stopped work goes on with its next message or run.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensBrakeHoldsSession{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbrakeholdssession{{ end }}'
  - alert: LensBrakeHoldsJob
    expr: |
      lens_brake_hold_usage{holds="cron_job", enforcement="on"}
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the brake has stopped cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}. It {{ if eq $labels.limit "session_hourly_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "session_hourly_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "profile_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "profile_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "cron_job_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "repeated_calls" }}made the same calls {{ printf "%.0f" $value }} times in a row{{ else }}spent ${{ printf "%.2f" $value }}{{ end }} today{{ with printf "topk(1, lens_brake_hold_limit{instance=%q,profile=%q,hold=%q} > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a limit of {{ if eq $labels.limit "session_hourly_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "session_hourly_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "repeated_calls" }}{{ printf "%.0f" $value }}{{ else }}${{ printf "%.2f" $value }}{{ end }}{{ end }}.'
      description: To let it go on, run `lens-exporter release {{ $labels.hold }}`.{{ with printf "topk(1, lens_brake_hold_end_timestamp_seconds{instance=%q,profile=%q,hold=%q} - time() > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} Otherwise the hold ends in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}
      resolved: 'Profile {{ $labels.profile }}: the brake''s hold {{ $labels.hold }} has ended. Stopped work goes on with its next message or run.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}?alert=LensBrakeHoldsJob{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbrakeholdsjob{{ end }}'
  - alert: LensBrakeHoldsProfile
    expr: |
      lens_brake_hold_usage{holds="profile", enforcement="on"}
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the brake has stopped all its work. It {{ if eq $labels.limit "session_hourly_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "session_hourly_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "profile_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "profile_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "cron_job_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "repeated_calls" }}made the same calls {{ printf "%.0f" $value }} times in a row{{ else }}spent ${{ printf "%.2f" $value }}{{ end }} today{{ with printf "topk(1, lens_brake_hold_limit{instance=%q,profile=%q,hold=%q} > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a limit of {{ if eq $labels.limit "session_hourly_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "session_hourly_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "repeated_calls" }}{{ printf "%.0f" $value }}{{ else }}${{ printf "%.2f" $value }}{{ end }}{{ end }}.'
      description: To let it go on, run `lens-exporter release {{ $labels.hold }}`.{{ with printf "topk(1, lens_brake_hold_end_timestamp_seconds{instance=%q,profile=%q,hold=%q} - time() > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} Otherwise the hold ends in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}
      resolved: 'Profile {{ $labels.profile }}: the brake''s hold {{ $labels.hold }} has ended. Stopped work goes on with its next message or run.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions?from=today&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&sort=cost&alert=LensBrakeHoldsProfile{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbrakeholdsprofile{{ end }}'
  - alert: LensBrakeHoldsBudget
    expr: |
      lens_brake_hold_usage{holds="budget", enforcement="on"}
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the brake has stopped the work under the {{ $labels.period }}''s budget for {{ $labels.name }}. It {{ if eq $labels.limit "session_hourly_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "session_hourly_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "profile_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "profile_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "cron_job_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "repeated_calls" }}made the same calls {{ printf "%.0f" $value }} times in a row{{ else }}spent ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.period "month" }} this month{{ else }} today{{ end }}{{ with printf "topk(1, lens_brake_hold_limit{instance=%q,profile=%q,hold=%q} > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a limit of {{ if eq $labels.limit "session_hourly_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "session_hourly_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "repeated_calls" }}{{ printf "%.0f" $value }}{{ else }}${{ printf "%.2f" $value }}{{ end }}{{ end }}.'
      description: To let it go on, run `lens-exporter release {{ $labels.hold }}`.{{ with printf "topk(1, lens_brake_hold_end_timestamp_seconds{instance=%q,profile=%q,hold=%q} - time() > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} Otherwise the hold ends in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}
      resolved: 'Profile {{ $labels.profile }}: the brake''s hold {{ $labels.hold }} has ended. Stopped work goes on with its next message or run.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&alert=LensBrakeHoldsBudget{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbrakeholdsbudget{{ end }}'
  - alert: LensBrakeFailed
    expr: |
      lens_brake_hold_usage{enforcement="failed"}
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the brake cannot stop {{ if eq $labels.holds "session" }}session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }}{{ else if eq $labels.holds "cron_job" }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ else if eq $labels.holds "profile" }}all its work{{ else if eq $labels.holds "budget" }}the work under the {{ $labels.period }}''s budget for {{ $labels.name }}{{ end }}{{ with printf "topk(1, lens_brake_fault_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, as {{ if eq $labels.reason "not_installed" }}its plugin is not installed{{ else if eq $labels.reason "other_state_dir" }}its plugin looks for holds in another state folder{{ else if eq $labels.reason "closed" }}the exporter''s state folder is closed to Hermes''s user{{ else if eq $labels.reason "not_enabled" }}its plugin is not enabled{{ else if eq $labels.reason "not_loaded" }}the gateway has not been restarted since its plugin was installed{{ else if eq $labels.reason "not_in_gateway" }}the profile that runs its gateway has no working plugin{{ else if eq $labels.reason "unwritable" }}the exporter cannot write its list of holds{{ else if eq $labels.reason "not_renewed" }}no exporter is running{{ else if eq $labels.reason "ignored" }}Hermes goes on calling the model during a hold{{ end }}{{ end }}. It {{ if eq $labels.limit "session_hourly_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "session_hourly_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "profile_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "profile_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "cron_job_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "repeated_calls" }}made the same calls {{ printf "%.0f" $value }} times in a row{{ else }}spent ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.holds "session" }}{{ if eq $labels.limit "repeated_calls" }}{{ else }} in an hour{{ end }}{{ else if eq $labels.holds "cron_job" }} today{{ else if eq $labels.holds "profile" }} today{{ else if eq $labels.holds "budget" }}{{ if eq $labels.period "month" }} this month{{ else }} today{{ end }}{{ end }}{{ with printf "topk(1, lens_brake_hold_limit{instance=%q,profile=%q,hold=%q} > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a limit of {{ if eq $labels.limit "session_hourly_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "session_hourly_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "repeated_calls" }}{{ printf "%.0f" $value }}{{ else }}${{ printf "%.2f" $value }}{{ end }}{{ end }}.'
      description: Stop it yourself, with /stop or Ctrl-C. {{ with printf "topk(1, lens_brake_fault_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.reason "not_installed" }}Run `lens-exporter install brake`.{{ else if eq $labels.reason "other_state_dir" }}Run `lens-exporter install brake` with the exporter's --state.dir.{{ else if eq $labels.reason "closed" }}Run `chmod o+x` on that folder and, unless a container mounts it, on those above it.{{ else if eq $labels.reason "not_enabled" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} plugins enable lens-exporter-brake`, and restart Hermes.{{ else if eq $labels.reason "not_loaded" }}Restart the gateway, and any open chat.{{ else if eq $labels.reason "not_in_gateway" }}Run `lens-exporter install brake`, enable it in that profile too, and restart the gateway.{{ else if eq $labels.reason "unwritable" }}Check the room and the permissions of the exporter's state folder.{{ else if eq $labels.reason "not_renewed" }}Start `lens-exporter serve`.{{ else if eq $labels.reason "ignored" }}Restart Hermes so that it loads the plugin, and check that it can read the exporter's state folder.{{ end }}{{ end }}
      resolved: 'Profile {{ $labels.profile }}: no hold of the brake is failing any more.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensBrakeFailed{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbrakefailed{{ end }}'
  - alert: LensBrakeNotWorking
    expr: |
      (
        lens_brake_fault_info
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, profile) ALERTS{alertname=~"LensBrakeFailed", alertstate="firing"} offset 1ms
      or (
        lens_brake_fault_info
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensBrakeNotWorking", alertstate="firing", severity="warning"}
    for: 5m
    keep_firing_for: 1m
    labels:
      severity: warning
    annotations:
      summary: Profile {{ $labels.profile }} has limits, but the brake would stop nothing, as {{ if eq $labels.reason "not_installed" }}its plugin is not installed{{ else if eq $labels.reason "other_state_dir" }}its plugin looks for holds in another state folder{{ else if eq $labels.reason "closed" }}the exporter's state folder is closed to Hermes's user{{ else if eq $labels.reason "not_enabled" }}its plugin is not enabled{{ else if eq $labels.reason "not_loaded" }}the gateway has not been restarted since its plugin was installed{{ else if eq $labels.reason "not_in_gateway" }}the profile that runs its gateway has no working plugin{{ else if eq $labels.reason "unwritable" }}the exporter cannot write its list of holds{{ else if eq $labels.reason "not_renewed" }}no exporter is running{{ else if eq $labels.reason "ignored" }}Hermes goes on calling the model during a hold{{ end }}.
      description: '{{ if eq $labels.reason "not_installed" }}Run `lens-exporter install brake`.{{ else if eq $labels.reason "other_state_dir" }}Run `lens-exporter install brake` with the exporter''s --state.dir.{{ else if eq $labels.reason "closed" }}Run `chmod o+x` on that folder and, unless a container mounts it, on those above it.{{ else if eq $labels.reason "not_enabled" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} plugins enable lens-exporter-brake`, and restart Hermes.{{ else if eq $labels.reason "not_loaded" }}Restart the gateway, and any open chat.{{ else if eq $labels.reason "not_in_gateway" }}Run `lens-exporter install brake`, enable it in that profile too, and restart the gateway.{{ else if eq $labels.reason "unwritable" }}Check the room and the permissions of the exporter''s state folder.{{ else if eq $labels.reason "not_renewed" }}Start `lens-exporter serve`.{{ else if eq $labels.reason "ignored" }}Restart Hermes so that it loads the plugin, and check that it can read the exporter''s state folder.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: the brake''s fault is gone.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensBrakeNotWorking{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbrakenotworking{{ end }}'
  - alert: LensBrakeDryRun
    expr: |
      lens_brake_hold_usage{enforcement="dry_run"}
    keep_firing_for: 1m
    labels:
      severity: info
    annotations:
      summary: 'Profile {{ $labels.profile }}: the brake would have stopped {{ if eq $labels.holds "session" }}session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }}{{ else if eq $labels.holds "cron_job" }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ else if eq $labels.holds "profile" }}all its work{{ else if eq $labels.holds "budget" }}the work under the {{ $labels.period }}''s budget for {{ $labels.name }}{{ end }}. It {{ if eq $labels.limit "session_hourly_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "session_hourly_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "profile_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "profile_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}used ${{ printf "%.2f" $value }} at list price{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens{{ else if eq $labels.limit "cron_job_daily_tokens" }}used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ else if eq $labels.limit "repeated_calls" }}made the same calls {{ printf "%.0f" $value }} times in a row{{ else }}spent ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.holds "session" }}{{ if eq $labels.limit "repeated_calls" }}{{ else }} in an hour{{ end }}{{ else if eq $labels.holds "cron_job" }} today{{ else if eq $labels.holds "profile" }} today{{ else if eq $labels.holds "budget" }}{{ if eq $labels.period "month" }} this month{{ else }} today{{ end }}{{ end }}{{ with printf "topk(1, lens_brake_hold_limit{instance=%q,profile=%q,hold=%q} > 0)" $labels.instance $labels.profile $labels.hold | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a limit of {{ if eq $labels.limit "session_hourly_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "session_hourly_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "session_hourly_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "profile_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "profile_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_list_price_usd" }}${{ printf "%.2f" $value }}{{ else if eq $labels.limit "cron_job_daily_fresh_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "cron_job_daily_tokens" }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ else if eq $labels.limit "repeated_calls" }}{{ printf "%.0f" $value }}{{ else }}${{ printf "%.2f" $value }}{{ end }}{{ end }}.'
      description: Nothing was stopped. To make the limits real, take `dry_run` out of the config.
      resolved: 'Profile {{ $labels.profile }}: the hold {{ $labels.hold }} of the brake''s dry run has ended.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensBrakeDryRun{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbrakedryrun{{ end }}'
- name: lens-budgets
  rules:
  - alert: LensBudgetAtRisk
    expr: |
      (
        lens_budget_projected_usd and (lens_budget_projected_usd / lens_budget_limit_usd
          >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_projected_ratio"})
        unless (lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
          >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_spent_ratio"}))
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, scope, name, period) ALERTS{alertname=~"LensBudgetExceeded", alertstate="firing"} offset 1ms
      or (
        lens_budget_projected_usd and (lens_budget_projected_usd / lens_budget_limit_usd
          >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_projected_ratio"})
        unless (lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
          >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_spent_ratio"}))
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensBudgetAtRisk", alertstate="firing", severity="warning"}
    for: 15m
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: At this pace, ${{ printf "%.2f" $value }} will be spent, against {{ if eq $labels.period "day" }}today's{{ else }}this month's{{ end }} budget{{ with printf "topk(1, lens_budget_limit_usd{instance=%q,scope=%q,name=%q,period=%q} > 0)" $labels.instance $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }}.
      description: Run `lens-exporter {{ if eq $labels.scope "team" }}spend --by team,user --month this{{ else }}digest{{ end }}` to see what spends.
      resolved: Spending is no longer on course to pass {{ if eq $labels.period "day" }}today's{{ else }}this month's{{ end }} budget{{ with printf "topk(1, lens_budget_limit_usd{instance=%q,scope=%q,name=%q,period=%q} > 0)" $labels.instance $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }}.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&alert=LensBudgetAtRisk{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbudgetatrisk{{ end }}'
  - alert: LensBudgetExceeded
    expr: |
      lens_budget_spent_usd and (lens_budget_spent_usd / lens_budget_limit_usd
        >= ignoring (threshold, scope, name, period) group_left () lens_alert_threshold{threshold="budget_spent_ratio"})
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: ${{ printf "%.2f" $value }} is spent, against {{ if eq $labels.period "day" }}today's{{ else }}this month's{{ end }} budget{{ with printf "topk(1, lens_budget_limit_usd{instance=%q,scope=%q,name=%q,period=%q} > 0)" $labels.instance $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }}.
      description: Run `lens-exporter {{ if eq $labels.scope "team" }}spend --by team,user --month this{{ else }}digest{{ end }}` to see what spends. Only a limit on the key, at the vendor, is a hard cap.
      resolved: The {{ $labels.period }}'s budget for {{ if eq $labels.scope "team" }}team {{ $labels.name }}{{ else }}{{ $labels.name }}{{ end }} has room again.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&alert=LensBudgetExceeded{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbudgetexceeded{{ end }}'
  - alert: LensBudgetStep
    expr: |
      lens_budget_spent_usd / lens_budget_limit_usd
        >= ignoring (step) group_right () (lens_budget_step_ratio < 1)
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of {{ if eq $labels.period "day" }}today''s{{ else }}this month''s{{ end }} budget{{ with printf "topk(1, lens_budget_limit_usd{instance=%q,scope=%q,name=%q,period=%q} > 0)" $labels.instance $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }} is spent{{ with printf "topk(1, lens_budget_spent_usd{instance=%q,scope=%q,name=%q,period=%q} > 0)" $labels.instance $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}: ${{ printf "%.2f" $value }}{{ end }}.'
      description: Run `lens-exporter {{ if eq $labels.scope "team" }}spend --by team,user --month this{{ else }}digest{{ end }}` to see what spends.
      resolved: The {{ $labels.period }}'s budget for {{ if eq $labels.scope "team" }}team {{ $labels.name }}{{ else }}{{ $labels.name }}{{ end }} has room again.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&alert=LensBudgetStep{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbudgetstep{{ end }}'
  - alert: LensBudgetClimbing
    expr: |
      lens_budget_spent_usd / lens_budget_limit_usd
        >= ignoring (step) group_right () (lens_budget_step_ratio > 1)
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: '{{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of {{ if eq $labels.period "day" }}today''s{{ else }}this month''s{{ end }} budget{{ with printf "topk(1, lens_budget_limit_usd{instance=%q,scope=%q,name=%q,period=%q} > 0)" $labels.instance $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }} is spent{{ with printf "topk(1, lens_budget_spent_usd{instance=%q,scope=%q,name=%q,period=%q} > 0)" $labels.instance $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}: ${{ printf "%.2f" $value }}{{ end }}.'
      description: Run `lens-exporter {{ if eq $labels.scope "team" }}spend --by team,user --month this{{ else }}digest{{ end }}` to see what spends.
      resolved: The {{ $labels.period }}'s budget for {{ if eq $labels.scope "team" }}team {{ $labels.name }}{{ else }}{{ $labels.name }}{{ end }} has room again.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&alert=LensBudgetClimbing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensbudgetclimbing{{ end }}'
  - alert: LensFleetBudgetExceeded
    expr: |
      fleet:lens_budget_spent_usd:sum and (fleet:lens_budget_spent_usd:sum / fleet:lens_budget_limit_usd:min
        >= on () group_left () min(lens_alert_threshold{threshold="budget_spent_ratio"}))
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: All hosts together have spent ${{ printf "%.2f" $value }}, against {{ if eq $labels.period "day" }}today's{{ else }}this month's{{ end }} budget{{ with printf "topk(1, fleet:lens_budget_limit_usd:min{scope=%q,name=%q,period=%q} > 0)" $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }}.
      description: Open the Cost dashboard to see which host spends.
      resolved: The fleet's {{ $labels.period }} budget for {{ $labels.name }} has room again.
      page_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&said={{ printf "%.5f" $value }},{{ urlquery $labels.name | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.period | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.scope | reReplaceAll "[+]" "%20" }}&alert=LensFleetBudgetExceeded{{ end }}'
      runbook_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}/runbook#lensfleetbudgetexceeded{{ end }}'
  - alert: LensFleetBudgetStep
    expr: |
      fleet:lens_budget_spent_usd:sum / fleet:lens_budget_limit_usd:min
        >= ignoring (step) group_right ()
        min by (scope, name, period, step) (lens_fleet_budget_step_ratio < 1)
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'All hosts together have spent {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of {{ if eq $labels.period "day" }}today''s{{ else }}this month''s{{ end }} budget{{ with printf "topk(1, fleet:lens_budget_limit_usd:min{scope=%q,name=%q,period=%q} > 0)" $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }}{{ with printf "topk(1, fleet:lens_budget_spent_usd:sum{scope=%q,name=%q,period=%q} > 0)" $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}: ${{ printf "%.2f" $value }}{{ end }}.'
      description: Open the Cost dashboard to see which host spends.
      resolved: The fleet's {{ $labels.period }} budget for {{ $labels.name }} has room again.
      page_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&said={{ printf "%.5f" $value }},{{ urlquery $labels.name | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.period | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.scope | reReplaceAll "[+]" "%20" }}&alert=LensFleetBudgetStep{{ end }}'
      runbook_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}/runbook#lensfleetbudgetstep{{ end }}'
  - alert: LensFleetBudgetClimbing
    expr: |
      fleet:lens_budget_spent_usd:sum / fleet:lens_budget_limit_usd:min
        >= ignoring (step) group_right ()
        min by (scope, name, period, step) (lens_fleet_budget_step_ratio > 1)
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: 'All hosts together have spent {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of {{ if eq $labels.period "day" }}today''s{{ else }}this month''s{{ end }} budget{{ with printf "topk(1, fleet:lens_budget_limit_usd:min{scope=%q,name=%q,period=%q} > 0)" $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of ${{ printf "%.2f" $value }}{{ end }}{{ if eq $labels.scope "all" }}{{ else if eq $labels.scope "profile" }} for profile {{ $labels.name }}{{ else if eq $labels.scope "team" }} for team {{ $labels.name }}{{ else }} for {{ $labels.name }}{{ end }}{{ with printf "topk(1, fleet:lens_budget_spent_usd:sum{scope=%q,name=%q,period=%q} > 0)" $labels.scope $labels.name $labels.period | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}: ${{ printf "%.2f" $value }}{{ end }}.'
      description: Open the Cost dashboard to see which host spends.
      resolved: The fleet's {{ $labels.period }} budget for {{ $labels.name }} has room again.
      page_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}{{ if eq $labels.scope "profile" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&profile={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}&by=model{{ else if eq $labels.scope "team" }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=team&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else if eq $labels.scope "provider" }}/digest?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&about={{ urlquery $labels.name | reReplaceAll "[+]" "%20" }}{{ else }}/spend?{{ if eq $labels.period "day" }}from=today{{ else }}month=this{{ end }}&by=profile{{ end }}&said={{ printf "%.5f" $value }},{{ urlquery $labels.name | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.period | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.scope | reReplaceAll "[+]" "%20" }}&alert=LensFleetBudgetClimbing{{ end }}'
      runbook_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}/runbook#lensfleetbudgetclimbing{{ end }}'
- name: lens-cron
  rules:
  - alert: LensCronFailing
    expr: |
      (
        (lens_cron_job_failure_streak >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_failure_streak"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile, cron_job) ALERTS{alertname=~"LensBrakeHoldsSession|LensBrakeHoldsJob", alertstate="firing"} offset 1ms
      unless on (job, instance, profile) ALERTS{alertname=~"LensBrakeHoldsProfile", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, only) ALERTS{alertname=~"LensBrakeHoldsBudget", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, cron_job) (lens_cron_job_last_error_info{error=~"auth|billing|rate_limit|timeout|server|connection"} and on (job, instance, profile) ALERTS{alertname=~"LensMessagesUnanswered|LensPoolNoKey|LensApiErrors", alertstate="firing"} offset 1ms)
      unless on (job, instance, profile, cron_job) (lens_cron_job_last_error_info{error=~"crashed|interrupted"} and on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting", alertstate="firing"} offset 1ms)
      or (
        (lens_cron_job_failure_streak >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_failure_streak"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronFailing", alertstate="firing", severity="warning"}
    for: 7m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} {{ if eq (printf "%.0f" $value) "1" }}failed in its last run{{ else }}has failed {{ printf "%.0f" $value }} times in a row{{ end }}.{{ with printf "topk(1, lens_cron_job_last_error_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.error "auth" }} The provider refused its key or login.{{ else if eq $labels.error "billing" }} The provider''s account is out of credit.{{ else if eq $labels.error "rate_limit" }} It met the provider''s rate limit or quota.{{ else if eq $labels.error "timeout" }} It ran into a timeout.{{ else if eq $labels.error "server" }} The provider had a server error.{{ else if eq $labels.error "request" }} The provider rejected the request.{{ else if eq $labels.error "connection" }} The connection to the provider failed.{{ else if eq $labels.error "script" }} Its script failed.{{ else if eq $labels.error "config" }} Its config keeps it from running.{{ else if eq $labels.error "empty_reply" }} The model gave an empty reply.{{ else if eq $labels.error "limited" }} A limit stopped it before it was done.{{ else if eq $labels.error "interrupted" }} It was interrupted.{{ else if eq $labels.error "crashed" }} Hermes died during the run.{{ end }}{{ end }}'
      description: '{{ with printf "topk(1, lens_cron_job_last_error_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.error "auth" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model` to enter a new key or log in again.{{ else if eq $labels.error "billing" }}Add credit at the provider.{{ else if eq $labels.error "rate_limit" }}Wait for the limit to reset.{{ else if eq $labels.error "server" }}Wait for the provider to recover.{{ else if eq $labels.error "crashed" }}Check that the gateway is up.{{ else if eq $labels.error "interrupted" }}Check that the gateway is up.{{ else }}Mend the error that `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list` shows.{{ end }}{{ else }}Mend the error that `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list` shows.{{ end }} Then run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron run {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.'
      resolved: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} is no longer failing.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}?alert=LensCronFailing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronfailing{{ end }}'
  - alert: LensCronOneOffFailed
    expr: |
      (
        lens_cron_one_off_failure_info and ignoring (threshold, cron_job, name, error) lens_alert_threshold{threshold="cron_one_off_failed"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        lens_cron_one_off_failure_info and ignoring (threshold, cron_job, name, error) lens_alert_threshold{threshold="cron_one_off_failed"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronOneOffFailed", alertstate="firing", severity="warning"}
    for: 1m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} failed in its final run, and Hermes will not try again.{{ if eq $labels.error "auth" }} The provider refused its key or login.{{ else if eq $labels.error "billing" }} The provider''s account is out of credit.{{ else if eq $labels.error "rate_limit" }} It met the provider''s rate limit or quota.{{ else if eq $labels.error "timeout" }} It ran into a timeout.{{ else if eq $labels.error "server" }} The provider had a server error.{{ else if eq $labels.error "request" }} The provider rejected the request.{{ else if eq $labels.error "connection" }} The connection to the provider failed.{{ else if eq $labels.error "script" }} Its script failed.{{ else if eq $labels.error "config" }} Its config keeps it from running.{{ else if eq $labels.error "empty_reply" }} The model gave an empty reply.{{ else if eq $labels.error "limited" }} A limit stopped it before it was done.{{ else if eq $labels.error "interrupted" }} It was interrupted.{{ else if eq $labels.error "crashed" }} Hermes died during the run.{{ end }}'
      description: Mend the cause, and schedule it again with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron create`.
      resolved: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} is no longer reported. It was not run again.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}?alert=LensCronOneOffFailed{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscrononeofffailed{{ end }}'
  - alert: LensCronMissed
    expr: |
      (
        (time() - lens_cron_job_missed_slot_timestamp_seconds and ignoring (threshold) lens_alert_threshold{threshold="cron_missed"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting|LensCronTickerDead|LensCronTickerFailing", alertstate="firing"} offset 1ms
      or (
        (time() - lens_cron_job_missed_slot_timestamp_seconds and ignoring (threshold) lens_alert_threshold{threshold="cron_missed"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronMissed", alertstate="firing", severity="warning"}
    for: 1m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} was due {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} ago and never ran. Hermes has skipped that run.'
      description: Run it now with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron run {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.
      resolved: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} is no longer reported as missed.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}?alert=LensCronMissed{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronmissed{{ end }}'
  - alert: LensCronOverrunning
    expr: |
      (
        (
          (
            time() - lens_cron_job_run_start_timestamp_seconds >= 3 * lens_cron_job_usual_duration_seconds
            or time() - lens_cron_job_run_start_timestamp_seconds >= 7200 unless lens_cron_job_usual_duration_seconds
          ) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_overrun_seconds"}
        ) * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, cron_job) (lens_model_wait_start_timestamp_seconds and on (job, instance, profile) ALERTS{alertname=~"LensModelHangs", alertstate="firing"} offset 1ms)
      or (
        (
          (
            time() - lens_cron_job_run_start_timestamp_seconds >= 3 * lens_cron_job_usual_duration_seconds
            or time() - lens_cron_job_run_start_timestamp_seconds >= 7200 unless lens_cron_job_usual_duration_seconds
          ) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_overrun_seconds"}
        ) * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronOverrunning", alertstate="firing", severity="warning"}
    for: 1m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} has been running for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}{{ with printf "topk(1, lens_cron_job_usual_duration_seconds{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, and usually takes {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} at most{{ end }}. It may hang, and holds up its next runs.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart` to end the run.
      resolved: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} is no longer running too long.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}?alert=LensCronOverrunning{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronoverrunning{{ end }}'
  - alert: LensCronOverdue
    expr: |
      (
        (
          (time() - lens_cron_job_next_run_timestamp_seconds or 0 * lens_cron_job_overdue)
          and lens_cron_job_overdue == 1
          and ignoring (threshold) lens_alert_threshold{threshold="cron_overdue"}
        ) * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting|LensCronTickerDead|LensCronTickerFailing", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, cron_job) ALERTS{alertname=~"LensCronOverrunning", alertstate="firing"} offset 1ms
      or (
        (
          (time() - lens_cron_job_next_run_timestamp_seconds or 0 * lens_cron_job_overdue)
          and lens_cron_job_overdue == 1
          and ignoring (threshold) lens_alert_threshold{threshold="cron_overdue"}
        ) * ignoring (name, schedule) group_left (name) lens_cron_job_info
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronOverdue", alertstate="firing", severity="warning"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} {{ if eq (printf "%.0f" $value) "0" }}has no next run{{ else }}is {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} late{{ end }}.'
      description: '{{ with printf "topk(1, lens_cron_job_next_run_timestamp_seconds{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron status`. Jobs run only while a gateway does.{{ else }}Give it a valid schedule with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron edit {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }} --schedule`.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} is no longer late.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}?alert=LensCronOverdue{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronoverdue{{ end }}'
  - alert: LensCronUndelivered
    expr: |
      (
        (lens_cron_job_last_delivery_failed == 1 and ignoring (threshold) lens_alert_threshold{threshold="cron_undelivered"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting|LensPlatformUnreachable|LensPlatformDown", alertstate="firing"} offset 1ms
      or (
        (lens_cron_job_last_delivery_failed == 1 and ignoring (threshold) lens_alert_threshold{threshold="cron_undelivered"})
          * ignoring (name, schedule) group_left (name) lens_cron_job_info
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronUndelivered", alertstate="firing", severity="warning"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} ran, but its last result did not reach its chat.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list` to see the delivery error.
      resolved: 'Profile {{ $labels.profile }}: cron job {{ $labels.name }} no longer has an undelivered result.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/cron/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.cron_job | reReplaceAll "[+]" "%20" }}?alert=LensCronUndelivered{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronundelivered{{ end }}'
  - alert: LensCronTickerDead
    expr: |
      (
        time() - lens_cron_ticker_heartbeat_timestamp_seconds
          >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_ticker_silence_seconds"}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting", alertstate="firing"} offset 1ms
      or (
        time() - lens_cron_ticker_heartbeat_timestamp_seconds
          >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_ticker_silence_seconds"}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronTickerDead", alertstate="firing", severity="warning"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: the cron scheduler has been silent for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}, so no job runs.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.
      resolved: 'Profile {{ $labels.profile }}: the cron scheduler is no longer silent.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensCronTickerDead{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscrontickerdead{{ end }}'
  - alert: LensCronTickerFailing
    expr: |
      (
        lens_cron_ticker_failing == 1 and ignoring (threshold) lens_alert_threshold{threshold="cron_ticker_failing"}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting|LensCronTickerDead", alertstate="firing"} offset 1ms
      or (
        lens_cron_ticker_failing == 1 and ignoring (threshold) lens_alert_threshold{threshold="cron_ticker_failing"}
        and ignoring (cron_job) lens_cron_job_enabled == 1
        unless ignoring (state, cron_job, name) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, cron_job, name) lens_profile_paused == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronTickerFailing", alertstate="firing", severity="warning"}
    for: 3m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: the cron scheduler is alive, but fails each time that it looks for jobs to run.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron status`. A common cause is a file in cron/ that the gateway may not write.
      resolved: 'Profile {{ $labels.profile }}: the cron scheduler is no longer failing.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensCronTickerFailing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscrontickerfailing{{ end }}'
  - alert: LensCronJobsVanished
    expr: |
      (
        lens_cron_jobs_vanished >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_jobs_vanished"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        lens_cron_jobs_vanished >= ignoring (threshold) group_left () lens_alert_threshold{threshold="cron_jobs_vanished"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCronJobsVanished", alertstate="firing", severity="warning"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ printf "%.0f" $value }} cron job{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} vanished at once. Its cron/jobs.json was overwritten or deleted.'
      description: Unless you removed them, restore that file from a backup. `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list` shows what is left.
      resolved: 'Profile {{ $labels.profile }}: its cron jobs are no longer reported as vanished.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensCronJobsVanished{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscronjobsvanished{{ end }}'
- name: lens-the-exporter
  rules:
  - alert: LensExporterDown
    expr: |
      (
        up{job="lens-exporter", sleeps!="true"} == 0
        or (
          0 * max_over_time(up{job="lens-exporter", sleeps!="true"}[1d])
          unless on (instance) up{job="lens-exporter"}
          unless on (instance) max_over_time(up{job="lens-exporter", sleeps="true"}[1d])
        )
      )
      # Its host has been seen at another address since.
      unless on (instance) (
        topk by (instance) (1, timestamp(lens_exporter_host_info) or max_over_time(timestamp(lens_exporter_host_info)[1d:1m]))
        < on (host_id) group_left () max by (host_id) (timestamp(lens_exporter_host_info) or max_over_time(timestamp(lens_exporter_host_info)[1d:1m]))
      )
    for: 3m
    keep_firing_for: 1m
    labels:
      severity: critical
    annotations:
      summary: The exporter on {{ $labels.instance }} is down or gone, so nothing watches its agents.
      description: On that host, run `systemctl --user status lens-exporter` and `lens-exporter doctor`. If it is a laptop, give its target the label sleeps="true".
      resolved: The exporter on {{ $labels.instance }} is no longer missed.
      page_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/?alert=LensExporterDown{{ end }}'
      runbook_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensexporterdown{{ end }}'
  - alert: LensHostIdShared
    expr: |
      lens_exporter_host_info and on (host_id) count by (host_id) (
        count_values by (host_id) ("started", process_start_time_seconds * on (job, instance) group_left (host_id)
          topk by (job, instance) (1, lens_exporter_host_info))
      ) > 1
      and ignoring (threshold, host_id) lens_alert_threshold{threshold="host_id_shared"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The exporter on {{ $labels.instance }} has the same host id as another, so the fleet's spend counts only one of them, and neither is missed if it dies. A copied state folder or config is the usual cause.
      description: Give the copy a `host_id` of its own in its config, and reload it.
      resolved: The exporter on {{ $labels.instance }} no longer shares its host id.
      page_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/?alert=LensHostIdShared{{ end }}'
      runbook_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenshostidshared{{ end }}'
  - alert: LensCollectorDown
    expr: |
      (
        lens_exporter_collector_up == 0
        and ignoring (threshold, collector) lens_alert_threshold{threshold="collector_down"}
        # A home that is lost is told once, and not for each collector of each of its profiles.
        unless (
          lens_exporter_collector_up{collector!="home"} and on (instance, profile) (
            lens_profile_home_info and on (instance, home)
            label_replace(lens_exporter_collector_up{collector="home"} == 0, "home", "$1", "profile", "(.+)")
          )
        )
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensStoreNotWriting", alertstate="firing"} offset 1ms
      or (
        lens_exporter_collector_up == 0
        and ignoring (threshold, collector) lens_alert_threshold{threshold="collector_down"}
        # A home that is lost is told once, and not for each collector of each of its profiles.
        unless (
          lens_exporter_collector_up{collector!="home"} and on (instance, profile) (
            lens_profile_home_info and on (instance, home)
            label_replace(lens_exporter_collector_up{collector="home"} == 0, "home", "$1", "profile", "(.+)")
          )
        )
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCollectorDown", alertstate="firing", severity="warning"}
    for: 7m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if eq $labels.collector "home" }}{{ if eq $labels.profile "" }}The exporter''s {{ $labels.collector }} collector{{ if eq $labels.profile "" }}{{ else }} of profile {{ $labels.profile }}{{ end }} fails, so its figures and alerts stand still.{{ else }}The home {{ $labels.profile }} is missing or unreadable, so nothing watches its agents.{{ end }}{{ else if eq $labels.collector "discovery" }}A home is not watched: a pattern under `homes` finds none, or its name is taken.{{ else }}The exporter''s {{ $labels.collector }} collector{{ if eq $labels.profile "" }}{{ else }} of profile {{ $labels.profile }}{{ end }} fails, so its figures and alerts stand still.{{ end }}'
      description: Run `lens-exporter doctor`, which names the cause.
      resolved: The exporter's {{ $labels.collector }} collector{{ if eq $labels.profile "" }}{{ else }} of profile {{ $labels.profile }}{{ end }} works again.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}{{ if eq $labels.profile "" }}/{{ else }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}{{ end }}?about={{ urlquery $labels.collector | reReplaceAll "[+]" "%20" }}&alert=LensCollectorDown{{ end }}'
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
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        max without (profile, collector) (
          time() - lens_exporter_collector_last_success_timestamp_seconds - lens_exporter_collector_interval_seconds
            >= ignoring (threshold, collector) group_left () lens_alert_threshold{threshold="collector_stale_seconds"}
          and lens_exporter_collector_up == 1
          unless ignoring (collector) lens_exporter_collector_up{collector="store"} == 0
        )
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensCollectorStale", alertstate="firing", severity="warning"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The exporter on {{ $labels.instance }} is {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} late with a poll, so its figures and alerts stand still. A disk that hangs or a wrong clock is the usual cause.
      description: Check that host's clock and mounts, then restart the exporter.
      resolved: The exporter on {{ $labels.instance }} polls again.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/?alert=LensCollectorStale{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenscollectorstale{{ end }}'
  - alert: LensUnreadableRecords
    expr: |
      lens_exporter_hourly_unreadable_records >= ignoring (threshold) group_left () lens_alert_threshold{threshold="hourly_unreadable_records"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ printf "%.0f" $value }} record{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} of Hermes''s could not be read in the last hour, so figures may be low. The usual cause is a new release of Hermes.'
      description: Upgrade lens-exporter.
      resolved: 'Profile {{ $labels.profile }}: Hermes''s records are read again.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensUnreadableRecords{{ end }}'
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
      description: Run `lens-exporter doctor`, which names the cause.
      resolved: The exporter on {{ $labels.instance }} has a good config again.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/?alert=LensConfigReloadFailed{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensconfigreloadfailed{{ end }}'
  - alert: LensReceiverDown
    expr: |
      (
        lens_exporter_receiver_up == 0
        and ignoring (threshold, receiver) lens_alert_threshold{threshold="receiver_down"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        lens_exporter_receiver_up == 0
        and ignoring (threshold, receiver) lens_alert_threshold{threshold="receiver_down"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensReceiverDown", alertstate="firing", severity="warning"}
    for: 15m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: The exporter on {{ $labels.instance }} cannot reach its receiver {{ $labels.receiver }}, which may be missing alerts.
      description: Its front page says why. Mend that, and run `lens-exporter test-alert`.
      resolved: The exporter on {{ $labels.instance }} no longer fails to reach its receiver {{ $labels.receiver }}.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/?about={{ urlquery $labels.receiver | reReplaceAll "[+]" "%20" }}&alert=LensReceiverDown{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensreceiverdown{{ end }}'
  - alert: LensTestAlert
    expr: |
      lens_exporter_test_alert_info
    keep_firing_for: 1m
    labels:
      severity: info
    annotations:
      summary: 'This is the test that was asked for on {{ $labels.instance }} at {{ $labels.raised_at }}. If it was sent to you, alerts reach you.{{ if eq $labels.job "" }}{{ else if eq $labels.job "lens-exporter" }}{{ else }} But LensExporterDown cannot: it needs a scrape job called lens-exporter, not {{ $labels.job }}.{{ end }}'
      description: Nothing needs doing.
      resolved: The test is over.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/?alert=LensTestAlert{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenstestalert{{ end }}'
- name: lens-models-and-tools
  rules:
  - alert: LensApiErrors
    expr: |
      (
        sum without (model, kind) (lens_api_recent_errors) >= ignoring (threshold, provider) group_left () lens_alert_threshold{threshold="api_min_errors"}
        and sum without (model, kind) (lens_api_recent_errors) / lens_api_recent_attempts
          >= ignoring (threshold, provider) group_left () lens_alert_threshold{threshold="api_error_ratio"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, profile) ALERTS{alertname=~"LensMessagesUnanswered", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, provider) ALERTS{alertname=~"LensPoolNoKey", alertstate="firing"} offset 1ms
      or (
        sum without (model, kind) (lens_api_recent_errors) >= ignoring (threshold, provider) group_left () lens_alert_threshold{threshold="api_min_errors"}
        and sum without (model, kind) (lens_api_recent_errors) / lens_api_recent_attempts
          >= ignoring (threshold, provider) group_left () lens_alert_threshold{threshold="api_error_ratio"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensApiErrors", alertstate="firing", severity="warning"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensApiErrors", alertstate="firing", severity="warning"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    for: 2m
    keep_firing_for: 1m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ printf "%.0f" $value }}{{ with printf "topk(1, lens_api_recent_attempts{instance=%q,profile=%q,provider=%q} > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of {{ printf "%.0f" $value }}{{ end }} calls to {{ if eq $labels.provider "unknown" }}its provider{{ else }}{{ $labels.provider }}{{ end }} failed in 15 minutes.{{ with printf "topk(1, lens_api_recent_errors{instance=%q,profile=%q,provider=%q} > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} Most {{ if eq $labels.model "unknown" }}{{ else }}were to the model {{ $labels.model }}, and {{ end }}failed as {{ if eq $labels.kind "auth" }}the key or login is refused{{ else if eq $labels.kind "billing" }}the account is out of credit{{ else if eq $labels.kind "rate_limit" }}a rate limit or quota is reached{{ else if eq $labels.kind "server" }}the provider has server errors{{ else if eq $labels.kind "timeout" }}they time out{{ else if eq $labels.kind "connection" }}the provider cannot be reached{{ else if eq $labels.kind "request" }}the provider rejects the request{{ else if eq $labels.kind "other" }}the provider''s replies are not usable{{ end }}.{{ end }}'
      description: '{{ with printf "topk(1, lens_api_recent_errors{instance=%q,profile=%q,provider=%q} > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.kind "auth" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model` to enter a new key or log in again.{{ else if eq $labels.kind "billing" }}Add credit at the provider, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.kind "rate_limit" }}Wait for the limit to reset, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.kind "server" }}Wait for the provider to recover, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.kind "timeout" }}Wait for the provider to recover, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else if eq $labels.kind "connection" }}Check the network and the provider''s address, or choose another model with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} model`.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` to see why.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` to see why.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: calls to {{ $labels.provider }} no longer fail often.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/faults?days=1&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&about={{ urlquery $labels.provider | reReplaceAll "[+]" "%20" }}&alert=LensApiErrors{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensapierrors{{ end }}'
  - alert: LensToolFailing
    expr: |
      sum without (cause) (lens_tool_recent_failures)
        >= ignoring (threshold, tool) group_left () lens_alert_threshold{threshold="tool_min_failures"}
      and sum without (cause) (lens_tool_recent_failures) / lens_tool_recent_calls
        >= ignoring (threshold, tool) group_left () lens_alert_threshold{threshold="tool_failure_ratio"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ printf "%.0f" $value }}{{ with printf "topk(1, lens_tool_recent_calls{instance=%q,profile=%q,tool=%q} > 0)" $labels.instance $labels.profile $labels.tool | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} of {{ printf "%.0f" $value }}{{ end }} calls to the tool {{ $labels.tool }} failed in the last 30 minutes.{{ with printf "topk(1, lens_tool_recent_failures{instance=%q,profile=%q,tool=%q} > 0)" $labels.instance $labels.profile $labels.tool | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cause "other" }}{{ else }} The commonest cause: {{ if eq $labels.cause "timeout" }}it timed out{{ else if eq $labels.cause "rate_limit" }}a rate limit{{ else if eq $labels.cause "auth" }}a key or login was refused{{ else if eq $labels.cause "permission" }}permission was denied{{ else if eq $labels.cause "not_found" }}something was not found{{ else if eq $labels.cause "connection" }}it could not connect{{ else if eq $labels.cause "server" }}an error at the server{{ else if eq $labels.cause "resources" }}memory or disk ran out{{ else if eq $labels.cause "invalid" }}the request was invalid{{ else if eq $labels.cause "exit_code" }}the command exited with an error{{ else }}{{ reReplaceAll "_" " " $labels.cause }}{{ end }}.{{ end }}{{ end }}'
      description: Run `lens-exporter failures --days 1` to see how.
      resolved: 'Profile {{ $labels.profile }}: the tool {{ $labels.tool }} no longer fails often.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/faults?days=1&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&about={{ urlquery $labels.tool | reReplaceAll "[+]" "%20" }}&alert=LensToolFailing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenstoolfailing{{ end }}'
- name: lens-gateways
  rules:
  - alert: LensGatewayDown
    expr: |
      (
        max without (state) (
          lens_gateway_state{state=~"crashed|startup_failed|unresponsive"} unless ignoring (state) lens_gateway_restart_expected == 1
          or lens_gateway_state{state="starting"}
            and ignoring (state, trigger) lens_gateway_recent_starts{trigger="unexplained"} >= 3
        ) == 1
        and ignoring (threshold) lens_alert_threshold{threshold="gateway_down"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayRestarting", alertstate="firing"} offset 1ms
      or (
        max without (state) (
          lens_gateway_state{state=~"crashed|startup_failed|unresponsive"} unless ignoring (state) lens_gateway_restart_expected == 1
          or lens_gateway_state{state="starting"}
            and ignoring (state, trigger) lens_gateway_recent_starts{trigger="unexplained"} >= 3
        ) == 1
        and ignoring (threshold) lens_alert_threshold{threshold="gateway_down"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensGatewayDown", alertstate="firing", severity="critical"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensGatewayDown", alertstate="firing", severity="critical"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    for: 20s
    keep_firing_for: 20s
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the gateway{{ with printf "topk(1, lens_gateway_state{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.state "crashed" }} has crashed{{ else if eq $labels.state "startup_failed" }} fails to start{{ else if eq $labels.state "unresponsive" }} hangs{{ else }} keeps restarting{{ end }}{{ else }} is down{{ end }}, so its bots do not answer and its cron jobs do not run.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`. `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs gateway` may say why.
      resolved: 'Profile {{ $labels.profile }}: the gateway is no longer down.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensGatewayDown{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensgatewaydown{{ end }}'
  - alert: LensGatewayRestarting
    expr: |
      sum without (trigger) (lens_gateway_recent_starts)
      and (
        sum without (trigger) (lens_gateway_recent_starts{trigger="unexplained"}) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="gateway_starts"}
        or sum without (trigger) (lens_gateway_recent_starts) >= ignoring (threshold) group_left () 2 * lens_alert_threshold{threshold="gateway_starts"}
      )
      unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensGatewayRestarting", alertstate="firing", severity="critical"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    keep_firing_for: 20s
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: the gateway keeps restarting, which cuts off its chats and cron runs. It has started {{ printf "%.0f" $value }} time{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} within an hour. {{ with printf "topk(1, lens_gateway_recent_starts{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.trigger "requested" }}Something tells it to stop: a second service, a watchdog or the agent itself.{{ else }}It crashes or is killed, often for lack of memory.{{ end }}{{ end }}'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway stop` to break the loop. `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs gateway` shows how each run ends.
      resolved: 'Profile {{ $labels.profile }}: the gateway no longer keeps restarting.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensGatewayRestarting{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensgatewayrestarting{{ end }}'
  - alert: LensPlatformUnreachable
    expr: |
      (
        lens_platform_failing_seconds >= ignoring (threshold, platform) group_left () lens_alert_threshold{threshold="platform_failing_seconds"}
        and ignoring (platform) lens_gateway_up == 1
        unless ignoring (state) lens_platform_info{state=~"paused|disabled"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      or (
        lens_platform_failing_seconds >= ignoring (threshold, platform) group_left () lens_alert_threshold{threshold="platform_failing_seconds"}
        and ignoring (platform) lens_gateway_up == 1
        unless ignoring (state) lens_platform_info{state=~"paused|disabled"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensPlatformUnreachable", alertstate="firing", severity="warning"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensPlatformUnreachable", alertstate="firing", severity="warning"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    keep_firing_for: 20s
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: the bot has failed to reach {{ $labels.platform }} for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}, so it gets no messages from there.{{ with printf "topk(1, lens_platform_failure_info{instance=%q,profile=%q,platform=%q} > 0)" $labels.instance $labels.profile $labels.platform | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cause "server" }} Its servers answer with errors.{{ else if eq $labels.cause "network" }} The network does not reach it.{{ else if eq $labels.cause "auth" }} It refuses the bot''s token.{{ else if eq $labels.cause "conflict" }} Another program polls with the same token.{{ end }}{{ end }}'
      description: '{{ with printf "topk(1, lens_platform_failure_info{instance=%q,profile=%q,platform=%q} > 0)" $labels.instance $labels.profile $labels.platform | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cause "server" }}Hermes retries by itself. If {{ $labels.platform }} works for others, run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.{{ else if eq $labels.cause "network" }}Check this machine''s network, VPN and proxy, then run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.{{ else if eq $labels.cause "auth" }}Give it a new token with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway setup`.{{ else if eq $labels.cause "conflict" }}Stop the second gateway, which may be on another machine, or give it a bot of its own.{{ else }}Mend what `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs gateway` names, then run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.{{ end }}{{ else }}Mend what `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs gateway` names, then run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: the bot no longer fails to reach {{ $labels.platform }}.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }}&alert=LensPlatformUnreachable{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensplatformunreachable{{ end }}'
  - alert: LensPlatformDown
    expr: |
      (
        lens_platform_up == 0
        and ignoring (platform) lens_gateway_up == 1
        and ignoring (threshold, platform) lens_alert_threshold{threshold="platform_down"}
        unless ignoring (state) lens_platform_info{state=~"paused|disabled"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, platform) ALERTS{alertname=~"LensPlatformUnreachable", alertstate="firing"} offset 1ms
      or (
        lens_platform_up == 0
        and ignoring (platform) lens_gateway_up == 1
        and ignoring (threshold, platform) lens_alert_threshold{threshold="platform_down"}
        unless ignoring (state) lens_platform_info{state=~"paused|disabled"}
        unless ignoring (reason, state, platform) lens_profile_paused{reason="parked"} == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensPlatformDown", alertstate="firing", severity="warning"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensPlatformDown", alertstate="firing", severity="warning"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    for: 5m
    keep_firing_for: 1m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: the bot is not connected to {{ $labels.platform }}, so nobody there gets an answer. The usual cause is a revoked token, or a second gateway with the same one.'
      description: Mend what `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs gateway` names, then run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.
      resolved: 'Profile {{ $labels.profile }}: the bot''s connection to {{ $labels.platform }} is no longer down.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }}&alert=LensPlatformDown{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensplatformdown{{ end }}'
- name: lens-kanban
  rules:
  - alert: LensKanbanRespawning
    expr: |
      lens_kanban_task_failure_streak >= ignoring (threshold, board, kanban_task) group_left () lens_alert_threshold{threshold="kanban_failure_streak"}
      unless ignoring (reason, board, kanban_task) lens_profile_paused == 1
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: kanban task {{ $labels.kanban_task }} has failed {{ printf "%.0f" $value }} time{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} in a row, and is started again each time.{{ with printf "topk(1, lens_kanban_task_failure_info{instance=%q,profile=%q,board=%q,kanban_task=%q} > 0)" $labels.instance $labels.profile $labels.board $labels.kanban_task | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.outcome "crashed" }} Its last worker ended without closing the task.{{ else if eq $labels.outcome "timed_out" }} Its last run passed the task''s time limit.{{ else if eq $labels.outcome "spawn_failed" }} Its last worker could not start.{{ else if eq $labels.outcome "gave_up" }} Its last worker could not start.{{ else if eq $labels.outcome "stale" }} Its last worker fell silent.{{ else if eq $labels.outcome "reclaimed" }} Its last worker fell silent.{{ end }}{{ end }}'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the retries. `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} log {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` shows why it fails.
      resolved: 'Profile {{ $labels.profile }}: kanban task {{ $labels.kanban_task }} is no longer being restarted.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?about={{ urlquery $labels.kanban_task | reReplaceAll "[+]" "%20" }}&alert=LensKanbanRespawning{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenskanbanrespawning{{ end }}'
  - alert: LensKanbanStuck
    expr: |
      (
        time() - lens_kanban_task_heartbeat_timestamp_seconds >= ignoring (threshold, board, kanban_task) group_left () lens_alert_threshold{threshold="kanban_silence_seconds"}
        unless time() - 172800 - lens_kanban_task_heartbeat_timestamp_seconds >= ignoring (threshold, board, kanban_task) group_left () lens_alert_threshold{threshold="kanban_silence_seconds"}
        unless ignoring (state, board, kanban_task) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, board, kanban_task) lens_profile_paused == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, board, kanban_task) ALERTS{alertname=~"LensKanbanRespawning", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, board, kanban_task) (lens_model_wait_start_timestamp_seconds and on (job, instance, profile) ALERTS{alertname=~"LensModelHangs", alertstate="firing"} offset 1ms)
      or (
        time() - lens_kanban_task_heartbeat_timestamp_seconds >= ignoring (threshold, board, kanban_task) group_left () lens_alert_threshold{threshold="kanban_silence_seconds"}
        unless time() - 172800 - lens_kanban_task_heartbeat_timestamp_seconds >= ignoring (threshold, board, kanban_task) group_left () lens_alert_threshold{threshold="kanban_silence_seconds"}
        unless ignoring (state, board, kanban_task) lens_gateway_state{state="stopped"} == 1
        unless ignoring (reason, board, kanban_task) lens_profile_paused == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensKanbanStuck", alertstate="firing", severity="warning"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: kanban task {{ $labels.kanban_task }} is running, but its worker has been silent for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}. It hangs, or has died.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to end the worker and start a new one.
      resolved: 'Profile {{ $labels.profile }}: kanban task {{ $labels.kanban_task }} is no longer reported as stuck.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?about={{ urlquery $labels.kanban_task | reReplaceAll "[+]" "%20" }}&alert=LensKanbanStuck{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenskanbanstuck{{ end }}'
  - alert: LensKanbanNotStarted
    expr: |
      (
        time() - sum without (board, kanban_task) (lens_kanban_wait_start_timestamp_seconds) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="kanban_wait_seconds"}
        unless ignoring (reason) lens_profile_paused == 1
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance) time() - lens_exporter_last_wake_timestamp_seconds < 600
      unless on (job, instance, profile) ALERTS{alertname=~"LensGatewayDown|LensGatewayRestarting|LensPoolNoKey", alertstate="firing"} offset 1ms
      or (
        time() - sum without (board, kanban_task) (lens_kanban_wait_start_timestamp_seconds) >= ignoring (threshold) group_left () lens_alert_threshold{threshold="kanban_wait_seconds"}
        unless ignoring (reason) lens_profile_paused == 1
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensKanbanNotStarted", alertstate="firing", severity="warning"}
    for: 5m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ with printf "topk(1, lens_kanban_wait_start_timestamp_seconds{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}kanban task {{ $labels.kanban_task }}{{ else }}a kanban task{{ end }} has been ready for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}, and no worker runs. The gateway''s dispatcher is off or stuck, or holds the task back after a refused key or a used-up quota.'
      description: '{{ with printf "topk(1, lens_kanban_wait_start_timestamp_seconds{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} dispatch` to start it. If it stays ready, `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} show {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` says why.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban dispatch` to start it.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: no kanban task is reported as waiting for a worker.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&about=ready&alert=LensKanbanNotStarted{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenskanbannotstarted{{ end }}'
  - alert: LensKanbanGivenUp
    expr: |
      lens_kanban_task_given_up == 1 and ignoring (threshold, board, kanban_task) lens_alert_threshold{threshold="kanban_given_up"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: kanban task {{ $labels.kanban_task }} kept failing, so Hermes has blocked it and will not try again.{{ with printf "topk(1, lens_kanban_task_failure_info{instance=%q,profile=%q,board=%q,kanban_task=%q} > 0)" $labels.instance $labels.profile $labels.board $labels.kanban_task | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.outcome "crashed" }} Its last worker ended without closing the task.{{ else if eq $labels.outcome "timed_out" }} Its last run passed the task''s time limit.{{ else if eq $labels.outcome "spawn_failed" }} Its last worker could not start.{{ else if eq $labels.outcome "gave_up" }} Its last worker could not start.{{ else if eq $labels.outcome "stale" }} Its last worker fell silent.{{ else if eq $labels.outcome "reclaimed" }} Its last worker fell silent.{{ end }}{{ end }}'
      description: See why with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} log {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and then run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} unblock {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.
      resolved: 'Profile {{ $labels.profile }}: kanban task {{ $labels.kanban_task }} is no longer reported as given up.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?about={{ urlquery $labels.kanban_task | reReplaceAll "[+]" "%20" }}&alert=LensKanbanGivenUp{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenskanbangivenup{{ end }}'
- name: lens-credential-pools
  rules:
  - alert: LensPoolNoKey
    expr: |
      (
        lens_pool_problem_profiles{problem="no_key"} and ignoring (threshold, provider, problem) lens_alert_threshold{threshold="pool_no_key"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, profile) ALERTS{alertname=~"LensMessagesUnanswered", alertstate="firing"} offset 1ms
      or (
        lens_pool_problem_profiles{problem="no_key"} and ignoring (threshold, provider, problem) lens_alert_threshold{threshold="pool_no_key"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensPoolNoKey", alertstate="firing", severity="warning"}
      # It goes on through a restart of the exporter, for up to 5 minutes.
      or max without (alertname, alertstate, severity) (ALERTS{alertname="LensPoolNoKey", alertstate="firing", severity="warning"})
        and on (job, instance) last_over_time(lens_alert_threshold{profile!=""}[5m]) unless on (job, instance) lens_alert_threshold{profile!=""}
    for: 6m
    keep_firing_for: 1m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: no working key is left for {{ $labels.provider }}, so its calls fail or go to a fallback.{{ with printf "topk(1, lens_pool_last_error_code{instance=%q,profile=%q,provider=%q} > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq (printf "%.0f" $value) "401" }} The provider refused the last one (HTTP {{ printf "%.0f" $value }}).{{ else if eq (printf "%.0f" $value) "403" }} The provider refused the last one (HTTP {{ printf "%.0f" $value }}).{{ else if eq (printf "%.0f" $value) "402" }} The credit has run out (HTTP 402).{{ else if eq (printf "%.0f" $value) "429" }} A quota or rate limit was reached (HTTP 429).{{ else }} The last failed with HTTP {{ printf "%.0f" $value }}.{{ end }}{{ end }}{{ with printf "topk(1, lens_pool_reset_timestamp_seconds{instance=%q,profile=%q,provider=%q} - time() > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} Hermes tries again in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}.{{ end }}{{ if eq (printf "%.0f" $value) "1" }}{{ else }} This affects {{ printf "%.0f" $value }} profiles.{{ end }}'
      description: '{{ with printf "topk(1, lens_pool_keys{instance=%q,profile=%q,provider=%q,status=''exhausted''} > 0)" $labels.instance $labels.profile $labels.provider | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}Add a key with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth add {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.provider | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or add credit and run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth reset {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.provider | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ else }}Log in again, or add a key, with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth add {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.provider | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: {{ $labels.provider }} is no longer reported to be without a key.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.provider | reReplaceAll "[+]" "%20" }}/local?about={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensPoolNoKey{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenspoolnokey{{ end }}'
  - alert: LensPoolKeyDead
    expr: |
      (
        lens_pool_problem_profiles{problem="dead_key"} and ignoring (threshold, provider, problem) lens_alert_threshold{threshold="pool_dead_key"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, provider) ALERTS{alertname=~"LensPoolNoKey", alertstate="firing"} offset 1ms
      or (
        lens_pool_problem_profiles{problem="dead_key"} and ignoring (threshold, provider, problem) lens_alert_threshold{threshold="pool_dead_key"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensPoolKeyDead", alertstate="firing", severity="warning"}
    for: 6m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: a key or login for {{ $labels.provider }} was revoked, and Hermes will not try it again. Another is still in use.{{ if eq (printf "%.0f" $value) "1" }}{{ else }} This affects {{ printf "%.0f" $value }} profiles.{{ end }}'
      description: Replace it with `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth add {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.provider | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`. `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} auth list` shows which it is.
      resolved: 'Profile {{ $labels.profile }}: the dead key for {{ $labels.provider }} is no longer reported.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/accounts/{{ urlquery $labels.provider | reReplaceAll "[+]" "%20" }}/local?about={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensPoolKeyDead{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenspoolkeydead{{ end }}'
- name: lens-runaways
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} spent ${{ printf "%.2f" $value }} in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_cost_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayCost{{ end }}'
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} spent ${{ printf "%.2f" $value }} in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_cost_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayCost{{ end }}'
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used ${{ printf "%.2f" $value }} at list price, not cash, in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_list_price_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayListPrice{{ end }}'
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used ${{ printf "%.2f" $value }} at list price, not cash, in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_list_price_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayListPrice{{ end }}'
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_fresh_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayFreshTokens{{ end }}'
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_fresh_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayFreshTokens{{ end }}'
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayTokens{{ end }}'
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
      summary: 'Runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''session_hourly_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayTokens{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawaytokens{{ end }}'
  - alert: LensRunawayTurnCost
    expr: |
      lens_active_turn_cost_usd
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_total_cost_usd"}
      unless lens_session_hourly_threshold_ratio >= 1
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayTurnCost", alertstate="firing", severity="warning"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="turn_total_cost_usd"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Slow runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} spent ${{ printf "%.2f" $value }} in one turn{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''turn_total_cost_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}. It is still at it.{{ else }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayTurnCost{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayturncost{{ end }}'
  - alert: LensRunawayTurnListPrice
    expr: |
      lens_active_turn_list_price_usd
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_total_list_price_usd"}
      unless lens_session_hourly_threshold_ratio >= 1
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayTurnListPrice", alertstate="firing", severity="warning"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="turn_total_list_price_usd"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Slow runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used ${{ printf "%.2f" $value }} at list price, not cash, in one turn{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''turn_total_list_price_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}. It is still at it.{{ else }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayTurnListPrice{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayturnlistprice{{ end }}'
  - alert: LensRunawayTurnFreshTokens
    expr: |
      sum without (lane) (lens_active_turn_tokens{lane!="cache_read"})
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_total_fresh_tokens"}
      unless lens_session_hourly_threshold_ratio >= 1
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayTurnFreshTokens", alertstate="firing", severity="warning"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="turn_total_fresh_tokens"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Slow runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens in one turn{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''turn_total_fresh_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}. It is still at it.{{ else }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayTurnFreshTokens{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayturnfreshtokens{{ end }}'
  - alert: LensRunawayTurnTokens
    expr: |
      sum without (lane) (lens_active_turn_tokens)
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="turn_total_tokens"}
      unless lens_session_hourly_threshold_ratio >= 1
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayTurnTokens", alertstate="firing", severity="warning"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="turn_total_tokens"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Slow runaway in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens in one turn{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''turn_total_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}. It is still at it.{{ else }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayTurnTokens{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayturntokens{{ end }}'
  - alert: LensRunawayClimbing
    expr: |
      (
        label_replace(lens_session_hourly_threshold_ratio >= 10, "step", "10x", "", "")
        or label_replace(lens_session_hourly_threshold_ratio >= 20, "step", "20x", "", "")
        or label_replace(lens_session_hourly_threshold_ratio >= 40, "step", "40x", "", "")
        or label_replace(lens_session_hourly_threshold_ratio >= 80, "step", "80x", "", "")
        or label_replace(lens_session_hourly_threshold_ratio >= 160, "step", "160x", "", "")
        or label_replace(lens_session_hourly_threshold_ratio >= 320, "step", "320x", "", "")
        or label_replace(lens_session_hourly_threshold_ratio >= 640, "step", "640x", "", "")
        or label_replace(lens_session_hourly_threshold_ratio >= 1280, "step", "1280x", "", "")
      ) and ignoring (threshold, step, session) lens_alert_threshold{threshold="spend_climbing"}
      and ignoring (step) time() - lens_session_last_activity_timestamp_seconds < 300
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayClimbing", alertstate="firing", severity="critical"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="spend_climbing"}
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: 'Still climbing in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} is {{ with printf "topk(1, lens_session_hourly_threshold_ratio{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}at {{ printf "%.0f" $value }} times{{ else }}far past{{ end }} its hourly threshold{{ with printf "topk(1, lens_session_hourly_cost_usd{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, with ${{ printf "%.2f" $value }} spent in the last hour{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayClimbing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayclimbing{{ end }}'
  - alert: LensRunawayTurnClimbing
    expr: |
      (
        label_replace(lens_active_turn_threshold_ratio >= 2, "step", "2x", "", "")
        or label_replace(lens_active_turn_threshold_ratio >= 4, "step", "4x", "", "")
        or label_replace(lens_active_turn_threshold_ratio >= 8, "step", "8x", "", "")
        or label_replace(lens_active_turn_threshold_ratio >= 16, "step", "16x", "", "")
        or label_replace(lens_active_turn_threshold_ratio >= 32, "step", "32x", "", "")
        or label_replace(lens_active_turn_threshold_ratio >= 64, "step", "64x", "", "")
        or label_replace(lens_active_turn_threshold_ratio >= 128, "step", "128x", "", "")
        or label_replace(lens_active_turn_threshold_ratio >= 256, "step", "256x", "", "")
      ) and ignoring (threshold, step, session) lens_alert_threshold{threshold="spend_climbing"}
      unless ignoring (step) lens_session_hourly_threshold_ratio >= 1
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayTurnClimbing", alertstate="firing", severity="critical"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="spend_climbing"}
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: 'Still climbing in profile {{ $labels.profile }}: one turn of session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} is {{ with printf "topk(1, lens_active_turn_threshold_ratio{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}at {{ printf "%.0f" $value }} times{{ else }}far past{{ end }} its threshold{{ with printf "topk(1, lens_active_turn_cost_usd{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, with ${{ printf "%.2f" $value }} spent{{ end }}.'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer running away.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensRunawayTurnClimbing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayturnclimbing{{ end }}'
  - alert: LensLoop
    expr: |
      # An older exporter has only the second.
      (lens_active_turn_loop_rounds or lens_active_turn_repeated_calls)
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="repeated_calls"}
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensLoop", alertstate="firing", severity="warning"})
        and on (job, instance, profile, session) (lens_session_hourly_threshold_ratio >= 1 and time() - lens_session_last_activity_timestamp_seconds < 300)
        and on (job, instance, profile) lens_alert_threshold{threshold="repeated_calls"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Loop in profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} has made {{ with printf "topk(1, lens_active_turn_loop_calls{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq (printf "%.0f" $value) "1" }}the same call to {{ $labels.tools }}{{ else }}the same {{ printf "%.0f" $value }} calls to {{ $labels.tools }}{{ end }}{{ else }}the same tool call{{ end }} {{ printf "%.0f" $value }} times in a row, with the same results.{{ else }}Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_session_kanban_task_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.board "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, or end the worker''s process.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cli" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "tui" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "oneshot" }}Type /stop in its terminal, and press Ctrl-C if it goes on.{{ else if eq $labels.source "kanban" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else }}Send /stop in its chat.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`, and restart the gateway to end this run.{{ end }}{{ else }}Send /stop in its chat or terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer in a loop.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensLoop{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensloop{{ end }}'
- name: lens-sessions
  rules:
  - alert: LensChatBlocked
    expr: |
      lens_blocked_chat_queued_messages and ignoring (threshold, session) lens_alert_threshold{threshold="chat_blocked"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} lost a turn in a crash, and answers nothing until that turn is discarded.{{ if eq (printf "%.0f" $value) "0" }}{{ else }} It has {{ printf "%.0f" $value }} message{{ if ne (printf "%.0f" $value) "1" }}s{{ end }} waiting.{{ end }}'
      description: Send /discard in that chat, or run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} sessions discard {{ reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" $labels.session }} --yes`.
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer reported as blocked.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensChatBlocked{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenschatblocked{{ end }}'
  - alert: LensLongWait
    expr: |
      time() - lens_session_wait_start_timestamp_seconds
        >= ignoring (threshold, session) group_left () lens_alert_threshold{threshold="waiting_seconds"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }}{{ with printf "topk(1, lens_session_info{instance=%q,profile=%q,session=%q} > 0)" $labels.instance $labels.profile $labels.session | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (model {{ $labels.model }}, {{ if eq $labels.cron_job "" }}from {{ $labels.source }}{{ else }}cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }}){{ end }} has waited {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} for a person to approve or answer.'
      description: Answer it in its chat or terminal.
      resolved: 'Profile {{ $labels.profile }}: session {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.session }} is no longer waiting.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}/{{ urlquery $labels.session | reReplaceAll "[+]" "%20" }}?alert=LensLongWait{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lenslongwait{{ end }}'
- name: lens-spending-of-a-profile
  rules:
  - alert: LensRunawayProfileCost
    expr: |
      sum without (model, provider, basis, billing, window) (lens_window_cost_usd{window="1h"})
        >= ignoring (threshold) group_left () lens_alert_threshold{threshold="profile_hourly_cost_usd"}
      and ignoring (measure) lens_profile_runaway_ratio{measure="cost_usd"} > 0
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayProfileCost", alertstate="firing", severity="warning"})
        and on (job, instance, profile) (lens_profile_runaway_ratio >= 1)
        and on (job, instance, profile) lens_alert_threshold{threshold="profile_hourly_cost_usd"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Runaway in profile {{ $labels.profile }}: its sessions together spent ${{ printf "%.2f" $value }} in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''profile_hourly_cost_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}.{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''cost_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} {{ if eq $labels.cron_job "" }}Sessions from {{ $labels.source }}{{ else }}The cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }} used {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of it.{{ end }}{{ else }}Profile {{ $labels.profile }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''cost_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ end }}'
      resolved: Profile {{ $labels.profile }} is no longer running away.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensRunawayProfileCost{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayprofilecost{{ end }}'
  - alert: LensRunawayProfileListPrice
    expr: |
      sum without (model, provider, basis, billing, window) (lens_window_list_price_usd{window="1h"})
        >= ignoring (threshold) group_left () lens_alert_threshold{threshold="profile_hourly_list_price_usd"}
      and ignoring (measure) lens_profile_runaway_ratio{measure="list_price_usd"} > 0
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayProfileListPrice", alertstate="firing", severity="warning"})
        and on (job, instance, profile) (lens_profile_runaway_ratio >= 1)
        and on (job, instance, profile) lens_alert_threshold{threshold="profile_hourly_list_price_usd"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Runaway in profile {{ $labels.profile }}: its sessions together used ${{ printf "%.2f" $value }} at list price, not cash, in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''profile_hourly_list_price_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of ${{ printf "%.2f" $value }}{{ end }}.{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''list_price_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} {{ if eq $labels.cron_job "" }}Sessions from {{ $labels.source }}{{ else }}The cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }} used {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of it.{{ end }}{{ else }}Profile {{ $labels.profile }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''list_price_usd''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ end }}'
      resolved: Profile {{ $labels.profile }} is no longer running away.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensRunawayProfileListPrice{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayprofilelistprice{{ end }}'
  - alert: LensRunawayProfileFreshTokens
    expr: |
      sum without (model, provider, basis, billing, window, lane) (lens_window_tokens{window="1h", lane!="cache_read"})
        >= ignoring (threshold) group_left () lens_alert_threshold{threshold="profile_hourly_fresh_tokens"}
      and ignoring (measure) lens_profile_runaway_ratio{measure="fresh_tokens"} > 0
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayProfileFreshTokens", alertstate="firing", severity="warning"})
        and on (job, instance, profile) (lens_profile_runaway_ratio >= 1)
        and on (job, instance, profile) lens_alert_threshold{threshold="profile_hourly_fresh_tokens"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Runaway in profile {{ $labels.profile }}: its sessions together used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} uncached tokens in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''profile_hourly_fresh_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}.{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''fresh_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} {{ if eq $labels.cron_job "" }}Sessions from {{ $labels.source }}{{ else }}The cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }} used {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of it.{{ end }}{{ else }}Profile {{ $labels.profile }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''fresh_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ end }}'
      resolved: Profile {{ $labels.profile }} is no longer running away.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensRunawayProfileFreshTokens{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayprofilefreshtokens{{ end }}'
  - alert: LensRunawayProfileTokens
    expr: |
      sum without (model, provider, basis, billing, window, lane) (lens_window_tokens{window="1h"})
        >= ignoring (threshold) group_left () lens_alert_threshold{threshold="profile_hourly_tokens"}
      and ignoring (measure) lens_profile_runaway_ratio{measure="tokens"} > 0
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayProfileTokens", alertstate="firing", severity="warning"})
        and on (job, instance, profile) (lens_profile_runaway_ratio >= 1)
        and on (job, instance, profile) lens_alert_threshold{threshold="profile_hourly_tokens"}
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ if $value }}Runaway in profile {{ $labels.profile }}: its sessions together used {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens in the last hour{{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''profile_hourly_tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, against a threshold of {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}{{ end }}.{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} {{ if eq $labels.cron_job "" }}Sessions from {{ $labels.source }}{{ else }}The cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }} used {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of it.{{ end }}{{ else }}Profile {{ $labels.profile }} is still past an hourly threshold.{{ end }}'
      description: '{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''1h'',measure=''tokens''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ end }}'
      resolved: Profile {{ $labels.profile }} is no longer running away.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensRunawayProfileTokens{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayprofiletokens{{ end }}'
  - alert: LensRunawayProfileClimbing
    expr: |
      (
        label_replace(max without (measure) (lens_profile_runaway_ratio) >= 2, "step", "2x", "", "")
        or label_replace(max without (measure) (lens_profile_runaway_ratio) >= 4, "step", "4x", "", "")
        or label_replace(max without (measure) (lens_profile_runaway_ratio) >= 8, "step", "8x", "", "")
        or label_replace(max without (measure) (lens_profile_runaway_ratio) >= 16, "step", "16x", "", "")
        or label_replace(max without (measure) (lens_profile_runaway_ratio) >= 32, "step", "32x", "", "")
        or label_replace(max without (measure) (lens_profile_runaway_ratio) >= 64, "step", "64x", "", "")
        or label_replace(max without (measure) (lens_profile_runaway_ratio) >= 128, "step", "128x", "", "")
        or label_replace(max without (measure) (lens_profile_runaway_ratio) >= 256, "step", "256x", "", "")
      ) and ignoring (threshold, step) lens_alert_threshold{threshold="spend_climbing"}
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensRunawayProfileClimbing", alertstate="firing", severity="critical"})
        and on (job, instance, profile) (lens_profile_runaway_ratio >= 1)
        and on (job, instance, profile) lens_alert_threshold{threshold="spend_climbing"}
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: 'Still climbing: profile {{ $labels.profile }} is {{ with printf "topk(1, lens_profile_runaway_ratio{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}at {{ printf "%.0f" $value }} times{{ else }}far past{{ end }} its hourly threshold{{ with printf "topk(1, lens_profile_recent_cost_usd{instance=%q,profile=%q,window=''1h''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}, with ${{ printf "%.2f" $value }} spent in the last hour{{ end }}.{{ with printf "topk(1, lens_profile_runaway_ratio{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,measure=%q,window=''1h''} > 0)" $labels.instance $labels.profile $labels.measure | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} {{ if eq $labels.cron_job "" }}Sessions from {{ $labels.source }}{{ else }}The cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }} used {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of it.{{ end }}{{ end }}'
      description: '{{ with printf "topk(1, lens_profile_runaway_ratio{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,measure=%q,window=''1h''} > 0)" $labels.instance $labels.profile $labels.measure | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ end }}{{ else }}{{ if eq $labels.source "cron" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron list`, and pause the job that runs so often.{{ else if eq $labels.source "kanban" }}{{ if eq $labels.kanban_task "" }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban list --status running`, then reclaim and block the task that it shows.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} reclaim {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}; {{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }}{{ else }}hermes{{ end }} kanban --board {{ reReplaceAll "^.*[.]" "" $labels.board }} block {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.kanban_task | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}` to stop the open task that used most.{{ end }}{{ else if eq $labels.source "api_server" }}Stop the program that calls Hermes''s API.{{ else if eq $labels.source "cli" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "tui" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else if eq $labels.source "oneshot" }}Stop what keeps starting Hermes. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists the runs.{{ else }}Send /stop in the busy chats. `lens-exporter sessions --days 1 --sort recent --profile {{ $labels.profile }}` lists them.{{ end }}{{ end }}'
      resolved: Profile {{ $labels.profile }} is no longer running away.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/activity?profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensRunawayProfileClimbing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensrunawayprofileclimbing{{ end }}'
  - alert: LensDailySpendHigh
    expr: |
      sum without (model, provider, basis, billing, window) (lens_window_cost_usd{window="24h"})
        >= ignoring (threshold) group_left () lens_alert_threshold{threshold="profile_daily_cost_usd"}
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: Profile {{ $labels.profile }} spent ${{ printf "%.2f" $value }} in the last 24 hours.{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window='24h'} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} {{ if eq $labels.cron_job "" }}Sessions from {{ $labels.source }}{{ else }}The cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }} used {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of it.{{ end }}
      description: '{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''24h''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}Run `lens-exporter digest --days 1 --profile {{ $labels.profile }}` to see on what.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}Run `lens-exporter digest --days 1 --profile {{ $labels.profile }}` to see on what.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: the last 24 hours'' spend is below its threshold again.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions?days=1&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&sort=cost&alert=LensDailySpendHigh{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensdailyspendhigh{{ end }}'
  - alert: LensDailySpendClimbing
    expr: |
      (
        label_replace(lens_profile_daily_threshold_ratio >= 2, "step", "2x", "", "")
        or label_replace(lens_profile_daily_threshold_ratio >= 4, "step", "4x", "", "")
        or label_replace(lens_profile_daily_threshold_ratio >= 8, "step", "8x", "", "")
        or label_replace(lens_profile_daily_threshold_ratio >= 16, "step", "16x", "", "")
        or label_replace(lens_profile_daily_threshold_ratio >= 32, "step", "32x", "", "")
        or label_replace(lens_profile_daily_threshold_ratio >= 64, "step", "64x", "", "")
        or label_replace(lens_profile_daily_threshold_ratio >= 128, "step", "128x", "", "")
        or label_replace(lens_profile_daily_threshold_ratio >= 256, "step", "256x", "", "")
      ) and ignoring (threshold, step) lens_alert_threshold{threshold="spend_climbing"}
      # It lasts as long as its incident, whose end is then told once.
      or 0 * max without (alertname, alertstate, severity) (ALERTS{alertname="LensDailySpendClimbing", alertstate="firing", severity="warning"})
        and on (job, instance, profile) (lens_profile_daily_threshold_ratio >= 1)
        and on (job, instance, profile) lens_alert_threshold{threshold="spend_climbing"}
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: 'Still climbing: profile {{ $labels.profile }} has spent {{ with printf "topk(1, lens_profile_recent_cost_usd{instance=%q,profile=%q,window=''24h''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}${{ printf "%.2f" $value }}{{ else }}more{{ end }} in the last 24 hours.{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''24h''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} {{ if eq $labels.cron_job "" }}Sessions from {{ $labels.source }}{{ else }}The cron job {{ with printf "topk(1, lens_cron_job_info{instance=%q,profile=%q,cron_job=%q} > 0)" $labels.instance $labels.profile $labels.cron_job | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.name }}{{ else }}{{ $labels.cron_job }}{{ end }}{{ end }} used {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of it.{{ end }}'
      description: '{{ with printf "topk(1, lens_leading_spender_share_ratio{instance=%q,profile=%q,window=''24h''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cron_job "" }}Run `lens-exporter digest --days 1 --profile {{ $labels.profile }}` to see on what.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} cron pause {{ reReplaceAll "^(local-[0-9a-f]{12})[0-9a-f]{52}$" "$1" $labels.cron_job | reReplaceAll "[^A-Za-z0-9_.:@+=-]" "?" }}`.{{ end }}{{ else }}Run `lens-exporter digest --days 1 --profile {{ $labels.profile }}` to see on what.{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: the last 24 hours'' spend is below its threshold again.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/sessions?days=1&profile={{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&sort=cost&alert=LensDailySpendClimbing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensdailyspendclimbing{{ end }}'
- name: lens-the-store-and-the-disk
  rules:
  - alert: LensStoreNotWriting
    expr: |
      time() - lens_store_outage_start_timestamp_seconds >= ignoring (threshold) group_left () lens_alert_threshold{threshold="store_outage_seconds"}
    for: 1m
    keep_firing_for: 5m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: Hermes has failed to write its store for {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}. {{ with printf "topk(1, lens_store_outage_tokens{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }} tokens{{ with printf "topk(1, lens_store_outage_price_usd{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} (about ${{ printf "%.2f" $value }}){{ end }} went unrecorded, and budgets and runaway alerts miss them.{{ else }}Its conversations are not being saved.{{ end }} {{ with printf "topk(1, lens_store_outage_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cause "locked" }}Another process holds its lock.{{ else if eq $labels.cause "full" }}The disk is full.{{ else if eq $labels.cause "corrupt" }}The file is corrupt.{{ else if eq $labels.cause "read_only" }}Hermes may not write the file.{{ else }}Its log names no known cause.{{ end }}{{ end }}'
      description: '{{ with printf "topk(1, lens_store_outage_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ if eq $labels.cause "locked" }}Close other Hermes processes, which `fuser state.db` lists, and run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.{{ else if eq $labels.cause "full" }}{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}Free some room on the disk. `lens-exporter doctor` shows where the home {{ $labels.home }} is.{{ else }}Free some room on the disk. `du -sh ~/.hermes/*` shows what Hermes takes.{{ end }}{{ else if eq $labels.cause "corrupt" }}Stop Hermes, and run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} sessions repair`.{{ else if eq $labels.cause "read_only" }}Check the owner and mount of state.db, and run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.{{ else }}Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`, and restart any Hermes in a terminal.{{ end }}{{ end }}'
      resolved: 'Profile {{ $labels.profile }}: Hermes no longer fails to write its store.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensStoreNotWriting{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensstorenotwriting{{ end }}'
  - alert: LensStoreWalGrowing
    expr: |
      lens_store_wal_size_bytes >= ignoring (threshold) group_left () lens_alert_threshold{threshold="growing_wal_bytes"}
      and lens_store_wal_hourly_growth_bytes > 0
    keep_firing_for: 30m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: the write-ahead log of Hermes''s store has {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}B and keeps growing. The usual cause is a process that holds a read open.'
      description: Close other programs that have state.db open, and run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} gateway restart`.
      resolved: 'Profile {{ $labels.profile }}: the write-ahead log of Hermes''s store has stopped growing.'
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?alert=LensStoreWalGrowing{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensstorewalgrowing{{ end }}'
  - alert: LensDiskLow
    expr: |
      lens_disk_free_bytes < ignoring (threshold, disk) group_left () lens_alert_threshold{threshold="disk_free_bytes"}
    for: 2m
    keep_firing_for: 5m
    labels:
      severity: warning
    annotations:
      summary: On {{ $labels.instance }}, {{ if eq $labels.disk "hermes" }}Hermes's disk{{ else if eq $labels.disk "ledger" }}the disk of the exporter's ledger{{ else }}the disk of {{ $labels.disk }}{{ end }} has only {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}B left. When it is full, records are lost.
      description: '{{ if eq $labels.disk "hermes" }}Free some room on it. `du -sh ~/.hermes/*` shows what Hermes takes.{{ else if eq $labels.disk "ledger" }}Free some room on it. `lens-exporter doctor` shows where the ledger is.{{ else }}Free some room on it. `lens-exporter doctor` shows where each home is.{{ end }}'
      resolved: On {{ $labels.instance }}, {{ if eq $labels.disk "hermes" }}Hermes's disk{{ else if eq $labels.disk "ledger" }}the disk of the exporter's ledger{{ else }}the disk of {{ $labels.disk }}{{ end }} has room again.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/?about={{ urlquery $labels.disk | reReplaceAll "[+]" "%20" }}&alert=LensDiskLow{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensdisklow{{ end }}'
  - alert: LensDiskFilling
    expr: |
      (
        lens_disk_free_bytes / (lens_disk_fill_bytes_per_second > 0)
          < ignoring (threshold, disk) group_left () lens_alert_threshold{threshold="disk_full_within_seconds"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, disk) ALERTS{alertname=~"LensDiskLow", alertstate="firing"} offset 1ms
      or (
        lens_disk_free_bytes / (lens_disk_fill_bytes_per_second > 0)
          < ignoring (threshold, disk) group_left () lens_alert_threshold{threshold="disk_full_within_seconds"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensDiskFilling", alertstate="firing", severity="warning"}
    for: 10m
    keep_firing_for: 15m
    labels:
      severity: warning
    annotations:
      summary: On {{ $labels.instance }}, {{ if eq $labels.disk "hermes" }}Hermes's disk{{ else if eq $labels.disk "ledger" }}the disk of the exporter's ledger{{ else }}the disk of {{ $labels.disk }}{{ end }} will be full in {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }} at the pace of the last half hour.{{ with printf "topk(1, lens_disk_free_bytes{instance=%q,disk=%q} > 0)" $labels.instance $labels.disk | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }} It has {{ humanize $value | reReplaceAll "([.][0-9])[0-9]+" "$1" }}B left.{{ end }}
      description: '{{ if eq $labels.disk "hermes" }}Free some room on it. `du -sh ~/.hermes/*` shows what Hermes takes.{{ else if eq $labels.disk "ledger" }}Free some room on it. `lens-exporter doctor` shows where the ledger is.{{ else }}Free some room on it. `lens-exporter doctor` shows where each home is.{{ end }}'
      resolved: On {{ $labels.instance }}, {{ if eq $labels.disk "hermes" }}Hermes's disk{{ else if eq $labels.disk "ledger" }}the disk of the exporter's ledger{{ else }}the disk of {{ $labels.disk }}{{ end }} no longer fills fast.
      page_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/?about={{ urlquery $labels.disk | reReplaceAll "[+]" "%20" }}&alert=LensDiskFilling{{ end }}'
      runbook_url: '{{ with printf "lens_exporter_pages_info{instance=%q}" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensdiskfilling{{ end }}'
