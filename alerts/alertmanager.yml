# An example for Alertmanager 0.25 or later. Fill in one receiver, and name it below.
# Then try it with `lens-exporter test-alert`.
route:
  receiver: webhook  # or: telegram
  group_by: [alertname, instance, profile]
  # Not a multiple of 5s: messages then leave between two evaluations, so alerts that end together share one.
  group_wait: 2s
  # A message is sent only when something has changed, so a short interval costs nothing. A longer one would hold back
  # the news that a runaway has become critical, or that a gateway is back.
  group_interval: 5s
  repeat_interval: 12h
  routes:
    # Begin generated routes: the alerts of one incident share a message.
    - matchers: ['alertname =~ "LensMessagesUnanswered|LensModelHangs|LensRepliesUndelivered"']
      group_by: [instance, profile]
      repeat_interval: 12h
    - matchers: ['alertname =~ "LensBrakeHoldsSession|LensBrakeHoldsJob|LensBrakeHoldsProfile|LensBrakeHoldsBudget|LensBrakeDryRun"']
      group_by: [instance, hold]
      repeat_interval: 12h
    - matchers: ['alertname =~ "LensBrakeFailed"']
      group_by: [instance, profile]
      repeat_interval: 30m
    - matchers: ['alertname =~ "LensBudgetExceeded|LensBudgetStep|LensBudgetClimbing"']
      group_by: [instance, scope, name, period]
      repeat_interval: 31d
    - matchers: ['alertname =~ "LensFleetBudgetExceeded|LensFleetBudgetStep|LensFleetBudgetClimbing"']
      group_by: [instance, scope, name, period]
      repeat_interval: 31d
    - matchers: ['alertname =~ "LensCronMissed|LensCronOverdue"']
      group_by: [instance, profile]
      repeat_interval: 12h
    - matchers: ['alertname =~ "LensCollectorDown"']
      group_by: [instance, profile]
      repeat_interval: 12h
    - matchers: ['alertname =~ "LensKanbanRespawning|LensKanbanStuck|LensKanbanGivenUp"']
      group_by: [instance, profile, board, kanban_task]
      repeat_interval: 12h
    - matchers: ['alertname =~ "LensRunawayCost|LensRunawayListPrice|LensRunawayFreshTokens|LensRunawayTokens|LensRunawayTurnCost|LensRunawayTurnListPrice|LensRunawayTurnFreshTokens|LensRunawayTurnTokens|LensRunawayClimbing|LensRunawayTurnClimbing|LensLoop|LensTurnOverCost|LensTurnOverToolCalls"']
      group_by: [instance, profile, session]
      repeat_interval: 30m
    - matchers: ['alertname =~ "LensServiceLevelUnanswered|LensServiceLevelLate"']
      group_by: [instance, profile, platform]
      repeat_interval: 12h
    - matchers: ['alertname =~ "LensRunawayProfileCost|LensRunawayProfileListPrice|LensRunawayProfileFreshTokens|LensRunawayProfileTokens|LensRunawayProfileClimbing"']
      group_by: [instance, profile]
      repeat_interval: 30m
    - matchers: ['alertname =~ "LensDailySpendHigh|LensDailySpendClimbing"']
      group_by: [instance, profile]
      repeat_interval: 12h
    - matchers: ['alertname =~ "LensDiskLow|LensDiskFilling"']
      group_by: [instance, disk]
      repeat_interval: 12h
    # End generated routes.
    - matchers: ['alertname = "LensTestAlert"']
      group_by: [instance, raised_at]
      group_wait: 1s
    - matchers: ['alertname = "LensWatchdog"']
      receiver: watchdog
      group_wait: 1s
      group_interval: 1m
      repeat_interval: 1m

