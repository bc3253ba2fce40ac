# Prometheus 2.42 or later, on the same machine as the exporter and Alertmanager.
global:
  scrape_interval: 15s
  evaluation_interval: 10s

# Relative to this file.
rule_files:
  - ../../alerts/lens-exporter.rules.yml
  - ../../alerts/recording.rules.yml
  # - ../../alerts/advisory.rules.yml
  # - ../../alerts/service-levels.rules.yml
  # - ../../alerts/watchdog.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: lens-exporter  # the rules and dashboards look for this name
    static_configs:
      - targets: ["127.0.0.1:10642"]
        # On a laptop, so that its sleep pages nobody:
        # labels: {sleeps: "true"}
