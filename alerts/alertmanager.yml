# An example for Alertmanager 0.25 or later. Fill in one receiver, and name it below.
# Then try it with `lens-exporter test-alert`.
route:
  receiver: webhook  # or: telegram
  group_by: [alertname, instance]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # A group for each session, as a second runaway in an open group would wait for group_interval.
    - matchers: ['alertname =~ "LensRunaway.*|LensLoop"']
      group_by: [instance, profile, session]
      group_wait: 5s
      group_interval: 1m
      repeat_interval: 30m
    - matchers: ['alertname = "LensTestAlert"']
      group_by: [instance, raised_at]
      group_wait: 1s
      group_interval: 1m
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
        message: |-
          {{ range .Alerts }}{{ if eq .Status "firing" }}{{ .Labels.severity | toUpper }}{{ else }}RESOLVED{{ end }}: {{ .Annotations.summary }}
          {{ if eq .Status "firing" }}{{ with .Annotations.description }}{{ . }}
          {{ end }}{{ with .Annotations.page_url }}Look: {{ . }}
          {{ end }}{{ with .Annotations.runbook_url }}Runbook: {{ . }}
          {{ end }}{{ end }}
          {{ end }}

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
  - source_matchers: ['alertname =~ "LensRunaway.*"', 'severity = "critical"']
    target_matchers: ['alertname =~ "LensRunaway.*"', 'severity = "warning"']
    equal: [instance, profile, session]
  - source_matchers: ['alertname = "LensGatewayDown"']
    target_matchers: ['alertname =~ "LensPlatformDown|LensCronTickerDead|LensCronOverdue"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensCronTickerDead"']
    target_matchers: ['alertname = "LensCronOverdue"']
    equal: [instance, profile]
  - source_matchers: ['alertname = "LensBudgetExceeded"']
    target_matchers: ['alertname = "LensBudgetAtRisk"']
    equal: [instance, scope, name, period]
  - source_matchers: ['alertname = "LensQuotaNearlyUsed"']
    target_matchers: ['alertname = "LensQuotaRunningOut"']
    equal: [vendor, account, quota]