receivers:
  # It posts Alertmanager's own JSON. For Slack or Discord, write slack_configs or discord_configs in its place.
  # In the Compose stack, 127.0.0.1 is the container: this machine is host.docker.internal.
  - name: webhook
    webhook_configs:
      - url: http://127.0.0.1:5001/

  - name: telegram
    telegram_configs:
      - bot_token: "123456:the-token-from-BotFather"
        chat_id: 1  # yours; a group's is negative
        api_url: https://api.telegram.org
        parse_mode: ""  # plain text, so that a job's name is never read as markup
        # Where spend climbs, only the newest step is told: the other alerts' figures can be a minute old.
        message: |-
          {{ $step := "" }}{{ range .Alerts.Firing -}}
          {{ if .Labels.step }}{{ if not $step }}{{ $step = . }}{{ else if .StartsAt.After $step.StartsAt }}{{ $step = . }}{{ end }}{{ end -}}
          {{ end }}{{ range .Alerts.Firing }}{{ $show := not $step }}{{ if $step }}{{ $show = eq .Fingerprint $step.Fingerprint }}{{ end }}{{ if $show -}}
          {{ .Labels.severity | toUpper }}: {{ .Annotations.summary }}
          {{ with .Annotations.description }}{{ . }}
          {{ end }}{{ with .Annotations.page_url }}Look: {{ . }}
          {{ end }}{{ with .Annotations.runbook_url }}Runbook: {{ . }}
          {{ end }}
          {{ end }}{{ end }}{{ if not (and .Alerts.Firing .GroupLabels.session) }}{{ $said := "" }}{{ range .Alerts.Resolved -}}
          {{ $over := or .Annotations.resolved .Annotations.summary }}{{ if ne $over $said }}RESOLVED: {{ $over }}
          {{ end }}{{ $said = $over }}{{ end }}{{ end }}

  # With watchdog.rules.yml: the address at which your outside service expects a ping every two minutes.
  - name: watchdog
    # webhook_configs:
    #   - url: https://example.org/ping/your-id
    #     send_resolved: false

