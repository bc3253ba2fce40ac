# Goes in Grafana's provisioning/dashboards/.
apiVersion: 1

providers:
  - name: lens-exporter
    folder: Hermes
    type: file
    options:
      # The folder that holds the dashboards' JSON files.
      path: /var/lib/grafana/dashboards/lens-exporter
