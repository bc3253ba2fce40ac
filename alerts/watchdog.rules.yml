# A dead man's switch, for a Prometheus on the machine that it watches: if that machine dies, no alert can leave it.
# This one always fires. Send it to an outside service that tells you when it stops; see `watchdog` in alertmanager.yml.
groups:
  - name: lens-watchdog
    rules:
      - alert: LensWatchdog
        expr: vector(1)
        labels:
          severity: none
        annotations:
          summary: Prometheus and Alertmanager are alive.
          runbook_url: '{{ with "lens_exporter_pages_info" | query }}{{ first . | label "url" }}/runbook#lenswatchdog{{ end }}'