# Each names its alerts: `equal` alone would also match any two alerts that both lack those labels.
inhibit_rules:
  # A dead exporter's alerts end with its series, which would be sent as good news.
  - source_matchers: ['alertname = "LensExporterDown"']
    target_matchers: ['alertname =~ "Lens.*"', 'alertname != "LensTestAlert"']
    equal: [instance]
  # Begin generated mutes: an alert is not sent while a worse one explains it.
  - source_matchers: ['alertname =~ "LensRunawayCost|LensRunawayListPrice|LensRunawayFreshTokens|LensRunawayTokens|LensRunawayTurnCost|LensRunawayTurnListPrice|LensRunawayTurnFreshTokens|LensRunawayTurnTokens|LensRunawayClimbing|LensRunawayTurnClimbing|LensLoop|LensTurnOverCost|LensTurnOverToolCalls"', 'severity = "critical"']
    target_matchers: ['alertname =~ "LensRunawayCost|LensRunawayListPrice|LensRunawayFreshTokens|LensRunawayTokens"', 'severity = "warning"']
    equal: [instance, profile, session]
  - source_matchers: ['alertname =~ "LensServiceLevelUnanswered|LensServiceLevelLate"', 'severity = "critical"']
    target_matchers: ['alertname =~ "LensServiceLevelUnanswered|LensServiceLevelLate"', 'severity = "warning"']
    equal: [instance, profile, platform]
  - source_matchers: ['alertname = "LensQuotaNearlyUsed"']
    target_matchers: ['alertname =~ "LensQuotaRunningOut"']
    equal: [vendor, account, quota]
  - source_matchers: ['alertname = "LensGatewayDown"']
    target_matchers: ['alertname =~ "LensMessagesUnanswered|LensModelHangs|LensRepliesUndelivered|LensCronMissed|LensCronOverrunning|LensCronOverdue|LensCronUndelivered|LensCronTickerDead|LensCronTickerFailing|LensPlatformUnreachable|LensPlatformDown|LensKanbanStuck|LensKanbanNotStarted"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensGatewayRestarting"']
    target_matchers: ['alertname =~ "LensMessagesUnanswered|LensModelHangs|LensRepliesUndelivered|LensCronMissed|LensCronOverrunning|LensCronOverdue|LensCronUndelivered|LensCronTickerDead|LensCronTickerFailing|LensGatewayDown|LensPlatformUnreachable|LensPlatformDown|LensKanbanStuck|LensKanbanNotStarted"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensRepliesUndelivered"']
    target_matchers: ['alertname =~ "LensMessagesUnanswered"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensMessagesUnanswered"']
    target_matchers: ['alertname =~ "LensModelHangs|LensApiErrors|LensPoolNoKey|LensServiceLevelUnanswered|LensServiceLevelLate"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensPlatformDown"']
    target_matchers: ['alertname =~ "LensRepliesUndelivered"']
    equal: [instance, profile, platform]
  - source_matchers: ['alertname = "LensPlatformUnreachable"']
    target_matchers: ['alertname =~ "LensRepliesUndelivered|LensPlatformDown"']
    equal: [instance, profile, platform]
  - source_matchers: ['alertname = "LensBrakeFailed"']
    target_matchers: ['alertname =~ "LensBrakeNotWorking"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensBudgetExceeded"']
    target_matchers: ['alertname =~ "LensBudgetAtRisk|LensBudgetStep"']
    equal: [instance, scope, name, period]
  - source_matchers: ['alertname = "LensBrakeHoldsBudget"']
    target_matchers: ['alertname =~ "LensBudgetExceeded"']
    equal: [instance, scope, name, period]
  - source_matchers: ['alertname = "LensFleetBudgetExceeded"']
    target_matchers: ['alertname =~ "LensFleetBudgetStep"']
    equal: [instance, scope, name, period]
  - source_matchers: ['alertname = "LensImpossiblePrice"']
    target_matchers: ['alertname =~ "LensUnpricedUse"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensBrakeHoldsSession"']
    target_matchers: ['alertname =~ "LensCronFailing"']
    equal: [instance, profile, cron_job]
  - source_matchers: ['alertname = "LensBrakeHoldsJob"']
    target_matchers: ['alertname =~ "LensCronFailing"']
    equal: [instance, profile, cron_job]
  - source_matchers: ['alertname = "LensBrakeHoldsProfile"']
    target_matchers: ['alertname =~ "LensCronFailing|LensRunawayCost|LensRunawayListPrice|LensRunawayFreshTokens|LensRunawayTokens|LensRunawayTurnCost|LensRunawayTurnListPrice|LensRunawayTurnFreshTokens|LensRunawayTurnTokens|LensRunawayClimbing|LensRunawayTurnClimbing|LensLoop|LensTurnOverCost|LensTurnOverToolCalls|LensRunawayProfileCost|LensRunawayProfileListPrice|LensRunawayProfileFreshTokens|LensRunawayProfileTokens|LensRunawayProfileClimbing|LensDailySpendHigh|LensDailySpendClimbing"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensBrakeHoldsBudget"']
    target_matchers: ['alertname =~ "LensCronFailing|LensRunawayCost|LensRunawayListPrice|LensRunawayFreshTokens|LensRunawayTokens|LensRunawayTurnCost|LensRunawayTurnListPrice|LensRunawayTurnFreshTokens|LensRunawayTurnTokens|LensRunawayClimbing|LensRunawayTurnClimbing|LensLoop|LensTurnOverCost|LensTurnOverToolCalls|LensRunawayProfileCost|LensRunawayProfileListPrice|LensRunawayProfileFreshTokens|LensRunawayProfileTokens|LensRunawayProfileClimbing|LensDailySpendHigh|LensDailySpendClimbing"']
    equal: [instance, profile, only]
  - source_matchers: ['alertname = "LensCronTickerDead"']
    target_matchers: ['alertname =~ "LensCronMissed|LensCronOverdue|LensCronTickerFailing"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensCronTickerFailing"']
    target_matchers: ['alertname =~ "LensCronMissed|LensCronOverdue"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensCronOverrunning"']
    target_matchers: ['alertname =~ "LensCronOverdue"']
    equal: [instance, profile, cron_job]
  - source_matchers: ['alertname = "LensPlatformUnreachable"']
    target_matchers: ['alertname =~ "LensCronUndelivered"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensPlatformDown"']
    target_matchers: ['alertname =~ "LensCronUndelivered"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensStoreNotWriting"']
    target_matchers: ['alertname =~ "LensCollectorDown"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensPoolNoKey"']
    target_matchers: ['alertname =~ "LensApiErrors"']
    equal: [instance, profile, provider]
  - source_matchers: ['alertname = "LensKanbanRespawning"']
    target_matchers: ['alertname =~ "LensKanbanStuck"']
    equal: [instance, profile, board, kanban_task]
  - source_matchers: ['alertname = "LensPoolNoKey"']
    target_matchers: ['alertname =~ "LensKanbanNotStarted"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensPoolNoKey"']
    target_matchers: ['alertname =~ "LensPoolKeyDead|LensPoolKeyResting"']
    equal: [instance, provider]
  - source_matchers: ['alertname = "LensBrakeHoldsSession"']
    target_matchers: ['alertname =~ "LensRunawayCost|LensRunawayListPrice|LensRunawayFreshTokens|LensRunawayTokens|LensRunawayTurnCost|LensRunawayTurnListPrice|LensRunawayTurnFreshTokens|LensRunawayTurnTokens|LensRunawayClimbing|LensRunawayTurnClimbing|LensLoop|LensTurnOverCost|LensTurnOverToolCalls"']
    equal: [instance, profile, session]
  - source_matchers: ['alertname = "LensServiceLevelUnanswered"']
    target_matchers: ['alertname =~ "LensServiceLevelLate"']
    equal: [instance, profile, platform]
  - source_matchers: ['alertname = "LensDiskLow"']
    target_matchers: ['alertname =~ "LensDiskFilling"']
    equal: [instance, disk]
  # End generated mutes.
