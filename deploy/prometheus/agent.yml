# For a host that pushes. Run Prometheus in agent mode beside the exporter:
#   prometheus --agent --config.file=agent.yml --storage.agent.path=data --web.listen-address=127.0.0.1:9090
# Prometheus 2 takes --enable-feature=agent in place of --agent. Rules run where the samples arrive.
global:
  scrape_interval: 15s

scrape_configs:
  - job_name: lens-exporter  # the rules and dashboards look for this name
    static_configs:
      - targets: ["127.0.0.1:10642"]
        labels:
          # No two hosts may share it, or their series mix. `lens-exporter install` fills in the host's name.
          instance: name-of-this-host
          # On a laptop, so that its sleep pages nobody:
          # sleeps: "true"

remote_write:
  - url: https://prometheus.example.com/api/v1/write
    # basic_auth:
    #   username: "123456"
    #   password_file: /etc/prometheus/remote-write.password
