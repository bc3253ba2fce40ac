# Needs Prometheus 2.42 or later. To tune an alert or turn it off, set `thresholds` in the exporter's config.
# This file is generated, and `lens-exporter install --update` replaces it. Edit a copy.
groups:
- name: lens-service-levels-every-1m
  interval: 1m
  rules:
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[5m]) + sum without (reason) (increase(lens_messages_unanswered_total[5m]))
    labels:
      window: 5m
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[5m]))
    labels:
      window: 5m
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[5m])) + sum without (reason) (increase(lens_messages_unanswered_total[5m]))
    labels:
      window: 5m
      objective: in_time
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[30m]) + sum without (reason) (increase(lens_messages_unanswered_total[30m]))
    labels:
      window: 30m
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[30m]))
    labels:
      window: 30m
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[30m])) + sum without (reason) (increase(lens_messages_unanswered_total[30m]))
    labels:
      window: 30m
      objective: in_time
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[1h]) + sum without (reason) (increase(lens_messages_unanswered_total[1h]))
    labels:
      window: 1h
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[1h]))
    labels:
      window: 1h
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[1h])) + sum without (reason) (increase(lens_messages_unanswered_total[1h]))
    labels:
      window: 1h
      objective: in_time
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[2h]) + sum without (reason) (increase(lens_messages_unanswered_total[2h]))
    labels:
      window: 2h
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[2h]))
    labels:
      window: 2h
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[2h])) + sum without (reason) (increase(lens_messages_unanswered_total[2h]))
    labels:
      window: 2h
      objective: in_time
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[6h]) + sum without (reason) (increase(lens_messages_unanswered_total[6h]))
    labels:
      window: 6h
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[6h]))
    labels:
      window: 6h
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[6h])) + sum without (reason) (increase(lens_messages_unanswered_total[6h]))
    labels:
      window: 6h
      objective: in_time
  - record: platform:lens_service_level:ratio
    expr: clamp_min(1 - platform:lens_messages_missed:increase{window=~"5m|30m|1h|2h|6h"} / ignoring (objective) group_left () (platform:lens_messages_owed:increase > 0), 0)
  - record: platform:lens_error_budget_burn:ratio
    expr: (1 - platform:lens_service_level:ratio{objective="answered", window=~"5m|30m|1h|2h|6h"}) / ignoring (threshold, platform, objective, window) group_left () (1 - lens_alert_threshold{threshold="answered_target_ratio"} > 0)
    labels:
      objective: answered
  - record: platform:lens_error_budget_burn:ratio
    expr: (1 - platform:lens_service_level:ratio{objective="in_time", window=~"5m|30m|1h|2h|6h"}) / ignoring (threshold, platform, objective, window) group_left () (1 - lens_alert_threshold{threshold="in_time_target_ratio"} > 0)
    labels:
      objective: in_time
- name: lens-service-levels-every-4m
  interval: 4m
  rules:
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[1d]) + sum without (reason) (increase(lens_messages_unanswered_total[1d]))
    labels:
      window: 1d
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[1d]))
    labels:
      window: 1d
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[1d])) + sum without (reason) (increase(lens_messages_unanswered_total[1d]))
    labels:
      window: 1d
      objective: in_time
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[3d]) + sum without (reason) (increase(lens_messages_unanswered_total[3d]))
    labels:
      window: 3d
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[3d]))
    labels:
      window: 3d
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[3d])) + sum without (reason) (increase(lens_messages_unanswered_total[3d]))
    labels:
      window: 3d
      objective: in_time
  - record: platform:lens_messages_owed:increase
    expr: increase(lens_messages_answered_total[30d]) + sum without (reason) (increase(lens_messages_unanswered_total[30d]))
    labels:
      window: 30d
  - record: platform:lens_messages_missed:increase
    expr: sum without (reason) (increase(lens_messages_unanswered_total[30d]))
    labels:
      window: 30d
      objective: answered
  - record: platform:lens_messages_missed:increase
    expr: sum without (after_seconds) (increase(lens_messages_answered_late_total[30d])) + sum without (reason) (increase(lens_messages_unanswered_total[30d]))
    labels:
      window: 30d
      objective: in_time
  - record: platform:lens_service_level:ratio
    expr: clamp_min(1 - platform:lens_messages_missed:increase{window=~"1d|3d|30d"} / ignoring (objective) group_left () (platform:lens_messages_owed:increase > 0), 0)
  - record: platform:lens_error_budget_burn:ratio
    expr: (1 - platform:lens_service_level:ratio{objective="answered", window=~"1d|3d|30d"}) / ignoring (threshold, platform, objective, window) group_left () (1 - lens_alert_threshold{threshold="answered_target_ratio"} > 0)
    labels:
      objective: answered
  - record: platform:lens_error_budget_burn:ratio
    expr: (1 - platform:lens_service_level:ratio{objective="in_time", window=~"1d|3d|30d"}) / ignoring (threshold, platform, objective, window) group_left () (1 - lens_alert_threshold{threshold="in_time_target_ratio"} > 0)
    labels:
      objective: in_time
- name: lens-service-levels
  rules:
  - alert: LensServiceLevelUnanswered
    expr: |
      (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="answered", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="1d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="2h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="3d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
        )
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, profile) ALERTS{alertname=~"LensMessagesUnanswered", alertstate="firing"} offset 1ms
      or (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="answered", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="1d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="2h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="3d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
        )
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensServiceLevelUnanswered", alertstate="firing", severity="warning"}
    for: 2m
    keep_firing_for: 15m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of recent messages on {{ $labels.platform }} got no answer, which is more than its service level allows.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` to see why.
      resolved: 'Profile {{ $labels.profile }}: messages on {{ $labels.platform }} no longer go unanswered too often.'
      page_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }}&said={{ printf "%.5f" $value }},{{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensServiceLevelUnanswered{{ end }}'
      runbook_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensservicelevelunanswered{{ end }}'
  - alert: LensServiceLevelUnanswered
    expr: |
      (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="answered", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
        )
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, profile) ALERTS{alertname=~"LensMessagesUnanswered", alertstate="firing"} offset 1ms
      or (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="answered", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="answered", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="answered", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="answered_target_ratio"}), 0.9)
        )
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensServiceLevelUnanswered", alertstate="firing", severity="critical"}
    for: 2m
    keep_firing_for: 15m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of recent messages on {{ $labels.platform }} got no answer, which is more than its service level allows.'
      description: Run `{{ with printf "topk(1, lens_profile_home_info{instance=%q,profile=%q} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}{{ $labels.command }} -p {{ $labels.hermes_profile }}{{ else }}hermes -p {{ $labels.profile }}{{ end }} logs errors` to see why.
      resolved: 'Profile {{ $labels.profile }}: messages on {{ $labels.platform }} no longer go unanswered too often.'
      page_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }}&said={{ printf "%.5f" $value }},{{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensServiceLevelUnanswered{{ end }}'
      runbook_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensservicelevelunanswered{{ end }}'
  - alert: LensServiceLevelLate
    expr: |
      (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="in_time", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="1d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="2h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="3d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
        )
        and ignoring (threshold, platform) lens_alert_threshold{threshold="in_time_seconds"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, profile) ALERTS{alertname=~"LensMessagesUnanswered", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, platform) ALERTS{alertname=~"LensServiceLevelUnanswered", alertstate="firing"} offset 1ms
      or (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="in_time", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="1d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="2h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(3 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="3d"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(1 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
        )
        and ignoring (threshold, platform) lens_alert_threshold{threshold="in_time_seconds"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensServiceLevelLate", alertstate="firing", severity="warning"}
    for: 2m
    keep_firing_for: 15m
    labels:
      severity: warning
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of recent messages on {{ $labels.platform }} were not answered {{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''in_time_seconds''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}within {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}{{ else }}in time{{ end }}, which is more than its service level allows.'
      description: See on the Models and Tools pages what is slow.
      resolved: 'Profile {{ $labels.profile }}: answers on {{ $labels.platform }} are no longer late too often.'
      page_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }}&said={{ printf "%.5f" $value }},{{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensServiceLevelLate{{ end }}'
      runbook_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensservicelevellate{{ end }}'
  - alert: LensServiceLevelLate
    expr: |
      (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="in_time", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
        )
        and ignoring (threshold, platform) lens_alert_threshold{threshold="in_time_seconds"}
      )
      # It does not begin in these cases, but goes on if it fires already.
      unless on (job, instance, profile) ALERTS{alertname=~"LensMessagesUnanswered", alertstate="firing"} offset 1ms
      unless on (job, instance, profile, platform) ALERTS{alertname=~"LensServiceLevelUnanswered", alertstate="firing"} offset 1ms
      or (
        max without (objective, window) (
          1 - platform:lens_service_level:ratio{objective="in_time", window="1h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="5m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(14.4 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          or
          1 - platform:lens_service_level:ratio{objective="in_time", window="6h"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
          and round(platform:lens_messages_missed:increase) >= ignoring (threshold, platform, objective, window) group_left () lens_alert_threshold{threshold="service_level_misses"}
          and ignoring (window) 1 - platform:lens_service_level:ratio{objective="in_time", window="30m"}
            > ignoring (threshold, platform, objective, window) group_left () clamp_max(6 * (1 - lens_alert_threshold{threshold="in_time_target_ratio"}), 0.9)
        )
        and ignoring (threshold, platform) lens_alert_threshold{threshold="in_time_seconds"}
      ) and ignoring (alertname, alertstate, severity) ALERTS{alertname="LensServiceLevelLate", alertstate="firing", severity="critical"}
    for: 2m
    keep_firing_for: 15m
    labels:
      severity: critical
    annotations:
      summary: 'Profile {{ $labels.profile }}: {{ humanizePercentage $value | reReplaceAll "[.][0-9]+" "" }} of recent messages on {{ $labels.platform }} were not answered {{ with printf "topk(1, lens_alert_threshold{instance=%q,profile=%q,threshold=''in_time_seconds''} > 0)" $labels.instance $labels.profile | query }}{{ $labels := (first .).Labels }}{{ $value := (first .).Value }}within {{ printf "%.0f" $value | humanizeDuration | reReplaceAll "^([^ ]+ [^ ]+) .*" "$1" | reReplaceAll " 0.$" "" }}{{ else }}in time{{ end }}, which is more than its service level allows.'
      description: See on the Models and Tools pages what is slow.
      resolved: 'Profile {{ $labels.profile }}: answers on {{ $labels.platform }} are no longer late too often.'
      page_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/profiles/{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}?about={{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }}&said={{ printf "%.5f" $value }},{{ urlquery $labels.platform | reReplaceAll "[+]" "%20" }},{{ urlquery $labels.profile | reReplaceAll "[+]" "%20" }}&alert=LensServiceLevelLate{{ end }}'
      runbook_url: '{{ with printf "last_over_time(lens_exporter_pages_info{instance=%q}[1d])" $labels.instance | query }}{{ first . | label "url" }}/runbook#lensservicelevellate{{ end }}'
