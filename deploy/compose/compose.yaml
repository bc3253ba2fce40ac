# The exporter with Prometheus, Alertmanager and Grafana. Needs Compose 2.17 or later.
# Settings are in .env. Put other changes in compose.override.yaml.
name: lens-exporter

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # which rotates

services:
  lens-exporter:
    <<: *service
    build:
      context: ../..
      dockerfile: deploy/compose/Dockerfile
      additional_contexts:
        package: ${LENS_PACKAGE_DIR:-../../lens_exporter}
    command:
      - serve
      - --web.listen-address=:10642
      - --web.external-url=http://127.0.0.1:10642  # as your browser reaches it, for the links in alerts
    user: ${HERMES_UID:?copy .env.example to .env}:${HERMES_GID:?copy .env.example to .env}
    environment:
      TZ: ${TZ:?name your time zone in .env}
      LENS_NOTIFY_URL: ${LENS_NOTIFY_URL:-}  # for `variable:` under `notify` in the config
      LENS_PING_URL: ${LENS_PING_URL:-}
    extra_hosts: ["host.docker.internal:host-gateway"]  # for a receiver on this machine
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:10642/-/healthy')"]
      start_period: 1m
    pid: host  # to see whether the gateway's process runs
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - type: bind
        source: ${HERMES_DIR:?copy .env.example to .env}
        target: /opt/data
        read_only: true
        bind: {create_host_path: false}
      - type: bind
        source: ${LENS_CONFIG_DIR:-../config}
        target: /etc/lens-exporter
        read_only: true
        bind: {create_host_path: false}
      - ledger:/var/lib/lens-exporter
    ports: ["127.0.0.1:10642:10642"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/lens-exporter/deploy/prometheus/compose.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=2y  # the default, 15d, would drop backfilled history
      - --web.external-url=http://127.0.0.1:9090
    volumes:
      - ../prometheus:/etc/lens-exporter/deploy/prometheus:ro
      - ../../alerts:/etc/lens-exporter/alerts:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/lens-exporter/alerts/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --data.retention=768h  # the default, 120h, would repeat a spent budget every five days
      - --web.external-url=http://127.0.0.1:9093
    extra_hosts: ["host.docker.internal:host-gateway"]  # for a webhook on this machine
    volumes:
      - ../../alerts:/etc/lens-exporter/alerts:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/lens-exporter/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ../../dashboards/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../../dashboards/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../../dashboards/grafana:/var/lib/grafana/dashboards/lens-exporter:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3030:3000"]  # Hermes's WhatsApp bridge has 3000

volumes:
  ledger:  # holds history that Hermes has pruned, and `docker compose down --volumes` deletes it
  prometheus:
  alertmanager:
  grafana:
